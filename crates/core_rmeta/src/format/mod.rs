//! The layout of an `.rmeta` file. Everything that can change with a Rust release is here.
//!
//! The format does not describe itself: fields have no names or lengths, so one wrong field
//! shifts all that follow. Each declaration has the name of the rustc type that it mirrors, and
//! lists only the variants that occur in the records that are read. A struct that ends a record may
//! leave out its trailing fields.

#![expect(dead_code, reason = "a field must be declared to be skipped")]
#![expect(clippy::large_enum_variant, reason = "a decoded body is dropped once it is lowered")]

mod attributes;
mod container;
mod items;
pub(crate) mod mir;
mod references;
mod tables;
mod types;

pub(crate) use attributes::*;
pub(crate) use container::*;
pub(crate) use items::*;
pub(crate) use references::*;
pub(crate) use tables::*;
pub(crate) use types::*;

/// The releases whose compilers write this layout.
pub(crate) const RELEASES: [&str; 2] = ["1.100.0", "1.100.1"];
