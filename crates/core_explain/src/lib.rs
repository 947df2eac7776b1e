//! Root causes, explanations and conditions of trait goals, derived from the proof steps that
//! `core_solve::inspect` records.
//!
//! A `CauseChain` is a path through the proof graph to a goal that the user can act on. An
//! [`Explanation`] renders the causes and the graph as text. [`Conditions`] are the bounds on
//! generic parameters under which a goal holds. [`SolverExt`] computes these for a query, and
//! [`find_root_causes`] serves a type checker that has its own inference context.
//!
//! Nothing here affects a verdict. This crate knows no syntax and does not infer bodies.

mod conditions;
mod explainer;
mod maybe_cause;
mod obstacles;
mod report;
mod root_cause;
mod shorten;
mod solver_ext;
mod suggestions;
mod wording;

pub use conditions::{Alternative, Conditions};
pub use explainer::{MAX_PROOF_SIZE, RenderOptions, find_root_causes};
pub use obstacles::{describe_dyn_violation, describe_seal};
pub use report::{
    Explanation, Note, ReportedCandidate, ReportedGoal, ReportedNestedGoal, RootCause,
};
pub use root_cause::{CauseChain, CauseKind, CauseLink};
pub use solver_ext::SolverExt;
