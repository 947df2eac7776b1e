//! Removes the diagnostics that are only consequences of a syntax or resolution error.

use core_ir::{Diagnostic, DiagnosticKind, Span};

use crate::{DefKind, ResolvedCrate};

/// An undeclared lifetime, and a missing one.
const UNRESOLVED_LIFETIME_CODES: [&str; 2] = ["E0261", "E0106"];
/// The errors that an unresolved lifetime causes in its item: an unmet `T: 'a`, and an unused `'a`.
const DEPENDENT_LIFETIME_CODES: [&str; 4] = ["E0309", "E0310", "E0311", "E0392"];

impl ResolvedCrate {
    /// Removes the `diagnostics` that fixing another of them would remove.
    pub fn remove_follow_on_errors(&self, diagnostics: &mut Vec<Diagnostic>) {
        // Unbalanced delimiters change the structure of the rest of their file.
        for root_cause in &self.delimiter_errors {
            diagnostics.retain(|it| {
                it.span.file != root_cause.file
                    || it.span == *root_cause && it.kind == DiagnosticKind::Error
            });
        }
        let gated = collect_spans(diagnostics, &["E0658"]);
        diagnostics
            .retain(|it| it.kind != DiagnosticKind::Unsupported || !contains_any(it.span, &gated));
        self.remove_dependent_lifetime_errors(diagnostics);
    }

    fn remove_dependent_lifetime_errors(&self, diagnostics: &mut Vec<Diagnostic>) {
        let unresolved = collect_spans(diagnostics, &UNRESOLVED_LIFETIME_CODES);
        if unresolved.is_empty() {
            return;
        }
        for (id, def) in self.defs() {
            if matches!(def.kind, DefKind::Function | DefKind::Struct | DefKind::Enum)
                && let item = self.node(id).span()
                && contains_any(item, &unresolved)
            {
                diagnostics.retain(|it| {
                    !(item.contains(it.span) && has_code(it, &DEPENDENT_LIFETIME_CODES))
                });
            }
        }
    }
}

fn has_code(diagnostic: &Diagnostic, codes: &[&str]) -> bool {
    diagnostic.code.is_some_and(|code| codes.contains(&code))
}

/// The sorted spans of the `diagnostics` that have one of `codes`.
fn collect_spans(diagnostics: &[Diagnostic], codes: &[&str]) -> Vec<Span> {
    let mut spans: Vec<_> =
        diagnostics.iter().filter(|it| has_code(it, codes)).map(|it| it.span).collect();
    spans.sort_unstable();
    spans
}

/// Whether `outer` contains the first of `sorted_spans` that does not start before it.
fn contains_any(outer: Span, sorted_spans: &[Span]) -> bool {
    let index = sorted_spans.partition_point(|it| (it.file, it.start) < (outer.file, outer.start));
    sorted_spans.get(index).is_some_and(|&it| outer.contains(it))
}
