//! Loads the standard library from the `library` directory of `rust-src`.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use core_ir::body::BodySource;
use core_ir::{CrateId, Db, DefId, Edition, StableCrateId, Ty};
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64;

use crate::CrateBodies;
use crate::LoadError;
use crate::load::{LoadedCrate, load_crate_with_expanders, reload_crate_with_expanders};
use core_ir::Diagnostic;
use core_resolve::CrateInput;
use core_resolve::CrateKind;
use core_resolve::FileLoader;
use core_resolve::RealFileLoader;
use core_resolve::{Expanders, normalize_path};
use core_syntax::cfg::CfgOptions;

/// The location of a standard library's source, and the target to load it for.
#[derive(Clone, Debug)]
pub struct LibrarySource {
    /// The directory that contains `core`, `alloc` and `std`.
    pub library_directory: PathBuf,
    /// The directory that contains the [`registry_packages`], each as `NAME-VERSION`.
    pub vendor_directory: PathBuf,
    /// What `rustc --print cfg` prints for the target, with the unstable options.
    pub cfg: String,
    /// A string that identifies the toolchain.
    pub version: String,
}

/// A loaded crate of the standard library.
#[derive(Debug)]
pub struct LibraryCrate {
    pub id: CrateId,
    pub diagnostics: Vec<Diagnostic>,
    /// The hidden types of its opaque types. The index stores them, since the source may be absent
    /// when they are needed.
    pub hidden_types: FxHashMap<DefId, Ty>,
}

/// Infers the hidden types of a crate's opaque types.
pub type InferHiddenTypes = fn(&Db, CrateId, Arc<dyn BodySource>) -> FxHashMap<DefId, Ty>;

/// The build configuration of one crate of the library.
struct CrateSpec {
    package: &'static str,
    source: PackageSource,
    /// The crates that it depends on, which precede it in `CRATE_SPECS`.
    dependencies: &'static [&'static str],
    cfg: &'static [&'static str],
}

enum PackageSource {
    Library,
    /// In the `library` directory in some releases, and used only on Windows.
    Windows,
    Registry(Edition),
}

const DEPENDENCY_OF_STD: &str = "feature=\"rustc-dep-of-std\"";

/// Every crate that is reachable from a public item. Those that only symbolize backtraces are
/// omitted.
#[rustfmt::skip]
const CRATE_SPECS: &[CrateSpec] = &[
    CrateSpec { package: "core", source: PackageSource::Library, dependencies: &[], cfg: &[] },
    CrateSpec { package: "alloc", source: PackageSource::Library, dependencies: &["core"], cfg: &[] },
    CrateSpec {
        package: "libc", source: PackageSource::Registry(Edition::E2021), dependencies: &["core"],
        cfg: &[DEPENDENCY_OF_STD],
    },
    CrateSpec { package: "cfg-if", source: PackageSource::Registry(Edition::E2018), dependencies: &["core"], cfg: &[] },
    CrateSpec { package: "windows_link", source: PackageSource::Windows, dependencies: &[], cfg: &[] },
    CrateSpec { package: "windows_targets", source: PackageSource::Windows, dependencies: &[], cfg: &[] },
    CrateSpec { package: "unwind", source: PackageSource::Library, dependencies: &["core", "cfg_if", "libc"], cfg: &[] },
    CrateSpec {
        package: "hashbrown", source: PackageSource::Registry(Edition::E2021), dependencies: &["core", "alloc"],
        cfg: &[DEPENDENCY_OF_STD, "feature=\"nightly\"", "feature=\"rustc-internal-api\""],
    },
    CrateSpec {
        package: "rustc-demangle", source: PackageSource::Registry(Edition::E2015), dependencies: &["core"],
        cfg: &[DEPENDENCY_OF_STD],
    },
    CrateSpec { package: "std_detect", source: PackageSource::Library, dependencies: &["core", "alloc", "cfg_if", "libc"], cfg: &[] },
    CrateSpec {
        package: "std", source: PackageSource::Library,
        dependencies: &[
            "core", "alloc", "cfg_if", "libc", "unwind", "hashbrown", "rustc_demangle", "std_detect",
            "windows_link", "windows_targets",
        ],
        cfg: &["backtrace_in_libstd"],
    },
    CrateSpec {
        package: "rustc-literal-escaper", source: PackageSource::Registry(Edition::E2021), dependencies: &["core", "std"],
        cfg: &[DEPENDENCY_OF_STD],
    },
    CrateSpec {
        package: "proc_macro", source: PackageSource::Library, dependencies: &["core", "std", "rustc_literal_escaper"],
        cfg: &[DEPENDENCY_OF_STD],
    },
];

/// The names and versions of the library's registry dependencies, given the text of its
/// `Cargo.lock`.
pub fn registry_packages(lock: &str) -> impl Iterator<Item = (&'static str, &str)> {
    CRATE_SPECS.iter().filter(|spec| matches!(spec.source, PackageSource::Registry(_))).filter_map(
        |spec| {
            let heading = format!("name = \"{}\"", spec.package);
            let version = lock.lines().skip_while(|&line| line != heading).nth(1)?;
            Some((spec.package, version.split('"').nth(1)?))
        },
    )
}

