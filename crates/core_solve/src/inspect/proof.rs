//! Proof trees, built on demand by running the solver's own rules with a recorder attached.
//!
//! Each goal is expanded one level at a time, and the ordinary solver evaluates its nested goals.
//! Goals with the same canonical form share a node, so a proof tree is a graph, and has a cycle
//! wherever the goals do.

use core_ir::{
    AliasKind, Db, DefId, InferVarId, InferVarKind, Predicate, PredicateKind, Span, Ty, TyKind,
};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::ProofRecorder;
use crate::canonical::{CanonicalInput, GoalKind};
use crate::{CandidateSource, Certainty, EvaluationResult, InferCtxt, ParamEnv, Query, Solver};

/// Why a candidate requires a nested goal.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum GoalSource {
    /// A root goal of the query.
    Root,
    /// A where-clause of this item, with its span.
    WhereClause(DefId, Span),
    /// The field at this index in this struct or variant.
    Field(DefId, u32),
    /// An element type, a pointee type, or a bound of a trait object.
    Constituent,
    /// The struct tail: the last field, which alone may be unsized.
    StructTail,
    /// The upvars of a closure or an `async` block.
    Upvars,
    /// The saved local at this index in the coroutine's witness.
    CoroutineSavedLocal(core_ir::ClosureId, u32),
    /// The hidden type of this opaque type.
    HiddenType(DefId),
    /// The return type of a callable type.
    ReturnType,
    /// A well-formedness requirement of this built-in type.
    WellFormed(Ty),
    /// Normalization of an alias.
    Normalization,
}

/// The index of a node in a `ProofTree`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct NodeId(pub usize);

/// The goals behind a verdict, as far as they have been expanded.
#[derive(Default, Debug)]
pub struct ProofTree {
    pub roots: Vec<NodeId>,
    nodes: IndexMap<CanonicalInput, ProofNode, FxBuildHasher>,
}

#[derive(Debug)]
pub struct ProofNode {
    /// Normalization appears as a projection goal whose term is the normalized type, or `_`.
    pub goal: Predicate,
    pub result: EvaluationResult,
    /// `None` until `ProofTree::expand_node` is called for this node.
    pub candidates: Option<Vec<InspectCandidate>>,
}

/// A candidate that was evaluated for a goal.
#[derive(Debug)]
pub struct InspectCandidate {
    pub source: CandidateSource,
    pub result: EvaluationResult,
    /// Whether the goal's result depends on it. A candidate can hold and lose to a preferred one.
    pub is_selected: bool,
    pub nested_goals: Vec<(GoalSource, NodeId)>,
}

/// The canonical root goals of a proof, independent of the inference context that they came from.
pub struct RootGoals(Vec<CanonicalInput>);

impl Solver {
    /// The proof of `query`, with only its roots created.
    pub fn build_proof_tree(&mut self, db: &Db, query: &Query<'_>) -> ProofTree {
        let env = self.param_env(db, query.assumptions);
        let var_count = query.infer_vars.len();
        let roots = self.with_infer_ctxt(db, env, var_count, |infer| {
            ProofRecorder::record_root_goals(infer, query.goals)
        });
        ProofTree::new(db, self, RootGoals(roots))
    }
}

impl InferCtxt<'_> {
    /// Canonicalizes `goal` and the projection goals that normalize it. The table is unchanged.
    pub fn collect_root_goals(&mut self, goal: Predicate) -> RootGoals {
        let pending_goals = std::mem::take(&mut self.table.goals);
        let snapshot = self.table.snapshot();
        let roots = ProofRecorder::record_root_goals(self, &[goal]);
        self.table.rollback_to(snapshot);
        self.table.goals = pending_goals;
        RootGoals(roots)
    }
}

impl ProofTree {
    /// A proof with one unexpanded node for each of `roots`.
    pub fn new(db: &Db, solver: &mut Solver, roots: RootGoals) -> Self {
        let mut proof = Self::default();
        proof.roots =
            roots.0.into_iter().map(|goal| proof.get_or_insert_node(db, solver, goal)).collect();
        proof
    }

    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    /// The environment of the node `id`, and the number of its canonical variables.
    pub fn context_of(&self, id: NodeId) -> (ParamEnv, usize) {
        let goal = self.canonical_input(id);
        (goal.env, goal.var_count as usize)
    }

