//! The lock on a target directory: exclusive for a run of cargo, shared to read a script's output.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::{Duration, Instant};
use std::{io, thread};

use crate::cargo::LOCK_REPORT_DELAY;
use crate::{Progress, ProgressReporter};

const POLL_INTERVAL: Duration = Duration::from_millis(10);

#[derive(Clone, Copy)]
pub(super) enum LockMode {
    Exclusive,
    Shared,
}

/// Locks `target_directory` until the returned file is closed, and reports a long wait. A short
/// wait ends with an error as soon as `is_unnecessary` holds.
pub(super) fn acquire_lock(
    target_directory: &Path,
    mode: LockMode,
    progress: &ProgressReporter,
    is_unnecessary: impl Fn() -> bool,
) -> io::Result<File> {
    let path = target_directory.with_extension("lock");
    let file = File::options().read(true).append(true).create(true).open(path)?;
    let start = Instant::now();
    while start.elapsed() < LOCK_REPORT_DELAY {
        let attempt = match mode {
            LockMode::Exclusive => file.try_lock(),
            LockMode::Shared => file.try_lock_shared(),
        };
        match attempt {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) if is_unnecessary() => {
                return Err(io::ErrorKind::WouldBlock.into());
            }
            Err(TryLockError::WouldBlock) => thread::sleep(POLL_INTERVAL),
            Err(TryLockError::Error(error)) => return Err(error),
        }
    }
    let description = format!("the lock on the build directory {}", target_directory.display());
    progress.report(Progress::Waiting { lock: &description });
    match mode {
        LockMode::Exclusive => file.lock()?,
        LockMode::Shared => file.lock_shared()?,
    }
    Ok(file)
}
