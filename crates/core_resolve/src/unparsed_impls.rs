//! Finds the trait and the self type of an impl among tokens that could not be parsed.

use core_ir::{BindingTarget, DefId, Namespace, Symbol, UnanalyzedScope};
use rustc_hash::FxHashSet;

use crate::{DefKind, Scope};
use core_syntax::SyntaxKind::{IDENT, LIFETIME_IDENT};
use core_syntax::{
    SimplePath, T, Token, group_contents, iter_top_level, split_commas, starts_with_pair,
};

/// The names that unparsed tokens declare, in any of their blocks.
#[derive(Default)]
pub(crate) struct LocalNames {
    /// Structs, enums, unions and traits, which differ from every item outside the tokens.
    definitions: FxHashSet<Symbol>,
    /// Imports and type aliases, which may refer to any item. There is one entry for each
    /// declaration.
    aliases: Vec<Symbol>,
    has_glob_import: bool,
    /// The paths of the imports that have no `as`, no `self` and no nested braces.
    plain_imports: Vec<SimplePath>,
}

/// What the path of an impl's trait or self type refers to.
#[derive(Clone, Copy, PartialEq, Eq)]
enum PathTarget {
    Known(DefId),
    /// One of [`LocalNames::definitions`], which no goal can refer to.
    Local,
    Unknown,
}

impl LocalNames {
    pub(crate) fn collect(tokens: &[Token]) -> Self {
        let mut names = Self::default();
        let mut is_in_import = false;
        for (index, token) in tokens.iter().enumerate() {
            let rest = &tokens[index + 1..];
            let name = rest.first().filter(|it| it.kind == IDENT).map(|it| it.symbol);
            match token.kind {
                T![use] => {
                    is_in_import = rest.first().is_some_and(|it| it.kind != T![<]);
                    names.add_plain_imports(rest);
                }
                T![crate] if name.is_some() => is_in_import = true,
                T![;] => is_in_import = false,
                T![*] => names.has_glob_import |= is_in_import,
                // A prefix is imported too if `self` follows it.
                IDENT if is_in_import => {
                    let is_imported = !starts_with_pair(rest, T![:], T![:]) || {
                        let next = &rest[2..rest.get(2).map_or(2, |it| 2 + it.group_len())];
                        next.iter().any(|it| it.kind == T![self])
                    };
                    names.aliases.extend(is_imported.then_some(token.symbol));
                }
                T![type] => names.aliases.extend(name),
                T![struct] | T![enum] | T![trait] => names.definitions.extend(name),
                _ if token.is_contextual(T![union]) => names.definitions.extend(name),
                _ => {}
            }
        }
        names
    }

    /// Adds the paths of `a::b;` or `a::{b, c::d};`, if `tree` starts with one of those forms.
    fn add_plain_imports(&mut self, tree: &[Token]) {
        let (prefix, rest) = tree.split_at(SimplePath::prefix_len(tree));
        let suffixes = match rest.first().map(|it| it.kind) {
            Some(T![;]) => vec![&[][..]],
            Some(T!['{']) => split_commas(group_contents(rest)).collect(),
            _ => return,
        };
        let paths = suffixes.into_iter().filter_map(|it| SimplePath::new(&[prefix, it].concat()));
        self.plain_imports.extend(paths);
    }

    /// The paths that `path` may refer to outside the tokens: itself, and its expansion by each
    /// import of its first segment. `None` if there may be others.
    pub(crate) fn substitute_imports(&self, path: &SimplePath) -> Option<Vec<SimplePath>> {
        let (first, rest) = path.segments.split_first()?;
        let mut paths = vec![path.clone()];
        if !self.may_shadow(first) {
            return Some(paths);
        }
        for import in &self.plain_imports {
            if import.segments.last()?.symbol == first.symbol {
                (!self.may_shadow(&import.segments[0])).then_some(())?;
                let segments = import.segments.iter().chain(rest).copied().collect();
                paths.push(SimplePath { is_global: import.is_global, segments });
            }
        }
        let declaration_count = self.aliases.iter().filter(|&&name| name == first.symbol).count();
        (!self.has_glob_import && paths.len() == declaration_count + 1).then_some(paths)
    }

    /// Whether a path that starts with `first` may go through a local import or alias.
    pub(crate) fn may_shadow(&self, first: &Token) -> bool {
        first.kind == IDENT && (self.has_glob_import || self.aliases.contains(&first.symbol))
    }
}

