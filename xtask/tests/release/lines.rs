//! Major releases and deprecation, and the errors for a core that is too old or too new.

use crate::assert_contains;
use crate::fixture::{API, GATES, TestRepository, assert_failure, assert_success};

const WITH_GATES: &str = r#"
pub fn choose(n: u8) -> bool {
    match n {
        #[cfg(core_feature = "second")]
        0 => true,
        #[cfg(not(core_feature = "second"))]
        0 => false,
        _ => cfg!(all(unix, core_feature = "second")),
    }
}
/// For old cores.
#[cfg(not(core_feature = "second"))]
fn fallback() {}
"#;

const WITHOUT_GATES: &str = "/// Comes second.
pub fn second() {
    solver_core::second()
}

pub fn choose(n: u8) -> bool {
    match n {
        0 => true,
        _ => cfg!(all(unix, true)),
    }
}
";

#[test]
fn major_release_starts_line_and_deprecation_ends_previous() {
    let repository = TestRepository::released("pub fn dropped() {}\n");
    assert_contains(
        &assert_failure(&mut repository.release(&["deprecate", "1"])),
        "run `release major` first",
    );
    repository.add_gated_feature();
    assert_success(&mut repository.release(&["core"]));
    repository.append(API, WITH_GATES);
    repository.replace(API, "pub fn dropped() {}\n", "");
    repository.commit();

    let before = repository.state();
    assert_contains(
        &assert_success(&mut repository.release(&["major", "--dry-run"])),
        "docs/releases/2.0.0.md",
    );
    assert_eq!(repository.state(), before);
    assert_success(&mut repository.release(&["major"]));
    assert!(repository.read(API).ends_with(WITHOUT_GATES), "{}", repository.read(API));
    assert!(repository.read(GATES).ends_with("\nminimum 2030-05-06 0.2.0\nalways second\n"));
    let notes = repository.read("docs/releases/2.0.0.md");
    assert_contains(
        &notes,
        "Breaking changes since 1.0.0\n\n```diff\n- pub fn stable_api::dropped()\n",
    );
    assert_contains(&notes, "+ pub fn stable_api::second()");

    let before = repository.state();
    assert_success(&mut repository.release(&["deprecate", "1", "--dry-run"]));
    assert_eq!(repository.state(), before);
    assert_success(&mut repository.release(&["deprecate", "1"]));
    assert_eq!(repository.git(&["diff", "--name-only", "HEAD~2"]), "CHANGELOG.md\n");
    assert_contains(
        &assert_failure(&mut repository.release(&["deprecate", "1"])),
        "1.1.0 has ended that line",
    );
    let deprecation = repository.git(&["rev-parse", "HEAD~"]);
    assert_success(&mut repository.release(&["core"]));
    assert_success(&mut repository.xtask(&[
        "matrix",
        "core-0.1.0",
        "core-0.3.0",
        "api-1.1.0",
        "api-2.0.0",
    ]));

    let check = ["check", "--package", "stable_api"];
    repository.git(&["restore", "--source", deprecation.trim(), "crates/stable_api"]);
    assert_contains(
        &assert_failure(repository.command(env!("CARGO")).args(check)),
        "stable_api 1.1.0 is deprecated and works with solver_core up to 0.2.0 (2030-05-06), but \
         this build has 0.3.0 (2030-05-06): move to stable_api 2.0.0",
    );
    repository.git(&["restore", "--source", deprecation.trim(), "."]);
    assert_success(repository.command(env!("CARGO")).args(check));

    repository.git(&["restore", "."]);
    repository.git(&[
        "restore",
        "--source",
        ":/^Release core 0.1.0",
        "Cargo.toml",
        "crates/solver_core",
    ]);
    assert_contains(
        &assert_failure(repository.command(env!("CARGO")).args(check)),
        "stable_api 2.0.0 needs solver_core 0.2.0 (2030-05-06) or later, but this build has 0.1.0",
    );
}

#[test]
fn minor_release_cannot_raise_minimum_core() {
    let repository = TestRepository::released("");
    assert_success(&mut repository.release(&["core"]));
    repository.replace(GATES, "0.1.0", "0.2.0");
    repository.commit();
    assert_contains(
        &assert_failure(&mut repository.release(&["minor"])),
        "the minimum core rose from 0.1.0",
    );
}
