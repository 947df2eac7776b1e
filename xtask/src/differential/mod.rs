//! `cargo xtask differential`: compares the verdicts of Entail and rustc on random goals.

mod case;
pub(crate) mod conditions;
pub(crate) mod const_fns;
mod generate;
mod item_pool;
pub(crate) mod layouts;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, ensure};
use conformance::{Oracle, OracleVerdict};
use rayon::prelude::*;
use solver_core::{Context, Input, QueryErrorKind, Verdict, cargo, ir};

use self::case::Case;
use self::generate::Generator;
use crate::project::CheckedProject;

/// Smaller batches would start rustc more often, and larger ones would leave cores idle.
const GOALS_PER_CRATE: usize = 1000;

/// Compare the verdicts of Entail and rustc on random goals, and print the disagreements
#[derive(clap::Args)]
pub(crate) struct Args {
    /// How many distinct goals to generate
    #[arg(long, default_value_t = 2000)]
    count: usize,

    /// The same seed generates the same goals
    #[arg(long, default_value_t = 0)]
    seed: u64,

    /// Also use the public items of this file, a crate of edition 2024 with inline modules
    #[arg(long, value_name = "FILE.rs")]
    file: Option<PathBuf>,

    /// Also use the items of this package and its direct dependencies. RUSTC chooses the compiler
    #[arg(long, value_name = "Cargo.toml", conflicts_with = "file")]
    manifest_path: Option<PathBuf>,

    /// Use only the items of these crates of the project, and of the standard library
    #[arg(long, value_name = "CRATE", value_delimiter = ',', requires = "manifest_path")]
    only: Vec<String>,

    /// How many disagreements to reduce and print
    #[arg(long, default_value_t = 30)]
    show: usize,

    /// Also print the goals that rustc rejects for an unrelated reason, with its error
    #[arg(long)]
    show_inconclusive: bool,
}

/// Entail and rustc, configured with the same crates.
pub(crate) struct Harness {
    context: Context,
    oracle: Oracle,
    /// The crates whose items goals are generated from.
    crates: Vec<ir::CrateId>,
}

/// The verdicts of Entail and rustc on one goal.
pub(crate) struct Comparison {
    case: Case,
    pub(crate) goal: String,
    entail: &'static str,
    pub(crate) rustc: OracleVerdict,
}

pub(crate) fn run(args: Args) -> anyhow::Result<()> {
    let harness = match &args.manifest_path {
        Some(manifest) => Harness::in_project(manifest, &args.only)?,
        None => Harness::new(args.file)?,
    };
    let comparisons = harness.compare_random_goals(args.seed, args.count)?;
    let summary = format_summary(&comparisons);
    for comparison in comparisons
        .iter()
        .filter(|comparison| args.show_inconclusive && !comparison.is_conclusive())
    {
        println!("{}: {}", comparison.goal, comparison.rustc.label());
    }
    let mut disagreements: Vec<_> =
        comparisons.into_iter().filter(Comparison::is_disagreement).collect();
    let count = disagreements.len();
    println!("{summary}; {count} disagreements");
    disagreements.truncate(args.show);
    let reduced = disagreements.into_par_iter().map(|comparison| harness.reduce(comparison));
    let mut reduced = reduced.collect::<anyhow::Result<Vec<_>>>()?;
    reduced.sort_by(|a, b| a.goal.cmp(&b.goal));
    reduced.dedup_by(|a, b| a.goal == b.goal);
    for Comparison { goal, entail, rustc, .. } in reduced {
        println!("entail {entail}, rustc {}: {goal}", rustc.label());
    }
    ensure!(count == 0, "Entail and rustc disagree");
    Ok(())
}

impl Harness {
    /// Creates a harness for the standard library, and the crate at `file` if there is one.
    pub(crate) fn new(file: Option<PathBuf>) -> anyhow::Result<Self> {
        let edition = ir::Edition::E2024;
        let (input, program) = match file {
            None => (Input::Std { edition }, String::new()),
            Some(path) => {
                let text = std::fs::read_to_string(&path)
                    .with_context(|| format!("cannot read `{}`", path.display()))?;
                (Input::File { path, text: text.clone(), edition, is_from_disk: false }, text)
            }
        };
        let oracle = Oracle {
            timeout: None,
            rustc: conformance::find_rustc()?,
            program,
            edition: "2024".to_owned(),
            flags: Vec::new(),
        };
        let context = Context::load(input, Default::default())?;
        Ok(Self { crates: context.load_all()?.to_vec(), context, oracle })
    }

    /// Creates a harness for the standard library and a project's crates: those named in `only`, or
    /// all if it is empty.
    fn in_project(manifest: &Path, only: &[String]) -> anyhow::Result<Self> {
        let oracle = CheckedProject::new(manifest)?.oracle();
        let options =
            cargo::Options { manifest: std::path::absolute(manifest)?, ..Default::default() };
        let input = Input::Project { options: Box::new(options), edition: ir::Edition::E2024 };
        let context = Context::load(input, Default::default())?;
        let mut crates = context.load_all()?.to_vec();
        let name = |&krate: &ir::CrateId| context.item_name(krate.root());
        for selected in only {
            ensure!(
                crates.iter().any(|krate| name(krate) == selected),
                "the project has no crate named `{selected}`"
            );
        }
        crates.retain(|krate| {
            only.is_empty()
                || only.iter().any(|selected| selected == name(krate))
                || matches!(name(krate), "core" | "alloc" | "std")
        });
        Ok(Self { context, oracle, crates })
    }

