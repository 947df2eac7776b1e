//! Loads the crates of a unit graph into a [`Db`]: from the cache, or else from source.

mod body_summaries;
mod check;
mod check_cache;
mod hashes;
mod host;
mod read;
mod schedule;
mod source;
mod stub;

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use core_ir::{CrateId, Db, IndexFile};
use core_std::StandardLibrary;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use self::body_summaries::BodyInputs;
pub use self::check::{SourceCheck, UnitChecker, UnitOutcome};
use self::hashes::{ContentHashes, CrateHashes};
use self::schedule::UnitWork;
use crate::build::{BuildArtifact, BuildError, BuildResult, BuildRunner};
use crate::cache::{CacheDirectory, CacheKey};
use crate::digest::Digest;
use crate::fingerprint::{Fingerprint, Freshness};
use crate::proc_macro::MacroServers;
use crate::unit_graph::{UnitGraph, UnitId, UnitKind};
use crate::{ProjectCode, ProjectError};

/// Loads the crates of one project into one `Db`.
pub(crate) struct Indexer {
    runner: Arc<BuildRunner>,
    library: StandardLibrary,
    servers: MacroServers,
    loaded: Box<[OnceLock<LoadedUnit>]>,
    /// Indexed by [`UnitId`].
    body_inputs: Box<[Mutex<BodyInputs>]>,
    /// One for each unit, held while it is being loaded.
    loading: Box<[Mutex<()>]>,
    /// Whether the source of a loaded crate was read again and differed. A result may then mix two
    /// versions of it, so no more are cached.
    has_mixed_sources: AtomicBool,
    /// The result of the first check. Like a crate, it is never computed again.
    outcomes: Mutex<Option<Vec<(UnitId, UnitOutcome)>>>,
}

#[derive(Clone, Copy)]
struct LoadedUnit {
    krate: CrateId,
    hashes: CrateHashes,
    /// `hashes.source` of the crate and of its transitive dependencies.
    deep_source_hash: Digest,
    /// See [`IndexedCrate::reports_script_error`].
    reports_script_error: bool,
}

/// A crate that has just been read from source.
struct IndexedCrate {
    krate: CrateId,
    contents: ContentHashes,
    /// `None` if some of its inputs are unknown, so that it cannot be cached.
    fingerprint: Option<Fingerprint>,
    /// Whether some unanalyzed source in the crate has the build script's error as its cause, so
    /// that the error needs no diagnostic of its own.
    reports_script_error: bool,
}

/// The cache entry of an index. Its fingerprint covers the files and variables that were read.
#[derive(Serialize, Deserialize)]
struct IndexEntry {
    input_hash: Digest,
    hashes: CrateHashes,
    reports_script_error: bool,
    /// Covers the index file, so that an unchanged one need not be checksummed.
    index_file: Fingerprint,
}

impl Indexer {
    pub(crate) fn new(runner: BuildRunner, library: StandardLibrary) -> Self {
        let toolchain = &runner.cargo.setup.toolchain;
        Self {
            servers: MacroServers::new(&toolchain.sysroot, toolchain.release()),
            body_inputs: runner.graph.units.iter().map(|_| Mutex::default()).collect(),
            loaded: runner.graph.units.iter().map(|_| OnceLock::new()).collect(),
            loading: runner.graph.units.iter().map(|_| Mutex::default()).collect(),
            runner: Arc::new(runner),
            library,
            has_mixed_sources: AtomicBool::new(false),
            outcomes: Mutex::default(),
        }
    }

    pub(crate) fn graph(&self) -> &UnitGraph {
        &self.runner.graph
    }

    pub(crate) fn crate_of(&self, unit: UnitId) -> Option<CrateId> {
        self.loaded[unit.index()].get().map(|loaded| loaded.krate)
    }

    pub(crate) fn adopt_crates(&self, sibling: &Self) {
        let loaded = sibling.graph().units.iter().zip(&sibling.loaded);
        let by_identity: rustc_hash::FxHashMap<_, _> =
            loaded.filter_map(|(unit, loaded)| Some((unit.identity, *loaded.get()?))).collect();
        for (unit, slot) in self.graph().units.iter().zip(&self.loaded) {
            if let Some(&loaded) = by_identity.get(&unit.identity) {
                slot.get_or_init(|| loaded);
            }
        }
    }

