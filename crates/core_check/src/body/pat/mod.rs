//! Type checking of patterns, including default binding modes.

mod adt;
mod slice;
mod structure;

use core_ir::body::{ExprId, ExprKind, Literal, LocalId, Pat, PatId, PatKind};
use core_ir::{
    Diagnostic, Edition, LangItem, Mutability, Span, Ty, TyKind, TypeFlags, Walk,
    ensure_sufficient_stack,
};
use smallvec::SmallVec;

pub use self::structure::field_indices;
use self::structure::has_valid_arity;
use super::autoderef::builtin_deref;
use super::{Expectation, FnCtxt};

/// The expected type of a pattern, and the default binding mode.
#[derive(Clone, Copy)]
struct PatInfo {
    ty: Ty,
    /// The default binding mode: by reference after an implicit dereference, or else `None`.
    binding_mode: Option<Mutability>,
    /// Whether the pattern is in a `let` statement without `else`.
    is_irrefutable: bool,
}

impl PatInfo {
    fn with_ty(self, ty: Ty) -> Self {
        Self { ty, ..self }
    }
}

impl FnCtxt<'_> {
    /// Checks the pattern `id` against the type `expected`, and declares its bindings.
    pub(super) fn check_pat_top(&mut self, id: PatId, expected: Ty) {
        self.check_pat(id, PatInfo { ty: expected, binding_mode: None, is_irrefutable: false });
    }

    /// Like `check_pat_top`, for a `let` statement without `else`.
    pub(super) fn check_irrefutable_pat(&mut self, id: PatId, expected: Ty) {
        self.check_pat(id, PatInfo { ty: expected, binding_mode: None, is_irrefutable: true });
    }

    /// The strongest mutability of an explicit `ref` binding in the pattern `id`.
    pub(super) fn explicit_ref_binding(&self, id: PatId) -> Option<Mutability> {
        let kind = &self.body[id].kind;
        let own = if let PatKind::Binding { by_ref, .. } = *kind { by_ref } else { None };
        let inner = |subpattern| ensure_sufficient_stack(|| self.explicit_ref_binding(subpattern));
        kind.subpatterns().into_iter().map(inner).fold(own, Option::max)
    }

    fn check_pat(&mut self, id: PatId, pat_info: PatInfo) {
        ensure_sufficient_stack(|| self.check_pat_kind(id, pat_info));
    }

    fn check_pat_kind(&mut self, id: PatId, pat_info: PatInfo) {
        let body = self.body;
        self.results.pat_types[id.index()] = pat_info.ty;
        match body[id].kind {
            PatKind::Wildcard => {}
            PatKind::Error => self.check_subpatterns_on_error(id, pat_info),
            PatKind::Binding { local, by_ref, is_mut, subpattern } => {
                if by_ref.is_some() || is_mut {
                    self.forbid_under_implicit_borrow("a binding modifier", pat_info, id);
                }
                self.check_pat_ident(
                    id,
                    local,
                    pat_info.ty,
                    by_ref.or(pat_info.binding_mode.filter(|_| !is_mut)),
                );
                subpattern.into_iter().for_each(|inner| self.check_pat(inner, pat_info));
            }
            PatKind::Or(ref alternatives) => {
                alternatives.iter().for_each(|&alternative| self.check_pat(alternative, pat_info))
            }
            PatKind::Ref(mutability, inner) => self.check_pat_ref(mutability, inner, pat_info, id),
            PatKind::Box(inner) => self.check_pat_box(id, inner, pat_info),
            PatKind::Literal(literal) => self.check_pat_lit(id, literal, pat_info),
            PatKind::Range { start, end, .. } => self.check_pat_range(id, [start, end], pat_info),
            PatKind::Path(ref path) => self.check_pat_path(id, path, pat_info),
            PatKind::Tuple { ref fields, rest } => self.check_pat_tuple(id, fields, rest, pat_info),
            PatKind::TupleStruct { ref path, ref fields, rest } => {
                self.check_pat_tuple_struct(id, path, fields, rest, pat_info);
            }
            PatKind::Struct { ref path, ref fields, has_rest } => {
                self.check_pat_struct(id, path, fields, has_rest, pat_info);
            }
            PatKind::Slice { ref before, rest, ref after } => {
                self.check_pat_slice(id, before.len() + after.len(), rest, pat_info);
            }
            PatKind::Place(place) => self.check_assignee(place, pat_info),
        }
    }

    /// Peels the references off the expected type of a non-reference pattern, and updates the
    /// default binding mode.
    fn peel_off_references(&mut self, id: PatId, mut pat_info: PatInfo) -> PatInfo {
        pat_info.ty = self.try_structurally_resolve_type(pat_info.ty);
        while let TyKind::Ref(_, pointee, mutability) = self.db[pat_info.ty] {
            self.results.pat_adjustments.entry(id).or_default().push(pat_info.ty);
            pat_info.binding_mode =
                Some(pat_info.binding_mode.map_or(mutability, |outer| outer.min(mutability)));
            pat_info.ty = self.try_structurally_resolve_type(pointee);
        }
        self.results.pat_types[id.index()] = pat_info.ty;
        pat_info
    }

    /// Checks the subpatterns of an invalid pattern against the error type, to suppress further
    /// errors.
    fn check_subpatterns_on_error(&mut self, id: PatId, pat_info: PatInfo) {
        let error_ty = self.error_ty();
        if self.is_ty_var(pat_info.ty) {
            self.demand_eqtype(pat_info.ty, error_ty, self.body[id].span);
        }
        for subpattern in self.body[id].kind.subpatterns() {
            self.check_pat_top(subpattern, error_ty);
        }
    }

    fn check_pat_ident(&mut self, id: PatId, local: LocalId, ty: Ty, by_ref: Option<Mutability>) {
        self.results.by_ref_bindings.extend(by_ref.map(|mutability| (id, mutability)));
        let ty = by_ref.map_or(ty, |mutability| self.mk_ref(ty, mutability));
        self.declare_local(local, ty, self.body[id].span);
    }

    fn forbid_under_implicit_borrow(&mut self, description: &str, pat_info: PatInfo, id: PatId) {
        let Pat { edition, span, .. } = self.body[id];
        if pat_info.binding_mode.is_some() && edition >= Edition::E2024 {
            let message =
                format!("{description} cannot be written within an implicitly borrowing pattern");
            let note = "match the outer reference with a `&` pattern";
            self.emit_diagnostic(Diagnostic::without_code(message, span).with_note(note, None));
        }
    }

    fn check_pat_ref(
        &mut self,
        mutability: Mutability,
        inner: PatId,
        pat_info: PatInfo,
        id: PatId,
    ) {
        let (ty, span) = (self.try_structurally_resolve_type(pat_info.ty), self.body[id].span);
        let pointee = match self.db[ty] {
            TyKind::Ref(_, pointee, actual) if actual == mutability => {
                self.forbid_under_implicit_borrow("a reference pattern", pat_info, id);
                self.check_dereferenceable(ty, pointee, inner, span)
            }
            TyKind::Unknown(_) | TyKind::Error(_) => ty,
            _ => {
                let pointee = self.next_ty_var();
                let is_equal = self.demand_eqtype(ty, self.mk_ref(pointee, mutability), span);
                if is_equal { pointee } else { self.error_ty() }
            }
        };
        self.check_pat(inner, PatInfo { ty: pointee, binding_mode: None, ..pat_info });
    }

    fn check_pat_box(&mut self, id: PatId, inner: PatId, pat_info: PatInfo) {
        let (db, span) = (self.db, self.body[id].span);
        let pat_info = self.peel_off_references(id, pat_info);
        let Some(def) = db.lang_item(LangItem::Box) else {
            return self.check_subpatterns_on_error(id, pat_info);
        };
        let boxed = db.ty(TyKind::Adt(def, self.fresh_args_for_item(def)));
        match builtin_deref(db, boxed).filter(|_| self.unify_pat_ty(pat_info.ty, boxed, span)) {
            Some(pointee) => {
                let pointee = self.check_dereferenceable(boxed, pointee, inner, span);
                self.check_pat(inner, pat_info.with_ty(pointee));
            }
            None => self.check_subpatterns_on_error(id, pat_info),
        }
    }

    fn check_dereferenceable(&mut self, pointer: Ty, pointee: Ty, inner: PatId, span: Span) -> Ty {
        let binds = matches!(self.body[inner].kind, PatKind::Binding { .. });
        if binds && matches!(self.shallow_kind(pointee), TyKind::Dyn(..)) {
            let message = format!("type `{}` cannot be dereferenced", self.ty_to_string(pointer));
            return self.emit_error("E0033", message, span);
        }
        pointee
    }

    /// Unifies the pattern's type `pattern_ty` with `expected`. Returns whether the subpatterns can
    /// be checked against its fields.
    fn unify_pat_ty(&mut self, expected: Ty, pattern_ty: Ty, span: Span) -> bool {
        if let TyKind::Unknown(_) | TyKind::Error(_) = self.shallow_kind(expected) {
            // The variables in `pattern_ty` would otherwise be reported as unresolved.
            let mut variables = SmallVec::<Ty, 4>::new();
            self.db.walk(
                self.resolve_vars_if_possible(pattern_ty),
                TypeFlags::TY_INFER,
                |arg, _| {
                    variables.extend(arg.as_ty().filter(|&ty| self.is_ty_var(ty)));
                    Walk::Descend
                },
            );
            for variable in variables {
                self.demand_eqtype(variable, expected, span);
            }
            return false;
        }
        self.demand_eqtype(expected, pattern_ty, span)
    }

    fn check_pat_lit(&mut self, id: PatId, literal: ExprId, pat_info: PatInfo) {
        let db = self.db;
        let kind = &self.body[literal].kind;
        let is_reference = matches!(
            kind,
            ExprKind::Literal(Literal::Str(_) | Literal::ByteStr(_) | Literal::CStr(_))
        );
        let expected = if is_reference {
            self.try_structurally_resolve_type(pat_info.ty)
        } else {
            self.peel_off_references(id, pat_info).ty
        };
        // `-1` for an unsigned type is an unsatisfied `Neg` bound, not an invalid operator.
        let is_unsigned = matches!(db[expected], TyKind::Int(int) if !int.is_signed());
        let mut ty = self.check_expr(
            literal,
            if is_unsigned && matches!(kind, ExprKind::Unary(..)) {
                Expectation::None
            } else {
                Expectation::HasType(expected)
            },
        );
        if let ExprKind::Literal(Literal::CStr(_)) = kind {
            let message = "a C string literal cannot be a pattern";
            self.emit_diagnostic(Diagnostic::without_code(message, self.body[id].span));
        }
        if let ExprKind::Literal(Literal::ByteStr(_)) = kind
            && let TyKind::Ref(_, pointee, _) = db[expected]
            && let TyKind::Slice(_) = db[self.try_structurally_resolve_type(pointee)]
        {
            ty = self.mk_ref(db.ty(TyKind::Slice(Ty::U8)), Mutability::Not);
        }
        self.demand_suptype(expected, ty, self.body[id].span);
    }

    fn check_pat_range(&mut self, id: PatId, ends: [Option<ExprId>; 2], pat_info: PatInfo) {
        let expected = self.peel_off_references(id, pat_info).ty;
        let ends = ends.map(|end| {
            end.map(|end| (self.check_expr(end, Expectation::None), self.body[end].span))
        });
        for (ty, span) in ends.into_iter().flatten() {
            let ty = self.try_structurally_resolve_type(ty);
            let is_ordered = matches!(
                self.db[ty],
                TyKind::Char
                    | TyKind::Int(_)
                    | TyKind::Float(_)
                    | TyKind::Infer(..)
                    | TyKind::Unknown(_)
                    | TyKind::Error(_)
            );
            if !is_ordered {
                self.emit_error(
                    "E0029",
                    "only characters and numbers are allowed in range patterns",
                    span,
                );
                return;
            }
            if !self.demand_eqtype(expected, ty, span) {
                return;
            }
        }
    }

    fn check_pat_tuple(
        &mut self,
        id: PatId,
        fields: &[PatId],
        rest: Option<u32>,
        pat_info: PatInfo,
    ) {
        let (db, span) = (self.db, self.body[id].span);
        let mut pat_info = self.peel_off_references(id, pat_info);
        if rest.is_some() {
            pat_info.ty = self.structurally_resolve_type(pat_info.ty, span);
        }
        let types = match db[pat_info.ty] {
            TyKind::Tuple(types) if has_valid_arity(fields.len(), rest, db[types].len()) => types,
            _ => {
                let types = db.list_from(fields.iter().map(|_| self.next_ty_var()));
                if !self.unify_pat_ty(pat_info.ty, db.ty(TyKind::Tuple(types)), span) {
                    return self.check_subpatterns_on_error(id, pat_info);
                }
                types
            }
        };
        for (&field, index) in fields.iter().zip(field_indices(fields.len(), rest, db[types].len()))
        {
            self.check_pat(field, pat_info.with_ty(db[types][index]));
        }
    }

    /// Checks the assignee `place` of a destructuring assignment, and coerces the matched value to
    /// it.
    fn check_assignee(&mut self, place: ExprId, pat_info: PatInfo) {
        let place_ty = self.check_expr(place, Expectation::None);
        let span = self.body[place].span;
        if pat_info.binding_mode.is_some() {
            self.emit_error(
                "E0308",
                "a destructuring assignment cannot implicitly dereference a reference",
                span,
            );
            return;
        }
        self.demand_coerce(place, pat_info.ty, place_ty);
        // The adjustments apply to the matched value, which has no expression to record them on.
        self.results.adjustments.remove(&place);
        self.require_lang_trait(LangItem::Sized, &[place_ty], span);
    }
}
