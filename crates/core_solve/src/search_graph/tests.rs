//! The search graph on random programs that have goals and rules but no types.

use super::{Delegate, GoalResult, PathKind, SearchGraph, evaluate_goal};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
enum MockResult {
    No,
    Maybe,
    Yes,
}

impl GoalResult for MockResult {
    const HOLDS: Self = Self::Yes;
    const OVERFLOW: Self = Self::Maybe;

    fn is_failure(self) -> bool {
        self == Self::No
    }

    fn is_undecided(self) -> bool {
        self == Self::Maybe
    }

    fn without_constraints(self) -> Self {
        self
    }
}

/// A goal holds if all the goals of any one of its candidates do.
#[derive(Debug)]
struct Rule {
    step: PathKind,
    candidates: Vec<Vec<usize>>,
}

struct MockDelegate<'a> {
    rules: &'a [Rule],
    graph: SearchGraph<usize, MockResult>,
}

impl<'a> MockDelegate<'a> {
    fn new(rules: &'a [Rule], depth: u32) -> Self {
        Self { rules, graph: SearchGraph::new(depth) }
    }
}

impl Delegate for MockDelegate<'_> {
    type Goal = usize;
    type Result = MockResult;

    fn search_graph(&mut self) -> &mut SearchGraph<usize, MockResult> {
        &mut self.graph
    }

    fn step_kind(&self, goal: usize) -> PathKind {
        self.rules[goal].step
    }

    fn result_size(&self, _: MockResult) -> u32 {
        0
    }

    fn compute_goal(&mut self, goal: usize) -> MockResult {
        let rules = self.rules;
        let mut candidate = |nested: &Vec<usize>| {
            let all = nested.iter().try_fold(MockResult::Yes, |conjunction, &nested| {
                Some(conjunction.min(evaluate_goal(self, nested)))
                    .filter(|result| !result.is_failure())
            });
            all.unwrap_or(MockResult::No)
        };
        rules[goal].candidates.iter().map(&mut candidate).max().unwrap_or(MockResult::No)
    }
}

fn generate_rules(rng: &mut fastrand::Rng, steps: &[PathKind]) -> Vec<Rule> {
    let count = rng.usize(1..8);
    let mut rule = |_| {
        let candidates = (0..[0, 1, 1, 1, 1, 1, 2, 2][rng.usize(..8)])
            .map(|_| (0..rng.usize(..4)).map(|_| rng.usize(..count)).collect())
            .collect();
        Rule { step: steps[rng.usize(..steps.len())], candidates }
    };
    (0..count).map(&mut rule).collect()
}

const STEP_KINDS: [PathKind; 4] =
    [PathKind::Coinductive, PathKind::Coinductive, PathKind::Unknown, PathKind::ForcedAmbiguity];

fn evaluate_without_caches(rules: &[Rule], goal: usize) -> MockResult {
    let mut uncached = MockDelegate::new(rules, 100);
    uncached.graph.use_caches = false;
    evaluate_goal(&mut uncached, goal)
}

#[test]
fn caches_preserve_results_for_cycles_of_one_kind() {
    for seed in 0..20_000 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let rules = generate_rules(&mut rng, &[STEP_KINDS[1 + seed as usize % 3]]);
        let mut delegate = MockDelegate::new(&rules, 100);
        for goal in 0..rules.len() {
            assert_eq!(
                evaluate_goal(&mut delegate, goal),
                evaluate_without_caches(&rules, goal),
                "{goal} in {rules:?}"
            );
        }
    }
}

#[test]
fn caches_never_contradict_uncached_results_in_mixed_cycles() {
    for seed in 0..20_000 {
        let rules = generate_rules(&mut fastrand::Rng::with_seed(seed), &STEP_KINDS);
        let mut delegate = MockDelegate::new(&rules, 100);
        for goal in 0..rules.len() {
            // A goal that depended on an undecided head stays undecided until its root finishes.
            let cached = evaluate_goal(&mut delegate, goal);
            let uncached = evaluate_without_caches(&rules, goal);
            assert!(cached == uncached || cached == MockResult::Maybe, "{goal} in {rules:?}");
        }
    }
}

#[test]
fn results_are_independent_of_earlier_goals_at_the_depth_limit() {
    for seed in 0..20_000 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let rules = generate_rules(&mut rng, &STEP_KINDS);
        let depth = rng.u32(1..10);
        let mut warm = MockDelegate::new(&rules, depth);
        for _ in 0..12 {
            let goal = rng.usize(..rules.len());
            let cold = evaluate_goal(&mut MockDelegate::new(&rules, depth), goal);
            assert_eq!(
                evaluate_goal(&mut warm, goal),
                cold,
                "{goal} at depth {depth} in {rules:?}"
            );
        }
    }
}

/// A component in which every goal requires every other, and the last also requires `extra`.
fn build_complete_component(size: usize, extra: Rule) -> Vec<Rule> {
    let rule = |goal| Rule {
        step: PathKind::Coinductive,
        candidates: vec![(0..size).chain((goal + 1 == size).then_some(size)).collect()],
    };
    (0..size).map(rule).chain([extra]).collect()
}

#[test]
fn large_component_computes_each_goal_once() {
    let leaf = |candidates| Rule { step: PathKind::ForcedAmbiguity, candidates };
    for (extra, expected) in [
        (leaf(vec![vec![]]), MockResult::Yes),
        (leaf(vec![]), MockResult::No),
        (leaf(vec![vec![200]]), MockResult::Maybe),
    ] {
        let rules = build_complete_component(200, extra);
        let mut delegate = MockDelegate::new(&rules, 1000);
        assert_eq!(evaluate_goal(&mut delegate, 0), expected);
        assert_eq!(delegate.graph.stats.computed, 201);
    }
}
