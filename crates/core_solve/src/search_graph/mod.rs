//! The search graph: the stack of goals in progress, cycle handling and caching. It knows nothing
//! of types.
//!
//! # Cycles
//!
//! A goal that is reached again while it is on the stack is a *cycle head*. The inner occurrence
//! gets a *provisional result*: success if the cycle is coinductive, and otherwise overflow. The
//! head is rerun until its result equals the provisional result that was used. Goals that depend on
//! an unfinished head wait in the *provisional cache*, as in Tarjan's algorithm for strongly
//! connected components, until the outermost head of their component is popped.
//!
//! # Example
//!
//! Let `A`, `B` and `C` be the `Send` goals of three structs. `A` has fields that require `B` and
//! then `C`, `B` requires `A`, and `C` requires `B`.
//!
//! ```text
//! stack   event
//! A       push A
//! A B     push B; it needs A, which is on the stack: provisional result "holds"
//! A       pop B; it depends on the head A, so it enters the provisional cache
//! A C     push C; it needs B: provisional cache hit, so C depends on A too
//! A       pop C into the provisional cache
//!         A holds, as was assumed: a fixpoint. A, B and C move to the global cache
//! ```
//!
//! Each goal is computed once. If `A` also had an `Rc` field it would fail, and the entries of `B`
//! and `C`, which assumed otherwise, would be discarded. If the trait were not coinductive, the
//! provisional result would be overflow, and so would the result of `A`, unless another candidate
//! proved it. In that case `A` is rerun with "holds" as its provisional result.
//!
//! # Why the global cache is unobservable
//!
//! A result must not depend on which goals were evaluated before. So it enters the global cache
//! only if it is *untainted*: its computation met no overflow, and only cycles that held in the
//! first iteration, which hold from every entry point. An entry records its required depth, and is
//! used only where that much is available. Tainted results are discarded when the root goal
//! finishes.

mod table;
#[cfg(test)]
mod tests;

use std::hash::Hash;

use core_ir::ensure_sufficient_stack;
use rustc_hash::{FxHashMap, FxHashSet};

use self::table::{GoalId, GoalInterner};

/// The maximum number of times that a cycle head is computed.
const FIXPOINT_STEP_LIMIT: u32 = 8;

/// The depth available to the siblings of an overflowed goal, before division by the stack depth.
const DEPTH_AFTER_OVERFLOW: u32 = 48;

/// How a step from a goal to a nested goal affects a cycle. The kind of a path is the maximum over
/// its steps.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(crate) enum PathKind {
    Unknown,
    /// A cycle with such a step proves its goals, as for an auto trait on a recursive type.
    Coinductive,
    /// A cycle with such a step neither proves nor refutes anything.
    ForcedAmbiguity,
}

/// The rules that a `SearchGraph` evaluates.
pub(crate) trait Delegate {
    type Goal: Copy + Eq + Hash;
    type Result: GoalResult;

    fn search_graph(&mut self) -> &mut SearchGraph<Self::Goal, Self::Result>;

    fn step_kind(&self, goal: Self::Goal) -> PathKind;

    /// The total size of the terms that `result` binds the goal's variables to.
    fn result_size(&self, result: Self::Result) -> u32;

    /// Applies the rules to `goal`, calling `evaluate_goal` for each nested goal.
    fn compute_goal(&mut self, goal: Self::Goal) -> Self::Result;
}

/// The result of a goal.
pub(crate) trait GoalResult: Copy + Eq {
    /// Holds, with no constraints.
    const HOLDS: Self;
    /// Overflowed, with no constraints.
    const OVERFLOW: Self;

    fn is_failure(self) -> bool;

    /// Neither holds nor fails.
    fn is_undecided(self) -> bool;

    /// The same certainty, with no constraints on the goal's variables.
    fn without_constraints(self) -> Self;

    /// The next provisional result, after an iteration whose provisional result was `HOLDS`. That
    /// leaves a goal ambiguous if the cycle needed its output, such as the type of a projection.
    fn to_provisional_result(self) -> Self {
        self
    }
}

/// Counters of the solver's work.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub struct Stats {
    /// Goals that had no depth available, and cycles that reached no fixpoint.
    pub overflows: u64,
    pub cache_hits: u64,
    /// Goals found on the stack or in the provisional cache.
    pub cycles: u64,
    pub computed: u64,
}

