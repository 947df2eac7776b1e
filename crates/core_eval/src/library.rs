//! The functions of the standard library that const checking and the interpreter know by name.

use core_ir::{Db, DefId};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum LibraryFunction {
    /// Panics with a `&str`.
    PanicStr,
    /// Panics with a `&T`, which in const code must be a `&&str`.
    PanicDisplay,
    /// Panics with any payload, which in const code must be a `&str`.
    BeginPanic,
    /// Panics with a `fmt::Arguments`.
    PanicFmt,
    DropInPlace,
    /// Only calls the intrinsic of this name, so its MIR need not be loaded.
    Intrinsic(&'static str),
}

pub(crate) fn classify_library_function(db: &Db, def: DefId) -> Option<LibraryFunction> {
    let header = &db[def.krate()];
    if !matches!(&db[header.name], "core" | "std") || !header.has_feature(db, "staged_api") {
        return None;
    }
    Some(match (&db[db[db[def].parent?].name], &db[db[def].name]) {
        ("panicking", "panic" | "panic_str_2015" | "panic_nounwind") => LibraryFunction::PanicStr,
        ("panicking", "panic_display") => LibraryFunction::PanicDisplay,
        ("panicking", "begin_panic") => LibraryFunction::BeginPanic,
        ("panicking", "panic_fmt") => LibraryFunction::PanicFmt,
        ("mem", "size_of") => LibraryFunction::Intrinsic("size_of"),
        ("mem", "align_of") => LibraryFunction::Intrinsic("align_of"),
        _ => return None,
    })
}
