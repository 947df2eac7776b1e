//! The compilations and build script runs that one build artifact depends on.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX, EXE_SUFFIX};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::script::ScriptRun;
use crate::fingerprint::{Fingerprint, TreeFilter};
use crate::unit_graph::{Unit, UnitGraph, UnitId, UnitKind};

/// The units that are needed to build one artifact, and the target directory that they are built
/// in.
pub(super) struct BuildInputs<'a> {
    graph: &'a UnitGraph,
    target_directory: &'a Path,
    /// The units that rustc compiles.
    pub(super) compiled_units: Vec<UnitId>,
    pub(super) script_runs: Vec<ScriptRun<'a>>,
}

impl<'a> BuildInputs<'a> {
    pub(super) fn collect(graph: &'a UnitGraph, target_directory: &'a Path, unit: UnitId) -> Self {
        let script = |unit: &Unit| unit.script.as_ref().map(|script| script.unit);
        let (roots, script_owners) = if graph[unit].kind == UnitKind::ProcMacro {
            (vec![unit], Vec::new())
        } else {
            // A script receives the metadata of each direct dependency that has a `links` key.
            let has_links = |id: &UnitId| graph[*id].script.as_ref().is_some_and(|it| it.has_links);
            let linked = graph.reachable_units([unit], |unit| {
                unit.externs.iter().map(|it| it.1).filter(has_links).collect()
            });
            (linked.iter().filter_map(|&id| script(&graph[id])).collect(), linked)
        };
        let dependencies =
            |unit: &Unit| unit.externs.iter().map(|it| it.1).chain(script(unit)).collect();
        let compiled_units = graph.reachable_units(roots, dependencies);
        let units = script_owners.iter().chain(&compiled_units);
        let script_runs =
            units.filter_map(|&id| ScriptRun::new(&graph[id], target_directory)).collect();
        Self { graph, target_directory, compiled_units, script_runs }
    }

    /// Iterates over the units that rustc compiles, any of which can cause a failure.
    pub(super) fn iterate_compiled_units(&self) -> impl Iterator<Item = &'a Unit> {
        self.compiled_units.iter().map(|&id| &self.graph[id])
    }

    /// Returns the fingerprint of what rustc read, from the dep-info files of a build that began at
    /// `start`.
    pub(super) fn fingerprint_sources(&self, start: SystemTime) -> Fingerprint {
        let mut fingerprint = Fingerprint::default();
        for unit in self.iterate_editable_units() {
            let Ok(dep_info) = fs::read_to_string(self.output_path(unit, "", ".d")) else {
                return Fingerprint::create_stale();
            };
            for line in dep_info.lines() {
                if let Some(variable) = line.strip_prefix("# env-dep:") {
                    fingerprint.add_variable(variable.split('=').next().unwrap_or_default());
                } else if let Some(file) = line.strip_suffix(':') {
                    let file = unit.working_directory.join(file.replace("\\ ", " "));
                    if !file.starts_with(self.target_directory) {
                        fingerprint.watch_tree(&file, TreeFilter::All, start);
                    }
                }
            }
        }
        fingerprint
    }

    /// Returns the fingerprint of the whole editable packages, as a failed build does not report
    /// what it read.
    pub(super) fn fingerprint_packages(&self, start: SystemTime) -> Fingerprint {
        let mut fingerprint = Fingerprint::default();
        for unit in self.iterate_editable_units() {
            fingerprint.watch_tree(&unit.package_directory, TreeFilter::Sources, start);
        }
        fingerprint
    }

    /// Forces cargo to recompile the editable crates. It compares modification times, and so would
    /// miss an edit that preserves them.
    pub(super) fn remove_editable_artifacts(&self) {
        for unit in self.iterate_editable_units() {
            let _ = fs::remove_file(self.artifact_path(unit));
        }
    }

    pub(super) fn artifact_path(&self, unit: &Unit) -> PathBuf {
        match unit.kind {
            UnitKind::ProcMacro | UnitKind::ProcMacroSource => {
                self.output_path(unit, DLL_PREFIX, DLL_SUFFIX)
            }
            UnitKind::BuildScript | UnitKind::Binary => self.output_path(unit, "", EXE_SUFFIX),
            UnitKind::Library => self.output_path(unit, "lib", ".rlib"),
        }
    }

    fn iterate_editable_units(&self) -> impl Iterator<Item = &'a Unit> {
        self.iterate_compiled_units().filter(|unit| !unit.is_downloaded)
    }

    fn output_path(&self, unit: &Unit, prefix: &str, suffix: &str) -> PathBuf {
        self.target_directory
            .join(&unit.output.directory)
            .join([prefix, &unit.output.stem, suffix].concat())
    }
}
