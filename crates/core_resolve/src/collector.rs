//! Import resolution: the fixpoint iteration over imports, glob imports and macro expansion.
//!
//! These depend on each other: a macro's path may go through an import, and an import may name an
//! item that a macro generates. No fixed order works, so the `DefCollector` keeps worklists. Every
//! lookup records the `(module, name)` pairs that it read. The import or macro job then *watches*
//! those pairs, and is requeued only when one of them changes.
//!
//! # Example
//!
//! ```
//! mod a { pub use crate::b::*; }       // (1)
//! mod b { crate::c::define!(S); }      // (2)
//! mod c {
//!     macro_rules! define { ($name:ident) => { pub struct $name; } }
//!     pub(crate) use define;           // (3)
//! }
//! use a::S;                            // (4)
//! # fn main() {}
//! ```
//!
//! Collecting the items defines `a`, `b`, `c` and `define`, and queues (1) to (4). Single imports
//! run first, then glob imports, then macro jobs:
//!
//! | Step | Work | Result |
//! |---|---|---|
//! | 1 | import (3) | Finds `define` in textual scope, and binds `c::define`. |
//! | 2 | import (4) | `a` has no `S`. Watches `(a, S)`. |
//! | 3 | glob (1) | Adds the edge `b -> a`. `b` has no names to propagate yet. |
//! | 4 | job (2) | Resolves `c::define` and expands it, which binds `b::S`. |
//! | 5 | edge `b -> a` | Binds `a::S`, which requeues the watcher (4). |
//! | 6 | import (4) | Binds `S` in the root. All worklists are now empty. |
//!
//! # Shadowing
//!
//! An import can be resolved again, so it binds whatever it finds. If `a` later got a non-glob `S`,
//! the glob binding would be retracted from the importers of `a` (see `globs`), and (4) would be
//! requeued. An expansion cannot be undone, so a job runs only while no import is queued, and it is
//! *blocked* while an unresolved single import could shadow a name in its path. Code whose meaning
//! still depends on the order is an error (see `ambiguity`).
//!
//! # Stalls
//!
//! When the worklists are empty, `run_to_fixpoint` takes the first of these steps that makes
//! progress, and starts again:
//!
//! 1. Run the pending procedural macro calls as one batch.
//! 2. Expand one blocked job with the macro that it found.
//! 3. Force the unresolved attributes, which defines their items.
//! 4. Collect the items in bodies.
//! 5. Report unresolved imports, and bind them to `Target::Unknown`.
//! 6. Report unresolved macros, and mark their modules as incomplete.
//!
//! Without line (3), job (2) would fail in the last of these steps. `b`, and through the glob `a`,
//! would be incomplete, so (4) would resolve to `Target::Unknown` with no second error.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use core_ir::{
    Binding, BindingTarget, CrateHeader, CrateId, DEFAULT_RECURSION_LIMIT, Db, DefId,
    MAX_PER_CRATE, Namespace, Span, Symbol, UnanalyzedScope, UnanalyzedSource, Visibility,
};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::CrateInput;
use crate::ambiguity::EarlyNameUse;
use crate::bodies::BodyQueue;
use crate::expander::{Expanders, MacroKind};
use crate::globs::GlobGraph;
use crate::imports::Imports;
use crate::invocations::{JobId, JobQueue};
use crate::item_scope::{BindingKey, Declaration, ImportId, ItemScope};
use crate::krate::{ExpansionId, NodePtr, SyntaxTrees};
use crate::paths::LookupContext;
use crate::prefetch::PrefetchSender;
use crate::textual::{TextualScope, TextualScopes};
use crate::unparsed::PendingSource;
use crate::validate::{Subject, ValidationJob};
use crate::{Def, DefKind, ResolvedCrate, Scope};
use core_expand::Hygiene;
use core_ir::{Diagnostic, DiagnosticKind};
use core_syntax::validation::BUILTIN_TOOLS;
use core_syntax::{Node, SimplePath, SyntaxKind, SyntaxTree};

/// Leaves ids free for the opaque types that lowering adds.
const MAX_DEFS: usize = MAX_PER_CRATE / 8 * 7;

