//! Evaluates a candidate in a probe, isolated from the other candidates.

use core_ir::{AliasTy, Db, DefId, Predicate, TraitRef, Ty};
use smallvec::SmallVec;

use crate::canonical::{CanonicalInput, QueryResult, Response};
use crate::{InferCtxt, NoSolution};

/// A trait goal, or a projection to normalize. Both assemble candidates from the same sources.
#[derive(Clone, Copy)]
pub(crate) struct CandidateGoal {
    pub(crate) input: CanonicalInput,
    /// Resolved and normalized, with its binder instantiated.
    pub(crate) trait_ref: TraitRef,
    pub(crate) alias: Option<AliasTy>,
}

impl CandidateGoal {
    #[inline]
    pub(super) fn self_ty(self, db: &Db) -> Ty {
        self.trait_ref.self_ty(db)
    }

    /// The trait goal of this projection.
    pub(super) fn to_trait_goal(self) -> Self {
        Self { alias: None, ..self }
    }
}

/// Where a candidate comes from.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum CandidateSource {
    Impl(DefId),
    /// A clause of the elaborated `ParamEnv`.
    ParamEnv(Predicate),
    /// A bound declared on this associated type or opaque type.
    AliasBound(DefId),
    /// A bound of the trait object.
    Object,
    /// The automatic impl of an auto trait, which requires it of all constituent types.
    AutoImpl,
    /// A built-in impl.
    BuiltinImpl,
    /// In coherence, an impl that another crate could add.
    CoherenceUnknowable,
}

/// A candidate that did not fail.
#[derive(Clone, Copy)]
pub(super) struct Candidate {
    pub(super) source: CandidateSource,
    pub(super) response: Response,
}

pub(super) type Candidates = SmallVec<Candidate, 2>;

/// The result of applying a candidate: the normalized type, if the goal is a projection and the
/// candidate determines it.
pub(crate) type CandidateResult = Result<Option<Ty>, NoSolution>;

impl InferCtxt<'_> {
    /// Applies `rule`, evaluates the goals that it adds, and rolls the table back.
    #[inline]
    pub(crate) fn probe_candidate(
        &mut self,
        input: CanonicalInput,
        source: CandidateSource,
        rule: impl FnOnce(&mut Self) -> CandidateResult,
    ) -> QueryResult {
        let snapshot = self.table.snapshot();
        let applied = rule(self);
        let result = self.evaluate_added_goals_and_make_response(input, source, applied);
        self.table.rollback_to(snapshot);
        result
    }

    fn evaluate_added_goals_and_make_response(
        &mut self,
        input: CanonicalInput,
        source: CandidateSource,
        applied: CandidateResult,
    ) -> QueryResult {
        let mut result = applied.and_then(|normalized| {
            let normalized = self.normalize(normalized);
            let certainty = self.evaluate_added_goals()?;
            self.record_step(input, source, normalized);
            self.table.make_response(self.db, input, certainty, normalized)
        });
        self.stalled_goals.clear();
        if let Some(recorder) = &mut self.recorder {
            result = recorder.finish_candidate(self.db, &self.table, self.env, source, result);
        }
        result
    }

    /// Probes `rule`, and adds the result to `candidates` unless it fails.
    #[inline]
    pub(super) fn consider_candidate(
        &mut self,
        goal: CandidateGoal,
        source: CandidateSource,
        candidates: &mut Candidates,
        rule: impl FnOnce(&mut Self) -> CandidateResult,
    ) {
        if let Ok(response) = self.probe_candidate(goal.input, source, rule) {
            candidates.push(Candidate { source, response });
        }
    }
}
