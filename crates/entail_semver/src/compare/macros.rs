//! Compares macros by the input that they accept.
//!
//! Inclusion of two matchers' languages is not decidable in general, so sample inputs are generated
//! from each old rule. `($($e:expr),+)` gives `value`, `value, value` and so on, with each form of
//! expression in turn. A sample that the old macro expands and the new one does not is a change.

use stable_api::Item;
use stable_api::compare::{MacroDefinition, MacroRule, MatcherPart};

use super::{Comparison, Finding, Pair};
use crate::ChangeKind;
use crate::error::QueryResult;
use crate::render::Usage;

/// The repetition counts that samples have, as far as each operator allows.
const REPETITION_COUNTS: [usize; 4] = [1, 0, 2, 3];
/// The most forms that a fragment specifier has.
const FORM_COUNT: usize = 4;
/// The size in bytes after which a sample repeats nothing.
const MAX_SAMPLE_BYTES: usize = 1 << 14;

/// How a sample expands the parts of a matcher.
#[derive(Clone, Copy)]
struct Sampling {
    count: usize,
    form: usize,
    /// The index of the one repetition that has `count`, while the others have 1.
    only_repetition: Option<usize>,
}

impl Comparison<'_> {
    pub(super) fn is_procedural_macro(&self, item: Item) -> QueryResult<bool> {
        Ok(item.kind(self.analysis)? == stable_api::ItemKind::Macro
            && item
                .macro_definition(self.analysis)?
                .is_some_and(|it| !matches!(it, MacroDefinition::Rules(_))))
    }

    pub(super) fn compare_macros(&mut self, pair: &Pair) -> QueryResult<()> {
        use MacroDefinition::{Attribute, Derive, Function, Rules};
        let (Some(old), Some(new)) =
            (pair.old.macro_definition(self.analysis)?, pair.new.macro_definition(self.analysis)?)
        else {
            return Ok(());
        };
        let findings = match (old, new) {
            (Rules(old), Rules(new)) => self.compare_rules(pair, &old, &new)?,
            (Derive(old), Derive(new)) => {
                let removed = old.iter().filter(|helper| !new.contains(helper));
                removed
                    .map(|it| {
                        Finding::new(
                            ChangeKind::DeriveHelperRemoved,
                            format!("the helper attribute `{it}` was removed"),
                        )
                    })
                    .collect()
            }
            (Rules(_), Function) => {
                let finding =
                    Finding::new(ChangeKind::MacroRuleRemoved, "it may not accept the same input");
                vec![Finding {
                    undecided: Some("it is now a procedural macro".to_owned()),
                    ..finding
                }]
            }
            (Function, Function | Rules(_)) | (Attribute, Attribute) => Vec::new(),
            _ => vec![Finding::new(ChangeKind::ItemKindChanged, "it is now another kind of macro")],
        };
        findings.into_iter().try_for_each(|finding| self.report(pair, finding))
    }

    fn compare_rules(
        &self,
        pair: &Pair,
        old: &[MacroRule],
        new: &[MacroRule],
    ) -> QueryResult<Vec<Finding>> {
        let mut findings = Vec::new();
        let summarize = |rule: &MacroRule| (rule.matcher.clone(), is_error_rule(rule));
        if old.iter().map(summarize).eq(new.iter().map(summarize)) {
            return Ok(findings);
        }
        let is_accepted = |item: Item, rules: &[MacroRule], input: &str| -> QueryResult<bool> {
            let rule = item.matching_rule(self.analysis, input)?.map(|index| &rules[index]);
            Ok(rule.is_some_and(|rule| !is_error_rule(rule) && !is_internal_rule(rule)))
        };
        for rule in old.iter().filter(|rule| !is_internal_rule(rule)) {
            for input in list_samples(&rule.matcher) {
                if is_accepted(pair.old, old, &input)? && !is_accepted(pair.new, new, &input)? {
                    let finding = Finding::new(
                        ChangeKind::MacroRuleRemoved,
                        format!("no rule accepts the input `{input}` any more"),
                    );
                    let undecided = has_token_trees(&rule.matcher).then(|| {
                        "the old rule takes any tokens, and may have passed on only some".to_owned()
                    });
                    findings
                        .push(Finding { undecided, ..finding.with_usage(Usage::MacroCall(input)) });
                    break;
                }
            }
        }
        Ok(findings)
    }
}

