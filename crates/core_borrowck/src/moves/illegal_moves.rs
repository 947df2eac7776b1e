//! Rejects the moves that are illegal whatever has been initialized: E0161, E0507, E0508 and E0509.

use std::cell::LazyCell;

use core_ir::mir::visit::PlaceContext;
use core_ir::mir::{BasicBlock, Body, LocalInfo, Location, PlaceRef, StatementKind};
use core_ir::{Diagnostic, LangItem, Span};
use core_mir::TypeQueries;
use core_mir::move_paths::{IllegalMoveOrigin, find_illegal_move_origin};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::diagnostics::move_errors;

pub(crate) struct IllegalMove<'a> {
    pub(crate) place: PlaceRef<'a>,
    pub(crate) origin: IllegalMoveOrigin<'a>,
    /// The moved expression, or the scrutinee if a pattern moves.
    pub(crate) span: Span,
    /// The pattern bindings that move out of the scrutinee.
    pub(crate) binding_spans: Vec<Span>,
}

pub(crate) fn check_illegal_moves(
    types: &mut TypeQueries<'_>,
    body: &Body,
    diagnostics: &mut Vec<Diagnostic>,
) {
    let db = types.db;
    let predecessors = LazyCell::new(|| body.compute_predecessors());
    let mut errors = Vec::new();
    let mut error_indices = FxHashMap::default();
    for location in body.locations() {
        body.visit_places_at(location, &mut |place: PlaceRef<'_>, context| {
            if context != PlaceContext::Move || place.projection.is_empty() {
                return;
            }
            let (ty, span) = (place.ty(db, body), body.span_at(location));
            // An unsized value exists only behind a pointer.
            if place.is_indirect() && !types.may_implement(LangItem::Sized, &[ty]) {
                diagnostics.push(move_errors::report_unsized_move(db, ty, span));
            }
            let Some(origin) = find_illegal_move_origin(types, body, place) else { return };
            let new_error = |span| IllegalMove { place, origin, span, binding_spans: Vec::new() };
            let Some(scrutinee) = find_scrutinee(body, &predecessors, location, place) else {
                return errors.push(new_error(span));
            };
            let index = *error_indices.entry(scrutinee).or_insert_with(|| {
                errors.push(new_error(scrutinee));
                errors.len() - 1
            });
            errors[index].binding_spans.push(span);
        });
    }
    diagnostics
        .extend(errors.iter().map(|error| move_errors::report_illegal_move(db, body, error)));
}

/// If the statement at `location` moves `place` into a pattern binding, the span of the scrutinee.
fn find_scrutinee(
    body: &Body,
    predecessors: &[SmallVec<BasicBlock, 2>],
    location: Location,
    place: PlaceRef<'_>,
) -> Option<Span> {
    let statement = body[location.block].statements.get(location.statement_index)?;
    let StatementKind::Assign(destination, _) = &statement.kind else { return None };
    let variable = body[destination.as_local()?];
    // `let x = place;` has the span of its initializer instead.
    if !matches!(variable.info, LocalInfo::User { .. }) || !statement.span.contains(variable.span) {
        return None;
    }
    // The scrutinee dominates the binding, so any path towards the start block contains it.
    let ends = std::iter::successors(Some(location), |end| {
        let &block = predecessors[end.block.index()].iter().find(|&&block| block < end.block)?;
        Some(body.terminator_location(block))
    });
    let mut statements =
        ends.flat_map(|end| body[end.block].statements[..end.statement_index].iter().rev());
    let scrutinee = statements.find(|statement| {
        matches!(&statement.kind, StatementKind::PlaceMention(it) if it.as_ref().is_prefix_of(place))
    });
    Some(scrutinee.map_or(body[place.local].span, |statement| statement.span))
}
