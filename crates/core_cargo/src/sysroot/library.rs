//! Selects and loads a toolchain's standard library: from the built-in index, the toolchain's
//! `.rmeta` files or `rust-src`, in that order of preference.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use core_ir::{Db, IndexError, IndexFile};
use core_lower::library::{InferHiddenTypes, LibrarySource, load_library, registry_packages};
use core_resolve::define_library_macro;
use core_rmeta::{CompiledLibrary, LibraryMacro, MetadataError};
use core_std::StandardLibrary;

use super::library_cache::LibraryCache;
use super::toolchain::{find_tool, read_stdout};
use super::{Toolchain, ToolchainError};

/// Whether cargo may download the packages that a standard library depends on.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Network {
    Online,
    /// Cargo may use only the packages that it has already downloaded.
    Offline,
}

impl Toolchain {
    /// Whether the built-in index describes this toolchain's standard library.
    pub fn has_built_in_library(&self) -> bool {
        self.release() == core_std::RELEASE && self.target == core_std::TARGET
    }

    /// Loads the standard library into `db`. Unless it is the built-in one, it is indexed once into
    /// the directory `cache`: from its metadata if this release's can be decoded, else from
    /// `rust-src`.
    pub fn load_standard_library(
        &self,
        db: &Db,
        cache: &Path,
        network: Network,
        reveal: InferHiddenTypes,
    ) -> Result<StandardLibrary, ToolchainError> {
        if self.has_built_in_library() {
            return Ok(core_std::load(db)?);
        }
        db.select_release(self.release());
        let library_cache = LibraryCache::new(self, cache);
        let indexes = match library_cache.load_indexes() {
            Some(indexes) => indexes,
            None => {
                let indexes = self.index_library(network, reveal)?;
                // If the cache cannot be written, the next run indexes the library again.
                _ = library_cache.store_indexes(&indexes);
                indexes.into_iter().map(IndexFile::from_bytes).collect::<Result<_, _>>()?
            }
        };
        let crates = indexes.into_iter().map(|index| db.load_index(index));
        let crates = crates.collect::<Result<Vec<_>, _>>()?;
        Ok(StandardLibrary::find_in(db, &crates).ok_or(IndexError::Corrupt)?)
    }

    /// Collects the inputs for reading the `library` directory of this toolchain's `rust-src`. Its
    /// dependencies are fetched into the empty directory `scratch` unless they are vendored.
    pub fn prepare_library_source(
        &self,
        library: &Path,
        scratch: &Path,
        network: Network,
    ) -> Result<LibrarySource, ToolchainError> {
        let source = self.describe_library_source(library)?;
        if source.vendor_directory.is_dir() {
            return Ok(source);
        }
        Ok(LibrarySource {
            vendor_directory: self.fetch_packages(library, scratch, network)?,
            ..source
        })
    }

    /// The same without fetching, which is enough for the crates in `library` itself.
    pub fn describe_library_source(&self, library: &Path) -> Result<LibrarySource, ToolchainError> {
        // The library tests unstable `cfg`s, which stable rustc hides. Nothing is compiled here.
        let mut print_cfg = Command::new(&self.rustc);
        print_cfg.args(["--print=cfg", "--target", &self.target]).env("RUSTC_BOOTSTRAP", "1");
        let cfg = read_stdout(&mut print_cfg)?;
        if !library.join("core/src/lib.rs").is_file() {
            return Err(self.missing_source_error(library));
        }
        let version = self.version.lines().next().unwrap_or_default().to_owned();
        Ok(LibrarySource {
            library_directory: library.to_owned(),
            vendor_directory: library.join("vendor"),
            cfg,
            version,
        })
    }

    /// The `library` directory of `rust-src` in the sysroot.
    pub fn library_directory(&self) -> PathBuf {
        self.sysroot.join("lib/rustlib/src/rust/library")
    }

