//! Finds the goals whose result unanalyzed source could change.

use core_ir::{DefId, InferVarKind, ItemFlags, TyKind, UnanalyzedScope};

use super::candidate::CandidateGoal;
use super::dyn_compatible::supertraits;
use crate::coherence::{Locality, arg_localities};
use crate::{Certainty, InferCtxt};

impl InferCtxt<'_> {
    /// The certainty of a `goal` that has no impl, if unanalyzed source may contain one.
    pub(super) fn missing_impl_certainty(&self, goal: CandidateGoal) -> Option<Certainty> {
        let db = self.db;
        let item = &db[goal.trait_ref.def];
        if !item.flags.contains(ItemFlags::DENY_EXPLICIT_IMPL) {
            return self.find_unanalyzed_impl(goal, |_| true);
        }
        // Only the compiler implements this trait, and the solver has no rule for it.
        item.lang_item.is_none().then(|| {
            let reason = format!("the built-in impls of `{}` are not known", &db[item.name]);
            Certainty::Unknown(db.symbol(&reason))
        })
    }

    /// The certainty of an auto trait `goal`, if unanalyzed source may contain an explicit impl
    /// that replaces the automatic one. A macro on one type is assumed not to emit one for another
    /// type.
    pub(super) fn missing_override_certainty(&self, goal: CandidateGoal) -> Option<Certainty> {
        let db = self.db;
        if self.solver.unanalyzed_sources.is_empty()
            || self.solver.limits.prefers_known_impls
            || db[goal.trait_ref.def].flags.contains(ItemFlags::DENY_EXPLICIT_IMPL)
        {
            return None;
        }
        self.find_unanalyzed_impl(goal, |scope| match (scope, db[goal.self_ty(db)]) {
            (UnanalyzedScope::MacroOnType(subject), TyKind::Adt(adt, _)) => subject == adt,
            (UnanalyzedScope::MacroOnType(_), _) => false,
            _ => true,
        })
    }

    /// How certain it is that `trait_def`, which has no known violation, is dyn compatible.
    pub(crate) fn dyn_compatibility_certainty(&self, trait_def: DefId) -> Certainty {
        let source = self.solver.unanalyzed_sources.iter().find(|(_, source)| match source.scope {
            UnanalyzedScope::AssocItem { owner, .. } => {
                supertraits(self.db, trait_def).iter().any(|bound| bound.def == owner)
            }
            _ => false,
        });
        source.map_or(Certainty::Yes, |(_, source)| Certainty::Unknown(source.reason))
    }

    /// Finds unanalyzed source that satisfies `filter` and may contain an impl for `goal`.
    fn find_unanalyzed_impl(
        &self,
        goal: CandidateGoal,
        filter: impl Fn(UnanalyzedScope) -> bool,
    ) -> Option<Certainty> {
        let db = self.db;
        let trait_ref = goal.trait_ref;
        let matches_self_ty = |scope| match (scope, db[goal.self_ty(db)]) {
            (UnanalyzedScope::TraitImpl { self_adt: Some(expected), .. }, TyKind::Adt(adt, _)) => {
                adt == expected
            }
            (UnanalyzedScope::TraitImpl { self_adt: Some(_), .. }, _) => false,
            _ => true,
        };
        let (_, source) = self.solver.unanalyzed_sources.iter().find(|(krate, source)| {
            let may_be_local = |owner| match owner {
                Locality::LocalTo(owner) => owner == *krate,
                // An integer or a float variable can only become a primitive type.
                Locality::Uncovered(ty) => match db[ty] {
                    TyKind::Infer(_, kind) => kind == InferVarKind::General,
                    kind => !matches!(kind, TyKind::Param(_)),
                },
                Locality::NonLocal => false,
            };
            source.scope.may_implement(trait_ref.def)
                && matches_self_ty(source.scope)
                && filter(source.scope)
                && (trait_ref.def.krate() == *krate
                    || arg_localities(db, trait_ref, *krate).any(may_be_local))
        })?;
        Some(Certainty::Unknown(source.reason))
    }
}
