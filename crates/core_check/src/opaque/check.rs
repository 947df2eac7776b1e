//! Checks of opaque types that span bodies: which items define a type alias's opaque type, and that
//! their hidden types agree.

use core_ir::{
    AliasKind, AliasTy, Db, DefId, Diagnostic, GenericArg, GenericArgs, GenericParamKind, ItemKind,
    OpaqueOrigin, Predicate, PredicateKind, Region, Span, TraitRef, Ty, TyKind, TypeFlags,
    TypeFoldable, Walk,
};
use core_solve::{
    FulfillmentErrorKind, InferCtxt, ParamEnv, Solver, elaborate, outlives_components,
};
use core_wfcheck::error_reporting::param_outlives_error_code;
use core_wfcheck::item::env_with_implied_bounds;

use super::definers::{
    SearchDepth, collect_alias_opaques, collect_aliases, is_in_defining_scope, signature_types,
};
use super::{DefinerKind, OpaqueTypes, TaitRules};

impl OpaqueTypes {
    /// Checks `def` if it is an opaque type or may define one. Every body must be recorded.
    pub(crate) fn check_def(
        &self,
        db: &Db,
        solver: &mut Solver,
        def: DefId,
        out: &mut Vec<Diagnostic>,
    ) {
        match db[def].as_opaque().map(|opaque| opaque.origin) {
            Some(OpaqueOrigin::AsyncFn) => out.extend(self.check_coroutine_recursion(db, def)),
            Some(OpaqueOrigin::Return) => out.extend(
                self.check_opaque_recursion(db, def)
                    .or_else(|| self.check_coroutine_recursion(db, def)),
            ),
            Some(OpaqueOrigin::Alias) => {
                self.check_definitions(db, def, out);
                out.extend(self.check_opaque_meets_bounds(db, solver, def));
                out.extend(
                    self.check_opaque_recursion(db, def)
                        .or_else(|| self.check_coroutine_recursion(db, def)),
                );
                out.extend(
                    self.definers_of(def).filter_map(|owner| {
                        self.check_defining_use_regions(db, solver, def, owner)
                    }),
                );
            }
            None if self.has_aliases && self.rules != TaitRules::Attribute => {
                out.extend(check_uses_differ_modulo_regions(
                    db,
                    def,
                    self.defining_scope_of(def).defines,
                ));
                out.extend(self.check_signature_projections(db, solver, def));
            }
            None => {}
        }
    }

    fn check_definitions(&self, db: &Db, opaque: DefId, out: &mut Vec<Diagnostic>) {
        let name = alias_name(db, opaque);
        let definers = self.definers.get(&opaque).map_or(&[][..], Vec::as_slice);
        let mut implicit = definers.iter().filter(|definer| definer.kind == DefinerKind::Mentioned);
        if self.rules == TaitRules::Signature
            && let (Some(first), Some(second)) = (implicit.next(), implicit.next())
        {
            let message =
                format!("only one function may define `{name}`, but this one also mentions it");
            let help = "move it out of the alias's module, or mark both with `#[define_opaque]`";
            let error = Diagnostic::without_code(message, db[second.owner].span);
            return out.push(
                error
                    .with_note("the first is here", Some(db[first.owner].span))
                    .with_note(help, None),
            );
        }
        let mut first: Option<(DefId, Ty)> = None;
        let diagnostic_count = out.len();
        for definer in definers.iter().filter(|definer| !self.has_errors(definer.owner)) {
            let span = db[definer.owner].span;
            match (self.hidden_type_in(definer.owner, opaque), first) {
                (None, _)
                    if self.rules == TaitRules::Unleashed
                        || definer.kind == DefinerKind::Encloses => {}
                (None, _) => {
                    let help = if definer.kind == DefinerKind::Mentioned {
                        "give it a hidden type here, or move this item out of the alias's module"
                    } else {
                        "give it a hidden type here, or leave it out of `#[define_opaque]` and of the signature"
                    };
                    let message = format!("this item must define `{name}`, but does not");
                    out.push(Diagnostic::without_code(message, span).with_note(help, None));
                }
                (Some(ty), Some((other, earlier)))
                    if db.erase_regions(ty) != db.erase_regions(earlier)
                        || db.differ_in_known_regions(ty, earlier) =>
                {
                    let message = format!(
                        "`{name}` is defined as `{}` here, but as `{}` before",
                        db.print_short(ty),
                        db.print_short(earlier)
                    );
                    out.push(
                        Diagnostic::without_code(message, span)
                            .with_note("the earlier definition", Some(db[other].span)),
                    );
                }
                (Some(ty), _) => first = Some((definer.owner, ty)),
            }
        }
        if first.is_none()
            && out.len() == diagnostic_count
            && !definers.iter().any(|definer| self.has_errors(definer.owner))
        {
            let help = match self.rules {
                TaitRules::Attribute => {
                    "write a function that gives it a hidden type, with `#[define_opaque]`"
                }
                _ => {
                    "write a function in its module that mentions it in its signature and gives it a hidden type"
                }
            };
            out.push(
                Diagnostic::without_code(format!("nothing defines `{name}`"), db[opaque].span)
                    .with_note(help, None),
            );
        }
    }

