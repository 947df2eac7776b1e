//! Selects the units of a graph that are checked, and those that a goal can name.

use std::collections::BTreeSet;

use super::{Unit, UnitGraph, UnitId, UnitKind};
use crate::{ProjectError, Selection};

impl UnitGraph {
    /// Adds the dependency that matches `spec` to `self.targets`. `used_by` are the units whose
    /// version of it is preferred.
    pub(super) fn select_dependency(
        &mut self,
        spec: &str,
        used_by: &[UnitId],
    ) -> Result<(), ProjectError> {
        let is_match =
            |&id: &UnitId| self[id].kind != UnitKind::BuildScript && self[id].matches_spec(spec);
        let mut candidates = self.with_dependencies(used_by.iter().copied());
        candidates.retain(is_match);
        if candidates.is_empty() {
            // Only macros and build scripts use it.
            candidates.extend(self.unit_ids().filter(is_match));
        }
        let versions: BTreeSet<_> = candidates
            .iter()
            .map(|&id| format!("`{}@{}`", self[id].package, self[id].version))
            .collect();
        let &id = candidates.first().ok_or_else(|| ProjectError::NoSuchPackage(spec.to_owned()))?;
        if versions.len() > 1 {
            let choices = Vec::from_iter(versions).join(" or ");
            return Err(ProjectError::AmbiguousPackage { name: spec.to_owned(), choices });
        }
        let id = match (self[id].kind, self[id].source_unit) {
            (UnitKind::ProcMacro, None) => {
                self.units.push(self[id].to_source_unit());
                UnitId(self.units.len() as u32 - 1)
            }
            (_, source_unit) => source_unit.unwrap_or(id),
        };
        self.targets.push(id);
        self.roots.push(id);
        Ok(())
    }

    /// Returns those of `self.targets` at whose roots goals are written.
    pub(super) fn select_roots(&self, selection: &Selection) -> Vec<UnitId> {
        let is_binary = |unit: &Unit| unit.target.has_kind("bin");
        let is_library = |unit: &Unit| {
            !["bin", "example", "test", "bench"].iter().any(|kind| unit.target.has_kind(kind))
        };
        let mut selected = self.targets.clone();
        selected.retain(|&id| {
            let unit = &self[id];
            !is_library(unit) || unit.target.is_test_build || selection.selects_libraries()
        });
        // A test build has the items of the plain build of the same target, and more.
        let supersedes = |other: &Unit, unit: &Unit| {
            let is_test_build = other.target.is_test_build && !unit.target.is_test_build;
            other.package_directory == unit.package_directory
                && ((is_library(other) && is_binary(unit))
                    || (other.root_file == unit.root_file && is_test_build))
        };
        let is_root = |&id: &UnitId| !selected.iter().any(|&it| supersedes(&self[it], &self[id]));
        selected.iter().copied().filter(is_root).collect()
    }

    /// Returns the crate names that goals can use. A root's name shadows a dependency's, unless the
    /// root itself has a dependency of that name. Any other name is listed once for each crate that
    /// it refers to.
    pub(super) fn collect_crate_names(&self) -> Vec<(String, UnitId)> {
        let is_nameable =
            |&&id: &&UnitId| self[id].kind != UnitKind::Binary || !self[id].depends_on_namesake();
        let roots = self.roots.iter().filter(is_nameable);
        let mut names: Vec<_> = roots.map(|&id| (self[id].name.clone(), id)).collect();
        let mut externs: BTreeSet<_> =
            self.roots.iter().flat_map(|&id| self[id].indexed_externs()).collect();
        externs.retain(|entry| names.iter().all(|root| root.0 != entry.0));
        names.extend(externs.into_iter().cloned());
        names
    }

    /// The units that `cargo check` reports errors in, in topological order: the targets, and the
    /// libraries, procedural macros and build scripts of their path dependencies.
    pub fn checked_units(&self) -> Vec<UnitId> {
        let mut units = self.reachable_units(self.targets.iter().copied(), |unit| {
            let externs = unit.externs.iter().map(|entry| entry.1);
            externs.chain(unit.script.as_ref().map(|it| it.unit)).chain(unit.source_unit).collect()
        });
        units.retain(|id| {
            let unit = &self[*id];
            self.targets.contains(id) || (!unit.is_downloaded && unit.kind != UnitKind::ProcMacro)
        });
        units
    }

    /// The units that must be loaded, and be free of errors if they are checked, before `id` is.
    pub(crate) fn prerequisites(&self, id: UnitId) -> impl Iterator<Item = UnitId> {
        let unit = &self[id];
        let script = unit.script.as_ref().map(|it| it.unit).filter(|&it| !self[it].is_downloaded);
        let externs = unit.indexed_externs().iter().map(|entry| entry.1);
        externs.chain(script).chain(unit.source_unit)
    }
}

impl Unit {
    pub(super) fn matches_spec(&self, spec: &str) -> bool {
        matches_spec(spec, &self.package, &self.version)
    }

    fn depends_on_namesake(&self) -> bool {
        self.externs.iter().any(|entry| entry.0 == self.name)
    }
}

/// Whether `spec`, which is `NAME` or `NAME@VERSION` with a possibly partial version, matches the
/// package with this `name` and `version`.
pub(super) fn matches_spec(spec: &str, name: &str, version: &str) -> bool {
    match spec.split_once('@') {
        None => spec == name,
        Some((spec_name, prefix)) => {
            let rest = version.strip_prefix(prefix);
            spec_name == name
                && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '+']))
        }
    }
}
