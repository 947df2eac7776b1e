//! Predicates, trait references and the bounds of trait objects.

use smallvec::SmallVec;

use crate::{
    AliasTy, Const, Db, DefId, GenericArg, GenericArgs, ItemFlags, List, Predicate, Region, Ty,
    TyKind,
};

/// The contents of a [`Predicate`]. Regions bound by the predicate's `for<..>` have the innermost
/// De Bruijn index.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum PredicateKind {
    /// `T: Trait<..>`
    Trait(TraitRef),
    /// The alias normalizes to the type.
    Projection(AliasTy, Ty),
    /// `'a: 'b`
    RegionOutlives(Region, Region),
    /// `T: 'a`
    TypeOutlives(Ty, Region),
    ConstHasType(Const, Ty),
    WellFormed(Ty),
    /// The trait is dyn compatible.
    DynCompatible(DefId),
}

/// A trait with its arguments, of which the first is the self type.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct TraitRef {
    pub def: DefId,
    pub args: GenericArgs,
}

impl TraitRef {
    pub fn new(db: &Db, def: DefId, types: &[Ty]) -> Self {
        Self { def, args: db.list(types).into() }
    }

    #[inline]
    pub fn self_ty(self, db: &Db) -> Ty {
        db.first_type(self.args)
    }

    /// `T: Trait<..>`. The predicate binds the regions that escape the arguments.
    pub fn predicate(self, db: &Db) -> Predicate {
        db.predicate(PredicateKind::Trait(self))
    }
}

impl AliasTy {
    /// The self type of a projection.
    pub fn self_ty(self, db: &Db) -> Ty {
        db.first_type(self.args)
    }

    /// The trait reference of a projection.
    pub fn trait_ref(self, db: &Db) -> TraitRef {
        let def = db.trait_of(self.def).expect("a projection names an item of a trait");
        let args = &db[self.args];
        let count = db[def].generics.count();
        TraitRef {
            def,
            args: if args.len() == count { self.args } else { db.list(&args[..count]) },
        }
    }
}

impl Predicate {
    /// The trait reference of a trait predicate, with the predicate's bound regions escaping.
    #[inline]
    pub fn as_trait(self, db: &Db) -> Option<TraitRef> {
        match db[self] {
            PredicateKind::Trait(trait_ref) => Some(trait_ref),
            _ => None,
        }
    }

    /// The trait of a trait predicate, or the associated type of a projection predicate.
    #[inline]
    pub fn def_id(self, db: &Db) -> Option<DefId> {
        match db[self] {
            PredicateKind::Trait(TraitRef { def, .. })
            | PredicateKind::Projection(AliasTy { def, .. }, _) => Some(def),
            _ => None,
        }
    }

    /// The bounded type of a trait or outlives predicate, or the self type of a projection.
    pub fn self_ty(self, db: &Db) -> Option<Ty> {
        match db[self] {
            PredicateKind::Trait(TraitRef { args, .. })
            | PredicateKind::Projection(AliasTy { args, .. }, _) => db[args].first()?.as_ty(),
            PredicateKind::TypeOutlives(ty, _) => Some(ty),
            _ => None,
        }
    }

    /// Replaces the self type of a trait or projection predicate with `ty`, which must have no
    /// escaping regions.
    pub fn with_self_ty(self, db: &Db, ty: Ty) -> Self {
        let replace = |args: GenericArgs| {
            let mut args = SmallVec::<GenericArg, 8>::from(&db[args]);
            args[0] = ty.into();
            db.list(&args)
        };
        db.predicate(match db[self] {
            PredicateKind::Trait(TraitRef { def, args }) => {
                PredicateKind::Trait(TraitRef { def, args: replace(args) })
            }
            PredicateKind::Projection(alias, value) => {
                PredicateKind::Projection(AliasTy { args: replace(alias.args), ..alias }, value)
            }
            other => other,
        })
    }
}

impl Db {
    /// Interns `dyn bounds + region`. `bounds` have the self type [`Ty::DYN_SELF`] and may be in
    /// any order: at most one principal trait, projections of it and its supertraits, and auto
    /// traits.
    pub fn dyn_ty(&self, bounds: &[Predicate], region: Region) -> Ty {
        self.dyn_ty_with(bounds, region, |def| self[def].flags.contains(ItemFlags::AUTO_TRAIT))
    }

    /// [`Db::dyn_ty`] for traits of a crate that is still being lowered.
    pub fn dyn_ty_with(
        &self,
        bounds: &[Predicate],
        region: Region,
        is_auto_trait: impl Fn(DefId) -> bool,
    ) -> Ty {
        let mut bounds = SmallVec::<Predicate, 8>::from(bounds);
        // Stable ids make the order independent of the load order of crates.
        bounds.sort_by_key(|&bound| {
            let (rank, def) = match self[bound] {
                PredicateKind::Trait(bound) if is_auto_trait(bound.def) => (2, bound.def),
                PredicateKind::Trait(bound) => (0, bound.def),
                PredicateKind::Projection(alias, _) => (1, alias.def),
                _ => return (3, 0, 0),
            };
            (rank, self.stable_id(def.krate()).0, def.index())
        });
        bounds.dedup();
        self.ty(TyKind::Dyn(self.list(&bounds), region))
    }

    /// The principal of a trait object: the bound that is neither an auto trait nor a projection.
    pub fn principal(&self, bounds: List<Predicate>) -> Option<Predicate> {
        let first = *self[bounds].first()?;
        let def = first.as_trait(self)?.def;
        (!self[def].flags.contains(ItemFlags::AUTO_TRAIT)).then_some(first)
    }
}
