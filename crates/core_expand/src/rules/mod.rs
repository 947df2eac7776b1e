//! Declarative macros: `macro_rules!` and `macro`.

mod encoding;
mod follow;
mod matcher;
mod outline;
mod pattern;
mod template;
mod transcriber;

use core_ir::{CrateId, FileId, Span, Symbols};
pub use encoding::{decode_tokens, encode_tokens};
use indexmap::IndexSet;
pub use outline::{MatcherPart, RuleOutline};
use rustc_hash::FxBuildHasher;

use self::matcher::{Binding, Matcher};
use self::pattern::Pattern;
use self::template::Template;
use crate::{Call, DefinitionSite, ExpandError, Hygiene};
use core_syntax::{
    DocComments, Edition, Entry, FastPaths, Fragment, SyntaxContext, SyntaxKind, T, Token,
};
use core_syntax::{ast, group_contents, iter_top_level, lex, starts_with_pair, tree_len};

/// The maximum nesting depth of `$(..)`.
const MAX_REPETITION_DEPTH: usize = 64;

/// A compiled declarative macro. A `macro` gets the same hygiene as a `macro_rules!`.
#[derive(Debug)]
pub struct MacroRules {
    /// The pattern group and the template group of each rule, alternating. The syntax context of
    /// each token is an index into `contexts`.
    source: Vec<Token>,
    contexts: Vec<SyntaxContext>,
    krate: CrateId,
    dialect: Dialect,
    span_mode: SpanMode,
    fast_paths: FastPaths,
    rules: Vec<(Pattern, Template)>,
}

/// How the tokens of the macro definition are interpreted.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
enum Dialect {
    Standard,
    /// `name!(..)` means `$crate::name!(..)`.
    LocalInnerMacros,
    /// The tokens take the edition of the call, which determines how `debug_assert!` interprets its
    /// message.
    CallSiteEdition,
}

/// Which span the tokens of the macro definition get in an expansion.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
enum SpanMode {
    DefSite,
    CallSite,
}

impl MacroRules {
    /// Compiles a `macro_rules!` of `krate`.
    pub fn from_rules(
        definition: ast::MacroRules<'_>,
        krate: CrateId,
        local_inner_macros: bool,
        symbols: &Symbols,
    ) -> Result<Self, ExpandError> {
        let dialect =
            if local_inner_macros { Dialect::LocalInnerMacros } else { Dialect::Standard };
        let source = parse_rule_groups(definition.rules(), T![;], definition.span())?;
        Self::compile(source, krate, dialect, SpanMode::DefSite, symbols)
    }

    /// Compiles a `macro` of `krate`.
    pub fn from_def(
        definition: ast::MacroDef<'_>,
        krate: CrateId,
        symbols: &Symbols,
    ) -> Result<Self, ExpandError> {
        let mut groups = definition.groups();
        let source = match (groups.next().unwrap_or_default(), groups.next()) {
            (pattern, Some(template)) => [pattern, template].concat(),
            (rules, None) => parse_rule_groups(group_contents(rules), T![,], definition.span())?,
        };
        Self::compile(source, krate, Dialect::Standard, SpanMode::DefSite, symbols)
    }

    /// Compiles the substitute for the macro `macro_name` of `core`, `alloc` or `std`, whose ID is
    /// `krate`. A substitute accepts the same input and produces the same types as the original.
    pub fn compile_substitute(
        crate_name: &str,
        macro_name: &str,
        krate: CrateId,
        symbols: &Symbols,
    ) -> Option<Self> {
        let text = match crate_name {
            "core" => include_str!("../substitutes/core.rs"),
            "alloc" => include_str!("../substitutes/alloc.rs"),
            "std" | "std_detect" => include_str!("../substitutes/std.rs"),
            _ => return None,
        };
        let is_detection = macro_name.starts_with("is_") && macro_name.ends_with("_detected");
        let name = if is_detection { "is_feature_detected" } else { macro_name };
        let file = FileId::new(krate, 0);
        let tokens = lex(text, file, Edition::LATEST, DocComments::InMacroCalls, symbols).tokens;
        let is_name = |token: &Token| token.is_ident() && &symbols[token.symbol] == name;
        let (index, name_token) = iter_top_level(&tokens).find(|(_, token)| is_name(token))?;
        let source =
            parse_rule_groups(group_contents(&tokens[index + 1..]), T![;], name_token.span).ok()?;
        let dialect =
            if name == "debug_assert" { Dialect::CallSiteEdition } else { Dialect::Standard };
        Self::compile(source, krate, dialect, SpanMode::CallSite, symbols).ok()
    }

