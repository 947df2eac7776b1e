//! The `mir` command.

use serde_json::json;

use crate::{run_entail, write_temp_file};

const SOURCE: &str = "struct Meters(u8);
impl std::ops::Neg for Meters { type Output = u8; fn neg(self) -> u8 { self.0 } }
fn pick(all: [u8; 2], index: usize) -> u8 { -Meters(all[index]) }";

#[test]
fn one_function_is_printed_with_its_resolved_callees() {
    let file = write_temp_file(SOURCE);
    let output = run_entail(&["mir", "--file", file.to_str().unwrap(), "pick"]);
    assert_eq!(output.status, 0, "{}", output.stderr);
    assert!(output.stdout.starts_with("fn pick(_1: [u8; 2], _2: usize) -> u8 {\n"));
    assert!(output.stdout.contains("\"index out of bounds: "), "{}", output.stdout);
    assert!(output.stdout.contains("; // calls <Meters as std::ops::Neg>::neg\n"));
}

#[test]
fn json_has_one_record_for_each_body() {
    let file = write_temp_file(SOURCE);
    let records = run_entail(&["mir", file.to_str().unwrap(), "--format", "json"]).records();
    let names: Vec<_> = records.iter().map(|record| &record["name"]).collect();
    assert_eq!(names, ["<Meters as std::ops::Neg>::neg", "pick"]);
    assert_eq!(records[1]["locals"][2], json!({ "type": "usize", "name": "index" }));
    let mut blocks = records[1]["blocks"].as_array().unwrap().iter();
    assert!(blocks.any(|block| block["callee"] == *names[0] && block["line"] == 3));
}

#[test]
fn a_body_with_an_error_does_not_hide_the_others() {
    let file = write_temp_file("fn broken() -> u8 { true }\nfn valid() {}");
    let path = file.to_str().unwrap();
    let output = run_entail(&["mir", path]);
    assert_eq!(output.status, 1);
    assert!(output.stdout.starts_with("fn valid()") && output.stderr.contains("`broken`"));
    let output = run_entail(&["mir", "--file", path, "std::mem::swap"]);
    assert_eq!(output.status, 2);
    assert!(output.stderr.contains("has no body, or is in the standard library"));
}
