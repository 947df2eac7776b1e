//! Instantiation of generic parameters with arguments.

use crate::{
    Binder, CachedTypeInfo, ConstKind, Db, DebruijnIndex, FoldCtxt, GenericArg, GenericArgKind,
    Predicate, RegionKind, TraitRef, TyKind, TypeFlags, TypeFoldable, TypeFolder,
    replace_escaping_regions,
};

impl Db {
    /// Replaces each generic parameter in `value` with its entry in `args`, and makes the aliases
    /// of `value` non-rigid. A parameter whose index is out of bounds is unchanged.
    #[inline]
    pub fn instantiate<T: TypeFoldable>(&self, value: T, args: &[GenericArg]) -> T {
        value.fold_with(&mut FoldCtxt::new(self, ArgFolder(args)))
    }

    /// Makes all aliases in `value` non-rigid, so that it can be normalized in another `ParamEnv`.
    pub fn unnormalize<T: TypeFoldable>(&self, value: T) -> T {
        self.instantiate(value, &[])
    }

    /// Instantiates `clause`, declared on a trait, with the trait reference `sub`, and merges the
    /// two binders. `for<'a> T: Sub<'a>` and `trait Sub<'x>: for<'b> Super<'x, 'b>` give `for<'a,
    /// 'b> T: Super<'a, 'b>`.
    pub fn instantiate_supertrait(&self, clause: Predicate, sub: Binder<TraitRef>) -> Predicate {
        let mut kind = self[clause];
        if kind.has_escaping_regions(self) {
            let outer_region_count = sub.bound_region_count(self);
            kind = replace_escaping_regions(self, kind, |_, index, depth| {
                self.region(RegionKind::Bound(depth, index + outer_region_count))
            });
        }
        self.predicate(self.instantiate(kind, &self[sub.skip_binder().args]))
    }
}

struct ArgFolder<'a>(&'a [GenericArg]);

impl TypeFolder for ArgFolder<'_> {
    #[inline]
    fn needs_fold(&self, info: CachedTypeInfo, _: DebruijnIndex) -> bool {
        info.has_flags(TypeFlags::PARAM.union(TypeFlags::RIGID))
    }

    fn fold_arg(fold: &mut FoldCtxt<'_, Self>, arg: GenericArg) -> GenericArg {
        let db = fold.db;
        let param = match arg.kind() {
            GenericArgKind::Ty(ty) => match db[ty] {
                TyKind::Param(param) => param,
                TyKind::Rigid(alias) => return db.ty(TyKind::Alias(alias.fold_with(fold))).into(),
                _ => return fold.super_fold(arg),
            },
            GenericArgKind::Region(region) => match db[region] {
                RegionKind::Param(param) => param,
                _ => return arg,
            },
            GenericArgKind::Const(constant) => match db[constant] {
                ConstKind::Param(param) => param,
                _ => return arg,
            },
        };
        match fold.folder.0.get(param.index as usize) {
            Some(&value) if value.has_same_kind(arg) => db.shift_bound_regions(value, fold.depth.0),
            _ => arg,
        }
    }
}
