//! Describes the constructors of each type, and their fields, to `rustc_pattern_analysis`.

use std::cell::{Cell, RefCell};
use std::fmt;

use core_ir::{
    Adt, AdtKind, Const, ConstKind, Db, DefId, GenericArgs, ItemFlags, Ty, TyKind, TypeFlags,
    TypeFoldable, Variant,
};
use ra_ap_rustc_pattern_analysis::constructor::{Constructor, ConstructorSet, VariantVisibility};
use ra_ap_rustc_pattern_analysis::pat::DeconstructedPat;
use ra_ap_rustc_pattern_analysis::{PatCx, PrivateUninhabitedField};

use super::TypedBody;
use super::scalars::Domain;
use crate::TypeQueries;

/// Limits both the number of columns that one match splits, and the number of rows that it visits.
pub(super) const MAX_COMPLEXITY: usize = 2_000_000;

/// Why the analysis of a match stopped.
#[derive(Debug)]
pub(super) enum Abort {
    /// A type is not known, or a pattern is invalid.
    Undecided,
    ComplexityExceeded,
}

/// The context of the analysis of one match.
pub(super) struct MatchCtxt<'a, 'db> {
    pub(super) db: &'a Db,
    pub(super) typed: TypedBody<'a>,
    types: RefCell<&'a mut TypeQueries<'db>>,
    split_count: Cell<usize>,
    /// An unknown type may be empty, in which case a witness that contains it is not a value.
    has_visited_unknown_type: Cell<bool>,
}

impl<'a, 'db> MatchCtxt<'a, 'db> {
    pub(super) fn new(types: &'a mut TypeQueries<'db>, typed: TypedBody<'a>) -> Self {
        Self {
            db: typed.db,
            typed,
            types: RefCell::new(types),
            split_count: Cell::new(0),
            has_visited_unknown_type: Cell::new(false),
        }
    }

    pub(super) fn has_visited_unknown_type(&self) -> bool {
        self.has_visited_unknown_type.get()
    }

    /// The length of an array, or `None` for a slice or a generic length.
    pub(super) fn array_length(&self, ty: Ty) -> Result<Option<usize>, Abort> {
        let length: Const = match self.db[ty] {
            TyKind::Array(_, length) => length,
            TyKind::Slice(_) => return Ok(None),
            _ => return Err(Abort::Undecided),
        };
        match self.db[length] {
            ConstKind::Value(_, length) => length.try_into().map(Some).or(Err(Abort::Undecided)),
            ConstKind::Param(_) => Ok(None),
            _ => Err(Abort::Undecided),
        }
    }

    /// Whether `ty` mentions an unknown type or constant, or an opaque type that the body defines.
    fn mentions_unknown_type(&self, ty: Ty) -> bool {
        ty.has_flags(self.db, TypeFlags::UNKNOWN | TypeFlags::ALIAS)
            || ty.has_flags(self.db, TypeFlags::OPAQUE)
                && !self.typed.results.hidden_types.is_empty()
    }

    fn is_empty(&self, ty: Ty) -> bool {
        !self.types.borrow_mut().is_inhabited(ty)
    }

    fn enum_constructors(&self, def: DefId, adt: &Adt, args: GenericArgs) -> ConstructorSet<Self> {
        let mut types = self.types.borrow_mut();
        let non_exhaustive = types.is_foreign_non_exhaustive(def);
        if adt.variants.is_empty() && !non_exhaustive {
            return ConstructorSet::NoConstructors;
        }
        let is_foreign = def.krate() != types.owner.krate();
        let hidden_flags = ItemFlags::HIDDEN | ItemFlags::UNSTABLE;
        let variants = adt.variants.iter().map(|variant| {
            if !types.is_variant_inhabited(def, variant, args) {
                VariantVisibility::Empty
            } else if is_foreign && self.db[variant.def].flags.intersects(hidden_flags) {
                VariantVisibility::Hidden
            } else {
                VariantVisibility::Visible
            }
        });
        ConstructorSet::Variants { variants: variants.collect(), non_exhaustive }
    }

    fn variant_field_types(
        &self,
        def: DefId,
        variant: &Variant,
        args: GenericArgs,
    ) -> Vec<(Ty, PrivateUninhabitedField)> {
        let (db, mut types) = (self.db, self.types.borrow_mut());
        let fields = variant.fields.iter().map(|field| {
            let ty = types.instantiate(field.ty, args).unwrap_or_else(|| {
                self.has_visited_unknown_type.set(true);
                db.ty(TyKind::Unknown(field.name))
            });
            let is_private = def == variant.def && !db.is_visible(field.visibility, types.owner);
            (ty, PrivateUninhabitedField(is_private && !types.is_inhabited(ty)))
        });
        fields.collect()
    }
}

