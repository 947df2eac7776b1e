//! Dataflow analyses over MIR.
//!
//! Implement [`Analysis`] and call [`Analysis::iterate_to_fixpoint`]. The [`Results`] store the
//! state on entry to each block, and a [`ResultsCursor`] recomputes it inside a block. With
//! [`MaybeUninitializedPlaces`]:
//!
//! ```text
//!                                       first pass    second pass
//! bb0: x = f() -> bb1                   {x}
//! bb1: switchInt(c) -> [bb2, bb3]       {}            {x}, joined from bb2
//! bb2: g(move x) -> bb1                 {}            {x}
//! bb3: return                           {}            {x}
//! ```
//!
//! Each pass visits the blocks whose entry state changed, in reverse postorder. Only a back edge
//! requires another pass, so their number depends on how deeply loops nest and not on the size of
//! the body. A backward analysis does the same with every edge and every block reversed.

mod bit_set;
mod initialized;
mod locals;

use std::borrow::Cow;

use core_ir::mir::{BasicBlock, Body, Location, START_BLOCK};

pub use self::bit_set::ChunkedBitSet;
pub use self::initialized::{
    EverInitializedPlaces, MaybeInitializedPlaces, MaybeUninitializedPlaces,
};
pub use self::locals::{MaybeLiveLocals, MaybeRequiresStorage, StorageState};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Direction {
    Forward,
    /// The entry state of a block is the one after its terminator.
    Backward,
}

/// The state of an analysis. `Default` is the bottom element.
pub trait JoinSemiLattice: Clone + Default {
    /// Replaces `self` with the least upper bound of both, and returns whether that changed it.
    fn join(&mut self, other: &Self) -> bool;
}

/// A dataflow problem. Its effects must be monotone.
pub trait Analysis: Sized {
    type Domain: JoinSemiLattice;

    const DIRECTION: Direction = Direction::Forward;

    /// The state on entry to [`START_BLOCK`]. For a backward analysis it is the bottom element.
    fn compute_start_state(&self, body: &Body) -> Self::Domain;

    /// Applies the effect of the statement or the terminator at `location` to `state`.
    fn apply_effect(&self, state: &mut Self::Domain, location: Location);

    /// Applies what is known only on the edge from `block` to `successor`, such as the outcome of a
    /// switch, to `state`.
    fn apply_edge_effect(
        &self,
        _state: &mut Cow<'_, Self::Domain>,
        _block: BasicBlock,
        _successor: BasicBlock,
    ) {
    }

    fn iterate_to_fixpoint(self, body: &Body) -> Results<Self> {
        let block_count = body.basic_blocks.len();
        let mut entry_states = vec![Self::Domain::default(); block_count];
        entry_states[START_BLOCK.index()] = self.compute_start_state(body);
        let is_forward = Self::DIRECTION == Direction::Forward;
        let predecessors = if is_forward { Vec::new() } else { body.compute_predecessors() };
        let in_order =
            |count: usize| (0..count).map(move |it| if is_forward { it } else { count - 1 - it });
        let mut is_dirty = vec![true; block_count];
        while is_dirty.contains(&true) {
            for block in in_order(block_count).map(BasicBlock::new) {
                if !std::mem::take(&mut is_dirty[block.index()]) {
                    continue;
                }
                let mut state = entry_states[block.index()].clone();
                for statement_index in in_order(body[block].statements.len() + 1) {
                    self.apply_effect(&mut state, Location { block, statement_index });
                }
                let propagate = |next: BasicBlock| {
                    let mut state = Cow::Borrowed(&state);
                    self.apply_edge_effect(&mut state, block, next);
                    is_dirty[next.index()] |= entry_states[next.index()].join(&state);
                };
                match Self::DIRECTION {
                    Direction::Forward => {
                        body[block].terminator.kind.successors().for_each(propagate)
                    }
                    Direction::Backward => {
                        predecessors[block.index()].iter().copied().for_each(propagate)
                    }
                }
            }
        }
        Results { analysis: self, entry_states }
    }
}

/// The fixpoint of an analysis.
pub struct Results<A: Analysis> {
    analysis: A,
    entry_states: Vec<A::Domain>,
}

impl<A: Analysis> Results<A> {
    pub fn entry_state(&self, block: BasicBlock) -> &A::Domain {
        &self.entry_states[block.index()]
    }

    pub fn into_cursor(self) -> ResultsCursor<A> {
        const { assert!(matches!(A::DIRECTION, Direction::Forward)) };
        let state = self.entry_state(START_BLOCK).clone();
        let location = Location { block: START_BLOCK, statement_index: 0 };
        ResultsCursor { results: self, state, location }
    }
}

/// Computes the state at any location. Visiting a block's locations in order takes linear time.
pub struct ResultsCursor<A: Analysis> {
    results: Results<A>,
    /// The state before the effect of `location`.
    state: A::Domain,
    location: Location,
}

impl<A: Analysis> ResultsCursor<A> {
    pub fn analysis(&self) -> &A {
        &self.results.analysis
    }

    /// Returns the state before the effect of `target`.
    pub fn seek_before(&mut self, target: Location) -> &A::Domain {
        if target.block != self.location.block || target < self.location {
            self.state.clone_from(self.results.entry_state(target.block));
            self.location = Location { block: target.block, statement_index: 0 };
        }
        while self.location < target {
            self.results.analysis.apply_effect(&mut self.state, self.location);
            self.location.statement_index += 1;
        }
        &self.state
    }
}
