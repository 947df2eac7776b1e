//! Builds typing derivations from the inferred type of each expression.

use std::fmt;

use core_ir::{Db, TypeFlags, Walk, ensure_sufficient_stack};
use rustc_hash::FxHashSet;

use crate::environment::Module;
use crate::error::Result;
use crate::eval::Primitive;
use crate::print::Printer;
use crate::scope::GlobalKind;
use crate::syntax::{Block, Clause, Expr, ExprId, Literal, Name, PatternId};
use crate::types::{Scheme, as_param};
use crate::{ErrorKind, Span, TypedTerm};

/// Each judgment repeats the text of its premises, so a derivation's size can be quadratic in that
/// of its term.
const MAX_DERIVATION_BYTES: usize = 16 << 20;

/// The typing derivation of a term. It displays as an indented tree, with the conclusion first.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Derivation {
    /// Each judgment comes before its premises, so the first is the conclusion.
    pub judgments: Vec<Judgment>,
}

/// `assumptions ⊢ expression :: ty`, by `rule`.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Judgment {
    /// The name of the typing rule, such as `T-App`.
    pub rule: &'static str,
    /// The variables that come into scope here, each as `name :: type`. The assumptions of the
    /// enclosing judgments also hold.
    pub assumptions: Vec<String>,
    /// The source of the expression, on one line.
    pub expression: String,
    pub ty: String,
    pub span: Span,
    /// 0 for the conclusion, 1 for its premises, and so on.
    pub depth: usize,
    /// Indices into [`Derivation::judgments`].
    pub premises: Vec<usize>,
}

impl fmt::Display for Derivation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Judgment { rule, assumptions, expression, ty, depth, .. } in &self.judgments {
            let (indent, separator) =
                ("  ".repeat(*depth), if assumptions.is_empty() { "" } else { " " });
            writeln!(
                f,
                "{indent}{}{separator}⊢ {expression} :: {ty}  ({rule})",
                assumptions.join(", ")
            )?;
        }
        Ok(())
    }
}

pub(crate) fn build_derivation(term: &TypedTerm) -> Result<Derivation> {
    let db = &*term.environment.db;
    let mut builder = DerivationBuilder {
        db,
        term,
        printer: Printer::new(db),
        judgments: Vec::new(),
        byte_count: 0,
    };
    // Printed first, so that type variables have the same names as in the principal type.
    let Scheme { context, ty, .. } = &term.scheme;
    let principal =
        builder.printer.print_qualified_type(context, *ty, term.module.tree[term.root].span)?;
    builder.add_judgment((Vec::new(), term.root), 0)?;
    builder.judgments[0].ty = principal;
    Ok(Derivation { judgments: builder.judgments })
}

/// An expression, and the variables that come into scope at it.
type Premise = (Vec<(Name, PatternId)>, ExprId);

struct DerivationBuilder<'a> {
    db: &'a Db,
    term: &'a TypedTerm,
    printer: Printer<'a>,
    judgments: Vec<Judgment>,
    byte_count: usize,
}

