//! `--batch -` answers each line from the source as it is when the line arrives.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use super::{MACROS, Project};

/// A file, the text to replace in it, the replacement, a line of input and part of its answer.
type Step = (&'static str, &'static str, &'static str, &'static str, &'static str);

/// Applies the edit of each step, if it has a file, and then sends its line to one process.
fn run_steps(project: &Project, arguments: &[&str], steps: &[Step]) {
    let mut command = project.command(arguments);
    command.args(["--batch", "-"]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.stderr(Stdio::null()).spawn().unwrap();
    let lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    // An indented line gives the reason for an answer.
    let mut answers = lines.filter(|line| !line.starts_with(' '));
    for step @ &(file, old, new, line, expected) in steps {
        if !file.is_empty() {
            project.edit_file(file, old, new);
        }
        writeln!(child.stdin.as_ref().unwrap(), "{line}").unwrap();
        let answer = answers.next().unwrap();
        assert!(answer.starts_with(expected), "{answer} after {step:?}");
    }
    child.wait().unwrap();
}

#[test]
fn an_edit_to_a_project_is_detected() {
    let files = r#"
--- Cargo.toml
package = { name = "app", edition = "2024" }
dependencies.macros.path = "macros"
features = { default = [], extra = [] }
--- .cargo/config.toml
build.rustflags = []
--- build.rs
fn main() {
    println!("cargo::rerun-if-changed=mode.txt");
    println!("cargo::rustc-cfg={}", std::fs::read_to_string("mode.txt").unwrap());
}
--- mode.txt
slow
--- src/lib.rs
pub struct Field(u8);
#[cfg_attr(fast, derive(Clone))] pub struct Script;
#[cfg_attr(feature = "extra", derive(Clone))] pub struct Feature;
#[cfg_attr(flag, derive(Clone))] pub struct Flag;
#[derive(Clone, macros::Marked)] pub struct Point;"#;
    let project = Project::new(&[files, MACROS].concat());
    // The first analysis comes from the cache, and the later ones from source.
    assert_eq!(project.run(&["index"]).status, 0);
    run_steps(
        &project,
        &["prove"],
        &[
            ("", "", "", "app::Field: Send", "yes"),
            ("src/lib.rs", "(u8)", "(*const u8)", "app::Field: Send", "no"),
            ("src/lib.rs", "(*const u8)", "(u8)", "app::Field: Send", "yes"),
            ("mode.txt", "slow", "fast", "app::Script: Clone", "yes"),
            ("build.rs", "fn main", "fn main error", "app::Script: Clone", "unknown"),
            ("build.rs", "fn main error", "fn main", "app::Script: Clone", "yes"),
            ("macros/src/lib.rs", "impl Copy", "impl Unpin", "app::Point: Copy", "no"),
            ("Cargo.toml", "default = []", "default = ['extra']", "app::Feature: Clone", "yes"),
            (".cargo/config.toml", "[]", "['--cfg=flag']", "app::Flag: Clone", "yes"),
        ],
    );
    let analysis = project.load_analysis();
    analysis.index().unwrap();
    assert!(!analysis.is_stale());
}

#[test]
fn an_edit_to_a_file_or_its_modules_is_detected() {
    let project = Project::new(
        "\n--- lib.rs\nmod inner; struct S(inner::Inner);\n--- inner.rs\npub struct Inner(u8);\
         \n--- Main.hs\nvalue = 1",
    );
    run_steps(
        &project,
        &["prove", "--file", "lib.rs"],
        &[
            ("", "", "", "S: Send", "yes"),
            ("inner.rs", "u8", "*const u8", "S: Send", "no"),
            ("lib.rs", "inner::Inner", "u8", "S: Send", "yes"),
        ],
    );
    run_steps(
        &project,
        &["haskell", "eval", "--file", "Main.hs"],
        &[("", "", "", "value", "1"), ("Main.hs", "1", "2", "value", "2")],
    );
}
