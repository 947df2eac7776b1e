//! Memoized per-item queries, and the one detector of cycles between them (E0391).
//!
//! No thread waits for another, so there is no deadlock: a thread that needs an unfinished query
//! computes it too, and the first stored result is shared. A cycle therefore always shows as a
//! query that is already on the thread's own stack.
//!
//! A query *diverges* if its evaluation without memoization would not terminate. Take
//!
//! ```text
//! const A: u8 = B;  const B: u8 = C;  const C: u8 = B;
//! ```
//!
//! Evaluating `A` pushes `A`, `B` and `C`, and then requests `B` again. All three frames diverge,
//! so all are marked with the cycle `B → C`. They run to completion, but their values are replaced
//! by that [`Cycle`]. Had `C` been evaluated first, `C` and `B` would be marked with the same cycle,
//! and `A` when it reads the result of `B`. The results thus depend on neither the order of the
//! requests nor the number of threads.

mod cycle;
#[cfg(test)]
mod tests;

use std::thread::ThreadId;

use core_ir::{DefId, GenericArgs, ensure_sufficient_stack};
use indexmap::IndexSet;
use parking_lot::{Mutex, RwLock};
use rustc_hash::{FxBuildHasher, FxHashMap};

pub use self::cycle::Cycle;

/// A query with its input.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum QueryKey {
    /// The types of a body, including the hidden types and coroutine witnesses that it defines.
    Typeck(DefId),
    MirBuilt(DefId),
    /// The value of a constant, a static or a discriminant.
    ConstEval(DefId, GenericArgs),
}

/// The active queries of each thread. All crates of one `Db` share it.
#[derive(Default, Debug)]
pub struct QueryStacks(Mutex<FxHashMap<ThreadId, QueryStack>>);

#[derive(Default, Debug)]
struct QueryStack {
    frames: IndexSet<QueryKey, FxBuildHasher>,
    /// The cycle of each diverging frame. Those frames are a prefix of `frames`.
    cycles: Vec<Cycle>,
}

/// The memoized results of one kind of query.
pub struct QueryCache<V>(RwLock<FxHashMap<QueryKey, Result<V, Cycle>>>);

/// Pops its frame when it is dropped, so that a panic in a query leaves no frame behind.
struct FrameGuard<'a>(&'a QueryStacks);

impl QueryStacks {
    /// Runs `compute` as the query `key`, without memoization. Returns its value, and the cycle if
    /// it diverges. Fails without running `compute` if `key` is already active on this thread.
    pub fn run_query<V>(
        &self,
        key: QueryKey,
        compute: impl FnOnce() -> V,
    ) -> Result<(V, Option<Cycle>), Cycle> {
        self.with_stack(|stack| stack.push_frame(key))?;
        let _guard = FrameGuard(self);
        let value = ensure_sufficient_stack(compute);
        Ok((value, self.with_stack(|stack| stack.cycles.get(stack.frames.len() - 1).cloned())))
    }

    /// Whether `key` is the innermost active query of this thread.
    pub(crate) fn is_innermost(&self, key: QueryKey) -> bool {
        self.with_stack(|stack| stack.frames.last() == Some(&key))
    }

    fn with_stack<T>(&self, work: impl FnOnce(&mut QueryStack) -> T) -> T {
        let (mut stacks, thread) = (self.0.lock(), std::thread::current().id());
        let stack = stacks.entry(thread).or_default();
        let result = work(stack);
        if stack.frames.is_empty() {
            stacks.remove(&thread);
        }
        result
    }
}

impl QueryStack {
    fn push_frame(&mut self, key: QueryKey) -> Result<(), Cycle> {
        let (index, is_new) = self.frames.insert_full(key);
        if is_new {
            return Ok(());
        }
        let known = self.cycles.get(index).cloned();
        let cycle = known.unwrap_or_else(|| self.frames[index..].iter().copied().collect());
        Err(self.mark_diverging(cycle))
    }

    /// Marks the frames that do not diverge yet with `cycle`, on which the innermost one depends.
    fn mark_diverging(&mut self, cycle: Cycle) -> Cycle {
        self.cycles.resize(self.frames.len(), cycle.clone());
        cycle
    }
}

impl Drop for FrameGuard<'_> {
    fn drop(&mut self) {
        self.0.with_stack(|stack| {
            stack.frames.pop();
            stack.cycles.truncate(stack.frames.len());
        });
    }
}

impl<V: Clone> QueryCache<V> {
    /// The result of `key`, from `compute` unless it is memoized.
    pub fn get_or_compute(
        &self,
        stacks: &QueryStacks,
        key: QueryKey,
        compute: impl FnOnce() -> V,
    ) -> Result<V, Cycle> {
        let cached = self.0.read().get(&key).cloned();
        let result = match cached {
            Some(result) => result,
            None => {
                let (value, cycle) = stacks.run_query(key, compute)?;
                self.0.write().entry(key).or_insert(cycle.map_or(Ok(value), Err)).clone()
            }
        };
        result.map_err(|cycle| stacks.with_stack(|stack| stack.mark_diverging(cycle)))
    }

    /// The memoized value of `key`.
    pub fn get(&self, key: QueryKey) -> Option<V> {
        self.0.read().get(&key)?.as_ref().ok().cloned()
    }

    /// Frees the memoized value of `key`. It is computed again if it is requested again.
    pub fn evict(&self, key: QueryKey) {
        if self.get(key).is_some() {
            self.0.write().remove(&key);
        }
    }
}

impl<V> Default for QueryCache<V> {
    fn default() -> Self {
        Self(RwLock::default())
    }
}
