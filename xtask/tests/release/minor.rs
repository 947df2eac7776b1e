//! The record of the public API, and what a minor release accepts.

use crate::assert_contains;
use crate::fixture::{API, TestRepository, assert_failure, assert_success};

/// An item named `N`, before and after a change.
type Change = (&'static str, &'static str);

const BREAKING: &[Change] = &[
    ("pub fn N() {}", ""),
    ("pub fn N(_: u8) {}", "pub fn N(_: u16) {}"),
    ("pub fn N<T>(_: T) {}", "pub fn N<T: Send>(_: T) {}"),
    ("pub const fn N() {}", "pub fn N() {}"),
    ("pub enum N { A }", "pub enum N { A, B }"),
    ("pub enum N { A }", "#[non_exhaustive] pub enum N { A }"),
    ("pub enum N { A }", "pub enum N { A { a: u8 } }"),
    ("pub enum N { A(u8) }", "pub enum N { A(u8, u8) }"),
    ("pub enum N { A { a: u8 } }", "pub enum N { A { a: u8, b: u8 } }"),
    ("pub struct N { pub a: u8 }", "pub struct N { pub a: u8, pub b: u8 }"),
    ("pub struct N { pub a: u8 }", "pub struct N { pub a: u8, _b: u8 }"),
    ("pub struct N(pub u8);", "pub struct N(pub u8, u8);"),
    ("pub struct N(u8);", "pub struct N(std::rc::Rc<u8>);"),
    ("#[derive(Clone)] pub struct N;", "pub struct N;"),
    ("pub trait N {}", "pub trait N { fn f(&self); }"),
    ("pub trait N { fn f(&self) {} }", "pub trait N { fn f(&self); }"),
    ("pub trait N: Sized {}", "pub trait N: Sized { type A; }"),
    ("pub trait N {}", "pub trait N: Send {}"),
    ("pub trait N {}", "pub trait N { fn f<T>(&self) {} }"),
];

const COMPATIBLE: &[Change] = &[
    ("", "pub fn N() {}"),
    ("", "pub trait N { fn f(&self); }"),
    ("pub fn N(_a: u8) {}", "pub fn N(_b: u8) {}"),
    ("pub fn N() {}", "pub const fn N() {}"),
    ("#[non_exhaustive] pub enum N { A }", "#[non_exhaustive] pub enum N { A, B }"),
    ("#[non_exhaustive] pub enum N { A }", "pub enum N { A }"),
    ("pub struct N { _a: u8 }", "pub struct N { _a: u8, pub b: u8 }"),
    ("pub struct N(std::rc::Rc<u8>);", "pub struct N(u8);"),
    ("pub struct N;", "#[derive(Clone)] pub struct N;"),
    ("pub trait N {}", "pub trait N { fn f(&self) {} }"),
    ("pub trait N { fn f(&self); }", "pub trait N { fn f(&self) {} }"),
];

/// Returns the source before and after `changes`, with item names such as `Breaking07`.
fn render_programs(name: &str, changes: &[Change]) -> (String, String) {
    let item = |n, text: &str| text.replace('N', &format!("{name}{n:02}")) + "\n";
    changes.iter().enumerate().map(|(n, (old, new))| (item(n, old), item(n, new))).unzip()
}

#[test]
fn minor_release_rejects_exactly_the_breaking_changes() {
    let (breaking, compatible) =
        (render_programs("Breaking", BREAKING), render_programs("Fine", COMPATIBLE));
    let repository = TestRepository::released(&format!("{}{}", breaking.0, compatible.0));
    assert_success(&mut repository.xtask(&["api", "--check"]));
    repository.replace(API, &compatible.0, &compatible.1);
    assert_contains(
        &assert_failure(&mut repository.xtask(&["api", "--check"])),
        "+ pub fn stable_api::Fine00()",
    );
    repository.commit();
    assert_success(&mut repository.release(&["minor"]));
    assert_contains(&repository.read("crates/stable_api/Cargo.toml"), "version = \"1.1.0\"");
    assert_contains(
        &repository.read("CHANGELOG.md"),
        "## Unreleased\n\n## stable_api 1.1.0 (2030-05-06)\n",
    );

    repository.replace(API, &breaking.0, &breaking.1);
    // A breaking change is rejected even after it has been recorded.
    assert_contains(
        &assert_success(&mut repository.xtask(&["api"])),
        "warning: breaks stable_api 1.1.0",
    );
    repository.commit();
    let before = repository.state();
    let stderr = assert_failure(&mut repository.release(&["minor"]));
    let (_, listed) = stderr.split_once("these changes break stable_api 1.1.0").unwrap();
    for (n, change) in BREAKING.iter().enumerate() {
        assert!(listed.contains(&format!("Breaking{n:02}")), "{change:?} is not in:\n{listed}");
    }
    assert_eq!(repository.state(), before);
}

#[test]
fn core_type_in_api_is_rejected() {
    let repository = TestRepository::released("");
    let clean = repository.read(API);
    for leak in [
        "pub fn leak() -> Option<solver_core::Raw> { None }",
        "pub use solver_core::Raw;",
        "pub use solver_core::*;",
        "pub struct S; impl From<solver_core::Raw> for S { fn from(_: solver_core::Raw) -> S { S } }",
    ] {
        repository.write(API, &format!("{clean}{leak}"));
        assert_contains(
            &assert_failure(&mut repository.xtask(&["api"])),
            "the public API exposes the core",
        );
    }
}
