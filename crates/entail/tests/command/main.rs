//! End-to-end tests that run the `entail` executable.

mod batches;
mod checking;
mod explain;
mod haskell;
mod invalid_input;
mod listings;
mod mir;
mod projects;
mod return_types;
mod usage;
mod verdicts;

use std::io::{Seek, Write};
use std::process::Command;

use serde_json::Value;

struct CommandOutput {
    status: i32,
    stdout: String,
    stderr: String,
}

impl CommandOutput {
    fn capture(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        Self {
            status: output.status.code().expect("no signal ends the command"),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    fn records(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The verdict of each JSON line, or `error`.
    fn verdicts(&self) -> Vec<String> {
        let verdict = |record: &Value| record["verdict"].as_str().unwrap_or("error").to_owned();
        self.records().iter().map(verdict).collect()
    }
}

fn create_command(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_entail"));
    command.args(arguments).env_remove("CLICOLOR_FORCE");
    // Outside this workspace, which would otherwise be the project.
    command.current_dir(std::env::temp_dir());
    command
}

fn run_entail(arguments: &[&str]) -> CommandOutput {
    run_entail_with_input(arguments, b"")
}

fn run_entail_with_input(arguments: &[&str], input: &[u8]) -> CommandOutput {
    let mut stdin = tempfile::tempfile().unwrap();
    stdin.write_all(input).unwrap();
    stdin.rewind().unwrap();
    CommandOutput::capture(create_command(arguments).stdin(stdin))
}

/// Writes `contents` to a temporary file with a space and a non-ASCII letter in its name.
fn write_temp_file(contents: impl AsRef<[u8]>) -> tempfile::TempPath {
    let mut file = tempfile::Builder::new().prefix("mon café ").suffix(".rs").tempfile().unwrap();
    file.write_all(contents.as_ref()).unwrap();
    file.into_temp_path()
}
