//! Expands the macro calls among tokens that could not be parsed.
//!
//! The input of a call is delimited, so it is usually intact. Its output shows exactly which impls
//! the call generates, whereas the macro's rules only show that it may generate some.

use core_ir::DefId;

use crate::Scope;
use crate::expand::CallExpander;
use crate::expander::{Expander, MacroKind};
use crate::paths::LookupContext;
use crate::token_summary::parse_trailing_macro_path;
use crate::unparsed_impls::LocalNames;
use core_expand::{Call, ExpandErrorKind, Hygiene};
use core_syntax::{L_FRAGMENT, SimplePath, SyntaxKind, T, Token, TokenWriter, group_contents};

/// The maximum total output of all rounds of expansion, in tokens.
const MAX_TOKENS: usize = 1 << 20;

impl Scope<'_> {
    /// Returns `tokens` with the input of each macro call replaced by its output in braces. A call
    /// that cannot be expanded is unchanged, as is one outside all groups if `keeps_outer_calls`.
    pub(crate) fn expand_unparsed(&self, tokens: &[Token], keeps_outer_calls: bool) -> Vec<Token> {
        let (mut tokens, mut token_count) = (tokens.to_vec(), 0);
        let mut hygiene = Hygiene::for_body();
        loop {
            let names = LocalNames::collect(&tokens);
            let (mut out, mut index, mut has_changed) = (TokenWriter::default(), 0, false);
            while let [token, rest @ ..] = &tokens[index..] {
                let open = rest.first().filter(|open| token.kind == T![!] && open.is_open());
                let path = open.and_then(|_| parse_trailing_macro_path(&tokens[..index]));
                let (Some(open), Some(path)) = (open, path) else {
                    out.push(*token);
                    index += 1;
                    continue;
                };
                let end = index + 1 + open.group_len();
                let is_kept = keeps_outer_calls
                    && out.open_groups().all(|it| it.kind == L_FRAGMENT)
                    || token_count + out.tokens().len() > MAX_TOKENS;
                let call = Call::new(&path, group_contents(rest), token.span);
                match (!is_kept)
                    .then(|| self.expand_call(&path, call, &names, &mut hygiene))
                    .flatten()
                {
                    Some(output) => {
                        // The path is kept, and this token prevents it from being parsed as a type.
                        out.push(Token { kind: SyntaxKind::ERROR, ..*token });
                        out.push(Token { kind: T!['{'], ..*token });
                        out.extend(&output);
                        out.close_group(token.span);
                        has_changed = true;
                    }
                    None => out.extend(&tokens[index..end]),
                }
                index = end;
            }
            tokens = out.finish();
            token_count += tokens.len();
            if !has_changed {
                return tokens;
            }
        }
    }

    /// Tokens that contain all the items of the output of `call`, whose macro is at `path`.
    fn expand_call(
        &self,
        path: &SimplePath,
        call: Call<'_>,
        names: &LocalNames,
        hygiene: &mut Hygiene,
    ) -> Option<Vec<Token>> {
        let def = self.find_unparsed_macro(path, names)?;
        match self.expander(def) {
            Expander::Rules(_) => {
                CallExpander::new(*self, hygiene, None).apply_macro(def, call).ok()
            }
            // The other built-in macros generate no items of their own.
            Expander::Builtin(_, name) if &self.db[name] != "include" => Some(call.input.to_vec()),
            _ => None,
        }
    }

    /// The macro at `path`, if the result does not depend on which local imports are in scope.
    fn find_unparsed_macro(&self, path: &SimplePath, names: &LocalNames) -> Option<DefId> {
        let mut found = None;
        for candidate in names.substitute_imports(path)? {
            match self.find_macro(&candidate, MacroKind::Function, &mut LookupContext::default()) {
                Ok(def) if found.is_none_or(|earlier| earlier == def) => found = Some(def),
                Err(error) if error.kind == ExpandErrorKind::Unresolved => {}
                _ => return None,
            }
        }
        found
    }
}
