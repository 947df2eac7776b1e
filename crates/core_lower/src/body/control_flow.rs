//! Lowers loops, and resolves the targets of `break`, `continue`, `return` and `.await`.

use core_ir::body::{ExprId, ExprKind, LocalId};
use core_ir::{Span, sym};

use super::BodyLowerer;
use super::scopes::LocalRes;
use core_ir::Diagnostic;
use core_syntax::{Token, ast};

/// A construct that encloses the expression being lowered.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Frame {
    Function,
    Closure,
    Async,
    /// `const { .. }`, which cannot use the variables before `first_local`.
    Const {
        first_local: usize,
    },
    Breakable(BreakableKind, ExprId),
    WhileCondition,
}

/// The kind of expression that a `break` can exit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum BreakableKind {
    Loop,
    While,
    For,
    Block,
}

impl BodyLowerer<'_> {
    pub(super) fn with_frame<T>(&mut self, frame: Frame, f: impl FnOnce(&mut Self) -> T) -> T {
        self.frames.push(frame);
        let result = self.with_scope(f);
        self.frames.pop();
        result
    }

    pub(super) fn with_breakable<T>(
        &mut self,
        target: BreakableKind,
        label: Option<ast::Label<'_>>,
        id: ExprId,
        f: impl FnOnce(&mut Self) -> T,
    ) -> T {
        self.with_frame(Frame::Breakable(target, id), |this| {
            if let Some(name) = label.and_then(ast::Label::name) {
                if matches!(name.symbol, sym::static_lifetime | sym::elided_lifetime) {
                    this.report(Diagnostic::without_code(
                        "this name is reserved, and cannot be a label",
                        name.span,
                    ));
                }
                this.ty_lowerer.local_scopes.declare(name, LocalRes::Label(this.frames.len() - 1));
            }
            f(this)
        })
    }

    pub(super) fn lower_loop(&mut self, expr: ast::LoopExpr<'_>) -> ExprId {
        let span = expr.span();
        self.alloc_expr_with(span, |this, id| {
            let lower = |this: &mut Self| this.lower_expr_opt(expr.body(), span);
            ExprKind::Loop(this.with_breakable(BreakableKind::Loop, expr.label(), id, lower))
        })
    }

    pub(super) fn lower_while(&mut self, expr: ast::WhileExpr<'_>) -> ExprId {
        let span = expr.span();
        self.alloc_expr_with(span, |this, id| {
            this.with_breakable(BreakableKind::While, expr.label(), id, |this| {
                this.frames.push(Frame::WhileCondition);
                let condition = this.lower_condition(expr.condition(), span);
                this.frames.pop();
                ExprKind::While { condition, body: this.lower_expr_opt(expr.body(), span) }
            })
        })
    }

    pub(super) fn lower_for(&mut self, expr: ast::ForExpr<'_>) -> ExprId {
        let span = expr.span();
        self.alloc_expr_with(span, |this, id| {
            let iterable = this.lower_expr_opt(expr.iterable(), span);
            this.with_breakable(BreakableKind::For, expr.label(), id, |this| {
                let pattern = this.lower_top_level_pat(expr.pat(), span);
                ExprKind::For { pattern, iterable, body: this.lower_expr_opt(expr.body(), span) }
            })
        })
    }

    pub(super) fn lower_break(&mut self, expr: ast::BreakExpr<'_>) -> ExprKind {
        let value = expr.value().map(|value| self.lower_expr(value));
        match self.resolve_jump_target("break", expr.label(), expr.span()) {
            Some((BreakableKind::While | BreakableKind::For, target)) if value.is_some() => {
                let message = "`break` can only have a value in a `loop` or a labelled block";
                self.report_error("E0571", message, expr.span());
                ExprKind::Break { target, value: None }
            }
            Some((_, target)) => ExprKind::Break { target, value },
            None => ExprKind::Error,
        }
    }

    pub(super) fn lower_continue(&mut self, expr: ast::ContinueExpr<'_>) -> ExprKind {
        match self.resolve_jump_target("continue", expr.label(), expr.span()) {
            Some((BreakableKind::Block, _)) => {
                self.report_error("E0696", "`continue` pointing to a labelled block", expr.span());
                ExprKind::Error
            }
            Some((_, target)) => ExprKind::Continue { target },
            None => ExprKind::Error,
        }
    }

    pub(super) fn lower_return(&mut self, expr: ast::ReturnExpr<'_>) -> ExprKind {
        if let None | Some(Frame::Const { .. }) = self.innermost_body() {
            self.report_error("E0572", "`return` outside of a function body", expr.span());
            return ExprKind::Error;
        }
        ExprKind::Return(expr.value().map(|value| self.lower_expr(value)))
    }

    pub(super) fn lower_await(&mut self, expr: ast::AwaitExpr<'_>) -> ExprKind {
        let operand = self.lower_expr_opt(expr.operand(), expr.span());
        if self.innermost_body() == Some(Frame::Async) {
            return ExprKind::Await(operand);
        }
        let keyword = expr.node().tokens().last().map_or(expr.span(), |it| it.span);
        self.report_error(
            "E0728",
            "`await` is only allowed inside `async` functions and blocks",
            keyword,
        );
        ExprKind::Error
    }

    /// Whether `local` is declared outside an enclosing `const { .. }`.
    pub(super) fn is_outside_constant(&self, local: LocalId) -> bool {
        let excludes_local = |frame: &Frame| matches!(*frame, Frame::Const { first_local } if local.index() < first_local);
        local == super::scopes::OUTER_VARIABLE || self.frames.iter().any(excludes_local)
    }

    fn innermost_body(&self) -> Option<Frame> {
        self.frames.iter().copied().rfind(|frame| frame.is_body_boundary())
    }

    fn resolve_jump_target(
        &mut self,
        keyword: &str,
        label: Option<Token>,
        span: Span,
    ) -> Option<(BreakableKind, ExprId)> {
        let frame_index = match label {
            Some(label) => Some(self.resolve_label(label)?),
            None => self.frames.len().checked_sub(1),
        };
        let (code, description) = match frame_index.map(|frame_index| self.frames[frame_index]) {
            Some(Frame::Breakable(BreakableKind::Block, _)) if label.is_none() => {
                ("E0695", "without a label inside a labelled block")
            }
            Some(Frame::Breakable(target, id)) => return Some((target, id)),
            Some(Frame::WhileCondition) => ("E0590", "without a label in a `while` condition"),
            Some(Frame::Closure) => ("E0267", "inside a closure"),
            Some(Frame::Async) => ("E0267", "inside an `async` body"),
            Some(Frame::Function | Frame::Const { .. }) | None => ("E0268", "outside of a loop"),
        };
        self.report_error(code, format!("`{keyword}` {description}"), span);
        None
    }

    /// The index in `frames` of the loop or block that `label` names.
    fn resolve_label(&mut self, label: Token) -> Option<usize> {
        let (code, problem) = match self.ty_lowerer.resolve_in_local_scopes(label) {
            Some(LocalRes::Label(index))
                if self.frames[index..].iter().any(|it| it.is_body_boundary()) =>
            {
                ("E0767", "unreachable")
            }
            Some(LocalRes::Label(index)) => return Some(index),
            _ if self.is_outer_label(label) => ("E0767", "unreachable"),
            _ => ("E0426", "undeclared"),
        };
        self.report_error(
            code,
            format!("use of {problem} label `{}`", &self.db[label.symbol]),
            label.span,
        );
        None
    }
}

impl Frame {
    /// Whether this is the boundary of a body, which `break` and `continue` cannot cross.
    fn is_body_boundary(self) -> bool {
        !matches!(self, Self::Breakable(..) | Self::WhileCondition)
    }
}
