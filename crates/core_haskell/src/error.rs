//! Compile-time errors and their source spans.

use core_ir::{LineColumn, SourceFile};

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// An error in a source text.
#[derive(Clone, PartialEq, Eq, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    /// One line, which includes the types.
    pub message: String,
    pub span: Span,
    /// The two types that failed to unify.
    pub types: Option<Box<TypeMismatch>>,
}

/// The category of an [`Error`].
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum ErrorKind {
    Syntax,
    Unbound,
    /// A declaration is invalid, for example because it defines a name twice.
    Declaration,
    Mismatch,
    NotAFunction,
    InfiniteType,
    NoInstance,
    /// A constraint has an ambiguous type variable.
    Ambiguous,
    /// The text is outside the supported subset. It may be valid Haskell.
    Unsupported,
    /// The text or its types exceed a size limit. It may be valid Haskell.
    Limit,
}

/// The printed types of a unification failure.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct TypeMismatch {
    pub expected: String,
    pub found: String,
}

/// A range of bytes in a source text.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Default)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl ErrorKind {
    pub(crate) fn into_error(self, span: Span, message: impl Into<String>) -> Error {
        Error { kind: self, message: message.into(), span, types: None }
    }
}

impl Span {
    /// The line and column of its start in `source`.
    pub fn line_column(self, source: &str) -> LineColumn {
        let before = source.get(..self.start as usize).unwrap_or(source);
        let before = before.trim_start_matches('\u{feff}');
        let before = before.replace("\r\n", "\n").replace('\r', "\n");
        SourceFile::new("", &before).line_column(before.len() as u32)
    }

    pub(crate) fn to(self, last: Span) -> Span {
        Span { start: self.start, end: last.end }
    }

    pub(crate) fn text(self, source: &str) -> &str {
        &source[self.start as usize..self.end as usize]
    }
}

/// The error for a Haskell feature outside the subset. `feature` is a plural noun phrase.
pub(crate) fn unsupported_error(span: Span, feature: &str) -> Error {
    ErrorKind::Unsupported.into_error(span, format!("{feature} are not supported"))
}
