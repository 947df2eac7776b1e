//! Assembles candidates from assumptions: where-clauses, alias bounds and trait object bounds.

use core_ir::{
    AliasTy, AssocKind, Db, DefId, GenericArg, InferVarKind, List, Predicate, PredicateKind,
    TraitRef, TyKind, TypeFlags, TypeFoldable,
};

use super::candidate::{CandidateGoal, CandidateResult, CandidateSource, Candidates};
use super::requires_sized_self;
use crate::{Certainty, GoalSource, InferCtxt, NoSolution, Solver, elaborate};

/// Which alias bounds to consider for `<<T as A>::X as B>::Y`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum AliasBoundKind {
    /// Those declared on `Y`.
    SelfBounds,
    /// Also those that `X` declares about it, as in `type X: B<Y: Copy>`.
    AllBounds,
}

impl CandidateGoal {
    /// The trait or associated type that a matching clause must have, and its generic arguments.
    fn subject(self, db: &Db) -> (DefId, &[GenericArg]) {
        match self.alias {
            Some(alias) => (alias.def, &db[alias.args]),
            None => (self.trait_ref.def, &db[self.trait_ref.args]),
        }
    }
}

impl InferCtxt<'_> {
    pub(super) fn assemble_param_env_candidates(&mut self, goal: CandidateGoal) -> Candidates {
        let mut candidates = Candidates::new();
        let (def, _) = goal.subject(self.db);
        for clause in self.solver.clauses_about(self.db, self.env, def) {
            self.consider_assumption(
                goal,
                CandidateSource::ParamEnv(clause),
                clause,
                &mut candidates,
            );
        }
        candidates
    }

    pub(super) fn assemble_alias_bound_candidates(
        &mut self,
        goal: CandidateGoal,
        bound_kind: AliasBoundKind,
    ) -> Candidates {
        let db = self.db;
        let mut candidates = Candidates::new();
        let (def, _) = goal.subject(db);
        let self_ty = goal.self_ty(db);
        let mut owner = self_ty;
        while let TyKind::Rigid(alias) = db[owner] {
            let [self_bounds, nested_bounds] = self.solver.item_bounds(db, alias.def);
            let is_direct = owner == self_ty;
            for &bound in &db[if is_direct { self_bounds } else { nested_bounds }] {
                if bound.def_id(db) == Some(def) {
                    let bound = db.instantiate(bound, &db[alias.args]);
                    let bound = if is_direct { bound.with_self_ty(db, self_ty) } else { bound };
                    self.consider_assumption(
                        goal,
                        CandidateSource::AliasBound(alias.def),
                        bound,
                        &mut candidates,
                    );
                }
            }
            if bound_kind == AliasBoundKind::SelfBounds || alias.kind == core_ir::AliasKind::Opaque
            {
                break;
            }
            owner = alias.self_ty(db);
        }
        candidates
    }

    pub(super) fn assemble_object_bound_candidates(&mut self, goal: CandidateGoal) -> Candidates {
        let db = self.db;
        let mut candidates = Candidates::new();
        let self_ty = goal.self_ty(db);
        let TyKind::Dyn(bounds, _) = db[self_ty] else { return candidates };
        let (def, _) = goal.subject(db);
        let object_bounds = db[bounds].iter().map(|bound| bound.with_self_ty(db, self_ty));
        let mut clauses: Vec<_> =
            object_bounds.clone().filter(|c| c.def_id(db) == Some(def)).collect();
        // A projection bound written in the object type overrides those of its supertraits.
        if clauses.is_empty() || goal.alias.is_none() {
            clauses = elaborate(db, object_bounds);
            clauses.retain(|clause| clause.def_id(db) == Some(def));
        }
        if !clauses.is_empty()
            && self.solver.dyn_compatibility_violation(db, goal.trait_ref.def).is_none()
        {
            for clause in clauses {
                self.consider_assumption(goal, CandidateSource::Object, clause, &mut candidates);
            }
            let certainty = self.dyn_compatibility_certainty(goal.trait_ref.def);
            for candidate in &mut candidates {
                candidate.response.certainty = candidate.response.certainty.and(certainty);
            }
        }
        candidates
    }

    fn consider_assumption(
        &mut self,
        goal: CandidateGoal,
        source: CandidateSource,
        clause: Predicate,
        candidates: &mut Candidates,
    ) {
        let db = self.db;
        let self_ty = clause.self_ty(db).map(GenericArg::from);
        let use_fast_paths = self.solver.limits.use_fast_paths;
        if self_ty.is_some_and(|ty| !use_fast_paths || may_unify(db, ty, goal.self_ty(db).into())) {
            self.consider_candidate(goal, source, candidates, |this| {
                let value = this.match_assumption(goal, clause)?;
                if source == CandidateSource::Object && goal.alias.is_none() {
                    this.add_object_candidate_goals(goal.trait_ref)?;
                }
                Ok(value)
            });
        }
    }

    /// Adds the supertraits and associated type bounds of `bound` as goals. No impl backs an object
    /// candidate, so nothing else has checked them: without this, `dyn Setup<From = T>` would make
    /// any `T` be `Copy`.
    fn add_object_candidate_goals(&mut self, bound: TraitRef) -> Result<(), NoSolution> {
        let db = self.db;
        let declared = &db[bound.def];
        let types = declared
            .assoc_items()
            .iter()
            .filter(|item| item.kind == AssocKind::Type && !requires_sized_self(db, item.def));
        let item_bounds = types.flat_map(|item| db[item.def].bounds());
        for clause in declared.supertraits().iter().chain(item_bounds) {
            let goal = db.instantiate(clause.predicate, &db[bound.args]);
            self.add_goal(goal, GoalSource::WhereClause(bound.def, clause.span))?;
        }
        Ok(())
    }

    fn match_assumption(&mut self, goal: CandidateGoal, clause: Predicate) -> CandidateResult {
        let db = self.db;
        let (args, value) =
            match self.table.instantiate_binder_with_fresh_vars(db, clause.binder(db)) {
                PredicateKind::Trait(trait_ref) => (trait_ref.args, None),
                PredicateKind::Projection(alias, value) => (alias.args, Some(value)),
                _ => return Err(NoSolution),
            };
        let (_, goal_args) = goal.subject(db);
        if let Some(alias) = goal.alias
            && has_unresolved_gat_arg(db, alias)
        {
            // `T::Assoc<u8> = X` must not infer `u8` in `T::Assoc<_>`. Since the clause may not be
            // the one that applies, it must not constrain the trait's arguments either.
            let (trait_args, snapshot) = (db[goal.trait_ref.args].len(), self.table.snapshot());
            self.table.unify_all(db, &db[args][..trait_args], goal_args)?;
            self.table.rollback_to(snapshot);
            self.lower_certainty(Certainty::Ambiguous);
            return Ok(None);
        }
        self.table.unify_all(db, &db[args], goal_args)?;
        Ok(value)
    }
}

