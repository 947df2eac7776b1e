//! Identifies the code that writes the cache, so that one build of Entail never reads another's
//! entries.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{fs, io};

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    env!("CARGO_PKG_VERSION").hash(&mut hasher);
    println!("cargo::rerun-if-changed=src");
    for entry in walkdir::WalkDir::new("src").sort_by_file_name() {
        let entry = entry?;
        if entry.file_type().is_file() {
            fs::read(entry.path())?.hash(&mut hasher);
        }
    }
    println!("cargo::rustc-env=ENTAIL_RECORDER={:016x}", hasher.finish());
    // A published package has no sibling directories, and pins the versions of the other crates.
    println!("cargo::rustc-check-cfg=cfg(is_checkout)");
    if Path::new("../core_ir/src").is_dir() {
        println!("cargo::rustc-cfg=is_checkout");
    }
    Ok(())
}
