//! Binders (`for<'a>`), De Bruijn indices, and the instantiation and shifting of bound regions.

use crate::{
    CachedTypeInfo, Db, FoldCtxt, GenericArg, LARGE_TYPE_SIZE, Predicate, PredicateKind, Region,
    RegionKind, Ty, TypeFlags, TypeFoldable, TypeFolder, Walk,
};

/// A larger type keeps its regions erased. The size of a type can be exponential in that of the
/// source, and each occurrence of a region needs its own replacement.
pub const MAX_RENUMBERED_SIZE: u32 = 4096;

/// Identifies a binder by the number of binders between it and the bound region that refers to it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Default)]
pub struct DebruijnIndex(pub u16);

impl DebruijnIndex {
    pub const INNERMOST: Self = Self(0);

    /// The index of the same binder from under one more binder.
    pub const fn shifted_in(self) -> Self {
        Self(self.0.saturating_add(1))
    }
}

/// A value under `for<..>`. There is no list of bound variables: the binder binds the regions whose
/// De Bruijn index refers to it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Binder<T>(T);

impl<T> Binder<T> {
    /// Binds the regions that escape `value` by one binder.
    pub const fn bind(value: T) -> Self {
        Self(value)
    }

    /// The inner value, in which the bound regions escape.
    pub fn skip_binder(self) -> T {
        self.0
    }

    pub fn map<U>(self, map_value: impl FnOnce(T) -> U) -> Binder<U> {
        Binder(map_value(self.0))
    }
}

impl<T: TypeFoldable> Binder<T> {
    /// Replaces each bound region with `region(index)`, which may be called more than once for an
    /// index.
    pub fn instantiate_bound_regions(self, db: &Db, mut region: impl FnMut(u32) -> Region) -> T {
        replace_escaping_regions(db, self.0, |outer_binder, index, depth| {
            match outer_binder.0.checked_sub(1) {
                None => db.shift_bound_regions(region(index), depth.0),
                Some(rest) => db.region(RegionKind::Bound(DebruijnIndex(depth.0 + rest), index)),
            }
        })
    }

    /// Replaces each bound region with [`Region::ERASED`].
    pub fn instantiate_with_erased(self, db: &Db) -> T {
        self.instantiate_bound_regions(db, |_| Region::ERASED)
    }

    /// One more than the highest index of a region that this binder binds.
    pub fn bound_region_count(self, db: &Db) -> u32 {
        let mut count = 0;
        db.walk(self.0, TypeFlags::BOUND_REGION, |arg, depth| {
            if let Some(RegionKind::Bound(binder, index)) = arg.as_region().map(|r| db[r])
                && binder == depth
            {
                count = count.max(index + 1);
            }
            Walk::Descend
        });
        count
    }
}

impl Predicate {
    pub fn binder(self, db: &Db) -> Binder<PredicateKind> {
        Binder(db[self])
    }
}

impl Db {
    /// Shifts the escaping regions of `value`, so that it can be used under `amount` more binders.
    #[inline]
    pub fn shift_bound_regions<T: TypeFoldable>(&self, value: T, amount: u16) -> T {
        if amount == 0 {
            return value;
        }
        replace_escaping_regions(self, value, |outer_binder, index, depth| {
            let binder = outer_binder.0.saturating_add(depth.0).saturating_add(amount);
            self.region(RegionKind::Bound(DebruijnIndex(binder), index))
        })
    }

    /// Erases the free regions of `value`.
    pub fn erase_regions<T: TypeFoldable>(&self, value: T) -> T {
        let flags = TypeFlags::FREE_REGION.difference(TypeFlags::ERASED_REGION);
        self.replace(value, flags, |arg, _| arg.as_region().map(|_| Region::ERASED.into()))
    }

