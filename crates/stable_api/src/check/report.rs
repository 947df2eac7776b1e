//! The diagnostics and statistics of a type check.

use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Analysis, Error, Position, convert};

/// The result of [`Analysis::check`].
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// The diagnostics, by crate and then in source order, for any number of threads.
    pub findings: Vec<Finding>,
    /// Work counters and timings.
    pub stats: Stats,
    /// The crates of the project that the check covers, dependencies first: the selected targets,
    /// and their path dependencies and build scripts. Empty without a project.
    #[doc = since!("workspaces")]
    #[cfg(core_feature = "workspaces")]
    #[serde(default)]
    pub crates: Vec<CheckedCrate>,
}

/// The part of a [`Report`] that is about one crate of a project.
#[doc = since!("workspaces")]
#[cfg(core_feature = "workspaces")]
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CheckedCrate {
    /// The crate's target.
    pub target: crate::Target,
    /// Whether it has an error.
    pub status: CrateStatus,
    /// The range of [`Report::findings`] that belongs to it. A finding that several crates share,
    /// such as a library and its test build, belongs to the first.
    pub findings: Range<usize>,
}

/// The outcome of a [`CheckedCrate`].
#[doc = since!("workspaces")]
#[cfg(core_feature = "workspaces")]
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CrateStatus {
    /// No finding is an error.
    NoErrors,
    /// It has an error.
    Rejected,
    /// It was not checked, because a dependency has an error.
    Skipped,
}

/// A diagnostic from the type checker.
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    /// The severity.
    pub level: Level,
    /// rustc's error code, such as `E0308`.
    pub code: Option<String>,
    /// The one-line primary message.
    pub message: String,
    /// The primary span.
    #[serde(flatten)]
    pub place: Place,
    /// The root cause, related locations and hints.
    pub notes: Vec<Note>,
    /// Alternative fixes, the most likely first.
    #[doc = since!("suggestions")]
    #[cfg(core_feature = "suggestions")]
    #[serde(default)]
    pub suggestions: Vec<super::Suggestion>,
}

/// The severity of a [`Finding`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Level {
    /// rustc also rejects the program.
    Error,
    /// The code may be valid, but exceeds a limit or uses a feature that is not implemented.
    Unsupported,
    /// The program is still valid.
    Warning,
}

/// A subdiagnostic of a [`Finding`].
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Note {
    /// The one-line message.
    pub message: String,
    /// The related span, if any.
    #[serde(flatten)]
    pub place: Option<Place>,
}

/// A span in a source file.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Place {
    /// The start position.
    #[serde(flatten)]
    pub position: Position,
    /// The byte range in the file.
    pub range: Range<usize>,
}

/// The statistics of a check, without the crates and bodies whose results were in the cache. The
/// solver's counts depend on how the work was distributed between threads.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Stats {
    /// The number of bodies of functions, constants, statics and discriminants.
    pub bodies: u64,
    /// The number of bodies with an error or an unsupported construct.
    pub faulty_bodies: u64,
    /// The number of expressions in all bodies, after macro expansion.
    pub expressions: u64,
    /// The number of goals that the solver evaluated.
    pub goals_computed: u64,
    /// The number of goals that were found in the solver's cache.
    pub cache_hits: u64,
    /// The number of goals that were part of a cycle.
    pub cycles: u64,
    /// The number of goals that exceeded the recursion limit.
    pub overflows: u64,
    /// The time spent on bodies.
    pub body_time: Duration,
    /// The time spent on items.
    pub item_time: Duration,
}

impl Analysis {
    /// Type-checks every item and body. The report includes syntax and name resolution errors.
    ///
    /// # Errors
    ///
    /// [`Error::Load`] if a project's packages cannot be read.
    pub fn check(&self) -> Result<Report, Error> {
        Ok(convert::check::report(self, &self.context.check().map_err(convert::check::error)?))
    }
}
