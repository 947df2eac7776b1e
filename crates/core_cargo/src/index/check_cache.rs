//! Reuses the result of a unit's previous check, as a whole or body by body.
//!
//! Suppose that `app` depends on `base`, and the body of `base::parse` is edited.
//!
//! 1. `base` has a new source hash, so it is read. Its interface hash is the same.
//! 2. If `parse` defines a hidden type, that is inferred and hashed. Suppose that it is the same.
//!    Then so is the *export* hash, which covers all that any check can learn about `base`.
//! 3. A definition is skipped if it was valid with the same export hash and the same tokens. That
//!    leaves `parse`, and the definitions that had diagnostics.
//! 4. `app` has the same source and sees the same export hash, so it is not read. If it had
//!    diagnostics, they may point into `base`, so it is read and step 3 applies to it.

use std::sync::Arc;

use core_ir::{Db, DefId, Diagnostic, OpaqueOrigin};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::hashes::CrateHashes;
use super::{Indexer, SourceCheck, UnitChecker};
use crate::ProjectError;
use crate::cache::{CacheDirectory, CacheKey};
use crate::digest::Digest;
use crate::unit_graph::UnitId;

/// The cache entry of a check. Its fingerprint covers the inputs that no source hash does.
#[derive(Serialize, Deserialize)]
struct CheckEntry {
    /// The result of [`UnitCheck::hash_inputs`].
    input_hash: Digest,
    /// Covers the unit's interface, and the export hashes of its dependencies.
    interface_hash: Digest,
    /// The hash of the hidden type of each opaque type.
    summaries: Vec<u128>,
    /// `None` if there are none.
    diagnostics: Option<Vec<u8>>,
    /// The token hashes of the definitions that had no diagnostic, sorted.
    valid_defs: Vec<[u8; 16]>,
}

impl CheckEntry {
    fn export_hash(&self) -> Digest {
        Digest::of((self.interface_hash, &self.summaries))
    }

    fn has_valid_def(&self, token_hash: u128) -> bool {
        self.valid_defs.binary_search(&token_hash.to_le_bytes()).is_ok()
    }
}

/// The check of one unit whose dependencies are done.
pub(super) struct UnitCheck<'a> {
    pub(super) indexer: &'a Indexer,
    pub(super) db: &'a Db,
    pub(super) checker: &'a dyn UnitChecker,
    pub(super) unit: UnitId,
    /// Covers the export hashes of its dependencies.
    pub(super) dependency_hash: Digest,
}

pub(super) struct UnitResult {
    pub(super) diagnostics: Vec<Diagnostic>,
    pub(super) export_hash: Digest,
}

