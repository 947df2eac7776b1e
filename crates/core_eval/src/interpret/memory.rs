//! Allocations, and the checks on each access through a pointer.

use std::num::NonZeroU32;
use std::ops::Range;
use std::sync::Arc;

use core_ir::{DefId, ItemFlags, ItemKind, Mutability, Ty};
use rustc_hash::FxHashMap;

use super::layouts::ScalarRepr;
use super::raw_bytes::RawBytes;
use super::scalar::{AllocId, Pointer, Scalar};
use super::{EvalError, EvalResult, MAX_MEMORY_BYTES, Machine, unsupported};
use crate::{Allocation, GlobalAlloc, Instance};

/// What an allocation counts towards the memory limit besides its size.
const ALLOCATION_OVERHEAD: u64 = 32;
/// The number of copied bytes that count as one step.
const BYTES_PER_STEP: u64 = 1024;

#[derive(Default)]
pub(super) struct Memory {
    /// The live allocations.
    allocations: FxHashMap<AllocId, Alloc>,
    globals: FxHashMap<GlobalKey, AllocId>,
    allocation_count: u32,
    live_bytes: u64,
}

pub(super) struct Alloc {
    pub(super) size: u64,
    pub(super) align: u64,
    /// `None` if this evaluation created it, and so may write to it.
    pub(super) global: Option<GlobalAlloc>,
    /// That of a global, or of the final value. It does not restrict any other allocation.
    pub(super) mutability: Mutability,
    /// `None` for a global that has not been read yet.
    pub(super) contents: Option<RawBytes>,
}

/// The identity of a [`GlobalAlloc`].
#[derive(PartialEq, Eq, Hash)]
enum GlobalKey {
    Memory(*const Allocation),
    Static(DefId),
    Function(Instance),
    VTable(Ty, Ty),
    TypeId(Ty),
}

impl Memory {
    /// `None` if the allocation has been freed.
    pub(super) fn get(&self, id: AllocId) -> Option<&Alloc> {
        self.allocations.get(&id)
    }

    pub(super) fn deallocate(&mut self, id: AllocId) -> Option<Alloc> {
        let alloc = self.allocations.remove(&id)?;
        self.live_bytes -= alloc.size + ALLOCATION_OVERHEAD;
        Some(alloc)
    }

    pub(super) fn set_mutability(&mut self, id: AllocId, mutability: Mutability) {
        self.allocations.entry(id).and_modify(|alloc| alloc.mutability = mutability);
    }

    fn insert(&mut self, alloc: Alloc) -> EvalResult<AllocId> {
        self.allocation_count += 1;
        let id = NonZeroU32::new(self.allocation_count).filter(|id| id.get() <= i32::MAX as u32);
        let id = AllocId(id.ok_or_else(|| unsupported("more than 2^31 allocations"))?);
        self.allocations.insert(id, alloc);
        Ok(id)
    }

    fn reserve(&mut self, size: u64) -> EvalResult<()> {
        self.live_bytes = self.live_bytes.saturating_add(size).saturating_add(ALLOCATION_OVERHEAD);
        if self.live_bytes > MAX_MEMORY_BYTES {
            let limit = MAX_MEMORY_BYTES >> 20;
            return Err(EvalError::unknown(format!(
                "evaluation exceeds the memory limit of {limit} MiB"
            )));
        }
        Ok(())
    }

    /// The contents of an allocation whose access has been checked.
    fn contents_mut(&mut self, id: AllocId) -> &mut RawBytes {
        let contents = self.allocations.get_mut(&id).and_then(|alloc| alloc.contents.as_mut());
        contents.expect("a checked access is to a live allocation with contents")
    }
}

