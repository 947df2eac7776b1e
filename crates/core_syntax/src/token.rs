//! Tokens, and traversal of flat token lists.
//!
//! Every list is balanced, and each delimiter stores the distance to its matching delimiter, so a
//! slice of whole token trees can be copied without adjustment. Each punctuation token is one
//! character.

use std::sync::LazyLock;

use core_ir::{CrateId, Span, Symbol, Symbols, sym};

use crate::{Edition, FastPaths, SyntaxKind, T};

/// The invisible delimiter before a macro fragment. The parser has no such token, so this reuses a
/// `SyntaxKind` that no other token has.
pub use ra_ap_parser::SyntaxKind::TOKEN_TREE as L_FRAGMENT;
/// The invisible delimiter after a macro fragment.
pub use ra_ap_parser::SyntaxKind::TOMBSTONE as R_FRAGMENT;

/// An identifier, a keyword, a literal, a lifetime, a delimiter or one punctuation character.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Token {
    /// A keyword has its own kind, according to the token's edition. `$crate` has the kind of
    /// `crate`.
    pub kind: SyntaxKind,
    /// The contextual keyword of an identifier, or the [`Fragment`] of an invisible delimiter.
    pub detail: u8,
    /// The edition in the low two bits, then `JOINT`, `RAW`, `DOC`, `LOCAL_MACRO` and
    /// `ALLOWS_UNSTABLE`.
    pub flags: u8,
    /// An identifier without `r#`, a lifetime with its quote, or the source text of a literal.
    /// Otherwise empty.
    pub symbol: Symbol,
    pub span: Span,
    /// The distance to the matching delimiter, the crate index of `$crate`, or else the syntax
    /// context.
    pub link: u32,
}

const _: () = assert!(size_of::<Token>() == 24);

/// Identifies the macro expansion that produced a token. Two locals or labels are the same only if
/// both their symbols and their contexts are equal: see `core_expand::Hygiene`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct SyntaxContext(pub u32);

impl SyntaxContext {
    /// The context of tokens that do not come from a macro expansion.
    pub const ROOT: Self = Self(0);
}

/// The kind of fragment between a pair of invisible delimiters. Those in the output of a procedural
/// macro have no kind: rustc's parser ignores them, so they are omitted.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Fragment {
    /// An expression that needs parentheses to preserve its precedence.
    Expr,
    /// An expression that needs no parentheses: a path, a macro call or a block-like expression.
    AtomicExpr,
    Literal,
    Block,
    Item,
    Meta,
    Pat,
    Path,
    Stmt,
    Type,
    Visibility,
}

impl Fragment {
    const ALL: [Fragment; 11] = {
        use Fragment::*;
        [Expr, AtomicExpr, Literal, Block, Item, Meta, Pat, Path, Stmt, Type, Visibility]
    };
}

impl Token {
    const EDITION: u8 = 0b11;
    const JOINT: u8 = 1 << 2;
    const RAW: u8 = 1 << 3;
    const DOC: u8 = 1 << 4;
    const LOCAL_MACRO: u8 = 1 << 5;
    const ALLOWS_UNSTABLE: u8 = 1 << 6;
    const FROM_PROC_MACRO: u8 = 1 << 7;

    /// Creates a punctuation, delimiter, literal or lifetime token.
    /// [`TokenWriter`](crate::TokenWriter) links matching delimiters.
    pub fn new(kind: SyntaxKind, symbol: Symbol, edition: Edition, span: Span) -> Self {
        Self { kind, detail: 0, flags: edition as u8, symbol, span, link: 0 }
    }

    /// An identifier, a keyword or `_`. `text` may start with `r#`.
    #[inline]
    pub fn new_ident(text: &str, edition: Edition, span: Span, symbols: &Symbols) -> Self {
        Self::new_ident_with(text, edition, span, symbols, FastPaths::Enabled)
    }

