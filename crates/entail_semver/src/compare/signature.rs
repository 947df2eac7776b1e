//! Checks that one function, constant or associated type can stand in for another.
//!
//! The *expected* item is the one that existing code was written against, and the *actual* one
//! replaces it. For callers they are the old and the new item. For the impls of a trait it is the
//! reverse: they follow the old declaration, and must now match the new one.
//!
//! The expected item gets placeholder arguments and its where-clauses are assumed. The actual one
//! gets inference variables, except where a turbofish or an impl fixes the argument. An `impl Trait`
//! in the expected result is another variable, which must satisfy its bounds.

use stable_api::compare::{Arguments, Constraint, Solution, Term};
use stable_api::{GenericArg, Item, ItemKind, Predicate, PredicateKind, Ty, TyKind, Verdict};

use super::generics::describe_params_change;
use super::obligations::{Failure, Obligations, Outcome};
use super::{Comparison, Finding, Pair};
use crate::ChangeKind;
use crate::error::QueryResult;
use crate::inspect::{
    as_opaque, find_owner, is_explicit, is_lifetime, list_inherited_params, normalize_in,
};
use crate::render::Usage;

/// The code that an item must stay compatible with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Caller,
    Implementor,
}

#[derive(Clone, Copy)]
enum Cause {
    SelfType,
    Input(usize),
    Output,
    /// A where-clause of the actual item, as declared.
    Bound(Predicate),
    /// A bound of an `impl Trait` in the expected result, as declared.
    OpaqueBound(Predicate),
    Captures,
}

/// One of the two items, with its arguments.
#[derive(Clone, Copy)]
struct Instance {
    item: Item,
    arguments: Arguments,
    is_old: bool,
}

/// An `impl Trait` of a result, and the type that replaces it.
#[derive(Clone, Copy)]
struct OpenedOpaque {
    item: Item,
    ty: Ty,
    replacement: Ty,
}

