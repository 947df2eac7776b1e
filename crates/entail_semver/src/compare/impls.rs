//! Checks that every public impl of the old version still holds, whichever impl now proves it.

use std::collections::HashSet;

use stable_api::compare::{Constraint, Term};
use stable_api::{Crate, GenericArg, Item, ItemKind, Predicate};

use super::obligations::Outcome;
use super::{Comparison, Finding, Subject};
use crate::ChangeKind;
use crate::error::QueryResult;
use crate::inspect::{
    as_adt, as_trait_bound, find_namesake, is_hidden, is_param, list_mentioned_items, normalize_in,
    try_any, try_filter,
};
use crate::render::Usage;

impl<'a> Comparison<'a> {
    pub(super) fn list_impls(&mut self, krate: Crate) -> QueryResult<Vec<Item>> {
        if !self.impls_by_crate.contains_key(&krate) {
            let is_impl = |item: &Item| Ok(item.kind(self.analysis)? == ItemKind::Impl);
            self.impls_by_crate.insert(krate, try_filter(krate.items(self.analysis)?, is_impl)?);
        }
        Ok(self.impls_by_crate[&krate].clone())
    }

    /// The crates that define `items` and are not in both versions, starting with `root`.
    pub(super) fn list_changed_crates(
        &self,
        root: Crate,
        items: &HashSet<Item>,
    ) -> QueryResult<Vec<Crate>> {
        let mut crates = vec![root];
        for item in items {
            let krate = item.krate(self.analysis)?;
            if !crates.contains(&krate)
                && self.old.crates.contains(&krate) != self.new.crates.contains(&krate)
            {
                crates.push(krate);
            }
        }
        Ok(crates)
    }

    /// The types and the trait in the header of an impl.
    pub(super) fn list_header_items(&self, impl_item: Item) -> QueryResult<Vec<Item>> {
        let analysis = self.analysis;
        let items = match impl_item.impl_header(analysis)? {
            Some(header) if let Some(bound) = header.implements => {
                list_mentioned_items(analysis, bound)?
            }
            Some(header) => list_mentioned_items(analysis, header.self_ty)?,
            None => Vec::new(),
        };
        try_filter(items, |item| Ok(item.kind(analysis)? != ItemKind::AssocType))
    }

    /// Compares the impls that are not in `checked`, and whose headers are known to be public.
    /// Returns whether there was one.
    pub(super) fn compare_public_impls(
        &mut self,
        checked: &mut HashSet<Item>,
    ) -> QueryResult<bool> {
        let (analysis, checked_count) = (self.analysis, checked.len());
        for krate in self.list_changed_crates(self.old.krate, &self.compared)? {
            for impl_item in self.list_impls(krate)? {
                if checked.contains(&impl_item) || is_hidden(analysis, impl_item)? {
                    continue;
                }
                let items = self.list_header_items(impl_item)?;
                let is_private = |&item: &Item| {
                    Ok(!self.compared.contains(&item)
                        && (item.krate(analysis)? == self.old.krate
                            || !self.old.is_public(analysis, item)?))
                };
                // The self type is more specific than the trait, so the change is reported on it.
                let Some(&owner) = items.iter().find(|item| self.compared.contains(item)) else {
                    continue;
                };
                if try_any(&items, is_private)? {
                    continue;
                }
                checked.insert(impl_item);
                let path = self.describe_path(owner)?;
                let result = match impl_item.impl_header(analysis)? {
                    Some(header) if header.is_negative => Ok(()),
                    Some(header) if let Some(bound) = header.implements => {
                        self.compare_trait_impl(impl_item, bound, &path)
                    }
                    _ => self.compare_inherent_impl(impl_item),
                };
                self.recover(Subject { path: &path, old: Some(impl_item), new: None }, result)?;
            }
        }
        Ok(checked.len() > checked_count)
    }

    fn compare_trait_impl(
        &mut self,
        impl_item: Item,
        header: Predicate,
        path: &str,
    ) -> QueryResult<()> {
        let analysis = self.analysis;
        let Some((trait_item, args)) = as_trait_bound(analysis, header)? else { return Ok(()) };
        if trait_item == self.known.drop
            || trait_item.is_auto_trait(analysis)? && self.is_fully_generic(&args[0])?
        {
            // No code can call a destructor, and the auto traits of a type are compared with it.
            return Ok(());
        }
        let arguments = impl_item.placeholder_arguments(analysis)?;
        let old_goal = header.instantiate(analysis, arguments)?;
        let goal = self.translate(old_goal)?;
        let mut obligations = self.create_impl_obligations(impl_item, impl_item)?;
        obligations.push(Constraint::Holds(goal), ());
        let mut outcome = self.solve(&obligations)?;
        let mut new_impl = None;
        if let Outcome::Fails(_) = outcome {
            // The impl may remain, with a renamed private bound or with stricter ones.
            new_impl = self.find_impl_with_header(goal)?;
            if let Some(new) = new_impl {
                self.pair_private_bounds(impl_item, new)?;
                obligations = self.create_impl_obligations(impl_item, impl_item)?;
                obligations.push(Constraint::Holds(goal), ());
                outcome = self.solve(&obligations)?;
            }
        }
        impl_item
            .where_clauses(analysis)?
            .into_iter()
            .try_for_each(|clause| self.expose(clause))?;
        let subject = Subject { path, old: Some(impl_item), new: new_impl };
        match outcome {
            Outcome::Holds(_) if self.old.is_public(analysis, trait_item)? => {
                self.compare_assoc_values(impl_item, trait_item, goal, path)
            }
            Outcome::Fails(failure) => {
                let conditions = try_filter(impl_item.where_clauses(analysis)?, |&it| {
                    Ok(as_trait_bound(analysis, it)?
                        .is_none_or(|(item, _)| item != self.known.sized))
                })?;
                let message = format!(
                    "`{}` no longer holds{}",
                    self.describe_predicate(header)?,
                    self.describe_conditions(&conditions)?
                );
                let usage = Usage::Require { goals: vec![old_goal], assumptions: Vec::new() };
                self.report(
                    subject,
                    Finding {
                        undecided: failure.undecided,
                        ..Finding::new(ChangeKind::ImplRemoved, message).with_usage(usage)
                    },
                )
            }
            _ => Ok(()),
        }
    }

