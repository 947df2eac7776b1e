//! Decides whether a trait is sealed: whether no downstream crate can implement it for a local
//! type.

use core_ir::{
    AssocKind, Db, DefId, ItemFlags, ItemKind, LangItem, Polarity, TraitRef, Ty, TyKind, TypeFlags,
    TypeFoldable, Visibility, Walk,
};

use crate::{Solver, requires_sized_self};

/// Why other crates cannot implement a trait. The cause may be in a supertrait.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum SealReason {
    /// No public path leads to this trait.
    UnnameableTrait(DefId),
    /// An impl must define this item, but cannot name a type or trait in its signature.
    UnnameableInItem { assoc_item: DefId, unnameable: DefId },
    /// Stable Rust allows no impl of this trait.
    Reserved(DefId),
}

impl Solver {
    /// The first reason why no other crate can implement `trait_def`.
    pub fn find_seal_reason(&mut self, db: &Db, trait_def: DefId) -> Option<SealReason> {
        SealChecker { db, solver: self, in_progress: vec![trait_def] }.check_impl(trait_def)
    }
}

struct SealChecker<'a> {
    db: &'a Db,
    solver: &'a mut Solver,
    in_progress: Vec<DefId>,
}

impl SealChecker<'_> {
    /// Why an impl of the trait cannot be written.
    fn check_impl(&mut self, def: DefId) -> Option<SealReason> {
        let db = self.db;
        let item = &db[def];
        let reserved = ItemFlags::DENY_EXPLICIT_IMPL | ItemFlags::UNSTABLE | ItemFlags::PAREN_SUGAR;
        if !is_nameable(db, def) {
            return Some(SealReason::UnnameableTrait(def));
        }
        if item.flags.intersects(reserved) {
            return Some(SealReason::Reserved(def));
        }
        let mut required = item.assoc_items().iter().filter(|assoc_item| {
            assoc_item.kind != AssocKind::Type
                && !db[assoc_item.def].flags.contains(ItemFlags::HAS_BODY)
        });
        let in_item = required.find_map(|&core_ir::AssocItem { def: assoc_item, .. }| {
            // An impl for an unsized type may omit such an item.
            let unnameable = find_unnameable_in_item(db, assoc_item)
                .filter(|_| !requires_sized_self(db, assoc_item))?;
            Some(SealReason::UnnameableInItem { assoc_item, unnameable })
        });
        let self_ty = db[db.identity_args(def)][0].expect_ty();
        in_item.or_else(|| self.check_bounds(item.supertraits(), self_ty))
    }

    /// Why a downstream type cannot satisfy those of `clauses` whose self type is `ty`.
    fn check_bounds(&mut self, clauses: &[core_ir::Clause], ty: Ty) -> Option<SealReason> {
        let db = self.db;
        let bounds = clauses.iter().filter_map(|clause| clause.predicate.as_trait(db));
        bounds.filter(|bound| bound.self_ty(db) == ty).find_map(|bound| self.check_bound(bound))
    }

    /// A downstream type implements a trait through its own impl, a built-in impl or a blanket
    /// impl.
    fn check_bound(&mut self, TraitRef { def, .. }: TraitRef) -> Option<SealReason> {
        let db = self.db;
        let is_automatic = db[def].flags.contains(ItemFlags::AUTO_TRAIT)
            || matches!(
                db[def].lang_item,
                Some(LangItem::Sized | LangItem::MetaSized | LangItem::PointeeSized)
            );
        if is_automatic {
            return None;
        }
        if self.in_progress.contains(&def) {
            // `impl<T: Public> Sealed for T` lets an impl of `Public` satisfy its own supertrait.
            let is_being_implemented = def == self.in_progress[0];
            return (!is_being_implemented).then_some(SealReason::UnnameableTrait(def));
        }
        self.in_progress.push(def);
        let seal = self.check_impl(def).filter(|_| {
            let impls = self.solver.impls(db, Some(def)).all(db);
            !impls.into_iter().any(|candidate| self.is_satisfiable_blanket_impl(candidate))
        });
        self.in_progress.pop();
        seal
    }

    /// Whether `def` is a blanket impl whose bounds a downstream type can satisfy.
    fn is_satisfiable_blanket_impl(&mut self, def: DefId) -> bool {
        let db = self.db;
        let Some(details) = db[def].as_impl() else { return false };
        details.polarity == Polarity::Positive
            && matches!(db[details.self_ty], TyKind::Param(_))
            && self.check_bounds(&db[def].clauses, details.self_ty).is_none()
    }
}

/// A type in the signature of `assoc_item` that other crates cannot name.
fn find_unnameable_in_item(db: &Db, assoc_item: DefId) -> Option<DefId> {
    match &db[assoc_item].kind {
        ItemKind::Function(function) => find_unnameable_type(db, function.signature),
        ItemKind::Const(constant) => find_unnameable_type(db, constant.ty),
        _ => None,
    }
}

fn find_unnameable_type(db: &Db, value: impl TypeFoldable) -> Option<DefId> {
    let mut unnameable = None;
    db.walk(value, TypeFlags::empty(), |arg, _| {
        let def = match arg.as_ty().map(|ty| db[ty]) {
            Some(TyKind::Adt(def, _) | TyKind::Foreign(def)) => Some(def),
            Some(TyKind::Dyn(bounds, _)) => db.principal(bounds).and_then(|it| it.def_id(db)),
            _ => None,
        };
        unnameable =
            unnameable.or(def.filter(|&def| !is_nameable(db, def) && !has_public_alias(db, def)));
        Walk::Descend
    });
    unnameable
}

fn is_nameable(db: &Db, def: DefId) -> bool {
    db[def].visibility == Visibility::Public && db.export_of(def).is_some()
}

fn has_public_alias(db: &Db, adt: DefId) -> bool {
    db.defs_of(adt.krate()).any(|def| match db[def].kind {
        ItemKind::TypeAlias(ty) => {
            matches!(db[ty], TyKind::Adt(named, _) if named == adt) && is_nameable(db, def)
        }
        _ => false,
    })
}

impl SealReason {
    /// The trait or associated item that causes the sealing.
    pub fn def(self) -> DefId {
        match self {
            Self::UnnameableTrait(def) | Self::Reserved(def) => def,
            Self::UnnameableInItem { assoc_item, .. } => assoc_item,
        }
    }
}
