//! `cargo xtask semver`: compares consecutive releases of published crates, and confirms each
//! reported break by compiling its witness against both.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use cargo_metadata::diagnostic::DiagnosticLevel;
use cargo_metadata::{Message, TargetKind};
use entail_semver::{Change, Check, Level, PackageReport, Update, Witness};

use crate::repository::{Repository, cargo_command, write_file};

/// Compare published crates with their previous releases, and check each witness with rustc
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The later release of each pair
    #[arg(value_name = "NAME@VERSION", required_unless_present = "lockfile")]
    releases: Vec<String>,

    /// Also take every registry package of this Cargo.lock
    #[arg(long, value_name = "FILE")]
    lockfile: Option<PathBuf>,

    /// How many consecutive pairs to compare for each release, going back
    #[arg(long, default_value_t = 1)]
    depth: usize,

    /// Also list the breaks of major releases
    #[arg(long)]
    major: bool,
}

/// What rustc says about a reported break.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
enum Outcome {
    Confirmed,
    /// The witness compiles with both versions.
    Refuted,
    /// The witness does not compile with the earlier version.
    InvalidWitness,
    NoWitness,
    Undecided,
    /// Rustc cannot build one of the versions.
    NotBuilt,
}

pub(crate) fn run(args: Args) -> Result<()> {
    let directory = Repository::find()?.target_directory()?.join("semver");
    let mut releases = Vec::new();
    for spec in &args.releases {
        let (name, version) = spec.split_once('@').context("expected NAME@VERSION")?;
        releases.push((name.to_owned(), version.to_owned()));
    }
    if let Some(path) = &args.lockfile {
        releases.extend(read_locked_releases(path)?);
    }
    let (mut pair_count, mut failed_count, mut totals) = (0, 0, BTreeMap::new());
    for (name, mut version) in releases {
        for _ in 0..args.depth {
            let start = Instant::now();
            let report = match compare_with_previous(&directory, &name, &version) {
                Ok(report) => report,
                Err(error) => {
                    println!(
                        "{name} {version}: not compared: {}",
                        error.to_string().replace('\n', " ")
                    );
                    failed_count += 1;
                    break;
                }
            };
            let (seconds, previous) = (
                start.elapsed().as_secs_f64(),
                report.baseline_version.clone().unwrap_or_default(),
            );
            if report.release != Update::Major || args.major {
                pair_count += 1;
                println!(
                    "{name} {previous} to {version}: {} changes in {seconds:.2} s",
                    report.changes.len()
                );
                for (outcome, change) in confirm_breaks(&directory, &report)? {
                    *totals.entry(outcome).or_insert(0) += 1;
                    let reason = change
                        .undecided
                        .as_deref()
                        .map(|it| format!(" ({it})"))
                        .unwrap_or_default();
                    println!(
                        "  {outcome:?} {} {}: {}{reason}",
                        change.kind.name(),
                        change.item,
                        change.message
                    );
                    if let (Outcome::Refuted | Outcome::InvalidWitness, Some(witness)) =
                        (outcome, &change.witness)
                    {
                        witness.source.lines().for_each(|line| println!("      {line}"));
                    }
                }
            }
            version = previous;
        }
    }
    println!("{pair_count} pairs, {failed_count} not compared: {totals:?}");
    ensure!(
        !totals.contains_key(&Outcome::Refuted) && !totals.contains_key(&Outcome::InvalidWitness),
        "rustc does not confirm every witness"
    );
    Ok(())
}

fn read_locked_releases(path: &Path) -> Result<Vec<(String, String)>> {
    let lock: toml_edit::DocumentMut = std::fs::read_to_string(path)?.parse()?;
    let packages = lock.get("package").and_then(|it| it.as_array_of_tables()).into_iter().flatten();
    let releases = packages.filter_map(|package| {
        let get_text = |key| package.get(key)?.as_str().map(str::to_owned);
        get_text("source").filter(|source| !source.starts_with("git+"))?;
        get_text("name").zip(get_text("version"))
    });
    Ok(releases.collect())
}

