//! Decodes the server's flat token trees into tokens.

use core_ir::{Span, Symbols, sym};
use core_syntax::{Fragment, SyntaxKind, T, Token, TokenWriter};

use super::spans::{Hygiene, SpanTable};
use super::tables::{DELIMITERS, FLOAT, FlatTree, INTEGER, NO_SUFFIX, QUOTED, tag};

/// Returns `None` if `tree` and the concatenated `span_rows` do not describe valid token trees.
pub(super) fn decode_tokens(
    tree: &FlatTree<String>,
    span_rows: &[u32],
    span_table: &SpanTable<'_>,
    symbols: &Symbols,
) -> Option<Vec<Token>> {
    let spans = span_rows.as_chunks().0;
    let mut decoder = Decoder {
        tree,
        span_table,
        symbols,
        spans: spans.iter().map(|&span| span_table.decode_span(span)).collect(),
        words: vec![None; tree.text.len()],
        groups: Vec::new(),
        out: TokenWriter::with_capacity(tree.token_tree.len() + tree.subtree.len() / 5),
    };
    decoder.open_group(0)?;
    // Each entry belongs to one group, so more steps than this mean that the groups form a cycle.
    for _ in 0..=tree.token_tree.len() + tree.subtree.len() {
        if decoder.groups.is_empty() {
            return Some(decoder.out.finish());
        }
        decoder.decode_entry()?;
    }
    None
}

struct Decoder<'a> {
    tree: &'a FlatTree<String>,
    span_table: &'a SpanTable<'a>,
    symbols: &'a Symbols,
    spans: Vec<(Span, Hygiene)>,
    /// The last token created from each text, which avoids interning it again.
    words: Vec<Option<Token>>,
    /// The groups that are open, innermost last.
    groups: Vec<Group<'a>>,
    out: TokenWriter,
}

struct Group<'a> {
    rest: &'a [u32],
    /// The span of the closing delimiter, or `None` if the delimiters are omitted.
    close: Option<Span>,
    is_in_macro_call: bool,
}

impl<'a> Decoder<'a> {
    fn decode_entry(&mut self) -> Option<()> {
        let Some(entry) = self.next_entry() else {
            if let Some(span) = self.groups.pop()?.close {
                self.out.close_group(span);
            }
            return Some(());
        };
        match (entry & 0b11, entry >> 2) {
            (tag::SUBTREE, index) => self.open_group(index),
            (tag::LITERAL, index) => self.decode_literal(index),
            (tag::PUNCT, index) => self.decode_punct(index),
            (_, index) => self.decode_ident(index),
        }
    }

    fn next_entry(&mut self) -> Option<u32> {
        self.groups.last_mut()?.rest.split_off_first().copied()
    }

    fn open_group(&mut self, index: u32) -> Option<()> {
        let [open, close, delimiter, start, end] = read_row(&self.tree.subtree, index)?;
        let ((span, hygiene), (close, close_hygiene)) = (self.span(open)?, self.span(close)?);
        let is_in_macro_call = self.groups.last().is_some_and(|it| it.is_in_macro_call)
            || delimiter != 0 && ends_with_macro_name(self.out.tokens());
        let token = match delimiter.checked_sub(1) {
            Some(visible) => {
                let kind = SyntaxKind::from_char(*DELIMITERS.get(visible as usize)?)?;
                Some(Token::new(kind, sym::empty, hygiene.edition, span))
            }
            // rustc ignores the invisible groups that a macro creates, and keeps those that it
            // passes through unchanged. A newly created group has the same span at both ends. The
            // others affect only precedence and matching in a nested macro call.
            None => (hygiene.fragment)
                .filter(|_| close_hygiene.fragment.is_none())
                .filter(|&fragment| fragment == Fragment::Expr || is_in_macro_call)
                .map(|fragment| Token::open_fragment(fragment, hygiene.edition, span))
                .map(Token::into_proc_macro_output),
        };
        token.into_iter().for_each(|token| self.out.push(token));
        let rest = self.tree.token_tree.get(start as usize..end as usize)?;
        self.groups.push(Group { rest, close: token.map(|_| close), is_in_macro_call });
        Some(())
    }

