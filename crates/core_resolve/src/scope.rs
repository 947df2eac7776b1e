//! The scope in which names are resolved, and the queries about modules that resolution uses.

use core_ir::{
    Binding, BindingTarget, CrateId, Db, DefId, LazyItem, Namespace, Symbol, VariantShape,
    Visibility, sym,
};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::expander::Expander;
use crate::item_scope::{BindingKey, ImportId};
use crate::krate::NodeKey;
use crate::textual::TextualScope;
use crate::{DefKind, GoalRoot, ResolvedCrate};
use core_syntax::{Token, ast};

/// The items and macros that can be named at one source position. The caller resolves generic
/// parameters and locals.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub(crate) db: &'a Db,
    pub(crate) origin: ScopeOrigin<'a>,
    /// The innermost module or block. `None` for a goal in an empty crate.
    pub(crate) module: Option<DefId>,
    pub(crate) textual_scope: TextualScope,
}

/// The provider of a scope's preludes and macros.
#[derive(Clone, Copy)]
pub(crate) enum ScopeOrigin<'a> {
    Source(&'a ResolvedCrate),
    Goal(&'a GoalRoot),
}

/// The result of looking up a name in a module.
#[derive(Clone, Copy)]
pub(crate) struct NameBinding {
    pub(crate) binding: Binding,
    pub(crate) is_ambiguous: bool,
}

impl ResolvedCrate {
    /// The scope inside `def` if it is a module or a block, and otherwise the scope that contains
    /// it.
    pub fn scope<'a>(&'a self, db: &'a Db, def: DefId) -> Scope<'a> {
        let scope = self.scope_at(db, def, self.def(def).textual_scope);
        Scope { module: scope.ancestors(def).find(|&def| scope.is_module_or_block(def)), ..scope }
    }

    pub(crate) fn scope_at<'a>(
        &'a self,
        db: &'a Db,
        module: DefId,
        textual_scope: TextualScope,
    ) -> Scope<'a> {
        Scope { db, origin: ScopeOrigin::Source(self), module: Some(module), textual_scope }
    }
}

impl<'a> Scope<'a> {
    /// The innermost module or block. `None` for a goal in an empty crate.
    pub fn module(&self) -> Option<DefId> {
        self.module
    }

    /// The scope inside `block`, which must be directly in this scope.
    pub fn enter_block(self, block: ast::BlockExpr<'_>) -> Self {
        let inner =
            self.local_crate().and_then(|krate| krate.blocks.get(&NodeKey::new(block.node())));
        Self { module: inner.copied().or(self.module), ..self }
    }

    /// The kind of a definition of any crate.
    pub fn kind(&self, def: DefId) -> Option<DefKind> {
        match self.local_crate_of(def) {
            Some(krate) => krate.defs.get(def.index()).map(|def| def.kind),
            None => match self.db.lookup_lazy(def) {
                LazyItem::Item(item) => DefKind::from_item(item),
                LazyItem::LargeModule(_) => Some(DefKind::Module),
            },
        }
    }

    /// Whether an item with `visibility` is accessible from this scope.
    pub fn is_visible(&self, visibility: Visibility) -> bool {
        match visibility {
            Visibility::Public => true,
            Visibility::Restricted(within) => {
                self.module.is_some_and(|from| self.is_descendant_of(from, within))
            }
        }
    }

    /// Resolves the visibility `written`. An invalid one is treated as `pub(crate)`.
    pub fn resolve_visibility(&self, written: Option<ast::Visibility<'_>>) -> Visibility {
        let whole_crate = |module: DefId| Visibility::Restricted(module.krate().root());
        self.try_resolve_visibility(written)
            .unwrap_or(self.module.map_or(Visibility::Public, whole_crate))
    }

    /// The traits in scope for method calls, from the innermost scope outwards.
    pub fn traits_in_scope(&self) -> Vec<DefId> {
        let modules = self.lexical_modules().chain(self.prelude().filter(|_| self.has_preludes()));
        let traits = modules.flat_map(|module| self.traits_in_module(module));
        traits.collect::<IndexSet<_, FxBuildHasher>>().into_iter().collect()
    }

    /// The traits that a module or a block declares or imports.
    pub fn traits_in_module(&self, module: DefId) -> impl Iterator<Item = DefId> {
        self.module_bindings(module).into_iter().filter_map(|(key, binding)| {
            match (key, binding.target) {
                (
                    BindingKey::Named(_, Namespace::Type) | BindingKey::Unnamed(_),
                    BindingTarget::Def(def),
                ) => matches!(self.kind(def), Some(DefKind::Trait | DefKind::TraitAlias))
                    .then_some(def),
                _ => None,
            }
        })
    }

    /// The scope that encloses `module`, if `module` is a block.
    pub fn exit_block(self, module: DefId) -> Option<Self> {
        let outer = Self { module: Some(module), ..self }.lexical_modules().nth(1)?;
        Some(Self { module: Some(outer), ..self })
    }