fn is_error_rule(rule: &MacroRule) -> bool {
    let head = rule.transcriber.split('!').next().unwrap_or_default();
    head.trim_end().ends_with("compile_error")
}

/// By convention, only the macro itself calls a rule that starts with `@` or with `__name`.
fn is_internal_rule(rule: &MacroRule) -> bool {
    matches!(rule.matcher.first(), Some(MatcherPart::Token(text)) if text == "@" || text.starts_with("__"))
}

fn has_token_trees(parts: &[MatcherPart]) -> bool {
    parts.iter().any(|part| match part {
        MatcherPart::Fragment(specifier) => specifier == "tt",
        MatcherPart::Repetition { parts, .. } => has_token_trees(parts),
        _ => false,
    })
}

fn count_repetitions(parts: &[MatcherPart]) -> usize {
    let count = |part: &MatcherPart| match part {
        MatcherPart::Repetition { parts, .. } => 1 + count_repetitions(parts),
        _ => 0,
    };
    parts.iter().map(count).sum()
}

fn list_samples(matcher: &[MatcherPart]) -> Vec<String> {
    let selections = [None].into_iter().chain((0..count_repetitions(matcher)).map(Some));
    let by_count = selections.flat_map(|only_repetition| {
        REPETITION_COUNTS.map(|count| Sampling { count, form: 0, only_repetition })
    });
    let by_form = (1..FORM_COUNT).map(|form| Sampling { count: 1, form, only_repetition: None });
    let mut samples = Vec::new();
    for sampling in by_count.chain(by_form) {
        let mut text = String::new();
        write_sample(matcher, sampling, 0, &mut text);
        if !samples.iter().any(|sample| sample == text.trim_end()) {
            samples.push(text.trim_end().to_owned());
        }
    }
    samples
}

/// `repetition_index` is that of the first repetition in `parts`, in preorder.
fn write_sample(
    parts: &[MatcherPart],
    sampling: Sampling,
    mut repetition_index: usize,
    text: &mut String,
) {
    for part in parts {
        match part {
            MatcherPart::Token(token) => text.extend([token, " "]),
            MatcherPart::Fragment(specifier) => {
                let forms = list_forms(specifier);
                let form = forms[sampling.form.min(forms.len() - 1)];
                // Items that a macro declares need distinct names.
                let name = format!("name{}", text.len());
                text.extend([&*form.replace("NAME", &name), " "]);
            }
            MatcherPart::Repetition { parts, separator, is_optional, repeats, .. } => {
                let is_selected =
                    sampling.only_repetition.is_none_or(|index| index == repetition_index);
                let limit = if *repeats && text.len() < MAX_SAMPLE_BYTES { usize::MAX } else { 1 };
                let count = if is_selected { sampling.count } else { 1 };
                for iteration in 0..count.clamp(usize::from(!is_optional), limit) {
                    if iteration > 0 {
                        text.extend([separator, " "]);
                    }
                    write_sample(parts, sampling, repetition_index + 1, text);
                }
                repetition_index += 1 + count_repetitions(parts);
            }
            _ => {}
        }
    }
}

/// Inputs for a fragment specifier, of which the later ones match fewer other specifiers.
fn list_forms(specifier: &str) -> &'static [&'static str] {
    match specifier {
        "expr" | "expr_2021" => &["1", "1 + 1", "\"text\"", "Default::default()"],
        "ty" => &["u8", "Vec<u8>", "&'static str", "(u8, u8)"],
        "path" => &["Clone", "std::clone::Clone"],
        "pat" => &["_", "Some(_)", "1 | 2"],
        "pat_param" => &["_", "Some(_)"],
        "literal" => &["1", "\"text\"", "-1", "true"],
        "block" => &["{}"],
        "stmt" => &["1", "let _ = 1"],
        "item" => &["struct NAME;", "fn NAME() {}"],
        "meta" => &["allow(unused)", "doc = \"text\""],
        "lifetime" => &["'static"],
        "vis" => &["", "pub", "pub(crate)"],
        "tt" => &["1", "NAME", "(1)"],
        _ => &["NAME"],
    }
}
