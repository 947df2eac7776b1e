//! The properties of types that MIR building and the checks over it need. Regions are erased.

use core_ir::{
    AdtKind, ClosureArgsParts, ConstKind, Db, DefId, GenericArgs, ItemFlags, LangItem, Mutability,
    TraitRef, Ty, TyKind, TypeFlags, TypeFoldable, Variant,
};
use core_solve::{ParamEnv, Solver};
use rustc_hash::{FxHashMap, FxHashSet};

/// The most distinct types that one structural query visits. Only a type that grows as it recurses
/// reaches this.
const MAX_VISITED_TYPES: usize = 4096;
/// How deep [`TypeQueries::is_inhabited`] looks into fields.
const MAX_INHABITEDNESS_DEPTH: u32 = 64;

/// Results that the bodies of one crate share on one thread.
#[derive(Default)]
pub struct TypeCache {
    is_copy: FxHashMap<(Ty, ParamEnv), bool>,
    needs_drop: FxHashMap<(Ty, ParamEnv), bool>,
    normalized: FxHashMap<(Ty, ParamEnv), Option<Ty>>,
    /// The key has the module from which fields must be visible.
    is_inhabited: FxHashMap<(Ty, ParamEnv, Option<DefId>), bool>,
    lang_methods: FxHashMap<(LangItem, &'static str), Option<DefId>>,
    /// Whether the value of a constant item has a qualif. `None` while it is being computed.
    pub(crate) const_qualifs: FxHashMap<(DefId, crate::Qualif), Option<bool>>,
}

/// Answers queries in the parameter environment of one body.
pub struct TypeQueries<'a> {
    pub db: &'a Db,
    pub solver: &'a mut Solver,
    pub cache: &'a mut TypeCache,
    pub owner: DefId,
    /// The environment of `owner`, with erased regions and rigid opaque types.
    pub param_env: ParamEnv,
}

