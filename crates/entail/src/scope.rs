//! The options that select the crates to analyze.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use clap::{Args, ValueEnum};
use entail_semver::{Check, Features};
use stable_api::check::Tait;
use stable_api::{Analysis, Edition, Project};

use crate::targets::TargetOptions;

// Not a doc comment, which clap would show as the command's.
#[derive(Args, Clone)]
#[command(next_help_heading = "Scope")]
pub(crate) struct Scope {
    /// Resolve names at the root of this library crate, and load no Cargo project
    #[arg(long, global = true, value_name = "FILE.rs")]
    pub(crate) file: Option<PathBuf>,

    /// The edition of the file and of goals
    #[arg(long, global = true, value_name = "YEAR", default_value = "2024")]
    edition: Edition,

    /// Resolve names inside this module or item, under its generics
    #[arg(long = "in", global = true, value_name = "PATH")]
    inside: Option<String>,

    /// Which functions define an `impl Trait` in a type alias
    #[arg(long, global = true, value_enum, value_name = "RULES", default_value_t = TaitRules::Attribute)]
    tait: TaitRules,

    #[command(flatten)]
    cargo: CargoOptions,

    /// Whether the summaries of root causes have short file paths. This is not a flag.
    #[arg(skip)]
    pub(crate) shortens_paths: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum TaitRules {
    /// Those with `#[define_opaque]`, as in nightly rustc
    Attribute,
    /// Also the one function whose signature mentions it
    Signature,
    /// Like `signature`, with only the rules that soundness needs
    Unleashed,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Cargo project")]
struct CargoOptions {
    /// The project's Cargo.toml [default: the nearest one in or above the working directory]
    #[arg(short, long, global = true, value_name = "PATH")]
    manifest_path: Option<PathBuf>,

    /// A member of the workspace or any dependency, as NAME or NAME@VERSION. Repeatable
    #[arg(short, long, global = true, value_name = "SPEC")]
    package: Vec<String>,

    /// All members of the workspace
    #[arg(long, global = true, alias = "all")]
    workspace: bool,

    /// Leave this member out of `--workspace`
    #[arg(long, global = true, value_name = "SPEC")]
    exclude: Vec<String>,

    /// Features to enable, separated by commas or spaces
    #[arg(short = 'F', long, global = true)]
    features: Vec<String>,

    /// Enable all features
    #[arg(long, global = true)]
    all_features: bool,

    /// Do not enable the `default` feature
    #[arg(long, global = true)]
    no_default_features: bool,

    /// Analyze the crates for this target
    #[arg(long, global = true, value_name = "TRIPLE")]
    target: Option<String>,

    /// Use the `release` profile
    #[arg(short, long, global = true, conflicts_with = "profile")]
    release: bool,

    /// Use this profile
    #[arg(long, global = true, value_name = "NAME")]
    profile: Option<String>,

    /// Run cargo without network access
    #[arg(long, global = true)]
    offline: bool,

    /// Do not let cargo change Cargo.lock
    #[arg(long, global = true)]
    locked: bool,

    /// Both `--locked` and `--offline`
    #[arg(long, global = true)]
    frozen: bool,

    /// Print no progress and no notes
    #[arg(short, long, global = true)]
    quiet: bool,

    /// Number of crates to build or index, or bodies to check, in parallel [default: number of
    /// cores]
    #[arg(short, long, global = true, value_name = "N")]
    jobs: Option<NonZeroUsize>,

    /// Run no build script or procedural macro; goals that they could affect are `unknown`
    #[arg(long, global = true)]
    no_run: bool,

    /// Check every body again, instead of reusing the results that an edit has not affected
    #[arg(long, global = true)]
    recheck: bool,

    #[command(flatten)]
    targets: TargetOptions,
}

impl Scope {
    pub(crate) fn load_analysis(&self) -> anyhow::Result<Analysis> {
        let mut builder = Analysis::builder().edition(self.edition).tait(match self.tait {
            TaitRules::Attribute => Tait::Attribute,
            TaitRules::Signature => Tait::Signature,
            TaitRules::Unleashed => Tait::Unleashed,
        });
        if self.shortens_paths {
            builder = builder.path_formatter(crate::location::shorten_path);
        }
        if let Some(jobs) = self.cargo.jobs {
            builder = builder.jobs(jobs);
        }
        if let Some(project) = self.project()? {
            builder = builder.project(project);
        }
        if let Some(path) = &self.file {
            builder = builder.file(path);
        }
        if let Some(path) = &self.inside {
            builder = builder.inside(path);
        }
        Ok(builder.load()?)
    }

    /// A copy of these options with `file` set to `path`.
    pub(crate) fn for_file(&self, path: &Path) -> Self {
        Self { file: Some(path.to_owned()), ..self.clone() }
    }

    /// A copy of these options that selects all targets. Without an option that selects packages,
    /// they are those of the package around `file`. `None` if an option selects a file or targets.
    pub(crate) fn for_all_targets_of(&self, file: &Path) -> Option<Self> {
        let cargo = &self.cargo;
        if self.file.is_some() || !cargo.targets.to_filters().is_empty() {
            return None;
        }
        let manifest_path = if cargo.selects_packages() {
            cargo.manifest_path.clone()
        } else {
            let file = file.canonicalize().ok()?;
            Some(file.ancestors().map(|it| it.join("Cargo.toml")).find(|it| it.is_file())?)
        };
        let targets = TargetOptions::select_all();
        Some(Self {
            cargo: CargoOptions { manifest_path, targets, ..cargo.clone() },
            ..self.clone()
        })
    }

    /// A comparison of the packages and the features that the options select.
    pub(crate) fn create_semver_check(&self) -> anyhow::Result<Check<'static>> {
        let cargo = &self.cargo;
        ensure!(
            self.file.is_none() && self.inside.is_none() && cargo.targets.to_filters().is_empty(),
            "`semver` compares the libraries of packages, so `--file`, `--in` and target selection do not apply"
        );
        let directory = std::env::current_dir()?;
        let nearest = directory.ancestors().map(|it| it.join("Cargo.toml")).find(|it| it.is_file());
        let mut check = Check::new(cargo.manifest_path.clone().or(nearest).context(NO_PROJECT)?);
        (check.packages, check.excluded) = (cargo.package.clone(), cargo.exclude.clone());
        (check.is_workspace, check.is_offline) = (cargo.workspace, cargo.offline || cargo.frozen);
        if cargo.all_features {
            check.features = Features::All;
        } else if cargo.no_default_features || !cargo.features.is_empty() {
            let includes_default = !cargo.no_default_features;
            check.features = Features::Listed { names: cargo.features.clone(), includes_default };
        }
        Ok(check)
    }

    /// Applies the options that do not select packages, targets or features.
    pub(crate) fn configure_compilation(&self, project: Project) -> Project {
        self.cargo.configure_compilation(project)
    }

    pub(crate) fn is_quiet(&self) -> bool {
        self.cargo.quiet
    }

    /// Whether an option selects the file or the packages, rather than the working directory.
    pub(crate) fn is_explicit(&self) -> bool {
        self.file.is_some() || self.cargo.selects_crates()
    }

    /// The project that the options select, if any.
    pub(crate) fn project(&self) -> anyhow::Result<Option<Project>> {
        let cargo = &self.cargo;
        if self.file.is_some() {
            ensure!(!cargo.selects_crates(), "one file is read, so cargo's options do not apply");
            return Ok(None);
        }
        let project =
            cargo.manifest_path.as_ref().map(Project::new).or_else(|| Project::around("."));
        ensure!(project.is_some() || !cargo.selects_crates(), NO_PROJECT);
        Ok(project.map(|project| cargo.configure_project(project)))
    }
}

pub(crate) const NO_PROJECT: &str = "no Cargo.toml is in the working directory or above it";

impl CargoOptions {
    fn selects_packages(&self) -> bool {
        self.manifest_path.is_some()
            || !self.package.is_empty()
            || self.workspace
            || !self.exclude.is_empty()
    }

