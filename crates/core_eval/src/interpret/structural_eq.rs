//! Matches a value against a constant pattern.
//!
//! Built MIR calls `PartialEq::eq` for that. The impl is derived, and so compares field by field,
//! but it is not const.

use core_ir::body::BinaryOp;
use core_ir::{TyKind, ensure_sufficient_stack};

use super::place::{MemoryPlace, Operand};
use super::{EvalResult, Machine, float};

impl Machine<'_> {
    /// Whether the values that the references `left` and `right` point to are equal.
    pub(super) fn are_referents_equal(
        &mut self,
        left: Operand,
        right: Operand,
    ) -> EvalResult<bool> {
        let (left, right) = (self.deref_pointer(left)?, self.deref_pointer(right)?);
        ensure_sufficient_stack(|| self.are_structurally_equal(left, right))
    }

    fn are_structurally_equal(
        &mut self,
        left: MemoryPlace,
        right: MemoryPlace,
    ) -> EvalResult<bool> {
        let operands = [left, right].map(Operand::Memory);
        match self.db[self[left.layout].ty] {
            TyKind::Ref(..) => self.are_referents_equal(operands[0], operands[1]),
            TyKind::Float(ty) => {
                let (left, right) = (self.read_bits(operands[0])?, self.read_bits(operands[1])?);
                Ok(float::apply_binary_op(ty, BinaryOp::Eq, left, right) != 0)
            }
            TyKind::Array(..) | TyKind::Slice(_) | TyKind::Str => {
                let length = self.length_of(left)?;
                Ok(length == self.length_of(right)?
                    && self.are_parts_equal(left, right, length, Self::project_index)?)
            }
            TyKind::Adt(..) | TyKind::Tuple(_) | TyKind::Pattern(_) => {
                let (left, right) =
                    (self.project_active_variant(left)?, self.project_active_variant(right)?);
                let count = self[left.1.layout].layout.fields.count() as u64;
                let project =
                    |this: &mut Self, base, index| this.project_field(base, index as usize);
                Ok(left.0 == right.0 && self.are_parts_equal(left.1, right.1, count, project)?)
            }
            _ => Ok(self.read_bits(operands[0])? == self.read_bits(operands[1])?),
        }
    }

    fn are_parts_equal(
        &mut self,
        left: MemoryPlace,
        right: MemoryPlace,
        count: u64,
        project: fn(&mut Self, MemoryPlace, u64) -> EvalResult<MemoryPlace>,
    ) -> EvalResult<bool> {
        self.count_steps(count / 64)?;
        for index in 0..count {
            let (left, right) = (project(self, left, index)?, project(self, right, index)?);
            if !self.are_structurally_equal(left, right)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
