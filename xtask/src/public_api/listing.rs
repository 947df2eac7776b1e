//! Lists the public API from rustdoc's JSON.
//!
//! The `public-api` crate produces a line for each item and impl. The lines added here state the
//! other guarantees: that a type's fields or variants are exhaustive, and which associated items a
//! trait requires.

use std::collections::BTreeSet;
use std::env;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use public_api::PublicItem;
use rustdoc_types::{Attribute, Crate, Id, Item, ItemEnum, StructKind, VariantKind};

use super::difference::REQUIRES;
use crate::repository::{Repository, cargo_command, run_command};

/// The path of the real rustdoc. It is set when cargo runs this program as `RUSTDOC`.
const REAL_RUSTDOC: &str = "XTASK_REAL_RUSTDOC";

/// Traits that rustdoc shows, but that code on stable Rust cannot name.
const UNSTABLE_TRAITS: &[&str] = &["Freeze", "StructuralPartialEq", "UnsafeUnpin"];

pub(super) fn list_api(repository: &Repository) -> Result<BTreeSet<String>> {
    let path = generate_rustdoc_json(repository)?;
    let krate: Crate = serde_json::from_str(&repository.read(&path)?)
        .context("rustdoc's JSON is not that of the toolchain in rust-toolchain.toml")?;
    let api = public_api::Builder::from_rustdoc_json(path)
        .omit_blanket_impls(true)
        .include_function_parameter_names(false)
        .build()?;

    let mut lines = BTreeSet::new();
    for public in api.items() {
        let Some(item) = krate.index.get(&public.id()) else { continue };
        // Stable code names these items through `std`, whichever crate defines them.
        let line = public.to_string().replace("core::io::", "std::io::");
        ensure!(!exposes_core(&krate, item, &line), "the public API exposes the core: {line}");
        if is_redundant(&krate, public, item) {
            continue;
        }
        ensure!(
            !has_undocumented_gate(item),
            "a gated item needs `#[doc = since!(\"NAME\")]`: {line}"
        );
        lines.extend(
            list_guarantees(&krate, item).into_iter().map(|guarantee| format!("{line}{guarantee}")),
        );
        lines.insert(line);
    }
    Ok(lines)
}

pub(crate) fn is_rustdoc_wrapper() -> bool {
    env::var_os(REAL_RUSTDOC).is_some()
}

/// Runs the real rustdoc with `RUSTC_BOOTSTRAP`, which enables the unstable JSON output. Setting it
/// for cargo would rebuild most dependencies, and again in the next build without it.
pub(crate) fn run_rustdoc_wrapper() -> Result<()> {
    let mut rustdoc = Command::new(env::var_os(REAL_RUSTDOC).unwrap_or_default());
    run_command(rustdoc.args(env::args_os().skip(1)).env("RUSTC_BOOTSTRAP", "1"))
}

fn generate_rustdoc_json(repository: &Repository) -> Result<PathBuf> {
    run_command(
        cargo_command(&repository.root)
            .args(["rustdoc", "--quiet", "--package", "stable_api", "--lib", "--"])
            .args(["-Zunstable-options", "--output-format=json"])
            .env(REAL_RUSTDOC, env::var_os("RUSTDOC").unwrap_or_else(|| "rustdoc".into()))
            .env("RUSTDOC", env::current_exe()?),
    )?;
    Ok(repository.target_directory()?.join("doc/stable_api.json"))
}

fn exposes_core(krate: &Crate, item: &Item, line: &str) -> bool {
    let is_core = |name: &str| name == "solver_core" || name.starts_with("core_");
    let reexported_from = match &item.inner {
        ItemEnum::Use(import) => import.id.and_then(|id| krate.paths.get(&id)?.path.first()),
        ItemEnum::ExternCrate { name, .. } => Some(name),
        _ => None,
    };
    let paths = line.split(|c: char| !(c.is_alphanumeric() || c == '_' || c == ':'));
    let crates = paths.filter_map(|path| Some(path.split_once("::")?.0));
    crates.chain(reexported_from.map(String::as_str)).any(is_core)
}

/// Whether `item` adds no guarantee to the API.
fn is_redundant(krate: &Crate, public: &PublicItem, item: &Item) -> bool {
    match &item.inner {
        ItemEnum::Impl(block) => block.trait_.as_ref().is_some_and(|path| {
            let name = path.path.rsplit("::").next().unwrap_or_default();
            block.is_negative || UNSTABLE_TRAITS.contains(&name)
        }),
        ItemEnum::Function(_) => {
            let parent = public.parent_id().and_then(|id| krate.index.get(&id));
            parent.is_some_and(|p| matches!(&p.inner, ItemEnum::Impl(b) if b.trait_.is_some()))
        }
        _ => false,
    }
}

/// Whether `item` is gated and its documentation does not say so.
fn has_undocumented_gate(item: &Item) -> bool {
    let is_gate = |a: &Attribute| matches!(a, Attribute::Other(a) if a.contains("core_feature"));
    item.name.is_some()
        && item.attrs.iter().any(is_gate)
        && !item.docs.as_ref().is_some_and(|docs| docs.contains("Core feature `"))
}

/// Returns the guarantees that the line of `item` does not state, as suffixes for that line.
fn list_guarantees(krate: &Crate, item: &Item) -> Vec<String> {
    let items = |ids: &[Id]| ids.iter().filter_map(|id| krate.index.get(id)).collect::<Vec<_>>();
    if let ItemEnum::Trait(definition) = &item.inner {
        let required =
            items(&definition.items).into_iter().filter(|assoc_item| is_required(assoc_item));
        let names = required.filter_map(|assoc_item| assoc_item.name.as_ref());
        let dyn_compatible = definition.is_dyn_compatible.then(|| " is dyn-compatible".to_owned());
        return names.map(|name| format!("{REQUIRES}{name}")).chain(dyn_compatible).collect();
    }
    let Some(parts) = exhaustive_parts(item) else { return Vec::new() };
    let names: BTreeSet<_> = items(parts).iter().filter_map(|part| part.name.as_deref()).collect();
    vec![format!(" has only {{{}}}", Vec::from_iter(names).join(", "))]
}

fn is_required(assoc_item: &Item) -> bool {
    match &assoc_item.inner {
        ItemEnum::Function(function) => !function.has_body,
        ItemEnum::AssocConst { value, .. } => value.is_none(),
        ItemEnum::AssocType { type_, .. } => type_.is_none(),
        _ => false,
    }
}

/// The variants or named fields of `item`, if a user can list them all. The line of a tuple struct
/// or variant has its fields already.
fn exhaustive_parts(item: &Item) -> Option<&[Id]> {
    if item.attrs.contains(&Attribute::NonExhaustive) {
        return None;
    }
    match &item.inner {
        ItemEnum::Enum(definition) if !definition.has_stripped_variants => {
            Some(&definition.variants)
        }
        ItemEnum::Struct(definition) => match &definition.kind {
            StructKind::Plain { fields, has_stripped_fields: false } => Some(fields),
            StructKind::Unit => Some(&[]),
            StructKind::Plain { .. } | StructKind::Tuple(_) => None,
        },
        ItemEnum::Variant(variant) => match &variant.kind {
            VariantKind::Struct { fields, has_stripped_fields: false } => Some(fields),
            VariantKind::Plain => Some(&[]),
            VariantKind::Struct { .. } | VariantKind::Tuple(_) => None,
        },
        _ => None,
    }
}
