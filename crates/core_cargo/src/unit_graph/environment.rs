//! Separates the variables that cargo sets for a crate from those inherited from this process.

use std::collections::BTreeMap;
use std::env;
use std::path::Path;

use crate::config::normalize_variable_name;

/// Variables whose value describes one run of cargo. They are not part of a unit's identity, and
/// this process's own value takes precedence.
const RUN_SPECIFIC_VARIABLES: [&str; 5] = [
    "CARGO_MAKEFLAGS",
    "DYLD_FALLBACK_LIBRARY_PATH",
    "LD_LIBRARY_PATH",
    "RUSTUP_TOOLCHAIN_SOURCE",
    "RUST_RECURSION_COUNT",
];

/// Variables that differ from this process's only because of the dry run, rustup or a shell.
const IGNORED_VARIABLES: [&str; 7] =
    ["OLDPWD", "OUT_DIR", "PATH", "PWD", "RUSTC_WRAPPER", "SHLVL", "_"];

/// Variables that cargo or rustup sets, even if this process has the same value.
const ALWAYS_SET_VARIABLES: [&str; 7] = [
    "CARGO",
    "CARGO_BIN_NAME",
    "CARGO_CRATE_NAME",
    "CARGO_HOME",
    "CARGO_PRIMARY_PACKAGE",
    "RUSTUP_HOME",
    "RUSTUP_TOOLCHAIN",
];
const ALWAYS_SET_PREFIXES: [&str; 2] = ["CARGO_MANIFEST_", "CARGO_PKG_"];

/// The variables that cargo, its `[env]` table and the user's wrappers add for one crate.
#[derive(Default)]
pub(super) struct AddedVariables {
    pub(super) stable: Vec<(String, String)>,
    pub(super) run_specific: Vec<(String, String)>,
}

impl AddedVariables {
    /// `recorded` is the environment of rustc in a dry run that wrote to `target_directory`, and
    /// `configured_names` are the keys of `[env]`.
    pub(super) fn select(
        recorded: &BTreeMap<String, String>,
        configured_names: &[String],
        target_directory: &Path,
    ) -> Self {
        let mut added = Self::default();
        for (name, value) in recorded {
            let normalized = &*normalize_variable_name(name);
            let inherited = env::var_os(name);
            let is_inherited = inherited.as_ref().is_some_and(|it| it.to_string_lossy() == **value);
            let is_configured = configured_names.contains(name);
            if RUN_SPECIFIC_VARIABLES.contains(&normalized) {
                added
                    .run_specific
                    .push((name.clone(), remove_run_state(name, value, target_directory)));
                continue;
            }
            // Windows keeps each drive's working directory in a variable such as `=C:`.
            let is_ignored = IGNORED_VARIABLES.contains(&normalized) || name.starts_with('=');
            let is_always_set = ALWAYS_SET_VARIABLES.contains(&normalized)
                || ALWAYS_SET_PREFIXES.iter().any(|prefix| normalized.starts_with(prefix));
            if is_always_set || (!is_inherited && (is_configured || !is_ignored)) {
                // A test has paths in the target directory, which differs between dry runs.
                let value = value.replace(&*target_directory.to_string_lossy(), "target");
                added.stable.push((name.clone(), value));
            }
        }
        added
    }
}

/// Removes the jobserver, and the search paths of the dry run and of this process.
fn remove_run_state(name: &str, value: &str, target_directory: &Path) -> String {
    if name == "CARGO_MAKEFLAGS" {
        return String::new();
    }
    if !name.ends_with("PATH") {
        return value.to_owned();
    }
    let inherited: Vec<_> = env::var_os(name).iter().flat_map(env::split_paths).collect();
    let paths = env::split_paths(value)
        .filter(|it| !it.starts_with(target_directory) && !inherited.contains(it));
    env::join_paths(paths).unwrap_or_default().to_string_lossy().into_owned()
}
