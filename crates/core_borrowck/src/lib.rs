//! The borrow checker: checks the moves, mutations and borrows in built MIR.

mod borrow_set;
pub mod constraints;
mod diagnostics;
mod liveness;
mod loans;
mod moves;
mod mutability;
mod places_conflict;
pub mod region_infer;
mod renumber;
mod type_check;
mod universal_regions;

use core_check::TypeckResults;
use core_ir::mir::ItemMir;
use core_ir::{DefId, Diagnostic, ItemFlags, Ty};
use core_mir::TypeQueries;
use core_mir::move_paths::MoveData;

use crate::region_infer::RegionChecker;

/// Checks the body of an item and the closures in it.
pub fn check_item(
    types: &mut TypeQueries<'_>,
    mir: &ItemMir,
    results: &TypeckResults,
) -> Vec<Diagnostic> {
    let mut diagnostics = Vec::new();
    let mut regions = RegionChecker::new(types, mir, results);
    // Closures are numbered in preorder, so the reverse has each before its parent.
    for body in mir.closures.iter().rev().flatten().chain([&mir.root]) {
        let move_data = MoveData::gather_moves(types, body);
        moves::check_illegal_moves(types, body, &mut diagnostics);
        moves::check_initialization(types, body, &move_data, &mut diagnostics);
        mutability::check_mutability(types.db, body, &move_data, &mut diagnostics);
        let constraints = regions.check_body(types, body, &mut diagnostics);
        diagnostics.extend(loans::check_loans(types, mir, body, &constraints));
    }
    diagnostics
}

/// Each opaque type that the item defines, with its hidden type. A region of that is `'static`, a
/// parameter of the opaque type, or erased if it is not determined.
pub fn infer_hidden_types(
    types: &mut TypeQueries<'_>,
    mir: &ItemMir,
    results: &TypeckResults,
) -> Vec<(DefId, Ty)> {
    let mut regions = RegionChecker::new(types, mir, results);
    // The signature of an `async fn` alone determines the regions of its future.
    let is_async = types.db[types.owner].flags.contains(ItemFlags::ASYNC);
    let closures = mir.closures.iter().rev().flatten().filter(|_| !is_async);
    for body in closures.chain([&mir.root]) {
        regions.check_body(types, body, &mut Vec::new());
    }
    regions.hidden_types
}
