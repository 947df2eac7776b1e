//! Finds candidates for an unresolved name: public items with that name, and similar names.

use std::collections::VecDeque;
use std::sync::OnceLock;

use core_ir::{
    Applicability, BindingTarget, DefId, Diagnostic, Edit, ItemFlags, Namespace, Span, Suggestion,
    Symbol, Visibility, sym,
};
use core_syntax::{SyntaxKind, Token, ast};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::item_scope::BindingKey;
use crate::krate::ExpansionId;
use crate::paths::LookupContext;
use crate::{DefKind, Resolution, ResolvedCrate, Scope, UnresolvedSegment};

const MAX_SUGGESTIONS: usize = 5;

/// The number of names of one module among which a similar name is looked for. With
/// `MAX_COMPARISONS`, it bounds the time that one unresolved name takes.
const MAX_NAMES_PER_MODULE: usize = 1024;

/// The number of edit distances that one search computes.
const MAX_COMPARISONS: usize = 256;

/// The modules from which an item can be imported.
pub(crate) struct PublicModules {
    /// Those of other crates, nearest first.
    modules: Vec<PublicModule>,
    /// For each namespace and length, the names in `modules`, each with its module's index.
    names: [OnceLock<FxHashMap<usize, Vec<NameEntry>>>; 3],
}

/// A name, its character set, and the index of its module in [`PublicModules`] if it has one.
type NameEntry = (Symbol, u128, usize);

/// A public and stable module, and the shortest path to it.
struct PublicModule {
    def: DefId,
    path: String,
}

/// One way to fix an unresolved name.
enum Candidate {
    /// The path of an item with the same name.
    Import(String),
    /// A similar name, or the path of an item with a similar name.
    Replacement(String),
}

