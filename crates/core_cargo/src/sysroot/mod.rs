//! The toolchain that a project uses, and its standard library.

mod error;
mod library;
mod library_cache;
mod mir;
mod toolchain;

pub use self::error::ToolchainError;
pub use self::library::Network;
pub use self::mir::LazyLibraryMir;
pub use self::toolchain::Toolchain;
