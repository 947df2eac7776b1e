//! Release types, and the policy that decides which changes a release may have.

use std::collections::BTreeSet;
use std::fmt;

use cargo_metadata::semver::Version;
use serde::{Deserialize, Serialize};

use crate::{Change, ChangeKind};

/// The type of a release, in Cargo's terms: the first component that is not zero is the major one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Update {
    /// It may not change the API.
    Patch,
    /// It may add to the API, and deprecate.
    Minor,
    /// It may break the API.
    Major,
}

/// The consequence of a change for a release.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Level {
    /// The release is too small for it.
    Error,
    /// The release would be too small for it, but it is not known whether it was made.
    Undecided,
    /// The release is too small for it, but its kind only warns.
    Warning,
    /// The release may have it.
    Note,
}

/// The kinds of change that are allowed in any release, that only warn, and that are errors: the table
/// `metadata.entail.semver` of a package or a workspace.
#[derive(Clone, PartialEq, Eq, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    allow: BTreeSet<ChangeKind>,
    warn: BTreeSet<ChangeKind>,
    deny: BTreeSet<ChangeKind>,
}

/// The kinds that warn by default, because they break very little code.
const WARNING_KINDS: [ChangeKind; 3] =
    [ChangeKind::CopyAdded, ChangeKind::OrderingChanged, ChangeKind::UnionFieldAdded];

impl Update {
    /// The type of the release from `old` to `new`. Any change of a pre-release is major.
    pub fn between(old: &Version, new: &Version) -> Self {
        let list_components = |version: &Version| [version.major, version.minor, version.patch];
        let (old_components, new_components) = (list_components(old), list_components(new));
        let changed = (0..3).find(|&index| old_components[index] != new_components[index]);
        let major_index = old_components.iter().position(|&it| it != 0).unwrap_or(2);
        match changed {
            None if old.pre == new.pre => Self::Patch,
            None => Self::Major,
            Some(_) if !old.pre.is_empty() => Self::Major,
            Some(index) if index <= major_index => Self::Major,
            Some(index) if index == major_index + 1 => Self::Minor,
            Some(_) => Self::Patch,
        }
    }
}

impl fmt::Display for Update {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Patch => "patch",
            Self::Minor => "minor",
            Self::Major => "major",
        })
    }
}

impl Policy {
    /// The level of `change` in a release of the type `release`. `None` if its kind is allowed.
    pub fn select_level(&self, change: &Change, release: Update) -> Option<Level> {
        let kind = &change.kind;
        let is_denied = self.deny.contains(kind);
        if self.allow.contains(kind) && !is_denied {
            None
        } else if change.required_update <= release {
            Some(Level::Note)
        } else if !is_denied && (self.warn.contains(kind) || WARNING_KINDS.contains(kind)) {
            Some(Level::Warning)
        } else if change.undecided.is_some() {
            Some(Level::Undecided)
        } else {
            Some(Level::Error)
        }
    }

    /// This policy, and that of `workspace` for the kinds that this one does not list.
    pub(crate) fn inherit(mut self, workspace: &Self) -> Self {
        let listed = &(&self.allow | &self.warn) | &self.deny;
        self.allow.extend(&workspace.allow - &listed);
        self.warn.extend(&workspace.warn - &listed);
        self.deny.extend(&workspace.deny - &listed);
        self
    }
}

#[cfg(test)]
mod tests {
    use super::Update;

    #[test]
    fn release_type_follows_the_first_nonzero_component() {
        for (old, new, expected) in [
            ("1.2.3", "2.0.0", Update::Major),
            ("1.2.3", "1.3.0", Update::Minor),
            ("1.2.3", "1.2.4", Update::Patch),
            ("1.2.3", "1.2.3+build", Update::Patch),
            ("0.2.3", "0.3.0", Update::Major),
            ("0.2.3", "0.2.4", Update::Minor),
            ("0.0.3", "0.0.4", Update::Major),
            ("1.0.0-rc.1", "1.0.0", Update::Major),
            ("1.0.0", "1.1.0-rc.1", Update::Minor),
        ] {
            let update = Update::between(&old.parse().unwrap(), &new.parse().unwrap());
            assert_eq!(update, expected, "{old} to {new}");
        }
    }
}
