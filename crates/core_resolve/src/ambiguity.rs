//! Reports names whose resolution would depend on the order of expansion (E0659).
//!
//! The first segment of an import or macro path is resolved early, while the crate is incomplete.
//! Its binding may shadow an outer one only if it cannot have been added after the outer one was
//! used. rustc calls this restricted shadowing.

use core_ir::{BindingTarget, DefId, Namespace};

use crate::Purpose;
use crate::collector::{DefCollector, ParentScope};
use crate::expander::MacroKind;
use crate::item_scope::{BindingKey, ImportId};
use crate::krate::ExpansionId;
use crate::paths::LookupContext;
use crate::textual::TextualScope;
use core_ir::Diagnostic;
use core_syntax::Token;
use core_syntax::validation::is_builtin_attribute;

/// The first segment of a relative path that was resolved during the fixpoint iteration.
#[derive(Clone, Copy)]
pub(crate) struct EarlyNameUse {
    pub(crate) name: Token,
    pub(crate) namespace: Namespace,
    pub(crate) module: DefId,
    pub(crate) macros: TextualScope,
    pub(crate) expansion: ExpansionId,
    pub(crate) import: Option<ImportId>,
}

/// One binding of the name that is in scope at its use.
#[derive(Clone, Copy)]
struct Candidate {
    target: BindingTarget,
    source: BindingSource,
    expansion: ExpansionId,
}

#[derive(Clone, Copy)]
enum BindingSource {
    MacroRules(DefId),
    Explicit(DefId),
    Glob(DefId),
    Prelude,
}

