//! The MIR interpreter, which evaluates constants, statics and discriminants.
//!
//! Memory is a set of allocations, and a pointer is an offset into one of them: no address is ever
//! known. Each byte is uninitialized, plain data, or one part of a pointer. A local whose value fits
//! one or two scalars has no allocation until it is borrowed or projected. For
//! `const C: &u16 = &(1 + 2);`:
//!
//! ```text
//! _2 = Add(const 1, const 2)     _2: 0x0003
//! _1 = &_2                       _2: in alloc1 = [03, 00]     _1: alloc1 + 0
//! _0 = &(*_1)                    _0: alloc1 + 0
//! return                         alloc2 = [alloc1 + 0, as 8 parts]
//! ```
//!
//! The result `alloc2` is then validated against `&u16` (`validity`), and copied with all that it
//! points to into a [`ConstValue`] (`intern`). Where rustc reports an error, so does the interpreter.
//! Past a limit of its own, it gives [`EvalErrorKind::Unknown`].

mod call;
mod cast;
mod constant;
mod discriminant;
mod error;
mod float;
mod intern;
mod intrinsics;
mod layouts;
mod memory;
mod operator;
mod place;
mod provider;
mod raw_bytes;
mod scalar;
mod step;
mod structural_eq;
mod validity;
mod valtree;

use std::sync::Arc;

use core_ir::{Db, DefId, GenericArgs, ItemKind, Mutability};

use self::call::{CallStack, FunctionCache};
use self::constant::ConstantCache;
pub use self::error::{EvalError, EvalErrorKind, EvalResult, FrameInfo};
use self::layouts::LayoutTable;
use self::memory::Memory;
pub use self::provider::EvalProvider;
pub use self::valtree::const_to_valtree;
use crate::abi::{Endian, Size, TargetDataLayout};
use crate::{ConstValue, TyCtxt, TypeError};

/// The most calls and loop iterations in one evaluation. Each KiB that is copied counts as one too.
/// rustc's `long_running_const_eval` lint denies two million.
pub const MAX_STEPS: u64 = 5_000_000;
/// The most nested calls. rustc allows the crate's `recursion_limit`, which is 128 by default.
pub const MAX_STACK_DEPTH: usize = 10_000;
/// The most bytes that the live allocations of one evaluation may hold.
pub const MAX_MEMORY_BYTES: u64 = 512 << 20;

/// Evaluates the constant, static or enum variant `def` with the normalized arguments `args`, and
/// validates the result. It memoizes nothing and detects no cycle: that is left to `provider`.
pub fn eval_body(
    db: &Db,
    provider: &mut dyn EvalProvider,
    def: DefId,
    args: GenericArgs,
) -> EvalResult<ConstValue> {
    let mut machine = Machine::new(db, provider, def)?;
    let function = machine.load_item(def, args)?;
    let result = machine.eval_to_allocation(&function)?;
    machine.validate_and_intern(result)
}

/// The state of one evaluation.
struct Machine<'a> {
    db: &'a Db,
    provider: &'a mut dyn EvalProvider,
    /// The item whose value is being computed.
    root: DefId,
    target: Arc<TargetDataLayout>,
    pointer_size: Size,
    is_big_endian: bool,
    step_count: u64,
    layouts: LayoutTable,
    memory: Memory,
    stack: CallStack,
    functions: FunctionCache,
    constants: ConstantCache,
}

impl<'a> Machine<'a> {
    fn new(db: &'a Db, provider: &'a mut dyn EvalProvider, root: DefId) -> EvalResult<Self> {
        let target = provider.tcx().data_layout().map_err(|error| convert_type_error(db, error))?;
        Ok(Self {
            db,
            provider,
            root,
            pointer_size: target.pointer_size(),
            is_big_endian: target.endian == Endian::Big,
            target,
            step_count: 0,
            layouts: LayoutTable::default(),
            memory: Memory::default(),
            stack: CallStack::default(),
            functions: FunctionCache::default(),
            constants: ConstantCache::default(),
        })
    }

    fn query<T>(
        &mut self,
        run: impl FnOnce(&mut TyCtxt<'_>) -> Result<T, TypeError>,
    ) -> EvalResult<T> {
        run(&mut self.provider.tcx()).map_err(|error| convert_type_error(self.db, error))
    }

    /// The declared mutability of the root, if it is a static.
    fn root_static_mutability(&self) -> Option<Mutability> {
        match self.db[self.root].kind {
            ItemKind::Static(_, mutability) => Some(mutability),
            _ => None,
        }
    }

    fn count_steps(&mut self, count: u64) -> EvalResult<()> {
        self.step_count += count;
        if self.step_count > MAX_STEPS {
            return Err(EvalError::unknown(format!(
                "evaluation exceeds the limit of {MAX_STEPS} calls and loop iterations"
            )));
        }
        Ok(())
    }
}

fn convert_type_error(db: &Db, error: TypeError) -> EvalError {
    match error {
        TypeError::TooGeneric => EvalErrorKind::TooGeneric.into(),
        TypeError::SizeOverflow(_) => EvalError::invalid(error.reason(db)),
        TypeError::Cycle(_) | TypeError::ReferencesError => EvalErrorKind::AlreadyReported.into(),
        TypeError::Unknown(reason) => EvalError::unknown(&db[reason]),
    }
}

/// The error for MIR that the interpreter does not expect. `construct` is a noun phrase.
#[cold]
fn unsupported(construct: impl std::fmt::Display) -> EvalError {
    EvalError::unknown(format!("the evaluation of {construct} is not supported"))
}
