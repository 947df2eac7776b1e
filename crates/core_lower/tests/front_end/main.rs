//! Tests of name resolution and lowering, on crates loaded from source.

mod fast_paths;
mod lower;
mod resolve;
mod threads;
