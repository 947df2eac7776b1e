//! Proves goals and normalizes types with a pooled solver.

use core_explain::SolverExt;
use core_ir::{
    Db, GenericArg, GenericArgs, InferVarId, InferVarKind, List, Predicate, Ty, TyKind, TypeFlags,
    Walk,
};
use core_solve::{Answer, Query, Verdict, as_var};

use crate::Context;

/// A solver `Query` with interned lists, so that it has no lifetime.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Goal {
    pub assumptions: List<Predicate>,
    pub predicates: List<Predicate>,
    pub infer_vars: GenericArgs,
}

/// The reason why a type cannot be normalized.
#[derive(Clone, Debug)]
pub struct NormalizeError {
    pub verdict: Verdict,
    pub reason: Option<String>,
}

impl Context {
    pub fn prove(&self, goal: Goal) -> Answer {
        self.with_solver(goal, |solver| solver.solve_query(&self.db, &goal.as_query(&self.db)))
    }

    pub fn normalize(&self, ty: Ty, assumptions: List<Predicate>) -> Result<Ty, NormalizeError> {
        let db = &self.db;
        let goal = Goal::with_infer_vars_of(db, ty, assumptions);
        let (answer, normalized) =
            self.with_solver((goal, ty), |solver| solver.normalize(db, &goal.as_query(db), ty));
        let reason = match answer.verdict {
            Verdict::Yes => return Ok(normalized),
            Verdict::No => self.find_ill_formed(ty, assumptions),
            verdict => self.describe_maybe_cause(verdict, goal),
        };
        Err(NormalizeError { verdict: answer.verdict, reason })
    }

    /// Describes a well-formedness requirement of `ty` that definitely fails.
    pub fn find_ill_formed(&self, ty: Ty, assumptions: List<Predicate>) -> Option<String> {
        let (db, goal) = (&self.db, Goal::with_infer_vars_of(&self.db, ty, assumptions));
        let path_formatter = self.source_crates.options.path_formatter;
        self.with_solver((goal, ty), |solver| {
            solver.describe_ill_formed_type(db, &goal.as_query(db), Some(ty), path_formatter)
        })
    }

    /// Describes a well-formedness requirement of `ty`, or of a type in `goal`, that definitely
    /// fails.
    pub(crate) fn find_ill_formed_in_goal(&self, goal: Goal, ty: Option<Ty>) -> Option<String> {
        self.with_solver((goal, ty), |solver| {
            solver.describe_ill_formed_type(&self.db, &goal.as_query(&self.db), ty, None)
        })
    }

    /// Describes why `verdict` is neither `Yes` nor `No`.
    pub(crate) fn describe_maybe_cause(&self, verdict: Verdict, goal: Goal) -> Option<String> {
        let has_infer_vars =
            self.db[goal.infer_vars].iter().any(|infer_var| infer_var.as_region().is_none());
        let description = match verdict {
            Verdict::Yes | Verdict::No => return None,
            Verdict::Ambiguous if has_infer_vars => "it depends on what `_` stands for",
            Verdict::Ambiguous => "several assumptions or impls apply, and they differ",
            Verdict::Overflow => {
                "the proof is cyclic, or exceeds the recursion limit or work budget"
            }
            Verdict::Unknown(reason) => &self.db[reason],
        };
        Some(description.to_owned())
    }
}

impl Goal {
    /// A goal without inference variables.
    pub fn new(assumptions: List<Predicate>, predicates: List<Predicate>) -> Self {
        Self { assumptions, predicates, infer_vars: List::EMPTY }
    }

    /// A goal without predicates that declares the inference variables of `value`.
    pub(crate) fn with_infer_vars_of(
        db: &Db,
        value: impl core_ir::TypeFoldable,
        assumptions: List<Predicate>,
    ) -> Self {
        let mut infer_vars: Vec<GenericArg> = Vec::new();
        db.walk(value, TypeFlags::INFER, |arg, _| {
            if let Some(var) = as_var(db, arg) {
                let unused = infer_vars.len() as u32..=var.0;
                infer_vars.extend(unused.map(|n| {
                    GenericArg::from(db.ty(TyKind::Infer(InferVarId(n), InferVarKind::General)))
                }));
                infer_vars[var.index()] = arg;
            }
            Walk::Descend
        });
        Self { assumptions, predicates: List::EMPTY, infer_vars: db.list(&infer_vars) }
    }

    pub(crate) fn as_query(self, db: &Db) -> Query<'_> {
        let (assumptions, goals) = (&db[self.assumptions], &db[self.predicates]);
        Query { assumptions, goals, infer_vars: &db[self.infer_vars] }
    }
}