impl TypeQueries<'_> {
    /// Whether `types[0]: lang_item<types[1..]>` is not known to fail.
    pub fn may_implement(&mut self, lang_item: LangItem, types: &[Ty]) -> bool {
        let db = self.db;
        db.lang_item(lang_item).is_some_and(|def| {
            let goal = TraitRef::new(db, def, types).predicate(db);
            self.solver
                .with_infer_ctxt(db, self.param_env, 0, |infcx| infcx.evaluate_all([goal]).is_ok())
        })
    }

    /// An undecided goal counts as `Copy`, so that it cannot cause a false error.
    pub fn is_copy(&mut self, ty: Ty) -> bool {
        match self.db[ty] {
            TyKind::Ref(_, _, mutability) => mutability == Mutability::Not,
            TyKind::Str | TyKind::Slice(_) | TyKind::Coroutine(..) => false,
            _ if is_scalar(self.db, ty) || ty == Ty::UNIT || ty == Ty::NEVER => true,
            _ if let Some(&cached) = self.cache.is_copy.get(&(ty, self.param_env)) => cached,
            _ => {
                let is_copy = self.may_implement(LangItem::Copy, &[ty]);
                self.cache.is_copy.insert((ty, self.param_env), is_copy);
                is_copy
            }
        }
    }

    /// Whether `ty` is an ADT with a `Drop` impl. `Box` has one.
    pub fn has_destructor(&mut self, ty: Ty) -> bool {
        self.solver.has_destructor(self.db, ty)
    }

    /// Whether dropping a value of `ty` may run code.
    pub fn needs_drop(&mut self, ty: Ty) -> bool {
        if is_scalar(self.db, ty) || matches!(self.db[ty], TyKind::Ref(..)) || ty == Ty::UNIT {
            return false;
        }
        let key = (ty, self.param_env);
        self.cache.needs_drop.get(&key).copied().unwrap_or_else(|| {
            let needs_drop = self.compute_needs_drop(ty);
            self.cache.needs_drop.insert(key, needs_drop);
            needs_drop
        })
    }

    fn compute_needs_drop(&mut self, ty: Ty) -> bool {
        let db = self.db;
        let (mut pending, mut visited) = (vec![ty], FxHashSet::default());
        while let Some(ty) = pending.pop() {
            if !visited.insert(ty) {
                continue;
            }
            match db[ty] {
                _ if visited.len() > MAX_VISITED_TYPES || self.has_destructor(ty) => return true,
                TyKind::Adt(def, _) if db[def].lang_item == Some(LangItem::ManuallyDrop) => {}
                TyKind::Adt(def, args) => {
                    let adt = db[def].as_adt().filter(|adt| adt.kind != AdtKind::Union);
                    for field in adt.into_iter().flat_map(|adt| adt.fields()) {
                        pending.extend(self.instantiate(field.ty, args));
                    }
                }
                TyKind::Array(_, length) if matches!(db[length], ConstKind::Value(_, 0)) => {}
                TyKind::Array(element, _) | TyKind::Slice(element) => pending.push(element),
                TyKind::Tuple(fields) => pending.extend(&db[fields]),
                TyKind::Closure(_, args) => {
                    pending.push(ClosureArgsParts::from_args(db, args).tupled_upvars);
                }
                TyKind::Coroutine(..) | TyKind::Dyn(..) => return true,
                TyKind::Param(_) | TyKind::Rigid(_) if !self.is_copy(ty) => return true,
                _ => {}
            }
        }
        false
    }

    /// `ty` with `args` substituted, normalized and erased. `None` if an alias is undecided.
    pub fn instantiate(&mut self, ty: Ty, args: GenericArgs) -> Option<Ty> {
        let db = self.db;
        let ty = db.erase_regions(db.instantiate(ty, &db[args]));
        if !ty.has_flags(db, TypeFlags::ALIAS) {
            return Some(ty);
        }
        let Self { solver, param_env, .. } = self;
        *self.cache.normalized.entry((ty, *param_env)).or_insert_with(|| {
            solver.normalize_fully(db, *param_env, ty).map(|ty| db.erase_regions(ty))
        })
    }

    /// The method `name` of the trait `lang_item`.
    pub fn lang_method(&mut self, lang_item: LangItem, name: &'static str) -> Option<DefId> {
        let db = self.db;
        *self.cache.lang_methods.entry((lang_item, name)).or_insert_with(|| {
            let items = db[db.lang_item(lang_item)?].assoc_items();
            items.iter().find(|item| &db[item.name] == name).map(|item| item.def)
        })
    }

    /// Whether `ty` may have a value, as far as the body can see: private fields and the
    /// `#[non_exhaustive]` types of other crates count as inhabited.
    pub fn is_inhabited(&mut self, ty: Ty) -> bool {
        self.is_inhabited_at(ty, 0)
    }

    /// The same for one variant of the ADT `adt` with the arguments `args`.
    pub fn is_variant_inhabited(
        &mut self,
        adt: DefId,
        variant: &Variant,
        args: GenericArgs,
    ) -> bool {
        self.is_variant_inhabited_at(adt, variant, args, 0)
    }

    fn is_inhabited_at(&mut self, ty: Ty, depth: u32) -> bool {
        let db = self.db;
        match db[ty] {
            TyKind::Never => false,
            _ if depth == MAX_INHABITEDNESS_DEPTH => true,
            TyKind::Tuple(fields) => {
                db[fields].iter().all(|&it| self.is_inhabited_at(it, depth + 1))
            }
            TyKind::Array(element, length) => {
                !matches!(db[length], ConstKind::Value(_, 1..))
                    || self.is_inhabited_at(element, depth + 1)
            }
            TyKind::Adt(def, args) => {
                let module = db.ancestors(self.owner).find(|&def| db[def].as_module().is_some());
                let key = (ty, self.param_env, module);
                if let Some(&cached) = self.cache.is_inhabited.get(&key) {
                    return cached;
                }
                // A type that contains itself is an error, and counts as inhabited meanwhile.
                self.cache.is_inhabited.insert(key, true);
                let is_inhabited = db[def].as_adt().is_none_or(|adt| {
                    adt.kind == AdtKind::Union
                        || self.is_foreign_non_exhaustive(def) && adt.kind == AdtKind::Enum
                        || adt
                            .variants
                            .iter()
                            .any(|it| self.is_variant_inhabited_at(def, it, args, depth + 1))
                });
                self.cache.is_inhabited.insert(key, is_inhabited);
                is_inhabited
            }
            _ => true,
        }
    }

    fn is_variant_inhabited_at(
        &mut self,
        adt: DefId,
        variant: &Variant,
        args: GenericArgs,
        depth: u32,
    ) -> bool {
        let (db, owner) = (self.db, self.owner);
        let is_enum = adt != variant.def;
        let mut visible =
            variant.fields.iter().filter(|it| is_enum || db.is_visible(it.visibility, owner));
        visible.all(|field| {
            self.instantiate(field.ty, args).is_none_or(|ty| self.is_inhabited_at(ty, depth))
        })
    }

    /// Whether `def` is `#[non_exhaustive]` and belongs to another crate than the body.
    pub fn is_foreign_non_exhaustive(&self, def: DefId) -> bool {
        def.krate() != self.owner.krate() && self.db[def].flags.contains(ItemFlags::NON_EXHAUSTIVE)
    }
}

pub(crate) fn is_union(db: &Db, ty: Ty) -> bool {
    matches!(db[ty], TyKind::Adt(def, _) if db[def].as_adt().is_some_and(|it| it.kind == AdtKind::Union))
}

/// Whether the built-in operators apply to `ty`.
pub fn is_scalar(db: &Db, ty: Ty) -> bool {
    use TyKind::*;
    matches!(db[ty], Bool | Char | Int(_) | Float(_) | RawPtr(..) | FnPtr(_) | FnDef(..))
}
