//! Decodes the MIR of the standard library on demand, into a `Db` that has loaded its indexes.

use std::path::Path;
use std::sync::Arc;

use core_ir::mir::ItemMir;
use core_ir::{Db, DefId};
use rustc_hash::FxHashMap;

use crate::lower::FrozenCrates;
use crate::store::CrateStore;
use crate::{MetadataError, open_store};

/// The memory-mapped metadata of a toolchain's library. Opening it runs no program and reads only
/// the root of each crate.
pub struct LibraryMir {
    store: CrateStore,
    crates: FrozenCrates,
    decoded: FxHashMap<DefId, Option<Arc<ItemMir>>>,
}

impl LibraryMir {
    /// Opens the library of `target` in `sysroot`, which must be the one that `db` has indexed.
    pub fn open(db: &Db, sysroot: &Path, target: &str) -> Result<Self, MetadataError> {
        let store = open_store(sysroot, target)?;
        let crates = FrozenCrates::find_in(db, &store)
            .ok_or_else(|| MetadataError::OtherBuild { sysroot: sysroot.to_owned() })?;
        Ok(Self { store, crates, decoded: FxHashMap::default() })
    }

    /// The MIR of the `const fn`, constant or static `def`. `None` if the metadata has none.
    pub fn mir_for_ctfe(
        &mut self,
        db: &Db,
        def: DefId,
    ) -> Result<Option<Arc<ItemMir>>, MetadataError> {
        if let Some(cached) = self.decoded.get(&def) {
            return Ok(cached.clone());
        }
        let mir = self.crates.lower_item_mir(db, &self.store, def);
        let mir = mir.map_err(|error| self.store[error.krate].file.describe(error))?;
        Ok(self.decoded.entry(def).or_insert(mir.map(Arc::new)).clone())
    }
}
