//! The `entail` command.

mod arguments;
mod batch;
mod cache;
mod check;
mod explain;
mod haskell;
mod listing;
mod location;
mod mir;
mod output;
mod page;
mod progress;
mod query;
mod scope;
mod semver;
mod session;
mod status;
mod targets;
mod type_of;

use std::io::{ErrorKind, Write};
use std::mem::ManuallyDrop;
use std::path::Path;
use std::process::ExitCode;

use clap::Parser;

use crate::arguments::{Arguments, Command, Format};
use crate::batch::{BatchLine, BatchReader};
use crate::output::{Layout, Output};
use crate::query::{Query, QueryKind};
use crate::scope::Scope;
use crate::session::Session;
use crate::status::Status;

/// Type checking makes many small, short-lived allocations, on several threads.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let mut arguments = Arguments::parse();
    arguments.scope.shortens_paths =
        arguments.format != Format::Json && arguments.command.prints_root_causes();
    let mut output = Output::new(arguments.format, arguments.color);
    let result = run(&arguments, &mut output).and_then(|()| Ok(output.flush()?));
    match result {
        Err(error) if !is_broken_pipe(&error) => {
            output.write_fatal_error(&error);
            Status::InvalidQuery.into()
        }
        _ => output.status().into(),
    }
}

fn run(arguments: &Arguments, output: &mut Output) -> anyhow::Result<()> {
    let supports_html = match &arguments.command {
        Command::Haskell(options) => options.is_single_tree(),
        command => matches!(command, Command::Explain(_)),
    };
    anyhow::ensure!(
        supports_html || arguments.format != Format::Html,
        "`--format html` is only for `explain GOAL` and `haskell tree EXPRESSION`"
    );
    let (kind, texts, batch) = match &arguments.command {
        Command::Prove { goals, batch } => (QueryKind::Goal, goals, batch),
        Command::Normalize { types, batch } => (QueryKind::Type, types, batch),
        Command::Conditions { goals, batch } => (QueryKind::Conditions, goals, batch),
        Command::Impls { subjects, batch } => (QueryKind::Impls, subjects, batch),
        Command::Check(check::Options { path: Some(path), .. }) if is_haskell_file(path) => {
            return haskell::run_check(path, output);
        }
        Command::Check(options) => {
            return check::run(options, &arguments.scope, arguments.stats, output);
        }
        Command::TypeOf { location } => return type_of::run(&arguments.scope, location, output),
        Command::Mir { path } => return mir::run(&arguments.scope, path.as_deref(), output),
        Command::Haskell(options) => {
            return haskell::run(options, arguments.scope.file.as_deref(), output);
        }
        Command::Explain(options) if let Some(location) = options.as_location() => {
            return explain::run_at(options, &location, &arguments.scope, output);
        }
        Command::Explain(options) => {
            let analysis = ManuallyDrop::new(arguments.scope.load_analysis()?);
            explain::run(options, &analysis, output)?;
            return Ok(output.write_stats(arguments.stats.then(|| analysis.stats()))?);
        }
        Command::Completions { shell } => {
            return Ok(std::io::stdout().write_all(&arguments::generate_completions(*shell))?);
        }
        Command::Semver(options) => return semver::run(options, &arguments.scope, output),
        Command::Index => return run_index(&arguments.scope, output),
        Command::Cache { action } => return cache::run(*action, arguments.format),
    };
    let layout = if texts.len() == 1 { Layout::Single } else { Layout::Labelled };
    let mut session = Session::start(&arguments.scope, kind, layout, output)?;
    for text in texts {
        session.run_query(&Query::new(text.as_encoded_bytes(), None), output)?;
    }
    if let Some(path) = batch {
        let mut batch = BatchReader::open(path)?;
        while let Some(BatchLine { query, is_new_input }) = batch.next_line(|| output.flush())? {
            if is_new_input {
                session.reload_if_stale()?;
            }
            session.run_query(&query, output)?;
        }
    }
    Ok(output.write_stats(arguments.stats.then(|| session.stats()))?)
}

fn run_index(scope: &Scope, output: &mut Output) -> anyhow::Result<()> {
    anyhow::ensure!(scope.project()?.is_some(), scope::NO_PROJECT);
    let analysis = ManuallyDrop::new(scope.load_analysis()?);
    analysis.index()?;
    Ok(output.write_warnings(&analysis.diagnostics())?)
}

fn is_haskell_file(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("hs"))
}

/// Whether `error` means that the reader closed the pipe, as `head` does.
fn is_broken_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<std::io::Error>().is_some_and(|io| io.kind() == ErrorKind::BrokenPipe)
}
