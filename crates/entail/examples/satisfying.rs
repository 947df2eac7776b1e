//! Lists the types of a project that satisfy a bound, with the conditions for generic types.
//!
//! ```text
//! cargo run --example satisfying -- Cargo.toml 'Send + Clone'
//! ```

mod common;

use std::error::Error;

use stable_api::{Analysis, Item, ItemKind};

fn main() -> Result<(), Box<dyn Error>> {
    let [_, root, bound] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: satisfying Cargo.toml|FILE.rs BOUND".into());
    };
    for line in list_satisfying_types(&common::load_analysis(root)?, bound)? {
        println!("{line}");
    }
    Ok(())
}

fn list_satisfying_types(analysis: &Analysis, bound: &str) -> Result<Vec<String>, Box<dyn Error>> {
    let mut lines = Vec::new();
    let mut items = Vec::new();
    for krate in analysis.local_crates()? {
        items.extend(krate.items(analysis)?);
    }
    for item in items {
        let is_type =
            matches!(item.kind(analysis)?, ItemKind::Struct | ItemKind::Enum | ItemKind::Union);
        let Some(ty) = item.ty(analysis)?.filter(|_| is_type) else { continue };
        let label = format!("{}: {}", item.position(analysis)?, ty.display(analysis)?);
        let conditions = analysis.conditions(build_goal(analysis, item, ty, bound)?)?;
        for alternative in &conditions.alternatives {
            lines.push(match &*alternative.display(analysis)? {
                "" => label.clone(),
                condition => format!("{label} where {condition}"),
            });
        }
        if let Some(doubt) = conditions.doubt {
            lines.push(format!("{label} is {}: {}", doubt.verdict, doubt.reason));
        }
    }
    Ok(lines)
}

/// Builds the goal `ty: bound` under the where-clauses of `item`. `ty` is substituted as a handle,
/// since a private type may have no accessible path.
fn build_goal(
    analysis: &Analysis,
    item: Item,
    ty: stable_api::Ty,
    bound: &str,
) -> Result<stable_api::Goal, stable_api::Error> {
    let template = analysis.parse_goal(&format!("for<Subject: ?Sized> Subject: {bound}"))?;
    let terms = analysis.terms();
    let predicates = template.predicates(analysis)?.into_iter();
    let predicates = predicates.map(|predicate| terms.substitute(predicate, "Subject", ty));
    analysis.goal(&predicates.collect::<Result<Vec<_>, _>>()?, item.environment(analysis)?)
}

#[test]
fn lists_plain_generic_and_private_types() {
    let source = "#[derive(Clone)] pub struct Name(String);
#[derive(Clone)] pub struct Shared(std::rc::Rc<u8>);
mod inner { #[derive(Clone)] enum Tree<T> { Leaf(T), Fork(Vec<Tree<T>>) } }
pub struct Unique;";
    let analysis = Analysis::builder().source("lib.rs", source).load().unwrap();
    assert_eq!(
        list_satisfying_types(&analysis, "Send + Clone").unwrap(),
        [
            "lib.rs:1:18: Name",
            "lib.rs:3:30: inner::Tree<T> where T: std::clone::Clone + std::marker::Send"
        ]
    );
    assert!(list_satisfying_types(&analysis, "Snd").is_err());
}
