//! Cargo's options that select packages, targets, features and the profile.

/// The options that determine the unit graph, with the same meanings as in cargo.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Default)]
pub struct Selection {
    /// Members of the workspace or any dependencies, as `NAME` or `NAME@VERSION`.
    pub packages: Vec<String>,
    /// Cargo's `--workspace`.
    pub is_workspace: bool,
    /// Cargo's `--exclude`.
    pub excluded_packages: Vec<String>,
    /// If empty, the library and the binaries are selected.
    pub target_filters: Vec<TargetFilter>,
    pub profile: Option<String>,
    pub features: Vec<String>,
    pub all_features: bool,
    pub no_default_features: bool,
    /// The target triple.
    pub target: Option<String>,
}

/// One of cargo's target selection flags.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum TargetFilter {
    Lib,
    Bin(String),
    Bins,
    Example(String),
    Examples,
    Test(String),
    Tests,
    Bench(String),
    Benches,
    All,
}

impl Selection {
    /// Returns the arguments of `cargo check`, with `members` in place of `self.packages`.
    pub(crate) fn to_arguments(&self, members: &[&str]) -> Vec<String> {
        let mut arguments: Vec<_> =
            members.iter().map(|spec| format!("--package={spec}")).collect();
        arguments.extend(self.is_workspace.then(|| "--workspace".into()));
        arguments.extend(self.excluded_packages.iter().map(|spec| format!("--exclude={spec}")));
        arguments.extend(self.target_filters.iter().map(TargetFilter::to_argument));
        arguments.extend(self.profile.as_ref().map(|name| format!("--profile={name}")));
        arguments.extend(self.features.iter().map(|features| format!("--features={features}")));
        arguments.extend(self.all_features.then(|| "--all-features".into()));
        arguments.extend(self.no_default_features.then(|| "--no-default-features".into()));
        arguments.extend(self.target.as_ref().map(|triple| format!("--target={triple}")));
        arguments
    }

    /// Whether the libraries are selected for their own sake, and not only as dependencies.
    pub(crate) fn selects_libraries(&self) -> bool {
        let is_library = |filter| matches!(filter, &TargetFilter::Lib | &TargetFilter::All);
        self.target_filters.is_empty() || self.target_filters.iter().any(is_library)
    }
}

impl TargetFilter {
    fn to_argument(&self) -> String {
        match self {
            Self::Lib => "--lib".into(),
            Self::Bin(name) => format!("--bin={name}"),
            Self::Bins => "--bins".into(),
            Self::Example(name) => format!("--example={name}"),
            Self::Examples => "--examples".into(),
            Self::Test(name) => format!("--test={name}"),
            Self::Tests => "--tests".into(),
            Self::Bench(name) => format!("--bench={name}"),
            Self::Benches => "--benches".into(),
            Self::All => "--all-targets".into(),
        }
    }
}
