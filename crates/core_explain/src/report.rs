//! Renders an explanation as plain data: the root causes as text, and the proof as a list of nodes.

use std::collections::VecDeque;

use core_ir::{LangItem, Span};
use core_solve::inspect::{GoalSource, InspectCandidate, NodeId};
use core_solve::{CandidateSource, Certainty, Verdict, elaborate};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::explainer::Explainer;
use crate::shorten::shorten_term;
use crate::wording::Renderer;
use crate::{CauseChain, CauseKind, MAX_PROOF_SIZE};

/// The maximum number of root causes in an explanation.
const MAX_CAUSES: usize = 16;

/// Why a query has its verdict.
#[derive(Clone, Debug)]
pub struct Explanation {
    pub verdict: Verdict,
    /// The summary of the first root cause, or else the candidates that prove the query.
    pub summary: String,
    pub root_causes: Vec<RootCause>,
    /// Indices into `nodes`.
    pub roots: Vec<usize>,
    pub nodes: Vec<ReportedGoal>,
}

/// A `CauseChain` rendered as text.
#[derive(Clone, Debug)]
pub struct RootCause {
    pub summary: String,
    pub path: Vec<ReportedNestedGoal>,
    pub notes: Vec<Note>,
    pub near_misses: Vec<Note>,
}

/// A message with an optional source location.
#[derive(Clone, Debug)]
pub struct Note {
    pub text: String,
    pub span: Option<Span>,
}

#[derive(Clone, Debug)]
pub struct ReportedGoal {
    pub short: String,
    pub full: String,
    pub verdict: Verdict,
    /// `None` if the goal was not expanded.
    pub candidates: Option<Vec<ReportedCandidate>>,
}

#[derive(Clone, Debug)]
pub struct ReportedCandidate {
    pub source: CandidateSource,
    pub description: Note,
    pub verdict: Verdict,
    pub is_selected: bool,
    pub nested_goals: Vec<ReportedNestedGoal>,
}

/// A nested goal.
#[derive(Clone, Debug)]
pub struct ReportedNestedGoal {
    /// An index into `Explanation::nodes`.
    pub node: usize,
    pub reason: Option<String>,
    pub span: Option<Span>,
}

/// Maps the proof nodes that a report mentions to their indices in it.
type NodeIndices = IndexSet<NodeId, FxBuildHasher>;

impl<'a> Explainer<'a> {
    pub(crate) fn render_explanation(
        &mut self,
        verdict: Verdict,
        causes: &[CauseChain],
    ) -> Explanation {
        let causes = &causes[..causes.len().min(MAX_CAUSES)];
        self.expand_all();
        let mut indices = NodeIndices::default();
        let roots: NodeIndices = self.proof.roots.iter().copied().collect();
        let roots = roots.into_iter().map(|root| indices.insert_full(root).0).collect();
        let root_causes: Vec<_> =
            causes.iter().map(|it| self.render_root_cause(it, &mut indices)).collect();
        // Region constraints are checked last, so the goals on these chains appear to hold.
        let region_causes = causes.iter().filter(|cause| {
            matches!(cause.kind, CauseKind::Outlives(..) | CauseKind::NotGeneralEnough)
        });
        let refuted: FxHashSet<_> =
            region_causes.flat_map(|it| &it.path).map(|it| it.node).collect();
        let mut nodes = Vec::new();
        while let Some(&id) = indices.get_index(nodes.len()) {
            let mut goal = self.render_goal(id, &mut indices);
            if refuted.contains(&id) {
                goal.verdict = Verdict::No;
                goal.candidates.iter_mut().flatten().for_each(|it| it.verdict = Verdict::No);
            }
            nodes.push(goal);
        }
        let summary =
            root_causes.first().map_or_else(|| self.summarize_success(), |it| it.summary.clone());
        Explanation { verdict, summary, root_causes, roots, nodes }
    }

    /// Expands the proof breadth first, until it is complete or has `MAX_PROOF_SIZE` nodes. An
    /// overflowing goal is infinite, so it stays as the root-cause search left it.
    fn expand_all(&mut self) {
        let mut pending: VecDeque<_> = self.proof.roots.iter().copied().collect();
        let mut seen: FxHashSet<_> = pending.iter().copied().collect();
        while let Some(id) = pending.pop_front().filter(|_| !self.is_proof_full()) {
            if self.proof[id].result != Ok(Certainty::Overflow) {
                self.expand_node(id);
            }
            // A failed candidate does not explain an undecided goal, and can contain an infinite
            // chain.
            let is_undecided = self.proof[id].result.is_ok_and(|it| it != Certainty::Yes);
            let inspected = self.proof[id].candidates().iter();
            let inspected = inspected
                .filter(|inspected_candidate| inspected_candidate.is_selected || !is_undecided);
            let nested =
                inspected.flat_map(|inspected_candidate| &inspected_candidate.nested_goals);
            pending.extend(nested.map(|&(_, id)| id).filter(|&id| seen.insert(id)));
        }
    }

