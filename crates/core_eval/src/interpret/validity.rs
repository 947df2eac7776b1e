//! Checks that a final value is valid for its type, and so is all that its references reach.

use std::fmt::Write as _;

use core_ir::{
    AdtKind, ItemFlags, LangItem, Mutability, Symbol, Ty, TyKind, ensure_sufficient_stack,
};
use rustc_hash::FxHashSet;

use super::memory::Alloc;
use super::place::{MemoryPlace, Operand};
use super::scalar::{AllocId, Scalar};
use super::{EvalError, EvalErrorKind, EvalResult, Machine};
use crate::GlobalAlloc;
use crate::abi::{self, BackendRepr};

/// One step from a value to a part of it.
#[derive(Clone, Copy)]
enum PathElem {
    Field(Symbol),
    TupleField(usize),
    Variant(Symbol),
    Element(u64),
    Deref,
}

/// The most steps of a path that are kept when a reference is followed.
const MAX_PATH_LENGTH: usize = 32;

struct Validator<'m, 'a> {
    machine: &'m mut Machine<'a>,
    root: Option<AllocId>,
    path: Vec<PathElem>,
    /// The targets of references, which are visited after the value that refers to them.
    pending: Vec<(MemoryPlace, Vec<PathElem>)>,
    seen: FxHashSet<MemoryPlace>,
    /// Whether the place is in the value of a constant itself, which is copied to each use.
    is_in_constant: bool,
    /// Whether the place is in a `ManuallyDrop`, whose references need not be dereferenceable.
    may_dangle: bool,
}

impl Machine<'_> {
    pub(super) fn validate(&mut self, value: MemoryPlace) -> EvalResult<()> {
        let mut validator = Validator {
            root: value.pointer.alloc_id(),
            path: Vec::new(),
            pending: vec![(value, Vec::new())],
            seen: FxHashSet::default(),
            is_in_constant: self.root_static_mutability().is_none(),
            may_dangle: false,
            machine: self,
        };
        while let Some((place, path)) = validator.pending.pop() {
            validator.path = path;
            validator.visit_value(place).map_err(|error| validator.add_path(error))?;
            validator.is_in_constant = false;
        }
        Ok(())
    }
}

fn encountered(description: impl std::fmt::Display) -> EvalError {
    EvalError::invalid(format!("encountered {description}"))
}

impl Validator<'_, '_> {
    fn add_path(&self, error: EvalError) -> EvalError {
        let EvalErrorKind::Invalid(message) = error.kind() else { return error };
        let db = self.machine.db;
        let mut path = String::from(if self.path.is_empty() { "" } else { " at " });
        for &element in &self.path {
            _ = match element {
                PathElem::Field(name) => write!(path, ".{}", &db[name]),
                PathElem::TupleField(index) => write!(path, ".{index}"),
                PathElem::Variant(name) => write!(path, ".<enum-variant({})>", &db[name]),
                PathElem::Element(index) => write!(path, "[{index}]"),
                PathElem::Deref => write!(path, ".<deref>"),
            };
        }
        EvalError::invalid(format!("constructing invalid value{path}: {message}"))
    }

    /// After an error, `self.path` leads to its cause.
    fn visit_part(&mut self, element: PathElem, place: MemoryPlace) -> EvalResult<()> {
        self.path.push(element);
        ensure_sufficient_stack(|| self.visit_value(place))?;
        self.path.pop();
        Ok(())
    }

