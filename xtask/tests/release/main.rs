//! The `api`, `release` and `matrix` tasks, and the gates that they maintain.

mod fixture;
mod gates;
mod lines;
mod minor;
mod safety;

use std::process::Command;

/// Listing the API fails if a type of the core appears in it.
#[test]
fn real_api_is_recorded_and_exposes_no_core_type() {
    let mut xtask = Command::new(env!("CARGO_BIN_EXE_xtask"));
    fixture::assert_success(xtask.args(["api", "--check"]));
}

#[track_caller]
fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in:\n{text}");
}
