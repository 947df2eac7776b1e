//! Checks each access against the loans that are in scope at it.
//!
//! ```text
//! 0: r = &mut *p      // the loan
//! 1: p = q            // kills it: `*p` is another place now
//! 2: *p = 1           // accepted
//! 3: use(r)
//! ```
//!
//! A loan is in scope at the points that are reachable from it without leaving its region, and
//! without passing an assignment to a prefix of the borrowed place. Here the region is {1, 2, 3} and
//! the scope is {1}. The one access in the scope is shallow, and does not reach `*p`.
//!
//! Loans are checked one at a time, so no set of loans is stored for any point. Most have no
//! conflicting access in their region, and then the scope is not computed.

mod accesses;
mod explain;

use std::collections::BTreeMap;
use std::ops::Range;

use core_ir::Diagnostic;
use core_ir::mir::{Body, BodyKind, BorrowKind, ItemMir, PlaceRef, TerminatorKind};
use core_mir::TypeQueries;
use rustc_hash::FxHashSet;

pub(crate) use self::accesses::{Access, AccessKind};
use self::accesses::{LocalAccesses, TWO_PHASE_BORROW, collect_accesses, find_activation};
pub(crate) use self::explain::{Conflict, Explanation, UseSpans};
use crate::borrow_set::{Loan, collect_loans};
use crate::constraints::RegionConstraints;
use crate::diagnostics::conflict_errors::report_conflict;
use crate::liveness::{IntervalSet, Liveness, PointIndex, RegionValue};
use crate::places_conflict::{AccessDepth, IndexBias, places_conflict};

/// The most conflicts that are reported for one body. Explaining each may traverse the whole body.
const MAX_REPORTED_CONFLICTS: usize = 256;

/// Reports the accesses in `body`, which is one of `mir`, that conflict with a loan.
pub(crate) fn check_loans(
    types: &mut TypeQueries<'_>,
    mir: &ItemMir,
    body: &Body,
    constraints: &RegionConstraints,
) -> Vec<Diagnostic> {
    let loans = collect_loans(types.db, body);
    // The coroutine that an async closure returns may borrow from the closure itself.
    if loans.is_empty() || matches!(body.kind, BodyKind::Closure { is_async: true, .. }) {
        return Vec::new();
    }
    let liveness = Liveness::new(types.db, mir, body, constraints);
    let accesses = collect_accesses(types.db, body, &liveness.use_map, &loans);
    let mut checker = LoanChecker {
        types,
        mir,
        body,
        constraints,
        loans: &loans,
        liveness,
        conflicts: BTreeMap::new(),
    };
    for (index, loan) in loans.iter().enumerate() {
        checker.check_loan(index, &accesses[&loan.borrowed_place.local]);
    }
    checker.report_conflicts()
}

struct LoanChecker<'a, 'q> {
    types: &'a mut TypeQueries<'q>,
    mir: &'a ItemMir,
    body: &'a Body,
    constraints: &'a RegionConstraints,
    loans: &'a [Loan<'a>],
    liveness: Liveness<'a>,
    /// Each access that has a conflict, with the index of the first loan that it conflicts with.
    conflicts: BTreeMap<AccessKey, (Access<'a>, usize)>,
}

/// Identifies an access. The order is that of the diagnostics.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum AccessKey {
    /// `index` is into the reads or the writes of the local with the index `local`.
    Statement { point: PointIndex, is_write: bool, local: usize, index: usize },
    /// The end of the function, for the loan with this index.
    Exit(usize),
}

