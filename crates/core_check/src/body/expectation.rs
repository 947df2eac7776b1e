//! `Expectation`: the type information that flows from an expression to its operands.

use core_ir::{Ty, TyKind};

use super::FnCtxt;

/// The type that the context expects of an expression. It guides inference, and is not enforced.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Expectation {
    None,
    HasType(Ty),
    CastableToType(Ty),
    /// The expression is borrowed, and then unsized to this type.
    RvalueLikeUnsized(Ty),
}

impl FnCtxt<'_> {
    /// The expected type, if the expression will be coerced to it.
    pub(super) fn only_has_type(&self, expectation: Expectation) -> Option<Ty> {
        match expectation {
            Expectation::HasType(ty) => Some(self.shallow_resolve(ty)),
            Expectation::None
            | Expectation::CastableToType(_)
            | Expectation::RvalueLikeUnsized(_) => None,
        }
    }

    /// The type in any kind of expectation.
    pub(super) fn expected_ty_hint(&self, expectation: Expectation) -> Option<Ty> {
        match expectation {
            Expectation::None => None,
            Expectation::HasType(ty)
            | Expectation::CastableToType(ty)
            | Expectation::RvalueLikeUnsized(ty) => Some(self.shallow_resolve(ty)),
        }
    }

    /// The expectation for a value that is coerced to a pointer to `ty`. In `let _: &[u8] = &[1]`,
    /// the array must not be required to be a slice.
    pub(super) fn rvalue_hint(&self, ty: Ty) -> Expectation {
        match self.shallow_kind(self.struct_tail(ty)) {
            TyKind::Str | TyKind::Slice(_) | TyKind::Dyn(..) | TyKind::Foreign(_) => {
                Expectation::RvalueLikeUnsized(ty)
            }
            _ => Expectation::HasType(ty),
        }
    }

    /// The expectation for each branch. A type variable is dropped, or the first branch would
    /// constrain it before a common type is computed.
    pub(super) fn adjust_for_branches(&self, expectation: Expectation) -> Expectation {
        match expectation {
            Expectation::HasType(ty) if !self.is_ty_var(ty) => expectation,
            Expectation::RvalueLikeUnsized(_) => expectation,
            _ => Expectation::None,
        }
    }
}
