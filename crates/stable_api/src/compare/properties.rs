//! Properties of items that their declarations imply, but do not state.

use serde::Serialize;

use crate::convert::{self, Converter};
use crate::{Analysis, Error, Item, Predicate, Ty};

/// How the subtyping of a type follows that of one of its arguments.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Variance {
    /// In the same direction, as `Vec<T>` does.
    Covariant,
    /// In the opposite direction, as `fn(T)` does.
    Contravariant,
    /// The arguments must be equal, as in `Cell<T>`.
    Invariant,
    /// No field uses the parameter.
    Bivariant,
}

/// Derived properties.
///
/// ```
/// use stable_api::Analysis;
/// use stable_api::compare::Variance;
///
/// let analysis = Analysis::std()?;
/// let guard = analysis.item("std::cell::RefMut")?;
/// assert_eq!(guard.variances(&analysis)?, [Variance::Covariant, Variance::Invariant]);
/// assert_eq!(guard.params_accessed_by_drop(&analysis)?, Some(vec![true, false]));
/// assert_eq!(guard.public_path(&analysis)?, Some(vec!["cell", "RefMut"]));
/// # Ok::<(), stable_api::Error>(())
/// ```
#[doc = since!("compare")]
impl Item {
    /// The variance of each generic parameter of a struct, an enum or a union.
    pub fn variances(self, analysis: &Analysis) -> Result<Vec<Variance>, Error> {
        let variances = analysis.context.variances(self.def(analysis)?);
        Ok(variances.into_iter().map(convert::compare::variance).collect())
    }

    /// For each generic parameter of a struct, an enum or a union, whether a borrow in its argument
    /// must still be valid when a value is dropped. `None` if dropping one never runs code.
    pub fn params_accessed_by_drop(self, analysis: &Analysis) -> Result<Option<Vec<bool>>, Error> {
        Ok(analysis.context.params_accessed_by_drop(self.def(analysis)?))
    }

    /// The segments of the shortest public path from the root of its crate, if a module exports it.
    pub fn public_path(self, analysis: &Analysis) -> Result<Option<Vec<&str>>, Error> {
        let (db, mut def) = (analysis.context.db(), self.def(analysis)?);
        let mut segments = Vec::new();
        while def != def.krate().root() {
            let Some(export) = db.export_of(def) else { return Ok(None) };
            segments.insert(0, &db[export.name]);
            def = export.module;
        }
        Ok(Some(segments))
    }
}

#[doc = since!("compare")]
impl Ty {
    /// The declared bounds of an `impl Trait` type or a projection, for its arguments.
    pub fn bounds(self, analysis: &Analysis) -> Result<Vec<Predicate>, Error> {
        let bounds = analysis.context.alias_bounds(analysis.owner.resolve(self.0)?);
        Ok(Converter::new(analysis).predicates(bounds.into_iter()))
    }
}
