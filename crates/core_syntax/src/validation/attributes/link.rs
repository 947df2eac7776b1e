//! The arguments of `#[link]`.

use core_ir::Span;

use super::super::Validator;
use super::AttributeUse;

const KEYS: [&str; 5] = ["name", "kind", "modifiers", "wasm_import_module", "import_name_type"];

impl<'t> Validator<'_, 't> {
    pub(super) fn check_link(&mut self, usage: AttributeUse<'_, 't>) {
        let (symbols, meta) = (&self.db.symbols, usage.meta);
        if meta.arguments().is_none() {
            // This one spelling is common in published crates, so it is only a lint.
            if meta.string(symbols).is_none_or(|value| value != "dl") {
                self.report_error("E0539", "`#[link]` takes a list", meta.span());
            }
            return;
        }
        let (conditions, entries): (Vec<_>, Vec<_>) =
            meta.list().partition(|&entry| self.entry_name(entry) == "cfg");
        for condition in conditions {
            if condition.list().count() == 1 {
                let origin = &condition.tokens()[0];
                self.gate_feature("link_cfg", "conditional libraries", origin, condition.span());
            } else {
                self.report_error("E0805", "`cfg` takes one predicate", condition.span());
            }
        }
        let error_count = self.diagnostics.len();
        let entries = self.parse_string_entries("link", entries.into_iter(), &KEYS);
        let are_entries_valid = error_count == self.diagnostics.len();
        let find = |key| entries.iter().find(|it| it.0 == key).map(|it| (&*it.1, it.2));
        let kind = find("kind").map(|(kind, _)| kind);
        for (key, value, span) in &entries {
            match *key {
                "name" => self.check_symbol_name("name", value, *span),
                "kind" => self.check_link_kind(usage, value, *span),
                "modifiers" => self.check_link_modifiers(usage, value, kind, *span),
                "wasm_import_module" if entries.len() > 1 => {
                    self.report_uncoded("`wasm_import_module` allows no other argument", *span);
                }
                "import_name_type"
                    if kind != Some("raw-dylib")
                        || self.cfg.excludes_architectures(&["x86"], symbols) == Some(true) =>
                {
                    self.report_uncoded("`import_name_type` needs `raw-dylib` on x86", *span);
                }
                _ => {}
            }
        }
        if are_entries_valid && find("name").or(find("wasm_import_module")).is_none() {
            self.report_error("E0459", "`#[link]` needs `name = \"library\"`", meta.span());
        }
    }

    fn check_link_kind(&mut self, usage: AttributeUse<'_, 't>, kind: &str, span: Span) {
        let (cfg, symbols) = (self.cfg, &self.db.symbols);
        let is_supported = match kind {
            "static" | "dylib" => true,
            "framework" => cfg.contains("target_vendor", Some("apple"), symbols),
            "raw-dylib" => {
                cfg.contains("windows", None, symbols)
                    || cfg.contains("target_os", Some("uefi"), symbols)
                    || self.has_feature("raw_dylib_elf")
            }
            "link-arg" => {
                let origin = &usage.meta.tokens()[0];
                return self.gate_feature("link_arg_attribute", "linker arguments", origin, span);
            }
            _ => {
                return self.report_error("E0539", format!("unknown link kind `{kind}`"), span);
            }
        };
        if !is_supported {
            let message = format!("the link kind `{kind}` is not supported on this target");
            self.report_error("E0455", message, span);
        }
    }

    fn check_link_modifiers(
        &mut self,
        usage: AttributeUse<'_, 't>,
        modifiers: &str,
        kind: Option<&str>,
        span: Span,
    ) {
        let mut seen = Vec::new();
        for modifier in modifiers.split(',') {
            let Some(name) = modifier.strip_prefix(['+', '-']) else {
                self.report_uncoded("a link modifier starts with `+` or `-`", span);
                continue;
            };
            match name {
                _ if seen.contains(&name) => {
                    self.report_uncoded(format!("the modifier `{name}` is repeated"), span);
                }
                "verbatim" => {}
                "bundle" | "whole-archive" | "export-symbols" | "export_symbols" => {
                    if kind != Some("static") {
                        self.report_uncoded(format!("`{name}` needs `kind = \"static\"`"), span);
                    }
                }
                "as-needed" if matches!(kind, None | Some("static")) => {
                    self.report_uncoded("`as-needed` needs a dynamic `kind`", span);
                }
                "as-needed" => {
                    let (feature, origin) =
                        ("native_link_modifiers_as_needed", usage.meta.tokens());
                    self.gate_feature(feature, "`as-needed` modifiers", &origin[0], span);
                }
                _ => self.report_error("E0539", format!("unknown link modifier `{name}`"), span),
            }
            seen.push(name);
        }
    }
}
