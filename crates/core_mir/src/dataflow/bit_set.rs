//! A bit set whose clones share storage.

use std::ops::Range;
use std::rc::Rc;

use super::JoinSemiLattice;

type Word = u128;
const WORD_BITS: usize = Word::BITS as usize;
const CHUNK_WORDS: usize = 8;
type Chunk = [Word; CHUNK_WORDS];

/// A set of indices, divided into copy-on-write chunks.
///
/// An analysis stores one set per block, and neighboring blocks differ in few bits. Sharing the
/// other chunks keeps a body with tens of thousands of blocks and locals within megabytes. Most
/// bodies need only `first_word`, and so allocate nothing.
#[derive(Clone, Default, Debug)]
pub struct ChunkedBitSet {
    first_word: Word,
    /// The words after the first. `None` and a missing chunk are all zeros.
    chunks: Option<Rc<Vec<Option<Rc<Chunk>>>>>,
}

impl ChunkedBitSet {
    pub fn contains(&self, index: usize) -> bool {
        self.word(index / WORD_BITS) >> (index % WORD_BITS) & 1 != 0
    }

    /// The smallest element in `range`.
    pub fn first_in(&self, range: Range<usize>) -> Option<usize> {
        compute_word_masks(range).find_map(|(index, mask)| {
            let bits = self.word(index) & mask;
            (bits != 0).then(|| index * WORD_BITS + bits.trailing_zeros() as usize)
        })
    }

    /// The ascending indices below `end` at which `combine` sets a bit. It is a bitwise function of
    /// the corresponding words of `sets`.
    pub fn select<const N: usize>(
        sets: [&Self; N],
        end: usize,
        combine: impl Fn([Word; N]) -> Word,
    ) -> impl Iterator<Item = usize> {
        compute_word_masks(0..end).flat_map(move |(index, mask)| {
            let bits = combine(sets.map(|set| set.word(index))) & mask;
            let suffixes =
                std::iter::successors(Some(bits), |&bits| Some(bits & bits.wrapping_sub(1)));
            suffixes
                .take_while(|&bits| bits != 0)
                .map(move |bits| index * WORD_BITS + bits.trailing_zeros() as usize)
        })
    }

    /// Inserts `index` if `is_member`, and else removes it.
    pub fn set(&mut self, index: usize, is_member: bool) {
        self.set_range(index..index + 1, is_member);
    }

    /// Inserts every index of `range` if `is_member`, and else removes it.
    pub fn set_range(&mut self, range: Range<usize>, is_member: bool) {
        for (index, mask) in compute_word_masks(range) {
            let old = self.word(index);
            let new = if is_member { old | mask } else { old & !mask };
            if new != old {
                *self.word_mut(index) = new;
            }
        }
    }

    fn word(&self, index: usize) -> Word {
        let Some(index) = index.checked_sub(1) else { return self.first_word };
        match self.chunks.as_ref().and_then(|chunks| chunks.get(index / CHUNK_WORDS)) {
            Some(Some(chunk)) => chunk[index % CHUNK_WORDS],
            _ => 0,
        }
    }

    fn word_mut(&mut self, index: usize) -> &mut Word {
        let Some(index) = index.checked_sub(1) else { return &mut self.first_word };
        let chunk = self.chunk_mut(index / CHUNK_WORDS).get_or_insert_default();
        &mut Rc::make_mut(chunk)[index % CHUNK_WORDS]
    }

    fn chunk_mut(&mut self, index: usize) -> &mut Option<Rc<Chunk>> {
        let chunks = Rc::make_mut(self.chunks.get_or_insert_default());
        if chunks.len() <= index {
            chunks.resize(index + 1, None);
        }
        &mut chunks[index]
    }
}

impl JoinSemiLattice for ChunkedBitSet {
    fn join(&mut self, other: &Self) -> bool {
        let mut is_changed = other.first_word & !self.first_word != 0;
        self.first_word |= other.first_word;
        let Some(sources) = &other.chunks else { return is_changed };
        let Some(targets) = self.chunks.clone() else {
            self.chunks = Some(sources.clone());
            return is_changed || sources.iter().flatten().any(|chunk| **chunk != Chunk::default());
        };
        if Rc::ptr_eq(&targets, sources) {
            return is_changed;
        }
        for (index, source) in sources.iter().enumerate() {
            let target = targets.get(index).and_then(Option::as_ref);
            let Some(source) =
                source.as_ref().filter(|it| !target.is_some_and(|target| Rc::ptr_eq(target, it)))
            else {
                continue;
            };
            let old = target.map(|chunk| **chunk).unwrap_or_default();
            let union: Chunk = std::array::from_fn(|index| old[index] | source[index]);
            is_changed |= union != old;
            if union == **source {
                *self.chunk_mut(index) = Some(Rc::clone(source));
            } else if union != old {
                *self.chunk_mut(index) = Some(Rc::new(union));
            }
        }
        is_changed
    }
}

/// The index of each word that `range` overlaps, with the mask of its bits in `range`.
fn compute_word_masks(Range { start, end }: Range<usize>) -> impl Iterator<Item = (usize, Word)> {
    (start / WORD_BITS..end.div_ceil(WORD_BITS)).map(move |index| {
        let mask_from = |bit: usize| {
            let shift = bit.saturating_sub(index * WORD_BITS);
            if shift < WORD_BITS { Word::MAX << shift } else { 0 }
        };
        (index, mask_from(start) & !mask_from(end))
    })
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn random_operations_match_a_btree_set() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut sets = vec![(ChunkedBitSet::default(), BTreeSet::new()); 4];
        for _ in 0..2000 {
            let start = rng.usize(..3000);
            let range = start..start + rng.usize(..300);
            let source = sets[rng.usize(..4)].clone();
            let (actual, expected) = &mut sets[rng.usize(..4)];
            assert_eq!(actual.contains(start), expected.contains(&start));
            assert_eq!(
                actual.first_in(range.clone()),
                expected.range(range.clone()).next().copied()
            );
            match rng.u8(..12) {
                0 => {
                    assert_eq!(actual.join(&source.0), !source.1.is_subset(expected));
                    expected.extend(source.1);
                }
                1 => (*actual, *expected) = source,
                2..6 => {
                    actual.set_range(range.clone(), true);
                    expected.extend(range);
                }
                _ => {
                    actual.set_range(range.clone(), false);
                    expected.retain(|index| !range.contains(index));
                }
            }
        }
    }
}
