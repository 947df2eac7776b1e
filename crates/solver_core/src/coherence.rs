//! Coherence: the overlap check and the orphan check.

use core_ir::{CrateId, DefId};
pub use core_solve::{OrphanError, Overlap, OverlapKind};

use crate::Context;

impl Context {
    /// The impls of `krate` that overlap an earlier impl or an impl in a dependency.
    pub fn find_overlaps(&self, krate: CrateId) -> Vec<Overlap> {
        // Impls in two unrelated crates cannot overlap, so the solver must see only `krate` and its
        // dependencies.
        self.with_solver_of(krate, |solver| solver.find_overlaps(&self.db, krate))
    }

    /// The impls of `krate` that the orphan rules forbid.
    pub fn find_orphans(&self, krate: CrateId) -> Vec<(DefId, OrphanError)> {
        self.with_solver_of(krate, |solver| {
            let check = |def| Some((def, solver.orphan_check(&self.db, def).err()?));
            self.db.defs_of(krate).filter_map(check).collect()
        })
    }
}
