//! `cargo entail ...`, which runs the `entail` executable in its own directory.

use std::path::PathBuf;
use std::process::{Command, ExitCode, ExitStatus};
use std::{env, io};

fn main() -> ExitCode {
    let mut arguments = env::args_os().skip(1).peekable();
    // Cargo passes the name of the subcommand first.
    arguments.next_if(|argument| argument == "entail");
    let name = format!("entail{}", env::consts::EXE_SUFFIX);
    let run = |own: PathBuf| run_command(Command::new(own.with_file_name(name)).args(arguments));
    match env::current_exe().and_then(run) {
        Ok(status) => ExitCode::from(status.code().map_or(2, |code| code as u8)),
        Err(error) => {
            eprintln!("error: cannot run `entail`: {error}");
            ExitCode::from(2)
        }
    }
}

/// Replaces this process, so that a signal sent to it reaches `entail`.
#[cfg(unix)]
fn run_command(command: &mut Command) -> io::Result<ExitStatus> {
    Err(std::os::unix::process::CommandExt::exec(command))
}

/// Runs `command` as a child. Cargo's job object terminates it when cargo exits.
#[cfg(not(unix))]
fn run_command(command: &mut Command) -> io::Result<ExitStatus> {
    command.status()
}
