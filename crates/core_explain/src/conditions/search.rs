//! Decomposes goals depth first, with one branch for each candidate.

use core_ir::{
    Binder, Db, GenericArg, GenericArgs, ItemFlags, List, Predicate, PredicateKind, RegionKind,
    TraitRef, Ty, TyKind, TypeFlags, TypeFoldable, UniverseIndex,
};
use core_solve::inspect::{self, CandidateStep, CandidateSteps, is_stalled_on_vars, renumber_var};
use core_solve::{
    CandidateSource, Certainty, InferCtxt, NoSolution, ParamEnv, Query, Solver, Verdict, elaborate,
};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::{Alternative, Conditions, collect_params, minimize};

/// A goal remains as a bound if its candidates would exceed this number of branches.
const MAX_BRANCHES: usize = 64;

/// The maximum number of goals that one query decomposes.
const MAX_STEPS: usize = 1 << 16;

/// How the search treats the type and const parameters of a query.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ParamMode {
    /// As inference variables, to compute conditions for.
    Infer,
    /// As rigid types that satisfy only the assumptions. Conditions are on the query's own
    /// variables.
    Rigid,
}

/// Whether the first goal may remain as a bound.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum RootMode {
    MayRemain,
    /// It is decomposed regardless of its number of candidates.
    Decompose,
}

pub(super) struct ConditionSearch<'a, 'infer> {
    pub(super) infer: &'a mut InferCtxt<'infer>,
    pub(super) query: &'a Query<'a>,
    /// Each parameter that was replaced, with its inference variable.
    pub(super) vars: Vec<(GenericArg, GenericArg)>,
    pub(super) goals: List<Predicate>,
    pub(super) assumptions: List<Predicate>,
    /// The elaborated assumptions, which need no proof.
    elaborated_assumptions: Vec<Predicate>,
    root: RootMode,
    steps_left: usize,
    branch_count: usize,
    conditions: Conditions,
    /// The alternatives of `conditions`, deduplicated, until the search ends.
    alternatives: IndexSet<Alternative, FxBuildHasher>,
}

/// The search state for one sequence of candidate choices.
#[derive(Clone, Default)]
pub(super) struct Branch {
    /// A stack of goals, each with the length of `path` when it was pushed.
    pending: Vec<(Predicate, usize)>,
    /// The ancestors of the next goal.
    path: Vec<Predicate>,
    decomposed: FxHashSet<Predicate>,
    pub(super) bounds: Vec<Predicate>,
    pub(super) source: Option<CandidateSource>,
    certainty: Certainty,
}

impl ConditionSearch<'_, '_> {
    pub(super) fn run(
        db: &Db,
        solver: &mut Solver,
        query: &Query<'_>,
        params: ParamMode,
        root: RootMode,
    ) -> Conditions {
        let (replaced_params, env) = match params {
            ParamMode::Rigid => (Vec::new(), solver.param_env(db, query.assumptions)),
            ParamMode::Infer => {
                let all = [query.goals, query.assumptions].concat();
                let mut replaced_params = collect_params(db, &all, TypeFlags::TY_PARAM);
                replaced_params.sort_by_key(|&arg| db.as_param(arg).map(|param| param.index));
                (replaced_params, ParamEnv::default())
            }
        };
        solver.with_infer_ctxt(db, env, query.infer_vars.len(), |infer| {
            let new_var =
                |param| (param, renumber_var(db, param, infer.table.new_var(UniverseIndex::ROOT)));
            let vars: Vec<_> = replaced_params.into_iter().map(new_var).collect();
            let with_vars = |predicates: &[Predicate]| {
                db.replace(db.unnormalize(db.list(predicates)), TypeFlags::TY_PARAM, |arg, _| {
                    vars.iter().find(|&&(param, _)| param == arg).map(|&(_, var)| var)
                })
            };
            let (goals, assumptions) = match params {
                ParamMode::Infer => (with_vars(query.goals), with_vars(query.assumptions)),
                ParamMode::Rigid => (with_vars(query.goals), List::EMPTY),
            };
            let mut search = ConditionSearch {
                infer,
                query,
                goals,
                assumptions,
                elaborated_assumptions: elaborate(db, db[assumptions].iter().copied()),
                vars,
                root,
                steps_left: MAX_STEPS,
                branch_count: 1,
                conditions: Conditions::default(),
                alternatives: IndexSet::default(),
            };
            search.search_root_goals();
            Conditions {
                alternatives: search.alternatives.into_iter().collect(),
                ..search.conditions
            }
        })
    }

