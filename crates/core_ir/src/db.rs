//! The database of interned terms and loaded crates.

use std::ops::Index;
use std::sync::OnceLock;

use smallvec::SmallVec;

use crate::intern::Interner;
use crate::krate::Crate;
use crate::slots::Slots;
use crate::term::tag_of;
use crate::{
    CachedTypeInfo, Const, ConstKind, DefId, GenericArg, GenericArgs, LangItem, List, MAX_CRATES,
    Predicate, PredicateKind, Region, RegionKind, Release, StableCrateId, Symbol, Symbols, Term,
    Ty, TyKind, scalar,
};

/// Tags the id of a list that consists of a single type. Most lists do, so they are not interned:
/// the remaining bits are the index of the type.
const SINGLE_TYPE_TAG: u32 = 1 << 31;

/// The interned terms and definitions of a set of crates. Append-only, and shared between threads.
///
/// Index it with an id to get the data: `db[ty]`, `db[args]`, `db[def]`, `db[symbol]`.
pub struct Db {
    pub symbols: Symbols,
    /// Each entry also stores its own id, which backs the slice of the single-type list.
    types: Interner<(TyKind, CachedTypeInfo, Ty)>,
    regions: Interner<(RegionKind, CachedTypeInfo)>,
    consts: Interner<(ConstKind, CachedTypeInfo)>,
    predicates: Interner<(PredicateKind, CachedTypeInfo)>,
    lists: Interner<(SmallVec<u32, 4>, CachedTypeInfo)>,
    /// The defined crates, indexed by `CrateId`.
    pub(crate) crates: Slots<Crate, MAX_CRATES>,
    /// The stable id of every reserved crate, whether or not it is defined.
    pub(crate) stable_ids: boxcar::Vec<StableCrateId>,
    pub(crate) lang_items: Box<[OnceLock<DefId>]>,
    pub(crate) release: OnceLock<Release>,
    pub(crate) source_texts: crate::source_text::SourceTexts,
    pub(crate) target: OnceLock<crate::Target>,
}

impl Default for Db {
    fn default() -> Self {
        let db = Self {
            symbols: Symbols::default(),
            types: Interner::default(),
            regions: Interner::default(),
            consts: Interner::default(),
            predicates: Interner::default(),
            lists: Interner::default(),
            crates: Slots::default(),
            stable_ids: boxcar::Vec::new(),
            lang_items: LangItem::ALL.iter().map(|_| OnceLock::new()).collect(),
            release: OnceLock::new(),
            source_texts: Default::default(),
            target: OnceLock::new(),
        };
        scalar::intern_constants(&db);
        db
    }
}

impl Db {
    pub fn symbol(&self, text: &str) -> Symbol {
        self.symbols.intern(text)
    }

    pub fn ty(&self, kind: TyKind) -> Ty {
        let create = |id| (kind, CachedTypeInfo::of_ty(self, &kind), Ty::from_index(id));
        Ty::from_index(self.types.intern(&kind, |stored| stored.0 == kind, create))
    }

    pub fn region(&self, kind: RegionKind) -> Region {
        let create = |_| (kind, CachedTypeInfo::of_region(&kind));
        Region::from_index(self.regions.intern(&kind, |stored| stored.0 == kind, create))
    }

    pub fn constant(&self, kind: ConstKind) -> Const {
        let create = |_| (kind, CachedTypeInfo::of_const(&kind));
        Const::from_index(self.consts.intern(&kind, |stored| stored.0 == kind, create))
    }

    /// Interns `for<..> kind`. The predicate binds the regions that escape `kind` by one binder.
    pub fn predicate(&self, kind: PredicateKind) -> Predicate {
        let create = |_| (kind, CachedTypeInfo::of_predicate(self, &kind));
        Predicate::from_index(self.predicates.intern(&kind, |stored| stored.0 == kind, create))
    }

    pub fn list<T: Term>(&self, terms: &[T]) -> List<T> {
        List::from_index(self.intern_raw_list(bytemuck::cast_slice(terms)))
    }

