//! Interns the goals of a search graph, so that each evaluation hashes its goal once.
//!
//! Entries are large and are never removed individually. An ordinary hash map would spread them
//! sparsely over fresh pages each time that it grew.

use std::hash::{BuildHasher, Hash};
use std::ops::{Index, IndexMut};

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

/// Capacity for the goals of a large crate. Untouched pages cost nothing.
const INITIAL_CAPACITY: usize = 1 << 13;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct GoalId(u32);

pub(super) struct GoalInterner<G, V> {
    ids: HashTable<GoalId>,
    entries: Vec<Entry<G, V>>,
}

struct Entry<G, V> {
    goal: G,
    hash: u32,
    value: V,
}

impl<G: Eq + Hash, V: Default> GoalInterner<G, V> {
    pub(super) fn new() -> Self {
        Self { ids: HashTable::new(), entries: Vec::with_capacity(INITIAL_CAPACITY) }
    }

    /// Interns `goal`. A new entry has the default value.
    #[inline]
    pub(super) fn intern_goal(&mut self, goal: G) -> GoalId {
        let hash = FxBuildHasher.hash_one(&goal) as u32;
        let existing =
            self.ids.find(widen_hash(hash), |id| self.entries[id.0 as usize].goal == goal);
        existing
            .copied()
            .unwrap_or_else(|| self.insert_entry(Entry { goal, hash, value: V::default() }))
    }

    fn insert_entry(&mut self, entry: Entry<G, V>) -> GoalId {
        let (id, hash) = (GoalId(self.entries.len() as u32), widen_hash(entry.hash));
        self.entries.push(entry);
        self.ids.insert_unique(hash, id, |id| widen_hash(self.entries[id.0 as usize].hash));
        id
    }

    pub(super) fn clear(&mut self) {
        self.ids.clear();
        self.entries.clear();
    }
}

/// Duplicates `hash`, because `HashTable` uses both the high and the low bits.
fn widen_hash(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl<G, V> Index<GoalId> for GoalInterner<G, V> {
    type Output = V;

    fn index(&self, id: GoalId) -> &V {
        &self.entries[id.0 as usize].value
    }
}

impl<G, V> IndexMut<GoalId> for GoalInterner<G, V> {
    fn index_mut(&mut self, id: GoalId) -> &mut V {
        &mut self.entries[id.0 as usize].value
    }
}
