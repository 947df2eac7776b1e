//! The wording of the errors of moves and initialization.

use core_ir::mir::{Body, ProjectionElem};
use core_ir::{Db, Diagnostic, Span, Ty, TyKind};
use core_mir::move_paths::{IllegalMoveOrigin, MoveData};

use super::borrowed_content::describe_borrowed_content;
use super::{describe_any_place, describe_place};
use crate::moves::{
    IllegalMove, InitializationRequiringAction as Action, MoveSite, UninitializedUse,
};

pub(crate) fn report_use_of_uninitialized(
    db: &Db,
    body: &Body,
    move_data: &MoveData,
    error: &UninitializedUse<'_>,
) -> Diagnostic {
    let place = move_data[error.path].place.as_ref();
    let (name, span) = (describe_any_place(db, body, place), body.span_at(error.location));
    let participle = match error.action {
        Action::Use => "used",
        Action::Borrow => "borrowed",
        Action::Assignment | Action::PartialAssignment => "partially assigned",
    };
    let message = format!("{name} is {participle} here, but is not initialized on every path");
    Diagnostic::new("E0381", message, span)
        .with_note("the variable is declared here without a value", Some(body[place.local].span))
}

pub(crate) fn report_use_of_moved(
    db: &Db,
    body: &Body,
    move_data: &MoveData,
    error: &UninitializedUse<'_>,
    sites: &[MoveSite],
) -> Diagnostic {
    let moved_place = move_data[sites[0].event.path].place.as_ref();
    let moved_suffix = moved_place.projection.get(error.used_place.projection.len()..);
    // Moving the contents of a box counts as moving the box.
    let is_partial = !matches!(moved_suffix, None | Some([] | [ProjectionElem::Deref]));
    let noun = match error.action {
        Action::Use => "use",
        Action::Borrow => "borrow",
        Action::Assignment | Action::PartialAssignment => "assignment to part",
    };
    let (subject, partially) =
        if is_partial { (error.used_place, "partially ") } else { (moved_place, "") };
    let name =
        describe_place(db, body, subject).map(|name| format!(": `{name}`")).unwrap_or_default();
    let message = format!("{noun} of {partially}moved value{name}");
    let mut diagnostic = Diagnostic::new("E0382", message, body.span_at(error.location));
    for site in sites {
        let name = describe_any_place(db, body, move_data[site.event.path].place.as_ref());
        let iteration =
            if site.traversed_back_edge { ", in a previous iteration of the loop" } else { "" };
        let span = body.span_at(site.event.location);
        diagnostic = diagnostic.with_note(format!("{name} is moved here{iteration}"), Some(span));
    }
    diagnostic.with_note(describe_missing_copy(db, moved_place.ty(db, body)), None)
}

pub(crate) fn report_illegal_move(db: &Db, body: &Body, error: &IllegalMove<'_>) -> Diagnostic {
    let is_sequence = |ty: Ty| matches!(db[ty], TyKind::Array(..) | TyKind::Slice(_));
    let describe_sequence = |ty: Ty| {
        let kind = if let TyKind::Array(..) = db[ty] { "array" } else { "slice" };
        ("E0508", format!("type `{}`, a non-copy {kind}", db.print_short(ty)))
    };
    let (code, object) = match error.origin {
        IllegalMoveOrigin::BorrowedContent { pointer } => {
            let pointee = ProjectionElem::Deref.project_ty(db, pointer.ty(db, body));
            let is_implicit = pointer.as_local().is_some_and(|local| {
                use core_ir::mir::LocalInfo::{RefForGuard, StaticRef};
                matches!(body[local].info, RefForGuard { .. } | StaticRef { .. })
            });
            if is_sequence(pointee) && !is_implicit {
                describe_sequence(pointee)
            } else {
                ("E0507", describe_borrowed_content(db, body, error.place, pointer))
            }
        }
        IllegalMoveOrigin::InteriorOfSliceOrArray(ty) => describe_sequence(ty),
        IllegalMoveOrigin::InteriorOfTypeWithDestructor(ty) => {
            ("E0509", format!("type `{}`, which implements `Drop`", db.print_short(ty)))
        }
    };
    let mut diagnostic = Diagnostic::new(code, format!("cannot move out of {object}"), error.span);
    for &span in &error.binding_spans {
        diagnostic = diagnostic.with_note("this binding moves the value", Some(span));
    }
    diagnostic.with_note(describe_missing_copy(db, error.place.ty(db, body)), None)
}

pub(crate) fn report_unsized_move(db: &Db, ty: Ty, span: Span) -> Diagnostic {
    Diagnostic::new("E0161", format!("cannot move a value of type `{}`", db.print_short(ty)), span)
        .with_note("its size is not known at compile time", None)
}

fn describe_missing_copy(db: &Db, ty: Ty) -> String {
    format!("the move occurs because `{}` does not implement `Copy`", db.print_short(ty))
}
