//! AST validation that needs the lowered item: ABIs, relaxed bounds and associated items. Also finds the spans
//! of an item's types. Only the type checker needs either.

use core_ir::{Db, DefId, Span, sym};
use rustc_hash::FxHashSet;

use crate::abi::check_function_abi;
use crate::generics::{GenericsSource, PredicateSubject, WherePredicate};
use core_ir::Diagnostic;
use core_resolve::{DefKind, ResolvedCrate};
use core_syntax::{Node, ast};

/// Returns the errors in the syntax of `def`.
pub(crate) fn validate_item(db: &Db, krate: &ResolvedCrate, def: DefId) -> Vec<Diagnostic> {
    let mut validator = AstValidator { db, krate, def, diagnostics: Vec::new() };
    if !matches!(krate.def(def).kind, DefKind::Module | DefKind::Block | DefKind::Macro)
        && let Some(item) = krate.node(def).cast()
    {
        validator.check_item(item);
    }
    validator.diagnostics
}

/// The spans of the types in the signature of `def`.
pub(crate) fn type_spans(db: &Db, krate: &ResolvedCrate, def: DefId) -> Vec<Span> {
    let node = krate.node(def);
    if let Some(item) = node.cast::<ast::Fn<'_>>() {
        let params = item.params().filter(|it| krate.input.cfg.is_enabled(it.node(), &db.symbols));
        let types = params.filter_map(ast::Param::ty).chain(item.return_type());
        item.self_param()
            .map(|it| it.span())
            .into_iter()
            .chain(types.map(ast::Type::span))
            .collect()
    } else {
        let ty = node.cast().map_or_else(|| node.child(), ast::Impl::self_type);
        ty.into_iter().map(ast::Type::span).collect()
    }
}

fn has_trailing_where_clause(alias: ast::TypeAlias<'_>) -> bool {
    let mut after_value =
        alias.node().children().skip_while(|it| it.cast::<ast::Type<'_>>().is_none());
    after_value.any(|it| it.cast::<ast::WhereClause<'_>>().is_some())
}

struct AstValidator<'a> {
    db: &'a Db,
    krate: &'a ResolvedCrate,
    def: DefId,
    diagnostics: Vec<Diagnostic>,
}

impl AstValidator<'_> {
    fn check_item(&mut self, item: ast::Item<'_>) {
        let (db, def) = (self.db, self.def);
        let span = db[def].span;
        let owner = db[def].generics.parent.map(|parent| &db[parent]);
        let in_trait = owner.is_some_and(|owner| owner.as_trait().is_some());
        self.check_relaxed_bounds(item.node());
        self.check_attributes(item);
        match item {
            ast::Item::Trait(_) => self.check_duplicate_assoc_items(),
            ast::Item::Fn(it) => check_function_abi(db, self.krate, def, it, &mut self.diagnostics),
            ast::Item::TypeAlias(it) if !in_trait && it.bounds().next().is_some() => {
                self.report_uncoded("bounds on a type have no effect outside a trait", span);
            }
            ast::Item::TypeAlias(it) if owner.is_none() && has_trailing_where_clause(it) => {
                self.report_uncoded(
                    "the where-clause of a type alias must come before the `=`",
                    span,
                );
            }
            ast::Item::Impl(it) if it.is_negative() && it.trait_().is_none() => {
                self.report_uncoded("an inherent impl cannot be negative", span);
            }
            _ => {}
        }
    }

    /// `?Sized` is only allowed on a type parameter, in the item that declares the parameter.
    fn check_relaxed_bounds(&mut self, node: Node<'_>) {
        let source = GenericsSource::Item(node);
        let is_on_own_param = |predicate_syntax: WherePredicate<'_>| {
            source
                .params()
                .filter_map(|param| param.name())
                .any(|name| predicate_syntax.has_subject(name.symbol))
        };
        for predicate_syntax in source.predicates() {
            if let Some(bound) = predicate_syntax.bounds().find(|bound| bound.is_maybe())
                && !is_on_own_param(predicate_syntax)
                && predicate_syntax.macro_subject().is_none()
                && !matches!(predicate_syntax.subject, PredicateSubject::Param(_))
                && self.is_enabled(predicate_syntax.node)
            {
                self.report_uncoded(
                    "only a type parameter of this item can be `?Sized`",
                    bound.span(),
                );
            }
        }
    }

    fn check_duplicate_assoc_items(&mut self) {
        let db = self.db;
        let mut names = FxHashSet::default();
        for assoc_item in db[self.def].assoc_items() {
            if !names.insert((assoc_item.name, db[assoc_item.def].as_assoc_type().is_some())) {
                let message = format!("`{}` is defined multiple times", &db[assoc_item.name]);
                self.report_error("E0428", message, db[assoc_item.def].span);
            }
        }
    }

    /// Checks the attributes whose validity depends on the lowered item, or on a macro's name.
    fn check_attributes(&mut self, item: ast::Item<'_>) {
        let db = self.db;
        for attr in self.krate.attrs(db, self.def).iter() {
            let has_body = match item {
                ast::Item::Fn(it) => it.body().is_some(),
                _ => matches!(item, ast::Item::Const(_) | ast::Item::Static(_)),
            };
            let abi = db[self.def].as_function().map(|it| it.signature.skip_binder().abi);
            match attr.name().map(|name| &db[name]) {
                Some("define_opaque") if !has_body => {
                    self.report_uncoded(
                        "`#[define_opaque]` needs an item with a body",
                        attr.span(),
                    );
                }
                Some("track_caller") if abi.is_some_and(|abi| abi != sym::Rust) => {
                    self.report_error("E0737", "`#[track_caller]` needs Rust's ABI", attr.span());
                }
                _ => {}
            }
        }
    }

    fn is_enabled(&self, node: Node<'_>) -> bool {
        self.krate.input.cfg.is_enabled(node, &self.db.symbols)
    }

    fn report_error(&mut self, code: &'static str, message: impl Into<String>, span: Span) {
        self.diagnostics.push(Diagnostic::new(code, message, span));
    }

    fn report_uncoded(&mut self, message: impl Into<String>, span: Span) {
        self.diagnostics.push(Diagnostic::without_code(message, span));
    }
}
