//! The grammar of expressions.

use super::lexer::Token;
use super::{Block, Clause, Expr, ExprId, GuardedRhs, Name, Operand, Parser, Pattern, PatternId};
use crate::error::Result;
use crate::{ErrorKind, Span};

impl Parser<'_> {
    pub(crate) fn parse_expression(&mut self) -> Result<ExprId> {
        self.parse_chain(None)
    }

    /// Parses the right-hand side of an equation or alternative: `= result` or guarded results,
    /// with `arrow` in place of `=`, and an optional `where`.
    pub(super) fn parse_clause(
        &mut self,
        patterns: Vec<PatternId>,
        arrow: &'static str,
    ) -> Result<Clause> {
        let mut branches = Vec::new();
        loop {
            let is_guarded = self.eat("|");
            let guards = if is_guarded {
                self.parse_separated(",", Self::parse_expression)?
            } else {
                vec![]
            };
            self.expect(arrow)?;
            branches.push(GuardedRhs { guards, result: self.parse_expression()? });
            if !(is_guarded && self.at("|")) {
                break;
            }
        }
        let block = if self.eat("where") { self.parse_bindings()? } else { Block::default() };
        Ok(Clause { patterns, branches, block })
    }

    /// Parses a sequence of operands and operators. It may be a section if it directly follows the
    /// parenthesis at `open`.
    fn parse_chain(&mut self, open: Option<Span>) -> Result<ExprId> {
        let start = self.span();
        let (mut operands, mut operators) = (Vec::new(), Vec::new());
        loop {
            let sign = self.span();
            let minus = self.eat_operator("-").then_some(sign);
            let is_missing_operand = match self.peek() {
                Token::Operator(_) => operands.is_empty(),
                Token::Reserved(")") => operands.first().is_some_and(has_value),
                _ => false,
            };
            operands.push(match open {
                Some(_) if is_missing_operand && minus.is_none() => Operand::default(),
                _ => Operand { minus, value: Some(self.parse_nested(Self::parse_operand)?) },
            });
            let Some(operator) = self.eat_name(Token::Operator) else { break };
            operators.push(self.add_name(operator));
        }
        let is_section = !operands.iter().all(has_value);
        let expr = match operands[..] {
            [Operand { minus: None, value: Some(only) }] => only,
            _ => self.add_expr(start, Expr::Chain(operands, operators)),
        };
        match open {
            Some(open) if is_section && self.at(")") => {
                self.tree.exprs[expr].span = open.to(self.span());
                Ok(expr)
            }
            _ if is_section => Err(self.unexpected_token_error("`)`")),
            _ if self.eat("::") => self.parse_annotation(start, expr),
            _ => Ok(expr),
        }
    }

    /// Desugars `expr :: type` to `let v :: type; v = expr in v`.
    fn parse_annotation(&mut self, start: Span, expr: ExprId) -> Result<ExprId> {
        let name = Name { node: self.db.symbol("(annotated)"), span: self.tree[expr].span };
        let mut binding = self.build_binding(name, expr);
        binding.signature = Some(self.parse_signature()?);
        let block = Block { bindings: vec![binding], ..Block::default() };
        let body = self.add_name(name);
        Ok(self.add_expr(start, Expr::Let(Box::new(block), body)))
    }

    fn parse_operand(&mut self) -> Result<ExprId> {
        let start = self.span();
        let node = if self.eat("\\") {
            self.parse_lambda()?
        } else if self.eat("let") {
            let block = Box::new(self.parse_bindings()?);
            self.expect("in")?;
            Expr::Let(block, self.parse_expression()?)
        } else if self.eat("if") {
            self.parse_conditional(Self::parse_expression)?
        } else if self.eat("case") {
            self.parse_case()?
        } else {
            return self.parse_application();
        };
        Ok(self.add_expr(start, node))
    }

    fn parse_lambda(&mut self) -> Result<Expr> {
        let patterns = self.parse_many(Self::parse_atomic_pattern)?;
        if patterns.is_empty() {
            return Err(self.unexpected_token_error("a pattern"));
        }
        self.expect("->")?;
        Ok(Expr::Function(None, vec![Clause::unguarded(patterns, self.parse_expression()?)]))
    }

    /// Parses the rest of an `if` expression, using `parse_subexpression` for its three subexpressions.
    pub(super) fn parse_conditional(
        &mut self,
        parse_subexpression: fn(&mut Self) -> Result<ExprId>,
    ) -> Result<Expr> {
        let condition = parse_subexpression(self)?;
        self.expect("then")?;
        let then = parse_subexpression(self)?;
        self.expect("else")?;
        Ok(Expr::If(condition, then, parse_subexpression(self)?))
    }

    fn parse_case(&mut self) -> Result<Expr> {
        let scrutinee = self.parse_expression()?;
        self.expect("of")?;
        let mut clauses = Vec::new();
        self.parse_block(|this| {
            let pattern = this.parse_pattern()?;
            clauses.push(this.parse_clause(vec![pattern], "->")?);
            Ok(())
        })?;
        if clauses.is_empty() {
            return Err(ErrorKind::Syntax.into_error(self.span(), "a `case` needs an alternative"));
        }
        Ok(Expr::Case(scrutinee, clauses))
    }

    fn parse_application(&mut self) -> Result<ExprId> {
        let start = self.span();
        let mut function =
            self.parse_atom()?.ok_or_else(|| self.unexpected_token_error("an expression"))?;
        while let Some(argument) = self.parse_atom()? {
            function = self.add_expr(start, Expr::Apply(function, argument));
        }
        Ok(function)
    }

    fn parse_atom(&mut self) -> Result<Option<ExprId>> {
        let start = self.span();
        let node =
            if let Some(name) = self.eat_variable().or_else(|| self.eat_name(Token::Constructor)) {
                Expr::Name(name.node)
            } else if let Token::Literal(literal) = self.peek() {
                self.bump();
                Expr::Literal(literal)
            } else if self.eat("[") {
                Expr::List(self.parse_comma_list("]", Self::parse_expression)?)
            } else if !self.eat("(") {
                return Ok(None);
            } else if self.at(",") {
                self.parse_tuple_constructor(start)?
            } else {
                let mut open = Some(start);
                match self.parse_comma_list(")", |this| this.parse_chain(open.take()))? {
                    parts if parts.len() == 1 => return Ok(Some(parts[0])),
                    parts => Expr::Tuple(parts),
                }
            };
        Ok(Some(self.add_expr(start, node)))
    }

    /// Desugars `(,)` to `\a b -> (a, b)`.
    fn parse_tuple_constructor(&mut self, start: Span) -> Result<Expr> {
        let (mut patterns, mut parts) = (Vec::new(), Vec::new());
        self.parse_comma_list(")", |this| {
            let name = this.db.symbol(&format!("x{}", parts.len() + 1));
            patterns.push(this.add_pattern(start, Pattern::Variable(name, None)));
            parts.push(this.add_expr(start, Expr::Name(name)));
            Ok(())
        })?;
        let tuple = self.add_expr(start, Expr::Tuple(parts));
        Ok(Expr::Function(None, vec![Clause::unguarded(patterns, tuple)]))
    }
}

fn has_value(operand: &Operand) -> bool {
    operand.value.is_some()
}
