//! Transcription: substitutes the matched bindings into a rule's template.

use core_ir::Symbols;
use smallvec::SmallVec;

use super::matcher::Binding;
use super::template::{MetaVarExpr, Repeat, Template, TemplateOp};
use super::{Dialect, KleeneOp, MacroRules, SpanMode};
use crate::{Call, ExpandError, ExpandErrorKind, MAX_OUTPUT};
use core_syntax::{SyntaxContext, SyntaxKind, Token, TokenWriter, strip_invisible_delimiters};

/// The initial capacity of the output buffer, in tokens. Few expansions exceed it.
const INITIAL_CAPACITY: usize = 2048;

/// Transcribes `template`. `first_context` is the first context allocated for this expansion.
pub(super) fn transcribe(
    definition: &MacroRules,
    template: &Template,
    bindings: &[Binding<'_>],
    call: Call<'_>,
    first_context: SyntaxContext,
    symbols: &Symbols,
) -> Result<Vec<Token>, ExpandError> {
    let mut transcriber = Transcriber {
        definition,
        bindings,
        call,
        first_context,
        symbols,
        iterations: SmallVec::new(),
        total_iterations: 0,
        out: TokenWriter::with_capacity(INITIAL_CAPACITY.max(call.input.len() + 8)),
    };
    transcriber.transcribe_template(template)?;
    let tokens = transcriber.out.finish();
    // The output is long-lived, so it is copied to an exact-size allocation. The allocator reuses
    // the larger buffer for the next call.
    Ok(if tokens.len() < INITIAL_CAPACITY { tokens.to_vec() } else { tokens })
}

struct Transcriber<'a> {
    definition: &'a MacroRules,
    bindings: &'a [Binding<'a>],
    call: Call<'a>,
    first_context: SyntaxContext,
    symbols: &'a Symbols,
    /// The current iteration of each enclosing repetition, outermost first.
    iterations: SmallVec<Iteration, 4>,
    /// The total number of iterations. It is limited too, since an iteration may emit no tokens.
    total_iterations: usize,
    out: TokenWriter,
}

#[derive(Clone, Copy)]
struct Iteration {
    index: usize,
    len: usize,
}

impl<'a> Transcriber<'a> {
    fn transcribe_template(&mut self, template: &Template) -> Result<(), ExpandError> {
        for op in &template.ops {
            match op {
                TemplateOp::Token(token) => self.out.push(self.mark_token(*token)),
                TemplateOp::Variable(variable, dollar) => {
                    self.transcribe_variable(*variable, dollar)?
                }
                TemplateOp::Repeat(repeat) => self.transcribe_repetition(repeat)?,
                TemplateOp::MetaVarExpr(expression, dollar) => {
                    self.transcribe_metavar_expr(expression, dollar)?
                }
            }
        }
        Ok(())
    }

    fn transcribe_variable(&mut self, variable: usize, dollar: &Token) -> Result<(), ExpandError> {
        let &Binding::Single(tokens, fragment) = self.lookup_binding(variable) else {
            return Err(self.invalid_error("a metavariable is still repeating at this depth"));
        };
        let is_wrapped =
            |first: &Token| first.fragment() == fragment && first.group_len() == tokens.len();
        match fragment {
            Some(fragment) if !tokens.first().is_some_and(is_wrapped) => {
                self.out.push_fragment(fragment, tokens, &self.mark_token(*dollar));
            }
            _ => self.out.extend(tokens),
        }
        self.check_size()
    }

    fn transcribe_repetition(&mut self, repeat: &Repeat) -> Result<(), ExpandError> {
        let len = self.count_iterations(repeat)?;
        if len == 0 && repeat.kleene == KleeneOp::OneOrMore {
            return Err(self.invalid_error("a `$(..)+` repetition must repeat at least once"));
        }
        for index in 0..len {
            if index > 0 {
                for &token in &repeat.separator {
                    self.out.push(self.mark_token(token));
                }
                self.out.clear_joint();
            }
            self.iterations.push(Iteration { index, len });
            self.transcribe_template(&repeat.body)?;
            self.iterations.pop();
            self.total_iterations += 1;
            self.check_size()?;
        }
        Ok(())
    }

    fn count_iterations(&self, repeat: &Repeat) -> Result<usize, ExpandError> {
        let mut lengths =
            repeat.variables.iter().filter_map(|&variable| match self.lookup_binding(variable) {
                Binding::Sequence(iterations) => Some(iterations.len()),
                Binding::Single(..) => None,
            });
        let len = lengths
            .next()
            .ok_or_else(|| self.invalid_error("no metavariable repeats at this depth"))?;
        match lengths.find(|&other| other != len) {
            Some(other) => Err(self.invalid_error(&format!(
                "one metavariable repeats {len} times, but another repeats {other} times"
            ))),
            None => Ok(len),
        }
    }

