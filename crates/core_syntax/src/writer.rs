//! Builds balanced token lists.

use core_ir::{Span, sym};

use crate::{Fragment, R_FRAGMENT, SyntaxKind, T, Token};

/// A token list under construction. Links matching delimiters as they are pushed.
#[derive(Default)]
pub struct TokenWriter {
    tokens: Vec<Token>,
    /// The indices of the opening delimiters that are not closed yet.
    open: Vec<usize>,
}

impl TokenWriter {
    /// Creates a writer with capacity for `capacity` tokens.
    pub fn with_capacity(capacity: usize) -> Self {
        Self { tokens: Vec::with_capacity(capacity), open: Vec::new() }
    }

    /// Adds a token. Any closing delimiter closes the innermost group, if there is one.
    #[inline]
    pub fn push(&mut self, token: Token) {
        if token.is_close() {
            return self.close_group(token.span);
        }
        if token.is_open() {
            self.open.push(self.tokens.len());
        }
        self.tokens.push(token);
    }

    /// Adds a token that is not a delimiter.
    #[inline]
    pub(crate) fn push_leaf(&mut self, token: Token) {
        self.tokens.push(token);
    }

    /// Closes the innermost group, if there is one.
    pub fn close_group(&mut self, span: Span) {
        let Some(start) = self.open.pop() else { return };
        self.clear_joint();
        let link = (self.tokens.len() - start) as u32;
        let open = &mut self.tokens[start];
        open.link = link;
        let close = Token::new(closing_delimiter(open.kind), sym::empty, open.edition(), span);
        self.tokens.push(Token { link, ..close });
    }

    /// Appends whole token trees, without joining punctuation at either end.
    #[inline]
    pub fn extend(&mut self, trees: &[Token]) {
        self.clear_joint();
        self.tokens.extend_from_slice(trees);
        self.clear_joint();
    }

    /// Appends whole token trees between invisible delimiters. If `trees` is empty, the delimiters
    /// take the span and edition of `fallback`.
    pub fn push_fragment(&mut self, fragment: Fragment, trees: &[Token], fallback: &Token) {
        let (first, last) = (trees.first().unwrap_or(fallback), trees.last().unwrap_or(fallback));
        self.clear_joint();
        self.push(Token::open_fragment(fragment, first.edition(), first.span));
        self.tokens.extend_from_slice(trees);
        self.close_group(last.span);
    }

    /// The tokens written so far. The length of an unclosed group is not set yet.
    pub fn tokens(&self) -> &[Token] {
        &self.tokens
    }

    /// Closes all open groups and returns the tokens.
    pub fn finish(mut self) -> Vec<Token> {
        while let (Some(_), Some(last)) = (self.open.last(), self.tokens.last()) {
            self.close_group(last.span);
        }
        self.tokens
    }

    /// The delimiters of the groups that are still open, innermost last.
    pub fn open_groups(&self) -> impl DoubleEndedIterator<Item = &Token> + ExactSizeIterator {
        self.open.iter().map(|&index| &self.tokens[index])
    }

    /// Clears the joint flag of the last token, so that it forms no operator with the next.
    #[inline]
    pub fn clear_joint(&mut self) {
        if let Some(last) = self.tokens.last_mut() {
            last.set_joint(false);
        }
    }
}

pub(crate) fn closing_delimiter(open: SyntaxKind) -> SyntaxKind {
    match open {
        T!['('] => T![')'],
        T!['['] => T![']'],
        T!['{'] => T!['}'],
        _ => R_FRAGMENT,
    }
}
