//! The arguments of each built-in attribute. Their outer form has been checked by its template.

use std::borrow::Cow;

use core_ir::Span;
use smallvec::SmallVec;

use super::super::Validator;
use super::{AttributeTarget as Target, AttributeUse, BUILTIN_TOOLS};
use crate::{LiteralValue, Meta, SyntaxKind, ast, strip_invisible_delimiters};

impl<'a, 't> Validator<'a, 't> {
    pub(super) fn check_arguments(&mut self, usage: AttributeUse<'_, 't>) {
        let AttributeUse { name, meta, target, node } = usage;
        let (db, span, first) = (self.db, meta.span(), &meta.tokens()[0]);
        let is_list = meta.arguments().is_some();
        match name {
            "doc" => meta.list().for_each(|entry| self.check_doc_entry(usage, entry)),
            "inline" if is_list => self.check_single_word(usage, &["always", "never"]),
            "collapse_debuginfo" => self.check_single_word(usage, &["yes", "no", "external"]),
            "used" if is_list => {
                self.check_single_word(usage, &["compiler", "linker"]);
                self.gate_feature("used_with_arg", "arguments of `#[used]`", first, span);
            }
            "track_caller" if target == Target::CLOSURE => {
                self.gate_feature(
                    "closure_track_caller",
                    "`#[track_caller]` closures",
                    first,
                    span,
                );
            }
            "feature" | "macro_use" => {
                meta.list().for_each(|entry| self.check_word(name, entry));
                if name == "macro_use" && target == Target::MODULE && is_list {
                    self.report_uncoded("`#[macro_use]` on a module takes no arguments", span);
                }
            }
            "deprecated" | "should_panic" if meta.value().is_some_and(|it| it.len() == 1) => {
                self.expect_string(name, meta);
            }
            "deprecated" => {
                let keys = ["since", "note", "suggestion"];
                let key_count = if self.has_feature("deprecated_suggestion") { 3 } else { 2 };
                self.parse_string_entries(name, meta.list(), &keys[..key_count]);
            }
            "should_panic" if is_list => self.check_single_entry(usage, &["expected"]),
            "debugger_visualizer" => {
                self.check_single_entry(usage, &["natvis_file", "gdb_script_file"]);
            }
            "windows_subsystem"
                if meta
                    .string(&db.symbols)
                    .is_some_and(|it| it != "windows" && it != "console") =>
            {
                self.report_error("E0539", "the subsystem is `windows` or `console`", span);
            }
            "recursion_limit" | "type_length_limit"
                if meta.string(&db.symbols).is_some_and(|it| it.parse::<u64>().is_err()) =>
            {
                self.report_uncoded("`limit` must be a non-negative integer", span);
            }
            "crate_name" | "crate_type" if meta.is_conditional() => {
                self.report_uncoded(format!("`{name}` is not allowed in `cfg_attr`"), span);
            }
            "crate_name" if target == Target::CRATE => {
                let is_valid = |c: char| c.is_alphanumeric() || c == '_';
                let value = meta.string(&db.symbols);
                if value.is_none_or(|it| it.is_empty() || !it.chars().all(is_valid)) {
                    let message = "a crate's name is a literal of letters, digits and underscores";
                    self.report_uncoded(message, span);
                }
            }
            "recursion_limit" if target == Target::CRATE && meta.string(&db.symbols).is_none() => {
                self.report_uncoded(format!("the value of `{name}` cannot be a macro call"), span);
            }
            "path" if target == Target::MODULE && meta.string(&db.symbols).is_none() => {
                self.report_uncoded("the value of `path` cannot be a macro call", span);
            }
            "no_mangle"
                if let Some(item_name) = node.cast().and_then(ast::Item::name)
                    && !db[item_name.symbol].is_ascii() =>
            {
                self.report_error("E0754", "`#[no_mangle]` needs an ASCII name", item_name.span);
            }
            "instruction_set" => self.check_instruction_set(usage),
            "link_ordinal" => {
                let Some(entry) = self.expect_single_entry(usage) else { return };
                match self.parse_integer(entry) {
                    Some(ordinal) if ordinal <= u16::MAX.into() => {}
                    Some(_) => self.report_uncoded("an ordinal is at most 65535", span),
                    None => self.report_error("E0539", "an ordinal is an integer", span),
                }
            }
            "proc_macro_derive" => self.check_derive_declaration(usage),
            "export_name" | "link_name" | "link_section" => {
                if let Some(value) = meta.string(&db.symbols) {
                    self.check_symbol_name(name, &value, span);
                }
            }
            "link" => self.check_link(usage),
            "repr" => self.check_repr(usage),
            "target_feature" => self.check_target_features(usage),
            _ => {}
        }
    }

