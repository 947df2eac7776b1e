//! The checks of items, which need no body, and the helpers that body checking shares with them.

pub mod const_params;
pub mod error_reporting;
pub mod graph;
pub mod item;
pub mod suggestions;
pub mod type_privacy;
