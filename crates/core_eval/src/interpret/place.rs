//! Places and operands: projecting, reading, writing and copying them.

use core_ir::TyKind;
use core_ir::mir::{self, Local, ProjectionElem};

use super::layouts::{LayoutId, ValueRepr};
use super::scalar::{AllocId, Immediate, Pointer, Scalar};
use super::{EvalError, EvalResult, Machine, unsupported};
use crate::abi::FieldsShape;

#[derive(Clone, Copy, Debug)]
pub(super) enum LocalState {
    Uninit,
    Immediate(Immediate),
    Memory(AllocId),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(super) struct MemoryPlace {
    pub(super) pointer: Pointer,
    /// The length or the vtable, if the type is unsized.
    pub(super) metadata: Scalar,
    pub(super) layout: LayoutId,
    /// Whether the place is based on a pointer that is not aligned for its own pointee.
    pub(super) is_misaligned: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Place {
    /// A whole local, by its index among the locals of all frames.
    Local(usize, LayoutId),
    Memory(MemoryPlace),
}

/// A value that may not have been read yet.
#[derive(Clone, Copy, Debug)]
pub(super) enum Operand {
    /// The layout is that of one or two scalars, or has no bytes.
    Immediate(Immediate, LayoutId),
    Memory(MemoryPlace),
}

impl MemoryPlace {
    pub(super) fn new(pointer: impl Into<Pointer>, layout: LayoutId) -> Self {
        Self { pointer: pointer.into(), metadata: Scalar::default(), layout, is_misaligned: false }
    }

    /// The pointer for an access.
    pub(super) fn aligned_pointer(self) -> EvalResult<Pointer> {
        if self.is_misaligned {
            return Err(EvalError::invalid("accessing memory based on a misaligned pointer"));
        }
        Ok(self.pointer)
    }
}

impl Place {
    pub(super) fn layout(self) -> LayoutId {
        match self {
            Self::Local(_, layout) | Self::Memory(MemoryPlace { layout, .. }) => layout,
        }
    }
}

impl Operand {
    pub(super) fn layout(self) -> LayoutId {
        match self {
            Self::Immediate(_, layout) | Self::Memory(MemoryPlace { layout, .. }) => layout,
        }
    }
}

impl Machine<'_> {
    pub(super) fn eval_place(&mut self, place: &mir::Place) -> EvalResult<Place> {
        let mut current = self.local_place(place.local)?;
        for &element in &place.projection {
            current = Place::Memory(self.project(current, element)?);
        }
        Ok(current)
    }

    pub(super) fn eval_operand(&mut self, operand: &mir::Operand) -> EvalResult<Operand> {
        match operand {
            mir::Operand::Copy(place) | mir::Operand::Move(place) => {
                let place = self.eval_place(place)?;
                self.place_to_operand(place)
            }
            mir::Operand::Constant(constant) => self.eval_constant(constant),
        }
    }

    pub(super) fn place_to_operand(&mut self, place: Place) -> EvalResult<Operand> {
        match place {
            Place::Local(_, layout) if self[layout].layout.is_zst() => {
                Ok(Operand::Immediate(Immediate::default(), layout))
            }
            Place::Local(index, layout)
                if let LocalState::Immediate(value) = self.stack.locals[index] =>
            {
                Ok(Operand::Immediate(value, layout))
            }
            _ => self.force_allocation(place).map(Operand::Memory),
        }
    }

    /// Moves a local into memory, unless it is there already.
    pub(super) fn force_allocation(&mut self, place: Place) -> EvalResult<MemoryPlace> {
        let (index, layout) = match place {
            Place::Local(index, layout) => (index, layout),
            Place::Memory(place) => return Ok(place),
        };
        let state = self.stack.locals[index];
        if let LocalState::Memory(id) = state {
            return Ok(MemoryPlace::new(id, layout));
        }
        let id = self.allocate_for(layout)?;
        self.stack.locals[index] = LocalState::Memory(id);
        let place = MemoryPlace::new(id, layout);
        if let LocalState::Immediate(value) = state {
            self.write_immediate(value, Place::Memory(place))?;
        }
        Ok(place)
    }

    pub(super) fn allocate_for(&mut self, layout: LayoutId) -> EvalResult<AllocId> {
        if self[layout].layout.is_unsized() {
            return Err(unsupported("an unsized local"));
        }
        self.allocate(self[layout].size, self[layout].align)
    }

    /// Runs `use_place` on a copy of `operand` in memory, or on `operand` if it is in memory.
    pub(super) fn with_memory<T>(
        &mut self,
        operand: Operand,
        use_place: impl FnOnce(&mut Self, MemoryPlace) -> EvalResult<T>,
    ) -> EvalResult<T> {
        match operand {
            Operand::Memory(place) => use_place(self, place),
            Operand::Immediate(value, layout) => self.with_temporary(layout, |this, place| {
                this.write_immediate(value, Place::Memory(place))?;
                use_place(this, place)
            }),
        }
    }

    /// Runs `use_place` on a new allocation, and frees that.
    pub(super) fn with_temporary<T>(
        &mut self,
        layout: LayoutId,
        use_place: impl FnOnce(&mut Self, MemoryPlace) -> EvalResult<T>,
    ) -> EvalResult<T> {
        let id = self.allocate_for(layout)?;
        let result = use_place(self, MemoryPlace::new(id, layout));
        self.memory.deallocate(id);
        result
    }

    fn project(&mut self, base: Place, element: ProjectionElem) -> EvalResult<MemoryPlace> {
        if element == ProjectionElem::Deref {
            let pointer = self.place_to_operand(base)?;
            return self.deref_pointer(pointer);
        }
        let base = self.force_allocation(base)?;
        match element {
            ProjectionElem::Field(index, _) => self.project_field(base, index as usize),
            ProjectionElem::Downcast(variant) => {
                Ok(MemoryPlace { layout: self.variant_of(base.layout, variant), ..base })
            }
            ProjectionElem::Index(local) => {
                let index = self.read_local_usize(local)?;
                self.project_index(base, index)
            }
            ProjectionElem::ConstantIndex { offset, from_end, .. } => {
                let (length, offset) = (self.length_of(base)?, u64::from(offset));
                self.project_index(
                    base,
                    if from_end { length.wrapping_sub(offset) } else { offset },
                )
            }
            ProjectionElem::Subslice { from, to, from_end } => {
                let (length, to) = (self.length_of(base)?, u64::from(to));
                let end = if from_end { length.checked_sub(to) } else { Some(to) };
                let count = end.and_then(|end| end.checked_sub(from.into()));
                let count =
                    count.ok_or_else(|| EvalError::invalid("a subslice is out of bounds"))?;
                self.project_subslice(base, from.into(), count)
            }
            _ => Err(unsupported("this projection")),
        }
    }

    /// The place that the reference, raw pointer or `Box` `pointer` points to. It need not be
    /// accessible.
    pub(super) fn deref_pointer(&mut self, pointer: Operand) -> EvalResult<MemoryPlace> {
        let layout = self.pointee_of(pointer.layout())?;
        let Immediate(address, metadata) = self.read_immediate(pointer)?;
        let pointer = address.to_pointer();
        // A `dyn` tail is checked against the alignment of the sized prefix only.
        let is_misaligned = self.known_align_of(pointer) < self[layout].align;
        Ok(MemoryPlace { pointer, metadata, layout, is_misaligned })
    }

    pub(super) fn project_field(
        &mut self,
        base: MemoryPlace,
        index: usize,
    ) -> EvalResult<MemoryPlace> {
        let (layout, mut offset) = self.field_of(base.layout, index)?;
        let mut metadata = Scalar::default();
        if self[layout].layout.is_unsized() {
            metadata = base.metadata;
            offset = offset
                .next_multiple_of(self.size_and_align_of_tail(base.layout, layout, metadata)?.1);
        }
        let pointer = self.offset_in_bounds(base.pointer, offset.into())?;
        Ok(MemoryPlace { pointer, metadata, layout, ..base })
    }

    pub(super) fn project_index(
        &mut self,
        base: MemoryPlace,
        index: u64,
    ) -> EvalResult<MemoryPlace> {
        let length = self.length_of(base)?;
        if index >= length {
            return Err(EvalError::invalid(format!(
                "indexing out of bounds: the len is {length} but the index is {index}"
            )));
        }
        let (layout, pointer) = self.offset_by_elements(base, index)?;
        Ok(MemoryPlace { pointer, metadata: Scalar::default(), layout, ..base })
    }

    fn project_subslice(
        &mut self,
        base: MemoryPlace,
        start: u64,
        count: u64,
    ) -> EvalResult<MemoryPlace> {
        let db = self.db;
        let (_, pointer) = self.offset_by_elements(base, start)?;
        Ok(match db[self[base.layout].ty] {
            TyKind::Array(element, _) => {
                let layout =
                    self.layout_of(db.ty(TyKind::Array(element, db.usize_const(count))))?;
                MemoryPlace { pointer, layout, ..base }
            }
            _ => MemoryPlace { pointer, metadata: Scalar::from_bits(count), ..base },
        })
    }

    /// The layout of an element of `base`, and the pointer `count` elements after its start.
    fn offset_by_elements(
        &mut self,
        base: MemoryPlace,
        count: u64,
    ) -> EvalResult<(LayoutId, Pointer)> {
        let (element, _) = self.field_of(base.layout, 0)?;
        let offset = i128::from(count) * i128::from(self[element].size);
        Ok((element, self.offset_in_bounds(base.pointer, offset)?))
    }

    /// The number of elements of an array or a slice, or of bytes of a `str`.
    pub(super) fn length_of(&self, place: MemoryPlace) -> EvalResult<u64> {
        let layout = &self[place.layout].layout;
        match layout.fields {
            FieldsShape::Array { count, .. } if layout.is_sized() => Ok(count),
            _ => Ok(place.metadata.to_bits()? as u64),
        }
    }

    pub(super) fn read_local_usize(&mut self, local: Local) -> EvalResult<u64> {
        let place = self.local_place(local)?;
        let operand = self.place_to_operand(place)?;
        Ok(self.read_bits(operand)? as u64)
    }

    pub(super) fn read_immediate(&mut self, operand: Operand) -> EvalResult<Immediate> {
        let place = match operand {
            Operand::Immediate(value, _) => return Ok(value),
            Operand::Memory(place) => place,
        };
        match self[place.layout].repr {
            ValueRepr::Scalar(repr) => {
                Ok(self.read_scalar_at(place.aligned_pointer()?, repr)?.into())
            }
            ValueRepr::Pair(first, second, offset) => {
                let first = self.read_scalar_at(place.aligned_pointer()?, first)?;
                let pointer = self.offset_wrapping(place.pointer, offset.into());
                Ok(Immediate(first, self.read_scalar_at(pointer, second)?))
            }
            ValueRepr::Memory if self[place.layout].size == 0 => Ok(Immediate::default()),
            ValueRepr::Memory => Err(unsupported("an aggregate in place of a scalar")),
        }
    }

    pub(super) fn read_scalar(&mut self, operand: Operand) -> EvalResult<Scalar> {
        Ok(self.read_immediate(operand)?.0)
    }

    pub(super) fn read_bits(&mut self, operand: Operand) -> EvalResult<u128> {
        self.read_scalar(operand)?.to_bits()
    }

    pub(super) fn read_pointer(&mut self, operand: Operand) -> EvalResult<Pointer> {
        Ok(self.read_scalar(operand)?.to_pointer())
    }

    pub(super) fn write_immediate(
        &mut self,
        value: Immediate,
        destination: Place,
    ) -> EvalResult<()> {
        let layout = destination.layout();
        let (repr, size) = (self[layout].repr, self[layout].size);
        let place = match destination {
            _ if repr == ValueRepr::Memory && size == 0 => return Ok(()),
            _ if repr == ValueRepr::Memory => {
                return Err(unsupported("a scalar in place of an aggregate"));
            }
            Place::Local(index, _)
                if !matches!(self.stack.locals[index], LocalState::Memory(_)) =>
            {
                self.stack.locals[index] = LocalState::Immediate(value);
                return Ok(());
            }
            _ => self.force_allocation(destination)?,
        };
        let pointer = place.aligned_pointer()?;
        match repr {
            ValueRepr::Scalar(repr) => self.write_scalar_at(pointer, repr, value.0),
            ValueRepr::Pair(first, second, offset) => {
                if first.size.bytes() + second.size.bytes() < size {
                    self.write_uninit_at(pointer, size)?;
                }
                self.write_scalar_at(pointer, first, value.0)?;
                self.write_scalar_at(self.offset_wrapping(pointer, offset.into()), second, value.1)
            }
            ValueRepr::Memory => Ok(()),
        }
    }

    pub(super) fn write_scalar(
        &mut self,
        value: impl Into<Scalar>,
        destination: Place,
    ) -> EvalResult<()> {
        self.write_immediate(value.into().into(), destination)
    }

    /// Writes the low bits of `bits` that `destination` has room for.
    pub(super) fn write_bits(
        &mut self,
        bits: impl Into<u128>,
        destination: Place,
    ) -> EvalResult<()> {
        let size = self[destination.layout()].layout.size;
        self.write_scalar(Scalar::from_bits(size.truncate(bits.into())), destination)
    }

    pub(super) fn write_uninit(&mut self, place: MemoryPlace) -> EvalResult<()> {
        self.write_uninit_at(place.aligned_pointer()?, self[place.layout].size)
    }

    /// Copies `source` to `destination`, whose type may be another one of the same size.
    pub(super) fn copy_operand(&mut self, source: Operand, destination: Place) -> EvalResult<()> {
        let (from, to) = (&self[source.layout()], &self[destination.layout()]);
        if from.size != to.size || from.layout.is_unsized() {
            return Err(EvalError::invalid(format!(
                "transmuting from a type of {} bytes to one of {} bytes is not possible",
                from.size, to.size
            )));
        }
        if to.layout.is_uninhabited() {
            let ty = self.db.print_short(to.ty);
            return Err(EvalError::invalid(format!(
                "constructing a value of the uninhabited type `{ty}`"
            )));
        }
        match (from.repr, source) {
            _ if from.size == 0 => Ok(()),
            (ValueRepr::Memory, Operand::Memory(source)) => {
                let target = self.force_allocation(destination)?;
                let size = self[source.layout].size;
                self.copy_bytes(source.aligned_pointer()?, target.aligned_pointer()?, size)
            }
            (repr, _) => {
                let has_same_repr = repr == to.repr;
                let value = self.read_immediate(source)?;
                if has_same_repr {
                    return self.write_immediate(value, destination);
                }
                let target =
                    MemoryPlace { layout: source.layout(), ..self.force_allocation(destination)? };
                self.write_immediate(value, Place::Memory(target))
            }
        }
    }
}
