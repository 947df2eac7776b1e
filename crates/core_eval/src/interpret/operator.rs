//! The built-in unary and binary operators.

use std::cmp::Ordering;
use std::fmt;

use core_ir::body::{BinaryOp, UnaryOp};
use core_ir::{IntTy, Ty, TyKind};

use super::place::{Operand, Place};
use super::{EvalError, EvalResult, Machine, float};
use crate::abi::Size;

/// What an operation does when its result does not fit its type.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Overflow {
    Wrap,
    Panic,
    /// It is undefined behavior.
    Undefined,
}

/// An integer, a `bool` or a `char`.
#[derive(Clone, Copy)]
pub(super) struct Int {
    /// Truncated to `size`.
    pub(super) bits: u128,
    pub(super) size: Size,
    pub(super) ty: IntTy,
}

impl Int {
    pub(super) fn is_negative(self) -> bool {
        self.ty.is_signed() && self.size.sign_extend(self.bits) < 0
    }

    /// Sign-extended if the type is signed.
    pub(super) fn extend(self) -> u128 {
        if self.ty.is_signed() {
            self.size.sign_extend(self.bits).cast_unsigned()
        } else {
            self.bits
        }
    }

    pub(super) fn compare(self, other: Self) -> Ordering {
        match self.ty.is_signed() {
            true => self.extend().cast_signed().cmp(&other.extend().cast_signed()),
            false => self.bits.cmp(&other.bits),
        }
    }

    /// The wrapped result of `self op other`, and whether it overflowed. A divisor must not be zero.
    pub(super) fn apply(self, op: BinaryOp, other: Self) -> (u128, bool) {
        let (left, right, is_signed) = (self.extend(), other.extend(), self.ty.is_signed());
        macro_rules! by_sign {
            ($method:ident) => {
                if is_signed {
                    let (value, overflowed) = left.cast_signed().$method(right.cast_signed());
                    (value.cast_unsigned(), overflowed)
                } else {
                    left.$method(right)
                }
            };
        }
        let (value, overflowed) = match op {
            BinaryOp::Add => by_sign!(overflowing_add),
            BinaryOp::Sub => by_sign!(overflowing_sub),
            BinaryOp::Mul => by_sign!(overflowing_mul),
            BinaryOp::Div => by_sign!(overflowing_div),
            // `MIN % -1` overflows because `MIN / -1` does.
            BinaryOp::Rem => (by_sign!(overflowing_rem).0, self.apply(BinaryOp::Div, other).1),
            BinaryOp::BitAnd => (left & right, false),
            BinaryOp::BitOr => (left | right, false),
            BinaryOp::BitXor => (left ^ right, false),
            BinaryOp::Shl | BinaryOp::Shr => {
                let width = u128::from(self.size.bits());
                let shift = right % width;
                let value = match op {
                    BinaryOp::Shl => left << shift,
                    _ if is_signed => (left.cast_signed() >> shift).cast_unsigned(),
                    _ => left >> shift,
                };
                return (self.size.truncate(value), right >= width);
            }
            _ => return (holds_for(op, Some(self.compare(other))).into(), false),
        };
        let wrapped = Self { bits: self.size.truncate(value), ..self };
        (wrapped.bits, overflowed || wrapped.extend() != value)
    }
}

impl fmt::Display for Int {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, is_signed) = (self.ty.name(), self.ty.is_signed());
        match self.extend().cast_signed() {
            value if is_signed && value == self.size.signed_int_min() => write!(f, "{name}::MIN"),
            value if is_signed && value == self.size.signed_int_max() => write!(f, "{name}::MAX"),
            value if is_signed => write!(f, "{value}_{name}"),
            _ if self.bits == self.size.unsigned_int_max() => write!(f, "{name}::MAX"),
            _ => write!(f, "{}_{name}", self.bits),
        }
    }
}

/// Whether the comparison `op` holds of operands with `ordering`, which is `None` for a NaN.
pub(super) fn holds_for(op: BinaryOp, ordering: Option<Ordering>) -> bool {
    ordering.map_or(op == BinaryOp::Ne, |ordering| match op {
        BinaryOp::Lt => ordering.is_lt(),
        BinaryOp::Le => ordering.is_le(),
        BinaryOp::Gt => ordering.is_gt(),
        BinaryOp::Ge => ordering.is_ge(),
        BinaryOp::Ne => ordering.is_ne(),
        _ => ordering.is_eq(),
    })
}