    fn visit_value(&mut self, place: MemoryPlace) -> EvalResult<()> {
        let (db, operand) = (self.machine.db, Operand::Memory(place));
        match db[self.machine[place.layout].ty] {
            TyKind::Bool | TyKind::Char => self.machine.read_int(operand).map(drop),
            TyKind::Int(_) | TyKind::Float(_) => self.machine.read_bits(operand).map(drop),
            TyKind::Never => Err(encountered("a value of the never type `!`")),
            TyKind::RawPtr(pointee, _) => {
                let metadata = self.machine.read_immediate(operand)?.1;
                if self.machine[place.layout].size > self.machine.pointer_size.bytes() {
                    self.check_metadata(pointee, metadata)?;
                }
                Ok(())
            }
            TyKind::Ref(_, _, mutability) => self.visit_reference(operand, mutability),
            TyKind::FnPtr(_) => {
                let pointer = self.machine.read_pointer(operand)?;
                match self.machine.global_at(pointer) {
                    Some(GlobalAlloc::Function(_)) => Ok(()),
                    _ => Err(encountered("a pointer that is not a function pointer")),
                }
            }
            TyKind::Str => {
                let length = self.machine.length_of(place)?;
                self.machine.read_data(place.pointer, length).map(drop)
            }
            TyKind::Array(..) | TyKind::Slice(_) => self.visit_elements(place),
            TyKind::Dyn(..) => {
                let concrete = self.machine.read_vtable(place.metadata)?.0;
                self.machine
                    .layout_of(concrete)
                    .and_then(|layout| self.visit_value(MemoryPlace::new(place.pointer, layout)))
            }
            TyKind::Adt(def, _) => self.visit_adt(def, place),
            TyKind::Tuple(_) | TyKind::Closure(..) => {
                (0..self.machine[place.layout].layout.fields.count()).try_for_each(|index| {
                    let field = self.machine.project_field(place, index)?;
                    self.visit_part(PathElem::TupleField(index), field)
                })
            }
            TyKind::Pattern(_) => {
                self.machine.project_field(place, 0).and_then(|base| self.visit_value(base))
            }
            _ => Ok(()),
        }
    }

    fn visit_elements(&mut self, place: MemoryPlace) -> EvalResult<()> {
        let machine = &mut *self.machine;
        let (element, length) = (machine.field_of(place.layout, 0)?.0, machine.length_of(place)?);
        let size = machine[element].size;
        if let TyKind::Int(_) | TyKind::Float(_) = machine.db[machine[element].ty] {
            return machine.read_data(place.pointer, length * size).map(drop);
        }
        (0..if size == 0 { length.min(1) } else { length }).try_for_each(|index| {
            let element = self.machine.project_index(place, index)?;
            self.visit_part(PathElem::Element(index), element)
        })
    }

    fn visit_adt(&mut self, def: core_ir::DefId, place: MemoryPlace) -> EvalResult<()> {
        let item = &self.machine.db[def];
        let Some(adt) = item.as_adt() else { return Ok(()) };
        let is_union = adt.kind == AdtKind::Union;
        if !self.is_in_constant
            && self.machine[place.layout].size > 0
            && (item.lang_item == Some(LangItem::UnsafeCell)
                || is_union && !self.machine.is_freeze(place.layout))
            && self.mutability_of(place) == Mutability::Not
        {
            return Err(encountered("`UnsafeCell` in read-only memory"));
        }
        if is_union {
            return Ok(());
        }
        if item.lang_item == Some(LangItem::Box)
            && self.machine[place.layout].repr != super::layouts::ValueRepr::Memory
        {
            return self.visit_reference(Operand::Memory(place), Mutability::Mut);
        }
        let (index, fields) = self.machine.project_active_variant(place)?;
        let (variant, path_length) = (&adt.variants[index as usize], self.path.len());
        self.path.extend((adt.kind == AdtKind::Enum).then_some(PathElem::Variant(variant.name)));
        let may_dangle = self.may_dangle;
        self.may_dangle |= item.lang_item == Some(LangItem::ManuallyDrop);
        for (index, field) in variant.fields.iter().enumerate() {
            let place = self.machine.project_field(fields, index)?;
            self.visit_part(PathElem::Field(field.name), place)?;
        }
        self.may_dangle = may_dangle;
        self.path.truncate(path_length);
        match self.machine[place.layout].layout.backend_repr {
            BackendRepr::Scalar(scalar) | BackendRepr::ScalarPair { a: scalar, .. }
                if adt.representation.niche_count.is_some() =>
            {
                self.check_valid_range(place, scalar)
            }
            _ => Ok(()),
        }
    }

