//! Rust syntax: tokens, syntax trees and conditional compilation.
//!
//! - [`lex`] converts text to a flat list of [`Token`]s, the representation shared by files, macro
//!   input and macro output.
//! - [`SyntaxTree::parse`] builds a tree over a token list with rust-analyzer's parser, and [`ast`]
//!   provides typed wrappers for its nodes. Function bodies remain tokens until
//!   [`ast::Body::parse`] is called.
//! - [`Specifier`] parses macro fragments, and [`Goal`] parses the goal language.
//! - [`validation`] rejects what the parser accepts and rustc does not.
//! - [`mod@cfg`] evaluates `cfg` predicates and expands `cfg_attr`.
//!
//! This crate does not resolve names or expand macros: see `core_resolve` and `core_expand`.

pub mod ast;
pub mod cfg;
mod error;
mod fast_paths;
mod fragment;
mod goal;
mod input;
mod lexer;
mod literal;
mod meta;
mod parse;
mod print;
mod recovery;
mod shape_cache;
mod token;
mod tree;
pub mod validation;
mod writer;

pub use error::{BOX_PATTERN_ERROR, SyntaxError, SyntaxErrorKind, unstable_syntax_error};
pub use fast_paths::FastPaths;
pub use fragment::{Specifier, split_expressions};
pub use goal::{Goal, GoalForm};
pub use lexer::{DocComments, Lexed, lex, lex_with};
pub use literal::LiteralValue;
pub use meta::{Meta, SimplePath};
pub use parse::{Entry, MAX_DEPTH};
pub use print::print_tokens;
pub use ra_ap_parser::{Edition, SyntaxKind, T};
pub use shape_cache::ShapeCache;
pub use token::{
    Fragment, L_FRAGMENT, R_FRAGMENT, SyntaxContext, Token, attribute_len, group_contents,
    iter_top_level, split_commas, starts_with_pair, strip_invisible_delimiters, tree_len,
    until_group_end,
};
pub use tree::{Children, Node, NodeId, SharedTokens, SyntaxTree};
pub use writer::TokenWriter;

/// Converts an IR edition to the parser's edition type.
pub fn to_parser_edition(edition: core_ir::Edition) -> Edition {
    match edition {
        core_ir::Edition::E2015 => Edition::Edition2015,
        core_ir::Edition::E2018 => Edition::Edition2018,
        core_ir::Edition::E2021 => Edition::Edition2021,
        core_ir::Edition::E2024 => Edition::Edition2024,
    }
}

/// Converts the parser's edition type to an IR edition.
pub fn to_ir_edition(edition: Edition) -> core_ir::Edition {
    match edition {
        Edition::Edition2015 => core_ir::Edition::E2015,
        Edition::Edition2018 => core_ir::Edition::E2018,
        Edition::Edition2021 => core_ir::Edition::E2021,
        Edition::Edition2024 => core_ir::Edition::E2024,
    }
}
