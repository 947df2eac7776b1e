//! A cycle of queries, and its diagnostic.

use std::cmp::Reverse;
use std::sync::Arc;

use core_ir::{Db, DefId, Diagnostic};

use super::QueryKey;

/// The maximum number of steps of a cycle that its diagnostic lists.
const MAX_LISTED_STEPS: usize = 8;

/// Queries of which each depends on the next, and the last on the first. Which one is first depends
/// on where the cycle was entered.
#[derive(Clone, Debug)]
pub struct Cycle(pub(super) Arc<[QueryKey]>);

impl FromIterator<QueryKey> for Cycle {
    fn from_iter<I: IntoIterator<Item = QueryKey>>(keys: I) -> Self {
        Self(keys.into_iter().collect())
    }
}

impl Cycle {
    /// The E0391 error, which is the same wherever the cycle was entered. It is at the first
    /// constant, or else the first body, of the crate that was loaded last.
    pub fn to_diagnostic(&self, db: &Db) -> Diagnostic {
        let rank = |key: QueryKey| {
            let (def, is_value) = (key.def(), matches!(key, QueryKey::ConstEval(..)));
            (Reverse(def.krate()), !is_value, db[def].span, key.describe(db))
        };
        let start = (0..self.0.len()).min_by_key(|&index| rank(self.0[index])).unwrap_or(0);
        let head = self.0[start];
        let message = format!("cycle detected when {}", head.describe(db));
        let steps = self.0[start + 1..].iter().chain(&self.0[..start]).take(MAX_LISTED_STEPS);
        let error =
            steps.fold(Diagnostic::new("E0391", message, db[head.def()].span), |error, step| {
                let note = format!("which requires {}", step.describe(db));
                error.with_note(note, Some(db[step.def()].span))
            });
        let defines_hidden_types = |key: &QueryKey| matches!(key, QueryKey::Typeck(_));
        match self.0.iter().all(defines_hidden_types) {
            true => error.with_note("declare the auto trait in one of the return types", None),
            false => error,
        }
    }
}

impl QueryKey {
    pub(super) fn def(self) -> DefId {
        let (Self::Typeck(def) | Self::MirBuilt(def) | Self::ConstEval(def, _)) = self;
        def
    }

    fn describe(self, db: &Db) -> String {
        let action = match self {
            Self::Typeck(_) => "type-checking",
            Self::MirBuilt(_) => "building the MIR of",
            Self::ConstEval(..) => "evaluating",
        };
        format!("{action} `{}`", db.print_short(self.def()))
    }
}
