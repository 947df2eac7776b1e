//! The solver's persistent state: its limits, its caches and its work budget.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use core_ir::{
    CrateId, DEFAULT_RECURSION_LIMIT, Db, DefId, GenericArg, ImplSet, ItemFlags, LangItem, List,
    Predicate, PredicateKind, Ty, TyKind, TypeFlags, TypeFoldable, UnanalyzedSource, Walk,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::canonical::{CanonicalInput, GoalKind, QueryResult};
use crate::inherent::AssocItemsByName;
use crate::regions::{InferredOutlives, RegionGoal, RegionSolution};
use crate::rules::DynCompatibilityViolation;
use crate::search_graph::{self, Delegate, GoalResult, PathKind, SearchGraph};
use crate::{BodyProvider, InferCtxt, InferenceTable, ParamEnv, Stats, Variance};

/// The maximum goal depth per unit of `recursion_limit`. Stable rustc charges no depth for a cache
/// hit, so it accepts proofs deeper than the limit. Those must be `yes` here too, where the cache
/// is unobservable.
const DEPTH_PER_LIMIT: u32 = 4;

/// How many times deeper than other goals the proof of an auto trait may be, if its types are small.
const TYPE_CHAIN_DEPTH_FACTOR: u32 = 32;

/// The maximum size of a goal in such a proof. It stops types that grow without bound early.
const MAX_TYPE_CHAIN_GOAL_SIZE: u32 = 128;

/// The value of `work` after cancellation, which exceeds every budget.
const CANCELLED: u64 = u64::MAX;

/// The resource limits for one root goal.
#[derive(Clone, Debug)]
pub struct Limits {
    /// The `recursion_limit` of the local crate.
    pub recursion_limit: u32,
    /// Each computed goal costs one unit, and more if its types are large.
    pub work_budget: u64,
    /// Once this is set, from any thread, every goal overflows.
    pub cancelled: Arc<AtomicBool>,
    /// Disabled only to test that caches and fast paths change no result. It controls the search
    /// graph's caches, the reduction of cache keys, the clause and impl indexes, fast rejection,
    /// one-way header matching, trivial `Sized` goals and the early exits of candidate assembly.
    pub use_fast_paths: bool,
    /// Whether a goal that a known impl applies to ignores unanalyzed source. Set when a crate that
    /// already has an error is checked, so that the error does not stop inference elsewhere.
    pub prefers_known_impls: bool,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            recursion_limit: DEFAULT_RECURSION_LIMIT,
            work_budget: 1 << 20,
            cancelled: Arc::default(),
            use_fast_paths: true,
            prefers_known_impls: false,
        }
    }
}

/// Solves goals about a fixed set of crates. Each thread has its own, and all give the same
/// results.
pub struct Solver {
    crates: Box<[CrateId]>,
    pub(crate) unanalyzed_sources: Box<[(CrateId, UnanalyzedSource)]>,
    /// Whether a crate outside the standard library and its dependencies enables specialization.
    pub(crate) has_user_specialization: bool,
    pub(crate) limits: Limits,
    /// If `None`, auto trait goals on opaque types and coroutines are unknown.
    pub bodies: Option<Arc<dyn BodyProvider>>,
    /// If false, those goals are unknown although there are `bodies`. Set it before the first goal.
    pub reveals_hidden_types: bool,
    pub(crate) cache: QueryCache,
    pub(crate) search_graph: SearchGraph<CanonicalInput, QueryResult>,
    /// The search graph of `solve_type_chain`, which is created on first use.
    type_chain_graph: Option<Box<SearchGraph<CanonicalInput, QueryResult>>>,
    /// A larger goal overflows.
    max_goal_size: u32,
    /// The total work that produced the current contents of the cache.
    work: u64,
    budgets_exhausted: u64,
    #[expect(clippy::vec_box, reason = "a table is moved out and back for every goal")]
    table_pool: Vec<Box<InferenceTable>>,
}

