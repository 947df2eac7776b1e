//! A check does only the work that an edit requires, and the cache stays bounded.

use std::fs::{self, File, FileTimes};
use std::time::{Duration, SystemTime};

use super::Project;

const WORKSPACE: &str = r#"
--- Cargo.toml
package = { name = "app", edition = "2024" }
dependencies.base.path = "base"
--- src/lib.rs
pub fn first() -> impl Send { base::hidden() }
pub fn second() -> u8 { base::plain() }
--- base/Cargo.toml
package = { name = "base", edition = "2024" }
--- base/src/lib.rs
/// Returns a number.
pub fn plain() -> u8 { 0 }
pub fn hidden() -> impl Sized { 1u8 }
pub fn other() {}
#[cfg(test)] mod tests {}
"#;

/// Runs a check, and returns the number of bodies that it did not reuse, and its standard error.
fn count_checked_bodies(project: &Project, flags: &[&str]) -> (usize, String) {
    let run = project.run(&[&["check", "--stats"], flags].concat());
    let line = run.stderr.lines().find_map(|line| line.split_once(" bodies ("));
    (line.expect(&run.stderr).0.parse().unwrap(), run.stderr)
}

#[test]
fn an_edit_checks_only_the_bodies_that_it_can_affect() {
    let project = Project::new(WORKSPACE);
    assert_eq!(project.run(&["index"]).status, 0);
    assert_eq!(count_checked_bodies(&project, &[]).0, 5);
    for (old, new, expected) in [
        ("", "", 0),
        ("a number.", "zero,\n/// always.", 0),
        ("mod tests {}", "mod tests { fn added() {} }", 0),
        ("{ 0 }", "{\n 1 }", 1),
        ("1u8", "2u8", 1),
        ("2u8", "2u16", 5),
        ("pub fn other() {}", "pub fn other(_: u8) {}", 5),
    ] {
        project.edit_file("base/src/lib.rs", old, new);
        assert_eq!(count_checked_bodies(&project, &[]).0, expected, "{new}");
    }
    assert_eq!(count_checked_bodies(&project, &["--recheck"]).0, 5);
    project.edit_file("base/src/lib.rs", "{\n 1 }", "{ 2 }");
    assert_eq!(project.crates_indexed_by(|| project.run(&["check"])), ["base"]);
}

#[test]
fn diagnostics_are_cached_and_follow_their_code() {
    let project = Project::new(WORKSPACE);
    project.edit_file("src/lib.rs", "base::plain()", "()");
    project.run(&["check"]);
    let (count, stderr) = count_checked_bodies(&project, &[]);
    assert!(count == 0 && stderr.contains("lib.rs:2:25"), "{stderr}");
    project.edit_file("src/lib.rs", "pub fn first", "\npub fn first");
    let (count, stderr) = count_checked_bodies(&project, &[]);
    assert!(count == 1 && stderr.contains("lib.rs:3:25"), "{stderr}");
}

#[test]
#[cfg(target_os = "linux")]
fn an_unchanged_macro_call_is_not_run_again() {
    let project = Project::new(
        r#"
--- Cargo.toml
package = { name = "app", edition = "2024" }
dependencies.macros.path = "macros"
--- src/lib.rs
macros::fail!(first);
--- macros/Cargo.toml
package = { name = "macros", edition = "2024" }
lib.proc-macro = true
--- macros/src/lib.rs
#[proc_macro]
pub fn fail(_: proc_macro::TokenStream) -> proc_macro::TokenStream {
    format!("compile_error!(\"process {}\");", std::process::id()).parse().unwrap()
}"#,
    );
    let read_message = || project.run(&["check", "--format=json"]).records()[0]["message"].clone();
    let first = read_message();
    project.edit_file("src/lib.rs", "macros::", "pub fn added() {}\nmacros::");
    assert_eq!(read_message(), first);
    assert_eq!(project.locate_errors(&[]), ["src/lib.rs:2"]);
    project.edit_file("src/lib.rs", "first", "second");
    assert_ne!(read_message(), first);
}

#[test]
fn idle_entries_are_evicted() {
    let project = Project::new(WORKSPACE);
    project.run(&["check"]);
    let crates = project.cache_directory().join("entail-crates");
    let [idle, recently_read] = ["idle", "recently-read"].map(|name| crates.join(name));
    let days_ago = |count: u64| SystemTime::now() - Duration::from_hours(24 * count);
    let lock = project.cache_directory().join("entail-in-use");
    for (path, read_age) in [(&idle, 31), (&recently_read, 29), (&lock, 31)] {
        let times = FileTimes::new().set_modified(days_ago(31)).set_accessed(days_ago(read_age));
        File::create(path).unwrap().set_times(times).unwrap();
    }
    assert_eq!(count_checked_bodies(&project, &[]).0, 0);
    assert!(!idle.exists() && recently_read.exists());
}

#[test]
fn clearing_the_cache_does_not_break_an_analysis() {
    let project = Project::new(WORKSPACE);
    let script = r#"fn main() {
        let path = std::env::var("OUT_DIR").unwrap() + "/hidden.rs";
        std::fs::write(path, "pub fn hidden() -> impl Sized {} pub fn plain() -> u8 { 0 }").unwrap();
    }"#;
    project.write_file("base/build.rs", script);
    project.write_file("base/src/lib.rs", r#"include!(concat!(env!("OUT_DIR"), "/hidden.rs"));"#);
    let analysis = project.load_analysis();
    analysis.index().unwrap();
    assert!(project.run(&["cache", "clear"]).stdout.contains("another run is using"));
    assert_eq!(analysis.check().unwrap().findings, []);
    drop(analysis);
    project.run(&["cache", "clear"]);
    assert_eq!(fs::read_dir(project.cache_directory()).unwrap().count(), 0);
}

#[test]
fn a_cached_result_depends_on_whether_features_are_allowed() {
    let project = Project::new(WORKSPACE);
    project.edit_file("src/lib.rs", "pub fn first", "#![feature(negative_impls)] pub fn first");
    let mut command = project.command(&["check"]);
    assert_eq!(command.env("RUSTC_BOOTSTRAP", "app").output().unwrap().status.code(), Some(0));
    assert_eq!(command.env_remove("RUSTC_BOOTSTRAP").output().unwrap().status.code(), Some(1));
}
