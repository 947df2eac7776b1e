//! Generates random goals.
//!
//! A random type seldom implements a random trait, so most goals start from an impl, whose
//! arguments are generated from the impls of their own bounds.

mod types;

use core_ir::{
    AssocKind, Binder, Const, ConstKind, CrateId, Db, DefId, GenericArg, ItemFlags, LangItem, List,
    Param, Predicate, PredicateKind, Region, RegionKind, TraitRef, Ty, TyKind, TypeFlags,
    TypeFoldable,
};
use core_solve::implied_outlives_bounds;
use solver_core::Context;

use super::case::{Case, Requirement};
use super::item_pool::{ItemPool, is_nameable, is_writable};

/// The maximum nesting depth of types.
const MAX_DEPTH: u32 = 3;

pub(super) struct Generator<'a> {
    context: &'a Context,
    db: &'a Db,
    items: ItemPool,
    rng: fastrand::Rng,
    scope: Scope,
}

/// The generics of the goal that is being generated.
#[derive(Default)]
struct Scope {
    parameters: Vec<(GenericArg, &'static str)>,
    assumptions: Vec<Requirement>,
    /// The trait and projection predicates among the assumptions, with the implicit ones.
    predicates: Vec<Predicate>,
    regions: Vec<Region>,
    /// Type parameters and their associated types.
    types: Vec<Ty>,
    length: Option<Const>,
    /// The number of impls that have been instantiated for this goal.
    instantiated_impl_count: u32,
}

impl<'a> Generator<'a> {
    pub(super) fn new(context: &'a Context, crates: &[CrateId], seed: u64) -> Self {
        let (items, rng) = (ItemPool::new(context.db(), crates), fastrand::Rng::with_seed(seed));
        Self { context, db: context.db(), items, rng, scope: Scope::default() }
    }

    /// Generates a case. Returns `None` if this attempt produced one that cannot be written in
    /// source.
    pub(super) fn generate_case(&mut self) -> Option<Case> {
        self.scope = Scope::default();
        if self.with_probability(40) {
            self.declare_generics();
        }
        let depth = self.rng.u32(1..=MAX_DEPTH);
        let mut goal = match self.rng.u32(..100) {
            0..6 => {
                let (subject, outlives) =
                    (self.generate_ty(depth).into(), Some(self.choose_region()));
                Requirement { subject, bounds: Vec::new(), outlives }
            }
            6..12 => self.generate_fn_requirement(depth)?,
            _ => {
                let trait_ref = self.generate_goal_trait_ref(depth)?;
                self.generate_requirement(trait_ref)?
            }
        };
        if self.with_probability(10) {
            let def = self.choose_trait();
            let trait_ref = self.generate_trait_ref(def, goal.subject.as_ty()?, 1);
            goal.bounds.extend(self.generate_requirement(trait_ref)?.bounds);
        }
        if self.with_probability(5) {
            goal.outlives = Some(self.choose_region());
        }
        self.assume_implied_bounds(&goal);
        // A few ill-formed self types are kept, to check that rustc rejects them too.
        let is_kept = self.is_well_formed(goal.subject) || self.with_probability(20);
        let Scope { parameters, assumptions, .. } = std::mem::take(&mut self.scope);
        (is_kept && is_writable(self.db, goal.subject)).then_some(Case {
            parameters,
            assumptions,
            goal,
        })
    }

    fn generate_goal_trait_ref(&mut self, depth: u32) -> Option<TraitRef> {
        let trait_ref = match self.rng.u32(..100) {
            0..25 => {
                let def = self.choose_trait();
                self.instantiate_random_impl(def, depth)?
            }
            25..55 => {
                let def = self.choose_named_type();
                self.instantiate_random_impl(def, depth)?
            }
            _ => {
                let (def, subject) = (self.choose_trait(), self.generate_ty(depth));
                return Some(self.generate_trait_ref(def, subject, 1));
            }
        };
        // Sometimes perturb the goal: the same bound on a reference to the type, or on another
        // type.
        let subject = match self.rng.u32(..100) {
            0..6 => self.generate_reference(trait_ref.self_ty(self.db)),
            6..12 => self.generate_ty(depth),
            _ => return Some(trait_ref),
        };
        trait_ref.predicate(self.db).with_self_ty(self.db, subject).as_trait(self.db)
    }

