//! Coerces several expressions to one type: `match` arms, array elements or `return` values.

use core_ir::body::ExprId;
use core_ir::{Safety, Span, Ty, TyKind};
use smallvec::SmallVec;

use super::{Adjust, Adjustment, FnCtxt};

/// The expressions coerced so far, and their common type.
pub(super) struct CoerceMany {
    pub(super) expected: Ty,
    final_ty: Option<Ty>,
    /// Whether `expected` was a type variable, so that the first expression determined the type.
    has_no_expectation: bool,
    expressions: SmallVec<ExprId, 4>,
}

impl CoerceMany {
    pub(super) fn new(expected: Ty) -> Self {
        Self { expected, final_ty: None, has_no_expectation: false, expressions: SmallVec::new() }
    }

    pub(super) fn merged_ty(&self) -> Ty {
        self.final_ty.unwrap_or(self.expected)
    }

    /// The common type, or `!` if there is no expression.
    pub(super) fn complete(self) -> Ty {
        self.final_ty.unwrap_or(Ty::NEVER)
    }
}

impl FnCtxt<'_> {
    pub(super) fn coerce_next(&mut self, coerce: &mut CoerceMany, value: ExprId, found: Ty) {
        coerce.final_ty = Some(match coerce.final_ty {
            None => {
                coerce.has_no_expectation = self.is_ty_var(coerce.expected);
                self.demand_coerce(value, found, coerce.expected)
            }
            Some(previous_ty) => {
                let common = self.has_compatible_binders(coerce, found).then(|| {
                    self.try_find_coercion_lub(&coerce.expressions, previous_ty, value, found)
                });
                common.flatten().unwrap_or_else(|| {
                    self.report_mismatched_types(previous_ty, found, self.branch_value_span(value));
                    self.error_ty()
                })
            }
        });
        coerce.expressions.push(value);
    }

    /// Adds the implicit `()` of an exit without a value, such as `return;` or a missing `else`.
    pub(super) fn coerce_forced_unit(
        &mut self,
        coerce: &mut CoerceMany,
        code: &'static str,
        description: &str,
        span: Span,
    ) {
        let (db, previous_ty) = (self.db, coerce.merged_ty());
        let unified = self
            .commit_if_some(span, |this| this.infcx.table.unify(db, previous_ty, Ty::UNIT).ok());
        coerce.final_ty = Some(match unified {
            Some(()) => previous_ty,
            None if self.references_error(previous_ty) => self.error_ty(),
            None => self.emit_error(
                code,
                format!("expected `{}`, but {description}", self.ty_to_string(previous_ty)),
                span,
            ),
        });
    }

    /// Whether `found` and the merged type are not function pointers with different binders.
    /// Without an expected type, no common supertype of such pointers is computed.
    fn has_compatible_binders(&mut self, coerce: &CoerceMany, found: Ty) -> bool {
        if coerce.has_no_expectation
            && let TyKind::FnPtr(a) = self.shallow_kind(coerce.merged_ty())
            && let TyKind::FnPtr(b) = self.shallow_kind(found)
        {
            let [a, b] = [a, b].map(|it| self.mk_fn_ptr(it, Safety::Safe));
            return self.probe(|this| this.try_unify(a, b)).is_some();
        }
        true
    }

    /// Coerces `value` to the type of `previous_exprs`, or else all of those to the type of
    /// `value`.
    fn try_find_coercion_lub(
        &mut self,
        previous_exprs: &[ExprId],
        previous_ty: Ty,
        value: ExprId,
        found: Ty,
    ) -> Option<Ty> {
        let (previous_ty, found) = (
            self.resolve_vars_with_obligations(previous_ty),
            self.resolve_vars_with_obligations(found),
        );
        let span = self.body[value].span;
        // A reference is reborrowed even if it has the merged type.
        if previous_ty == found && !matches!(self.db[found], TyKind::Ref(..)) {
            return Some(previous_ty);
        }
        let is_function = |ty| matches!(self.db[ty], TyKind::FnDef(..) | TyKind::Closure(..));
        let (target, adjustments) = if is_function(previous_ty) && is_function(found) {
            if self.commit_if_some(span, |this| this.try_subtype(found, previous_ty)).is_some() {
                return Some(previous_ty);
            }
            let pointer = self.common_fn_ptr(previous_ty, found, span)?;
            self.try_coerce(value, found, pointer)?;
            self.compute_coercion(previous_ty, pointer, span)?;
            (pointer, SmallVec::from([Adjustment { kind: Adjust::Pointer, target: pointer }]))
        } else if self.try_coerce(value, found, previous_ty).is_some() {
            return Some(previous_ty);
        } else {
            (found, self.compute_coercion(previous_ty, found, span)?)
        };
        for &previous_expr in previous_exprs {
            self.apply_adjustments(previous_expr, adjustments.clone());
        }
        Some(target)
    }

    /// The function pointer type that the distinct function items or closures `a` and `b` coerce
    /// to.
    fn common_fn_ptr(&mut self, a: Ty, b: Ty, span: Span) -> Option<Ty> {
        let (a, b) = (self.callable_signature(a, span)?, self.callable_signature(b, span)?);
        let safety: Safety = a.skip_binder().safety.max(b.skip_binder().safety);
        let [a, b] = [a, b].map(|it| self.mk_fn_ptr(it, safety));
        Some(if self.probe(|this| this.try_subtype(b, a)).is_some() { a } else { b })
    }
}
