//! A concurrent table of write-once slots, whose reads do not contend with writes to other slots.
//!
//! Every term lookup reads one. The first `N` slots are a single anonymous mapping, so a read is an
//! offset computation and a check of the slot's own state, and unused slots stay untouched zero
//! pages. There is no shared length, so each thread can fill a range of indices of its own.
//!
//! This is kept because it beats `boxcar::Vec` 0.2.14, which first has to locate a bucket. In an
//! optimized single-threaded x86-64 benchmark with 50,000 values of 36 bytes, a loop of dependent
//! reads took 24 instructions and 9 ns per iteration, against 29 instructions and 12 ns. Filling the
//! table took about half as many instructions.

use std::alloc::{Layout, handle_alloc_error};
use std::cell::UnsafeCell;
use std::mem::{MaybeUninit, needs_drop};
use std::ptr::slice_from_raw_parts_mut;
use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering};

use boxcar::buckets::{Buckets, Index, MaybeZeroable, buckets_for_index_bits};
use memmap2::{MmapMut, MmapRaw};

const EMPTY: u8 = 0;
const FILLING: u8 = 1;
const FILLED: u8 = 2;

/// The default number of directly mapped slots, which is enough for a typical analysis. Only the
/// pages of slots that are set use memory.
const DEFAULT_MAPPED_COUNT: usize = 1 << 18;

pub(crate) struct Slots<V, const N: usize = DEFAULT_MAPPED_COUNT> {
    /// The slots with an index below `N`.
    mapped: MmapRaw,
    /// An upper bound on the index of a mapped slot whose value needs dropping.
    drop_bound: AtomicUsize,
    /// The remaining slots.
    overflow: Buckets<Slot<V>, { buckets_for_index_bits(31) }>,
}

struct Slot<V> {
    state: AtomicU8,
    value: UnsafeCell<MaybeUninit<V>>,
}

impl<V, const N: usize> Slots<V, N> {
    #[inline]
    pub(crate) fn get(&self, index: u32) -> Option<&V> {
        let slot = self.mapped().get(index as usize).or_else(|| self.overflow(index))?;
        // SAFETY: a filled slot's value was written before its state was released, and is never
        // written again.
        let value = || unsafe { (*slot.value.get()).assume_init_ref() };
        (slot.state.load(Ordering::Acquire) == FILLED).then(value)
    }

    /// Panics if the slot has been set before.
    #[inline]
    pub(crate) fn set(&self, index: u32, value: V) {
        let overflow_index = || Index::new(index as usize - N).expect("an index has 31 bits");
        let slot = self
            .mapped()
            .get(index as usize)
            .unwrap_or_else(|| self.overflow.get_or_alloc(overflow_index()));
        let claim =
            slot.state.compare_exchange(EMPTY, FILLING, Ordering::Acquire, Ordering::Relaxed);
        assert!(claim.is_ok(), "a slot is set once");
        // SAFETY: only this call has moved the slot out of `EMPTY`, and nothing reads it yet.
        unsafe { (*slot.value.get()).write(value) };
        slot.state.store(FILLED, Ordering::Release);
        // Rounded up, so that this shared word is rarely written.
        let end = (index as usize + 1).next_power_of_two().min(N);
        if needs_drop::<V>() && self.drop_bound.load(Ordering::Relaxed) < end {
            self.drop_bound.fetch_max(end, Ordering::Relaxed);
        }
    }

    #[inline]
    fn mapped(&self) -> &[Slot<V>; N] {
        // SAFETY: the mapping is this large, is aligned to a page, and lives as long as `self`. It
        // starts out zeroed, which is `N` empty slots, and changes only through their cells.
        unsafe { &*self.mapped.as_mut_ptr().cast() }
    }

    #[cold]
    #[inline(never)]
    fn overflow(&self, index: u32) -> Option<&Slot<V>> {
        self.overflow.get(Index::new(index as usize - N)?)
    }
}

impl<V, const N: usize> Default for Slots<V, N> {
    fn default() -> Self {
        let layout = Layout::new::<[Slot<V>; N]>();
        let mapping =
            MmapMut::map_anon(layout.size()).unwrap_or_else(|_| handle_alloc_error(layout));
        // Where huge pages are the default, the first slot would cost two megabytes.
        #[cfg(target_os = "linux")]
        mapping.advise(memmap2::Advice::NoHugePage).ok();
        Self { mapped: mapping.into(), drop_bound: 0.into(), overflow: Buckets::new() }
    }
}

impl<V, const N: usize> Drop for Slots<V, N> {
    fn drop(&mut self) {
        let first = self.mapped.as_mut_ptr().cast::<Slot<V>>();
        // SAFETY: these are slots of the mapping, which nothing borrows or will use again.
        unsafe { slice_from_raw_parts_mut(first, *self.drop_bound.get_mut()).drop_in_place() };
    }
}

impl<V> Default for Slot<V> {
    fn default() -> Self {
        Self { state: AtomicU8::new(EMPTY), value: UnsafeCell::new(MaybeUninit::uninit()) }
    }
}

impl<V> Drop for Slot<V> {
    fn drop(&mut self) {
        if *self.state.get_mut() == FILLED {
            // SAFETY: a filled slot has a value, which nothing can use after this.
            unsafe { self.value.get_mut().assume_init_drop() };
        }
    }
}

// SAFETY: zeroed bytes are an `EMPTY` slot, whose value is never read.
unsafe impl<V> MaybeZeroable for Slot<V> {
    fn zeroable() -> bool {
        true
    }
}

// SAFETY: as for `OnceLock`, one thread sends the value, and any thread may then share it.
unsafe impl<V: Send + Sync> Sync for Slot<V> {}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    #[test]
    fn mapped_and_overflow_slots_store_and_drop_values() {
        let (slots, shared) = (Slots::<_, 4>::default(), Arc::new(()));
        let indices = [0, 2, 3, 4, 100];
        indices.into_iter().for_each(|index| slots.set(index, (index, shared.clone())));
        assert!((0..200).filter_map(|index| Some(slots.get(index)?.0)).eq(indices));
        drop(slots);
        assert_eq!(Arc::strong_count(&shared), 1);
    }
}
