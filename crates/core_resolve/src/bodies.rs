//! Collects the items inside function bodies and other expressions.
//!
//! A token scan shows that most bodies declare no items, and those stay unparsed. Every other body
//! has all its macros expanded here, once, and gets an anonymous module for each block that can
//! contain an item.

use std::rc::Rc;

use core_ir::{DefId, Visibility, ensure_sufficient_stack, sym};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::CrateKind;
use crate::DefKind;
use crate::collector::{DefCollector, ParentScope};
use crate::expander::{Expander, MacroKind};
use crate::krate::NodeKey;
use crate::paths::LookupContext;
use crate::token_summary::{DeclarationLevel, TokenSummary, resolve_dollar_crate};
use core_syntax::{Entry, Node, SyntaxKind, T, Token, ast};

#[derive(Default)]
pub(crate) struct BodyQueue<'t> {
    /// Each with the minimum that it must be able to declare for its items to be collected.
    pending: Vec<(Body<'t>, ParentScope, Rc<TokenSummary>, DeclarationLevel)>,
    /// The summary of the transcribers of each macro that a body calls.
    macro_summaries: FxHashMap<DefId, Rc<TokenSummary>>,
}

#[derive(Clone, Copy)]
enum Body<'t> {
    Function(ast::Body<'t>),
    /// An initializer, a discriminant, an array length or a const argument.
    Constant(Node<'t>),
}

impl<'t> DefCollector<'t> {
    /// Queues the expressions of `item`, to be searched once the macros in scope are known.
    pub(crate) fn enqueue_bodies(&mut self, item: ast::Item<'t>, parent_scope: &ParentScope) {
        let mut pending: SmallVec<Node<'t>, 16> = SmallVec::new();
        for child in item.node().children() {
            match (item, child.kind()) {
                (_, SyntaxKind::ATTR | SyntaxKind::ITEM_LIST) => {}
                (ast::Item::Fn(_), _) if let Some(body) = child.cast() => {
                    if let Some(prefetch_sender) = &mut self.prefetch_sender {
                        prefetch_sender.request_body(parent_scope.parent, body);
                    }
                    if self.krate.input.kind == CrateKind::Standard
                        && self.may_define_opaque_type(item, body)
                    {
                        let summary = Rc::new(TokenSummary {
                            declares: DeclarationLevel::Impls,
                            ..TokenSummary::default()
                        });
                        self.bodies.pending.push((
                            Body::Function(body),
                            parent_scope.clone(),
                            summary,
                            DeclarationLevel::Impls,
                        ));
                    } else {
                        self.enqueue_body(
                            Body::Function(body),
                            self.may_run_in_constants(item, body),
                            parent_scope,
                        );
                    }
                }
                _ if child.cast::<ast::Expr<'t>>().is_some() => {
                    self.enqueue_body(Body::Constant(child), true, parent_scope)
                }
                _ if child.descendants().any(|node| node.kind() == SyntaxKind::CONST_ARG) => {
                    pending.push(child)
                }
                _ => {}
            }
        }
        while let Some(node) = pending.pop() {
            if node.kind() == SyntaxKind::CONST_ARG {
                self.enqueue_body(Body::Constant(node), true, parent_scope);
            } else if self.krate.input.cfg.is_enabled(node, &self.db.symbols) {
                pending.extend(node.children());
            }
        }
    }

    /// Whether `function` may define an opaque type, whose hidden type can be any item of `body`.
    fn may_define_opaque_type(&self, function: ast::Item<'t>, body: ast::Body<'t>) -> bool {
        let tokens = function.node().tokens();
        let header = &tokens[..tokens.len().saturating_sub(body.tokens().len())];
        let mut output = header.iter().skip_while(|token| token.kind != T![-]);
        output.any(|token| token.kind == T![impl])
            || header.iter().any(|token| &self.db[token.symbol] == "define_opaque")
    }

    /// Whether `function` is a `const fn` of the standard library, other than the thousands in
    /// `core::arch`, which are not const on stable.
    fn may_run_in_constants(&self, function: ast::Item<'t>, body: ast::Body<'t>) -> bool {
        let tokens = function.node().tokens();
        let header = &tokens[..tokens.len().saturating_sub(body.tokens().len())];
        let mut qualifiers = header.iter().take_while(|token| token.kind != T![fn]);
        self.krate.input.kind == CrateKind::Standard
            && qualifiers.clone().any(|token| token.kind == T![const])
            && qualifiers.all(|token| &self.db[token.symbol] != "target_feature")
    }

    fn enqueue_body(&mut self, body: Body<'t>, is_const: bool, parent_scope: &ParentScope) {
        let threshold = self.search_threshold(is_const);
        let mut summary = TokenSummary::default();
        let tokens = match body {
            Body::Function(body) => body.tokens(),
            Body::Constant(node) => node.tokens(),
        };
        self.summarize_tokens(tokens, &mut summary);
        if summary.declares >= threshold || !summary.calls.is_empty() {
            self.bodies.pending.push((body, parent_scope.clone(), Rc::new(summary), threshold));
        }
    }

    /// The minimum that a body must be able to declare for its items to be collected.
    fn search_threshold(&self, is_const: bool) -> DeclarationLevel {
        match self.krate.input.kind {
            // This determines what the index contains, so it is not a fast path.
            CrateKind::Standard if is_const => DeclarationLevel::Values,
            CrateKind::Standard => DeclarationLevel::Impls,
            _ if self.krate.input.use_fast_paths => DeclarationLevel::Values,
            _ => DeclarationLevel::Nothing,
        }
    }

    /// Collects the items of all queued bodies. Returns whether the queue was non-empty.
    pub(crate) fn collect_queued_bodies(&mut self) -> bool {
        let pending = std::mem::take(&mut self.bodies.pending);
        let has_bodies = !pending.is_empty();
        for (body, mut parent_scope, summary, threshold) in pending {
            if !self.may_declare(summary, threshold, |_| false, &parent_scope) {
                continue;
            }
            let root = match body {
                Body::Constant(node) => node,
                Body::Function(body) => {
                    let tree = self.krate.parse_body(self.db, parent_scope.parent, body);
                    let root = self.add_tree(tree, &mut parent_scope);
                    self.krate
                        .parsed_contents
                        .insert(parent_scope.parent, parent_scope.node_ptr(root));
                    if let [error, ..] = root.tree().errors()
                        && !root.tree().is_well_formed()
                    {
                        self.collect_unparsed_code(
                            body.tokens(),
                            Entry::Expr,
                            error,
                            &parent_scope,
                        );
                        continue;
                    }
                    root
                }
            };
            self.collect_nested_items(root, &mut parent_scope);
        }
        has_bodies
    }

    /// Collects the items and expands the macros at and below `node`.
    pub(crate) fn collect_nested_items(&mut self, node: Node<'t>, parent_scope: &mut ParentScope) {
        if let Some(item) = node.cast() {
            return self.collect_item(item, parent_scope);
        }
        if node.kind() == SyntaxKind::ATTR
            || !self.krate.input.cfg.is_enabled(node, &self.db.symbols)
        {
            return;
        }
        ensure_sufficient_stack(|| match node.kind() {
            SyntaxKind::BLOCK_EXPR => self.collect_block(node, parent_scope),
            SyntaxKind::STMT_LIST => self.collect_statements(node, parent_scope),
            SyntaxKind::MACRO_EXPR => {
                self.collect_nested_call(node, Entry::Expr, &mut parent_scope.clone())
            }
            SyntaxKind::MACRO_TYPE => {
                self.collect_nested_call(node, Entry::Type, &mut parent_scope.clone())
            }
            SyntaxKind::MACRO_PAT => {
                self.collect_nested_call(node, Entry::Pattern, &mut parent_scope.clone())
            }
            _ => node.children().for_each(|child| self.collect_nested_items(child, parent_scope)),
        });
    }

    fn collect_block(&mut self, block: Node<'t>, parent_scope: &ParentScope) {
        let can_be_item = |node: Node<'t>| {
            node.cast::<ast::Item<'t>>().is_some() || as_statement_macro(node, block).is_some()
        };
        if !block.children().any(can_be_item) {
            return self.collect_statements(block, &mut parent_scope.clone());
        }
        let visibility = Visibility::Restricted(parent_scope.module);
        if let Some(def) = self.add_def(DefKind::Block, sym::empty, visibility, block, parent_scope)
        {
            self.krate.blocks.insert(NodeKey::new(block), def);
            self.collect_statements(block, &mut parent_scope.enter_module(def));
        }
    }

    fn collect_statements(&mut self, list: Node<'t>, parent_scope: &mut ParentScope) {
        for statement in list.children() {
            match as_statement_macro(statement, list) {
                Some(call) => self.collect_nested_call(call, Entry::Statements, parent_scope),
                None => self.collect_nested_items(statement, parent_scope),
            }
        }
    }

    fn collect_nested_call(
        &mut self,
        macro_node: Node<'t>,
        entry: Entry,
        parent_scope: &mut ParentScope,
    ) {
        let is_enabled = |node| self.krate.input.cfg.is_enabled(node, &self.db.symbols);
        if let Some(call) = macro_node.child::<ast::MacroCall<'t>>()
            && is_enabled(macro_node)
            && is_enabled(call.node())
        {
            self.collect_call(call, entry, parent_scope);
        }
    }

    /// Whether `body`, or a macro that it calls transitively, may declare at least `threshold`. A
    /// call whose first segment satisfies `is_shadowed` cannot be resolved in `parent_scope`, so it
    /// may declare anything.
    pub(crate) fn may_declare(
        &mut self,
        body: Rc<TokenSummary>,
        threshold: DeclarationLevel,
        is_shadowed: impl Fn(&Token) -> bool,
        parent_scope: &ParentScope,
    ) -> bool {
        let mut pending = vec![body];
        let mut visited: SmallVec<DefId, 16> = SmallVec::new();
        let (mut has_imports, mut has_relative_calls) = (false, false);
        while let Some(summary) = pending.pop() {
            has_imports |= summary.has_imports;
            has_relative_calls |=
                summary.calls.iter().any(|path| path.segments[0].macro_crate().is_none());
            if summary.declares >= threshold
                || (has_imports && has_relative_calls)
                || summary.calls.iter().any(|path| is_shadowed(&path.segments[0]))
            {
                return true;
            }
            for path in &summary.calls {
                let Ok(def) = self.scope(parent_scope).find_macro(
                    path,
                    MacroKind::Function,
                    &mut LookupContext::default(),
                ) else {
                    return true;
                };
                if !visited.contains(&def) {
                    visited.push(def);
                    pending.push(self.summarize_macro(def, parent_scope));
                }
            }
        }
        false
    }

    fn summarize_macro(&mut self, def: DefId, parent_scope: &ParentScope) -> Rc<TokenSummary> {
        if let Some(cached) = self.bodies.macro_summaries.get(&def) {
            return cached.clone();
        }
        let mut summary = TokenSummary::default();
        match self.scope(parent_scope).expander(def) {
            Expander::Rules(rules) => {
                rules.transcribers().for_each(|tokens| self.summarize_tokens(tokens, &mut summary));
                summary.calls.iter_mut().for_each(|path| resolve_dollar_crate(path, rules.krate()));
            }
            Expander::Builtin(_, name) if &self.db[name] != "include" => {}
            _ => summary.declares = DeclarationLevel::Impls,
        }
        self.bodies.macro_summaries.entry(def).or_insert(Rc::new(summary)).clone()
    }

    /// Adds the declarations and macro calls in `tokens` to `summary`.
    pub(crate) fn summarize_tokens(&self, tokens: &[Token], summary: &mut TokenSummary) {
        summary.add_tokens(tokens, |meta| self.is_inert(meta));
    }
}

/// The macro expression that `statement`, a child of `list`, consists of.
fn as_statement_macro<'t>(statement: Node<'t>, list: Node<'_>) -> Option<Node<'t>> {
    let is_wrapped = statement.kind() == SyntaxKind::EXPR_STMT;
    let expr = if is_wrapped { statement.child::<ast::Expr<'_>>()?.node() } else { statement };
    let call = expr.cast::<ast::MacroExpr<'_>>()?;
    (is_wrapped || call.expands_to_statements_in(list)).then_some(expr)
}
