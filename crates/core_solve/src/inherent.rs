//! An index of the items of inherent impls, by self type constructor and name.

use core_ir::{
    AssocItem, Db, DefId, DiscriminationTree, GenericArgs, InferVarId, InferVarKind,
    LARGE_BUCKET_SIZE, Region, Symbol, Ty, TyKind,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::Solver;

/// Associated items, each with its containing impl or trait.
pub type AssocItemList = SmallVec<(DefId, AssocItem), 2>;

pub(crate) type AssocItemsByName = FxHashMap<Symbol, AssocItemBucket>;

#[derive(Default)]
pub(crate) struct AssocItemBucket {
    items: SmallVec<(DefId, AssocItem), 1>,
    /// Discrimination tree over the impls of `items`, built only for large buckets.
    tree: Option<Box<DiscriminationTree>>,
}

/// Which inherent impls a lookup returns.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum InherentLookup {
    /// A superset of those whose self type unifies with the given type.
    MatchingType,
    /// All those for the type's constructor.
    SameConstructor,
}

impl Solver {
    /// The items called `name` in the inherent impls for `ty`. `None` if `ty` is of a kind that
    /// cannot have inherent impls.
    pub fn find_inherent_items(
        &mut self,
        db: &Db,
        ty: Ty,
        name: Symbol,
        lookup: InherentLookup,
    ) -> Option<AssocItemList> {
        let constructor = simplify_type(db, ty)?;
        if !self.cache.inherent_items.contains_key(&constructor) {
            let mut all = AssocItemsByName::default();
            self.impls(db, None).for_each_candidate(db, &[constructor.into()], |def| {
                all.reserve(db[def].assoc_items().len());
                for &item in db[def].assoc_items() {
                    all.entry(item.name).or_default().items.push((def, item));
                }
            });
            self.cache.inherent_items.insert(constructor, all);
        }
        let by_name = self.cache.inherent_items.get_mut(&constructor)?;
        let Some(AssocItemBucket { items, tree }) = by_name.get_mut(&name) else {
            return Some(AssocItemList::new());
        };
        if lookup == InherentLookup::SameConstructor
            || items.len() <= LARGE_BUCKET_SIZE
            || !self.limits.use_fast_paths
        {
            return Some(AssocItemList::from(&items[..]));
        }
        let headers = items.iter().map(|&(def, _)| &db[db.impl_header(def)]);
        let tree = tree.get_or_insert_with(|| Box::new(DiscriminationTree::new(db, headers)));
        Some(match tree.search(db, &[ty.into()]) {
            Some(matches) => matches.iter().map(|&index| items[index as usize]).collect(),
            None => AssocItemList::from(&items[..]),
        })
    }
}

/// `ty` with its arguments erased, if it can have inherent impls.
fn simplify_type(db: &Db, ty: Ty) -> Option<Ty> {
    let any = || db.ty(TyKind::Infer(InferVarId(0), InferVarKind::General));
    Some(db.ty(match db[ty] {
        TyKind::Adt(def, _) => TyKind::Adt(def, GenericArgs::EMPTY),
        TyKind::Slice(_) => TyKind::Slice(any()),
        TyKind::Array(..) => TyKind::Array(any(), db.usize_const(0)),
        TyKind::RawPtr(_, mutability) => TyKind::RawPtr(any(), mutability),
        TyKind::Dyn(bounds, _) => TyKind::Dyn(db.list(&[*db[bounds].first()?]), Region::ERASED),
        TyKind::Bool
        | TyKind::Char
        | TyKind::Int(_)
        | TyKind::Float(_)
        | TyKind::Str
        | TyKind::Foreign(_) => return Some(ty),
        _ => return None,
    }))
}
