//! Lowers blocks, statements, match arms and conditions, which introduce local variables.

use core_ir::Span;
use core_ir::body::{Arm, AsyncOrigin, Block, ExprId, ExprKind, LogicalOp, Statement};

use super::BodyLowerer;
use super::closure::capture_by;
use super::control_flow::{BreakableKind, Frame};
use super::scopes::Boundary;
use core_ir::{Diagnostic, DiagnosticKind};
use core_syntax::{Entry, Node, T, ast};

/// Collects the statements of one block, including those from macro expansions.
struct StatementCollector {
    list: Vec<Statement>,
    /// The last expression, if it has no semicolon. It is the tail unless a statement follows.
    pending_tail: Option<ExprId>,
    /// Whether name resolution has collected the items of the block.
    has_collected_items: bool,
}

/// What terminates an expression statement.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Terminator {
    Semicolon,
    Absent,
}

impl BodyLowerer<'_> {
    pub(super) fn lower_block_expr(&mut self, block: ast::BlockExpr<'_>) -> ExprId {
        let span = block.span();
        let lower = |this: &mut Self| this.lower_block(block);
        let kind = match block.kind() {
            ast::BlockKind::Plain | ast::BlockKind::Unsafe => return self.lower_block(block),
            ast::BlockKind::Async => {
                let id = self.lower_coroutine(
                    AsyncOrigin::Block,
                    capture_by(block.is_move()),
                    span,
                    lower,
                );
                return self.record_edition(id, block.node());
            }
            ast::BlockKind::Const => {
                let first_local = self.body.locals.len();
                ExprKind::Const(self.with_frame(Frame::Const { first_local }, lower))
            }
            ast::BlockKind::Gen => {
                self.report_unimplemented("gen_blocks", "`gen` blocks", span);
                ExprKind::Error
            }
            ast::BlockKind::Try => {
                self.require_feature("try_blocks", "`try` blocks", span);
                self.report_unimplemented("try_blocks", "`try` blocks", span);
                ExprKind::Error
            }
        };
        self.alloc_expr(kind, span)
    }

    /// Runs `f` in a new scope for variables and labels.
    pub(super) fn with_scope<T>(&mut self, f: impl FnOnce(&mut Self) -> T) -> T {
        let snapshot = self.ty_lowerer.local_scopes.snapshot();
        let result = f(self);
        self.ty_lowerer.local_scopes.restore(snapshot);
        result
    }

    pub(super) fn lower_arms(&mut self, expr: ast::MatchExpr<'_>) -> Box<[Arm]> {
        let mut arms = Vec::new();
        for arm in expr.arms() {
            if self.is_enabled(arm.node()) {
                arms.push(self.with_scope(|this| this.lower_arm(arm)));
            }
        }
        arms.into()
    }

    fn lower_arm(&mut self, lower_arm: ast::MatchArm<'_>) -> Arm {
        let span = lower_arm.span();
        let pattern = self.lower_top_level_pat(lower_arm.pat(), span);
        let guard = lower_arm.guard().map(|guard| self.lower_condition(Some(guard), span));
        Arm { pattern, guard, body: self.lower_expr_opt(lower_arm.body(), span) }
    }

    /// Lowers a condition or a guard. Its bindings stay in the current scope.
    pub(super) fn lower_condition(
        &mut self,
        expr: Option<ast::Expr<'_>>,
        parent_span: Span,
    ) -> ExprId {
        match expr {
            Some(ast::Expr::Let(it)) => {
                let span = it.span();
                let value = self.lower_expr_opt(it.value(), span);
                let pattern = self.lower_top_level_pat(it.pat(), span);
                self.alloc_expr(ExprKind::Let { pattern, value }, span)
            }
            Some(ast::Expr::Binary(it)) if it.operator() == T![&&] => {
                core_ir::ensure_sufficient_stack(|| {
                    let span = it.span();
                    let left = self.lower_condition(it.left(), span);
                    let right = self.lower_condition(it.right(), span);
                    self.alloc_expr(ExprKind::Logical(LogicalOp::And, left, right), span)
                })
            }
            _ => self.lower_expr_opt(expr, parent_span),
        }
    }

    fn lower_block(&mut self, block: ast::BlockExpr<'_>) -> ExprId {
        let id = self.alloc_expr_with(block.span(), |this, id| {
            let (statements, tail) = match block.label() {
                Some(label) => this.with_breakable(BreakableKind::Block, Some(label), id, |this| {
                    this.lower_block_contents(block)
                }),
                None => this.with_scope(|this| this.lower_block_contents(block)),
            };
            let is_labelled = block.label().is_some();
            let is_unsafe = matches!(block.kind(), ast::BlockKind::Unsafe);
            ExprKind::Block(Box::new(Block { statements, tail, is_labelled, is_unsafe }))
        });
        self.record_edition(id, block.node())
    }

    fn lower_block_contents(
        &mut self,
        block: ast::BlockExpr<'_>,
    ) -> (Box<[Statement]>, Option<ExprId>) {
        let outer = self.ty_lowerer.scope;
        self.ty_lowerer.scope = outer.enter_block(block);
        let block_module = self.ty_lowerer.scope.module().filter(|&it| Some(it) != outer.module());
        if let Some(block_module) = block_module {
            self.ty_lowerer.local_scopes.add_boundary(Boundary::Block(block_module));
        }
        let mut out = StatementCollector {
            list: Vec::new(),
            pending_tail: None,
            has_collected_items: block_module.is_some(),
        };
        self.lower_statements(block.node(), &mut out);
        self.ty_lowerer.scope = outer;
        (out.list.into(), out.pending_tail)
    }

    /// Lowers the children of `list`, which is a block or a macro expansion, into `out`.
    fn lower_statements(&mut self, list: Node<'_>, out: &mut StatementCollector) {
        for node in list.children() {
            match node.cast() {
                Some(ast::Stmt::Expr(it)) => {
                    let terminator =
                        if it.has_semicolon() { Terminator::Semicolon } else { Terminator::Absent };
                    it.expr()
                        .into_iter()
                        .for_each(|expr| self.lower_expr_statement(expr, terminator, out));
                }
                Some(_) if !self.is_enabled(node) => {}
                Some(ast::Stmt::Let(it)) => {
                    out.flush_tail(Statement::Expr);
                    out.list.push(self.lower_let_statement(it));
                }
                Some(ast::Stmt::Item(item)) => self.lower_item_statement(item, out),
                None => match node.cast() {
                    Some(tail @ ast::Expr::Macro(it)) if !it.expands_to_statements_in(list) => {
                        if let Some(tail) = self.lower_expr_if_enabled(tail) {
                            out.flush_tail(Statement::Expr);
                            out.pending_tail = Some(tail);
                        }
                    }
                    Some(tail) => self.lower_expr_statement(tail, Terminator::Absent, out),
                    None => {}
                },
            }
        }
    }

    fn lower_let_statement(&mut self, statement: ast::LetStmt<'_>) -> Statement {
        let span = statement.span();
        let ty = statement.ty().map(|ty| self.lower_user_type(Some(ty), span));
        let value = statement.value().map(|value| self.lower_expr(value));
        let otherwise = statement.else_block().map(|block| self.lower_block_expr(block));
        Statement::Let {
            is_super: statement.is_super(),
            pattern: self.lower_top_level_pat(statement.pat(), span),
            ty,
            value,
            else_branch: otherwise,
        }
    }

    fn lower_item_statement(&mut self, item: ast::Item<'_>, out: &mut StatementCollector) {
        out.flush_tail(Statement::Expr);
        if !out.has_collected_items {
            let message = "the items of this block have not been read";
            self.report(Diagnostic::unsupported(message, item.span()));
        } else if let ast::Item::MacroRules(rules) = item
            && let Some(site) = self.bodies.krate.statement_definition_site(rules)
        {
            self.ty_lowerer.local_scopes.add_boundary(Boundary::Macro(site));
        }
    }

    fn lower_expr_statement(
        &mut self,
        expr: ast::Expr<'_>,
        terminator: Terminator,
        out: &mut StatementCollector,
    ) {
        if !self.is_enabled(expr.node()) {
            return;
        }
        let ast::Expr::Macro(macro_expr) = expr else {
            return self.push_expr_statement(expr, terminator, out);
        };
        if terminator == Terminator::Semicolon {
            out.flush_tail(Statement::Expr);
        }

        let lower = |this: &mut Self, list: Node<'_>| this.lower_statements(list, out);
        if self.with_expansion(macro_expr.call(), Entry::Statements, lower).is_none() {
            // The macro may have declared variables, or diverged.
            let is_invalid = self.ty_lowerer.diagnostics.last().is_some_and(|it| {
                it.kind == DiagnosticKind::Error && macro_expr.span().contains(it.span)
            });
            let scopes = &mut self.ty_lowerer.local_scopes;
            scopes.is_incomplete |= !is_invalid;
            let input = macro_expr.call().into_iter().flat_map(ast::MacroCall::input);
            scopes.possible_variables.extend(input.map(|token| token.symbol));
            out.flush_tail(Statement::Expr);
            out.pending_tail = Some(self.alloc_expr(ExprKind::Error, macro_expr.span()));
        }
        out.apply_terminator(terminator);
    }

    fn push_expr_statement(
        &mut self,
        expr: ast::Expr<'_>,
        terminator: Terminator,
        out: &mut StatementCollector,
    ) {
        out.flush_tail(Statement::Expr);
        out.pending_tail = Some(self.lower_expr(expr));
        out.apply_terminator(terminator);
    }
}

impl StatementCollector {
    fn flush_tail(&mut self, statement: fn(ExprId) -> Statement) {
        self.list.extend(self.pending_tail.take().map(statement));
    }

    fn apply_terminator(&mut self, terminator: Terminator) {
        if terminator == Terminator::Semicolon {
            self.flush_tail(Statement::Semi);
        }
    }
}
