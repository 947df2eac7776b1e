//! Parses arithmetic in prefix notation, such as `if < 1 2 then + 3 4 else 0`, into the same syntax
//! tree.

use super::lexer::Token;
use super::{Expr, ExprId, Literal, Name, Parser};
use crate::error::Result;

impl Parser<'_> {
    pub(crate) fn parse_prefix_expression(&mut self) -> Result<ExprId> {
        self.parse_nested(Self::parse_prefix_term)
    }

    fn parse_prefix_term(&mut self) -> Result<ExprId> {
        let start = self.span();
        let node = match self.peek() {
            Token::Literal(literal @ Literal::Int(_)) => {
                self.bump();
                Expr::Literal(literal)
            }
            Token::Variable(word) | Token::Operator(word) => {
                self.parse_prefix_operation(&self.db[word])?
            }
            Token::Reserved("=") => self.parse_prefix_operation("==")?,
            _ if self.eat("if") => self.parse_conditional(Self::parse_prefix_expression)?,
            _ if self.eat("(") => {
                let inner = self.parse_prefix_expression()?;
                return self.expect(")").map(|()| inner);
            }
            _ => return Err(self.unexpected_token_error("a term")),
        };
        Ok(self.add_expr(start, node))
    }

    fn parse_prefix_operation(&mut self, word: &str) -> Result<Expr> {
        let (name, arity) = match word {
            "true" => ("True", 0),
            "false" => ("False", 0),
            "not" | "!" => ("not", 1),
            "/" => ("div", 2),
            "and" => ("&&", 2),
            "or" => ("||", 2),
            "+" | "-" | "*" | "==" | "/=" | "<" | "<=" | ">" | ">=" | "&&" | "||" => (word, 2),
            _ => return Err(self.unexpected_token_error("a term")),
        };
        let name = Name { node: self.db.symbol(name), span: self.bump() };
        let is_sign = word == "-" && name.span.end == self.span().start;
        Ok(match arity {
            0 => Expr::Name(name.node),
            1 => Expr::Apply(self.add_name(name), self.parse_prefix_expression()?),
            _ if is_sign && matches!(self.peek(), Token::Literal(_)) => {
                Expr::Negate(self.parse_prefix_expression()?)
            }
            _ => {
                let (left, right) =
                    (self.parse_prefix_expression()?, self.parse_prefix_expression()?);
                Expr::Infix(Some(left), self.add_name(name), Some(right))
            }
        })
    }
}
