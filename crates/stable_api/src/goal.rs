//! Goals, environments and query results.

use serde::{Deserialize, Serialize};
use solver_core::ir;

use crate::handle::Handle;
use crate::{GenericArg, Ty};

/// A where-clause predicate to be proved, with the assumptions that it may use.
///
/// Create one with [`Analysis::parse_goal`](crate::Analysis::parse_goal).
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Goal(pub(crate) Handle<solver_core::Goal>);

/// The where-clauses that a query assumes about its generic parameters: rustc's `ParamEnv`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Environment(pub(crate) Handle<ir::List<ir::Predicate>>);

/// The result of [`Analysis::parse_type`](crate::Analysis::parse_type).
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct ParsedTy {
    /// The type, with type aliases expanded and projections not normalized.
    pub ty: Ty,
    /// The bounds in its `for<..>` and after its `where`.
    pub environment: Environment,
}

/// Whether a goal holds. Only `Yes` and `No` are claims about the program.
///
/// It displays and serializes as its name in lower case.
///
/// ```
/// assert_eq!(stable_api::Verdict::Overflow.to_string(), "overflow");
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Verdict {
    /// rustc accepts it, lifetimes included.
    Yes,
    /// rustc rejects it.
    No,
    /// It depends on a `_` in the goal, or several assumptions or impls apply and differ.
    Ambiguous,
    /// The recursion limit or the work budget was exceeded.
    Overflow,
    /// The result depends on source that could not be analyzed, such as a failed macro expansion.
    Unknown,
}

/// The result of [`Analysis::prove`](crate::Analysis::prove).
#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
#[non_exhaustive]
pub struct Answer {
    /// Whether the goal holds.
    pub verdict: Verdict,
    /// The inferred value of each `_` in the goal, in source order. Unconstrained parts are
    /// [`TyKind::Infer`](crate::TyKind::Infer). Empty unless the verdict is `Yes` or `Ambiguous`.
    pub values: Vec<GenericArg>,
}

/// The result of [`Analysis::normalize`](crate::Analysis::normalize).
#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Normalized {
    /// The type with every non-rigid projection normalized.
    Ty(Ty),
    /// Normalization failed or is undecided.
    #[non_exhaustive]
    Failed {
        /// Any verdict except `Yes`.
        verdict: Verdict,
        /// A one-line description of the cause.
        reason: Option<String>,
    },
}

impl Verdict {
    /// Its name in lower case.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Yes => "yes",
            Self::No => "no",
            Self::Ambiguous => "ambiguous",
            Self::Overflow => "overflow",
            Self::Unknown => "unknown",
        }
    }
}

impl std::fmt::Display for Verdict {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.as_str())
    }
}

impl Answer {
    /// Whether the verdict is `Yes`. `false` does not imply that it is `No`.
    pub fn holds(&self) -> bool {
        self.verdict == Verdict::Yes
    }
}

impl Normalized {
    /// The normalized type, if there is one.
    pub fn ty(&self) -> Option<Ty> {
        match *self {
            Self::Ty(ty) => Some(ty),
            Self::Failed { .. } => None,
        }
    }
}
