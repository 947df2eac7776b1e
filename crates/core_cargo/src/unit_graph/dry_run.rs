//! Computes a `UnitGraph` from a dry run of cargo.

use std::env::consts::EXE_SUFFIX;
use std::fs;
use std::time::SystemTime;

use cargo_metadata::Metadata;
use tempfile::TempDir;

use super::builder::GraphBuilder;
use super::inputs::compute_fingerprint;
use super::invocation::Invocation;
use super::roots::matches_spec;
use super::target::ReportedArtifacts;
use super::{Unit, UnitGraph};
use crate::cache::{CacheDirectory, CacheKey};
use crate::cargo::{Cargo, read_output};
use crate::fingerprint::Fingerprint;
use crate::{ProjectError, Selection};

/// Returns the unit graph, and the fingerprint of its inputs other than the setup.
pub(super) fn compute_unit_graph(cargo: &Cargo) -> Result<(UnitGraph, Fingerprint), ProjectError> {
    let start = SystemTime::now();
    let mut command = cargo.create_project_command("metadata");
    let json =
        read_output(command.args(["--no-deps", "--format-version=1"]), &cargo.options.progress)?;
    let workspace: Metadata = serde_json::from_str(&json).map_err(malformed_output_error)?;
    let mut graph = load_selected_graph(cargo, &workspace, start)?;
    for units in [&mut graph.roots, &mut graph.targets] {
        units.sort_unstable();
        units.dedup();
    }
    graph.crate_names = graph.collect_crate_names();
    let fingerprint = compute_fingerprint(&graph, &workspace, cargo, start);
    Ok((graph, fingerprint))
}

/// `cargo check -p` would not give a dependency the features that the project builds it with. So
/// cargo selects only members, and the dependencies are then found in their graph.
fn load_selected_graph(
    cargo: &Cargo,
    workspace: &Metadata,
    start: SystemTime,
) -> Result<UnitGraph, ProjectError> {
    let selection = &cargo.options.selection;
    // Only cargo interprets a glob pattern or a URL.
    let is_for_cargo = |spec: &&str| {
        spec.contains(['*', '?', '[', '#', ':'])
            || workspace
                .packages
                .iter()
                .any(|it| matches_spec(spec, &it.name, &it.version.to_string()))
    };
    let (members, dependencies): (Vec<_>, Vec<_>) =
        selection.packages.iter().map(String::as_str).partition(is_for_cargo);
    let select = |mut graph: UnitGraph, keeps_target: &dyn Fn(&Unit) -> bool| {
        let used_by = std::mem::take(&mut graph.targets);
        graph.targets = used_by.iter().copied().filter(|&id| keeps_target(&graph[id])).collect();
        graph.roots = graph.select_roots(selection);
        dependencies.iter().try_for_each(|spec| graph.select_dependency(spec, &used_by))?;
        Ok(graph)
    };
    let graph = load_member_graph(cargo, workspace, selection.to_arguments(&members), start)?;
    let selects_members = selection.is_workspace || dependencies.is_empty() || !members.is_empty();
    match select(graph, &|_| selects_members) {
        Err(ProjectError::NoSuchPackage(_)) if !selection.is_workspace => {
            let arguments = Selection { is_workspace: true, ..selection.clone() }.to_arguments(&[]);
            let graph = load_member_graph(cargo, workspace, arguments, start)?;
            select(graph, &|unit| members.iter().any(|spec| unit.matches_spec(spec)))
        }
        result => result,
    }
}

/// Returns the graph for the members that the arguments `selection` select. It is cached
/// separately, as it is reused when any of their dependencies is selected.
fn load_member_graph(
    cargo: &Cargo,
    workspace: &Metadata,
    selection: Vec<String>,
    start: SystemTime,
) -> Result<UnitGraph, ProjectError> {
    let options = &cargo.options;
    let key = CacheKey::new(
        CacheDirectory::Records,
        "graph",
        (&options.manifest, &selection, cargo.setup.digest),
    );
    if let Some(graph) = options.cache.load_fresh(&key) {
        return Ok(graph);
    }
    let graph = execute_dry_run(cargo, workspace, selection)?;
    let fingerprint = compute_fingerprint(&graph, workspace, cargo, start);
    options.cache.store(&key, &fingerprint, &graph);
    Ok(graph)
}

fn execute_dry_run(
    cargo: &Cargo,
    workspace: &Metadata,
    selection: Vec<String>,
) -> Result<UnitGraph, ProjectError> {
    let scratch = TempDir::new_in(cargo.prepare_build_directory()?)?;
    let [target_directory, records] = ["target", "records"].map(|name| scratch.path().join(name));
    fs::create_dir(&records)?;
    let mut command = cargo.create_check_command(&selection, &target_directory)?;
    let recorder = scratch.path().join(format!("rustc{EXE_SUFFIX}"));
    fs::copy(cargo.ensure_wrapper()?, &recorder)?;
    command.env("ENTAIL_RECORD", &records).env("ENTAIL_RECORDER_PROGRAM", recorder);
    let messages = read_output(command.arg("--message-format=json"), &cargo.options.progress)?;

    let mut invocations = Vec::new();
    for entry in walkdir::WalkDir::new(&records).min_depth(1).sort_by_file_name() {
        let record = entry.map_err(std::io::Error::from)?.into_path();
        if record.extension().is_none() {
            invocations.push(Invocation::read(&record).map_err(malformed_output_error)?);
        }
    }
    invocations.sort_by(|a, b| a.crate_name().cmp(b.crate_name()));
    let GraphBuilder { units, compiler_cfgs, primary, .. } = GraphBuilder::new(
        &invocations,
        &ReportedArtifacts::parse(&messages),
        &target_directory,
        &cargo.setup.configured_inputs.variable_names,
    )?;
    Ok(UnitGraph {
        units,
        compiler_cfgs,
        roots: Vec::new(),
        targets: primary,
        crate_names: Vec::new(),
        workspace_root: workspace.workspace_root.clone().into(),
        selection,
    })
}

fn malformed_output_error(cause: impl std::fmt::Display) -> ProjectError {
    ProjectError::Failed {
        program: "cargo".into(),
        message: format!("cannot read its output: {cause}"),
    }
}
