//! Builds the tests that select the first matching pattern.
//!
//! Each pattern is a candidate with a list of remaining tests. The first test of the first candidate
//! is performed, and as many of the next candidates as possible are sorted into its outcomes:
//!
//! ```text
//! A: (Some(1), _)       switch on x.0    Some: A has `1` left, C has nothing left
//! B: (None, true)                        None: B has `true` left
//! C: (Some(_), _)
//! D: (_, false)         does not test x.0, so sorting stops here
//! ```
//!
//! Each outcome then matches its own candidates, and continues with `D` if they all fail. No
//! candidate is sorted into two outcomes, so the code is linear in the size of the patterns, apart
//! from or-patterns that bind variables or have a guard.

use std::collections::VecDeque;
use std::mem::take;

use core_ir::mir::{BasicBlock, Place, TerminatorKind};
use core_ir::{Span, ensure_sufficient_stack};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

use super::match_pair::{FlatPat, MatchPair, PatternExtraData, TestableCase};
use crate::build::Builder;

/// The most candidates that the or-patterns of one `match` expand to.
const MAX_CANDIDATES: usize = 1 << 17;

/// The places that a guard must not change: those that are tested, and the pointers to them.
pub(super) type TestedPlaces = IndexSet<Place, FxBuildHasher>;

/// One way in which a pattern matches.
pub(super) struct Leaf {
    /// Reached when all its tests have passed.
    pub(super) success_block: BasicBlock,
    /// Where to continue if its guard fails.
    pub(super) otherwise_block: BasicBlock,
    pub(super) extra_data: PatternExtraData,
}

pub(super) struct MatchTree {
    /// The leaves of each pattern.
    pub(super) branches: Vec<Vec<Leaf>>,
    /// Empty if no pattern has a guard.
    pub(super) tested_places: TestedPlaces,
}

#[derive(Clone, Copy)]
struct CandidateId(usize);

#[derive(Default)]
struct Candidate {
    pattern: FlatPat,
    has_guard: bool,
    /// If an or-pattern has been expanded, its alternatives, which replace this candidate.
    subcandidates: Vec<CandidateId>,
    /// The earliest block from which only this candidate and later ones are tested.
    start_block: Option<BasicBlock>,
    /// The success block and the otherwise block, once all its tests have been lowered.
    outcome: Option<(BasicBlock, BasicBlock)>,
}

struct TreeBuilder<'b, 'a, 'q> {
    builder: &'b mut Builder<'a, 'q>,
    candidates: Vec<Candidate>,
    tested_places: Option<TestedPlaces>,
    /// Whether a guard or an unreachable candidate makes the order of the tests observable.
    needs_false_edges: bool,
    span: Span,
}

impl Builder<'_, '_> {
    /// Tests `patterns`, each with whether it has a guard. If none matches, jumps to `otherwise`,
    /// which is `None` if they are exhaustive.
    pub(super) fn lower_match_tree(
        &mut self,
        patterns: Vec<(FlatPat, bool)>,
        otherwise: Option<BasicBlock>,
        span: Span,
    ) -> MatchTree {
        let has_guard = patterns.iter().any(|&(_, has_guard)| has_guard);
        let roots = Vec::from_iter((0..patterns.len()).map(CandidateId));
        let candidates = patterns.into_iter().map(|(pattern, has_guard)| Candidate {
            pattern,
            has_guard,
            ..Candidate::default()
        });
        let mut tree = TreeBuilder {
            builder: self,
            candidates: candidates.collect(),
            tested_places: has_guard.then(TestedPlaces::default),
            needs_false_edges: has_guard,
            span,
        };
        let start = tree.builder.cfg.current;
        let failure = tree.match_candidates(start, roots.iter().copied().collect());
        let leaves = Vec::from_iter(roots.iter().map(|&root| tree.collect_leaves(root)));
        if let Some(otherwise) = otherwise {
            tree.jump(failure, otherwise);
            let mut outcomes = leaves.iter().flatten().filter_map(|&leaf| tree[leaf].outcome);
            tree.needs_false_edges |= outcomes.any(|(_, next)| next == failure);
        }
        if tree.needs_false_edges {
            tree.add_false_edges(leaves.iter().flatten().copied(), otherwise);
        }
        let mut take_leaf = |id: CandidateId| {
            let (success_block, otherwise_block) = tree[id].outcome?;
            let extra_data = take(&mut tree[id].pattern.extra_data);
            Some(Leaf { success_block, otherwise_block, extra_data })
        };
        let branches =
            leaves.iter().map(|ids| ids.iter().filter_map(|&id| take_leaf(id)).collect());
        let branches = branches.collect();
        MatchTree { branches, tested_places: tree.tested_places.unwrap_or_default() }
    }
}

