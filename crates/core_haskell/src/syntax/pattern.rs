//! The grammar of patterns.

use super::lexer::Token;
use super::{Literal, Parser, Pattern, PatternId};
use crate::error::Result;

impl Parser<'_> {
    pub(super) fn parse_pattern(&mut self) -> Result<PatternId> {
        let start = self.span();
        let head = self.parse_nested(Self::parse_constructor_pattern)?;
        if !self.eat_operator(":") {
            return Ok(head);
        }
        let parts = vec![head, self.parse_nested(Self::parse_pattern)?];
        Ok(self.add_pattern(start, Pattern::Constructor(self.db.symbol(":"), parts)))
    }

    fn parse_constructor_pattern(&mut self) -> Result<PatternId> {
        let start = self.span();
        let node = if let Some(name) = self.eat_name(Token::Constructor) {
            Pattern::Constructor(name.node, self.parse_many(Self::parse_atomic_pattern)?)
        } else if self.eat_operator("-") {
            let Token::Literal(Literal::Int(value)) = self.peek() else {
                return Err(self.unexpected_token_error("a number"));
            };
            self.bump();
            Pattern::Literal(Literal::Int(-value))
        } else {
            return self.expect_atomic_pattern();
        };
        Ok(self.add_pattern(start, node))
    }

    fn expect_atomic_pattern(&mut self) -> Result<PatternId> {
        self.parse_atomic_pattern()?.ok_or_else(|| self.unexpected_token_error("a pattern"))
    }

    pub(super) fn parse_atomic_pattern(&mut self) -> Result<Option<PatternId>> {
        let start = self.span();
        let node = if let Some(name) = self.eat_variable() {
            let inner = self.eat("@").then(|| self.parse_nested(Self::expect_atomic_pattern));
            Pattern::Variable(name.node, inner.transpose()?)
        } else if let Some(name) = self.eat_name(Token::Constructor) {
            Pattern::Constructor(name.node, Vec::new())
        } else if let Token::Literal(literal) = self.peek() {
            self.bump();
            Pattern::Literal(literal)
        } else if self.eat("_") {
            Pattern::Wildcard
        } else if self.eat("[") {
            Pattern::List(self.parse_comma_list("]", Self::parse_pattern)?)
        } else if self.eat("(") {
            match self.parse_comma_list(")", Self::parse_pattern)? {
                parts if parts.len() == 1 => return Ok(Some(parts[0])),
                parts => Pattern::Tuple(parts),
            }
        } else {
            return Ok(None);
        };
        Ok(Some(self.add_pattern(start, node)))
    }
}
