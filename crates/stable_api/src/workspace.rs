//! Selects the packages and the targets of a [`Project`], as cargo does.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{Analysis, Error, Project, convert};

/// One of cargo's target selection flags. See [`Project::targets`].
#[doc = since!("workspaces")]
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub enum TargetFilter {
    /// `--lib`
    Lib,
    /// `--bin NAME`
    Bin(String),
    /// `--bins`
    Bins,
    /// `--example NAME`
    Example(String),
    /// `--examples`
    Examples,
    /// `--test NAME`
    Test(String),
    /// `--tests`, which includes the unit tests of the library and the binaries.
    Tests,
    /// `--bench NAME`
    Bench(String),
    /// `--benches`
    Benches,
    /// `--all-targets`
    All,
}

/// A target of a package, with the features and the profile that it is compiled with. The fields
/// have the values of cargo's `compiler-artifact` message.
#[doc = since!("workspaces")]
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Target {
    /// The package's name.
    pub package: String,
    /// The package's version.
    pub version: String,
    /// Cargo's unique identifier of the package.
    pub package_id: String,
    /// The path of the package's `Cargo.toml`.
    pub manifest_path: PathBuf,
    /// The root directory of the project's workspace.
    pub workspace_root: PathBuf,
    /// The target's name.
    pub name: String,
    /// `bin`, `example`, `test`, `bench` or `custom-build`, or the crate types of a library.
    pub kinds: Vec<String>,
    /// The crate types, such as `lib`, `bin` or `proc-macro`.
    pub crate_types: Vec<String>,
    /// The path of the crate's root file.
    pub root_file: PathBuf,
    /// The year of the edition.
    pub edition: String,
    /// The manifest's `required-features`.
    pub required_features: Vec<String>,
    /// The manifest's `doc`.
    pub is_documented: bool,
    /// The manifest's `doctest`.
    pub has_doctests: bool,
    /// The manifest's `test`.
    pub is_tested: bool,
    /// The enabled features.
    pub features: Vec<String>,
    /// The profile's `opt-level`.
    pub opt_level: String,
    /// The profile's `debug-assertions`.
    pub has_debug_assertions: bool,
    /// The profile's `overflow-checks`.
    pub has_overflow_checks: bool,
    /// Whether it is compiled with `cfg(test)`.
    pub is_test_build: bool,
}

impl Project {
    /// Selects several packages, like a repeated `--package`. Each is as for
    /// [`package`](Self::package), or is a glob pattern for members of the workspace.
    #[doc = since!("workspaces")]
    pub fn packages(mut self, specs: impl IntoIterator<Item: Into<String>>) -> Self {
        self.0.selection.packages = specs.into_iter().map(Into::into).collect();
        self
    }

    /// Cargo's `--workspace`.
    #[doc = since!("workspaces")]
    pub fn workspace(mut self, enabled: bool) -> Self {
        self.0.selection.is_workspace = enabled;
        self
    }

    /// Leaves a member out of [`workspace`](Self::workspace), like cargo's `--exclude`.
    #[doc = since!("workspaces")]
    pub fn exclude(mut self, spec: impl Into<String>) -> Self {
        self.0.selection.excluded_packages.push(spec.into());
        self
    }

    /// Adds the targets that `filter` matches to the selection. Without any filter, the library and
    /// the binaries are selected. Tests, examples and benchmarks get their dev-dependencies.
    #[doc = since!("workspaces")]
    pub fn targets(mut self, filter: TargetFilter) -> Self {
        self.0.selection.target_filters.push(convert::workspace::target_filter(filter));
        self
    }

    /// With `false`, [`Analysis::check`] checks every body and runs every macro of the crates that
    /// it covers, instead of reusing what an edit has not affected. The diagnostics are the same.
    #[doc = since!("workspaces")]
    pub fn incremental(mut self, enabled: bool) -> Self {
        self.0.rechecks = !enabled;
        self
    }

    /// Cargo's `--profile`, which determines `cfg(debug_assertions)` and `cfg(panic)`.
    #[doc = since!("workspaces")]
    pub fn profile(mut self, name: impl Into<String>) -> Self {
        self.0.selection.profile = Some(name.into());
        self
    }
}

impl Analysis {
    /// The selected targets of the project's selected packages, dependencies first. No crate is
    /// read. The list is empty without a project.
    ///
    /// # Errors
    ///
    /// [`Error::Load`] if cargo cannot resolve the project's crate graph.
    #[doc = since!("workspaces")]
    pub fn selected_targets(&self) -> Result<Vec<Target>, Error> {
        let graph = self.context.unit_graph().map_err(convert::check::error)?;
        let targets = graph.into_iter().flat_map(|graph| {
            graph.targets().iter().map(|&unit| convert::workspace::target(graph, unit))
        });
        Ok(targets.collect())
    }
}
