//! AST validation of items: what an item may contain, given the kind of list that it is in.

use core_ir::{Span, sym};

use super::Validator;
use super::attributes::AttributeTarget as Target;
use crate::SyntaxKind::{self, *};
use crate::{Edition, Meta, Node, T, Token, ast};

/// The kind of list that contains an item.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum ItemContainer {
    /// A module or a block.
    Module,
    Trait,
    InherentImpl,
    TraitImpl,
    ExternBlock {
        is_unsafe: bool,
    },
}

impl ItemContainer {
    /// The container of the items that are directly in `owner`.
    pub fn inside(owner: Node<'_>) -> Self {
        match owner.cast() {
            Some(ast::Item::Trait(_)) => Self::Trait,
            Some(ast::Item::Impl(it)) if it.is_trait_impl() => Self::TraitImpl,
            Some(ast::Item::Impl(_)) => Self::InherentImpl,
            Some(ast::Item::ExternBlock(it)) => Self::ExternBlock { is_unsafe: it.is_unsafe() },
            _ => Self::Module,
        }
    }

    fn is_foreign(self) -> bool {
        matches!(self, Self::ExternBlock { .. })
    }

    fn is_impl(self) -> bool {
        matches!(self, Self::InherentImpl | Self::TraitImpl)
    }
}

