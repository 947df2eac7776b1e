//! Region inference: decides which universal regions each region must outlive, and checks that
//! against what the body may assume.
//!
//! The points in a region matter only to loans, so they are not computed here. In
//! `fn pick<'a, 'b>(x: &'a u8) -> &'b u8 { x }` the type check yields:
//!
//! ```text
//! 'a: '4  (the type of x)     '4: '3  (the return)     '3: 'b  (the type of the return place)
//! ```
//!
//! A backward search from `'b` reaches `'3`, `'4` and `'a`, so `'b` is a lower bound of each. `'a` is
//! universal, so `'a: 'b` must be an assumption. It is not, and the error is reported at the most
//! informative constraint on the path, the return.
//!
//! A closure does not know how its external regions are related. It passes such a requirement on to
//! the statement that constructs it.

mod graph;
mod opaque_types;

use core_check::TypeckResults;
use core_ir::mir::{Body, BodyKind, ItemMir};
use core_ir::{Db, DefId, Diagnostic, GenericArg, GenericArgKind, Region, Span, Ty, TyKind};
use core_mir::TypeQueries;
use core_solve::{ParamEnv, RegionGoal, declared_bounds, outlives_components};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use self::graph::ReverseGraph;
use crate::constraints::{
    ConstraintCategory, OutlivesConstraint, RegionConstraints, RegionVid, find_best_blame,
};
use crate::diagnostics::regions::describe_region_error;
use crate::renumber::Renumberer;
use crate::type_check::{TypeCheckResults, TypeTest, type_check};
use crate::universal_regions::UniversalRegions;

#[derive(Clone, Copy, Debug)]
pub(crate) enum RegionError {
    /// The body requires `long: short` of two universal regions, and may not assume it.
    Outlives { long: RegionVid, short: RegionVid, blame: OutlivesConstraint },
    /// The type parameter or alias `subject` is not known to outlive the universal region `short`.
    TypeOutlives { subject: Ty, short: RegionVid, span: Span },
    /// `actual` is less general than `expected`.
    HigherRanked { actual: Ty, expected: Ty, span: Span },
    /// A hidden type mentions `region`, which its opaque type does not capture.
    UncapturedRegion { region: RegionVid, span: Span },
    /// Two uses of an opaque type give its hidden type different regions.
    ConflictingHiddenTypes { first: Ty, second: Ty, span: Span },
    /// A higher-ranked part of `goal` holds only for some regions.
    NotGeneralEnough { goal: RegionGoal, span: Span },
}

/// `long: short`, in the numbering of the closure that requires it of its parent.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ClosureRequirement {
    pub(crate) long: GenericArg,
    pub(crate) short: Region,
    pub(crate) span: Span,
    pub(crate) category: ConstraintCategory,
}

/// Checks the regions of the bodies of one item.
pub struct RegionChecker<'a> {
    pub(crate) results: &'a TypeckResults,
    pub(crate) renumberer: Renumberer,
    /// By the erased type of each closure and coroutine that has been checked.
    pub(crate) closure_requirements: FxHashMap<Ty, Vec<ClosureRequirement>>,
    /// The hidden types that the item defines, with their regions.
    pub(crate) hidden_types: Vec<(DefId, Ty)>,
    item_regions: UniversalRegions,
}

impl<'a> RegionChecker<'a> {
    pub fn new(types: &mut TypeQueries<'_>, mir: &ItemMir, results: &'a TypeckResults) -> Self {
        Self {
            results,
            renumberer: Renumberer::new(types.db, mir),
            closure_requirements: FxHashMap::default(),
            hidden_types: Vec::new(),
            item_regions: UniversalRegions::for_item(types),
        }
    }

    /// Appends the lifetime errors of `body` to `diagnostics`, and returns its constraints. The
    /// closures that it constructs must have been checked before.
    pub fn check_body(
        &mut self,
        types: &mut TypeQueries<'_>,
        body: &Body,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> RegionConstraints {
        let db = types.db;
        let closure_ty = match body.kind {
            BodyKind::Item => None,
            BodyKind::Closure { ty, .. } | BodyKind::Coroutine { ty } => Some(ty),
        };
        let closure_regions =
            closure_ty.map(|ty| self.item_regions.for_closure(types, &self.renumberer, body, ty));
        let universal = closure_regions.as_ref().unwrap_or(&self.item_regions);
        let TypeCheckResults { mut constraints, type_tests, opaque_type_uses, errors } =
            type_check(types, self, universal, body);

        let mut inference = RegionInference {
            db,
            universal,
            graph: ReverseGraph::new(&constraints),
            lower_bounds: vec![SmallVec::new(); constraints.region_count],
            requirements: closure_ty.map(|_| Vec::new()),
            errors,
        };
        inference.check_universal_regions();
        inference.check_type_tests(&type_tests);
        let hidden_types = inference.infer_hidden_types(&opaque_type_uses);
        let RegionInference { requirements, errors, .. } = inference;
        constraints.outlives.extend(hidden_types.constraints);

        if universal.are_assumptions_complete {
            diagnostics.extend(
                errors.into_iter().map(|error| describe_region_error(db, body, universal, error)),
            );
            self.closure_requirements.extend(closure_ty.zip(requirements));
            self.hidden_types.extend(hidden_types.definitions);
        }
        constraints
    }
}

struct RegionInference<'a> {
    db: &'a Db,
    universal: &'a UniversalRegions,
    graph: ReverseGraph<'a>,
    /// For each region, the universal regions that it must outlive without going through another.
    lower_bounds: Vec<SmallVec<RegionVid, 2>>,
    /// `None` if the body has no parent to pass them to.
    requirements: Option<Vec<ClosureRequirement>>,
    errors: Vec<RegionError>,
}