    fn search_root_goals(&mut self) {
        let db = self.infer.db;
        let mut branch = Branch::default();
        // An assumed projection gives its value to every use of the alias.
        let is_projection = |&&clause: &&_| matches!(db[clause], PredicateKind::Projection(..));
        let projections =
            db.list_from(self.elaborated_assumptions.iter().filter(is_projection).copied());
        let (projections, goals) = self.infer.normalize((projections, self.goals));
        branch.bounds.extend(&db[projections]);
        self.push_goals(&mut branch, &db[goals]);
        let _ignored_failure = self.search_branch(branch);
    }

    /// Pushes `goals`, to be processed after the projection goals that normalize them.
    fn push_goals(&mut self, branch: &mut Branch, goals: &[Predicate]) {
        let aliases = std::mem::take(&mut self.infer.table.goals);
        let depth = branch.path.len();
        branch.pending.extend(aliases.iter().chain(goals).rev().map(|&goal| (goal, depth)));
    }

    fn search_branch(&mut self, mut branch: Branch) -> Result<(), NoSolution> {
        loop {
            while let Some((goal, depth)) = branch.pending.pop() {
                branch.path.truncate(depth);
                let goal = self.infer.table.resolve(self.infer.db, goal);
                let Some(steps) = self.process_goal(&mut branch, goal)? else { continue };
                if let [only] = steps.steps[..] {
                    self.apply_candidate(&mut branch, goal, &steps, only)?;
                    continue;
                }
                self.branch_count += steps.steps.len() - 1;
                for &step in &steps.steps {
                    let snapshot = self.infer.table.snapshot();
                    let mut branch = branch.clone();
                    let descended = self.apply_candidate(&mut branch, goal, &steps, step);
                    let _ignored_failure = descended.and_then(|()| self.search_branch(branch));
                    self.infer.table.rollback_to(snapshot);
                }
                return Ok(());
            }
            if !self.requeue_changed_bounds(&mut branch)? {
                return self.finish_branch(branch);
            }
        }
    }

