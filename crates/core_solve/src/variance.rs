//! Infers the variance of the generic parameters of ADTs.

use core_ir::{
    ConstKind, Db, DefId, GenericArg, GenericArgKind, LangItem, Mutability, RegionKind, Ty, TyKind,
    TypeFlags, TypeFoldable, Walk, ensure_sufficient_stack,
};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::Solver;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Variance {
    /// The parameter is not used.
    Bivariant,
    Covariant,
    Contravariant,
    Invariant,
}

impl Variance {
    /// The variance of a position with variance `inner`, nested in a position with this variance.
    pub fn xform(self, inner: Self) -> Self {
        match (self, inner) {
            (Self::Invariant | Self::Bivariant, _) => self,
            (Self::Covariant, _) | (_, Self::Invariant | Self::Bivariant) => inner,
            (Self::Contravariant, Self::Covariant) => Self::Contravariant,
            (Self::Contravariant, Self::Contravariant) => Self::Covariant,
        }
    }

    pub fn of_pointee(mutability: Mutability) -> Self {
        if mutability == Mutability::Mut { Self::Invariant } else { Self::Covariant }
    }

    /// The variance of a parameter that is used with both variances.
    fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::Bivariant, used) | (used, Self::Bivariant) => used,
            _ if self == other => self,
            _ => Self::Invariant,
        }
    }
}

impl Solver {
    /// The variance of each parameter of a struct, an enum or a union. A field of unknown type
    /// makes all of them invariant.
    pub fn variances(&mut self, db: &Db, adt: DefId) -> &[Variance] {
        compute_variances(db, &mut self.cache.variances, adt, Variance::Invariant)
    }

    /// The same, but a field of unknown type is ignored, so that it causes no lifetime error.
    pub fn known_variances(&mut self, db: &Db, adt: DefId) -> &[Variance] {
        compute_variances(db, &mut self.cache.known_variances, adt, Variance::Bivariant)
    }
}

fn compute_variances<'a>(
    db: &Db,
    solved: &'a mut FxHashMap<DefId, Box<[Variance]>>,
    adt: DefId,
    unknown_variance: Variance,
) -> &'a [Variance] {
    if !solved.contains_key(&adt) {
        let mut solver =
            VarianceSolver { db, solved, in_progress: IndexMap::default(), unknown_variance };
        solver.current_variance(adt, 0);
        solver.iterate_to_fixpoint();
        let found = solver.in_progress;
        solved.extend(found);
    }
    &solved[&adt]
}

/// A fixpoint iteration over the ADTs reachable from one ADT's fields, starting from `Bivariant`.
struct VarianceSolver<'a> {
    db: &'a Db,
    solved: &'a FxHashMap<DefId, Box<[Variance]>>,
    in_progress: IndexMap<DefId, Box<[Variance]>, FxBuildHasher>,
    /// The variance with which an unknown type is assumed to use every parameter.
    unknown_variance: Variance,
}

