//! The exit status.

use std::process::ExitCode;

use stable_api::Verdict;

/// The outcome of a run. Several results combine to their maximum.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(crate) enum Status {
    Yes,
    Undecided,
    No,
    InvalidQuery,
}

impl From<Verdict> for Status {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Yes => Self::Yes,
            Verdict::No => Self::No,
            _ => Self::Undecided,
        }
    }
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> Self {
        Self::from(match status {
            Status::Yes => 0,
            Status::No => 1,
            Status::InvalidQuery => 2,
            Status::Undecided => 3,
        })
    }
}
