//! Compares `entail check --workspace` with a warm, incremental `cargo check` after typical edits.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cargo_metadata::{Metadata, MetadataCommand, Package, Target};
use syn::{Attribute, ImplItem, Item};

use super::measurement::compute_medians;
use super::projects::{cargo_command, entail_command};
use super::{Bench, print_row};
use crate::repository::copy_sources;

#[derive(Clone, Copy, PartialEq, Eq)]
enum EditKind {
    /// A new statement in a function that is not `const`.
    Body,
    /// A new public method in an inherent impl.
    Method,
}

/// The position of an edit: just after an opening brace.
struct EditSite {
    file: PathBuf,
    offset: usize,
}

/// Measures a copy of the workspace in `source`.
pub(super) fn bench_workspace(bench: &Bench, source: &Path) -> Result<()> {
    let source =
        source.canonicalize().with_context(|| format!("cannot read `{}`", source.display()))?;
    let name = source.file_name().unwrap_or_default().display().to_string();
    let directory = bench.output_directory.join("workspaces").join(&name);
    if directory.exists() {
        fs::remove_dir_all(&directory)?;
    }
    copy_sources(&source, &directory)?;
    cargo_command(bench, &directory, &["fetch"]).run_with_stderr()?;
    entail_command(bench, &directory, &["cache", "clear"]).run_with_stderr()?;

    let arguments = ["check", "--workspace"];
    let entail = entail_command(bench, &directory, &arguments).with_expected_statuses(&[0, 3]);
    let cargo = cargo_command(bench, &directory, &arguments).env("CARGO_INCREMENTAL", "1");
    let run_round = || Ok([entail.run_and_measure()?, cargo.run_and_measure()?]);
    print_row(&format!("{name}: `check` from clean"), run_round()?);
    print_row(&format!("{name}: no edit"), compute_medians(bench.run_count, run_round)?);

    let metadata = MetadataCommand::new().current_dir(&directory).no_deps().exec()?;
    let (top, base) = select_packages(&metadata).context("the workspace has no package")?;
    for (package, kind) in [(top, EditKind::Body), (base, EditKind::Body), (base, EditKind::Method)]
    {
        let mut targets = package.targets.iter().filter(|it| is_library(it) || it.is_bin());
        let site = targets.find_map(|target| {
            find_edit_site(
                target.src_path.as_std_path(),
                target.src_path.parent()?.as_std_path(),
                kind,
            )
        });
        let site = site.with_context(|| format!("`{}` has nothing to edit", package.name))?;
        let mut edit_count = 0;
        let edit_and_run = || {
            edit_count += 1;
            site.insert_line(kind, edit_count)?;
            run_round()
        };
        let edit = if kind == EditKind::Body { "one body edited" } else { "a method added" };
        let measurements = compute_medians(bench.run_count.min(5), edit_and_run)?;
        print_row(&format!("{name}: {edit} in `{}`", package.name), measurements);
    }
    Ok(())
}

/// Returns the package that depends on the most members, preferably a default one, and the library
/// that the most members depend on.
fn select_packages(metadata: &Metadata) -> Option<(&Package, &Package)> {
    let members = &metadata.packages;
    let collect_dependencies = |package: &Package| {
        let (mut reached, mut pending) = (BTreeSet::new(), vec![&package.dependencies]);
        while let Some(next) = pending.pop() {
            let is_dependency = |member: &&Package| {
                let mut dependencies = next.iter();
                dependencies.any(|it| it.name == *member.name && it.kind == Default::default())
            };
            pending.extend(
                members
                    .iter()
                    .filter(is_dependency)
                    .filter(|it| reached.insert(&it.id))
                    .map(|it| &it.dependencies),
            );
        }
        reached
    };
    let top = members.iter().max_by_key(|it| {
        (metadata.workspace_default_members.contains(&it.id), collect_dependencies(it).len())
    });
    let base = members.iter().max_by_key(|base| {
        let dependents = members.iter().filter(|it| collect_dependencies(it).contains(&base.id));
        (base.targets.iter().any(is_library), dependents.count())
    });
    top.zip(base)
}

fn is_library(target: &Target) -> bool {
    target.is_lib() || target.is_rlib()
}

/// Returns the first site for `kind` in the module `file`, whose submodules are in `directory`.
fn find_edit_site(file: &Path, directory: &Path, kind: EditKind) -> Option<EditSite> {
    let syntax = syn::parse_file(&fs::read_to_string(file).ok()?).ok()?;
    let is_plain = |attrs: &[Attribute]| {
        attrs
            .iter()
            .all(|it| ["doc", "allow", "inline"].iter().any(|name| it.path().is_ident(name)))
    };
    let select_body = |attrs: &[Attribute], signature: &syn::Signature, block: &syn::Block| {
        let is_editable =
            kind == EditKind::Body && is_plain(attrs) && signature.constness.is_none();
        is_editable.then_some(block.brace_token)
    };
    let brace = syntax.items.iter().find_map(|item| match item {
        Item::Fn(function) => select_body(&function.attrs, &function.sig, &function.block),
        Item::Impl(block) if is_plain(&block.attrs) && kind == EditKind::Method => {
            block.trait_.is_none().then_some(block.brace_token)
        }
        Item::Impl(block) if is_plain(&block.attrs) => {
            block.items.iter().find_map(|item| match item {
                ImplItem::Fn(method) => select_body(&method.attrs, &method.sig, &method.block),
                _ => None,
            })
        }
        _ => None,
    });
    if let Some(brace) = brace {
        return Some(EditSite {
            file: file.to_owned(),
            offset: brace.span.open().byte_range().end,
        });
    }
    syntax.items.iter().find_map(|item| match item {
        Item::Mod(module) if module.content.is_none() && is_plain(&module.attrs) => {
            let directory = directory.join(module.ident.to_string());
            let files = [directory.with_extension("rs"), directory.join("mod.rs")];
            files.iter().find_map(|file| find_edit_site(file, &directory, kind))
        }
        _ => None,
    })
}

impl EditSite {
    /// Inserts a line that is unique to `number`, which also moves the rest of the file.
    fn insert_line(&self, kind: EditKind, number: u32) -> Result<()> {
        let line = match kind {
            EditKind::Body => format!("\nlet _ = {number};"),
            EditKind::Method => {
                format!("\n#[allow(dead_code, missing_docs)] pub fn added_{number}(&self) {{}}")
            }
        };
        let mut text = fs::read_to_string(&self.file)?;
        text.insert_str(self.offset, &line);
        Ok(fs::write(&self.file, text)?)
    }
}
