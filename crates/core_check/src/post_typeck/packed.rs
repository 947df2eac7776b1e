//! Unaligned references to fields of packed types (E0793).

use std::collections::BTreeSet;

use core_ir::body::{Body, ExprId, ExprKind, PatId, PatKind, Statement};
use core_ir::{Db, Diagnostic, ItemFlags, Span, Ty, TyKind};

use crate::body::{Adjust, Overloaded, TypeckResults};

/// The maximum number of types visited to compute the alignment of one type.
const MAX_VISITED_TYPES: usize = 256;

pub(super) fn has_packed_field_access(
    db: &Db,
    body: &Body,
    typeck_results: &TypeckResults,
) -> bool {
    typeck_results
        .field_indices
        .keys()
        .any(|&field| packing_of_base(db, body, typeck_results, field).is_some())
}

pub(super) fn check_packed_references(
    db: &Db,
    body: &Body,
    typeck_results: &TypeckResults,
    out: &mut Vec<Diagnostic>,
) {
    let mut check = |place: ExprId| {
        if min_packing(db, body, typeck_results, place).is_some_and(|pack| {
            is_alignment_above(db, typeck_results.expr_types[place.index()], pack)
        }) {
            out.push(unaligned_reference_error(body[place].span));
        }
    };
    for (id, expr) in (0..).map(ExprId).zip(&body.exprs) {
        if let [first, ..] = typeck_results.expr_adjustments(id)
            && matches!(first.kind, Adjust::Borrow(_) | Adjust::OverloadedDeref)
        {
            check(id);
        }
        match expr.kind {
            ExprKind::Borrow(_, place) => check(place),
            ExprKind::FormatArgs(ref args) => args.iter().for_each(|arg| check(arg.value)),
            ExprKind::Binary(_, left, _)
                if typeck_results.overloaded.get(&id) == Some(&Overloaded::ByRef) =>
            {
                check(left)
            }
            _ => {}
        }
    }
}

/// Reports the bindings that borrow from a packed type, or from a scrutinee that is a packed field.
pub(super) fn check_packed_bindings(
    db: &Db,
    body: &Body,
    typeck_results: &TypeckResults,
    out: &mut Vec<Diagnostic>,
) {
    if typeck_results.by_ref_bindings.is_empty() {
        return;
    }
    // Each entry is a pattern and the packing of the place that it matches.
    let mut pending = Vec::new();
    for (pat, &ty) in body.pats.iter().zip(&typeck_results.pat_types) {
        if let PatKind::Struct { .. } | PatKind::TupleStruct { .. } = pat.kind
            && let Some(pack) = packing_of_type(db, ty)
        {
            pending.extend(pat.kind.subpatterns().into_iter().map(|field| (field, pack)));
        }
    }
    let mut push_root = |pattern: PatId, scrutinee: ExprId| {
        let pack = min_packing(db, body, typeck_results, scrutinee)
            .filter(|_| typeck_results.expr_adjustments(scrutinee).is_empty());
        pending.extend(pack.map(|pack| (pattern, pack)));
    };
    for expr in &body.exprs {
        match expr.kind {
            ExprKind::Let { pattern, value } => push_root(pattern, value),
            ExprKind::Match { scrutinee, ref arms } => {
                arms.iter().for_each(|arm| push_root(arm.pattern, scrutinee));
            }
            ExprKind::Block(ref block) => {
                for &statement in &block.statements {
                    if let Statement::Let { pattern, value: Some(value), .. } = statement {
                        push_root(pattern, value);
                    }
                }
            }
            _ => {}
        }
    }
    let mut unaligned = BTreeSet::new();
    while let Some((pattern, pack)) = pending.pop() {
        let kind = &body[pattern].kind;
        let is_indirect = matches!(kind, PatKind::Ref(..) | PatKind::Box(_))
            || typeck_results.pat_adjustments.contains_key(&pattern);
        if !is_indirect {
            if typeck_results.by_ref_bindings.contains_key(&pattern)
                && is_alignment_above(db, typeck_results.pat_types[pattern.index()], pack)
            {
                unaligned.insert(pattern);
            }
            pending.extend(kind.subpatterns().into_iter().map(|subpattern| (subpattern, pack)));
        }
    }
    out.extend(unaligned.into_iter().map(|binding| unaligned_reference_error(body[binding].span)));
}

fn unaligned_reference_error(span: Span) -> Diagnostic {
    Diagnostic::new("E0793", "a reference to a packed field is unaligned", span)
        .with_note("copy the field first, or take a raw pointer with `&raw`", None)
}

/// The minimum packing of the packed types that contain `place` without indirection.
fn min_packing(
    db: &Db,
    body: &Body,
    typeck_results: &TypeckResults,
    mut place: ExprId,
) -> Option<u32> {
    let mut minimum = None;
    while let ExprKind::Field { base, .. } | ExprKind::Index { base, .. } = body[place].kind
        && !typeck_results.overloaded.contains_key(&place)
    {
        minimum = minimum.into_iter().chain(packing_of_base(db, body, typeck_results, place)).min();
        if !typeck_results.expr_adjustments(base).is_empty() {
            break;
        }
        place = base;
    }
    minimum
}

fn packing_of_base(
    db: &Db,
    body: &Body,
    typeck_results: &TypeckResults,
    field: ExprId,
) -> Option<u32> {
    let ExprKind::Field { base, .. } = body[field].kind else { return None };
    packing_of_type(db, typeck_results.expr_ty_adjusted(base))
}

fn packing_of_type(db: &Db, ty: Ty) -> Option<u32> {
    let TyKind::Adt(def, _) = db[ty] else { return None };
    db[def].as_adt()?.representation.pack
}

/// Whether the alignment of `ty` definitely exceeds `bytes`. Alignments above four vary by target,
/// so primitive types count as at most four.
fn is_alignment_above(db: &Db, ty: Ty, bytes: u32) -> bool {
    let mut pending = vec![ty];
    for _ in 0..MAX_VISITED_TYPES {
        let Some(ty) = pending.pop() else { break };
        let alignment = match db[ty] {
            TyKind::Int(int) => (int.bits(32) / 8).min(4),
            TyKind::Float(float) => (2 << float as u32).min(4),
            TyKind::Char | TyKind::Ref(..) | TyKind::RawPtr(..) | TyKind::FnPtr(_) => 4,
            TyKind::Param(_) | TyKind::Dyn(..) => return true,
            TyKind::Array(element, _) | TyKind::Slice(element) => {
                pending.push(element);
                1
            }
            TyKind::Tuple(fields) => {
                pending.extend(&db[fields]);
                1
            }
            TyKind::Adt(def, args)
                if let Some(adt) = db[def].as_adt()
                    && !db[def].flags.contains(ItemFlags::PACKED) =>
            {
                pending.extend(adt.fields().map(|field| db.instantiate(field.ty, &db[args])));
                adt.representation.align.unwrap_or(1)
            }
            _ => 1,
        };
        if alignment > bytes {
            return true;
        }
    }
    false
}
