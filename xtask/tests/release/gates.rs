//! Gates, releases of the core, and the matrix.

use crate::assert_contains;
use crate::fixture::{API, CORE, GATES, TestRepository, assert_failure, assert_success};

#[test]
fn gate_distinguishes_cores_released_on_same_date() {
    let repository = TestRepository::released("");
    repository.add_gated_feature();
    let test = r#"#[test]
        fn gate() {
            assert_eq!(cfg!(core_feature = "second"), env!("CORE_VERSION") != "0.1.0");
        }"#;
    repository.append(API, test);
    repository.commit();
    assert_success(&mut repository.xtask(&["matrix", "core-0.1.0"]));
    assert_contains(
        &assert_failure(&mut repository.release(&["minor"])),
        "no released core has the feature `second`",
    );

    assert_success(&mut repository.release(&["core"]));
    assert_contains(&repository.read(GATES), "gate second 2030-05-06 0.2.0\n");
    assert_success(&mut repository.release(&["minor"]));
    let cells = assert_success(&mut repository.xtask(&["matrix", "--list"]));
    assert_eq!(cells.trim(), r#"["core-0.1.0","core-0.2.0","api-1.1.0","linked"]"#);
    assert_success(&mut repository.xtask(&["matrix", "core-0.1.0", "core-0.2.0", "api-1.1.0"]));

    repository.replace(API, "#[cfg(core_feature = \"second\")]", "");
    let errors = assert_failure(&mut repository.xtask(&["matrix", "core-0.1.0", "core-0.2.0"]));
    assert_contains(&errors, "cannot find function `second`");
    assert_contains(&errors, "these cells failed: core-0.1.0\n");
}

#[test]
fn breaking_core_release_needs_minor_release() {
    let repository = TestRepository::released("");
    repository.replace(CORE, "pub fn first", "pub fn renamed");
    repository.append(GATES, "gate renamed unreleased\n");
    repository.replace(
        API,
        "solver_core::first()",
        r#"#[cfg(not(core_feature = "renamed"))]
        use solver_core::first as renamed;
        #[cfg(core_feature = "renamed")]
        use solver_core::renamed;
        renamed()"#,
    );
    repository.commit();
    assert_success(&mut repository.xtask(&["matrix", "api-1.0.0"]));

    assert_success(&mut repository.release(&["core"]));
    let errors = assert_failure(&mut repository.xtask(&["matrix", "api-1.0.0"]));
    assert_contains(&errors, "cannot find function `first`");

    assert_success(&mut repository.release(&["minor"]));
    assert_success(&mut repository.xtask(&["matrix", "core-0.1.0", "core-0.2.0", "api-1.1.0"]));
}

#[test]
fn dependent_build_script_receives_core_features() {
    let repository = TestRepository::released("");
    repository.add_gated_feature();
    let manifest = "[package]\nname = 'tool'\n[dependencies]\nstable_api.workspace = true\n";
    repository.write("crates/tool/Cargo.toml", manifest);
    repository.write("crates/tool/src/lib.rs", "");
    let script = r#"fn main() {
        let get = |key| std::env::var(format!("DEP_STABLE_API_1_CORE_{}", key)).unwrap();
        println!("cargo::warning={} in {} of {}", get("FEATURES"), get("VERSION"), get("DATE"));
    }"#;
    repository.write("crates/tool/build.rs", script);
    let check = || {
        let mut cargo = repository.command(env!("CARGO"));
        cargo.arg("check");
        cargo
    };
    assert_contains(&assert_success(&mut check()), "second in 0.1.0 of 2030-05-06");

    repository.replace(API, "#[doc = since!(\"second\")]", "");
    assert_contains(
        &assert_failure(&mut repository.xtask(&["api"])),
        "a gated item needs `#[doc = since!",
    );

    repository.append(GATES, "gate third\n");
    assert_contains(&assert_failure(&mut check()), "gates.txt:5: expected `gate NAME unreleased`");
}
