//! Compares the items of inherent impls, whichever impl block has them.

use stable_api::{Item, ItemKind, ObjectBound, TyKind, Visibility};

use super::names::describe_kind;
use super::{Comparison, Finding, Pair, Subject};
use crate::error::QueryResult;
use crate::inspect::{as_adt, find_namesake, is_hidden, try_filter};
use crate::render::Usage;
use crate::surface::join_path;
use crate::{ChangeKind, Update};

impl Comparison<'_> {
    pub(super) fn compare_inherent_impl(&mut self, impl_item: Item) -> QueryResult<()> {
        let analysis = self.analysis;
        let Some(old_ty) = impl_item.ty(analysis)? else { return Ok(()) };
        let new_ty = self.translate(old_ty)?;
        let (Some(old_owner), Some(new_owner)) = (self.find_head(old_ty)?, self.find_head(new_ty)?)
        else {
            return Ok(());
        };
        if old_owner == new_owner {
            return Ok(());
        }
        let (owner_path, new_members) =
            (self.describe_path(old_owner)?, self.list_inherent_items(new_owner)?);
        for old in self.list_public_members(impl_item)? {
            if is_hidden(analysis, old)? {
                continue;
            }
            let (name, noun) = (old.name(analysis)?, describe_kind(old.kind(analysis)?));
            let path = join_path(&owner_path, name);
            let inherent =
                try_filter(new_members.iter().copied(), |it| Ok(it.name(analysis)? == name))?;
            let mut best = None;
            for &new in &inherent {
                let pair = Pair { old, new, path: path.clone() };
                let findings = self.list_inherent_changes(&pair)?;
                // An impl for another self type is the least relevant.
                let rank = findings
                    .iter()
                    .map(|it| (it.kind == ChangeKind::ItemRemoved, it.kind.required_update()))
                    .max();
                if best.as_ref().is_none_or(|(best_rank, _, _)| rank < *best_rank) {
                    best = Some((rank, pair, findings));
                }
            }
            if let Some((_, pair, findings)) = best {
                self.counterparts.items.insert(old, Some(pair.new));
                self.compare_attributes(&pair)?;
                findings.into_iter().try_for_each(|finding| self.report(&pair, finding))?;
            } else if !self.is_provided_by_prelude(old, &path)? {
                let finding = Finding::new(
                    ChangeKind::ItemRemoved,
                    format!("the {noun} was removed, or is no longer public"),
                );
                self.report(
                    Subject { path: &path, old: Some(old), new: None },
                    finding.with_usage(Usage::Value),
                )?;
            }
        }
        Ok(())
    }

    pub(super) fn report_new_inherent_items(&mut self, pair: &Pair) -> QueryResult<()> {
        let analysis = self.analysis;
        let mut old_names = std::collections::HashSet::new();
        for old in self.list_inherent_items(pair.old)? {
            if !self.is_hidden_member(old)? {
                old_names.insert(old.name(analysis)?);
            }
        }
        for new in self.list_inherent_items(pair.new)? {
            let name = new.name(analysis)?;
            if !old_names.contains(name) && !self.is_hidden_member(new)? {
                let finding = Finding::new(
                    ChangeKind::ItemAdded,
                    format!("the {} was added", describe_kind(new.kind(analysis)?)),
                );
                self.report(
                    Subject { path: &join_path(&pair.path, name), old: None, new: Some(new) },
                    finding,
                )?;
            }
        }
        Ok(())
    }

    fn list_inherent_changes(&mut self, pair: &Pair) -> QueryResult<Vec<Finding>> {
        if self.is_hidden_member(pair.new)? {
            return Ok(vec![Finding::new(ChangeKind::ItemHidden, "the item is now hidden")]);
        }
        self.list_value_changes(pair)
    }

    /// Whether a trait that is always in scope replaces the old inherent item, as `Default` can.
    fn is_provided_by_prelude(&mut self, old: Item, path: &str) -> QueryResult<bool> {
        let analysis = self.analysis;
        for name in self.known.prelude.names(analysis)? {
            if name.item.kind(analysis)? == ItemKind::Trait
                && let Some(new) = find_namesake(analysis, &name.item.members(analysis)?, old)?
            {
                let findings =
                    self.list_value_changes(&Pair { old, new, path: path.to_owned() })?;
                if findings.iter().all(|finding| finding.kind.required_update() < Update::Major) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    fn is_hidden_member(&self, member: Item) -> QueryResult<bool> {
        let is_impl_hidden =
            member.parent(self.analysis)?.map(|it| it.is_hidden(self.analysis)).transpose()?
                == Some(true);
        Ok((is_impl_hidden || member.is_hidden(self.analysis)?)
            && !member.is_deprecated(self.analysis)?)
    }

    /// The ADT of `ty`, or the principal trait of a trait object.
    fn find_head(&self, ty: stable_api::Ty) -> QueryResult<Option<Item>> {
        Ok(match ty.kind(self.analysis)? {
            TyKind::Dyn { bounds, .. }
                if let Some(&ObjectBound::Trait { item, .. }) = bounds.first() =>
            {
                Some(item)
            }
            _ => as_adt(self.analysis, ty)?.map(|(adt, _)| adt),
        })
    }

    /// The `pub` items of the inherent impls of an ADT, or of the trait objects of a trait.
    fn list_inherent_items(&mut self, owner: Item) -> QueryResult<Vec<Item>> {
        let analysis = self.analysis;
        let impls = match owner.kind(analysis)? {
            ItemKind::Trait => try_filter(self.list_impls(owner.krate(analysis)?)?, |it| {
                let header = it.impl_header(analysis)?.filter(|header| header.implements.is_none());
                Ok(header.map(|header| self.find_head(header.self_ty)).transpose()?.flatten()
                    == Some(owner))
            })?,
            _ => owner.impls(analysis)?,
        };
        Ok(impls
            .into_iter()
            .map(|it| self.list_public_members(it))
            .collect::<QueryResult<Vec<_>>>()?
            .concat())
    }

    fn list_public_members(&self, impl_item: Item) -> QueryResult<Vec<Item>> {
        try_filter(impl_item.members(self.analysis)?, |member| {
            Ok(member.visibility(self.analysis)? == Visibility::Public
                && !member.is_unstable(self.analysis)?)
        })
    }
}
