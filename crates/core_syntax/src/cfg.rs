//! Conditional compilation: `cfg` predicates, and attributes with `cfg_attr` applied.

use std::sync::Arc;

use core_ir::{Span, Symbol, Symbols};
use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::{
    FastPaths, Meta, Node, SyntaxError, SyntaxErrorKind, SyntaxKind, T, Token, split_commas,
    strip_invisible_delimiters,
};

/// The maximum nesting depth of `all`, `any`, `not` and `cfg_attr`.
const MAX_NESTING: usize = 128;

/// The options that are set for one crate.
#[derive(Clone, Default, Debug)]
pub struct CfgOptions {
    set: FxHashSet<(Symbol, Option<Symbol>)>,
    queried_unset: Option<Arc<Mutex<FxHashSet<Symbol>>>>,
    fast_paths: FastPaths,
}

impl CfgOptions {
    /// Sets `name`, or `name = "value"`.
    pub fn insert(&mut self, name: &str, value: Option<&str>, symbols: &Symbols) {
        self.set.insert((symbols.intern(name), value.map(|value| symbols.intern(value))));
    }

    /// Sets an option written as `rustc --print cfg` writes it: `unix` or `target_os="linux"`.
    pub fn insert_line(&mut self, line: &str, symbols: &Symbols) {
        match line.split_once('=') {
            Some((name, value)) => {
                self.insert(name.trim(), Some(value.trim().trim_matches('"')), symbols);
            }
            None => self.insert(line.trim(), None, symbols),
        }
    }

    /// Whether `name`, or `name = "value"`, is set.
    pub fn contains(&self, name: &str, value: Option<&str>, symbols: &Symbols) -> bool {
        self.set.contains(&(symbols.intern(name), value.map(|value| symbols.intern(value))))
    }

    /// Whether `target_arch` is none of `architectures`. `None` if no target is set.
    pub fn excludes_architectures(
        &self,
        architectures: &[&str],
        symbols: &Symbols,
    ) -> Option<bool> {
        let key = symbols.intern("target_arch");
        let architecture = self.set.iter().find(|option| option.0 == key)?.1?;
        Some(!architectures.contains(&&symbols[architecture]))
    }

    /// Sets whether nodes for which [`Node::may_have_attrs`] is false are skipped.
    pub fn set_fast_paths(&mut self, fast_paths: FastPaths) {
        self.fast_paths = fast_paths;
    }

    /// Starts recording the name of each option that is tested and not set. Returns the shared set.
    pub fn track_unset_options(&mut self) -> Arc<Mutex<FxHashSet<Symbol>>> {
        self.queried_unset.get_or_insert_default().clone()
    }

    /// Evaluates `predicate`, the tokens between the parentheses of the `cfg(..)` at `span`.
    pub fn evaluate_cfg(
        &self,
        predicate: &[Token],
        span: Span,
        symbols: &Symbols,
    ) -> Result<bool, SyntaxError> {
        self.evaluate_single_predicate(predicate, span, 0, symbols)
    }

