//! Finds the changes between two versions of a library that need a major or a minor release.
//!
//! [`Check`] compares the packages of a Cargo project with their baselines. [`compare_crates`]
//! compares two crates that are already loaded:
//!
//! ```
//! use entail_semver::{ChangeKind, compare_crates};
//! use stable_api::Analysis;
//!
//! let old = Analysis::builder().source("lib.rs", "pub struct Pool(std::sync::Arc<u8>);");
//! let new = Analysis::builder().source("lib.rs", "pub struct Pool(std::rc::Rc<u8>);");
//! let analysis = new.baseline(old).load()?;
//! let (old, new) = (analysis.baseline_crates()[0], analysis.local_crates()?[0]);
//! let changes = compare_crates(&analysis, old, new)?;
//! assert_eq!(changes[0].kind, ChangeKind::AutoTraitRemoved);
//! assert_eq!(changes[0].message, "`Pool: Send` no longer holds");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(missing_docs)]

mod cargo;
mod change;
mod compare;
mod error;
mod inspect;
mod kind;
mod known_items;
mod release;
mod render;
mod surface;

pub use cargo::{Baseline, Check, Features, PackageReport};
pub use change::{Change, Declaration, Witness};
pub use compare::compare_crates;
pub use error::Error;
pub use kind::ChangeKind;
pub use release::{Level, Policy, Update};
