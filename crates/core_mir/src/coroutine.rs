//! Finds the locals that a coroutine stores while it is suspended.
//!
//! ```text
//! let a = Rc::new(1);  drop(a);                  moved, and never borrowed: not saved
//! let b = Rc::new(2);  show(&b);  drop(b);       moved, but a pointer to it may remain: saved
//! let c = 3;  let d = 4;                         only `d` is used afterwards, and saved
//! pause().await;
//! show(d);
//! ```
//!
//! As in rustc, a local is saved at a yield if it needs memory there, and is either live or has been
//! borrowed. The types of the saved locals decide the coroutine's auto traits.

use core_ir::body::{CoroutineWitness, SavedLocalInfo};
use core_ir::mir::{
    BasicBlock, Body, CAPTURE_STRUCT_LOCAL, Local, LocalDecl, LocalInfo, TerminatorKind,
};

use crate::TypeQueries;
use crate::dataflow::{
    Analysis, ChunkedBitSet, MaybeLiveLocals, MaybeRequiresStorage, StorageState,
};

/// One `.await` of a coroutine.
#[derive(Debug)]
pub struct SuspensionPoint {
    /// The block that ends in the yield.
    pub block: BasicBlock,
    /// In ascending order, without the environment.
    pub saved_locals: Vec<Local>,
}

/// Which of the locals that are saved at a suspension point it lists.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Listing {
    All,
    /// Those that no earlier point lists, which keeps the result linear in the size of the body.
    FirstOccurrences,
}

/// The suspension points of the built MIR `body`, in the order of its blocks.
pub fn compute_suspension_points(types: &mut TypeQueries<'_>, body: &Body) -> Vec<SuspensionPoint> {
    list_saved_locals(types, body, Listing::All)
}

/// The type of each local that `body` saves, with the first `.await` at which it does.
pub fn compute_coroutine_witness(types: &mut TypeQueries<'_>, body: &Body) -> CoroutineWitness {
    let (db, points) = (types.db, list_saved_locals(types, body, Listing::FirstOccurrences));
    let saved = points
        .iter()
        .flat_map(|point| point.saved_locals.iter().map(|&it| (body[it], point.block)));
    let describe = |(decl, block): (LocalDecl, BasicBlock)| {
        let name = if let LocalInfo::User { name } = decl.info { Some(name) } else { None };
        let await_span = body[block].terminator.span;
        (db.unnormalize(decl.ty), SavedLocalInfo { name, span: decl.span, await_span })
    };
    saved.map(describe).collect()
}

fn list_saved_locals(
    types: &mut TypeQueries<'_>,
    body: &Body,
    listing: Listing,
) -> Vec<SuspensionPoint> {
    let mut yields = body
        .blocks()
        .filter(|(_, data)| matches!(data.terminator.kind, TerminatorKind::Yield { .. }))
        .peekable();
    if yields.peek().is_none() {
        return Vec::new();
    }
    let storage = MaybeRequiresStorage::new(body);
    // Dropping the suspended coroutine drops the locals of `dropped`, even where no other path does.
    let (mut listed, mut dropped) = (ChunkedBitSet::default(), ChunkedBitSet::default());
    for local in body.locals().filter(|&local| local != CAPTURE_STRUCT_LOCAL) {
        let LocalDecl { info, ty, .. } = body[local];
        let is_scoped =
            storage.has_storage_statements(local) || matches!(info, LocalInfo::User { .. });
        dropped.set(local.index(), is_scoped && types.needs_drop(ty));
        let is_static = matches!(info, LocalInfo::Promoted | LocalInfo::StaticRef { .. });
        listed.set(local.index(), !is_static && info != LocalInfo::FakeBorrow);
    }
    let mut storage = storage.iterate_to_fixpoint(body).into_cursor();
    let liveness = MaybeLiveLocals(body).iterate_to_fixpoint(body);
    let points = yields.map(|(block, _)| {
        let StorageState { requires_storage, borrowed } =
            storage.seek_before(body.terminator_location(block));
        let sets = [&listed, requires_storage, borrowed, liveness.entry_state(block), &dropped];
        let saved = ChunkedBitSet::select(
            sets,
            body.local_decls.len(),
            |[listed, stored, borrowed, live, dropped]| {
                listed & stored & (borrowed | live | dropped)
            },
        );
        let saved_locals = Vec::from_iter(saved.map(Local::new));
        if listing == Listing::FirstOccurrences {
            saved_locals.iter().for_each(|local| listed.set(local.index(), false));
        }
        SuspensionPoint { block, saved_locals }
    });
    points.collect()
}
