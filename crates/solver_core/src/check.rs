//! Type-checks the local crates.

use std::num::NonZeroUsize;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use core_cargo::{Project, SourceCheck, UnitGraph, UnitId, UnitOutcome};
use core_check::query::{QueryCache, QueryStacks};
use core_check::{CheckStats, CrateChecker, LintLevel, Options};
use core_ir::mir::ItemMir;
use core_ir::{CrateId, Db, DefId, Diagnostic, DiagnosticKind, FileId, Symbol, Ty};
use core_lower::CrateBodies;
use core_lower::LoadedCrate;
use core_solve::{BodyProvider, Limits};
use core_threads::ThreadPool;
use parking_lot::Mutex;
use rustc_hash::FxHashSet;

use crate::const_eval::ConstCache;
use crate::provider::CrateProvider;
use crate::unit_checker::ProjectChecker;
use crate::{Context, LoadError, MirError, SharedProjectError};

/// A crate whose source is loaded, with its type checker.
pub(crate) struct SourceCrate {
    pub(crate) id: CrateId,
    pub(crate) bodies: Arc<CrateBodies>,
    pub(crate) checker: Arc<CrateChecker>,
    pub(crate) mir: QueryCache<Result<Arc<ItemMir>, MirError>>,
    pub(crate) consts: ConstCache,
    /// The diagnostics from parsing, resolving and lowering its items.
    pub(crate) diagnostics: Vec<Diagnostic>,
}

/// The result of [`Context::check`].
#[derive(Debug, Default)]
pub struct Report {
    /// Ordered by crate, dependencies first, and then by position.
    pub diagnostics: Vec<Diagnostic>,
    pub stats: CheckStats,
    /// Empty without a project.
    pub units: Vec<CheckedUnit>,
}

/// A crate of a project that a check covers.
#[derive(Debug)]
pub struct CheckedUnit {
    pub unit: UnitId,
    /// Its part of [`Report::diagnostics`].
    pub diagnostics: Range<usize>,
    /// Whether it has an error, which an earlier unit may have reported.
    pub has_errors: bool,
    /// Whether it was not checked, because a dependency has an error.
    pub is_skipped: bool,
}

/// How crates are checked.
#[derive(Clone, Copy, Debug, Default)]
pub struct CheckOptions {
    pub tait: core_check::TaitRules,
    /// The number of threads. `None` is one for each core.
    pub jobs: Option<NonZeroUsize>,
    /// The release whose language rules apply without a project. `None` is the latest.
    pub release: Option<&'static str>,
    /// Formats the file paths in the summaries of root causes, for goals as well as for checks.
    pub path_formatter: Option<core_ir::PathFormatter>,
}

impl SourceCrate {
    pub(crate) fn new(
        db: &Db,
        krate: LoadedCrate,
        options: CheckOptions,
        thread_pool: ThreadPool,
        query_stacks: Arc<QueryStacks>,
        provider: Arc<CrateProvider>,
    ) -> Self {
        let LoadedCrate { id, diagnostics, source } = krate;
        let (paths, files) = (source.paths.clone(), source.input.files.clone());
        db.set_source_reader(id, move |file| {
            String::from_utf8(files.read(paths.get(file.index())?).ok()?).ok()
        });
        let bodies = Arc::new(CrateBodies::new(source));
        let is_allowed = bodies.source().allows_lint(db, "long_running_goal");
        let long_running = if is_allowed { LintLevel::Allow } else { LintLevel::Deny };
        let jobs = core_threads::thread_count(options.jobs);
        let options = Options {
            tait: options.tait,
            jobs,
            thread_pool,
            limits: Limits { prefers_known_impls: has_errors(&diagnostics), ..Limits::default() },
            long_running,
            query_stacks,
            analysis_factory: Some(provider.clone()),
        };
        let checker = CrateChecker::new(db, id, bodies.clone(), options, Some(provider));
        Self {
            id,
            bodies,
            checker,
            mir: QueryCache::default(),
            consts: ConstCache::default(),
            diagnostics,
        }
    }

