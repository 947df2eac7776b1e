//! Well-formedness of trait definitions.

use core_ir::{
    AssocItem, AssocKind, DefId, Diagnostic, GenericArg, GenericArgs, ItemFlags, Predicate, Region,
    TyKind, TypeFlags, TypeFoldable, Walk,
};

use super::prove::{Assumptions, ImpliedBounds};
use super::rpitit::collect_rpitit_bounds;
use super::{CheckResult, WfCheckingCtxt, liberated_fn_sig};
use core_solve::outlives_predicate;
use rustc_hash::FxHashSet;

impl WfCheckingCtxt<'_> {
    pub(super) fn check_trait(&mut self) -> CheckResult {
        let (db, item) = (self.db, self.item);
        if item.flags.contains(ItemFlags::AUTO_TRAIT) {
            self.check_auto_trait()?;
        }
        if item.flags.contains(ItemFlags::MARKER) && !item.assoc_items().is_empty() {
            return self.reject_item("E0714", "a marker trait cannot have items");
        }
        self.check_implied_clauses_cycle()?;
        self.check_where_clauses();
        for assoc_item in item.assoc_items() {
            if assoc_item.kind == AssocKind::Type && !db[assoc_item.def].generics.own.is_empty() {
                self.check_gat_where_clauses(assoc_item);
            }
        }
        Ok(())
    }

    /// Rejects a trait that implies itself of an associated type, as in `trait B: A<T: B>`. A cycle
    /// is reported at its first trait.
    fn check_implied_clauses_cycle(&mut self) -> CheckResult {
        let db = self.db;
        let (mut pending, mut visited) = (vec![self.def], FxHashSet::default());
        while let Some(def) = pending.pop() {
            for clause in db[def].supertraits() {
                let Some(implied) = clause.predicate.as_trait(db) else { continue };
                if implied.def == self.def {
                    let message = format!("the bounds of `{}` imply each other", self.name());
                    return Err(self.emit_error("E0391", message, clause.span));
                }
                if self.is_local(implied.def)
                    && implied.def > self.def
                    && visited.insert(implied.def)
                {
                    pending.push(implied.def);
                }
            }
        }
        Ok(())
    }

    fn check_auto_trait(&mut self) -> CheckResult {
        let item = self.item;
        self.require_feature("auto traits", &["auto_traits"]);
        if let Some(param) = item.generics.own.get(1) {
            self.emit_error("E0567", "an auto trait cannot have parameters", param.span);
        } else if let Some(clause) = item.clauses.first() {
            self.emit_error(
                "E0568",
                "an auto trait cannot have supertraits or bounds",
                clause.span,
            );
        }
        match item.assoc_items() {
            [] => Ok(()),
            _ => self.reject_item("E0380", "an auto trait cannot have items"),
        }
    }

    /// A generic associated type must declare the outlives bounds that hold at all its uses in the
    /// trait, such as `Self: 'a` for `fn next<'a>(&'a mut self) -> Self::Item<'a>`.
    fn check_gat_where_clauses(&mut self, gat: &AssocItem) {
        let db = self.db;
        let others = self.item.assoc_items().iter().filter(|assoc_item| assoc_item.def != gat.def);
        let bounds_per_use =
            others.filter_map(|assoc_item| self.gather_gat_bounds(gat.def, assoc_item.def));
        let common =
            bounds_per_use.reduce(|a, b| a.into_iter().filter(|it| b.contains(it)).collect());
        let gat_assumptions = Assumptions::for_item(db, self.solver, gat.def);
        let mut missing = common.unwrap_or_default();
        missing.retain(|&bound| {
            self.with_assumptions(gat_assumptions, |this| this.prove_goal(bound)).is_err()
        });
        if !missing.is_empty() {
            let bounds: Vec<_> = missing.iter().map(|&bound| db.print_short(bound)).collect();
            let message = format!("missing required bound on `{}`", &db[gat.name]);
            let error = Diagnostic::without_code(message, db[gat.def].span);
            self.report(error.with_note(format!("add `where {}`", bounds.join(", ")), None));
        }
    }

    /// The outlives bounds that hold between the arguments that `user` passes to `gat`, in terms of
    /// the parameters of `gat`. `None` if `user` does not mention `gat`.
    fn gather_gat_bounds(&mut self, gat: DefId, user: DefId) -> Option<Vec<Predicate>> {
        let db = self.db;
        let signature = liberated_fn_sig(db, user);
        let declared = (signature, db.list_from(db[user].bounds().iter().map(|it| it.predicate)));
        let nested = collect_rpitit_bounds(db, user, declared, |_| true);
        let nested = db.list_from(nested.iter().map(|it| it.predicate));
        let mut args_and_params: Vec<(GenericArg, GenericArg)> = Vec::new();
        db.walk((declared, nested), TypeFlags::ALIAS, |arg, _| {
            if let Some(TyKind::Alias(alias)) = arg.as_ty().map(|ty| db[ty])
                && alias.def == gat
            {
                let params = db[db.identity_args(gat)].iter().copied();
                args_and_params.extend(db[alias.args].iter().copied().zip(params));
            }
            Walk::Descend
        });
        if args_and_params.is_empty() {
            return None;
        }
        args_and_params.retain(|&(arg, _)| {
            arg.as_const().is_none()
                && arg != Region::STATIC.into()
                && !arg.has_escaping_regions(db)
        });
        let inputs = signature.map_or(GenericArgs::EMPTY, |it| db.list(it.inputs(db)).into());
        let env = self.solver.param_env_of(db, user);
        let assumptions = Assumptions { env, implied_bounds: ImpliedBounds::FromTypes(inputs) };
        let mut bounds = Vec::new();
        for &(short, short_param) in
            args_and_params.iter().filter(|(arg, _)| arg.as_region().is_some())
        {
            for &(long, long_param) in args_and_params.iter().filter(|&&(long, _)| long != short) {
                let bound = outlives_predicate(db, long_param, short_param.expect_region());
                let goal = outlives_predicate(db, long, short.expect_region());
                if !bounds.contains(&bound)
                    && self.with_assumptions(assumptions, |this| this.prove_goal(goal)).is_ok()
                {
                    bounds.push(bound);
                }
            }
        }
        Some(bounds)
    }
}
