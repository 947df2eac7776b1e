//! Why an evaluation has no value.

use core_ir::{DefId, Diagnostic, Span};

pub type EvalResult<T> = Result<T, EvalError>;

/// A failed evaluation, with the call stack at the failure.
#[derive(Clone, Debug)]
pub struct EvalError(Box<EvalErrorData>);

#[derive(Clone, Debug)]
struct EvalErrorData {
    kind: EvalErrorKind,
    backtrace: Vec<FrameInfo>,
}

/// A body that was running, and the position in it.
#[derive(Clone, Copy, Debug)]
pub struct FrameInfo {
    pub owner: DefId,
    pub span: Span,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub enum EvalErrorKind {
    /// A panic with this message. E0080.
    Panic(String),
    /// An overflow, undefined behavior, an operation that rustc cannot evaluate, or an invalid
    /// final value. E0080.
    Invalid(String),
    /// The final value cannot be stored, as when it has a dangling pointer. rustc has no code for it.
    NotInternable(String),
    /// The result depends on a generic parameter.
    TooGeneric,
    /// A body or a constant that is needed has an error of its own, which is reported there.
    AlreadyReported,
    /// rustc may succeed or fail: a limit was reached, or something is missing or unsupported. The
    /// text is the cause, as a clause.
    Unknown(String),
}

impl From<EvalErrorKind> for EvalError {
    #[cold]
    fn from(kind: EvalErrorKind) -> Self {
        Self(Box::new(EvalErrorData { kind, backtrace: Vec::new() }))
    }
}

impl EvalError {
    pub fn unknown(cause: impl Into<String>) -> Self {
        EvalErrorKind::Unknown(cause.into()).into()
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        EvalErrorKind::Invalid(message.into()).into()
    }

    pub fn kind(&self) -> &EvalErrorKind {
        &self.0.kind
    }

    /// The innermost frame first. Empty if the final value is invalid.
    pub fn backtrace(&self) -> &[FrameInfo] {
        &self.0.backtrace
    }

    pub(crate) fn with_frame(mut self, frame: FrameInfo) -> Self {
        self.0.backtrace.push(frame);
        self
    }

    /// The error of an evaluation that needs the constant whose evaluation failed with `self`.
    pub fn for_dependent(&self) -> Self {
        match self.kind() {
            kind @ (EvalErrorKind::TooGeneric | EvalErrorKind::Unknown(_)) => kind.clone().into(),
            _ => EvalErrorKind::AlreadyReported.into(),
        }
    }

    /// The diagnostic for the item at `item_span`. `None` if there is nothing new to report.
    pub fn to_diagnostic(&self, item_span: Span) -> Option<Diagnostic> {
        let span = self.backtrace().last().map_or(item_span, |frame| frame.span);
        let diagnostic = match self.kind() {
            EvalErrorKind::Panic(message) => {
                Diagnostic::new("E0080", format!("evaluation panicked: {message}"), span)
            }
            EvalErrorKind::Invalid(message) => Diagnostic::new("E0080", message, span),
            EvalErrorKind::NotInternable(message) => Diagnostic::without_code(message, span),
            EvalErrorKind::Unknown(cause) => return Some(Diagnostic::unchecked(cause, span)),
            EvalErrorKind::TooGeneric | EvalErrorKind::AlreadyReported => return None,
        };
        // The text of the library is not available, so the note is for the innermost local frame.
        let mut local_frames =
            self.backtrace().iter().filter(|frame| frame.span.file.krate() == span.file.krate());
        Some(match local_frames.next().filter(|frame| frame.span != span) {
            Some(frame) => diagnostic.with_note("the failure occurred here", Some(frame.span)),
            None => diagnostic,
        })
    }
}