    /// Expands `call` one step. The caller expands nested calls and tracks the recursion depth.
    pub fn expand(
        &self,
        call: Call<'_>,
        site: DefinitionSite,
        hygiene: &mut Hygiene,
        symbols: &Symbols,
    ) -> Result<Vec<Token>, ExpandError> {
        let mut matcher = Matcher::new(call, symbols, self.fast_paths);
        for (pattern, template) in &self.rules {
            if let Some(bindings) = matcher.match_pattern(pattern)? {
                let first_context = hygiene.apply_mark(&self.contexts, site);
                return transcriber::transcribe(
                    self,
                    template,
                    &bindings,
                    call,
                    first_context,
                    symbols,
                );
            }
        }
        Err(matcher.no_match_error())
    }

    /// The items and expressions in `call` that the matching rule parses and does not transcribe.
    pub fn find_discarded_fragments<'a>(
        &self,
        call: Call<'a>,
        symbols: &'a Symbols,
    ) -> Vec<(&'a [Token], Entry)> {
        let mut fragments = Vec::new();
        if self.rules.iter().all(|(_, template)| template.discarded_variables.is_empty()) {
            return fragments;
        }
        let mut matcher = Matcher::new(call, symbols, self.fast_paths);
        let matched = self.rules.iter().find_map(|(pattern, template)| {
            Some((matcher.match_pattern(pattern).ok()??, &template.discarded_variables))
        });
        let Some((bindings, variables)) = matched else { return fragments };
        let mut pending: Vec<_> = variables.iter().map(|&index| &bindings[index]).collect();
        while let Some(binding) = pending.pop() {
            match *binding {
                Binding::Single(tokens, Some(Fragment::Item)) => {
                    fragments.push((tokens, Entry::Items));
                }
                Binding::Single(tokens @ [_, _, ..], _) => fragments.push((tokens, Entry::Expr)),
                Binding::Single(..) => {}
                Binding::Sequence(ref elements) => pending.extend(elements.iter().rev()),
            }
        }
        fragments
    }

    /// The transcriber (right-hand side) of each rule. `$crate` in it refers to [`Self::krate`].
    pub fn transcribers(&self) -> impl Iterator<Item = &[Token]> {
        iter_top_level(&self.source)
            .skip(1)
            .step_by(2)
            .map(|(index, _)| group_contents(&self.source[index..]))
    }

    /// The crate that defines the macro.
    pub fn krate(&self) -> CrateId {
        self.krate
    }

    /// Recompiles the rules with the leading-token filter and tail forwarding set to `fast_paths`.
    pub fn set_fast_paths(&mut self, fast_paths: FastPaths, symbols: &Symbols) {
        self.fast_paths = fast_paths;
        self.rules = self.compile_rules(symbols).expect("the rules have compiled before");
    }

    fn compile(
        mut source: Vec<Token>,
        krate: CrateId,
        dialect: Dialect,
        span_mode: SpanMode,
        symbols: &Symbols,
    ) -> Result<Self, ExpandError> {
        let mut contexts = IndexSet::<SyntaxContext, FxBuildHasher>::default();
        contexts.insert(SyntaxContext::ROOT);
        for token in source.iter_mut().filter(|token| token.context() != SyntaxContext::ROOT) {
            *token =
                token.with_context(SyntaxContext(contexts.insert_full(token.context()).0 as u32));
        }
        let contexts = contexts.into_iter().collect();
        let (fast_paths, rules) = (FastPaths::Enabled, Vec::new());
        let mut definition =
            Self { source, contexts, krate, dialect, span_mode, fast_paths, rules };
        definition.rules = definition.compile_rules(symbols)?;
        Ok(definition)
    }

    fn compile_rules(&self, symbols: &Symbols) -> Result<Vec<(Pattern, Template)>, ExpandError> {
        let Self { ref source, krate, dialect, .. } = *self;
        let mut rules = Vec::new();
        let mut groups = iter_top_level(source).map(|(index, _)| group_contents(&source[index..]));
        while let (Some(pattern), Some(template)) = (groups.next(), groups.next()) {
            let mut pattern = Pattern::compile(pattern, symbols)?;
            if self.span_mode == SpanMode::DefSite {
                pattern.check_follow_sets(symbols)?;
            }
            let mut template = Template::compile(template, &pattern, krate, dialect, symbols)?;
            if self.fast_paths.is_enabled() {
                template.forward_tails(&mut pattern);
            }
            rules.push((pattern, template));
        }
        Ok(rules)
    }
}

