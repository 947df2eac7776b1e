//! The borrows of a body that an access can conflict with.

use core_ir::mir::{
    Body, BorrowKind, Local, LocalInfo, Location, PlaceRef, ProjectionElem, Rvalue, StatementKind,
};
use core_ir::{Db, Mutability, TyKind};

/// One `Rvalue::Ref`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Loan<'a> {
    pub(crate) location: Location,
    pub(crate) kind: BorrowKind,
    pub(crate) borrowed_place: PlaceRef<'a>,
    /// The local that receives the reference, unless that is stored in a part of one.
    pub(crate) assigned_local: Option<Local>,
}

/// The loans of `body`, in the order of their locations.
pub(crate) fn collect_loans<'a>(db: &Db, body: &'a Body) -> Vec<Loan<'a>> {
    let mut loans = Vec::new();
    for (block, data) in body.blocks() {
        for (statement_index, statement) in data.statements.iter().enumerate() {
            if let StatementKind::Assign(destination, Rvalue::Ref(kind, place)) = &statement.kind
                && !can_ignore_borrow(db, body, place.as_ref())
            {
                loans.push(Loan {
                    location: Location { block, statement_index },
                    kind: *kind,
                    borrowed_place: place.as_ref(),
                    assigned_local: destination.as_local(),
                });
            }
        }
    }
    loans
}

/// Whether no access can invalidate a borrow of `place`. A shared reference or a raw pointer can be
/// copied, so its pointee does not depend on the place that stores it. Statics are behind one.
fn can_ignore_borrow(db: &Db, body: &Body, place: PlaceRef<'_>) -> bool {
    let mut ty = body[place.local].ty;
    body[place.local].info == LocalInfo::Promoted
        || place.projection.iter().any(|&element| {
            let base_ty = ty;
            ty = element.project_ty(db, base_ty);
            element == ProjectionElem::Deref
                && matches!(db[base_ty], TyKind::Ref(_, _, Mutability::Not) | TyKind::RawPtr(..))
        })
}