/// The initial capacity for definitions. It fits a large crate, and unused pages are never touched.
const INITIAL_DEF_CAPACITY: usize = 1 << 13;

/// A single-file crate of fewer bytes is not worth a prefetch thread.
const MIN_PREFETCH_BYTES: usize = 16 << 10;

/// The mutable state of the crate being resolved.
pub(crate) struct DefCollector<'t> {
    pub(crate) db: &'t Db,
    pub(crate) krate: ResolvedCrate,
    pub(crate) trees: &'t SyntaxTrees,
    pub(crate) prefetch_sender: Option<PrefetchSender<'t>>,
    pub(crate) hygiene: Hygiene,
    pub(crate) imports: Imports,
    pub(crate) globs: GlobGraph,
    pub(crate) jobs: JobQueue<'t>,
    pub(crate) bodies: BodyQueue<'t>,
    pub(crate) dependencies: Vec<CrateId>,
    pub(crate) validation_jobs: Vec<ValidationJob>,
    pub(crate) has_global_allocator: bool,
    pub(crate) macro_uses: Vec<EarlyNameUse>,
    /// The path of each call, derive and attribute macro, with its scope.
    pub(crate) macro_paths: Vec<(SimplePath, MacroKind, DefId, TextualScope)>,
    /// For each expansion, the expansion that produced its call.
    pub(crate) expansion_parents: Vec<ExpansionId>,
    pub(crate) unparsed: Vec<PendingSource<'t>>,
    pub(crate) unanalyzed_sources: Vec<UnanalyzedSource>,
    has_reached_def_limit: bool,
    watchers: FxHashMap<(DefId, Symbol), SmallVec<Watcher, 2>>,
}

/// The context in which syntax is collected. It is updated in source order.
#[derive(Clone)]
pub(crate) struct ParentScope {
    /// The innermost module or block.
    pub(crate) module: DefId,
    /// The enclosing trait, impl or body owner, or else `module`.
    pub(crate) parent: DefId,
    pub(crate) extern_block: Option<NodePtr>,
    pub(crate) textual_scope: TextualScope,
    pub(crate) directory: Rc<ModuleDirectory>,
    pub(crate) tree_index: u32,
    /// The number of enclosing macro expansions.
    pub(crate) expansion_depth: u32,
    /// The innermost enclosing expansion.
    pub(crate) expansion: ExpansionId,
    /// The helper attributes of the derives that precede the enclosing attribute macros.
    pub(crate) derive_helpers: Option<Rc<[Symbol]>>,
}

/// Where `mod name;` looks for its file.
pub(crate) struct ModuleDirectory {
    /// The directory that `#[path]` is relative to.
    pub(crate) path: PathBuf,
    /// The `a` in `a.rs`, whose submodules are in `a/`.
    pub(crate) stem: Option<Symbol>,
    /// The files of this module and its ancestors, for cycle detection.
    pub(crate) file_stack: Vec<PathBuf>,
}

/// Work that is requeued when a name that it looked up changes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Watcher {
    Import(ImportId),
    Job(JobId),
}

/// Expands and resolves the crate whose root file contains `text`. The macros in `expanders` take
/// precedence over the definitions in the indexes of its dependencies.
pub fn resolve_crate(
    db: &Db,
    id: CrateId,
    input: CrateInput,
    text: &str,
    expanders: Expanders,
) -> ResolvedCrate {
    let trees = Arc::new(SyntaxTrees::new());
    let mut collector = DefCollector {
        db,
        krate: create_empty_crate(db, id, input, trees.clone(), expanders),
        trees: &trees,
        prefetch_sender: None,
        hygiene: Hygiene::for_crate(),
        imports: Imports::default(),
        globs: GlobGraph::default(),
        jobs: JobQueue::default(),
        bodies: BodyQueue::default(),
        dependencies: Vec::new(),
        validation_jobs: Vec::new(),
        has_global_allocator: false,
        macro_uses: Vec::new(),
        macro_paths: Vec::new(),
        expansion_parents: Vec::new(),
        unparsed: Vec::new(),
        unanalyzed_sources: Vec::new(),
        has_reached_def_limit: false,
        watchers: FxHashMap::default(),
    };
    let is_small = text.len() < MIN_PREFETCH_BYTES && !text.contains("mod ");
    let CrateInput { threads, use_fast_paths, .. } = collector.krate.input;
    let prefetcher = (use_fast_paths && threads.get() > 1 && !is_small).then(|| {
        let (sender, prefetcher) = PrefetchSender::new();
        let (input, parse_cache) =
            (collector.krate.input.clone(), collector.krate.parse_cache.clone());
        collector.prefetch_sender = Some(sender);
        move || prefetcher.run(db, &input, id, &parse_cache)
    });
    let thread_pool = collector.krate.input.thread_pool.clone();
    let (mut krate, validation_jobs) = thread_pool.run_with_helpers(prefetcher.into_iter(), || {
        collector.collect_root(text);
        collector.run_to_fixpoint();
        // The closure owns the collector, so a panic also stops the prefetcher.
        collector.finish()
    });
    krate.run_validation_jobs(db, &validation_jobs);
    krate
}