impl Scope<'_> {
    /// The error for `unresolved`, where an item described by `expected`, such as "type", was
    /// required. It has `code` if the last segment is the unresolved one, and E0433 otherwise.
    pub fn unresolved_error(
        &self,
        unresolved: &UnresolvedSegment,
        code: &'static str,
        expected: &str,
    ) -> Diagnostic {
        self.unresolved_error_among(unresolved, code, expected, [])
    }

    /// Like [`Self::unresolved_error`], where the names in `locals` are also in scope.
    pub fn unresolved_error_among(
        &self,
        unresolved: &UnresolvedSegment,
        code: &'static str,
        expected: &str,
        locals: impl IntoIterator<Item = Symbol>,
    ) -> Diagnostic {
        let (code, expected) =
            if unresolved.is_last { (code, expected) } else { ("E0433", "module or type") };
        let Token { symbol, span, .. } = unresolved.name;
        let name = &self.db[symbol];
        let mut message = match unresolved.module {
            _ if symbol == sym::super_ => {
                return Diagnostic::new(
                    "E0433",
                    "there are too many leading `super` keywords",
                    span,
                );
            }
            Some(module) => {
                format!("cannot find {expected} `{name}` in `{}`", &self.db[self.name(module)])
            }
            None => format!("cannot find {expected} `{name}` in this scope"),
        };
        let candidates = self.find_candidates(unresolved, &mut locals.into_iter());
        if !candidates.is_empty() {
            let texts: Vec<&str> = candidates.iter().map(Candidate::text).collect();
            message += &format!("; did you mean `{}`?", texts.join("` or `"));
        }
        let fixes = candidates.iter().filter_map(|it| self.create_suggestion(it, unresolved));
        Diagnostic::new(code, message, span).with_suggestions(fixes)
    }

    /// The suggestion to import `path` into the module of this scope.
    pub fn suggest_import(&self, path: &str) -> Option<Suggestion> {
        let edit = Edit::insert_before(self.find_import_position()?, format!("use {path};\n"));
        Some(Suggestion::new(format!("import `{path}`"), [edit], Applicability::MaybeIncorrect))
    }

    fn create_suggestion(
        &self,
        candidate: &Candidate,
        unresolved: &UnresolvedSegment,
    ) -> Option<Suggestion> {
        let Token { symbol, span, .. } = unresolved.name;
        // A token that a macro generated has the span of the call.
        let is_written = (span.end - span.start) as usize == self.db[symbol].len();
        match candidate {
            Candidate::Import(path) if unresolved.module.is_none() => self.suggest_import(path),
            Candidate::Replacement(text)
                if is_written && (unresolved.module.is_none() || !text.contains("::")) =>
            {
                let edit = Edit::replace(span, text);
                Some(Suggestion::new(
                    format!("use `{text}`"),
                    [edit],
                    Applicability::MaybeIncorrect,
                ))
            }
            _ => None,
        }
    }

    /// The span of the first item of the nearest module, unless a macro generated that module.
    fn find_import_position(&self) -> Option<Span> {
        let (krate, module) = (self.local_crate()?, self.nearest_module()?);
        let node = krate.parsed_contents.get(&module).map(|file| file.to_node(&krate.trees));
        let node = node.unwrap_or_else(|| krate.node(module));
        let list = node.child().map_or(node, ast::ItemList::node);
        let first_item = list.children().find(|child| child.kind() != SyntaxKind::ATTR)?;
        let span = first_item.tokens().first()?.span;
        (krate.def(module).expansion == ExpansionId::ROOT).then_some(span)
    }

    /// The fixes for `unresolved`, best first.
    fn find_candidates(
        &self,
        unresolved: &UnresolvedSegment,
        locals: &mut dyn Iterator<Item = Symbol>,
    ) -> Vec<Candidate> {
        let UnresolvedSegment { name: Token { symbol: name, .. }, namespace, module, .. } =
            *unresolved;
        let uncached;
        let public = match self.local_crate() {
            Some(krate) => krate.public_modules.get_or_init(|| self.collect_public_modules()),
            None => {
                uncached = self.collect_public_modules();
                &uncached
            }
        };
        let to_path = |module: &PublicModule, name| format!("{}::{}", module.path, &self.db[name]);
        let mut seen = FxHashSet::default();
        let mut has_unseen_item = |module: &&PublicModule| {
            self.lookup_public_item(module.def, name, namespace).is_some_and(|def| seen.insert(def))
        };
        let local_paths = self.local_crate().map(|it| self.find_local_paths(it, name, namespace));
        let external_paths = public.modules.iter().filter(&mut has_unseen_item);
        let paths =
            local_paths.into_iter().flatten().chain(external_paths.map(|it| to_path(it, name)));
        let imports: Vec<_> = paths.take(MAX_SUGGESTIONS).map(Candidate::Import).collect();
        let similar_local = self.find_best_match(name, locals.map(|it| self.create_entry(it)));
        if !imports.is_empty() && similar_local.is_none() {
            return imports;
        }
        let similar = similar_local.or_else(|| {
            let names = match module {
                Some(module) => self.visible_names(module, namespace),
                None => self.names_in_scope(namespace),
            };
            self.find_best_match(name, names.into_iter().map(|it| self.create_entry(it)))
        });
        let replacement = similar.map(|(name, _)| self.db[name].to_owned()).or_else(|| {
            let names = public.names[namespace as usize]
                .get_or_init(|| self.index_names(public, namespace));
            let (length, max_distance) = (self.db[name].len(), self.db[name].len() / 3);
            let lengths = (0..=max_distance).flat_map(|it| [length + it, length - it]).skip(1);
            let entries = lengths.filter_map(|length| names.get(&length)).flatten().copied();
            let (name, index) = self.find_best_match(name, entries)?;
            Some(to_path(&public.modules[index], name))
        });
        replacement.map(Candidate::Replacement).into_iter().chain(imports).collect()
    }

    /// The paths of the accessible items of `krate` that are called `name`.
    fn find_local_paths(
        &self,
        krate: &ResolvedCrate,
        name: Symbol,
        namespace: Namespace,
    ) -> Vec<String> {
        let mut paths = Vec::new();
        for (&module, names) in &krate.item_scopes {
            let entry = names.entries.get(&BindingKey::Named(name, namespace));
            let item = entry.and_then(|it| it.explicit).filter(|it| it.import.is_none());
            let is_accessible = |def| {
                matches!(self.kind(def), Some(DefKind::Module | DefKind::Enum))
                    && self.is_visible(krate.def(def).visibility)
            };
            if item.is_some_and(|it| self.is_visible(it.binding.visibility))
                && self.ancestors(module).all(is_accessible)
            {
                let parents = self.ancestors(module).filter(|&def| def != krate.id.root());
                let mut segments: Vec<&str> = parents.map(|def| &self.db[self.name(def)]).collect();
                segments.push("crate");
                segments.reverse();
                paths.push(format!("{}::{}", segments.join("::"), &self.db[name]));
            }
        }
        paths.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
        paths
    }

    /// Groups the names of `public` in `namespace` by their length.
    fn index_names(
        &self,
        public: &PublicModules,
        namespace: Namespace,
    ) -> FxHashMap<usize, Vec<NameEntry>> {
        let (mut names, mut seen) = (FxHashMap::<_, Vec<_>>::default(), FxHashSet::default());
        for (index, module) in public.modules.iter().enumerate() {
            for name in self.visible_names(module.def, namespace) {
                if seen.insert(name) {
                    let text = &self.db[name];
                    names.entry(text.len()).or_default().push((
                        name,
                        to_character_set(text),
                        index,
                    ));
                }
            }
        }
        names
    }

    fn create_entry(&self, name: Symbol) -> NameEntry {
        (name, to_character_set(&self.db[name]), 0)
    }

    /// Resolves `segments` starting from every public module. Returns the result if it is unique.
    pub(crate) fn resolve_in_public_modules(
        &self,
        segments: &[Token],
        namespace: Namespace,
    ) -> Option<Resolution> {
        let first_namespace = if segments.len() == 1 { namespace } else { Namespace::Type };
        let modules = self.collect_public_modules().modules;
        let starts = modules
            .iter()
            .filter_map(|it| self.lookup_public_item(it.def, segments[0].symbol, first_namespace));
        let mut results = starts.filter_map(|start| {
            let start = Resolution::public(BindingTarget::Def(start), 1);
            self.resolve_remaining_segments(
                start,
                segments,
                namespace,
                &mut LookupContext::default(),
            )
            .ok()
        });
        let first = results.next()?;
        results.all(|other| other.target == first.target).then_some(first)
    }

    /// The public modules in breadth-first order, with `std` before the crates that it re-exports.
    fn collect_public_modules(&self) -> PublicModules {
        let mut crates = self.extern_prelude().to_vec();
        crates.sort_by_key(|&(name, _)| matches!(name, sym::core | sym::alloc));
        let current_crate = self.module.map(|module| (sym::crate_, module.krate()));
        let mut pending: VecDeque<_> = (current_crate.into_iter().chain(crates))
            .filter(|&(_, krate)| self.local_crate_of(krate.root()).is_none())
            .map(|(name, krate)| PublicModule { def: krate.root(), path: self.db[name].to_owned() })
            .collect();
        let mut seen = FxHashSet::default();
        let mut modules = Vec::new();
        while let Some(module) = pending.pop_front() {
            let Some(names) = self.db[module.def].as_module().filter(|_| seen.insert(module.def))
            else {
                continue;
            };
            // Capitalized names are assumed not to be modules, which avoids decoding every type.
            for &(name, namespace) in names.bindings.keys() {
                if namespace == Namespace::Type
                    && !self.db[name].starts_with(char::is_uppercase)
                    && let Some(def) = self.lookup_public_item(module.def, name, namespace)
                {
                    pending.push_back(PublicModule {
                        def,
                        path: format!("{}::{}", module.path, &self.db[name]),
                    });
                }
            }
            modules.push(module);
        }
        // A prelude re-exports names whose defining module is the better suggestion.
        modules.sort_by_key(|module| module.path.contains("::prelude"));
        PublicModules { modules, names: Default::default() }
    }

    fn lookup_public_item(
        &self,
        module: DefId,
        name: Symbol,
        namespace: Namespace,
    ) -> Option<DefId> {
        let binding = self.db[module].as_module()?.get(name, namespace)?;
        let (BindingTarget::Def(def), Visibility::Public) = (binding.target, binding.visibility)
        else {
            return None;
        };
        (!self.db[def].flags.intersects(ItemFlags::UNSTABLE | ItemFlags::HIDDEN)).then_some(def)
    }

    fn visible_names(&self, module: DefId, namespace: Namespace) -> Vec<Symbol> {
        let local = self.local_crate_of(module).and_then(|krate| krate.item_scopes.get(&module));
        let bindings = match local {
            Some(names) => names.bindings().take(MAX_NAMES_PER_MODULE).collect(),
            None => self.module_bindings(module),
        };
        bindings
            .into_iter()
            .filter(|&(key, binding)| {
                key == BindingKey::Named(key.name(), namespace)
                    && self.is_visible(binding.visibility)
            })
            .map(|(key, _)| key.name())
            .collect()
    }

    fn names_in_scope(&self, namespace: Namespace) -> Vec<Symbol> {
        let modules = self.lexical_modules().chain(self.prelude());
        let mut names: Vec<_> =
            modules.flat_map(|module| self.visible_names(module, namespace)).collect();
        match (namespace, self.local_crate()) {
            (Namespace::Type, _) => {
                names.extend(self.extern_prelude().iter().map(|entry| entry.0));
                let integers = core_ir::IntTy::ALL.iter().map(|int| int.name());
                let primitives = integers.chain(["bool", "char", "str", "f32", "f64"]);
                names.extend(primitives.map(|name| self.db.symbol(name)));
            }
            (Namespace::Macro, Some(krate)) => {
                let macros = krate.textual_scopes.definitions(self.textual_scope);
                names.extend(macros.take(MAX_NAMES_PER_MODULE).map(|it| it.0));
            }
            _ => {}
        }
        names
    }

    /// The first of `candidates` with the smallest edit distance from `name`, if that is at most a
    /// third of the name's length. Also returns its module index.
    fn find_best_match(
        &self,
        name: Symbol,
        candidates: impl Iterator<Item = NameEntry>,
    ) -> Option<(Symbol, usize)> {
        let text = self.db[name].to_lowercase();
        let (characters, max_distance) = (to_character_set(&text), text.len() / 3);
        let (mut limit, mut comparison_count) = (max_distance, 0);
        let mut best = None;
        for (other, other_characters, payload) in candidates {
            // One edit adds and removes at most one character, which rejects most names cheaply.
            let removed_count = (characters & !other_characters).count_ones();
            let added_count = (other_characters & !characters).count_ones();
            if removed_count.max(added_count) as usize > limit || other == name {
                continue;
            }
            let other_text = &self.db[other];
            if other_text.len().abs_diff(text.len()) > limit {
                continue;
            }
            comparison_count += 1;
            if comparison_count > MAX_COMPARISONS {
                break;
            }
            let distance = strsim::osa_distance(&text, &other_text.to_lowercase());
            if distance <= limit {
                best = Some((other, payload));
                let Some(smaller_distance) = distance.checked_sub(1) else { break };
                limit = smaller_distance;
            }
        }
        best
    }
}

impl Candidate {
    fn text(&self) -> &str {
        let (Self::Import(text) | Self::Replacement(text)) = self;
        text
    }
}

/// The ASCII characters of `text` as a case-insensitive bit set.
fn to_character_set(text: &str) -> u128 {
    text.bytes().filter(u8::is_ascii).fold(0, |set, byte| set | 1 << byte.to_ascii_lowercase())
}
