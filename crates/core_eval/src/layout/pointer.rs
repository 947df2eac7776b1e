//! The metadata and the layouts of pointers.

use core_ir::{AdtKind, Db, LangItem, Mutability, Region, Ty, TyKind};

use super::{MAX_DEPTH, OwnedLayout, scalar_from};
use crate::abi::{AddressSpace, LayoutData, Primitive, Signedness, TargetDataLayout};
use crate::context::undecided_error;
use crate::{TyCtxt, TypeError};

/// What a pointer holds besides an address.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum PointerMetadata {
    Thin,
    /// The number of elements of a slice, or of bytes of a `str`.
    Length,
    /// The vtable of this trait object type.
    Vtable(Ty),
}

impl PointerMetadata {
    /// The layout of a pointer whose address is at least `min_address`.
    pub(super) fn layout(self, target: &TargetDataLayout, min_address: u128) -> OwnedLayout {
        let pointer = Primitive::Pointer(AddressSpace::ZERO);
        let address = scalar_from(target, pointer, min_address);
        let metadata = match self {
            Self::Thin => return LayoutData::scalar(target, address),
            Self::Length => {
                let length = Primitive::Int(target.ptr_sized_integer(), Signedness::Unsigned);
                scalar_from(target, length, 0)
            }
            Self::Vtable(_) => scalar_from(target, pointer, 1),
        };
        LayoutData::scalar_pair(target, address, metadata)
    }

    pub(super) fn field_type(self, db: &Db, index: usize) -> Option<Ty> {
        match (self, index) {
            (Self::Length | Self::Vtable(_), 0) => {
                Some(db.ty(TyKind::RawPtr(Ty::UNIT, Mutability::Not)))
            }
            (Self::Length, 1) => Some(Ty::USIZE),
            (Self::Vtable(_), 1) => {
                Some(db.ty(TyKind::Ref(Region::ERASED, Ty::UNIT, Mutability::Not)))
            }
            _ => None,
        }
    }
}

impl TyCtxt<'_> {
    /// The metadata of a pointer to `pointee`.
    pub fn pointer_metadata_of(&mut self, pointee: Ty) -> Result<PointerMetadata, TypeError> {
        let db = self.db;
        let tail = self.struct_tail_of(pointee)?;
        match db[tail] {
            TyKind::Slice(_) | TyKind::Str => Ok(PointerMetadata::Length),
            TyKind::Dyn(..) => Ok(PointerMetadata::Vtable(tail)),
            TyKind::Param(_) | TyKind::Rigid(_) => {
                let is_sized =
                    [tail, pointee].iter().any(|&ty| self.implements(ty, LangItem::Sized));
                if is_sized {
                    return Ok(PointerMetadata::Thin);
                }
                // A where-clause can determine the metadata of a type that may be unsized.
                let def = db.lang_item(LangItem::Metadata).ok_or(TypeError::TooGeneric)?;
                let alias = db.ty(TyKind::Alias(db.alias(def, db.list(&[tail.into()]))));
                match self.normalize(alias)? {
                    Ty::UNIT => Ok(PointerMetadata::Thin),
                    Ty::USIZE => Ok(PointerMetadata::Length),
                    _ => Err(TypeError::TooGeneric),
                }
            }
            TyKind::Unknown(_) | TyKind::Error(_) | TyKind::Infer(..) => {
                Err(undecided_error(db, tail))
            }
            _ => Ok(PointerMetadata::Thin),
        }
    }

    /// The innermost last field of the struct or tuple `ty`, or else `ty`.
    ///
    /// Only the outermost constructor of a field is normalized, and so of a sized result: the length
    /// of an array may be the size of a pointer to the struct that contains it.
    pub fn struct_tail_of(&mut self, ty: Ty) -> Result<Ty, TypeError> {
        let db = self.db;
        let mut tail = ty;
        for _ in 0..MAX_DEPTH {
            let last_field = match db[tail] {
                TyKind::Adt(def, args) => db[def]
                    .as_adt()
                    .filter(|adt| adt.kind == AdtKind::Struct)
                    .and_then(|adt| adt.fields().last())
                    .map(|field| db.instantiate(field.ty, &db[args])),
                TyKind::Tuple(fields) => db[fields].last().copied(),
                TyKind::Alias(_) => Some(self.normalize(tail)?),
                TyKind::Dyn(..) => return self.normalize(tail),
                _ => None,
            };
            match last_field {
                Some(field) => tail = field,
                None => return Ok(tail),
            }
        }
        Err(TypeError::Cycle(ty))
    }
}
