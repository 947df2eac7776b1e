//! Handles: core values tagged with the analysis that created them.

use std::hash::{BuildHasher, RandomState};

use crate::Error;

/// Identifies an analysis. It is random, so no global counter is needed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct AnalysisId(u64);

/// A core value that only the analysis that created it can resolve.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Handle<T> {
    owner: AnalysisId,
    raw: T,
}

impl AnalysisId {
    pub(crate) fn unique() -> Self {
        Self(RandomState::new().hash_one(()))
    }

    pub(crate) fn wrap<T>(self, raw: T) -> Handle<T> {
        Handle { owner: self, raw }
    }

    pub(crate) fn resolve<T>(self, handle: Handle<T>) -> Result<T, Error> {
        if handle.owner == self { Ok(handle.raw) } else { Err(Error::ForeignHandle) }
    }
}

impl<T: std::fmt::Debug> std::fmt::Debug for Handle<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.raw.fmt(f)
    }
}

impl<T: std::fmt::Debug> serde::Serialize for Handle<T> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{self:?}"))
    }
}
