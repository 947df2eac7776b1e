//! Builds the proof tree of a query or an obligation, and starts the search for its root causes.

use core_ir::{CrateId, Db, DefId, PathFormatter, Predicate};
use core_solve::inspect::{GoalSource, NodeId, ProofTree};
use core_solve::{Answer, Certainty, InferCtxt, Query, Solver, Verdict};

use crate::{CauseChain, CauseKind};

/// An explanation expands no more goals once its proof has this many nodes.
pub const MAX_PROOF_SIZE: usize = 2000;

/// The context that an explanation is rendered for.
#[derive(Clone, Copy, Debug, Default)]
pub struct RenderOptions<'a> {
    /// The crates that the user can edit.
    pub editable_crates: &'a [CrateId],
    /// The crate whose items are printed without the crate name.
    pub local_crate: Option<CrateId>,
    /// The item whose where-clauses are assumed.
    pub item: Option<DefId>,
    /// Formats the file paths in the summary of a root cause.
    pub path_formatter: Option<PathFormatter>,
}

/// Expands and analyzes one proof tree.
pub(crate) struct Explainer<'a> {
    pub(crate) db: &'a Db,
    pub(crate) solver: &'a mut Solver,
    pub(crate) options: RenderOptions<'a>,
    pub(crate) proof: ProofTree,
}

/// Solves `query`, finds its root causes, and passes both to `render`.
pub(crate) fn diagnose_query<T>(
    db: &Db,
    solver: &mut Solver,
    query: &Query<'_>,
    options: RenderOptions<'_>,
    render: impl FnOnce(&mut Explainer<'_>, Verdict, Vec<CauseChain>) -> T,
) -> T {
    let budgets_exhausted = solver.budgets_exhausted();
    let answer = solver.solve_query(db, query);
    let is_budget_exhausted =
        answer.verdict == Verdict::Overflow && solver.budgets_exhausted() > budgets_exhausted;
    let mut explainer = Explainer::new(db, solver, options);
    let causes = if is_budget_exhausted {
        explainer.budget_exhausted_causes(query)
    } else {
        explainer.proof = explainer.solver.build_proof_tree(db, query);
        explainer.find_causes(&answer)
    };
    render(&mut explainer, answer.verdict, causes)
}

/// The root causes of `goal` failing or being undecided in `infer`, the easiest to fix first.
/// Empty if `goal` holds. The inference table is unchanged.
pub fn find_root_causes(
    infer: &mut InferCtxt<'_>,
    goal: Predicate,
    options: RenderOptions<'_>,
) -> Vec<CauseChain> {
    let verdict = Verdict::from(infer.probe_all([goal]));
    let roots = infer.collect_root_goals(goal);
    let mut explainer = Explainer::new(infer.db, infer.solver, options);
    explainer.proof = ProofTree::new(infer.db, explainer.solver, roots);
    explainer.find_causes(&Answer { verdict, values: Vec::new(), unmet_outlives: None })
}

impl<'a> Explainer<'a> {
    fn new(db: &'a Db, solver: &'a mut Solver, options: RenderOptions<'a>) -> Self {
        solver.begin_inspection();
        Self { db, solver, options, proof: ProofTree::default() }
    }

    fn find_causes(&mut self, answer: &Answer) -> Vec<CauseChain> {
        let cause = match (answer.verdict, answer.unmet_outlives) {
            (Verdict::Yes, _) => None,
            (Verdict::No, None) => return self.find_failure_causes(),
            (Verdict::No, Some((long, short))) => self.find_outlives_cause(long, short),
            (Verdict::Ambiguous, _) => self.find_maybe_cause(Certainty::Ambiguous),
            (Verdict::Overflow, _) => self.find_maybe_cause(Certainty::Overflow),
            (Verdict::Unknown(reason), _) => {
                let error = Certainty::Error(reason);
                let is_error =
                    self.proof.roots.iter().any(|&root| self.proof[root].result == Ok(error));
                self.find_maybe_cause(if is_error { error } else { Certainty::Unknown(reason) })
            }
        };
        cause.into_iter().collect()
    }

    /// The cause for a `query` that exceeded the work budget. Its proof tree is not expanded,
    /// because each node would spend the whole budget again.
    fn budget_exhausted_causes(&mut self, query: &Query<'_>) -> Vec<CauseChain> {
        let env = self.solver.param_env(self.db, query.assumptions);
        for &goal in query.goals {
            self.proof.add_overflowed_root(goal, env, query.infer_vars.len());
        }
        let path =
            self.proof.roots.first().map(|&root| vec![self.make_link(GoalSource::Root, root)]);
        path.map(|path| CauseChain { kind: CauseKind::BudgetExhausted, path }).into_iter().collect()
    }

    pub(crate) fn expand_node(&mut self, id: NodeId) {
        self.proof.expand_node(self.db, self.solver, id);
    }

    pub(crate) fn is_proof_full(&self) -> bool {
        self.proof.node_count() >= MAX_PROOF_SIZE
    }

    pub(crate) fn is_local(&self, def: DefId) -> bool {
        self.options.editable_crates.contains(&def.krate())
    }
}

impl Drop for Explainer<'_> {
    fn drop(&mut self) {
        self.solver.end_inspection();
    }
}