    /// The innermost module or non-empty block. Scopes for which it is equal have the same traits
    /// in scope.
    pub fn innermost_nonempty_module(&self) -> Option<DefId> {
        let is_empty = |block| {
            self.local_crate_of(block)
                .and_then(|krate| krate.item_scopes.get(&block))
                .is_some_and(|table| table.entries.is_empty())
        };
        self.lexical_modules().find(|&it| self.kind(it) != Some(DefKind::Block) || !is_empty(it))
    }

    /// Whether `owner` is a trait with a function or a constant called `name`.
    pub(crate) fn has_assoc_value(&self, owner: DefId, name: Symbol) -> bool {
        let is_match = |def| self.name(def) == name && self.kind(def) != Some(DefKind::AssocType);
        self.kind(owner) == Some(DefKind::Trait)
            && match self.local_crate_of(owner) {
                Some(krate) => krate.def(owner).children.iter().copied().any(is_match),
                None => self.db[owner].assoc_items().iter().any(|it| is_match(it.def)),
            }
    }

    /// Whether a module or a block has an item or an import called `name`.
    pub fn declares_name(&self, module: DefId, name: Symbol, namespace: Namespace) -> bool {
        self.lookup_in_module(module, name, namespace, None).is_some()
    }

    /// Resolves the visibility `written`. Its path must name an ancestor module directly, so
    /// imports are ignored.
    pub(crate) fn try_resolve_visibility(
        &self,
        written: Option<ast::Visibility<'_>>,
    ) -> Option<Visibility> {
        let Some(current_module) = self.nearest_module() else { return Some(Visibility::Public) };
        let Some(written) = written else { return Some(Visibility::Restricted(current_module)) };
        let Some(path) = written.path() else { return Some(Visibility::Public) };
        let resolve_segment = |module: Option<DefId>, segment: Token| match segment.symbol {
            sym::crate_ | sym::dollar_crate => Some(Some(current_module.krate().root())),
            sym::self_value => Some(module.or(Some(current_module))),
            sym::super_ => self.parent_module(module.unwrap_or(current_module)).map(Some),
            name => {
                let outer = Some(module.unwrap_or(current_module.krate().root()));
                let is_next = |&def: &DefId| self.parent(def) == outer && self.name(def) == name;
                self.ancestors(current_module).find(is_next).map(Some)
            }
        };
        let module =
            path.segments().filter_map(|segment| segment.name()).try_fold(None, resolve_segment);
        module.flatten().map(Visibility::Restricted)
    }

    /// The more restrictive of `a` and `b`, which must both be accessible from some module.
    pub(crate) fn min_visibility(&self, a: Visibility, b: Visibility) -> Visibility {
        match (a, b) {
            (Visibility::Public, other) | (other, Visibility::Public) => other,
            (Visibility::Restricted(inner), Visibility::Restricted(outer)) => {
                if self.is_descendant_of(inner, outer) { a } else { b }
            }
        }
    }

    /// Looks up `name` in a module, a block or an enum, skipping the bindings of the import
    /// `ignored`.
    pub(crate) fn lookup_in_module(
        &self,
        module: DefId,
        name: Symbol,
        namespace: Namespace,
        ignored: Option<ImportId>,
    ) -> Option<NameBinding> {
        if let Some(krate) = self.local_crate_of(module) {
            let entry =
                krate.item_scopes.get(&module)?.entries.get(&BindingKey::Named(name, namespace))?;
            let is_eligible =
                |it: &crate::item_scope::Declaration| ignored.is_none() || it.import != ignored;
            let explicit = entry.explicit.filter(is_eligible);
            let binding = explicit.or(entry.glob.filter(is_eligible))?.binding;
            return Some(NameBinding {
                binding,
                is_ambiguous: explicit.is_none() && entry.has_glob_conflict,
            });
        }
        let binding = match self.db.lookup_lazy(module) {
            LazyItem::LargeModule(names) => names.get(name, namespace)?,
            LazyItem::Item(item) if let Some(names) = item.as_module() => {
                names.get(name, namespace)?
            }
            LazyItem::Item(_) => {
                self.external_variant_bindings(module)
                    .find(|it| it.0 == BindingKey::Named(name, namespace))?
                    .1
            }
        };
        Some(NameBinding { binding, is_ambiguous: false })
    }

    /// All the names in a module, a block or an enum.
    pub(crate) fn module_bindings(&self, module: DefId) -> Vec<(BindingKey, Binding)> {
        if let Some(krate) = self.local_crate_of(module) {
            return krate
                .item_scopes
                .get(&module)
                .into_iter()
                .flat_map(|table| table.bindings())
                .collect();
        }
        let Some(names) = self.db[module].as_module() else {
            return self.external_variant_bindings(module).collect();
        };
        let named = names
            .bindings
            .iter()
            .map(|(&(name, namespace), &it)| (BindingKey::Named(name, namespace), it));
        let unnamed = names.unnamed_traits.iter().filter_map(|&binding| match binding.target {
            BindingTarget::Def(def) => Some((BindingKey::Unnamed(def), binding)),
            BindingTarget::Primitive(_) | BindingTarget::Unknown(_) => None,
        });
        named.chain(unnamed).collect()
    }

