//! Matches the input of a macro call against the pattern of one rule.
//!
//! The pattern is a nondeterministic finite automaton (NFA). As in rustc, all threads of the NFA
//! advance together, one token at a time, without backtracking. At each input position, the matcher
//! computes the epsilon closure of the threads and then does one of the following:
//!
//! - If the surviving threads all matched a literal token, it consumes that token.
//! - If the only survivor needs a fragment, it calls the parser. A parse error is fatal.
//! - If the only survivor reached the end of both pattern and input, the rule matches.
//! - If no thread survives, the rule fails and the next one is tried.
//! - Anything else is an ambiguity error.
//!
//! # Example
//!
//! The pattern `$($e:expr),* ;` compiles to these states:
//!
//! ```text
//! 0 Repeat (to 1 or 5)   2 EndRepeat (to 3 or 5)   4 Jump (to 1)   6 End
//! 1 Variable $e:expr     3 Token `,`               5 Token `;`
//! ```
//!
//! It matches `a + 1, b;` in five steps:
//!
//! | Remaining input | Closure | Survivor | Action |
//! |---|---|---|---|
//! | `a + 1, b;` | 1, 5 | 1 | parse `a + 1`, go to 2 |
//! | `, b;` | 3, 5 | 3 | consume `,`, go to 4 |
//! | `b;` | 1 | 1 | parse `b`, go to 2 |
//! | `;` | 3, 5 | 5 | consume `;`, go to 6 |
//! | (empty) | 6 | 6 | match, with `$e` bound to `[a + 1, b]` |
//!
//! With `$($e:tt),* ;` and the input `;`, both 1 and 5 survive the first step, so that call is
//! ambiguous.
//!
//! A thread logs an event when it enters a repetition or binds a metavariable. The bindings are
//! built afterwards, from the events of the thread that matched.

use core_ir::Symbols;
use smallvec::SmallVec;

use super::KleeneOp;
use super::pattern::{Pattern, State};
use crate::{Call, ExpandError, ExpandErrorKind};
use core_syntax::{
    BOX_PATTERN_ERROR, FastPaths, Fragment, T, Token, iter_top_level, print_tokens, tree_len,
    until_group_end,
};

/// The maximum number of NFA steps at one token. Only highly ambiguous patterns approach it.
const MAX_STEPS_PER_TOKEN: usize = 1 << 14;

/// The input that a metavariable matched.
#[derive(Debug)]
pub(super) enum Binding<'a> {
    Single(&'a [Token], Option<Fragment>),
    /// One binding for each iteration of a repetition.
    Sequence(Vec<Binding<'a>>),
}

pub(super) struct Matcher<'a> {
    call: Call<'a>,
    symbols: &'a Symbols,
    fast_paths: FastPaths,
    /// The event log of all threads. Each event links to the previous one of its thread, so forking
    /// a thread copies no events.
    events: Vec<Event>,
    /// The largest input index at which a rule failed.
    furthest_failure: usize,
}

/// One path through the NFA.
#[derive(Clone, Copy)]
struct Thread {
    state: usize,
    last_event: Option<u32>,
}

type Threads = SmallVec<Thread, 8>;

/// Records that a thread entered a repetition, or bound a metavariable to `start..end`.
#[derive(Clone, Copy)]
struct Event {
    previous: Option<u32>,
    state: u32,
    start: u32,
    end: u32,
    fragment: Option<Fragment>,
}

/// The threads that survive the epsilon closure at one input position.
#[derive(Default)]
struct Frontier {
    /// Threads that matched the next token, already in their successor state.
    advanced: Threads,
    /// Threads that need a fragment which can start at the next token.
    awaiting_fragment: Threads,
    finished: Threads,
}

impl<'a> Matcher<'a> {
    pub(super) fn new(call: Call<'a>, symbols: &'a Symbols, fast_paths: FastPaths) -> Self {
        Self { call, symbols, fast_paths, events: Vec::new(), furthest_failure: 0 }
    }

