//! Creates a definition for each item, and binds its name.

use std::sync::Arc;

use core_ir::{
    Binding, BindingTarget, DefId, Namespace, Symbol, Visibility, ensure_sufficient_stack, sym,
};

use crate::CrateKind;
use crate::DefKind;
use crate::collector::{DefCollector, ParentScope};
use crate::expander::{Expander, MacroKind};
use crate::krate::NodeKey;
use crate::validate::Subject;
use core_expand::{ExpandError, MacroRules};
use core_syntax::cfg::Attrs;
use core_syntax::{Entry, Node, ast};

impl<'t> DefCollector<'t> {
    /// Collects the items that are children of `list`.
    pub(crate) fn collect_items(&mut self, list: Node<'t>, parent_scope: &mut ParentScope) {
        if let Some(prefetch_sender) = &self.prefetch_sender {
            prefetch_sender.request_modules(self.db, &self.krate.input, list, || {
                parent_scope.directory.submodule_directory(self.db)
            });
        }
        ensure_sufficient_stack(|| {
            for node in list.children() {
                if let Some(item) = node.cast() {
                    self.collect_item(item, parent_scope);
                } else if let Some(error) = node.syntax_error() {
                    self.collect_unparsed_item(node, error, parent_scope);
                }
            }
        });
    }

