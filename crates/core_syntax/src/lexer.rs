//! The lexer: converts source text to a balanced token list.

use std::borrow::Cow;
use std::sync::LazyLock;

use core_ir::{FileId, Span, Symbols, sym};
use ra_ap_rustc_lexer::{Cursor, DocStyle, FrontmatterAllowed, LiteralKind, TokenKind};
use unicode_normalization::UnicodeNormalization;

use crate::writer::closing_delimiter;
use crate::{
    Edition, FastPaths, SyntaxError, SyntaxErrorKind, SyntaxKind, T, Token, TokenWriter, literal,
};

/// Which doc comments are desugared to `#[doc = ".."]` tokens. The parser skips them either way.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum DocComments {
    /// All of them, as derive and attribute macros may read them.
    Keep,
    /// Those in the input of a macro call, where they decide which rule matches.
    InMacroCalls,
}

/// The output of [`lex`]. The delimiters in `tokens` are balanced even if those in the text are
/// not.
#[derive(Debug)]
pub struct Lexed {
    pub tokens: Vec<Token>,
    pub errors: Vec<SyntaxError>,
    /// The spans of keywords with the prefix `k#`, which only the standard library may use.
    pub forced_keywords: Vec<Span>,
    /// Whether `tokens` covers the whole text with its delimiters matched as written. If so, each
    /// of `errors` is confined to one token. If not, the last is the cause.
    pub is_complete: bool,
}

/// Lexing stops after this many errors, since the file is unlikely to be Rust.
const MAX_ERRORS: usize = 100;

/// Splits `text` into tokens. Spans are offsets into `text` as given, with any byte-order mark.
pub fn lex(
    text: &str,
    file: FileId,
    edition: Edition,
    docs: DocComments,
    symbols: &Symbols,
) -> Lexed {
    lex_with(text, file, edition, docs, symbols, FastPaths::Enabled)
}

/// [`lex`] with explicit `fast_paths`. If they are disabled, `rustc_lexer` lexes everything except
/// punctuation and delimiters.
pub fn lex_with(
    text: &str,
    file: FileId,
    edition: Edition,
    docs: DocComments,
    symbols: &Symbols,
    fast_paths: FastPaths,
) -> Lexed {
    if u32::try_from(text.len()).is_err() {
        let error = SyntaxError::new("the file is over 4 GiB", Span { file, start: 0, end: 0 });
        return Lexed {
            tokens: Vec::new(),
            errors: vec![error],
            forced_keywords: Vec::new(),
            is_complete: false,
        };
    }
    let mut position = text.len() - text.strip_prefix('\u{feff}').unwrap_or(text).len();
    position += ra_ap_rustc_lexer::strip_shebang(&text[position..]).unwrap_or(0);
    let mut lexer = Lexer {
        text,
        file,
        edition,
        docs,
        symbols,
        fast_paths,
        position,
        // Untouched capacity is never paged in, whereas reallocation copies to new pages.
        out: TokenWriter::with_capacity(text.len() / 2),
        macro_call_depth: None,
        errors: Vec::new(),
        forced_keywords: Vec::new(),
        unbalanced_error: None,
    };
    while lexer.errors.len() < MAX_ERRORS
        && let Some(next) = lexer.lex_ascii_tokens()
    {
        match next {
            b'(' | b'[' | b'{' => lexer.lex_open_delimiter(),
            b')' | b']' | b'}' => lexer.lex_close_delimiter(),
            _ => lexer.lex_general_token(),
        }
    }
    lexer.finish()
}

struct Lexer<'a> {
    text: &'a str,
    file: FileId,
    edition: Edition,
    docs: DocComments,
    symbols: &'a Symbols,
    fast_paths: FastPaths,
    position: usize,
    out: TokenWriter,
    /// The delimiter depth at the start of the outermost enclosing macro call.
    macro_call_depth: Option<usize>,
    errors: Vec<SyntaxError>,
    forced_keywords: Vec<Span>,
    /// The first mismatched delimiter, or unterminated literal or comment.
    unbalanced_error: Option<SyntaxError>,
}

