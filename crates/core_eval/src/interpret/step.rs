//! Executes statements and terminators.

use core_ir::body::{Literal, UnaryOp};
use core_ir::mir::{
    self, AggregateKind, BasicBlock, Body, BorrowKind, CallSource, ConstOperand, Rvalue,
    START_BLOCK, StatementKind, TerminatorKind,
};
use core_ir::{Mutability, Span, TyKind};
use smallvec::SmallVec;

use super::operator::Overflow;
use super::place::{MemoryPlace, Operand, Place};
use super::scalar::{Immediate, Provenance, Scalar};
use super::{EvalError, EvalResult, Machine, unsupported};

pub(super) type Operands = SmallVec<Operand, 4>;

impl Machine<'_> {
    /// Runs `body` in the current frame until it returns. `span` follows the execution.
    pub(super) fn run_body(&mut self, body: &Body, span: &mut Span) -> EvalResult<()> {
        let mut block = START_BLOCK;
        loop {
            let data = &body[block];
            for statement in &data.statements {
                *span = statement.span;
                self.eval_statement(&statement.kind)?;
            }
            *span = data.terminator.span;
            let Some(next) = self.eval_terminator(&data.terminator.kind)? else { return Ok(()) };
            // Every loop has such a jump.
            if next <= block {
                self.count_steps(1)?;
            }
            block = next;
        }
    }

    fn eval_statement(&mut self, statement: &StatementKind) -> EvalResult<()> {
        match *statement {
            StatementKind::Assign(_, Rvalue::Ref(BorrowKind::Fake, _)) => {}
            StatementKind::Assign(ref place, ref rvalue) => {
                let destination = self.eval_place(place)?;
                self.eval_rvalue(rvalue, destination)?;
            }
            StatementKind::StorageLive(local) | StatementKind::StorageDead(local) => {
                self.reset_local(local)
            }
            StatementKind::FakeRead(..)
            | StatementKind::PlaceMention(_)
            | StatementKind::AscribeUserType(..) => {}
        }
        Ok(())
    }

    /// Returns the next block, or `None` if the function returns.
    fn eval_terminator(&mut self, terminator: &TerminatorKind) -> EvalResult<Option<BasicBlock>> {
        let unreachable = || EvalError::invalid("entering unreachable code");
        Ok(Some(match *terminator {
            TerminatorKind::Return => return Ok(None),
            TerminatorKind::Goto { target }
            | TerminatorKind::FalseEdge { real_target: target, .. } => target,
            TerminatorKind::SwitchInt { ref discriminant, ref targets } => {
                let discriminant = self.eval_operand(discriminant)?;
                targets.target_for_value(self.read_bits(discriminant)?)
            }
            TerminatorKind::Unreachable => return Err(unreachable()),
            TerminatorKind::Drop { target, .. } => {
                // Const checking has proved that no destructor runs here, unless it can be const.
                if self.stack.function().may_run_destructors {
                    return Err(unsupported("a destructor under `const_destruct`"));
                }
                target
            }
            TerminatorKind::Call(ref call) => {
                let callee = self.eval_operand(&call.func)?;
                let args = self.eval_operands(&call.args)?;
                let destination = self.eval_place(&call.destination)?;
                match (self.db[self[callee.layout()].ty], &args[..]) {
                    (TyKind::FnDef(def, _), &[left, right])
                        if call.source == CallSource::Desugaring
                            && &self.db[self.db[def].name] == "eq" =>
                    {
                        let is_match = self.are_referents_equal(left, right)?;
                        self.write_bits(is_match, destination)?;
                    }
                    _ => self.call_operand(callee, &args, destination)?,
                }
                call.target.ok_or_else(unreachable)?
            }
            TerminatorKind::BoundsCheck { index, length, target } => {
                let (index, length) =
                    (self.read_local_usize(index)?, self.read_local_usize(length)?);
                if index >= length {
                    return Err(bounds_check_error(index.into(), length.into()));
                }
                target
            }
            TerminatorKind::Yield { .. } => return Err(unsupported("a coroutine")),
            TerminatorKind::InlineAsm { .. } => return Err(unsupported("inline assembly")),
        }))
    }

    fn eval_operands(&mut self, operands: &[mir::Operand]) -> EvalResult<Operands> {
        operands.iter().map(|operand| self.eval_operand(operand)).collect()
    }

    fn eval_rvalue(&mut self, rvalue: &Rvalue, destination: Place) -> EvalResult<()> {
        let overflow = self.stack.function().overflow;
        match *rvalue {
            Rvalue::Use(ref operand) => {
                let operand = self.eval_operand(operand)?;
                self.copy_operand(operand, destination)
            }
            Rvalue::Repeat(ref operand, _) => {
                let element = self.eval_operand(operand)?;
                self.write_repeat(element, destination)
            }
            Rvalue::Ref(kind, ref place) => {
                self.write_address(place, kind == BorrowKind::Shared, destination)
            }
            Rvalue::RawPtr(_, ref place) => self.write_address(place, false, destination),
            Rvalue::Len(ref place) => {
                let place = self.eval_place(place)?;
                let place = self.force_allocation(place)?;
                self.write_bits(self.length_of(place)?, destination)
            }
            Rvalue::Cast(kind, ref operand, _) => {
                let operand = self.eval_operand(operand)?;
                self.cast(kind, operand, destination)
            }
            Rvalue::BinaryOp(op, ref operands) => {
                let (left, right) =
                    (self.eval_operand(&operands.0)?, self.eval_operand(&operands.1)?);
                self.write_binary_op(op, overflow, left, right, destination)
            }
            Rvalue::UnaryOp(op, ref operand) => {
                // `-128_i8` is one literal, although `128_i8` is out of range.
                let is_literal = matches!(
                    operand,
                    mir::Operand::Constant(ConstOperand {
                        value: mir::ConstValue::Literal(Literal::Int(..)),
                        ..
                    })
                );
                let overflow =
                    if op == UnaryOp::Neg && is_literal { Overflow::Wrap } else { overflow };
                let operand = self.eval_operand(operand)?;
                self.write_unary_op(op, overflow, operand, destination)
            }
            Rvalue::Discriminant(ref place) => {
                let place = self.eval_place(place)?;
                let operand = self.place_to_operand(place)?;
                let index = self.read_variant_index(operand)?;
                self.write_bits(index, destination)
            }
            Rvalue::Aggregate(kind, ref operands) => {
                let operands = self.eval_operands(operands)?;
                match kind {
                    AggregateKind::FormatArguments(_) => {
                        self.write_format_arguments(&operands, destination)
                    }
                    AggregateKind::Adt { variant, union_field, .. } => {
                        let first_field = union_field.unwrap_or(0) as usize;
                        self.write_aggregate(variant, first_field, &operands, destination)
                    }
                    _ => self.write_aggregate(0, 0, &operands, destination),
                }
            }
            Rvalue::Intrinsic(intrinsic, ref operands) => {
                let operands = self.eval_operands(operands)?;
                self.eval_lowered_intrinsic(intrinsic, &operands, destination)
            }
        }
    }

    fn write_address(
        &mut self,
        place: &mir::Place,
        is_shared: bool,
        destination: Place,
    ) -> EvalResult<()> {
        let place = self.eval_place(place)?;
        let MemoryPlace { mut pointer, metadata, layout, .. } = self.force_allocation(place)?;
        if is_shared
            && pointer.provenance.is_some_and(|it| !it.is_immutable())
            && self.is_freeze(layout)
        {
            pointer.provenance = pointer.provenance.map(Provenance::to_immutable);
        }
        self.write_immediate(Immediate(pointer.into(), metadata), destination)
    }

    /// Writes `operands` to the fields of `variant` from `first_field` on, or to the elements of an
    /// array.
    pub(super) fn write_aggregate(
        &mut self,
        variant: u32,
        first_field: usize,
        operands: &[Operand],
        destination: Place,
    ) -> EvalResult<()> {
        if self[destination.layout()].size == 0 {
            return Ok(());
        }
        let target = self.force_allocation(destination)?;
        // As in `point = Point { x: 0, ..point }`.
        let is_in_target = |operand: &Operand| matches!(operand, Operand::Memory(source) if source.pointer.alloc_id() == target.pointer.alloc_id());
        if operands.iter().any(is_in_target) {
            return self.with_temporary(target.layout, |this, temporary| {
                this.write_aggregate(variant, first_field, operands, Place::Memory(temporary))?;
                this.copy_operand(Operand::Memory(temporary), destination)
            });
        }
        self.write_uninit(target)?;
        let is_array = matches!(self.db[self[target.layout].ty], TyKind::Array(..));
        let fields = match self.enum_of(target.layout) {
            Some(_) => MemoryPlace { layout: self.variant_of(target.layout, variant), ..target },
            None => target,
        };
        for (index, &operand) in (first_field..).zip(operands) {
            let field = match is_array {
                true => self.project_index(fields, index as u64)?,
                false => self.project_field(fields, index)?,
            };
            self.copy_operand(operand, Place::Memory(field))?;
        }
        self.write_variant_index(variant, target)
    }

    fn write_repeat(&mut self, element: Operand, destination: Place) -> EvalResult<()> {
        let total_size = self[destination.layout()].size;
        if total_size == 0 {
            return Ok(());
        }
        let array = self.force_allocation(destination)?;
        let first = self.project_index(array, 0)?;
        self.copy_operand(element, Place::Memory(first))?;
        let mut filled_size = self[first.layout].size as usize;
        if let Some((contents, range)) =
            self.access_bytes(array.pointer, total_size, Mutability::Mut)?
        {
            while filled_size < range.len() {
                let count = filled_size.min(range.len() - filled_size);
                contents.copy_within(range.start..range.start + count, range.start + filled_size);
                filled_size += count;
            }
        }
        Ok(())
    }

    /// A `fmt::Arguments` without placeholders is a pointer to its text, and `length << 1 | 1`.
    fn write_format_arguments(
        &mut self,
        operands: &[Operand],
        destination: Place,
    ) -> EvalResult<()> {
        let (&[text], 2) = (operands, self[destination.layout()].layout.fields.count()) else {
            return Err(unsupported(
                "`format_args!` with arguments, or with this release's library",
            ));
        };
        let Immediate(template, length) = self.read_immediate(text)?;
        let target = self.force_allocation(destination)?;
        for (index, value) in
            [template, Scalar::from_bits(length.bits << 1 | 1)].into_iter().enumerate()
        {
            let field = self.project_field(target, index)?;
            self.write_scalar(value, Place::Memory(field))?;
        }
        Ok(())
    }
}

pub(super) fn bounds_check_error(index: u128, length: u128) -> EvalError {
    EvalError::invalid(format!(
        "index out of bounds: the length is {length} but the index is {index}"
    ))
}
