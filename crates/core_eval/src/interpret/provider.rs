//! What the interpreter needs from the query layer.

use std::sync::Arc;

use core_ir::mir::ItemMir;
use core_ir::{DefId, GenericArgs};

use super::EvalResult;
use crate::{ConstValue, TyCtxt};

/// Supplies the interpreter with MIR and with the values of other items. Every `args` is
/// normalized and has erased regions, and an item of a trait has been resolved to that of its impl.
pub trait EvalProvider {
    /// The context for layouts, normalization and instance resolution.
    fn tcx(&mut self) -> TyCtxt<'_>;

    /// The generic MIR of the `const fn`, constant, static or enum variant `def`: built MIR, or that
    /// of the library's metadata. A body with an error, const checking included, gives
    /// `AlreadyReported`.
    fn mir_for_ctfe(&mut self, def: DefId) -> EvalResult<Arc<ItemMir>>;

    /// The value of the free or associated constant `def`, from [`eval_body`](super::eval_body). An
    /// error is passed on as it is, so apply [`for_dependent`](super::EvalError::for_dependent) to
    /// one that is reported elsewhere.
    fn eval_const(&mut self, def: DefId, args: GenericArgs) -> EvalResult<ConstValue>;

    /// The initial value of the static `def`. It is requested only when its memory is read, and
    /// never for the static that is being evaluated.
    fn eval_static(&mut self, def: DefId) -> EvalResult<ConstValue>;

    /// Whether arithmetic in the function `def` panics on overflow, by its crate's profile. In the
    /// body of a constant it always does.
    fn has_overflow_checks(&self, def: DefId) -> bool;
}
