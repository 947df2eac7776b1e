//! The output of one crate's macro calls, kept from one run to the next.
//!
//! A call is keyed by its library and by the request that the server would get. Offsets are made
//! relative to the call's first token in each file, so a call that only moves is still found.

use std::env;
use std::ffi::OsString;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::protocol::Expansion;
use super::purity::HiddenInputs;
use super::spans::SpanTable;
use super::tables::FlatTree;
use crate::digest::Digest;

/// The variables that a shell changes by itself.
const VOLATILE_VARIABLES: [&str; 4] = ["_", "OLDPWD", "PWD", "SHLVL"];

/// The form in which the cache stores the output of calls.
pub(crate) type StoredExpansions = Vec<(Digest, StoredExpansion)>;

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredExpansion {
    /// The hash of the environment, if the library can read it.
    environment: Option<Digest>,
    expansion: Expansion,
}

pub(super) struct ExpansionMemo {
    environment: Digest,
    previous: FxHashMap<Digest, StoredExpansion>,
    /// The calls of this run.
    current: StoredExpansions,
    has_new_calls: bool,
}

impl ExpansionMemo {
    /// `added_variables` are those that the server has in addition to this process's.
    pub(super) fn new(previous: StoredExpansions, added_variables: &[(String, String)]) -> Self {
        let is_stable = |(name, _): &(OsString, _)| !VOLATILE_VARIABLES.iter().any(|it| name == it);
        let mut inherited: Vec<_> = env::vars_os().filter(is_stable).collect();
        inherited.sort_unstable();
        Self {
            environment: Digest::of((inherited, added_variables)),
            previous: previous.into_iter().collect(),
            current: Vec::new(),
            has_new_calls: false,
        }
    }

    /// Passes the previous output of the call `key` to `decode`, with the offsets of `span_table`.
    pub(super) fn reuse<T>(
        &mut self,
        key: Digest,
        span_table: &SpanTable<'_>,
        decode: impl FnOnce(&FlatTree<String>, &[u32]) -> Option<T>,
    ) -> Option<T> {
        let stored = self.previous.remove(&key)?;
        if stored.environment.is_some_and(|hash| hash != self.environment) {
            return None;
        }
        let mut rows = stored.expansion.span_data_table.clone();
        span_table.rebase_rows(&mut rows, u32::wrapping_add);
        let output = decode(&stored.expansion.tree, &rows);
        self.current.push((key, stored));
        output
    }

    /// Records the output of the call `key`, unless it has inputs that the key does not cover.
    pub(super) fn record(
        &mut self,
        key: Digest,
        span_table: &SpanTable<'_>,
        mut expansion: Expansion,
        hidden_inputs: HiddenInputs,
    ) {
        let environment = match hidden_inputs {
            HiddenInputs::None => None,
            HiddenInputs::Variables => Some(self.environment),
            HiddenInputs::Unknown => return,
        };
        span_table.rebase_rows(&mut expansion.span_data_table, u32::wrapping_sub);
        self.current.push((key, StoredExpansion { environment, expansion }));
        self.has_new_calls = true;
    }

    /// Returns the calls of this run, if the cache lacks any of them.
    pub(super) fn into_changed_calls(self) -> Option<StoredExpansions> {
        self.has_new_calls.then_some(self.current)
    }
}