    /// Returns the candidates of `goal` if it must be decomposed. Otherwise evaluates it or records
    /// it as a bound.
    fn process_goal(
        &mut self,
        branch: &mut Branch,
        goal: Predicate,
    ) -> Result<Option<CandidateSteps>, NoSolution> {
        let db = self.infer.db;
        let must_decompose = self.root == RootMode::Decompose
            && branch.source.is_none()
            && goal.as_trait(db).is_some();
        if !must_decompose && !is_stalled_on_vars(db, goal) {
            match self.infer.evaluate_goal(goal)? {
                Certainty::Ambiguous if goal.has_flags(db, TypeFlags::TY_INFER) => {
                    branch.bounds.push(goal)
                }
                certainty => branch.certainty = branch.certainty.and(certainty),
            }
            self.push_goals(branch, &[]);
            return Ok(None);
        }
        if branch.decomposed.contains(&goal) {
            branch.certainty = branch.certainty.and(cycle_certainty(db, &branch.path, goal));
            return Ok(None);
        }
        if self.steps_left == 0 || branch.path.len() > self.infer.solver.max_depth() {
            // The siblings of this goal would only overflow again.
            branch.pending.retain(|&(_, depth)| depth == 0);
            branch.certainty = branch.certainty.and(Certainty::Overflow);
            return Ok(None);
        }
        self.steps_left -= 1;
        let is_assumed = |&clause: &Predicate| self.infer.table.resolve(db, clause) == goal;
        if !must_decompose
            && goal.as_trait(db).is_some()
            && self.elaborated_assumptions.iter().any(is_assumed)
        {
            return Ok(None);
        }
        let (alias, trait_ref) = match db[goal] {
            PredicateKind::Projection(alias, _) if !db[goal].has_escaping_regions(db) => {
                (Some(alias), alias.trait_ref(db))
            }
            PredicateKind::Projection(alias, _) if !alias.has_flags(db, TypeFlags::ALIAS) => {
                let alias =
                    self.infer.table.instantiate_binder_with_placeholders(db, Binder::bind(alias));
                (Some(alias), alias.trait_ref(db))
            }
            PredicateKind::Trait(trait_ref) => (None, trait_ref),
            _ => {
                branch.bounds.push(goal);
                return Ok(None);
            }
        };
        let is_extensible = can_downstream_implement(db, trait_ref);
        self.conditions.depends_on_other_crates |=
            is_extensible && !matches!(db[trait_ref.self_ty(db)], TyKind::Infer(..));
        let steps = self.infer.assemble_steps(goal, alias)?;
        if let Certainty::Unknown(_) | Certainty::Error(_) = steps.certainty {
            branch.certainty = branch.certainty.and(steps.certainty);
            return Ok(None);
        }
        let is_higher_ranked = alias.is_some() && db[goal].has_escaping_regions(db);
        let are_exact = steps.are_exact()
            && !(is_higher_ranked
                && steps.steps.iter().any(|&it| self.adds_variable(goal, &steps, it)));
        let should_decompose = || {
            let is_too_wide = self.branch_count + steps.steps.len() > MAX_BRANCHES + 1;
            !(steps.steps.len() > 1 && is_too_wide)
                && (steps.has_unconstrained_step() || !is_extensible)
        };
        if are_exact && (must_decompose || should_decompose()) {
            return Ok(Some(steps));
        }
        if is_stalled_on_vars(db, goal) {
            branch.bounds.push(goal);
        } else {
            branch.certainty = branch.certainty.and(self.infer.evaluate_goal(goal)?);
        }
        branch.source = branch.source.or(steps.steps.first().map(|step| step.source));
        Ok(None)
    }

    /// Whether the nested goals of `step` have a variable that `goal` does not determine. Under a
    /// binder, its value could depend on the bound regions, which no parameter can express.
    fn adds_variable(
        &mut self,
        goal: Predicate,
        steps: &CandidateSteps,
        step: CandidateStep,
    ) -> bool {
        let (db, snapshot, var_count) =
            (self.infer.db, self.infer.table.snapshot(), self.infer.table.var_count());
        let mut branch = Branch::default();
        let is_new = |arg| core_solve::is_new_var(db, arg, var_count);
        let adds_variable = self.apply_candidate(&mut branch, goal, steps, step).is_ok()
            && branch.pending.iter().any(|&(nested, _)| db.any(nested, TypeFlags::INFER, is_new));
        self.infer.table.rollback_to(snapshot);
        adds_variable
    }

    fn apply_candidate(
        &mut self,
        branch: &mut Branch,
        goal: Predicate,
        steps: &CandidateSteps,
        step: CandidateStep,
    ) -> Result<(), NoSolution> {
        let db = self.infer.db;
        let var_count = self.infer.table.var_count();
        let (mut nested, normalized) = self.infer.apply_step(steps, step)?;
        if let (PredicateKind::Projection(_, expected), Some(ty)) = (db[goal], normalized) {
            let universe = self.infer.table.universe;
            let expected = Binder::bind(expected).instantiate_bound_regions(db, |index| {
                db.region(RegionKind::Placeholder(universe, index))
            });
            if expected.has_flags(db, TypeFlags::PLACEHOLDER)
                && core_solve::is_new_var(db, ty.into(), var_count)
            {
                // The variable cannot name the placeholders of `goal`.
                nested = db.replace(nested, TypeFlags::TY_INFER, |arg, _| {
                    (arg == ty.into()).then_some(expected.into())
                });
            } else {
                self.infer.table.unify(db, ty, expected)?;
            }
        } else {
            branch.source.get_or_insert(step.source);
        }
        let goal = self.infer.table.resolve(db, goal);
        branch.decomposed.insert(goal);
        branch.path.push(goal);
        let nested = db[self.infer.table.resolve(db, nested)].iter();
        let nested: Vec<_> = nested.map(|&it| inspect::bind_placeholders(db, it)).collect();
        self.push_goals(branch, &nested);
        Ok(())
    }

