//! Candidate preference and the merging of responses.
//!
//! The first of these tiers that has a candidate is used:
//!
//! 1. The built-in impl of `Sized`.
//! 2. For auto traits and `Sized`, the bounds declared directly on an alias.
//! 3. All where-clauses, if one of them is non-global (mentions a generic parameter).
//! 4. Alias bounds.
//! 5. Impls, trait object bounds and the other built-in impls.
//! 6. Global where-clauses.

use core_ir::{ItemFlags, LangItem, TyKind, TypeFlags, TypeFoldable};

use super::assumptions::AliasBoundKind;
use super::candidate::{Candidate, CandidateGoal, CandidateSource, Candidates};
use crate::canonical::{QueryResult, Response};
use crate::{Certainty, InferCtxt, NoSolution};

impl InferCtxt<'_> {
    pub(super) fn select_and_merge_candidates(&mut self, goal: CandidateGoal) -> QueryResult {
        let candidates = match goal.alias {
            None => self.assemble_trait_candidates(goal),
            Some(_) => self.assemble_projection_candidates(goal),
        };
        if let Some(recorder) = &mut self.recorder {
            recorder.record_selection(candidates.iter().map(|candidate| candidate.source));
        }
        match candidates[..] {
            [only] => Ok(only.response),
            _ => merge_candidates(
                &candidates,
                self.db[goal.trait_ref.def].flags.contains(ItemFlags::MARKER),
            ),
        }
    }

    fn assemble_trait_candidates(&mut self, goal: CandidateGoal) -> Candidates {
        let item = &self.db[goal.trait_ref.def];
        let is_sized = item.lang_item == Some(LangItem::Sized);
        let is_alias = matches!(self.db[goal.self_ty(self.db)], TyKind::Rigid(_));
        if !is_sized && !is_alias && !self.env.has_clauses() && self.solver.limits.use_fast_paths {
            return self.assemble_impl_tier_candidates(goal);
        }
        if is_sized {
            let mut built_in = Candidates::new();
            self.assemble_builtin_impl_candidates(goal, &mut built_in);
            if !built_in.is_empty() {
                return built_in;
            }
        }
        if is_sized || item.flags.contains(ItemFlags::AUTO_TRAIT) {
            let direct = self.assemble_alias_bound_candidates(goal, AliasBoundKind::SelfBounds);
            if !direct.is_empty() {
                return direct;
            }
        }
        match self.assemble_assumption_candidates(goal) {
            AssumptionCandidates::Preferred(candidates) => candidates,
            AssumptionCandidates::Global(candidates) if is_sized => candidates,
            AssumptionCandidates::Global(global_candidates) => {
                first_nonempty(self.assemble_impl_tier_candidates(goal), || global_candidates)
            }
        }
    }

    /// If the trait goal is proven by an assumption, impls are ignored, because any impl could
    /// satisfy the assumption. The projection is then rigid unless an assumption normalizes it.
    fn assemble_projection_candidates(&mut self, goal: CandidateGoal) -> Candidates {
        let env_candidates = self.assemble_param_env_candidates(goal);
        if !env_candidates.is_empty() {
            return env_candidates;
        }
        match self.assemble_assumption_candidates(goal.to_trait_goal()) {
            AssumptionCandidates::Preferred(assumed) => {
                let declared =
                    self.assemble_alias_bound_candidates(goal, AliasBoundKind::AllBounds);
                first_nonempty(declared, || self.assemble_rigid_alias_candidates(goal, &assumed))
            }
            AssumptionCandidates::Global(assumed) => {
                let implemented = self.assemble_impl_tier_candidates(goal);
                first_nonempty(implemented, || self.assemble_rigid_alias_candidates(goal, &assumed))
            }
        }
    }

    fn assemble_assumption_candidates(&mut self, goal: CandidateGoal) -> AssumptionCandidates {
        let db = self.db;
        let where_clauses = self.assemble_param_env_candidates(goal);
        let generic = TypeFlags::PARAM | TypeFlags::LATE_REGION | TypeFlags::BOUND_REGION;
        let is_generic = |c: &Candidate| matches!(c.source, CandidateSource::ParamEnv(p) if p.has_flags(db, generic));
        if where_clauses.iter().any(is_generic) {
            return AssumptionCandidates::Preferred(where_clauses);
        }
        match self.assemble_alias_bound_candidates(goal, AliasBoundKind::AllBounds) {
            bounds if bounds.is_empty() => AssumptionCandidates::Global(where_clauses),
            bounds => AssumptionCandidates::Preferred(bounds),
        }
    }

    fn assemble_rigid_alias_candidates(
        &mut self,
        goal: CandidateGoal,
        assumed: &[Candidate],
    ) -> Candidates {
        let mut candidates = Candidates::new();
        if let (Some(alias), Some(first)) = (goal.alias, assumed.first()) {
            self.consider_candidate(goal, first.source, &mut candidates, |this| {
                let db = this.db;
                this.add_goal(goal.trait_ref.predicate(db), crate::GoalSource::Normalization)?;
                // While an argument is unresolved, an assumption may still normalize the alias.
                let is_decided = this.evaluate_added_goals()? == Certainty::Yes;
                Ok(is_decided.then(|| db.ty(TyKind::Rigid(alias))))
            });
        }
        candidates
    }

    fn assemble_impl_tier_candidates(&mut self, goal: CandidateGoal) -> Candidates {
        // `dyn Any: Any` holds by the object's own bound and by the blanket impl. Methods must
        // dispatch through the object, so the bound wins, unless that would guide inference.
        let mut candidates = self.assemble_object_bound_candidates(goal);
        let is_unconditional = |c: &Candidate| {
            c.response.certainty == Certainty::Yes && c.response.bindings.is_empty()
        };
        if candidates.iter().any(is_unconditional) {
            return candidates;
        }
        self.assemble_builtin_impl_candidates(goal, &mut candidates);
        if !self.is_auto_impl_exclusive(goal, &candidates) {
            self.assemble_impl_candidates(goal, &mut candidates);
        }
        // An impl in unanalyzed source could give the variables other values.
        if !candidates.is_empty()
            && !self.solver.limits.prefers_known_impls
            && goal.trait_ref.has_flags(self.db, TypeFlags::TY_INFER)
            && let Some(certainty) = self.missing_impl_certainty(goal)
        {
            candidates.push(Candidate {
                source: CandidateSource::BuiltinImpl,
                response: Response::unconstrained(certainty),
            });
        }
        // Impls do not overlap, so if one applies unconditionally, unanalyzed source cannot add
        // another.
        if candidates.len() > 1 && candidates.iter().any(is_unconditional) {
            candidates.retain(|c| {
                !matches!(c.response.certainty, Certainty::Unknown(_) | Certainty::Error(_))
            });
        }
        candidates
    }

    /// Whether impl assembly can be skipped: an ADT has the automatic impl only if no explicit impl
    /// is for its type constructor.
    fn is_auto_impl_exclusive(&mut self, goal: CandidateGoal, candidates: &[Candidate]) -> bool {
        self.solver.limits.use_fast_paths
            && matches!(candidates, [Candidate { source: CandidateSource::AutoImpl, .. }])
            && matches!(self.db[goal.self_ty(self.db)], TyKind::Adt(..))
            && !self.solver.impls(self.db, Some(goal.trait_ref.def)).has_blanket_impl()
    }
}

