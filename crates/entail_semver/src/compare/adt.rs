//! Compares structs, enums, unions and type aliases as types: their identity, auto traits, variance
//! and destructors.

use stable_api::compare::{Arguments, Constraint, Term, Variance};
use stable_api::{Environment, GenericArg, Item, ItemKind, Ty, Verdict, Visibility};

use super::obligations::{Obligations, Outcome};
use super::{Comparison, Finding, Pair};
use crate::ChangeKind;
use crate::error::QueryResult;
use crate::inspect::{as_adt, contains_ty, list_variants, normalize_in, try_any};
use crate::render::Usage;

/// A struct, an enum or a union in both versions, for any arguments of the old one.
pub(super) struct AdtPair {
    /// `new` is the definition, even if the public path names an alias of it.
    pub(super) pair: Pair,
    pub(super) is_new_aliased: bool,
    /// Whether other crates can write the type's name.
    pub(super) is_nameable: bool,
    pub(super) old_arguments: Arguments,
    pub(super) new_arguments: Arguments,
    pub(super) old_ty: Ty,
    pub(super) new_ty: Ty,
    pub(super) old_environment: Environment,
    /// The translation of `old_environment`.
    pub(super) environment: Environment,
}

impl<'a> Comparison<'a> {
    pub(super) fn compare_aliases(&mut self, pair: &Pair) -> QueryResult<()> {
        let analysis = self.analysis;
        let (Some(old_ty), Some(new_ty)) = (pair.old.ty(analysis)?, pair.new.ty(analysis)?) else {
            return Ok(());
        };
        if !self.compare_generic_params(pair)? {
            return Ok(());
        }
        let old_arguments = pair.old.placeholder_arguments(analysis)?;
        let old_ty = normalize_in(analysis, old_ty, pair.old, old_arguments)?;
        self.pair_by_position(old_ty, new_ty)?;
        self.expose(old_ty)?;
        // An alias need not state the bounds that its value needs.
        let mut obligations = self.create_obligations(analysis.empty_environment())?;
        let count = pair.old.generics(analysis)?.len();
        let new_arguments =
            self.bind_arguments(&mut obligations.inference, pair.new, old_arguments, count)?;
        let (expected, actual) =
            (self.translate(old_ty)?, new_ty.instantiate(analysis, new_arguments)?);
        if expected != actual {
            let environment = self
                .translate(pair.old.environment(analysis)?.instantiate(analysis, old_arguments)?)?;
            obligations = self.create_obligations(environment)?;
            obligations.push(Constraint::Equal(expected, actual), ());
            if let Outcome::Fails(failure) = self.solve(&obligations)? {
                let message = format!(
                    "the aliased type changed {}",
                    self.describe_transition(old_ty, new_ty)?
                );
                let finding =
                    Finding::new(ChangeKind::TypeChanged, message).with_usage(Usage::SameType);
                return self.report(pair, Finding { undecided: failure.undecided, ..finding });
            }
        }
        self.compare_defaults(pair)
    }

    pub(super) fn compare_adts(&mut self, pair: &Pair) -> QueryResult<()> {
        let analysis = self.analysis;
        let Some(adts) = self.relate_adts(pair)? else { return Ok(()) };
        if adts.is_nameable {
            self.compare_defaults(pair)?;
            self.compare_adt_bounds(&adts)?;
        }
        self.compare_adt_auto_traits(&adts)?;
        self.compare_variances(&adts)?;
        self.compare_destructors(&adts)?;
        self.report_new_inherent_items(&adts.pair)?;
        let new_kind = adts.pair.new.kind(analysis)?;
        if pair.old.kind(analysis)? != new_kind && adts.is_nameable {
            return self.report_kind_change(&adts.pair, new_kind);
        }
        self.compare_variants(&adts)?;
        self.compare_layouts(&adts)
    }