    /// A defining use must be generic. A body cannot define `Alias<'a, 'b>` by returning `Alias<'a,
    /// 'a>` or `Alias<'static, 'b>`, or under where-clauses that equate those lifetimes when the
    /// alias's do not.
    fn check_defining_use_regions(
        &self,
        db: &Db,
        solver: &mut Solver,
        opaque: DefId,
        owner: DefId,
    ) -> Option<Diagnostic> {
        self.hidden_type_in(owner, opaque)?;
        let output = *db[signature_types(db, owner)?].last()?;
        let uses = collect_alias_opaques(db, owner, db.list(&[output]), SearchDepth::Arguments);
        let (name, span) = (alias_name(db, opaque), db[owner].span);
        let non_generic_error = || {
            let message =
                format!("`{name}` can only be defined for the item's lifetime parameters");
            Diagnostic::new("E0792", message, span)
        };
        let (definer_env, opaque_env) =
            (solver.param_env_of(db, owner), solver.param_env_of(db, opaque));
        let in_output = uses.iter().filter(|alias| alias.def == opaque).find_map(|alias| {
            let pairs = db[alias.args].iter().zip(&db[db.identity_args(opaque)]);
            let regions: Vec<_> =
                pairs.filter_map(|(actual, own)| actual.as_region().zip(own.as_region())).collect();
            let are_equal = |env: ParamEnv, a: Region, b: Region| {
                env.outlives(db, a.into(), b) && env.outlives(db, b.into(), a)
            };
            let are_equated = |a: (Region, Region), b: (Region, Region)| {
                are_equal(definer_env, a.0, b.0) && !are_equal(opaque_env, a.1, b.1)
            };
            let static_pair = (Region::STATIC, Region::STATIC);
            if regions
                .iter()
                .any(|&it| it.0.has_escaping_regions(db) || are_equated(it, static_pair))
            {
                return Some(non_generic_error());
            }
            let is_repeated = (1..regions.len())
                .any(|index| regions[..index].iter().any(|&it| are_equated(it, regions[index])));
            is_repeated.then(|| {
                Diagnostic::without_code(
                    format!("`{name}` cannot be defined with one lifetime given twice"),
                    span,
                )
            })
        });
        let count_lifetimes = |def: DefId| {
            let early =
                db.all_params_of(def).filter(|(_, it)| it.kind == GenericParamKind::Lifetime);
            early.count() + db[def].as_function().map_or(0, |it| it.late_lifetimes.len())
        };
        // A closure can define the opaque type with its own late-bound lifetimes.
        let has_closures = self.summary_of(owner).is_some_and(|it| it.has_closures);
        in_output.or_else(|| {
            (count_lifetimes(owner) < count_lifetimes(opaque) && !has_closures)
                .then(non_generic_error)
        })
    }