    fn decode_punct(&mut self, index: u32) -> Option<()> {
        let [span, character, joint] = read_row(&self.tree.punct, index)?;
        let (span, hygiene) = self.span(span)?;
        match char::from_u32(character)? {
            '\'' => self.decode_lifetime(span),
            character => {
                let kind = SyntaxKind::from_char(character)?;
                let mut token = Token::new(kind, sym::empty, hygiene.edition, span);
                token.set_joint(joint == 1 && self.is_punctuation_next());
                self.out.push(token);
                Some(())
            }
        }
    }

    fn is_punctuation_next(&self) -> bool {
        let next = self.groups.last().and_then(|group| group.rest.first());
        next.is_some_and(|entry| entry & 0b11 == tag::PUNCT)
    }

    /// Decodes the identifier after the `'` at `quote` as a lifetime.
    fn decode_lifetime(&mut self, quote: Span) -> Option<()> {
        let entry = self.next_entry().filter(|entry| entry & 0b11 == tag::IDENT)?;
        let [span, text, _] = read_row(&self.tree.ident, entry >> 2)?;
        let text = format!("'{}", self.text(text)?);
        self.push_token(SyntaxKind::LIFETIME_IDENT, &text, quote, self.span(span)?.1);
        Some(())
    }

    fn decode_ident(&mut self, index: u32) -> Option<()> {
        let [span, text_index, raw] = read_row(&self.tree.ident, index)?;
        let ((span, hygiene), text) = (self.span(span)?, self.text(text_index)?);
        let edition = hygiene.edition;
        let mut token = if text == "$crate" {
            Token::dollar_crate(
                hygiene.krate.or_else(|| self.span_table.fallback_crate())?,
                edition,
                span,
            )
        } else if raw == 1 {
            Token::new_ident(&format!("r#{text}"), edition, span, self.symbols)
        } else {
            let cached = &mut self.words[text_index as usize];
            cached.take_if(|word| word.edition() != edition);
            *cached.get_or_insert_with(|| Token::new_ident(text, edition, span, self.symbols))
        };
        token.span = span;
        self.out.push(token.with_context(hygiene.context));
        Some(())
    }

    fn decode_literal(&mut self, index: u32) -> Option<()> {
        let [span, text, kind, suffix] = read_row(&self.tree.literal, index)?;
        let ((span, hygiene), text) = (self.span(span)?, self.text(text)?);
        let suffix = if suffix == NO_SUFFIX { "" } else { self.text(suffix)? };
        let (kind, text) = if let INTEGER | FLOAT = kind {
            // A macro may create a negative literal, which is two tokens for the parser.
            if text.starts_with('-') {
                self.out.push(Token::new(T![-], sym::empty, hygiene.edition, span));
            }
            let kind =
                if kind == FLOAT { SyntaxKind::FLOAT_NUMBER } else { SyntaxKind::INT_NUMBER };
            (kind, [text.trim_start_matches('-'), suffix].concat())
        } else {
            let &(_, prefix, quote) = QUOTED.iter().find(|it| it.0 == kind & 0xff)?;
            let hashes = "#".repeat(usize::from((kind >> 8) as u8));
            let text = format!("{prefix}{hashes}{quote}{text}{quote}{hashes}{suffix}");
            (quoted_kind(prefix, quote), text)
        };
        self.push_token(kind, &text, span, hygiene);
        Some(())
    }

    fn push_token(&mut self, kind: SyntaxKind, text: &str, span: Span, hygiene: Hygiene) {
        let token = Token::new(kind, self.symbols.intern(text), hygiene.edition, span);
        self.out.push(token.with_context(hygiene.context));
    }

    fn span(&self, index: u32) -> Option<(Span, Hygiene)> {
        self.spans.get(index as usize).copied()
    }

    fn text(&self, index: u32) -> Option<&'a str> {
        self.tree.text.get(index as usize).map(String::as_str)
    }
}

fn read_row<const N: usize>(table: &[u32], index: u32) -> Option<[u32; N]> {
    table.as_chunks().0.get(index as usize).copied()
}

fn ends_with_macro_name(tokens: &[Token]) -> bool {
    matches!(tokens, [.., name, bang] if name.kind == SyntaxKind::IDENT && bang.kind == T![!])
}

fn quoted_kind(prefix: &str, quote: char) -> SyntaxKind {
    match (prefix, quote) {
        ("", '\'') => SyntaxKind::CHAR,
        (_, '\'') => SyntaxKind::BYTE,
        ("b" | "br", _) => SyntaxKind::BYTE_STRING,
        ("c" | "cr", _) => SyntaxKind::C_STRING,
        _ => SyntaxKind::STRING,
    }
}
