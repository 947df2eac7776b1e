//! The result of checking a crate.

use std::time::Duration;

use core_ir::{Db, DefId, Diagnostic, Span};
use core_solve::Stats;
use rustc_hash::FxHashSet;

/// The diagnostics and statistics of a crate. Only `stats` depends on the number of threads.
#[derive(Debug, Default)]
pub struct Report {
    /// In source order.
    pub diagnostics: Vec<Diagnostic>,
    pub stats: CheckStats,
    /// For each diagnostic before deduplication, the definition whose check produced it.
    pub diagnosed_defs: Vec<DefId>,
    /// Whether some diagnostic came from a check of the whole crate.
    pub has_unattributed_diagnostics: bool,
}

impl Report {
    /// Sorts the diagnostics into source order and removes duplicates. `defs` are the definitions of
    /// the crate.
    pub(super) fn sort_and_deduplicate(&mut self, db: &Db, defs: &[DefId]) {
        self.diagnostics
            .sort_by(|a, b| (a.span, a.code, &a.message).cmp(&(b.span, b.code, &b.message)));
        self.diagnostics.dedup();
        remove_duplicate_signature_errors(db, defs, &mut self.diagnostics);
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct CheckStats {
    pub bodies: usize,
    /// The number of bodies with an error or an unsupported construct.
    pub bodies_with_errors: usize,
    pub expressions: usize,
    pub body_time: Duration,
    pub item_time: Duration,
    pub solver: Stats,
}

impl std::ops::AddAssign for CheckStats {
    fn add_assign(&mut self, other: Self) {
        self.bodies += other.bodies;
        self.bodies_with_errors += other.bodies_with_errors;
        self.expressions += other.expressions;
        self.body_time += other.body_time;
        self.item_time += other.item_time;
        self.solver += other.solver;
    }
}

/// Type inference reports an ill-formed signature again, for the whole function header. Removes that
/// diagnostic where the item check has the same one for a type in the header. `sorted` is in source
/// order.
fn remove_duplicate_signature_errors(db: &Db, defs: &[DefId], sorted: &mut Vec<Diagnostic>) {
    if sorted.len() < 2 {
        return;
    }
    let functions = defs.iter().map(|&def| &db[def]).filter(|item| item.as_function().is_some());
    let headers: FxHashSet<Span> = functions.map(|item| item.span).collect();
    let is_duplicate = |(index, diagnostic): (usize, &Diagnostic)| {
        let mut nested = sorted[index..].iter().take_while(|it| diagnostic.span.contains(it.span));
        headers.contains(&diagnostic.span)
            && nested.any(|it| it.span != diagnostic.span && it.message == diagnostic.message)
    };
    let mut duplicates =
        sorted.iter().enumerate().map(is_duplicate).collect::<Vec<_>>().into_iter();
    sorted.retain(|_| duplicates.next() == Some(false));
}
