//! Compiles `wrapper.rs` with the project's toolchain.

use std::env::consts::EXE_SUFFIX;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use cargo_metadata::Message;
use tempfile::TempDir;

use super::{Cargo, read_output, set_output_directory};
use crate::ProjectError;
use crate::cache::CacheKey;
use crate::digest::Digest;
use crate::fingerprint::Fingerprint;

pub(super) const WRAPPER_SOURCE: &str = include_str!("wrapper.rs");

const WRAPPER_MANIFEST: &str = r#"
package = { name = "wrapper", version = "0.0.0", edition = "2021" }
bin = [{ name = "wrapper", path = "wrapper.rs" }]
workspace = {}
"#;

impl Cargo {
    /// Returns the wrapper's executable, which is compiled on first use.
    pub(crate) fn ensure_wrapper(&self) -> Result<PathBuf, ProjectError> {
        let directory = self.prepare_build_directory()?;
        let digest = Digest::of((WRAPPER_SOURCE, &self.setup.toolchain.host));
        let wrapper = directory.join(format!("wrapper-{digest}{EXE_SUFFIX}"));
        let key = CacheKey::shared("wrapper", &wrapper);
        let is_temporary = self.fallback_directory.lock().is_some();
        if (is_temporary && wrapper.exists()) || self.options.cache.load_fresh::<()>(&key).is_some()
        {
            return Ok(wrapper);
        }
        let scratch = TempDir::new_in(&directory)?;
        fs::write(scratch.path().join("wrapper.rs"), WRAPPER_SOURCE)?;
        let executable = self
            .compile_with_rustc(scratch.path())
            .or_else(|_| self.compile_with_cargo(scratch.path()))?;
        // Windows cannot replace the copy that a concurrent run is executing.
        if let Err(error) = fs::rename(executable, &wrapper)
            && !(cfg!(windows) && wrapper.is_file())
        {
            return Err(error.into());
        }
        let mut fingerprint = Fingerprint::default();
        fingerprint.read_file(&wrapper)?;
        self.options.cache.store(&key, &fingerprint, &());
        Ok(wrapper)
    }

    /// Uses the default linker and none of the project's flags, as all projects share the wrapper.
    fn compile_with_rustc(&self, scratch: &Path) -> Result<PathBuf, ProjectError> {
        let executable = scratch.join(format!("wrapper{EXE_SUFFIX}"));
        let mut rustc = Command::new(&self.setup.toolchain.rustc);
        rustc.args(["--edition=2021", "-Cstrip=symbols", "-o"]).arg(&executable);
        rustc.arg(scratch.join("wrapper.rs")).current_dir(&self.directory);
        read_output(&mut rustc, &self.options.progress)?;
        Ok(executable)
    }

    /// Uses the linker and the flags that the project configures for the host.
    fn compile_with_cargo(&self, scratch: &Path) -> Result<PathBuf, ProjectError> {
        let (manifest, toolchain) = (scratch.join("Cargo.toml"), &self.setup.toolchain);
        fs::write(&manifest, WRAPPER_MANIFEST)?;
        let mut cargo = self.create_command("build", &manifest);
        cargo.args(["--message-format=json-render-diagnostics", "--target", &toolchain.host]);
        set_output_directory(&mut cargo, &scratch.join("target"))?;
        cargo.env("CARGO_RESOLVER_LOCKFILE_PATH", scratch.join("Cargo.lock"));
        if toolchain.target != toolchain.host {
            // The flags are meant for the other target.
            cargo.env("CARGO_ENCODED_RUSTFLAGS", "");
        }
        let messages = read_output(&mut cargo, &self.options.progress)?;
        let executable = messages.lines().find_map(|line| match serde_json::from_str(line) {
            Ok(Message::CompilerArtifact(artifact)) => artifact.executable,
            _ => None,
        });
        executable.map(PathBuf::from).ok_or_else(|| ProjectError::Failed {
            program: "cargo".to_owned(),
            message: "it reported no executable for the compiler wrapper".to_owned(),
        })
    }
}
