//! Finds the leaf goals of a failed proof, and ranks them by how easily the user can fix them.

use std::collections::VecDeque;

use core_ir::body::SavedLocalInfo;
use core_ir::{
    AliasTy, Db, DefId, GenericArg, ItemFlags, Polarity, Predicate, PredicateKind, Region, Span,
    Symbol, Ty, TyKind, TypeFlags, TypeFoldable, Visibility,
};
use core_solve::inspect::{GoalSource, NodeId};
use core_solve::{CandidateSource, Certainty, InferCtxt};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::explainer::Explainer;
use crate::{MAX_PROOF_SIZE, RenderOptions, describe_dyn_violation};

/// How many failed goals are searched for the first cause, even beyond `MAX_PROOF_SIZE`.
const MAX_SEARCHED_GOALS: usize = 50 * MAX_PROOF_SIZE;

/// One reason why a goal does not hold, or is undecided.
#[derive(Clone, Debug)]
pub struct CauseChain {
    pub kind: CauseKind,
    /// The goals from the root to the leaf, without the private fields of other crates' types. It
    /// is never empty.
    pub path: Vec<CauseLink>,
}

/// One goal of a `CauseChain`.
#[derive(Clone, Copy, Debug)]
pub struct CauseLink {
    pub goal: Predicate,
    /// Why the parent goal requires it.
    pub source: GoalSource,
    pub node: NodeId,
    /// The saved local, if the source is `GoalSource::CoroutineSavedLocal`.
    pub saved_local: Option<SavedLocalInfo>,
}

/// Why the leaf goal of a `CauseChain` does not hold.
#[derive(Clone, Debug)]
pub enum CauseKind {
    /// No candidate applies.
    Unimplemented,
    /// This negative impl rules it out.
    NegativeImpl(DefId),
    /// The self type is from another crate, and has this type in a private field.
    PrivateField(Ty),
    /// `alias` normalizes to `actual`.
    ProjectionMismatch {
        alias: AliasTy,
        actual: Ty,
        expected: Ty,
    },
    /// The higher-ranked goal holds for some lifetimes, but not for all.
    NotGeneralEnough,
    Outlives(GenericArg, Region),
    NotDynCompatible(DefId, String),
    /// Each of these candidates could apply. If empty, the self type is too unresolved for
    /// assembly.
    Ambiguous(Vec<CandidateSource>),
    /// The goal also occurs at this index of the path.
    Cycle(usize),
    /// The goal is the one at this index of the path with larger types, and keeps growing.
    GrowingTypes(usize),
    RecursionLimit,
    BudgetExhausted,
    /// The reason and the span of the unanalyzed source.
    Unknown(Symbol, Option<Span>),
}

/// How a root cause can be fixed, from the easiest to the hardest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum FixKind {
    /// The type or the trait is local.
    AddImpl,
    /// The type is a parameter or a rigid projection.
    AddWhereClause,
    /// The user chose the type, and can choose another.
    ChangeType,
    /// The cause is internal to another crate.
    None,
}

/// For each visited node, its source and its parent in the search tree.
pub(crate) type ParentMap = FxHashMap<NodeId, (GoalSource, Option<NodeId>)>;

impl CauseChain {
    /// The leaf goal.
    pub fn leaf_goal(&self) -> Predicate {
        self.leaf().goal
    }

    /// The innermost saved local on the path that is held across an `.await`, preferring those in
    /// local crates.
    pub fn saved_local(&self, options: RenderOptions<'_>) -> Option<SavedLocalInfo> {
        let saved_locals = self.path.iter().filter_map(|link| link.saved_local);
        saved_locals
            .max_by_key(|value| options.editable_crates.contains(&value.await_span.file.krate()))
    }

    pub(crate) fn leaf(&self) -> CauseLink {
        self.path[self.path.len() - 1]
    }
}

