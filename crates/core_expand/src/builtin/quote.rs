//! Quasi-quoting for the output of built-in macros.

use core_ir::{Span, sym};

use super::BuiltinContext;
use core_syntax::{Edition, Fragment, Node, SyntaxKind, Token, TokenWriter};

/// A token builder that gives every generated token the same span.
pub(super) struct Quote<'a> {
    context: BuiltinContext<'a>,
    span: Span,
    edition: Edition,
    out: TokenWriter,
}

impl<'a> Quote<'a> {
    pub(super) fn new(context: BuiltinContext<'a>, span: Span, edition: Edition) -> Self {
        Self { context, span, edition, out: TokenWriter::with_capacity(32) }
    }

    /// Tokenizes and appends `text`, which may contain identifiers, lifetimes, integers,
    /// punctuation and `$crate`. Delimiters may be matched across calls, and [`Self::finish`]
    /// closes any that remain open.
    pub(super) fn push_code(&mut self, mut text: &str) -> &mut Self {
        while let Some(first) = text.chars().next() {
            let ident_len = text
                .bytes()
                .take_while(|&b| b.is_ascii_alphanumeric() || b == b'_' || b == b'\'')
                .count();
            let (lexeme, rest) =
                text.split_at(if first == '$' { "$crate".len() } else { ident_len.max(1) });
            text = rest;
            let mut token = match first {
                ' ' => continue,
                '$' => Token::dollar_crate(self.context.krate, self.edition, self.span),
                '\'' => self.make_token(SyntaxKind::LIFETIME_IDENT, lexeme),
                '0'..='9' => self.make_token(SyntaxKind::INT_NUMBER, lexeme),
                _ if ident_len > 0 => {
                    Token::new_ident(lexeme, self.edition, self.span, self.context.symbols)
                }
                _ => {
                    let kind = SyntaxKind::from_char(first)
                        .expect("quoted text contains only Rust tokens");
                    let mut token = Token::new(kind, sym::empty, self.edition, self.span);
                    token.set_joint(first == ':' && rest.starts_with(':'));
                    token
                }
            };
            token.allow_unstable();
            self.out.push(token);
        }
        self
    }

    pub(super) fn push_tokens(&mut self, trees: &[Token]) -> &mut Self {
        self.out.extend(trees);
        self
    }

    pub(super) fn push_node(&mut self, node: Node<'_>) -> &mut Self {
        self.push_tokens(node.tokens())
    }

    /// Appends `trees` in invisible delimiters, which preserve the precedence of the expression.
    pub(super) fn push_expression(&mut self, trees: &[Token]) -> &mut Self {
        self.out.push_fragment(Fragment::Expr, trees, &self.make_token(SyntaxKind::IDENT, ""));
        self
    }

    pub(super) fn push_string(&mut self, value: &str) -> &mut Self {
        self.out.push(self.make_token(SyntaxKind::STRING, &format!("{value:?}")));
        self
    }

    pub(super) fn finish(self) -> Vec<Token> {
        self.out.finish()
    }

    fn make_token(&self, kind: SyntaxKind, text: &str) -> Token {
        Token::new(kind, self.context.symbols.intern(text), self.edition, self.span)
    }
}
