//! Build scripts run again exactly when cargo would run them, and in the same environment.

use std::fs;
use std::time::{Duration, SystemTime};

use super::{MACROS, Project, assert_command_verdicts};

/// The script prints `../directives` and counts its runs in `../runs`. Cargo watches neither.
const COUNTING_SCRIPT: &str = r#"
--- Cargo.toml
package = { name = "app", edition = "2024" }
--- build.rs
use std::{fs, io::Write};
fn main() {
    println!("{}", fs::read_to_string("../directives").unwrap());
    fs::File::options().create(true).append(true).open("../runs").unwrap().write_all(b".").unwrap();
}
--- src/lib.rs
pub struct S;
--- data/nested/file.txt
old
--- data/.git/HEAD
old
--- other.txt
old"#;

#[derive(Debug)]
enum Change {
    None,
    Write(&'static str),
    /// Changes the contents, and keeps the length and the modification time.
    Edit(&'static str),
    /// Changes only the modification time.
    Touch(&'static str),
    Remove(&'static str),
    SetVariable(&'static str),
}

/// The directives of a script, and for each change in turn whether the script has to run again.
const RERUN_CASES: &[(&str, &[(Change, bool)])] = &[
    (
        "",
        &[
            (Change::None, false),
            (Change::SetVariable("FLAG"), false),
            (Change::Write("data/nested/added.txt"), true),
            (Change::Write("data/.git/index"), false),
            (Change::Edit("other.txt"), true),
        ],
    ),
    (
        "cargo::rerun-if-changed=data",
        &[
            (Change::Write("other.txt"), false),
            (Change::Edit("data/nested/file.txt"), true),
            (Change::Remove("data/nested/added.txt"), true),
            (Change::Edit("data/.git/HEAD"), true),
            (Change::None, false),
        ],
    ),
    (
        "  cargo:rerun-if-changed=other.txt \r\ncargo:rerun-if-env-changed=FLAG",
        &[
            (Change::Write("data/nested/file.txt"), false),
            (Change::Touch("other.txt"), true),
            (Change::SetVariable("FLAG"), true),
            (Change::None, true),
            (Change::None, false),
            (Change::Remove("other.txt"), true),
            (Change::None, true),
            (Change::Write("other.txt"), true),
            (Change::None, false),
        ],
    ),
    ("cargo::rerun-if-env-changed=FLAG", &[(Change::Write("other.txt"), false)]),
];

#[test]
fn a_script_reruns_when_a_watched_input_changes() {
    let project = Project::new(COUNTING_SCRIPT);
    let count_runs = |variable: Option<&str>| {
        let mut command = project.command(&[]);
        command.envs(variable.map(|name| (name, "1")));
        assert_eq!(assert_command_verdicts(command, "yes app::S: Send").stderr, "");
        fs::read(project.path("../runs")).unwrap().len()
    };
    let touch = |file: &str| {
        let file = fs::File::options().write(true).open(project.path(file)).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(60)).unwrap();
    };
    for (directives, steps) in RERUN_CASES {
        project.write_file("../directives", directives);
        touch("build.rs");
        let mut run_count = count_runs(None);
        for (change, is_rerun_expected) in *steps {
            let mut variable = None;
            match *change {
                Change::None => {}
                Change::Write(file) => project.write_file(file, "written"),
                Change::Edit(file) => project.edit_file(file, "old", "new"),
                Change::Touch(file) => touch(file),
                Change::Remove(file) => fs::remove_file(project.path(file)).unwrap(),
                Change::SetVariable(name) => variable = Some(name),
            }
            run_count += usize::from(*is_rerun_expected);
            assert_eq!(count_runs(variable), run_count, "{directives:?} after {change:?}");
        }
    }
}

#[test]
fn links_metadata_reaches_the_script_of_a_dependent() {
    let project = Project::new(
        r#"
--- Cargo.toml
package = { name = "app", edition = "2024" }
dependencies.native.path = "native"
--- build.rs
fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-cfg={}", std::env::var("DEP_NATIVE_MODE").unwrap());
}
--- src/lib.rs
#[cfg_attr(fast, derive(Clone))] pub struct S;
--- native/Cargo.toml
package = { name = "native", edition = "2024", links = "native" }
--- native/build.rs
fn main() {
    println!("cargo::rerun-if-changed=mode.txt");
    println!("cargo::metadata=mode={}", std::fs::read_to_string("mode.txt").unwrap());
}
--- native/mode.txt
fast
--- native/src/lib.rs
pub struct Native;"#,
    );
    project.assert_verdicts(&[], "yes app::S: Clone");
    project.edit_file("native/mode.txt", "fast", "slow");
    project.assert_verdicts(&[], "yes native::Native: Send\nno app::S: Clone");
}

#[test]
fn a_macro_crate_has_the_output_of_its_own_script() {
    let files = r##"
--- Cargo.toml
package = { name = "app", edition = "2024" }
dependencies.macros.path = "macros"
--- src/lib.rs
#[derive(Clone, macros::Marked)] pub struct Point;
macros::generated!();
--- macros/build.rs
fn main() {
    println!("cargo::rustc-cfg=on");
    let source = "#[proc_macro] pub fn generated(_: TokenStream) -> TokenStream { \"pub struct Made;\".parse().unwrap() }";
    std::fs::write(std::env::var("OUT_DIR").unwrap() + "/made.rs", source).unwrap();
}"##;
    let project = Project::new(&[files, MACROS].concat());
    let prefix =
        "include!(concat!(env!(\"OUT_DIR\"), \"/made.rs\"));\n#[cfg(on)] #[proc_macro_derive(M";
    project.edit_file("macros/src/lib.rs", "#[proc_macro_derive(M", prefix);
    assert_eq!(
        project.assert_verdicts(&[], "yes app::Point: Copy\nno app::Made: Clone").stderr,
        ""
    );
}

#[test]
fn a_script_inherits_none_of_entails_settings_and_can_run_cargo() {
    let project = Project::new(
        r#"
--- Cargo.toml
package = { name = "app", edition = "2024" }
workspace.exclude = ["inner"]
--- build.rs
use std::env::{var, vars};
fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let prefixes = ["ENTAIL_", "CARGO_BUILD_BUILD_DIR", "CARGO_TARGET_DIR", "RUSTC_WRAPPER"];
    for (name, _) in vars().filter(|(name, _)| name != "ENTAIL_CACHE_DIR") {
        assert!(!prefixes.iter().any(|prefix| name.starts_with(prefix)), "{name} is set");
    }
    let mut cargo = std::process::Command::new(var("CARGO").unwrap());
    cargo.args(["check", "--manifest-path=inner/Cargo.toml", "--target-dir", &var("OUT_DIR").unwrap()]);
    assert!(cargo.status().unwrap().success());
}
--- src/lib.rs
--- inner/Cargo.toml
package = { name = "inner", edition = "2024" }
workspace = {}
--- inner/src/lib.rs"#,
    );
    let mut command = project.command(&["check"]);
    command.env_remove("CARGO_BUILD_BUILD_DIR").env_remove("CARGO_TARGET_DIR");
    let run = crate::CommandOutput::capture(command.env_remove("RUSTC_WRAPPER"));
    assert_eq!(run.status, 0, "{}{}", run.stdout, run.stderr);
}
