//! Floating-point operations on bits, in software, so that no result depends on the host.

use core_ir::FloatTy;
use core_ir::body::BinaryOp;
use rustc_apfloat::ieee::{Double, Half, Quad, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

use super::operator::{Int, holds_for};
use crate::abi::Size;

/// Evaluates `$body` with `$name` as the `rustc_apfloat` type of the `FloatTy` `$ty`.
macro_rules! with_float_type {
    ($ty:expr, $name:ident => $body:expr) => {
        match $ty {
            FloatTy::F16 => {
                type $name = Half;
                $body
            }
            FloatTy::F32 => {
                type $name = Single;
                $body
            }
            FloatTy::F64 => {
                type $name = Double;
                $body
            }
            FloatTy::F128 => {
                type $name = Quad;
                $body
            }
        }
    };
}

/// Like rustc, an operation gives only the positive quiet NaN without a payload.
fn to_result_bits<F: Float>(value: F) -> u128 {
    if value.is_nan() { F::NAN.to_bits() } else { value.to_bits() }
}

/// The value of the literal `digits`, which may contain underscores.
pub(super) fn parse(ty: FloatTy, digits: &str) -> Option<u128> {
    let digits = digits.replace('_', "");
    with_float_type!(ty, F => Some(digits.parse::<F>().ok()?.to_bits()))
}

pub(super) fn apply_binary_op(ty: FloatTy, op: BinaryOp, left: u128, right: u128) -> u128 {
    with_float_type!(ty, F => {
        let (left, right) = (F::from_bits(left), F::from_bits(right));
        to_result_bits(match op {
            BinaryOp::Add => (left + right).value,
            BinaryOp::Sub => (left - right).value,
            BinaryOp::Mul => (left * right).value,
            BinaryOp::Div => (left / right).value,
            BinaryOp::Rem => (left % right).value,
            _ => return holds_for(op, left.partial_cmp(&right)).into(),
        })
    })
}

/// The result of the intrinsic `name`, without the suffix of its type, on `operands`.
pub(super) fn apply_intrinsic(ty: FloatTy, name: &str, operands: &[u128]) -> Option<u128> {
    with_float_type!(ty, F => {
        let round = |bits, mode| F::from_bits(bits).round_to_integral(mode).value;
        Some(to_result_bits(match (name, operands) {
            ("fabs", &[value]) => return Some(F::from_bits(value).abs().to_bits()),
            ("copysign", &[value, sign]) => {
                return Some(F::from_bits(value).copy_sign(F::from_bits(sign)).to_bits());
            }
            ("floor", &[value]) => round(value, Round::TowardNegative),
            ("ceil", &[value]) => round(value, Round::TowardPositive),
            ("trunc", &[value]) => round(value, Round::TowardZero),
            ("round", &[value]) => round(value, Round::NearestTiesToAway),
            ("round_ties_even", &[value]) => round(value, Round::NearestTiesToEven),
            ("fma" | "fmuladd", &[a, b, c]) => {
                F::from_bits(a).mul_add(F::from_bits(b), F::from_bits(c)).value
            }
            ("minimum_number_nsz" | "minnum", &[a, b]) => F::from_bits(a).min(F::from_bits(b)),
            ("maximum_number_nsz" | "maxnum", &[a, b]) => F::from_bits(a).max(F::from_bits(b)),
            ("fadd_algebraic", &[a, b]) => return Some(apply_binary_op(ty, BinaryOp::Add, a, b)),
            ("fsub_algebraic", &[a, b]) => return Some(apply_binary_op(ty, BinaryOp::Sub, a, b)),
            ("fmul_algebraic", &[a, b]) => return Some(apply_binary_op(ty, BinaryOp::Mul, a, b)),
            ("fdiv_algebraic", &[a, b]) => return Some(apply_binary_op(ty, BinaryOp::Div, a, b)),
            ("frem_algebraic", &[a, b]) => return Some(apply_binary_op(ty, BinaryOp::Rem, a, b)),
            _ => return None,
        }))
    })
}

pub(super) fn from_int(ty: FloatTy, int: Int) -> u128 {
    with_float_type!(ty, F => match int.is_negative() {
        true => F::from_i128(int.extend().cast_signed()).value.to_bits(),
        false => F::from_u128(int.bits).value.to_bits(),
    })
}

/// Rounds towards zero and saturates. A NaN gives zero.
pub(super) fn to_int(ty: FloatTy, bits: u128, size: Size, is_signed: bool) -> u128 {
    with_float_type!(ty, F => match is_signed {
        true => F::from_bits(bits).to_i128(size.bits_usize()).value.cast_unsigned(),
        false => F::from_bits(bits).to_u128(size.bits_usize()).value,
    })
}

pub(super) fn convert(source: FloatTy, target: FloatTy, bits: u128) -> u128 {
    if source == target {
        return bits;
    }
    with_float_type!(source, Source => with_float_type!(target, Target => {
        to_result_bits::<Target>(Source::from_bits(bits).convert(&mut false).value)
    }))
}
