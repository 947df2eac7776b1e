//! Checks attributes: their grammar, and for a built-in one its entry in `table`.

mod arguments;
mod link;
mod repr;
mod table;
mod target_features;

use core_ir::{Applicability, Diagnostic, Edit, Suggestion, Symbol, ensure_sufficient_stack};
use smallvec::SmallVec;
use table::{BuiltinAttribute, Safety, Template};

use super::Validator;
use super::items::ItemContainer;
use crate::SyntaxKind::{self, IDENT};
use crate::cfg::Attrs;
use crate::{
    Edition, LiteralValue, Meta, Node, Specifier, T, Token, ast, group_contents, split_commas,
    strip_invisible_delimiters,
};

/// The first segments of attributes such as `#[rustfmt::skip]`.
pub const BUILTIN_TOOLS: &[&str] = &["clippy", "diagnostic", "miri", "rust_analyzer", "rustfmt"];

/// The `cfg` options that are unstable, each with its feature.
const UNSTABLE_CFG_OPTIONS: &[(&str, &str)] = &[
    ("contract_checks", "cfg_contract_checks"),
    ("fmt_debug", "fmt_debug"),
    ("overflow_checks", "cfg_overflow_checks"),
    ("relocation_model", "cfg_relocation_model"),
    ("sanitize", "cfg_sanitize"),
    ("sanitizer_cfi_generalize_pointers", "cfg_sanitizer_cfi"),
    ("sanitizer_cfi_normalize_integers", "cfg_sanitizer_cfi"),
    ("target_has_atomic_load_store", "cfg_target_has_atomic"),
    ("target_has_reliable_f128", "cfg_target_has_reliable_f16_f128"),
    ("target_has_reliable_f128_math", "cfg_target_has_reliable_f16_f128"),
    ("target_has_reliable_f16", "cfg_target_has_reliable_f16_f128"),
    ("target_has_reliable_f16_math", "cfg_target_has_reliable_f16_f128"),
    ("target_has_reliable_f16b", "cfg_target_has_reliable_f16b"),
    ("target_has_threads", "cfg_target_has_threads"),
    ("target_object_format", "cfg_target_object_format"),
    ("target_thread_local", "cfg_target_thread_local"),
    ("ub_checks", "cfg_ub_checks"),
];

bitflags::bitflags! {
    /// A set of the kinds of syntax that can have attributes.
    #[derive(Clone, Copy, PartialEq, Eq, Debug)]
    pub struct AttributeTarget: u32 {
        const CRATE = 1;
        const MODULE = 1 << 1;
        const EXTERN_CRATE = 1 << 2;
        const EXTERN_BLOCK = 1 << 3;
        const STRUCT = 1 << 4;
        const ENUM = 1 << 5;
        const UNION = 1 << 6;
        const TRAIT = 1 << 7;
        const IMPL = 1 << 8;
        const STATIC = 1 << 9;
        /// A function in a module or a block.
        const FN = 1 << 10;
        const INHERENT_METHOD = 1 << 11;
        /// A function with a body in a trait or a trait impl.
        const TRAIT_METHOD = 1 << 12;
        const REQUIRED_METHOD = 1 << 13;
        const FOREIGN_FN = 1 << 14;
        const FOREIGN_STATIC = 1 << 15;
        const ASSOC_CONST = 1 << 16;
        const MACRO_DEF = 1 << 17;
        const MACRO_CALL = 1 << 18;
        /// An import, a constant or a type alias.
        const OTHER_ITEM = 1 << 19;
        const VARIANT = 1 << 20;
        const FIELD = 1 << 21;
        /// A field of a struct expression or pattern.
        const FIELD_VALUE = 1 << 22;
        const GENERIC_PARAM = 1 << 23;
        const PARAM = 1 << 24;
        const ARM = 1 << 25;
        const STATEMENT = 1 << 26;
        const EXPRESSION = 1 << 27;
        const CLOSURE = 1 << 28;
    }
}

impl AttributeTarget {
    const FUNCTION_WITH_BODY: Self =
        Self::FN.union(Self::INHERENT_METHOD).union(Self::TRAIT_METHOD);
    /// The syntax in a body that an attribute macro can transform, given a feature.
    pub const CODE: Self =
        Self::STATEMENT.union(Self::EXPRESSION).union(Self::CLOSURE).union(Self::MACRO_CALL);