    fn canonical_input(&self, id: NodeId) -> CanonicalInput {
        *self.nodes.get_index(id.0).expect("a node of this proof").0
    }

    /// Whether the node `id` normalizes an alias, as opposed to proving a predicate.
    pub fn is_normalization(&self, id: NodeId) -> bool {
        matches!(self.canonical_input(id).kind, GoalKind::NormalizesTo(_))
    }

    /// Whether the node `id` overflows in a cycle of too many goals. Its nested goals then
    /// overflow for the same reason, each at the same cost.
    pub fn has_large_cycle(&self, solver: &Solver, id: NodeId) -> bool {
        solver.has_large_cycle(self.canonical_input(id))
    }

    /// Adds `goal` as a root with an overflow result, without evaluating it.
    pub fn add_overflowed_root(&mut self, goal: Predicate, env: ParamEnv, var_count: usize) {
        let key = CanonicalInput {
            kind: GoalKind::Predicate(goal),
            env,
            var_count: var_count as u32,
            opaque_types: Default::default(),
        };
        let node = ProofNode { goal, result: Ok(Certainty::Overflow), candidates: None };
        self.roots.push(NodeId(self.nodes.insert_full(key, node).0));
    }

    /// Returns the candidates of the node `id`, adding nodes for their nested goals on first use.
    pub fn expand_node(&mut self, db: &Db, solver: &mut Solver, id: NodeId) -> &[InspectCandidate] {
        if self[id].candidates.is_none() {
            let goal = self.canonical_input(id);
            let recorder = solver.with_infer_ctxt(db, goal.env, goal.var_count as usize, |infer| {
                infer.recorder = Some(Box::default());
                let _cached_result = infer.compute_goal(goal);
                infer.recorder.take().unwrap_or_default()
            });
            let candidates =
                recorder.into_candidates(|goal| self.get_or_insert_node(db, solver, goal));
            self.nodes[id.0].candidates = Some(candidates);
        }
        self[id].candidates()
    }

    fn get_or_insert_node(&mut self, db: &Db, solver: &mut Solver, goal: CanonicalInput) -> NodeId {
        if let Some(index) = self.nodes.get_index_of(&goal) {
            return NodeId(index);
        }
        let result = solver.solve_canonical_goal(db, goal);
        let output_var = || db.ty(TyKind::Infer(InferVarId(goal.var_count), InferVarKind::General));
        let normalized =
            result.ok().and_then(|response| response.normalized).unwrap_or_else(output_var);
        let predicate = goal.kind.to_predicate(db, normalized);
        // If a projection fails because its trait goal does, use the trait goal's node.
        if let (PredicateKind::Projection(alias, _), Err(_)) = (db[predicate], result)
            && alias.kind == AliasKind::Projection
        {
            let bound = GoalKind::Predicate(alias.trait_ref(db).predicate(db));
            let bound = solver.with_infer_ctxt(db, goal.env, goal.var_count as usize, |infer| {
                infer.table.canonicalize_goal(db, bound, goal.env).0
            });
            if solver.solve_canonical_goal(db, bound).is_err() {
                return self.get_or_insert_node(db, solver, bound);
            }
        }
        let certainty = result.map(|response| response.certainty);
        // The partial normalization result of an overflowing projection is not informative.
        let predicate = match (db[predicate], certainty) {
            (PredicateKind::Projection(alias, _), Ok(Certainty::Overflow)) => {
                db.predicate(PredicateKind::Projection(alias, output_var()))
            }
            _ => predicate,
        };
        NodeId(
            self.nodes
                .insert_full(
                    goal,
                    ProofNode { goal: predicate, result: certainty, candidates: None },
                )
                .0,
        )
    }
}

impl ProofNode {
    /// The candidates, or an empty slice if the node is not expanded.
    pub fn candidates(&self) -> &[InspectCandidate] {
        self.candidates.as_deref().unwrap_or_default()
    }
}

impl std::ops::Index<NodeId> for ProofTree {
    type Output = ProofNode;

    fn index(&self, id: NodeId) -> &ProofNode {
        &self.nodes[id.0]
    }
}
