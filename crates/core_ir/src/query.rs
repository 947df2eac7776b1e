//! Queries that need only an item and its parents, and no trait solving.

use crate::{
    AliasKind, AliasTy, Binder, Clause, Db, DefId, FnSig, GenericArgs, ItemKind, TraitRef, Ty,
    TyKind, Variant, VariantShape, Visibility,
};

impl Db {
    /// `def` and its parents, up to the crate root.
    pub fn ancestors(&self, def: DefId) -> impl Iterator<Item = DefId> {
        std::iter::successors(Some(def), |&def| self[def].parent)
    }

    /// Whether an item with `visibility` is accessible from inside `from`.
    pub fn is_visible(&self, visibility: Visibility, from: DefId) -> bool {
        match visibility {
            Visibility::Public => true,
            Visibility::Restricted(module) => {
                module.krate() == from.krate() && self.ancestors(from).any(|def| def == module)
            }
        }
    }

    /// `def` if it is a trait, or else the trait whose generics it inherits.
    pub fn trait_of(&self, mut def: DefId) -> Option<DefId> {
        loop {
            let item = &self[def];
            if let ItemKind::Trait(_) = item.kind {
                return Some(def);
            }
            def = item.generics.parent?;
        }
    }

    /// The clauses that a use of `def` must satisfy, starting with those of its parents. A trait
    /// and its associated items require `Self: Trait`.
    pub fn clauses_of(&self, def: DefId) -> impl Iterator<Item = Clause> {
        self.generic_scopes(def).flat_map(|scope| {
            let item = &self[scope];
            let implemented = item.as_trait().map(|_| Clause {
                predicate: TraitRef { def: scope, args: self.identity_args(scope) }.predicate(self),
                span: item.span,
            });
            implemented.into_iter().chain(item.clauses.iter().copied())
        })
    }

    /// The ADT and the variant data of the struct, union or enum variant `def`.
    pub fn variant(&self, def: DefId) -> Option<(DefId, &Variant)> {
        let item = &self[def];
        let (adt, position) = match item.kind {
            ItemKind::Variant(position) => (item.parent?, position as usize),
            _ => (def, 0),
        };
        let variant = self[adt].as_adt()?.variants.get(position)?;
        (variant.def == def).then_some((adt, variant))
    }

    /// The variant of the ADT type `ty` at `index`. A struct or a union has only variant 0.
    pub fn variant_at(&self, ty: Ty, index: u32) -> Option<&Variant> {
        let TyKind::Adt(def, _) = self[ty] else { return None };
        self[def].as_adt()?.variants.get(index as usize)
    }

    /// The signature of a function, or of the constructor of a tuple struct or variant.
    pub fn signature_of(&self, def: DefId) -> Option<Binder<FnSig>> {
        if let Some(function) = self[def].as_function() {
            return Some(function.signature);
        }
        let (adt, variant) = self.variant(def)?;
        (variant.shape == VariantShape::Tuple).then(|| {
            let output = self.ty(TyKind::Adt(adt, self.identity_args(adt)));
            let inputs = variant.fields.iter().map(|field| field.ty);
            Binder::bind(FnSig::rust(self.list_from(inputs.chain([output]))))
        })
    }

    /// The type that `def` declares or has, with identity arguments.
    pub fn type_of(&self, def: DefId) -> Option<Ty> {
        let args = || self.identity_args(def);
        Some(match &self[def].kind {
            ItemKind::Adt(_) => self.ty(TyKind::Adt(def, args())),
            ItemKind::ForeignType => self.ty(TyKind::Foreign(def)),
            ItemKind::Function(_) => self.ty(TyKind::FnDef(def, args())),
            ItemKind::Opaque(_) => self.ty(TyKind::Alias(self.alias(def, args()))),
            ItemKind::Impl(details) => details.self_ty,
            ItemKind::Const(constant) => constant.ty,
            ItemKind::AssocType(details) => details.value?,
            &ItemKind::Static(ty, _) | &ItemKind::TypeAlias(ty) => ty,
            ItemKind::Module(_)
            | ItemKind::Variant(_)
            | ItemKind::Trait(_)
            | ItemKind::TraitAlias
            | ItemKind::Macro(_) => return None,
        })
    }

    /// The associated type or opaque type `def` applied to `args`.
    pub fn alias(&self, def: DefId, args: GenericArgs) -> AliasTy {
        let in_trait = self.trait_of(def).is_some();
        AliasTy {
            kind: if in_trait { AliasKind::Projection } else { AliasKind::Opaque },
            def,
            args,
        }
    }
}
