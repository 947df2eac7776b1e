//! Why a unit has no build artifact.

/// The cause of a failed or skipped build. Its message completes that of a diagnostic.
#[derive(Clone, PartialEq, Eq, Hash, Debug, thiserror::Error)]
pub(crate) enum BuildError {
    #[error("build scripts and procedural macros are turned off")]
    Disabled,
    #[error("`{package}` does not compile: {message}")]
    CompileCrate { package: String, message: String },
    #[error("the build script of `{package}` does not compile: {message}")]
    CompileScript { package: String, message: String },
    /// `stderr` is the first informative line that the script printed.
    #[error(
        "the build script of `{package}` failed{}",
        stderr.as_ref().map(|line| format!(": {line}")).unwrap_or_default()
    )]
    RunScript { package: String, stderr: Option<String> },
    /// Cargo reported an error that belongs to no unit.
    #[error("cargo failed: {0}")]
    Cargo(String),
    /// Cargo could not be started, or had no usable target directory.
    #[error("{0}")]
    Environment(String),
}