/// Converts `(a) => {b}; (c) => {d}` to `(a) {b} (c) {d}`.
fn parse_rule_groups(
    mut rules: &[Token],
    separator: SyntaxKind,
    definition_span: Span,
) -> Result<Vec<Token>, ExpandError> {
    let mut groups = Vec::with_capacity(rules.len());
    let group_len =
        |tokens: &[Token]| tokens.first().filter(|open| open.is_open()).map(Token::group_len);
    let expected = |what: &str, found: &[Token]| {
        ExpandError::invalid(
            format!("expected {what}"),
            found.first().map_or(definition_span, |t| t.span),
        )
    };
    loop {
        let (pattern, rest) =
            rules.split_at(group_len(rules).ok_or_else(|| expected("a rule", rules))?);
        if !starts_with_pair(rest, T![=], T![>]) {
            return Err(expected("`=>`", rest));
        }
        let rest = &rest[2..];
        let (template, rest) = rest.split_at(group_len(rest).ok_or_else(|| expected("`{`", rest))?);
        groups.extend_from_slice(pattern);
        groups.extend_from_slice(template);
        rules = match rest {
            [next, rest @ ..] if next.kind == T![;] || next.kind == separator => rest,
            [] => rest,
            _ => return Err(expected("`;`", rest)),
        };
        if rules.is_empty() {
            return Ok(groups);
        }
    }
}

/// The Kleene operator of a repetition: `*`, `+` or `?`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
enum KleeneOp {
    ZeroOrMore,
    OneOrMore,
    ZeroOrOne,
}

/// The parts of `$(contents) separator kleene`.
struct Repetition<'t> {
    contents: &'t [Token],
    separator: &'t [Token],
    kleene: KleeneOp,
    /// The number of tokens from the `$` through the Kleene operator.
    len: usize,
}

impl<'t> Repetition<'t> {
    /// Parses the repetition whose `$` is `tokens[0]`. `depth` is the number of enclosing
    /// repetitions.
    fn parse(tokens: &'t [Token], depth: usize) -> Result<Self, ExpandError> {
        let span = tokens[0].span;
        if depth == MAX_REPETITION_DEPTH {
            let message = format!("repetitions are nested more than {depth} levels deep");
            return Err(ExpandError::new(crate::ExpandErrorKind::Unsupported, message, span));
        }
        let kleene = |tokens: &[Token]| match tokens.first()?.kind {
            _ if tree_len(tokens) > 1 => None,
            T![*] => Some(KleeneOp::ZeroOrMore),
            T![+] => Some(KleeneOp::OneOrMore),
            T![?] => Some(KleeneOp::ZeroOrOne),
            _ => None,
        };
        let after = &tokens[1 + tokens[1].group_len()..];
        let has_separator = kleene(after).is_none()
            && after.first().is_some_and(|next| !next.is_open() && !next.is_close());
        let (separator, rest) = after.split_at(if has_separator { tree_len(after) } else { 0 });
        let kleene = kleene(rest)
            .filter(|&kleene| kleene != KleeneOp::ZeroOrOne || !has_separator)
            .ok_or_else(|| ExpandError::invalid("expected `*`, `+` or `?` after `$(..)`", span))?;
        let len = tokens.len() - rest.len() + 1;
        Ok(Self { contents: group_contents(&tokens[1..]), separator, kleene, len })
    }
}
