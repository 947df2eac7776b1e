//! Caches body summaries, so that a later run need not read the source of their crate.
//!
//! A body can read files and variables that the crate's index does not, so each entry has its own
//! fingerprint.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use core_ir::{BodySummary, Db};
use core_resolve::SourceHashes;

use super::Indexer;
use super::host::CrateHost;
use crate::cache::CacheDirectory;
use crate::digest::Digest;
use crate::fingerprint::Fingerprint;
use crate::unit_graph::UnitId;

/// The inputs of all the results that this process has obtained from one unit's bodies.
#[derive(Default)]
pub(super) struct BodyInputs {
    /// One host per load of the source. Each keeps recording inputs while bodies are lowered.
    hosts: Vec<Arc<CrateHost>>,
    /// The hashes of the last load.
    pub(super) tokens: Option<Arc<SourceHashes>>,
    /// The inputs of the entries that were read from the cache.
    cached: Fingerprint,
}

impl BodyInputs {
    pub(super) fn add_load(&mut self, host: Arc<CrateHost>, tokens: Option<Arc<SourceHashes>>) {
        self.hosts.push(host);
        self.tokens = tokens;
    }
}

impl Indexer {
    /// Returns the summary cached for the loaded `unit` under `body_key`, or else the result of
    /// `compute`.
    pub(crate) fn body_summary<E>(
        &self,
        db: &Db,
        unit: UnitId,
        body_key: impl std::hash::Hash,
        compute: impl FnOnce() -> Result<BodySummary, E>,
    ) -> Result<BodySummary, E> {
        let (cache, Some(loaded)) =
            (&self.runner.cargo.options.cache, self.loaded[unit.index()].get())
        else {
            return compute();
        };
        let key =
            self.cache_key(unit).related_key(CacheDirectory::BodySummaries, Digest::of(body_key));
        let is_rechecked = self.runner.cargo.options.rechecks
            && (!self.graph()[unit].is_downloaded || self.graph().targets().contains(&unit));
        if !is_rechecked
            && let Some((fingerprint, (source_hash, bytes))) =
                cache.load_with_fingerprint::<(Digest, Vec<u8>)>(&key)
            && source_hash == loaded.deep_source_hash
            && let Ok(summary) = db.read_body_summary(bytes)
        {
            self.add_cached_body_inputs(unit, &fingerprint);
            return Ok(summary);
        }
        let summary = compute()?;
        if let Some(fingerprint) = self.collect_body_inputs(unit) {
            let bytes = db.write_body_summary(loaded.krate, &summary);
            cache.store(&key, &fingerprint, &(loaded.deep_source_hash, bytes));
        }
        Ok(summary)
    }

    /// Records that a cached result of the bodies of `unit`, with this `fingerprint`, is in use.
    pub(super) fn add_cached_body_inputs(&self, unit: UnitId, fingerprint: &Fingerprint) {
        self.runner.cargo.inputs.track(fingerprint);
        let cached = &mut self.body_inputs[unit.index()].lock().cached;
        cached.extend(fingerprint);
        cached.remove_duplicates();
    }

    /// Returns the inputs that the bodies of `unit` and of its dependencies have read so far, and
    /// their source hashes do not cover. `None` if no result of those bodies may be cached.
    pub(super) fn collect_body_inputs(&self, unit: UnitId) -> Option<Fingerprint> {
        let mut fingerprint = Fingerprint::default();
        for id in self.graph().with_dependencies([unit]) {
            let inputs = self.body_inputs[id.index()].lock();
            fingerprint.extend(&inputs.cached);
            for host in &inputs.hosts {
                // Without token hashes, nothing covers the output of a macro with unknown inputs.
                if inputs.tokens.is_none() {
                    host.complete_fingerprint()?;
                }
                fingerprint.extend(&host.collect_late_inputs());
            }
        }
        fingerprint.remove_duplicates();
        (!self.has_mixed_sources.load(Ordering::Relaxed)).then_some(fingerprint)
    }
}
