//! Build scripts that fail or do not terminate.

use std::fs;
use std::path::Path;
use std::time::Duration;

use core_cargo::{Cache, Options, Project, ProjectCode};
use core_ir::Db;

#[test]
fn build_script_is_killed_on_timeout() {
    let directory = tempfile::tempdir().unwrap();
    let options = write_package(
        directory.path(),
        "include!(concat!(env!(\"OUT_DIR\"), \"/generated.rs\"));",
        "fn main() { loop { std::thread::park() } }",
    );
    let options = Options { script_timeout: Some(Duration::from_secs(1)), ..options };
    let messages = collect_messages(options).join("\n");
    let expected = "`app` failed: it ran for longer than the limit of 1 s";
    assert!(messages.contains(expected), "{messages}");
}

#[test]
fn script_error_is_reported_once_with_cold_and_warm_cache() {
    for library in ["", "#[cfg(set_by_script)] pub struct S;"] {
        let directory = tempfile::tempdir().unwrap();
        let options = write_package(directory.path(), library, "fn main() {}");
        let options = Options { project_code: ProjectCode::Skip, ..options };
        for cache_state in ["cold", "warm"] {
            let messages = collect_messages(options.clone());
            assert!(
                matches!(&messages[..], [message] if message.ends_with("are turned off")),
                "`{library}` with a {cache_state} cache: {messages:?}"
            );
        }
    }
}

/// Writes a package named `app` into `directory`, and returns the options that load it.
fn write_package(directory: &Path, library: &str, script: &str) -> Options {
    let manifest = "package = { name = 'app', edition = '2024' }\nlib.path = 'lib.rs'\n[workspace]";
    for (name, text) in [("Cargo.toml", manifest), ("lib.rs", library), ("build.rs", script)] {
        fs::write(directory.join(name), text).unwrap();
    }
    Options {
        manifest: directory.join("Cargo.toml"),
        cache: Cache::in_directory(&directory.join("cache")),
        ..Options::default()
    }
}

/// Loads the project's roots, and returns the messages of its diagnostics.
fn collect_messages(options: Options) -> Vec<String> {
    let db = Db::default();
    let project = Project::open(&db, options, |_, _, _| Default::default()).unwrap();
    let roots = project.unit_graph().unwrap().roots();
    project.load_units(&db, roots).unwrap();
    project
        .collect_diagnostics(&db, roots)
        .into_iter()
        .map(|diagnostic| diagnostic.message)
        .collect()
}
