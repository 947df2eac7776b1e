//! The parts of cargo's configuration that select a compiler and a target, or that name an input of
//! the unit graph. Cargo reads the rest.

use std::env;
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};
use toml::{Table, Value};

use crate::ProjectError;
use crate::fingerprint::Fingerprint;

/// Variables that name a program. A value with no directory is searched for in `PATH`.
const PROGRAM_VARIABLES: [&str; 6] = [
    "RUSTC",
    "RUSTC_WRAPPER",
    "RUSTC_WORKSPACE_WRAPPER",
    "CARGO_BUILD_RUSTC",
    "CARGO_BUILD_RUSTC_WRAPPER",
    "CARGO_BUILD_RUSTC_WORKSPACE_WRAPPER",
];

/// Variables that name a file or a directory.
const PATH_VARIABLES: [&str; 2] = ["CARGO_HOME", "CARGO_RESOLVER_LOCKFILE_PATH"];

/// All the configuration files that apply in a directory, in order of decreasing precedence.
pub(crate) struct Config {
    files: Vec<ConfigFile>,
}

struct ConfigFile {
    path: PathBuf,
    text: Vec<u8>,
    table: Table,
}

/// The inputs of the unit graph that the configuration names.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct ConfiguredInputs {
    /// `resolver.lockfile-path`.
    pub(crate) lockfile: Option<PathBuf>,
    /// The keys of `[env]`, each of which the environment can override.
    pub(crate) variable_names: Vec<String>,
    /// The package directories in `[patch]`.
    pub(crate) patch_directories: Vec<PathBuf>,
    /// The directories in `paths`, which cargo searches for packages.
    pub(crate) override_directories: Vec<PathBuf>,
}

impl Config {
    /// Reads the configuration that applies in `start_directory`, and adds every candidate path to
    /// `fingerprint`.
    pub(crate) fn read(start_directory: &Path, fingerprint: &mut Fingerprint) -> Self {
        let mut config = Self { files: Vec::new() };
        for directory in start_directory.ancestors().map(|it| it.join(".cargo")).chain(cargo_home())
        {
            // Cargo ignores `config.toml` beside a `config`.
            if !config.add_file(&directory.join("config"), fingerprint) {
                config.add_file(&directory.join("config.toml"), fingerprint);
            }
        }
        config
    }

    /// Returns whether the file is readable. A syntax error is left for cargo to report.
    fn add_file(&mut self, path: &Path, fingerprint: &mut Fingerprint) -> bool {
        let Ok(text) = fingerprint.read_file(path) else { return false };
        let real_path = dunce::canonicalize(path).ok();
        if self.files.iter().any(|file| dunce::canonicalize(&file.path).ok() == real_path) {
            return true;
        }
        let table: Table = toml::from_slice(&text).unwrap_or_default();
        let includes = table.get("include").and_then(Value::as_array).cloned().unwrap_or_default();
        self.files.push(ConfigFile { path: path.to_owned(), text, table });
        for include in includes.iter().rev() {
            if let Some(included) = include.get("path").unwrap_or(include).as_str() {
                self.add_file(
                    &normalize_path(&path.with_file_name("").join(included)),
                    fingerprint,
                );
            }
        }
        true
    }

    pub(crate) fn contents(&self) -> Vec<(&Path, &[u8])> {
        self.files.iter().map(|file| (&*file.path, &*file.text)).collect()
    }

    /// Returns the program that the environment or `build.<key>` sets, where `key` is `rustc`,
    /// `rustc-wrapper` or `rustc-workspace-wrapper`. An empty value unsets it.
    pub(crate) fn get_program(&self, key: &str) -> Option<PathBuf> {
        let variable = key.to_uppercase().replace('-', "_");
        let get_configured = || {
            let (file, value) = self.get_value("build", key)?;
            let program = Path::new(value.as_str()?);
            Some(if is_bare_name(program) { program.to_owned() } else { file.resolve(program) })
        };
        get_path_variable(&variable)
            .or_else(|| get_path_variable(&format!("CARGO_BUILD_{variable}")))
            .or_else(get_configured)
            .filter(|program| !program.as_os_str().is_empty())
    }

