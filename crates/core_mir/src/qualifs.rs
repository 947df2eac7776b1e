//! Qualifs: the properties of a value, rather than of its type, that decide what const code and
//! promotion may do with it.
//!
//! `Option<Cell<u8>>` has interior mutability, but its value `None` has not. So
//! `const C: &Option<Cell<u8>> = &None;` is accepted, and `&Some(Cell::new(0))` is not. A value that
//! comes from a call, an argument or a dereference is not known, and has every qualif of its type.
//! [`FlowSensitiveQualif`] follows the rest through the locals of a body.

use std::cell::RefCell;

use core_ir::mir::visit::PlaceContext;
use core_ir::mir::*;
use core_ir::{AdtKind, DefId, LangItem, Mutability, Ty, TyKind, ensure_sufficient_stack};
use core_solve::DefiningScope;

use crate::dataflow::{Analysis, ChunkedBitSet, JoinSemiLattice, ResultsCursor};
use crate::type_queries::is_union;
use crate::{TypeQueries, is_scalar};

/// The deepest nesting of fields in which every value of a type is searched for a qualif.
const MAX_FIELD_DEPTH: u32 = 16;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Qualif {
    /// The value contains an `UnsafeCell`.
    HasMutInterior,
    /// Dropping the value runs a destructor.
    NeedsDrop,
}

impl Qualif {
    /// Whether some value of `ty` has the qualif. An undecided type has not.
    pub fn in_any_value_of(self, types: &mut TypeQueries<'_>, ty: Ty) -> bool {
        match self {
            // A where-clause can make a type `Copy` although its fields are not known to be.
            Self::NeedsDrop => types.needs_drop(ty) && !types.is_copy(ty),
            Self::HasMutInterior => {
                !is_scalar(types.db, ty)
                    && !matches!(types.db[ty], TyKind::Ref(..) | TyKind::Str)
                    && types.db.lang_item(LangItem::Freeze).is_some()
                    && !types.may_implement(LangItem::Freeze, &[ty])
            }
        }
    }

    /// Whether a value of the ADT `ty` has the qualif regardless of the operands that it is built from.
    pub(crate) fn in_constructor_of(self, types: &mut TypeQueries<'_>, ty: Ty) -> bool {
        let db = types.db;
        match (self, db[ty]) {
            _ if is_union(db, ty) => self.in_any_value_of(types, ty),
            (Self::HasMutInterior, TyKind::Adt(def, _)) => {
                db[def].lang_item == Some(LangItem::UnsafeCell)
            }
            (Self::HasMutInterior, _) => false,
            (Self::NeedsDrop, _) => types.has_destructor(ty),
        }
    }

    /// Whether the constant item `def`, used with the type `ty`, has the qualif.
    pub(crate) fn in_const_item(self, types: &mut TypeQueries<'_>, def: DefId, ty: Ty) -> bool {
        let db = types.db;
        if !self.in_any_value_of(types, ty) {
            return false;
        }
        // Any impl may define the constant of a trait.
        if db[def].parent.is_some_and(|parent| db[parent].as_trait().is_some()) {
            return true;
        }
        self.in_body_of(types, def).unwrap_or_else(|| self.in_every_value_of(types, ty, 0))
    }

    /// `None` if the body of `def` is not available. That of another crate is not even requested:
    /// loading the crate costs more than the few errors that it could reveal are worth.
    fn in_body_of(self, types: &mut TypeQueries<'_>, def: DefId) -> Option<bool> {
        if def.krate() != types.owner.krate() {
            return None;
        }
        if let Some(&cached) = types.cache.const_qualifs.get(&(def, self)) {
            return cached;
        }
        let db = types.db;
        let mir = types.solver.bodies.as_ref()?.mir_built(db, def)?;
        // A constant that depends on itself is an error, which evaluation reports.
        types.cache.const_qualifs.insert((def, self), None);
        let param_env = types
            .solver
            .body_param_env(db, def, DefiningScope::default())
            .with_rigid_opaque_types();
        let mut inner =
            TypeQueries { db, solver: types.solver, cache: types.cache, owner: def, param_env };
        let result = Some(ensure_sufficient_stack(|| self.in_return_place(&mut inner, &mir.root)));
        types.cache.const_qualifs.insert((def, self), result);
        result
    }

