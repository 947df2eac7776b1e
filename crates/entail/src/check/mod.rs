//! The `check` command.

mod cargo_json;
mod message_format;
mod render;

use std::collections::BTreeSet;
use std::io;
use std::mem::ManuallyDrop;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::ensure;
use stable_api::check::{CrateStatus, Finding, Level, Report, Stats};

use self::cargo_json::{CargoOutput, Origin};
use self::message_format::{Directive, MessageFormat};
use self::render::SourceCache;
use crate::arguments::Format;
use crate::output::Output;
use crate::scope::{NO_PROJECT, Scope};
use crate::status::Status;

#[derive(clap::Args)]
pub(crate) struct Options {
    #[arg(value_name = "FILE")]
    pub(crate) path: Option<PathBuf>,

    /// Print diagnostics in one of cargo's formats
    #[arg(long, value_enum, value_name = "FORMAT", value_delimiter = ',', ignore_case = true)]
    message_format: Vec<Directive>,

    /// Check every crate whose dependencies have no error. This is always done
    #[arg(long)]
    keep_going: bool,
}

/// Prints the findings of one report.
struct Printer<'a> {
    format: MessageFormat<'a>,
    sources: SourceCache,
    output: &'a mut Output,
}

/// Checks the file of `options`, or else the file or the packages that `scope` selects.
pub(crate) fn run(
    options: &Options,
    scope: &Scope,
    shows_stats: bool,
    output: &mut Output,
) -> anyhow::Result<()> {
    ensure!(options.path.is_none() || scope.file.is_none(), "give the file once, without `--file`");
    ensure!(
        options.message_format.is_empty() || output.format() == Format::Text,
        "give either `--format` or `--message-format`"
    );
    let format = MessageFormat::new(&options.message_format)?;
    let scope = options.path.as_ref().map_or_else(|| scope.clone(), |path| scope.for_file(path));
    ensure!(scope.file.is_some() || scope.project()?.is_some(), "name a file: {NO_PROJECT}");
    let start = Instant::now();
    let analysis = ManuallyDrop::new(scope.load_analysis()?);
    let report = analysis.check()?;
    let elapsed = start.elapsed();

    // The tools that read cargo's JSON resolve a relative path from the workspace root.
    let base_directory = match report.crates.first() {
        Some(checked) if format.has_json_diagnostics() => checked.target.workspace_root.clone(),
        _ => std::env::current_dir().unwrap_or_default(),
    };
    let sources = SourceCache::load(&report.findings, base_directory);
    Printer { format, sources, output }.print_report(&report, &scope)?;
    if shows_stats {
        output.write_stderr(&format_stats(&report, elapsed))?;
    }
    Ok(())
}

impl Printer<'_> {
    fn print_report(&mut self, report: &Report, scope: &Scope) -> io::Result<()> {
        if let Some(file) = &scope.file {
            self.print_findings(&report.findings, &Origin::of_file(file))?;
        }
        for checked in &report.crates {
            let origin = Origin::of_target(&checked.target);
            self.print_findings(&report.findings[checked.findings.clone()], &origin)?;
            if self.format.is_json() && checked.status == CrateStatus::NoErrors {
                self.output
                    .write_json_line(&CargoOutput::new_artifact(&origin, &checked.target))?;
            }
        }
        if self.format.is_json() {
            let success = self.output.status() != Status::No;
            self.output.write_json_line(&CargoOutput::BuildFinished { success })?;
        }
        let skipped = report.crates.iter().filter(|it| it.status == CrateStatus::Skipped);
        let skipped: BTreeSet<_> = skipped.map(|it| format!("`{}`", it.target.package)).collect();
        if !skipped.is_empty() && !scope.is_quiet() && self.output.format() == Format::Text {
            let names = Vec::from_iter(skipped).join(", ");
            self.output.write_stderr(&format!(
                "note: the targets that depend on these errors are not checked, in {names}"
            ))?;
        }
        Ok(())
    }

    fn print_findings(&mut self, findings: &[Finding], origin: &Origin) -> io::Result<()> {
        let (renderer, sources) = (self.format.create_renderer(), &self.sources);
        let separator = if self.format.is_short() { "" } else { "\n" };
        for finding in findings {
            let status = match finding.level {
                Level::Error => Status::No,
                Level::Warning => Status::Yes,
                _ => Status::Undecided,
            };
            let render = || sources.render_diagnostic(finding, &renderer) + separator;
            if self.format.has_json_diagnostics() {
                self.output.merge_status(status);
                let message =
                    CargoOutput::new_diagnostic(origin, finding, render() + "\n", sources);
                self.output.write_json_line(&message)?;
            } else {
                self.output.write_error(status, finding, render)?;
            }
        }
        Ok(())
    }
}

fn format_stats(report: &Report, elapsed: Duration) -> String {
    let Stats {
        bodies,
        faulty_bodies,
        expressions,
        goals_computed,
        cache_hits,
        cycles,
        overflows,
        body_time,
        item_time,
        ..
    } = report.stats;
    let [loading, in_bodies, in_items] =
        [elapsed.saturating_sub(body_time + item_time), body_time, item_time]
            .map(|time| time.as_secs_f64() * 1e3);
    format!(
        "{bodies} bodies ({faulty_bodies} with errors), {expressions} expressions\n\
         loading {loading:.1} ms, bodies {in_bodies:.1} ms, items {in_items:.1} ms\n\
         goals: {goals_computed} computed, {cache_hits} from the cache, {cycles} cycles, {overflows} overflows"
    )
}
