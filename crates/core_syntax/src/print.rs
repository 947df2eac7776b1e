//! Pretty-prints token lists.

use core_ir::Symbols;

use crate::{L_FRAGMENT, R_FRAGMENT, SyntaxKind, T, Token};

/// Prints `tokens` on one line, with a space wherever the source has whitespace or the tokens would
/// otherwise merge.
pub fn print_tokens(tokens: &[Token], symbols: &Symbols) -> String {
    let mut text = String::new();
    let mut previous: Option<&Token> = None;
    for token in tokens.iter().filter(|token| !matches!(token.kind, L_FRAGMENT | R_FRAGMENT)) {
        if previous.is_some_and(|previous| needs_space(previous, token)) {
            text.push(' ');
        }
        if token.is_raw() {
            text.push_str("r#");
        }
        text.push_str(&symbols[token.symbol]);
        text.extend(token.punctuation());
        previous = Some(token);
    }
    text
}

fn needs_space(previous: &Token, next: &Token) -> bool {
    let is_adjacent = previous.span.file == next.span.file && previous.span.end == next.span.start;
    let omits_leading_space = |kind: SyntaxKind| matches!(kind, T![')'] | T![']'] | T![,] | T![;]);
    !(is_adjacent
        || previous.is_joint()
        || matches!(previous.kind, T!['('] | T!['['])
        || omits_leading_space(next.kind))
}
