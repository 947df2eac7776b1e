//! The values of constant operands: literals, named constants and pointers to statics.

use std::rc::Rc;

use core_ir::body::Literal;
use core_ir::mir::{self, ConstOperand};
use core_ir::{ConstKind, DefId, GenericArgs, TyKind};
use rustc_hash::FxHashMap;

use super::call::BodyId;
use super::layouts::LayoutId;
use super::place::{MemoryPlace, Operand};
use super::scalar::{Immediate, Scalar};
use super::{EvalError, EvalErrorKind, EvalResult, Machine, float, unsupported};
use crate::{GlobalAlloc, InstanceKind};

/// The operands that need more than their literal, by their address and the arguments of their
/// frame. The function cache keeps each address valid.
pub(super) type ConstantCache = FxHashMap<(*const ConstOperand, GenericArgs), Operand>;

impl Machine<'_> {
    pub(super) fn eval_constant(&mut self, constant: &ConstOperand) -> EvalResult<Operand> {
        let args = self.stack.function().args;
        let layout = self.layout_with_args(constant.ty, args)?;
        let bits = match constant.value {
            mir::ConstValue::ZeroSized => {
                return Ok(Operand::Immediate(Immediate::default(), layout));
            }
            mir::ConstValue::Literal(Literal::Int(value, _)) => value,
            mir::ConstValue::Literal(Literal::Bool(value)) => value.into(),
            mir::ConstValue::Literal(Literal::Byte(value)) => value.into(),
            mir::ConstValue::Literal(Literal::Char(value)) => value.into(),
            _ => {
                let key = (std::ptr::from_ref(constant), args);
                if let Some(&cached) = self.constants.get(&key) {
                    return Ok(cached);
                }
                let operand = self.compute_constant(&constant.value, args, layout)?;
                self.constants.insert(key, operand);
                return Ok(operand);
            }
        };
        Ok(self.operand_from_bits(bits, layout))
    }

    fn operand_from_bits(&self, bits: u128, layout: LayoutId) -> Operand {
        Operand::Immediate(
            Scalar::from_bits(self[layout].layout.size.truncate(bits)).into(),
            layout,
        )
    }

    fn compute_constant(
        &mut self,
        value: &mir::ConstValue,
        frame_args: GenericArgs,
        layout: LayoutId,
    ) -> EvalResult<Operand> {
        let db = self.db;
        let bits = match *value {
            mir::ConstValue::Literal(Literal::Str(ref text)) => {
                return self.allocate_literal(text.as_bytes().into(), layout);
            }
            mir::ConstValue::Literal(Literal::ByteStr(ref bytes)) => {
                return self.allocate_literal(bytes[..].into(), layout);
            }
            mir::ConstValue::Literal(Literal::CStr(ref bytes)) => {
                return self.allocate_literal([&bytes[..], &[0]].concat().into(), layout);
            }
            mir::ConstValue::Bytes(ref bytes) if bytes.len() as u64 == self[layout].size => {
                let pointer = self.allocate_data(bytes[..].into(), self[layout].align)?;
                return Ok(Operand::Memory(MemoryPlace::new(pointer, layout)));
            }
            mir::ConstValue::Static(def) => {
                let pointer = self.global_pointer(&GlobalAlloc::Static(def))?;
                return Ok(Operand::Immediate(Scalar::from(pointer).into(), layout));
            }
            mir::ConstValue::Unevaluated(def, args) => {
                return self.eval_named_constant(
                    def,
                    db.instantiate(args, &db[frame_args]),
                    layout,
                );
            }
            mir::ConstValue::Promoted(index) => {
                let mir = self.stack.function().mir.clone();
                let function = self.prepare_function(mir, BodyId::Promoted(index), frame_args)?;
                return self.eval_to_allocation(&Rc::new(function)).map(Operand::Memory);
            }
            mir::ConstValue::Literal(Literal::Float(digits, _))
                if let TyKind::Float(ty) = db[self[layout].ty] =>
            {
                float::parse(ty, &db[digits]).ok_or_else(|| unsupported("this float literal"))?
            }
            mir::ConstValue::Ty(constant) => {
                match db[self.query(|tcx| tcx.instantiate(constant, frame_args))?] {
                    ConstKind::Value(_, bits) => bits,
                    ConstKind::Unknown(reason) => return Err(EvalError::unknown(&db[reason])),
                    ConstKind::Error(_) => return Err(EvalErrorKind::AlreadyReported.into()),
                    _ => return Err(EvalErrorKind::TooGeneric.into()),
                }
            }
            mir::ConstValue::OffsetOf(container, ref fields) => {
                let (mut current, mut total) = (self.layout_with_args(container, frame_args)?, 0);
                for &index in fields.iter() {
                    let (field, offset) = self.field_of(current, index as usize)?;
                    (current, total) = (field, total + u128::from(offset));
                }
                total
            }
            _ => return Err(unsupported("this constant")),
        };
        Ok(self.operand_from_bits(bits, layout))
    }

    /// A reference to `bytes`, with their number if `layout` is that of a wide pointer.
    fn allocate_literal(&mut self, bytes: Box<[u8]>, layout: LayoutId) -> EvalResult<Operand> {
        let is_wide = self[layout].size > self.pointer_size.bytes();
        let length = Scalar::from_bits(if is_wide { bytes.len() as u64 } else { 0 });
        Ok(Operand::Immediate(Immediate(self.allocate_data(bytes, 1)?.into(), length), layout))
    }

    fn eval_named_constant(
        &mut self,
        def: DefId,
        args: GenericArgs,
        layout: LayoutId,
    ) -> EvalResult<Operand> {
        let instance = self.query(|tcx| tcx.resolve_instance(def, args))?;
        let InstanceKind::Item(def) = instance.kind else {
            return Err(unsupported("a constant of a built-in impl"));
        };
        let value = self.provider.eval_const(def, instance.args)?;
        if value.allocation.bytes.len() as u64 != self[layout].size {
            // The impl's constant does not have the type of the trait's.
            return Err(EvalErrorKind::AlreadyReported.into());
        }
        let pointer = self.global_pointer(&GlobalAlloc::Memory(value.allocation))?;
        Ok(Operand::Memory(MemoryPlace::new(pointer, layout)))
    }
}
