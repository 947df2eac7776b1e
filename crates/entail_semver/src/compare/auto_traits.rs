//! Checks that a type has each auto trait under every condition under which it had it.
//!
//! `Slot<T>(Box<T>)` is `Send` if `T: Send`. That condition is assumed, and `Slot<T>: Send` is proved
//! for the new definition. With `Slot<T>(Arc<T>)` it fails, since that also needs `T: Sync`.

use stable_api::compare::{Constraint, Inference};
use stable_api::{Environment, Item, Predicate, Ty, Verdict};

use super::{Comparison, Finding};
use crate::ChangeKind;
use crate::error::QueryResult;
use crate::inspect::as_opaque;
use crate::render::Usage;

/// A condition under which the old type had an auto trait, and the new one may not.
pub(super) struct LostTrait {
    pub(super) auto_trait: Item,
    pub(super) old_goal: Predicate,
    pub(super) conditions: Vec<Predicate>,
    pub(super) undecided: Option<String>,
}

impl Comparison<'_> {
    /// The auto traits that leaked through the old `impl Trait` type `opaque`, and that `new_ty` lacks.
    pub(super) fn compare_leaked_traits(
        &mut self,
        inference: &Inference<'_>,
        old_environment: Environment,
        opaque: Ty,
        new_ty: Ty,
    ) -> QueryResult<Vec<Finding>> {
        let (analysis, mut findings) = (self.analysis, Vec::new());
        let Some(item) = as_opaque(analysis, opaque)? else { return Ok(findings) };
        for auto_trait in self.known.auto_traits.iter().copied() {
            if let Some(lost) =
                self.find_lost_trait(inference, old_environment, (opaque, new_ty), auto_trait)?
            {
                let (name, condition) =
                    (auto_trait.name(analysis)?, self.describe_conditions(&lost.conditions)?);
                let finding = Finding::new(
                    ChangeKind::AutoTraitRemoved,
                    format!("the result is no longer `{name}`{condition}"),
                );
                let usage = Usage::LeakedTrait {
                    opaque: item,
                    auto_trait: lost.auto_trait,
                    assumptions: lost.conditions,
                };
                findings.push(Finding { undecided: lost.undecided, ..finding.with_usage(usage) });
            }
        }
        Ok(findings)
    }

    /// `inference` assumes the translation of `old_environment`.
    pub(super) fn find_lost_trait(
        &mut self,
        inference: &Inference<'_>,
        old_environment: Environment,
        (old_ty, new_ty): (Ty, Ty),
        auto_trait: Item,
    ) -> QueryResult<Option<LostTrait>> {
        let (analysis, terms) = (self.analysis, self.analysis.terms());
        let new_goal = [Constraint::Holds(terms.implements(new_ty, auto_trait, &[])?)];
        if inference.solve(&new_goal)?.verdict == Verdict::Yes {
            return Ok(None);
        }
        let old_goal = terms.implements(old_ty, auto_trait, &[])?;
        let old = analysis.conditions(analysis.goal(&[old_goal], old_environment)?)?;
        let mut lost = old.doubt.map(|doubt| (Vec::new(), Some(doubt.reason)));
        // An alternative with an equality comes from an explicit impl, which is compared as such.
        for alternative in old.alternatives.into_iter().filter(|it| it.equalities.is_empty()) {
            let mut inference = inference.clone();
            for &bound in &alternative.bounds {
                inference.assume(self.translate(bound)?)?;
            }
            let solution = inference.solve(&new_goal)?;
            if solution.verdict != Verdict::Yes {
                lost = Some((alternative.bounds, solution.reason));
            }
            if solution.verdict == Verdict::No {
                break;
            }
        }
        Ok(lost.map(|(conditions, undecided)| LostTrait {
            auto_trait,
            old_goal,
            conditions,
            undecided,
        }))
    }

    pub(super) fn describe_conditions(&self, conditions: &[Predicate]) -> QueryResult<String> {
        let clauses = crate::render::Printer::new(self.analysis, self.known, None)
            .print_clauses(conditions)?;
        Ok(if clauses.is_empty() {
            String::new()
        } else {
            format!(" whenever `{}`", clauses.join(", "))
        })
    }
}
