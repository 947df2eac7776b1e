//! Which crates a goal can name, and whose impls apply to it.

use std::process::Command;

use super::{Project, assert_command_verdicts};

const WORKSPACE: &str = r#"
--- Cargo.toml
workspace = { members = ["crates/*"], resolver = "3" }
--- crates/model/Cargo.toml
package = { name = "model", edition = "2024" }
dependencies.time.path = "../time"
--- crates/model/src/lib.rs
pub struct Suffix;
impl std::ops::Add<Suffix> for () { type Output = (); fn add(self, _: Suffix) {} }
mod queue {
    use std::rc::Rc as Shared;
    struct Hidden;
    pub struct Queue<T: Clone>(T);
    impl<T: Clone + Send> Queue<T> { fn push<'a, U: Sync>(&self, _: &'a U) {} }
}
--- crates/time/Cargo.toml
package = { name = "time", edition = "2024" }
--- crates/time/src/lib.rs
pub struct Duration;
--- crates/tool/Cargo.toml
package = { name = "my-tool", edition = "2024" }
dependencies.model.path = "../model"
--- crates/tool/src/main.rs
#[derive(Clone)] struct Config;
fn main() {}
"#;

#[test]
fn every_workspace_member_is_in_scope() {
    let project = Project::new(WORKSPACE);
    project.assert_verdicts(
        &[],
        "no time::Duration: Copy
         yes Duration: Copy
         yes Suffix: Send
         yes HashMap<u8, model::Suffix>: Default
         yes my_tool::Config: Clone
         error model::queue::Queue<u8>: Send",
    );
    assert!(project.run(&["prove", "Sufix: Send"]).stderr.contains("`model::Suffix`"));
    project.write_file("crates/late/Cargo.toml", "package.name = 'late'");
    project.write_file("crates/late/src/lib.rs", "pub struct Late;");
    project.assert_verdicts(&[], "yes late::Late: Send");
}

#[test]
fn names_resolve_at_the_root_of_a_binary() {
    let project = Project::new(WORKSPACE);
    let goals = "yes Config: Clone\nno crate::Config: Copy\nyes my_tool::Config: Send\nyes model::Suffix: Send";
    project.assert_verdicts(&["-p", "my-tool"], goals);
    let mut command = Command::new(env!("CARGO_BIN_EXE_cargo-entail"));
    command
        .arg("entail")
        .current_dir(project.path("crates/tool/src"))
        .env("ENTAIL_CACHE_DIR", project.cache_directory());
    assert_eq!(assert_command_verdicts(command, goals).status, 1);
}

#[test]
fn an_inference_variable_considers_every_crate_in_any_query_order() {
    let project = Project::new(WORKSPACE);
    let run = project.assert_verdicts(
        &[],
        "yes (): std::ops::Add<_>\nyes model::Suffix: Send\nyes (): std::ops::Add<_>",
    );
    assert_eq!(run.records()[0]["values"][0], "model::Suffix");
    assert_eq!(run.records()[0], run.records()[2]);
}

#[test]
fn a_goal_can_be_resolved_inside_an_item() {
    let project = Project::new(WORKSPACE);
    project.assert_verdicts(
        &["--in", "model::queue"],
        "yes Hidden: Send\nno Shared<time::Duration>: Send\nerror T: Send",
    );
    project
        .assert_verdicts(&["-p", "model", "--in", "queue::Queue"], "yes T: Clone\nno Self: Send");
    project.assert_verdicts(
        &["--in", "model::queue::Queue::push"],
        "yes (Self, &'a U): Send\nyes U: 'a\nno T: Sync",
    );
    let run = project.run(&["prove", "--in", "model::queu", "u8: Send"]);
    assert!(run.status == 2 && run.stderr.contains("cannot find item `queu`"), "{}", run.stderr);
}

#[test]
fn the_edition_selects_the_prelude() {
    let project = Project::new(
        r#"
--- Cargo.toml
package = { name = "app", edition = "2024" }
--- src/lib.rs
pub struct S;
pub trait Future {}"#,
    );
    project.assert_verdicts(&["--edition=2024"], "yes std::future::Ready<app::S>: Future");
    // It is not in the prelude of 2021, and two items have the name.
    project.assert_verdicts(&["--edition=2021"], "error std::future::Ready<app::S>: Future");
}
