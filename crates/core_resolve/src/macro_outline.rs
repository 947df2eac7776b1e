//! Describes the macros of loaded crates to tools.

use core_expand::{Call, RuleOutline};
use core_ir::{Db, DefId, Span, Symbol};
use core_syntax::{DocComments, Edition, SyntaxContext, lex};

use crate::expander::{Expander, Expanders, MacroKind};

/// The definition of a macro that is not built into the compiler.
#[derive(Clone, PartialEq, Eq, Debug)]
pub enum MacroOutline {
    Rules(Vec<RuleOutline>),
    Function,
    /// With its helper attributes.
    Derive(Vec<Symbol>),
    Attribute,
}

pub fn outline_macro(db: &Db, def: DefId) -> Option<MacroOutline> {
    Some(match Expanders::default().get(db, def) {
        Expander::Rules(rules) => MacroOutline::Rules(rules.outline(&db.symbols)),
        Expander::Procedural(MacroKind::Function, _) => MacroOutline::Function,
        Expander::Procedural(MacroKind::Derive, helpers) => MacroOutline::Derive(helpers.to_vec()),
        Expander::Procedural(MacroKind::Attribute, _) => MacroOutline::Attribute,
        Expander::Builtin(..) | Expander::Unavailable => return None,
    })
}

/// The index of the rule of the declarative macro `def` that matches the tokens in `input`.
pub fn select_macro_rule(db: &Db, def: DefId, input: &str) -> Option<usize> {
    let Expander::Rules(rules) = Expanders::default().get(db, def) else { return None };
    let (span, edition) = (Span { start: 0, end: 0, ..db[def].span }, Edition::LATEST);
    let lexed = lex(input, span.file, edition, DocComments::Keep, &db.symbols);
    let (context, release) = (SyntaxContext::ROOT, db.release());
    let call = Call { input: &lexed.tokens, span, edition, context, release };
    rules.select_rule(call, &db.symbols).filter(|_| lexed.errors.is_empty())
}
