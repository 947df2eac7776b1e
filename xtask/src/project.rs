//! A Cargo project as rustc compiles it, to compare Entail with.
//!
//! This program runs as cargo's `RUSTC_WRAPPER`, so each crate is expanded with the same command
//! line and environment that it is compiled with.

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use cargo_metadata::{Artifact, Message, Metadata, PackageId, TargetKind};
use conformance::Oracle;
use core_cargo::sysroot::Toolchain;

/// Set for the runs of this program that cargo starts.
const IS_WRAPPER: &str = "XTASK_WRAPS_RUSTC";
const EXPANDED: &str = "expanded.rs";

/// A package on which `cargo check` has run.
pub(crate) struct CheckedProject {
    /// The libraries that are built for the target. This excludes those that only macros use.
    pub(crate) libraries: Vec<Library>,
    /// The package's own library and its direct dependencies, by the names that it uses.
    externs: Vec<(String, PathBuf)>,
    dependency_directory: PathBuf,
    rustc: PathBuf,
}

pub(crate) struct Library {
    pub(crate) name: String,
    package: PackageId,
    metadata: PathBuf,
}

impl CheckedProject {
    /// Runs `cargo check` on `manifest`, in the subdirectory `oracle` of its target directory.
    pub(crate) fn new(manifest: &Path) -> Result<Self> {
        let manifest = std::path::absolute(manifest)?;
        let directory = manifest.parent().context("the manifest path has no parent directory")?;
        let cargo = |arguments: &[&str]| {
            let mut cargo = Command::new("cargo");
            cargo.current_dir(directory).args(arguments).arg("--manifest-path").arg(&manifest);
            cargo
        };
        let metadata: Metadata = serde_json::from_str(&read_cargo_stdout(&mut cargo(&[
            "metadata",
            "--format-version=1",
        ]))?)?;
        let target = metadata.target_directory.as_std_path().join("oracle");
        let mut check = cargo(&["check", "--message-format=json-render-diagnostics"]);
        check.arg("--target-dir").arg(&target);
        check.env("RUSTC_WRAPPER", std::env::current_exe()?).env(IS_WRAPPER, "1");
        let libraries: Vec<_> =
            read_cargo_stdout(&mut check)?.lines().filter_map(Library::parse).collect();
        Ok(Self {
            externs: collect_externs(&metadata, &libraries)?,
            libraries,
            dependency_directory: target.join("debug/deps"),
            rustc: Toolchain::find(directory, None)?.rustc,
        })
    }

    /// Creates an oracle that compiles a new crate which depends on the package and on its direct
    /// dependencies.
    pub(crate) fn oracle(&self) -> Oracle {
        let externs = self.externs.iter();
        let mut flags: Vec<_> =
            externs.map(|(name, path)| format!("--extern={name}={}", path.display())).collect();
        flags.push(format!("-Ldependency={}", self.dependency_directory.display()));
        Oracle {
            rustc: self.rustc.clone(),
            program: String::new(),
            edition: "2024".into(),
            flags,
            timeout: Some(Duration::from_secs(3)),
        }
    }
}

impl Library {
    /// Reads the source with every macro expanded.
    pub(crate) fn read_expanded(&self) -> Result<String> {
        let path = self.metadata.with_extension(EXPANDED);
        std::fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))
    }

    fn parse(line: &str) -> Option<Self> {
        let Ok(Message::CompilerArtifact(artifact)) = serde_json::from_str(line) else {
            return None;
        };
        let Artifact { package_id, target, filenames, .. } = artifact;
        let [metadata] = filenames.try_into().ok()?;
        let is_library = target.is_kind(TargetKind::Lib) || target.is_kind(TargetKind::RLib);
        is_library.then(|| Self {
            name: target.name,
            package: package_id,
            metadata: metadata.into(),
        })
    }
}

pub(crate) fn is_rustc_wrapper() -> bool {
    std::env::var_os(IS_WRAPPER).is_some()
}

/// Runs the compiler, and expands each crate that it only checks.
pub(crate) fn run_rustc_wrapper() -> Result<()> {
    let command: Vec<_> = std::env::args_os().skip(1).collect();
    let (rustc, arguments) =
        command.split_first().context("cargo passed no compiler to the wrapper")?;
    if !Command::new(rustc).args(arguments).status()?.success() {
        // Build scripts probe the compiler with code that may fail, and expect no additional
        // output.
        std::process::exit(1);
    }
    let utf8_arguments = || arguments.iter().filter_map(|argument| argument.to_str());
    let value_of = |flag| utf8_arguments().skip_while(|&word| word != flag).nth(1);
    let hash = utf8_arguments().find_map(|word| word.strip_prefix("extra-filename="));
    let check_only = "--emit=dep-info,metadata";
    if let (Some(directory), Some(name), Some(hash)) =
        (value_of("--out-dir"), value_of("--crate-name"), hash)
        && utf8_arguments().any(|word| word == check_only)
    {
        let mut expand = Command::new(rustc);
        expand.args(arguments.iter().filter(|&argument| argument != check_only));
        expand.arg("-Zunpretty=expanded").env("RUSTC_BOOTSTRAP", "1").stderr(Stdio::null());
        expand.stdout(File::create(
            Path::new(directory).join(format!("lib{name}{hash}.{EXPANDED}")),
        )?);
        ensure!(expand.status()?.success(), "rustc cannot expand `{name}`");
    }
    Ok(())
}

/// Returns the name and `.rmeta` file of the root package's library and of its direct dependencies.
fn collect_externs(metadata: &Metadata, libraries: &[Library]) -> Result<Vec<(String, PathBuf)>> {
    let resolve = metadata.resolve.as_ref().context("cargo's metadata has no dependency graph")?;
    let root = resolve.root.as_ref().context("expected the manifest of a package")?;
    let node = resolve.nodes.iter().find(|node| node.id == *root);
    let dependencies = &node.context("cargo does not list the package")?.deps;
    let names: HashMap<_, _> = dependencies.iter().map(|it| (&it.pkg, &it.name)).collect();
    let named = libraries.iter().filter_map(|library| {
        let name =
            if library.package == *root { &library.name } else { *names.get(&library.package)? };
        Some((name.clone(), library.metadata.clone()))
    });
    Ok(named.collect())
}

fn read_cargo_stdout(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output().context("cannot run cargo")?;
    ensure!(output.status.success(), "cargo failed");
    Ok(String::from_utf8(output.stdout)?)
}