    pub(super) fn create_adt_obligations<C>(
        &self,
        adts: &AdtPair,
    ) -> QueryResult<Obligations<'a, C>> {
        let mut obligations = self.create_obligations(adts.environment)?;
        for variant in list_variants(self.analysis, adts.pair.old)? {
            for field in variant.fields(self.analysis)? {
                obligations
                    .inference
                    .assume_well_formed(field.ty.instantiate(self.analysis, adts.old_arguments)?)?;
            }
        }
        Ok(obligations)
    }

    /// `None` if the old type has not become a struct, an enum or a union.
    fn relate_adts(&mut self, pair: &Pair) -> QueryResult<Option<AdtPair>> {
        let analysis = self.analysis;
        let old_arguments = pair.old.placeholder_arguments(analysis)?;
        let Some(old_ty) = pair.old.ty(analysis)? else { return Ok(None) };
        let old_ty = old_ty.instantiate(analysis, old_arguments)?;
        self.pair_private_bounds(pair.old, pair.new)?;
        let old_environment =
            pair.old.environment(analysis)?.instantiate(analysis, old_arguments)?;
        let (translated, environment) = (self.translate(old_ty)?, self.translate(old_environment)?);
        let new_ty = analysis.normalize(translated, environment)?.ty().unwrap_or(translated);
        let is_nameable = self.old.path(pair.old).is_some();
        let Some((new, _)) = as_adt(analysis, new_ty)? else {
            return self.report_kind_change(pair, ItemKind::TypeAlias).map(|()| None);
        };
        // A type without a public path stays untranslated if its parameters have changed.
        let Some(new_arguments) = new_ty.arguments(analysis)?.filter(|_| new != pair.old) else {
            return Ok(None);
        };
        self.compared_new.insert(new);
        Ok(Some(AdtPair {
            pair: Pair { new, ..pair.clone() },
            is_new_aliased: new != pair.new,
            is_nameable,
            old_arguments,
            new_arguments,
            old_ty,
            new_ty,
            old_environment,
            environment,
        }))
    }

    fn compare_adt_bounds(&mut self, adts: &AdtPair) -> QueryResult<()> {
        let mut obligations = self.create_adt_obligations(adts)?;
        for clause in adts.pair.new.where_clauses(self.analysis)? {
            obligations.push(
                Constraint::Holds(clause.instantiate(self.analysis, adts.new_arguments)?),
                clause,
            );
        }
        let outcome = self.solve(&obligations)?;
        self.report_added_bound(&adts.pair, outcome)?;
        adts.pair
            .old
            .where_clauses(self.analysis)?
            .into_iter()
            .try_for_each(|clause| self.expose(clause))
    }

    fn compare_adt_auto_traits(&mut self, adts: &AdtPair) -> QueryResult<()> {
        let inference = self.analysis.inference(adts.environment)?;
        for auto_trait in self.known.auto_traits.iter().copied().chain([self.known.sized]) {
            let types = (adts.old_ty, adts.new_ty);
            if let Some(lost) =
                self.find_lost_trait(&inference, adts.old_environment, types, auto_trait)?
            {
                let (goal, condition) = (
                    self.describe_predicate(lost.old_goal)?,
                    self.describe_conditions(&lost.conditions)?,
                );
                let finding = Finding::new(
                    ChangeKind::AutoTraitRemoved,
                    format!("`{goal}` no longer holds{condition}"),
                );
                let usage =
                    Usage::Require { goals: vec![lost.old_goal], assumptions: lost.conditions };
                self.report(
                    &adts.pair,
                    Finding { undecided: lost.undecided, ..finding.with_usage(usage) },
                )?;
            }
        }
        Ok(())
    }

    /// For each old parameter, its index, its name, and the indices of the new type's arguments that
    /// have it.
    fn locate_params(&self, adts: &AdtPair) -> QueryResult<Vec<(usize, String, Vec<usize>)>> {
        let analysis = self.analysis;
        let new_values = adts.new_arguments.values(analysis)?;
        let mut located = Vec::new();
        for (index, value) in adts.old_arguments.values(analysis)?.into_iter().enumerate() {
            let indices = (0..new_values.len()).filter(|&it| new_values[it] == value).collect();
            if !matches!(value, GenericArg::Const(_)) {
                located.push((index, value.display(analysis)?, indices));
            }
        }
        Ok(located)
    }

    fn compare_variances(&mut self, adts: &AdtPair) -> QueryResult<()> {
        let (old, new) =
            (adts.pair.old.variances(self.analysis)?, adts.pair.new.variances(self.analysis)?);
        for (index, name, new_indices) in self.locate_params(adts)? {
            let is_covariant = old[index] == Variance::Covariant;
            let is_kept = |&it: &usize| new[it] == old[index] || new[it] == Variance::Bivariant;
            if (is_covariant || old[index] == Variance::Contravariant)
                && !new_indices.iter().all(is_kept)
            {
                let variance = if is_covariant { "covariant" } else { "contravariant" };
                let finding = Finding::new(
                    ChangeKind::VarianceChanged,
                    format!("it is no longer {variance} in `{name}`"),
                );
                self.report(
                    &adts.pair,
                    finding.with_usage(Usage::Subtype { index, is_covariant }),
                )?;
            }
        }
        Ok(())
    }

    fn compare_destructors(&mut self, adts: &AdtPair) -> QueryResult<()> {
        let (analysis, pair) = (self.analysis, &adts.pair);
        let Some(new_accessed) = pair.new.params_accessed_by_drop(analysis)? else { return Ok(()) };
        let old_accessed = pair.old.params_accessed_by_drop(analysis)?;
        let mut findings = Vec::new();
        for (index, name, new_indices) in self.locate_params(adts)? {
            if new_indices.iter().any(|&it| new_accessed[it])
                && old_accessed.as_ref().is_none_or(|old| !old[index])
            {
                let message = format!("dropping it now needs the borrows in `{name}` to be valid");
                findings.push(
                    Finding::new(ChangeKind::DropAdded, message)
                        .with_usage(Usage::DropLate { index }),
                );
            }
        }
        if self.has_destructor(adts.new_ty, adts.environment)?
            && !self.has_destructor(adts.old_ty, adts.old_environment)?
        {
            if let Some(usage) = self.find_movable_field(adts)? {
                let message = "it now implements `Drop`, so its fields cannot be moved out";
                findings.insert(0, Finding::new(ChangeKind::DropAdded, message).with_usage(usage));
            } else if old_accessed.is_none() && self.can_be_created_in_const(adts)? {
                let message = "it now implements `Drop`, so it cannot be dropped in a constant";
                findings.push(
                    Finding::new(ChangeKind::DropAdded, message).with_usage(Usage::DropInConst),
                );
            }
        }
        findings.into_iter().take(1).try_for_each(|finding| self.report(pair, finding))
    }

    pub(super) fn has_destructor(&self, ty: Ty, environment: Environment) -> QueryResult<bool> {
        self.implements(ty, self.known.drop, environment)
    }

    fn implements(&self, ty: Ty, trait_item: Item, environment: Environment) -> QueryResult<bool> {
        let goal = Constraint::Holds(self.analysis.terms().implements(ty, trait_item, &[])?);
        Ok(self.analysis.inference(environment)?.solve(&[goal])?.verdict == Verdict::Yes)
    }

    /// A move out of a public field that is not `Copy`.
    fn find_movable_field(&self, adts: &AdtPair) -> QueryResult<Option<Usage>> {
        let analysis = self.analysis;
        for variant in list_variants(analysis, adts.pair.old)? {
            for (index, field) in variant.fields(analysis)?.iter().enumerate() {
                let ty = field.ty.instantiate(analysis, adts.old_arguments)?;
                if self.is_public_field(variant, index, field)?
                    && !self.implements(ty, self.known.copy, adts.old_environment)?
                {
                    return Ok(Some(Usage::MoveField { variant, index }));
                }
            }
        }
        Ok(None)
    }

    /// Whether a literal, or an inherent constant or `const fn`, gives a value of the old type.
    fn can_be_created_in_const(&self, adts: &AdtPair) -> QueryResult<bool> {
        let (analysis, old) = (self.analysis, adts.pair.old);
        let is_adt = |ty| Ok(as_adt(analysis, ty)?.is_some_and(|(adt, _)| adt == old));
        let creates_value = |member: Item| {
            let ty = match member.signature(analysis)? {
                Some(signature) => member.is_const_fn(analysis)?.then_some(signature.output),
                None => member.ty(analysis)?,
            };
            Ok(member.visibility(analysis)? == Visibility::Public
                && try_any(ty, |ty| contains_ty(analysis, ty, is_adt))?)
        };
        Ok(try_any(list_variants(analysis, old)?, |variant| self.is_constructible(variant))?
            || try_any(old.impls(analysis)?, |it| try_any(it.members(analysis)?, creates_value))?)
    }
}
