//! Relates two types that are equal modulo regions, by variance.
//!
//! For `for<'a> fn(&'a u8, &'a u8) -> &'a u8 <: for<'b, 'c> fn(&'b u8, &'c u8) -> &'b u8`, the
//! supertype's regions become placeholders, and then the subtype's become existential variables:
//!
//! ```text
//! '!b: '?a    '!c: '?a    '?a: '!b
//! ```
//!
//! These are all the constraints that will ever mention them, so they are checked at once. `'!c`
//! must outlive `'!b`, which is an error, since a placeholder may outlive only itself. A region from
//! outside the binder that must outlive a placeholder must outlive `'static`. After that the
//! placeholders are ordinary variables, and region inference needs no universes.

use std::ops::Range;

use core_ir::{
    Binder, GenericArg, GenericArgKind, GenericArgs, LangItem, List, Predicate, PredicateKind,
    Region, Ty, TyKind, TypeFoldable, ensure_sufficient_stack,
};
use core_solve::Variance;
use rustc_hash::FxHashSet;

use super::TypeChecker;
use crate::constraints::{ConstraintCategory, RegionVid};
use crate::region_infer::RegionError;

/// The most pairs of types that one relation visits. Shared subterms can make them exponentially many.
const MAX_RELATION_STEPS: u32 = 1 << 14;

impl TypeChecker<'_, '_> {
    /// Requires `actual <: expected` if `variance` is covariant. Parts that differ in more than
    /// their regions are skipped.
    pub(super) fn relate_types(
        &mut self,
        actual: Ty,
        expected: Ty,
        variance: Variance,
        category: ConstraintCategory,
    ) {
        self.run_relation(actual, expected, variance, category, None);
    }

    /// Requires `actual <: expected`, but lets `&mut (dyn Trait + 'long)` become
    /// `&mut (dyn Trait + 'short)`. That unsizing is not in MIR, since it changes no erased type.
    pub(super) fn coerce_types(&mut self, actual: Ty, expected: Ty, category: ConstraintCategory) {
        self.run_relation(actual, expected, Variance::Covariant, category, Some(expected));
    }

    fn run_relation(
        &mut self,
        actual: Ty,
        expected: Ty,
        variance: Variance,
        category: ConstraintCategory,
        coercion_target: Option<Ty>,
    ) {
        let mut relation = TypeRelation {
            checker: self,
            category,
            coercion_target,
            step_count: 0,
            has_leak: false,
        };
        relation.relate_types(actual, expected, variance);
        if relation.has_leak {
            self.results.errors.push(RegionError::HigherRanked {
                actual,
                expected,
                span: self.span,
            });
        }
    }
}

struct TypeRelation<'r, 'a, 'q> {
    checker: &'r mut TypeChecker<'a, 'q>,
    category: ConstraintCategory,
    /// The outermost type of a coercion, until its first trait object has been related.
    coercion_target: Option<Ty>,
    step_count: u32,
    /// Whether a placeholder must outlive another region.
    has_leak: bool,
}

