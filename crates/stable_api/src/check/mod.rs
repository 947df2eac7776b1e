//! Type checking, and the types of expressions and patterns.
//!
//! The checked code is the file of an [`Analysis`](crate::Analysis), or the selected packages of
//! its project.
//! Borrows, exhaustiveness and unsafety are not checked.
//!
//! ```
//! let source = "fn length() -> usize { \"three\" }";
//! let report = stable_api::Analysis::builder().source("a.rs", source).load()?.check()?;
//! assert_eq!(report.findings[0].code.as_deref(), Some("E0308"));
//! assert_eq!(&source[report.findings[0].place.range.clone()], "\"three\"");
//! # Ok::<(), stable_api::Error>(())
//! ```

mod report;
#[cfg(core_feature = "suggestions")]
mod suggestion;
mod typed;

#[cfg(core_feature = "workspaces")]
pub use report::{CheckedCrate, CrateStatus};
pub use report::{Finding, Level, Note, Place, Report, Stats};
use serde::{Deserialize, Serialize};
#[cfg(core_feature = "suggestions")]
pub use suggestion::{Applicability, Edit, Suggestion};
pub use typed::{Callee, HiddenType, Node, NodeKind};

/// The rules for which functions define an `impl Trait` in a type alias.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Tait {
    /// The functions with `#[define_opaque]`, as in nightly rustc.
    #[default]
    Attribute,
    /// Also the one function, in the alias's module or below, whose signature mentions it.
    Signature,
    /// Like `Signature`, without the rules that soundness does not need.
    Unleashed,
}