    /// A user of a type alias proves only the alias's where-clauses. So the hidden type must be
    /// well-formed and satisfy its bounds under those, without the where-clauses of its definer.
    fn check_opaque_meets_bounds(
        &self,
        db: &Db,
        solver: &mut Solver,
        opaque: DefId,
    ) -> Option<Diagnostic> {
        let hidden = self.hidden_type(opaque).ok()?;
        let opaque_ty = db.type_of(opaque)?;
        // A nested occurrence of the alias in a bound stays opaque. Bounds that mention other
        // opaque types were checked in the defining body, where all of them were revealed.
        let env = solver.param_env_of(db, opaque);
        let is_other = |arg: GenericArg| {
            matches!(arg.as_ty().map(|ty| db[ty]),
                Some(TyKind::Rigid(it)) if it.kind == AliasKind::Opaque && it.def != opaque)
        };
        let mut mentions_other_opaques = |bound| {
            solver
                .normalize_fully(db, env, bound)
                .is_none_or(|it| db.any(it, TypeFlags::OPAQUE, is_other))
        };
        let bounds = db[opaque].bounds().iter().map(|bound| bound.predicate);
        let mut goals: Vec<_> = bounds
            .filter(|&bound| bound.def_id(db).is_some() && bound.self_ty(db) == Some(opaque_ty))
            .filter(|&bound| !mentions_other_opaques(bound))
            .map(|bound| bound_for_hidden_type(db, bound, hidden))
            .collect();
        goals.push(db.predicate(PredicateKind::WellFormed(hidden)));
        db.walk(hidden, TypeFlags::CLOSURE | TypeFlags::OPAQUE, |arg, _| {
            let parent_and_args = match arg.as_ty().map(|ty| db[ty]) {
                Some(TyKind::Closure(id, args) | TyKind::Coroutine(id, args)) => {
                    Some((id.owner, args))
                }
                Some(TyKind::Alias(it)) if it.kind == AliasKind::Opaque => Some((it.def, it.args)),
                _ => None,
            };
            if let Some((owner, args)) = parent_and_args {
                goals
                    .extend(db.clauses_of(owner).map(|it| db.instantiate(it.predicate, &db[args])));
            }
            Walk::Descend
        });
        let span = db[self.definers_of(opaque).next()?].span;
        solver.with_infer_ctxt(db, env, 0, |infer| {
            let Some(unsatisfied) =
                goals.into_iter().find(|&goal| infer.probe_all([goal]).is_err())
            else {
                return check_hidden_type_outlives(infer, opaque, hidden, span);
            };
            let error = core_wfcheck::error_reporting::unsatisfied_goal_error(
                infer,
                unsatisfied,
                FulfillmentErrorKind::NoSolution,
                span,
            );
            Some(error.with_note("the type alias does not assume it", Some(db[opaque].span)))
        })
    }

    /// Rejects a projection in the signature of `owner` that normalizes to a type alias's opaque
    /// type. It would make `owner` a definer if signatures were normalized first.
    fn check_signature_projections(
        &self,
        db: &Db,
        solver: &mut Solver,
        owner: DefId,
    ) -> Option<Diagnostic> {
        let signature =
            signature_types(db, owner).filter(|_| self.rules == TaitRules::Signature)?;
        let env = solver.param_env_of(db, owner);
        let mut projections =
            collect_aliases(db, owner, signature, SearchDepth::Arguments).into_iter();
        projections.find_map(|alias| {
            let alias = core_ir::replace_escaping_regions(db, alias, |_, _, _| Region::ERASED);
            let declared =
                (alias.kind == AliasKind::Projection).then(|| db.ty(TyKind::Alias(alias)))?;
            let normalized = solver.normalize_fully(db, env, declared)?;
            let is_undeclared = |opaque: &AliasTy| {
                is_in_defining_scope(db, opaque.def, owner)
                    && !self.defining_scope_of(owner).defines.contains(&opaque.def)
            };
            let opaque =
                collect_alias_opaques(db, owner, db.list(&[normalized]), SearchDepth::Arguments)
                    .into_iter()
                    .find(is_undeclared)?;
            let message = format!(
                "`{}` in this signature normalizes to `{}`",
                db.print_short(declared),
                alias_name(db, opaque.def)
            );
            let help = "name the alias itself, or move this item out of the alias's module";
            Some(Diagnostic::without_code(message, db[owner].span).with_note(help, None))
        })
    }
}

