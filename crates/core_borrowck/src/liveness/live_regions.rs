//! Determines which regions of a type must be live when a value of it is used or dropped.
//!
//! A use needs every region. A drop needs only those that a destructor may access, which is the
//! drop check. For `(&'a u8, Vec<Ref<'b, u8>>, Vec<&'c u8>)`:
//!
//! - A reference has no destructor, so `'a` may dangle.
//! - The destructor of `Vec<T>` declares `#[may_dangle] T`, but its `PhantomData<T>` field says that
//!   it drops a `T`. So `'c` may dangle, and `'b` may not, because `Ref<'b, u8>` has a destructor.

use core_ir::mir::{ItemMir, TerminatorKind};
use core_ir::{
    AliasTy, ClosureArgsParts, ClosureId, ConstKind, CoroutineArgsParts, Db, DefId, GenericArg,
    GenericArgKind, InferVarId, LangItem, Param, PredicateKind, Region, RegionKind, Ty, TyKind,
    TypeFlags, TypeFoldable, Walk, sym,
};
use core_mir::TypeQueries;
use rustc_hash::FxHashSet;

use super::local_use_map::LocalUseMap;
use super::points::PointGraph;
use crate::constraints::RegionVid;

/// The most distinct types that one drop check visits. Only a type that grows as it recurses
/// reaches this.
const MAX_DROPPED_TYPES: usize = 1024;

/// Calls `visit` on each region that a value of type `arg` may access. `owner` has the body.
pub(super) fn visit_use_regions(
    db: &Db,
    owner: DefId,
    arg: GenericArg,
    visit: &mut impl FnMut(RegionVid),
) {
    let mut visit_region = |region| RegionVid::from_region(db, region).map(&mut *visit);
    db.walk(arg, TypeFlags::REGION_INFER, |arg, _| {
        match arg.kind() {
            GenericArgKind::Region(region) => _ = visit_region(region),
            GenericArgKind::Ty(ty)
                if let TyKind::Alias(alias) | TyKind::Rigid(alias) = db[ty]
                    && let Some(bound) = find_outlives_bound(db, owner, alias) =>
            {
                visit_region(bound);
                return Walk::Skip;
            }
            _ => {}
        }
        Walk::Descend
    });
}

/// A region that `alias` is declared to outlive, preferably `'static`. A value of
/// `impl Sized + 'a` is valid while `'a` is, whatever else it captures.
fn find_outlives_bound(db: &Db, owner: DefId, alias: AliasTy) -> Option<Region> {
    let is_alias =
        |ty: Ty| matches!(db[ty], TyKind::Alias(it) | TyKind::Rigid(it) if it.def == alias.def);
    let where_clauses = db.generic_scopes(owner).flat_map(|scope| &db[scope].clauses);
    let mut bound = None;
    for (clause, is_where_clause) in where_clauses
        .map(|it| (it, true))
        .chain(db[alias.def].bounds().iter().map(|it| (it, false)))
    {
        match db[clause.predicate] {
            PredicateKind::TypeOutlives(ty, region) if is_alias(ty) => {
                if is_where_clause || !matches!(db[region], RegionKind::Param(_)) {
                    return Some(Region::STATIC);
                }
                bound = Some(db.instantiate(region, &db[alias.args]));
            }
            PredicateKind::Trait(it)
                if is_alias(it.self_ty(db)) && has_outlives_supertrait(db, it.def) =>
            {
                return Some(Region::STATIC);
            }
            _ => {}
        }
    }
    bound
}

/// Whether `Self: trait_def` implies an outlives bound, as `Any` implies `'static`.
fn has_outlives_supertrait(db: &Db, trait_def: DefId) -> bool {
    let (mut pending, mut visited) = (vec![trait_def], FxHashSet::default());
    while let Some(def) = pending.pop() {
        for clause in db[def].supertraits() {
            match db[clause.predicate] {
                PredicateKind::TypeOutlives(..) => return true,
                PredicateKind::Trait(it) if visited.insert(it.def) => pending.push(it.def),
                _ => {}
            }
        }
    }
    false
}

