//! The on-disk cache of indexes and builds.
//!
//! Every file is written under a temporary name and then renamed, and has a checksum. An entry that
//! is missing, corrupt or stale is recomputed, and a failure to write one is ignored.

mod eviction;

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::SystemTime;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;
use walkdir::WalkDir;

pub(crate) use self::eviction::LEDGER_LABEL;
use crate::config::normalize_path;
use crate::digest::Digest;
use crate::fingerprint::{Fingerprint, Freshness};

/// A hash of the code that writes records.
const RECORD_CODE_HASH: &str = env!("ENTAIL_RECORDER");

/// Identifies all of the code that builds an index or checks a crate. In a checkout, any crate can
/// change without a new version, so the executable itself is identified.
pub(crate) static ANALYZER_HASH: LazyLock<Digest> = LazyLock::new(|| {
    let identify_executable = || {
        let metadata = std::env::current_exe().and_then(fs::metadata).ok();
        let identity = metadata.and_then(|it| Some((it.len(), it.modified().ok()?)));
        identity.unwrap_or_else(|| (0, SystemTime::now()))
    };
    Digest::of((RECORD_CODE_HASH, cfg!(is_checkout).then(identify_executable)))
});

/// The contents of `CACHEDIR.TAG`, which makes backup tools skip a directory:
/// <https://bford.info/cachedir/>.
const CACHEDIR_TAG: &str = "Signature: 8a477f597d28d172789f06886806bc55\n";

/// The directory in which Entail caches its results. Any number of processes can share one.
#[derive(Clone, Debug)]
pub struct Cache {
    directory: PathBuf,
}

/// The subdirectories of a cache.
#[derive(Clone, Copy)]
pub(crate) enum CacheDirectory {
    /// Crate indexes, with their fingerprints.
    Crates,
    /// Toolchains, unit graphs and build results.
    Records,
    /// Cargo's target directories, one for each workspace.
    Builds,
    /// Standard libraries other than the built-in one.
    Libraries,
    /// The hidden types and coroutine witnesses of bodies.
    BodySummaries,
    /// The diagnostics and the valid bodies of checked crates, and the output of their macro calls.
    Checks,
    /// The files of the tools that are built on the API.
    Tools,
}

impl CacheDirectory {
    const ALL: [Self; 7] = [
        Self::Crates,
        Self::Records,
        Self::Builds,
        Self::Libraries,
        Self::BodySummaries,
        Self::Checks,
        Self::Tools,
    ];

    fn name(self) -> &'static str {
        match self {
            Self::Crates => "entail-crates",
            Self::Records => "entail-records",
            Self::Builds => "entail-builds",
            Self::Libraries => "entail-libraries",
            Self::BodySummaries => "entail-secrets",
            Self::Checks => "entail-checks",
            Self::Tools => "entail-tools",
        }
    }
}

/// `$ENTAIL_CACHE_DIR`, or `entail` in the user's cache directory.
impl Default for Cache {
    fn default() -> Self {
        let configured =
            std::env::var_os("ENTAIL_CACHE_DIR").filter(|directory| !directory.is_empty());
        // Without a home directory, no location is safe from other users, so caching is disabled.
        let default_directory = || dirs::cache_dir().map(|directory| directory.join("entail"));
        Self::in_directory(
            &configured.map(PathBuf::from).or_else(default_directory).unwrap_or_default(),
        )
    }
}

impl Cache {
    pub fn in_directory(directory: &Path) -> Self {
        // Cargo reports paths below it in normalized form.
        Self { directory: normalize_path(&std::path::absolute(directory).unwrap_or_default()) }
    }

    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// Returns the total size of the cached files, in bytes.
    pub fn size(&self) -> u64 {
        let entries = self.iterate_subdirectories().flat_map(WalkDir::new).flatten();
        let files = entries.filter(|entry| entry.file_type().is_file());
        files.filter_map(|file| file.metadata().ok()).map(|metadata| metadata.len()).sum()
    }

    pub fn create_tool_directory(&self) -> io::Result<PathBuf> {
        self.create_subdirectory(CacheDirectory::Tools)
    }

    fn iterate_subdirectories(&self) -> impl Iterator<Item = PathBuf> {
        CacheDirectory::ALL.into_iter().filter_map(|kind| self.subdirectory(kind))
    }

    pub(crate) fn subdirectory(&self, kind: CacheDirectory) -> Option<PathBuf> {
        self.directory.is_absolute().then(|| self.directory.join(kind.name()))
    }

