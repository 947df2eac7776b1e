//! The values that describe an [`Item`].

use serde::{Deserialize, Serialize};

use crate::{GenericArg, Item, Position, Predicate, Ty};

/// The kind of an [`Item`]. See [`Item::kind`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ItemKind {
    /// A module, the root of a crate, or a block that declares items.
    Module,
    /// A struct.
    Struct,
    /// An enum.
    Enum,
    /// A union.
    Union,
    /// A variant of an enum.
    Variant,
    /// A type declared in an `extern` block.
    ForeignType,
    /// A trait.
    Trait,
    /// `trait A = B;`
    TraitAlias,
    /// A trait impl or an inherent impl.
    Impl,
    /// A function without `self`, free or associated.
    Function,
    /// A function with `self`.
    Method,
    /// A free or an associated constant.
    Const,
    /// A static.
    Static,
    /// A type alias outside traits and impls.
    TypeAlias,
    /// A type in a trait or an impl.
    AssocType,
    /// An `impl Trait` that is not an argument, or the future of an `async fn`.
    ImplTrait,
    /// A macro.
    Macro,
    /// An item that this version of the API has no variant for.
    Other,
}

/// The visibility of an item or a field. See [`Item::visibility`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Visibility {
    /// `pub`
    Public,
    /// Visible only in this module and its descendants.
    Restricted(Item),
}

/// A name that a module declares or imports. See [`Item::names`].
#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
#[non_exhaustive]
pub struct Name {
    /// The name in the module. It differs from the item's name if an import renames the item.
    pub name: String,
    /// The item that the name resolves to.
    pub item: Item,
    /// The visibility of the declaration or the import.
    pub visibility: Visibility,
}

/// A generic parameter. See [`Item::generics`].
#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
#[non_exhaustive]
pub struct GenericParam {
    /// The name. For a lifetime, it includes the apostrophe.
    pub name: String,
    /// The kind of parameter.
    pub kind: GenericParamKind,
    /// Its default, in terms of the parameters before it.
    pub default: Option<GenericArg>,
    /// Its declaration in a goal's `for<..>`: `'a`, `T`, `T: ?Sized` or `const N: usize`.
    pub declaration: String,
}

/// The kind of a [`GenericParam`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum GenericParamKind {
    /// A lifetime parameter.
    Lifetime,
    /// A type parameter.
    Type,
    /// The anonymous type parameter of an argument-position `impl Trait`.
    ImplTrait,
    /// A const parameter of this type.
    Const(Ty),
    /// Something that this version of the API has no variant for.
    Other,
}

/// A field. See [`Item::fields`].
#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
#[non_exhaustive]
pub struct Field {
    /// The name. Tuple fields are named `0`, `1` and so on.
    pub name: String,
    /// The unnormalized type, in terms of the generic parameters of the ADT.
    pub ty: Ty,
    /// The declared visibility.
    pub visibility: Visibility,
    /// The position of its declaration.
    pub position: Position,
}

/// The self type, trait and polarity of an impl. See [`Item::impl_header`].
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize)]
#[non_exhaustive]
pub struct ImplHeader {
    /// The type after `for`.
    pub self_ty: Ty,
    /// `Type: Trait<..>`, or `None` for an inherent impl.
    pub implements: Option<Predicate>,
    /// Whether it is `impl !Trait`.
    pub is_negative: bool,
}

/// The reason why a trait is dyn-incompatible or sealed. See [`Item::dyn_obstacle`] and
/// [`Item::seal`].
#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
#[non_exhaustive]
pub struct Obstacle {
    /// The trait, one of its supertraits, or an associated item of one of those.
    pub item: Item,
    /// A clause that can follow "because". Its wording may change.
    pub reason: String,
}
