//! The built-in index of the standard library.
//!
//! `cargo xtask std-index` writes the files in `data/`. The index holds signatures and hidden
//! types, for the pinned toolchain and `x86_64-unknown-linux-gnu`.

use core_ir::{CrateId, Db, IndexError, IndexFile, Symbol};
use core_syntax::cfg::CfgOptions;

/// The index of each crate, prefixed with its length as a little-endian `u32`. Dependencies come
/// first.
static INDEX: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/library.index"));

/// The release of Rust whose library is built in.
pub const RELEASE: &str = "1.100.1";
/// The target of the built-in index.
pub const TARGET: &str = "x86_64-unknown-linux-gnu";

/// The crates of the standard library that a program can name. A bare-metal target has only some.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct StandardLibrary {
    pub core: CrateId,
    pub alloc: Option<CrateId>,
    pub std: Option<CrateId>,
    pub proc_macro: Option<CrateId>,
}

/// Adds the standard library to `db`. Items are decoded on first use.
pub fn load(db: &Db) -> Result<StandardLibrary, IndexError> {
    db.select_release(RELEASE);
    let mut crates = Vec::new();
    let mut rest = INDEX;
    while let Some((length, tail)) = rest.split_first_chunk() {
        let length = u32::from_le_bytes(*length) as usize;
        let (index, tail) = tail.split_at_checked(length).ok_or(IndexError::Corrupt)?;
        crates.push(db.load_index(IndexFile::embedded(index)?)?);
        rest = tail;
    }
    StandardLibrary::find_in(db, &crates).ok_or(IndexError::Corrupt)
}

/// The options that stable rustc sets for the built-in target, in a debug build.
pub fn cfg(db: &Db) -> CfgOptions {
    let mut options = CfgOptions::default();
    include_str!("../data/cfg.txt").lines().for_each(|line| options.insert_line(line, &db.symbols));
    options
}

impl StandardLibrary {
    /// Finds the standard library crates in `crates` by name. `None` if `core` is missing.
    pub fn find_in(db: &Db, crates: &[CrateId]) -> Option<Self> {
        let find_by_name = |name| crates.iter().copied().find(|&krate| &db[db[krate].name] == name);
        Some(Self {
            core: find_by_name("core")?,
            alloc: find_by_name("alloc"),
            std: find_by_name("std"),
            proc_macro: find_by_name("proc_macro"),
        })
    }

    /// The crates that `extern crate` finds with no `--extern`.
    pub fn sysroot(self) -> Vec<CrateId> {
        [Some(self.core), self.alloc, self.std, self.proc_macro].into_iter().flatten().collect()
    }

    /// The crates that a goal can name.
    pub fn externs(self, db: &Db) -> Vec<(Symbol, CrateId)> {
        let crates = [Some(self.core), self.alloc, self.std].into_iter().flatten();
        crates.map(|krate| (db[krate].name, krate)).collect()
    }
}
