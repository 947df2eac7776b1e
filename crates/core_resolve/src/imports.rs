//! Collects `use` declarations, and resolves each import to its bindings.

use core_ir::{
    Binding, BindingTarget, DefId, Namespace, Span, Symbol, Visibility, ensure_sufficient_stack,
    sym,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::collector::{DefCollector, ParentScope, Watcher, WorkList};
use crate::declaration::ImportSyntax;
use crate::globs::GlobEdge;
use crate::item_scope::{BindingKey, Declaration, ImportId, NAMESPACES};
use crate::krate::ExpansionId;
use crate::paths::LookupContext;
use crate::textual::TextualScope;
use crate::{DefKind, Resolution, Scope, UnresolvedSegment};
use core_ir::Diagnostic;
use core_syntax::cfg::Attrs;
use core_syntax::{Edition, T, Token, ast};

/// The maximum number of times that an import's resolution may change. Imports that keep changing
/// each other's resolution are ambiguous, and keep their last one.
const MAX_RESOLUTION_CHANGES: u8 = 32;

#[derive(Default)]
pub(crate) struct Imports {
    pub(crate) all: Vec<Import>,
    /// Single imports are resolved first, so that few glob bindings are shadowed after they have
    /// been propagated.
    single_queue: WorkList,
    glob_queue: WorkList,
    /// The number of unresolved single imports of each name in each module.
    unresolved_counts: FxHashMap<(DefId, Symbol), u32>,
    /// The imports with a lower index are resolved or have been reported.
    pub(crate) finalized_count: usize,
}

/// One leaf of a `use` tree.
#[derive(Clone)]
pub(crate) struct Import {
    pub(crate) module: DefId,
    pub(crate) textual_scope: TextualScope,
    pub(crate) expansion: ExpansionId,
    pub(crate) visibility: Visibility,
    pub(crate) is_global: bool,
    pub(crate) path: SmallVec<Token, 4>,
    pub(crate) kind: ImportKind,
    pub(crate) span: Span,
    /// Its binding in each namespace. The source module of a glob is in the type namespace.
    pub(crate) bindings: [Option<Binding>; 3],
    pub(crate) change_count: u8,
    /// The reason why it was reported as unresolved.
    pub(crate) failure_reason: Option<Symbol>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ImportKind {
    /// Binds this name, which may be `_`.
    Single(Symbol),
    /// `{self}`, which imports no value or macro.
    Module(Symbol),
    Glob,
    /// `#[prelude_import]`
    Prelude,
}

impl Imports {
    pub(crate) fn enqueue(&mut self, id: ImportId) {
        match self.all[id.0 as usize].name() {
            Some(_) => self.single_queue.push(id.0),
            None => self.glob_queue.push(id.0),
        }
    }

    pub(crate) fn visibility(&self, id: ImportId) -> Visibility {
        self.all[id.0 as usize].visibility
    }

    pub(crate) fn expansion(&self, id: ImportId) -> ExpansionId {
        self.all[id.0 as usize].expansion
    }

    /// Whether an unresolved import may still change the result of `lookup`.
    pub(crate) fn may_change(&self, lookup: &LookupContext) -> bool {
        lookup
            .dependencies
            .iter()
            .any(|key| self.unresolved_counts.get(key).is_some_and(|&count| count > 0))
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = ImportId> + use<> {
        (0..self.all.len() as u32).map(ImportId)
    }
}

impl Import {
    pub(crate) fn name(&self) -> Option<Symbol> {
        match self.kind {
            ImportKind::Single(name) | ImportKind::Module(name) => Some(name),
            ImportKind::Glob | ImportKind::Prelude => None,
        }
    }

    pub(crate) fn is_resolved(&self) -> bool {
        self.bindings != [None; 3]
    }

    fn namespaces(&self) -> &'static [Namespace] {
        if matches!(self.kind, ImportKind::Single(_)) { &NAMESPACES } else { &NAMESPACES[..1] }
    }

    /// Resolves the whole path in `namespace`.
    pub(crate) fn resolve_path(
        &self,
        scope: Scope<'_>,
        namespace: Namespace,
        lookup: &mut LookupContext,
    ) -> Result<Resolution, UnresolvedSegment> {
        let resolution =
            scope.resolve_path_in_context(self.is_global, &self.path, namespace, lookup)?;
        let is_module_like = match resolution.target {
            BindingTarget::Def(def) => {
                matches!(scope.kind(def), Some(DefKind::Module | DefKind::Enum | DefKind::Trait))
            }
            BindingTarget::Primitive(_) => false,
            BindingTarget::Unknown(_) => true,
        };
        let requires_module = match self.kind {
            ImportKind::Single(_) => false,
            ImportKind::Module(_) => scope.db.release().requires_module_in_self_import(),
            ImportKind::Glob | ImportKind::Prelude => true,
        };
        if resolution.resolved_segment_count == self.path.len()
            && (is_module_like || !requires_module)
        {
            return Ok(resolution);
        }
        let segment = resolution.resolved_segment_count.min(self.path.len() - 1);
        let module = if let BindingTarget::Def(def) = resolution.target { Some(def) } else { None };
        Err(UnresolvedSegment {
            segment_index: segment,
            name: self.path[segment],
            module,
            namespace,
            is_last: true,
        })
    }
}

impl<'t> DefCollector<'t> {
    pub(crate) fn collect_use(
        &mut self,
        item: ast::Use<'t>,
        attrs: &Attrs<'t>,
        visibility: Visibility,
        parent_scope: &ParentScope,
    ) {
        let Some(tree) = item.tree() else { return };
        let is_prelude = self.has_attribute(attrs, "prelude_import");
        let prefix = Import {
            module: parent_scope.module,
            textual_scope: parent_scope.textual_scope,
            expansion: parent_scope.expansion,
            visibility,
            is_global: false,
            path: SmallVec::new(),
            kind: if is_prelude { ImportKind::Prelude } else { ImportKind::Glob },
            span: item.span(),
            bindings: [None; 3],
            change_count: 0,
            failure_reason: None,
        };
        let first_import = ImportId(self.imports.all.len() as u32);
        let syntax = ImportSyntax::Use(first_import, parent_scope.node_ptr(item.node()));
        self.krate.import_syntax.push(syntax);
        self.collect_use_tree(tree, prefix, false);
    }

    /// Adds an import for each leaf of `tree`, with the path of `import` as its prefix. `is_nested`
    /// is whether `tree` is inside braces.
    fn collect_use_tree(&mut self, tree: ast::UseTree<'t>, mut import: Import, is_nested: bool) {
        if tree.is_global() && !import.path.is_empty() {
            let message = "`::` can only be at the start of a path";
            return self.report(Diagnostic::new("E0433", message, tree.span()));
        }
        import.is_global |= tree.is_global();
        import.span = tree.span();
        import.path.extend(
            tree.path().into_iter().flat_map(|path| path.segments()).filter_map(|it| it.name()),
        );
        let allows_trailing_self = self.db.release().allows_trailing_self();
        let has_trailing_self =
            matches!(import.path[..], [.., _, last] if last.symbol == sym::self_value);
        if let Some(list) = tree.list() {
            for tree in list.trees() {
                ensure_sufficient_stack(|| self.collect_use_tree(tree, import.clone(), true));
            }
            if list.trees().next().is_some() || import.path.is_empty() {
                return;
            }
            // `path::{}` is checked like a private `path::{self as _}`.
            import.visibility = self.krate.scope(self.db, import.module).resolve_visibility(None);
            import.kind = ImportKind::Module(sym::underscore);
        } else if let Some(&last) = import.path.last().filter(|_| !tree.is_glob()) {
            if has_trailing_self && !is_nested && !allows_trailing_self {
                let message = "`self` imports are only allowed within a { } list";
                self.report(Diagnostic::new("E0429", message, tree.span()));
            }
            if let Err(message) = check_path_keywords(&import, tree.rename().is_some()) {
                return self.report(Diagnostic::without_code(message, tree.span()));
            }
            if has_trailing_self {
                import.path.pop();
            } else if import.is_global && last.symbol == sym::self_value {
                import.path[0] = Token::dollar_crate(self.krate.id, last.edition(), last.span);
            }
            let name = bound_name(tree.rename(), import.path[import.path.len() - 1].symbol);
            import.kind =
                if has_trailing_self { ImportKind::Module(name) } else { ImportKind::Single(name) };
        } else if has_trailing_self && allows_trailing_self {
            import.path.pop();
        } else if import.path.is_empty() {
            // `use *;` and `use ::*;` import from the crate root in edition 2015, and are errors in
            // later editions.
            let star = tree.node().token(T![*]).filter(|it| it.edition() == Edition::Edition2015);
            let Some(star) = star else {
                return self
                    .report(Diagnostic::without_code("an import needs a path", tree.span()));
            };
            import.path.push(Token::dollar_crate(self.krate.id, star.edition(), star.span));
        }
        if let Some(name) = import.name() {
            *self.imports.unresolved_counts.entry((import.module, name)).or_default() += 1;
        }
        self.imports.all.push(import);
        self.imports.enqueue(ImportId(self.imports.all.len() as u32 - 1));
    }

    /// Resolves imports until the queue is empty. Returns whether it was non-empty.
    pub(crate) fn resolve_queued_imports(&mut self) -> bool {
        let mut has_imports = false;
        while let Some(id) =
            self.imports.single_queue.pop().or_else(|| self.imports.glob_queue.pop())
        {
            self.resolve_import(ImportId(id));
            has_imports = true;
        }
        has_imports
    }

    pub(crate) fn resolve_import(&mut self, id: ImportId) {
        let import = &self.imports.all[id.0 as usize];
        let scope = self.krate.scope_at(self.db, import.module, import.textual_scope);
        let mut lookup = LookupContext { import: Some(id), ..LookupContext::default() };
        let mut found = [None, None, None];
        for &namespace in import.namespaces() {
            let resolution = import.resolve_path(scope, namespace, &mut lookup).ok();
            let is_declared = !std::mem::take(&mut lookup.is_undeclared);
            found[namespace as usize] = resolution.map(|it| (it, is_declared));
        }
        self.widen_shadowed_glob_visibility(import, &mut found);
        let found = select_bindings(scope, import, found);
        if import.change_count < MAX_RESOLUTION_CHANGES {
            self.add_watcher(&lookup, Watcher::Import(id));
            self.update_import(id, found);
        }
    }

    /// If `import` names a macro-expanded import that shadows a glob import of the same item, rustc
    /// may have resolved it through either, so it gets the greater visibility and only a lint.
    fn widen_shadowed_glob_visibility(
        &self,
        import: &Import,
        found: &mut [Option<(Resolution, bool)>; 3],
    ) {
        let [name] = import.path[..] else { return };
        let entries = &self.krate.item_scopes[&import.module].entries;
        for (namespace, found) in NAMESPACES.into_iter().zip(found) {
            if let Some((resolution, _)) = found
                && let Some(entry) = entries.get(&BindingKey::Named(name.symbol, namespace))
                && let Some(explicit) = entry.explicit.and_then(|it| it.import)
                && let Some(Declaration { binding, .. }) = entry.glob
                && self.imports.expansion(explicit) != ExpansionId::ROOT
                && (binding.target, binding.visibility) == (resolution.target, Visibility::Public)
            {
                resolution.visibility = Visibility::Public;
            }
        }
    }

    fn update_import(&mut self, id: ImportId, found: [Option<Binding>; 3]) {
        let import = &mut self.imports.all[id.0 as usize];
        let was_resolved = import.is_resolved();
        let previous = std::mem::replace(&mut import.bindings, found);
        if previous == found {
            return;
        }
        import.change_count += 1;
        let (module, kind, is_resolved) = (import.module, import.kind, import.is_resolved());
        match kind {
            ImportKind::Single(name) | ImportKind::Module(name) => {
                let count = self.imports.unresolved_counts.entry((module, name)).or_default();
                *count = *count + u32::from(was_resolved) - u32::from(is_resolved);
                for namespace in NAMESPACES {
                    let (old, new) = (previous[namespace as usize], found[namespace as usize]);
                    if old != new {
                        self.bind_import(id, name, namespace, new);
                    }
                }
            }
            ImportKind::Glob => {
                let edge = |source| GlobEdge { import: id, source, importer: module };
                if let Some(BindingTarget::Def(source)) = previous[0].map(|binding| binding.target)
                {
                    self.remove_glob(edge(source));
                }
                match found[0].map(|binding| binding.target) {
                    Some(BindingTarget::Def(source)) => self.add_glob(edge(source)),
                    Some(BindingTarget::Unknown(reason)) => self.mark_incomplete(module, reason),
                    Some(BindingTarget::Primitive(_)) | None => {}
                }
            }
            ImportKind::Prelude => {
                if let Some(BindingTarget::Def(prelude)) = found[0].map(|binding| binding.target) {
                    self.krate.header.prelude = Some(prelude);
                    self.imports.ids().for_each(|id| self.imports.enqueue(id));
                    self.jobs.enqueue_all();
                }
            }
        }
    }

    fn bind_import(
        &mut self,
        id: ImportId,
        name: Symbol,
        namespace: Namespace,
        binding: Option<Binding>,
    ) {
        let module = self.imports.all[id.0 as usize].module;
        let scope = self.krate.scope(self.db, module);
        let key = match binding.map(|binding| binding.target) {
            _ if name != sym::underscore => BindingKey::Named(name, namespace),
            Some(BindingTarget::Def(def))
                if matches!(scope.kind(def), Some(DefKind::Trait | DefKind::TraitAlias)) =>
            {
                BindingKey::Unnamed(def)
            }
            _ => return,
        };
        let existing =
            self.krate.item_scopes[&module].entries.get(&key).and_then(|entry| entry.explicit);
        let can_replace = |existing: Declaration| {
            existing.import == Some(id)
                || binding.is_some_and(|new| match (key, existing.binding.target, new.target) {
                    (BindingKey::Unnamed(_), ..) => {
                        scope.min_visibility(existing.binding.visibility, new.visibility)
                            != new.visibility
                    }
                    (_, BindingTarget::Unknown(_), BindingTarget::Def(_)) => true,
                    _ => false,
                })
        };
        if existing.is_none_or(can_replace) {
            self.set_explicit_declaration(
                module,
                key,
                binding.map(|binding| Declaration { binding, import: Some(id) }),
            );
        }
    }
}

/// Checks the positions of `self`, `super`, `crate` and `$crate` at the end of a single import.
fn check_path_keywords(import: &Import, is_renamed: bool) -> Result<(), &'static str> {
    let Some((last, prefix)) = import.path.split_last() else { return Ok(()) };
    let is_relative_prefix = |(index, segment): (usize, &Token)| {
        segment.symbol == sym::super_ || (index, segment.symbol) == (0, sym::self_value)
    };
    let name = prefix.last().filter(|_| last.symbol == sym::self_value).unwrap_or(last).symbol;
    Err(match (prefix, last.symbol) {
        (_, sym::crate_ | sym::dollar_crate) if import.is_global || !prefix.is_empty() => {
            "`crate` can only be the first segment of a path"
        }
        (_, sym::super_)
            if import.is_global || !prefix.iter().enumerate().all(is_relative_prefix) =>
        {
            "`super` can only start a path, or follow `self` or another `super`"
        }
        ([], sym::self_value) if import.is_global && last.edition() != Edition::Edition2015 => {
            "the extern prelude cannot be imported"
        }
        ([_, .., parent], _) if parent.symbol == sym::self_value => {
            "`self` can only be the first or the last segment of a path"
        }
        _ if !is_renamed
            && matches!(name, sym::self_value | sym::super_ | sym::crate_ | sym::dollar_crate) =>
        {
            "an import of a path keyword needs a name: add `as name`"
        }
        _ => return Ok(()),
    })
}

/// The bindings that `import` creates from its resolution in each namespace, which is paired
/// with whether the name is declared. Inaccessible and undeclared resolutions are dropped unless
/// there is no other.
fn select_bindings(
    scope: Scope<'_>,
    import: &Import,
    found: [Option<(Resolution, bool)>; 3],
) -> [Option<Binding>; 3] {
    let is_known = |it: &Resolution| !matches!(it.target, BindingTarget::Unknown(_));
    let is_usable = |it: &Resolution| is_known(it) && scope.is_visible(it.visibility);
    let any_usable = found.iter().flatten().any(|(it, _)| is_usable(it));
    let bindings = found.map(|resolution| {
        let (resolution, _) = resolution.filter(|(it, is_declared)| {
            !any_usable || *is_declared && scope.is_visible(it.visibility)
        })?;
        // Re-exporting a private `extern crate` is only a lint.
        let is_crate =
            matches!(resolution.target, BindingTarget::Def(def) if def == def.krate().root());
        let visibility = if is_crate || !is_usable(&resolution) {
            import.visibility
        } else {
            scope.min_visibility(resolution.visibility, import.visibility)
        };
        Some(Binding { target: resolution.target, visibility })
    });
    match import.failure_reason {
        Some(reason) if bindings == [None; 3] => {
            [Some(Binding {
                target: BindingTarget::Unknown(reason),
                visibility: import.visibility,
            }); 3]
        }
        _ => bindings,
    }
}

pub(crate) fn bound_name(rename: Option<ast::Rename<'_>>, original: Symbol) -> Symbol {
    rename.map_or(original, |rename| rename.name().map_or(sym::underscore, |name| name.symbol))
}
