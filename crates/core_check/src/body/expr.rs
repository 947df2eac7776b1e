//! Type checking of expressions: the dispatch on `ExprKind`, and the rules for the simple kinds.

use core_ir::body::{AsmOperand, ExprId, ExprKind, Literal, PatId, PatKind, Path};
use core_ir::{
    Const, ConstKind, InferVarKind, ItemKind, LangItem, Mutability, Span, Ty, TyKind,
    ensure_sufficient_stack,
};

use super::coerce_many::CoerceMany;
use super::{Expectation, FnCtxt, Node};

impl FnCtxt<'_> {
    /// Checks the expression `id`, and records and returns its type.
    pub(super) fn check_expr(&mut self, id: ExprId, expectation: Expectation) -> Ty {
        let ty = self.check_without_divergence(id, expectation);
        self.flow.diverges |= ty == Ty::NEVER;
        ty
    }

    /// Checks an expression whose value is not read, such as the operand of `&`. A place of type
    /// `!` diverges only when it is read.
    pub(super) fn check_unread_expr(&mut self, id: ExprId, expectation: Expectation) -> Ty {
        let ty = self.check_without_divergence(id, expectation);
        self.flow.diverges |= ty == Ty::NEVER && !self.is_place_expr(id);
        ty
    }

    /// Checks an expression. The caller decides whether the type `!` makes it diverge.
    #[inline]
    fn check_without_divergence(&mut self, id: ExprId, expectation: Expectation) -> Ty {
        let diverged = std::mem::take(&mut self.flow.diverges);
        let ty = ensure_sufficient_stack(|| self.check_expr_kind(id, expectation));
        let ty = self.shallow_resolve(ty);
        self.flow.diverges |= diverged;
        self.results.expr_types[id.index()] = ty;
        ty
    }

    /// Checks an expression at a coercion site.
    pub(super) fn check_expr_coercible_to_type(&mut self, id: ExprId, target: Ty) -> Ty {
        let found = self.check_expr(id, Expectation::HasType(target));
        self.demand_coerce(id, found, target)
    }

    /// Checks an expression whose type must be a subtype of `expected`. Only `!` is coerced.
    pub(super) fn check_expr_has_type(&mut self, id: ExprId, expected: Ty) -> Ty {
        let found = self.check_expr(id, Expectation::HasType(expected));
        if found == Ty::NEVER {
            return self.demand_coerce(id, found, expected);
        }
        if self.demand_suptype(expected, found, self.body[id].span) {
            found
        } else {
            self.error_ty()
        }
    }

    /// Checks an expression with no expectation, and coerces `!` to a new type variable.
    pub(super) fn check_operand(&mut self, id: ExprId) -> Ty {
        match self.check_expr(id, Expectation::None) {
            Ty::NEVER => {
                let ty_var = self.next_ty_var();
                self.demand_coerce(id, Ty::NEVER, ty_var)
            }
            ty => ty,
        }
    }

    pub(super) fn check_param(&mut self, pattern: PatId, ty: Ty) {
        self.check_pat_top(pattern, ty);
        // A by-value binding registers its own `Sized` obligation.
        if !matches!(self.body[pattern].kind, PatKind::Binding { by_ref: None, .. }) {
            self.require_lang_trait(LangItem::Sized, &[ty], self.body[pattern].span);
        }
    }

    fn check_expr_kind(&mut self, id: ExprId, expectation: Expectation) -> Ty {
        let body = self.body;
        let span = body[id].span;
        match body[id].kind {
            ExprKind::Literal(ref literal) => self.check_expr_lit(literal, expectation, span),
            ExprKind::Path(ref path) => {
                let ty = self.check_expr_path(Node::Expr(id), path, span);
                if let (TyKind::FnDef(..), false) = (self.db[ty], matches!(path, Path::Local(_))) {
                    self.deferred.fn_item_values.push(id);
                }
                ty
            }
            ExprKind::Call { callee, ref args } => {
                self.check_call(id, callee, args, expectation, span)
            }
            ExprKind::MethodCall { receiver, ref method, ref args } => {
                self.check_method_call(id, receiver, method, args, expectation)
            }
            ExprKind::Field { base, name, name_span } => {
                self.check_expr_field(id, base, name, name_span)
            }
            ExprKind::Index { base, index } => self.check_expr_index(id, base, index),
            ExprKind::Deref(operand) => self.check_expr_deref(id, operand, expectation),
            ExprKind::Unary(op, operand) => self.check_expr_unop(id, op, operand, expectation),
            ExprKind::Binary(op, left, right) => self.check_expr_binop(id, op, left, right),
            ExprKind::Logical(_, left, right) => self.check_lazy_binop(left, right),
            ExprKind::Assign { place, value } => {
                let ty = self.check_unread_expr(place, Expectation::None);
                self.check_union_deref_mut(place);
                // An assignment to a call is invalid, and has already been reported.
                let is_call =
                    matches!(body[place].kind, ExprKind::Call { .. } | ExprKind::MethodCall { .. });
                let value_ty = self.check_expr_coercible_to_type(
                    value,
                    if is_call { self.error_ty() } else { ty },
                );
                self.require_lang_trait(LangItem::Sized, &[ty], body[place].span);
                if self.references_error((value_ty, self.results.expr_types[value.index()])) {
                    self.error_ty()
                } else {
                    Ty::UNIT
                }
            }
            ExprKind::Destructure { pattern, value } => {
                let ty = self.check_operand(value);
                self.check_irrefutable_pat(pattern, ty);
                // It desugars to a block with a `let`.
                if self.flow.diverges { Ty::NEVER } else { Ty::UNIT }
            }
            ExprKind::CompoundAssign(op, place, value) => {
                self.check_expr_assign_op(id, op, place, value)
            }
            ExprKind::Borrow(mutability, operand) => {
                let pointee = self.check_borrow_operand(operand, expectation);
                if mutability == Mutability::Mut {
                    self.check_union_deref_mut(operand);
                }
                self.mk_ref(pointee, mutability)
            }
            ExprKind::RawBorrow(mutability, operand) => {
                let pointee = self.check_borrow_operand(operand, expectation);
                if !self.is_place_expr(operand) {
                    self.emit_error(
                        "E0745",
                        "cannot take the address of a temporary",
                        body[operand].span,
                    );
                }
                self.db.ty(TyKind::RawPtr(pointee, mutability))
            }
            ExprKind::Cast(operand, target) => self.check_expr_cast(operand, target, span),
            ExprKind::Tuple(ref fields) => self.check_expr_tuple(fields, expectation, span),
            ExprKind::Array(ref elements) => self.check_expr_array(elements, expectation, span),
            ExprKind::Repeat(element, length) => {
                self.check_expr_repeat(element, length, expectation)
            }
            ExprKind::Struct(ref record) => self.check_struct_expr(id, record, expectation),
            ExprKind::Range { start, end, is_inclusive } => {
                self.check_expr_range([start, end], is_inclusive, expectation, span)
            }
            ExprKind::Block(ref block) => self.check_expr_block(id, block, expectation),
            ExprKind::Const(block) => self.check_expr(block, expectation),
            ExprKind::If { condition, then_branch: then, else_branch: otherwise } => {
                self.check_expr_if(condition, then, otherwise, expectation, span)
            }
            ExprKind::Let { pattern, value } => {
                let ty = self.check_scrutinee(value, &[pattern]);
                self.check_pat_top(pattern, ty);
                Ty::BOOL
            }
            ExprKind::Match { scrutinee, ref arms } => {
                self.check_expr_match(scrutinee, arms, expectation)
            }
            ExprKind::Loop(block) => self.check_expr_loop(id, block, expectation),
            ExprKind::While { condition, body } => self.check_expr_while(id, condition, body),
            ExprKind::For { pattern, iterable, body } => {
                self.check_expr_for(id, pattern, iterable, body)
            }
            ExprKind::Break { target, value } => self.check_expr_break(target, value, span),
            ExprKind::Continue { .. } => Ty::NEVER,
            ExprKind::Return(value) => self.check_expr_return(value, span),
            ExprKind::Try(operand) => self.check_expr_try(operand, expectation, span),
            ExprKind::Await(operand) => self.check_expr_await(operand, span),
            ExprKind::Closure(ref closure) => self.check_expr_closure(closure, expectation, span),
            ExprKind::Async { index, body, .. } => {
                let output = self.next_ty_var();
                self.check_async_block(index, body, output)
            }
            ExprKind::FormatArgs(ref args) => self.check_format_args(args, span),
            ExprKind::OffsetOf(ty, ref fields) => self.check_expr_offset_of(id, ty, fields, span),
            ExprKind::Asm { ref operands, diverges } => {
                for &operand in operands {
                    let diverged = self.flow.diverges;
                    self.check_expr(operand.expr(), Expectation::None);
                    // The assembly need not jump to a label.
                    if let AsmOperand::Label(_) = operand {
                        self.flow.diverges = diverged;
                    }
                }
                if diverges { Ty::NEVER } else { Ty::UNIT }
            }
            ExprKind::Error => self.error_ty(),
        }
    }

    /// Whether `id` is a place expression.
    pub(super) fn is_place_expr(&self, mut id: ExprId) -> bool {
        loop {
            id = match self.body[id].kind {
                ExprKind::Field { base, .. } | ExprKind::Index { base, .. } => {
                    // Through a reference, even the field of a temporary is a place.
                    if !self.results.expr_adjustments(base).is_empty() {
                        return true;
                    }
                    base
                }
                ExprKind::Path(Path::Item(def, _)) => {
                    return matches!(self.db[def].kind, ItemKind::Static(..));
                }
                ExprKind::Path(Path::Local(_) | Path::Error)
                | ExprKind::Deref(_)
                | ExprKind::Error => return true,
                _ => return false,
            };
        }
    }

    fn check_expr_lit(&mut self, literal: &Literal, expectation: Expectation, span: Span) -> Ty {
        let db = self.db;
        let hint = self.expected_ty_hint(expectation);
        let mut next_numeric_var = |kind| {
            let ty = self.infcx.table.next_ty_var_of_kind(db, kind);
            self.deferred.numeric_vars.push(ty);
            ty
        };
        let pointee = match (literal, hint.map(|ty| db[ty])) {
            (Literal::Bool(_), _) => return Ty::BOOL,
            (Literal::Char(_), _) => return Ty::CHAR,
            (Literal::Byte(_), _) | (Literal::Int(_, None), Some(TyKind::Char)) => return Ty::U8,
            (&Literal::Int(_, Some(int)), _) | (Literal::Int(_, None), Some(TyKind::Int(int))) => {
                return Ty::int(int);
            }
            (Literal::Int(_, None), Some(TyKind::RawPtr(..) | TyKind::FnPtr(_))) => {
                return Ty::USIZE;
            }
            (Literal::Int(_, None), _) => return next_numeric_var(InferVarKind::Int),
            (&Literal::Float(_, Some(float)), _)
            | (Literal::Float(_, None), Some(TyKind::Float(float))) => {
                return Ty::float(float);
            }
            (Literal::Float(_, None), _) => return next_numeric_var(InferVarKind::Float),
            (Literal::Str(_), _) => Ty::STR,
            (Literal::ByteStr(bytes), _) => {
                db.ty(TyKind::Array(Ty::U8, db.usize_const(bytes.len() as u64)))
            }
            (Literal::CStr(_), _) => self.mk_lang_adt(LangItem::CStr, &[], span),
        };
        self.mk_ref(pointee, Mutability::Not)
    }

    fn check_borrow_operand(&mut self, operand: ExprId, expectation: Expectation) -> Ty {
        let is_place = matches!(
            self.body[operand].kind,
            ExprKind::Path(Path::Local(_))
                | ExprKind::Field { .. }
                | ExprKind::Index { .. }
                | ExprKind::Deref(_)
        );
        let expectation = match self.only_has_type(expectation).map(|ty| self.db[ty]) {
            Some(TyKind::Ref(_, ty, _) | TyKind::RawPtr(ty, _)) if is_place => {
                Expectation::HasType(ty)
            }
            Some(TyKind::Ref(_, ty, _) | TyKind::RawPtr(ty, _)) => self.rvalue_hint(ty),
            _ => Expectation::None,
        };
        self.check_unread_expr(operand, expectation)
    }

    fn check_expr_tuple(&mut self, fields: &[ExprId], expectation: Expectation, span: Span) -> Ty {
        let db = self.db;
        let expected = match self
            .only_has_type(expectation)
            .filter(|_| !fields.is_empty())
            .map(|ty| db[self.resolve_vars_with_obligations(ty)])
        {
            Some(TyKind::Tuple(expected)) => &db[expected],
            _ => &[],
        };
        let types =
            db.list_from(fields.iter().enumerate().map(
                |(index, &field)| match expected.get(index) {
                    Some(&ty) => self.check_expr_coercible_to_type(field, ty),
                    None if db.release().coerces_tuple_elements() => self.check_operand(field),
                    None => self.check_expr(field, Expectation::None),
                },
            ));
        for &ty in &db[types] {
            self.require_lang_trait(LangItem::Sized, &[ty], span);
        }
        db.ty(TyKind::Tuple(types))
    }

    fn expected_element_ty(&mut self, expectation: Expectation) -> Ty {
        match self.expected_ty_hint(expectation).map(|ty| self.db[ty]) {
            Some(TyKind::Array(element, _) | TyKind::Slice(element)) => element,
            _ => self.next_ty_var(),
        }
    }

    fn check_expr_array(
        &mut self,
        elements: &[ExprId],
        expectation: Expectation,
        span: Span,
    ) -> Ty {
        let expected = self.expected_element_ty(expectation);
        // The first element must not constrain the expected variable: later elements may coerce it
        // to another type.
        let expected = if elements.is_empty()
            || expectation != Expectation::None && self.is_ty_var(expected)
        {
            self.next_ty_var()
        } else {
            expected
        };
        let mut coerce = CoerceMany::new(expected);
        for &element in elements {
            let ty = self.check_expr(element, Expectation::HasType(expected));
            self.coerce_next(&mut coerce, element, ty);
        }
        let element = coerce.merged_ty();
        self.require_lang_trait(LangItem::Sized, &[element], span);
        self.db.ty(TyKind::Array(element, self.db.usize_const(elements.len() as u64)))
    }

    fn check_expr_repeat(
        &mut self,
        element: ExprId,
        length: Const,
        expectation: Expectation,
    ) -> Ty {
        let expected = self.expected_element_ty(expectation);
        let ty = self.check_expr_coercible_to_type(element, expected);
        let span = self.body[element].span;
        let length = self.normalize(length, span);
        self.require_lang_trait(LangItem::Sized, &[ty], span);
        if !self.is_constant_expr(element) {
            self.deferred.repeat_exprs.push((ty, length, span));
        }
        // `[CONSTANT; 0]` does not evaluate the constant, even if it is cast.
        let mut operand = element;
        while let ExprKind::Cast(inner, _) = self.body[operand].kind {
            operand = inner;
        }
        if matches!(self.db[length], ConstKind::Value(_, 0) | ConstKind::Infer(_))
            && self.is_constant_expr(operand)
        {
            self.flow.diverges = false;
        }
        self.db.ty(TyKind::Array(ty, length))
    }

    /// Whether the checked expression `id` is a `const` block or the path of a constant.
    fn is_constant_expr(&self, id: ExprId) -> bool {
        let is_const_item =
            |callee: &super::Callee| matches!(self.db[callee.def].kind, ItemKind::Const(_));
        match self.body[id].kind {
            ExprKind::Const(_) => true,
            ExprKind::Path(_) => {
                self.results.callees.get(&Node::Expr(id)).is_some_and(is_const_item)
            }
            _ => false,
        }
    }
}
