//! Flattens a pattern into the refutable tests that remain, and the variables that it binds.

use core_check::{Node, field_indices};
use core_ir::body::{ExprId, ExprKind, Literal, PatId, PatKind, UnaryOp};
use core_ir::mir::{Ascription, ProjectionElem};
use core_ir::{AdtKind, ConstKind, IntTy, ItemKind, Ty, TyKind, ensure_sufficient_stack};
use smallvec::SmallVec;

use crate::build::Builder;
use crate::build::place::PlaceBuilder;

/// A pattern without its irrefutable parts.
#[derive(Clone, Default)]
pub(super) struct FlatPat {
    /// The or-patterns come last, so that the other tests are not repeated for each alternative.
    pub(super) match_pairs: Vec<MatchPair>,
    pub(super) extra_data: PatternExtraData,
}

/// What happens once a pattern has matched.
#[derive(Clone, Default)]
pub(super) struct PatternExtraData {
    /// The bindings, and the places of a destructuring assignment.
    pub(super) bindings: SmallVec<MatchedPlace, 2>,
    /// The paths whose generic arguments name a lifetime.
    pub(super) ascriptions: Vec<(MatchedPlace, Ascription)>,
}

impl PatternExtraData {
    pub(super) fn is_empty(&self) -> bool {
        self.bindings.is_empty() && self.ascriptions.is_empty()
    }

    /// Patterns are numbered in postorder, which is also the order in which they bind: in
    /// `x @ Some(y)`, `y` is copied before `x` is moved.
    pub(super) fn merge(&mut self, other: &Self) {
        self.bindings.extend(other.bindings.iter().cloned());
        self.bindings.sort_by_key(|binding| binding.pattern.index());
        self.ascriptions.extend_from_slice(&other.ascriptions);
    }
}

#[derive(Clone)]
pub(super) struct MatchedPlace {
    pub(super) pattern: PatId,
    pub(super) place: PlaceBuilder,
}

/// A place, and a refutable pattern that it must match.
#[derive(Clone)]
pub(super) struct MatchPair {
    pub(super) place: PlaceBuilder,
    pub(super) pattern: PatId,
    pub(super) case: TestableCase,
    /// The tests of the subpatterns, which may run only once `case` has matched.
    pub(super) subpairs: Vec<MatchPair>,
}

#[derive(Clone)]
pub(super) enum TestableCase {
    Variant(u32),
    /// The bits of an integer, `char` or `bool` literal.
    Integer(u128),
    /// A range, a named constant, or any other literal.
    Comparison,
    /// A slice of exactly `length` elements, or of at least that many if it `has_rest`.
    Slice {
        length: u32,
        has_rest: bool,
    },
    Or(Vec<FlatPat>),
}

impl MatchPair {
    pub(super) fn is_or_pattern(&self) -> bool {
        matches!(self.case, TestableCase::Or(_))
    }
}

impl Builder<'_, '_> {
    pub(super) fn flatten_pattern(&self, pattern: PatId, place: PlaceBuilder) -> FlatPat {
        let mut flat = FlatPat::default();
        self.collect_match_pairs(pattern, place, &mut flat.match_pairs, &mut flat.extra_data);
        flat.match_pairs.sort_by_key(MatchPair::is_or_pattern);
        flat
    }

