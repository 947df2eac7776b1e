//! What every command has in common: help, versions, completions, color and closed pipes.

use crate::{CommandOutput, create_command, run_entail, write_temp_file};

fn list_subcommands() -> Vec<String> {
    let help = run_entail(&["--help"]).stdout;
    let lines = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names = lines.map_while(|line| line.split_whitespace().next());
    names.filter(|name| *name != "help").map(str::to_owned).collect()
}

#[test]
fn each_command_has_an_example_and_is_completed() {
    let names = list_subcommands();
    assert!(names.iter().any(|name| name == "completions"), "{names:?}");
    let scripts = ["bash", "zsh", "fish"].map(|shell| run_entail(&["completions", shell]).stdout);
    for name in names {
        let help = run_entail(&[&name, "--help"]).stdout;
        let examples = help.split_once("\nExample").map_or("", |parts| parts.1);
        assert!(examples.contains(&format!("entail {name}")), "{help}");
        assert!(scripts.iter().all(|script| script.contains(&name)), "{name}");
    }
}

#[test]
fn the_version_names_the_api_and_the_core() {
    let version = run_entail(&["--version"]).stdout;
    assert!(version.contains(&format!("stable_api {}", stable_api::VERSION)), "{version}");
    let core = stable_api::LinkedCore::get().version();
    assert!(version.contains(&format!("core {core}")), "{version}");
}

/// Calls `check` with command lines that together cover every output path.
fn for_each_kind_of_output(check: impl Fn(&[&str])) {
    let file = write_temp_file("fn f() -> u8 { true }");
    let file = file.to_str().unwrap();
    let lines: [&[&str]; _] = [
        &["--help"],
        &["--version"],
        &["prove", "u8: Copy", "Missing: Copy"],
        &["explain", "Vec<f32>: Eq"],
        &["normalize", "<u8 as std::ops::Not>::Output"],
        &["conditions", "for<T> Vec<T>: Clone"],
        &["impls", "Default"],
        &["check", file],
        &["type-of", &format!("{file}:1:16")],
        &["haskell", "tree", "not True"],
        &["cache"],
        &["completions", "bash"],
    ];
    lines.into_iter().for_each(check);
}

#[test]
fn every_command_ignores_a_broken_pipe() {
    for_each_kind_of_output(|line| {
        for format in ["--format=text", "--format=json"] {
            let (reader, writer) = std::io::pipe().unwrap();
            drop(reader);
            let run = CommandOutput::capture(create_command(line).arg(format).stdout(writer));
            let reports_error = run.stderr.contains("pipe") || run.stderr.contains("panicked");
            assert!(!reports_error && run.status <= 3, "{line:?}: {}", run.stderr);
        }
    });
}

#[test]
fn no_color_overrides_clicolor_force_but_not_the_flag() {
    let has_color = |line: &[&str]| {
        let run = CommandOutput::capture(
            create_command(line).env("CLICOLOR_FORCE", "1").env("NO_COLOR", "1"),
        );
        (run.stdout + &run.stderr).contains('\x1b')
    };
    for_each_kind_of_output(|line| assert!(!has_color(line), "{line:?}"));
    assert!(has_color(&["prove", "--color=always", "u8: Copy"]));
}

#[test]
fn root_causes_have_relative_paths_in_text_and_absolute_paths_in_json() {
    let source = "struct Shared { count: std::rc::Rc<u8> }
        async fn holds() { let _shared = Shared { count: 1.into() }; async {}.await }
        fn send(_: impl Send) {}
        fn caller() { send(holds()) }
        fn invalid(shared: Shared) -> impl Sized { send(shared) }";
    let temporary = tempfile::tempdir().unwrap();
    let directory = temporary.path().canonicalize().unwrap();
    let file = directory.join("a; b.rs");
    let both = [("`Shared.count`", 1), ("`.await`", 2)];
    let cases: [(&[&str], &[_]); _] = [
        (&["prove", "holds(..): Send"], &both),
        (&["prove", "invalid(..): Send"], &both[..1]),
        (&["explain", "holds(..): Send"], &both),
        (&["check"], &both),
    ];
    for attribute in ["", "#![feature(unsized_fn_params)] "] {
        std::fs::write(&file, format!("{attribute}{source}")).unwrap();
        for (arguments, locations) in cases {
            let run_with = |format| {
                let mut command = create_command(arguments);
                let run = CommandOutput::capture(
                    command.arg("--file").arg(&file).arg(format).current_dir(&directory),
                );
                run.stdout + &run.stderr
            };
            let (text, json) = (run_with("--format=text"), run_with("--format=json"));
            for (subject, line) in locations {
                assert!(text.contains(&format!("{subject} at a; b.rs:{line}")), "{text}");
                let absolute = serde_json::json!(format!("{subject} at {}:{line}", file.display()));
                assert!(json.contains(absolute.to_string().trim_matches('"')), "{json}");
            }
        }
    }
}
