//! The `type-of` command.

use std::mem::ManuallyDrop;
use std::path::PathBuf;

use annotate_snippets::Level as Severity;
use anyhow::Context;
use serde_json::json;
use stable_api::Analysis;
use stable_api::check::Node;

use crate::output::Output;
use crate::scope::Scope;
use crate::status::Status;

/// `FILE:LINE:COLUMN`
#[derive(Clone)]
pub(crate) struct Location {
    pub(crate) file: PathBuf,
    pub(crate) line: u32,
    pub(crate) column: u32,
}

impl Location {
    /// Runs `lookup` on the analysis that has this location. Unless `scope` selects crates
    /// explicitly, the file is looked for in the default targets, then in all targets of its
    /// package, and is else a separate crate.
    pub(crate) fn find_in_scope<T>(
        &self,
        scope: &Scope,
        lookup: impl Fn(&Analysis) -> Result<Option<T>, stable_api::Error>,
    ) -> anyhow::Result<(ManuallyDrop<Analysis>, Option<T>)> {
        let file = &self.file;
        let has_crates = scope.file.is_some() || scope.project()?.is_some();
        let candidates = has_crates.then(|| [Some(scope.clone()), scope.for_all_targets_of(file)]);
        let mut containing = None;
        for candidate in candidates.into_iter().flatten().flatten() {
            let analysis = ManuallyDrop::new(candidate.load_analysis()?);
            if let found @ Some(_) = lookup(&analysis)? {
                return Ok((analysis, found));
            }
            if scope.is_explicit() || analysis.checks_file(file)? {
                containing = Some(analysis);
            }
        }
        if let Some(analysis) = containing {
            return Ok((analysis, None));
        }
        let analysis = ManuallyDrop::new(scope.for_file(file).load_analysis()?);
        let found = lookup(&analysis)?;
        Ok((analysis, found))
    }
}

/// Prints the type at `location`.
pub(crate) fn run(scope: &Scope, location: &Location, output: &mut Output) -> anyhow::Result<()> {
    let Location { file, line, column } = location;
    let (analysis, node) = location.find_in_scope(scope, |it| it.node_at(file, *line, *column))?;
    print_type(&analysis, node, location, output)
}

fn print_type(
    analysis: &Analysis,
    node: Option<Node>,
    Location { file, line, column }: &Location,
    output: &mut Output,
) -> anyhow::Result<()> {
    let node = node.with_context(|| {
        format!("no expression, pattern or `impl Trait` is at {}:{line}:{column}", file.display())
    })?;
    let (ty, adjusted) = (node.ty.display(analysis)?, node.adjusted.display(analysis)?);
    let mut text = ty.clone();
    if adjusted != ty {
        text += &format!("\n  used as {adjusted}");
    }
    let callee = node.callee.map(|callee| callee.item.path(analysis)).transpose()?;
    text.extend(callee.iter().map(|path| format!("\n  resolves to {path}")));
    let mut hidden_types = Vec::new();
    for entry in analysis.hidden_types(node.ty)? {
        let opaque = entry.opaque.display(analysis)?;
        hidden_types.push(match entry.hidden {
            Ok(hidden) => {
                let hidden = hidden.display(analysis)?;
                text += &format!("\n  {opaque} = {hidden}");
                json!({ "opaque": opaque, "hidden": hidden })
            }
            Err(reason) => {
                text += &format!("\n  {opaque} hides an unknown type: {reason}");
                json!({ "opaque": opaque, "hidden": null, "reason": reason })
            }
        });
    }
    let record = json!({
        "type": ty, "adjusted": adjusted, "resolves_to": callee, "hidden_types": hidden_types,
        "range": node.place.range,
    });
    if let stable_api::TyKind::Unknown(reason) = node.ty.kind(analysis)? {
        let text = || {
            crate::output::render_title(Severity::ERROR, &format!("the type is unknown: {reason}"))
        };
        return Ok(output.write_error(Status::Undecided, &json!({ "error": reason }), text)?);
    }
    Ok(output.write_answer(&record, &text)?)
}

impl std::str::FromStr for Location {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut parts = text.rsplitn(3, ':');
        let mut number = || parts.next()?.parse().ok().filter(|&number| number > 0);
        match (number(), number(), parts.next()) {
            (Some(column), Some(line), Some(file)) => Ok(Self { file: file.into(), line, column }),
            _ => Err("expected FILE:LINE:COLUMN, with both numbers from 1"),
        }
    }
}
