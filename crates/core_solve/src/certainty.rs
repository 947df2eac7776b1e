//! The result of evaluating a goal: it holds, it fails, or it is undecided for some cause.

use core_ir::Symbol;

/// The goal fails for all values of its inference variables.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct NoSolution;

/// The certainty of a goal that did not fail. The variants other than `Yes` correspond to rustc's
/// `Certainty::Maybe` with its `MaybeCause`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub enum Certainty {
    #[default]
    Yes,
    /// It depends on an inference variable, or on a choice between candidates.
    Ambiguous,
    /// It is in a non-coinductive cycle, or exceeds the recursion limit or the work budget.
    Overflow,
    /// It depends on unanalyzed source. The symbol is the reason.
    Unknown(Symbol),
    /// It depends on something for which a diagnostic has been reported, such as an error type.
    /// The symbol is only for display.
    Error(Symbol),
}

impl Certainty {
    /// The certainty of a conjunction. Of two causes, it keeps the one that further inference is
    /// less likely to resolve.
    pub fn and(self, other: Self) -> Self {
        let rank = |certainty| match certainty {
            Self::Yes => 0,
            Self::Ambiguous => 1,
            Self::Overflow => 2,
            Self::Unknown(_) | Self::Error(_) => 3,
        };
        if rank(other) > rank(self) { other } else { self }
    }
}

/// The result of evaluating a goal.
pub type EvaluationResult = Result<Certainty, NoSolution>;
