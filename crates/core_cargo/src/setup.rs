//! The toolchain and the target of a project, found without cargo.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};

use crate::cache::{CacheDirectory, CacheKey};
use crate::cargo::read_output;
use crate::config::{
    Config, ConfiguredInputs, cargo_home, is_bare_name, normalize_variable_name,
    resolve_home_directory, resolve_path_variables,
};
use crate::digest::Digest;
use crate::fingerprint::Fingerprint;
use crate::sysroot::Toolchain;
use crate::{Options, ProgressReporter, ProjectError};

/// The prefixes of the `CARGO_*` and `RUST*` variables that do not affect compilation.
const IGNORED_VARIABLE_PREFIXES: &[&str] = &[
    "CARGO_BIN_",
    "CARGO_CRATE_",
    "CARGO_MAKEFLAGS",
    "CARGO_MANIFEST_",
    "CARGO_PKG_",
    "CARGO_TERM_",
    "RUSTUP_TOOLCHAIN_SOURCE",
    "RUST_",
];

/// The toolchain and configuration that cargo would use for a project, before it reads a manifest.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Setup {
    pub(crate) toolchain: Toolchain,
    pub(crate) target_spec: TargetSpec,
    /// The user's `RUSTC_WRAPPER`, from the environment or the configuration.
    pub(crate) rustc_wrapper: Option<PathBuf>,
    /// A hash of the user's wrappers, and of the compiler if the user has configured one.
    pub(crate) programs_digest: Digest,
    pub(crate) configured_inputs: ConfiguredInputs,
    /// A hash of the toolchain, cargo's configuration and its environment variables.
    pub(crate) digest: Digest,
}

impl Setup {
    /// Loads the setup of the project in `directory` with its fingerprint. It runs rustc only on a
    /// cache miss.
    pub(crate) fn load(
        directory: &Path,
        options: &Options,
    ) -> Result<(Fingerprint, Self), ProjectError> {
        let (variables, target) =
            ((collect_variables(), resolve_path_variables()), &options.selection.target);
        let identity = (directory, &variables, target, env::var_os("PATH"), cargo_home());
        let key = CacheKey::new(CacheDirectory::Records, "setup", identity);
        if let Some(cached) = options.cache.load_with_fingerprint(&key) {
            return Ok(cached);
        }
        let mut fingerprint = Fingerprint::default();
        let config = Config::read(directory, &mut fingerprint);
        for path in iterate_toolchain_files(directory) {
            let _ = fingerprint.read_file(&path);
        }
        let target = if target.is_some() { target.clone() } else { config.resolve_target()? };
        let target = target.filter(|target| target != "host-tuple");
        let programs = ["rustc", "rustc-wrapper", "rustc-workspace-wrapper"]
            .map(|key| config.get_program(key));
        let programs_digest = Digest::of(programs.each_ref().map(|program| {
            program.as_deref().map(|program| (program, digest_program(program, &mut fingerprint)))
        }));
        let [rustc, rustc_wrapper, _] = programs;
        let toolchain = Toolchain::from_rustc(
            &rustc.unwrap_or_else(|| "rustc".into()),
            directory,
            target.as_deref(),
        )?;
        let rustc = format!("rustc{}", env::consts::EXE_SUFFIX);
        for bin in get_search_path().into_iter().chain([toolchain.sysroot.join("bin")]) {
            fingerprint.add_metadata(&bin.join(&rustc));
        }
        let setup = Self {
            target_spec: query_target_spec(&toolchain, directory)?,
            digest: Digest::of((
                &toolchain.version,
                &toolchain.sysroot,
                config.contents(),
                variables,
                programs_digest,
                cargo_home(),
            )),
            toolchain,
            rustc_wrapper,
            programs_digest,
            configured_inputs: config.collect_inputs(),
        };
        options.cache.store(&key, &fingerprint, &setup);
        Ok((fingerprint, setup))
    }
}

/// Hashes the file that `program` resolves to, and adds each candidate path to `fingerprint`.
fn digest_program(program: &Path, fingerprint: &mut Fingerprint) -> Option<Digest> {
    let directories = if is_bare_name(program) { get_search_path() } else { vec![PathBuf::new()] };
    let mut candidates = directories.iter().flat_map(|directory| {
        let path = directory.join(program);
        let with_extension = cfg!(windows).then(|| path.with_added_extension("exe"));
        with_extension.into_iter().chain([path])
    });
    candidates.find_map(|path| Some(Digest::of_bytes(&fingerprint.read_file(&path).ok()?)))
}

fn get_search_path() -> Vec<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect()
}

fn collect_variables() -> Vec<(OsString, OsString)> {
    let is_relevant = |name: &str| {
        let name = normalize_variable_name(name);
        (name.starts_with("CARGO_") || name.starts_with("RUST"))
            && !IGNORED_VARIABLE_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
    };
    let mut variables: Vec<_> =
        env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_relevant)).collect();
    variables.sort();
    variables
}

/// Iterates over every file that rustup consults to select a toolchain in `directory`.
fn iterate_toolchain_files(directory: &Path) -> impl Iterator<Item = PathBuf> {
    let toolchain_files = |directory: &Path| {
        [directory.join("rust-toolchain"), directory.join("rust-toolchain.toml")]
    };
    let settings =
        resolve_home_directory("RUSTUP_HOME", ".rustup").map(|home| home.join("settings.toml"));
    directory.ancestors().flat_map(toolchain_files).chain(settings)
}

/// The fields of rustc's target specification that determine layouts.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct TargetSpec {
    pub(crate) pointer_bits: u32,
    pub(crate) data_layout: String,
    pub(crate) c_enum_min_bits: u32,
}

fn query_target_spec(toolchain: &Toolchain, directory: &Path) -> Result<TargetSpec, ProjectError> {
    let mut rustc = Command::new(&toolchain.rustc);
    rustc.args(["-Zunstable-options", "--print=target-spec-json", "--target", &toolchain.target]);
    rustc.env("RUSTC_BOOTSTRAP", "1").current_dir(directory);
    let output = read_output(&mut rustc, &ProgressReporter::default())?;
    let spec: serde_json::Value = serde_json::from_str(&output).unwrap_or_default();
    // Older releases write a width as a string.
    let get_bits = |key: &str| spec[key].to_string().trim_matches('"').parse().ok();
    Ok(TargetSpec {
        pointer_bits: get_bits("target-pointer-width").unwrap_or(usize::BITS),
        data_layout: spec["data-layout"].as_str().unwrap_or("missing").into(),
        c_enum_min_bits: get_bits("c-enum-min-bits")
            .or(get_bits("target-c-int-width"))
            .unwrap_or(32),
    })
}
