//! `cargo xtask matrix`: tests the current API against released cores, and builds the last release
//! of each major line against the latest core.
//!
//! A release is built as it was committed. Only its manifests are edited, to set the core's path.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use toml_edit::{Array, DocumentMut, value};

use crate::gates;
use crate::repository::{
    self, API_DIRECTORY, API_MANIFEST, CORE_DIRECTORY, Component, GATES, Release, Repository,
    cargo_command, write_file,
};

/// The number of most recent core releases that the current API is tested against, in addition to
/// its minimum core.
const TESTED_CORE_COUNT: usize = 3;

/// Test the current API against released cores, and each line's last release against the latest core
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The cells to run [default: all]
    cells: Vec<String>,
    /// Print the names of the cells as a JSON array, and run none
    #[arg(long, conflicts_with = "cells")]
    list: bool,
}

enum Cell {
    /// The current API with a released core.
    Core(Release, Expected),
    /// The last release of a major line with the latest released core.
    Api { api: Release, core: Release, expected: Expected },
    /// A released API and the current one, linked into one program with the latest released core.
    Linked { api: Release, core: Release },
}

enum Expected {
    Success,
    /// The build script rejects the core with a message that contains this text.
    Rejection(String),
}

struct Matrix {
    repository: Repository,
    /// Contains the exported trees, and the target directory that they share.
    scratch: PathBuf,
}

pub(crate) fn run(args: Args) -> Result<()> {
    let repository = Repository::find()?;
    let mut cells = list_cells(&repository)?;
    let names: Vec<_> = cells.iter().map(Cell::name).collect();
    if args.list {
        println!("{}", serde_json::to_string(&names)?);
        return Ok(());
    }
    for name in &args.cells {
        ensure!(names.contains(name), "`{name}` is not one of the cells: {}", names.join(", "));
    }
    cells.retain(|cell| args.cells.is_empty() || args.cells.contains(&cell.name()));

    let matrix = Matrix { scratch: repository.target_directory()?.join("matrix"), repository };
    let mut failed = Vec::new();
    for cell in &cells {
        match matrix.run_cell(cell) {
            Ok(()) => println!("{} ... ok", cell.name()),
            Err(error) => {
                println!("{} ... FAILED\n{error:#}", cell.name());
                failed.push(cell.name());
            }
        }
    }
    ensure!(failed.is_empty(), "these cells failed: {}", failed.join(", "));
    Ok(())
}

fn list_cells(repository: &Repository) -> Result<Vec<Cell>> {
    let (cores, apis) =
        (repository.list_releases(Component::Core)?, repository.list_releases(Component::Api)?);
    let latest_core = cores.last().context("no core is released")?;
    let latest_stamp = gates::read_core_stamp(repository, latest_core)?;
    let minimum = gates::parse(&repository.read(GATES)?)?.minimum;

    let mut cells = Vec::new();
    for (index, core) in cores.iter().enumerate() {
        let stamp = gates::read_core_stamp(repository, core)?;
        let expected = if stamp < minimum {
            Expected::Rejection(format!("needs solver_core {minimum}"))
        } else {
            Expected::Success
        };
        if stamp == minimum || cores.len() - index <= TESTED_CORE_COUNT {
            cells.push(Cell::Core(core.clone(), expected));
        }
    }
    let mut oldest_supported = None;
    for line in apis.chunk_by(|a, b| a.major() == b.major()) {
        let api = &line[line.len() - 1];
        let expected = match gates::parse(&repository.read_at(api, GATES)?)?.deprecation {
            Some(end) if latest_stamp > end.last_core => {
                Expected::Rejection(format!("move to stable_api {}", end.successor))
            }
            _ => {
                oldest_supported.get_or_insert(api);
                Expected::Success
            }
        };
        cells.push(Cell::Api { api: api.clone(), core: latest_core.clone(), expected });
    }
    cells.extend(
        oldest_supported.map(|api| Cell::Linked { api: api.clone(), core: latest_core.clone() }),
    );
    Ok(cells)
}

impl Cell {
    fn name(&self) -> String {
        match self {
            Self::Core(core, _) => format!("core-{}", core.version),
            Self::Api { api, .. } => format!("api-{}", api.version),
            Self::Linked { .. } => "linked".to_owned(),
        }
    }
}

