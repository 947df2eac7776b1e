//! The type checker: types of bodies, opaque types, and the driver that also checks items.
//!
//! A [`CrateChecker`] checks one crate that is already in the [`Db`](core_ir::Db). Borrows,
//! exhaustiveness and unsafety are checked by the [`BodyAnalysis`] that it is given.

mod body;
mod driver;
mod features;
mod hidden_types;
mod opaque;
mod post_typeck;
pub mod query;

pub use body::{
    Adjust, Adjustment, Callee, Capture, CaptureProjection, Node, Overloaded, TypeckResults,
    field_indices,
};
pub use core_wfcheck::item::assumed_wf_types;
pub use driver::{
    AnalysisFactory, BodyAnalysis, CheckStats, CrateChecker, LintLevel, MirSummary, Options,
    Report, TypedBody,
};
pub use features::downgrade_errors_for_unsupported_features;
pub use hidden_types::infer_hidden_types;
pub use opaque::TaitRules;
