//! Name resolution and the two passes that depend on it, as in GHC's renamer: fixity resolution,
//! and dependency analysis of bindings.

use std::iter::{Peekable, Zip};
use std::slice::Iter;

use core_ir::{Db, Symbol, ensure_sufficient_stack};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::scope::{GlobalScope, check_distinct, not_in_scope_error};
use crate::syntax::{
    Associativity, Block, Clause, Expr, ExprId, Fixity, Name, Operand, PatternId, Program, Spanned,
    Tree,
};
use crate::{Error, ErrorKind, Span};

const NEGATION_FIXITY: Fixity = Fixity(Associativity::Left, 6);

/// Rewrites a tree in place: see [`Expr::Local`], [`Expr::Chain`] and [`Block::groups`]. A name
/// that is not local is unchanged, and inference reports it if it is not global either.
pub(crate) struct Resolver<'a> {
    db: &'a Db,
    scope: &'a GlobalScope,
    tree: &'a mut Tree,
    /// The variables in scope, outermost first.
    locals: Vec<Local>,
    /// The index in `locals` of the innermost variable of each name.
    levels: FxHashMap<Symbol, usize>,
    dependency_graphs: Vec<DependencyGraph>,
}

struct Local {
    name: Symbol,
    binder: PatternId,
    fixity: Fixity,
    /// The level of the variable that it shadows.
    shadowed_level: Option<usize>,
    /// For a binding without a signature: the index of its block in `dependency_graphs`, and its
    /// node there.
    dependency_node: Option<(usize, NodeIndex)>,
}

/// The dependency graph of a block whose right-hand sides are being resolved.
struct DependencyGraph {
    graph: DiGraph<(), ()>,
    current: NodeIndex,
}

/// The rest of a chain: each operator with the operand after it.
type OperatorTail<'a> = Peekable<Zip<Iter<'a, ExprId>, Iter<'a, Operand>>>;

impl<'a> Resolver<'a> {
    pub(crate) fn new(db: &'a Db, scope: &'a GlobalScope, tree: &'a mut Tree) -> Self {
        let (locals, levels, dependency_graphs) = Default::default();
        Self { db, scope, tree, locals, levels, dependency_graphs }
    }

    pub(crate) fn resolve_program(&mut self, program: &mut Program) -> Result<()> {
        self.resolve_block(&mut program.block)?;
        for class in program.classes.iter().chain(&program.instances) {
            check_distinct(self.db, class.methods.iter().map(|method| method.name))?;
            class.methods.iter().try_for_each(|method| self.resolve_expr(method.body))?;
        }
        Ok(())
    }

    pub(crate) fn resolve_expr(&mut self, id: ExprId) -> Result<()> {
        let node = std::mem::replace(&mut self.tree.exprs[id].node, Expr::Tuple(Vec::new()));
        self.tree.exprs[id].node = ensure_sufficient_stack(|| self.resolve_node(node))?;
        Ok(())
    }

    fn resolve_node(&mut self, mut node: Expr) -> Result<Expr> {
        match &mut node {
            Expr::Literal(_) | Expr::Local { .. } => {}
            Expr::Name(name) => return Ok(self.resolve_variable(*name)),
            Expr::Chain(operands, operators) => return self.resolve_chain(operands, operators),
            Expr::Apply(function, argument) => self.resolve_exprs([*function, *argument])?,
            Expr::Infix(left, operator, right) => {
                self.resolve_exprs([*left, Some(*operator), *right].into_iter().flatten())?
            }
            Expr::Negate(operand) => self.resolve_expr(*operand)?,
            Expr::If(condition, then, otherwise) => {
                self.resolve_exprs([*condition, *then, *otherwise])?
            }
            Expr::Tuple(parts) | Expr::List(parts) => self.resolve_exprs(parts.iter().copied())?,
            Expr::Function(_, clauses) => self.resolve_clauses(clauses)?,
            Expr::Case(scrutinee, clauses) => {
                self.resolve_expr(*scrutinee).and_then(|()| self.resolve_clauses(clauses))?
            }
            Expr::Let(block, body) => {
                let outer = self.locals.len();
                self.resolve_block(block)?;
                self.resolve_expr(*body)?;
                self.unbind_variables(outer);
            }
        }
        Ok(node)
    }

    fn resolve_exprs(&mut self, ids: impl IntoIterator<Item = ExprId>) -> Result<()> {
        ids.into_iter().try_for_each(|id| self.resolve_expr(id))
    }

    fn resolve_variable(&mut self, name: Symbol) -> Expr {
        let Some(&level) = self.levels.get(&name) else { return Expr::Name(name) };
        let local = &self.locals[level];
        if let Some((block, used)) = local.dependency_node {
            let block = &mut self.dependency_graphs[block];
            block.graph.add_edge(block.current, used, ());
        }
        Expr::Local { binder: local.binder, level: level as u32 }
    }

    fn resolve_clauses(&mut self, clauses: &mut [Clause]) -> Result<()> {
        for clause in clauses {
            let outer = self.locals.len();
            let variables = clause.patterns.iter().flat_map(|&it| self.tree.pattern_variables(it));
            self.bind_variables(&variables.collect::<Vec<_>>())?;
            self.resolve_block(&mut clause.block)?;
            for branch in &clause.branches {
                self.resolve_exprs(branch.guards.iter().copied().chain([branch.result]))?;
            }
            self.unbind_variables(outer);
        }
        Ok(())
    }

