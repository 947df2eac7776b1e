//! Call-by-need evaluation of typed terms.
//!
//! Overloading is implemented by type passing: an overloaded binding receives the type of each of
//! its constraints, and a method selects its instance by the first. The solver has proved that the
//! instance exists.

mod matching;
mod show;
mod value;

use std::cell::Cell;

use bumpalo::Bump;
use core_ir::{Db, DefId, Symbol, TraitRef, Ty, TypeFlags, ensure_sufficient_stack};

pub(crate) use self::value::Primitive;
use self::value::{Callee, Env, Thunk, ThunkState, Value};
use crate::print::Printer;
use crate::scope::GlobalKind;
use crate::syntax::{Block, Expr, ExprId, Literal, PatternId};
use crate::{Environment, TypedTerm};

const MAX_STEPS: u32 = 50_000_000;
const MAX_DEPTH: u32 = 1_000_000;
const MAX_HEAP_BYTES: usize = 1 << 30;

/// A run-time error of a well-typed term.
#[derive(Clone, PartialEq, Eq, Debug, thiserror::Error)]
pub enum EvalError {
    #[error("division by zero")]
    DivisionByZero,
    #[error("integer overflow")]
    Overflow,
    /// No clause of the named function, `case` or lambda matches.
    #[error("no pattern of {0} matches")]
    NoMatch(String),
    /// `error` was called with this message.
    #[error("{0}")]
    Raised(String),
    #[error("the instance `{instance}` does not define `{method}`")]
    MissingMethod { instance: String, method: String },
    #[error("the value depends on the instance of `{0}`: give the expression a type with `::`")]
    Overloaded(String),
    #[error("evaluation never ends: a value depends on itself")]
    Loop,
    /// Evaluation exceeded the named limit. The term may still terminate.
    #[error("evaluation stopped at the limit of {0}: it may never end")]
    Limit(&'static str),
    /// A value had the wrong type, which type checking rules out.
    #[error("evaluation is stuck, which is a bug in Entail")]
    Stuck,
}

/// The error is boxed to keep the result of every step small.
type Result<T> = std::result::Result<T, Box<EvalError>>;

pub(crate) fn evaluate(term: &TypedTerm) -> std::result::Result<String, EvalError> {
    let (environment, heap) = (&term.environment, &Bump::new());
    let db = &*environment.db;
    if let Some(&constraint) = term.scheme.context.first() {
        return Err(EvalError::Overloaded(Printer::new(db).print_constraint(constraint)));
    }
    let names = BuiltinConstructors::new(db);
    let mut machine = Machine {
        db,
        environment,
        heap,
        constructors: names,
        module_envs: Vec::new(),
        step_count: 0,
        depth: 0,
    };
    for module in &environment.modules {
        let env = machine.bind_block(&module.block, Env::new(module));
        machine.module_envs.push(env);
    }
    let root = machine.delay_expr(term.root, Env::new(&term.module));
    machine.show(root, term.scheme.ty).map_err(|error| *error)
}

struct Machine<'a> {
    db: &'a Db,
    environment: &'a Environment,
    /// Nothing is freed until evaluation ends, so values can be `Copy` and form cycles.
    heap: &'a Bump,
    constructors: BuiltinConstructors,
    /// The top-level environment of each module.
    module_envs: Vec<Env<'a>>,
    step_count: u32,
    depth: u32,
}

/// The names of the constructors that have built-in syntax.
struct BuiltinConstructors {
    booleans: [Symbol; 2],
    nil: Symbol,
    cons: Symbol,
    tuple: Symbol,
}

impl BuiltinConstructors {
    fn new(db: &Db) -> Self {
        let [false_name, true_name, nil, cons, tuple] =
            ["False", "True", "[]", ":", ","].map(|it| db.symbol(it));
        Self { booleans: [false_name, true_name], nil, cons, tuple }
    }
}