    /// If `fast_paths` are disabled, every identifier is looked up as a keyword.
    #[inline]
    pub(crate) fn new_ident_with(
        text: &str,
        edition: Edition,
        span: Span,
        symbols: &Symbols,
        fast_paths: FastPaths,
    ) -> Self {
        let name = text.strip_prefix("r#");
        let symbol = symbols.intern(name.unwrap_or(text));
        let mut token = Self::new(SyntaxKind::IDENT, symbol, edition, span);
        if name.is_some() {
            token.flags |= Self::RAW;
        } else if symbol == sym::underscore {
            token.kind = T![_];
        } else if !fast_paths.is_enabled() || MAY_BE_KEYWORD[hash_ident(text)] {
            token.mark_keyword(text, edition);
        }
        token
    }

    #[inline(never)]
    fn mark_keyword(&mut self, text: &str, edition: Edition) {
        if let Some(keyword) = SyntaxKind::from_keyword(text, edition) {
            self.kind = keyword;
        } else if let Some(keyword) = SyntaxKind::from_contextual_keyword(text, edition) {
            self.detail = keyword as u8;
        }
    }

    /// Creates a `$crate` that refers to `krate`.
    pub fn dollar_crate(krate: CrateId, edition: Edition, span: Span) -> Self {
        let token = Self::new(T![crate], sym::dollar_crate, edition, span);
        Self { link: krate.index() as u32, ..token }
    }

    /// The invisible delimiter that opens a `fragment`.
    pub fn open_fragment(fragment: Fragment, edition: Edition, span: Span) -> Self {
        Self { detail: fragment as u8, ..Self::new(L_FRAGMENT, sym::empty, edition, span) }
    }

    /// The edition of the crate whose source contains the token.
    pub fn edition(&self) -> Edition {
        Edition::from_u32(u32::from(self.flags & Self::EDITION))
    }

    /// Overrides the token's edition, without reclassifying keywords.
    pub fn set_edition(&mut self, edition: Edition) {
        self.flags = self.flags & !Self::EDITION | edition as u8;
    }

    /// The syntax context of an identifier, a lifetime or a literal.
    pub fn context(&self) -> SyntaxContext {
        if self.has_context() { SyntaxContext(self.link) } else { SyntaxContext::ROOT }
    }

    /// Returns the token with its syntax context set to `context`, if it can have one.
    pub fn with_context(self, context: SyntaxContext) -> Self {
        if self.has_context() { Self { link: context.0, ..self } } else { self }
    }

    /// Whether the token stores a syntax context. Punctuation, delimiters and `$crate` do not.
    pub fn has_context(&self) -> bool {
        self.symbol != sym::empty && self.macro_crate().is_none()
    }

    /// Marks the token as the name in a macro call inside a `local_inner_macros` macro of `krate`.
    /// It remains one token, because other macros may match it with `$name:ident`.
    pub fn into_local_macro(self, krate: CrateId) -> Self {
        Self { flags: self.flags | Self::LOCAL_MACRO, link: krate.index() as u32, ..self }
    }

    /// The crate that `$crate` refers to, or in whose root a `local_inner_macros` name resolves.
    pub fn macro_crate(&self) -> Option<CrateId> {
        (self.symbol == sym::dollar_crate || self.flags & Self::LOCAL_MACRO != 0)
            .then(|| CrateId::from_index(self.link as usize))
    }

    /// Whether this is punctuation that is immediately followed by more punctuation.
    pub fn is_joint(&self) -> bool {
        self.flags & Self::JOINT != 0
    }

    /// Sets the flag that [`Self::is_joint`] returns.
    pub fn set_joint(&mut self, joint: bool) {
        self.flags = self.flags & !Self::JOINT | if joint { Self::JOINT } else { 0 };
    }

    /// Whether the token is exempt from feature gates: see [`Self::allow_unstable`].
    pub fn allows_unstable(&self) -> bool {
        self.flags & Self::ALLOWS_UNSTABLE != 0
    }

    /// Exempts the token from feature gates, as one that a built-in macro or a macro of another
    /// crate produced. An index does not record which features a macro enables for its output.
    pub fn allow_unstable(&mut self) {
        self.flags |= Self::ALLOWS_UNSTABLE;
    }

