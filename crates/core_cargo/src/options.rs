//! The options, progress events and errors of a project.

use std::fmt;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use core_threads::ThreadPool;

use crate::sysroot::ToolchainError;
use crate::{Cache, Selection};

/// Which project to read, and how.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The path of its `Cargo.toml`.
    pub manifest: PathBuf,
    /// Where cargo and rustc run. By default, the directory of the manifest.
    pub working_directory: Option<PathBuf>,
    pub selection: Selection,
    /// Cargo's `--offline`.
    pub is_offline: bool,
    /// Cargo's `--locked`.
    pub is_locked: bool,
    /// How many crates are built or indexed at once. By default, one for each core.
    pub jobs: Option<NonZeroUsize>,
    /// Provides the threads that index and check crates.
    pub thread_pool: ThreadPool,
    pub project_code: ProjectCode,
    /// Whether the cached results of checks and of macro calls are ignored.
    pub rechecks: bool,
    /// The timeout of one build script. By default, an hour.
    pub script_timeout: Option<Duration>,
    pub cache: Cache,
    pub progress: ProgressReporter,
}

/// Whether build scripts and procedural macros are run.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub enum ProjectCode {
    #[default]
    Run,
    /// Anything that they could affect is treated as unknown.
    Skip,
}

/// An event in the work that a cold cache requires.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Progress<'a> {
    /// Cargo is resolving the unit graph.
    Resolving,
    /// Cargo has built a crate that a macro or a build script needs.
    Built { name: &'a str },
    /// A crate has been read from source. `done` of the `total` crates to load are ready.
    Indexed { name: &'a str, done: usize, total: usize },
    /// The work is blocked until another process releases the lock that `lock` describes.
    Waiting { lock: &'a str },
    /// No work is in progress.
    Idle,
}

type Callback = dyn Fn(Progress<'_>) + Send + Sync;

/// Receives [`Progress`] events, from any thread.
#[derive(Clone, Default)]
pub struct ProgressReporter(Option<Arc<Callback>>);

impl Options {
    pub(crate) fn thread_count(&self) -> NonZeroUsize {
        core_threads::thread_count(self.jobs)
    }
}

impl ProgressReporter {
    pub fn new(callback: impl Fn(Progress<'_>) + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(callback)))
    }

    pub(crate) fn report(&self, progress: Progress<'_>) {
        if let Some(callback) = &self.0 {
            callback(progress);
        }
    }
}

impl fmt::Debug for ProgressReporter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reporter").finish_non_exhaustive()
    }
}

/// Why a project cannot be loaded at all. An error in one crate is recorded as unanalyzed source in
/// that crate instead.
#[derive(Debug, thiserror::Error)]
pub enum ProjectError {
    #[error("the manifest path `{}` is not a file", .0.display())]
    NoManifest(PathBuf),
    #[error(transparent)]
    Toolchain(#[from] ToolchainError),
    #[error("cannot run `{program}`: {cause}")]
    Spawn { program: String, cause: std::io::Error },
    #[error("`{program}` failed: {message}")]
    Failed { program: String, message: String },
    #[error("cannot use a directory for cargo's output: {0}")]
    Io(#[from] std::io::Error),
    #[error("no package `{0}` is in the workspace or among its dependencies")]
    NoSuchPackage(String),
    #[error("`{name}` could be {choices}: give `-p` one of them")]
    AmbiguousPackage { name: String, choices: String },
    #[error("cannot read the bodies of `{name}`: {reason}")]
    NoBodies { name: String, reason: String },
    #[error("the two versions must have the same toolchain and target")]
    MismatchedToolchains,
    #[error("cargo builds for several targets here: choose one with `--target`")]
    MultipleTargets,
    #[error(transparent)]
    TooManyCrates(#[from] core_ir::TooManyCrates),
}
