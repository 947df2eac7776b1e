//! Resolves a path, segment by segment.

use core_ir::{Binding, BindingTarget, DefId, Namespace, Symbol, Ty, Visibility, sym};
use smallvec::SmallVec;

use crate::expander::MacroKind;
use crate::item_scope::ImportId;
use crate::path_cache::PathKey;
use crate::scope::{NameBinding, ScopeOrigin};
use crate::{DefKind, Scope};
use core_ir::Diagnostic;
use core_syntax::{Edition, SimplePath, SyntaxKind, Token, ast};

/// The resolution of a prefix of a path.
#[derive(Clone, Debug)]
pub struct Resolution {
    /// What the last resolved segment refers to.
    pub target: BindingTarget,
    /// The number of segments that resolved to `target`. The rest name associated items, which need
    /// type information.
    pub resolved_segment_count: usize,
    /// A privacy, ambiguity or stability error that did not stop the resolution.
    pub error: Option<Box<Diagnostic>>,
    /// The visibility of the last resolved segment.
    pub(crate) visibility: Visibility,
}

/// A path segment that does not resolve.
#[derive(Clone, Copy, Debug)]
pub struct UnresolvedSegment {
    /// Its index in the path.
    pub segment_index: usize,
    pub name: Token,
    /// The module that was searched. `None` if it was the lexical scope.
    pub module: Option<DefId>,
    pub(crate) namespace: Namespace,
    pub(crate) is_last: bool,
}

/// The parameters of one path lookup, and the names that its result depends on.
#[derive(Default)]
pub(crate) struct LookupContext {
    /// The import being resolved, whose own bindings are ignored.
    pub(crate) import: Option<ImportId>,
    /// The expected kind of macro. In lexical scope, function-like macros do not shadow derives and
    /// attributes, nor the reverse.
    pub(crate) macro_kind: Option<MacroKind>,
    /// The names that were looked up. The root module also represents the crate-wide scopes: the
    /// preludes and `macro_rules!`.
    pub(crate) dependencies: SmallVec<(DefId, Symbol), 8>,
    /// Whether a name has no declaration, and is unknown only because its module is incomplete.
    pub(crate) is_undeclared: bool,
}

impl LookupContext {
    /// The binding of a name that a module does not declare, if it is incomplete for `reason`.
    fn assume_undeclared(&mut self, reason: Option<Symbol>) -> Option<NameBinding> {
        self.is_undeclared |= reason.is_some();
        reason.map(NameBinding::unknown)
    }
}

