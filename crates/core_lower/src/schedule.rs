//! Lowers every definition of a crate, with the same result on any number of threads.
//!
//! A signature depends on the order of lowering in two ways: opaque types and anonymous constants
//! are numbered in the order of their creation, and a cycle is broken where it is entered. The
//! parallel pass therefore keeps
//! only the signatures that involve neither, and a sequential pass lowers the rest in the order of
//! their ids. With `CrateInput::threads` set to 1, only the sequential pass runs.

use std::sync::atomic::{AtomicBool, Ordering};

use core_ir::{Db, DefId, Item, ItemKind, UnanalyzedSource};

use crate::local::LocalCrate;
use core_ir::Diagnostic;
use core_resolve::{DefKind, NodeKey, ResolvedCrate};
use rustc_hash::FxHashMap;

/// The number of definitions that a thread takes at a time.
const BATCH_SIZE: usize = 32;

/// The signatures of a crate.
pub(crate) struct LoweredCrate {
    /// One for each definition, in order, and then the opaque types and anonymous constants.
    pub(crate) items: Vec<Item>,
    pub(crate) anon_consts: FxHashMap<NodeKey, DefId>,
    pub(crate) unanalyzed_sources: Vec<UnanalyzedSource>,
    pub(crate) diagnostics: Vec<Diagnostic>,
}

pub(crate) fn lower_crate(db: &Db, krate: &ResolvedCrate) -> LoweredCrate {
    let mut slots: Vec<Option<Item>> = krate.defs().map(|_| None).collect();
    if krate.input.threads.get() > 1 && slots.len() > 8 * BATCH_SIZE {
        lower_in_parallel(db, krate, &mut slots);
    }
    let local = LocalCrate::new(db, krate);
    let finish = |(index, slot): (usize, Option<Item>)| {
        slot.unwrap_or_else(|| local.lower_item(DefId::new(krate.id, index)))
    };
    let mut items: Vec<_> = slots.into_iter().enumerate().map(finish).collect();
    for opaque in local.deferred_opaques.take() {
        let bounds =
            local.with_generics(opaque.alias, |lowerer| lowerer.lower_deferred_bounds(opaque));
        if let ItemKind::Opaque(details) = &mut local.opaques.borrow_mut()[opaque.index].kind {
            details.bounds = bounds;
        }
    }
    let opaques = local.opaques.take();
    items.reserve_exact(opaques.len());
    items.extend(opaques);
    // A bound is lowered again for each item that reaches an associated type through it.
    let mut diagnostics = local.diagnostics.take();
    diagnostics.sort_by(|a, b| (a.span, &a.message).cmp(&(b.span, &b.message)));
    diagnostics.dedup();
    let (anon_consts, unanalyzed_sources) =
        (local.anon_consts.take(), local.unanalyzed_sources.take());
    LoweredCrate { items, anon_consts, unanalyzed_sources, diagnostics }
}

/// Fills the `slots` of the definitions that have no opaque type and no anonymous constant. Leaves
/// all empty if there is a diagnostic, a cycle, or an opaque type that another signature could share.
fn lower_in_parallel(db: &Db, krate: &ResolvedCrate, slots: &mut [Option<Item>]) {
    let is_order_dependent = AtomicBool::new(false);
    krate.input.thread_pool.run_parallel(
        0..krate.input.threads.get(),
        slots.chunks_mut(BATCH_SIZE).enumerate(),
        |_, batches| {
            let local = LocalCrate::new(db, krate);
            for (batch_index, batch) in
                batches.take_while(|_| !is_order_dependent.load(Ordering::Relaxed))
            {
                for (index, slot) in (batch_index * BATCH_SIZE..).zip(batch) {
                    let def = DefId::new(krate.id, index);
                    let use_count = local.anon_const_use_count.get();
                    let (item, opaques) = (local.lower_item(def), local.opaques.take());
                    let is_private = |opaque: &Item| {
                        opaque.is_anon_const()
                            || opaque.parent == Some(def)
                                && krate.def(def).kind == DefKind::Function
                    };
                    if local.has_errors_or_cycles() || !opaques.iter().all(is_private) {
                        return is_order_dependent.store(true, Ordering::Relaxed);
                    }
                    let has_anon_const = local.anon_const_use_count.get() != use_count;
                    *slot = (opaques.is_empty() && !has_anon_const).then_some(item);
                }
            }
        },
    );
    if is_order_dependent.into_inner() {
        slots.fill_with(|| None);
    }
}
