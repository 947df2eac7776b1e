//! The syntax tree, and the parsers that build it.
//!
//! Nodes are allocated in arenas, so that a tree of any depth is dropped without recursion.

mod declaration;
mod expression;
mod lexer;
mod parser;
mod pattern;
mod prefix;
mod signature;

use std::ops::Index;

use core_ir::Symbol;
use la_arena::{Arena, Idx};

pub(crate) use self::lexer::CONTROL_NAMES;
pub use self::lexer::MAX_SOURCE_BYTES;
pub use self::parser::starts_declaration;
pub(crate) use self::parser::{Parser, parse};
use crate::Span;

/// All the nodes of one source text.
#[derive(Default)]
pub(crate) struct Tree {
    pub exprs: Arena<Spanned<Expr>>,
    pub patterns: Arena<Spanned<Pattern>>,
    pub types: Arena<Spanned<Type>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Spanned<T> {
    pub node: T,
    pub span: Span,
}

pub(crate) type Name = Spanned<Symbol>;
pub(crate) type ExprId = Idx<Spanned<Expr>>;
pub(crate) type PatternId = Idx<Spanned<Pattern>>;
pub(crate) type TypeId = Idx<Spanned<Type>>;

pub(crate) enum Expr {
    Literal(Literal),
    /// A variable or a constructor. After name resolution, it is always global.
    Name(Symbol),
    /// A local variable and its de Bruijn level. Name resolution creates these.
    Local {
        binder: PatternId,
        level: u32,
    },
    Apply(ExprId, ExprId),
    /// Alternating operands and operators. Fixity resolution turns them into `Infix` and `Negate`.
    Chain(Vec<Operand>, Vec<ExprId>),
    /// An operator with its operands. A section lacks one.
    Infix(Option<ExprId>, ExprId, Option<ExprId>),
    Negate(ExprId),
    /// A lambda, or the equations of a name. All clauses have the same number of patterns, which
    /// may be zero.
    Function(Option<Symbol>, Vec<Clause>),
    Let(Box<Block>, ExprId),
    If(ExprId, ExprId, ExprId),
    Case(ExprId, Vec<Clause>),
    Tuple(Vec<ExprId>),
    List(Vec<ExprId>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Literal {
    Int(i64),
    Char(char),
    String(Symbol),
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Operand {
    /// The minus sign before it.
    pub minus: Option<Span>,
    /// `None` for the missing operand of a section.
    pub value: Option<ExprId>,
}

/// `patterns | guards = result ... where block`
pub(crate) struct Clause {
    pub patterns: Vec<PatternId>,
    pub branches: Vec<GuardedRhs>,
    pub block: Block,
}

pub(crate) struct GuardedRhs {
    pub guards: Vec<ExprId>,
    pub result: ExprId,
}

/// Mutually recursive bindings: those of a `let`, a `where` or a file.
#[derive(Default)]
pub(crate) struct Block {
    pub bindings: Vec<Binding>,
    pub fixities: Vec<(Name, Fixity)>,
    /// The binding groups, as indices into `bindings`: the strongly connected components of the
    /// dependency graph, dependencies first. Name resolution computes them.
    pub groups: Vec<Vec<usize>>,
}

pub(crate) struct Binding {
    pub name: Name,
    /// The variable pattern that binds `name`.
    pub binder: PatternId,
    pub signature: Option<Signature>,
    pub body: ExprId,
}

#[derive(Clone, Copy)]
pub(crate) struct Fixity(pub Associativity, pub u8);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Associativity {
    Left,
    Right,
    NonAssociative,
}

pub(crate) enum Pattern {
    Wildcard,
    /// `name`, or `name@pattern`.
    Variable(Symbol, Option<PatternId>),
    Literal(Literal),
    Constructor(Symbol, Vec<PatternId>),
    Tuple(Vec<PatternId>),
    List(Vec<PatternId>),
}

pub(crate) enum Type {
    Variable(Symbol),
    Named(Symbol, Vec<TypeId>),
    Function(TypeId, TypeId),
    Tuple(Vec<TypeId>),
    List(TypeId),
}

/// `context => type`
#[derive(Clone)]
pub(crate) struct Signature {
    pub context: Vec<Assertion>,
    pub ty: TypeId,
}

/// `Class type`
#[derive(Clone, Copy)]
pub(crate) struct Assertion {
    pub class: Name,
    pub ty: TypeId,
}

/// The declarations of a file.
#[derive(Default)]
pub(crate) struct Program {
    pub data_types: Vec<DataType>,
    pub classes: Vec<Class>,
    pub instances: Vec<Class>,
    pub block: Block,
}

pub(crate) struct DataType {
    pub name: Name,
    pub params: Vec<Name>,
    pub constructors: Vec<(Name, Vec<TypeId>)>,
}

/// A class or an instance: `context => head where signatures; methods`.
pub(crate) struct Class {
    pub context: Vec<Assertion>,
    pub head: Assertion,
    pub signatures: Vec<(Name, Signature)>,
    pub methods: Vec<Binding>,
}

impl Clause {
    /// A clause with no guards and no `where`.
    fn unguarded(patterns: Vec<PatternId>, result: ExprId) -> Self {
        let branches = vec![GuardedRhs { guards: Vec::new(), result }];
        Self { patterns, branches, block: Block::default() }
    }
}

impl Default for Fixity {
    fn default() -> Self {
        Self(Associativity::Left, 9)
    }
}

impl Tree {
    /// The variables that `pattern` binds, from left to right.
    pub(crate) fn pattern_variables(&self, pattern: PatternId) -> Vec<(Name, PatternId)> {
        let (mut variables, mut pending) = (Vec::new(), vec![pattern]);
        while let Some(id) = pending.pop() {
            match &self[id].node {
                Pattern::Wildcard | Pattern::Literal(_) => {}
                Pattern::Variable(name, inner) => {
                    variables.push((Name { node: *name, span: self[id].span }, id));
                    pending.extend(inner);
                }
                Pattern::Constructor(_, parts) | Pattern::Tuple(parts) | Pattern::List(parts) => {
                    pending.extend(parts.iter().rev());
                }
            }
        }
        variables
    }
}

macro_rules! index_by {
    ($($node:ident in $arena:ident),*) => {$(
        impl Index<Idx<Spanned<$node>>> for Tree {
            type Output = Spanned<$node>;

            fn index(&self, id: Idx<Spanned<$node>>) -> &Spanned<$node> {
                &self.$arena[id]
            }
        }
    )*};
}

index_by!(Expr in exprs, Pattern in patterns, Type in types);
