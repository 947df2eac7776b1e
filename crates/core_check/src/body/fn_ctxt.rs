//! `FnCtxt`, the state of type checking one body, and the primitive operations on it.

use core_ir::body::{Body, ExprId, LocalId, UserType};
use core_ir::{
    Db, DefId, Diagnostic, GenericArg, GenericArgs, GenericParamKind, InferVarKind, LangItem,
    Predicate, PredicateKind, Region, Span, TraitRef, Ty, TyKind, TypeFlags, TypeFoldable,
};
use core_solve::{Certainty, FulfillmentCtxt, InferCtxt};

use super::typeck_results::Adjustments;
use super::{BodyCache, DeferredChecks, FlowState, TypeckResults};

pub(super) struct FnCtxt<'a> {
    pub(super) db: &'a Db,
    pub(super) body: &'a Body,
    pub(super) cache: &'a mut BodyCache,
    pub(super) infcx: InferCtxt<'a>,
    /// The pending obligations, each with the span that registered it.
    pub(super) fulfillment_cx: FulfillmentCtxt<Span>,
    /// Contains inference variables until writeback.
    pub(super) results: TypeckResults,
    /// For each local, whether its type has been recorded in `results`.
    pub(super) is_declared: Vec<bool>,
    /// Whether a type alias `impl Trait` in this body's defining scope may be left unconstrained.
    pub(super) allows_unconstrained_aliases: bool,
    /// Whether caches and fast paths are enabled. They must not change any result.
    pub(super) use_fast_paths: bool,
    pub(super) flow: FlowState,
    pub(super) deferred: DeferredChecks,
}

