//! Single resolution steps: applies the solver's rules to a goal and defers its nested goals.

use core_ir::{
    AliasTy, Binder, Db, DebruijnIndex, GenericArg, GenericArgs, InferVarId, InferVarKind, List,
    Predicate, PredicateKind, RegionKind, Ty, TyKind, TypeFlags, TypeFoldable, UniverseIndex, Walk,
};
use rustc_hash::FxHashMap;

use super::ProofRecorder;
use crate::canonical::{CanonicalInput, GoalKind, OriginalValues};
use crate::infer::{as_var, renumber_var};
use crate::regions::{eliminate_local_regions, is_local_placeholder};
use crate::{CandidateSource, Certainty, InferCtxt, NoSolution};

/// The result of applying one candidate to a goal, in terms of the goal's canonical variables.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct CandidateStep {
    pub source: CandidateSource,
    /// Flattened pairs of a canonical variable and its value.
    bindings: GenericArgs,
    /// Flattened pairs of a type or region and a region that it must outlive.
    region_constraints: GenericArgs,
    goals: List<Predicate>,
    normalized: Option<Ty>,
    /// Whether the other fields express everything that the candidate requires.
    is_exact: bool,
}

/// The candidates of one goal.
pub struct CandidateSteps {
    pub steps: Vec<CandidateStep>,
    original_values: OriginalValues,
    /// The certainty of the goal when its deferred nested goals count as ambiguous.
    pub certainty: Certainty,
}

impl CandidateSteps {
    /// Whether the goal holds if and only if one of the steps does.
    pub fn are_exact(&self) -> bool {
        !self.steps.is_empty() && self.steps.iter().all(|step| step.is_exact)
    }

    /// Whether some candidate applies without constraining the goal's variables.
    pub fn has_unconstrained_step(&self) -> bool {
        self.steps.iter().any(|step| step.bindings.is_empty())
    }
}

