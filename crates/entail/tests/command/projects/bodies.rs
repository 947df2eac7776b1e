//! Type checking of packages, and inference of hidden types from the bodies of dependencies.

use super::{MACROS, Project, assert_command_verdicts, list_files};

const PACKAGES: &str = r#"
--- Cargo.toml
package = { name = "app", edition = "2024" }
dependencies = { dep.path = "dep", macros.path = "macros" }
--- src/lib.rs
pub async fn local() { dep::local().await }
pub async fn shared() { dep::shared().await }
--- src/main.rs
fn send(_: impl Send) {}
fn main() {
    send(app::shared());
    send(app::local());
}
--- dep/Cargo.toml
package = { name = "dep", edition = "2024" }
--- dep/src/lib.rs
fn declares_items() { struct Unused; fn unused() {} }
pub async fn shared() { struct Plain; let _plain = Plain; async {}.await }
pub async fn local() {
    use std::rc::Rc;
    struct Counted(Rc<u8>);
    let _counted = Counted(Rc::new(1));
    async {}.await
}
pub fn faulty() -> impl Sized { let _: u8 = ""; }
macro_rules! documented { () => { /** Only a check keeps this comment. */ struct Unit; } }
"#;

fn create_project() -> Project {
    Project::new(&format!("{PACKAGES}{MACROS}"))
}

#[test]
fn the_mir_of_an_indexed_dependency_is_read_from_its_source() {
    let project = create_project();
    let output = crate::CommandOutput::capture(&mut project.command(&["mir", "dep::local"]));
    assert!(output.stdout.contains("fn dep::local::{closure#0}("), "{}", output.stderr);
    assert!(output.stdout.contains("yield -> "));
}

#[test]
fn auto_traits_leak_through_a_dependency() {
    let project = create_project();
    let lines = "
        yes app::shared(..): Send
        no app::local(..): Send
        no dep::local(..): Send
        unknown dep::faulty(..): Send";
    // The second run loads the crates from their indexes.
    for _ in 0..2 {
        let run = project.assert_verdicts(&[], lines);
        assert!(run.stdout.contains("its body has an error at"), "{}", run.stdout);
    }
}

#[test]
fn hidden_types_of_a_downloaded_crate_are_cached() {
    let project = create_project();
    let home = project.directory.path().join("home");
    std::fs::rename(project.path("dep"), project.path("../repository")).unwrap();
    let url = format!("dep.git = '{}'", project.commit_to_repository("../repository"));
    project.edit_file("Cargo.toml", "dep.path = \"dep\"", &url);
    let prove = |lines| {
        let mut command = project.command(&[]);
        command.env("CARGO_HOME", &home).env_remove("CARGO_NET_OFFLINE");
        assert_command_verdicts(command, lines).stdout
    };
    let lines = "yes app::shared(..): Send\nno dep::local(..): Send";
    let first = prove(lines);
    assert!(first.contains("_counted"), "{first}");

    let checkouts = list_files(home.join("git/checkouts"));
    std::fs::write(checkouts.iter().find(|it| it.ends_with("lib.rs")).unwrap(), "").unwrap();
    assert_eq!(prove(lines), first);
    for file in list_files(project.cache_directory().join("entail-secrets")) {
        std::fs::write(file, "damaged").unwrap();
    }
    prove("unknown app::shared(..): Send");
}

#[test]
fn a_package_is_checked_with_its_binaries_and_a_dependency_by_name() {
    let project = create_project();
    assert_eq!(project.locate_errors(&["-p", "dep"]), ["dep/src/lib.rs:9"]);
    assert_eq!(project.locate_errors(&["-p", "macros"]), [""; 0]);
    project.edit_file("dep/src/lib.rs", "u8 = ", "&str = ");
    assert_eq!(project.locate_errors(&[]), ["src/main.rs:4"]);
    assert_eq!(project.locate_errors(&["--jobs=1"]), ["src/main.rs:4"]);
    let run = project.run(&["type-of", "src/main.rs:3:5"]);
    assert!(run.stdout.contains("send"), "{}{}", run.stdout, run.stderr);
}

