//! Finds the source positions of a conflict, and the reason why its loan is still live.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;

use core_ir::mir::{AggregateKind, Local, Location, Rvalue, StatementKind};
use core_ir::{LangItem, Span, Ty, TyKind};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Access, AccessKind, LoanChecker};
use crate::borrow_set::Loan;
use crate::constraints::{ConstraintCategory, OutlivesConstraint, RegionVid, find_best_blame};
use crate::liveness::{LaterUseKind, PointIndex};

/// An access that is not permitted while a loan is in scope.
pub(crate) struct Conflict<'a> {
    pub(crate) access: Access<'a>,
    pub(crate) access_spans: UseSpans,
    pub(crate) loan: Loan<'a>,
    pub(crate) loan_spans: UseSpans,
    /// The outermost type with a destructor through which a drop reaches the borrowed place.
    pub(crate) destructor_ty: Option<Ty>,
    pub(crate) explanation: Explanation,
}

/// Where a place is used.
#[derive(Clone, Copy)]
pub(crate) struct UseSpans {
    /// The expression, or the closure if the use is a capture.
    pub(crate) expr: Span,
    /// The same as `expr`, or the use inside the closure that causes the capture.
    pub(crate) path: Span,
    /// The type of the closure or the coroutine that captures the place.
    pub(crate) captured_by: Option<Ty>,
}

/// Why a loan is live at an access.
#[derive(Clone, Copy)]
pub(crate) enum Explanation {
    /// A local that may hold the reference is used or dropped.
    UsedLater {
        local: Local,
        kind: LaterUseKind,
        spans: UseSpans,
        is_next_iteration: bool,
    },
    /// The loan outlives the universal region `region`.
    MustOutlive {
        region: RegionVid,
        category: ConstraintCategory,
        span: Span,
        is_from_closure: bool,
    },
    Unexplained,
}