    fn selects_crates(&self) -> bool {
        self.selects_packages()
            || !self.targets.to_filters().is_empty()
            || self.release
            || self.profile.is_some()
            || self.target.is_some()
            || !self.features.is_empty()
            || self.all_features
            || self.no_default_features
    }

    fn configure_project(&self, project: Project) -> Project {
        let mut project = (project.all_features(self.all_features))
            .default_features(!self.no_default_features)
            .packages(&self.package)
            .workspace(self.workspace)
            .incremental(!self.recheck)
            .offline(self.offline || self.frozen)
            .locked(self.locked || self.frozen);
        project = self.features.iter().fold(project, Project::feature);
        project = self.exclude.iter().fold(project, Project::exclude);
        project = self.targets.to_filters().into_iter().fold(project, Project::targets);
        self.configure_compilation(project)
    }

    fn configure_compilation(&self, project: Project) -> Project {
        let mut project = project.run_project_code(!self.no_run);
        let profile = self.profile.as_deref().or(self.release.then_some("release"));
        project = profile.into_iter().fold(project, Project::profile);
        project = self.target.iter().fold(project, Project::target);
        project = self.jobs.into_iter().fold(project, Project::jobs);
        if self.quiet { project } else { project.on_progress(crate::progress::create_reporter()) }
    }
}
