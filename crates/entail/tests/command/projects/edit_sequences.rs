//! A property test: after any sequence of edits, a warm check prints exactly what a cold one does.

use std::fs;

use super::Project;
use crate::CommandOutput;

/// Each `«a¦b¦..»` is a choice of texts, and the workspace is valid with the first of each. Most of
/// the others are valid where they stand, and break another function or another crate. Each `§` is
/// a position where lines can be inserted.
const TEMPLATE: &str = r#"
--- base/src/lib.rs
§mod position;
pub use position::LINE;
pub trait Marker {}
«/// A unit.¦/// A unit type.¦»
#[derive(Clone«, macros::Marked¦»)] pub struct Unit;
§pub struct Holder { pub field: «u8¦u16¦*const u8» }
pub fn hidden() -> impl Sized { «1u8¦2u16¦std::rc::Rc::new(1u8)» }
§pub async fn future() { let _held = «1u8¦()¦std::rc::Rc::new(1u8)»; §async {}.await }
pub const fn length() -> usize { «2¦1 + 1¦3» }
pub const LENGTH: usize = «4¦5»;
pub const TEXT_LENGTH: usize = include_str!("text.txt").len();
pub fn register() { «impl Marker for Unit {}¦¦impl Marker for Holder {}» }
#[macro_export] macro_rules! make { () => { «0u8¦1u8¦""» } }
§pub fn plain() -> u8 { «0¦1¦2¦helper()¦""¦missing¦let s = String::new(); drop(s); drop(s); 0¦(+)» }
fn helper() -> «u8¦u16» { 0 }
§pub fn caller() -> u8 { helper() }
pub fn send(_: impl Send) {}
pub fn own_hidden() { send(hidden()) }
pub fn own_future() { send(future()) }
pub async fn first() { «¦let _unused = 1;¦second().await¦Box::pin(second()).await» }
pub async fn second() { first().await }
«¦pub fn added() {}¦impl Unit { pub fn added(&self) {} }»
--- base/src/position.rs
«¦
»pub const LINE: usize = line!() as usize;
--- base/src/text.txt
«abc¦abd¦abcd»
--- middle/src/lib.rs
§pub use base::*;
pub fn wrapped() -> impl Sized { («base::hidden()¦()»,) }
mod a { pub fn pick() -> u8 { 0 } }
mod b { pub fn pick() -> u16 { 0 } }
use «a¦b»::*;
«¦use b::*;»
pub static NESTED: u8 = { const LOCAL: u8 = «0¦""»; LOCAL };
pub fn imported() -> u8 { pick() }
macro_rules! local { () => { 0u8 } }
«¦macro_rules! local { () => { 0u16 } }»
pub fn textual() -> u8 { local!() }
§pub fn nested() -> [u8; 2] { const N: usize = «2¦3»; fn inner() -> [u8; N] { [0; 2] } inner() }
pub fn included() -> u8 { include!("value.rs") }
pub fn variable() { let _: [u8; 2] = [0; env!("EDITED").len()]; }
«#[macros::identity]¦» pub fn attribute() -> u8 { §«0¦1¦true» }
pub fn undeclared() -> u8 { reader::read!() }
«¦pub fn count_first() { counter::count!(); }»
pub fn counted() -> [u8; 0] { [0; counter::count!()] }
--- middle/src/value.rs
«0¦1¦""»
--- middle/undeclared.txt
«0¦""»
--- variable
«ab¦cd¦abc»
--- app/src/main.rs
«¦
»fn position() -> [u8; 1] { [0; line!() as usize] }
§fn main() { «¦let _unused = 1;¦1» }
fn hidden() { base::send(middle::wrapped()) }
§fn future() { base::send(base::future()) }
fn constants() -> ([u8; 2], [u8; 4]) { ([0; base::length()], [0; base::LENGTH]) }
fn inputs() -> ([u8; 1], [u8; 3]) { ([0; base::LINE], [0; base::TEXT_LENGTH]) }
fn marker() -> &'static dyn base::Marker { &base::Unit }
§fn copy(unit: &base::Unit) -> base::Unit { *unit }
fn field(holder: base::Holder) -> u8 { holder.field }
fn expanded() -> u8 { base::make!() }"#;

const FIXED_FILES: &str = r#"
--- Cargo.toml
workspace = { members = ["app"], resolver = "3" }
--- app/Cargo.toml
package = { name = "app", edition = "2024" }
dependencies = { base.path = "../base", middle.path = "../middle" }
--- base/Cargo.toml
package = { name = "base", edition = "2024" }
dependencies.macros.path = "../macros"
--- middle/Cargo.toml
package = { name = "middle", edition = "2024" }
[dependencies]
base.path = "../base"
macros.path = "../macros"
reader.path = "../reader"
counter.path = "../counter"
--- macros/Cargo.toml
package = { name = "macros", edition = "2024" }
lib.proc-macro = true
--- macros/src/lib.rs
use proc_macro::TokenStream;
#[proc_macro_derive(Marked)]
pub fn marked(_: TokenStream) -> TokenStream { "impl Copy for Unit {}".parse().unwrap() }
#[proc_macro_attribute]
pub fn identity(_: TokenStream, item: TokenStream) -> TokenStream { item }
--- reader/Cargo.toml
package = { name = "reader", edition = "2024" }
lib.proc-macro = true
--- reader/src/lib.rs
#[proc_macro]
pub fn read(_: proc_macro::TokenStream) -> proc_macro::TokenStream {
    std::fs::read_to_string("middle/undeclared.txt").unwrap().parse().unwrap()
}
--- counter/Cargo.toml
package = { name = "counter", edition = "2024" }
lib.proc-macro = true
--- counter/src/lib.rs
use std::sync::atomic::{AtomicUsize, Ordering};
#[proc_macro]
pub fn count(_: proc_macro::TokenStream) -> proc_macro::TokenStream {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    COUNT.fetch_add(1, Ordering::Relaxed).to_string().parse().unwrap()
}"#;

