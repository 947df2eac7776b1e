//! The grammar of declarations.

use rustc_hash::FxHashMap;

use super::lexer::Token;
use super::{
    Associativity, Binding, Block, Class, Clause, DataType, Expr, ExprId, Fixity, Literal, Name,
    Parser, Pattern, PatternId, Program, Signature, Spanned, TypeId,
};
use crate::error::{Result, unsupported_error};
use crate::{ErrorKind, Span};

/// A block whose signatures are not yet paired with its bindings.
#[derive(Default)]
struct Declarations {
    block: Block,
    signatures: Vec<(Name, Signature)>,
    /// The index of the token after the last equation.
    last_equation_end: usize,
}

/// The left-hand side of a value declaration.
enum LeftHandSide {
    Signature(Vec<Name>),
    Function(Name, Vec<PatternId>),
    Pattern(PatternId),
}

impl Parser<'_> {
    pub(crate) fn parse_program(&mut self) -> Result<Program> {
        if self.eat("module") {
            self.skip_until("where");
            self.expect("where")?;
        }
        let (mut program, mut values) = (Program::default(), Declarations::default());
        self.parse_block(|this| {
            if this.eat("import") {
                this.parse_import()?;
            } else if this.eat("data") {
                program.data_types.push(this.parse_data_type()?);
            } else if this.eat("class") {
                program.classes.push(this.parse_class(&mut values.block.fixities)?);
            } else if this.eat("instance") {
                program.instances.push(this.parse_class(&mut values.block.fixities)?);
            } else {
                this.parse_declaration(&mut values)?;
            }
            Ok(())
        })?;
        Ok(Program { block: self.attach_signatures(values)?, ..program })
    }

    /// The block of a `let` or a `where`.
    pub(super) fn parse_bindings(&mut self) -> Result<Block> {
        let mut declarations = Declarations::default();
        self.parse_block(|this| this.parse_declaration(&mut declarations))?;
        self.attach_signatures(declarations)
    }

    pub(super) fn build_binding(&mut self, name: Name, body: ExprId) -> Binding {
        let binder = Spanned { node: Pattern::Variable(name.node, None), span: name.span };
        Binding { name, binder: self.tree.patterns.alloc(binder), signature: None, body }
    }

    pub(super) fn at_declaration(&mut self) -> bool {
        let words =
            ["data", "type", "newtype", "class", "instance", "import", "infix", "infixl", "infixr"];
        words.iter().any(|word| self.at(word))
            || match self.parse_left_hand_side() {
                // On its own, `x :: Int` is an expression.
                Ok(LeftHandSide::Signature(_)) => {
                    self.parse_signature().is_ok() && self.peek() != Token::End
                }
                Ok(_) => self.at("=") || self.at("|"),
                Err(_) => false,
            }
    }

    /// Parses an import of `Prelude`. It has no effect, because a file's own names already shadow
    /// the prelude's.
    fn parse_import(&mut self) -> Result<()> {
        let start = self.span();
        self.eat_name(Token::Variable);
        if self.eat_name(Token::Constructor).is_none_or(|module| &self.db[module.node] != "Prelude")
        {
            return Err(unsupported_error(start, "modules other than `Prelude`"));
        }
        if self.peek() == Token::Variable(self.db.symbol("as")) {
            return Err(unsupported_error(self.span(), "other names for `Prelude`"));
        }
        self.skip_until(";");
        Ok(())
    }

    fn skip_until(&mut self, word: &'static str) {
        while !self.at(word) && self.peek() != Token::End {
            self.bump();
        }
    }

    fn parse_data_type(&mut self) -> Result<DataType> {
        let name = self
            .eat_name(Token::Constructor)
            .ok_or_else(|| self.unexpected_token_error("a type's name"))?;
        let params = self.parse_many(|this| Ok(this.eat_name(Token::Variable)))?;
        let constructors =
            self.eat("=").then(|| self.parse_separated("|", Self::parse_constructor));
        Ok(DataType { name, params, constructors: constructors.transpose()?.unwrap_or_default() })
    }

    fn parse_constructor(&mut self) -> Result<(Name, Vec<TypeId>)> {
        let name = self.eat_name(Token::Constructor);
        let fields = self.parse_many(Self::parse_atomic_type)?;
        match self.peek() {
            Token::Reserved("{") => Err(unsupported_error(self.span(), "records")),
            Token::Operator(_) => Err(unsupported_error(self.span(), "operators in a `data`")),
            _ => Ok((name.ok_or_else(|| self.unexpected_token_error("a constructor"))?, fields)),
        }
    }

    /// Parses a class or an instance. Its fixity declarations apply to the whole file, and are
    /// added to `fixities`.
    fn parse_class(&mut self, fixities: &mut Vec<(Name, Fixity)>) -> Result<Class> {
        let Signature { context, ty } = self.parse_signature()?;
        let head = self.type_to_assertion(ty)?;
        let mut body = Declarations::default();
        if self.eat("where") {
            self.parse_block(|this| this.parse_declaration(&mut body))?;
        }
        fixities.extend(body.block.fixities);
        Ok(Class { context, head, signatures: body.signatures, methods: body.block.bindings })
    }

    fn parse_declaration(&mut self, declarations: &mut Declarations) -> Result<()> {
        use Associativity::{Left, NonAssociative, Right};
        let keywords = [("infixl", Left), ("infixr", Right), ("infix", NonAssociative)];
        if let Some((_, associativity)) = keywords.into_iter().find(|(word, _)| self.eat(word)) {
            return self.parse_fixity(associativity, &mut declarations.block);
        }
        let (start, follows_equation) =
            (self.span(), self.has_only_semicolons_since(declarations.last_equation_end));
        match self.parse_left_hand_side()? {
            LeftHandSide::Signature(names) => {
                let signature = self.parse_signature()?;
                declarations
                    .signatures
                    .extend(names.into_iter().map(|name| (name, signature.clone())));
            }
            LeftHandSide::Pattern(pattern) => {
                self.desugar_pattern_binding(start, pattern, &mut declarations.block)?
            }
            LeftHandSide::Function(name, patterns) => {
                let clause = self.parse_clause(patterns, "=")?;
                declarations.last_equation_end = self.position;
                match declarations.block.bindings.last() {
                    Some(last)
                        if follows_equation
                            && last.name.node == name.node
                            && !clause.patterns.is_empty() =>
                    {
                        self.add_equation(start, last, clause)?;
                    }
                    _ => declarations
                        .block
                        .bindings
                        .push(self.build_first_equation(start, name, clause)),
                }
            }
        }
        Ok(())
    }

    fn parse_fixity(&mut self, associativity: Associativity, block: &mut Block) -> Result<()> {
        let mut fixity = Fixity(associativity, 9);
        if let Token::Literal(Literal::Int(precedence @ 0..=9)) = self.peek() {
            self.bump();
            fixity.1 = precedence as u8;
        }
        let operators = self.parse_separated(",", |this| {
            this.eat_name(Token::Operator).ok_or_else(|| this.unexpected_token_error("an operator"))
        })?;
        block.fixities.extend(operators.into_iter().map(|name| (name, fixity)));
        Ok(())
    }

    fn parse_left_hand_side(&mut self) -> Result<LeftHandSide> {
        let position = self.position;
        if let Some(name) = self.eat_variable() {
            match self.peek() {
                Token::Operator(_) | Token::Reserved("@") => self.position = position,
                Token::Reserved("::" | ",") => {
                    self.position = position;
                    let variable = |this: &mut Self| {
                        this.eat_variable().ok_or_else(|| this.unexpected_token_error("a name"))
                    };
                    let names = self.parse_separated(",", variable)?;
                    return self.expect("::").map(|()| LeftHandSide::Signature(names));
                }
                _ => {
                    return Ok(LeftHandSide::Function(
                        name,
                        self.parse_many(Self::parse_atomic_pattern)?,
                    ));
                }
            }
        }
        let left = self.parse_pattern()?;
        Ok(match self.eat_name(Token::Operator) {
            Some(operator) => LeftHandSide::Function(operator, vec![left, self.parse_pattern()?]),
            None => LeftHandSide::Pattern(left),
        })
    }

    fn build_first_equation(&mut self, start: Span, name: Name, clause: Clause) -> Binding {
        let is_plain = clause.patterns.is_empty() && clause.block.bindings.is_empty();
        let body = match &clause.branches[..] {
            [only] if is_plain && only.guards.is_empty() => only.result,
            _ => self.add_expr(start, Expr::Function(Some(name.node), vec![clause])),
        };
        self.build_binding(name, body)
    }

    fn add_equation(&mut self, start: Span, function: &Binding, clause: Clause) -> Result<()> {
        let span = self.with_span_from(start, ()).span;
        let body = &mut self.tree.exprs[function.body];
        match &mut body.node {
            Expr::Function(Some(_), clauses)
                if clauses[0].patterns.len() == clause.patterns.len() =>
            {
                clauses.push(clause);
                body.span = body.span.to(span);
                Ok(())
            }
            _ => {
                let name = &self.db[function.name.node];
                let message =
                    format!("the equations of `{name}` differ in their number of arguments");
                Err(ErrorKind::Declaration.into_error(span, message))
            }
        }
    }

    /// Desugars `(a, b) = value` to `whole = value; a = case whole of (a, b) -> a`, and likewise
    /// for `b`.
    fn desugar_pattern_binding(
        &mut self,
        start: Span,
        pattern: PatternId,
        block: &mut Block,
    ) -> Result<()> {
        let node = self.db.symbol(&format!("(pattern {})", block.bindings.len()));
        let whole = Name { node, span: self.tree[pattern].span };
        let clause = self.parse_clause(Vec::new(), "=")?;
        block.bindings.push(self.build_first_equation(start, whole, clause));
        for (name, _) in self.tree.pattern_variables(pattern) {
            let select = Clause::unguarded(vec![pattern], self.add_name(name));
            let case = Expr::Case(self.add_name(whole), vec![select]);
            let body = self.add_expr(start, case);
            block.bindings.push(self.build_binding(name, body));
        }
        Ok(())
    }

    fn attach_signatures(&self, declarations: Declarations) -> Result<Block> {
        let Declarations { mut block, signatures, .. } = declarations;
        let slots = block.bindings.iter_mut().map(|it| (it.name.node, &mut it.signature));
        let mut slots: FxHashMap<_, _> = slots.collect();
        for (name, signature) in signatures {
            let problem = match slots.get_mut(&name.node).map(|slot| slot.replace(signature)) {
                Some(None) => continue,
                Some(Some(_)) => "has two signatures",
                None => "has a signature but no definition",
            };
            let message = format!("`{}` {problem}", &self.db[name.node]);
            return Err(ErrorKind::Declaration.into_error(name.span, message));
        }
        Ok(block)
    }
}
