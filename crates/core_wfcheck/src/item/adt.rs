//! Well-formedness of structs, enums and unions.

use core_ir::{
    Adt, AdtKind, Db, Diagnostic, Field, ItemFlags, LangItem, Ty, TyKind, Variant, VariantShape,
    ensure_sufficient_stack,
};
use rustc_hash::FxHashSet;

use super::wfcheck::OutlivesMode;
use super::{CheckResult, WfCheckingCtxt};

impl WfCheckingCtxt<'_> {
    pub(super) fn check_type_defn(&mut self, adt: &Adt) -> CheckResult {
        adt.variants.iter().for_each(|variant| self.check_duplicate_fields(variant));
        if adt.kind == AdtKind::Enum {
            self.check_enum_discriminants(adt);
        }
        if adt.kind == AdtKind::Union && adt.fields().next().is_none() {
            self.report(Diagnostic::without_code("a union needs a field", self.item.span));
        }
        self.check_representability()?;
        self.check_adt_params_are_used(adt);
        self.check_where_clauses();
        let tail = adt.fields().last().filter(|_| adt.kind == AdtKind::Struct);
        for field in adt.fields() {
            let Ok(ty) = self.check_type_wf(field.ty, OutlivesMode::Required, field.span) else {
                continue;
            };
            // A packed field is moved to an aligned location before it is dropped, so it must be
            // sized.
            let is_moved_before_drop = self.item.flags.contains(ItemFlags::PACKED)
                && matches!(self.db[ty], TyKind::Param(_) | TyKind::Rigid(_) | TyKind::Dyn(..));
            if is_moved_before_drop || !tail.is_some_and(|tail| std::ptr::eq(tail, field)) {
                self.require_lang_trait(LangItem::Sized, ty, field.span);
            }
            if adt.kind == AdtKind::Union && !self.is_allowed_union_field(ty) {
                let message = "a union's field must be `Copy`, or be wrapped in `ManuallyDrop`";
                self.emit_error("E0740", message, field.span);
            }
        }
        if self.item.flags.contains(ItemFlags::PACKED)
            && !self.db.release().allows_aligned_fields_in_packed()
            && contains_aligned_type(self.db, adt)
        {
            let message = "a packed type cannot transitively contain a type with `#[repr(align)]`";
            self.emit_error("E0588", message, self.item.span);
        }
        if self.item.flags.contains(ItemFlags::TRANSPARENT) {
            self.check_transparent(adt)?;
        }
        Ok(())
    }

    fn check_duplicate_fields(&mut self, variant: &Variant) {
        if variant.shape != VariantShape::Record {
            return;
        }
        let mut names = FxHashSet::default();
        for &Field { name, span, .. } in &variant.fields {
            if !names.insert(name) && &self.db[name] != "_" {
                self.emit_error(
                    "E0124",
                    format!("field `{}` is already declared", &self.db[name]),
                    span,
                );
            }
        }
    }

    fn check_enum_discriminants(&mut self, adt: &Adt) {
        let (db, span) = (self.db, self.item.span);
        let has_repr = adt.repr_int.is_some() || self.item.flags.contains(ItemFlags::REPR_C);
        if adt.variants.is_empty() && has_repr {
            self.emit_error("E0084", "an enum with no variants cannot have a representation", span);
        }
        let has_explicit_discriminant =
            adt.variants.iter().any(|variant| db[variant.def].flags.contains(ItemFlags::HAS_BODY));
        let has_fields = adt.variants.iter().any(|variant| variant.shape != VariantShape::Unit);
        if has_explicit_discriminant && has_fields && adt.repr_int.is_none() {
            let message = "an enum with fields and explicit discriminants needs an integer `repr`";
            self.emit_error("E0732", message, span);
        }
    }

    fn is_allowed_union_field(&mut self, ty: Ty) -> bool {
        let db = self.db;
        ensure_sufficient_stack(|| match db[ty] {
            TyKind::Ref(..) => true,
            TyKind::Tuple(fields) => {
                db[fields].iter().all(|&field| self.is_allowed_union_field(field))
            }
            TyKind::Array(element, _) => self.is_allowed_union_field(element),
            TyKind::Adt(def, _) if db[def].lang_item == Some(LangItem::ManuallyDrop) => true,
            _ => !self.is_unimplemented(LangItem::Copy, ty),
        })
    }

    fn check_transparent(&mut self, adt: &Adt) -> CheckResult {
        if adt.repr_int.is_some()
            || self.item.flags.intersects(ItemFlags::REPR_C | ItemFlags::PACKED)
        {
            return self
                .reject_item("E0692", "a transparent type cannot have another representation");
        }
        if adt.kind == AdtKind::Union {
            self.require_feature("transparent unions", &["transparent_unions"]);
        }
        if adt.variants.len() != 1 {
            return self.reject_item("E0731", "a transparent enum needs exactly one variant");
        }
        Ok(())
    }
}

/// Whether `adt` transitively contains a `#[repr(align)]` type. As in rustc, this follows only
/// fields whose declared type is a struct or a union.
fn contains_aligned_type(db: &Db, adt: &Adt) -> bool {
    let (mut seen, mut pending) = (FxHashSet::default(), vec![adt]);
    while let Some(outer) = pending.pop() {
        for field in outer.fields() {
            if let TyKind::Adt(def, _) = db[field.ty]
                && let Some(inner) = db[def].as_adt().filter(|it| it.kind != AdtKind::Enum)
                && seen.insert(def)
            {
                if inner.representation.align.is_some() {
                    return true;
                }
                pending.push(inner);
            }
        }
    }
    false
}
