//! Type checking of control flow: blocks, branches, loops and jumps.

use core_ir::body::{Arm, Block, ExprId, PatId, PatKind, Statement, UserType};
use core_ir::{Span, Ty, ensure_sufficient_stack};
use smallvec::SmallVec;

use super::coerce_many::CoerceMany;
use super::{BreakableCtxt, Expectation, FnCtxt};

impl FnCtxt<'_> {
    /// Checks `value` as the body of a function, closure or `async` block that returns `output`.
    pub(super) fn check_body_expr(&mut self, value: ExprId, output: Ty) {
        let outer_returns = self.flow.return_coercion.replace(CoerceMany::new(output));
        let outer_diverges = std::mem::take(&mut self.flow.diverges);
        let span = self.body[value].span;
        self.check_expr_return(Some(value), span);
        self.flow.diverges = outer_diverges;
        if let Some(returns) = std::mem::replace(&mut self.flow.return_coercion, outer_returns) {
            self.demand_suptype(output, returns.merged_ty(), span);
        }
    }

    pub(super) fn check_expr_return(&mut self, value: Option<ExprId>, span: Span) -> Ty {
        let expectation = self
            .flow
            .return_coercion
            .as_ref()
            .map_or(Expectation::None, |coerce| Expectation::HasType(coerce.expected));
        let found = value.map(|value| (value, self.check_expr(value, expectation)));
        let Some(mut returns) = self.flow.return_coercion.take() else { return Ty::NEVER };
        match found {
            Some((value, ty)) => self.coerce_next(&mut returns, value, ty),
            None => self.coerce_forced_unit(&mut returns, "E0069", "`return;` returns `()`", span),
        }
        self.flow.return_coercion = Some(returns);
        Ty::NEVER
    }

    pub(super) fn check_expr_block(
        &mut self,
        id: ExprId,
        block: &Block,
        expectation: Expectation,
    ) -> Ty {
        if !block.is_labelled {
            let tail = self.check_block_contents(block, expectation);
            return match (tail, self.only_has_type(expectation)) {
                (Some((tail, ty)), Some(target)) => self.demand_coerce(tail, ty, target),
                (Some((tail, Ty::NEVER)), None) => {
                    let ty_var = self.next_ty_var();
                    self.demand_coerce(tail, Ty::NEVER, ty_var)
                }
                (Some((_, ty)), None) => ty,
                (None, _) if self.flow.diverges => Ty::NEVER,
                (None, Some(target))
                    if !self.demand_eqtype(target, Ty::UNIT, self.missing_tail_span(id)) =>
                {
                    self.error_ty()
                }
                (None, _) => Ty::UNIT,
            };
        }
        let coerce = self.coerce_many_for(expectation);
        let (tail, breakable) = self.with_breakable_ctxt(id, Some(coerce), |this| {
            this.check_block_contents(block, expectation)
        });
        let Some(mut coerce) = breakable.coerce else { return self.error_ty() };
        match tail {
            Some((tail, ty)) => self.coerce_next(&mut coerce, tail, ty),
            None if self.flow.diverges => {}
            None => self.coerce_forced_unit(
                &mut coerce,
                "E0308",
                "the block evaluates to `()`",
                self.body[id].span,
            ),
        }
        self.flow.diverges &= !breakable.may_break;
        coerce.complete()
    }

    /// The span for a missing tail expression in `block`. For a function body, it is the return
    /// type.
    pub(super) fn missing_tail_span(&self, block: ExprId) -> Span {
        self.body
            .return_type_span
            .filter(|_| block == self.body.value)
            .unwrap_or(self.body[block].span)
    }

    /// Checks the statements and the tail expression of `block`. Returns the tail and its type.
    fn check_block_contents(
        &mut self,
        block: &Block,
        expectation: Expectation,
    ) -> Option<(ExprId, Ty)> {
        for &statement in &block.statements {
            let diverged = std::mem::take(&mut self.flow.diverges);
            match statement {
                Statement::Let { pattern, ty, value, else_branch: otherwise, .. } => {
                    self.check_decl(pattern, ty, value, otherwise);
                    otherwise.into_iter().for_each(|block| self.check_let_else(block));
                }
                Statement::Semi(value) => _ = self.check_expr(value, Expectation::None),
                Statement::Expr(value) => _ = self.check_expr_has_type(value, Ty::UNIT),
            }
            self.flow.diverges |= diverged;
        }
        block.tail.map(|tail| (tail, self.check_expr(tail, expectation)))
    }

    fn check_decl(
        &mut self,
        pattern: PatId,
        annotation: Option<UserType>,
        value: Option<ExprId>,
        else_branch: Option<ExprId>,
    ) {
        let declared = annotation.map(|annotation| self.lower_user_type(annotation));
        let ty = match (declared, value) {
            (None, None) => self.next_ty_var(),
            (Some(declared), None) => declared,
            (None, Some(value)) => self.check_scrutinee(value, &[pattern]),
            (Some(declared), Some(value)) => {
                // A coercion would make `ref` borrow a temporary rather than the place.
                if self.explicit_ref_binding(pattern).is_some() {
                    let found = self.check_expr(value, Expectation::None);
                    self.demand_eqtype(declared, found, self.body[value].span);
                } else if !self.reads_scrutinee(pattern) {
                    let found = self.check_unread_expr(value, Expectation::HasType(declared));
                    if found == Ty::NEVER && self.is_place_expr(value) {
                        self.demand_suptype(declared, found, self.body[value].span);
                    } else {
                        self.demand_coerce(value, found, declared);
                    }
                } else {
                    self.check_expr_coercible_to_type(value, declared);
                }
                declared
            }
        };
        match else_branch {
            None => self.check_irrefutable_pat(pattern, ty),
            Some(_) => self.check_pat_top(pattern, ty),
        }
        // Only the pattern constrains this type: `let (ref a, b);` may infer an unsized element.
        if (declared, value) == (None, None)
            && self.db.release().requires_well_formed_let_patterns()
        {
            self.register_wf_obligation(self.shallow_resolve(ty), self.body[pattern].span);
        }
    }

    fn check_let_else(&mut self, block: ExprId) {
        let diverged = self.flow.diverges;
        let found = self.check_expr(block, Expectation::None);
        self.demand_suptype(Ty::NEVER, found, self.body[block].span);
        self.flow.diverges = diverged;
    }

    /// Checks the scrutinee `value`, and returns the type that `patterns` are matched against.
    pub(super) fn check_scrutinee(&mut self, value: ExprId, patterns: &[PatId]) -> Ty {
        let ty = match patterns.iter().all(|&pattern| self.reads_scrutinee(pattern)) {
            true => self.check_expr(value, Expectation::None),
            false => match self.check_unread_expr(value, Expectation::None) {
                Ty::NEVER if self.is_place_expr(value) => return Ty::NEVER,
                ty => ty,
            },
        };
        let is_borrowed = |&pattern: &PatId| self.explicit_ref_binding(pattern).is_some();
        if ty != Ty::NEVER || patterns.is_empty() || patterns.iter().any(is_borrowed) {
            return ty;
        }
        let ty_var = self.next_ty_var();
        self.demand_coerce(value, ty, ty_var)
    }

    /// Whether matching `pattern` is guaranteed to read the scrutinee, which `_` does not.
    fn reads_scrutinee(&self, pattern: PatId) -> bool {
        match &self.body[pattern].kind {
            PatKind::Wildcard => false,
            PatKind::Or(alternatives) => {
                alternatives.iter().all(|&it| ensure_sufficient_stack(|| self.reads_scrutinee(it)))
            }
            _ => true,
        }
    }

    fn coerce_many_for(&mut self, expectation: Expectation) -> CoerceMany {
        CoerceMany::new(self.only_has_type(expectation).unwrap_or_else(|| self.next_ty_var()))
    }

    /// Checks one branch. Returns its type and whether it diverges.
    fn check_branch(&mut self, value: ExprId, expectation: Expectation) -> (Ty, bool) {
        self.flow.diverges = false;
        (self.check_expr(value, expectation), self.flow.diverges)
    }

    pub(super) fn check_expr_if(
        &mut self,
        condition: ExprId,
        then: ExprId,
        otherwise: Option<ExprId>,
        expectation: Expectation,
        span: Span,
    ) -> Ty {
        self.check_expr_has_type(condition, Ty::BOOL);
        let condition_diverges = self.flow.diverges;
        let expectation = self.adjust_for_branches(expectation);
        let (then_ty, then_diverges) = self.check_branch(then, expectation);
        let otherwise =
            otherwise.map(|otherwise| (otherwise, self.check_branch(otherwise, expectation)));
        let mut coerce = self.coerce_many_for(expectation);
        self.coerce_next(&mut coerce, then, then_ty);
        self.flow.diverges = condition_diverges;
        match otherwise {
            Some((otherwise, (ty, diverges))) => {
                self.coerce_next(&mut coerce, otherwise, ty);
                self.flow.diverges |= then_diverges && diverges;
            }
            None => self.coerce_forced_unit(
                &mut coerce,
                "E0317",
                "`if` without `else` evaluates to `()`",
                span,
            ),
        }
        coerce.complete()
    }

    pub(super) fn check_expr_match(
        &mut self,
        scrutinee: ExprId,
        arms: &[Arm],
        expectation: Expectation,
    ) -> Ty {
        let patterns: SmallVec<PatId, 8> = arms.iter().map(|arm| arm.pattern).collect();
        let scrutinee_ty = self.check_scrutinee(scrutinee, &patterns);
        let scrutinee_diverges = self.flow.diverges;
        // Check all patterns first: a later one may constrain the bindings of an earlier arm.
        for arm in arms {
            self.check_pat_top(arm.pattern, scrutinee_ty);
        }
        let expectation = self.adjust_for_branches(expectation);
        // If `()` is expected, the arms are first coerced to their common type.
        let is_unit = self.only_has_type(expectation) == Some(Ty::UNIT);
        let mut coerce =
            self.coerce_many_for(if is_unit { Expectation::None } else { expectation });
        let mut all_diverge = true;
        for arm in arms {
            if let Some(guard) = arm.guard {
                self.check_expr_has_type(guard, Ty::BOOL);
            }
            let (ty, diverges) = self.check_branch(arm.body, expectation);
            all_diverge &= diverges;
            self.coerce_next(&mut coerce, arm.body, ty);
        }
        self.flow.diverges = scrutinee_diverges || all_diverge;
        coerce.complete()
    }

    pub(super) fn check_lazy_binop(&mut self, left: ExprId, right: ExprId) -> Ty {
        self.check_expr_coercible_to_type(left, Ty::BOOL);
        let diverged = self.flow.diverges;
        self.check_expr_coercible_to_type(right, Ty::BOOL);
        self.flow.diverges = diverged;
        Ty::BOOL
    }

    pub(super) fn check_expr_loop(
        &mut self,
        id: ExprId,
        block: ExprId,
        expectation: Expectation,
    ) -> Ty {
        let coerce = self.coerce_many_for(expectation);
        let (_, breakable) = self.with_breakable_ctxt(id, Some(coerce), |this| {
            this.check_expr_has_type(block, Ty::UNIT)
        });
        self.flow.diverges &= !breakable.may_break;
        breakable.coerce.map_or(Ty::NEVER, CoerceMany::complete)
    }

    pub(super) fn check_expr_while(&mut self, id: ExprId, condition: ExprId, block: ExprId) -> Ty {
        self.check_conditional_loop(id, |this| {
            this.check_expr_has_type(condition, Ty::BOOL);
            this.check_expr_has_type(block, Ty::UNIT);
        })
    }

    /// Checks a loop that may run zero iterations, and so does not diverge.
    pub(super) fn check_conditional_loop(
        &mut self,
        id: ExprId,
        check_contents: impl FnOnce(&mut Self),
    ) -> Ty {
        let diverged = self.flow.diverges;
        self.with_breakable_ctxt(id, None, check_contents);
        self.flow.diverges = diverged;
        Ty::UNIT
    }

    fn with_breakable_ctxt<T>(
        &mut self,
        target: ExprId,
        coerce: Option<CoerceMany>,
        check_contents: impl FnOnce(&mut Self) -> T,
    ) -> (T, BreakableCtxt) {
        self.flow.enclosing_breakables.push(BreakableCtxt { target, coerce, may_break: false });
        let result = check_contents(self);
        (result, self.flow.enclosing_breakables.pop().expect("it was pushed above"))
    }

    pub(super) fn check_expr_break(
        &mut self,
        target: ExprId,
        value: Option<ExprId>,
        span: Span,
    ) -> Ty {
        let depth =
            self.flow.enclosing_breakables.iter().rposition(|breakable| breakable.target == target);
        let expected = depth.and_then(|index| {
            Some(self.flow.enclosing_breakables[index].coerce.as_ref()?.expected)
        });
        let found = value.map(|value| {
            (
                value,
                self.check_expr(value, expected.map_or(Expectation::None, Expectation::HasType)),
            )
        });
        let Some(depth) = depth else { return Ty::NEVER };
        if let Some(mut coerce) = self.flow.enclosing_breakables[depth].coerce.take() {
            match found {
                Some((value, ty)) => self.coerce_next(&mut coerce, value, ty),
                None => self.coerce_forced_unit(
                    &mut coerce,
                    "E0308",
                    "`break` without a value produces `()`",
                    span,
                ),
            }
            self.flow.enclosing_breakables[depth].coerce = Some(coerce);
        }
        self.flow.enclosing_breakables[depth].may_break |= !self.flow.diverges;
        Ty::NEVER
    }
}
