//! Compiles the template (right-hand side) of a rule to a list of operations.

use core_ir::{CrateId, Symbols, sym};
use smallvec::SmallVec;

use super::pattern::{Pattern, State};
use super::{Dialect, KleeneOp, Repetition};
use crate::ExpandError;
use core_syntax::{Specifier, SyntaxKind, T, Token, group_contents, split_commas};

#[derive(Debug, Default)]
pub(super) struct Template {
    pub(super) ops: Vec<TemplateOp>,
    /// For a whole rule, the metavariables for items, blocks and expressions that it does not use.
    pub(super) discarded_variables: Vec<usize>,
}

#[derive(Debug)]
pub(super) enum TemplateOp {
    Token(Token),
    /// The index of a metavariable, and its `$` token.
    Variable(usize, Token),
    Repeat(Box<Repeat>),
    /// A metavariable expression `${..}`, and its `$` token.
    MetaVarExpr(Box<MetaVarExpr>, Token),
}

#[derive(Debug)]
pub(super) struct Repeat {
    pub(super) body: Template,
    pub(super) separator: SmallVec<Token, 1>,
    pub(super) kleene: KleeneOp,
    /// The metavariables that occur in `body`, at any depth.
    pub(super) variables: Vec<usize>,
}

/// A metavariable expression. Depths count from the innermost repetition.
#[derive(Debug)]
pub(super) enum MetaVarExpr {
    Ignore(usize),
    Count {
        variable: usize,
        depth: usize,
    },
    Index {
        depth: usize,
    },
    Len {
        depth: usize,
    },
    /// The operands are tokens and metavariables.
    Concat(Template),
}

impl Template {
    pub(super) fn compile(
        tokens: &[Token],
        pattern: &Pattern,
        krate: CrateId,
        dialect: Dialect,
        symbols: &Symbols,
    ) -> Result<Self, ExpandError> {
        let mut template =
            TemplateCompiler { pattern, krate, dialect, symbols }.compile_template(tokens, 0)?;
        let used = template.collect_variables();
        template.discarded_variables.extend(pattern.states.iter().filter_map(
            |state| match *state {
                State::Variable {
                    variable,
                    specifier:
                        Specifier::Item | Specifier::Block | Specifier::Expr | Specifier::Expr2021,
                } => used.binary_search(&variable).is_err().then_some(variable),
                _ => None,
            },
        ));
        Ok(template)
    }

    /// Tail forwarding: if the template uses a trailing `$($rest:tt)*` of `pattern` only as
    /// `$($rest)*`, binds and copies it as a single slice. This dominates the cost of incremental
    /// token-tree munchers.
    pub(super) fn forward_tails(&mut self, pattern: &mut Pattern) {
        for (variable, state) in pattern.find_tails() {
            let depth = pattern.variables[variable].depth;
            let may_be_empty =
                matches!(pattern.states[state], State::Repeat { kleene: KleeneOp::ZeroOrMore, .. });
            if self.is_only_forwarded(variable, depth, may_be_empty) {
                self.forward_variable(variable);
                pattern.bind_tail_as_slice(variable, state);
            }
        }
    }

    /// Whether every use of `variable` is a `$($variable)*` that is `depth` repetitions deep,
    /// counting itself. A use at another depth, or with `+` if the binding `may_be_empty`, is an
    /// error for some inputs, and only the general transcriber detects which.
    fn is_only_forwarded(&self, variable: usize, depth: usize, may_be_empty: bool) -> bool {
        self.ops.iter().all(|op| match op {
            TemplateOp::Repeat(repeat) if repeat.as_forwarding(variable).is_some() => {
                depth == 1 && !(may_be_empty && repeat.kleene == KleeneOp::OneOrMore)
            }
            TemplateOp::Repeat(repeat) => {
                repeat.body.is_only_forwarded(variable, depth.saturating_sub(1), may_be_empty)
            }
            _ => !op.collect_variables().contains(&variable),
        })
    }

    fn forward_variable(&mut self, variable: usize) {
        for op in &mut self.ops {
            if let TemplateOp::Repeat(repeat) = op {
                match repeat.as_forwarding(variable) {
                    Some(dollar) => *op = TemplateOp::Variable(variable, dollar),
                    None => repeat.body.forward_variable(variable),
                }
            }
        }
    }

    fn collect_variables(&self) -> Vec<usize> {
        let mut variables: Vec<_> =
            self.ops.iter().flat_map(TemplateOp::collect_variables).collect();
        variables.sort_unstable();
        variables.dedup();
        variables
    }
}

impl Repeat {
    /// The inner `$`, if this is `$($variable)*`.
    fn as_forwarding(&self, variable: usize) -> Option<Token> {
        match self.body.ops[..] {
            [TemplateOp::Variable(only, dollar)]
                if only == variable && self.separator.is_empty() =>
            {
                Some(dollar)
            }
            _ => None,
        }
    }
}

impl TemplateOp {
    fn collect_variables(&self) -> Vec<usize> {
        match self {
            Self::Token(_) => Vec::new(),
            Self::Variable(variable, _) => vec![*variable],
            Self::Repeat(repeat) => repeat.variables.clone(),
            Self::MetaVarExpr(expression, _) => match **expression {
                MetaVarExpr::Ignore(variable) | MetaVarExpr::Count { variable, .. } => {
                    vec![variable]
                }
                MetaVarExpr::Concat(ref parts) => parts.collect_variables(),
                MetaVarExpr::Index { .. } | MetaVarExpr::Len { .. } => Vec::new(),
            },
        }
    }
}