    /// Replaces each occurrence of the erased region in `value` with its own `fresh(depth)`, where
    /// `depth` counts the enclosing binders. A value above [`MAX_RENUMBERED_SIZE`] is unchanged.
    pub fn replace_erased_regions<T: TypeFoldable>(
        &self,
        value: T,
        fresh: impl FnMut(DebruijnIndex) -> Region,
    ) -> T {
        match value.type_info(self).size > MAX_RENUMBERED_SIZE {
            true => value,
            false => value.fold_with(&mut FoldCtxt::new(self, ErasedRegionReplacer(fresh))),
        }
    }

    /// The free regions at the same positions of `left` and `right`, which are equal modulo regions.
    /// Empty if they are too large, or do not have as many free regions as each other.
    pub fn zip_free_regions(
        &self,
        left: Ty,
        right: Ty,
    ) -> impl Iterator<Item = (Region, Region)> + use<> {
        let [left, right] = [left, right].map(|ty| {
            let mut regions = Vec::new();
            if ty.type_info(self).size < LARGE_TYPE_SIZE {
                self.walk(ty, TypeFlags::FREE_REGION, |arg, _| {
                    regions.extend(arg.as_region());
                    Walk::Descend
                });
            }
            regions
        });
        let count = if left.len() == right.len() { left.len() } else { 0 };
        left.into_iter().zip(right).take(count)
    }

    /// Whether two types that are equal modulo regions differ where neither region is erased.
    pub fn differ_in_known_regions(&self, left: Ty, right: Ty) -> bool {
        self.zip_free_regions(left, right)
            .any(|(a, b)| a != b && a != Region::ERASED && b != Region::ERASED)
    }

    /// Erases the free and the bound regions of `value`, to compare types modulo regions.
    pub fn erase_all_regions<T: TypeFoldable>(&self, value: T) -> T {
        let flags = TypeFlags::FREE_REGION | TypeFlags::BOUND_REGION;
        self.replace(value, flags, |arg, _| arg.as_region().map(|_| Region::ERASED.into()))
    }
}

/// Replaces each region that escapes `value` with `replacement(binder, index, depth)`. `binder` is
/// relative to the outside of `value`, and `depth` counts the binders inside `value` that enclose
/// the region.
pub fn replace_escaping_regions<T: TypeFoldable>(
    db: &Db,
    value: T,
    replacement: impl FnMut(DebruijnIndex, u32, DebruijnIndex) -> Region,
) -> T {
    value.fold_with(&mut FoldCtxt::new(db, EscapingRegionReplacer(replacement)))
}

struct ErasedRegionReplacer<F>(F);

impl<F: FnMut(DebruijnIndex) -> Region> TypeFolder for ErasedRegionReplacer<F> {
    const IS_CACHEABLE: bool = false;

    fn needs_fold(&self, info: CachedTypeInfo, _: DebruijnIndex) -> bool {
        info.has_flags(TypeFlags::ERASED_REGION)
    }

    fn fold_arg(fold: &mut FoldCtxt<'_, Self>, arg: GenericArg) -> GenericArg {
        match arg == Region::ERASED.into() {
            true => (fold.folder.0)(fold.depth).into(),
            false => fold.super_fold(arg),
        }
    }
}

struct EscapingRegionReplacer<F>(F);

impl<F: FnMut(DebruijnIndex, u32, DebruijnIndex) -> Region> TypeFolder
    for EscapingRegionReplacer<F>
{
    fn needs_fold(&self, summary: CachedTypeInfo, depth: DebruijnIndex) -> bool {
        summary.has_regions_bound_at_or_above(depth)
    }

    fn fold_arg(fold: &mut FoldCtxt<'_, Self>, arg: GenericArg) -> GenericArg {
        match arg.as_region().map(|region| fold.db[region]) {
            Some(RegionKind::Bound(binder, index)) => {
                (fold.folder.0)(DebruijnIndex(binder.0 - fold.depth.0), index, fold.depth).into()
            }
            _ => fold.super_fold(arg),
        }
    }
}
