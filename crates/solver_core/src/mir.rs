//! Runtime MIR for tools: that of an item as it is written, and that of an instance.

use std::sync::Arc;

use core_eval::{Instance, InstanceKind, TyCtxt, TypeError};
use core_ir::mir::{BasicBlock, Body, BodyKind, ItemMir, Local};
use core_ir::{
    ClosureId, DefId, Diagnostic, DiagnosticKind, GenericArgs, List, Predicate, Ty, TypeFoldable,
};
use core_mir::coroutine::compute_suspension_points;
use core_mir::{BuildError, TypeQueries};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::Context;
use crate::eval::{EvalError, EvalErrorKind};
use crate::mir_checks::build_checked_mir;

/// The most items whose MIR is kept. An instance usually needs one that was built recently.
const MAX_CACHED_ITEMS: usize = 4096;

#[derive(Default)]
pub(crate) struct MirCache(Mutex<FxHashMap<DefId, Arc<RuntimeMir>>>);

struct RuntimeMir {
    mir: ItemMir,
    /// By the index of a coroutine and a block that yields.
    saved_locals: FxHashMap<(u32, BasicBlock), Vec<Local>>,
}

/// One body, with the substitution to apply to its types.
pub struct MirView<'a, 'tcx> {
    pub body: &'a Body,
    /// The where-clauses that give the parameters of the substituted types their meaning.
    pub assumptions: List<Predicate>,
    item: Option<&'a RuntimeMir>,
    tcx: &'a mut TyCtxt<'tcx>,
    /// `None` if the types stay as they are written.
    args: Option<GenericArgs>,
    error: Option<TypeError>,
}

impl MirView<'_, '_> {
    /// `value`, a term of the body, with the instance's arguments. An error fails the whole view.
    pub fn instantiate<T: TypeFoldable>(&mut self, value: T) -> T {
        let Some(args) = self.args else { return value };
        let result = self.tcx.instantiate(value, args);
        self.unwrap_or_fail(result, value)
    }

    /// The type of the discriminants of the enum `def`, and their values truncated to it. An error
    /// fails the whole view.
    pub fn discriminants_of(&mut self, def: DefId) -> (Ty, Vec<u128>) {
        let adt = self.tcx.db[def].as_adt();
        let ty = adt.map_or(Ty::USIZE, |adt| Ty::int(core_eval::discriminant_type_of(adt)));
        let result = self.tcx.layout_of(ty).and_then(|layout| {
            let values = self.tcx.discriminants_of(def)?.into_iter();
            Ok(values.map(|value| layout.size.truncate(value)).collect())
        });
        (ty, self.unwrap_or_fail(result, Vec::new()))
    }

    /// The locals that the coroutine stores while it is suspended at the end of `block`.
    pub fn saved_locals(&self, block: BasicBlock) -> &[Local] {
        let key = closure_index_of(self.tcx.db, self.body).map(|index| (index, block));
        let saved = self.item.zip(key).and_then(|(item, key)| item.saved_locals.get(&key));
        saved.map_or(&[], Vec::as_slice)
    }

    fn unwrap_or_fail<T>(&mut self, result: Result<T, TypeError>, fallback: T) -> T {
        result.inspect_err(|&error| self.error = self.error.or(Some(error))).unwrap_or(fallback)
    }
}

impl Context {
    /// The closures and coroutines in the body of `owner` that are constructed somewhere.
    pub fn closures_of(&self, owner: DefId) -> Result<Vec<ClosureId>, EvalError> {
        let Some(item) = self.runtime_mir(owner)? else { return Ok(Vec::new()) };
        let constructed = (0..).zip(&item.mir.closures).filter(|(_, body)| body.is_some());
        Ok(constructed.map(|(index, _)| ClosureId { owner, index }).collect())
    }

    /// Reads the generic body of `owner`, or of its closure with the index `closure`. `None` if
    /// there is no such body in a crate with source.
    pub fn read_item_mir<T>(
        &self,
        owner: DefId,
        closure: Option<u32>,
        read: impl FnOnce(&mut MirView<'_, '_>) -> T,
    ) -> Result<Option<T>, EvalError> {
        self.read_source_mir(owner, closure, None, self.clauses_in_scope(owner), read)
    }

    /// Reads the body of `instance`, whose arguments are well-formed under `assumptions`.
    pub fn read_instance_mir<T>(
        &self,
        instance: Instance,
        assumptions: List<Predicate>,
        read: impl FnOnce(&mut MirView<'_, '_>) -> T,
    ) -> Result<Option<T>, EvalError> {
        let (owner, closure) = match instance.kind {
            InstanceKind::Item(def) => (def, None),
            InstanceKind::Closure(id) | InstanceKind::Coroutine(id) => (id.owner, Some(id.index)),
            _ => {
                let result = self.with_tcx(instance, assumptions, |tcx| {
                    let Some(body) = &tcx.build_shim(instance)? else { return Ok(None) };
                    let args = Some(GenericArgs::EMPTY);
                    MirView { body, assumptions, item: None, tcx, args, error: None }.read(read)
                });
                return result.map_err(|error| self.describe_instance_error(instance, error));
            }
        };
        self.read_source_mir(owner, closure, Some(instance), assumptions, read)
    }

