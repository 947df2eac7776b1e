//! Encodes tokens as the server's flat token trees.

use core_ir::Symbols;
use core_syntax::{LiteralValue, SyntaxKind, Token, group_contents};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::spans::SpanTable;
use super::tables::{DELIMITERS, FLOAT, FlatTree, INTEGER, NO_SUFFIX, QUOTED, tag};

/// Encodes the groups of `tokens` breadth first, so that each group's children are contiguous.
pub(super) fn encode_tokens<'a>(
    tokens: &[Token],
    span_table: &mut SpanTable<'_>,
    symbols: &'a Symbols,
) -> FlatTree<&'a str> {
    let mut encoder =
        Encoder { tree: FlatTree::default(), texts: IndexSet::default(), span_table, symbols };
    let call_site = SpanTable::GLOBALS.call_site;
    let mut groups = vec![([call_site, call_site, 0], tokens)];
    let mut next = 0;
    while let Some(&(delimiters, mut rest)) = groups.get(next) {
        let start = encoder.tree.token_tree.len() as u32;
        while let Some(token) = rest.first() {
            if token.is_open() {
                encoder.tree.token_tree.push((groups.len() as u32) << 2 | tag::SUBTREE);
                let close = &rest[token.group_len() - 1];
                groups.push((encoder.encode_delimiters(token, close), group_contents(rest)));
            } else {
                encoder.encode_leaf(token);
            }
            rest = &rest[token.group_len()..];
        }
        let end = encoder.tree.token_tree.len() as u32;
        encoder.tree.subtree.extend(delimiters.into_iter().chain([start, end]));
        next += 1;
    }
    FlatTree { text: encoder.texts.into_iter().collect(), ..encoder.tree }
}

struct Encoder<'a, 'o, 's> {
    tree: FlatTree<&'a str>,
    texts: IndexSet<&'a str, FxBuildHasher>,
    span_table: &'o mut SpanTable<'s>,
    symbols: &'a Symbols,
}

impl<'a> Encoder<'a, '_, '_> {
    fn encode_delimiters(&mut self, open: &Token, close: &Token) -> [u32; 3] {
        let visible =
            DELIMITERS.iter().position(|&it| SyntaxKind::from_char(it) == Some(open.kind));
        let delimiter = visible.map_or(0, |index| index as u32 + 1);
        [self.span_table.add_token_span(open), self.span_table.add_token_span(close), delimiter]
    }

    fn encode_leaf(&mut self, token: &Token) {
        let span = self.span_table.add_token_span(token);
        let text = &self.symbols[token.symbol];
        if token.kind.is_literal() {
            self.encode_literal(span, token, text);
        } else if token.kind == SyntaxKind::LIFETIME_IDENT {
            self.encode_punct(span, '\'', true);
            self.encode_ident(span, &text[1..], false);
        } else if let Some(character) = text.is_empty().then(|| token.punctuation()).flatten() {
            self.encode_punct(span, character, token.is_joint());
        } else {
            self.encode_ident(span, text, token.is_raw());
        }
    }

    fn encode_punct(&mut self, span: u32, character: char, is_joint: bool) {
        let row = [span, character.into(), is_joint.into()];
        self.tree.token_tree.push(add_row(&mut self.tree.punct, row, tag::PUNCT));
    }

    fn encode_ident(&mut self, span: u32, text: &'a str, is_raw: bool) {
        let row = [span, self.intern_text(text), is_raw.into()];
        self.tree.token_tree.push(add_row(&mut self.tree.ident, row, tag::IDENT));
    }

    fn encode_literal(&mut self, span: u32, token: &Token, text: &'a str) {
        let (kind, contents, suffix) = split_quoted(text).unwrap_or_else(|| {
            let suffix = match token.value(self.symbols) {
                Some(LiteralValue::Int { suffix, .. } | LiteralValue::Float { suffix, .. }) => {
                    suffix
                }
                _ => "",
            };
            let kind = if token.kind == SyntaxKind::FLOAT_NUMBER { FLOAT } else { INTEGER };
            (kind, &text[..text.len() - suffix.len()], suffix)
        });
        let suffix = if suffix.is_empty() { NO_SUFFIX } else { self.intern_text(suffix) };
        let row = [span, self.intern_text(contents), kind, suffix];
        self.tree.token_tree.push(add_row(&mut self.tree.literal, row, tag::LITERAL));
    }

    fn intern_text(&mut self, text: &'a str) -> u32 {
        self.texts.insert_full(text).0 as u32
    }
}

/// Returns the entry of `token_tree` that refers to the new row.
fn add_row<const N: usize>(table: &mut Vec<u32>, row: [u32; N], tag: u32) -> u32 {
    let index = (table.len() / N) as u32;
    table.extend(row);
    index << 2 | tag
}

/// Splits the literal `text` into its kind, contents and suffix. Returns `None` for a number.
fn split_quoted(text: &str) -> Option<(u32, &str, &str)> {
    let (opening, rest) = text.split_at(text.find(['"', '\''])?);
    let prefix = opening.trim_end_matches('#');
    let &(kind, _, quote) = QUOTED.iter().find(|it| it.1 == prefix && rest.starts_with(it.2))?;
    let (contents, closing) = rest[1..].rsplit_once(quote)?;
    let hashes = (opening.len() - prefix.len()) as u32;
    Some((kind | hashes << 8, contents, closing.trim_start_matches('#')))
}
