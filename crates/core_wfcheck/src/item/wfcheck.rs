//! Well-formedness of the types, where-clauses and parameter defaults that an item declares.

use core_ir::{
    AliasKind, Clause, Diagnostic, GenericArg, GenericParamKind, Predicate, PredicateKind, Region,
    Span, TraitRef, Ty, TyKind, TypeFlags, TypeFoldable, Walk, replace_escaping_regions,
};
use core_solve::{Certainty, GoalSource, ParamEnv, elaborate, for_each_wf_obligation};
use smallvec::SmallVec;

use super::prove::{Assumptions, FulfillmentError, ImpliedBounds, register_goal};
use super::{CheckResult, WfCheckingCtxt};
use core_solve::is_first_order_outlives;

/// Whether the outlives requirements of a type, such as `T: 'a` for `&'a T`, are assumed or proved.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum OutlivesMode {
    /// The item's users prove them, as for a signature or an impl header.
    Implied,
    Required,
}

impl WfCheckingCtxt<'_> {
    /// Checks that `ty` is well-formed, and returns it normalized. As in rustc, the arguments of an
    /// alias that normalizes away are not checked.
    pub(super) fn check_type_wf(
        &mut self,
        ty: Ty,
        bounds: OutlivesMode,
        span: Span,
    ) -> CheckResult<Ty> {
        if let Some(error) = self.privacy.check_types(self.db, self.def, [(ty, span)].into_iter()) {
            self.report(error);
        }
        self.check_projected_objects(ty, span)?;
        let ty = self.normalize_ty(ty, span)?;
        self.check_wf_obligations(ty, bounds, span);
        Ok(ty)
    }

    /// Requires the trait of each `dyn Trait` that is the self type of a projection in `ty` to be
    /// dyn compatible. Normalization would remove that object type.
    pub(super) fn check_projected_objects(&mut self, ty: Ty, span: Span) -> CheckResult {
        let db = self.db;
        if !db.release().checks_dyn_compatibility_in_projections() {
            return Ok(());
        }
        let mut principals = SmallVec::<_, 2>::new();
        db.walk(ty, TypeFlags::ALIAS, |arg, _| {
            if let Some(TyKind::Alias(alias)) = arg.as_ty().map(|ty| db[ty])
                && alias.kind == AliasKind::Projection
                && let TyKind::Dyn(bounds, _) = db[alias.self_ty(db)]
            {
                principals.extend(db.principal(bounds).and_then(|bound| bound.def_id(db)));
            }
            Walk::Descend
        });
        principals.into_iter().try_for_each(|principal| {
            let goal = db.predicate(PredicateKind::DynCompatible(principal));
            self.prove_goal(goal).map_err(|error| self.report_fulfillment_error(goal, error, span))
        })
    }

    /// `check_type_wf` for the type at `position` in the item's header.
    pub(super) fn check_header_type_wf(
        &mut self,
        type_index: usize,
        ty: Ty,
        bounds: OutlivesMode,
    ) -> CheckResult<Ty> {
        self.with_type_span(type_index, |this| this.check_type_wf(ty, bounds, this.item.span))
    }

    fn check_wf_obligations(&mut self, value: impl TypeFoldable, bounds: OutlivesMode, span: Span) {
        let db = self.db;
        let mut goals = SmallVec::<(Predicate, GoalSource), 8>::new();
        for_each_wf_obligation(db, value, |goal, source| {
            let is_implied = bounds == OutlivesMode::Implied && is_first_order_outlives(db, goal);
            if !is_implied && !goals.iter().any(|&(other, _)| other == goal) {
                goals.push((goal, source));
            }
        });
        for (goal, source) in goals {
            match (self.prove_goal(goal), source) {
                (Ok(()), _) => {}
                (Err(FulfillmentError::Outlives(long, _)), GoalSource::WellFormed(ty))
                    if long.as_region().is_some() =>
                {
                    let message =
                        format!("`{}` outlives the data it refers to", db.print_short(ty));
                    self.emit_error("E0491", message, span);
                }
                (Err(error), _) => drop(self.report_fulfillment_error(goal, error, span)),
            }
        }
        self.check_higher_ranked_projections(value, span);
        if let Some(error) = self.const_params.check_uses_in(db, value, span) {
            self.report(error);
        }
        if bounds == OutlivesMode::Required {
            let mut inferred = Vec::new();
            self.inferred_outlives.collect_inferred_requirements(db, value, &mut inferred);
            inferred.into_iter().for_each(|goal| self.require_goal(goal, span));
        }
    }

    pub(super) fn check_const_args(&mut self, bound: TraitRef, span: Span) {
        if let Some(error) = self.const_params.check_args(self.db, bound.def, bound.args, span) {
            self.report(error);
        }
    }

    /// Checks the item's own where-clauses, and the defaults of its parameters.
    pub(super) fn check_where_clauses(&mut self) {
        self.check_clauses_wf(&self.item.clauses);
        self.check_false_global_bounds();
        self.check_param_defaults();
    }

    pub(super) fn check_clauses_wf(&mut self, clauses: &[Clause]) {
        let db = self.db;
        for &Clause { predicate, span } in clauses {
            match db[predicate] {
                PredicateKind::Trait(bound) => self.check_trait_bound_wf(bound, span),
                PredicateKind::Projection(alias, value) => {
                    let alias = db.ty(TyKind::Alias(alias));
                    if value != alias
                        && db.any(value, TypeFlags::ALIAS, |part| part == alias.into())
                    {
                        self.emit_error(
                            "E0275",
                            format!("`{}` would contain itself", db.print_short(alias)),
                            span,
                        );
                        continue;
                    }
                    self.check_clause_args_wf(&[alias.into(), value.into()], span);
                }
                // The well-formedness of an ADT includes its where-clauses.
                PredicateKind::WellFormed(ty)
                    if self.item.as_adt().is_some()
                        && db.any(ty, TypeFlags::empty(), |it| {
                            it.as_ty() == db.type_of(self.def)
                        }) =>
                {
                    let message =
                        format!("the well-formedness of `{}` depends on itself", self.name());
                    self.emit_error("E0275", message, span);
                }
                PredicateKind::TypeOutlives(ty, _) | PredicateKind::WellFormed(ty) => {
                    self.check_wf_obligations(ty, OutlivesMode::Required, span);
                }
                _ => {}
            }
        }
    }

    /// A trait bound implies its supertraits, but must satisfy the trait's other where-clauses.
    fn check_trait_bound_wf(&mut self, bound: TraitRef, span: Span) {
        let db = self.db;
        let trait_decl = &db[bound.def];
        let is_implied = |clause: &&Clause| trait_decl.supertraits().contains(clause);
        for clause in trait_decl.clauses.iter().filter(|clause| !is_implied(clause)) {
            let goal = db.instantiate(clause.predicate, &db[bound.args]);
            if !goal.has_escaping_regions(db) {
                self.require_goal(goal, span);
            }
        }
        for clause in trait_decl.supertraits() {
            if let PredicateKind::Projection(..) = db[clause.predicate] {
                self.check_projection_unambiguous(
                    db.instantiate(clause.predicate, &db[bound.args]),
                    span,
                );
            }
        }
        self.check_const_args(bound, span);
        self.check_clause_args_wf(&db[bound.args], span);
    }

    /// rustc skips an argument that mentions a lifetime of the clause's `for<..>` binder.
    fn check_clause_args_wf(&mut self, args: &[GenericArg], span: Span) {
        let db = self.db;
        let non_escaping = args.iter().copied().filter(|arg| !arg.has_escaping_regions(db));
        self.check_wf_obligations(db.list_from(non_escaping), OutlivesMode::Required, span);
    }

    /// Checks that the projection clause `binding`, which is both assumed and proved, does not
    /// conflict with another in the `ParamEnv`.
    pub(super) fn check_projection_unambiguous(&mut self, binding: Predicate, span: Span) {
        let db = self.db;
        if !binding.has_flags(db, TypeFlags::FREE_REGION | TypeFlags::BOUND_REGION)
            && let Some(subject) = binding.def_id(db)
            && let similar = self.solver.clauses_about(db, self.assumptions.env, subject)
            && similar.filter(|clause| clause.self_ty(db) == binding.self_ty(db)).count() > 1
            && let Err(error @ FulfillmentError::Maybe(Certainty::Ambiguous)) =
                self.solve_goals(|infer| Ok(register_goal(infer, binding)))
        {
            self.report_fulfillment_error(binding, error, span);
        }
    }

    /// The trait goal of a projection with escaping bound regions must hold for some lifetimes.
    fn check_higher_ranked_projections(&mut self, value: impl TypeFoldable, span: Span) {
        let db = self.db;
        if !(value.has_flags(db, TypeFlags::BOUND_REGION) && value.has_flags(db, TypeFlags::ALIAS))
        {
            return;
        }
        db.walk(value, TypeFlags::ALIAS, |arg, _| {
            if let Some(TyKind::Alias(alias)) = arg.as_ty().map(|ty| db[ty])
                && alias.kind == AliasKind::Projection
                && alias.has_escaping_regions(db)
            {
                let goal =
                    replace_escaping_regions(db, alias.trait_ref(db), |_, _, _| Region::ERASED);
                if let Err(FulfillmentError::NoSolution) = self.prove_goal(goal.predicate(db)) {
                    self.report_fulfillment_error(
                        goal.predicate(db),
                        FulfillmentError::NoSolution,
                        span,
                    );
                }
            }
            Walk::Descend
        });
    }

    /// A global where-clause, which mentions no parameter, must hold in the empty `ParamEnv`.
    pub(super) fn check_false_global_bounds(&mut self) {
        let db = self.db;
        let clauses = &self.item.clauses;
        let is_global = |clause: Predicate| {
            !clause
                .has_flags(db, TypeFlags::PARAM | TypeFlags::LATE_REGION | TypeFlags::BOUND_REGION)
        };
        // Lowering marks an unused `for<'a>` binder with a clause `'a: 'a` that has the same span.
        let has_binder =
            |span| clauses.iter().any(|it| it.span == span && !is_global(it.predicate));
        // `u8: Sub<T>` can imply `u8: Super`.
        let may_imply_global = |clause: &&Clause| match clause.predicate.self_ty(db) {
            _ if is_global(clause.predicate) => !has_binder(clause.span),
            Some(ty) => {
                !ty.has_flags(db, TypeFlags::PARAM)
                    && !clause.predicate.has_flags(db, TypeFlags::BOUND_REGION)
            }
            None => false,
        };
        for clause in clauses.iter().filter(may_imply_global) {
            if !self.has_feature("trivial_bounds") {
                let empty_assumptions = Assumptions {
                    env: ParamEnv::default(),
                    implied_bounds: ImpliedBounds::Unchecked,
                };
                let implied = elaborate(db, [clause.predicate]).into_iter();
                for goal in implied.filter(|&goal| is_global(goal)) {
                    self.with_assumptions(empty_assumptions, |this| {
                        this.require_goal(goal, clause.span)
                    });
                }
            }
        }
    }

    /// rustc checks a default that mentions no parameter, against the clauses that mention only its
    /// own parameter.
    fn check_param_defaults(&mut self) {
        let db = self.db;
        for (index, param) in self.item.generics.own_params() {
            if let GenericParamKind::Const { ty, default: Some(value) } = param.kind
                && let Some(error) =
                    self.const_params.check_arg_has_type(db, value.into(), ty, param.span)
            {
                self.report(error);
            }
            let Some(default) = param.default().filter(|it| !it.has_flags(db, TypeFlags::PARAM))
            else {
                continue;
            };
            self.check_wf_obligations(default, OutlivesMode::Required, param.span);
            let mut args = db[db.identity_args(self.def)].to_vec();
            args[index as usize] = default;
            for clause in &self.item.clauses {
                let goal = db.instantiate(clause.predicate, &args);
                let has_region = clause
                    .predicate
                    .has_flags(db, TypeFlags::FREE_REGION | TypeFlags::BOUND_REGION);
                if goal != clause.predicate && !has_region && !goal.has_flags(db, TypeFlags::PARAM)
                {
                    self.require_goal(goal, clause.span);
                }
            }
        }
    }

    pub(super) fn check_const_param_types(&mut self) {
        let db = self.db;
        for param in &self.item.generics.own {
            let GenericParamKind::Const { ty, .. } = param.kind else { continue };
            if ty.has_flags(db, TypeFlags::PARAM) {
                let message = "the type of a const parameter must not depend on other parameters";
                self.emit_error("E0770", message, param.span);
            } else if !matches!(
                db[ty],
                TyKind::Int(_)
                    | TyKind::Bool
                    | TyKind::Char
                    | TyKind::Unknown(_)
                    | TyKind::Error(_)
            ) && !self.has_feature("adt_const_params")
            {
                let message =
                    format!("`{}` cannot be the type of a const parameter", db.print_short(ty));
                let note = "only integers, `bool` and `char` can";
                self.report(Diagnostic::without_code(message, param.span).with_note(note, None));
            }
        }
    }
}
