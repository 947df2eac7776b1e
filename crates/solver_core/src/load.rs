//! Creates a [`Context`] and loads its initial crates.

use std::io;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use core_cargo::{InputTracker, Options, Project, ProjectError};
use core_ir::{CrateId, Db, Edition, IndexError, StableCrateId};
use core_lower::LoadedCrate;
use core_lower::load_crate;
use core_resolve::CrateInput;
use core_resolve::FileLoader;
use core_resolve::GoalRoot;
use core_resolve::Purpose;
use core_std::StandardLibrary;
use core_threads::ThreadPool;

use crate::Context;
use crate::check::CheckOptions;
use crate::context::Scope;
use crate::sources::SourceCrates;

/// A single file is never written to an index, so its id only has to differ from those of the
/// standard library.
const FILE_CRATE: StableCrateId = StableCrateId(0);
const BASELINE_FILE_CRATE: StableCrateId = StableCrateId(1);

/// The pointer width of the built-in standard library's target.
const POINTER_BITS: u32 = 64;

/// The crates to load.
#[derive(Clone, Debug)]
pub enum Input {
    /// The standard library. Queries resolve in an empty crate.
    Std { edition: Edition },
    /// The library crate whose root file contains `text`. Queries resolve in its root module. If
    /// `is_from_disk`, `text` was read from `path`, and a change to that file makes the context stale.
    File { path: PathBuf, text: String, edition: Edition, is_from_disk: bool },
    /// A Cargo project, whose crates are loaded on demand. Queries resolve in a synthetic crate that
    /// depends on it.
    Project { options: Box<Options>, edition: Edition },
}

#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error("the built-in standard library cannot be read: {0}")]
    Library(#[from] IndexError),
    #[error(transparent)]
    Source(#[from] core_lower::LoadError),
    #[error(transparent)]
    Project(#[from] ProjectError),
    #[error(transparent)]
    Packages(#[from] crate::SharedProjectError),
    #[error("a baseline must be a file if the analysis has one, and otherwise a project")]
    MismatchedBaseline,
    #[error("cannot resolve the query scope `{path}`: {reason}")]
    Scope { path: String, reason: String },
}

/// The file system, with the contents of the file at `path` replaced by `text`.
struct OverlayFileLoader {
    path: PathBuf,
    text: String,
    inputs: Arc<InputTracker>,
}

impl Context {
    pub fn load(input: Input, check_options: CheckOptions) -> Result<Self, LoadError> {
        let db = Db::default();
        check_options.release.inspect(|release| db.select_release(release));
        let thread_pool = match &input {
            Input::Project { options, .. } => {
                let [for_crates, for_bodies] =
                    [options.jobs, check_options.jobs].map(core_threads::thread_count);
                ThreadPool::with_limit(for_crates.max(for_bodies))
            }
            Input::Std { .. } | Input::File { .. } => ThreadPool::default(),
        };
        let project = match &input {
            Input::Project { options, .. } => Some(Arc::new(Project::open(
                &db,
                Options { thread_pool: thread_pool.clone(), ..Options::clone(options) },
                core_check::infer_hidden_types,
            )?)),
            Input::Std { .. } | Input::File { .. } => None,
        };
        let file_inputs = Arc::new(InputTracker::default());
        // A pipe cannot be read again.
        if let Input::File { path, text, is_from_disk: true, .. } = &input
            && path.is_file()
        {
            file_inputs.track_file(path, text.as_bytes());
        }
        let library =
            project.as_ref().map_or_else(|| core_std::load(&db), |it| Ok(it.library()))?;
        let externs = library.externs(&db);
        let mut nameable_crates: Vec<_> = externs.iter().map(|&(_, krate)| krate).collect();
        let sources = SourceCrates::new(project.clone(), check_options, thread_pool.clone());
        let (root, edition, local_crate, diagnostics) = match input {
            Input::Std { edition } | Input::Project { edition, .. } => {
                (GoalRoot::new_crate(&db, &externs, edition), edition, None, vec![])
            }
            Input::File { path, text, edition, .. } => {
                let threads = core_threads::thread_count(check_options.jobs);
                let root = OverlayFileLoader { path, text, inputs: file_inputs.clone() };
                let krate =
                    load_file(&db, library, (FILE_CRATE, root), edition, threads, thread_pool)?;
                let (id, diagnostics) = (krate.id, krate.diagnostics.clone());
                sources.set_file(&db, krate);
                (GoalRoot::inside(&db, id.root()), edition, Some(id), diagnostics)
            }
        };
        nameable_crates.extend(local_crate);
        let pointer_bits =
            project.as_deref().and_then(Project::pointer_bits).unwrap_or(POINTER_BITS);
        Ok(Self {
            visible_crates: db.with_dependencies(&nameable_crates).into(),
            scope: Scope {
                root,
                edition,
                local_crate,
                item: None,
                assumptions: Vec::new(),
                pointer_bits,
                nameable_crates,
            },
            db,
            diagnostics,
            project,
            source_crates: sources,
            file_inputs,
            unnamed_binaries: Default::default(),
            project_diagnostics: Default::default(),
            traits: Default::default(),
            all_nameable_crates: Default::default(),
            baseline_crates: Vec::new(),
            library,
            solvers: Default::default(),
            eval_caches: Default::default(),
            mir_cache: Default::default(),
        })
    }

    /// Loads the library crate whose root file at `path` contains `text`, as the baseline.
    pub(crate) fn load_baseline_file(
        &self,
        path: PathBuf,
        text: String,
        edition: Edition,
    ) -> Result<CrateId, LoadError> {
        let (db, sources) = (&self.db, &self.source_crates);
        let root = (
            BASELINE_FILE_CRATE,
            OverlayFileLoader { path, text, inputs: self.file_inputs.clone() },
        );
        let threads = core_threads::thread_count(sources.options.jobs);
        let krate =
            load_file(db, self.library, root, edition, threads, sources.thread_pool.clone())?;
        Ok(sources.baseline_file.get_or_init(|| sources.new_source_crate(db, krate)).id)
    }
}

fn load_file(
    db: &Db,
    library: StandardLibrary,
    (stable_id, root): (StableCrateId, OverlayFileLoader),
    edition: Edition,
    threads: NonZeroUsize,
    thread_pool: ThreadPool,
) -> Result<LoadedCrate, core_lower::LoadError> {
    let name = root.path.file_stem().unwrap_or_default().to_string_lossy().replace('-', "_");
    let input = CrateInput::new(db.symbol(&name), stable_id, edition, root.path.clone());
    let (cfg, sysroot) = (core_std::cfg(db), library.sysroot());
    load_crate(
        db,
        CrateInput {
            cfg,
            sysroot,
            purpose: Purpose::Check,
            threads,
            thread_pool,
            files: Arc::new(root),
            ..input
        },
    )
}

impl FileLoader for OverlayFileLoader {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        if path == self.path {
            Ok(self.text.clone().into_bytes())
        } else {
            self.inputs.read_file(path)
        }
    }
}
