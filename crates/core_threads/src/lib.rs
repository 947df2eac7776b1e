//! A pool of scoped worker threads.
//!
//! An analysis creates one [`ThreadPool`] and passes a clone to name resolution, lowering and type
//! checking, so that each phase reuses the threads of the previous one. There is no global state.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::{AtomicIsize, Ordering};

use parking_lot::Mutex;
use rayon_core::ThreadPoolBuilder;

/// One more worker is used for each this many tasks. Fewer do not pay for waking a thread.
const TASKS_PER_THREAD: usize = 4;

/// [`ThreadPool::run_with_helpers`] recurses once per helper. With less than `STACK_RED_ZONE` bytes
/// of stack left, it continues on a new segment of `STACK_SEGMENT_SIZE` bytes.
const STACK_RED_ZONE: usize = 128 << 10;
const STACK_SEGMENT_SIZE: usize = 2 << 20;

const THREAD_NAME: &str = "entail-worker";

/// A single-threaded rayon pool that runs one job at a time. The job may therefore block or use the
/// [`ThreadPool`] itself, and its thread never steals another job in the meantime.
type WorkerThread = rayon_core::ThreadPool;

/// The number of threads to use: `requested`, or by default one for each core.
pub fn thread_count(requested: Option<NonZeroUsize>) -> NonZeroUsize {
    requested.or_else(|| std::thread::available_parallelism().ok()).unwrap_or(NonZeroUsize::MIN)
}

/// Worker threads that are spawned on demand and reused, because waking a thread is faster than
/// spawning one. Clones share the threads, which exit when the last clone is dropped.
#[derive(Clone, Debug, Default)]
pub struct ThreadPool {
    idle_threads: Arc<Mutex<Vec<WorkerThread>>>,
    /// How many more helpers may run. `None` is no limit. It is negative while a thread that was
    /// lent has resumed.
    free_slots: Option<Arc<AtomicIsize>>,
}

/// Adds its number to `ThreadPool::free_slots` when it is dropped.
struct SlotGuard<'a>(&'a ThreadPool, isize);

impl Drop for SlotGuard<'_> {
    fn drop(&mut self) {
        self.0.add_slots(self.1);
    }
}

impl ThreadPool {
    /// Creates a pool that starts no helper while `thread_count` threads are at work, the caller's
    /// included. Nested parallel work, such as the bodies of several crates, shares that limit.
    pub fn with_limit(thread_count: NonZeroUsize) -> Self {
        let helper_count = isize::try_from(thread_count.get() - 1).unwrap_or(isize::MAX / 2);
        Self { free_slots: Some(Arc::new(helper_count.into())), ..Self::default() }
    }

    /// Runs `wait`, which blocks, and allows one more helper in the meantime.
    pub fn lend_thread_while<T>(&self, wait: impl FnOnce() -> T) -> T {
        self.add_slots(1);
        let _guard = SlotGuard(self, -1);
        wait()
    }

    /// Runs `work` on the current thread and each of `helpers` on its own thread, and waits for all
    /// of them. If no thread is available, the remaining helpers are skipped.
    pub fn run_with_helpers<T>(
        &self,
        mut helpers: impl Iterator<Item: FnOnce() + Send>,
        work: impl FnOnce() -> T,
    ) -> T {
        let next = helpers.next().and_then(|it| Some((it, self.acquire_slot()?)));
        let Some((helper, slot)) = next else { return work() };
        let run_helper = move || {
            helper();
            drop(slot);
        };
        let run_remaining = || {
            let run = || self.run_with_helpers(helpers, work);
            stacker::maybe_grow(STACK_RED_ZONE, STACK_SEGMENT_SIZE, run)
        };
        // While a thread of the caller's own rayon pool waits for ours, it runs other jobs of its
        // pool. One of those could block on a crate that this thread is loading.
        if is_foreign_rayon_thread() {
            return std::thread::scope(|scope| {
                std::thread::Builder::new().spawn_scoped(scope, run_helper).ok();
                run_remaining()
            });
        }
        let Some(thread) = self.acquire_thread() else {
            drop(run_helper);
            return run_remaining();
        };
        let result = thread.in_place_scope(|scope| {
            scope.spawn(|_| run_helper());
            run_remaining()
        });
        self.idle_threads.lock().push(thread);
        result
    }

