//! Looks up other definitions, in loaded crates or in the crate being lowered.

use core_ir::{
    AssocItem, AssocKind, Clause, Db, DefId, GenericArg, GenericParam, ItemFlags, ItemKind,
    LangItem, Predicate, Symbol, Ty, TyKind,
};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::const_fold::Scalar;
use crate::local::{Cycle, LocalCrate};
use core_resolve::ResolvedCrate;

/// The loaded crates, and the crate being lowered if there is one.
#[derive(Clone, Copy)]
pub(crate) struct Definitions<'a> {
    pub(crate) db: &'a Db,
    pub(crate) local: Option<&'a LocalCrate<'a>>,
    /// The crate whose syntax is being lowered, whether or not it is in `db`. `None` for a query.
    pub(crate) source: Option<&'a ResolvedCrate>,
    pub(crate) pointer_bits: u32,
}

impl<'a> Definitions<'a> {
    /// The crate being lowered, if `def` is in it.
    pub(crate) fn local_crate_of(self, def: DefId) -> Option<&'a LocalCrate<'a>> {
        self.local.filter(|local| local.krate.id == def.krate())
    }

    pub(crate) fn name(self, def: DefId) -> &'a str {
        let local = self.local_crate_of(def);
        &self.db[local.map_or_else(|| self.db[def].name, |local| local.krate.def(def).name)]
    }

    pub(crate) fn parent(self, def: DefId) -> Option<DefId> {
        self.local_crate_of(def).map_or_else(|| self.db[def].parent, |it| it.krate.def(def).parent)
    }

    pub(crate) fn has_flag(self, def: DefId, flag: ItemFlags) -> bool {
        let local = self.local_crate_of(def);
        local.map_or_else(|| self.db[def].flags, |local| local.attrs(def).flags).contains(flag)
    }

    /// The lang item that `def` is.
    pub(crate) fn as_lang_item(self, def: DefId) -> Option<LangItem> {
        self.local_crate_of(def)
            .map_or_else(|| self.db[def].lang_item, |local| local.attrs(def).lang)
    }

    pub(crate) fn lang_item(self, item: LangItem) -> Option<DefId> {
        self.db.lang_item(item).or_else(|| self.local?.lang_item(item))
    }

    /// The parameters that `def` itself declares. Their defaults come from `param_default`.
    pub(crate) fn own_params(self, def: DefId) -> Result<&'a [GenericParam], Cycle> {
        match self.local_crate_of(def) {
            Some(local) => Ok(&local.header(def)?.params),
            None => Ok(&self.db[def].generics.own),
        }
    }

    /// The default of the own parameter of `def` at `index`.
    pub(crate) fn param_default(
        self,
        def: DefId,
        index: usize,
    ) -> Result<Option<GenericArg>, Cycle> {
        match self.local_crate_of(def) {
            Some(local) => local.param_default(def, index),
            None => Ok(self.db[def].generics.own[index].default()),
        }
    }

    /// The aliased type of the type alias `def`.
    pub(crate) fn alias_value(self, def: DefId) -> Result<Ty, Cycle> {
        match self.local_crate_of(def) {
            Some(local) => local.declared_type(def),
            None => Ok(self.db.type_of(def).expect("an alias has a value")),
        }
    }

    /// The associated items of a trait or an impl.
    pub(crate) fn assoc_items(self, def: DefId) -> &'a [AssocItem] {
        self.local_crate_of(def)
            .map_or_else(|| self.db[def].assoc_items(), |local| local.assoc_items(def))
    }

    pub(crate) fn find_assoc_item(
        self,
        def: DefId,
        name: Symbol,
        kind: AssocKind,
    ) -> Option<DefId> {
        let mut assoc_items = self.assoc_items(def).iter();
        assoc_items.find(|item| item.name == name && item.kind == kind).map(|item| item.def)
    }

    pub(crate) fn supertraits(self, def: DefId) -> Result<&'a [Clause], Cycle> {
        match self.local_crate_of(def) {
            Some(local) => local.supertraits(def),
            None => Ok(self.db[def].supertraits()),
        }
    }

    /// A superset of the direct supertraits through which `def` has an associated type `name`.
    /// Other supertraits are not lowered, so that `trait A: B + C<Self::Name>` is not a cycle.
    pub(crate) fn supertraits_declaring(
        self,
        def: DefId,
        name: Symbol,
    ) -> Result<SmallVec<Predicate, 2>, Cycle> {
        match self.local_crate_of(def) {
            Some(local) => local.supertraits_declaring(def, name),
            None => Ok(self.self_bounds(self.db[def].supertraits()).collect()),
        }
    }

    /// Whether `test` holds for the trait `def` or a transitive supertrait. Lowers no arguments.
    pub(crate) fn any_supertrait_or_self(self, def: DefId, test: impl Fn(DefId) -> bool) -> bool {
        let mut seen = FxHashSet::default();
        let mut pending: SmallVec<DefId, 8> = SmallVec::from([def]);
        while let Some(def) = pending.pop() {
            if test(def) {
                return true;
            }
            pending.extend(self.traits_on_self(def).into_iter().filter(|&def| seen.insert(def)));
        }
        false
    }

    /// Whether the associated type `def` has `where Self: Sized`, so trait objects need not specify
    /// it.
    pub(crate) fn requires_sized_self(self, def: DefId) -> bool {
        let is_sized = |def| self.as_lang_item(def) == Some(LangItem::Sized);
        self.traits_on_self(def)
            .into_iter()
            .any(|bound| self.any_supertrait_or_self(bound, is_sized))
    }

    /// The type and the value of the constant `def`, if `const_fold` computes it.
    pub(crate) fn const_value(self, def: DefId) -> Option<Scalar> {
        if let Some(local) = self.local_crate_of(def) {
            return local.const_value(def);
        }
        match self.db[def].kind {
            ItemKind::Const(constant) => Some((constant.ty, constant.value?)),
            _ => None,
        }
    }

    /// The traits in the `Self: Trait` bounds of a trait or a trait item.
    fn traits_on_self(self, def: DefId) -> SmallVec<DefId, 4> {
        match self.local_crate_of(def) {
            Some(local) => local.traits_on_self(def).into(),
            None => {
                let bounds = self.self_bounds(&self.db[def].clauses);
                bounds.filter_map(|bound| Some(bound.as_trait(self.db)?.def)).collect()
            }
        }
    }

    /// The `clauses` that are `Self: Trait` or that failed to lower.
    fn self_bounds(self, clauses: &[Clause]) -> impl Iterator<Item = Predicate> {
        let db = self.db;
        clauses.iter().map(|clause| clause.predicate).filter(move |&predicate| {
            let subject = predicate.as_trait(db).map(|bound| db[bound.self_ty(db)]);
            matches!(subject, Some(TyKind::Param(param)) if param.index == 0)
                || crate::bounds::unknown_clause_reason(db, db[predicate]).is_some()
        })
    }
}
