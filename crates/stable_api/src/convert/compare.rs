//! Conversions of variances and macro definitions.

use solver_core::{self as core, ir};

use crate::compare::{MacroDefinition, MacroRule, MatcherPart, Variance};

pub(crate) fn variance(variance: core::Variance) -> Variance {
    match variance {
        core::Variance::Covariant => Variance::Covariant,
        core::Variance::Contravariant => Variance::Contravariant,
        core::Variance::Bivariant => Variance::Bivariant,
        _ => Variance::Invariant,
    }
}

pub(crate) fn macro_definition(
    db: &ir::Db,
    outline: core::MacroOutline,
) -> Option<MacroDefinition> {
    Some(match outline {
        core::MacroOutline::Rules(rules) => {
            let rules = rules.into_iter().map(|rule| {
                Some(MacroRule { matcher: matcher(rule.matcher)?, transcriber: rule.transcriber })
            });
            MacroDefinition::Rules(rules.collect::<Option<_>>()?)
        }
        core::MacroOutline::Function => MacroDefinition::Function,
        core::MacroOutline::Derive(helpers) => {
            MacroDefinition::Derive(helpers.iter().map(|&name| db[name].to_owned()).collect())
        }
        core::MacroOutline::Attribute => MacroDefinition::Attribute,
        _ => return None,
    })
}

fn matcher(parts: Vec<core::MatcherPart>) -> Option<Vec<MatcherPart>> {
    let convert = |part| match part {
        core::MatcherPart::Token(text) => Some(MatcherPart::Token(text)),
        core::MatcherPart::Fragment(specifier) => Some(MatcherPart::Fragment(specifier)),
        core::MatcherPart::Repetition { parts, separator, is_optional, repeats, .. } => {
            Some(MatcherPart::Repetition {
                parts: matcher(parts)?,
                separator,
                is_optional,
                repeats,
            })
        }
        _ => None,
    };
    parts.into_iter().map(convert).collect()
}
