//! Cargo's configuration, variables and manifests are honoured, and a change to any is seen.

use super::{Project, assert_command_verdicts, list_files};
use crate::CommandOutput;

/// `dep` comes from a vendored registry, where version 1.1.0 makes `Dep` `Clone`.
const VENDORED: &str = r#"
--- .cargo/config.toml
source = { crates-io.replace-with = "vendor", vendor.directory = "vendor" }
--- Cargo.toml
package = { name = "app", edition = "2024" }
dependencies.dep = "1"
--- src/lib.rs
--- vendor/old/Cargo.toml
package = { name = "dep", version = "1.0.0" }
--- vendor/old/.cargo-checksum.json
{"files": {}}
--- vendor/old/src/lib.rs
pub struct Dep;
--- vendor/new/Cargo.toml
package = { name = "dep", version = "1.1.0" }
--- vendor/new/.cargo-checksum.json
{"files": {}}
--- vendor/new/src/lib.rs
#[derive(Clone)] pub struct Dep;"#;

/// A package `dep` in which `Dep` is not `Clone`, at a version that `app` does not accept.
const FORK: &str = r#"
--- fork/Cargo.toml
package = { name = "dep", version = "0.1.0" }
--- fork/src/lib.rs
pub struct Dep;"#;

#[test]
fn a_changed_lock_file_is_detected_at_any_configured_path() {
    for (lockfile, setting, variable) in [
        ("Cargo.lock", "", None),
        ("locks/Cargo.lock", "resolver.lockfile-path = 'locks/Cargo.lock'", None),
        ("locks/Cargo.lock", "include = ['../settings/nested/lock.toml']", None),
        ("other/Cargo.lock", "", Some(("CARGO_RESOLVER_LOCKFILE_PATH", "other/Cargo.lock"))),
    ] {
        let project = Project::new(VENDORED);
        project.write_file(
            "settings/nested/lock.toml",
            "resolver.lockfile-path = '../locks/Cargo.lock'",
        );
        project.edit_file(".cargo/config.toml", "source =", &format!("{setting}\nsource ="));
        let expect = |arguments: &[&str], goal| {
            let mut command = project.command(arguments);
            command.envs(variable);
            assert_command_verdicts(command, goal);
        };
        expect(&[], "yes dep::Dep: Clone");
        project.edit_file(lockfile, "1.1.0", "1.0.0");
        expect(&["--locked"], "no dep::Dep: Clone");
    }
}

#[test]
fn a_manifest_that_is_not_compiled_yet_is_watched() {
    let patch = "patch.crates-io.dep.path = 'fork'";
    let helper = "package.name = 'helper'\ndependencies.dep = '1'";
    for (file, setting, edited_file, old, new) in [
        ("Cargo.toml", patch, "fork/Cargo.toml", "0.1.0", "1.1.0"),
        (".cargo/config.toml", patch, "fork/Cargo.toml", "0.1.0", "1.1.0"),
        (
            ".cargo/config.toml",
            "paths = ['helper']",
            "helper/Cargo.toml",
            "'helper'\ndependencies.dep = '1'",
            "'dep'",
        ),
        (
            "Cargo.toml",
            "dev-dependencies.helper.path = 'helper'",
            "helper/Cargo.toml",
            "'1'",
            "'=1.0.0'",
        ),
    ] {
        let project = Project::new(&[VENDORED, FORK].concat());
        project.write_file("helper/Cargo.toml", helper);
        project.write_file("helper/src/lib.rs", "pub struct Dep;");
        let text = std::fs::read_to_string(project.path(file)).unwrap();
        project.write_file(file, &format!("{text}\n{setting}"));
        project.assert_verdicts(&[], "yes dep::Dep: Clone");
        project.edit_file(edited_file, old, new);
        project.assert_verdicts(&[], "no dep::Dep: Clone");
    }
}

#[test]
fn a_new_workspace_member_that_matches_a_glob_is_detected() {
    let project = Project::new(
        r#"
--- Cargo.toml
workspace = { members = ["crates/*/core"], resolver = "3" }
--- crates/one/core/Cargo.toml
package = { name = "one", edition = "2024" }
--- crates/one/core/src/lib.rs
pub struct S;"#,
    );
    project.assert_verdicts(&[], "yes one::S: Send\nerror two::S: Send");
    project
        .write_file("crates/two/core/Cargo.toml", "package = { name = 'two', edition = '2024' }");
    project.write_file("crates/two/core/src/lib.rs", "pub struct S;");
    project.assert_verdicts(&[], "yes two::S: Send");
}