impl Machine<'_> {
    /// Creates a mutable allocation of uninitialized bytes.
    pub(super) fn allocate(&mut self, size: u64, align: u64) -> EvalResult<AllocId> {
        self.memory.reserve(size)?;
        let contents = Some(RawBytes::uninit(size as usize));
        self.memory.insert(Alloc {
            size,
            align,
            global: None,
            mutability: Mutability::Mut,
            contents,
        })
    }

    /// Returns a pointer to a new read-only allocation of `bytes`.
    pub(super) fn allocate_data(&mut self, bytes: Box<[u8]>, align: u64) -> EvalResult<Pointer> {
        self.global_pointer(&GlobalAlloc::Memory(Arc::new(Allocation {
            bytes,
            uninit_ranges: Box::default(),
            provenance: Box::default(),
            align,
            mutability: Mutability::Not,
            is_big_endian: self.is_big_endian,
        })))
    }

    /// Returns a pointer to the start of `global`, whose contents are loaded when they are read.
    pub(super) fn global_pointer(&mut self, global: &GlobalAlloc) -> EvalResult<Pointer> {
        let key = match *global {
            GlobalAlloc::Memory(ref allocation) => GlobalKey::Memory(Arc::as_ptr(allocation)),
            GlobalAlloc::Static(def) => GlobalKey::Static(def),
            GlobalAlloc::Function(instance) => GlobalKey::Function(instance),
            GlobalAlloc::VTable { ty, dyn_ty } => GlobalKey::VTable(ty, dyn_ty),
            GlobalAlloc::TypeId(ty) => GlobalKey::TypeId(ty),
        };
        if let Some(&id) = self.memory.globals.get(&key) {
            return Ok(id.into());
        }
        let (size, align, mutability) = match *global {
            GlobalAlloc::Memory(ref it) => (it.bytes.len() as u64, it.align, it.mutability),
            GlobalAlloc::Static(def) => {
                let ItemKind::Static(ty, declared) = self.db[def].kind else {
                    return Err(unsupported("a pointer to an item that is not a static"));
                };
                let layout = self.layout_of(ty)?;
                let mutability = if self.is_freeze(layout) { declared } else { Mutability::Mut };
                (self[layout].size, self[layout].align, mutability)
            }
            GlobalAlloc::VTable { .. } => (0, self.pointer_size.bytes(), Mutability::Not),
            GlobalAlloc::Function(_) | GlobalAlloc::TypeId(_) => (0, 1, Mutability::Not),
        };
        let global = Some(global.clone());
        let id = self.memory.insert(Alloc { size, align, global, mutability, contents: None })?;
        self.memory.globals.insert(key, id);
        Ok(id.into())
    }

    /// The global at whose start `pointer` points.
    pub(super) fn global_at(&self, pointer: Pointer) -> Option<&GlobalAlloc> {
        self.memory.get(pointer.alloc_id()?)?.global.as_ref().filter(|_| pointer.offset == 0)
    }

    /// Checks that the `size` bytes from `pointer`, or those before it if `size` is negative, lie
    /// in one live allocation. The error completes the phrase "a pointer".
    pub(super) fn check_in_bounds(&self, pointer: Pointer, size: i128) -> Result<(), &'static str> {
        let Some(id) = pointer.alloc_id() else {
            return match (size, pointer.offset) {
                (0, _) => Ok(()),
                (_, 0) => Err("that is null"),
                _ => Err("that has no provenance"),
            };
        };
        let is_inside = |alloc: &Alloc, offset| (0..=i128::from(alloc.size)).contains(&offset);
        let start = i128::from(pointer.offset);
        match self.memory.get(id) {
            _ if size == 0 => Ok(()),
            None => Err("to an allocation that has been freed"),
            Some(alloc) if is_inside(alloc, start) && is_inside(alloc, start + size) => Ok(()),
            Some(_) => Err("that goes beyond the bounds of its allocation"),
        }
    }

    /// Adds `delta` to `pointer`, which must stay in the bounds of its allocation.
    pub(super) fn offset_in_bounds(&self, pointer: Pointer, delta: i128) -> EvalResult<Pointer> {
        self.check_in_bounds(pointer, delta).map_err(|cause| {
            EvalError::invalid(format!(
                "in-bounds pointer arithmetic failed: offset of {delta} bytes from a pointer {cause}"
            ))
        })?;
        Ok(self.offset_wrapping(pointer, delta))
    }

    pub(super) fn offset_wrapping(&self, pointer: Pointer, delta: i128) -> Pointer {
        let offset =
            self.pointer_size.truncate(u128::from(pointer.offset).wrapping_add_signed(delta));
        Pointer { offset: offset as u64, ..pointer }
    }

    /// The largest alignment that `pointer` is known to have. That of a freed allocation is not
    /// kept, and is left to the check of the access.
    pub(super) fn known_align_of(&self, pointer: Pointer) -> u64 {
        let alloc = pointer.alloc_id().and_then(|id| self.memory.get(id));
        (pointer.offset | alloc.map_or(1 << 63, |alloc| alloc.align)).isolate_lowest_one()
    }

    /// Whether `scalar` is zero, or a pointer that could be null at run time.
    pub(super) fn may_be_null(&self, scalar: Scalar) -> bool {
        let pointer = scalar.to_pointer();
        match pointer.alloc_id().map(|id| self.memory.get(id)) {
            None => scalar.bits == 0,
            // The size of a freed allocation is not kept, and most pointers to one were in bounds.
            Some(None) => false,
            Some(Some(Alloc { global: Some(GlobalAlloc::TypeId(_)), .. })) => true,
            Some(Some(alloc)) => {
                pointer.offset > alloc.size && pointer.offset.is_multiple_of(alloc.align)
            }
        }
    }

    /// Checks an access of `size` bytes, which is not zero, and loads the allocation's contents.
    fn check_access(
        &mut self,
        pointer: Pointer,
        size: u64,
        access: Mutability,
    ) -> EvalResult<(AllocId, Range<usize>)> {
        let fail = |cause| {
            EvalError::invalid(format!(
                "memory access failed: attempting to access {size} bytes through a pointer {cause}"
            ))
        };
        self.check_in_bounds(pointer, size.into()).map_err(fail)?;
        let Some((provenance, alloc)) =
            pointer.provenance.and_then(|it| Some((it, self.memory.get(it.alloc_id())?)))
        else {
            return Err(fail("that has no provenance"));
        };
        if alloc.global.is_some() {
            self.check_global_access(provenance.alloc_id(), access)?;
        } else if access == Mutability::Mut && provenance.is_immutable() {
            return Err(EvalError::invalid(
                "writing through a pointer that derives from a shared reference without interior mutability",
            ));
        }
        let start = pointer.offset as usize;
        Ok((provenance.alloc_id(), start..start + size as usize))
    }

    fn check_global_access(&mut self, id: AllocId, access: Mutability) -> EvalResult<()> {
        let (db, alloc) = (self.db, &self.memory.allocations[&id]);
        let message = match (&alloc.global, access, alloc.mutability) {
            (&Some(GlobalAlloc::Static(def)), ..) if def == self.root => {
                "encountered static that tried to access itself during initialization"
            }
            (&Some(GlobalAlloc::Static(def)), ..) if db[def].flags.contains(ItemFlags::FOREIGN) => {
                "cannot access an extern static at compile time"
            }
            (_, Mutability::Mut, Mutability::Not) => "writing to read-only memory",
            (_, Mutability::Mut, Mutability::Mut) => {
                "modifying a static's initial value from another initializer"
            }
            (_, _, Mutability::Mut) if self.root_static_mutability().is_none() => {
                "constant accesses mutable global memory"
            }
            _ if alloc.contents.is_some() => return Ok(()),
            (&Some(GlobalAlloc::Static(def)), ..) => {
                let value = self.provider.eval_static(def)?;
                return self.load_contents(id, &value.allocation);
            }
            (Some(GlobalAlloc::Memory(allocation)), ..) => {
                return self.load_contents(id, &allocation.clone());
            }
            _ => "accessing a function or a vtable as data",
        };
        Err(EvalError::invalid(message))
    }

    fn load_contents(&mut self, id: AllocId, allocation: &Allocation) -> EvalResult<()> {
        if allocation.bytes.len() as u64 != self.memory.allocations[&id].size {
            return Err(unsupported("a static whose value does not have the size of its type"));
        }
        self.memory.reserve(allocation.bytes.len() as u64)?;
        let mut contents = RawBytes::from_data(&allocation.bytes);
        allocation.uninit_ranges.iter().for_each(|range| contents.write_uninit(range.clone()));
        for &(offset, ref target) in &allocation.provenance {
            if let Some(provenance) = self.global_pointer(target)?.provenance {
                contents
                    .write_provenance(offset..offset + self.pointer_size.bytes_usize(), provenance);
            }
        }
        self.memory.allocations.entry(id).and_modify(|alloc| alloc.contents = Some(contents));
        Ok(())
    }

    /// The contents of the allocation for an `access` of `size` bytes, and the range of those. An
    /// access of no bytes is always allowed, and gives `None`.
    pub(super) fn access_bytes(
        &mut self,
        pointer: Pointer,
        size: u64,
        access: Mutability,
    ) -> EvalResult<Option<(&mut RawBytes, Range<usize>)>> {
        if size == 0 {
            return Ok(None);
        }
        let (id, range) = self.check_access(pointer, size, access)?;
        self.count_steps(size / BYTES_PER_STEP)?;
        Ok(Some((self.memory.contents_mut(id), range)))
    }

    /// Reads `size` bytes, which must be initialized and not part of a pointer.
    pub(super) fn read_data(&mut self, pointer: Pointer, size: u64) -> EvalResult<&[u8]> {
        match self.access_bytes(pointer, size, Mutability::Not)? {
            Some((contents, range)) => Ok(contents.read_data(range)?),
            None => Ok(&[]),
        }
    }

    pub(super) fn read_scalar_at(
        &mut self,
        pointer: Pointer,
        repr: ScalarRepr,
    ) -> EvalResult<Scalar> {
        let (id, range) = self.check_access(pointer, repr.size.bytes(), Mutability::Not)?;
        Ok(self.memory.contents_mut(id).read_scalar(range, repr.is_pointer, self.is_big_endian)?)
    }

    pub(super) fn write_scalar_at(
        &mut self,
        pointer: Pointer,
        repr: ScalarRepr,
        value: Scalar,
    ) -> EvalResult<()> {
        let (id, range) = self.check_access(pointer, repr.size.bytes(), Mutability::Mut)?;
        self.memory.contents_mut(id).write_scalar(range, value, self.is_big_endian);
        Ok(())
    }

    pub(super) fn write_uninit_at(&mut self, pointer: Pointer, size: u64) -> EvalResult<()> {
        if let Some((contents, range)) = self.access_bytes(pointer, size, Mutability::Mut)? {
            contents.write_uninit(range);
        }
        Ok(())
    }

    /// Copies `size` bytes with their initialization and provenance. The ranges may overlap.
    pub(super) fn copy_bytes(
        &mut self,
        source: Pointer,
        target: Pointer,
        size: u64,
    ) -> EvalResult<()> {
        if size == 0 {
            return Ok(());
        }
        let (source_id, range) = self.check_access(source, size, Mutability::Not)?;
        let (target_id, Range { start, .. }) = self.check_access(target, size, Mutability::Mut)?;
        self.count_steps(size / BYTES_PER_STEP)?;
        if source_id == target_id {
            self.memory.contents_mut(source_id).copy_within(range, start);
        } else if let [
            Some(Alloc { contents: Some(source), .. }),
            Some(Alloc { contents: Some(target), .. }),
        ] = self.memory.allocations.get_disjoint_mut([&source_id, &target_id])
        {
            target.copy_from(start, source, range);
        }
        Ok(())
    }
}
