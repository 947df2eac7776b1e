//! The impl index: finds the impls that may apply to a type without decoding the others.
//!
//! Each crate has one impl table, sorted by trait and then by the outermost type constructor of the
//! self type. An entry stores three more constructors, so most impls of `From<_>` or `Add<_>` for
//! one type are fast-rejected from the table alone. Constructors are stable hashes, so the table is
//! used directly from an index file. A hash collision only yields a candidate that unification then
//! rejects.
//!
//! Generated code can have thousands of impls that the table does not distinguish. If such a bucket
//! is searched often, its impls are decoded into a `DiscriminationTree`.

mod discrimination_tree;

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use xxhash_rust::xxh3::xxh3_64_with_seed;

pub use self::discrimination_tree::DiscriminationTree;
use crate::{
    CrateId, Db, DefId, FloatTy, GenericArg, GenericArgs, InferVarKind, IntTy, Item, Mutability,
    Ty, TyKind,
};

/// Above this number of impls in a bucket, a discrimination tree is faster than a linear scan.
pub const LARGE_BUCKET_SIZE: usize = 64;

/// The cost of matching an impl header, and of inserting it into a tree, relative to the cost of
/// reading its table entry.
const MATCH_COST: usize = 32;
const TREE_COST: usize = 1024;

/// A stable hash of a trait or a type constructor, stored little-endian on every host.
#[derive(Clone, Copy, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
struct Key([u8; 4]);

impl Key {
    /// Matches any type. Also the trait key of an inherent impl.
    const ANY: Self = Self::new(0);

    const fn new(value: u32) -> Self {
        Self(value.to_le_bytes())
    }

    const fn as_u32(self) -> u32 {
        u32::from_le_bytes(self.0)
    }

    fn of_def(db: &Db, def: DefId) -> Self {
        let index = (def.index() as u32).to_le_bytes();
        Self::new(xxh3_64_with_seed(&index, db.stable_id(def.krate()).0) as u32 | 1 << 31)
    }

    fn of_value(value: u128) -> Self {
        Self::new(xxh3_64_with_seed(&value.to_le_bytes(), 0) as u32 | 1 << 31)
    }

