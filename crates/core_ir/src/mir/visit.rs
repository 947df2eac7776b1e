//! Enumerates the places that a statement or a terminator uses.

use super::{BorrowKind, Operand, PlaceRef, RETURN_PLACE, Rvalue, StatementKind, TerminatorKind};
use super::{Local, ProjectionElem};
use crate::Mutability;

/// How a place is used.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum PlaceContext {
    Copy,
    Move,
    /// A fake read, or a read of only the length or the discriminant.
    Inspect,
    PlaceMention,
    Borrow(BorrowKind),
    RawBorrow(Mutability),
    /// The left side of an assignment, the destination of a call, or an output of assembly.
    Store,
    Drop,
    StorageLive,
    StorageDead,
    AscribeUserType,
}

/// Receives each use in evaluation order. The local of a [`ProjectionElem::Index`] is a use of its
/// own, before the place that it indexes.
pub trait PlaceVisitor<'a>: FnMut(PlaceRef<'a>, PlaceContext) {}

impl<'a, F: FnMut(PlaceRef<'a>, PlaceContext)> PlaceVisitor<'a> for F {}

fn visit_local<'a>(local: Local, context: PlaceContext, visit: &mut impl PlaceVisitor<'a>) {
    visit(PlaceRef { local, projection: &[] }, context);
}

fn visit_place<'a>(place: PlaceRef<'a>, context: PlaceContext, visit: &mut impl PlaceVisitor<'a>) {
    for &element in place.projection {
        if let ProjectionElem::Index(index) = element {
            visit_local(index, PlaceContext::Copy, visit);
        }
    }
    visit(place, context);
}

fn visit_operand<'a>(operand: &'a Operand, visit: &mut impl PlaceVisitor<'a>) {
    match operand {
        Operand::Copy(place) => visit_place(place.as_ref(), PlaceContext::Copy, visit),
        Operand::Move(place) => visit_place(place.as_ref(), PlaceContext::Move, visit),
        Operand::Constant(_) => {}
    }
}

impl Rvalue {
    /// The operands, in evaluation order.
    pub fn operands(&self) -> impl Iterator<Item = &Operand> {
        let (first, rest) = match self {
            Self::Use(operand)
            | Self::Repeat(operand, _)
            | Self::Cast(_, operand, _)
            | Self::UnaryOp(_, operand) => (Some(operand), &[][..]),
            Self::BinaryOp(_, operands) => (Some(&operands.0), std::slice::from_ref(&operands.1)),
            Self::Aggregate(_, operands) | Self::Intrinsic(_, operands) => (None, &operands[..]),
            Self::Ref(..) | Self::RawPtr(..) | Self::Len(_) | Self::Discriminant(_) => {
                (None, &[][..])
            }
        };
        first.into_iter().chain(rest)
    }

    pub fn visit_places<'a>(&'a self, visit: &mut impl PlaceVisitor<'a>) {
        match self {
            Self::Ref(kind, place) => {
                visit_place(place.as_ref(), PlaceContext::Borrow(*kind), visit)
            }
            Self::RawPtr(mutability, place) => {
                visit_place(place.as_ref(), PlaceContext::RawBorrow(*mutability), visit);
            }
            Self::Len(place) | Self::Discriminant(place) => {
                visit_place(place.as_ref(), PlaceContext::Inspect, visit);
            }
            _ => self.operands().for_each(|operand| visit_operand(operand, visit)),
        }
    }
}

impl StatementKind {
    pub fn visit_places<'a>(&'a self, visit: &mut impl PlaceVisitor<'a>) {
        let (place, context) = match self {
            Self::Assign(place, rvalue) => {
                rvalue.visit_places(visit);
                (place, PlaceContext::Store)
            }
            Self::FakeRead(_, place) => (place, PlaceContext::Inspect),
            Self::PlaceMention(place) => (place, PlaceContext::PlaceMention),
            Self::AscribeUserType(place, ..) => (place, PlaceContext::AscribeUserType),
            Self::StorageLive(local) => {
                return visit_local(*local, PlaceContext::StorageLive, visit);
            }
            Self::StorageDead(local) => {
                return visit_local(*local, PlaceContext::StorageDead, visit);
            }
        };
        visit_place(place.as_ref(), context, visit);
    }
}

impl TerminatorKind {
    /// The operands, in evaluation order.
    pub fn operands(&self) -> impl Iterator<Item = &Operand> {
        let (first, rest) = match self {
            Self::SwitchInt { discriminant, .. } => (Some(discriminant), &[][..]),
            Self::Call(call) => (Some(&call.func), &call.args[..]),
            Self::InlineAsm { inputs, .. } => (None, &inputs[..]),
            _ => (None, &[][..]),
        };
        first.into_iter().chain(rest)
    }

    pub fn visit_places<'a>(&'a self, visit: &mut impl PlaceVisitor<'a>) {
        match self {
            Self::SwitchInt { discriminant, .. } => visit_operand(discriminant, visit),
            Self::Return => visit_local(RETURN_PLACE, PlaceContext::Move, visit),
            Self::Drop { place, .. } => visit_place(place.as_ref(), PlaceContext::Drop, visit),
            Self::Call(call) => {
                visit_operand(&call.func, visit);
                call.args.iter().for_each(|arg| visit_operand(arg, visit));
                visit_place(call.destination.as_ref(), PlaceContext::Store, visit);
            }
            Self::BoundsCheck { index, length, .. } => {
                visit_local(*index, PlaceContext::Copy, visit);
                visit_local(*length, PlaceContext::Copy, visit);
            }
            Self::InlineAsm { inputs, outputs, .. } => {
                inputs.iter().for_each(|input| visit_operand(input, visit));
                outputs.iter().for_each(|it| visit_place(it.as_ref(), PlaceContext::Store, visit));
            }
            Self::Goto { .. } | Self::FalseEdge { .. } | Self::Unreachable | Self::Yield { .. } => {
            }
        }
    }
}