impl TreeBuilder<'_, '_, '_> {
    /// Tests `queue` in order from `block`, and returns the block that is reached if all fail.
    fn match_candidates(
        &mut self,
        mut block: BasicBlock,
        mut queue: VecDeque<CandidateId>,
    ) -> BasicBlock {
        while let Some(first) = self.expand_front(&mut queue) {
            self[first].start_block.get_or_insert(block);
            block = ensure_sufficient_stack(|| match self[first].pattern.match_pairs.first() {
                None => {
                    queue.pop_front();
                    let otherwise = self.builder.new_block();
                    self[first].outcome = Some((block, otherwise));
                    self.needs_false_edges |= !queue.is_empty();
                    otherwise
                }
                Some(pair) if pair.is_or_pattern() => {
                    queue.pop_front();
                    self.match_or_patterns(block, first)
                }
                Some(_) => self.test_candidates(block, &mut queue),
            });
        }
        block
    }

    /// Returns the first candidate of `queue`, after replacing it with its alternatives for as long
    /// as it has only one or-pattern left.
    fn expand_front(&mut self, queue: &mut VecDeque<CandidateId>) -> Option<CandidateId> {
        loop {
            let first = *queue.front()?;
            if !matches!(&self[first].pattern.match_pairs[..], [pair] if pair.is_or_pattern()) {
                return Some(first);
            }
            queue.pop_front();
            self.expand_or_pattern(first).into_iter().rev().for_each(|it| queue.push_front(it));
        }
    }

    /// Removes the first test of `parent`, which is an or-pattern, and creates a subcandidate that
    /// tests only each alternative.
    fn expand_or_pattern(&mut self, parent: CandidateId) -> Vec<CandidateId> {
        let pair = self[parent].pattern.match_pairs.remove(0);
        let TestableCase::Or(alternatives) = pair.case else { return Vec::new() };
        if self.candidates.len() > MAX_CANDIDATES {
            self.builder.fail("a pattern has too many alternatives", self.span);
            return Vec::new();
        }
        let (has_guard, mut start_block) = (self[parent].has_guard, self[parent].start_block);
        for mut pattern in alternatives {
            pattern.extra_data.merge(&self[parent].pattern.extra_data);
            let (id, start_block) = (CandidateId(self.candidates.len()), start_block.take());
            self.candidates.push(Candidate {
                pattern,
                has_guard,
                start_block,
                ..Candidate::default()
            });
            self[parent].subcandidates.push(id);
        }
        self[parent].subcandidates.clone()
    }

    /// Matches a candidate that has several or-patterns left, and no other test.
    fn match_or_patterns(&mut self, block: BasicBlock, id: CandidateId) -> BasicBlock {
        let is_mergeable = !self[id].has_guard && binds_nothing(&self[id].pattern.match_pairs[0]);
        let alternatives = self.expand_or_pattern(id);
        let remaining_pairs = take(&mut self[id].pattern.match_pairs);
        let failure = self.match_candidates(block, alternatives.into());
        if is_mergeable {
            let join = self.builder.new_block();
            for leaf in self.collect_leaves(id) {
                self[leaf].outcome.into_iter().for_each(|(success, _)| self.jump(success, join));
            }
            self[id].subcandidates.clear();
            self[id].outcome = Some((join, failure));
        }
        for leaf in self.collect_leaves(id) {
            let Some((success, next_alternative)) = self[leaf].outcome.take() else { continue };
            self[leaf].pattern.match_pairs = remaining_pairs.clone();
            let leaf_failure = self.match_candidates(success, [leaf].into());
            // The remaining tests would fail for another alternative too, but a guard may not.
            self.jump(leaf_failure, if self[leaf].has_guard { next_alternative } else { failure });
        }
        failure
    }

    /// Performs the first test of the first candidate, and matches the candidates at the front of
    /// `queue` that it decides. Returns the block in which to match the others.
    fn test_candidates(
        &mut self,
        block: BasicBlock,
        queue: &mut VecDeque<CandidateId>,
    ) -> BasicBlock {
        let MatchPair { place, pattern, case, .. } = &self[queue[0]].pattern.match_pairs[0];
        let test = MatchPair {
            place: place.clone(),
            pattern: *pattern,
            case: case.clone(),
            subpairs: Vec::new(),
        };
        let mut outcomes = IndexMap::<u128, VecDeque<CandidateId>, FxBuildHasher>::default();
        while let Some(next) = self.expand_front(queue)
            && let Some(value) = sort_candidate(&test, &mut self[next].pattern.match_pairs)
        {
            outcomes.entry(value).or_default().push_back(next);
            queue.pop_front();
        }
        let remainder = self.builder.new_block();
        let targets =
            Vec::from_iter(outcomes.keys().map(|&value| (value, self.builder.new_block())));
        let place = self.builder.resolve_place(&test.place, self.builder.hir[test.pattern].span);
        if let Some(tested) = &mut self.tested_places {
            let pointers = place.as_ref().iter_projections();
            let pointers = pointers.filter(|it| it.1 == core_ir::mir::ProjectionElem::Deref);
            tested.extend(pointers.map(|(pointer, _)| pointer.to_place()).chain([place.clone()]));
        }
        self.builder.cfg.current = block;
        self.builder.perform_test(&test, place, &targets, remainder);
        for (candidates, (_, target)) in outcomes.into_values().zip(targets) {
            let failure = self.match_candidates(target, candidates);
            self.jump(failure, remainder);
        }
        remainder
    }

    /// Makes each leaf appear to continue with the next, before its bindings and after its guard.
    fn add_false_edges(
        &mut self,
        leaves: impl DoubleEndedIterator<Item = CandidateId>,
        mut next_start: Option<BasicBlock>,
    ) {
        for leaf in leaves.rev() {
            if let Some(((success, mut otherwise), next)) = self[leaf].outcome.zip(next_start) {
                let new_success = self.builder.new_block();
                self.add_false_edge(success, new_success, next);
                if self[leaf].has_guard {
                    let guard_failure = self.builder.new_block();
                    self.add_false_edge(guard_failure, otherwise, next);
                    otherwise = guard_failure;
                }
                self[leaf].outcome = Some((new_success, otherwise));
            }
            next_start = self[leaf].start_block;
        }
    }

    fn add_false_edge(
        &mut self,
        from: BasicBlock,
        real_target: BasicBlock,
        imaginary_target: BasicBlock,
    ) {
        self.builder.cfg.current = from;
        let edge = TerminatorKind::FalseEdge { real_target, imaginary_target };
        self.builder.terminate_with(self.span, |_| edge);
    }

    fn jump(&mut self, from: BasicBlock, to: BasicBlock) {
        self.builder.cfg.current = from;
        self.builder.goto(to, self.span);
    }

    /// The candidates that `root` has been expanded to, in order.
    fn collect_leaves(&self, root: CandidateId) -> Vec<CandidateId> {
        let (mut pending, mut leaves) = (vec![root], Vec::new());
        while let Some(id) = pending.pop() {
            match &self[id].subcandidates[..] {
                [] => leaves.push(id),
                subcandidates => pending.extend(subcandidates.iter().rev()),
            }
        }
        leaves
    }
}

