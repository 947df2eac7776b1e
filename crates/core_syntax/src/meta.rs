//! Meta items (the contents of attributes) and simple paths, parsed directly from tokens.

use std::borrow::Cow;

use core_ir::{Span, Symbol, Symbols};
use smallvec::SmallVec;

use crate::token::starts_with_pair;
use crate::{
    Fragment, L_FRAGMENT, R_FRAGMENT, SyntaxKind, T, Token, group_contents, split_commas,
    strip_invisible_delimiters,
};

/// `path`, `path(arguments)` or `path = value`: an attribute, or an entry in an attribute's list.
#[derive(Clone, Copy, Debug)]
pub struct Meta<'t> {
    /// Never empty.
    tokens: &'t [Token],
    path_len: usize,
    is_unsafe: bool,
    is_inner: bool,
    is_conditional: bool,
}

impl<'t> Meta<'t> {
    /// Parses `tokens`, unwrapping `unsafe(..)`. Returns `None` if they are empty.
    pub fn new(tokens: &'t [Token]) -> Option<Self> {
        let (tokens, is_unsafe) = match strip_invisible_delimiters(tokens) {
            [keyword, rest @ ..] if keyword.kind == T![unsafe] => {
                (strip_invisible_delimiters(group_contents(rest)), true)
            }
            tokens => (tokens, false),
        };
        tokens.first()?;
        let path_len = SimplePath::prefix_len(tokens);
        Some(Self { tokens, path_len, is_unsafe, is_inner: false, is_conditional: false })
    }

    /// Parses `path`, `path(..)` or `path = ..`, in which `path` has no reserved word.
    pub(crate) fn parse_attribute(tokens: &'t [Token]) -> Option<Self> {
        let is_expr_fragment = tokens.first()?.fragment().is_some_and(|it| {
            matches!(it, Fragment::Expr | Fragment::AtomicExpr | Fragment::Literal)
        });
        let meta = Self::new(tokens).filter(|_| !is_expr_fragment)?;
        let is_segment = |it: &Token| it.kind == SyntaxKind::IDENT || it.is_path_keyword();
        let has_input = meta.is_word() || meta.has_only_arguments() || meta.value().is_some();
        (has_input && meta.path()?.segments.iter().all(is_segment)).then_some(meta)
    }

