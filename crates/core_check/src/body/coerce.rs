//! Coercions. Unsized coercions are in the `unsize` module.

use core_ir::body::{ExprId, ExprKind};
use core_ir::{
    Binder, ClosureArgsParts, DefId, FnSig, ItemFlags, Mutability, Safety, Span, Ty, TyKind,
};
use smallvec::SmallVec;

use super::autoderef::Autoderef;
use super::typeck_results::Adjustments;
use super::{Adjust, Adjustment, FnCtxt};

impl FnCtxt<'_> {
    /// Coerces the expression `id` from `found` to `target`, or reports a mismatch. Returns the
    /// adjusted type.
    pub(super) fn demand_coerce(&mut self, id: ExprId, found: Ty, target: Ty) -> Ty {
        self.try_coerce(id, found, target).unwrap_or_else(|| {
            self.report_mismatched_types(target, found, self.value_span(id));
            self.error_ty()
        })
    }

    pub(super) fn try_coerce(&mut self, id: ExprId, found: Ty, target: Ty) -> Option<Ty> {
        let reborrowed = self.find_reborrowed_pointee(id, found, target);
        let mut adjustments = self.compute_coercion(found, target, self.body[id].span)?;
        if let Some(pointee) = reborrowed
            && adjustments.is_empty()
        {
            adjustments.push(Adjustment { kind: Adjust::Deref, target: pointee });
            adjustments.push(Adjustment { kind: Adjust::Borrow(Mutability::Not), target });
        }
        self.apply_adjustments(id, adjustments);
        Some(target)
    }

    /// The pointee of the shared reference `id`, if its coercion to `target` must be recorded as a
    /// reborrow. That differs from a copy only in a closure: `|| f(x)` captures `*x`, and so can
    /// outlive `x`.
    fn find_reborrowed_pointee(&mut self, id: ExprId, found: Ty, target: Ty) -> Option<Ty> {
        if self.flow.closure_depth > 0
            && let TyKind::Ref(_, pointee, Mutability::Not) = self.shallow_kind(found)
            && self.is_place_expr(id)
            && let TyKind::Ref(..) = self.db[self.try_structurally_resolve_type(target)]
        {
            Some(pointee)
        } else {
            None
        }
    }

    /// The span of the expression that produces the value of `id`: for a block, its innermost tail.
    pub(super) fn value_span(&self, mut id: ExprId) -> Span {
        while let ExprKind::Block(block) = &self.body[id].kind
            && let Some(tail) = block.tail
        {
            id = tail;
        }
        self.body[id].span
    }

    /// Computes the adjustments that coerce `found` to `target`, and commits their inference
    /// constraints. On `None`, the inference table is unchanged.
    pub(super) fn compute_coercion(
        &mut self,
        found: Ty,
        target: Ty,
        span: Span,
    ) -> Option<Adjustments> {
        let db = self.db;
        let (found, target) = (self.shallow_resolve(found), self.shallow_resolve(target));
        // Fast path for equal types. It excludes `&mut`, which is reborrowed rather than moved.
        if self.use_fast_paths
            && found == target
            && !matches!(db[found], TyKind::Ref(_, _, Mutability::Mut))
        {
            return Some(Adjustments::new());
        }
        let (found, target) =
            (self.resolve_vars_with_obligations(found), self.resolve_vars_with_obligations(target));
        if found == Ty::NEVER {
            if self.is_ty_var(target) {
                self.deferred.diverging_vars.push(target);
            }
            return Some(SmallVec::from([Adjustment { kind: Adjust::NeverToAny, target }]));
        }
        if let Some(adjustments) =
            self.commit_if_some(span, |this| this.try_coerce_unsized(found, target))
        {
            return Some(adjustments);
        }
        let unify_and_adjust = |this: &mut Self, from: Ty, kinds: &[Adjust], pointee: Ty| {
            this.commit_if_some(span, |this| this.try_subtype(from, target))?;
            let target_of = |kind| if kind == Adjust::Deref { pointee } else { target };
            Some(kinds.iter().map(|&kind| Adjustment { kind, target: target_of(kind) }).collect())
        };
        match (db[found], db[target]) {
            (TyKind::Ref(_, _, from), TyKind::Ref(_, _, to)) if to <= from => {
                self.coerce_borrowed_pointer(found, target, span)
            }
            (TyKind::Ref(_, pointee, from), TyKind::RawPtr(_, to)) if to <= from => {
                unify_and_adjust(
                    self,
                    db.ty(TyKind::RawPtr(pointee, to)),
                    &[Adjust::Deref, Adjust::RawBorrow(to)],
                    pointee,
                )
            }
            (TyKind::RawPtr(pointee, from), TyKind::RawPtr(_, to)) if to < from => {
                unify_and_adjust(
                    self,
                    db.ty(TyKind::RawPtr(pointee, to)),
                    &[Adjust::Pointer],
                    pointee,
                )
            }
            (TyKind::Closure(id, _), TyKind::FnPtr(_)) if self.is_async_closure(id) => None,
            // An intrinsic has no address.
            (TyKind::FnDef(def, _), TyKind::FnPtr(_))
                if &db[db[def].name] == "transmute"
                    && db[def.krate()].has_feature(db, "staged_api") =>
            {
                None
            }
            (
                TyKind::FnDef(..) | TyKind::FnPtr(_) | TyKind::Closure(..),
                TyKind::FnPtr(target_sig),
            ) => {
                let signature = self.callable_signature(found, span)?;
                let source_safety = if self.needs_other_target_features(found) {
                    Safety::Unsafe
                } else {
                    signature.skip_binder().safety
                };
                let safety = source_safety.max(target_sig.skip_binder().safety);
                let pointer = self.mk_fn_ptr(signature, safety);
                let adjustments = unify_and_adjust(
                    self,
                    pointer,
                    if pointer == found { &[] } else { &[Adjust::Pointer] },
                    found,
                )?;
                if let TyKind::Closure(..) = db[found] {
                    self.deferred.closure_fn_ptr_coercions.push((found, span));
                }
                Some(adjustments)
            }
            _ => unify_and_adjust(self, found, &[], found),
        }
    }

    pub(super) fn mk_fn_ptr(&self, signature: Binder<FnSig>, safety: Safety) -> Ty {
        self.db.ty(TyKind::FnPtr(signature.map(|it| FnSig { safety, ..it })))
    }

    /// Whether `ty` is a function with `#[target_feature]`, in a body that has none.
    fn needs_other_target_features(&self, ty: Ty) -> bool {
        let has_any = |def: DefId| self.db[def].flags.contains(ItemFlags::TARGET_FEATURE);
        matches!(self.db[ty], TyKind::FnDef(def, _) if has_any(def) && !has_any(self.body.owner))
    }

    /// Makes `found` a subtype of `target`, and runs the leak check. Does not roll back on failure.
    pub(super) fn try_subtype(&mut self, found: Ty, target: Ty) -> Option<()> {
        let snapshot = self.infcx.table.snapshot();
        self.infcx.subtype(found, target).ok()?;
        (!self.infcx.table.fails_leak_check_since(self.db, snapshot)).then_some(())
    }

    /// Like `try_subtype`, but makes the types equal.
    pub(super) fn try_unify(&mut self, a: Ty, b: Ty) -> Option<()> {
        let snapshot = self.infcx.table.snapshot();
        self.infcx.table.unify(self.db, a, b).ok()?;
        (!self.infcx.table.fails_leak_check_since(self.db, snapshot)).then_some(())
    }

    /// Coerces `&T` to `&U` by autoderef and a reborrow.
    fn coerce_borrowed_pointer(
        &mut self,
        found: Ty,
        target: Ty,
        span: Span,
    ) -> Option<Adjustments> {
        let (TyKind::Ref(_, pointee, from), TyKind::Ref(_, _, to)) =
            (self.db[found], self.db[target])
        else {
            return None;
        };
        let borrow = Adjustment { kind: Adjust::Borrow(to), target };
        let is_subtype = |this: &mut Self, pointee| {
            let snapshot = this.infcx.table.snapshot();
            let is_subtype = this.try_subtype(this.mk_ref(pointee, to), target).is_some();
            if !is_subtype {
                this.infcx.table.rollback_to(snapshot);
            }
            is_subtype
        };
        self.commit_if_some(span, |this| {
            if is_subtype(this, pointee) {
                let deref = Adjustment { kind: Adjust::Deref, target: pointee };
                return Some(if from == Mutability::Not {
                    SmallVec::new()
                } else {
                    SmallVec::from([deref, borrow])
                });
            }
            let mut autoderef = Autoderef::new(found, span);
            let mut pointee = autoderef.next(this).and(autoderef.next(this))?;
            loop {
                // Stable rustc infers the target as the hidden type, and stops the autoderef.
                if this.is_own_opaque(pointee) {
                    return None;
                }
                pointee = autoderef.next(this)?;
                if is_subtype(this, pointee) {
                    return Some(autoderef.adjustments().into_iter().chain([borrow]).collect());
                }
            }
        })
    }

    /// The normalized signature of a function, a function pointer or a closure.
    pub(super) fn callable_signature(&mut self, ty: Ty, span: Span) -> Option<Binder<FnSig>> {
        let db = self.db;
        match self.shallow_kind(ty) {
            TyKind::FnDef(def, args) => {
                Some(self.instantiate_and_normalize(db.signature_of(def)?, args, span))
            }
            TyKind::FnPtr(signature) => Some(signature),
            TyKind::Closure(_, args) => {
                self.callable_signature(ClosureArgsParts::from_args(db, args).signature, span)
            }
            _ => None,
        }
    }
}
