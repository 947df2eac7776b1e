//! Compiles the pattern (left-hand side) of a rule to the states of an NFA.

use std::ops::Range;

use core_ir::{Symbols, sym};
use smallvec::SmallVec;

use super::{KleeneOp, Repetition};
use crate::ExpandError;
use core_syntax::{Specifier, SyntaxError, T, Token, tree_len};

#[derive(Debug, Default)]
pub(super) struct Pattern {
    pub(super) states: Vec<State>,
    pub(super) variables: Vec<MetaVarDecl>,
}

#[derive(Debug)]
pub(super) struct MetaVarDecl {
    pub(super) name: Token,
    /// The number of enclosing repetitions.
    pub(super) depth: usize,
}

/// An NFA state. Its successor is the next state in the list, unless the variant names another.
#[derive(Debug)]
pub(super) enum State {
    /// One identifier, literal, operator or delimiter.
    Token(SmallVec<Token, 1>),
    Variable {
        variable: usize,
        specifier: Specifier,
    },
    /// `$($variable:tt)*` at the end of a group, bound as a single slice.
    Tail {
        variable: usize,
        kleene: KleeneOp,
        after: usize,
    },
    /// The start of a repetition with `depth` enclosing repetitions.
    Repeat {
        kleene: KleeneOp,
        variables: Range<usize>,
        depth: usize,
        after: usize,
    },
    /// The end of an iteration. Continues with the separator and another iteration, or at `after`.
    EndRepeat {
        kleene: KleeneOp,
        after: usize,
    },
    Jump(usize),
    End,
}

impl Pattern {
    pub(super) fn compile(tokens: &[Token], symbols: &Symbols) -> Result<Self, ExpandError> {
        let mut pattern = Self::default();
        pattern.add_states(tokens, 0, symbols)?;
        pattern.states.push(State::End);
        Ok(pattern)
    }

    /// The index of the metavariable called `name`.
    pub(super) fn find_variable(&self, name: &Token) -> Option<usize> {
        let key = |token: &Token| (token.symbol, token.context());
        self.variables.iter().position(|variable| key(&variable.name) == key(name))
    }

    /// The metavariable index and state index of each `$($variable:tt)*` that ends a group.
    pub(super) fn find_tails(&self) -> Vec<(usize, usize)> {
        let tail = |(index, states): (usize, &[State])| match states {
            [
                State::Repeat { kleene: KleeneOp::ZeroOrMore | KleeneOp::OneOrMore, .. },
                State::Variable { variable, specifier: Specifier::Tree },
                State::EndRepeat { .. },
                State::Jump(_),
                next,
            ] => match next {
                State::End => Some((*variable, index)),
                State::Token(token) => token[0].is_close().then_some((*variable, index)),
                _ => None,
            },
            _ => None,
        };
        self.states.windows(5).enumerate().filter_map(tail).collect()
    }

    /// Makes a repetition from `find_tails` bind all its token trees as a single slice.
    pub(super) fn bind_tail_as_slice(&mut self, variable: usize, state: usize) {
        if let State::Repeat { kleene, after, .. } = self.states[state] {
            self.states[state] = State::Tail { variable, kleene, after };
            self.variables[variable].depth -= 1;
        }
    }

    /// Appends the states for `tokens`. Returns whether they can match empty input.
    fn add_states(
        &mut self,
        mut tokens: &[Token],
        depth: usize,
        symbols: &Symbols,
    ) -> Result<bool, ExpandError> {
        let mut may_be_empty = true;
        while let Some(first) = tokens.first() {
            let (len, is_optional) = match tokens {
                _ if first.starts_doc_comment() => {
                    let open = 1 + usize::from(tokens.get(1).is_some_and(|t| t.kind == T![!]));
                    (tokens.get(open).map_or(1, |token| open + token.group_len()), true)
                }
                [_, open, ..] if first.kind == T![$] && open.kind == T!['('] => {
                    let repetition = Repetition::parse(tokens, depth)?;
                    self.add_repetition(&repetition, first, depth, symbols)?;
                    (repetition.len, repetition.kleene != KleeneOp::OneOrMore)
                }
                // `$crate` in a pattern matches the `$crate` of any crate.
                [_, name, ..] if first.kind == T![$] && name.kind == T![crate] => {
                    let mut token = *name;
                    token.symbol = sym::dollar_crate;
                    self.states.push(State::Token([token].into()));
                    (2, false)
                }
                [_, name, rest @ ..]
                    if first.kind == T![$] && (name.is_ident() || name.kind == T![_]) =>
                {
                    (4, self.add_variable(name, rest, depth, symbols)? == Specifier::Visibility)
                }
                _ => {
                    let len = if first.is_open() { 1 } else { tree_len(tokens) };
                    self.states.push(State::Token(tokens[..len].into()));
                    (len, false)
                }
            };
            may_be_empty &= is_optional;
            tokens = &tokens[len..];
        }
        Ok(may_be_empty)
    }

    fn add_variable(
        &mut self,
        name: &Token,
        rest: &[Token],
        depth: usize,
        symbols: &Symbols,
    ) -> Result<Specifier, ExpandError> {
        let specifier = match rest {
            [colon, kind, ..] if colon.kind == T![:] && &symbols[kind.symbol] == "guard" => {
                let error =
                    SyntaxError::unstable("macro_guard_matcher", "`guard` fragments", kind.span);
                return Err(error.into());
            }
            [colon, kind, ..] if colon.kind == T![:] => {
                Specifier::new(&symbols[kind.symbol], kind.edition())
            }
            _ => None,
        };
        let error =
            |what| ExpandError::invalid(format!("`${}` {what}", &symbols[name.symbol]), name.span);
        let specifier =
            specifier.ok_or_else(|| error("has a missing or invalid fragment specifier"))?;
        if self.find_variable(name).is_some() {
            return Err(error("is a duplicate matcher binding"));
        }
        self.states.push(State::Variable { variable: self.variables.len(), specifier });
        self.variables.push(MetaVarDecl { name: *name, depth });
        Ok(specifier)
    }

    fn add_repetition(
        &mut self,
        &Repetition { contents, separator, kleene, .. }: &Repetition<'_>,
        dollar: &Token,
        depth: usize,
        symbols: &Symbols,
    ) -> Result<(), ExpandError> {
        let (start, first_variable) = (self.states.len(), self.variables.len());
        self.states.push(State::End);
        if self.add_states(contents, depth + 1, symbols)? && separator.is_empty() {
            return Err(ExpandError::invalid("repetition matches empty token tree", dollar.span));
        }
        let after = self.states.len() + 2 + usize::from(!separator.is_empty());
        self.states.push(State::EndRepeat { kleene, after });
        if !separator.is_empty() {
            self.states.push(State::Token(separator.into()));
        }
        self.states.push(State::Jump(start + 1));
        let variables = first_variable..self.variables.len();
        self.states[start] = State::Repeat { kleene, variables, depth, after };
        Ok(())
    }
}
