//! Unsized coercions: from a pointer to a pointer to a slice or a trait object.

use core_ir::{
    AdtKind, GenericArg, InferVarId, InferVarKind, LangItem, Mutability, Ty, TyKind, TypeFlags,
    TypeFoldable,
};
use core_solve::Certainty;
use smallvec::SmallVec;

use super::typeck_results::Adjustments;
use super::{Adjust, Adjustment, FnCtxt};

/// The maximum depth of a struct tail. Only a recursive struct is expected to reach it.
pub(super) const MAX_TAIL_DEPTH: usize = 64;

impl FnCtxt<'_> {
    /// Computes the adjustments of an unsized coercion. Must run in a snapshot, and leaves its
    /// goals in the inference table.
    pub(super) fn try_coerce_unsized(&mut self, found: Ty, target: Ty) -> Option<Adjustments> {
        if found == target || self.use_fast_paths && !self.may_unsize(found, target) {
            return None;
        }
        self.select_coerce_unsized(found, target, MAX_TAIL_DEPTH)?;
        let unsize = Adjustment { kind: Adjust::Pointer, target };
        let TyKind::Ref(_, pointee, _) = self.db[found] else {
            return Some(SmallVec::from([unsize]));
        };
        let borrow = match self.db[target] {
            TyKind::RawPtr(_, to) => Adjustment {
                kind: Adjust::RawBorrow(to),
                target: self.db.ty(TyKind::RawPtr(pointee, to)),
            },
            TyKind::Ref(_, _, to) => {
                Adjustment { kind: Adjust::Borrow(to), target: self.mk_ref(pointee, to) }
            }
            _ => return None,
        };
        Some(SmallVec::from([Adjustment { kind: Adjust::Deref, target: pointee }, borrow, unsize]))
    }

    /// Fast reject: whether the resolved types `found` and `target` differ in a way that unsizing
    /// could account for. It is false for almost every coercion.
    fn may_unsize(&self, found: Ty, target: Ty) -> bool {
        let db = self.db;
        let mut pending: SmallVec<(Ty, Ty), 8> = SmallVec::from([(found, target)]);
        let mut budget = 4 * MAX_TAIL_DEPTH;
        while let Some((found, target)) = pending.pop().filter(|_| budget > 0) {
            budget -= 1;
            match (db[found], db[target]) {
                _ if found == target => {}
                (_, TyKind::Dyn(..)) | (TyKind::Array(..), TyKind::Slice(_)) => return true,
                (_, TyKind::Param(_))
                    if !self.is_ty_var(found) && self.has_unsize_where_clause() =>
                {
                    return true;
                }
                (
                    TyKind::Ref(_, a, _) | TyKind::RawPtr(a, _),
                    TyKind::Ref(_, b, _) | TyKind::RawPtr(b, _),
                ) => {
                    pending.push((a, b));
                }
                (TyKind::Adt(def, a), TyKind::Adt(other, b)) if def == other => {
                    // The last field may be a projection that normalizes to a slice for some
                    // arguments.
                    if !(a, b).has_flags(db, TypeFlags::TY_INFER) {
                        return true;
                    }
                    let types = |(a, b): (&GenericArg, &GenericArg)| a.as_ty().zip(b.as_ty());
                    pending.extend(db[a].iter().zip(&db[b]).filter_map(types));
                }
                _ => {}
            }
        }
        false
    }

    fn has_unsize_where_clause(&self) -> bool {
        let (db, unsize) = (self.db, self.db.lang_item(LangItem::Unsize));
        self.infcx.env.clauses(db).iter().any(|clause| clause.def_id(db) == unsize)
    }

    /// Selects `found: CoerceUnsized<target>` manually, down to its `Unsize` goal. That goal is
    /// only registered: if the type does not implement the object's trait, that is an unsatisfied
    /// bound, and no other coercion is tried.
    fn select_coerce_unsized(&mut self, found: Ty, target: Ty, depth: usize) -> Option<()> {
        let db = self.db;
        let allows = |from: Mutability, to: Mutability| (to <= from).then_some(());
        match (self.shallow_kind(found), self.shallow_kind(target)) {
            (TyKind::Ref(_, a, from), TyKind::Ref(_, b, to) | TyKind::RawPtr(b, to))
            | (TyKind::RawPtr(a, from), TyKind::RawPtr(b, to)) => {
                allows(from, to).and_then(|()| self.select_unsize(a, b))
            }
            (TyKind::Adt(..), TyKind::Adt(..)) => {
                let types = [found, target].map(|ty| self.resolve_vars_if_possible(ty).into());
                let mut impls = SmallVec::<_, 2>::new();
                let set = self.infcx.solver.impls(db, Some(db.lang_item(LangItem::CoerceUnsized)?));
                set.for_each_candidate(db, &types, |def| impls.push(def));
                let def = *impls.first()?;
                let args = &db[self.fresh_args_for_item(def)];
                let header = db.instantiate(db[def].as_impl()?.trait_ref?, args);
                self.infcx.table.unify_all(db, &db[header.args], &types).ok()?;
                db[def].clauses.iter().try_for_each(|clause| {
                    let goal = db.erase_regions(db.instantiate(clause.predicate, args));
                    let pair = |bound: core_ir::TraitRef| {
                        Some((bound.self_ty(db), db[bound.args].get(1)?.as_ty()?))
                    };
                    match goal
                        .as_trait(db)
                        .and_then(|bound| Some((db[bound.def].lang_item?, pair(bound)?)))
                    {
                        Some((LangItem::CoerceUnsized, (a, b))) => {
                            self.select_coerce_unsized(a, b, depth.checked_sub(1)?)
                        }
                        Some((LangItem::Unsize, (a, b))) => self.select_unsize(a, b),
                        _ => {
                            let goal = self.infcx.normalize(goal);
                            self.infcx.table.goals.push(goal);
                            Some(())
                        }
                    }
                })
            }
            _ => None,
        }
    }

    fn select_unsize(&mut self, found: Ty, target: Ty) -> Option<()> {
        let db = self.db;
        let (found, target) = self.resolve_vars_if_possible((found, target));
        let goal = self.lang_trait_goal(LangItem::Unsize, &[found, target])?;
        let applies = match (db[found], db[target]) {
            (TyKind::Array(a, _), TyKind::Slice(b)) => {
                return self.infcx.table.unify(db, a, b).ok();
            }
            // The variable could be the object type itself, unless it is known to be `Sized`.
            (TyKind::Infer(var, InferVarKind::General), TyKind::Dyn(..)) => {
                self.type_var_is_sized(var)
            }
            // If several supertraits match, the goal is ambiguous and no upcast is applied.
            (TyKind::Dyn(..), TyKind::Dyn(..)) => {
                self.infcx.probe_all([goal]).is_ok_and(|it| it != Certainty::Ambiguous)
            }
            (_, TyKind::Param(_)) => {
                found != target && !self.is_ty_var(found) && self.predicate_must_hold(goal)
            }
            (_, TyKind::Dyn(..)) => !self.references_error(found),
            (TyKind::Adt(..), TyKind::Adt(..)) => {
                let (a, b) = (self.struct_tail(found), self.struct_tail(target));
                !self.is_ty_var(a) && !self.is_ty_var(b) && self.infcx.probe_all([goal]).is_ok()
            }
            _ => false,
        };
        applies.then(|| self.infcx.table.goals.push(goal))
    }

    fn type_var_is_sized(&self, var: InferVarId) -> bool {
        let db = self.db;
        let mut bounds =
            self.fulfillment_cx.obligations_stalled_on(var).filter_map(|it| it.goal.as_trait(db));
        bounds.any(|bound| {
            db[bound.def].lang_item == Some(LangItem::Sized) && self.is_ty_var(bound.self_ty(db))
        })
    }

    /// The innermost last field of `ty`, not normalized. It determines the metadata of a pointer to
    /// `ty`.
    pub(super) fn struct_tail(&self, mut ty: Ty) -> Ty {
        let db = self.db;
        for _ in 0..MAX_TAIL_DEPTH {
            ty = self.shallow_resolve(ty);
            let tail = match db[ty] {
                TyKind::Tuple(fields) => db[fields].last().copied(),
                TyKind::Adt(def, args) => {
                    let structure = db[def].as_adt().filter(|adt| adt.kind == AdtKind::Struct);
                    structure
                        .and_then(|adt| adt.fields().last())
                        .map(|field| db.instantiate(field.ty, &db[args]))
                }
                _ => None,
            };
            let Some(tail) = tail else { break };
            ty = tail;
        }
        ty
    }
}
