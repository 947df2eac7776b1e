//! Type folding. Visiting is built on the same traversal.
//!
//! Interned terms form a DAG, so the size of a type can be exponential in its number of distinct
//! nodes. The traversal caches its result for large nodes, which makes it linear in distinct nodes,
//! and grows the stack on demand, so deep types cannot overflow it.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{
    AliasKind, AliasTy, Binder, CachedTypeInfo, Const, Db, DebruijnIndex, FnSig, GenericArg,
    GenericArgKind, List, Predicate, PredicateKind, Region, Term, TraitRef, Ty, TyKind, TypeFlags,
};

/// Types with fewer nodes are cheaper to fold again than to cache, and cannot be deep.
pub const LARGE_TYPE_SIZE: u32 = 48;

/// A subterm within this many nodes of the size of the enclosing cached type is its only large
/// subterm, and is not cached. A long chain such as `W<W<..>>` is therefore cached only at
/// intervals.
const CACHE_INTERVAL: u32 = 16;

/// Runs `work`, on a new stack segment if the current one is nearly exhausted.
#[inline]
pub fn ensure_sufficient_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(128 << 10, 2 << 20, work)
}

/// A transformation of terms. Results are cached, so it must be a function of the term and the
/// binder depth.
pub trait TypeFolder: Sized {
    /// False if each occurrence of a term must be folded anew, which can take exponential time.
    const IS_CACHEABLE: bool = true;

    /// Whether folding can change a term with the given flags under `depth` binders.
    fn needs_fold(&self, info: CachedTypeInfo, depth: DebruijnIndex) -> bool;

    /// Folds `arg`. Call `FoldCtxt::super_fold` to fold its subterms.
    fn fold_arg(fold: &mut FoldCtxt<'_, Self>, arg: GenericArg) -> GenericArg;
}

/// The state of one traversal with a `TypeFolder`.
pub struct FoldCtxt<'db, R> {
    pub db: &'db Db,
    pub folder: R,
    /// The number of binders that enclose the current term.
    pub depth: DebruijnIndex,
    cache: FxHashMap<(GenericArg, DebruijnIndex), GenericArg>,
    /// The size of the innermost cached type that is being folded.
    enclosing_size: u32,
    resolved_var_count: u32,
}

/// A value that contains terms.
pub trait TypeFoldable: Copy {
    fn fold_with<R: TypeFolder>(self, fold: &mut FoldCtxt<'_, R>) -> Self;

    fn type_info(self, db: &Db) -> CachedTypeInfo;

    #[inline]
    fn has_flags(self, db: &Db, flags: TypeFlags) -> bool {
        self.type_info(db).has_flags(flags)
    }

    /// Whether the value refers to a binder outside itself.
    #[inline]
    fn has_escaping_regions(self, db: &Db) -> bool {
        self.type_info(db).has_regions_bound_at_or_above(DebruijnIndex::INNERMOST)
    }
}

impl<'db, R: TypeFolder> FoldCtxt<'db, R> {
    pub fn new(db: &'db Db, rule: R) -> Self {
        let large_types = FxHashMap::default();
        Self {
            db,
            folder: rule,
            depth: DebruijnIndex::INNERMOST,
            cache: large_types,
            enclosing_size: 0,
            resolved_var_count: 0,
        }
    }

    /// Folds `value`, to which an inference variable is resolved. The cached size of a type
    /// excludes the values of its variables, so every value is cached once `LARGE_TYPE_SIZE`
    /// variables have been resolved.
    pub fn fold_resolved_var(&mut self, value: GenericArg) -> GenericArg {
        self.resolved_var_count = self.resolved_var_count.saturating_add(1);
        if self.resolved_var_count > LARGE_TYPE_SIZE
            && self.folder.needs_fold(value.type_info(self.db), self.depth)
        {
            self.fold_cached(value)
        } else {
            value.fold_with(self)
        }
    }

    /// Folds the subterms of `arg`.
    #[inline]
    pub fn super_fold(&mut self, arg: GenericArg) -> GenericArg {
        match arg.kind() {
            GenericArgKind::Ty(ty) => self.super_fold_ty(ty).into(),
            GenericArgKind::Region(_) | GenericArgKind::Const(_) => arg,
        }
    }

