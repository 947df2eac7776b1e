//! The constraints of rvalues: borrows, casts, aggregates and the construction of closures.

use core_ir::mir::{AggregateKind, CastKind, Operand, Rvalue};
use core_ir::{
    AdtKind, Binder, ClosureArgsParts, ConstKind, FnSig, LangItem, Ty, TyKind, TypeFlags,
    TypeFoldable,
};
use core_solve::{RegionGoal, Variance};

use super::TypeChecker;
use crate::constraints::{ConstraintCategory, RegionVid};

impl TypeChecker<'_, '_> {
    /// Checks `rvalue`, and its assignment to a place of type `destination`.
    pub(super) fn check_rvalue(
        &mut self,
        rvalue: &Rvalue,
        destination: Ty,
        category: ConstraintCategory,
    ) {
        let db = self.db;
        let ty = match *rvalue {
            Rvalue::Use(ref operand) => self.check_operand(operand),
            Rvalue::Repeat(ref operand, length) => {
                let element = self.check_operand(operand);
                if operand.place().is_some() && !matches!(db[length], ConstKind::Value(_, 0 | 1)) {
                    self.prove_copy(element);
                }
                db.ty(TyKind::Array(element, length))
            }
            Rvalue::Ref(kind, ref place) => self.check_borrow(kind, place.as_ref()),
            Rvalue::RawPtr(mutability, ref place) => {
                db.ty(TyKind::RawPtr(self.place_ty(place.as_ref()), mutability))
            }
            Rvalue::Cast(kind, ref operand, target) => {
                let (source, target) = (self.check_operand(operand), self.renumber(target));
                self.check_cast(kind, source, target);
                target
            }
            Rvalue::Aggregate(kind, ref operands) => self.check_aggregate(kind, operands),
            // The path of a constant can have generic arguments, whatever its type is.
            Rvalue::BinaryOp(_, ref operands) => {
                return [&operands.0, &operands.1]
                    .into_iter()
                    .for_each(|it| _ = self.check_operand(it));
            }
            Rvalue::UnaryOp(_, ref operand) => {
                self.check_operand(operand);
                return;
            }
            Rvalue::Len(_) | Rvalue::Discriminant(_) | Rvalue::Intrinsic(..) => return,
        };
        self.coerce_types(ty, destination, category);
    }

    fn check_cast(&mut self, kind: CastKind, source: Ty, target: Ty) {
        let (db, category) = (self.db, ConstraintCategory::Cast);
        let (source, target) = match (kind, db[source], db[target]) {
            (CastKind::Unsize, ..) => {
                self.prove_lang_trait(LangItem::CoerceUnsized, &[source, target], category);
                return;
            }
            // The implied bounds of the signature can be proved only once its regions are chosen.
            (CastKind::ReifyFnPointer, _, TyKind::FnPtr(expected))
                if !expected.skip_binder().has_escaping_regions(db) =>
            {
                let signature = self.solve_goal(RegionGoal::Call(source), category);
                let Some(TyKind::Tuple(types)) = signature.map(|ty| db[ty]) else { return };
                (db.ty(TyKind::FnPtr(Binder::bind(FnSig::rust(types)))), target)
            }
            (CastKind::ReifyFnPointer, TyKind::FnDef(def, args), _)
                if let Some(signature) = db.signature_of(def) =>
            {
                (db.ty(TyKind::FnPtr(db.instantiate(signature, &db[args]))), target)
            }
            (CastKind::ClosureFnPointer, TyKind::Closure(_, args), _) => {
                (ClosureArgsParts::from_args(db, args).signature, target)
            }
            (CastKind::UnsafeFnPointer, ..) => (source, target),
            (CastKind::MutToConstPointer, TyKind::RawPtr(from, _), TyKind::RawPtr(to, _)) => {
                (from, to)
            }
            (CastKind::ArrayToPointer, TyKind::RawPtr(from, _), TyKind::RawPtr(to, _))
                if let TyKind::Array(element, _) = db[from] =>
            {
                (element, to)
            }
            // The vtable is kept, so it must be valid for the new trait arguments.
            (CastKind::PtrToPtr, TyKind::RawPtr(from, _), TyKind::RawPtr(to, _)) => {
                let (from, to) = (self.find_struct_tail(from), self.find_struct_tail(to));
                let has_principal = |ty: Ty| matches!(db[ty], TyKind::Dyn(bounds, _) if db.principal(bounds).is_some());
                if !has_principal(to) {
                    return;
                }
                (from, to)
            }
            _ => return,
        };
        if let Some(source) = self.normalize(source, category) {
            self.relate_types(source, target, Variance::Covariant, category);
        }
    }

