//! The features, options and environment that cargo gives each crate.

use super::{MACROS, Project, assert_command_verdicts};

#[test]
fn build_dev_and_other_platform_features_are_not_unified() {
    let project = Project::new(
        r#"
--- Cargo.toml
package = { name = "app", edition = "2024" }
dependencies.dep.path = "dep"
build-dependencies.dep = { path = "dep", features = ["host"] }
dev-dependencies.dep = { path = "dep", features = ["tests"] }
target.'cfg(target_os = "none")'.dependencies.dep = { path = "dep", features = ["other"] }
features = { default = ["dep/usual"], extra = ["dep/host"] }
--- build.rs
fn main() { let _: dep::Host = Default::default(); }
--- src/lib.rs
--- dep/Cargo.toml
package = { name = "dep", edition = "2021" }
features = { host = [], tests = [], other = [], usual = [] }
--- dep/src/lib.rs
#[cfg_attr(feature = "host", derive(Default))] pub struct Host;
#[cfg_attr(any(feature = "tests", feature = "other"), derive(Default))] pub struct Never;
#[cfg_attr(feature = "usual", derive(Default))] pub struct Usual;
"#,
    );
    let run = project.assert_verdicts(
        &[],
        "no dep::Host: Default\nno dep::Never: Default\nyes dep::Usual: Default",
    );
    assert_eq!(run.stderr, "");
    project.assert_verdicts(&["--features", "extra"], "yes dep::Host: Default");
    project.assert_verdicts(&["--all-features"], "yes dep::Host: Default\nno dep::Never: Default");
    project.assert_verdicts(&["--no-default-features"], "no dep::Usual: Default");
    let run = project.run(&["prove", "--features", "absent", "dep::Host: Send"]);
    assert!(run.status == 2 && run.stderr.contains("absent"), "{}", run.stderr);
}

#[test]
fn profiles_flags_and_configuration_set_cfg_options() {
    let project = Project::new(
        r#"
--- Cargo.toml
package = { name = "app", edition = "2024" }
--- src/lib.rs
#[cfg_attr(debug_assertions, derive(Clone))] pub struct Checked;
#[cfg_attr(panic = "abort", derive(Clone))] pub struct Aborts;
#[cfg_attr(mode = "fast", derive(Clone))] pub struct Fast;
"#,
    );
    project.assert_verdicts(
        &[],
        "yes app::Checked: Clone\nno app::Aborts: Clone\nno app::Fast: Clone",
    );
    project.edit_file(
        "Cargo.toml",
        "}",
        "}\nprofile.dev = { debug-assertions = false, panic = 'abort' }",
    );
    project.assert_verdicts(&[], "no app::Checked: Clone\nyes app::Aborts: Clone");
    let mut command = project.command(&[]);
    command.env("RUSTFLAGS", "--cfg=mode=\"fast\"");
    assert_command_verdicts(command, "yes app::Fast: Clone");
    project.assert_verdicts(&[], "no app::Fast: Clone");
    project.write_file(".cargo/config.toml", "build.rustflags = ['--cfg', 'mode=\"fast\"']");
    project.assert_verdicts(&[], "yes app::Fast: Clone");
    std::fs::rename(project.path(".cargo/config.toml"), project.path(".cargo/flags.toml")).unwrap();
    project.write_file(".cargo/config.toml", "include = ['flags.toml']");
    project.assert_verdicts(&[], "yes app::Fast: Clone");
    project.edit_file(".cargo/flags.toml", "fast", "slow");
    project.assert_verdicts(&[], "no app::Fast: Clone");
}

