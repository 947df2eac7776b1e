//! Type checking of struct expressions: `Name { field: value, ..base }`.

use core_ir::body::{ExprId, StructExpr};
use core_ir::{AdtKind, Diagnostic, Field, ItemFlags, LangItem, Span, Ty, TyKind, Variant};
use smallvec::SmallVec;

use super::typeck_results::Node;
use super::{Expectation, FnCtxt};

impl FnCtxt<'_> {
    pub(super) fn check_struct_expr(
        &mut self,
        id: ExprId,
        struct_expr: &StructExpr,
        expectation: Expectation,
    ) -> Ty {
        let (db, span) = (self.db, self.body[id].span);
        let Some((ty, variant, args)) =
            self.check_struct_path(Node::Expr(id), &struct_expr.path, span)
        else {
            let error_ty = self.error_ty();
            for value in struct_expr.fields.iter().map(|field| field.value).chain(struct_expr.base)
            {
                self.check_expr_coercible_to_type(value, error_ty);
            }
            return error_ty;
        };
        if let Some(hint) = self.expected_inputs_for_expected_output(expectation, ty, &[ty]) {
            self.demand_suptype(hint[0], ty, span);
        }
        if let TyKind::Adt(adt, _) = db[ty] {
            self.add_required_obligations(adt, args, span);
        }
        if self.is_non_exhaustive(variant) {
            let message =
                format!("cannot create the non-exhaustive `{}`", db.print_short(variant.def));
            self.emit_error("E0639", message, span);
        }

        let mut is_initialized: SmallVec<bool, 16> =
            std::iter::repeat_n(false, variant.fields.len()).collect();
        let mut all_exist = true;
        for field_init in &struct_expr.fields {
            let name = &db[field_init.name];
            let field_ty = match variant
                .fields
                .iter()
                .position(|field| field.name == field_init.name)
            {
                Some(index) if std::mem::replace(&mut is_initialized[index], true) => self
                    .emit_error(
                        "E0062",
                        format!("field `{name}` is given more than once"),
                        field_init.span,
                    ),
                Some(index) => {
                    let field = &variant.fields[index];
                    if !self.is_field_visible(field) {
                        self.report_private_field("E0451", ty, field_init.name, field_init.span);
                    }
                    self.instantiate_and_normalize(field.ty, args, field_init.span)
                }
                None => {
                    all_exist = false;
                    let code = if self.adt_kind(ty) == AdtKind::Enum { "E0559" } else { "E0560" };
                    let message =
                        format!("`{}` has no field named `{name}`", db.print_short(variant.def));
                    let is_omitted = |name| struct_expr.fields.iter().all(|it| it.name != name);
                    let names = variant.fields.iter().map(|field| field.name);
                    let similar =
                        self.find_similar_name(field_init.name, names, |_, it| is_omitted(it));
                    let fix = similar.and_then(|it| {
                        self.suggest_renaming("field", field_init.name, it, field_init.span)
                    });
                    self.emit_diagnostic(
                        Diagnostic::new(code, message, field_init.span).with_suggestions(fix),
                    )
                }
            };
            self.check_expr_coercible_to_type(field_init.value, field_ty);
        }

        let remaining = variant
            .fields
            .iter()
            .zip(is_initialized)
            .filter(|&(_, is_initialized)| !is_initialized);
        let remaining: Vec<&Field> = remaining.map(|(field, _)| field).collect();
        if self.adt_kind(ty) == AdtKind::Union && struct_expr.fields.len() != 1 {
            self.emit_error("E0784", "a union expression must have exactly one field", span);
        }
        match struct_expr.base {
            Some(base) => self.check_struct_base(base, ty, &remaining),
            None if all_exist && self.adt_kind(ty) != AdtKind::Union => {
                self.report_missing_fields(variant, &remaining, span);
            }
            None => {}
        }
        self.require_lang_trait(LangItem::Sized, &[ty], span);
        ty
    }

    /// Whether `variant` is `#[non_exhaustive]` and defined in another crate.
    pub(super) fn is_non_exhaustive(&self, variant: &Variant) -> bool {
        variant.def.krate() != self.body.owner.krate()
            && self.db[variant.def].flags.contains(ItemFlags::NON_EXHAUSTIVE)
    }

    /// The ADT kind of `ty`. Any other type, such as a tuple, counts as a struct.
    pub(super) fn adt_kind(&self, ty: Ty) -> AdtKind {
        match self.shallow_kind(ty) {
            TyKind::Adt(def, _) if let Some(adt) = self.db[def].as_adt() => adt.kind,
            _ => AdtKind::Struct,
        }
    }

    /// Formats the names of `fields` for a diagnostic.
    pub(super) fn format_field_names(&self, fields: &[&Field]) -> String {
        let names: Vec<_> =
            fields.iter().map(|field| format!("`{}`", &self.db[field.name])).collect();
        format!("field{} {}", if names.len() == 1 { "" } else { "s" }, names.join(", "))
    }

    fn check_struct_base(&mut self, base: ExprId, ty: Ty, remaining: &[&Field]) {
        let span = self.body[base].span;
        self.check_expr_has_type(base, ty);
        if self.adt_kind(ty) != AdtKind::Struct {
            self.emit_error("E0436", "only a struct can take its other fields from a base", span);
        } else if let Some(field) = remaining.iter().find(|field| !self.is_field_visible(field)) {
            self.report_private_field("E0451", ty, field.name, span);
        }
    }

    fn report_missing_fields(&mut self, variant: &Variant, missing: &[&Field], span: Span) {
        if missing.is_empty() || self.is_non_exhaustive(variant) {
            return;
        }
        let shown = self.db.print_short(variant.def);
        self.emit_diagnostic(if missing.iter().all(|field| self.is_field_visible(field)) {
            Diagnostic::new(
                "E0063",
                format!("missing {} in `{shown}`", self.format_field_names(missing)),
                span,
            )
        } else {
            Diagnostic::without_code(
                format!("cannot construct `{shown}`, which has private fields"),
                span,
            )
        });
    }
}
