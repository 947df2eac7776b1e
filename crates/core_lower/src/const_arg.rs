//! Lowers array lengths and const arguments.
//!
//! An argument is `_`, a const parameter, a value that `const_fold` computes, or else an anonymous
//! constant: an item whose body is checked and evaluated like that of a named one.

use core_ir::{
    BindingTarget, Const, ConstKind, Constant, DefId, Diagnostic, GenericArg, Generics, IntTy,
    Item, ItemFlags, ItemKind, Namespace, Span, Symbol, Ty, TyKind, TypeFlags, TypeFoldable,
    Visibility, ensure_sufficient_stack,
};
use core_resolve::{NodeKey, Resolution};
use core_syntax::{Entry, Node, ast};

use crate::const_fold::unwrap_block;
use crate::generics::path_as_ident;
use crate::lowerer::Lowerer;

/// The maximum length in bytes of the source text that names an anonymous constant.
const MAX_NAME_LENGTH: usize = 60;

/// The syntactic position of a constant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ConstPosition {
    /// An array length in a type, or an argument for a parameter of this type.
    Argument(Ty),
    /// An argument of a method or of a type-relative path. Type checking finds its parameter.
    MethodArgument,
    /// The length of `[value; length]`, which may mention generic parameters as long as its value
    /// does not depend on them.
    RepeatCount,
}

impl ConstPosition {
    fn expected_ty(self) -> Option<Ty> {
        match self {
            Self::Argument(ty) => Some(ty),
            Self::MethodArgument => None,
            Self::RepeatCount => Some(Ty::USIZE),
        }
    }
}

