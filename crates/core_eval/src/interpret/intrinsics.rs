//! The intrinsics that stable `const fn`s reach. Any other runs its fallback body, if it has one.

use core_ir::body::{BinaryOp, UnaryOp};
use core_ir::mir::{AssertKind, Intrinsic};
use core_ir::{GenericArgs, Mutability, Ty, TyKind};

use super::layouts::LayoutId;
use super::operator::{Int, Overflow, negation_error, overflow_error, zero_divisor_error};
use super::place::{Operand, Place};
use super::scalar::{Immediate, Pointer, Scalar};
use super::step::bounds_check_error;
use super::{EvalError, EvalErrorKind, EvalResult, Machine, float, unsupported};
use crate::GlobalAlloc;
use crate::abi::{BackendRepr, FieldsShape, Variants};

/// The operation that rustc turns a call of the intrinsic `name` into.
fn find_lowered_intrinsic(name: &str) -> Option<Intrinsic> {
    use BinaryOp::*;
    Some(match name {
        "wrapping_add" => Intrinsic::Wrapping(Add),
        "wrapping_sub" => Intrinsic::Wrapping(Sub),
        "wrapping_mul" => Intrinsic::Wrapping(Mul),
        "unchecked_add" => Intrinsic::Unchecked(Add),
        "unchecked_sub" => Intrinsic::Unchecked(Sub),
        "unchecked_mul" => Intrinsic::Unchecked(Mul),
        "unchecked_div" => Intrinsic::Unchecked(Div),
        "unchecked_rem" => Intrinsic::Unchecked(Rem),
        "unchecked_shl" => Intrinsic::Unchecked(Shl),
        "unchecked_shr" => Intrinsic::Unchecked(Shr),
        "add_with_overflow" => Intrinsic::WithOverflow(Add),
        "sub_with_overflow" => Intrinsic::WithOverflow(Sub),
        "mul_with_overflow" => Intrinsic::WithOverflow(Mul),
        "three_way_compare" => Intrinsic::ThreeWayCompare,
        "offset" => Intrinsic::Offset,
        "ptr_metadata" => Intrinsic::PtrMetadata,
        "aggregate_raw_ptr" => Intrinsic::AggregateRawPtr,
        "transmute" | "transmute_unchecked" | "black_box" => Intrinsic::Transmute,
        "assume" => Intrinsic::Assume,
        "copy_nonoverlapping" => Intrinsic::CopyNonOverlapping,
        _ => return None,
    })
}