/// Memoized queries about definitions.
#[derive(Default)]
pub(crate) struct QueryCache {
    impls: FxHashMap<Option<DefId>, ImplSet>,
    pub(crate) inherent_items: FxHashMap<Ty, AssocItemsByName>,
    pub(crate) param_envs: FxHashMap<List<Predicate>, ParamEnv>,
    /// An index of each large `ParamEnv`: its clauses by trait or associated type.
    pub(crate) clauses_by_subject: FxHashMap<List<Predicate>, FxHashMap<DefId, List<Predicate>>>,
    pub(crate) item_bounds: FxHashMap<DefId, [List<Predicate>; 2]>,
    pub(crate) variances: FxHashMap<DefId, Box<[Variance]>>,
    pub(crate) known_variances: FxHashMap<DefId, Box<[Variance]>>,
    /// The opaque types that each body may define.
    pub(crate) defined_opaque_types: FxHashMap<DefId, Box<[DefId]>>,
    pub(crate) dyn_violations: FxHashMap<DefId, Option<DynCompatibilityViolation>>,
    pub(crate) inferred_outlives: InferredOutlives,
    /// By canonical goal.
    pub(crate) region_responses: FxHashMap<(RegionGoal, ParamEnv), Option<RegionSolution>>,
}

impl Solver {
    /// Creates a solver that sees the impls of `roots` and of their dependencies.
    pub fn new(db: &Db, roots: &[CrateId], limits: Limits) -> Self {
        let crates = db.with_dependencies(roots);
        let unanalyzed_sources = crates.iter().flat_map(|&krate| {
            db[krate].unanalyzed_sources.iter().map(move |&source| (krate, source))
        });
        let mut graph = SearchGraph::new(limits.recursion_limit.saturating_mul(DEPTH_PER_LIMIT));
        graph.use_caches = limits.use_fast_paths;
        let staged = crates.iter().copied().filter(|&it| db[it].has_feature(db, "staged_api"));
        let library = db.with_dependencies(&staged.collect::<Vec<_>>());
        let specializes = |&krate: &CrateId| !library.contains(&krate) && can_specialize(db, krate);
        Self {
            has_user_specialization: crates.iter().any(specializes),
            unanalyzed_sources: unanalyzed_sources.collect(),
            crates: crates.into(),
            limits,
            bodies: None,
            reveals_hidden_types: true,
            cache: QueryCache::default(),
            search_graph: graph,
            type_chain_graph: None,
            max_goal_size: u32::MAX,
            work: 0,
            budgets_exhausted: 0,
            table_pool: Vec::new(),
        }
    }

    /// The crates whose impls are visible.
    pub fn crates(&self) -> &[CrateId] {
        &self.crates
    }

    /// The maximum nesting depth of goals.
    pub fn max_depth(&self) -> usize {
        self.limits.recursion_limit.saturating_mul(DEPTH_PER_LIMIT) as usize
    }

    /// Whether no goal is in progress.
    pub(crate) fn is_idle(&self) -> bool {
        self.search_graph.is_idle()
    }

    pub fn stats(&self) -> Stats {
        self.search_graph.stats
    }

    pub fn set_work_budget(&mut self, budget: u64) {
        self.limits.work_budget = budget;
    }

    /// Discards the cached results of goals, which may depend on a
    /// [`BodyError::InProgress`](crate::BodyError::InProgress).
    pub fn clear_goal_cache(&mut self) {
        self.search_graph.clear();
        self.type_chain_graph = None;
        self.work = 0;
    }

    /// How many root goals have overflowed by exceeding the work budget, as opposed to the depth.
    pub fn budgets_exhausted(&self) -> u64 {
        self.budgets_exhausted
    }

    /// The impls of a trait; with `None`, the inherent impls.
    pub fn impls(&mut self, db: &Db, trait_def: Option<DefId>) -> &mut ImplSet {
        let find = || ImplSet::new(db, &self.crates, trait_def);
        self.cache.impls.entry(trait_def).or_insert_with(find)
    }

    /// Whether `ty` is an ADT with a `Drop` impl. `Box` has one.
    pub fn has_destructor(&mut self, db: &Db, ty: Ty) -> bool {
        matches!(db[ty], TyKind::Adt(..))
            && db
                .lang_item(LangItem::Drop)
                .is_some_and(|drop| self.impls(db, Some(drop)).has_impl_for_constructor(db, ty))
    }

