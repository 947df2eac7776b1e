//! Compares the packages of a Cargo project with their baselines.
//!
//! Cargo never builds in the user's checkout. Each version is loaded as the one dependency of a
//! generated package in the cache, which starts from a copy of the workspace's lock file.

mod baseline;
mod command;
mod dependent;
mod features;
mod selection;

use std::fmt;
use std::path::PathBuf;

use cargo_metadata::Package;
use stable_api::{Analysis, Cache, Project};

use self::command::Tools;
use self::selection::Workspace;
use crate::{Change, Error, Level, Policy, Update, compare_crates};

/// The version that a package is compared with.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
#[non_exhaustive]
pub enum Baseline {
    /// The latest published version before the package's own.
    #[default]
    Previous,
    /// This published version.
    Version(String),
    /// The package at this revision of its git repository.
    Revision(String),
    /// The package of the same name in this directory or manifest, or in its workspace.
    Root(PathBuf),
}

/// The features that both versions are loaded with.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
#[non_exhaustive]
pub enum Features {
    /// All but `unstable`, `nightly`, `bench`, `no_std`, and those that start with `_`, `unstable-`
    /// or `unstable_`.
    #[default]
    Stable,
    /// All of them.
    All,
    /// The named ones.
    Listed {
        /// Each is a name or a list of names, as for cargo's `--features`.
        names: Vec<String>,
        /// Whether `default` is also enabled.
        includes_default: bool,
    },
}

/// A comparison of packages with their baselines.
///
/// It **runs the build scripts and procedural macros** of both versions, as `cargo check` does.
///
/// ```no_run
/// use entail_semver::{Baseline, Check, Level};
///
/// let mut check = Check::new("Cargo.toml");
/// check.baseline = Baseline::Revision("v1.2.0".into());
/// for report in check.run()? {
///     assert!(report.changes.iter().all(|(level, _)| *level != Level::Error));
/// }
/// # Ok::<(), entail_semver::Error>(())
/// ```
#[non_exhaustive]
pub struct Check<'a> {
    /// The project's `Cargo.toml`.
    pub manifest: PathBuf,
    /// Members or dependencies, as `NAME` or `NAME@VERSION`. If empty, cargo's default members.
    pub packages: Vec<String>,
    /// Selects every member that is a library and can be published.
    pub is_workspace: bool,
    /// The members that `is_workspace` leaves out.
    pub excluded: Vec<String>,
    /// The version to compare with.
    pub baseline: Baseline,
    /// The type of the release. By default, it follows from the two versions.
    pub release: Option<Update>,
    /// The enabled features.
    pub features: Features,
    /// Cargo's `--offline`.
    pub is_offline: bool,
    /// Where generated packages, checkouts and indexes are stored.
    pub cache: Cache,
    /// Sets further options of each version's project, such as its target.
    pub configure_project: &'a dyn Fn(Project) -> Project,
}

/// The result for one package.
#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct PackageReport {
    /// The package's name.
    pub name: String,
    /// Its current version.
    pub version: String,
    /// `None` for a new member of a workspace, which has no changes.
    pub baseline_version: Option<String>,
    /// The features that were enabled in the current version.
    pub features: Vec<String>,
    /// Those of the baseline.
    pub baseline_features: Vec<String>,
    /// The type of release that the levels are for.
    pub release: Update,
    /// The changes whose kinds are not allowed.
    pub changes: Vec<(Level, Change)>,
}

impl Check<'_> {
    /// Compares the default members of the project with their previous published versions.
    pub fn new(manifest: impl Into<PathBuf>) -> Self {
        Self {
            manifest: manifest.into(),
            packages: Vec::new(),
            is_workspace: false,
            excluded: Vec::new(),
            baseline: Baseline::default(),
            release: None,
            features: Features::default(),
            is_offline: false,
            cache: Cache::default(),
            configure_project: &|project| project,
        }
    }

    /// Compares each selected package.
    pub fn run(&self) -> Result<Vec<PackageReport>, Error> {
        let tools = Tools::new(self)?;
        let (workspace, baseline_workspace) = std::thread::scope(|scope| {
            let (tools, baseline) = (&tools, &self.baseline);
            let other = scope.spawn(move || baseline::read_root(tools, baseline));
            let workspace = Workspace::read(tools, &tools.manifest);
            (workspace, other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        let workspace = workspace?;
        let baseline_workspace = match &self.baseline {
            Baseline::Revision(revision) => {
                Some(baseline::check_out(&tools, &workspace, revision)?)
            }
            _ => baseline_workspace?,
        };
        let packages = workspace.select_packages(&tools, self)?;
        let is_single = packages.len() == 1 && !self.is_workspace;
        features::validate_names(&self.features, &packages)?;
        let mut reports = Vec::new();
        for package in &packages {
            let old = baseline::find_package(
                &tools,
                &self.baseline,
                baseline_workspace.as_ref(),
                package,
                is_single,
            )?;
            let release = old
                .as_ref()
                .map_or(Update::Major, |old| Update::between(&old.version, &package.version));
            let mut report = PackageReport {
                name: package.name.to_string(),
                version: package.version.to_string(),
                baseline_version: old.as_ref().map(|old| old.version.to_string()),
                release: self.release.unwrap_or(release),
                features: features::select(&self.features, package),
                baseline_features: old
                    .iter()
                    .flat_map(|old| features::select(&self.features, old))
                    .collect(),
                changes: Vec::new(),
            };
            if let Some(old) = old {
                let policy: Policy = workspace.read_policy(package)?;
                let changes = self.compare_packages(
                    &tools,
                    (&old, baseline_workspace.as_ref()),
                    (package, &workspace),
                )?;
                let with_level =
                    |change| Some((policy.select_level(&change, report.release)?, change));
                report.changes = changes.into_iter().filter_map(with_level).collect();
                report.changes.sort_by_key(|(level, _)| *level);
            }
            reports.push(report);
        }
        Ok(reports)
    }

    fn compare_packages(
        &self,
        tools: &Tools,
        (old, old_workspace): (&Package, Option<&Workspace>),
        (new, workspace): (&Package, &Workspace),
    ) -> Result<Vec<Change>, Error> {
        let create_builder = |package: &Package, own_workspace: Option<&Workspace>| {
            let features = features::select(&self.features, package);
            let manifest =
                dependent::generate(tools, package, &features, own_workspace, workspace)?;
            let project = Project::new(manifest).working_directory(&tools.working_directory);
            let project = project.offline(self.is_offline).cache(self.cache.clone());
            let spec = format!("{}@{}", package.name, package.version);
            Ok::<_, Error>(
                Analysis::builder().project((self.configure_project)(project).package(spec)),
            )
        };
        let baseline = create_builder(old, old_workspace)?;
        let analysis = create_builder(new, Some(workspace))?.baseline(baseline).load()?;
        let (old_crates, new_crates) = (analysis.baseline_crates(), analysis.local_crates()?);
        let (Some(&old_crate), Some(&new_crate)) = (old_crates.first(), new_crates.first()) else {
            return Err(Error::Selection(format!("`{}` has no library", new.name)));
        };
        let mut changes = compare_crates(&analysis, old_crate, new_crate)?;
        changes.extend(features::compare(old, new));
        Ok(changes)
    }
}

impl fmt::Debug for Check<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Check").field("manifest", &self.manifest).finish_non_exhaustive()
    }
}
