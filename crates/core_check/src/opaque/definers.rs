//! Which items may define the opaque types in type aliases and associated types.

use core_ir::body::BodySource;
use core_ir::{
    AliasKind, AliasTy, Db, DefId, ItemFlags, ItemKind, List, OpaqueOrigin, Param, RegionKind, Ty,
    TyKind, TypeFlags, TypeFoldable, Walk, sym,
};
use rustc_hash::FxHashSet;

use super::{Definer, DefinerKind, OpaqueTypes};

/// The rules for `type Alias = impl Trait`.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum TaitRules {
    /// An item defines the aliases that its `#[define_opaque]` names, as on nightly.
    #[default]
    Attribute,
    /// One function, in the alias's module or below, also defines it by mentioning it in its
    /// signature.
    Signature,
    /// Like `Signature`, but any number of those functions may define it, and none has to.
    Unleashed,
}

/// Which components of a type are searched for opaque types.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SearchDepth {
    Arguments,
    /// The generic arguments, and also the fields of local ADTs.
    Fields,
}

impl OpaqueTypes {
    pub(super) fn add_enclosing_body(&mut self, db: &Db, opaque: DefId) {
        let is_alias = db[opaque].as_opaque().is_some_and(|it| it.origin == OpaqueOrigin::Alias);
        let owner =
            db.ancestors(opaque).find(|&def| is_alias && signature_types(db, def).is_some());
        owner.into_iter().for_each(|owner| {
            self.add_definer(opaque, Definer { owner, kind: DefinerKind::Encloses })
        });
    }

    pub(super) fn add_aliases_of(&mut self, db: &Db, source: &dyn BodySource, owner: DefId) {
        let Some(signature) = signature_types(db, owner) else { return };
        let named =
            source.define_opaque_targets(db, owner).into_iter().filter_map(|def| db.type_of(def));
        let in_own_impl = collect_impl_assoc_types(db, owner, signature);
        let explicit = db.list_from(named.chain(in_own_impl));
        for opaque in collect_alias_opaques(db, owner, explicit, SearchDepth::Fields) {
            self.add_definer(opaque.def, Definer { owner, kind: DefinerKind::Declared });
        }
        if self.rules != TaitRules::Attribute {
            for opaque in collect_alias_opaques(db, owner, signature, SearchDepth::Fields) {
                if is_in_defining_scope(db, opaque.def, owner) {
                    self.add_definer(opaque.def, Definer { owner, kind: DefinerKind::Mentioned });
                }
            }
        }
    }
}

/// The types in the signature of an item that has a body.
pub(super) fn signature_types(db: &Db, owner: DefId) -> Option<List<Ty>> {
    let item = &db[owner];
    let has_body = item.flags.contains(ItemFlags::HAS_BODY) || item.generics.parent.is_none();
    match &item.kind {
        _ if !has_body || item.flags.contains(ItemFlags::FOREIGN) => None,
        // Late-bound regions stay distinct, so that uses that differ only in them can be
        // distinguished.
        ItemKind::Function(function) => {
            let late =
                |index| db.region(RegionKind::Late(Param { index, name: sym::elided_lifetime }));
            Some(function.signature.instantiate_bound_regions(db, late).inputs_and_output)
        }
        ItemKind::Const(_) | ItemKind::Static(..) => Some(db.list(&[db.type_of(owner)?])),
        _ => None,
    }
}

/// Whether `owner` is in the module of the type alias that has `opaque`, or below it.
pub(super) fn is_in_defining_scope(db: &Db, opaque: DefId, owner: DefId) -> bool {
    let alias = db[opaque].parent.filter(|&alias| matches!(db[alias].kind, ItemKind::TypeAlias(_)));
    alias
        .and_then(|alias| db[alias].parent)
        .is_some_and(|module| db.ancestors(owner).any(|def| def == module))
}

/// The values of the associated types of the impl of `owner` that are reachable from `signature` or
/// from its where-clauses.
fn collect_impl_assoc_types(db: &Db, owner: DefId, signature: List<Ty>) -> Vec<Ty> {
    let Some(parent) = db[owner].parent else { return Vec::new() };
    let Some(trait_ref) = db[parent].as_impl().and_then(|impl_data| impl_data.trait_ref) else {
        return Vec::new();
    };
    let mut values = Vec::new();
    // The bounds of one associated type's opaque type can mention another.
    let clauses = db.list_from(db[owner].clauses.iter().map(|clause| clause.predicate));
    let mut pending = collect_aliases(db, owner, (signature, clauses), SearchDepth::Arguments);
    while let Some(alias) = pending.pop() {
        let is_own = alias.kind == AliasKind::Projection && alias.trait_ref(db) == trait_ref;
        let value = db[parent].assoc_type(db[alias.def].name).and_then(|def| db.type_of(def));
        if let Some(value) = value.filter(|value| is_own && !values.contains(value)) {
            values.push(value);
            pending.extend(collect_aliases(db, owner, db.list(&[value]), SearchDepth::Arguments));
        }
    }
    values
}

/// The uses of this crate's type-alias opaque types in `types`.
pub(super) fn collect_alias_opaques(
    db: &Db,
    owner: DefId,
    types: List<Ty>,
    depth: SearchDepth,
) -> Vec<AliasTy> {
    let mut aliases = collect_aliases(db, owner, types, depth);
    aliases.retain(|alias| {
        alias.def.krate() == owner.krate()
            && db[alias.def].as_opaque().is_some_and(|it| it.origin == OpaqueOrigin::Alias)
    });
    aliases
}

/// The aliases of all kinds in `types`, and in the bounds of the opaque types among those.
pub(super) fn collect_aliases(
    db: &Db,
    owner: DefId,
    types: impl TypeFoldable,
    depth: SearchDepth,
) -> Vec<AliasTy> {
    let mut collector =
        AliasCollector { db, owner, depth, visited: FxHashSet::default(), collected: Vec::new() };
    collector.visit(types);
    collector.collected
}

struct AliasCollector<'db> {
    db: &'db Db,
    owner: DefId,
    depth: SearchDepth,
    visited: FxHashSet<DefId>,
    collected: Vec<AliasTy>,
}

impl AliasCollector<'_> {
    fn visit(&mut self, value: impl TypeFoldable) {
        let db = self.db;
        db.walk(value, TypeFlags::empty(), |arg, _| {
            core_ir::ensure_sufficient_stack(|| {
                arg.as_ty().into_iter().for_each(|ty| self.visit_ty(ty))
            });
            Walk::Descend
        });
    }

    fn visit_ty(&mut self, ty: Ty) {
        let db = self.db;
        let is_local = |def: DefId| def.krate() == self.owner.krate();
        match db[ty] {
            TyKind::Alias(alias) | TyKind::Rigid(alias) => {
                if !self.collected.contains(&alias) {
                    self.collected.push(alias);
                }
                if is_local(alias.def)
                    && db[alias.def].as_opaque().is_some()
                    && self.visited.insert(alias.def)
                {
                    self.visit(db.instantiate(
                        db.list_from(db[alias.def].bounds().iter().map(|b| b.predicate)),
                        &db[alias.args],
                    ));
                }
            }
            TyKind::Adt(def, args)
                if self.depth == SearchDepth::Fields
                    && is_local(def)
                    && self.visited.insert(def) =>
            {
                let fields = db[def].as_adt().into_iter().flat_map(|adt| adt.fields());
                self.visit(db.instantiate(db.list_from(fields.map(|field| field.ty)), &db[args]));
            }
            _ => {}
        }
    }
}
