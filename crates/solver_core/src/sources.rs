//! Loads crate sources on demand.
//!
//! A crate is loaded when one of its bodies is first needed, and only that body is type-checked.
//! This cannot deadlock: loading a crate type-checks no body, and no query waits for another thread.

use std::cmp::Reverse;
use std::path::Path;
use std::sync::{Arc, OnceLock, Weak};

use core_cargo::sysroot::LazyLibraryMir;
use core_cargo::{Project, UnitId};
use core_check::query::QueryStacks;
use core_ir::{BodySummary, CrateId, Db, DefId, Diagnostic, FileId};
use core_lower::LoadedCrate;
use core_threads::ThreadPool;
use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashMap;

use crate::SharedProjectError;
use crate::check::{CheckOptions, SourceCrate};
use crate::const_eval::ConstEvaluator;
use crate::provider::{CrateProvider, SummaryKind};

pub(crate) struct SourceCrates {
    this: Weak<Self>,
    pub(crate) options: CheckOptions,
    pub(crate) thread_pool: ThreadPool,
    query_stacks: Arc<QueryStacks>,
    pub(crate) project: Option<Arc<Project>>,
    pub(crate) library_mir: LazyLibraryMir,
    /// The summaries that have been read from the cache or written to it.
    pub(crate) summaries: RwLock<FxHashMap<(DefId, SummaryKind), BodySummary>>,
    /// The empty crates that contain the constants of queries.
    pub(crate) synthetic: Mutex<Vec<Arc<SourceCrate>>>,
    pub(crate) library_sources: crate::library_source::LibrarySources,
    file: OnceLock<Arc<SourceCrate>>,
    /// The other version of `project` or of `file`.
    pub(crate) baseline_project: OnceLock<Arc<Project>>,
    pub(crate) baseline_file: OnceLock<Arc<SourceCrate>>,
    units: Mutex<FxHashMap<UnitKey, Arc<OnceLock<LoadResult>>>>,
}

/// The address of a project, and one of its units.
type UnitKey = (usize, UnitId);

type LoadResult = Result<Arc<SourceCrate>, SharedProjectError>;

impl SourceCrates {
    pub(crate) fn new(
        project: Option<Arc<Project>>,
        options: CheckOptions,
        thread_pool: ThreadPool,
    ) -> Arc<Self> {
        Arc::new_cyclic(|this| Self {
            this: this.clone(),
            options,
            thread_pool,
            query_stacks: Arc::default(),
            library_mir: project
                .as_deref()
                .map_or_else(|| LazyLibraryMir::new(None), Project::library_mir),
            project,
            summaries: RwLock::default(),
            synthetic: Mutex::default(),
            library_sources: Default::default(),
            file: OnceLock::new(),
            baseline_project: OnceLock::new(),
            baseline_file: OnceLock::new(),
            units: Mutex::default(),
        })
    }

    /// Sets the single crate of an analysis without a project.
    pub(crate) fn set_file(&self, db: &Db, krate: LoadedCrate) {
        self.file.get_or_init(|| self.new_source_crate(db, krate));
    }

    /// The file, or the selected targets of the project.
    pub(crate) fn load_selected(
        &self,
        db: &Db,
    ) -> Result<Vec<Arc<SourceCrate>>, SharedProjectError> {
        let Some(project) = &self.project else {
            return Ok(self.file.get().cloned().into_iter().collect());
        };
        project
            .unit_graph()?
            .targets()
            .iter()
            .map(|&unit| self.load_unit(db, project, unit))
            .collect()
    }

    /// Iterates over the crates of `load_selected` that have the file `path`. Each is loaded only
    /// when it is reached, and those whose root file is nearest to `path` come first.
    pub(crate) fn load_by_file<'a>(
        &'a self,
        db: &'a Db,
        path: &'a Path,
    ) -> Result<
        impl Iterator<Item = Result<(Arc<SourceCrate>, FileId), SharedProjectError>>,
        SharedProjectError,
    > {
        let mut units = Vec::new();
        if let Some(project) = &self.project {
            let (graph, path) = (project.unit_graph()?, path.canonicalize().unwrap_or_default());
            units.extend(graph.targets().iter().map(|&unit| (&**project, unit)));
            units.sort_by_key(|&(_, unit)| {
                let pairs = graph[unit].root_file.components().zip(path.components());
                Reverse(pairs.take_while(|(a, b)| a == b).count())
            });
        }
        let in_project = units.into_iter().map(move |(it, unit)| self.load_unit(db, it, unit));
        let crates = self.file.get().cloned().map(Ok).into_iter().chain(in_project);
        let with_file = |krate: Arc<SourceCrate>| krate.find_file(path).map(|file| (krate, file));
        Ok(crates.filter_map(move |krate| krate.map(with_file).transpose()))
    }

    /// `None` for a crate of the standard library, unless it was indexed from `rust-src`.
    pub(crate) fn load_by_id(
        &self,
        db: &Db,
        krate: CrateId,
    ) -> Result<Option<Arc<SourceCrate>>, SharedProjectError> {
        if let Some((project, unit)) = self.find_unit(krate) {
            return self.load_unit(db, project, unit).map(Some);
        }
        if let Some(loaded) = self.load_library_source(db, krate) {
            return Ok(loaded.ok());
        }
        let mut files = self.file.get().into_iter().chain(self.baseline_file.get());
        let file = files.find(|file| file.id == krate).cloned();
        Ok(file.or_else(|| self.synthetic.lock().iter().find(|it| it.id == krate).cloned()))
    }

    /// The project that loaded `krate`, and its unit there.
    pub(crate) fn find_unit(&self, krate: CrateId) -> Option<(&Project, UnitId)> {
        let mut projects = self.project.iter().chain(self.baseline_project.get());
        projects.find_map(|project| Some((&**project, project.unit_of(krate)?)))
    }

    pub(crate) fn load_unit(&self, db: &Db, project: &Project, unit: UnitId) -> LoadResult {
        let key = (std::ptr::from_ref(project).addr(), unit);
        let cell = self.units.lock().entry(key).or_default().clone();
        cell.get_or_init(|| Ok(self.new_source_crate(db, project.load_source(db, unit)?))).clone()
    }

    pub(crate) fn new_source_crate(&self, db: &Db, krate: LoadedCrate) -> Arc<SourceCrate> {
        let provider = Arc::new(CrateProvider { crates: self.this.clone(), krate: krate.id });
        let (pool, stacks) = (self.thread_pool.clone(), self.query_stacks.clone());
        Arc::new(SourceCrate::new(db, krate, self.options, pool, stacks, provider))
    }

    pub(crate) fn evaluator<'a>(
        &'a self,
        db: &'a Db,
        krate: &'a SourceCrate,
    ) -> ConstEvaluator<'a> {
        ConstEvaluator { db, crates: self, krate, generic_scope: None }
    }

    /// Whether arithmetic in the functions of `krate` panics on overflow.
    pub(crate) fn has_overflow_checks(&self, krate: CrateId) -> bool {
        let find = |(project, unit): (&Project, UnitId)| {
            Some(project.unit_graph().ok()?[unit].has_overflow_checks)
        };
        self.find_unit(krate).and_then(find).unwrap_or(true)
    }

    /// The message of `error`, with its position.
    pub(crate) fn locate_error(&self, db: &Db, error: &Diagnostic) -> String {
        let file = &db[error.span.file];
        let line = file.line_column(error.span.start).line;
        let message = error.format_message(self.options.path_formatter);
        format!("its body has an error at {}:{line}: {message}", file.path)
    }
}
