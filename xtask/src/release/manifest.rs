//! Sets versions in manifests, preserving their layout and comments.

use anyhow::{Context, Result};
use toml_edit::{DocumentMut, Item, value};
use version_check::Version;

/// The manifest at the root of the workspace.
pub(super) struct Workspace(pub(super) DocumentMut);

impl Workspace {
    pub(super) fn core_version(&self) -> Result<Version> {
        let package = self.0.get("workspace").and_then(|workspace| workspace.get("package"));
        let version = package.and_then(|package| Version::parse(package.get("version")?.as_str()?));
        version.context("Cargo.toml has no `workspace.package.version`")
    }

    /// Returns the names of the core's packages.
    pub(super) fn set_core_version(&mut self, version: Version) -> Vec<String> {
        let workspace = &mut self.0["workspace"];
        set_value(&mut workspace["package"]["version"], version.to_string());
        let mut packages = Vec::new();
        let dependencies = workspace["dependencies"].as_table_mut().into_iter();
        for (name, dependency) in dependencies.flat_map(|table| table.iter_mut()) {
            if dependency.get("path").is_some() && name.get() != "stable_api" {
                set_value(&mut dependency["version"], format!("={version}"));
                packages.push(name.get().to_owned());
            }
        }
        packages
    }

    pub(super) fn set_api_version(&mut self, version: Version) {
        set_value(
            &mut self.0["workspace"]["dependencies"]["stable_api"]["version"],
            version.to_string(),
        );
    }
}

/// Returns the `manifest` of `stable_api` with its version set to `version`.
pub(super) fn with_api_version(manifest: &str, version: Version) -> Result<DocumentMut> {
    let mut manifest: DocumentMut = manifest.parse()?;
    set_value(&mut manifest["package"]["version"], version.to_string());
    // Cargo allows one package for each `links` name, and a build may have several major lines.
    set_value(&mut manifest["package"]["links"], format!("stable_api_{}", version.to_mmp().0));
    Ok(manifest)
}

fn set_value(item: &mut Item, text: String) {
    let decor = item.as_value().map(|old| old.decor().clone()).unwrap_or_default();
    *item = value(text);
    if let Some(new) = item.as_value_mut() {
        *new.decor_mut() = decor;
    }
}
