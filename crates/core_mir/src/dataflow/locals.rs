//! The analyses of whole locals. Each state is a set of [`Local`](core_ir::mir::Local) indices.

use core_ir::mir::visit::PlaceContext;
use core_ir::mir::{Body, BorrowKind, Location, PlaceRef};
use smallvec::SmallVec;

use super::{Analysis, ChunkedBitSet, Direction};

/// The locals whose current value may be used or dropped later, directly and not through a pointer.
pub struct MaybeLiveLocals<'a>(pub &'a Body);

impl Analysis for MaybeLiveLocals<'_> {
    type Domain = ChunkedBitSet;

    const DIRECTION: Direction = Direction::Backward;

    fn compute_start_state(&self, _: &Body) -> ChunkedBitSet {
        ChunkedBitSet::default()
    }

    fn apply_effect(&self, state: &mut ChunkedBitSet, location: Location) {
        let mut used = SmallVec::<usize, 8>::new();
        self.0.visit_places_at(location, &mut |place: PlaceRef<'_>, context| match context {
            PlaceContext::Store if place.projection.is_empty() => {
                state.set(place.local.index(), false);
            }
            PlaceContext::Store if !place.is_indirect() => {}
            PlaceContext::StorageLive
            | PlaceContext::StorageDead
            | PlaceContext::AscribeUserType => {}
            _ => used.push(place.local.index()),
        });
        used.into_iter().for_each(|index| state.set(index, true));
    }
}

/// The locals that need memory, and those of them that a pointer may refer to.
///
/// A move frees the memory of a local only if it has never been borrowed, because a raw pointer can
/// still reach it. A temporary without storage statements ends with its drop.
pub struct MaybeRequiresStorage<'a> {
    body: &'a Body,
    has_storage_statements: Vec<bool>,
}

#[derive(Clone, Default)]
pub struct StorageState {
    pub requires_storage: ChunkedBitSet,
    pub borrowed: ChunkedBitSet,
}

impl super::JoinSemiLattice for StorageState {
    fn join(&mut self, other: &Self) -> bool {
        self.requires_storage.join(&other.requires_storage) | self.borrowed.join(&other.borrowed)
    }
}

impl<'a> MaybeRequiresStorage<'a> {
    pub fn new(body: &'a Body) -> Self {
        let mut has_storage_statements = vec![false; body.local_decls.len()];
        for location in body.locations() {
            body.visit_places_at(location, &mut |place: PlaceRef<'_>, context| {
                has_storage_statements[place.local.index()] |= context == PlaceContext::StorageLive;
            });
        }
        Self { body, has_storage_statements }
    }

    pub fn has_storage_statements(&self, local: core_ir::mir::Local) -> bool {
        self.has_storage_statements[local.index()]
    }
}

impl Analysis for MaybeRequiresStorage<'_> {
    type Domain = StorageState;

    fn compute_start_state(&self, body: &Body) -> StorageState {
        let mut state = StorageState::default();
        state.requires_storage.set_range(1..body.arg_count + 1, true);
        state
    }

    fn apply_effect(&self, state: &mut StorageState, location: Location) {
        self.body.visit_places_at(location, &mut |place: PlaceRef<'_>, context| {
            let (index, is_whole) = (place.local.index(), place.projection.is_empty());
            let (requires_storage, is_borrowed) = match context {
                PlaceContext::StorageDead => (false, false),
                PlaceContext::Drop if is_whole && !self.has_storage_statements[index] => {
                    (false, false)
                }
                PlaceContext::Move if is_whole && !state.borrowed.contains(index) => (false, false),
                PlaceContext::Store => (true, state.borrowed.contains(index)),
                PlaceContext::Borrow(BorrowKind::Fake) => return,
                PlaceContext::Borrow(_) | PlaceContext::RawBorrow(_) | PlaceContext::Drop
                    if !place.is_indirect() =>
                {
                    (true, true)
                }
                _ => return,
            };
            state.requires_storage.set(index, requires_storage);
            state.borrowed.set(index, is_borrowed);
        });
    }
}
