//! Build scripts and procedural macros, which cargo builds when a crate first needs one.

mod error;
mod inputs;
mod lock;
mod run;
mod script;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::JoinHandle;

use parking_lot::{Condvar, Mutex};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

pub(crate) use self::error::BuildError;
use self::lock::{LockMode, acquire_lock};
use crate::ProjectCode;
use crate::cache::{CacheDirectory, CacheKey};
use crate::cargo::Cargo;
use crate::digest::Digest;
use crate::fingerprint::Fingerprint;
use crate::unit_graph::{UnitGraph, UnitId, UnitKind};

/// The result of building a unit: its dynamic library if it is a proc-macro crate, and otherwise
/// its build script's output.
#[derive(Clone, Hash, Debug, Serialize, Deserialize)]
pub(crate) enum BuildArtifact {
    /// `script` is the output of the macro crate's own build script.
    ProcMacro {
        library: PathBuf,
        contents: Digest,
        script: Option<ScriptOutput>,
    },
    Script(ScriptOutput),
}

/// What a build script adds to the compilation of its package.
#[derive(Clone, Hash, Debug, Serialize, Deserialize)]
pub(crate) struct ScriptOutput {
    pub(crate) cfg: Vec<String>,
    pub(crate) env: Vec<(String, String)>,
    pub(crate) out_dir: PathBuf,
}

impl BuildArtifact {
    /// Returns the path of the dynamic library, or the script's `OUT_DIR`.
    pub(crate) fn path(&self) -> &Path {
        match self {
            Self::ProcMacro { library, .. } => library,
            Self::Script(output) => &output.out_dir,
        }
    }

    pub(crate) fn script_output(&self) -> Option<&ScriptOutput> {
        match self {
            Self::ProcMacro { script, .. } => script.as_ref(),
            Self::Script(output) => Some(output),
        }
    }
}

/// An artifact, or why it could not be built. Failures are not cached, as their inputs are unknown.
pub(crate) type BuildResult = Result<BuildArtifact, BuildError>;

/// Provides build artifacts, and runs one cargo process at a time in the background to build the
/// missing ones.
pub(crate) struct BuildRunner {
    pub(crate) cargo: Arc<Cargo>,
    pub(crate) graph: UnitGraph,
    state: Mutex<State>,
    changed: Condvar,
    /// The fingerprint of each build script run that this process has used, by its `OUT_DIR`. These
    /// scripts are not rerun, as the files that they wrote may be in use.
    script_fingerprints: Mutex<FxHashMap<PathBuf, Fingerprint>>,
}

#[derive(Default)]
struct State {
    results: FxHashMap<UnitId, BuildResult>,
    /// The units being indexed. One run of cargo builds their artifacts fastest.
    pending_units: Vec<UnitId>,
    has_pending_root: bool,
    is_running: bool,
    /// Whether this process has the exclusive lock on the target directory.
    holds_lock: bool,
    thread: Option<JoinHandle<()>>,
}

impl BuildRunner {
    pub(crate) fn new(cargo: Arc<Cargo>, graph: UnitGraph) -> Self {
        Self {
            cargo,
            graph,
            state: Mutex::default(),
            changed: Condvar::new(),
            script_fingerprints: Mutex::default(),
        }
    }

    /// Announces the `units` that are about to be indexed, so that their builds can be batched.
    pub(crate) fn set_pending_units(&self, units: &[UnitId]) {
        let mut state = self.state.lock();
        state.pending_units = units.to_vec();
        state.has_pending_root = units.iter().any(|id| self.graph.roots().contains(id));
    }

    /// Whether `unit` was announced after the last call of `wait_for_cargo`.
    pub(crate) fn is_pending(&self, unit: UnitId) -> bool {
        self.state.lock().pending_units.contains(&unit)
    }

    /// Returns the result for `unit` if it is available without running cargo.
    pub(crate) fn try_get_result(&self, unit: UnitId) -> Option<BuildResult> {
        if self.cargo.options.project_code == ProjectCode::Skip {
            return Some(Err(BuildError::Disabled));
        }
        if let Some(result) = self.state.lock().results.get(&unit) {
            return Some(result.clone());
        }
        let cache = &self.cargo.options.cache;
        let (sources, ()) = cache.load_with_fingerprint(&self.cache_key("sources", unit))?;
        let artifact = self.cargo.load_tracked(&self.cache_key("product", unit))?;
        self.cargo.inputs.track(&sources);
        Some(self.set_result(unit, Ok(artifact)))
    }