    fn transcribe_metavar_expr(
        &mut self,
        expression: &MetaVarExpr,
        dollar: &Token,
    ) -> Result<(), ExpandError> {
        let iteration = |depth: usize| self.iterations.iter().rev().nth(depth);
        let number = match *expression {
            MetaVarExpr::Ignore(_) => return Ok(()),
            MetaVarExpr::Concat(ref parts) => return self.transcribe_concat(parts, dollar),
            MetaVarExpr::Count { variable, depth } => {
                count_repetitions(self.lookup_binding(variable), depth)
            }
            MetaVarExpr::Index { depth } => iteration(depth).map(|iteration| iteration.index),
            MetaVarExpr::Len { depth } => iteration(depth).map(|iteration| iteration.len),
        };
        let number =
            number.ok_or_else(|| self.invalid_error("the depth parameter is out of bounds"))?;
        let symbol = self.symbols.intern(&number.to_string());
        let token = Token::new(SyntaxKind::INT_NUMBER, symbol, dollar.edition(), dollar.span);
        self.out.push(self.mark_token(token));
        Ok(())
    }

    fn transcribe_concat(&mut self, parts: &Template, dollar: &Token) -> Result<(), ExpandError> {
        let mut name = String::new();
        for part in &parts.ops {
            let tokens = match part {
                TemplateOp::Token(token) => std::slice::from_ref(token),
                TemplateOp::Variable(variable, _)
                    if let Binding::Single(tokens, _) = self.lookup_binding(*variable) =>
                {
                    strip_invisible_delimiters(tokens)
                }
                _ => &[],
            };
            let [token] = tokens else {
                return Err(self.invalid_error("`${concat(..)}` takes identifiers and literals"));
            };
            name += token.string(self.symbols).as_deref().unwrap_or(&self.symbols[token.symbol]);
        }
        self.out.push(self.mark_token(Token::new_ident(
            &name,
            dollar.edition(),
            dollar.span,
            self.symbols,
        )));
        Ok(())
    }

    /// The binding of `variable` in the current iteration.
    fn lookup_binding(&self, variable: usize) -> &'a Binding<'a> {
        self.iterations.iter().fold(&self.bindings[variable], |binding, iteration| match binding {
            Binding::Sequence(iterations) => &iterations[iteration.index],
            Binding::Single(..) => binding,
        })
    }

    /// Applies this expansion's span, edition and hygiene mark to a token of the macro definition.
    #[inline]
    fn mark_token(&self, mut token: Token) -> Token {
        if self.definition.span_mode == SpanMode::CallSite {
            token.span = self.call.span;
            token.allow_unstable();
        }
        if self.definition.dialect == Dialect::CallSiteEdition {
            token.set_edition(self.call.edition);
        }
        token.with_context(SyntaxContext(self.first_context.0.wrapping_add(token.context().0)))
    }

    fn check_size(&self) -> Result<(), ExpandError> {
        if self.out.tokens().len().max(self.total_iterations) <= MAX_OUTPUT {
            return Ok(());
        }
        let message = format!("the macro expands to more than {MAX_OUTPUT} tokens");
        Err(ExpandError::new(ExpandErrorKind::Unsupported, message, self.call.span))
    }

    fn invalid_error(&self, message: &str) -> ExpandError {
        ExpandError::invalid(message, self.call.span)
    }
}

/// Evaluates `${count(..)}`: the number of iterations in `binding` of the repetition that is
/// `depth` levels outside the innermost one.
fn count_repetitions(binding: &Binding<'_>, depth: usize) -> Option<usize> {
    fn nesting_depth(binding: &Binding<'_>) -> usize {
        match binding {
            Binding::Single(..) => 0,
            Binding::Sequence(iterations) => {
                1 + iterations.iter().map(nesting_depth).max().unwrap_or(0)
            }
        }
    }
    fn count_at_level(binding: &Binding<'_>, levels: usize) -> usize {
        match binding {
            Binding::Sequence(iterations) if levels > 0 => {
                iterations.iter().map(|iteration| count_at_level(iteration, levels - 1)).sum()
            }
            _ => 1,
        }
    }
    nesting_depth(binding)
        .checked_sub(depth)
        .filter(|&levels| levels > 0)
        .map(|levels| count_at_level(binding, levels))
}
