//! The types of places and operands, and the constraints of borrowing a place.

use core_ir::mir::{BorrowKind, ConstOperand, ConstValue, Operand, PlaceRef, ProjectionElem};
use core_ir::{
    ClosureArgsParts, CoroutineArgsParts, DefId, GenericArgs, LangItem, Mutability, Region, Ty,
    TyKind, TypeFlags, TypeFoldable,
};
use smallvec::SmallVec;

use super::TypeChecker;
use crate::constraints::{ConstraintCategory, RegionVid};

impl TypeChecker<'_, '_> {
    pub(super) fn place_ty(&mut self, place: PlaceRef<'_>) -> Ty {
        self.project_place(place, |_| {})
    }

    /// Returns the type of `place`, and calls `visit_pointer` on each type that it dereferences.
    fn project_place(&mut self, place: PlaceRef<'_>, mut visit_pointer: impl FnMut(Ty)) -> Ty {
        let (mut ty, mut variant) = (self.results.constraints.local_types[place.local.index()], 0);
        for &element in place.projection {
            match element {
                ProjectionElem::Field(index, erased) => {
                    let variant = std::mem::take(&mut variant);
                    let has_regions = erased.has_flags(self.db, TypeFlags::FREE_REGION);
                    ty = has_regions
                        .then(|| self.field_ty(ty, variant, index as usize))
                        .flatten()
                        .unwrap_or(erased);
                    continue;
                }
                ProjectionElem::Downcast(index) => variant = index,
                ProjectionElem::Deref => visit_pointer(ty),
                _ => {}
            }
            ty = element.project_ty(self.db, ty);
        }
        ty
    }

    pub(super) fn field_ty(&mut self, base: Ty, variant: u32, index: usize) -> Option<Ty> {
        let db = self.db;
        match db[base] {
            TyKind::Adt(def, args) => {
                let field = db[def].as_adt()?.variants.get(variant as usize)?.fields.get(index)?;
                self.normalize(db.instantiate(field.ty, &db[args]), ConstraintCategory::Boring)
            }
            TyKind::Tuple(fields) => db[fields].get(index).copied(),
            TyKind::Closure(_, args) => {
                self.field_ty(ClosureArgsParts::from_args(db, args).tupled_upvars, 0, index)
            }
            TyKind::Coroutine(_, args) => {
                self.field_ty(CoroutineArgsParts::from_args(db, args).tupled_upvars, 0, index)
            }
            _ => None,
        }
    }

    /// Returns the type of a borrow of `place`. Each reference that the place goes through must
    /// outlive the borrow, up to the last shared one: that could be copied out of its owner.
    pub(super) fn check_borrow(&mut self, kind: BorrowKind, place: PlaceRef<'_>) -> Ty {
        let db = self.db;
        let mut pointers = SmallVec::<Ty, 4>::new();
        let pointee = self.project_place(place, |pointer| pointers.push(pointer));
        let region = self.next_region_var();
        self.results
            .constraints
            .borrow_regions
            .extend(self.location.zip(RegionVid::from_region(db, region)));
        for &pointer in pointers.iter().rev() {
            if let TyKind::Ref(base, ..) = db[pointer] {
                self.add_outlives(base.into(), region, ConstraintCategory::Boring);
            }
            if let TyKind::Ref(_, _, Mutability::Not) | TyKind::RawPtr(..) = db[pointer] {
                break;
            }
        }
        db.ty(TyKind::Ref(region, pointee, kind.mutability()))
    }

    /// Returns the type of `operand`, and adds the constraints of evaluating it.
    pub(super) fn check_operand(&mut self, operand: &Operand) -> Ty {
        match operand {
            Operand::Move(place) => self.place_ty(place.as_ref()),
            Operand::Copy(place) => {
                let ty = self.place_ty(place.as_ref());
                self.prove_copy(ty);
                ty
            }
            Operand::Constant(constant) => {
                let statement_span = std::mem::replace(&mut self.span, constant.span);
                let ty = self.check_constant(constant);
                self.span = statement_span;
                ty.unwrap_or(constant.ty)
            }
        }
    }

    /// An impl of `Copy` may apply to only some lifetimes.
    pub(super) fn prove_copy(&mut self, ty: Ty) {
        if matches!(self.db[ty], TyKind::Adt(..)) && self.has_regions(ty) {
            self.prove_lang_trait(LangItem::Copy, &[ty], ConstraintCategory::CopyBound);
        }
    }

    /// `None` if the erased type will do, as for a literal: `'static` outlives every region.
    fn check_constant(&mut self, constant: &ConstOperand) -> Option<Ty> {
        let db = self.db;
        let mut check_args = |def: DefId, args: GenericArgs| {
            let args = self.renumber(args);
            self.prove_clauses(def, args);
            constant.user_ty.inspect(|&annotation| self.check_user_args(def, args, annotation));
            args
        };
        match (&constant.value, db[constant.ty]) {
            (&ConstValue::Unevaluated(def, args), _) => {
                let args = check_args(def, args);
                self.normalize(
                    db.instantiate(db.type_of(def)?, &db[args]),
                    ConstraintCategory::Boring,
                )
            }
            (&ConstValue::Static(def), pointer) => {
                let ty = self.normalize(db.type_of(def)?, ConstraintCategory::Boring)?;
                Some(db.ty(match pointer {
                    TyKind::RawPtr(_, mutability) => TyKind::RawPtr(ty, mutability),
                    _ => TyKind::Ref(Region::STATIC, ty, Mutability::Not),
                }))
            }
            (_, TyKind::FnDef(def, args)) => Some(db.ty(TyKind::FnDef(def, check_args(def, args)))),
            _ => None,
        }
    }
}
