//! Caches the syntax trees of macro output by shape: the sequence of token kinds and flags.
//!
//! The parser's result does not depend on token text, and most calls of a macro produce the same
//! shape as an earlier call. Their trees share one node array.

use std::sync::Arc;

use core_ir::{Span, Symbols};
use parking_lot::RwLock;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::tree::NodeData;
use crate::{Entry, FastPaths, SyntaxKind, SyntaxTree, Token};

/// Longer output is not cached, because its shape rarely repeats.
const MAX_TOKENS: usize = 1024;

/// The maximum number of cache entries.
const MAX_SHAPES: usize = 1 << 14;

/// Maps each shape that parsed without errors to its nodes.
#[derive(Default)]
pub struct ShapeCache {
    nodes_by_shape: RwLock<FxHashMap<Box<Shape>, Arc<Vec<NodeData>>>>,
    fast_paths: FastPaths,
}

/// The entry point, followed by the `kind`, `detail` and `flags` of each token.
type Shape = [u32];

impl ShapeCache {
    /// Creates an empty cache. If `fast_paths` are disabled, it stores nothing.
    pub fn new(fast_paths: FastPaths) -> Self {
        Self { fast_paths, ..Self::default() }
    }

    /// Equivalent to [`SyntaxTree::parse`], but reuses the nodes of a cached shape.
    pub fn parse(
        &self,
        tokens: Vec<Token>,
        entry: Entry,
        source_span: Span,
        symbols: &Symbols,
    ) -> SyntaxTree {
        // How `pair.0.1` is split depends on the text of its number.
        if !self.fast_paths.is_enabled()
            || tokens.len() > MAX_TOKENS
            || tokens.iter().any(|it| it.kind == SyntaxKind::FLOAT_NUMBER)
        {
            return SyntaxTree::parse(tokens, entry, source_span, symbols);
        }
        let mut shape: SmallVec<u32, 256> =
            std::iter::repeat_n(entry as u32, tokens.len() + 1).collect();
        for (part, token) in shape[1..].iter_mut().zip(&tokens) {
            *part =
                (token.kind as u32) << 16 | u32::from_le_bytes([token.detail, token.flags, 0, 0]);
        }
        if let Some(nodes) = self.nodes_by_shape.read().get(&shape[..]) {
            return SyntaxTree::with_nodes(tokens, nodes.clone(), entry, source_span);
        }
        let tree = SyntaxTree::parse(tokens, entry, source_span, symbols);
        let mut entries = self.nodes_by_shape.write();
        if tree.errors().is_empty() && entries.len() < MAX_SHAPES {
            entries.insert(shape[..].into(), tree.nodes().clone());
        }
        tree
    }
}
