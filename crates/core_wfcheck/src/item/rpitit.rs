//! Return-position `impl Trait` in traits (RPITIT), which includes `async fn`: the bounds that a
//! trait method declares, and the check that the return type of an impl method satisfies them.

use core_ir::{
    AliasTy, Clause, Db, DefId, Diagnostic, GenericArg, GenericArgs, Region, RegionKind, Ty,
    TyKind, TypeFlags, TypeFoldable, Walk,
};

use super::compare_impl_item::instantiate_item_bound;
use super::wfcheck::OutlivesMode;
use super::{CheckResult, ErrorReported, WfCheckingCtxt, liberated_fn_sig};
use core_solve::is_first_order_outlives;

impl WfCheckingCtxt<'_> {
    /// Checks that the impl's type for each `impl Trait` of the trait method `declared` satisfies
    /// its bounds.
    pub(super) fn compare_rpitit_types(
        &mut self,
        trait_method: DefId,
        args: GenericArgs,
    ) -> CheckResult {
        let db = self.db;
        let output = |def| Some(db.signature_of(def)?.instantiate_with_erased(db).output(db));
        let (unified_types, diagnostic_count) =
            (self.solver.collect_rpitit_types(db, trait_method, self.def), self.diagnostics.len());
        // If the whole return type is `impl Trait`, its unsatisfied bounds explain a mismatch best.
        let whole_output =
            output(trait_method).zip(output(self.def)).and_then(|(expected, own)| {
                match db[expected] {
                    TyKind::Alias(alias) if db[alias.def].as_opaque().is_some() => {
                        Some(vec![(alias.def, own)])
                    }
                    _ => None,
                }
            });
        let is_compatible = unified_types.is_some();
        for (opaque, ty) in unified_types.or(whole_output).unwrap_or_default() {
            let captured = db[opaque].generics.own.iter().map(|_| Region::ERASED.into());
            let args = db.list_from(db[args].iter().copied().chain(captured));
            self.with_regions_ignored(|this| this.check_type_bounds(opaque, args, ty));
            if db.release().checks_privacy_of_rpitit() {
                self.check_assoc_type_privacy(Some(ty));
            }
        }
        if self.diagnostics.len() > diagnostic_count {
            return Err(ErrorReported);
        }
        if is_compatible {
            return self.compare_rpitit_regions(trait_method, args);
        }
        self.reject_item(
            "E0053",
            format!("`{}` has an incompatible return type for the trait", self.name()),
        )
    }

    /// Checks that each of those types captures only lifetimes that the trait's `impl Trait`
    /// captures, and satisfies its outlives bounds.
    fn compare_rpitit_regions(&mut self, trait_method: DefId, args: GenericArgs) -> CheckResult {
        let (db, span) = (self.db, self.item.span);
        for (opaque, value) in self.collect_rpitit_types(trait_method, args).unwrap_or_default() {
            let is_uncaptured = |arg: GenericArg| {
                let is_method_region = match arg.as_region().map(|region| db[region]) {
                    Some(RegionKind::Param(param)) => {
                        param.index >= self.item.generics.parent_count
                    }
                    kind => matches!(kind, Some(RegionKind::Late(_))),
                };
                is_method_region && !db[opaque.args].contains(&arg)
            };
            if db.any(value, TypeFlags::LATE_REGION | TypeFlags::REGION_PARAM, is_uncaptured) {
                let message = "the return type captures more lifetimes than the trait's";
                return Err(self.report(Diagnostic::without_code(message, span)));
            }
            self.check_type_wf(value, OutlivesMode::Required, span)?;
            for bound in db[opaque.def]
                .bounds()
                .iter()
                .filter(|it| is_first_order_outlives(db, it.predicate))
            {
                self.require_goal(instantiate_item_bound(db, bound.predicate, opaque, value), span);
            }
        }
        Ok(())
    }

    /// The impl's type for each `impl Trait`. Its lifetimes are mapped to the trait method's by
    /// unifying the inputs of both methods. Unmapped lifetimes are erased.
    fn collect_rpitit_types(
        &mut self,
        trait_method: DefId,
        args: GenericArgs,
    ) -> Option<Vec<(AliasTy, Ty)>> {
        let db = self.db;
        let own = db.signature_of(self.def)?;
        let expected = db.instantiate(liberated_fn_sig(db, trait_method)?, &db[args]);
        self.solver.with_infer_ctxt(db, self.assumptions.env, 0, |infer| {
            let own = infer.table.instantiate_binder_with_fresh_vars(db, own);
            let inputs = [own, expected].map(|it| infer.normalize(db.tuple(it.inputs(db))));
            infer.table.unify(db, inputs[0], inputs[1]).ok()?;
            let found = infer.unify_rpitit_return_types(
                trait_method,
                expected.output(db),
                own.output(db),
            )?;
            let resolved = |(opaque, var): (AliasTy, Ty)| {
                let erase = |arg: GenericArg, _| arg.as_region().map(|_| Region::ERASED.into());
                let value = infer.table.resolve_equal_regions(db, var);
                let value =
                    db.replace(value, TypeFlags::REGION_INFER | TypeFlags::PLACEHOLDER, erase);
                (!value.has_flags(db, TypeFlags::INFER)).then_some((opaque, value))
            };
            found.into_iter().map(resolved).collect()
        })
    }
}

/// The instantiated bounds of each `impl Trait` of the trait method `method` that occurs in `value`,
/// or transitively in those bounds. Skips an `impl Trait` for which `filter` returns `false`.
pub(super) fn collect_rpitit_bounds(
    db: &Db,
    method: DefId,
    value: impl TypeFoldable,
    filter: impl Fn(AliasTy) -> bool,
) -> Vec<Clause> {
    let (mut pending, mut seen, mut bounds) = (Vec::new(), Vec::new(), Vec::new());
    let enqueue = |pending: &mut Vec<AliasTy>, arg| {
        pending.extend(as_rpitit(db, method, arg).filter(|&alias| filter(alias)));
        Walk::Descend
    };
    db.walk(value, TypeFlags::ALIAS, |arg, _| enqueue(&mut pending, arg));
    while let Some(alias) = pending.pop() {
        if seen.contains(&alias.def) {
            continue;
        }
        seen.push(alias.def);
        for &Clause { predicate, span } in db[alias.def].bounds() {
            let predicate = db.instantiate(predicate, &db[alias.args]);
            db.walk(predicate, TypeFlags::ALIAS, |arg, _| enqueue(&mut pending, arg));
            bounds.push(Clause { predicate, span });
        }
    }
    bounds
}

/// Whether a trait method is `async`, or has `impl Trait` in its return type.
pub(super) fn returns_impl_trait(db: &Db, method: DefId) -> bool {
    let output = db.signature_of(method).map(|signature| signature.skip_binder().output(db));
    db.any(output, TypeFlags::ALIAS, |arg| as_rpitit(db, method, arg).is_some())
}

/// `arg` as an alias, if it is an `impl Trait` in the return type of the trait method `method`.
pub(super) fn as_rpitit(db: &Db, method: DefId, arg: GenericArg) -> Option<AliasTy> {
    match db[arg.as_ty()?] {
        TyKind::Alias(alias) if db[alias.def].generics.parent == Some(method) => Some(alias),
        _ => None,
    }
}
