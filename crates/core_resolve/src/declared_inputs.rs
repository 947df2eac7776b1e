//! Expands the `include_str!`, `env!` and similar calls that collecting items leaves unexpanded.
//!
//! Such a call in a body or an attribute changes no signature by itself, but it is how a
//! procedural macro declares the files and variables that its whole output depends on.

use std::borrow::Cow;
use std::rc::Rc;

use core_ir::{Db, DefId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::expand::CallExpander;
use crate::expander::{Expander, MacroKind};
use crate::paths::LookupContext;
use crate::textual::TextualScope;
use crate::token_summary::{find_calls, resolve_dollar_crate};
use crate::{DefKind, ResolvedCrate, Scope};
use core_expand::{Builtin, BuiltinMacro, Call, Hygiene, MacroRules};
use core_syntax::{SimplePath, Token, group_contents};

/// The maximum total output of one pass, in tokens. It stops unbounded recursion.
const MAX_EXPANDED_TOKENS: usize = 1 << 22;

impl ResolvedCrate {
    /// Reads every file and variable that the crate's built-in macro calls name, through
    /// [`CrateInput::files`](crate::CrateInput::files). The output and any errors are discarded.
    ///
    /// Returns `false` if expansion reached its limit, in which case some inputs may be missed.
    pub fn read_declared_inputs(&self, db: &Db) -> bool {
        let mut reader = InputReader::default();
        for (id, def) in self.defs() {
            let scope = self.scope(db, id);
            match def.kind {
                // Their tokens are visited with their owner's.
                DefKind::Block | DefKind::Variant => {}
                DefKind::Module | DefKind::Trait | DefKind::Impl | DefKind::Macro => {
                    for attrs in self.file_attrs(db, id).iter().chain([&self.attrs(db, id)]) {
                        attrs
                            .iter()
                            .for_each(|meta| reader.visit_tokens(scope, meta.tokens(), |_| ()));
                    }
                }
                _ => reader.visit_tokens(scope, self.node(id).tokens(), |_| ()),
            }
        }
        reader.is_complete()
    }
}

#[derive(Default)]
pub(crate) struct InputReader {
    /// Whether `line!`, `column!` and `file!` count as reading an input.
    includes_positions: bool,
    /// The results of `can_read_input` in the scope of the last call.
    results: FxHashMap<DefId, bool>,
    last_scope: Option<(Option<DefId>, TextualScope)>,
    /// The paths of the calls in each declarative macro's transcribers.
    callees: FxHashMap<DefId, Rc<[SimplePath]>>,
    expanded_token_count: usize,
}

impl InputReader {
    pub(crate) fn including_positions() -> Self {
        Self { includes_positions: true, ..Self::default() }
    }

    /// Whether expansion has stayed within its limit.
    pub(crate) fn is_complete(&self) -> bool {
        self.expanded_token_count <= MAX_EXPANDED_TOKENS
    }

    /// Recursively expands the calls in `tokens` that can read an input, and passes each output to
    /// `on_output`.
    pub(crate) fn visit_tokens(
        &mut self,
        scope: Scope<'_>,
        tokens: &[Token],
        mut on_output: impl FnMut(&[Token]),
    ) {
        let mut hygiene = Hygiene::for_body();
        let mut pending = vec![Cow::Borrowed(tokens)];
        while self.is_complete()
            && let Some(tokens) = pending.pop()
        {
            let mut expanded_end = 0;
            for (path, open) in find_calls(&tokens) {
                if open >= expanded_end
                    && let Some(def) = resolve_macro(scope, &path)
                    && self.can_read_input(scope, def)
                {
                    let end = open + tokens[open].group_len();
                    let span = path.span().to(tokens[end - 1].span);
                    let call = Call::new(&path, group_contents(&tokens[open..]), span);
                    if let Ok(output) =
                        CallExpander::new(scope, &mut hygiene, None).apply_macro(def, call)
                    {
                        self.expanded_token_count += output.len() + 1;
                        on_output(&output);
                        pending.push(Cow::Owned(output));
                        expanded_end = end;
                    }
                }
            }
        }
    }

    /// Whether the macro `root`, or one that it calls from `scope`, reads a file or a variable.
    fn can_read_input(&mut self, scope: Scope<'_>, root: DefId) -> bool {
        let key = (scope.module, scope.textual_scope);
        if self.last_scope.replace(key) != Some(key) {
            self.results.clear();
        }
        let result = self.results.get(&root).copied();
        let result = result.unwrap_or_else(|| self.search_callees(scope, root));
        *self.results.entry(root).or_insert(result)
    }

    fn search_callees(&mut self, scope: Scope<'_>, root: DefId) -> bool {
        use BuiltinMacro::{Column, Env, File, Include, IncludeBytes, IncludeStr, Line, OptionEnv};
        let mut reachable = SmallVec::<DefId, 16>::from_iter([root]);
        let mut next_index = 0;
        while let Some(&def) = reachable.get(next_index) {
            next_index += 1;
            match scope.expander(def) {
                Expander::Builtin(
                    Builtin::Function(Env | OptionEnv | Include | IncludeBytes | IncludeStr),
                    _,
                ) => return true,
                Expander::Builtin(Builtin::Function(Line | Column | File), _)
                    if self.includes_positions =>
                {
                    return true;
                }
                Expander::Rules(rules) => {
                    let callees = self.callees.entry(def).or_insert_with(|| find_callees(&rules));
                    for callee in callees.iter().filter_map(|path| resolve_macro(scope, path)) {
                        if !reachable.contains(&callee) {
                            reachable.push(callee);
                        }
                    }
                }
                // Collecting items has expanded every body that calls a procedural macro.
                _ => {}
            }
        }
        false
    }
}

fn resolve_macro(scope: Scope<'_>, path: &SimplePath) -> Option<DefId> {
    scope.find_macro(path, MacroKind::Function, &mut LookupContext::default()).ok()
}

fn find_callees(rules: &MacroRules) -> Rc<[SimplePath]> {
    let calls = rules.transcribers().flat_map(find_calls);
    calls
        .map(|(mut path, _)| {
            resolve_dollar_crate(&mut path, rules.krate());
            path
        })
        .collect()
}