    /// Generates a function pointer type with an `Fn*` bound of the same signature. The binder of
    /// either may be instantiated with a free region.
    fn generate_fn_requirement(&mut self, depth: u32) -> Option<Requirement> {
        let db = self.db;
        let higher_ranked = self.generate_signature(depth);
        let region = self.choose_region();
        let instantiated = Binder::bind(higher_ranked.instantiate_bound_regions(db, |_| region));
        let [pointer, bound] =
            [(); 2].map(|()| if self.with_probability(70) { higher_ranked } else { instantiated });
        let subject = db.ty(TyKind::FnPtr(pointer));
        let def =
            db.lang_item(self.choose(&[LangItem::Fn, LangItem::FnMut, LangItem::FnOnce])?)?;
        let bound = bound.skip_binder();
        let trait_ref = TraitRef::new(db, def, &[subject, db.tuple(bound.inputs(db))]);
        let output = db.alias(db.lang_item(LangItem::FnOnceOutput)?, trait_ref.args);
        let output = db.predicate(PredicateKind::Projection(output, bound.output(db)));
        let bounds = vec![trait_ref.predicate(db), output];
        Some(Requirement { subject: subject.into(), bounds, outlives: None })
    }

    /// Turns `trait_ref` into a requirement, randomly adding associated type bindings and making it
    /// higher-ranked.
    fn generate_requirement(&mut self, mut trait_ref: TraitRef) -> Option<Requirement> {
        let db = self.db;
        let (&subject, rest) = db[trait_ref.args].split_first()?;
        let is_call = db[trait_ref.def].flags.contains(ItemFlags::PAREN_SUGAR);
        let has_tuple =
            rest.iter().all(|arg| matches!(arg.as_ty().map(|ty| db[ty]), Some(TyKind::Tuple(_))));
        if is_call && !has_tuple
            || !rest.iter().all(|&arg| is_writable(db, arg) && self.is_well_formed(arg))
        {
            return None;
        }
        let mut bindings = Vec::new();
        for def in self.associated_types(trait_ref.def) {
            if is_call || self.with_probability(40) {
                bindings.push((def, self.generate_assoc_value(def, trait_ref)));
            }
        }
        if self.with_probability(30) {
            let rest = rest.iter().map(|&arg| bind_regions(db, arg, |_| true));
            trait_ref.args = db.list_from([subject].into_iter().chain(rest));
        }
        let bindings = bindings.into_iter().map(|(def, value)| {
            db.predicate(PredicateKind::Projection(db.alias(def, trait_ref.args), value))
        });
        let bounds = [trait_ref.predicate(db)].into_iter().chain(bindings).collect();
        Some(Requirement { subject, bounds, outlives: None })
    }

    /// Generates a value for the associated type `def`: usually its normalized value, if it has
    /// one.
    fn generate_assoc_value(&mut self, def: DefId, trait_ref: TraitRef) -> Ty {
        let projection = self.db.ty(TyKind::Alias(self.db.alias(def, trait_ref.args)));
        match self.context.normalize(projection, self.assumptions()) {
            Ok(value) if is_writable(self.db, value) && self.with_probability(80) => value,
            _ => self.generate_sized_ty(1),
        }
    }

    fn declare_generics(&mut self) {
        let db = self.db;
        for name in ["'p", "'q"] {
            let param = self.next_param(name);
            let region = db.region(RegionKind::Param(param));
            self.scope.parameters.push((region.into(), name));
            if self.with_probability(15) {
                self.assume_outlives(region.into());
            }
            self.scope.regions.push(region);
        }
        for (name, unsized_declaration) in [("T", "T: ?Sized"), ("U", "U: ?Sized")] {
            let ty = db.ty(TyKind::Param(self.next_param(name)));
            let is_sized = self.with_probability(85);
            self.scope
                .parameters
                .push((ty.into(), if is_sized { name } else { unsized_declaration }));
            let sizedness =
                db.lang_item(if is_sized { LangItem::Sized } else { LangItem::MetaSized });
            self.scope
                .predicates
                .extend(sizedness.map(|def| TraitRef::new(db, def, &[ty]).predicate(db)));
            self.declare_type(ty, 2);
            if self.with_probability(60) {
                break;
            }
        }
        let length = db.constant(ConstKind::Param(self.next_param("N")));
        self.scope.parameters.push((length.into(), "const N: usize"));
        self.scope.length = Some(length);
    }