impl<'t> Validator<'_, 't> {
    /// Checks `item`, which is enabled and fully expanded, apart from its nested items and a
    /// function's body.
    pub fn check_item(&mut self, item: ast::Item<'t>, container: ItemContainer) {
        let span = item.name().map_or_else(|| item.span(), |name| name.span);
        self.check_attributes(item.node(), Target::from_item(item, container));
        self.check_item_kind(item, container);
        self.check_visibility(item, container);
        self.check_generics(item);
        self.check_safety(item, container, span);
        if container.is_foreign() {
            self.check_foreign_name(item);
        }
        if container == ItemContainer::TraitImpl
            && matches!(item, ast::Item::Const(_) | ast::Item::TypeAlias(_))
        {
            self.reject_doc_aliases(item);
        }
        if !container.is_impl()
            && !matches!(item, ast::Item::Impl(_))
            && item.node().has_contextual(T![default])
        {
            self.report_uncoded("only an impl and its items can be `default`", span);
        }
        match item {
            ast::Item::Fn(it) => self.check_function(it, container, span),
            ast::Item::Static(it) if it.value().is_some() == container.is_foreign() => {
                let message = "a static has a value, unless it is in an `extern` block";
                self.report_uncoded(message, span);
            }
            ast::Item::Const(it) if it.name().is_none() && container != ItemContainer::Module => {
                self.report_uncoded("an associated constant needs a name", span);
            }
            ast::Item::TypeAlias(_) if container.is_foreign() => {
                self.gate_node("extern_types", "`extern` types", item.node());
            }
            ast::Item::ExternBlock(it) => {
                let keyword = it.abi().and_then(|abi| abi.node().token(T![extern]));
                if let Some(keyword) = keyword.filter(|it| it.edition() >= Edition::Edition2024)
                    && !it.is_unsafe()
                {
                    self.report_uncoded("an `extern` block must be `unsafe`", keyword.span);
                }
            }
            ast::Item::Trait(it) if it.is_alias() => {
                self.gate_node("trait_alias", "trait aliases", item.node());
            }
            ast::Item::Trait(it)
                if let Some(bound) = it.bounds().find(|it| it.is_maybe())
                    && !self.has_feature("more_maybe_bounds") =>
            {
                self.report_uncoded("a supertrait cannot be relaxed with `?`", bound.span());
            }
            ast::Item::Enum(it) => self.check_variants(it),
            ast::Item::Module(it)
                if it.item_list().is_none()
                    && it.name().is_some_and(|name| !self.db[name.symbol].is_ascii())
                    && !self.has_attribute(item.node(), "path") =>
            {
                let message = "a module with a non-ASCII name needs a `#[path]` to its file";
                self.report_error("E0754", message, span);
            }
            ast::Item::MacroRules(it) => self.gate_macro_rules(it.rules()),
            ast::Item::MacroDef(_) => self.gate_node("decl_macro", "`macro` items", item.node()),
            _ => {}
        }
        self.check_children(item.node());
    }

    /// Reports `item` if its kind is not allowed in `container`.
    pub(super) fn check_item_kind(&mut self, item: ast::Item<'_>, container: ItemContainer) {
        let description = match (item.node().kind(), container) {
            (FN | TYPE_ALIAS | MACRO_CALL, _) | (_, ItemContainer::Module) => return,
            (STATIC, ItemContainer::ExternBlock { .. }) => return,
            (_, ItemContainer::ExternBlock { .. }) => "an `extern` block",
            (CONST, _) => return,
            _ => "a trait or an impl",
        };
        self.report_uncoded(format!("this item is not allowed in {description}"), item.span());
    }

    fn reject_doc_aliases(&mut self, item: ast::Item<'t>) {
        let db = self.db;
        let attrs = self.cfg.attrs(item.node(), &db.symbols);
        for entry in attrs.named(db.symbol("doc")).flat_map(Meta::list) {
            if entry.name().is_some_and(|name| &db[name] == "alias") {
                self.report_uncoded("`#[doc(alias)]` belongs on the trait's item", entry.span());
            }
        }
    }

    fn gate_macro_rules(&mut self, rules: &[Token]) {
        let db = self.db;
        for (index, dollar) in rules.iter().enumerate().filter(|(_, it)| it.kind == T![$]) {
            let (feature, description) = match &rules[index + 1..] {
                [open, name, ..]
                    if open.kind == T!['{'] && db[name.symbol].starts_with("concat") =>
                {
                    ("macro_metavar_expr_concat", "`${concat(..)}` expressions")
                }
                [next, ..] if matches!(next.kind, T!['{'] | T![$]) => {
                    ("macro_metavar_expr", "metavariable expressions")
                }
                _ => continue,
            };
            self.gate_feature(feature, description, dollar, dollar.span);
        }
    }

    fn check_visibility(&mut self, item: ast::Item<'t>, container: ItemContainer) {
        let is_inherited = matches!(item, ast::Item::Impl(_) | ast::Item::ExternBlock(_))
            || matches!(container, ItemContainer::Trait | ItemContainer::TraitImpl);
        if let Some(visibility) = item.visibility().filter(|_| is_inherited) {
            self.report_error("E0449", "a visibility is not allowed here", visibility.span());
        }
    }

    fn check_variants(&mut self, item: ast::Enum<'t>) {
        let (cfg, symbols) = (self.cfg, &self.db.symbols);
        for variant in item.variants().filter(|it| cfg.is_enabled(it.node(), symbols)) {
            let fields = variant.field_list().into_iter().flat_map(ast::FieldList::fields);
            let enabled = fields.filter(|it| cfg.is_enabled(it.node(), symbols));
            let spans = enabled.filter_map(ast::Field::visibility).map(ast::Visibility::span);
            for span in variant.has_visibility().then(|| variant.span()).into_iter().chain(spans) {
                let message = "a variant and its fields have the visibility of their enum";
                self.report_error("E0449", message, span);
            }
        }
    }

    fn check_safety(&mut self, item: ast::Item<'t>, container: ItemContainer, span: Span) {
        if !matches!(item, ast::Item::Fn(_) | ast::Item::Static(_)) {
            return;
        }
        let is_safe = item.node().has_contextual(T![safe]);
        let is_unsafe = item.node().token(T![unsafe]).is_some();
        let message = match container {
            ItemContainer::ExternBlock { is_unsafe: false } if is_safe || is_unsafe => {
                "only the items of an `unsafe extern` block can be `safe` or `unsafe`"
            }
            ItemContainer::ExternBlock { .. } => return,
            _ if is_safe => "only the items of an `unsafe extern` block can be `safe`",
            _ if is_unsafe && matches!(item, ast::Item::Static(_)) => {
                "only a static in an `extern` block can be `unsafe`"
            }
            _ => return,
        };
        self.report_uncoded(message, span);
    }

    fn check_foreign_name(&mut self, item: ast::Item<'t>) {
        let (db, Some(name)) = (self.db, item.name()) else { return };
        if !db[name.symbol].is_ascii() {
            self.report_uncoded("an item in an `extern` block needs an ASCII name", name.span);
        }
        let link_name = self.cfg.attrs(item.node(), &db.symbols).find(db.symbol("link_name"));
        let link_name = link_name.and_then(|it| it.string(&db.symbols));
        let symbol_name = link_name.as_deref().unwrap_or(&db[name.symbol]);
        if symbol_name.starts_with("llvm.") {
            self.gate_feature("link_llvm_intrinsics", "LLVM intrinsics", &name, name.span);
        } else if symbol_name.starts_with("__enzyme_") {
            self.gate_feature("link_enzyme_intrinsics", "Enzyme intrinsics", &name, name.span);
        }
    }

    fn check_function(&mut self, item: ast::Fn<'t>, container: ItemContainer, span: Span) {
        let is_foreign = container.is_foreign();
        if item.is_const() && item.is_async() {
            self.report_uncoded("a function cannot be both `const` and `async`", span);
        }
        if is_foreign && item.body().is_some() {
            self.report_uncoded("a function in an `extern` block cannot have a body", span);
        }
        if is_foreign && (item.is_async() || item.is_const() || item.abi().is_some()) {
            let message = "a function in an `extern` block cannot be `async`, `const` or `extern`";
            self.report_uncoded(message, span);
        }
        for param in item.params() {
            if self.cfg.is_enabled(param.node(), &self.db.symbols) {
                self.check_parameter(item, param, container);
            }
        }
        for child in item.node().children() {
            for list in child.descendants().filter_map(Node::cast::<ast::Captures<'t>>) {
                if child.kind() != RET_TYPE {
                    let message = "`use<..>` is only allowed in a returned `impl Trait`";
                    self.report_uncoded(message, list.span());
                }
                self.check_captures(list);
            }
        }
    }

    fn check_parameter(
        &mut self,
        function: ast::Fn<'t>,
        param: ast::Param<'t>,
        container: ItemContainer,
    ) {
        let Some(pat) = param.pat() else { return };
        let Some(first) = pat.node().first_token() else { return };
        let is_foreign = container.is_foreign();
        let is_name = match pat {
            ast::Pat::Ident(it) => {
                !it.is_ref() && it.subpattern().is_none() && !(is_foreign && it.is_mut())
            }
            _ => matches!(pat, ast::Pat::Wildcard(_) | ast::Pat::Macro(_)),
        };
        // In edition 2015, a trait's parameter is a type unless its second or third token is `:`.
        let is_2015_trait = container == ItemContainer::Trait
            && function.name().is_some_and(|name| name.edition() == Edition::Edition2015)
            && first.edition() == Edition::Edition2015;
        if matches!(pat, ast::Pat::Wildcard(_)) && first.kind != T![_] {
            if container != ItemContainer::Trait {
                self.report_uncoded("expected `pattern: type` as a parameter", param.span());
            }
        } else if param.is_variadic() && !is_foreign {
            self.gate_node("c_variadic", "variadic functions", param.node());
        } else if !is_name && function.body().is_none() {
            let code = if is_foreign { "E0130" } else { "E0642" };
            self.report_error(code, "a function without a body has no patterns", pat.span());
        } else if is_2015_trait
            && !is_name
            && !matches!(pat, ast::Pat::Ref(_))
            && !pat.node().is_fragment()
        {
            let message = "in Rust 2015, the parameters of a trait's function have no patterns";
            self.report_error("E0642", message, pat.span());
        }
    }

    fn check_captures(&mut self, list: ast::Captures<'t>) {
        let is_lifetime = |param: &Token| param.kind == SyntaxKind::LIFETIME_IDENT;
        let mut captured: Vec<Token> = Vec::new();
        for param in list.params() {
            if param.symbol == sym::static_lifetime {
                self.report_uncoded("`'static` is not a parameter to capture", param.span);
            } else if captured.iter().any(|it| it.symbol == param.symbol) {
                self.report_uncoded("a parameter cannot be captured twice", param.span);
            } else if is_lifetime(&param) && !captured.iter().all(is_lifetime) {
                self.report_uncoded("lifetimes come before the other parameters", param.span);
            }
            captured.push(param);
        }
    }

    fn check_generics(&mut self, item: ast::Item<'t>) {
        let (mut has_non_lifetime, mut has_default) = (false, false);
        for param in item.generics().into_iter().flat_map(ast::GenericParamList::params) {
            if !self.cfg.is_enabled(param.node(), &self.db.symbols) {
                continue;
            }
            if let ast::GenericParam::Lifetime(_) = param {
                if has_non_lifetime {
                    self.report_uncoded("lifetimes come before the other parameters", param.span());
                }
                continue;
            }
            let is_optional = param.node().token(T![=]).is_some();
            if has_default && !is_optional {
                self.report_uncoded("parameters with a default come last", param.span());
            }
            (has_non_lifetime, has_default) = (true, is_optional);
        }
    }
}
