//! Expands the macro calls of a body, within limits on depth and size.

use core_ir::ensure_sufficient_stack;

use super::BodyLowerer;
use core_expand::Hygiene;
use core_ir::Diagnostic;
use core_resolve::{ExpansionOutput, MAX_MACRO_DEPTH};
use core_syntax::{Entry, Node, ast};

/// The maximum total number of tokens that the macros of one body may produce.
const MAX_EXPANDED_TOKENS: usize = 1 << 24;

pub(super) struct ExpansionState {
    pub(super) hygiene: Hygiene,
    depth: u32,
    token_count: usize,
    /// Set once a limit has been reported. Further expansion could take exponential time.
    has_exceeded_limit: bool,
}

impl Default for ExpansionState {
    fn default() -> Self {
        Self { hygiene: Hygiene::for_body(), depth: 0, token_count: 0, has_exceeded_limit: false }
    }
}

impl BodyLowerer<'_> {
    /// Runs `f` on the expansion of `call`. Returns `None` if an error has been reported.
    pub(super) fn with_expansion<T>(
        &mut self,
        call: Option<ast::MacroCall<'_>>,
        entry: Entry,
        f: impl FnOnce(&mut Self, Node<'_>) -> T,
    ) -> Option<T> {
        let call = call.filter(|_| !self.expansions.has_exceeded_limit)?;
        if let Some(error) = self.check_expansion_limits(call) {
            self.expansions.has_exceeded_limit = true;
            self.report(error);
            return None;
        }
        let expanded =
            self.ty_lowerer.scope.expand_in_body(call, entry, &mut self.expansions.hygiene);
        let expanded = expanded.map_err(|error| self.report(error)).ok()?;
        let root = match &expanded {
            // Its syntax errors are among the crate's diagnostics.
            ExpansionOutput::Cached(root) => {
                Some(*root).filter(|it| it.tree().errors().is_empty())?
            }
            ExpansionOutput::Fresh(tree) => {
                self.ty_lowerer.diagnostics.extend(self.ty_lowerer.scope.validate_code(tree));
                tree.root()
            }
        };
        self.expansions.token_count += root.tree().token_count() + 1;
        self.expansions.depth += 1;
        let result = ensure_sufficient_stack(|| f(self, root));
        self.expansions.depth -= 1;
        Some(result)
    }

    fn check_expansion_limits(&self, call: ast::MacroCall<'_>) -> Option<Diagnostic> {
        let limit = self.bodies.krate.header.recursion_limit.min(MAX_MACRO_DEPTH);
        if self.expansions.depth >= limit {
            let message = format!("recursion limit of {limit} reached while expanding a macro");
            return Some(Diagnostic::without_code(message, call.span()));
        }
        (self.expansions.token_count > MAX_EXPANDED_TOKENS).then(|| {
            let message =
                format!("the body's macros expand to more than {MAX_EXPANDED_TOKENS} tokens");
            Diagnostic::unsupported(message, call.span())
        })
    }
}
