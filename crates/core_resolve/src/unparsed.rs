//! Error recovery for source that could not be parsed or expanded.
//!
//! Its tokens still bound what it can declare. Names are bound immediately, so that they resolve to
//! [`Target::Unknown`] and not to an outer item. The `UnanalyzedSource` records are created after
//! the fixpoint, when the macros and paths among the tokens can be resolved.

use std::rc::Rc;

use core_ir::{
    Binding, BindingTarget, Namespace, Span, Symbol, UnanalyzedScope, UnanalyzedSource, Visibility,
    ensure_sufficient_stack,
};

use crate::collector::{DefCollector, ParentScope};
use crate::expander::{Expander, MacroKind};
use crate::item_scope::{BindingKey, Declaration, NAMESPACES};
use crate::paths::LookupContext;
use crate::token_summary::{DeclarationLevel, TokenSummary};
use crate::unparsed_impls::LocalNames;
use core_expand::{Builtin, BuiltinAttribute, ExpandErrorKind};
use core_ir::Diagnostic;
use core_syntax::{
    Entry, Meta, Node, R_FRAGMENT, SimplePath, SyntaxError, SyntaxKind, T, Token, ast,
    attribute_len, group_contents, iter_top_level, starts_with_pair,
};

/// Source that has not been recorded as unanalyzed yet.
pub(crate) struct PendingSource<'t> {
    source: UnparsedSource<'t>,
    /// Whether its items are visible in `parent_scope`, as opposed to being inside a block of its
    /// own.
    exports_names: bool,
    /// The record to add if it contains no impl.
    record: UnanalyzedSource,
    parent_scope: ParentScope,
}

enum UnparsedSource<'t> {
    Tokens(&'t [Token]),
    MacroCall(TokenSummary),
}

impl<'t> DefCollector<'t> {
    /// Collects `item`, which is unusable because of `error`.
    pub(crate) fn collect_unparsed_item(
        &mut self,
        item: Node<'t>,
        error: &SyntaxError,
        parent_scope: &ParentScope,
    ) {
        let tokens = item.tokens();
        // If a terminator is missing, the tokens include further items that `cfg` does not remove.
        let is_one_item = iter_top_level(tokens)
            .all(|(index, it)| it.kind != T!['{'] || index + it.group_len() == tokens.len());
        if is_one_item && !self.krate.input.cfg.is_enabled(item, &self.db.symbols) {
            return;
        }
        let reason = self.describe_syntax_error(error);
        let mut record =
            UnanalyzedSource { reason, span: error.span, scope: UnanalyzedScope::NoImpl };
        let mut header = Vec::new();
        flatten_header(tokens, &mut header);
        let names = declared_names(&header);
        if parent_scope.parent != parent_scope.module {
            let name = if let [(_, name)] = names[..] { Some(name) } else { None };
            record.scope = UnanalyzedScope::AssocItem { owner: parent_scope.parent, name };
        } else if let [(T![trait], name)] = names[..] {
            let reason = format!("the trait `{}` has a syntax error: {error}", &self.db[name]);
            (record.reason, record.scope) = (self.db.symbol(&reason), UnanalyzedScope::Trait);
            self.declare_unknown(name, &[Namespace::Type], record.reason, parent_scope);
        } else {
            self.declare_unknown_names(&header, &names, &mut record, parent_scope);
        }
        let source = UnparsedSource::Tokens(tokens);
        self.unparsed.push(PendingSource {
            source,
            exports_names: true,
            record,
            parent_scope: parent_scope.clone(),
        });
    }

    /// Collects a function's body, or the output of a macro in a body, that has `error`.
    pub(crate) fn collect_unparsed_code(
        &mut self,
        tokens: &'t [Token],
        entry: Entry,
        error: &SyntaxError,
        parent_scope: &ParentScope,
    ) {
        let (source, reason) = (UnparsedSource::Tokens(tokens), self.describe_syntax_error(error));
        let mut unparsed =
            self.create_pending_source(source, entry, reason, error.span, parent_scope);
        if unparsed.exports_names {
            let mut header = Vec::new();
            flatten_header(tokens, &mut header);
            let declares_type =
                |&(keyword, _): &_| namespaces_of(keyword).contains(&Namespace::Type);
            if header.iter().any(|it| it[0].kind == T![use])
                || declared_names(&header).iter().any(declares_type)
            {
                unparsed.record.scope = UnanalyzedScope::Crate;
            }
        }
        self.unparsed.push(unparsed);
    }

