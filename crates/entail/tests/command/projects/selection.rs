//! The flags that select packages and targets, and the crates that a check covers.

use super::{MACROS, Project};

/// Each target other than the libraries has an error. So has each `cfg` that is off by default.
const WORKSPACE: &str = r#"
--- Cargo.toml
workspace = { members = ["app", "tool"], default-members = ["app"], resolver = "3" }
--- app/Cargo.toml
package = { name = "app", edition = "2024" }
dev-dependencies.helper.path = "../helper"
bench = [{ name = "speed", harness = false }]
--- app/src/lib.rs
pub struct App;
#[cfg(not(debug_assertions))] const RELEASE: u8 = "";
#[test] fn unit() { let _: u8 = helper::Helper; }
#[cfg(test)] mod fixtures { pub struct Fixture(*const u8); }
--- app/src/bin/run.rs
fn main() { let _: u8 = app::App; }
--- app/tests/flow.rs
struct Local(helper::Helper, app::App);
#[test] fn flow() { let _: u8 = env!("CARGO_BIN_EXE_run"); }
--- app/examples/demo.rs
fn main() { let value = app::App; let _: u8 = value; }
--- app/benches/speed.rs
#[cfg(test)] fn main() { let _: u8 = (); }
--- helper/Cargo.toml
package = { name = "helper", edition = "2024" }
--- helper/src/lib.rs
pub struct Helper;
--- tool/Cargo.toml
package = { name = "tool", edition = "2024" }
--- tool/src/main.rs
fn main() { let _: u8 = (); }
"#;

#[test]
fn flags_select_packages_and_targets() {
    let project = Project::new(WORKSPACE);
    let [run, tool] = ["app/src/bin/run.rs:1", "tool/src/main.rs:1"];
    let [unit, flow] = ["app/src/lib.rs:3", "app/tests/flow.rs:2"];
    let [demo, speed] = ["app/examples/demo.rs:1", "app/benches/speed.rs:1"];
    let cases: [(&str, &[&str]); 9] = [
        ("-q", &[run]),
        ("--lib -r", &["app/src/lib.rs:2"]),
        ("--workspace --keep-going", &[run, tool]),
        ("--workspace --exclude app", &[tool]),
        ("-p app -p tool --bins", &[run, tool]),
        ("-m tool/Cargo.toml", &[tool]),
        ("--lib --profile test", &[unit]),
        ("--test flow --example demo", &[demo, flow]),
        ("--all-targets", &[speed, demo, run, unit, flow]),
    ];
    for (flags, expected) in cases {
        assert_eq!(project.locate_errors(&Vec::from_iter(flags.split(' '))), expected, "{flags}");
    }
    project.write_file("app/tests/added.rs", "const ADDED: u8 = ();");
    assert!(project.locate_errors(&["--all-targets"]).contains(&"app/tests/added.rs:1".into()));

    let run = project.run(&["check", "--test", "absent"]);
    assert!(run.status == 2 && run.stderr.contains("absent"), "{}", run.stderr);
}

#[test]
fn queries_work_in_tests_and_examples() {
    let project = Project::new(WORKSPACE);
    project.assert_verdicts(&["--test=flow"], "yes Local: Send\nno helper::Helper: Copy");
    project.assert_verdicts(&["--tests"], "no app::fixtures::Fixture: Send");
    for (location, expected) in
        [("app/examples/demo.rs:1:17", "App"), ("app/src/lib.rs:3:41", "helper::Helper")]
    {
        let run = project.run(&["type-of", location]);
        assert!(run.stdout.contains(expected), "{}{}", run.stdout, run.stderr);
    }
}

#[test]
fn an_error_in_a_path_dependency_is_reported_there_and_nowhere_else() {
    let files = r#"
--- Cargo.toml
package = { name = "app", edition = "2024" }
dependencies = { dep.path = "dep", macros.path = "macros" }
--- src/lib.rs
pub fn run() -> u8 { dep::value() }
--- dep/Cargo.toml
package = { name = "dep", edition = "2024" }
--- dep/build.rs
fn main() {}
--- dep/src/lib.rs
pub fn value() -> u8 { 0 }"#;
    let project = Project::new(&[files, MACROS].concat());
    assert_eq!(project.locate_errors(&[]), [""; 0]);
    for (file, old, new, expected) in [
        ("dep/src/lib.rs", "{ 0 }", "{ 0.0 }", "dep/src/lib.rs:1"),
        ("dep/src/lib.rs", "{ 0 }", "{ 0", "dep/src/lib.rs:1"),
        ("dep/build.rs", "{}", "{ 1 }", "dep/build.rs:1"),
        ("dep/build.rs", "{}", "{ panic!() }", "dep/src/lib.rs:1"),
        ("macros/src/lib.rs", "nth(1)", "nth(true)", "macros/src/lib.rs:4"),
    ] {
        project.edit_file(file, old, new);
        assert_eq!(project.locate_errors(&[]), [expected], "{new}");
        project.edit_file(file, new, old);
    }
}

#[test]
fn an_executable_needs_a_valid_main() {
    let project = Project::new("\n--- Cargo.toml\npackage = { name = 'app', edition = '2024' }");
    for (source, expected) in [
        ("mod cli { pub fn run() -> Result<(), String> { Ok(()) } } use cli::run as main;", None),
        ("fn main() -> impl std::process::Termination {}", None),
        ("#![no_main]", None),
        ("fn other() {}", Some("E0601")),
        ("async fn main() {}", Some("E0752")),
        ("fn main(_: u8) {}", Some("E0308")),
        ("fn main<T>() {}", Some("E0131")),
        ("fn main() where u8: Copy {}", Some("E0646")),
        ("fn main() -> u8 { 0 }", Some("E0277")),
    ] {
        project.write_file("src/main.rs", source);
        let records = project.run(&["check", "--format=json"]).records();
        let codes: Vec<_> = records.iter().map(|it| it["code"].as_str().unwrap()).collect();
        assert_eq!(codes, expected.as_slice(), "{source}");
    }
}
