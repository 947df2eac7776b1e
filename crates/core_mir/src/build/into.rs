//! Lowers an expression into a destination. This is where control flow is built.

use core_ir::body::{ExprId, ExprKind, Literal, LogicalOp, UnaryOp};
use core_ir::mir::*;
use core_ir::{Edition, Span, Ty, ensure_sufficient_stack};

use super::scope::{BreakableScope, Exit};
use super::{Builder, ConstContext, Expr, constant};

impl<'a> Builder<'a, '_> {
    /// Stores the value of `expr` in `destination`, which holds no value that needs a drop.
    pub(super) fn lower_into(&mut self, destination: Place, expr: Expr<'a>) {
        ensure_sufficient_stack(|| match self.try_lower_rvalue(expr) {
            Some(rvalue) => self.push_assign(destination, rvalue, self.expr_span(expr)),
            None => self.lower_control_flow(destination, expr),
        });
    }

    /// The same, in a temporary scope of its own.
    pub(super) fn lower_scoped_into(&mut self, destination: Place, id: ExprId) {
        self.in_temporary_scope(self.hir[id].span, |this| {
            this.lower_into(destination, this.expr(id))
        });
    }

    fn lower_control_flow(&mut self, destination: Place, expr: Expr<'a>) {
        let (hir, id, span) = (self.hir, expr.id, self.expr_span(expr));
        if let Some((_, never)) = expr.split_adjustment() {
            let temp = self.new_temp(Ty::NEVER, span);
            self.lower_into(temp.into(), never);
            return self.diverge(span);
        }
        match hir[id].kind {
            ExprKind::Block(ref block) if block.is_labelled => {
                self.in_breakable_scope(id, destination.clone(), None, |this, _| {
                    this.lower_block(destination, id, block);
                });
            }
            ExprKind::Block(ref block) => self.lower_block(destination, id, block),
            ExprKind::Const(value) => self.lower_inline_const(destination, value),
            ExprKind::If { condition, then_branch, else_branch } => {
                self.lower_if(destination, id, condition, then_branch, else_branch);
            }
            ExprKind::Logical(op, left, right) => {
                self.lower_logical(destination, op, left, right, span)
            }
            ExprKind::Match { scrutinee, ref arms } => {
                self.lower_match(destination, scrutinee, arms, span)
            }
            ExprKind::Loop(body) => {
                self.lower_loop(destination, id, |this, _| this.lower_discarded(body))
            }
            ExprKind::While { condition, body } => {
                self.lower_loop(destination.clone(), id, |this, exit| {
                    this.lower_condition(condition, exit);
                    this.lower_discarded(body);
                });
                self.push_assign_unit(destination, span);
            }
            ExprKind::For { pattern, iterable, body } => {
                self.lower_for(destination, id, pattern, iterable, body)
            }
            ExprKind::Break { target, value } => self.lower_break(target, value, span),
            ExprKind::Continue { target } => {
                let scope = self.cfg.breakables.iter().rfind(|scope| scope.expr == target);
                match scope.and_then(|scope| scope.continue_exit) {
                    Some(exit) => self.take_exit(exit, span),
                    None => self.fail("a `continue` has no loop", span),
                }
            }
            ExprKind::Return(value) => {
                self.lower_optional_into(RETURN_PLACE.into(), value, span);
                self.take_return_exit(span);
            }
            ExprKind::Try(operand) => self.lower_try(destination, id, operand, span),
            ExprKind::Await(operand) => self.lower_await(destination, id, operand, span),
            ExprKind::Call { callee, ref args } => {
                self.lower_call(destination, id, callee, args, span)
            }
            ExprKind::MethodCall { receiver, ref args, .. } => {
                self.lower_method_call(destination, id, receiver, args, span);
            }
            ExprKind::Unary(op, operand) => {
                self.lower_overloaded_unary(destination, id, op, operand)
            }
            ExprKind::Binary(op, left, right) => {
                self.lower_overloaded_binary(destination, id, op.op, [left, right])
            }
            ExprKind::Assign { .. }
            | ExprKind::Destructure { .. }
            | ExprKind::CompoundAssign(..)
            | ExprKind::Asm { .. } => {
                self.lower_statement_expr(id);
                self.push_assign_unit(destination, span);
            }
            _ => self.fail("an expression has an error", span),
        }
    }

    fn lower_optional_into(&mut self, destination: Place, value: Option<ExprId>, span: Span) {
        match value {
            Some(value) => self.lower_into(destination, self.expr(value)),
            None => self.push_assign_unit(destination, span),
        }
    }

    fn lower_inline_const(&mut self, destination: Place, value: ExprId) {
        let outer_context = self.cfg.const_context.replace(ConstContext::InlineConst);
        let was_promoting = std::mem::take(&mut self.cfg.is_promoting);
        self.extend_temporaries(value, None);
        self.lower_scoped_into(destination, value);
        (self.cfg.const_context, self.cfg.is_promoting) = (outer_context, was_promoting);
    }

    fn lower_if(
        &mut self,
        destination: Place,
        id: ExprId,
        condition: ExprId,
        then_branch: ExprId,
        else_branch: Option<ExprId>,
    ) {
        let (span, then_span) = (self.hir[id].span, self.hir[then_branch].span);
        let (else_exit, join) = (self.new_exit(), self.new_block());
        let lower_then = |this: &mut Self| {
            this.lower_condition(condition, else_exit);
            this.lower_scoped_into(destination.clone(), then_branch);
        };
        // Since 2024, the temporaries of an `if let` scrutinee are dropped before the `else`.
        match self.hir.edition_of(self.db, id) >= Edition::E2024 {
            true => self.in_temporary_scope(then_span, lower_then),
            false => self.in_scope(then_span, lower_then),
        }
        self.goto_and_continue_in(join, else_exit.target, span);
        match else_branch {
            Some(else_branch) => self.lower_scoped_into(destination, else_branch),
            None => self.push_assign_unit(destination, span),
        }
        self.goto(join, span);
    }

    /// Continues if the condition `id` is true, and otherwise takes `else_exit`. The bindings of a
    /// `let` are declared in the innermost scope.
    pub(super) fn lower_condition(&mut self, id: ExprId, else_exit: Exit) {
        let (expr, span) = (self.expr(id), self.hir[id].span);
        ensure_sufficient_stack(|| match self.hir[id].kind {
            _ if !expr.adjustments.is_empty() => self.lower_boolean_test(expr, else_exit),
            ExprKind::Logical(LogicalOp::And, left, right) => {
                self.lower_condition(left, else_exit);
                self.lower_condition(right, else_exit);
            }
            ExprKind::Logical(LogicalOp::Or, left, right) => {
                let (try_right, join) = (self.new_exit(), self.new_block());
                self.lower_condition(left, try_right);
                self.goto_and_continue_in(join, try_right.target, span);
                self.lower_condition(right, else_exit);
                self.goto(join, span);
            }
            ExprKind::Unary(UnaryOp::Not, operand) if self.has_scalar_operands(&[operand]) => {
                let is_false = self.new_exit();
                self.lower_condition(operand, is_false);
                self.take_exit(else_exit, span);
                self.cfg.current = is_false.target;
            }
            ExprKind::Let { pattern, value } => self.lower_let_condition(pattern, value, else_exit),
            _ => self.lower_boolean_test(expr, else_exit),
        });
    }

    fn lower_boolean_test(&mut self, expr: Expr<'a>, else_exit: Exit) {
        let span = self.expr_span(expr);
        let value = self.new_temp(Ty::BOOL, span);
        self.lower_scoped_into(value.into(), expr.id);
        let otherwise = self.build_exit_block(else_exit, span);
        self.switch(Operand::Move(value.into()), 1, otherwise, span);
    }

    fn lower_logical(
        &mut self,
        destination: Place,
        op: LogicalOp,
        left: ExprId,
        right: ExprId,
        span: Span,
    ) {
        let (is_false, join) = (self.new_exit(), self.new_block());
        self.lower_condition(left, is_false);
        let (mut short_circuit, mut evaluate_right) = (is_false.target, self.cfg.current);
        if op == LogicalOp::Or {
            std::mem::swap(&mut short_circuit, &mut evaluate_right);
        }
        self.cfg.current = short_circuit;
        let value =
            constant(ConstValue::Literal(Literal::Bool(op == LogicalOp::Or)), Ty::BOOL, span);
        self.push_assign(destination.clone(), Rvalue::Use(value), span);
        self.goto_and_continue_in(join, evaluate_right, span);
        self.lower_scoped_into(destination, right);
        self.goto(join, span);
    }

    /// Repeats `lower_iteration`, which receives the exit of the loop `id`.
    pub(super) fn lower_loop(
        &mut self,
        destination: Place,
        id: ExprId,
        lower_iteration: impl FnOnce(&mut Self, Exit),
    ) {
        let (head, span) = (self.new_exit(), self.hir[id].span);
        self.goto(head.target, span);
        self.in_breakable_scope(id, destination, Some(head), |this, exit| {
            this.in_temporary_scope(span, |this| lower_iteration(this, exit));
            this.take_exit(head, span);
        });
    }

    fn in_breakable_scope(
        &mut self,
        expr: ExprId,
        destination: Place,
        continue_exit: Option<Exit>,
        lower: impl FnOnce(&mut Self, Exit),
    ) {
        let break_exit = self.new_exit();
        self.cfg.breakables.push(BreakableScope { expr, destination, break_exit, continue_exit });
        lower(self, break_exit);
        self.cfg.breakables.pop();
        self.goto(break_exit.target, self.hir[expr].span);
    }

    fn lower_break(&mut self, target: ExprId, value: Option<ExprId>, span: Span) {
        let Some(scope) = self.cfg.breakables.iter().rfind(|scope| scope.expr == target) else {
            return self.fail("a `break` has no target", span);
        };
        let (destination, exit) = (scope.destination.clone(), scope.break_exit);
        self.lower_optional_into(destination, value, span);
        self.take_exit(exit, span);
    }
}