impl Scope<'_> {
    /// The scope of the impl whose keyword is `tokens[keyword]`. `None` if that keyword does not
    /// start an item.
    pub(crate) fn classify_impl(
        &self,
        tokens: &[Token],
        keyword: usize,
        names: &LocalNames,
    ) -> Option<UnanalyzedScope> {
        let rest = &tokens[keyword + 1..];
        if !starts_item(&tokens[..keyword], rest) {
            return None;
        }
        let (generics, mut rest) = rest.split_at(generic_list_len(rest));
        while rest.first().is_some_and(|it| matches!(it.kind, T![const] | T![!])) {
            rest = &rest[1..];
        }
        let resolve = |path: &[Token], kinds: &[DefKind]| {
            let is_parameter = |first: &Token| generics.iter().any(|it| it.symbol == first.symbol);
            match SimplePath::new(path) {
                Some(path) if !is_parameter(&path.segments[0]) => {
                    self.resolve_header_path(&path, kinds, names)
                }
                _ => PathTarget::Unknown,
            }
        };
        let resolve_self_type = |tokens| match split_path(tokens) {
            (path, [next, ..]) if matches!(next.kind, T![where] | T!['{']) => {
                Some(resolve(path, &[DefKind::Struct, DefKind::Enum, DefKind::Union]))
            }
            _ => None,
        };
        let (trait_target, self_target) = match split_path(rest) {
            (path, [separator, self_type @ ..]) if separator.kind == T![for] => {
                let self_target = resolve_self_type(self_type).unwrap_or(PathTarget::Unknown);
                (Some(resolve(path, &[DefKind::Trait])), self_target)
            }
            _ if let Some(self_target) = resolve_self_type(rest) => (None, self_target),
            _ => return Some(UnanalyzedScope::Crate),
        };
        Some(match (trait_target, self_target) {
            (Some(PathTarget::Local), _) | (_, PathTarget::Local) => UnanalyzedScope::NoImpl,
            (Some(target), _) => {
                UnanalyzedScope::TraitImpl { trait_def: target.def(), self_adt: self_target.def() }
            }
            (None, _) => UnanalyzedScope::InherentImpl { self_adt: self_target.def() },
        })
    }

    /// Resolves `path`, which is expected to name a definition of one of `kinds`.
    fn resolve_header_path(
        &self,
        path: &SimplePath,
        kinds: &[DefKind],
        names: &LocalNames,
    ) -> PathTarget {
        let first = &path.segments[0];
        if names.may_shadow(first) {
            return PathTarget::Unknown;
        }
        // A local definition may be out of scope, so an outer one of the same name is preferred.
        match self.resolve_segments(path.is_global, &path.segments, Namespace::Type) {
            Ok(resolution)
                if let BindingTarget::Def(def) = resolution.target
                    && resolution.resolved_segment_count == path.segments.len()
                    && self.kind(def).is_some_and(|kind| kinds.contains(&kind)) =>
            {
                PathTarget::Known(def)
            }
            Err(_) if path.segments.len() == 1 && names.definitions.contains(&first.symbol) => {
                PathTarget::Local
            }
            _ => PathTarget::Unknown,
        }
    }
}

impl PathTarget {
    fn def(self) -> Option<DefId> {
        match self {
            Self::Known(def) => Some(def),
            Self::Local | Self::Unknown => None,
        }
    }
}

/// Whether the keyword `impl` between `before` and `after` may start an item. It may also start a
/// type, as in `-> impl Sized`, or restrict a trait, as in `impl(crate) trait`.
fn starts_item(before: &[Token], after: &[Token]) -> bool {
    let ends_header = |token: &Token| token.is_close() || matches!(token.kind, T!['{'] | T![;]);
    let mut header = iter_top_level(after).take_while(|(_, token)| !ends_header(token));
    let is_type = match before {
        [.., minus, last] if last.kind == T![>] => minus.kind == T![-],
        [.., last] => matches!(
            last.kind,
            T![:] | T![&] | T![mut] | T![<] | T![,] | T![=] | T!['('] | T!['['] | LIFETIME_IDENT
        ),
        [] => false,
    };
    if is_type {
        // `for<'a>` is a binder.
        let is_binder = |index: usize| {
            after.get(index + 2).is_some_and(|it| it.kind == LIFETIME_IDENT)
                && after[index + 1].kind == T![<]
        };
        return header.any(|(index, token)| token.kind == T![for] && !is_binder(index));
    }
    let is_restriction = after.first().is_some_and(|it| it.kind == T!['(']);
    !(is_restriction && header.any(|(_, token)| token.kind == T![trait]))
}

/// Splits `tokens` into the path that they start with, and what follows its generic arguments.
fn split_path(tokens: &[Token]) -> (&[Token], &[Token]) {
    let is_keyword = tokens.first().is_some_and(|it| matches!(it.kind, T![for] | T![where]));
    let (path, rest) = tokens.split_at(if is_keyword { 0 } else { SimplePath::prefix_len(tokens) });
    (path, &rest[generic_list_len(rest)..])
}

/// The length of the `<..>` that `tokens` starts with. Zero if there is none, or it is not closed.
fn generic_list_len(tokens: &[Token]) -> usize {
    let mut depth = 0_usize;
    for (index, token) in iter_top_level(tokens) {
        match token.kind {
            T![<] => depth += 1,
            _ if depth == 0 || token.is_close() || token.kind == T![;] => break,
            T![>] if tokens[index - 1].kind != T![-] => depth -= 1,
            _ => {}
        }
        if depth == 0 {
            return index + 1;
        }
    }
    0
}
