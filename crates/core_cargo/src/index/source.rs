//! Loads a unit from source, including its bodies.

use std::sync::atomic::Ordering;

use core_ir::Db;
use core_lower::LoadedCrate;
use core_lower::load_crate;
use core_lower::reload_crate;
use core_resolve::Purpose;

use super::{IndexedCrate, Indexer};
use crate::ProjectError;
use crate::unit_graph::UnitId;

impl Indexer {
    pub(crate) fn load_source(&self, db: &Db, unit: UnitId) -> Result<LoadedCrate, ProjectError> {
        let graph = self.graph();
        self.load_dependencies(db, unit)?;
        let _loading = self.loading[unit.index()].lock();
        // A check has announced its units already, and waits for cargo at its end.
        let is_standalone = !self.runner.is_pending(unit);
        if is_standalone {
            self.runner.set_pending_units(&graph.with_dependencies([unit]));
        }
        let result = self.read_source(db, unit);
        if is_standalone {
            self.runner.wait_for_cargo();
            self.runner.cargo.options.progress.report(crate::Progress::Idle);
        }
        result.map_err(|reason| ProjectError::NoBodies { name: graph[unit].name.clone(), reason })
    }

    fn read_source(&self, db: &Db, unit: UnitId) -> Result<LoadedCrate, String> {
        let build_result = self.needs_artifact(unit).then(|| self.runner.wait_for_result(unit));
        // Any body may test a `cfg` that the failed script would have set.
        if let Some(Err(error)) = build_result {
            return Err(format!("it has a build script, but {error}"));
        }
        let (mut input, host) = self.create_input_and_host(db, unit, build_result.as_ref());
        input.purpose = Purpose::Check;
        input.threads = self.runner.cargo.options.thread_count();
        input.thread_pool = self.runner.cargo.options.thread_pool.clone();
        let result = match self.crate_of(unit) {
            Some(krate) => reload_crate(db, krate, input),
            None => load_crate(db, input),
        };
        let loaded = result.map_err(|error| error.to_string())?;
        host.record_macro_inputs(db, &loaded.source);
        let contents = self.hash_contents(db, unit, &host, Some(&loaded.source));
        self.body_inputs[unit.index()].lock().add_load(host.clone(), contents.tokens.clone());
        match self.loaded[unit.index()].get() {
            Some(indexed) if indexed.hashes.has_contents(&contents) => {}
            Some(_) => self.has_mixed_sources.store(true, Ordering::Relaxed),
            None => {
                let (krate, fingerprint) = (loaded.id, host.complete_fingerprint());
                let indexed =
                    IndexedCrate { krate, contents, fingerprint, reports_script_error: false };
                self.register_crate(
                    db,
                    unit,
                    self.input_hash(unit, build_result.as_ref()),
                    indexed,
                );
            }
        }
        Ok(loaded)
    }
}