    /// Marks an invisible delimiter as the output of a procedural macro. rustc may ignore such a
    /// delimiter, so its fragment is not restricted to the positions of its kind.
    pub fn into_proc_macro_output(self) -> Self {
        Self { flags: self.flags | Self::FROM_PROC_MACRO, ..self }
    }

    pub(crate) fn is_proc_macro_output(&self) -> bool {
        self.flags & Self::FROM_PROC_MACRO != 0
    }

    pub(crate) fn mark_raw(&mut self) {
        self.flags |= Self::RAW;
    }

    /// Whether this is a raw identifier (`r#name`) or a raw lifetime.
    pub fn is_raw(&self) -> bool {
        self.flags & Self::RAW != 0
    }

    /// Whether this is the `#` of an attribute that was written as a doc comment.
    pub fn starts_doc_comment(&self) -> bool {
        self.flags & Self::DOC != 0
    }

    pub(crate) fn mark_doc_comment(&mut self) {
        self.flags |= Self::DOC;
    }

    /// Whether this is an identifier or a keyword, but not `_`.
    pub fn is_ident(&self) -> bool {
        self.kind == SyntaxKind::IDENT || self.kind.is_keyword(Edition::LATEST)
    }

    /// Whether this is `self`, `Self`, `super`, `crate` or `$crate`.
    pub fn is_path_keyword(&self) -> bool {
        matches!(self.kind, T![self] | T![Self] | T![super] | T![crate])
    }

    /// Whether this is a literal, `true` or `false`.
    pub fn is_literal(&self) -> bool {
        self.kind.is_literal() || matches!(self.kind, T![true] | T![false])
    }

    /// Whether this is an identifier that spells the contextual `keyword`, such as `T![union]`.
    pub fn is_contextual(&self, keyword: SyntaxKind) -> bool {
        self.kind == SyntaxKind::IDENT && u16::from(self.detail) == keyword as u16
    }

    /// Whether this opens a group, visible or not.
    pub fn is_open(&self) -> bool {
        matches!(self.kind, T!['('] | T!['['] | T!['{'] | L_FRAGMENT)
    }

    /// Whether this closes a group, visible or not.
    pub fn is_close(&self) -> bool {
        matches!(self.kind, T![')'] | T![']'] | T!['}'] | R_FRAGMENT)
    }

    /// The kind of fragment, if this token is an opening invisible delimiter.
    pub fn fragment(&self) -> Option<Fragment> {
        let fragment = Fragment::ALL.get(usize::from(self.detail));
        fragment.copied().filter(|_| self.kind == L_FRAGMENT)
    }

    /// The length of the group that this token opens, with its delimiters, or else 1.
    #[inline]
    pub fn group_len(&self) -> usize {
        if self.is_open() { self.link as usize + 1 } else { 1 }
    }

    /// The character of punctuation or of a visible delimiter.
    pub fn punctuation(&self) -> Option<char> {
        PUNCTUATION.chars().find(|&c| SyntaxKind::from_char(c) == Some(self.kind))
    }
}

const KEYWORD_FILTER_SIZE: usize = 1024;

/// A filter indexed by `hash_ident` that rejects most non-keywords with one lookup.
static MAY_BE_KEYWORD: LazyLock<[bool; KEYWORD_FILTER_SIZE]> = LazyLock::new(|| {
    let mut table = [false; KEYWORD_FILTER_SIZE];
    let kinds = (0..SyntaxKind::__LAST as u16).map(SyntaxKind::from);
    for keyword in kinds.filter(|kind| kind.is_keyword(Edition::LATEST)) {
        table[hash_ident(keyword.text())] = true;
    }
    table
});

/// Hashes the length, first byte and last byte of an identifier.
#[inline]
fn hash_ident(ident: &str) -> usize {
    let end = |byte: Option<u8>| usize::from(byte.unwrap_or_default());
    (end(ident.bytes().next()) * 37 + end(ident.bytes().next_back()) * 11 + ident.len() * 211)
        % KEYWORD_FILTER_SIZE
}

const PUNCTUATION: &str = ",:;()<>{}[].&=#!+-*/|?$@~^%";

