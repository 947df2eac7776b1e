//! The items of the standard library that the rules name.

use stable_api::{Analysis, Item, ItemKind};

use crate::error::QueryResult;
use crate::inspect::try_filter;

pub(crate) struct KnownItems {
    /// The stable auto traits.
    pub(crate) auto_traits: Vec<Item>,
    pub(crate) sized: Item,
    pub(crate) copy: Item,
    pub(crate) drop: Item,
    pub(crate) partial_eq: Item,
    pub(crate) partial_ord: Item,
    pub(crate) phantom_data: Item,
    pub(crate) future_output: Item,
    /// The traits that are written with parentheses.
    pub(crate) fn_traits: Vec<Item>,
    /// The types that the orphan rules look through, other than references.
    pub(crate) fundamental_types: Vec<Item>,
    pub(crate) prelude: Item,
}

impl KnownItems {
    pub(crate) fn find(analysis: &Analysis) -> QueryResult<Self> {
        // A `no_std` crate cannot name `std`, and its target may have none.
        let libraries = try_filter(analysis.crates()?, |it| Ok(it.package(analysis)?.is_none()))?;
        let find = |path: &str| -> QueryResult<Item> {
            let mut candidates =
                libraries.iter().map(|it| it.root(analysis)).collect::<QueryResult<Vec<_>>>()?;
            let mut found = None;
            for segment in path.split("::") {
                if let Some(parent) = found {
                    candidates = Item::members(parent, analysis)?;
                    let names = Item::names(parent, analysis)?.into_iter();
                    candidates.extend(names.filter(|it| it.name == segment).map(|it| it.item));
                }
                let is_match = |it: &Item| {
                    Ok(it.name(analysis)? == segment && it.kind(analysis)? != ItemKind::Macro)
                };
                let missing = || stable_api::Error::Load(format!("cannot find `{path}`"));
                found =
                    Some(*try_filter(candidates.clone(), is_match)?.first().ok_or_else(missing)?);
            }
            Ok(found.expect("a path has a segment"))
        };
        let find_all = |paths: &str| paths.split(' ').map(find).collect::<QueryResult<Vec<_>>>();
        Ok(Self {
            auto_traits: find_all(
                "core::marker::Send core::marker::Sync core::marker::Unpin \
                 core::panic::UnwindSafe core::panic::RefUnwindSafe",
            )?,
            sized: find("core::marker::Sized")?,
            copy: find("core::marker::Copy")?,
            drop: find("core::ops::Drop")?,
            partial_eq: find("core::cmp::PartialEq")?,
            partial_ord: find("core::cmp::PartialOrd")?,
            phantom_data: find("core::marker::PhantomData")?,
            future_output: find("core::future::Future::Output")?,
            fn_traits: find_all(
                "core::ops::Fn core::ops::FnMut core::ops::FnOnce \
                 core::ops::AsyncFn core::ops::AsyncFnMut core::ops::AsyncFnOnce",
            )?,
            fundamental_types: find_all("alloc::boxed::Box core::pin::Pin")?,
            prelude: find("std::prelude::v1").or_else(|_| find("core::prelude::v1"))?,
        })
    }
}