fn create_empty_crate(
    db: &Db,
    id: CrateId,
    input: CrateInput,
    trees: Arc<SyntaxTrees>,
    expanders: Expanders,
) -> ResolvedCrate {
    let header = CrateHeader {
        name: input.name,
        edition: input.edition,
        dependencies: Box::default(),
        extern_prelude: input.externs.as_slice().into(),
        prelude: None,
        recursion_limit: DEFAULT_RECURSION_LIMIT,
        features: Box::default(),
        unanalyzed_sources: Box::default(),
    };
    let textual = TextualScopes::new(input.use_fast_paths);
    ResolvedCrate {
        id,
        input,
        header,
        files: Vec::new(),
        paths: Vec::new(),
        diagnostics: Vec::new(),
        hygiene: Hygiene::for_crate(),
        defs: Vec::with_capacity(INITIAL_DEF_CAPACITY),
        trees,
        item_scopes: FxHashMap::default(),
        textual_scopes: textual,
        expanders,
        definition_sites: FxHashMap::default(),
        macro_contexts: Vec::new(),
        macro_prelude: FxHashMap::default(),
        tools: BUILTIN_TOOLS.iter().map(|tool| db.symbol(tool)).collect(),
        derive_helpers: FxHashSet::default(),
        delimiter_errors: Vec::new(),
        public_modules: Default::default(),
        no_prelude_modules: FxHashSet::default(),
        parsed_contents: FxHashMap::default(),
        shapes: Default::default(),
        parse_cache: Default::default(),
        anon_consts: FxHashMap::default(),
        blocks: FxHashMap::default(),
        expansions: FxHashMap::default(),
        import_syntax: Vec::new(),
        glob_sources: FxHashMap::default(),
        documented: Default::default(),
    }
}

impl<'t> DefCollector<'t> {
    /// Iterates to the fixpoint. A step runs only when all earlier steps make no progress.
    fn run_to_fixpoint(&mut self) {
        while self.resolve_queued_imports()
            || self.run_queued_jobs()
            || self.run_proc_macros()
            || self.run_blocked_job()
            || self.force_attribute_jobs()
            || self.collect_queued_bodies()
            || self.fail_unresolved_imports()
            || self.force_all_jobs()
        {}
        self.record_unparsed_sources();
        self.propagate_glob_ambiguities();
        self.report_import_errors();
        self.report_macro_path_errors();
    }

    fn finish(mut self) -> (ResolvedCrate, Vec<ValidationJob>) {
        self.dependencies.extend(self.krate.header.extern_prelude.iter().map(|entry| entry.1));
        let mut seen = FxHashSet::from_iter([self.krate.id]);
        self.dependencies.retain(|&krate| seen.insert(krate));
        self.krate.header.dependencies = self.dependencies.into();
        self.krate.header.unanalyzed_sources = self.unanalyzed_sources.into();
        self.krate.hygiene = self.hygiene;
        (self.krate, self.validation_jobs)
    }