    fn super_fold_ty(&mut self, ty: Ty) -> Ty {
        let old = self.db[ty];
        let new = match old {
            TyKind::Bool
            | TyKind::Char
            | TyKind::Int(_)
            | TyKind::Float(_)
            | TyKind::Str
            | TyKind::Never
            | TyKind::Foreign(_)
            | TyKind::DynSelf
            | TyKind::Param(_)
            | TyKind::Infer(..)
            | TyKind::Unknown(_)
            | TyKind::Error(_) => return ty,
            // The most common kind, which skips the comparison below.
            TyKind::Adt(def, args) => match args.fold_with(self) {
                new if new == args => return ty,
                new => return self.db.ty(TyKind::Adt(def, new)),
            },
            TyKind::Ref(region, ty, mutability) => {
                TyKind::Ref(region.fold_with(self), ty.fold_with(self), mutability)
            }
            TyKind::RawPtr(ty, mutability) => TyKind::RawPtr(ty.fold_with(self), mutability),
            TyKind::Pattern(ty) => TyKind::Pattern(ty.fold_with(self)),
            TyKind::Slice(ty) => TyKind::Slice(ty.fold_with(self)),
            TyKind::Array(ty, length) => TyKind::Array(ty.fold_with(self), length.fold_with(self)),
            TyKind::Tuple(types) => TyKind::Tuple(types.fold_with(self)),
            TyKind::FnDef(def, args) => TyKind::FnDef(def, args.fold_with(self)),
            TyKind::FnPtr(signature) => TyKind::FnPtr(signature.fold_with(self)),
            TyKind::Dyn(bounds, region) => {
                TyKind::Dyn(bounds.fold_with(self), region.fold_with(self))
            }
            TyKind::Closure(id, args) => TyKind::Closure(id, args.fold_with(self)),
            TyKind::Coroutine(id, args) => TyKind::Coroutine(id, args.fold_with(self)),
            TyKind::Alias(alias) => TyKind::Alias(alias.fold_with(self)),
            TyKind::Rigid(alias) => TyKind::Rigid(alias.fold_with(self)),
        };
        if new == old { ty } else { self.db.ty(new) }
    }

    #[inline(never)]
    fn fold_cached(&mut self, arg: GenericArg) -> GenericArg {
        let key = (arg, self.depth);
        if let Some(&cached) = self.cache.get(&key) {
            return cached;
        }
        let outer = std::mem::replace(&mut self.enclosing_size, arg.type_info(self.db).size);
        let result = ensure_sufficient_stack(|| R::fold_arg(self, arg));
        self.enclosing_size = outer;
        if R::IS_CACHEABLE {
            self.cache.insert(key, result);
        }
        result
    }

    #[inline(never)]
    fn fold_predicate(&mut self, predicate: Predicate) -> Predicate {
        let old = self.db[predicate];
        let new = self.fold_under_binder(old);
        if new == old { predicate } else { self.db.predicate(new) }
    }

    fn fold_under_binder<T: TypeFoldable>(&mut self, value: T) -> T {
        let outer = self.depth;
        self.depth = outer.shifted_in();
        let value = value.fold_with(self);
        self.depth = outer;
        value
    }
}

impl Db {
    /// Replaces each term in `value` for which `replacement` returns `Some`, in preorder. It is
    /// called only for terms that have one of `flags`, with the number of enclosing binders.
    pub fn replace<T: TypeFoldable>(
        &self,
        value: T,
        flags: TypeFlags,
        replacement: impl FnMut(GenericArg, DebruijnIndex) -> Option<GenericArg>,
    ) -> T {
        value.fold_with(&mut FoldCtxt::new(self, ArgReplacer { flags, replacement }))
    }

    /// Calls `visit` in preorder on the terms in `value` that have one of `flags`, or on every term
    /// if `flags` is empty. A repeated term may be visited only once.
    pub fn walk<T: TypeFoldable>(
        &self,
        value: T,
        flags: TypeFlags,
        mut visit: impl FnMut(GenericArg, DebruijnIndex) -> Walk,
    ) {
        self.replace(value, flags, |arg, depth| match visit(arg, depth) {
            Walk::Descend => None,
            Walk::Skip => Some(arg),
        });
    }

