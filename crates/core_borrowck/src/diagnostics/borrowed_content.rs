//! Describes the pointer that a place is behind, for the errors of moves and of mutability.

use core_ir::mir::{
    Body, BodyKind, CAPTURE_STRUCT_LOCAL, CallSource, LocalInfo, Operand, PlaceRef, ProjectionElem,
    TerminatorKind,
};
use core_ir::{Db, LangItem, Mutability, TyKind};

use super::describe_any_place;

/// Describes `place`, which is behind `pointer`, as the object of a verb such as "assign to".
pub(super) fn describe_borrowed_content(
    db: &Db,
    body: &Body,
    place: PlaceRef<'_>,
    pointer: PlaceRef<'_>,
) -> String {
    let (name, pointer_ty) = (describe_any_place(db, body, place), pointer.ty(db, body));
    let is_environment =
        body.kind != BodyKind::Item && pointer.as_local() == Some(CAPTURE_STRUCT_LOCAL);
    let pointee = pointer.to_place().project(ProjectionElem::Deref);
    let is_mutable = matches!(
        db[pointer_ty],
        TyKind::Ref(_, _, Mutability::Mut) | TyKind::RawPtr(_, Mutability::Mut)
    );
    match pointer.as_local().map(|local| body[local].info) {
        _ if is_environment || pointee.as_ref().as_upvar(body).is_some() => {
            let kind = if is_mutable { "FnMut" } else { "Fn" };
            format!("{name}, a captured variable in an `{kind}` closure")
        }
        Some(LocalInfo::RefForGuard { .. }) => format!("{name} in a pattern guard"),
        Some(LocalInfo::StaticRef { .. }) if is_mutable => format!("the static item {name}"),
        Some(LocalInfo::StaticRef { .. }) => format!("the immutable static item {name}"),
        _ if let Some(operator) = describe_overloaded_place(db, body, pointer) => {
            format!("data in {operator}")
        }
        _ => {
            let kind = match (db[pointer_ty], is_mutable) {
                (TyKind::Ref(..), false) => "a `&` reference",
                (TyKind::Ref(..), true) => "a `&mut` reference",
                (_, false) => "a `*const` pointer",
                (_, true) => "a `*mut` pointer",
            };
            format!("{name} behind {kind}")
        }
    }
}

/// Describes the overloaded `*` or `[]` whose result is `pointer`, if there is one.
fn describe_overloaded_place(db: &Db, body: &Body, pointer: PlaceRef<'_>) -> Option<String> {
    body.basic_blocks.iter().find_map(|block| {
        let TerminatorKind::Call(call) = &block.terminator.kind else { return None };
        let Operand::Constant(callee) = &call.func else { return None };
        let TyKind::FnDef(method, args) = db[callee.ty] else { return None };
        if call.source != CallSource::OverloadedOperator || call.destination.as_ref() != pointer {
            return None;
        }
        let operator = db.ancestors(method).find_map(|def| match db[def].lang_item? {
            LangItem::Deref | LangItem::DerefMut => Some("a dereference"),
            LangItem::Index | LangItem::IndexMut => Some("an index"),
            _ => None,
        })?;
        Some(format!("{operator} of `{}`", db.print_short(db[args][0])))
    })
}
