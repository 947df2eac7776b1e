//! The layouts of types: sizes, alignments, field offsets and enum tags.
//!
//! `rustc_abi` arranges the fields and chooses the tags. This module describes each type to it.

mod adt;
mod pointer;

use std::ops::Deref;
use std::sync::Arc;

use core_ir::{
    ClosureArgsParts, Const, ConstKind, FloatTy, IntTy, Ty, TyKind, TypeFlags, TypeFoldable,
    ensure_sufficient_stack,
};
use ra_ap_rustc_index::IndexVec;

pub use self::adt::discriminant_type_of;
pub use self::pointer::PointerMetadata;
use crate::abi::{
    FieldIdx, Float, Integer, LayoutCalculator, LayoutCalculatorError, LayoutData, Primitive,
    ReprOptions, Scalar, Signedness, StructKind, TargetDataLayout, VariantIdx, Variants,
    WrappingRange,
};
use crate::context::undecided_error;
use crate::{TyCtxt, TypeError};

/// The deepest nesting of fields. Only a type that grows as it recurses reaches this.
const MAX_DEPTH: u32 = 4096;

pub type Layout = Arc<OwnedLayout>;
type OwnedLayout = LayoutData<FieldIdx, VariantIdx>;

/// A type with its layout, or with the layout of one of its variants.
#[derive(Clone, Debug)]
pub struct TyAndLayout {
    pub ty: Ty,
    pub layout: Layout,
}

impl Deref for TyAndLayout {
    type Target = OwnedLayout;

    fn deref(&self) -> &OwnedLayout {
        &self.layout
    }
}

