//! The command-line arguments and their help texts.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{ColorChoice, CommandFactory, Parser, Subcommand, ValueEnum};
use stable_api::LinkedCore;

use crate::cache;
use crate::scope::Scope;

const OVERVIEW: &str = "\
Examples:
  entail prove 'HashMap<String, Rc<u8>>: Send'
  entail explain 'HashMap<String, Rc<u8>>: Send'
  entail normalize '<Vec<u8> as IntoIterator>::IntoIter'

Exit status: 0 yes, 1 no, 2 invalid query, 3 undecided (ambiguous, overflow or unknown).";

const PROVE_EXAMPLES: &str = "\
Examples:
  entail prove 'std::sync::Mutex<std::rc::Rc<u8>>: Send + Sync'
  entail prove 'for<T> Option<T>: Copy where T: Copy'
  entail prove 'String: std::ops::Deref<Target = _>'
  entail prove -p app --features json 'app::User: serde::Serialize'
  entail prove --in app::cache::Entry 'Self: Send'
  entail prove --file src/lib.rs 'Config: Send'
  entail prove --batch goals.txt --format json";

const CHECK_EXAMPLES: &str = "\
Examples:
  entail check shapes.rs --edition 2021
  entail check -p app --format json
  entail check --workspace --all-targets --message-format json

Exit status: 0 accepted, 1 rejected, 2 invalid usage, 3 something is not supported.";

const CONDITIONS_EXAMPLES: &str = "\
Examples:
  entail conditions 'for<T> std::sync::Arc<T>: Send'
  entail conditions --file src/lib.rs 'for<K, V> Cache<K, V>: Sync'

Exit status: 0 if it can hold, 1 never, 2 invalid query, 3 undecided.";

const IMPLS_EXAMPLES: &str = "\
Examples:
  entail impls Option
  entail impls 'std::rc::Rc<str>'
  entail impls 'From<char>'";

const NORMALIZE_EXAMPLES: &str = "\
Examples:
  entail normalize '<Vec<u8> as IntoIterator>::IntoIter'
  entail normalize 'for<I: Iterator> <std::iter::Enumerate<I> as Iterator>::Item'";

const COMPLETIONS_EXAMPLES: &str = "\
Examples:
  source <(entail completions bash)
  entail completions fish > ~/.config/fish/completions/entail.fish";

/// Answers queries about Rust types and traits as rustc does.
#[derive(Parser)]
#[command(name = "entail", version = version_text(), after_help = OVERVIEW)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    pub(crate) command: Command,

    /// How to print results
    #[arg(long, global = true, value_enum, default_value_t = Format::Text)]
    pub(crate) format: Format,

    /// Print solver statistics to standard error at exit
    #[arg(long, global = true)]
    pub(crate) stats: bool,

    /// When to use color
    #[arg(long, global = true, value_name = "WHEN", default_value_t = ColorChoice::Auto)]
    pub(crate) color: ColorChoice,

    #[command(flatten)]
    pub(crate) scope: Scope,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Check whether where-clause predicates hold
    #[command(after_help = PROVE_EXAMPLES)]
    Prove {
        /// `TYPE: BOUNDS`, optionally after `for<PARAMETERS>` and before `where ASSUMPTIONS`
        #[arg(value_name = "GOAL", required_unless_present = "batch")]
        goals: Vec<OsString>,

        /// Read one goal per line from FILE, or from standard input if it is `-`
        #[arg(long, value_name = "FILE", conflicts_with = "goals")]
        batch: Option<PathBuf>,
    },
    /// Explain why a predicate holds or fails, or the error at a position
    Explain(crate::explain::Options),
    /// Resolve the aliases and projections in types
    #[command(after_help = NORMALIZE_EXAMPLES)]
    Normalize {
        /// A type, optionally after `for<PARAMETERS>` and before `where ASSUMPTIONS`
        #[arg(value_name = "TYPE", required_unless_present = "batch")]
        types: Vec<OsString>,

        /// Read one type per line from FILE, or from standard input if it is `-`
        #[arg(long, value_name = "FILE", conflicts_with = "types")]
        batch: Option<PathBuf>,
    },
    /// Print the bounds on a goal's parameters under which it holds
    #[command(after_help = CONDITIONS_EXAMPLES)]
    Conditions {
        /// `for<PARAMETERS> TYPE: BOUNDS`, optionally before `where ASSUMPTIONS`
        #[arg(value_name = "GOAL", required_unless_present = "batch")]
        goals: Vec<OsString>,

        /// Read one goal per line from FILE, or from standard input if it is `-`
        #[arg(long, value_name = "FILE", conflicts_with = "goals")]
        batch: Option<PathBuf>,
    },
    /// List the traits of a type, or the impls of a trait
    #[command(after_help = IMPLS_EXAMPLES)]
    Impls {
        /// A type or a trait. Omitted generic arguments match anything
        #[arg(value_name = "TYPE|TRAIT", required_unless_present = "batch")]
        subjects: Vec<OsString>,

        /// Read one type or trait per line from FILE, or from standard input if it is `-`
        #[arg(long, value_name = "FILE", conflicts_with = "subjects")]
        batch: Option<PathBuf>,
    },
    /// Type-check a `.rs` file as a library crate, a `.hs` file, or the project
    #[command(after_help = CHECK_EXAMPLES)]
    Check(crate::check::Options),
    /// Print the type of the expression, pattern or `impl Trait` at a source location
    #[command(after_help = "Example:\n  entail type-of src/lib.rs:12:9")]
    TypeOf {
        #[arg(value_name = "FILE:LINE:COLUMN")]
        location: crate::type_of::Location,
    },
    /// Print the MIR of one item, or of every body of a file or the package
    #[command(after_help = crate::mir::EXAMPLES)]
    Mir {
        /// A function, a constant or a static, such as `app::Pool::new`, or a `.rs` file
        path: Option<String>,
    },
    /// Infer, explain or evaluate in a subset of Haskell, with `--file FILE.hs` in scope
    Haskell(crate::haskell::Options),
    /// Find the changes since a baseline version that need a major or a minor release
    Semver(crate::semver::Options),
    /// Index the whole project now, so that later queries use the cache
    #[command(after_help = "Example:\n  entail index --all-features")]
    Index,
    /// Show or clear the index cache, whose directory ENTAIL_CACHE_DIR overrides
    #[command(after_help = "Examples:\n  entail cache\n  entail cache clear")]
    Cache {
        #[arg(value_enum, default_value_t = cache::Action::Show)]
        action: cache::Action,
    },
    /// Print a shell completion script
    #[command(after_help = COMPLETIONS_EXAMPLES)]
    Completions { shell: clap_complete::Shell },
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    Text,
    Json,
    /// A self-contained page, for `explain` and `haskell tree`
    Html,
}

impl Command {
    pub(crate) fn prints_root_causes(&self) -> bool {
        matches!(
            self,
            Self::Prove { .. } | Self::Explain(_) | Self::Normalize { .. } | Self::Check(_)
        )
    }
}

pub(crate) fn generate_completions(shell: clap_complete::Shell) -> Vec<u8> {
    // Buffered, because the generator panics if a write to standard output fails.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "entail", &mut script);
    script
}

fn version_text() -> String {
    let core = LinkedCore::get();
    format!(
        "{}\nstable_api {}\ncore {} ({}{})",
        env!("CARGO_PKG_VERSION"),
        stable_api::VERSION,
        core.version(),
        core.date(),
        if core.is_modified() { ", modified" } else { "" },
    )
}
