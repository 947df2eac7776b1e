//! Lists the reads and writes of each borrowed local.

use core_ir::mir::visit::PlaceContext;
use core_ir::mir::{
    Body, BorrowKind, Local, MutBorrowKind, PlaceRef, Rvalue, StatementKind, TerminatorKind,
};
use core_ir::{Db, TyKind};
use rustc_hash::FxHashMap;

use crate::borrow_set::Loan;
use crate::liveness::{LocalUseMap, PointIndex};
use crate::places_conflict::AccessDepth;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Access<'a> {
    pub(crate) point: PointIndex,
    pub(crate) place: PlaceRef<'a>,
    pub(crate) depth: AccessDepth,
    pub(crate) kind: AccessKind,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum AccessKind {
    /// A copy, or a read of a discriminant or a length.
    Copy,
    /// For a two-phase borrow, this is its reservation.
    Borrow(BorrowKind),
    /// The first use of the two-phase borrow with this index.
    Activation(usize),
    Move,
    Assign,
    /// The drop of the old value in an assignment.
    Replace,
    Drop,
    StorageDead,
    /// The function returns or unwinds, which ends the storage of every local.
    Exit,
}

impl AccessKind {
    pub(crate) fn ends_value(self) -> bool {
        matches!(self, Self::Drop | Self::StorageDead | Self::Exit)
    }

    fn is_read(self) -> bool {
        matches!(self, Self::Copy | Self::Borrow(BorrowKind::Shared))
    }
}

/// The accesses to the places of one local, in ascending order of their points.
#[derive(Default)]
pub(super) struct LocalAccesses<'a> {
    pub(super) reads: Vec<Access<'a>>,
    pub(super) writes: Vec<Access<'a>>,
}

/// The point at which the two-phase borrow `loan` is first used. `None` if it never is, or if
/// `loan` has one phase.
pub(super) fn find_activation(use_map: &LocalUseMap, loan: &Loan<'_>) -> Option<PointIndex> {
    let temporary = loan.assigned_local.filter(|_| loan.kind == TWO_PHASE_BORROW)?;
    use_map[temporary].uses.first().copied()
}

pub(super) const TWO_PHASE_BORROW: BorrowKind = BorrowKind::Mut(MutBorrowKind::TwoPhaseBorrow);

/// The accesses to each local that one of `loans` borrows.
pub(super) fn collect_accesses<'a>(
    db: &Db,
    body: &'a Body,
    use_map: &LocalUseMap,
    loans: &[Loan<'a>],
) -> FxHashMap<Local, LocalAccesses<'a>> {
    let mut accesses: FxHashMap<Local, LocalAccesses<'a>> = FxHashMap::default();
    for (index, loan) in loans.iter().enumerate() {
        let place = loan.borrowed_place;
        let activation = find_activation(use_map, loan).map(|point| Access {
            point,
            place,
            depth: AccessDepth::Deep,
            kind: AccessKind::Activation(index),
        });
        accesses.entry(place.local).or_default().writes.extend(activation);
    }
    let mut record = |point, place: PlaceRef<'a>, class: Option<(AccessDepth, AccessKind)>| {
        if let Some((depth, kind)) = class
            && let Some(LocalAccesses { reads, writes }) = accesses.get_mut(&place.local)
        {
            if kind.is_read() { reads } else { writes }.push(Access { point, place, depth, kind });
        }
    };
    let mut point = 0;
    for (_, data) in body.blocks() {
        for statement in &data.statements {
            if let StatementKind::Assign(_, rvalue) = &statement.kind
                && let Some((place, depth)) = classify_inspection(db, body, rvalue)
            {
                record(point, place, Some((depth, AccessKind::Copy)));
            }
            statement
                .kind
                .visit_places(&mut |place, context| record(point, place, classify_use(context)));
            point += 1;
        }
        match &data.terminator.kind {
            TerminatorKind::Drop { place, is_replace: true, .. } => {
                record(point, place.as_ref(), Some((AccessDepth::Drop, AccessKind::Replace)));
            }
            TerminatorKind::Return => {}
            kind => {
                kind.visit_places(&mut |place, context| record(point, place, classify_use(context)))
            }
        }
        point += 1;
    }
    accesses.values_mut().for_each(|local| local.writes.sort_by_key(|access| access.point));
    accesses
}

/// The place whose discriminant or length `rvalue` reads. The length of an array is a constant.
fn classify_inspection<'a>(
    db: &Db,
    body: &Body,
    rvalue: &'a Rvalue,
) -> Option<(PlaceRef<'a>, AccessDepth)> {
    match rvalue {
        Rvalue::Discriminant(place) => Some((place.as_ref(), AccessDepth::Shallow)),
        Rvalue::Len(place) if matches!(db[place.as_ref().ty(db, body)], TyKind::Slice(_)) => {
            Some((place.as_ref(), AccessDepth::Length))
        }
        _ => None,
    }
}

fn classify_use(context: PlaceContext) -> Option<(AccessDepth, AccessKind)> {
    use AccessDepth::{Deep, Shallow};
    Some(match context {
        PlaceContext::Borrow(BorrowKind::Fake)
        | PlaceContext::Inspect
        | PlaceContext::PlaceMention
        | PlaceContext::StorageLive
        | PlaceContext::AscribeUserType => return None,
        PlaceContext::Copy => (Deep, AccessKind::Copy),
        PlaceContext::Move => (Deep, AccessKind::Move),
        PlaceContext::Borrow(kind) => (Deep, AccessKind::Borrow(kind)),
        PlaceContext::RawBorrow(mutability) => (Deep, AccessKind::Borrow(mutability.into())),
        PlaceContext::Store => (Shallow, AccessKind::Assign),
        PlaceContext::Drop => (AccessDepth::Drop, AccessKind::Drop),
        PlaceContext::StorageDead => (Shallow, AccessKind::StorageDead),
    })
}
