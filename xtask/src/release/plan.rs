//! The commits of a release, which are computed in full before any of them is created.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Context, Result};

use crate::repository::{
    API_DIRECTORY, Repository, cargo_command, read_stdout, run_command, write_file,
};

pub(super) struct ReleasePlan {
    pub(super) release: Commit,
    /// The commit after the release, which restores the tree for further development.
    pub(super) follow_up: Option<Commit>,
    pub(super) packages: Vec<String>,
}

pub(super) struct Commit {
    subject: String,
    body: String,
    /// The commit from which `stable_api` is restored before `files` are written.
    pub(super) api_source: Option<String>,
    files: BTreeMap<String, String>,
}

impl Commit {
    pub(super) fn new(subject: String, body: String) -> Self {
        Self { subject, body, api_source: None, files: BTreeMap::new() }
    }

    pub(super) fn write(&mut self, path: &str, text: impl ToString) {
        self.files.insert(path.to_owned(), text.to_string());
    }

    fn create(&self, repository: &Repository) -> Result<String> {
        if let Some(source) = &self.api_source {
            repository.run_git([
                "restore",
                "--staged",
                "--worktree",
                "--source",
                source,
                API_DIRECTORY,
            ])?;
        }
        for (path, text) in &self.files {
            write_file(&repository.root.join(path), text)?;
            repository.run_git(["add", "--", path])?;
        }
        if self.files.keys().any(|path| path.ends_with(".rs")) {
            read_stdout(cargo_command(&repository.root).args(["fmt", "--package", "stable_api"]))?;
        }
        read_stdout(cargo_command(&repository.root).args(["update", "--workspace"]))?;
        repository.run_git(["commit", "--all", "-m", &self.subject, "-m", &self.body])?;
        Ok(repository.run_git(["rev-parse", "HEAD"])?.trim().to_owned())
    }
}

impl ReleasePlan {
    /// Creates all of the commits or none, and returns the release commit's hash. The working tree
    /// must be clean.
    pub(super) fn create_commits(&self, repository: &Repository) -> Result<String> {
        let start = repository.run_git(["rev-parse", "HEAD"])?;
        let result = self.release.create(repository).and_then(|release| {
            self.follow_up.as_ref().map(|follow_up| follow_up.create(repository)).transpose()?;
            Ok(release)
        });
        if result.is_err() {
            repository.run_git(["reset", "--hard", start.trim()])?;
        }
        result.context("the release failed, and has been undone")
    }

    pub(super) fn publish(&self, repository: &Repository, release: &str) -> Result<()> {
        let directory = tempfile::tempdir()?;
        repository.export(release, directory.path())?;
        let packages = self.packages.iter().map(|package| format!("--package={package}"));
        run_command(cargo_command(directory.path()).arg("publish").args(packages))
            .with_context(|| format!("the release is committed as {release}, but not uploaded"))
    }
}

impl fmt::Display for ReleasePlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for commit in std::iter::once(&self.release).chain(&self.follow_up) {
            writeln!(f, "commit \"{}\"\n  {}", commit.subject, commit.body)?;
            if let Some(source) = &commit.api_source {
                writeln!(f, "  take {API_DIRECTORY} from {source}")?;
            }
            commit.files.keys().try_for_each(|path| writeln!(f, "  write {path}"))?;
        }
        Ok(())
    }
}
