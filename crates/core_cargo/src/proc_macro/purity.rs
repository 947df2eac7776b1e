//! Determines from a macro library's symbol table whether its output can be cached.
//!
//! A macro need not declare the files that it reads, and can keep state between calls. But the
//! linker drops unused code, and an unoptimized build inlines none, so both leave symbols behind.

use std::path::Path;

use object::{Object, ObjectSection, ObjectSymbol, SectionKind};

/// What the output of a library's macros can depend on, besides their input.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(super) enum HiddenInputs {
    None,
    /// Environment variables.
    Variables,
    /// Files, other processes, the network or earlier calls.
    Unknown,
}

/// The methods of `Path` that reach the file system without a conversion through `AsRef<Path>`.
const PATH_METHODS: [&str; 3] = ["4Path7is_file", "4Path6is_dir", "4Path10is_symlink"];

const VARIABLE_FUNCTIONS: [&str; 4] = ["3env3var", "3env6var_os", "3env4vars", "3env7vars_os"];

/// The functions of the C library that the standard library's own run-time support does not import.
const IMPURE_IMPORTS: [&str; 12] = [
    "dlopen",
    "execvp",
    "fopen",
    "fopen64",
    "fork",
    "opendir",
    "popen",
    "posix_spawn",
    "posix_spawnp",
    "setenv",
    "socket",
    "system",
];

/// The crates whose mutable statics carry nothing from one macro call to the next.
const STATELESS_CRATES: [&str; 7] =
    ["alloc", "core", "memchr", "proc_macro", "proc_macro2", "std", "std_detect"];

/// Inspects the library at `dylib`, all of whose crates must be compiled without optimization.
pub(super) fn find_hidden_inputs(dylib: &Path) -> HiddenInputs {
    let contents = std::fs::read(dylib).unwrap_or_default();
    let Ok(library) = object::File::parse(&*contents) else { return HiddenInputs::Unknown };
    let (mut inputs, mut has_local_symbols) = (HiddenInputs::None, false);
    for symbol in library.symbols() {
        let name = symbol.name().unwrap_or_default();
        has_local_symbols = has_local_symbols || name.contains("10proc_macro6bridge");
        let is_impure = if symbol.is_undefined() {
            let name = name.trim_start_matches('_').split(['@', '$']).next();
            name.is_some_and(|name| IMPURE_IMPORTS.contains(&name))
        } else {
            accesses_files(name) || is_writable(&library, &symbol) && is_macro_state(name)
        };
        if is_impure {
            return HiddenInputs::Unknown;
        }
        if name.contains("3env") && VARIABLE_FUNCTIONS.iter().any(|it| name.contains(it)) {
            inputs = HiddenInputs::Variables;
        }
    }
    if has_local_symbols { inputs } else { HiddenInputs::Unknown }
}

fn accesses_files(name: &str) -> bool {
    name.contains("Path")
        && (["AsRef", "std", "path"].iter().all(|it| name.contains(it))
            || PATH_METHODS.iter().any(|it| name.contains(it)))
}

fn is_writable(library: &object::File<'_>, symbol: &object::Symbol<'_, '_>) -> bool {
    use SectionKind::{ReadOnlyData, ReadOnlyDataWithRel, ReadOnlyString, Text};
    let section = symbol.section_index().and_then(|index| library.section_by_index(index).ok());
    section.is_some_and(|section| {
        !matches!(section.kind(), Text | ReadOnlyData | ReadOnlyDataWithRel | ReadOnlyString)
            && !section.name().is_ok_and(|it| it.starts_with(".data.rel.ro") || it == "__const")
    })
}

fn is_macro_state(name: &str) -> bool {
    rustc_demangle::try_demangle(name).is_ok_and(|demangled| {
        let path = format!("{demangled:#}");
        let krate = path.trim_start_matches('<').split("::").next().unwrap_or_default();
        !STATELESS_CRATES.contains(&krate)
    })
}
