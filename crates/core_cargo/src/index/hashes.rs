//! The hashes of a loaded crate, which decide what an edit invalidates.
//!
//! | Hash | Changes with | Keys |
//! |---|---|---|
//! | `interface` | Signatures, impls, constants and macros, also those of dependencies | The indexes of dependents, and results that say that code is valid |
//! | `source` | Any byte that the crate reads | Diagnostics and body summaries, which have positions |
//!
//! So a result with a position is never adjusted. It is computed again when its code moves.

use std::sync::Arc;

use core_ir::{CrateId, Db};
use core_resolve::{ResolvedCrate, SourceHashes};
use serde::{Deserialize, Serialize};

use super::Indexer;
use super::host::CrateHost;
use crate::digest::Digest;
use crate::unit_graph::UnitId;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct CrateHashes {
    /// Covers the bytes of the index, and the inputs that its fingerprint does not.
    pub(super) index: Digest,
    pub(super) interface: Digest,
    /// Covers `index`, and [`ContentHashes::all`].
    pub(super) source: Digest,
    /// False if the index has a position in another crate, which can move without notice.
    pub(super) is_cacheable: bool,
}

/// The hashes of what one load of a crate has read.
pub(super) struct ContentHashes {
    /// Covers the files and variables, and the output of macros.
    pub(super) all: Digest,
    /// `None` for a crate whose every change counts as one of its interface.
    pub(super) tokens: Option<Arc<SourceHashes>>,
}

impl CrateHashes {
    pub(super) fn has_contents(&self, contents: &ContentHashes) -> bool {
        self.source == Digest::of((self.index, contents.all))
    }
}

impl Indexer {
    /// Ends the loading of `unit` through `host`. `source` is `None` if its crate is a stub.
    pub(super) fn hash_contents(
        &self,
        db: &Db,
        unit: UnitId,
        host: &CrateHost,
        source: Option<&ResolvedCrate>,
    ) -> ContentHashes {
        let source = source.filter(|_| !self.graph()[unit].is_downloaded);
        let tokens = source.and_then(|source| source.hash_source(db)).map(Arc::new);
        let expanded = tokens.as_ref().map(|it| (it.interface, &it.defs));
        ContentHashes { all: Digest::of((host.finish_loading(), expanded)), tokens }
    }

    pub(super) fn compute_hashes(
        &self,
        db: &Db,
        unit: UnitId,
        krate: CrateId,
        index: Digest,
        contents: &ContentHashes,
    ) -> CrateHashes {
        let source = Digest::of((index, contents.all));
        let Some(tokens) = &contents.tokens else {
            return CrateHashes { index, interface: source, source, is_cacheable: true };
        };
        let items = db.hash_items(krate);
        let is_editable =
            |id: UnitId, krate| !self.graph()[id].is_downloaded && self.crate_of(id) == Some(krate);
        let mut located = items.located_crates.into_iter();
        let is_cacheable = !located.any(|it| self.graph().unit_ids().any(|id| is_editable(id, it)));
        // A script's variables and files matter only through the tokens that they produce.
        let has_script = self.graph()[unit].script.is_some();
        let build_result = has_script.then(|| self.runner.wait_for_result(unit));
        let script_cfg = build_result.as_ref().map(|result| {
            result.as_ref().map(|artifact| artifact.script_output().map(|output| &output.cfg))
        });
        let dependencies = self.hash_dependencies(unit, |it| it.hashes.interface);
        let interface = Digest::of((dependencies, script_cfg, items.hash, tokens.interface));
        CrateHashes { index, interface, source, is_cacheable }
    }
}