    /// The attributes of `node` that are in effect.
    pub fn attrs<'t>(&self, node: Node<'t>, symbols: &Symbols) -> Attrs<'t> {
        let mut attrs = Attrs { list: SmallVec::new(), is_enabled: true, error: None };
        if self.can_skip_attrs(node) {
            return attrs;
        }
        for meta in node.attrs() {
            if let Err(error) = self.expand_attr(meta, &mut attrs, 0, symbols) {
                attrs.error.get_or_insert(Box::new(error));
            }
        }
        attrs
    }

    /// Whether every `cfg` attribute of `node` holds.
    #[inline]
    pub fn is_enabled(&self, node: Node<'_>, symbols: &Symbols) -> bool {
        self.can_skip_attrs(node) || self.attrs(node, symbols).is_enabled
    }

    #[inline]
    fn can_skip_attrs(&self, node: Node<'_>) -> bool {
        self.fast_paths.is_enabled() && !node.may_have_attrs()
    }

    fn is_set(&self, name: Symbol, value: Option<Symbol>) -> bool {
        let is_set = self.set.contains(&(name, value));
        if let (false, Some(queried_unset)) = (is_set, &self.queried_unset) {
            queried_unset.lock().insert(name);
        }
        is_set
    }

    fn expand_attr<'t>(
        &self,
        meta: Meta<'t>,
        attrs: &mut Attrs<'t>,
        depth: usize,
        symbols: &Symbols,
    ) -> Result<(), SyntaxError> {
        let arguments = || meta.arguments().unwrap_or_default();
        match meta.name().map(|name| &symbols[name]) {
            // As in rustc, `cfg` attributes after a false one are not evaluated.
            Some("cfg") if !attrs.is_enabled => {}
            Some(name @ ("cfg" | "cfg_attr")) if !meta.has_parentheses() || meta.is_unsafe() => {
                let error = SyntaxError::new(format!("expected `{name}(..)`"), meta.span());
                let is_list = meta.arguments().is_some();
                let kind = if is_list { error.kind } else { SyntaxErrorKind::Coded("E0539") };
                return Err(SyntaxError { kind, ..error });
            }
            Some("cfg") => {
                attrs.is_enabled = self.evaluate_cfg(arguments(), meta.span(), symbols)?
            }
            Some("cfg_attr") => {
                let mut parts = split_commas(arguments());
                let predicate = parts.next().unwrap_or_default();
                let is_enabled = self.evaluate_predicate(predicate, meta.span(), depth, symbols)?;
                let malformed = || {
                    SyntaxError::new("expected `cfg_attr(predicate, attribute, ..)`", meta.span())
                };
                if predicate.len() == arguments().len() {
                    return Err(malformed());
                }
                for part in parts {
                    let inner = Meta::parse_attribute(part).ok_or_else(malformed)?;
                    if is_enabled {
                        self.expand_attr(inner.into_conditional(meta), attrs, depth + 1, symbols)?;
                    }
                }
            }
            _ => attrs.list.push(meta),
        }
        Ok(())
    }

    fn evaluate_single_predicate(
        &self,
        list: &[Token],
        span: Span,
        depth: usize,
        symbols: &Symbols,
    ) -> Result<bool, SyntaxError> {
        let mut predicates = split_commas(list);
        match (predicates.next(), predicates.next()) {
            (Some(predicate), None) => self.evaluate_predicate(predicate, span, depth, symbols),
            _ => Err(SyntaxError::with_code("E0805", "expected exactly one `cfg` predicate", span)),
        }
    }

    fn evaluate_predicate(
        &self,
        predicate: &[Token],
        outer_span: Span,
        depth: usize,
        symbols: &Symbols,
    ) -> Result<bool, SyntaxError> {
        if depth > MAX_NESTING {
            let message = format!("`cfg` is nested more than {MAX_NESTING} levels deep");
            return Err(SyntaxError::new(message, outer_span));
        }
        if let [literal] = strip_invisible_delimiters(predicate)
            && matches!(literal.kind, T![true] | T![false])
        {
            return Ok(literal.kind == T![true]);
        }
        let meta = Meta::new(predicate);
        let span = meta.map_or(outer_span, Meta::span);
        let invalid = |code| SyntaxError::with_code(code, "invalid `cfg` predicate", span);
        let malformed = || SyntaxError::new("invalid `cfg` predicate", span);
        let meta = meta.ok_or_else(|| invalid("E0539"))?;
        let is_complete = meta.is_word()
            || meta.has_parentheses() && meta.has_only_arguments()
            || matches!(meta.value(), Some([literal]) if literal.is_literal());
        let name = match strip_invisible_delimiters(meta.path_tokens()) {
            [name] if is_complete && name.kind == SyntaxKind::IDENT => name.symbol,
            [] if meta.tokens()[0].is_literal() => return Err(invalid("E0565")),
            [name] if !name.is_path_keyword() => return Err(malformed()),
            _ if !is_complete => return Err(malformed()),
            _ => return Err(invalid(if meta.has_parentheses() { "E0539" } else { "E0565" })),
        };
        if meta.is_word() {
            return Ok(self.is_set(name, None));
        }
        let Some(arguments) = meta.arguments() else {
            let value = meta.string(symbols).ok_or_else(|| invalid("E0539"))?;
            return Ok(self.is_set(name, Some(symbols.intern(&value))));
        };
        let mut operands = split_commas(arguments)
            .map(|operand| self.evaluate_predicate(operand, span, depth + 1, symbols));
        match &symbols[name] {
            "all" => operands.try_fold(true, |all, operand| Ok(all & operand?)),
            "any" => operands.try_fold(false, |any, operand| Ok(any | operand?)),
            "not" => Ok(!self.evaluate_single_predicate(arguments, span, depth + 1, symbols)?),
            "version" => Err(SyntaxError::unstable("cfg_version", "`version` predicates", span)),
            "target" => {
                Err(SyntaxError::unstable("cfg_target_compact", "`target` predicates", span))
            }
            _ => Err(invalid("E0539")),
        }
    }
}

/// A node's attributes, with each `cfg_attr` expanded and each `cfg` removed.
#[derive(Clone, Debug)]
pub struct Attrs<'t> {
    list: SmallVec<Meta<'t>, 4>,
    is_enabled: bool,
    error: Option<Box<SyntaxError>>,
}

impl<'t> Attrs<'t> {
    /// Whether every `cfg` is true. A malformed one counts as true: see [`Self::error`].
    pub fn is_enabled(&self) -> bool {
        self.is_enabled
    }

    /// The first malformed `cfg` or `cfg_attr`.
    pub fn error(&self) -> Option<&SyntaxError> {
        self.error.as_deref()
    }

    /// All attributes, in source order.
    pub fn iter(&self) -> impl Iterator<Item = Meta<'t>> + '_ {
        self.list.iter().copied()
    }

    /// The attributes whose path is `name`.
    pub fn named(&self, name: Symbol) -> impl Iterator<Item = Meta<'t>> + '_ {
        self.iter().filter(move |meta| meta.name() == Some(name))
    }

    /// The first attribute whose path is `name`.
    pub fn find(&self, name: Symbol) -> Option<Meta<'t>> {
        self.named(name).next()
    }

    /// Whether there is an attribute whose path is `name`.
    pub fn has(&self, name: Symbol) -> bool {
        self.find(name).is_some()
    }
}
