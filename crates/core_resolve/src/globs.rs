//! Propagates each change of a binding along the glob imports of its module.

use core_ir::{Binding, BindingTarget, DefId, Symbol};
use rustc_hash::FxHashMap;

use crate::collector::DefCollector;
use crate::item_scope::{BindingKey, Declaration, ImportId};
use crate::krate::ExpansionId;

/// The resolved glob imports, as a graph of modules.
#[derive(Default)]
pub(crate) struct GlobGraph {
    by_source: FxHashMap<DefId, Vec<GlobEdge>>,
    by_importer: FxHashMap<DefId, Vec<GlobEdge>>,
}

/// A resolved glob import: `importer` contains `use source::*`.
#[derive(Clone, Copy)]
pub(crate) struct GlobEdge {
    pub(crate) import: ImportId,
    pub(crate) source: DefId,
    pub(crate) importer: DefId,
}

impl GlobGraph {
    fn outgoing_edges(&self, source: DefId) -> &[GlobEdge] {
        self.by_source.get(&source).map_or(&[], Vec::as_slice)
    }

    fn incoming_edges(&self, importer: DefId) -> &[GlobEdge] {
        self.by_importer.get(&importer).map_or(&[], Vec::as_slice)
    }
}

impl DefCollector<'_> {
    /// Sets or removes the non-glob declaration of `key` in `module`, and updates the glob
    /// importers.
    pub(crate) fn set_explicit_declaration(
        &mut self,
        module: DefId,
        key: BindingKey,
        declaration: Option<Declaration>,
    ) {
        let entry = self.item_scope_mut(module).entries.entry(key).or_default();
        let was_bound = entry.binding().is_some();
        entry.explicit = declaration;
        if was_bound {
            let importers =
                self.globs.outgoing_edges(module).iter().map(|edge| edge.importer).collect();
            self.retract_glob_bindings(importers, key);
        }
        self.propagate_binding(module, key);
    }

    pub(crate) fn add_glob(&mut self, edge: GlobEdge) {
        self.krate.glob_sources.insert(edge.import.0, edge.source);
        self.globs.by_source.entry(edge.source).or_default().push(edge);
        self.globs.by_importer.entry(edge.importer).or_default().push(edge);
        let scope = self.krate.scope(self.db, edge.importer);
        let (bindings, incomplete) =
            (scope.module_bindings(edge.source), scope.incomplete_reason(edge.source));
        for (key, binding) in bindings {
            if self.import_over_glob(edge, key, binding) {
                self.propagate_binding(edge.importer, key);
            }
        }
        if let Some(reason) = incomplete {
            self.mark_incomplete(edge.importer, reason);
        }
    }

    pub(crate) fn remove_glob(&mut self, edge: GlobEdge) {
        let is_other = |other: &GlobEdge| other.import != edge.import;
        self.globs.by_source.entry(edge.source).or_default().retain(is_other);
        self.globs.by_importer.entry(edge.importer).or_default().retain(is_other);
        for (key, _) in self.krate.scope(self.db, edge.importer).module_bindings(edge.source) {
            self.retract_glob_bindings(vec![edge.importer], key);
        }
    }

    /// Marks `module`, and each module that glob-imports it transitively, as possibly missing
    /// names.
    pub(crate) fn mark_incomplete(&mut self, module: DefId, reason: Symbol) {
        let mut pending = vec![module];
        while let Some(module) = pending.pop() {
            if self.item_scope_mut(module).incomplete_reason.is_none() {
                self.item_scope_mut(module).incomplete_reason = Some(reason);
                pending.extend(self.globs.outgoing_edges(module).iter().map(|edge| edge.importer));
            }
        }
    }

    /// Marks a name as ambiguous in the modules that glob-import it from a module where it is
    /// ambiguous.
    ///
    /// rustc propagates an ambiguity over a glob only if the ambiguity exists when it resolves that
    /// glob, or, in later releases, if no other glob imports the name.
    pub(crate) fn propagate_glob_ambiguities(&mut self) {
        self.clear_late_glob_conflicts();
        let is_strict = self.db.release().rejects_more_reexported_glob_ambiguities();
        let mut pending = Vec::new();
        for module in self.globs.by_source.keys() {
            let entries = self.krate.item_scopes.get(module).into_iter().flat_map(|it| &it.entries);
            pending.extend(
                entries.filter(|(_, it)| it.is_ambiguous()).map(|(&key, _)| (*module, key)),
            );
        }
        while let Some((source, key)) = pending.pop() {
            let BindingKey::Named(name, namespace) = key else { continue };
            for GlobEdge { importer, .. } in self.globs.outgoing_edges(source).to_vec() {
                let scope = self.krate.scope(self.db, importer);
                let (mut are_all_ambiguous, mut are_all_early, mut is_any_early) =
                    (true, true, false);
                for &edge in self.globs.incoming_edges(importer) {
                    let found = scope.lookup_in_module(edge.source, name, namespace, None);
                    if let Some(found) = found.filter(|it| scope.is_visible(it.binding.visibility))
                    {
                        let is_early = found.is_ambiguous && self.follows_globs_of_source(edge);
                        are_all_ambiguous &= found.is_ambiguous;
                        are_all_early &= is_early;
                        is_any_early |= is_early;
                    }
                }
                let is_ambiguous =
                    if is_strict { are_all_ambiguous || is_any_early } else { are_all_early };
                if let Some(entry) = self.item_scope_mut(importer).entries.get_mut(&key)
                    && is_ambiguous
                    && !std::mem::replace(&mut entry.has_glob_conflict, true)
                {
                    pending.push((importer, key));
                }
            }
        }
    }

    /// Clears each conflict with an item that replaced a glob import in its module after macro
    /// expansion had started. rustc reports only a lint for those.
    fn clear_late_glob_conflicts(&mut self) {
        let is_late_item = |source: DefId, key: &BindingKey| {
            let entry = self.krate.item_scopes.get(&source).and_then(|it| it.entries.get(key));
            let item = entry.filter(|it| it.glob.is_some()).and_then(|it| it.explicit);
            matches!(item, Some(Declaration { import: None, binding })
                if matches!(binding.target, BindingTarget::Def(def) if def.krate() == self.krate.id
                    && self.krate.attrs(self.db, def).has(self.db.symbol("derive"))))
        };
        let mut cleared = Vec::new();
        for (&importer, edges) in &self.globs.by_importer {
            let entries = self.krate.item_scopes[&importer].entries.iter();
            for (key, _) in entries.filter(|(_, entry)| entry.is_ambiguous()) {
                if edges.first().is_some_and(|edge| is_late_item(edge.source, key)) {
                    cleared.push((importer, *key));
                }
            }
        }
        for (importer, key) in cleared {
            self.item_scope_mut(importer).entries[&key].has_glob_conflict = false;
        }
    }

    /// Whether the import of `edge` follows all glob imports of its source module in source order.
    fn follows_globs_of_source(&self, edge: GlobEdge) -> bool {
        self.globs.incoming_edges(edge.source).iter().all(|earlier| {
            earlier.import.0 < edge.import.0
                && self.imports.expansion(earlier.import) == ExpansionId::ROOT
        })
    }

    /// Requeues the watchers of `key` in `module`, and propagates its new binding to the glob
    /// importers.
    fn propagate_binding(&mut self, module: DefId, key: BindingKey) {
        let mut pending = smallvec::SmallVec::<DefId, 8>::from([module]);
        while let Some(module) = pending.pop() {
            self.requeue_watchers(module, key.name());
            let edge_count = self.globs.outgoing_edges(module).len();
            let Some(binding) =
                (edge_count > 0).then(|| self.item_scope_mut(module).get(key)).flatten()
            else {
                continue;
            };
            for index in 0..edge_count {
                let edge = self.globs.outgoing_edges(module)[index];
                if self.import_over_glob(edge, key, binding) {
                    pending.push(edge.importer);
                }
            }
        }
    }

    /// Recomputes the glob binding of `key` in `modules` and their transitive importers. All old
    /// bindings are removed first, because a cycle of globs would otherwise keep a stale one alive.
    fn retract_glob_bindings(&mut self, mut modules: Vec<DefId>, key: BindingKey) {
        let mut cleared = Vec::new();
        while let Some(module) = modules.pop() {
            let Some(entry) = self.item_scope_mut(module).entries.get_mut(&key) else { continue };
            entry.has_glob_conflict = false;
            if entry.glob.take().is_some() {
                if entry.explicit.is_none() {
                    modules
                        .extend(self.globs.outgoing_edges(module).iter().map(|edge| edge.importer));
                }
                cleared.push(module);
            }
        }
        for module in cleared {
            for edge in self.globs.by_importer.get(&module).cloned().unwrap_or_default() {
                let scope = self.krate.scope(self.db, module);
                let binding = match key {
                    BindingKey::Named(name, namespace) => scope
                        .lookup_in_module(edge.source, name, namespace, None)
                        .map(|it| it.binding),
                    BindingKey::Unnamed(_) => scope
                        .module_bindings(edge.source)
                        .iter()
                        .find(|it| it.0 == key)
                        .map(|it| it.1),
                };
                if let Some(binding) = binding {
                    self.import_over_glob(edge, key, binding);
                }
            }
            self.propagate_binding(module, key);
        }
    }

    /// Imports `binding` over `edge`. Returns whether that changed how `key` resolves in the
    /// importer.
    fn import_over_glob(&mut self, edge: GlobEdge, key: BindingKey, binding: Binding) -> bool {
        let earlier =
            self.krate.item_scopes[&edge.importer].entries.get(&key).and_then(|entry| entry.glob);
        // In a dense graph of globs, nearly every binding has already arrived over another edge.
        if earlier.is_some_and(|it| it.binding == binding) {
            return false;
        }
        let scope =
            self.krate.scope_at(self.db, edge.importer, crate::textual::TextualScope::EMPTY);
        if !scope.is_visible(binding.visibility) {
            return false;
        }
        let visibility =
            scope.min_visibility(binding.visibility, self.imports.visibility(edge.import));
        let is_unknown = |binding: Binding| matches!(binding.target, BindingTarget::Unknown(_));
        let conflicts = match earlier.map(|earlier| earlier.binding) {
            None => false,
            Some(earlier) if earlier.target == binding.target => {
                if scope.min_visibility(earlier.visibility, visibility) == visibility {
                    return false;
                }
                false
            }
            Some(_) if is_unknown(binding) => return false,
            Some(earlier) => !is_unknown(earlier),
        };
        let entry = self.item_scope_mut(edge.importer).entries.entry(key).or_default();
        if conflicts {
            entry.has_glob_conflict = true;
            return false;
        }
        entry.glob = Some(Declaration {
            binding: Binding { visibility, ..binding },
            import: Some(edge.import),
        });
        let is_shadowed = entry.explicit.is_some();
        if is_shadowed {
            // An import can depend on a shadowed glob's visibility.
            self.requeue_watchers(edge.importer, key.name());
        }
        !is_shadowed
    }
}
