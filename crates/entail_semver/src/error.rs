//! The errors that prevent a comparison.

use std::path::PathBuf;

/// The result of a query of the analysis.
pub(crate) type QueryResult<T> = Result<T, stable_api::Error>;

/// Why two versions could not be compared.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The crates could not be loaded.
    #[error(transparent)]
    Analysis(#[from] stable_api::Error),
    /// A version has an error in its syntax, its imports or its signatures.
    #[error("the {version} version does not compile: {}: {}", error.position, error.message)]
    InvalidSource {
        /// `baseline` or `current`.
        version: &'static str,
        /// The first error.
        error: stable_api::Diagnostic,
    },
    /// Cargo or git failed.
    #[error("cannot {action}: {message}")]
    Command {
        /// The purpose of the command.
        action: String,
        /// Its standard error, or why it could not be started.
        message: String,
    },
    /// A file could not be read or written.
    #[error("cannot access `{}`", path.display())]
    Io {
        /// The file or the directory.
        path: PathBuf,
        /// The underlying error.
        source: std::io::Error,
    },
    /// The options select no library, or name a package, a version or a feature that does not exist.
    #[error("{0}")]
    Selection(String),
    /// A manifest has an invalid `metadata.entail.semver` table.
    #[error("invalid `metadata.entail.semver` in `{}`: {message}", manifest.display())]
    Configuration {
        /// The manifest.
        manifest: PathBuf,
        /// The invalid key or value.
        message: String,
    },
}

impl Error {
    pub(crate) fn for_path(path: impl Into<PathBuf>) -> impl FnOnce(std::io::Error) -> Self {
        |source| Self::Io { path: path.into(), source }
    }
}
