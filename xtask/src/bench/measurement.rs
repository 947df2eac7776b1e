//! Measures the time and memory that a command uses.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use wait4::Wait4;

/// A command to measure.
pub(super) struct BenchCommand {
    program: PathBuf,
    arguments: Vec<String>,
    directory: PathBuf,
    env: Vec<(&'static str, OsString)>,
    /// The exit statuses of a valid run.
    expected_statuses: &'static [i32],
}

/// The resource usage of a process and its children. `peak_mb` is that of the largest process.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Measurement {
    pub(super) wall_ms: f64,
    pub(super) cpu_ms: f64,
    pub(super) peak_mb: f64,
}

/// Run one command and print its cost. The system counts a parent's memory towards the peak of its
/// child, so commands are started from this small process.
#[derive(clap::Args)]
pub(crate) struct MeasureArgs {
    #[arg(required = true, last = true)]
    command: Vec<OsString>,
}

impl BenchCommand {
    pub(super) fn new(program: &Path, arguments: &[&str], directory: &Path) -> Self {
        Self {
            program: program.to_owned(),
            arguments: arguments.iter().map(|&argument| argument.to_owned()).collect(),
            directory: directory.to_owned(),
            env: Vec::new(),
            expected_statuses: &[0],
        }
    }

    pub(super) fn env(mut self, name: &'static str, value: impl Into<OsString>) -> Self {
        self.env.push((name, value.into()));
        self
    }

    pub(super) fn current_dir(self, directory: &Path) -> Self {
        Self { directory: directory.to_owned(), ..self }
    }

    pub(super) fn with_expected_statuses(self, expected_statuses: &'static [i32]) -> Self {
        Self { expected_statuses, ..self }
    }

    pub(super) fn run_and_measure(&self) -> Result<Measurement> {
        Ok(self.run_with_stderr()?.0)
    }

    /// Runs the command, and returns its resource usage and its standard error.
    pub(super) fn run_with_stderr(&self) -> Result<(Measurement, String)> {
        let mut measure = self.create_command(std::env::current_exe()?);
        let output =
            measure.args(["measure", "--"]).arg(&self.program).args(&self.arguments).output()?;
        let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
        ensure!(output.status.success(), "{stderr}");
        let (status, measurement): (Option<i32>, Measurement) =
            serde_json::from_slice(&output.stdout)?;
        ensure!(
            status.is_some_and(|status| self.expected_statuses.contains(&status)),
            "{} {:?} ended with status {status:?}:\n{stderr}",
            self.program.display(),
            self.arguments,
        );
        Ok((measurement, stderr))
    }

    /// Runs the command once, and returns whether it exits with an expected status within
    /// `timeout`.
    pub(super) fn exits_within(&self, timeout: Duration) -> Result<bool> {
        let mut command = self.create_command(&self.program);
        command.args(&self.arguments).stdout(Stdio::null()).stderr(Stdio::null());
        let (mut child, start) = (command.spawn()?, Instant::now());
        while child.try_wait()?.is_none() && start.elapsed() < timeout {
            std::thread::sleep(timeout / 100);
        }
        child.kill()?;
        Ok(child.wait()?.code().is_some_and(|status| self.expected_statuses.contains(&status)))
    }

    fn create_command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        // Cargo sets the library path for this task, and it would slow the start of both sides.
        command.env_remove("LD_LIBRARY_PATH").envs(self.env.iter().cloned());
        command.current_dir(&self.directory);
        command
    }
}

impl Measurement {
    pub(super) fn metrics(self) -> [f64; 3] {
        [self.wall_ms, self.cpu_ms, self.peak_mb]
    }
}

/// Calls `run_round` `run_count` times, and returns the median of each metric of each of its `N`
/// measurements.
pub(super) fn compute_medians<const N: usize>(
    run_count: u32,
    mut run_round: impl FnMut() -> Result<[Measurement; N]>,
) -> Result<[Measurement; N]> {
    let rounds = (0..run_count).map(|_| run_round()).collect::<Result<Vec<_>>>()?;
    Ok(std::array::from_fn(|side| {
        let [wall_ms, cpu_ms, peak_mb] = std::array::from_fn(|metric| {
            let mut values: Vec<_> = rounds.iter().map(|it| it[side].metrics()[metric]).collect();
            values.sort_by(f64::total_cmp);
            values[values.len() / 2]
        });
        Measurement { wall_ms, cpu_ms, peak_mb }
    }))
}

pub(crate) fn run_measurement(MeasureArgs { command }: MeasureArgs) -> Result<()> {
    let start = Instant::now();
    let usage =
        Command::new(&command[0]).args(&command[1..]).stdout(Stdio::null()).spawn()?.wait4()?;
    let measurement = Measurement {
        wall_ms: start.elapsed().as_secs_f64() * 1e3,
        cpu_ms: (usage.rusage.utime + usage.rusage.stime).as_secs_f64() * 1e3,
        peak_mb: usage.rusage.maxrss as f64 / 1e6,
    };
    Ok(serde_json::to_writer(std::io::stdout(), &(usage.status.code(), measurement))?)
}
