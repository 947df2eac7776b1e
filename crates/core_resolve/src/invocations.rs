//! Schedules macro calls, derives and attributes until their macros resolve, and collects their
//! output.

use std::rc::Rc;

use core_ir::{DefId, Span, ensure_sufficient_stack};

use crate::ProcMacroCall;
use crate::attributes::{AttributedItem, DeriveInvocation};
use crate::collector::{DefCollector, ModuleDirectory, ParentScope, Watcher, WorkList};
use crate::expand::{CallExpander, parse_macro_path};
use crate::expander::{Expander, MacroKind};
use crate::krate::{ExpansionId, NodeKey, NodePtr};
use crate::paths::LookupContext;
use crate::source_file::normalize_path;
use crate::textual::TextualScope;
use core_expand::{Call, DefinitionSite, ExpandError, ExpandErrorKind};
use core_ir::Diagnostic;
use core_syntax::{Entry, Node, SharedTokens, SimplePath, SyntaxKind, SyntaxTree, Token, ast};

/// The maximum number of expansions in one crate.
const MAX_EXPANSIONS: usize = 1 << 20;
/// The maximum total output of those expansions, in tokens.
const MAX_EXPANDED_TOKENS: usize = 1 << 26;

/// How often a file may be nested in itself through `include!`. Calls expand breadth first, so
/// one that includes itself twice would take exponential time to reach the recursion limit.
const MAX_SELF_INCLUDE_DEPTH: usize = 4;

/// The maximum expansion depth, regardless of `recursion_limit`.
pub const MAX_DEPTH: u32 = 1 << 15;

#[derive(Default)]
pub(crate) struct JobQueue<'t> {
    /// An entry is `None` once its job has finished or has moved to `procedural`.
    all: Vec<Option<Box<ExpansionJob<'t>>>>,
    queue: WorkList,
    /// The jobs whose macro resolved, but may still be shadowed by an unresolved import.
    blocked: WorkList,
    /// The jobs with a lower index have finished.
    first_pending_index: usize,
    procedural: Vec<(ExpansionJob<'t>, ProcMacroCall)>,
    expansion_count: usize,
    expanded_token_count: usize,
    /// How often the recursion limit was reached. Each time halves the limit, because a macro that
    /// calls itself twice would otherwise reach it an exponential number of times.
    overflow_count: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct JobId(u32);

/// A deferred macro expansion.
pub(crate) struct ExpansionJob<'t> {
    pub(crate) kind: JobKind<'t>,
    pub(crate) parent_scope: ParentScope,
    /// The placeholder for the textual scope after the job, to which its output may add macros.
    placeholder_scope: TextualScope,
}

pub(crate) enum JobKind<'t> {
    Call(Invocation),
    Attributes(AttributedItem<'t>),
    Derive(DeriveInvocation<'t>),
}

/// A call of a function-like macro. It borrows no syntax tree, so it can outlive the tree that
/// contained it.
pub(crate) struct Invocation {
    path: SimplePath,
    input: SharedTokens,
    span: Span,
    entry: Entry,
    /// The key under which lowering looks up the output. `None` in item position, where it never
    /// does.
    key: Option<NodeKey>,
}

impl Invocation {
    fn new(call: ast::MacroCall<'_>, entry: Entry) -> Result<Self, Diagnostic> {
        let input = call.node().tree().share_tokens(call.input());
        Ok(Self {
            path: parse_macro_path(call)?,
            input,
            span: call.invocation_span(),
            entry,
            key: expansion_key(call, entry),
        })
    }

    fn as_call(&self) -> Call<'_> {
        Call::new(&self.path, &self.input, self.span)
    }
}

/// When a job stops waiting and commits to a resolution of its macro path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ResolutionMode {
    /// When the path resolves and no unresolved import can shadow the result.
    Determinate,
    /// When the path resolves.
    Speculative,
    /// Immediately: an unresolved path is an error.
    Force,
}

/// The result of running a job once.
pub(crate) enum JobOutcome {
    Done,
    Waiting(WaitCondition),
    Procedural(ProcMacroCall),
}

pub(crate) struct WaitCondition {
    lookup: LookupContext,
    is_blocked: bool,
}

/// The result of resolving a job's macro path.
pub(crate) enum MacroResolution {
    Resolved(DefId),
    Indeterminate(WaitCondition),
    Unresolved(ExpandError),
}

impl JobQueue<'_> {
    pub(crate) fn enqueue(&mut self, id: JobId) {
        self.queue.push(id.0);
    }

    pub(crate) fn enqueue_all(&mut self) {
        self.pending_ids().for_each(|id| self.enqueue(id));
    }

    pub(crate) fn has_pending(&self) -> bool {
        self.all[self.first_pending_index..].iter().any(Option::is_some)
    }

    /// A range of ids that includes every unfinished job.
    fn pending_ids(&mut self) -> impl Iterator<Item = JobId> + use<> {
        self.first_pending_index +=
            self.all[self.first_pending_index..].iter().take_while(|job| job.is_none()).count();
        (self.first_pending_index as u32..self.all.len() as u32).map(JobId)
    }
}

