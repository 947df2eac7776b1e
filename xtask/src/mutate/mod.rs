//! `cargo xtask mutate`: mutates real code, and compares Entail's errors with rustc's.

mod mutant;
mod package;
mod score;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use mutant::{ErrorScope, Mutant};
use package::{Error, Package};
use score::Outcome;

/// Mutate real code, and compare the errors of `entail check` with rustc's
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The directories of self-contained library packages, such as cargo unpacks. Only copies are
    /// changed
    #[arg(required = true, value_name = "DIRECTORY")]
    packages: Vec<PathBuf>,

    /// How many function bodies to change in each package. Many share one run of the compiler
    #[arg(long, default_value_t = 100)]
    bodies: usize,

    /// How many signatures, bounds, derives and fields to change in each package, one run for each
    #[arg(long, default_value_t = 10)]
    items: usize,

    /// Only make changes that tend to pass type checking: drop `mut`, `move`, `.clone()` or a match
    /// arm, swap statements, or change a lifetime
    #[arg(long)]
    post_typeck: bool,

    #[arg(long, default_value_t = 0)]
    seed: u64,

    /// Test this binary instead of the checker that the task is linked with
    #[arg(long, value_name = "PATH")]
    entail: Option<PathBuf>,
}

/// The checker under test.
type Checker<'a> = &'a dyn Fn(&Package) -> Result<Vec<Error>>;

pub(crate) fn run(args: Args) -> Result<()> {
    let checker = |package: &Package| match &args.entail {
        Some(program) => package.check_with_program(program),
        None => package.check_with_linked_checker(),
    };
    let mut outcomes = Vec::new();
    for directory in &args.packages {
        let package_outcomes = mutate_package(directory, &args, &checker);
        let package_outcomes =
            package_outcomes.with_context(|| format!("cannot mutate {}", directory.display()))?;
        for outcome in package_outcomes.iter().filter(|outcome| !outcome.is_exact()) {
            println!("{}/{outcome}", directory.display());
        }
        outcomes.extend(package_outcomes);
    }
    score::check_agreement(&outcomes)
}

fn mutate_package(directory: &Path, args: &Args, checker: Checker<'_>) -> Result<Vec<Outcome>> {
    let package = Package::copy(directory)?;
    if let Some(error) = checker(&package)?.first() {
        anyhow::bail!("Entail rejects the unmodified package: {error}");
    }
    let mut candidates = Vec::new();
    for (file, text) in &package.sources {
        candidates.extend(mutant::collect_mutants(file, text)?);
    }
    candidates.retain(|it| !args.post_typeck || mutant::POST_TYPECK_KINDS.contains(&it.kind));
    ensure!(!candidates.is_empty(), "the package has no code to mutate");
    let mut rng = fastrand::Rng::with_seed(args.seed);
    let (items, bodies) =
        candidates.into_iter().partition(|mutant| mutant.scope == ErrorScope::Crate);
    let mut mutants = sample_mutants(&package, bodies, args.bodies, &mut rng);
    mutants.extend(sample_mutants(&package, items, args.items, &mut rng));

    let mut outcomes = Vec::new();
    for batch in group_into_batches(mutants) {
        compare_batch(&package, &batch, checker, &mut outcomes)?;
    }
    Ok(outcomes)
}

/// Samples `count` mutants round-robin by kind, so that the common kinds do not dominate.
fn sample_mutants(
    package: &Package,
    mut mutants: Vec<Mutant>,
    count: usize,
    rng: &mut fastrand::Rng,
) -> Vec<Mutant> {
    rng.shuffle(&mut mutants);
    let mut seen = std::collections::HashMap::new();
    let mut rank = |mutant: &Mutant| *seen.entry(mutant.kind).and_modify(|n| *n += 1).or_insert(0);
    let mut ranked: Vec<(usize, _)> = mutants.into_iter().map(|it| (rank(&it), it)).collect();
    ranked.sort_by_key(|&(rank, _)| rank);
    let mutants = ranked.into_iter().map(|(_, mutant)| mutant);
    mutants
        .filter(|it| it.preserves_syntax(&package.sources[&it.location.file]))
        .take(count)
        .collect()
}

/// Groups `mutants` into batches in which their errors can neither mask each other nor be
/// misattributed.
fn group_into_batches(mutants: Vec<Mutant>) -> Vec<Vec<Mutant>> {
    let mut batches: Vec<Vec<Mutant>> = Vec::new();
    for mutant in mutants {
        match batches.iter_mut().find(|batch| batch.iter().all(|it| it.is_independent_of(&mutant)))
        {
            Some(batch) => batch.push(mutant),
            None => batches.push(vec![mutant]),
        }
    }
    batches
}

/// Runs rustc and `checker` on `batch`. If an error cannot be attributed to a mutant, the batch is
/// bisected.
fn compare_batch(
    package: &Package,
    batch: &[Mutant],
    checker: Checker<'_>,
    outcomes: &mut Vec<Outcome>,
) -> Result<()> {
    package.apply_mutants(batch)?;
    let (rustc, entail) = (package.check_with_rustc()?, checker(package)?);
    let owner = |error: &Error| match batch {
        [_] => Some(0),
        _ => batch
            .iter()
            .position(|it| error.locations.iter().any(|location| it.can_cause_error_at(location))),
    };
    // Entail reports one location, which may be inside a macro. rustc also reports its call sites.
    let entail_owner = |error: &Error| {
        owner(error).or_else(|| {
            let mut owners = rustc.iter().filter(|it| it.is_on_line_of(error)).map(owner);
            let first = owners.next()?;
            first.filter(|_| owners.all(|other| other == first))
        })
    };
    if rustc.iter().map(owner).chain(entail.iter().map(entail_owner)).any(|it| it.is_none()) {
        let (left, right) = batch.split_at(batch.len() / 2);
        compare_batch(package, left, checker, outcomes)?;
        return compare_batch(package, right, checker, outcomes);
    }
    outcomes.extend(batch.iter().enumerate().map(|(index, mutant)| Outcome {
        mutant: mutant.clone(),
        rustc: rustc.iter().filter(|it| owner(it) == Some(index)).cloned().collect(),
        entail: entail.iter().filter(|it| entail_owner(it) == Some(index)).cloned().collect(),
    }));
    Ok(())
}