/// Loads the library's crates in dependency order.
pub fn load_library(
    db: &Db,
    source: &LibrarySource,
    infer_hidden_types: InferHiddenTypes,
) -> Result<Vec<LibraryCrate>, LoadError> {
    let lock_path = source.library_directory.join("Cargo.lock");
    let lock = std::fs::read_to_string(&lock_path)
        .map_err(|cause| core_resolve::ReadFileError { path: lock_path, cause })?;
    let mut crates: Vec<LibraryCrate> = Vec::new();
    let mut expanders = Expanders::default();
    for spec in CRATE_SPECS {
        let (directory, edition) = match spec.source {
            PackageSource::Windows if !source.has_windows_package(spec.package) => continue,
            PackageSource::Library | PackageSource::Windows => {
                (source.library_directory.join(spec.package), Edition::E2024)
            }
            PackageSource::Registry(edition) => {
                let locked = registry_packages(&lock).find(|entry| entry.0 == spec.package);
                let Some((package, version)) = locked else { continue };
                (source.vendor_directory.join(format!("{package}-{version}")), edition)
            }
        };
        let mut input = source.create_input(db, spec, &directory, edition);
        let loaded = crates.iter().map(|krate| (db[krate.id].name, krate.id));
        input.externs =
            loaded.filter(|&(name, _)| spec.dependencies.contains(&&db[name])).collect();
        // Registry crates refer to `core` by the name of its shim package.
        let core = crates.first().filter(|_| spec.package == "libc");
        input.externs.extend(core.map(|core| (db.symbol("rustc_std_workspace_core"), core.id)));
        let krate = load_crate_with_expanders(db, input, expanders)?;
        let bodies = Arc::new(CrateBodies::new(krate.source));
        let hidden_types = infer_hidden_types(db, krate.id, bodies.clone());
        expanders = bodies.source().clone_expanders();
        crates.push(LibraryCrate { id: krate.id, diagnostics: krate.diagnostics, hidden_types });
    }
    Ok(crates)
}

/// Reads `krate`, one of `core`, `alloc` and `std`, again for its bodies. `previous` is the one
/// before it in that order, whose macros it needs with their original transcribers.
pub fn reload_library_crate(
    db: &Db,
    source: &LibrarySource,
    krate: CrateId,
    previous: Option<&CrateBodies>,
) -> Result<LoadedCrate, LoadError> {
    let spec = CRATE_SPECS
        .iter()
        .find(|spec| spec.package == &db[db[krate].name])
        .ok_or(LoadError::Changed)?;
    let mut input =
        source.create_input(db, spec, &source.library_directory.join(spec.package), Edition::E2024);
    input.externs = db[krate].dependencies.iter().map(|&it| (db[it].name, it)).collect();
    let expanders = previous.map_or_default(|bodies| bodies.source().clone_expanders());
    reload_crate_with_expanders(db, krate, input, expanders)
}

impl LibraryCrate {
    pub fn write_index(&self, db: &Db) -> Vec<u8> {
        db.write_index_with_hidden_types(self.id, &self.hidden_types)
    }
}

impl LibrarySource {
    fn create_input(
        &self,
        db: &Db,
        spec: &CrateSpec,
        directory: &Path,
        edition: Edition,
    ) -> CrateInput {
        let name = spec.package.replace('-', "_");
        let stable_id = StableCrateId(xxh3_64(
            [&name, &self.version, &self.cfg].map(String::as_str).join("\n").as_bytes(),
        ));
        let mut input =
            CrateInput::new(db.symbol(&name), stable_id, edition, directory.join("src/lib.rs"));
        let mut cfg = CfgOptions::default();
        let lines = self.cfg.lines().filter(|&line| line != "debug_assertions");
        lines.chain(spec.cfg.iter().copied()).for_each(|line| cfg.insert_line(line, &db.symbols));
        input.cfg = cfg;
        input.kind = CrateKind::Standard;
        input.pointer_bits =
            self.cfg_value("target_pointer_width").and_then(|bits| bits.parse().ok()).unwrap_or(64);
        input.env.extend(
            self.cfg_value("target_arch").map(|arch| ("STD_ENV_ARCH".to_owned(), arch.to_owned())),
        );
        input.files = Arc::new(self.clone());
        input
    }

    fn has_windows_package(&self, package: &str) -> bool {
        matches!(self.cfg_value("target_os"), Some("windows" | "cygwin"))
            && self.library_directory.join(package).is_dir()
    }

    fn cfg_value(&self, name: &str) -> Option<&str> {
        self.cfg
            .lines()
            .find_map(|line| line.strip_prefix(name)?.strip_prefix("=\"")?.strip_suffix('"'))
    }
}

/// Paths are recorded relative to the `library` directory, so the index is the same on every
/// machine.
impl FileLoader for LibrarySource {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        RealFileLoader.read(path)
    }

    fn display_path(&self, path: &Path) -> String {
        let relative = match path.strip_prefix(&self.vendor_directory) {
            Ok(vendored) => Path::new("vendor").join(vendored),
            Err(_) => path.strip_prefix(&self.library_directory).unwrap_or(path).to_owned(),
        };
        normalize_path(&relative).to_string_lossy().replace('\\', "/")
    }
}