fn compare_with_previous(directory: &Path, name: &str, version: &str) -> Result<PackageReport> {
    let project = directory.join("project");
    write_package(
        &project,
        &format!("{name} = {{ version = \"={version}\", default-features = false }}"),
    )?;
    let mut check = Check::new(project.join("Cargo.toml"));
    check.packages = vec![format!("{name}@{version}")];
    Ok(check.run()?.remove(0))
}

fn confirm_breaks<'a>(
    directory: &Path,
    report: &'a PackageReport,
) -> Result<Vec<(Outcome, &'a Change)>> {
    let breaks = report.changes.iter().filter(|(level, change)| {
        change.required_update == Update::Major && *level != Level::Warning
    });
    let breaks: Vec<_> = breaks.map(|(_, change)| change).collect();
    let witnesses: Vec<_> =
        breaks.iter().map(|it| it.witness.as_ref().filter(|_| it.undecided.is_none())).collect();
    let mut rejected = None;
    if witnesses.iter().any(Option::is_some) {
        let compile = |version: &str, features| {
            find_rejected_witnesses(directory, &report.name, version, features, &witnesses)
        };
        let before = compile(
            report.baseline_version.as_deref().unwrap_or_default(),
            &report.baseline_features,
        )?;
        rejected = before.zip(compile(&report.version, &report.features)?);
    }
    let classify = |(index, change): (usize, &'a Change)| {
        let outcome = match &rejected {
            _ if change.undecided.is_some() => Outcome::Undecided,
            _ if change.witness.is_none() => Outcome::NoWitness,
            None => Outcome::NotBuilt,
            Some((before, _)) if before.contains(&index) => Outcome::InvalidWitness,
            Some((_, after)) if after.contains(&index) => Outcome::Confirmed,
            Some(_) => Outcome::Refuted,
        };
        (outcome, change)
    };
    Ok(breaks.into_iter().enumerate().map(classify).collect())
}

/// The indices of the witnesses that do not compile with `version`. `None` if it does not compile.
fn find_rejected_witnesses(
    directory: &Path,
    name: &str,
    version: &str,
    features: &[String],
    witnesses: &[Option<&Witness>],
) -> Result<Option<BTreeSet<usize>>> {
    let package = directory.join("witnesses");
    let others = witnesses.iter().flatten().flat_map(|witness| &witness.dependencies);
    let mut dependencies: BTreeMap<_, _> =
        others.map(|it| (&*it.name, format!("{:?}", it.version))).collect();
    dependencies.insert(
        name,
        format!(
            "{{ version = \"={version}\", default-features = false, features = {features:?} }}"
        ),
    );
    write_package(
        &package,
        &dependencies.iter().map(|(name, it)| format!("{name} = {it}\n")).collect::<String>(),
    )?;
    for (index, witness) in witnesses.iter().enumerate() {
        if let Some(Witness { source, .. }) = witness {
            write_file(
                &package.join(format!("examples/w{index}.rs")),
                format!("#![allow(warnings)]\n{source}fn main() {{}}\n"),
            )?;
        }
    }
    let mut command = cargo_command(&package);
    command.args(["check", "--examples", "--keep-going", "--message-format=json", "--target-dir"]);
    // Some features need a nightly toolchain.
    command.env("RUSTC_BOOTSTRAP", "1");
    let output = command.arg(directory.join("target")).output()?;
    let (mut rejected, mut is_built) = (BTreeSet::new(), false);
    for message in Message::parse_stream(&output.stdout[..]) {
        match message? {
            Message::CompilerArtifact(artifact) => is_built |= artifact.target.name == "dependent",
            Message::CompilerMessage(it)
                if it.message.level == DiagnosticLevel::Error
                    && it.target.is_kind(TargetKind::Example) =>
            {
                rejected.insert(it.target.name[1..].parse()?);
            }
            _ => {}
        }
    }
    Ok(is_built.then_some(rejected))
}

/// Replaces `directory` with an empty library that has `dependencies`.
fn write_package(directory: &Path, dependencies: &str) -> Result<()> {
    if directory.exists() {
        std::fs::remove_dir_all(directory)?;
    }
    let header = "[workspace]\n[package]\nname = \"dependent\"\nedition = \"2024\"\n[dependencies]";
    write_file(&directory.join("Cargo.toml"), format!("{header}\n{dependencies}\n"))?;
    write_file(&directory.join("src/lib.rs"), "")
}
