//! The children of each kind of expression.

use core_check::Node;
use core_ir::body::{ExprKind, Statement};

/// Appends the direct subexpressions and patterns of `kind` to `out`, in no particular order.
pub(super) fn push_children(kind: &ExprKind, out: &mut Vec<Node>) {
    use Node::{Expr, Pat};
    match *kind {
        ExprKind::Literal(_)
        | ExprKind::Path(_)
        | ExprKind::Continue { .. }
        | ExprKind::OffsetOf(..)
        | ExprKind::Error => {}
        ExprKind::Field { base: operand, .. }
        | ExprKind::Deref(operand)
        | ExprKind::Unary(_, operand)
        | ExprKind::Borrow(_, operand)
        | ExprKind::RawBorrow(_, operand)
        | ExprKind::Cast(operand, _)
        | ExprKind::Repeat(operand, _)
        | ExprKind::Const(operand)
        | ExprKind::Loop(operand)
        | ExprKind::Try(operand)
        | ExprKind::Await(operand)
        | ExprKind::Async { body: operand, .. } => out.push(Expr(operand)),
        ExprKind::Index { base: left, index: right }
        | ExprKind::Binary(_, left, right)
        | ExprKind::Logical(_, left, right)
        | ExprKind::Assign { place: left, value: right }
        | ExprKind::CompoundAssign(_, left, right)
        | ExprKind::While { condition: left, body: right } => out.extend([left, right].map(Expr)),
        ExprKind::Call { callee: first, ref args }
        | ExprKind::MethodCall { receiver: first, ref args, .. } => {
            out.extend(args.iter().copied().chain([first]).map(Expr));
        }
        ExprKind::Destructure { pattern, value } | ExprKind::Let { pattern, value } => {
            out.extend([Pat(pattern), Expr(value)]);
        }
        ExprKind::Tuple(ref elements) | ExprKind::Array(ref elements) => {
            out.extend(elements.iter().copied().map(Expr));
        }
        ExprKind::Struct(ref literal) => {
            out.extend(literal.fields.iter().map(|it| it.value).chain(literal.base).map(Expr));
        }
        ExprKind::Range { start, end, .. } => out.extend(start.into_iter().chain(end).map(Expr)),
        ExprKind::Block(ref block) => {
            for &statement in &block.statements {
                match statement {
                    Statement::Let { pattern, value, else_branch, .. } => {
                        out.push(Pat(pattern));
                        out.extend(value.into_iter().chain(else_branch).map(Expr));
                    }
                    Statement::Semi(expr) | Statement::Expr(expr) => out.push(Expr(expr)),
                }
            }
            out.extend(block.tail.map(Expr));
        }
        ExprKind::If { condition, then_branch, else_branch } => {
            out.extend([condition, then_branch].into_iter().chain(else_branch).map(Expr));
        }
        ExprKind::Match { scrutinee, ref arms } => {
            out.push(Expr(scrutinee));
            for arm in arms {
                out.extend([Pat(arm.pattern), Expr(arm.body)]);
                out.extend(arm.guard.map(Expr));
            }
        }
        ExprKind::For { pattern, iterable, body } => {
            out.extend([Pat(pattern), Expr(iterable), Expr(body)]);
        }
        ExprKind::Break { value, .. } | ExprKind::Return(value) => out.extend(value.map(Expr)),
        ExprKind::Closure(ref closure) => {
            out.extend(closure.params.iter().copied().map(Pat).chain([Expr(closure.body)]));
        }
        ExprKind::FormatArgs(ref args) => out.extend(args.iter().map(|arg| Expr(arg.value))),
        ExprKind::Asm { ref operands, .. } => out.extend(operands.iter().map(|it| Expr(it.expr()))),
    }
}