    pub(crate) fn path_tokens(self) -> &'t [Token] {
        &self.tokens[..self.path_len]
    }

    /// Marks it as the contents of `#![..]`.
    pub(crate) fn into_inner(self) -> Self {
        Self { is_inner: true, ..self }
    }

    /// Marks it as an attribute in the `cfg_attr` called `parent`.
    pub(crate) fn into_conditional(self, parent: Self) -> Self {
        Self { is_inner: parent.is_inner, is_conditional: true, ..self }
    }

    /// Whether it is an inner attribute.
    pub fn is_inner(self) -> bool {
        self.is_inner
    }

    /// Whether it is written in `unsafe(..)`.
    pub(crate) fn is_unsafe(self) -> bool {
        self.is_unsafe
    }

    /// Whether it is written in `cfg_attr`.
    pub(crate) fn is_conditional(self) -> bool {
        self.is_conditional
    }

    /// Whether one group follows the path, and nothing else.
    pub(crate) fn has_only_arguments(self) -> bool {
        let rest = &self.tokens[self.path_len..];
        rest.first().is_some_and(|open| open.is_open() && open.group_len() == rest.len())
    }

    /// Whether parentheses follow the path.
    pub fn has_parentheses(self) -> bool {
        self.tokens.get(self.path_len).is_some_and(|open| open.kind == T!['('])
    }

    /// The tokens of the whole meta item.
    pub fn tokens(self) -> &'t [Token] {
        self.tokens
    }

    /// The source range of the meta item.
    pub fn span(self) -> Span {
        self.tokens[0].span.to(self.tokens[self.tokens.len() - 1].span)
    }

    /// The span of the whole `#[..]` among `item_tokens`. Inside `cfg_attr`, that of `self` alone.
    pub fn attribute_span(self, item_tokens: &[Token]) -> Span {
        let start = item_tokens.element_offset(&self.tokens[0]).unwrap_or_default();
        let open = item_tokens[..start].iter().rposition(|token| token.kind != L_FRAGMENT);
        match open.and_then(|open| item_tokens.get(open.checked_sub(1)?..)) {
            Some(attribute @ [pound, open, ..]) if (pound.kind, open.kind) == (T![#], T!['[']) => {
                pound.span.to(attribute[open.group_len()].span)
            }
            _ => self.span(),
        }
    }

    /// The path, if it is a single identifier.
    pub fn name(self) -> Option<Symbol> {
        match strip_invisible_delimiters(&self.tokens[..self.path_len]) {
            [word] if word.is_ident() => Some(word.symbol),
            _ => None,
        }
    }

    /// The path. `None` for a literal in a list, as in `align(8)`.
    pub fn path(self) -> Option<SimplePath> {
        SimplePath::new(&self.tokens[..self.path_len])
    }

    /// Whether nothing follows the path.
    pub fn is_word(self) -> bool {
        self.path_len == self.tokens.len()
    }

    /// The tokens between the delimiters of `path(arguments)`.
    pub fn arguments(self) -> Option<&'t [Token]> {
        let rest = &self.tokens[self.path_len..];
        rest.first().filter(|open| open.is_open()).map(|_| group_contents(rest))
    }

    /// The entries of `path(a, b = "c", d(e))`. Empty for the other forms.
    pub fn list(self) -> impl Iterator<Item = Meta<'t>> {
        split_commas(self.arguments().unwrap_or_default()).filter_map(Meta::new)
    }

    /// The expression of `path = value`.
    pub fn value(self) -> Option<&'t [Token]> {
        let (equals, value) = self.tokens[self.path_len..].split_first()?;
        (equals.kind == T![=]).then(|| strip_invisible_delimiters(value))
    }

    /// The text of `path = "text"`.
    pub fn string(self, symbols: &Symbols) -> Option<Cow<'_, str>> {
        match self.value()? {
            [literal] => literal.string(symbols),
            _ => None,
        }
    }
}

/// The path of a macro, an attribute or a derive.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct SimplePath {
    /// Whether it starts with `::`.
    pub is_global: bool,
    /// Identifiers, `self`, `super`, `crate` and `$crate`. Never empty.
    pub segments: SmallVec<Token, 2>,
}

impl SimplePath {
    /// Parses all of `tokens` as a path.
    pub fn new(tokens: &[Token]) -> Option<Self> {
        let visible = |token: &&Token| !matches!(token.kind, L_FRAGMENT | R_FRAGMENT);
        let mut rest = tokens.iter().filter(visible).peekable();
        let is_global = rest.peek()?.kind == T![:];
        let mut segments = SmallVec::new();
        while rest.peek().is_some() {
            if is_global || !segments.is_empty() {
                rest.next_if(|colon| colon.kind == T![:])?;
                rest.next_if(|colon| colon.kind == T![:])?;
            }
            segments.push(*rest.next_if(|segment| segment.is_ident())?);
        }
        Some(Self { is_global, segments })
    }

    /// The source range of the segments.
    pub fn span(&self) -> Span {
        self.segments[0].span.to(self.segments[self.segments.len() - 1].span)
    }

    /// The length of the longest prefix of `tokens` that can be part of a path.
    pub fn prefix_len(tokens: &[Token]) -> usize {
        let mut len = 0;
        loop {
            if starts_with_pair(&tokens[len..], T![:], T![:]) {
                len += 2;
            } else if len > 0 {
                return len;
            }
            match tokens.get(len) {
                Some(token) if token.is_ident() || token.kind == L_FRAGMENT => {
                    len += token.group_len()
                }
                _ => return len,
            }
        }
    }
}