    /// Describes the candidates that prove the roots.
    fn summarize_success(&self) -> String {
        let roots = self.proof.roots.iter().filter(|&&root| !self.proof.is_normalization(root));
        let inspected =
            roots.filter_map(|&id| self.proof[id].candidates().iter().find(|a| a.is_selected));
        let sources: IndexSet<_, FxBuildHasher> = inspected
            .map(|inspected_candidate| {
                self.renderer().describe_candidate(inspected_candidate.source)
            })
            .collect();
        match Vec::from_iter(sources).as_slice() {
            [] => "there is nothing to prove".to_owned(),
            [_, _, _, _, ..] => "each of its predicates holds".to_owned(),
            sources => format!("it holds by {}", sources.join(" and ")),
        }
    }

    fn render_root_cause(&mut self, cause: &CauseChain, indices: &mut NodeIndices) -> RootCause {
        let path =
            cause.path.iter().map(|link| self.render_nested_goal(link.source, link.node, indices));
        RootCause {
            summary: cause.render_summary(self.db, self.options),
            path: path.collect(),
            notes: self.collect_notes(cause),
            near_misses: self.find_near_misses(cause),
        }
    }

    fn render_goal(&self, id: NodeId, indices: &mut NodeIndices) -> ReportedGoal {
        let node = &self.proof[id];
        let full = self.renderer().print_term(node.goal);
        let candidates = node.candidates.as_ref().filter(|_| indices.len() < MAX_PROOF_SIZE);
        let candidates = candidates.map(|inspected| {
            inspected
                .iter()
                .map(|inspected_candidate| self.render_candidate(inspected_candidate, indices))
                .collect()
        });
        ReportedGoal { short: shorten_term(&full), full, verdict: node.result.into(), candidates }
    }

    fn render_candidate(
        &self,
        inspected_candidate: &InspectCandidate,
        indices: &mut NodeIndices,
    ) -> ReportedCandidate {
        let &InspectCandidate {
            source,
            result: outcome,
            is_selected: is_chosen,
            nested_goals: ref nested,
        } = inspected_candidate;
        // Most `Sized` bounds are implicit, and uninformative when they hold.
        let is_implicit_sized = |goal_source: GoalSource, id: NodeId| {
            matches!(goal_source, GoalSource::WhereClause(..))
                && self.proof[id].result == Ok(Certainty::Yes)
                && self.is_sizedness_goal(id)
        };
        let shown = nested.iter().filter(|&&(goal_source, id)| !is_implicit_sized(goal_source, id));
        ReportedCandidate {
            source,
            description: Note {
                text: self.renderer().describe_candidate(source),
                span: self.span_of(source),
            },
            verdict: outcome.into(),
            is_selected: is_chosen,
            nested_goals: shown
                .map(|&(goal_source, id)| self.render_nested_goal(goal_source, id, indices))
                .collect(),
        }
    }

    pub(crate) fn is_sizedness_goal(&self, id: NodeId) -> bool {
        let lang =
            self.proof[id].goal.as_trait(self.db).and_then(|bound| self.db[bound.def].lang_item);
        matches!(lang, Some(LangItem::Sized | LangItem::MetaSized))
    }

    fn render_nested_goal(
        &self,
        goal_source: GoalSource,
        id: NodeId,
        indices: &mut NodeIndices,
    ) -> ReportedNestedGoal {
        let (reason, span) = match self.saved_local_of(goal_source) {
            Some(saved_local) => (
                Some(format!("{}, held across an `.await`", saved_local.describe(self.db))),
                Some(saved_local.span),
            ),
            None => self.renderer().describe_goal_source(goal_source),
        };
        ReportedNestedGoal { node: indices.insert_full(id).0, reason, span }
    }

    /// The span of a candidate's declaration. Assumptions written in the text of a goal have none.
    pub(crate) fn span_of(&self, source: CandidateSource) -> Option<Span> {
        let db = self.db;
        match source {
            CandidateSource::Impl(def) | CandidateSource::AliasBound(def) => Some(db[def].span),
            CandidateSource::ParamEnv(used) => db
                .clauses_of(self.options.item?)
                .find(|clause| elaborate(db, [clause.predicate]).contains(&db.unnormalize(used)))
                .map(|clause| clause.span),
            CandidateSource::Object
            | CandidateSource::AutoImpl
            | CandidateSource::BuiltinImpl
            | CandidateSource::CoherenceUnknowable => None,
        }
    }

    pub(crate) fn renderer(&self) -> Renderer<'a> {
        Renderer::new(self.db, self.options)
    }
}
