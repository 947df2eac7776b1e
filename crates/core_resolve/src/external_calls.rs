//! Recovers the span of a procedural macro call that another crate's `macro_rules!` produced.

use std::path::Path;

use core_ir::{Db, Span, sym};

use crate::ProcMacroCall;
use crate::SourceMap;
use crate::token_summary::find_calls;
use core_syntax::{DocComments, Edition, T, Token, group_contents, lex};

impl SourceMap<'_> {
    /// The span of `call` in the definition of the external macro that produced it. An index has no
    /// token positions, so this searches the definition's source for the macro's name, and returns
    /// `None` unless exactly one call has it.
    pub fn locate_external_call(&self, db: &Db, call: &ProcMacroCall) -> Option<Span> {
        let item = &db[self.hygiene.find_external_macro(call.call_site_context)?];
        let Span { file, start: offset, .. } = item.span;
        let bytes = self.files.read(Path::new(&*db[file].path)).ok()?;
        // An item's span covers only its header, so the rules end wherever their group does.
        let text = str::from_utf8(bytes.get(offset as usize..)?).ok()?;
        let lexed = lex(text, file, Edition::LATEST, DocComments::InMacroCalls, &db.symbols);
        let tokens = match &lexed.tokens[..] {
            [keyword, _, name, rules @ ..]
                if keyword.is_contextual(T![macro_rules]) && name.symbol == item.name =>
            {
                group_contents(rules.first().is_some_and(Token::is_open).then_some(rules)?)
            }
            _ => return None,
        };
        let mut candidates = find_calls(tokens)
            .filter(|(path, _)| path.segments.last().is_some_and(|name| name.symbol == call.name));
        let (path, open) = candidates.next().filter(|_| candidates.next().is_none())?;
        // The span of a path starts after its leading `::`, or after the `$` of `$crate`.
        let prefix_len =
            if path.is_global { 2 } else { usize::from(path.segments[0].symbol == sym::empty) };
        let first = tokens.iter().position(|token| token.span == path.segments[0].span)?;
        let start = tokens[first.checked_sub(prefix_len)?].span.start;
        let end = tokens[open + tokens[open].group_len() - 1].span.end;
        Some(Span { file, start: offset + start, end: offset + end })
    }
}
