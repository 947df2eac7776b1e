//! The layouts that one evaluation has used, with what it derives from each.

use std::ops::Index;
use std::rc::Rc;

use core_ir::{GenericArgs, LangItem, Ty, TyKind, TypeFlags, TypeFoldable};
use rustc_hash::FxHashMap;

use super::scalar::Scalar;
use super::{EvalError, EvalResult, Machine, unsupported};
use crate::abi::{self, BackendRepr, FieldsShape, Primitive, Size};
use crate::{GlobalAlloc, TyAndLayout};

/// A type with its layout, or with that of one variant. Index the [`Machine`] with it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(super) struct LayoutId(u32);

#[derive(Default)]
pub(super) struct LayoutTable {
    entries: Vec<LayoutEntry>,
    /// The key is a type that need not be normalized, with the arguments for its parameters.
    by_type: FxHashMap<(Ty, GenericArgs), LayoutId>,
    fields: FxHashMap<(LayoutId, usize), LayoutId>,
    variants: FxHashMap<(LayoutId, u32), LayoutId>,
}

pub(super) struct LayoutEntry {
    pub(super) ty: Ty,
    /// For an unsized type, this and `align` are those of its sized prefix.
    pub(super) size: u64,
    pub(super) align: u64,
    pub(super) repr: ValueRepr,
    pub(super) layout: TyAndLayout,
    is_freeze: Option<bool>,
    discriminants: Option<Rc<[u128]>>,
}

/// How a value is held and copied. Scalars must be initialized to be copied, as in rustc.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum ValueRepr {
    Scalar(ScalarRepr),
    /// With the offset of the second scalar.
    Pair(ScalarRepr, ScalarRepr, u64),
    Memory,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) struct ScalarRepr {
    pub(super) size: Size,
    pub(super) is_pointer: bool,
}

impl Index<LayoutId> for Machine<'_> {
    type Output = LayoutEntry;

    fn index(&self, id: LayoutId) -> &LayoutEntry {
        &self.layouts.entries[id.0 as usize]
    }
}