impl<'t> DefCollector<'t> {
    pub(crate) fn collect_call(
        &mut self,
        call: ast::MacroCall<'t>,
        entry: Entry,
        parent_scope: &mut ParentScope,
    ) {
        match Invocation::new(call, entry) {
            Ok(call) => self.expand_or_defer_call(call, parent_scope),
            Err(error) => {
                self.store_expansion_error(expansion_key(call, entry), &error);
                self.report_unanalyzed(error, parent_scope, None);
            }
        }
    }

    /// Expands `call` immediately if it names a `macro_rules!` in textual scope, and otherwise
    /// defers it.
    fn expand_or_defer_call(&mut self, call: Invocation, parent_scope: &mut ParentScope) {
        self.record_macro_use(&call.path, parent_scope);
        if let (false, [name]) = (call.path.is_global, &call.path.segments[..])
            && name.macro_crate().is_none()
            && let Some(def) =
                self.krate.textual_scopes.find(parent_scope.textual_scope, name.symbol)
            && let JobOutcome::Done =
                self.expand_call(def, &call, parent_scope, ResolutionMode::Speculative)
        {
            return;
        }
        self.defer_job(JobKind::Call(call), parent_scope);
    }

    pub(crate) fn defer_job(&mut self, kind: JobKind<'t>, parent_scope: &mut ParentScope) {
        let placeholder_scope =
            self.krate.textual_scopes.add_placeholder(parent_scope.textual_scope);
        self.jobs.all.push(Some(Box::new(ExpansionJob {
            kind,
            parent_scope: parent_scope.clone(),
            placeholder_scope,
        })));
        self.jobs.enqueue(JobId(self.jobs.all.len() as u32 - 1));
        parent_scope.textual_scope = placeholder_scope;
    }

    /// Runs the jobs that are queued on entry. The jobs that they add run in a later round, after
    /// the imports that they add. Returns whether there were any.
    pub(crate) fn run_queued_jobs(&mut self) -> bool {
        let job_count = self.jobs.queue.len();
        for _ in 0..job_count {
            if let Some(id) = self.jobs.queue.pop() {
                self.run_job(JobId(id), ResolutionMode::Determinate);
                self.resolve_queued_imports();
            }
        }
        job_count > 0
    }

    pub(crate) fn run_blocked_job(&mut self) -> bool {
        self.jobs
            .blocked
            .pop()
            .map(|id| self.run_job(JobId(id), ResolutionMode::Speculative))
            .is_some()
    }

    /// Forces the jobs of attributes. An item whose attribute is unresolved is still defined, which
    /// may unblock other work.
    pub(crate) fn force_attribute_jobs(&mut self) -> bool {
        self.force_jobs(|kind| matches!(kind, JobKind::Attributes(_)))
    }

    pub(crate) fn force_all_jobs(&mut self) -> bool {
        self.force_jobs(|_| true)
    }

