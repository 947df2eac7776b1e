//! `entail semver` on packages: baselines, features, dependencies and exit statuses.

use super::{Project, list_files};
use crate::CommandOutput;

const VERSIONS: &str = r#"
--- old/Cargo.toml
package = { name = "app", version = "1.0.0", edition = "2024" }
dependencies.shared.path = "../shared"
features = { default = ["extra"], extra = [], gone = [], unstable = [] }
--- old/src/lib.rs
pub fn get(_: shared::Id) -> u8 { 0 }
#[cfg(feature = "extra")] pub fn extra() {}
#[cfg(feature = "unstable")] pub fn experiment() {}
--- new/Cargo.toml
package = { name = "app", version = "1.1.0", edition = "2024" }
dependencies.shared.path = "../shared"
features = { extra = [], unstable = [] }
--- new/src/lib.rs
pub fn get(_: shared::Id) -> u16 { 0 }
--- shared/Cargo.toml
package = { name = "shared", version = "1.0.0", edition = "2024" }
--- shared/src/lib.rs
pub struct Id;
"#;

fn compare_versions(project: &Project, arguments: &[&str]) -> CommandOutput {
    let common = ["semver", "--manifest-path=new/Cargo.toml", "--baseline-root=old"];
    project.run(&[&common, arguments].concat())
}

/// `LEVEL KIND ITEM` for each JSON record, sorted.
fn list_changes(output: &CommandOutput) -> Vec<String> {
    let format = |record: &serde_json::Value| {
        ["level", "kind", "item"].map(|key| record[key].as_str().unwrap()).join(" ")
    };
    let mut changes: Vec<_> = output.records().iter().map(format).collect();
    changes.sort();
    changes
}

#[test]
fn breaks_are_errors_unless_the_release_or_the_manifest_allows_them() {
    let project = Project::new(VERSIONS);
    let files_before = list_files(project.path(""));
    let output = compare_versions(&project, &["--format=json"]);
    let expected = [
        "error feature_disabled app/default",
        "error feature_removed app/gone",
        "error item_removed app::extra",
        "error return_type_changed app::get",
    ];
    assert_eq!(
        (output.status, list_changes(&output)),
        (1, expected.map(String::from).to_vec()),
        "{}",
        output.stderr
    );
    assert!(output.records().iter().all(|record| record["required_update"] == "major"));
    assert_eq!(list_files(project.path("")), files_before);

    let output = compare_versions(&project, &["--witness", "--release-type=major"]);
    assert_eq!(output.status, 0);
    for text in
        ["the return type changed from `u8` to `u16`", "old/src/lib.rs:1:1", "fn(shared::Id) -> u8"]
    {
        assert!(output.stdout.replace('\\', "/").contains(text), "{}", output.stdout);
    }

    let table = r#"metadata.entail.semver = { allow = ["feature_removed", "feature_disabled", "item_removed"], warn = ["return_type_changed"] }, edition"#;
    project.edit_file("new/Cargo.toml", "edition", table);
    let output = compare_versions(&project, &["--format=json"]);
    assert_eq!(
        (output.status, list_changes(&output)),
        (0, vec!["warning return_type_changed app::get".to_owned()])
    );

    project.edit_file("new/Cargo.toml", "item_removed", "item_remove");
    let output = compare_versions(&project, &[]);
    assert!(output.status == 2 && output.stderr.contains("`item_remove`"), "{}", output.stderr);
}

#[test]
fn only_an_incompatible_version_of_a_dependency_changes_its_types() {
    let project = Project::new(VERSIONS);
    for file in ["Cargo.toml", "src/lib.rs"] {
        let text = std::fs::read_to_string(project.path(&format!("old/{file}"))).unwrap();
        project.write_file(&format!("new/{file}"), &text.replace("../shared", "../next"));
    }
    project.write_file("next/src/lib.rs", "mod moved { pub struct Id; } pub use moved::Id;");
    for (version, expected) in
        [("1.1.0", vec![]), ("2.0.0", vec!["error parameter_type_changed app::get"])]
    {
        let manifest =
            format!(r#"package = {{ name = "shared", version = "{version}", edition = "2024" }}"#);
        project.write_file("next/Cargo.toml", &manifest);
        assert_eq!(list_changes(&compare_versions(&project, &["--format=json"])), expected);
    }
}

#[test]
fn workspace_is_compared_with_a_revision() {
    let project = Project::new(
        r#"
--- Cargo.toml
workspace = { members = ["members/*"], resolver = "3" }
--- members/a/Cargo.toml
package = { name = "a", version = "0.3.0", edition = "2024" }
--- members/a/src/lib.rs
pub struct A;
"#,
    );
    project.commit_to_repository("");
    project.write_file(
        "members/b/Cargo.toml",
        r#"package = { name = "b", version = "0.1.0", edition = "2024" }"#,
    );
    project.write_file("members/b/src/lib.rs", "");
    project.write_file("members/a/src/lib.rs", "pub struct A; pub struct B;");
    let compare = |revision| project.run(&["semver", "--workspace", revision]);
    let output = compare("--baseline-rev=HEAD");
    assert!(
        output.status == 1 && output.stdout.contains("`a::B`"),
        "{}{}",
        output.stdout,
        output.stderr
    );
    assert!(output.stderr.contains("b 0.1.0 has no baseline"), "{}", output.stderr);

    project.edit_file("members/a/Cargo.toml", "0.3.0", "0.3.11");
    assert_eq!(compare("--baseline-rev=HEAD").status, 0);
    let output = compare("--baseline-rev=missing");
    assert!(
        output.status == 2 && output.stderr.contains("cannot check out `missing`"),
        "{}",
        output.stderr
    );
}

#[test]
fn invalid_source_is_an_error_and_unanalyzed_source_is_undecided() {
    let project = Project::new(&format!(
        r#"{}
--- old/Cargo.toml
package = {{ name = "app", version = "1.0.0", edition = "2024" }}
--- old/src/lib.rs
pub struct A;
--- new/Cargo.toml
package = {{ name = "app", version = "1.1.0", edition = "2024" }}
dependencies.macros.path = "../macros"
--- new/src/lib.rs
#[derive(macros::Marked)] pub struct A;
"#,
        super::MACROS
    ));
    let output = compare_versions(&project, &["--no-run"]);
    assert!(
        output.status == 3 && output.stdout.contains("unanalyzed_source"),
        "{}{}",
        output.stdout,
        output.stderr
    );

    project.write_file("new/src/lib.rs", "pub struct A(Missing);");
    let output = compare_versions(&project, &["--no-run"]);
    assert!(
        output.status == 2 && output.stderr.contains("the current version does not compile"),
        "{}",
        output.stderr
    );
}
