//! Checks that every assigned or mutably borrowed place is mutable: E0384, E0594 and E0596.
//!
//! A place is inspected from its last projection towards its local. Below a `&mut`, the variable
//! need not be declared `mut`, but the path to the reference must still be unique:
//!
//! ```text
//! fn f(a: &mut (u8, &u8), b: &&mut u8, c: (u8,)) {
//!     a.0 = 1;     // `(*a).0`: accepted, as `*a` dereferences a `&mut`
//!     *a.1 = 1;    // `*(*a).1`: the last dereference is of a `&`
//!     **b = 1;     // the last dereference is of a `&mut`, but that is behind a `&`
//!     c.0 = 1;     // there is no dereference, and `c` is not declared `mut`
//! }
//! ```

use core_ir::mir::visit::PlaceContext;
use core_ir::mir::{
    Body, BorrowKind, Local, LocalInfo, Location, MutBorrowKind, PlaceRef, ProjectionElem,
};
use core_ir::{Db, Diagnostic, Mutability, TyKind};
use core_mir::dataflow::{Analysis, EverInitializedPlaces};
use core_mir::move_paths::MoveData;
use rustc_hash::FxHashMap;

use crate::diagnostics::mutability_errors;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum AccessKind {
    Mutate,
    MutableBorrow,
}

/// Why a place is not mutable.
#[derive(Clone, Copy)]
pub(crate) enum ImmutableReason<'a> {
    /// It is part of a variable that is not declared `mut`.
    Local(Local),
    /// It is part of this captured place, which is immutable outside the closure.
    Upvar(PlaceRef<'a>),
    /// It is behind this `&` or `*const`.
    SharedPointer(PlaceRef<'a>),
}

pub(crate) struct MutabilityError<'a> {
    pub(crate) location: Location,
    pub(crate) access: AccessKind,
    pub(crate) place: PlaceRef<'a>,
    pub(crate) reason: ImmutableReason<'a>,
}

/// Whether the variable that a place is rooted in must be declared `mut`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum MutDeclaration {
    Required,
    NotRequired,
}

pub(crate) fn check_mutability(
    db: &Db,
    body: &Body,
    move_data: &MoveData,
    diagnostics: &mut Vec<Diagnostic>,
) {
    let mut ever_initialized = None;
    // All mutable borrows of one immutable variable share an error.
    let mut borrow_error_indices = FxHashMap::<Local, usize>::default();
    for location in body.locations() {
        body.visit_places_at(location, &mut |place: PlaceRef<'_>, context| {
            let Some((access, declaration)) = classify_access(context) else { return };
            let Err(reason) = check_place(db, body, place, declaration) else { return };
            // The first assignment initializes the variable, and any other earlier use is E0381.
            if let Some(path) = move_data.find_local(place.local) {
                let cursor = ever_initialized.get_or_insert_with(|| {
                    EverInitializedPlaces(move_data).iterate_to_fixpoint(body).into_cursor()
                });
                if !cursor.seek_before(location).contains(path.index()) {
                    return;
                }
            }
            let error = MutabilityError { location, access, place, reason };
            if let (AccessKind::MutableBorrow, ImmutableReason::Local(local)) = (access, reason) {
                let index = *borrow_error_indices.entry(local).or_insert(diagnostics.len());
                if let Some(first) = diagnostics.get_mut(index) {
                    return mutability_errors::add_mutable_borrow(
                        first,
                        body[local].span,
                        body.span_at(location),
                    );
                }
            }
            diagnostics.push(mutability_errors::report_mutability_error(db, body, &error));
        });
    }
}

fn classify_access(context: PlaceContext) -> Option<(AccessKind, MutDeclaration)> {
    match context {
        PlaceContext::Store => Some((AccessKind::Mutate, MutDeclaration::Required)),
        // The closure's own body is checked against the declaration.
        PlaceContext::Borrow(BorrowKind::Mut(MutBorrowKind::ClosureCapture)) => {
            Some((AccessKind::MutableBorrow, MutDeclaration::NotRequired))
        }
        PlaceContext::Borrow(BorrowKind::Mut(_)) | PlaceContext::RawBorrow(Mutability::Mut) => {
            Some((AccessKind::MutableBorrow, MutDeclaration::Required))
        }
        _ => None,
    }
}

fn check_place<'a>(
    db: &Db,
    body: &Body,
    mut place: PlaceRef<'a>,
    mut declaration: MutDeclaration,
) -> Result<(), ImmutableReason<'a>> {
    while let Some((base, element)) = place.last_projection() {
        let pointer = (element == ProjectionElem::Deref).then(|| db[base.ty(db, body)]);
        if let Some(index) = place.as_upvar(body)
            && body.upvars[index].mutability == Mutability::Not
            && declaration == MutDeclaration::Required
        {
            return Err(ImmutableReason::Upvar(place));
        }
        match pointer {
            Some(TyKind::Ref(_, _, Mutability::Not) | TyKind::RawPtr(_, Mutability::Not)) => {
                return Err(ImmutableReason::SharedPointer(base));
            }
            Some(TyKind::RawPtr(..)) => return Ok(()),
            Some(TyKind::Ref(..)) => declaration = MutDeclaration::NotRequired,
            _ => {}
        }
        place = base;
    }
    let local = body[place.local];
    let is_immutable =
        local.mutability == Mutability::Not && matches!(local.info, LocalInfo::User { .. });
    match declaration {
        MutDeclaration::Required if is_immutable => Err(ImmutableReason::Local(place.local)),
        _ => Ok(()),
    }
}
