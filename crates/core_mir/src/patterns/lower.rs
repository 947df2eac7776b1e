//! Lowers a pattern to a tree of constructors.
//!
//! A constant whose value is not known is lowered so that it cannot cause a false error. In general
//! it becomes a wildcard. But if its type has a value that no pattern of the match names, as `u32`
//! has in `match n { A => .., B => .. }`, only a wildcard matches that value, and the same wildcard
//! matches the constant. The constant then contributes nothing, and becomes an opaque constructor.

use core_check::{Node, field_indices};
use core_ir::body::{ExprId, ExprKind, Literal, PatId, PatKind};
use core_ir::{AdtKind, ItemKind, Ty, TyKind, ValTree, ValTreeKind, ensure_sufficient_stack};
use ra_ap_rustc_pattern_analysis::PatCx;
use ra_ap_rustc_pattern_analysis::constructor::{Constructor, OpaqueId, Slice, SliceKind};
use ra_ap_rustc_pattern_analysis::pat::{DeconstructedPat, IndexedPat};

use super::constructors::{Abort, MatchCtxt, select_variant};
use super::scalars::Domain;

/// The usefulness algorithm needs memory that is quadratic in the number of fields.
const MAX_ARITY: usize = 1024;
/// A longer byte string, array or slice is treated as a constant whose value is not known.
const MAX_BYTE_STRING_LENGTH: usize = 64;
/// How many references and newtypes of a constant whose value is not known are lowered.
const MAX_CONSTANT_DEPTH: u32 = 8;

type Lowered<'a, 'db> = Result<DeconstructedPat<MatchCtxt<'a, 'db>>, Abort>;

pub(super) struct PatLowerer<'cx, 'a, 'db> {
    cx: &'cx MatchCtxt<'a, 'db>,
    /// The number of literals and paths in the match. `None` if it has a range or a slice pattern,
    /// which names more than one value.
    named_value_count: Option<u128>,
    /// An upper bound on the number of columns that the lowered patterns expand to.
    pub(super) column_count: usize,
}

impl<'cx, 'a, 'db> PatLowerer<'cx, 'a, 'db> {
    pub(super) fn new(cx: &'cx MatchCtxt<'a, 'db>, patterns: &[PatId]) -> Self {
        let (mut pending, mut named_value_count) = (patterns.to_vec(), Some(0));
        while let Some(pattern) = pending.pop() {
            let kind = &cx.typed.body[pattern].kind;
            match kind {
                PatKind::Range { .. } | PatKind::Slice { .. } => named_value_count = None,
                PatKind::Literal(_) | PatKind::Path(_) => {
                    named_value_count = named_value_count.map(|count| count + 1);
                }
                _ => pending.extend(kind.subpatterns()),
            }
        }
        Self { cx, named_value_count, column_count: 0 }
    }

    /// Lowers `pattern`, which matches a value of type `ty`.
    pub(super) fn lower_pat(&mut self, pattern: PatId, ty: Ty) -> Lowered<'a, 'db> {
        let deref_count = self.cx.typed.pat_adjustments(pattern).len();
        self.lower_adjusted(pattern, ty, deref_count)
    }

    fn lower_adjusted(&mut self, pattern: PatId, ty: Ty, deref_count: usize) -> Lowered<'a, 'db> {
        ensure_sufficient_stack(|| match deref_count.checked_sub(1) {
            Some(remaining) => {
                self.lower_ref(ty, |this, pointee| this.lower_adjusted(pattern, pointee, remaining))
            }
            None => self.lower_unadjusted(pattern, ty),
        })
    }

