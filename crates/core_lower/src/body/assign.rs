//! Lowers assignments, including destructuring assignments.

use core_ir::body::{ExprId, ExprKind, NamedField, PatId, PatKind, Path};
use core_ir::{
    BindingTarget, ItemKind, Namespace, Span, VariantShape, ensure_sufficient_stack, sym,
};

use super::BodyLowerer;
use super::pattern::{Subpattern, Subpatterns};
use super::value_path::PathSource;
use crate::generics::path_as_ident;
use core_syntax::{Entry, Node, ast};

impl BodyLowerer<'_> {
    pub(super) fn lower_assignment(
        &mut self,
        left: Option<ast::Expr<'_>>,
        right: Option<ast::Expr<'_>>,
        span: Span,
    ) -> ExprKind {
        let pattern = self.lower_assignee(left, span);
        let PatKind::Place(place) = self.body[pattern].kind else {
            return ExprKind::Destructure { pattern, value: self.lower_expr_opt(right, span) };
        };
        // A plain assignment needs no pattern. `pattern` was the last one allocated.
        self.body.pats.pop();
        ExprKind::Assign { place, value: self.lower_expr_opt(right, span) }
    }

    pub(super) fn check_place_expr(&mut self, expr: ExprId, code: &'static str) {
        match self.body[expr].kind {
            ExprKind::Path(Path::Item(def, _))
                if matches!(self.db[def].kind, ItemKind::Static(..)) => {}
            ExprKind::Path(Path::Local(_) | Path::Error)
            | ExprKind::Field { .. }
            | ExprKind::Index { .. }
            | ExprKind::Deref(_)
            | ExprKind::Error => {}
            _ => self.report_error(
                code,
                "invalid left-hand side of assignment",
                self.body[expr].span,
            ),
        }
    }

    fn is_destructuring(&self, mut expr: ast::Expr<'_>) -> bool {
        while let ast::Expr::Paren(paren) = expr {
            match paren.inner() {
                Some(inner) if !is_rest(inner) => expr = inner,
                inner => return inner.is_some(),
            }
        }
        match expr {
            ast::Expr::Tuple(_) | ast::Expr::Record(_) | ast::Expr::Underscore(_) => true,
            ast::Expr::Array(array) => !array.is_repeat(),
            ast::Expr::Call(call) => self.is_constructor(callee_path(call), VariantShape::Tuple),
            ast::Expr::Path(it) => self.is_constructor(it.path(), VariantShape::Unit),
            _ => false,
        }
    }

    /// Whether `path` resolves to a constructor of `shape`, or is type-relative and may do so.
    fn is_constructor(&self, path: Option<ast::Path<'_>>, shape: VariantShape) -> bool {
        let Some(path) = path else { return false };
        let first = path.segments().next().and_then(ast::PathSegment::name);
        if path_as_ident(path).is_some_and(|name| self.ty_lowerer.resolve_local(name).is_some()) {
            return false;
        }
        if path.anchor().is_some() || first.is_some_and(|name| name.symbol == sym::self_type) {
            return shape == VariantShape::Tuple;
        }
        self.ty_lowerer.scope.resolve_path(path, Namespace::Value).is_ok_and(|found| {
            match found.target {
                _ if found.resolved_segment_count < path.segments().count() => {
                    shape == VariantShape::Tuple
                }
                BindingTarget::Def(def) => {
                    self.db.variant(def).is_some_and(|(_, it)| it.shape == shape)
                }
                _ => false,
            }
        })
    }

    fn lower_assignee(&mut self, expr: Option<ast::Expr<'_>>, parent_span: Span) -> PatId {
        let Some(expr) = expr else { return self.alloc_pat(PatKind::Error, parent_span) };
        let span = expr.span();
        if let ast::Expr::Paren(it) = expr
            && !it.inner().is_some_and(is_rest)
        {
            return ensure_sufficient_stack(|| self.lower_assignee(it.inner(), span));
        }
        if let ast::Expr::Macro(it) = expr {
            let lower = |this: &mut Self, root: Node<'_>| this.lower_assignee(root.cast(), span);
            let expanded = self.with_expansion(it.call(), Entry::Expr, lower);
            return expanded.unwrap_or_else(|| self.alloc_pat(PatKind::Error, span));
        }
        let kind = ensure_sufficient_stack(|| match expr {
            _ if !self.is_destructuring(expr) => {
                let place = self.lower_expr(expr);
                self.check_place_expr(place, "E0070");
                PatKind::Place(place)
            }
            ast::Expr::Paren(_) => PatKind::Tuple { fields: Box::default(), rest: Some(0) },
            ast::Expr::Tuple(it) => self.lower_assignees(it.fields()).into_tuple(),
            ast::Expr::Array(it) => self.lower_assignees(it.elements()).into_slice(self),
            ast::Expr::Call(it) => {
                let path = self.lower_path(callee_path(it), PathSource::TupleStructPattern);
                self.lower_assignees(it.args()).into_tuple_struct(path)
            }
            ast::Expr::Path(it) => {
                PatKind::Path(self.lower_path(it.path(), PathSource::UnitPattern))
            }
            ast::Expr::Record(it) => self.lower_struct_assignee(it),
            _ => PatKind::Wildcard,
        });
        self.alloc_pat(kind, span)
    }

    fn lower_assignees<'t>(&mut self, exprs: impl Iterator<Item = ast::Expr<'t>>) -> Subpatterns {
        let mut elements = Subpatterns::default();
        for expr in exprs {
            if self.is_enabled(expr.node()) {
                let element = match is_rest(expr) {
                    true => Subpattern::Rest(None),
                    false => Subpattern::Single(self.lower_assignee(Some(expr), expr.span())),
                };
                elements.push(element, expr.span(), self);
            }
        }
        elements
    }

    fn lower_struct_assignee(&mut self, record: ast::RecordExpr<'_>) -> PatKind {
        let path = self.lower_path(record.path(), PathSource::Struct);
        let mut fields = Vec::new();
        for field in record.fields() {
            if let Some((name, span)) = self.field_name(field)
                && self.is_enabled(field.node())
            {
                fields.push(NamedField {
                    name,
                    span,
                    value: self.lower_assignee(field.value(), span),
                });
            }
        }
        if let Some(base) = record.base() {
            self.report_error(
                "E0797",
                "a destructuring assignment cannot have a base",
                base.span(),
            );
        }
        PatKind::Struct { path, fields: fields.into(), has_rest: record.has_rest() }
    }
}

fn is_rest(expr: ast::Expr<'_>) -> bool {
    matches!(expr, ast::Expr::Range(range) if range.start().is_none() && range.end().is_none())
}

fn callee_path(call: ast::CallExpr<'_>) -> Option<ast::Path<'_>> {
    match call.callee()? {
        ast::Expr::Path(callee) => callee.path(),
        _ => None,
    }
}
