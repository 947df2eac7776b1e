//! Follow-set restrictions: the tokens that may follow a fragment in a pattern. They keep macros
//! valid when the grammar is extended.

use core_ir::Symbols;
use smallvec::SmallVec;

use super::KleeneOp;
use super::pattern::{Pattern, State};
use crate::ExpandError;
use core_syntax::{Specifier, T, Token};

impl Pattern {
    /// Fails if a metavariable can be followed by a token or fragment outside its follow set.
    pub(super) fn check_follow_sets(&self, symbols: &Symbols) -> Result<(), ExpandError> {
        for (index, state) in self.states.iter().enumerate() {
            if let State::Variable { variable, specifier } = *state
                && !self
                    .compute_follow_set(index)
                    .all(|next| is_in_follow(specifier, next, symbols))
            {
                let name = self.variables[variable].name;
                let message = format!(
                    "`${}` is followed by a token or fragment that is not allowed for its specifier",
                    &symbols[name.symbol]
                );
                return Err(ExpandError::invalid(message, name.span));
            }
        }
        Ok(())
    }

    /// The token and metavariable states that can match directly after the state at `index`. As in
    /// rustc, a repetition without a separator is not considered to follow itself.
    fn compute_follow_set(&self, index: usize) -> impl Iterator<Item = &State> {
        let mut pending: SmallVec<usize, 4> = SmallVec::from([index + 1]);
        std::iter::from_fn(move || {
            loop {
                // All transitions here go forwards, so taking the lowest index visits each state
                // once.
                let next = *pending.iter().min()?;
                pending.retain(|other| *other != next);
                match self.states[next] {
                    State::Repeat { kleene: KleeneOp::OneOrMore, .. } => pending.push(next + 1),
                    State::Repeat { after, .. } | State::EndRepeat { after, .. } => {
                        pending.extend([next + 1, after]);
                    }
                    State::Jump(_) | State::End => {}
                    ref state => return Some(state),
                }
            }
        })
    }
}

fn is_in_follow(fragment: Specifier, next: &State, symbols: &Symbols) -> bool {
    use Specifier::*;
    let allowed: &[&str] = match (fragment, next) {
        (Block | Ident | Item | Lifetime | Literal | Meta | Tree, _) => return true,
        (Path | Type, State::Variable { specifier, .. }) => return *specifier == Block,
        (Visibility, State::Variable { specifier, .. }) => {
            return matches!(specifier, Ident | Path | Type);
        }
        (Expr | Expr2021 | Stmt, _) => &["=>", ",", ";"],
        (Pat, _) => &["=>", ",", "=", "if", "in"],
        (PatParam, _) => &["=>", ",", "=", "|", "if", "in"],
        (Path | Type, _) => &["=>", ",", "=", "|", ";", ":", ">", ">>", "[", "{", "as", "where"],
        (Visibility, _) => &[",", "(", "[", "!", "*", "&", "&&", "?", "<", "<<", "::"],
    };
    let State::Token(tokens) = next else { return false };
    let first = tokens[0];
    let starts_type = first.is_ident() || first.kind == T![_] || first.kind == T![lifetime_ident];
    first.is_close()
        || first.fragment().is_some()
        || fragment == Visibility && starts_type
        || allowed.iter().any(|text| matches_text(tokens, text, symbols))
}

fn matches_text(tokens: &[Token], text: &str, symbols: &Symbols) -> bool {
    match tokens {
        [word] if word.is_ident() => &symbols[word.symbol] == text,
        _ => tokens.iter().map(Token::punctuation).eq(text.chars().map(Some)),
    }
}