    /// Whether the result of `body` has the qualif.
    pub(crate) fn in_return_place(self, types: &mut TypeQueries<'_>, body: &Body) -> bool {
        let returns =
            body.blocks().find(|(_, data)| matches!(data.terminator.kind, TerminatorKind::Return));
        let Some((block, _)) = returns else {
            return self.in_any_value_of(types, body[RETURN_PLACE].ty);
        };
        FlowSensitiveQualif::new(self, types, body)
            .in_place(RETURN_PLACE.into(), body.terminator_location(block))
    }

    /// Whether `ty` certainly has no value without the qualif.
    fn in_every_value_of(self, types: &mut TypeQueries<'_>, ty: Ty, depth: u32) -> bool {
        let db = types.db;
        let TyKind::Adt(def, args) = db[ty] else { return false };
        // Every value of a struct has all its fields, but an enum may have chosen another variant.
        let fields =
            db[def].as_adt().filter(|adt| adt.kind == AdtKind::Struct && depth < MAX_FIELD_DEPTH);
        self.in_any_value_of(types, ty)
            && (self.in_constructor_of(types, ty)
                || fields.into_iter().flat_map(|adt| adt.fields()).any(|field| {
                    types
                        .instantiate(field.ty, args)
                        .is_some_and(|ty| self.in_every_value_of(types, ty, depth + 1))
                }))
    }
}

/// Answers whether a place has one qualif at a location of one body.
pub struct FlowSensitiveQualif<'a, 'q> {
    cursor: ResultsCursor<QualifAnalysis<'a, 'q>>,
}

impl<'a, 'q> FlowSensitiveQualif<'a, 'q> {
    pub fn new(qualif: Qualif, types: &'a mut TypeQueries<'q>, body: &'a Body) -> Self {
        let analysis = QualifAnalysis { qualif, types: RefCell::new(types), body };
        Self { cursor: analysis.iterate_to_fixpoint(body).into_cursor() }
    }

    /// Whether `place` may have the qualif before the effect of `location`.
    pub fn in_place(&mut self, place: Place, location: Location) -> bool {
        let state = self.cursor.seek_before(location).clone();
        self.cursor.analysis().in_place(&state, place.as_ref())
    }
}

struct QualifAnalysis<'a, 'q> {
    qualif: Qualif,
    types: RefCell<&'a mut TypeQueries<'q>>,
    body: &'a Body,
}

#[derive(Clone, Default)]
struct State {
    /// The locals that may have the qualif.
    qualified: ChunkedBitSet,
    /// The locals that have been borrowed in this block such that they may be changed through a
    /// pointer. They keep the qualif after a move.
    borrowed: ChunkedBitSet,
}

/// rustc's join loses `borrowed` whenever `qualified` changes, as it does on the first entry to a
/// block. Stable code relies on that, in `let field = ptr::read(&self.field); mem::forget(self);`.
impl JoinSemiLattice for State {
    fn join(&mut self, other: &Self) -> bool {
        self.qualified.join(&other.qualified)
    }
}

fn set_member(set: &mut ChunkedBitSet, local: Local, is_member: bool) {
    set.set_range(local.index()..local.index() + 1, is_member);
}

impl Analysis for QualifAnalysis<'_, '_> {
    type Domain = State;

    fn compute_start_state(&self, body: &Body) -> State {
        let mut state = State::default();
        for arg in body.args() {
            set_member(&mut state.qualified, arg, self.in_any_value_of(self.qualif, body[arg].ty));
        }
        state
    }

