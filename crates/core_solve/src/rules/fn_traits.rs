//! The `Fn` and `AsyncFn` families, for functions, function pointers and closures.

use core_ir::{
    Binder, ClosureArgsParts, ClosureKind, Db, FnSig, ItemFlags, LangItem, Safety, Ty, TyKind, sym,
};

use super::candidate::{CandidateGoal, CandidateResult};
use crate::{Certainty, GoalSource, InferCtxt, NoSolution};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Asyncness {
    No,
    Yes,
}

impl InferCtxt<'_> {
    pub(super) fn consider_builtin_fn_trait_candidate(
        &mut self,
        goal: CandidateGoal,
        kind: ClosureKind,
        asyncness: Asyncness,
    ) -> CandidateResult {
        let db = self.db;
        let self_ty = goal.self_ty(db);
        if let TyKind::Closure(_, args) = db[self_ty] {
            match ClosureKind::from_ty(ClosureArgsParts::from_args(db, args).kind) {
                Some(actual) if actual > kind => return Err(NoSolution),
                // Upvar analysis has not inferred the closure kind yet. The signature can still
                // guide inference.
                None if kind != ClosureKind::FnOnce => self.lower_certainty(Certainty::Ambiguous),
                _ => {}
            }
        }
        let signature = self.table.instantiate_binder_with_fresh_vars(
            db,
            callable_signature(db, self_ty).ok_or(NoSolution)?,
        );
        let signature = self.normalize(signature);
        self.table.unify(db, db.tuple(signature.inputs(db)), db[goal.trait_ref.args][1])?;
        let output = signature.output(db);
        // `fn() -> str` is a valid type, but calling it must not be.
        let future_bound = (asyncness == Asyncness::Yes).then_some(LangItem::Future);
        for bound in future_bound.into_iter().chain([LangItem::Sized]) {
            self.add_goal(self.make_lang_item_goal(bound, output)?, GoalSource::ReturnType)?;
        }
        let Some(alias) = goal.alias else { return Ok(None) };
        if db[alias.def].lang_item == Some(LangItem::AsyncFnOnceOutput) {
            let future_output = db.lang_item(LangItem::FutureOutput).ok_or(NoSolution)?;
            return Ok(Some(
                db.ty(TyKind::Alias(db.alias(future_output, db.list(&[output.into()])))),
            ));
        }
        Ok(Some(output))
    }
}

/// The signature by which `ty` can be called from safe, generic code.
fn callable_signature(db: &Db, ty: Ty) -> Option<Binder<FnSig>> {
    let signature = match db[ty] {
        TyKind::FnDef(def, _) if db[def].flags.contains(ItemFlags::TARGET_FEATURE) => return None,
        TyKind::FnDef(def, args) => db.instantiate(db.signature_of(def)?, &db[args]),
        TyKind::FnPtr(signature) => signature,
        TyKind::Closure(_, args) => {
            return callable_signature(db, ClosureArgsParts::from_args(db, args).signature);
        }
        _ => return None,
    };
    let FnSig { abi, safety, is_variadic, .. } = signature.skip_binder();
    (abi == sym::Rust && safety == Safety::Safe && !is_variadic).then_some(signature)
}
