//! The parser's cursor, and the layout rule.

use core_ir::{Db, Symbol, ensure_sufficient_stack};

use super::lexer::{Lexeme, Token, lex};
use super::{Expr, ExprId, Name, Pattern, PatternId, Spanned, Tree, Type, TypeId};
use crate::error::{Result, unsupported_error};
use crate::{Error, ErrorKind, Span};

const MAX_NESTING: u32 = 500_000;

/// Parses all of `source` with `rule`.
pub(crate) fn parse<'a, T>(
    db: &'a Db,
    source: &'a str,
    rule: impl FnOnce(&mut Parser<'a>) -> Result<T>,
) -> Result<(Tree, T)> {
    let mut parser = Parser::new(db, source)?;
    let root = rule(&mut parser)?;
    if parser.peek() != Token::End {
        return Err(parser.unexpected_token_error("the end"));
    }
    Ok((parser.tree, root))
}

/// Whether the REPL input `line` is a declaration rather than an expression.
pub fn starts_declaration(line: &str) -> bool {
    Parser::new(&Db::default(), line).is_ok_and(|mut parser| parser.at_declaration())
}

/// A recursive-descent parser. Its grammar rules are in the sibling modules.
pub(crate) struct Parser<'a> {
    pub(super) db: &'a Db,
    pub(super) tree: Tree,
    pub(super) position: usize,
    source: &'a str,
    lexemes: Vec<Lexeme>,
    /// The column of the innermost block's items; 0 inside braces.
    indent: u32,
    /// The index of the first token of the current item.
    item_start: usize,
    nesting_depth: u32,
}

impl<'a> Parser<'a> {
    fn new(db: &'a Db, source: &'a str) -> Result<Self> {
        let (tree, lexemes) = (Tree::default(), lex(db, source)?);
        Ok(Self {
            db,
            tree,
            position: 0,
            source,
            lexemes,
            indent: 0,
            item_start: 0,
            nesting_depth: 0,
        })
    }

    /// The next token. By the offside rule, a line that is not indented past its block ends the
    /// current item.
    pub(super) fn peek(&self) -> Token {
        let next = self.lexemes[self.position];
        let is_offside = next.starts_line && next.column <= self.indent;
        if is_offside && self.position != self.item_start { Token::End } else { next.token }
    }

    /// Parses a block of `item`s, delimited by explicit braces and semicolons or by layout.
    pub(super) fn parse_block(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let has_braces = self.eat("{");
        if !has_braces && self.peek() == Token::End {
            return Ok(());
        }
        let column = if has_braces { 0 } else { self.lexemes[self.position].column };
        let outer = std::mem::replace(&mut self.indent, column);
        let mut is_separated = true;
        loop {
            let next = self.lexemes[self.position];
            if next.starts_line && next.column < column || closes_block(next.token) {
                break;
            }
            self.item_start = self.position;
            if self.eat(";") {
                is_separated = true;
            } else if is_separated || next.starts_line && next.column == column {
                self.parse_nested(&mut item)?;
                is_separated = false;
            } else {
                break;
            }
        }
        if has_braces {
            self.expect("}")?;
        }
        (self.indent, self.item_start) = (outer, usize::MAX);
        Ok(())
    }

    /// Runs `rule`, which may recurse, and enforces `MAX_NESTING`.
    pub(super) fn parse_nested<T>(
        &mut self,
        rule: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        if self.nesting_depth == MAX_NESTING {
            let message = format!("this is nested more than {MAX_NESTING} deep");
            return Err(ErrorKind::Limit.into_error(self.span(), message));
        }
        self.nesting_depth += 1;
        let result = ensure_sufficient_stack(|| rule(self));
        self.nesting_depth -= 1;
        result
    }

    /// Parses one or more of `rule`, separated by `separator`.
    pub(super) fn parse_separated<T>(
        &mut self,
        separator: &'static str,
        mut rule: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = vec![rule(self)?];
        while self.eat(separator) {
            items.push(rule(self)?);
        }
        Ok(items)
    }

    /// Parses zero or more of `rule`, separated by commas and followed by `close`.
    pub(super) fn parse_comma_list<T>(
        &mut self,
        close: &'static str,
        rule: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let items = if self.at(close) { Vec::new() } else { self.parse_separated(",", rule)? };
        self.expect(close)?;
        Ok(items)
    }

    /// Repeats `rule` until it returns `None`.
    pub(super) fn parse_many<T>(
        &mut self,
        rule: fn(&mut Self) -> Result<Option<T>>,
    ) -> Result<Vec<T>> {
        std::iter::from_fn(|| rule(self).transpose()).collect()
    }