enum AssumptionCandidates {
    /// Where-clauses or alias bounds that are preferred over impls.
    Preferred(Candidates),
    /// Global where-clauses, possibly none. Impls are preferred over them.
    Global(Candidates),
}

fn first_nonempty(first: Candidates, second: impl FnOnce() -> Candidates) -> Candidates {
    if first.is_empty() { second() } else { first }
}

/// Merges responses that are equal, or equal apart from region constraints when one has none. An
/// impl merges with no other candidate, since each could have different associated items.
fn merge_candidates(candidates: &[Candidate], is_marker: bool) -> QueryResult {
    let first = candidates.first().ok_or(NoSolution)?;
    let mut responses = candidates.iter().map(|candidate| candidate.response);
    let unconditional = Response::unconstrained(Certainty::Yes);
    if is_marker && responses.clone().any(|response| response == unconditional) {
        return Ok(unconditional);
    }
    if is_marker
        || !candidates.iter().any(|candidate| matches!(candidate.source, CandidateSource::Impl(_)))
    {
        let without_regions =
            |response| Response { region_constraints: Default::default(), ..response };
        let common = without_regions(first.response);
        if responses.clone().all(|response| response == first.response) {
            return Ok(first.response);
        }
        if responses.clone().all(|response| without_regions(response) == common)
            && responses.any(|response| response == common)
        {
            return Ok(common);
        }
    }
    let certainties = candidates.iter().map(|candidate| candidate.response.certainty);
    Ok(Response::unconstrained(certainties.fold(Certainty::Ambiguous, Certainty::and)))
}