impl std::ops::AddAssign for Stats {
    fn add_assign(&mut self, other: Self) {
        self.overflows += other.overflows;
        self.cache_hits += other.cache_hits;
        self.cycles += other.cycles;
        self.computed += other.computed;
    }
}

pub(crate) struct SearchGraph<G, V> {
    pub(crate) max_depth: u32,
    /// A strongly connected component with more goals than this overflows.
    pub(crate) max_component_size: usize,
    /// The root goals that have overflowed for that reason.
    pub(crate) roots_with_large_component: FxHashSet<G>,
    /// Whether a component under the current root has exceeded `max_component_size`.
    has_large_component: bool,
    /// Disabled only to test that the caches change no result.
    pub(crate) use_caches: bool,
    pub(crate) stats: Stats,
    goals: GoalInterner<G, GoalState<V>>,
    /// The tainted results of root goals. They are reused only for the same goal as a root.
    root_cache: FxHashMap<GoalId, V>,
    /// `Some` while a proof tree is inspected, which evaluates each of its goals as a root. It
    /// keeps failures between those roots, or a large component would be searched once per goal.
    inspection_cache: Option<FxHashMap<GoalId, V>>,
    /// The goals popped under the current root whose results are not in the global cache.
    provisional_cache: FxHashMap<GoalId, ProvisionalCacheEntry<V>>,
    stack: Vec<StackEntry<V>>,
    /// The goals on the stack and in the provisional cache, in the order in which they were pushed.
    unfinished: Vec<GoalId>,
}

/// An index into `SearchGraph::unfinished`.
type UnfinishedIndex = usize;

struct GoalState<V> {
    global_entry: Option<GlobalCacheEntry<V>>,
    /// The goal's index on the stack, while it is in progress.
    stack_index: Option<u32>,
}

impl<V> Default for GoalState<V> {
    fn default() -> Self {
        Self { global_entry: None, stack_index: None }
    }
}

#[derive(Clone, Copy)]
struct GlobalCacheEntry<V> {
    result: V,
    required_depth: u32,
}

#[derive(Clone, Copy)]
enum ProvisionalCacheEntry<V> {
    Provisional {
        result: V,
        index: UnfinishedIndex,
        above: PathSummary,
        taint: Taint,
    },
    /// Final under the current root. An overflowed result is not valid for a greater depth.
    Finished {
        result: V,
        taint: Taint,
        depth: u32,
    },
}

/// Why a result cannot enter the global cache.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Taint {
    None,
    Cycle,
    Overflow,
}

/// The index of the last step of each kind on a path from the root.
#[derive(Clone, Copy, Default)]
struct PathSummary {
    coinductive: Option<UnfinishedIndex>,
    forced_ambiguity: Option<UnfinishedIndex>,
}

impl PathSummary {
    fn with_step(self, step: PathKind, index: UnfinishedIndex) -> Self {
        match step {
            PathKind::Unknown => self,
            PathKind::Coinductive => Self { coinductive: Some(index), ..self },
            PathKind::ForcedAmbiguity => Self { forced_ambiguity: Some(index), ..self },
        }
    }

    /// The kind of the suffix of the path that begins at `start`.
    fn kind_from(self, start: UnfinishedIndex) -> PathKind {
        if self.forced_ambiguity >= Some(start) {
            PathKind::ForcedAmbiguity
        } else if self.coinductive >= Some(start) {
            PathKind::Coinductive
        } else {
            PathKind::Unknown
        }
    }
}

struct StackEntry<V> {
    index: UnfinishedIndex,
    /// The path from the root, including the step out of this goal.
    path: PathSummary,
    depth: u32,
    /// The earliest unfinished goal that this one depends on: the lowlink of Tarjan's algorithm.
    lowlink: UnfinishedIndex,
    /// The maximum required depth of the finished goals nested in this component.
    required_depth: u32,
    taint: Taint,
    /// The provisional result of this head, after the first iteration.
    provisional_result: Option<V>,
    /// The provisional results that cycles have used in this iteration.
    usage: ProvisionalUsage<V>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum ProvisionalUsage<V> {
    Unused,
    Single(V),
    Mixed,
}

impl<G: Copy + Eq + Hash, V: GoalResult> SearchGraph<G, V> {
    pub(crate) fn new(max_depth: u32) -> Self {
        Self {
            max_depth,
            max_component_size: usize::MAX,
            roots_with_large_component: FxHashSet::default(),
            has_large_component: false,
            use_caches: true,
            stats: Stats::default(),
            goals: GoalInterner::new(),
            root_cache: FxHashMap::default(),
            inspection_cache: None,
            provisional_cache: FxHashMap::default(),
            stack: Vec::new(),
            unfinished: Vec::new(),
        }
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.stack.is_empty()
    }