    pub(super) fn check_lint_level(&mut self, usage: AttributeUse<'_, 't>) {
        let (db, AttributeUse { name, meta, .. }) = (self.db, usage);
        if meta.arguments().is_none() {
            return self.report_uncoded(format!("`#[{name}]` takes a list of lints"), meta.span());
        }
        if !self.check_meta_list(meta) {
            return;
        }
        let mut entries = meta.list().peekable();
        while let Some(entry) = entries.next() {
            let is_reason = self.entry_name(entry) == "reason"
                && entry.string(&db.symbols).is_some()
                && entries.peek().is_none();
            let Some(path) = entry.path().filter(|_| entry.is_word()) else {
                if !is_reason {
                    let message = "expected the name of a lint, or a final `reason = \"text\"`";
                    self.report_error("E0452", message, entry.span());
                }
                continue;
            };
            if let [tool, _, ..] = &path.segments[..]
                && let tool_name = &db[tool.symbol]
                && !BUILTIN_TOOLS.contains(&tool_name)
                && !matches!(tool_name, "rustc" | "rustdoc")
                && !self.has_feature("register_tool")
            {
                self.report_error("E0710", format!("`{tool_name}` is not a known tool"), tool.span);
            }
        }
    }

    fn check_doc_entry(&mut self, usage: AttributeUse<'_, 't>, entry: Meta<'t>) {
        let name = self.entry_name(entry);
        let feature = match name {
            "alias" => return self.check_doc_aliases(usage, entry),
            "no_inline" if self.has_doc_inline(usage) => {
                return self.report_uncoded("`inline` and `no_inline` conflict", entry.span());
            }
            "cfg" | "auto_cfg" => "doc_cfg",
            "masked" => "doc_masked",
            "notable_trait" => "doc_notable_trait",
            "keyword" | "attribute" | "fake_variadic" | "search_unbox" => "rustdoc_internals",
            "rust_logo" if usage.target == Target::CRATE => "rustdoc_internals",
            _ => return,
        };
        let description = format!("`#[doc({name})]` attributes");
        self.gate_feature(feature, &description, &entry.tokens()[0], entry.span());
    }

    fn has_doc_inline(&self, usage: AttributeUse<'_, 't>) -> bool {
        let attrs = self.cfg.attrs(usage.node, &self.db.symbols);
        let mut entries = attrs.named(self.db.symbol("doc")).flat_map(Meta::list);
        entries.any(|entry| self.entry_name(entry) == "inline")
    }

    fn check_doc_aliases(&mut self, usage: AttributeUse<'_, 't>, entry: Meta<'t>) {
        let (db, span) = (self.db, entry.span());
        let unnamed = Target::CRATE | Target::EXTERN_BLOCK | Target::IMPL | Target::ARM;
        if usage.target.intersects(unnamed | (Target::CODE - Target::MACRO_CALL)) {
            return self.report_uncoded("`#[doc(alias)]` cannot be used here", span);
        }
        if entry.is_word() {
            return self.report_uncoded("`alias` takes a string or a list of strings", span);
        }
        let item_name = usage.node.cast().and_then(ast::Item::name).map(|it| &db[it.symbol]);
        for value in entry.value().into_iter().chain(entry.list().map(Meta::tokens)) {
            let Some(alias) = strip_invisible_delimiters(value)[0].string(&db.symbols) else {
                self.report_error("E0539", "an alias is a string", span);
                continue;
            };
            let is_invalid = |c: char| matches!(c, '"' | '\'') || c.is_whitespace() && c != ' ';
            if alias.is_empty() || alias.contains(is_invalid) || alias.trim() != alias {
                self.report_uncoded(format!("{alias:?} is not a valid alias"), span);
            } else if item_name == Some(&alias) {
                self.report_uncoded("an alias must differ from the item's name", span);
            }
        }
    }

    fn check_instruction_set(&mut self, usage: AttributeUse<'_, 't>) {
        let Some(entry) = self.expect_single_entry(usage) else { return };
        let (db, span) = (self.db, usage.meta.span());
        let segments =
            entry.path().filter(|_| entry.is_word()).into_iter().flat_map(|it| it.segments);
        let names: SmallVec<&str, 2> = segments.map(|segment| &db[segment.symbol]).collect();
        let is_foreign_target =
            self.cfg.excludes_architectures(&["arm"], &db.symbols) == Some(true);
        match names[..] {
            ["arm", _] if is_foreign_target => {
                self.report_uncoded("this target has no such instruction set", span);
            }
            ["arm", "a32" | "t32"] => {}
            _ => self.report_error("E0539", "expected `arm::a32` or `arm::t32`", span),
        }
    }

