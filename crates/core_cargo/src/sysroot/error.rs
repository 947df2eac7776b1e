//! The errors of finding a toolchain and loading its standard library.

use std::io;
use std::path::PathBuf;

use core_ir::IndexError;
use core_lower::LoadError;
use core_rmeta::MetadataError;

/// Why a toolchain or its standard library cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ToolchainError {
    #[error("cannot run {}: {cause}", program.display())]
    CannotRun { program: PathBuf, cause: io::Error },
    #[error("{} failed: {message}", program.display())]
    Failed { program: PathBuf, message: String },
    #[error(
        "the standard library of Rust {release} for {target} must be read from its source, which \
         is not at {}; install it with `{command}`",
        library.display()
    )]
    NoSource { release: String, target: String, library: PathBuf, command: String },
    #[error(
        "the standard library for {target} is not installed; install it with `rustup target add \
         {target}`, or its source with `{source_command}`"
    )]
    NoTarget { target: String, source_command: String },
    #[error("cannot read the standard library: {0}")]
    Metadata(#[from] MetadataError),
    #[error("cannot fetch the packages that the standard library depends on: {0}")]
    NoPackages(Box<ToolchainError>),
    #[error("cannot read the standard library: {0}")]
    Source(#[from] LoadError),
    #[error("cannot load the standard library: {0}")]
    Index(#[from] IndexError),
    #[error("cannot prepare the standard library: {0}")]
    Io(#[from] io::Error),
}
