//! Generates random types and generic arguments.

use core_ir::{
    Binder, ConstKind, DefId, FnSig, GenericArg, GenericParamKind, ItemFlags, LangItem, Mutability,
    Param, PredicateKind, Region, RegionKind, Safety, TraitRef, Ty, TyKind, TypeFlags, Walk,
};

use super::{Generator, bind_regions};
use crate::differential::item_pool::{is_nameable, is_writable};

/// The number of attempts to generate a type before falling back to `u8`.
const MAX_ATTEMPTS: usize = 4;

/// The limit on impls instantiated per goal. Each bound of an impl for a long tuple leads to more
/// impls, so generation might not terminate otherwise.
const MAX_IMPLS: u32 = 60;

const PRIMITIVES: &[&str] =
    &["bool", "char", "u8", "u16", "u32", "u64", "usize", "i8", "i32", "i128", "f32", "f64"];

/// Array lengths on both sides of 12 and 32, the limits of the standard library's impls.
const LENGTHS: &[u64] = &[0, 1, 2, 3, 12, 13, 32, 33];

impl Generator<'_> {
    /// Generates a well-formed type that is `Sized`.
    pub(super) fn generate_sized_ty(&mut self, depth: u32) -> Ty {
        self.retry_until_writable(|this| {
            let ty = this.generate_unchecked_ty(depth)?;
            // An array is well-formed only if its element is `Sized`.
            let array = this.db.ty(TyKind::Array(ty, this.db.usize_const(1)));
            this.is_well_formed(array.into()).then_some(ty)
        })
    }

    /// Generates a well-formed type that may be unsized.
    pub(super) fn generate_ty(&mut self, depth: u32) -> Ty {
        self.retry_until_writable(|this| {
            let ty = match this.rng.u32(..100) {
                0..3 => Ty::STR,
                3..8 => this.db.ty(TyKind::Slice(this.generate_sized_ty(depth.saturating_sub(1)))),
                8..18 => this.generate_dyn_ty(depth.saturating_sub(1))?,
                _ => this.generate_unchecked_ty(depth)?,
            };
            this.is_well_formed(ty.into()).then_some(ty)
        })
    }

    pub(super) fn choose_region(&mut self) -> Region {
        let position = self.rng.usize(..=self.scope.regions.len());
        self.scope.regions.get(position).copied().unwrap_or(Region::STATIC)
    }

    pub(super) fn generate_reference(&mut self, pointee: Ty) -> Ty {
        let (region, mutability) = (self.choose_region(), self.choose_mutability());
        self.db.ty(TyKind::Ref(region, pointee, mutability))
    }

    pub(super) fn choose_named_type(&mut self) -> DefId {
        let items = &self.items;
        let defs = if self.rng.bool() { &items.generic_types } else { &items.types };
        defs[self.rng.usize(..defs.len())]
    }

    /// Generates a reference to the trait `def` with the self type `subject` and random arguments.
    pub(super) fn generate_trait_ref(&mut self, def: DefId, subject: Ty, depth: u32) -> TraitRef {
        let db = self.db;
        if db[def].flags.contains(ItemFlags::PAREN_SUGAR) {
            let inputs = self.generate_types(2, depth);
            return TraitRef::new(db, def, &[subject, db.tuple(&inputs)]);
        }
        TraitRef { def, args: db.list(&self.generate_args(def, &[(0, subject.into())], depth)) }
    }

    /// Instantiates a random impl of the trait `def`, or for the type `def`, with random arguments.
    pub(super) fn instantiate_random_impl(&mut self, def: DefId, depth: u32) -> Option<TraitRef> {
        let db = self.db;
        self.scope.instantiated_impl_count += 1;
        if self.scope.instantiated_impl_count > MAX_IMPLS {
            return None;
        }
        let impl_def = *self.rng.choice(self.items.impls_of(def))?;
        let header = db[impl_def].as_impl()?.trait_ref?;
        // A parameter that is used as an allocator or a hasher takes that type's default argument.
        let mut given = Vec::new();
        db.walk(header.args, TypeFlags::TY_PARAM, |term, _| {
            if let Some(TyKind::Adt(adt, args)) = term.as_ty().map(|ty| db[ty]) {
                for ((_, parameter), arg) in db.all_params_of(adt).zip(&db[args]) {
                    if let Some(TyKind::Param(param)) = arg.as_ty().map(|ty| db[ty])
                        && let Some(default) = parameter.default()
                        && !db.any(default, TypeFlags::PARAM, |_| true)
                    {
                        given.push((param.index, default));
                    }
                }
            }
            Walk::Descend
        });
        Some(db.instantiate(header, &self.generate_args(impl_def, &given, depth.saturating_sub(1))))
    }

    /// Generates a signature that may have a late-bound lifetime.
    pub(super) fn generate_signature(&mut self, depth: u32) -> Binder<FnSig> {
        let db = self.db;
        let index = u32::MAX - self.scope.regions.len() as u32;
        let bound = db.region(RegionKind::Param(Param { index, name: db.symbol("'bound") }));
        self.scope.regions.push(bound);
        let mut types = self.generate_types(2, depth.saturating_sub(1));
        if self.with_probability(50) {
            let pointee = self.choose(&[Ty::U8, Ty::STR]).unwrap_or(Ty::U8);
            types.push(db.ty(TyKind::Ref(bound, pointee, self.choose_mutability())));
        }
        // The output may only have a bound lifetime that the inputs have.
        let is_bound =
            db.any(db.list(&types), TypeFlags::REGION_PARAM, |term| term == bound.into());
        let outer = self.scope.regions.len() - 1;
        self.scope.regions.truncate(outer + usize::from(is_bound));
        types.push(match types.last() {
            Some(&input) if self.with_probability(30) => input,
            _ => self.generate_sized_ty(depth.saturating_sub(1)),
        });
        self.scope.regions.truncate(outer);
        let mut signature =
            FnSig::rust(bind_regions(db, db.list(&types), |region| region == bound));
        if self.with_probability(8) {
            signature.safety = Safety::Unsafe;
        }
        if self.with_probability(8) {
            signature.abi = db.symbol("C");
        }
        Binder::bind(signature)
    }

    fn retry_until_writable(&mut self, mut generate: impl FnMut(&mut Self) -> Option<Ty>) -> Ty {
        let db = self.db;
        (0..MAX_ATTEMPTS)
            .find_map(|_| generate(self).filter(|&ty| is_writable(db, ty)))
            .unwrap_or(Ty::U8)
    }

    fn generate_unchecked_ty(&mut self, depth: u32) -> Option<Ty> {
        let db = self.db;
        if self.with_probability(if depth == 0 { 60 } else { 15 })
            && let Some(&ty) = self.rng.choice(&self.scope.types)
        {
            return Some(ty);
        }
        let Some(inner) = depth.checked_sub(1) else {
            return match self.choose_named_type() {
                def if db[def].generics.count() == 0 && self.with_probability(80) => {
                    db.type_of(def)
                }
                _ => Ty::primitive(self.choose(PRIMITIVES)?),
            };
        };
        Some(match self.rng.u32(..100) {
            0..14 => {
                let pointee = self.generate_ty(inner);
                self.generate_reference(pointee)
            }
            14..17 => db.ty(TyKind::RawPtr(self.generate_ty(inner), self.choose_mutability())),
            17..25 => db.tuple(&self.generate_types(3, inner)),
            25..31 => db.ty(TyKind::Array(
                self.generate_sized_ty(inner),
                self.generate_const(Ty::USIZE).as_const()?,
            )),
            31..37 => db.ty(TyKind::FnPtr(self.generate_signature(depth))),
            37..45 => self.generate_projection(depth)?,
            45..60 => {
                let common = [LangItem::Box, LangItem::Vec, LangItem::Option, LangItem::Pin];
                let def = db.lang_item(self.choose(&common)?)?;
                self.instantiate_named_type(def, inner)?
            }
            _ => {
                let def = self.choose_named_type();
                self.instantiate_named_type(def, inner)?
            }
        })
    }

    fn instantiate_named_type(&mut self, def: DefId, depth: u32) -> Option<Ty> {
        Some(self.db.instantiate(self.db.type_of(def)?, &self.generate_args(def, &[], depth)))
    }

    fn generate_projection(&mut self, depth: u32) -> Option<Ty> {
        let (def, associated) = (0..4 * MAX_ATTEMPTS).find_map(|_| {
            let def = self.choose_trait();
            let own =
                self.associated_types(def).into_iter().find(|&ty| self.db[ty].parent == Some(def));
            Some((def, own.filter(|_| !self.db[def].flags.contains(ItemFlags::PAREN_SUGAR))?))
        })?;
        let trait_ref = self.instantiate_random_impl(def, depth)?;
        Some(self.db.ty(TyKind::Alias(self.db.alias(associated, trait_ref.args))))
    }

    fn generate_dyn_ty(&mut self, depth: u32) -> Option<Ty> {
        let db = self.db;
        let def = self.choose_trait();
        // `()` is a placeholder for `Self` until the bounds are generated.
        let trait_ref = self.generate_trait_ref(def, Ty::UNIT, depth);
        let mut bounds = self.generate_requirement(trait_ref)?.bounds;
        let is_complete = bounds.len() == 1 + self.associated_types(def).len();
        let inherits_types = db[def].supertraits().iter().any(|clause| {
            clause.predicate.as_trait(db).is_some_and(|parent| {
                db[parent.def]
                    .assoc_items()
                    .iter()
                    .any(|item| db[item.def].as_assoc_type().is_some())
            })
        });
        let has_hidden_types = db[def]
            .assoc_items()
            .iter()
            .any(|item| !is_nameable(db, item.def) && db[item.def].as_assoc_type().is_some());
        if !is_complete || has_hidden_types || inherits_types && bounds.len() == 1 {
            return None;
        }
        for auto_trait in [LangItem::Send, LangItem::Sync, LangItem::Unpin] {
            if self.with_probability(25) {
                bounds
                    .push(TraitRef::new(db, db.lang_item(auto_trait)?, &[Ty::UNIT]).predicate(db));
            }
        }
        bounds.iter_mut().for_each(|bound| *bound = bound.with_self_ty(db, Ty::DYN_SELF));
        Some(db.dyn_ty(&bounds, self.choose_region()))
    }

    /// Generates arguments for the parameters of `def`, except those that are `given` by index.
    fn generate_args(
        &mut self,
        def: DefId,
        given: &[(u32, GenericArg)],
        depth: u32,
    ) -> Vec<GenericArg> {
        let db = self.db;
        let mut args = Vec::new();
        for (index, parameter) in db.all_params_of(def) {
            let given = given.iter().find(|&&(position, _)| position == index).map(|&(_, arg)| arg);
            let default = parameter.default().map(|default| db.instantiate(default, &args));
            let default =
                default.filter(|&default| !is_writable(db, default) || self.with_probability(75));
            args.push(given.or(default).unwrap_or_else(|| {
                match parameter.kind {
                    GenericParamKind::Lifetime => self.choose_region().into(),
                    GenericParamKind::Const { ty, .. } => self.generate_const(ty),
                    _ => self
                        .generate_type_arg(def, parameter.to_arg(db, index).expect_ty(), depth)
                        .into(),
                }
            }));
        }
        args
    }

    /// Generates a type for `parameter` of `def` that is likely to satisfy one of its bounds.
    fn generate_type_arg(&mut self, def: DefId, parameter: Ty, depth: u32) -> Ty {
        let db = self.db;
        let traits = db[def].clauses.iter().filter_map(|clause| match db[clause.predicate] {
            PredicateKind::Trait(bound) if bound.self_ty(db) == parameter => Some(bound.def),
            _ => None,
        });
        let mut traits: Vec<_> = traits.collect();
        let is_sized = traits.iter().any(|&def| db[def].lang_item == Some(LangItem::Sized));
        traits.retain(|&def| is_nameable(db, def) && db[def].lang_item != Some(LangItem::Sized));
        match self.choose(&traits) {
            Some(def) if db[def].flags.contains(ItemFlags::PAREN_SUGAR) => {
                db.ty(TyKind::FnPtr(self.generate_signature(depth)))
            }
            Some(def) if self.with_probability(if depth == 0 { 50 } else { 75 }) => self
                .retry_until_writable(|this| {
                    let ty = this.instantiate_random_impl(def, depth)?.self_ty(db);
                    this.is_well_formed(ty.into()).then_some(ty)
                }),
            _ if is_sized => self.generate_sized_ty(depth),
            _ => self.generate_ty(depth),
        }
    }

    fn generate_const(&mut self, ty: Ty) -> GenericArg {
        let value = if ty == Ty::USIZE { self.choose(LENGTHS) } else { self.choose(&[0, 1]) };
        let literal = self.db.constant(ConstKind::Value(ty, value.unwrap_or_default().into()));
        let parameter = self.scope.length.filter(|_| ty == Ty::USIZE && self.with_probability(30));
        parameter.unwrap_or(literal).into()
    }

    fn generate_types(&mut self, max_count: usize, depth: u32) -> Vec<Ty> {
        (0..self.rng.usize(..=max_count)).map(|_| self.generate_sized_ty(depth)).collect()
    }

    fn choose_mutability(&mut self) -> Mutability {
        if self.with_probability(30) { Mutability::Mut } else { Mutability::Not }
    }
}
