//! Macro expansion for Rust: each expander maps the tokens of one call to output tokens.
//!
//! - [`MacroRules`] compiles, matches and transcribes declarative macros. It also provides the
//!   substitute macros: short equivalents of the standard library's macros, whose bodies the
//!   built-in index does not contain.
//! - [`Builtin`] covers the macros, derives and attributes that rustc implements itself.
//! - [`Hygiene`] allocates the syntax contexts that keep a macro's locals and labels distinct.
//!
//! This crate does no name resolution and no I/O. The caller, `core_resolve`, resolves macro paths,
//! expands nested calls, enforces the recursion limit and implements [`Host`].

mod builtin;
mod hygiene;
mod rules;

pub use builtin::{
    Builtin, BuiltinAttribute, BuiltinContext, BuiltinDerive, BuiltinMacro, Constness,
    expand_eagerly,
};
use core_ir::{Diagnostic, Span};
pub use hygiene::{DefinitionSite, Hygiene};
pub use rules::{MacroRules, MatcherPart, RuleOutline};
pub use rules::{decode_tokens, encode_tokens};

use core_syntax::{Edition, SimplePath, SyntaxContext, SyntaxError, Token};

/// The maximum number of tokens that one expansion may produce.
pub const MAX_OUTPUT: usize = 1 << 22;

/// One invocation of a function-like macro.
#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    /// The tokens between the delimiters.
    pub input: &'a [Token],
    /// The span of the whole call.
    pub span: Span,
    /// The edition of the last token of the macro's path.
    pub edition: Edition,
    /// The syntax context of that token.
    pub context: SyntaxContext,
    /// The release whose grammar the input is matched with.
    pub release: core_ir::Release,
}

impl<'a> Call<'a> {
    /// Creates a call of the macro at `path`, for the latest release.
    pub fn new(path: &SimplePath, input: &'a [Token], span: Span) -> Self {
        let name = &path.segments[path.segments.len() - 1];
        Self {
            input,
            span,
            edition: name.edition(),
            context: name.context(),
            release: core_ir::Release::LATEST,
        }
    }
}

/// A failed expansion.
#[derive(Clone, PartialEq, Eq, Debug, thiserror::Error)]
#[error("{message}")]
pub struct ExpandError {
    pub kind: ExpandErrorKind,
    /// rustc's error code, if there is one.
    pub code: Option<&'static str>,
    pub message: String,
    pub span: Span,
}

/// The category of an [`ExpandError`].
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum ExpandErrorKind {
    /// rustc also rejects the call.
    Invalid,
    /// A macro in an eagerly expanded argument is not resolved yet. The caller may retry.
    Unresolved,
    /// The call exceeds an implementation limit, or uses an unimplemented feature.
    Unsupported,
    /// The macro is unknown because of another diagnostic, such as an unresolved import.
    Unknown,
}

impl ExpandError {
    /// Creates an error without an error code.
    pub fn new(kind: ExpandErrorKind, message: impl Into<String>, span: Span) -> Self {
        Self { kind, code: None, message: message.into(), span }
    }

    /// Creates an error of kind [`ExpandErrorKind::Invalid`].
    pub fn invalid(message: impl Into<String>, span: Span) -> Self {
        Self::new(ExpandErrorKind::Invalid, message, span)
    }
}

impl From<ExpandError> for Diagnostic {
    fn from(error: ExpandError) -> Self {
        match error.kind {
            ExpandErrorKind::Unsupported => Self::unsupported(error.message, error.span),
            ExpandErrorKind::Unknown => Self {
                kind: core_ir::DiagnosticKind::Unchecked,
                ..Self::without_code(error.message, error.span)
            },
            ExpandErrorKind::Invalid | ExpandErrorKind::Unresolved => {
                Self { code: error.code, ..Self::without_code(error.message, error.span) }
            }
        }
    }
}

impl From<SyntaxError> for ExpandError {
    fn from(error: SyntaxError) -> Self {
        Self { code: error.code(), ..Self::invalid(error.message, error.span) }
    }
}

/// The services that built-in macros need from the call site.
pub trait Host {
    /// Resolves the macro at `path` and expands it one step, for eager expansion as in `concat!`.
    /// This can recurse, so the host counts the depth against the recursion limit.
    fn expand_macro(
        &mut self,
        path: &SimplePath,
        call: Call<'_>,
    ) -> Result<Vec<Token>, ExpandError>;

    /// The value that an environment variable has while the crate is compiled.
    fn read_env_var(&mut self, name: &str) -> Option<String>;

    /// The tokens of the file at `path`, which is relative to the file of `call`.
    fn include_file(&mut self, path: &str, call: Span) -> Result<Vec<Token>, ExpandError>;

    /// The bytes of the file at `path`, which is relative to the file of `call`.
    fn read_file(&mut self, path: &str, call: Span) -> Result<Vec<u8>, ExpandError>;

    /// The file name and position of the outermost macro call in the expansion backtrace of `call`.
    fn find_location(&mut self, call: Span) -> (String, core_ir::LineColumn);

    /// The module of the call, as in `my_crate::a::b`.
    fn module_path(&mut self) -> String;
}
