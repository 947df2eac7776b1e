//! Turns the final value, and the allocations that it points to, into a [`ConstValue`].

use std::sync::Arc;

use core_ir::{Mutability, ensure_sufficient_stack};
use rustc_hash::FxHashMap;

use super::memory::Alloc;
use super::place::MemoryPlace;
use super::scalar::AllocId;
use super::{EvalError, EvalErrorKind, EvalResult, Machine, unsupported};
use crate::{Allocation, ConstValue, GlobalAlloc};

/// The allocations that have been visited. `None` marks one that is being interned.
type Interned = FxHashMap<AllocId, Option<Arc<Allocation>>>;

impl Machine<'_> {
    pub(super) fn validate_and_intern(mut self, value: MemoryPlace) -> EvalResult<ConstValue> {
        let id = value
            .pointer
            .alloc_id()
            .ok_or_else(|| unsupported("a result without an allocation"))?;
        let is_mutable = match self.root_static_mutability() {
            Some(Mutability::Not) => !self.is_freeze(value.layout),
            declared => declared.is_some(),
        };
        self.memory.set_mutability(id, if is_mutable { Mutability::Mut } else { Mutability::Not });
        self.validate(value)?;
        let allocation = self.intern_allocation(id, true, &mut Interned::default())?;
        Ok(ConstValue { ty: self[value.layout].ty, allocation })
    }

    /// What the value points to is mutable only if it belongs to a `static mut`.
    pub(super) fn final_mutability_of(&self, alloc: &Alloc, is_root: bool) -> Mutability {
        match is_root || alloc.global.is_some() {
            true => alloc.mutability,
            false => self.root_static_mutability().unwrap_or(Mutability::Not),
        }
    }

    fn intern_allocation(
        &mut self,
        id: AllocId,
        is_root: bool,
        interned: &mut Interned,
    ) -> EvalResult<Arc<Allocation>> {
        if let Some(visited) = interned.get(&id) {
            return visited.clone().ok_or_else(|| unsupported("a constant that points to itself"));
        }
        interned.insert(id, None);
        let alloc =
            self.memory.deallocate(id).ok_or_else(|| self.not_internable("a dangling pointer"))?;
        let mutability = self.final_mutability_of(&alloc, is_root);
        let contents = alloc.contents.unwrap_or_default();
        let pointers = contents.collect_pointers(self.pointer_size.bytes_usize());
        let mut provenance = Vec::new();
        for (offset, target) in pointers.map_err(|_| self.not_internable("a partial pointer"))? {
            let target = target.alloc_id();
            provenance.push((
                offset,
                match self.memory.get(target).and_then(|it| it.global.clone()) {
                    Some(global) => global,
                    None => GlobalAlloc::Memory(ensure_sufficient_stack(|| {
                        self.intern_allocation(target, false, interned)
                    })?),
                },
            ));
        }
        let (bytes, uninit_ranges) = contents.into_parts();
        let allocation = Arc::new(Allocation {
            bytes,
            uninit_ranges,
            provenance: provenance.into(),
            align: alloc.align,
            mutability,
            is_big_endian: self.is_big_endian,
        });
        interned.insert(id, Some(allocation.clone()));
        Ok(allocation)
    }

    fn not_internable(&self, cause: &str) -> EvalError {
        let kind = if self.root_static_mutability().is_some() { "static" } else { "constant" };
        EvalErrorKind::NotInternable(format!(
            "encountered {cause} in the final value of this {kind}"
        ))
        .into()
    }
}