    /// Whether `goal` has a result in the global cache.
    pub(crate) fn is_cached(&mut self, goal: G) -> bool {
        let id = self.goals.intern_goal(goal);
        self.goals[id].global_entry.is_some()
    }

    pub(crate) fn clear(&mut self) {
        self.goals.clear();
        self.root_cache.clear();
        self.inspection_cache.iter_mut().for_each(FxHashMap::clear);
    }

    pub(crate) fn begin_inspection(&mut self) {
        self.inspection_cache = Some(FxHashMap::default());
    }

    pub(crate) fn end_inspection(&mut self) {
        self.inspection_cache = None;
    }

    /// Marks the current goal as overflowed. No result that depends on it enters the global cache.
    pub(crate) fn record_overflow(&mut self) -> V {
        self.stats.overflows += 1;
        self.update_parent_goal(Taint::Overflow, 0);
        V::OVERFLOW
    }

    /// The depth available to the next nested goal. After an overflow its siblings get little, or a
    /// goal with two growing children would take exponential time. They get most near the root,
    /// where a failing sibling can still decide a real query, and none deep in an infinite chain.
    fn available_depth(&self) -> u32 {
        match self.stack.last() {
            None => self.max_depth,
            Some(parent) if parent.taint == Taint::Overflow => {
                (parent.depth / 4).min(DEPTH_AFTER_OVERFLOW / (self.stack.len() as u32 + 1))
            }
            Some(parent) => parent.depth - 1,
        }
    }

    /// Merges the `taint` and `required_depth` of a nested goal into the current goal.
    fn update_parent_goal(&mut self, taint: Taint, required_depth: u32) {
        if let Some(parent) = self.stack.last_mut() {
            parent.taint = parent.taint.max(taint);
            parent.required_depth = parent.required_depth.max(required_depth);
        }
    }

    fn add_cycle_dependency(&mut self, index: UnfinishedIndex, taint: Taint) {
        self.stats.cycles += 1;
        // Even a goal that is found on the stack uses one level of depth.
        self.update_parent_goal(taint, 1);
        if let Some(parent) = self.stack.last_mut() {
            parent.lowlink = parent.lowlink.min(index);
        }
    }

    fn current_path(&self) -> PathSummary {
        self.stack.last().map(|frame| frame.path).unwrap_or_default()
    }

    #[inline]
    fn lookup_cache(&mut self, goal: GoalId, depth: u32) -> Option<V> {
        if let Some(GlobalCacheEntry { result, required_depth }) = self.goals[goal].global_entry
            && required_depth <= depth
        {
            self.stats.cache_hits += 1;
            self.update_parent_goal(Taint::None, required_depth);
            return Some(result);
        }
        self.lookup_provisional_cache(goal, depth)
    }

    fn lookup_provisional_cache(&mut self, goal: GoalId, depth: u32) -> Option<V> {
        if let Some(&result) = self.inspection_cache.as_ref().and_then(|values| values.get(&goal))
            && (result.is_failure() || self.is_idle())
        {
            self.stats.cache_hits += 1;
            self.update_parent_goal(Taint::Cycle, 0);
            return Some(result);
        }
        if self.is_idle() {
            return self.root_cache.get(&goal).copied();
        }
        if let Some(frame) = self.goals[goal].stack_index {
            return Some(self.use_cycle_head(frame as usize));
        }
        match *self.provisional_cache.get(&goal)? {
            _ if !self.use_caches => None,
            ProvisionalCacheEntry::Finished { result, taint, depth: cached_depth } => {
                (taint != Taint::Overflow || depth <= cached_depth).then(|| {
                    self.stats.cache_hits += 1;
                    self.update_parent_goal(taint, 0);
                    result
                })
            }
            ProvisionalCacheEntry::Provisional { result, index, above, taint } => {
                // Its heads are at or above the last stack entry that its old path and the current
                // path share. If both have the same kind from there, so does every cycle through
                // it.
                let shared = self.stack.partition_point(|frame| frame.index < index);
                let fork = self.stack[shared - 1].index;
                (above.kind_from(fork) == self.current_path().kind_from(fork)).then(|| {
                    self.add_cycle_dependency(index, taint);
                    result
                })
            }
        }
    }

