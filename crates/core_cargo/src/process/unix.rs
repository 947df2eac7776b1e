//! Supervises a child with a watchdog process that blocks on a pipe from this process.
//!
//! The kernel closes the pipe when this process exits for any reason, and the watchdog then kills
//! the child.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use super::KillScope;

/// Kills the process whose id is on standard input, if any, and then its own process group. It uses
/// only shell builtins, and ignores the signals that a child may send to the whole group.
const WATCHDOG_SCRIPT: &str = r#"trap '' HUP INT TERM; read id && read rest || kill -s KILL $id 0"#;

pub(super) struct Supervisor {
    watchdog: Child,
}

impl Supervisor {
    pub(super) fn spawn(command: &mut Command, scope: KillScope) -> io::Result<(Child, Self)> {
        // The watchdog starts first, so that a process tree is never unsupervised.
        let watchdog = Command::new("/bin/sh")
            .args(["-c", WATCHDOG_SCRIPT, "entail-watchdog"])
            .env_clear()
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .map_err(|cause| io::Error::other(format!("cannot start `/bin/sh`: {cause}")))?;
        if scope == KillScope::ProcessTree {
            command.process_group(watchdog.id().cast_signed());
        }
        let mut supervisor = Self { watchdog };
        let child = match command.spawn() {
            Ok(child) => child,
            Err(error) => {
                supervisor.release();
                return Err(error);
            }
        };
        if let Some(pipe) = &mut supervisor.watchdog.stdin {
            // This fails only if the watchdog was killed, which does not affect the child.
            _ = pipe.write_all(format!("{}\n", child.id()).as_bytes());
        }
        Ok((child, supervisor))
    }

    /// Kills the supervised processes.
    pub(super) fn kill(mut self) {
        // `wait` closes the pipe first.
        _ = self.watchdog.wait();
    }

    /// Stops supervising, and kills only the watchdog.
    pub(super) fn release(mut self) {
        _ = self.watchdog.kill();
        _ = self.watchdog.wait();
    }
}
