//! Provides files, environment variables and procedural macros to one crate while it is loaded.

use std::io;
use std::path::{Component, Path};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use core_ir::{CrateId, Db};
use core_resolve::FileLoader;
use core_resolve::ProcMacroCall;
use core_resolve::ProcMacroExpander;
use core_resolve::ResolvedCrate;
use core_resolve::SourceMap;
use core_syntax::Token;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::build::{BuildArtifact, BuildError, BuildRunner};
use crate::cache::CacheKey;
use crate::digest::Digest;
use crate::fingerprint::{Fingerprint, TreeFilter};
use crate::proc_macro::{CrateMacros, MacroLibrary};
use crate::unit_graph::{UnitId, UnitKind};
use crate::{InputTracker, ProjectCode};

/// Implements [`Files`] and [`ProcMacroExpander`] for one crate, and records every input that it reads.
pub(super) struct CrateHost {
    pub(super) runner: Arc<BuildRunner>,
    pub(super) unit: UnitId,
    /// The proc-macro crates among its transitive dependencies.
    pub(super) macro_crates: FxHashMap<CrateId, UnitId>,
    /// The library of each of `macro_crates` is built and added on its first call.
    pub(super) macros: Mutex<CrateMacros>,
    /// Where the output of its macro calls is cached, if it is.
    pub(super) expansions_key: Option<CacheKey>,
    /// Why its build script failed. Any variable that the script might have set is then unknown.
    pub(super) script_error: Option<BuildError>,
    /// Whether a macro call has failed because of `script_error`, and so has reported it.
    pub(super) has_reported_script_error: AtomicBool,
    pub(super) log: InputLog,
}

/// The inputs that a crate has read so far.
#[derive(Default)]
pub(super) struct InputLog {
    fingerprint: Arc<Mutex<Fingerprint>>,
    /// Whether some input is unknown. The cause of a macro's failure is one such input.
    is_incomplete: AtomicBool,
    /// How many of the inputs the crate's index and source hashes depend on.
    indexed_input_count: AtomicUsize,
    /// The macro crates that have been called.
    macro_units: Mutex<Vec<UnitId>>,
    first_macro_start: OnceLock<SystemTime>,
    /// Whether the files being read now may have been read by a macro since `first_macro_start`.
    is_reading_macro_inputs: AtomicBool,
}

impl InputLog {
    pub(super) fn new(tracker: &InputTracker) -> Self {
        Self { fingerprint: tracker.create_fingerprint(), ..Self::default() }
    }
}

impl CrateHost {
    /// Returns the fingerprint of the crate's inputs, or `None` if some are unknown and nothing may
    /// be cached.
    pub(super) fn complete_fingerprint(&self) -> Option<Fingerprint> {
        let is_complete = self.runner.cargo.options.project_code == ProjectCode::Skip
            || !self.log.is_incomplete.load(Ordering::Relaxed);
        is_complete.then(|| self.log.fingerprint.lock().clone())
    }

    /// Ends the loading of the crate: stores the output of its macro calls, and returns the hash of
    /// what it has read.
    pub(super) fn finish_loading(&self) -> Digest {
        if let Some((key, calls)) =
            self.expansions_key.as_ref().zip(self.macros.lock().finish_memo())
        {
            self.runner.cargo.options.cache.store(key, &Fingerprint::default(), &calls);
        }
        let fingerprint = self.log.fingerprint.lock();
        self.log.indexed_input_count.store(fingerprint.input_count(), Ordering::Relaxed);
        fingerprint.hash_contents()
    }

    /// Returns the inputs that only the bodies have read, after `finish_loading`.
    pub(super) fn collect_late_inputs(&self) -> Fingerprint {
        let count = self.log.indexed_input_count.load(Ordering::Relaxed);
        self.log.fingerprint.lock().inputs_after(count)
    }

    /// A procedural macro can read anything, and cargo reruns it whenever it recompiles the calling
    /// crate. So if `source` has called one, this records the inputs that trigger recompilation:
    /// the crate's `include_str!` and `env!` calls, its build script's inputs and the macro crates'
    /// inputs.
    pub(super) fn record_macro_inputs(&self, db: &Db, source: &ResolvedCrate) {
        let (graph, log) = (&self.runner.graph, &self.log);
        let mut built_units = log.macro_units.lock().clone();
        if built_units.is_empty() {
            return;
        }
        log.is_reading_macro_inputs.store(true, Ordering::Relaxed);
        let mut is_complete = source.read_declared_inputs(db);
        log.is_reading_macro_inputs.store(false, Ordering::Relaxed);

        // Touching a source file is the usual way to make a macro reread an undeclared file.
        if !graph[self.unit].is_downloaded {
            source.paths.iter().for_each(|path| log.fingerprint.lock().add_metadata(path));
        }
        // The index must not depend on one workspace's build of a downloaded macro crate.
        built_units.retain(|&unit| !graph[unit].is_downloaded);
        let has_script =
            graph[self.unit].script.is_some() && graph[self.unit].kind != UnitKind::ProcMacro;
        for unit in built_units.into_iter().chain(has_script.then_some(self.unit)) {
            match self.runner.load_fingerprint(unit) {
                Some(inputs) => log.fingerprint.lock().extend(&inputs),
                None => is_complete = false,
            }
        }
        log.fingerprint.lock().remove_duplicates();
        log.is_incomplete.fetch_or(!is_complete, Ordering::Relaxed);
    }

