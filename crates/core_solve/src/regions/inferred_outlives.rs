//! Inferred outlives predicates. `struct S<'a, T>(&'a T)` requires `T: 'a`, which is an implied
//! bound wherever `S<'a, T>` is assumed to be well-formed.

use core_ir::{
    AliasKind, Db, DefId, GenericArg, GenericArgs, GenericParamKind, List, Param, Predicate,
    PredicateKind, Region, RegionKind, TyKind, TypeFlags, TypeFoldable, Walk, sym,
};
use rustc_hash::FxHashMap;

use crate::{elaborate, implied_outlives_bounds, outlives_components};

/// Limits the fixpoint, which diverges for a type that mentions itself with growing projections.
const MAX_ROUNDS: usize = 32;

/// The memoized inferred predicates of each ADT.
#[derive(Default)]
pub struct InferredOutlives {
    cache: FxHashMap<DefId, List<Predicate>>,
}

impl InferredOutlives {
    /// Appends to `out` the outlives bounds that hold if the types in `value` are well-formed.
    pub fn collect_implied_bounds(
        &mut self,
        db: &Db,
        value: impl TypeFoldable,
        out: &mut Vec<Predicate>,
    ) {
        let declared = implied_outlives_bounds(db, value).into_iter();
        out.extend(declared.filter(|&clause| is_first_order_outlives(db, clause)));
        self.collect_inferred_requirements(db, value, out);
    }

    /// Appends to `out` the outlives requirements of the types in `value` that are inferred, not
    /// declared.
    pub fn collect_inferred_requirements(
        &mut self,
        db: &Db,
        value: impl TypeFoldable,
        out: &mut Vec<Predicate>,
    ) {
        db.walk(value, TypeFlags::FREE_REGION, |arg, _| {
            match arg.as_ty().map(|ty| db[ty]) {
                Some(TyKind::Adt(def, args)) => {
                    out.extend(instantiate_outlives(
                        db,
                        db[self.inferred_outlives_of(db, def)].iter().copied(),
                        args,
                    ));
                }
                // With `trait Tr<'a>: 'a`, the object `dyn Tr<'a> + 'b` needs `'b: 'a`.
                Some(TyKind::Dyn(bounds, long)) if long != Region::STATIC => {
                    let object =
                        db.ty(TyKind::Param(Param { index: u32::MAX, name: sym::self_type }));
                    let explicit = db[bounds].iter().map(|bound| bound.with_self_ty(db, object));
                    let implied = elaborate(db, explicit).into_iter();
                    let object_bounds =
                        implied.filter_map(|it| as_outlives(db, it)).filter(|&(subject, short)| {
                            subject == object.into() && !(long, short).has_escaping_regions(db)
                        });
                    out.extend(
                        object_bounds.map(|(_, short)| outlives_predicate(db, long.into(), short)),
                    );
                }
                _ => {}
            }
            Walk::Descend
        });
    }

    fn inferred_outlives_of(&mut self, db: &Db, adt: DefId) -> List<Predicate> {
        if !has_lifetimes(db, adt) {
            return List::EMPTY;
        }
        if !self.cache.contains_key(&adt) {
            self.compute_fixpoint(db, adt);
        }
        self.cache[&adt]
    }

    /// Computes the least fixpoint over the ADTs that are reachable from the fields of `adt`.
    fn compute_fixpoint(&mut self, db: &Db, adt: DefId) {
        let mut worklist = vec![adt];
        self.cache.insert(adt, List::EMPTY);
        for _ in 0..MAX_ROUNDS {
            let (mut changed, mut next) = (false, 0);
            while let Some(&def) = worklist.get(next) {
                next += 1;
                let found = self.compute_field_requirements(db, def, &mut worklist);
                changed |= self.cache.insert(def, found) != Some(found);
            }
            if !changed {
                break;
            }
            // Inner types were discovered last. Visiting them first propagates their predicates
            // outwards in one round.
            worklist.reverse();
        }
    }