fn has_unresolved_gat_arg(db: &Db, alias: AliasTy) -> bool {
    let own = &db[alias.args][db[alias.def].generics.parent_count as usize..];
    let is_unresolved = |arg: &GenericArg| match arg.as_ty().map(|ty| db[ty]) {
        Some(kind) => matches!(kind, TyKind::Infer(_, InferVarKind::General)),
        None => arg.has_flags(db, TypeFlags::TY_INFER),
    };
    own.iter().any(is_unresolved)
}

/// A fast rejection test: `false` only if `a` and `b` cannot unify. It rejects most clauses of the
/// right trait, since they bound a different parameter.
pub(super) fn may_unify(db: &Db, a: GenericArg, b: GenericArg) -> bool {
    let loose = TypeFlags::INFER
        | TypeFlags::ALIAS
        | TypeFlags::UNKNOWN
        | TypeFlags::FREE_REGION
        | TypeFlags::BOUND_REGION;
    a == b || (a, b).has_flags(db, loose)
}

impl Solver {
    /// The elaborated item bounds of the alias `def`: those on itself, and those on its
    /// projections.
    pub fn item_bounds(&mut self, db: &Db, def: DefId) -> [List<Predicate>; 2] {
        *self.cache.item_bounds.entry(def).or_insert_with(|| {
            let itself = db.ty(TyKind::Alias(db.alias(def, db.identity_args(def))));
            let all = elaborate(db, db[def].bounds().iter().map(|bound| bound.predicate));
            let (own, others): (Vec<_>, Vec<_>) =
                all.into_iter().partition(|bound| bound.self_ty(db) == Some(itself));
            [db.list(&own), db.list(&others)]
        })
    }
}
