//! Name resolution and macro expansion for Rust source, the phase between `core_expand` and
//! `core_lower`. It knows modules, imports and macros, but not types.
//!
//! [`resolve_crate`] takes a [`CrateInput`], loads its module files, and resolves imports and
//! expands macros to a fixpoint. The resulting [`ResolvedCrate`] has every definition with its
//! syntax, and the names in each module. A [`Scope`] then resolves paths from one position, either
//! in such a crate or, through a [`GoalRoot`], in crates that exist only in the
//! [`Db`](core_ir::Db). The fixpoint iteration uses the same `Scope` on the incomplete crate, so
//! the lookup rules are implemented once.
//!
//! | Concern | Modules |
//! |---|---|
//! | The fixpoint iteration (start here) | `collector`, `imports`, `globs`, `invocations` |
//! | Item collection | `items`, `modules`, `source_file`, `extern_crates`, `attributes`, `bodies` |
//! | Lookup | `scope`, `paths`, `item_scope`, `textual`, `goal` |
//! | Expanding one call | `expand`, `expander`, `configure`, `declared_inputs` |
//! | Errors | `import_errors`, `ambiguity`, `validate`, `stability`, `suggest` |
//! | Attributes, documentation and macros for tools | `declaration`, `macro_outline` |
//! | Error recovery | `unparsed`, `unparsed_impls`, `unparsed_macros` |
//! | Incremental checks | `source_hash` |
//! | Fast paths | `path_cache`, `prefetch`, `token_summary` |

mod ambiguity;
mod attributes;
mod bodies;
mod collector;
mod configure;
mod declaration;
mod declared_inputs;
mod expand;
mod expander;
mod extern_crates;
mod external_calls;
mod follow_on;
mod globs;
mod goal;
mod import_errors;
mod imports;
mod input;
mod invocations;
mod item_scope;
mod items;
mod krate;
mod macro_outline;
mod modules;
mod path_cache;
mod paths;
mod prefetch;
mod scope;
mod source_file;
mod source_hash;
mod stability;
mod suggest;
mod textual;
mod token_summary;
mod unparsed;
mod unparsed_impls;
mod unparsed_macros;
mod validate;

pub use collector::resolve_crate;
pub use core_expand::MatcherPart;
pub use declaration::{Attribute, DeclarationSyntax, WrittenTy};
pub use expand::ExpansionOutput;
pub use expander::{Expanders, define_library_macro};
pub use goal::GoalRoot;
pub use input::{
    CrateInput, CrateKind, FileLoader, ProcMacroCall, ProcMacroExpander, Purpose, RealFileLoader,
    SourceMap,
};
pub use invocations::MAX_DEPTH as MAX_MACRO_DEPTH;
pub use krate::{Def, DefKind, NodeKey, ResolvedCrate};
pub use macro_outline::{MacroOutline, outline_macro, select_macro_rule};
pub use paths::{Resolution, UnresolvedSegment};
pub use scope::Scope;
pub use source_file::{ReadFileError, normalize_path, read_source_file};
pub use source_hash::SourceHashes;