    /// Assumes what holds in `item`, which is the old `impl_item` or one of its items.
    fn create_impl_obligations(
        &mut self,
        impl_item: Item,
        item: Item,
    ) -> QueryResult<super::obligations::Obligations<'a, ()>> {
        let (analysis, arguments) = (self.analysis, item.placeholder_arguments(self.analysis)?);
        let environment =
            self.translate(item.environment(analysis)?.instantiate(analysis, arguments)?)?;
        let mut obligations = self.create_obligations(environment)?;
        let header = impl_item.impl_header(analysis)?.and_then(|header| header.implements);
        for (_, args) in
            header.map(|it| as_trait_bound(analysis, it)).transpose()?.flatten().into_iter()
        {
            for ty in args.iter().filter_map(GenericArg::as_ty) {
                obligations
                    .inference
                    .assume_well_formed(self.translate(ty.instantiate(analysis, arguments)?)?)?;
            }
        }
        Ok(obligations)
    }

    /// `goal` is the translated header of `impl_item`, and holds.
    fn compare_assoc_values(
        &mut self,
        impl_item: Item,
        trait_item: Item,
        goal: Predicate,
        path: &str,
    ) -> QueryResult<()> {
        let analysis = self.analysis;
        let declared = trait_item.members(analysis)?;
        for old in impl_item.members(analysis)? {
            let (ItemKind::AssocType, Some(value)) = (old.kind(analysis)?, old.ty(analysis)?)
            else {
                continue;
            };
            let Some(declaration) = find_namesake(analysis, &declared, old)? else { continue };
            let new = if self.is_in_new_version(declaration)? {
                Some(declaration)
            } else {
                self.find_counterpart(declaration)?
            };
            let arguments = old.placeholder_arguments(analysis)?;
            let Some(new) = new.filter(|_| !is_hidden(analysis, declaration).unwrap_or(false))
            else {
                continue;
            };
            let Some(projection) = goal.project(analysis, new, arguments)? else { continue };
            let old_value = normalize_in(analysis, value, old, arguments)?;
            let mut obligations = self.create_impl_obligations(impl_item, old)?;
            let variable = obligations.inference.fresh_ty();
            let solution =
                obligations.inference.solve(&[Constraint::Equal(projection, variable)])?;
            let new_value = variable.resolve(analysis, &solution)?;
            self.pair_by_position(old_value, new_value)?;
            self.expose(old_value)?;
            obligations.push(Constraint::Equal(projection, self.translate(old_value)?), ());
            if let Outcome::Fails(failure) = self.solve(&obligations)? {
                let message = format!(
                    "`{}` changed {}",
                    old.name(analysis)?,
                    self.describe_transition(old_value, new_value)?
                );
                let finding = Finding::new(ChangeKind::AssocTypeChanged, message)
                    .with_usage(Usage::AssocValue(old));
                let subject =
                    Subject { path, old: Some(impl_item), new: self.find_impl_with_header(goal)? };
                self.report(subject, Finding { undecided: failure.undecided, ..finding })?;
            }
        }
        Ok(())
    }

    /// An impl of the new version whose header is `goal`, apart from the names of its parameters.
    fn find_impl_with_header(&mut self, goal: Predicate) -> QueryResult<Option<Item>> {
        let analysis = self.analysis;
        let expected = list_mentioned_items(analysis, goal)?;
        let impls = self.list_impls(self.new.krate)?;
        let same = try_filter(impls, |it| {
            let header = it.impl_header(analysis)?.and_then(|header| header.implements);
            try_any(header, |header| Ok(list_mentioned_items(analysis, header)? == expected))
        })?;
        Ok(if let [only] = same[..] { Some(only) } else { None })
    }

    /// Whether `self_ty` is an ADT whose type arguments are all parameters.
    fn is_fully_generic(&self, self_ty: &GenericArg) -> QueryResult<bool> {
        let analysis = self.analysis;
        let Some((_, args)) = self_ty.as_ty().map(|ty| as_adt(analysis, ty)).transpose()?.flatten()
        else {
            return Ok(false);
        };
        Ok(!try_any(args.iter().filter_map(GenericArg::as_ty), |ty| Ok(!is_param(analysis, ty)?))?)
    }
}