    fn collect_match_pairs(
        &self,
        pattern: PatId,
        mut place: PlaceBuilder,
        match_pairs: &mut Vec<MatchPair>,
        extra_data: &mut PatternExtraData,
    ) {
        for _ in self.results.pat_adjustments.get(&pattern).into_iter().flatten() {
            place = place.project(ProjectionElem::Deref);
        }
        let case = ensure_sufficient_stack(|| self.classify_pattern(pattern, &place));
        let mut subpairs = Vec::new();
        self.for_each_subpattern(pattern, &place, |subpattern, place| {
            let target = if case.is_some() { &mut subpairs } else { &mut *match_pairs };
            ensure_sufficient_stack(|| {
                self.collect_match_pairs(subpattern, place, target, extra_data)
            });
        });
        let matched = || MatchedPlace { pattern, place: place.clone() };
        if let PatKind::Binding { .. } | PatKind::Place(_) = self.hir[pattern].kind {
            extra_data.bindings.push(matched());
        } else if self.results.user_types.contains_key(&Node::Pat(pattern)) {
            // The scrutinee flows into the fields of a variant, but a constant is compared with it.
            let ascription = match self.is_constant_pattern(pattern) {
                true => Ascription::Contravariant,
                false => Ascription::Covariant,
            };
            extra_data.ascriptions.push((matched(), ascription));
        }
        match_pairs.extend(case.map(|case| MatchPair { place, pattern, case, subpairs }));
    }

    /// `None` if the outermost constructor of `pattern` always matches.
    fn classify_pattern(&self, pattern: PatId, place: &PlaceBuilder) -> Option<TestableCase> {
        let (db, ty) = (self.db, self.results.pat_types[pattern.index()]);
        match self.hir[pattern].kind {
            PatKind::Or(ref alternatives) => {
                let flattened =
                    alternatives.iter().map(|&it| self.flatten_pattern(it, place.clone()));
                Some(TestableCase::Or(flattened.collect()))
            }
            PatKind::Literal(literal) => Some(
                self.literal_bits(literal, ty)
                    .map_or(TestableCase::Comparison, TestableCase::Integer),
            ),
            PatKind::Range { .. } => Some(TestableCase::Comparison),
            PatKind::Slice { ref before, rest, ref after } => {
                let (length, has_rest) = ((before.len() + after.len()) as u32, rest.is_some());
                let is_refutable = matches!(db[ty], TyKind::Slice(_)) && (length > 0 || !has_rest);
                is_refutable.then_some(TestableCase::Slice { length, has_rest })
            }
            // A constant with nothing to compare, such as `()`, captures nothing.
            PatKind::Path(_) if self.is_constant_pattern(pattern) => {
                self.try_resolve_place(place).map(|_| TestableCase::Comparison)
            }
            PatKind::Path(_) | PatKind::TupleStruct { .. } | PatKind::Struct { .. } => {
                let TyKind::Adt(def, _) = db[ty] else { return None };
                let adt = db[def].as_adt().filter(|adt| adt.kind == AdtKind::Enum)?;
                (adt.variants.len() > 1 || self.types.is_foreign_non_exhaustive(def))
                    .then(|| TestableCase::Variant(self.variant_index_of(Node::Pat(pattern))))
            }
            PatKind::Wildcard
            | PatKind::Binding { .. }
            | PatKind::Tuple { .. }
            | PatKind::Ref(..)
            | PatKind::Box(_)
            | PatKind::Place(_)
            | PatKind::Error => None,
        }
    }

    fn is_constant_pattern(&self, pattern: PatId) -> bool {
        let callee = self.results.callees.get(&Node::Pat(pattern));
        callee.is_some_and(|callee| matches!(self.db[callee.def].kind, ItemKind::Const(_)))
    }

    /// `None` unless `literal` is integral, and has the same bits on every target.
    fn literal_bits(&self, literal: ExprId, ty: Ty) -> Option<u128> {
        let (magnitude, is_negative) = match self.hir[literal].kind {
            ExprKind::Unary(UnaryOp::Neg, operand) => (operand, true),
            _ => (literal, false),
        };
        match (&self.hir[magnitude].kind, self.db[ty]) {
            (&ExprKind::Literal(Literal::Bool(value)), _) => Some(value.into()),
            (&ExprKind::Literal(Literal::Char(value)), _) => Some(value.into()),
            (&ExprKind::Literal(Literal::Byte(value)), _) => Some(value.into()),
            (
                &ExprKind::Literal(Literal::Int(value, _)),
                TyKind::Int(IntTy::Usize | IntTy::Isize),
            ) => (!is_negative && value <= u16::MAX.into()).then_some(value),
            (&ExprKind::Literal(Literal::Int(value, _)), TyKind::Int(int)) => {
                let value = if is_negative { value.wrapping_neg() } else { value };
                Some(value & (u128::MAX >> (u128::BITS - int.bits(u64::BITS))))
            }
            _ => None,
        }
    }

