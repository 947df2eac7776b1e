//! Expands one function-like macro call from a scope.

use std::path::{Path, PathBuf};

use core_ir::{
    BindingTarget, DefId, FileId, LineColumn, SourceFile, Span, ensure_sufficient_stack,
};

use crate::ProcMacroCall;
use crate::SourceMap;
use crate::expander::{Expander, MacroKind};
use crate::krate::NodeKey;
use crate::paths::LookupContext;
use crate::scope::ScopeOrigin;
use crate::source_file::{lex_file, read_source_file};
use crate::{DefKind, ResolvedCrate, Scope};
use core_expand::{
    Builtin, BuiltinContext, Call, DefinitionSite, ExpandError, ExpandErrorKind, Host, Hygiene,
};
use core_ir::Diagnostic;
use core_syntax::cfg::CfgOptions;
use core_syntax::{Entry, Node, SimplePath, SyntaxContext, SyntaxTree, Token, ast};

/// The maximum nesting of eagerly expanded arguments, such as those of `concat!`.
const MAX_EAGER_DEPTH: u32 = 512;

/// The parsed output of a macro call.
pub enum ExpansionOutput<'a> {
    /// The call was already expanded during item collection.
    Cached(Node<'a>),
    /// The call was expanded on demand.
    Fresh(SyntaxTree),
}

impl<'a> Scope<'a> {
    /// Expands `call` by one step. The caller enforces the recursion limit.
    ///
    /// A call that item collection expanded is not expanded again. If it is in statement position,
    /// its output was parsed as [`Entry::Statements`].
    pub fn expand(&self, call: ast::MacroCall<'_>, entry: Entry) -> Result<Node<'a>, Diagnostic> {
        let trees = match self.origin {
            ScopeOrigin::Source(krate) => &*krate.trees,
            ScopeOrigin::Goal(root) => &root.trees,
        };
        Ok(match self.expand_in_body(call, entry, &mut Hygiene::for_body())? {
            ExpansionOutput::Cached(root) => root,
            ExpansionOutput::Fresh(tree) => trees[trees.push(Box::new(tree))].root(),
        })
    }

    /// Like [`Self::expand`], for the calls of one body: `hygiene` distinguishes their locals, and
    /// the caller owns the output.
    pub fn expand_in_body(
        &self,
        call: ast::MacroCall<'_>,
        entry: Entry,
        hygiene: &mut Hygiene,
    ) -> Result<ExpansionOutput<'a>, Diagnostic> {
        if let Some(krate) = self.local_crate()
            && let Some(cached) = krate.expansions.get(&NodeKey::new(call.node()))
        {
            return match cached {
                Ok(output) => Ok(ExpansionOutput::Cached(output.to_node(&krate.trees))),
                Err(error) => Err((**error).clone()),
            };
        }
        let path = parse_macro_path(call)?;
        if self.local_crate().is_some_and(ResolvedCrate::is_validated)
            && !path.segments[0].allows_unstable()
            && let Some(error) = self.find_macro_path_error(&path, MacroKind::Function)
        {
            return Err(error);
        }
        let invocation = Call::new(&path, call.input(), call.invocation_span());
        let tokens = CallExpander::new(*self, hygiene, None).expand_macro(&path, invocation)?;
        let tree = match self.local_crate() {
            Some(krate) => krate.parse_expansion(self.db, tokens, entry, call.span()),
            None => SyntaxTree::parse(tokens, entry, call.span(), &self.db.symbols),
        };
        match tree.errors().first() {
            Some(error) => Err(error.clone().into()),
            None => Ok(ExpansionOutput::Fresh(tree)),
        }
    }

    /// Resolves `path` to a macro of `kind`.
    pub(crate) fn find_macro(
        &self,
        path: &SimplePath,
        kind: MacroKind,
        lookup: &mut LookupContext,
    ) -> Result<DefId, ExpandError> {
        let error = |kind, message| Err(ExpandError::new(kind, message, path.span()));
        let name = &self.db[path.segments[path.segments.len() - 1].symbol];
        match self.resolve_macro(path, kind, lookup).map(|resolution| resolution.target) {
            Ok(BindingTarget::Def(def))
                if self.expander(def).kind().is_none_or(|it| it == kind) =>
            {
                Ok(def)
            }
            Ok(BindingTarget::Def(_)) => error(
                ExpandErrorKind::Unresolved,
                format!("`{name}` is not the expected kind of macro: expected {}", kind.descr()),
            ),
            Ok(BindingTarget::Unknown(reason)) => error(
                ExpandErrorKind::Unknown,
                format!("`{name}` is not known: {}", &self.db[reason]),
            ),
            _ => error(
                ExpandErrorKind::Unresolved,
                format!("cannot find {} `{name}` in this scope", kind.descr()),
            )
            .map_err(|error| ExpandError {
                code: (path.segments.len() > 1).then_some("E0433"),
                ..error
            }),
        }
    }