impl InferCtxt<'_> {
    /// The preferred candidates for normalizing `alias`, or for proving `goal` if there is no
    /// `alias`. Fails if there are none for any value of the inference variables.
    pub fn assemble_steps(
        &mut self,
        goal: Predicate,
        alias: Option<AliasTy>,
    ) -> Result<CandidateSteps, NoSolution> {
        let db = self.db;
        let kind = alias.map_or(GoalKind::Predicate(goal), GoalKind::NormalizesTo);
        let (goal, original_values) = self.table.canonicalize_goal(db, kind, self.env);
        self.solver.with_infer_ctxt(db, goal.env, goal.var_count as usize, |infer| {
            infer.recorder = Some(Box::new(ProofRecorder::for_steps()));
            let certainty = infer.compute_goal(goal)?.certainty;
            let mut steps = infer.recorder.take().unwrap_or_default().into_steps();
            if let GoalKind::NormalizesTo(_) = kind {
                steps.iter_mut().for_each(|step| step.is_exact &= step.normalized.is_some());
            }
            Ok(CandidateSteps { steps, original_values, certainty })
        })
    }

    /// Instantiates `step` in this table, and returns its nested goals and its normalized type.
    pub fn apply_step(
        &mut self,
        steps: &CandidateSteps,
        step: CandidateStep,
    ) -> Result<(List<Predicate>, Option<Ty>), NoSolution> {
        let (db, table) = (self.db, &mut self.table);
        let mut new_vars = FxHashMap::default();
        let parts = ((step.bindings, step.region_constraints), (step.goals, step.normalized));
        let ((bindings, outlives), rest) =
            db.replace(parts, TypeFlags::INFER | TypeFlags::PLACEHOLDER, |arg, _| {
                let number = match arg.as_region().map(|region| db[region]) {
                    Some(RegionKind::Placeholder(_, number)) => number as usize,
                    _ => as_var(db, arg)?.index(),
                };
                let new = || renumber_var(db, arg, table.new_var(UniverseIndex::ROOT));
                let original = steps.original_values.get(number).copied();
                Some(original.unwrap_or_else(|| *new_vars.entry(number).or_insert_with(new)))
            });
        for &[var, value] in db[bindings].as_chunks().0 {
            table.unify(db, var, value)?;
        }
        for &[long, short] in db[outlives].as_chunks().0 {
            table.register_outlives(long, short.expect_region());
        }
        Ok(rest)
    }

    /// Whether the nested `goal` is deferred to a step of its own.
    #[inline]
    pub(crate) fn should_defer(&self, goal: Predicate) -> bool {
        self.recorder.as_ref().is_some_and(|recorder| recorder.is_recording_steps())
            && is_stalled_on_vars(self.db, goal)
    }

    /// Records the step of the current candidate, if steps are being recorded.
    #[inline]
    pub(crate) fn record_step(
        &mut self,
        goal: CanonicalInput,
        source: CandidateSource,
        ty: Option<Ty>,
    ) {
        if self.recorder.as_ref().is_some_and(|recorder| recorder.is_recording_steps())
            && let Ok(step) = self.make_step(goal, source, ty)
            && let Some(recorder) = &mut self.recorder
        {
            recorder.record_step(step);
        }
    }

    #[cold]
    fn make_step(
        &self,
        goal: CanonicalInput,
        source: CandidateSource,
        normalized: Option<Ty>,
    ) -> Result<CandidateStep, NoSolution> {
        let (db, table) = (self.db, &self.table);
        let binding = |var| {
            let value = table.resolve(db, table.value_of(var)?);
            Some([db.ty(TyKind::Infer(var, InferVarKind::General)).into(), value])
        };
        let bindings =
            db.list_from((0..goal.var_count).map(InferVarId).filter_map(binding).flatten());
        let nested = self.stalled_goals.iter().map(|stalled| table.resolve(db, stalled.goal));
        let goals = db.list_from(nested.map(|goal| bind_placeholders(db, goal)));
        let normalized = table.resolve(db, normalized);

        let mut is_exact = table.certainty == Certainty::Yes;
        let mut exported = Vec::new();
        db.walk(
            (bindings, (goals, normalized)),
            TypeFlags::INFER | TypeFlags::PLACEHOLDER,
            |arg, _| {
                // Nothing outside the goal's binder can name the binder's regions.
                is_exact &= !is_local_placeholder(db, arg, UniverseIndex::ROOT);
                if let Some(var) = as_var(db, arg) {
                    is_exact &= table.universe_of(var) == UniverseIndex::ROOT;
                    exported.push(arg);
                }
                Walk::Descend
            },
        );
        let kept = eliminate_local_regions(db, table, goal.env, &exported)?;
        let outlives = db.list_from(kept.iter().flat_map(|&(long, short)| [long, short.into()]));
        Ok(CandidateStep {
            source,
            bindings,
            region_constraints: outlives,
            goals,
            normalized,
            is_exact,
        })
    }
}

/// Whether `goal` needs candidate selection and has inference variables that affect it.
pub fn is_stalled_on_vars(db: &Db, goal: Predicate) -> bool {
    match db[goal] {
        PredicateKind::Trait(trait_ref) => trait_ref.has_flags(db, TypeFlags::TY_INFER),
        PredicateKind::Projection(alias, _) => alias.has_flags(db, TypeFlags::TY_INFER),
        _ => false,
    }
}

/// Replaces the placeholders that the parent goal introduced in `goal` with bound regions.
pub fn bind_placeholders(db: &Db, goal: Predicate) -> Predicate {
    if !goal.has_flags(db, TypeFlags::PLACEHOLDER) {
        return goal;
    }
    let bound_count = Binder::bind(db[goal]).bound_region_count(db) as usize;
    let mut bound: Vec<GenericArg> = Vec::new();
    db.predicate(db.replace(db[goal], TypeFlags::PLACEHOLDER, |arg, depth: DebruijnIndex| {
        is_local_placeholder(db, arg, UniverseIndex::ROOT).then(|| {
            let index = bound.iter().position(|&other| other == arg).unwrap_or(bound.len());
            if index == bound.len() {
                bound.push(arg);
            }
            db.region(RegionKind::Bound(depth, (bound_count + index) as u32)).into()
        })
    }))
}
