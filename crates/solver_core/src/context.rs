//! The [`Context`]: the loaded crates, the scope of queries, and the solver pool.

use std::sync::{Arc, OnceLock};

use core_cargo::{InputTracker, Project};
use core_ir::Diagnostic;
use core_ir::{Const, ConstKind, CrateId, Db, DefId, Edition, Predicate, Print, PrintOptions};
use core_resolve::GoalRoot;
use parking_lot::{Mutex, RwLock};

use crate::pool::SolverPool;
use crate::sources::SourceCrates;

/// The state of one analysis. Any number of threads can query it concurrently.
pub struct Context {
    pub(crate) db: Db,
    pub(crate) scope: Scope,
    pub(crate) diagnostics: Vec<Diagnostic>,
    pub(crate) project: Option<Arc<Project>>,
    pub(crate) project_diagnostics: Mutex<Vec<Diagnostic>>,
    /// The crates whose impls the solvers use, sorted. In a project, it grows as queries load
    /// crates.
    pub(crate) visible_crates: RwLock<Vec<CrateId>>,
    /// The binary crates that no query can name, but whose body types have been returned. Their
    /// impls are visible only to a query that mentions one of their items; otherwise results would
    /// depend on which bodies had been loaded.
    pub(crate) unnamed_binaries: RwLock<Vec<CrateId>>,
    /// The nameable crates of the scope and the project, once all are loaded.
    pub(crate) all_nameable_crates: OnceLock<Vec<CrateId>>,
    /// See [`Context::load_baseline`].
    pub(crate) baseline_crates: Vec<CrateId>,
    /// The standard library of all crates.
    pub(crate) library: core_std::StandardLibrary,
    pub(crate) solvers: SolverPool,
    pub(crate) eval_caches: crate::eval::EvalCachePool,
    pub(crate) mir_cache: crate::mir::MirCache,
    /// See [`Context::traits`].
    pub(crate) traits: OnceLock<Vec<DefId>>,
    pub(crate) source_crates: Arc<SourceCrates>,
    /// Tracks the source files of a crate that is loaded without a project.
    pub(crate) file_inputs: Arc<InputTracker>,
}

/// The scope in which queries are resolved.
pub(crate) struct Scope {
    pub(crate) root: GoalRoot,
    pub(crate) edition: Edition,
    /// The crate that contains the scope. `None` for a synthetic empty crate.
    pub(crate) local_crate: Option<CrateId>,
    /// The item whose generic parameters are in scope. `assumptions` are its where-clauses and
    /// implied bounds.
    pub(crate) item: Option<DefId>,
    pub(crate) assumptions: Vec<Predicate>,
    pub(crate) pointer_bits: u32,
    /// Excludes the project crates that are loaded on demand.
    pub(crate) nameable_crates: Vec<CrateId>,
}

impl Context {
    pub fn db(&self) -> &Db {
        &self.db
    }

    /// The diagnostics from loading the source.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// Whether a file that was read for this context has changed since.
    pub fn is_stale(&self) -> bool {
        self.file_inputs.has_changed() || self.project.as_deref().is_some_and(Project::has_changed)
    }

    pub fn item_name(&self, def: DefId) -> &str {
        &self.db[self.db[def].name]
    }

    /// Prints `value` in the syntax of a query.
    pub fn print(&self, value: impl Print) -> String {
        let is_value = |value: &Const| matches!(self.db[*value], ConstKind::Value(..));
        let evaluate = |def| Some(self.evaluate_anon_const(def)).filter(is_value);
        self.db.print_evaluated(value, self.print_options(), &evaluate)
    }

    /// The value of the anonymous constant `def`, or an unknown constant with the reason.
    pub fn evaluate_anon_const(&self, def: DefId) -> Const {
        self.with_solver(self.db.type_of(def), |solver| solver.evaluate_const(&self.db, def))
    }

    pub(crate) fn print_options(&self) -> PrintOptions {
        PrintOptions { local_crate: self.scope.local_crate, ..PrintOptions::FULL }
    }
}
