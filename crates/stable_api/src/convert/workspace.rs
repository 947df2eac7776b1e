//! Conversions of the targets of a project.

use solver_core::cargo as core;

use crate::check::{CheckedCrate, CrateStatus};
use crate::{Analysis, Target, TargetFilter};

pub(crate) fn target_filter(filter: TargetFilter) -> core::TargetFilter {
    match filter {
        TargetFilter::Lib => core::TargetFilter::Lib,
        TargetFilter::Bin(name) => core::TargetFilter::Bin(name),
        TargetFilter::Bins => core::TargetFilter::Bins,
        TargetFilter::Example(name) => core::TargetFilter::Example(name),
        TargetFilter::Examples => core::TargetFilter::Examples,
        TargetFilter::Test(name) => core::TargetFilter::Test(name),
        TargetFilter::Tests => core::TargetFilter::Tests,
        TargetFilter::Bench(name) => core::TargetFilter::Bench(name),
        TargetFilter::Benches => core::TargetFilter::Benches,
        TargetFilter::All => core::TargetFilter::All,
    }
}

pub(crate) fn target(graph: &core::UnitGraph, id: core::UnitId) -> Target {
    let (unit, target) = (&graph[id], graph[id].target.clone());
    Target {
        package: unit.package.clone(),
        version: unit.version.clone(),
        package_id: target.package_id,
        manifest_path: target.manifest_path,
        workspace_root: graph.workspace_root.clone(),
        name: target.name,
        kinds: target.kinds,
        crate_types: target.crate_types,
        root_file: unit.root_file.clone(),
        edition: unit.edition.clone(),
        required_features: target.required_features,
        is_documented: target.is_documented,
        has_doctests: target.has_doctests,
        is_tested: target.is_tested,
        features: target.features,
        opt_level: target.opt_level,
        has_debug_assertions: target.has_debug_assertions,
        has_overflow_checks: target.has_overflow_checks,
        is_test_build: target.is_test_build,
    }
}

pub(crate) fn checked_crates(
    analysis: &Analysis,
    report: &solver_core::Report,
) -> Vec<CheckedCrate> {
    let Ok(Some(graph)) = analysis.context.unit_graph() else { return Vec::new() };
    let convert = |checked: &solver_core::CheckedUnit| CheckedCrate {
        target: target(graph, checked.unit),
        status: match (checked.is_skipped, checked.has_errors) {
            (true, _) => CrateStatus::Skipped,
            (_, true) => CrateStatus::Rejected,
            _ => CrateStatus::NoErrors,
        },
        findings: checked.diagnostics.clone(),
    };
    report.units.iter().map(convert).collect()
}