    fn use_cycle_head(&mut self, head: usize) -> V {
        let path = self.current_path();
        let head = &mut self.stack[head];
        let (result, taint) = match (head.provisional_result, path.kind_from(head.index)) {
            (Some(provisional_result), _) => (provisional_result, Taint::Cycle),
            (None, PathKind::Coinductive) => (V::HOLDS, Taint::None),
            (None, PathKind::Unknown | PathKind::ForcedAmbiguity) => (V::OVERFLOW, Taint::Cycle),
        };
        head.usage = match head.usage {
            ProvisionalUsage::Unused => ProvisionalUsage::Single(result),
            ProvisionalUsage::Single(before) if before == result => {
                ProvisionalUsage::Single(result)
            }
            ProvisionalUsage::Single(_) | ProvisionalUsage::Mixed => ProvisionalUsage::Mixed,
        };
        let index = head.index;
        self.add_cycle_dependency(index, taint);
        result
    }

    fn push_goal(&mut self, goal: GoalId, step: PathKind, depth: u32) {
        let index = self.unfinished.len();
        self.remove_provisional_entry(goal);
        self.goals[goal].stack_index = Some(self.stack.len() as u32);
        self.unfinished.push(goal);
        self.stack.push(StackEntry {
            index,
            path: self.current_path().with_step(step, index),
            depth,
            lowlink: index,
            required_depth: 0,
            taint: Taint::None,
            provisional_result: None,
            usage: ProvisionalUsage::Unused,
        });
    }

    #[inline]
    fn remove_provisional_entry(&mut self, goal: GoalId) {
        if !self.provisional_cache.is_empty() {
            self.provisional_cache.remove(&goal);
        }
    }

    fn current_entry(&mut self) -> &mut StackEntry<V> {
        self.stack.last_mut().expect("a goal is in progress")
    }

    /// Discards the provisional entries nested in the current goal.
    fn clear_nested_provisional_entries(&mut self) {
        let after = self.current_entry().index + 1;
        for goal in self.unfinished.drain(after..) {
            if let Some(ProvisionalCacheEntry::Provisional { .. }) =
                self.provisional_cache.get(&goal)
            {
                self.provisional_cache.remove(&goal);
            }
        }
    }

    /// Sets the provisional entries nested in the current goal to `undecided`. Discarding them
    /// instead would take exponential time in a large component.
    fn weaken_nested_provisional_entries(&mut self, undecided: V) {
        let after = self.current_entry().index + 1;
        for goal in &self.unfinished[after..] {
            if let Some(ProvisionalCacheEntry::Provisional { result, taint, .. }) =
                self.provisional_cache.get_mut(goal)
            {
                (*result, *taint) = (undecided, Taint::Cycle.max(*taint));
            }
        }
    }

    /// `result`, or overflow if the component of the current goal exceeds `max_component_size`.
    fn limit_component_size(&mut self, goal: G, result: V) -> V {
        let component_start = self.current_entry().lowlink;
        let is_too_large = self.unfinished.len() - component_start > self.max_component_size;
        self.has_large_component |= is_too_large;
        if self.stack.len() == 1 && std::mem::take(&mut self.has_large_component) {
            self.roots_with_large_component.insert(goal);
        }
        if is_too_large && !result.is_failure() { self.record_overflow() } else { result }
    }

    fn pop_goal(&mut self, goal: GoalId, result: V) {
        self.goals[goal].stack_index = None;
        let top = self.current_entry();
        let in_cycle = top.lowlink < top.index || top.usage != ProvisionalUsage::Unused;
        if in_cycle && result != V::HOLDS {
            top.taint = top.taint.max(Taint::Cycle);
        }
        // The initial provisional result is the most optimistic one, so a failure is final.
        if result.is_failure() {
            top.lowlink = top.index;
        }
        // The provisional result of a rerun is used on paths of any kind, which is sound only while
        // the goals that used it are nested in this head.
        let ends_tainted_component = top.lowlink == top.index && top.taint != Taint::None;
        if ends_tainted_component || top.provisional_result.is_some() {
            self.clear_nested_provisional_entries();
        }
        let StackEntry { index, depth, lowlink, required_depth: nested_depth, taint, .. } =
            self.stack.pop().expect("a goal is in progress");
        if lowlink < index {
            let above = self.current_path();
            self.provisional_cache
                .insert(goal, ProvisionalCacheEntry::Provisional { result, index, above, taint });
            self.update_parent_goal(taint, nested_depth);
            if let Some(parent) = self.stack.last_mut() {
                parent.lowlink = parent.lowlink.min(lowlink);
            }
        } else if taint == Taint::None {
            self.finish_component(index, result, depth, nested_depth);
        } else {
            self.unfinished.truncate(index);
            self.provisional_cache
                .insert(goal, ProvisionalCacheEntry::Finished { result, taint, depth });
            self.update_parent_goal(taint, 0);
            let is_root = self.is_idle();
            if is_root {
                self.provisional_cache.clear();
            }
            match &mut self.inspection_cache {
                Some(cache) if is_root || result.is_failure() => cache.insert(goal, result),
                None if is_root && self.use_caches => self.root_cache.insert(goal, result),
                _ => None,
            };
        }
    }

