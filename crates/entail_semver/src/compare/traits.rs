//! Compares traits, for the code that uses them and for the code that implements them.

use stable_api::compare::{Constraint, Term};
use stable_api::{Item, ItemKind, Predicate, Ty, TyKind};

use super::names::describe_kind;
use super::obligations::Outcome;
use super::signature::Role;
use super::{Comparison, Finding, Pair, Subject};
use crate::ChangeKind;
use crate::error::QueryResult;
use crate::inspect::{
    as_adt, as_trait_bound, find_namesake, is_hidden, is_param, list_mentioned_items, try_any,
    try_filter,
};
use crate::render::Usage;
use crate::surface::{Surface, join_path};

impl Comparison<'_> {
    pub(super) fn compare_traits(&mut self, pair: &Pair) -> QueryResult<()> {
        let analysis = self.analysis;
        // Of a trait without a public path, other crates can observe only the impls.
        if self.old.path(pair.old).is_none() {
            return Ok(());
        }
        self.compare_defaults(pair)?;
        self.compare_trait_bounds(pair)?;
        let mut has_impls = self.is_implementable(self.old, pair.old)?;
        if has_impls && !self.is_implementable(self.new, pair.new)? {
            let obstacle = pair.new.seal(analysis)?;
            let usage = obstacle.is_some().then_some(Usage::Implement { provided: None });
            let reason =
                obstacle.map_or("an impl must name a hidden item".to_owned(), |it| it.reason);
            self.report(
                pair,
                Finding {
                    usage,
                    ..Finding::new(ChangeKind::TraitSealed, format!("it is now sealed: {reason}"))
                },
            )?;
            has_impls = false;
        }
        if has_impls {
            self.report_added_supertraits(pair)?;
            if pair.old.is_unsafe(analysis)? != pair.new.is_unsafe(analysis)? {
                let finding = match pair.new.is_unsafe(analysis)? {
                    true => Finding::new(ChangeKind::UnsafeAdded, "the trait is now unsafe"),
                    false => {
                        Finding::new(ChangeKind::TraitItemChanged, "the trait is no longer unsafe")
                    }
                };
                self.report(pair, finding.with_usage(Usage::Implement { provided: None }))?;
            }
        }
        let was_dyn_compatible = pair.old.dyn_obstacle(analysis)?.is_none();
        if let Some(obstacle) = pair.new.dyn_obstacle(analysis)?.filter(|_| was_dyn_compatible) {
            let message = format!("it is no longer dyn compatible: {}", obstacle.reason);
            self.report(
                pair,
                Finding::new(ChangeKind::DynCompatibilityRemoved, message)
                    .with_usage(Usage::TraitObject),
            )?;
        }
        self.report_added_members(pair, has_impls, was_dyn_compatible)?;
        let new_members = pair.new.members(analysis)?;
        for old in
            try_filter(pair.old.members(analysis)?, |&member| Ok(!is_hidden(analysis, member)?))?
        {
            let Some(new) = find_namesake(analysis, &new_members, old)? else {
                let (path, kind) =
                    (join_path(&pair.path, old.name(analysis)?), old.kind(analysis)?);
                self.counterparts.reported.insert(old);
                let finding = Finding::new(
                    ChangeKind::ItemRemoved,
                    format!("the {} was removed", describe_kind(kind)),
                );
                self.report(
                    Subject { path: &path, old: Some(old), new: None },
                    finding.with_usage(Usage::Value),
                )?;
                continue;
            };
            let member = pair.select_member(analysis, old, new)?;
            let result = self.compare_trait_members(&member, has_impls);
            self.recover(&member, result)?;
        }
        Ok(())
    }

    /// Whether the public API of `surface` lets another crate implement `trait_item`.
    pub(super) fn is_implementable(
        &self,
        surface: &Surface,
        trait_item: Item,
    ) -> QueryResult<bool> {
        Ok(trait_item.seal(self.analysis)?.is_none()
            && !self.needs_hidden_item(surface, trait_item)?)
    }

    fn needs_hidden_item(&self, surface: &Surface, trait_item: Item) -> QueryResult<bool> {
        let analysis = self.analysis;
        let is_hidden_type = |item: Item| Ok(surface.path(item).is_some_and(|path| path.is_hidden));
        let is_hidden_requirement = |member: Item| {
            let types = member.signature(analysis)?.map(|it| [it.inputs, vec![it.output]].concat());
            let mentions_hidden =
                |ty: Ty| try_any(list_mentioned_items(analysis, ty)?, is_hidden_type);
            Ok(!member.has_body(analysis)?
                && (is_hidden(analysis, member)?
                    || try_any(types.unwrap_or_default(), mentions_hidden)?))
        };
        let needs_hidden_impl = |supertrait: Predicate| {
            let Some((item, _)) = as_trait_bound(analysis, supertrait)? else { return Ok(false) };
            Ok(surface.path(item).is_some()
                && item.krate(analysis)?.package(analysis)?
                    == trait_item.krate(analysis)?.package(analysis)?
                && item != trait_item
                && self.needs_hidden_item(surface, item)?
                && !self.has_blanket_impl(item)?)
        };
        Ok(is_hidden_type(trait_item)?
            || try_any(trait_item.members(analysis)?, is_hidden_requirement)?
            || try_any(self.list_supertraits(trait_item)?, needs_hidden_impl)?)
    }

    /// The bounds of a trait whose self type is `Self`. A valid crate has no cycle of them.
    fn list_supertraits(&self, trait_item: Item) -> QueryResult<Vec<Predicate>> {
        try_filter(trait_item.bounds(self.analysis)?, |&bound| {
            let subject =
                as_trait_bound(self.analysis, bound)?.and_then(|(_, args)| args[0].as_ty());
            try_any(subject, |ty| is_param(self.analysis, ty))
        })
    }

    pub(super) fn has_blanket_impl(&self, trait_item: Item) -> QueryResult<bool> {
        try_any(trait_item.impls(self.analysis)?, |it| {
            try_any(it.ty(self.analysis)?, |ty| is_param(self.analysis, ty))
        })
    }

    /// Checks the bounds that users of the trait must satisfy, and those that they may rely on.
    fn compare_trait_bounds(&mut self, pair: &Pair) -> QueryResult<()> {
        let analysis = self.analysis;
        let old_arguments = pair.old.placeholder_arguments(analysis)?;
        let environment =
            self.translate(pair.old.environment(analysis)?.instantiate(analysis, old_arguments)?)?;
        let mut obligations = self.create_obligations(environment)?;
        let count = pair.old.generics(analysis)?.len();
        let new_arguments =
            self.bind_arguments(&mut obligations.inference, pair.new, old_arguments, count)?;
        for clause in pair.new.where_clauses(analysis)? {
            obligations
                .push(Constraint::Holds(clause.instantiate(analysis, new_arguments)?), clause);
        }
        let outcome = self.solve(&obligations)?;
        self.report_added_bound(pair, outcome)?;

        let (mut pending, mut implied) = (pair.old.bounds(analysis)?, Vec::new());
        while let Some(bound) = pending.pop() {
            match as_trait_bound(analysis, bound)? {
                _ if self.is_public_bound(bound)? => {
                    let bound = bound.instantiate(analysis, old_arguments)?;
                    implied.push((bound, self.translate(bound)?));
                }
                // What a private supertrait implies is still public.
                Some((item, args))
                    if args.len() == 1
                        && try_any(args[0].as_ty(), |ty| is_param(analysis, ty))? =>
                {
                    pending.extend(item.bounds(analysis)?)
                }
                _ => {}
            }
        }
        let new_environment =
            pair.new.environment(analysis)?.instantiate(analysis, new_arguments)?;
        self.require_each(pair, new_environment, implied, |bound, text| {
            let finding = Finding::new(
                ChangeKind::SupertraitRemoved,
                format!("it no longer implies `{text}`"),
            );
            finding.with_usage(Usage::Require { goals: vec![bound], assumptions: Vec::new() })
        })
    }

    fn report_added_supertraits(&mut self, pair: &Pair) -> QueryResult<()> {
        let analysis = self.analysis;
        let old_arguments = pair.old.placeholder_arguments(analysis)?;
        let old_environment =
            pair.old.environment(analysis)?.instantiate(analysis, old_arguments)?;
        let known = self.translate(old_environment)?.predicates(analysis)?;
        // Assuming the new trait would imply its supertraits, so the old one stays.
        let environment = old_environment.map_items(analysis, |item| {
            let is_own = item == pair.old || item.parent(analysis)? == Some(pair.old);
            if is_own { Ok(None) } else { self.find_counterpart(item) }
        })?;
        let count = pair.old.generics(analysis)?.len();
        let new_arguments = self.bind_arguments(
            &mut analysis.inference(environment)?,
            pair.new,
            old_arguments,
            count,
        )?;
        for bound in pair.new.bounds(analysis)? {
            let goal = bound.instantiate(analysis, new_arguments)?;
            if known.contains(&goal) || self.is_implied_by_blanket_impl(bound, pair.new)? {
                continue;
            }
            let solution = analysis.inference(environment)?.solve(&[Constraint::Holds(goal)])?;
            if solution.verdict != stable_api::Verdict::Yes {
                let message =
                    format!("its impls must now satisfy `{}`", self.describe_predicate(bound)?);
                let is_sized = as_trait_bound(analysis, bound)?
                    .is_some_and(|(item, _)| item == self.known.sized);
                let usage = if is_sized {
                    Usage::ImplementUnsized
                } else {
                    Usage::Implement { provided: None }
                };
                self.report(
                    pair,
                    Finding {
                        undecided: solution.reason,
                        ..Finding::new(ChangeKind::SupertraitAdded, message).with_usage(usage)
                    },
                )?;
            }
        }
        Ok(())
    }

    /// Whether `supertrait` has `impl<T: Trait + ?Sized> Supertrait for T`.
    fn is_implied_by_blanket_impl(
        &self,
        supertrait: Predicate,
        trait_item: Item,
    ) -> QueryResult<bool> {
        let analysis = self.analysis;
        let Some((item, _)) = as_trait_bound(analysis, supertrait)? else { return Ok(false) };
        try_any(item.impls(analysis)?, |impl_item| {
            let [clause] = impl_item.where_clauses(analysis)?[..] else { return Ok(false) };
            let subject = impl_item.ty(analysis)?;
            Ok(as_trait_bound(analysis, clause)?
                .is_some_and(|(bound, args)| bound == trait_item && args[0].as_ty() == subject))
        })
    }

    fn report_added_members(
        &mut self,
        pair: &Pair,
        has_impls: bool,
        was_dyn_compatible: bool,
    ) -> QueryResult<()> {
        let analysis = self.analysis;
        let old_members = pair.old.members(analysis)?;
        for new in try_filter(pair.new.members(analysis)?, |&it| {
            Ok(find_namesake(analysis, &old_members, it)?.is_none())
        })? {
            let kind = new.kind(analysis)?;
            let (name, noun) = (new.name(analysis)?, describe_kind(kind));
            let finding = if has_impls && !new.has_body(analysis)? {
                let message = format!("the {noun} `{name}` was added without a default");
                Finding::new(ChangeKind::RequiredItemAdded, message)
                    .with_usage(Usage::Implement { provided: None })
            } else if kind == ItemKind::AssocType
                && was_dyn_compatible
                && new.where_clauses(analysis)?.is_empty()
            {
                let message = format!("a trait object must now specify `{name}`");
                Finding::new(ChangeKind::DynCompatibilityRemoved, message)
                    .with_usage(Usage::TraitObject)
            } else if is_hidden(analysis, new)? {
                continue;
            } else {
                Finding::new(ChangeKind::ItemAdded, format!("the {noun} `{name}` was added"))
            };
            self.report(pair, finding)?;
        }
        Ok(())
    }

    fn compare_trait_members(&mut self, member: &Pair, has_impls: bool) -> QueryResult<()> {
        let analysis = self.analysis;
        if is_hidden(analysis, member.new)? {
            return self
                .report(member, Finding::new(ChangeKind::ItemHidden, "the item is now hidden"));
        }
        let inputs = member.old.signature(analysis)?.map(|it| it.inputs).unwrap_or_default();
        // A parameter of a type that other crates cannot get makes a method private.
        let is_token = |ty| {
            try_any(as_adt(analysis, ty)?, |(adt, _)| {
                Ok(self.is_unnameable(adt)?
                    && !self.compared.contains(&adt)
                    && self.old.path(adt).is_none())
            })
        };
        if try_any(inputs.iter().copied(), is_token)? {
            return Ok(());
        }
        self.compare_attributes(member)?;
        let mut findings = self.list_value_changes(member)?;
        if member.old.kind(analysis)? == ItemKind::AssocType && findings.is_empty() {
            findings = self.compare_item_bounds(member, has_impls)?;
        }
        let is_broken = findings.iter().any(|it| it.kind.required_update() == crate::Update::Major);
        let mentions_unnameable = |ty: Ty| {
            try_any(list_mentioned_items(analysis, ty)?, |it| {
                Ok(it.kind(analysis)? != ItemKind::AssocType
                    && self.is_unnameable(it)?
                    && self.old.path(it).is_none())
            })
        };
        if has_impls && !is_broken && !try_any(inputs, mentions_unnameable)? {
            let describe = |message: &str| {
                Finding::new(ChangeKind::TraitItemChanged, message)
                    .with_usage(Usage::Implement { provided: Some(member.old) })
            };
            if member.old.is_unsafe(analysis)? && !member.new.is_unsafe(analysis)? {
                findings = vec![describe("the method is no longer unsafe")];
            }
            if member.old.kind(analysis)? != member.new.kind(analysis)? {
                findings.push(describe("the function now takes `self`"));
            }
            let reversed = Pair { old: member.new, new: member.old, ..member.clone() };
            if self.compare_target_features(&reversed)?.is_some() {
                let message = "it no longer guarantees a target feature that impls may require";
                findings.push(Finding::new(ChangeKind::TraitItemChanged, message));
            }
            findings.extend(self.check_substitutable(member, Role::Implementor)?);
        }
        if has_impls && member.old.has_body(analysis)? && !member.new.has_body(analysis)? {
            findings.push(
                Finding::new(ChangeKind::RequiredItemAdded, "its default was removed")
                    .with_usage(Usage::Implement { provided: None }),
            );
        }
        findings.into_iter().try_for_each(|finding| self.report(member, finding))
    }

    /// Users may rely on the old bounds of an associated type, and impls satisfy only those.
    fn compare_item_bounds(&mut self, member: &Pair, has_impls: bool) -> QueryResult<Vec<Finding>> {
        let analysis = self.analysis;
        let old_arguments = member.old.placeholder_arguments(analysis)?;
        let environment = self
            .translate(member.old.environment(analysis)?.instantiate(analysis, old_arguments)?)?;
        let mut inference = analysis.inference(environment)?;
        let old_count = crate::inspect::list_inherited_params(analysis, member.old)?.len();
        let new_count = crate::inspect::list_inherited_params(analysis, member.new)?.len();
        let mut new_arguments =
            self.bind_arguments(&mut inference, member.new, old_arguments, old_count)?;
        for index in 0..member.old.generics(analysis)?.len() {
            new_arguments = new_arguments.replace(
                analysis,
                new_count + index,
                old_arguments,
                old_count + index,
            )?;
        }
        let value = inference.placeholder_ty(member.old.name(analysis)?);
        let replace_projection = |bound: Predicate| {
            bound.replace_types(analysis, |ty| {
                Ok(matches!(ty.kind(analysis)?, TyKind::Projection { item, .. } if item == member.new).then_some(value))
            })
        };
        let (mut findings, mut translated) = (Vec::new(), Vec::new());
        for bound in member.old.bounds(analysis)? {
            let bound = bound.instantiate(analysis, old_arguments)?;
            let goal = self.translate(bound)?;
            translated.push(replace_projection(goal)?);
            let mut obligations = self.create_obligations(environment)?;
            obligations.push(Constraint::Holds(goal), ());
            if self.is_public_bound(bound)?
                && let Outcome::Fails(failure) = self.solve(&obligations)?
            {
                let finding = Finding::new(
                    ChangeKind::SupertraitRemoved,
                    format!("it no longer implies `{}`", self.describe_predicate(bound)?),
                );
                let usage = Usage::Require { goals: vec![bound], assumptions: Vec::new() };
                findings
                    .push(Finding { undecided: failure.undecided, ..finding.with_usage(usage) });
            }
        }
        let mut obligations = self.create_obligations(environment)?;
        translated.into_iter().try_for_each(|bound| obligations.inference.assume(bound))?;
        for bound in member.new.bounds(analysis)?.into_iter().filter(|_| has_impls) {
            obligations.push(
                Constraint::Holds(replace_projection(bound.instantiate(analysis, new_arguments)?)?),
                bound,
            );
        }
        if let Outcome::Fails(failure) = self.solve(&obligations)? {
            let message =
                format!("impls must now satisfy `{}`", self.describe_predicate(failure.cause)?);
            let finding = Finding::new(ChangeKind::TraitItemChanged, message)
                .with_usage(Usage::Implement { provided: Some(member.old) });
            findings.push(Finding { undecided: failure.undecided, ..finding });
        }
        Ok(findings)
    }
}