    fn compute_field_requirements(
        &mut self,
        db: &Db,
        adt: DefId,
        worklist: &mut Vec<DefId>,
    ) -> List<Predicate> {
        let explicit = |def: DefId| db[def].clauses.iter().map(|clause| clause.predicate);
        let mut required = Vec::new();
        for field in db[adt].as_adt().into_iter().flat_map(|adt| adt.fields()) {
            db.walk(field.ty, TypeFlags::REGION_PARAM, |arg, _| {
                match arg.as_ty().map(|ty| db[ty]) {
                    Some(TyKind::Ref(short, long, _)) if !short.has_escaping_regions(db) => {
                        let long_components = outlives_components(db, long).into_iter();
                        required.extend(
                            long_components.map(|long| outlives_predicate(db, long, short)),
                        );
                    }
                    Some(TyKind::Adt(def, args)) if has_lifetimes(db, def) => {
                        let inferred = *self.cache.entry(def).or_insert_with(|| {
                            worklist.push(def);
                            List::EMPTY
                        });
                        let clauses = explicit(def).chain(db[inferred].iter().copied());
                        required.extend(instantiate_outlives(db, clauses, args));
                    }
                    Some(TyKind::Alias(alias)) if alias.kind == AliasKind::Projection => {
                        required.extend(instantiate_outlives(
                            db,
                            explicit(alias.trait_ref(db).def),
                            alias.args,
                        ));
                    }
                    Some(TyKind::Alias(alias)) => {
                        let clauses = db.clauses_of(alias.def).map(|clause| clause.predicate);
                        required.extend(instantiate_outlives(db, clauses, alias.args));
                    }
                    Some(TyKind::Dyn(bounds, _)) => {
                        for bound in db[bounds].iter().filter_map(|bound| bound.as_trait(db)) {
                            required.extend(instantiate_outlives(
                                db,
                                explicit(bound.def),
                                bound.args,
                            ));
                        }
                    }
                    _ => {}
                }
                Walk::Descend
            });
        }
        let mut found = db[self.cache[&adt]].to_vec();
        for (long, short) in required.into_iter().filter_map(|clause| as_outlives(db, clause)) {
            // A `'static` bound is never inferred.
            if let RegionKind::Param(_) = db[short] {
                for clause in outlives_components(db, long)
                    .into_iter()
                    .map(|it| outlives_predicate(db, it, short))
                {
                    if !found.contains(&clause) {
                        found.push(clause);
                    }
                }
            }
        }
        db.list(&found)
    }
}

/// `long: short`
pub fn outlives_predicate(db: &Db, long: GenericArg, short: Region) -> Predicate {
    db.predicate(match long.as_region() {
        Some(long) => PredicateKind::RegionOutlives(long, short),
        None => PredicateKind::TypeOutlives(long.expect_ty(), short),
    })
}

/// Whether `clause` is an outlives clause that is not higher-ranked, and so can be an implied
/// bound.
pub fn is_first_order_outlives(db: &Db, clause: Predicate) -> bool {
    as_outlives(db, clause).is_some_and(|sides| !sides.has_escaping_regions(db))
}

fn as_outlives(db: &Db, clause: Predicate) -> Option<(GenericArg, Region)> {
    match db[clause] {
        PredicateKind::TypeOutlives(long, short) => Some((long.into(), short)),
        PredicateKind::RegionOutlives(long, short) => Some((long.into(), short)),
        _ => None,
    }
}

/// The outlives clauses among `clauses`, instantiated with `args`, without those that mention bound
/// regions.
fn instantiate_outlives(
    db: &Db,
    clauses: impl Iterator<Item = Predicate>,
    args: GenericArgs,
) -> impl Iterator<Item = Predicate> {
    let first_order = clauses.filter(|&clause| is_first_order_outlives(db, clause));
    let instances =
        first_order.filter_map(move |it| Some(db.instantiate(as_outlives(db, it)?, &db[args])));
    instances.filter(|(_, short)| !short.has_escaping_regions(db)).flat_map(move |(long, short)| {
        outlives_components(db, long)
            .into_iter()
            .map(move |long| outlives_predicate(db, long, short))
    })
}

fn has_lifetimes(db: &Db, def: DefId) -> bool {
    db[def].generics.own.iter().any(|param| param.kind == GenericParamKind::Lifetime)
}
