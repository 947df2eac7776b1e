//! Finds the errors that the parser does not report, without resolving any name.
//!
//! `ra_ap_parser` accepts a superset of Rust, and rustc rejects the difference in two phases:
//!
//! | Phase | Applies to | Entry points | Modules |
//! |---|---|---|---|
//! | Parsing | All source, even if `cfg` disables it | [`Validator::check_grammar`], [`Validator::check_disabled`] | `grammar`, `doc_comments`, `fragments` |
//! | AST validation | What remains after expansion | [`Validator::check_item`], [`Validator::check_code`] | `items`, `code`, `abi`, `naked`, `attributes` |
//!
//! In `#[cfg(false)] const mut A: u8;` the `mut` is an error of the first phase. The missing value
//! would be one of the second, so it is not reported.

mod abi;
mod attributes;
mod code;
mod doc_comments;
mod fragments;
mod grammar;
mod items;
mod naked;

pub use attributes::{AttributeTarget, BUILTIN_TOOLS, is_builtin_attribute};
use core_ir::{CrateHeader, Db, Diagnostic, Span, ensure_sufficient_stack};
pub use items::ItemContainer;

use crate::cfg::CfgOptions;
use crate::{Meta, Node, SyntaxError, SyntaxErrorKind, SyntaxTree, Token, ast};

/// Collects the errors in the syntax of one crate.
pub struct Validator<'a, 't> {
    db: &'a Db,
    header: &'a CrateHeader,
    cfg: &'a CfgOptions,
    pub diagnostics: Vec<Diagnostic>,
    /// The attributes that only name resolution can check, apart from the macros on items.
    pub unresolved_attributes: Vec<(Meta<'t>, AttributeTarget)>,
    /// The attributes whose value is a macro call, as in `#[doc = include_str!("a.md")]`.
    pub macro_valued_attributes: Vec<Meta<'t>>,
}

impl<'a, 't> Validator<'a, 't> {
    /// A validator for the crate with `header`, whose enabled options are `cfg`.
    pub fn new(db: &'a Db, header: &'a CrateHeader, cfg: &'a CfgOptions) -> Self {
        Self {
            db,
            header,
            cfg,
            diagnostics: Vec::new(),
            unresolved_attributes: Vec::new(),
            macro_valued_attributes: Vec::new(),
        }
    }

    /// Reports what rustc's parser rejects in `tree`, outside its function bodies. Every error of
    /// `tree` must be confined to a node: see [`SyntaxTree::isolate_errors`].
    pub fn check_grammar(&mut self, tree: &SyntaxTree) {
        self.check_productions(tree.root());
        self.check_doc_comments(tree);
        self.check_fragments(tree);
    }

    /// Parses and checks the function bodies in `node`, which `cfg` or a macro removes.
    pub fn check_disabled(&mut self, node: Node<'_>) {
        for body in node.descendants().filter_map(|it| it.cast().and_then(ast::Fn::body)) {
            self.check_discarded(&body.parse(&self.db.symbols));
        }
    }

    /// Checks `tree`, which rustc parses and then discards.
    pub fn check_discarded(&mut self, tree: &SyntaxTree) {
        match tree.errors().first() {
            Some(error) if self.is_error_if_disabled(error) => {
                self.diagnostics.push(error.clone().into());
            }
            Some(_) => {}
            None => {
                self.check_grammar(tree);
                ensure_sufficient_stack(|| self.check_disabled(tree.root()));
            }
        }
    }

    fn is_error_if_disabled(&self, error: &SyntaxError) -> bool {
        match error.kind {
            SyntaxErrorKind::BareTupleIndex => self.db.release().rejects_tuple_index_shorthand(),
            SyntaxErrorKind::RestParameter => false,
            // A feature may enable syntax that the parser does not know.
            _ => self.header.features.is_empty(),
        }
    }

    /// Reports the syntax at `span` unless `feature` is enabled, or `origin` may use any feature.
    /// `description` is a plural noun phrase.
    fn gate_feature(&mut self, feature: &str, description: &str, origin: &Token, span: Span) {
        if !origin.allows_unstable() && !self.has_feature(feature) {
            self.diagnostics.push(crate::unstable_syntax_error(feature, description, span));
        }
    }

    fn gate_node(&mut self, feature: &str, description: &str, node: Node<'_>) {
        if let Some(origin) = node.first_visible_token() {
            self.gate_feature(feature, description, origin, node.span());
        }
    }

    fn has_feature(&self, feature: &str) -> bool {
        // The features that a macro enables for its own output are not tracked.
        [feature, "allow_internal_unstable"].iter().any(|it| self.header.has_feature(self.db, it))
    }

    fn report_error(&mut self, code: &'static str, message: impl Into<String>, span: Span) {
        self.diagnostics.push(Diagnostic::new(code, message, span));
    }

    fn report_uncoded(&mut self, message: impl Into<String>, span: Span) {
        self.diagnostics.push(Diagnostic::without_code(message, span));
    }
}