impl FnCtxt<'_> {
    pub(super) fn next_ty_var(&mut self) -> Ty {
        self.infcx.table.next_ty_var(self.db)
    }

    /// A new inference variable for a generic parameter of `kind`, or the erased region for a
    /// lifetime.
    pub(super) fn var_for_param(&mut self, kind: GenericParamKind) -> GenericArg {
        match kind {
            GenericParamKind::Lifetime => Region::ERASED.into(),
            _ => self.infcx.table.var_for_param(self.db, kind),
        }
    }

    pub(super) fn fresh_args_for_item(&mut self, def: DefId) -> GenericArgs {
        let db = self.db;
        db.list_from(db.all_params_of(def).map(|(_, param)| self.var_for_param(param.kind)))
    }

    #[inline]
    pub(super) fn shallow_resolve(&self, ty: Ty) -> Ty {
        self.infcx.table.shallow_resolve(self.db, ty)
    }

    /// The kind of `ty` after shallow resolution. Selects no obligation.
    #[inline]
    pub(super) fn shallow_kind(&self, ty: Ty) -> TyKind {
        self.db[self.shallow_resolve(ty)]
    }

    #[inline]
    pub(super) fn resolve_vars_if_possible<T: TypeFoldable>(&self, value: T) -> T {
        self.infcx.table.resolve(self.db, value)
    }

    /// Whether `ty` is an unresolved general type variable, not an integer or float variable.
    pub(super) fn is_ty_var(&self, ty: Ty) -> bool {
        matches!(self.shallow_kind(ty), TyKind::Infer(_, InferVarKind::General))
    }

    /// Solves the pending obligations that can make progress. Must not be called inside `probe`.
    #[inline]
    pub(super) fn select_where_possible(&mut self) {
        self.fulfillment_cx.select_where_possible(&mut self.infcx);
    }

    /// Resolves `ty`, and first selects the pending obligations if it contains inference variables.
    pub(super) fn resolve_vars_with_obligations(&mut self, ty: Ty) -> Ty {
        let ty = self.resolve_vars_if_possible(ty);
        if !ty.has_flags(self.db, TypeFlags::TY_INFER) {
            return ty;
        }
        self.select_where_possible();
        self.resolve_vars_if_possible(ty)
    }

    /// Like `resolve_vars_with_obligations`, but if `ty` is still a type variable, reports an error
    /// and unifies it with the error type. The variable of a hidden type is accepted, since goals
    /// on it are guided by the bounds of its opaque type.
    pub(super) fn structurally_resolve_type(&mut self, ty: Ty, span: Span) -> Ty {
        let ty = self.resolve_vars_with_obligations(ty);
        if !self.is_ty_var(ty) || self.infcx.table.opaque_of_hidden_var(self.db, ty).is_some() {
            return ty;
        }
        if self.infer_from_higher_ranked_aliases() {
            return self.structurally_resolve_type(ty, span);
        }
        let error_ty = self.report_cannot_infer(self.find_annotation_span(ty).unwrap_or(span));
        self.demand_eqtype(ty, error_ty, span);
        error_ty
    }

    /// Erases the regions in `value` and normalizes it, registering the resulting obligations.
    #[inline]
    pub(super) fn normalize<T: TypeFoldable>(&mut self, value: T, span: Span) -> T {
        let value = self.db.erase_regions(value);
        if !value.has_flags(self.db, TypeFlags::ALIAS) {
            return value;
        }
        let value = self.infcx.normalize(value);
        self.fulfillment_cx.register_deferred_goals(&mut self.infcx, span);
        self.db.erase_regions(value)
    }

    pub(super) fn instantiate_and_normalize<T: TypeFoldable>(
        &mut self,
        value: T,
        args: GenericArgs,
        span: Span,
    ) -> T {
        self.normalize(self.db.instantiate(value, &self.db[args]), span)
    }

    /// Normalizes a type annotation, and requires it to be well-formed.
    pub(super) fn lower_user_type(&mut self, UserType { ty, span }: UserType) -> Ty {
        self.register_wf_obligation(ty, span);
        self.normalize(ty, span)
    }

    pub(super) fn register_wf_obligation(&mut self, ty: Ty, span: Span) {
        let ty = self.db.erase_regions(ty);
        // Fast path: a type without components has no requirements. A bare inference variable is
        // always skipped, since its obligation would only add an ambiguity.
        let has_components = ty.type_info(self.db).size > 1;
        if has_components || !self.use_fast_paths && !ty.has_flags(self.db, TypeFlags::TY_INFER) {
            self.register_predicate(self.db.predicate(PredicateKind::WellFormed(ty)), span);
        }
    }

    pub(super) fn register_predicate(&mut self, goal: Predicate, span: Span) {
        self.fulfillment_cx.register_obligation(&mut self.infcx, goal, span);
    }

    /// Registers the where-clauses of `def` and of its parents, except for outlives clauses.
    pub(super) fn add_required_obligations(&mut self, def: DefId, args: GenericArgs, span: Span) {
        let db = self.db;
        for clause in db.clauses_of(def) {
            let is_outlives = matches!(
                db[clause.predicate],
                PredicateKind::TypeOutlives(..) | PredicateKind::RegionOutlives(..)
            );
            if !is_outlives && !self.infcx.try_clause_fast_path(clause.predicate, &db[args]) {
                self.register_predicate(
                    db.erase_regions(db.instantiate(clause.predicate, &db[args])),
                    span,
                );
            }
        }
    }

    /// The goal `types[0]: Trait<types[1..]>` for the trait `lang`, if that lang item is defined.
    pub(super) fn lang_trait_goal(&self, lang: LangItem, types: &[Ty]) -> Option<Predicate> {
        Some(TraitRef::new(self.db, self.db.lang_item(lang)?, types).predicate(self.db))
    }

    pub(super) fn require_lang_trait(&mut self, lang: LangItem, types: &[Ty], span: Span) {
        let holds_trivially = |def| self.infcx.try_fast_path(def, self.shallow_resolve(types[0]));
        if self.db.lang_item(lang).is_some_and(|def| !holds_trivially(def))
            && let Some(goal) = self.lang_trait_goal(lang, types)
        {
            self.register_predicate(goal, span);
        }
    }

    /// Normalizes `<types[0] as Trait<types[1..]>>::name` for the trait `lang`, which also requires
    /// the trait to be implemented.
    pub(super) fn normalize_lang_projection(
        &mut self,
        lang: LangItem,
        name: &str,
        types: &[Ty],
        span: Span,
    ) -> Ty {
        let db = self.db;
        match db.lang_item(lang).and_then(|def| db[def].assoc_type(db.symbol(name))) {
            Some(def) => {
                self.normalize(db.ty(TyKind::Alias(db.alias(def, db.list(types).into()))), span)
            }
            None => self.report_missing_lang_item(lang, span),
        }
    }

    /// Runs `attempt`, and rolls back its changes to the inference table. `attempt` must not
    /// register obligations or report errors: it evaluates goals with `InferCtxt` directly.
    pub(super) fn probe<T>(&mut self, attempt: impl FnOnce(&mut Self) -> T) -> T {
        let snapshot = self.infcx.table.snapshot();
        let result = attempt(self);
        self.infcx.table.rollback_to(snapshot);
        result
    }

    /// Like `probe`, but if `attempt` returns `Some`, keeps its changes and registers the goals
    /// that it left in the inference table.
    pub(super) fn commit_if_some<T>(
        &mut self,
        span: Span,
        attempt: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<T> {
        let snapshot = self.infcx.table.snapshot();
        let result = attempt(self);
        match result {
            Some(_) => self.fulfillment_cx.register_deferred_goals(&mut self.infcx, span),
            None => self.infcx.table.rollback_to(snapshot),
        }
        result
    }

    /// Whether `goal` is not known to fail.
    pub(super) fn predicate_may_hold(&mut self, goal: Predicate) -> bool {
        self.infcx.probe_all([goal]).is_ok()
    }

    pub(super) fn predicate_must_hold(&mut self, goal: Predicate) -> bool {
        self.infcx.probe_all([goal]) == Ok(Certainty::Yes)
    }

    pub(super) fn is_known_to_be_sized(&mut self, ty: Ty) -> bool {
        self.lang_trait_goal(LangItem::Sized, &[ty])
            .is_some_and(|goal| self.predicate_must_hold(goal))
    }

    pub(super) fn type_is_copy(&mut self, ty: Ty) -> bool {
        match self.shallow_kind(ty) {
            TyKind::Int(_)
            | TyKind::Float(_)
            | TyKind::Bool
            | TyKind::Char
            | TyKind::RawPtr(..)
                if self.use_fast_paths =>
            {
                true
            }
            TyKind::Ref(_, _, mutability) if self.use_fast_paths => {
                mutability == core_ir::Mutability::Not
            }
            TyKind::Unknown(_) | TyKind::Error(_) => true,
            _ => self
                .lang_trait_goal(LangItem::Copy, &[ty])
                .is_some_and(|goal| self.predicate_must_hold(goal)),
        }
    }

    /// Records `ty` as the type of `local`. In an or-pattern, the type in each later alternative
    /// must equal that in the first.
    pub(super) fn declare_local(&mut self, local: LocalId, ty: Ty, span: Span) {
        if std::mem::replace(&mut self.is_declared[local.index()], true) {
            self.demand_eqtype(self.results.local_types[local.index()], ty, span);
        } else {
            self.results.local_types[local.index()] = ty;
            self.require_lang_trait(LangItem::Sized, &[ty], span);
        }
    }

    pub(super) fn apply_adjustments(&mut self, expr: ExprId, adjustments: Adjustments) {
        if !adjustments.is_empty() {
            self.results.adjustments.entry(expr).or_default().extend(adjustments);
        }
    }

    pub(super) fn mk_ref(&self, pointee: Ty, mutability: core_ir::Mutability) -> Ty {
        self.db.ty(TyKind::Ref(Region::ERASED, pointee, mutability))
    }

    /// Formats `ty` for a diagnostic.
    pub(super) fn ty_to_string(&self, ty: Ty) -> String {
        self.db.print_short(self.resolve_vars_if_possible(ty))
    }

    /// Whether `value` contains a type that has an error or is unsupported. Diagnostics about such
    /// a value are suppressed, so that one mistake produces one error.
    pub(super) fn references_error(&self, value: impl TypeFoldable) -> bool {
        // An unevaluated constant does not invalidate the type that contains it.
        let is_error = |arg: GenericArg| {
            arg.as_ty()
                .is_some_and(|ty| matches!(self.db[ty], TyKind::Unknown(_) | TyKind::Error(_)))
        };
        self.db.any(self.resolve_vars_if_possible(value), TypeFlags::UNKNOWN, is_error)
    }

    pub(super) fn has_errors(&self) -> bool {
        !self.results.diagnostics.is_empty()
            || !self.body.diagnostics.is_empty()
            || !self.fulfillment_cx.errors.is_empty()
    }

    /// Reports an error, and returns the error type.
    pub(super) fn emit_error(
        &mut self,
        code: &'static str,
        message: impl Into<String>,
        span: Span,
    ) -> Ty {
        self.emit_diagnostic(Diagnostic::new(code, message, span))
    }

    pub(super) fn emit_diagnostic(&mut self, diagnostic: Diagnostic) -> Ty {
        self.results.diagnostics.push(diagnostic);
        self.error_ty()
    }

    /// The type of something that has been reported.
    pub(super) fn error_ty(&self) -> Ty {
        self.db.ty(TyKind::Error(core_solve::BodyError::Reported.reason(self.db)))
    }

    pub(super) fn report_missing_lang_item(&mut self, lang: LangItem, span: Span) -> Ty {
        let message = format!("the standard library has no `{}` item", lang.name());
        self.emit_diagnostic(Diagnostic::unsupported(message, span))
    }
}