    fn is_in_downloaded_package(&self, path: &Path) -> bool {
        let unit = &self.runner.graph[self.unit];
        let stays_inside = |rest: &Path| rest.components().all(|it| it != Component::ParentDir);
        unit.is_downloaded && path.strip_prefix(&unit.package_directory).is_ok_and(stays_inside)
    }

    /// Lets the calls of the macro crate `krate` reuse their output from the cache, if its library's
    /// symbols can show whether that is sound.
    fn memoize_library(&self, macros: &mut CrateMacros, krate: CrateId, unit: UnitId) {
        let (graph, options) = (&self.runner.graph, &self.runner.cargo.options);
        let linked = graph.reachable_units([unit], |it| it.externs.iter().map(|it| it.1).collect());
        if let Some(key) = &self.expansions_key
            && linked.iter().all(|&id| !graph[id].is_optimized)
            && let Ok(BuildArtifact::ProcMacro { contents, .. }) = self.runner.wait_for_result(unit)
        {
            let load = || options.cache.load_unchecked(key).map(|(_, calls)| calls);
            let load = || (!options.rechecks).then(load).flatten().unwrap_or_default();
            macros.memoize_library(krate, contents, load);
        }
    }

    fn build_macro_library(&self, unit: UnitId) -> MacroLibrary {
        let result = self.runner.wait_for_result(unit);
        if result.as_ref().is_err_and(|error| Some(error) == self.script_error.as_ref()) {
            self.has_reported_script_error.store(true, Ordering::Relaxed);
        }
        let dylib = result.map(|it| it.path().to_owned()).map_err(|error| error.to_string());
        MacroLibrary { dylib, edition: self.runner.graph[unit].edition() }
    }
}

impl FileLoader for CrateHost {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        if self.is_in_downloaded_package(path) {
            let bytes = std::fs::read(path);
            // A module has two candidate paths. In a download, the missing one stays missing while
            // the package exists.
            let is_absent =
                bytes.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::NotFound);
            if bytes.is_ok() || (is_absent && self.runner.graph[self.unit].root_file.exists()) {
                return bytes;
            }
        }
        let _lock = self.runner.lock_generated_file(self.unit, path);
        let mut fingerprint = self.log.fingerprint.lock();
        if self.log.is_reading_macro_inputs.load(Ordering::Relaxed)
            && let Some(&start) = self.log.first_macro_start.get()
        {
            // The errors of that pass are discarded, so their cause is not needed.
            return fingerprint
                .read_file_unchanged_since(path, start)
                .ok_or(io::ErrorKind::Other.into());
        }
        fingerprint.read_file(path)
    }

    fn read_env_var(&self, name: &str) -> Option<String> {
        self.log.fingerprint.lock().add_variable(name);
        std::env::var(name).ok().filter(|_| self.script_error.is_none())
    }
}

impl ProcMacroExpander for CrateHost {
    fn expand(
        &self,
        db: &Db,
        calls: &[ProcMacroCall],
        source_map: SourceMap<'_>,
    ) -> Vec<Result<Vec<Token>, String>> {
        let mut macros = self.macros.lock();
        for call in calls {
            if let Some(&unit) = self.macro_crates.get(&call.krate)
                && !self.log.macro_units.lock().contains(&unit)
            {
                self.log.macro_units.lock().push(unit);
                macros.add_library(call.krate, || self.build_macro_library(unit));
                self.memoize_library(&mut macros, call.krate, unit);
            }
        }
        self.log.is_incomplete.fetch_or(macros.has_unreported_inputs(), Ordering::Relaxed);
        let start = *self.log.first_macro_start.get_or_init(SystemTime::now);
        let expand_call = |call| {
            let output = macros.expand_call(db, call, source_map).map_err(|error| {
                self.log.is_incomplete.store(true, Ordering::Relaxed);
                error.to_string()
            })?;
            let mut fingerprint = self.log.fingerprint.lock();
            for path in output.tracked_paths.iter().filter(|it| !self.is_in_downloaded_package(it))
            {
                fingerprint.watch_tree(path, TreeFilter::All, start);
            }
            output.tracked_variables.iter().for_each(|name| fingerprint.add_variable(name));
            Ok(output.tokens)
        };
        calls.iter().map(expand_call).collect()
    }
}