impl Machine<'_> {
    /// Reads an integer, or a valid `bool` or `char`.
    pub(super) fn read_int(&mut self, operand: Operand) -> EvalResult<Int> {
        let bits = self.read_bits(operand)?;
        let entry = &self[operand.layout()];
        let ty = match self.db[entry.ty] {
            TyKind::Int(ty) => ty,
            TyKind::Bool if bits <= 1 => IntTy::U8,
            TyKind::Char if char::from_u32(bits as u32).is_some() => IntTy::U32,
            TyKind::Bool | TyKind::Char => {
                let ty = self.db.print_short(entry.ty);
                return Err(EvalError::invalid(format!(
                    "interpreting the invalid value {bits:#x} as a `{ty}`"
                )));
            }
            _ => {
                return Err(EvalError::invalid(
                    "pointer arithmetic or comparison is not supported at compile time",
                ));
            }
        };
        Ok(Int { bits, size: entry.layout.size, ty })
    }

    pub(super) fn write_binary_op(
        &mut self,
        op: BinaryOp,
        overflow: Overflow,
        left: Operand,
        right: Operand,
        destination: Place,
    ) -> EvalResult<()> {
        if let TyKind::Float(ty) = self.db[self[left.layout()].ty] {
            let bits =
                float::apply_binary_op(ty, op, self.read_bits(left)?, self.read_bits(right)?);
            return self.write_bits(bits, destination);
        }
        let (left, right) = (self.read_int(left)?, self.read_int(right)?);
        let is_division = matches!(op, BinaryOp::Div | BinaryOp::Rem);
        if is_division && right.bits == 0 {
            return Err(zero_divisor_error(op, left));
        }
        match (left.apply(op, right), overflow) {
            ((bits, false), _) => self.write_bits(bits, destination),
            ((bits, true), Overflow::Wrap) if !is_division => self.write_bits(bits, destination),
            (_, Overflow::Undefined) => Err(EvalError::invalid(format!(
                "overflow in the unchecked operation `{left} {} {right}`",
                operator_symbol(op)
            ))),
            _ => Err(overflow_error(op, left, right)),
        }
    }

    pub(super) fn write_unary_op(
        &mut self,
        op: UnaryOp,
        overflow: Overflow,
        operand: Operand,
        destination: Place,
    ) -> EvalResult<()> {
        let entry = &self[operand.layout()];
        let (ty, sign_bit) = (entry.ty, 1 << (entry.layout.size.bits() - 1));
        let bits = match (op, self.db[ty]) {
            (UnaryOp::Neg, TyKind::Float(_)) => self.read_bits(operand)? ^ sign_bit,
            (UnaryOp::Neg, _) => match self.read_int(operand)? {
                int if int.bits == sign_bit && overflow != Overflow::Wrap => {
                    return Err(negation_error(int));
                }
                int => int.bits.wrapping_neg(),
            },
            _ if ty == Ty::BOOL => self.read_int(operand)?.bits ^ 1,
            _ => !self.read_bits(operand)?,
        };
        self.write_bits(bits, destination)
    }
}

fn operator_symbol(op: BinaryOp) -> &'static str {
    match op {
        BinaryOp::Add => "+",
        BinaryOp::Sub => "-",
        BinaryOp::Mul => "*",
        BinaryOp::Div => "/",
        BinaryOp::Shl => "<<",
        BinaryOp::Shr => ">>",
        _ => "%",
    }
}

pub(super) fn overflow_error(op: BinaryOp, left: Int, right: Int) -> EvalError {
    EvalError::invalid(match op {
        BinaryOp::Shl => format!("attempt to shift left by `{right}`, which would overflow"),
        BinaryOp::Shr => format!("attempt to shift right by `{right}`, which would overflow"),
        _ => format!(
            "attempt to compute `{left} {} {right}`, which would overflow",
            operator_symbol(op)
        ),
    })
}

pub(super) fn negation_error(operand: Int) -> EvalError {
    EvalError::invalid(format!("attempt to negate `{operand}`, which would overflow"))
}

pub(super) fn zero_divisor_error(op: BinaryOp, dividend: Int) -> EvalError {
    EvalError::invalid(match op {
        BinaryOp::Div => format!("attempt to divide `{dividend}` by zero"),
        _ => format!("attempt to calculate the remainder of `{dividend}` with a divisor of zero"),
    })
}
