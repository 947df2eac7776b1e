//! Records how the solver proves a goal. This module is the interface that `core_explain` uses in
//! addition to the crate's ordinary API.
//!
//! Both kinds of record come from running the solver's own rules with a recorder attached:
//!
//! - A `ProofTree` is a lazily expanded graph of goals and their candidates.
//!   `Solver::build_proof_tree` creates one for a query, and `ProofTree::new` for a goal of an
//!   existing inference context.
//! - `CandidateSteps` lists the candidates of one goal with their nested goals left unevaluated,
//!   so that the caller can run a search of its own.
//!
//! The free functions let such a search apply the same rules as the solver.

mod proof;
mod recorder;
mod step;

use core_ir::{CrateId, UnanalyzedSource};
pub use proof::{GoalSource, InspectCandidate, NodeId, ProofNode, ProofTree, RootGoals};
pub(crate) use recorder::ProofRecorder;
pub use step::{CandidateStep, CandidateSteps, bind_placeholders, is_stalled_on_vars};

pub use crate::infer::renumber_var;
pub use crate::query::{implied_bounds_of_goals, is_static_outlives};
pub use crate::regions::eliminate_local_regions;
pub use crate::solver::is_coinductive;
use crate::{Limits, Solver};

impl Solver {
    /// The limits that this solver applies to each root goal.
    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    /// The unanalyzed source of all visible crates, which causes `Certainty::Unknown`.
    pub fn unanalyzed_sources(&self) -> &[(CrateId, UnanalyzedSource)] {
        &self.unanalyzed_sources
    }

    /// Starts to reuse the results that the global cache rejects, so that expanding a proof does
    /// not recompute a cycle for each node. Call `end_inspection` before the next query.
    pub fn begin_inspection(&mut self) {
        self.search_graph.begin_inspection();
    }

    /// Discards the results retained since `begin_inspection`.
    pub fn end_inspection(&mut self) {
        self.search_graph.end_inspection();
    }
}
