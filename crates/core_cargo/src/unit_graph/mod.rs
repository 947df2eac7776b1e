//! The unit graph, exactly as cargo would pass it to rustc.
//!
//! `cargo metadata` merges the features of the host, the target and the tests, and ignores
//! profiles. So the graph comes from a dry run of `cargo check` instead, in which a wrapper records
//! each command line and compiles nothing.

mod builder;
mod dry_run;
mod environment;
mod inputs;
mod invocation;
mod roots;
mod target;

use std::ops::Index;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use self::target::Target;
use crate::cache::{CacheDirectory, CacheKey};
use crate::cargo::Cargo;
use crate::digest::Digest;
use crate::fingerprint::Fingerprint;
use crate::{Progress, ProjectError};

/// Every unit that `cargo check` would compile.
#[derive(Debug, Serialize, Deserialize)]
pub struct UnitGraph {
    /// In topological order: each unit comes after its dependencies.
    pub(crate) units: Vec<Unit>,
    /// The output of `rustc --print cfg` for each set of flags that a unit has.
    pub(crate) compiler_cfgs: Vec<String>,
    /// The crates at whose roots goals are written.
    pub(crate) roots: Vec<UnitId>,
    /// The selected targets of the selected packages.
    pub(crate) targets: Vec<UnitId>,
    /// The roots and their direct dependencies, by the names that a goal uses.
    pub(crate) crate_names: Vec<(String, UnitId)>,
    pub workspace_root: PathBuf,
    /// The arguments that make `cargo check` select these units.
    pub(crate) selection: Vec<String>,
}

/// The index of a unit in a `UnitGraph`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Serialize, Deserialize)]
pub struct UnitId(u32);

