//! The encoding of token trees and spans, which every protocol of the macro server shares.

use serde::{Deserialize, Serialize};

/// File, anchor, start, end and hygiene. The server passes these numbers through without resolving
/// them.
pub(super) type WireSpan = [u32; 5];

/// Token trees as tables of numbers, each stored in row-major order.
#[derive(Default, Hash, Serialize, Deserialize)]
pub(super) struct FlatTree<Text> {
    /// Opening span, closing span, delimiter, and the start and end of a range of `token_tree`.
    /// The first row is the root.
    pub subtree: Vec<u32>,
    /// Span, text without quotes, kind with the number of `#` in its second byte, and suffix.
    pub literal: Vec<u32>,
    /// Span, character, and whether it is joint.
    pub punct: Vec<u32>,
    /// Span, text, and whether it is raw.
    pub ident: Vec<u32>,
    /// A row of one of the tables above, with the [`tag`] of that table in the low two bits.
    pub token_tree: Vec<u32>,
    pub text: Vec<Text>,
}

pub(super) mod tag {
    pub(crate) const SUBTREE: u32 = 0;
    pub(crate) const LITERAL: u32 = 1;
    pub(crate) const PUNCT: u32 = 2;
    pub(crate) const IDENT: u32 = 3;
}

/// The visible delimiters, numbered from 1. An invisible one is 0.
pub(super) const DELIMITERS: [char; 3] = ['(', '{', '['];

pub(super) const NO_SUFFIX: u32 = u32::MAX;
pub(super) const INTEGER: u32 = 3;
pub(super) const FLOAT: u32 = 4;

/// The other kinds of literal, each with its prefix and its quote character.
pub(super) const QUOTED: [(u32, &str, char); 8] = [
    (1, "b", '\''),
    (2, "", '\''),
    (5, "", '"'),
    (6, "r", '"'),
    (7, "b", '"'),
    (8, "br", '"'),
    (9, "c", '"'),
    (10, "cr", '"'),
];