    /// Returns the binding of each metavariable, or `None` if the next rule should be tried.
    pub(super) fn match_pattern(
        &mut self,
        pattern: &Pattern,
    ) -> Result<Option<Vec<Binding<'a>>>, ExpandError> {
        // Leading-token filter: most rules of a large macro mismatch in their first few tokens.
        let (mut state, mut index) = (0, 0);
        while self.fast_paths.is_enabled()
            && let State::Token(expected) = &pattern.states[state]
        {
            if !starts_with_token(&self.call.input[index..], expected) {
                self.furthest_failure = self.furthest_failure.max(index);
                return Ok(None);
            }
            (state, index) = (state + 1, index + expected.len());
        }
        self.events.clear();
        let mut threads = Threads::new();
        threads.push(Thread { state, last_event: None });
        let mut frontier = Frontier::default();
        loop {
            self.compute_closure(pattern, &mut threads, index, &mut frontier)?;
            match (&frontier.advanced[..], &frontier.awaiting_fragment[..], &frontier.finished[..])
            {
                ([], [], []) => {
                    self.furthest_failure = self.furthest_failure.max(index);
                    return Ok(None);
                }
                ([], [], &[thread]) => return Ok(Some(self.build_bindings(pattern, thread))),
                (_, [], []) => {
                    threads.extend(frontier.advanced.drain(..));
                    index += token_len(&self.call.input[index..]);
                }
                ([], &[thread], []) => {
                    frontier.awaiting_fragment.clear();
                    let (len, thread) = self.parse_fragment(pattern, thread, index)?;
                    threads.push(thread);
                    index += len;
                }
                _ => {
                    return Err(
                        self.error_at("local ambiguity: multiple parsing options at", index)
                    );
                }
            }
        }
    }

    /// The error to report when no rule matches.
    pub(super) fn no_match_error(&self) -> ExpandError {
        self.error_at("no rules expected", self.furthest_failure)
    }

    /// Advances `threads` until each has failed or needs the token at `index`, and adds the
    /// survivors to `frontier`.
    fn compute_closure(
        &mut self,
        pattern: &Pattern,
        threads: &mut Threads,
        index: usize,
        frontier: &mut Frontier,
    ) -> Result<(), ExpandError> {
        let rest = &self.call.input[index..];
        for _ in 0..MAX_STEPS_PER_TOKEN {
            let Some(thread) = threads.pop() else { return Ok(()) };
            let with_state = |state| Thread { state, ..thread };
            let next = thread.state + 1;
            match pattern.states[thread.state] {
                State::Token(ref expected) => {
                    if starts_with_token(rest, expected) {
                        frontier.advanced.push(with_state(next));
                    }
                }
                State::Variable { specifier, .. } if !specifier.may_start(rest) => {}
                State::Variable { .. } => frontier.awaiting_fragment.push(thread),
                State::Tail { .. } if rest.first().is_some_and(|token| !token.is_close()) => {
                    frontier.awaiting_fragment.push(thread);
                }
                State::Tail { kleene: KleeneOp::ZeroOrMore, after, .. } => {
                    threads.push(self.record_event(thread, index, 0, None, after));
                }
                State::Tail { .. } => {}
                State::Repeat { kleene, after, ref variables, .. } => {
                    let inside = match variables.is_empty() {
                        true => with_state(next),
                        false => self.record_event(thread, index, 0, None, next),
                    };
                    threads.push(inside);
                    if kleene != KleeneOp::OneOrMore {
                        threads.push(Thread { state: after, ..inside });
                    }
                }
                State::EndRepeat { kleene, after } => {
                    threads.push(with_state(after));
                    if kleene != KleeneOp::ZeroOrOne {
                        threads.push(with_state(next));
                    }
                }
                State::Jump(state) => threads.push(with_state(state)),
                State::End => frontier.finished.extend(rest.is_empty().then_some(thread)),
            }
        }
        Err(ExpandError {
            kind: ExpandErrorKind::Unsupported,
            ..self.error_at("exceeded the limit on parsing options at", index)
        })
    }

    fn parse_fragment(
        &mut self,
        pattern: &Pattern,
        thread: Thread,
        index: usize,
    ) -> Result<(usize, Thread), ExpandError> {
        let rest = &self.call.input[index..];
        let (parsed, next) = match pattern.states[thread.state] {
            State::Variable { specifier, .. } => {
                (specifier.parse(rest, self.symbols), thread.state + 1)
            }
            State::Tail { after, .. } => (Some((until_group_end(rest).len(), None)), after),
            _ => unreachable!("only metavariable states parse a fragment"),
        };
        let (len, fragment) =
            parsed.ok_or_else(|| self.error_at("syntax error in the macro argument at", index))?;
        if fragment == Some(Fragment::Pat)
            && self.call.release.rejects_box_patterns()
            && let Some((_, keyword)) =
                iter_top_level(&rest[..len]).find(|(_, it)| it.kind == T![box])
        {
            return Err(ExpandError::invalid(BOX_PATTERN_ERROR, keyword.span));
        }
        Ok((len, self.record_event(thread, index, len, fragment, next)))
    }

    fn record_event(
        &mut self,
        thread: Thread,
        index: usize,
        len: usize,
        fragment: Option<Fragment>,
        next: usize,
    ) -> Thread {
        let (state, start, end) = (thread.state as u32, index as u32, (index + len) as u32);
        self.events.push(Event { previous: thread.last_event, state, start, end, fragment });
        Thread { state: next, last_event: Some(self.events.len() as u32 - 1) }
    }

    /// Replays the events of the thread that matched.
    fn build_bindings(&self, pattern: &Pattern, thread: Thread) -> Vec<Binding<'a>> {
        let event = |index: Option<u32>| index.map(|index| &self.events[index as usize]);
        let history: SmallVec<&Event, 16> =
            std::iter::successors(event(thread.last_event), |later| event(later.previous))
                .collect();
        let mut bindings: Vec<_> =
            pattern.variables.iter().map(|_| Binding::Sequence(Vec::new())).collect();
        for event in history.into_iter().rev() {
            match pattern.states[event.state as usize] {
                State::Variable { variable, .. } | State::Tail { variable, .. } => {
                    let tokens = &self.call.input[event.start as usize..event.end as usize];
                    let depth = pattern.variables[variable].depth;
                    bindings[variable]
                        .push_at_depth(depth, Binding::Single(tokens, event.fragment));
                }
                State::Repeat { ref variables, depth, .. } => {
                    for binding in &mut bindings[variables.clone()] {
                        binding.push_at_depth(depth, Binding::Sequence(Vec::new()));
                    }
                }
                _ => unreachable!("no other state records an event"),
            }
        }
        bindings
    }

    fn error_at(&self, what: &str, index: usize) -> ExpandError {
        let rest = &self.call.input[index..];
        let Some(first) = rest.first() else {
            return ExpandError::invalid(format!("{what} the end of the input"), self.call.span);
        };
        let len = if first.punctuation().is_some() && first.is_open() { 1 } else { tree_len(rest) };
        ExpandError::invalid(
            format!("{what} `{}`", print_tokens(&rest[..len], self.symbols)),
            first.span,
        )
    }
}

impl<'a> Binding<'a> {
    /// Appends `binding` to the last iteration at `depth`.
    fn push_at_depth(&mut self, depth: usize, binding: Binding<'a>) {
        match self {
            _ if depth == 0 => *self = binding,
            Self::Sequence(iterations) if depth == 1 => iterations.push(binding),
            Self::Sequence(iterations) => {
                if let Some(last) = iterations.last_mut() {
                    last.push_at_depth(depth - 1, binding);
                }
            }
            Self::Single(..) => {
                unreachable!("a repetition is entered before its variables are bound")
            }
        }
    }
}

/// Whether the next identifier, literal, operator or delimiter of `input` is `expected`.
#[inline]
fn starts_with_token(input: &[Token], expected: &[Token]) -> bool {
    let key = |token: &Token| (token.kind, token.symbol, token.is_raw());
    expected.iter().map(key).eq(input.iter().take(expected.len()).map(key))
        && token_len(input) == expected.len()
}

fn token_len(input: &[Token]) -> usize {
    input.first().map_or(0, |first| if first.is_open() { 1 } else { tree_len(input) })
}
