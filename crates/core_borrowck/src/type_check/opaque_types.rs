//! Relates the opaque types in the signature and the annotations of a body to their hidden types.

use core_ir::mir::{BodyKind, Location, RETURN_PLACE, StatementKind, TerminatorKind};
use core_ir::{AliasTy, Span, Ty, TyKind, TypeFlags, TypeFoldable};
use core_solve::RegionGoal;

use super::TypeChecker;
use crate::constraints::ConstraintCategory;

/// A use of an opaque type, in the body that defines it, whose region arguments are all universal.
#[derive(Clone, Copy, Debug)]
pub(crate) struct OpaqueTypeUse {
    pub(crate) opaque: AliasTy,
    /// In terms of the type parameters of the opaque type. Each region is a variable of the body,
    /// and must equal `'static` or one of the arguments: that is a member constraint.
    pub(crate) hidden_ty: Ty,
    pub(crate) location: Option<Location>,
    pub(crate) span: Span,
}

impl TypeChecker<'_, '_> {
    /// Normalizes `ty`, and replaces each opaque type that the body defines with its hidden type.
    pub(super) fn normalize_and_reveal(
        &mut self,
        ty: Ty,
        category: ConstraintCategory,
    ) -> Option<Ty> {
        if self.item.results.hidden_types.is_empty() || self.body.kind != BodyKind::Item {
            return self.normalize(ty, category);
        }
        let first_new = self.results.opaque_type_uses.len();
        // A projection can normalize to an opaque type, and a hidden type can contain projections.
        let ty = self.replace_opaque_types(ty);
        let ty = self.normalize(ty, category).map(|ty| self.replace_opaque_types(ty));
        self.prove_opaque_bounds(first_new);
        ty
    }

    /// Proves the bounds of the uses from index `next` on, which can mention further opaque types.
    fn prove_opaque_bounds(&mut self, mut next: usize) {
        let (db, resume) = (self.db, (self.location, self.span));
        while let Some(&OpaqueTypeUse { opaque, location, span, .. }) =
            self.results.opaque_type_uses.get(next)
        {
            next += 1;
            (self.location, self.span) = (location, span);
            for bound in db[opaque.def].bounds() {
                let goal =
                    self.replace_opaque_types(db.instantiate(bound.predicate, &db[opaque.args]));
                self.solve_goal(RegionGoal::Prove(goal), ConstraintCategory::OpaqueType);
            }
        }
        (self.location, self.span) = resume;
    }

    fn replace_opaque_types<T: TypeFoldable>(&mut self, value: T) -> T {
        let db = self.db;
        db.replace(value, TypeFlags::OPAQUE, |arg, _| {
            let (TyKind::Alias(opaque) | TyKind::Rigid(opaque)) = db[arg.as_ty()?] else {
                return None;
            };
            let hidden_ty = self.find_or_add_use(opaque)?;
            Some(db.instantiate(db.unnormalize(hidden_ty), &db[opaque.args]).into())
        })
    }

    fn find_or_add_use(&mut self, opaque: AliasTy) -> Option<Ty> {
        let db = self.db;
        if let Some(existing) = self.results.opaque_type_uses.iter().find(|it| it.opaque == opaque)
        {
            return Some(existing.hidden_ty);
        }
        let &(_, erased) =
            self.item.results.hidden_types.iter().find(|it| it.0.def == opaque.def)?;
        if opaque.has_escaping_regions(db) || opaque.has_flags(db, TypeFlags::REGION_INFER) {
            return None;
        }
        let location = self.location.or_else(|| self.find_first_return());
        let span = location.map_or(self.body.span, |location| self.body.span_at(location));
        let hidden_ty = self.renumber(db.erase_regions(erased));
        self.results.opaque_type_uses.push(OpaqueTypeUse { opaque, hidden_ty, location, span });
        Some(hidden_ty)
    }

    fn find_first_return(&self) -> Option<Location> {
        self.body.blocks().find_map(|(block, data)| {
            let assignment = data.statements.iter().position(
                |statement| matches!(&statement.kind, StatementKind::Assign(place, _) if place.local == RETURN_PLACE),
            );
            let is_call = matches!(&data.terminator.kind, TerminatorKind::Call(call) if call.destination.local == RETURN_PLACE);
            let statement_index = assignment.or(is_call.then_some(data.statements.len()))?;
            Some(Location { block, statement_index })
        })
    }
}