    /// The reason why `module` may have unknown names, if it may.
    pub(crate) fn incomplete_reason(&self, module: DefId) -> Option<Symbol> {
        match self.local_crate_of(module) {
            Some(krate) => krate.item_scopes.get(&module)?.incomplete_reason,
            None => self.db[module].as_module()?.incomplete_reason,
        }
    }

    /// The enclosing blocks, and then the module that they are in.
    pub(crate) fn lexical_modules(&self) -> impl Iterator<Item = DefId> {
        std::iter::successors(self.module, |&inner| {
            (self.kind(inner) == Some(DefKind::Block)).then_some(())?;
            self.ancestors(inner).skip(1).find(|&def| self.is_module_or_block(def))
        })
    }

    /// The module that `self` refers to.
    pub(crate) fn nearest_module(&self) -> Option<DefId> {
        self.lexical_modules().last()
    }

    /// The module that `super` refers to in `module`.
    pub(crate) fn parent_module(&self, module: DefId) -> Option<DefId> {
        self.ancestors(module).skip(1).find(|&def| self.kind(def) == Some(DefKind::Module))
    }

    pub(crate) fn has_preludes(&self) -> bool {
        self.local_crate().is_none_or(|krate| {
            krate.no_prelude_modules.is_empty()
                || self
                    .nearest_module()
                    .is_none_or(|module| !krate.no_prelude_modules.contains(&module))
        })
    }

    pub(crate) fn uses_fast_paths(&self) -> bool {
        match self.origin {
            ScopeOrigin::Source(krate) => krate.input.use_fast_paths,
            ScopeOrigin::Goal(root) => !root.are_fast_paths_disabled,
        }
    }

    pub(crate) fn prelude(&self) -> Option<DefId> {
        match self.origin {
            ScopeOrigin::Source(krate) => krate.header.prelude,
            ScopeOrigin::Goal(root) => root.prelude,
        }
    }

    pub(crate) fn extern_prelude(&self) -> &'a [(Symbol, CrateId)] {
        match self.origin {
            ScopeOrigin::Source(krate) => &krate.header.extern_prelude,
            ScopeOrigin::Goal(root) => &root.extern_prelude,
        }
    }

    pub(crate) fn expander(&self, def: DefId) -> Expander {
        match self.origin {
            ScopeOrigin::Source(krate) => krate.expanders.get(self.db, def),
            ScopeOrigin::Goal(root) => root.expanders.get(self.db, def),
        }
    }

    pub(crate) fn name(&self, def: DefId) -> Symbol {
        self.local_crate_of(def).map_or_else(|| self.db[def].name, |krate| krate.def(def).name)
    }

    pub(crate) fn ancestors(&self, def: DefId) -> impl Iterator<Item = DefId> {
        std::iter::successors(Some(def), |&def| self.parent(def))
    }

    pub(crate) fn local_crate(&self) -> Option<&'a ResolvedCrate> {
        match self.origin {
            ScopeOrigin::Source(krate) => Some(krate),
            ScopeOrigin::Goal(_) => None,
        }
    }

    /// The local crate, if `def` belongs to it. The `Db` may not have its items yet.
    pub(crate) fn local_crate_of(&self, def: DefId) -> Option<&'a ResolvedCrate> {
        self.local_crate().filter(|krate| krate.id == def.krate())
    }

    fn parent(&self, def: DefId) -> Option<DefId> {
        self.local_crate_of(def).map_or_else(|| self.db[def].parent, |krate| krate.def(def).parent)
    }

    fn is_descendant_of(&self, def: DefId, module: DefId) -> bool {
        def.krate() == module.krate() && self.ancestors(def).any(|outer| outer == module)
    }

    fn is_module_or_block(&self, def: DefId) -> bool {
        matches!(self.kind(def), Some(DefKind::Module | DefKind::Block))
    }

    fn external_variant_bindings(
        &self,
        def: DefId,
    ) -> impl Iterator<Item = (BindingKey, Binding)> + use<'a> {
        let item = &self.db[def];
        item.as_adt().into_iter().flat_map(|adt| &adt.variants).flat_map(|variant| {
            let binding =
                Binding { target: BindingTarget::Def(variant.def), visibility: item.visibility };
            let value = (variant.shape != VariantShape::Record).then_some(Namespace::Value);
            let namespaces = [Namespace::Type].into_iter().chain(value);
            namespaces.map(move |namespace| (BindingKey::Named(variant.name, namespace), binding))
        })
    }
}
