//! Opaque types, and the interface to the results of type-checking bodies.
//!
//! In its defining scope an opaque type normalizes to its hidden type, which starts as an inference
//! variable. A canonical input lists the hidden types registered so far, and its response adds the
//! new ones. Everywhere else an opaque type is rigid, and only auto traits leak through it.

mod defining;
mod rpitit;

pub(crate) use defining::decode_opaque_types;
pub use defining::{DefiningScope, hidden_type_bounds};

use core_ir::body::CoroutineWitness;
use core_ir::{ClosureId, Db, DefId, Diagnostic, GenericArgs, Span, Symbol, Ty, ValTree};

use crate::Certainty;

/// The results of type-checking bodies, which the layers above the solver provide. Types are in
/// terms of the parameters of the opaque type, or of the item that contains the coroutine.
pub trait BodyProvider: Send + Sync {
    /// The built MIR of `owner`, an item of the crate that is being checked, if it has no error.
    fn mir_built(&self, _db: &Db, _owner: DefId) -> Option<std::sync::Arc<core_ir::mir::ItemMir>> {
        None
    }

    fn hidden_type(&self, db: &Db, opaque: DefId) -> Result<Ty, BodyError>;

    fn coroutine_witness(
        &self,
        db: &Db,
        coroutine: ClosureId,
    ) -> Result<CoroutineWitness, BodyError>;

    /// The sign-extended value of `def`, an anonymous constant or a variant with an explicit
    /// discriminant.
    fn const_value(&self, db: &Db, def: DefId) -> Result<u128, BodyError>;

    /// The value of `constant`, which is a pattern at `span` in the body of `owner`.
    fn const_pattern(
        &self,
        db: &Db,
        owner: DefId,
        constant: (DefId, GenericArgs),
        span: Span,
    ) -> PatternResult;
}

/// The error is `None` if another check reports it.
pub type PatternResult = Result<ValTree, Option<Box<Diagnostic>>>;

/// Why a `BodyProvider` has no result.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum BodyError {
    /// Checking the crate reports a diagnostic for the body, or for the lack of one.
    Reported,
    /// The goal belongs to the inference of that same body. It stays ambiguous, and is evaluated
    /// again afterwards.
    InProgress,
    /// The body cannot be analyzed, for this reason.
    Unavailable(Symbol),
}

impl BodyError {
    /// The error for the constant `def`, if nothing can evaluate it.
    pub fn not_loaded(db: &Db, def: DefId) -> Self {
        let reason = format!("cannot evaluate `{}`: its body is not loaded", db.print_short(def));
        Self::Unavailable(db.symbol(&reason))
    }

    /// The text to display for this error.
    pub fn reason(self, db: &Db) -> Symbol {
        match self {
            Self::Reported => db.symbol("it has an error"),
            Self::InProgress => db.symbol("its body is being inferred"),
            Self::Unavailable(reason) => reason,
        }
    }

    /// The certainty of a goal that depends on the body.
    pub(crate) fn certainty(self, db: &Db) -> Certainty {
        match self {
            Self::Reported => Certainty::Error(self.reason(db)),
            Self::InProgress => Certainty::Ambiguous,
            Self::Unavailable(reason) => Certainty::Unknown(reason),
        }
    }
}
