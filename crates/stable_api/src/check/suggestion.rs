//! Changes to the source that fix a diagnostic.

use serde::{Deserialize, Serialize};

use super::Place;

/// A change to the source that fixes a [`Finding`](super::Finding).
#[doc = since!("suggestions")]
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Suggestion {
    /// The one-line description of the change.
    pub message: String,
    /// The edits, which are applied together. Their spans do not overlap.
    pub edits: Vec<Edit>,
    /// Whether a tool can apply the edits without review.
    pub applicability: Applicability,
}

/// The replacement of one span. An empty span inserts, and an empty replacement deletes.
#[doc = since!("suggestions")]
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Edit {
    /// The span to replace.
    #[serde(flatten)]
    pub place: Place,
    /// The new text.
    pub replacement: String,
}

/// Whether a tool can apply a [`Suggestion`] without review. The variants are rustc's.
#[doc = since!("suggestions")]
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Applicability {
    /// The edits are what the author intended.
    MachineApplicable,
    /// The edits are valid Rust, but may not be what the author intended.
    MaybeIncorrect,
    /// A replacement has a placeholder, such as `/* value */`.
    HasPlaceholders,
    /// Nothing is known about the edits.
    Unspecified,
}
