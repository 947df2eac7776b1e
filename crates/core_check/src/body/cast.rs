//! Type checking of `as` casts. They are checked after fallback, so they rarely affect inference.

use core_ir::body::{ExprId, UserType};
use core_ir::{
    AdtKind, Diagnostic, ItemFlags, LangItem, List, Mutability, Predicate, Span, Ty, TyKind,
};
use core_solve::elaborate;

use super::unsize::MAX_TAIL_DEPTH;
use super::{Expectation, FnCtxt};

#[derive(Clone, Copy)]
pub(super) struct CastCheck {
    operand: ExprId,
    from: Ty,
    to: Ty,
    span: Span,
}

/// The category of a type in a cast that is not a coercion.
#[derive(Clone, Copy, PartialEq, Eq)]
enum CastTy {
    Int,
    Float,
    Bool,
    Char,
    /// An enum whose variants have no fields.
    Enum,
    Function,
    Pointer(Ty, Mutability),
    Reference(Ty, Mutability),
    Other,
}

/// The metadata of a pointer.
#[derive(Clone, Copy, PartialEq, Eq)]
enum PointerKind {
    Thin,
    Length,
    Vtable(List<Predicate>),
    /// The metadata of this type parameter or rigid alias.
    Of(Ty),
}

/// An error code, if rustc has one, and an explanation, which may be empty.
type CastError = (Option<&'static str>, &'static str);

const INVALID_CAST: CastError = (Some("E0606"), "");

