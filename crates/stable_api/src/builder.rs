//! Configures and loads an analysis.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use solver_core::{Context, Input};

use crate::{Analysis, Error, convert};

/// Selects the crates that an [`Analysis`] loads. The default is only the standard library.
///
/// ```
/// use stable_api::{Analysis, Edition};
///
/// let analysis = Analysis::builder()
///     .source("shapes.rs", "#[derive(Clone)] struct Circle(f64);")
///     .edition(Edition::E2021)
///     .load()?;
/// assert!(analysis.prove(analysis.parse_goal("Circle: Clone")?)?.holds());
/// # Ok::<(), stable_api::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct AnalysisBuilder {
    root: Root,
    edition: Edition,
    inside: Option<String>,
    check: solver_core::CheckOptions,
    #[cfg(core_feature = "compare")]
    baseline: Option<(Root, Edition)>,
}

#[derive(Clone, Debug, Default)]
enum Root {
    #[default]
    Std,
    File(PathBuf),
    Source(PathBuf, String),
    Project(Box<crate::Project>),
}

/// An edition of Rust.
///
/// ```
/// assert_eq!("2021".parse::<stable_api::Edition>()?, stable_api::Edition::E2021);
/// # Ok::<(), stable_api::Error>(())
/// ```
#[derive(
    Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Default, Serialize, Deserialize,
)]
#[non_exhaustive]
pub enum Edition {
    /// Rust 2015.
    #[serde(rename = "2015")]
    E2015,
    /// Rust 2018.
    #[serde(rename = "2018")]
    E2018,
    /// Rust 2021.
    #[serde(rename = "2021")]
    E2021,
    /// Rust 2024.
    #[default]
    #[serde(rename = "2024")]
    E2024,
}

impl AnalysisBuilder {
    /// Loads the library crate whose root is this file. Names in goals resolve at that root.
    ///
    /// ```
    /// use stable_api::{Analysis, Error};
    ///
    /// let missing = Analysis::builder().file("no/such/file.rs").load();
    /// assert!(matches!(missing, Err(Error::Read { .. })));
    /// ```
    pub fn file(self, path: impl Into<PathBuf>) -> Self {
        Self { root: Root::File(path.into()), ..self }
    }

    /// Like [`file`](Self::file), with `text` as the contents of the root file. Positions refer to
    /// `path`, and out-of-line modules are resolved relative to it.
    pub fn source(self, path: impl Into<PathBuf>, text: impl Into<String>) -> Self {
        Self { root: Root::Source(path.into(), text.into()), ..self }
    }

    /// Loads a Cargo project. This locates its toolchain. Cargo does not run until a query names an
    /// item outside the standard library, and then only if the cache is cold.
    pub fn project(self, project: crate::Project) -> Self {
        Self { root: Root::Project(Box::new(project)), ..self }
    }

    /// Resolves queries inside the module or item at `path`, such as `app::db::Pool`. They can use
    /// its private names and its generic parameters, and assume its where-clauses.
    ///
    /// ```
    /// let source = "mod queue { fn push<T: Send>(item: T) {} }";
    /// let builder = stable_api::Analysis::builder().source("a.rs", source);
    /// let analysis = builder.inside("queue::push").load()?;
    /// assert!(analysis.prove(analysis.parse_goal("Vec<T>: Send")?)?.holds());
    /// # Ok::<(), stable_api::Error>(())
    /// ```
    pub fn inside(self, path: impl Into<String>) -> Self {
        Self { inside: Some(path.into()), ..self }
    }

    /// The rules for `impl Trait` in type aliases.
    pub fn tait(mut self, rules: crate::check::Tait) -> Self {
        self.check.tait = convert::check::tait(rules);
        self
    }

    /// How many threads a check uses. The default is one for each core.
    pub fn jobs(mut self, jobs: std::num::NonZeroUsize) -> Self {
        self.check.jobs = Some(jobs);
        self
    }

    /// Passes the file paths in the one-line summary of a root cause through `formatter`. Such
    /// summaries occur in reasons, in explanations and in the messages of a check. A
    /// [`Position`](crate::Position) always has the unformatted path.
    ///
    /// ```
    /// let source = "struct Shared { count: std::rc::Rc<u8> }";
    /// let builder = stable_api::Analysis::builder().source("src/a.rs", source);
    /// let analysis = builder.path_formatter(|path| path.replace("src/", "")).load()?;
    /// let reason = analysis.reason(analysis.parse_goal("Shared: Send")?)?;
    /// assert!(reason.is_some_and(|reason| reason.ends_with(" at a.rs:1")));
    /// # Ok::<(), stable_api::Error>(())
    /// ```
    pub fn path_formatter(mut self, formatter: fn(&str) -> String) -> Self {
        self.check.path_formatter = Some(formatter);
        self
    }

    /// The edition of the file and of goals. The default is 2024.
    pub fn edition(self, edition: Edition) -> Self {
        Self { edition, ..self }
    }

    /// Also loads the file or the project of `baseline`, as another version of this one's. Its other
    /// settings, apart from the edition, are ignored. See [`compare`](crate::compare).
    ///
    /// The source of both is then loaded at once. They share the standard library, so two projects
    /// must have the same toolchain and target, and each dependency that both compile in the same
    /// way. Names in goals do not resolve to the baseline.
    #[doc = since!("compare")]
    #[cfg(core_feature = "compare")]
    pub fn baseline(self, baseline: Self) -> Self {
        Self { baseline: Some((baseline.root, baseline.edition)), ..self }
    }

    /// Loads the crates. Errors in their source are not fatal: see [`Analysis::diagnostics`].
    ///
    /// # Errors
    ///
    /// [`Error::Read`] if the root file cannot be read or is not UTF-8.
    pub fn load(self) -> Result<Analysis, Error> {
        let context = Context::load(self.root.into_input(self.edition)?, self.check);
        #[cfg(core_feature = "compare")]
        let context = match self.baseline {
            Some((root, edition)) => {
                let baseline = root.into_input(edition)?;
                context.and_then(|context| context.load_baseline(baseline))
            }
            None => context,
        };
        let context = self.inside.iter().fold(context, |context, path| context?.enter_scope(path));
        Ok(Analysis::new(context.map_err(|error| Error::Load(error.to_string()))?))
    }
}

impl Root {
    fn into_input(self, edition: Edition) -> Result<Input, Error> {
        let edition = convert::edition(edition);
        Ok(match self {
            Self::Std => Input::Std { edition },
            Self::Source(path, text) => Input::File { path, text, edition, is_from_disk: false },
            Self::Project(project) => Input::Project { options: Box::new(project.0), edition },
            Self::File(path) => match std::fs::read_to_string(&path) {
                Ok(text) => Input::File { path, text, edition, is_from_disk: true },
                Err(source) => return Err(Error::Read { path, source }),
            },
        })
    }
}

impl std::str::FromStr for Edition {
    type Err = Error;

    fn from_str(year: &str) -> Result<Self, Error> {
        match year {
            "2015" => Ok(Self::E2015),
            "2018" => Ok(Self::E2018),
            "2021" => Ok(Self::E2021),
            "2024" => Ok(Self::E2024),
            _ => Err(Error::UnknownEdition(year.to_owned())),
        }
    }
}
