//! The items that goals are generated from: those that another crate can name on stable Rust.

use std::collections::BTreeMap;

use core_ir::{
    CrateId, Db, DefId, FloatTy, ItemFlags, ItemKind, LangItem, Polarity, PredicateKind, TyKind,
    TypeFlags, TypeFoldable, Walk,
};

#[derive(Default)]
pub(super) struct ItemPool {
    /// Structs, enums, unions and type aliases.
    pub(super) types: Vec<DefId>,
    /// Those of `types` that have type parameters.
    pub(super) generic_types: Vec<DefId>,
    pub(super) traits: Vec<DefId>,
    /// Those of `traits` that the solver has rules for.
    pub(super) built_in_traits: Vec<DefId>,
    /// The impls of each of `traits`, and the trait impls for each of `types`.
    impls: BTreeMap<DefId, Vec<DefId>>,
}

impl ItemPool {
    pub(super) fn new(db: &Db, crates: &[CrateId]) -> Self {
        let mut pool = Self::default();
        for def in crates.iter().flat_map(|&krate| db.defs_of(krate)) {
            pool.add_item(db, def);
        }
        pool
    }

    pub(super) fn impls_of(&self, def: DefId) -> &[DefId] {
        self.impls.get(&def).map_or(&[], Vec::as_slice)
    }

    fn add_item(&mut self, db: &Db, def: DefId) {
        let item = &db[def];
        match &item.kind {
            ItemKind::Adt(_) | ItemKind::TypeAlias(_) if is_nameable(db, def) => {
                self.types.push(def);
                if db[db.identity_args(def)].iter().any(|arg| arg.as_ty().is_some()) {
                    self.generic_types.push(def);
                }
            }
            ItemKind::Trait(_) if is_nameable(db, def) => {
                self.traits.push(def);
                if item.flags.intersects(ItemFlags::AUTO_TRAIT | ItemFlags::PAREN_SUGAR)
                    || matches!(
                        item.lang_item,
                        Some(LangItem::Sized | LangItem::Copy | LangItem::Clone)
                    )
                {
                    self.built_in_traits.push(def);
                }
            }
            ItemKind::Impl(details) if details.polarity == Polarity::Positive => {
                let Some(trait_ref) = details.trait_ref else { return };
                if is_nameable(db, trait_ref.def) && is_writable(db, trait_ref.args) {
                    self.impls.entry(trait_ref.def).or_default().push(def);
                    if let TyKind::Adt(adt, _) = db[details.self_ty] {
                        self.impls.entry(adt).or_default().push(def);
                    }
                }
            }
            _ => {}
        }
    }
}

/// Whether `def` has a path whose every segment is public, stable and not `#[doc(hidden)]`.
pub(super) fn is_nameable(db: &Db, def: DefId) -> bool {
    let parent = db
        .export_of(def)
        .map(|export| export.module)
        .or_else(|| db[def].parent.filter(|&parent| db[parent].as_trait().is_some()));
    !db[def].flags.intersects(ItemFlags::UNSTABLE | ItemFlags::HIDDEN)
        && parent.map_or(def == def.krate().root(), |parent| is_nameable(db, parent))
}

/// Whether `value` can be written in stable Rust, with default arguments omitted.
pub(super) fn is_writable(db: &Db, value: impl TypeFoldable) -> bool {
    let mut is_writable = true;
    db.walk(value, TypeFlags::empty(), |term, _| {
        let Some(ty) = term.as_ty() else { return Walk::Skip };
        is_writable &= match db[ty] {
            TyKind::Adt(def, args) => {
                let mut written = db.all_params_of(def).zip(&db[args]);
                is_writable &= is_nameable(db, def)
                    && written.all(|((_, parameter), &arg)| {
                        parameter.default() == Some(arg) || self::is_writable(db, arg)
                    });
                return Walk::Skip;
            }
            TyKind::Alias(alias) | TyKind::Rigid(alias) => is_nameable(db, alias.def),
            TyKind::Dyn(bounds, _) => db[bounds].iter().all(|&bound| match db[bound] {
                PredicateKind::Trait(trait_ref) => is_nameable(db, trait_ref.def),
                _ => true,
            }),
            TyKind::Never
            | TyKind::Float(FloatTy::F16 | FloatTy::F128)
            | TyKind::Foreign(_)
            | TyKind::FnDef(..)
            | TyKind::Infer(..)
            | TyKind::Unknown(_)
            | TyKind::Error(_) => false,
            _ => true,
        };
        Walk::Descend
    });
    is_writable
}
