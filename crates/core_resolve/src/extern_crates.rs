//! Collects `extern crate` items, which add to the extern prelude and the `macro_use` prelude.

use core_ir::{Binding, BindingTarget, CrateId, Namespace, Symbol, Visibility, sym};

use crate::collector::{DefCollector, ParentScope};
use crate::imports::bound_name;
use crate::item_scope::BindingKey;
use crate::krate::ExpansionId;
use core_ir::Diagnostic;
use core_syntax::cfg::Attrs;
use core_syntax::{Meta, ast};

impl<'t> DefCollector<'t> {
    pub(crate) fn collect_extern_crate(
        &mut self,
        item: ast::ExternCrate<'t>,
        attrs: &Attrs<'t>,
        visibility: Visibility,
        parent_scope: &ParentScope,
    ) {
        let Some(name) = item.name() else { return };
        let binding_name = bound_name(item.rename(), name.symbol);
        let macro_use = attrs.find(self.db.symbol("macro_use"));
        let target = match self.find_crate(name.symbol) {
            Some(krate) => {
                if let Some(error) =
                    self.find_extern_crate_error(item, krate, macro_use, parent_scope)
                {
                    self.report(error);
                }
                self.dependencies.push(krate);
                if parent_scope.module == self.root() && binding_name != sym::underscore {
                    self.add_to_extern_prelude(binding_name, krate);
                }
                if let Some(meta) = macro_use {
                    let listed_names: Vec<Symbol> =
                        meta.list().filter_map(|name| name.name()).collect();
                    self.import_macros(krate, |name| {
                        meta.is_word() || listed_names.contains(&name)
                    });
                }
                BindingTarget::Def(krate.root())
            }
            None => {
                let message = format!("can't find crate for `{}`", &self.db[name.symbol]);
                let reason = self.db.symbol(&message);
                self.report(Diagnostic::new("E0463", message, item.span()));
                BindingTarget::Unknown(reason)
            }
        };
        if binding_name != sym::underscore {
            self.krate.import_syntax.push(crate::declaration::ImportSyntax::ExternCrate {
                module: parent_scope.module,
                name: binding_name,
                item: parent_scope.node_ptr(item.node()),
            });
            self.declare_name(
                parent_scope.module,
                binding_name,
                Namespace::Type,
                Binding { target, visibility },
                item.span(),
            );
        }
    }

    /// The error in `item`, which names `krate`.
    fn find_extern_crate_error(
        &self,
        item: ast::ExternCrate<'t>,
        krate: CrateId,
        macro_use: Option<Meta<'t>>,
        parent_scope: &ParentScope,
    ) -> Option<Diagnostic> {
        let (name, scope) = (item.name()?, self.scope(parent_scope));
        let binding_name = bound_name(item.rename(), name.symbol);
        let is_in_root = parent_scope.module == self.root();
        let shadows_extern = || {
            let mut names = self.krate.input.externs.iter().map(|entry| entry.0);
            matches!(binding_name, sym::core | sym::std) || names.any(|it| it == binding_name)
        };
        let is_missing = |entry: &Meta<'_>| {
            entry.name().is_some_and(|it| !scope.declares_name(krate.root(), it, Namespace::Macro))
        };
        let message = if binding_name == sym::self_value {
            "`extern crate self` needs a name: add `as name`"
        } else if macro_use.is_some() && !is_in_root {
            let message = "an `extern crate` with `#[macro_use]` must be in the crate's root";
            return Some(Diagnostic::new("E0468", message, item.span()));
        } else if macro_use.is_some() && krate == self.krate.id {
            "`extern crate self` cannot have `#[macro_use]`"
        } else if let Some(entry) = macro_use.into_iter().flat_map(Meta::list).find(is_missing) {
            return Some(Diagnostic::new("E0469", "the crate has no such macro", entry.span()));
        } else if is_in_root
            && parent_scope.expansion != ExpansionId::ROOT
            && binding_name != name.symbol
            && shadows_extern()
        {
            "a macro-expanded `extern crate` cannot shadow the name of a dependency"
        } else {
            return scope.find_stability_error(krate.root(), &name);
        };
        Some(Diagnostic::without_code(message, item.span()))
    }

    pub(crate) fn find_crate(&self, name: Symbol) -> Option<CrateId> {
        let input = &self.krate.input;
        let extern_crate = input.externs.iter().find(|entry| entry.0 == name).map(|entry| entry.1);
        ((name == sym::self_value).then_some(self.krate.id))
            .or(extern_crate)
            .or_else(|| input.sysroot.iter().copied().find(|&krate| self.db[krate].name == name))
    }

    pub(crate) fn add_to_extern_prelude(&mut self, name: Symbol, krate: CrateId) {
        let prelude = &mut self.krate.header.extern_prelude;
        self.dependencies
            .extend(prelude.iter().filter(|entry| entry.0 == name).map(|entry| entry.1));
        *prelude = prelude
            .iter()
            .copied()
            .filter(|entry| entry.0 != name)
            .chain([(name, krate)])
            .collect();
        self.requeue_watchers(self.root(), name);
    }

    fn import_macros(&mut self, krate: CrateId, should_import: impl Fn(Symbol) -> bool) {
        for (key, binding) in self.krate.scope(self.db, self.root()).module_bindings(krate.root()) {
            if let (BindingKey::Named(name, Namespace::Macro), BindingTarget::Def(def)) =
                (key, binding.target)
                && binding.visibility == Visibility::Public
                && should_import(name)
            {
                self.krate.macro_prelude.insert(name, def);
                self.requeue_watchers(self.root(), name);
            }
        }
    }
}
