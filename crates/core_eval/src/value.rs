//! The results of evaluation: immutable, self-contained, and shared between threads.

use std::sync::Arc;

use core_ir::{DefId, Mutability, Ty};

use crate::Instance;

/// The value of a constant, or the initial value of a static. It has passed validation.
#[derive(Clone, Debug)]
pub struct ConstValue {
    /// Normalized, with erased regions.
    pub ty: Ty,
    /// Exactly the bytes of the value.
    pub allocation: Arc<Allocation>,
}

/// A block of memory that evaluation has left behind. Pointers between allocations form a cycle
/// only through [`GlobalAlloc::Static`].
#[derive(Debug)]
pub struct Allocation {
    /// In the byte order of the target. The bytes of a pointer hold its offset into its
    /// [`GlobalAlloc`], and an uninitialized byte is zero.
    pub bytes: Box<[u8]>,
    /// The ranges of `bytes` that are not initialized, such as padding, in ascending order.
    pub uninit_ranges: Box<[std::ops::Range<usize>]>,
    /// The offset of each pointer in `bytes` with its target, in ascending order.
    pub provenance: Box<[(usize, GlobalAlloc)]>,
    pub align: u64,
    pub mutability: Mutability,
    pub is_big_endian: bool,
}

/// The target of a pointer in an [`Allocation`].
#[derive(Clone, Debug)]
pub enum GlobalAlloc {
    Memory(Arc<Allocation>),
    Static(DefId),
    Function(Instance),
    /// The vtable of `ty` for the trait object type `dyn_ty`.
    VTable {
        ty: Ty,
        dyn_ty: Ty,
    },
    /// The opaque target of the pointers inside a `TypeId`.
    TypeId(Ty),
}

impl ConstValue {
    /// The bits of an integer, a float, a `bool` or a `char`, without sign extension. `None` if the
    /// value has a pointer, an uninitialized byte or more than 16 bytes.
    pub fn try_to_bits(&self) -> Option<u128> {
        self.allocation.read_bits(0, self.allocation.bytes.len())
    }
}

impl Allocation {
    /// The unsigned integer of `size` bytes at `offset`. `None` if those bytes are out of bounds or
    /// not initialized, or if a pointer starts among them.
    pub fn read_bits(&self, offset: usize, size: usize) -> Option<u128> {
        let has_pointer = self.provenance.iter().any(|it| (offset..offset + size).contains(&it.0));
        self.read_raw_bits(offset, size).filter(|_| !has_pointer)
    }

    /// The target of the pointer of `size` bytes at `offset`, and the offset into that target.
    pub fn read_pointer(&self, offset: usize, size: usize) -> Option<(&GlobalAlloc, u64)> {
        let index = self.provenance.binary_search_by_key(&offset, |entry| entry.0).ok()?;
        Some((&self.provenance[index].1, self.read_raw_bits(offset, size)? as u64))
    }

    fn read_raw_bits(&self, offset: usize, size: usize) -> Option<u128> {
        let end = offset.checked_add(size).filter(|_| size <= size_of::<u128>())?;
        let bytes = self.bytes.get(offset..end)?;
        let next = self.uninit_ranges.partition_point(|range| range.end <= offset);
        let is_initialized = self.uninit_ranges.get(next).is_none_or(|range| range.start >= end);
        is_initialized.then(|| decode_bits(bytes, self.is_big_endian))
    }
}

/// The unsigned integer that at most 16 `bytes` encode.
pub(crate) fn decode_bits(bytes: &[u8], is_big_endian: bool) -> u128 {
    let mut buffer = [0; size_of::<u128>()];
    buffer[..bytes.len()].copy_from_slice(bytes);
    if is_big_endian {
        buffer[..bytes.len()].reverse();
    }
    u128::from_le_bytes(buffer)
}