    /// The privacy, ambiguity or stability error of `path`, which resolves to a macro of `kind`.
    pub(crate) fn find_macro_path_error(
        &self,
        path: &SimplePath,
        kind: MacroKind,
    ) -> Option<Diagnostic> {
        let resolution = self.resolve_macro(path, kind, &mut LookupContext::default()).ok()?;
        self.check_stability(resolution, &path.segments).take_error()
    }

    pub(crate) fn build_proc_macro_call(
        &self,
        def: DefId,
        call: Call<'_>,
        hygiene: &mut Hygiene,
    ) -> ProcMacroCall {
        let edition =
            self.local_crate().map_or(core_ir::Edition::E2024, |krate| krate.input.edition);
        hygiene.record_call(call, None);
        ProcMacroCall {
            krate: def.krate(),
            name: self.name(def),
            input: call.input.to_vec(),
            attribute: None,
            call_site: call.span,
            call_site_context: call.context,
            mixed_site_context: hygiene.apply_mark(&[SyntaxContext::ROOT], DefinitionSite::OUTSIDE),
            edition,
        }
    }

    /// Runs `calls` as one batch, and returns one result for each.
    pub(crate) fn run_proc_macros(
        &self,
        calls: &[ProcMacroCall],
        hygiene: &Hygiene,
    ) -> Vec<Result<Vec<Token>, ExpandError>> {
        let outputs = self.local_crate().and_then(|ResolvedCrate { id, input, paths, .. }| {
            let source_map = SourceMap { krate: *id, paths, files: &*input.files, hygiene };
            Some(input.proc_macros.as_ref()?.expand(self.db, calls, source_map))
        });
        let mut outputs = outputs.unwrap_or_default().into_iter();
        let take_output = |call: &ProcMacroCall| {
            outputs.next().unwrap_or(Err("it was not run".to_owned())).map_err(|reason| {
                let message = format!(
                    "the procedural macro `{}` produced no output: {reason}",
                    &self.db[call.name]
                );
                ExpandError::new(ExpandErrorKind::Unsupported, message, call.call_site)
            })
        };
        calls.iter().map(take_output).collect()
    }
}

pub(crate) fn parse_macro_path(call: ast::MacroCall<'_>) -> Result<SimplePath, Diagnostic> {
    call.simple_path()
        .ok_or_else(|| Diagnostic::without_code("expected the path of a macro", call.span()))
}

/// The expansion of one call, including the eagerly expanded arguments of built-in macros.
pub(crate) struct CallExpander<'a> {
    scope: Scope<'a>,
    hygiene: &'a mut Hygiene,
    /// Receives the files that `include!` reads. `None` once the crate's file list is final.
    included_files: Option<&'a mut Vec<(PathBuf, SourceFile)>>,
    depth: u32,
    /// The context of the innermost built-in macro call being expanded.
    context: SyntaxContext,
    pub(crate) lookup: LookupContext,
}

impl<'a> CallExpander<'a> {
    pub(crate) fn new(
        scope: Scope<'a>,
        hygiene: &'a mut Hygiene,
        included_files: Option<&'a mut Vec<(PathBuf, SourceFile)>>,
    ) -> Self {
        Self {
            scope,
            hygiene,
            included_files,
            depth: 0,
            context: SyntaxContext::ROOT,
            lookup: LookupContext::default(),
        }
    }

    /// Applies the function-like macro `def`.
    pub(crate) fn apply_macro(
        &mut self,
        def: DefId,
        call: Call<'_>,
    ) -> Result<Vec<Token>, ExpandError> {
        let scope = self.scope;
        let symbols = &scope.db.symbols;
        match scope.expander(def) {
            Expander::Rules(rules) => {
                let definition_site =
                    scope.local_crate().and_then(|krate| krate.definition_site(def));
                self.hygiene.record_call(call, scope.local_crate_of(def).is_none().then_some(def));
                let call = Call { release: scope.db.release(), ..call };
                if let Some(krate) = scope.local_crate_of(def).filter(|it| it.is_validated()) {
                    for (tokens, entry) in rules.find_discarded_fragments(call, symbols) {
                        krate.validate_discarded_fragment(scope.db, tokens, entry, call.span)?;
                    }
                }
                rules.expand(
                    call,
                    definition_site.unwrap_or(DefinitionSite::OUTSIDE),
                    self.hygiene,
                    symbols,
                )
            }
            Expander::Builtin(Builtin::Function(builtin), _) => {
                let no_options = CfgOptions::default();
                let cfg = scope.local_crate().map_or(&no_options, |krate| &krate.input.cfg);
                let outer_context = std::mem::replace(&mut self.context, call.context);
                let context = BuiltinContext {
                    krate: def.krate(),
                    cfg,
                    symbols,
                    release: scope.db.release(),
                };
                let output = builtin.expand(call, context, self);
                self.context = outer_context;
                output
            }
            Expander::Procedural(..) => {
                let call = scope.build_proc_macro_call(def, call, self.hygiene);
                scope.run_proc_macros(&[call], self.hygiene).swap_remove(0)
            }
            Expander::Builtin(..) | Expander::Unavailable => {
                let message =
                    format!("the macro `{}` cannot be expanded", &symbols[scope.name(def)]);
                Err(ExpandError::new(ExpandErrorKind::Unsupported, message, call.span))
            }
        }
    }

