//! Runs cargo or rustc, and reads its output as it arrives.

use std::io::{BufRead, BufReader, Read};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use crate::process::{ChildProcess, KillScope};
use crate::{Progress, ProgressReporter, ProjectError};

/// A shorter wait for a lock is normal between concurrent runs, and is not reported.
pub(crate) const LOCK_REPORT_DELAY: Duration = Duration::from_secs(2);

/// What cargo prints before the name of a resource that another process has locked.
const BLOCKED_PREFIX: &str = "Blocking waiting for file lock on ";

enum Line {
    Stdout(String),
    Stderr(String),
}

/// Starts `command` and passes each line of its standard output to `on_line`. Returns the process,
/// which has closed its output, and its standard error.
pub(crate) fn stream_output(
    command: &mut Command,
    scope: KillScope,
    progress: &ProgressReporter,
    mut on_line: impl FnMut(&str),
) -> Result<(ChildProcess, String), ProjectError> {
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = ChildProcess::spawn(command, scope)
        .map_err(|cause| ProjectError::Spawn { program: get_program_name(command), cause })?;
    let (sender, lines) = mpsc::channel();
    forward_lines(child.stdout.take(), Line::Stdout, sender.clone());
    forward_lines(child.stderr.take(), Line::Stderr, sender);
    let (mut stderr, mut awaited_lock) = (String::new(), None);
    loop {
        let line = lines.recv_timeout(LOCK_REPORT_DELAY);
        match (line, awaited_lock.take()) {
            (Ok(Line::Stdout(line)), _) => on_line(&line),
            (Ok(Line::Stderr(line)), _) => {
                let resource = line.trim_start().strip_prefix(BLOCKED_PREFIX);
                awaited_lock = resource.map(|resource| format!("cargo's lock on {resource}"));
                stderr.extend([&line, "\n"]);
            }
            (Err(RecvTimeoutError::Timeout), Some(lock)) => {
                progress.report(Progress::Waiting { lock: &lock });
            }
            (Err(RecvTimeoutError::Timeout), None) => {}
            (Err(RecvTimeoutError::Disconnected), _) => return Ok((child, stderr)),
        }
    }
}

/// Runs a command that executes no build script, and returns its standard output.
pub(crate) fn read_output(
    command: &mut Command,
    progress: &ProgressReporter,
) -> Result<String, ProjectError> {
    let mut stdout = String::new();
    let on_line = |line: &str| stdout.extend([line, "\n"]);
    // Cargo can prompt for credentials as it downloads.
    let (mut child, stderr) =
        stream_output(command.stdin(Stdio::null()), KillScope::Process, progress, on_line)?;
    if child.wait()?.success() {
        return Ok(stdout);
    }
    let error = stderr.split_once("error: ").map_or(&*stderr, |(_, error)| error);
    Err(ProjectError::Failed { program: get_program_name(command), message: error.trim().into() })
}

fn forward_lines(
    pipe: Option<impl Read + Send + 'static>,
    tag: fn(String) -> Line,
    sender: Sender<Line>,
) {
    thread::spawn(move || {
        let lines = pipe.into_iter().flat_map(|pipe| BufReader::new(pipe).split(b'\n'));
        lines.map_while(Result::ok).try_for_each(|line| {
            sender.send(tag(String::from_utf8_lossy(&line).trim_end_matches('\r').to_owned()))
        })
    });
}

fn get_program_name(command: &Command) -> String {
    command.get_program().display().to_string()
}
