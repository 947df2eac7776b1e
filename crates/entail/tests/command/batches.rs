//! `--batch`, from files and pipes.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use crate::{create_command, run_entail, run_entail_with_input, write_temp_file};

const FROM_STDIN: &[&str] = &["prove", "--batch", "-", "--format", "json"];

#[test]
fn an_invalid_line_does_not_abort_the_batch() {
    let run = run_entail_with_input(FROM_STDIN, b"u8: Copy\nu8: Cpy\nTh\xe9: Copy\nString: Copy");
    assert_eq!(run.verdicts(), ["yes", "error", "error", "no"]);
    assert_eq!(run.status, 2);
    let records = run.records();
    assert_eq!(records[1]["goal"], "u8: Cpy");
    assert_eq!(records[1]["range"], serde_json::json!([4, 7]));
    assert_eq!(records[2]["error"], "the text is not UTF-8");
}

#[test]
fn blank_lines_crlf_and_a_byte_order_mark_are_ignored() {
    let clean = run_entail_with_input(FROM_STDIN, b"u8: Copy\nString: Copy\n");
    let file = write_temp_file("\u{feff}u8: Copy\r\n\r\n \t\r\n\tString: Copy \r\n\r\n");
    let run = run_entail(&["prove", "--batch", file.to_str().unwrap(), "--format", "json"]);
    assert_eq!((run.status, run.stdout), (1, clean.stdout));
}

#[test]
fn lone_carriage_returns_are_reported() {
    let run = run_entail_with_input(&["prove", "--batch", "-"], b"u8: Copy\rString: Copy\r");
    assert!(run.status == 2 && run.stderr.contains("carriage return"), "{}", run.stderr);
}

#[test]
fn a_text_error_includes_its_line_number() {
    let run = run_entail_with_input(&["prove", "--batch", "-"], b"u8: Copy\n\nu8: Cpy\n");
    assert_eq!(run.stdout, "yes       u8: Copy\nerror     u8: Cpy\n");
    assert!(run.stderr.contains("<stdin>:3:5"), "{}", run.stderr);
}

#[test]
fn each_line_is_answered_before_the_next_is_complete() {
    let mut child =
        create_command(FROM_STDIN).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let mut answers = BufReader::new(child.stdout.take().unwrap()).lines();
    for (written, verdict) in [("u8: Copy\n\nString", "\"yes\""), (": Copy\n", "\"no\"")] {
        stdin.write_all(written.as_bytes()).unwrap();
        assert!(answers.next().unwrap().unwrap().contains(verdict));
    }
    drop(stdin);
    assert_eq!(child.wait().unwrap().code(), Some(1));
}

#[test]
fn a_broken_pipe_exits_without_an_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let file = write_temp_file("u8: Copy\n".repeat(10_000));
    let mut command =
        create_command(&["prove", "--batch", file.to_str().unwrap(), "--format", "json"]);
    let output = command.stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), &*output.stderr), (Some(0), &b""[..]));
}

#[test]
fn warnings_are_not_repeated_after_the_analysis_is_reloaded() {
    let file = write_temp_file("struct S;\nstruct Faulty(Missing);");
    let arguments = ["prove", "--batch=-", "--file", file.to_str().unwrap()];
    let run = run_entail_with_input(&arguments, "S: Send\n".repeat(50_001).as_bytes());
    assert_eq!((run.status, run.stdout.lines().count()), (0, 50_001));
    assert_eq!(run.stderr.matches("warning").count(), 1, "{}", run.stderr);
}