    fn may_equal(self, other: Self) -> bool {
        self == other || self == Self::ANY || other == Self::ANY
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct ImplEntry {
    trait_key: Key,
    shape: Shape,
    index: [u8; 4],
}

impl ImplEntry {
    /// The impl of this entry, or `None` if its trait is not `trait_def` but has the same hash.
    fn resolve_impl(&self, db: &Db, krate: CrateId, trait_def: Option<DefId>) -> Option<DefId> {
        let def = DefId::new(krate, u32::from_le_bytes(self.index) as usize);
        let trait_ref = db[def].as_impl()?.trait_ref;
        (trait_ref.map(|trait_ref| trait_ref.def) == trait_def).then_some(def)
    }
}

/// The constructors of the self type and of the trait's first type argument, each followed by the
/// constructor of its own first type argument.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
struct Shape([Key; 4]);

/// How generic parameters are treated when a key is computed.
#[derive(Clone, Copy)]
enum TreatParams {
    /// In an impl header, a parameter matches any type.
    AsWildcard,
    /// In a goal, a parameter matches only itself.
    AsRigid,
}

impl Shape {
    const ANY: Self = Self([Key::ANY; 4]);

    fn new(db: &Db, args: &[GenericArg], treat_params: TreatParams) -> Self {
        let key = |ty: Option<Ty>| ty.map_or(Key::ANY, |ty| constructor_key(db, ty, treat_params));
        let mut types = args.iter().filter_map(|arg| arg.as_ty());
        let (first, second) = (types.next(), types.next());
        let nested_key = |ty: Option<Ty>| key(ty.and_then(|ty| first_type_argument(db, ty)));
        Self([key(first), nested_key(first), key(second), nested_key(second)])
    }

    fn may_match(self, other: Self) -> bool {
        (1..4).all(|position| self.0[position].may_equal(other.0[position]))
    }
}

fn constructor_key(db: &Db, ty: Ty, treat_params: TreatParams) -> Key {
    Key::new(match db[ty] {
        TyKind::Infer(..) | TyKind::Alias(_) | TyKind::Unknown(_) | TyKind::Error(_) => {
            return Key::ANY;
        }
        TyKind::Param(_) if matches!(treat_params, TreatParams::AsWildcard) => return Key::ANY,
        TyKind::Adt(def, _) | TyKind::Foreign(def) => return Key::of_def(db, def),
        TyKind::Dyn(bounds, _) => match db[bounds].first().and_then(|bound| bound.as_trait(db)) {
            Some(first) => return Key::of_def(db, first.def),
            None => 1,
        },
        TyKind::Param(_)
        | TyKind::Rigid(_)
        | TyKind::DynSelf
        | TyKind::FnDef(..)
        | TyKind::Closure(..)
        | TyKind::Coroutine(..) => 1,
        TyKind::Bool => 2,
        TyKind::Char => 3,
        TyKind::Str => 4,
        TyKind::Never => 5,
        TyKind::Ref(_, _, Mutability::Not) => 6,
        TyKind::Ref(_, _, Mutability::Mut) => 7,
        TyKind::RawPtr(_, Mutability::Not) => 8,
        TyKind::RawPtr(_, Mutability::Mut) => 9,
        TyKind::Slice(_) => 10,
        TyKind::Array(..) => 11,
        TyKind::FnPtr(_) => 12,
        TyKind::Pattern(_) => 13,
        TyKind::Float(float) => 16 + float as u32,
        TyKind::Int(int) => 32 + int as u32,
        TyKind::Tuple(fields) => 64 + db[fields].len() as u32,
    })
}

fn first_type_argument(db: &Db, ty: Ty) -> Option<Ty> {
    match db[ty] {
        TyKind::Adt(_, args) => db[args].iter().find_map(|arg| arg.as_ty()),
        TyKind::Tuple(fields) => db[fields].first().copied(),
        TyKind::Ref(_, ty, _)
        | TyKind::RawPtr(ty, _)
        | TyKind::Slice(ty)
        | TyKind::Array(ty, _) => Some(ty),
        _ => None,
    }
}

pub(crate) fn build_table(db: &Db, items: &[Item]) -> Box<[ImplEntry]> {
    let entry = |(index, item): (u32, &Item)| {
        let impl_data = item.as_impl()?;
        let (trait_key, args) = match impl_data.trait_ref {
            Some(trait_ref) => (Key::of_def(db, trait_ref.def), &db[trait_ref.args]),
            None => (Key::ANY, &[impl_data.self_ty.into()][..]),
        };
        let shape = Shape::new(db, args, TreatParams::AsWildcard);
        Some(ImplEntry { trait_key, shape, index: index.to_le_bytes() })
    };
    let mut entries: Box<[ImplEntry]> = (0..).zip(items).filter_map(entry).collect();
    entries.sort_by_key(|entry| (entry.trait_key.as_u32(), entry.shape.0[0].as_u32()));
    entries
}

/// The impls of one trait, or the inherent impls, in a set of crates. Cache it between goals.
#[derive(Clone, Debug)]
pub struct ImplSet {
    trait_def: Option<DefId>,
    ranges: SmallVec<EntryRange, 2>,
    has_blanket_impl: bool,
    buckets: FxHashMap<EntryRange, ImplBucket>,
}

/// A range of entries in a crate's impl table.
type EntryRange = (CrateId, Range<usize>);

/// The search state of a bucket with more than `LARGE_BUCKET_SIZE` impls.
#[derive(Clone, Debug)]
enum ImplBucket {
    /// The total cost of its linear scans. The tree is built once this exceeds the cost of building
    /// it.
    Scanned(usize),
    Indexed(Vec<DefId>, DiscriminationTree),
}

impl ImplSet {
    /// The impls of `trait_def` in `crates`; with `None`, their inherent impls.
    pub fn new(db: &Db, crates: &[CrateId], trait_def: Option<DefId>) -> Self {
        let key = trait_def.map_or(Key::ANY, |def| Key::of_def(db, def));
        // A crate is loaded after the crates that define the traits it implements.
        let can_implement = |krate: CrateId| trait_def.is_none_or(|def| def.krate() <= krate);
        let ranges = crates.iter().filter(|&&krate| can_implement(krate)).filter_map(|&krate| {
            let range = equal_range(db.impl_table(krate), key, |entry| entry.trait_key);
            (!range.is_empty()).then_some((krate, range))
        });
        let ranges: SmallVec<EntryRange, 2> = ranges.collect();
        // Blanket impls sort first.
        let is_blanket =
            |(krate, range): &EntryRange| db.impl_table(*krate)[range.start].shape.0[0] == Key::ANY;
        let has_blanket_impl = ranges.iter().any(is_blanket);
        Self { trait_def, ranges, has_blanket_impl, buckets: FxHashMap::default() }
    }

    /// Whether the self type of any impl is a parameter, or another type that can match any
    /// constructor.
    pub fn has_blanket_impl(&self) -> bool {
        self.has_blanket_impl
    }

    /// All impls in the set.
    pub fn all(&self, db: &Db) -> Vec<DefId> {
        let mut found = Vec::new();
        self.for_each_candidate(db, &[], |def| found.push(def));
        found
    }

    /// Whether a positive or negative impl exists for the type constructor of `ty`.
    pub fn has_impl_for_constructor(&self, db: &Db, ty: Ty) -> bool {
        let key = constructor_key(db, ty, TreatParams::AsRigid);
        let first_crate = earliest_impl_crate(db, ty);
        self.ranges.iter().filter(|entry_range| entry_range.0 >= first_crate).any(
            |(krate, range)| {
                let entries = &db.impl_table(*krate)[range.clone()];
                entries[equal_range(entries, key, |entry| entry.shape.0[0])].iter().any(|entry| {
                    let self_ty = entry
                        .resolve_impl(db, *krate, self.trait_def)
                        .and_then(|def| db.type_of(def));
                    match (self_ty.map(|ty| db[ty]), db[ty]) {
                        (Some(TyKind::Adt(impl_self, _)), TyKind::Adt(expected, _)) => {
                            impl_self == expected
                        }
                        (impl_self, _) => impl_self.is_some(),
                    }
                })
            },
        )
    }

    /// Calls `found` on each impl whose header may unify with `args`, which are the generic
    /// arguments of the trait or only a self type. Inference variables match anything.
    pub fn for_each_candidate(&self, db: &Db, args: &[GenericArg], mut found: impl FnMut(DefId)) {
        for_each_range(db, &self.ranges, self.has_blanket_impl, args, |entry_range, shape| {
            scan_range(db, entry_range, self.trait_def, shape).for_each(&mut found);
        });
    }

    /// Like [`Self::for_each_candidate`] and in the same order, but uses discrimination trees for
    /// large buckets. `args` must be all arguments of the trait. Which non-unifying impls are
    /// skipped depends on earlier calls.
    pub fn for_each_candidate_cached(
        &mut self,
        db: &Db,
        args: &[GenericArg],
        mut found: impl FnMut(DefId),
    ) {
        let Self { trait_def, ref ranges, has_blanket_impl, ref mut buckets } = *self;
        for_each_range(db, ranges, has_blanket_impl, args, |entry_range, shape| {
            let size = entry_range.1.len();
            if size <= LARGE_BUCKET_SIZE {
                return scan_range(db, entry_range, trait_def, shape).for_each(&mut found);
            }
            let bucket = buckets.entry(entry_range.clone()).or_insert(ImplBucket::Scanned(0));
            match bucket {
                ImplBucket::Indexed(impls, tree) => match tree.search(db, args) {
                    Some(matches) => matches.iter().for_each(|&index| found(impls[index as usize])),
                    None => scan_range(db, entry_range, trait_def, shape).for_each(&mut found),
                },
                ImplBucket::Scanned(cost) => {
                    let candidate_count = scan_range(db, entry_range.clone(), trait_def, shape)
                        .map(&mut found)
                        .count();
                    *cost += size + candidate_count * MATCH_COST;
                    if *cost > size * TREE_COST {
                        let impls: Vec<_> =
                            scan_range(db, entry_range, trait_def, Shape::ANY).collect();
                        let headers = impls.iter().map(|&def| &db[db.impl_header(def)]);
                        let tree = DiscriminationTree::new(db, headers);
                        *bucket = ImplBucket::Indexed(impls, tree);
                    }
                }
            }
        });
    }
}

impl Db {
    /// The self type of the impl `def`, followed by the other arguments of its trait.
    pub fn impl_header(&self, def: DefId) -> GenericArgs {
        let Some(impl_data) = self[def].as_impl() else { return GenericArgs::EMPTY };
        impl_data
            .trait_ref
            .map_or_else(|| self.list(&[impl_data.self_ty.into()]), |header| header.args)
    }
}

/// Calls `visit` with each subrange of `ranges` whose self type key can match `args`, and with the
/// shape of `args`.
fn for_each_range(
    db: &Db,
    ranges: &[EntryRange],
    has_blanket_impl: bool,
    args: &[GenericArg],
    mut visit: impl FnMut(EntryRange, Shape),
) {
    let shape = Shape::new(db, args, TreatParams::AsRigid);
    let self_ty = args.first().and_then(|arg| arg.as_ty());
    let key_of = |ty| constructor_key(db, ty, TreatParams::AsRigid);
    let mut numeric_keys = SmallVec::<Key, 16>::new();
    let self_keys = match self_ty.map(|ty| db[ty]) {
        Some(TyKind::Infer(_, InferVarKind::Int)) => {
            numeric_keys.extend(IntTy::ALL.iter().map(|&int| key_of(Ty::int(int))));
            &numeric_keys[..]
        }
        Some(TyKind::Infer(_, InferVarKind::Float)) => {
            numeric_keys.extend(FloatTy::ALL.iter().map(|&float| key_of(Ty::float(float))));
            &numeric_keys[..]
        }
        _ if shape.0[0] == Key::ANY => {
            return ranges.iter().for_each(|entry_range| visit(entry_range.clone(), shape));
        }
        _ => &shape.0[..1],
    };
    let first_crate = self_ty.map_or(CrateId(0), |ty| earliest_impl_crate(db, ty));
    for &(krate, ref range) in ranges {
        let own_keys = if krate >= first_crate { self_keys } else { &[] };
        for &key in own_keys.iter().chain(has_blanket_impl.then_some(&Key::ANY)) {
            let entries = &db.impl_table(krate)[range.clone()];
            let subrange = equal_range(entries, key, |entry| entry.shape.0[0]);
            if !subrange.is_empty() {
                visit((krate, range.start + subrange.start..range.start + subrange.end), shape);
            }
        }
    }
}

/// The earliest crate in load order that can have an impl for the constructor of `ty`.
fn earliest_impl_crate(db: &Db, ty: Ty) -> CrateId {
    if let TyKind::Adt(def, _) = db[ty] { def.krate() } else { CrateId(0) }
}

fn scan_range(
    db: &Db,
    (krate, range): EntryRange,
    trait_def: Option<DefId>,
    shape: Shape,
) -> impl Iterator<Item = DefId> {
    let entries = db.impl_table(krate)[range].iter();
    let matching = entries.filter(move |entry| entry.shape.may_match(shape));
    matching.filter_map(move |entry| entry.resolve_impl(db, krate, trait_def))
}

#[inline]
fn equal_range(
    entries: &[ImplEntry],
    key: Key,
    key_of: impl Fn(&ImplEntry) -> Key,
) -> Range<usize> {
    let is_before = |entry: &ImplEntry| key_of(entry).as_u32() < key.as_u32();
    let start = if key == Key::ANY { 0 } else { entries.partition_point(is_before) };
    let rest = &entries[start..];
    if rest.first().is_none_or(|first| key_of(first) != key) {
        return start..start;
    }
    // Exponential search: most ranges are short, and each step of a binary search over `rest` would
    // touch a new page.
    let mut bound = 2;
    while rest.get(bound).is_some_and(|entry| key_of(entry) == key) {
        bound *= 2;
    }
    start..start + rest[..bound.min(rest.len())].partition_point(|entry| key_of(entry) == key)
}
