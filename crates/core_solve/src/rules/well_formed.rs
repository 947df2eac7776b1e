//! Well-formedness obligations: `Vec<T>` requires `T: Sized`, and `&'a T` requires `T: 'a`.

use core_ir::{
    Clause, Db, DefId, GenericArgs, InferVarKind, LangItem, OpaqueOrigin, Predicate, PredicateKind,
    TraitRef, Ty, TyKind, TypeFlags, TypeFoldable, Walk,
};

use super::structural::{bound_on_argument, is_trivially_sized};
use crate::{Certainty, GoalSource, InferCtxt, NoSolution};

impl InferCtxt<'_> {
    pub(super) fn compute_well_formed_goal(&mut self, ty: Ty) -> Result<(), NoSolution> {
        match self.db[ty] {
            TyKind::Unknown(reason) => self.lower_certainty(Certainty::Unknown(reason)),
            TyKind::Error(reason) => self.lower_certainty(Certainty::Error(reason)),
            _ => {}
        }
        let mut result = Ok(());
        for_each_wf_obligation(self.db, ty, |goal, source| {
            result = result.and_then(|()| self.add_goal(goal, source))
        });
        result
    }
}

/// Calls `add_goal` on each well-formedness obligation of the types in `value`. As in rustc, goals
/// with escaping bound regions are omitted. So is `Sized` for a trivially sized type.
pub fn for_each_wf_obligation(
    db: &Db,
    value: impl TypeFoldable,
    mut add_goal: impl FnMut(Predicate, GoalSource),
) {
    db.walk(value, TypeFlags::empty(), |arg, _| {
        let Some(ty) = arg.as_ty() else { return Walk::Skip };
        let mut add_builtin_goal = |kind: PredicateKind| {
            if !kind.has_escaping_regions(db) {
                add_goal(db.predicate(kind), GoalSource::WellFormed(ty));
            }
        };
        let mut sized = |part: Ty| {
            if let Some(sized) =
                db.lang_item(LangItem::Sized).filter(|_| !is_trivially_sized(db, part))
            {
                add_builtin_goal(PredicateKind::Trait(TraitRef::new(db, sized, &[part])));
            }
        };
        match db[ty] {
            TyKind::Slice(element) | TyKind::Array(element, _) => sized(element),
            TyKind::Tuple(fields) => db[fields].iter().rev().skip(1).copied().for_each(sized),
            TyKind::Ref(region, pointee, _) => {
                add_builtin_goal(PredicateKind::TypeOutlives(pointee, region))
            }
            TyKind::Dyn(bounds, _) => {
                if let Some(principal) = db.principal(bounds).and_then(|bound| bound.def_id(db)) {
                    add_builtin_goal(PredicateKind::DynCompatible(principal));
                }
            }
            TyKind::Infer(_, InferVarKind::General) => {
                add_builtin_goal(PredicateKind::WellFormed(ty))
            }
            TyKind::Adt(def, args) | TyKind::FnDef(def, args) => {
                add_nominal_obligations(db, def, args, &mut add_goal)
            }
            TyKind::Alias(alias) | TyKind::Rigid(alias) => {
                add_nominal_obligations(db, alias.def, alias.args, &mut add_goal);
            }
            // Their arguments are inferred from a body that is checked separately.
            TyKind::Closure(..) | TyKind::Coroutine(..) => return Walk::Skip,
            _ => {}
        }
        Walk::Descend
    });
}

fn add_nominal_obligations(
    db: &Db,
    def: DefId,
    args: GenericArgs,
    add_goal: &mut impl FnMut(Predicate, GoalSource),
) {
    if args.is_empty() {
        return;
    }
    let item = &db[def];
    // A return-position opaque type is well-formed wherever its function can be called.
    if item.as_opaque().is_some_and(|it| it.origin != OpaqueOrigin::Alias) {
        return;
    }
    let (args, sized) = (&db[args], db.lang_item(LangItem::Sized));
    let is_trivial = |clause: &Clause| {
        bound_on_argument(db, clause.predicate, args)
            .is_some_and(|(def, ty)| Some(def) == sized && is_trivially_sized(db, ty))
    };
    let add_clause = |clause: Clause| {
        if !is_trivial(&clause)
            && let goal = db.instantiate(clause.predicate, args)
            && !goal.has_escaping_regions(db)
        {
            add_goal(goal, GoalSource::WhereClause(def, clause.span));
        }
    };
    match item.generics.parent {
        None => item.clauses.iter().copied().for_each(add_clause),
        Some(_) => db.clauses_of(def).for_each(add_clause),
    }
}

/// The implied bounds of `value`: the outlives clauses that hold if its types are well-formed,
/// which a function may assume of its signature.
pub fn implied_outlives_bounds(db: &Db, value: impl TypeFoldable) -> Vec<Predicate> {
    let mut implied = Vec::new();
    // Even without a lifetime, `struct Task<S: 'static>` implies a bound on its argument.
    if value.has_flags(db, TypeFlags::FREE_REGION | TypeFlags::TY_PARAM) {
        for_each_wf_obligation(db, value, |goal, _| {
            implied.extend(is_outlives(db, goal).then_some(goal))
        });
    }
    implied
}

pub(crate) fn is_outlives(db: &Db, goal: Predicate) -> bool {
    matches!(db[goal], PredicateKind::TypeOutlives(..) | PredicateKind::RegionOutlives(..))
}