    pub(super) fn from_item(item: ast::Item<'_>, container: ItemContainer) -> Self {
        use ItemContainer as In;
        match (item, container) {
            (ast::Item::Fn(_), In::Module) => Self::FN,
            (ast::Item::Fn(_), In::InherentImpl) => Self::INHERENT_METHOD,
            (ast::Item::Fn(_), In::ExternBlock { .. }) => Self::FOREIGN_FN,
            (ast::Item::Fn(it), _) if it.body().is_none() => Self::REQUIRED_METHOD,
            (ast::Item::Fn(_), _) => Self::TRAIT_METHOD,
            (ast::Item::Static(_), In::ExternBlock { .. }) => Self::FOREIGN_STATIC,
            (ast::Item::Static(_), _) => Self::STATIC,
            (ast::Item::Const(_), In::Module) => Self::OTHER_ITEM,
            (ast::Item::Const(_), _) => Self::ASSOC_CONST,
            (ast::Item::Module(_), _) => Self::MODULE,
            (ast::Item::ExternCrate(_), _) => Self::EXTERN_CRATE,
            (ast::Item::ExternBlock(_), _) => Self::EXTERN_BLOCK,
            (ast::Item::Struct(_), _) => Self::STRUCT,
            (ast::Item::Enum(_), _) => Self::ENUM,
            (ast::Item::Union(_), _) => Self::UNION,
            (ast::Item::Trait(_), _) => Self::TRAIT,
            (ast::Item::Impl(_), _) => Self::IMPL,
            (ast::Item::MacroRules(_) | ast::Item::MacroDef(_), _) => Self::MACRO_DEF,
            (ast::Item::MacroCall(_), _) => Self::MACRO_CALL,
            (ast::Item::Use(_) | ast::Item::TypeAlias(_), _) => Self::OTHER_ITEM,
        }
    }

    fn is_item(self) -> bool {
        self.bits() <= Self::OTHER_ITEM.bits()
    }
}

/// Whether `name` is a built-in attribute, which rustc interprets without resolving a macro.
pub fn is_builtin_attribute(name: &str) -> bool {
    BuiltinAttribute::find(name).is_some()
}

/// A built-in attribute in its position.
#[derive(Clone, Copy)]
struct AttributeUse<'a, 't> {
    name: &'a str,
    meta: Meta<'t>,
    node: Node<'t>,
    target: AttributeTarget,
}

