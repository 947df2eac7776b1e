//! Suggestions for calls: a callee that is not a function, or a wrong number of arguments.

use core_ir::Applicability::MachineApplicable;
use core_ir::body::{ExprId, ExprKind};
use core_ir::{Edit, Span, Suggestion, Ty, TyKind};

use crate::body::FnCtxt;

impl FnCtxt<'_> {
    /// Removes the empty argument list of `call`, whose `callee` is a path but not a function.
    pub(in crate::body) fn suggest_removing_call(
        &self,
        call: ExprId,
        callee: ExprId,
    ) -> Option<Suggestion> {
        let span = Span { start: self.body[callee].span.end, ..self.body[call].span };
        let is_adt_path = matches!(self.body[callee].kind, ExprKind::Path(..))
            && matches!(self.db[self.resolved_expr_ty(callee)], TyKind::Adt(..));
        (is_adt_path && span.start < span.end && self.db.span_text(span)? == "()").then(|| {
            Suggestion::new("remove the parentheses", [Edit::delete(span)], MachineApplicable)
        })
    }

    /// Passes `args` as one tuple, if that is the only type in `inputs`. The callee is at `span`.
    pub(in crate::body) fn suggest_tuple_argument(
        &self,
        inputs: &[Ty],
        args: &[ExprId],
        span: Span,
    ) -> Option<Suggestion> {
        let (db, &[input]) = (self.db, inputs) else { return None };
        let TyKind::Tuple(fields) = db[self.resolve_vars_if_possible(input)] else { return None };
        let open = db.find_token_after(span, "(").filter(|_| db[fields].len() == args.len())?;
        let last = args.last().map_or(open, |&arg| self.body[arg].span);
        let close = db.find_token_after(db.find_token_after(last, ",").unwrap_or(last), ")")?;
        let edit = match args {
            [] => vec![Edit::insert_after(open, "()")],
            _ => vec![Edit::insert_after(open, "("), Edit::insert_before(close, ")")],
        };
        Some(Suggestion::new("pass the arguments as one tuple", edit, MachineApplicable))
    }
}
