//! Assembles candidates from built-in impls.

use core_ir::{
    AdtKind, ClosureKind, CoroutineArgsParts, IntTy, ItemFlags, ItemKind, LangItem, Ty, TyKind,
};

use super::candidate::{CandidateGoal, CandidateResult, CandidateSource, Candidates};
use super::fn_traits::Asyncness;
use crate::{Certainty, InferCtxt, NoSolution};

impl InferCtxt<'_> {
    pub(super) fn assemble_builtin_impl_candidates(
        &mut self,
        goal: CandidateGoal,
        candidates: &mut Candidates,
    ) {
        let db = self.db;
        let item = &db[goal.trait_ref.def];
        let self_ty = goal.self_ty(db);
        if item.flags.contains(ItemFlags::AUTO_TRAIT) {
            if self.has_auto_impl(goal) {
                self.consider_candidate(goal, CandidateSource::AutoImpl, candidates, |this| {
                    this.consider_auto_trait_candidate(goal)
                });
            }
        } else if let ItemKind::TraitAlias = item.kind {
            self.consider_candidate(goal, CandidateSource::BuiltinImpl, candidates, |this| {
                this.add_where_clause_goals(goal.trait_ref.def, &db[goal.trait_ref.args])
                    .map(|()| None)
            });
        } else if item.lang_item == Some(LangItem::Unsize) {
            self.assemble_unsize_candidates(goal, candidates);
        } else if let Some(lang) = item.lang_item
            && has_builtin_impl(lang, db[self_ty])
        {
            self.consider_candidate(goal, CandidateSource::BuiltinImpl, candidates, |this| {
                this.consider_builtin_candidate(lang, goal)
            });
        }
    }

    /// Applies the built-in impl of `lang` to a self type that `has_builtin_impl` accepts.
    fn consider_builtin_candidate(
        &mut self,
        lang: LangItem,
        goal: CandidateGoal,
    ) -> CandidateResult {
        let db = self.db;
        let self_ty = goal.self_ty(db);
        let call = |this: &mut Self, kind, asyncness| {
            this.consider_builtin_fn_trait_candidate(goal, kind, asyncness)
        };
        match lang {
            LangItem::Sized => self.consider_builtin_sized_candidate(goal),
            LangItem::Copy | LangItem::Clone | LangItem::TrivialClone => {
                self.consider_builtin_copy_clone_candidate(goal)
            }
            LangItem::Fn => call(self, ClosureKind::Fn, Asyncness::No),
            LangItem::FnMut => call(self, ClosureKind::FnMut, Asyncness::No),
            LangItem::FnOnce => call(self, ClosureKind::FnOnce, Asyncness::No),
            LangItem::AsyncFn => call(self, ClosureKind::Fn, Asyncness::Yes),
            LangItem::AsyncFnMut => call(self, ClosureKind::FnMut, Asyncness::Yes),
            LangItem::AsyncFnOnce => call(self, ClosureKind::FnOnce, Asyncness::Yes),
            LangItem::Future => match (db[self_ty], goal.alias) {
                (TyKind::Coroutine(_, args), Some(_)) => {
                    Ok(Some(CoroutineArgsParts::from_args(db, args).output))
                }
                _ => Ok(None),
            },
            LangItem::Pointee if goal.alias.is_some() => {
                self.consider_builtin_pointee_candidate(goal)
            }
            LangItem::DiscriminantKind if goal.alias.is_some() => {
                Ok(Some(self.discriminant_ty(goal)))
            }
            LangItem::Transmute | LangItem::BikeshedGuaranteedNoDrop => {
                let reason =
                    format!("Entail has no rule for `{}`", db.print_short(goal.trait_ref.def));
                self.lower_certainty(Certainty::Unknown(db.symbol(&reason)));
                Ok(None)
            }
            _ => Ok(None),
        }
    }

    fn consider_builtin_pointee_candidate(&mut self, goal: CandidateGoal) -> CandidateResult {
        let db = self.db;
        let (self_ty, alias) = (goal.self_ty(db), goal.alias.ok_or(NoSolution)?);
        let of_tail = |tail: Ty| db.ty(TyKind::Alias(db.alias(alias.def, db.list(&[tail.into()]))));
        Ok(Some(match db[self_ty] {
            TyKind::Str | TyKind::Slice(_) => Ty::USIZE,
            TyKind::Dyn(..) => {
                let metadata = db.lang_item(LangItem::DynMetadata).ok_or(NoSolution)?;
                db.ty(TyKind::Adt(metadata, db.list(&[self_ty.into()])))
            }
            TyKind::Param(_) | TyKind::Rigid(_) => {
                let sized = self.make_lang_item_goal(LangItem::Sized, self_ty)?;
                let is_sized = self.probe_all([sized]) == Ok(Certainty::Yes);
                if is_sized { Ty::UNIT } else { db.ty(TyKind::Rigid(alias)) }
            }
            _ => super::structural::struct_tail(db, self_ty).map_or(Ty::UNIT, of_tail),
        }))
    }

    fn discriminant_ty(&self, goal: CandidateGoal) -> Ty {
        let db = self.db;
        match (db[goal.self_ty(db)], goal.alias) {
            (TyKind::Param(_) | TyKind::Rigid(_), Some(alias)) => db.ty(TyKind::Rigid(alias)),
            (TyKind::Coroutine(..), _) => Ty::int(IntTy::U32),
            (TyKind::Adt(def, _), _) => match db[def].as_adt() {
                Some(adt) if adt.kind == AdtKind::Enum => {
                    Ty::int(adt.repr_int.unwrap_or(IntTy::Isize))
                }
                _ => Ty::U8,
            },
            _ => Ty::U8,
        }
    }

    /// The goal `ty: Trait`, where the trait `lang` has no other parameter.
    pub(super) fn make_lang_item_goal(
        &self,
        lang: LangItem,
        ty: Ty,
    ) -> Result<core_ir::Predicate, NoSolution> {
        let def = self.db.lang_item(lang).ok_or(NoSolution)?;
        Ok(core_ir::TraitRef::new(self.db, def, &[ty]).predicate(self.db))
    }
}

fn has_builtin_impl(lang: LangItem, ty: TyKind) -> bool {
    use TyKind::*;
    match lang {
        LangItem::Sized => {
            !matches!(ty, Str | Slice(_) | Dyn(..) | Foreign(_) | Param(_) | Rigid(_))
        }
        LangItem::MetaSized => !matches!(ty, Foreign(_)),
        // The other primitive types have impls in the library.
        LangItem::Copy | LangItem::Clone | LangItem::TrivialClone => {
            matches!(ty, Tuple(_) | Pattern(_) | FnDef(..) | FnPtr(_) | Closure(..))
        }
        LangItem::Fn
        | LangItem::FnMut
        | LangItem::FnOnce
        | LangItem::AsyncFn
        | LangItem::AsyncFnMut
        | LangItem::AsyncFnOnce => matches!(ty, FnDef(..) | FnPtr(_) | Closure(..)),
        LangItem::FnPtr => matches!(ty, FnPtr(_)),
        LangItem::Tuple => matches!(ty, Tuple(_)),
        LangItem::Future => matches!(ty, Coroutine(..)),
        LangItem::PointeeSized
        | LangItem::Pointee
        | LangItem::DiscriminantKind
        | LangItem::Destruct
        | LangItem::Transmute
        | LangItem::BikeshedGuaranteedNoDrop => true,
        _ => false,
    }
}