/// One invocation of rustc. A package that is built with two sets of features has two units.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Unit {
    /// The crate's own name.
    pub name: String,
    pub package: String,
    pub version: String,
    pub kind: UnitKind,
    pub target: Target,
    pub root_file: PathBuf,
    /// Whether it is an executable to which no test harness adds a `main`.
    pub needs_main: bool,
    /// Whether it is a proc-macro crate, or the test build of one.
    pub(crate) has_proc_macro_api: bool,
    /// For a `ProcMacro` unit that is not downloaded, the `ProcMacroSource` unit that is checked.
    pub(crate) source_unit: Option<UnitId>,
    /// The directory of its `Cargo.toml`.
    pub(crate) package_directory: PathBuf,
    pub(crate) working_directory: PathBuf,
    /// Whether cargo downloaded the package, which is then assumed to be immutable.
    pub(crate) is_downloaded: bool,
    /// Whether its arithmetic panics on overflow.
    pub has_overflow_checks: bool,
    pub edition: String,
    pub(crate) is_optimized: bool,
    pub(crate) compiler_cfg: usize,
    /// The value of each `--cfg` argument.
    pub(crate) cfg: Vec<String>,
    /// The variables that cargo sets, except `OUT_DIR`.
    pub(crate) env: Vec<(String, String)>,
    /// The variables that describe one run of cargo. They are not part of `identity`.
    pub(crate) run_specific_env: Vec<(String, String)>,
    pub(crate) externs: Vec<(String, UnitId)>,
    pub(crate) script: Option<BuildScript>,
    /// The name and directory of its artifacts.
    pub(crate) output: UnitOutput,
    /// A hash of its configuration and dependencies. It is equal in all projects that compile the
    /// crate in the same way.
    pub(crate) identity: Digest,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub enum UnitKind {
    Library,
    /// A binary, an example or any test build. No crate can depend on it.
    Binary,
    /// A proc-macro crate that is used as a dependency. Only its macros are indexed.
    ProcMacro,
    /// A proc-macro crate that is itself checked. All of its items are indexed.
    ProcMacroSource,
    BuildScript,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct BuildScript {
    pub(crate) unit: UnitId,
    /// `OUT_DIR`, relative to the target directory.
    pub(crate) out_dir: PathBuf,
    /// Whether the package has a `links` key, and so passes metadata to its dependents' scripts.
    pub(crate) has_links: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct UnitOutput {
    /// The value of `-C metadata`, which is unique to the unit.
    pub(crate) metadata: String,
    /// The directory of its artifacts, relative to the target directory.
    pub(crate) directory: PathBuf,
    /// The file name of its artifacts, without any prefix or extension.
    pub(crate) stem: String,
}

impl UnitGraph {
    /// Loads the project's unit graph from the cache, or else runs cargo to compute it.
    pub(crate) fn load(cargo: &Cargo) -> Result<Self, ProjectError> {
        let options = &cargo.options;
        let identity = (&options.manifest, &options.selection, cargo.setup.digest);
        let key = CacheKey::new(CacheDirectory::Records, "plan", identity);
        if let Some(graph) = cargo.load_tracked(&key) {
            return Ok(graph);
        }
        options.progress.report(Progress::Resolving);
        let result = dry_run::compute_unit_graph(cargo);
        options.progress.report(Progress::Idle);
        let (graph, fingerprint) =
            result.inspect_err(|_| cargo.inputs.track(&Fingerprint::create_stale()))?;
        cargo.inputs.track(&fingerprint);
        options.cache.store(&key, &fingerprint, &graph);
        Ok(graph)
    }

    /// The crates of the selected packages: by default each one's library, or else its binaries.
    pub fn roots(&self) -> &[UnitId] {
        &self.roots
    }

    /// The selected targets of the selected packages, in topological order.
    pub fn targets(&self) -> &[UnitId] {
        &self.targets
    }

    /// The roots and their direct dependencies, by the names that a goal uses.
    pub fn crate_names(&self) -> &[(String, UnitId)] {
        &self.crate_names
    }

    pub(crate) fn unit_ids(&self) -> impl Iterator<Item = UnitId> + use<> {
        (0..self.units.len() as u32).map(UnitId)
    }

    /// Returns `units` and the transitive dependencies that are indexed before them, in topological
    /// order.
    pub fn with_dependencies(&self, units: impl IntoIterator<Item = UnitId>) -> Vec<UnitId> {
        self.reachable_units(units, |unit| {
            unit.indexed_externs().iter().map(|entry| entry.1).collect()
        })
    }

    /// Returns `units` and every unit reachable from them through `edges`, in topological order.
    pub(crate) fn reachable_units(
        &self,
        units: impl IntoIterator<Item = UnitId>,
        edges: impl Fn(&Unit) -> Vec<UnitId>,
    ) -> Vec<UnitId> {
        let mut visited = vec![false; self.units.len()];
        let mut pending: Vec<_> = units.into_iter().collect();
        while let Some(id) = pending.pop() {
            if !std::mem::replace(&mut visited[id.index()], true) {
                pending.extend(edges(&self[id]));
            }
        }
        (0..).zip(visited).filter(|&(_, visited)| visited).map(|(index, _)| UnitId(index)).collect()
    }
}

impl Unit {
    /// The dependencies that its index can mention.
    pub(crate) fn indexed_externs(&self) -> &[(String, UnitId)] {
        if self.kind == UnitKind::ProcMacro { &[] } else { &self.externs }
    }

    /// Returns the variables that rustc has for this unit in addition to this process's.
    pub(crate) fn collect_variables(&self) -> Vec<(String, String)> {
        let unset = self.run_specific_env.iter().filter(|it| std::env::var_os(&it.0).is_none());
        self.env.iter().chain(unset).cloned().collect()
    }

    /// Returns the unit that has all the items of this proc-macro crate, and not only its macros.
    fn to_source_unit(&self) -> Self {
        let kind = UnitKind::ProcMacroSource;
        Self { kind, identity: Digest::of((self.identity, kind)), ..self.clone() }
    }

    pub(crate) fn edition(&self) -> core_ir::Edition {
        match &*self.edition {
            "2015" => core_ir::Edition::E2015,
            "2018" => core_ir::Edition::E2018,
            "2021" => core_ir::Edition::E2021,
            _ => core_ir::Edition::E2024,
        }
    }
}

impl UnitId {
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

impl Index<UnitId> for UnitGraph {
    type Output = Unit;

    fn index(&self, id: UnitId) -> &Unit {
        &self.units[id.index()]
    }
}