    /// The innermost last field of `ty` that may be a trait object, or else `ty`.
    fn find_struct_tail(&mut self, mut ty: Ty) -> Ty {
        let db = self.db;
        for _ in 0..db[self.body.owner.krate()].recursion_limit {
            let TyKind::Adt(def, _) = db[ty] else { break };
            let adt =
                db[def].as_adt().filter(|adt| adt.kind == AdtKind::Struct && self.has_regions(ty));
            let last = adt.and_then(|adt| adt.fields().count().checked_sub(1));
            let Some(tail) = last.and_then(|index| self.field_ty(ty, 0, index)) else { break };
            ty = tail;
        }
        ty
    }

    fn check_aggregate(&mut self, kind: AggregateKind, operands: &[Operand]) -> Ty {
        let (db, category) = (self.db, ConstraintCategory::Boring);
        match kind {
            AggregateKind::Tuple => {
                db.ty(TyKind::Tuple(db.list_from(operands.iter().map(|it| self.check_operand(it)))))
            }
            AggregateKind::Array(element) => {
                let element = self.renumber(element);
                for operand in operands {
                    let ty = self.check_operand(operand);
                    self.coerce_types(ty, element, category);
                }
                db.ty(TyKind::Array(element, db.usize_const(operands.len() as u64)))
            }
            AggregateKind::Adt { ty, variant, user_ty, union_field } => {
                let ty = self.renumber(ty);
                if let TyKind::Adt(def, args) = db[ty] {
                    self.prove_clauses(def, args);
                    user_ty.inspect(|&annotation| self.check_user_args(def, args, annotation));
                }
                self.check_fields(
                    ty,
                    variant,
                    union_field.unwrap_or(0) as usize,
                    operands,
                    category,
                );
                ty
            }
            AggregateKind::Closure(erased) => {
                let first_region = self.results.constraints.region_count;
                let ty = self.renumber(erased);
                self.check_fields(ty, 0, 0, operands, ConstraintCategory::ClosureCapture);
                self.apply_closure_requirements(erased, first_region);
                ty
            }
            AggregateKind::FormatArguments(ty) => {
                let ty = self.renumber(ty);
                let TyKind::Adt(_, args) = db[ty] else { return ty };
                for operand in operands {
                    let reference = self.check_operand(operand);
                    for region in db[args].iter().filter_map(|arg| arg.as_region()) {
                        self.add_outlives(reference.into(), region, category);
                    }
                }
                ty
            }
        }
    }

    /// Assigns `operands` to the fields of `ty` from `first_field` on.
    fn check_fields(
        &mut self,
        ty: Ty,
        variant: u32,
        first_field: usize,
        operands: &[Operand],
        category: ConstraintCategory,
    ) {
        for (index, operand) in (first_field..).zip(operands) {
            let actual = self.check_operand(operand);
            if self.has_regions(actual)
                && let Some(expected) = self.field_ty(ty, variant, index)
            {
                self.coerce_types(actual, expected, category);
            }
        }
    }

    /// Adds what the body of the closure of type `erased` requires of its external regions. It
    /// numbers them in the same order as this body does from `first_region`.
    fn apply_closure_requirements(&mut self, erased: Ty, first_region: usize) {
        let (db, named_count, statement_span) = (self.db, self.universal.named_count(), self.span);
        for requirement in self.item.closure_requirements.get(&erased).into_iter().flatten() {
            let (long, short) = db.replace(
                (requirement.long, requirement.short),
                TypeFlags::REGION_INFER,
                |arg, _| {
                    let offset = RegionVid::from_region(db, arg.as_region()?)?
                        .index()
                        .checked_sub(named_count)?;
                    Some(RegionVid::new(first_region + offset).to_region(db).into())
                },
            );
            self.span = requirement.span;
            self.add_outlives(long, short, requirement.category);
        }
        self.span = statement_span;
    }
}
