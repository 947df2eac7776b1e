//! Computes the conditions that a goal puts on its generic parameters: `Arc<T>: Send` requires `T:
//! Send + Sync`.
//!
//! Parameters become inference variables, so the goals that depend on them are exactly the
//! ambiguous ones. Each such goal is replaced by the nested goals of its candidates until only
//! bounds on the variables remain (`search`). The variables are mapped back to parameters
//! (`naming`), and redundant bounds are removed (`minimize`).
//!
//! A goal that cannot be decomposed exactly remains as a bound, which is always correct.

mod minimize;
mod naming;
mod search;

use core_ir::{
    AliasTy, Db, DefId, GenericArg, InferVarId, LangItem, List, Predicate, TraitRef, Ty, TyKind,
    TypeFlags, Walk,
};
use core_solve::inspect::renumber_var;
use core_solve::{CandidateSource, Query, Solver, Verdict};

use self::search::{ConditionSearch, ParamMode, RootMode};

/// The conditions under which a goal holds, in disjunctive normal form.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub struct Conditions {
    /// The goal holds if any of these is satisfied. If empty, it never holds, unless `maybe_cause`
    /// is set.
    pub alternatives: Vec<Alternative>,
    /// Why it may hold in other cases too: never `Yes` or `No`.
    pub maybe_cause: Option<Verdict>,
    /// Whether a crate that the goal does not name could have an impl that changes the answer.
    pub depends_on_other_crates: bool,
}

/// A sufficient condition for a goal, in addition to its assumptions. An empty one always holds.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Alternative {
    /// Fresh parameters that the other fields mention, which can have any value.
    pub fresh_params: Vec<GenericArg>,
    /// Parameters of the goal, each with its required value.
    pub equalities: Vec<(GenericArg, GenericArg)>,
    /// The required bounds. None is implied by the assumptions and the other bounds.
    pub bounds: Vec<Predicate>,
    /// The goals, with `equalities` applied and their inference variables resolved.
    pub goals: List<Predicate>,
    /// The candidate that proves the first goal, if that goal was decomposed.
    pub source: Option<CandidateSource>,
}

impl Alternative {
    pub fn is_unconditional(&self) -> bool {
        self.equalities.is_empty() && self.bounds.is_empty()
    }
}

/// Implements `SolverExt::conditions`.
pub(crate) fn compute_conditions(db: &Db, solver: &mut Solver, query: &Query<'_>) -> Conditions {
    if solver.solve_query(db, query).verdict == Verdict::Yes {
        let (fresh, equalities, bounds) = Default::default();
        let goals = db.list(query.goals);
        let always = Alternative { fresh_params: fresh, equalities, bounds, goals, source: None };
        return Conditions { alternatives: vec![always], ..Conditions::default() };
    }
    let mut conditions =
        ConditionSearch::run(db, solver, query, ParamMode::Infer, RootMode::MayRemain);
    minimize::remove_subsumed_alternatives(db, solver, query, &mut conditions);
    conditions
}

/// Implements `SolverExt::implementations`.
pub(crate) fn compute_implementations(
    db: &Db,
    solver: &mut Solver,
    assumptions: &[Predicate],
    ty: Ty,
    trait_def: DefId,
) -> Conditions {
    let new_var = |(index, &param)| renumber_var(db, param, InferVarId(index));
    let vars: Vec<GenericArg> =
        (0..).zip(&db[db.identity_args(trait_def)][1..]).map(new_var).collect();
    let args = db.list_from([ty.into()].into_iter().chain(vars.iter().copied()));
    let goals = [TraitRef { def: trait_def, args }.predicate(db)];
    // Only an assumption can state what a bare parameter or alias implements.
    let is_bare = matches!(db[ty], TyKind::Param(_) | TyKind::Alias(_) | TyKind::Rigid(_));
    let params = if is_bare { ParamMode::Rigid } else { ParamMode::Infer };
    let query = Query { assumptions, goals: &goals, infer_vars: &vars };
    ConditionSearch::run(db, solver, &query, params, RootMode::Decompose)
}

/// The parameters in `predicates` that have one of `flags`, in order of appearance.
fn collect_params(db: &Db, predicates: &[Predicate], flags: TypeFlags) -> Vec<GenericArg> {
    let mut params = Vec::new();
    db.walk(db.list(predicates), flags, |arg, _| {
        if db.as_param(arg).is_some() && !params.contains(&arg) {
            params.push(arg);
        }
        Walk::Descend
    });
    params
}

/// Whether `alias` is the output of an `Fn` trait. A bound with such a trait must specify it.
fn is_fn_output(db: &Db, alias: AliasTy) -> bool {
    matches!(db[alias.def].lang_item, Some(LangItem::FnOnceOutput | LangItem::AsyncFnOnceOutput))
}
