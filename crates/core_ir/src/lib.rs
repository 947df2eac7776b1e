//! Interned types, predicates and items, and the per-crate index that stores them.
//!
//! A [`Db`] owns everything. Terms ([`Ty`], [`Region`], [`Const`], [`Predicate`] and [`List`]s of
//! them) and definitions ([`DefId`]) are 32-bit ids into it. This crate knows no syntax and does no
//! solving: a front end hands it [`CrateData`], and the solver reads it.

mod binder;
pub mod body;
mod db;
mod diagnostic;
mod export;
mod fold;
mod generics;
mod id;
mod impls;
mod index;
mod instantiate;
mod intern;
mod item;
mod krate;
mod lang_item;
pub mod mir;
mod module;
mod predicate;
mod print;
mod query;
mod release;
mod scalar;
mod slots;
mod source_text;
mod span;
mod symbol;
mod target;
mod term;
mod ty;
mod type_info;
mod valtree;
mod zip;

pub use binder::*;
pub use db::*;
pub use diagnostic::*;
pub use export::*;
pub use fold::*;
pub use generics::*;
pub use id::*;
pub use impls::*;
pub use index::*;
pub use item::*;
pub use krate::*;
pub use lang_item::*;
pub use module::*;
pub use predicate::*;
pub use print::*;
pub use release::*;
pub use scalar::*;
pub use span::*;
pub use symbol::*;
pub use target::*;
pub use term::*;
pub use ty::*;
pub use type_info::*;
pub use valtree::{ValTree, ValTreeKind};
pub use zip::*;
