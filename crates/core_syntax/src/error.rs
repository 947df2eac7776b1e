//! Syntax errors, and the causes behind the parser's generic messages.

use core_ir::{Applicability, Diagnostic, Edit, Span, Suggestion, Symbols};

use crate::SyntaxKind::{self, *};
use crate::{T, Token, starts_with_pair};

/// The error message for a `box` pattern in a release that has removed them.
pub const BOX_PATTERN_ERROR: &str = "`box` patterns have been removed from the language";

/// An error from the lexer, the parser or `cfg` evaluation.
#[derive(Clone, PartialEq, Eq, Debug, thiserror::Error)]
#[error("{message}")]
pub struct SyntaxError {
    pub kind: SyntaxErrorKind,
    pub message: String,
    pub span: Span,
}

/// What is known about a [`SyntaxError`] beyond its message.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum SyntaxErrorKind {
    Other,
    /// rustc has this code for it.
    Coded(&'static str),
    /// The syntax belongs to this unstable feature, which the parser does not support.
    Unstable(&'static str),
    /// `separator` is missing at the byte `offset`.
    MissingSeparator {
        separator: char,
        offset: u32,
    },
    /// The file ends before the delimiter at the byte `offset` is closed.
    UnclosedDelimiter {
        offset: u32,
    },
    /// A tuple index without a pattern, as in `Pair { 0 }`.
    BareTupleIndex,
    /// `..` as the pattern of a parameter, which rustc rejects only after parsing.
    RestParameter,
}

impl SyntaxError {
    /// Creates an error at `span`.
    pub fn new(message: impl Into<String>, span: Span) -> Self {
        Self { kind: SyntaxErrorKind::Other, message: message.into(), span }
    }

    /// Creates an error with one of rustc's codes.
    pub fn with_code(code: &'static str, message: impl Into<String>, span: Span) -> Self {
        Self { kind: SyntaxErrorKind::Coded(code), ..Self::new(message, span) }
    }

    /// Creates the error for the syntax of `feature`. `description` is a plural noun phrase.
    pub fn unstable(feature: &'static str, description: &str, span: Span) -> Self {
        let message = unstable_syntax_error(feature, description, span).message;
        Self { kind: SyntaxErrorKind::Unstable(feature), ..Self::new(message, span) }
    }

    /// rustc's code for the error, if it has one.
    pub fn code(&self) -> Option<&'static str> {
        match self.kind {
            SyntaxErrorKind::Coded(code) => Some(code),
            SyntaxErrorKind::Unstable(_) => Some("E0658"),
            _ => None,
        }
    }
}

impl From<SyntaxError> for Diagnostic {
    fn from(error: SyntaxError) -> Self {
        let span_at = |start, len| Span { start, end: start + len, ..error.span };
        let diagnostic =
            Self { code: error.code(), ..Self::without_code(&error.message, error.span) };
        match error.kind {
            SyntaxErrorKind::MissingSeparator { separator, offset } => {
                let (message, edit) =
                    (format!("add `{separator}`"), Edit::replace(span_at(offset, 0), separator));
                diagnostic.with_suggestions([Suggestion::new(
                    message,
                    [edit],
                    Applicability::MachineApplicable,
                )])
            }
            SyntaxErrorKind::UnclosedDelimiter { offset } => {
                diagnostic.with_note("it is opened here", Some(span_at(offset, 1)))
            }
            _ => diagnostic,
        }
    }
}

/// The error for syntax whose `feature` is not enabled. `what` is a plural noun phrase.
pub fn unstable_syntax_error(feature: &str, what: &str, span: Span) -> Diagnostic {
    Diagnostic::new("E0658", format!("{what} are unstable: they need `{feature}`"), span)
}

