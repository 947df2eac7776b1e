//! Hashes of the encoded IR that do not depend on source positions.
//!
//! They come from the same `Codec` impls as an index, so they cover every field that is stored.

use xxhash_rust::xxh3::xxh3_128;

use super::Section;
use super::codec::Codec;
use super::write::Encoder;
use crate::{BodySummary, CrateId, Db, Symbol};

/// The result of [`Db::hash_items`].
pub struct ItemsHash {
    pub hash: u128,
    /// The other crates whose source positions are in the items.
    pub located_crates: Vec<CrateId>,
}

impl Db {
    /// Hashes everything in the index of `krate` other than spans and line tables.
    pub fn hash_items(&self, krate: CrateId) -> ItemsHash {
        let mut out = Encoder::without_positions(self, krate);
        let sections = out.encode_crate(krate, &Default::default());
        let mut located_crates = out.located_crates.take().unwrap_or_default();
        located_crates.retain(|&other| other != krate);
        ItemsHash { hash: xxh3_128(&out.finish(sections)), located_crates }
    }

    /// Hashes the body summaries of `krate` without their spans. An `Err` says why there is none.
    pub fn hash_body_summaries(
        &self,
        krate: CrateId,
        summaries: &[Result<BodySummary, Symbol>],
    ) -> u128 {
        let mut out = Encoder::without_positions(self, krate);
        let table = out.encode_table(summaries, |out, summary| {
            summary.is_ok().encode(out);
            match summary {
                Ok(summary) => summary.encode(out),
                Err(reason) => reason.encode(out),
            }
        });
        xxh3_128(&out.finish([(Section::Header, table.finish())]))
    }
}
