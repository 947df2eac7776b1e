//! The code that the examples share.

use stable_api::{Analysis, Error, Project};

/// Loads a Cargo project, or a crate given by its root file.
pub(crate) fn load_analysis(path: &str) -> Result<Analysis, Error> {
    let builder = Analysis::builder();
    if path.ends_with(".rs") { builder.file(path) } else { builder.project(Project::new(path)) }
        .load()
}
