//! The suites in `semver/`: two versions of a library, and the changes between them.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use entail_semver::{Change, Update, compare_crates};
use libtest_mimic::Trial;
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};
use stable_api::Analysis;

#[derive(Clone, Default)]
struct Case {
    title: String,
    diff: String,
    labels: String,
}

pub(crate) fn build_trials() -> Result<Vec<Trial>> {
    let mut trials = Vec::new();
    for (suite, markdown) in crate::read_suites("semver")? {
        for case in parse_cases(&markdown) {
            let title = case.title.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "_");
            let checks: [(_, fn(&Case) -> _); _] =
                [("entail", Case::check_labels), ("rustc", Case::check_witnesses)];
            for (checker, check) in checks {
                let (name, case) = (format!("{checker}::semver::{suite}::{title}"), case.clone());
                trials.push(Trial::test(name, move || Ok(check(&case)?)));
            }
        }
    }
    Ok(trials)
}

fn parse_cases(markdown: &str) -> Vec<Case> {
    let (mut cases, mut element) = (Vec::<Case>::new(), String::new());
    for event in Parser::new(markdown) {
        match (event, cases.last_mut()) {
            (Event::Start(Tag::Heading { level, .. }), _) if level as usize == 2 => {
                element = "title".to_owned();
                cases.push(Case::default());
            }
            (Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))), _) => {
                element = language.into_string();
            }
            (Event::End(TagEnd::Heading(_) | TagEnd::CodeBlock), _) => element.clear(),
            (Event::Text(text) | Event::Code(text), Some(case)) => match &*element {
                "title" => case.title += &text,
                "diff" => case.diff += &text,
                "changes" => case.labels += &text,
                _ => {}
            },
            _ => {}
        }
    }
    cases
}

impl Case {
    /// The source of the version that lacks the lines that start with `omitted`.
    fn select_version(&self, omitted: char) -> String {
        let lines = self.diff.lines().filter(|line| !line.starts_with(omitted));
        lines.flat_map(|line| [line.get(1..).unwrap_or_default(), "\n"]).collect()
    }

    fn list_changes(&self) -> Result<Vec<Change>> {
        let [old, new] =
            ['+', '-'].map(|it| Analysis::builder().source("lib.rs", self.select_version(it)));
        let analysis = new.baseline(old).load()?;
        Ok(compare_crates(&analysis, analysis.baseline_crates()[0], analysis.local_crates()?[0])?)
    }

    fn check_labels(&self) -> Result<()> {
        let changes = self.list_changes()?;
        let format_label = |change: &Change| {
            let suffix = match (change.required_update, &change.undecided, &change.witness) {
                (_, Some(_), _) => " (undecided)",
                (Update::Major, _, None) => " (no witness)",
                _ => "",
            };
            format!("{} {}{suffix}", change.kind.name(), change.item.trim_start_matches("lib::"))
        };
        let mut expected: Vec<_> = self.labels.lines().collect();
        let mut failures = Vec::new();
        for change in &changes {
            let label = format_label(change);
            match expected.iter().position(|&it| it == label) {
                Some(index) => _ = expected.remove(index),
                None => failures
                    .push(format!("unexpected {label}: {} {:?}", change.message, change.undecided)),
            }
        }
        failures.extend(expected.iter().map(|label| format!("missing {label}")));
        ensure!(failures.is_empty(), failures.join("\n"));
        Ok(())
    }

    /// Checks that rustc accepts both versions, and each witness with the old one only.
    fn check_witnesses(&self) -> Result<()> {
        let (scratch, rustc) = (tempfile::tempdir()?, conformance::find_rustc()?);
        let compile = |name: &str, source: &str, library: Option<&str>| -> Result<Option<String>> {
            let path = scratch.path().join(name);
            fs::write(&path, source)?;
            let output = create_rustc_command(&rustc, &path, library).output()?;
            Ok((!output.status.success())
                .then(|| String::from_utf8_lossy(&output.stderr).into_owned()))
        };
        let mut failures = Vec::new();
        failures.extend(compile("old", &self.select_version('+'), None)?);
        failures.extend(compile("new", &self.select_version('-'), None)?);
        let decided = self.list_changes()?.into_iter().filter(|change| change.undecided.is_none());
        let witnesses: Vec<_> = decided.filter_map(|change| Some(change.witness?.source)).collect();
        let modules =
            witnesses.iter().enumerate().map(|(index, it)| format!("mod m{index} {{\n{it}}}\n"));
        failures.extend(compile("all", &modules.collect::<String>(), Some("old"))?);
        for witness in &witnesses {
            if compile("witness", witness, Some("new"))?.is_none() {
                failures.push(format!("this compiles with the new version:\n{witness}"));
            }
        }
        ensure!(failures.is_empty(), failures.join("\n"));
        Ok(())
    }
}

/// Compiles the metadata of `source`: as `lib`, or else as a dependent of the version `library`.
fn create_rustc_command(rustc: &Path, source: &Path, library: Option<&str>) -> Command {
    let mut command = Command::new(rustc);
    let metadata =
        |stem: &std::ffi::OsStr| source.with_file_name(format!("lib{}.rmeta", stem.display()));
    command.args(["--edition=2024", "--crate-type=lib", "--emit=metadata", "--cap-lints=allow"]);
    command.arg(source).arg("-o").arg(metadata(source.file_name().unwrap_or_default()));
    match library {
        Some(version) => {
            command.arg(format!("--extern=lib={}", metadata(version.as_ref()).display()))
        }
        None => command.arg("--crate-name=lib"),
    };
    command
}
