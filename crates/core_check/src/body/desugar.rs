//! Type checking of expressions that desugar to lang items: `?`, `.await`, `for`, ranges and
//! `format_args!`.

use core_ir::body::{ExprId, FormatArg, PatId};
use core_ir::{GenericArg, LangItem, Mutability, Region, Span, TraitRef, Ty, TyKind};
use smallvec::SmallVec;

use super::{Adjust, Adjustment, Expectation, FnCtxt};

impl FnCtxt<'_> {
    pub(super) fn check_expr_try(
        &mut self,
        operand: ExprId,
        expectation: Expectation,
        span: Span,
    ) -> Ty {
        let ty = self.check_operand(operand);
        let ty = self.resolve_vars_with_obligations(ty);
        if !self.check_implements(LangItem::Try, ty, span) {
            return self.error_ty();
        }
        let residual = self.normalize_lang_projection(LangItem::Try, "Residual", &[ty], span);
        if let Some(returned) =
            self.flow.return_coercion.as_ref().map(|returns| returns.merged_ty())
        {
            let operator_span = Span { start: span.end.saturating_sub(1).max(span.start), ..span };
            self.require_lang_trait(LangItem::FromResidual, &[returned, residual], operator_span);
        }
        let output = self.normalize_lang_projection(LangItem::Try, "Output", &[ty], span);
        // `?` desugars to a `match`, whose arms are coerced to the expected type.
        if let Some(expected) = self.only_has_type(expectation).filter(|&it| it != Ty::UNIT)
            && !self.is_ty_var(expected)
            && self.is_ty_var(output)
            && let output = self.resolve_vars_with_obligations(output)
            && self.is_ty_var(output)
        {
            self.demand_eqtype(expected, output, span);
        }
        // The `return` arm is coerced to this type, so `Err(error)?;` gets the diverging fallback.
        if self.is_ty_var(output) {
            self.deferred.diverging_vars.push(output);
        }
        output
    }

    pub(super) fn check_expr_await(&mut self, operand: ExprId, span: Span) -> Ty {
        match self.check_converted_operand(operand, LangItem::IntoFuture, "IntoFuture", span) {
            Some(future) => {
                self.normalize_lang_projection(LangItem::Future, "Output", &[future], span)
            }
            None => self.error_ty(),
        }
    }

    pub(super) fn check_expr_for(
        &mut self,
        id: ExprId,
        pattern: PatId,
        iterable: ExprId,
        block: ExprId,
    ) -> Ty {
        let span = self.body[iterable].span;
        let item = match self.check_converted_operand(
            iterable,
            LangItem::IntoIterator,
            "IntoIter",
            span,
        ) {
            Some(iterator) => {
                self.normalize_lang_projection(LangItem::Iterator, "Item", &[iterator], span)
            }
            None => self.error_ty(),
        };
        self.check_pat_top(pattern, item);
        self.check_conditional_loop(id, |this| _ = this.check_expr_has_type(block, Ty::UNIT))
    }

    /// Checks `operand`, and returns its type after `into_future` or `into_iter`. The conversion is
    /// recorded as an adjustment.
    fn check_converted_operand(
        &mut self,
        operand: ExprId,
        lang: LangItem,
        name: &str,
        span: Span,
    ) -> Option<Ty> {
        let ty = self.check_operand(operand);
        let ty = self.resolve_vars_with_obligations(ty);
        self.check_implements(lang, ty, span).then(|| {
            let target = self.normalize_lang_projection(lang, name, &[ty], span);
            self.apply_adjustments(
                operand,
                SmallVec::from([Adjustment { kind: Adjust::Pointer, target }]),
            );
            self.resolve_vars_with_obligations(target)
        })
    }

    /// Whether `ty` may implement the trait `lang`. If not, registers the failing obligation, which
    /// is then the only error.
    fn check_implements(&mut self, lang: LangItem, ty: Ty, span: Span) -> bool {
        let may_hold =
            self.lang_trait_goal(lang, &[ty]).is_none_or(|goal| self.predicate_may_hold(goal));
        if !may_hold {
            self.require_lang_trait(lang, &[ty], span);
        }
        may_hold && !matches!(self.shallow_kind(ty), TyKind::Unknown(_) | TyKind::Error(_))
    }

    pub(super) fn check_expr_range(
        &mut self,
        [start, end]: [Option<ExprId>; 2],
        is_inclusive: bool,
        expectation: Expectation,
        span: Span,
    ) -> Ty {
        let lang = match (start, end, is_inclusive) {
            (None, None, _) => return self.mk_lang_adt(LangItem::RangeFull, &[], span),
            (Some(_), None, _) => LangItem::RangeFrom,
            (None, Some(_), false) => LangItem::RangeTo,
            (None, Some(_), true) => LangItem::RangeToInclusive,
            (Some(_), Some(_), false) => LangItem::Range,
            (Some(_), Some(_), true) => LangItem::RangeInclusive,
        };
        let bound = match self.only_has_type(expectation).map(|ty| self.db[ty]) {
            Some(TyKind::Adt(def, args)) if self.db[def].lang_item == Some(lang) => {
                self.db[args][0].expect_ty()
            }
            _ => self.next_ty_var(),
        };
        for value in start.into_iter().chain(end) {
            self.check_expr_coercible_to_type(value, bound);
        }
        self.require_lang_trait(LangItem::Sized, &[bound], span);
        self.mk_lang_adt(lang, &[self.shallow_resolve(bound).into()], span)
    }

    pub(super) fn check_format_args(&mut self, args: &[FormatArg], span: Span) -> Ty {
        let db = self.db;
        for arg in args {
            let (ty, span) =
                (self.check_expr(arg.value, Expectation::None), self.body[arg.value].span);
            for &def in &arg.traits {
                self.register_predicate(TraitRef::new(db, def, &[ty]).predicate(db), span);
            }
            self.require_lang_trait(LangItem::Sized, &[ty], span);
            let [borrowed, count] = [ty, Ty::USIZE].map(|ty| self.mk_ref(ty, Mutability::Not));
            if arg.is_count && self.compute_coercion(borrowed, count, span).is_none() {
                self.report_mismatched_types(Ty::USIZE, ty, span);
            }
        }
        self.mk_lang_adt(LangItem::FormatArguments, &[Region::ERASED.into()], span)
    }

    /// The first generic argument of `ty`, if `ty` is the ADT `lang`.
    pub(super) fn first_lang_adt_arg(&self, ty: Ty, lang: LangItem) -> Option<Ty> {
        match self.shallow_kind(ty) {
            TyKind::Adt(def, args) if self.db[def].lang_item == Some(lang) => {
                Some(self.shallow_resolve(self.db[args].first()?.as_ty()?))
            }
            _ => None,
        }
    }

    pub(super) fn mk_lang_adt(&mut self, lang: LangItem, args: &[GenericArg], span: Span) -> Ty {
        match self.db.lang_item(lang) {
            Some(def) => self.db.ty(TyKind::Adt(def, self.db.list(args))),
            None => self.report_missing_lang_item(lang, span),
        }
    }
}
