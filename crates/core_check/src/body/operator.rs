//! Type checking of unary and binary operators, which are built in for scalars and trait method
//! calls otherwise.

use core_ir::body::{BinaryOp, ExprId, SpannedBinaryOp, UnaryOp};
use core_ir::{Diagnostic, InferVarKind, LangItem, Span, Ty, TyKind};

use super::{Expectation, FnCtxt, Overloaded};

/// A group of operators with the same typing rule for scalar operands.
#[derive(Clone, Copy, PartialEq, Eq)]
enum BinOpCategory {
    Arithmetic,
    Bitwise,
    Shift,
    Comparison,
}

struct Operator {
    text: &'static str,
    category: BinOpCategory,
    lang: LangItem,
    /// The trait of `op=`.
    assign_lang: LangItem,
    span: Span,
}

fn describe_operator(SpannedBinaryOp { op, span }: SpannedBinaryOp) -> Operator {
    use BinOpCategory::*;
    use LangItem as L;
    let (text, category, lang, assign) = match op {
        BinaryOp::Add => ("+", Arithmetic, L::Add, L::AddAssign),
        BinaryOp::Sub => ("-", Arithmetic, L::Sub, L::SubAssign),
        BinaryOp::Mul => ("*", Arithmetic, L::Mul, L::MulAssign),
        BinaryOp::Div => ("/", Arithmetic, L::Div, L::DivAssign),
        BinaryOp::Rem => ("%", Arithmetic, L::Rem, L::RemAssign),
        BinaryOp::BitAnd => ("&", Bitwise, L::BitAnd, L::BitAndAssign),
        BinaryOp::BitOr => ("|", Bitwise, L::BitOr, L::BitOrAssign),
        BinaryOp::BitXor => ("^", Bitwise, L::BitXor, L::BitXorAssign),
        BinaryOp::Shl => ("<<", Shift, L::Shl, L::ShlAssign),
        BinaryOp::Shr => (">>", Shift, L::Shr, L::ShrAssign),
        BinaryOp::Eq => ("==", Comparison, L::PartialEq, L::PartialEq),
        BinaryOp::Ne => ("!=", Comparison, L::PartialEq, L::PartialEq),
        BinaryOp::Lt => ("<", Comparison, L::PartialOrd, L::PartialOrd),
        BinaryOp::Le => ("<=", Comparison, L::PartialOrd, L::PartialOrd),
        BinaryOp::Gt => (">", Comparison, L::PartialOrd, L::PartialOrd),
        BinaryOp::Ge => (">=", Comparison, L::PartialOrd, L::PartialOrd),
    };
    Operator { text, category, lang, assign_lang: assign, span }
}

/// The primitive types that have built-in operators.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Scalar {
    Int,
    Float,
    Bool,
    Char,
}

