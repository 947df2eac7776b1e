//! Evaluates goals in an inference context, singly or as a group that shares variables.

use core_ir::{
    AliasTy, Const, ConstKind, Db, InferVarKind, Predicate, PredicateKind, Ty, TyKind, TypeFlags,
    TypeFoldable,
};
use smallvec::SmallVec;

use crate::canonical::GoalKind;
use crate::inspect::{GoalSource, ProofRecorder};
use crate::{Certainty, EvaluationResult, InferenceTable, NoSolution, ParamEnv, Solver};

/// The fixpoint iteration limit for sibling goals. Each stalled goal adds one iteration.
const FIXPOINT_STEP_LIMIT: usize = 8;

/// An inference context: an inference table, and the `ParamEnv` of its goals.
pub struct InferCtxt<'a> {
    pub db: &'a Db,
    pub solver: &'a mut Solver,
    pub table: Box<InferenceTable>,
    pub env: ParamEnv,
    /// The added goals that are still ambiguous.
    pub(crate) stalled_goals: SmallVec<StalledGoal, 4>,
    /// Present while a proof tree is being built.
    pub(crate) recorder: Option<Box<ProofRecorder>>,
}

#[derive(Clone, Copy)]
pub(crate) struct StalledGoal {
    /// The goal as last evaluated, containing the variables that were unresolved then.
    pub(crate) goal: Predicate,
    certainty: Certainty,
}

impl<'a> InferCtxt<'a> {
    pub fn new(
        db: &'a Db,
        solver: &'a mut Solver,
        table: Box<InferenceTable>,
        env: ParamEnv,
    ) -> Self {
        Self { db, solver, table, env, stalled_goals: SmallVec::new(), recorder: None }
    }

    /// Evaluates the normalized `goal` once, and binds the variables that it constrains. It may add
    /// goals to `InferenceTable::goals`. After a failure some variables may be bound.
    pub fn evaluate_goal(&mut self, goal: Predicate) -> EvaluationResult {
        let db = self.db;
        let kind = db[goal];
        let is_higher_ranked =
            || goal.has_flags(db, TypeFlags::BOUND_REGION) && kind.has_escaping_regions(db);
        match kind {
            PredicateKind::Trait(trait_ref) => {
                let self_ty = self.table.shallow_resolve(db, trait_ref.self_ty(db));
                if let TyKind::Infer(_, InferVarKind::General) = db[self_ty]
                    && self.table.opaque_of_hidden_var(db, self_ty).is_none()
                {
                    return Ok(Certainty::Ambiguous);
                }
                if self.try_fast_path(trait_ref.def, self_ty) {
                    return Ok(Certainty::Yes);
                }
            }
            PredicateKind::WellFormed(ty) => {
                if let TyKind::Infer(_, InferVarKind::General) =
                    db[self.table.shallow_resolve(db, ty)]
                {
                    return Ok(Certainty::Ambiguous);
                }
            }
            // The leak check for a higher-ranked goal needs a canonical query.
            _ if is_higher_ranked() => {}
            _ => return self.evaluate_without_query(kind),
        }
        Ok(self.evaluate_canonical_goal(GoalKind::Predicate(goal))?.0)
    }

    /// Evaluates a goal that needs no candidate selection, and therefore no canonical query.
    pub(crate) fn evaluate_without_query(&mut self, kind: PredicateKind) -> EvaluationResult {
        let db = self.db;
        match kind {
            PredicateKind::Projection(alias, value) => {
                return self.compute_projection_goal(alias, value);
            }
            PredicateKind::RegionOutlives(long, short) => {
                self.table.register_outlives(long.into(), short)
            }
            PredicateKind::TypeOutlives(long, short) => {
                let long = self.normalize(long);
                self.table.register_outlives(long.into(), short);
            }
            PredicateKind::ConstHasType(value, ty) => {
                return self.compute_const_has_type_goal(value, ty);
            }
            PredicateKind::DynCompatible(def)
                if self.solver.dyn_compatibility_violation(db, def).is_some() =>
            {
                return Err(NoSolution);
            }
            PredicateKind::DynCompatible(def) => return Ok(self.dyn_compatibility_certainty(def)),
            PredicateKind::Trait(_) | PredicateKind::WellFormed(_) => {
                return self.evaluate_goal(db.predicate(kind));
            }
        }
        Ok(Certainty::Yes)
    }

    /// Normalizes `alias`, then equates it with `expected`, which candidate selection never sees.
    fn compute_projection_goal(&mut self, alias: AliasTy, expected: Ty) -> EvaluationResult {
        let (alias, expected) = self.normalize((alias, expected));
        let (certainty, normalized) = self.normalize_alias(alias)?;
        let Some(normalized) = normalized else {
            return self.check_opaque_bounds(alias, expected).map(|()| certainty);
        };
        let outer_certainty = std::mem::take(&mut self.table.certainty);
        let unified = self.table.unify(self.db, normalized, expected);
        let unify_certainty = std::mem::replace(&mut self.table.certainty, outer_certainty);
        unified?;
        Ok(certainty.and(unify_certainty))
    }

    fn compute_const_has_type_goal(&mut self, value: Const, ty: Ty) -> EvaluationResult {
        match self.db[self.table.resolve(self.db, value)] {
            ConstKind::Value(actual, _) => self.table.unify(self.db, actual, ty)?,
            ConstKind::Infer(_) => return Ok(Certainty::Ambiguous),
            // Lowering checks the type of a const parameter at its use site.
            ConstKind::Param(_)
            | ConstKind::Unevaluated(_)
            | ConstKind::Unknown(_)
            | ConstKind::Error(_) => {}
        }
        Ok(Certainty::Yes)
    }

