//! The `semver` command.

use std::path::PathBuf;

use annotate_snippets::{Group, Level as Severity, Renderer};
use anyhow::Result;
use clap::{Args, ValueEnum};
use entail_semver::{Baseline, Change, Declaration, Level, PackageReport, Update};
use serde::Serialize;

use crate::arguments::Format;
use crate::location::shorten_path;
use crate::output::{Output, sanitize_line};
use crate::scope::Scope;
use crate::status::Status;

const EXAMPLES: &str = "\
Examples:
  entail semver
  entail semver --baseline-rev main --workspace
  entail semver -p regex-syntax --baseline-version 0.7.5 --witness

Without a feature flag, all features but the unstable ones are enabled.
Exit status: 0 the version fits, 1 it is too small a step, 2 invalid usage, 3 undecided.";

// Not a doc comment, which clap would show as the command's.
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Options {
    /// Compare with this published version [default: the latest one before the package's own]
    #[arg(long, value_name = "VERSION", group = "baseline")]
    baseline_version: Option<String>,

    /// Compare with this git revision
    #[arg(long, value_name = "REV", group = "baseline")]
    baseline_rev: Option<String>,

    /// Compare with the package or the workspace in this directory
    #[arg(long, value_name = "DIR", group = "baseline")]
    baseline_root: Option<PathBuf>,

    /// The type of the release [default: that of the step between the two versions]
    #[arg(long, value_enum, value_name = "TYPE")]
    release_type: Option<ReleaseType>,

    /// For each break, print a program that compiles with the baseline and not with this version
    #[arg(long)]
    witness: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum ReleaseType {
    Major,
    Minor,
    Patch,
}

/// One line of JSON.
#[derive(Serialize)]
struct Record<'a> {
    package: &'a str,
    level: Level,
    #[serde(flatten)]
    change: &'a Change,
    explanation: &'static str,
}

pub(crate) fn run(options: &Options, scope: &Scope, output: &mut Output) -> Result<()> {
    let configure_project = |project| scope.configure_compilation(project);
    let mut check = scope.create_semver_check()?;
    check.configure_project = &configure_project;
    check.baseline = (options.baseline_version.clone().map(Baseline::Version))
        .or(options.baseline_rev.clone().map(Baseline::Revision))
        .or(options.baseline_root.clone().map(Baseline::Root))
        .unwrap_or_default();
    check.release = options.release_type.map(|release| match release {
        ReleaseType::Major => Update::Major,
        ReleaseType::Minor => Update::Minor,
        ReleaseType::Patch => Update::Patch,
    });
    for mut report in check.run()? {
        for (level, change) in &mut report.changes {
            change.witness.take_if(|_| !options.witness);
            output.merge_status(match level {
                Level::Error => Status::No,
                Level::Undecided => Status::Undecided,
                _ => Status::Yes,
            });
            // The additions of a release that allows them are only counted.
            let is_shown = *level != Level::Note || change.required_update == Update::Major;
            if is_shown || output.format() == Format::Json {
                let (package, explanation) = (&*report.name, change.kind.explanation());
                let text = render_change(*level, change, options.witness);
                let text = if output.has_color() { text } else { strip_styles(&text) };
                output
                    .write_answer(&Record { package, level: *level, change, explanation }, &text)?;
            }
        }
        if output.format() != Format::Json && !scope.is_quiet() {
            output.write_stderr(&summarize(&report))?;
        }
    }
    Ok(())
}

fn render_change(level: Level, change: &Change, shows_witness: bool) -> String {
    let severity = match level {
        Level::Error => Severity::ERROR,
        Level::Warning => Severity::WARNING,
        Level::Undecided => Severity::WARNING.with_name("undecided"),
        _ => Severity::NOTE,
    };
    let title = format!("`{}`: {}", change.item, change.message);
    let title = severity.primary_title(sanitize_line(&title)).id(change.kind.name());
    let mut text = Renderer::styled().render(&[Group::with_title(title)]) + "\n";
    for (label, declaration) in [("old", &change.old), ("new", &change.new)] {
        if let Some(Declaration { signature, position, .. }) = declaration {
            let location =
                format!("{}:{}:{}", shorten_path(&position.file), position.line, position.column);
            text += &format!(
                "  {label}: {}\n       {}\n",
                sanitize_line(signature),
                sanitize_line(&location)
            );
        }
    }
    text += &format!(
        "  {} This needs a {} release.\n",
        change.kind.explanation(),
        change.required_update
    );
    if let Some(reason) = &change.undecided {
        text += &format!("  It cannot be decided: {}\n", sanitize_line(reason));
    }
    match &change.witness {
        Some(witness) => {
            text += "  witness:\n";
            text.extend(
                witness.source.lines().map(|line| format!("    {}\n", sanitize_line(line))),
            );
        }
        None if shows_witness && change.required_update == Update::Major => {
            text +=
                "  There is no witness: it causes no compile error, or involves a private name.\n";
        }
        None => {}
    }
    text
}

fn strip_styles(text: &str) -> String {
    anstream::adapter::strip_str(text).to_string()
}

fn summarize(
    PackageReport { name, version, baseline_version, release, changes, .. }: &PackageReport,
) -> String {
    let Some(baseline_version) = baseline_version else {
        return format!("{name} {version} has no baseline, and was skipped");
    };
    let count = |update| {
        let decided = changes.iter().filter(|(_, change)| change.undecided.is_none());
        decided.filter(|(_, change)| change.required_update == update).count()
    };
    let errors = changes.iter().filter(|(level, _)| *level == Level::Error);
    let conclusion = match errors.map(|(_, change)| change.required_update).max() {
        Some(required) => format!("this {release} release must be a {required} one"),
        None if changes.iter().any(|(level, _)| *level == Level::Undecided) => {
            format!("cannot decide whether a {release} release is enough")
        }
        None => format!("a {release} release is enough"),
    };
    let (major, minor) = (count(Update::Major), count(Update::Minor));
    format!(
        "{name} {baseline_version} to {version}: {major} major and {minor} minor changes; {conclusion}"
    )
}
