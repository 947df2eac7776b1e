//! Inference variables, unification, trait goals, normalization and coherence.
//!
//! A `Solver` answers a `Query`. A type checker uses the level below: it keeps an `InferenceTable`
//! in an `InferCtxt`, and evaluates goals as inference progresses.
//!
//! A goal is evaluated in these steps:
//!
//! 1. `InferCtxt::evaluate_goal` canonicalizes it (`canonical`).
//! 2. The search graph finds it in a cache or on the stack (`search_graph`).
//! 3. Otherwise its candidates are assembled and evaluated in a fresh inference table, and the
//!    responses of the preferred ones are merged (`rules`).
//! 4. The caller instantiates the response in its own table.
//!
//! The semantics are those of rustc's next solver. This crate knows no syntax and no files, and
//! produces no text except the reasons of `unknown`: `core_explain` derives diagnostics from what
//! `inspect` records.

mod canonical;
mod certainty;
mod coherence;
mod constraints;
mod destructor;
mod evaluate;
mod fulfill;
mod higher_ranked_aliases;
mod impl_queries;
mod infer;
mod inherent;
pub mod inspect;
mod normalize;
mod opaque;
mod param_env;
mod query;
mod regions;
mod rules;
mod sealed;
mod search_graph;
mod solver;
mod subtype;
mod variance;

pub use certainty::{Certainty, EvaluationResult, NoSolution};
pub use coherence::{OrphanError, Overlap, OverlapKind};
pub use constraints::Constraint;
pub use evaluate::InferCtxt;
pub use fulfill::{FulfillmentCtxt, FulfillmentError, FulfillmentErrorKind, Obligation};
pub use infer::{InferenceTable, OutlivesConstraint, Snapshot, UnifyError, as_var, is_new_var};
pub use inherent::{AssocItemList, InherentLookup};
pub use inspect::GoalSource;
pub use opaque::{BodyError, BodyProvider, DefiningScope, PatternResult, hidden_type_bounds};
pub use param_env::{ParamEnv, elaborate};
pub use query::{Answer, Query, Verdict};
pub use regions::{
    InferredOutlives, RegionGoal, RegionSolution, declared_bounds, is_first_order_outlives,
    outlives_components, outlives_predicate,
};
pub use rules::{
    CandidateSource, DynCompatibilityViolation, DynCompatibilityViolationKind,
    for_each_wf_obligation, implied_outlives_bounds, requires_sized_self,
};
pub use sealed::SealReason;
pub use search_graph::Stats;
pub use solver::{Limits, Solver};
pub use variance::Variance;
