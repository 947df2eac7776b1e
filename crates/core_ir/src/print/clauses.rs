//! Prints predicates as where-clauses, grouped by the bounded type or region.

use indexmap::IndexMap;

use super::{Print, PrintOptions, Printer};
use crate::{
    AliasTy, Binder, Db, GenericArg, LangItem, Predicate, PredicateKind, TraitRef, Ty, TypeFoldable,
};

/// The predicates that bound one type or region, or a single predicate of another kind.
#[derive(Clone, Copy)]
struct ClauseGroup<'a>(&'a [Predicate]);

impl Db {
    /// Prints `predicates` as clauses such as `I: Iterator<Item = u8> + Send`, one for each bounded
    /// type or region.
    pub fn print_clauses(&self, predicates: &[Predicate], options: PrintOptions) -> Vec<String> {
        let mut groups = IndexMap::<_, Vec<_>, rustc_hash::FxBuildHasher>::default();
        for &predicate in predicates {
            let subject = bounded_term(self, predicate);
            // If the bounded term has bound regions, only predicates with the same trait reference
            // share a clause.
            let binder_key = match self[predicate] {
                _ if subject.is_some_and(|subject| !subject.has_escaping_regions(self)) => None,
                PredicateKind::Projection(alias, _) => Some(alias.trait_ref(self).predicate(self)),
                _ => Some(predicate),
            };
            groups.entry((subject, binder_key)).or_default().push(predicate);
        }
        groups.values().map(|group| self.print(ClauseGroup(group), options)).collect()
    }
}

impl Print for ClauseGroup<'_> {
    fn print(self, printer: &mut Printer<'_>) {
        let db = printer.db;
        let Some(subject) = bounded_term(db, self.0[0]) else { return self.0[0].print(printer) };
        let traits = traits_with_bindings(db, self.0);
        if subject.has_escaping_regions(db) {
            let [(trait_ref, bindings)] = &traits[..] else { return self.0[0].print(printer) };
            return printer.print_in_binder(Binder::bind(*trait_ref), |printer, trait_ref| {
                subject.print(printer);
                printer.write_str(": ");
                printer.print_bound(trait_ref, bindings);
            });
        }
        subject.print(printer);
        let mut separator = ": ";
        for (trait_ref, bindings) in &traits {
            printer.write_str(std::mem::replace(&mut separator, " + "));
            printer.print_in_binder(Binder::bind(*trait_ref), |printer, trait_ref| {
                printer.print_clause_bound(trait_ref, bindings);
            });
        }
        for &predicate in self.0 {
            if let PredicateKind::TypeOutlives(_, short) | PredicateKind::RegionOutlives(_, short) =
                db[predicate]
            {
                printer.write_str(std::mem::replace(&mut separator, " + "));
                printer.print_in_binder(Binder::bind(short), |printer, short| short.print(printer));
            }
        }
    }
}

impl Printer<'_> {
    /// Prints a bound. An `Fn` trait without an `Output` binding gets `-> _`, because no arrow
    /// would mean `()`.
    fn print_clause_bound(&mut self, trait_ref: TraitRef, bindings: &[(AliasTy, Ty)]) {
        self.print_bound(trait_ref, bindings);
        if bindings.is_empty() && self.text.ends_with(')') {
            self.write_str(" -> _");
        }
    }
}

fn bounded_term(db: &Db, predicate: Predicate) -> Option<GenericArg> {
    match db[predicate] {
        PredicateKind::RegionOutlives(long, _) => Some(long.into()),
        _ => predicate.self_ty(db).map(Into::into),
    }
}

/// The trait references in `predicates`, each with its associated type bindings. A projection whose
/// trait reference is absent adds it.
fn traits_with_bindings(db: &Db, predicates: &[Predicate]) -> Vec<(TraitRef, Vec<(AliasTy, Ty)>)> {
    let traits = predicates.iter().filter_map(|predicate| predicate.as_trait(db));
    let mut traits: Vec<_> = traits.map(|trait_ref| (trait_ref, Vec::new())).collect();
    for &predicate in predicates {
        let PredicateKind::Projection(alias, value) = db[predicate] else { continue };
        let own = alias.trait_ref(db);
        let owns_projection = |(other, _): &&mut (TraitRef, _)| {
            use LangItem::*;
            let is_inherited_output = matches!(
                (db[other.def].lang_item, db[alias.def].lang_item),
                (Some(Fn | FnMut), Some(FnOnceOutput))
                    | (Some(AsyncFn | AsyncFnMut), Some(AsyncFnOnceOutput))
            );
            *other == own || is_inherited_output && other.args == own.args
        };
        match traits.iter_mut().find(owns_projection) {
            Some((_, bindings)) => bindings.push((alias, value)),
            None => traits.push((own, vec![(alias, value)])),
        }
    }
    traits
}
