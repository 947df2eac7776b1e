//! Move paths: the places whose initialization is tracked separately.
//!
//! A local is the root of a tree that has a node for each part that is moved or assigned. The
//! nodes are numbered in preorder, so that a path and its descendants form one range of bits:
//!
//! ```text
//! let pair = (a, Box::new((b, c)));      0  pair
//! drop(pair.0);                          1    pair.0
//! drop(pair.1.0);                        2    pair.1
//!                                        3      *pair.1
//!                                        4        (*pair.1).0
//! ```
//!
//! `(*pair.1).1` has no path. Its state is that of its closest ancestor, 3. No path continues
//! through a reference, a raw pointer, a slice, a variable index or a type with a destructor, as
//! nothing can be moved out of those. The fields of a union share the path of the union.

mod builder;

use std::ops::{Index, Range};

use core_ir::mir::{BasicBlock, Local, Location, Place, PlaceRef, ProjectionElem};
use rustc_hash::FxHashMap;

pub use self::builder::{IllegalMoveOrigin, find_illegal_move_origin, is_union};
use crate::dataflow::ChunkedBitSet;

/// The move paths of one body, and the statements that initialize and deinitialize them.
#[derive(Default)]
pub struct MoveData {
    paths: Vec<MovePath>,
    /// Indexed by [`Local`].
    roots: Vec<Option<MovePathIndex>>,
    children: FxHashMap<(MovePathIndex, MoveSubPath), MovePathIndex>,
    /// Sorted by location, and then in evaluation order.
    events: Vec<MoveEvent>,
    /// For each block and for the end, an index into `event_starts`.
    block_starts: Vec<u32>,
    /// For each location and for the end, an index into `events`.
    event_starts: Vec<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct MovePathIndex(u32);

pub struct MovePath {
    pub place: Place,
    pub parent: Option<MovePathIndex>,
    /// The number of descendants, plus one.
    subtree_size: u32,
}

/// A change to the initialization of `path` and its descendants.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct MoveEvent {
    pub location: Location,
    pub path: MovePathIndex,
    pub kind: MoveEventKind,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum MoveEventKind {
    Init,
    Move,
    Drop,
    StorageDead,
}

/// The path of a place, or else that of its closest ancestor that has one.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum LookupResult {
    Exact(MovePathIndex),
    Parent(MovePathIndex),
}

/// A [`ProjectionElem`] that a move path can contain, without the data that does not identify it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum MoveSubPath {
    Deref,
    Field(u32),
    ConstantIndex(u32),
    Downcast(u32),
}

impl MoveData {
    pub fn path_count(&self) -> usize {
        self.paths.len()
    }

    /// `None` for a temporary that is never dropped and cannot be used after a move.
    pub fn find_local(&self, local: Local) -> Option<MovePathIndex> {
        self.roots[local.index()]
    }

    /// `None` if the local of `place` has no path: see [`Self::find_local`].
    pub fn find(&self, place: PlaceRef<'_>) -> Option<LookupResult> {
        let mut path = self.find_local(place.local)?;
        for &element in place.projection {
            match MoveSubPath::from_element(element).and_then(|key| self.children.get(&(path, key)))
            {
                Some(&child) => path = child,
                None => return Some(LookupResult::Parent(path)),
            }
        }
        Some(LookupResult::Exact(path))
    }

    pub fn find_exact(&self, place: PlaceRef<'_>) -> Option<MovePathIndex> {
        match self.find(place)? {
            LookupResult::Exact(path) => Some(path),
            LookupResult::Parent(_) => None,
        }
    }

    /// The indices of `path` and its descendants.
    pub fn subtree(&self, path: MovePathIndex) -> Range<usize> {
        path.index()..path.index() + self[path].subtree_size as usize
    }

    /// The first of `path` and its descendants that `state` contains.
    pub fn find_in_subtree(
        &self,
        path: MovePathIndex,
        state: &ChunkedBitSet,
    ) -> Option<MovePathIndex> {
        state.first_in(self.subtree(path)).map(MovePathIndex::new)
    }

    /// The direct children of `path`.
    pub fn children(&self, path: MovePathIndex) -> impl Iterator<Item = MovePathIndex> {
        let Range { start, end } = self.subtree(path);
        let path_at = move |index| (index < end).then(|| MovePathIndex::new(index));
        std::iter::successors(path_at(start + 1), move |&child| path_at(self.subtree(child).end))
    }

    pub fn events_at(&self, location: Location) -> &[MoveEvent] {
        let point = self.block_starts[location.block.index()] as usize + location.statement_index;
        self.events_between(point, point + 1)
    }

    pub fn events_in(&self, block: BasicBlock) -> &[MoveEvent] {
        let starts = &self.block_starts[block.index()..];
        self.events_between(starts[0] as usize, starts[1] as usize)
    }

    fn events_between(&self, start_point: usize, end_point: usize) -> &[MoveEvent] {
        &self.events[self.event_starts[start_point] as usize..self.event_starts[end_point] as usize]
    }
}

impl Index<MovePathIndex> for MoveData {
    type Output = MovePath;

    fn index(&self, path: MovePathIndex) -> &MovePath {
        &self.paths[path.index()]
    }
}

impl MovePathIndex {
    fn new(index: usize) -> Self {
        Self(index as u32)
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl MoveSubPath {
    fn from_element(element: ProjectionElem) -> Option<Self> {
        match element {
            ProjectionElem::Deref => Some(Self::Deref),
            ProjectionElem::Field(index, _) => Some(Self::Field(index)),
            ProjectionElem::Downcast(index) => Some(Self::Downcast(index)),
            // Only an element of a slice is counted from the end.
            ProjectionElem::ConstantIndex { offset, from_end, .. } => {
                (!from_end).then_some(Self::ConstantIndex(offset))
            }
            ProjectionElem::Index(_) | ProjectionElem::Subslice { .. } => None,
        }
    }
}