    fn lower_unadjusted(&mut self, pattern: PatId, ty: Ty) -> Lowered<'a, 'db> {
        let (db, typed) = (self.cx.db, self.cx.typed);
        match typed.body[pattern].kind {
            PatKind::Binding { subpattern: Some(subpattern), .. } => self.lower_pat(subpattern, ty),
            // `box` patterns are unstable, and are assumed to be irrefutable.
            PatKind::Wildcard | PatKind::Binding { .. } | PatKind::Place(_) | PatKind::Box(_) => {
                leaf(Constructor::Wildcard, ty)
            }
            PatKind::Ref(_, subpattern) => {
                self.lower_ref(ty, |this, pointee| this.lower_pat(subpattern, pointee))
            }
            PatKind::Or(ref alternatives) => {
                let lowered = alternatives.iter().map(|&it| self.lower_pat(it, ty));
                let lowered = lowered.collect::<Result<_, _>>()?;
                Ok(self.apply_constructor(Constructor::Or, lowered, ty))
            }
            PatKind::Literal(literal) => self.lower_literal(literal, ty),
            PatKind::Range { start, end, is_inclusive } => match Domain::from_ty(db, ty) {
                Some(domain) => {
                    // An endpoint that is not known leaves the range open.
                    let [start, end] = [start, end].map(|it| typed.evaluate_expr(it?));
                    let range = domain.range(start, end, is_inclusive).ok_or(Abort::Undecided)?;
                    leaf(Constructor::IntRange(range), ty)
                }
                None => self.lower_constant(None, ty),
            },
            PatKind::Path(_) => match typed.results.callees.get(&Node::Pat(pattern)) {
                Some(callee) if matches!(db[callee.def].kind, ItemKind::Const(_)) => {
                    match typed.consts.get(&Node::Pat(pattern)) {
                        Some(value) => self.lower_valtree(value, ty),
                        None => self.lower_constant(None, ty),
                    }
                }
                _ => self.lower_fields(self.variant_constructor(pattern, ty)?, ty, []),
            },
            PatKind::Tuple { ref fields, rest } if matches!(db[ty], TyKind::Tuple(_)) => {
                self.lower_tuple_fields(Constructor::Struct, ty, fields, rest)
            }
            PatKind::TupleStruct { ref fields, rest, .. } => {
                self.lower_tuple_fields(self.variant_constructor(pattern, ty)?, ty, fields, rest)
            }
            PatKind::Struct { ref fields, .. } => {
                let constructor = self.variant_constructor(pattern, ty)?;
                let variant = select_variant(db, &constructor, ty).ok_or(Abort::Undecided)?;
                let fields = fields.iter().filter_map(|field| {
                    Some((variant.fields.iter().position(|it| it.name == field.name)?, field.value))
                });
                self.lower_fields(constructor, ty, fields)
            }
            PatKind::Slice { ref before, rest, ref after } => {
                let kind = match rest {
                    Some(_) => SliceKind::VarLen(before.len(), after.len()),
                    None => SliceKind::FixedLen(before.len() + after.len()),
                };
                let elements = before.iter().chain(after).copied().enumerate();
                self.lower_fields(self.slice_constructor(kind, ty)?, ty, elements)
            }
            PatKind::Tuple { .. } | PatKind::Error => Err(Abort::Undecided),
        }
    }

    fn lower_ref(
        &mut self,
        ty: Ty,
        lower_pointee: impl FnOnce(&mut Self, Ty) -> Lowered<'a, 'db>,
    ) -> Lowered<'a, 'db> {
        let TyKind::Ref(_, pointee, _) = self.cx.db[ty] else { return Err(Abort::Undecided) };
        let pointee = lower_pointee(self, pointee)?;
        Ok(self.apply_constructor(Constructor::Ref, vec![pointee], ty))
    }

    fn lower_literal(&mut self, literal: ExprId, ty: Ty) -> Lowered<'a, 'db> {
        let typed = self.cx.typed;
        match typed.body[literal].kind {
            ExprKind::Literal(Literal::ByteStr(ref bytes))
                if bytes.len() <= MAX_BYTE_STRING_LENGTH =>
            {
                self.lower_ref(ty, |this, pointee| {
                    let slice =
                        this.slice_constructor(SliceKind::FixedLen(bytes.len()), pointee)?;
                    let bytes =
                        bytes.iter().map(|&it| this.lower_constant(Some(it.into()), Ty::U8));
                    let bytes = bytes.collect::<Result<_, _>>()?;
                    Ok(this.apply_constructor(slice, bytes, pointee))
                })
            }
            _ => self.lower_constant(typed.evaluate_expr(literal), ty),
        }
    }