#[test]
fn only_a_query_about_a_binary_sees_its_impls() {
    let project = Project::new(
        "
--- Cargo.toml
package = { name = \"app\", edition = \"2024\" }
--- src/lib.rs
pub trait Unit<T> {}
impl Unit<u8> for () {}
--- src/main.rs
#[derive(Clone)] struct Own;
impl app::Unit<Own> for () {}
fn main() { Own; }
",
    );
    let analysis = project.load_analysis();
    let holds =
        || analysis.prove(analysis.parse_goal("(): app::Unit<_>").unwrap()).unwrap().holds();
    assert!(holds());
    let own = analysis.node_at(project.path("src/main.rs"), 3, 13).unwrap().unwrap().ty;
    let clone = analysis.item("Clone").unwrap();
    assert!(analysis.implements(own, clone, &[], analysis.empty_environment()).unwrap().holds());
    assert!(holds());
}

#[test]
fn a_source_change_during_an_analysis_gives_unknown() {
    for (change, reason) in [(Some("pub struct New;"), "has changed"), (None, "lib.rs")] {
        let project = create_project();
        let analysis = project.load_analysis();
        let parse_goal = |text| analysis.parse_goal(text).unwrap();
        assert!(analysis.prove(parse_goal("dep::shared(..): Future")).unwrap().holds());
        match change {
            Some(text) => project.write_file("dep/src/lib.rs", text),
            None => std::fs::remove_file(project.path("dep/src/lib.rs")).unwrap(),
        }
        let goal = parse_goal("dep::shared(..): Send");
        assert_eq!(analysis.prove(goal).unwrap().verdict, stable_api::Verdict::Unknown);
        let actual = analysis.reason(goal).unwrap().unwrap();
        assert!(actual.contains(reason) && analysis.is_stale(), "{actual}");
    }
}

#[test]
fn checks_and_concurrent_goals_share_the_same_crates() {
    let project = create_project();
    for checks_first in [true, false] {
        let analysis = project.load_analysis();
        let holds = |goal| analysis.prove(analysis.parse_goal(goal).unwrap()).unwrap().holds();
        let check = || assert_eq!(analysis.check().unwrap().findings.len(), 1);
        if checks_first {
            check();
        }
        std::thread::scope(|scope| {
            scope.spawn(|| assert!(holds("app::shared(..): Send")));
            scope.spawn(|| assert!(!holds("dep::local(..): Send")));
            scope.spawn(|| assert!(!holds("app::local(..): Send")));
            scope.spawn(check);
        });
        assert!(analysis.body_owners().unwrap().contains(&analysis.item("app::local").unwrap()));
        assert!(analysis.typed_body(analysis.item("dep::local").unwrap()).unwrap().is_some());
    }
}

#[test]
fn temporaries_and_captures_follow_the_edition_of_the_macro() {
    let project = Project::new(
        r#"
--- Cargo.toml
package = { name = "app", edition = "2024" }
dependencies = { old.path = "old" }
--- src/lib.rs
use std::rc::Rc;
async fn wait(_: bool) {}
pub async fn own_block() { wait({ Rc::new("").is_empty() }).await }
pub async fn old_block() { wait(old::block!(Rc::new("").is_empty())).await }
pub fn own_closure(pair: (u8, Rc<u8>)) -> impl Sized { move || pair.0 }
pub fn old_closure(pair: (u8, Rc<u8>)) -> impl Sized { old::closure!(pair.0) }
pub fn old_pattern(it: &Option<u8>) -> impl Sized { old::is_some!(it) }
--- old/Cargo.toml
package = { name = "old", edition = "2018" }
--- old/src/lib.rs
#[macro_export] macro_rules! block { ($tail:expr) => {{ $tail }} }
#[macro_export] macro_rules! closure { ($body:expr) => { move || $body } }
#[macro_export] macro_rules! is_some { ($it:expr) => { matches!($it, Some(ref _x)) } }"#,
    );
    project.assert_verdicts(
        &[],
        "yes app::own_block(..): Send
         no app::old_block(..): Send
         yes app::own_closure(..): Send
         no app::old_closure(..): Send
         yes app::old_pattern(..): Send",
    );
}

#[test]
fn a_derives_helper_stays_inert_in_the_output_of_a_later_attribute() {
    let project = Project::new(
        r##"
--- Cargo.toml
package = { name = "app", edition = "2024" }
dependencies = { macros.path = "macros" }
--- src/lib.rs
use macros::cloned;
#[cloned] pub struct Point;
--- macros/Cargo.toml
package = { name = "macros", edition = "2024" }
lib.proc-macro = true
--- macros/src/lib.rs
use proc_macro::TokenStream;
#[proc_macro_attribute]
pub fn cloned(_: TokenStream, item: TokenStream) -> TokenStream {
    format!("#[derive(macros::Cloned)] #[cloned] #[macros::visited] {item}").parse().unwrap()
}
#[proc_macro_attribute]
pub fn visited(_: TokenStream, item: TokenStream) -> TokenStream { item }
#[proc_macro_derive(Cloned, attributes(cloned))]
pub fn derive(_: TokenStream) -> TokenStream {
    "impl Clone for Point { fn clone(&self) -> Self { Self } }".parse().unwrap()
}"##,
    );
    project.assert_verdicts(&[], "yes app::Point: Clone\nno app::Point: Copy");
}

#[test]
fn unanalyzed_source_in_a_dependency_causes_no_error() {
    let project = Project::new(&[PACKAGES, MACROS].concat());
    project.write_file("dep/src/lib.rs", "#[derive(macros::Panics)] struct S;");
    project.edit_file(
        "dep/Cargo.toml",
        "package",
        "dependencies.macros.path = '../macros'\npackage",
    );
    project.write_file("src/main.rs", "fn main() {}");
    let uses = "pub fn first(it: &[u8]) -> u8 { it[0] }
        pub fn inner(mut it: std::cell::RefMut<Option<u8>>) { it.as_mut().unwrap(); }";
    project.write_file("src/lib.rs", &format!("use dep as _; {uses}"));
    let run = project.run(&["check"]);
    assert_eq!(run.status, 3, "{}{}", run.stdout, run.stderr);
}
