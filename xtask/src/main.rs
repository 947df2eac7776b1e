//! Development tasks, run as `cargo xtask TASK`.

mod bench;
mod completeness;
mod differential;
mod gates;
mod install;
mod matrix;
mod mir;
mod mutate;
mod project;
mod public_api;
mod release;
mod repository;
mod semver_pairs;
mod std_index;
mod std_source;

use clap::Parser;

/// Entail's development tasks.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    Api(public_api::Args),
    Bench(bench::Args),
    Completeness(completeness::Args),
    Conditions(differential::conditions::Args),
    ConstFns(differential::const_fns::Args),
    Differential(differential::Args),
    Install(install::Args),
    Layouts(differential::layouts::Args),
    Matrix(matrix::Args),
    #[command(hide = true)]
    Measure(bench::MeasureArgs),
    Mir(mir::Args),
    Mutate(mutate::Args),
    Release(release::Args),
    Semver(semver_pairs::Args),
    /// Regenerate the built-in index of the standard library from the pinned toolchain's metadata
    StdIndex,
    StdSource(std_source::Args),
}

fn main() -> anyhow::Result<()> {
    if public_api::is_rustdoc_wrapper() {
        return public_api::run_rustdoc_wrapper();
    }
    if project::is_rustc_wrapper() {
        return project::run_rustc_wrapper();
    }
    match Task::parse() {
        Task::Api(args) => public_api::run(args),
        Task::Bench(args) => bench::run(args),
        Task::Completeness(args) => completeness::run(args),
        Task::Conditions(args) => differential::conditions::run(args),
        Task::ConstFns(args) => differential::const_fns::run(args),
        Task::Differential(args) => differential::run(args),
        Task::Install(args) => install::run(args),
        Task::Layouts(args) => differential::layouts::run(args),
        Task::Matrix(args) => matrix::run(args),
        Task::Measure(args) => bench::run_measurement(args),
        Task::Mir(args) => mir::run(args),
        Task::Mutate(args) => mutate::run(args),
        Task::Release(args) => release::run(args),
        Task::Semver(args) => semver_pairs::run(args),
        Task::StdIndex => std_index::run(),
        Task::StdSource(args) => std_source::run(args),
    }
}
