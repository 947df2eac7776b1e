//! What a program means after analysis: the layouts of types, the function that a call runs, and the
//! values of constants.
//!
//! The queries are methods of [`TyCtxt`]. [`eval_body`] runs MIR.

mod check_consts;
mod context;
mod discriminants;
mod instance;
mod interpret;
mod layout;
mod library;
mod scalar_value;
mod shim;
mod transmute;
mod transparent;
mod value;

pub use check_consts::check_const_code;
pub use context::{EvalCache, TyCtxt, TypeError};
pub use instance::{Instance, InstanceKind};
pub use interpret::{
    EvalError, EvalErrorKind, EvalProvider, EvalResult, FrameInfo, MAX_MEMORY_BYTES,
    MAX_STACK_DEPTH, MAX_STEPS, const_to_valtree, eval_body,
};
pub use layout::{Layout, PointerMetadata, TyAndLayout, discriminant_type_of};
pub use ra_ap_rustc_abi as abi;
pub use value::{Allocation, ConstValue, GlobalAlloc};
