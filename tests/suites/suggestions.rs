//! The suite of mistakes and their fixes, in `tests/suggestions`.

use std::process::Command;

use anyhow::{Context, bail, ensure};
use libtest_mimic::Trial;
use stable_api::Analysis;
use stable_api::check::Applicability;

use crate::case::read_code_blocks;

/// One `diff` block: a program with a mistake, and the program after the suggested edits.
#[derive(Clone)]
struct Fix {
    before: String,
    after: String,
    applicability: Applicability,
}

pub(crate) fn build_trials() -> anyhow::Result<Vec<Trial>> {
    let mut trials = Vec::new();
    for (suite, markdown) in crate::read_suites("suggestions")? {
        for (title, info, diff) in read_code_blocks(&markdown) {
            let fix = Fix::parse(&info, &diff).with_context(|| format!("in the case `{title}`"))?;
            let checks: [(_, fn(&_) -> _); _] =
                [("entail", Fix::check_with_entail), ("rustc", Fix::check_with_rustc)];
            for (checker, check) in checks {
                let (name, fix) =
                    (format!("{checker}::suggestions::{suite}::{title}"), fix.clone());
                trials.push(Trial::test(name, move || Ok(check(&fix)?)));
            }
        }
    }
    Ok(trials)
}

impl Fix {
    fn parse(info: &str, diff: &str) -> anyhow::Result<Self> {
        let applicability = match info {
            "diff" => Applicability::MachineApplicable,
            "diff maybe" => Applicability::MaybeIncorrect,
            _ => bail!("the block is `{info}`, not `diff` or `diff maybe`"),
        };
        let select_lines = |omitted_marker| {
            let lines = diff.lines().filter(|line| !line.starts_with(omitted_marker));
            lines.map(|line| format!("{}\n", line.get(1..).unwrap_or_default())).collect()
        };
        Ok(Self { before: select_lines('+'), after: select_lines('-'), applicability })
    }

    /// Checks that applying the first suggestion of each error gives the fixed program.
    fn check_with_entail(&self) -> anyhow::Result<()> {
        let report = Analysis::builder().source("case.rs", &self.before).load()?.check()?;
        let mut edits = Vec::new();
        for suggestion in report.findings.iter().filter_map(|it| it.suggestions.first()) {
            ensure!(suggestion.applicability == self.applicability, "{suggestion:?}");
            edits.extend(&suggestion.edits);
        }
        edits.sort_by_key(|edit| edit.place.range.start);
        let mut fixed = self.before.clone();
        for edit in edits.into_iter().rev() {
            fixed.replace_range(edit.place.range.clone(), &edit.replacement);
        }
        ensure!(fixed == self.after, "the suggestions give:\n{fixed}");
        Ok(())
    }

    /// Checks that the fixed program compiles, and that a fix that rustc can apply by machine is
    /// not labelled `maybe`.
    fn check_with_rustc(&self) -> anyhow::Result<()> {
        let errors = compile_program(&self.before)?;
        ensure!(!errors.is_empty(), "the program compiles without the fix");
        ensure!(
            self.applicability == Applicability::MachineApplicable
                || !errors.contains("\"MachineApplicable\""),
            "rustc has a machine-applicable suggestion"
        );
        let errors = compile_program(&self.after)?;
        ensure!(errors.is_empty(), "the fixed program does not compile: {errors}");
        Ok(())
    }
}

/// Returns rustc's errors for the library crate `source`, as JSON.
fn compile_program(source: &str) -> anyhow::Result<String> {
    let directory = tempfile::tempdir()?;
    std::fs::write(directory.path().join("case.rs"), source)?;
    let mut rustc = Command::new(conformance::find_rustc()?);
    rustc.current_dir(&directory).args(["case.rs", "--edition=2024", "--crate-type=lib"]);
    rustc.args(["--emit=metadata", "--cap-lints=allow", "--error-format=json"]);
    Ok(String::from_utf8(rustc.output()?.stderr)?)
}
