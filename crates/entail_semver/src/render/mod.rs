//! Prints types, declarations and witness programs in Rust syntax.

mod declaration;
mod implementation;
mod printer;
mod type_usage;
mod witness;

pub(crate) use printer::Printer;
pub(crate) use witness::Usage;
