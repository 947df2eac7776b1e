//! Private types and traits in where-clauses, and in the associated types of a more visible trait
//! or impl (E0446).

use core_ir::{DefId, Item, ItemFlags, Ty, TypeFlags, TypeFoldable, Visibility};

use super::WfCheckingCtxt;
use crate::type_privacy::NamedDefs;

impl WfCheckingCtxt<'_> {
    /// Checks that the item's where-clauses name nothing that is private to it.
    pub(super) fn check_clauses_privacy(&mut self) {
        if self.item.flags.contains(ItemFlags::DERIVED) {
            return;
        }
        for clause in &self.item.clauses {
            let mut named = NamedDefs::new(self.db, self.def);
            named.add_clause(clause.predicate);
            if let Some(error) = named.report_private_def(clause.span) {
                self.report(error);
            }
        }
    }

    /// Checks the where-clauses of this associated type or function, and the `value` that it gives
    /// to an associated type or to an `impl Trait` of the trait. An impl is as visible as the least
    /// visible item in its header.
    pub(super) fn check_assoc_type_privacy(&mut self, value: Option<Ty>) {
        let db = self.db;
        let mut named = NamedDefs::new(db, self.def);
        named.add_types(value);
        if self.item.as_assoc_type().is_some() {
            self.item.clauses.iter().for_each(|clause| named.add_clause(clause.predicate));
        }
        if let Some(trait_def) = db.trait_of(self.def) {
            return self.report_less_visible(&named.defs, &[trait_def], "trait");
        }
        let header = self.container().and_then(Item::as_impl).and_then(|details| details.trait_ref);
        if let Some(header) =
            header.filter(|it| !it.has_flags(db, TypeFlags::ALIAS | TypeFlags::UNKNOWN))
        {
            let mut interface = NamedDefs::new(db, self.def);
            interface.add_clause(header.predicate(db));
            self.report_less_visible(&named.defs, &interface.defs, "impl");
        }
    }

    /// Checks the bounds of this `impl Trait`, which a method of `trait_def` returns.
    pub(super) fn check_rpitit_bounds_privacy(&mut self, trait_def: DefId) {
        if self.db.release().checks_privacy_of_rpitit() {
            let mut named = NamedDefs::new(self.db, self.def);
            self.item.bounds().iter().for_each(|bound| named.add_clause(bound.predicate));
            self.report_less_visible(&named.defs, &[trait_def], "trait");
        }
    }

    /// Reports the first of `defs` that is less visible than all of `interface`.
    fn report_less_visible(&mut self, defs: &[DefId], interface: &[DefId], container: &str) {
        let db = self.db;
        let is_less_visible = |def: &DefId| {
            let visibility = db[*def].visibility;
            visibility != Visibility::Public
                && interface.iter().all(|&part| match db[part].visibility {
                    Visibility::Public => true,
                    Visibility::Restricted(module) => !db.is_visible(visibility, module),
                })
        };
        let mut owners = defs.iter().map(|&def| db.trait_of(def).unwrap_or(def));
        if let Some(def) = owners.find(is_less_visible) {
            let message =
                format!("`{}` is more private than this {container}", db.print_short(def));
            self.emit_error("E0446", message, self.item.span);
        }
    }
}
