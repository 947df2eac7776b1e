//! Builds MIR from type-checked bodies, and checks their patterns and unsafe operations.

mod build;
pub mod coroutine;
pub mod dataflow;
pub mod move_paths;
mod patterns;
mod qualifs;
mod runtime;
mod type_queries;
mod unsafety;
mod validate;

pub use build::{BuildError, ConstContext, build_const_bodies, build_mir};
pub use patterns::check_patterns;
pub use qualifs::{FlowSensitiveQualif, Qualif};
pub use runtime::{ShimBuilder, lower_to_runtime_mir};
pub use type_queries::{TypeCache, TypeQueries, is_scalar};
pub use unsafety::check_unsafety;
pub use validate::validate_body;