impl FnCtxt<'_> {
    pub(super) fn check_expr_unop(
        &mut self,
        id: ExprId,
        op: UnaryOp,
        operand: ExprId,
        expectation: Expectation,
    ) -> Ty {
        let span = self.body[id].span;
        let ty = self.check_expr(operand, expectation);
        let ty = self.structurally_resolve_type(ty, span);
        let (text, lang) =
            if op == UnaryOp::Neg { ("-", LangItem::Neg) } else { ("!", LangItem::Not) };
        match (op, self.db[ty]) {
            (_, TyKind::Unknown(_) | TyKind::Error(_))
            | (UnaryOp::Not, TyKind::Int(_) | TyKind::Bool) => return ty,
            (UnaryOp::Neg, TyKind::Int(int)) if int.is_signed() => return ty,
            (UnaryOp::Neg, TyKind::Float(_) | TyKind::Infer(_, InferVarKind::Float)) => return ty,
            (_, TyKind::Infer(_, InferVarKind::Int)) => {
                // The variable may still resolve to an unsigned type.
                if op == UnaryOp::Neg {
                    self.require_lang_trait(lang, &[ty], span);
                }
                return ty;
            }
            _ => {}
        }
        if !self.lang_trait_goal(lang, &[ty]).is_some_and(|goal| self.predicate_may_hold(goal)) {
            return self.emit_error(
                "E0600",
                format!("`{text}` cannot be applied to `{}`", self.ty_to_string(ty)),
                span,
            );
        }
        self.results.overloaded.insert(id, Overloaded::ByValue);
        self.normalize_lang_projection(lang, "Output", &[ty], span)
    }

    pub(super) fn check_expr_binop(
        &mut self,
        id: ExprId,
        op: SpannedBinaryOp,
        left: ExprId,
        right: ExprId,
    ) -> Ty {
        let operator = describe_operator(op);
        let left_ty = self.check_operand(left);
        self.check_overloaded_binop(id, &operator, operator.lang, left_ty, right)
    }

    pub(super) fn check_expr_assign_op(
        &mut self,
        id: ExprId,
        op: SpannedBinaryOp,
        place: ExprId,
        value: ExprId,
    ) -> Ty {
        let operator = describe_operator(op);
        let ty = self.check_expr(place, Expectation::None);
        self.check_union_deref_mut(place);
        self.check_overloaded_binop(id, &operator, operator.assign_lang, ty, value);
        Ty::UNIT
    }

    /// Checks the right operand, and returns the result type. `lang` is the trait of the operator
    /// or of its compound assignment.
    fn check_overloaded_binop(
        &mut self,
        id: ExprId,
        operator: &Operator,
        lang: LangItem,
        left: Ty,
        right: ExprId,
    ) -> Ty {
        let span = operator.span;
        let left = self.resolve_vars_with_obligations(left);
        let (mut checked_right_ty, mut is_builtin_op) = (None, false);
        if let Some(scalar) = self.classify_scalar(left)
            && !self.has_scalar_where_clause(lang)
        {
            let found = self.check_expr(right, Expectation::None);
            let found = self.resolve_vars_with_obligations(found);
            is_builtin_op = self
                .classify_scalar(found)
                .is_some_and(|other| is_builtin_binop(operator.category, scalar, other));
            if is_builtin_op {
                let error_count = self.results.diagnostics.len();
                let result = self.enforce_builtin_binop_types(
                    operator.category,
                    left,
                    found,
                    self.value_span(right),
                );
                let is_mismatched = self.results.diagnostics.len() > error_count;
                // rustc also reports the missing impl, unless the only impl determined the type.
                if is_mismatched && operator.category != BinOpCategory::Comparison {
                    self.require_lang_trait(lang, &[left, found], span);
                }
                // Fast path: scalar operands, the most common case, need no trait obligation.
                if self.use_fast_paths || is_mismatched {
                    return result;
                }
            }
            checked_right_ty = Some(found);
        }
        let right_ty_var = self.next_ty_var();
        let applies = self
            .lang_trait_goal(lang, &[left, right_ty_var])
            .is_some_and(|goal| self.predicate_may_hold(goal));
        if applies {
            self.require_lang_trait(lang, &[left, right_ty_var], span);
            // If only one impl matches the left type, this infers the coercion target of the right
            // operand.
            self.select_where_possible();
        }
        let found = checked_right_ty
            .unwrap_or_else(|| self.check_expr(right, Expectation::HasType(right_ty_var)));
        let right_ty = self.demand_coerce(right, found, right_ty_var);
        let right_ty = self.resolve_vars_with_obligations(right_ty);
        let is_assignment = lang != operator.lang;
        if self.references_error((left, right_ty)) {
            return self.error_ty();
        }
        if !applies {
            let (code, equals, span) = if is_assignment {
                ("E0368", "=", self.body[id].span)
            } else {
                ("E0369", "", span)
            };
            let message = format!(
                "`{}{equals}` cannot be applied to `{}`",
                operator.text,
                self.ty_to_string(left)
            );
            let fix = self.suggest_for_operator(id, lang, [left, right_ty]);
            return self
                .emit_diagnostic(Diagnostic::new(code, message, span).with_suggestions(fix));
        }
        let is_comparison = operator.category == BinOpCategory::Comparison;
        if !is_builtin_op {
            self.results
                .overloaded
                .insert(id, if is_comparison { Overloaded::ByRef } else { Overloaded::ByValue });
        }
        let result = match (is_comparison, is_assignment) {
            (true, _) => Ty::BOOL,
            (_, true) => Ty::UNIT,
            _ => self.normalize_lang_projection(lang, "Output", &[left, right_ty], span),
        };
        // `&1 + 2` is overloaded, but has the same inference constraints as `1 + 2`.
        let [left, right_ty] = [left, right_ty].map(|ty| match self.shallow_kind(ty) {
            TyKind::Ref(_, pointee, core_ir::Mutability::Not) => self.shallow_resolve(pointee),
            _ => self.shallow_resolve(ty),
        });
        if self
            .classify_scalar(left)
            .zip(self.classify_scalar(right_ty))
            .is_some_and(|(a, b)| is_builtin_binop(operator.category, a, b))
        {
            let builtin_ty = self.enforce_builtin_binop_types(
                operator.category,
                left,
                right_ty,
                self.value_span(right),
            );
            if !is_assignment {
                self.demand_eqtype(builtin_ty, result, span);
            }
        }
        result
    }

    /// Whether the parameter environment has a clause for the trait `lang` with a scalar self type.
    /// A where-clause such as `f32: Mul<T>` takes precedence over the built-in operator.
    fn has_scalar_where_clause(&mut self, lang: LangItem) -> bool {
        let (db, env) = (self.db, self.infcx.env);
        !env.clauses(db).is_empty()
            && db.lang_item(lang).is_some_and(|def| {
                let mut clauses = self.infcx.solver.clauses_about(db, env, def);
                clauses
                    .any(|it| it.self_ty(db).is_some_and(|ty| self.classify_scalar(ty).is_some()))
            })
    }

    fn enforce_builtin_binop_types(
        &mut self,
        category: BinOpCategory,
        left: Ty,
        right: Ty,
        right_span: Span,
    ) -> Ty {
        if category != BinOpCategory::Shift && left != right {
            self.demand_eqtype(left, right, right_span);
        }
        if category == BinOpCategory::Comparison { Ty::BOOL } else { left }
    }

    fn classify_scalar(&self, ty: Ty) -> Option<Scalar> {
        match self.db[ty] {
            TyKind::Int(_) | TyKind::Infer(_, InferVarKind::Int) => Some(Scalar::Int),
            TyKind::Float(_) | TyKind::Infer(_, InferVarKind::Float) => Some(Scalar::Float),
            TyKind::Bool => Some(Scalar::Bool),
            TyKind::Char => Some(Scalar::Char),
            _ => None,
        }
    }
}

fn is_builtin_binop(category: BinOpCategory, left: Scalar, right: Scalar) -> bool {
    match category {
        BinOpCategory::Arithmetic => left == right && matches!(left, Scalar::Int | Scalar::Float),
        BinOpCategory::Bitwise => left == right && matches!(left, Scalar::Int | Scalar::Bool),
        BinOpCategory::Shift => (left, right) == (Scalar::Int, Scalar::Int),
        BinOpCategory::Comparison => left == right,
    }
}
