//! Slice and array patterns.

use core_ir::body::PatId;
use core_ir::{Applicability, Const, ConstKind, Diagnostic, LangItem, Span, TyKind};

use super::PatInfo;
use crate::body::FnCtxt;

impl FnCtxt<'_> {
    pub(super) fn check_pat_slice(
        &mut self,
        id: PatId,
        count: usize,
        rest: Option<PatId>,
        pat_info: PatInfo,
    ) {
        let (db, span) = (self.db, self.body[id].span);
        let pat_info = self.peel_off_references(id, pat_info);
        // Only an array can make the pattern irrefutable.
        if pat_info.is_irrefutable && rest.is_none() && self.is_ty_var(pat_info.ty) {
            let array = TyKind::Array(self.next_ty_var(), db.usize_const(count as u64));
            self.demand_eqtype(pat_info.ty, db.ty(array), span);
        }
        let ty = self.structurally_resolve_type(pat_info.ty, span);
        let (element, remainder) = match db[ty] {
            TyKind::Slice(element) => (element, ty),
            TyKind::Array(element, length) => {
                let rest_length =
                    self.check_array_pat_len(length, count as u64, rest.is_some(), span);
                (
                    element,
                    rest_length.map_or(self.error_ty(), |rest_length| {
                        db.ty(TyKind::Array(element, rest_length))
                    }),
                )
            }
            _ => {
                if !self.references_error(ty) {
                    let message =
                        format!("expected an array or a slice, found `{}`", self.ty_to_string(ty));
                    let scrutinee =
                        self.first_lang_adt_arg(ty, LangItem::Vec).and(self.find_scrutinee(span));
                    let fix = scrutinee.and_then(|it| {
                        self.suggest_suffix(it, "[..]", Applicability::MaybeIncorrect)
                    });
                    self.emit_diagnostic(
                        Diagnostic::new("E0529", message, span).with_suggestions(fix),
                    );
                }
                return self.check_subpatterns_on_error(id, pat_info);
            }
        };
        for subpattern in self.body[id].kind.subpatterns() {
            self.check_pat(
                subpattern,
                pat_info.with_ty(if Some(subpattern) == rest { remainder } else { element }),
            );
        }
    }

    /// The length of the rest of an array of `length` elements, after `count` subpatterns.
    fn check_array_pat_len(
        &mut self,
        length: Const,
        count: u64,
        has_rest: bool,
        span: Span,
    ) -> Option<Const> {
        let db = self.db;
        let (code, message) = match db[length] {
            ConstKind::Unevaluated(_) | ConstKind::Unknown(_) | ConstKind::Error(_) => {
                return Some(length);
            }
            ConstKind::Value(_, length) => match (length as u64).checked_sub(count) {
                Some(rest_length) if has_rest || rest_length == 0 => {
                    return Some(db.usize_const(rest_length));
                }
                _ if has_rest => (
                    "E0528",
                    format!(
                        "the pattern needs {count} elements or more, but the array has {length}"
                    ),
                ),
                _ => (
                    "E0527",
                    format!("the pattern needs {count} elements, but the array has {length}"),
                ),
            },
            ConstKind::Infer(_)
                if !has_rest
                    && self.infcx.table.unify(db, length, db.usize_const(count)).is_ok() =>
            {
                return Some(db.usize_const(0));
            }
            ConstKind::Infer(_) | ConstKind::Param(_) => (
                if has_rest { "E0730" } else { "E0308" },
                "cannot match an array whose length is not fixed".to_owned(),
            ),
        };
        self.emit_error(code, message, span);
        None
    }
}
