//! Detects that an input has changed since this process read it.

use std::io;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::fingerprint::{Fingerprint, Freshness};

/// The inputs of everything that one analysis has loaded so far.
#[derive(Default)]
pub struct InputTracker {
    own: Mutex<Fingerprint>,
    shared: Mutex<Vec<Arc<Mutex<Fingerprint>>>>,
}

impl InputTracker {
    /// Reads a file and tracks it, whether or not it exists.
    pub fn read_file(&self, path: &Path) -> io::Result<Vec<u8>> {
        let mut fingerprint = Fingerprint::default();
        let contents = fingerprint.read_file(path);
        self.track(&fingerprint);
        contents
    }

    /// Tracks a file from which the caller has read `contents`.
    pub fn track_file(&self, path: &Path, contents: &[u8]) {
        self.own.lock().add_contents(path, contents);
    }

    /// Checks every tracked input, which takes one `stat` call for most.
    pub fn has_changed(&self) -> bool {
        let is_stale =
            |fingerprint: &Mutex<Fingerprint>| fingerprint.lock().check() == Freshness::Stale;
        is_stale(&self.own) || self.shared.lock().iter().any(|fingerprint| is_stale(fingerprint))
    }

    pub(crate) fn track(&self, fingerprint: &Fingerprint) {
        self.own.lock().extend(fingerprint);
    }

    /// Creates an empty fingerprint, and tracks any input that is added to it later.
    pub(crate) fn create_fingerprint(&self) -> Arc<Mutex<Fingerprint>> {
        let fingerprint = Arc::default();
        self.shared.lock().push(Arc::clone(&fingerprint));
        fingerprint
    }
}