    pub(super) fn at(&self, word: &'static str) -> bool {
        self.peek() == Token::Reserved(word)
    }

    pub(super) fn eat(&mut self, word: &'static str) -> bool {
        let is_next = self.at(word);
        self.position += usize::from(is_next);
        is_next
    }

    pub(super) fn expect(&mut self, word: &'static str) -> Result<()> {
        if self.eat(word) {
            return Ok(());
        }
        Err(match (word, self.lexemes[self.position].token) {
            ("]", Token::Reserved("|")) => unsupported_error(self.span(), "comprehensions"),
            _ => self.unexpected_token_error(&format!("`{word}`")),
        })
    }

    pub(super) fn eat_operator(&mut self, text: &str) -> bool {
        let is_next = matches!(self.peek(), Token::Operator(name) if &self.db[name] == text);
        self.position += usize::from(is_next);
        is_next
    }

    /// Consumes the next token if it is a name of this `kind`, such as `Token::Variable`.
    pub(super) fn eat_name(&mut self, kind: fn(Symbol) -> Token) -> Option<Name> {
        let token = self.peek();
        let (Token::Variable(node) | Token::Constructor(node) | Token::Operator(node)) = token
        else {
            return None;
        };
        (token == kind(node)).then(|| Name { node, span: self.bump() })
    }

    /// `name` or `(operator)`.
    pub(super) fn eat_variable(&mut self) -> Option<Name> {
        let (position, start) = (self.position, self.span());
        if self.eat("(")
            && let Some(operator) = self.eat_name(Token::Operator)
            && self.eat(")")
        {
            return Some(self.with_span_from(start, operator.node));
        }
        self.position = position;
        self.eat_name(Token::Variable)
    }

    /// Whether only semicolons have been consumed since the token index `position`.
    pub(super) fn has_only_semicolons_since(&self, position: usize) -> bool {
        self.lexemes[position..self.position].iter().all(|it| it.token == Token::Reserved(";"))
    }

    pub(super) fn bump(&mut self) -> Span {
        self.position += 1;
        self.lexemes[self.position - 1].span
    }

    /// The span of the next token.
    pub(super) fn span(&self) -> Span {
        self.lexemes[self.position].span
    }

    /// Gives `node` the span from `start` to the last consumed token.
    pub(super) fn with_span_from<T>(&self, start: Span, node: T) -> Spanned<T> {
        Spanned { node, span: start.to(self.lexemes[self.position - 1].span) }
    }

    pub(super) fn add_expr(&mut self, start: Span, node: Expr) -> ExprId {
        self.tree.exprs.alloc(self.with_span_from(start, node))
    }

    pub(super) fn add_name(&mut self, Name { node, span }: Name) -> ExprId {
        self.tree.exprs.alloc(Spanned { node: Expr::Name(node), span })
    }

    pub(super) fn add_pattern(&mut self, start: Span, node: Pattern) -> PatternId {
        self.tree.patterns.alloc(self.with_span_from(start, node))
    }

    pub(super) fn add_type(&mut self, start: Span, node: Type) -> TypeId {
        self.tree.types.alloc(self.with_span_from(start, node))
    }

    /// The error for an unexpected next token, where `expected` describes the valid ones.
    pub(super) fn unexpected_token_error(&self, expected: &str) -> Error {
        let Lexeme { token, span, .. } = self.lexemes[self.position];
        let found = match token {
            Token::Reserved("do") => return unsupported_error(span, "`do` blocks"),
            Token::Reserved("..") => return unsupported_error(span, "ranges"),
            Token::Reserved("<-") => return unsupported_error(span, "pattern guards"),
            Token::Reserved("~") => return unsupported_error(span, "lazy patterns"),
            Token::Reserved(word @ ("type" | "newtype" | "deriving")) => {
                return unsupported_error(span, &format!("`{word}` declarations"));
            }
            Token::End => "the end".to_owned(),
            _ if self.peek() == Token::End => "a line that is not indented enough".to_owned(),
            _ => format!("`{}`", span.text(self.source)),
        };
        ErrorKind::Syntax.into_error(span, format!("expected {expected}, found {found}"))
    }
}

/// Whether `token` ends a layout block at any column, because no item can start with it.
fn closes_block(token: Token) -> bool {
    matches!(
        token,
        Token::End
            | Token::Reserved("}" | ")" | "]" | "," | "in" | "then" | "else" | "of" | "where")
    )
}