    #[inline]
    pub(crate) fn evaluate_canonical_goal(
        &mut self,
        kind: GoalKind,
    ) -> Result<(Certainty, Option<Ty>), NoSolution> {
        let (goal, original_values) = self.table.canonicalize_goal(self.db, kind, self.env);
        let response = self.solver.solve_canonical_goal(self.db, goal)?;
        Ok((response.certainty, self.instantiate_response(response, &original_values)?))
    }

    /// Normalizes `goals` and evaluates them, with those in `InferenceTable::goals`, to a fixpoint.
    /// Goals that remain ambiguous are dropped, and lower the returned certainty.
    pub fn evaluate_all(&mut self, goals: impl IntoIterator<Item = Predicate>) -> EvaluationResult {
        let added = goals.into_iter().try_for_each(|goal| self.add_goal(goal, GoalSource::Root));
        let result = added.and_then(|()| self.evaluate_added_goals());
        self.stalled_goals.clear();
        result
    }

    /// Runs `evaluate_all` and rolls the table back.
    pub fn probe_all(&mut self, goals: impl IntoIterator<Item = Predicate>) -> EvaluationResult {
        let deferred_goals = std::mem::take(&mut self.table.goals);
        let snapshot = self.table.snapshot();
        let result = self.evaluate_all(goals);
        self.table.rollback_to(snapshot);
        self.table.goals = deferred_goals;
        result
    }

    /// Normalizes `goal` and adds it as a nested goal. Fails immediately if `goal` already fails.
    pub(crate) fn add_goal(
        &mut self,
        goal: Predicate,
        source: GoalSource,
    ) -> Result<(), NoSolution> {
        let goal = self.normalize_goal(goal, source);
        self.add_deferred_goals(source)?;
        self.add_normalized_goal(goal, source)
    }

    #[inline]
    pub(crate) fn normalize_goal(&mut self, goal: Predicate, source: GoalSource) -> Predicate {
        // An alias is well-formed only if its trait is implemented, which normalizing would hide.
        let keep_aliases = matches!(self.db[goal], PredicateKind::WellFormed(_));
        if keep_aliases { goal } else { self.normalize_with_source(goal, source) }
    }

    fn add_deferred_goals(&mut self, source: GoalSource) -> Result<(), NoSolution> {
        while !self.table.goals.is_empty() {
            for goal in std::mem::take(&mut self.table.goals) {
                self.add_normalized_goal(goal, source)?;
            }
        }
        Ok(())
    }

    fn add_normalized_goal(
        &mut self,
        goal: Predicate,
        source: GoalSource,
    ) -> Result<(), NoSolution> {
        let goal = self.table.resolve(self.db, goal);
        let result = if self.should_defer(goal) {
            Ok(Certainty::Ambiguous)
        } else {
            self.evaluate_goal(goal)
        };
        if let Some(recorder) = &mut self.recorder {
            // A proof tree shows every nested goal that fails, not just the first.
            recorder.record_nested_goal(GoalKind::Predicate(goal), source, result);
            if result.is_err() {
                return Ok(());
            }
        }
        match result? {
            Certainty::Yes => {}
            certainty => self.stalled_goals.push(StalledGoal { goal, certainty }),
        }
        Ok(())
    }

    /// Re-evaluates the stalled goals until their variables stop changing.
    ///
    /// A goal that overflowed would only overflow again with larger types, so it is stashed until
    /// the others reach a fixpoint, and then evaluated once more.
    pub(crate) fn evaluate_added_goals(&mut self) -> EvaluationResult {
        self.add_deferred_goals(GoalSource::Normalization)?;
        if self.stalled_goals.is_empty() {
            return Ok(Certainty::Yes);
        }
        let is_stashed = |stalled: &StalledGoal| stalled.certainty == Certainty::Overflow;
        let mut steps_left = FIXPOINT_STEP_LIMIT + self.stalled_goals.len();
        let mut stash_was_tried = false;
        while steps_left > 0 {
            steps_left -= 1;
            if !self.reevaluate_stalled_goals(|stalled| !is_stashed(stalled))?
                && (std::mem::replace(&mut stash_was_tried, true)
                    || !self.reevaluate_stalled_goals(is_stashed)?)
            {
                let certainties = self.stalled_goals.iter().map(|stalled| stalled.certainty);
                return Ok(certainties.fold(Certainty::Yes, Certainty::and));
            }
        }
        Ok(Certainty::Overflow)
    }

    /// Re-evaluates the stalled goals that satisfy `filter` and whose variables have changed.
    /// Returns whether there were any.
    fn reevaluate_stalled_goals(
        &mut self,
        filter: impl Fn(&StalledGoal) -> bool,
    ) -> Result<bool, NoSolution> {
        let mut any_changed = false;
        for stalled in std::mem::take(&mut self.stalled_goals) {
            let goal = self.table.resolve(self.db, stalled.goal);
            if goal == stalled.goal || !filter(&stalled) {
                self.stalled_goals.push(stalled);
                continue;
            }
            any_changed = true;
            match self.evaluate_goal(goal)? {
                Certainty::Yes => {}
                certainty => self.stalled_goals.push(StalledGoal { goal, certainty }),
            }
            self.add_deferred_goals(GoalSource::Normalization)?;
        }
        Ok(any_changed)
    }
}
