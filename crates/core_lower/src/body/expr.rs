//! Lowers expressions, dispatching on their kind.

use core_ir::body::{
    AsmOperand, BinaryOp, ExprId, ExprKind, FormatArg, Literal, LogicalOp, NamedField, Path,
    SpannedBinaryOp, StructExpr, UnaryOp,
};
use core_ir::{
    FloatTy, GenericParam, GenericParamKind, IntTy, ItemFlags, Span, Symbol, Ty,
    ensure_sufficient_stack, sym,
};

use super::BodyLowerer;

use super::value_path::PathSource;
use crate::const_arg::ConstPosition;
use crate::ty::lower_mutability;
use core_ir::Diagnostic;
use core_syntax::{Entry, LiteralValue, Node, SyntaxKind, T, Token, ast};

impl BodyLowerer<'_> {
    pub(super) fn lower_expr(&mut self, expr: ast::Expr<'_>) -> ExprId {
        ensure_sufficient_stack(|| self.lower_expr_inner(expr))
    }

    /// Lowers an expression that is `None` only after a syntax error.
    pub(super) fn lower_expr_opt(
        &mut self,
        expr: Option<ast::Expr<'_>>,
        parent_span: Span,
    ) -> ExprId {
        match expr {
            Some(expr) => self.lower_expr(expr),
            None => self.alloc_expr(ExprKind::Error, parent_span),
        }
    }

    pub(super) fn lower_literal(&mut self, token: Token) -> ExprKind {
        let text = &self.db[token.symbol];
        let literal = token.value(&self.db.symbols).and_then(|value| {
            Some(match value {
                LiteralValue::Bool(value) => Literal::Bool(value),
                LiteralValue::Char(value) => Literal::Char(value),
                LiteralValue::Byte(value) => Literal::Byte(value),
                LiteralValue::Int { value, suffix: "" } => Literal::Int(value, None),
                LiteralValue::Int { value, suffix } => {
                    Literal::Int(value, Some(IntTy::from_name(suffix)?))
                }
                LiteralValue::Float { suffix: "", .. } => Literal::Float(token.symbol, None),
                LiteralValue::Float { digits, suffix } => {
                    Literal::Float(self.db.symbol(digits), Some(FloatTy::from_name(suffix)?))
                }
                LiteralValue::Str(value) => Literal::Str(value.into()),
                LiteralValue::ByteStr(bytes) => Literal::ByteStr(bytes.into()),
                LiteralValue::CStr(bytes) => Literal::CStr(bytes.into()),
            })
        });
        literal.map(ExprKind::Literal).unwrap_or_else(|| {
            if self.bodies.krate.diagnostics.iter().any(|error| error.span == token.span) {
                // The lexer has reported it.
                return ExprKind::Error;
            }
            let message = format!("the literal `{text}` has an invalid suffix or is too large");
            self.report_invalid_expr(message, token.span)
        })
    }

    /// The name and span of the field in `name: value`, or in the shorthand `name`.
    pub(super) fn field_name(&self, field: ast::RecordExprField<'_>) -> Option<(Symbol, Span)> {
        match (field.name(), field.value()?) {
            (Some(name), _) => Some((name.symbol(&self.db.symbols), name.span())),
            (None, ast::Expr::Path(value)) => {
                let name = value.path()?.segments().next()?.name()?;
                Some((name.symbol, name.span))
            }
            (None, _) => None,
        }
    }

    fn lower_expr_inner(&mut self, expr: ast::Expr<'_>) -> ExprId {
        let span = expr.span();
        let kind = match expr {
            ast::Expr::Paren(it) => return self.lower_expr_opt(it.inner(), span),
            ast::Expr::Block(it) => return self.lower_block_expr(it),
            ast::Expr::Loop(it) => return self.lower_loop(it),
            ast::Expr::While(it) => return self.lower_while(it),
            ast::Expr::For(it) => return self.lower_for(it),
            ast::Expr::Closure(it) => return self.lower_closure(it),
            ast::Expr::Macro(it) => {
                match self.with_expansion(it.call(), Entry::Expr, |this, root| {
                    this.lower_expr_opt(root.cast(), span)
                }) {
                    Some(expanded) => return expanded,
                    None => ExprKind::Error,
                }
            }
            ast::Expr::Literal(it) => self.lower_literal(it.token()),
            ast::Expr::Path(it) => ExprKind::Path(self.lower_path(it.path(), PathSource::Value)),
            ast::Expr::Call(it) => {
                let kind = self.lower_call(it);
                return self.alloc_call(kind, it.node());
            }
            ast::Expr::MethodCall(it) => {
                let kind = self.lower_method_call(it);
                return self.alloc_call(kind, it.node());
            }
            ast::Expr::Field(it) => {
                // The diagnostic for a missing field needs the traits in scope, to look for a
                // method of that name.
                self.intern_trait_scope();
                let base = self.lower_expr_opt(it.base(), span);
                it.name().map_or(ExprKind::Error, |name| ExprKind::Field {
                    base,
                    name: name.symbol(&self.db.symbols),
                    name_span: name.span(),
                })
            }
            ast::Expr::Index(it) => {
                let base = self.lower_expr_opt(it.base(), span);
                ExprKind::Index { base, index: self.lower_expr_opt(it.index(), span) }
            }
            ast::Expr::Binary(it) => self.lower_binary(it, span),
            ast::Expr::Prefix(it) => {
                let operand = self.lower_expr_opt(it.operand(), span);
                match it.operator() {
                    T![*] => ExprKind::Deref(operand),
                    T![-] => ExprKind::Unary(UnaryOp::Neg, operand),
                    _ => ExprKind::Unary(UnaryOp::Not, operand),
                }
            }
            ast::Expr::Ref(it) => {
                let borrow = if it.is_raw() { ExprKind::RawBorrow } else { ExprKind::Borrow };
                borrow(lower_mutability(it.is_mut()), self.lower_expr_opt(it.operand(), span))
            }
            ast::Expr::Cast(it) => {
                let operand = self.lower_expr_opt(it.operand(), span);
                ExprKind::Cast(operand, self.lower_user_type(it.ty(), span))
            }
            ast::Expr::Tuple(it) => ExprKind::Tuple(self.lower_exprs(it.fields())),
            ast::Expr::Array(it) if it.is_repeat() => self.lower_repeat(it),
            ast::Expr::Array(it) => ExprKind::Array(self.lower_exprs(it.elements())),
            ast::Expr::Record(it) => self.lower_struct_expr(it),
            ast::Expr::Range(it) if it.is_inclusive() && it.end().is_none() => ExprKind::Error,
            ast::Expr::Range(it) => ExprKind::Range {
                start: it.start().map(|start| self.lower_expr(start)),
                end: it.end().map(|end| self.lower_expr(end)),
                is_inclusive: it.is_inclusive(),
            },
            ast::Expr::If(it) => {
                let (condition, then) = self.with_scope(|this| {
                    (
                        this.lower_condition(it.condition(), span),
                        this.lower_expr_opt(it.then_branch(), span),
                    )
                });
                let otherwise = it.else_branch().map(|it| self.lower_expr(it));
                let id = self.alloc_expr(
                    ExprKind::If { condition, then_branch: then, else_branch: otherwise },
                    span,
                );
                return self.record_edition(id, it.node());
            }
            ast::Expr::Match(it) => {
                let scrutinee = self.lower_expr_opt(it.scrutinee(), span);
                ExprKind::Match { scrutinee, arms: self.lower_arms(it) }
            }
            ast::Expr::Break(it) => self.lower_break(it),
            ast::Expr::Continue(it) => self.lower_continue(it),
            ast::Expr::Return(it) => self.lower_return(it),
            ast::Expr::Await(it) => self.lower_await(it),
            ast::Expr::Try(it) => ExprKind::Try(self.lower_expr_opt(it.operand(), span)),
            ast::Expr::FormatArgs(it) => return self.lower_format_args(it),
            ast::Expr::OffsetOf(it) => {
                let fields = it.fields().map(|name| name.symbol(&self.db.symbols)).collect();
                ExprKind::OffsetOf(self.lower_user_type(it.ty(), span), fields)
            }
            ast::Expr::Asm(it) => self.lower_asm(it),
            ast::Expr::Let(_) => {
                self.ty_lowerer.local_scopes.is_incomplete = true;
                ExprKind::Error
            }
            ast::Expr::Underscore(_) => self.report_invalid_expr(
                "`_` can only be used on the left-hand side of an assignment",
                span,
            ),
            ast::Expr::Become(_) => {
                self.report_unstable_expr("explicit_tail_calls", "tail calls", span)
            }
            ast::Expr::Yield(_) => {
                self.report_unstable_expr("coroutines", "`yield` expressions", span)
            }
            ast::Expr::Yeet(_) => {
                self.report_unstable_expr("yeet_expr", "`do yeet` expressions", span)
            }
        };
        self.alloc_expr(kind, span)
    }

    fn report_invalid_expr(&mut self, message: impl Into<String>, span: Span) -> ExprKind {
        self.report(Diagnostic::without_code(message, span));
        ExprKind::Error
    }

    fn report_unstable_expr(&mut self, feature: &str, description: &str, span: Span) -> ExprKind {
        self.report_unimplemented(feature, description, span);
        ExprKind::Error
    }

    fn lower_exprs<'t>(&mut self, exprs: impl Iterator<Item = ast::Expr<'t>>) -> Box<[ExprId]> {
        let enabled = exprs.filter_map(|it| self.lower_expr_if_enabled(it));
        enabled.collect::<smallvec::SmallVec<_, 8>>()[..].into()
    }

    /// Lowers an element of a list. Returns `None` if `cfg` removes `expr` or its macro expansion.
    pub(super) fn lower_expr_if_enabled(&mut self, expr: ast::Expr<'_>) -> Option<ExprId> {
        if !self.is_enabled(expr.node()) {
            return None;
        }
        let ast::Expr::Macro(it) = expr else { return Some(self.lower_expr(expr)) };
        let expanded = self.with_expansion(it.call(), Entry::Expr, |this, root| {
            root.cast().map(|inner| this.lower_expr_if_enabled(inner))
        });
        expanded.flatten().unwrap_or_else(|| Some(self.alloc_expr(ExprKind::Error, expr.span())))
    }

    /// A call has the edition of its parentheses, as its callee may be an argument of the macro.
    fn alloc_call(&mut self, kind: ExprKind, call: Node<'_>) -> ExprId {
        let id = self.alloc_expr(kind, call.span());
        self.record_edition(
            id,
            call.children().find(|it| it.kind() == SyntaxKind::ARG_LIST).unwrap_or(call),
        )
    }

    fn lower_call(&mut self, lower_call: ast::CallExpr<'_>) -> ExprKind {
        let (db, callee) = (self.db, self.lower_expr_opt(lower_call.callee(), lower_call.span()));
        let mut args = lower_call.args();
        let constant_type = |param: &GenericParam| match param.kind {
            GenericParamKind::Const { ty, .. } => Some(ty),
            _ => None,
        };
        // Legacy const generics: the SIMD intrinsics accept their const arguments as trailing value
        // arguments.
        if let ExprKind::Path(Path::Item(def, _)) = self.body[callee].kind
            && db[def].flags.contains(ItemFlags::TARGET_FEATURE)
            && db[def.krate()].name == sym::core
            && let Some(function) = db[def].as_function()
            && let inputs = function.signature.skip_binder().inputs(db)
            && let Some(types) =
                db[def].generics.own.iter().map(constant_type).collect::<Option<Vec<Ty>>>()
            && !types.is_empty()
            && lower_call.args().count() == inputs.len() + types.len()
        {
            let values = self.lower_exprs(args.by_ref().take(inputs.len()));
            let constants = db.list_from(
                types.into_iter().map(|ty| self.ty_lowerer.lower_const_arg(args.next(), ty).into()),
            );
            self.body.exprs[callee.index()].kind = ExprKind::Path(Path::Item(def, constants));
            return ExprKind::Call { callee, args: values };
        }
        ExprKind::Call { callee, args: self.lower_exprs(args) }
    }

    /// Lowers `[value; length]`.
    fn lower_repeat(&mut self, array: ast::ArrayExpr<'_>) -> ExprKind {
        let value = self.lower_expr_opt(array.elements().next(), array.span());
        let length = array.elements().nth(1).map(ast::Expr::node);
        ExprKind::Repeat(value, self.ty_lowerer.lower_const_at(length, ConstPosition::RepeatCount))
    }

    fn lower_method_call(&mut self, call: ast::MethodCallExpr<'_>) -> ExprKind {
        let receiver = self.lower_expr_opt(call.receiver(), call.span());
        let Some(name) = call.name() else { return ExprKind::Error };
        let method = self.lower_path_segment(name, call.generic_args().map(ast::PathArgs::Angle));
        ExprKind::MethodCall { receiver, method, args: self.lower_exprs(call.args()) }
    }

    fn lower_binary(&mut self, lower_binary: ast::BinaryExpr<'_>, span: Span) -> ExprKind {
        let token = lower_binary.operator();
        if token == T![=] {
            return self.lower_assignment(lower_binary.left(), lower_binary.right(), span);
        }
        let left = self.lower_expr_opt(lower_binary.left(), span);
        let right = self.lower_expr_opt(lower_binary.right(), span);
        let (op, is_assignment) = match token {
            T![&&] => return ExprKind::Logical(LogicalOp::And, left, right),
            T![||] => return ExprKind::Logical(LogicalOp::Or, left, right),
            T![+] | T![+=] => (BinaryOp::Add, token == T![+=]),
            T![-] | T![-=] => (BinaryOp::Sub, token == T![-=]),
            T![*] | T![*=] => (BinaryOp::Mul, token == T![*=]),
            T![/] | T![/=] => (BinaryOp::Div, token == T![/=]),
            T![%] | T![%=] => (BinaryOp::Rem, token == T![%=]),
            T![&] | T![&=] => (BinaryOp::BitAnd, token == T![&=]),
            T![|] | T![|=] => (BinaryOp::BitOr, token == T![|=]),
            T![^] | T![^=] => (BinaryOp::BitXor, token == T![^=]),
            T![<<] | T![<<=] => (BinaryOp::Shl, token == T![<<=]),
            T![>>] | T![>>=] => (BinaryOp::Shr, token == T![>>=]),
            T![==] => (BinaryOp::Eq, false),
            T![!=] => (BinaryOp::Ne, false),
            T![<] => (BinaryOp::Lt, false),
            T![<=] => (BinaryOp::Le, false),
            T![>] => (BinaryOp::Gt, false),
            T![>=] => (BinaryOp::Ge, false),
            _ => return self.report_invalid_expr("expected a binary operator", span),
        };
        let operator = SpannedBinaryOp { op, span: lower_binary.operator_span() };
        if is_assignment {
            self.check_place_expr(left, "E0067");
            return ExprKind::CompoundAssign(operator, left, right);
        }
        if lower_binary.is_chained_comparison() {
            return ExprKind::Error;
        }
        ExprKind::Binary(operator, left, right)
    }

    fn lower_struct_expr(&mut self, lower_struct_expr: ast::RecordExpr<'_>) -> ExprKind {
        let path = self.lower_path(lower_struct_expr.path(), PathSource::Struct);
        let mut fields = Vec::new();
        for field in lower_struct_expr.fields() {
            if let Some((name, span)) = self.field_name(field)
                && self.is_enabled(field.node())
            {
                fields.push(NamedField {
                    name,
                    span,
                    value: self.lower_expr_opt(field.value(), span),
                });
            }
        }
        let base = lower_struct_expr.base().map(|base| self.lower_expr(base));
        if base.is_some() || !lower_struct_expr.has_rest() {
            return ExprKind::Struct(Box::new(StructExpr { path, fields: fields.into(), base }));
        }
        if self.ty_lowerer.has_feature("default_field_values") {
            return self.report_unstable_expr(
                "default_field_values",
                "default field values",
                lower_struct_expr.span(),
            );
        }
        self.report_error(
            "E0797",
            "a base expression is required after `..`",
            lower_struct_expr.span(),
        );
        ExprKind::Error
    }

    fn lower_asm(&mut self, asm: ast::AsmExpr<'_>) -> ExprKind {
        let mut operands = Vec::new();
        for (node, operand) in asm.operands() {
            if !self.is_enabled(node) {
                continue;
            }
            let mut push = |kind: fn(ExprId) -> AsmOperand, expr: ast::Expr<'_>| {
                if !matches!(expr, ast::Expr::Underscore(_)) {
                    operands.push(kind(self.lower_expr(expr)));
                }
            };
            match operand {
                ast::AsmOperand::In(value) => push(AsmOperand::In, value),
                ast::AsmOperand::Out(place) => push(AsmOperand::Out, place),
                ast::AsmOperand::InOut(place, None) => push(AsmOperand::InOut, place),
                ast::AsmOperand::InOut(value, Some(place)) => {
                    push(AsmOperand::In, value);
                    push(AsmOperand::Out, place);
                }
                ast::AsmOperand::Label(block) => push(AsmOperand::Label, block),
                ast::AsmOperand::Const(value) => push(AsmOperand::Const, value),
                ast::AsmOperand::Sym(path) => {
                    let kind = ExprKind::Path(self.lower_path(Some(path), PathSource::Value));
                    operands.push(AsmOperand::Const(self.alloc_expr(kind, path.span())));
                }
            }
        }
        ExprKind::Asm { operands: operands.into(), diverges: asm.diverges() }
    }

    fn lower_format_args(&mut self, format: ast::FormatArgsExpr<'_>) -> ExprId {
        let args = format.args().map(|arg| self.lower_format_arg(arg)).collect();
        let id = self.alloc_expr(ExprKind::FormatArgs(args), format.span());
        let template = format.template().and_then(|token| token.string(&self.db.symbols));
        self.body.format_strings.extend(template.map(|text| (id, text.into())));
        id
    }

    fn lower_format_arg(&mut self, arg: ast::FormatArg<'_>) -> FormatArg {
        let value = self.lower_expr_opt(arg.value(), arg.span());
        let traits =
            arg.traits().filter_map(|path| self.ty_lowerer.resolve_trait(path).ok()).collect();
        let name =
            arg.name().and_then(|token| Some(self.db.symbol(&token.string(&self.db.symbols)?)));
        FormatArg { value, name, traits, is_count: arg.is_count() }
    }
}
