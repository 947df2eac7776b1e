//! Determines from a macro library's symbol table which `proc_macro` functions it can call.
//!
//! The linker drops the functions that no macro uses. The patterns below are substrings of their
//! names in both mangling schemes.

use std::path::Path;

use object::{Object, ObjectSymbol};

/// The `Span` methods that need a callback.
pub(super) const POSITION_METHODS: &[&str] = &[
    "4Span4line",
    "4Span6column",
    "4Span4file",
    "4Span10local_file",
    "4Span11source_text",
    "4Span10byte_range",
];

/// The modules of `proc_macro` that track inputs, under their current and former names.
pub(super) const TRACKING_MODULES: &[&str] =
    &["10proc_macro7tracked", "10proc_macro11tracked_env", "10proc_macro12tracked_path"];

/// Whether a symbol of the library at `dylib` contains one of `patterns`.
pub(super) fn contains_symbol(dylib: &Path, patterns: &[&str]) -> bool {
    let contents = std::fs::read(dylib).unwrap_or_default();
    let Ok(library) = object::File::parse(&*contents) else { return false };
    let mut names = library.symbols().filter_map(|symbol| symbol.name().ok());
    names.any(|name| patterns.iter().any(|pattern| name.contains(pattern)))
}
