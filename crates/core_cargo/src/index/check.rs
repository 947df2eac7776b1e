//! Schedules the checks of a project's units. As under cargo, an error stops a unit's dependents.

use std::sync::{Arc, OnceLock};

use core_ir::{CrateId, Db, DefId, Diagnostic, DiagnosticKind, Span};

use super::Indexer;
use super::check_cache::{UnitCheck, UnitResult};
use super::schedule::UnitWork;
use crate::ProjectError;
use crate::build::BuildError;
use crate::digest::Digest;
use crate::unit_graph::UnitId;

type SharedError = Arc<ProjectError>;

/// The type checker, which is in a layer above this crate.
pub trait UnitChecker: Sync {
    /// Hashes the options that can change whether code is valid.
    fn hash_options(&self) -> u64;

    /// Returns `path` as a message would show it.
    fn format_path(&self, path: &str) -> String;

    /// Obtains the source of `unit` from [`Project::load_source`](crate::Project::load_source),
    /// unless it has done so already.
    fn load_source(&self, unit: UnitId) -> Result<CrateId, SharedError>;

    /// Infers the hidden type of each of `opaques`, which are in `unit`, and hashes it without
    /// positions. A hash covers the coroutine witnesses that its type reaches.
    fn hash_body_summaries(
        &self,
        unit: UnitId,
        opaques: &[DefId],
    ) -> Result<Vec<u128>, SharedError>;

    /// Checks each definition of `unit` for which `is_known_valid` does not hold.
    fn check_source(
        &self,
        unit: UnitId,
        is_known_valid: &(dyn Fn(DefId) -> bool + Sync),
    ) -> Result<SourceCheck, SharedError>;
}

/// The result of [`UnitChecker::check_source`].
pub struct SourceCheck {
    pub diagnostics: Vec<Diagnostic>,
    /// The definitions whose checks produced a diagnostic, or `None` if any might have.
    pub diagnosed_defs: Option<Vec<DefId>>,
}

/// The result of checking one unit.
#[derive(Clone, Debug)]
pub enum UnitOutcome {
    Checked(Vec<Diagnostic>),
    /// It was not checked, because a dependency has an error.
    Skipped,
}

/// One check of all of [`UnitGraph::checked_units`](crate::UnitGraph::checked_units).
struct CheckRun<'a> {
    indexer: &'a Indexer,
    db: &'a Db,
    checker: &'a dyn UnitChecker,
    /// Sorted.
    checked_units: Vec<UnitId>,
    /// Indexed by [`UnitId`]. It is `None` for a skipped unit, and one that is only indexed has no
    /// diagnostics.
    results: Box<[OnceLock<Option<UnitResult>>]>,
}

impl Indexer {
    pub(crate) fn check_units(
        &self,
        db: &Db,
        checker: &dyn UnitChecker,
    ) -> Result<Vec<(UnitId, UnitOutcome)>, SharedError> {
        let mut outcomes = self.outcomes.lock();
        if let Some(outcomes) = &*outcomes {
            return Ok(outcomes.clone());
        }
        let graph = self.graph();
        let results = graph.units.iter().map(|_| OnceLock::new()).collect();
        let checked_units = graph.checked_units();
        let all = graph.with_dependencies(checked_units.iter().copied());
        let mut run = CheckRun { indexer: self, db, checker, checked_units, results };
        let mut remaining = all.clone();
        remaining.retain(|&unit| !(run.is_ready(unit) && run.finish_from_cache(unit)));
        self.process_in_parallel(&all, remaining, |it| run.is_ready(it), |it| run.process(it))?;
        let take_outcome = |&unit: &UnitId| match run.results[unit.index()].take().flatten() {
            Some(result) => (unit, UnitOutcome::Checked(result.diagnostics)),
            None => (unit, UnitOutcome::Skipped),
        };
        Ok(outcomes.insert(run.checked_units.iter().map(take_outcome).collect()).clone())
    }
}

