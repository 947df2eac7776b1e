//! The `haskell` command, its REPL, and `check` of a `.hs` file.

use serde_json::json;

use crate::{run_entail, run_entail_with_input};

/// Runs the command with the path of a `.hs` file after `arguments`.
fn run_with_file(arguments: &[&str], source: &str) -> crate::CommandOutput {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("mon café.hs");
    std::fs::write(&path, source).unwrap();
    run_entail(&[arguments, &[path.to_str().unwrap()]].concat())
}

#[test]
fn each_action_prints_its_answer() {
    for (arguments, expected) in [
        (&["type", "\\f x -> f x x"][..], "(a -> a -> b) -> a -> b\n"),
        (&["eval", "map (+ 1) [1, 2]"], "[2,3]\n"),
        (&["eval", "- 5 3", "--prefix"], "2\n"),
        (
            &["tree", "--prefix", "+ 1 2"],
            "⊢ + 1 2 :: Int  (T-Add)\n  ⊢ 1 :: Int  (T-Int)\n  ⊢ 2 :: Int  (T-Int)\n",
        ),
    ] {
        let run = run_entail(&[&["haskell"], arguments].concat());
        assert_eq!((run.status, &*run.stdout), (0, expected), "{}", run.stderr);
    }
    let tree = run_entail(&["haskell", "tree", "not True", "--format", "json"]).records();
    assert_eq!(tree[0]["judgments"][0]["premises"], json!([1, 2]));
}

#[test]
fn the_exit_status_distinguishes_error_kinds() {
    for (expression, status, message) in [
        ("1 + True", 1, "expected `Int`, found `Bool`"),
        ("div 1 0", 1, "division by zero"),
        ("let bar = bar in bar", 1, "depends on itself"),
        ("(1", 2, "expected `)`"),
        ("", 2, "expected an expression"),
        ("[1 .. 2]", 3, "not supported"),
    ] {
        let run = run_entail(&["haskell", "eval", expression]);
        assert_eq!((run.status, &*run.stdout), (status, ""), "{expression}");
        assert!(run.stderr.contains(message), "{}", run.stderr);
    }
}

#[test]
fn a_batch_has_one_record_per_line_of_any_length() {
    let input =
        [b"id\r\n\\f -> f f\n'\xff'\n[", "1, ".repeat(100_000).as_bytes(), b"1]\n"].concat();
    let run =
        run_entail_with_input(&["haskell", "type", "--batch", "-", "--format", "json"], &input);
    let records = run.records();
    assert_eq!(records[0], json!({ "type": "a -> a" }));
    assert_eq!(records[1]["kind"], "infinite_type");
    assert_eq!(records[2]["error"], "the text is not UTF-8");
    assert_eq!(records[3], json!({ "type": "[Int]" }));
}

#[test]
fn check_reports_the_location_and_both_types() {
    let ill_typed = "\u{feff}f :: Int\r\nf = True\r\n";
    let run = run_with_file(&["check", "--format", "json"], ill_typed);
    let record = &run.records()[0];
    let fields = ["level", "line", "column", "expected", "found"].map(|name| record[name].clone());
    assert_eq!((run.status, json!(fields)), (1, json!(["error", 2, 5, "Int", "Bool"])));
    assert!(run_with_file(&["check"], ill_typed).stderr.contains("mon café.hs:2:5"));
    assert_eq!(run_with_file(&["check"], "f = 1").status, 0);
    assert_eq!(run_with_file(&["check"], "class F f where m :: f a").status, 3);
}

#[test]
fn the_declarations_of_a_file_are_in_scope() {
    let run =
        run_with_file(&["haskell", "type", "c . head", "--file"], "class C a where c :: a -> Int");
    assert_eq!(run.stdout, "C a => [a] -> Int\n");
}

#[test]
fn the_repl_keeps_declarations_and_continues_after_an_error() {
    let input = b"twice f = f . f\n:t twice\n:oops\nx = 1 2\ntwice (* 3) 1\n:q\n5\n";
    let run = run_entail_with_input(&["haskell"], input);
    assert_eq!(run.stdout, "(a -> a) -> a -> a\n9\n");
    assert!(run.stderr.contains(":oops") && run.stderr.contains("not a function"));
}
