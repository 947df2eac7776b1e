//! Finds the causes other than a failed goal: ambiguity, overflow, unanalyzed source and region
//! errors.

use std::collections::VecDeque;

use core_ir::{GenericArg, PredicateKind, Region, TypeFlags, TypeFoldable};
use core_solve::inspect::{GoalSource, NodeId};
use core_solve::{CandidateSource, Certainty};

use crate::explainer::Explainer;
use crate::root_cause::{ParentMap, contains_arg};
use crate::{CauseChain, CauseKind, CauseLink};

/// The maximum length of a cause chain. Each step into an overflow costs as much as the overflow.
const MAX_CHAIN_LENGTH: usize = 48;

impl Explainer<'_> {
    /// Follows the nested goals whose result is `certainty`, until they end or repeat.
    pub(crate) fn find_maybe_cause(&mut self, certainty: Certainty) -> Option<CauseChain> {
        let roots = &self.proof.roots;
        let root = roots.iter().find(|&&root| self.proof[root].result == Ok(certainty));
        let mut path = vec![self.make_link(GoalSource::Root, *root.or(roots.first())?)];
        let mut sources = Vec::new();
        let budgets_exhausted = self.solver.budgets_exhausted();
        while path.len() < MAX_CHAIN_LENGTH && self.solver.budgets_exhausted() == budgets_exhausted
        {
            let Some((source, next)) = self.find_undecided_nested_goal(&path, certainty) else {
                break;
            };
            sources.push(source);
            let start = path.iter().position(|link| link.node == next.node);
            path.push(next);
            match (certainty, start) {
                (Certainty::Overflow, Some(start)) => {
                    return Some(CauseChain { kind: CauseKind::Cycle(start), path });
                }
                (Certainty::Overflow, None) => {
                    if let Some(kind) = self.detect_repetition(&path, &sources) {
                        return Some(CauseChain { kind, path });
                    }
                }
                (_, Some(_)) => break,
                (_, None) => {}
            }
        }
        let kind = match certainty {
            Certainty::Overflow => CauseKind::RecursionLimit,
            Certainty::Unknown(reason) | Certainty::Error(reason) => {
                let unanalyzed = self
                    .solver
                    .unanalyzed_sources()
                    .iter()
                    .find(|(_, unanalyzed)| unanalyzed.reason == reason);
                CauseKind::Unknown(reason, unanalyzed.map(|(_, unanalyzed)| unanalyzed.span))
            }
            Certainty::Yes | Certainty::Ambiguous => {
                let candidates = self.proof[path[path.len() - 1].node].candidates().iter();
                CauseKind::Ambiguous(
                    candidates.filter(|a| a.is_selected).map(|a| a.source).collect(),
                )
            }
        };
        Some(self.remove_private_segments(CauseChain { kind, path }))
    }

    /// The nested goal that gives the last goal of `path` its `certainty`, with its candidate.
    fn find_undecided_nested_goal(
        &mut self,
        path: &[CauseLink],
        certainty: Certainty,
    ) -> Option<(CandidateSource, CauseLink)> {
        let id = path.last()?.node;
        if certainty == Certainty::Overflow && self.proof.has_large_cycle(self.solver, id) {
            return None;
        }
        self.expand_node(id);
        let selected = self.proof[id].candidates().iter().filter(|candidate| candidate.is_selected);
        if certainty == Certainty::Ambiguous && selected.clone().count() > 1 {
            return None;
        }
        let nested = selected.flat_map(|a| a.nested_goals.iter().map(|&nested| (a.source, nested)));
        let undecided = nested.filter(|&(_, (_, id))| self.proof[id].result == Ok(certainty));
        // Prefer unvisited goals, so that a harmless cycle through a recursive type is not the
        // cause.
        let is_visited = |id| path.iter().any(|link| link.node == id);
        let (source, (goal_source, next)) =
            undecided.min_by_key(|&(_, (_, id))| (is_visited(id), self.is_sizedness_goal(id)))?;
        Some((source, self.make_link(goal_source, next)))
    }

    /// Detects that `path` ends with the same sequence of impls twice, and classifies the overflow
    /// by how the goal's size changed.
    fn detect_repetition(
        &self,
        path: &[CauseLink],
        sources: &[CandidateSource],
    ) -> Option<CauseKind> {
        let end = sources.len();
        let same_step = |a: usize, b: usize| {
            sources[a] == sources[b] && path[a + 1].source == path[b + 1].source
        };
        let period = (1..=end / 2).find(|&period| {
            (end - period..end).all(|step| same_step(step, step - period))
                && path[end - period + 1..]
                    .iter()
                    .any(|link| link.source != GoalSource::Constituent)
        })?;
        let start = end - 2 * period;
        let [first, second, third] =
            [start, start + period, end].map(|index| path[index].goal.type_info(self.db).size);
        if first < second && second < third {
            Some(CauseKind::GrowingTypes(start))
        } else {
            (first > second && second > third).then_some(CauseKind::RecursionLimit)
        }
    }

    /// The chain to the where-clause that requires `long: short`. Type equality can require that
    /// too, in which case the chain ends at the root.
    pub(crate) fn find_outlives_cause(
        &mut self,
        long: GenericArg,
        short: Region,
    ) -> Option<CauseChain> {
        let db = self.db;
        let mut leaf = *self.proof.roots.first()?;
        let mut pending: VecDeque<NodeId> = self.proof.roots.iter().copied().collect();
        let mut parents: ParentMap =
            pending.iter().map(|&id| (id, (GoalSource::Root, None))).collect();
        while let Some(id) = pending.pop_front().filter(|_| !self.is_proof_full()) {
            let goal = self.proof[id].goal;
            if let PredicateKind::TypeOutlives(_, to) | PredicateKind::RegionOutlives(_, to) =
                db[goal]
                && to == short
                && contains_arg(db, goal, long)
            {
                leaf = id;
                break;
            }
            if !goal.has_flags(db, TypeFlags::PARAM | TypeFlags::FREE_REGION) {
                continue;
            }
            self.expand_node(id);
            let selected =
                self.proof[id].candidates().iter().filter(|candidate| candidate.is_selected);
            for &(goal_source, nested) in selected.flat_map(|candidate| &candidate.nested_goals) {
                parents.entry(nested).or_insert_with(|| {
                    pending.push_back(nested);
                    (goal_source, Some(id))
                });
            }
        }
        let is_leaked = long == Region::LEAKED.into();
        let kind =
            if is_leaked { CauseKind::NotGeneralEnough } else { CauseKind::Outlives(long, short) };
        Some(CauseChain { kind, path: self.build_path(leaf, &parents) })
    }
}
