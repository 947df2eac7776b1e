//! The cache is invalidated by every input, and a corrupt cache causes no wrong answer.

use std::fs;
use std::process::Stdio;

use super::{MACROS, Project, assert_command_verdicts};

const LAYERS: &str = r#"
--- Cargo.toml
package = { name = "app", edition = "2024" }
dependencies = { base.path = "base", side.path = "side" }
--- src/lib.rs
pub struct App(base::Base, side::Side);
--- base/Cargo.toml
package = { name = "base", edition = "2024" }
--- base/src/lib.rs
mod inner;
pub use inner::Base;
--- base/src/inner.rs
pub struct Base(*const u8);
--- side/Cargo.toml
package = { name = "side", edition = "2024" }
--- side/src/lib.rs
pub struct Side;
"#;

const GENERATED: &str = r#"
--- Cargo.toml
package = { name = "app", edition = "2024" }
dependencies.macros.path = "macros"
--- build.rs
fn main() {
    println!("cargo::rerun-if-changed=field.txt");
    println!("cargo::rerun-if-env-changed=FIELD");
    let field = std::env::var("FIELD").unwrap_or_else(|_| std::fs::read_to_string("field.txt").unwrap());
    let file = std::env::var("OUT_DIR").unwrap() + "/made.rs";
    std::fs::write(file, format!("pub type Made = ({field},);")).unwrap();
}
--- field.txt
u32
--- src/lib.rs
include!(concat!(env!("OUT_DIR"), "/made.rs"));
#[derive(Clone, macros::Marked)] pub struct Point;"#;

const GENERATED_GOALS: &str = "yes app::Made: Eq\nyes app::Point: Copy\nno app::Point: Eq";

fn create_generated_project() -> Project {
    Project::new(&[GENERATED, MACROS].concat())
}

#[test]
#[cfg(unix)]
fn a_query_with_a_warm_cache_does_not_run_cargo() {
    let project = create_generated_project();
    assert_eq!(project.run(&["index"]).status, 0);
    let mut command = project.command(&[]);
    // Without cargo on `PATH`, only the cache can answer. A changed `PATH` does cause a query for
    // rustc's version.
    let rustc = std::path::Path::new(env!("CARGO")).with_file_name("rustc");
    command.env("PATH", project.path("bin"));
    fs::create_dir(project.path("bin")).unwrap();
    std::os::unix::fs::symlink(rustc, project.path("bin/rustc")).unwrap();
    assert!(
        project.crates_indexed_by(|| assert_command_verdicts(command, GENERATED_GOALS)).is_empty()
    );
}

#[test]
fn an_edit_immediately_reindexes_its_crate_and_the_dependents() {
    let project = Project::new(LAYERS);
    assert_eq!(project.crates_indexed_by(|| project.run(&["index"])), ["app", "base", "side"]);
    for _ in 0..3 {
        project.edit_file("base/src/inner.rs", "*const u8", "[u8; 100]");
        assert_eq!(
            project.crates_indexed_by(|| project.assert_verdicts(&[], "yes app::App: Send")),
            ["app", "base"]
        );
        project.edit_file("base/src/inner.rs", "[u8; 100]", "*const u8");
        project.assert_verdicts(&[], "no app::App: Send");
    }
    let indexes = project
        .cached_files()
        .into_iter()
        .filter(|it| it.extension().is_some_and(|it| it == "index"));
    assert_eq!(indexes.count(), 3);
}

#[test]
fn an_edit_to_a_file_with_an_old_timestamp_is_detected() {
    let project = Project::new(LAYERS);
    std::thread::sleep(std::time::Duration::from_secs(3));
    project.assert_verdicts(&[], "no app::App: Send");
    project.edit_file("base/src/inner.rs", "*const u8", "[u8; 100]");
    project.assert_verdicts(&[], "yes app::App: Send");
}

