//! Converts every body of a project to stable MIR, and checks the result.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, anyhow, ensure};
use rayon::prelude::*;
use stable_api::mir::mono::Instance;
use stable_api::mir::visit::Location;
use stable_api::mir::*;
use stable_api::unstable::{context, internal};
use stable_api::{Analysis, Crate, Error, EvalErrorKind, Item, Project};

/// Convert every body of a project and its dependencies to stable MIR, validate it and resolve its calls
#[derive(clap::Args)]
pub(crate) struct Args {
    #[arg(long, value_name = "PATH")]
    manifest_path: PathBuf,
    /// Check only the crates with these names
    #[arg(long, value_name = "CRATE", value_delimiter = ',')]
    only: Vec<String>,
    /// Only convert and visit, to measure that
    #[arg(long)]
    visit_only: bool,
}

pub(crate) fn run(args: Args) -> Result<()> {
    let analysis = &Analysis::builder().project(Project::new(args.manifest_path)).load()?;
    let (mut total_bodies, mut total_failures) = (0, 0);
    for krate in collect_crates(analysis)? {
        let (name, start) = (krate.name(analysis)?, Instant::now());
        if !args.only.is_empty() && !args.only.iter().any(|it| it == name) {
            continue;
        }
        let items: Vec<_> = krate.items(analysis)?.collect();
        let results: Vec<_> =
            items.par_iter().map(|&item| check_item(analysis, item, args.visit_only)).collect();
        let body_count: usize = results.iter().flatten().sum();
        for (item, result) in items.iter().zip(results) {
            if let Err(error) = result {
                println!(
                    "{}: {}: {error}",
                    item.position(analysis)?,
                    item.qualified_name(analysis)?
                );
                total_failures += 1;
            }
        }
        if body_count > 0 {
            println!("{name}: {body_count} bodies in {:.0?}", start.elapsed());
        }
        total_bodies += body_count;
    }
    println!("{total_bodies} bodies, {total_failures} items with a failure");
    ensure!(total_failures == 0, "some bodies have no valid stable MIR");
    Ok(())
}

/// The crates that the project can name, and their transitive dependencies.
fn collect_crates(analysis: &Analysis) -> Result<Vec<Crate>> {
    let mut pending = [analysis.crates()?, analysis.local_crates()?].concat();
    let (mut seen, mut crates) = (HashSet::new(), Vec::new());
    while let Some(krate) = pending.pop() {
        if seen.insert(krate) {
            pending.extend(krate.dependencies(analysis)?);
            crates.push(krate);
        }
    }
    Ok(crates)
}

/// Returns the number of bodies in `item`.
fn check_item(analysis: &Analysis, item: Item, is_visit_only: bool) -> Result<usize> {
    let Some(root) = item.body(analysis)? else { return Ok(0) };
    let mut bodies = vec![root];
    for closure in item.closures(analysis)? {
        bodies.extend(closure.body(analysis)?);
    }
    for body in &bodies {
        let mut finder = OpaqueFinder(None);
        finder.visit_body(body);
        finder.0.map_or(Ok(()), |text| Err(anyhow!("the API has no variant for `{text}`")))?;
    }
    if !is_visit_only {
        let validation = context(analysis).validate_mir(internal(analysis, item)?);
        validation.map_err(|error| anyhow!(error.message))?;
        // An item that has generic parameters has no instance without arguments.
        if let Ok(instance) = Instance::resolve(analysis, item, &[]) {
            bodies.extend(instance.body(analysis)?);
        }
        bodies.iter().try_for_each(|body| resolve_callees(analysis, body))?;
    }
    Ok(1 + item.closures(analysis)?.len())
}

/// Resolves each call and each drop of `body`, and builds the shims among them.
fn resolve_callees(analysis: &Analysis, body: &Body) -> Result<()> {
    for block in &body.blocks {
        let callee = match &block.terminator.kind {
            TerminatorKind::Call { func, .. } => body.resolve_callee(analysis, func),
            TerminatorKind::Drop { place, .. } => body.resolve_drop(analysis, place).map(Some),
            _ => continue,
        };
        let shim = callee.and_then(|callee| match callee {
            Some(shim) if shim.kind == mono::InstanceKind::Shim => shim.body(analysis),
            _ => Ok(None),
        });
        match shim {
            Err(Error::Eval(error)) if error.kind == EvalErrorKind::TooGeneric => {}
            result => drop(result?),
        }
    }
    Ok(())
}

/// Finds a construct that is converted to an `Other` variant.
struct OpaqueFinder(Option<String>);

impl MirVisitor for OpaqueFinder {
    fn visit_statement(&mut self, statement: &Statement, location: Location) {
        if let StatementKind::Other(it) | StatementKind::Assign(_, Rvalue::Other(it)) =
            &statement.kind
        {
            self.0 = Some(it.to_string());
        }
        self.super_statement(statement, location);
    }

    fn visit_terminator(&mut self, terminator: &Terminator, location: Location) {
        if let TerminatorKind::Other { description, .. } = &terminator.kind {
            self.0 = Some(description.to_string());
        }
        self.super_terminator(terminator, location);
    }

    fn visit_mir_const(&mut self, constant: &MirConst, _: Location) {
        if let ConstantKind::Other(opaque) = constant.kind() {
            self.0 = Some(opaque.to_string());
        }
    }
}