impl std::ops::Index<CandidateId> for TreeBuilder<'_, '_, '_> {
    type Output = Candidate;

    fn index(&self, id: CandidateId) -> &Candidate {
        &self.candidates[id.0]
    }
}

impl std::ops::IndexMut<CandidateId> for TreeBuilder<'_, '_, '_> {
    fn index_mut(&mut self, id: CandidateId) -> &mut Candidate {
        &mut self.candidates[id.0]
    }
}

/// If one outcome of `test` decides one of `match_pairs`, replaces that with its subpairs and
/// returns the value of the outcome. A test that can only succeed or fail has the one value 1.
fn sort_candidate(test: &MatchPair, match_pairs: &mut Vec<MatchPair>) -> Option<u128> {
    use TestableCase::*;
    let index = match_pairs.iter().position(|pair| pair.place == test.place)?;
    let value = match (&test.case, &match_pairs[index].case) {
        (Variant(_), &Variant(variant)) => variant.into(),
        (Integer(_), &Integer(bits)) => bits,
        (Comparison, Comparison) if match_pairs[index].pattern == test.pattern => 1,
        (Slice { length, has_rest }, Slice { length: other, has_rest: other_has_rest })
            if (length, has_rest) == (other, other_has_rest) =>
        {
            1
        }
        _ => return None,
    };
    let subpairs = match_pairs.remove(index).subpairs;
    match_pairs.extend(subpairs);
    match_pairs.sort_by_key(MatchPair::is_or_pattern);
    Some(value)
}

/// Whether it makes no difference which alternative of each or-pattern in `pair` matches.
fn binds_nothing(pair: &MatchPair) -> bool {
    let is_trivial =
        |it: &FlatPat| it.extra_data.is_empty() && it.match_pairs.iter().all(binds_nothing);
    ensure_sufficient_stack(|| match &pair.case {
        TestableCase::Or(alternatives) => alternatives.iter().all(is_trivial),
        _ => pair.subpairs.iter().all(binds_nothing),
    })
}
