//! The benchmarks that need a Cargo project: indexing, a goal with a warm cache, and whole crates.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::measurement::{BenchCommand, Measurement, compute_medians};
use super::{Bench, print_heading, print_row};
use crate::repository::write_file;

const APPLICATION_DEPENDENCIES: &str = r#"
anyhow = "=1.0.105"
bytes = "=1.12.2"
diesel = { version = "=2.4.1", default-features = false, features = ["postgres_backend"] }
either = "=1.19.0"
futures-util = "=0.3.34"
generic-array = "=1.4.5"
indexmap = "=2.15.0"
itertools = "=0.16.0"
pin-project = "=1.2.0"
regex = "=1.13.2"
serde = { version = "=1.0.230", features = ["derive", "rc"] }
serde_json = "=1.0.158"
smallvec = "=1.16.8"
thiserror = "=2.0.29"
tokio = { version = "=1.55.1", features = ["sync", "rt", "time", "io-util"] }
typenum = "=1.20.1"
"#;

const WARM_GOAL: &str = "Vec<app::Order>: serde::Serialize + Send";

/// The crates to check, with their versions and enabled features.
const CRATES: [(&str, &str, &[&str]); 8] = [
    ("bitflags", "2.13.4", &[]),
    ("rand", "0.10.5", &[]),
    ("regex-automata", "0.4.19", &[]),
    ("regex-syntax", "0.8.12", &[]),
    ("serde_core", "1.0.230", &[]),
    ("syn", "3.0.15", &["full"]),
    ("typenum", "1.20.1", &[]),
    ("unicode-width", "0.2.3", &[]),
];

/// The passes of rustc that correspond to `entail check`. They do not overlap.
const PASSES: [&str; 5] = [
    "parse_crate",
    "macro_expand_crate",
    "resolve_crate",
    "type_check_crate",
    "MIR_borrow_checking",
];

/// A line of `-Ztime-passes-format=json`.
#[derive(Deserialize)]
struct Pass {
    pass: String,
    time: f64,
    rss_end: f64,
}

/// Measures indexing from an empty cache and target directory, with the sources already downloaded.
pub(super) fn bench_indexing(bench: &Bench) -> Result<()> {
    let project = write_application(bench)?;
    entail_command(bench, &project, &["cache", "clear"]).run_with_stderr()?;
    cargo_command(bench, &project, &["clean"]).run_with_stderr()?;
    let entail = entail_command(bench, &project, &["index"]).run_and_measure()?;
    let baseline = cargo_command(bench, &project, &["check"]).run_and_measure()?;
    print_row("Indexing a project from clean", [entail, baseline]);
    Ok(())
}

pub(super) fn bench_warm_goal(bench: &Bench) -> Result<()> {
    let project = write_application(bench)?;
    let entail = entail_command(bench, &project, &["prove", WARM_GOAL]);
    let baseline = cargo_command(bench, &project, &["check", "--example=witness"]);
    let run_round = || {
        // Each query needs a new witness program, which cargo has to check.
        let witness = format!("struct S{} where {WARM_GOAL};\nfn main() {{}}\n", fastrand::u32(..));
        write_file(&project.join("examples/witness.rs"), witness)?;
        Ok([entail.run_and_measure()?, baseline.run_and_measure()?])
    };
    compute_medians(2, run_round)?;
    print_row("One goal in a warm project", compute_medians(bench.run_count, run_round)?);
    Ok(())
}