impl Matrix {
    fn run_cell(&self, cell: &Cell) -> Result<()> {
        let (subcommand, tree, expected) = match cell {
            Cell::Core(core, expected) => {
                ("test", self.create_api_workspace(None, &self.export_core(core)?)?, expected)
            }
            Cell::Api { api, core, expected } => {
                ("build", self.create_api_workspace(Some(api), &self.export_core(core)?)?, expected)
            }
            Cell::Linked { api, core } => return self.run_linked(api, &self.export_core(core)?),
        };
        let result =
            repository::read_stdout(self.cargo_command(&tree, subcommand).arg("--all-features"));
        match (expected, result) {
            (Expected::Success, result) => result.map(drop),
            (Expected::Rejection(text), Err(error)) if error.to_string().contains(text) => Ok(()),
            (Expected::Rejection(text), Err(error)) => {
                Err(error.context(format!("expected `{text}`")))
            }
            (Expected::Rejection(text), Ok(_)) => {
                bail!("the build succeeded, but should have failed with `{text}`")
            }
        }
    }

    fn run_linked(&self, api: &Release, core: &Path) -> Result<()> {
        let (old, new) =
            (self.create_api_workspace(Some(api), core)?, self.create_api_workspace(None, core)?);
        // Cargo allows one package per major version and per `links` name, so the current API gets
        // a distinct version and name.
        edit_manifest(&new.join(API_MANIFEST), |manifest| {
            let package = &mut manifest["package"];
            let version = package["version"].as_str().unwrap_or_default();
            package["version"] = value(format!("{version}-current"));
            package["links"] = value("stable_api_current");
        })?;

        let program = self.clear_directory("linked")?;
        write_file(&program.join("src/main.rs"), include_str!("../linked/main.rs"))?;
        write_file(&program.join("Cargo.lock"), self.repository.read("Cargo.lock")?)?;
        let mut manifest: DocumentMut = include_str!("../linked/manifest.toml").parse()?;
        for (name, tree) in [("old_api", old), ("new_api", new)] {
            manifest["dependencies"][name]["path"] = path_value(&tree.join(API_DIRECTORY));
        }
        write_file(&program.join("Cargo.toml"), manifest.to_string())?;
        repository::read_stdout(&mut self.cargo_command(&program, "run")).map(drop)
    }

    /// Exports the tree of a released core. It is reused between runs, and so are its artifacts.
    fn export_core(&self, core: &Release) -> Result<PathBuf> {
        let tree = self.scratch.join(format!("core-{}-{}", core.version, core.commit));
        if !tree.exists() {
            let partial = self.clear_directory("partial")?;
            self.repository.export(&core.commit, &partial)?;
            fs::rename(partial, &tree)?;
        }
        Ok(tree)
    }

    /// Creates a workspace that contains only the release `api`, or the current API if it is
    /// `None`, and that depends on the core in the tree `core`.
    fn create_api_workspace(&self, api: Option<&Release>, core: &Path) -> Result<PathBuf> {
        let tree =
            self.clear_directory(if api.is_some() { "released-api" } else { "current-api" })?;
        match api {
            Some(api) => self.repository.export(&api.commit, &tree)?,
            None => self.copy_working_tree(&tree)?,
        }
        // Every cell uses the same lock file, so that the dependencies are built once.
        write_file(&tree.join("Cargo.lock"), self.repository.read("Cargo.lock")?)?;
        edit_manifest(&tree.join("Cargo.toml"), |manifest| {
            manifest.remove("profile");
            for members in ["members", "default-members"] {
                manifest["workspace"][members] = value(Array::from_iter([API_DIRECTORY]));
            }
        })?;
        edit_manifest(&tree.join(API_MANIFEST), |manifest| {
            manifest["dependencies"]["solver_core"]["path"] =
                path_value(&core.join(CORE_DIRECTORY));
        })?;
        Ok(tree)
    }

    fn copy_working_tree(&self, destination: &Path) -> Result<()> {
        let list = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
        for file in self.repository.run_git(list)?.split_terminator('\0') {
            let from = self.repository.root.join(file);
            if from.is_file() {
                write_file(&destination.join(file), fs::read(from)?)?;
            }
        }
        Ok(())
    }

    fn clear_directory(&self, name: &str) -> Result<PathBuf> {
        let directory = self.scratch.join(name);
        if directory.exists() {
            fs::remove_dir_all(&directory)?;
        }
        Ok(directory)
    }

    fn cargo_command(&self, directory: &Path, subcommand: &str) -> Command {
        let mut cargo = cargo_command(directory);
        cargo.args([subcommand, "--quiet", "--target-dir"]).arg(self.scratch.join("target"));
        // Build time dominates: several cores are compiled, and little code is run.
        cargo.env("CARGO_PROFILE_DEV_DEBUG", "false").env("CARGO_INCREMENTAL", "0");
        cargo
    }
}

fn edit_manifest(path: &Path, change: impl FnOnce(&mut DocumentMut)) -> Result<()> {
    let mut manifest = fs::read_to_string(path)?.parse()?;
    change(&mut manifest);
    write_file(path, manifest.to_string())
}

fn path_value(path: &Path) -> toml_edit::Item {
    value(path.to_string_lossy().as_ref())
}
