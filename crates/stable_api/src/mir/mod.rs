//! The control-flow graphs of bodies, with the names of `rustc_public::mir`.
//!
//! This is runtime MIR: every operator, dereference, `for`, `?` and `.await` that runs other code is
//! a call, and every drop is explicit and acts on an initialized place. [`Item::body`](crate::Item::body)
//! gives a body as it is written, and [`mono::Instance::body`] gives it with generic arguments.
//!
//! ```
//! use stable_api::Analysis;
//! use stable_api::mir::TerminatorKind;
//!
//! let source = "fn join(left: String, right: &str) -> String { left + right }";
//! let analysis = Analysis::builder().source("lib.rs", source).load()?;
//! let body = analysis.item("join")?.body(&analysis)?.unwrap();
//! let TerminatorKind::Call { func, .. } = &body.blocks[0].terminator.kind else { panic!() };
//! let callee = body.resolve_callee(&analysis, func)?.unwrap();
//! assert_eq!(callee.trimmed_name(&analysis)?, "<String as Add<&str>>::add");
//! # Ok::<(), stable_api::Error>(())
//! ```
#![doc = since!("mir")]

#[cfg(core_feature = "const_values")]
pub mod alloc;
mod body;
pub mod mono;
mod pretty;
mod queries;
mod syntax;
pub mod visit;

pub use self::body::*;
pub use self::queries::ClosureDef;
pub use self::syntax::*;
pub use self::visit::MirVisitor;
