//! Autoderef: the sequence of types that repeated dereferencing of a value produces.

use core_ir::{Db, InferVarKind, LangItem, Span, Ty, TyKind};

use super::fn_ctxt::FnCtxt;
use super::typeck_results::{Adjust, Adjustment, Adjustments};

/// A cursor over the autoderef chain of a type. It registers no obligation, so it can run inside a
/// probe. Ambiguous goals are left in the inference table.
pub(super) struct Autoderef {
    current: Ty,
    span: Span,
    has_started: bool,
    includes_raw_pointers: bool,
    steps: Adjustments,
}

impl Autoderef {
    pub(super) fn new(ty: Ty, span: Span) -> Self {
        let steps = Adjustments::new();
        Self { current: ty, span, has_started: false, includes_raw_pointers: false, steps }
    }

    pub(super) fn include_raw_pointers(self) -> Self {
        Self { includes_raw_pointers: true, ..self }
    }

    /// Returns the initial type, and then each dereferenced type. A chain that exceeds the
    /// recursion limit is reported, and ends with the error type.
    pub(super) fn next(&mut self, fcx: &mut FnCtxt<'_>) -> Option<Ty> {
        self.current = fcx.resolve_vars_if_possible(self.current);
        if !std::mem::replace(&mut self.has_started, true) {
            return Some(self.current);
        }
        let db = fcx.db;
        let exceeds_limit = self.steps.len() > db[fcx.body.owner.krate()].recursion_limit as usize;
        let (kind, target) = match db[self.current] {
            TyKind::Unknown(_) | TyKind::Error(_) => return None,
            _ if exceeds_limit => (Adjust::Deref, self.report_recursion_limit(fcx)),
            TyKind::RawPtr(..) if !self.includes_raw_pointers => return None,
            _ if let Some(pointee) = builtin_deref(db, self.current) => (Adjust::Deref, pointee),
            _ => (Adjust::OverloadedDeref, fcx.overloaded_deref_ty(self.current)?),
        };
        self.steps.push(Adjustment { kind, target });
        self.current = target;
        Some(target)
    }

    /// The adjustments that lead to the type last returned by [`Autoderef::next`].
    pub(super) fn adjustments(&self) -> Adjustments {
        self.steps.clone()
    }

    fn report_recursion_limit(&self, fcx: &mut FnCtxt<'_>) -> Ty {
        let mut reported = fcx.results.diagnostics.iter();
        if reported.any(|other| other.code == Some("E0055") && other.span == self.span) {
            return fcx.error_ty();
        }
        let shown = fcx.ty_to_string(self.current);
        let message = format!("reached the recursion limit while dereferencing `{shown}`");
        fcx.emit_error("E0055", message, self.span)
    }
}

/// The pointee of `ty`, if it is a reference, a raw pointer or a `Box`.
pub(super) fn builtin_deref(db: &Db, ty: Ty) -> Option<Ty> {
    match db[ty] {
        TyKind::Ref(_, pointee, _) | TyKind::RawPtr(pointee, _) => Some(pointee),
        TyKind::Adt(def, args) if db[def].lang_item == Some(LangItem::Box) => {
            db[args].first()?.as_ty()
        }
        _ => None,
    }
}

impl FnCtxt<'_> {
    /// `<ty as Deref>::Target`, if the resolved `ty` may implement `Deref`.
    pub(super) fn overloaded_deref_ty(&mut self, ty: Ty) -> Option<Ty> {
        let db = self.db;
        let self_ty = match db[ty] {
            TyKind::Infer(_, InferVarKind::General) => self.opaque_for_hidden_var(ty)?,
            TyKind::Adt(..)
            | TyKind::Param(_)
            | TyKind::Rigid(_)
            | TyKind::Dyn(..)
            | TyKind::Foreign(_) => ty,
            _ => return None,
        };
        if !self.predicate_may_hold(self.lang_trait_goal(LangItem::Deref, &[self_ty])?) {
            return None;
        }
        let target = db.lang_item(LangItem::DerefTarget)?;
        let args = db.list(&[ty]).into();
        let target = self.infcx.normalize(db.ty(TyKind::Alias(db.alias(target, args))));
        Some(db.erase_regions(self.resolve_vars_if_possible(target)))
    }

    /// The opaque type whose hidden type is the unresolved variable `ty`, as a rigid alias. Until
    /// the variable is resolved, only the bounds of the opaque type are known.
    pub(super) fn opaque_for_hidden_var(&self, ty: Ty) -> Option<Ty> {
        let opaque = self.infcx.table.opaque_of_hidden_var(self.db, ty)?;
        Some(self.db.ty(TyKind::Rigid(opaque)))
    }
}
