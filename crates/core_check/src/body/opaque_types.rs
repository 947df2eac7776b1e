//! Computes the hidden type of each opaque type from its uses in the defining body.

use core_ir::{
    AliasKind, AliasTy, ClosureArgsParts, ConstKind, Db, Diagnostic, GenericArg, GenericArgKind,
    OpaqueOrigin, Span, Ty, TyKind, TypeFlags, TypeFoldable,
};

use super::FnCtxt;

impl FnCtxt<'_> {
    /// Unifies the hidden type of each unconstrained use with that of a defining use, so that
    /// fallback does not infer a different one.
    pub(super) fn propagate_defining_uses(&mut self) {
        let db = self.db;
        for (opaque, hidden) in self.infcx.table.opaque_types.clone() {
            // Skip closure types: they still contain variables, which resolve to generic types of
            // this body.
            let is_usable = |&(other, ty): &(AliasTy, Ty)| {
                other.def == opaque.def
                    && is_defining_use(db, other)
                    && !self.is_ty_var(ty)
                    && !ty.has_flags(db, TypeFlags::CLOSURE)
            };
            let defining = self
                .infcx
                .table
                .opaque_types
                .iter()
                .map(|&it| self.resolve_vars_if_possible(it))
                .find(is_usable);
            if let Some((other, ty)) = defining.filter(|_| self.is_ty_var(hidden)) {
                let (definition, span) =
                    (self.remap_to_opaque_params(other, ty), db[opaque.def].span);
                let ty = self.instantiate_and_normalize(definition, opaque.args, span);
                self.commit_if_some(span, |this| this.infcx.table.unify(db, hidden, ty).ok());
            }
        }
    }

    /// Fills `results.hidden_types`. A use whose arguments are distinct generic parameters is a
    /// defining use, and every other use must be consistent with it.
    pub(super) fn compute_hidden_types(&mut self) {
        let db = self.db;
        let mut uses = self.infcx.table.opaque_types.clone();
        // Type aliases come first: an unconstrained one can be the hidden type of a return-position
        // opaque type.
        uses.sort_by_key(|(opaque, _)| !is_type_alias_impl_trait(db, *opaque));
        for &(opaque, hidden) in &uses {
            let opaque = self.resolve_vars_if_possible(opaque);
            if self.results.hidden_types.iter().any(|(other, _)| other.def == opaque.def) {
                continue;
            }
            if uses.iter().all(|&(other, ty)| other.def != opaque.def || self.is_ty_var(ty))
                && let Some(fallback) = self.hidden_type_fallback(opaque, hidden)
            {
                // Only a recursive call with the same arguments leaves the hidden type free.
                let is_other_use = |&(other, ty): &(AliasTy, Ty)| {
                    other.def == opaque.def
                        && self.shallow_resolve(ty) == self.shallow_resolve(hidden)
                        && self.resolve_vars_if_possible(other) != opaque
                };
                let span = db[opaque.def].span;
                let fallback =
                    match !is_type_alias_impl_trait(db, opaque) && uses.iter().any(is_other_use) {
                        true => self.emit_diagnostic(recursive_opaque_error(span)),
                        false => fallback,
                    };
                self.demand_eqtype(hidden, fallback, span);
            }
            let hidden = self.resolve_vars_with_obligations(hidden);
            let is_self_referential =
                matches!(db[hidden], TyKind::Rigid(it) if it.def == opaque.def);
            if !is_self_referential && !self.is_ty_var(hidden) && is_defining_use(db, opaque) {
                let identity = AliasTy { args: db.identity_args(opaque.def), ..opaque };
                let definition = self.remap_to_opaque_params(opaque, hidden);
                self.results.hidden_types.push((identity, definition));
            }
        }
        uses.into_iter().for_each(|(opaque, hidden)| self.check_opaque_use(opaque, hidden));
    }

    /// The opaque type whose hidden type is the variable `var`, or a closure that captures it.
    pub(super) fn find_opaque_containing(&self, var: Ty) -> Option<AliasTy> {
        let db = self.db;
        let contains_var = |hidden: Ty| match db[hidden] {
            TyKind::Closure(_, args) => ClosureArgsParts::from_args(db, args).tupled_upvars == var,
            _ => hidden == var,
        };
        let mut uses = self.infcx.table.opaque_types.iter();
        uses.find(|&&(_, hidden)| contains_var(self.resolve_vars_if_possible(hidden)))
            .map(|&(opaque, _)| opaque)
    }

    /// Whether `ty` is this function's own opaque type, as the rigid result of a recursive call.
    pub(super) fn is_own_opaque(&self, ty: Ty) -> bool {
        matches!(self.shallow_kind(ty), TyKind::Rigid(alias)
            if alias.kind == AliasKind::Opaque && self.db[alias.def].parent == Some(self.body.owner))
    }

    /// The fallback for the hidden type `hidden` of `opaque`, if the body does not constrain it.
    fn hidden_type_fallback(&self, opaque: AliasTy, hidden: Ty) -> Option<Ty> {
        let db = self.db;
        if is_type_alias_impl_trait(db, opaque) {
            return self.allows_unconstrained_aliases.then(|| db.ty(TyKind::Rigid(opaque)));
        }
        // A function that only returns the result of a recursive call diverges, so any type is
        // valid.
        let is_recursive = self.may_call_itself();
        let var = core_solve::as_var(db, self.shallow_resolve(hidden).into())?;
        let is_only_bounded = self.fulfillment_cx.obligations_stalled_on(var).all(|obligation| {
            let goal = self.resolve_vars_if_possible(obligation.goal);
            goal.self_ty(db) == Some(self.shallow_resolve(hidden)) && goal.type_info(db).size == 1
        });
        (is_recursive && is_only_bounded && is_defining_use(db, opaque)).then_some(Ty::UNIT)
    }

    /// Whether the body refers to its own function, or to a trait method that it may implement.
    pub(super) fn may_call_itself(&self) -> bool {
        let (db, owner) = (self.db, self.body.owner);
        self.results.callees.values().any(|&super::Callee { def, .. }| {
            def == owner || db[def].name == db[owner].name && db.trait_of(def).is_some()
        })
    }

    fn check_opaque_use(&mut self, opaque: AliasTy, hidden: Ty) {
        let db = self.db;
        let (opaque, hidden) = self.resolve_vars_if_possible((opaque, hidden));
        let span = db[opaque.def].span;
        match self.results.hidden_types.iter().find(|(defined, _)| defined.def == opaque.def) {
            Some(&(_, definition)) => {
                let expected = self.instantiate_and_normalize(
                    self.resolve_vars_if_possible(definition),
                    opaque.args,
                    span,
                );
                let unified = self
                    .commit_if_some(span, |this| this.infcx.table.unify(db, expected, hidden).ok());
                if unified.is_none() && self.is_ty_var(hidden) {
                    // Unifying a variable can only fail the occurs check.
                    self.report_mismatched_types(expected, hidden, span);
                } else if unified.is_none() && !self.references_error((expected, hidden)) {
                    let message = format!(
                        "`{}` is `{}` here, but another use makes it `{}`",
                        db.print_short(opaque),
                        self.ty_to_string(hidden),
                        self.ty_to_string(expected)
                    );
                    self.emit_diagnostic(Diagnostic::without_code(message, span));
                }
            }
            None if self.is_ty_var(hidden)
                || hidden == db.ty(TyKind::Rigid(opaque))
                || self.references_error(hidden) => {}
            None => {
                let message = "an opaque type can only be defined where its arguments are distinct generic parameters";
                self.emit_error("E0792", message, db[self.body.owner].span);
            }
        }
    }

    /// Maps the generic parameters of the body in `hidden` to the corresponding parameters of
    /// `opaque`.
    fn remap_to_opaque_params(&mut self, opaque: AliasTy, hidden: Ty) -> Ty {
        let db = self.db;
        let (use_args, identity) = (&db[opaque.args], &db[db.identity_args(opaque.def)]);
        let mut uncaptured = None;
        let definition = map_generic_params(db, hidden, &mut |param, is_inherited| {
            let renamed =
                use_args.iter().position(|&arg| arg == param).map(|index| identity[index]);
            uncaptured =
                uncaptured.or(renamed.is_none().then_some(param).filter(|_| !is_inherited));
            renamed.unwrap_or(if param.as_ty().is_some() {
                Ty::UNIT.into()
            } else {
                db.usize_const(0).into()
            })
        });
        let Some(uncaptured) = uncaptured else { return definition };
        let message = format!(
            "`{}` is part of the hidden type, but not a parameter of the opaque type",
            db.print_short(uncaptured)
        );
        self.emit_diagnostic(Diagnostic::without_code(message, db[self.body.owner].span))
    }
}

