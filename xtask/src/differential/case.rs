//! A generated goal: its text, and the ways to shrink it.

use core_ir::{Db, GenericArg, Predicate, Region, Ty, TyKind, TypeFlags, TypeFoldable, Walk};
use solver_core::Context;

#[derive(Clone)]
pub(super) struct Case {
    /// Each generic parameter that may be mentioned, with its declaration.
    pub(super) parameters: Vec<(GenericArg, &'static str)>,
    pub(super) assumptions: Vec<Requirement>,
    pub(super) goal: Requirement,
}

/// `SUBJECT: BOUNDS + 'OUTLIVES`
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Requirement {
    pub(super) subject: GenericArg,
    /// Trait predicates about the subject, each followed by its projection predicates.
    pub(super) bounds: Vec<Predicate>,
    pub(super) outlives: Option<Region>,
}

impl Case {
    pub(super) fn render(&self, context: &Context) -> String {
        let terms = self.terms(context.db());
        let used = self.parameters.iter().filter(|(parameter, _)| terms.contains(parameter));
        let parameters: Vec<_> = used.map(|&(_, declaration)| declaration).collect();
        let assumptions: Vec<_> = self.assumptions.iter().map(|a| a.render(context)).collect();
        let mut text = self.goal.render(context);
        if !parameters.is_empty() {
            text = format!("for<{}> {text}", parameters.join(", "));
        }
        if !assumptions.is_empty() {
            text = format!("{text} where {}", assumptions.join(", "));
        }
        text
    }

    /// Returns the cases that have one part removed, or one type replaced by a smaller one.
    pub(super) fn shrink(&self, db: &Db) -> Vec<Self> {
        let mut cases = Vec::new();
        let mut add = |change: &dyn Fn(&mut Self)| {
            let mut case = self.clone();
            change(&mut case);
            let first = case.goal.bounds.first();
            if first.map_or(case.goal.outlives.is_some(), |first| first.as_trait(db).is_some()) {
                cases.push(case);
            }
        };
        add(&|case| case.goal.outlives = None);
        for index in 0..self.assumptions.len() {
            add(&|case| drop(case.assumptions.remove(index)));
        }
        for index in 0..self.goal.bounds.len() {
            add(&|case| case.goal.bounds.truncate(index));
            add(&|case| drop(case.goal.bounds.drain(..=index)));
        }
        for old in self.terms(db).into_iter().filter(|term| term.as_ty().is_some()) {
            let mut parts = vec![Ty::U8.into(), Ty::STR.into()];
            collect_terms(db, old, &mut parts);
            for new in parts.into_iter().filter(|&new| new != old && new.as_ty().is_some()) {
                add(&|case| case.replace(db, old, new));
            }
        }
        cases
    }

    pub(super) fn replace(&mut self, db: &Db, old: GenericArg, new: GenericArg) {
        let swap = |term, _| (term == old).then_some(new);
        for requirement in self.assumptions.iter_mut().chain([&mut self.goal]) {
            requirement.subject = db.replace(requirement.subject, TypeFlags::empty(), swap);
            for bound in &mut requirement.bounds {
                *bound = db.replace(*bound, TypeFlags::empty(), swap);
            }
        }
    }

    pub(super) fn terms(&self, db: &Db) -> Vec<GenericArg> {
        let mut terms = Vec::new();
        for requirement in self.assumptions.iter().chain([&self.goal]) {
            collect_terms(db, requirement.subject, &mut terms);
            collect_terms(db, db.list(&requirement.bounds), &mut terms);
            terms.extend(requirement.outlives.map(GenericArg::from));
        }
        terms
    }
}

impl Requirement {
    fn render(&self, context: &Context) -> String {
        let db = context.db();
        // Bounds are spelled as they are after `dyn`.
        let object = TyKind::Dyn(db.list(&self.bounds), self.outlives.unwrap_or(Region::ERASED));
        let object = context.print(db.ty(object));
        let bounds = object["dyn ".len()..].trim_start_matches(" + ");
        match context.print(self.subject) {
            // Without parentheses, the binder of a function pointer would be parsed as the
            // predicate's.
            subject if subject.starts_with("for<") => format!("({subject}): {bounds}"),
            subject => format!("{subject}: {bounds}"),
        }
    }
}

/// Adds to `terms` each term in `value` that has no escaping bound variables and is not the `Self`
/// of a `dyn` type.
fn collect_terms(db: &Db, value: impl TypeFoldable, terms: &mut Vec<GenericArg>) {
    db.walk(value, TypeFlags::empty(), |term, _| {
        let is_closed =
            term.type_info(db).outer_exclusive_binder == 0 && term != Ty::DYN_SELF.into();
        if is_closed && !terms.contains(&term) {
            terms.push(term);
        }
        Walk::Descend
    });
}