/// Compares Entail's whole process with a non-incremental `cargo check`, and with only the
/// [`PASSES`] of rustc.
pub(super) fn bench_crates(bench: &Bench) -> Result<()> {
    let dependencies = CRATES.map(|(name, version, features)| {
        format!("{name} = {{ version = \"={version}\", features = {features:?} }}\n")
    });
    let project = write_project(bench, "crates", &dependencies.concat(), "")?;
    let mut scaling = Vec::new();
    for (name, version, _) in CRATES {
        let package = format!("--package={name}@{version}");
        let [one_thread, two_threads] = ["--jobs=1", "--jobs=2"]
            .map(|jobs| entail_command(bench, &project, &["check", "--recheck", &package, jobs]));
        // The first run indexes the dependencies.
        one_thread.run_with_stderr()?;
        scaling.push((
            name,
            compute_medians(bench.run_count, || {
                Ok([two_threads.run_and_measure()?, one_thread.run_and_measure()?])
            })?,
        ));
        let run_round = || {
            let [whole, passes] = measure_rustc_passes(bench, &project, &package)?;
            Ok([one_thread.run_and_measure()?, whole, passes])
        };
        let [entail, whole, passes] = compute_medians(bench.run_count.min(5), run_round)?;
        print_row(&format!("`check` of {name}"), [entail, passes]);
        print_row(&format!("`check` of {name}, against `cargo check`"), [entail, whole]);
    }
    println!();
    print_heading(["Crate", "Two threads", "One"]);
    scaling.into_iter().for_each(|(name, measurements)| print_row(name, measurements));
    Ok(())
}

/// Returns the cost of cargo's whole run, and that of rustc's [`PASSES`]: their total time, as they
/// are single-threaded, and the largest resident set size at the end of one.
fn measure_rustc_passes(bench: &Bench, project: &Path, package: &str) -> Result<[Measurement; 2]> {
    // Given the same arguments again, cargo would replay the old output.
    let unique = format!("--cfg=run_{}", fastrand::u64(..));
    let flags = ["-Ztime-passes", "-Ztime-passes-format=json", &unique];
    let arguments = [&["rustc", "--profile=check", package, "--"], &flags[..]].concat();
    let (whole, log) =
        cargo_command(bench, project, &arguments).env("RUSTC_BOOTSTRAP", "1").run_with_stderr()?;
    let lines = log.lines().filter_map(|line| line.strip_prefix("time: "));
    let mut passes: Vec<Pass> = lines.filter_map(|line| serde_json::from_str(line).ok()).collect();
    passes.retain(|it| PASSES.contains(&&*it.pass));
    ensure!(passes.len() == PASSES.len(), "rustc did not time each of {PASSES:?}:\n{log}");
    let time = passes.iter().map(|it| it.time * 1e3).sum();
    let peak_mb = passes.iter().map(|it| it.rss_end / 1e6).fold(0.0, f64::max);
    Ok([whole, Measurement { wall_ms: time, cpu_ms: time, peak_mb }])
}

fn write_application(bench: &Bench) -> Result<PathBuf> {
    write_project(
        bench,
        "application",
        APPLICATION_DEPENDENCIES,
        include_str!("inputs/application.rs"),
    )
}

/// Writes a package named `app`, skipping files that are unchanged, and downloads its dependencies.
fn write_project(bench: &Bench, name: &str, dependencies: &str, library: &str) -> Result<PathBuf> {
    let directory = bench.output_directory.join(name);
    let header = "[workspace]\n[package]\nname = \"app\"\nedition = \"2024\"\n[dependencies]\n";
    let manifest = format!("{header}{dependencies}");
    for (file, text) in [("Cargo.toml", &*manifest), ("src/lib.rs", library)] {
        let path = directory.join(file);
        if std::fs::read_to_string(&path).ok().as_deref() != Some(text) {
            write_file(&path, text)?;
        }
    }
    cargo_command(bench, &directory, &["fetch"])
        .run_with_stderr()
        .context("cannot download the dependencies")?;
    Ok(directory)
}

/// Each project has its own cache, so that clearing one does not affect the other.
pub(super) fn entail_command(bench: &Bench, project: &Path, arguments: &[&str]) -> BenchCommand {
    let cache = project.with_extension("cache");
    bench.entail(arguments).current_dir(project).env("ENTAIL_CACHE_DIR", cache)
}

pub(super) fn cargo_command(bench: &Bench, project: &Path, arguments: &[&str]) -> BenchCommand {
    let command =
        bench.create_command(&bench.toolchain.join("cargo"), arguments).current_dir(project);
    command.env("CARGO_TARGET_DIR", project.join("target"))
}