    /// Moves an untainted goal and the rest of its component to the global cache. If the component
    /// has other goals, they all hold.
    fn finish_component(
        &mut self,
        start: UnfinishedIndex,
        result: V,
        depth: u32,
        nested_depth: u32,
    ) {
        // From any entry point, the component's depth is at most its number of goals.
        let max_depth = nested_depth.saturating_add((self.unfinished.len() - start) as u32);
        let from_head = max_depth.min(depth);
        for index in start..self.unfinished.len() {
            let goal = self.unfinished[index];
            self.remove_provisional_entry(goal);
            if self.use_caches {
                let required_depth = if index == start { from_head } else { max_depth };
                self.goals[goal].global_entry = Some(GlobalCacheEntry { result, required_depth });
            }
        }
        self.unfinished.truncate(start);
        self.update_parent_goal(Taint::None, from_head);
    }
}

/// Evaluates `goal`, as a nested goal of the current one if the stack is not empty.
#[inline]
pub(crate) fn evaluate_goal<L: Delegate>(delegate: &mut L, goal: L::Goal) -> L::Result {
    let graph = delegate.search_graph();
    let depth = graph.available_depth();
    if depth == 0 {
        return graph.record_overflow();
    }
    let id = graph.goals.intern_goal(goal);
    graph.lookup_cache(id, depth).unwrap_or_else(|| {
        let step = delegate.step_kind(goal);
        delegate.search_graph().push_goal(id, step, depth);
        let result = ensure_sufficient_stack(|| compute_to_fixpoint(delegate, goal));
        let result = delegate.search_graph().limit_component_size(goal, result);
        delegate.search_graph().pop_goal(id, result);
        result
    })
}

fn compute_to_fixpoint<L: Delegate>(delegate: &mut L, goal: L::Goal) -> L::Result {
    let mut last_size = u32::MAX;
    for _ in 0..FIXPOINT_STEP_LIMIT {
        let result = delegate.compute_goal(goal);
        let graph = delegate.search_graph();
        graph.stats.computed += 1;
        let StackEntry { usage, provisional_result, .. } = *graph.current_entry();
        if usage == ProvisionalUsage::Unused
            || usage == ProvisionalUsage::Single(result)
            || result.is_failure()
        {
            return result;
        }
        // Another iteration would be equally undecided, with larger goals. The constraints from the
        // first iteration, such as those from an impl header, are valid regardless.
        let unconstrained = result.without_constraints();
        if unconstrained == L::Result::OVERFLOW || result.is_undecided() && result == unconstrained
        {
            graph.weaken_nested_provisional_entries(unconstrained);
            return if provisional_result.is_none() { result } else { unconstrained };
        }
        graph.clear_nested_provisional_entries();
        let result = if usage == ProvisionalUsage::Single(L::Result::HOLDS)
            && provisional_result.is_none()
        {
            result.to_provisional_result()
        } else {
            result
        };
        let size = delegate.result_size(result);
        let head = delegate.search_graph().current_entry();
        (head.provisional_result, head.usage) = (Some(result), ProvisionalUsage::Unused);
        // A cycle that binds variables creates new goals in each iteration, so its depth is
        // reduced.
        head.taint = head.taint.max(if size == 0 { Taint::Cycle } else { Taint::Overflow });
        // A type that grows between iterations is defined in terms of itself.
        if size > std::mem::replace(&mut last_size, size) {
            break;
        }
    }
    delegate.search_graph().record_overflow()
}
