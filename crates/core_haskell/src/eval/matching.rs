//! Pattern matching, which forces only as much of a value as the pattern inspects.

use core_ir::{Symbol, ensure_sufficient_stack};

use super::value::{Env, Thunk, Value};
use super::{EvalError, Machine, Result, Step};
use crate::syntax::{Clause, Literal, Pattern, PatternId};

impl<'a> Machine<'a> {
    /// Continues with the first alternative of `clauses` whose patterns match `arguments` and whose
    /// guards hold.
    pub(super) fn select_clause(
        &mut self,
        name: Option<Symbol>,
        clauses: &'a [Clause],
        arguments: &[Thunk<'a>],
        outer_env: Env<'a>,
    ) -> Result<Step<'a>> {
        for clause in clauses {
            let mut env = outer_env;
            if !self.match_patterns(&clause.patterns, arguments, &mut env)? {
                continue;
            }
            let env = self.bind_block(&clause.block, env);
            'branches: for branch in &clause.branches {
                for &guard in &branch.guards {
                    if !self.eval_condition(guard, env)? {
                        continue 'branches;
                    }
                }
                return Ok(Step::Continue(branch.result, env));
            }
        }
        let name =
            name.map_or("a `case` or a lambda".to_owned(), |name| format!("`{}`", &self.db[name]));
        Err(EvalError::NoMatch(name).into())
    }

    /// The head and the tail of a list, unless it is empty.
    pub(super) fn uncons(&mut self, list: Thunk<'a>) -> Result<Option<(Thunk<'a>, Thunk<'a>)>> {
        self.count_step()?;
        match self.force(list)? {
            Value::Data(name, []) if name == self.constructors.nil => Ok(None),
            Value::Data(name, &[head, tail]) if name == self.constructors.cons => {
                Ok(Some((head, tail)))
            }
            _ => Err(EvalError::Stuck.into()),
        }
    }

    fn match_patterns(
        &mut self,
        patterns: &[PatternId],
        values: &[Thunk<'a>],
        env: &mut Env<'a>,
    ) -> Result<bool> {
        for (&pattern, value) in patterns.iter().zip(values) {
            if !ensure_sufficient_stack(|| self.match_pattern(pattern, value, env))? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Matches `value` against `pattern`, and adds the pattern's variables to `env`.
    fn match_pattern(
        &mut self,
        pattern: PatternId,
        value: Thunk<'a>,
        env: &mut Env<'a>,
    ) -> Result<bool> {
        self.count_step()?;
        match &env.module.tree[pattern].node {
            Pattern::Wildcard => Ok(true),
            Pattern::Variable(_, inner) => {
                env.push(self.heap, value);
                self.match_patterns(inner.as_slice(), &[value], env)
            }
            Pattern::Literal(literal) => self.match_literal(*literal, value),
            Pattern::Constructor(constructor, patterns) => {
                self.match_constructor(*constructor, patterns, value, env)
            }
            Pattern::Tuple(patterns) => {
                self.match_constructor(self.constructors.tuple, patterns, value, env)
            }
            Pattern::List(patterns) => {
                self.match_list(value, patterns, |this, &element_pattern, it| {
                    this.match_patterns(&[element_pattern], &[it], env)
                })
            }
        }
    }

    fn match_constructor(
        &mut self,
        constructor: Symbol,
        patterns: &[PatternId],
        value: Thunk<'a>,
        env: &mut Env<'a>,
    ) -> Result<bool> {
        match self.force(value)? {
            Value::Data(name, fields) => {
                Ok(name == constructor && self.match_patterns(patterns, fields, env)?)
            }
            _ => Err(EvalError::Stuck.into()),
        }
    }

    fn match_literal(&mut self, literal: Literal, value: Thunk<'a>) -> Result<bool> {
        match (literal, self.force(value)?) {
            (Literal::Int(a), Value::Int(b)) => Ok(a == b),
            (Literal::Char(a), Value::Char(b)) => Ok(a == b),
            (Literal::String(text), _) => self.match_list(
                value,
                self.db[text].chars().map(Literal::Char),
                Self::match_literal,
            ),
            _ => Err(EvalError::Stuck.into()),
        }
    }

    /// Whether `list` has exactly one element for each of `patterns`, and `match_element` accepts
    /// each pair.
    fn match_list<T>(
        &mut self,
        mut list: Thunk<'a>,
        patterns: impl IntoIterator<Item = T>,
        mut match_element: impl FnMut(&mut Self, T, Thunk<'a>) -> Result<bool>,
    ) -> Result<bool> {
        for element_pattern in patterns {
            match self.uncons(list)? {
                Some((head, tail)) if match_element(self, element_pattern, head)? => list = tail,
                _ => return Ok(false),
            }
        }
        Ok(self.uncons(list)?.is_none())
    }
}