    /// Decodes the `.rmeta` files of the target's library into the index of each crate.
    pub fn index_compiled_library(&self) -> Result<Vec<Vec<u8>>, ToolchainError> {
        let Self { rustc, sysroot, target, .. } = self;
        let library = CompiledLibrary { rustc, sysroot, target };
        Ok(library.write_indexes(
            |db, LibraryMacro { krate, crate_name, name, builtin_name }| {
                define_library_macro(db, krate, crate_name, name, builtin_name)
            },
        )?)
    }

    /// Builds the index of each crate, in topological order. Unsupported code is recorded as
    /// unanalyzed source.
    fn index_library(
        &self,
        network: Network,
        reveal: InferHiddenTypes,
    ) -> Result<Vec<Vec<u8>>, ToolchainError> {
        if core_rmeta::supports_release(self.release()) {
            match self.index_compiled_library() {
                Err(ToolchainError::Metadata(MetadataError::NotInstalled { .. })) => {}
                result => return result,
            }
            if !self.library_directory().is_dir() {
                let (target, source_command) = (self.target.clone(), self.source_install_command());
                return Err(ToolchainError::NoTarget { target, source_command });
            }
        }
        let scratch = tempfile::tempdir()?;
        let source =
            self.prepare_library_source(&self.library_directory(), scratch.path(), network)?;
        let db = Db::default();
        db.select_release(self.release());
        Ok(load_library(&db, &source, reveal)?.iter().map(|krate| krate.write_index(&db)).collect())
    }

    /// Vendors the registry dependencies of `library` into `scratch`. Private fields have their
    /// types, so the auto traits of public types depend on them.
    fn fetch_packages(
        &self,
        library: &Path,
        scratch: &Path,
        network: Network,
    ) -> Result<PathBuf, ToolchainError> {
        let mut manifest =
            String::from("[workspace]\n[package]\nname = \"library\"\nversion = \"0.0.0\"\n");
        for (name, version) in registry_packages(&fs::read_to_string(library.join("Cargo.lock"))?) {
            manifest += &format!(
                "[dependencies.{name}]\nversion = \"={version}\"\ndefault-features = false\n"
            );
        }
        fs::create_dir_all(scratch.join("src"))?;
        fs::write(scratch.join("src/lib.rs"), "")?;
        fs::write(scratch.join("Cargo.toml"), manifest)?;
        // Cargo reads its configuration from the working directory, so that stays the user's.
        let vendor = scratch.join("vendor");
        let mut cargo = Command::new(find_tool(&self.sysroot, "cargo").unwrap_or("cargo".into()));
        cargo.args(["vendor", "--quiet", "--versioned-dirs", "--respect-source-config"]);
        cargo.arg("--manifest-path").arg(scratch.join("Cargo.toml")).arg(&vendor);
        cargo.args((network == Network::Offline).then_some("--offline"));
        // The user's configuration can name a lock file and output directories, which cargo writes.
        cargo.env("CARGO_RESOLVER_LOCKFILE_PATH", scratch.join("Cargo.lock"));
        cargo.envs(["CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"].map(|name| (name, scratch)));
        read_stdout(cargo.env("RUSTC", &self.rustc))
            .map_err(|error| ToolchainError::NoPackages(Box::new(error)))?;
        Ok(vendor)
    }

    fn missing_source_error(&self, library: &Path) -> ToolchainError {
        ToolchainError::NoSource {
            release: self.release().to_owned(),
            target: self.target.clone(),
            library: library.to_owned(),
            command: self.source_install_command(),
        }
    }

    fn source_install_command(&self) -> String {
        let release = self.release();
        let is_from_rustup = self.sysroot.parent().is_some_and(|it| it.ends_with("toolchains"));
        match self.sysroot.file_name() {
            _ if self.sysroot.join("conda-meta").is_dir() => {
                format!("conda install -c conda-forge rust-src={release}")
            }
            Some(name) if is_from_rustup => {
                format!("rustup component add rust-src --toolchain {}", name.display())
            }
            _ => "rustup component add rust-src".to_owned(),
        }
    }
}
