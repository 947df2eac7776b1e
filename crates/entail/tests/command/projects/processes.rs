//! Child processes end with the command, and a long wait for a lock is reported.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use super::Project;

const TIMEOUT: Duration = Duration::from_secs(120);

/// The script starts a child, which holds a lock on `../running` until it is killed.
const BLOCKING_SCRIPT: &str = r#"
--- Cargo.toml
package = { name = "app", edition = "2024" }
--- build.rs
use std::{env, fs, process::Command, thread, time::Duration};
fn main() {
    if env::args().count() == 1 {
        Command::new(env::current_exe().unwrap()).arg("child").status().unwrap();
    } else {
        let file = fs::File::create("../running").unwrap();
        file.lock().unwrap();
        fs::write("../started", "").unwrap();
        thread::sleep(Duration::from_secs(300));
    }
}
--- src/lib.rs"#;

#[track_caller]
fn wait_until(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < TIMEOUT, "timed out");
        std::thread::sleep(Duration::from_millis(20));
    }
}

fn spawn_check(project: &Project) -> Child {
    project.command(&["check"]).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
}

fn kill(mut child: Child) {
    child.kill().unwrap();
    child.wait().unwrap();
}

#[test]
fn a_blocked_run_names_the_lock_and_a_killed_run_releases_it() {
    let project = Project::new(BLOCKING_SCRIPT);
    let first = spawn_check(&project);
    wait_until(|| project.path("../started").exists());

    let mut second = spawn_check(&project);
    let mut notes = BufReader::new(second.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(notes.any(|note| note.contains("waiting") && note.contains("build directory")));
    kill(second);

    kill(first);
    let running = File::open(project.path("../running")).unwrap();
    wait_until(|| running.try_lock().is_ok());
    project.write_file("build.rs", "fn main() {}");
    assert_eq!(project.run(&["check"]).status, 0);
}

#[test]
fn generated_code_is_not_read_while_another_run_builds() {
    let files = r#"
--- Cargo.toml
package = { name = "app", edition = "2024" }
--- build.rs
fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    std::fs::write(std::env::var("OUT_DIR").unwrap() + "/made.rs", "").unwrap();
}
--- src/lib.rs
include!(concat!(env!("OUT_DIR"), "/made.rs"));"#;
    let project = Project::new(files);
    assert_eq!(project.run(&["check"]).status, 0);
    let is_lock = |file: &PathBuf| file.extension().is_some_and(|it| it == "lock");
    let lock = File::open(project.cached_files().into_iter().find(is_lock).unwrap()).unwrap();
    assert_waits_for(project.command(&["check", "--recheck"]), &lock, "build directory");
}

#[test]
fn a_wait_for_a_cargo_lock_is_reported() {
    let project = Project::new("\n--- Cargo.toml\npackage.name = 'app'\n--- src/lib.rs");
    let cargo_home = project.path("../cargo-home");
    fs::create_dir(&cargo_home).unwrap();
    let lock = File::create(cargo_home.join(".package-cache")).unwrap();
    let mut command = project.command(&["check"]);
    command.env("CARGO_HOME", cargo_home);
    assert_waits_for(command, &lock, "cargo's lock on package cache");
}

/// Checks that `command` reports `description` while `lock` is held, and succeeds afterwards.
fn assert_waits_for(mut command: Command, lock: &File, description: &str) {
    lock.lock().unwrap();
    let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
    let mut notes = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(notes.any(|note| note.contains(description)));
    lock.unlock().unwrap();
    assert!(child.wait().unwrap().success());
}