    /// Calls `visit` on each direct subpattern of `pattern` with its part of `place`. The
    /// alternatives of an or-pattern are not visited.
    fn for_each_subpattern(
        &self,
        pattern: PatId,
        place: &PlaceBuilder,
        mut visit: impl FnMut(PatId, PlaceBuilder),
    ) {
        let (db, ty) = (self.db, self.results.pat_types[pattern.index()]);
        let variant = || db.variant(self.results.callees.get(&Node::Pat(pattern))?.def);
        let field_place = |index: usize, subpattern| {
            let mut base = place.clone();
            if matches!(db[ty], TyKind::Adt(def, _) if db[def].as_adt().is_some_and(|adt| adt.kind == AdtKind::Enum))
            {
                base = base
                    .project(ProjectionElem::Downcast(self.variant_index_of(Node::Pat(pattern))));
            }
            base.project(ProjectionElem::Field(index as u32, self.scrutinee_ty(subpattern)))
        };
        match self.hir[pattern].kind {
            PatKind::Binding { subpattern: Some(inner), .. } => visit(inner, place.clone()),
            PatKind::Ref(_, inner) | PatKind::Box(inner) => {
                visit(inner, place.clone().project(ProjectionElem::Deref));
            }
            PatKind::Tuple { ref fields, rest } | PatKind::TupleStruct { ref fields, rest, .. } => {
                let field_count = match db[ty] {
                    TyKind::Tuple(types) => db[types].len(),
                    _ => variant().map_or(0, |(_, variant)| variant.fields.len()),
                };
                for (&field, index) in
                    fields.iter().zip(field_indices(fields.len(), rest, field_count))
                {
                    visit(field, field_place(index, field));
                }
            }
            PatKind::Struct { ref fields, .. } => {
                let declared = variant().map_or(&[][..], |(_, variant)| &variant.fields);
                for field in fields {
                    if let Some(index) = declared.iter().position(|it| it.name == field.name) {
                        visit(field.value, field_place(index, field.value));
                    }
                }
            }
            PatKind::Slice { ref before, rest, ref after } => {
                let array_length = match db[ty] {
                    TyKind::Array(_, length) if let ConstKind::Value(_, length) = db[length] => {
                        u32::try_from(length).ok()
                    }
                    _ => None,
                };
                for (subpattern, element) in project_slice(array_length, before, rest, after) {
                    visit(subpattern, place.clone().project(element));
                }
            }
            _ => {}
        }
    }
}

/// The projection for each subpattern of a slice pattern. The elements of an array of known length
/// are all numbered from its start.
fn project_slice<'a>(
    array_length: Option<u32>,
    before: &'a [PatId],
    rest: Option<PatId>,
    after: &'a [PatId],
) -> impl Iterator<Item = (PatId, ProjectionElem)> + 'a {
    let (from, to) = (before.len() as u32, after.len() as u32);
    let (min_length, from_end) = (array_length.unwrap_or(from + to), array_length.is_none());
    let end_offset = move |distance: u32| {
        array_length.map_or(distance, |length| length.saturating_sub(distance))
    };
    let element =
        move |offset, from_end| ProjectionElem::ConstantIndex { offset, min_length, from_end };
    let prefix = (0..).zip(before).map(move |(offset, &it)| (it, element(offset, false)));
    let middle =
        rest.map(|it| (it, ProjectionElem::Subslice { from, to: end_offset(to), from_end }));
    let suffix = (1..=to).rev().zip(after);
    let suffix = suffix.map(move |(distance, &it)| (it, element(end_offset(distance), from_end)));
    prefix.chain(middle).chain(suffix)
}
