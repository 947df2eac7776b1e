//! Compares an impl item with its trait item: its where-clauses are no stricter, and its type is a
//! subtype.

use core_explain::{RenderOptions, find_root_causes};
use core_ir::{
    AliasTy, Applicability, AssocItem, Clause, Db, DefId, Diagnostic, Edit, FnSig, GenericArg,
    GenericArgs, GenericParam, GenericParamKind, Item, ItemFlags, ItemKind, Mutability, Predicate,
    PredicateKind, Span, Suggestion, TraitRef, Ty, TyKind, TypeFlags, TypeFoldable,
};
use core_solve::{GoalSource, UnifyError, elaborate};
use rustc_hash::FxHashMap;

use super::impls::find_matching_assoc_item;
use super::prove::{Assumptions, FulfillmentError, ImpliedBounds, assumed_wf_types, register_goal};
use super::rpitit::{as_rpitit, returns_impl_trait};
use super::{
    CheckResult, ErrorReported, WfCheckingCtxt, liberated_fn_sig, references_unknown_type,
};

impl WfCheckingCtxt<'_> {
    /// Does nothing unless the item is an associated item of a trait impl.
    pub(super) fn compare_impl_item(&mut self) -> CheckResult {
        let db = self.db;
        let Some(impl_def) = self.item.generics.parent else { return Ok(()) };
        let Some(header) = db[impl_def].as_impl().and_then(|it| it.trait_ref) else {
            return Ok(());
        };
        let assoc_item =
            db[impl_def].assoc_items().iter().find(|assoc_item| assoc_item.def == self.def);
        let trait_item = assoc_item.and_then(|assoc_item| {
            find_matching_assoc_item(db[header.def].assoc_items(), assoc_item)
        });
        let Some(trait_item) = trait_item.filter(|_| !references_unknown_type(db, header)) else {
            return Err(ErrorReported);
        };
        self.check_specialization_validity(impl_def, trait_item);
        let trait_item = trait_item.def;
        self.compare_self_and_arity(&db[trait_item])?;
        let args = self.compare_generics(header, &db[trait_item])?;
        match self.item.kind {
            ItemKind::Const(constant) => self.compare_impl_const(trait_item, args, constant.ty),
            ItemKind::Function(_) => self.compare_impl_method(impl_def, trait_item, args),
            _ => {
                let assumptions = self.hybrid_assumptions(impl_def, trait_item, args);
                self.with_assumptions(assumptions, Self::compare_predicate_entailment)?;
                // Unlike a function, an associated type must also satisfy the trait item's
                // where-clauses, so it repeats those that do not otherwise hold.
                for clause in &db[trait_item].clauses {
                    self.require_goal(db.instantiate(clause.predicate, &db[args]), self.item.span);
                }
                let value = db.type_of(self.def).ok_or(ErrorReported)?;
                self.with_type_span(0, |this| this.check_type_bounds(trait_item, args, value));
                Ok(())
            }
        }
    }

    fn check_specialization_validity(&mut self, impl_def: DefId, assoc_item: &AssocItem) {
        let db = self.db;
        for parent_impl in self.specialized_impls(impl_def) {
            if let Some(overridden) =
                find_matching_assoc_item(db[parent_impl].assoc_items(), assoc_item)
                && !(db[overridden.def].flags | db[parent_impl].flags).contains(ItemFlags::DEFAULT)
            {
                let message =
                    format!("`{}` specializes an item that is not `default`", self.name());
                self.emit_error("E0520", message, self.item.span);
            }
        }
    }

    fn compare_self_and_arity(&mut self, trait_item: &Item) -> CheckResult {
        let (db, name) = (self.db, self.name());
        let Some((own, trait_item)) = self.item.as_function().zip(trait_item.as_function()) else {
            return Ok(());
        };
        let [actual, expected] =
            [own, trait_item].map(|it| it.signature.skip_binder().inputs(db).len());
        let (code, message) = match (own.has_self, trait_item.has_self) {
            (true, false) => ("E0185", format!("`{name}` has `self` here, but not in the trait")),
            (false, true) => ("E0186", format!("`{name}` has `self` in the trait, but not here")),
            _ if actual == expected => return Ok(()),
            _ => {
                ("E0050", format!("`{name}` has {actual} parameters, but {expected} in the trait"))
            }
        };
        if code == "E0050" {
            self.with_type_span(0, |this| this.reject_item(code, message))
        } else {
            self.reject_item(code, message)
        }
    }

    /// The generic arguments of the trait item `declared`, in terms of the impl item's parameters.
    fn compare_generics(
        &mut self,
        header: TraitRef,
        trait_item: &Item,
    ) -> CheckResult<GenericArgs> {
        let (db, own) = (self.db, &self.item.generics);
        if own.own.is_empty() && trait_item.generics.own.is_empty() {
            return Ok(header.args);
        }
        let name = self.name().to_owned();
        let is_lifetime = |param: &GenericParam| param.kind == GenericParamKind::Lifetime;
        let (lifetimes, non_lifetimes): (Vec<_>, Vec<_>) =
            own.own_params().partition(|(_, param)| is_lifetime(param));
        let expected = trait_item.generics.own.iter().filter(|param| !is_lifetime(param)).count();
        if non_lifetimes.len() != expected {
            let actual = non_lifetimes.len();
            let message = format!(
                "`{name}` has {actual} type or const parameters, but {expected} in the trait"
            );
            return Err(self.emit_error("E0049", message, self.item.span));
        }
        if own.own.len() != trait_item.generics.own.len() {
            let message = format!(
                "lifetime parameters or bounds of `{name}` do not match the trait declaration"
            );
            return Err(self.emit_error("E0195", message, self.item.span));
        }
        let (mut lifetimes, mut non_lifetimes) = (lifetimes.into_iter(), non_lifetimes.into_iter());
        let mut args = db[header.args].to_vec();
        for expected in &trait_item.generics.own {
            let next = if is_lifetime(expected) { lifetimes.next() } else { non_lifetimes.next() };
            let (index, actual) = next.expect("the counts are equal");
            self.compare_generic_param_kinds(actual, expected)?;
            args.push(actual.to_arg(db, index));
        }
        Ok(db.list(&args))
    }

    fn compare_generic_param_kinds(
        &mut self,
        actual: &GenericParam,
        expected: &GenericParam,
    ) -> CheckResult {
        use GenericParamKind::{Const, ImplTrait, Lifetime, Type};
        let (code, message) = match (actual.kind, expected.kind) {
            (Lifetime, _) | (Type { .. }, Type { .. }) | (ImplTrait, ImplTrait) => return Ok(()),
            (Const { ty: a, .. }, Const { ty: b, .. }) if a == b => return Ok(()),
            (Type { .. }, ImplTrait) | (ImplTrait, Type { .. }) => {
                ("E0643", "this parameter is `impl Trait` in only one of the trait and the impl")
            }
            _ => ("E0053", "this parameter is of another kind in the trait"),
        };
        Err(self.emit_error(code, message, actual.span))
    }

    /// What a user of the trait item has proved: the where-clauses of `impl_def` and of `declared`.
    fn hybrid_assumptions(
        &mut self,
        impl_def: DefId,
        trait_item: DefId,
        args: GenericArgs,
    ) -> Assumptions {
        let db = self.db;
        let trait_item_clauses =
            db[trait_item].clauses.iter().map(|it| db.instantiate(it.predicate, &db[args]));
        let clauses: Vec<_> =
            db[impl_def].clauses.iter().map(|it| it.predicate).chain(trait_item_clauses).collect();
        Assumptions {
            env: self.solver.param_env(db, &clauses),
            implied_bounds: ImpliedBounds::FromItem(impl_def),
        }
    }

    fn compare_predicate_entailment(&mut self) -> CheckResult {
        let db = self.db;
        self.item.clauses.iter().try_for_each(|clause| {
            let Clause { predicate, span } = *clause;
            match self.prove_goal(predicate) {
                Ok(()) => return Ok(()),
                Err(FulfillmentError::NoSolution)
                    if self.has_unsatisfied_impl_clause(predicate) =>
                {
                    return Err(self.report_fulfillment_error(
                        predicate,
                        FulfillmentError::NoSolution,
                        span,
                    ));
                }
                Err(_) => {}
            }
            self.require_goal_or_else(predicate, span, || {
                let message = format!("the trait does not require `{}`", db.print_short(predicate));
                let is_binding = matches!(db[predicate], PredicateKind::Projection(..));
                Diagnostic::new(if is_binding { "E0271" } else { "E0276" }, message, span)
            })
        })
    }

    /// Whether `goal` fails at a where-clause of the selected impl. rustc then reports that bound
    /// as an ordinary unsatisfied goal.
    fn has_unsatisfied_impl_clause(&mut self, goal: Predicate) -> bool {
        self.solver.with_infer_ctxt(self.db, self.assumptions.env, 0, |infer| {
            let causes = find_root_causes(infer, goal, RenderOptions::default());
            let mut links = causes.iter().take(1).flat_map(|cause| &cause.path);
            links.any(|link| matches!(link.source, GoalSource::WhereClause(..)))
        })
    }

    /// Checks that `value` satisfies the item bounds of the associated type or `impl Trait`
    /// `declared`.
    pub(super) fn check_type_bounds(&mut self, trait_item: DefId, args: GenericArgs, value: Ty) {
        let db = self.db;
        let alias = db.alias(trait_item, args);
        let trait_clauses = db.trait_of(trait_item).map_or(&[][..], |def| &db[def].clauses);
        // Bounds that are also where-clauses of the trait are checked with the impl header.
        let is_own = |span: Span| trait_clauses.iter().all(|clause| clause.span != span);
        for bound in db[trait_item].bounds().iter().filter(|bound| is_own(bound.span)) {
            let goal = instantiate_item_bound(db, bound.predicate, alias, value);
            match self.prove_goal(goal) {
                Ok(()) => self.check_supertraits_hold(goal),
                Err(error) => _ = self.report_fulfillment_error(goal, error, self.item.span),
            }
        }
    }

    /// Checks the supertraits of the proved `bound`. Its impl may itself rely on the item bound
    /// that is being checked, which would otherwise make that bound prove its own supertraits.
    fn check_supertraits_hold(&mut self, bound: Predicate) {
        let db = self.db;
        if bound.as_trait(db).is_none_or(|it| !self.is_local(it.def)) {
            return;
        }
        for goal in
            elaborate(db, [bound]).into_iter().skip(1).filter(|it| it.as_trait(db).is_some())
        {
            if let Err(error @ FulfillmentError::NoSolution) = self.prove_goal(goal) {
                self.report_fulfillment_error(goal, error, self.item.span);
            }
        }
    }

    fn compare_impl_const(&mut self, trait_item: DefId, args: GenericArgs, ty: Ty) -> CheckResult {
        let db = self.db;
        let expected = db.instantiate(db.type_of(trait_item).ok_or(ErrorReported)?, &db[args]);
        let outcome = self.solve_goals(|infer| {
            let (ty, expected) = infer.normalize((ty, expected));
            infer.subtype(ty, expected).map(|()| ty)
        });
        outcome
            .map(drop)
            .map_err(|error| self.report_type_mismatch("E0326", error, [ty, expected], None))
    }

    fn compare_impl_method(
        &mut self,
        impl_def: DefId,
        trait_item: DefId,
        args: GenericArgs,
    ) -> CheckResult {
        let db = self.db;
        let own = db.signature_of(self.def).ok_or(ErrorReported)?;
        let expected = db.instantiate(db.signature_of(trait_item).ok_or(ErrorReported)?, &db[args]);
        let trait_item_clauses =
            db[trait_item].clauses.iter().map(|it| db.instantiate(it.predicate, &db[args]));
        if self.uses_fast_paths()
            && own == expected
            && trait_item_clauses.eq(self.item.clauses.iter().map(|it| it.predicate))
        {
            return Ok(());
        }
        if references_unknown_type(db, (own, expected)) {
            return Err(ErrorReported);
        }
        let liberated_sig =
            db.instantiate(liberated_fn_sig(db, trait_item).ok_or(ErrorReported)?, &db[args]);
        let header = db[assumed_wf_types(db, impl_def)].iter();
        // Callers do not see the impl's type for an `impl Trait`, so it gives no implied bounds.
        let visible_types =
            db.replace(liberated_sig.inputs_and_output, TypeFlags::ALIAS, |arg, _| {
                as_rpitit(db, trait_item, arg).map(|_| Ty::UNIT.into())
            });
        let wf_types = db.list_from(header.chain(&db[GenericArgs::from(visible_types)]).copied());
        let assumptions = Assumptions {
            implied_bounds: ImpliedBounds::FromTypes(wf_types),
            ..self.hybrid_assumptions(impl_def, trait_item, args)
        };
        let returns_opaque = returns_impl_trait(db, trait_item);
        self.with_assumptions(assumptions, |this| {
            this.compare_predicate_entailment()?;
            let [impl_fn_ty, trait_fn_ty] = [own, expected].map(|it| db.ty(TyKind::FnPtr(it)));
            if let Err((error, type_index)) = this.compare_signatures(liberated_sig, returns_opaque)
            {
                let fix =
                    type_index.and_then(|index| this.suggest_trait_type(liberated_sig, index));
                let report = |this: &mut Self| {
                    this.report_type_mismatch("E0053", error, [impl_fn_ty, trait_fn_ty], fix)
                };
                return Err(match type_index {
                    Some(type_index) => this.with_type_span(type_index, report),
                    None => report(this),
                });
            }
            if !returns_opaque {
                return Ok(());
            }
            this.with_type_span(liberated_sig.inputs(db).len(), |this| {
                this.compare_rpitit_types(trait_item, args)
            })
        })
    }

    /// Checks that the impl method's signature is a subtype of `expected`, for some instantiation
    /// of its late-bound lifetimes. The error has the index of the mismatched type, if there is
    /// one.
    fn compare_signatures(
        &mut self,
        expected: FnSig,
        skips_output: bool,
    ) -> Result<(), (FulfillmentError, Option<usize>)> {
        let db = self.db;
        let liberated_sig = liberated_fn_sig(db, self.def).expect("it is a function");
        if (FnSig { inputs_and_output: expected.inputs_and_output, ..liberated_sig }) != expected {
            return Err((FulfillmentError::NoSolution, None));
        }
        // The implied bounds of the impl's signature must follow from those of the trait's.
        let mut assumed = Vec::new();
        self.inferred_outlives.collect_implied_bounds(
            db,
            db.list(liberated_sig.inputs(db)),
            &mut assumed,
        );
        let mut mismatch_index = None;
        let outcome = self.solve_goals(|infer| -> Result<Ty, UnifyError> {
            let mut region_vars = FxHashMap::default();
            let both = (liberated_sig, db.list(&assumed));
            let (own, assumed) = db.replace(both, TypeFlags::LATE_REGION, |arg, _| {
                let late = arg.as_region()?;
                Some(
                    *region_vars
                        .entry(late)
                        .or_insert_with(|| infer.table.next_region_var(db).into()),
                )
            });
            for &goal in &db[assumed] {
                register_goal(infer, goal);
            }
            let (own, expected_inputs) = infer.normalize((own, db.list(expected.inputs(db))));
            for (index, (&actual, &formal)) in
                db[expected_inputs].iter().zip(own.inputs(db)).enumerate()
            {
                infer.subtype(actual, formal).inspect_err(|_| mismatch_index = Some(index))?;
            }
            if skips_output {
                // Only lifetimes are compared here. `compare_rpitit_types` reports other mismatches.
                let snapshot = infer.table.snapshot();
                let expected = db.replace(expected.output(db), TypeFlags::ALIAS, |arg, _| {
                    let is_opaque = matches!(db[arg.as_ty()?], TyKind::Alias(it) if db[it.def].as_opaque().is_some());
                    (is_opaque && !arg.has_escaping_regions(db)).then(|| infer.table.next_ty_var(db).into())
                });
                let expected = infer.normalize(expected);
                if infer.subtype(own.output(db), expected).is_err() {
                    infer.table.rollback_to(snapshot);
                }
            } else {
                let expected = infer.normalize(expected.output(db));
                let index = own.inputs(db).len();
                infer
                    .subtype(own.output(db), expected)
                    .inspect_err(|_| mismatch_index = Some(index))?;
            }
            Ok(Ty::UNIT)
        });
        outcome.map(drop).map_err(|error| (error, mismatch_index))
    }

    /// Replaces the type at `type_index` in this method's signature with the one in `expected`.
    fn suggest_trait_type(&self, expected: FnSig, type_index: usize) -> Option<Suggestion> {
        let db = self.db;
        let span = *self.source.type_spans(db, self.def).get(type_index)?;
        let (ty, written) =
            (db.erase_regions(db[expected.inputs_and_output][type_index]), db.span_text(span)?);
        let self_ty = db.erase_regions(self.container()?.as_impl()?.self_ty);
        let text = match db[ty] {
            _ if written.is_empty() || ty.has_flags(db, TypeFlags::ALIAS) => return None,
            _ if !written.ends_with("self") => db.print_short(ty),
            TyKind::Ref(_, pointee, Mutability::Not) if pointee == self_ty => "&self".to_owned(),
            TyKind::Ref(_, pointee, Mutability::Mut) if pointee == self_ty => {
                "&mut self".to_owned()
            }
            _ => (ty == self_ty).then(|| "self".to_owned())?,
        };
        let message = format!("write `{text}`, as in the trait");
        Some(Suggestion::new(
            message,
            [Edit::replace(span, text)],
            Applicability::MachineApplicable,
        ))
    }

    fn report_type_mismatch(
        &mut self,
        code: &'static str,
        error: FulfillmentError,
        [own, expected]: [Ty; 2],
        fix: Option<Suggestion>,
    ) -> ErrorReported {
        let (db, span) = (self.db, self.item.span);
        let code = match error {
            FulfillmentError::NoSolution => Some(code),
            // rustc has no error code for a mismatch between two late-bound lifetimes of the trait
            // method.
            FulfillmentError::Outlives(long, short)
                if long.has_flags(db, TypeFlags::LATE_REGION)
                    && short.has_flags(db, TypeFlags::LATE_REGION) =>
            {
                None
            }
            FulfillmentError::Outlives(..) => Some("E0308"),
            FulfillmentError::Maybe(_) => {
                return self.report_normalization_error(db.tuple(&[own, expected]), error, span);
            }
        };
        let message = format!("`{}` has an incompatible type for the trait", self.name());
        let note =
            format!("expected `{}`, found `{}`", db.print_short(expected), db.print_short(own));
        self.report(
            Diagnostic { code, ..Diagnostic::without_code(message, span) }
                .with_note(note, None)
                .with_suggestions(fix),
        )
    }
}

/// Instantiates `bound`, an item bound of `alias`, with `value` in place of `alias`.
pub(super) fn instantiate_item_bound(
    db: &Db,
    bound: Predicate,
    alias: AliasTy,
    value: Ty,
) -> Predicate {
    let subject = GenericArg::from(db.ty(TyKind::Alias(alias)));
    let bound = db.instantiate(bound, &db[alias.args]);
    db.replace(bound, TypeFlags::ALIAS, |arg, _| (arg == subject).then(|| value.into()))
}
