//! Diagnostics for a crate's source code.

use std::ops::Range;

use crate::{List, Predicate, Span};

/// An error or a warning with its primary span.
#[derive(Clone, PartialEq, Eq, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Diagnostic {
    pub kind: DiagnosticKind,
    /// rustc's code, such as `E0432`, where it has one.
    pub code: Option<&'static str>,
    pub message: String,
    /// The byte ranges of `message` that are file paths, in ascending order.
    pub path_ranges: Box<[Range<usize>]>,
    pub span: Span,
    pub notes: Vec<Note>,
    /// Alternative fixes, the most likely first.
    pub suggestions: Box<[Suggestion]>,
    pub unsatisfied_goal: Option<Box<UnsatisfiedGoal>>,
}

/// The goal that an error reports, so that it can be solved again for an explanation.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct UnsatisfiedGoal {
    pub assumptions: List<Predicate>,
    pub goal: Predicate,
    /// The nested goal that the message names.
    pub root_cause: Predicate,
}

/// A subdiagnostic: a root cause or a related location.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Note {
    pub message: String,
    pub span: Option<Span>,
}

/// A change to the source that fixes a diagnostic.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Suggestion {
    pub message: String,
    /// Applied together. Their spans do not overlap.
    pub edits: Vec<Edit>,
    pub applicability: Applicability,
}

/// Replaces the text of `span`. An empty span inserts, and an empty replacement deletes.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Edit {
    pub span: Span,
    pub replacement: String,
}

/// Whether a tool can apply a [`Suggestion`] without review. The variants are rustc's.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Applicability {
    /// The edits are what the author intended.
    MachineApplicable,
    /// The edits are valid Rust, but may not be what the author intended.
    MaybeIncorrect,
    /// A replacement has a placeholder, such as `/* value */`.
    HasPlaceholders,
    Unspecified,
}

impl Suggestion {
    pub fn new(
        message: impl Into<String>,
        edits: impl IntoIterator<Item = Edit>,
        applicability: Applicability,
    ) -> Self {
        Self { message: message.into(), edits: edits.into_iter().collect(), applicability }
    }
}

impl Edit {
    pub fn replace(span: Span, replacement: impl Into<String>) -> Self {
        Self { span, replacement: replacement.into() }
    }

    pub fn insert_before(span: Span, text: impl Into<String>) -> Self {
        Self::replace(Span { end: span.start, ..span }, text)
    }

    pub fn insert_after(span: Span, text: impl Into<String>) -> Self {
        Self::replace(Span { start: span.end, ..span }, text)
    }

    pub fn delete(span: Span) -> Self {
        Self::replace(span, "")
    }
}

/// What a diagnostic implies about the validity of the program.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum DiagnosticKind {
    /// rustc also rejects the program.
    Error,
    /// The construct could not be analyzed, so its validity is unknown.
    Unsupported,
    /// The program is still valid.
    Warning,
    /// A check depends on an unsupported construct, which may have its own diagnostic.
    Unchecked,
}

impl Diagnostic {
    /// An error with a rustc error code.
    pub fn new(code: &'static str, message: impl Into<String>, span: Span) -> Self {
        Self { code: Some(code), ..Self::without_code(message, span) }
    }

    /// An error for which rustc has no error code.
    pub fn without_code(message: impl Into<String>, span: Span) -> Self {
        Self {
            kind: DiagnosticKind::Error,
            code: None,
            message: message.into(),
            path_ranges: Box::default(),
            span,
            notes: Vec::new(),
            suggestions: Box::default(),
            unsatisfied_goal: None,
        }
    }

    /// A construct that may be valid, but exceeds a limit or is not implemented.
    pub fn unsupported(message: impl Into<String>, span: Span) -> Self {
        Self { kind: DiagnosticKind::Unsupported, ..Self::without_code(message, span) }
    }

    /// A check that was skipped because it depends on source that is unanalyzed for `reason`.
    pub fn unchecked(reason: &str, span: Span) -> Self {
        let message = format!("cannot check this: {reason}");
        Self { kind: DiagnosticKind::Unchecked, ..Self::without_code(message, span) }
    }

    /// `message`, with each of its file paths passed through `formatter`.
    pub fn format_message(&self, formatter: Option<PathFormatter>) -> String {
        format_paths(&self.message, &self.path_ranges, formatter)
    }

    pub fn with_note(mut self, message: impl Into<String>, span: Option<Span>) -> Self {
        self.notes.push(Note { message: message.into(), span });
        self
    }

    /// Appends `suggestions`, which is usually an `Option` or an array.
    pub fn with_suggestions(mut self, suggestions: impl IntoIterator<Item = Suggestion>) -> Self {
        self.suggestions = self.suggestions.into_iter().chain(suggestions).collect();
        self
    }
}

/// Converts the path of a source file to the form in which messages show it.
pub type PathFormatter = fn(&str) -> String;

/// `text`, with each of the ascending byte ranges `path_ranges` passed through `formatter`.
pub fn format_paths(
    text: &str,
    path_ranges: &[Range<usize>],
    formatter: Option<PathFormatter>,
) -> String {
    let mut formatted = text.to_owned();
    if let Some(formatter) = formatter {
        for range in path_ranges.iter().rev() {
            formatted.replace_range(range.clone(), &formatter(&text[range.clone()]));
        }
    }
    formatted
}
