//! Formats source locations and file paths for text output.

use std::path::{Path, PathBuf};

use stable_api::Position;

/// `text`, followed by the file and line of `position` if there is one.
pub(crate) fn append_location(text: &str, position: &Option<Position>) -> String {
    match position {
        Some(Position { file, line, .. }) => format!("{text} ({}:{line})", shorten_path(file)),
        None => text.to_owned(),
    }
}

/// `file` relative to cargo's registry sources if it is there, and otherwise to the working
/// directory if it is inside it.
pub(crate) fn shorten_path(file: &str) -> String {
    let path = Path::new(file);
    let registry = PathBuf::from_iter(["registry", "src"]);
    let is_in_registry =
        |directory: &&Path| directory.parent().is_some_and(|it| it.ends_with(&registry));
    let registry_directory = path.ancestors().find(is_in_registry).map(Path::to_owned);
    let base = registry_directory.or_else(|| std::env::current_dir().ok());
    base.and_then(|base| path.strip_prefix(base).ok()).unwrap_or(path).display().to_string()
}