    /// Assumes up to `max_bounds` bounds on `ty`, a parameter or a projection, and adds it to the
    /// scope.
    fn declare_type(&mut self, ty: Ty, max_bounds: u32) {
        let db = self.db;
        for _ in 0..self.rng.u32(..=max_bounds) {
            let def = self.choose_trait();
            let trait_ref = self.generate_trait_ref(def, ty, 1);
            let Some(assumption) = self.generate_requirement(trait_ref) else { continue };
            let is_plain = assumption.bounds == [trait_ref.predicate(db)];
            self.scope.predicates.extend(&assumption.bounds);
            self.scope.assumptions.push(assumption);
            if is_plain && let Some(def) = self.choose(&self.associated_types(def)) {
                let projection = db.ty(TyKind::Alias(db.alias(def, trait_ref.args)));
                self.declare_type(projection, max_bounds - 1);
            }
        }
        if self.with_probability(40) {
            self.assume_outlives(ty.into());
        }
        self.scope.types.push(ty);
    }

    fn assume_outlives(&mut self, subject: GenericArg) {
        let outlives = Some(self.choose_region());
        self.scope.assumptions.push(Requirement { subject, bounds: Vec::new(), outlives });
    }

    /// Assumes the implied bounds of the types in `goal`, such as `T: 'p` for `&'p T`.
    fn assume_implied_bounds(&mut self, goal: &Requirement) {
        let db = self.db;
        for clause in implied_outlives_bounds(db, db.list(&goal.bounds))
            .into_iter()
            .chain(implied_outlives_bounds(db, goal.subject))
        {
            let (subject, region) = match db[clause] {
                PredicateKind::TypeOutlives(ty, region) => (GenericArg::from(ty), region),
                PredicateKind::RegionOutlives(long, short) => (long.into(), short),
                _ => continue,
            };
            let requirement = Requirement { subject, bounds: Vec::new(), outlives: Some(region) };
            let is_needed = subject.has_flags(db, TypeFlags::PARAM) && subject != region.into();
            let is_closed = !clause.has_flags(db, TypeFlags::BOUND_REGION);
            if is_needed && is_closed && !self.scope.assumptions.contains(&requirement) {
                self.scope.assumptions.push(requirement);
            }
        }
    }

    fn next_param(&self, name: &str) -> Param {
        Param { index: self.scope.parameters.len() as u32, name: self.db.symbol(name) }
    }

    /// Returns the associated types that a bound on the trait `def` can constrain.
    fn associated_types(&self, def: DefId) -> Vec<DefId> {
        let db = self.db;
        if matches!(db[def].lang_item, Some(LangItem::Fn | LangItem::FnMut | LangItem::FnOnce)) {
            return db.lang_item(LangItem::FnOnceOutput).into_iter().collect();
        }
        let types = db[def].assoc_items().iter().filter(|item| item.kind == AssocKind::Type);
        let types = types.map(|item| item.def);
        types.filter(|&def| db[def].generics.own.is_empty() && is_nameable(db, def)).collect()
    }

    fn choose_trait(&mut self) -> DefId {
        let ItemPool { traits, built_in_traits, .. } = &self.items;
        let traits = if self.rng.u32(..100) < 45 { built_in_traits } else { traits };
        traits[self.rng.usize(..traits.len())]
    }

    fn assumptions(&self) -> List<Predicate> {
        self.db.list(&self.scope.predicates)
    }

    fn is_well_formed(&self, arg: GenericArg) -> bool {
        arg.as_ty().is_none_or(|ty| self.context.find_ill_formed(ty, self.assumptions()).is_none())
    }

    fn with_probability(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    fn choose<T: Copy>(&mut self, choices: &[T]) -> Option<T> {
        self.rng.choice(choices).copied()
    }
}

/// Replaces the free regions in `value` that satisfy `should_bind` with a region bound by a binder
/// around `value`.
fn bind_regions<T: TypeFoldable>(db: &Db, value: T, should_bind: impl Fn(Region) -> bool) -> T {
    db.replace(value, TypeFlags::FREE_REGION, |arg, depth| {
        let region = arg.as_region().filter(|&region| should_bind(region));
        region.map(|_| db.region(RegionKind::Bound(depth, 0)).into())
    })
}
