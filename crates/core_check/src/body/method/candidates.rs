//! Candidate assembly: collects the associated items of one name that may apply to a type.

use core_ir::body::PathSegment;
use core_ir::{
    AssocItem, AssocKind, Binder, Db, DefId, ItemKind, Predicate, Symbol, TraitRef, Ty, TyKind,
};
use core_solve::{InherentLookup, elaborate};
use smallvec::SmallVec;

use super::{AssocItemList, Candidate, CandidateKind, MethodCache, ProbeMode, TraitSet};
use crate::body::fn_ctxt::FnCtxt;

#[derive(Default)]
pub(super) struct Candidates {
    /// From inherent impls, where-clauses and trait objects. They take precedence over extension
    /// candidates, which come from the traits in scope.
    pub(super) inherent: SmallVec<Candidate, 4>,
    pub(super) extension: SmallVec<Candidate, 4>,
    /// An item that is not visible from this body.
    pub(super) private: Option<DefId>,
    /// An item without `self`, found for a method call.
    pub(super) static_candidate: Option<DefId>,
}

impl FnCtxt<'_> {
    pub(super) fn assemble_candidates(
        &mut self,
        types: impl Iterator<Item = Ty>,
        name: &PathSegment,
        mode: ProbeMode,
        scope: InherentLookup,
    ) -> Candidates {
        let db = self.db;
        let owner = self.body.owner;
        let mut all = Candidates::default();
        let mut add = |(container, item): (DefId, AssocItem), source| {
            let candidate = Candidate { item: item.def, container, kind: source };
            let visibility_owner = match source {
                CandidateKind::InherentImpl => item.def,
                CandidateKind::Bound(_) | CandidateKind::Trait => container,
            };
            if mode == ProbeMode::MethodCall && item.kind != AssocKind::Method {
                all.static_candidate = Some(item.def);
            } else if !db.is_visible(db[visibility_owner].visibility, owner) {
                all.private = Some(item.def);
            } else if let CandidateKind::Trait = source {
                all.extension.push(candidate);
            } else if !matches!(source, CandidateKind::InherentImpl)
                || all.inherent.iter().all(|other| other.item != item.def)
            {
                all.inherent.push(candidate);
            }
        };
        for ty in types {
            for found in self.inherent_assoc_items(ty, name.name, scope) {
                add(found, CandidateKind::InherentImpl);
            }
            let mut add_bound = |clause: &Predicate| {
                if let Some(bound) = clause.as_trait(db).filter(|bound| bound.self_ty(db) == ty)
                    && let Some(found) = find_assoc_value(db, bound.def, name.name)
                {
                    add(found, CandidateKind::Bound(erase_bound_regions(db, bound)));
                }
            };
            match db[ty] {
                TyKind::Param(_) => self.infcx.env.clauses(db).iter().for_each(add_bound),
                TyKind::Dyn(bounds, _) => {
                    let principal = db.principal(bounds).map(|bound| bound.with_self_ty(db, ty));
                    elaborate(db, principal).iter().for_each(&mut add_bound);
                }
                _ => {}
            }
        }
        for found in self.trait_items_in_scope(name) {
            add(found, CandidateKind::Trait);
        }
        all
    }

    /// The items called `name` in the inherent impls for `ty`.
    pub(super) fn inherent_assoc_items(
        &mut self,
        ty: Ty,
        name: Symbol,
        scope: InherentLookup,
    ) -> AssocItemList {
        let all = self.infcx.solver.find_inherent_items(self.db, ty, name, scope);
        all.into_iter().flatten().filter(|(_, item)| item.kind != AssocKind::Type).collect()
    }

    pub(super) fn trait_items_in_scope(&mut self, name: &PathSegment) -> AssocItemList {
        let (db, key, traits) = (self.db, self.scope_key(name), &self.body[name.traits]);
        let MethodCache { scopes, indexed_traits, trait_items_by_name: in_traits, .. } =
            &mut self.cache.methods;
        let (_, in_scope) = scopes.entry(key).or_insert_with(|| {
            // A trait alias brings its traits into scope.
            let aliased =
                traits.iter().filter(|&&def| matches!(db[def].kind, ItemKind::TraitAlias));
            let aliased = aliased.flat_map(|&def| db[def].supertraits());
            let aliased = aliased.filter_map(|it| it.predicate.def_id(db));
            let all: TraitSet = traits.iter().copied().chain(aliased).collect();
            for &def in all.iter().filter(|&&def| indexed_traits.insert(def)) {
                for &item in db[def].assoc_items().iter().filter(|it| it.kind != AssocKind::Type) {
                    in_traits.entry(item.name).or_default().push((def, item));
                }
            }
            (traits.clone(), all)
        });
        let named = in_traits.get(&name.name).map_or(&[][..], |named| named);
        // Scan whichever is shorter: the traits in scope, or the indexed items with this name.
        if !self.use_fast_paths || named.len() > in_scope.len() {
            return in_scope
                .iter()
                .filter_map(|&def| find_assoc_value(db, def, name.name))
                .collect();
        }
        let mut items: AssocItemList =
            named.iter().copied().filter(|(def, _)| in_scope.contains(def)).collect();
        items.sort_by_key(|(def, _)| in_scope.get_index_of(def));
        items.dedup_by_key(|(def, _)| *def);
        items
    }
}

/// The associated function or constant called `name` in the trait or impl `container`.
pub(super) fn find_assoc_value(
    db: &Db,
    container: DefId,
    name: Symbol,
) -> Option<(DefId, AssocItem)> {
    let mut items = db[container].assoc_items().iter();
    let item = items.find(|item| item.name == name && item.kind != AssocKind::Type)?;
    Some((container, *item))
}

fn erase_bound_regions(db: &Db, bound: TraitRef) -> TraitRef {
    db.erase_regions(Binder::bind(bound).instantiate_with_erased(db))
}
