//! The values of literal and constant patterns, and the check that a range is not empty.

use core_check::Node;
use core_ir::body::{ExprId, ExprKind, Literal, PatId, UnaryOp};
use core_ir::{Db, FloatTy, IntTy, Ty, TyKind};
use ra_ap_rustc_pattern_analysis::constructor::{IntRange, MaybeInfiniteInt, RangeEnd};

use super::diagnostics::{empty_range_error, literal_out_of_range_error};
use super::{PatternChecker, TypedBody};

/// `usize` and `isize` literals wrap at the largest pointer width of any target.
const MAX_POINTER_BITS: u32 = 64;

/// A type whose values are ordered like integers.
#[derive(Clone, Copy)]
pub(super) enum Domain {
    Char,
    Int(IntTy),
}

impl Domain {
    pub(super) fn from_ty(db: &Db, ty: Ty) -> Option<Self> {
        match db[ty] {
            TyKind::Char => Some(Self::Char),
            TyKind::Int(int) => Some(Self::Int(int)),
            _ => None,
        }
    }

    fn bits(self) -> u32 {
        match self {
            Self::Char => u32::BITS,
            Self::Int(int) => int.bits(MAX_POINTER_BITS),
        }
    }

    /// The value that has all bits of the type set.
    fn mask(self) -> u128 {
        u128::MAX >> (u128::BITS - self.bits())
    }

    /// The bit that, when flipped, makes the order of two's complement values the unsigned one.
    fn bias(self) -> u128 {
        match self {
            Self::Int(int) if int.is_signed() => 1 << (self.bits() - 1),
            _ => 0,
        }
    }

    /// A lower bound on the number of values, on any target.
    pub(super) fn min_value_count(self) -> u128 {
        1 << self.bits().min(16)
    }

    /// The index of `value` among all values in ascending order. A value that is too large wraps.
    fn encode(self, value: u128) -> MaybeInfiniteInt {
        MaybeInfiniteInt::new_finite_uint((value & self.mask()) ^ self.bias())
    }

    /// The ranges of all values. The pointer width cannot be observed, so `usize` has no maximum
    /// and `isize` has neither a minimum nor a maximum.
    pub(super) fn valid_ranges(self) -> (IntRange, Option<IntRange>) {
        use MaybeInfiniteInt::{NegInfinity, PosInfinity};
        let finite = MaybeInfiniteInt::new_finite_uint;
        let range = |min, max| IntRange::from_range(finite(min), finite(max), RangeEnd::Included);
        match self {
            Self::Char => (range(0, 0xD7FF), Some(range(0xE000, char::MAX.into()))),
            Self::Int(IntTy::Usize) => (IntRange { lo: finite(0), hi: PosInfinity }, None),
            Self::Int(IntTy::Isize) => (IntRange { lo: NegInfinity, hi: PosInfinity }, None),
            Self::Int(_) => (range(0, self.mask()), None),
        }
    }

    /// The range from `start` to `end`, or `None` if it is empty.
    pub(super) fn range(
        self,
        start: Option<u128>,
        end: Option<u128>,
        is_inclusive: bool,
    ) -> Option<IntRange> {
        let lo = start.map_or(MaybeInfiniteInt::NegInfinity, |it| self.encode(it));
        let hi = end.map_or(MaybeInfiniteInt::PosInfinity, |it| self.encode(it));
        let hi = if is_inclusive { hi.plus_one()? } else { hi };
        (lo.max(MaybeInfiniteInt::new_finite_uint(0)) < hi).then_some(IntRange { lo, hi })
    }

    /// Whether `range` has only values that `usize` or `isize` could have with wider pointers.
    pub(super) fn is_beyond_limits(self, range: IntRange) -> bool {
        let finite = MaybeInfiniteInt::new_finite_uint;
        range.hi == finite(0) || range.lo > finite(self.mask())
    }

    /// `range` as a pattern.
    pub(super) fn format_range(self, range: IntRange) -> String {
        let last = range.hi.minus_one().and_then(MaybeInfiniteInt::as_finite_uint);
        let max = self.mask();
        match (range.lo.as_finite_uint(), last) {
            (Some(first), Some(last)) if first == last => self.format_value(first),
            (Some(first), Some(last)) => {
                format!("{}..={}", self.format_value(first), self.format_value(last))
            }
            (Some(first), None) => format!("{}..", self.format_value(first.min(max))),
            (None, Some(last)) => format!("..={}", self.format_value(last)),
            (None, None) if range.hi == MaybeInfiniteInt::PosInfinity => "_".to_owned(),
            (None, None) => format!("..{}", self.format_value(0)),
        }
    }