    /// Checks the crate, adds the work to `stats`, and returns the diagnostics in source order.
    pub(crate) fn check(
        &self,
        db: &Db,
        stats: &Mutex<CheckStats>,
        needs_main: bool,
        is_known_valid: &(dyn Fn(DefId) -> bool + Sync),
    ) -> SourceCheck {
        let report = self.checker.check_all_except(db, is_known_valid);
        *stats.lock() += report.stats;
        let mut all: Vec<_> = self.diagnostics.iter().cloned().chain(report.diagnostics).collect();
        let const_errors = self.consts.errors.lock().clone();
        // The bodies that needed those constants have no diagnostic, yet they are not valid.
        let is_attributed = !report.has_unattributed_diagnostics && const_errors.is_empty();
        all.extend(const_errors.into_values().flatten());
        self.bodies.source().remove_follow_on_errors(&mut all);
        // After a syntax error, the crate may be missing a `main` that its source has.
        if needs_main && !has_errors(&self.diagnostics) {
            all.extend(self.check_entry_point(db));
        }
        core_check::downgrade_errors_for_unsupported_features(db, self.id, &mut all);
        if has_errors(&all) {
            // Suppresses `Unchecked` diagnostics once an error has been reported.
            all.retain(|diagnostic| diagnostic.kind != DiagnosticKind::Unchecked);
        }
        all.sort_by(|a, b| (a.span, a.code, &a.message).cmp(&(b.span, b.code, &b.message)));
        all.dedup_by(|a, b| (a.span, a.code, &a.message) == (b.span, b.code, &b.message));
        let diagnosed_defs = is_attributed.then_some(report.diagnosed_defs);
        SourceCheck { diagnostics: all, diagnosed_defs }
    }

    /// The file of this crate at `path`, compared after canonicalization.
    pub(crate) fn find_file(&self, path: &Path) -> Option<FileId> {
        let canonical = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let expected = canonical(path);
        let position =
            self.bodies.source().paths.iter().position(|it| canonical(it) == expected)?;
        Some(FileId::new(self.id, position))
    }
}

impl Report {
    /// Adds each diagnostic once, although several units can compile the same file.
    fn add_outcomes(&mut self, db: &Db, outcomes: Vec<(UnitId, UnitOutcome)>) {
        let mut reported = FxHashSet::default();
        for (unit, outcome) in outcomes {
            let (diagnostics, is_skipped) = match outcome {
                UnitOutcome::Checked(diagnostics) => (diagnostics, false),
                UnitOutcome::Skipped => (Vec::new(), true),
            };
            let (start, has_errors) = (self.diagnostics.len(), has_errors(&diagnostics));
            self.diagnostics.extend(diagnostics.into_iter().filter(|it| {
                let position = (&db[it.span.file].path, it.span.start, it.span.end);
                reported.insert((position, it.code, it.message.clone()))
            }));
            let diagnostics = start..self.diagnostics.len();
            self.units.push(CheckedUnit { unit, diagnostics, has_errors, is_skipped });
        }
    }
}

fn has_errors(diagnostics: &[Diagnostic]) -> bool {
    diagnostics.iter().any(|diagnostic| diagnostic.kind == DiagnosticKind::Error)
}

impl Context {
    /// Checks the file, or the selected targets of the project and their path dependencies.
    pub fn check(&self) -> Result<Report, Arc<LoadError>> {
        let stats = Mutex::default();
        let (db, mut report) = (&self.db, Report::default());
        if let Some(project) = &self.project {
            let checker =
                ProjectChecker { db, project, crates: &self.source_crates, stats: &stats };
            report.add_outcomes(db, project.check_units(db, &checker).map_err(LoadError::from)?);
        } else {
            for krate in self.checked_crates()? {
                report.diagnostics.extend(krate.check(db, &stats, false, &|_| false).diagnostics);
            }
        }
        for diagnostic in &mut report.diagnostics {
            diagnostic.message =
                diagnostic.format_message(self.source_crates.options.path_formatter);
            diagnostic.path_ranges = Box::default();
        }
        Ok(Report { stats: stats.into_inner(), ..report })
    }

    /// The project's unit graph, or `None` without a project.
    pub fn unit_graph(&self) -> Result<Option<&UnitGraph>, SharedProjectError> {
        self.project.as_deref().map(Project::unit_graph).transpose()
    }

    /// The hidden type of `opaque` in terms of its generic parameters, or the reason why it is
    /// unknown.
    pub fn hidden_type(&self, opaque: DefId) -> Result<Result<Ty, Symbol>, Arc<LoadError>> {
        Ok(match self.db[opaque].as_opaque() {
            Some(details) => details
                .hidden_ty
                .map_or_else(|| self.source_crates.hidden_type(&self.db, opaque), Ok)
                .map_err(|error| error.reason(&self.db)),
            None => Err(self.db.symbol("it is not an opaque type")),
        })
    }

    /// Loads the source of the crate `id`, and allows queries to mention its types. `None` for a
    /// standard library crate.
    pub(crate) fn source_crate(
        &self,
        id: CrateId,
    ) -> Result<Option<Arc<SourceCrate>>, Arc<LoadError>> {
        self.expose_crate(id).map_err(LoadError::from)?;
        Ok(self.source_crates.load_by_id(&self.db, id).map_err(LoadError::from)?)
    }

    /// The file, which is loaded with the context, or the selected targets of the project, which are
    /// loaded on the first call.
    pub(crate) fn checked_crates(&self) -> Result<Vec<Arc<SourceCrate>>, Arc<LoadError>> {
        Ok(self.source_crates.load_selected(&self.db).map_err(LoadError::from)?)
    }
}
