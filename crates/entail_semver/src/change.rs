//! One difference between two versions.

use serde::Serialize;
use stable_api::Position;
use stable_api::compare::Package;

use crate::{ChangeKind, Update};

/// A difference that needs a major or a minor release.
#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// The rule that reports it.
    pub kind: ChangeKind,
    /// The public path of the item, or the name of the feature.
    pub item: String,
    /// What changed. The wording may change.
    pub message: String,
    /// The smallest release that may have it.
    pub required_update: Update,
    /// Why it is not known whether this change was made. `None` if it was.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undecided: Option<String>,
    /// The declaration in the baseline.
    pub old: Option<Declaration>,
    /// The declaration in the current version.
    pub new: Option<Declaration>,
    /// `None` if the change causes no compile error, or if the program would have to name an item
    /// that has no public path.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub witness: Option<Witness>,
}

/// An item in one version.
#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
#[non_exhaustive]
pub struct Declaration {
    /// Its header in Rust syntax, with type aliases expanded.
    pub signature: String,
    /// The start of the item.
    #[serde(flatten)]
    pub position: Position,
}

/// A downstream library, in edition 2024, that is meant to compile with the baseline and not with the
/// current version.
#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
#[non_exhaustive]
pub struct Witness {
    /// The contents of its `lib.rs`.
    pub source: String,
    /// The other packages that it names, in the versions that the baseline uses.
    pub dependencies: Vec<Package>,
}

impl Change {
    pub(crate) fn new(kind: ChangeKind, item: impl Into<String>, message: String) -> Self {
        let (undecided, old, new, witness) = Default::default();
        let (item, required_update) = (item.into(), kind.required_update());
        Self { kind, item, message, required_update, undecided, old, new, witness }
    }
}