impl Scope<'_> {
    /// Resolves the segments of `path`, ignoring its qualified self type and generic arguments.
    pub fn resolve_path(
        &self,
        path: ast::Path<'_>,
        namespace: Namespace,
    ) -> Result<Resolution, UnresolvedSegment> {
        if let ScopeOrigin::Goal(root) = self.origin
            && self.uses_fast_paths()
            && let Some(key) = PathKey::new(path, namespace)
        {
            let resolve = || {
                self.resolve_path_uncached(path, namespace)
                    .inspect(|it| root.path_cache.insert(key, it))
            };
            return root.path_cache.get(key).map_or_else(resolve, Ok);
        }
        self.resolve_path_uncached(path, namespace)
    }

    fn resolve_path_uncached(
        &self,
        path: ast::Path<'_>,
        namespace: Namespace,
    ) -> Result<Resolution, UnresolvedSegment> {
        let missing = |span| Token::new(SyntaxKind::IDENT, sym::empty, Edition::LATEST, span);
        let mut segments = SmallVec::<Token, 6>::new();
        for segment in path.segments() {
            segments.push(segment.name().unwrap_or_else(|| missing(segment.span())));
        }
        if segments.is_empty() {
            segments.push(missing(path.span()));
        }
        self.resolve_segments(path.is_global(), &segments, namespace)
    }

    /// Resolves `segments`, which must not be empty. `namespace` applies to the last segment.
    pub fn resolve_segments(
        &self,
        is_global: bool,
        segments: &[Token],
        namespace: Namespace,
    ) -> Result<Resolution, UnresolvedSegment> {
        let result = self.resolve_path_in_context(
            is_global,
            segments,
            namespace,
            &mut LookupContext::default(),
        );
        // After `use std::u8`, the name is both the module and the type.
        let may_be_primitive = match &result {
            Ok(Resolution { target: BindingTarget::Def(def), .. }) => {
                namespace == Namespace::Type && self.kind(*def) == Some(DefKind::Module)
            }
            Ok(_) => false,
            Err(unresolved) => unresolved.segment_index > 0,
        };
        if may_be_primitive
            && !is_global
            && let Some(ty) = Ty::primitive(&self.db[segments[0].symbol])
        {
            return Ok(Resolution::public(BindingTarget::Primitive(ty), 1));
        }
        match (result, self.origin) {
            (Err(unresolved), ScopeOrigin::Goal(_))
                if unresolved.segment_index == 0 && !is_global =>
            {
                self.resolve_in_public_modules(segments, namespace).ok_or(unresolved)
            }
            (Ok(found), _) => Ok(self.check_stability(found, segments)),
            (result, _) => result,
        }
    }

    /// Adds the error for an unstable item to `found`, the resolution of `segments`.
    pub(crate) fn check_stability(&self, mut found: Resolution, segments: &[Token]) -> Resolution {
        if found.error.is_none()
            && let Some(name) = segments.get(found.resolved_segment_count.wrapping_sub(1))
            && segments[0].macro_crate().is_none()
        {
            let error = match found.target {
                BindingTarget::Def(def) => self.find_stability_error(def, name),
                BindingTarget::Primitive(_) => self.find_primitive_stability_error(name),
                BindingTarget::Unknown(_) => None,
            };
            found.error = error.map(Box::new);
        }
        found
    }

    pub(crate) fn resolve_macro(
        &self,
        path: &SimplePath,
        kind: MacroKind,
        lookup: &mut LookupContext,
    ) -> Result<Resolution, UnresolvedSegment> {
        lookup.macro_kind = Some(kind);
        let resolution =
            self.resolve_path_in_context(path.is_global, &path.segments, Namespace::Macro, lookup)?;
        let segment = resolution.resolved_segment_count.min(path.segments.len() - 1);
        match resolution.target {
            BindingTarget::Def(def) if self.kind(def) == Some(DefKind::Macro) => Ok(resolution),
            BindingTarget::Unknown(_) => Ok(resolution),
            _ => Err(UnresolvedSegment {
                segment_index: segment,
                name: path.segments[segment],
                module: None,
                namespace: Namespace::Macro,
                is_last: true,
            }),
        }
    }

    pub(crate) fn resolve_path_in_context(
        &self,
        is_global: bool,
        segments: &[Token],
        namespace: Namespace,
        lookup: &mut LookupContext,
    ) -> Result<Resolution, UnresolvedSegment> {
        let first = segments[0];
        let is_last = segments.len() == 1;
        let first_namespace = if is_last { namespace } else { Namespace::Type };
        let root = self.module.map(|module| module.krate().root());
        let is_2015 = first.edition() == Edition::Edition2015;
        let mut unresolved = UnresolvedSegment {
            segment_index: 0,
            name: first,
            module: None,
            namespace: first_namespace,
            is_last,
        };
        let module = |module: Option<DefId>| {
            module.filter(|_| first_namespace == Namespace::Type).map(NameBinding::def)
        };
        let found = match first.symbol {
            sym::dollar_crate => module(first.macro_crate().map(|krate| krate.root())),
            name if first_namespace == Namespace::Macro
                && let Some(krate) = first.macro_crate() =>
            {
                self.lookup_and_record(krate.root(), name, first_namespace, lookup)
            }
            sym::crate_ | sym::super_ if is_global => None,
            sym::crate_ => module(root),
            sym::self_value => module(self.nearest_module()),
            sym::super_ => module(self.nearest_module().and_then(|here| self.parent_module(here))),
            name if is_2015
                && (is_global || lookup.import.is_some())
                && let Some(root) = root =>
            {
                unresolved.module = Some(root);
                // A 2015 macro that expands in a crate of a later edition cannot rely on `extern
                // crate` there.
                let is_in_later_edition =
                    self.local_crate().is_none_or(|it| it.input.edition != core_ir::Edition::E2015);
                self.lookup_and_record(root, name, first_namespace, lookup)
                    .or_else(|| {
                        self.resolve_in_extern_prelude(name, first_namespace, lookup)
                            .filter(|_| is_in_later_edition)
                    })
                    .or_else(|| lookup.assume_undeclared(self.incomplete_reason(root)))
            }
            name if is_global => self.resolve_in_extern_prelude(name, first_namespace, lookup),
            name => self
                .resolve_in_lexical_scope(name, first_namespace, lookup)
                .or_else(|| {
                    self.definition_scope(first)?.resolve_in_lexical_scope(
                        name,
                        first_namespace,
                        lookup,
                    )
                })
                .or_else(|| {
                    lookup.assume_undeclared(
                        self.lexical_modules().find_map(|it| self.incomplete_reason(it)),
                    )
                }),
        };
        let mut start = Resolution::public(BindingTarget::Unknown(sym::empty), 0);
        self.push_segment(&mut start, first, found.ok_or(unresolved)?);
        self.resolve_remaining_segments(start, segments, namespace, lookup)
    }

    /// Resolves the segments after those of `prefix`, through modules and enums.
    pub(crate) fn resolve_remaining_segments(
        &self,
        mut prefix: Resolution,
        segments: &[Token],
        namespace: Namespace,
        lookup: &mut LookupContext,
    ) -> Result<Resolution, UnresolvedSegment> {
        while let Some(&name) = segments.get(prefix.resolved_segment_count) {
            let segment = prefix.resolved_segment_count;
            let is_last = segment + 1 == segments.len();
            let namespace = if is_last { namespace } else { Namespace::Type };

            let module = match prefix.target {
                BindingTarget::Def(def) => def,
                BindingTarget::Primitive(_) => break,
                BindingTarget::Unknown(_) => {
                    return Ok(Resolution { resolved_segment_count: segments.len(), ..prefix });
                }
            };
            let follows_keyword =
                matches!(segments[segment - 1].symbol, sym::super_ | sym::self_value);
            let found = match self.kind(module) {
                Some(DefKind::Module | DefKind::Enum | DefKind::Trait)
                    if name.symbol == sym::self_value && lookup.import.is_none() =>
                {
                    if is_last
                        && namespace == Namespace::Type
                        && self.db.release().allows_trailing_self()
                    {
                        return Ok(Resolution { resolved_segment_count: segments.len(), ..prefix });
                    }
                    return Err(UnresolvedSegment {
                        segment_index: segment,
                        name,
                        module: Some(module),
                        namespace,
                        is_last: false,
                    });
                }
                Some(DefKind::Module) if name.symbol == sym::super_ && follows_keyword => self
                    .parent_module(module)
                    .filter(|_| namespace == Namespace::Type)
                    .map(NameBinding::def),
                Some(DefKind::Module) => self
                    .lookup_and_record(module, name.symbol, namespace, lookup)
                    .or_else(|| lookup.assume_undeclared(self.incomplete_reason(module))),
                Some(DefKind::Enum)
                    if let Some(variant) =
                        self.lookup_and_record(module, name.symbol, namespace, lookup) =>
                {
                    Some(variant)
                }
                _ => break,
            };
            let unresolved = UnresolvedSegment {
                segment_index: segment,
                name,
                module: Some(module),
                namespace,
                is_last,
            };
            self.push_segment(&mut prefix, name, found.ok_or(unresolved)?);
        }
        Ok(prefix)
    }

    fn push_segment(&self, prefix: &mut Resolution, name: Token, found: NameBinding) {
        let Binding { target, visibility } = found.binding;
        (prefix.target, prefix.visibility) = (target, visibility);
        prefix.resolved_segment_count += 1;
        let text = || &self.db[name.symbol];
        if prefix.error.is_some() || matches!(target, BindingTarget::Unknown(_)) {
        } else if !self.is_visible(visibility)
            && self.definition_scope(name).is_none_or(|it| !it.is_visible(visibility))
        {
            prefix.error = Some(
                Diagnostic::new("E0603", format!("`{}` is private", text()), name.span).into(),
            );
        } else if found.is_ambiguous {
            let message = format!("`{}` is ambiguous: several glob imports define it", text());
            prefix.error = Some(Diagnostic::new("E0659", message, name.span).into());
        }
    }

    /// Resolves `name`, the first segment of a relative path, in lexical scope.
    fn resolve_in_lexical_scope(
        &self,
        name: Symbol,
        namespace: Namespace,
        lookup: &mut LookupContext,
    ) -> Option<NameBinding> {
        let kind = lookup.macro_kind.filter(|_| namespace == Namespace::Macro);
        let is_acceptable = |found: &NameBinding| match (kind, found.binding.target) {
            (Some(expected_kind), BindingTarget::Def(def)) => {
                self.expander(def).kind().is_none_or(|kind| {
                    (kind == MacroKind::Function) == (expected_kind == MacroKind::Function)
                })
            }
            _ => true,
        };
        if namespace == Namespace::Macro
            && kind.is_none_or(|kind| kind == MacroKind::Function)
            && let Some(krate) = self.local_crate()
        {
            lookup.dependencies.push((krate.id.root(), name));
            if let Some(def) = krate.textual_scopes.find(self.textual_scope, name) {
                let binding = Binding {
                    target: BindingTarget::Def(def),
                    visibility: krate.def(def).visibility,
                };
                return Some(NameBinding { binding, is_ambiguous: false });
            }
        }
        let found = self
            .lexical_modules()
            .filter_map(|it| self.lookup_and_record(it, name, namespace, lookup))
            .find(is_acceptable);
        found.or_else(|| self.resolve_in_preludes(name, namespace, lookup, is_acceptable))
    }

    /// The scope of the `macro` item whose expansion produced `name`, if any. It is searched after
    /// the call site, where the same expansion may have declared the name.
    fn definition_scope(&self, name: Token) -> Option<Self> {
        let (krate, context) = (self.local_crate()?, name.context().0);
        let index = krate.macro_contexts.partition_point(|(range, _)| range.end <= context);
        let (range, def) = krate.macro_contexts.get(index)?;
        range.contains(&context).then(|| krate.scope(self.db, *def))
    }

    pub(crate) fn resolve_in_preludes(
        &self,
        name: Symbol,
        namespace: Namespace,
        lookup: &mut LookupContext,
        is_acceptable: impl Fn(&NameBinding) -> bool,
    ) -> Option<NameBinding> {
        let has_preludes = namespace == Namespace::Macro || self.has_preludes();
        let krate =
            self.resolve_in_extern_prelude(name, namespace, lookup).filter(|_| has_preludes);
        let mut lookup_public = |module: Option<DefId>| {
            let found =
                self.lookup_and_record(module.filter(|_| has_preludes)?, name, namespace, lookup)?;
            (self.is_visible(found.binding.visibility) && is_acceptable(&found))
                .then_some(NameBinding { is_ambiguous: false, ..found })
        };
        match namespace {
            Namespace::Type => krate.or_else(|| lookup_public(self.prelude())).or_else(|| {
                Ty::primitive(&self.db[name])
                    .map(|ty| NameBinding::public(BindingTarget::Primitive(ty)))
            }),
            Namespace::Value => lookup_public(self.prelude()),
            Namespace::Macro => {
                let imported = self.local_crate().and_then(|krate| krate.macro_prelude.get(&name));
                // The crate of the prelude is loaded as if by `#[macro_use] extern crate`.
                (imported.map(|&def| NameBinding::def(def)).filter(&is_acceptable))
                    .or_else(|| lookup_public(self.prelude()))
                    .or_else(|| lookup_public(self.prelude().map(|it| it.krate().root())))
            }
        }
    }

    fn resolve_in_extern_prelude(
        &self,
        name: Symbol,
        namespace: Namespace,
        lookup: &mut LookupContext,
    ) -> Option<NameBinding> {
        lookup.dependencies.extend(self.local_crate().map(|krate| (krate.id.root(), name)));
        let crates = if namespace == Namespace::Type { self.extern_prelude() } else { &[] };
        crates.iter().find(|entry| entry.0 == name).map(|entry| NameBinding::def(entry.1.root()))
    }

    fn lookup_and_record(
        &self,
        module: DefId,
        name: Symbol,
        namespace: Namespace,
        lookup: &mut LookupContext,
    ) -> Option<NameBinding> {
        if self.local_crate_of(module).is_some() {
            lookup.dependencies.push((module, name));
        }
        self.lookup_in_module(module, name, namespace, lookup.import)
    }
}

impl Resolution {
    /// Removes and returns the error that did not stop the resolution.
    pub fn take_error(&mut self) -> Option<Diagnostic> {
        self.error.take().map(|error| *error)
    }

    pub(crate) fn public(target: BindingTarget, consumed: usize) -> Self {
        Self {
            target,
            resolved_segment_count: consumed,
            error: None,
            visibility: Visibility::Public,
        }
    }
}

impl NameBinding {
    fn public(target: BindingTarget) -> Self {
        Self { binding: Binding { target, visibility: Visibility::Public }, is_ambiguous: false }
    }

    fn def(def: DefId) -> Self {
        Self::public(BindingTarget::Def(def))
    }

    fn unknown(reason: Symbol) -> Self {
        Self::public(BindingTarget::Unknown(reason))
    }
}