#[test]
fn two_versions_of_a_package_are_two_crates() {
    let project = Project::new(
        r#"
--- Cargo.toml
package = { name = "app", edition = "2024" }
dependencies.old = { package = "dep", path = "one" }
dependencies.new-one = { package = "dep", path = "two" }
--- src/lib.rs
pub struct Mine;
impl old::Trait for Mine {}
--- one/Cargo.toml
package = { name = "dep", version = "1.0.0" }
--- one/src/lib.rs
pub trait Trait {}
impl Trait for u8 {}
--- two/Cargo.toml
package = { name = "dep", version = "2.0.0", edition = "2018" }
--- two/src/lib.rs
pub trait Trait {}
"#,
    );
    project.assert_verdicts(
        &[],
        "yes app::Mine: old::Trait\nno app::Mine: new_one::Trait\nerror u8: dep::Trait",
    );
    project.assert_verdicts(&["-p", "dep@1"], "yes u8: dep::Trait");
    project.assert_verdicts(&["-p", "dep@2.0.0"], "no u8: dep::Trait");
    let error_for = |package| project.run(&["prove", "-p", package, "u8: dep::Trait"]).stderr;
    assert!(error_for("dep").contains("`dep@1.0.0` or `dep@2.0.0`"));
    assert!(error_for("absent").contains("no package `absent`"));
}

#[test]
fn a_build_script_sets_cfg_options_and_generates_code() {
    let project = Project::new(
        r##"
--- Cargo.toml
package = { name = "app", edition = "2024" }
--- build.rs
use std::{env, fs, process::Command};
fn main() {
    let out = env::var("OUT_DIR").unwrap();
    fs::write(format!("{out}/made.rs"), "#[derive(Clone)] pub struct Made;").unwrap();
    println!("cargo::rustc-env=MADE=made.rs");
    // As many scripts do, this one asks the compiler what it accepts, through any wrapper.
    for (option, source) in [("accepted", "pub fn f() {}"), ("rejected", "nonsense")] {
        let file = format!("{out}/probe.rs");
        fs::write(&file, source).unwrap();
        let mut programs = ["RUSTC_WRAPPER", "RUSTC"].into_iter().filter_map(env::var_os);
        let mut rustc = Command::new(programs.next().unwrap());
        rustc.args(programs);
        rustc.args(["--crate-name", "app", "--crate-type=lib", "--out-dir", &out, &file]);
        if rustc.status().unwrap().success() { println!("cargo::rustc-cfg={option}"); }
    }
    assert!(env::var("RUSTC_BOOTSTRAP").is_err());
}
--- src/lib.rs
include!(concat!(env!("OUT_DIR"), "/", env!("MADE")));
#[cfg(accepted)] impl Copy for Made {}
#[cfg(rejected)] impl !Send for Made {}
"##,
    );
    assert_eq!(
        project.assert_verdicts(&[], "yes app::Made: Copy + Send\nno app::Made: Eq").stderr,
        ""
    );
    assert!(!project.path("target").exists());
}

#[test]
fn a_macro_is_built_only_when_a_query_needs_it() {
    let files = r#"
--- Cargo.toml
package = { name = "app", edition = "2024" }
dependencies = { macros.path = "macros", plain.path = "plain" }
--- src/lib.rs
#[derive(Clone, macros::Marked)] pub struct Point;
--- plain/Cargo.toml
package = { name = "plain", edition = "2024" }
--- plain/src/lib.rs
pub struct Plain;"#;
    let project = Project::new(&[files, MACROS].concat());
    assert!(
        project
            .crates_indexed_by(|| project.assert_verdicts(&[], "yes Rc<u8>: Deref<Target = _>"))
            .is_empty()
    );
    assert!(!project.path("Cargo.lock").exists());
    assert_eq!(
        project.crates_indexed_by(|| project.assert_verdicts(&[], "yes plain::Plain: Send")),
        ["plain"]
    );
    assert!(!project.cached_files().iter().any(|file| file.to_string_lossy().contains("macros-")));
    assert_eq!(
        project.crates_indexed_by(|| project.assert_verdicts(&[], "yes app::Point: Copy")),
        ["app", "macros"]
    );
}
