//! A Cargo project whose crates are loaded on demand.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use core_ir::Diagnostic;
use core_ir::{BodySummary, CrateId, Db};
use core_lower::LoadedCrate;
use core_lower::library::InferHiddenTypes;
use core_resolve::CrateInput;
use core_std::StandardLibrary;

use crate::build::BuildRunner;
use crate::cache::{CacheDirectory, CacheKey};
use crate::cargo::Cargo;
use crate::index::Indexer;
use crate::sysroot::Network;
use crate::sysroot::ToolchainError;
use crate::{Options, ProjectError, UnitChecker, UnitGraph, UnitId, UnitOutcome};

/// A project, and its crates in one [`Db`]. Every method must be passed the `Db` that it was opened
/// with.
pub struct Project {
    /// An error if rustc cannot be run. Only the built-in standard library can then be queried.
    cargo: Result<Arc<Cargo>, Arc<ProjectError>>,
    library: StandardLibrary,
    indexer: OnceLock<Result<Indexer, Arc<ProjectError>>>,
}

impl Project {
    /// Returns the manifest that cargo would use in `directory`.
    pub fn find_manifest(directory: &Path) -> Option<PathBuf> {
        directory
            .ancestors()
            .map(|directory| directory.join("Cargo.toml"))
            .find(|path| path.is_file())
    }

    /// Loads the project's standard library into an empty `db`. Cargo runs at most once, to fetch
    /// the dependencies of a library that is read from source. `reveal` computes that library's
    /// hidden types.
    pub fn open(db: &Db, options: Options, reveal: InferHiddenTypes) -> Result<Self, ProjectError> {
        let cargo = match Cargo::new(options) {
            Err(error @ ProjectError::Toolchain(ToolchainError::CannotRun { .. })) => {
                let library = core_std::load(db).map_err(ToolchainError::from)?;
                return Ok(Self { cargo: Err(error.into()), library, indexer: OnceLock::new() });
            }
            cargo => cargo?,
        };
        let spec = &cargo.setup.target_spec;
        let data_layout = spec.data_layout.clone().into();
        db.select_target(core_ir::Target { data_layout, c_enum_min_bits: spec.c_enum_min_bits });
        let directory = cargo
            .options
            .cache
            .subdirectory(CacheDirectory::Libraries)
            .map_or_else(|| cargo.prepare_build_directory(), Ok)?;
        let directory = directory.join(CacheKey::new(CacheDirectory::Libraries, "build", ()).name);
        let network = if cargo.options.is_offline { Network::Offline } else { Network::Online };
        let library =
            cargo.setup.toolchain.load_standard_library(db, &directory, network, reveal)?;
        Ok(Self { cargo: Ok(Arc::new(cargo)), library, indexer: OnceLock::new() })
    }

    /// Opens another project in the same `Db`. It must have the same standard library.
    pub fn open_sibling(&self, options: Options) -> Result<Self, Arc<ProjectError>> {
        let (cargo, own) =
            (Cargo::new(options)?, &self.cargo.as_ref().map_err(Arc::clone)?.setup.toolchain);
        let toolchain = &cargo.setup.toolchain;
        if (&toolchain.version, &toolchain.target) != (&own.version, &own.target) {
            return Err(ProjectError::MismatchedToolchains.into());
        }
        Ok(Self { cargo: Ok(Arc::new(cargo)), library: self.library, indexer: OnceLock::new() })
    }

    /// Uses the crates that `sibling` has loaded for the units that both compile in the same way.
    pub fn adopt_crates(&self, sibling: &Self) -> Result<(), Arc<ProjectError>> {
        self.indexer()?.adopt_crates(sibling.indexer()?);
        Ok(())
    }

    /// The crate of `unit`, if it is loaded.
    pub fn crate_of(&self, unit: UnitId) -> Option<CrateId> {
        self.indexer.get()?.as_ref().ok()?.crate_of(unit)
    }

    pub fn library(&self) -> StandardLibrary {
        self.library
    }

    /// The MIR of the project's standard library, which is opened on first use.
    pub fn library_mir(&self) -> crate::sysroot::LazyLibraryMir {
        crate::sysroot::LazyLibraryMir::new(self.toolchain().cloned())
    }

    /// `None` if rustc cannot be run.
    pub fn toolchain(&self) -> Option<&crate::sysroot::Toolchain> {
        Some(&self.cargo.as_ref().ok()?.setup.toolchain)
    }

    /// The width of `usize` on the project's target, or `None` if there is no toolchain.
    pub fn pointer_bits(&self) -> Option<u32> {
        Some(self.cargo.as_ref().ok()?.setup.target_spec.pointer_bits)
    }

