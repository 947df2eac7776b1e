//! Fingerprints: the inputs of a cached value, in a form that is fast to check.
//!
//! A file is unchanged if its `FileStat` is. That fails for a file that is written twice within its
//! file system's timestamp resolution, so the metadata is stored only if the file was older than
//! `MIN_RELIABLE_AGE` when it was read. Any other file is compared by its contents.

use std::collections::BTreeSet;
use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

use crate::digest::Digest;

/// Longer than the coarsest timestamp resolution in use, which is FAT's two seconds.
const MIN_RELIABLE_AGE: Duration = Duration::from_millis(2500);

/// The observed state of files, directories and environment variables. A cached value is fresh if
/// all of it is unchanged.
#[derive(Clone, Default, Debug, Serialize, Deserialize)]
pub(crate) struct Fingerprint(Vec<Input>);

#[derive(Clone, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
enum Input {
    /// `contents` is `None` for a file that could not be read.
    File {
        path: PathBuf,
        stat: Option<FileStat>,
        contents: Option<Digest>,
    },
    Metadata {
        path: PathBuf,
        stat: Option<FileStat>,
    },
    Existence {
        path: PathBuf,
        exists: bool,
    },
    DirectoryListing {
        directory: PathBuf,
        names: Digest,
    },
    Variable {
        name: String,
        value: Digest,
    },
    /// An input changed while the value was being computed, or cannot be watched.
    AlwaysStale,
}

