//! API errors, and diagnostics for the loaded source.

use std::ops::Range;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// The error of an API call. A goal that does not hold gives an [`Answer`](crate::Answer), not an
/// error.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The text of a goal or a type is invalid.
    #[error(transparent)]
    Question(#[from] QuestionError),
    /// A file could not be read, or is not UTF-8.
    #[error("cannot read `{}`", path.display())]
    #[non_exhaustive]
    Read {
        /// The path, as passed by the caller.
        path: PathBuf,
        /// The underlying I/O error.
        source: std::io::Error,
    },
    /// The crates could not be loaded, for the reason given.
    #[error("{0}")]
    Load(String),
    /// This text is not the year of an edition.
    #[error("`{0}` is not an edition: they are 2015, 2018, 2021 and 2024")]
    UnknownEdition(String),
    /// A handle was passed to an analysis other than the one that created it.
    ///
    /// ```
    /// use stable_api::{Analysis, Error};
    ///
    /// let goal = Analysis::std()?.parse_goal("u8: Copy")?;
    /// assert!(matches!(Analysis::std()?.prove(goal), Err(Error::ForeignHandle)));
    /// # Ok::<(), Error>(())
    /// ```
    #[error("the handle belongs to another `Analysis`")]
    ForeignHandle,
    /// The components of a type, a predicate or a goal are invalid.
    #[error(transparent)]
    Build(crate::BuildError),
    /// A body, an instance, a layout or a constant's value is not available.
    #[error(transparent)]
    Eval(EvalError),
}

/// The reason why a body, an instance, a layout or a constant's value is not available.
#[derive(Clone, PartialEq, Eq, Debug, thiserror::Error, Serialize, Deserialize)]
#[error("{message}")]
#[non_exhaustive]
pub struct EvalError {
    /// The kind of error.
    pub kind: EvalErrorKind,
    /// The one-line message, which names the subject and the cause.
    pub message: String,
}

/// The kind of an [`EvalError`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum EvalErrorKind {
    /// The result depends on a generic parameter.
    TooGeneric,
    /// The code has an error that rustc also reports.
    Invalid,
    /// The code may be valid, but exceeds a limit or uses a feature that is not implemented.
    Unknown,
}

/// An error in the text of a goal or a type.
///
/// ```
/// use stable_api::{Analysis, Error, QuestionErrorKind};
///
/// let text = "Vec<Strng>: Clone";
/// let Err(Error::Question(error)) = Analysis::std()?.parse_goal(text) else { panic!() };
/// assert_eq!(error.kind, QuestionErrorKind::UnknownName);
/// assert_eq!(&text[error.range], "Strng");
/// assert!(error.message.contains("String`"));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, PartialEq, Eq, Debug, thiserror::Error, Serialize, Deserialize)]
#[error("{message}")]
#[non_exhaustive]
pub struct QuestionError {
    /// The kind of error.
    pub kind: QuestionErrorKind,
    /// A one-line message. For an unresolved name, it includes a suggestion.
    pub message: String,
    /// The byte range of the error in the text. Empty if a token is missing.
    pub range: Range<usize>,
}

/// The kind of a [`QuestionError`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum QuestionErrorKind {
    /// The text is too long, does not parse, or is invalid in another way, such as having too many
    /// generic arguments.
    Malformed,
    /// A name is unresolved or ambiguous.
    UnknownName,
    /// A type is not well-formed, such as `Vec<str>`.
    IllFormed,
}

/// A diagnostic for the source of a loaded crate. See [`Analysis::diagnostics`].
///
/// [`Analysis::diagnostics`]: crate::Analysis::diagnostics
#[derive(Clone, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Diagnostic {
    /// rustc's error code, such as `E0425`.
    pub code: Option<String>,
    /// The one-line message.
    pub message: String,
    /// The start position.
    #[serde(flatten)]
    pub position: Position,
}

/// A position in a source file. It displays as `FILE:LINE:COLUMN`.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Position {
    /// The file's path.
    pub file: String,
    /// The 1-based line.
    pub line: u32,
    /// The 1-based column, in characters.
    pub column: u32,
}

impl std::fmt::Display for Position {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}