impl CheckRun<'_> {
    fn is_checked(&self, unit: UnitId) -> bool {
        self.checked_units.binary_search(&unit).is_ok()
    }

    fn is_ready(&self, unit: UnitId) -> bool {
        self.indexer.graph().prerequisites(unit).all(|it| self.results[it.index()].get().is_some())
    }

    /// Returns `None` if a prerequisite of `unit` has an error or was skipped.
    fn prepare_check(&self, unit: UnitId) -> Option<UnitCheck<'_>> {
        let Self { indexer, db, checker, .. } = *self;
        let is_valid =
            |it: &&UnitResult| it.diagnostics.iter().all(|it| it.kind != DiagnosticKind::Error);
        let get_valid = |id: UnitId| self.results[id.index()].get()?.as_ref().filter(is_valid);
        indexer.graph().prerequisites(unit).try_for_each(|id| get_valid(id).map(drop))?;
        let externs = indexer.graph()[unit].indexed_externs().iter();
        let hashes: Vec<_> = externs.map(|it| get_valid(it.1).map(|it| it.export_hash)).collect();
        Some(UnitCheck { indexer, db, checker, unit, dependency_hash: Digest::of(hashes) })
    }

    /// Sets the result of `unit` if that needs neither cargo nor its source, and returns whether it
    /// did.
    fn finish_from_cache(&self, unit: UnitId) -> bool {
        let result = match self.prepare_check(unit) {
            None => None,
            Some(check) if self.is_checked(unit) => {
                let Some(result) = check.reuse_result() else { return false };
                Some(result)
            }
            Some(check) if self.indexer.load_cached_without_building(self.db, unit, |_| true) => {
                Some(self.describe_index(&check, Vec::new()))
            }
            Some(_) => return false,
        };
        self.results[unit.index()].set(result).is_ok()
    }

    fn process(&self, unit: UnitId) -> Result<UnitWork, SharedError> {
        let Some(check) = self.prepare_check(unit) else {
            self.results[unit.index()].get_or_init(|| None);
            return Ok(UnitWork::Cached);
        };
        let (result, work) = if self.is_checked(unit) {
            let script_error = self.wait_for_script(unit);
            if self.finish_from_cache(unit) {
                return Ok(UnitWork::Cached);
            }
            let result = check
                .check_source()
                .or_else(|error| self.report_load_error(&check, error, script_error))?;
            (result, UnitWork::ReadSource)
        } else {
            let work = self.indexer.load_unit(self.db, unit)?;
            (self.describe_index(&check, Vec::new()), work)
        };
        self.results[unit.index()].get_or_init(|| Some(result));
        Ok(work)
    }

    fn wait_for_script(&self, unit: UnitId) -> Option<BuildError> {
        let indexer = self.indexer;
        indexer.needs_artifact(unit).then(|| indexer.runner.wait_for_result(unit))?.err()
    }

    /// Returns the result of a loaded unit whose bodies are not checked.
    fn describe_index(&self, check: &UnitCheck<'_>, diagnostics: Vec<Diagnostic>) -> UnitResult {
        let source_hash = self.indexer.loaded[check.unit.index()].get().map(|it| it.hashes.source);
        UnitResult { diagnostics, export_hash: Digest::of((check.dependency_hash, source_hash)) }
    }

    /// Turns the failure to read a unit's source into a diagnostic, if the project is its cause.
    fn report_load_error(
        &self,
        check: &UnitCheck<'_>,
        error: SharedError,
        script_error: Option<BuildError>,
    ) -> Result<UnitResult, SharedError> {
        let UnitCheck { indexer, db, unit, .. } = *check;
        let kind = match script_error {
            _ if !matches!(*error, ProjectError::NoBodies { .. }) => return Err(error),
            Some(BuildError::Disabled | BuildError::Cargo(_) | BuildError::Environment(_)) => {
                DiagnosticKind::Unsupported
            }
            None if std::fs::read_to_string(&indexer.graph()[unit].root_file).is_ok() => {
                return Err(error);
            }
            _ => DiagnosticKind::Error,
        };
        // The index, or its stub, provides a span in the root file.
        indexer.load_unit(db, unit)?;
        let root = indexer.crate_of(unit).ok_or_else(|| error.clone())?.root();
        let span = Span { start: 0, end: 0, ..db[root].span };
        let diagnostic = Diagnostic { kind, ..Diagnostic::without_code(error.to_string(), span) };
        Ok(self.describe_index(check, vec![diagnostic]))
    }
}
