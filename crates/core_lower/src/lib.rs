//! Lowers resolved Rust syntax to the IR of `core_ir`. This is the last phase of the front end,
//! after `core_syntax`, `core_expand` and `core_resolve`. It does no trait solving.
//!
//! | Entry point | Produces |
//! |---|---|
//! | [`load_crate`] | The signatures of a crate's items, stored in the [`Db`](core_ir::Db) |
//! | [`CrateBodies`] | The body of one function or constant, on demand |
//! | [`lower_goal`], [`lower_type`] | A query, from its text |
//! | [`library::load_library`] | The crates of the standard library, from `rust-src` |
//!
//! All of them lower types and bounds with `Lowerer`. It looks up other definitions through
//! `Definitions`: in the `Db` for a loaded crate, and through the memoized, cycle-detecting queries
//! of `LocalCrate` for the crate being lowered.
//!
//! Syntax that cannot be lowered is never dropped. It becomes a placeholder term or clause, with a
//! diagnostic.

mod abi;
mod args;
mod assoc;
mod attrs;
mod body;
mod bounds;
mod const_arg;
mod const_fold;
mod defs;
mod function;
mod generics;
mod item;
pub mod library;
mod load;
mod local;
mod lowerer;
mod opaque;
mod path;
mod query;
mod region;
mod repr;
mod return_type;
mod schedule;
mod trait_object;
mod ty;
mod validation;

pub use body::{CrateBodies, QueryConstEvaluator};
pub use bounds::Clauses;
pub use load::{LoadError, LoadedCrate, load_crate, reload_crate};
pub use query::{
    InferVar, QUERY_FILE, Query, QueryScope, TypeOrTrait, first_path_segments, lower_goal,
    lower_type, lower_type_or_trait,
};
pub(crate) use schedule::{LoweredCrate, lower_crate};
