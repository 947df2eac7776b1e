//! Calls and the call stack. The interpreter recurses for each call, since nothing unwinds.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use core_ir::mir::{self, Body, ItemMir, Local, LocalInfo, RETURN_PLACE};
use core_ir::{
    AdtKind, ClosureId, Db, DefId, GenericArgs, ItemFlags, ItemKind, LangItem, Mutability, Ty,
    TyKind, ensure_sufficient_stack,
};
use rustc_hash::FxHashMap;

use super::layouts::LayoutId;
use super::operator::Overflow;
use super::place::{LocalState, MemoryPlace, Operand, Place};
use super::scalar::Immediate;
use super::step::Operands;
use super::{
    EvalError, EvalErrorKind, EvalResult, FrameInfo, MAX_STACK_DEPTH, Machine, unsupported,
};
use crate::library::{LibraryFunction, classify_library_function};
use crate::{GlobalAlloc, Instance, InstanceKind};

#[derive(Default)]
pub(super) struct CallStack {
    frames: Vec<Frame>,
    /// The locals of all frames.
    pub(super) locals: Vec<LocalState>,
}

struct Frame {
    function: Rc<Function>,
    first_local: usize,
}

/// A body with its generic arguments.
pub(super) struct Function {
    pub(super) mir: Arc<ItemMir>,
    body: BodyId,
    pub(super) args: GenericArgs,
    pub(super) overflow: Overflow,
    /// Whether a `Drop` terminator may have to do something.
    pub(super) may_run_destructors: bool,
    /// Computed on first use: a local that is never reached need not have a layout.
    local_layouts: Box<[Cell<Option<LayoutId>>]>,
    has_started: Cell<bool>,
}

#[derive(Clone, Copy)]
pub(super) enum BodyId {
    Root,
    Closure(u32),
    Promoted(u32),
}

#[derive(Default)]
pub(super) struct FunctionCache {
    /// By the type of the function item.
    callees: FxHashMap<Ty, Callee>,
    by_instance: FxHashMap<Instance, Callee>,
    items: FxHashMap<(DefId, GenericArgs), Rc<Function>>,
}

#[derive(Clone)]
enum Callee {
    Body(Rc<Function>),
    /// Takes the environment, and a tuple of the other arguments.
    Closure(Rc<Function>),
    /// Calls its first argument, or what that refers to, with the elements of the second.
    FnPtrShim,
    /// Of the variant with this index.
    Constructor(u32),
    Intrinsic(DefId, GenericArgs),
    Library(LibraryFunction, GenericArgs),
}

impl CallStack {
    fn frame(&self) -> &Frame {
        self.frames.last().expect("MIR runs in a frame")
    }

    pub(super) fn function(&self) -> &Function {
        &self.frame().function
    }
}

impl BodyId {
    fn find_in(self, mir: &ItemMir) -> Option<&Body> {
        match self {
            Self::Root => Some(&mir.root),
            Self::Closure(index) => mir.closures.get(index as usize)?.as_ref(),
            Self::Promoted(index) => mir.promoted.get(index as usize),
        }
    }
}

impl Function {
    fn body(&self) -> &Body {
        self.body.find_in(&self.mir).expect("a function is prepared only for an existing body")
    }
}

