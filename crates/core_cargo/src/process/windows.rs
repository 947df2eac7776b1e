//! Supervises a child with a job object.
//!
//! The system closes the job's only handle when this process exits for any reason, and then kills
//! every process in the job.

use std::io;
use std::os::windows::io::AsRawHandle;
use std::process::{Child, Command};

use win32job::{ExtendedLimitInfo, Job};

use super::KillScope;

pub(super) struct Supervisor {
    job: Job,
}

impl Supervisor {
    /// A process in a job keeps its console, so every scope includes the descendants.
    pub(super) fn spawn(command: &mut Command, _: KillScope) -> io::Result<(Child, Self)> {
        let job = Job::create_with_limit_info(ExtendedLimitInfo::new().limit_kill_on_job_close())?;
        let child = command.spawn()?;
        // This fails if the child has exited already.
        _ = job.assign_process(child.as_raw_handle() as isize);
        Ok((child, Self { job }))
    }

    /// Kills the supervised processes.
    pub(super) fn kill(self) {
        drop(self.job);
    }

    /// Stops supervising.
    pub(super) fn release(self) {
        _ = self.job.set_extended_limit_info(&ExtendedLimitInfo::new());
    }
}