impl Machine<'_> {
    pub(super) fn eval_lowered_intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        args: &[Operand],
        destination: Place,
    ) -> EvalResult<()> {
        match (intrinsic, args) {
            (Intrinsic::Wrapping(op), &[left, right]) => {
                self.write_binary_op(op, Overflow::Wrap, left, right, destination)
            }
            (Intrinsic::Unchecked(op), &[left, right]) => {
                self.write_binary_op(op, Overflow::Undefined, left, right, destination)
            }
            (Intrinsic::WithOverflow(op), &[left, right]) => {
                let (bits, overflowed) = self.read_int(left)?.apply(op, self.read_int(right)?);
                self.write_immediate(
                    Immediate(Scalar::from_bits(bits), Scalar::from_bits(overflowed)),
                    destination,
                )
            }
            (Intrinsic::WrappingNeg, &[operand]) => {
                self.write_unary_op(UnaryOp::Neg, Overflow::Wrap, operand, destination)
            }
            (Intrinsic::ThreeWayCompare, &[left, right]) => {
                let ordering = self.read_int(left)?.compare(self.read_int(right)?);
                self.write_bits((ordering as i8).cast_unsigned(), destination)
            }
            (Intrinsic::Offset, &[pointer, count]) => {
                let (size, count) = (self.pointee_size_of(pointer)?, self.read_int(count)?);
                let delta = self.checked_byte_count(count.extend().cast_signed(), size)?;
                let pointer = self.read_pointer(pointer)?;
                self.write_scalar(self.offset_in_bounds(pointer, delta)?, destination)
            }
            (Intrinsic::PtrMetadata, &[pointer]) => {
                let Immediate(_, metadata) = self.read_immediate(pointer)?;
                self.write_scalar(metadata, destination)
            }
            (Intrinsic::AggregateRawPtr, &[address, metadata]) => {
                let pointer = Immediate(self.read_scalar(address)?, self.read_scalar(metadata)?);
                self.write_immediate(pointer, destination)
            }
            (Intrinsic::Transmute, &[value]) => self.copy_operand(value, destination),
            (Intrinsic::Discriminant, &[value]) => {
                let discriminant = self.read_discriminant(value)?;
                self.write_bits(discriminant, destination)
            }
            (Intrinsic::Assume, &[condition]) => match self.read_int(condition)?.bits {
                0 => Err(EvalError::invalid("`assume` called with `false`")),
                _ => Ok(()),
            },
            (Intrinsic::CopyNonOverlapping, &[source, target, count]) => {
                let (source, target, size) = self.read_copy_arguments(source, target, count)?;
                self.check_disjoint(source, target, size)?;
                self.copy_bytes(source, target, size)
            }
            (Intrinsic::DropInPlace, &[value]) => self.with_memory(value, Self::drop_in_place),
            (Intrinsic::Panic(AssertKind::BoundsCheck), &[length, index]) => {
                Err(bounds_check_error(self.read_bits(index)?, self.read_bits(length)?))
            }
            (Intrinsic::Panic(AssertKind::Overflow(op)), &[left, right]) => {
                Err(overflow_error(op, self.read_int(left)?, self.read_int(right)?))
            }
            (Intrinsic::Panic(AssertKind::OverflowNeg), &[value]) => {
                Err(negation_error(self.read_int(value)?))
            }
            (Intrinsic::Panic(AssertKind::ZeroDivisor(op)), &[dividend]) => {
                Err(zero_divisor_error(op, self.read_int(dividend)?))
            }
            _ => Err(unsupported("an intrinsic with these operands")),
        }
    }

    /// Returns `false`, and does nothing, if the intrinsic `name` is not implemented.
    pub(super) fn eval_intrinsic(
        &mut self,
        name: &str,
        generic_args: GenericArgs,
        args: &[Operand],
        destination: Place,
    ) -> EvalResult<bool> {
        let first_ty = self.db[generic_args].iter().find_map(|arg| arg.as_ty()).unwrap_or(Ty::UNIT);
        if let Some(intrinsic) = find_lowered_intrinsic(name) {
            self.eval_lowered_intrinsic(intrinsic, args, destination)?;
        } else if let Some(bits) = self.eval_numeric_intrinsic(name, args)? {
            self.write_bits(bits, destination)?;
        } else if let Some(bits) = self.eval_query_intrinsic(name, first_ty, args)? {
            self.write_bits(bits, destination)?;
        } else {
            return self.eval_effect_intrinsic(name, first_ty, args, destination);
        }
        Ok(true)
    }

    /// The intrinsics from numbers to a number.
    fn eval_numeric_intrinsic(&mut self, name: &str, args: &[Operand]) -> EvalResult<Option<u128>> {
        let ints = match args.first().map(|first| self.db[self[first.layout()].ty]) {
            Some(TyKind::Float(ty)) if args.iter().all(|arg| arg.layout() == args[0].layout()) => {
                let operands: Vec<_> =
                    args.iter().map(|&arg| self.read_bits(arg)).collect::<Result<_, _>>()?;
                let name = name.trim_end_matches(ty.name()).trim_end_matches('_');
                return Ok(float::apply_intrinsic(ty, name, &operands));
            }
            Some(TyKind::Int(_))
                if args
                    .iter()
                    .all(|arg| matches!(self.db[self[arg.layout()].ty], TyKind::Int(_))) =>
            {
                args.iter().map(|&arg| self.read_int(arg)).collect::<Result<Vec<Int>, _>>()?
            }
            _ => return Ok(None),
        };
        let Int { bits, size, ty } = ints[0];
        let width = size.bits() as u32;
        let unused_width = u128::BITS - width;
        Ok(Some(match (name, &ints[1..]) {
            ("ctlz_nonzero" | "cttz_nonzero", []) if bits == 0 => {
                return Err(EvalError::invalid(format!("`{name}` called on 0")));
            }
            ("ctpop", []) => bits.count_ones().into(),
            ("ctlz" | "ctlz_nonzero", []) => (bits.leading_zeros() - unused_width).into(),
            ("cttz" | "cttz_nonzero", []) => bits.trailing_zeros().min(width).into(),
            ("bswap", []) => bits.swap_bytes() >> unused_width,
            ("bitreverse", []) => bits.reverse_bits() >> unused_width,
            ("rotate_left" | "rotate_right", [shift]) => {
                let shift = shift.bits as u32 % width;
                let left = if name == "rotate_left" { shift } else { (width - shift) % width };
                bits << left | bits >> ((width - left) % width)
            }
            ("saturating_add" | "saturating_sub", &[other]) => {
                let is_addition = name == "saturating_add";
                let op = if is_addition { BinaryOp::Add } else { BinaryOp::Sub };
                match (ints[0].apply(op, other), ty.is_signed()) {
                    ((bits, false), _) => bits,
                    (_, true) if ints[0].is_negative() => size.signed_int_min().cast_unsigned(),
                    (_, true) => size.signed_int_max().cast_unsigned(),
                    (_, false) if is_addition => u128::MAX,
                    (_, false) => 0,
                }
            }
            ("exact_div", &[divisor]) => {
                if divisor.bits == 0 || ints[0].apply(BinaryOp::Rem, divisor) != (0, false) {
                    let message =
                        format!("`exact_div` cannot divide `{}` by `{divisor}` exactly", ints[0]);
                    return Err(EvalError::invalid(message));
                }
                ints[0].apply(BinaryOp::Div, divisor).0
            }
            _ => return Ok(None),
        }))
    }

    /// The intrinsics that compute a number from the type `ty`, or from memory that they only read.
    fn eval_query_intrinsic(
        &mut self,
        name: &str,
        ty: Ty,
        args: &[Operand],
    ) -> EvalResult<Option<u128>> {
        Ok(Some(match (name, args) {
            ("size_of" | "align_of" | "min_align_of", []) => {
                let layout = self.layout_of(ty)?;
                if name == "size_of" { self[layout].size } else { self[layout].align }.into()
            }
            ("size_of_val" | "align_of_val" | "min_align_of_val", &[pointer]) => {
                let place = self.deref_pointer(pointer)?;
                let (size, align) = self.size_and_align_of(place.layout, place.metadata)?;
                if name == "size_of_val" { size } else { align }.into()
            }
            ("needs_drop", [])
                if core_ir::TypeFoldable::has_flags(ty, self.db, core_ir::TypeFlags::PARAM) =>
            {
                return Err(EvalErrorKind::TooGeneric.into());
            }
            ("needs_drop", []) => self.provider.tcx().needs_drop(ty).into(),
            ("variant_count", []) => {
                let layout = self.layout_of(ty)?;
                self.enum_of(layout).map_or(0, |(_, adt)| adt.variants.len() as u128)
            }
            ("offset_of", &[variant, field]) => {
                let (layout, variant) = (self.layout_of(ty)?, self.read_bits(variant)? as u32);
                let (variant, field) =
                    (self.variant_of(layout, variant), self.read_bits(field)? as usize);
                self.field_of(variant, field)?.1.into()
            }
            ("discriminant_value", &[reference]) => {
                let place = self.deref_pointer(reference)?;
                self.read_discriminant(Operand::Memory(place))?
            }
            ("ub_checks" | "overflow_checks", []) => 1,
            ("is_val_statically_known", [_]) => 0,
            ("ptr_guaranteed_cmp", &[left, right]) => {
                let (left, right) = (self.read_immediate(left)?, self.read_immediate(right)?);
                self.compare_pointers(left.0.to_pointer(), right.0.to_pointer())
                    .map_or(2, u128::from)
            }
            ("ptr_offset_from" | "ptr_offset_from_unsigned", &[pointer, origin]) => self
                .compute_element_distance(pointer, origin, name == "ptr_offset_from")?
                .cast_unsigned(),
            ("compare_bytes", &[left, right, size]) => {
                let size = self.read_bits(size)? as u64;
                (self.compare_bytes(left, right, size)? as i128).cast_unsigned()
            }
            ("raw_eq", &[left, right]) => {
                let size = self.pointee_size_of(left)?;
                self.compare_bytes(left, right, size)?.is_eq().into()
            }
            _ => return Ok(None),
        }))
    }

    fn eval_effect_intrinsic(
        &mut self,
        name: &str,
        ty: Ty,
        args: &[Operand],
        destination: Place,
    ) -> EvalResult<bool> {
        match (name, args) {
            ("forget" | "cold_path", _) => {}
            ("unreachable", []) => return Err(EvalError::invalid("entering unreachable code")),
            ("const_eval_select", &[tuple, const_fn, _]) => {
                self.with_untupled(tuple, |this, args| {
                    this.call_operand(const_fn, &args, destination)
                })?;
            }
            ("assert_inhabited" | "assert_zero_valid", []) => {
                let layout = self.layout_of(ty)?;
                let problem = match name {
                    _ if self[layout].layout.is_uninhabited() => "instantiate the uninhabited",
                    "assert_zero_valid" if !self.permits_zero_bytes(layout)? => {
                        "zero-initialize the"
                    }
                    _ => return Ok(true),
                };
                let ty = self.db.print_short(ty);
                return Err(EvalErrorKind::Panic(format!(
                    "aborted execution: attempted to {problem} type `{ty}`"
                ))
                .into());
            }
            ("read_via_copy" | "volatile_load", &[pointer]) => {
                let source = self.deref_pointer(pointer)?;
                self.copy_operand(Operand::Memory(source), destination)?;
            }
            ("write_via_move" | "volatile_store", &[pointer, value]) => {
                let target = self.deref_pointer(pointer)?;
                self.copy_operand(value, Place::Memory(target))?;
            }
            ("arith_offset", &[pointer, count]) => {
                let (size, count) =
                    (self.pointee_size_of(pointer)?, self.read_int(count)?.extend());
                let pointer = self.read_pointer(pointer)?;
                let delta = count.cast_signed().wrapping_mul(size.into());
                self.write_scalar(self.offset_wrapping(pointer, delta), destination)?;
            }
            ("slice_get_unchecked", &[slice, index]) => {
                let (slice, index) = (self.deref_pointer(slice)?, self.read_bits(index)? as u64);
                let element = self.project_index(slice, index)?;
                self.write_scalar(element.pointer, destination)?;
            }
            ("copy", &[source, target, count]) => {
                let (source, target, size) = self.read_copy_arguments(source, target, count)?;
                self.copy_bytes(source, target, size)?;
            }
            ("write_bytes", &[target, byte, count]) => {
                let (target, _, size) = self.read_copy_arguments(target, target, count)?;
                let byte = self.read_bits(byte)? as u8;
                if let Some((contents, range)) = self.access_bytes(target, size, Mutability::Mut)? {
                    contents.fill(range, byte);
                }
            }
            ("typed_swap_nonoverlapping", &[left, right]) => {
                let (left, right) = (self.deref_pointer(left)?, self.deref_pointer(right)?);
                self.check_disjoint(left.pointer, right.pointer, self[left.layout].size)?;
                self.with_temporary(left.layout, |this, temporary| {
                    let steps = [(left, temporary), (right, left), (temporary, right)];
                    steps.into_iter().try_for_each(|(from, to)| {
                        this.copy_operand(Operand::Memory(from), Place::Memory(to))
                    })
                })?;
            }
            ("type_id", []) => {
                let (pointer, target) = (
                    self.global_pointer(&GlobalAlloc::TypeId(ty))?,
                    self.force_allocation(destination)?,
                );
                let parts = self.project_field(target, 0)?;
                for index in 0..self.length_of(parts)? {
                    let part = self.project_index(parts, index)?;
                    self.write_scalar(pointer, Place::Memory(part))?;
                }
            }
            ("caller_location" | "type_name", []) => {
                return Err(unsupported(format_args!("`{name}`")));
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn pointee_size_of(&mut self, pointer: Operand) -> EvalResult<u64> {
        let pointee = self.pointee_of(pointer.layout())?;
        Ok(self[pointee].size)
    }

    /// `count * element_size`, which must fit an `isize`.
    fn checked_byte_count(&self, count: i128, element_size: u64) -> EvalResult<i128> {
        let range = self.pointer_size.signed_int_min()..=self.pointer_size.signed_int_max();
        count.checked_mul(element_size.into()).filter(|size| range.contains(size)).ok_or_else(
            || {
                EvalError::invalid(format!(
                    "{count} elements of {element_size} bytes overflow `isize`"
                ))
            },
        )
    }

    /// The aligned pointers `source` and `target`, and the size of `count` of their elements.
    fn read_copy_arguments(
        &mut self,
        source: Operand,
        target: Operand,
        count: Operand,
    ) -> EvalResult<(Pointer, Pointer, u64)> {
        let (source, target) = (self.deref_pointer(source)?, self.deref_pointer(target)?);
        let count = self.read_bits(count)?.cast_signed();
        let size = self.checked_byte_count(count, self[source.layout].size)?;
        Ok((source.aligned_pointer()?, target.aligned_pointer()?, size as u64))
    }

    fn check_disjoint(&self, left: Pointer, right: Pointer, size: u64) -> EvalResult<()> {
        if left.alloc_id().is_some()
            && left.alloc_id() == right.alloc_id()
            && left.offset.abs_diff(right.offset) < size
        {
            return Err(EvalError::invalid(
                "a non-overlapping copy or swap has overlapping ranges",
            ));
        }
        Ok(())
    }

    fn compare_bytes(
        &mut self,
        left: Operand,
        right: Operand,
        size: u64,
    ) -> EvalResult<std::cmp::Ordering> {
        let (left, right) = (self.read_pointer(left)?, self.read_pointer(right)?);
        let left = self.read_data(left, size)?.to_vec();
        Ok(left[..].cmp(self.read_data(right, size)?))
    }

    /// The number of elements from `origin` to `pointer`.
    fn compute_element_distance(
        &mut self,
        pointer: Operand,
        origin: Operand,
        is_signed: bool,
    ) -> EvalResult<i128> {
        let element_size = i128::from(self.pointee_size_of(pointer)?);
        let (pointer, origin) = (self.read_pointer(pointer)?, self.read_pointer(origin)?);
        let distance = i128::from(pointer.offset) - i128::from(origin.offset);
        let problem = match self.check_in_bounds(origin, distance) {
            _ if pointer.alloc_id() != origin.alloc_id() => {
                "are not derived from the same allocation"
            }
            Err(_) => "are not both in the bounds of one allocation",
            _ if distance < 0 && !is_signed => "are in descending order",
            _ if distance.checked_rem(element_size) != Some(0) => {
                "are not a whole number of elements apart"
            }
            _ => return Ok(distance / element_size),
        };
        Err(EvalError::invalid(format!("`ptr_offset_from` called on two pointers that {problem}")))
    }

    /// Whether the pointers are equal at run time. `None` if that depends on addresses.
    fn compare_pointers(&self, left: Pointer, right: Pointer) -> Option<bool> {
        let allocs =
            [left, right].map(|pointer| pointer.alloc_id().and_then(|id| self.memory.get(id)));
        match (left.provenance, right.provenance, allocs) {
            (None, None, _) => Some(left.offset == right.offset),
            (None, Some(_), _) => self.compare_pointers(right, left),
            (Some(_), None, _) => {
                let difference = self.offset_wrapping(left, -i128::from(right.offset));
                (!self.may_be_null(difference.into())).then_some(false)
            }
            (_, _, [Some(first), Some(second)]) => {
                let align = first.align.min(second.align);
                let are_statics = [first, second]
                    .iter()
                    .all(|it| matches!(it.global, Some(GlobalAlloc::Static(_))));
                match are_statics {
                    _ if left.offset % align != right.offset % align => Some(false),
                    true if left.alloc_id() == right.alloc_id() => {
                        Some(left.offset == right.offset)
                    }
                    true if left.offset < first.size && right.offset < second.size => Some(false),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// rustc's lenient test, which looks neither into arrays nor into enums with several variants.
    fn permits_zero_bytes(&mut self, id: LayoutId) -> EvalResult<bool> {
        let (layout, target) = (&self[id].layout, &*self.target);
        let allows_zero = |scalar: crate::abi::Scalar| scalar.valid_range(target).contains(0);
        let is_valid = match layout.backend_repr {
            BackendRepr::Scalar(scalar) => allows_zero(scalar),
            BackendRepr::ScalarPair { a, b, .. } => allows_zero(a) && allows_zero(b),
            _ => true,
        };
        if let (
            true,
            FieldsShape::Arbitrary { .. },
            Variants::Single { .. },
            TyKind::Adt(..) | TyKind::Tuple(_),
        ) = (is_valid, &layout.fields, &layout.variants, self.db[layout.ty])
        {
            for index in 0..layout.fields.count() {
                let (field, _) = self.field_of(id, index)?;
                if !self.permits_zero_bytes(field)? {
                    return Ok(false);
                }
            }
        }
        Ok(is_valid)
    }
}
