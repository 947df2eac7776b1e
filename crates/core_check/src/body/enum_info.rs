//! Memoizes what depends on all variants of an enum, so that each use of it takes constant time.

use std::sync::Arc;

use core_ir::{DefId, ItemFlags, Symbol, Variant, VariantShape};
use parking_lot::RwLock;
use rustc_hash::FxHashMap;

use super::FnCtxt;

/// Shared by all workers of one crate, since each nested query has a worker of its own.
#[derive(Clone, Default)]
pub(crate) struct EnumCache(Arc<RwLock<FxHashMap<DefId, EnumInfo>>>);

pub(super) struct EnumInfo {
    /// Whether it has no fields, and only its unit variants have explicit discriminants.
    pub(super) is_castable: bool,
    /// Whether it belongs to another crate, and has a `#[non_exhaustive]` variant.
    pub(super) has_non_exhaustive_variant: bool,
    /// The index of the first variant with each name.
    pub(super) variant_indices: FxHashMap<Symbol, usize>,
}

impl FnCtxt<'_> {
    /// Calls `read` with the properties of the enum `def`.
    pub(super) fn with_enum_info<T>(&self, def: DefId, read: impl FnOnce(&EnumInfo) -> T) -> T {
        if let Some(cached) = self.cache.enums.0.read().get(&def) {
            return read(cached);
        }
        let db = self.db;
        let compute = || {
            let variants = db[def].as_adt().map_or(&[][..], |adt| &adt.variants);
            let is_castable = |variant: &Variant| {
                let is_explicit = || db[variant.def].flags.contains(ItemFlags::HAS_BODY);
                variant.fields.is_empty() && (variant.shape == VariantShape::Unit || !is_explicit())
            };
            EnumInfo {
                is_castable: variants.iter().all(is_castable),
                has_non_exhaustive_variant: variants.iter().any(|it| self.is_non_exhaustive(it)),
                variant_indices: variants
                    .iter()
                    .enumerate()
                    .rev()
                    .map(|(index, it)| (it.name, index))
                    .collect(),
            }
        };
        read(self.cache.enums.0.write().entry(def).or_insert_with(compute))
    }
}
