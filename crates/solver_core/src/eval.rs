//! Layouts, discriminants and instances for tools.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use core_eval::{EvalCache, Instance, InstanceKind, TyAndLayout, TyCtxt, TypeError};
use core_ir::{
    Db, DefId, GenericArgs, ItemKind, List, Predicate, Ty, TyKind, TypeFlags, TypeFoldable,
};
use parking_lot::Mutex;

use crate::mentioned_defs::MentionedDefs;
use crate::{Argument, Context, Goal, LoadError, TermError, TermErrorKind, Verdict};

/// Why a body, an instance, a layout or a value is not available.
#[derive(Clone, Debug)]
pub struct EvalError {
    pub kind: EvalErrorKind,
    pub message: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum EvalErrorKind {
    TooGeneric,
    /// rustc rejects the program.
    Invalid,
    Unknown,
    /// A crate could not be loaded.
    Load,
}

/// The caches that no thread is using.
#[derive(Default)]
pub(crate) struct EvalCachePool(Mutex<Vec<EvalCache>>);

impl From<Arc<LoadError>> for EvalError {
    fn from(error: Arc<LoadError>) -> Self {
        Self { kind: EvalErrorKind::Load, message: error.to_string() }
    }
}

impl Context {
    pub fn layout_of(
        &self,
        ty: Ty,
        assumptions: List<Predicate>,
    ) -> Result<TyAndLayout, EvalError> {
        let result = self.with_tcx(ty, assumptions, |tcx| tcx.layout_of(ty));
        result.map_err(|it| self.describe_type_error("compute the layout of", self.print(ty), it))
    }

    /// The integer type of the tag of `layout`, which has several variants.
    pub fn tag_type_of(&self, layout: &TyAndLayout) -> Option<Ty> {
        let tag = self.with_tcx(layout.ty, List::EMPTY, |tcx| tcx.field_layout(layout, 0));
        tag.ok().map(|tag| tag.ty)
    }

    /// The normalized types of the fields of the variant `index` of the ADT `ty`.
    pub fn field_types_of(
        &self,
        ty: Ty,
        index: u32,
        assumptions: List<Predicate>,
    ) -> Result<Option<Vec<Ty>>, EvalError> {
        let db = &self.db;
        let result = self.with_tcx(ty, assumptions, |tcx| {
            let ty = tcx.normalize(ty)?;
            let (TyKind::Adt(_, args), Some(variant)) = (db[ty], db.variant_at(ty, index)) else {
                return Ok(None);
            };
            let fields = variant.fields.iter().map(|field| tcx.instantiate(field.ty, args));
            fields.collect::<Result<_, _>>().map(Some)
        });
        result.map_err(|it| self.describe_type_error("normalize the fields of", self.print(ty), it))
    }

    /// The sign-extended discriminant of the enum variant `def`, with its type.
    pub fn discriminant_of(&self, def: DefId) -> Result<Option<(Ty, u128)>, EvalError> {
        let db = &self.db;
        let (&ItemKind::Variant(index), Some(parent)) = (&db[def].kind, db[def].parent) else {
            return Ok(None);
        };
        let values = self.with_tcx(def, List::EMPTY, |tcx| tcx.discriminants_of(parent));
        let values = values.map_err(|error| {
            self.describe_type_error("compute the discriminant of", self.print(def), error)
        })?;
        let ty = db[parent].as_adt().map(|adt| Ty::int(core_eval::discriminant_type_of(adt)));
        Ok(ty.zip(values.get(index as usize).copied()))
    }

    /// Resolves the function, constructor or constant `def` with `args`.
    pub fn resolve_instance(
        &self,
        def: DefId,
        args: GenericArgs,
        assumptions: List<Predicate>,
    ) -> Result<Instance, EvalError> {
        let unresolved = Instance { kind: InstanceKind::Item(def), args };
        let result = self.with_tcx(unresolved, assumptions, |tcx| tcx.resolve_instance(def, args));
        result.map_err(|error| {
            let name = self.print_instance(unresolved, core_ir::PathStyle::Name);
            self.describe_type_error("resolve", name, error)
        })
    }