    pub fn list_from<T: Term>(&self, terms: impl IntoIterator<Item = T>) -> List<T> {
        let mut buffer = SmallVec::<T, 8>::new();
        terms.into_iter().for_each(|term| buffer.push(term));
        self.list(&buffer)
    }

    pub fn tuple(&self, fields: &[Ty]) -> Ty {
        self.ty(TyKind::Tuple(self.list(fields)))
    }

    pub fn usize_const(&self, value: u64) -> Const {
        self.constant(ConstKind::Value(Ty::USIZE, value.into()))
    }

    #[inline]
    pub(crate) fn intern_raw_list(&self, raw: &[u32]) -> u32 {
        match *raw {
            [only] if tag_of(only) == Ty::TAG => SINGLE_TYPE_TAG | Ty(only).index(),
            _ => self.intern_list_slow(raw),
        }
    }

    fn intern_list_slow(&self, raw: &[u32]) -> u32 {
        let create = |_| {
            let infos = raw.iter().map(|&term| self.raw_term_info(term));
            (SmallVec::from(raw), infos.fold(CachedTypeInfo::default(), CachedTypeInfo::union))
        };
        // Lists are too short to be worth a call to `memcmp`.
        self.lists.intern(raw, |stored| stored.0.iter().eq(raw), create)
    }

    #[inline]
    pub(crate) fn raw_term_info(&self, raw: u32) -> CachedTypeInfo {
        match tag_of(raw) {
            Ty::TAG => self.ty_info(Ty(raw)),
            _ => self.non_type_info(raw),
        }
    }

    #[inline(never)]
    fn non_type_info(&self, raw: u32) -> CachedTypeInfo {
        match tag_of(raw) {
            Region::TAG => self.regions.get(Region(raw).index()).1,
            Const::TAG => self.consts.get(Const(raw).index()).1,
            _ => self.predicate_info(Predicate(raw)),
        }
    }

    #[inline]
    pub(crate) fn ty_info(&self, ty: Ty) -> CachedTypeInfo {
        self.types.get(ty.index()).1
    }

    #[inline]
    pub(crate) fn predicate_info(&self, predicate: Predicate) -> CachedTypeInfo {
        self.predicates.get(predicate.index()).1
    }

    /// The first element of `args`, which must be a type.
    #[inline]
    pub(crate) fn first_type(&self, args: GenericArgs) -> Ty {
        match args.0.checked_sub(SINGLE_TYPE_TAG) {
            Some(ty) => Ty::from_index(ty),
            None => GenericArg(self.lists.get(args.0).0[0]).expect_ty(),
        }
    }

    #[inline]
    pub(crate) fn list_info<T>(&self, list: List<T>) -> CachedTypeInfo {
        match list.0.checked_sub(SINGLE_TYPE_TAG) {
            Some(ty) => self.types.get(ty).1,
            None => self.lists.get(list.0).1,
        }
    }
}

macro_rules! index_by {
    ($id:ty => $kind:ty, $table:ident) => {
        impl Index<$id> for Db {
            type Output = $kind;

            #[inline]
            fn index(&self, id: $id) -> &$kind {
                &self.$table.get(id.index()).0
            }
        }
    };
}

index_by!(Ty => TyKind, types);
index_by!(Region => RegionKind, regions);
index_by!(Const => ConstKind, consts);
index_by!(Predicate => PredicateKind, predicates);

impl<T: Term> Index<List<T>> for Db {
    type Output = [T];

    #[inline]
    fn index(&self, list: List<T>) -> &[T] {
        bytemuck::cast_slice(match list.0.checked_sub(SINGLE_TYPE_TAG) {
            Some(ty) => std::slice::from_ref(&self.types.get(ty).2.0),
            None => &self.lists.get(list.0).0,
        })
    }
}

impl Index<Symbol> for Db {
    type Output = str;

    #[inline]
    fn index(&self, symbol: Symbol) -> &str {
        &self.symbols[symbol]
    }
}
