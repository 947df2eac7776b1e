//! Transforms the types and predicates of one item into those of another: instantiates their
//! parameters, and replaces the items that they mention.

use core_ir::{
    AliasKind, AliasTy, CachedTypeInfo, Db, DefId, FoldCtxt, GenericArg, GenericArgs, GenericParam,
    GenericParamKind, ItemKind, List, Param, Predicate, PredicateKind, RegionKind, Symbol,
    TraitRef, Ty, TyKind, TypeFlags, TypeFoldable, TypeFolder, ensure_sufficient_stack, sym,
};
use rustc_hash::FxHashMap;

use crate::Context;

/// Any value that `stable_api` lets a tool transform.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum AnyTerm {
    Ty(Ty),
    Predicates(List<Predicate>),
    Args(GenericArgs),
}

impl Context {
    /// The generic parameters in scope in `def`, followed by its late-bound lifetimes.
    pub fn all_parameters(&self, def: DefId) -> Vec<GenericParam> {
        let (db, span) = (&self.db, self.db[def].span);
        let late = db[def].as_function().into_iter().flat_map(|it| &it.late_lifetimes);
        let (kind, may_dangle) = (GenericParamKind::Lifetime, false);
        let late = late.map(|&name| GenericParam { name, span, kind, may_dangle });
        db.all_params_of(def).map(|(_, &param)| param).chain(late).collect()
    }

    /// An early-bound parameter for each of [`Self::all_parameters`], with a distinct name that can
    /// be declared in source.
    pub fn placeholder_args(&self, def: DefId) -> GenericArgs {
        let (db, params) = (&self.db, self.all_parameters(def));
        let mut names: Vec<Symbol> = params.iter().map(|param| param.name).collect();
        db.list_from((0..).zip(params).map(|(index, param): (u32, _)| {
            let base_name = match param.kind {
                GenericParamKind::ImplTrait => "Arg",
                _ if param.name == sym::elided_lifetime => "'r",
                _ if param.name == sym::self_type => "This",
                _ if names[..index as usize].contains(&param.name) => &db[param.name],
                _ => return param.to_arg(db, index),
            };
            let numbered = (2..).map(|number| db.symbol(&format!("{base_name}{number}")));
            let mut candidates = [db.symbol(base_name)].into_iter().chain(numbered);
            let name = candidates.find(|name| !names.contains(name)).unwrap_or(param.name);
            names[index as usize] = name;
            GenericParam { name, ..param }.to_arg(db, index)
        }))
    }

    /// Instantiates `term` with `args`, which are for [`Self::all_parameters`] of `def`.
    pub fn instantiate_term(&self, term: AnyTerm, def: DefId, args: GenericArgs) -> AnyTerm {
        let db = &self.db;
        let (early, late) = db[args].split_at(db[def].generics.count());
        db.replace(db.instantiate(term, early), TypeFlags::LATE_REGION, |arg, _| {
            let RegionKind::Late(Param { index, .. }) = db[arg.as_region()?] else { return None };
            late.get(index as usize).copied()
        })
    }

    /// Replaces the types in `term` for which `replacement` returns `Some`, outermost first.
    pub fn replace_types(
        &self,
        term: AnyTerm,
        mut replacement: impl FnMut(Ty) -> Option<Ty>,
    ) -> AnyTerm {
        let replace = |arg: GenericArg| {
            replacement(arg.as_ty().filter(|&ty| ty != Ty::DYN_SELF)?).map(GenericArg::from)
        };
        replace_all(&self.db, term, replace)
    }

    /// Replaces each ADT, trait and associated type in `term` with its `counterpart`, if it has one
    /// that takes the same arguments and has defaults for its other parameters.
    pub fn map_items(
        &self,
        term: AnyTerm,
        counterpart: &mut dyn FnMut(DefId) -> Option<DefId>,
    ) -> AnyTerm {
        let db = &self.db;
        let mut mapper = ItemMapper { db, counterpart, mapped: FxHashMap::default() };
        match db.unnormalize(term) {
            AnyTerm::Ty(ty) => AnyTerm::Ty(mapper.map_ty(ty)),
            AnyTerm::Predicates(all) => AnyTerm::Predicates(db.list(&mapper.map_predicates(all))),
            AnyTerm::Args(args) => AnyTerm::Args(mapper.map_args(args)),
        }
    }

    /// The associated type `def` of the trait reference in `bound`, with the last of `args` as its
    /// own arguments.
    pub fn project(&self, bound: Predicate, def: DefId, args: GenericArgs) -> Option<Ty> {
        let db = &self.db;
        let trait_ref = bound.as_trait(db).filter(|it| db[def].parent == Some(it.def))?;
        db[def].as_assoc_type().filter(|_| !trait_ref.has_escaping_regions(db))?;
        let own = db[args].get(db[args].len().checked_sub(db[def].generics.own.len())?..)?;
        let args = append_defaults(db, def, [&db[trait_ref.args], own].concat())?;
        Some(db.ty(TyKind::Alias(db.alias(def, db.list(&args)))))
    }

    /// The item bounds of the opaque type or projection `ty`, for its arguments.
    pub fn alias_bounds(&self, ty: Ty) -> Vec<Predicate> {
        let db = &self.db;
        let (TyKind::Alias(alias) | TyKind::Rigid(alias)) = db[ty] else { return Vec::new() };
        let bounds = db[alias.def].bounds().iter();
        bounds.map(|bound| db.instantiate(bound.predicate, &db[alias.args])).collect()
    }
}

