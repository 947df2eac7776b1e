//! The hints of `#[repr]`, alone and in combination.

use core_ir::{Diagnostic, IntTy};
use smallvec::SmallVec;

use super::super::Validator;
use super::{AttributeTarget as Target, AttributeUse};
use crate::cfg::Attrs;
use crate::{Meta, Node, SyntaxKind};

const MAX_ALIGNMENT: u128 = 1 << 29;

impl<'t> Validator<'_, 't> {
    pub(super) fn check_repr(&mut self, usage: AttributeUse<'_, 't>) {
        let any_type = Target::STRUCT | Target::ENUM | Target::UNION;
        if usage.meta.list().next().is_none() {
            self.check_hint_target(usage, usage.meta, any_type);
        }
        let release = self.db.release();
        for hint in usage.meta.list() {
            let (name, span, origin) = (self.entry_name(hint), hint.span(), &hint.tokens()[0]);
            let targets = match name {
                "C" | "Rust" | "transparent" | "align" => any_type,
                "packed" => Target::STRUCT | Target::UNION,
                "simd" => Target::STRUCT,
                _ if IntTy::from_name(name).is_some() => Target::ENUM,
                _ => {
                    let code = match hint.path() {
                        None => "E0565",
                        _ if release.reports_repr_as_generic_attribute() => "E0539",
                        _ => "E0552",
                    };
                    self.report_error(code, "unknown representation", span);
                    continue;
                }
            };
            self.check_hint_target(usage, hint, targets);
            match name {
                "packed" if hint.is_word() => {}
                "align" | "packed" => self.check_alignment(name, hint),
                _ if !hint.is_word() => {
                    let is_generic = release.rejects_arguments_of_attribute_words();
                    let code = if is_generic { "E0565" } else { "E0552" };
                    self.report_error(code, format!("`repr({name})` takes no arguments"), span);
                }
                "simd"
                    if usage.target != Target::MACRO_CALL
                        || release.gates_repr_simd_on_macro_calls() =>
                {
                    self.gate_feature("repr_simd", "SIMD types", origin, span);
                }
                _ => {}
            }
        }
    }

    fn check_hint_target(&mut self, usage: AttributeUse<'_, 't>, hint: Meta<'t>, targets: Target) {
        if !(targets | Target::MACRO_CALL | Target::PARAM).contains(usage.target) {
            let code = (!self.db.release().reports_repr_as_generic_attribute()).then_some("E0517");
            let error =
                Diagnostic::without_code("this representation cannot be used here", hint.span());
            self.diagnostics.push(Diagnostic { code, ..error });
        }
    }

    fn check_alignment(&mut self, name: &str, hint: Meta<'t>) {
        let arguments: SmallVec<_, 1> = hint.list().collect();
        let (code, problem) = match arguments[..] {
            _ if hint.arguments().is_none() => ("E0539", "takes an integer in parentheses"),
            [argument] => match self.parse_integer(argument) {
                Some(bytes) if bytes.is_power_of_two() && bytes <= MAX_ALIGNMENT => return,
                None if argument.path().is_some() => ("E0539", "takes an integer"),
                _ => ("E0589", "takes a power of two that is at most 2^29"),
            },
            _ => ("E0805", "takes one argument"),
        };
        self.report_error(code, format!("`repr({name})` {problem}"), hint.span());
    }

    pub(super) fn check_repr_combination(&mut self, attrs: &Attrs<'t>, item: Node<'t>) {
        if !matches!(item.kind(), SyntaxKind::STRUCT | SyntaxKind::ENUM | SyntaxKind::UNION) {
            return;
        }
        let lists = attrs.iter().filter(|&meta| self.entry_name(meta) == "repr");
        let hints: SmallVec<_, 2> =
            lists.flat_map(Meta::list).map(|hint| (self.entry_name(hint), hint)).collect();
        let [(_, first_hint), _, ..] = hints[..] else { return };
        let has_hint = |name| hints.iter().any(|hint| hint.0 == name);
        let name_span = item.child_of_kind(SyntaxKind::NAME).unwrap_or(item).span();
        let mut packings = hints.iter().filter(|hint| hint.0 == "packed").map(|(_, hint)| {
            hint.list().next().and_then(|argument| self.parse_integer(argument)).unwrap_or(1)
        });
        let first_packing = packings.next();
        if packings.any(|other| Some(other) != first_packing) {
            self.report_error("E0634", "the `packed` hints of this type conflict", name_span);
        } else if has_hint("packed") && has_hint("align") {
            self.report_error("E0587", "a type cannot be both packed and aligned", name_span);
        }
        let has_integer = hints.iter().any(|hint| IntTy::from_name(hint.0).is_some());
        if has_hint("Rust") && (has_integer || has_hint("C") || has_hint("simd")) {
            self.report_error("E0566", "conflicting representation hints", first_hint.span());
        }
    }
}
