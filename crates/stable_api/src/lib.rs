//! Answers queries about Rust types and traits as rustc does, on stable Rust.
//!
//! An [`Analysis`] holds a set of crates. Ask it whether a [`Goal`] holds, or what a [`Ty`]
//! normalizes to:
//!
//! ```
//! use stable_api::{Analysis, Verdict};
//!
//! let analysis = Analysis::std()?;
//! let goal = analysis.parse_goal("Vec<std::rc::Rc<u8>>: Send")?;
//! assert_eq!(analysis.prove(goal)?.verdict, Verdict::No);
//! assert!(analysis.reason(goal)?.is_some_and(|reason| reason.contains("Rc<u8>")));
//! # Ok::<(), stable_api::Error>(())
//! ```
//!
//! # Handles
//!
//! [`Goal`], [`Ty`], [`Environment`] and [`Item`] are small `Copy` handles into the `Analysis` that
//! created them. Passing one to another `Analysis` returns [`Error::ForeignHandle`]. A type or an
//! item serializes as a string that is unique within its `Analysis`, and is meaningless in another
//! run.
//!
//! # Stability
//!
//! This crate follows semver. Each version builds against a range of versions of the core, which
//! implements it. See [`LinkedCore`] for the items that need a newer core.

#![warn(missing_docs)]

/// The paragraph that says which core a gated item needs: `#[doc = since!("NAME")]`.
#[allow(unused_macros, reason = "a major version starts with no gates")]
macro_rules! since {
    ($gate:literal) => {
        concat!("\n\n", env!(concat!("CORE_SINCE_", $gate)))
    };
}

#[cfg(core_feature = "layouts")]
pub mod abi;
mod analysis;
mod builder;
pub mod check;
mod coherence;
#[cfg(core_feature = "compare")]
pub mod compare;
mod convert;
mod error;
pub mod explain;
mod goal;
mod handle;
pub mod haskell;
mod item;
mod limits;
mod linked_core;
#[cfg(core_feature = "mir")]
pub mod mir;
mod project;
mod tools;
mod ty;
#[cfg(feature = "unstable")]
pub mod unstable;
#[cfg(core_feature = "workspaces")]
mod workspace;

pub use analysis::Analysis;
pub use builder::{AnalysisBuilder, Edition};
pub use coherence::{Orphan, Overlap, OverlapKind};
pub use error::{
    Diagnostic, Error, EvalError, EvalErrorKind, Position, QuestionError, QuestionErrorKind,
};
pub use goal::{Answer, Environment, Goal, Normalized, ParsedTy, Verdict};
pub use item::Item;
pub use limits::{Canceller, Stats};
pub use linked_core::LinkedCore;
pub use project::{Cache, Progress, Project};
pub use tools::{
    Alternative, BuildError, BuildErrorKind, Conditions, Crate, Doubt, Equality, Field,
    GenericParam, GenericParamKind, ImplHeader, Implementation, ItemKind, Name, Obstacle,
    Predicate, PredicateKind, Source, Subject, Terms, TraitPattern, Traits, Visibility, Visit,
};
#[cfg(core_feature = "item_details")]
pub use tools::{Attribute, CtorKind, Deprecation, Parameter, Repr, WrittenTy};
pub use ty::{
    Const, FloatTy, GenericArg, IntTy, Lifetime, Mutability, ObjectBound, Opaque, Signature, Ty,
    TyKind,
};
#[cfg(core_feature = "workspaces")]
pub use workspace::{Target, TargetFilter};

/// The version of this crate. [`LinkedCore`] has that of the core.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
