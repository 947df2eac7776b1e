//! Converts between evaluated constants and the integers, `bool`s and `char`s that types hold.

use std::sync::Arc;

use core_ir::{Db, Mutability, Ty, TyKind};

use crate::abi::{Endian, Size};
use crate::{Allocation, ConstValue, TyCtxt, TypeError};

impl ConstValue {
    /// The value of type `ty` whose sign-extended bits are `bits`.
    pub fn from_scalar(tcx: &mut TyCtxt<'_>, ty: Ty, bits: u128) -> Result<Self, TypeError> {
        let (layout, is_big_endian) =
            (tcx.layout_of(ty)?, tcx.data_layout()?.endian == Endian::Big);
        let mut bytes = Box::<[u8]>::from(&bits.to_le_bytes()[..layout.size.bytes_usize()]);
        if is_big_endian {
            bytes.reverse();
        }
        let allocation = Allocation {
            bytes,
            uninit_ranges: Box::default(),
            provenance: Box::default(),
            align: layout.align.bytes(),
            mutability: Mutability::Not,
            is_big_endian,
        };
        Ok(Self { ty, allocation: Arc::new(allocation) })
    }

    /// The sign-extended bits of an integer, a `bool` or a `char`. `None` for any other type.
    pub fn try_to_scalar(&self, db: &Db) -> Option<u128> {
        let size = Size::from_bytes(self.allocation.bytes.len());
        match db[self.ty] {
            TyKind::Int(int) if int.is_signed() => {
                Some(size.sign_extend(self.try_to_bits()?).cast_unsigned())
            }
            TyKind::Int(_) | TyKind::Bool | TyKind::Char => self.try_to_bits(),
            _ => None,
        }
    }
}