    /// Collects the call of the macro at `path` with `input`, which failed with `error`.
    pub(crate) fn collect_failed_call(
        &mut self,
        input: &[Token],
        path: &SimplePath,
        entry: Entry,
        error: &Diagnostic,
        parent_scope: &ParentScope,
    ) {
        let mut summary = TokenSummary::default();
        self.summarize_tokens(input, &mut summary);
        // A misspelt `println!` must not hide the unresolved names around it.
        let lookup = &mut LookupContext::default();
        let is_misspelt_statement = self.krate.is_validated()
            && entry == Entry::Statements
            && summary.declares == DeclarationLevel::Nothing
            && (self.scope(parent_scope).find_macro(path, MacroKind::Function, lookup))
                .is_err_and(|it| it.kind == ExpandErrorKind::Unresolved);
        summary.add_call(path.clone());
        let source = UnparsedSource::MacroCall(summary);
        let unparsed = self.create_pending_source(
            source,
            if is_misspelt_statement { Entry::Expr } else { entry },
            self.db.symbol(&error.message),
            error.span,
            parent_scope,
        );
        self.unparsed.push(unparsed);
    }

    /// Records each field of `item` whose type could not be parsed as unanalyzed source.
    pub(crate) fn record_unparsed_fields(&mut self, item: ast::Item<'t>) {
        let has_fields =
            matches!(item, ast::Item::Struct(_) | ast::Item::Enum(_) | ast::Item::Union(_));
        if has_fields && !item.node().tree().errors().is_empty() {
            for error in item.node().descendants().filter_map(Node::syntax_error) {
                let reason = self.describe_syntax_error(error);
                self.unanalyzed_sources.push(UnanalyzedSource {
                    reason,
                    span: error.span,
                    scope: UnanalyzedScope::NoImpl,
                });
            }
        }
    }

    /// Records all unparsed source as unanalyzed. Every name of the crate must be known.
    pub(crate) fn record_unparsed_sources(&mut self) {
        for PendingSource { source, exports_names, record, parent_scope } in
            std::mem::take(&mut self.unparsed)
        {
            let impls = match source {
                UnparsedSource::Tokens(tokens) => {
                    self.find_impls(tokens, exports_names, &parent_scope)
                }
                UnparsedSource::MacroCall(summary) => {
                    let threshold = if exports_names {
                        DeclarationLevel::Types
                    } else {
                        DeclarationLevel::Impls
                    };
                    (!self.may_declare(Rc::new(summary), threshold, |_| false, &parent_scope))
                        .then(Vec::new)
                }
            };
            let mut scopes = impls.unwrap_or_else(|| vec![UnanalyzedScope::Crate]);
            if scopes.is_empty() || record.scope != UnanalyzedScope::NoImpl {
                scopes.push(record.scope);
            }
            scopes.dedup();
            self.unanalyzed_sources
                .extend(scopes.into_iter().map(|scope| UnanalyzedSource { scope, ..record }));
        }
    }

    /// The reason to record for `error`. It includes the line, because the reason's symbol is the
    /// key by which explanations look up the record.
    fn describe_syntax_error(&self, error: &SyntaxError) -> Symbol {
        let file = self.krate.files.get(error.span.file.index());
        self.db.symbol(&match file.filter(|_| error.span.file.krate() == self.krate.id) {
            Some(file) => format!(
                "a syntax error on line {}: {error}",
                file.line_column(error.span.start).line
            ),
            None => format!("a syntax error: {error}"),
        })
    }

