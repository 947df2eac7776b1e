//! The grammar of types and their contexts.

use super::lexer::Token;
use super::{Assertion, Name, Parser, Signature, Type, TypeId};
use crate::ErrorKind;
use crate::error::{Result, unsupported_error};

impl Parser<'_> {
    /// Parses `context => type`. A context is indistinguishable from a type until the `=>`, so it
    /// is parsed as one.
    pub(super) fn parse_signature(&mut self) -> Result<Signature> {
        let first = self.parse_type()?;
        if !self.eat("=>") {
            return Ok(Signature { context: Vec::new(), ty: first });
        }
        let context = match &self.tree[first].node {
            Type::Tuple(parts) => parts.iter().map(|&part| self.type_to_assertion(part)).collect(),
            _ => self.type_to_assertion(first).map(|only| vec![only]),
        }?;
        Ok(Signature { context, ty: self.parse_type()? })
    }

    pub(super) fn type_to_assertion(&self, type_id: TypeId) -> Result<Assertion> {
        let span = self.tree[type_id].span;
        match &self.tree[type_id].node {
            Type::Named(class, args) if args.len() == 1 => {
                Ok(Assertion { class: Name { node: *class, span }, ty: args[0] })
            }
            Type::Named(..) => {
                Err(unsupported_error(span, "classes without exactly one parameter"))
            }
            _ => {
                Err(ErrorKind::Syntax.into_error(span, "expected a class and a type, as in `Eq a`"))
            }
        }
    }

    fn parse_type(&mut self) -> Result<TypeId> {
        let start = self.span();
        let argument = self.parse_nested(Self::parse_type_application)?;
        if !self.eat("->") {
            return Ok(argument);
        }
        let result = self.parse_nested(Self::parse_type)?;
        Ok(self.add_type(start, Type::Function(argument, result)))
    }

    fn parse_type_application(&mut self) -> Result<TypeId> {
        let start = self.span();
        if let Some(name) = self.eat_name(Token::Constructor) {
            let args = self.parse_many(Self::parse_atomic_type)?;
            return Ok(self.add_type(start, Type::Named(name.node, args)));
        }
        let head =
            self.parse_atomic_type()?.ok_or_else(|| self.unexpected_token_error("a type"))?;
        match self.parse_atomic_type()? {
            None => Ok(head),
            Some(argument) => Err(unsupported_error(
                start.to(self.tree[argument].span),
                "variables and classes over type constructors, such as `Functor`,",
            )),
        }
    }

    pub(super) fn parse_atomic_type(&mut self) -> Result<Option<TypeId>> {
        let start = self.span();
        let node = if let Some(name) = self.eat_name(Token::Variable) {
            Type::Variable(name.node)
        } else if let Some(name) = self.eat_name(Token::Constructor) {
            Type::Named(name.node, Vec::new())
        } else if self.eat("[") {
            let element = self.parse_type()?;
            self.expect("]")?;
            Type::List(element)
        } else if self.eat("(") {
            match self.parse_comma_list(")", Self::parse_type)? {
                parts if parts.len() == 1 => return Ok(Some(parts[0])),
                parts => Type::Tuple(parts),
            }
        } else {
            return Ok(None);
        };
        Ok(Some(self.add_type(start, node)))
    }
}
