//! Substitutes resolved inference variables in terms.

use core_ir::{
    CachedTypeInfo, Db, DebruijnIndex, FoldCtxt, GenericArg, InferVarId, Ty, TypeFlags,
    TypeFoldable, TypeFolder,
};

use super::{InferenceTable, as_var};

impl InferenceTable {
    /// Resolves the outermost variable of `ty`, repeatedly.
    #[inline]
    pub fn shallow_resolve(&self, db: &Db, ty: Ty) -> Ty {
        self.shallow_resolve_arg(db, ty.into()).expect_ty()
    }

    #[inline]
    pub fn shallow_resolve_arg(&self, db: &Db, mut arg: GenericArg) -> GenericArg {
        while let Some(value) = as_var(db, arg).and_then(|var| self.value_of(var)) {
            arg = value;
        }
        arg
    }

    /// Substitutes every resolved variable in `value`.
    #[inline]
    pub fn resolve<T: TypeFoldable>(&self, db: &Db, value: T) -> T {
        if self.is_unmodified() {
            return value;
        }
        self.resolve_with(db, value, TypeFlags::INFER, |arg, _| arg)
    }

    /// Substitutes every resolved variable in `value`, and maps each unresolved one with `leaf(arg,
    /// Some(var))`. Other regions and constants that have one of `flags` are mapped with `leaf(arg,
    /// None)`.
    #[inline]
    pub fn resolve_with<T: TypeFoldable>(
        &self,
        db: &Db,
        value: T,
        flags: TypeFlags,
        leaf: impl FnMut(GenericArg, Option<InferVarId>) -> GenericArg,
    ) -> T {
        value.fold_with(&mut FoldCtxt::new(
            db,
            VarResolver { table: self, flags: flags | TypeFlags::INFER, leaf },
        ))
    }
}

struct VarResolver<'a, F> {
    table: &'a InferenceTable,
    flags: TypeFlags,
    leaf: F,
}

impl<F: FnMut(GenericArg, Option<InferVarId>) -> GenericArg> TypeFolder for VarResolver<'_, F> {
    #[inline]
    fn needs_fold(&self, summary: CachedTypeInfo, _: DebruijnIndex) -> bool {
        summary.has_flags(self.flags)
    }

    fn fold_arg(fold: &mut FoldCtxt<'_, Self>, arg: GenericArg) -> GenericArg {
        match as_var(fold.db, arg) {
            Some(var) => match fold.folder.table.value_of(var) {
                Some(value) => {
                    fold.fold_resolved_var(fold.folder.table.shallow_resolve_arg(fold.db, value))
                }
                None => (fold.folder.leaf)(arg, Some(var)),
            },
            None if arg.as_ty().is_some() => fold.super_fold(arg),
            None => (fold.folder.leaf)(arg, None),
        }
    }
}
