//! Runs the Markdown suites in the sibling directories: see `tests/README.md`.

mod case;
mod coherence;
mod core_checker;
mod error_codes;
mod fast_paths;
mod impl_buckets;
mod mir_snapshots;
mod mutants;
mod old_release;
mod programs;
mod semver;
mod suggestions;
mod termination;

use std::path::Path;

use anyhow::ensure;
use conformance::Oracle;
use libtest_mimic::{Arguments, Trial};
use stable_api::{Analysis, Error};

use crate::case::{Case, Expectation};
use crate::programs::Program;

fn main() -> anyhow::Result<()> {
    let mut trials = termination::build_trials();
    trials.extend(coherence::build_trials());
    trials.extend(mir_snapshots::build_trials()?);
    trials.extend(suggestions::build_trials()?);
    trials.extend(semver::build_trials()?);
    trials.extend(impl_buckets::build_trials());
    trials.push(Trial::test("fast_paths::indexes", || Ok(fast_paths::check_indexes()?)));
    trials.push(Trial::test("error_codes::each has a test", || {
        Ok(error_codes::check_codes_are_tested()?)
    }));
    for (suite, markdown) in read_suites("solver")? {
        for case in Case::parse_all(&markdown)? {
            let checks: [(_, fn(&_) -> _); _] = [
                ("entail", check_with_entail),
                ("rustc", check_with_rustc),
                ("mutants", mutants::check_goal_mutants),
                ("fast_paths", fast_paths::compare_answers),
            ];
            for (checker, check) in checks {
                let (name, case) = (format!("{checker}::{suite}::{}", case.title), case.clone());
                trials.push(Trial::test(name, move || Ok(check(&case)?)));
            }
        }
    }
    for (suite, markdown) in read_suites("unanalyzed")? {
        for case in Case::parse_all(&markdown)? {
            let name = format!("entail::unanalyzed::{suite}::{}", case.title);
            trials.push(Trial::test(name, move || Ok(compare_verdicts(&case, true)?)));
        }
    }
    for (suite, markdown) in read_suites("check")? {
        for program in Program::parse_all(&markdown)? {
            let name = |checker| format!("{checker}::check::{suite}::{}", program.title);
            if program.has_old_release_labels {
                trials.extend(old_release::build_trials(&program, name));
            }
            let [for_entail, for_rustc, for_mutants, for_fast_paths] =
                [(); _].map(|()| program.clone());
            trials.push(Trial::test(name("entail"), move || Ok(for_entail.check_with_entail()?)));
            trials.push(Trial::test(name("mutants"), move || Ok(for_mutants.check_mutants()?)));
            let compare = move || Ok(fast_paths::check_equivalence(&for_fast_paths)?);
            trials.push(Trial::test(name("fast_paths"), compare));
            if program.is_for_rustc() {
                trials.push(Trial::test(name("rustc"), move || Ok(for_rustc.check_with_rustc()?)));
            }
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit()
}

/// Reads the stem and the contents of each file in `directory`.
fn read_suites(directory: &str) -> anyhow::Result<Vec<(String, String)>> {
    let read = |entry: std::io::Result<std::fs::DirEntry>| {
        let path = entry?.path();
        Ok((
            path.file_stem().unwrap_or_default().display().to_string(),
            std::fs::read_to_string(&path)?,
        ))
    };
    Path::new(env!("CARGO_MANIFEST_DIR")).join(directory).read_dir()?.map(read).collect()
}

/// Checks Entail against the labels.
fn check_with_entail(case: &Case) -> anyhow::Result<()> {
    compare_verdicts(case, false)
}

/// Checks Entail against the labels, and that the program has errors only if `expects_errors`.
fn compare_verdicts(case: &Case, expects_errors: bool) -> anyhow::Result<()> {
    let analysis = Analysis::builder().source("case.rs", &case.program).load()?;
    let mut failures: Vec<_> = analysis.diagnostics().into_iter().map(|d| d.message).collect();
    if expects_errors {
        ensure!(!failures.is_empty(), "the program has no errors");
        failures.clear();
    }
    for Expectation { label, goal, details } in &case.expectations {
        let (found, found_details) = match prove_goal(&analysis, goal) {
            Err(Error::Question(error)) => ("error", error.message),
            result => result?,
        };
        let details_agree = match found {
            "yes" => found_details == *details,
            _ => found_details.contains(details),
        };
        if found != label || !details_agree {
            failures
                .push(format!("{goal}: expected {label} {details}, got {found} {found_details}"));
        }
    }
    ensure!(failures.is_empty(), failures.join("\n"));
    Ok(())
}

/// Proves `goal`. Returns the verdict with the inferred values after `yes`, or else with the
/// reason.
fn prove_goal(analysis: &Analysis, goal: &str) -> Result<(&'static str, String), Error> {
    let goal = analysis.parse_goal(goal)?;
    let answer = analysis.prove(goal)?;
    let details = if answer.holds() {
        let values = answer.values.iter().map(|value| value.display(analysis));
        values.collect::<Result<Vec<_>, _>>()?.join("; ")
    } else {
        analysis.reason(goal)?.unwrap_or_default()
    };
    Ok((answer.verdict.as_str(), details))
}

/// Checks the labels against rustc.
fn check_with_rustc(case: &Case) -> anyhow::Result<()> {
    let flags = case.rustc_flags.clone();
    let oracle = Oracle {
        timeout: None,
        rustc: conformance::find_rustc()?,
        program: case.program.clone(),
        edition: "2024".to_owned(),
        flags,
    };
    let closed =
        case.expectations.iter().filter_map(|line| Some((line.instantiate_goal()?, &line.label)));
    let (goals, labels): (Vec<_>, Vec<_>) = closed.unzip();
    let mut failures = Vec::new();
    for ((goal, label), verdict) in goals.iter().zip(labels).zip(oracle.evaluate_goals(&goals)?) {
        if verdict.label() != label {
            failures.push(format!("{goal}: labelled {label}, but rustc says {}", verdict.label()));
        }
    }
    ensure!(failures.is_empty(), failures.join("\n"));
    Ok(())
}
