//! Inference variables and unification. Nothing here knows about traits.

mod resolve;
mod table;
mod unify;

pub use table::{InferenceTable, OutlivesConstraint, Snapshot, as_var, is_new_var, renumber_var};
pub use unify::UnifyError;
pub(crate) use unify::{has_same_fn_header, has_same_traits};