    /// Lowers `value`, the value of a constant of type `ty`.
    fn lower_valtree(&mut self, value: &ValTree, ty: Ty) -> Lowered<'a, 'db> {
        let db = self.cx.db;
        ensure_sufficient_stack(|| {
            let (constructor, fields) = match (&value.kind, db[ty]) {
                (&ValTreeKind::Leaf(bits), TyKind::Bool | TyKind::Char | TyKind::Int(_)) => {
                    return self.lower_constant(Some(bits), ty);
                }
                (ValTreeKind::Leaf(_) | ValTreeKind::Str(_), _) => {
                    return leaf(Constructor::Opaque(OpaqueId::new()), ty);
                }
                (ValTreeKind::Ref(referent), TyKind::Ref(..)) => {
                    return self
                        .lower_ref(ty, |this, pointee| this.lower_valtree(referent, pointee));
                }
                (ValTreeKind::Branch(_, elements), TyKind::Array(..) | TyKind::Slice(_))
                    if elements.len() <= MAX_BYTE_STRING_LENGTH =>
                {
                    (self.slice_constructor(SliceKind::FixedLen(elements.len()), ty)?, elements)
                }
                (&ValTreeKind::Branch(index, ref fields), TyKind::Adt(def, _))
                    if db[def].as_adt().is_some_and(|adt| adt.kind == AdtKind::Enum) =>
                {
                    (Constructor::Variant(index as usize), fields)
                }
                (ValTreeKind::Branch(_, fields), TyKind::Adt(..) | TyKind::Tuple(_)) => {
                    (Constructor::Struct, fields)
                }
                _ => return self.lower_constant(None, ty),
            };
            let field_types: Vec<Ty> =
                self.cx.ctor_sub_tys(&constructor, &ty).map(|it| it.0).collect();
            if fields.len() > MAX_ARITY || fields.len() != field_types.len() {
                return self.lower_constant(None, ty);
            }
            let fields =
                fields.iter().zip(field_types).map(|(field, ty)| self.lower_valtree(field, ty));
            let fields = fields.collect::<Result<_, _>>()?;
            Ok(self.apply_constructor(constructor, fields, ty))
        })
    }

    /// `value` is the value of an integer, a `bool` or a `char`, if it is known.
    fn lower_constant(&mut self, value: Option<u128>, ty: Ty) -> Lowered<'a, 'db> {
        self.lower_constant_at(value, ty, 0)
    }

    fn lower_constant_at(&mut self, value: Option<u128>, ty: Ty, depth: u32) -> Lowered<'a, 'db> {
        let db = self.cx.db;
        let opaque_if = |has_unnamed_value: bool| match has_unnamed_value {
            true => Constructor::Opaque(OpaqueId::new()),
            false => Constructor::Wildcard,
        };
        let constructor = match (db[ty], Domain::from_ty(db, ty), value) {
            _ if let Some((constructor, field_ty)) = self.sole_field(ty)
                && depth < MAX_CONSTANT_DEPTH =>
            {
                let field = self.lower_constant_at(None, field_ty, depth + 1)?;
                return Ok(self.apply_constructor(constructor, vec![field], ty));
            }
            (TyKind::Bool, _, Some(value)) => Constructor::Bool(value != 0),
            (_, Some(domain), Some(_)) => {
                Constructor::IntRange(domain.range(value, value, true).ok_or(Abort::Undecided)?)
            }
            (_, Some(domain), None) => {
                opaque_if(self.named_value_count.is_some_and(|it| it < domain.min_value_count()))
            }
            (TyKind::Slice(_), ..) => opaque_if(self.named_value_count.is_some()),
            (kind, ..) => {
                opaque_if(matches!(kind, TyKind::Str | TyKind::Float(_) | TyKind::RawPtr(..)))
            }
        };
        leaf(constructor, ty)
    }

