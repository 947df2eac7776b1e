//! The typed AST: wrappers over untyped [`Node`]s.
//!
//! Each wrapper is `Copy` and has `node()`, `span()` and `attrs()`. An accessor returns `None` when
//! the child is optional or is missing because of a syntax error. Names and lifetimes are
//! [`Token`]s, which carry their symbol, span, edition and syntax context.

mod expr;
mod item;
mod pattern;
mod ty;

pub use expr::*;
pub use item::*;
pub use pattern::*;
pub use ty::*;

use crate::{Node, SyntaxKind, Token};

/// A typed wrapper over a [`Node`].
pub trait AstNode<'t>: Copy {
    /// Wraps `node`, if it has a matching kind.
    fn cast(node: Node<'t>) -> Option<Self>;
}

/// Declares AST node types with their accessors, each of which is one of:
///
/// - `child(N)`, `nth(N, 1)`, `children(N)`: among the node's children
/// - `within(KIND, N)`, `all_within(KIND, N)`: among the children of its child of that kind
/// - `before(T![..], N)`, `after(T![..], N)`: the first on that side of one of its own tokens
/// - `child_token(KIND)`: the token of its child of that kind
/// - `has(T![..])`, `has_contextual(T![..])`: whether it has a direct token of that kind
macro_rules! nodes {
    ($($(#[$doc:meta])* $name:ident = $($kind:ident)|+ {
        $($(#[$accessor_doc:meta])* $accessor:ident: $accessor_kind:ident $arguments:tt,)*
    })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $name<'t>($crate::Node<'t>);

        impl<'t> $crate::ast::AstNode<'t> for $name<'t> {
            #[inline]
            fn cast(node: $crate::Node<'t>) -> Option<Self> {
                matches!(node.kind(), $($crate::SyntaxKind::$kind)|+).then_some(Self(node))
            }
        }

        impl<'t> $name<'t> {
            /// The untyped node.
            pub fn node(self) -> $crate::Node<'t> {
                self.0
            }

            $crate::ast::accessor!(@common);
            $($crate::ast::accessor!($(#[$accessor_doc])* $accessor $accessor_kind $arguments);)*
        }
    )*};
}

macro_rules! accessor {
    (@common) => {
        /// The source range of the node.
        pub fn span(self) -> core_ir::Span {
            self.node().span()
        }

        /// Its attributes as written.
        pub fn attrs(self) -> impl Iterator<Item = $crate::Meta<'t>> {
            self.node().attrs()
        }
    };
    ($(#[$doc:meta])* $name:ident child($node:ident)) => {
        $(#[$doc])* pub fn $name(self) -> Option<$node<'t>> {
            self.0.child()
        }
    };
    ($(#[$doc:meta])* $name:ident nth($node:ident, $n:literal)) => {
        $(#[$doc])* pub fn $name(self) -> Option<$node<'t>> {
            self.0.children().filter_map(|node| node.cast()).nth($n)
        }
    };
    ($(#[$doc:meta])* $name:ident children($node:ident)) => {
        $(#[$doc])* pub fn $name(self) -> impl Iterator<Item = $node<'t>> + Clone {
            self.0.children().filter_map(|node| node.cast())
        }
    };
    ($(#[$doc:meta])* $name:ident within($kind:ident, $node:ident)) => {
        $(#[$doc])* pub fn $name(self) -> Option<$node<'t>> {
            self.0.child_of_kind($crate::SyntaxKind::$kind)?.child()
        }
    };
    ($(#[$doc:meta])* $name:ident all_within($kind:ident, $node:ident)) => {
        $(#[$doc])* pub fn $name(self) -> impl Iterator<Item = $node<'t>> + Clone {
            let list = self.0.child_of_kind($crate::SyntaxKind::$kind);
            $crate::Node::children_of(list).filter_map(|node| node.cast())
        }
    };
    ($(#[$doc:meta])* $name:ident before($token:expr, $node:ident)) => {
        $(#[$doc])* pub fn $name(self) -> Option<$node<'t>> {
            self.0.split_at($token).0.find_map(|node| node.cast())
        }
    };
    ($(#[$doc:meta])* $name:ident after($token:expr, $node:ident)) => {
        $(#[$doc])* pub fn $name(self) -> Option<$node<'t>> {
            self.0.split_at($token).1.find_map(|node| node.cast())
        }
    };
    ($(#[$doc:meta])* $name:ident child_token($kind:ident)) => {
        $(#[$doc])* pub fn $name(self) -> Option<$crate::Token> {
            $crate::ast::child_token(self.0, $crate::SyntaxKind::$kind)
        }
    };
    ($(#[$doc:meta])* $name:ident has($token:expr)) => {
        $(#[$doc])* pub fn $name(self) -> bool {
            self.0.token($token).is_some()
        }
    };
    ($(#[$doc:meta])* $name:ident has_contextual($token:expr)) => {
        $(#[$doc])* pub fn $name(self) -> bool {
            self.0.has_contextual($token)
        }
    };
}

/// Declares an enum whose variants are AST node types.
macro_rules! node_enum {
    ($(#[$doc:meta])* $name:ident { $($variant:ident($node:ident),)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub enum $name<'t> {
            $($variant($node<'t>),)*
        }

        impl<'t> $crate::ast::AstNode<'t> for $name<'t> {
            #[inline]
            fn cast(node: $crate::Node<'t>) -> Option<Self> {
                $(if let Some(variant) = node.cast() {
                    return Some(Self::$variant(variant));
                })*
                None
            }
        }

        impl<'t> $name<'t> {
            /// The untyped node.
            pub fn node(self) -> $crate::Node<'t> {
                match self {
                    $(Self::$variant(variant) => variant.node(),)*
                }
            }

            $crate::ast::accessor!(@common);
        }
    };
}

use {accessor, node_enum, nodes};

#[inline]
fn child_token(parent: Node<'_>, kind: SyntaxKind) -> Option<Token> {
    parent.child_of_kind(kind)?.first_token().copied()
}
