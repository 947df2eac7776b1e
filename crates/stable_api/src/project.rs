//! Cargo projects, and the cache that stores their indexes.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use solver_core::cargo as core;

use crate::{Analysis, Error};

/// A Cargo project, with the options that select its crates. Pass it to
/// [`AnalysisBuilder::project`](crate::AnalysisBuilder::project).
///
/// Names in goals resolve as in a new crate that depends on the package and on its direct
/// dependencies. A crate is indexed when a query first needs it, which **runs the build scripts and
/// procedural macros** that it needs, as `cargo check` does. See
/// [`run_project_code`](Self::run_project_code).
///
/// ```no_run
/// use stable_api::{Analysis, Project};
///
/// let project = Project::new("app/Cargo.toml").feature("serde").offline(true);
/// let analysis = Analysis::builder().project(project).load()?;
/// assert!(analysis.prove(analysis.parse_goal("app::User: serde::Serialize")?)?.holds());
/// # Ok::<(), stable_api::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Project(pub(crate) core::Options);

/// The directory that stores indexes and build artifacts between runs. Any number of processes can
/// share it.
///
/// The default is `$ENTAIL_CACHE_DIR`, or `entail` in the user's cache directory. A corrupt, full
/// or read-only cache costs time, but changes no result.
#[derive(Clone, Debug, Default)]
pub struct Cache(pub(crate) core::Cache);

/// A progress event from populating a cold [`Cache`]. See [`Project::on_progress`].
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Progress<'a> {
    /// Cargo is resolving the crate graph.
    Resolving,
    /// Cargo has built a crate that a procedural macro or a build script needs.
    #[non_exhaustive]
    Built {
        /// The crate's name.
        name: &'a str,
    },
    /// A crate has been indexed from source.
    #[non_exhaustive]
    Indexed {
        /// The crate's name.
        name: &'a str,
        /// How many of `total` are ready.
        done: usize,
        /// The number of crates that the query is waiting for.
        total: usize,
    },
    /// No work is in progress.
    Idle,
    /// Another process has held a lock for two seconds, and the work is blocked until its release.
    #[non_exhaustive]
    Waiting {
        /// A human-readable description of the lock.
        lock: &'a str,
    },
}

impl Project {
    /// The project whose `Cargo.toml` is at `manifest`. Cargo and rustc run in its directory.
    pub fn new(manifest: impl Into<PathBuf>) -> Self {
        Self(core::Options { manifest: manifest.into(), ..core::Options::default() })
    }

    /// The project whose `Cargo.toml` is in the given directory or its nearest ancestor.
    pub fn around(directory: impl AsRef<Path>) -> Option<Self> {
        core::Project::find_manifest(&std::path::absolute(directory).ok()?).map(Self::new)
    }

    /// Selects a member of the workspace or any dependency, as `NAME` or `NAME@VERSION`.
    pub fn package(mut self, spec: impl Into<String>) -> Self {
        #[cfg(core_feature = "workspaces")]
        {
            self.0.selection.packages = vec![spec.into()];
        }
        #[cfg(not(core_feature = "workspaces"))]
        {
            self.0.selection.package = Some(spec.into());
        }
        self
    }

    /// Enables a feature, or a list of features, like cargo's `--features`.
    pub fn feature(mut self, name: impl Into<String>) -> Self {
        self.0.selection.features.push(name.into());
        self
    }

    /// Cargo's `--all-features`.
    pub fn all_features(mut self, enabled: bool) -> Self {
        self.0.selection.all_features = enabled;
        self
    }

    /// With `false`, cargo's `--no-default-features`.
    pub fn default_features(mut self, enabled: bool) -> Self {
        self.0.selection.no_default_features = !enabled;
        self
    }

    /// Cargo's `--target`.
    pub fn target(mut self, triple: impl Into<String>) -> Self {
        self.0.selection.target = Some(triple.into());
        self
    }

    /// Cargo's `--offline`.
    pub fn offline(mut self, enabled: bool) -> Self {
        self.0.is_offline = enabled;
        self
    }

    /// Cargo's `--locked`.
    pub fn locked(mut self, enabled: bool) -> Self {
        self.0.is_locked = enabled;
        self
    }

    /// How many crates are built or indexed at once. The default is one for each core.
    pub fn jobs(mut self, jobs: NonZeroUsize) -> Self {
        self.0.jobs = Some(jobs);
        self
    }

    /// With `false`, no build script or procedural macro is built or run, and goals that one could
    /// affect are [`Unknown`](crate::Verdict::Unknown).
    pub fn run_project_code(mut self, enabled: bool) -> Self {
        self.0.project_code =
            if enabled { core::ProjectCode::Run } else { core::ProjectCode::Skip };
        self
    }

    /// Uses `cache` instead of the default cache.
    pub fn cache(mut self, cache: Cache) -> Self {
        self.0.cache = cache.0;
        self
    }

    /// Calls `callback`, from any thread, at each step of indexing. It must not query the analysis.
    pub fn on_progress(mut self, callback: impl Fn(Progress<'_>) + Send + Sync + 'static) -> Self {
        self.0.progress = core::ProgressReporter::new(move |progress| {
            if let Some(progress) = crate::convert::progress(progress) {
                callback(progress);
            }
        });
        self
    }
}

// The callback is only called, never mutated, so a panic leaves no inconsistent state.
impl std::panic::UnwindSafe for Project {}
impl std::panic::RefUnwindSafe for Project {}

impl Cache {
    /// The cache in the given directory, which need not exist yet.
    pub fn at(directory: impl AsRef<Path>) -> Self {
        Self(core::Cache::in_directory(directory.as_ref()))
    }

    /// The cache directory.
    pub fn folder(&self) -> &Path {
        self.0.directory()
    }

    /// The total size of its files in bytes.
    pub fn size(&self) -> u64 {
        self.0.size()
    }

    /// Deletes the files that Entail has created in the directory, and no others. While an
    /// [`Analysis`] in any process uses the cache, cargo's builds are kept.
    pub fn clear(&self) -> std::io::Result<()> {
        self.0.clear()
    }
}

impl Analysis {
    /// Indexes every crate of the project now, rather than when a query needs it.
    ///
    /// # Errors
    ///
    /// [`Error::Load`] if cargo cannot resolve the project's crate graph.
    pub fn index(&self) -> Result<(), Error> {
        self.context.load_all().map(drop).map_err(|error| Error::Load(error.to_string()))
    }
}
