//! The solver pool: one solver for each concurrent query, all with the same limits.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use core_ir::CrateId;
use core_solve::{Limits, Solver, Stats};
use parking_lot::Mutex;

use crate::Context;
use crate::mentioned_defs::MentionedDefs;

#[derive(Default)]
pub(crate) struct SolverPool {
    limits: Limits,
    /// A solver is used by one thread at a time, and keeps its caches between queries.
    idle: Mutex<Vec<(Box<Solver>, CrateSet)>>,
    /// The accumulated statistics of dropped solvers.
    retired_stats: Mutex<Stats>,
}

/// The set of crates that a pooled solver was created with.
#[derive(Clone, Copy, PartialEq, Eq)]
enum CrateSet {
    /// `Context::visible_crates` when it had this length. It only grows, so the length identifies
    /// it.
    Visible(usize),
    WithBinaries,
}

impl Context {
    /// The statistics of all completed queries.
    pub fn stats(&self) -> Stats {
        let mut stats = *self.solvers.retired_stats.lock();
        self.solvers.idle.lock().iter().for_each(|(solver, _)| stats += solver.stats());
        stats
    }

    pub fn set_work_budget(&mut self, budget: u64) {
        self.solvers.limits_mut().work_budget = budget;
    }

    /// Disables the caches and the fast paths, to test that they change no result.
    pub fn disable_fast_paths(&mut self) {
        self.solvers.limits_mut().use_fast_paths = false;
    }

    /// While this flag is set, every goal that needs evaluation overflows.
    pub fn cancellation_flag(&self) -> Arc<AtomicBool> {
        Arc::clone(&self.solvers.limits.cancelled)
    }

    /// Runs `work` with a solver that sees all impls relevant to the definitions that the query
    /// mentions.
    pub(crate) fn with_solver<T>(
        &self,
        query: impl MentionedDefs,
        work: impl FnOnce(&mut Solver) -> T,
    ) -> T {
        let extended_crates = self.crates_with_binaries(query);
        let is_reusable = |(solver, crate_set): &(Box<Solver>, CrateSet)| match &extended_crates {
            Some(crates) => solver.crates() == crates,
            None => *crate_set == CrateSet::Visible(self.visible_crates.read().len()),
        };
        let idle = self.solvers.idle.lock().pop();
        let (mut solver, crate_set) = match idle {
            Some(idle) if is_reusable(&idle) => idle,
            outdated => {
                outdated.inspect(|(solver, _)| self.solvers.record_stats(solver));
                let visible = self.visible_crates.read().clone();
                let crate_set = if extended_crates.is_some() {
                    CrateSet::WithBinaries
                } else {
                    CrateSet::Visible(visible.len())
                };
                (Box::new(self.new_solver(&extended_crates.unwrap_or(visible))), crate_set)
            }
        };
        let result = work(&mut solver);
        // A solver that exhausted its budget may have cached a partially normalized `ParamEnv`.
        if solver.budgets_exhausted() == 0 {
            self.solvers.idle.lock().push((solver, crate_set));
        } else {
            self.solvers.record_stats(&solver);
        }
        result
    }

    /// Runs `work` with a solver for `krate` and its dependencies, with the recursion limit of
    /// `krate`.
    pub(crate) fn with_solver_of<T>(
        &self,
        krate: CrateId,
        work: impl FnOnce(&mut Solver) -> T,
    ) -> T {
        let recursion_limit = self.db[krate].recursion_limit;
        let limits = Limits { recursion_limit, ..self.solvers.limits.clone() };
        let mut solver = Solver::new(&self.db, &[krate], limits);
        solver.bodies = Some(self.source_crates.clone());
        let result = work(&mut solver);
        self.solvers.record_stats(&solver);
        result
    }

    /// The visible crates plus the unnamed binaries that the query mentions. `None` if it mentions
    /// none.
    fn crates_with_binaries(&self, query: impl MentionedDefs) -> Option<Vec<CrateId>> {
        let (binaries, mut mentioned) = (self.unnamed_binaries.read(), Vec::new());
        if !binaries.is_empty() {
            let is_binary = |krate: &CrateId| binaries.contains(krate);
            query.for_each_def(&self.db, &mut |def| {
                mentioned.extend(Some(def.krate()).filter(is_binary))
            });
        }
        let all =
            || self.db.with_dependencies(&[&self.visible_crates.read()[..], &mentioned].concat());
        (!mentioned.is_empty()).then(all)
    }

    fn new_solver(&self, crates: &[CrateId]) -> Solver {
        let mut limits = self.solvers.limits.clone();
        if let Some(local_crate) = self.scope.local_crate {
            limits.recursion_limit = self.db[local_crate].recursion_limit;
        }
        let mut solver = Solver::new(&self.db, crates, limits);
        solver.bodies = Some(self.source_crates.clone());
        solver
    }
}

impl SolverPool {
    /// Drops the idle solvers, so that a change of scope or limits takes effect.
    pub(crate) fn clear(&mut self) {
        std::mem::take(self.idle.get_mut())
            .iter()
            .for_each(|(solver, _)| self.record_stats(solver));
    }

    fn limits_mut(&mut self) -> &mut Limits {
        self.clear();
        &mut self.limits
    }

    fn record_stats(&self, solver: &Solver) {
        *self.retired_stats.lock() += solver.stats();
    }
}
