//! Prints the functions that `main` reaches, with generic functions instantiated.
//!
//! ```text
//! cargo run --example call_graph -- Cargo.toml
//! ```
//!
//! Functions of the standard library and virtual methods have no body, and so no callees. A function
//! or a closure that is used as a value counts as called where it is named.

mod common;

use std::collections::HashSet;
use std::error::Error;

use stable_api::mir::mono::{Instance, InstanceKind};
use stable_api::mir::visit::Location;
use stable_api::mir::{
    AggregateKind, Body, MirVisitor, Operand, Rvalue, Terminator, TerminatorKind,
};
use stable_api::{Analysis, Item};

/// The longest chain of first calls. A function that calls itself with a growing type exceeds it.
const MAX_DEPTH: usize = 512;

fn main() -> Result<(), Box<dyn Error>> {
    let [_, root] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: call_graph Cargo.toml|FILE.rs".into());
    };
    for edge in list_edges(&common::load_analysis(root)?)? {
        println!("{edge}");
    }
    Ok(())
}

fn list_edges(analysis: &Analysis) -> Result<Vec<String>, Box<dyn Error>> {
    let main = Instance::resolve(analysis, find_main(analysis)?, &[])?;
    let (mut pending, mut seen, mut edges) = (vec![(main, 0)], HashSet::from([main]), Vec::new());
    while let Some((caller, depth)) = pending.pop() {
        if depth == MAX_DEPTH {
            return Err(format!("the calls nest more than {MAX_DEPTH} levels deep").into());
        }
        let Some(body) = caller.body(analysis)? else { continue };
        let mut collector = CalleeCollector { analysis, body: &body, callees: Vec::new() };
        collector.visit_body(&body);
        let mut callees = HashSet::new();
        for callee in collector.callees {
            let callee = callee?;
            if !callee.is_empty_shim(analysis)? && callees.insert(callee) {
                let is_virtual = callee.kind == InstanceKind::Virtual;
                let note = if is_virtual { " (virtual)" } else { "" };
                let [from, to] = [caller, callee].map(|it| it.trimmed_name(analysis));
                edges.push(format!("{} -> {}{note}", from?, to?));
                pending.extend(seen.insert(callee).then_some((callee, depth + 1)));
            }
        }
    }
    Ok(edges)
}

fn find_main(analysis: &Analysis) -> Result<Item, Box<dyn Error>> {
    for owner in analysis.body_owners()? {
        let root = owner.krate(analysis)?.root(analysis)?;
        if owner.name(analysis)? == "main" && owner.parent(analysis)? == Some(root) {
            return Ok(owner);
        }
    }
    Err("no crate has a function `main`".into())
}

struct CalleeCollector<'a> {
    analysis: &'a Analysis,
    body: &'a Body,
    callees: Vec<Result<Instance, stable_api::Error>>,
}

impl MirVisitor for CalleeCollector<'_> {
    fn visit_operand(&mut self, operand: &Operand, _: Location) {
        self.callees.extend(self.body.resolve_callee(self.analysis, operand).transpose());
    }

    fn visit_rvalue(&mut self, rvalue: &Rvalue, location: Location) {
        if let Rvalue::Aggregate(
            AggregateKind::Closure(_, ty) | AggregateKind::Coroutine(_, ty),
            _,
        ) = rvalue
        {
            self.callees.push(Instance::resolve_closure(self.analysis, *ty));
        }
        self.super_rvalue(rvalue, location);
    }

    fn visit_terminator(&mut self, terminator: &Terminator, location: Location) {
        if let TerminatorKind::Drop { place, .. } = &terminator.kind {
            self.callees.push(self.body.resolve_drop(self.analysis, place));
        }
        self.super_terminator(terminator, location);
    }
}

#[cfg(test)]
fn list_edges_of(source: &str) -> Result<Vec<String>, Box<dyn Error>> {
    list_edges(&Analysis::builder().source("main.rs", source).load()?)
}

#[test]
fn follows_generics_defaults_operators_and_drops() {
    let source = "trait Shape { fn area(&self) -> u32; fn twice(&self) -> u32 { self.area() * 2 } }
struct Square;
impl Shape for Square { fn area(&self) -> u32 { 1 } }
impl Drop for Square { fn drop(&mut self) {} }
impl std::ops::Neg for &Square { type Output = (); fn neg(self) {} }
fn measure<S: Shape>(shape: S) -> u32 { shape.twice() }
fn apply(action: impl Fn()) { action() }
fn unused() {}
fn main() {
    measure(Square);
    apply(|| -&Square);
    (&Square as &dyn Shape).area();
}";
    let mut edges = list_edges_of(source).unwrap();
    edges.sort();
    assert_eq!(
        edges,
        [
            "<Square as Shape>::twice -> <Square as Shape>::area",
            "apply::<{closure in main}> -> main::{closure#0}",
            "drop_glue::<Square> -> <Square as Drop>::drop",
            "main -> <dyn Shape as Shape>::area (virtual)",
            "main -> apply::<{closure in main}>",
            "main -> drop_glue::<Square>",
            "main -> main::{closure#0}",
            "main -> measure::<Square>",
            "main::{closure#0} -> <&Square as Neg>::neg",
            "main::{closure#0} -> drop_glue::<Square>",
            "measure::<Square> -> <Square as Shape>::twice",
            "measure::<Square> -> drop_glue::<Square>",
        ]
    );
}

#[test]
fn rejects_unbounded_instantiation() {
    let source = "fn grow<T>() { grow::<Option<T>>() } fn main() { grow::<u8>() }";
    assert!(list_edges_of(source).unwrap_err().to_string().contains("512 levels"));
}