#[test]
fn a_configured_variable_applies_unless_the_environment_shadows_it() {
    let project = Project::new(
        r#"
--- Cargo.toml
package = { name = "app", edition = "2024" }
--- .cargo/config.toml
env = { PATH_OF_ITEMS = "send.rs", RUSTC_FORCED = { value = "forced.rs", force = true } }
--- src/lib.rs
include!(env!("PATH_OF_ITEMS"));
include!(env!("RUSTC_FORCED"));
--- src/send.rs
pub struct S;
--- src/local.rs
pub struct S(*const u8);
--- src/forced.rs
pub struct Forced;"#,
    );
    for (variables, verdict) in [
        (&[("PATH_OF_ITEMS", "local.rs")][..], "no"),
        (&[], "yes"),
        (&[("PATH_OF_ITEMS", "local.rs"), ("RUSTC_FORCED", "forced.rs")], "no"),
        (&[("RUSTC_FORCED", "absent.rs")], "yes"),
    ] {
        let mut command = project.command(&[]);
        command.envs(variables.iter().copied());
        assert_command_verdicts(command, &format!("{verdict} app::S: Send\nyes app::Forced: Send"));
    }
}

#[test]
fn env_sees_the_variables_that_cargo_sets() {
    let project = Project::new("\n--- Cargo.toml\npackage = { name = 'app', edition = '2024' }");
    let names =
        ["CARGO", "CARGO_HOME", "CARGO_MAKEFLAGS", "CARGO_PRIMARY_PACKAGE", "CARGO_PKG_NAME"];
    let constants = names.map(|name| format!("pub const {name}: &str = env!({name:?});\n"));
    project.write_file("src/lib.rs", &constants.concat());
    let mut command = project.command(&["check"]);
    for name in names {
        command.env_remove(name);
    }
    let run = CommandOutput::capture(&mut command);
    assert_eq!(run.status, 0, "{}{}", run.stdout, run.stderr);
}

#[test]
fn the_configured_output_directories_stay_untouched() {
    let project = Project::new(
        r#"
--- Cargo.toml
package = { name = "app", edition = "2024" }
--- .cargo/config.toml
build = { target-dir = "artifacts", build-dir = "intermediate" }
--- build.rs
fn main() {}
--- src/lib.rs"#,
    );
    let mut expected = list_files(project.path(""));
    expected.push(project.path("Cargo.lock"));
    expected.sort();
    assert_eq!(project.run(&["check"]).status, 0);
    assert_eq!(list_files(project.path("")), expected);
}

/// These tests write programs as shell scripts.
#[cfg(unix)]
mod programs {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;

    use super::{Project, assert_command_verdicts};

    /// Each crate has a type `S` that is `Clone` if the crate is compiled with `--cfg on`.
    const CONDITIONAL: &str = r#"
--- Cargo.toml
package = { name = "app", edition = "2024" }
dependencies.outside.path = "outside"
workspace.exclude = ["outside"]
--- build.rs
fn main() { if cfg!(on) { println!("cargo::rustc-cfg=script_on"); } }
--- src/lib.rs
#[cfg_attr(on, derive(Clone))] pub struct S;
#[cfg_attr(script_on, derive(Clone))] pub struct Script;
--- outside/Cargo.toml
package = { name = "outside", edition = "2024" }
--- outside/src/lib.rs
#[cfg_attr(on, derive(Clone))] pub struct S;"#;

    fn write_program(project: &Project, file: &str, commands: &str) {
        project.write_file(file, &format!("#!/bin/sh\n{commands}\n"));
        fs::set_permissions(project.path(file), fs::Permissions::from_mode(0o755)).unwrap();
    }

