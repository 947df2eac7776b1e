//! Coherence: no two impls apply to the same types, in this crate or in any downstream crate.

mod orphan;
mod overlap;

pub use orphan::OrphanError;
pub(crate) use orphan::{Locality, arg_localities, is_trait_ref_knowable};
pub use overlap::{Overlap, OverlapKind};

use crate::canonical::QueryResult;
use crate::rules::CandidateGoal;
use crate::{CandidateSource, Certainty, GoalSource, InferCtxt, elaborate};

impl InferCtxt<'_> {
    /// The response to a goal that another crate could add an impl for. It is ambiguous unless a
    /// supertrait fails, since such an impl would require it.
    pub(crate) fn consider_coherence_unknowable_candidate(
        &mut self,
        goal: CandidateGoal,
    ) -> QueryResult {
        let db = self.db;
        self.probe_candidate(goal.input, CandidateSource::CoherenceUnknowable, |this| {
            for implied in elaborate(db, [goal.trait_ref.predicate(db)]).into_iter().skip(1) {
                this.add_goal(implied, GoalSource::Constituent)?;
            }
            this.lower_certainty(Certainty::Ambiguous);
            Ok(None)
        })
    }
}
