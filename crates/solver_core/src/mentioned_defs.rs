//! Collects the definitions that a query mentions.

use core_ir::{Db, DefId, List, Predicate, TraitRef, Ty, TyKind, TypeFlags, TypeFoldable, Walk};

use crate::Goal;

/// A part of a query that can mention definitions.
pub(crate) trait MentionedDefs: Copy {
    /// Calls `found` on each mentioned definition, possibly more than once.
    fn for_each_def(self, db: &Db, found: &mut impl FnMut(DefId));
}

impl MentionedDefs for DefId {
    fn for_each_def(self, _: &Db, found: &mut impl FnMut(DefId)) {
        found(self);
    }
}

impl MentionedDefs for Ty {
    fn for_each_def(self, db: &Db, found: &mut impl FnMut(DefId)) {
        for_each_def_in_types(db, self, found);
    }
}

impl MentionedDefs for TraitRef {
    fn for_each_def(self, db: &Db, found: &mut impl FnMut(DefId)) {
        found(self.def);
        for_each_def_in_types(db, self, found);
    }
}

impl MentionedDefs for List<Predicate> {
    fn for_each_def(self, db: &Db, found: &mut impl FnMut(DefId)) {
        db[self].iter().filter_map(|it| it.def_id(db)).for_each(&mut *found);
        for_each_def_in_types(db, self, found);
    }
}

impl MentionedDefs for Goal {
    fn for_each_def(self, db: &Db, found: &mut impl FnMut(DefId)) {
        (self.assumptions, self.predicates).for_each_def(db, found);
    }
}

impl<T: MentionedDefs> MentionedDefs for Option<T> {
    fn for_each_def(self, db: &Db, found: &mut impl FnMut(DefId)) {
        self.into_iter().for_each(|value| value.for_each_def(db, found));
    }
}

impl<A: MentionedDefs, B: MentionedDefs> MentionedDefs for (A, B) {
    fn for_each_def(self, db: &Db, found: &mut impl FnMut(DefId)) {
        self.0.for_each_def(db, found);
        self.1.for_each_def(db, found);
    }
}

fn for_each_def_in_types(db: &Db, value: impl TypeFoldable, found: &mut impl FnMut(DefId)) {
    db.walk(value, TypeFlags::empty(), |arg, _| {
        match arg.as_ty().map(|ty| db[ty]) {
            Some(TyKind::Adt(def, _) | TyKind::Foreign(def) | TyKind::FnDef(def, _)) => found(def),
            Some(TyKind::Alias(alias) | TyKind::Rigid(alias)) => found(alias.def),
            Some(TyKind::Closure(id, _) | TyKind::Coroutine(id, _)) => found(id.owner),
            Some(TyKind::Dyn(bounds, _)) => {
                db[bounds].iter().filter_map(|it| it.def_id(db)).for_each(&mut *found);
            }
            _ => {}
        }
        Walk::Descend
    });
}
