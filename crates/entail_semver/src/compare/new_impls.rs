//! Finds the trait impls that the old version's do not cover, and those among them that can conflict
//! with an impl in another crate.
//!
//! Another crate may implement a trait if one of its own types is an argument, directly or inside a
//! fundamental type. So `impl<T: Debug> Label for T` and `impl<T> Label for &T` can conflict with
//! such an impl, and `impl<T> Label for Vec<T>` cannot.

use std::collections::HashMap;

use stable_api::compare::{Constraint, Term};
use stable_api::{GenericArg, Item, Predicate, Ty, TyKind, Verdict};

use super::{Comparison, Finding, Subject};
use crate::ChangeKind;
use crate::error::QueryResult;
use crate::inspect::{as_adt, as_trait_bound, is_hidden, is_param, try_any, try_filter};
use crate::render::Usage;

/// The most blanket impls that are followed to show that a local type can satisfy a bound.
const MAX_BLANKET_DEPTH: usize = 4;

/// The old impls with their translated headers, by trait and by the ADT of the self type.
type ImplBuckets = HashMap<(Item, Option<Item>), Vec<(Item, Predicate)>>;

impl Comparison<'_> {
    pub(super) fn find_new_impls(&mut self) -> QueryResult<()> {
        let analysis = self.analysis;
        let mut buckets = ImplBuckets::new();
        for krate in self.list_changed_crates(self.old.krate, &self.compared)? {
            for old in self.list_impls(krate)? {
                if let Some(header) = self.get_positive_header(old)? {
                    let header = self.translate(header)?;
                    if let Some(key) = self.compute_bucket_key(header)? {
                        buckets.entry(key).or_default().push((old, header));
                    }
                }
            }
        }
        for krate in self.list_changed_crates(self.new.krate, &self.compared_new)? {
            for new in self.list_impls(krate)? {
                let result = self.classify_impl(new, &buckets);
                self.recover(
                    Subject { path: self.new.krate.name(analysis)?, old: None, new: Some(new) },
                    result,
                )?;
            }
        }
        Ok(())
    }

    fn classify_impl(&mut self, new: Item, buckets: &ImplBuckets) -> QueryResult<()> {
        let analysis = self.analysis;
        let Some(header) = self.get_positive_header(new)? else { return Ok(()) };
        let Some((trait_item, head)) = self.compute_bucket_key(header)? else { return Ok(()) };
        let items = self.list_header_items(new)?;
        let Some(owner) = items.iter().find(|item| self.compared_new.contains(item)) else {
            return Ok(());
        };
        if trait_item == self.known.drop
            || trait_item.is_auto_trait(analysis)?
            || !self.new.is_public(analysis, trait_item)?
            || try_any(&items, |&item| Ok(!self.existed(item)?))?
        {
            return Ok(());
        }
        let keys = [Some((trait_item, head)), head.map(|_| (trait_item, None))];
        let mut candidates: Vec<_> =
            keys.iter().flatten().filter_map(|key| buckets.get(key)).flatten().collect();
        candidates.sort_by_key(|candidate| candidate.1 != header);
        if try_any(candidates, |&(old, old_header)| {
            self.is_covered_by(new, header, old, old_header)
        })? {
            return Ok(());
        }
        let text = self.describe_predicate(header)?;
        let finding = if let Some(param) = self.find_open_param(new, header)? {
            let finding = Finding::new(
                ChangeKind::BlanketImplAdded,
                format!("a blanket impl of `{text}` was added or widened"),
            );
            finding.with_usage(Usage::Overlap { blanket_impl: new, param })
        } else if is_hidden(analysis, new)? {
            return Ok(());
        } else if trait_item == self.known.copy && !buckets.contains_key(&(trait_item, head)) {
            Finding::new(ChangeKind::CopyAdded, format!("`{text}` now holds"))
        } else {
            Finding::new(ChangeKind::ImplAdded, format!("an impl of `{text}` was added or widened"))
        };
        let path = self
            .new
            .path(*owner)
            .map_or_else(|| owner.path(analysis), |path| Ok(path.text.clone()))?;
        if finding.kind == ChangeKind::CopyAdded {
            let addition =
                Finding::new(ChangeKind::ImplAdded, format!("an impl of `{text}` was added"));
            self.report(Subject { path: &path, old: None, new: Some(new) }, addition)?;
        }
        self.report(Subject { path: &path, old: None, new: Some(new) }, finding)
    }

    fn get_positive_header(&self, impl_item: Item) -> QueryResult<Option<Predicate>> {
        Ok(impl_item
            .impl_header(self.analysis)?
            .filter(|it| !it.is_negative)
            .and_then(|it| it.implements))
    }

    fn compute_bucket_key(&self, header: Predicate) -> QueryResult<Option<(Item, Option<Item>)>> {
        let Some((trait_item, args)) = as_trait_bound(self.analysis, header)? else {
            return Ok(None);
        };
        let adt = args[0].as_ty().map(|ty| as_adt(self.analysis, ty)).transpose()?.flatten();
        Ok(Some((trait_item, adt.map(|(item, _)| item))))
    }

    /// Whether code for the old version could name or get the new version's `item`.
    fn existed(&self, item: Item) -> QueryResult<bool> {
        Ok(self.compared_new.contains(&item)
            || item.krate(self.analysis)? != self.new.krate
                && self.new.is_public(self.analysis, item)?)
    }

    /// Whether the old impl applies wherever the new one does. `old_header` is translated.
    fn is_covered_by(
        &mut self,
        new: Item,
        header: Predicate,
        old: Item,
        old_header: Predicate,
    ) -> QueryResult<bool> {
        let analysis = self.analysis;
        self.pair_private_bounds(old, new)?;
        let new_arguments = new.placeholder_arguments(analysis)?;
        let mut inference =
            analysis.inference(new.environment(analysis)?.instantiate(analysis, new_arguments)?)?;
        let old_arguments = inference.fresh_arguments(old)?;
        let headers = (
            header.instantiate(analysis, new_arguments)?,
            old_header.instantiate(analysis, old_arguments)?,
        );
        let (Some((_, given)), Some((_, taken))) =
            (as_trait_bound(analysis, headers.0)?, as_trait_bound(analysis, headers.1)?)
        else {
            return Ok(false);
        };
        let mut constraints = Vec::new();
        for (given, taken) in given.iter().zip(&taken) {
            if let Some((given, taken)) = given.as_ty().zip(taken.as_ty()) {
                inference.assume_well_formed(given)?;
                constraints.push(Constraint::Equal(given, taken));
            }
        }
        for clause in old.where_clauses(analysis)? {
            constraints.push(Constraint::Holds(
                self.translate(clause)?.instantiate(analysis, old_arguments)?,
            ));
        }
        // A const or lifetime parameter that only the trait takes stays a variable.
        Ok(matches!(inference.solve(&constraints)?.verdict, Verdict::Yes | Verdict::Ambiguous))
    }

    /// A parameter of the impl that can be a type of another crate which has its own such impl.
    fn find_open_param(&self, impl_item: Item, header: Predicate) -> QueryResult<Option<Ty>> {
        let analysis = self.analysis;
        let Some((trait_item, args)) = as_trait_bound(analysis, header)? else { return Ok(None) };
        for mut ty in args.iter().filter_map(GenericArg::as_ty) {
            while let Some(inner) = self.unwrap_fundamental(ty)? {
                ty = inner;
            }
            if is_param(analysis, ty)?
                && self.was_implementable(trait_item)?
                && self.can_be_local(impl_item, ty, MAX_BLANKET_DEPTH)?
            {
                return Ok(Some(ty));
            }
        }
        Ok(None)
    }

    fn unwrap_fundamental(&self, ty: Ty) -> QueryResult<Option<Ty>> {
        Ok(match ty.kind(self.analysis)? {
            TyKind::Ref { pointee, .. } => Some(pointee),
            TyKind::Adt { item, args, .. } if self.known.fundamental_types.contains(&item) => {
                args[0].as_ty()
            }
            _ => None,
        })
    }

    /// Whether another crate could implement the old version of the new `trait_item`.
    fn was_implementable(&self, trait_item: Item) -> QueryResult<bool> {
        let analysis = self.analysis;
        let old = self
            .counterparts
            .items
            .iter()
            .filter(|(_, new)| **new == Some(trait_item))
            .map(|(&old, _)| old);
        Ok(
            match try_filter(old, |old| {
                Ok(self.compared.contains(old)
                    && old.kind(analysis)? == stable_api::ItemKind::Trait)
            })?
            .first()
            {
                Some(&old) => self.is_implementable(self.old, old)?,
                None => self.existed(trait_item)? && trait_item.seal(analysis)?.is_none(),
            },
        )
    }

    /// Whether a type written against the old version can satisfy the bounds of `param` in `impl_item`.
    fn can_be_local(&self, impl_item: Item, param: Ty, depth: usize) -> QueryResult<bool> {
        let analysis = self.analysis;
        let is_unsatisfiable = |clause: Predicate| {
            let bound = as_trait_bound(analysis, clause)?
                .filter(|(_, args)| args[0].as_ty() == Some(param));
            let Some((item, _)) = bound else { return Ok(false) };
            let is_blanket = |blanket: Item| {
                try_any(blanket.ty(analysis)?, |ty| {
                    Ok(is_param(analysis, ty)? && self.can_be_local(blanket, ty, depth - 1)?)
                })
            };
            Ok(!(item == self.known.sized
                || item.is_auto_trait(analysis)?
                || self.was_implementable(item)?
                || depth > 0 && try_any(item.impls(analysis)?, is_blanket)?))
        };
        Ok(!try_any(impl_item.where_clauses(analysis)?, is_unsatisfiable)?)
    }
}
