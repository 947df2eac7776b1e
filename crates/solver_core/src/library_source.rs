//! Loads the bodies of a standard library that was indexed from `rust-src`, for its `const fn`s.

use std::sync::{Arc, OnceLock};

use core_ir::{CrateId, Db};
use core_lower::library::reload_library_crate;

use crate::check::SourceCrate;
use crate::sources::SourceCrates;

/// `core`, `alloc` and `std`. An error is its cause, as a clause.
pub(crate) type LibrarySources = [OnceLock<Result<Arc<SourceCrate>, String>>; 3];

impl SourceCrates {
    /// `None` unless `krate` is `core`, `alloc` or `std`, and was indexed from `rust-src`.
    pub(crate) fn load_library_source(
        &self,
        db: &Db,
        krate: CrateId,
    ) -> Option<Result<Arc<SourceCrate>, &str>> {
        let project = self.project.as_ref().filter(|_| !db.is_from_metadata(krate))?;
        let (library, toolchain) = (project.library(), project.toolchain()?);
        let crates = [Some(library.core), library.alloc, library.std];
        let position = crates.iter().position(|&it| it == Some(krate))?;
        let load = || {
            let previous =
                crates[..position].last().and_then(|&it| self.load_library_source(db, it?));
            let previous = previous.transpose()?;
            let describe = |cause: &dyn std::fmt::Display| {
                format!("the source of `{}` cannot be read: {cause}", &db[db[krate].name])
            };
            let source = toolchain.describe_library_source(&toolchain.library_directory());
            let source = source.map_err(|error| describe(&error))?;
            let loaded =
                reload_library_crate(db, &source, krate, previous.as_ref().map(|it| &*it.bodies));
            Ok(self.new_source_crate(db, loaded.map_err(|error| describe(&error))?))
        };
        Some(
            self.library_sources[position]
                .get_or_init(load)
                .as_ref()
                .cloned()
                .map_err(String::as_str),
        )
    }
}
