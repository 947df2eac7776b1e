//! Conversions of check reports and typed nodes.

use solver_core::{self as core, ir};

use super::Converter;
use crate::check::{Callee, Finding, Level, Node, NodeKind, Note, Place, Report, Stats, Tait};
use crate::{Analysis, Error};

pub(crate) fn error(error: impl std::fmt::Display) -> Error {
    Error::Load(error.to_string())
}

pub(crate) fn tait(tait: Tait) -> core::TaitRules {
    match tait {
        Tait::Attribute => core::TaitRules::Attribute,
        Tait::Signature => core::TaitRules::Signature,
        Tait::Unleashed => core::TaitRules::Unleashed,
    }
}

pub(crate) fn report(analysis: &Analysis, report: &core::Report) -> Report {
    let (stats, solver) = (&report.stats, &report.stats.solver);
    Report {
        findings: report.diagnostics.iter().map(|it| finding(analysis, it)).collect(),
        #[cfg(core_feature = "workspaces")]
        crates: super::workspace::checked_crates(analysis, report),
        stats: Stats {
            bodies: stats.bodies as u64,
            faulty_bodies: stats.bodies_with_errors as u64,
            body_time: stats.body_time,
            item_time: stats.item_time,
            expressions: stats.expressions as u64,
            goals_computed: solver.computed,
            cache_hits: solver.cache_hits,
            cycles: solver.cycles,
            overflows: solver.overflows,
        },
    }
}

pub(crate) fn node(analysis: &Analysis, node: &core::TypedNode) -> Node {
    let (db, converter) = (analysis.context.db(), Converter::new(analysis));
    Node {
        kind: match node.kind {
            core::TypedNodeKind::MethodCall(name) => NodeKind::MethodCall(db[name].to_owned()),
            core::TypedNodeKind::Pattern => NodeKind::Pattern,
            core::TypedNodeKind::Binding(name) => NodeKind::Binding(db[name].to_owned()),
            core::TypedNodeKind::Opaque => NodeKind::Opaque,
            _ => NodeKind::Expression,
        },
        place: place(analysis, node.span),
        ty: converter.ty(node.ty),
        adjusted: converter.ty(node.adjusted),
        callee: node
            .callee
            .map(|it| Callee { item: converter.item(it.def), args: converter.args(&db[it.args]) }),
    }
}

pub(crate) fn finding(analysis: &Analysis, diagnostic: &ir::Diagnostic) -> Finding {
    let note = |note: &ir::Note| Note {
        message: note.message.clone(),
        place: note.span.map(|span| place(analysis, span)),
    };
    Finding {
        level: match diagnostic.kind {
            ir::DiagnosticKind::Error => Level::Error,
            ir::DiagnosticKind::Warning => Level::Warning,
            _ => Level::Unsupported,
        },
        code: diagnostic.code.map(str::to_owned),
        message: diagnostic.message.clone(),
        place: place(analysis, diagnostic.span),
        notes: diagnostic.notes.iter().map(note).collect(),
        #[cfg(core_feature = "suggestions")]
        suggestions: diagnostic.suggestions.iter().map(|it| suggestion(analysis, it)).collect(),
    }
}

#[cfg(core_feature = "suggestions")]
fn suggestion(analysis: &Analysis, suggestion: &ir::Suggestion) -> crate::check::Suggestion {
    use crate::check::{Applicability, Edit, Suggestion};

    let edit = |edit: &ir::Edit| Edit {
        place: place(analysis, edit.span),
        replacement: edit.replacement.clone(),
    };
    Suggestion {
        message: suggestion.message.clone(),
        edits: suggestion.edits.iter().map(edit).collect(),
        applicability: match suggestion.applicability {
            ir::Applicability::MachineApplicable => Applicability::MachineApplicable,
            ir::Applicability::MaybeIncorrect => Applicability::MaybeIncorrect,
            ir::Applicability::HasPlaceholders => Applicability::HasPlaceholders,
            _ => Applicability::Unspecified,
        },
    }
}

fn place(analysis: &Analysis, span: ir::Span) -> Place {
    let position = super::position(analysis, span);
    Place { position, range: span.start as usize..span.end as usize }
}