impl<'t> Validator<'_, 't> {
    /// Checks the inner attributes of `file`, which is the crate's root if `is_root`.
    pub fn check_file_attributes(&mut self, file: Node<'t>, is_root: bool) {
        let target = if is_root { AttributeTarget::CRATE } else { AttributeTarget::MODULE };
        self.check_attributes(file, target);
    }

    /// Checks the attributes of `node`. Returns whether `cfg` keeps it.
    pub(super) fn check_attributes(&mut self, node: Node<'t>, target: AttributeTarget) -> bool {
        if !node.may_have_attrs() {
            return true;
        }
        let db = self.db;
        let attrs = self.cfg.attrs(node, &db.symbols);
        self.gate_cfg_attributes(node);
        self.diagnostics.extend(attrs.error().cloned().map(Diagnostic::from));
        if !attrs.is_enabled() {
            return false;
        }
        let mut unique_names = SmallVec::<Symbol, 2>::new();
        for meta in attrs.iter() {
            if let Some(value) = meta.value() {
                self.check_attribute_value(meta, value);
            }
            let found = meta.name().and_then(|it| Some((it, BuiltinAttribute::find(&db[it])?)));
            let Some((symbol, attribute)) = found else {
                self.check_other_attribute(meta, target);
                continue;
            };
            let name = &db[symbol];
            self.check_builtin_attribute(AttributeUse { name, meta, node, target }, attribute);
            if !attribute.allows_duplicates {
                if unique_names.contains(&symbol) {
                    self.report_uncoded(format!("`#[{name}]` is repeated"), meta.span());
                }
                unique_names.push(symbol);
            }
        }
        self.check_repr_combination(&attrs, node);
        self.check_codegen_combination(&attrs, node);
        true
    }

    /// Reports the unstable options in the `cfg` and `cfg_attr` predicates of `node`.
    pub fn gate_cfg_attributes(&mut self, node: Node<'_>) {
        let symbols = &self.db.symbols;
        for meta in node.attrs() {
            let name = meta.name().map(|name| &symbols[name]);
            let arguments = meta.arguments().unwrap_or_default();
            if let (Some("cfg" | "cfg_attr"), Some(predicate)) =
                (name, split_commas(arguments).next())
            {
                self.gate_cfg_options(predicate);
                if name == Some("cfg")
                    && self.cfg.evaluate_cfg(predicate, meta.span(), symbols) != Ok(true)
                {
                    return;
                }
            }
        }
    }

    pub(super) fn check_cfg_macro(&mut self, call: Node<'_>) {
        if let Some(call) = call.cast::<ast::MacroCall<'_>>()
            && let Some(name) = call.path().and_then(ast::Path::as_single_name)
            && &self.db[name.symbol] == "cfg"
        {
            self.gate_cfg_options(call.input());
        }
    }

    fn gate_cfg_options(&mut self, predicate: &[Token]) {
        for option in predicate.iter().filter(|token| token.kind == IDENT) {
            let name = &self.db[option.symbol];
            if let Some((_, feature)) = UNSTABLE_CFG_OPTIONS.iter().find(|it| it.0 == name) {
                self.gate_feature(feature, &format!("tests of `cfg({name})`"), option, option.span);
            }
        }
    }

    pub(super) fn has_attribute(&self, node: Node<'_>, name: &str) -> bool {
        self.cfg.attrs(node, &self.db.symbols).has(self.db.symbol(name))
    }

    /// Checks that `attribute` holds a path, followed by nothing, a group or `= expression`.
    pub(super) fn check_attribute_grammar(&mut self, attribute: Node<'_>) {
        let open = attribute.raw_tokens().iter().position(|token| token.kind == T!['[']);
        let tokens = &attribute.tree().tokens()[attribute.range().start + open.unwrap_or(0)..];
        if !self.is_attribute_contents(group_contents(tokens)) {
            let message = "expected `path`, `path(..)` or `path = value` in this attribute";
            self.report_uncoded(message, attribute.span());
        }
    }

    fn is_attribute_contents(&self, tokens: &[Token]) -> bool {
        let is_value = |value: &[Token]| {
            matches!(value, [literal] if literal.is_literal())
                || Specifier::Expr.parse(value, &self.db.symbols).map(|it| it.0)
                    == Some(value.len())
        };
        Meta::parse_attribute(tokens).is_some_and(|meta| meta.value().is_none_or(is_value))
    }

    fn check_attribute_value(&mut self, meta: Meta<'t>, value: &[Token]) {
        let is_macro_call = value.iter().any(|token| token.kind == T![!])
            && value.last().is_some_and(Token::is_close);
        if is_macro_call {
            self.macro_valued_attributes.push(meta);
        } else if !self.is_unsuffixed_literal(value) {
            let message = "the value of an attribute must be a literal without a suffix";
            self.report_uncoded(message, meta.span());
        }
    }

    /// Checks `meta`, which names a tool, a derive's helper or a macro.
    fn check_other_attribute(&mut self, meta: Meta<'t>, target: AttributeTarget) {
        if meta.is_unsafe() {
            self.report_uncoded("this attribute is not unsafe", meta.span());
        }
        // The macros on an item have been resolved and expanded.
        if !target.is_item() || meta.is_inner() || target == AttributeTarget::MACRO_CALL {
            self.unresolved_attributes.push((meta, target));
        }
    }

    fn check_builtin_attribute(
        &mut self,
        usage: AttributeUse<'_, 't>,
        attribute: BuiltinAttribute,
    ) {
        let AttributeUse { name, meta, target, .. } = usage;
        let (span, first) = (meta.span(), &meta.tokens()[0]);
        if let Some(feature) = attribute.feature {
            // Several features each enable some of the compiler's internal attributes.
            let is_exempt = feature == "rustc_attrs" && !self.header.features.is_empty()
                || name == "reexport_test_harness_main"
                    && !self.db.release().gates_test_harness_reexport();
            if !is_exempt {
                self.gate_feature(feature, &format!("`#[{name}]` attributes"), first, span);
            }
        } else {
            self.check_attribute_safety(usage, attribute.safety);
        }
        let is_lint_level = matches!(name, "allow" | "warn" | "deny" | "forbid" | "expect");
        let is_misplaced = if target == AttributeTarget::PARAM {
            !is_lint_level && name != "rustc_splat"
        } else {
            !attribute.targets.contains(target)
        };
        if is_misplaced {
            let fix = Edit::delete(meta.attribute_span(usage.node.tokens()));
            let fix = Suggestion::new("remove the attribute", [fix], Applicability::MaybeIncorrect);
            let error = Diagnostic::without_code(format!("`#[{name}]` cannot be used here"), span);
            self.diagnostics.push(error.with_suggestions([fix]));
        }
        if is_lint_level {
            self.check_lint_level(usage);
        } else if attribute.template != Template::Unchecked
            && self.check_meta_list(meta)
            && self.check_template(usage, attribute.template)
        {
            self.check_arguments(usage);
        }
    }

    fn check_attribute_safety(&mut self, usage: AttributeUse<'_, 't>, safety: Safety) {
        let AttributeUse { name, meta, .. } = usage;
        let span = meta.span();
        let edition = strip_invisible_delimiters(meta.tokens())[0].edition();
        let requires_unsafe = match safety {
            Safety::Safe if meta.is_unsafe() => {
                return self.report_uncoded(format!("`{name}` is not an unsafe attribute"), span);
            }
            Safety::Safe => false,
            Safety::UnsafeSince2024 => edition >= Edition::Edition2024,
            Safety::Unsafe => true,
        };
        if requires_unsafe && !meta.is_unsafe() {
            let edits = [Edit::insert_before(span, "unsafe("), Edit::insert_after(span, ")")];
            let fix = Suggestion::new("add `unsafe`", edits, Applicability::MachineApplicable);
            let message = format!("the attribute `{name}` must be in `unsafe(..)`");
            self.diagnostics.push(Diagnostic::without_code(message, span).with_suggestions([fix]));
        }
    }

    /// Checks that the arguments of `meta`, if it has any, are a list of literals and meta items.
    fn check_meta_list(&mut self, meta: Meta<'t>) -> bool {
        let Some(arguments) = meta.arguments() else { return true };
        if !meta.has_parentheses() {
            self.report_uncoded("the arguments of this attribute go in parentheses", meta.span());
            return false;
        }
        split_commas(arguments).all(|tokens| {
            let entry = Meta::parse_attribute(tokens).filter(|it| !it.is_unsafe());
            if let Some(entry) = entry.filter(|it| it.has_only_arguments()) {
                return ensure_sufficient_stack(|| self.check_meta_list(entry));
            }
            let is_valid = self.is_unsuffixed_literal(tokens)
                || entry.is_some_and(|it| {
                    it.is_word() || it.value().is_some_and(|it| self.is_unsuffixed_literal(it))
                });
            if !is_valid {
                let message = "expected a literal, `name`, `name(..)` or `name = literal`";
                self.report_uncoded(message, Meta::new(tokens).unwrap_or(meta).span());
            }
            is_valid
        })
    }

    fn check_template(&mut self, usage: AttributeUse<'_, 't>, template: Template) -> bool {
        let AttributeUse { name, meta, .. } = usage;
        let is_string = meta.value().is_some_and(|value| {
            value.len() > 1 || value.iter().all(|token| token.kind == SyntaxKind::STRING)
        });
        let is_list = meta.arguments().is_some();
        let (is_valid, code, expected) = match template {
            Template::Word => (meta.is_word(), "E0565", "no arguments"),
            Template::String => (is_string, "E0539", "`= \"text\"`"),
            Template::OptionalString => {
                (is_string || meta.is_word(), "E0539", "`= \"text\"` or no arguments")
            }
            Template::List => (is_list, "E0539", "a list"),
            Template::OptionalList => {
                (is_list || meta.is_word(), "E0539", "a list or no arguments")
            }
            Template::Meta | Template::Unchecked => return true,
        };
        if !is_valid {
            self.report_error(code, format!("`#[{name}]` takes {expected}"), meta.span());
        }
        is_valid
    }

    /// Reports the `attrs` of `node` whose effects on code generation conflict.
    fn check_codegen_combination(&mut self, attrs: &Attrs<'t>, node: Node<'t>) {
        let db = self.db;
        let name_of = |meta: Meta<'_>| meta.name().map_or("", |name| &db[name]);
        let has = |name| attrs.iter().any(|meta| name_of(meta) == name);
        for meta in attrs.iter() {
            let span = meta.span();
            match name_of(meta) {
                "naked" if let Some(function) = node.cast() => self.check_naked_function(function),
                name @ ("inline" | "track_caller") if has("naked") => {
                    let message = format!("`#[{name}]` is incompatible with `naked`");
                    self.report_error("E0736", message, span);
                }
                "target_feature" if has("naked") => self.gate_feature(
                    "naked_functions_target_feature",
                    "target features on naked functions",
                    &meta.tokens()[0],
                    span,
                ),
                "inline"
                    if has("target_feature")
                        && meta.list().any(|it| name_of(it) == "always")
                        && !self.has_feature("target_feature_inline_always") =>
                {
                    let message = "`#[inline(always)]` is incompatible with `target_feature`";
                    self.report_uncoded(message, span);
                }
                "link_ordinal" if has("link_name") => {
                    self.report_uncoded("`#[link_ordinal]` is incompatible with `link_name`", span);
                }
                _ => {}
            }
        }
    }

    fn is_unsuffixed_literal(&self, tokens: &[Token]) -> bool {
        let [literal] = strip_invisible_delimiters(tokens) else { return false };
        // Evaluating a string would copy every doc comment.
        if literal.kind == SyntaxKind::STRING {
            return self.db[literal.symbol].ends_with(['"', '#']);
        }
        match literal.value(&self.db.symbols) {
            Some(LiteralValue::Int { suffix, .. } | LiteralValue::Float { suffix, .. }) => {
                suffix.is_empty()
            }
            value => value.is_some(),
        }
    }
}
