//! The configuration of a [`CrateChecker`](super::CrateChecker).

use std::num::NonZeroUsize;
use std::sync::Arc;

use core_solve::Limits;
use core_threads::ThreadPool;

use super::AnalysisFactory;
use crate::opaque::TaitRules;
use crate::query::QueryStacks;

#[derive(Clone, Debug)]
pub struct Options {
    pub tait: TaitRules,
    pub jobs: NonZeroUsize,
    pub thread_pool: ThreadPool,
    /// The crate's own recursion limit overrides the one in here.
    pub limits: Limits,
    /// The level of the lint for a goal that exhausts its work budget.
    pub long_running: LintLevel,
    /// Shared with the checkers of the other crates, since a cycle can span crates.
    pub query_stacks: Arc<QueryStacks>,
    pub analysis_factory: Option<Arc<dyn AnalysisFactory>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum LintLevel {
    /// Reports an error.
    #[default]
    Deny,
    /// Doubles the budget and retries, with a warning each time.
    Allow,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            tait: TaitRules::default(),
            jobs: NonZeroUsize::MIN,
            thread_pool: ThreadPool::default(),
            limits: Limits::default(),
            long_running: LintLevel::default(),
            query_stacks: Arc::default(),
            analysis_factory: None,
        }
    }
}
