//! Finds the moves that leave a path uninitialized at a location.

use core_ir::mir::{BasicBlock, Body, Location, START_BLOCK};
use core_mir::move_paths::{MoveData, MoveEvent, MoveEventKind, MovePathIndex};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

pub(crate) struct MoveSite {
    pub(crate) event: MoveEvent,
    /// Whether the move happened in a previous iteration of a loop.
    pub(crate) traversed_back_edge: bool,
}

pub(super) struct MoveSiteFinder<'a> {
    body: &'a Body,
    move_data: &'a MoveData,
    predecessors: Vec<SmallVec<BasicBlock, 2>>,
}

impl<'a> MoveSiteFinder<'a> {
    pub(super) fn new(body: &'a Body, move_data: &'a MoveData) -> Self {
        Self { body, move_data, predecessors: body.compute_predecessors() }
    }

    /// The moves of `path` or of an ancestor that reach `location` without a reinitialization.
    ///
    /// Earlier iterations of a loop that contains `location` are searched only if nothing else
    /// explains the error: `let x; loop { drop(x) }` is E0381, although it also moves `x` twice.
    pub(super) fn find_move_sites(&self, location: Location, path: MovePathIndex) -> Vec<MoveSite> {
        let is_argument = self.body.args().any(|arg| arg == self.move_data[path].place.local);
        let (mut sites, mut visited) = (Vec::new(), FxHashSet::default());
        let (mut pending, mut back_edges) = (vec![location], Vec::new());
        let mut is_unassigned = false;
        for traversed_back_edge in [false, true] {
            while let Some(end) = pending.pop() {
                if !visited.insert(end) {
                    continue;
                }
                let last_event = self.find_events_before(end).rfind(|event| {
                    matches!(event.kind, MoveEventKind::Move | MoveEventKind::Init)
                        && self.move_data.subtree(event.path).contains(&path.index())
                });
                if let Some(&event) = last_event {
                    let is_new_move = event.kind == MoveEventKind::Move
                        && sites.last().is_none_or(|site: &MoveSite| site.event != event);
                    sites.extend(is_new_move.then_some(MoveSite { event, traversed_back_edge }));
                    continue;
                }
                is_unassigned |= end.block == START_BLOCK && !is_argument;
                for predecessor in self.find_predecessor_ends(end.block) {
                    // Blocks are numbered in reverse postorder.
                    let is_back_edge = predecessor.block >= end.block;
                    let is_deferred =
                        is_back_edge && predecessor >= location && !traversed_back_edge;
                    if is_deferred { &mut back_edges } else { &mut pending }.push(predecessor);
                }
            }
            if is_unassigned || !sites.is_empty() {
                break;
            }
            pending.append(&mut back_edges);
        }
        sites.sort_by_key(|site| site.event);
        sites
    }

    /// Whether `location` is reachable from a move of `path`, or from the end of its storage.
    pub(super) fn is_moved_before(&self, location: Location, path: MovePathIndex) -> bool {
        let (mut pending, mut visited) = (vec![location], FxHashSet::default());
        while let Some(end) = pending.pop() {
            let mut events = self.find_events_before(end).filter(|event| event.path == path);
            if events.any(|it| matches!(it.kind, MoveEventKind::Move | MoveEventKind::StorageDead))
            {
                return true;
            }
            pending
                .extend(self.find_predecessor_ends(end.block).filter(|&end| visited.insert(end)));
        }
        false
    }

    /// The events of the block of `end` that precede it.
    fn find_events_before(&self, end: Location) -> impl DoubleEndedIterator<Item = &MoveEvent> {
        let events = self.move_data.events_in(end.block);
        events[..events.partition_point(|event| event.location < end)].iter()
    }

    /// For each predecessor of `block`, the location just past its terminator.
    fn find_predecessor_ends(&self, block: BasicBlock) -> impl Iterator<Item = Location> {
        self.predecessors[block.index()].iter().map(|&block| Location {
            block,
            statement_index: self.body[block].statements.len() + 1,
        })
    }
}
