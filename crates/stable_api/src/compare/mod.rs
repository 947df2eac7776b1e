//! Comparing items: two versions of a crate in one [`Analysis`](crate::Analysis), the mapping of
//! types from one item to another, and inference with subtyping.
//!
//! This checks that every call of the old `f` is a valid call of the new one:
//!
//! ```
//! use stable_api::compare::{Constraint, Term};
//! use stable_api::{Analysis, Verdict};
//!
//! let old = Analysis::builder().source("old.rs", "pub struct Id; pub fn f(id: &Id) {}");
//! let new = Analysis::builder().source("new.rs", "pub struct Id; pub fn f<T>(id: T) {}");
//! let analysis = new.baseline(old).load()?;
//! let old_names = analysis.baseline_crates()[0].root(&analysis)?.names(&analysis)?;
//! let find_old = |name| old_names.iter().find(|it| it.name == name).unwrap().item;
//! let (old_id, new_id) = (find_old("Id"), analysis.item("Id")?);
//! let (old_f, new_f) = (find_old("f"), analysis.item("f")?);
//!
//! // For all arguments of the old function..
//! let given = old_f.signature(&analysis)?.unwrap().inputs[0]
//!     .instantiate(&analysis, old_f.placeholder_arguments(&analysis)?)?
//!     .map_items(&analysis, |item| Ok((item == old_id).then_some(new_id)))?;
//! // ..there are arguments of the new one.
//! let mut inference = analysis.inference(analysis.empty_environment())?;
//! let expected = new_f.signature(&analysis)?.unwrap().inputs[0]
//!     .instantiate(&analysis, inference.fresh_arguments(new_f)?)?;
//! let solution = inference.solve(&[Constraint::Subtype(given, expected)])?;
//! assert_eq!(solution.verdict, Verdict::Yes);
//! assert_eq!(expected.resolve(&analysis, &solution)?.display(&analysis)?, "&'r Id");
//! # Ok::<(), stable_api::Error>(())
//! ```
#![doc = since!("compare")]

mod inference;
mod macros;
mod properties;
mod term;
mod versions;

pub use inference::{Constraint, Inference, Solution};
pub use macros::{MacroDefinition, MacroRule, MatcherPart};
pub use properties::Variance;
pub use term::{Arguments, Term};
pub use versions::Package;