    fn check_derive_declaration(&mut self, usage: AttributeUse<'_, 't>) {
        let AttributeUse { name, meta, .. } = usage;
        let mut entries = meta.list();
        match entries.next() {
            Some(trait_name) => self.check_word(name, trait_name),
            None => self.report_error("E0539", "expected the name of a trait", meta.span()),
        }
        if let Some(helpers) = entries.next() {
            if self.entry_name(helpers) != "attributes" || helpers.arguments().is_none() {
                self.report_error("E0539", "expected `attributes(..)`", helpers.span());
            }
            helpers.list().for_each(|helper| self.check_word(name, helper));
        }
        if let Some(extra) = entries.next() {
            self.report_error("E0565", "expected at most two arguments", extra.span());
        }
    }

    pub(super) fn check_symbol_name(&mut self, attribute: &str, value: &str, span: Span) {
        if !self.db.release().validates_symbol_names() {
        } else if value.contains('\0') {
            self.report_error("E0648", format!("`{attribute}` cannot contain a NUL"), span);
        } else if value.is_empty() && attribute != "link_section" {
            let message = format!("`{attribute}` cannot be empty");
            match attribute {
                "export_name" => self.report_uncoded(message, span),
                _ => self.report_error("E0454", message, span),
            }
        }
    }

    fn check_word(&mut self, attribute: &str, entry: Meta<'t>) {
        if !entry.is_word() || entry.name().is_none() || entry.tokens()[0].is_literal() {
            let message = format!("each argument of `{attribute}` is an identifier");
            self.report_error("E0565", message, entry.span());
        }
    }

    fn check_single_word(&mut self, usage: AttributeUse<'_, 't>, words: &[&str]) {
        let Some(entry) = self.expect_single_entry(usage) else { return };
        let is_word = entry.is_word() || !self.db.release().rejects_arguments_of_attribute_words();
        if !is_word || !words.contains(&self.entry_name(entry)) {
            let message = format!("`#[{}]` takes `{}`", usage.name, words.join("` or `"));
            self.report_error("E0539", message, usage.meta.span());
        }
    }

    fn check_single_entry(&mut self, usage: AttributeUse<'_, 't>, keys: &[&str]) {
        if let Some(entry) = self.expect_single_entry(usage) {
            self.parse_string_entries(usage.name, [entry].into_iter(), keys);
        }
    }

    fn expect_single_entry(&mut self, usage: AttributeUse<'_, 't>) -> Option<Meta<'t>> {
        let mut entries = usage.meta.list();
        let entry = entries.next().filter(|_| entries.next().is_none());
        if entry.is_none() {
            let message = format!("`#[{}(..)]` takes one argument", usage.name);
            self.report_error("E0805", message, usage.meta.span());
        }
        entry
    }

    /// Parses `entries` of the form `key = "text"`, in which each of `keys` occurs at most once.
    pub(super) fn parse_string_entries(
        &mut self,
        attribute: &str,
        entries: impl Iterator<Item = Meta<'t>>,
        keys: &[&str],
    ) -> Vec<(&'a str, Cow<'a, str>, Span)> {
        let mut parsed: Vec<(&str, _, _)> = Vec::new();
        for entry in entries {
            let (key, span) = (self.entry_name(entry), entry.span());
            if !keys.contains(&key) {
                let code = if entry.path().is_none() { "E0565" } else { "E0539" };
                let message = format!("`#[{attribute}]` takes `{}`", keys.join("` or `"));
                self.report_error(code, message, span);
            } else if parsed.iter().any(|it| it.0 == key) {
                self.report_error("E0538", format!("`{key}` is repeated"), span);
            } else if let Some(value) = self.expect_string(key, entry) {
                parsed.push((key, value, span));
            }
        }
        parsed
    }

    pub(super) fn expect_string(&mut self, key: &str, entry: Meta<'t>) -> Option<Cow<'a, str>> {
        let value = entry.string(&self.db.symbols);
        if value.is_none() {
            self.report_error("E0539", format!("expected `{key} = \"text\"`"), entry.span());
        }
        value
    }

    /// The value of `entry`, if it is an integer literal.
    pub(super) fn parse_integer(&self, entry: Meta<'t>) -> Option<u128> {
        match entry.tokens() {
            [literal] if literal.kind == SyntaxKind::INT_NUMBER => {
                match literal.value(&self.db.symbols)? {
                    LiteralValue::Int { value, .. } => Some(value),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// The path of `entry` if it is one identifier, and otherwise the empty string.
    pub(super) fn entry_name(&self, entry: Meta<'_>) -> &'a str {
        entry.name().map_or("", |name| &self.db[name])
    }
}
