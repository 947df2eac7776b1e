//! Runs `cargo check` with Entail's `RUSTC_WRAPPER` and a target directory in the cache.

mod output;
mod wrapper_build;

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::{NamedTempFile, TempDir};

pub(crate) use self::output::{LOCK_REPORT_DELAY, read_output, stream_output};
use self::wrapper_build::WRAPPER_SOURCE;
use crate::cache::{CacheDirectory, CacheKey};
use crate::config::resolve_path_variables;
use crate::digest::Digest;
use crate::setup::Setup;
use crate::{InputTracker, Options, ProjectError};

/// A directory to which this many bytes cannot be written is treated as full.
const PROBE_BYTES: usize = 4 << 20;

/// Runs cargo for one project.
pub(crate) struct Cargo {
    pub(crate) options: Options,
    pub(crate) setup: Setup,
    /// The directory in which cargo runs, which selects its configuration and toolchain.
    pub(crate) directory: PathBuf,
    /// The inputs of everything that has been loaded for the project.
    pub(crate) inputs: InputTracker,
    /// The directory for builds, if the cache has turned out to be full or read-only.
    fallback_directory: Mutex<Option<TempDir>>,
    /// Keeps other processes from deleting the builds in the cache.
    _cache_lock: Option<File>,
}

impl Cargo {
    pub(crate) fn new(mut options: Options) -> Result<Self, ProjectError> {
        let manifest = std::path::absolute(&options.manifest).ok().filter(|path| path.is_file());
        let manifest =
            manifest.ok_or_else(|| ProjectError::NoManifest(options.manifest.clone()))?;
        let directory = dunce::canonicalize(manifest.parent().unwrap_or(&manifest))?;
        options.manifest = directory.join(manifest.file_name().unwrap_or_default());
        let _cache_lock = options.cache.start_use().ok();
        let directory =
            options.working_directory.as_ref().map_or(Ok(directory), dunce::canonicalize)?;
        let (fingerprint, setup) = Setup::load(&directory, &options)?;
        let inputs = InputTracker::default();
        inputs.track(&fingerprint);
        Ok(Self {
            options,
            setup,
            directory,
            inputs,
            fallback_directory: Mutex::default(),
            _cache_lock,
        })
    }

    /// Returns the value cached under `key` if it is fresh, and tracks its inputs.
    pub(crate) fn load_tracked<T: Serialize + DeserializeOwned>(
        &self,
        key: &CacheKey,
    ) -> Option<T> {
        let (fingerprint, value) = self.options.cache.load_with_fingerprint(key)?;
        self.inputs.track(&fingerprint);
        Some(value)
    }

    /// Creates a cargo command for the project.
    pub(crate) fn create_project_command(&self, subcommand: &str) -> Command {
        let mut command = self.create_command(subcommand, &self.options.manifest);
        command.args(self.options.is_locked.then_some("--locked"));
        command
    }

    /// Creates a cargo command for `manifest`, with the project's configuration and toolchain.
    fn create_command(&self, subcommand: &str, manifest: &Path) -> Command {
        let mut command = Command::new("cargo");
        command.arg(subcommand).arg("--manifest-path").arg(manifest);
        command.args(["--color", "never"]).args(self.options.is_offline.then_some("--offline"));
        command.current_dir(&self.directory).envs(resolve_path_variables());
        command
    }

    /// Creates a `cargo check` command for the crates of `selection`, which runs rustc through the
    /// wrapper.
    ///
    /// Settings go on the command line, because build scripts inherit variables and can run cargo
    /// themselves. The wrapper removes the variables that are meant for it.
    pub(crate) fn create_check_command(
        &self,
        selection: &[String],
        target_directory: &Path,
    ) -> Result<Command, ProjectError> {
        let mut command = self.create_project_command("check");
        command.args(selection).args(self.options.jobs.map(|jobs| format!("--jobs={jobs}")));
        set_output_directory(&mut command, target_directory)?;
        for setting in ["build.incremental=false", "term.progress.when='never'", "term.quiet=false"]
        {
            command.args(["--config", setting]);
        }
        command.env("RUSTC_WRAPPER", self.ensure_wrapper()?);
        command.env("ENTAIL_USER_WRAPPER", self.setup.rustc_wrapper.clone().unwrap_or_default());
        // The wrapper and the unit graph depend on these, which this process inherits if cargo
        // started it.
        for name in ["CARGO_CRATE_NAME", "CARGO_PRIMARY_PACKAGE", "OUT_DIR"] {
            command.env_remove(name);
        }
        Ok(command)
    }

    /// Returns a digest of the programs around rustc, whose changes cargo does not detect.
    pub(crate) fn digest_wrappers(&self) -> Digest {
        Digest::of((WRAPPER_SOURCE, self.setup.programs_digest))
    }

    /// Returns a writable directory for builds: the cache's, or else a temporary one.
    pub(crate) fn prepare_build_directory(&self) -> io::Result<PathBuf> {
        let cached =
            self.options.cache.create_subdirectory(CacheDirectory::Builds).and_then(|cached| {
                // Cargo parses braces in `build.build-dir` as a template, and has no escape for them.
                if cached.to_string_lossy().contains(['{', '}']) {
                    return Err(io::ErrorKind::InvalidFilename.into());
                }
                NamedTempFile::new_in(&cached)?.write_all(&vec![0; PROBE_BYTES])?;
                Ok(cached)
            });
        let fallback =
            self.fallback_directory.lock().as_ref().map(|fallback| fallback.path().to_owned());
        fallback.map_or_else(|| cached.or_else(|_| self.switch_to_temp_directory()), Ok)
    }

    /// Makes all later builds use a temporary directory, and returns its path.
    pub(crate) fn switch_to_temp_directory(&self) -> io::Result<PathBuf> {
        let mut fallback = self.fallback_directory.lock();
        let directory = fallback.take().map_or_else(|| TempDir::with_prefix("entail-"), Ok)?;
        Ok(fallback.insert(directory).path().to_owned())
    }
}

/// Makes cargo write both final and intermediate artifacts to `directory`.
fn set_output_directory(command: &mut Command, directory: &Path) -> io::Result<()> {
    // A JSON string is also a TOML string.
    let setting = format!("build.build-dir={}", serde_json::to_string(directory)?);
    command.arg("--target-dir").arg(directory).args(["--config", &setting]);
    Ok(())
}
