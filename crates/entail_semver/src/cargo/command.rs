//! Runs cargo and git, and writes files into the cache.

use std::hash::{Hash, Hasher};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use cargo_metadata::Metadata;
use tempfile::{NamedTempFile, TempDir};

use super::Check;
use crate::Error;

/// The settings that all commands of one check share.
pub(super) struct Tools {
    /// The absolute path of the project's manifest.
    pub(super) manifest: PathBuf,
    /// Its directory, whose configuration and toolchain apply to both versions.
    pub(super) working_directory: PathBuf,
    is_offline: bool,
    cache_directory: PathBuf,
    /// Replaces a cache that cannot be written.
    _temporary_directory: Option<TempDir>,
}

impl Tools {
    pub(super) fn new(check: &Check<'_>) -> Result<Self, Error> {
        let manifest =
            dunce::canonicalize(&check.manifest).map_err(Error::for_path(&check.manifest))?;
        let cached =
            check.cache.create_tool_directory().ok().filter(|it| NamedTempFile::new_in(it).is_ok());
        let temporary = cached
            .is_none()
            .then(TempDir::new)
            .transpose()
            .map_err(Error::for_path(std::env::temp_dir()))?;
        Ok(Self {
            working_directory: manifest.parent().unwrap_or(&manifest).to_owned(),
            manifest,
            is_offline: check.is_offline,
            cache_directory: temporary
                .as_ref()
                .map(|it| it.path().to_owned())
                .or(cached)
                .unwrap_or_default(),
            _temporary_directory: temporary,
        })
    }

    /// The path in the cache for the entry that `label` and `key` identify.
    pub(super) fn resolve_entry(&self, label: &str, key: impl Hash) -> PathBuf {
        let mut hasher = xxhash_rust::xxh3::Xxh3::new();
        key.hash(&mut hasher);
        self.cache_directory.join(format!("{label}-{:016x}", hasher.finish()))
    }

    pub(super) fn create_metadata_command(&self, manifest: &Path) -> Command {
        let mut command = Command::new("cargo");
        command.args([
            "metadata",
            "--format-version=1",
            "--quiet",
            "--color=never",
            "--manifest-path",
        ]);
        command.arg(manifest).args(self.is_offline.then_some("--offline"));
        command.current_dir(&self.working_directory);
        command
    }
}

/// Runs `command`, a `cargo metadata`. `action` completes "cannot .." in an error.
pub(super) fn read_metadata(command: &mut Command, action: &str) -> Result<Metadata, Error> {
    serde_json::from_str(&read_stdout(command, action)?)
        .map_err(|error| Error::Command { action: action.to_owned(), message: error.to_string() })
}

pub(super) fn read_stdout(command: &mut Command, action: &str) -> Result<String, Error> {
    let program = command.get_program().display().to_string();
    let message = match command.output() {
        Ok(output) if output.status.success() => {
            return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
        }
        Ok(output) => {
            String::from_utf8_lossy(&output.stderr).trim().trim_start_matches("error: ").to_owned()
        }
        Err(error) => format!("cannot run `{program}`: {error}"),
    };
    Err(Error::Command { action: action.to_owned(), message })
}

/// Replaces the file atomically, unless it already has `contents`. Returns whether it did.
pub(super) fn update_file(path: &Path, contents: &[u8]) -> Result<bool, Error> {
    if std::fs::read(path).is_ok_and(|existing| existing == contents) {
        return Ok(false);
    }
    let write = || {
        let directory = path.parent().unwrap_or(path);
        std::fs::create_dir_all(directory)?;
        let mut file = NamedTempFile::new_in(directory)?;
        file.write_all(contents)?;
        file.persist(path).map(|_| true).map_err(std::io::Error::from)
    };
    write().map_err(Error::for_path(path))
}
