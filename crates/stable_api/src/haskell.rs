//! A subset of Haskell on the same engine: principal types, typing trees and lazy evaluation.
//!
//! ```
//! use stable_api::haskell::{ErrorKind, Notation, Scope};
//!
//! let scope = Scope::prelude().load("twice f = f . f").unwrap();
//! let term = scope.check("twice (map (* 3)) [1, 2]", Notation::Haskell)?;
//! assert_eq!(term.principal_type()?, "[Int]");
//! assert_eq!(term.evaluate().unwrap(), "[9,18]");
//!
//! let error = scope.check("+ 1 true", Notation::Prefix).unwrap_err();
//! assert_eq!((error.kind, error.range), (ErrorKind::Mismatch, 4..8));
//! # Ok::<(), stable_api::haskell::Error>(())
//! ```

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use solver_core::haskell as raw;

/// The prelude and the sources loaded on top of it. Immutable, and cheap to clone.
#[derive(Clone)]
pub struct Scope(raw::Environment);

/// The syntax of an expression.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
#[non_exhaustive]
pub enum Notation {
    /// `if 1 < 2 then 3 + 4 else 0`
    #[default]
    Haskell,
    /// Arithmetic with each operator first: `if < 1 2 then + 3 4 else 0`.
    Prefix,
}

/// A well-typed expression. Only [`Scope::check`] creates one, so an ill-typed expression cannot be
/// evaluated.
pub struct TypedTerm {
    raw: raw::TypedTerm,
}

/// The proof that a term has its type. It displays as an outline, with the conclusion on top.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Derivation(raw::Derivation);

/// One step of a [`Derivation`]: `assumptions ⊢ expression :: ty`, by `rule`.
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Judgment {
    /// The name of the typing rule, such as `T-App`.
    pub rule: String,
    /// The variables that come into scope here, each as `name :: type`. They stay in scope in the
    /// premises.
    pub assumptions: Vec<String>,
    /// The expression's source, on one line.
    pub expression: String,
    /// Its type.
    #[serde(rename = "type")]
    pub ty: String,
    /// The byte range of the expression in the source.
    pub range: Range<usize>,
    /// Indices into [`Derivation::judgments`].
    pub premises: Vec<usize>,
}

/// An error in a source text.
#[derive(Clone, PartialEq, Eq, Debug, thiserror::Error, Serialize, Deserialize)]
#[error("{message}")]
#[non_exhaustive]
pub struct Error {
    /// The kind of error.
    pub kind: ErrorKind,
    /// A one-line message, including the types involved.
    pub message: String,
    /// The byte range of the error in the text.
    pub range: Range<usize>,
    /// The 1-based line at which `range` starts.
    pub line: u32,
    /// The 1-based column at which `range` starts, in characters.
    pub column: u32,
    /// For a type mismatch, the expected type.
    pub expected: Option<String>,
    /// For a type mismatch, the actual type.
    pub found: Option<String>,
}

/// The kind of an [`Error`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// The text does not parse.
    Syntax,
    /// A name is not in scope.
    Unbound,
    /// Two types differ.
    Mismatch,
    /// Something that is not a function is applied.
    NotAFunction,
    /// The occurs check failed: a type would contain itself.
    InfiniteType,
    /// A constraint does not hold.
    NoInstance,
    /// The type variable of a constraint is ambiguous.
    Ambiguous,
    /// The text is outside the subset, and may be valid Haskell.
    Unsupported,
    /// The text or its types are too large. It may be valid.
    Limit,
    /// Any other error, such as a duplicate definition.
    Other,
}

/// A run-time error from evaluating a well-typed term.
#[derive(Clone, PartialEq, Eq, Debug, thiserror::Error, Serialize, Deserialize)]
#[error("{message}")]
#[non_exhaustive]
pub struct Failure {
    /// The kind of failure.
    pub kind: FailureKind,
    /// The error message. For a call of `error`, its argument.
    pub message: String,
}

/// The kind of a [`Failure`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FailureKind {
    /// `div` or `mod` by zero.
    DivisionByZero,
    /// A result does not fit an `Int`.
    Overflow,
    /// No pattern matches.
    NoMatch,
    /// A value depends on itself.
    Loop,
    /// The term's type has a context, so its value depends on an instance that is not chosen.
    Overloaded,
    /// Evaluation exceeded a limit. It may terminate without that limit.
    Limit,
    /// Any other failure, such as a call of `error` or of a method that an instance omits.
    Other,
}

impl Scope {
    /// The maximum length of a source text in bytes.
    pub const MAX_SOURCE_LENGTH: usize = raw::MAX_SOURCE_BYTES;

