//! A temporary copy of a package, and the errors that rustc and Entail report in it.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context as _, Result, ensure};
use cargo_metadata::Message;
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel};
use serde::Deserialize;
use solver_core::{Context, Input, cargo, ir};
use tempfile::TempDir;

use super::mutant::Mutant;
use crate::repository;

pub(super) struct Package {
    scratch: TempDir,
    root: PathBuf,
    /// The original text of each file that the library is compiled from.
    pub(super) sources: BTreeMap<PathBuf, String>,
}

#[derive(Clone)]
pub(super) struct Error {
    pub(super) code: Option<String>,
    pub(super) message: String,
    /// The error's location in the package, followed by the call sites of its macro backtrace.
    pub(super) locations: Vec<Location>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Location {
    /// Relative to the package's root.
    pub(super) file: PathBuf,
    pub(super) line: usize,
}

/// A line of `entail check --format json`.
#[derive(Deserialize)]
struct JsonDiagnostic {
    level: String,
    code: Option<String>,
    message: String,
    file: PathBuf,
    line: usize,
}

impl Package {
    /// Copies the package in `directory` without its binaries, and checks that rustc accepts it.
    pub(super) fn copy(directory: &Path) -> Result<Self> {
        let scratch = tempfile::tempdir()?;
        let root = scratch.path().canonicalize()?.join("package");
        repository::copy_sources(directory, &root)?;
        let mut package = Self { scratch, root, sources: BTreeMap::new() };
        let manifest = std::fs::read_to_string(package.manifest_path())
            .context("the package has no manifest")?;
        let mut manifest: toml_edit::DocumentMut = manifest.parse()?;
        manifest.remove("bin");
        manifest["package"]["autobins"] = toml_edit::value(false);
        manifest["workspace"] = toml_edit::table();
        std::fs::write(package.manifest_path(), manifest.to_string())?;

        if let Some(error) = package.check_with_rustc()?.first() {
            anyhow::bail!("rustc rejects the unmodified package: {error}");
        }
        // After the rules, a dep-info file lists each input again as a target without
        // prerequisites.
        let dep_info = std::fs::read_to_string(package.dep_info_path())?;
        let files = dep_info.lines().filter_map(|line| line.strip_suffix(':'));
        for file in files.map(|file| PathBuf::from(file.replace("\\ ", " "))) {
            if file.is_relative() && file.extension().is_some_and(|it| it == "rs") {
                let text = std::fs::read_to_string(package.root.join(&file))?;
                package.sources.insert(file, text.trim_start_matches('\u{feff}').to_owned());
            }
        }
        Ok(package)
    }

    /// Rewrites the copy as the original with exactly `mutants` applied.
    pub(super) fn apply_mutants(&self, mutants: &[Mutant]) -> Result<()> {
        let mut mutants: Vec<_> = mutants.iter().collect();
        mutants.sort_by_key(|mutant| std::cmp::Reverse(mutant.range.start));
        for (file, text) in &self.sources {
            let mut text = text.clone();
            for mutant in mutants.iter().filter(|mutant| mutant.location.file == *file) {
                text.replace_range(mutant.range.clone(), &mutant.after);
            }
            std::fs::write(self.root.join(file), text)?;
        }
        Ok(())
    }

    pub(super) fn check_with_rustc(&self) -> Result<Vec<Error>> {
        let mut cargo = repository::cargo_command(&self.root);
        cargo.args(["rustc", "--lib", "--profile=check", "--message-format=json", "--target-dir"]);
        cargo.arg(self.scratch.path().join("target")).env("CARGO_INCREMENTAL", "0");
        cargo.args(["--", "--cap-lints=allow"]);
        // The dep-info file goes where cargo does not look, so cargo never treats the unit as
        // fresh.
        cargo.arg(format!("--emit=dep-info={}", self.dep_info_path().display()));
        let output = cargo.output().context("cannot run cargo")?;
        let mut errors = Vec::new();
        for message in Message::parse_stream(&*output.stdout) {
            if let Message::CompilerMessage(message) = message? {
                errors.extend(self.convert_rustc_diagnostic(message.message));
            }
        }
        let has_completed = output.status.success() || !errors.is_empty();
        ensure!(has_completed, "cargo failed:\n{}", String::from_utf8_lossy(&output.stderr));
        Ok(errors)
    }

