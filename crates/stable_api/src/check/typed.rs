//! The types of expressions, patterns and `impl Trait`s.

use std::path::Path;

use serde::Serialize;
use solver_core::ir;

use super::Place;
use crate::convert::{Converter, check as convert};
use crate::{Analysis, Error, GenericArg, Item, Ty};

/// An expression, a pattern or an `impl Trait`, with its type. Lifetimes in bodies are not
/// inferred.
#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
#[non_exhaustive]
pub struct Node {
    /// The kind of node.
    pub kind: NodeKind,
    /// The span. A node expanded from another crate's macro has the span of the macro call.
    pub place: Place,
    /// The type. For a binding, the type of its variable.
    pub ty: Ty,
    /// The type after adjustments: coercions, autoref and autoderef.
    pub adjusted: Ty,
    /// The item that a method call, a path or a struct expression resolves to.
    pub callee: Option<Callee>,
}

/// The kind of a [`Node`].
#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum NodeKind {
    /// An expression other than a method call.
    Expression,
    /// A call of the method with this name.
    MethodCall(String),
    /// A pattern other than a binding.
    Pattern,
    /// The binding of the variable with this name.
    Binding(String),
    /// An `impl Trait` in a signature, or the future of an `async fn`.
    Opaque,
}

/// An item with its generic arguments.
#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
#[non_exhaustive]
pub struct Callee {
    /// The item. For a trait method, its declaration in the trait.
    pub item: Item,
    /// The arguments of its trait or impl, then its own. The first argument of a trait is `Self`.
    pub args: Vec<GenericArg>,
}

/// An opaque type and its hidden type.
#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
#[non_exhaustive]
pub struct HiddenType {
    /// The opaque type, with its arguments.
    pub opaque: Ty,
    /// The hidden type, or the reason why it is unknown.
    pub hidden: Result<Ty, String>,
}

impl Analysis {
    /// The checked functions, constants, statics and variants, in source order.
    pub fn body_owners(&self) -> Result<Vec<Item>, Error> {
        let owners = self.context.body_owners().map_err(convert::error)?;
        Ok(owners.into_iter().map(|def| Converter::new(self).item(def)).collect())
    }

    /// All expressions and patterns in the body of `owner`, in source order. `owner` is one of the
    /// [`body_owners`](Self::body_owners) or an item of a dependency. `None` if it has no body, or
    /// is in the standard library.
    ///
    /// ```
    /// let source = "fn count(text: &String) -> usize { text.trim().len() }";
    /// let analysis = stable_api::Analysis::builder().source("a.rs", source).load()?;
    /// let nodes = analysis.typed_body(analysis.body_owners()?[0])?.unwrap();
    /// let called = nodes.iter().filter_map(|node| node.callee.as_ref());
    /// let names = called.map(|callee| callee.item.name(&analysis));
    /// assert_eq!(names.collect::<Result<Vec<_>, _>>()?, ["len", "trim"]);
    /// # Ok::<(), stable_api::Error>(())
    /// ```
    pub fn typed_body(&self, owner: Item) -> Result<Option<Vec<Node>>, Error> {
        let nodes =
            self.context.typed_body(self.owner.resolve(owner.0)?).map_err(convert::error)?;
        Ok(nodes.map(|nodes| nodes.iter().map(|node| convert::node(self, node)).collect()))
    }

    /// Whether `file` belongs to a checked crate.
    pub fn checks_file(&self, file: impl AsRef<Path>) -> Result<bool, Error> {
        self.context.is_checked_file(file.as_ref()).map_err(convert::error)
    }

    /// The innermost node at the 1-based `line` and `column` of the checked `file`.
    ///
    /// ```
    /// let source = "fn f() { let names = vec![\"a\"]; }";
    /// let analysis = stable_api::Analysis::builder().source("a.rs", source).load()?;
    /// let node = analysis.node_at("a.rs", 1, 14)?.unwrap();
    /// assert_eq!(node.ty.display(&analysis)?, "std::vec::Vec<&str>");
    /// # Ok::<(), stable_api::Error>(())
    /// ```
    pub fn node_at(
        &self,
        file: impl AsRef<Path>,
        line: u32,
        column: u32,
    ) -> Result<Option<Node>, Error> {
        let node = self.context.type_at(file.as_ref(), line, column).map_err(convert::error)?;
        Ok(node.map(|node| convert::node(self, &node)))
    }

    /// The opaque types in `ty`, outermost first, each with its hidden type.
    ///
    /// ```
    /// let source = "fn digits() -> impl Iterator { 0..10u8 }";
    /// let analysis = stable_api::Analysis::builder().source("a.rs", source).load()?;
    /// let opaque = analysis.node_at("a.rs", 1, 16)?.unwrap().ty;
    /// let hidden = analysis.hidden_types(opaque)?.remove(0).hidden.unwrap();
    /// assert_eq!(hidden.display(&analysis)?, "std::ops::Range<u8>");
    /// # Ok::<(), stable_api::Error>(())
    /// ```
    pub fn hidden_types(&self, ty: Ty) -> Result<Vec<HiddenType>, Error> {
        let (db, converter) = (self.context.db(), Converter::new(self));
        let reveal = |opaque: ir::AliasTy| {
            let hidden = self.context.hidden_type(opaque.def).map_err(convert::error)?;
            let hidden = hidden.map(|ty| converter.ty(db.instantiate(ty, &db[opaque.args])));
            let opaque = converter.ty(db.ty(ir::TyKind::Alias(opaque)));
            Ok(HiddenType { opaque, hidden: hidden.map_err(|reason| db[reason].to_owned()) })
        };
        self.context.opaques_in(self.owner.resolve(ty.0)?).into_iter().map(reveal).collect()
    }
}