/// Requires the alias of `opaque` to assume the outlives bounds that `hidden` needs, as `T: 'a` for a
/// hidden type `&'a T`. The alias of an associated type also assumes the implied bounds of its impl.
fn check_hidden_type_outlives(
    infer: &mut InferCtxt<'_>,
    opaque: DefId,
    hidden: Ty,
    span: Span,
) -> Option<Diagnostic> {
    let db = infer.db;
    let alias = db[opaque].parent.filter(|&it| matches!(db[it].kind, ItemKind::TypeAlias(_)))?;
    let mut requirements = infer.solver.compute_implied_bounds(db, hidden);
    let declared = elaborate(db, db[opaque].bounds().iter().map(|it| it.predicate));
    requirements.extend(declared.into_iter().filter_map(|bound| match db[bound] {
        PredicateKind::TypeOutlives(ty, short) if Some(ty) == db.type_of(opaque) => {
            Some(db.predicate(PredicateKind::TypeOutlives(hidden, short)))
        }
        _ => None,
    }));
    let env = env_with_implied_bounds(db, infer.solver, alias);
    if db.list(env.clauses(db)).has_flags(db, TypeFlags::UNKNOWN) {
        return None;
    }
    requirements.into_iter().find_map(|requirement| {
        let PredicateKind::TypeOutlives(long, short) = db[requirement] else { return None };
        let mut params = outlives_components(db, long)
            .into_iter()
            .filter(|&it| it.as_ty().is_some() && db.as_param(it).is_some());
        let param =
            params.find(|&it| !short.has_escaping_regions(db) && !env.outlives(db, it, short))?;
        let message =
            format!("`{}` may not outlive `{}`", db.print_short(param), db.print_short(short));
        let error = Diagnostic::new(param_outlives_error_code(db, short), message, span);
        Some(error.with_note("the type alias does not assume it", Some(db[opaque].span)))
    })
}

/// Regions are erased during type inference, so two uses that differ only in regions would be
/// conflated.
fn check_uses_differ_modulo_regions(
    db: &Db,
    owner: DefId,
    defines: &[DefId],
) -> Option<Diagnostic> {
    let uses = collect_alias_opaques(db, owner, signature_types(db, owner)?, SearchDepth::Fields);
    let differs_in_regions = |a: AliasTy, b: AliasTy| {
        a != b
            && db.erase_all_regions(a) == db.erase_all_regions(b)
            && (a, b).has_flags(db, TypeFlags::FREE_REGION | TypeFlags::BOUND_REGION)
    };
    let duplicate = uses
        .iter()
        .find(|a| defines.contains(&a.def) && uses.iter().any(|&b| differs_in_regions(**a, b)))?;
    let message = format!(
        "`{}` is used twice here, with only different lifetimes",
        alias_name(db, duplicate.def)
    );
    let help = "use one lifetime for both, or move this item out of the alias's module";
    Some(Diagnostic::without_code(message, db[owner].span).with_note(help, None))
}

/// The trait or projection `bound` with `hidden` as its self type, and as each argument that
/// defaults to the self type.
fn bound_for_hidden_type(db: &Db, bound: Predicate, hidden: Ty) -> Predicate {
    let revealed = |def: DefId, declared: GenericArgs| {
        let mut args = vec![GenericArg::from(hidden)];
        for ((_, param), &arg) in db.all_params_of(def).zip(&db[declared]).skip(1) {
            let default = param.default().filter(|&it| db.instantiate(it, &db[declared]) == arg);
            args.push(default.map_or(arg, |it| db.instantiate(it, &args)));
        }
        db.list(&args)
    };
    db.predicate(match db[bound] {
        PredicateKind::Trait(TraitRef { def, args }) => {
            PredicateKind::Trait(TraitRef { def, args: revealed(def, args) })
        }
        PredicateKind::Projection(alias, value) => PredicateKind::Projection(
            AliasTy { args: revealed(alias.def, alias.args), ..alias },
            value,
        ),
        other => other,
    })
}

fn alias_name(db: &Db, opaque: DefId) -> String {
    db.print_short(db[opaque].parent.unwrap_or(opaque))
}
