//! Solves a tool's subtyping constraints and goals together, in one inference context.

use core_ir::{Db, GenericArg, Predicate, Ty};

use crate::{Answer, Certainty, EvaluationResult, GoalSource, InferCtxt, Query, Solver, Verdict};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Constraint {
    Subtype(Ty, Ty),
    Equal(Ty, Ty),
    Holds(Predicate),
}

impl Solver {
    /// Solves `constraints` under the assumptions and with the inference variables of `query`. Each
    /// constraint sees the variables that the earlier ones have determined.
    pub fn solve_constraints(
        &mut self,
        db: &Db,
        query: &Query<'_>,
        constraints: &[Constraint],
    ) -> Answer {
        let env = self.param_env(db, query.assumptions);
        self.with_infer_ctxt(db, env, query.infer_vars.len(), |infer| {
            let added = constraints.iter().try_for_each(|&it| infer.add_constraint(it).map(drop));
            let result = added.and_then(|()| infer.evaluate_all([]));
            let mut result = result.map(|certainty| certainty.and(infer.table.certainty));
            let unmet_outlives = result.ok().and_then(|_| infer.table.find_unmet_outlives(db, env));
            if unmet_outlives.is_some() && result == Ok(Certainty::Yes) {
                result = env.unsupported_clause_certainty(db).ok_or(crate::NoSolution);
            }
            let resolve = |&var: &GenericArg| infer.table.resolve_equal_regions(db, var);
            let values = query.infer_vars.iter().map(resolve).collect();
            Answer { verdict: Verdict::from(result), values, unmet_outlives }
        })
    }
}

impl InferCtxt<'_> {
    fn add_constraint(&mut self, constraint: Constraint) -> EvaluationResult {
        let db = self.db;
        match constraint {
            Constraint::Holds(goal) => self.add_goal(goal, GoalSource::Root)?,
            Constraint::Subtype(a, b) | Constraint::Equal(a, b) => {
                let (a, b) = self.normalize(self.table.resolve(db, (a, b)));
                self.evaluate_added_goals()?;
                let (a, b) = self.table.resolve(db, (a, b));
                match constraint {
                    Constraint::Subtype(..) => self.subtype(a, b)?,
                    _ => self.table.unify(db, a, b)?,
                }
            }
        }
        self.evaluate_added_goals()
    }
}