    /// Returns the cached fingerprint of the inputs that make cargo rebuild the artifact of `unit`.
    pub(crate) fn load_fingerprint(&self, unit: UnitId) -> Option<Fingerprint> {
        let cache = &self.cargo.options.cache;
        let (mut inputs, ()) = cache.load_unchecked(&self.cache_key("sources", unit))?;
        inputs.extend(&cache.load_unchecked::<BuildArtifact>(&self.cache_key("product", unit))?.0);
        Some(inputs)
    }

    /// If `path` is in the `OUT_DIR` of `unit`, keeps other processes from rerunning the build
    /// script, which could truncate the file, until the returned lock is dropped.
    pub(crate) fn lock_generated_file(&self, unit: UnitId, path: &Path) -> Option<File> {
        let depth = self.graph[unit].script.as_ref()?.out_dir.components().count();
        let target_directory = {
            let state = self.state.lock();
            let out_dir = &state.results.get(&unit)?.as_ref().ok()?.script_output()?.out_dir;
            let needs_lock = path.starts_with(out_dir) && !state.holds_lock;
            out_dir.ancestors().nth(depth).filter(|_| needs_lock)?.to_owned()
        };
        // The lock cannot be opened in a read-only cache, where no script is rerun either.
        let is_own_lock = || self.state.lock().holds_lock;
        acquire_lock(&target_directory, LockMode::Shared, &self.cargo.options.progress, is_own_lock)
            .ok()
    }

    /// Returns the result for `unit`, and blocks until it is built if necessary.
    pub(crate) fn wait_for_result(self: &Arc<Self>, unit: UnitId) -> BuildResult {
        if let Some(result) = self.try_get_result(unit) {
            return result;
        }
        let mut state = self.state.lock();
        loop {
            if let Some(result) = state.results.get(&unit) {
                return result.clone();
            }
            self.spawn_if_idle(unit, &mut state);
            self.changed.wait(&mut state);
        }
    }

    /// Starts building the artifact of `unit`, without waiting for it.
    pub(crate) fn start_build(self: &Arc<Self>, unit: UnitId) {
        if self.try_get_result(unit).is_none() {
            self.spawn_if_idle(unit, &mut self.state.lock());
        }
    }

    fn spawn_if_idle(self: &Arc<Self>, unit: UnitId, state: &mut State) {
        if !std::mem::replace(&mut state.is_running, true) {
            let (runner, batch) = (self.clone(), self.select_batch(unit, state));
            state.thread = Some(std::thread::spawn(move || {
                run::build_batch(&runner, &batch);
                runner.state.lock().is_running = false;
                runner.changed.notify_all();
            }));
        }
    }

    /// Ends the work on the pending units, and waits for cargo to exit.
    pub(crate) fn wait_for_cargo(&self) {
        let thread = {
            let mut state = self.state.lock();
            state.pending_units.clear();
            state.thread.take()
        };
        if let Some(Err(panic)) = thread.map(JoinHandle::join) {
            std::panic::resume_unwind(panic);
        }
    }

    /// Returns `unit` and the pending units that are likely to be needed. Proc-macro crates are
    /// slow to build and most dependencies only re-export them, so they are deferred until a macro
    /// is called or a root is indexed.
    fn select_batch(&self, unit: UnitId, state: &State) -> Vec<UnitId> {
        let is_proc_macro = |id: UnitId| self.graph[id].kind == UnitKind::ProcMacro;
        // A macro crate with a build script is built to be indexed, even if it is never called.
        let is_called = is_proc_macro(unit) && self.graph[unit].script.is_none();
        let includes_proc_macros = is_called || state.has_pending_root;
        let is_needed = |id: UnitId| {
            if is_proc_macro(id) { includes_proc_macros } else { self.graph[id].script.is_some() }
        };
        let others = state.pending_units.iter().copied().filter(|&id| id != unit && is_needed(id));
        others.chain([unit]).collect()
    }

    /// Sets the result for `unit` unless it already has one, and returns the result in effect.
    fn set_result(&self, unit: UnitId, result: BuildResult) -> BuildResult {
        let result = self.state.lock().results.entry(unit).or_insert(result).clone();
        self.changed.notify_all();
        result
    }

    /// The directory that identifies the target directory. Projects with one working directory
    /// share their builds.
    pub(crate) fn build_owner(&self) -> &std::path::Path {
        self.cargo.options.working_directory.as_ref().unwrap_or(&self.graph.workspace_root)
    }

    fn cache_key(&self, label: &str, unit: UnitId) -> CacheKey {
        let identity = (self.build_owner(), self.cargo.setup.digest, self.graph[unit].identity);
        CacheKey::new(CacheDirectory::Records, label, identity)
    }
}
