//! The `explain` command.

mod text;
mod tree;

use std::ffi::OsString;

use anyhow::{Context, ensure};
use clap::Args;
use serde::Serialize;
use stable_api::check::Level;
use stable_api::explain::Explanation;
use stable_api::{Analysis, Verdict};

use crate::arguments::Format;
use crate::output::{Layout, Output};
use crate::query::{Query, QueryKind, QueryRunner};
use crate::scope::Scope;
use crate::status::Status;
use crate::type_of::Location;

const EXAMPLES: &str = "\
Examples:
  entail explain 'HashMap<String, Vec<Rc<u8>>>: Send'
  entail explain src/main.rs:14:30
  entail explain --full 'Vec<Option<String>>: Clone'
  entail explain --format html 'my_crate::State: Sync' > why.html";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Options {
    /// `TYPE: BOUNDS`, as for `prove`, or the `FILE:LINE:COLUMN` of an error
    goal: OsString,

    /// Print every root cause and the whole proof tree, without truncation
    #[arg(long)]
    full: bool,
}

#[derive(Serialize)]
struct Record<'a> {
    goal: &'a str,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    values: &'a [String],
    #[serde(flatten)]
    explanation: &'a Explanation,
}

impl Options {
    /// No goal ends in `:LINE:COLUMN`.
    pub(crate) fn as_location(&self) -> Option<Location> {
        self.goal.to_str()?.parse().ok()
    }
}

/// Explains the error at `location`. One that is not an unsatisfied goal has only its notes.
pub(crate) fn run_at(
    options: &Options,
    location: &Location,
    scope: &Scope,
    output: &mut Output,
) -> anyhow::Result<()> {
    let Location { file, line, column } = location;
    let (_, found) = location.find_in_scope(scope, |it| it.explain_at(file, *line, *column))?;
    let (error, explanation) =
        found.with_context(|| format!("no error is at {}:{line}:{column}", file.display()))?;
    if let Some(explanation) = explanation.filter(|it| it.verdict != Verdict::Yes) {
        let proof = &explanation.proof;
        let goal = proof.roots.last().map_or("", |&root| &proof.nodes[root].full_goal);
        return write_explanation(options, goal, &[], &explanation, output);
    }
    ensure!(
        output.format() != Format::Html,
        "`--format html` needs an unsatisfied bound, not: {}",
        error.message
    );
    output.merge_status(if error.level == Level::Error { Status::No } else { Status::Undecided });
    Ok(output.write_answer(&error, &text::render_error(&error))?)
}

pub(crate) fn run(
    options: &Options,
    analysis: &Analysis,
    output: &mut Output,
) -> anyhow::Result<()> {
    let query = Query::new(options.goal.as_encoded_bytes(), None);
    let parsed = analysis.parse_goal(&query.text);
    output.write_warnings(&analysis.diagnostics())?;
    let Some(goal) = parsed.ok().filter(|_| query.is_utf8) else {
        let response = QueryRunner { analysis, kind: QueryKind::Goal }.run_query(&query)?;
        return Ok(output.write_response(QueryKind::Goal, &query, &response, Layout::Single)?);
    };
    let explanation = analysis.explain(goal)?;
    let mut values = Vec::new();
    if matches!(explanation.verdict, Verdict::Yes | Verdict::Ambiguous) {
        for value in analysis.prove(goal)?.values {
            values.push(value.display(analysis)?);
        }
    }
    write_explanation(options, &query.text, &values, &explanation, output)
}

fn write_explanation(
    options: &Options,
    goal: &str,
    values: &[String],
    explanation: &Explanation,
    output: &mut Output,
) -> anyhow::Result<()> {
    let verdict = output.record_verdict(explanation.verdict);
    let text = match output.format() {
        Format::Text if options.full => text::render_full(&verdict, values, explanation),
        Format::Text => text::render_brief(&verdict, values, explanation),
        Format::Html => tree::build_page(goal, explanation).to_html(),
        Format::Json => String::new(),
    };
    Ok(output.write_answer(&Record { goal, values, explanation }, &text)?)
}
