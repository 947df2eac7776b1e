//! Generates the package through which one version is loaded.

use std::path::PathBuf;

use cargo_metadata::Package;
use toml::{Table, Value};

use super::command::{Tools, update_file};
use super::selection::Workspace;
use crate::Error;

/// Writes a package that depends on `package` with `features`, and returns its manifest's path.
///
/// It has the patches of `own_workspace`. Its lock file starts as that of `current_workspace`, so that
/// both versions use the same dependencies wherever their requirements allow.
pub(super) fn generate(
    tools: &Tools,
    package: &Package,
    features: &[String],
    own_workspace: Option<&Workspace>,
    current_workspace: &Workspace,
) -> Result<PathBuf, Error> {
    let path = package.manifest_path.parent().map_or("", |directory| directory.as_str());
    let features = features.to_vec();
    let dependency = toml::toml! { path = path default-features = false features = features };
    let text = render_manifest(
        &package.name,
        dependency,
        own_workspace.map(read_patches).unwrap_or_default(),
    );
    let workspaces = [Some(current_workspace), own_workspace].into_iter().flatten();
    let lock =
        workspaces.into_iter().find_map(|it| std::fs::read(it.resolve_path("Cargo.lock")).ok());
    let directory =
        tools.resolve_entry(&package.name, (&text, &current_workspace.metadata.workspace_root));
    update_file(&directory.join("lib.rs"), b"")?;
    // Cargo rewrites the lock file, so the copy that it started from is kept beside it.
    if let Some(lock) = lock
        && update_file(&directory.join("Cargo.lock.original"), &lock)?
    {
        update_file(&directory.join("Cargo.lock"), &lock)?;
    }
    let manifest = directory.join("Cargo.toml");
    update_file(&manifest, text.as_bytes())?;
    Ok(manifest)
}

/// The manifest of an empty library whose only dependency is `name`.
pub(super) fn render_manifest(name: &str, dependency: Table, patches: Table) -> String {
    let mut manifest = toml::toml! {
        [package]
        name = "entail-semver-dependent"
        edition = "2021"
        [lib]
        path = "lib.rs"
        [workspace]
    };
    manifest.insert(
        "dependencies".to_owned(),
        Table::from_iter([(name.to_owned(), dependency.into())]).into(),
    );
    manifest.insert("patch".to_owned(), patches.into());
    manifest.to_string()
}

/// The `[patch]` tables of `workspace`, with absolute paths.
fn read_patches(workspace: &Workspace) -> Table {
    let text = std::fs::read_to_string(workspace.resolve_path("Cargo.toml")).unwrap_or_default();
    let Some(Value::Table(mut patches)) = text.parse::<Table>().unwrap_or_default().remove("patch")
    else {
        return Table::new();
    };
    let sources = patches.iter_mut().filter_map(|(_, source)| source.as_table_mut());
    for (_, patch) in sources.flat_map(Table::iter_mut) {
        if let Some(Value::String(path)) = patch.get_mut("path") {
            *path = workspace.metadata.workspace_root.join(&*path).into_string();
        }
    }
    patches
}
