//! The rules of a declarative macro as data for tools, and the rule that an input selects.

use core_ir::{Symbols, ensure_sufficient_stack};
use core_syntax::{T, Token, group_contents, iter_top_level, print_tokens, tree_len};

use super::matcher::Matcher;
use super::{KleeneOp, MacroRules, Repetition};
use crate::Call;

/// One rule of a macro.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct RuleOutline {
    pub matcher: Vec<MatcherPart>,
    pub transcriber: String,
}

/// An element of the left-hand side of a rule.
#[derive(Clone, PartialEq, Eq, Debug)]
pub enum MatcherPart {
    /// A token or one delimiter.
    Token(String),
    /// `$name:specifier`, with its specifier.
    Fragment(String),
    Repetition {
        parts: Vec<MatcherPart>,
        separator: String,
        is_optional: bool,
        repeats: bool,
    },
}

impl MacroRules {
    pub fn outline(&self, symbols: &Symbols) -> Vec<RuleOutline> {
        let matchers = iter_top_level(&self.source).step_by(2);
        let outline = |((index, _), transcriber): ((usize, _), _)| RuleOutline {
            matcher: outline_matcher(group_contents(&self.source[index..]), symbols),
            transcriber: print_tokens(transcriber, symbols),
        };
        matchers.zip(self.transcribers()).map(outline).collect()
    }

    /// The index of the rule that expands `call`. `None` if the call is an error.
    pub fn select_rule(&self, call: Call<'_>, symbols: &Symbols) -> Option<usize> {
        let mut matcher = Matcher::new(call, symbols, self.fast_paths);
        for (index, (pattern, _)) in self.rules.iter().enumerate() {
            if matcher.match_pattern(pattern).ok()?.is_some() {
                return Some(index);
            }
        }
        None
    }
}

/// `tokens` have compiled as a pattern, so they are well-formed.
fn outline_matcher(mut tokens: &[Token], symbols: &Symbols) -> Vec<MatcherPart> {
    let mut parts = Vec::new();
    while let Some(first) = tokens.first() {
        let len = match tokens {
            _ if first.starts_doc_comment() => {
                let open = 1 + usize::from(tokens[1].kind == T![!]);
                open + tokens[open].group_len()
            }
            [_, open, ..]
                if (first.kind, open.kind) == (T![$], T!['('])
                    && let Ok(repetition) = Repetition::parse(tokens, 0) =>
            {
                parts.push(MatcherPart::Repetition {
                    parts: ensure_sufficient_stack(|| {
                        outline_matcher(repetition.contents, symbols)
                    }),
                    separator: print_tokens(repetition.separator, symbols),
                    is_optional: repetition.kleene != KleeneOp::OneOrMore,
                    repeats: repetition.kleene != KleeneOp::ZeroOrOne,
                });
                repetition.len
            }
            [_, name, colon, specifier, ..]
                if (first.kind, colon.kind) == (T![$], T![:]) && name.kind != T![crate] =>
            {
                parts.push(MatcherPart::Fragment(symbols[specifier.symbol].to_owned()));
                4
            }
            _ => {
                let len = if first.is_open() { 1 } else { tree_len(tokens) };
                parts.push(MatcherPart::Token(print_tokens(&tokens[..len], symbols)));
                len
            }
        };
        tokens = &tokens[len..];
    }
    parts
}
