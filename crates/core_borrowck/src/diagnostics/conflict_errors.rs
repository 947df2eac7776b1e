//! The wording of conflicts between an access and a loan.

use core_ir::mir::{Body, BodyKind, BorrowKind, LocalDecl, LocalInfo, MutBorrowKind};
use core_ir::{Db, Diagnostic, Span, TyKind};

use super::{describe_any_place, describe_place};
use crate::constraints::{ConstraintCategory, RegionVid};
use crate::liveness::LaterUseKind;
use crate::loans::{AccessKind, Conflict, Explanation, UseSpans};

pub(crate) fn report_conflict(db: &Db, body: &Body, conflict: &Conflict<'_>) -> Diagnostic {
    let reporter = Reporter {
        db,
        body,
        conflict,
        accessed: describe_any_place(db, body, conflict.access.place),
        borrowed: describe_any_place(db, body, conflict.loan.borrowed_place),
    };
    if conflict.access.kind.ends_value() {
        reporter.report_dangling_borrow()
    } else {
        reporter.report_access()
    }
}

struct Reporter<'a> {
    db: &'a Db,
    body: &'a Body,
    conflict: &'a Conflict<'a>,
    accessed: String,
    borrowed: String,
}

impl Reporter<'_> {
    fn report_access(&self) -> Diagnostic {
        let Conflict { access, access_spans, loan, loan_spans, .. } = *self.conflict;
        let (accessed, borrowed) = (&self.accessed, &self.borrowed);
        let is_assignment = matches!(access.kind, AccessKind::Assign | AccessKind::Replace);
        if loan.kind == BorrowKind::Fake {
            let action = if is_assignment { "assign to" } else { "mutably borrow" };
            let message = format!("cannot {action} {accessed} in a match guard");
            let note = format!(
                "the patterns of the match test {borrowed}, so this guard cannot change it"
            );
            return Diagnostic::new("E0510", message, access_spans.expr)
                .with_note(note, Some(loan_spans.expr));
        }
        let (code, message) = match access.kind {
            AccessKind::Copy => {
                ("E0503", format!("cannot use {accessed} because it is mutably borrowed"))
            }
            AccessKind::Move => {
                ("E0505", format!("cannot move out of {accessed} because it is borrowed"))
            }
            AccessKind::Borrow(kind) => self.describe_second_borrow(kind),
            AccessKind::Activation(_) => {
                self.describe_second_borrow(BorrowKind::Mut(MutBorrowKind::TwoPhaseBorrow))
            }
            _ => ("E0506", format!("cannot assign to {accessed} because it is borrowed")),
        };
        let span =
            if access.kind == AccessKind::Copy { access_spans.path } else { access_spans.expr };
        let mut diagnostic = Diagnostic::new(code, message, span);
        if let Some(capturer) = self.describe_capturer(access_spans) {
            let note = format!("the {capturer} captures {accessed} because of this use");
            diagnostic = diagnostic.with_note(note, Some(access_spans.path));
        }
        let manner = if loan.kind == BorrowKind::Shared { "borrowed" } else { "mutably borrowed" };
        let note = match self.describe_capturer(loan_spans) {
            Some(capturer) => format!("{borrowed} is {manner} by the {capturer} that uses it here"),
            None => format!("{borrowed} is {manner} here"),
        };
        self.add_explanation(diagnostic.with_note(note, Some(loan_spans.path)))
    }

    fn describe_second_borrow(&self, second: BorrowKind) -> (&'static str, String) {
        const UNIQUE: BorrowKind = BorrowKind::Mut(MutBorrowKind::ClosureCapture);
        let place = &self.accessed;
        let mutability = if second == BorrowKind::Shared { "immutable" } else { "mutable" };
        match (self.conflict.loan.kind, second) {
            (UNIQUE, UNIQUE) => {
                ("E0524", format!("two closures need unique access to {place} at the same time"))
            }
            (_, UNIQUE) => (
                "E0500",
                format!("this closure needs unique access to {place}, which is already borrowed"),
            ),
            (UNIQUE, _) => (
                "E0501",
                format!(
                    "cannot borrow {place} as {mutability} because a closure has unique access to it"
                ),
            ),
            (BorrowKind::Mut(_), BorrowKind::Mut(_)) => {
                ("E0499", format!("cannot borrow {place} as mutable more than once at a time"))
            }
            (first, _) => {
                let first = if first == BorrowKind::Shared { "immutable" } else { "mutable" };
                (
                    "E0502",
                    format!(
                        "cannot borrow {place} as {mutability} because it is also borrowed as {first}"
                    ),
                )
            }
        }
    }

    /// Reports a loan that is live when the borrowed value is dropped or its storage ends.
    fn report_dangling_borrow(&self) -> Diagnostic {
        let Conflict { access, access_spans, loan, loan_spans, destructor_ty, .. } = *self.conflict;
        let (db, borrowed) = (self.db, &self.borrowed);
        let is_named = describe_place(db, self.body, loan.borrowed_place).is_some();
        let (diagnostic, note) = if let Some(TyKind::Adt(def, _)) = destructor_ty.map(|ty| db[ty]) {
            let message =
                format!("the borrow of {borrowed} may still be in use when a destructor runs");
            let note = format!(
                "the destructor of `{}` runs here, with exclusive access to {borrowed}",
                &db[db[def].name]
            );
            (Diagnostic::new("E0713", message, loan_spans.path), note)
        } else if let Some(diagnostic) = self.report_escaping_borrow(is_named) {
            return diagnostic;
        } else if is_named {
            let message = format!("{borrowed} does not live long enough");
            let note = format!("{} is dropped here while it is still borrowed", self.accessed);
            (Diagnostic::new("E0597", message, loan_spans.path), note)
        } else {
            let span = self.body[access.place.local].span;
            let message = "temporary value dropped while borrowed";
            (Diagnostic::new("E0716", message, span), "the temporary is dropped here".to_owned())
        };
        self.add_explanation(diagnostic.with_note(note, Some(access_spans.expr)))
    }

    /// Reports a borrow of a local that is returned, or that leaves the body in or from a closure.
    fn report_escaping_borrow(&self, is_named: bool) -> Option<Diagnostic> {
        use ConstraintCategory::{Assignment, CallArgument, MemberChoice, OpaqueType, Return};
        let Conflict { loan, loan_spans, explanation, .. } = *self.conflict;
        let borrowed = &self.borrowed;
        let capturer = self.describe_capturer(loan_spans).filter(|_| is_named);
        let (owned, borrow_span) = match is_named {
            true => (borrowed.as_str(), loan_spans.path),
            false => ("a temporary value", self.body[loan.borrowed_place.local].span),
        };
        let borrow_note = format!("{owned} is borrowed here");
        let new_error = |code, message: String, span: Span| {
            let diagnostic = Diagnostic::new(code, message, span);
            if span == borrow_span {
                diagnostic
            } else {
                diagnostic.with_note(&*borrow_note, Some(borrow_span))
            }
        };
        let does_capturer_escape = match explanation {
            Explanation::MustOutlive { category, .. } => {
                matches!(category, Return | CallArgument | OpaqueType | MemberChoice)
            }
            Explanation::UsedLater { local, kind, spans, .. } => {
                let LocalDecl { ty, span, .. } = self.body[local];
                let initializes_variable = kind == LaterUseKind::Use
                    && spans.expr.contains(span)
                    && matches!(self.db[ty], TyKind::Closure(..));
                initializes_variable || spans.captured_by.is_some()
            }
            Explanation::Unexplained => false,
        };
        match (explanation, capturer) {
            (Explanation::MustOutlive { is_from_closure: true, .. }, _) => None,
            (_, Some(capturer)) if does_capturer_escape => {
                let message = format!("this {capturer} may outlive {borrowed}, which it borrows");
                let help =
                    format!("write `move` to make the {capturer} take ownership of {borrowed}");
                Some(
                    self.add_explanation(new_error("E0373", message, loan_spans.expr))
                        .with_note(help, None),
                )
            }
            (Explanation::MustOutlive { category: Return, span, .. }, _) => {
                let value =
                    if span == loan_spans.expr { "a reference to" } else { "a value that borrows" };
                Some(new_error(
                    "E0515",
                    format!("cannot return {value} {owned}, which the function owns"),
                    span,
                ))
            }
            (Explanation::MustOutlive { category: Assignment, region, span, .. }, _)
                if region != RegionVid::STATIC
                    && matches!(self.body.kind, BodyKind::Closure { .. }) =>
            {
                Some(new_error("E0521", format!("a borrow of {owned} escapes the closure"), span))
            }
            _ => None,
        }
    }

    fn describe_capturer(&self, spans: UseSpans) -> Option<&'static str> {
        let is_coroutine = matches!(self.db[spans.captured_by?], TyKind::Coroutine(..));
        Some(if is_coroutine { "async block" } else { "closure" })
    }

    /// Adds the note that says why the loan is still live.
    fn add_explanation(&self, diagnostic: Diagnostic) -> Diagnostic {
        let (note, span) = match self.conflict.explanation {
            Explanation::UsedLater { local, kind, spans, is_next_iteration } => {
                let note = match (kind, self.body[local].info) {
                    (LaterUseKind::Use, _) => "the borrow is later used here".to_owned(),
                    (LaterUseKind::Drop, LocalInfo::User { name, .. }) => {
                        format!("the borrow may be used here, when `{}` is dropped", &self.db[name])
                    }
                    (LaterUseKind::Drop, _) => {
                        "the borrow may be used here, when a temporary is dropped".to_owned()
                    }
                };
                let suffix =
                    if is_next_iteration { ", in a later iteration of the loop" } else { "" };
                (note + suffix, spans.path)
            }
            Explanation::MustOutlive { region, category, span, .. } => {
                let duration = match region {
                    RegionVid::STATIC => "for `'static`",
                    _ => "beyond the end of the function",
                };
                (
                    format!(
                        "{} requires that the borrow lasts {duration}",
                        describe_category(category)
                    ),
                    span,
                )
            }
            Explanation::Unexplained => return diagnostic,
        };
        diagnostic.with_note(note, Some(span))
    }
}

fn describe_category(category: ConstraintCategory) -> &'static str {
    match category {
        ConstraintCategory::Return => "returning this value",
        ConstraintCategory::UseAsConst => "using this value as a constant",
        ConstraintCategory::TypeAnnotation | ConstraintCategory::GenericArgument => {
            "this type annotation"
        }
        ConstraintCategory::Cast => "this coercion",
        ConstraintCategory::CallArgument => "this argument",
        ConstraintCategory::Assignment => "this assignment",
        _ => "this expression",
    }
}
