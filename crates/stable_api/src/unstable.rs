//! Access to the core's types, for what the stable API does not offer yet. Requires the `unstable`
//! feature.
//!
//! **Nothing here follows semver**: any release of this crate or of the core may change it.
//!
//! ```
//! use stable_api::unstable::{context, internal, solver_core::ir, stable};
//! use stable_api::{Analysis, Ty};
//!
//! let analysis = Analysis::std()?;
//! let element = internal(&analysis, analysis.parse_type("u8")?.ty)?;
//! let slice: Ty = stable(&analysis, context(&analysis).db().ty(ir::TyKind::Slice(element)));
//! assert_eq!(slice.display(&analysis)?, "[u8]");
//! # Ok::<(), stable_api::Error>(())
//! ```

pub use solver_core;
use solver_core::{Context, ir};

use crate::{Analysis, Environment, Error, Goal, Item, Ty};

/// A handle that wraps a core value.
pub trait Bridge: Sized {
    /// The type of the core value.
    type Internal;

    /// See [`internal`].
    fn internal(self, analysis: &Analysis) -> Result<Self::Internal, Error>;

    /// See [`stable`].
    fn stable(internal: Self::Internal, analysis: &Analysis) -> Self;
}

/// The core context of `analysis`.
pub fn context(analysis: &Analysis) -> &Context {
    &analysis.context
}

/// The core value that `handle` wraps.
pub fn internal<T: Bridge>(analysis: &Analysis, handle: T) -> Result<T::Internal, Error> {
    handle.internal(analysis)
}

/// Wraps `internal`, which must come from the [`context`] of `analysis`. This is not checked: a
/// value from another context causes wrong results or a panic.
pub fn stable<T: Bridge>(analysis: &Analysis, internal: T::Internal) -> T {
    T::stable(internal, analysis)
}

macro_rules! bridges {
    ($($handle:ty => $internal:ty,)*) => {$(
        impl Bridge for $handle {
            type Internal = $internal;

            fn internal(self, analysis: &Analysis) -> Result<$internal, Error> {
                analysis.owner.resolve(self.0)
            }

            fn stable(internal: $internal, analysis: &Analysis) -> Self {
                Self(analysis.owner.wrap(internal))
            }
        }
    )*};
}

bridges! {
    Environment => ir::List<ir::Predicate>,
    Goal => solver_core::Goal,
    Item => ir::DefId,
    Ty => ir::Ty,
}