    #[test]
    fn the_users_wrappers_apply_where_cargo_applies_them() {
        let project = Project::new(CONDITIONAL);
        let (adds_cfg, transparent) = (r#"exec "$@" --cfg on"#, r#"exec "$@""#);
        let ignores_compiler = r#"shift; exec rustc "$@" --cfg on"#;
        for (variable, key, commands, member, outside) in [
            (Some("RUSTC_WRAPPER"), None, adds_cfg, "yes", "yes"),
            (Some("RUSTC_WRAPPER"), None, transparent, "no", "no"),
            (Some("RUSTC_WORKSPACE_WRAPPER"), None, adds_cfg, "yes", "no"),
            (None, Some("rustc-wrapper"), ignores_compiler, "yes", "yes"),
            (None, Some("rustc-workspace-wrapper"), adds_cfg, "yes", "no"),
        ] {
            write_program(&project, "../tools/wrapper", commands);
            let setting = key.map(|key| format!("build.{key} = '../tools/wrapper'"));
            project.write_file(".cargo/config.toml", &setting.unwrap_or_default());
            let mut command = project.command(&[]);
            command.envs(variable.map(|name| (name, "../../tools/wrapper")));
            command.current_dir(project.path("src"));
            let goals = format!(
                "{member} app::S: Clone\n{member} app::Script: Clone\n{outside} outside::S: Clone"
            );
            assert_command_verdicts(command, &goals);
        }
    }

    #[test]
    fn a_wrapper_that_cannot_run_is_reported() {
        let project = Project::new(CONDITIONAL);
        for (wrapper, expected) in [("absent", "cannot run `absent`"), ("false", "`false` failed")]
        {
            let run = crate::CommandOutput::capture(
                project.command(&["check"]).env("RUSTC_WRAPPER", wrapper),
            );
            assert!(run.status == 2 && run.stderr.contains(expected), "{}", run.stderr);
        }
    }

    #[test]
    fn fetching_the_librarys_packages_keeps_the_users_lock_file() {
        let project = Project::new(CONDITIONAL);
        project.write_file(".cargo/config.toml", "resolver.lockfile-path = 'locks/Cargo.lock'");
        let lockfile = "version = 4\n[[package]]\nname = 'app'\nversion = '0.0.0'\n";
        project.write_file("locks/Cargo.lock", lockfile);
        // Another release, whose library has source and no vendored packages.
        let rustc = r#"case "$1" in
            -vV) rustc -vV | sed 's/^release: .*/release: 1.90.0/' ;;
            --print=sysroot) echo "$FAKE_SYSROOT" ;;
            *) exec rustc "$@" ;;
        esac"#;
        write_program(&project, "../rustc", rustc);
        let cargo = r#"cargo "$@" && echo "$1" > "$FAKE_SYSROOT/subcommand""#;
        write_program(&project, "../sysroot/bin/cargo", cargo);
        for file in ["core/src/lib.rs", "Cargo.lock"] {
            project.write_file(&format!("../sysroot/lib/rustlib/src/rust/library/{file}"), "");
        }
        let mut command = project.command(&["prove", "u8: Copy"]);
        command.env("RUSTC", project.path("../rustc"));
        command.env("FAKE_SYSROOT", project.path("../sysroot")).output().unwrap();
        let read_file = |file| fs::read_to_string(project.path(file)).unwrap();
        assert_eq!(read_file("../sysroot/subcommand"), "vendor\n");
        assert_eq!(read_file("locks/Cargo.lock"), lockfile);
    }

    #[test]
    fn only_the_configured_linker_is_used() {
        let project = Project::new(CONDITIONAL);
        let path = std::env::var("PATH").unwrap();
        write_program(&project, "../tools/cc", "exit 1");
        write_program(&project, "../tools/linker", r#"PATH=$REAL_PATH exec cc "$@""#);
        let config = "target.'cfg(all())'.linker = '../tools/linker'\n\
                      resolver.lockfile-path = 'locks/Cargo.lock'";
        project.write_file(".cargo/config.toml", config);
        let mut command = project.command(&[]);
        command.env("PATH", format!("{}:{path}", project.path("../tools").display()));
        command.env("REAL_PATH", path);
        assert_eq!(assert_command_verdicts(command, "no app::Script: Clone").stderr, "");
        assert!(!fs::read_to_string(project.path("locks/Cargo.lock")).unwrap().contains("wrapper"));
    }
}
