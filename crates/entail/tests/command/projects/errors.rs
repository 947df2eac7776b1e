//! A build or parse failure is reported once, and only the goals that it could affect are unknown.

use super::{MACROS, Project};

const SCRIPTED: &str = r#"
--- Cargo.toml
package = { name = "app", edition = "2024" }
dependencies = { macros.path = "macros", probed.path = "probed", plain.path = "plain" }
--- build.rs
fn main() {
    std::fs::write("ran", "").unwrap();
    std::fs::write(std::env::var("OUT_DIR").unwrap() + "/made.rs", "pub struct Made;").unwrap();
}
--- src/lib.rs
pub mod made { include!(concat!(env!("OUT_DIR"), "/made.rs")); }
#[derive(Clone, macros::Marked)] pub struct Point;
--- probed/Cargo.toml
package = { name = "probed", edition = "2024" }
--- probed/build.rs
fn main() { println!("cargo::rustc-cfg=modern"); }
--- probed/src/lib.rs
#[cfg(modern)] pub type Handle = *const u8;
#[cfg(not(modern))] pub type Handle = u8;
--- plain/Cargo.toml
package = { name = "plain", edition = "2024" }
--- plain/src/lib.rs
pub struct Plain;"#;

fn create_scripted_project() -> Project {
    Project::new(&[SCRIPTED, MACROS].concat())
}

#[test]
fn no_run_executes_no_code_and_makes_affected_goals_unknown() {
    let project = create_scripted_project();
    project.assert_verdicts(
        &["--no-run"],
        "unknown app::Point: Copy
         unknown app::made::Made: Send
         unknown probed::Handle: Send
         yes app::Point: Clone
         no plain::Plain: Clone",
    );
    assert!(!project.path("ran").exists());
    project.assert_verdicts(
        &[],
        "yes app::Point: Copy\nyes app::made::Made: Send\nno probed::Handle: Send",
    );
    assert!(project.path("ran").exists());
    project.assert_verdicts(&["--no-run"], "unknown app::Point: Copy");
}

#[test]
fn no_run_causes_no_false_error() {
    let project = Project::new(
        r#"
--- Cargo.toml
package = { name = "app", edition = "2024" }
dependencies = { probed.path = "probed" }
--- src/lib.rs
mod shadowed { pub use probed::Handle; pub fn Handle() {} }
use shadowed::Handle;
pub struct View<'a>(&'a u8, Handle);
pub fn shorten<'a>(view: View<'static>) -> View<'a> { view }
pub fn compare(left: Option<&u8>, right: &mut u8) -> bool { left == Some(right) }
--- probed/Cargo.toml
package = { name = "probed", edition = "2024" }
--- probed/build.rs
fn main() { println!("cargo::rustc-cfg=modern"); }
--- probed/src/lib.rs
#[cfg(modern)] pub struct Handle {}
#[cfg(not(modern))] impl PartialEq<Handle> for Option<&u8> {}"#,
    );
    let run = project.run(&["check", "--no-run"]);
    assert_eq!(run.status, 3, "{}{}", run.stdout, run.stderr);
    assert_eq!(project.run(&["check"]).status, 0);
}

#[test]
fn a_failed_build_script_is_reported_and_retried() {
    let project = create_scripted_project();
    project.edit_file(
        "probed/build.rs",
        "fn main() {",
        "fn main() { std::fs::read(\"../../libfoo\").expect(\"no libfoo\");",
    );
    project.edit_file("build.rs", "fn main() {", "fn main() { nonsense;");
    let run = project.assert_verdicts(
        &[],
        "unknown probed::Handle: Send
         unknown probed::Handle: Sync
         unknown app::made::Made: Send
         yes app::Point: Copy
         no plain::Plain: Clone",
    );
    for cause in [
        "the build script of `probed` failed: no libfoo",
        "the build script of `app` does not compile",
    ] {
        assert_eq!(run.stderr.matches(cause).count(), 1, "{}", run.stderr);
    }
    project.write_file("../libfoo", "");
    project.assert_verdicts(&[], "no probed::Handle: Send");
}

#[test]
fn a_macro_that_panics_or_does_not_compile_is_reported() {
    let project = create_scripted_project();
    project.edit_file("src/lib.rs", "pub mod made", "#[derive(macros::Panics)] pub struct A;\n#[derive(macros::Panics)] pub struct B;\npub mod made");
    let run = project.assert_verdicts(
        &[],
        "unknown app::A: Clone\nyes app::Point: Copy + Send\nno plain::Plain: Clone",
    );
    assert_eq!(run.stderr.matches("out of order").count(), 1, "{}", run.stderr);
    project.edit_file("macros/src/lib.rs", "panic!(\"out of order\")", "nonsense");
    let run = project.assert_verdicts(&[], "unknown app::Point: Copy\nyes app::Point: Clone");
    assert!(run.stderr.contains("`macros` does not compile"), "{}", run.stderr);
}

#[test]
fn a_syntax_error_does_not_affect_other_crates() {
    let project = create_scripted_project();
    project.edit_file("plain/src/lib.rs", "Plain;", "Plain; impl Clone for ??? {}");
    let run = project.assert_verdicts(&[], "unknown plain::Plain: Clone\nno probed::Handle: Send");
    assert!(run.stderr.contains("lib.rs:1:"), "{}", run.stderr);
}

#[test]
fn an_invalid_manifest_is_reported_when_it_is_needed() {
    let project = Project::new("\n--- Cargo.toml\npackage = = ");
    project.assert_verdicts(&[], "yes u8: Copy");
    for arguments in [&["prove", "app::App: Copy"][..], &["index"]] {
        let run = project.run(arguments);
        assert!(run.status == 2 && run.stderr.contains("Cargo.toml"), "{}", run.stderr);
    }
}

#[cfg(unix)]
#[test]
fn macros_inherit_the_temporary_directory_and_their_server_cleans_up() {
    let project = create_scripted_project();
    project.write_file("temporary/kept", "");
    let uses_it =
        "{ std::fs::read(std::env::temp_dir().join(\"kept\")).unwrap(); std::process::abort() }";
    project.edit_file("macros/src/lib.rs", "{ panic!(\"out of order\") }", uses_it);
    project.edit_file(
        "src/lib.rs",
        "pub mod made",
        "#[derive(macros::Panics)] pub struct A;\npub mod made",
    );
    let mut command = project.command(&["prove", "app::A: Clone"]);
    let output = command.env("TMPDIR", project.path("temporary")).output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(stderr.contains("the process that ran it ended"), "{stderr}");
    assert_eq!(std::fs::read_dir(project.path("temporary")).unwrap().count(), 1);
}

#[test]
fn a_stable_toolchain_rejects_feature_attributes() {
    let project = Project::new(
        r#"
--- Cargo.toml
package = { name = "app", edition = "2024" }
--- src/lib.rs
#![feature(negative_impls)]"#,
    );
    let errors = project.run(&["check"]).stderr;
    assert!(errors.contains("error[E0554]"), "{errors}");
}
