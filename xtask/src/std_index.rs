//! Regenerates the built-in index of the standard library.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use core_cargo::sysroot::Toolchain;
use core_ir::{Db, IndexFile};

pub(crate) fn run() -> Result<()> {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let toolchain = Toolchain::find(&workspace, Some(core_std::TARGET))?;
    ensure!(
        toolchain.has_built_in_library(),
        "the built-in index is for Rust {}, and the toolchain is {}",
        core_std::RELEASE,
        toolchain.release()
    );
    let (db, mut concatenated) = (Db::default(), Vec::new());
    for index in toolchain.index_compiled_library()? {
        concatenated.extend(u32::try_from(index.len())?.to_le_bytes());
        concatenated.extend(&index);
        let byte_count = index.len();
        let krate = db.load_index(IndexFile::from_bytes(index)?)?;
        let (name, item_count) = (&db[db[krate].name], db.defs_of(krate).len());
        println!("{name:>22} {item_count:>6} items {byte_count:>8} bytes");
    }
    let data_directory = workspace.join("crates/core_std/data");
    let compressed = miniz_oxide::deflate::compress_to_vec_zlib(&concatenated, 9);
    fs::write(data_directory.join("library.index.zlib"), compressed)?;

    let mut print_cfg = Command::new(&toolchain.rustc);
    let cfg = print_cfg.args(["--print=cfg", "--target", core_std::TARGET]).output()?;
    ensure!(cfg.status.success(), "rustc failed: {}", String::from_utf8_lossy(&cfg.stderr));
    Ok(fs::write(data_directory.join("cfg.txt"), cfg.stdout)?)
}
