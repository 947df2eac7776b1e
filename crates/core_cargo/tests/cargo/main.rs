//! Tests of Cargo projects, procedural macros and toolchains.

mod proc_macro;
mod scripts;
mod sysroot;