impl TyCtxt<'_> {
    /// The layout of `ty`, which need not be normalized. The result has the normalized type.
    pub fn layout_of(&mut self, ty: Ty) -> Result<TyAndLayout, TypeError> {
        let ty = self.normalize(ty)?;
        Ok(TyAndLayout { ty, layout: self.layout_at_depth(ty, 0)? })
    }

    /// The layout of the variant `index` of `parent`, whose fields are those of the variant.
    pub fn variant_layout(&self, parent: &TyAndLayout, index: u32) -> TyAndLayout {
        let variant = VariantIdx::from_u32(index);
        let layout = match parent.variants {
            Variants::Single { index } if index == variant => return parent.clone(),
            Variants::Multiple { .. } => LayoutData::for_variant(parent, variant),
            Variants::Single { .. } | Variants::Empty => {
                let declared = self.db.variant_at(parent.ty, index);
                LayoutData::uninhabited_variant(variant, declared.map_or(0, |it| it.fields.len()))
            }
        };
        TyAndLayout { ty: parent.ty, layout: Arc::new(layout) }
    }

    /// The layout of the field at `parent.fields.offset(index)`.
    ///
    /// The only field of an enum with several variants is its tag, and that of a pattern type is
    /// its base. A wide pointer has a `*const ()` and its metadata, where a vtable is a `&()`.
    pub fn field_layout(
        &mut self,
        parent: &TyAndLayout,
        index: usize,
    ) -> Result<TyAndLayout, TypeError> {
        let db = self.db;
        let ty = match (db[parent.ty], &parent.variants) {
            (_, &Variants::Multiple { tag, .. }) => {
                let layout = Arc::new(LayoutData::scalar(&*self.data_layout()?, tag));
                return Ok(TyAndLayout { ty: primitive_type(tag.primitive()), layout });
            }
            (TyKind::Adt(_, args), Variants::Single { index: variant }) => {
                let variant = db.variant_at(parent.ty, variant.as_u32());
                let field = variant.and_then(|variant| variant.fields.get(index));
                field.map(|field| db.instantiate(field.ty, &db[args]))
            }
            (TyKind::Tuple(fields), _) => db[fields].get(index).copied(),
            (TyKind::Closure(_, args), _) => self.upvar_types(args)?.get(index).copied(),
            (TyKind::Array(element, _) | TyKind::Slice(element) | TyKind::Pattern(element), _) => {
                Some(element)
            }
            (TyKind::Str, _) => Some(Ty::U8),
            (TyKind::Ref(_, pointee, _) | TyKind::RawPtr(pointee, _), _) => {
                self.pointer_metadata_of(pointee)?.field_type(db, index)
            }
            _ => None,
        };
        self.layout_of(ty.ok_or(TypeError::ReferencesError)?)
    }

    /// The value of the normalized array length `length`.
    pub fn array_length(&self, length: Const) -> Result<u64, TypeError> {
        match self.db[length] {
            ConstKind::Value(_, value) => value.try_into().map_err(|_| TypeError::ReferencesError),
            ConstKind::Unknown(reason) => Err(TypeError::Unknown(reason)),
            ConstKind::Error(_) => Err(TypeError::ReferencesError),
            _ => Err(undecided_error(self.db, length)),
        }
    }

    fn layout_at_depth(&mut self, ty: Ty, depth: u32) -> Result<Layout, TypeError> {
        let is_generic = ty.has_flags(self.db, TypeFlags::TY_PARAM | TypeFlags::RIGID);
        let key = (ty, if is_generic { self.param_env } else { Default::default() });
        if let Some(cached) = self.cache.layouts.get(&key) {
            return cached.clone();
        }
        if depth == MAX_DEPTH {
            let reason = format!("its fields are nested more than {MAX_DEPTH} levels deep");
            return Err(TypeError::unknown(self.db, &reason));
        }
        self.cache.layouts.insert(key, Err(TypeError::Cycle(ty)));
        let layout = ensure_sufficient_stack(|| self.compute_layout(ty, depth + 1)).map(Arc::new);
        // An unknown result may become known, as when a body has been inferred since.
        match layout {
            Err(TypeError::Unknown(_)) => self.cache.layouts.remove(&key),
            _ => self.cache.layouts.insert(key, layout.clone()),
        };
        layout
    }

    fn compute_layout(&mut self, ty: Ty, depth: u32) -> Result<OwnedLayout, TypeError> {
        let db = self.db;
        let target = &*self.data_layout()?;
        let calculator = LayoutCalculator::new(target);
        let scalar = |value, start, end| {
            let valid_range = WrappingRange { start, end };
            LayoutData::scalar(target, Scalar::Initialized { value, valid_range })
        };
        let unrestricted = |value| LayoutData::scalar(target, scalar_from(target, value, 0));
        let array = |tcx: &mut Self, element, count| {
            let element = tcx.layout_at_depth(element, depth)?;
            calculator.layout_of_array_like(element, count).map_err(|it| convert_error(ty, it))
        };
        Ok(match db[ty] {
            TyKind::Bool => scalar(Primitive::Bool, 0, 1),
            TyKind::Char => {
                scalar(Primitive::Int(Integer::I32, Signedness::Unsigned), 0, char::MAX.into())
            }
            TyKind::Int(int) => {
                let (integer, signedness) = convert_int(target, int);
                unrestricted(Primitive::Int(integer, signedness))
            }
            TyKind::Float(float) => unrestricted(Primitive::Float(match float {
                FloatTy::F16 => Float::F16,
                FloatTy::F32 => Float::F32,
                FloatTy::F64 => Float::F64,
                FloatTy::F128 => Float::F128,
            })),
            TyKind::FnPtr(_) => {
                let pointer = Primitive::Pointer(target.instruction_address_space);
                LayoutData::scalar(target, scalar_from(target, pointer, 1))
            }
            TyKind::Never => LayoutData::never_type(),
            TyKind::FnDef(..) => LayoutData::unit(true),
            TyKind::Dyn(..) | TyKind::Foreign(_) => LayoutData::unit(false),
            TyKind::Ref(_, pointee, _) => self.pointer_metadata_of(pointee)?.layout(target, 1),
            TyKind::RawPtr(pointee, _) => self.pointer_metadata_of(pointee)?.layout(target, 0),
            TyKind::Str => array(self, Ty::U8, None)?,
            TyKind::Slice(element) => array(self, element, None)?,
            TyKind::Array(element, length) => {
                let count = self.array_length(length)?;
                array(self, element, Some(count))?
            }
            TyKind::Tuple(fields) => {
                let is_unit = fields.is_empty();
                let kind = if is_unit { StructKind::AlwaysSized } else { StructKind::MaybeUnsized };
                self.compute_univariant_layout(ty, &db[fields], kind, depth)?
            }
            TyKind::Closure(_, args) => {
                let upvars = self.upvar_types(args)?;
                self.compute_univariant_layout(ty, upvars, StructKind::AlwaysSized, depth)?
            }
            // The ADT that has this field restricts the valid range.
            TyKind::Pattern(base) => {
                self.compute_univariant_layout(ty, &[base], StructKind::AlwaysSized, depth)?
            }
            TyKind::Adt(def, args) => self.compute_adt_layout(ty, def, args, depth)?,
            TyKind::Coroutine(..) => {
                let reason = "the layout of a future depends on rustc's MIR optimizations";
                return Err(TypeError::unknown(db, reason));
            }
            _ => return Err(undecided_error(db, ty)),
        })
    }

    fn compute_univariant_layout(
        &mut self,
        ty: Ty,
        fields: &[Ty],
        kind: StructKind,
        depth: u32,
    ) -> Result<OwnedLayout, TypeError> {
        let layouts = fields.iter().map(|&field| self.layout_at_depth(field, depth));
        let layouts = layouts.collect::<Result<Vec<_>, _>>()?;
        let borrowed: Vec<&OwnedLayout> = layouts.iter().map(Deref::deref).collect();
        let fields: IndexVec<FieldIdx, _> = borrowed.iter().collect();
        LayoutCalculator::new(&*self.data_layout()?)
            .layout_of_univariant(&fields, &ReprOptions::default(), kind)
            .map_err(|error| convert_error(ty, error))
    }
}

