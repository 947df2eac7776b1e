//! Emits the comparison or the switch for one test of a decision tree.

use core_check::Node;
use core_ir::body::{BinaryOp, ExprId, PatId, PatKind};
use core_ir::mir::*;
use core_ir::{ConstKind, LangItem, Mutability, Span, Ty};

use super::match_pair::{MatchPair, TestableCase};
use crate::build::{Builder, constant};
use crate::is_scalar;

impl Builder<'_, '_> {
    /// Tests `place` as `test` requires, and jumps to the target for the outcome or to `otherwise`.
    /// A test that can only succeed or fail has one target.
    pub(super) fn perform_test(
        &mut self,
        test: &MatchPair,
        place: Place,
        targets: &[(u128, BasicBlock)],
        otherwise: BasicBlock,
    ) {
        let span = self.hir[test.pattern].span;
        let discriminant = match test.case {
            TestableCase::Variant(_) => self.read_discriminant(place, span),
            TestableCase::Integer(_) => Operand::Copy(place),
            TestableCase::Slice { length, has_rest } => {
                let actual = self.assign_temp(Ty::USIZE, Rvalue::Len(place), span);
                let expected = self.db.constant(ConstKind::Value(Ty::USIZE, length.into()));
                let expected = constant(ConstValue::Ty(expected), Ty::USIZE, span);
                let op = if has_rest { BinaryOp::Ge } else { BinaryOp::Eq };
                self.test_comparison(op, Operand::Move(actual.into()), expected, otherwise, span);
                return self.goto(targets[0].1, span);
            }
            TestableCase::Comparison | TestableCase::Or(_) => {
                self.test_value(test.pattern, place, otherwise);
                return self.goto(targets[0].1, span);
            }
        };
        let targets = SwitchTargets { branches: targets.into(), otherwise };
        self.terminate_with(span, |_| TerminatorKind::SwitchInt { discriminant, targets });
    }

    /// Continues if `place` matches the literal, range or constant `pattern`.
    fn test_value(&mut self, pattern: PatId, place: Place, otherwise: BasicBlock) {
        let (ty, span) = (self.results.pat_types[pattern.index()], self.hir[pattern].span);
        match self.hir[pattern].kind {
            PatKind::Literal(value) => {
                let value = self.lower_pattern_value(value);
                self.test_equality(place, ty, value, otherwise, span);
            }
            PatKind::Range { start, end, is_inclusive } => {
                let end_op = if is_inclusive { BinaryOp::Le } else { BinaryOp::Lt };
                for (op, bound) in [(BinaryOp::Ge, start), (end_op, end)] {
                    if let Some((bound, _)) = bound.map(|bound| self.lower_pattern_value(bound)) {
                        self.test_comparison(
                            op,
                            Operand::Copy(place.clone()),
                            bound,
                            otherwise,
                            span,
                        );
                    }
                }
            }
            _ => match self.try_lower_item_constant(Node::Pat(pattern), ty, span) {
                Some(value) => self.test_equality(place, ty, (value, ty), otherwise, span),
                None => self.fail("a constant pattern is not resolved", span),
            },
        }
    }

    fn lower_pattern_value(&mut self, id: ExprId) -> (Operand, Ty) {
        (self.lower_operand(self.expr(id)), self.expr_ty(self.expr(id)))
    }

    fn read_discriminant(&mut self, place: Place, span: Span) -> Operand {
        Operand::Move(self.assign_temp(Ty::USIZE, Rvalue::Discriminant(place), span).into())
    }

    pub(in crate::build) fn test_variant(
        &mut self,
        place: Place,
        variant: u32,
        otherwise: BasicBlock,
        span: Span,
    ) {
        let discriminant = self.read_discriminant(place, span);
        self.switch(discriminant, variant.into(), otherwise, span);
    }

    fn test_comparison(
        &mut self,
        op: BinaryOp,
        left: Operand,
        right: Operand,
        otherwise: BasicBlock,
        span: Span,
    ) {
        let holds = self.assign_temp(Ty::BOOL, Rvalue::BinaryOp(op, Box::new((left, right))), span);
        self.switch(Operand::Move(holds.into()), 1, otherwise, span);
    }

    /// Compares `place` of type `ty` with a constant, through `PartialEq` unless it is a scalar.
    fn test_equality(
        &mut self,
        place: Place,
        ty: Ty,
        (value, value_ty): (Operand, Ty),
        otherwise: BasicBlock,
        span: Span,
    ) {
        if is_scalar(self.db, ty) {
            return self.test_comparison(
                BinaryOp::Eq,
                Operand::Copy(place),
                value,
                otherwise,
                span,
            );
        }
        let promoted = self.new_local(value_ty, LocalInfo::Promoted, span);
        self.push_assign(promoted.into(), Rvalue::Use(value), span);
        let args = [(place, ty), (promoted.into(), value_ty)].map(|(place, ty)| {
            let ty = self.ref_ty(ty, Mutability::Not);
            Operand::Move(self.assign_temp(ty, Rvalue::Ref(BorrowKind::Shared, place), span).into())
        });
        let holds = self.call_to_temp(
            (LangItem::PartialEq, "eq"),
            &[ty, value_ty],
            args,
            Ty::BOOL,
            CallSource::Desugaring,
            span,
        );
        self.switch(Operand::Move(holds.into()), 1, otherwise, span);
    }
}
