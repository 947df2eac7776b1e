//! One run of a build script: the files that the wrapper leaves for it, and its inputs.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::cache::{CacheDirectory, CacheKey};
use crate::fingerprint::{Fingerprint, TreeFilter};
use crate::unit_graph::Unit;

/// The run of the build script whose output a unit is compiled with.
pub(super) struct ScriptRun<'a> {
    unit: &'a Unit,
    pub(super) out_dir: PathBuf,
    /// The directory that the wrapper's `run_script` writes to.
    run_directory: PathBuf,
}

/// The `rerun-if-*` directives in a script's output.
#[derive(Default, PartialEq, Debug)]
struct RerunDirectives<'a> {
    paths: Vec<&'a str>,
    variables: Vec<&'a str>,
}

impl<'a> ScriptRun<'a> {
    /// Returns `None` if `unit` has no build script.
    pub(super) fn new(unit: &'a Unit, target_directory: &Path) -> Option<Self> {
        let out_dir = &unit.script.as_ref()?.out_dir;
        let run_directory = target_directory.join("entail-scripts").join(out_dir);
        Some(Self { unit, out_dir: target_directory.join(out_dir), run_directory })
    }

    /// Returns the key under which the inputs of the last run are stored.
    pub(super) fn cache_key(&self) -> CacheKey {
        CacheKey::new(CacheDirectory::Records, "script", &self.out_dir)
    }

    /// Makes cargo run the script again.
    pub(super) fn invalidate(&self) {
        let _ = fs::remove_file(self.run_directory.join("marker"));
    }

    /// Returns a fingerprint that is fresh until the script runs again.
    pub(super) fn fingerprint_transcript(&self) -> Fingerprint {
        let mut fingerprint = Fingerprint::default();
        fingerprint.add_metadata(&self.run_directory.join("transcript"));
        fingerprint
    }

    /// Returns the fingerprint of the inputs that make cargo repeat a run that began after `start`.
    pub(super) fn compute_fingerprint(&self, start: SystemTime) -> Fingerprint {
        let mut fingerprint = self.fingerprint_transcript();
        let Ok(transcript) = fs::read(self.run_directory.join("transcript")) else {
            return Fingerprint::create_stale();
        };
        let directives = RerunDirectives::parse(&transcript);
        let Unit { package_directory, is_downloaded, .. } = self.unit;
        if directives == RerunDirectives::default() && !is_downloaded {
            fingerprint.watch_tree(package_directory, TreeFilter::Sources, start);
        }
        directives.variables.iter().for_each(|name| fingerprint.add_variable(name));
        for path in directives.paths.iter().map(|path| package_directory.join(path)) {
            // Cargo treats a downloaded package as immutable, even if a watched file is missing.
            if !(*is_downloaded && path.starts_with(package_directory)) {
                fingerprint.watch_tree(&path, TreeFilter::All, start);
            }
        }
        fingerprint
    }
}

impl<'a> RerunDirectives<'a> {
    fn parse(transcript: &'a [u8]) -> Self {
        let mut directives = Self::default();
        // Cargo skips a line that is not UTF-8.
        let lines = transcript.split(|&byte| byte == b'\n').flat_map(str::from_utf8).map(str::trim);
        for line in lines {
            let directive = line.strip_prefix("cargo::").or_else(|| line.strip_prefix("cargo:"));
            match directive.and_then(|directive| directive.split_once('=')) {
                Some(("rerun-if-changed", path)) => directives.paths.push(path),
                Some(("rerun-if-env-changed", name)) => directives.variables.push(name),
                _ => {}
            }
        }
        directives
    }
}