    fn force_jobs(&mut self, should_force: impl Fn(&JobKind<'t>) -> bool) -> bool {
        let mut has_progress = false;
        for id in self.jobs.pending_ids() {
            if self.jobs.all[id.0 as usize].as_ref().is_some_and(|job| should_force(&job.kind)) {
                self.run_job(id, ResolutionMode::Force);
                self.resolve_queued_imports();
                has_progress = true;
            }
        }
        has_progress
    }

    /// Runs all procedural macro calls that are ready as one batch. Returns whether there were any.
    pub(crate) fn run_proc_macros(&mut self) -> bool {
        let (jobs, calls): (Vec<_>, Vec<_>) =
            std::mem::take(&mut self.jobs.procedural).into_iter().unzip();
        if calls.is_empty() {
            return false;
        }
        let outputs = self.krate.scope(self.db, self.root()).run_proc_macros(&calls, &self.hygiene);
        for ((mut job, call), output) in jobs.into_iter().zip(calls).zip(outputs) {
            let parent_scope = &mut job.parent_scope;
            match job.kind {
                JobKind::Call(call) => self.finish_call(&call, output, parent_scope),
                JobKind::Derive(derive) => self.finish_derive(&derive, output, parent_scope),
                JobKind::Attributes(item) => {
                    self.finish_attribute(item, output, call.call_site, parent_scope)
                }
            }
            self.krate
                .textual_scopes
                .fill_placeholder(job.placeholder_scope, job.parent_scope.textual_scope);
        }
        true
    }

    fn run_job(&mut self, id: JobId, mode: ResolutionMode) {
        let Some(mut job) = self.jobs.all[id.0 as usize].take() else { return };
        let parent_scope = &mut job.parent_scope;
        let outcome = match &mut job.kind {
            JobKind::Call(call) => {
                match self.resolve_macro_path(&call.path, MacroKind::Function, parent_scope, mode) {
                    MacroResolution::Resolved(def) => {
                        self.expand_call(def, call, parent_scope, mode)
                    }
                    MacroResolution::Indeterminate(wait) => JobOutcome::Waiting(wait),
                    MacroResolution::Unresolved(error) => {
                        self.finish_call(call, Err(error), parent_scope);
                        JobOutcome::Done
                    }
                }
            }
            JobKind::Derive(derive) => self.expand_derive(derive, parent_scope, mode),
            JobKind::Attributes(item) => self.expand_attributes(item, parent_scope, mode),
        };
        match outcome {
            JobOutcome::Done => self
                .krate
                .textual_scopes
                .fill_placeholder(job.placeholder_scope, job.parent_scope.textual_scope),
            JobOutcome::Procedural(call) => self.jobs.procedural.push((*job, call)),
            JobOutcome::Waiting(wait) => {
                self.add_watcher(&wait.lookup, Watcher::Job(id));
                if wait.is_blocked {
                    self.jobs.blocked.push(id.0);
                }
                self.jobs.all[id.0 as usize] = Some(job);
            }
        }
    }

    pub(crate) fn resolve_macro_path(
        &self,
        path: &SimplePath,
        kind: MacroKind,
        parent_scope: &ParentScope,
        mode: ResolutionMode,
    ) -> MacroResolution {
        let mut lookup = LookupContext::default();
        match self.scope(parent_scope).find_macro(path, kind, &mut lookup) {
            Ok(_) if mode == ResolutionMode::Determinate && self.imports.may_change(&lookup) => {
                MacroResolution::Indeterminate(WaitCondition { lookup, is_blocked: true })
            }
            Ok(def) => MacroResolution::Resolved(def),
            Err(error) if mode == ResolutionMode::Force => MacroResolution::Unresolved(error),
            Err(_) => MacroResolution::Indeterminate(WaitCondition { lookup, is_blocked: false }),
        }
    }

    fn expand_call(
        &mut self,
        def: DefId,
        call: &Invocation,
        parent_scope: &mut ParentScope,
        mode: ResolutionMode,
    ) -> JobOutcome {
        let scope = self.krate.scope_at(self.db, parent_scope.module, parent_scope.textual_scope);
        if let Expander::Procedural(..) = scope.expander(def) {
            return JobOutcome::Procedural(self.build_proc_macro_call(
                def,
                call.as_call(),
                parent_scope,
            ));
        }
        let mut included = Vec::new();
        let first_context = self.next_syntax_context();
        let scope = self.krate.scope_at(self.db, parent_scope.module, parent_scope.textual_scope);
        let mut expansion = CallExpander::new(scope, &mut self.hygiene, Some(&mut included));
        let mut output = expansion.apply_macro(def, call.as_call());
        if mode != ResolutionMode::Force
            && output.as_ref().is_err_and(|it| it.kind == ExpandErrorKind::Unresolved)
        {
            return JobOutcome::Waiting(WaitCondition {
                lookup: expansion.lookup,
                is_blocked: false,
            });
        }
        if def.krate() == self.krate.id && self.krate.node(def).kind() == SyntaxKind::MACRO_DEF {
            let contexts = first_context..self.next_syntax_context();
            self.krate.macro_contexts.push((contexts, def));
        }
        let directory = parent_scope.directory.clone();
        for (path, file) in included {
            let normalized = normalize_path(&path);
            let depth = directory.file_stack.iter().filter(|&it| *it == normalized).count();
            if depth >= MAX_SELF_INCLUDE_DEPTH {
                self.jobs.overflow_count = u32::BITS;
                let message =
                    format!("recursion limit reached: `{}` includes itself", path.display());
                output = Err(ExpandError::invalid(message, call.span));
            }
            parent_scope.directory =
                Rc::new(ModuleDirectory::for_file(&path, None, &directory.file_stack));
            self.krate.paths.push(path);
            self.krate.files.push(file);
        }
        self.finish_call(call, output, parent_scope);
        parent_scope.directory = directory;
        JobOutcome::Done
    }

    pub(crate) fn build_proc_macro_call(
        &mut self,
        def: DefId,
        call: Call<'_>,
        parent_scope: &ParentScope,
    ) -> ProcMacroCall {
        let scope = self.krate.scope_at(self.db, parent_scope.module, parent_scope.textual_scope);
        scope.build_proc_macro_call(def, call, &mut self.hygiene)
    }

    fn next_syntax_context(&mut self) -> u32 {
        self.hygiene.apply_mark(&[], DefinitionSite::OUTSIDE).0
    }

    fn finish_call(
        &mut self,
        call: &Invocation,
        output: Result<Vec<Token>, ExpandError>,
        parent_scope: &mut ParentScope,
    ) {
        let output = output.map_err(Diagnostic::from);
        match output
            .and_then(|tokens| self.collect_output(tokens, call.entry, call.span, parent_scope))
        {
            Ok(stored_root) => self.krate.expansions.extend(call.key.zip(stored_root.map(Ok))),
            Err(error) => {
                self.store_expansion_error(call.key, &error);
                self.collect_failed_call(&call.input, &call.path, call.entry, &error, parent_scope);
                self.report(error);
            }
        }
    }

    fn store_expansion_error(&mut self, key: Option<NodeKey>, error: &Diagnostic) {
        self.krate.expansions.extend(key.map(|key| (key, Err(Box::new(error.clone())))));
    }

    /// Parses `tokens`, the output of the macro call at `span`, and collects its items. Returns the
    /// root node if the tree is stored.
    pub(crate) fn collect_output(
        &mut self,
        tokens: Vec<Token>,
        entry: Entry,
        span: Span,
        parent_scope: &mut ParentScope,
    ) -> Result<Option<NodePtr>, Diagnostic> {
        self.check_expansion_limits(tokens.len(), span, parent_scope)?;
        let expansion = ExpansionId(self.expansion_parents.len() as u32);
        self.expansion_parents.push(parent_scope.expansion);
        let mut inner = ParentScope {
            expansion_depth: parent_scope.expansion_depth + 1,
            expansion,
            ..parent_scope.clone()
        };
        let tree = self.krate.parse_expansion(self.db, tokens, entry, span);
        let stored_root = if self.krate.input.use_fast_paths
            && let Some(calls) = extract_forwarded_calls(&tree, entry)
        {
            ensure_sufficient_stack(|| {
                calls.into_iter().for_each(|call| self.expand_or_defer_call(call, &mut inner))
            });
            None
        } else {
            let is_item_list = entry == Entry::Items;
            let tree = if is_item_list { tree.isolate_errors(&self.db.symbols) } else { tree };
            let root = self.add_tree(tree, &mut inner);
            match root.tree().errors() {
                _ if is_item_list => self.collect_items(root, &mut inner),
                [] => self.collect_nested_items(root, &mut inner),
                [error, ..] => {
                    self.collect_unparsed_code(root.tree().tokens(), entry, error, &inner)
                }
            }
            Some(inner.node_ptr(root))
        };
        parent_scope.textual_scope = inner.textual_scope;
        Ok(stored_root)
    }

    /// Counts an expansion of `token_count` tokens against the crate's limits and the recursion
    /// limit.
    fn check_expansion_limits(
        &mut self,
        token_count: usize,
        span: Span,
        parent_scope: &ParentScope,
    ) -> Result<(), Diagnostic> {
        let jobs = &mut self.jobs;
        jobs.expansion_count += 1;
        jobs.expanded_token_count += token_count;
        if jobs.expansion_count > MAX_EXPANSIONS || jobs.expanded_token_count > MAX_EXPANDED_TOKENS
        {
            let message = format!(
                "the crate's macros take more than {MAX_EXPANSIONS} expansions or {MAX_EXPANDED_TOKENS} tokens"
            );
            return Err(Diagnostic::unsupported(message, span));
        }
        let limit = self.krate.header.recursion_limit.min(MAX_DEPTH);
        if parent_scope.expansion_depth >= limit.checked_shr(jobs.overflow_count).unwrap_or(0) {
            jobs.overflow_count = jobs.overflow_count.saturating_add(1);
            return Err(Diagnostic::without_code(
                format!("recursion limit of {limit} reached while expanding a macro"),
                span,
            ));
        }
        Ok(())
    }
}

fn expansion_key(call: ast::MacroCall<'_>, entry: Entry) -> Option<NodeKey> {
    (entry != Entry::Items).then(|| NodeKey::new(call.node()))
}

/// The calls in `tree`, if it is an item list that contains nothing else. Recursive macros often
/// forward their input in this way many times, and no definition refers to those trees, so they
/// need not be stored.
fn extract_forwarded_calls(tree: &SyntaxTree, entry: Entry) -> Option<Vec<Invocation>> {
    (entry == Entry::Items && tree.errors().is_empty()).then_some(())?;
    let plain_call = |node: Node<'_>| {
        let is_plain = node.children().next()?.kind() == SyntaxKind::PATH;
        Invocation::new(node.cast().filter(|_| is_plain)?, entry).ok()
    };
    tree.root().children().map(plain_call).collect()
}
