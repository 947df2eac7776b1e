//! The orphan rules: which crates may write an impl.

use core_ir::{
    AliasKind, CrateId, Db, DefId, ItemFlags, TraitRef, Ty, TyKind, TypeFlags, TypeFoldable,
};

use crate::{ParamEnv, Solver};

/// Why an impl of another crate's trait is not allowed.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum OrphanError {
    /// None of the trait's arguments is a type of this crate.
    NoLocalType,
    /// This parameter is uncovered and precedes the first local type.
    UncoveredParam(Ty),
}

/// The crate that a type is local to, after peeling references and `#[fundamental]` types.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Locality {
    /// A type defined in this crate.
    LocalTo(CrateId),
    /// A parameter or an inference variable, which could be local to any crate.
    Uncovered(Ty),
    /// A built-in type or an alias.
    NonLocal,
}

pub(crate) fn locality_of(db: &Db, mut ty: Ty, krate: CrateId) -> Locality {
    loop {
        ty = match db[ty] {
            TyKind::Param(_) | TyKind::Infer(..) | TyKind::Unknown(_) | TyKind::Error(_) => {
                return Locality::Uncovered(ty);
            }
            TyKind::Ref(_, pointee, _) => pointee,
            TyKind::Adt(def, args)
                if def.krate() != krate && db[def].flags.contains(ItemFlags::FUNDAMENTAL) =>
            {
                match db[args].iter().find_map(|arg| arg.as_ty()) {
                    Some(inner) => inner,
                    None => return Locality::LocalTo(def.krate()),
                }
            }
            TyKind::Adt(def, _) | TyKind::Foreign(def) => return Locality::LocalTo(def.krate()),
            TyKind::Dyn(bounds, _) => {
                let principal = db.principal(bounds).and_then(|bound| bound.def_id(db));
                return principal.map_or(Locality::NonLocal, |def| Locality::LocalTo(def.krate()));
            }
            // It could normalize to one of its parameters.
            TyKind::Alias(alias)
                if alias.kind == AliasKind::Projection && ty.has_flags(db, TypeFlags::TY_PARAM) =>
            {
                return Locality::Uncovered(ty);
            }
            _ => return Locality::NonLocal,
        };
    }
}

/// The locality of each type argument of `trait_ref`, in order.
pub(crate) fn arg_localities(
    db: &Db,
    trait_ref: TraitRef,
    krate: CrateId,
) -> impl Iterator<Item = Locality> {
    db[trait_ref.args]
        .iter()
        .filter_map(|arg| arg.as_ty())
        .map(move |ty| locality_of(db, ty, krate))
}

/// Whether `krate` may implement a trait of another crate for these arguments.
fn orphan_check_trait_ref(db: &Db, trait_ref: TraitRef, krate: CrateId) -> Result<(), OrphanError> {
    let decide = |owner| match owner {
        Locality::LocalTo(owner) if owner == krate => Some(Ok(())),
        Locality::Uncovered(ty) => Some(Err(OrphanError::UncoveredParam(ty))),
        Locality::LocalTo(_) | Locality::NonLocal => None,
    };
    arg_localities(db, trait_ref, krate).find_map(decide).unwrap_or(Err(OrphanError::NoLocalType))
}

/// Whether `krate` sees every impl that can ever exist for `goal`. A downstream crate could
/// instantiate a variable with a local type, and an upstream crate may add impls in a minor
/// release.
pub(crate) fn is_trait_ref_knowable(db: &Db, goal: TraitRef, krate: CrateId) -> bool {
    let is_uncovered = |owner| matches!(owner, Locality::Uncovered(_));
    !arg_localities(db, goal, krate).any(is_uncovered)
        && (goal.def.krate() == krate
            || db[goal.def].flags.contains(ItemFlags::FUNDAMENTAL)
            || orphan_check_trait_ref(db, goal, krate).is_ok())
}

impl Solver {
    /// Checks that the crate of the trait impl `impl_def` is allowed to write it.
    pub fn orphan_check(&mut self, db: &Db, impl_def: DefId) -> Result<(), OrphanError> {
        let krate = impl_def.krate();
        let header = db[impl_def].as_impl().and_then(|details| details.trait_ref);
        let Some(header) =
            header.filter(|h| h.def.krate() != krate && !h.has_flags(db, TypeFlags::UNKNOWN))
        else {
            return Ok(());
        };
        let normalize = |ty: Ty| self.normalize_fully(db, ParamEnv::default(), ty).unwrap_or(ty);
        let types = db[header.args].iter().filter_map(|arg| arg.as_ty()).map(normalize);
        // rustc only warns about a projection that may normalize to a parameter.
        let is_projection =
            |owner| matches!(owner, Locality::Uncovered(ty) if !matches!(db[ty], TyKind::Param(_)));
        let types: Vec<Ty> =
            types.filter(|&ty| !is_projection(locality_of(db, ty, krate))).collect();
        orphan_check_trait_ref(db, TraitRef::new(db, header.def, &types), krate)
    }
}