    /// Whether an input of anything that is loaded has changed since it was read.
    pub fn has_changed(&self) -> bool {
        self.cargo.as_ref().is_ok_and(|cargo| cargo.inputs.has_changed())
    }

    /// Returns the unit graph, which is loaded on first use.
    pub fn unit_graph(&self) -> Result<&UnitGraph, Arc<ProjectError>> {
        Ok(self.indexer()?.graph())
    }

    /// Loads `units` and their dependencies into `db`, and returns the crate of each of `units`.
    pub fn load_units(&self, db: &Db, units: &[UnitId]) -> Result<Vec<CrateId>, Arc<ProjectError>> {
        let indexer = self.indexer()?;
        indexer.load_units(db, units)?;
        Ok(units.iter().filter_map(|&unit| indexer.crate_of(unit)).collect())
    }

    /// Returns the crates loaded so far whose packages are local, and not downloaded.
    pub fn editable_crates(&self) -> Vec<CrateId> {
        let Some(Ok(indexer)) = self.indexer.get() else { return Vec::new() };
        let graph = indexer.graph();
        let units = graph.unit_ids();
        units
            .filter(|&unit| !graph[unit].is_downloaded)
            .filter_map(|it| indexer.crate_of(it))
            .collect()
    }

    /// Returns a diagnostic for each build failure and each piece of unanalyzed source in the
    /// loaded `units` and their dependencies.
    pub fn collect_diagnostics(&self, db: &Db, units: &[UnitId]) -> Vec<Diagnostic> {
        let Some(Ok(indexer)) = self.indexer.get() else { return Vec::new() };
        let mut diagnostics = Vec::new();
        for unit in indexer.graph().with_dependencies(units.iter().copied()) {
            let Some(krate) = indexer.crate_of(unit) else { continue };
            let unanalyzed =
                db[krate].unanalyzed_sources.iter().map(|source| (&db[source.reason], source.span));
            let script_error = indexer.unreported_script_error(unit).map(|error| error.to_string());
            let all = script_error
                .as_deref()
                .map(|it| (it, db[krate.root()].span))
                .into_iter()
                .chain(unanalyzed);
            diagnostics.extend(all.map(|(message, span)| Diagnostic::unsupported(message, span)));
        }
        diagnostics
    }

    /// The unit that `krate` was loaded for.
    pub fn unit_of(&self, krate: CrateId) -> Option<UnitId> {
        let indexer = self.indexer.get()?.as_ref().ok()?;
        indexer.graph().unit_ids().find(|&unit| indexer.crate_of(unit) == Some(krate))
    }

    /// Loads `unit` with its source, which has the bodies that an index lacks. If it is already
    /// loaded it keeps its `CrateId`, and its source must not have changed since.
    pub fn load_source(&self, db: &Db, unit: UnitId) -> Result<LoadedCrate, Arc<ProjectError>> {
        Ok(self.indexer()?.load_source(db, unit)?)
    }

    /// Checks each of [`UnitGraph::checked_units`] whose dependencies have no error, on several
    /// threads, with the cached results that still apply. Returns the outcomes in topological order.
    pub fn check_units(
        &self,
        db: &Db,
        checker: &dyn UnitChecker,
    ) -> Result<Vec<(UnitId, UnitOutcome)>, Arc<ProjectError>> {
        self.indexer()?.check_units(db, checker)
    }

    /// Returns the summary of a body of `krate` that `compute` produces. It is cached between runs,
    /// under `body_key`.
    pub fn body_summary<E>(
        &self,
        db: &Db,
        krate: CrateId,
        body_key: impl std::hash::Hash,
        compute: impl FnOnce() -> Result<BodySummary, E>,
    ) -> Result<BodySummary, E> {
        match (self.indexer.get(), self.unit_of(krate)) {
            (Some(Ok(indexer)), Some(unit)) => indexer.body_summary(db, unit, body_key, compute),
            _ => compute(),
        }
    }

    /// Loads the dependencies of `unit`, and calls `read` with the compiler input of the unit
    /// itself.
    pub fn with_input<T>(
        &self,
        db: &Db,
        unit: UnitId,
        read: impl FnOnce(CrateInput) -> T,
    ) -> Result<T, Arc<ProjectError>> {
        let indexer = self.indexer()?;
        indexer.load_dependencies(db, unit)?;
        let result = read(indexer.create_input(db, unit));
        indexer.finish_builds();
        Ok(result)
    }

    fn indexer(&self) -> Result<&Indexer, Arc<ProjectError>> {
        let create = || {
            let cargo = self.cargo.clone()?;
            let graph = UnitGraph::load(&cargo)?;
            Ok(Indexer::new(BuildRunner::new(cargo, graph), self.library))
        };
        self.indexer.get_or_init(create).as_ref().map_err(Arc::clone)
    }
}
