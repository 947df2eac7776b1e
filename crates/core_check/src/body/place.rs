//! Type checking of place expressions: field accesses, indexing and dereferences.

use core_ir::body::{ExprId, ExprKind, Literal, PathSegment, TraitScope, UnaryOp, UserType};
use core_ir::{AdtKind, Diagnostic, Field, InferVarKind, LangItem, Span, Symbol, Ty, TyKind};
use core_solve::Certainty;

use super::autoderef::{Autoderef, builtin_deref};
use super::typeck_results::{Adjust, Adjustment, Overloaded};
use super::{Expectation, FnCtxt};

/// The result of looking up a field name in one type.
enum FieldLookup {
    Found { field_index: u32, ty: Ty },
    Private,
    NotFound,
}

impl FnCtxt<'_> {
    pub(super) fn check_expr_field(
        &mut self,
        id: ExprId,
        base: ExprId,
        name: Symbol,
        name_span: Span,
    ) -> Ty {
        let base_span = self.body[base].span;
        let base_ty = self.check_expr(base, Expectation::None);
        let mut autoderef = Autoderef::new(base_ty, base_span);
        let mut private_in = None;
        while let Some(ty) = self.next_resolved_step(&mut autoderef, base_span) {
            if let TyKind::Unknown(_) | TyKind::Error(_) = self.db[ty] {
                return ty;
            }
            match self.lookup_field(ty, name, name_span) {
                FieldLookup::Found { field_index, ty } => {
                    self.apply_adjustments(base, autoderef.adjustments());
                    self.results.field_indices.insert(id, field_index);
                    return ty;
                }
                FieldLookup::Private => private_in = private_in.or(Some(ty)),
                FieldLookup::NotFound => {}
            }
        }
        let base_ty = self.resolve_vars_if_possible(base_ty);
        let is_method = self.has_method_in_any_scope(base_ty, name, name_span);
        let error = match private_in {
            Some(ty) => self.private_field_error("E0616", ty, name, name_span),
            None => self.invalid_field_access_error(base_ty, name, is_method, name_span),
        };
        let fix = match is_method {
            true => self.suggest_method_call(name_span),
            false => self.suggest_for_missing_field(base, name, name_span),
        };
        self.emit_diagnostic(error.with_suggestions(fix))
    }

    pub(super) fn check_expr_index(&mut self, id: ExprId, base: ExprId, index: ExprId) -> Ty {
        let db = self.db;
        let (span, base_span) = (self.body[id].span, self.body[base].span);
        let base_ty = self.check_expr(base, Expectation::None);
        let index_ty = self.check_expr(index, Expectation::None);
        if let TyKind::Unknown(_) | TyKind::Error(_) = self.shallow_kind(index_ty) {
            return self.shallow_resolve(index_ty);
        }
        let mut autoderef = Autoderef::new(self.resolve_vars_with_obligations(base_ty), base_span);
        while let Some(ty) = self.next_resolved_step(&mut autoderef, base_span) {
            if let TyKind::Unknown(_) | TyKind::Error(_) = db[ty] {
                return ty;
            }
            if self.is_negated_int_literal(index)
                && (matches!(db[ty], TyKind::Array(..) | TyKind::Slice(_))
                    || self.first_lang_adt_arg(ty, LangItem::Vec).is_some())
            {
                let message =
                    format!("a negative integer cannot index `{}`", self.ty_to_string(ty));
                return self
                    .emit_diagnostic(Diagnostic::without_code(message, self.body[index].span));
            }
            let mut adjustments = autoderef.adjustments();
            if let Some(element) = self.builtin_index_ty(ty, index_ty) {
                self.demand_eqtype(Ty::USIZE, index_ty, span);
                if let TyKind::Adt(..) = db[ty] {
                    self.results.overloaded.insert(id, Overloaded::Place);
                }
                self.apply_adjustments(base, adjustments);
                return element;
            }
            let indexed = match db[ty] {
                _ if self.may_be_indexed(ty) => ty,
                TyKind::Array(element, _) => {
                    let target = db.ty(TyKind::Slice(element));
                    adjustments.push(Adjustment { kind: Adjust::Pointer, target });
                    target
                }
                _ => continue,
            };
            self.apply_adjustments(base, adjustments);
            self.results.overloaded.insert(id, Overloaded::Place);
            return self.check_overloaded_index(indexed, index, index_ty);
        }
        let message = format!("cannot index into a value of type `{}`", self.ty_to_string(base_ty));
        let fix = self.suggest_tuple_field(id, base, index);
        self.emit_diagnostic(Diagnostic::new("E0608", message, span).with_suggestions(fix))
    }

    fn is_negated_int_literal(&self, id: ExprId) -> bool {
        matches!(self.body[id].kind, ExprKind::Unary(UnaryOp::Neg, operand)
            if matches!(self.body[operand].kind, ExprKind::Literal(Literal::Int(..))))
    }

    /// Rejects an implicit `DerefMut` of a `ManuallyDrop` in a union, on the way to the mutated
    /// `place`. Writing through it would drop a value that may be uninitialized.
    pub(super) fn check_union_deref_mut(&mut self, mut place: ExprId) {
        // The span of an implicitly dereferenced `ManuallyDrop` that is part of `place`.
        let mut dereferenced = None;
        loop {
            let ty = self.results.expr_types[place.index()];
            if self.adt_kind(ty) == AdtKind::Union
                && let Some(span) = dereferenced.take()
            {
                let message = "`DerefMut` is not applied implicitly to a `ManuallyDrop` in a union";
                let note = "write `*` if the field is initialized, or else use `ptr::write`";
                self.emit_diagnostic(Diagnostic::without_code(message, span).with_note(note, None));
            }
            if self.first_lang_adt_arg(ty, LangItem::ManuallyDrop).is_some()
                && self
                    .results
                    .expr_adjustments(place)
                    .first()
                    .is_some_and(|it| it.kind == Adjust::OverloadedDeref)
            {
                dereferenced = Some(self.body[place].span);
            }
            place = match self.body[place].kind {
                ExprKind::Field { base, .. } | ExprKind::Index { base, .. } => base,
                ExprKind::Deref(base) => {
                    dereferenced = None;
                    base
                }
                _ => return,
            };
        }
    }

    pub(super) fn check_expr_deref(&mut self, id: ExprId, operand: ExprId, _: Expectation) -> Ty {
        let span = self.body[id].span;
        let ty = self.check_expr(operand, Expectation::None);
        let ty = self.structurally_resolve_type(ty, span);
        if let Some(pointee) = builtin_deref(self.db, ty) {
            return pointee;
        }
        if let Some(target) = self.overloaded_deref_ty(ty) {
            self.fulfillment_cx.register_deferred_goals(&mut self.infcx, span);
            self.results.overloaded.insert(id, Overloaded::Place);
            return target;
        }
        if self.references_error(ty) {
            return self.error_ty();
        }
        self.emit_error(
            "E0614",
            format!("type `{}` cannot be dereferenced", self.ty_to_string(ty)),
            span,
        )
    }

    pub(super) fn check_expr_offset_of(
        &mut self,
        id: ExprId,
        ty: UserType,
        fields: &[Symbol],
        span: Span,
    ) -> Ty {
        let mut container = self.lower_user_type(ty);
        let (outermost, mut indices) = (container, Vec::new());
        for &name in fields {
            container = self.structurally_resolve_type(container, span);
            if self.references_error(container) {
                break;
            }
            if self.adt_kind(container) == AdtKind::Enum {
                let message = "`offset_of!` of an enum needs `#![feature(offset_of_enum)]`";
                self.emit_diagnostic(
                    match self.db[self.body.owner.krate()].has_feature(self.db, "offset_of_enum") {
                        true => Diagnostic::unsupported(
                            "`offset_of!` of an enum is not supported",
                            span,
                        ),
                        false => Diagnostic::new("E0658", message, span),
                    },
                );
                break;
            }
            container = match self.lookup_field(container, name, span) {
                FieldLookup::Found { field_index, ty } => {
                    indices.push(field_index);
                    ty
                }
                FieldLookup::Private => self.report_private_field("E0616", container, name, span),
                FieldLookup::NotFound => {
                    self.emit_diagnostic(self.no_such_field_error(container, name, span))
                }
            };
            self.require_lang_trait(LangItem::Sized, &[container], span);
        }
        self.results.offset_of_data.insert(id, (outermost, indices));
        Ty::USIZE
    }

    pub(super) fn is_field_visible(&self, field: &Field) -> bool {
        self.db.is_visible(field.visibility, self.body.owner)
    }

    pub(super) fn report_private_field(
        &mut self,
        code: &'static str,
        ty: Ty,
        name: Symbol,
        span: Span,
    ) -> Ty {
        self.emit_diagnostic(self.private_field_error(code, ty, name, span))
    }

    fn private_field_error(
        &self,
        code: &'static str,
        ty: Ty,
        name: Symbol,
        span: Span,
    ) -> Diagnostic {
        let message =
            format!("field `{}` of `{}` is private", &self.db[name], self.ty_to_string(ty));
        Diagnostic::new(code, message, span)
    }

    /// Advances `autoderef`, and structurally resolves the next type.
    fn next_resolved_step(&mut self, autoderef: &mut Autoderef, span: Span) -> Option<Ty> {
        let ty = autoderef.next(self)?;
        self.fulfillment_cx.register_deferred_goals(&mut self.infcx, span);
        Some(if self.is_ty_var(ty) { self.structurally_resolve_type(ty, span) } else { ty })
    }

    fn lookup_field(&mut self, ty: Ty, name: Symbol, span: Span) -> FieldLookup {
        let db = self.db;
        match db[ty] {
            TyKind::Adt(def, args) if let Some((_, variant)) = db.variant(def) => {
                match (0..).zip(&variant.fields).find(|(_, field)| field.name == name) {
                    Some((field_index, field)) if self.is_field_visible(field) => {
                        FieldLookup::Found {
                            field_index,
                            ty: self.instantiate_and_normalize(field.ty, args, span),
                        }
                    }
                    Some(_) => FieldLookup::Private,
                    None => FieldLookup::NotFound,
                }
            }
            TyKind::Tuple(fields)
                if let Ok(field_index) = db[name].parse::<u32>()
                    && (db[name].len() == 1 || !db[name].starts_with('0'))
                    && let Some(&ty) = db[fields].get(field_index as usize) =>
            {
                FieldLookup::Found { field_index, ty }
            }
            _ => FieldLookup::NotFound,
        }
    }

    fn has_method_in_any_scope(&mut self, ty: Ty, name: Symbol, span: Span) -> bool {
        let edition = self.db[self.body.owner.krate()].edition;
        (0..self.body.trait_scopes.len() as u32).any(|scope| {
            self.has_method(
                ty,
                &PathSegment { name, span, args: None, traits: TraitScope(scope), edition },
            )
        })
    }

    fn invalid_field_access_error(
        &self,
        ty: Ty,
        name: Symbol,
        is_method: bool,
        span: Span,
    ) -> Diagnostic {
        let (text, shown) = (&self.db[name], self.ty_to_string(ty));
        match self.db[ty] {
            _ if is_method => Diagnostic::new(
                "E0615",
                format!("`{text}` is a method of `{shown}`, not a field"),
                span,
            ),
            TyKind::Bool
            | TyKind::Char
            | TyKind::Int(_)
            | TyKind::Float(_)
            | TyKind::Infer(_, InferVarKind::Int | InferVarKind::Float) => Diagnostic::new(
                "E0610",
                format!("`{shown}` is a primitive type and has no fields"),
                span,
            ),
            _ => self.no_such_field_error(ty, name, span),
        }
    }

    fn no_such_field_error(&self, ty: Ty, name: Symbol, span: Span) -> Diagnostic {
        let message = format!("no field `{}` on type `{}`", &self.db[name], self.ty_to_string(ty));
        Diagnostic::new("E0609", message, span)
    }

    /// The element type, if `ty` is an array, a slice or a `Vec` and `index_ty` is `usize` or an
    /// integer variable, which can only resolve to `usize`.
    fn builtin_index_ty(&self, ty: Ty, index_ty: Ty) -> Option<Ty> {
        let db = self.db;
        let index_ty = self.shallow_resolve(index_ty);
        if index_ty != Ty::USIZE && !matches!(db[index_ty], TyKind::Infer(_, InferVarKind::Int)) {
            return None;
        }
        match db[ty] {
            TyKind::Array(element, _) | TyKind::Slice(element) => Some(element),
            // Fast path: the `Index` impl of `Vec` gives the same type.
            TyKind::Adt(def, args)
                if self.use_fast_paths && db[def].lang_item == Some(LangItem::Vec) =>
            {
                db[args][0].as_ty()
            }
            _ => None,
        }
    }

    /// Whether `ty` may implement `Index<_>`. The index type does not affect which autoderef step
    /// is selected.
    fn may_be_indexed(&mut self, ty: Ty) -> bool {
        let ty = self.opaque_for_hidden_var(ty).unwrap_or(ty);
        let result = self.probe(|this| {
            let index = this.next_ty_var();
            this.infcx.probe_all(Some(this.lang_trait_goal(LangItem::Index, &[ty, index])?)).ok()
        });
        // The step may be selected only because unanalyzed source could have an impl.
        if let Some(Certainty::Unknown(reason)) = result {
            self.fulfillment_cx.lost_inference_reason.get_or_insert(reason);
        }
        result.is_some()
    }

    fn check_overloaded_index(&mut self, indexed: Ty, index: ExprId, index_ty: Ty) -> Ty {
        let span = self.body[index].span;
        let input_ty = self.next_ty_var();
        let output =
            self.normalize_lang_projection(LangItem::Index, "Output", &[indexed, input_ty], span);
        // If only one impl applies, its index type is the coercion target.
        let input_ty = self.resolve_vars_with_obligations(input_ty);
        self.demand_coerce(index, index_ty, input_ty);
        self.resolve_vars_with_obligations(output)
    }
}
