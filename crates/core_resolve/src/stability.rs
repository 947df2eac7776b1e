//! Reports the uses of unstable items of the standard library (E0658).
//!
//! An index does not record an item's feature, so a crate that enables any feature may use all
//! unstable items.

use core_ir::{DefId, Diagnostic, ItemFlags};
use core_syntax::{Token, unstable_syntax_error};

use crate::Scope;

impl Scope<'_> {
    /// The error for naming `def` as `name`, if it is unstable.
    pub fn find_stability_error(&self, def: DefId, name: &Token) -> Option<Diagnostic> {
        let krate = self.local_crate()?;
        let is_unstable = krate.is_validated()
            && krate.header.features.is_empty()
            && def.krate() != krate.id
            && !name.allows_unstable()
            && self.db[def].flags.contains(ItemFlags::UNSTABLE);
        is_unstable.then(|| {
            let message = format!("`{}` is an unstable library feature", &self.db[name.symbol]);
            Diagnostic::new("E0658", message, name.span)
        })
    }

    /// The error for the primitive type `name`, if it is unstable.
    pub(crate) fn find_primitive_stability_error(&self, name: &Token) -> Option<Diagnostic> {
        let (krate, text) = (self.local_crate()?, &self.db[name.symbol]);
        let is_unstable = matches!(text, "f16" | "f128")
            && krate.is_validated()
            && !name.allows_unstable()
            && !krate.header.has_feature(self.db, text);
        is_unstable.then(|| unstable_syntax_error(text, &format!("`{text}` types"), name.span))
    }
}