    /// Whether `predicate` holds for a term that [`Db::walk`] visits.
    pub fn any<T: TypeFoldable>(
        &self,
        value: T,
        flags: TypeFlags,
        mut predicate: impl FnMut(GenericArg) -> bool,
    ) -> bool {
        let mut found = false;
        self.walk(value, flags, |arg, _| {
            found = found || predicate(arg);
            if found { Walk::Skip } else { Walk::Descend }
        });
        found
    }
}

/// Whether [`Db::walk`] visits the subterms of a term.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Walk {
    Descend,
    Skip,
}

struct ArgReplacer<F> {
    flags: TypeFlags,
    replacement: F,
}

impl<F: FnMut(GenericArg, DebruijnIndex) -> Option<GenericArg>> TypeFolder for ArgReplacer<F> {
    fn needs_fold(&self, info: CachedTypeInfo, _: DebruijnIndex) -> bool {
        info.has_flags(self.flags) || self.flags.is_empty()
    }

    fn fold_arg(fold: &mut FoldCtxt<'_, Self>, arg: GenericArg) -> GenericArg {
        (fold.folder.replacement)(arg, fold.depth).unwrap_or_else(|| fold.super_fold(arg))
    }
}

impl TypeFoldable for GenericArg {
    #[inline]
    fn fold_with<R: TypeFolder>(self, fold: &mut FoldCtxt<'_, R>) -> Self {
        let info = self.type_info(fold.db);
        if !fold.folder.needs_fold(info, fold.depth) {
            self
        } else if info.size < LARGE_TYPE_SIZE
            || (1..CACHE_INTERVAL).contains(&fold.enclosing_size.saturating_sub(info.size))
        {
            R::fold_arg(fold, self)
        } else {
            fold.fold_cached(self)
        }
    }

    #[inline]
    fn type_info(self, db: &Db) -> CachedTypeInfo {
        db.raw_term_info(self.0)
    }
}

impl TypeFoldable for Ty {
    #[inline]
    fn fold_with<R: TypeFolder>(self, fold: &mut FoldCtxt<'_, R>) -> Self {
        GenericArg::from(self).fold_with(fold).expect_ty()
    }

    #[inline]
    fn type_info(self, db: &Db) -> CachedTypeInfo {
        db.ty_info(self)
    }
}

impl TypeFoldable for Region {
    #[inline]
    fn fold_with<R: TypeFolder>(self, fold: &mut FoldCtxt<'_, R>) -> Self {
        GenericArg::from(self).fold_with(fold).expect_region()
    }

    #[inline]
    fn type_info(self, db: &Db) -> CachedTypeInfo {
        db.raw_term_info(self.0)
    }
}

impl TypeFoldable for Const {
    #[inline]
    fn fold_with<R: TypeFolder>(self, fold: &mut FoldCtxt<'_, R>) -> Self {
        GenericArg::from(self).fold_with(fold).expect_const()
    }

    #[inline]
    fn type_info(self, db: &Db) -> CachedTypeInfo {
        db.raw_term_info(self.0)
    }
}

impl<T: Term> TypeFoldable for List<T> {
    #[inline]
    fn fold_with<R: TypeFolder>(self, fold: &mut FoldCtxt<'_, R>) -> Self {
        let can_change = fold.folder.needs_fold(self.type_info(fold.db), fold.depth);
        if can_change { self.fold_terms(fold) } else { self }
    }

    #[inline]
    fn type_info(self, db: &Db) -> CachedTypeInfo {
        db.list_info(self)
    }
}

impl<T: Term> List<T> {
    #[inline(never)]
    fn fold_terms<R: TypeFolder>(self, fold: &mut FoldCtxt<'_, R>) -> Self {
        let db = fold.db;
        let old = &db[self];
        // Most lists have one or two elements, and need no buffer.
        match *old {
            [a] => match [a.fold_with(fold)] {
                new if new == [a] => self,
                new => db.list(&new),
            },
            [a, b] => match [a.fold_with(fold), b.fold_with(fold)] {
                new if new == [a, b] => self,
                new => db.list(&new),
            },
            _ => {
                let mut new = SmallVec::<T, 8>::from(old);
                new.iter_mut().for_each(|term| *term = term.fold_with(fold));
                if new.iter().eq(old) { self } else { db.list(&new) }
            }
        }
    }
}