    /// Unifies the values of equal aliases, and requeues the bounds whose variables have been
    /// resolved. Returns whether any goal is pending.
    fn requeue_changed_bounds(&mut self, branch: &mut Branch) -> Result<bool, NoSolution> {
        let (db, table) = (self.infer.db, &mut self.infer.table);
        let mut values = rustc_hash::FxHashMap::default();
        for &bound in &branch.bounds {
            if let PredicateKind::Projection(alias, value) = db[bound]
                && !value.has_escaping_regions(db)
            {
                let earlier = *values.entry(table.resolve(db, alias)).or_insert(value);
                table.unify(db, earlier, value)?;
            }
        }
        let has_changed = |bound: &mut Predicate| table.resolve(db, *bound) != *bound;
        let changed: Vec<_> = branch.bounds.extract_if(.., has_changed).collect();
        branch.path.clear();
        self.push_goals(branch, &changed);
        Ok(!branch.pending.is_empty())
    }

    fn finish_branch(&mut self, branch: Branch) -> Result<(), NoSolution> {
        let db = self.infer.db;
        // `T = str` is not a solution for a `T` that is assumed to be `Sized`.
        let assumptions = self.infer.table.resolve(db, self.assumptions);
        if assumptions != self.assumptions {
            self.infer.probe_all(db[assumptions].iter().copied())?;
        }
        let certainty = branch.certainty.and(self.infer.table.certainty);
        if certainty != Certainty::Yes {
            self.conditions.maybe_cause.get_or_insert(Verdict::from(Ok(certainty)));
            return Ok(());
        }
        let mut alternative = self.build_alternative(&branch)?;
        minimize::remove_implied_bounds(db, self.infer.solver, self.query, &mut alternative);
        self.alternatives.insert(alternative);
        Ok(())
    }
}

/// The certainty of reaching `goal` again. If it is not on `path`, it is a duplicate and no cycle.
fn cycle_certainty(db: &Db, path: &[Predicate], goal: Predicate) -> Certainty {
    let is_coinductive = |goal: &Predicate| {
        goal.as_trait(db).is_some_and(|trait_ref| inspect::is_coinductive(db, trait_ref.def))
    };
    match path.iter().position(|&ancestor| ancestor == goal) {
        Some(head) if !path[head..].iter().any(is_coinductive) => Certainty::Overflow,
        _ => Certainty::Yes,
    }
}

/// Whether the crate that defines a variable's type could write an impl for `trait_ref`, as it can
/// for `u8: From<T>`. The visible impls are then not exhaustive.
fn can_downstream_implement(db: &Db, trait_ref: TraitRef) -> bool {
    let first_type = |args: GenericArgs| db[args].iter().find_map(|arg| arg.as_ty());
    let inside = |&ty: &Ty| match db[ty] {
        TyKind::Ref(_, pointee, _) => Some(pointee),
        TyKind::Adt(def, args) if db[def].flags.contains(ItemFlags::FUNDAMENTAL) => {
            first_type(args)
        }
        _ => None,
    };
    let types = db[trait_ref.args].iter().filter_map(|arg| arg.as_ty());
    !db[trait_ref.def].flags.intersects(ItemFlags::AUTO_TRAIT | ItemFlags::DENY_EXPLICIT_IMPL)
        && types
            .flat_map(|ty| std::iter::successors(Some(ty), inside))
            .any(|ty| matches!(db[ty], TyKind::Infer(..)))
}
