//! Requires two types to be related, and reports a mismatch if they are not.

use core_ir::{Diagnostic, Span, Ty, TypeFlags, TypeFoldable};
use core_wfcheck::error_reporting;

use super::FnCtxt;
use super::opaque_types::recursive_opaque_error;

impl FnCtxt<'_> {
    /// Unifies `expected` and `found`, or reports a mismatch. Returns whether they unify.
    pub(super) fn demand_eqtype(&mut self, expected: Ty, found: Ty, span: Span) -> bool {
        let db = self.db;
        let result =
            self.commit_if_some(span, |this| this.infcx.table.unify(db, expected, found).ok());
        result
            .or_else(|| {
                self.report_mismatched_types(expected, found, span);
                None
            })
            .is_some()
    }

    /// Makes `found` a subtype of `expected`, or reports a mismatch. Returns whether it is one.
    pub(super) fn demand_suptype(&mut self, expected: Ty, found: Ty, span: Span) -> bool {
        let result = self.commit_if_some(span, |this| this.infcx.subtype(found, expected).ok());
        if result.is_none() {
            self.report_mismatched_types(expected, found, span);
        }
        result.is_some()
    }

    pub(super) fn report_mismatched_types(&mut self, expected: Ty, found: Ty, span: Span) {
        let (db, (expected, found)) = (self.db, self.resolve_vars_if_possible((expected, found)));
        if self.references_error((expected, found)) {
            return;
        }
        let cyclic_var = self.probe(|this| match this.infcx.table.unify(db, expected, found) {
            Err(core_solve::UnifyError::CyclicTy { var, .. }) => Some(var),
            _ => None,
        });
        let diagnostic = match cyclic_var.map(|var| self.find_opaque_containing(var)) {
            Some(Some(opaque)) => recursive_opaque_error(db[opaque.def].span),
            Some(None) if (expected, found).has_flags(db, TypeFlags::CLOSURE) => {
                Diagnostic::new("E0644", "the type of a closure cannot contain itself", span)
            }
            Some(None) => Diagnostic::new("E0275", "a type cannot contain itself", span),
            None => Diagnostic::new(
                "E0308",
                error_reporting::type_mismatch_message(db, expected, found),
                span,
            )
            .with_suggestions(self.suggest_for_mismatch(expected, found, span)),
        };
        self.emit_diagnostic(diagnostic);
    }
}
