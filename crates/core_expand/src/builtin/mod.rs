//! The macros that the standard library declares with `#[rustc_builtin_macro]`.

mod asm;
mod asm_x86;
mod coerce_pointee;
mod derive;
mod eager;
mod format;
mod function;
mod quote;

use core_ir::{CrateId, Symbols};
pub use derive::{BuiltinDerive, Constness};
pub use eager::expand_eagerly;
pub use function::BuiltinMacro;

use core_syntax::cfg::CfgOptions;

/// A macro that the compiler implements.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Builtin {
    Function(BuiltinMacro),
    Derive(BuiltinDerive),
    Attribute(BuiltinAttribute),
}

/// The effect of a built-in attribute macro on its item.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum BuiltinAttribute {
    Derive,
    DeriveConst,
    /// Removes the item, unless tests are being built.
    Test,
    /// Registers a static as the allocator.
    GlobalAllocator,
    /// Has no effect on type checking.
    Inert,
    /// An unstable attribute that is not implemented.
    Unsupported,
}

/// The inputs that all built-in macros share.
#[derive(Clone, Copy)]
pub struct BuiltinContext<'a> {
    /// The crate that declares the macro.
    pub krate: CrateId,
    /// The `cfg` options of the calling crate.
    pub cfg: &'a CfgOptions,
    pub symbols: &'a Symbols,
    /// The Rust release whose expansions are reproduced.
    pub release: core_ir::Release,
}

impl Builtin {
    /// Looks up a built-in macro. `name` is the first argument of `#[rustc_builtin_macro(..)]`, or
    /// else the macro's name.
    pub fn from_name(name: &str) -> Option<Self> {
        let attribute = match name {
            "derive" => BuiltinAttribute::Derive,
            "derive_const" => BuiltinAttribute::DeriveConst,
            "test" | "bench" | "test_case" => BuiltinAttribute::Test,
            "global_allocator" => BuiltinAttribute::GlobalAllocator,
            "alloc_error_handler" | "cfg_eval" | "define_opaque" => BuiltinAttribute::Inert,
            "contracts_requires" | "contracts_ensures" | "rustdoc_skip_body" => {
                BuiltinAttribute::Inert
            }
            "cfg_accessible" | "autodiff_forward" | "autodiff_reverse" => {
                BuiltinAttribute::Unsupported
            }
            "eii" | "unsafe_eii" | "eii_declaration" | "offload_kernel" => {
                BuiltinAttribute::Unsupported
            }
            _ => {
                let derive = || BuiltinDerive::from_name(name).map(Self::Derive);
                return BuiltinMacro::from_name(name).map(Self::Function).or_else(derive);
            }
        };
        Some(Self::Attribute(attribute))
    }
}