    /// The span of the outermost macro call that led to the built-in macro call at `call`.
    fn find_outermost_call(&self, call: Span) -> Span {
        let crate_hygiene = self.scope.local_crate().map(|krate| &krate.hygiene);
        let find_parent = |&(_, context): &(Span, SyntaxContext)| {
            self.hygiene.find_call_site(context).or_else(|| crate_hygiene?.find_call_site(context))
        };
        let calls = std::iter::successors(Some((call, self.context)), find_parent);
        calls.last().map_or(call, |(span, _)| span)
    }

    /// Resolves `path` against the file of the outermost macro call that led to `call`.
    fn resolve_include_path(
        &self,
        path: &str,
        call: Span,
    ) -> Result<(&'a ResolvedCrate, PathBuf), ExpandError> {
        let krate = self
            .scope
            .local_crate()
            .ok_or_else(|| ExpandError::invalid("a goal cannot include a file", call))?;
        let call = self.find_outermost_call(call);
        let file = krate.paths.get(call.file.index()).filter(|_| call.file.krate() == krate.id);
        let directory = file.unwrap_or(&krate.input.root).parent().unwrap_or(Path::new(""));
        Ok((krate, directory.join(path)))
    }
}

impl Host for CallExpander<'_> {
    fn expand_macro(
        &mut self,
        path: &SimplePath,
        call: Call<'_>,
    ) -> Result<Vec<Token>, ExpandError> {
        let limit = self.scope.local_crate().map_or(u32::MAX, |it| it.header.recursion_limit);
        if self.depth > limit.min(MAX_EAGER_DEPTH) {
            return Err(ExpandError::invalid(
                "recursion limit reached while expanding a macro",
                call.span,
            ));
        }
        let def = self.scope.find_macro(path, MacroKind::Function, &mut self.lookup)?;
        self.depth += 1;
        let output = ensure_sufficient_stack(|| self.apply_macro(def, call));
        self.depth -= 1;
        output
    }

    fn read_env_var(&mut self, name: &str) -> Option<String> {
        let input = &self.scope.local_crate()?.input;
        input.env.get(name).cloned().or_else(|| input.files.read_env_var(name))
    }

    fn include_file(&mut self, path: &str, call: Span) -> Result<Vec<Token>, ExpandError> {
        let (krate, path) = self.resolve_include_path(path, call)?;
        let text = read_source_file(&krate.input, &path)
            .map_err(|reason| ExpandError::invalid(reason.to_string(), call))?;
        let file_count =
            krate.files.len() + self.included_files.as_ref().map_or(0, |files| files.len());
        let file = FileId::new(krate.id, file_count.min(core_ir::MAX_PER_CRATE - 1));
        let mut lexed = lex_file(self.scope.db, &krate.input, &text, file);
        if let Some(error) = lexed.errors.pop() {
            return Err(ExpandError::invalid(format!("{}: {error}", path.display()), call));
        }
        match &mut self.included_files {
            Some(files) => {
                let source_file = SourceFile::new(&krate.input.files.display_path(&path), &text);
                files.push((path, source_file));
            }
            None => lexed.tokens.iter_mut().for_each(|token| token.span = call),
        }
        Ok(lexed.tokens)
    }

    fn read_file(&mut self, path: &str, call: Span) -> Result<Vec<u8>, ExpandError> {
        let (krate, path) = self.resolve_include_path(path, call)?;
        let to_read_error = |reason| {
            ExpandError::invalid(format!("cannot read `{}`: {reason}", path.display()), call)
        };
        krate.input.files.read(&path).map_err(to_read_error)
    }

    fn find_location(&mut self, call: Span) -> (String, LineColumn) {
        let call = self.find_outermost_call(call);
        let krate = self.scope.local_crate_of(call.file.krate().root());
        match krate.and_then(|krate| krate.files.get(call.file.index())) {
            Some(file) => (file.path.to_string(), file.line_column(call.start)),
            None => (String::new(), LineColumn { line: 1, column: 1 }),
        }
    }

    fn module_path(&mut self) -> String {
        let scope = self.scope;
        let ancestors = scope.module.into_iter().flat_map(|module| scope.ancestors(module));
        let modules = ancestors.filter(|&def| scope.kind(def) == Some(DefKind::Module));
        let mut names: Vec<&str> = modules.map(|def| &scope.db[scope.name(def)]).collect();
        names.reverse();
        names.join("::")
    }
}
