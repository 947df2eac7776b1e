//! Conflicts between the bindings of `name @ subpattern`.
//!
//! The borrow checker does not subsume this check: it accepts `ref mut a @ Some(ref mut b)` if `a`
//! is never used.

use core_ir::Mutability;
use core_ir::body::{PatId, PatKind};

use super::PatternChecker;
use super::diagnostics::binding_conflict_error;

/// How a binding accesses the matched value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    Move,
    Borrow(Mutability),
}

impl Access {
    /// Two moves are left to the borrow checker.
    fn conflicts_with(self, other: Self) -> bool {
        self != other || self == Self::Borrow(Mutability::Mut)
    }
}

impl PatternChecker<'_, '_> {
    /// Reports the bindings in `subpattern` that conflict with `binding @ subpattern`.
    pub(super) fn check_binding_conflicts(&mut self, binding: PatId, subpattern: PatId) {
        let body = self.typed.body;
        let (mut pending, mut conflicts) = (vec![subpattern], Vec::new());
        while let Some(pattern) = pending.pop() {
            pending.extend(body[pattern].kind.subpatterns().into_iter().rev());
            if let PatKind::Binding { .. } = body[pattern].kind
                && let Some(inner) = self.binding_access(pattern)
                && self.binding_access(binding).is_some_and(|outer| outer.conflicts_with(inner))
            {
                conflicts.push((inner, body[pattern].span));
            }
        }
        if !conflicts.is_empty()
            && let Some(outer) = self.binding_access(binding)
        {
            self.diagnostics.push(binding_conflict_error(outer, body[binding].span, &conflicts));
        }
    }

    /// `None` if `binding` copies the value.
    fn binding_access(&mut self, binding: PatId) -> Option<Access> {
        let results = self.typed.results;
        match results.by_ref_bindings.get(&binding) {
            Some(&mutability) => Some(Access::Borrow(mutability)),
            None => {
                (!self.types.is_copy(results.pat_types[binding.index()])).then_some(Access::Move)
            }
        }
    }
}
