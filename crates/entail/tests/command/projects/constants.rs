//! The constants and `const fn`s of a dependency are evaluated.

use super::{Project, assert_command_verdicts, list_files};

const SIZES: &str = r#"
--- Cargo.toml
package = { name = "app", edition = "2024" }
dependencies = { sizes.path = "sizes" }
--- src/lib.rs
pub struct Own;
impl sizes::Number for Own { const VALUE: usize = 10; }
pub type Buffer = [u8; sizes::words::<sizes::Header>() + <sizes::Next<Own> as sizes::Number>::VALUE];
--- sizes/Cargo.toml
package = { name = "sizes", edition = "2015" }
--- sizes/src/lib.rs
pub trait Number { const VALUE: usize; }
pub struct Next<N>(N);
impl<N: Number> Number for Next<N> { const VALUE: usize = N::VALUE + ::private::STEP; }
mod private { pub const STEP: usize = 1; }
#[repr(align(16))] pub struct Header(u8);
pub const NAMES: &[&str] = &["a", "bcd"];
pub type Words = [u8; words::<u64>()];
pub const fn words<T>() -> usize {
    const WORD: usize = 4;
    assert!(WORD > 0);
    ::std::mem::size_of::<T>() / WORD
}
pub const fn configured() -> usize { #[cfg(any())] return 1; 2 }
macro_rules! matches { () => { 3 } }
pub const fn shadowed() -> usize { matches!() }"#;

#[test]
fn array_lengths_evaluate_the_constants_of_a_dependency() {
    let project = Project::new(SIZES);
    project.assert_verdicts(
        &[],
        "yes app::Buffer: Into<[u8; 15]>
         no app::Buffer: Into<[u8; 16]>
         yes [u8; sizes::NAMES[1].len()]: Into<[u8; 3]>
         yes [u8; sizes::configured()]: Into<[u8; 2]>
         yes [u8; sizes::shadowed()]: Into<[u8; 3]>",
    );
    project.edit_file("sizes/src/lib.rs", "WORD: usize = 4", "WORD: usize = 8");
    project.assert_verdicts(&[], "yes app::Buffer: Into<[u8; 13]>");
}

#[test]
fn cached_values_and_mir_need_no_source_of_a_downloaded_crate() {
    let project = Project::new(SIZES);
    let home = project.directory.path().join("home");
    std::fs::rename(project.path("sizes"), project.path("../repository")).unwrap();
    let url = format!("sizes.git = '{}'", project.commit_to_repository("../repository"));
    project.edit_file("Cargo.toml", "sizes.path = \"sizes\"", &url);
    let prove = |lines| {
        let mut command = project.command(&[]);
        command.env("CARGO_HOME", &home).env_remove("CARGO_NET_OFFLINE");
        assert_command_verdicts(command, lines);
    };
    prove("yes app::Buffer: Into<[u8; 15]>\nyes sizes::Words: Into<[u8; 2]>");

    let checkouts = list_files(home.join("git/checkouts"));
    std::fs::write(checkouts.iter().find(|it| it.ends_with("lib.rs")).unwrap(), "").unwrap();
    prove(
        "yes sizes::Words: Into<[u8; 2]>
         yes [u8; sizes::words::<u128>()]: Into<[u8; 4]>
         unknown [u8; sizes::configured()]: Into<[u8; 2]>",
    );
}
