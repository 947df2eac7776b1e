//! Instance resolution: the code that a call of a function with given arguments runs.
//!
//! `<Vec<u8> as Clone>::clone` names the trait's method, with the arguments `[Vec<u8>]`. Resolution
//! selects `impl<T: Clone, A: Allocator + Clone> Clone for Vec<T, A>`, and gives that impl's method
//! with the arguments `[u8, Global]`. Where the impl is built in, it gives a shim instead.

use core_ir::{
    AssocKind, Binder, ClosureArgsParts, ClosureId, ClosureKind, Db, DefId, GenericArgs,
    GenericParamKind, ItemFlags, LangItem, Polarity, Region, TraitRef, Ty, TyKind, TypeFlags,
    TypeFoldable,
};
use core_solve::{Certainty, elaborate};

use crate::context::undecided_error;
use crate::{TyCtxt, TypeError};

/// A function or a constant, with its generic arguments.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Instance {
    pub kind: InstanceKind,
    /// The arguments of the `DefId` in `kind`, or of the closure's or the coroutine's type.
    pub args: GenericArgs,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum InstanceKind {
    /// A function, a constant or a static: free, foreign, of an impl, or a trait's default.
    Item(DefId),
    /// The constructor of this tuple struct or variant.
    Constructor(DefId),
    /// A function that the compiler implements, unless it has a fallback body.
    Intrinsic(DefId),
    /// The body of a closure. The caller passes the environment as the body expects it, by value or
    /// by reference, and then a tuple of the other arguments, which the body takes one by one.
    Closure(ClosureId),
    /// `FnOnce::call_once` of a closure whose body takes a reference: runs the body, and then drops
    /// the closure.
    ClosureOnceShim(ClosureId),
    /// The body of an `async` block or function, which `Future::poll` resumes.
    Coroutine(ClosureId),
    /// This method of an `Fn` or `AsyncFn` trait, where `args[0]` is a function item or a function
    /// pointer: calls it with the elements of the tuple.
    FnPtrShim(DefId),
    /// This trait method, taken from the vtable of the trait object `args[0]`.
    Virtual(DefId),
    /// `Clone::clone`, where `args[0]` is a tuple, a closure, or a function item or pointer.
    CloneShim(DefId),
    /// This trait method, where `args[0]` has an impl from a built-in derive.
    DerivedShim(DefId),
    /// Drops the value of type `args[0]` that its argument points to.
    DropGlue,
    /// This item of another trait with a built-in impl, such as `FnPtr::addr`.
    BuiltinShim(DefId),
}

impl Instance {
    pub fn drop_glue(db: &Db, ty: Ty) -> Self {
        Self { kind: InstanceKind::DropGlue, args: db.list(&[ty.into()]) }
    }

    /// The item that it instantiates, or that contains its closure. `None` for drop glue.
    pub fn def_id(self) -> Option<DefId> {
        use InstanceKind::*;
        match self.kind {
            Item(def) | Constructor(def) | Intrinsic(def) | Virtual(def) => Some(def),
            FnPtrShim(def) | CloneShim(def) | DerivedShim(def) | BuiltinShim(def) => Some(def),
            Closure(id) | ClosureOnceShim(id) | Coroutine(id) => Some(id.owner),
            DropGlue => None,
        }
    }

    /// The instance of the body of the closure or coroutine type `ty`.
    pub fn of_closure(db: &Db, ty: Ty) -> Option<Self> {
        match db[ty] {
            TyKind::Closure(id, args) => Some(Self { kind: InstanceKind::Closure(id), args }),
            TyKind::Coroutine(id, args) => Some(Self { kind: InstanceKind::Coroutine(id), args }),
            _ => None,
        }
    }
}