    /// Runs `callback` in a fresh inference context that has `var_count` unresolved variables.
    #[inline]
    pub fn with_infer_ctxt<T>(
        &mut self,
        db: &Db,
        env: ParamEnv,
        var_count: usize,
        callback: impl FnOnce(&mut InferCtxt<'_>) -> T,
    ) -> T {
        let mut table = self.table_pool.pop().unwrap_or_default();
        table.reset(var_count);
        let mut infer = InferCtxt::new(db, self, table, env);
        let result = callback(&mut infer);
        let table = infer.table;
        self.table_pool.push(table);
        result
    }

    #[inline]
    pub(crate) fn solve_canonical_goal(&mut self, db: &Db, goal: CanonicalInput) -> QueryResult {
        if self.search_graph.is_idle() {
            self.solve_root_goal(db, goal)
        } else {
            search_graph::evaluate_goal(&mut SearchGraphDelegate { db, solver: self }, goal)
        }
    }

    /// The budget covers the work behind the whole cache, and a goal that exceeds it with a warm
    /// cache is retried with an empty one. So a goal has a result exactly when it would have one on
    /// its own, and the cache stays bounded.
    fn solve_root_goal(&mut self, db: &Db, goal: CanonicalInput) -> QueryResult {
        loop {
            let was_cold = self.work == 0;
            let is_proved_chain =
                self.type_chain_graph.as_mut().is_some_and(|it| it.is_cached(goal));
            let result = is_proved_chain.then(|| self.solve_type_chain(db, goal)).flatten();
            let mut result = result.unwrap_or_else(|| {
                search_graph::evaluate_goal(&mut SearchGraphDelegate { db, solver: self }, goal)
            });
            if result.without_constraints() == QueryResult::OVERFLOW && !self.is_budget_exhausted()
            {
                let retried = self.solve_type_chain(db, goal);
                result = retried
                    .filter(|it| it.without_constraints() != QueryResult::OVERFLOW)
                    .unwrap_or(result);
            }
            if !self.is_budget_exhausted() {
                return result;
            }
            self.clear_goal_cache();
            if was_cold {
                self.budgets_exhausted += 1;
                return QueryResult::OVERFLOW;
            }
        }
    }

    /// Retries an overflowed auto trait `goal` with a greater depth, unless the crate has lowered
    /// its limit. Stable rustc proves `Send` for a chain of any number of structs if an earlier
    /// body has required it of a suffix of the chain. No order helps within a cycle, so the size of
    /// a component stays limited.
    #[cold]
    fn solve_type_chain(&mut self, db: &Db, goal: CanonicalInput) -> Option<QueryResult> {
        let GoalKind::Predicate(predicate) = goal.kind else { return None };
        if !db[predicate.as_trait(db)?.def].flags.contains(ItemFlags::AUTO_TRAIT)
            || self.limits.recursion_limit < DEFAULT_RECURSION_LIMIT
        {
            return None;
        }
        let mut graph = self.type_chain_graph.take().unwrap_or_else(|| {
            let max_depth = self.search_graph.max_depth;
            let mut graph = SearchGraph::new(max_depth.saturating_mul(TYPE_CHAIN_DEPTH_FACTOR));
            graph.max_component_size = max_depth as usize;
            graph.use_caches = self.limits.use_fast_paths;
            Box::new(graph)
        });
        std::mem::swap(&mut self.search_graph, &mut graph);
        self.max_goal_size = MAX_TYPE_CHAIN_GOAL_SIZE;
        let result =
            search_graph::evaluate_goal(&mut SearchGraphDelegate { db, solver: self }, goal);
        self.max_goal_size = u32::MAX;
        std::mem::swap(&mut self.search_graph, &mut graph);
        self.search_graph.stats += std::mem::take(&mut graph.stats);
        self.type_chain_graph = Some(graph);
        Some(result)
    }

    /// Whether the overflowed root `goal` reaches a cycle that is longer than the limit allows.
    pub(crate) fn has_large_cycle(&self, goal: CanonicalInput) -> bool {
        self.type_chain_graph
            .as_ref()
            .is_some_and(|it| it.roots_with_large_component.contains(&goal))
    }

    fn is_budget_exhausted(&self) -> bool {
        self.work > self.limits.work_budget || self.work == CANCELLED
    }

    fn charge_work(&mut self, size: u32) {
        // `size` counts shared subterms repeatedly, so it can be exponentially too large.
        self.work = self.work.saturating_add(1 + u64::from(size.min(1024) / 32));
        if self.limits.cancelled.load(Ordering::Relaxed) {
            self.work = CANCELLED;
        }
    }
}

pub(crate) fn can_specialize(db: &Db, krate: CrateId) -> bool {
    ["specialization", "min_specialization"].iter().any(|name| db[krate].has_feature(db, name))
}

/// Whether a cycle through a goal of `trait_def` counts as a proof.
pub fn is_coinductive(db: &Db, trait_def: DefId) -> bool {
    let item = &db[trait_def];
    item.lang_item == Some(LangItem::Sized)
        || item.flags.intersects(ItemFlags::AUTO_TRAIT | ItemFlags::COINDUCTIVE)
}

/// Whether `kind` has an inference variable nested more than `depth` levels deep. Stable rustc
/// gives up on such a type at that depth, and each step here would rebuild all of it.
fn has_var_deeper_than(db: &Db, kind: GoalKind, depth: u32) -> bool {
    let mut level = FxHashSet::default();
    let add_parts = |parts: &mut FxHashSet<GenericArg>, parent: Option<GenericArg>, arg| {
        if parent == Some(arg) {
            return Walk::Descend;
        }
        parts.insert(arg);
        Walk::Skip
    };
    let goal = kind.to_predicate(db, Ty::UNIT);
    db.walk(goal, TypeFlags::TY_INFER, |arg, _| add_parts(&mut level, None, arg));
    let mut next = FxHashSet::default();
    (0..=depth).all(|_| {
        for parent in level.drain() {
            db.walk(parent, TypeFlags::TY_INFER, |arg, _| add_parts(&mut next, Some(parent), arg));
        }
        std::mem::swap(&mut level, &mut next);
        !level.is_empty()
    })
}

struct SearchGraphDelegate<'a> {
    db: &'a Db,
    solver: &'a mut Solver,
}

