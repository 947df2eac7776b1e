//! The files and variables that cargo reads to compute a `UnitGraph`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use cargo_metadata::Metadata;
use toml::Value;
use walkdir::WalkDir;

use super::UnitGraph;
use crate::cargo::Cargo;
use crate::config::{collect_dependency_paths, iterate_strings, iterate_values, normalize_path};
use crate::fingerprint::{Fingerprint, is_source};

/// The files whose presence gives a package a target or a `CARGO_PKG_README`.
const IMPLICIT_FILES: [&str; 6] =
    ["build.rs", "src/lib.rs", "src/main.rs", "README.md", "README.txt", "README"];

/// Where cargo discovers targets. Only the first matters without a target selection flag.
const TARGET_PATTERNS: [&str; 4] = ["src/bin/*", "examples/*", "tests/*", "benches/*"];

const DEPENDENCY_TABLES: [&str; 6] = [
    "dependencies",
    "dev-dependencies",
    "dev_dependencies",
    "build-dependencies",
    "build_dependencies",
    "replace",
];

/// Returns the fingerprint of `graph`, for which cargo started at `start`. It excludes the setup.
pub(super) fn compute_fingerprint(
    graph: &UnitGraph,
    workspace: &Metadata,
    cargo: &Cargo,
    start: SystemTime,
) -> Fingerprint {
    let (mut fingerprint, configured) = (Fingerprint::default(), &cargo.setup.configured_inputs);
    let root = workspace.workspace_root.as_std_path();
    // Cargo may have written the lock file itself. Before 1.97 it ignores the configured path.
    for lockfile in configured.lockfile.iter().chain([&root.join("Cargo.lock")]) {
        let _ = fingerprint.read_file(lockfile);
    }

    let (downloads, local): (Vec<_>, Vec<_>) =
        graph.units.iter().partition(|unit| unit.is_downloaded);
    downloads.iter().for_each(|unit| fingerprint.add_existence(&unit.root_file));
    let members = workspace.packages.iter().filter_map(|it| it.manifest_path.parent());
    let mut packages: BTreeSet<PathBuf> = members.map(PathBuf::from).collect();
    packages.extend(local.iter().map(|unit| unit.package_directory.clone()));
    let target_patterns =
        &TARGET_PATTERNS[..if cargo.options.selection.target_filters.is_empty() { 1 } else { 4 }];
    for package in &packages {
        IMPLICIT_FILES.iter().for_each(|file| fingerprint.add_existence(&package.join(file)));
        for pattern in target_patterns {
            for target in expand_pattern(package, pattern, &mut fingerprint) {
                fingerprint.add_existence(&target.join("main.rs"));
            }
        }
    }

    packages.insert(root.to_owned());
    packages.extend(configured.patch_directories.iter().cloned());
    for directory in &configured.override_directories {
        packages.extend(expand_pattern(directory, "**", &mut fingerprint));
    }
    add_manifests(packages, root, start, &mut fingerprint);

    // The setup covers cargo's own variables.
    let added = graph.units.iter().flat_map(|unit| &unit.env).map(|(name, _)| name.as_str());
    let names = added
        .filter(|name| !name.starts_with("CARGO"))
        .chain(configured.variable_names.iter().map(String::as_str));
    names.collect::<BTreeSet<_>>().into_iter().for_each(|name| fingerprint.add_variable(name));
    fingerprint
}

/// Adds the manifests of `packages`, and of every package that they reach by a path. One that is
/// not compiled still takes part in resolution: an unused patch, an optional or a dev-dependency.
fn add_manifests(
    packages: BTreeSet<PathBuf>,
    workspace_root: &Path,
    start: SystemTime,
    fingerprint: &mut Fingerprint,
) {
    let (mut pending, mut visited) = (Vec::from_iter(packages), BTreeSet::new());
    while let Some(directory) = pending.pop().map(|directory| normalize_path(&directory)) {
        if !visited.insert(directory.clone()) {
            continue;
        }
        // A package can inherit from a workspace in any directory above it.
        pending.extend(directory.parent().map(Path::to_owned));
        let text = fingerprint.read_file_unchanged_since(&directory.join("Cargo.toml"), start);
        let Some(manifest) = text.and_then(|text| toml::from_slice::<Value>(&text).ok()) else {
            continue;
        };
        pending.extend(collect_paths(&manifest).into_iter().map(|path| directory.join(path)));
        let workspace = manifest.get("workspace").filter(|_| directory == workspace_root);
        for pattern in iterate_strings(workspace.and_then(|table| table.get("members"))) {
            pending.extend(expand_pattern(&directory, pattern, fingerprint));
        }
    }
}

/// Returns the directories of the other manifests that `manifest` refers to.
fn collect_paths(manifest: &Value) -> Vec<&str> {
    let sections = iterate_values(manifest.get("target")).chain(manifest.get("workspace"));
    let tables = sections
        .chain([manifest])
        .flat_map(|section| DEPENDENCY_TABLES.iter().filter_map(|name| section.get(name)))
        .chain(iterate_values(manifest.get("patch")));
    let workspace = manifest.get("package").and_then(|it| it.get("workspace")?.as_str());
    tables.flat_map(collect_dependency_paths).chain(workspace).collect()
}

/// Returns every directory below `root` that the glob `pattern` could match, assuming that a
/// component with a wildcard matches all names. Adds the directory listings that it reads to
/// `fingerprint`.
fn expand_pattern(root: &Path, pattern: &str, fingerprint: &mut Fingerprint) -> Vec<PathBuf> {
    let mut directories = vec![root.to_owned()];
    for component in Path::new(pattern).components().map(|component| component.as_os_str()) {
        let depths = match component.to_str() {
            Some("**") => 0..=usize::MAX,
            Some(name) if name.contains(['*', '?', '[']) => 1..=1,
            _ => {
                directories.iter_mut().for_each(|directory| directory.push(component));
                continue;
            }
        };
        for parent in std::mem::take(&mut directories) {
            fingerprint.add_listing(&parent);
            let walk = WalkDir::new(parent).follow_links(true);
            let walk = walk.min_depth(*depths.start()).max_depth(*depths.end()).into_iter();
            let entries = walk.filter_entry(|it| it.file_type().is_dir() && is_source(it));
            for entry in entries.flatten() {
                if (1..*depths.end()).contains(&entry.depth()) {
                    fingerprint.add_listing(entry.path());
                }
                directories.push(entry.into_path());
            }
        }
    }
    directories
}