    /// Generates `count` distinct goals, and evaluates each with Entail and rustc.
    pub(crate) fn compare_random_goals(
        &self,
        seed: u64,
        count: usize,
    ) -> anyhow::Result<Vec<Comparison>> {
        let mut generator = Generator::new(&self.context, &self.crates, seed);
        let mut seen = std::collections::HashSet::new();
        let cases = std::iter::repeat_with(|| generator.generate_case()).flatten();
        let cases: Vec<_> =
            cases.filter(|case| seen.insert(case.render(&self.context))).take(count).collect();
        let batches = cases.par_chunks(GOALS_PER_CRATE).map(|cases| self.compare_cases(cases));
        Ok(batches.collect::<anyhow::Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    fn compare_cases(&self, cases: &[Case]) -> anyhow::Result<Vec<Comparison>> {
        let goals: Vec<_> = cases.iter().map(|case| case.render(&self.context)).collect();
        let judgements = self.oracle.evaluate_goals(&goals)?;
        let comparisons = cases.iter().zip(goals).zip(judgements).map(|((case, goal), rustc)| {
            Comparison { case: case.clone(), entail: self.evaluate_with_entail(&goal), goal, rustc }
        });
        Ok(comparisons.collect())
    }

    /// Takes `goal` as text, so that parsing and name resolution are tested too.
    fn evaluate_with_entail(&self, goal: &str) -> &'static str {
        match self.context.parse_goal(goal).map(|goal| self.context.prove(goal).verdict) {
            Ok(Verdict::Yes) => "yes",
            Ok(Verdict::No) => "no",
            Ok(Verdict::Ambiguous) => "ambiguous",
            Ok(Verdict::Overflow) => "overflow",
            Ok(Verdict::Unknown(_)) => "unknown",
            Err(error) if error.kind == QueryErrorKind::IllFormed => "error",
            Err(_) => "unsupported",
        }
    }

    /// Shrinks the goal of `comparison` for as long as both verdicts stay the same.
    fn reduce(&self, mut comparison: Comparison) -> anyhow::Result<Comparison> {
        loop {
            let simpler =
                self.compare_cases(&comparison.case.shrink(self.context.db()))?.into_iter();
            let equivalent = simpler
                .filter(|new| new.entail == comparison.entail && new.rustc == comparison.rustc);
            match equivalent.min_by_key(|new| new.goal.len()) {
                Some(new) if new.goal.len() < comparison.goal.len() => comparison = new,
                _ => return Ok(comparison),
            }
        }
    }
}

impl Comparison {
    fn is_conclusive(&self) -> bool {
        !matches!(self.rustc, OracleVerdict::Unsupported(_))
    }

    /// Stable rustc aborts on an overflow even if another bound fails, so Entail's `no` agrees with
    /// rustc's overflow.
    fn is_disagreement(&self) -> bool {
        let is_masked_by_overflow = self.rustc == OracleVerdict::Overflow && self.entail == "no";
        self.is_conclusive() && self.entail != self.rustc.label() && !is_masked_by_overflow
    }
}

fn format_summary(comparisons: &[Comparison]) -> String {
    let mut counts = BTreeMap::<_, usize>::new();
    for comparison in comparisons {
        let label =
            if comparison.is_conclusive() { comparison.rustc.label() } else { "inconclusive" };
        *counts.entry(label).or_default() += 1;
    }
    let counts: Vec<_> = counts.iter().rev().map(|(label, n)| format!("{n} {label}")).collect();
    format!("{} goals (rustc: {})", comparisons.len(), counts.join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_run_agrees_with_rustc() {
        let comparisons = Harness::new(None).unwrap().compare_random_goals(1, 500).unwrap();
        let disagreements = comparisons.iter().filter(|comparison| comparison.is_disagreement());
        assert_eq!(disagreements.map(|comparison| &comparison.goal).collect::<Vec<_>>(), [""; 0]);
        for judgement in [OracleVerdict::Yes, OracleVerdict::No] {
            let count =
                comparisons.iter().filter(|comparison| comparison.rustc == judgement).count();
            assert!(count > 100, "too few are {judgement:?}: {}", format_summary(&comparisons));
        }
    }

    #[test]
    fn disagreement_is_found_and_reduced() {
        let mut harness = Harness::new(None).unwrap();
        // For rustc only, this shadows `u8` with a type that has no impls.
        harness.oracle.program = "struct u8;".to_owned();
        let disagreements = harness
            .compare_random_goals(2, 600)
            .unwrap()
            .into_iter()
            .filter(Comparison::is_disagreement);
        let longest = disagreements.max_by_key(|comparison| comparison.goal.len()).unwrap();
        let length = longest.goal.len();
        let reduced = harness.reduce(longest).unwrap();
        assert!(reduced.goal.len() < length && reduced.goal.contains("u8"), "{}", reduced.goal);
    }
}