/// The result of one step. `Continue` is a trampoline, so tail calls do not add to the depth.
enum Step<'a> {
    Done(Value<'a>),
    Continue(ExprId, Env<'a>),
}

impl<'a> Machine<'a> {
    /// Evaluates the expression `id` to weak head normal form.
    fn eval(&mut self, id: ExprId, env: Env<'a>) -> Result<Value<'a>> {
        if self.depth == MAX_DEPTH {
            return Err(EvalError::Limit("1,000,000 nested calls").into());
        }
        self.depth += 1;
        let mut step = Step::Continue(id, env);
        let value = loop {
            match step {
                Step::Done(value) => break value,
                Step::Continue(id, env) => {
                    step = ensure_sufficient_stack(|| self.eval_step(id, env))?
                }
            }
        };
        self.depth -= 1;
        Ok(value)
    }

    fn eval_step(&mut self, id: ExprId, env: Env<'a>) -> Result<Step<'a>> {
        self.count_step()?;
        Ok(Step::Done(match &env.module.tree[id].node {
            Expr::Literal(literal) => self.eval_literal(*literal),
            Expr::Local { level, .. } => return self.eval_variable(env.get(*level), id, env),
            Expr::Name(name) => match env.module.scope.values[name].kind {
                GlobalKind::Binding { module, level } => {
                    return self.eval_variable(self.module_envs[module].get(level), id, env);
                }
                GlobalKind::Method { class } => return self.eval_method(class, *name, id, env),
                GlobalKind::Constructor { arity: 0 } => Value::Data(*name, &[]),
                GlobalKind::Constructor { arity } => {
                    self.alloc_function(Callee::Constructor(*name, arity))
                }
                GlobalKind::Primitive(primitive) => {
                    self.alloc_function(Callee::Primitive(primitive))
                }
            },
            Expr::Apply(function, argument) | Expr::Infix(Some(argument), function, None) => {
                let function = self.eval(*function, env)?;
                return self.apply(function, &[self.delay_expr(*argument, env)]);
            }
            Expr::Infix(Some(left), operator, Some(right)) => {
                let operator = self.eval(*operator, env)?;
                return self
                    .apply(operator, &[self.delay_expr(*left, env), self.delay_expr(*right, env)]);
            }
            Expr::Infix(None, operator, Some(right)) => self.alloc_function(Callee::Section(
                self.delay_expr(*operator, env),
                self.delay_expr(*right, env),
            )),
            Expr::Negate(operand) => {
                let operands =
                    [self.alloc_evaluated(Value::Int(0)), self.delay_expr(*operand, env)];
                self.eval_primitive(Primitive::Subtract, &operands)?
            }
            Expr::Function(name, clauses) if clauses[0].patterns.is_empty() => {
                return self.select_clause(*name, clauses, &[], env);
            }
            Expr::Function(name, clauses) => {
                self.alloc_function(Callee::Clauses(*name, clauses, env))
            }
            Expr::Case(scrutinee, clauses) => {
                return self.select_clause(None, clauses, &[self.delay_expr(*scrutinee, env)], env);
            }
            Expr::Let(block, body) => {
                return Ok(Step::Continue(*body, self.bind_block(block, env)));
            }
            Expr::If(condition, then, otherwise) => {
                return Ok(Step::Continue(
                    if self.eval_condition(*condition, env)? { *then } else { *otherwise },
                    env,
                ));
            }
            Expr::Tuple(parts) => {
                let parts = parts.iter().map(|&part| self.delay_expr(part, env));
                Value::Data(self.constructors.tuple, self.heap.alloc_slice_fill_iter(parts))
            }
            Expr::List(elements) => {
                self.alloc_list(elements.iter().map(|&it| self.delay_expr(it, env)))
            }
            Expr::Chain(..) | Expr::Infix(None, _, None) => return Err(EvalError::Stuck.into()),
        }))
    }

    fn count_step(&mut self) -> Result<()> {
        self.step_count += 1;
        if self.step_count > MAX_STEPS {
            return Err(EvalError::Limit("50,000,000 steps").into());
        }
        if self.heap.allocated_bytes() > MAX_HEAP_BYTES {
            return Err(EvalError::Limit("1 GiB of memory").into());
        }
        Ok(())
    }

    /// The value of `thunk`, which is computed at most once.
    fn force(&mut self, thunk: Thunk<'a>) -> Result<Value<'a>> {
        let value = match thunk.replace(ThunkState::BlackHole) {
            ThunkState::Evaluated(value) => value,
            ThunkState::Delayed(id, env) => self.eval(id, env)?,
            ThunkState::BlackHole => return Err(EvalError::Loop.into()),
            ThunkState::Overloaded(..) => return Err(EvalError::Stuck.into()),
        };
        thunk.set(ThunkState::Evaluated(value));
        Ok(value)
    }

    fn eval_condition(&mut self, condition: ExprId, env: Env<'a>) -> Result<bool> {
        match self.eval(condition, env)? {
            Value::Data(name, []) if self.constructors.booleans.contains(&name) => {
                Ok(name == self.constructors.booleans[1])
            }
            _ => Err(EvalError::Stuck.into()),
        }
    }

    /// Returns `env` extended with the mutually recursive bindings of `block`.
    fn bind_block(&self, block: &Block, mut env: Env<'a>) -> Env<'a> {
        let thunks: Vec<Thunk<'a>> =
            block.bindings.iter().map(|_| self.alloc_thunk(ThunkState::BlackHole)).collect();
        thunks.iter().for_each(|thunk| env.push(self.heap, thunk));
        for (binding, thunk) in block.bindings.iter().zip(thunks) {
            thunk.set(match env.module.typing.binders[binding.binder].context[..] {
                [] => ThunkState::Delayed(binding.body, env),
                _ => ThunkState::Overloaded(binding.binder, binding.body, env),
            });
        }
        env
    }

    /// Evaluates the occurrence `id` of a variable that is bound to `thunk`.
    fn eval_variable(&mut self, thunk: Thunk<'a>, id: ExprId, env: Env<'a>) -> Result<Step<'a>> {
        let ThunkState::Overloaded(binder, body, closure_env) = thunk.get() else {
            return self.force(thunk).map(Step::Done);
        };
        let own = || closure_env.module.typing.binders[binder].constrained_types(self.db);
        let type_args = env.module.typing.overloads.get(&id).cloned().unwrap_or_else(own);
        Ok(self.specialize(binder, body, closure_env, &self.substitute_type_args(&type_args, env)))
    }

    /// Evaluates the occurrence `id` of a method to its body in the instance, or else to its
    /// default in `class`.
    fn eval_method(
        &mut self,
        class: DefId,
        name: Symbol,
        id: ExprId,
        env: Env<'a>,
    ) -> Result<Step<'a>> {
        let db = self.db;
        let types = self.substitute_type_args(&env.module.typing.overloads[&id], env);
        let constraint = TraitRef::new(db, class, &types[..1]);
        let (instance, context) =
            self.environment.scope.find_instance(db, constraint).ok_or(EvalError::Stuck)?;
        let in_instance = context.iter().map(|it| it.self_ty(db)).chain(types[1..].iter().copied());
        for (owner, types) in [(instance, in_instance.collect()), (class, types.clone())] {
            for &closure_env in &self.module_envs {
                if let Some(&(binder, body)) = closure_env.module.methods.get(&(owner, name)) {
                    return Ok(self.specialize(binder, body, closure_env, &types));
                }
            }
        }
        let instance = Printer::for_message(db, &[]).print_constraint(constraint);
        Err(EvalError::MissingMethod { instance, method: db[name].to_owned() }.into())
    }

    /// Substitutes the type arguments in `env` into `types`. An unconstrained parameter is left as
    /// it is, because no instance can depend on it.
    fn substitute_type_args(&self, types: &[Ty], env: Env<'a>) -> Vec<Ty> {
        let substitute = |&ty: &Ty| {
            self.db.replace(
                env.module.typing.table.resolve(self.db, ty),
                TypeFlags::TY_PARAM,
                |arg, _| {
                    env.types
                        .iter()
                        .find(|(param, _)| arg == (*param).into())
                        .map(|&(_, ty)| ty.into())
                },
            )
        };
        types.iter().map(substitute).collect()
    }

    /// Continues with `body`, that of an overloaded binding, with `types` as its constrained types.
    fn specialize(
        &self,
        binder: PatternId,
        body: ExprId,
        mut closure_env: Env<'a>,
        types: &[Ty],
    ) -> Step<'a> {
        let params = closure_env.module.typing.binders[binder].constrained_types(self.db);
        let own = params.into_iter().zip(types.iter().copied());
        let types: Vec<_> = own.chain(closure_env.types.iter().copied()).collect();
        closure_env.types = self.heap.alloc_slice_copy(&types);
        Step::Continue(body, closure_env)
    }

    fn apply(&mut self, function: Value<'a>, arguments: &[Thunk<'a>]) -> Result<Step<'a>> {
        let Value::Function(&callee, applied) = function else {
            return Err(EvalError::Stuck.into());
        };
        let (consumed, remaining) =
            arguments.split_at(arguments.len().min(callee.arity() - applied.len()));
        let all_arguments =
            |index| *applied.get(index).unwrap_or_else(|| &consumed[index - applied.len()]);
        let all_arguments =
            &*self.heap.alloc_slice_fill_with(applied.len() + consumed.len(), all_arguments);
        let step = match callee {
            _ if all_arguments.len() < callee.arity() => {
                Step::Done(Value::Function(self.heap.alloc(callee), all_arguments))
            }
            Callee::Clauses(name, clauses, env) => {
                self.select_clause(name, clauses, all_arguments, env)?
            }
            Callee::Constructor(name, _) => Step::Done(Value::Data(name, all_arguments)),
            Callee::Primitive(primitive) => {
                Step::Done(self.eval_primitive(primitive, all_arguments)?)
            }
            Callee::Section(operator, right) => {
                let operator = self.force(operator)?;
                ensure_sufficient_stack(|| self.apply(operator, &[all_arguments[0], right]))?
            }
        };
        let function = match step {
            _ if remaining.is_empty() => return Ok(step),
            Step::Done(value) => value,
            Step::Continue(id, env) => self.eval(id, env)?,
        };
        self.apply(function, remaining)
    }

    fn eval_primitive(
        &mut self,
        primitive: Primitive,
        arguments: &[Thunk<'a>],
    ) -> Result<Value<'a>> {
        if let Primitive::Raise = primitive {
            return Err(EvalError::Raised(self.force_string(arguments[0])?).into());
        }
        let (Value::Int(a), Value::Int(b)) = (self.force(arguments[0])?, self.force(arguments[1])?)
        else {
            return Err(EvalError::Stuck.into());
        };
        let to_bool = |holds| Ok(Value::Data(self.constructors.booleans[usize::from(holds)], &[]));
        // Haskell's division rounds down, where Rust's rounds towards zero.
        let rounds_up = || a.wrapping_rem(b) != 0 && (a < 0) != (b < 0);
        let result = match primitive {
            Primitive::Equal => return to_bool(a == b),
            Primitive::Less => return to_bool(a < b),
            Primitive::Add => a.checked_add(b),
            Primitive::Subtract => a.checked_sub(b),
            Primitive::Multiply => a.checked_mul(b),
            Primitive::Divide | Primitive::Modulo if b == 0 => {
                return Err(EvalError::DivisionByZero.into());
            }
            Primitive::Divide => a.checked_div(b).map(|quotient| quotient - i64::from(rounds_up())),
            Primitive::Modulo => Some(a.wrapping_rem(b) + if rounds_up() { b } else { 0 }),
            Primitive::Raise => return Err(EvalError::Stuck.into()),
        };
        Ok(Value::Int(result.ok_or(EvalError::Overflow)?))
    }

    fn eval_literal(&self, literal: Literal) -> Value<'a> {
        match literal {
            Literal::Int(value) => Value::Int(value),
            Literal::Char(value) => Value::Char(value),
            Literal::String(text) => self
                .alloc_list(self.db[text].chars().map(|it| self.alloc_evaluated(Value::Char(it)))),
        }
    }

    fn alloc_list(&self, elements: impl DoubleEndedIterator<Item = Thunk<'a>>) -> Value<'a> {
        elements.rfold(Value::Data(self.constructors.nil, &[]), |tail, head| {
            Value::Data(self.constructors.cons, self.heap.alloc([head, self.alloc_evaluated(tail)]))
        })
    }

    fn alloc_function(&self, callee: Callee<'a>) -> Value<'a> {
        Value::Function(self.heap.alloc(callee), &[])
    }

    fn delay_expr(&self, id: ExprId, env: Env<'a>) -> Thunk<'a> {
        // A variable argument shares its thunk, so that a loop builds no chain of indirections.
        if let Expr::Local { level, .. } = env.module.tree[id].node
            && !matches!(env.get(level).get(), ThunkState::Overloaded(..))
        {
            return env.get(level);
        }
        self.alloc_thunk(ThunkState::Delayed(id, env))
    }

    fn alloc_evaluated(&self, value: Value<'a>) -> Thunk<'a> {
        self.alloc_thunk(ThunkState::Evaluated(value))
    }

    fn alloc_thunk(&self, state: ThunkState<'a>) -> Thunk<'a> {
        self.heap.alloc(Cell::new(state))
    }
}
