//! Checks whether a trait is dyn compatible.

use core_ir::{
    AssocItem, AssocKind, Db, DefId, GenericArg, GenericParamKind, ItemFlags, LangItem, Predicate,
    PredicateKind, TraitRef, Ty, TyKind, TypeFlags, TypeFoldable, Walk,
};

use crate::{Solver, elaborate};

/// Why a trait is not dyn compatible.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct DynCompatibilityViolation {
    /// The trait, one of its supertraits, or an item of one of those.
    pub def: DefId,
    pub kind: DynCompatibilityViolationKind,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum DynCompatibilityViolationKind {
    RequiresSized,
    Forbidden,
    SelfInBound,
    Constant,
    GenericType,
    NoReceiver,
    UndispatchableReceiver,
    GenericMethod,
    CVariadic,
    SelfInSignature,
    ReturnsOpaque,
    SelfInWhereClause,
}

impl Solver {
    /// The first reason why `trait_def` is not dyn compatible.
    pub fn dyn_compatibility_violation(
        &mut self,
        db: &Db,
        trait_def: DefId,
    ) -> Option<DynCompatibilityViolation> {
        *self.cache.dyn_violations.entry(trait_def).or_insert_with(|| {
            let supertraits = supertraits(db, trait_def);
            if supertraits.iter().any(|bound| db[bound.def].lang_item == Some(LangItem::Sized)) {
                return Some(DynCompatibilityViolation {
                    def: trait_def,
                    kind: DynCompatibilityViolationKind::RequiresSized,
                });
            }
            supertraits.iter().find_map(|bound| ViolationChecker::new(db, bound.def).check_trait())
        })
    }
}

/// Whether an associated item has `where Self: Sized`, which excludes it from trait objects.
pub fn requires_sized_self(db: &Db, assoc_item: DefId) -> bool {
    let clauses = elaborate(db, db[assoc_item].clauses.iter().map(|clause| clause.predicate));
    clauses.iter().filter_map(|clause| clause.as_trait(db)).any(|bound| {
        db[bound.def].lang_item == Some(LangItem::Sized) && is_self(db, bound.self_ty(db).into())
    })
}

/// `Self: Trait` and all the trait bounds on `Self` that it implies.
pub(super) fn supertraits(db: &Db, def: DefId) -> Vec<TraitRef> {
    let self_bound = TraitRef { def, args: db.identity_args(def) }.predicate(db);
    let bounds = elaborate(db, [self_bound]).into_iter().filter_map(|clause| clause.as_trait(db));
    bounds.filter(|bound| is_self(db, bound.self_ty(db).into())).collect()
}

fn is_self(db: &Db, arg: GenericArg) -> bool {
    matches!(arg.as_ty().map(|ty| db[ty]), Some(TyKind::Param(param)) if param.index == 0)
}

/// Checks one trait, excluding its supertraits.
struct ViolationChecker<'db> {
    db: &'db Db,
    def: DefId,
    supertraits: Vec<TraitRef>,
}

/// Whether `Self::Assoc` counts as a reference to `Self`. In a signature it does not, because the
/// trait object type specifies it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum SelfProjections {
    Forbidden,
    Allowed,
}

impl<'db> ViolationChecker<'db> {
    fn new(db: &'db Db, def: DefId) -> Self {
        Self { db, def, supertraits: supertraits(db, def) }
    }

    fn check_trait(&self) -> Option<DynCompatibilityViolation> {
        let item = &self.db[self.def];
        let of_trait = |kind| Some(DynCompatibilityViolation { def: self.def, kind });
        if item.flags.contains(ItemFlags::NOT_VIA_OBJECT) {
            return of_trait(DynCompatibilityViolationKind::Forbidden);
        }
        if item
            .clauses
            .iter()
            .any(|c| self.has_self_argument(c.predicate, SelfProjections::Forbidden))
        {
            return of_trait(DynCompatibilityViolationKind::SelfInBound);
        }
        item.assoc_items().iter().find_map(|assoc_item| {
            let kind = self.check_assoc_item(assoc_item)?;
            let is_exempt =
                assoc_item.kind != AssocKind::Const && requires_sized_self(self.db, assoc_item.def);
            (!is_exempt).then_some(DynCompatibilityViolation { def: assoc_item.def, kind })
        })
    }

