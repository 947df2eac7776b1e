//! Inference through an alias with bound regions, as in rustc's old solver.
//!
//! That solver cannot replace such an alias with a variable, so it compares two of them by their
//! arguments. `F: for<'r> Fn(<?Q as Fetch>::Row<'r>)` then matches the where-clause
//! `F: for<'r> Fn(<Q as Fetch>::Row<'r>)`, and infers `?Q = Q`. Another `?Q` could have the same
//! `Row`, so this is a guess. The type checker makes it only where inference is otherwise stuck.

use core_ir::{
    Binder, GenericArgs, Predicate, PredicateKind, TraitRef, TyKind, TypeFlags, TypeFoldable,
};

use crate::param_env::make_aliases_rigid;
use crate::{InferCtxt, elaborate};

impl InferCtxt<'_> {
    /// Unifies the higher-ranked aliases of the ambiguous `goal` with those of the only assumption
    /// that has the same structure. Returns whether that resolved a variable.
    pub fn infer_from_higher_ranked_aliases(&mut self, goal: Predicate) -> bool {
        let db = self.db;
        let goal = self.table.resolve(db, goal);
        let (args, candidates) = match db[goal] {
            PredicateKind::Trait(bound)
                if bound.has_flags(db, TypeFlags::ALIAS)
                    && bound.has_flags(db, TypeFlags::BOUND_REGION) =>
            {
                (bound.args, self.collect_assumed_args(bound))
            }
            // Two types were related under their binders.
            PredicateKind::Projection(alias, value)
                if alias.has_flags(db, TypeFlags::PLACEHOLDER | TypeFlags::REGION_INFER)
                    && let TyKind::Rigid(other) | TyKind::Alias(other) = db[value]
                    && other.def == alias.def =>
            {
                (alias.args, vec![other.args])
            }
            _ => return false,
        };
        let to_structure = |args: GenericArgs| {
            let args = Binder::bind(args).instantiate_with_erased(db);
            &db[make_aliases_rigid(db, db.erase_regions(args))]
        };
        let structure = to_structure(args);
        let mut matching = candidates.into_iter().map(to_structure).filter(|assumed| {
            let snapshot = self.table.snapshot();
            let unifies = self.table.unify_all(db, structure, assumed).is_ok();
            self.table.rollback_to(snapshot);
            unifies
        });
        let Some(assumed) = matching.next() else { return false };
        if matching.any(|other| other != assumed) {
            return false;
        }
        self.table.unify_all(db, structure, assumed).is_ok() && self.table.resolve(db, goal) != goal
    }

    /// The arguments of each where-clause, alias bound and object bound with the trait of `goal`.
    fn collect_assumed_args(&mut self, goal: TraitRef) -> Vec<GenericArgs> {
        let db = self.db;
        let self_ty = goal.self_ty(db);
        let own_bounds = match db[self_ty] {
            TyKind::Infer(..) => return Vec::new(),
            TyKind::Rigid(alias) => {
                let [bounds, _] = self.solver.item_bounds(db, alias.def);
                db[db.instantiate(bounds, &db[alias.args])].to_vec()
            }
            TyKind::Dyn(bounds, _) => {
                elaborate(db, db[bounds].iter().map(|it| it.with_self_ty(db, self_ty)))
            }
            _ => Vec::new(),
        };
        let clauses = self.solver.clauses_about(db, self.env, goal.def).chain(own_bounds);
        let bounds = clauses.filter_map(|clause| clause.as_trait(db));
        bounds.filter(|bound| bound.def == goal.def).map(|bound| bound.args).collect()
    }
}
