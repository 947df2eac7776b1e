//! `cargo xtask install`: installs Entail in each way that a user can, and smoke-tests it.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use cargo_metadata::Package;

use crate::repository::{self, Repository, cargo_command, read_stdout, write_file};

/// Install from git and from the packages, and run the tutorial against the packaged API
///
/// The git install takes HEAD; the packages take the working tree.
#[derive(clap::Args)]
pub(crate) struct Args {}

struct InstallTest {
    repository: Repository,
    /// A directory outside the checkout, so that no build can depend on the checkout's files.
    scratch: PathBuf,
    /// The target directory of all builds. It is kept between runs.
    target_directory: PathBuf,
}

pub(crate) fn run(Args {}: Args) -> Result<()> {
    let (repository, scratch) = (Repository::find()?, tempfile::tempdir()?);
    let target_directory = repository.target_directory()?.join("install");
    let test = InstallTest { repository, scratch: scratch.path().to_owned(), target_directory };

    let packages = test.unpack_packages()?;
    let command = packages.iter().find(|it| it.name == "entail").context("no `entail` package")?;
    test.install("from packages", &["--path", &format_archive_stem(command)])?;
    test.run_tutorial()?;

    // In a reused target directory, cargo would treat another commit's artifacts as fresh.
    let package_flags = packages.iter().map(|it| format!("--package={}", it.name));
    read_stdout(test.cargo_command(&test.repository.root).arg("clean").args(package_flags))?;
    let url = format!("file://{}", test.repository.root.display());
    let head = test.repository.run_git(["rev-parse", "HEAD"])?;
    test.install("from git", &["--git", &url, "--rev", head.trim(), "--locked", "entail"])
}

impl InstallTest {
    /// Packages the workspace, extracts the packages into `scratch`, and patches the registry with
    /// them there.
    fn unpack_packages(&self) -> Result<Vec<Package>> {
        let root = &self.repository.root;
        let mut packages = self.repository.read_metadata()?.packages;
        packages.retain(|it| it.manifest_path.starts_with(root.join("crates")));
        // Installing the packages verifies them.
        read_stdout(self.cargo_command(root).args([
            "package",
            "--workspace",
            "--no-verify",
            "--allow-dirty",
        ]))?;

        let mut config = "[patch.crates-io]\n".to_owned();
        for package in &packages {
            let directory = format_archive_stem(package);
            let archive = self.target_directory.join(format!("package/{directory}.crate"));
            // With the archives' fixed modification times, cargo would treat changed files as
            // fresh.
            read_stdout(Command::new("tar").arg("-xzmf").arg(archive).current_dir(&self.scratch))?;
            for file in ["LICENSE-APACHE", "LICENSE-MIT", "README.md"] {
                ensure!(
                    self.scratch.join(&directory).join(file).is_file(),
                    "{directory} lacks {file}"
                );
            }
            config += &format!("{} = {{ path = {directory:?} }}\n", package.name);
        }
        write_file(&self.scratch.join(".cargo/config.toml"), config)?;
        Ok(packages)
    }

    /// Installs the command from `source`, and runs queries on the standard library and on a
    /// project with an empty cache.
    fn install(&self, name: &str, source: &[&str]) -> Result<()> {
        let install_root = tempfile::Builder::new().prefix(name).tempdir()?;
        let install_root = install_root.path();
        // The packages are resolved through the patches in `scratch`, which the git install must
        // not use.
        let mut install =
            self.cargo_command(if source[0] == "--path" { &self.scratch } else { install_root });
        repository::run_command(
            install.args(["install", "--debug", "--root"]).arg(install_root).args(source),
        )?;

        let project = install_root.join("app");
        write_file(&project.join("Cargo.toml"), format_manifest("app", ""))?;
        write_file(&project.join("src/lib.rs"), "#[derive(Clone)]\npub struct Id(pub String);\n")?;
        let queries: [(&Path, &str, &[&str], &str); 5] = [
            (install_root, "entail", &["prove", "Vec<String>: Send"], "yes\n"),
            (install_root, "entail", &["haskell", "type", "not"], "Bool -> Bool\n"),
            (&project, "entail", &["prove", "app::Id: Clone + Sync"], "yes\n"),
            (&project, "entail", &["check"], ""),
            (&project, "cargo-entail", &["entail", "prove", "app::Id: Send"], "yes\n"),
        ];
        for (directory, program, arguments, expected) in queries {
            let mut entail = Command::new(install_root.join("bin").join(program));
            entail
                .args(arguments)
                .current_dir(directory)
                .env("ENTAIL_CACHE_DIR", install_root.join("cache"));
            let actual = read_stdout(&mut entail)?;
            ensure!(actual == expected, "{entail:?} printed {actual:?}, not {expected:?}");
        }
        println!("ok: the command installed {name} answers");
        Ok(())
    }

    /// Runs the code of the tutorial in a new project that depends on the packaged API.
    fn run_tutorial(&self) -> Result<()> {
        let project = self.scratch.join("tool");
        write_file(&project.join("Cargo.toml"), format_manifest("tool", "stable_api = \"*\""))?;
        write_file(&project.join("src/tutorial.md"), self.repository.read("docs/tutorial.md")?)?;
        write_file(&project.join("src/lib.rs"), "#![doc = include_str!(\"tutorial.md\")]\n")?;
        let report = read_stdout(self.cargo_command(&project).args(["test", "--doc"]))?;
        ensure!(report.contains("... ok"), "none of the tutorial was run:\n{report}");
        println!("ok: the tutorial runs against the packaged API");
        Ok(())
    }

    /// Creates a cargo command with one unoptimized profile, so that builds are fast and share
    /// their dependencies.
    fn cargo_command(&self, directory: &Path) -> Command {
        let mut cargo = cargo_command(directory);
        cargo.env("CARGO_TARGET_DIR", &self.target_directory).env("CARGO_INCREMENTAL", "0");
        cargo.env("CARGO_PROFILE_DEV_OPT_LEVEL", "0").env("CARGO_PROFILE_DEV_DEBUG", "false");
        cargo
    }
}

/// Returns the name of the `.crate` file of `package`, and of the directory that it contains.
fn format_archive_stem(package: &Package) -> String {
    format!("{}-{}", package.name, package.version)
}

fn format_manifest(name: &str, dependencies: &str) -> String {
    format!("[package]\nname = {name:?}\nedition = \"2024\"\n\n[dependencies]\n{dependencies}\n")
}
