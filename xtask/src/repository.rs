//! The workspace that a task runs in, and the releases in its history.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use cargo_metadata::Metadata;
use version_check::Version;

pub(crate) const API_DIRECTORY: &str = "crates/stable_api";
pub(crate) const API_MANIFEST: &str = "crates/stable_api/Cargo.toml";
pub(crate) const API_RECORD: &str = "crates/stable_api/public-api.txt";
pub(crate) const GATES: &str = "crates/stable_api/gates.txt";
pub(crate) const CORE_DIRECTORY: &str = "crates/solver_core";
pub(crate) const CORE_DATE: &str = "crates/solver_core/release-date.txt";

/// The workspace that contains the working directory.
pub(crate) struct Repository {
    pub(crate) root: PathBuf,
}

/// A part of the workspace that is versioned and released separately.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Component {
    Core,
    Api,
}

/// A release, identified by its commit's [subject](Component::subject). Unlike a tag, that survives a
/// rebase and a clone without tags.
#[derive(Clone)]
pub(crate) struct Release {
    pub(crate) version: Version,
    pub(crate) commit: String,
}

impl Component {
    pub(crate) fn subject(self, version: Version) -> String {
        format!("{}{version}", self.subject_prefix())
    }

    fn subject_prefix(self) -> &'static str {
        match self {
            Self::Core => "Release core ",
            Self::Api => "Release stable_api ",
        }
    }
}

impl Release {
    pub(crate) fn major(&self) -> u16 {
        self.version.to_mmp().0
    }
}

impl Repository {
    pub(crate) fn find() -> Result<Self> {
        let locate = ["locate-project", "--workspace", "--message-format", "plain"];
        let mut root =
            PathBuf::from(read_stdout(cargo_command(Path::new(".")).args(locate))?.trim_end());
        root.pop();
        Ok(Self { root })
    }

    /// The releases that `HEAD` descends from, by ascending version.
    pub(crate) fn list_releases(&self, component: Component) -> Result<Vec<Release>> {
        ensure!(
            self.run_git(["rev-parse", "--is-shallow-repository"])?.trim() == "false",
            "releases are found in history, and this clone is shallow: run `git fetch --unshallow`"
        );
        let log = self.run_git(["log", "--no-show-signature", "--format=%H %s"])?;
        let parse = |line: &str| {
            let (commit, subject) = line.split_once(' ')?;
            let version = Version::parse(subject.strip_prefix(component.subject_prefix())?)?;
            (subject == component.subject(version))
                .then(|| Release { version, commit: commit.to_owned() })
        };
        let mut releases: Vec<_> = log.lines().filter_map(parse).collect();
        releases.sort_by_key(|release| release.version);
        releases.dedup_by_key(|release| release.version);
        Ok(releases)
    }

    pub(crate) fn read(&self, path: impl AsRef<Path>) -> Result<String> {
        let path = self.root.join(path);
        std::fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))
    }

    pub(crate) fn read_at(&self, release: &Release, path: &str) -> Result<String> {
        self.run_git(["show", &format!("{}:./{path}", release.commit)])
    }

    /// Writes the files of `commit` into the directory `destination`, which must be absolute.
    pub(crate) fn export(&self, commit: &str, destination: &Path) -> Result<()> {
        let scratch = tempfile::tempdir()?;
        let git = || {
            let mut git = self.git_command();
            git.env("GIT_INDEX_FILE", scratch.path().join("index"));
            git
        };
        read_stdout(git().args(["read-tree", commit]))?;
        // Joining an empty path adds the trailing separator that makes the prefix a directory.
        read_stdout(
            git()
                .args(["checkout-index", "--all", "--force", "--prefix"])
                .arg(destination.join("")),
        )?;
        Ok(())
    }

    /// Runs `cargo metadata` for the members of the workspace.
    pub(crate) fn read_metadata(&self) -> Result<Metadata> {
        let json = read_stdout(cargo_command(&self.root).args([
            "metadata",
            "--no-deps",
            "--format-version=1",
        ]))?;
        Ok(serde_json::from_str(&json)?)
    }

    pub(crate) fn target_directory(&self) -> Result<PathBuf> {
        Ok(self.read_metadata()?.target_directory.into())
    }

    pub(crate) fn run_git<A: AsRef<OsStr>>(
        &self,
        args: impl IntoIterator<Item = A>,
    ) -> Result<String> {
        read_stdout(self.git_command().args(args))
    }

    fn git_command(&self) -> Command {
        let mut git = Command::new("git");
        git.current_dir(&self.root);
        git
    }
}

/// Creates a command that runs the cargo which started this task in `directory`.
pub(crate) fn cargo_command(directory: &Path) -> Command {
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.current_dir(directory);
    cargo
}

/// Runs `command` and returns its standard output. Fails if its exit status is nonzero.
pub(crate) fn read_stdout(command: &mut Command) -> Result<String> {
    let output = command.stdin(Stdio::null()).output();
    let output = output.with_context(|| format!("cannot run {command:?}"))?;
    ensure!(
        output.status.success(),
        "{command:?} failed:\n{}",
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).trim_end()
    );
    Ok(String::from_utf8(output.stdout)?)
}

/// Runs `command` with inherited standard streams. Fails if its exit status is nonzero.
pub(crate) fn run_command(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(status.success(), "{command:?} failed");
    Ok(())
}

/// Writes `contents` to `path`, creating its parent directories.
pub(crate) fn write_file(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let created = path.parent().map_or(Ok(()), std::fs::create_dir_all);
    let written = created.and_then(|()| std::fs::write(path, contents));
    written.with_context(|| format!("cannot write {}", path.display()))
}

/// Copies the files in `source` to `destination`, without its `target` and `.git` directories.
pub(crate) fn copy_sources(source: &Path, destination: &Path) -> Result<()> {
    let should_copy = |entry: &walkdir::DirEntry| {
        entry.depth() != 1 || !["target", ".git"].iter().any(|&it| entry.file_name() == it)
    };
    for entry in walkdir::WalkDir::new(source).into_iter().filter_entry(should_copy) {
        let path = entry?.into_path();
        if path.is_file() {
            write_file(&destination.join(path.strip_prefix(source)?), std::fs::read(&path)?)?;
        }
    }
    Ok(())
}
