//! Mixed-site hygiene: locals and labels resolve at the macro's definition site, and all other
//! names at the call site.

use core_ir::{DefId, Span};
use rustc_hash::FxHashSet;

use crate::Call;
use core_syntax::SyntaxContext;

/// Allocates the [`SyntaxContext`]s of one crate's items, or of one body.
///
/// A macro that is defined outside a body cannot refer to the body's locals, so the contexts
/// allocated outside only have to be distinct from those allocated inside. Each body therefore has
/// its own table, and threads share no state.
#[derive(Debug)]
pub struct Hygiene {
    base_context: u32,
    /// For each context: its parent, which is the token's context in the macro definition, and the
    /// site of that definition.
    contexts: Vec<(SyntaxContext, DefinitionSite)>,
    site_count: u32,
    /// Sorted by `first_context`.
    calls: Vec<RecordedCall>,
    /// The spans of the calls to macros of other crates.
    external_calls: FxHashSet<Span>,
}

/// The call site of one expansion.
#[derive(Debug)]
struct RecordedCall {
    /// The first of the contexts that the expansion created.
    first_context: SyntaxContext,
    span: Span,
    context: SyntaxContext,
    external_macro: Option<DefId>,
}

/// Identifies the scope of a macro definition, for resolving locals and labels.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct DefinitionSite(u32);

impl DefinitionSite {
    /// Any site outside the current body.
    pub const OUTSIDE: Self = Self(0);
}

impl Hygiene {
    /// The table for expanding a crate's items.
    pub fn for_crate() -> Self {
        Self {
            base_context: 1,
            contexts: Vec::new(),
            site_count: 0,
            calls: Vec::new(),
            external_calls: FxHashSet::default(),
        }
    }

    /// The table for expanding the macros in one body, goal or signature.
    pub fn for_body() -> Self {
        Self { base_context: 1 << 31, ..Self::for_crate() }
    }

    /// The table for expanding the macros in one constant, which may be nested in a body.
    pub fn for_constant() -> Self {
        Self { base_context: 3 << 30, ..Self::for_crate() }
    }

    /// Allocates the site of a `macro_rules!` statement in the body.
    pub fn allocate_site(&mut self) -> DefinitionSite {
        self.site_count += 1;
        DefinitionSite(self.site_count)
    }

    /// Removes the outermost mark of `context` if the macro defined at `site` applied it.
    /// Resolution of a local or a label calls this when it walks outwards past `site`: in the
    /// enclosing scopes, a name from that macro resolves as it does in the definition.
    pub fn remove_mark(&self, context: SyntaxContext, site: DefinitionSite) -> SyntaxContext {
        let entry = context
            .0
            .checked_sub(self.base_context)
            .and_then(|index| self.contexts.get(index as usize));
        entry.filter(|(_, origin)| *origin == site).map_or(context, |(parent, _)| *parent)
    }

    /// Allocates consecutive contexts for one expansion, one for each of `parents`, and returns the
    /// first.
    pub fn apply_mark(&mut self, parents: &[SyntaxContext], site: DefinitionSite) -> SyntaxContext {
        let first = self.next_context();
        self.contexts.extend(parents.iter().map(|&parent| (parent, site)));
        first
    }

    /// Records `call` as the call site of the contexts that the next `apply_mark` allocates.
    /// `external_macro` is the called macro, if it is a declarative macro of another crate.
    pub fn record_call(&mut self, call: Call<'_>, external_macro: Option<DefId>) {
        let (first_context, Call { span, context, .. }) = (self.next_context(), call);
        self.calls.push(RecordedCall { first_context, span, context, external_macro });
        self.external_calls.extend(external_macro.map(|_| span));
    }

    /// Whether a token with this `span` comes from another crate's macro. An index stores no token
    /// spans, so such a token has the span of the macro call.
    pub fn is_external(&self, span: Span) -> bool {
        self.external_calls.contains(&span)
    }

    /// The span and context of the call whose expansion created `context`, if this table has it.
    pub fn find_call_site(&self, context: SyntaxContext) -> Option<(Span, SyntaxContext)> {
        let call = self.find_call(context)?;
        (call.context.0 < call.first_context.0).then_some((call.span, call.context))
    }

    /// The declarative macro of another crate whose expansion created `context`.
    pub fn find_external_macro(&self, context: SyntaxContext) -> Option<DefId> {
        self.find_call(context)?.external_macro
    }

    fn find_call(&self, context: SyntaxContext) -> Option<&RecordedCall> {
        let count = self.calls.partition_point(|call| call.first_context.0 <= context.0);
        self.calls[..count].last().filter(|_| context.0 < self.next_context().0)
    }

    fn next_context(&self) -> SyntaxContext {
        SyntaxContext(self.base_context.wrapping_add(self.contexts.len() as u32))
    }
}
