//! `cargo xtask bench`: runs Entail and a baseline, rustc or cargo, alternately on the same
//! workload.

mod files;
mod measurement;
mod projects;
mod workspaces;

use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use cargo_metadata::Message;
use clap::ValueEnum;

use self::measurement::{BenchCommand, Measurement};
pub(crate) use self::measurement::{MeasureArgs, run_measurement};
use crate::repository::cargo_command;

/// Time Entail against rustc, and print medians, ratios and peak memory
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Measure only these rows, separated by commas
    #[arg(long, value_enum, value_name = "ROWS", value_delimiter = ',')]
    only: Vec<Benchmark>,

    /// How many times to run each command. A crate or an edit gets at most 5, and a clean start 1
    #[arg(long, default_value_t = 11, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,

    /// Keep the projects, their builds and Entail's cache in this directory, and reuse existing
    /// ones
    #[arg(long, value_name = "PATH")]
    output_directory: Option<PathBuf>,

    /// A workspace for the `edits` rows, which is copied before it is edited. Repeatable
    #[arg(long, value_name = "DIRECTORY", default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/.."))]
    workspace: Vec<PathBuf>,

    /// Instead, time the nonterminating and exponential goals, at their default size and ten times
    /// it
    #[arg(long, conflicts_with = "only")]
    growth: bool,

    /// Measure this binary instead of a fresh release build
    #[arg(long, value_name = "PATH")]
    entail: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Benchmark {
    /// One goal and a batch, on the standard library
    Goals,
    /// `check` of a small file
    File,
    /// `check` of programs that overflow
    Overflow,
    /// Indexing a project from clean
    Index,
    /// One goal in a warm project
    Warm,
    /// `check` of whole crates, on one thread and on two
    Crates,
    /// `check` of whole workspaces: from clean, and after edits
    Edits,
}

/// The configuration that all benchmarks share.
struct Bench {
    entail: PathBuf,
    /// The pinned toolchain's `bin` directory, so that neither side's time includes rustup's
    /// start-up.
    toolchain: PathBuf,
    output_directory: PathBuf,
    run_count: u32,
}

pub(crate) fn run(args: Args) -> Result<()> {
    let entail = args.entail.map_or_else(build_release, |path| Ok(std::path::absolute(path)?))?;
    let scratch = tempfile::tempdir()?;
    let output_directory =
        std::path::absolute(args.output_directory.as_deref().unwrap_or(scratch.path()))?;
    std::fs::create_dir_all(&output_directory)?;
    let toolchain = conformance::find_rustc()?
        .parent()
        .context("the path of rustc has no parent directory")?
        .to_owned();
    let bench = Bench { entail, toolchain, output_directory, run_count: args.runs };
    if args.growth {
        return files::bench_growth(&bench);
    }
    print_heading(["Work", "Entail", "Peer"]);
    let is_selected =
        |benchmark: &&Benchmark| args.only.is_empty() || args.only.contains(benchmark);
    let results =
        Benchmark::value_variants().iter().filter(is_selected).map(|benchmark| match benchmark {
            Benchmark::Goals => files::bench_goals(&bench),
            Benchmark::File => files::bench_small_file(&bench),
            Benchmark::Overflow => files::bench_overflow(&bench),
            Benchmark::Index => projects::bench_indexing(&bench),
            Benchmark::Warm => projects::bench_warm_goal(&bench),
            Benchmark::Crates => projects::bench_crates(&bench),
            Benchmark::Edits => {
                args.workspace.iter().try_for_each(|it| workspaces::bench_workspace(&bench, it))
            }
        });
    let failure_count =
        results.filter_map(Result::err).inspect(|error| eprintln!("{error:#}")).count();
    ensure!(failure_count == 0, "some rows could not be measured");
    Ok(())
}

impl Bench {
    fn entail(&self, arguments: &[&str]) -> BenchCommand {
        self.create_command(&self.entail, arguments)
    }

    fn create_command(&self, program: &Path, arguments: &[&str]) -> BenchCommand {
        let mut path = self.toolchain.clone().into_os_string();
        path.push(if cfg!(windows) { ";" } else { ":" });
        path.push(std::env::var_os("PATH").unwrap_or_default());
        BenchCommand::new(program, arguments, &self.output_directory).env("PATH", path)
    }

    fn compare(
        &self,
        workload: &str,
        subject: &BenchCommand,
        baseline: &BenchCommand,
    ) -> Result<()> {
        print_row(
            workload,
            measurement::compute_medians(self.run_count, || {
                Ok([subject.run_and_measure()?, baseline.run_and_measure()?])
            })?,
        );
        Ok(())
    }
}

fn print_heading([workload, subject, baseline]: [&str; 3]) {
    let columns =
        ["wall ms", "CPU ms", "MB"].map(|it| format!("{subject}, {it} | {baseline} | Ratio"));
    println!("| {workload} | {} |\n|---|{}", columns.join(" | "), "--:|".repeat(9));
}

fn print_row(workload: &str, [subject, baseline]: [Measurement; 2]) {
    let columns =
        subject.metrics().into_iter().zip(baseline.metrics()).map(|(subject, baseline)| {
            format!(
                "{} | {} | {:.1}x",
                format_metric(subject),
                format_metric(baseline),
                baseline / subject
            )
        });
    println!("| {workload} | {} |", columns.collect::<Vec<_>>().join(" | "));
}

fn format_metric(value: f64) -> String {
    format!("{value:.*}", usize::from(value < 100.0))
}

fn build_release() -> Result<PathBuf> {
    let mut cargo = cargo_command(Path::new("."));
    cargo.args(["build", "--release", "--package=entail", "--bin=entail"]);
    cargo.arg("--message-format=json-render-diagnostics");
    let output = cargo.stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "the release build failed");
    let executable = Message::parse_stream(&*output.stdout).find_map(|message| match message {
        Ok(Message::CompilerArtifact(artifact)) => artifact.executable,
        _ => None,
    });
    executable.map(PathBuf::from).context("cargo built no executable")
}
