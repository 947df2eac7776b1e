//! A test oracle that decides goals with rustc, by compiling a witness program for each.
//!
//! This crate shares no code with Entail, so that the two cannot share a bug.

/// Runs the code of the tutorial.
#[cfg(doctest)]
#[doc = include_str!("../../docs/tutorial.md")]
struct Tutorial;

mod families;
mod oracle;
mod witness;

pub use families::{FAMILIES, Family};
pub use oracle::{CompileError, Oracle, OracleVerdict, find_rustc};
