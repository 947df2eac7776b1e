//! The run-time representation: values, thunks and environments.

use std::cell::Cell;

use bumpalo::Bump;
use core_ir::{Symbol, Ty};

use crate::environment::Module;
use crate::syntax::{Clause, ExprId, PatternId};

/// A value in weak head normal form.
#[derive(Clone, Copy)]
pub(super) enum Value<'a> {
    Int(i64),
    Char(char),
    /// A saturated constructor application. This includes booleans, lists and tuples.
    Data(Symbol, &'a [Thunk<'a>]),
    /// A partial application: a function and fewer arguments than its arity.
    Function(&'a Callee<'a>, &'a [Thunk<'a>]),
}

#[derive(Clone, Copy)]
pub(super) enum Callee<'a> {
    Clauses(Option<Symbol>, &'a [Clause], Env<'a>),
    /// A constructor and its arity.
    Constructor(Symbol, usize),
    Primitive(Primitive),
    /// An operator and its right operand.
    Section(Thunk<'a>, Thunk<'a>),
}

#[derive(Clone, Copy)]
pub(crate) enum Primitive {
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
    Equal,
    Less,
    Raise,
}

impl Callee<'_> {
    pub(super) fn arity(self) -> usize {
        match self {
            Self::Clauses(_, clauses, _) => clauses[0].patterns.len(),
            Self::Constructor(_, arity) => arity,
            Self::Primitive(Primitive::Raise) | Self::Section(..) => 1,
            Self::Primitive(_) => 2,
        }
    }
}

pub(super) type Thunk<'a> = &'a Cell<ThunkState<'a>>;

#[derive(Clone, Copy)]
pub(super) enum ThunkState<'a> {
    Delayed(ExprId, Env<'a>),
    /// The binder and body of a binding with a class context, which is re-evaluated at each use.
    Overloaded(PatternId, ExprId, Env<'a>),
    /// Under evaluation. Forcing it again is an infinite loop.
    BlackHole,
    Evaluated(Value<'a>),
}

/// The environment of a closure.
#[derive(Clone, Copy)]
pub(super) struct Env<'a> {
    pub module: &'a Module,
    /// Each constrained type parameter in scope, with its type argument.
    pub types: &'a [(Ty, Ty)],
    innermost: Option<&'a EnvNode<'a>>,
}

/// A node of a skew-binary list, which gives logarithmic lookup by de Bruijn level.
struct EnvNode<'a> {
    value: Thunk<'a>,
    level: u32,
    previous: Option<&'a EnvNode<'a>>,
    jump: Option<&'a EnvNode<'a>>,
}

impl<'a> Env<'a> {
    pub(super) fn new(module: &'a Module) -> Self {
        Self { module, types: &[], innermost: None }
    }

    /// Binds the next de Bruijn level to `value`.
    pub(super) fn push(&mut self, heap: &'a Bump, value: Thunk<'a>) {
        let previous = self.innermost;
        let double_jump = previous.and_then(|first| {
            let (second, third) = (first.jump?, first.jump?.jump?);
            (first.level - second.level == second.level - third.level).then_some(third)
        });
        let level = previous.map_or(0, |it| it.level + 1);
        self.innermost =
            Some(heap.alloc(EnvNode { value, level, previous, jump: double_jump.or(previous) }));
    }

    pub(super) fn get(self, level: u32) -> Thunk<'a> {
        let next_node =
            |it: &&'a EnvNode<'a>| it.jump.filter(|jump| jump.level >= level).or(it.previous);
        let found = std::iter::successors(self.innermost, next_node).find(|it| it.level == level);
        found.expect("name resolution found the variable in scope").value
    }
}
