//! Work budgets, cancellation and solver statistics.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::{Deserialize, Serialize};

use crate::{Analysis, convert};

/// Cancels the queries of an [`Analysis`] from any thread.
///
/// ```
/// use stable_api::{Analysis, Verdict};
///
/// let analysis = Analysis::std()?;
/// let goal = analysis.parse_goal("Vec<String>: Clone")?;
/// let canceller = analysis.canceller();
/// std::thread::spawn(move || canceller.cancel()).join().unwrap();
/// assert_eq!(analysis.prove(goal)?.verdict, Verdict::Overflow);
/// analysis.canceller().resume();
/// assert_eq!(analysis.prove(goal)?.verdict, Verdict::Yes);
/// # Ok::<(), stable_api::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Canceller(Arc<AtomicBool>);

/// The solver's work counters.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Stats {
    /// Goals that exceeded the recursion limit or the work budget, and cycles that reached no
    /// fixpoint.
    pub overflows: u64,
    /// Goals that were answered from a cache.
    pub cache_hits: u64,
    /// Goals that were part of a cycle, or used the provisional result of a goal in progress.
    pub cycles: u64,
    /// Goals that were evaluated.
    pub computed: u64,
}

impl Analysis {
    /// Sets the work budget for each bound of a goal. A bound that exceeds `budget` has the verdict
    /// [`Overflow`](crate::Verdict::Overflow). Each evaluated goal costs one unit, or more if its
    /// types are large. The default is 2<sup>20</sup>. No budget turns a `Yes` into a `No`, or the
    /// reverse.
    ///
    /// ```
    /// let mut analysis = stable_api::Analysis::std()?;
    /// let goal = analysis.parse_goal("Vec<Vec<Vec<u8>>>: Clone")?;
    /// analysis.set_work_budget(2);
    /// assert_eq!(analysis.prove(goal)?.verdict, stable_api::Verdict::Overflow);
    /// # Ok::<(), stable_api::Error>(())
    /// ```
    pub fn set_work_budget(&mut self, budget: u64) {
        self.context.set_work_budget(budget);
    }

    /// Returns a handle with which another thread can cancel the queries of this analysis.
    pub fn canceller(&self) -> Canceller {
        Canceller(self.context.cancellation_flag())
    }

    /// The counters for all queries so far. Call this while no query is in progress.
    pub fn stats(&self) -> Stats {
        convert::stats(self.context.stats())
    }
}

impl Canceller {
    /// Makes the goals in progress, and all later goals that need evaluation, return
    /// [`Overflow`](crate::Verdict::Overflow) immediately. Crate loading is not cancelled.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Clears the cancellation. The results of cancelled goals are not cached.
    pub fn resume(&self) {
        self.0.store(false, Ordering::Relaxed);
    }
}