impl<'a> Lexer<'a> {
    /// Lexes spaces, punctuation, and ASCII identifiers and lifetimes, which make up most source
    /// text. Returns the first byte of the next token of any other kind.
    fn lex_ascii_tokens(&mut self) -> Option<u8> {
        let Self { text, file, edition, symbols, fast_paths, .. } = *self;
        let (bytes, punctuation) = (text.as_bytes(), &*PUNCTUATION);
        let punctuation_at = |offset: usize| match *bytes.get(offset)? {
            b'/' if matches!(bytes.get(offset + 1), Some(b'/' | b'*')) => None,
            byte => punctuation[usize::from(byte)],
        };
        let mut offset = self.position;
        while let Some(&first) = bytes.get(offset) {
            let span = |end: usize| Span { file, start: offset as u32, end: end as u32 };
            let token = if matches!(first, b' ' | b'\n') && fast_paths.is_enabled() {
                offset += 1;
                continue;
            } else if matches!(bytes[offset..], [b'#', b'#' | b'"', ..]) && edition.at_least_2024()
            {
                break;
            } else if let Some(kind) = punctuation_at(offset) {
                let mut token = Token::new(kind, sym::empty, edition, span(offset + 1));
                token.set_joint(punctuation_at(offset + 1).is_some());
                token
            } else if !fast_paths.is_enabled() {
                break;
            } else if let Some(end) = find_ascii_ident_end(bytes, offset) {
                Token::new_ident(&text[offset..end], edition, span(end), symbols)
            } else if let (b'\'', Some(end)) = (first, find_ascii_ident_end(bytes, offset + 1)) {
                let name = symbols.intern(&text[offset..end]);
                Token::new(SyntaxKind::LIFETIME_IDENT, name, edition, span(end))
            } else {
                break;
            };
            offset = token.span.end as usize;
            self.out.push_leaf(token);
        }
        self.position = offset;
        bytes.get(offset).copied()
    }

    /// Lexes one token with `rustc_lexer`: a comment, a literal, or any identifier or lifetime.
    fn lex_general_token(&mut self) {
        let rest = &self.text[self.position..];
        let token = Cursor::new(rest, FrontmatterAllowed::No).advance_token();
        let len = token.len as usize;
        match token.kind {
            TokenKind::BlockComment { terminated: false, .. } => {
                let (_, span) = self.take_bytes(len);
                self.report_unbalanced(SyntaxError::with_code(
                    "E0758",
                    "unterminated block comment",
                    span,
                ));
            }
            TokenKind::LineComment { doc_style: Some(style) } => {
                self.lex_doc_comment(len, style, 0)
            }
            TokenKind::BlockComment { doc_style: Some(style), .. } => {
                self.lex_doc_comment(len, style, "*/".len());
            }
            TokenKind::LineComment { .. }
            | TokenKind::BlockComment { .. }
            | TokenKind::Whitespace => self.position += len,
            TokenKind::GuardedStrPrefix => {
                let hash_count = rest.len() - rest.trim_start_matches('#').len();
                let string =
                    Cursor::new(rest, FrontmatterAllowed::No).guarded_double_quoted_string();
                let len = string.map_or(hash_count, |it| it.token_len as usize);
                self.lex_invalid_token(len, "`#\"` and `##` are reserved since Rust 2024");
            }
            TokenKind::UnknownPrefix if self.edition.at_least_2021() => {
                self.lex_invalid_token(len, &format!("prefix `{}` is unknown", &rest[..len]));
            }
            TokenKind::ForcedKeywordIdent if self.edition.at_least_2021() => {
                self.lex_forced_keyword(len);
            }
            TokenKind::ForcedKeywordIdent => self.lex_ident("k".len()),
            TokenKind::RawIdent
                if matches!(&rest[2..len], "_" | "crate" | "self" | "Self" | "super") =>
            {
                self.lex_invalid_token(
                    len,
                    &format!("`{}` cannot be a raw identifier", &rest[2..len]),
                );
            }
            TokenKind::Ident | TokenKind::RawIdent | TokenKind::UnknownPrefix => {
                self.lex_ident(len)
            }
            TokenKind::Lifetime { starts_with_number: true } => {
                self.lex_invalid_token(len, "lifetimes cannot start with a number");
            }
            TokenKind::RawLifetime if !self.edition.at_least_2021() => {
                self.lex_lifetime("'r".len())
            }
            TokenKind::RawLifetime
                if matches!(&rest[3..len], "_" | "crate" | "self" | "Self" | "super") =>
            {
                self.lex_invalid_token(
                    len,
                    &format!("`{}` cannot be a raw lifetime", &rest[3..len]),
                );
            }
            TokenKind::UnknownPrefixLifetime if self.edition.at_least_2021() => {
                self.lex_invalid_token(len, &format!("prefix `{}` is unknown", &rest[..len]));
            }
            TokenKind::Lifetime { .. }
            | TokenKind::RawLifetime
            | TokenKind::UnknownPrefixLifetime => self.lex_lifetime(len),
            TokenKind::Literal {
                kind: LiteralKind::CStr { .. } | LiteralKind::RawCStr { .. },
                ..
            } if !self.edition.at_least_2021() => {
                self.lex_ident(if rest.starts_with("cr") { 2 } else { 1 });
            }
            TokenKind::Literal { kind, suffix_start } => self.lex_literal(len, kind, suffix_start),
            _ => self
                .lex_invalid_token(len, &format!("unknown token `{}`", rest[..len].escape_debug())),
        }
    }