    /// Resolves `block`, and leaves its names in scope.
    fn resolve_block(&mut self, block: &mut Block) -> Result<()> {
        let first = self.locals.len();
        self.bind_variables(
            &block.bindings.iter().map(|it| (it.name, it.binder)).collect::<Vec<_>>(),
        )?;
        for &(name, fixity) in &block.fixities {
            let level = self.levels.get(&name.node).filter(|&&level| level >= first);
            let level = level.ok_or_else(|| not_in_scope_error(self.db, "the operator ", name))?;
            self.locals[*level].fixity = fixity;
        }

        // The type of a binding with a signature is known, so its uses add no dependency edges.
        let mut graph = DiGraph::default();
        for (local, binding) in self.locals[first..].iter_mut().zip(&block.bindings) {
            let dependency_node = (self.dependency_graphs.len(), graph.add_node(()));
            local.dependency_node = binding.signature.is_none().then_some(dependency_node);
        }
        for (current, binding) in graph.node_indices().zip(&block.bindings) {
            self.dependency_graphs.push(DependencyGraph { graph, current });
            self.resolve_expr(binding.body)?;
            graph = self.dependency_graphs.pop().expect("it was just pushed").graph;
        }
        self.locals[first..].iter_mut().for_each(|local| local.dependency_node = None);

        for group in kosaraju_scc(&graph) {
            let mut indices: Vec<_> = group.into_iter().map(NodeIndex::index).collect();
            indices.sort_unstable();
            block.groups.push(indices);
        }
        Ok(())
    }

    fn bind_variables(&mut self, variables: &[(Name, PatternId)]) -> Result<()> {
        for &(Name { node: name, .. }, binder) in variables {
            let (shadowed_level, fixity) =
                (self.levels.insert(name, self.locals.len()), Fixity::default());
            self.locals.push(Local { name, binder, fixity, shadowed_level, dependency_node: None });
        }
        check_distinct(self.db, variables.iter().map(|&(name, _)| name))
    }

    fn unbind_variables(&mut self, from_level: usize) {
        for local in self.locals.drain(from_level..).rev() {
            match local.shadowed_level {
                Some(level) => self.levels.insert(local.name, level),
                None => self.levels.remove(&local.name),
            };
        }
    }

    fn resolve_chain(&mut self, operands: &[Operand], operators: &[ExprId]) -> Result<Expr> {
        self.resolve_exprs(
            operands.iter().filter_map(|it| it.value).chain(operators.iter().copied()),
        )?;
        let mut tail = operators.iter().zip(&operands[1..]).peekable();
        let root =
            self.resolve_fixity(None, operands[0], &mut tail)?.expect("a chain has an operator");
        let is_section = operands.iter().any(|operand| operand.value.is_none());
        match self.tree[root].node {
            Expr::Negate(operand) if !is_section => Ok(Expr::Negate(operand)),
            Expr::Infix(left, operator, right) if is_section == left.and(right).is_none() => {
                Ok(Expr::Infix(left, operator, right))
            }
            _ => {
                let message = "the operand of this section needs parentheses";
                Err(ErrorKind::Syntax.into_error(self.tree[root].span, message))
            }
        }
    }

    /// Precedence climbing: combines `first` with the operators of `tail` that bind more tightly
    /// than the preceding operator, whose fixity is `before`.
    fn resolve_fixity(
        &mut self,
        before: Option<Fixity>,
        first: Operand,
        tail: &mut OperatorTail<'_>,
    ) -> Result<Option<ExprId>> {
        let mut left = first.value;
        if let Some(minus) = first.minus {
            if before.is_some_and(|Fixity(_, precedence)| precedence >= NEGATION_FIXITY.1) {
                return Err(precedence_error(minus));
            }
            let operand =
                self.resolve_fixity(Some(NEGATION_FIXITY), Operand { minus: None, ..first }, tail)?;
            left = operand.map(|it| self.add_expr(minus.to(self.tree[it].span), Expr::Negate(it)));
        }
        while let Some(&(&operator, &next)) = tail.peek() {
            let (fixity, span) = (self.fixity_of(operator), self.tree[operator].span);
            match (before, fixity) {
                (None, _) => {}
                (Some(Fixity(_, earlier)), Fixity(_, later)) if earlier < later => {}
                (Some(Fixity(_, earlier)), Fixity(_, later)) if earlier > later => break,
                (Some(Fixity(Associativity::Right, _)), Fixity(Associativity::Right, _)) => {}
                (Some(Fixity(Associativity::Left, _)), Fixity(Associativity::Left, _)) => break,
                _ => return Err(precedence_error(span)),
            }
            tail.next();
            let right = ensure_sufficient_stack(|| self.resolve_fixity(Some(fixity), next, tail))?;
            let [start, end] = [left, right].map(|side| side.map_or(span, |it| self.tree[it].span));
            left = Some(self.add_expr(start.to(end), Expr::Infix(left, operator, right)));
        }
        Ok(left)
    }

    fn fixity_of(&self, operator: ExprId) -> Fixity {
        match self.tree[operator].node {
            Expr::Local { level, .. } => self.locals[level as usize].fixity,
            Expr::Name(name) if let Some(global) = self.scope.values.get(&name) => global.fixity,
            _ => Fixity::default(),
        }
    }

    fn add_expr(&mut self, span: Span, node: Expr) -> ExprId {
        self.tree.exprs.alloc(Spanned { node, span })
    }
}

fn precedence_error(operator: Span) -> Error {
    ErrorKind::Syntax
        .into_error(operator, "this operator cannot follow the one before it without parentheses")
}
