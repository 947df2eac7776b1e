//! Procedural macros, run in the toolchain's own `rust-analyzer-proc-macro-srv`.
//!
//! The server's protocol is unstable, and is private to this module.

mod callbacks;
mod decode;
mod encode;
mod memo;
mod protocol;
mod purity;
mod server;
mod spans;
mod symbols;
mod tables;

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use core_ir::{CrateId, Db, Edition, Symbol};
use core_resolve::ProcMacroCall;
use core_resolve::SourceMap;
use core_syntax::Token;
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};

use self::callbacks::CallbackHandler;
use self::memo::ExpansionMemo;
pub(crate) use self::memo::StoredExpansions;
use self::protocol::{ExpandMacro, Message, Protocol, Request, TrackedInputs, parse_minor_version};
use self::purity::HiddenInputs;
use self::server::{Server, TEMP_VARIABLE};
use self::spans::{CALL_SITE_ANCHOR, FileIds, SpanTable};
use self::symbols::{POSITION_METHODS, TRACKING_MODULES, contains_symbol};
use crate::digest::Digest;

/// The default timeout of one macro call. The slowest real ones take a few seconds.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

/// Starts the macro servers of one toolchain.
#[derive(Clone, Debug)]
pub struct MacroServers {
    sysroot: PathBuf,
    protocol: Protocol,
    /// Whether the server creates a temporary directory, which it does not remove when killed.
    creates_temp_directory: bool,
    timeout: Duration,
    /// The result for each library that has been inspected.
    hidden_inputs: Arc<Mutex<FxHashMap<PathBuf, Arc<OnceLock<HiddenInputs>>>>>,
}

/// A compiled `proc-macro` crate.
#[derive(Clone, Debug)]
pub struct MacroLibrary {
    /// The path of its dynamic library, or why that could not be built.
    pub dylib: Result<PathBuf, String>,
    /// Its edition, which the tokens that its macros create also have.
    pub edition: Edition,
}

/// Runs the procedural macros that one crate uses.
///
/// Some macros keep state between calls, so each crate has its own process, as it does under rustc.
/// The process starts on the first call, and restarts after a macro has crashed it.
pub struct CrateMacros {
    servers: MacroServers,
    /// `None` for a library that needs callbacks, if the protocol has none.
    libraries: FxHashMap<CrateId, Option<MacroLibrary>>,
    env: Vec<(String, String)>,
    /// The crate's temporary directory, if the server process is given a different one.
    temp_directory: Option<String>,
    working_directory: PathBuf,
    callbacks: CallbackHandler,
    server: Option<Server>,
    call_numbers: FxHashSet<u32>,
    memo: Option<ExpansionMemo>,
    /// The hash of each library whose calls may be in `memo`.
    memoized_libraries: FxHashMap<CrateId, Digest>,
    has_unreported_inputs: bool,
    /// The macros that have timed out. They are not run again.
    timed_out: FxHashSet<(CrateId, Symbol)>,
}

/// How cargo runs rustc for a crate.
#[derive(Clone, Debug)]
pub struct CompilerEnvironment {
    /// The variables that are added to those of this process.
    pub env: Vec<(String, String)>,
    pub working_directory: PathBuf,
    /// Whether the path of the root file is relative to `working_directory`.
    pub has_relative_paths: bool,
}

/// The result of one macro call.
#[derive(Debug)]
pub struct MacroOutput {
    pub tokens: Vec<Token>,
    /// The files and directories that the macro has passed to `proc_macro::tracked::path`.
    pub tracked_paths: Vec<PathBuf>,
    /// The names that it has passed to `proc_macro::tracked::env_var`.
    pub tracked_variables: Vec<String>,
}

/// Why a macro call failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum MacroError {
    #[error("its crate was not built: {0}")]
    NotBuilt(String),
    #[error("this toolchain has no macro server at {}; those from rustup have one", .0.display())]
    NoServer(PathBuf),
    #[error("cannot start the macro server {}: {cause}", program.display())]
    CannotStart { program: PathBuf, cause: std::io::Error },
    #[error(
        "this toolchain's macro server uses protocol {0}, but Entail supports {min} and {max}",
        min = protocol::VERSIONS.start(),
        max = protocol::VERSIONS.end()
    )]
    UnknownProtocol(u32),
    /// The macro panicked, or its library could not be loaded.
    #[error("{0}")]
    Failed(String),
    #[error("it ran for longer than the limit of {0:?}")]
    TimedOut(Duration),
    #[error("the process that ran it ended ({0})")]
    Crashed(String),
    #[error("the macro server's response is malformed")]
    MalformedResponse,
    #[error(
        "it asks for the position of a token in another crate's `macro_rules!`, or of a \
         metavariable, which Entail does not record"
    )]
    UnknownPosition,
    #[error("it asks for a position in {}, which cannot be read: {cause}", path.display())]
    UnreadableSource { path: PathBuf, cause: std::io::Error },
    #[error(
        "its crate asks for source positions, which Entail cannot pass to this toolchain's macro \
         server"
    )]
    NoCallbacks,
}