    pub(super) fn check_with_program(&self, program: &Path) -> Result<Vec<Error>> {
        let mut entail = Command::new(std::path::absolute(program)?);
        entail.args(["check", "--format=json"]).current_dir(&self.root);
        let output = entail.env("ENTAIL_CACHE_DIR", self.cache_directory()).output()?;
        let has_completed = matches!(output.status.code(), Some(0 | 1 | 3));
        ensure!(has_completed, "Entail failed:\n{}", String::from_utf8_lossy(&output.stderr));
        let mut errors = Vec::new();
        for diagnostic in serde_json::Deserializer::from_slice(&output.stdout).into_iter() {
            let JsonDiagnostic { level, code, message, file, line } = diagnostic?;
            if level == "error" {
                errors.push(Error {
                    code,
                    message,
                    locations: self.to_location(&file, line).into_iter().collect(),
                });
            }
        }
        Ok(errors)
    }

    pub(super) fn check_with_linked_checker(&self) -> Result<Vec<Error>> {
        let (manifest, cache) =
            (self.manifest_path(), cargo::Cache::in_directory(&self.cache_directory()));
        let options = cargo::Options { manifest, cache, ..Default::default() };
        let input = Input::Project { options: Box::new(options), edition: ir::Edition::E2024 };
        let context = Context::load(input, Default::default())?;
        let diagnostics = context.check()?.diagnostics.into_iter();
        let errors = diagnostics
            .filter(|diagnostic| diagnostic.kind == ir::DiagnosticKind::Error)
            .map(|diagnostic| {
                let file = &context.db()[diagnostic.span.file];
                let line = file.line_column(diagnostic.span.start).line as usize;
                let locations =
                    self.to_location(Path::new(&*file.path), line).into_iter().collect();
                Error {
                    code: diagnostic.code.map(str::to_owned),
                    message: diagnostic.message,
                    locations,
                }
            });
        Ok(errors.collect())
    }

    /// Returns `None` unless `diagnostic` is an error with a primary span.
    fn convert_rustc_diagnostic(&self, diagnostic: Diagnostic) -> Option<Error> {
        let Diagnostic { level, code, message, spans, .. } = diagnostic;
        let primary =
            spans.iter().find(|span| span.is_primary && level == DiagnosticLevel::Error)?;
        let backtrace =
            std::iter::successors(Some(primary), |span| Some(&span.expansion.as_ref()?.span));
        let locations =
            backtrace.filter_map(|it| self.to_location(it.file_name.as_ref(), it.line_start));
        Some(Error { code: code.map(|it| it.code), message, locations: locations.collect() })
    }

    /// Returns `None` if `file` is outside the package.
    fn to_location(&self, file: &Path, line: usize) -> Option<Location> {
        let file = self.root.join(file);
        file.strip_prefix(&self.root).ok().map(|it| Location { file: it.to_owned(), line })
    }

    fn manifest_path(&self) -> PathBuf {
        self.root.join("Cargo.toml")
    }

    fn dep_info_path(&self) -> PathBuf {
        self.scratch.path().join("files.d")
    }

    fn cache_directory(&self) -> PathBuf {
        self.scratch.path().join("cache")
    }
}

impl Error {
    pub(super) fn is_on_line_of(&self, other: &Self) -> bool {
        self.locations.first() == other.locations.first()
    }

    pub(super) fn is_among(&self, others: &[Self]) -> bool {
        others.iter().any(|other| other.is_on_line_of(self) && other.code == self.code)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(location) = self.locations.first() {
            write!(f, "{location}: ")?;
        }
        write!(f, "{} {}", self.code.as_deref().unwrap_or("error"), self.message)
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file.display(), self.line)
    }
}