impl FnCtxt<'_> {
    pub(super) fn check_expr_cast(&mut self, operand: ExprId, target: UserType, span: Span) -> Ty {
        let to = self.lower_user_type(target);
        let from = self.check_expr(operand, Expectation::CastableToType(to));
        if matches!(self.shallow_kind(to), TyKind::Str | TyKind::Slice(_) | TyKind::Dyn(..)) {
            return self.report_cast_to_unsized(to, span);
        }
        self.deferred.casts.push(CastCheck { operand, from, to, span });
        to
    }

    pub(super) fn check_casts(&mut self) {
        for CastCheck { operand, from, to, span } in std::mem::take(&mut self.deferred.casts) {
            let (from, to) = (
                self.structurally_resolve_type(from, self.body[operand].span),
                self.structurally_resolve_type(to, span),
            );
            if matches!(self.db[to], TyKind::Adt(..) | TyKind::Param(_) | TyKind::Rigid(_))
                && let Some(goal) = self.lang_trait_goal(LangItem::Sized, &[to])
                && !self.predicate_may_hold(goal)
            {
                self.report_cast_to_unsized(to, span);
                continue;
            }
            if self.references_error((from, to)) || self.try_coerce(operand, from, to).is_some() {
                continue;
            }
            if let Err((code, reason)) = self.check_primitive_cast(from, to, span) {
                let colon = if reason.is_empty() { "" } else { ": " };
                let message = format!(
                    "cannot cast `{}` as `{}`{colon}{reason}",
                    self.ty_to_string(from),
                    self.ty_to_string(to)
                );
                let fix = self.suggest_comparison_with_zero(operand, to, span);
                let error = Diagnostic { code, ..Diagnostic::without_code(message, span) };
                self.emit_diagnostic(error.with_suggestions(fix));
            }
        }
    }

    fn report_cast_to_unsized(&mut self, to: Ty, span: Span) -> Ty {
        let message = format!("cannot cast to the unsized type `{}`", self.ty_to_string(to));
        self.emit_error("E0620", message, span)
    }

    fn check_primitive_cast(&mut self, from: Ty, to: Ty, span: Span) -> Result<(), CastError> {
        use CastTy::*;
        let require_thin =
            |this: &mut Self, pointee, error| match this.pointer_kind(pointee, span)? {
                PointerKind::Thin => Ok(()),
                _ => Err(error),
            };
        match (self.classify_cast_ty(from), self.classify_cast_ty(to)) {
            (Other, _) | (_, Other | Enum | Function | Reference(..)) => {
                Err((Some("E0605"), "`as` converts only between primitive types"))
            }
            (Reference(pointee, from), Pointer(element, to))
                if to <= from
                    && (self.is_ty_var(element) || self.is_known_to_be_sized(element)) =>
            {
                match self.shallow_kind(pointee) {
                    TyKind::Array(own, _)
                        if self
                            .commit_if_some(span, |this| this.try_subtype(own, element))
                            .is_some() =>
                    {
                        Ok(())
                    }
                    _ => Err(INVALID_CAST),
                }
            }
            (Reference(..), _) => Err(INVALID_CAST),
            (Enum, _) if self.has_non_exhaustive_variant(from) => {
                Err((Some("E0606"), "a variant is non-exhaustive"))
            }
            (_, Bool) => Err((Some("E0054"), "compare with zero instead")),
            (Int, Char) if from == Ty::U8 => Ok(()),
            (_, Char) => Err((Some("E0604"), "only `u8` can be cast as `char`")),
            (Enum, Int)
                if self
                    .lang_trait_goal(LangItem::Drop, &[from])
                    .is_some_and(|goal| self.predicate_must_hold(goal)) =>
            {
                Err((None, "it implements `Drop`"))
            }
            (Int | Float, Int | Float) | (Bool | Char | Enum | Function, Int) => Ok(()),
            (Pointer(pointee, _), Int) => {
                require_thin(self, pointee, (Some("E0606"), "cast through a thin pointer first"))
            }
            (Int | Function, Pointer(pointee, _)) => {
                require_thin(self, pointee, (Some("E0606"), "the pointer is wide"))
            }
            (Pointer(from, _), Pointer(to, _)) => self.check_ptr_ptr_cast(from, to, span),
            _ => Err(INVALID_CAST),
        }
    }

    fn check_ptr_ptr_cast(&mut self, from: Ty, to: Ty, span: Span) -> Result<(), CastError> {
        let db = self.db;
        let target = self.pointer_kind(to, span)?;
        if target == PointerKind::Thin {
            return Ok(());
        }
        let kind_mismatch = (Some("E0606"), "the pointers have different metadata");
        match (self.pointer_kind(from, span)?, target) {
            (PointerKind::Thin, _) => {
                Err((Some("E0607"), "a thin pointer cannot be cast to a wide pointer"))
            }
            (PointerKind::Vtable(from), PointerKind::Vtable(to)) if db.principal(to).is_some() => {
                let is_auto = |bound: &Predicate| {
                    bound
                        .def_id(db)
                        .is_some_and(|def| db[def].flags.contains(ItemFlags::AUTO_TRAIT))
                };
                let [a, b] = [from, to].map(|bounds| {
                    let own: Vec<_> =
                        db[bounds].iter().copied().filter(|bound| !is_auto(bound)).collect();
                    db.dyn_ty(&own, core_ir::Region::ERASED)
                });
                self.commit_if_some(span, |this| this.infcx.table.unify(db, a, b).ok())
                    .ok_or(kind_mismatch)?;
                let implied = elaborate(db, db[from].iter().copied());
                let is_added = |bound: &Predicate| is_auto(bound) && !implied.contains(bound);
                if db[to].iter().any(is_added) {
                    Err((Some("E0804"), "a cast cannot add an auto trait"))
                } else {
                    Ok(())
                }
            }
            (PointerKind::Vtable(from), PointerKind::Vtable(_)) if db.principal(from).is_none() => {
                Ok(())
            }
            (source, target) if source == target => Ok(()),
            _ => Err(kind_mismatch),
        }
    }

    fn pointer_kind(&mut self, pointee: Ty, span: Span) -> Result<PointerKind, CastError> {
        if self.is_known_to_be_sized(pointee) {
            return Ok(PointerKind::Thin);
        }
        let mut tail = self.struct_tail(pointee);
        for _ in 0..MAX_TAIL_DEPTH {
            let TyKind::Alias(_) = self.db[tail] else { break };
            let normalized = self.normalize(tail, span);
            let normalized = self.resolve_vars_with_obligations(normalized);
            tail = self.struct_tail(normalized);
        }
        Ok(match self.db[tail] {
            TyKind::Str | TyKind::Slice(_) => PointerKind::Length,
            TyKind::Dyn(bounds, _) => PointerKind::Vtable(self.resolve_vars_if_possible(bounds)),
            TyKind::Param(_) | TyKind::Rigid(_) if !self.is_known_to_be_sized(tail) => {
                PointerKind::Of(self.db.erase_regions(self.resolve_vars_if_possible(tail)))
            }
            _ if self.is_ty_var(tail) => {
                return Err((Some("E0641"), "the kind of pointer is not known"));
            }
            _ => PointerKind::Thin,
        })
    }

    fn has_non_exhaustive_variant(&self, ty: Ty) -> bool {
        matches!(self.db[ty], TyKind::Adt(def, _) if self.variants_of(ty).is_some()
            && self.with_enum_info(def, |it| it.has_non_exhaustive_variant))
    }

    fn classify_cast_ty(&self, ty: Ty) -> CastTy {
        match self.db[ty] {
            TyKind::Int(_) | TyKind::Infer(_, core_ir::InferVarKind::Int) => CastTy::Int,
            TyKind::Float(_) | TyKind::Infer(_, core_ir::InferVarKind::Float) => CastTy::Float,
            TyKind::Bool => CastTy::Bool,
            TyKind::Char => CastTy::Char,
            TyKind::FnDef(..) | TyKind::FnPtr(_) => CastTy::Function,
            TyKind::RawPtr(pointee, mutability) => CastTy::Pointer(pointee, mutability),
            TyKind::Ref(_, pointee, mutability) => CastTy::Reference(pointee, mutability),
            TyKind::Adt(def, _) => match self.db[def].as_adt() {
                Some(adt)
                    if adt.kind == AdtKind::Enum
                        && self.with_enum_info(def, |it| it.is_castable) =>
                {
                    CastTy::Enum
                }
                _ => CastTy::Other,
            },
            _ => CastTy::Other,
        }
    }
}
