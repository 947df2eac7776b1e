//! `check` and `type-of` on one file.

use crate::{CommandOutput, run_entail, write_temp_file};

fn run_check(source: impl AsRef<[u8]>, options: &[&str]) -> CommandOutput {
    let file = write_temp_file(source);
    run_entail(&[&["check", file.to_str().unwrap()], options].concat())
}

fn run_type_of(source: &str, location: &str) -> CommandOutput {
    let file = write_temp_file(source);
    run_entail(&["type-of", &format!("{}:{location}", file.display())])
}

#[test]
fn the_exit_status_distinguishes_accepted_rejected_and_unsupported() {
    let unsupported = "#![feature(try_blocks)] fn f() -> Option<u8> { try { 1 } }";
    assert_eq!(run_check("fn f() -> u8 { 1 }", &[]).status, 0);
    assert_eq!(run_check("fn f() -> u8 { true }", &[]).status, 1);
    assert_eq!(run_check(unsupported, &[]).status, 3);
    assert_eq!(run_check(format!("{unsupported} fn g() {{ 1 }}"), &[]).status, 1);
    assert_eq!(run_check(b"\xff", &[]).status, 2);
    assert_eq!(run_entail(&["check"]).status, 2);
}

#[test]
fn text_shows_the_code_and_the_line() {
    let run = run_check("fn f() -> u8 {\n    true\n}\n", &[]);
    assert!(run.stderr.starts_with("error[E0308]: "), "{}", run.stderr);
    assert!(run.stderr.contains("2 |     true\n  |     ^^^^"), "{}", run.stderr);
}

#[test]
fn crlf_and_a_byte_order_mark_do_not_change_locations() {
    let lf_source = "// café\nfn f() -> u8 {\n\tlet é = \"a\nb\"; é\n}\n";
    let crlf_source = format!("\u{feff}{}", lf_source.replace('\n', "\r\n"));
    for source in [lf_source, &crlf_source] {
        let records = run_check(source, &["--format", "json"]).records();
        let [record] = &records[..] else { panic!("{records:?}") };
        assert_eq!((&record["level"], &record["code"]), (&"error".into(), &"E0308".into()));
        assert_eq!((&record["line"], &record["column"]), (&4.into(), &5.into()));
    }
}

#[test]
fn the_output_does_not_depend_on_the_thread_count() {
    let source: String = (0..200).map(|n| format!("fn f{n}() -> u8 {{ f{n} }}\n")).collect();
    let file = write_temp_file(source);
    let run =
        |jobs| run_entail(&["check", file.to_str().unwrap(), "--format", "json", "--jobs", jobs]);
    assert_eq!(run("1").records().len(), 200);
    assert_eq!(run("1").stdout, run("4").stdout);
}

#[test]
fn deep_nesting_is_checked_up_to_the_limit() {
    let nested =
        |depth| format!("fn f() -> u8 {{ {}1{} }}", "{(".repeat(depth), ")}".repeat(depth));
    assert_eq!(run_check(nested(2000), &[]).status, 0);
    assert!(run_check(nested(20_000), &[]).stderr.contains("nested more than"));
}

#[test]
fn an_infinitely_recursive_macro_is_one_error() {
    let source = "macro_rules! m { () => { m!() + m!() } } fn f() -> u8 { m!() }";
    assert_eq!(run_check(source, &["--format", "json"]).records().len(), 1);
}

#[test]
fn type_of_names_the_callee_and_the_hidden_type() {
    let source = "fn digits() -> impl Iterator<Item = u8> { 0..10 }\n\
                  fn f(text: String) { let size = text.len(); digits(); format!(\"\"); }";
    assert_eq!(run_type_of(source, "2:26").stdout, "usize\n");
    assert_eq!(
        run_type_of(source, "2:38").stdout,
        "usize\n  resolves to std::string::String::len\n"
    );
    assert_eq!(
        run_type_of(source, "2:33").stdout,
        "std::string::String\n  used as &std::string::String\n"
    );
    assert_eq!(run_type_of(source, "2:56").stdout, "std::string::String\n");
    assert!(run_type_of(source, "2:51").stdout.contains(" = std::ops::Range<u8>"));
    assert_eq!(run_type_of(source, "9:1").status, 2);
    assert_eq!(run_type_of(source, "0").status, 2);
}

#[test]
fn auto_traits_leak_through_the_opaque_types_of_a_file() {
    let file = write_temp_file(
        "#![feature(type_alias_impl_trait)]
         type Shared = impl Sized;
         #[define_opaque(Shared)]
         fn make() -> Shared { std::rc::Rc::new(1) }",
    );
    let path = file.to_str().unwrap();
    let run =
        run_entail(&["prove", "--file", path, "--format", "json", "Shared: Send", "Shared: Unpin"]);
    assert_eq!(run.verdicts(), ["no", "yes"]);
}