impl<'a> TyCtxt<'a> {
    /// The types of the fields of a closure with the arguments `args`.
    pub(crate) fn upvar_types(&self, args: core_ir::GenericArgs) -> Result<&'a [Ty], TypeError> {
        let db = self.db;
        let tuple = ClosureArgsParts::from_args(db, args).tupled_upvars;
        match db[tuple] {
            TyKind::Tuple(upvars) => Ok(&db[upvars]),
            _ => Err(undecided_error(db, tuple)),
        }
    }
}

/// A scalar whose valid values are `start` and all greater ones.
fn scalar_from(target: &TargetDataLayout, value: Primitive, start: u128) -> Scalar {
    let valid_range = WrappingRange { start, ..WrappingRange::full(value.size(target)) };
    Scalar::Initialized { value, valid_range }
}

fn convert_int(target: &TargetDataLayout, int: IntTy) -> (Integer, Signedness) {
    let integer = match int {
        IntTy::I8 | IntTy::U8 => Integer::I8,
        IntTy::I16 | IntTy::U16 => Integer::I16,
        IntTy::I32 | IntTy::U32 => Integer::I32,
        IntTy::I64 | IntTy::U64 => Integer::I64,
        IntTy::I128 | IntTy::U128 => Integer::I128,
        IntTy::Isize | IntTy::Usize => target.ptr_sized_integer(),
    };
    (integer, if int.is_signed() { Signedness::Signed } else { Signedness::Unsigned })
}

/// The integer type that holds a tag of type `primitive`.
fn primitive_type(primitive: Primitive) -> Ty {
    let name = match primitive {
        Primitive::Int(integer, Signedness::Signed) => integer.int_ty_str(),
        Primitive::Int(integer, Signedness::Unsigned) => integer.uint_ty_str(),
        Primitive::Bool => "u8",
        Primitive::Float(_) | Primitive::Pointer(_) => "usize",
    };
    Ty::primitive(name).expect("an integer type has its name in source")
}

fn convert_error<F>(ty: Ty, error: LayoutCalculatorError<F>) -> TypeError {
    match error {
        LayoutCalculatorError::SizeOverflow => TypeError::SizeOverflow(ty),
        _ => TypeError::ReferencesError,
    }
}

#[test]
fn the_data_layout_of_the_target_decides_sizes_and_alignments() {
    for (data_layout, expected) in [
        ("e-m:e-p:32:32-i128:128-f64:32:64-f80:32-n8:16:32-S128", (16, 4)),
        ("e-m:e-p:32:32-Fi8-i64:64-v128:64:128-a:0:32-n32-S64", (16, 8)),
        ("e-m:e-p:16:16-i32:16-i64:16-f32:16-f64:16-a:8-n8:16-S16", (12, 2)),
    ] {
        let db = &core_ir::Db::default();
        db.select_target(core_ir::Target {
            data_layout: data_layout.into(),
            ..db.target().clone()
        });
        let (solver, cache) =
            (&mut core_solve::Solver::new(db, &[], Default::default()), &mut Default::default());
        let ty = db.tuple(&[Ty::U8, Ty::USIZE, Ty::int(IntTy::U64)]);
        let layout = TyCtxt { db, solver, cache, param_env: Default::default() }.layout_of(ty);
        assert_eq!(layout.map(|it| (it.size.bytes(), it.align.bytes())), Ok(expected));
    }
}
