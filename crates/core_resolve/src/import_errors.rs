//! Reports imports that are unresolved, private, ambiguous or duplicated.

use core_ir::{Binding, BindingTarget, Namespace};
use smallvec::SmallVec;

use crate::Purpose;
use crate::UnresolvedSegment;
use crate::ambiguity::EarlyNameUse;
use crate::collector::DefCollector;
use crate::imports::{Import, ImportKind};
use crate::item_scope::{BindingKey, Declaration, ImportId, NAMESPACES};
use crate::paths::LookupContext;
use core_ir::Diagnostic;
use core_syntax::validation::{BUILTIN_TOOLS, is_builtin_attribute};
use core_syntax::{Edition, T, unstable_syntax_error};

impl DefCollector<'_> {
    /// Binds unresolved imports to [`Target::Unknown`]. The first pass skips those that depend on
    /// another unresolved import, so that one root cause gives one error. Returns whether any
    /// import was resolved as a result.
    pub(crate) fn fail_unresolved_imports(&mut self) -> bool {
        // A macro that is about to fail suppresses errors for the names that it might have
        // declared, but not for the import that it is waiting for.
        let are_macros_done = !self.jobs.has_pending();
        let mut has_progress = false;
        for skips_dependent in [true, false] {
            for id in self.imports.ids().skip(self.imports.finalized_count) {
                let is_pending = |it: &Import| !it.is_resolved() && it.failure_reason.is_none();
                let import = &self.imports.all[id.0 as usize];
                let is_awaited =
                    || import.name().is_some_and(|name| self.has_waiting_job(import.module, name));
                if is_pending(import) && (are_macros_done || is_awaited()) {
                    self.resolve_import(id);
                    if is_pending(&self.imports.all[id.0 as usize]) {
                        self.fail_import(id, skips_dependent);
                    }
                    has_progress |= self.resolve_queued_imports();
                }
            }
        }
        if are_macros_done {
            self.imports.finalized_count = self.imports.all.len();
        }
        has_progress
    }

    fn fail_import(&mut self, id: ImportId, skips_dependent: bool) {
        let import = &self.imports.all[id.0 as usize];
        let scope = self.krate.scope_at(self.db, import.module, import.textual_scope);
        let mut lookup = LookupContext { import: Some(id), ..LookupContext::default() };
        let Err(unresolved) = import.resolve_path(scope, Namespace::Type, &mut lookup) else {
            return;
        };
        lookup.dependencies.retain(|key| key.0 != import.module || Some(key.1) != import.name());
        if skips_dependent && self.imports.may_change(&lookup) {
            return;
        }
        let path: Vec<&str> = import.path.iter().map(|segment| &self.db[segment.symbol]).collect();
        let summary = format!("unresolved import `{}`", path.join("::"));
        let is_builtin = |name| is_builtin_attribute(name) || BUILTIN_TOOLS.contains(&name);
        let cause = scope.unresolved_error(
            &UnresolvedSegment { is_last: true, ..unresolved },
            "E0432",
            "the name",
        );
        // rustc reports E0432 for the last two segments, and E0433 for any earlier one.
        let last_of_prefix = path.len() - usize::from(matches!(import.kind, ImportKind::Single(_)));
        let is_keyword = unresolved.name.is_path_keyword() && unresolved.name.kind != T![Self];
        let is_early = unresolved.segment_index + 1 < last_of_prefix;
        let code = if is_keyword || is_early { "E0433" } else { "E0432" };
        let message = format!("{summary}: {cause}");
        let error = match unresolved.module {
            None if matches!(path[..], [name] if is_builtin(name)) => None,
            Some(owner)
                if unresolved.segment_index + 1 == path.len()
                    && scope.has_assoc_value(owner, unresolved.name.symbol) =>
            {
                let feature = "import_trait_associated_functions";
                Some(match self.krate.header.has_feature(self.db, feature) {
                    true => {
                        Diagnostic::unsupported(format!("`{feature}` is not supported"), cause.span)
                    }
                    false => unstable_syntax_error(feature, "imports of trait items", cause.span),
                })
            }
            _ => Some(Diagnostic { code: Some(code), message, ..cause }),
        };
        error.into_iter().for_each(|error| self.report(error));
        self.imports.all[id.0 as usize].failure_reason = Some(self.db.symbol(&summary));
        self.resolve_import(id);
    }

    /// Reports the errors of the imports that did resolve.
    pub(crate) fn report_import_errors(&mut self) {
        for id in self.imports.ids() {
            if let Some(error) = self.find_import_error(id) {
                self.report(error);
            }
        }
    }

    fn find_import_error(&self, id: ImportId) -> Option<Diagnostic> {
        let import = &self.imports.all[id.0 as usize];
        let scope = self.krate.scope_at(self.db, import.module, import.textual_scope);
        let known_binding = |&namespace: &Namespace| {
            let binding = import.bindings[namespace as usize]
                .filter(|it| !matches!(it.target, BindingTarget::Unknown(_)))?;
            Some((namespace, binding))
        };
        let bindings: SmallVec<(Namespace, Binding), 3> =
            NAMESPACES.iter().filter_map(known_binding).collect();
        let mut errors = bindings.iter().filter_map(|&(namespace, _)| {
            let mut lookup = LookupContext { import: Some(id), ..LookupContext::default() };
            let resolution = import.resolve_path(scope, namespace, &mut lookup).ok()?;
            scope.check_stability(resolution, &import.path).error
        });
        // A glob may import a name that its own path uses, which is not an ambiguity.
        if let Some(error) =
            errors.find(|error| import.name().is_some() || error.code != Some("E0659"))
        {
            return Some(*error);
        }
        if import.kind == ImportKind::Glob
            && bindings.iter().any(|(_, it)| it.target == BindingTarget::Def(import.module))
        {
            let message = "a module cannot be glob-imported into itself";
            return Some(Diagnostic::new("E0432", message, import.span));
        }
        let first = import.path[0];
        if self.krate.input.purpose == Purpose::Check
            && !import.is_global
            && first.edition() != Edition::Edition2015
        {
            let Import { module, textual_scope, expansion, .. } = *import;
            let is_single_segment = import.path.len() == 1;
            let namespaces =
                bindings.iter().map(|it| if is_single_segment { it.0 } else { Namespace::Type });
            let mut uses = namespaces.map(|namespace| EarlyNameUse {
                name: first,
                namespace,
                module,
                macros: textual_scope,
                expansion,
                import: Some(id),
            });
            if let Some(error) = uses.find_map(|name_use| self.find_ambiguity_error(name_use)) {
                return Some(error);
            }
        }
        let name = import.name()?;
        let text = &self.db[name];
        for &(namespace, _) in &bindings {
            let entry = self.krate.item_scopes[&import.module]
                .entries
                .get(&BindingKey::Named(name, namespace));
            let (code, other) = match entry.and_then(|entry| entry.explicit) {
                Some(Declaration { import: Some(existing), .. }) if existing != id => {
                    ("E0252", self.imports.all[existing.0 as usize].span)
                }
                Some(Declaration {
                    import: None,
                    binding: Binding { target: BindingTarget::Def(def), .. },
                }) => {
                    if def == def.krate().root() {
                        ("E0254", import.span)
                    } else {
                        ("E0255", self.name_span(def))
                    }
                }
                _ => continue,
            };
            // The error is reported at the later of the two declarations.
            return Some(self.duplicate_name_error(code, name, other.max(import.span)));
        }
        let &(namespace, _) = bindings.last()?;
        bindings.iter().all(|(_, binding)| binding.visibility != import.visibility).then(|| {
            let code = if namespace == Namespace::Type { "E0365" } else { "E0364" };
            Diagnostic::new(
                code,
                format!("`{text}` is private, and cannot be re-exported"),
                import.span,
            )
        })
    }
}