    pub(crate) fn attrs(&mut self, node: Node<'t>) -> Attrs<'t> {
        let attrs = self.krate.input.cfg.attrs(node, &self.db.symbols);
        if let Some(error) = attrs.error() {
            self.report(self.krate.convert_syntax_error(self.db, error));
        }
        attrs
    }

    pub(crate) fn has_attribute(&self, attrs: &Attrs<'t>, name: &str) -> bool {
        attrs.iter().any(|meta| meta.name().is_some_and(|it| &self.db[it] == name))
    }

    /// Defines `item`, whose remaining attributes are all inert.
    pub(crate) fn define_item(
        &mut self,
        item: ast::Item<'t>,
        attrs: &Attrs<'t>,
        parent_scope: &mut ParentScope,
    ) -> Option<DefId> {
        let container = self.item_container(parent_scope);
        self.defer_validation(Subject::Item(container), item.node(), parent_scope);
        let visibility = self.resolve_item_visibility(item, parent_scope);
        let is_assoc_item = parent_scope.parent != parent_scope.module;
        let kind = match item {
            ast::Item::Const(_) => DefKind::Const,
            ast::Item::Fn(_) => DefKind::Function,
            ast::Item::TypeAlias(_) if is_assoc_item => DefKind::AssocType,
            ast::Item::MacroCall(call) => {
                self.collect_call(call, Entry::Items, parent_scope);
                return None;
            }
            // Validation reports it.
            _ if is_assoc_item => return None,
            ast::Item::TypeAlias(_) if parent_scope.extern_block.is_some() => DefKind::ForeignType,
            ast::Item::TypeAlias(_) => DefKind::TypeAlias,
            ast::Item::Static(_) => DefKind::Static,
            ast::Item::Struct(_) => DefKind::Struct,
            ast::Item::Union(_) => DefKind::Union,
            ast::Item::Enum(_) => DefKind::Enum,
            ast::Item::Trait(it) if it.is_alias() => DefKind::TraitAlias,
            ast::Item::Trait(_) => DefKind::Trait,
            ast::Item::Impl(_) => DefKind::Impl,
            ast::Item::Module(module) => {
                return self.collect_module(module, attrs, visibility, parent_scope);
            }
            ast::Item::MacroRules(rules) => {
                return self.collect_macro_rules(rules, attrs, parent_scope);
            }
            ast::Item::MacroDef(syntax) => {
                let def = self.add_item(
                    DefKind::Macro,
                    syntax.name()?.symbol,
                    visibility,
                    item.node(),
                    parent_scope,
                )?;
                let rules =
                    |this: &Self| MacroRules::from_def(syntax, this.krate.id, &this.db.symbols);
                return Some(self.define_macro(def, attrs, rules));
            }
            ast::Item::Use(it) => {
                self.collect_use(it, attrs, visibility, parent_scope);
                return None;
            }
            ast::Item::ExternCrate(it) => {
                self.collect_extern_crate(it, attrs, visibility, parent_scope);
                return None;
            }
            ast::Item::ExternBlock(block) => {
                let mut inner = ParentScope {
                    extern_block: Some(parent_scope.node_ptr(item.node())),
                    ..parent_scope.clone()
                };
                self.collect_items(block.node().child::<ast::ItemList<'t>>()?.node(), &mut inner);
                return None;
            }
        };
        let name = match kind {
            DefKind::Impl => sym::empty,
            DefKind::Const => item.name().map_or(sym::underscore, |name| name.symbol),
            _ => item.name()?.symbol,
        };
        let def = self.add_item(kind, name, visibility, item.node(), parent_scope)?;
        self.collect_children(def, item, attrs, parent_scope);
        Some(def)
    }

    /// Adds a definition, as a child of its trait, impl or enum, or under `name` in its module.
    pub(crate) fn add_item(
        &mut self,
        kind: DefKind,
        name: Symbol,
        visibility: Visibility,
        node: Node<'t>,
        parent_scope: &ParentScope,
    ) -> Option<DefId> {
        let def = self.add_def(kind, name, visibility, node, parent_scope)?;
        let namespace = match kind {
            _ if parent_scope.parent != parent_scope.module => {
                self.krate.defs[parent_scope.parent.index()].children.push(def);
                return Some(def);
            }
            _ if matches!(name, sym::empty | sym::underscore) => return Some(def),
            DefKind::Function | DefKind::Const | DefKind::Static => Namespace::Value,
            DefKind::Macro => Namespace::Macro,
            _ => Namespace::Type,
        };
        self.bind_def(parent_scope.module, def, namespace, visibility);
        Some(def)
    }

    fn bind_def(
        &mut self,
        module: DefId,
        def: DefId,
        namespace: Namespace,
        visibility: Visibility,
    ) {
        let binding = Binding { target: BindingTarget::Def(def), visibility };
        self.declare_name(
            module,
            self.krate.def(def).name,
            namespace,
            binding,
            self.name_span(def),
        );
    }

    pub(crate) fn name_span(&self, def: DefId) -> core_ir::Span {
        let name = self.krate.node(def).cast::<ast::Item<'_>>().and_then(ast::Item::name);
        name.map_or(self.krate.def(def).span, |name| name.span)
    }

    fn resolve_item_visibility(
        &self,
        item: ast::Item<'t>,
        parent_scope: &ParentScope,
    ) -> Visibility {
        let parent = self.krate.def(parent_scope.parent);
        match parent.syntax.to_node(self.trees).cast() {
            Some(ast::Item::Trait(_)) => parent.visibility,
            Some(ast::Item::Impl(it)) if it.is_trait_impl() => Visibility::Public,
            _ => self.scope(parent_scope).resolve_visibility(item.visibility()),
        }
    }

    /// Collects the constructor, variants or associated items of `item`, and queues its
    /// expressions.
    fn collect_children(
        &mut self,
        def: DefId,
        item: ast::Item<'t>,
        attrs: &Attrs<'t>,
        parent_scope: &ParentScope,
    ) {
        let mut inner = ParentScope { parent: def, extern_block: None, ..parent_scope.clone() };
        self.enqueue_bodies(item, &inner);
        self.record_unparsed_fields(item);
        match item {
            ast::Item::Struct(it) if it.field_list().is_none_or(ast::FieldList::is_tuple) => {
                let visibility = self.constructor_visibility(def, it, attrs, parent_scope);
                self.bind_def(parent_scope.module, def, Namespace::Value, visibility);
            }
            ast::Item::Enum(it) => it.variants().for_each(|variant| {
                self.collect_variant(variant, &inner);
            }),
            ast::Item::Trait(_) | ast::Item::Impl(_) => {
                if let Some(list) = item.node().child::<ast::ItemList<'t>>() {
                    self.collect_items(list.node(), &mut inner);
                }
            }
            ast::Item::Fn(_) if self.krate.input.kind == CrateKind::ProcMacro => {
                self.collect_proc_macro(def, attrs, parent_scope);
            }
            _ => {}
        }
    }

    fn constructor_visibility(
        &self,
        def: DefId,
        item: ast::Struct<'t>,
        attrs: &Attrs<'t>,
        parent_scope: &ParentScope,
    ) -> Visibility {
        let scope = self.scope(parent_scope);
        let fields = item.field_list().into_iter().flat_map(ast::FieldList::fields);
        fields
            .filter(|field| self.krate.input.cfg.is_enabled(field.node(), &self.db.symbols))
            .map(|field| scope.resolve_visibility(field.visibility()))
            .chain(
                self.has_attribute(attrs, "non_exhaustive")
                    .then(|| Visibility::Restricted(self.root())),
            )
            .fold(self.krate.def(def).visibility, |a, b| scope.min_visibility(a, b))
    }

    fn collect_variant(
        &mut self,
        variant: ast::Variant<'t>,
        parent_scope: &ParentScope,
    ) -> Option<DefId> {
        self.attrs(variant.node()).is_enabled().then_some(())?;
        let visibility = self.krate.def(parent_scope.parent).visibility;
        let def = self.add_item(
            DefKind::Variant,
            variant.name()?.symbol,
            visibility,
            variant.node(),
            parent_scope,
        )?;
        self.bind_def(parent_scope.parent, def, Namespace::Type, visibility);
        if variant.field_list().is_none_or(ast::FieldList::is_tuple) {
            self.bind_def(parent_scope.parent, def, Namespace::Value, visibility);
        }
        Some(def)
    }

    fn collect_macro_rules(
        &mut self,
        syntax: ast::MacroRules<'t>,
        attrs: &Attrs<'t>,
        parent_scope: &mut ParentScope,
    ) -> Option<DefId> {
        let (root, name) = (self.root(), syntax.name()?.symbol);
        let export = attrs.find(self.db.symbol("macro_export"));
        let visibility =
            if export.is_some() { Visibility::Public } else { Visibility::Restricted(root) };
        let def = self.add_def(DefKind::Macro, name, visibility, syntax.node(), parent_scope)?;
        let mut options =
            export.into_iter().flat_map(|meta| meta.list()).filter_map(|option| option.name());
        let local_inner_macros = options.any(|option| &self.db[option] == "local_inner_macros");
        self.define_macro(def, attrs, |this| {
            MacroRules::from_rules(syntax, this.krate.id, local_inner_macros, &this.db.symbols)
        });
        if self.krate.def(parent_scope.module).kind == DefKind::Block {
            self.krate
                .definition_sites
                .insert(NodeKey::new(syntax.node()), self.hygiene.allocate_site());
        }
        parent_scope.textual_scope =
            self.krate.textual_scopes.define_macro(parent_scope.textual_scope, name, def);
        self.requeue_watchers(root, name);
        if export.is_some() {
            self.bind_def(root, def, Namespace::Macro, visibility);
        }
        Some(def)
    }

    fn define_macro(
        &mut self,
        def: DefId,
        attrs: &Attrs<'t>,
        rules: impl FnOnce(&Self) -> Result<MacroRules, ExpandError>,
    ) -> DefId {
        let (db, definition) = (self.db, self.krate.def(def));
        let builtin = attrs.find(db.symbol("rustc_builtin_macro")).map(|meta| {
            let name = meta.list().next().and_then(|it| it.name()).unwrap_or(definition.name);
            Expander::from_builtin_name(db, &db[name]).unwrap_or(Expander::Unavailable)
        });
        let is_standard = self.krate.input.kind == CrateKind::Standard
            && definition.visibility == Visibility::Public;
        let substitute =
            is_standard.then(|| self.krate.substitute_macro(db, definition.name)).flatten();
        let expander = substitute.or(builtin).unwrap_or_else(|| match rules(self) {
            Ok(rules) => Expander::Rules(Arc::new(rules)),
            Err(error) => {
                self.report(error.into());
                Expander::Unavailable
            }
        });
        self.krate.expanders.insert(def, expander);
        def
    }

    /// Exports the procedural macro that `function` implements, if `attrs` declare one.
    fn collect_proc_macro(
        &mut self,
        function: DefId,
        attrs: &Attrs<'t>,
        parent_scope: &ParentScope,
    ) -> Option<DefId> {
        let db = self.db;
        let own_name = self.krate.def(function).name;
        let (name, expander) = attrs.iter().find_map(|meta| {
            let (kind, name) = match &db[meta.name()?] {
                "proc_macro" => (MacroKind::Function, own_name),
                "proc_macro_attribute" => (MacroKind::Attribute, own_name),
                "proc_macro_derive" => (MacroKind::Derive, meta.list().next()?.name()?),
                _ => return None,
            };
            let helpers = meta.list().skip(1).flat_map(|it| it.list()).filter_map(|it| it.name());
            Some((name, Expander::Procedural(kind, helpers.collect())))
        })?;
        let node = self.krate.def(function).syntax.to_node(self.trees);
        let def = self.add_item(DefKind::Macro, name, Visibility::Public, node, parent_scope)?;
        self.krate.expanders.insert(def, expander);
        Some(def)
    }
}
