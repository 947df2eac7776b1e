//! A release changes and uploads only what its arguments request.

use crate::assert_contains;
use crate::fixture::{TestRepository, assert_failure, assert_success};

#[test]
fn dry_run_or_rejected_release_changes_nothing() {
    let repository = TestRepository::released("");
    let before = repository.state();
    assert_contains(
        &assert_success(&mut repository.release(&["core", "--dry-run"])),
        "Release core 0.2.0",
    );
    assert_contains(
        &assert_success(&mut repository.release(&["minor", "--dry-run"])),
        "Release stable_api 1.1.0",
    );
    let early = assert_failure(&mut repository.xtask(&["release", "core", "--date", "2030-05-05"]));
    assert_contains(&early, "2030-05-05 is before the release of core 0.1.0 (2030-05-06)");
    let unknown = assert_failure(&mut repository.release(&["major", "--minimum-core", "0.9.0"]));
    assert_contains(&unknown, "core 0.9.0 is not a release");
    let nameless = assert_failure(repository.release(&["core"]).env("GIT_AUTHOR_NAME", ""));
    assert_contains(&nameless, "has been undone");
    assert_eq!(repository.state(), before);

    repository.write("draft.txt", "unsaved");
    assert_contains(&assert_failure(&mut repository.release(&["core"])), "draft.txt");
}

#[cfg(unix)]
#[test]
fn only_publish_uploads() {
    use std::os::unix::fs::PermissionsExt;

    let repository = TestRepository::released("");
    let mock = r#"#!/bin/sh
        [ "$1" = publish ] || exec "$REAL_CARGO" "$@"
        echo "uploaded $2 of $(cat crates/solver_core/release-date.txt)."
    "#;
    repository.write("target/cargo", mock);
    std::fs::set_permissions(repository.path("target/cargo"), PermissionsExt::from_mode(0o755))
        .unwrap();
    let release = |args: &[&str]| {
        let mut release = repository.release(args);
        assert_success(
            release.env("CARGO", repository.path("target/cargo")).env("REAL_CARGO", env!("CARGO")),
        )
    };
    assert!(!release(&["core"]).contains("uploaded"));
    assert!(!release(&["core", "--publish", "--dry-run"]).contains("uploaded"));
    assert_contains(
        &release(&["core", "--publish"]),
        "uploaded --package=solver_core of 2030-05-06.",
    );
}