impl DefCollector<'_> {
    /// Records the macro call at `path`, to check it for ambiguity once all names are known.
    pub(crate) fn record_macro_use(
        &mut self,
        path: &core_syntax::SimplePath,
        parent_scope: &ParentScope,
    ) {
        self.defer_macro_path_validation(path, MacroKind::Function, parent_scope);
        if self.krate.input.purpose == Purpose::Check
            && !path.is_global
            && path.segments[0].macro_crate().is_none()
        {
            self.macro_uses.push(EarlyNameUse {
                name: path.segments[0],
                namespace: if path.segments.len() == 1 {
                    Namespace::Macro
                } else {
                    Namespace::Type
                },
                module: parent_scope.module,
                macros: parent_scope.textual_scope,
                expansion: parent_scope.expansion,
                import: None,
            });
        }
    }

    /// Records the macro at `path`, to check its privacy and stability once all names are known.
    pub(crate) fn defer_macro_path_validation(
        &mut self,
        path: &core_syntax::SimplePath,
        kind: MacroKind,
        parent_scope: &ParentScope,
    ) {
        if self.krate.is_validated() && !path.segments[0].allows_unstable() {
            let ParentScope { module, textual_scope, .. } = *parent_scope;
            self.macro_paths.push((path.clone(), kind, module, textual_scope));
        }
    }

    pub(crate) fn report_macro_path_errors(&mut self) {
        for (path, kind, module, textual_scope) in std::mem::take(&mut self.macro_paths) {
            let scope = self.krate.scope_at(self.db, module, textual_scope);
            if let Some(error) = scope.find_macro_path_error(&path, kind) {
                self.report(error);
            }
        }
        for name_use in std::mem::take(&mut self.macro_uses) {
            if let Some(error) = self.find_ambiguity_error(name_use) {
                self.report(error);
            }
        }
    }

    /// The ambiguity error for `name_use`, if its innermost binding may not shadow an outer one.
    pub(crate) fn find_ambiguity_error(&self, name_use: EarlyNameUse) -> Option<Diagnostic> {
        let candidates = self.collect_candidates(name_use);
        let (&inner, outer) = candidates.split_first()?;
        let is_competing = |other: &&Candidate| {
            other.target != inner.target
                && ![inner, **other].iter().any(|it| matches!(it.target, BindingTarget::Unknown(_)))
        };
        let name = &self.db[name_use.name.symbol];
        let reason = match inner.source {
            BindingSource::MacroRules(_)
                if name_use.import.is_some()
                    && is_builtin_attribute(name)
                    && !name.starts_with("rustc_") =>
            {
                "a built-in attribute also has this name"
            }
            _ => (outer.iter().filter(is_competing))
                .find_map(|&outer| self.find_shadowing_violation(name_use, inner, outer))?,
        };
        let message = format!("`{name}` is ambiguous: {reason}");
        Some(Diagnostic::new("E0659", message, name_use.name.span))
    }

    /// The reason why `inner` may not shadow `outer`, if there is one.
    fn find_shadowing_violation(
        &self,
        name_use: EarlyNameUse,
        inner: Candidate,
        outer: Candidate,
    ) -> Option<&'static str> {
        match (inner.source, outer.source) {
            (
                BindingSource::MacroRules(def),
                BindingSource::Explicit(module) | BindingSource::Glob(module),
            ) if !self
                .krate
                .scope(self.db, def)
                .lexical_modules()
                .any(|ancestor| ancestor == module) =>
            {
                Some("both a `macro_rules!` and an import in another module have this name")
            }
            // The preludes of `core` and `std` each have a `panic!`, and rustc accepts that
            // ambiguity.
            (BindingSource::Glob(_), BindingSource::Prelude)
                if &self.db[name_use.name.symbol] == "panic" =>
            {
                None
            }
            (BindingSource::Glob(_), _) => {
                Some("a glob import cannot shadow an outer name in an import or a macro call")
            }
            _ => {
                let is_in_inner =
                    |expansion| self.expansion_ancestors(expansion).any(|it| it == inner.expansion);
                (!is_in_inner(name_use.expansion) && !is_in_inner(outer.expansion)).then_some(
                    "a macro-expanded name cannot shadow a name from outside that expansion",
                )
            }
        }
    }

    /// All bindings of the name in `name_use`, from the innermost scope outwards.
    fn collect_candidates(&self, name_use: EarlyNameUse) -> Vec<Candidate> {
        let EarlyNameUse { name: Token { symbol: name, .. }, namespace, import, .. } = name_use;
        let scope = self.krate.scope_at(self.db, name_use.module, name_use.macros);
        let textual =
            if namespace == Namespace::Macro { name_use.macros } else { TextualScope::EMPTY };
        let rules =
            self.krate.textual_scopes.definitions_named(textual, name).map(|def| Candidate {
                target: BindingTarget::Def(def),
                source: BindingSource::MacroRules(def),
                expansion: self.krate.def(def).expansion,
            });
        let declared = scope.lexical_modules().filter_map(|module| {
            let entry =
                self.krate.item_scopes[&module].entries.get(&BindingKey::Named(name, namespace))?;
            let sources = [
                (entry.explicit, BindingSource::Explicit(module)),
                (entry.glob, BindingSource::Glob(module)),
            ];
            let mut declarations =
                sources.into_iter().filter_map(|(it, source)| Some((it?, source)));
            let (declaration, source) =
                declarations.find(|(it, _)| import.is_none() || it.import != import)?;
            let target = declaration.binding.target;
            let expansion = match (declaration.import, target) {
                (Some(import), _) => self.imports.expansion(import),
                (None, BindingTarget::Def(def)) if def.krate() == self.krate.id => {
                    self.krate.def(def).expansion
                }
                (None, _) => ExpansionId::ROOT,
            };
            Some(Candidate { target, source, expansion })
        });
        let mut candidates: Vec<_> = rules.chain(declared).collect();
        let prelude =
            scope.resolve_in_preludes(name, namespace, &mut LookupContext::default(), |_| true);
        candidates.extend(prelude.map(|binding| Candidate {
            target: binding.binding.target,
            source: BindingSource::Prelude,
            expansion: ExpansionId::ROOT,
        }));
        // Derives and attributes are in a different sub-namespace from function-like macros.
        candidates.retain(|candidate| match (namespace, candidate.target) {
            (Namespace::Macro, BindingTarget::Def(def)) => {
                scope.expander(def).kind() == Some(MacroKind::Function)
            }
            _ => true,
        });
        candidates
    }

    /// `expansion`, followed by each expansion that produced the call of the previous one.
    fn expansion_ancestors(&self, expansion: ExpansionId) -> impl Iterator<Item = ExpansionId> {
        std::iter::successors(Some(expansion), |inner| {
            self.expansion_parents.get(inner.0 as usize).copied()
        })
    }
}