/// The template, as a sequence of choices. Fixed text is a choice with one alternative.
struct Workspace {
    project: Project,
    alternatives: Vec<Vec<String>>,
    selected: Vec<usize>,
}

impl Workspace {
    fn new() -> Self {
        let template = TEMPLATE.replace('§', "«¦\n¦// é\n\n»");
        let parts = template.split(['«', '»']);
        let alternatives: Vec<_> =
            parts.map(|it| it.split('¦').map(String::from).collect()).collect();
        let selected = vec![0; alternatives.len()];
        Self { project: Project::new(FIXED_FILES), alternatives, selected }
    }

    /// Writes the files that have changed.
    fn write_files(&self) {
        let parts = self.alternatives.iter().zip(&self.selected).map(|(all, &index)| &*all[index]);
        for file in parts.collect::<String>().split("\n--- ").skip(1) {
            let (path, text) = file.split_once('\n').unwrap();
            if fs::read_to_string(self.project.path(path)).ok().as_deref() != Some(text) {
                self.project.write_file(path, text);
                if path.ends_with("undeclared.txt") {
                    // As under cargo, a macro reads such a file again when its caller is touched.
                    self.project.edit_file("middle/src/lib.rs", "", "");
                }
            }
        }
    }

    fn run(&self, arguments: &[&str]) -> CommandOutput {
        let mut command = self.project.command(arguments);
        let value = fs::read_to_string(self.project.path("variable")).unwrap();
        CommandOutput::capture(command.env("EDITED", value))
    }

    /// Runs a check without any cached index or result. It shares only cargo's builds.
    fn run_cold(&self, arguments: &[&str]) -> CommandOutput {
        let cache = self.project.cache_directory();
        let directories =
            ["entail-crates", "entail-checks", "entail-secrets"].map(|it| cache.join(it));
        directories.iter().for_each(|it| _ = fs::rename(it, it.with_extension("warm")));
        let run = self.run(arguments);
        for directory in directories {
            let _ = fs::remove_dir_all(&directory);
            let _ = fs::rename(directory.with_extension("warm"), directory);
        }
        run
    }
}

/// `ENTAIL_EDIT_SEED` and `ENTAIL_EDIT_COUNT` select other and longer sequences.
#[test]
fn a_warm_check_prints_what_a_cold_one_does() {
    let read_number = |name, default| std::env::var(name).map_or(default, |it| it.parse().unwrap());
    let mut rng = fastrand::Rng::with_seed(read_number("ENTAIL_EDIT_SEED", 0));
    let mut workspace = Workspace::new();
    let choice_count = workspace.alternatives.len() / 2;
    let (mut untried, mut breaking, mut statuses) = (Vec::new(), Vec::new(), Vec::new());
    for step in 0..read_number("ENTAIL_EDIT_COUNT", 60) {
        workspace.write_files();
        // Other commands write to the same cache.
        match rng.u8(..12) {
            0 => drop(workspace.run(&["prove", "middle::wrapped(..): Send", "-p=app"])),
            1 => drop(workspace.run(&["check", "-p=base"])),
            _ => {}
        }
        let arguments = ["check", "--workspace", "--message-format=json"];
        let (warm, cold) = (workspace.run(&arguments), workspace.run_cold(&arguments));
        let outputs = [&warm, &cold].map(|it| (it.status, &it.stdout, &it.stderr));
        assert_eq!(outputs[0], outputs[1], "step {step}, with {:?}", workspace.selected);
        assert!(step > 0 || cold.status == 0, "{}{}", cold.stdout, cold.stderr);
        statuses.push(cold.status);

        // An error hides the dependent crates, so most are soon undone.
        if cold.status == 0 {
            breaking.clear();
        } else if rng.u8(..4) > 0 {
            breaking.drain(..).for_each(|index| workspace.selected[index] = 0);
        }
        if untried.is_empty() {
            untried.extend((0..choice_count).map(|choice| 2 * choice + 1));
            rng.shuffle(&mut untried);
        }
        let index = untried.pop().unwrap();
        let count = workspace.alternatives[index].len();
        workspace.selected[index] = (workspace.selected[index] + rng.usize(1..count)) % count;
        breaking.push(index);
    }
    assert!(statuses[1..].contains(&0) && statuses.contains(&1), "{statuses:?}");
}
