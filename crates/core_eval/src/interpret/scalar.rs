//! Integers and pointers, as the interpreter holds them outside memory.

use std::num::NonZeroU32;

use super::{EvalError, EvalResult};

/// Identifies an allocation. An id is never reused, so a dangling pointer stays dangling.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(super) struct AllocId(pub(super) NonZeroU32);

/// The allocation that a pointer may access, and whether it may write to it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(super) struct Provenance(NonZeroU32);

impl Provenance {
    const IMMUTABLE_BIT: u32 = 1 << 31;

    pub(super) fn alloc_id(self) -> AllocId {
        AllocId(NonZeroU32::new(self.0.get() & !Self::IMMUTABLE_BIT).unwrap_or(self.0))
    }

    /// Whether it derives from a shared reference to a type without interior mutability.
    pub(super) fn is_immutable(self) -> bool {
        self.0.get() & Self::IMMUTABLE_BIT != 0
    }

    pub(super) fn to_immutable(self) -> Self {
        Self(self.0 | Self::IMMUTABLE_BIT)
    }
}

impl From<AllocId> for Provenance {
    fn from(id: AllocId) -> Self {
        Self(id.0)
    }
}

/// An offset into an allocation, or an address if there is no provenance.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(super) struct Pointer {
    pub(super) offset: u64,
    pub(super) provenance: Option<Provenance>,
}

impl Pointer {
    pub(super) fn alloc_id(self) -> Option<AllocId> {
        self.provenance.map(Provenance::alloc_id)
    }
}

impl From<AllocId> for Pointer {
    fn from(id: AllocId) -> Self {
        Self { offset: 0, provenance: Some(id.into()) }
    }
}

/// A primitive value. `bits` is truncated to the size of its type.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub(super) struct Scalar {
    pub(super) bits: u128,
    pub(super) provenance: Option<Provenance>,
}

impl Scalar {
    pub(super) fn from_bits(bits: impl Into<u128>) -> Self {
        Self { bits: bits.into(), provenance: None }
    }

    pub(super) fn to_bits(self) -> EvalResult<u128> {
        match self.provenance {
            None => Ok(self.bits),
            Some(_) => Err(EvalError::invalid("unable to turn pointer into integer")),
        }
    }

    pub(super) fn to_pointer(self) -> Pointer {
        Pointer { offset: self.bits as u64, provenance: self.provenance }
    }
}

impl From<Pointer> for Scalar {
    fn from(pointer: Pointer) -> Self {
        Self { bits: pointer.offset.into(), provenance: pointer.provenance }
    }
}

/// A value of one or two scalars, in the order of their offsets. An unused one is zero.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Immediate(pub(super) Scalar, pub(super) Scalar);

impl From<Scalar> for Immediate {
    fn from(scalar: Scalar) -> Self {
        Self(scalar, Scalar::default())
    }
}