    /// Returns the error of the build script of the loaded unit `id`, unless the crate's unanalyzed
    /// source already reports it.
    pub(crate) fn unreported_script_error(&self, id: UnitId) -> Option<BuildError> {
        let (unit, loaded) = (&self.graph()[id], self.loaded[id.index()].get()?);
        (unit.script.is_some() && unit.kind != UnitKind::ProcMacro && !loaded.reports_script_error)
            .then(|| self.runner.try_get_result(id)?.err())?
    }

    /// Adds `units` and their dependencies to `db`.
    pub(crate) fn load_units(&self, db: &Db, units: &[UnitId]) -> Result<(), ProjectError> {
        if units.iter().all(|&unit| self.crate_of(unit).is_some()) {
            return Ok(());
        }
        let all = self.graph().with_dependencies(units.iter().copied());
        let mut missing = all.clone();
        missing.retain(|&unit| !self.load_cached_without_building(db, unit, |_| true));
        let is_ready = |unit| self.has_loaded_dependencies(unit);
        self.process_in_parallel(&all, missing, is_ready, |unit| self.load_unit(db, unit))
    }

    /// Loads the dependencies of `unit` into `db`, but not `unit` itself.
    pub(crate) fn load_dependencies(&self, db: &Db, unit: UnitId) -> Result<(), ProjectError> {
        let externs: Vec<_> = self.graph()[unit].indexed_externs().iter().map(|it| it.1).collect();
        self.load_units(db, &externs)
    }

    fn has_loaded_dependencies(&self, unit: UnitId) -> bool {
        self.graph()[unit].indexed_externs().iter().all(|entry| self.crate_of(entry.1).is_some())
    }

    /// Whether the unit's input hash includes its build artifact. The unit graph alone determines
    /// the artifact of a proc-macro crate that is built only from downloads.
    fn needs_artifact(&self, id: UnitId) -> bool {
        let (graph, unit) = (self.graph(), &self.graph()[id]);
        if unit.kind != UnitKind::ProcMacro || unit.script.is_some() {
            return unit.script.is_some();
        }
        let dependencies = |unit: &crate::Unit| unit.externs.iter().map(|entry| entry.1).collect();
        graph.reachable_units([id], dependencies).iter().any(|&id| !graph[id].is_downloaded)
    }

    /// Loads `unit` if that needs neither cargo nor its source, and `accepts` holds for its index.
    /// Returns whether it is now loaded with such an index.
    fn load_cached_without_building(
        &self,
        db: &Db,
        unit: UnitId,
        accepts: impl Fn(&CrateHashes) -> bool,
    ) -> bool {
        let _loading = self.loading[unit.index()].lock();
        if let Some(loaded) = self.loaded[unit.index()].get() {
            return accepts(&loaded.hashes);
        }
        let build_result = match self.needs_artifact(unit).then(|| self.runner.try_get_result(unit))
        {
            Some(None) => return false,
            build_result => build_result.flatten(),
        };
        self.has_loaded_dependencies(unit)
            && self.load_cached_index(
                db,
                unit,
                self.input_hash(unit, build_result.as_ref()),
                accepts,
            )
    }

    /// Loads `unit`, whose dependencies must be loaded.
    fn load_unit(&self, db: &Db, unit: UnitId) -> Result<UnitWork, ProjectError> {
        let _loading = self.loading[unit.index()].lock();
        if self.crate_of(unit).is_some() {
            return Ok(UnitWork::Cached);
        }
        let build_result = self.needs_artifact(unit).then(|| self.runner.wait_for_result(unit));
        let input_hash = self.input_hash(unit, build_result.as_ref());
        if self.load_cached_index(db, unit, input_hash, |_| true) {
            return Ok(UnitWork::Cached);
        }
        self.register_crate(db, unit, input_hash, self.index_source(db, unit, build_result)?);
        Ok(UnitWork::ReadSource)
    }