impl TypeRelation<'_, '_, '_> {
    fn relate_types(&mut self, a: Ty, b: Ty, variance: Variance) {
        use TyKind::*;
        let db = self.checker.db;
        if a == b
            || variance == Variance::Bivariant
            || !self.checker.has_regions((a, b))
            || self.step_count > MAX_RELATION_STEPS
        {
            return;
        }
        self.step_count += 1;
        ensure_sufficient_stack(|| match (db[a], db[b]) {
            // An alias under a binder can be normalized only once the binder is instantiated.
            (Alias(_), _) | (_, Alias(_)) => {
                let normalized = [a, b].map(|ty| self.checker.normalize(ty, self.category));
                if let [Some(a), Some(b)] = normalized
                    && !matches!((db[a], db[b]), (Alias(_), _) | (_, Alias(_)))
                {
                    self.relate_types(a, b, variance);
                }
            }
            (Ref(a_region, a, mutability), Ref(b_region, b, _)) => {
                self.relate_regions(a_region, b_region, variance);
                self.relate_types(a, b, variance.xform(Variance::of_pointee(mutability)));
            }
            (RawPtr(a, _), RawPtr(b, mutability)) => {
                self.relate_types(a, b, variance.xform(Variance::of_pointee(mutability)))
            }
            (Slice(a), Slice(b)) | (Array(a, _), Array(b, _)) | (Pattern(a), Pattern(b)) => {
                self.relate_types(a, b, variance)
            }
            (Tuple(a), Tuple(b)) => self.relate_lists(a.into(), b.into(), variance),
            (Adt(def, a), Adt(other, b)) if def == other => {
                for (index, (&a, &b)) in
                    db[a].iter().zip(&db[b]).enumerate().filter(|(_, (a, b))| a != b)
                {
                    let declared = self.checker.types.solver.known_variances(db, def)[index];
                    self.relate_args(a, b, variance.xform(declared));
                }
            }
            (FnDef(def, a), FnDef(other, b)) if def == other => {
                self.relate_lists(a, b, Variance::Invariant)
            }
            (Closure(id, a), Closure(other, b)) | (Coroutine(id, a), Coroutine(other, b))
                if id == other =>
            {
                self.relate_lists(a, b, Variance::Invariant);
            }
            (Rigid(a), Rigid(b)) if a.def == b.def => {
                self.relate_lists(a.args, b.args, Variance::Invariant)
            }
            (FnPtr(a), FnPtr(b)) => self.relate_binders(a, b, variance, |this, a, b, variance| {
                for (&a, &b) in a.inputs(db).iter().zip(b.inputs(db)) {
                    this.relate_types(a, b, variance.xform(Variance::Contravariant));
                }
                this.relate_types(a.output(db), b.output(db), variance);
            }),
            (Dyn(a, a_region), Dyn(b, b_region)) => {
                let target =
                    self.coercion_target.take().filter(|_| variance == Variance::Invariant);
                let is_unsized = target.map(|ty| db.erase_regions(ty)).is_some_and(|ty| {
                    self.checker.prove_lang_trait(LangItem::CoerceUnsized, &[ty, ty], self.category)
                });
                let variance = if is_unsized { Variance::Covariant } else { variance };
                self.relate_regions(a_region, b_region, variance);
                self.relate_object_bounds(a, b, variance);
            }
            _ => {}
        });
    }

    fn relate_object_bounds(&mut self, a: List<Predicate>, b: List<Predicate>, variance: Variance) {
        let db = self.checker.db;
        for (&a, &b) in
            db[a].iter().zip(&db[b]).filter(|(a, b)| a != b && a.def_id(db) == b.def_id(db))
        {
            self.relate_binders(a.binder(db), b.binder(db), variance, |this, a, b, _| {
                match (a, b) {
                    (PredicateKind::Trait(a), PredicateKind::Trait(b)) => {
                        this.relate_lists(a.args, b.args, Variance::Invariant)
                    }
                    (
                        PredicateKind::Projection(a, a_value),
                        PredicateKind::Projection(b, b_value),
                    ) => {
                        this.relate_lists(a.args, b.args, Variance::Invariant);
                        this.relate_types(a_value, b_value, Variance::Invariant);
                    }
                    _ => {}
                }
            });
        }
    }

    fn relate_lists(&mut self, a: GenericArgs, b: GenericArgs, variance: Variance) {
        let db = self.checker.db;
        db[a].iter().zip(&db[b]).for_each(|(&a, &b)| self.relate_args(a, b, variance));
    }

    fn relate_args(&mut self, a: GenericArg, b: GenericArg, variance: Variance) {
        match (a.kind(), b.kind()) {
            (GenericArgKind::Ty(a), GenericArgKind::Ty(b)) => self.relate_types(a, b, variance),
            (GenericArgKind::Region(a), GenericArgKind::Region(b)) => {
                self.relate_regions(a, b, variance)
            }
            _ => {}
        }
    }

    fn relate_regions(&mut self, a: Region, b: Region, variance: Variance) {
        if let Variance::Covariant | Variance::Invariant = variance {
            self.checker.add_outlives(a.into(), b, self.category);
        }
        if let Variance::Contravariant | Variance::Invariant = variance {
            self.checker.add_outlives(b.into(), a, self.category);
        }
    }

    fn relate_binders<T: TypeFoldable>(
        &mut self,
        a: Binder<T>,
        b: Binder<T>,
        variance: Variance,
        relate_contents: impl Fn(&mut Self, T, T, Variance),
    ) {
        if !(a.skip_binder(), b.skip_binder()).has_escaping_regions(self.checker.db) {
            return relate_contents(self, a.skip_binder(), b.skip_binder(), variance);
        }
        let mut relate_as_subtype = |sub, sup, variance| {
            let first_constraint = self.checker.results.constraints.outlives.len();
            let (sup, placeholders) = self.instantiate_binder(sup);
            let (sub, _) = self.instantiate_binder(sub);
            relate_contents(self, sub, sup, variance);
            placeholders.clone().for_each(|it| {
                self.check_placeholder(RegionVid::new(it), placeholders.end, first_constraint)
            });
        };
        match variance {
            Variance::Covariant => relate_as_subtype(a, b, variance),
            Variance::Contravariant => relate_as_subtype(b, a, Variance::Covariant),
            Variance::Invariant | Variance::Bivariant => {
                relate_as_subtype(a, b, variance);
                relate_as_subtype(b, a, variance);
            }
        }
    }

    /// Instantiates `binder` with new variables, and returns their indices.
    fn instantiate_binder<T: TypeFoldable>(&mut self, binder: Binder<T>) -> (T, Range<usize>) {
        let (db, region_count) =
            (self.checker.db, &mut self.checker.results.constraints.region_count);
        let first = *region_count;
        *region_count += binder.bound_region_count(db) as usize;
        let value = binder.instantiate_bound_regions(db, |index| {
            RegionVid::new(first + index as usize).to_region(db)
        });
        (value, first..*region_count)
    }

    /// Checks the constraints from `first_constraint` on. Only the variables from `first_existential`
    /// on can be equal to `placeholder`.
    fn check_placeholder(
        &mut self,
        placeholder: RegionVid,
        first_existential: usize,
        first_constraint: usize,
    ) {
        let edges = &self.checker.results.constraints.outlives[first_constraint..];
        let find_outer_regions = |is_forward: bool| {
            let (mut pending, mut visited) =
                (vec![placeholder], FxHashSet::from_iter([placeholder]));
            let mut outer = Vec::new();
            while let Some(region) = pending.pop() {
                for edge in edges {
                    let (from, to) =
                        if is_forward { (edge.sup, edge.sub) } else { (edge.sub, edge.sup) };
                    if from == region && visited.insert(to) {
                        if to.index() < first_existential {
                            outer.push(to)
                        } else {
                            pending.push(to)
                        }
                    }
                }
            }
            outer
        };
        self.has_leak |= !find_outer_regions(true).is_empty();
        for region in find_outer_regions(false) {
            self.checker.push_constraint(region, RegionVid::STATIC, self.category);
        }
    }
}
