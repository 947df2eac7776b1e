//! Checks the units of a project on behalf of `core_cargo`, which decides what has to be checked.

use std::sync::Arc;

use core_cargo::{Project, SourceCheck, UnitChecker, UnitId};
use core_check::CheckStats;
use core_ir::{BodySummary, CrateId, Db, DefId, Symbol, Ty, TyKind, TypeFlags, Walk};
use core_solve::BodyProvider;
use parking_lot::Mutex;

use crate::SharedProjectError;
use crate::check::SourceCrate;
use crate::sources::SourceCrates;

pub(crate) struct ProjectChecker<'a> {
    pub(crate) db: &'a Db,
    pub(crate) project: &'a Project,
    pub(crate) crates: &'a SourceCrates,
    pub(crate) stats: &'a Mutex<CheckStats>,
}

impl ProjectChecker<'_> {
    fn load_unit(&self, unit: UnitId) -> Result<Arc<SourceCrate>, SharedProjectError> {
        self.crates.load_unit(self.db, self.project, unit)
    }
}

impl UnitChecker for ProjectChecker<'_> {
    fn hash_options(&self) -> u64 {
        self.crates.options.tait as u64
    }

    fn format_path(&self, path: &str) -> String {
        self.crates.options.path_formatter.map_or_else(|| path.to_owned(), |format| format(path))
    }

    fn load_source(&self, unit: UnitId) -> Result<CrateId, SharedProjectError> {
        Ok(self.load_unit(unit)?.id)
    }

    fn hash_body_summaries(
        &self,
        unit: UnitId,
        opaques: &[DefId],
    ) -> Result<Vec<u128>, SharedProjectError> {
        let (db, krate) = (self.db, self.load_unit(unit)?);
        let mut hashes = vec![0; opaques.len()];
        let workers = 0..core_threads::thread_count(self.crates.options.jobs).get();
        self.crates.thread_pool.run_parallel(
            workers,
            opaques.iter().zip(&mut hashes),
            |_, tasks| {
                for (opaque, hash) in tasks {
                    *hash =
                        db.hash_body_summaries(krate.id, &collect_summaries(db, &krate, *opaque));
                }
            },
        );
        Ok(hashes)
    }

    fn check_source(
        &self,
        unit: UnitId,
        is_known_valid: &(dyn Fn(DefId) -> bool + Sync),
    ) -> Result<SourceCheck, SharedProjectError> {
        let needs_main = self.project.unit_graph()?[unit].needs_main;
        Ok(self.load_unit(unit)?.check(self.db, self.stats, needs_main, is_known_valid))
    }
}

/// Returns all that a solver can learn from the bodies of `krate` through `opaque`: its hidden type,
/// and the witnesses of the coroutines that are reachable from it, or else why one is unknown.
fn collect_summaries(
    db: &Db,
    krate: &SourceCrate,
    opaque: DefId,
) -> Vec<Result<BodySummary, Symbol>> {
    let hidden_type = krate.checker.hidden_type(db, opaque).map_err(|it| it.reason(db));
    let mut summaries = vec![hidden_type.map(BodySummary::HiddenType)];
    let (mut pending, mut visited): (Vec<Ty>, _) = (hidden_type.into_iter().collect(), Vec::new());
    while let Some(ty) = pending.pop() {
        db.walk(ty, TypeFlags::empty(), |arg, _| {
            if let Some(TyKind::Coroutine(id, _)) = arg.as_ty().map(|ty| db[ty])
                && id.owner.krate() == krate.id
                && !visited.contains(&id)
            {
                visited.push(id);
                let witness = krate.checker.coroutine_witness(db, id).map_err(|it| it.reason(db));
                pending.extend(witness.iter().flat_map(|it| it.iter()).map(|(ty, _)| *ty));
                summaries.push(witness.map(BodySummary::CoroutineWitness));
            }
            Walk::Descend
        });
    }
    summaries
}
