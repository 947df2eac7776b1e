//! Records the candidates and nested goals of one goal while the rules compute it.

use core_ir::{Db, Predicate};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::{CandidateStep, GoalSource, InspectCandidate, NodeId};
use crate::canonical::{CanonicalInput, GoalKind, QueryResult};
use crate::{CandidateSource, EvaluationResult, InferCtxt, InferenceTable, NoSolution, ParamEnv};

#[derive(Default)]
pub(crate) struct ProofRecorder {
    /// The nested goals of the current candidate.
    nested: Vec<(GoalKind, GoalSource)>,
    any_failed: bool,
    candidates: IndexMap<(CandidateSource, EvaluationResult), RecordedCandidate, FxBuildHasher>,
    /// One step per candidate. `Some` if nested goals with inference variables are deferred.
    steps: Option<IndexSet<CandidateStep, FxBuildHasher>>,
}

/// A candidate, with its nested goals.
type RecordedCandidate = (InspectCandidate, Vec<(GoalSource, CanonicalInput)>);

impl ProofRecorder {
    /// `goals` after normalization, with the projection goals that normalization evaluated.
    pub(crate) fn record_root_goals(
        infer: &mut InferCtxt<'_>,
        goals: &[Predicate],
    ) -> Vec<CanonicalInput> {
        infer.recorder = Some(Box::default());
        let _cached_result = infer.evaluate_all(goals.iter().copied());
        let mut recorder = infer.recorder.take().unwrap_or_default();
        let nested = recorder.take_nested_goals(infer.db, &infer.table, infer.env);
        nested.into_iter().map(|(_, goal)| goal).collect()
    }

    pub(crate) fn for_steps() -> Self {
        Self { steps: Some(IndexSet::default()), ..Self::default() }
    }

    pub(crate) fn is_recording_steps(&self) -> bool {
        self.steps.is_some()
    }

    pub(crate) fn record_step(&mut self, step: CandidateStep) {
        if let Some(steps) = &mut self.steps {
            steps.extend((!self.any_failed).then_some(step));
        }
    }

    /// The steps of the preferred candidates.
    pub(crate) fn into_steps(self) -> Vec<CandidateStep> {
        let selected = self.candidates.values().filter(|(candidate, _)| candidate.is_selected);
        let selected: FxHashSet<_> = selected.map(|(candidate, _)| candidate.source).collect();
        self.steps.into_iter().flatten().filter(|step| selected.contains(&step.source)).collect()
    }

    pub(crate) fn record_nested_goal(
        &mut self,
        kind: GoalKind,
        goal_source: GoalSource,
        outcome: EvaluationResult,
    ) {
        self.nested.push((kind, goal_source));
        self.any_failed |= outcome.is_err();
    }

    /// Drains the recorded nested goals, canonicalized with the current values in `table`.
    fn take_nested_goals(
        &mut self,
        db: &Db,
        table: &InferenceTable,
        env: ParamEnv,
    ) -> Vec<(GoalSource, CanonicalInput)> {
        let canonical =
            |(kind, goal_source)| (goal_source, table.canonicalize_goal(db, kind, env).0);
        self.nested.drain(..).map(canonical).collect()
    }

    /// Finishes the current candidate, and returns the result that it has without a recorder.
    pub(crate) fn finish_candidate(
        &mut self,
        db: &Db,
        table: &InferenceTable,
        env: ParamEnv,
        source: CandidateSource,
        result: QueryResult,
    ) -> QueryResult {
        let result = if std::mem::take(&mut self.any_failed) { Err(NoSolution) } else { result };
        let outcome = result.map(|response| response.certainty);
        let candidate = InspectCandidate {
            source,
            result: outcome,
            is_selected: outcome.is_ok(),
            nested_goals: Vec::new(),
        };
        let nested = self.take_nested_goals(db, table, env);
        // Some candidates are evaluated for more than one preference tier.
        self.candidates.shift_remove(&(source, outcome));
        self.candidates.insert((source, outcome), (candidate, nested));
        result
    }

    pub(crate) fn record_selection(&mut self, sources: impl Iterator<Item = CandidateSource>) {
        let sources: FxHashSet<_> = sources.collect();
        for (candidate, _) in self.candidates.values_mut() {
            candidate.is_selected &= sources.contains(&candidate.source);
        }
    }

    pub(super) fn into_candidates(
        self,
        mut node: impl FnMut(CanonicalInput) -> NodeId,
    ) -> Vec<InspectCandidate> {
        let link = |(candidate, nested): RecordedCandidate| {
            let mut links: Vec<_> =
                nested.into_iter().map(|(goal_source, goal)| (goal_source, node(goal))).collect();
            let mut seen = FxHashSet::default();
            links.retain(|&(_, id)| seen.insert(id));
            InspectCandidate { nested_goals: links, ..candidate }
        };
        self.candidates.into_values().map(link).collect()
    }
}