impl Lowerer<'_> {
    /// Lowers a constant of type `ty`. `expr` is `None` only after a syntax error.
    pub(crate) fn lower_const_arg(&mut self, expr: Option<ast::Expr<'_>>, ty: Ty) -> Const {
        self.lower_const_at(expr.map(ast::Expr::node), ConstPosition::Argument(ty))
    }

    /// Lowers a const argument that the parser took for a type: a name, `_` or a macro call.
    pub(crate) fn lower_type_as_const_arg(
        &mut self,
        written: Option<ast::Type<'_>>,
        ty: Ty,
    ) -> Const {
        let position = ConstPosition::Argument(ty);
        let reason = match written {
            Some(ast::Type::Infer(infer)) => return self.lower_infer_const(infer.span()),
            Some(ast::Type::Paren(inner)) => {
                return ensure_sufficient_stack(|| self.lower_type_as_const_arg(inner.ty(), ty));
            }
            Some(ast::Type::Path(it))
                if let Some(path) = it.path().filter(|&it| !self.is_type(it)) =>
            {
                return self.lower_const_at(Some(path.node()), position);
            }
            Some(ast::Type::Macro(it)) if let Some(call) = it.call() => {
                return self.lower_const_macro(call, position);
            }
            Some(other) => self.report_error(
                "E0747",
                "type provided when a constant was expected",
                other.span(),
            ),
            None => self.syntax_error_reason(),
        };
        self.unknown_const(reason)
    }

    /// Lowers `node`, an expression or a path.
    pub(crate) fn lower_const_at(
        &mut self,
        node: Option<Node<'_>>,
        position: ConstPosition,
    ) -> Const {
        let Some(node) = node else { return self.unknown_const(self.syntax_error_reason()) };
        if let Some(ast::Expr::Macro(it)) = node.cast()
            && let Some(call) = it.call()
        {
            return self.lower_const_macro(call, position);
        }
        self.lower_trivial_const(node, true)
            .or_else(|| self.fold_const_arg(node, position))
            .unwrap_or_else(|| self.lower_anon_const(node, position))
    }

    /// Whether an argument that looks like a type names a constant.
    pub(crate) fn is_const_path(&self, path: ast::Path<'_>) -> bool {
        let is_value = |name| self.scope.resolve_segments(false, &[name], Namespace::Value).is_ok();
        path_as_ident(path).is_some_and(|name| {
            !self.is_type(path) && (self.find_const_param(path).is_some() || is_value(name))
        })
    }

    /// The item of the anonymous constant at `node`, which has no generics.
    pub(crate) fn build_anon_const_item(&self, node: Node<'_>, position: ConstPosition) -> Item {
        let inner = node.cast().and_then(unwrap_block).map_or(node, ast::Expr::node);
        let mut name = self.source_text(inner);
        if name.len() > MAX_NAME_LENGTH {
            name.replace_range(name.floor_char_boundary(MAX_NAME_LENGTH).., " ..");
        }
        let unfed_ty = || self.db.ty(TyKind::Error(self.db.symbol("it has no parameter")));
        Item {
            name: self.db.symbol(&name),
            parent: self.owner,
            visibility: Visibility::Public,
            span: node.span(),
            flags: ItemFlags::ANON_CONST | ItemFlags::HAS_BODY,
            lang_item: None,
            generics: Generics::default(),
            clauses: Box::default(),
            kind: ItemKind::Const(Constant {
                ty: position.expected_ty().unwrap_or_else(unfed_ty),
                value: None,
            }),
        }
    }

    pub(crate) fn unknown_const(&self, reason: Symbol) -> Const {
        self.db.constant(ConstKind::Unknown(reason))
    }

    /// `def` as a constant. `None` stands for a crate without room for another definition.
    pub(crate) fn unevaluated_const(&mut self, def: Option<DefId>, span: Span) -> Const {
        match def {
            Some(def) => self.db.constant(ConstKind::Unevaluated(def)),
            None => {
                let reason = self.report(Diagnostic::unsupported("too many definitions", span));
                self.unknown_const(reason)
            }
        }
    }

    fn lower_const_macro(&mut self, call: ast::MacroCall<'_>, position: ConstPosition) -> Const {
        let lower = |this: &mut Self, node: Node<'_>| {
            let expr = node.cast().map(ast::Expr::node);
            ensure_sufficient_stack(|| this.lower_const_at(expr, position))
        };
        self.with_expansion(call, Entry::Expr, lower).unwrap_or_else(|error| {
            let reason = self.report(error);
            self.unknown_const(reason)
        })
    }

    /// Lowers `_` or a const parameter. If `allows_block`, one block may enclose it.
    fn lower_trivial_const(&mut self, node: Node<'_>, allows_block: bool) -> Option<Const> {
        if let Some(path) = node.cast() {
            return self.find_const_param(path);
        }
        ensure_sufficient_stack(|| match node.cast()? {
            ast::Expr::Underscore(infer) => Some(self.lower_infer_const(infer.span())),
            ast::Expr::Path(it) => self.find_const_param(it.path()?),
            ast::Expr::Paren(it) => match it.inner()? {
                inner @ (ast::Expr::Underscore(_) | ast::Expr::Paren(_)) => {
                    self.lower_trivial_const(inner.node(), false)
                }
                _ => None,
            },
            ast::Expr::Block(block) if allows_block => {
                let mut expanded = Vec::new();
                self.lower_trivial_statements(block.node(), &mut expanded)?;
                <[Const; 1]>::try_from(expanded).ok().map(|[only]| only)
            }
            _ => None,
        })
    }

    /// Appends to `out` the trivial constants that the statements in `list` expand to. `None` if
    /// there is anything else. A macro call can expand to nothing.
    fn lower_trivial_statements(&mut self, list: Node<'_>, out: &mut Vec<Const>) -> Option<()> {
        // Without a const parameter in scope, no macro needs to be expanded.
        let has_const_param = self.params.iter().any(|param| param.1.as_const().is_some());
        for child in list.children() {
            let expr = child.cast().or_else(|| child.cast::<ast::ExprStmt<'_>>()?.expr())?;
            match expr {
                ast::Expr::Macro(it) if has_const_param => {
                    let lower = |this: &mut Self, node: Node<'_>| {
                        ensure_sufficient_stack(|| this.lower_trivial_statements(node, out))
                    };
                    self.with_expansion(it.call()?, Entry::Statements, lower).ok()??;
                }
                _ if child.cast::<ast::Expr<'_>>().is_none() => return None,
                _ => out.push(self.lower_trivial_const(expr.node(), false)?),
            }
        }
        Some(())
    }

    fn fold_const_arg(&mut self, node: Node<'_>, position: ConstPosition) -> Option<Const> {
        let ty = position.expected_ty().or_else(|| self.fold_ty(node));
        // Type checking gives a bare literal the type of its parameter.
        let is_literal = matches!(node.cast(), Some(ast::Expr::Literal(_)));
        let ty = ty.or(is_literal.then_some(Ty::int(IntTy::I128)))?;
        let bits = self.fold_const(node, ty)?;
        Some(self.db.constant(ConstKind::Value(ty, bits)))
    }

    fn lower_anon_const(&mut self, node: Node<'_>, position: ConstPosition) -> Const {
        let is_invalid = |ty: Ty| ty.has_flags(self.db, TypeFlags::PARAM | TypeFlags::UNKNOWN);
        if position.expected_ty().is_some_and(is_invalid) {
            return self.unknown_const(self.db.symbol("the type of its parameter is not valid"));
        }
        let Some(local) = self.defs.local else { return self.lower_nested_const(node, position) };
        let build_item = || self.build_anon_const_item(node, position);
        let def = local.add_anon_const(NodeKey::new(node), build_item);
        self.unevaluated_const(def, node.span())
    }

    pub(crate) fn lower_infer_const(&mut self, span: Span) -> Const {
        match self.check_infer_allowed(span) {
            Ok(()) => self.next_infer_var(span, |db, var| db.constant(ConstKind::Infer(var))),
            Err(reason) => self.unknown_const(reason),
        }
    }

    fn find_const_param(&self, path: ast::Path<'_>) -> Option<Const> {
        self.find_param(path_as_ident(path)?.symbol, GenericArg::as_const)
    }

    /// Whether `path` names a type, which takes precedence over a constant of that name.
    fn is_type(&self, path: ast::Path<'_>) -> bool {
        let param =
            path_as_ident(path).and_then(|it| self.find_param(it.symbol, GenericArg::as_ty));
        // The scope of a query resolves far more names than that of a crate, so there a const
        // parameter takes precedence.
        let is_query_param = self.defs.source.is_none() && self.find_const_param(path).is_some();
        let is_whole_type = |found: Resolution| {
            found.resolved_segment_count == path.segments().count()
                && !matches!(found.target, BindingTarget::Unknown(_))
        };
        param.is_some()
            || !is_query_param
                && self.scope.resolve_path(path, Namespace::Type).is_ok_and(is_whole_type)
    }
}