impl Explainer<'_> {
    /// The causes of the failed roots, the easiest to fix first.
    pub(crate) fn find_failure_causes(&mut self) -> Vec<CauseChain> {
        let roots = self.proof.roots.iter().filter(|&&root| self.proof[root].result.is_err());
        let mut pending: VecDeque<_> = roots.map(|&root| (root, 0)).collect();
        let mut parents: ParentMap =
            pending.iter().map(|r| (r.0, (GoalSource::Root, None))).collect();
        let Some(&first_root) = pending.front() else { return Vec::new() };
        let mut leaves = Vec::new();
        while let Some((id, branch_count)) = pending.pop_front() {
            if self.is_proof_full() && !leaves.is_empty() || parents.len() > MAX_SEARCHED_GOALS {
                break;
            }
            let candidates = self.best_failed_candidates(id);
            // If several impls fail, the lack of another impl is as likely the cause as any of
            // them.
            if candidates.len() != 1 {
                leaves.push((id, branch_count));
            }
            let branch_count = branch_count + u32::from(candidates.len() > 1);
            for (goal_source, nested) in candidates.into_iter().flatten() {
                parents.entry(nested).or_insert_with(|| {
                    pending.push_back((nested, branch_count));
                    (goal_source, Some(id))
                });
            }
        }
        if leaves.is_empty() {
            leaves.push(first_root);
        }
        let mut ranked = Vec::new();
        for (leaf, branch_count) in leaves {
            let cause = CauseChain {
                kind: self.classify_failure(leaf),
                path: self.build_path(leaf, &parents),
            };
            let cause = self.remove_private_segments(cause);
            ranked.push((self.classify_fix(&cause), branch_count, cause));
        }
        ranked.sort_by_key(|&(fix_kind, branch_count, _)| (fix_kind, branch_count));
        // A type that is neither `Send` nor `Sync` is a single cause.
        let db = self.db;
        let subject = |goal: Predicate| match goal.as_trait(db) {
            Some(bound) if db[bound.def].flags.contains(ItemFlags::AUTO_TRAIT) => Err(bound.args),
            _ => Ok(goal),
        };
        let mut seen = FxHashSet::default();
        let causes = ranked.into_iter().map(|(.., cause)| cause);
        causes.filter(|cause| seen.insert(subject(cause.leaf_goal()))).collect()
    }

    pub(crate) fn build_path(&self, leaf: NodeId, parents: &ParentMap) -> Vec<CauseLink> {
        let nodes = std::iter::successors(Some(leaf), |id| parents[id].1);
        let mut path: Vec<_> = nodes.map(|node| self.make_link(parents[&node].0, node)).collect();
        path.reverse();
        path
    }

    pub(crate) fn make_link(&self, goal_source: GoalSource, node: NodeId) -> CauseLink {
        CauseLink {
            goal: self.proof[node].goal,
            source: goal_source,
            node,
            saved_local: self.saved_local_of(goal_source),
        }
    }

    pub(crate) fn saved_local_of(&self, goal_source: GoalSource) -> Option<SavedLocalInfo> {
        let GoalSource::CoroutineSavedLocal(coroutine, index) = goal_source else { return None };
        let saved_locals =
            self.solver.bodies.as_ref()?.coroutine_witness(self.db, coroutine).ok()?;
        Some(saved_locals.get(index as usize)?.1)
    }

    /// The failed nested goals of each of the candidates that came closest to proving a node.
    fn best_failed_candidates(&mut self, id: NodeId) -> Vec<Vec<(GoalSource, NodeId)>> {
        let db = self.db;
        let mut candidates = self.failed_candidates(id);
        let has_choice = candidates.len() > 1;
        if candidates.iter().any(|candidate| self.accepts_signature(id, candidate.0)) {
            candidates.retain(|candidate| self.accepts_signature(id, candidate.0));
        } else if candidates.iter().any(|candidate| !is_blanket_impl(db, candidate.0)) {
            candidates.retain(|candidate| !is_blanket_impl(db, candidate.0));
        } else {
            candidates.retain(|(_, failed)| {
                !failed
                    .iter()
                    .any(|&(_, nested)| self.is_irrelevant_blanket_bound(id, nested, has_choice))
            });
        }
        candidates.into_iter().map(|(_, failed)| failed).collect()
    }

    /// Whether `source` is a candidate of the node `id` that requires its self type to be callable,
    /// and the signature matches. Of the impls for each arity, as for a web framework's handlers,
    /// that is the one that the user intended, even if it is `do_not_recommend`.
    fn accepts_signature(&self, id: NodeId, source: CandidateSource) -> bool {
        let db = self.db;
        let self_ty = self.proof[id].goal.self_ty(db);
        let candidates = self.proof[id].candidates().iter().filter(|it| it.source == source);
        let nested = candidates.flat_map(|it| &it.nested_goals).map(|&(_, id)| &self.proof[id]);
        let mut fn_bounds = nested.filter(|node| {
            node.goal.as_trait(db).is_some_and(|bound| {
                db[bound.def].flags.contains(ItemFlags::PAREN_SUGAR)
                    && Some(bound.self_ty(db)) == self_ty
            })
        });
        fn_bounds.any(|node| node.result.is_ok())
    }

    /// Whether `bound`, which a blanket impl requires, is irrelevant to the goal `id`: no specific
    /// impl of `bound` matches the type, and the trait has other impls. `u8` is not an `Iterator`,
    /// but that is not why it lacks `IntoIterator`.
    fn is_irrelevant_blanket_bound(&mut self, id: NodeId, bound: NodeId, has_choice: bool) -> bool {
        let db = self.db;
        let (goal, required) = (self.proof[id].goal, self.proof[bound].goal);
        let Some((goal, required)) = goal.as_trait(db).zip(required.as_trait(db)) else {
            return false;
        };
        if goal.self_ty(db) != required.self_ty(db) {
            return false;
        }
        db[required.def].flags.contains(ItemFlags::UNSTABLE)
            || self
                .failed_candidates(bound)
                .iter()
                .all(|candidate| is_blanket_impl(db, candidate.0))
                && (has_choice || {
                    let impls = self.solver.impls(db, Some(goal.def)).all(db);
                    impls.into_iter().any(|def| !is_blanket_impl(db, CandidateSource::Impl(def)))
                })
    }

    /// The candidates of the node `id` that have failed nested goals, each with those goals.
    pub(crate) fn failed_candidates(
        &mut self,
        id: NodeId,
    ) -> Vec<(CandidateSource, Vec<(GoalSource, NodeId)>)> {
        self.expand_node(id);
        let is_recommended = |source| match source {
            CandidateSource::Impl(def)
                if self.db[def].flags.contains(ItemFlags::DO_NOT_RECOMMEND) =>
            {
                self.accepts_signature(id, source)
            }
            _ => true,
        };
        let recommended = self.proof[id].candidates().iter().filter(|a| is_recommended(a.source));
        let has_failed = |&(_, nested): &(GoalSource, NodeId)| self.proof[nested].result.is_err();
        let candidates =
            recommended.map(|a| (a.source, a.nested_goals.iter().copied().filter(has_failed)));
        let candidates = candidates.map(|(source, failed)| (source, failed.collect::<Vec<_>>()));
        candidates.filter(|(_, failed)| !failed.is_empty()).collect()
    }

    fn classify_failure(&mut self, id: NodeId) -> CauseKind {
        let db = self.db;
        let goal = self.proof[id].goal;
        if goal.has_flags(db, TypeFlags::BOUND_REGION) && self.holds_for_some_lifetimes(id) {
            return CauseKind::NotGeneralEnough;
        }
        match db[goal] {
            PredicateKind::Trait(bound) if db[bound.def].flags.contains(ItemFlags::AUTO_TRAIT) => {
                let mut negative = None;
                let impls = self.solver.impls(db, Some(bound.def));
                impls.for_each_candidate(db, &db[bound.args], |def| {
                    if db[def].as_impl().is_some_and(|it| it.polarity == Polarity::Negative) {
                        negative = Some(def);
                    }
                });
                negative.map_or(CauseKind::Unimplemented, CauseKind::NegativeImpl)
            }
            PredicateKind::Projection(alias, expected) => {
                let nested = self.proof[id]
                    .candidates()
                    .iter()
                    .flat_map(|candidate| &candidate.nested_goals);
                let proved = nested.map(|&(_, id)| &self.proof[id]).filter(|n| n.result.is_ok());
                let mut mismatches = proved.filter_map(|node| match db[node.goal] {
                    PredicateKind::Projection(other, actual) if other.def == alias.def => {
                        Some(CauseKind::ProjectionMismatch { alias, actual, expected })
                    }
                    _ => None,
                });
                mismatches.next().unwrap_or(CauseKind::Unimplemented)
            }
            PredicateKind::DynCompatible(def) => {
                let violation = self.solver.dyn_compatibility_violation(db, def);
                violation.map_or(CauseKind::Unimplemented, |violation| {
                    CauseKind::NotDynCompatible(def, describe_dyn_violation(db, violation))
                })
            }
            _ => CauseKind::Unimplemented,
        }
    }

    fn holds_for_some_lifetimes(&mut self, id: NodeId) -> bool {
        let (db, goal) = (self.db, self.proof[id].goal);
        let (env, var_count) = self.proof.context_of(id);
        let instantiated =
            core_ir::replace_escaping_regions(db, db[goal], |_, _, _| Region::STATIC);
        let instantiated = db.predicate(instantiated);
        // The goal of a failed normalization has one more variable, for the result.
        let outcome = |infer: &mut InferCtxt<'_>| infer.evaluate_all([instantiated]);
        instantiated != goal
            && self.solver.with_infer_ctxt(db, env, var_count + 1, outcome) == Ok(Certainty::Yes)
    }

    /// Removes the path segments inside other crates' types, from a private field to the goal about
    /// one of the type's arguments. If there is no such goal, that type becomes the leaf.
    pub(crate) fn remove_private_segments(
        &self,
        CauseChain { mut kind, mut path }: CauseChain,
    ) -> CauseChain {
        let db = self.db;
        let mut next = 1;
        while let Some(link) = path.get(next) {
            let before = path[next - 1].goal;
            if let Some(outer) = before.self_ty(db).filter(|_| self.is_private(before, link.source))
            {
                let is_argument = |link: &CauseLink| {
                    link.goal
                        .self_ty(db)
                        .is_some_and(|ty| ty != outer && contains_arg(db, outer, ty))
                };
                if let Some(hidden) = path[next..].iter().position(is_argument) {
                    path.drain(next..next + hidden);
                    if hidden > 0 || matches!(path[next].source, GoalSource::Field(..)) {
                        path[next].source = GoalSource::Constituent;
                    }
                } else if let CauseKind::Unimplemented | CauseKind::NegativeImpl(_) = kind {
                    let part = path[path.len() - 1].goal.self_ty(db);
                    kind = part.map_or(CauseKind::Unimplemented, CauseKind::PrivateField);
                    path.truncate(next);
                }
            }
            next += 1;
        }
        CauseChain { kind, path }
    }

    /// Whether the nested goal of `goal` with this `source` comes from a private part of its self
    /// type.
    fn is_private(&self, goal: Predicate, goal_source: GoalSource) -> bool {
        let db = self.db;
        match goal_source {
            GoalSource::Field(owner, index) if !self.is_local(owner) => {
                db.variant(owner).is_some_and(|(adt, variant)| {
                    variant.fields[index as usize].visibility != Visibility::Public
                        || db.export_of(adt).is_none()
                })
            }
            // An explicit impl of an auto trait describes the private fields.
            GoalSource::WhereClause(owner, _) if !self.is_local(owner) => {
                goal.def_id(db).is_some_and(|def| db[def].flags.contains(ItemFlags::AUTO_TRAIT))
            }
            _ => false,
        }
    }

    pub(crate) fn classify_fix(&self, cause: &CauseChain) -> FixKind {
        let db = self.db;
        let Some(bound) = cause.leaf_goal().as_trait(db) else { return FixKind::ChangeType };
        let item = &db[bound.def];
        let is_built_in = item.flags.intersects(
            ItemFlags::AUTO_TRAIT | ItemFlags::DENY_EXPLICIT_IMPL | ItemFlags::PAREN_SUGAR,
        );
        let is_local_type = |arg: &GenericArg| matches!(arg.as_ty().map(|ty| db[ty]), Some(TyKind::Adt(def, _)) if self.is_local(def));
        match db[bound.self_ty(db)] {
            _ if matches!(cause.kind, CauseKind::NotGeneralEnough) => FixKind::ChangeType,
            TyKind::Param(_)
            | TyKind::Rigid(AliasTy { kind: core_ir::AliasKind::Projection, .. }) => {
                FixKind::AddWhereClause
            }
            _ if is_built_in => FixKind::ChangeType,
            _ if self.is_local(bound.def) => FixKind::AddImpl,
            _ if item.flags.contains(ItemFlags::UNSTABLE) || db.export_of(bound.def).is_none() => {
                FixKind::None
            }
            _ if db[bound.args].iter().any(is_local_type) => FixKind::AddImpl,
            _ => FixKind::ChangeType,
        }
    }
}

fn is_blanket_impl(db: &Db, source: CandidateSource) -> bool {
    let CandidateSource::Impl(def) = source else { return false };
    db.type_of(def).is_some_and(|ty| matches!(db[ty], TyKind::Param(_)))
}

/// Whether `part` occurs in `whole`, or is it.
pub(crate) fn contains_arg(db: &Db, whole: impl TypeFoldable, part: impl Into<GenericArg>) -> bool {
    let part = part.into();
    db.any(whole, TypeFlags::empty(), |arg| arg == part)
}
