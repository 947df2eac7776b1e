//! The output and the exit status for valid queries.

use serde_json::json;

use crate::{run_entail, write_temp_file};

#[test]
fn a_no_verdict_prints_its_reason() {
    let run = run_entail(&["prove", "std::collections::HashMap<String, std::rc::Rc<u8>>: Send"]);
    let lines: Vec<_> = run.stdout.lines().collect();
    assert_eq!((run.status, lines[0], lines.len(), &*run.stderr), (1, "no", 2, ""));
    assert!(lines[1].contains("Rc<u8>"), "{}", lines[1]);
}

#[test]
fn a_yes_verdict_prints_the_values_of_inference_variables() {
    let run = run_entail(&["prove", "std::str::Chars<'static>: Iterator<Item = _>"]);
    assert_eq!((run.status, &*run.stdout), (0, "yes\n  _ = char\n"));
}

#[test]
fn several_goals_are_listed() {
    let run = run_entail(&["prove", "u8: Copy", "HashMap<u8, u8>: Send"]);
    assert_eq!(run.stdout, "yes       u8: Copy\nyes       HashMap<u8, u8>: Send\n");
}

#[test]
fn exit_status_precedence_is_invalid_query_then_no_then_undecided() {
    let [yes, undecided, no, bad] = ["u8: Copy", "Option<_>: Copy", "String: Copy", "u8:"];
    assert_eq!(run_entail(&["prove", undecided, yes]).status, 3);
    assert_eq!(run_entail(&["prove", no, undecided, yes]).status, 1);
    assert_eq!(run_entail(&["prove", bad, no, undecided]).status, 2);
}

#[test]
fn the_format_flag_is_accepted_in_any_position() {
    for arguments in [
        ["--format", "json", "prove", "u8: Copy"],
        ["prove", "--format", "json", "u8: Copy"],
        ["prove", "u8: Copy", "--format", "json"],
    ] {
        assert_eq!(
            run_entail(&arguments).records(),
            [json!({"goal": "u8: Copy", "verdict": "yes"})]
        );
    }
}

#[test]
fn color_needs_a_terminal_or_the_flag() {
    assert_eq!(run_entail(&["prove", "u8: Copy"]).stdout, "yes\n");
    assert!(run_entail(&["prove", "u8: Copy", "--color", "always"]).stdout.contains('\x1b'));
    assert!(!run_entail(&["prove", "u8:"]).stderr.contains('\x1b'));
    assert!(run_entail(&["prove", "u8:", "--color", "always"]).stderr.contains('\x1b'));
}

#[test]
fn normalize_prints_the_type() {
    let ty = "<&'static [u8] as IntoIterator>::Item";
    assert_eq!(run_entail(&["normalize", ty]).stdout, "&'static u8\n");
    let run = run_entail(&["normalize", ty, "--format", "json"]);
    assert_eq!(run.records(), [json!({"type": ty, "normalized": "&'static u8"})]);
}

#[test]
fn a_file_may_have_a_byte_order_mark_a_shebang_and_crlf() {
    let file =
        write_temp_file("\u{feff}#!/usr/bin/env run\r\n#[derive(Clone)]\r\nstruct Thé(\tu8);\r\n");
    let file = file.to_str().unwrap();
    let run = run_entail(&["prove", "--file", file, "--format", "json", "Thé: Clone", "Thé: Copy"]);
    assert_eq!((run.verdicts().join(" "), run.stderr), ("yes no".to_owned(), String::new()));
}

#[test]
fn the_edition_applies_to_the_file() {
    let file = write_temp_file("struct async; type A = async;");
    let file = file.to_str().unwrap();
    let run = run_entail(&["prove", "--file", file, "--edition", "2015", "A: Send"]);
    assert_eq!((run.status, &*run.stderr), (0, ""));
    assert!(run_entail(&["prove", "--file", file, "A: Send"]).stderr.contains("warning"));
}

#[test]
fn goals_about_the_standard_library_do_not_need_cargo() {
    let manifest = concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml");
    let mut command = crate::create_command(&["prove", "--manifest-path", manifest, "u8: Copy"]);
    assert_eq!(command.env_clear().output().unwrap().stdout, b"yes\n");
}

#[test]
fn the_examples_in_the_help_are_valid_queries() {
    for subcommand in ["prove", "normalize"] {
        let help = run_entail(&[subcommand, "--help"]).stdout;
        let prefix = format!("  entail {subcommand} '");
        let examples =
            help.lines().filter_map(|line| line.strip_prefix(&prefix)?.strip_suffix('\''));
        let run = run_entail(&[subcommand].into_iter().chain(examples).collect::<Vec<_>>());
        assert!(run.status < 2, "{}", run.stderr);
    }
}