impl Comparison<'_> {
    /// The changes of the item for code in `role`. The items have the same number of parameters.
    pub(super) fn check_substitutable(
        &mut self,
        pair: &Pair,
        role: Role,
    ) -> QueryResult<Vec<Finding>> {
        let analysis = self.analysis;
        self.pair_signatures(pair, role)?;
        let (expected_item, actual_item) =
            if role == Role::Caller { (pair.old, pair.new) } else { (pair.new, pair.old) };
        let is_in_traits = [pair.old, pair.new].map(|it| {
            find_owner(analysis, it).is_ok_and(|it| matches!(it, Some((_, ItemKind::Trait))))
        });
        let shared_count = if is_in_traits == [true; 2] {
            list_inherited_params(analysis, pair.old)?.len()
        } else {
            0
        };
        let mut arguments = expected_item.placeholder_arguments(analysis)?;
        if shared_count > 0 {
            arguments = self.fill_defaults(arguments, expected_item, shared_count)?;
        }
        let expected = Instance { item: expected_item, arguments, is_old: role == Role::Caller };
        let environment = expected_item.environment(analysis)?.instantiate(analysis, arguments)?;
        let assumed = self.translate_if(environment, expected)?;
        let mut obligations = self.create_obligations(assumed)?;
        let arguments = match shared_count {
            0 => obligations.inference.fresh_arguments(actual_item)?,
            count => {
                self.bind_arguments(&mut obligations.inference, actual_item, arguments, count)?
            }
        };
        let Some(arguments) = self.bind_own_arguments(expected, actual_item, arguments, role)?
        else {
            let message = describe_params_change(
                &pair.old.generics(analysis)?,
                &pair.new.generics(analysis)?,
            );
            return Ok(vec![adapt_to_role(
                Finding::new(ChangeKind::GenericsChanged, message),
                pair,
                role,
            )]);
        };
        let actual = Instance { item: actual_item, arguments, is_old: !expected.is_old };
        let opaques =
            self.collect_obligations(&mut obligations, expected, actual, shared_count > 0)?;
        let failure = match self.solve(&obligations)? {
            Outcome::AlreadyReported => return Ok(Vec::new()),
            Outcome::Holds(solution) if role == Role::Caller => {
                // A call need not constrain its result, so the arguments must suffice.
                let is_argument = |cause: &Cause| {
                    !matches!(cause, Cause::Output | Cause::OpaqueBound(_) | Cause::Captures)
                };
                let inferred = obligations.solve_selected(is_argument)?;
                let mut findings = Vec::from_iter(self.find_uninferred_param(actual, &inferred)?);
                for opaque in opaques {
                    let new_ty = opaque.replacement.resolve(analysis, &solution)?;
                    if matches!(opaque.ty.kind(analysis)?, TyKind::ImplTrait { .. }) {
                        findings.extend(self.compare_leaked_traits(
                            &obligations.inference,
                            environment,
                            opaque.ty,
                            new_ty,
                        )?);
                    }
                }
                return Ok(findings);
            }
            Outcome::Holds(_) => return Ok(Vec::new()),
            Outcome::Fails(failure) => failure,
        };
        if (role, failure.solution.verdict) == (Role::Caller, Verdict::Ambiguous)
            && let Some(finding) = self.find_uninferred_param(actual, &failure.solution)?
        {
            return Ok(vec![finding]);
        }
        Ok(vec![adapt_to_role(self.describe_failure(pair, role, failure)?, pair, role)])
    }

    /// Pairs the items that only the two signatures relate, and queues those that `role` receives.
    fn pair_signatures(&mut self, pair: &Pair, role: Role) -> QueryResult<()> {
        let analysis = self.analysis;
        let (old_types, new_types) =
            (self.list_declared_types(pair.old)?, self.list_declared_types(pair.new)?);
        for (&old, &new) in old_types.iter().zip(&new_types) {
            self.pair_by_position(old, new)?;
        }
        self.pair_private_bounds(pair.old, pair.new)?;
        if let (Some((old, ItemKind::Impl)), Some((new, _))) =
            (find_owner(analysis, pair.old)?, find_owner(analysis, pair.new)?)
        {
            self.pair_private_bounds(old, new)?;
            old.where_clauses(analysis)?.into_iter().try_for_each(|clause| self.expose(clause))?;
        }
        let (output, inputs) = (old_types.last(), &old_types[..old_types.len().saturating_sub(1)]);
        match role {
            Role::Implementor => inputs.iter().try_for_each(|&input| self.expose(input)),
            Role::Caller => {
                if let Some(&ty) = output {
                    let arguments = pair.old.placeholder_arguments(analysis)?;
                    self.expose(normalize_in(analysis, ty, pair.old, arguments)?)?;
                }
                pair.old
                    .where_clauses(analysis)?
                    .into_iter()
                    .try_for_each(|clause| self.expose(clause))
            }
        }
    }

    /// The inputs and then the output of a function, or the type of a constant or a static.
    fn list_declared_types(&self, item: Item) -> QueryResult<Vec<Ty>> {
        Ok(match item.signature(self.analysis)? {
            Some(signature) => [signature.inputs, vec![signature.output]].concat(),
            None if item.kind(self.analysis)? == ItemKind::AssocType => Vec::new(),
            None => item.ty(self.analysis)?.into_iter().collect(),
        })
    }

    /// Passes the expected item's own arguments by position, as a turbofish or an impl does. `None`
    /// if the actual item does not take them.
    fn bind_own_arguments(
        &self,
        expected: Instance,
        actual: Item,
        mut arguments: Arguments,
        role: Role,
    ) -> QueryResult<Option<Arguments>> {
        let analysis = self.analysis;
        let is_type = actual.kind(analysis)? == ItemKind::AssocType;
        let list_positional = |item: Item| -> QueryResult<Vec<_>> {
            let indexed =
                (list_inherited_params(analysis, item)?.len()..).zip(item.generics(analysis)?);
            Ok(indexed
                .filter(|(_, it)| {
                    is_type || is_explicit(it) || role == Role::Implementor && !is_lifetime(it)
                })
                .collect())
        };
        let (given, taken) = (list_positional(expected.item)?, list_positional(actual)?);
        if given.is_empty() && role == Role::Caller && !is_type {
            return Ok(Some(arguments));
        }
        // An impl must also declare the same number of early-bound lifetimes.
        let has_same_count =
            expected.item.generics(analysis)?.len() == actual.generics(analysis)?.len();
        if given.len() != taken.len() || role == Role::Implementor && !has_same_count {
            return Ok(None);
        }
        for ((source_index, source), (index, param)) in given.iter().zip(&taken) {
            if source.kind != param.kind {
                return Ok(None);
            }
            arguments = arguments.replace(analysis, *index, expected.arguments, *source_index)?;
        }
        Ok(Some(arguments))
    }

    /// Returns the `impl Trait` types of the expected result. If `skips_owner`, both items are in a
    /// trait, whose own where-clauses are compared separately.
    fn collect_obligations(
        &mut self,
        obligations: &mut Obligations<'_, Cause>,
        expected: Instance,
        actual: Instance,
        skips_owner: bool,
    ) -> QueryResult<Vec<OpenedOpaque>> {
        let analysis = self.analysis;
        let (expected_owner, actual_owner) =
            (find_owner(analysis, expected.item)?, find_owner(analysis, actual.item)?);
        if let (Some((impl_item, ItemKind::Impl)), Some((owner, kind))) =
            (expected_owner, actual_owner)
            && let Some(expected_self) = impl_item.ty(analysis)?
        {
            let expected_self =
                self.translate(expected_self.instantiate(analysis, expected.arguments)?)?;
            let actual_self = match kind {
                ItemKind::Impl => owner
                    .ty(analysis)?
                    .map(|it| it.instantiate(analysis, actual.arguments))
                    .transpose()?,
                _ => actual.arguments.values(analysis)?[0].as_ty(),
            };
            obligations.inference.assume_well_formed(expected_self)?;
            obligations.push(
                Constraint::Equal(expected_self, actual_self.unwrap_or(expected_self)),
                Cause::SelfType,
            );
        }
        let (mut expected_types, mut actual_types) =
            (self.instantiate_types(expected)?, self.instantiate_types(actual)?);
        let outputs = expected_types.pop().zip(actual_types.pop());
        for (index, (given, taken)) in expected_types.into_iter().zip(actual_types).enumerate() {
            let (given, taken) =
                (self.translate_if(given, expected)?, self.translate_if(taken, actual)?);
            obligations.inference.assume_well_formed(given)?;
            obligations.push(Constraint::Subtype(given, taken), Cause::Input(index));
        }
        let inherited = match actual_owner {
            Some((owner, _)) if skips_owner => owner.environment(analysis)?.predicates(analysis)?,
            _ => Vec::new(),
        };
        let mut clauses = actual.item.environment(analysis)?.predicates(analysis)?;
        clauses.retain(|clause| !inherited.contains(clause));
        let mut outlives = Vec::new();
        for clause in clauses {
            let goal =
                self.translate_if(clause.instantiate(analysis, actual.arguments)?, actual)?;
            // A changed result also changes its implied bounds, and is the clearer report.
            match clause.kind(analysis)? {
                PredicateKind::Outlives { .. } => outlives.push((goal, clause)),
                _ => obligations.push(Constraint::Holds(goal), Cause::Bound(clause)),
            }
        }
        let mut opaques = Vec::new();
        if let Some((expected_output, actual_output)) = outputs {
            if expected.item.signature(analysis)?.is_some() {
                obligations
                    .inference
                    .assume_well_formed(self.translate_if(expected_output, expected)?)?;
            }
            opaques = self.relate_outputs(
                obligations,
                (expected_output, expected),
                (actual_output, actual),
            )?;
        }
        outlives.into_iter().for_each(|(goal, clause)| {
            obligations.push(Constraint::Holds(goal), Cause::Bound(clause))
        });
        Ok(opaques)
    }

    fn relate_outputs(
        &mut self,
        obligations: &mut Obligations<'_, Cause>,
        (expected_output, expected): (Ty, Instance),
        (mut actual_output, actual): (Ty, Instance),
    ) -> QueryResult<Vec<OpenedOpaque>> {
        let analysis = self.analysis;
        if actual.is_old {
            // An existing impl returns some type with the old bounds.
            let mut hidden = Vec::new();
            let create = &mut || obligations.inference.placeholder_ty("impl Trait");
            let opened = self.open_opaques(actual_output, &mut hidden, create)?;
            let bounds = self.open_bounds(&mut hidden, create)?;
            for (_, bound) in bounds {
                obligations.inference.assume(self.translate(bound)?)?;
            }
            actual_output = self.translate(opened)?;
        }
        let mut opaques = Vec::new();
        let create = &mut || obligations.inference.fresh_ty();
        let opened = self.open_opaques(expected_output, &mut opaques, create)?;
        let bounds = self.open_bounds(&mut opaques, create)?;
        obligations.push(
            Constraint::Subtype(actual_output, self.translate_if(opened, expected)?),
            Cause::Output,
        );
        for (declared, bound) in bounds {
            if expected.is_old {
                self.expose(declared)?;
            }
            let bound = self.translate_if(bound, expected)?;
            match bound.kind(analysis)? {
                // Awaiting a future yields a value, so its output may be a subtype.
                PredicateKind::AssocType { item, value, .. }
                    if item == self.known.future_output =>
                {
                    let output = obligations.inference.fresh_ty();
                    let bound =
                        bound.replace_types(analysis, |ty| Ok((ty == value).then_some(output)))?;
                    obligations.push(Constraint::Holds(bound), Cause::OpaqueBound(declared));
                    obligations.push(Constraint::Subtype(output, value), Cause::Output);
                }
                _ => obligations.push(Constraint::Holds(bound), Cause::OpaqueBound(declared)),
            }
        }
        for opaque in opaques.iter().filter(|_| expected.is_old) {
            let limit = obligations
                .inference
                .limit_captures(opaque.replacement, self.translate(opaque.ty)?)?;
            obligations.push(limit, Cause::Captures);
        }
        Ok(opaques)
    }

    /// Replaces each `impl Trait` in `term`, and adds those that are new to `opaques`.
    fn open_opaques<T: Term>(
        &self,
        term: T,
        opaques: &mut Vec<OpenedOpaque>,
        create_ty: &mut impl FnMut() -> Ty,
    ) -> QueryResult<T> {
        term.replace_types(self.analysis, |ty| {
            let Some(item) = as_opaque(self.analysis, ty)? else { return Ok(None) };
            if opaques.iter().all(|opaque| opaque.item != item) {
                opaques.push(OpenedOpaque { item, ty, replacement: create_ty() });
            }
            Ok(opaques.iter().find(|opaque| opaque.item == item).map(|opaque| opaque.replacement))
        })
    }

    /// The bounds of `opaques`, and of the `impl Trait`s in those bounds: as declared, and opened.
    fn open_bounds(
        &self,
        opaques: &mut Vec<OpenedOpaque>,
        create_ty: &mut impl FnMut() -> Ty,
    ) -> QueryResult<Vec<(Predicate, Predicate)>> {
        let (mut bounds, mut index) = (Vec::new(), 0);
        while let Some(&OpenedOpaque { ty, .. }) = opaques.get(index) {
            for bound in ty.bounds(self.analysis)? {
                bounds.push((bound, self.open_opaques(bound, opaques, create_ty)?));
            }
            index += 1;
        }
        Ok(bounds)
    }

    fn instantiate_types(
        &self,
        Instance { item, arguments, is_old }: Instance,
    ) -> QueryResult<Vec<Ty>> {
        let instantiate = |ty: Ty| match is_old {
            // A projection of the old version means the type that it had there.
            true => normalize_in(self.analysis, ty, item, arguments),
            false => ty.instantiate(self.analysis, arguments),
        };
        self.list_declared_types(item)?.into_iter().map(instantiate).collect()
    }

    fn translate_if<T: Term>(&mut self, term: T, origin: Instance) -> QueryResult<T> {
        if origin.is_old { self.translate(term) } else { Ok(term) }
    }

    fn find_uninferred_param(
        &self,
        actual: Instance,
        solution: &Solution,
    ) -> QueryResult<Option<Finding>> {
        let analysis = self.analysis;
        let params =
            [list_inherited_params(analysis, actual.item)?, actual.item.generics(analysis)?]
                .concat();
        for (param, value) in
            params.iter().zip(actual.arguments.resolve(analysis, solution)?.values(analysis)?)
        {
            let is_unknown = match value {
                GenericArg::Ty(ty) => ty.kind(analysis)? == TyKind::Infer,
                value => value == GenericArg::Const(stable_api::Const::Infer),
            };
            if is_unknown {
                let message =
                    format!("existing calls do not determine the new parameter `{}`", param.name);
                return Ok(Some(
                    Finding::new(ChangeKind::GenericsChanged, message)
                        .with_usage(Usage::DiscardedCall),
                ));
            }
        }
        Ok(None)
    }

    fn describe_failure(
        &self,
        pair: &Pair,
        role: Role,
        failure: Failure<Cause>,
    ) -> QueryResult<Finding> {
        let analysis = self.analysis;
        let (old_types, new_types) =
            (self.list_declared_types(pair.old)?, self.list_declared_types(pair.new)?);
        let describe = |index: usize| self.describe_transition(old_types[index], new_types[index]);
        let is_function = pair.old.signature(analysis)?.is_some();
        let (kind, message) = match (failure.cause, role) {
            (Cause::SelfType, _) => {
                (ChangeKind::ItemRemoved, "it is no longer defined for every such type".to_owned())
            }
            (Cause::Input(0), _) if pair.old.kind(analysis)? == ItemKind::Method => (
                ChangeKind::ReceiverChanged,
                format!("the type of `self` changed {}", describe(0)?),
            ),
            (Cause::Input(index), _) => {
                let name = pair.old.parameters(analysis)?.swap_remove(index).name;
                let name = name.map_or_else(|| (index + 1).to_string(), |name| format!("`{name}`"));
                (
                    ChangeKind::ParameterTypeChanged,
                    format!("the type of parameter {name} changed {}", describe(index)?),
                )
            }
            (Cause::Output, _) if is_function => (
                ChangeKind::ReturnTypeChanged,
                format!("the return type changed {}", describe(old_types.len() - 1)?),
            ),
            (Cause::Output, _) => {
                (ChangeKind::TypeChanged, format!("the type changed {}", describe(0)?))
            }
            (Cause::Bound(bound), Role::Caller) => (
                ChangeKind::BoundAdded,
                format!("it now requires `{}`", self.describe_predicate(bound)?),
            ),
            (Cause::Bound(bound), Role::Implementor) => (
                ChangeKind::BoundAdded,
                format!("impls may no longer require `{}`", self.describe_predicate(bound)?),
            ),
            (Cause::OpaqueBound(bound), _) => {
                let (bound, verb) = (
                    self.describe_predicate(bound)?,
                    if role == Role::Caller { "no longer holds" } else { "must now hold" },
                );
                (ChangeKind::OpaqueBoundRemoved, format!("`{bound}` {verb} for the result"))
            }
            (Cause::Captures, _) => (
                ChangeKind::LifetimeCaptured,
                "the result captures a lifetime or a type that it did not".to_owned(),
            ),
        };
        Ok(Finding { kind, message, usage: None, undecided: failure.undecided })
    }
}

fn adapt_to_role(finding: Finding, pair: &Pair, role: Role) -> Finding {
    match role {
        Role::Caller => finding.with_usage(Usage::Value),
        Role::Implementor => Finding {
            kind: ChangeKind::TraitItemChanged,
            ..finding.with_usage(Usage::Implement { provided: Some(pair.old) })
        },
    }
}