    fn check_assoc_item(&self, assoc_item: &AssocItem) -> Option<DynCompatibilityViolationKind> {
        let item = &self.db[assoc_item.def];
        match assoc_item.kind {
            AssocKind::Const => Some(DynCompatibilityViolationKind::Constant),
            AssocKind::Function => Some(DynCompatibilityViolationKind::NoReceiver),
            AssocKind::Type if !item.generics.own.is_empty() => {
                Some(DynCompatibilityViolationKind::GenericType)
            }
            AssocKind::Type => (item.bounds().iter())
                .any(|bound| self.has_self_argument(bound.predicate, SelfProjections::Allowed))
                .then_some(DynCompatibilityViolationKind::SelfInBound),
            AssocKind::Method => self.check_method(assoc_item.def),
        }
    }

    fn check_method(&self, method: DefId) -> Option<DynCompatibilityViolationKind> {
        let db = self.db;
        let item = &db[method];
        let signature = item.as_function()?.signature.skip_binder();
        let types = &db[signature.inputs_and_output];
        let (&receiver, rest) = types.split_first()?;
        let is_opaque = |arg: GenericArg| matches!(arg.as_ty().map(|ty| db[ty]), Some(TyKind::Alias(a)) if db[a.def].as_opaque().is_some());
        let bounds_self = |clause: Predicate| match db[clause] {
            PredicateKind::TypeOutlives(..) => false,
            PredicateKind::Trait(bound) if db[bound.def].flags.contains(ItemFlags::AUTO_TRAIT) => {
                let ty = bound.self_ty(db);
                !is_self(db, ty.into()) && self.references_self(ty, SelfProjections::Allowed)
            }
            PredicateKind::Projection(alias, value) if self.is_supertrait_projection(alias) => {
                self.references_self(value, SelfProjections::Allowed)
            }
            _ => self.references_self(clause, SelfProjections::Allowed),
        };
        if rest.iter().any(|&ty| db.any(ty, TypeFlags::ALIAS, is_opaque)) {
            Some(DynCompatibilityViolationKind::ReturnsOpaque)
        } else if rest.iter().any(|&ty| self.references_self(ty, SelfProjections::Allowed)) {
            Some(DynCompatibilityViolationKind::SelfInSignature)
        } else if item.generics.own.iter().any(|param| param.kind != GenericParamKind::Lifetime) {
            Some(DynCompatibilityViolationKind::GenericMethod)
        } else if signature.is_variadic {
            Some(DynCompatibilityViolationKind::CVariadic)
        } else if !is_self(db, receiver.into()) && !is_dispatchable(db, receiver) {
            Some(DynCompatibilityViolationKind::UndispatchableReceiver)
        } else if item.clauses.iter().any(|clause| bounds_self(clause.predicate)) {
            Some(DynCompatibilityViolationKind::SelfInWhereClause)
        } else {
            None
        }
    }

    /// Whether a bound has `Self` in an argument other than its self type.
    fn has_self_argument(&self, clause: Predicate, projections: SelfProjections) -> bool {
        let args = match self.db[clause] {
            PredicateKind::Trait(bound) => bound.args,
            PredicateKind::Projection(alias, _) => alias.args,
            _ => return false,
        };
        self.db[args][1..].iter().any(|&arg| self.references_self(arg, projections))
    }

    fn references_self(&self, value: impl TypeFoldable, projections: SelfProjections) -> bool {
        let db = self.db;
        let mut found = false;
        db.walk(value, TypeFlags::TY_PARAM, |arg, _| match arg.as_ty().map(|ty| db[ty]) {
            Some(TyKind::Alias(alias))
                if projections == SelfProjections::Allowed
                    && self.is_supertrait_projection(alias) =>
            {
                Walk::Skip
            }
            _ => {
                found |= is_self(db, arg);
                Walk::Descend
            }
        });
        found
    }

    /// Whether the trait object type specifies `alias`.
    fn is_supertrait_projection(&self, alias: core_ir::AliasTy) -> bool {
        let db = self.db;
        alias.kind == core_ir::AliasKind::Projection
            && (self.supertraits.iter()).any(|&bound| {
                db.erase_all_regions(bound) == db.erase_all_regions(alias.trait_ref(db))
            })
    }
}

/// Whether `receiver` is a single pointer to `Self`, optionally pinned.
fn is_dispatchable(db: &Db, receiver: Ty) -> bool {
    match db[receiver] {
        TyKind::Ref(_, pointee, _) | TyKind::RawPtr(pointee, _) => {
            // A valid receiver dereferences to `Self`, so a projection is assumed to normalize to
            // it.
            is_self(db, pointee.into()) || matches!(db[pointee], TyKind::Alias(_))
        }
        TyKind::Adt(def, args) => {
            db[args].iter().find_map(|arg| arg.as_ty()).is_some_and(|inner| {
                if db[def].lang_item == Some(LangItem::Pin) {
                    is_dispatchable(db, inner)
                } else {
                    is_self(db, inner.into())
                }
            })
        }
        _ => false,
    }
}
