//! The definitions of macros.

use serde::Serialize;

use crate::{Analysis, Error, Item, convert};

/// The definition of a macro. See [`Item::macro_definition`].
#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum MacroDefinition {
    /// A declarative macro.
    Rules(Vec<MacroRule>),
    /// `#[proc_macro]`
    Function,
    /// `#[proc_macro_derive]`, with its helper attributes.
    Derive(Vec<String>),
    /// `#[proc_macro_attribute]`
    Attribute,
}

/// One rule of a declarative macro.
#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
#[non_exhaustive]
pub struct MacroRule {
    /// The left-hand side, without its outer delimiters.
    pub matcher: Vec<MatcherPart>,
    /// The text of the right-hand side, without its outer delimiters.
    pub transcriber: String,
}

/// An element of the left-hand side of a [`MacroRule`].
#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum MatcherPart {
    /// A token, or one delimiter.
    Token(String),
    /// A metavariable, with its fragment specifier, such as `expr`.
    Fragment(String),
    /// `$(parts) separator *`, with `*`, `+` or `?`.
    #[non_exhaustive]
    Repetition {
        /// The repeated elements.
        parts: Vec<MatcherPart>,
        /// Empty if there is none.
        separator: String,
        /// Whether it has `*` or `?`.
        is_optional: bool,
        /// Whether it has `*` or `+`.
        repeats: bool,
    },
}

/// Macros. Those of the standard library are Entail's substitutes.
///
/// ```
/// let source = "#[macro_export] macro_rules! sum { () => { 0 }; ($a:expr) => { $a }; }";
/// let analysis = stable_api::Analysis::builder().source("lib.rs", source).load()?;
/// let sum = analysis.item("sum")?;
/// assert_eq!(sum.matching_rule(&analysis, "1 + 2")?, Some(1));
/// assert_eq!(sum.matching_rule(&analysis, "1, 2")?, None);
/// # Ok::<(), stable_api::Error>(())
/// ```
#[doc = since!("compare")]
impl Item {
    /// `None` unless it is a macro that is not built into the compiler.
    pub fn macro_definition(self, analysis: &Analysis) -> Result<Option<MacroDefinition>, Error> {
        let db = analysis.context.db();
        let outline = solver_core::outline_macro(db, self.def(analysis)?);
        Ok(outline.and_then(|outline| convert::compare::macro_definition(db, outline)))
    }

    /// The index of the rule of a declarative macro that expands a call with the tokens in `input`.
    /// `None` if no rule does.
    pub fn matching_rule(self, analysis: &Analysis, input: &str) -> Result<Option<usize>, Error> {
        Ok(solver_core::select_macro_rule(analysis.context.db(), self.def(analysis)?, input))
    }
}
