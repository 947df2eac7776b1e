//! A temporary repository with Entail's layout and real build scripts, around a tiny API.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

pub(crate) const API: &str = "crates/stable_api/src/lib.rs";
pub(crate) const CORE: &str = "crates/solver_core/src/lib.rs";
pub(crate) const GATES: &str = "crates/stable_api/gates.txt";
pub(crate) const RELEASE_DATE: &str = "2030-05-06";

const FILES: &[(&str, &str)] = &[
    (".gitignore", "/target\n"),
    ("CHANGELOG.md", "# Changelog\n\n## Unreleased\n\n- The start.\n"),
    (
        "Cargo.toml",
        r#"[workspace]
members = ["crates/*"]
resolver = "3"
[workspace.package]
version = "0.1.0"
[workspace.dependencies]
solver_core = { path = "crates/solver_core", version = "=0.1.0" }
stable_api = { path = "crates/stable_api", version = "0.1.0" }
"#,
    ),
    (
        "crates/solver_core/Cargo.toml",
        r#"[package]
name = "solver_core"
version.workspace = true
edition = "2024"
links = "entail_core"
"#,
    ),
    ("crates/solver_core/build.rs", include_str!("../../../crates/solver_core/build.rs")),
    ("crates/solver_core/release-date.txt", "2030-05-06 modified\n"),
    (CORE, "pub struct Raw;\npub fn first() {}\n"),
    (
        "crates/stable_api/Cargo.toml",
        r#"[package]
name = "stable_api"
version = "0.1.0"
edition = "2024"
rust-version = "1.100"
build = "build/main.rs"
links = "stable_api_0"
[dependencies]
solver_core = { path = "../solver_core", version = ">=0.1.0" }
[build-dependencies]
version_check = "0.9"
"#,
    ),
    ("crates/stable_api/build/main.rs", include_str!("../../../crates/stable_api/build/main.rs")),
    ("crates/stable_api/build/table.rs", include_str!("../../../crates/stable_api/build/table.rs")),
    (GATES, "minimum 2030-05-06 0.1.0\n"),
    (
        API,
        r#"#[allow(unused_macros)]
macro_rules! since {
    ($gate:literal) => {
        env!(concat!("CORE_SINCE_", $gate))
    };
}
pub fn first() {
    solver_core::first()
}
"#,
    ),
];

/// An addition to the API that needs the core's function `second`.
const GATED: &str = r#"/// Comes second.
#[doc = since!("second")]
#[cfg(core_feature = "second")]
pub fn second() {
    solver_core::second()
}
"#;

pub(crate) struct TestRepository(TempDir);

impl TestRepository {
    /// Creates a repository that has released core 0.1.0, and stable_api 1.0.0 with `items`.
    pub(crate) fn released(items: &str) -> Self {
        let repository =
            Self(tempfile::Builder::new().prefix("entail fixture é").tempdir().unwrap());
        FILES.iter().for_each(|(path, text)| repository.write(path, text));
        repository.append(API, items);
        repository.git(&["init"]);
        repository.git(&["config", "user.name", "Test"]);
        repository.git(&["config", "user.email", "test@example.com"]);
        assert_success(repository.command(env!("CARGO")).arg("generate-lockfile"));
        repository.commit();
        assert_success(&mut repository.release(&["core"]));
        assert_success(&mut repository.release(&["major"]));
        repository
    }

    /// Commits a new function of the core, and its unreleased gate `second`.
    pub(crate) fn add_gated_feature(&self) {
        self.append(CORE, "pub fn second() {}\n");
        self.append(GATES, "gate second unreleased\n");
        self.append(API, GATED);
        self.commit();
    }

    pub(crate) fn release(&self, args: &[&str]) -> Command {
        self.xtask(&[&["release", "--date", RELEASE_DATE], args].concat())
    }

    pub(crate) fn xtask(&self, args: &[&str]) -> Command {
        let mut xtask = self.command(env!("CARGO_BIN_EXE_xtask"));
        xtask.args(args);
        xtask
    }

    pub(crate) fn git(&self, args: &[&str]) -> String {
        assert_success(self.command("git").args(args))
    }

    pub(crate) fn commit(&self) {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--message", "Change something"]);
    }

    /// Returns the hash of `HEAD` and the status of the working tree.
    pub(crate) fn state(&self) -> String {
        self.git(&["rev-parse", "HEAD"]) + &self.git(&["status", "--porcelain"])
    }

    pub(crate) fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).env("CARGO_NET_OFFLINE", "true");
        command.env("CARGO_TARGET_DIR", self.path("target"));
        command.env("GIT_CONFIG_GLOBAL", self.path("target/no-config"));
        command
    }

    pub(crate) fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    pub(crate) fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    pub(crate) fn write(&self, path: &str, text: &str) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), text).unwrap();
    }

    pub(crate) fn append(&self, path: &str, text: &str) {
        self.write(path, &(self.read(path) + text));
    }

    pub(crate) fn replace(&self, path: &str, old: &str, new: &str) {
        let text = self.read(path);
        crate::assert_contains(&text, old);
        self.write(path, &text.replace(old, new));
    }
}

#[track_caller]
pub(crate) fn assert_success(command: &mut Command) -> String {
    run_and_check_status(command, true)
}

#[track_caller]
pub(crate) fn assert_failure(command: &mut Command) -> String {
    run_and_check_status(command, false)
}

#[track_caller]
fn run_and_check_status(command: &mut Command, should_succeed: bool) -> String {
    let output = command.output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.success(), should_succeed, "{command:?} printed:\n{text}");
    text
}