impl TyCtxt<'_> {
    /// Resolves the function, constructor or constant `def` with `args`, which need not be
    /// normalized. The error is `TooGeneric` if a generic parameter decides the impl.
    pub fn resolve_instance(
        &mut self,
        def: DefId,
        args: GenericArgs,
    ) -> Result<Instance, TypeError> {
        let (db, args) = (self.db, self.normalize(args)?);
        let item = &db[def];
        let Some(trait_def) = item.parent.filter(|&parent| db[parent].as_trait().is_some()) else {
            let kind = match item.lang_item {
                Some(LangItem::DropGlue) => InstanceKind::DropGlue,
                _ if item.flags.contains(ItemFlags::INTRINSIC) => InstanceKind::Intrinsic(def),
                _ if db.variant(def).is_some() => InstanceKind::Constructor(def),
                _ => InstanceKind::Item(def),
            };
            return Ok(Instance { kind, args });
        };
        let key = (Instance { kind: InstanceKind::Item(def), args }, self.param_env);
        if let Some(&cached) = self.cache.instances.get(&key) {
            return Ok(cached);
        }
        let trait_args = db[args].get(..db[trait_def].generics.count());
        let trait_args = db.list(trait_args.ok_or(TypeError::ReferencesError)?);
        let instance =
            self.resolve_trait_item(TraitRef { def: trait_def, args: trait_args }, def, args)?;
        self.cache.instances.insert(key, instance);
        Ok(instance)
    }

    /// The `Drop::drop` of `ty`, if it has a `Drop` impl.
    pub fn resolve_destructor(&mut self, ty: Ty) -> Result<Option<Instance>, TypeError> {
        let mut types = self.type_queries();
        let method = types.lang_method(LangItem::Drop, "drop").filter(|_| types.has_destructor(ty));
        let args = self.db.list(&[ty.into()]);
        method.map(|method| self.resolve_instance(method, args)).transpose()
    }

    fn resolve_trait_item(
        &mut self,
        trait_ref: TraitRef,
        def: DefId,
        args: GenericArgs,
    ) -> Result<Instance, TypeError> {
        let db = self.db;
        if self.is_object_bound(trait_ref) {
            return Ok(Instance { kind: InstanceKind::Virtual(def), args });
        }
        if let Some(instance) = resolve_builtin_item(db, trait_ref, def, args) {
            return Ok(instance);
        }
        let impls = self.select_impls(trait_ref)?;
        let find_item = |impl_def: DefId| {
            let mut items = db[impl_def].assoc_items().iter();
            items.find(|it| it.name == db[def].name && it.kind != AssocKind::Type).map(|it| it.def)
        };
        let is_generic = trait_ref.has_flags(db, TypeFlags::TY_PARAM);
        let Some((item, impl_args)) =
            impls.iter().find_map(|&(impl_def, args)| Some((find_item(impl_def)?, args)))
        else {
            if db[def].flags.contains(ItemFlags::HAS_BODY) {
                return Ok(Instance { kind: InstanceKind::Item(def), args });
            }
            if db[impls[0].0].flags.contains(ItemFlags::DERIVED) {
                return Ok(Instance { kind: InstanceKind::DerivedShim(def), args });
            }
            let (impl_name, name) = (db.print_short(impls[0].0), &db[db[def].name]);
            return Err(TypeError::unknown(db, &format!("`{impl_name}` does not define `{name}`")));
        };
        if is_generic && db[item].flags.contains(ItemFlags::DEFAULT) {
            return Err(TypeError::TooGeneric);
        }
        // A lifetime may be early-bound in only one of the trait's method and the impl's.
        let own_args = &db[args][db[trait_ref.args].len()..];
        let mut own_args = own_args.iter().copied().filter(|arg| arg.as_region().is_none());
        let own_args = db[item].generics.own.iter().map(|param| match param.kind {
            GenericParamKind::Lifetime => Some(Region::ERASED.into()),
            _ => own_args.next(),
        });
        let args: Option<Vec<_>> =
            db[impl_args].iter().copied().map(Some).chain(own_args).collect();
        let args = db.list(&args.ok_or(TypeError::ReferencesError)?);
        Ok(Instance { kind: InstanceKind::Item(item), args })
    }

    /// Whether the self type of `trait_ref` is a trait object whose principal implies `trait_ref`.
    fn is_object_bound(&mut self, trait_ref: TraitRef) -> bool {
        let db = self.db;
        let self_ty = trait_ref.self_ty(db);
        let TyKind::Dyn(bounds, _) = db[self_ty] else { return false };
        let principal = db.principal(bounds).map(|bound| bound.with_self_ty(db, self_ty));
        elaborate(db, principal).into_iter().any(|bound| {
            let bound = bound.as_trait(db).filter(|bound| bound.def == trait_ref.def);
            let args = bound.map(|bound| Binder::bind(bound.args).instantiate_with_erased(db));
            args.and_then(|args| self.normalize(args).ok()).is_some_and(|args| {
                db.erase_all_regions(args) == db.erase_all_regions(trait_ref.args)
            })
        })
    }

    /// The impls that apply to `trait_ref` with their arguments, the most specialized first. There
    /// is at least one.
    fn select_impls(
        &mut self,
        trait_ref: TraitRef,
    ) -> Result<Vec<(DefId, GenericArgs)>, TypeError> {
        let db = self.db;
        let mut candidates = Vec::new();
        let impls = self.solver.impls(db, Some(trait_ref.def));
        impls.for_each_candidate_cached(db, &db[trait_ref.args], |def| candidates.push(def));
        let mut selected: Vec<(DefId, GenericArgs)> = Vec::new();
        for def in candidates {
            let Some(args) = self.match_impl(def, trait_ref) else { continue };
            let position = selected.iter().position(|&(other, _)| {
                self.solver.with_infer_ctxt(db, self.param_env, 0, |it| it.specializes(def, other))
            });
            selected.insert(position.unwrap_or(selected.len()), (def, self.normalize(args)?));
        }
        if selected.is_empty() { Err(undecided_error(db, trait_ref)) } else { Ok(selected) }
    }

    /// The arguments of the impl `def`, if it certainly applies to `trait_ref`.
    fn match_impl(&mut self, def: DefId, trait_ref: TraitRef) -> Option<GenericArgs> {
        let db = self.db;
        let header = db[def].as_impl().filter(|it| it.polarity == Polarity::Positive)?.trait_ref?;
        self.solver.with_infer_ctxt(db, self.param_env, 0, |infcx| {
            let args = infcx.table.fresh_args_for_item(db, def);
            let header = infcx.normalize(db.instantiate(header.args, &db[args]));
            infcx.table.unify_all(db, &db[header], &db[trait_ref.args]).ok()?;
            let clauses = db[def].clauses.iter().map(|it| db.instantiate(it.predicate, &db[args]));
            let holds = infcx.evaluate_all(clauses) == Ok(Certainty::Yes);
            let args = infcx.table.resolve(db, args);
            (holds && !args.has_flags(db, TypeFlags::TY_INFER)).then_some(args)
        })
    }
}

