//! The uses that a pattern makes of the place that it is matched against.

use core_ir::body::{PatId, PatKind};
use core_ir::{ItemFlags, TyKind, Variant, ensure_sufficient_stack};

use super::place::{Place, PlaceBase, ProjectionKind};
use super::walk::{ExprUseVisitor, UseKind};
use crate::body::autoderef::builtin_deref;
use crate::body::pat::field_indices;
use crate::body::typeck_results::Node;

impl<'a> ExprUseVisitor<'_, 'a> {
    pub(super) fn walk_pat(&mut self, pattern: PatId, place: Place) {
        self.for_each_subpattern(pattern, place, &mut |this, id, place| {
            let span = this.body[id].span;
            match this.body[id].kind {
                PatKind::Binding { local, .. } => {
                    match this.fcx.results.by_ref_bindings.get(&id) {
                        Some(&mutability) => {
                            this.record_use(place.clone(), UseKind::Borrow(mutability), span)
                        }
                        None => this.consume_place(place.clone(), span),
                    }
                    this.declared_locals.insert(local);
                }
                PatKind::Place(target) => {
                    this.consume_place(place.clone(), span);
                    let target = this.categorize_expr(target);
                    this.record_use(target, UseKind::WRITE, span);
                }
                _ if this.reads_place(id) => this.record_use(place.clone(), UseKind::READ, span),
                _ => {}
            }
        });
    }

    /// Declares the variables of a pattern that matches no place of an enclosing body.
    pub(super) fn walk_rvalue_pat(&mut self, pattern: PatId) {
        self.walk_pat(pattern, Place::new(PlaceBase::Rvalue, self.fcx.pat_ty_unadjusted(pattern)));
    }

    /// Calls `visit` on the pattern `id` and each subpattern, with the place that it matches.
    fn for_each_subpattern(
        &mut self,
        id: PatId,
        mut place: Place,
        visit: &mut impl FnMut(&mut Self, PatId, &Place),
    ) {
        let (db, body) = (self.fcx.db, self.body);
        for &reference in self.fcx.results.pat_adjustments.get(&id).into_iter().flatten() {
            let pointee = builtin_deref(db, self.fcx.shallow_resolve(reference));
            place = place.project(ProjectionKind::Deref, pointee.unwrap_or(reference));
        }
        visit(self, id, &place);
        let kind = &body[id].kind;
        let children = kind.subpatterns();
        let declared = self.variant_of_pat(id).map_or(&[][..], |variant| &variant.fields);
        let field_count = match self.fcx.shallow_kind(place.ty()) {
            TyKind::Tuple(types) => db[types].len(),
            _ => declared.len(),
        };
        let rest = match *kind {
            PatKind::Tuple { rest, .. } | PatKind::TupleStruct { rest, .. } => rest,
            _ => None,
        };
        for (&subpattern, index) in
            children.iter().zip(field_indices(children.len(), rest, field_count))
        {
            let projection = match kind {
                PatKind::Tuple { .. } | PatKind::TupleStruct { .. } => {
                    Some(ProjectionKind::Field(index))
                }
                PatKind::Struct { fields, .. } => {
                    let name = fields[index].name;
                    declared.iter().position(|field| field.name == name).map(ProjectionKind::Field)
                }
                PatKind::Slice { .. } => Some(ProjectionKind::Element),
                PatKind::Ref(..) | PatKind::Box(_) => Some(ProjectionKind::Deref),
                _ => None,
            };
            let ty = self.fcx.pat_ty_unadjusted(subpattern);
            let place = projection
                .into_iter()
                .fold(place.clone(), |place, projection| place.project(projection, ty));
            ensure_sufficient_stack(|| self.for_each_subpattern(subpattern, place, visit));
        }
    }

    fn variant_of_pat(&self, id: PatId) -> Option<&'a Variant> {
        let callee = self.fcx.results.callees.get(&Node::Pat(id))?;
        Some(self.fcx.db.variant(callee.def)?.1)
    }

    /// Whether the pattern `id` itself, without its subpatterns, reads the matched value.
    fn reads_place(&self, id: PatId) -> bool {
        let db = self.fcx.db;
        let matched = self.fcx.shallow_kind(self.fcx.results.pat_types[id.index()]);
        match (&self.body[id].kind, matched) {
            (PatKind::Literal(_) | PatKind::Range { .. }, _) => true,
            (PatKind::Path(_), _) if self.variant_of_pat(id).is_none() => true,
            (
                PatKind::Path(_) | PatKind::TupleStruct { .. } | PatKind::Struct { .. },
                TyKind::Adt(def, _),
            ) => {
                let is_non_exhaustive =
                    db[def].flags.contains(ItemFlags::NON_EXHAUSTIVE) && db.variant(def).is_none();
                is_non_exhaustive || db[def].as_adt().is_some_and(|adt| adt.variants.len() > 1)
            }
            (PatKind::Slice { before, rest, after }, TyKind::Slice(_)) => {
                rest.is_none() || !before.is_empty() || !after.is_empty()
            }
            _ => false,
        }
    }
}
