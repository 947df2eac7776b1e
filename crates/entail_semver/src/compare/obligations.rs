//! Solves the constraints that a rule has collected, and finds the first that fails.

use stable_api::compare::{Constraint, Inference, Solution, Term};
use stable_api::{Environment, Item, Predicate, Verdict};

use super::{Comparison, Finding, Subject};
use crate::error::QueryResult;
use crate::inspect::{as_trait_bound, list_mentioned_items, try_filter};

/// Constraints, each with the cause `C` that a rule reports if it fails.
pub(super) struct Obligations<'a, C> {
    pub(super) inference: Inference<'a>,
    /// The assumptions that `inference` started with.
    environment: Environment,
    constraints: Vec<Constraint>,
    causes: Vec<C>,
}

pub(super) enum Outcome<C> {
    Holds(Solution),
    Fails(Failure<C>),
    /// It fails because of a change to a type or a trait that has its own report.
    AlreadyReported,
}

pub(super) struct Failure<C> {
    pub(super) cause: C,
    /// The result of all the constraints.
    pub(super) solution: Solution,
    /// Why the constraint may hold after all.
    pub(super) undecided: Option<String>,
}

impl<C> Obligations<'_, C> {
    pub(super) fn push(&mut self, constraint: Constraint, cause: C) {
        self.constraints.push(constraint);
        self.causes.push(cause);
    }

    /// Solves only the constraints whose cause `is_selected`.
    pub(super) fn solve_selected(&self, is_selected: impl Fn(&C) -> bool) -> QueryResult<Solution> {
        let selected = self.constraints.iter().zip(&self.causes).filter(|it| is_selected(it.1));
        self.inference.solve(&selected.map(|it| *it.0).collect::<Vec<_>>())
    }
}

impl<'a> Comparison<'a> {
    pub(super) fn create_obligations<C>(
        &self,
        environment: Environment,
    ) -> QueryResult<Obligations<'a, C>> {
        let inference = self.analysis.inference(environment)?;
        Ok(Obligations { inference, environment, constraints: Vec::new(), causes: Vec::new() })
    }

    pub(super) fn solve<C: Clone>(
        &self,
        obligations: &Obligations<'_, C>,
    ) -> QueryResult<Outcome<C>> {
        let Obligations { inference, constraints, causes, .. } = obligations;
        let whole = inference.solve(constraints)?;
        if whole.verdict == Verdict::Yes {
            return Ok(Outcome::Holds(whole));
        }
        // A prefix can be ambiguous only because a later constraint determines a variable.
        let mut index = 0;
        let mut solution = inference.solve(&[])?;
        while index + 1 < constraints.len() {
            let prefix = inference.solve(&constraints[..=index])?;
            if prefix.verdict == whole.verdict {
                break;
            }
            (index, solution) = (index + 1, prefix);
        }
        let mut mentioned = match constraints[index] {
            Constraint::Subtype(a, b) | Constraint::Equal(a, b) => [
                self.list_stale_items(a.resolve(self.analysis, &solution)?)?,
                self.list_stale_items(b.resolve(self.analysis, &solution)?)?,
            ]
            .concat(),
            Constraint::Holds(goal) => {
                self.list_stale_items(goal.resolve(self.analysis, &solution)?)?
            }
            _ => Vec::new(),
        };
        if matches!(constraints[index], Constraint::Holds(_)) {
            mentioned.extend(self.list_stale_items(obligations.environment)?);
        }
        if mentioned.iter().any(|item| self.counterparts.reported.contains(item)) {
            return Ok(Outcome::AlreadyReported);
        }
        let private =
            try_filter(mentioned, |&item| Ok(!self.old.is_public(self.analysis, item)?))?;
        let undecided = match private.first() {
            Some(item) if whole.verdict == Verdict::No => Some(format!(
                "`{}` has no public path, and no counterpart",
                item.path(self.analysis)?
            )),
            _ => whole.reason.clone(),
        };
        Ok(Outcome::Fails(Failure { cause: causes[index].clone(), solution: whole, undecided }))
    }

    /// Solves each of `goals` on its own, and reports what `describe` returns for one that fails.
    pub(super) fn require_each<'p>(
        &mut self,
        subject: impl Into<Subject<'p>> + Copy,
        environment: Environment,
        goals: impl IntoIterator<Item = (Predicate, Predicate)>,
        describe: impl Fn(Predicate, String) -> Finding,
    ) -> QueryResult<()> {
        for (declared, goal) in goals {
            let mut obligations = self.create_obligations(environment)?;
            obligations.push(Constraint::Holds(goal), ());
            if let Outcome::Fails(Failure { undecided, .. }) = self.solve(&obligations)? {
                let finding = describe(declared, self.describe_predicate(declared)?);
                self.report(subject, Finding { undecided, ..finding })?;
            }
        }
        Ok(())
    }

    /// Whether another crate can rely on the old `predicate`: its trait is in a public API.
    pub(super) fn is_public_bound(&self, predicate: Predicate) -> QueryResult<bool> {
        let bound = as_trait_bound(self.analysis, predicate)?;
        bound.map_or(Ok(true), |(item, _)| self.old.is_public(self.analysis, item))
    }

    /// The items of the old version that remain in the translated `term`.
    fn list_stale_items(&self, term: impl Term) -> QueryResult<Vec<Item>> {
        let mut items = try_filter(list_mentioned_items(self.analysis, term)?, |&it| {
            Ok(!self.is_in_new_version(it)?)
        })?;
        for item in &mut items {
            if let Some((owner, _)) = crate::inspect::find_owner(self.analysis, *item)?
                && !self.counterparts.reported.contains(item)
            {
                *item = owner;
            }
        }
        Ok(items)
    }
}
