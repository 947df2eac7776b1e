//! Checks that run on a body after writeback. No other body depends on their results.

mod dropck;
mod packed;

use core_ir::body::Body;
use core_ir::{Db, Diagnostic, ItemKind, TyKind};
use core_wfcheck::type_privacy::TypePrivacyCache;

pub(crate) use self::dropck::DropckCache;
use crate::body::TypeckResults;

/// Appends to `out` the diagnostics of a body whose type inference succeeded.
pub(crate) fn check_typed_body(
    db: &Db,
    privacy: &mut TypePrivacyCache,
    dropck: &mut DropckCache,
    use_fast_paths: bool,
    body: &Body,
    typeck_results: &TypeckResults,
    out: &mut Vec<Diagnostic>,
) {
    let exprs =
        typeck_results.expr_types.iter().zip(&body.exprs).map(|(&ty, expr)| (ty, expr.span));
    let pats = typeck_results.pat_types.iter().zip(&body.pats).map(|(&ty, pat)| (ty, pat.span));
    // A method call and a constant also use the item's signature and the self type of its impl.
    let local_callees =
        typeck_results.callees.iter().filter(|it| it.1.def.krate() == body.owner.krate());
    let mut callee_types: Vec<_> = local_callees
        .filter_map(|(node, callee)| {
            let ty = match db[callee.def].kind {
                ItemKind::Function(_) => db.ty(TyKind::FnDef(callee.def, callee.args)),
                _ => db[db[callee.def].parent?].as_impl()?.self_ty,
            };
            Some((ty, node.span(body)))
        })
        .collect();
    callee_types.sort_unstable_by_key(|&(_, span)| span);
    let values = pats.chain(exprs).chain(callee_types);
    out.extend(privacy.check_types(db, body.owner, values));
    if !use_fast_paths || dropck.can_overflow(db, body.owner.krate()) {
        out.extend(dropck::find_overflow(db, body, typeck_results));
    }
    if !use_fast_paths || packed::has_packed_field_access(db, body, typeck_results) {
        packed::check_packed_references(db, body, typeck_results, out);
    }
    packed::check_packed_bindings(db, body, typeck_results, out);
}
