//! Casts and pointer coercions.

use core_ir::mir::CastKind;
use core_ir::{ClosureArgsParts, Ty, TyKind};

use super::operator::Int;
use super::place::{Operand, Place};
use super::scalar::{Immediate, Scalar};
use super::{EvalError, EvalResult, Machine, float, unsupported};
use crate::{GlobalAlloc, Instance, InstanceKind};

impl Machine<'_> {
    pub(super) fn cast(
        &mut self,
        kind: CastKind,
        source: Operand,
        destination: Place,
    ) -> EvalResult<()> {
        match kind {
            CastKind::Numeric | CastKind::PointerWithExposedProvenance => {
                let bits = self.cast_number(source, destination)?;
                self.write_bits(bits, destination)
            }
            CastKind::EnumToInt => {
                let discriminant = self.read_discriminant(source)?;
                self.write_bits(discriminant, destination)
            }
            CastKind::PointerExposeProvenance => match self.read_as_pointer(source)?.0 {
                Scalar { bits, provenance: None } => self.write_bits(bits, destination),
                _ => Err(EvalError::invalid("exposing pointers is not possible at compile time")),
            },
            CastKind::Unsize => self.unsize(source, destination),
            CastKind::PtrToPtr
            | CastKind::FnPtrToPtr
            | CastKind::ReifyFnPointer
            | CastKind::ClosureFnPointer
            | CastKind::UnsafeFnPointer
            | CastKind::MutToConstPointer
            | CastKind::ArrayToPointer => {
                let Immediate(address, metadata) = self.read_as_pointer(source)?;
                let is_wide = self[destination.layout()].size > self.pointer_size.bytes();
                let metadata = if is_wide { metadata } else { Scalar::default() };
                self.write_immediate(Immediate(address, metadata), destination)
            }
        }
    }

    fn cast_number(&mut self, source: Operand, destination: Place) -> EvalResult<u128> {
        let (db, target) = (self.db, &self[destination.layout()]);
        let size = target.layout.size;
        Ok(match (db[self[source.layout()].ty], db[target.ty]) {
            (TyKind::Float(from), TyKind::Float(to)) => {
                float::convert(from, to, self.read_bits(source)?)
            }
            (TyKind::Float(from), TyKind::Int(to)) => {
                float::to_int(from, self.read_bits(source)?, size, to.is_signed())
            }
            (_, TyKind::Float(to)) => float::from_int(to, self.read_int(source)?),
            _ => Int::extend(self.read_int(source)?),
        })
    }

    /// Reads a pointer, or creates one to a function item or a closure.
    fn read_as_pointer(&mut self, source: Operand) -> EvalResult<Immediate> {
        let db = self.db;
        let instance = match db[self[source.layout()].ty] {
            TyKind::FnDef(def, args) => self.query(|tcx| tcx.resolve_instance(def, args))?,
            TyKind::Closure(id, args) => {
                let kind = match ClosureArgsParts::from_args(db, args).kind
                    == core_ir::ClosureKind::FnOnce.to_ty()
                {
                    true => InstanceKind::Closure(id),
                    false => InstanceKind::ClosureOnceShim(id),
                };
                Instance { kind, args }
            }
            _ => return self.read_immediate(source),
        };
        Ok(Scalar::from(self.global_pointer(&GlobalAlloc::Function(instance))?).into())
    }

    /// Adds metadata to the one pointer in `source`, and copies its other fields.
    fn unsize(&mut self, source: Operand, destination: Place) -> EvalResult<()> {
        use TyKind::{RawPtr, Ref};
        let db = self.db;
        let (from, to) = (self[source.layout()].ty, self[destination.layout()].ty);
        if from == to {
            return self.copy_operand(source, destination);
        }
        if let (Ref(_, from, _) | RawPtr(from, _), Ref(_, to, _) | RawPtr(to, _)) =
            (db[from], db[to])
        {
            let Immediate(address, metadata) = self.read_immediate(source)?;
            let metadata = self.compute_metadata(from, to, metadata)?;
            return self.write_immediate(Immediate(address, metadata), destination);
        }
        let target = self.force_allocation(destination)?;
        self.with_memory(source, |this, source| {
            for index in 0..this[target.layout].layout.fields.count() {
                let (from, to) =
                    (this.project_field(source, index)?, this.project_field(target, index)?);
                if this[to.layout].size > 0 {
                    this.unsize(Operand::Memory(from), Place::Memory(to))?;
                }
            }
            Ok(())
        })
    }

    /// The metadata of a pointer to `target` that is coerced from one to `source` with `metadata`.
    fn compute_metadata(&mut self, source: Ty, target: Ty, metadata: Scalar) -> EvalResult<Scalar> {
        let db = self.db;
        let concrete = match (db[source], db[target]) {
            _ if source == target => return Ok(metadata),
            (TyKind::Array(_, length), TyKind::Slice(_)) => {
                return Ok(Scalar::from_bits(self.query(|tcx| tcx.array_length(length))?));
            }
            (TyKind::Dyn(..), TyKind::Dyn(..)) => self.read_vtable(metadata)?.0,
            (_, TyKind::Dyn(..)) => source,
            (TyKind::Adt(def, source_args), TyKind::Adt(_, target_args))
                if let Some(tail) = db[def].as_adt().and_then(|adt| adt.fields().last()) =>
            {
                let source = self.query(|tcx| tcx.instantiate(tail.ty, source_args))?;
                let target = self.query(|tcx| tcx.instantiate(tail.ty, target_args))?;
                return self.compute_metadata(source, target, metadata);
            }
            _ => return Err(unsupported("this unsizing coercion")),
        };
        Ok(self.global_pointer(&GlobalAlloc::VTable { ty: concrete, dyn_ty: target })?.into())
    }
}
