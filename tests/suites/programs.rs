//! The suites of annotated programs, in `tests/check`.

use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use conformance::Oracle;
use stable_api::check::{Level, Tait};
use stable_api::{Analysis, AnalysisBuilder};

use crate::case::read_code_blocks;
use crate::old_release::OLD_RELEASE;

/// One `rust` block.
#[derive(Clone)]
pub(crate) struct Program {
    pub(crate) title: String,
    pub(crate) text: String,
    pub(crate) edition: String,
    /// Whether it is also checked with the rules of [`OLD_RELEASE`].
    pub(crate) has_old_release_labels: bool,
    /// The release that the labels are read for. `None` is the pinned one.
    pub(crate) release: Option<&'static str>,
    pub(crate) tait: Tait,
    rustc_flags: Vec<String>,
}

/// A line number, and an error code, `error` or `unsupported`.
pub(crate) type Label = (usize, String);

impl Program {
    pub(crate) fn parse_all(markdown: &str) -> anyhow::Result<Vec<Self>> {
        let blocks = read_code_blocks(markdown).into_iter();
        blocks.map(|(title, info, text)| Self::new(title, &info, text)).collect()
    }

    /// Whether rustc has the rules that the labels follow.
    pub(crate) fn is_for_rustc(&self) -> bool {
        self.tait == Tait::Attribute && self.labels().iter().all(|label| label.1 != "unsupported")
    }

    pub(crate) fn check_with_entail(&self) -> anyhow::Result<()> {
        let report = self.builder()?.source("case.rs", &self.text).load()?.check()?;
        let errors = report.findings.into_iter().filter(|it| it.level != Level::Warning);
        self.compare_with_labels(errors.map(|diagnostic| {
            let word = match diagnostic.level {
                Level::Error => diagnostic.code.unwrap_or_else(|| "error".to_owned()),
                _ => "unsupported".to_owned(),
            };
            ((diagnostic.place.position.line as usize, word), diagnostic.message)
        }))
    }

    pub(crate) fn check_mutants(&self) -> anyhow::Result<()> {
        crate::mutants::check_program_mutants(&self.text, &self.builder()?)
    }

    pub(crate) fn check_with_rustc(&self) -> anyhow::Result<()> {
        self.compare_with_rustc(conformance::find_rustc()?)
    }

    pub(crate) fn compare_with_rustc(&self, rustc: PathBuf) -> anyhow::Result<()> {
        let Self { text: program, edition, rustc_flags: flags, .. } = self.clone();
        let errors = Oracle { timeout: None, rustc, program, edition, flags }.collect_errors()?;
        // rustc can report duplicates of one error.
        let (labels, mut seen) = (self.labels(), Vec::new());
        let found = errors.into_iter().map(|error| {
            let word = if error.code.is_empty() { "error".to_owned() } else { error.code };
            ((error.line, word), error.text)
        });
        self.compare_with_labels(found.filter(|(label, _)| {
            let count = |all: &[Label]| all.iter().filter(|&other| other == label).count();
            seen.push(label.clone());
            count(&seen) <= count(&labels).max(1)
        }))
    }

    pub(crate) fn new(title: String, info: &str, text: String) -> anyhow::Result<Self> {
        let edition = "2024".to_owned();
        let mut program = Self {
            title,
            text,
            edition,
            has_old_release_labels: false,
            release: None,
            tait: Tait::Attribute,
            rustc_flags: Vec::new(),
        };
        for word in info.strip_prefix("rust").context("a block is not `rust`")?.split_whitespace() {
            match word {
                "2015" | "2018" | "2021" => program.edition = word.to_owned(),
                OLD_RELEASE => program.has_old_release_labels = true,
                "signature" => program.tait = Tait::Signature,
                "unleashed" => program.tait = Tait::Unleashed,
                _ if word.starts_with('-') => program.rustc_flags.push(word.to_owned()),
                _ => bail!("the case `{}` has the unknown option `{word}`", program.title),
            }
        }
        Ok(program)
    }

    fn builder(&self) -> anyhow::Result<AnalysisBuilder> {
        Ok(Analysis::builder().tait(self.tait).edition(self.edition.parse()?))
    }

    fn labels(&self) -> Vec<Label> {
        let comments = (1..)
            .zip(self.text.lines())
            .filter_map(|(line, text)| Some((line, text.split_once("//~")?.1)));
        comments
            .flat_map(|(line, words)| {
                let codes =
                    words.split_whitespace().filter_map(|word| match word.split_once(':') {
                        Some((release, code)) => (self.release == Some(release)).then_some(code),
                        None => self.release.is_none().then_some(word),
                    });
                codes.map(move |code| (line, code.to_owned()))
            })
            .collect()
    }

    pub(crate) fn compare_with_labels(
        &self,
        found: impl Iterator<Item = (Label, String)>,
    ) -> anyhow::Result<()> {
        let (mut missing, mut errors) = (self.labels(), Vec::new());
        for (label, message) in found {
            match missing.iter().position(|expected| *expected == label) {
                Some(position) => _ = missing.remove(position),
                None => errors.push(format!("line {}: unexpected {}: {message}", label.0, label.1)),
            }
        }
        errors.extend(missing.iter().map(|(line, word)| format!("line {line}: no {word}")));
        ensure!(errors.is_empty(), errors.join("\n"));
        Ok(())
    }
}
