//! Checks the invariants of built MIR, so that a bug in the builder is reported where it occurs and
//! not as a wrong answer of a later analysis. It runs only with debug assertions.

use core_ir::mir::*;
use core_ir::{AdtKind, Db, LangItem, Span, Ty, TyKind, TypeFlags, TypeFoldable};

use crate::BuildError;

type ValidationResult = Result<(), &'static str>;

/// Returns the first violated invariant.
pub(crate) fn validate_mir(db: &Db, mir: &ItemMir) -> Result<(), BuildError> {
    mir.closures.iter().flatten().chain([&mir.root]).try_for_each(|body| validate_body(db, body))
}

/// Returns the first invariant that `body` violates. Runtime MIR has the same invariants.
pub fn validate_body(db: &Db, body: &Body) -> Result<(), BuildError> {
    Validator { db, body }.validate_body()
}

struct Validator<'a> {
    db: &'a Db,
    body: &'a Body,
}

impl Validator<'_> {
    fn validate_body(&self) -> Result<(), BuildError> {
        let body = self.body;
        let at = |span: Span| move |reason| BuildError { reason, span };
        require(body.arg_count < body.local_decls.len(), "an argument has no local")
            .map_err(at(body.span))?;
        for location in body.locations() {
            self.validate_location(location).map_err(at(body.span_at(location)))?;
        }
        for ((block, data), predecessors) in body.blocks().zip(body.compute_predecessors()) {
            let is_ordered = block == START_BLOCK || predecessors.iter().any(|&it| it < block);
            require(is_ordered, "a block is unreachable or not in reverse postorder")
                .map_err(at(data.terminator.span))?;
        }
        Ok(())
    }

    fn validate_location(&self, location: Location) -> ValidationResult {
        let (body, mut result) = (self.body, Ok(()));
        body.visit_places_at(location, &mut |place, _| {
            result = result.and_then(|()| self.validate_place(place))
        });
        result?;
        let block = &body[location.block];
        match block.statements.get(location.statement_index).map(|statement| &statement.kind) {
            Some(StatementKind::Assign(place, rvalue)) => {
                self.validate_assignment(self.place_ty(place), rvalue)
            }
            Some(StatementKind::AscribeUserType(_, index, _)) => require(
                index.index() < body.user_type_annotations.len(),
                "an annotation index is out of range",
            ),
            Some(_) => Ok(()),
            None => self.validate_terminator(&block.terminator.kind),
        }
    }

    fn validate_terminator(&self, terminator: &TerminatorKind) -> ValidationResult {
        let (db, body) = (self.db, self.body);
        let mut successors = terminator.successors();
        require(
            successors.all(|it| it.index() < body.basic_blocks.len()),
            "a jump target is out of range",
        )?;
        match terminator {
            TerminatorKind::SwitchInt { discriminant, .. } => {
                let is_integral = matches!(
                    db[self.operand_ty(discriminant)],
                    TyKind::Bool | TyKind::Char | TyKind::Int(_)
                );
                require(is_integral, "a switch has a discriminant that is not integral")
            }
            TerminatorKind::Call(call) => {
                let is_function =
                    matches!(db[self.operand_ty(&call.func)], TyKind::FnDef(..) | TyKind::FnPtr(_));
                require(is_function, "a callee is not a function item or pointer")
            }
            TerminatorKind::Yield { .. } => require(
                matches!(body.kind, BodyKind::Coroutine { .. }),
                "a yield is outside a coroutine",
            ),
            _ => Ok(()),
        }
    }

    fn validate_place(&self, place: PlaceRef<'_>) -> ValidationResult {
        use ProjectionElem::*;
        let db = self.db;
        let mut ty =
            self.body.local_decls.get(place.local.index()).ok_or("a local is out of range")?.ty;
        let mut downcast = None;
        for &element in place.projection {
            let is_enum = matches!(db[ty], TyKind::Adt(def, _) if db[def].as_adt().is_some_and(|adt| adt.kind == AdtKind::Enum));
            let is_applicable = match (element, db[ty]) {
                (Deref, TyKind::Ref(..) | TyKind::RawPtr(..)) => true,
                (Deref, TyKind::Adt(def, _)) => db[def].lang_item == Some(LangItem::Box),
                (Downcast(index), _) => is_enum && db.variant_at(ty, index).is_some(),
                (Field(index, _), TyKind::Adt(..)) => {
                    let variant = db.variant_at(ty, downcast.unwrap_or(0));
                    is_enum == downcast.is_some()
                        && variant.is_some_and(|it| (index as usize) < it.fields.len())
                }
                (Field(index, field_ty), TyKind::Tuple(fields)) => db[fields]
                    .get(index as usize)
                    .is_some_and(|&it| self.is_same_type(it, field_ty)),
                (Field(index, _), TyKind::Closure(..) | TyKind::Coroutine(..)) => {
                    (index as usize) < self.body.upvars.len()
                }
                (Index(index), TyKind::Array(..) | TyKind::Slice(_)) => {
                    self.body[index].ty == Ty::USIZE
                }
                (ConstantIndex { .. } | Subslice { .. }, TyKind::Array(..) | TyKind::Slice(_)) => {
                    true
                }
                _ => false,
            };
            require(
                is_applicable || self.has_hidden_structure(ty),
                "a projection does not apply to the type of its base",
            )?;
            downcast = if let Downcast(index) = element { Some(index) } else { None };
            ty = element.project_ty(db, ty);
        }
        Ok(())
    }

    fn validate_assignment(&self, target: Ty, rvalue: &Rvalue) -> ValidationResult {
        let db = self.db;
        let has_type = |operand, expected| self.is_same_type(self.operand_ty(operand), expected);
        let is_well_typed = match (rvalue, db[target]) {
            (Rvalue::Use(operand) | Rvalue::UnaryOp(_, operand), _) => has_type(operand, target),
            (Rvalue::Repeat(operand, _), TyKind::Array(element, _)) => has_type(operand, element),
            (Rvalue::Ref(kind, place), TyKind::Ref(_, pointee, mutability)) => {
                kind.mutability() == mutability && self.is_same_type(self.place_ty(place), pointee)
            }
            (Rvalue::RawPtr(kind, place), TyKind::RawPtr(pointee, mutability)) => {
                *kind == mutability && self.is_same_type(self.place_ty(place), pointee)
            }
            (Rvalue::Len(_) | Rvalue::Discriminant(_), _) => target == Ty::USIZE,
            (Rvalue::BinaryOp(_, operands), _) => {
                target == Ty::BOOL || has_type(&operands.0, target)
            }
            (Rvalue::Aggregate(AggregateKind::Array(_), operands), TyKind::Array(element, _)) => {
                operands.iter().all(|operand| has_type(operand, element))
            }
            (Rvalue::Aggregate(AggregateKind::Tuple, operands), TyKind::Tuple(fields)) => {
                operands.len() == db[fields].len()
                    && operands.iter().zip(&db[fields]).all(|(it, &ty)| has_type(it, ty))
            }
            (
                &Rvalue::Aggregate(
                    AggregateKind::Adt { ty, variant, union_field, .. },
                    ref operands,
                ),
                _,
            ) => {
                let field_count =
                    db.variant_at(ty, variant).map(|it| union_field.map_or(it.fields.len(), |_| 1));
                field_count == Some(operands.len()) && self.is_same_type(ty, target)
            }
            (
                &(Rvalue::Cast(_, _, ty)
                | Rvalue::Aggregate(
                    AggregateKind::Closure(ty) | AggregateKind::FormatArguments(ty),
                    _,
                )),
                _,
            ) => self.is_same_type(ty, target),
            _ => false,
        };
        require(
            is_well_typed || self.has_hidden_structure(target),
            "the two sides of an assignment have different types",
        )
    }

    /// Equality up to subtyping, and up to the aliases that the body may define or reveal.
    fn is_same_type(&self, left: Ty, right: Ty) -> bool {
        let db = self.db;
        left == right
            || self.has_hidden_structure(left)
            || self.has_hidden_structure(right)
            || db.erase_all_regions(left) == db.erase_all_regions(right)
    }

    fn has_hidden_structure(&self, ty: Ty) -> bool {
        ty.has_flags(self.db, TypeFlags::OPAQUE | TypeFlags::ALIAS | TypeFlags::UNKNOWN)
    }

    fn place_ty(&self, place: &Place) -> Ty {
        place.as_ref().ty(self.db, self.body)
    }

    fn operand_ty(&self, operand: &Operand) -> Ty {
        operand.ty(self.db, self.body)
    }
}

fn require(condition: bool, violation: &'static str) -> ValidationResult {
    if condition { Ok(()) } else { Err(violation) }
}
