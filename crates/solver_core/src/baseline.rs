//! Loads a second version of the local crates into a [`Context`].
//!
//! Both versions share the standard library and every dependency that cargo compiles in the same way
//! for both. All other definitions are distinct, so the orphan rules keep the impls of one version
//! from applying to the types and traits of the other.

use std::sync::Arc;

use core_cargo::{Options, Project};
use core_ir::{CrateId, Diagnostic, DiagnosticKind};

use crate::{Context, Input, LoadError};

impl Context {
    /// Loads the source of the local crates, and of those of `baseline`.
    pub fn load_baseline(mut self, baseline: Input) -> Result<Self, LoadError> {
        self.baseline_crates = match (baseline, self.project.clone()) {
            (Input::Project { options, .. }, Some(current)) => {
                self.load_baseline_project(&current, *options)?
            }
            (Input::File { path, text, edition, .. }, None) => {
                vec![self.load_baseline_file(path, text, edition)?]
            }
            _ => return Err(LoadError::MismatchedBaseline),
        };
        let visible = self.visible_crates.get_mut();
        *visible = self.db.with_dependencies(&[&visible[..], &self.baseline_crates].concat());
        Ok(self)
    }

    pub fn baseline_crates(&self) -> &[CrateId] {
        &self.baseline_crates
    }

    /// The name and the version of the package of `krate`.
    pub fn package_of(&self, krate: CrateId) -> Option<(&str, &str)> {
        let (project, unit) = self.source_crates.find_unit(krate)?;
        let unit = &project.unit_graph().ok()?[unit];
        Some((&unit.package, &unit.version))
    }

    /// The errors from parsing, resolving and lowering the items of `krate`.
    pub fn load_errors(&self, krate: CrateId) -> Result<Vec<Diagnostic>, LoadError> {
        let source = self.source_crates.load_by_id(&self.db, krate)?;
        let mut errors = source.map(|source| source.diagnostics.clone()).unwrap_or_default();
        core_check::downgrade_errors_for_unsupported_features(&self.db, krate, &mut errors);
        errors.retain(|diagnostic| diagnostic.kind == DiagnosticKind::Error);
        Ok(errors)
    }

    fn load_baseline_project(
        &self,
        current: &Project,
        options: Options,
    ) -> Result<Vec<CrateId>, LoadError> {
        let (db, sources) = (&self.db, &self.source_crates);
        let baseline = Arc::new(
            current
                .open_sibling(Options { thread_pool: sources.thread_pool.clone(), ..options })?,
        );
        // Each cold graph waits for a cargo process.
        std::thread::scope(|scope| {
            scope.spawn(|| baseline.unit_graph().is_ok());
            current.unit_graph()
        })?;
        let roots = current.unit_graph()?.roots();
        roots.iter().try_for_each(|&unit| sources.load_unit(db, current, unit).map(drop))?;
        self.load_units(current, roots)?;
        baseline.adopt_crates(current)?;
        sources.baseline_project.get_or_init(|| baseline.clone());
        let load_root = |&unit| match baseline.crate_of(unit) {
            Some(shared) => Ok(shared),
            None => Ok(sources.load_unit(db, &baseline, unit)?.id),
        };
        baseline.unit_graph()?.roots().iter().map(load_root).collect()
    }
}