/// Where the parser reported an error.
pub(crate) struct ErrorSite<'a> {
    /// The tokens that the parser has consumed.
    pub(crate) before: &'a [Token],
    /// The tokens from the unexpected one on.
    pub(crate) rest: &'a [Token],
    /// The kind of the innermost node that is not an `ERROR`.
    pub(crate) parent: SyntaxKind,
    /// The kind of the node that ended last.
    pub(crate) previous_node: SyntaxKind,
    pub(crate) span: Span,
    pub(crate) symbols: &'a Symbols,
}

impl ErrorSite<'_> {
    /// The error for the parser's `message`.
    pub(crate) fn create_error(&self, message: &str) -> SyntaxError {
        let expected = message.strip_prefix("expected ").map(|it| it.split(", got ").next());
        let separator = match expected.flatten() {
            Some("SEMICOLON") => Some(';'),
            Some("COMMA" | "`,`" | "comma") => Some(','),
            _ => None,
        };
        self.find_specific_error()
            .or_else(|| self.create_separator_error(separator?))
            .unwrap_or_else(|| SyntaxError::new(rewrite_parser_message(message), self.span))
    }

    /// Recognizes the syntax that rustc parses in order to report it with a code of its own.
    fn find_specific_error(&self) -> Option<SyntaxError> {
        let Self { before, rest, parent, span, symbols, .. } = *self;
        let kind_of = |token: Option<&Token>| token.map_or(EOF, |token| token.kind);
        let text_of = |token: Option<&Token>| token.map_or("", |token| &symbols[token.symbol]);
        let (previous, current, next) =
            (kind_of(before.last()), kind_of(rest.first()), kind_of(rest.get(1)));
        let (previous_text, current_text) = (text_of(before.last()), text_of(rest.first()));
        let is_in_pattern = matches!(parent, TUPLE_PAT | PAREN_PAT | TUPLE_STRUCT_PAT | SLICE_PAT);
        let unstable =
            |feature, description| Some(SyntaxError::unstable(feature, description, span));
        let coded = |code, message| Some(SyntaxError::with_code(code, message, span));
        match (previous, current, next) {
            (IDENT, T![fn] | T![unsafe] | T![extern], _) if previous_text == "async" => {
                coded("E0670", "`async fn` needs Rust 2018 or later")
            }
            (_, IDENT, T![fn] | T![unsafe]) if current_text == "async" => {
                coded("E0670", "`async fn` needs Rust 2018 or later")
            }
            (T![use], T![Self], _) => coded("E0432", "an import cannot start with `Self`"),
            (_, T![typeof], _) => coded("E0516", "`typeof` is reserved, and is not implemented"),
            (_, T![+], _)
                if matches!(self.previous_node, REF_TYPE | PTR_TYPE | FN_PTR_TYPE | TUPLE_TYPE) =>
            {
                coded("E0178", "expected a path on the left of `+`: add parentheses")
            }
            (T![&] | T![<] | T!['['] | T![mut] | T![const], T![.], T![.])
                if crate::tree_len(rest) == 3 && rest[2].kind == T![.] && parent != RANGE_PAT =>
            {
                coded("E0743", "`...` is only allowed as the last parameter of a function")
            }
            (_, INT_NUMBER, T![,] | T!['}']) if parent == RECORD_PAT_FIELD => {
                let error =
                    SyntaxError::new("expected `:` and a pattern after a tuple index", span);
                Some(SyntaxError { kind: SyntaxErrorKind::BareTupleIndex, ..error })
            }
            (T![.], T![:], _) if parent == RANGE_PAT => {
                let error = SyntaxError::new("`..` is not allowed as a parameter's pattern", span);
                Some(SyntaxError { kind: SyntaxErrorKind::RestParameter, ..error })
            }
            (T![.], T![match], _) => unstable("postfix_match", "postfix `match` expressions"),
            (T![.], T![yield], _) => unstable("yield_expr", "`yield` expressions"),
            (T![.], T![use], _) | (_, T![use], T![|]) | (T![use], T![|], _) => {
                unstable("ergonomic_clones", "`use` expressions")
            }
            (T![mut], T![ref], _) => unstable("mut_ref", "mutable bindings by reference"),
            (T![unsafe], T![<], _) => unstable("unsafe_binders", "unsafe binders"),
            (T![for], T![await], _) => unstable("async_for_loop", "`for await` loops"),
            (T![move], T!['('], _) => unstable("move_expr", "`move(..)` expressions"),
            (_, T![const], T!['{']) if parent == ITEM_LIST => {
                unstable("const_block_items", "`const` blocks as items")
            }
            (IDENT, T![const] | T![mut], _) if previous_text == "pin" => {
                unstable("pin_ergonomics", "pinned references")
            }
            (IDENT, IDENT | T![<] | T![impl], _) if previous_text == "reuse" => {
                unstable("fn_delegation", "delegated functions")
            }
            (_, IDENT, _) if matches!(current_text, "contract_requires" | "contract_ensures") => {
                unstable("contracts_internals", "contract clauses")
            }
            (T![where] | T![,], T![#], _) if self.previous_node == WHERE_CLAUSE => {
                unstable("where_clause_attrs", "attributes in `where` clauses")
            }
            (T![!], ..) if parent == NOT_NULL => unstable("never_patterns", "`!` patterns"),
            (_, T![if], _) if is_in_pattern => unstable("guard_patterns", "guard patterns"),
            (EOF, T![-], T![-]) if starts_with_pair(&rest[1..], T![-], T![-]) => {
                unstable("frontmatter", "frontmatter sections")
            }
            _ => None,
        }
    }

    fn create_separator_error(&self, separator: char) -> Option<SyntaxError> {
        let previous = self.before.last()?;
        // The parser does not see doc comments, which have the span of their last token.
        if previous.kind == T![']']
            && self.before[..self.before.len() - previous.link as usize - 1]
                .last()
                .is_some_and(Token::starts_doc_comment)
        {
            let message = format!("expected `{separator}` before this doc comment");
            return Some(SyntaxError::with_code("E0585", message, previous.span));
        }
        let end = Span { start: previous.span.end, ..previous.span };
        // As in rustc, the end of a statement, a field or an arm is blamed, and not its successor.
        let is_terminator =
            separator == ';' || matches!(self.parent, RECORD_FIELD_LIST | MATCH_ARM);
        let is_at_line_end = self.span.file != end.file
            || self.span.start > end.end + "\n ".len() as u32
            || self.rest.first().is_none_or(|next| {
                next.is_ident() && !matches!(next.kind, IDENT | T![mut] | T![ref] | T![self])
            });
        let kind = match separator == ',' || is_at_line_end {
            true => SyntaxErrorKind::MissingSeparator { separator, offset: end.end },
            false => SyntaxErrorKind::Other,
        };
        let span = if is_terminator { end } else { self.span };
        Some(SyntaxError { kind, message: format!("expected `{separator}`"), span })
    }
}

/// Rewrites a parser message to name the expected token by its text, not by its `SyntaxKind`.
fn rewrite_parser_message(message: &str) -> String {
    let message = message.lines().next().unwrap_or(message);
    let message = message.split(", got ").next().unwrap_or(message);
    let Some(expected) = message.strip_prefix("expected ") else { return message.to_owned() };
    let words = match expected {
        "FAT_ARROW" => "`=>`".to_owned(),
        "DOT2" => "`..`".to_owned(),
        "IDENT" => "an identifier".to_owned(),
        "STRING" => "a string".to_owned(),
        _ if let Some(keyword) = expected.strip_suffix("_KW") => {
            format!("`{}`", keyword.to_lowercase())
        }
        _ => {
            let is_named = |&c: &char| {
                SyntaxKind::from_char(c).is_some_and(|kind| format!("{kind:?}") == expected)
            };
            ('!'..='~').find(is_named).map_or(expected.to_owned(), |c| format!("`{c}`"))
        }
    };
    format!("expected {words}")
}
