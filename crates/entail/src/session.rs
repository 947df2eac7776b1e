//! Runs any number of queries in bounded memory.

use std::mem::ManuallyDrop;

use stable_api::{Analysis, Stats};

use crate::output::{Layout, Output};
use crate::query::{Query, QueryKind, QueryRunner};
use crate::scope::Scope;

/// An analysis never frees an interned type, since a handle may refer to it. No handle outlives its
/// query here, so the analysis is reloaded after this many queries.
const QUERIES_PER_ANALYSIS: usize = 50_000;

pub(crate) struct Session<'a> {
    scope: &'a Scope,
    kind: QueryKind,
    layout: Layout,
    /// Not dropped: the process exits with the session, which frees memory faster than destructors
    /// do.
    analysis: ManuallyDrop<Analysis>,
    query_count: usize,
    /// The statistics of the analyses that were replaced.
    previous_stats: Vec<Stats>,
}

impl<'a> Session<'a> {
    pub(crate) fn start(
        scope: &'a Scope,
        kind: QueryKind,
        layout: Layout,
        output: &mut Output,
    ) -> anyhow::Result<Self> {
        let analysis = ManuallyDrop::new(scope.load_analysis()?);
        output.write_warnings(&analysis.diagnostics())?;
        Ok(Self { scope, kind, layout, analysis, query_count: 0, previous_stats: Vec::new() })
    }

    pub(crate) fn run_query(
        &mut self,
        query: &Query<'_>,
        output: &mut Output,
    ) -> anyhow::Result<()> {
        if self.query_count == QUERIES_PER_ANALYSIS {
            self.reload()?;
        }
        self.query_count += 1;
        let response =
            QueryRunner { analysis: &self.analysis, kind: self.kind }.run_query(query)?;
        output.write_warnings(&self.analysis.diagnostics())?;
        Ok(output.write_response(self.kind, query, &response, self.layout)?)
    }

    pub(crate) fn reload_if_stale(&mut self) -> anyhow::Result<()> {
        if self.analysis.is_stale() { self.reload() } else { Ok(()) }
    }

    fn reload(&mut self) -> anyhow::Result<()> {
        // A file that is a pipe cannot be read again. One that is missing is an error.
        if self.scope.file.as_ref().is_none_or(|file| file.is_file() || !file.exists()) {
            self.previous_stats.push(self.analysis.stats());
            *self.analysis = self.scope.load_analysis()?;
            self.query_count = 0;
        }
        Ok(())
    }

    pub(crate) fn stats(&self) -> Stats {
        let mut total = self.analysis.stats();
        for previous in &self.previous_stats {
            total.overflows += previous.overflows;
            total.cache_hits += previous.cache_hits;
            total.cycles += previous.cycles;
            total.computed += previous.computed;
        }
        total
    }
}
