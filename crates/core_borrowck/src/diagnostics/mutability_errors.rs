//! The wording of the errors of mutability.

use core_ir::mir::{Body, Local, LocalInfo, PlaceRef};
use core_ir::{Applicability, Db, Diagnostic, Edit, Note, Span, Suggestion, TyKind};

use super::borrowed_content::describe_borrowed_content;
use super::describe_any_place;
use crate::mutability::{AccessKind, ImmutableReason, MutabilityError};

pub(crate) fn report_mutability_error(
    db: &Db,
    body: &Body,
    error: &MutabilityError<'_>,
) -> Diagnostic {
    let &MutabilityError { location, access, place, reason } = error;
    let (name, span) = (describe_any_place(db, body, place), body.span_at(location));
    let describe_declaration = |variable| {
        let variable = describe_any_place(db, body, variable);
        format!(
            "{name}, as {} is not declared `mut`",
            if variable == name { "it" } else { &variable }
        )
    };
    let object = match reason {
        ImmutableReason::Local(local)
            if access == AccessKind::Mutate && place.projection.is_empty() =>
        {
            return report_illegal_reassignment(db, body, local, &name, span);
        }
        ImmutableReason::Local(local) => describe_declaration(PlaceRef { local, projection: &[] }),
        ImmutableReason::Upvar(upvar) => describe_declaration(upvar),
        ImmutableReason::SharedPointer(pointer) => {
            describe_borrowed_content(db, body, place, pointer)
        }
    };
    let diagnostic = match access {
        AccessKind::Mutate => Diagnostic::new("E0594", format!("cannot assign to {object}"), span),
        AccessKind::MutableBorrow => {
            Diagnostic::new("E0596", format!("cannot mutably borrow {object}"), span)
        }
    };
    diagnostic.with_suggestions(match reason {
        ImmutableReason::Local(local) => suggest_mutable_binding(db, body, local),
        ImmutableReason::SharedPointer(PlaceRef { local, projection: [] }) => {
            suggest_mutable_reference(db, body, local)
        }
        ImmutableReason::Upvar(_) | ImmutableReason::SharedPointer(_) => None,
    })
}

/// The span of the name in the declaration of the variable `local`.
fn find_name_span(db: &Db, body: &Body, local: Local) -> Option<Span> {
    let (LocalInfo::User { name }, span) = (body[local].info, body[local].span) else {
        return None;
    };
    let name = &db[name];
    db.span_text(span)?
        .ends_with(name)
        .then(|| Span { start: span.end - name.len() as u32, ..span })
}

fn suggest_mutable_binding(db: &Db, body: &Body, local: Local) -> Option<Suggestion> {
    let span = find_name_span(db, body, local)?;
    if ["ref", "&", "mut"].iter().any(|token| db.find_token_before(span, token).is_some()) {
        return None;
    }
    // In a larger pattern, `mut` would reset a by-reference default binding mode.
    let is_certain = !matches!(db[body[local].ty], TyKind::Ref(..))
        || [":", "="].iter().any(|token| db.find_token_after(span, token).is_some());
    let applicability =
        if is_certain { Applicability::MachineApplicable } else { Applicability::MaybeIncorrect };
    Some(Suggestion::new(
        "declare the variable `mut`",
        [Edit::insert_before(span, "mut ")],
        applicability,
    ))
}

/// Changes `&self`, `name: &T`, `name = &place` or `name in &place` to a mutable reference.
fn suggest_mutable_reference(db: &Db, body: &Body, local: Local) -> Option<Suggestion> {
    let name = find_name_span(db, body, local)?;
    let parent_impl = db[body.owner].parent.and_then(|parent| db[parent].as_impl());
    if local.index() <= body.arg_count && parent_impl.is_some_and(|it| it.trait_ref.is_some()) {
        return None;
    }
    let separator = [":", "=", "in "].iter().find_map(|token| db.find_token_after(name, token));
    let ampersand = match separator {
        Some(separator) => db.find_token_after(separator, "&")?,
        None => db
            .find_token_before(name, "&")
            .filter(|_| db.span_text(name).is_some_and(|it| it == "self"))?,
    };
    let lifetime = db.find_token_after(ampersand, "'");
    let edit = match lifetime {
        Some(quote) => {
            let text = db.file_text(quote.file)?;
            let rest = text.get(quote.end as usize..)?;
            let end = quote.end + rest.find(|it: char| !it.is_alphanumeric() && it != '_')? as u32;
            Edit::insert_after(Span { end, ..quote }, " mut")
        }
        None => Edit::insert_after(ampersand, "mut "),
    };
    Some(Suggestion::new("make the reference mutable", [edit], Applicability::MachineApplicable))
}

const MUTABLE_BORROW: &str = "it is borrowed mutably here";

fn report_illegal_reassignment(
    db: &Db,
    body: &Body,
    local: Local,
    name: &str,
    span: Span,
) -> Diagnostic {
    let message = match local.index() <= body.arg_count {
        true => format!("cannot assign to immutable argument {name}"),
        false => format!("cannot assign twice to immutable variable {name}"),
    };
    Diagnostic::new("E0384", message, span)
        .with_suggestions(suggest_mutable_binding(db, body, local))
}

/// Adds another `borrow` to the E0596 of a variable, which then points at its `declaration`.
pub(crate) fn add_mutable_borrow(diagnostic: &mut Diagnostic, declaration: Span, borrow: Span) {
    let first_borrow = std::mem::replace(&mut diagnostic.span, declaration);
    let spans = [first_borrow, borrow].into_iter().filter(|&span| span != declaration);
    diagnostic
        .notes
        .extend(spans.map(|span| Note { message: MUTABLE_BORROW.to_owned(), span: Some(span) }));
}