impl Machine<'_> {
    pub(super) fn load_item(&mut self, def: DefId, args: GenericArgs) -> EvalResult<Rc<Function>> {
        if let Some(cached) = self.functions.items.get(&(def, args)) {
            return Ok(cached.clone());
        }
        let mir = self.provider.mir_for_ctfe(def)?;
        let function = Rc::new(self.prepare_function(mir, BodyId::Root, args)?);
        self.functions.items.insert((def, args), function.clone());
        Ok(function)
    }

    pub(super) fn prepare_function(
        &self,
        mir: Arc<ItemMir>,
        id: BodyId,
        args: GenericArgs,
    ) -> EvalResult<Function> {
        let db = self.db;
        let body = id.find_in(&mir).ok_or_else(|| unsupported("a closure without MIR"))?;
        let owner = body.owner;
        let is_checked =
            db[owner].as_function().is_none() || self.provider.has_overflow_checks(owner);
        let header = &db[owner.krate()];
        Ok(Function {
            body: id,
            args,
            overflow: if is_checked { Overflow::Panic } else { Overflow::Wrap },
            may_run_destructors: header.has_feature(db, "const_destruct")
                && !header.has_feature(db, "staged_api"),
            local_layouts: body.local_decls.iter().map(|_| Cell::new(None)).collect(),
            has_started: Cell::new(false),
            mir,
        })
    }

    /// Runs a body without arguments, and returns its result in an allocation that is never freed.
    pub(super) fn eval_to_allocation(
        &mut self,
        function: &Rc<Function>,
    ) -> EvalResult<MemoryPlace> {
        let layout = self.layout_with_args(function.body()[RETURN_PLACE].ty, function.args)?;
        if self[layout].layout.is_unsized() {
            return Err(EvalErrorKind::AlreadyReported.into());
        }
        let result = MemoryPlace::new(self.allocate_for(layout)?, layout);
        self.run_function(function, &[], Place::Memory(result), true)?;
        Ok(result)
    }

    pub(super) fn local_place(&mut self, local: Local) -> EvalResult<Place> {
        let Frame { function, first_local } = self.stack.frame();
        let index = first_local + local.index();
        if let Some(layout) = function.local_layouts[local.index()].get() {
            return Ok(Place::Local(index, layout));
        }
        let layout = self.layout_with_args(function.body()[local].ty, function.args)?;
        self.stack.function().local_layouts[local.index()].set(Some(layout));
        Ok(Place::Local(index, layout))
    }

    /// Makes `local` uninitialized, and frees its allocation.
    pub(super) fn reset_local(&mut self, local: Local) {
        let index = self.stack.frame().first_local + local.index();
        if let LocalState::Memory(id) =
            std::mem::replace(&mut self.stack.locals[index], LocalState::Uninit)
        {
            self.memory.deallocate(id);
        }
    }

    /// Calls a function item or a function pointer.
    pub(super) fn call_operand(
        &mut self,
        callee: Operand,
        args: &[Operand],
        destination: Place,
    ) -> EvalResult<()> {
        let ty = self[callee.layout()].ty;
        let callee = match self.db[ty] {
            _ if let Some(cached) = self.functions.callees.get(&ty) => cached.clone(),
            TyKind::FnDef(def, generic_args) => {
                let instance = self.query(|tcx| tcx.resolve_instance(def, generic_args))?;
                let callee = self.resolve_callee(instance)?;
                self.functions.callees.insert(ty, callee.clone());
                callee
            }
            _ => {
                let pointer = self.read_pointer(callee)?;
                match self.global_at(pointer) {
                    Some(&GlobalAlloc::Function(instance)) => self.resolve_callee(instance)?,
                    _ => {
                        return Err(EvalError::invalid(
                            "calling a pointer that is not a function pointer",
                        ));
                    }
                }
            }
        };
        self.call_callee(callee, args, destination)
    }

    fn resolve_callee(&mut self, instance: Instance) -> EvalResult<Callee> {
        if let Some(cached) = self.functions.by_instance.get(&instance) {
            return Ok(cached.clone());
        }
        let (db, args) = (self.db, instance.args);
        let callee = match instance.kind {
            InstanceKind::Item(def) if let Some(function) = classify_library_function(db, def) => {
                Callee::Library(function, args)
            }
            InstanceKind::Item(def) if is_const_fn(db, def) => {
                Callee::Body(self.load_item(def, args)?)
            }
            // Const checking reports the call.
            InstanceKind::Item(_) => return Err(EvalErrorKind::AlreadyReported.into()),
            InstanceKind::Constructor(def) => match db[def].kind {
                ItemKind::Variant(index) => Callee::Constructor(index),
                _ => Callee::Constructor(0),
            },
            InstanceKind::Intrinsic(def) => Callee::Intrinsic(def, args),
            InstanceKind::Closure(ClosureId { owner, index }) => {
                let mir = self.provider.mir_for_ctfe(owner)?;
                Callee::Closure(Rc::new(self.prepare_function(
                    mir,
                    BodyId::Closure(index),
                    args,
                )?))
            }
            InstanceKind::FnPtrShim(_) => Callee::FnPtrShim,
            InstanceKind::DropGlue => Callee::Library(LibraryFunction::DropInPlace, args),
            _ => return Err(unsupported("a call of a virtual or built-in method")),
        };
        self.functions.by_instance.insert(instance, callee.clone());
        Ok(callee)
    }

    fn call_callee(
        &mut self,
        callee: Callee,
        args: &[Operand],
        destination: Place,
    ) -> EvalResult<()> {
        match (callee, args) {
            (Callee::Body(function), _) => self.run_function(&function, args, destination, false),
            (Callee::Constructor(variant), _) => {
                self.write_aggregate(variant, 0, args, destination)
            }
            (Callee::Intrinsic(def, generic_args), _) => {
                if self.eval_intrinsic(
                    &self.db[self.db[def].name],
                    generic_args,
                    args,
                    destination,
                )? {
                    return Ok(());
                }
                if !self.db[def].flags.contains(ItemFlags::CONST) {
                    return Err(unsupported(format_args!(
                        "the intrinsic `{}`",
                        &self.db[self.db[def].name]
                    )));
                }
                let fallback = self.load_item(def, generic_args)?;
                self.run_function(&fallback, args, destination, false)
            }
            (Callee::Library(function, generic_args), _) => {
                self.call_library_function(function, generic_args, args, destination)
            }
            (Callee::Closure(function), &[environment, tuple]) => {
                self.with_untupled(tuple, |this, mut args| {
                    args.insert(0, environment);
                    this.run_function(&function, &args, destination, false)
                })
            }
            (Callee::FnPtrShim, &[mut callee, tuple]) => {
                if let TyKind::Ref(..) = self.db[self[callee.layout()].ty] {
                    callee = Operand::Memory(self.deref_pointer(callee)?);
                }
                self.with_untupled(tuple, |this, args| {
                    this.call_operand(callee, &args, destination)
                })
            }
            _ => Err(unsupported("a closure that is called through a function pointer")),
        }
    }

    /// Runs `call` on the fields of `tuple`.
    pub(super) fn with_untupled(
        &mut self,
        tuple: Operand,
        call: impl FnOnce(&mut Self, Operands) -> EvalResult<()>,
    ) -> EvalResult<()> {
        self.with_memory(tuple, |this, tuple| {
            let indices = 0..this[tuple.layout].layout.fields.count();
            let fields = indices.map(|index| this.project_field(tuple, index).map(Operand::Memory));
            let fields = fields.collect::<EvalResult<_>>()?;
            call(this, fields)
        })
    }

    /// If `is_in_place`, `destination` is a whole allocation, which becomes the return place.
    fn run_function(
        &mut self,
        function: &Rc<Function>,
        args: &[Operand],
        destination: Place,
        is_in_place: bool,
    ) -> EvalResult<()> {
        let body = function.body();
        self.count_steps(1)?;
        if self.stack.frames.len() >= self.db[self.root.krate()].recursion_limit as usize {
            return Err(EvalError::invalid(
                "reached the configured maximum number of stack frames",
            ));
        }
        if self.stack.frames.len() >= MAX_STACK_DEPTH {
            return Err(EvalError::unknown(format!(
                "evaluation exceeds the limit of {MAX_STACK_DEPTH} nested calls"
            )));
        }
        if args.len() != body.arg_count {
            return Err(unsupported(
                "a call with another number of arguments than its callee takes",
            ));
        }
        let first_local = self.stack.locals.len();
        self.stack.locals.resize(first_local + body.local_decls.len(), LocalState::Uninit);
        self.stack.frames.push(Frame { function: function.clone(), first_local });
        let mut span = body.span;
        let result = ensure_sufficient_stack(|| {
            if !function.has_started.replace(true) {
                self.eval_required_constants(body, &mut span)?;
            }
            for (local, &arg) in body.args().zip(args) {
                let parameter = self.local_place(local)?;
                self.copy_operand(arg, parameter)?;
            }
            if is_in_place && let Some(id) = self.force_allocation(destination)?.pointer.alloc_id()
            {
                self.stack.locals[first_local] = LocalState::Memory(id);
                self.run_body(body, &mut span)?;
                self.stack.locals[first_local] = LocalState::Uninit;
                return Ok(());
            }
            self.run_body(body, &mut span)?;
            let result = self.local_place(RETURN_PLACE)?;
            let result = self.place_to_operand(result)?;
            self.copy_operand(result, destination)
        });
        // A constant or a promoted of the library may refer to any local that is still live.
        let keeps_locals = is_in_place && self.db.is_from_metadata(body.owner.krate());
        for (state, declaration) in self.stack.locals.drain(first_local..).zip(&body.local_decls) {
            if let LocalState::Memory(id) = state
                && declaration.info != LocalInfo::Promoted
                && !keeps_locals
            {
                self.memory.deallocate(id);
            }
        }
        self.stack.frames.pop();
        result.map_err(|error| error.with_frame(FrameInfo { owner: body.owner, span }))
    }

    /// A constant that fails makes every body that mentions it fail, even in code that does not run.
    /// The library relies on that only in code that does.
    fn eval_required_constants(&mut self, body: &Body, span: &mut core_ir::Span) -> EvalResult<()> {
        let db = self.db;
        if db[body.owner.krate()].has_feature(db, "staged_api") {
            return Ok(());
        }
        for constant in body.constants() {
            if let mir::ConstValue::Unevaluated(..) = constant.value
                && let Err(error) = self.eval_constant(constant)
                && !matches!(error.kind(), EvalErrorKind::Unknown(_))
            {
                *span = constant.span;
                return Err(error);
            }
        }
        Ok(())
    }

    fn call_library_function(
        &mut self,
        function: LibraryFunction,
        generic_args: GenericArgs,
        args: &[Operand],
        destination: Place,
    ) -> EvalResult<()> {
        let message = match (function, args) {
            (LibraryFunction::Intrinsic(name), _) => {
                return self.eval_intrinsic(name, generic_args, args, destination).map(drop);
            }
            (LibraryFunction::DropInPlace, &[pointer]) => {
                let place = self.deref_pointer(pointer)?;
                return self.drop_in_place(place);
            }
            (
                LibraryFunction::PanicStr
                | LibraryFunction::PanicDisplay
                | LibraryFunction::BeginPanic,
                &[mut text],
            ) => loop {
                let place = self.deref_pointer(text)?;
                if self[place.layout].ty == Ty::STR {
                    break (place.pointer, self.length_of(place)?);
                }
                text = Operand::Memory(place);
            },
            (LibraryFunction::PanicFmt, &[arguments]) => {
                self.with_memory(arguments, |this, arguments| {
                    let (template, length) =
                        (this.project_field(arguments, 0)?, this.project_field(arguments, 1)?);
                    let length = this.read_bits(Operand::Memory(length))? >> 1;
                    Ok((this.read_pointer(Operand::Memory(template))?, length as u64))
                })?
            }
            _ => return Err(unsupported("this call of the library")),
        };
        let message = String::from_utf8_lossy(self.read_data(message.0, message.1)?);
        Err(EvalErrorKind::Panic(message.into_owned()).into())
    }

    /// Runs the destructor of the value at `place`, and then those of its fields.
    pub(super) fn drop_in_place(&mut self, place: MemoryPlace) -> EvalResult<()> {
        let (db, ty) = (self.db, self[place.layout].ty);
        if !self.provider.tcx().needs_drop(ty) {
            return Ok(());
        }
        if let Some(destructor) = self.query(|tcx| tcx.resolve_destructor(ty))? {
            let reference =
                self.layout_of(db.ty(TyKind::Ref(core_ir::Region::ERASED, ty, Mutability::Mut)))?;
            let reference =
                Operand::Immediate(Immediate(place.pointer.into(), place.metadata), reference);
            let (callee, unit) = (self.resolve_callee(destructor)?, self.layout_of(Ty::UNIT)?);
            self.call_callee(
                callee,
                &[reference],
                Place::Memory(MemoryPlace::new(place.pointer, unit)),
            )?;
        }
        match db[ty] {
            TyKind::Array(..) | TyKind::Slice(_) => {
                (0..self.length_of(place)?).try_for_each(|index| {
                    self.count_steps(1)?;
                    let element = self.project_index(place, index)?;
                    self.drop_in_place(element)
                })
            }
            TyKind::Adt(def, _)
                if db[def].as_adt().is_some_and(|adt| adt.kind == AdtKind::Union) =>
            {
                Ok(())
            }
            TyKind::Adt(def, _) if db[def].lang_item == Some(LangItem::Box) => {
                Err(unsupported("the drop of a `Box`"))
            }
            TyKind::Adt(..) | TyKind::Tuple(_) | TyKind::Closure(..) => {
                let variant = self.project_active_variant(place)?.1;
                (0..self[variant.layout].layout.fields.count()).try_for_each(|index| {
                    let field = self.project_field(variant, index)?;
                    self.drop_in_place(field)
                })
            }
            _ => Err(unsupported("the drop of a trait object or a future")),
        }
    }
}

/// Whether `def` is a `const fn`, or a method of a const trait or of a const impl.
fn is_const_fn(db: &Db, def: DefId) -> bool {
    let container =
        db[def].parent.filter(|&it| db[it].as_impl().is_some() || db[it].as_trait().is_some());
    [def].into_iter().chain(container).any(|def| db[def].flags.contains(ItemFlags::CONST))
}