    /// Returns the path of the subdirectory `kind`, and creates it if necessary.
    pub(crate) fn create_subdirectory(&self, kind: CacheDirectory) -> io::Result<PathBuf> {
        let directory = self.subdirectory(kind).ok_or(io::ErrorKind::NotFound)?;
        let tag = directory.join("CACHEDIR.TAG");
        if !tag.exists() {
            fs::create_dir_all(&directory)?;
            fs::write(tag, CACHEDIR_TAG)?;
        }
        Ok(directory)
    }

    /// Returns the value stored under `key`, if its checksum is valid and its fingerprint is fresh.
    pub(crate) fn load_fresh<T: Serialize + DeserializeOwned>(&self, key: &CacheKey) -> Option<T> {
        Some(self.load_with_fingerprint(key)?.1)
    }

    /// Like `load_fresh`, and also returns the fingerprint.
    pub(crate) fn load_with_fingerprint<T: Serialize + DeserializeOwned>(
        &self,
        key: &CacheKey,
    ) -> Option<(Fingerprint, T)> {
        let (mut fingerprint, value) = self.load_unchecked(key)?;
        self.revalidate(key, &mut fingerprint, &value).then_some((fingerprint, value))
    }

    /// Returns the entry under `key` if its checksum is valid, without checking its fingerprint.
    pub(crate) fn load_unchecked<T: DeserializeOwned>(
        &self,
        key: &CacheKey,
    ) -> Option<(Fingerprint, T)> {
        let bytes = self.read_file(key)?;
        let (checksum, body): (Digest, _) = postcard::take_from_bytes(&bytes).ok()?;
        (checksum == Digest::of_bytes(body)).then(|| postcard::from_bytes(body).ok())?
    }

    /// Returns whether `fingerprint` is fresh, and rewrites the entry under `key` if the check
    /// refreshed its file metadata.
    pub(crate) fn revalidate(
        &self,
        key: &CacheKey,
        fingerprint: &mut Fingerprint,
        value: &impl Serialize,
    ) -> bool {
        let freshness = fingerprint.check();
        if freshness == Freshness::Refreshed {
            self.store(key, fingerprint, value);
        }
        freshness != Freshness::Stale
    }

    pub(crate) fn store(&self, key: &CacheKey, fingerprint: &Fingerprint, value: &impl Serialize) {
        if let Ok(body) = postcard::to_vec(&(fingerprint, value))
            && let Ok(checksum) = postcard::to_vec(&Digest::of_bytes(&body))
        {
            let _ = self.write_file(key, &[checksum, body].concat());
        }
    }

    pub(crate) fn remove(&self, key: &CacheKey) {
        let _ = self.entry_path(key).map(fs::remove_file);
    }

    pub(crate) fn entry_path(&self, key: &CacheKey) -> Option<PathBuf> {
        Some(self.subdirectory(key.kind)?.join(&key.name))
    }

    pub(crate) fn read_file(&self, key: &CacheKey) -> Option<Vec<u8>> {
        fs::read(self.entry_path(key)?).ok()
    }

    pub(crate) fn write_file(&self, key: &CacheKey, bytes: &[u8]) -> io::Result<()> {
        let directory = self.create_subdirectory(key.kind)?;
        let mut file = NamedTempFile::new_in(&directory)?;
        file.write_all(bytes)?;
        file.persist(directory.join(&key.name))?;
        Ok(())
    }
}

/// Identifies a cache entry.
pub(crate) struct CacheKey {
    kind: CacheDirectory,
    pub(crate) name: String,
}

impl CacheKey {
    /// Returns the key of the index file that belongs to this entry and has the hash `contents`.
    pub(crate) fn index_key(&self, contents: Digest) -> Self {
        Self { kind: self.kind, name: format!("{}-{contents}.index", self.name) }
    }

    /// `label` makes the file name readable, and `identity` makes it unique.
    pub(crate) fn new(kind: CacheDirectory, label: &str, identity: impl std::hash::Hash) -> Self {
        let code_hash = match kind {
            CacheDirectory::Records | CacheDirectory::Builds => Digest::of(RECORD_CODE_HASH),
            _ => *ANALYZER_HASH,
        };
        Self { kind, name: format!("{label}-{}", Digest::of((code_hash, identity))) }
    }

    /// Returns the key of the entry in `kind` that belongs to this entry, and has this `extension`.
    pub(crate) fn related_key(
        &self,
        kind: CacheDirectory,
        extension: impl std::fmt::Display,
    ) -> Self {
        Self { kind, name: format!("{}.{extension}", self.name) }
    }

    /// Creates a key that is the same for every build of Entail, for a record of files that they
    /// share.
    pub(crate) fn shared(label: &str, identity: impl std::hash::Hash) -> Self {
        Self { kind: CacheDirectory::Records, name: format!("{label}-{}", Digest::of(identity)) }
    }
}
