//! The points at which each local is defined, used and dropped, and the liveness that follows.

use core_ir::mir::visit::PlaceContext;
use core_ir::mir::{Body, Local, LocalInfo, PlaceRef, TerminatorKind};
use smallvec::SmallVec;

use super::points::{IntervalSet, PointGraph, PointIndex, select_points};

type Points = SmallVec<PointIndex, 2>;

/// The occurrences of one local. Each list is ascending.
#[derive(Clone, Default)]
pub(crate) struct LocalUses {
    /// Assignments to the whole local, and its storage statements.
    definitions: Points,
    /// Assignments to the whole local.
    initializations: Points,
    /// Moves and drops of the whole local, and the ends of its storage.
    deinitializations: Points,
    pub(crate) uses: Points,
    pub(crate) drops: Points,
    /// Whether the local is a variable, which unwinding drops too.
    is_variable: bool,
}

pub(crate) struct LocalUseMap {
    locals: Vec<LocalUses>,
    arg_count: usize,
    /// The calls that never return, and the back edges of loops. Unwinding from any other point
    /// drops nothing that is not also dropped or moved on a path that continues.
    divergence_points: Vec<PointIndex>,
}

impl std::ops::Index<Local> for LocalUseMap {
    type Output = LocalUses;

    fn index(&self, local: Local) -> &LocalUses {
        &self.locals[local.index()]
    }
}

impl LocalUseMap {
    pub(crate) fn new(body: &Body) -> Self {
        let variables =
            body.local_decls.iter().map(|decl| matches!(decl.info, LocalInfo::User { .. }));
        let mut locals: Vec<_> = variables
            .map(|is_variable| LocalUses { is_variable, ..LocalUses::default() })
            .collect();
        let (mut point, mut divergence_points) = (0, Vec::new());
        for (block, data) in body.blocks() {
            for statement in &data.statements {
                statement.kind.visit_places(&mut |place: PlaceRef<'_>, context| {
                    locals[place.local.index()].record_occurrence(place, context, point);
                });
                point += 1;
            }
            data.terminator.kind.visit_places(&mut |place: PlaceRef<'_>, context| {
                locals[place.local.index()].record_occurrence(place, context, point);
            });
            match &data.terminator.kind {
                TerminatorKind::Call(call) if call.target.is_none() => {
                    divergence_points.push(point)
                }
                TerminatorKind::Goto { target } if *target <= block => {
                    divergence_points.push(point)
                }
                _ => {}
            }
            point += 1;
        }
        Self { locals, arg_count: body.arg_count, divergence_points }
    }

    /// Whether `local` is dropped anywhere, provided that its type needs a drop.
    pub(crate) fn may_be_dropped(&self, local: Local) -> bool {
        !self[local].drops.is_empty()
            || self[local].is_variable && !self.divergence_points.is_empty()
    }

    /// The points on entry to which the current value of `local` may still be used.
    pub(crate) fn compute_use_liveness(&self, graph: &mut PointGraph, local: Local) -> IntervalSet {
        graph.traverse_backward(self[local].uses.iter().copied(), &self[local].definitions)
    }

    /// The points on entry to which `local` may have a value that is dropped later.
    ///
    /// A move of a field leaves the local itself initialized, so move paths are not needed.
    pub(crate) fn compute_drop_liveness(
        &self,
        graph: &mut PointGraph,
        local: Local,
    ) -> IntervalSet {
        let LocalUses {
            definitions, initializations, deinitializations, drops, is_variable, ..
        } = &self[local];
        let mut starts: Vec<_> =
            initializations.iter().flat_map(|&it| graph.successors(it)).collect();
        if (1..=self.arg_count).contains(&local.index()) {
            starts.push(0);
        }
        let maybe_initialized = graph.traverse_forward(starts, |range| {
            select_points(deinitializations, range).first().map(|point| point + 1)
        });
        let drops = drops.iter().copied().filter(|&point| maybe_initialized.contains(point));
        let unwinding_ranges = maybe_initialized.ranges().iter().filter(|_| *is_variable);
        let unwinds = unwinding_ranges
            .flat_map(|range| select_points(&self.divergence_points, range.clone()));
        graph
            .traverse_backward(drops.chain(unwinds.copied()), definitions)
            .intersect(&maybe_initialized)
    }
}

impl LocalUses {
    fn record_occurrence(&mut self, place: PlaceRef<'_>, context: PlaceContext, point: PointIndex) {
        let (first, second) = match context {
            _ if !place.projection.is_empty() => (&mut self.uses, None),
            PlaceContext::Store => (&mut self.definitions, Some(&mut self.initializations)),
            PlaceContext::StorageLive => (&mut self.definitions, None),
            PlaceContext::StorageDead => (&mut self.definitions, Some(&mut self.deinitializations)),
            PlaceContext::Drop => (&mut self.drops, Some(&mut self.deinitializations)),
            PlaceContext::Move => (&mut self.uses, Some(&mut self.deinitializations)),
            _ => (&mut self.uses, None),
        };
        first.push(point);
        if let Some(second) = second {
            second.push(point);
        }
    }
}
