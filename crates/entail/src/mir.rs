//! The `mir` command.

use std::mem::ManuallyDrop;

use annotate_snippets::Level;
use anyhow::{Context, ensure};
use serde::Serialize;
use stable_api::mir::mono::{Instance, InstanceKind};
use stable_api::mir::{BasicBlock, Body, Terminator, TerminatorKind};
use stable_api::{Analysis, Error, EvalErrorKind, Item, Position};

use crate::output::{Output, render_title};
use crate::scope::{NO_PROJECT, Scope};
use crate::status::Status;

pub(crate) const EXAMPLES: &str = "\
Examples:
  entail mir app::server::run
  entail mir --file shapes.rs Circle::area
  entail mir -p app --format json

Exit status: 0 printed, 1 a body has an error, 2 invalid usage, 3 a body is not supported.";

/// One body, as a line of JSON.
#[derive(Serialize)]
struct BodyRecord {
    name: String,
    #[serde(flatten)]
    position: Position,
    arg_count: usize,
    locals: Vec<LocalRecord>,
    blocks: Vec<BlockRecord>,
}

#[derive(Serialize)]
struct LocalRecord {
    #[serde(rename = "type")]
    ty: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
}

#[derive(Serialize)]
struct BlockRecord {
    statements: Vec<String>,
    terminator: String,
    /// The line of the terminator.
    line: u32,
    successors: Vec<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    callee: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    callee_kind: Option<InstanceKind>,
    #[serde(skip_serializing_if = "Option::is_none")]
    saved_locals: Option<Vec<usize>>,
}

/// Prints the MIR of the item at `path` and of its closures, or else of every checked body.
pub(crate) fn run(scope: &Scope, path: Option<&str>, output: &mut Output) -> anyhow::Result<()> {
    let is_file = |path: &&str| path.ends_with(".rs");
    let file_scope = path.filter(is_file).map(|path| scope.for_file(path.as_ref()));
    ensure!(file_scope.is_none() || scope.file.is_none(), "give the file once, without `--file`");
    let (scope, path) = (file_scope.as_ref().unwrap_or(scope), path.filter(|it| !is_file(it)));
    ensure!(scope.file.is_some() || scope.project()?.is_some(), "name a file: {NO_PROJECT}");
    let analysis = &*ManuallyDrop::new(scope.load_analysis()?);
    let items = match path {
        Some(path) => vec![analysis.item(path)?],
        None => analysis.body_owners()?,
    };
    output.write_warnings(&analysis.diagnostics())?;
    for item in items {
        match collect_bodies(analysis, item) {
            Ok(bodies) => {
                if let Some(path) = path {
                    bodies.first().with_context(|| {
                        format!("`{path}` has no body, or is in the standard library")
                    })?;
                }
                for (name, body) in bodies {
                    write_body(analysis, name, &body, output)?;
                }
            }
            Err(Error::Eval(error)) => {
                let is_invalid = error.kind == EvalErrorKind::Invalid;
                let status = if is_invalid { Status::No } else { Status::Undecided };
                let name = item.qualified_name(analysis)?;
                let record = serde_json::json!({ "name": name, "error": error.message });
                output
                    .write_error(status, &record, || render_title(Level::ERROR, &error.message))?;
            }
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}

fn collect_bodies(analysis: &Analysis, item: Item) -> Result<Vec<(String, Body)>, Error> {
    let Some(root) = item.body(analysis)? else { return Ok(Vec::new()) };
    let mut bodies = vec![(item.qualified_name(analysis)?, root)];
    for closure in item.closures(analysis)? {
        let name = closure.name(analysis)?;
        bodies.extend(closure.body(analysis)?.map(|body| (name, body)));
    }
    Ok(bodies)
}

fn write_body(
    analysis: &Analysis,
    name: String,
    body: &Body,
    output: &mut Output,
) -> anyhow::Result<()> {
    if output.format() != crate::arguments::Format::Json {
        return Ok(output.write_answer(&(), &(body.display(analysis, &name)? + "\n"))?);
    }
    let mut locals = Vec::new();
    for decl in body.locals() {
        locals.push(LocalRecord { ty: decl.ty.display(analysis)?, name: None });
    }
    for (local, info) in body.var_debug_info.iter().filter_map(|it| Some((it.local()?, it))) {
        locals[local].name = Some(info.name.clone());
    }
    let blocks = body.blocks.iter().map(|block| describe_block(analysis, body, block));
    let record = BodyRecord {
        name,
        position: body.span.start(analysis)?,
        arg_count: body.arg_locals().len(),
        locals,
        blocks: blocks.collect::<Result<_, _>>()?,
    };
    Ok(output.write_answer(&record, "")?)
}

fn describe_block(
    analysis: &Analysis,
    body: &Body,
    BasicBlock { statements, terminator, .. }: &BasicBlock,
) -> Result<BlockRecord, Error> {
    let statements = statements.iter().map(|it| body.display_statement(analysis, it));
    let callee = resolve_callee(analysis, body, terminator)?;
    Ok(BlockRecord {
        statements: statements.collect::<Result<_, _>>()?,
        terminator: body.display_terminator(analysis, terminator)?,
        line: terminator.source_info.span.start(analysis)?.line,
        successors: terminator.successors(),
        callee: callee.map(|callee| callee.name(analysis)).transpose()?,
        callee_kind: callee.map(|callee| callee.kind),
        saved_locals: match &terminator.kind {
            TerminatorKind::Yield { saved_locals, .. } => Some(saved_locals.clone()),
            _ => None,
        },
    })
}

/// The instance that a call or a drop runs, if that is known without generic arguments.
fn resolve_callee(
    analysis: &Analysis,
    body: &Body,
    terminator: &Terminator,
) -> Result<Option<Instance>, Error> {
    let callee = match &terminator.kind {
        TerminatorKind::Call { func, .. } => body.resolve_callee(analysis, func),
        TerminatorKind::Drop { place, .. } => body.resolve_drop(analysis, place).map(Some),
        _ => Ok(None),
    };
    if let Err(Error::Eval(_)) = callee { Ok(None) } else { callee }
}