    /// Registers `indexed` as the crate of `unit`, and caches its index if its inputs are known.
    fn register_crate(&self, db: &Db, unit: UnitId, input_hash: Digest, indexed: IndexedCrate) {
        let IndexedCrate { krate, contents, fingerprint, reports_script_error } = indexed;
        let index = db.write_index(krate);
        let hashes = self.compute_hashes(
            db,
            unit,
            krate,
            Digest::of((input_hash, Digest::of_bytes(&index))),
            &contents,
        );
        let (cache, key) = (&self.runner.cargo.options.cache, self.cache_key(unit));
        let index_key = key.index_key(hashes.index);
        if let Some((fingerprint, path)) =
            fingerprint.filter(|_| hashes.is_cacheable).zip(cache.entry_path(&index_key))
            && cache.write_file(&index_key, &index).is_ok()
        {
            let replaced = cache.load_unchecked::<IndexEntry>(&key).map(|(_, it)| it.hashes.index);
            let mut index_file = Fingerprint::default();
            index_file.add_contents(&path, &index);
            cache.store(
                &key,
                &fingerprint,
                &IndexEntry { input_hash, hashes, reports_script_error, index_file },
            );
            if let Some(replaced) = replaced.filter(|&replaced| replaced != hashes.index) {
                cache.remove(&key.index_key(replaced));
            }
        }
        self.set_loaded(unit, krate, hashes, reports_script_error);
    }

    /// Loads the unit's index, if the cache has a fresh one for which `accepts` holds.
    fn load_cached_index(
        &self,
        db: &Db,
        unit: UnitId,
        input_hash: Digest,
        accepts: impl Fn(&CrateHashes) -> bool,
    ) -> bool {
        let (cargo, key) = (&self.runner.cargo, self.cache_key(unit));
        let cache = &cargo.options.cache;
        let load = || {
            let (mut fingerprint, mut entry) = cache
                .load_unchecked::<IndexEntry>(&key)
                .filter(|(_, entry)| entry.input_hash == input_hash && accepts(&entry.hashes))?;
            match fingerprint.check().max(entry.index_file.check()) {
                Freshness::Fresh => {}
                Freshness::Refreshed => cache.store(&key, &fingerprint, &entry),
                Freshness::Stale => return None,
            }
            let path = cache.entry_path(&key.index_key(entry.hashes.index))?;
            let krate = db.load_index(IndexFile::open_verified(&path).ok()?).ok()?;
            cargo.inputs.track(&fingerprint);
            self.set_loaded(unit, krate, entry.hashes, entry.reports_script_error);
            Some(())
        };
        load().is_some()
    }

    fn set_loaded(
        &self,
        unit: UnitId,
        krate: CrateId,
        hashes: CrateHashes,
        reports_script_error: bool,
    ) {
        let dependencies = self.hash_dependencies(unit, |it| it.deep_source_hash);
        let deep_source_hash = Digest::of((hashes.source, dependencies));
        self.loaded[unit.index()].get_or_init(|| LoadedUnit {
            krate,
            hashes,
            deep_source_hash,
            reports_script_error,
        });
    }

    fn hash_dependencies(&self, unit: UnitId, select: impl Fn(&LoadedUnit) -> Digest) -> Digest {
        let externs = self.graph()[unit].indexed_externs().iter();
        Digest::of(
            externs.map(|it| self.loaded[it.1.index()].get().map(&select)).collect::<Vec<_>>(),
        )
    }

    /// Hashes the inputs of the index of `unit` that its cache key and its fingerprint do not
    /// cover.
    fn input_hash(&self, unit: UnitId, build_result: Option<&BuildResult>) -> Digest {
        let dependencies = self.hash_dependencies(unit, |it| it.hashes.interface);
        match build_result {
            Some(Ok(BuildArtifact::ProcMacro { contents, .. })) => {
                Digest::of((dependencies, contents))
            }
            _ => Digest::of((dependencies, build_result)),
        }
    }

    fn cache_key(&self, id: UnitId) -> CacheKey {
        let (unit, cargo) = (&self.graph()[id], &self.runner.cargo);
        let toolchain = (&cargo.setup.toolchain.version, &cargo.setup.toolchain.target);
        // An index that depends on an `OUT_DIR` cannot be shared with another workspace.
        let has_script = |id: &UnitId| self.graph()[*id].script.is_some();
        let owner = self
            .graph()
            .with_dependencies([id])
            .iter()
            .any(has_script)
            .then_some(self.runner.build_owner());
        let runs_code = cargo.options.project_code == ProjectCode::Run;
        CacheKey::new(
            CacheDirectory::Crates,
            &unit.name,
            (unit.identity, toolchain, owner, runs_code, self.allows_features(id)),
        )
    }
}
