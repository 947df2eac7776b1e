//! Decodes the `.rmeta` files of a toolchain's standard library into indexes.
//!
//! A stock toolchain has no source for its library, but it has the metadata that rustc itself
//! reads. The modules follow the data:
//!
//! | Module | Job |
//! |---|---|
//! | `reader` | The primitives of rustc's serialization |
//! | `format` | The declared layout of the one supported release |
//! | `file`, `store` | One file; a crate with all its dependencies |
//! | `compiler` | The names that are in the compiler and not in any file |
//! | `eval` | The values of integer constants |
//! | `lower` | Decoded records to `core_ir` items and MIR |
//! | `library_mir` | The MIR of `const fn`s, constants and statics, on demand |

mod compiler;
mod eval;
mod file;
mod format;
mod library_mir;
mod lower;
mod reader;
mod store;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::{fs, io};

use core_ir::{CrateId, Db, Macro};

use crate::compiler::Compiler;
pub use crate::library_mir::LibraryMir;
use crate::store::CrateStore;

/// The crates that a program can name, each before those that it depends on.
const PUBLIC_CRATES: [&str; 4] = ["proc_macro", "std", "alloc", "core"];

/// An installed standard library.
#[derive(Clone, Copy, Debug)]
pub struct CompiledLibrary<'a> {
    /// The compiler that built it. It is run to translate its predefined symbols.
    pub rustc: &'a Path,
    pub sysroot: &'a Path,
    pub target: &'a str,
}

/// A macro of the standard library. Its body is not read.
#[derive(Clone, Copy, Debug)]
pub struct LibraryMacro<'a> {
    pub krate: CrateId,
    pub crate_name: &'a str,
    pub name: &'a str,
    /// The name by which the compiler knows it, if it is a `#[rustc_builtin_macro]`.
    pub builtin_name: Option<&'a str>,
}

/// Gives a macro the definition that the front end will expand.
pub type DefineMacro = fn(&Db, LibraryMacro<'_>) -> Macro;

/// Why a standard library cannot be decoded.
#[derive(Debug, thiserror::Error)]
pub enum MetadataError {
    #[error("{} has no metadata for `core`", directory.display())]
    NotInstalled { directory: PathBuf },
    #[error("cannot read {}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    #[error(
        "{} was written by {compiler}, but only the metadata of Rust {} can be decoded",
        path.display(),
        format::RELEASES.join(" and ")
    )]
    UnknownRelease { path: PathBuf, compiler: String },
    #[error(
        "{} is damaged: expected {expected}{}; reinstall the toolchain",
        path.display(),
        offset.map(|offset| format!(" at byte {offset}")).unwrap_or_default()
    )]
    Damaged { path: PathBuf, expected: &'static str, offset: Option<usize> },
    #[error("the library in {} is not the build that was indexed", sysroot.display())]
    OtherBuild { sysroot: PathBuf },
    #[error("cannot query {}: {message}", rustc.display())]
    Compiler { rustc: PathBuf, message: String },
}

/// Whether the metadata of `release`, such as `1.100.1`, can be decoded.
pub fn supports_release(release: &str) -> bool {
    format::RELEASES.contains(&release)
}

impl CompiledLibrary<'_> {
    /// Returns the index of each crate, after those that it depends on.
    ///
    /// A target may lack `alloc`, `std` and `proc_macro`. Their private dependencies get an index
    /// of only the items that they mention.
    pub fn write_indexes(&self, define_macro: DefineMacro) -> Result<Vec<Vec<u8>>, MetadataError> {
        let mut store = open_store(self.sysroot, self.target)?;
        let compiler = Compiler { rustc: self.rustc, target: self.target };
        store.load_names(compiler)?;
        lower::write_indexes(&store, &PUBLIC_CRATES, compiler.query_pointer_bits()?, define_macro)
            .map_err(|error| store[error.krate].file.describe(error))
    }
}

fn open_store(sysroot: &Path, target: &str) -> Result<CrateStore, MetadataError> {
    let directory = sysroot.join("lib/rustlib").join(target).join("lib");
    match find_top_crate(&directory) {
        Some(top_crate) => CrateStore::open(&top_crate, &directory),
        None => Err(MetadataError::NotInstalled { directory }),
    }
}

/// Finds the first of [`PUBLIC_CRATES`] that is installed. It names the files of the others.
fn find_top_crate(directory: &Path) -> Option<PathBuf> {
    let entries = fs::read_dir(directory).ok()?.flatten();
    let names: Vec<_> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    PUBLIC_CRATES.iter().find_map(|krate| {
        let prefix = format!("lib{krate}-");
        let is_match = |name: &&String| name.starts_with(&prefix) && name.ends_with(".rmeta");
        names.iter().filter(is_match).min().map(|name| directory.join(name))
    })
}
