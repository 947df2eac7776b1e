//! Compares the generic parameters of types and traits, and relates the arguments of two items.

use stable_api::compare::{Arguments, Constraint, Inference, Term};
use stable_api::{GenericArg, GenericParam, Item, Predicate};

use super::obligations::{Failure, Outcome};
use super::{Comparison, Finding, Pair};
use crate::ChangeKind;
use crate::error::QueryResult;
use crate::inspect::normalize_in;
use crate::render::Usage;

impl Comparison<'_> {
    /// Reports if the new type or trait does not take the arguments of the old one. Returns whether
    /// it does.
    pub(super) fn compare_generic_params(&mut self, pair: &Pair) -> QueryResult<bool> {
        let (old, new) = (pair.old.generics(self.analysis)?, pair.new.generics(self.analysis)?);
        let is_compatible = old.len() <= new.len()
            && old.iter().zip(&new).all(|(old, new)| old.kind == new.kind)
            && new[old.len()..].iter().all(|param| param.default.is_some());
        if !is_compatible {
            let finding =
                Finding::new(ChangeKind::GenericsChanged, describe_params_change(&old, &new));
            self.report(pair, finding.with_usage(Usage::Mention { omitted_count: 0 }))?;
        }
        Ok(is_compatible)
    }

    /// Reports a default that was removed or changed.
    pub(super) fn compare_defaults(&mut self, pair: &Pair) -> QueryResult<()> {
        let analysis = self.analysis;
        let old_arguments = pair.old.placeholder_arguments(analysis)?;
        let (old_params, new_params) = (pair.old.generics(analysis)?, pair.new.generics(analysis)?);
        if old_params.iter().all(|param| param.default.is_none()) {
            return Ok(());
        }
        let environment =
            self.translate(pair.old.environment(analysis)?.instantiate(analysis, old_arguments)?)?;
        let new_arguments = self.bind_arguments(
            &mut analysis.inference(environment)?,
            pair.new,
            old_arguments,
            old_params.len(),
        )?;
        for (index, (old, new)) in old_params.iter().zip(&new_params).enumerate() {
            let undecided = match (&old.default, &new.default) {
                (Some(GenericArg::Ty(old)), Some(GenericArg::Ty(new))) => {
                    self.pair_by_position(*old, *new)?;
                    let old =
                        self.translate(normalize_in(analysis, *old, pair.old, old_arguments)?)?;
                    let mut obligations = self.create_obligations(environment)?;
                    obligations.push(
                        Constraint::Equal(old, new.instantiate(analysis, new_arguments)?),
                        (),
                    );
                    let Outcome::Fails(failure) = self.solve(&obligations)? else { continue };
                    failure.undecided
                }
                (Some(old), new) if Some(old) != new.as_ref() => None,
                _ => continue,
            };
            let verb = if new.default.is_some() { "changed" } else { "was removed" };
            let finding = Finding::new(
                ChangeKind::GenericsChanged,
                format!("the default of `{}` {verb}", old.name),
            );
            let usage = Usage::Mention { omitted_count: old_params.len() - index };
            self.report(pair, Finding { undecided, ..finding.with_usage(usage) })?;
        }
        Ok(())
    }

    /// Reports the where-clause of the new type or trait that the old ones do not imply, if `outcome`
    /// has one.
    pub(super) fn report_added_bound(
        &mut self,
        pair: &Pair,
        outcome: Outcome<Predicate>,
    ) -> QueryResult<()> {
        if let Outcome::Fails(Failure { cause, undecided, .. }) = outcome {
            let message = format!("it now requires `{}`", self.describe_predicate(cause)?);
            let finding = Finding::new(ChangeKind::BoundAdded, message);
            self.report(
                pair,
                Finding { undecided, ..finding.with_usage(Usage::Mention { omitted_count: 0 }) },
            )?;
        }
        Ok(())
    }

    /// Arguments for `item`: the first `count` of `given`, then the defaults of the type or the trait
    /// that declares those parameters, then inference variables.
    pub(super) fn bind_arguments(
        &self,
        inference: &mut Inference<'_>,
        item: Item,
        given: Arguments,
        count: usize,
    ) -> QueryResult<Arguments> {
        let mut arguments = inference.fresh_arguments(item)?;
        for index in 0..count {
            arguments = arguments.replace(self.analysis, index, given, index)?;
        }
        self.fill_defaults(arguments, item, count)
    }

    /// Replaces the arguments of `item` from the index `first` on with their defaults, if they have
    /// one.
    pub(super) fn fill_defaults(
        &self,
        mut arguments: Arguments,
        item: Item,
        first: usize,
    ) -> QueryResult<Arguments> {
        let analysis = self.analysis;
        let owner = crate::inspect::find_owner(analysis, item)?.map_or(item, |(owner, _)| owner);
        for index in first..owner.generics(analysis)?.len() {
            arguments = arguments.with_default(analysis, index)?;
        }
        Ok(arguments)
    }
}

pub(super) fn describe_params_change(old: &[GenericParam], new: &[GenericParam]) -> String {
    let describe = |params: &[GenericParam]| {
        let declarations = params
            .iter()
            .filter(|it| it.name != "Self")
            .map(|it| it.declaration.trim_end_matches(": ?Sized"));
        declarations.collect::<Vec<_>>().join(", ")
    };
    format!("the generic parameters changed from `<{}>` to `<{}>`", describe(old), describe(new))
}