/// The variant of the ADT `ty` that `constructor` selects.
pub(super) fn select_variant<'db>(
    db: &'db Db,
    constructor: &Constructor<MatchCtxt<'_, '_>>,
    ty: Ty,
) -> Option<&'db Variant> {
    let index = match *constructor {
        Constructor::Variant(index) => index,
        Constructor::Struct | Constructor::UnionField => 0,
        _ => return None,
    };
    let TyKind::Adt(def, _) = db[ty] else { return None };
    db[def].as_adt()?.variants.get(index)
}

impl PatCx for MatchCtxt<'_, '_> {
    type Ty = Ty;
    type Error = Abort;
    type VariantIdx = usize;
    /// No list of strings is exhaustive, so each is lowered to an opaque constructor.
    type StrLit = ();
    type ArmData = ();
    type PatData = ();

    fn is_exhaustive_patterns_feature_on(&self) -> bool {
        self.db[self.typed.body.owner.krate()].has_feature(self.db, "exhaustive_patterns")
    }

    fn ctor_arity(&self, constructor: &Constructor<Self>, &ty: &Ty) -> usize {
        match (constructor, self.db[ty]) {
            (Constructor::Struct, TyKind::Tuple(fields)) => self.db[fields].len(),
            (Constructor::Ref, TyKind::Ref(..)) => 1,
            (Constructor::Slice(slice), TyKind::Array(..) | TyKind::Slice(_)) => slice.arity(),
            _ => select_variant(self.db, constructor, ty).map_or(0, |it| it.fields.len()),
        }
    }

    fn ctor_sub_tys(
        &self,
        constructor: &Constructor<Self>,
        &ty: &Ty,
    ) -> impl ExactSizeIterator<Item = (Ty, PrivateUninhabitedField)> {
        let db = self.db;
        let visible = |ty: Ty| (ty, PrivateUninhabitedField(false));
        let fields = match (constructor, db[ty]) {
            (Constructor::Struct, TyKind::Tuple(fields)) => {
                db[fields].iter().copied().map(visible).collect()
            }
            (Constructor::Ref, TyKind::Ref(_, pointee, _)) => vec![visible(pointee)],
            (Constructor::Slice(slice), TyKind::Array(element, _) | TyKind::Slice(element)) => {
                vec![visible(element); slice.arity()]
            }
            (_, TyKind::Adt(def, args))
                if let Some(variant) = select_variant(db, constructor, ty) =>
            {
                self.variant_field_types(def, variant, args)
            }
            _ => Vec::new(),
        };
        fields.into_iter()
    }

    fn ctors_for_ty(&self, &ty: &Ty) -> Result<ConstructorSet<Self>, Abort> {
        self.split_count.update(|count| count + 1);
        if self.split_count.get() > MAX_COMPLEXITY {
            return Err(Abort::ComplexityExceeded);
        }
        if self.mentions_unknown_type(ty) {
            self.has_visited_unknown_type.set(true);
        }
        let db = self.db;
        Ok(match db[ty] {
            TyKind::Bool => ConstructorSet::Bool,
            _ if let Some(domain) = Domain::from_ty(db, ty) => {
                let (range_1, range_2) = domain.valid_ranges();
                ConstructorSet::Integers { range_1, range_2 }
            }
            TyKind::Array(element, _) | TyKind::Slice(element) => ConstructorSet::Slice {
                array_len: self.array_length(ty)?,
                subtype_is_empty: self.is_empty(element),
            },
            TyKind::Adt(def, args) if let Some(adt) = db[def].as_adt() => match adt.kind {
                AdtKind::Enum => self.enum_constructors(def, adt, args),
                AdtKind::Struct => ConstructorSet::Struct { empty: self.is_empty(ty) },
                AdtKind::Union => ConstructorSet::Union,
            },
            TyKind::Tuple(_) => ConstructorSet::Struct { empty: self.is_empty(ty) },
            TyKind::Ref(..) => ConstructorSet::Ref,
            TyKind::Never => ConstructorSet::NoConstructors,
            _ => ConstructorSet::Unlistable,
        })
    }

    fn write_variant_name(
        f: &mut fmt::Formatter<'_>,
        constructor: &Constructor<Self>,
        _: &Ty,
    ) -> fmt::Result {
        write!(f, "{constructor:?}")
    }

    fn bug(&self, _: fmt::Arguments<'_>) -> Abort {
        Abort::Undecided
    }

    fn complexity_exceeded(&self) -> Result<(), Abort> {
        Err(Abort::ComplexityExceeded)
    }

    fn match_may_contain_deref_pats(&self) -> bool {
        false
    }

    fn report_mixed_deref_pat_ctors(
        &self,
        _: &DeconstructedPat<Self>,
        _: &DeconstructedPat<Self>,
    ) -> Abort {
        Abort::Undecided
    }
}

impl fmt::Debug for MatchCtxt<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MatchCtxt").finish_non_exhaustive()
    }
}