/// The regions that dropping a value of `ty` may access.
pub(super) fn compute_drop_regions(
    types: &mut TypeQueries<'_>,
    mir: &ItemMir,
    ty: Ty,
) -> Vec<RegionVid> {
    let (db, owner) = (types.db, types.owner);
    let mut regions = Vec::new();
    // A `PhantomData<T>` drops a `T` only as part of a value that has drop glue.
    if !types.needs_drop(db.erase_regions(ty)) {
        return regions;
    }
    let mut require_live =
        |arg: GenericArg| visit_use_regions(db, owner, arg, &mut |it| regions.push(it));
    let (mut pending, mut visited) = (vec![ty], FxHashSet::default());
    while let Some(ty) = pending.pop()
        && visited.len() < MAX_DROPPED_TYPES
    {
        if !ty.has_flags(db, TypeFlags::REGION_INFER) || !visited.insert(ty) {
            continue;
        }
        match db[ty] {
            TyKind::Array(_, length) if matches!(db[length], ConstKind::Value(_, 0)) => {}
            TyKind::Array(element, _) | TyKind::Slice(element) => pending.push(element),
            TyKind::Tuple(fields) => pending.extend(&db[fields]),
            TyKind::Closure(_, args) => {
                pending.push(ClosureArgsParts::from_args(db, args).tupled_upvars)
            }
            TyKind::Coroutine(id, args) => {
                let upvars = CoroutineArgsParts::from_args(db, args).tupled_upvars;
                if has_saved_drops(mir, id) {
                    require_live(upvars.into())
                } else {
                    pending.push(upvars)
                }
            }
            TyKind::Adt(def, args) => match db[def].lang_item {
                Some(LangItem::ManuallyDrop) => {}
                Some(LangItem::PhantomData) => {
                    pending.extend(db[args].iter().filter_map(|it| it.as_ty()))
                }
                _ => {
                    let accessed = types.solver.select_destructor_args(db, ty);
                    accessed.into_iter().flatten().for_each(&mut require_live);
                    let fields = db[def].as_adt().into_iter().flat_map(|adt| adt.fields());
                    pending.extend(fields.map(|field| db.instantiate(field.ty, &db[args])));
                }
            },
            TyKind::Alias(_) => pending.extend(normalize_alias(types, ty)),
            TyKind::Dyn(..) | TyKind::Rigid(_) => require_live(ty.into()),
            _ => {}
        }
    }
    regions.sort_unstable();
    regions.dedup();
    regions
}

/// Normalizes `ty` outside the inference context of its region variables, which are renamed to
/// free regions meanwhile. `None` if the result is undecided.
fn normalize_alias(types: &mut TypeQueries<'_>, ty: Ty) -> Option<Ty> {
    let db = types.db;
    let renamed = db.replace(ty, TypeFlags::REGION_INFER, |arg, _| match db[arg.as_region()?] {
        RegionKind::Infer(InferVarId(index)) => {
            Some(db.region(RegionKind::Late(Param { index, name: sym::Rust })).into())
        }
        _ => None,
    });
    let normalized = types.solver.normalize_fully(db, types.param_env, renamed)?;
    Some(db.replace(normalized, TypeFlags::LATE_REGION, |arg, _| match db[arg.as_region()?] {
        RegionKind::Late(Param { index, name: sym::Rust }) => {
            Some(RegionVid::new(index as usize).to_region(db).into())
        }
        _ => None,
    }))
}

/// Whether the coroutine `id` may be suspended while a local other than its environment needs a
/// drop. That local may borrow from any upvar.
fn has_saved_drops(mir: &ItemMir, id: ClosureId) -> bool {
    let body = mir.closures.get(id.index as usize).and_then(Option::as_ref);
    let Some(body) = body.filter(|body| body.owner == id.owner) else { return false };
    let (mut graph, use_map) = (PointGraph::new(body), LocalUseMap::new(body));
    let yields: Vec<_> = body
        .blocks()
        .filter(|(_, data)| matches!(data.terminator.kind, TerminatorKind::Yield { .. }))
        .map(|(block, _)| graph.to_point(body.terminator_location(block)))
        .collect();
    body.locals().skip(1 + body.arg_count).filter(|&local| !use_map[local].drops.is_empty()).any(
        |local| {
            let live = use_map.compute_drop_liveness(&mut graph, local);
            yields.iter().any(|&point| live.contains(point))
        },
    )
}
