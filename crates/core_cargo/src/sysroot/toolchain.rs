//! Finds a toolchain, and runs its programs.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::{Deserialize, Serialize};

use super::ToolchainError;

/// A compiler, and the target to compile for.
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub struct Toolchain {
    /// The compiler in the sysroot. Unlike a rustup proxy, it does not depend on the working
    /// directory.
    pub rustc: PathBuf,
    /// The full output of `rustc -vV`.
    pub version: String,
    pub sysroot: PathBuf,
    pub host: String,
    pub target: String,
}

impl Toolchain {
    /// Finds the toolchain that cargo uses in `directory`, where a `rust-toolchain.toml` may select
    /// it. `target` defaults to the host.
    pub fn find(directory: &Path, target: Option<&str>) -> Result<Self, ToolchainError> {
        let rustc = env::var_os("RUSTC").unwrap_or_else(|| "rustc".into());
        Self::from_rustc(Path::new(&rustc), directory, target)
    }

    /// Queries the toolchain that the program `rustc` resolves to in `directory`.
    pub fn from_rustc(
        rustc: &Path,
        directory: &Path,
        target: Option<&str>,
    ) -> Result<Self, ToolchainError> {
        let query = |flag| read_stdout(Command::new(rustc).arg(flag).current_dir(directory));
        let version = query("-vV")?;
        let sysroot = PathBuf::from(query("--print=sysroot")?.trim_end_matches(['\r', '\n']));
        let host = find_field(&version, "host").to_owned();
        Ok(Self {
            rustc: find_tool(&sysroot, "rustc").unwrap_or_else(|| rustc.to_owned()),
            target: target.unwrap_or(&host).to_owned(),
            version,
            sysroot,
            host,
        })
    }

    /// The release number, such as `1.95.0` or `1.97.0-nightly`.
    pub fn release(&self) -> &str {
        find_field(&self.version, "release")
    }
}

/// Returns the value of the field `name` in `version`, the output of `rustc -vV`.
fn find_field<'a>(version: &'a str, name: &str) -> &'a str {
    version.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": ")).unwrap_or_default()
}

/// Returns the path of the program `name` in `sysroot`, if it is installed.
pub(super) fn find_tool(sysroot: &Path, name: &str) -> Option<PathBuf> {
    let path = sysroot.join("bin").join(name).with_extension(env::consts::EXE_EXTENSION);
    path.is_file().then_some(path)
}

/// Runs `command` and returns its standard output. Fails if its exit status is nonzero.
pub(super) fn read_stdout(command: &mut Command) -> Result<String, ToolchainError> {
    let program = PathBuf::from(command.get_program());
    match command.stdin(Stdio::null()).output() {
        Err(cause) => Err(ToolchainError::CannotRun { program, cause }),
        Ok(output) if output.status.success() => Ok(String::from_utf8_lossy(&output.stdout).into()),
        Ok(output) => {
            let message = String::from_utf8_lossy(&output.stderr).trim().to_owned();
            Err(ToolchainError::Failed { program, message })
        }
    }
}
