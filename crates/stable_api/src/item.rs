//! Definitions.

use serde::Serialize;
use solver_core::ir;

use crate::handle::Handle;
use crate::{Analysis, Error};

/// A definition, such as a struct, a trait or an associated type.
///
/// ```
/// use stable_api::{Analysis, TyKind};
///
/// let analysis = Analysis::std()?;
/// let ty = analysis.parse_type("HashSet<u8>")?.ty;
/// let TyKind::Adt { item, .. } = ty.kind(&analysis)? else { panic!() };
/// assert_eq!(item.name(&analysis)?, "HashSet");
/// assert_eq!(item.path(&analysis)?, "std::collections::HashSet");
/// # Ok::<(), stable_api::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize)]
pub struct Item(pub(crate) Handle<ir::DefId>);

impl Item {
    /// The name that it is declared with. Empty for an `impl Trait` type.
    pub fn name(self, analysis: &Analysis) -> Result<&str, Error> {
        Ok(analysis.context.item_name(analysis.owner.resolve(self.0)?))
    }

    /// Its shortest public path, or the path of its definition if it has none.
    pub fn path(self, analysis: &Analysis) -> Result<String, Error> {
        Ok(analysis.context.print(analysis.owner.resolve(self.0)?))
    }
}
