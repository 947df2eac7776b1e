//! A subset of Haskell on Entail's solver: type inference, typing derivations and evaluation.
//!
//! ```
//! use core_haskell::{Environment, Notation};
//!
//! let environment = Environment::prelude().load("twice f = f . f").unwrap();
//! let term = environment.check("twice (map (* 3)) [1, 2]", Notation::Haskell).unwrap();
//! assert_eq!(term.principal_type().unwrap(), "[Int]");
//! assert_eq!(term.evaluate().unwrap(), "[9,18]");
//! ```
//!
//! The pipeline: `syntax` parses a source text; `declare` lowers its data types, classes and
//! instances to IR items; `resolve` resolves names and fixities; and `infer` infers the type of
//! each expression with the unifier and the trait solver. `derivation` and `eval` consume the
//! result.

mod declare;
mod derivation;
mod environment;
mod error;
mod eval;
mod infer;
mod print;
mod resolve;
mod scope;
mod syntax;
mod types;

pub use derivation::{Derivation, Judgment};
pub use environment::{Environment, Notation, TypedTerm};
pub use error::{Error, ErrorKind, Span, TypeMismatch};
pub use eval::EvalError;
pub use syntax::{MAX_SOURCE_BYTES, starts_declaration};
