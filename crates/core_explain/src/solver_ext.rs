//! The entry points that explain a query, as methods of the solver.

use core_ir::{Db, DefId, PathFormatter, Predicate, Ty};
use core_solve::{Query, Solver, for_each_wf_obligation};

use crate::explainer::diagnose_query;
use crate::{Conditions, Explanation, RenderOptions, conditions};

/// Adds explanations and conditions to [`Solver`].
pub trait SolverExt {
    /// A one-line summary of the first root cause, or `None` if the verdict of `query` is `Yes`.
    fn summarize_failure(
        &mut self,
        db: &Db,
        query: &Query<'_>,
        options: RenderOptions<'_>,
    ) -> Option<String>;

    /// The verdict of `query`, with its root causes and its proof graph.
    fn explain_query(
        &mut self,
        db: &Db,
        query: &Query<'_>,
        options: RenderOptions<'_>,
    ) -> Explanation;

    /// Why `ty`, or a type in the goals of `query`, is not well-formed. `None` if all may be.
    fn describe_ill_formed_type(
        &mut self,
        db: &Db,
        query: &Query<'_>,
        ty: Option<Ty>,
        path_formatter: Option<PathFormatter>,
    ) -> Option<String>;

    /// The conditions on the generic parameters of `query` under which it holds, given the impls
    /// visible to this solver.
    fn conditions(&mut self, db: &Db, query: &Query<'_>) -> Conditions;

    /// One alternative for each candidate by which `ty` implements `trait_def`. The alternative's
    /// only goal has the trait's generic arguments.
    fn implementations(
        &mut self,
        db: &Db,
        assumptions: &[Predicate],
        ty: Ty,
        trait_def: DefId,
    ) -> Conditions;
}

impl SolverExt for Solver {
    fn summarize_failure(
        &mut self,
        db: &Db,
        query: &Query<'_>,
        options: RenderOptions<'_>,
    ) -> Option<String> {
        diagnose_query(db, self, query, options, |_, _, causes| {
            Some(causes.first()?.render_summary(db, options))
        })
    }

    fn explain_query(
        &mut self,
        db: &Db,
        query: &Query<'_>,
        options: RenderOptions<'_>,
    ) -> Explanation {
        diagnose_query(db, self, query, options, |explainer, verdict, causes| {
            explainer.render_explanation(verdict, &causes)
        })
    }

    fn describe_ill_formed_type(
        &mut self,
        db: &Db,
        query: &Query<'_>,
        ty: Option<Ty>,
        path_formatter: Option<PathFormatter>,
    ) -> Option<String> {
        let ill_formed = self.find_ill_formed_type(db, query, ty)?;
        let mut goals = Vec::new();
        for_each_wf_obligation(db, ill_formed, |goal, _| goals.push(goal));
        let query = Query { goals: &goals, ..*query };
        let options = RenderOptions { path_formatter, ..RenderOptions::default() };
        let reason = self.summarize_failure(db, &query, options).unwrap_or_default();
        Some(format!("`{}` is not a valid type: {reason}", db.print_short(ill_formed)))
    }

    fn conditions(&mut self, db: &Db, query: &Query<'_>) -> Conditions {
        conditions::compute_conditions(db, self, query)
    }

    fn implementations(
        &mut self,
        db: &Db,
        assumptions: &[Predicate],
        ty: Ty,
        trait_def: DefId,
    ) -> Conditions {
        conditions::compute_implementations(db, self, assumptions, ty, trait_def)
    }
}
