//! A concurrent interner with dense 32-bit ids.
//!
//! Almost every call finds an existing value, and that path performs no writes. An inserting thread
//! allocates ids from its own block, so it contends with other cores only for the cache line of one
//! hash table entry.

use std::hash::{BuildHasher, Hash};
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};

use crossbeam_utils::CachePadded;
use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;

use crate::slots::Slots;

const FIRST_TABLE_BITS: usize = 10;
const LAST_TABLE_BITS: usize = 31;

/// The number of id blocks. Additional threads share blocks.
const BLOCK_COUNT: usize = 8;
const IDS_PER_BLOCK: u32 = 128;

/// Values are never removed, so reads are lock-free. With a single thread, ids are sequential from
/// zero.
pub(crate) struct Interner<V> {
    /// Each value with its hash. The hash is zero if an equal value won the race to insert, so that
    /// this one is not in the table.
    values: Slots<(V, AtomicU32)>,
    /// Each table is twice the size of the previous one. Old tables are kept, because a reader may
    /// still be probing them.
    tables: [OnceLock<Table>; LAST_TABLE_BITS - FIRST_TABLE_BITS + 1],
    current_table: AtomicUsize,
    /// Ranges of unused ids. An insertion holds one of these locks, and resizing the table holds
    /// all of them.
    blocks: Box<[CachePadded<Mutex<Range<u32>>>; BLOCK_COUNT]>,
}

/// An open-addressing hash table with a load factor of at most one half. An entry is zero if
/// vacant. Otherwise the bits of `mask` hold an id plus one, and the higher bits hold the rest of
/// the hash.
struct Table(Box<[AtomicU32]>);

impl<V> Default for Interner<V> {
    fn default() -> Self {
        let mut tables = [const { OnceLock::new() }; _];
        tables[0] = Table::new(1 << FIRST_TABLE_BITS).into();
        let (values, blocks) = Default::default();
        Self { values, tables, current_table: 0.into(), blocks }
    }
}

impl<V> Interner<V> {
    #[inline]
    pub(crate) fn get(&self, id: u32) -> &V {
        &self.entry(id).0
    }

    #[inline]
    fn entry(&self, id: u32) -> &(V, AtomicU32) {
        self.values.get(id).expect("an id must be used with the `Db` that created it")
    }

    /// Returns the id of the value with `key`. If there is none, inserts `create(id)`.
    #[inline]
    pub(crate) fn intern<K: Hash + ?Sized>(
        &self,
        key: &K,
        has_key: impl Fn(&V) -> bool,
        create: impl FnOnce(u32) -> V,
    ) -> u32 {
        let hash = FxBuildHasher.hash_one(key) as u32 | 1 << LAST_TABLE_BITS;
        let is_match = |id| has_key(self.get(id));
        self.table().find(hash, is_match).unwrap_or_else(|_| self.insert(hash, is_match, create))
    }

    #[inline]
    fn table(&self) -> &Table {
        let current = self.tables[self.current_table.load(Ordering::Acquire)].get();
        current.expect("a table is initialized before it becomes current")
    }

    #[inline(never)]
    fn insert(
        &self,
        hash: u32,
        is_match: impl Fn(u32) -> bool,
        create: impl FnOnce(u32) -> V,
    ) -> u32 {
        let block_index = current_block_index();
        let (id, _block) = loop {
            let mut block = self.blocks[block_index].lock();
            if let Some(id) = block.next() {
                break (id, block);
            }
            drop(block);
            self.refill_block(block_index);
        };
        self.values.set(id, (create(id), 0.into()));
        let table = self.table();
        loop {
            match table.find(hash, &is_match) {
                Ok(equal) => return equal,
                Err(vacancy) => {
                    let entry = table.entry(hash, id);
                    let (success, failure) = (Ordering::Release, Ordering::Relaxed);
                    if vacancy.compare_exchange(0, entry, success, failure).is_ok() {
                        self.entry(id).1.store(hash, Ordering::Relaxed);
                        return id;
                    }
                }
            }
        }
    }

    /// Assigns new ids to `block`, and grows the table if they would exceed its load factor.
    #[cold]
    fn refill_block(&self, block: usize) {
        let mut blocks = self.blocks.each_ref().map(|block| block.lock());
        let start = blocks.iter().fold(0, |end, block| end.max(block.end));
        *blocks[block] = start..start + IDS_PER_BLOCK;
        let size = self.table().0.len();
        if start as usize == size / 2 {
            let table = Table::new(size * 2);
            let hash_of = |id| self.values.get(id).map_or(0, |it| it.1.load(Ordering::Relaxed));
            for (id, hash) in (0..start).map(|id| (id, hash_of(id))).filter(|it| it.1 != 0) {
                let vacancy = table.find(hash, |_| false).expect_err("`is_match` is always false");
                vacancy.store(table.entry(hash, id), Ordering::Relaxed);
            }
            let next = self.current_table.load(Ordering::Relaxed) + 1;
            self.tables.get(next).expect("an id has 30 bits").get_or_init(|| table);
            self.current_table.store(next, Ordering::Release);
        }
    }
}

/// The index of the current thread's id block. The choice affects only performance.
fn current_block_index() -> usize {
    static THREADS: AtomicUsize = AtomicUsize::new(0);
    thread_local!(static BLOCK: usize = THREADS.fetch_add(1, Ordering::Relaxed) % BLOCK_COUNT);
    BLOCK.with(|&block| block)
}

impl Table {
    fn new(size: usize) -> Self {
        let entries: Box<[AtomicU32]> = bytemuck::zeroed_slice_box(size);
        // A fresh page that is read before it is written causes two page faults.
        entries.iter().step_by(1024).for_each(|entry| entry.store(0, Ordering::Relaxed));
        Self(entries)
    }

    /// The matching id, or else the vacant entry for `hash`.
    #[inline]
    fn find(&self, hash: u32, is_match: impl Fn(u32) -> bool) -> Result<u32, &AtomicU32> {
        let (mask, mut position) = (self.mask(), hash);
        loop {
            let slot = &self.0[(position & mask) as usize];
            let entry = slot.load(Ordering::Acquire);
            if entry == 0 {
                return Err(slot);
            }
            let id = (entry & mask) - 1;
            if (entry ^ hash) & !mask == 0 && is_match(id) {
                return Ok(id);
            }
            position = position.wrapping_add(1);
        }
    }

    fn entry(&self, hash: u32, id: u32) -> u32 {
        (hash & !self.mask()) | (id + 1)
    }

    #[inline]
    fn mask(&self) -> u32 {
        (self.0.len() - 1) as u32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn racing_threads_agree_on_every_id() {
        let interner = Interner::<String>::default();
        let intern_all = || {
            let intern = |key: String| interner.intern(&key, |it| *it == key, |_| key.clone());
            (0..20_000).map(|number| intern(number.to_string())).collect::<Vec<_>>()
        };
        let (main_ids, other_ids) = std::thread::scope(|scope| {
            let other = scope.spawn(intern_all);
            (intern_all(), other.join().unwrap())
        });
        assert_eq!(main_ids, other_ids);
        assert!(main_ids.iter().enumerate().all(|(n, &id)| *interner.get(id) == n.to_string()));
    }
}