    fn apply_effect(&self, state: &mut State, location: Location) {
        let block = &self.body[location.block];
        if let Some(Statement { kind: StatementKind::Assign(place, rvalue), .. }) =
            block.statements.get(location.statement_index)
        {
            self.assign(state, place.as_ref(), self.in_rvalue(state, rvalue));
        }
        self.body.visit_places_at(location, &mut |place: PlaceRef<'_>, context| match context {
            PlaceContext::Move if self.qualif == Qualif::NeedsDrop => {
                if place.projection.is_empty() && !state.borrowed.contains(place.local.index()) {
                    set_member(&mut state.qualified, place.local, false);
                }
            }
            PlaceContext::Borrow(_) | PlaceContext::RawBorrow(_) if !place.is_indirect() => {
                let ty = self.type_of(place);
                let allows_mutation = !matches!(context, PlaceContext::Borrow(kind) if kind.mutability() == Mutability::Not);
                if self.in_any_value_of(self.qualif, ty)
                    && (allows_mutation || self.in_any_value_of(Qualif::HasMutInterior, ty))
                {
                    set_member(&mut state.qualified, place.local, true);
                    set_member(&mut state.borrowed, place.local, true);
                }
            }
            PlaceContext::StorageDead => {
                set_member(&mut state.qualified, place.local, false);
                set_member(&mut state.borrowed, place.local, false);
            }
            _ => {}
        });
        if location.statement_index == block.statements.len()
            && let TerminatorKind::Call(call) = &block.terminator.kind
        {
            let destination = call.destination.as_ref();
            self.assign(
                state,
                destination,
                self.in_any_value_of(self.qualif, self.type_of(destination)),
            );
        }
    }
}

impl QualifAnalysis<'_, '_> {
    fn in_any_value_of(&self, qualif: Qualif, ty: Ty) -> bool {
        qualif.in_any_value_of(&mut self.types.borrow_mut(), ty)
    }

    fn type_of(&self, place: PlaceRef<'_>) -> Ty {
        place.ty(self.types.borrow().db, self.body)
    }

    /// As in rustc, an assignment never clears the qualif of a local.
    fn assign(&self, state: &mut State, place: PlaceRef<'_>, has_qualif: bool) {
        let db = self.types.borrow().db;
        let is_in_qualified_union = || {
            let mut bases = place.iter_projections().map(|(base, _)| self.type_of(base));
            bases.any(|ty| is_union(db, ty) && self.in_any_value_of(self.qualif, ty))
        };
        if !place.is_indirect() && (has_qualif || is_in_qualified_union()) {
            set_member(&mut state.qualified, place.local, true);
        }
    }

    fn in_rvalue(&self, state: &State, rvalue: &Rvalue) -> bool {
        let db = self.types.borrow().db;
        match *rvalue {
            Rvalue::Ref(_, ref place) | Rvalue::RawPtr(_, ref place) => {
                match place.as_ref().last_projection() {
                    // A reborrow is a copy of the reference.
                    Some((base, ProjectionElem::Deref))
                        if matches!(db[self.type_of(base)], TyKind::Ref(..)) =>
                    {
                        self.in_place(state, base)
                    }
                    _ => self.in_place(state, place.as_ref()),
                }
            }
            Rvalue::Aggregate(AggregateKind::Adt { ty, .. }, _) if is_union(db, ty) => {
                self.in_any_value_of(self.qualif, ty)
            }
            Rvalue::Aggregate(AggregateKind::Adt { ty, .. }, _)
                if self.qualif.in_constructor_of(&mut self.types.borrow_mut(), ty) =>
            {
                true
            }
            Rvalue::Aggregate(AggregateKind::FormatArguments(_), _) => false,
            _ => rvalue.operands().any(|operand| self.in_operand(state, operand)),
        }
    }

    fn in_operand(&self, state: &State, operand: &Operand) -> bool {
        match *operand {
            Operand::Copy(ref place) | Operand::Move(ref place) => {
                self.in_place(state, place.as_ref())
            }
            Operand::Constant(ConstOperand {
                value: ConstValue::Unevaluated(def, _), ty, ..
            }) => self.qualif.in_const_item(&mut self.types.borrow_mut(), def, ty),
            Operand::Constant(ConstOperand { ty, .. }) => self.in_any_value_of(self.qualif, ty),
        }
    }

    fn in_place(&self, state: &State, mut place: PlaceRef<'_>) -> bool {
        while let Some((base, element)) = place.last_projection() {
            if !self.in_any_value_of(self.qualif, self.type_of(place)) {
                return false;
            }
            if element == ProjectionElem::Deref {
                return true;
            }
            place = base;
        }
        state.qualified.contains(place.local.index())
    }
}