    /// Distributes `tasks` over as many of `workers` as are useful. `work` is called once for each
    /// of those, on its own thread; the first worker uses the current thread.
    ///
    /// Adjacent tasks tend to use the same data, so a worker takes a chunk of tasks at a time. The
    /// chunks shrink, so that the workers finish at about the same time.
    pub fn run_parallel<W: Send, T>(
        &self,
        workers: impl IntoIterator<Item = W>,
        tasks: impl ExactSizeIterator<Item = T> + Send,
        work: impl Fn(W, &mut dyn Iterator<Item = T>) + Sync,
    ) {
        let max_workers = tasks.len().div_ceil(TASKS_PER_THREAD);
        let workers: Vec<W> = workers.into_iter().take(max_workers).collect();
        let (chunk_divisor, tasks) = (4 * workers.len(), Mutex::new(tasks));
        let next_chunk = || {
            let mut tasks = tasks.lock();
            let length = tasks.len().div_ceil(chunk_divisor);
            (length > 0).then(|| tasks.by_ref().take(length).collect::<Vec<T>>())
        };
        let run_worker = |worker| work(worker, &mut std::iter::from_fn(next_chunk).flatten());
        let mut workers = workers.into_iter();
        if let Some(first) = workers.next() {
            let helpers = workers.map(|worker| || run_worker(worker));
            self.run_with_helpers(helpers, || run_worker(first));
        }
    }

    /// Returns the previous number of free slots.
    fn add_slots(&self, count: isize) -> isize {
        self.free_slots
            .as_ref()
            .map_or(isize::MAX, |slots| slots.fetch_add(count, Ordering::Relaxed))
    }

    fn acquire_slot(&self) -> Option<SlotGuard<'_>> {
        let (free_count, guard) = (self.add_slots(-1), SlotGuard(self, 1));
        (free_count > 0).then_some(guard)
    }

    fn acquire_thread(&self) -> Option<WorkerThread> {
        let idle = self.idle_threads.lock().pop();
        idle.or_else(|| {
            let builder =
                ThreadPoolBuilder::new().num_threads(1).thread_name(|_| THREAD_NAME.into());
            let thread = builder.build().ok()?;
            #[cfg(target_os = "linux")]
            migrate_to_another_core(&thread);
            Some(thread)
        })
    }
}

fn is_foreign_rayon_thread() -> bool {
    rayon_core::current_thread_index().is_some()
        && std::thread::current().name() != Some(THREAD_NAME)
}

/// Moves `thread` off the current core, and then restores its affinity mask.
///
/// Linux often leaves a new thread queued behind its parent until the next scheduler tick, although
/// a core is idle. That can be a tenth of the time that a large crate takes.
#[cfg(target_os = "linux")]
fn migrate_to_another_core(thread: &WorkerThread) {
    use rustix::thread::{sched_getaffinity, sched_getcpu, sched_setaffinity};
    let parent_core = sched_getcpu();
    thread.install(|| {
        let Some(allowed) = sched_getaffinity(None).ok().filter(|_| sched_getcpu() == parent_core)
        else {
            return;
        };
        let mut others = allowed;
        others.unset(parent_core);
        // This fails if no other core is allowed.
        sched_setaffinity(None, &others).and_then(|()| sched_setaffinity(None, &allowed)).ok();
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_task_runs_exactly_once() {
        for (worker_count, task_count) in [(1, 10), (3, 0), (3, 1), (3, 1000)] {
            let completed = Mutex::new(Vec::new());
            ThreadPool::default().run_parallel(0..worker_count, 0..task_count, |_, tasks| {
                tasks.for_each(|task| completed.lock().push(task));
            });
            let mut completed = completed.into_inner();
            completed.sort_unstable();
            assert_eq!(completed, Vec::from_iter(0..task_count));
        }
    }

    #[test]
    fn a_limit_counts_nested_helpers_but_not_lent_threads() {
        let pool = ThreadPool::with_limit(NonZeroUsize::new(2).unwrap());
        let starts_helper = || {
            let mut has_run = false;
            pool.run_with_helpers([|| has_run = true].into_iter(), || ());
            has_run
        };
        let mut nested = [true, false];
        let helper = || nested = [starts_helper(), pool.lend_thread_while(starts_helper)];
        pool.run_with_helpers([helper].into_iter(), || ());
        assert_eq!(nested, [false, true]);
        assert!(starts_helper());
    }

    #[test]
    fn a_thread_of_another_rayon_pool_runs_none_of_its_jobs_while_it_waits() {
        let (caller, lock) =
            (ThreadPoolBuilder::new().num_threads(1).build().unwrap(), Mutex::new(()));
        caller.scope(|scope| {
            scope.spawn(|_| assert!(!lock.is_locked()));
            let _guard = lock.lock();
            let helper = || std::thread::sleep(std::time::Duration::from_millis(20));
            ThreadPool::default().run_with_helpers([helper].into_iter(), || ());
        });
    }

    #[test]
    fn only_clones_of_a_pool_share_threads() {
        let helper_thread_id = |pool: &ThreadPool| {
            let mut id = None;
            pool.run_with_helpers([|| id = Some(std::thread::current().id())].into_iter(), || ());
            id.unwrap()
        };
        let pool = ThreadPool::default();
        let first = helper_thread_id(&pool);
        assert_eq!(helper_thread_id(&pool.clone()), first);
        assert_ne!(helper_thread_id(&ThreadPool::default()), first);
    }
}