    /// Returns the target that cargo builds for if its command line specifies none.
    pub(crate) fn resolve_target(&self) -> Result<Option<String>, ProjectError> {
        if let Ok(target) = env::var("CARGO_BUILD_TARGET") {
            return Ok(Some(target));
        }
        let target = match self.get_value("build", "target").map(|(_, value)| value) {
            Some(Value::Array(targets)) if targets.len() > 1 => {
                return Err(ProjectError::MultipleTargets);
            }
            Some(Value::Array(targets)) => targets.first(),
            target => target,
        };
        Ok(target.and_then(Value::as_str).map(String::from))
    }

    pub(crate) fn collect_inputs(&self) -> ConfiguredInputs {
        let get_lockfile = || {
            let (file, value) = self.get_value("resolver", "lockfile-path")?;
            Some(file.resolve(value.as_str()?))
        };
        let mut inputs = ConfiguredInputs {
            lockfile: get_path_variable("CARGO_RESOLVER_LOCKFILE_PATH").or_else(get_lockfile),
            variable_names: Vec::new(),
            patch_directories: Vec::new(),
            override_directories: Vec::new(),
        };
        for file @ ConfigFile { table, .. } in &self.files {
            let variables = table.get("env").and_then(Value::as_table);
            inputs.variable_names.extend(variables.into_iter().flat_map(Table::keys).cloned());
            let patches = iterate_values(table.get("patch")).flat_map(collect_dependency_paths);
            inputs.patch_directories.extend(patches.map(|path| file.resolve(path)));
            let overrides = iterate_strings(table.get("paths"));
            inputs.override_directories.extend(overrides.map(|path| file.resolve(path)));
        }
        inputs
    }

    fn get_value(&self, table: &str, key: &str) -> Option<(&ConfigFile, &Value)> {
        self.files.iter().find_map(|file| Some((file, file.table.get(table)?.get(key)?)))
    }
}

impl ConfigFile {
    /// Resolves `path` against the parent of the directory that contains this file.
    fn resolve(&self, path: impl AsRef<Path>) -> PathBuf {
        self.path.ancestors().nth(2).unwrap_or(&self.path).join(path)
    }
}

/// Iterates over the values of `table`, if it is a table.
pub(crate) fn iterate_values(table: Option<&Value>) -> impl Iterator<Item = &Value> {
    table.and_then(Value::as_table).into_iter().flat_map(Table::values)
}

/// Iterates over the strings in `array`, if it is an array.
pub(crate) fn iterate_strings(array: Option<&Value>) -> impl Iterator<Item = &str> {
    array.and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str)
}

/// Returns the `path` of each entry in a table of dependencies.
pub(crate) fn collect_dependency_paths(dependencies: &Value) -> Vec<&str> {
    iterate_values(Some(dependencies)).filter_map(|it| it.get("path")?.as_str()).collect()
}

/// Removes `.` and `..` without following symbolic links, as cargo does.
pub(crate) fn normalize_path(path: &Path) -> PathBuf {
    let mut normalized = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = normalized.pop(),
            _ => normalized.push(component),
        }
    }
    normalized
}

/// Returns the variables that hold a path, resolved against this process's working directory, which
/// differs from cargo's.
pub(crate) fn resolve_path_variables() -> Vec<(&'static str, OsString)> {
    let names = PROGRAM_VARIABLES.into_iter().chain(PATH_VARIABLES);
    names.filter_map(|name| Some((name, get_path_variable(name)?.into()))).collect()
}

fn get_path_variable(name: &str) -> Option<PathBuf> {
    let path = PathBuf::from(env::var_os(name)?);
    if path.is_absolute() || (PROGRAM_VARIABLES.contains(&name) && is_bare_name(&path)) {
        return Some(path);
    }
    Some(std::path::absolute(&path).unwrap_or(path))
}

pub(crate) fn is_bare_name(program: &Path) -> bool {
    program.components().count() <= 1
}

/// Returns the directory of cargo's configuration and downloads.
pub(crate) fn cargo_home() -> Option<PathBuf> {
    resolve_home_directory("CARGO_HOME", ".cargo")
}

/// Returns the directory that `variable` is set to, or else `default_name` in the user's home
/// directory.
pub(crate) fn resolve_home_directory(variable: &str, default_name: &str) -> Option<PathBuf> {
    let configured = get_path_variable(variable).filter(|path| !path.as_os_str().is_empty());
    Some(normalize_path(&configured.or_else(|| Some(env::home_dir()?.join(default_name)))?))
}

/// Returns the name of a variable in the form that is compared: Windows ignores case.
pub(crate) fn normalize_variable_name(name: &str) -> String {
    if cfg!(windows) { name.to_uppercase() } else { name.to_owned() }
}
