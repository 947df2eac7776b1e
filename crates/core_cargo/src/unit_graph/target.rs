//! How cargo describes the target of a unit in its JSON messages.

use std::path::PathBuf;

use cargo_metadata::{Artifact, Message};
use serde::{Deserialize, Serialize};

use super::invocation::Invocation;

/// A target of a package, with the features and the profile of one unit.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Target {
    pub package_id: String,
    pub manifest_path: PathBuf,
    pub name: String,
    pub kinds: Vec<String>,
    pub crate_types: Vec<String>,
    pub required_features: Vec<String>,
    pub is_documented: bool,
    pub has_doctests: bool,
    pub is_tested: bool,
    pub features: Vec<String>,
    pub opt_level: String,
    pub has_debug_assertions: bool,
    pub has_overflow_checks: bool,
    /// Whether the unit is compiled with `cfg(test)`.
    pub is_test_build: bool,
}

/// The `compiler-artifact` messages of a dry run.
pub(super) struct ReportedArtifacts(Vec<Artifact>);

impl ReportedArtifacts {
    pub(super) fn parse(messages: &str) -> Self {
        let artifacts = messages.lines().filter_map(|line| match serde_json::from_str(line) {
            Ok(Message::CompilerArtifact(artifact)) => Some(artifact),
            _ => None,
        });
        Self(artifacts.collect())
    }

    /// Returns the target that `invocation` compiles. A dry run writes no artifact files, whose
    /// names would identify it.
    pub(super) fn find_target(&self, invocation: &Invocation) -> Target {
        let name = invocation.crate_name();
        let candidates = self.0.iter().filter(|it| it.target.name.replace('-', "_") == name);
        let artifact = candidates.max_by_key(|artifact| {
            let features = artifact.features.iter().map(|it| format!("feature=\"{it}\""));
            (
                artifact.target.src_path == invocation.root_file,
                artifact.profile.test == invocation.is_test_build(),
                features.eq(invocation.features.iter().cloned()),
            )
        });
        artifact.map(Target::from_artifact).unwrap_or_default()
    }
}

impl Target {
    fn from_artifact(artifact: &Artifact) -> Self {
        let Artifact { target, profile, .. } = artifact;
        Self {
            package_id: artifact.package_id.to_string(),
            manifest_path: artifact.manifest_path.clone().into(),
            name: target.name.clone(),
            kinds: target.kind.iter().map(ToString::to_string).collect(),
            crate_types: target.crate_types.iter().map(ToString::to_string).collect(),
            required_features: target.required_features.clone(),
            is_documented: target.doc,
            has_doctests: target.doctest,
            is_tested: target.test,
            features: artifact.features.clone(),
            opt_level: profile.opt_level.clone(),
            has_debug_assertions: profile.debug_assertions,
            has_overflow_checks: profile.overflow_checks,
            is_test_build: profile.test,
        }
    }

    pub(super) fn has_kind(&self, kind: &str) -> bool {
        self.kinds.iter().any(|it| it == kind)
    }
}
