//! The properties of the compilation target that determine layouts.

use std::borrow::Cow;

use crate::Db;

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Target {
    /// In LLVM's notation.
    pub data_layout: Cow<'static, str>,
    /// The smallest size of a `#[repr(C)]` enum.
    pub c_enum_min_bits: u32,
}

/// `x86_64-unknown-linux-gnu`, the target of the built-in index.
static BUILT_IN_TARGET: Target = Target {
    data_layout: Cow::Borrowed(
        "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128",
    ),
    c_enum_min_bits: 32,
};

impl Target {
    /// The width of `usize`. LLVM's default is 64.
    pub fn pointer_bits(&self) -> u32 {
        let mut entries = self.data_layout.split('-');
        let entry =
            entries.find_map(|entry| entry.strip_prefix("p:").or(entry.strip_prefix("p0:")));
        entry.and_then(|entry| entry.split(':').next()?.parse().ok()).unwrap_or(64)
    }
}

impl Db {
    /// The target of the project, or else that of the built-in index.
    pub fn target(&self) -> &Target {
        self.target.get().unwrap_or(&BUILT_IN_TARGET)
    }

    /// Sets the target. A `Db` has one, so only the first call has an effect.
    pub fn select_target(&self, target: Target) {
        self.target.get_or_init(|| target);
    }
}