impl Machine<'_> {
    pub(super) fn layout_of(&mut self, ty: Ty) -> EvalResult<LayoutId> {
        self.layout_with_args(ty, GenericArgs::EMPTY)
    }

    /// The layout of `ty` with `args` substituted for its parameters.
    pub(super) fn layout_with_args(&mut self, ty: Ty, args: GenericArgs) -> EvalResult<LayoutId> {
        let db = self.db;
        let args = if ty.has_flags(db, TypeFlags::PARAM) { args } else { GenericArgs::EMPTY };
        if let Some(&id) = self.layouts.by_type.get(&(ty, args)) {
            return Ok(id);
        }
        let layout = self.query(|tcx| tcx.layout_of(db.instantiate(ty, &db[args])))?;
        let id = self.intern_layout(layout);
        self.layouts.by_type.insert((ty, args), id);
        Ok(id)
    }

    fn intern_layout(&mut self, layout: TyAndLayout) -> LayoutId {
        let key = (layout.ty, GenericArgs::EMPTY);
        if let Some(&id) = self.layouts.by_type.get(&key) {
            return id;
        }
        let id = self.push_layout(layout);
        self.layouts.by_type.insert(key, id);
        id
    }

    fn push_layout(&mut self, layout: TyAndLayout) -> LayoutId {
        use abi::Scalar::Initialized;
        let repr = match layout.backend_repr {
            BackendRepr::Scalar(scalar @ Initialized { .. }) => {
                ValueRepr::Scalar(self.scalar_repr(scalar))
            }
            BackendRepr::ScalarPair {
                a: a @ Initialized { .. },
                b: b @ Initialized { .. },
                b_offset,
            } => ValueRepr::Pair(self.scalar_repr(a), self.scalar_repr(b), b_offset.bytes()),
            _ => ValueRepr::Memory,
        };
        self.layouts.entries.push(LayoutEntry {
            ty: layout.ty,
            size: layout.size.bytes(),
            align: layout.align.bytes(),
            repr,
            layout,
            is_freeze: None,
            discriminants: None,
        });
        LayoutId(self.layouts.entries.len() as u32 - 1)
    }

    pub(super) fn scalar_repr(&self, scalar: abi::Scalar) -> ScalarRepr {
        ScalarRepr {
            size: scalar.size(&*self.target),
            is_pointer: matches!(scalar.primitive(), Primitive::Pointer(_)),
        }
    }

    /// The layout and the static offset of the field `index`. For an array or a slice, `index` must
    /// be zero.
    pub(super) fn field_of(
        &mut self,
        parent: LayoutId,
        index: usize,
    ) -> EvalResult<(LayoutId, u64)> {
        let offset = match &self[parent].layout.fields {
            FieldsShape::Array { .. } => 0,
            fields if index < fields.count() => fields.offset(index).bytes(),
            _ => return Err(unsupported("a field that the layout does not have")),
        };
        if let Some(&id) = self.layouts.fields.get(&(parent, index)) {
            return Ok((id, offset));
        }
        let layout = self[parent].layout.clone();
        let field = self.query(|tcx| tcx.field_layout(&layout, index))?;
        let id = self.intern_layout(field);
        self.layouts.fields.insert((parent, index), id);
        Ok((id, offset))
    }

    pub(super) fn variant_of(&mut self, parent: LayoutId, index: u32) -> LayoutId {
        if let Some(&id) = self.layouts.variants.get(&(parent, index)) {
            return id;
        }
        let layout = self[parent].layout.clone();
        let variant = self.provider.tcx().variant_layout(&layout, index);
        let id = self.push_layout(variant);
        self.layouts.variants.insert((parent, index), id);
        id
    }

    /// The layout of the target of a reference, a raw pointer or a `Box`.
    pub(super) fn pointee_of(&mut self, pointer: LayoutId) -> EvalResult<LayoutId> {
        let db = self.db;
        match db[self[pointer].ty] {
            TyKind::Ref(_, pointee, _) | TyKind::RawPtr(pointee, _) => self.layout_of(pointee),
            TyKind::Adt(def, args) if db[def].lang_item == Some(LangItem::Box) => {
                self.layout_of(db[args][0].expect_ty())
            }
            _ => Err(unsupported("a dereference of a type that is not a pointer")),
        }
    }

    /// Whether the type certainly has no `UnsafeCell` outside an indirection.
    pub(super) fn is_freeze(&mut self, id: LayoutId) -> bool {
        self[id].is_freeze.unwrap_or_else(|| {
            let ty = self[id].ty;
            let is_freeze = core_mir::is_scalar(self.db, ty)
                || self.provider.tcx().implements(ty, LangItem::Freeze);
            *self.layouts.entries[id.0 as usize].is_freeze.insert(is_freeze)
        })
    }

    /// The sign-extended discriminant of each variant. A type that is not an enum has the one
    /// discriminant zero.
    pub(super) fn discriminants_of(&mut self, id: LayoutId) -> EvalResult<Rc<[u128]>> {
        if let Some(cached) = &self[id].discriminants {
            return Ok(cached.clone());
        }
        let discriminants: Rc<[u128]> = match self.enum_of(id) {
            Some((def, _)) => self.query(|tcx| tcx.discriminants_of(def))?.into(),
            None => [0].into(),
        };
        self.layouts.entries[id.0 as usize].discriminants = Some(discriminants.clone());
        Ok(discriminants)
    }

    /// The concrete type behind the vtable pointer `metadata`, and the trait object type that the
    /// vtable is for.
    pub(super) fn read_vtable(&self, metadata: Scalar) -> EvalResult<(Ty, Ty)> {
        match self.global_at(metadata.to_pointer()) {
            Some(&GlobalAlloc::VTable { ty, dyn_ty }) => Ok((ty, dyn_ty)),
            _ => Err(EvalError::invalid("using a pointer that does not point to a vtable as one")),
        }
    }

    /// The size and the alignment of a value of the type `id`, whose pointer has `metadata`.
    pub(super) fn size_and_align_of(
        &mut self,
        id: LayoutId,
        metadata: Scalar,
    ) -> EvalResult<(u64, u64)> {
        let entry = &self[id];
        let (size, align) = match self.db[entry.ty] {
            _ if entry.layout.is_sized() => return Ok((entry.size, entry.align)),
            TyKind::Foreign(_) => return Ok((0, 1)),
            TyKind::Dyn(..) => {
                let concrete = self.layout_of(self.read_vtable(metadata)?.0)?;
                return Ok((self[concrete].size, self[concrete].align));
            }
            TyKind::Slice(_) | TyKind::Str => {
                let (element, _) = self.field_of(id, 0)?;
                (u128::from(self[element].size) * metadata.to_bits()?, self[element].align)
            }
            _ => {
                let (prefix_align, last_index) =
                    (entry.align, entry.layout.fields.count().saturating_sub(1));
                let (tail, offset) = self.field_of(id, last_index)?;
                let (tail_size, tail_align) = self.size_and_align_of_tail(id, tail, metadata)?;
                let align = prefix_align.max(tail_align);
                let end = u128::from(offset.next_multiple_of(tail_align)) + u128::from(tail_size);
                (end.next_multiple_of(align.into()), align)
            }
        };
        if size > self.pointer_size.signed_int_max().cast_unsigned() {
            return Err(EvalError::invalid(
                "invalid metadata in wide pointer: the size is bigger than the largest supported object",
            ));
        }
        Ok((size as u64, align))
    }

    /// The same for the unsized last field `tail` of `parent`, whose packing limits the alignment.
    pub(super) fn size_and_align_of_tail(
        &mut self,
        parent: LayoutId,
        tail: LayoutId,
        metadata: Scalar,
    ) -> EvalResult<(u64, u64)> {
        let db = self.db;
        let (size, align) = self.size_and_align_of(tail, metadata)?;
        let pack = match db[self[parent].ty] {
            TyKind::Adt(def, _) => db[def].as_adt().and_then(|adt| adt.representation.pack),
            _ => None,
        };
        Ok((size, pack.map_or(align, |pack| align.min(pack.into()))))
    }
}
