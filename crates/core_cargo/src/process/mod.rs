//! Child processes that do not outlive this process, however it exits.
//!
//! The mechanism works from outside this process, so it covers `SIGKILL` and installs no signal
//! handler in a program that embeds Entail: a watchdog process on Unix, a job object on Windows.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;

use std::io;
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, ExitStatus};

use self::platform::Supervisor;

/// A running child process. It is killed when this value is dropped or this process exits.
pub(crate) struct ChildProcess {
    pub(crate) stdin: Option<ChildStdin>,
    pub(crate) stdout: Option<ChildStdout>,
    pub(crate) stderr: Option<ChildStderr>,
    child: Child,
    /// `None` once the child has been waited for.
    supervisor: Option<Supervisor>,
}

/// Which processes are killed along with a [`ChildProcess`].
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum KillScope {
    /// The child and its descendants. On Unix they form a background process group, so they cannot
    /// read from the terminal.
    ProcessTree,
    /// On Unix, only the child. It stays in the foreground process group, where it can prompt for
    /// credentials.
    Process,
}

impl ChildProcess {
    pub(crate) fn spawn(command: &mut Command, scope: KillScope) -> io::Result<Self> {
        let (mut child, supervisor) = Supervisor::spawn(command, scope)?;
        let (stdin, stdout, stderr) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take());
        Ok(Self { stdin, stdout, stderr, child, supervisor: Some(supervisor) })
    }

    /// Waits for the child to exit by itself. Daemons that it started, such as the server of a
    /// compiler cache, keep running.
    pub(crate) fn wait(&mut self) -> io::Result<ExitStatus> {
        self.stdin = None;
        let status = self.child.wait()?;
        if let Some(supervisor) = self.supervisor.take() {
            supervisor.release();
        }
        Ok(status)
    }

    /// Kills the processes in the [`KillScope`], and returns the exit status of the child.
    pub(crate) fn kill(&mut self) -> io::Result<ExitStatus> {
        // The child is reaped last, so that its process id is not reused in the meantime.
        if let Some(supervisor) = self.supervisor.take() {
            supervisor.kill();
        }
        // This fails only if the child has exited already.
        _ = self.child.kill();
        self.child.wait()
    }
}

impl Drop for ChildProcess {
    fn drop(&mut self) {
        _ = self.kill();
    }
}