impl<'a> LoanChecker<'a, '_> {
    fn check_loan(&mut self, loan_index: usize, accesses: &LocalAccesses<'a>) {
        let loan = self.loans[loan_index];
        let Some(&region) = self.constraints.borrow_regions.get(&loan.location) else { return };
        let value = self.liveness.compute_region_value(self.types, region);
        let escapes = value.is_universal && self.is_invalidated_at_exit(&loan);
        // A read conflicts only with a mutable loan.
        let reads = if let BorrowKind::Mut(_) = loan.kind { &accesses.reads[..] } else { &[] };
        let lists = [(reads, false), (&accesses.writes[..], true)];
        let lowest_point =
            self.liveness.graph.lowest_reachable(self.liveness.graph.to_point(loan.location));
        let may_conflict = lists.iter().any(|&(list, _)| {
            let list = &list[list.partition_point(|access| access.point < lowest_point)..];
            let mut candidates = value.sets().flat_map(|set| select_accesses(list, set));
            candidates.any(|(_, access)| self.conflicts_with(loan_index, access))
        });
        if !may_conflict && !escapes {
            return;
        }
        let scope = self.compute_scope(&loan, &value, &accesses.writes, None);
        let reserved = if loan.kind == TWO_PHASE_BORROW {
            let activation = find_activation(&self.liveness.use_map, &loan);
            self.compute_scope(&loan, &value, &accesses.writes, activation)
        } else {
            IntervalSet::default()
        };
        for (list, is_write) in lists {
            for (index, access) in select_accesses(list, &scope) {
                if (is_write || !reserved.contains(access.point))
                    && self.conflicts_with(loan_index, access)
                {
                    let local = access.place.local.index();
                    let key = AccessKey::Statement { point: access.point, is_write, local, index };
                    self.conflicts.entry(key).or_insert((*access, loan_index));
                    // Later conflicts of this loan would not be reported either.
                    if self.conflicts.len() > MAX_REPORTED_CONFLICTS {
                        break;
                    }
                }
            }
        }
        if escapes && let Some(point) = self.find_exit_point(&scope) {
            let place = PlaceRef { projection: &[], ..loan.borrowed_place };
            let access =
                Access { point, place, depth: AccessDepth::Shallow, kind: AccessKind::Exit };
            self.conflicts.insert(AccessKey::Exit(loan_index), (access, loan_index));
        }
    }

    /// Whether `access` is an error while the loan `loan_index` is in scope and active.
    fn conflicts_with(&mut self, loan_index: usize, access: &Access<'_>) -> bool {
        let Loan { kind, borrowed_place, .. } = self.loans[loan_index];
        let is_permitted = match (access.kind, kind) {
            (AccessKind::Activation(index), _) => index == loan_index,
            (AccessKind::Borrow(TWO_PHASE_BORROW), BorrowKind::Shared | BorrowKind::Fake) => true,
            // The move checker reports a move in a guard.
            (AccessKind::Move, BorrowKind::Fake) => true,
            _ => false,
        };
        let is_inside_fake_borrow = kind == BorrowKind::Fake
            && borrowed_place.projection.len() < access.place.projection.len();
        !is_permitted
            && !is_inside_fake_borrow
            && places_conflict(
                self.types,
                self.body,
                borrowed_place,
                (access.place, access.depth),
                IndexBias::Overlap,
            )
    }

    /// The points on entry to which `loan`, whose region is `value`, is in scope. With
    /// `activation`, only those before that point.
    fn compute_scope(
        &mut self,
        loan: &Loan<'_>,
        value: &RegionValue,
        writes: &[Access<'_>],
        activation: Option<PointIndex>,
    ) -> IntervalSet {
        let Self { types, body, liveness: Liveness { graph, .. }, .. } = self;
        let mut find_kill = |range: Range<PointIndex>| {
            let writes = &writes[writes.partition_point(|access| access.point < range.start)..];
            writes.iter().take_while(|access| access.point < range.end).find_map(|access| {
                let overwritten = (access.place, AccessDepth::Deep);
                (matches!(access.kind, AccessKind::Assign | AccessKind::StorageDead)
                    && places_conflict(
                        types,
                        body,
                        loan.borrowed_place,
                        overwritten,
                        IndexBias::Disjoint,
                    ))
                .then_some(access.point)
            })
        };
        let start = graph.to_point(loan.location);
        if find_kill(start..start + 1).is_some() {
            return IntervalSet::default();
        }
        graph.traverse_forward(vec![start + 1], |range| {
            let activation = activation.filter(|point| range.contains(point));
            let end = value
                .find_first_missing(range.start..activation.unwrap_or(range.end))
                .or(activation);
            find_kill(range.start..end.unwrap_or(range.end)).map(|point| point + 1).or(end)
        })
    }

    /// Whether the borrowed place is stored in the stack frame. A constant has none.
    fn is_invalidated_at_exit(&self, loan: &Loan<'_>) -> bool {
        let Body { kind, owner, .. } = *self.body;
        let has_frame = kind != BodyKind::Item || self.types.db[owner].as_function().is_some();
        has_frame && !loan.borrowed_place.is_indirect()
    }

    /// The last point of `scope` at which the function may return or unwind.
    fn find_exit_point(&self, scope: &IntervalSet) -> Option<PointIndex> {
        let (graph, body) = (&self.liveness.graph, self.body);
        scope.ranges().iter().rev().flat_map(|range| range.clone().rev()).find(|&point| {
            let location = graph.to_location(point);
            location == body.terminator_location(location.block)
                && match body[location.block].terminator.kind {
                    TerminatorKind::Goto { target } => target <= location.block,
                    TerminatorKind::SwitchInt { .. }
                    | TerminatorKind::FalseEdge { .. }
                    | TerminatorKind::Unreachable
                    | TerminatorKind::InlineAsm { .. } => false,
                    _ => true,
                }
        })
    }

    /// Reports the conflicts, except those that repeat an earlier one.
    fn report_conflicts(mut self) -> Vec<Diagnostic> {
        let (mut reported, mut failed_reservations) = (FxHashSet::default(), FxHashSet::default());
        let mut diagnostics = Vec::new();
        for (access, loan_index) in std::mem::take(&mut self.conflicts).into_values() {
            let loan = self.loans[loan_index];
            // A value that does not live long enough is reported once for each borrow. The drop and
            // the store of one assignment have spans with the same start.
            let (place, span) = if access.kind.ends_value() {
                (PlaceRef { projection: &[], ..access.place }, self.find_loan_spans(&loan).path)
            } else {
                (access.place, self.body.span_at(self.liveness.graph.to_location(access.point)))
            };
            match access.kind {
                AccessKind::Borrow(TWO_PHASE_BORROW) => _ = failed_reservations.insert(place),
                AccessKind::Activation(_) if failed_reservations.contains(&place) => continue,
                _ => {}
            }
            if diagnostics.len() < MAX_REPORTED_CONFLICTS
                && reported.insert((place, span.file, span.start, access.kind.ends_value()))
            {
                let conflict = self.explain_conflict(access, loan);
                diagnostics.push(report_conflict(self.types.db, self.body, &conflict));
            }
        }
        diagnostics
    }
}

/// The elements of `accesses` whose points are in `set`, with their indices. It skips ahead in
/// both, so a short one bounds the time.
fn select_accesses<'s, 'a>(
    accesses: &'s [Access<'a>],
    set: &'s IntervalSet,
) -> impl Iterator<Item = (usize, &'s Access<'a>)> {
    let mut index = 0;
    std::iter::from_fn(move || {
        loop {
            let access = accesses.get(index)?;
            let start = set.ranges_from(access.point).first()?.start;
            if start <= access.point {
                index += 1;
                return Some((index - 1, access));
            }
            index = accesses.partition_point(|access| access.point < start);
        }
    })
}