    /// Creates the entry for `source`, which occupies a position of kind `entry` in `parent_scope`.
    fn create_pending_source(
        &mut self,
        source: UnparsedSource<'t>,
        entry: Entry,
        reason: Symbol,
        span: Span,
        parent_scope: &ParentScope,
    ) -> PendingSource<'t> {
        let is_list = matches!(entry, Entry::Items | Entry::Statements);
        let exports_names = is_list && parent_scope.parent == parent_scope.module;
        if exports_names {
            self.mark_incomplete(parent_scope.module, reason);
        }
        let scope = match entry {
            Entry::Items if !exports_names => {
                UnanalyzedScope::AssocItem { owner: parent_scope.parent, name: None }
            }
            _ => UnanalyzedScope::NoImpl,
        };
        PendingSource {
            source,
            exports_names,
            record: UnanalyzedSource { reason, span, scope },
            parent_scope: parent_scope.clone(),
        }
    }

    /// Binds what the item with `header` may declare. `names` are those that follow a keyword.
    fn declare_unknown_names(
        &mut self,
        header: &[&[Token]],
        names: &[(SyntaxKind, Symbol)],
        record: &mut UnanalyzedSource,
        parent_scope: &ParentScope,
    ) {
        for &(keyword, name) in names {
            self.declare_unknown(name, namespaces_of(keyword), record.reason, parent_scope);
        }
        let has_token = |kind| header.iter().any(|tree| tree[0].kind == kind);
        let is_import = has_token(T![use]) && !has_token(T![fn]);
        if !is_import && (has_token(T![impl]) || !names.is_empty()) {
            return;
        }
        // Any name in an import, or outside the groups of an unknown kind of item, may be new.
        self.mark_incomplete(parent_scope.module, record.reason);
        let tokens: Vec<Token> = match is_import {
            true => header.concat(),
            false => header.iter().map(|tree| tree[0]).collect(),
        };
        for (index, token) in tokens.iter().enumerate() {
            match token.kind {
                _ if starts_with_pair(&tokens[index + 1..], T![:], T![:]) => {}
                SyntaxKind::IDENT => {
                    self.declare_unknown(token.symbol, &NAMESPACES, record.reason, parent_scope)
                }
                // These import a name other than their last identifier, which may shadow the
                // prelude.
                T![*] | T![self] if is_import => record.scope = UnanalyzedScope::Crate,
                _ => {}
            }
        }
    }

    /// Binds `name` to [`Target::Unknown`] in each of `namespaces` where it has no item or single
    /// import.
    fn declare_unknown(
        &mut self,
        name: Symbol,
        namespaces: &[Namespace],
        reason: Symbol,
        parent_scope: &ParentScope,
    ) {
        let binding =
            Binding { target: BindingTarget::Unknown(reason), visibility: Visibility::Public };
        for key in namespaces.iter().map(|&namespace| BindingKey::Named(name, namespace)) {
            if self
                .item_scope_mut(parent_scope.module)
                .entries
                .get(&key)
                .is_none_or(|it| it.explicit.is_none())
            {
                self.set_explicit_declaration(
                    parent_scope.module,
                    key,
                    Some(Declaration { binding, import: None }),
                );
            }
        }
    }

    /// The scope of each impl in `tokens`. `None` if they may contain any item.
    fn find_impls(
        &mut self,
        tokens: &[Token],
        exports_names: bool,
        parent_scope: &ParentScope,
    ) -> Option<Vec<UnanalyzedScope>> {
        let tokens = &self.scope(parent_scope).expand_unparsed(tokens, exports_names)[..];
        let names = LocalNames::collect(tokens);
        let (mut scopes, mut calls) = (Vec::new(), TokenSummary::default());
        // A type that a macro declares could shadow a name in the header of an impl.
        let mut header = Vec::new();
        flatten_header(tokens, &mut header);
        let has_outer_call = exports_names && header.iter().any(|tree| tree[0].kind == T![!]);
        let mut threshold =
            if has_outer_call { DeclarationLevel::Types } else { DeclarationLevel::Impls };
        let mut index = 0;
        while let [token, rest @ ..] = &tokens[index..] {
            let is_after_path =
                index > 0 && matches!(tokens[index - 1].kind, SyntaxKind::IDENT | R_FRAGMENT);
            match token.kind {
                T![mod] | T![macro] => return None,
                _ if token.is_contextual(T![macro_rules]) => return None,
                T![impl]
                    if let Some(scope) =
                        self.scope(parent_scope).classify_impl(tokens, index, &names) =>
                {
                    threshold = DeclarationLevel::Types;
                    scopes.extend((scope != UnanalyzedScope::NoImpl).then_some(scope));
                }
                T![#] if let Some(len) = attribute_len(&tokens[index..]) => {
                    let open = index + 1 + usize::from(rest[0].kind == T![!]);
                    let meta = Meta::new(group_contents(&tokens[open..]))?;
                    self.generates_no_foreign_impl(meta, &names, parent_scope).then_some(())?;
                    index += len - 1;
                }
                T![!] if is_after_path && rest.first().is_some_and(Token::is_open) => {
                    calls.add_call_after(&tokens[..index]);
                    self.summarize_tokens(group_contents(rest), &mut calls);
                    index += rest[0].group_len();
                }
                _ => {}
            }
            index += 1;
        }
        let is_shadowed = |first: &Token| names.may_shadow(first);
        (!self.may_declare(Rc::new(calls), threshold, is_shadowed, parent_scope)).then_some(scopes)
    }

    /// Whether the attribute `meta` generates impls only for the annotated type. No goal can refer
    /// to a type that is declared in unparsed source.
    fn generates_no_foreign_impl(
        &self,
        meta: Meta<'_>,
        names: &LocalNames,
        parent_scope: &ParentScope,
    ) -> bool {
        let find_builtin = |meta: Meta<'_>, kind| {
            let path = meta.path().filter(|path| !names.may_shadow(&path.segments[0]))?;
            let scope = self.scope(parent_scope);
            match scope.expander(scope.find_macro(&path, kind, &mut LookupContext::default()).ok()?)
            {
                Expander::Builtin(builtin, _) => Some(builtin),
                _ => None,
            }
        };
        match meta.name().map(|name| &self.db[name]) {
            Some("cfg_attr") => {
                let mut entries = meta.list().skip(1);
                ensure_sufficient_stack(|| {
                    entries.all(|it| self.generates_no_foreign_impl(it, names, parent_scope))
                })
            }
            // The helper attribute of `derive(Default)`.
            Some("default") => true,
            _ if meta.path().is_some() && self.is_inert(meta) => true,
            _ => match find_builtin(meta, MacroKind::Attribute) {
                Some(Builtin::Attribute(
                    BuiltinAttribute::Derive | BuiltinAttribute::DeriveConst,
                )) => meta.list().all(|it| find_builtin(it, MacroKind::Derive).is_some()),
                Some(Builtin::Attribute(
                    BuiltinAttribute::Test
                    | BuiltinAttribute::GlobalAllocator
                    | BuiltinAttribute::Inert,
                )) => true,
                _ => false,
            },
        }
    }
}

