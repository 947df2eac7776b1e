//! Obtains the source of a baseline: from a directory, from git or from a registry.

use std::path::Path;
use std::process::Command;

use cargo_metadata::Package;
use cargo_metadata::semver::Version;

use super::Baseline;
use super::command::{Tools, read_metadata, read_stdout, update_file};
use super::dependent::render_manifest;
use super::selection::{Workspace, is_library};
use crate::Error;

/// The workspace of a [`Baseline::Root`].
pub(super) fn read_root(tools: &Tools, baseline: &Baseline) -> Result<Option<Workspace>, Error> {
    let Baseline::Root(root) = baseline else { return Ok(None) };
    let manifest = if root.is_file() { root.clone() } else { root.join("Cargo.toml") };
    let manifest = dunce::canonicalize(&manifest).map_err(Error::for_path(manifest))?;
    Workspace::read(tools, &manifest).map(Some)
}

/// Extracts `revision` of the repository around `workspace` into the cache. It uses an index file of
/// its own, so the repository is only read.
pub(super) fn check_out(
    tools: &Tools,
    workspace: &Workspace,
    revision: &str,
) -> Result<Workspace, Error> {
    let action = format!("check out `{revision}`");
    let create_git = |directory: &Path, arguments: &[&str]| {
        let mut command = Command::new("git");
        command.current_dir(directory).args(arguments);
        command
    };
    let root = workspace.resolve_path("");
    let read_line = |arguments| {
        Ok::<_, Error>(
            read_stdout(&mut create_git(&root, arguments), &action)?
                .trim_end_matches('\n')
                .to_owned(),
        )
    };
    let tree_name = format!("{revision}^{{tree}}");
    let verify = ["rev-parse", "--verify", "--end-of-options", &tree_name];
    let tree = read_line(&verify)?;
    let directory = tools.resolve_entry("git", &tree);
    if !directory.is_dir() {
        let cache = directory.parent().unwrap_or(&directory);
        let scratch = tempfile::tempdir_in(cache).map_err(Error::for_path(cache))?;
        let (files, repository) =
            (scratch.path().join("files"), read_line(&["rev-parse", "--show-toplevel"])?);
        let prefix = format!("--prefix={}/", files.display());
        for arguments in [
            &["read-tree", &tree][..],
            &["checkout-index", "--all", "--ignore-skip-worktree-bits", &prefix],
        ] {
            let mut command = create_git(Path::new(&repository), arguments);
            read_stdout(command.env("GIT_INDEX_FILE", scratch.path().join("index")), &action)?;
        }
        // Another process may have extracted the same tree meanwhile.
        std::fs::rename(files, &directory)
            .or_else(|error| if directory.is_dir() { Ok(()) } else { Err(error) })
            .map_err(Error::for_path(&directory))?;
    }
    let manifest = directory.join(read_line(&["rev-parse", "--show-prefix"])?).join("Cargo.toml");
    if !manifest.is_file() {
        return Err(Error::Selection(format!(
            "the workspace's `Cargo.toml` is not in `{revision}`"
        )));
    }
    Workspace::read(tools, &manifest)
}

/// The baseline of `package`. `None` if there is none, which is an error if it `is_required`.
pub(super) fn find_package(
    tools: &Tools,
    baseline: &Baseline,
    workspace: Option<&Workspace>,
    package: &Package,
    is_required: bool,
) -> Result<Option<Package>, Error> {
    let name = &package.name;
    if let Some(workspace) = workspace {
        let found =
            workspace.metadata.packages.iter().find(|it| it.name == *name && is_library(it));
        return match found {
            None if is_required => {
                Err(Error::Selection(format!("the baseline has no library package `{name}`")))
            }
            found => Ok(found.cloned()),
        };
    }
    let requirement = match baseline {
        Baseline::Version(text) => {
            let version = Version::parse(text)
                .map_err(|error| Error::Selection(format!("`{text}` is not a version: {error}")))?;
            format!("={version}")
        }
        _ => format!("<{}", Version { build: Default::default(), ..package.version.clone() }),
    };
    download(tools, package, &requirement).map(Some)
}

/// The latest published version of `package` that meets `requirement`.
fn download(tools: &Tools, package: &Package, requirement: &str) -> Result<Package, Error> {
    let name = package.name.as_str();
    let registry =
        package.publish.iter().flatten().next().filter(|registry| *registry != "crates-io");
    let record =
        tools.resolve_entry("package", (name, requirement, registry, &tools.working_directory));
    let cached =
        std::fs::read(&record).ok().and_then(|json| serde_json::from_slice::<Package>(&json).ok());
    if let Some(found) = cached.filter(|it| it.manifest_path.is_file()) {
        return Ok(found);
    }
    let mut dependency = toml::toml! { version = requirement default-features = false };
    dependency.extend(registry.map(|registry| ("registry".to_owned(), registry.as_str().into())));
    let scratch = tempfile::tempdir().map_err(Error::for_path(std::env::temp_dir()))?;
    let manifest = scratch.path().join("Cargo.toml");
    update_file(&manifest, render_manifest(name, dependency, toml::Table::new()).as_bytes())?;
    update_file(&scratch.path().join("lib.rs"), b"")?;
    let action = format!("get `{name}` {requirement} from the registry");
    let metadata = read_metadata(&mut tools.create_metadata_command(&manifest), &action)?;
    let root = metadata
        .resolve
        .as_ref()
        .and_then(|it| it.nodes.iter().find(|node| Some(&node.id) == it.root.as_ref()));
    let found = root.and_then(|root| root.dependencies.first()).map(|id| metadata[id].clone());
    let found = found.ok_or_else(|| Error::Command {
        action,
        message: "cargo selected no version".to_owned(),
    })?;
    // A later release can change the result of any other requirement.
    if requirement.starts_with('=')
        && let Ok(json) = serde_json::to_vec(&found)
    {
        update_file(&record, &json)?;
    }
    Ok(found)
}
