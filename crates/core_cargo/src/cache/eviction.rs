//! Deletes cache entries, without breaking a run that is in progress.
//!
//! A run can lose any index or result at any time: it has mapped or read the file, or it recomputes
//! the entry. It cannot lose cargo's builds or their records. So each run holds a shared lock on one
//! file, and those are deleted only under the exclusive lock.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use walkdir::WalkDir;

use super::{Cache, CacheDirectory};

/// An entry that has been neither read nor written for this long is evicted.
const MAX_IDLE_TIME: Duration = Duration::from_hours(30 * 24);

/// The time between two searches for such entries. The lock file has the time of the last one.
const EVICTION_INTERVAL: Duration = Duration::from_hours(24);

/// Labels the record of a target directory's files. Without that record the directory is deleted,
/// possibly while it is in use, so it is never evicted.
pub(crate) const LEDGER_LABEL: &str = "ledger";

impl Cache {
    /// Deletes the subdirectories that Entail created, and nothing else. While any process uses the
    /// cache, the builds that it may need are kept.
    pub fn clear(&self) -> io::Result<()> {
        if !self.directory.is_dir() {
            return Ok(());
        }
        let lock = self.open_lock()?;
        let is_exclusive = try_lock_exclusively(&lock);
        for directory in self.iterate_removable_directories(is_exclusive) {
            match fs::remove_dir_all(directory) {
                // A run in progress has added a file.
                Err(error)
                    if matches!(
                        error.kind(),
                        ErrorKind::NotFound | ErrorKind::DirectoryNotEmpty
                    ) => {}
                result => result?,
            }
        }
        if is_exclusive { fs::remove_file(self.lock_path()) } else { Ok(()) }
    }

    /// Marks the cache as in use until the returned file is closed, and evicts entries if that is
    /// due.
    pub(crate) fn start_use(&self) -> io::Result<File> {
        loop {
            let lock = self.open_lock()?;
            if is_older_than(lock.metadata()?.modified()?, EVICTION_INTERVAL) {
                lock.set_modified(SystemTime::now())?;
                self.evict_idle_entries(try_lock_exclusively(&lock));
                lock.unlock()?;
            }
            lock.lock_shared()?;
            // Otherwise `clear` has deleted the file that this process waited for.
            if self.lock_path().exists() {
                return Ok(lock);
            }
        }
    }

    fn evict_idle_entries(&self, is_exclusive: bool) {
        let directories = self.iterate_removable_directories(is_exclusive);
        for entry in directories.flat_map(fs::read_dir).flatten().flatten() {
            let (path, name) = (entry.path(), entry.file_name());
            let is_permanent = name == "CACHEDIR.TAG"
                || name.to_string_lossy().starts_with(&format!("{LEDGER_LABEL}-"));
            if !is_permanent && is_idle(&path) {
                let _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
            }
        }
    }

    fn iterate_removable_directories(&self, is_exclusive: bool) -> impl Iterator<Item = PathBuf> {
        use CacheDirectory::{Builds, Libraries, Records, Tools};
        let is_removable =
            move |kind: &_| is_exclusive || !matches!(kind, Builds | Libraries | Records | Tools);
        CacheDirectory::ALL
            .into_iter()
            .filter(is_removable)
            .filter_map(|kind| self.subdirectory(kind))
    }

    fn lock_path(&self) -> PathBuf {
        self.directory.join("entail-in-use")
    }

    fn open_lock(&self) -> io::Result<File> {
        if !self.directory.is_absolute() {
            return Err(ErrorKind::NotFound.into());
        }
        let open = || {
            File::options()
                .read(true)
                .write(true)
                .create(true)
                .truncate(false)
                .open(self.lock_path())
        };
        open().or_else(|_| fs::create_dir_all(&self.directory).and_then(|()| open()))
    }
}

/// On a file system without locks, no other process can be detected.
fn try_lock_exclusively(lock: &File) -> bool {
    !matches!(lock.try_lock(), Err(fs::TryLockError::WouldBlock))
}

/// Whether no file at or below `path` has been read or written within `MAX_IDLE_TIME`.
fn is_idle(path: &Path) -> bool {
    let files = WalkDir::new(path).into_iter().flatten().filter(|it| !it.file_type().is_dir());
    let mut times =
        files.flat_map(|it| it.metadata()).flat_map(|it| [it.accessed(), it.modified()]).flatten();
    times.all(|time| is_older_than(time, MAX_IDLE_TIME))
}

fn is_older_than(time: SystemTime, age: Duration) -> bool {
    time.elapsed().is_ok_and(|elapsed| elapsed > age)
}
