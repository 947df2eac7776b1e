//! Return-position `impl Trait` and `async fn` in traits (RPITIT): infers their types from the
//! signature of the impl's method.

use core_ir::{
    AliasKind, AliasTy, AssocKind, Db, DefId, GenericArg, GenericArgs, GenericParamKind,
    PredicateKind, Region, Ty, TyKind, TypeFlags, TypeFoldable,
};

use crate::{Certainty, InferCtxt, Solver};

impl InferCtxt<'_> {
    /// Normalizes `alias`, an RPITIT projection, with the impl `impl_def`.
    pub(crate) fn normalize_rpitit(
        &mut self,
        impl_def: DefId,
        impl_args: &[GenericArg],
        alias: AliasTy,
    ) -> Option<Ty> {
        let db = self.db;
        let trait_method = db[alias.def].generics.parent?;
        let mut methods =
            db[impl_def].assoc_items().iter().filter(|item| item.kind != AssocKind::Type);
        let Some(method) = methods.find(|item| item.name == db[trait_method].name) else {
            return Some(db.ty(TyKind::Alias(AliasTy { kind: AliasKind::Opaque, ..alias })));
        };
        let generics = &db[trait_method].generics;
        let given = &db[alias.args][generics.parent_count as usize..generics.count()];
        let found =
            self.solver.collect_rpitit_types(db, trait_method, method.def).and_then(|types| {
                let (_, ty) = types.into_iter().find(|&(opaque, _)| opaque == alias.def)?;
                Some(db.instantiate(ty, &db[rebase_method_args(db, impl_args, method.def, given)?]))
            });
        Some(found.unwrap_or_else(|| {
            let reason = format!(
                "the return type of `{}` is incompatible with its trait",
                db.print_short(method.def)
            );
            db.ty(TyKind::Unknown(db.symbol(&reason)))
        }))
    }

    /// Unifies `declared`, the return type of the trait method `method`, with `actual`. Returns
    /// each `impl Trait` in `declared` with a variable bound to the corresponding type in `actual`,
    /// or `None` if the two do not unify.
    pub fn unify_rpitit_return_types(
        &mut self,
        method: DefId,
        declared: Ty,
        actual: Ty,
    ) -> Option<Vec<(AliasTy, Ty)>> {
        let mut collector =
            ImplTraitCollector { infer: self, method, vars: Vec::new(), goals: Vec::new() };
        let declared = collector.replace_impl_traits(declared);
        let ImplTraitCollector { vars: found, goals, .. } = collector;
        let (declared, actual) = self.normalize((declared, actual));
        self.table.unify(self.db, declared, actual).ok()?;
        self.evaluate_all(goals).ok().filter(|&certainty| certainty != Certainty::Overflow)?;
        Some(found)
    }
}

impl Solver {
    /// Each `impl Trait` that `trait_method` returns, with the corresponding type in `impl_method`.
    /// Late-bound regions are erased. `None` if the two return types do not unify.
    pub fn collect_rpitit_types(
        &mut self,
        db: &Db,
        trait_method: DefId,
        impl_method: DefId,
    ) -> Option<Vec<(DefId, Ty)>> {
        let header = db[db[impl_method].parent?].as_impl()?.trait_ref?;
        let identity = &db[db.identity_args(impl_method)];
        let own = &identity[db[impl_method].generics.parent_count as usize..];
        let args = rebase_method_args(db, &db[header.args], trait_method, own)?;
        let output = |def| Some(db.signature_of(def)?.instantiate_with_erased(db).output(db));
        let (declared, actual) =
            (db.instantiate(output(trait_method)?, &db[args]), output(impl_method)?);
        let env = self.param_env_of(db, impl_method);
        self.with_infer_ctxt(db, env, 0, |infer| {
            let found = infer.unify_rpitit_return_types(trait_method, declared, actual)?;
            let resolved = |(opaque, ty_var): (AliasTy, Ty)| {
                let ty = infer.table.resolve_with(db, ty_var, TypeFlags::empty(), |var, _| {
                    var.as_region().map_or(var, |_| Region::ERASED.into())
                });
                (!TypeFoldable::has_flags(ty, db, TypeFlags::INFER))
                    .then(|| (opaque.def, db.unnormalize(ty)))
            };
            found.into_iter().map(resolved).collect()
        })
    }
}

/// Replaces each `impl Trait` of a trait method with an inference variable.
struct ImplTraitCollector<'a, 'infer> {
    infer: &'a mut InferCtxt<'infer>,
    method: DefId,
    vars: Vec<(AliasTy, Ty)>,
    /// Bounds such as `Output = impl Debug`, which infer nested opaque types from the outer ones.
    goals: Vec<core_ir::Predicate>,
}

impl ImplTraitCollector<'_, '_> {
    fn replace_impl_traits<T: TypeFoldable>(&mut self, value: T) -> T {
        let db = self.infer.db;
        db.replace(value, TypeFlags::ALIAS, |arg, _| match db[arg.as_ty()?] {
            TyKind::Alias(alias) if db[alias.def].generics.parent == Some(self.method) => {
                Some(self.get_or_create_var(alias).into())
            }
            _ => None,
        })
    }

    fn get_or_create_var(&mut self, alias: AliasTy) -> Ty {
        let db = self.infer.db;
        if let Some(&(_, ty_var)) = self.vars.iter().find(|(opaque, _)| opaque.def == alias.def) {
            return ty_var;
        }
        let ty_var = self.infer.table.next_ty_var(db);
        let args = core_ir::replace_escaping_regions(db, alias.args, |_, _, _| Region::ERASED);
        self.vars.push((AliasTy { args, ..alias }, ty_var));
        for bound in db[alias.def].bounds() {
            if let PredicateKind::Projection(..) = db[bound.predicate] {
                let goal = self.replace_impl_traits(db.instantiate(bound.predicate, &db[args]));
                self.goals.push(goal);
            }
        }
        ty_var
    }
}

/// `inherited`, then arguments for the parameters of `method` from those of its counterpart. Their
/// types and constants correspond in order. Their lifetimes need not, and are then erased.
fn rebase_method_args(
    db: &Db,
    inherited: &[GenericArg],
    method: DefId,
    given: &[GenericArg],
) -> Option<GenericArgs> {
    let (mut regions, mut others) = (given.iter(), given.iter());
    let own = db[method].generics.own.iter().map(|param| match param.kind {
        GenericParamKind::Lifetime => Some(
            regions.find(|arg| arg.as_region().is_some()).map_or(Region::ERASED.into(), |&arg| arg),
        ),
        _ => others.find(|arg| arg.as_region().is_none()).copied(),
    });
    let args: Vec<_> = inherited.iter().copied().map(Some).chain(own).collect::<Option<_>>()?;
    Some(db.list(&args))
}