    /// The arguments `given` for the function, constructor, constant or static `def`, which must be
    /// able to satisfy its where-clauses.
    pub fn apply_value(&self, def: DefId, given: &[Argument]) -> Result<GenericArgs, TermError> {
        let db = &self.db;
        let is_constant = matches!(db[def].kind, ItemKind::Const(_) | ItemKind::Static(..));
        if !is_constant && db.signature_of(def).is_none() {
            return Err(self.wrong_item_error(def, "a function, a constant or a static"));
        }
        let args = self.complete_arguments(def, given)?;
        if !args.has_flags(db, TypeFlags::TY_PARAM) {
            let clauses = db.erase_regions(db.instantiate(self.clauses_in_scope(def), &db[args]));
            let goal = Goal::new(List::EMPTY, clauses);
            if self.prove(goal).verdict == Verdict::No {
                let message = self.summarize_failure(goal).unwrap_or_default();
                return Err(TermError { kind: TermErrorKind::IllFormed, message });
            }
        }
        Ok(args)
    }

    /// The sign-extended value of the integer type `ty` that has the low bits of `bits`.
    pub fn wrap_integer(&self, bits: u128, ty: Ty) -> u128 {
        match self.db[ty] {
            TyKind::Int(int) if int.is_signed() => {
                let size = core_eval::abi::Size::from_bits(int.bits(self.scope.pointer_bits));
                size.sign_extend(bits).cast_unsigned()
            }
            _ => bits,
        }
    }

    /// `ty` with its regions erased, its aliases normalized and its opaque types revealed.
    pub fn reveal_type(&self, ty: Ty, assumptions: List<Predicate>) -> Result<Ty, EvalError> {
        let result = self.with_tcx(ty, assumptions, |tcx| tcx.normalize(ty));
        result.map_err(|error| self.describe_type_error("normalize", self.print(ty), error))
    }

    /// Whether dropping a value of the revealed type `ty` may run code.
    pub fn needs_drop(&self, ty: Ty, assumptions: List<Predicate>) -> bool {
        self.with_tcx(ty, assumptions, |tcx| tcx.needs_drop(ty))
    }

    /// The where-clauses of `def` and of its parents.
    pub fn clauses_in_scope(&self, def: DefId) -> List<Predicate> {
        self.db.list_from(self.db.clauses_of(def).map(|clause| clause.predicate))
    }

    /// Runs `work` in a context that assumes `assumptions`, and sees the impls relevant to `query`.
    pub(crate) fn with_tcx<T>(
        &self,
        query: impl MentionedDefs,
        assumptions: List<Predicate>,
        work: impl FnOnce(&mut TyCtxt<'_>) -> T,
    ) -> T {
        let db = &self.db;
        self.with_solver((query, assumptions), |solver| {
            let param_env = solver.param_env(db, &db[assumptions]);
            self.with_eval_cache(|cache| work(&mut TyCtxt { db, solver, cache, param_env }))
        })
    }

    pub(crate) fn with_eval_cache<T>(&self, work: impl FnOnce(&mut EvalCache) -> T) -> T {
        let mut cache = self.eval_caches.0.lock().pop().unwrap_or_default();
        let result = work(&mut cache);
        // A cancelled goal overflows, and the cache may have recorded that.
        if !self.cancellation_flag().load(Ordering::Relaxed) {
            self.eval_caches.0.lock().push(cache);
        }
        result
    }

    pub(crate) fn describe_type_error(
        &self,
        action: &str,
        subject: String,
        error: TypeError,
    ) -> EvalError {
        EvalError {
            kind: match error {
                TypeError::TooGeneric => EvalErrorKind::TooGeneric,
                TypeError::Unknown(_) => EvalErrorKind::Unknown,
                _ => EvalErrorKind::Invalid,
            },
            message: format!("cannot {action} `{subject}`: {}", error.reason(&self.db)),
        }
    }
}

impl MentionedDefs for Instance {
    fn for_each_def(self, db: &Db, found: &mut impl FnMut(DefId)) {
        self.def_id().for_each_def(db, found);
        let types = db[self.args].iter().filter_map(|arg| arg.as_ty());
        types.for_each(|ty| ty.for_each_def(db, found));
    }
}

/// The part of `assumptions` that can matter to `value`: none, unless it has a generic parameter.
pub fn restrict_assumptions(
    db: &Db,
    value: impl TypeFoldable,
    assumptions: List<Predicate>,
) -> List<Predicate> {
    if value.has_flags(db, TypeFlags::TY_PARAM) { assumptions } else { List::EMPTY }
}
