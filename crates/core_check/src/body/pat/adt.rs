//! Patterns that name a struct, a variant or a constant.

use core_ir::body::{NamedField, PatId, Path};
use core_ir::{AdtKind, Diagnostic, Field, ItemKind, Span, TyKind, Variant, VariantShape};
use smallvec::SmallVec;

use super::PatInfo;
use super::structure::{field_indices, has_valid_arity};
use crate::body::{Callee, FnCtxt, Node};

impl FnCtxt<'_> {
    pub(super) fn check_pat_path(&mut self, id: PatId, path: &Path, pat_info: PatInfo) {
        let (db, span) = (self.db, self.body[id].span);
        if let Path::ConstParam(..) = path {
            self.emit_error("E0158", "a const parameter cannot be used in a pattern", span);
        }
        let Some(callee) = self.resolve_value_path(Node::Pat(id), path, span) else {
            return self.check_subpatterns_on_error(id, pat_info);
        };
        let code = match (db.variant(callee.def), &db[callee.def].kind) {
            (Some((_, variant)), _) if variant.shape == VariantShape::Unit => {
                self.unify_variant_ty(id, callee, pat_info);
                return;
            }
            // A constant may itself be a reference, so no reference is peeled.
            (_, ItemKind::Const(_)) => {
                let ty = self.instantiate_value_path(callee, span);
                self.demand_suptype(pat_info.ty, ty, span);
                return;
            }
            (Some((adt, variant)), _)
                if variant.shape == VariantShape::Record && adt != callee.def =>
            {
                "E0533"
            }
            _ if matches!(path, Path::Item(..)) => "E0532",
            _ => "E0533",
        };
        let found = db.print_short(callee.def);
        let message =
            format!("expected a unit struct, a unit variant or a constant, found `{found}`");
        self.emit_error(code, message, span);
    }

    pub(super) fn check_pat_tuple_struct(
        &mut self,
        id: PatId,
        path: &Path,
        fields: &[PatId],
        rest: Option<u32>,
        pat_info: PatInfo,
    ) {
        let (db, span) = (self.db, self.body[id].span);
        let Some(callee) = self.resolve_value_path(Node::Pat(id), path, span) else {
            return self.check_subpatterns_on_error(id, pat_info);
        };
        let variant = match db.variant(callee.def) {
            Some((_, variant)) if variant.shape == VariantShape::Tuple => variant,
            other => {
                let code = match other {
                    Some((adt, variant))
                        if variant.shape == VariantShape::Record && adt != callee.def =>
                    {
                        "E0164"
                    }
                    _ if matches!(path, Path::Item(..)) => "E0532",
                    _ => "E0164",
                };
                let found = db.print_short(callee.def);
                self.emit_error(
                    code,
                    format!("expected a tuple struct or variant, found `{found}`"),
                    span,
                );
                return self.check_subpatterns_on_error(id, pat_info);
            }
        };
        let Some(pat_info) = self.unify_variant_ty(id, callee, pat_info) else {
            return self.check_subpatterns_on_error(id, pat_info);
        };
        let (pattern_count, field_count) = (fields.len(), variant.fields.len());
        if !has_valid_arity(pattern_count, rest, field_count) {
            let shown = db.print_short(callee.def);
            let message = format!(
                "`{shown}` has {field_count} field(s), but this pattern has {pattern_count}"
            );
            let error_span = fields.first().map_or(span, |&first| self.body[first].span);
            self.emit_error("E0023", message, error_span);
            return self.check_subpatterns_on_error(id, pat_info);
        }
        let args = self.resolve_vars_if_possible(callee.args);
        for (&field, index) in fields.iter().zip(field_indices(pattern_count, rest, field_count)) {
            let ty = self.instantiate_and_normalize(variant.fields[index].ty, args, span);
            self.check_pat(field, pat_info.with_ty(ty));
        }
    }

    pub(super) fn check_pat_struct(
        &mut self,
        id: PatId,
        path: &Path,
        fields: &[NamedField<PatId>],
        has_rest: bool,
        pat_info: PatInfo,
    ) {
        let (db, span) = (self.db, self.body[id].span);
        let Some((ty, variant, args)) = self.check_struct_path(Node::Pat(id), path, span) else {
            return self.check_subpatterns_on_error(id, pat_info);
        };
        let Some(pat_info) = self.unify_variant_ty(id, Callee { def: variant.def, args }, pat_info)
        else {
            return self.check_subpatterns_on_error(id, pat_info);
        };
        let args = self.resolve_vars_if_possible(args);
        let mut is_mentioned: SmallVec<bool, 16> =
            std::iter::repeat_n(false, variant.fields.len()).collect();
        let mut unknown_fields = Vec::new();
        for field_pat in fields {
            let name = &db[field_pat.name];
            let field_ty =
                match variant.fields.iter().position(|field| field.name == field_pat.name) {
                    Some(index) if std::mem::replace(&mut is_mentioned[index], true) => self
                        .emit_error(
                            "E0025",
                            format!("field `{name}` is bound more than once"),
                            field_pat.span,
                        ),
                    Some(index) => {
                        let field = &variant.fields[index];
                        if !self.is_field_visible(field) {
                            self.report_private_field("E0451", ty, field_pat.name, field_pat.span);
                        }
                        self.instantiate_and_normalize(field.ty, args, field_pat.span)
                    }
                    None => {
                        unknown_fields.push(*field_pat);
                        self.error_ty()
                    }
                };
            self.check_pat(field_pat.value, pat_info.with_ty(field_ty));
        }
        let unmentioned =
            variant.fields.iter().zip(is_mentioned).filter(|&(_, is_mentioned)| !is_mentioned);
        let mut unmentioned: Vec<&Field> = unmentioned.map(|(field, _)| field).collect();
        let is_union = self.adt_kind(ty) == AdtKind::Union;
        let is_numeric =
            |it: &NamedField<PatId>| db[it.name].starts_with(|c: char| c.is_ascii_digit());
        if variant.shape == VariantShape::Tuple
            && !has_rest
            && !unmentioned.is_empty()
            && (fields.is_empty() || !fields.iter().all(is_numeric))
        {
            let message = format!("`{}` needs a tuple pattern", db.print_short(variant.def));
            self.emit_error("E0769", message, span);
            return;
        }
        self.report_unknown_fields(variant, &unknown_fields, &mut unmentioned);
        if is_union {
            if fields.len() != 1 || has_rest {
                let message = "a union pattern must have exactly one field, and no `..`";
                self.emit_diagnostic(Diagnostic::without_code(message, span));
            }
        } else if !has_rest && self.is_non_exhaustive(variant) {
            let message =
                format!("`{}` is non-exhaustive, so `..` is required", db.print_short(variant.def));
            self.emit_error("E0638", message, span);
        } else if !has_rest {
            self.report_unmentioned_fields(&unmentioned, span);
        }
    }

    /// Reports the first of `unknown_fields`. If it is the only one, the field that it probably
    /// misspells is removed from `unmentioned`.
    fn report_unknown_fields(
        &mut self,
        variant: &Variant,
        unknown_fields: &[NamedField<PatId>],
        unmentioned: &mut Vec<&Field>,
    ) {
        let db = self.db;
        let Some(&NamedField { name, span, .. }) = unknown_fields.first() else { return };
        let intended = match (unknown_fields, &unmentioned[..]) {
            ([_], [only]) => Some(only.name),
            ([_], _) => {
                self.find_similar_name(name, unmentioned.iter().map(|it| it.name), |_, _| true)
            }
            _ => None,
        };
        unmentioned.retain(|field| Some(field.name) != intended);
        let message =
            format!("`{}` has no field named `{}`", db.print_short(variant.def), &db[name]);
        let fix = intended.and_then(|it| self.suggest_renaming("field", name, it, span));
        self.emit_diagnostic(Diagnostic::new("E0026", message, span).with_suggestions(fix));
    }

    /// Unifies the expected type with the ADT of the struct or variant `callee`. Returns `None`
    /// after a mismatch.
    fn unify_variant_ty(
        &mut self,
        id: PatId,
        callee: Callee,
        pat_info: PatInfo,
    ) -> Option<PatInfo> {
        let (db, span) = (self.db, self.body[id].span);
        let pat_info = self.peel_off_references(id, pat_info);
        let (adt, _) = db.variant(callee.def)?;
        // The where-clauses of an already resolved type were registered where it originated.
        if self.is_ty_var(pat_info.ty) {
            self.add_required_obligations(adt, callee.args, span);
        }
        self.unify_pat_ty(pat_info.ty, db.ty(TyKind::Adt(adt, callee.args)), span)
            .then_some(pat_info)
    }

    fn report_unmentioned_fields(&mut self, fields: &[&Field], span: Span) {
        if fields.iter().any(|field| self.is_field_visible(field)) {
            let message =
                format!("the pattern does not mention {}", self.format_field_names(fields));
            let fix = self.suggest_field_patterns(fields, span);
            self.emit_diagnostic(Diagnostic::new("E0027", message, span).with_suggestions(fix));
        } else if !fields.is_empty() {
            self.emit_diagnostic(Diagnostic::without_code(
                "the pattern needs `..` for the private fields",
                span,
            ));
        }
    }
}