    pub(crate) fn scope(&self, parent_scope: &ParentScope) -> Scope<'_> {
        self.krate.scope_at(self.db, parent_scope.module, parent_scope.textual_scope)
    }

    pub(crate) fn root(&self) -> DefId {
        self.krate.id.root()
    }

    /// Stores `tree`, reports its syntax errors, and makes it the current tree of `parent_scope`.
    pub(crate) fn add_tree(
        &mut self,
        tree: SyntaxTree,
        parent_scope: &mut ParentScope,
    ) -> Node<'t> {
        let index = self.trees.push(Box::new(tree));
        parent_scope.tree_index = index as u32;
        let tree = &self.trees[index];
        // Only in an item list is each error confined, so that it cannot cause another.
        let is_item_list = tree.root().kind() == SyntaxKind::ITEM_LIST;
        let error_count = if is_item_list || tree.is_well_formed() { usize::MAX } else { 1 };
        for error in tree.errors().iter().take(error_count) {
            self.report(self.krate.convert_syntax_error(self.db, error));
        }
        if is_item_list {
            self.defer_validation(Subject::ItemList, tree.root(), parent_scope);
        } else if tree.is_well_formed() {
            self.defer_validation(Subject::Code, tree.root(), parent_scope);
        }
        tree.root()
    }

    /// Allocates a definition. Returns `None` once the crate has `MAX_DEFS` of them.
    pub(crate) fn add_def(
        &mut self,
        kind: DefKind,
        name: Symbol,
        visibility: Visibility,
        node: Node<'t>,
        parent_scope: &ParentScope,
    ) -> Option<DefId> {
        if self.krate.defs.len() == MAX_DEFS {
            if !std::mem::replace(&mut self.has_reached_def_limit, true) {
                let message = format!("the crate has more than {MAX_DEFS} items");
                self.report_unanalyzed(
                    Diagnostic::unsupported(message, node.span()),
                    parent_scope,
                    None,
                );
            }
            return None;
        }
        let def = DefId::new(self.krate.id, self.krate.defs.len());
        self.krate.defs.push(Def {
            kind,
            name,
            parent: Some(parent_scope.parent).filter(|&parent| parent != def),
            visibility,
            span: node.span(),
            children: Vec::new(),
            syntax: parent_scope.node_ptr(node),
            extern_block: parent_scope.extern_block,
            textual_scope: parent_scope.textual_scope,
            expansion: parent_scope.expansion,
        });
        if matches!(kind, DefKind::Module | DefKind::Block | DefKind::Enum) {
            self.krate.item_scopes.insert(def, ItemScope::default());
        }
        Some(def)
    }

    /// Binds `name` to an item in `module`. The item replaces an import of that name, and the
    /// conflict is reported after the fixpoint.
    pub(crate) fn declare_name(
        &mut self,
        module: DefId,
        name: Symbol,
        namespace: Namespace,
        binding: Binding,
        span: Span,
    ) {
        let key = BindingKey::Named(name, namespace);
        let entry = self.item_scope_mut(module).entries.get(&key).and_then(|entry| entry.explicit);
        // A `Target::Unknown` binding is only a placeholder for what unparsed source may declare.
        let entry = entry.filter(|it| !matches!(it.binding.target, BindingTarget::Unknown(_)));
        let Some(Declaration { binding: existing, import: None }) = entry else {
            return self.set_explicit_declaration(
                module,
                key,
                Some(Declaration { binding, import: None }),
            );
        };
        let is_crate =
            |it: Binding| matches!(it.target, BindingTarget::Def(def) if def == def.krate().root());
        let code = match (is_crate(existing), is_crate(binding)) {
            (true, true) => "E0259",
            (false, false) => "E0428",
            _ => "E0260",
        };
        self.report(self.duplicate_name_error(code, name, span));
    }

    pub(crate) fn duplicate_name_error(
        &self,
        code: &'static str,
        name: Symbol,
        span: Span,
    ) -> Diagnostic {
        let message = format!("the name `{}` is defined multiple times", &self.db[name]);
        Diagnostic::new(code, message, span)
    }

    pub(crate) fn item_scope_mut(&mut self, module: DefId) -> &mut ItemScope {
        self.krate.item_scopes.entry(module).or_default()
    }

    /// Adds `diagnostic` unless it equals the previous one, as it does for an error in several
    /// namespaces.
    pub(crate) fn report(&mut self, diagnostic: Diagnostic) {
        if self.krate.diagnostics.last() != Some(&diagnostic) {
            self.krate.diagnostics.push(diagnostic);
        }
    }

    /// Reports an error that leaves source unanalyzed, so that impls and names may be missing.
    /// `annotated_type` is the type whose derive or attribute failed, if there is one.
    pub(crate) fn report_unanalyzed(
        &mut self,
        diagnostic: Diagnostic,
        parent_scope: &ParentScope,
        annotated_type: Option<DefId>,
    ) {
        let reason = self.record_unanalyzed(diagnostic, annotated_type);
        if parent_scope.parent == parent_scope.module {
            self.mark_incomplete(parent_scope.module, reason);
        }
    }

    /// [`Self::report_unanalyzed`] for an attribute or a derive. Its item is defined regardless, so
    /// an error in it does not hide the unresolved names of its module.
    pub(crate) fn report_failed_attribute(
        &mut self,
        diagnostic: Diagnostic,
        parent_scope: &ParentScope,
        annotated_type: Option<DefId>,
    ) {
        if self.krate.is_validated() && diagnostic.kind == DiagnosticKind::Error {
            self.record_unanalyzed(diagnostic, annotated_type);
        } else {
            self.report_unanalyzed(diagnostic, parent_scope, annotated_type);
        }
    }

    /// Returns the reason in the new record.
    fn record_unanalyzed(
        &mut self,
        diagnostic: Diagnostic,
        annotated_type: Option<DefId>,
    ) -> Symbol {
        let reason = self.db.symbol(&diagnostic.message);
        let scope = match (annotated_type, diagnostic.kind) {
            (None, _) => UnanalyzedScope::Crate,
            // An error must not hide the unmet bounds of other types.
            (Some(_), DiagnosticKind::Error) => {
                UnanalyzedScope::TraitImpl { trait_def: None, self_adt: annotated_type }
            }
            (Some(adt), _) => UnanalyzedScope::MacroOnType(adt),
        };
        self.unanalyzed_sources.push(UnanalyzedSource { reason, span: diagnostic.span, scope });
        self.report(diagnostic);
        reason
    }

    /// Registers `watcher` to be requeued when a name that `lookup` depends on changes.
    pub(crate) fn add_watcher(&mut self, lookup: &LookupContext, watcher: Watcher) {
        for &key in &lookup.dependencies {
            let watchers = self.watchers.entry(key).or_default();
            if watchers.last() != Some(&watcher) {
                watchers.push(watcher);
            }
        }
    }

    pub(crate) fn has_waiting_job(&self, module: DefId, name: Symbol) -> bool {
        let mut watchers = self.watchers.get(&(module, name)).into_iter().flatten();
        watchers.any(|watcher| matches!(watcher, Watcher::Job(_)))
    }

    pub(crate) fn requeue_watchers(&mut self, module: DefId, name: Symbol) {
        for watcher in self.watchers.remove(&(module, name)).unwrap_or_default() {
            match watcher {
                Watcher::Import(import) => self.imports.enqueue(import),
                Watcher::Job(job) => self.jobs.enqueue(job),
            }
        }
    }
}

impl ParentScope {
    pub(crate) fn node_ptr(&self, node: Node<'_>) -> NodePtr {
        NodePtr { tree_index: self.tree_index, node: node.id() }
    }

    /// The site within a module or a block.
    pub(crate) fn enter_module(&self, module: DefId) -> Self {
        Self { module, parent: module, extern_block: None, ..self.clone() }
    }
}

/// A FIFO queue of dense indices that holds each index at most once.
#[derive(Default)]
pub(crate) struct WorkList {
    queue: VecDeque<u32>,
    is_queued: Vec<bool>,
}

impl WorkList {
    pub(crate) fn push(&mut self, index: u32) {
        self.is_queued.resize(self.is_queued.len().max(index as usize + 1), false);
        if !std::mem::replace(&mut self.is_queued[index as usize], true) {
            self.queue.push_back(index);
        }
    }

    pub(crate) fn pop(&mut self) -> Option<u32> {
        self.queue.pop_front().inspect(|&index| self.is_queued[index as usize] = false)
    }

    pub(crate) fn len(&self) -> usize {
        self.queue.len()
    }
}
