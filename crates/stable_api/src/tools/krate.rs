//! Crates, and item lookup by path.

use serde::Serialize;
use solver_core::ir;

use crate::convert::{self, Converter};
use crate::handle::Handle;
use crate::{Analysis, Error, Item};

/// A loaded crate.
///
/// ```
/// let analysis = stable_api::Analysis::builder().source("shapes.rs", "pub struct Dot;").load()?;
/// let krate = analysis.local_crates()?[0];
/// assert_eq!(krate.name(&analysis)?, "shapes");
/// let names = krate.items(&analysis)?.map(|item| item.name(&analysis));
/// assert_eq!(names.collect::<Result<Vec<_>, _>>()?, ["shapes", "Dot"]);
/// # Ok::<(), stable_api::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize)]
pub struct Crate(pub(crate) Handle<ir::CrateId>);

impl Crate {
    /// Its name, with `_` for `-`.
    pub fn name(self, analysis: &Analysis) -> Result<&str, Error> {
        self.root(analysis)?.name(analysis)
    }

    /// Its root module.
    pub fn root(self, analysis: &Analysis) -> Result<Item, Error> {
        Ok(Converter::new(analysis).item(analysis.owner.resolve(self.0)?.root()))
    }

    /// All its definitions, including private ones, starting with the root module. This includes
    /// impls, their associated items, and enum variants.
    pub fn items(
        self,
        analysis: &Analysis,
    ) -> Result<impl ExactSizeIterator<Item = Item> + use<>, Error> {
        let owner = analysis.owner;
        let defs = analysis.context.db().defs_of(owner.resolve(self.0)?);
        #[cfg(core_feature = "anon_consts")]
        let defs = Vec::from_iter(defs.filter(|&def| !analysis.context.db()[def].is_anon_const()))
            .into_iter();
        Ok(defs.map(move |def| Item(owner.wrap(def))))
    }

    /// The crates that it depends on directly.
    pub fn dependencies(self, analysis: &Analysis) -> Result<Vec<Crate>, Error> {
        let header = &analysis.context.db()[analysis.owner.resolve(self.0)?];
        Ok(header.dependencies.iter().map(|&krate| Self(analysis.owner.wrap(krate))).collect())
    }
}

impl Analysis {
    /// The crates that a goal can name. In a project, this loads them all.
    ///
    /// ```
    /// let analysis = stable_api::Analysis::std()?;
    /// assert!(analysis.crates()?.iter().any(|krate| krate.name(&analysis).unwrap() == "core"));
    /// # Ok::<(), stable_api::Error>(())
    /// ```
    pub fn crates(&self) -> Result<Vec<Crate>, Error> {
        let crates = self.context.load_all().map_err(|error| Error::Load(error.to_string()))?;
        Ok(crates.iter().map(|&krate| Crate(self.owner.wrap(krate))).collect())
    }

    /// The crate that was loaded from a file, or the crates of a project's selected packages. Empty
    /// if only the standard library is loaded.
    pub fn local_crates(&self) -> Result<Vec<Crate>, Error> {
        let local = self.context.local_crates().map_err(convert::query_error)?;
        Ok(local.into_iter().map(|krate| Crate(self.owner.wrap(krate))).collect())
    }

    /// The item at `path`, which resolves as in a goal. The last segment can name an associated
    /// item of a trait or of an inherent impl. The type namespace is searched first, then the value
    /// namespace, then the macro namespace.
    ///
    /// ```
    /// use stable_api::{Analysis, ItemKind};
    ///
    /// let analysis = Analysis::std()?;
    /// assert_eq!(analysis.item("std::mem::swap")?.kind(&analysis)?, ItemKind::Function);
    /// assert_eq!(analysis.item("Iterator::Item")?.kind(&analysis)?, ItemKind::AssocType);
    /// assert!(analysis.item("Vec::shove").is_err());
    /// # Ok::<(), stable_api::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::Question`] if `path` is not a path, or names no item.
    pub fn item(&self, path: &str) -> Result<Item, Error> {
        let def = self.context.find_item(path).map_err(convert::query_error)?;
        Ok(Converter::new(self).item(def))
    }
}
