//! Caches the indexes of a standard library that is not the built-in one.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use core_ir::IndexFile;
use xxhash_rust::xxh3::xxh3_64;

use super::Toolchain;

/// A directory with one index per crate of a standard library, and a file with their count.
pub(super) struct LibraryCache {
    directory: PathBuf,
}

impl LibraryCache {
    pub(super) fn new(toolchain: &Toolchain, cache: &Path) -> Self {
        // The target may be a specification file, whose contents must be part of the key.
        let specification = fs::read_to_string(&toolchain.target).unwrap_or_default();
        let Toolchain { version, target, .. } = toolchain;
        let front_end = *crate::cache::ANALYZER_HASH;
        let key = format!("{front_end}\n{version}\n{target}\n{specification}");
        Self { directory: cache.join(format!("std-{:016x}", xxh3_64(key.as_bytes()))) }
    }

    /// Returns `None` if any index is missing or corrupt.
    pub(super) fn load_indexes(&self) -> Option<Vec<IndexFile>> {
        let path = |number| self.directory.join(format!("{number}.index"));
        let [count] = fs::read(self.directory.join("count")).ok()?[..] else { return None };
        // Each index has a checksum. The count has none, so it must agree with the files.
        if path(count).exists() {
            return None;
        }
        (0..count).map(|number| IndexFile::open(&path(number)).ok()).collect()
    }

    pub(super) fn store_indexes(&self, indexes: &[Vec<u8>]) -> io::Result<()> {
        fs::create_dir_all(&self.directory)?;
        for (number, index) in indexes.iter().enumerate() {
            self.write_file(&format!("{number}.index"), index)?;
        }
        self.write_file("count", &[indexes.len() as u8])
    }

    /// Replaces the file `name` atomically, as another process may have memory-mapped it.
    fn write_file(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(&self.directory)?;
        file.write_all(bytes)?;
        file.persist(self.directory.join(name))?;
        Ok(())
    }
}
