//! The benchmarks that need only the standard library: goals, and single-file programs.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use conformance::{FAMILIES, Family, OracleVerdict};

use super::measurement::{BenchCommand, compute_medians};
use super::{Bench, format_metric};
use crate::differential::Harness;
use crate::repository::{read_stdout, write_file};

const ONE_GOAL: &str = "std::collections::HashMap<String, Vec<u8>>: Send";
const BATCH_SIZE: usize = 1500;

/// rustc's timeout on a program that overflows. On some it takes exponential time.
const RUSTC_TIMEOUT: Duration = Duration::from_secs(2);

/// Compares a batch of goals with rustc checking the same goals as where-clauses of structs.
pub(super) fn bench_goals(bench: &Bench) -> Result<()> {
    let batch = load_true_goals(&bench.output_directory.join("true-goals.txt"))?;
    for (workload, goals) in [("One goal", ONE_GOAL), (&format!("{BATCH_SIZE} goals"), &batch)] {
        let structs =
            goals.lines().zip(1..).map(|(goal, n)| format!("struct S{n} where {goal};\n"));
        write_file(&bench.output_directory.join("batch.txt"), goals)?;
        write_file(&bench.output_directory.join("witness.rs"), structs.collect::<String>())?;
        let entail = bench.entail(&["prove", "--format=json", "--batch=batch.txt"]);
        bench.compare(
            workload,
            &entail,
            &rustc_command(bench, &bench.toolchain, &["witness.rs"]),
        )?;
    }
    Ok(())
}

pub(super) fn bench_small_file(bench: &Bench) -> Result<()> {
    write_file(&bench.output_directory.join("small.rs"), include_str!("inputs/small.rs"))?;
    let baseline = rustc_command(bench, &bench.toolchain, &["small.rs"]);
    bench.compare("`check` of a small file", &bench.entail(&["check", "small.rs"]), &baseline)
}

/// Compares with rustc's next solver, from the nightly toolchain if it is installed and otherwise
/// from the pinned one.
pub(super) fn bench_overflow(bench: &Bench) -> Result<()> {
    let toolchain = find_nightly().unwrap_or_else(|| bench.toolchain.clone());
    let entail = bench.entail(&["check", "overflow.rs"]).with_expected_statuses(&[1]);
    let baseline = rustc_command(bench, &toolchain, &["overflow.rs", "-Znext-solver"]);
    let baseline = baseline.env("RUSTC_BOOTSTRAP", "1").with_expected_statuses(&[1]);
    for family in FAMILIES {
        let Some(program) = create_overflow_program(family) else { continue };
        write_file(&bench.output_directory.join("overflow.rs"), program)?;
        let workload = format!("`check` of {}", family.name);
        if baseline.exits_within(RUSTC_TIMEOUT)? {
            bench.compare(&workload, &entail, &baseline)?;
        } else {
            let [measurement] =
                compute_medians(bench.run_count, || Ok([entail.run_and_measure()?]))?;
            let [wall, cpu, peak] = measurement.metrics().map(format_metric);
            println!(
                "| {workload} | {wall} | no answer in {RUSTC_TIMEOUT:?} | | {cpu} | | | {peak} | | |"
            );
        }
    }
    Ok(())
}

/// Measures how time grows with input size. It runs `explain`, which includes the work of `prove`.
pub(super) fn bench_growth(bench: &Bench) -> Result<()> {
    println!(
        "| Family | Size | CPU ms | MB | CPU ms at ten times | Growth |\n|---|--:|--:|--:|--:|--:|"
    );
    for family in FAMILIES {
        let command = bench.entail(&["explain", "--file=family.rs", family.goal]);
        let command = command.with_expected_statuses(&[0, 1, 3]);
        let measure_size = |size| {
            write_file(&bench.output_directory.join("family.rs"), family.generate_program(size))?;
            compute_medians(bench.run_count, || Ok([command.run_and_measure()?]))
        };
        let (name, size) = (family.name, family.size);
        let ([small], [large]) = (measure_size(size)?, measure_size(size * 10)?);
        let (memory, small, large) = (small.peak_mb, small.cpu_ms, large.cpu_ms);
        let growth = large / small;
        println!("| {name} | {size} | {small:.0} | {memory:.0} | {large:.0} | {growth:.0}x |");
    }
    Ok(())
}

fn rustc_command(bench: &Bench, toolchain: &Path, arguments: &[&str]) -> BenchCommand {
    let flags = ["--edition=2024", "--crate-type=lib", "--emit=metadata", "--cap-lints=allow"];
    bench.create_command(&toolchain.join("rustc"), &[arguments, &flags].concat())
}

/// Returns the `bin` directory of the nightly toolchain, if it is installed.
fn find_nightly() -> Option<PathBuf> {
    let sysroot = ["run", "nightly", "rustc", "--print=sysroot"];
    let sysroot = read_stdout(Command::new("rustup").args(sysroot).env("RUSTUP_AUTO_INSTALL", "0"));
    Some(Path::new(sysroot.ok()?.trim_end()).join("bin"))
}

/// Returns the program of `family` with a call that requires its goal, if that goal does not
/// terminate and can be written as a bound.
fn create_overflow_program(family: &Family) -> Option<String> {
    let (ty, bound) = family.goal.split_once(": ")?;
    (matches!(family.verdict, "overflow" | "ambiguous") && !bound.contains('_')).then(|| {
        let call = format!("fn needs<T: {bound}>() {{}}\nfn call() {{ needs::<{ty}>() }}");
        format!("{}\n{call}\n", family.generate_program(family.size))
    })
}

/// Returns distinct non-generic goals that rustc accepts, one per line. They are cached in `file`.
fn load_true_goals(file: &Path) -> Result<String> {
    if !file.exists() {
        let comparisons = Harness::new(None)?.compare_random_goals(0, 4 * BATCH_SIZE)?.into_iter();
        let goals =
            comparisons.filter(|comparison| comparison.rustc == OracleVerdict::Yes).map(|o| o.goal);
        let goals = goals.filter(|goal| !goal.starts_with("for<") && !goal.contains(" where "));
        let goals: Vec<_> = goals.take(BATCH_SIZE).collect();
        ensure!(goals.len() == BATCH_SIZE, "only {} of the generated goals are true", goals.len());
        write_file(file, goals.join("\n"))?;
    }
    Ok(std::fs::read_to_string(file)?)
}