struct ItemMapper<'a> {
    db: &'a Db,
    counterpart: &'a mut dyn FnMut(DefId) -> Option<DefId>,
    mapped: FxHashMap<Ty, Ty>,
}

impl ItemMapper<'_> {
    fn map_args(&mut self, args: GenericArgs) -> GenericArgs {
        let db = self.db;
        db.list_from(
            db[args].iter().map(|&arg| arg.as_ty().map_or(arg, |it| self.map_ty(it).into())),
        )
    }

    fn map_ty(&mut self, ty: Ty) -> Ty {
        if let Some(&mapped) = self.mapped.get(&ty) {
            return mapped;
        }
        let db = self.db;
        let mapped = ensure_sufficient_stack(|| match db[ty] {
            TyKind::Adt(def, args) => {
                let args = self.map_args(args);
                self.map_adt(def, &db[args]).unwrap_or_else(|| db.ty(TyKind::Adt(def, args)))
            }
            TyKind::Foreign(def) => self.map_adt(def, &[]).unwrap_or(ty),
            TyKind::Alias(alias) => db.ty(TyKind::Alias(self.map_alias(alias))),
            TyKind::Dyn(bounds, region) => db.dyn_ty(&self.map_predicates(bounds), region),
            _ => replace_all(db, ty, |arg| {
                arg.as_ty().filter(|&part| part != ty).map(|part| self.map_ty(part).into())
            }),
        });
        self.mapped.insert(ty, mapped);
        mapped
    }

    fn map_adt(&mut self, def: DefId, args: &[GenericArg]) -> Option<Ty> {
        let (db, new) = (self.db, (self.counterpart)(def)?);
        let (ItemKind::Adt(_) | ItemKind::TypeAlias(_) | ItemKind::ForeignType) = db[new].kind
        else {
            return None;
        };
        Some(db.instantiate(db.type_of(new)?, &append_defaults(db, new, args.to_vec())?))
    }

    fn map_alias(&mut self, alias: AliasTy) -> AliasTy {
        let (db, args) = (self.db, self.map_args(alias.args));
        let mut map = || {
            db[alias.def].as_assoc_type().filter(|_| alias.kind == AliasKind::Projection)?;
            let def =
                (self.counterpart)(alias.def).filter(|&it| db[it].as_assoc_type().is_some())?;
            let (inherited, own) = db[args].split_at(db[alias.def].generics.parent_count as usize);
            let inherited = append_defaults(db, db.trait_of(def)?, inherited.to_vec())?;
            let args = db.list(&append_defaults(db, def, [&inherited, own].concat())?);
            Some(AliasTy { def, args, ..alias })
        };
        map().unwrap_or(AliasTy { args, ..alias })
    }

    fn map_predicates(&mut self, predicates: List<Predicate>) -> Vec<Predicate> {
        let db = self.db;
        let map = |&predicate: &Predicate| match db[predicate] {
            PredicateKind::Trait(TraitRef { def, args }) => {
                let args = self.map_args(args);
                let new = (self.counterpart)(def).filter(|&new| db[new].as_trait().is_some());
                let mapped = new.and_then(|def| {
                    Some(TraitRef {
                        def,
                        args: db.list(&append_defaults(db, def, db[args].to_vec())?),
                    })
                });
                mapped.unwrap_or(TraitRef { def, args }).predicate(db)
            }
            PredicateKind::Projection(alias, value) => {
                db.predicate(PredicateKind::Projection(self.map_alias(alias), self.map_ty(value)))
            }
            _ => replace_all(db, predicate, |arg| Some(self.map_ty(arg.as_ty()?).into())),
        };
        db[predicates].iter().map(map).collect()
    }
}

/// `args` followed by the defaults of the other parameters of `def`. `None` if an argument has the
/// wrong kind, or if there are too many or too few.
fn append_defaults(db: &Db, def: DefId, mut args: Vec<GenericArg>) -> Option<Vec<GenericArg>> {
    for (index, param) in db.all_params_of(def) {
        match args.get(index as usize) {
            Some(arg) if arg.has_same_kind(param.to_arg(db, index)) => {}
            Some(_) => return None,
            None => args.push(db.instantiate(param.default()?, &args)),
        }
    }
    (args.len() == db[def].generics.count()).then_some(args)
}

/// [`Db::replace`] for every term, including those that have no flag.
fn replace_all<T: TypeFoldable>(
    db: &Db,
    value: T,
    mut replacement: impl FnMut(GenericArg) -> Option<GenericArg>,
) -> T {
    db.replace(value, TypeFlags::empty(), |arg, _| replacement(arg))
}

impl TypeFoldable for AnyTerm {
    fn fold_with<F: TypeFolder>(self, fold: &mut FoldCtxt<'_, F>) -> Self {
        match self {
            Self::Ty(ty) => Self::Ty(ty.fold_with(fold)),
            Self::Predicates(predicates) => Self::Predicates(predicates.fold_with(fold)),
            Self::Args(args) => Self::Args(args.fold_with(fold)),
        }
    }

    fn type_info(self, db: &Db) -> CachedTypeInfo {
        match self {
            Self::Ty(ty) => ty.type_info(db),
            Self::Predicates(predicates) => predicates.type_info(db),
            Self::Args(args) => args.type_info(db),
        }
    }
}