impl MacroServers {
    /// Configures the servers of the toolchain in `sysroot`, whose `release` is such as `1.100.1`.
    /// No process is started yet.
    pub fn new(sysroot: &Path, release: &str) -> Self {
        Self {
            sysroot: sysroot.to_owned(),
            protocol: Protocol::for_release(release),
            creates_temp_directory: cfg!(windows)
                || parse_minor_version(release).is_none_or(|minor| minor < 100),
            timeout: DEFAULT_TIMEOUT,
            hidden_inputs: Arc::default(),
        }
    }

    /// Overrides the default timeout, `DEFAULT_TIMEOUT`.
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    fn find_hidden_inputs(&self, dylib: &Path) -> HiddenInputs {
        let cell = self.hidden_inputs.lock().entry(dylib.to_owned()).or_default().clone();
        *cell.get_or_init(|| purity::find_hidden_inputs(dylib))
    }

    /// Returns the server's path. Distributions that have no `libexec` install it in `lib`.
    fn find_program(&self) -> Result<PathBuf, MacroError> {
        let name = format!("rust-analyzer-proc-macro-srv{EXE_SUFFIX}");
        let candidates =
            ["libexec", "lib"].map(|directory| self.sysroot.join(directory).join(&name));
        let found = candidates.iter().find(|candidate| candidate.is_file()).cloned();
        found.ok_or_else(|| MacroError::NoServer(candidates[0].clone()))
    }
}

impl CrateMacros {
    pub fn new(servers: MacroServers, environment: CompilerEnvironment) -> Self {
        let CompilerEnvironment { env, working_directory, has_relative_paths } = environment;
        let temp_directory = servers.creates_temp_directory.then(|| {
            let configured = env.iter().find(|(name, _)| name == TEMP_VARIABLE);
            configured.map_or_else(|| std::env::temp_dir().display().to_string(), |it| it.1.clone())
        });
        Self {
            servers,
            libraries: FxHashMap::default(),
            env,
            temp_directory,
            callbacks: CallbackHandler::new(has_relative_paths.then(|| working_directory.clone())),
            working_directory,
            server: None,
            call_numbers: FxHashSet::default(),
            memo: None,
            memoized_libraries: FxHashMap::default(),
            has_unreported_inputs: false,
            timed_out: FxHashSet::default(),
        }
    }

    /// Registers the macro crate `krate`. `build_library` is called only the first time.
    pub fn add_library(&mut self, krate: CrateId, build_library: impl FnOnce() -> MacroLibrary) {
        self.libraries.entry(krate).or_insert_with(|| {
            let (library, protocol) = (build_library(), self.servers.protocol);
            let links =
                |symbols| library.dylib.as_ref().is_ok_and(|it| contains_symbol(it, symbols));
            self.has_unreported_inputs |=
                !protocol.reports_tracked_inputs() && links(TRACKING_MODULES);
            // Without callbacks, the server would give the macro line 1 of an unnamed file.
            let is_unsupported = protocol == Protocol::Json && links(POSITION_METHODS);
            (!is_unsupported).then_some(library)
        });
    }

    /// Allows the calls of `krate` to reuse the output of an earlier run, which `load` provides.
    /// `contents` is the hash of its library, which must be compiled without optimization.
    pub(crate) fn memoize_library(
        &mut self,
        krate: CrateId,
        contents: Digest,
        load: impl FnOnce() -> StoredExpansions,
    ) {
        self.memo.get_or_insert_with(|| ExpansionMemo::new(load(), &self.env));
        self.memoized_libraries.insert(krate, contents);
    }

    /// Ends memoization, and returns the output of the calls so far if it has to be stored.
    pub(crate) fn finish_memo(&mut self) -> Option<StoredExpansions> {
        self.memoized_libraries.clear();
        self.memo.take()?.into_changed_calls()
    }

    /// Whether an added library tracks inputs that this toolchain's server does not report.
    pub fn has_unreported_inputs(&self) -> bool {
        self.has_unreported_inputs
    }

