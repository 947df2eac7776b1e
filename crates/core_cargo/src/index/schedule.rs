//! Processes units on the project's thread pool, each after its prerequisites.

use std::panic::{self, AssertUnwindSafe};

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::Indexer;
use crate::Progress;
use crate::unit_graph::{UnitId, UnitKind};

/// Whether the work on a unit read its source.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum UnitWork {
    Cached,
    ReadSource,
}

struct Queue<E> {
    /// The units to process, with those least likely to block on cargo first.
    pending: Vec<UnitId>,
    done_count: usize,
    error: Option<E>,
}

impl Indexer {
    /// Calls `process` for each of `units`, as soon as `is_ready` holds for it. A call of `process`
    /// must be what makes a unit ready. `all` are `units` and their dependencies.
    pub(super) fn process_in_parallel<E: Send>(
        &self,
        all: &[UnitId],
        mut units: Vec<UnitId>,
        is_ready: impl Fn(UnitId) -> bool + Sync,
        process: impl Fn(UnitId) -> Result<UnitWork, E> + Sync,
    ) -> Result<(), E> {
        let (graph, options, total) = (self.graph(), &self.runner.cargo.options, units.len());
        if units.is_empty() {
            return Ok(());
        }
        self.runner.set_pending_units(all);
        units.sort_by_cached_key(|&unit| {
            let dependencies = graph.with_dependencies([unit]);
            (
                dependencies.iter().any(|&id| id != unit && graph[id].kind == UnitKind::ProcMacro),
                self.needs_artifact(unit),
            )
        });
        // Cargo takes the longest, so it is started first.
        if let Some(&unit) = units.iter().find(|&&unit| self.needs_artifact(unit)) {
            self.runner.start_build(unit);
        }
        let queue = Mutex::new(Queue { pending: units, done_count: 0, error: None });
        let (pool, changed) = (&options.thread_pool, Condvar::new());
        let run_worker = || {
            let mut queue = queue.lock();
            while !queue.pending.is_empty() {
                let Some(index) = queue.pending.iter().position(|&unit| is_ready(unit)) else {
                    pool.lend_thread_while(|| changed.wait(&mut queue));
                    continue;
                };
                let unit = queue.pending.remove(index);
                let process_unit = AssertUnwindSafe(|| process(unit));
                let result = MutexGuard::unlocked(&mut queue, || panic::catch_unwind(process_unit));
                queue.done_count += 1;
                // After a failure, the other threads must not wait for this crate.
                if !matches!(result, Ok(Ok(_))) {
                    queue.pending.clear();
                }
                changed.notify_all();
                match result.unwrap_or_else(|panic| panic::resume_unwind(panic)) {
                    Ok(UnitWork::ReadSource) => options.progress.report(Progress::Indexed {
                        name: &graph[unit].name,
                        done: queue.done_count,
                        total,
                    }),
                    Ok(UnitWork::Cached) => {}
                    Err(error) => queue.error = Some(error),
                }
            }
        };
        let helper_count = options.thread_count().get().min(total) - 1;
        pool.run_with_helpers(std::iter::repeat_n(&run_worker, helper_count), run_worker);
        self.runner.wait_for_cargo();
        options.progress.report(Progress::Idle);
        queue.into_inner().error.map_or(Ok(()), Err)
    }
}