/// Adds the outermost token trees of `item` to `header`, without attributes and with each fragment
/// replaced by its contents.
fn flatten_header<'t>(mut item: &'t [Token], header: &mut Vec<&'t [Token]>) {
    while let Some(first) = item.first() {
        let len = match attribute_len(item) {
            Some(len) => len,
            None if first.fragment().is_some() || first.kind == R_FRAGMENT => 1,
            None => {
                header.push(&item[..first.group_len()]);
                first.group_len()
            }
        };
        item = &item[len..];
    }
}

/// The names in `header` that follow the keyword of an item, each with that keyword.
fn declared_names(header: &[&[Token]]) -> Vec<(SyntaxKind, Symbol)> {
    let to_declaration = |[first, second]: &[&[Token]; 2]| {
        let keyword = if first[0].is_contextual(T![union]) { T![union] } else { first[0].kind };
        let is_name = second[0].kind == SyntaxKind::IDENT && !namespaces_of(keyword).is_empty();
        is_name.then_some((keyword, second[0].symbol))
    };
    header.array_windows().filter_map(to_declaration).collect()
}

/// The namespaces in which a name after `keyword` is declared.
fn namespaces_of(keyword: SyntaxKind) -> &'static [Namespace] {
    match keyword {
        T![fn] | T![const] | T![static] | T![mut] => &[Namespace::Value],
        T![struct] => &[Namespace::Type, Namespace::Value],
        T![enum] | T![union] | T![trait] | T![type] | T![mod] | T![crate] | T![as] => {
            &[Namespace::Type]
        }
        T![macro] => &[Namespace::Macro],
        _ => &[],
    }
}