/// Replaces each type and const parameter in `value` with the result of `map_param`. Its second
/// argument is true for a parent parameter of a closure, which the closure need not use.
fn map_generic_params<T: TypeFoldable>(
    db: &Db,
    value: T,
    map_param: &mut dyn FnMut(GenericArg, bool) -> GenericArg,
) -> T {
    db.replace(value, TypeFlags::TY_PARAM, |arg, _| {
        if is_param(db, arg) {
            return Some(map_param(arg, false));
        }
        let (TyKind::Closure(id, args) | TyKind::Coroutine(id, args)) = db[arg.as_ty()?] else {
            return None;
        };
        let inherited = db[id.owner].generics.count();
        let args = db.list_from(db[args].iter().enumerate().map(|(index, &arg)| {
            if index < inherited && is_param(db, arg) {
                map_param(arg, true)
            } else {
                map_generic_params(db, arg, map_param)
            }
        }));
        let is_closure = matches!(db[arg.as_ty()?], TyKind::Closure(..));
        Some(
            db.ty(if is_closure { TyKind::Closure(id, args) } else { TyKind::Coroutine(id, args) })
                .into(),
        )
    })
}

pub(super) fn recursive_opaque_error(span: Span) -> Diagnostic {
    Diagnostic::new("E0720", "the hidden type of this opaque type contains itself", span)
}

fn is_type_alias_impl_trait(db: &Db, opaque: AliasTy) -> bool {
    db[opaque.def].as_opaque().is_some_and(|it| it.origin == OpaqueOrigin::Alias)
}

fn is_param(db: &Db, arg: GenericArg) -> bool {
    match arg.kind() {
        GenericArgKind::Ty(ty) => matches!(db[ty], TyKind::Param(_)),
        GenericArgKind::Const(constant) => matches!(db[constant], ConstKind::Param(_)),
        GenericArgKind::Region(_) => false,
    }
}

fn is_defining_use(db: &Db, opaque: AliasTy) -> bool {
    let args = &db[opaque.args];
    let is_distinct_param = |(index, &arg): (usize, &GenericArg)| {
        arg.as_region().is_some() || is_param(db, arg) && !args[..index].contains(&arg)
    };
    args.iter().enumerate().all(is_distinct_param)
}