    /// Runs one macro of a crate that has been added.
    pub fn expand_call(
        &mut self,
        db: &Db,
        call: &ProcMacroCall,
        source_map: SourceMap<'_>,
    ) -> Result<MacroOutput, MacroError> {
        if self.timed_out.contains(&(call.krate, call.name)) {
            return Err(MacroError::TimedOut(self.servers.timeout));
        }
        let result = self.expand_with_file_ids(db, call, source_map, FileIds::Distinct);
        if let Err(MacroError::TimedOut(_)) = result {
            self.timed_out.insert((call.krate, call.name));
        }
        result
    }

    fn expand_with_file_ids(
        &mut self,
        db: &Db,
        call: &ProcMacroCall,
        source_map: SourceMap<'_>,
        file_ids: FileIds,
    ) -> Result<MacroOutput, MacroError> {
        let unlisted = || MacroError::NotBuilt("cargo does not list it".to_owned());
        let library = self.libraries.get(&call.krate).ok_or_else(unlisted)?;
        let library = library.as_ref().ok_or(MacroError::NoCallbacks)?;
        let dylib =
            library.dylib.as_ref().map_err(|reason| MacroError::NotBuilt(reason.clone()))?;
        let mut span_table = SpanTable::new(call, library.edition, source_map, file_ids);
        let mut encode = |tokens| encode::encode_tokens(tokens, &mut span_table, &db.symbols);
        let (macro_body, attributes) = (encode(&call.input), call.attribute.as_deref().map(encode));
        let mut relative_rows = span_table.to_rows(0);
        span_table.rebase_rows(&mut relative_rows, u32::wrapping_sub);
        let request_hash = Digest::of((&db[call.name], &macro_body, &attributes, relative_rows));
        let call_number = allocate_call_number(&mut self.call_numbers, request_hash);
        let contents = self.memoized_libraries.get(&call.krate);
        let mut memo = (self.memo.as_mut())
            .zip(contents.map(|it| Digest::of((it, request_hash, call_number))));
        let decode =
            |tree: &_, rows: &_| decode::decode_tokens(tree, rows, &span_table, &db.symbols);
        if let Some(tokens) =
            memo.as_mut().and_then(|(memo, key)| memo.reuse(*key, &span_table, decode))
        {
            return Ok(MacroOutput {
                tokens,
                tracked_paths: Vec::new(),
                tracked_variables: Vec::new(),
            });
        }

        let temp_variable = self.temp_directory.as_deref().map(|path| (TEMP_VARIABLE, path));
        let arguments = ExpandMacro {
            lib: dylib,
            env: temp_variable.as_slice(),
            current_dir: None,
            macro_body,
            macro_name: &db[call.name],
            attributes,
            has_global_spans: SpanTable::GLOBALS,
            span_data_table: span_table.to_rows(call_number),
        };
        let mut server = match self.server.take() {
            Some(server) => server,
            None => Server::start(&self.servers, &self.env, &self.working_directory)?,
        };
        let handle_callback = |callback| {
            // The reply depends on more than the request.
            memo = None;
            self.callbacks.handle_callback(db, call, callback, &mut span_table)
        };
        let request = Request::Expand(&arguments);
        let response = server.send_request(&request, self.servers.timeout, handle_callback)?;
        let Message::Expanded(result) = response else { return Err(MacroError::MalformedResponse) };
        self.server = Some(server);
        match result {
            Ok(mut output) => {
                let tokens = decode::decode_tokens(
                    &output.tree,
                    &output.span_data_table,
                    &span_table,
                    &db.symbols,
                )
                .ok_or(MacroError::MalformedResponse)?;
                let TrackedInputs { paths, variables } = std::mem::take(&mut output.tracked);
                if let Some((memo, key)) = memo.filter(|_| paths.is_empty() && variables.is_empty())
                {
                    memo.record(key, &span_table, *output, self.servers.find_hidden_inputs(dylib));
                }
                Ok(MacroOutput {
                    tokens,
                    tracked_paths: paths
                        .iter()
                        .map(|path| self.working_directory.join(path))
                        .collect(),
                    tracked_variables: variables.into_iter().map(|(name, _)| name).collect(),
                })
            }
            // The panic may be the server's own, in `Span::join`.
            Err(_) if file_ids == FileIds::Distinct && span_table.has_multiple_anchors() => {
                self.expand_with_file_ids(db, call, source_map, FileIds::Shared)
            }
            Err(message) => Err(MacroError::Failed(message)),
        }
    }
}

/// Returns a number that no other call of the crate has. Only an identical call is likely to affect
/// it, so that an edit elsewhere does not change the request.
fn allocate_call_number(used: &mut FxHashSet<u32>, request_hash: Digest) -> u32 {
    let mut number = request_hash.low_u64() as u32 % CALL_SITE_ANCHOR;
    while !used.insert(number) {
        number = (number + 1) % CALL_SITE_ANCHOR;
    }
    number
}
