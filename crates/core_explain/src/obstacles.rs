//! Describes why a trait is not dyn compatible or is sealed.

use core_ir::Db;
use core_solve::{DynCompatibilityViolation, DynCompatibilityViolationKind, SealReason};

/// Describes `violation` in a clause that can follow "because".
pub fn describe_dyn_violation(db: &Db, violation: DynCompatibilityViolation) -> String {
    let description = match violation.kind {
        DynCompatibilityViolationKind::RequiresSized => "requires `Self: Sized`",
        DynCompatibilityViolationKind::Forbidden => "opts out of it",
        DynCompatibilityViolationKind::SelfInBound => "uses `Self` as an argument of a bound",
        DynCompatibilityViolationKind::Constant => "is an associated constant",
        DynCompatibilityViolationKind::GenericType => "is a generic associated type",
        DynCompatibilityViolationKind::NoReceiver => "has no `self` parameter",
        DynCompatibilityViolationKind::UndispatchableReceiver => {
            "has a receiver that cannot be dispatched on"
        }
        DynCompatibilityViolationKind::GenericMethod => "has generic type parameters",
        DynCompatibilityViolationKind::CVariadic => "is C-variadic",
        DynCompatibilityViolationKind::SelfInSignature => "mentions `Self` in its signature",
        DynCompatibilityViolationKind::ReturnsOpaque => "is `async` or returns `impl Trait`",
        DynCompatibilityViolationKind::SelfInWhereClause => "mentions `Self` in a where-clause",
    };
    format!("`{}` {description}", db.print_short(violation.def))
}

/// Describes `seal` in a clause that can follow "because".
pub fn describe_seal(db: &Db, seal: SealReason) -> String {
    match seal {
        SealReason::UnnameableTrait(def) => {
            format!("other crates cannot name `{}`", db.print_short(def))
        }
        SealReason::UnnameableInItem { assoc_item: member, unnameable: hidden } => format!(
            "other crates cannot name `{}`, which `{}` mentions",
            db.print_short(hidden),
            db.print_short(member)
        ),
        SealReason::Reserved(def) => {
            format!("stable Rust allows no impl of `{}`", db.print_short(def))
        }
    }
}