#[test]
fn added_and_removed_files_are_detected() {
    let project = Project::new(LAYERS);
    project.assert_verdicts(&[], "no app::App: Send");
    fs::remove_file(project.path("base/src/inner.rs")).unwrap();
    project.assert_verdicts(&[], "unknown app::App: Send");
    project.write_file("base/src/inner/mod.rs", "pub struct Base(#[cfg(raw)] *const u8);");
    project.assert_verdicts(&[], "yes app::App: Send");
    project.write_file("base/build.rs", r#"fn main() { println!("cargo::rustc-cfg=raw"); }"#);
    project.assert_verdicts(&[], "no app::App: Send");
}

#[test]
fn the_inputs_of_scripts_and_macros_are_watched() {
    let project = create_generated_project();
    project.assert_verdicts(&[], GENERATED_GOALS);
    let mut command = project.command(&[]);
    command.env("FIELD", "f64");
    assert_command_verdicts(command, "no app::Made: Eq");
    project.assert_verdicts(&[], "yes app::Made: Eq");
    project.edit_file("field.txt", "u32", "f32");
    project.assert_verdicts(&[], "no app::Made: Eq\nyes app::Made: Copy");
    project.edit_file("build.rs", "({field},)", "Box<{field}>");
    project.assert_verdicts(&[], "no app::Made: Copy");
    project.edit_file("macros/src/lib.rs", "impl Copy for", "impl Unpin for");
    project.assert_verdicts(&[], "no app::Point: Copy");
}

#[test]
fn a_variable_that_the_source_reads_is_watched() {
    let project = Project::new(LAYERS);
    project.write_file("side/src/lib.rs", "include!(env!(\"SIDE\"));");
    project.write_file("side/src/a.rs", "pub struct Side;");
    project.write_file("side/src/b.rs", "pub struct Side(*const u8);");
    for (file, verdict) in [("a.rs", "yes"), ("b.rs", "no")] {
        let mut command = project.command(&[]);
        command.env("SIDE", file);
        assert_command_verdicts(command, &format!("{verdict} side::Side: Send"));
    }
}

#[test]
fn corrupt_cache_files_are_regenerated() {
    let project = create_generated_project();
    project.assert_verdicts(&[], GENERATED_GOALS);
    let truncate: fn(&mut Vec<u8>) = |bytes| bytes.truncate(bytes.len() / 2);
    let flip_bits: fn(&mut Vec<u8>) =
        |bytes| bytes.iter_mut().skip(16).step_by(7).for_each(|it| *it ^= 1);
    for (part, corrupt) in [
        (".index", flip_bits),
        ("entail-builds", truncate),
        ("entail-records", flip_bits),
        ("", truncate),
    ] {
        for file in project.cached_files().iter().filter(|it| it.to_string_lossy().contains(part)) {
            let mut bytes = fs::read(file).unwrap();
            corrupt(&mut bytes);
            fs::write(file, bytes).unwrap();
        }
        assert_eq!(project.assert_verdicts(&[], GENERATED_GOALS).stderr, "");
    }
}

#[test]
fn an_unwritable_cache_does_not_change_answers() {
    let project = create_generated_project();
    // Unlike permissions, this stops root too.
    fs::write(project.cache_directory(), "not a directory").unwrap();
    assert_eq!(project.assert_verdicts(&[], GENERATED_GOALS).stderr, "");
    // Cargo refuses to build in a directory with this name.
    let mut command = project.command(&[]);
    command.env("ENTAIL_CACHE_DIR", project.path("../{cache}"));
    assert_eq!(assert_command_verdicts(command, GENERATED_GOALS).stderr, "");
}

#[test]
fn killed_and_concurrent_runs_do_not_corrupt_the_cache() {
    let project = create_generated_project();
    let mut killed = project.command(&["index"]).stderr(Stdio::null()).spawn().unwrap();
    let lock = |file: &std::path::PathBuf| file.extension().is_some_and(|it| it == "lock");
    while killed.try_wait().unwrap().is_none() && !project.cached_files().iter().any(lock) {
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    killed.kill().unwrap();
    killed.wait().unwrap();
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| project.assert_verdicts(&[], GENERATED_GOALS));
        }
    });
}

#[test]
fn projects_share_the_indexes_of_their_dependencies() {
    let project = Project::new(LAYERS);
    for name in ["one", "two"] {
        let manifest = format!("package.name = '{name}'\ndependencies.base.path = '../base'");
        project.write_file(&format!("{name}/Cargo.toml"), &manifest);
        project.write_file(&format!("{name}/src/lib.rs"), "");
    }
    let index = |manifest| {
        project.crates_indexed_by(|| project.run(&["index", "--manifest-path", manifest]))
    };
    assert_eq!(index("one/Cargo.toml"), ["base", "one"]);
    assert_eq!(index("two/Cargo.toml"), ["two"]);
}

#[test]
fn clearing_the_cache_deletes_nothing_else() {
    let project = Project::new(LAYERS);
    project.run(&["index"]);
    let user_file = project.cache_directory().join("mine.txt");
    fs::write(&user_file, "keep").unwrap();
    let shown = &project.run(&["cache", "--format=json"]).records()[0];
    assert!(
        shown["folder"] == project.cache_directory().to_str().unwrap()
            && shown["bytes"].as_u64() > Some(0)
    );
    assert_eq!(project.run(&["cache", "clear"]).status, 0);
    assert_eq!(project.cached_files(), [user_file]);
}