    fn check_valid_range(&mut self, place: MemoryPlace, scalar: abi::Scalar) -> EvalResult<()> {
        let value = self.machine.read_scalar_at(place.pointer, self.machine.scalar_repr(scalar))?;
        let range = scalar.valid_range(&*self.machine.target);
        match value.provenance {
            None if !range.contains(value.bits) => Err(encountered(format_args!(
                "{}, but expected something in the range {}..={}",
                value.bits, range.start, range.end
            ))),
            Some(_) if self.machine.may_be_null(value) => {
                Err(encountered("a pointer that may be null"))
            }
            _ => Ok(()),
        }
    }

    /// Checks the metadata of a wide pointer to `pointee`.
    fn check_metadata(&mut self, pointee: Ty, metadata: Scalar) -> EvalResult<()> {
        let db = self.machine.db;
        let principal_of = |ty: Ty| match db[ty] {
            TyKind::Dyn(bounds, _) => {
                Some(db.principal(bounds).and_then(|it| it.as_trait(db)).map(|it| it.def))
            }
            _ => None,
        };
        let tail = self.machine.query(|tcx| tcx.struct_tail_of(pointee))?;
        match principal_of(tail) {
            None => metadata.to_bits().map(drop),
            expected if principal_of(self.machine.read_vtable(metadata)?.1) == expected => Ok(()),
            _ => Err(encountered("the vtable of another trait")),
        }
    }

    fn visit_reference(&mut self, reference: Operand, mutability: Mutability) -> EvalResult<()> {
        let target = self.machine.deref_pointer(reference)?;
        let ty = self.machine[target.layout].ty;
        if self.machine[target.layout].layout.is_unsized() {
            self.check_metadata(ty, target.metadata)?;
        }
        let machine = &mut *self.machine;
        let (size, align) = machine.size_and_align_of(target.layout, target.metadata)?;
        if machine.may_be_null(target.pointer.into()) {
            return Err(encountered("a null reference"));
        }
        if let Err(cause) = machine.check_in_bounds(target.pointer, size.into())
            && !self.may_dangle
        {
            return Err(encountered(format_args!("a dangling reference: a pointer {cause}")));
        }
        if machine[target.layout].layout.is_uninhabited() {
            let ty = machine.db.print_short(ty);
            return Err(encountered(format_args!("a reference to the uninhabited type `{ty}`")));
        }
        let found = machine.known_align_of(target.pointer);
        if found < align {
            return Err(encountered(format_args!(
                "an unaligned reference (required {align} byte alignment but found {found})"
            )));
        }
        if self.may_dangle {
            return Ok(());
        }
        let actual_mutability = self.mutability_of(target);
        let (db, is_root_static) =
            (self.machine.db, self.machine.root_static_mutability().is_some());
        let is_checked_elsewhere =
            match target.pointer.alloc_id().map(|id| self.machine.memory.get(id)) {
                None => false,
                Some(None) => return Err(encountered("a dangling reference (use-after-free)")),
                Some(Some(alloc)) if alloc.size > 0 && mutability > actual_mutability => {
                    return Err(encountered(
                        "a mutable reference or a box that points to read-only memory",
                    ));
                }
                Some(Some(&Alloc { global: Some(GlobalAlloc::Static(def)), .. }))
                    if is_root_static || db[def].flags.contains(ItemFlags::FOREIGN) =>
                {
                    true
                }
                // A constant must not read mutable memory.
                Some(Some(_)) => !is_root_static && actual_mutability == Mutability::Mut,
            };
        if !is_checked_elsewhere && self.seen.insert(target) {
            let mut path = self.path.clone();
            path.push(PathElem::Deref);
            path.truncate(MAX_PATH_LENGTH);
            self.pending.push((target, path));
        }
        Ok(())
    }

    /// The mutability that the allocation of `place` has in the final program.
    fn mutability_of(&self, place: MemoryPlace) -> Mutability {
        let id = place.pointer.alloc_id();
        match id.and_then(|id| self.machine.memory.get(id)) {
            Some(alloc) => self.machine.final_mutability_of(alloc, id == self.root),
            None => Mutability::Not,
        }
    }
}