    /// The prelude alone, which has no classes.
    pub fn prelude() -> Self {
        Self(raw::Environment::prelude())
    }

    /// Extends this scope with the declarations in `source`, which shadow earlier ones of the same
    /// name. Errors are returned in source order.
    pub fn load(&self, source: &str) -> Result<Self, Vec<Error>> {
        let convert =
            |errors: Vec<_>| errors.into_iter().map(|it| convert_error(it, source)).collect();
        self.0.load(source).map(Self).map_err(convert)
    }

    /// Infers the type of an expression.
    pub fn check(&self, source: &str, notation: Notation) -> Result<TypedTerm, Error> {
        let notation = match notation {
            Notation::Haskell => raw::Notation::Haskell,
            Notation::Prefix => raw::Notation::Prefix,
        };
        self.0
            .check(source, notation)
            .map(|raw| TypedTerm { raw })
            .map_err(|it| convert_error(it, source))
    }
}

/// Whether the REPL input `line` should be passed to [`Scope::load`] rather than [`Scope::check`].
pub fn starts_declaration(line: &str) -> bool {
    raw::starts_declaration(line)
}

impl TypedTerm {
    /// Its most general type, such as `Eq a => a -> [a] -> Bool`, unless that is too long to print.
    pub fn principal_type(&self) -> Result<String, Error> {
        self.raw.principal_type().map_err(|it| convert_error(it, self.raw.source()))
    }

    /// The typing tree that proves its type, unless that is too long to print.
    pub fn derivation(&self) -> Result<Derivation, Error> {
        self.raw.derivation().map(Derivation).map_err(|it| convert_error(it, self.raw.source()))
    }

    /// Evaluates the term, and formats the value like Haskell's `show`. A function is `<function>`.
    pub fn evaluate(&self) -> Result<String, Failure> {
        self.raw.evaluate().map_err(convert_failure)
    }
}

impl Derivation {
    /// Each judgment comes before its premises, so the first is the conclusion.
    pub fn judgments(&self) -> Vec<Judgment> {
        self.0.judgments.iter().map(convert_judgment).collect()
    }
}

impl fmt::Display for Derivation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope").finish_non_exhaustive()
    }
}

impl fmt::Debug for TypedTerm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("TypedTerm").field(&self.raw.source()).finish()
    }
}

fn convert_error(raw: raw::Error, source: &str) -> Error {
    let kind = match raw.kind {
        raw::ErrorKind::Syntax => ErrorKind::Syntax,
        raw::ErrorKind::Unbound => ErrorKind::Unbound,
        raw::ErrorKind::Mismatch => ErrorKind::Mismatch,
        raw::ErrorKind::NotAFunction => ErrorKind::NotAFunction,
        raw::ErrorKind::InfiniteType => ErrorKind::InfiniteType,
        raw::ErrorKind::NoInstance => ErrorKind::NoInstance,
        raw::ErrorKind::Ambiguous => ErrorKind::Ambiguous,
        raw::ErrorKind::Unsupported => ErrorKind::Unsupported,
        raw::ErrorKind::Limit => ErrorKind::Limit,
        _ => ErrorKind::Other,
    };
    let (position, range) = (raw.span.line_column(source), convert_span(raw.span));
    let (expected, found) = raw.types.map(|types| (types.expected, types.found)).unzip();
    Error {
        kind,
        message: raw.message,
        range,
        line: position.line,
        column: position.column,
        expected,
        found,
    }
}

fn convert_failure(raw: raw::EvalError) -> Failure {
    let kind = match raw {
        raw::EvalError::DivisionByZero => FailureKind::DivisionByZero,
        raw::EvalError::Overflow => FailureKind::Overflow,
        raw::EvalError::NoMatch(..) => FailureKind::NoMatch,
        raw::EvalError::Loop => FailureKind::Loop,
        raw::EvalError::Overloaded(..) => FailureKind::Overloaded,
        raw::EvalError::Limit(..) => FailureKind::Limit,
        _ => FailureKind::Other,
    };
    Failure { kind, message: raw.to_string() }
}

fn convert_judgment(raw: &raw::Judgment) -> Judgment {
    Judgment {
        rule: raw.rule.to_owned(),
        assumptions: raw.assumptions.clone(),
        expression: raw.expression.clone(),
        ty: raw.ty.clone(),
        range: convert_span(raw.span),
        premises: raw.premises.clone(),
    }
}

fn convert_span(span: raw::Span) -> Range<usize> {
    span.start as usize..span.end as usize
}