    /// Checks the invariants of the runtime MIR of `owner` and of its closures.
    pub fn validate_mir(&self, owner: DefId) -> Result<(), EvalError> {
        let Some(item) = self.runtime_mir(owner)? else { return Ok(()) };
        let mut bodies = item.mir.closures.iter().flatten().chain([&item.mir.root]);
        let result = bodies.try_for_each(|body| core_mir::validate_body(&self.db, body));
        result.map_err(|BuildError { reason, span }| {
            self.describe_body_error(owner, &Diagnostic::unchecked(reason, span))
        })
    }

    fn read_source_mir<T>(
        &self,
        owner: DefId,
        closure: Option<u32>,
        instance: Option<Instance>,
        assumptions: List<Predicate>,
        read: impl FnOnce(&mut MirView<'_, '_>) -> T,
    ) -> Result<Option<T>, EvalError> {
        let Some(item) = self.runtime_mir(owner)? else { return Ok(None) };
        let body = match closure {
            Some(index) => item.mir.closures.get(index as usize).and_then(Option::as_ref),
            None => Some(&item.mir.root),
        };
        let Some(body) = body else { return Ok(None) };
        let args = instance.map(|instance| instance.args);
        let result = self.with_tcx((owner, instance), assumptions, |tcx| {
            MirView { body, assumptions, item: Some(&item), tcx, args, error: None }.read(read)
        });
        result.map_err(|error| match instance {
            Some(instance) => self.describe_instance_error(instance, error),
            None => self.describe_type_error("build the MIR of", self.print(owner), error),
        })
    }

    fn describe_instance_error(&self, instance: Instance, error: TypeError) -> EvalError {
        let name = self.print_instance(instance, core_ir::PathStyle::Name);
        self.describe_type_error("instantiate", name, error)
    }

    fn runtime_mir(&self, owner: DefId) -> Result<Option<Arc<RuntimeMir>>, EvalError> {
        if let Some(cached) = self.mir_cache.0.lock().get(&owner) {
            return Ok(Some(cached.clone()));
        }
        let db = &self.db;
        let Some(krate) = self.source_crate(owner.krate())? else { return Ok(None) };
        let Some(typed) = krate.checker.typed_body(db, owner) else { return Ok(None) };
        if let Some(error) = typed.diagnostics().find(|it| it.kind != DiagnosticKind::Warning) {
            return Err(self.describe_body_error(owner, error));
        }
        let result = self.with_eval_cache(|cache| {
            krate.checker.with_body_solver(db, owner, |solver, param_env| {
                let mut types =
                    TypeQueries { db, solver, cache: &mut cache.types, owner, param_env };
                let mut errors = Vec::new();
                let mut mir =
                    build_checked_mir(&mut types, &typed.body, &typed.results, &mut errors)
                        .ok_or_else(|| self.describe_body_error(owner, &errors[0]))?;
                core_mir::lower_to_runtime_mir(&mut types, &mut mir);
                let saved_locals = compute_saved_locals(&mut types, &mir);
                Ok::<_, EvalError>(Arc::new(RuntimeMir { mir, saved_locals }))
            })
        })?;
        let mut cache = self.mir_cache.0.lock();
        if cache.len() == MAX_CACHED_ITEMS {
            cache.clear();
        }
        cache.insert(owner, result.clone());
        Ok(Some(result))
    }

    fn describe_body_error(&self, owner: DefId, error: &Diagnostic) -> EvalError {
        let file = &self.db[error.span.file];
        let (name, line) = (self.print(owner), file.line_column(error.span.start).line);
        let cause = error.format_message(self.source_crates.options.path_formatter);
        EvalError {
            kind: match error.kind {
                DiagnosticKind::Error => EvalErrorKind::Invalid,
                _ => EvalErrorKind::Unknown,
            },
            message: format!("cannot build the MIR of `{name}`: {}:{line}: {cause}", file.path),
        }
    }
}

impl MirView<'_, '_> {
    fn read<T>(mut self, read: impl FnOnce(&mut Self) -> T) -> Result<Option<T>, TypeError> {
        let value = read(&mut self);
        self.error.map_or(Ok(Some(value)), Err)
    }
}

fn compute_saved_locals(
    types: &mut TypeQueries<'_>,
    mir: &ItemMir,
) -> FxHashMap<(u32, BasicBlock), Vec<Local>> {
    let mut saved_locals = FxHashMap::default();
    for (index, body) in (0..).zip(&mir.closures) {
        let points = body.iter().flat_map(|it| compute_suspension_points(types, it));
        saved_locals.extend(points.map(|point| ((index, point.block), point.saved_locals)));
    }
    saved_locals
}

fn closure_index_of(db: &core_ir::Db, body: &Body) -> Option<u32> {
    match body.kind {
        BodyKind::Coroutine { ty } if let core_ir::TyKind::Coroutine(id, _) = db[ty] => {
            Some(id.index)
        }
        _ => None,
    }
}
