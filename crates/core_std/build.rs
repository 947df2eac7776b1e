//! Decompresses the index at build time, so that it can be used in place at run time.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

const PACKED: &str = "data/library.index.zlib";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={PACKED}");
    let index = miniz_oxide::inflate::decompress_to_vec_zlib(&fs::read(PACKED)?)
        .map_err(|error| format!("{PACKED} is corrupt: {error}"))?;
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("library.index"), index)?)
}