/// The length of the first token tree of `tokens`, which is not empty. As in `$t:tt`, an operator
/// of several characters is one tree.
#[inline]
pub fn tree_len(tokens: &[Token]) -> usize {
    let first = &tokens[0];
    if !first.is_joint() {
        return first.group_len();
    }
    let Some(second) = tokens.get(1) else { return 1 };
    let third = tokens.get(2).filter(|_| second.is_joint()).map(|token| token.kind);
    match (first.kind, second.kind, third) {
        (T![.], T![.], Some(T![.] | T![=]))
        | (T![<], T![<], Some(T![=]))
        | (T![>], T![>], Some(T![=])) => 3,
        (T![.] | T![:] | T![<] | T![>] | T![&] | T![|], next, _) if next == first.kind => 2,
        (T![=] | T![<] | T![>] | T![!] | T![+] | T![-] | T![*] | T![/], T![=], _)
        | (T![%] | T![^] | T![&] | T![|], T![=], _)
        | (T![-] | T![=], T![>], _)
        | (T![<], T![-], _) => 2,
        _ => 1,
    }
}

/// The tokens between the delimiters of the group that `tokens` starts with.
pub fn group_contents(tokens: &[Token]) -> &[Token] {
    tokens.first().and_then(|open| tokens.get(1..open.group_len() - 1)).unwrap_or_default()
}

/// The prefix of `tokens` before the closing delimiter of the enclosing group, if there is one.
pub fn until_group_end(tokens: &[Token]) -> &[Token] {
    let close = iter_top_level(tokens).find(|(_, token)| token.is_close());
    &tokens[..close.map_or(tokens.len(), |(index, _)| index)]
}

/// `tokens` without the invisible delimiters that enclose all of it.
pub fn strip_invisible_delimiters(mut tokens: &[Token]) -> &[Token] {
    while tokens
        .first()
        .is_some_and(|open| open.kind == L_FRAGMENT && open.group_len() == tokens.len())
    {
        tokens = group_contents(tokens);
    }
    tokens
}

/// Splits `tokens` at top-level commas. A trailing comma adds no element.
pub fn split_commas(mut tokens: &[Token]) -> impl Iterator<Item = &[Token]> {
    std::iter::from_fn(move || {
        tokens.first()?;
        let end = iter_top_level(tokens).find(|(_, token)| token.kind == T![,]);
        let element = &tokens[..end.map_or(tokens.len(), |(index, _)| index)];
        tokens = tokens.get(element.len() + 1..).unwrap_or_default();
        Some(element)
    })
}

/// The top-level tokens with their indices. A group is represented by its opening delimiter.
pub fn iter_top_level(tokens: &[Token]) -> impl Iterator<Item = (usize, &Token)> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let (index, token) = (next, tokens.get(next)?);
        next += token.group_len();
        Some((index, token))
    })
}

/// The top-level tokens of a type, excluding `<`, `>` and everything between them.
pub(crate) fn iter_outside_angles(tokens: &[Token]) -> impl Iterator<Item = (usize, &Token)> {
    let mut depth = 0_usize;
    iter_top_level(tokens).filter(move |&(index, token)| match token.kind {
        T![<] => {
            depth += 1;
            false
        }
        T![>] if depth > 0 && tokens[index - 1].kind != T![-] => {
            depth -= 1;
            false
        }
        _ => depth == 0 || token.is_close(),
    })
}

/// Whether `tokens` starts with the two characters of one operator, such as `::`.
pub fn starts_with_pair(tokens: &[Token], first: SyntaxKind, second: SyntaxKind) -> bool {
    matches!(tokens, [a, b, ..] if a.kind == first && a.is_joint() && b.kind == second)
}

/// The length of the attribute, outer or inner, that `tokens` starts with.
pub fn attribute_len(tokens: &[Token]) -> Option<usize> {
    match tokens {
        [pound, ..] if pound.kind != T![#] => None,
        [_, open, ..] if open.kind == T!['['] => Some(1 + open.group_len()),
        [_, bang, open, ..] if bang.kind == T![!] && open.kind == T!['['] => {
            Some(2 + open.group_len())
        }
        _ => None,
    }
}
