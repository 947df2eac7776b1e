//! `--message-format`, as the tools that read cargo's output parse it.

use std::collections::HashSet;

use cargo_metadata::Message;
use cargo_metadata::diagnostic::DiagnosticLevel;

use super::Project;

const WORKSPACE: &str = r#"
--- Cargo.toml
workspace = { members = ["app"], resolver = "3" }
--- app/Cargo.toml
package = { name = "app", edition = "2024" }
dependencies.base.path = "../base"
--- app/src/lib.rs
pub fn añadir() -> u8 { let é = 1; é += 1; é }
pub fn lines() -> u8 { (
    "é",
) }
--- base/Cargo.toml
package = { name = "base", edition = "2024" }
--- base/src/lib.rs
"#;

fn parse_messages(stdout: &[u8]) -> Vec<Message> {
    Message::parse_stream(stdout).map(Result::unwrap).collect()
}

#[test]
fn json_messages_have_the_targets_and_the_spans_of_cargo() {
    let project = Project::new(WORKSPACE);
    let summarize = |command: &mut std::process::Command| {
        let output = command.current_dir(project.path("app")).output().unwrap();
        let describe = |message| match message {
            Message::CompilerArtifact(it) => Some(format!("{} {:?}", it.package_id, it.target)),
            Message::CompilerMessage(it) if it.message.level == DiagnosticLevel::Error => {
                let mut span = it.message.spans.into_iter().find(|span| span.is_primary).unwrap();
                span.label = None;
                let code = it.message.code.unwrap().code;
                assert!(it.message.rendered.unwrap().starts_with(&format!("error[{code}]")));
                Some(format!("{} {:?} {code} {span:?}", it.package_id, it.target))
            }
            Message::CompilerMessage(_) => None,
            other => Some(format!("{other:?}")),
        };
        parse_messages(&output.stdout).into_iter().filter_map(describe).collect::<HashSet<_>>()
    };
    let arguments = ["check", "--offline", "--message-format=json"];
    let expected = summarize(
        std::process::Command::new("cargo")
            .args(arguments)
            .env("CARGO_TARGET_DIR", project.path("target")),
    );
    assert_eq!(expected.len(), 4, "{expected:#?}");
    assert_eq!(summarize(&mut project.command(&arguments)), expected);
}

#[test]
fn the_variants_choose_where_and_how_diagnostics_are_rendered() {
    let project = Project::new(WORKSPACE);
    let run = |format| project.run(&["check", "--message-format", format]);
    let find_rendered = |format| {
        parse_messages(run(format).stdout.as_bytes()).into_iter().find_map(|it| match it {
            Message::CompilerMessage(it) => it.message.rendered,
            _ => None,
        })
    };
    let short = run("short");
    assert!(short.stdout.is_empty() && short.stderr.lines().count() == 2, "{}", short.stderr);
    assert!(short.stderr.contains("lib.rs:1:36: error[E0384]"), "{}", short.stderr);
    assert!(short.stderr.starts_with(&find_rendered("json-diagnostic-short").unwrap()));
    assert!(run("human").stderr.starts_with(&find_rendered("json").unwrap()));
    assert!(find_rendered("json,json-diagnostic-rendered-ansi").unwrap().contains('\x1b'));
    assert_eq!(find_rendered("json-render-diagnostics"), None);
    assert_eq!(run("json-render-diagnostics").stderr, run("human").stderr);
    assert_eq!(run("short,json").status, 2);
}

#[test]
fn rustfix_applies_a_suggestion() {
    let project = Project::new(WORKSPACE);
    let source = "pub fn añadir() -> u8 {\r\n let été = 1; été += 1; été }";
    project.write_file("app/src/lib.rs", source);
    let run = project.run(&["check", "--message-format=json"]);
    let diagnostics = run
        .records()
        .into_iter()
        .filter_map(|mut it| it.get_mut("message").map(|it| it.take().to_string()));
    let (all_codes, filter) = (HashSet::new(), rustfix::Filter::MachineApplicableOnly);
    let suggestions =
        rustfix::get_suggestions_from_json(&diagnostics.collect::<String>(), &all_codes, filter)
            .unwrap();
    assert_eq!(
        suggestions[0].solutions[0].replacements[0].snippet.file_name.replace('\\', "/"),
        "app/src/lib.rs"
    );
    project
        .write_file("app/src/lib.rs", &rustfix::apply_suggestions(source, &suggestions).unwrap());
    assert_eq!(project.locate_errors(&[]), [""; 0]);
}