struct TemplateCompiler<'a> {
    pattern: &'a Pattern,
    krate: CrateId,
    dialect: Dialect,
    symbols: &'a Symbols,
}

impl TemplateCompiler<'_> {
    fn compile_template(
        &self,
        mut tokens: &[Token],
        depth: usize,
    ) -> Result<Template, ExpandError> {
        let mut ops = Vec::with_capacity(tokens.len());
        while let Some(&first) = tokens.first() {
            let (op, len) = match tokens {
                [_, next, ..] if first.kind == T![$] => {
                    self.compile_substitution(tokens, next, depth)?
                }
                _ => (TemplateOp::Token(first), 1),
            };
            if len > 1
                && let Some(TemplateOp::Token(previous)) = ops.last_mut()
            {
                previous.set_joint(false);
            }
            let is_local = self.is_local_macro_call(tokens, &ops);
            ops.push(if is_local {
                TemplateOp::Token(first.into_local_macro(self.krate))
            } else {
                op
            });
            tokens = &tokens[len..];
        }
        if let Some(TemplateOp::Token(last)) = ops.last_mut() {
            last.set_joint(false);
        }
        ops.shrink_to_fit();
        Ok(Template { ops, ..Template::default() })
    }

    /// Compiles the substitution at the `$` that starts `tokens`. Also returns its token count.
    fn compile_substitution(
        &self,
        tokens: &[Token],
        next: &Token,
        depth: usize,
    ) -> Result<(TemplateOp, usize), ExpandError> {
        let dollar = tokens[0];
        Ok(match next.kind {
            T!['('] => {
                let Repetition { contents, separator, kleene, len } =
                    Repetition::parse(tokens, depth)?;
                let body = self.compile_template(contents, depth + 1)?;
                let variables = body.collect_variables();
                let repeat = Repeat { body, separator: separator.into(), kleene, variables };
                (TemplateOp::Repeat(Box::new(repeat)), len)
            }
            T!['{'] => {
                let expression =
                    self.parse_metavar_expr(group_contents(&tokens[1..])).ok_or_else(|| {
                        ExpandError::invalid("invalid metavariable expression", dollar.span)
                    })?;
                (TemplateOp::MetaVarExpr(Box::new(expression), dollar), 1 + next.group_len())
            }
            T![$] => (TemplateOp::Token(*next), 2),
            _ if next.symbol == sym::crate_ => {
                let span = dollar.span.to(next.span);
                (TemplateOp::Token(Token { span, ..self.make_dollar_crate(next) }), 2)
            }
            _ => match self.pattern.find_variable(next) {
                Some(variable) => (TemplateOp::Variable(variable, dollar), 2),
                // An unbound name is a metavariable of a nested macro definition.
                None => (TemplateOp::Token(dollar), 1),
            },
        })
    }

    fn parse_metavar_expr(&self, tokens: &[Token]) -> Option<MetaVarExpr> {
        let (name, rest) = tokens.split_first()?;
        let arguments: Vec<_> = split_commas(group_contents(rest)).collect();
        let variable = |argument: &[Token]| match argument {
            [dollar, name] if dollar.kind == T![$] => self.pattern.find_variable(name),
            _ => None,
        };
        let depth = |arguments: &[&[Token]]| match arguments {
            [] => Some(0),
            [[number]] => self.symbols[number.symbol].parse().ok(),
            _ => None,
        };
        Some(match (&self.symbols[name.symbol], &arguments[..]) {
            ("ignore", [name]) => MetaVarExpr::Ignore(variable(name)?),
            ("count", [name, rest @ ..]) => {
                MetaVarExpr::Count { variable: variable(name)?, depth: depth(rest)? }
            }
            ("index", rest) => MetaVarExpr::Index { depth: depth(rest)? },
            ("len", rest) => MetaVarExpr::Len { depth: depth(rest)? },
            ("concat", parts) => {
                let op = |part: &&[Token]| match **part {
                    [token] => Some(TemplateOp::Token(token)),
                    _ => variable(part).map(|variable| TemplateOp::Variable(variable, part[0])),
                };
                let ops = parts.iter().map(op).collect::<Option<_>>()?;
                MetaVarExpr::Concat(Template { ops, ..Template::default() })
            }
            _ => return None,
        })
    }

    fn is_local_macro_call(&self, tokens: &[Token], before: &[TemplateOp]) -> bool {
        let [name, bang, open, ..] = tokens else { return false };
        self.dialect == Dialect::LocalInnerMacros
            && (name.kind, bang.kind) == (SyntaxKind::IDENT, T![!])
            && (open.is_open() || open.kind == T![$])
            && !name.is_contextual(T![macro_rules])
            && match before {
                [.., TemplateOp::Token(a), TemplateOp::Token(b)]
                    if (a.kind, b.kind) == (T![:], T![:]) =>
                {
                    false
                }
                [.., TemplateOp::Token(last)] => last.kind != T![$],
                _ => true,
            }
    }

    fn make_dollar_crate(&self, origin: &Token) -> Token {
        Token::dollar_crate(self.krate, origin.edition(), origin.span)
    }
}
