//! The API for tools: items, term constructors, conditions and impls.

mod conditions;
#[cfg(core_feature = "item_details")]
mod declaration;
mod item;
mod item_data;
mod krate;
mod predicate;
#[cfg(core_feature = "item_details")]
mod qualifiers;
mod queries;
mod terms;
mod visit;

pub use conditions::{
    Alternative, Conditions, Doubt, Equality, Implementation, Source, Subject, TraitPattern, Traits,
};
#[cfg(core_feature = "item_details")]
pub use declaration::{Attribute, Deprecation, Parameter, WrittenTy};
pub use item_data::{
    Field, GenericParam, GenericParamKind, ImplHeader, ItemKind, Name, Obstacle, Visibility,
};
pub use krate::Crate;
pub use predicate::{Predicate, PredicateKind};
#[cfg(core_feature = "item_details")]
pub use qualifiers::{CtorKind, Repr};
pub(crate) use terms::new_build_error;
pub use terms::{BuildError, BuildErrorKind, Terms};
pub use visit::Visit;