impl Delegate for SearchGraphDelegate<'_> {
    type Goal = CanonicalInput;
    type Result = QueryResult;

    fn search_graph(&mut self) -> &mut SearchGraph<CanonicalInput, QueryResult> {
        &mut self.solver.search_graph
    }

    fn step_kind(&self, goal: CanonicalInput) -> PathKind {
        let GoalKind::Predicate(predicate) = goal.kind else { return PathKind::Unknown };
        match self.db[predicate] {
            PredicateKind::Trait(bound) if is_coinductive(self.db, bound.def) => {
                PathKind::Coinductive
            }
            PredicateKind::Trait(_) | PredicateKind::Projection(..) => PathKind::Unknown,
            _ => PathKind::ForcedAmbiguity,
        }
    }

    fn result_size(&self, result: QueryResult) -> u32 {
        result.map_or(0, |response| response.bindings.type_info(self.db).size)
    }

    fn compute_goal(&mut self, goal: CanonicalInput) -> QueryResult {
        let (db, solver) = (self.db, &mut *self.solver);
        let summary = match goal.kind {
            GoalKind::Predicate(predicate) => predicate.type_info(db),
            GoalKind::NormalizesTo(alias) => alias.type_info(db),
        };
        solver.charge_work(summary.size);
        let limit = solver.limits.recursion_limit;
        let may_be_deep = summary.size > limit && summary.has_flags(TypeFlags::TY_INFER);
        if solver.is_budget_exhausted()
            || summary.size > solver.max_goal_size
            || may_be_deep && has_var_deeper_than(db, goal.kind, limit)
        {
            return solver.search_graph.record_overflow();
        }
        let result = solver.with_infer_ctxt(db, goal.env, goal.var_count as usize, |infer| {
            infer.compute_goal(goal)
        });
        if let Ok(response) = result
            && !response.bindings.is_empty()
        {
            solver.charge_work(response.bindings.type_info(db).size);
        }
        result
    }
}