    /// The constructor and the field type of a reference, or of a struct with one field.
    fn sole_field(&self, ty: Ty) -> Option<(Constructor<MatchCtxt<'a, 'db>>, Ty)> {
        let constructor = match self.cx.db[ty] {
            TyKind::Ref(..) => Constructor::Ref,
            TyKind::Adt(def, _) if self.cx.db[def].as_adt()?.kind == AdtKind::Struct => {
                Constructor::Struct
            }
            _ => return None,
        };
        let fields: Vec<_> = self.cx.ctor_sub_tys(&constructor, &ty).collect();
        let [(field_ty, _)] = fields[..] else { return None };
        Some((constructor, field_ty))
    }

    fn variant_constructor(
        &self,
        pattern: PatId,
        ty: Ty,
    ) -> Result<Constructor<MatchCtxt<'a, 'db>>, Abort> {
        let db = self.cx.db;
        let (def, variant) = self.cx.typed.resolved_variant(pattern).ok_or(Abort::Undecided)?;
        match (db[ty], &db[variant.def].kind) {
            (TyKind::Adt(expected, _), &ItemKind::Variant(index)) if expected == def => {
                Ok(Constructor::Variant(index as usize))
            }
            (TyKind::Adt(expected, _), ItemKind::Adt(adt)) if expected == def => match adt.kind {
                AdtKind::Union => Ok(Constructor::UnionField),
                _ => Ok(Constructor::Struct),
            },
            _ => Err(Abort::Undecided),
        }
    }

    fn slice_constructor(
        &self,
        kind: SliceKind,
        ty: Ty,
    ) -> Result<Constructor<MatchCtxt<'a, 'db>>, Abort> {
        match self.cx.array_length(ty)? {
            Some(length) if length < kind.arity() => Err(Abort::Undecided),
            length => Ok(Constructor::Slice(Slice::new(length, kind))),
        }
    }

    /// `rest` is the number of `fields` before the `..`.
    fn lower_tuple_fields(
        &mut self,
        constructor: Constructor<MatchCtxt<'a, 'db>>,
        ty: Ty,
        fields: &[PatId],
        rest: Option<u32>,
    ) -> Lowered<'a, 'db> {
        let indices = field_indices(fields.len(), rest, self.cx.ctor_arity(&constructor, &ty));
        let fields = indices.zip(fields.iter().copied());
        self.lower_fields(constructor, ty, fields)
    }

    fn lower_fields(
        &mut self,
        constructor: Constructor<MatchCtxt<'a, 'db>>,
        ty: Ty,
        fields: impl IntoIterator<Item = (usize, PatId)>,
    ) -> Lowered<'a, 'db> {
        let field_types: Vec<Ty> = self.cx.ctor_sub_tys(&constructor, &ty).map(|it| it.0).collect();
        if field_types.len() > MAX_ARITY {
            return Err(Abort::ComplexityExceeded);
        }
        self.column_count += field_types.len();
        let fields = fields.into_iter().map(|(index, field)| {
            let field_ty = *field_types.get(index).ok_or(Abort::Undecided)?;
            Ok(self.lower_pat(field, field_ty)?.at_index(index))
        });
        let fields: Vec<IndexedPat<_>> = fields.collect::<Result<_, _>>()?;
        Ok(DeconstructedPat::new(constructor, fields, field_types.len(), ty, ()))
    }

    fn apply_constructor(
        &mut self,
        constructor: Constructor<MatchCtxt<'a, 'db>>,
        fields: Vec<DeconstructedPat<MatchCtxt<'a, 'db>>>,
        ty: Ty,
    ) -> DeconstructedPat<MatchCtxt<'a, 'db>> {
        let arity = fields.len();
        self.column_count += arity;
        let fields = fields.into_iter().enumerate().map(|(index, field)| field.at_index(index));
        DeconstructedPat::new(constructor, fields.collect(), arity, ty, ())
    }
}

fn leaf<'a, 'db>(constructor: Constructor<MatchCtxt<'a, 'db>>, ty: Ty) -> Lowered<'a, 'db> {
    Ok(DeconstructedPat::new(constructor, Vec::new(), 0, ty, ()))
}