/// Which entries of a directory `Fingerprint::watch_tree` watches.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum TreeFilter {
    All,
    /// All except `.git` and build output directories.
    Sources,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(crate) enum Freshness {
    Fresh,
    /// Fresh, and the check has updated file metadata, so storing the fingerprint again makes the
    /// next check faster.
    Refreshed,
    Stale,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
struct FileStat {
    length: u64,
    modified: SystemTime,
    /// On Unix, the status change time, which no program can set back.
    changed: SystemTime,
    inode: u64,
}

impl Fingerprint {
    /// Reads the file at `path`, and adds it as an input.
    pub(crate) fn read_file(&mut self, path: &Path) -> io::Result<Vec<u8>> {
        let stat = FileStat::of(path).filter(FileStat::is_reliable);
        let bytes = fs::read(path);
        let contents = bytes.as_deref().ok().map(Digest::of_bytes);
        self.0.push(Input::File { path: path.to_owned(), stat, contents });
        bytes
    }

    /// Creates a fingerprint that is always stale.
    pub(crate) fn create_stale() -> Self {
        Self(vec![Input::AlwaysStale])
    }

    /// Adds a file from which the caller has read `contents`.
    pub(crate) fn add_contents(&mut self, path: &Path, contents: &[u8]) {
        let contents = Some(Digest::of_bytes(contents));
        self.0.push(Input::File { path: path.to_owned(), stat: None, contents });
    }

    /// Reads and adds a file that another process read after `start`. The fingerprint is stale if
    /// the file has changed since `start`.
    pub(crate) fn read_file_unchanged_since(
        &mut self,
        path: &Path,
        start: SystemTime,
    ) -> Option<Vec<u8>> {
        let contents = self.read_file(path).ok();
        if FileStat::of(path).is_some_and(|stat| stat.changed > start) {
            self.0.push(Input::AlwaysStale);
        }
        contents
    }

    /// Adds a file, or a directory recursively, that cargo watches for a build that began at
    /// `start`. As in cargo, a new modification time is a change, and so is a missing `root`.
    pub(crate) fn watch_tree(&mut self, root: &Path, filter: TreeFilter, start: SystemTime) {
        let is_watched =
            |entry: &DirEntry| entry.depth() == 0 || filter == TreeFilter::All || is_source(entry);
        for entry in WalkDir::new(root).follow_links(true).into_iter().filter_entry(is_watched) {
            let entry = match entry {
                Ok(entry) => entry,
                // A dangling link can gain a target.
                Err(error) if error.depth() > 0 => {
                    self.add_existence(error.path().unwrap_or(root));
                    continue;
                }
                Err(_) => return self.0.push(Input::AlwaysStale),
            };
            let (path, is_directory) = (entry.path(), entry.file_type().is_dir());
            if is_directory && filter == TreeFilter::Sources {
                self.add_listing(path);
                continue;
            }
            let stat = FileStat::of(path);
            // The output of a build is too large to watch, and changes with every build.
            if stat.is_none_or(|it| it.changed > start) || is_build_output(&entry) {
                return self.0.push(Input::AlwaysStale);
            }
            self.0.push(Input::Metadata { path: path.to_owned(), stat });
            if stat.is_some_and(|stat| stat.changed + MIN_RELIABLE_AGE >= start) {
                if is_directory {
                    self.add_listing(path);
                } else if entry.file_type().is_file() {
                    self.read_file_unchanged_since(path, start);
                }
            }
        }
    }

    /// Adds the file at `path` by its metadata alone. This suits files that are too large to read
    /// and are not edited.
    pub(crate) fn add_metadata(&mut self, path: &Path) {
        self.0.push(Input::Metadata { path: path.to_owned(), stat: FileStat::of(path) });
    }

    pub(crate) fn add_existence(&mut self, path: &Path) {
        self.0.push(Input::Existence { path: path.to_owned(), exists: path.exists() });
    }

    /// Adds the names of the entries of `directory`.
    pub(crate) fn add_listing(&mut self, directory: &Path) {
        self.0.push(Input::DirectoryListing {
            directory: directory.to_owned(),
            names: hash_entry_names(directory),
        });
    }

    /// Adds the environment variable `name`. Only a hash of its value is stored.
    pub(crate) fn add_variable(&mut self, name: &str) {
        let value = Digest::of(std::env::var_os(name));
        self.0.push(Input::Variable { name: name.to_owned(), value });
    }

    pub(crate) fn extend(&mut self, other: &Self) {
        self.0.extend_from_slice(&other.0);
    }

    pub(crate) fn input_count(&self) -> usize {
        self.0.len()
    }

    /// Returns the inputs after the first `count`, other than those that repeat one of them.
    pub(crate) fn inputs_after(&self, count: usize) -> Self {
        let (earlier, later) = self.0.split_at(count);
        Self(later.iter().filter(|input| !earlier.contains(input)).cloned().collect())
    }

    /// Hashes the contents of the files and the values of the variables, in any order.
    pub(crate) fn hash_contents(&self) -> Digest {
        let hashes = self.0.iter().filter_map(|input| match input {
            Input::File { path, contents, .. } => Some(Digest::of((path, contents))),
            Input::Variable { name, value } => Some(Digest::of((name, value))),
            _ => None,
        });
        Digest::of(hashes.collect::<BTreeSet<_>>())
    }

    pub(crate) fn remove_duplicates(&mut self) {
        self.0 = indexmap::IndexSet::<_>::from_iter(self.0.drain(..)).into_iter().collect();
    }

    pub(crate) fn check(&mut self) -> Freshness {
        let mut freshness = Freshness::Fresh;
        for input in &mut self.0 {
            freshness = freshness.max(input.check());
            if freshness == Freshness::Stale {
                break;
            }
        }
        freshness
    }
}

impl Input {
    fn check(&mut self) -> Freshness {
        let is_unchanged = match self {
            Self::File { path, stat, contents } => {
                let current = FileStat::of(path);
                if current == *stat && current.is_some() == contents.is_some() {
                    return Freshness::Fresh;
                }
                let reliable = current.filter(FileStat::is_reliable);
                let is_unchanged =
                    fs::read(path).ok().as_deref().map(Digest::of_bytes) == *contents;
                if is_unchanged && std::mem::replace(stat, reliable) != reliable {
                    return Freshness::Refreshed;
                }
                is_unchanged
            }
            Self::Metadata { path, stat } => FileStat::of(path) == *stat,
            Self::Existence { path, exists } => path.exists() == *exists,
            Self::DirectoryListing { directory, names } => hash_entry_names(directory) == *names,
            Self::Variable { name, value } => Digest::of(std::env::var_os(name)) == *value,
            Self::AlwaysStale => false,
        };
        if is_unchanged { Freshness::Fresh } else { Freshness::Stale }
    }
}

impl FileStat {
    fn of(path: &Path) -> Option<Self> {
        let metadata = fs::metadata(path).ok()?;
        // A time before 1970 cannot be stored.
        let modified = metadata.modified().ok()?.max(SystemTime::UNIX_EPOCH);
        let (changed, inode) = change_time_and_inode(&metadata).unwrap_or((modified, 0));
        Some(Self { length: metadata.len(), modified, changed, inode })
    }

    fn is_reliable(&self) -> bool {
        self.changed.elapsed().is_ok_and(|age| age > MIN_RELIABLE_AGE)
    }
}

#[cfg(unix)]
fn change_time_and_inode(metadata: &Metadata) -> Option<(SystemTime, u64)> {
    use std::os::unix::fs::MetadataExt;
    let since_epoch =
        Duration::new(metadata.ctime().try_into().ok()?, metadata.ctime_nsec() as u32);
    Some((SystemTime::UNIX_EPOCH + since_epoch, metadata.ino()))
}

#[cfg(not(unix))]
fn change_time_and_inode(_: &Metadata) -> Option<(SystemTime, u64)> {
    None
}

fn hash_entry_names(directory: &Path) -> Digest {
    let entries = WalkDir::new(directory).min_depth(1).max_depth(1).sort_by_file_name();
    let sources = entries.into_iter().flatten().filter(is_source);
    Digest::of(sources.map(|entry| entry.file_name().to_owned()).collect::<Vec<_>>())
}

/// Whether `entry` is neither `.git` nor a build output directory.
pub(crate) fn is_source(entry: &DirEntry) -> bool {
    entry.file_name() != ".git" && !is_build_output(entry)
}

fn is_build_output(entry: &DirEntry) -> bool {
    entry.file_type().is_dir() && entry.path().join("CACHEDIR.TAG").exists()
}
