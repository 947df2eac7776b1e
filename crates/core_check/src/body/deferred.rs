//! The phases that run after the whole body has been visited, in order, and the deferred checks.

use core_ir::{ConstKind, LangItem, TyKind, TypeFlags, TypeFoldable};

use super::FnCtxt;

impl FnCtxt<'_> {
    pub(super) fn finish_inference(&mut self) {
        self.select_where_possible();
        self.check_repeat_exprs();
        self.propagate_defining_uses();
        self.apply_type_fallback();
        self.check_casts();
        self.check_fn_item_values();
        self.check_ill_formed_return_tys();
        self.select_where_possible();
        if !self.body.closures.is_empty() {
            self.analyze_captures();
            self.select_where_possible();
        }
        self.compute_hidden_types();
        self.report_fulfillment_errors();
        self.resolve_type_vars_in_body();
        self.collect_user_types();
        self.run_late_checks();
    }

    /// Every length must be known before a `Copy` bound can influence inference.
    fn check_repeat_exprs(&mut self) {
        let mut copied = Vec::new();
        for (element, length, span) in std::mem::take(&mut self.deferred.repeat_exprs) {
            let length = self.resolve_vars_if_possible(length);
            match self.db[length] {
                ConstKind::Value(_, 0 | 1) | ConstKind::Unknown(_) | ConstKind::Error(_) => {}
                ConstKind::Infer(_) => {
                    self.report_cannot_infer(self.find_annotation_span(length).unwrap_or(span));
                }
                _ => copied.push((element, span)),
            }
        }
        for (element, span) in copied {
            self.require_lang_trait(LangItem::Copy, &[element], span);
        }
    }

    /// Requires `Sized` of the inputs and the output of each function item that is used as a value.
    fn check_fn_item_values(&mut self) {
        let db = self.db;
        for id in std::mem::take(&mut self.deferred.fn_item_values) {
            let ty = self.resolve_vars_if_possible(self.results.expr_types[id.index()]);
            let TyKind::FnDef(def, args) = db[ty] else { continue };
            let Some(signature) = db.signature_of(def) else { continue };
            let types = signature.instantiate_with_erased(db).inputs_and_output;
            for &ty in &db[db.erase_regions(db.instantiate(types, &db[args]))] {
                if !ty.has_flags(db, TypeFlags::TY_INFER | TypeFlags::ALIAS) {
                    self.require_lang_trait(LangItem::Sized, &[ty], self.body[id].span);
                }
            }
        }
    }
}
