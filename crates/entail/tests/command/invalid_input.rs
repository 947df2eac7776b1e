//! Invalid queries, files and options.

use crate::{run_entail, run_entail_with_input, write_temp_file};

#[track_caller]
fn expect_usage_error(arguments: &[&str]) -> String {
    let run = run_entail(arguments);
    assert_eq!((run.status, &*run.stdout), (2, ""), "{}", run.stderr);
    run.stderr
}

/// The text from the first caret on.
fn text_from_caret(stderr: &str) -> String {
    let lines: Vec<_> = stderr.lines().collect();
    let carets = lines.iter().position(|line| line.contains('^')).expect("a caret");
    lines[carets - 1].chars().skip(lines[carets].find('^').unwrap()).collect()
}

#[test]
fn an_unknown_name_gets_suggestions() {
    let stderr = expect_usage_error(&["prove", "Vec<HashMep<u8, u8>>: Send"]);
    assert!(text_from_caret(&stderr).starts_with("HashMep"), "{stderr}");
    assert!(stderr.contains("std::collections::HashMap"), "{stderr}");
}

#[test]
fn an_ambiguous_name_lists_its_candidates() {
    let stderr = expect_usage_error(&["prove", "String: Write"]);
    assert!(stderr.contains("fmt::Write") && stderr.contains("io::Write"), "{stderr}");
}

#[test]
fn a_malformed_goal_gets_a_caret() {
    assert_eq!(text_from_caret(&expect_usage_error(&["prove", "for<É> É: Send; u8"])), "; u8");
    for goal in ["", "u8", "u8:", "Vec<u8: Send", "(u8: Send", ": Send", "u8: \"", "\u{1b}[2J"] {
        let stderr = expect_usage_error(&["prove", goal]);
        assert!(stderr.starts_with("error") && !stderr.contains('\x1b'), "{stderr}");
    }
}

#[test]
fn an_ill_formed_type_reports_the_unsatisfied_bound() {
    for arguments in [["prove", "Vec<str>: Clone"], ["normalize", "Vec<str>"]] {
        let stderr = expect_usage_error(&arguments);
        assert!(stderr.contains("Sized"), "{stderr}");
        assert!(text_from_caret(&stderr).starts_with("Vec<str>"), "{stderr}");
    }
}

#[test]
fn a_read_error_includes_the_file_name() {
    for option in ["--file", "--manifest-path"] {
        assert!(
            expect_usage_error(&["prove", option, "missing.rs", "u8: Copy"])
                .contains("`missing.rs`")
        );
    }
    assert!(expect_usage_error(&["prove", "--batch", "missing.txt"]).contains("`missing.txt`"));
    let latin1 = write_temp_file(b"struct Th\xe9;");
    assert!(
        expect_usage_error(&["prove", "--file", latin1.to_str().unwrap(), "u8: Copy"])
            .contains("UTF-8")
    );
}

#[test]
fn invalid_usage_is_rejected() {
    assert!(expect_usage_error(&["prove"]).contains("GOAL"));
    assert!(expect_usage_error(&["prove", "--edition", "2020", "u8: Copy"]).contains("2021"));
    assert!(expect_usage_error(&["prove", "--batch", "-", "u8: Copy"]).contains("--batch"));
}

#[test]
fn unanalyzed_source_is_reported_and_makes_goals_unknown() {
    let file = write_temp_file("struct S;\nmissing!(S);");
    let run = run_entail(&["prove", "--file", file.to_str().unwrap(), "S: Clone"]);
    assert_eq!(run.status, 3);
    assert!(run.stdout.starts_with("unknown") && run.stdout.contains("missing"), "{}", run.stdout);
    assert!(run.stderr.contains(".rs:2:1"), "{}", run.stderr);
}

#[test]
fn an_applicable_impl_takes_precedence_over_unanalyzed_source() {
    let program = "trait A {}\ntrait B { type T; }\nimpl<X: A> B for X { type T = X; }\n";
    let file = write_temp_file(format!("{program}impl B for u8 {{ type T = char; }}\nmissing!();"));
    for (goal, status) in [("u8: B", 0), ("u8: B<T = char>", 0), ("u16: B", 3)] {
        assert_eq!(
            run_entail(&["prove", "--file", file.to_str().unwrap(), goal]).status,
            status,
            "{goal}"
        );
    }
}

#[test]
fn oversized_goals_are_rejected_and_the_batch_continues() {
    let deep = format!("{}u8{}: Send", "Box<".repeat(100_000), ">".repeat(100_000));
    let input = format!("{deep}\n{}\nu8: Copy\n", "x".repeat(5 << 20));
    let run =
        run_entail_with_input(&["prove", "--batch", "-", "--format", "json"], input.as_bytes());
    assert_eq!(run.verdicts(), ["error", "error", "yes"]);
}
