//! Reports the auto traits that a crate's public types lost between two versions, or that need
//! stricter bounds than before. Both are breaking changes, and neither is visible in a signature.
//!
//! ```text
//! cargo run --example lost_traits -- old/Cargo.toml new/Cargo.toml
//! ```

mod common;

use std::error::Error;
use std::process::ExitCode;

use stable_api::{Alternative, Analysis, Conditions, Item, ItemKind};

const AUTO_TRAITS: [&str; 5] = [
    "std::marker::Send",
    "std::marker::Sync",
    "std::marker::Unpin",
    "std::panic::UnwindSafe",
    "std::panic::RefUnwindSafe",
];

type Result<T, E = Box<dyn Error>> = std::result::Result<T, E>;

fn main() -> Result<ExitCode> {
    let [_, old, new] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: lost_traits OLD NEW, each a Cargo.toml or a FILE.rs".into());
    };
    let losses = find_lost_traits(&common::load_analysis(old)?, &common::load_analysis(new)?)?;
    losses.iter().for_each(|loss| println!("{loss}"));
    Ok(if losses.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn find_lost_traits(old: &Analysis, new: &Analysis) -> Result<Vec<String>> {
    let mut losses = Vec::new();
    for item in old.local_crates()?.first().ok_or("no crate is loaded")?.items(old)? {
        let is_type =
            matches!(item.kind(old)?, ItemKind::Struct | ItemKind::Enum | ItemKind::Union);
        if !is_type || !item.is_exported(old)? || item.is_hidden(old)? {
            continue;
        }
        let ty = item.ty(old)?.ok_or("a struct has a type")?;
        let name = ty.display(old)?;
        if new.item(&item.path(old)?).is_err() {
            losses.push(format!("{name} is gone"));
            continue;
        }
        for path in AUTO_TRAITS {
            let predicate = old.terms().implements(ty, old.item(path)?, &[])?;
            let before = old.conditions(old.goal(&[predicate], item.environment(old)?)?)?;
            // A handle is only valid in its own analysis, so the goal is passed as text.
            for alternative in &before.alternatives {
                let query = format_goal(old, item, alternative, &format!("{name}: {path}"))?;
                let after = new.conditions(new.parse_open_goal(&query)?)?;
                if !is_preserved(new, &after, old, alternative)? {
                    losses.push(format!("{name}: {path} {}", describe_conditions(new, &after)?));
                }
            }
        }
    }
    Ok(losses)
}

/// Formats `goal` with the conditions of `alternative`, from the old version, as assumptions.
fn format_goal(
    old: &Analysis,
    item: Item,
    alternative: &Alternative,
    goal: &str,
) -> Result<String> {
    let mut parameters: Vec<_> = item.generics(old)?.into_iter().map(|p| p.declaration).collect();
    let mut assumptions = item.where_clauses(old)?;
    if alternative.fresh.is_empty() {
        assumptions.extend(&alternative.bounds);
    }
    // Lifetimes come first in a `for<..>`.
    parameters.sort_by_key(|declaration| !declaration.starts_with('\''));
    let assumptions = old.display_clauses(&assumptions)?.join(", ");
    Ok(format!("for<{}> {goal} where {assumptions}", parameters.join(", ")))
}

/// Whether `after` still includes `before`. A condition such as `T = u8` cannot be assumed, so it
/// must reappear unchanged.
fn is_preserved(
    new: &Analysis,
    after: &Conditions,
    old: &Analysis,
    before: &Alternative,
) -> Result<bool> {
    let mut unassumed = before.clone();
    if before.fresh.is_empty() {
        unassumed.bounds.clear();
    }
    let expected = unassumed.display(old)?;
    let alternatives = after.alternatives.iter().map(|alternative| alternative.display(new));
    Ok(after.is_always() || alternatives.collect::<Result<Vec<_>, _>>()?.contains(&expected))
}

fn describe_conditions(new: &Analysis, after: &Conditions) -> Result<String> {
    let needs = after.alternatives.iter().map(|alternative| alternative.display(new));
    let needs = needs.collect::<Result<Vec<_>, _>>()?;
    Ok(match &after.doubt {
        Some(doubt) => format!("is now {}: {}", doubt.verdict, doubt.reason),
        None if needs.is_empty() => "no longer holds".to_owned(),
        None => format!("now also needs {}", needs.join(" or ")),
    })
}

#[test]
fn reports_lost_traits_and_tighter_bounds() {
    let load = |source| Analysis::builder().source("lib.rs", source).load().unwrap();
    let old = load(
        "pub struct Page<T>(&'static mut T) where T: 'static; pub struct Id(u8); pub struct Old;
         pub struct Same<'a, I: Iterator>(&'a I::Item); struct Private(u8);",
    );
    let new = load(
        "pub struct Page<T>(&'static mut T, &'static T) where T: 'static; pub struct Id(*const u8);
         pub struct Same<'a, I: Iterator>(&'a I::Item); struct Private(*const u8);",
    );
    assert_eq!(
        find_lost_traits(&old, &new).unwrap(),
        [
            "Page<T>: std::marker::Send now also needs T: std::marker::Sync",
            "Id: std::marker::Send no longer holds",
            "Id: std::marker::Sync no longer holds",
            "Old is gone",
        ]
    );
    assert_eq!(find_lost_traits(&old, &old).unwrap(), [""; 0]);
}
