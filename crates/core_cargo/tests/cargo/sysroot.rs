//! Reads a miniature standard library in place of another toolchain's.

use std::fs;
use std::path::Path;

use core_cargo::sysroot::{Network, Toolchain, ToolchainError};
use core_ir::{Db, IndexFile};
use core_std::StandardLibrary;

const CORE: &str = r#"
    #![no_core]
    #[cfg(target_pointer_width = "32")] pub struct Narrow;
    #[cfg(target_pointer_width = "64")] pub struct Wide;
"#;

#[test]
fn pinned_toolchain_needs_no_source() {
    let directory = tempfile::tempdir().unwrap();
    let toolchain = create_toolchain(directory.path(), core_std::RELEASE, core_std::TARGET);
    assert!(list_core_items(&toolchain, directory.path()).unwrap().len() > 1000);
}

/// On the built-in target, this also shows that the committed index is current.
#[test]
fn installed_metadata_is_decoded_without_source() {
    let toolchain = Toolchain::find(Path::new(env!("CARGO_MANIFEST_DIR")), None).unwrap();
    let indexes = toolchain.index_compiled_library().unwrap();
    let db = Db::default();
    let load = |index: &Vec<u8>| db.load_index(IndexFile::from_bytes(index.clone())?);
    let crates = indexes.iter().map(load).collect::<Result<Vec<_>, _>>().unwrap();
    assert_eq!(StandardLibrary::find_in(&db, &crates).unwrap().sysroot().len(), 4);

    if toolchain.has_built_in_library() {
        let db = Db::default();
        let built_in = db.with_dependencies(&core_std::load(&db).unwrap().sysroot());
        let write_index = |&krate: &_| {
            db.write_index_with_metadata_indices(krate, &Vec::from_iter(db.metadata_indices(krate)))
        };
        let is_current = built_in.iter().map(write_index).eq(indexes);
        assert!(is_current, "the built-in index is out of date: run `cargo xtask std-index`");
    }
}

#[test]
fn missing_target_error_has_install_command() {
    let directory = tempfile::tempdir().unwrap();
    let toolchain = create_toolchain(directory.path(), core_std::RELEASE, "i686-unknown-linux-gnu");
    let error = list_core_items(&toolchain, directory.path()).unwrap_err().to_string();
    assert!(error.contains("`rustup target add i686-unknown-linux-gnu`"), "{error}");
}

#[test]
fn missing_source_error_has_install_command() {
    let directory = tempfile::tempdir().unwrap();
    for (sysroot, release, target, command) in [
        (
            "toolchains/1.90",
            "1.90.0",
            core_std::TARGET,
            "rustup component add rust-src --toolchain 1.90",
        ),
        ("usr", "1.101.0", core_std::TARGET, "rustup component add rust-src"),
        ("usr", core_std::RELEASE, "i686-unknown-linux-gnu", "rustup component add rust-src"),
    ] {
        let toolchain = create_toolchain(&directory.path().join(sysroot), release, target);
        let error = list_core_items(&toolchain, directory.path()).unwrap_err().to_string();
        assert!(error.ends_with(&format!("`{command}`")), "{error}");
    }
}

#[test]
fn library_source_is_indexed_once_per_target() {
    let directory = tempfile::tempdir().unwrap();
    let cache = directory.path().join("cache");
    let [wide, narrow] = [core_std::TARGET, "i686-unknown-linux-gnu"]
        .map(|it| create_toolchain(directory.path(), "1.90.0", it));
    write_library(&wide.library_directory());
    let assert_both = || {
        assert_eq!(list_core_items(&wide, &cache).unwrap(), ["core", "Wide"]);
        assert_eq!(list_core_items(&narrow, &cache).unwrap(), ["core", "Narrow"]);
    };
    assert_both();

    let files =
        fs::read_dir(&cache).unwrap().flat_map(|it| fs::read_dir(it.unwrap().path()).unwrap());
    for file in files.map(|file| file.unwrap().path()).collect::<Vec<_>>() {
        fs::write(file, [1]).unwrap();
        assert_both();
    }
    let not_a_directory = wide.library_directory().join("Cargo.lock");
    assert_eq!(list_core_items(&wide, &not_a_directory).unwrap(), ["core", "Wide"]);

    fs::remove_dir_all(wide.library_directory()).unwrap();
    assert_both();
}

/// Creates a toolchain with the real compiler, which is run only to print the target's `cfg`.
fn create_toolchain(sysroot: &Path, release: &str, target: &str) -> Toolchain {
    let real = Toolchain::find(Path::new(env!("CARGO_MANIFEST_DIR")), Some(target)).unwrap();
    let version = format!("rustc {release}\nrelease: {release}\n");
    Toolchain { version, sysroot: sysroot.to_owned(), ..real }
}

fn write_library(library: &Path) {
    for name in ["core", "alloc", "unwind", "std_detect", "std", "proc_macro"] {
        let directory = library.join(name).join("src");
        fs::create_dir_all(&directory).unwrap();
        fs::write(directory.join("lib.rs"), if name == "core" { CORE } else { "#![no_core]" })
            .unwrap();
    }
    fs::create_dir(library.join("vendor")).unwrap();
    fs::write(library.join("Cargo.lock"), "").unwrap();
}

fn list_core_items(toolchain: &Toolchain, cache: &Path) -> Result<Vec<String>, ToolchainError> {
    let db = Db::default();
    let core = toolchain
        .load_standard_library(&db, cache, Network::Offline, |_, _, _| Default::default())?
        .core;
    Ok(db.defs_of(core).map(|def| db[db[def].name].to_owned()).collect())
}
