//! `conditions` and `impls`.

use serde_json::json;

use crate::{run_entail, write_temp_file};

#[test]
fn conditions_are_lines_or_one_object() {
    let file = write_temp_file(
        "trait A {} struct W<T>(T); impl A for W<u8> {} impl<U: A> A for W<[U; 1]> {}",
    );
    let arguments = ["conditions", "--file", file.to_str().unwrap(), "for<T> W<T>: A"];
    let text = run_entail(&arguments);
    assert_eq!((text.status, &*text.stdout), (0, "T = u8\nor T = [U; 1], U: A for some U\n"));
    let record = &run_entail(&[&arguments[..], &["--format", "json"]].concat()).records()[0];
    assert_eq!(record["holds"], "conditional");
    assert_eq!(
        record["alternatives"][1],
        json!({"fresh": ["U"], "equalities": [{"parameter": "T", "value": "[U; 1]"}], "bounds": ["U: A"]})
    );
}

#[test]
fn a_condition_with_an_fn_trait_has_its_output() {
    let cases = [
        ("for<T> Box<T>: Fn(&u8)", "T: for<'x> std::ops::Fn(&'x u8)\n"),
        ("for<T> Box<T>: Fn(&u8) -> &u8", "T: for<'x> std::ops::Fn(&'x u8) -> &'x u8\n"),
        ("for<T: FnOnce() -> u8> Box<T>: Fn() -> u8", "T: std::ops::Fn() -> u8\n"),
    ];
    for (goal, expected) in cases {
        assert_eq!(run_entail(&["conditions", goal]).stdout, expected);
    }
}

#[test]
fn the_exit_status_of_conditions_distinguishes_never_from_undecided() {
    let file = write_temp_file("struct Broken<T>(T, Missing);");
    let run_query = |goal| run_entail(&["conditions", "--file", file.to_str().unwrap(), goal]);
    let cases = [
        ("for<T> Rc<T>: Clone", 0, "always\n"),
        ("for<T> Rc<T>: Send", 1, "never\n"),
        ("for<T> Rc<T>: Sned", 2, ""),
        ("for<T> Vec<[T]>: Send", 2, ""),
        ("for<T> Broken<T>: Send", 3, "unknown: "),
    ];
    for (goal, status, start) in cases {
        let run = run_query(goal);
        assert!(run.status == status && run.stdout.starts_with(start), "{goal}: {}", run.stdout);
    }
}

#[test]
fn impls_lists_the_traits_of_a_type_or_the_impls_of_a_trait() {
    let file = write_temp_file("trait A<X> {}\nstruct W<T>(T);\nimpl<T: Copy> A<u8> for W<T> {}");
    let run_query = |subject, format| {
        run_entail(&["impls", "--file", file.to_str().unwrap(), "--format", format, subject])
    };
    let traits = run_query("W", "text").stdout;
    for line in ["A<u8> where T: std::marker::Copy", "std::marker::Send where T: std::marker::Send"]
    {
        assert!(traits.lines().any(|other| other == line), "{traits}");
    }
    assert!(!run_query("W<String>", "text").stdout.contains("A<u8>"));
    assert_eq!(
        run_query("A", "text").stdout,
        "impl<T> A<u8> for W<T> where T: std::marker::Copy\n"
    );
    assert_eq!(run_query("A<i8>", "text").stdout, "");
    assert_eq!(run_query("A<u8>", "json").records()[0]["line"], 3);
    assert_eq!(run_query("Nothing", "text").status, 2);
}
