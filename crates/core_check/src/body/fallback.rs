//! Guesses and default types for the inference variables that no obligation determines.

use core_explain::{RenderOptions, find_root_causes};
use core_ir::{Edition, FloatTy, InferVarId, InferVarKind, LangItem, Predicate, Span, Ty, TyKind};

use super::FnCtxt;
use super::autoderef::Autoderef;

impl FnCtxt<'_> {
    pub(super) fn apply_type_fallback(&mut self) {
        let db = self.db;
        self.select_where_possible();
        while self.infer_from_higher_ranked_aliases() {}
        let has_never_fallback = db.release().has_never_fallback_in_all_editions()
            || db[self.body.owner.krate()].edition >= Edition::E2024;
        let (numeric_vars, diverging) = (
            std::mem::take(&mut self.deferred.numeric_vars),
            std::mem::take(&mut self.deferred.diverging_vars),
        );
        for ty in numeric_vars.into_iter().chain(diverging) {
            let default = match self.shallow_kind(ty) {
                TyKind::Infer(_, InferVarKind::Int) => Ty::I32,
                TyKind::Infer(var, InferVarKind::Float) if self.requires_f32_fallback(var, ty) => {
                    Ty::float(FloatTy::F32)
                }
                TyKind::Infer(_, InferVarKind::Float) => Ty::float(FloatTy::F64),
                TyKind::Infer(_, InferVarKind::General) if has_never_fallback => Ty::NEVER,
                TyKind::Infer(_, InferVarKind::General) => Ty::UNIT,
                _ => continue,
            };
            self.demand_eqtype(ty, default, db[self.body.owner].span);
        }
        self.select_where_possible();
    }

    /// Guesses variables from the higher-ranked aliases of the pending obligations, as stable rustc
    /// does. Returns whether one was resolved, so that repeating the call terminates.
    pub(super) fn infer_from_higher_ranked_aliases(&mut self) -> bool {
        let mut has_progress = false;
        for obligation in self.fulfillment_cx.pending_obligations() {
            has_progress |= self.infcx.infer_from_higher_ranked_aliases(obligation.goal);
        }
        self.select_where_possible();
        has_progress
    }

    /// Resolves a diverging variable at the end of the autoderef chain of `receiver_ty` to `!`, so
    /// that method lookup can continue. Returns whether there was one.
    pub(super) fn resolve_diverging_receiver(&mut self, receiver_ty: Ty, span: Span) -> bool {
        if !self.db.release().resolves_methods_on_diverging_variables() {
            return false;
        }
        let diverging = self.probe(|this| {
            let mut autoderef = Autoderef::new(receiver_ty, span).include_raw_pointers();
            let last = std::iter::from_fn(|| autoderef.next(this)).last()?;
            let mut variables = this.deferred.diverging_vars.iter().copied();
            variables.find(|&ty| {
                this.is_ty_var(ty) && this.shallow_resolve(ty) == this.shallow_resolve(last)
            })
        });
        diverging.is_some_and(|ty| self.demand_eqtype(ty, Ty::NEVER, span))
    }

    /// Whether a pending goal depends on `f32: From<ty>`, where `ty` is the float variable `var`.
    /// Such a goal is ambiguous between `f16` and `f32`, and fails with `f64`.
    fn requires_f32_fallback(&mut self, var: InferVarId, ty: Ty) -> bool {
        let db = self.db;
        if !db.release().has_f32_fallback() {
            return false;
        }
        let goals: Vec<Predicate> =
            self.fulfillment_cx.obligations_stalled_on(var).map(|it| it.goal).collect();
        let types = [FloatTy::F32, FloatTy::F64].map(Ty::float);
        // `From` has no lang item in the index, so it is identified by its crate and its name.
        let core = db.lang_item(LangItem::Sized).map(|def| def.krate());
        let is_f32_from_f64 = |goal: Predicate| {
            goal.as_trait(db).is_some_and(|bound| {
                db[bound.args] == types.map(Into::into)
                    && Some(bound.def.krate()) == core
                    && &db[db[bound.def].name] == "From"
            })
        };
        self.probe(|this| {
            this.infcx.table.unify(db, ty, types[1]).is_ok()
                && goals.into_iter().any(|goal| {
                    let goal = this.resolve_vars_if_possible(goal);
                    !this.predicate_may_hold(goal)
                        && (find_root_causes(&mut this.infcx, goal, RenderOptions::default())
                            .iter())
                        .any(|cause| cause.path.iter().any(|link| is_f32_from_f64(link.goal)))
                })
        })
    }
}
