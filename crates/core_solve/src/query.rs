//! Top-level queries: solves goals under assumptions, infers their variables and checks their
//! region constraints.

use core_ir::{
    Db, GenericArg, Predicate, PredicateKind, Region, Symbol, Ty, TypeFlags, TypeFoldable,
};
use smallvec::SmallVec;

use crate::rules::{for_each_wf_obligation, implied_outlives_bounds, is_outlives};
use crate::{Certainty, EvaluationResult, InferCtxt, ParamEnv, Solver};

/// A conjunction of goals, with the assumptions that they may use.
#[derive(Clone, Copy, Debug, Default)]
pub struct Query<'a> {
    pub assumptions: &'a [Predicate],
    pub goals: &'a [Predicate],
    /// The inference variables of `goals`, each numbered by its index here.
    pub infer_vars: &'a [GenericArg],
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Verdict {
    Yes,
    No,
    /// The result depends on an inference variable.
    Ambiguous,
    /// The recursion limit or the work budget was exceeded.
    Overflow,
    /// Unanalyzed source could change the result. The symbol is the reason.
    Unknown(Symbol),
}

impl From<EvaluationResult> for Verdict {
    fn from(result: EvaluationResult) -> Self {
        match result {
            Ok(Certainty::Yes) => Self::Yes,
            Ok(Certainty::Ambiguous) => Self::Ambiguous,
            Ok(Certainty::Overflow) => Self::Overflow,
            Ok(Certainty::Unknown(reason) | Certainty::Error(reason)) => Self::Unknown(reason),
            Err(_) => Self::No,
        }
    }
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Answer {
    pub verdict: Verdict,
    /// The inferred value of each variable of the query. After `No` they are unchanged.
    pub values: Vec<GenericArg>,
    /// For a `No` caused only by region constraints: a type or region, and the region that it fails
    /// to outlive.
    pub unmet_outlives: Option<(GenericArg, Region)>,
}

impl Solver {
    pub fn solve_query(&mut self, db: &Db, query: &Query<'_>) -> Answer {
        self.solve_and_normalize(db, query, None).0
    }

    /// Normalizes `ty` under the assumptions and inference variables of `query`. The type is only
    /// as certain as the verdict.
    pub fn normalize(&mut self, db: &Db, query: &Query<'_>, ty: Ty) -> (Answer, Ty) {
        let (answer, normalized) = self.solve_and_normalize(db, query, Some(ty));
        (answer, normalized.unwrap_or(ty))
    }

    fn solve_and_normalize(
        &mut self,
        db: &Db,
        query: &Query<'_>,
        ty: Option<Ty>,
    ) -> (Answer, Option<Ty>) {
        let env = self.param_env(db, query.assumptions);
        self.with_infer_ctxt(db, env, query.infer_vars.len(), |infer| {
            let ty = infer.normalize(ty);
            let result = infer.evaluate_all(query.goals.iter().copied());
            let mut verdict =
                Verdict::from(result.map(|certainty| certainty.and(infer.table.certainty)));
            let mut unmet_outlives = None;
            if verdict == Verdict::Yes && !infer.table.constraints.is_empty() {
                unmet_outlives = infer.find_unmet_outlives(query);
                let has_ty_vars = |c: &crate::OutlivesConstraint| {
                    infer.table.resolve(db, c.long).has_flags(db, TypeFlags::TY_INFER)
                };
                if unmet_outlives.is_some() {
                    verdict = env
                        .unsupported_clause_certainty(db)
                        .map_or(Verdict::No, |certainty| Ok(certainty).into());
                } else if infer.table.constraints.iter().any(has_ty_vars) {
                    verdict = Verdict::Ambiguous;
                }
            }
            let value = |&var: &GenericArg| match verdict {
                Verdict::No => var,
                _ => infer.table.resolve_equal_regions(db, var),
            };
            let values = query.infer_vars.iter().map(value).collect();
            (Answer { verdict, values, unmet_outlives }, infer.table.resolve_equal_regions(db, ty))
        })
    }

    /// `ty`, or else the first type in the goals of the query, if it is certainly not well-formed.
    /// Outlives requirements are not checked: as in a signature, they are implied bounds.
    pub fn find_ill_formed_type(
        &mut self,
        db: &Db,
        query: &Query<'_>,
        ty: Option<Ty>,
    ) -> Option<Ty> {
        let env = self.param_env(db, query.assumptions);
        let var_count = query.infer_vars.len();
        let mut is_ill_formed = |ty: Ty| {
            let mut goals = SmallVec::<Predicate, 8>::new();
            for_each_wf_obligation(db, ty, |goal, _| {
                goals.extend((!is_outlives(db, goal)).then_some(goal))
            });
            !goals.is_empty()
                && self.with_infer_ctxt(db, env, var_count, |infer| {
                    infer.evaluate_all(goals.iter().copied()).is_err()
                })
        };
        let mut ill_formed = ty.filter(|&ty| is_ill_formed(ty));
        for &goal in query.goals {
            db.walk(goal, TypeFlags::empty(), |arg, _| match arg.as_ty() {
                Some(ty) if ty.has_escaping_regions(db) => core_ir::Walk::Descend,
                ty => {
                    ill_formed = ill_formed.or_else(|| ty.filter(|&ty| is_ill_formed(ty)));
                    core_ir::Walk::Skip
                }
            });
        }
        ill_formed
    }
}

impl InferCtxt<'_> {
    fn find_unmet_outlives(&mut self, query: &Query<'_>) -> Option<(GenericArg, Region)> {
        let db = self.db;
        self.table.find_unmet_outlives(db, self.env)?;
        let goals = self.table.resolve(db, db.list(query.goals));
        let mut implied = implied_bounds_of_goals(db, goals);
        implied.extend(query.assumptions);
        let env: ParamEnv = self.solver.param_env(db, &implied);
        self.table.find_unmet_outlives(db, env)
    }
}

/// The implied bounds of `goals`: `&'a T` implies `T: 'a`, as it would in a signature.
pub fn implied_bounds_of_goals(db: &Db, goals: core_ir::List<Predicate>) -> Vec<Predicate> {
    let mut implied = implied_outlives_bounds(db, goals);
    implied.retain(|clause| {
        !clause.has_flags(db, TypeFlags::INFER) && !is_static_outlives(db, *clause)
    });
    implied
}

/// Whether `clause` has the form `X: 'static`. That is not an implied bound of a goal: `&'static T`
/// is more likely a mistake than a way to state `T: 'static`, and rustc rejects it.
pub fn is_static_outlives(db: &Db, clause: Predicate) -> bool {
    matches!(
        db[clause],
        PredicateKind::TypeOutlives(_, Region::STATIC)
            | PredicateKind::RegionOutlives(_, Region::STATIC)
    )
}