impl UnitCheck<'_> {
    /// Loads the unit's index and returns the previous result, if no input has changed.
    pub(super) fn reuse_result(&self) -> Option<UnitResult> {
        let entry = self.load_entry()?;
        let is_unchanged = |hashes: &CrateHashes| {
            entry.input_hash == self.hash_inputs(hashes, entry.diagnostics.is_some())
        };
        if !self.indexer.load_cached_without_building(self.db, self.unit, is_unchanged) {
            return None;
        }
        let export_hash = entry.export_hash();
        let diagnostics = entry.diagnostics.map(|bytes| self.db.read_diagnostics(bytes));
        let diagnostics = diagnostics.transpose().ok()?.unwrap_or_default();
        Some(UnitResult { diagnostics, export_hash })
    }

    /// Reads the unit's source, checks what has changed, and caches the result.
    pub(super) fn check_source(&self) -> Result<UnitResult, Arc<ProjectError>> {
        let Self { indexer, db, checker, unit, dependency_hash } = *self;
        let krate = checker.load_source(unit)?;
        let tokens = indexer.body_inputs[unit.index()].lock().tokens.clone();
        let hashes = indexer.loaded[unit.index()].get().expect("its source is loaded").hashes;
        let interface_hash =
            Digest::of((dependency_hash, hashes.interface, tokens.as_ref().map(|it| it.interface)));
        // Without token hashes, the interface hash covers the bodies too.
        let (token_hashes, opaques): (&[u128], Vec<DefId>) = match &tokens {
            Some(tokens) => (
                &tokens.defs,
                db.defs_of(krate).filter(|&def| db[def].as_opaque().is_some()).collect(),
            ),
            None => (&[], Vec::new()),
        };
        // Any body can define the opaque type of an alias.
        let is_alias =
            |&def: &DefId| db[def].as_opaque().is_some_and(|it| it.origin == OpaqueOrigin::Alias);
        let previous = (self.load_entry()).filter(|entry| {
            entry.interface_hash == interface_hash && !opaques.iter().any(is_alias)
        });
        let is_unchanged = |entry: &CheckEntry, def: DefId| {
            token_hashes.get(def.index()).is_some_and(|&hash| entry.has_valid_def(hash))
        };
        let reused_summaries = match &previous {
            Some(entry) => self.reuse_summaries(entry, &opaques, |def| is_unchanged(entry, def))?,
            None => None,
        };
        let are_opaques_valid = reused_summaries.is_some();
        let summaries =
            reused_summaries.map_or_else(|| checker.hash_body_summaries(unit, &opaques), Ok)?;
        let previous = previous.filter(|entry| entry.summaries == summaries);
        let is_known_valid = |def: DefId| {
            previous.as_ref().is_some_and(|entry| is_unchanged(entry, def))
                || (are_opaques_valid && opaques.binary_search(&def).is_ok())
        };
        let SourceCheck { diagnostics, diagnosed_defs } =
            checker.check_source(unit, &is_known_valid)?;

        let diagnosed: Option<FxHashSet<_>> = diagnosed_defs.map(FxHashSet::from_iter);
        let is_valid = |&(def, _): &(DefId, _)| {
            diagnosed.as_ref().map_or_else(|| is_known_valid(def), |all| !all.contains(&def))
        };
        let valid = db.defs_of(krate).zip(token_hashes).filter(is_valid);
        let mut valid_defs: Vec<_> = valid.map(|(_, hash)| hash.to_le_bytes()).collect();
        valid_defs.sort_unstable();
        let entry = CheckEntry {
            input_hash: self.hash_inputs(&hashes, !diagnostics.is_empty()),
            interface_hash,
            summaries,
            diagnostics: (!diagnostics.is_empty())
                .then(|| db.write_diagnostics(krate, &diagnostics)),
            valid_defs,
        };
        if let Some(fingerprint) = indexer.collect_body_inputs(unit) {
            indexer.runner.cargo.options.cache.store(&self.cache_key(), &fingerprint, &entry);
        }
        Ok(UnitResult { diagnostics, export_hash: entry.export_hash() })
    }

    /// Returns the summaries of `previous` if they still hold, after inferring only those of
    /// `opaques` whose function has changed. Another can change only through one of these.
    fn reuse_summaries(
        &self,
        previous: &CheckEntry,
        opaques: &[DefId],
        is_unchanged: impl Fn(DefId) -> bool,
    ) -> Result<Option<Vec<u128>>, Arc<ProjectError>> {
        if previous.diagnostics.is_some() {
            return Ok(None);
        }
        let db = self.db;
        let is_edited = |&(opaque, _): &(DefId, u128)| {
            !db.ancestors(opaque)
                .find(|&def| db[def].as_opaque().is_none())
                .is_some_and(&is_unchanged)
        };
        let all = opaques.iter().copied().zip(previous.summaries.iter().copied());
        let (edited, expected): (Vec<_>, Vec<_>) = all.filter(is_edited).unzip();
        let actual = self.checker.hash_body_summaries(self.unit, &edited)?;
        Ok((actual == expected).then(|| previous.summaries.clone()))
    }

    /// Hashes what the result depends on. Only a diagnostic can depend on positions in other crates.
    fn hash_inputs(&self, hashes: &CrateHashes, has_diagnostics: bool) -> Digest {
        let wording = has_diagnostics.then(|| {
            let root_file = self.indexer.graph()[self.unit].root_file.to_string_lossy();
            (
                self.indexer.hash_dependencies(self.unit, |it| it.deep_source_hash),
                self.checker.format_path(&root_file),
            )
        });
        Digest::of((self.dependency_hash, hashes.source, wording))
    }

    fn load_entry(&self) -> Option<CheckEntry> {
        let options = &self.indexer.runner.cargo.options;
        let key = (!options.rechecks).then(|| self.cache_key())?;
        let (fingerprint, entry) = options.cache.load_with_fingerprint(&key)?;
        self.indexer.add_cached_body_inputs(self.unit, &fingerprint);
        Some(entry)
    }

    fn cache_key(&self) -> CacheKey {
        let extension = Digest::of(self.checker.hash_options());
        self.indexer.cache_key(self.unit).related_key(CacheDirectory::Checks, extension)
    }
}
