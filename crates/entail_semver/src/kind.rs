//! The kinds of change, each with the release that it needs and the reason.

use serde::{Deserialize, Serialize};

use crate::Update;

macro_rules! define_kinds {
    ($($variant:ident $name:literal $update:ident $explanation:literal)*) => {
        /// The kind of a [`Change`](crate::Change).
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum ChangeKind {
            $(#[doc = $explanation] #[serde(rename = $name)] $variant,)*
        }

        impl ChangeKind {
            /// Every kind.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name in JSON and in `Cargo.toml`.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// The smallest release that may have such a change.
            pub fn required_update(self) -> Update {
                match self { $(Self::$variant => Update::$update,)* }
            }

            /// One sentence on how such a change affects other crates.
            pub fn explanation(self) -> &'static str {
                match self { $(Self::$variant => $explanation,)* }
            }
        }
    };
}

define_kinds! {
    ItemRemoved "item_removed" Major
        "Code that names the item no longer compiles."
    ItemHidden "item_hidden" Major
        "A `#[doc(hidden)]` item is not part of the public API."
    ItemKindChanged "item_kind_changed" Major
        "Patterns, literals and paths depend on the kind of an item."
    ReexportChanged "reexport_changed" Major
        "Code that also uses the former item by another path gets two distinct items."
    GenericsChanged "generics_changed" Major
        "Code that gives or omits generic arguments no longer compiles, or means another type."
    BoundAdded "bound_added" Major
        "Arguments that satisfied the old bounds may not satisfy the new ones."
    ParameterCountChanged "parameter_count_changed" Major
        "Existing calls have the wrong number of arguments."
    ParameterTypeChanged "parameter_type_changed" Major
        "A value of the old type is not a value of the new one."
    ReceiverChanged "receiver_changed" Major
        "Calls and function pointers depend on the type of `self`."
    ReturnTypeChanged "return_type_changed" Major
        "The result cannot be used as a value of the old type."
    TypeChanged "type_changed" Major
        "Code that uses it as a value or a name of the old type no longer compiles."
    OpaqueBoundRemoved "opaque_bound_removed" Major
        "Callers may rely on each bound of a returned `impl Trait`."
    LifetimeCaptured "lifetime_captured" Major
        "The result now keeps a borrow alive that callers could end."
    AutoTraitRemoved "auto_trait_removed" Major
        "Auto traits follow from private fields and function bodies, and callers may rely on them."
    VarianceChanged "variance_changed" Major
        "Code that shortens or lengthens a lifetime in this argument no longer compiles."
    DropAdded "drop_added" Major
        "A destructor forbids moving out of fields and dropping in constants, and keeps borrows alive."
    ImplRemoved "impl_removed" Major
        "Code that needs the impl no longer compiles."
    AssocTypeChanged "assoc_type_changed" Major
        "Code may rely on the value of an associated type."
    BlanketImplAdded "blanket_impl_added" Major
        "It conflicts with an impl that another crate may have written for its own type."
    FieldRemoved "field_removed" Major
        "Code that names the field no longer compiles."
    FieldAdded "field_added" Major
        "Literals and patterns without `..` must list every field."
    VariantAdded "variant_added" Major
        "A `match` without a wildcard arm is no longer exhaustive."
    NonExhaustiveAdded "non_exhaustive_added" Major
        "Other crates can no longer construct it, or match it exhaustively."
    ConstructorChanged "constructor_changed" Major
        "Expressions and patterns that use the constructor no longer compile."
    DiscriminantChanged "discriminant_changed" Major
        "Casts and foreign code observe discriminants."
    CastRemoved "cast_removed" Major
        "Only an enum without fields, a destructor or non-exhaustive variants can be cast with `as`."
    ReprChanged "repr_changed" Major
        "Unsafe and foreign code may rely on the layout."
    ConstRemoved "const_removed" Major
        "Constants and `const fn`s can no longer call it."
    StructuralEqualityRemoved "structural_equality_removed" Major
        "A constant is a pattern only if its type derives `PartialEq`."
    UnsafeAdded "unsafe_added" Major
        "Existing uses lack `unsafe`."
    AbiChanged "abi_changed" Major
        "Function pointers and foreign callers depend on the calling convention."
    LinkNameChanged "link_name_changed" Major
        "Foreign code that links to the symbol no longer does."
    TargetFeatureAdded "target_feature_added" Major
        "Existing callers do not guarantee the target feature."
    MutabilityChanged "mutability_changed" Major
        "Only a `static mut` can be written, and reading one needs `unsafe`."
    TraitSealed "trait_sealed" Major
        "Other crates can no longer implement the trait."
    DynCompatibilityRemoved "dyn_compatibility_removed" Major
        "Existing `dyn Trait` types no longer compile."
    SupertraitAdded "supertrait_added" Major
        "Existing impls may be for types that lack the supertrait."
    SupertraitRemoved "supertrait_removed" Major
        "Generic code may rely on what a bound implies."
    RequiredItemAdded "required_item_added" Major
        "Existing impls do not define the item."
    TraitItemChanged "trait_item_changed" Major
        "Existing impls no longer match the trait."
    MacroRuleRemoved "macro_rule_removed" Major
        "Existing calls of the macro match no rule."
    DeriveHelperRemoved "derive_helper_removed" Major
        "Items that have the helper attribute no longer compile."
    FeatureRemoved "feature_removed" Major
        "Cargo rejects a dependent that enables the feature."
    FeatureDisabled "feature_disabled" Major
        "A dependent may rely on the features that another one enables."
    CopyAdded "copy_added" Major
        "A closure without `move` now borrows a value that it used to take."
    OrderingChanged "ordering_changed" Major
        "A derived `PartialOrd` compares in declaration order."
    UnionFieldAdded "union_field_added" Major
        "Unsafe code may assume that one of the known fields is initialized."
    ItemAdded "item_added" Minor
        "Code that uses it does not compile with earlier versions."
    ImplAdded "impl_added" Minor
        "Code that needs the impl does not compile with earlier versions."
    RestrictionRemoved "restriction_removed" Minor
        "Code that relies on this does not compile with earlier versions."
    Deprecated "deprecated" Minor
        "Existing uses get a warning."
    MustUseAdded "must_use_added" Minor
        "Code that ignores the value gets a warning."
    UnanalyzedSource "unanalyzed_source" Major
        "Source that cannot be analyzed may declare public items."
}