    /// The inverse of [`Self::encode`], as a literal or a path.
    fn format_value(self, index: u128) -> String {
        let Self::Int(int) = self else {
            return format!("{:?}", char::from_u32(index as u32).unwrap_or_default());
        };
        match index {
            0 if int.is_signed() => format!("{}::MIN", int.name()),
            _ if index == self.mask() => format!("{}::MAX", int.name()),
            _ if index < self.bias() => format!("-{}_{}", self.bias() - index, int.name()),
            _ => format!("{}_{}", index - self.bias(), int.name()),
        }
    }
}

impl TypedBody<'_> {
    /// The two's complement value of a literal or a path that is an integer, a `bool` or a `char`.
    pub(super) fn evaluate_expr(self, expr: ExprId) -> Option<u128> {
        match self.body[expr].kind {
            ExprKind::Literal(Literal::Bool(value)) => Some(value.into()),
            ExprKind::Literal(Literal::Char(value)) => Some(value.into()),
            ExprKind::Literal(Literal::Byte(value)) => Some(value.into()),
            ExprKind::Literal(Literal::Int(value, _)) => Some(value),
            ExprKind::Unary(UnaryOp::Neg, operand) => {
                self.evaluate_expr(operand).map(u128::wrapping_neg)
            }
            ExprKind::Path(_) => self.consts.get(&Node::Expr(expr))?.as_leaf(),
            _ => None,
        }
    }

    fn evaluate_float(self, expr: ExprId, float: FloatTy) -> Option<f64> {
        match self.body[expr].kind {
            ExprKind::Literal(Literal::Float(digits, _)) => {
                let digits = self.db[digits].replace('_', "");
                match float {
                    FloatTy::F32 => digits.parse::<f32>().ok().map(f64::from),
                    FloatTy::F64 => digits.parse().ok(),
                    FloatTy::F16 | FloatTy::F128 => None,
                }
            }
            ExprKind::Path(_) => match (self.evaluate_expr(expr)?, float) {
                (bits, FloatTy::F32) => Some(f32::from_bits(bits as u32).into()),
                (bits, FloatTy::F64) => Some(f64::from_bits(bits as u64)),
                (_, FloatTy::F16 | FloatTy::F128) => None,
            },
            ExprKind::Unary(UnaryOp::Neg, operand) => Some(-self.evaluate_float(operand, float)?),
            _ => None,
        }
    }

    /// Whether `expr` is a literal, possibly negated, that is not a value of `domain`.
    fn is_overflowing_literal(self, expr: ExprId, domain: Domain) -> bool {
        let (literal, max) = match self.body[expr].kind {
            ExprKind::Unary(UnaryOp::Neg, operand) => (operand, domain.bias()),
            _ => (expr, domain.mask() - domain.bias()),
        };
        matches!(self.body[literal].kind, ExprKind::Literal(Literal::Int(value, _)) if value > max)
    }
}

impl PatternChecker<'_, '_> {
    /// Reports the range `pattern` if it is known to be empty.
    pub(super) fn check_range(
        &mut self,
        pattern: PatId,
        start: Option<ExprId>,
        end: Option<ExprId>,
        is_inclusive: bool,
    ) {
        let typed @ TypedBody { db, body, results, .. } = self.typed;
        let ty = results.pat_types[pattern.index()];
        let domain = Domain::from_ty(db, ty);
        let is_empty = if let Some(domain) = domain {
            let [start, end] = [start, end].map(|it| typed.evaluate_expr(it?));
            domain.range(start, end, is_inclusive).is_none()
        } else if let TyKind::Float(float) = db[ty]
            && let [Some(start), Some(end)] =
                [start, end].map(|it| typed.evaluate_float(it?, float))
        {
            start > end || !is_inclusive && start == end
        } else {
            false
        };
        if is_empty {
            let mut endpoints = start.into_iter().chain(end);
            let overflowing = domain
                .and_then(|domain| endpoints.find(|&it| typed.is_overflowing_literal(it, domain)));
            self.diagnostics.push(match overflowing {
                Some(literal) => literal_out_of_range_error(db, ty, body[literal].span),
                None => empty_range_error(is_inclusive, body[pattern].span),
            });
        }
    }
}
