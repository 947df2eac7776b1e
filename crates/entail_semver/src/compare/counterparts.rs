//! Finds the item of the new version that each old item has become.
//!
//! In order, the counterpart is the item with the same public path, the one with the same path of
//! definition, or the one at the same position of a signature. The last two are for items that
//! have no public path, and for those of a dependency whose version changed compatibly.

use std::collections::{HashMap, HashSet};

use cargo_metadata::semver::Version;
use stable_api::compare::Term;
use stable_api::{Crate, GenericArg, Item, ItemKind, ObjectBound, PredicateKind, Ty, TyKind};

use super::{Comparison, Pair};
use crate::Update;
use crate::error::QueryResult;
use crate::inspect::{as_trait_bound, find_namesake, is_hidden, list_mentioned_items, try_filter};
use crate::surface::Namespace;

#[derive(Default)]
pub(super) struct Counterparts {
    /// `None` for an item that no path leads from.
    pub(super) items: HashMap<Item, Option<Item>>,
    /// The types and traits that are reported as removed, or as taking other arguments. A signature
    /// that mentions one needs no report of its own.
    pub(super) reported: HashSet<Item>,
}

impl Comparison<'_> {
    /// `term` of the old version, in terms of the new one's items.
    pub(super) fn translate<T: Term>(&mut self, term: T) -> QueryResult<T> {
        term.map_items(self.analysis, |item| self.find_counterpart(item))
    }

    /// Whether both versions have the definition `item`, or only the new one has.
    pub(super) fn is_in_new_version(&self, item: Item) -> QueryResult<bool> {
        let krate = item.krate(self.analysis)?;
        Ok(self.new.crates.contains(&krate)
            || !self.old.crates.contains(&krate)
            || krate != self.old.krate && krate.package(self.analysis)?.is_none())
    }

    pub(super) fn find_counterpart(&mut self, item: Item) -> QueryResult<Option<Item>> {
        if let Some(&known) = self.counterparts.items.get(&item) {
            return Ok(known);
        }
        if self.is_in_new_version(item)? {
            return Ok(None);
        }
        let analysis = self.analysis;
        // This is not cached, because its trait may yet be paired by position.
        if let (ItemKind::AssocType, Some(parent)) = (item.kind(analysis)?, item.parent(analysis)?)
        {
            let members =
                self.find_counterpart(parent)?.map(|it| it.members(analysis)).transpose()?;
            return find_namesake(analysis, &members.unwrap_or_default(), item);
        }
        let mut found = None;
        if let Some(krate) = self.find_crate_counterpart(item.krate(analysis)?)? {
            let mut definition_path = Vec::new();
            let mut ancestor = item;
            while let Some(parent) = ancestor.parent(analysis)? {
                definition_path.insert(0, ancestor.name(analysis)?);
                ancestor = parent;
            }
            for path in item.public_path(analysis)?.into_iter().chain([definition_path]) {
                found = found
                    .map_or_else(|| self.resolve_type_path(krate, &path), |it| Ok(Some(it)))?;
            }
        }
        self.counterparts.items.insert(item, found);
        Ok(found)
    }

    /// Queues `old` and `new` for comparison, unless `old` has been.
    pub(super) fn enqueue(&mut self, pair: Pair) {
        if pair.old != pair.new && self.compared.insert(pair.old) {
            self.compared_new.insert(pair.new);
            self.queue.push_back(pair);
        }
    }

    /// Queues the types and traits in the old `term` that have no public path. Other crates get
    /// values of such a type, and must satisfy such a trait.
    pub(super) fn expose(&mut self, term: impl Term) -> QueryResult<()> {
        let analysis = self.analysis;
        for old in list_mentioned_items(analysis, term)? {
            if !self.compared.contains(&old)
                && self.is_unnameable(old)?
                && old.kind(analysis)? != ItemKind::AssocType
                && !is_hidden(analysis, old)?
                && let Some(new) = self.find_counterpart(old)?
                && (old.kind(analysis)? == ItemKind::Trait)
                    == (new.kind(analysis)? == ItemKind::Trait)
            {
                self.enqueue(Pair { old, new, path: self.describe_path(old)? });
            }
        }
        Ok(())
    }

    /// Whether `item` is only in the old version, and its crate does not export it.
    pub(super) fn is_unnameable(&self, item: Item) -> QueryResult<bool> {
        Ok(!self.is_in_new_version(item)?
            && item.public_path(self.analysis)?.is_none()
            && self.old.path(item).is_none_or(|path| !path.is_hidden))
    }

    /// Gives each type in `old` that has neither a public path nor a counterpart the one at its
    /// position in `new`.
    pub(super) fn pair_by_position(&mut self, old: Ty, new: Ty) -> QueryResult<()> {
        let analysis = self.analysis;
        let (mut pending, mut visited) = (vec![(old, new)], HashSet::new());
        while let Some((old, new)) = pending.pop() {
            if old == new || !visited.insert((old, new)) {
                continue;
            }
            let (old_kind, new_kind) = (old.kind(analysis)?, new.kind(analysis)?);
            if std::mem::discriminant(&old_kind) != std::mem::discriminant(&new_kind) {
                continue;
            }
            let (old_head, old_parts) = self.split_ty(old, old_kind)?;
            let (new_head, new_parts) = self.split_ty(new, new_kind)?;
            if let Some((old, new)) = old_head.zip(new_head) {
                self.pair_if_unpaired(old, new)?;
            }
            pending.extend(old_parts.into_iter().zip(new_parts));
        }
        Ok(())
    }

    /// Pairs the traits without a public path in the where-clauses of two items, in order.
    pub(super) fn pair_private_bounds(&mut self, old: Item, new: Item) -> QueryResult<()> {
        let analysis = self.analysis;
        let list_traits = |item: Item| -> QueryResult<Vec<Item>> {
            let mut traits = Vec::new();
            for clause in item.where_clauses(analysis)? {
                traits.extend(as_trait_bound(analysis, clause)?.map(|bound| bound.0));
            }
            try_filter(traits, |it| Ok(it.public_path(analysis)?.is_none()))
        };
        let pairs = list_traits(old)?.into_iter().zip(list_traits(new)?);
        pairs.into_iter().try_for_each(|(old, new)| self.pair_if_unpaired(old, new))
    }

    fn pair_if_unpaired(&mut self, old: Item, new: Item) -> QueryResult<()> {
        if !self.is_in_new_version(old)?
            && (self.is_unnameable(old)? || !self.old.is_public(self.analysis, old)?)
            && self.find_counterpart(old)?.is_none()
        {
            self.counterparts.items.insert(old, Some(new));
        }
        Ok(())
    }

    /// The ADT or the principal trait of `ty`, and the types that are directly in it.
    fn split_ty(&self, ty: Ty, kind: TyKind) -> QueryResult<(Option<Item>, Vec<Ty>)> {
        let select_types =
            |args: &[GenericArg]| args.iter().filter_map(GenericArg::as_ty).collect();
        Ok(match kind {
            TyKind::Adt { item, args, .. } => (Some(item), select_types(&args)),
            TyKind::Ref { pointee: part, .. }
            | TyKind::RawPtr { pointee: part, .. }
            | TyKind::Slice(part)
            | TyKind::Array { element: part, .. } => (None, vec![part]),
            TyKind::Tuple(fields) => (None, fields),
            TyKind::FnPtr(signature) => (None, [signature.inputs, vec![signature.output]].concat()),
            TyKind::Dyn { bounds, .. } => {
                let (mut principal, mut parts) = (None, Vec::new());
                for bound in bounds {
                    match bound {
                        ObjectBound::Trait { item, args, .. } if principal.is_none() => {
                            (principal, parts) = (Some(item), select_types(&args));
                        }
                        ObjectBound::AssocType { value, .. } => parts.push(value),
                        _ => {}
                    }
                }
                (principal, parts)
            }
            TyKind::ImplTrait { .. } => {
                let mut values = Vec::new();
                for bound in ty.bounds(self.analysis)? {
                    if let PredicateKind::AssocType { value, .. } = bound.kind(self.analysis)? {
                        values.push(value);
                    }
                }
                (None, values)
            }
            _ => (None, Vec::new()),
        })
    }

    /// The crate that replaces the old crate `krate` for a dependent: the new version of the compared
    /// one, or a semver-compatible version of a dependency.
    fn find_crate_counterpart(&self, krate: Crate) -> QueryResult<Option<Crate>> {
        let analysis = self.analysis;
        if krate == self.old.krate {
            return Ok(Some(self.new.krate));
        }
        let Some(old) = krate.package(analysis)? else { return Ok(None) };
        let compatible = try_filter(self.new.crates.iter().copied(), |candidate| {
            let new = candidate.package(analysis)?.filter(|new| new.name == old.name);
            let versions =
                new.and_then(|new| Version::parse(&old.version).ok().zip(new.version.parse().ok()));
            Ok(versions.is_some_and(|(old, new)| Update::between(&old, &new) < Update::Major))
        })?;
        Ok(compatible.first().copied())
    }

    fn resolve_type_path(&self, krate: Crate, path: &[&str]) -> QueryResult<Option<Item>> {
        let analysis = self.analysis;
        let mut item = krate.root(analysis)?;
        for segment in path {
            let names = try_filter(item.names(analysis)?, |name| {
                Ok(name.name == *segment
                    && Namespace::from_kind(name.item.kind(analysis)?) == Namespace::Type)
            })?;
            let Some(name) = names.first() else { return Ok(None) };
            item = name.item;
        }
        Ok(Some(item))
    }
}
