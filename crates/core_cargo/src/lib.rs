//! Cargo projects: the unit graph, build scripts, procedural macros and the index cache.
//!
//! A [`Project`] runs each of these steps only when a query needs it, and stores the result in the
//! [`Cache`] with a fingerprint of the files and variables that it depends on:
//!
//! 1. `setup` finds the toolchain, and `sysroot` loads its standard library.
//! 2. `unit_graph` obtains the unit graph from a dry run of cargo.
//! 3. `build` runs cargo to build procedural macros and to run build scripts.
//! 4. `index` reads crates from source and schedules their checks, in parallel with the builds.

mod build;
mod cache;
mod cargo;
mod config;
mod digest;
mod fingerprint;
mod index;
mod options;
pub mod proc_macro;
mod process;
mod project;
mod selection;
mod setup;
pub mod sysroot;
mod tracker;
mod unit_graph;

pub use cache::Cache;
pub use index::{SourceCheck, UnitChecker, UnitOutcome};
pub use options::{Options, Progress, ProgressReporter, ProjectCode, ProjectError};
pub use project::Project;
pub use selection::{Selection, TargetFilter};
pub use tracker::InputTracker;
pub use unit_graph::{Target, Unit, UnitGraph, UnitId, UnitKind};
