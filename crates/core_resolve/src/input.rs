//! The inputs of name resolution: the equivalent of rustc's command line, and the interfaces to
//! files and procedural macros.

use std::io;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use core_ir::{CrateId, Db, Edition, Span, StableCrateId, Symbol};
use rustc_hash::FxHashMap;

use core_expand::Hygiene;
use core_syntax::cfg::CfgOptions;
use core_syntax::{SyntaxContext, Token};
use core_threads::ThreadPool;

/// One crate to resolve. Its dependencies are already in the [`Db`].
#[derive(Clone)]
pub struct CrateInput {
    pub name: Symbol,
    /// Identifies the crate across processes.
    pub stable_id: StableCrateId,
    pub edition: Edition,
    pub kind: CrateKind,
    /// The file of the root module.
    pub root: PathBuf,
    /// The enabled `cfg` options.
    pub cfg: CfgOptions,
    /// The environment variables for `env!`.
    pub env: FxHashMap<String, String>,
    /// The `--extern` crates, each with its name in this crate.
    pub externs: Vec<(Symbol, CrateId)>,
    /// The crates that `extern crate` finds by their own names: `core`, `alloc`, `std` and so on.
    pub sysroot: Vec<CrateId>,
    /// The width of `usize` on the target.
    pub pointer_bits: u32,
    pub purpose: Purpose,
    /// Whether `#![feature]` is allowed, as it is on a nightly toolchain.
    pub allows_features: bool,
    /// The maximum number of threads. The result does not depend on it.
    pub threads: NonZeroUsize,
    pub thread_pool: ThreadPool,
    /// Off only to test that the caches and fast paths change no result. Turning it off may change
    /// the ids of definitions, because every body is then searched for items.
    pub use_fast_paths: bool,
    pub files: Arc<dyn FileLoader>,
    /// If `None`, each procedural macro call is recorded as unanalyzed source.
    pub proc_macros: Option<Arc<dyn ProcMacroExpander>>,
}

/// The kinds of crate that are resolved differently.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum CrateKind {
    /// A library or a binary.
    Ordinary,
    ProcMacro,
    /// A crate of the standard library. Its index holds no macro bodies, no private imports, and
    /// only the items of those bodies that can declare an impl or define an opaque type.
    Standard,
}

/// What a crate is resolved for, which selects the errors to look for. The definitions and their
/// ids do not depend on it.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Purpose {
    /// Only its signatures are needed.
    Index,
    /// It is being checked, so items are validated and early resolutions are checked for ambiguity.
    Check,
    /// Its doc comments are needed.
    Document,
}

/// The provider of source files.
pub trait FileLoader: Send + Sync {
    /// Reads the contents of the file at `path`.
    fn read(&self, path: &Path) -> io::Result<Vec<u8>>;

    /// A variable for `env!` that [`CrateInput::env`] does not have.
    fn read_env_var(&self, _name: &str) -> Option<String> {
        None
    }

    /// The path under which a file is recorded in the index.
    fn display_path(&self, path: &Path) -> String {
        path.to_string_lossy().into_owned()
    }
}

/// The file system.
#[derive(Clone, Copy, Debug)]
pub struct RealFileLoader;

impl FileLoader for RealFileLoader {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        std::fs::read(path)
    }
}

/// Files held in memory.
impl FileLoader for FxHashMap<PathBuf, String> {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        Ok(self.get(path).ok_or(io::ErrorKind::NotFound)?.clone().into_bytes())
    }
}

/// Runs procedural macros.
pub trait ProcMacroExpander: Send + Sync {
    /// Expands `calls`, which are independent of each other. Returns the output or the failure
    /// reason of each, in order.
    fn expand(
        &self,
        db: &Db,
        calls: &[ProcMacroCall],
        source_map: SourceMap<'_>,
    ) -> Vec<Result<Vec<Token>, String>>;
}

/// Maps the spans of a [`ProcMacroCall`] to their files and their enclosing macro calls.
#[derive(Clone, Copy)]
pub struct SourceMap<'a> {
    /// The calling crate.
    pub krate: CrateId,
    /// The path of each file of `krate`, by file index.
    pub paths: &'a [PathBuf],
    pub files: &'a dyn FileLoader,
    /// Maps a syntax context to the macro call that created it.
    pub hygiene: &'a Hygiene,
}

/// One call of a procedural macro.
#[derive(Clone, Debug)]
pub struct ProcMacroCall {
    /// The crate that defines the macro.
    pub krate: CrateId,
    /// The macro's name in `krate`.
    pub name: Symbol,
    /// The tokens of the call, or of the annotated item.
    pub input: Vec<Token>,
    /// The arguments of an attribute macro. `None` for the other kinds.
    pub attribute: Option<Vec<Token>>,
    /// The span of the whole call.
    pub call_site: Span,
    /// The hygiene of `Span::call_site`, which is that of the macro's name in the call.
    pub call_site_context: SyntaxContext,
    /// The hygiene of `Span::mixed_site`, which is unique to this call.
    pub mixed_site_context: SyntaxContext,
    /// The edition of the calling crate.
    pub edition: Edition,
}

impl CrateInput {
    /// Whether all doc comments become tokens, for a procedural macro, a tool or validation.
    pub(crate) fn keeps_doc_comments(&self) -> bool {
        self.proc_macros.is_some() || self.purpose != Purpose::Index
    }

    /// A 64-bit crate on disk, to be indexed, with no options and no dependencies.
    pub fn new(name: Symbol, stable_id: StableCrateId, edition: Edition, root: PathBuf) -> Self {
        Self {
            name,
            stable_id,
            edition,
            kind: CrateKind::Ordinary,
            root,
            cfg: CfgOptions::default(),
            env: FxHashMap::default(),
            externs: Vec::new(),
            sysroot: Vec::new(),
            pointer_bits: 64,
            purpose: Purpose::Index,
            allows_features: true,
            threads: NonZeroUsize::MIN,
            thread_pool: ThreadPool::default(),
            use_fast_paths: true,
            files: Arc::new(RealFileLoader),
            proc_macros: None,
        }
    }
}