impl<'a> LoanChecker<'a, '_> {
    pub(super) fn explain_conflict(&mut self, access: Access<'a>, loan: Loan<'a>) -> Conflict<'a> {
        let (db, body) = (self.types.db, self.body);
        let bases = loan.borrowed_place.iter_projections().map(|(base, _)| base.ty(db, body));
        let is_box = |ty: Ty| matches!(db[ty], TyKind::Adt(def, _) if db[def].lang_item == Some(LangItem::Box));
        let destructor_ty = bases
            .filter(|&ty| !is_box(ty))
            .find(|&ty| access.kind != AccessKind::Exit && self.types.has_destructor(ty));
        let region = self.constraints.borrow_regions[&loan.location];
        let mut access_spans = self.find_use_spans(self.liveness.graph.to_location(access.point));
        if access.kind == AccessKind::Exit {
            access_spans.expr =
                Span { start: body.span.end.saturating_sub(1).max(body.span.start), ..body.span };
        }
        Conflict {
            access,
            access_spans,
            loan,
            loan_spans: self.find_loan_spans(&loan),
            destructor_ty,
            explanation: self.explain_liveness(region, access.point),
        }
    }

    pub(super) fn find_loan_spans(&self, loan: &Loan<'_>) -> UseSpans {
        self.find_use_spans(loan.location)
    }

    fn find_use_spans(&self, location: Location) -> UseSpans {
        let expr = self.body.span_at(location);
        match self.find_capture(location) {
            Some((ty, path)) => UseSpans { expr, path, captured_by: Some(ty) },
            None => UseSpans { expr, path: expr, captured_by: None },
        }
    }

    /// If the statement at `location` computes an upvar, the type of the closure or the coroutine,
    /// and the span of the use inside it.
    fn find_capture(&self, location: Location) -> Option<(Ty, Span)> {
        let StatementKind::Assign(destination, _) = self.statement_at(location)? else {
            return None;
        };
        let temporary = destination.as_local()?;
        let first_use =
            self.liveness.graph.to_location(*self.liveness.use_map[temporary].uses.first()?);
        let StatementKind::Assign(_, Rvalue::Aggregate(AggregateKind::Closure(ty), operands)) =
            self.statement_at(first_use)?
        else {
            return None;
        };
        let (TyKind::Closure(id, _) | TyKind::Coroutine(id, _)) = self.types.db[*ty] else {
            return None;
        };
        let index = operands.iter().position(|operand| operand.place() == Some(destination))?;
        Some((*ty, self.mir.closures.get(id.index as usize)?.as_ref()?.upvars.get(index)?.span))
    }

    /// Why `root` contains `point`.
    fn explain_liveness(&mut self, root: RegionVid, point: PointIndex) -> Explanation {
        // The regions that `root` outlives, nearest first, each with the constraint that reached it.
        let mut regions = vec![root];
        let mut incoming: FxHashMap<RegionVid, Option<OutlivesConstraint>> =
            [(root, None)].into_iter().collect();
        let mut next_index = 0;
        while let Some(&region) = regions.get(next_index) {
            next_index += 1;
            for constraint in self.liveness.outgoing_constraints(region) {
                if let Entry::Vacant(entry) = incoming.entry(constraint.sub) {
                    entry.insert(Some(*constraint));
                    regions.push(constraint.sub);
                }
            }
        }
        let nearest_universal =
            regions.iter().copied().find(|&region| self.constraints.is_universal(region));
        let Some(nearest_universal) = nearest_universal else {
            let later_use =
                regions.into_iter().find_map(|region| self.find_later_use(region, point));
            return later_use.unwrap_or(Explanation::Unexplained);
        };
        let region = if incoming.contains_key(&RegionVid::STATIC) {
            RegionVid::STATIC
        } else {
            nearest_universal
        };
        let mut path: Vec<_> =
            std::iter::successors(incoming[&region], |edge| incoming[&edge.sup]).collect();
        path.reverse();
        // Without a bound on an opaque type, the returned value only determines the hidden type.
        if path.iter().any(|edge| edge.category == ConstraintCategory::MemberChoice) {
            for edge in path.iter_mut().filter(|edge| edge.category == ConstraintCategory::Return) {
                edge.category = ConstraintCategory::OpaqueType;
            }
        }
        let Some(blame) = find_best_blame(&path) else { return Explanation::Unexplained };
        let OutlivesConstraint { category, span, .. } = blame;
        Explanation::MustOutlive {
            region,
            category,
            span,
            is_from_closure: self.is_from_closure(&blame),
        }
    }

    /// Whether the body of a closure requires `constraint` where the closure is constructed.
    fn is_from_closure(&self, constraint: &OutlivesConstraint) -> bool {
        constraint.location.is_some_and(|location| {
            let statement = self.statement_at(location);
            matches!(
                statement,
                Some(StatementKind::Assign(_, Rvalue::Aggregate(AggregateKind::Closure(_), _)))
            ) && constraint.span != self.body.span_at(location)
        })
    }

    fn statement_at(&self, location: Location) -> Option<&'a StatementKind> {
        Some(&self.body[location.block].statements.get(location.statement_index)?.kind)
    }

    /// The nearest use from `start` on of a local that keeps `region` live there.
    fn find_later_use(&mut self, region: RegionVid, start: PointIndex) -> Option<Explanation> {
        let mut sets = self.liveness.compute_live_sets(self.types, region).into_iter();
        let (local, kind, live) = sets.find(|(_, _, live)| live.contains(start))?;
        let (graph, uses) = (&self.liveness.graph, &self.liveness.use_map[local]);
        let targets = if kind == LaterUseKind::Use { &uses.uses } else { &uses.drops };
        let (mut pending, mut visited) = (VecDeque::from([start]), FxHashSet::default());
        while let Some(point) = pending.pop_front() {
            if targets.binary_search(&point).is_ok() {
                let spans = self.find_use_spans(graph.to_location(point));
                return Some(Explanation::UsedLater {
                    local,
                    kind,
                    spans,
                    is_next_iteration: point < start,
                });
            }
            pending.extend(
                graph
                    .successors(point)
                    .into_iter()
                    .filter(|&next| live.contains(next) && visited.insert(next)),
            );
        }
        None
    }
}
