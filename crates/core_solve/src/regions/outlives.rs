//! Decides whether a type or a region outlives a region in a `ParamEnv`.

use core_ir::{
    AliasTy, ClosureArgsParts, CoroutineArgsParts, Db, GenericArg, GenericArgKind, Predicate,
    PredicateKind, Region, RegionKind, Ty, TyKind, TypeFlags, TypeFoldable, Walk,
    ensure_sufficient_stack,
};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::{InferenceTable, ParamEnv, elaborate};

type Components = SmallVec<GenericArg, 4>;

/// The outlives components of `value`, which must all outlive a region for `value` to: its free
/// regions, parameters, inference variables and aliases. A closure has only those of its upvars, and
/// a function item only those of its type arguments.
pub fn outlives_components(db: &Db, value: impl TypeFoldable) -> Components {
    let mut found = Components::new();
    collect_components(db, value, &mut found, &mut FxHashSet::default());
    found
}

fn collect_components(
    db: &Db,
    value: impl TypeFoldable,
    found: &mut Components,
    visited: &mut FxHashSet<Ty>,
) {
    let flags = TypeFlags::FREE_REGION
        | TypeFlags::TY_PARAM
        | TypeFlags::TY_INFER
        | TypeFlags::ALIAS
        | TypeFlags::RIGID;
    db.walk(value, flags, |arg, _| {
        let mut collect_nested = |ty: Ty| {
            if visited.insert(ty) {
                ensure_sufficient_stack(|| collect_components(db, ty, found, visited));
            }
            Walk::Skip
        };
        let is_component = match arg.kind() {
            GenericArgKind::Region(_) => true,
            GenericArgKind::Const(_) => false,
            GenericArgKind::Ty(ty) => match db[ty] {
                TyKind::Param(_) | TyKind::Infer(..) => true,
                TyKind::Alias(_) | TyKind::Rigid(_) => !ty.has_escaping_regions(db),
                TyKind::Closure(_, args) => {
                    return collect_nested(ClosureArgsParts::from_args(db, args).tupled_upvars);
                }
                TyKind::Coroutine(_, args) => {
                    return collect_nested(CoroutineArgsParts::from_args(db, args).tupled_upvars);
                }
                TyKind::FnDef(_, args) => {
                    let types = db.list_from(db[args].iter().filter_map(|arg| arg.as_ty()));
                    return collect_nested(db.ty(TyKind::Tuple(types)));
                }
                _ => false,
            },
        };
        if is_component && !found.contains(&arg) {
            found.push(arg);
        }
        if is_component { Walk::Skip } else { Walk::Descend }
    });
}

pub(super) fn components_of_args(db: &Db, alias: AliasTy) -> Components {
    outlives_components(db, alias.args)
}

/// The regions that `alias` is declared to outlive, by `env` or by its item bounds.
pub fn declared_bounds(db: &Db, env: ParamEnv, alias: AliasTy) -> SmallVec<Region, 2> {
    let ty = db.ty(TyKind::Rigid(alias));
    let mut bounds: SmallVec<_, 2> = env.assumed_bounds(db, ty).collect();
    let own = db[alias.def].bounds().iter().map(|bound| bound.predicate);
    let is_self_bound = |clause: &Predicate| match clause.self_ty(db).map(|ty| db[ty]) {
        Some(TyKind::Alias(subject)) => subject.def == alias.def,
        _ => false,
    };
    for clause in elaborate(db, own).into_iter().filter(is_self_bound) {
        if let PredicateKind::TypeOutlives(_, region) = db[clause] {
            let is_higher_ranked = region.has_escaping_regions(db);
            bounds.push(if is_higher_ranked {
                Region::STATIC
            } else {
                db.instantiate(region, &db[alias.args])
            });
        }
    }
    bounds
}

/// The region that `clause` says `ty` outlives, if it is about `ty`.
fn match_outlives_clause(db: &Db, clause: Predicate, ty: Ty) -> Option<Region> {
    let PredicateKind::TypeOutlives(subject, region) = db[clause] else { return None };
    if !db[clause].has_escaping_regions(db) {
        return (subject == ty).then_some(region);
    }
    if ty.has_flags(db, TypeFlags::INFER) {
        return None;
    }
    let mut table = InferenceTable::default();
    table.universe.0 = u32::MAX / 2;
    let (subject, region) =
        table.instantiate_binder_with_fresh_vars(db, core_ir::Binder::bind((subject, region)));
    table.unify(db, subject, ty).ok().filter(|()| table.constraints.is_empty())?;
    // In `for<'a> T: 'a` the region is unconstrained, which is equivalent to `'static`.
    Some(table.resolve_with(db, region, TypeFlags::empty(), |_, _| Region::STATIC.into()))
}

impl ParamEnv {
    /// Whether `long: short` follows from this environment. An inference variable or an erased
    /// region is assumed to satisfy it.
    pub fn outlives(self, db: &Db, long: GenericArg, short: Region) -> bool {
        outlives_components(db, long).into_iter().all(|component| match component.kind() {
            GenericArgKind::Region(region) => self.region_outlives(db, region, short),
            GenericArgKind::Const(_) => true,
            GenericArgKind::Ty(ty) => {
                let outlives_short = |bound| self.region_outlives(db, bound, short);
                match db[ty] {
                    _ if short == Region::ERASED => true,
                    TyKind::Infer(..) => true,
                    TyKind::Alias(alias) | TyKind::Rigid(alias) => {
                        declared_bounds(db, self, alias).into_iter().any(outlives_short)
                            || db[alias.args].iter().all(|&arg| self.outlives(db, arg, short))
                    }
                    _ => self.assumed_bounds(db, ty).any(outlives_short),
                }
            }
        })
    }

    fn assumed_bounds(self, db: &Db, ty: Ty) -> impl Iterator<Item = Region> {
        self.clauses(db).iter().filter_map(move |&clause| match_outlives_clause(db, clause, ty))
    }

    fn region_outlives(self, db: &Db, long: Region, short: Region) -> bool {
        if long == Region::LEAKED {
            return false;
        }
        let is_unconstrained =
            |region| matches!(db[region], RegionKind::Erased | RegionKind::Infer(_));
        if is_unconstrained(long) || is_unconstrained(short) {
            return true;
        }
        let mut reached = SmallVec::<Region, 8>::from([long]);
        let mut next = 0;
        while let Some(&region) = reached.get(next) {
            next += 1;
            if region == short || region == Region::STATIC || region.has_escaping_regions(db) {
                return true;
            }
            for &clause in self.clauses(db) {
                if let PredicateKind::RegionOutlives(from, to) = db[clause]
                    && from == region
                    && !reached.contains(&to)
                {
                    reached.push(to);
                }
            }
        }
        false
    }
}