impl VarianceSolver<'_> {
    fn iterate_to_fixpoint(&mut self) {
        let mut changed = true;
        while std::mem::take(&mut changed) {
            let mut next = 0;
            while let Some((&adt, before)) = self.in_progress.get_index(next) {
                let mut constraints = VarianceConstraints {
                    variances: before.clone(),
                    visited: FxHashSet::default(),
                };
                for field in self.db[adt].as_adt().into_iter().flat_map(|adt| adt.fields()) {
                    self.visit_arg(field.ty.into(), Variance::Covariant, &mut constraints);
                }
                changed |= self.in_progress[next] != constraints.variances;
                self.in_progress[next] = constraints.variances;
                next += 1;
            }
        }
    }

    fn current_variance(&mut self, adt: DefId, index: usize) -> Variance {
        let item = &self.db[adt];
        let start = |param: &core_ir::GenericParam| match (item.lang_item, param.kind) {
            (Some(LangItem::PhantomData), _) => Variance::Covariant,
            (Some(LangItem::UnsafeCell), _) | (_, core_ir::GenericParamKind::Const { .. }) => {
                Variance::Invariant
            }
            _ => Variance::Bivariant,
        };
        let variances = match self.solved.get(&adt) {
            Some(known) => known,
            None => self
                .in_progress
                .entry(adt)
                .or_insert_with(|| item.generics.own.iter().map(start).collect()),
        };
        variances.get(index).copied().unwrap_or(Variance::Invariant)
    }

    fn visit_arg(
        &mut self,
        arg: GenericArg,
        variance: Variance,
        constraints: &mut VarianceConstraints,
    ) {
        let db = self.db;
        if !arg.has_flags(db, TypeFlags::PARAM | TypeFlags::UNKNOWN)
            || !constraints.visited.insert((arg, variance))
        {
            return;
        }
        let GenericArgKind::Ty(ty) = arg.kind() else {
            return constraints.add_constraint(db, arg, variance);
        };
        let mut visit_nested = |this: &mut Self, visit_nested: GenericArg, inner| {
            ensure_sufficient_stack(|| {
                this.visit_arg(visit_nested, variance.xform(inner), constraints)
            });
        };
        match db[ty] {
            TyKind::Adt(adt, args) => {
                for (index, &arg) in db[args].iter().enumerate() {
                    let inner = self.current_variance(adt, index);
                    visit_nested(self, arg, inner);
                }
            }
            TyKind::Ref(region, pointee, mutability) => {
                visit_nested(self, region.into(), Variance::Covariant);
                visit_nested(self, pointee.into(), Variance::of_pointee(mutability));
            }
            TyKind::RawPtr(pointee, mutability) => {
                visit_nested(self, pointee.into(), Variance::of_pointee(mutability))
            }
            TyKind::Slice(element) | TyKind::Array(element, _) | TyKind::Pattern(element) => {
                visit_nested(self, element.into(), Variance::Covariant);
            }
            TyKind::Tuple(fields) => {
                db[fields].iter().for_each(|&f| visit_nested(self, f.into(), Variance::Covariant))
            }
            TyKind::FnPtr(signature) => {
                let signature = signature.skip_binder();
                for &input in signature.inputs(db) {
                    visit_nested(self, input.into(), Variance::Contravariant);
                }
                visit_nested(self, signature.output(db).into(), Variance::Covariant);
            }
            TyKind::Dyn(bounds, region) => {
                visit_nested(self, region.into(), Variance::Covariant);
                constraints.add_constraints_for_params(
                    db,
                    bounds,
                    variance.xform(Variance::Invariant),
                );
            }
            TyKind::Param(_) => constraints.add_constraint(db, arg, variance),
            TyKind::Unknown(_) | TyKind::Error(_) => {
                for known in &mut constraints.variances {
                    *known = known.join(self.unknown_variance);
                }
            }
            _ => constraints.add_constraints_for_params::<Ty>(
                db,
                ty,
                variance.xform(Variance::Invariant),
            ),
        }
    }
}

/// The variances that the fields of one ADT impose on its parameters.
struct VarianceConstraints {
    variances: Box<[Variance]>,
    visited: FxHashSet<(GenericArg, Variance)>,
}

impl VarianceConstraints {
    fn add_constraint(&mut self, db: &Db, arg: GenericArg, variance: Variance) {
        let param = match arg.kind() {
            GenericArgKind::Ty(ty) if let TyKind::Param(param) = db[ty] => param,
            GenericArgKind::Region(region) if let RegionKind::Param(param) = db[region] => param,
            GenericArgKind::Const(constant) if let ConstKind::Param(param) = db[constant] => param,
            _ => return,
        };
        if let Some(found) = self.variances.get_mut(param.index as usize) {
            *found = found.join(variance);
        }
    }

    fn add_constraints_for_params<T: TypeFoldable>(
        &mut self,
        db: &Db,
        value: T,
        variance: Variance,
    ) {
        db.walk(value, TypeFlags::PARAM, |arg, _| {
            self.add_constraint(db, arg, variance);
            Walk::Descend
        });
    }
}
