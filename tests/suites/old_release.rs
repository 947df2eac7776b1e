//! Checks annotated programs with the language rules of an older release.
//!
//! `stable_api` takes the release from a project's toolchain, so these cases use `solver_core`.
//! They pair the old rules with the built-in library, and need no second toolchain.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Context as _;
use libtest_mimic::Trial;
use solver_core::{CheckOptions, Context, Input};

use crate::core_checker::LoadOptions;
use crate::programs::Program;

/// The option of a `rust` block that selects these cases, and the prefix of their labels.
pub(crate) const OLD_RELEASE: &str = "1.95";

/// One trial for Entail and one for rustc, which is ignored unless rustup has that release.
pub(crate) fn build_trials(program: &Program, name: impl Fn(&'static str) -> String) -> [Trial; 2] {
    let name = |checker| format!("{} ({OLD_RELEASE})", name(checker));
    let mut program = program.clone();
    program.release = Some(OLD_RELEASE);
    let (rustc, rustc_program) = (find_old_rustc(), program.clone());
    let is_missing = rustc.is_none();
    let compare = move || Ok(rustc_program.compare_with_rustc(rustc.context("not installed")?)?);
    [
        Trial::test(name("entail"), move || Ok(compare_with_entail(&program)?)),
        Trial::test(name("rustc"), compare).with_ignored_flag(is_missing),
    ]
}

fn find_old_rustc() -> Option<PathBuf> {
    static RUSTC: std::sync::LazyLock<Option<PathBuf>> = std::sync::LazyLock::new(|| {
        let mut rustup = Command::new("rustup");
        rustup.args(["which", "rustc", "--toolchain", &format!("{OLD_RELEASE}.0")]);
        let output = rustup.env("RUSTUP_AUTO_INSTALL", "0").output().ok()?;
        let path = String::from_utf8(output.stdout).ok()?;
        output.status.success().then(|| Path::new(path.trim()).to_owned())
    });
    RUSTC.clone()
}

fn compare_with_entail(program: &Program) -> anyhow::Result<()> {
    let LoadOptions { edition, tait } = LoadOptions::from_program(program);
    let (path, text) = ("case.rs".into(), program.text.clone());
    let input = Input::File { path, text, edition, is_from_disk: false };
    let options = CheckOptions { tait, release: program.release, ..CheckOptions::default() };
    let report = Context::load(input, options)?.check()?;
    program.compare_with_labels(report.diagnostics.into_iter().map(|error| {
        let line = program.text[..error.span.start as usize].matches('\n').count() + 1;
        ((line, error.code.unwrap_or("error").to_owned()), error.message)
    }))
}
