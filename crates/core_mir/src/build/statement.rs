//! Blocks, statements and assignments.

use core_ir::body::{self as hir, AsmOperand, ExprId, ExprKind, PatId, PatKind};
use core_ir::mir::*;
use core_ir::{Edition, Mutability, Span, Ty};

use super::scope::ScopeId;
use super::{Builder, Expr};

/// The parts of a `let` statement.
#[derive(Clone, Copy)]
struct Let {
    pattern: PatId,
    value: Option<ExprId>,
    else_branch: Option<ExprId>,
}

/// How long the variables of a `let` live.
#[derive(Clone, Copy)]
enum LetScope {
    Block,
    /// A `super let` in an extending block, with the scope that the block is extended to.
    Extended(Option<ScopeId>),
    /// A `super let` in any other block, which extends no temporary of its initializer.
    Temporary(ScopeId),
}

impl<'a> Builder<'a, '_> {
    pub(super) fn lower_block(&mut self, destination: Place, id: ExprId, block: &hir::Block) {
        let span = self.hir[id].span;
        let enclosing_scope = self.cfg.scopes.temporary_scope;
        self.in_scope(span, |this| {
            for statement in &block.statements {
                match *statement {
                    hir::Statement::Semi(id) | hir::Statement::Expr(id) => this.lower_discarded(id),
                    hir::Statement::Let { pattern, value, else_branch, is_super, .. } => {
                        // A `super let` lives as long as a temporary in place of its block would.
                        let let_scope = match this.extended_temporaries.get(&id) {
                            _ if !is_super => LetScope::Block,
                            Some(&scope) => LetScope::Extended(scope),
                            None => LetScope::Temporary(enclosing_scope),
                        };
                        this.lower_let(Let { pattern, value, else_branch }, let_scope);
                    }
                }
            }
            match block.tail {
                // Since 2024, the temporaries of the tail are dropped before the block's variables.
                Some(tail) if this.hir.edition_of(this.db, id) >= Edition::E2024 => {
                    this.lower_scoped_into(destination, tail);
                }
                Some(tail) => this.lower_into(destination, this.expr(tail)),
                None if this.results.expr_types[id.index()] == Ty::UNIT => {
                    this.push_assign_unit(destination, span)
                }
                None => this.diverge(span),
            }
        });
    }

    /// Opens a scope for the variables, which the block closes.
    fn lower_let(&mut self, statement: Let, let_scope: LetScope) {
        let Let { pattern, value, else_branch } = statement;
        let span = self.hir[pattern].span;
        let else_exit = else_branch.map(|_| self.new_exit());
        let own_scope = self.push_scope();
        let scope = match let_scope {
            LetScope::Block => Some(own_scope),
            LetScope::Extended(scope) => scope,
            LetScope::Temporary(scope) => Some(scope),
        };
        let Some(value) = value else {
            for local in self.declare_bindings(pattern, scope) {
                self.push(StatementKind::StorageLive(local), span);
                self.schedule_binding_drop(scope, local);
                if let PatKind::Binding { subpattern: None, by_ref: None, .. } =
                    self.hir[pattern].kind
                {
                    return self.ascribe_declared_type(
                        local.into(),
                        pattern,
                        Ascription::Invariant,
                    );
                }
            }
            // No place has the annotated type, which must still be well-formed.
            self.declared_type_of(pattern);
            return;
        };
        if !matches!(let_scope, LetScope::Temporary(_)) {
            self.extend_let_temporaries(pattern, value, scope);
        }
        let statement_span = span.to(self.hir[value].span);
        // A scope ends at the semicolon.
        let statement_span = Span { end: statement_span.end + 1, ..statement_span };
        self.in_temporary_scope(statement_span, |this| match this.hir[pattern].kind {
            PatKind::Binding { subpattern: None, by_ref: None, .. } if else_exit.is_none() => {
                for local in this.declare_bindings(pattern, scope) {
                    this.push(StatementKind::StorageLive(local), span);
                    this.lower_into(local.into(), this.expr(value));
                    this.schedule_binding_drop(scope, local);
                    this.push(StatementKind::FakeRead(FakeReadCause::ForLet, local.into()), span);
                    this.ascribe_declared_type(local.into(), pattern, Ascription::Invariant);
                }
            }
            _ => this.lower_let_pattern(pattern, value, scope, else_exit),
        });
        if let Some((else_branch, exit)) = else_branch.zip(else_exit) {
            let resume = std::mem::replace(&mut self.cfg.current, exit.target);
            self.without_scopes_from(exit.scope, |this| this.lower_discarded(else_branch));
            self.diverge(span);
            self.cfg.current = resume;
        }
    }

    /// Evaluates the expression `id` as a statement.
    pub(super) fn lower_discarded(&mut self, id: ExprId) {
        let (expr, span) = (self.expr(id), self.hir[id].span);
        self.in_temporary_scope(span, |this| match this.hir[id].kind {
            ExprKind::Assign { .. }
            | ExprKind::CompoundAssign(..)
            | ExprKind::Destructure { .. } => {
                this.lower_statement_expr(id);
            }
            _ => {
                let temp = this.new_temp(this.expr_ty(expr), span);
                this.lower_into(temp.into(), expr);
                this.schedule_value_drop(this.innermost_scope(), temp);
            }
        });
    }

    /// Lowers an assignment or inline assembly, without producing its `()`.
    pub(super) fn lower_statement_expr(&mut self, id: ExprId) {
        let span = self.hir[id].span;
        match self.hir[id].kind {
            ExprKind::Assign { place, value } => {
                let value = self.lower_operand(self.expr(value));
                self.assign_with_drop(self.expr(place), value, span);
            }
            ExprKind::Destructure { pattern, value } => {
                self.lower_destructure(pattern, value, span)
            }
            // For scalars the right side is evaluated first, as in a plain assignment.
            ExprKind::CompoundAssign(op, place, value)
                if self.has_scalar_operands(&[place, value]) =>
            {
                let value = self.lower_operand(self.expr(value));
                let place = self.lower_place(self.expr(place), Mutability::Mut);
                let operands = Box::new((Operand::Copy(place.clone()), value));
                self.push_assign(place, Rvalue::BinaryOp(op.op, operands), span);
            }
            ExprKind::CompoundAssign(op, place, value) => {
                self.lower_overloaded_assign(op.op, place, value, span)
            }
            ExprKind::Asm { ref operands, diverges } => self.lower_asm(operands, diverges, span),
            _ => self.fail("an expression is not a statement", span),
        }
    }

    /// `(a, b) = value` is `{ let (x, y) = value; a = x; b = y; }`.
    fn lower_destructure(&mut self, pattern: PatId, value: ExprId, span: Span) {
        self.in_temporary_scope(span, |this| {
            let (scope, first) = (this.innermost_scope(), this.cfg.destructured_values.len());
            this.extend_temporaries(value, Some(scope));
            this.in_temporary_scope(span, |this| {
                this.lower_let_pattern(pattern, value, Some(scope), None)
            });
            let values = this.cfg.destructured_values.split_off(first);
            values.iter().for_each(|&(_, temp)| this.schedule_value_drop(scope, temp));
            for (target, temp) in values {
                let span = this.cfg.local_decls[temp.index()].span;
                this.in_temporary_scope(span, |this| {
                    this.assign_with_drop(this.expr(target), Operand::Move(temp.into()), span)
                });
            }
        });
    }

    fn assign_with_drop(&mut self, target: Expr<'a>, value: Operand, span: Span) {
        let place = self.lower_place(target, Mutability::Mut);
        if self.types.needs_drop(self.expr_ty(target)) {
            let (place, span) = (place.clone(), self.expr_span(target));
            self.terminate_with(span, |target| TerminatorKind::Drop {
                place,
                target,
                is_replace: true,
            });
        }
        self.forget_moved_operands(std::slice::from_ref(&value));
        self.push_assign(place, Rvalue::Use(value), span);
    }

    fn lower_asm(&mut self, operands: &[AsmOperand], diverges: bool, span: Span) {
        let (mut inputs, mut outputs, mut labels) = (Vec::new(), Vec::new(), Vec::new());
        for operand in operands {
            match *operand {
                AsmOperand::In(value) => inputs.push(self.lower_operand(self.expr(value))),
                AsmOperand::Out(place) => {
                    outputs.push(self.lower_place(self.expr(place), Mutability::Mut))
                }
                AsmOperand::InOut(place) => {
                    let place = self.lower_place(self.expr(place), Mutability::Mut);
                    inputs.push(Operand::Copy(place.clone()));
                    outputs.push(place);
                }
                AsmOperand::Label(block) => labels.push((block, self.new_block())),
                AsmOperand::Const(_) => {}
            }
        }
        let next = self.new_block();
        let targets =
            (!diverges).then_some(next).into_iter().chain(labels.iter().map(|it| it.1)).collect();
        let (inputs, outputs) = (inputs.into(), outputs.into());
        self.terminate_with(span, |_| TerminatorKind::InlineAsm { inputs, outputs, targets });
        for (block, start) in labels {
            self.cfg.current = start;
            self.lower_discarded(block);
            self.goto(next, span);
        }
        self.cfg.current = next;
    }
}