/// Resolves the item `def` of `trait_ref`, if the compiler provides that impl.
fn resolve_builtin_item(
    db: &Db,
    trait_ref: TraitRef,
    def: DefId,
    args: GenericArgs,
) -> Option<Instance> {
    use LangItem::{AsyncFn, AsyncFnMut, AsyncFnOnce, Fn, FnMut, FnOnce};
    use TyKind::{Closure, Coroutine, FnDef, FnPtr, Tuple};
    let self_ty = trait_ref.self_ty(db);
    let kind = match (db[trait_ref.def].lang_item?, db[self_ty]) {
        (LangItem::Clone, Tuple(_) | Closure(..) | FnDef(..) | FnPtr(_)) => {
            match db[def].flags.contains(ItemFlags::HAS_BODY) {
                true => InstanceKind::Item(def),
                false => InstanceKind::CloneShim(def),
            }
        }
        (FnOnce | AsyncFnOnce, Closure(id, args))
            if ClosureArgsParts::from_args(db, args).kind != ClosureKind::FnOnce.to_ty() =>
        {
            return Some(Instance { kind: InstanceKind::ClosureOnceShim(id), args });
        }
        (Fn | FnMut | FnOnce | AsyncFn | AsyncFnMut | AsyncFnOnce, Closure(..))
        | (LangItem::Future, Coroutine(..)) => return Instance::of_closure(db, self_ty),
        (Fn | FnMut | FnOnce | AsyncFn | AsyncFnMut | AsyncFnOnce, FnDef(..) | FnPtr(_)) => {
            InstanceKind::FnPtrShim(def)
        }
        (LangItem::FnPtr, FnPtr(_)) => InstanceKind::BuiltinShim(def),
        _ => return None,
    };
    Some(Instance { kind, args })
}