impl DerivationBuilder<'_> {
    fn add_judgment(&mut self, (variables, id): Premise, depth: usize) -> Result<usize> {
        let Module { tree, typing, .. } = &self.term.module;
        let span = tree[id].span;
        let assumptions =
            variables.iter().map(|&it| self.format_assumption(it)).collect::<Result<_>>()?;
        let ty = self.printer.print_qualified_type(
            &[],
            typing.table.resolve(self.db, typing.exprs[id]),
            span,
        )?;
        let lines: Vec<_> = span.text(&self.term.source).lines().map(str::trim).collect();
        let expression = lines.join(" ");
        self.count_bytes(expression.len() + ty.len() + depth)?;

        let ((rule, premises), index) = (self.select_rule(id), self.judgments.len());
        self.judgments.push(Judgment {
            rule,
            assumptions,
            expression,
            ty,
            span,
            depth,
            premises: Vec::new(),
        });
        for premise in premises {
            let premise = ensure_sufficient_stack(|| self.add_judgment(premise, depth + 1))?;
            self.judgments[index].premises.push(premise);
        }
        Ok(index)
    }

    fn format_assumption(&mut self, (name, binder): (Name, PatternId)) -> Result<String> {
        let (db, typing) = (self.db, &self.term.module.typing);
        let scheme = &typing.binders[binder];
        let ty = typing.table.resolve(db, scheme.ty);
        let qualified = self.printer.print_qualified_type(&scheme.context, ty, name.span)?;
        let (mut quantified, mut seen) = (String::new(), FxHashSet::default());
        db.walk(ty, TypeFlags::TY_PARAM, |arg, _| {
            if as_param(db, arg).is_some_and(|it| scheme.params.contains(&it.index))
                && seen.insert(arg)
            {
                quantified += &format!(" {}", self.printer.print_type(arg.expect_ty()));
            }
            Walk::Descend
        });
        let quantifier =
            if quantified.is_empty() { quantified } else { format!("forall{quantified}. ") };
        let text = format!("{} :: {quantifier}{qualified}", &db[name.node]);
        self.count_bytes(text.len()).map(|()| text)
    }

    fn count_bytes(&mut self, bytes: usize) -> Result<()> {
        self.byte_count += bytes;
        if self.byte_count <= MAX_DERIVATION_BYTES {
            return Ok(());
        }
        let message = "this is well typed, but its tree takes more than 16 MiB to print";
        Err(ErrorKind::Limit.into_error(self.term.module.tree[self.term.root].span, message))
    }

    fn select_rule(&self, id: ExprId) -> (&'static str, Vec<Premise>) {
        let to_premises =
            |ids: &[ExprId]| ids.iter().map(|&id| (Vec::new(), id)).collect::<Vec<_>>();
        match &self.term.module.tree[id].node {
            Expr::Literal(Literal::Int(_)) => ("T-Int", Vec::new()),
            Expr::Literal(Literal::Char(_)) => ("T-Char", Vec::new()),
            Expr::Literal(Literal::String(_)) => ("T-String", Vec::new()),
            Expr::Name(name) => match (&self.db[*name], self.global_kind(id)) {
                ("True", _) => ("T-True", Vec::new()),
                ("False", _) => ("T-False", Vec::new()),
                (_, Some(GlobalKind::Constructor { .. })) => ("T-Con", Vec::new()),
                _ => ("T-Var", Vec::new()),
            },
            Expr::Local { .. } => ("T-Var", Vec::new()),
            Expr::Apply(function, argument) => ("T-App", to_premises(&[*function, *argument])),
            Expr::Infix(Some(left), operator, Some(right)) => {
                match self.primitive_rule(*operator) {
                    Some(rule) => (rule, to_premises(&[*left, *right])),
                    None => ("T-Op", to_premises(&[*left, *operator, *right])),
                }
            }
            Expr::Infix(left, operator, right) => (
                "T-Section",
                to_premises(&[left.as_slice(), &[*operator], right.as_slice()].concat()),
            ),
            Expr::Negate(operand) => ("T-Neg", to_premises(&[*operand])),
            Expr::If(condition, then, otherwise) => {
                ("T-If", to_premises(&[*condition, *then, *otherwise]))
            }
            Expr::Tuple(parts) => ("T-Tuple", to_premises(parts)),
            Expr::List(elements) => ("T-List", to_premises(elements)),
            Expr::Function(_, clauses) => ("T-Abs", self.clause_premises(clauses)),
            Expr::Case(scrutinee, clauses) => {
                ("T-Case", [to_premises(&[*scrutinee]), self.clause_premises(clauses)].concat())
            }
            Expr::Let(block, body) => ("T-Let", block_premises(Vec::new(), block, [*body])),
            Expr::Chain(..) => unreachable!("name resolution groups every chain"),
        }
    }

    /// The rule of a built-in operator, which needs no premise for the operator itself.
    fn primitive_rule(&self, operator: ExprId) -> Option<&'static str> {
        let GlobalKind::Primitive(primitive) = self.global_kind(operator)? else { return None };
        Some(match primitive {
            Primitive::Add => "T-Add",
            Primitive::Subtract => "T-Sub",
            Primitive::Multiply => "T-Mul",
            Primitive::Divide => "T-Div",
            Primitive::Modulo => "T-Mod",
            Primitive::Equal => "T-Eq",
            Primitive::Less => "T-Less",
            Primitive::Raise => return None,
        })
    }

    fn global_kind(&self, id: ExprId) -> Option<GlobalKind> {
        let Expr::Name(name) = self.term.module.tree[id].node else { return None };
        Some(self.term.module.scope.values[&name].kind)
    }

    fn clause_premises(&self, clauses: &[Clause]) -> Vec<Premise> {
        let premises = clauses.iter().flat_map(|clause| {
            let variables =
                clause.patterns.iter().flat_map(|&it| self.term.module.tree.pattern_variables(it));
            let parts = clause.branches.iter().flat_map(|it| it.guards.iter().chain([&it.result]));
            block_premises(variables.collect(), &clause.block, parts.copied())
        });
        premises.collect()
    }
}

/// The premises for the right-hand sides of `block` and then for `bodies`, all with `variables` in
/// scope.
fn block_premises(
    mut variables: Vec<(Name, PatternId)>,
    block: &Block,
    bodies: impl IntoIterator<Item = ExprId>,
) -> Vec<Premise> {
    let mut premises: Vec<_> =
        block.bindings.iter().map(|it| (variables.clone(), it.body)).collect();
    variables.extend(block.bindings.iter().map(|it| (it.name, it.binder)));
    premises.extend(bodies.into_iter().map(|body| (variables.clone(), body)));
    premises
}
