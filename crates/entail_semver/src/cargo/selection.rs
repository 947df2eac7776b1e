//! Reads a workspace, and selects the packages to compare.

use std::path::{Path, PathBuf};

use cargo_metadata::{Metadata, Package, TargetKind};

use super::Check;
use super::command::{Tools, read_metadata, update_file};
use crate::{Error, Policy};

/// The members of a workspace, without their dependencies.
pub(super) struct Workspace {
    pub(super) metadata: Metadata,
}

impl Workspace {
    pub(super) fn read(tools: &Tools, manifest: &Path) -> Result<Self, Error> {
        let mut command = tools.create_metadata_command(manifest);
        let action = format!("read `{}`", manifest.display());
        Ok(Self { metadata: read_metadata(command.arg("--no-deps"), &action)? })
    }

    pub(super) fn resolve_path(&self, name: &str) -> PathBuf {
        self.metadata.workspace_root.join(name).into()
    }

    pub(super) fn select_packages(
        &self,
        tools: &Tools,
        check: &Check<'_>,
    ) -> Result<Vec<Package>, Error> {
        let members = &self.metadata.packages;
        if !check.excluded.is_empty() && !check.is_workspace {
            return Err(Error::Selection("`--exclude` needs `--workspace`".to_owned()));
        }
        let mut selected = Vec::new();
        if check.is_workspace || check.packages.is_empty() {
            let defaults = &self.metadata.workspace_default_members;
            selected.extend(
                members
                    .iter()
                    .filter(|it| check.is_workspace || defaults.contains(&it.id))
                    .cloned(),
            );
            let is_single = selected.len() == 1 && !check.is_workspace;
            selected.retain(|package| {
                let is_private = package.publish.as_ref().is_some_and(Vec::is_empty);
                is_library(package)
                    && (is_single || !is_private)
                    && !check.excluded.iter().any(|spec| matches_spec(package, spec))
            });
        }
        let mut dependencies = None;
        for spec in &check.packages {
            let mut found: Vec<_> = members.iter().filter(|it| matches_spec(it, spec)).collect();
            if found.is_empty() {
                if dependencies.is_none() {
                    dependencies = Some(self.resolve_dependencies(tools)?);
                }
                found.extend(dependencies.iter().flatten().filter(|it| matches_spec(it, spec)));
            }
            match found[..] {
                [package] if !is_library(package) => {
                    return Err(Error::Selection(format!("`{spec}` has no library")));
                }
                [package] if selected.iter().any(|it| it.id == package.id) => {}
                [package] => selected.push(package.clone()),
                [] => {
                    return Err(Error::Selection(format!(
                        "no package `{spec}` is in the workspace or among its dependencies"
                    )));
                }
                _ => {
                    let choices: Vec<_> =
                        found.iter().map(|it| format!("`{}@{}`", it.name, it.version)).collect();
                    return Err(Error::Selection(format!(
                        "`{spec}` could be {}: give `-p` one of them",
                        choices.join(" or ")
                    )));
                }
            }
        }
        if selected.is_empty() {
            return Err(Error::Selection(
                "no selected package is a library that can be published".to_owned(),
            ));
        }
        Ok(selected)
    }

    pub(super) fn read_policy(&self, package: &Package) -> Result<Policy, Error> {
        let parse = |metadata: &serde_json::Value, manifest: PathBuf| {
            let table = metadata.pointer("/entail/semver").cloned();
            let policy = table.map_or(Ok(Policy::default()), serde_json::from_value);
            policy.map_err(|error| Error::Configuration { manifest, message: error.to_string() })
        };
        let inherited = parse(&self.metadata.workspace_metadata, self.resolve_path("Cargo.toml"))?;
        Ok(parse(&package.metadata, package.manifest_path.clone().into())?.inherit(&inherited))
    }

    /// All packages of the workspace's dependency graph. Cargo updates a copy of the lock file.
    fn resolve_dependencies(&self, tools: &Tools) -> Result<Vec<Package>, Error> {
        let scratch = tempfile::tempdir().map_err(Error::for_path(std::env::temp_dir()))?;
        let lockfile = scratch.path().join("Cargo.lock");
        if let Ok(contents) = std::fs::read(self.resolve_path("Cargo.lock")) {
            update_file(&lockfile, &contents)?;
        }
        let mut command = tools.create_metadata_command(&tools.manifest);
        command.arg("--all-features").env("CARGO_RESOLVER_LOCKFILE_PATH", lockfile);
        Ok(read_metadata(&mut command, "resolve the dependencies")?.packages)
    }
}

pub(super) fn is_library(package: &Package) -> bool {
    let kinds = package.targets.iter().flat_map(|target| &target.kind);
    kinds.into_iter().any(|kind| {
        matches!(
            kind,
            TargetKind::Lib
                | TargetKind::RLib
                | TargetKind::DyLib
                | TargetKind::CDyLib
                | TargetKind::StaticLib
                | TargetKind::ProcMacro
        )
    })
}

/// Whether `spec`, which is `NAME` or `NAME@VERSION` with a possibly partial version, is `package`.
fn matches_spec(package: &Package, spec: &str) -> bool {
    let (name, prefix) = spec.split_once('@').map_or((spec, None), |(name, it)| (name, Some(it)));
    let version = package.version.to_string();
    let is_prefix = |prefix| {
        version
            .strip_prefix(prefix)
            .is_some_and(|rest: &str| rest.is_empty() || rest.starts_with(['.', '+']))
    };
    package.name.as_str() == name && prefix.is_none_or(is_prefix)
}
