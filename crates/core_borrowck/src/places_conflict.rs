//! Decides whether an access to one place affects a borrow of another.
//!
//! The two places are compared from their common local outwards:
//!
//! | Borrowed | Accessed | Result |
//! |---|---|---|
//! | `a.x.y` | `a.z` | `x` and `z` are disjoint, unless `a` is a union |
//! | `a[i].x` | `a[j].y` | `i` may equal `j`, so the comparison continues, and `x` and `y` are disjoint |
//! | `a.x` | `a.x.y` | The access is inside the borrowed place: a conflict |
//! | `*a.x` | `a` | The access contains the pointer, so its [`AccessDepth`] decides |

use core_ir::mir::{Body, PlaceRef, ProjectionElem};
use core_ir::{AdtKind, Ty, TyKind};
use core_mir::TypeQueries;

/// Which of the places that extend the accessed one are accessed too.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum AccessDepth {
    /// None: only the length of a slice is read.
    Length,
    /// Those that are not behind a pointer.
    Shallow,
    /// Those that the place owns, and all that a destructor can reach.
    Drop,
    Deep,
}

/// How an index that is only known at run time compares to another.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum IndexBias {
    Overlap,
    Disjoint,
}

/// Whether an access to `accessed` may affect `borrowed`. Both places have the same local.
pub(crate) fn places_conflict(
    types: &mut TypeQueries<'_>,
    body: &Body,
    borrowed: PlaceRef<'_>,
    (accessed, depth): (PlaceRef<'_>, AccessDepth),
    bias: IndexBias,
) -> bool {
    use ProjectionElem::{Deref, Field};
    let db = types.db;
    let mut base_ty = body[borrowed.local].ty;
    for (index, &element) in borrowed.projection.iter().enumerate() {
        match (element, accessed.projection.get(index), depth) {
            (Field(left, _), Some(&Field(right, _)), _) if left != right => {
                return is_union(types, base_ty);
            }
            (_, Some(&other), _) if are_disjoint(element, other, bias) => return false,
            (_, None, AccessDepth::Length) | (Deref, None, AccessDepth::Shallow) => return false,
            (Deref, None, AccessDepth::Drop) if matches!(db[base_ty], TyKind::Ref(..)) => {
                return false;
            }
            (Field(..), None, AccessDepth::Drop) if types.has_destructor(base_ty) => return true,
            _ => {}
        }
        // The type of a downcast is that of the enum.
        base_ty = element.project_ty(db, base_ty);
    }
    true
}

fn is_union(types: &TypeQueries<'_>, ty: Ty) -> bool {
    let db = types.db;
    matches!(db[ty], TyKind::Adt(def, _) if db[def].as_adt().is_some_and(|adt| adt.kind == AdtKind::Union))
}

/// Whether two projections of one place, which are not different fields, never overlap.
fn are_disjoint(left: ProjectionElem, right: ProjectionElem, bias: IndexBias) -> bool {
    use ProjectionElem::{ConstantIndex, Downcast, Index, Subslice};
    match (left, right) {
        (Downcast(left), Downcast(right)) => left != right,
        (Index(_), _) | (_, Index(_)) => bias == IndexBias::Disjoint,
        (
            ConstantIndex { offset, min_length, from_end },
            ConstantIndex {
                offset: other_offset,
                min_length: other_length,
                from_end: other_from_end,
            },
        ) => match from_end == other_from_end {
            true => offset != other_offset,
            false => offset + other_offset < min_length.max(other_length),
        },
        (ConstantIndex { offset, from_end, .. }, Subslice { from, to, from_end: is_slice })
        | (Subslice { from, to, from_end: is_slice }, ConstantIndex { offset, from_end, .. }) => {
            match (from_end, is_slice) {
                (false, false) => !(from..to).contains(&offset),
                (false, true) => offset < from,
                (true, _) => is_slice && offset <= to,
            }
        }
        (
            Subslice { from, to, from_end: false },
            Subslice { from: other_from, to: other_to, from_end: false },
        ) => to <= other_from || other_to <= from,
        _ => false,
    }
}
