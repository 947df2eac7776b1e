//! Removes redundant bounds and alternatives.

use core_ir::{Db, Predicate, PredicateKind, TypeFlags, TypeFoldable};
use core_solve::inspect::{implied_bounds_of_goals, is_static_outlives};
use core_solve::{Query, Solver, Verdict, for_each_wf_obligation};

use super::{Alternative, Conditions};

/// Drops each bound that the assumptions and the other bounds imply.
pub(super) fn remove_implied_bounds(
    db: &Db,
    solver: &mut Solver,
    query: &Query<'_>,
    alternative: &mut Alternative,
) {
    let mut bounds = indexmap::IndexSet::<_>::from_iter(alternative.bounds.iter().copied());
    if bounds.is_empty() {
        return;
    }
    let known_clauses = alternative.collect_assumptions(db, query);
    for index in (0..bounds.len()).rev() {
        let bound = bounds[index];
        let others = bounds.iter().copied().filter(|&other| other != bound);
        let assumptions: Vec<_> = known_clauses.iter().copied().chain(others).collect();
        if is_implied(db, solver, &assumptions, &[bound]) {
            bounds.shift_remove_index(index);
        }
    }
    for &bound in &alternative.bounds {
        if let PredicateKind::Projection(alias, _) = db[bound]
            && super::is_fn_output(db, alias)
            && bounds.iter().any(|it| it.as_trait(db).is_some_and(|it| it.args == alias.args))
        {
            bounds.insert(bound);
        }
    }
    // Sort, so that the result does not depend on the declaration order of fields and clauses.
    let subjects: Vec<_> = bounds.iter().map(|bound| bound.self_ty(db)).collect();
    let rank = |bound: &Predicate| {
        let subject = bound.self_ty(db);
        let param = subject.and_then(|ty| db.as_param(ty.into())).map(|param| param.index);
        let name = bound.def_id(db).map(|def| &db[db[def].name]);
        let subject_index = subjects.iter().position(|&other| other == subject);
        (param.unwrap_or(u32::MAX), subject_index, bound.as_trait(db).is_none(), name)
    };
    alternative.bounds = bounds.into_iter().collect();
    alternative.bounds.sort_by_cached_key(rank);
}

/// Drops each alternative that is a special case of another.
pub(super) fn remove_subsumed_alternatives(
    db: &Db,
    solver: &mut Solver,
    query: &Query<'_>,
    conditions: &mut Conditions,
) {
    let alternatives = &mut conditions.alternatives;
    for index in (0..alternatives.len()).rev() {
        let special = &alternatives[index];
        let assumptions = [special.collect_assumptions(db, query), special.bounds.clone()].concat();
        let mut covers = |general: &Alternative| {
            let is_equal = |&(param, value): &_| {
                special.substitute(db, param) == special.substitute(db, value)
            };
            let bounds = special.substitute(db, db.list(&general.bounds));
            general.equalities.iter().all(is_equal)
                && is_implied(db, solver, &assumptions, &db[bounds])
        };
        if alternatives.iter().enumerate().any(|(other, it)| other != index && covers(it)) {
            alternatives.remove(index);
        }
    }
    if alternatives.iter().any(Alternative::is_unconditional) {
        conditions.maybe_cause = None;
    }
}

impl Alternative {
    /// The assumptions of `query` under this alternative, and the well-formedness of its types.
    fn collect_assumptions(&self, db: &Db, query: &Query<'_>) -> Vec<Predicate> {
        let mut known_clauses = db[self.substitute(db, db.list(query.assumptions))].to_vec();
        // A clause that substitution made global would shadow impls that are more informative.
        known_clauses.retain(|&clause| {
            query.assumptions.contains(&clause) || clause.has_flags(db, TypeFlags::PARAM)
        });
        known_clauses.extend(implied_bounds_of_goals(db, self.goals));
        for &(_, value) in &self.equalities {
            for_each_wf_obligation(db, value, |clause, _| {
                let is_static_outlives = is_static_outlives(db, clause);
                known_clauses.extend(
                    (clause.has_flags(db, TypeFlags::PARAM) && !is_static_outlives)
                        .then_some(clause),
                );
            });
        }
        for_each_wf_obligation(db, self.goals, |clause, _| {
            let is_fresh = |ty: core_ir::Ty| self.fresh_params.contains(&ty.into());
            let is_about_fresh = clause.as_trait(db).is_some_and(|it| is_fresh(it.self_ty(db)));
            known_clauses.extend(is_about_fresh.then_some(clause));
        });
        known_clauses
    }

    fn substitute<T: TypeFoldable>(&self, db: &Db, value: T) -> T {
        db.replace(db.unnormalize(value), TypeFlags::TY_PARAM, |arg, _| {
            self.equalities.iter().find(|&&(param, _)| param == arg).map(|&(_, value)| value)
        })
    }
}

fn is_implied(
    db: &Db,
    solver: &mut Solver,
    assumptions: &[Predicate],
    goals: &[Predicate],
) -> bool {
    solver.solve_query(db, &Query { assumptions, goals, infer_vars: &[] }).verdict == Verdict::Yes
}