impl TypeFoldable for Predicate {
    #[inline]
    fn fold_with<R: TypeFolder>(self, fold: &mut FoldCtxt<'_, R>) -> Self {
        let can_change = fold.folder.needs_fold(self.type_info(fold.db), fold.depth);
        if can_change { fold.fold_predicate(self) } else { self }
    }

    #[inline]
    fn type_info(self, db: &Db) -> CachedTypeInfo {
        db.predicate_info(self)
    }
}

impl TypeFoldable for PredicateKind {
    fn fold_with<R: TypeFolder>(self, fold: &mut FoldCtxt<'_, R>) -> Self {
        match self {
            Self::Trait(trait_ref) => Self::Trait(trait_ref.fold_with(fold)),
            Self::Projection(alias, ty) => {
                Self::Projection(alias.fold_with(fold), ty.fold_with(fold))
            }
            Self::RegionOutlives(long, short) => {
                Self::RegionOutlives(long.fold_with(fold), short.fold_with(fold))
            }
            Self::TypeOutlives(ty, region) => {
                Self::TypeOutlives(ty.fold_with(fold), region.fold_with(fold))
            }
            Self::ConstHasType(value, ty) => {
                Self::ConstHasType(value.fold_with(fold), ty.fold_with(fold))
            }
            Self::WellFormed(ty) => Self::WellFormed(ty.fold_with(fold)),
            Self::DynCompatible(_) => self,
        }
    }

    fn type_info(self, db: &Db) -> CachedTypeInfo {
        match self {
            Self::Trait(trait_ref) => trait_ref.type_info(db),
            Self::Projection(alias, ty) => (alias, ty).type_info(db),
            Self::RegionOutlives(long, short) => (long, short).type_info(db),
            Self::TypeOutlives(ty, region) => (ty, region).type_info(db),
            Self::ConstHasType(value, ty) => (value, ty).type_info(db),
            Self::WellFormed(ty) => ty.type_info(db),
            Self::DynCompatible(_) => CachedTypeInfo::default(),
        }
    }
}

impl TypeFoldable for TraitRef {
    fn fold_with<R: TypeFolder>(self, fold: &mut FoldCtxt<'_, R>) -> Self {
        Self { args: self.args.fold_with(fold), ..self }
    }

    #[inline]
    fn type_info(self, db: &Db) -> CachedTypeInfo {
        self.args.type_info(db)
    }
}

impl TypeFoldable for AliasTy {
    fn fold_with<R: TypeFolder>(self, fold: &mut FoldCtxt<'_, R>) -> Self {
        Self { args: self.args.fold_with(fold), ..self }
    }

    fn type_info(self, db: &Db) -> CachedTypeInfo {
        let mut info = self.args.type_info(db);
        if self.kind == AliasKind::Opaque {
            info.flags |= TypeFlags::OPAQUE;
        }
        info
    }
}

impl TypeFoldable for FnSig {
    fn fold_with<R: TypeFolder>(self, fold: &mut FoldCtxt<'_, R>) -> Self {
        Self { inputs_and_output: self.inputs_and_output.fold_with(fold), ..self }
    }

    fn type_info(self, db: &Db) -> CachedTypeInfo {
        self.inputs_and_output.type_info(db)
    }
}

impl<T: TypeFoldable> TypeFoldable for Binder<T> {
    fn fold_with<R: TypeFolder>(self, fold: &mut FoldCtxt<'_, R>) -> Self {
        Binder::bind(fold.fold_under_binder(self.skip_binder()))
    }

    fn type_info(self, db: &Db) -> CachedTypeInfo {
        self.skip_binder().type_info(db).under_binder()
    }
}

impl<A: TypeFoldable, B: TypeFoldable> TypeFoldable for (A, B) {
    fn fold_with<R: TypeFolder>(self, fold: &mut FoldCtxt<'_, R>) -> Self {
        (self.0.fold_with(fold), self.1.fold_with(fold))
    }

    fn type_info(self, db: &Db) -> CachedTypeInfo {
        self.0.type_info(db).union(self.1.type_info(db))
    }
}

impl<T: TypeFoldable> TypeFoldable for Option<T> {
    fn fold_with<R: TypeFolder>(self, fold: &mut FoldCtxt<'_, R>) -> Self {
        self.map(|value| value.fold_with(fold))
    }

    fn type_info(self, db: &Db) -> CachedTypeInfo {
        self.map(|value| value.type_info(db)).unwrap_or_default()
    }
}
