//! Enforces the lifetimes that the user wrote in types and in generic arguments.

use core_ir::mir::{Ascription, Place, UserType, UserTypeAnnotationIndex};
use core_ir::{DefId, GenericArgs, Ty, TyKind, TypeFlags, TypeFoldable};
use core_solve::{RegionGoal, Variance};
use rustc_hash::FxHashMap;

use super::TypeChecker;
use crate::constraints::ConstraintCategory;

impl TypeChecker<'_, '_> {
    pub(super) fn check_ascription(
        &mut self,
        place: &Place,
        annotation: UserTypeAnnotationIndex,
        ascription: Ascription,
    ) {
        let written = self.use_annotation(annotation);
        let written = self.annotated_ty(written);
        let variance = match ascription {
            Ascription::Invariant => Variance::Invariant,
            Ascription::Covariant => Variance::Covariant,
            Ascription::Contravariant => Variance::Contravariant,
        };
        if let Some(written) = written {
            let actual = self.place_ty(place.as_ref());
            self.relate_to_user_type(actual, written, variance, ConstraintCategory::TypeAnnotation);
        }
    }

    /// An annotation in unreachable code, or one that no place has, must still be well-formed.
    pub(super) fn check_unused_annotations(&mut self) {
        for (index, annotation) in self.body.user_type_annotations.iter().enumerate() {
            if !self.is_annotation_used[index]
                && let Some(written) = self.annotated_ty(annotation.user_ty)
            {
                (self.location, self.span) = (None, annotation.span);
                self.instantiate_user_type(written, ConstraintCategory::TypeAnnotation);
            }
        }
    }

    fn use_annotation(&mut self, annotation: UserTypeAnnotationIndex) -> UserType {
        self.is_annotation_used[annotation.index()] = true;
        self.body[annotation].user_ty
    }

    /// The type of a value that has the annotation `user_ty`.
    fn annotated_ty(&self, user_ty: UserType) -> Option<Ty> {
        let db = self.db;
        match user_ty {
            UserType::Ty(ty) => Some(ty),
            UserType::TypeOf { def, args, .. } => {
                let def = db.variant(def).map_or(def, |(adt, _)| adt);
                db.type_of(def).map(|ty| db.instantiate(ty, &db[args]))
            }
        }
    }

    /// Equates `args`, the arguments of a use of `def`, with those that are written in its path.
    pub(super) fn check_user_args(
        &mut self,
        def: DefId,
        args: GenericArgs,
        annotation: UserTypeAnnotationIndex,
    ) {
        let (db, category) = (self.db, ConstraintCategory::GenericArgument);
        let (written, self_ty) = match self.use_annotation(annotation) {
            UserType::TypeOf { args, self_ty, .. } => (args, self_ty),
            UserType::Ty(written) => {
                let adt = db.variant(def).map_or(def, |(adt, _)| adt);
                return self.relate_to_user_type(
                    db.ty(TyKind::Adt(adt, args)),
                    written,
                    Variance::Invariant,
                    category,
                );
            }
        };
        for (&actual, &written) in db[args].iter().zip(&db[written]) {
            if let Some((actual, written)) = actual.as_ty().zip(written.as_ty()) {
                self.relate_to_user_type(actual, written, Variance::Invariant, category);
            } else if let Some((actual, written)) = actual.as_region().zip(written.as_region()) {
                self.add_outlives(actual.into(), written, category);
                self.add_outlives(written.into(), actual, category);
            }
        }
        if let Some(written) = self_ty.filter(|&ty| self.has_regions(ty))
            && let Some(parent) = db[def].parent.and_then(|parent| db[parent].as_impl())
            && let Some(actual) =
                self.normalize(db.instantiate(parent.self_ty, &db[args]), category)
        {
            self.relate_to_user_type(actual, written, Variance::Invariant, category);
        }
    }

    fn relate_to_user_type(
        &mut self,
        actual: Ty,
        written: Ty,
        variance: Variance,
        category: ConstraintCategory,
    ) {
        if let Some(written) = self.instantiate_user_type(written, category) {
            self.relate_types(actual, written, variance, category);
        }
    }

    /// Gives `written` region variables, requires it to be well-formed, and normalizes it. `None`
    /// if it allows any regions.
    fn instantiate_user_type(&mut self, written: Ty, category: ConstraintCategory) -> Option<Ty> {
        let db = self.db;
        if !self.has_regions(written) && !written.has_flags(db, TypeFlags::ALIAS) {
            return None;
        }
        let mut variables = FxHashMap::default();
        let written = db.replace(written, TypeFlags::REGION_INFER, |arg, _| {
            Some(
                (*variables.entry(arg.as_region()?).or_insert_with(|| self.next_region_var()))
                    .into(),
            )
        });
        let written = self.renumber(written);
        let normalized = self.solve_goal(RegionGoal::WellFormed(written), category)?;
        self.normalize_and_reveal(normalized, category)
    }
}
