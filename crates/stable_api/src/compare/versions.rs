//! The crates of two versions, and how completely each was loaded.

use std::io;
use std::path::PathBuf;

use serde::Serialize;

use crate::{Analysis, Cache, Crate, Diagnostic, Error, Project, convert};

/// The Cargo package of a crate. See [`Crate::package`].
#[derive(Clone, PartialEq, Eq, Hash, Debug, Serialize)]
#[non_exhaustive]
pub struct Package {
    /// The name in its manifest.
    pub name: String,
    /// The version in its manifest.
    pub version: String,
}

#[doc = since!("compare")]
impl Analysis {
    /// What [`local_crates`](Self::local_crates) would be for the
    /// [`baseline`](crate::AnalysisBuilder::baseline). Empty if there is none.
    pub fn baseline_crates(&self) -> Vec<Crate> {
        self.context.baseline_crates().iter().map(|&krate| Crate(self.owner.wrap(krate))).collect()
    }
}

#[doc = since!("compare")]
impl Crate {
    /// `None` for the standard library, and for a crate that was loaded from a file.
    pub fn package(self, analysis: &Analysis) -> Result<Option<Package>, Error> {
        let package = analysis.context.package_of(analysis.owner.resolve(self.0)?);
        Ok(package.map(|(name, version)| Package { name: name.into(), version: version.into() }))
    }

    /// The errors in its syntax, its imports and its signatures, for which rustc rejects it. This
    /// does not type-check.
    pub fn load_errors(self, analysis: &Analysis) -> Result<Vec<Diagnostic>, Error> {
        let errors = analysis.context.load_errors(analysis.owner.resolve(self.0)?);
        let errors = errors.map_err(|error| Error::Load(error.to_string()))?;
        Ok(errors.iter().map(|error| convert::diagnostic(analysis, error)).collect())
    }

    /// The parts of its source that could not be analyzed, and may declare more items.
    pub fn unanalyzed_sources(self, analysis: &Analysis) -> Result<Vec<Diagnostic>, Error> {
        let db = analysis.context.db();
        let sources = db[analysis.owner.resolve(self.0)?].unanalyzed_sources.iter();
        let diagnostics =
            sources.map(|it| solver_core::ir::Diagnostic::unsupported(&db[it.reason], it.span));
        Ok(diagnostics.map(|diagnostic| convert::diagnostic(analysis, &diagnostic)).collect())
    }
}

#[doc = since!("compare")]
impl Project {
    /// Runs cargo and rustc in `directory`, and so with its configuration and its toolchain,
    /// instead of those of the manifest's directory.
    pub fn working_directory(mut self, directory: impl Into<PathBuf>) -> Self {
        self.0.working_directory = Some(directory.into());
        self
    }
}

#[doc = since!("compare")]
impl Cache {
    /// Creates the subdirectory in which tools keep their own files, and returns its path.
    /// [`clear`](Self::clear) deletes it.
    pub fn create_tool_directory(&self) -> io::Result<PathBuf> {
        self.0.create_tool_directory()
    }
}
