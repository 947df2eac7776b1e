//! Finds the toolchain that supplies the MIR of the standard library, when a constant first needs it.

use std::env;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, OnceLock};

use core_ir::mir::ItemMir;
use core_ir::{Db, DefId};
use core_rmeta::LibraryMir;
use parking_lot::Mutex;

use super::Toolchain;
use super::toolchain::read_stdout;

/// The MIR of a standard library that was indexed from its metadata, as the built-in one was.
pub struct LazyLibraryMir {
    /// `None` without a project: then any installation of the built-in library will do.
    toolchain: Option<Toolchain>,
    library: OnceLock<Result<Mutex<LibraryMir>, String>>,
}

impl LazyLibraryMir {
    pub fn new(toolchain: Option<Toolchain>) -> Self {
        Self { toolchain, library: OnceLock::new() }
    }

    /// The MIR of the `const fn`, constant or static `def`, for whose crate
    /// [`Db::is_from_metadata`] holds. The error is the cause, as a clause.
    pub fn mir_for_ctfe(&self, db: &Db, def: DefId) -> Result<Arc<ItemMir>, String> {
        let describe = |cause: &str| {
            format!("the body of `{}` is not available: {cause}", db.print_short(def))
        };
        let library = self.library.get_or_init(|| self.open(db).map(Mutex::new));
        match library.as_ref().map_err(|cause| describe(cause))?.lock().mir_for_ctfe(db, def) {
            Ok(mir) => mir.ok_or_else(|| describe("the library's metadata has no MIR for it")),
            Err(error) => Err(describe(&error.to_string())),
        }
    }

    fn open(&self, db: &Db) -> Result<LibraryMir, String> {
        if let Some(Toolchain { sysroot, target, .. }) = &self.toolchain {
            return LibraryMir::open(db, sysroot, target).map_err(|error| error.to_string());
        }
        let open = |sysroot: PathBuf| LibraryMir::open(db, &sysroot, core_std::TARGET).ok();
        let rustc = env::var_os("RUSTC");
        // Starting rustc takes longer than most checks.
        let from_rustup = list_rustup_sysroots().filter(|_| rustc.is_none()).find_map(open);
        let library = from_rustup.or_else(|| {
            let mut command = Command::new(rustc.unwrap_or_else(|| "rustc".into()));
            let sysroot =
                read_stdout(command.arg("--print=sysroot").env("RUSTUP_AUTO_INSTALL", "0"));
            open(sysroot.ok()?.trim_end_matches(['\r', '\n']).into())
        });
        library.ok_or_else(|| {
            format!(
                "no Rust {} toolchain with the target {} was found",
                core_std::RELEASE,
                core_std::TARGET
            )
        })
    }
}

/// The toolchains of rustup whose names suggest the built-in library's release.
fn list_rustup_sysroots() -> impl Iterator<Item = PathBuf> {
    let home = env::var_os("RUSTUP_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(env::home_dir()?.join(".rustup")));
    let entries =
        home.and_then(|home| home.join("toolchains").read_dir().ok()).into_iter().flatten();
    let is_candidate =
        |name: &str| [core_std::RELEASE, "stable"].iter().any(|it| name.starts_with(it));
    entries
        .flatten()
        .filter(move |entry| entry.file_name().to_str().is_some_and(is_candidate))
        .map(|entry| entry.path())
}
