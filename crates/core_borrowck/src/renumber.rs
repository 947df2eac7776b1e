//! Replaces the erased regions of MIR types with fresh region variables.

use core_ir::mir::{BodyKind, ItemMir, RETURN_PLACE};
use core_ir::{
    CachedTypeInfo, ClosureId, Db, DebruijnIndex, FoldCtxt, GenericArg, GenericArgs,
    MAX_RENUMBERED_SIZE, Region, TyKind, TypeFlags, TypeFoldable, TypeFolder,
};
use rustc_hash::FxHashMap;

use crate::constraints::RegionVid;

/// Renumbers the types of one item and its closures.
pub(crate) struct Renumberer {
    /// The coroutine of each async closure. It may borrow from the closure and from the arguments of
    /// a call, which the closure's signature cannot express. So its regions stay erased there, and
    /// each call relates them anew.
    async_closure_coroutines: FxHashMap<ClosureId, ClosureId>,
}

impl Renumberer {
    pub(crate) fn new(db: &Db, mir: &ItemMir) -> Self {
        let coroutines = mir.closures.iter().flatten().filter_map(|body| {
            let BodyKind::Closure { ty, is_async: true } = body.kind else { return None };
            match (db[ty], db[body[RETURN_PLACE].ty]) {
                (TyKind::Closure(closure, _), TyKind::Coroutine(coroutine, _)) => {
                    Some((closure, coroutine))
                }
                _ => None,
            }
        });
        Self { async_closure_coroutines: coroutines.collect() }
    }

    pub(crate) fn coroutine_of(&self, async_closure: ClosureId) -> Option<ClosureId> {
        self.async_closure_coroutines.get(&async_closure).copied()
    }

    /// Numbers the erased regions of `value` in preorder from `region_count`, which it increases.
    pub(crate) fn renumber<T: TypeFoldable>(
        &self,
        db: &Db,
        value: T,
        region_count: &mut usize,
    ) -> T {
        if value.type_info(db).size > MAX_RENUMBERED_SIZE {
            return value;
        }
        value.fold_with(&mut FoldCtxt::new(
            db,
            RenumberFolder { renumberer: self, region_count, skipped_coroutine: None },
        ))
    }
}

struct RenumberFolder<'a> {
    renumberer: &'a Renumberer,
    region_count: &'a mut usize,
    /// The coroutine of the async closure whose type is being folded.
    skipped_coroutine: Option<ClosureId>,
}

impl TypeFolder for RenumberFolder<'_> {
    const IS_CACHEABLE: bool = false;

    fn needs_fold(&self, info: CachedTypeInfo, _: DebruijnIndex) -> bool {
        info.has_flags(TypeFlags::ERASED_REGION)
    }

    fn fold_arg(fold: &mut FoldCtxt<'_, Self>, arg: GenericArg) -> GenericArg {
        let db = fold.db;
        if arg == Region::ERASED.into() {
            *fold.folder.region_count += 1;
            return RegionVid::new(*fold.folder.region_count - 1).to_region(db).into();
        }
        // The arguments of the parent item are the same in every use of a closure type.
        let fold_own_args = |fold: &mut FoldCtxt<'_, Self>, id: ClosureId, args: GenericArgs| {
            let (inherited, own) = db[args].split_at(db[id.owner].generics.count());
            db.list_from(inherited.iter().copied().chain(own.iter().map(|it| it.fold_with(fold))))
        };
        match arg.as_ty().map(|ty| db[ty]) {
            Some(TyKind::Coroutine(id, _)) if fold.folder.skipped_coroutine == Some(id) => arg,
            Some(TyKind::Coroutine(id, args)) => {
                db.ty(TyKind::Coroutine(id, fold_own_args(fold, id, args))).into()
            }
            Some(TyKind::Closure(id, args)) => {
                let coroutine = fold.folder.renumberer.coroutine_of(id);
                let outer = std::mem::replace(&mut fold.folder.skipped_coroutine, coroutine);
                let args = fold_own_args(fold, id, args);
                fold.folder.skipped_coroutine = outer;
                db.ty(TyKind::Closure(id, args)).into()
            }
            _ => fold.super_fold(arg),
        }
    }
}
