//! The analyses of initialization. Each state is a set of [`MovePathIndex`]es.
//!
//! [`MovePathIndex`]: crate::move_paths::MovePathIndex

use core_ir::mir::{Body, Location};

use super::{Analysis, ChunkedBitSet};
use crate::move_paths::{MoveData, MoveEventKind};

/// The move paths that are initialized on some control-flow path. Only those can be dropped.
pub struct MaybeInitializedPlaces<'a>(pub &'a MoveData);

/// The move paths that are moved or unassigned on some control-flow path. Using one is an error.
pub struct MaybeUninitializedPlaces<'a>(pub &'a MoveData);

/// The move paths that were assigned on some control-flow path since their storage became live,
/// even if they were moved afterwards. Assigning to one requires `mut`.
pub struct EverInitializedPlaces<'a>(pub &'a MoveData);

impl Analysis for MaybeInitializedPlaces<'_> {
    type Domain = ChunkedBitSet;

    fn compute_start_state(&self, body: &Body) -> ChunkedBitSet {
        set_arguments(ChunkedBitSet::default(), self.0, body, true)
    }

    fn apply_effect(&self, state: &mut ChunkedBitSet, location: Location) {
        for event in self.0.events_at(location) {
            state.set_range(self.0.subtree(event.path), event.kind == MoveEventKind::Init);
        }
    }
}

impl Analysis for MaybeUninitializedPlaces<'_> {
    type Domain = ChunkedBitSet;

    fn compute_start_state(&self, body: &Body) -> ChunkedBitSet {
        let mut state = ChunkedBitSet::default();
        state.set_range(0..self.0.path_count(), true);
        set_arguments(state, self.0, body, false)
    }

    fn apply_effect(&self, state: &mut ChunkedBitSet, location: Location) {
        for event in self.0.events_at(location) {
            state.set_range(self.0.subtree(event.path), event.kind != MoveEventKind::Init);
        }
    }
}

impl Analysis for EverInitializedPlaces<'_> {
    type Domain = ChunkedBitSet;

    fn compute_start_state(&self, body: &Body) -> ChunkedBitSet {
        set_arguments(ChunkedBitSet::default(), self.0, body, true)
    }

    fn apply_effect(&self, state: &mut ChunkedBitSet, location: Location) {
        for event in self.0.events_at(location) {
            match event.kind {
                MoveEventKind::Init => state.set_range(self.0.subtree(event.path), true),
                MoveEventKind::StorageDead => state.set_range(self.0.subtree(event.path), false),
                MoveEventKind::Move | MoveEventKind::Drop => {}
            }
        }
    }
}

/// Returns `state` with the membership of every path of an argument set to `is_member`.
fn set_arguments(
    mut state: ChunkedBitSet,
    move_data: &MoveData,
    body: &Body,
    is_member: bool,
) -> ChunkedBitSet {
    for path in body.args().filter_map(|arg| move_data.find_local(arg)) {
        state.set_range(move_data.subtree(path), is_member);
    }
    state
}
