//! The rules of the trait system: candidate assembly for each kind of goal, and candidate
//! preference.

mod assumptions;
mod builtin;
mod candidate;
mod dyn_compatible;
mod fn_traits;
mod impls;
mod preference;
mod structural;
mod unanalyzed;
mod unsize;
mod well_formed;

use core_ir::{InferVarKind, PredicateKind, TyKind};

pub use candidate::CandidateSource;
pub use dyn_compatible::{
    DynCompatibilityViolation, DynCompatibilityViolationKind, requires_sized_self,
};
pub(crate) use well_formed::is_outlives;
pub use well_formed::{for_each_wf_obligation, implied_outlives_bounds};

pub(crate) use self::candidate::CandidateGoal;
use crate::canonical::{CanonicalInput, GoalKind, QueryResult, Response};
use crate::coherence::is_trait_ref_knowable;
use crate::inspect::GoalSource;
use crate::opaque::decode_opaque_types;
use crate::param_env::TypingMode;
use crate::{Certainty, InferCtxt, NoSolution};

impl InferCtxt<'_> {
    /// Computes the response to `goal` in this context, whose first variables are those of `goal`.
    pub(crate) fn compute_goal(&mut self, input: CanonicalInput) -> QueryResult {
        let db = self.db;
        self.table.opaque_types.extend(decode_opaque_types(db, input.opaque_types));
        let predicate = match input.kind {
            GoalKind::Predicate(predicate) => predicate,
            GoalKind::NormalizesTo(alias) => {
                return self.assemble_and_merge_candidates(CandidateGoal {
                    input,
                    trait_ref: alias.trait_ref(db),
                    alias: Some(alias),
                });
            }
        };
        match self.table.instantiate_binder_with_placeholders(db, predicate.binder(db)) {
            PredicateKind::Trait(trait_ref) => {
                // Aliases that mention the bound regions can be normalized now that they are
                // placeholders.
                let trait_ref = self.normalize(trait_ref);
                self.table.certainty = self.evaluate_added_goals()?;
                self.stalled_goals.clear();
                let trait_ref = self.table.resolve(db, trait_ref);
                self.assemble_and_merge_candidates(CandidateGoal { input, trait_ref, alias: None })
            }
            PredicateKind::WellFormed(ty) => {
                self.probe_candidate(input, CandidateSource::BuiltinImpl, |this| {
                    this.compute_well_formed_goal(ty)?;
                    Ok(None)
                })
            }
            kind => self.probe_candidate(input, CandidateSource::BuiltinImpl, |this| {
                if let (Some(recorder), PredicateKind::Projection(alias, _)) =
                    (&mut this.recorder, kind)
                {
                    recorder.record_nested_goal(
                        GoalKind::NormalizesTo(alias),
                        GoalSource::Normalization,
                        Ok(Certainty::Yes),
                    );
                }
                let certainty = this.evaluate_without_query(kind)?;
                this.lower_certainty(certainty);
                Ok(None)
            }),
        }
    }

    fn assemble_and_merge_candidates(&mut self, goal: CandidateGoal) -> QueryResult {
        let undecided = |certainty| Ok(Response::unconstrained(certainty));
        match self.db[goal.self_ty(self.db)] {
            TyKind::Infer(_, InferVarKind::General) => {
                match self.table.opaque_of_hidden_var(self.db, goal.self_ty(self.db)) {
                    Some(opaque) => self.infer_from_opaque_bounds(goal, opaque),
                    None => undecided(Certainty::Ambiguous.and(self.table.certainty)),
                }
            }
            TyKind::Alias(_) => undecided(Certainty::Ambiguous),
            TyKind::Unknown(reason) => undecided(Certainty::Unknown(reason)),
            TyKind::Error(reason) => undecided(Certainty::Error(reason)),
            _ if matches!(self.env.typing_mode, TypingMode::Coherence(krate) if !is_trait_ref_knowable(self.db, goal.trait_ref, krate)) => {
                self.consider_coherence_unknowable_candidate(goal)
            }
            _ => self.select_and_merge_candidates(goal).or_else(|NoSolution| {
                let certainty = self
                    .env
                    .unsupported_clause_certainty(self.db)
                    .or_else(|| self.missing_impl_certainty(goal));
                certainty.map_or(Err(NoSolution), undecided)
            }),
        }
    }

    /// Lowers the certainty of the current candidate to at most `certainty`.
    pub(crate) fn lower_certainty(&mut self, certainty: Certainty) {
        self.table.certainty = self.table.certainty.and(certainty);
    }
}
