//! Scans tokens, without parsing them, for the items that they may declare and the macros that they
//! call.

use core_ir::{CrateId, sym};
use core_syntax::{Meta, SimplePath, SyntaxKind, T, Token, group_contents};

/// An upper bound on the items that a token sequence can declare.
#[derive(Default)]
pub(crate) struct TokenSummary {
    /// The most that the tokens can declare, not counting the output of `calls`.
    pub(crate) declares: DeclarationLevel,
    /// Whether the tokens import names, in which case `calls` cannot be resolved in the enclosing
    /// scope.
    pub(crate) has_imports: bool,
    pub(crate) calls: Vec<SimplePath>,
}

/// Kinds of items, ordered by how much of a crate they can affect. Each includes those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default)]
pub(crate) enum DeclarationLevel {
    #[default]
    Nothing,
    /// Functions, constants and statics.
    Values,
    /// Types, traits and imports, which can change how the header of an impl resolves.
    Types,
    /// Impls, modules and macros.
    Impls,
}

impl TokenSummary {
    /// Adds a call of the macro at `path`.
    pub(crate) fn add_call(&mut self, path: SimplePath) {
        self.calls.push(path);
    }

    /// Adds a call of the macro whose path `before` ends with.
    pub(crate) fn add_call_after(&mut self, before: &[Token]) {
        if record_call(before, &mut self.calls) {
            self.declares = DeclarationLevel::Impls;
        }
    }

    /// Adds the declarations and macro calls in `tokens`. `is_inert` tells whether an attribute
    /// is certainly not a macro.
    pub(crate) fn add_tokens(&mut self, tokens: &[Token], is_inert: impl Fn(Meta<'_>) -> bool) {
        for (index, token) in tokens.iter().enumerate() {
            let next = || tokens.get(index + 1).map(|next| next.kind);
            let declares = match token.kind {
                T![impl] | T![mod] | T![macro] => DeclarationLevel::Impls,
                T![use] | T![extern] => {
                    self.has_imports = true;
                    DeclarationLevel::Types
                }
                T![struct] | T![enum] | T![trait] | T![type] => DeclarationLevel::Types,
                T![static] => DeclarationLevel::Values,
                T![fn] if next() != Some(T!['(']) => DeclarationLevel::Values,
                T![const]
                    if next() != Some(T!['{'])
                        && (index == 0 || tokens[index - 1].kind != T![*]) =>
                {
                    DeclarationLevel::Values
                }
                T![#]
                    if next() == Some(T!['['])
                        && Meta::new(group_contents(&tokens[index + 1..]))
                            .is_some_and(|meta| meta.path().is_none() || !is_inert(meta)) =>
                {
                    DeclarationLevel::Impls
                }
                // In a transcriber, an attribute or a call can be assembled from metavariables.
                T![#] if next() == Some(T![$]) => DeclarationLevel::Impls,
                T![!]
                    if tokens
                        .get(index + 1)
                        .is_some_and(|next| next.is_open() || next.kind == T![$]) =>
                {
                    self.add_call_after(&tokens[..index]);
                    continue;
                }
                SyntaxKind::IDENT if token.is_contextual(T![macro_rules]) => {
                    DeclarationLevel::Impls
                }
                SyntaxKind::IDENT
                    if token.is_contextual(T![union]) && next() == Some(SyntaxKind::IDENT) =>
                {
                    DeclarationLevel::Types
                }
                _ => continue,
            };
            self.declares = self.declares.max(declares);
            if self.declares == DeclarationLevel::Impls {
                return;
            }
        }
    }
}

/// The path of each macro call in `tokens` at any depth, and the index of its opening delimiter.
pub(crate) fn find_calls(tokens: &[Token]) -> impl Iterator<Item = (SimplePath, usize)> {
    let pairs = tokens.array_windows().enumerate();
    pairs
        .filter(|(_, [bang, open])| bang.kind == T![!] && open.is_open())
        .filter_map(|(bang, _)| Some((parse_trailing_macro_path(&tokens[..bang])?, bang + 1)))
}

/// Makes a leading `$crate` in `path`, which was found in a transcriber, refer to `krate`.
pub(crate) fn resolve_dollar_crate(path: &mut SimplePath, krate: CrateId) {
    let start = &mut path.segments[0];
    if start.symbol == sym::empty {
        *start = Token::dollar_crate(krate, start.edition(), start.span);
    }
}

/// The path of the macro that `before` ends with, where `before` is followed by `!` and a group.
pub(crate) fn parse_trailing_macro_path(before: &[Token]) -> Option<SimplePath> {
    let mut paths = Vec::new();
    record_call(before, &mut paths);
    paths.pop()
}

/// Adds the path that `before` ends with to `calls`, where `before` is followed by `!` and a group.
/// Returns `true` if there may be a call whose path depends on a metavariable.
fn record_call(before: &[Token], calls: &mut Vec<SimplePath>) -> bool {
    let is_segment =
        |token: &Token| matches!(token.kind, SyntaxKind::IDENT | T![crate] | T![self] | T![super]);
    match before {
        [.., last] if last.kind == SyntaxKind::IDENT => {}
        [.., last] if last.kind == core_syntax::R_FRAGMENT => return true,
        // The end of a repetition, with or without a separator.
        [.., a, last] => {
            return matches!(last.kind, T![*] | T![+] | T![?]) && matches!(a.kind, T![')'] | T![:]);
        }
        _ => return false,
    }
    let mut start = before.len() - 1;
    while let [rest @ .., a, b] = &before[..start]
        && (a.kind, b.kind) == (T![:], T![:])
    {
        start -= 2;
        match rest.last() {
            Some(segment) if is_segment(segment) => start -= 1,
            Some(other) if other.kind == core_syntax::R_FRAGMENT => return true,
            _ => break,
        }
    }
    let Some(mut path) = SimplePath::new(&before[start..]) else { return true };
    match before[..start].last().map(|token| token.kind) {
        // `$crate` gets an empty name, for `resolve_dollar_crate` to replace.
        Some(T![$]) if before[start].kind == T![crate] => path.segments[0].symbol = sym::empty,
        Some(T![$]) => return true,
        _ => {}
    }
    let is_same = |a: &SimplePath, b: &SimplePath| {
        let key = |it: &Token| (it.symbol, it.macro_crate());
        a.is_global == b.is_global && a.segments.iter().map(key).eq(b.segments.iter().map(key))
    };
    if calls.last().is_none_or(|last| !is_same(last, &path)) {
        calls.push(path);
    }
    false
}