    fn lex_ident(&mut self, len: usize) {
        let (text, span) = self.take_bytes(len);
        let name = self.normalize_ident(text);
        self.out.push(Token::new_ident_with(
            &name,
            self.edition,
            span,
            self.symbols,
            self.fast_paths,
        ));
    }

    /// Lexes `k#name`. Unless `name` is a strict keyword, that is the new form of `builtin # name`.
    fn lex_forced_keyword(&mut self, len: usize) {
        let (text, span) = self.take_bytes(len);
        self.forced_keywords.push(span);
        let keyword = Token::new_ident(&text["k#".len()..], Edition::LATEST, span, self.symbols);
        if keyword.kind == SyntaxKind::IDENT {
            self.out.push(Token::new_ident("builtin", self.edition, span, self.symbols));
            self.out.push(Token::new(T![#], sym::empty, self.edition, span));
        }
        self.out.push(keyword);
    }

    fn lex_lifetime(&mut self, len: usize) {
        let (text, span) = self.take_bytes(len);
        let raw_name = text.strip_prefix("'r#").map(|name| format!("'{name}"));
        let name = self.normalize_ident(raw_name.as_deref().unwrap_or(text));
        let mut token =
            Token::new(SyntaxKind::LIFETIME_IDENT, self.symbols.intern(&name), self.edition, span);
        if raw_name.is_some() {
            token.mark_raw();
        }
        self.out.push(token);
    }

    fn lex_literal(&mut self, len: usize, kind: LiteralKind, suffix_start: u32) {
        let (text, span) = self.take_bytes(len);
        let normalize_newlines = |text: &'a str| match text.contains('\r') {
            true => Cow::from(text.replace("\r\n", "\n")),
            false => Cow::from(text),
        };
        let unsuffixed = normalize_newlines(&text[..suffix_start as usize]);
        let (kind, error) = literal::classify_literal(kind, &unsuffixed, span);
        match error {
            // Only an unterminated literal has a code, apart from a number without digits.
            Some(error) if error.code().is_some() && kind != SyntaxKind::INT_NUMBER => {
                self.unbalanced_error = Some(error);
            }
            error => self.errors.extend(error),
        }
        self.push_token(kind, &normalize_newlines(text), span);
    }

    fn lex_doc_comment(&mut self, len: usize, style: DocStyle, closer_len: usize) {
        let (text, span) = self.take_bytes(len);
        // Without this error, a file with CR line endings would lex as one long comment.
        if text.trim_end_matches('\r').split('\r').skip(1).any(|rest| !rest.starts_with('\n')) {
            let message = "bare CR not allowed in doc-comment";
            self.errors.push(SyntaxError::new(message, span));
        }
        if self.docs == DocComments::InMacroCalls && self.macro_call_depth.is_none() {
            return;
        }
        let text = text["///".len()..len - closer_len].trim_end_matches('\r');
        let mut pound = Token::new(T![#], sym::empty, self.edition, span);
        let make_token = |kind| Token::new(kind, sym::empty, self.edition, span);
        pound.mark_doc_comment();
        self.out.push(pound);
        if style == DocStyle::Inner {
            self.out.push(make_token(T![!]));
        }
        self.out.push(make_token(T!['[']));
        self.out.push(Token::new_ident("doc", self.edition, span, self.symbols));
        self.out.push(make_token(T![=]));
        let hashes = "#".repeat(if text.contains('"') { text.matches('#').count() + 1 } else { 0 });
        let text = text.replace("\r\n", "\n");
        self.push_token(
            SyntaxKind::STRING,
            &["r", &hashes, "\"", &text, "\"", &hashes].concat(),
            span,
        );
        self.out.close_group(span);
    }

    fn lex_open_delimiter(&mut self) {
        if let [.., name, bang] = self.out.tokens()
            && (name.kind, bang.kind) == (SyntaxKind::IDENT, T![!])
        {
            self.macro_call_depth.get_or_insert(self.out.open_groups().len());
        }
        let token = self.take_char_token();
        self.out.push(token);
    }

    /// Lexes a closing delimiter. If it matches an outer group, the groups in between are closed
    /// too. If it matches none of the 8 innermost groups, it is dropped.
    fn lex_close_delimiter(&mut self) {
        let token = self.take_char_token();
        let matches = |open: &Token| closing_delimiter(open.kind) == token.kind;
        let Some(unclosed) = self.out.open_groups().rev().take(8).position(matches) else {
            let text = &self.text[self.position - 1..self.position];
            let message = format!("unexpected closing delimiter `{text}`");
            return self.report_unbalanced(SyntaxError::new(message, token.span));
        };
        if let Some(error) = (unclosed > 0).then(|| self.create_unclosed_error()).flatten() {
            self.report_unbalanced(error);
        }
        for _ in 0..=unclosed {
            self.out.close_group(token.span);
        }
        self.macro_call_depth.take_if(|depth| *depth >= self.out.open_groups().len());
    }

    /// The error for the innermost open delimiter, if there is one.
    fn create_unclosed_error(&self) -> Option<SyntaxError> {
        let span = self.out.open_groups().next_back()?.span;
        let text = &self.text[span.start as usize..span.end as usize];
        Some(SyntaxError::new(format!("unclosed delimiter `{text}`"), span))
    }

    /// Reports `error`, which changes how all later delimiters match, unless an earlier one did.
    fn report_unbalanced(&mut self, error: SyntaxError) {
        self.unbalanced_error.get_or_insert(error);
    }

    fn finish(mut self) -> Lexed {
        if let Some(error) = self.create_unclosed_error() {
            let end = self.text.trim_end().len() as u32;
            let kind = SyntaxErrorKind::UnclosedDelimiter { offset: error.span.start };
            let span = Span { start: end, end, ..error.span };
            self.report_unbalanced(SyntaxError { kind, span, ..error });
        }
        let is_complete = self.unbalanced_error.is_none() && self.errors.len() < MAX_ERRORS;
        self.errors.extend(self.unbalanced_error.take());
        let Self { out, errors, forced_keywords, .. } = self;
        Lexed { tokens: out.finish(), errors, forced_keywords, is_complete }
    }

    /// Normalizes `name` to NFC, the form in which identifiers are compared.
    fn normalize_ident<'n>(&self, name: &'n str) -> Cow<'n, str> {
        if self.fast_paths.is_enabled() && name.is_ascii() {
            name.into()
        } else {
            Cow::Owned(name.nfc().collect())
        }
    }

    fn take_char_token(&mut self) -> Token {
        let (text, span) = self.take_bytes(1);
        let kind = SyntaxKind::from_char(char::from(text.as_bytes()[0]));
        Token::new(kind.unwrap_or(SyntaxKind::ERROR), sym::empty, self.edition, span)
    }

    fn push_token(&mut self, kind: SyntaxKind, text: &str, span: Span) {
        self.out.push(Token::new(kind, self.symbols.intern(text), self.edition, span));
    }

    /// Reports `message` for the next `len` bytes, and emits them as an `ERROR` token.
    fn lex_invalid_token(&mut self, len: usize, message: &str) {
        let (text, span) = self.take_bytes(len);
        self.push_token(SyntaxKind::ERROR, text, span);
        self.errors.push(SyntaxError::new(message, span));
    }

    #[inline]
    fn take_bytes(&mut self, len: usize) -> (&'a str, Span) {
        let start = self.position;
        self.position += len;
        let span = Span { file: self.file, start: start as u32, end: self.position as u32 };
        (&self.text[start..self.position], span)
    }
}

/// Whether each byte is an ASCII identifier character.
static IS_IDENT_BYTE: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0_u8);
    while byte.is_ascii() {
        table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
        byte += 1;
    }
    table
};

/// The kind of each byte that is punctuation other than a delimiter.
static PUNCTUATION: LazyLock<[Option<SyntaxKind>; 256]> = LazyLock::new(|| {
    std::array::from_fn(|byte| match byte as u8 {
        b'(' | b'[' | b'{' | b')' | b']' | b'}' | b'_' => None,
        byte => SyntaxKind::from_char(byte.into()),
    })
});

/// The end offset of the identifier at `start`, if it is ASCII and is not a literal prefix.
#[inline]
fn find_ascii_ident_end(text: &[u8], start: usize) -> Option<usize> {
    let rest = &text[start..];
    let len = rest.iter().position(|&byte| !IS_IDENT_BYTE[usize::from(byte)]).unwrap_or(rest.len());
    let is_ascii_ident = len > 0
        && !rest[0].is_ascii_digit()
        && !matches!(rest.get(len), Some(b'"' | b'\'' | b'#' | 0x80..));
    is_ascii_ident.then_some(start + len)
}
