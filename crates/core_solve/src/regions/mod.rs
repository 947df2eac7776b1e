//! Region constraints. They affect candidate selection only through the leak check: a goal returns
//! its constraints in its response, and the root checks them against its assumptions.

mod eliminate;
mod inferred_outlives;
mod outlives;
mod query;

pub use eliminate::eliminate_local_regions;
pub(crate) use eliminate::is_local_placeholder;
pub use inferred_outlives::{InferredOutlives, is_first_order_outlives, outlives_predicate};
pub use outlives::{declared_bounds, outlives_components};
pub use query::{RegionGoal, RegionSolution};