impl RegionInference<'_> {
    /// Computes `lower_bounds`, and reports at most one error for each region that is too short.
    fn check_universal_regions(&mut self) {
        let mut reported = FxHashSet::default();
        for short in (0..self.universal.count()).map(RegionVid::new) {
            self.graph.search_from(short);
            self.graph
                .reached_regions()
                .for_each(|region| self.lower_bounds[region.index()].push(short));
            let unproven = self
                .graph
                .reached_universal_regions()
                .filter(|&long| !self.universal.outlives(long, short));
            for long in Vec::from_iter(unproven) {
                if let Some(blame) = find_best_blame(&self.graph.build_path(long))
                    && !self.try_propagate_outlives(long, short, blame)
                    && reported.insert(long)
                {
                    self.errors.push(RegionError::Outlives { long, short, blame });
                }
            }
        }
    }

    /// Replaces `long: short` with a requirement on non-local regions that implies it. If several
    /// would, none is chosen.
    fn try_propagate_outlives(
        &mut self,
        long: RegionVid,
        short: RegionVid,
        blame: OutlivesConstraint,
    ) -> bool {
        match self.universal.find_non_local_lower_bounds(long)[..] {
            _ if self.requirements.is_none() => false,
            [] => false,
            [long] => self.try_propagate(
                long.to_region(self.db).into(),
                short,
                blame.span,
                blame.category,
            ),
            _ => true,
        }
    }

    fn try_propagate(
        &mut self,
        long: GenericArg,
        short: RegionVid,
        span: Span,
        category: ConstraintCategory,
    ) -> bool {
        let Some(requirements) = &mut self.requirements else { return false };
        let short =
            self.universal.find_non_local_upper_bound(short).map(|it| it.to_region(self.db));
        requirements.extend(short.map(|short| ClosureRequirement { long, short, span, category }));
        true
    }

    /// Every type outlives the points of the body, so only universal lower bounds can fail a test.
    fn check_type_tests(&mut self, tests: &[TypeTest]) {
        let mut reported = FxHashSet::default();
        for &TypeTest { subject, lower_bound, span } in tests {
            let erased = self.db.erase_regions(subject);
            for short in self.lower_bounds[lower_bound.index()].clone() {
                if !self.is_known_to_outlive(subject.into(), short)
                    && !self.try_propagate(erased.into(), short, span, ConstraintCategory::Boring)
                    && reported.insert((erased, span))
                {
                    self.errors.push(RegionError::TypeOutlives { subject: erased, short, span });
                }
            }
        }
    }

    /// Whether the outlives component `long` outlives the universal region `short`.
    fn is_known_to_outlive(&self, long: GenericArg, short: RegionVid) -> bool {
        let (db, universal) = (self.db, self.universal);
        match long.kind() {
            GenericArgKind::Region(region) => {
                universal.to_region_vid(db, region).is_none_or(|vid| {
                    self.lower_bounds[vid.index()]
                        .iter()
                        .any(|&bound| universal.outlives(bound, short))
                })
            }
            GenericArgKind::Ty(ty)
                if universal.assumed_bounds(db, ty).any(|it| {
                    universal.outlives(it.region, short) && self.may_equal(ty, it.subject)
                }) =>
            {
                true
            }
            GenericArgKind::Ty(ty) => {
                let (TyKind::Alias(alias) | TyKind::Rigid(alias)) = db[ty] else { return false };
                let mut bounds = declared_bounds(db, ParamEnv::default(), alias).into_iter();
                bounds.any(|bound| self.is_known_to_outlive(bound.into(), short))
                    || outlives_components(db, alias.args)
                        .into_iter()
                        .all(|it| self.is_known_to_outlive(it, short))
            }
            GenericArgKind::Const(_) => true,
        }
    }

    /// Whether the alias `ty` can be `assumed`, which it equals modulo regions. A region without a
    /// universal lower bound may depend on an undecided goal, and is not held against it.
    fn may_equal(&self, ty: Ty, assumed: Ty) -> bool {
        let (db, universal) = (self.db, self.universal);
        // A closure does not know which of its external regions are equal.
        self.requirements.is_some()
            || db.zip_free_regions(ty, assumed).all(|pair| {
                let [Some(actual), Some(expected)] =
                    <[Region; 2]>::from(pair).map(|it| universal.to_region_vid(db, it))
                else {
                    return true;
                };
                let bounds = &self.lower_bounds[actual.index()];
                bounds.is_empty()
                    || bounds.iter().any(|&bound| universal.outlives(bound, expected))
                        && bounds.iter().all(|&bound| universal.outlives(expected, bound))
            })
    }
}
