//! Drop elaboration: makes each drop act only on what is initialized.
//!
//! ```text
//! let pair = (a, b);                  pair = (a, b);  flag = true;
//! if c { consume(pair.0) }            if c { flag = false;  consume(move pair.0) }
//! drop(pair)                          if flag { drop(pair.0) }  drop(pair.1)
//! ```
//!
//! Two analyses give the move paths that may be initialized at a drop, and those that may not be. A
//! drop of nothing initialized is removed, and a drop of nothing moved stays. If the parts of the
//! place differ, as those of `pair` do, the drop is *open*: it becomes a drop of each part. A path in
//! both sets gets a *drop flag*, which every move and assignment of the path then updates.

use std::borrow::Cow;

use core_ir::body::Literal;
use core_ir::mir::visit::PlaceContext;
use core_ir::mir::*;
use core_ir::{Mutability, Span, Ty};
use rustc_hash::FxHashMap;

use super::drop_builder::{DropBuilder, DropFlags, InitState};
use crate::TypeQueries;
use crate::build::simplify_cfg;
use crate::dataflow::{Analysis, ChunkedBitSet, MaybeInitializedPlaces, MaybeUninitializedPlaces};
use crate::move_paths::{MoveData, MoveEventKind};

pub(super) fn elaborate_drops(types: &mut TypeQueries<'_>, body: &mut Body) {
    let is_drop =
        |data: &BasicBlockData| matches!(data.terminator.kind, TerminatorKind::Drop { .. });
    if !body.basic_blocks.iter().any(is_drop) {
        return;
    }
    let move_data = MoveData::gather_moves(types, body);
    let states: Vec<_> = {
        let mut initialized =
            MaybeActivePlaces::new(&move_data, body).iterate_to_fixpoint(body).into_cursor();
        let mut uninitialized =
            MaybeUninitializedPlaces(&move_data).iterate_to_fixpoint(body).into_cursor();
        let drops = body.blocks().filter(|(_, data)| is_drop(data));
        drops
            .map(|(block, _)| {
                let location = body.terminator_location(block);
                let maybe_initialized = initialized.seek_before(location).clone();
                (block, maybe_initialized, uninitialized.seek_before(location).clone())
            })
            .collect()
    };

    let original_block_count = body.basic_blocks.len();
    let mut flags = DropFlags::default();
    // For each elaborated drop, the block that follows it and clears its flags.
    let mut exit_blocks = FxHashMap::default();
    for (block, maybe_initialized, maybe_uninitialized) in states {
        let Terminator { kind: TerminatorKind::Drop { ref place, target, .. }, span } =
            body[block].terminator
        else {
            continue;
        };
        // A place without a path is behind a reference or the like, and is always initialized.
        let Some(path) = move_data.find_exact(place.as_ref()) else { continue };
        let place = place.clone();
        let state = InitState {
            move_data: &move_data,
            maybe_initialized,
            maybe_uninitialized,
            flags: &mut flags,
        };
        let mut builder = DropBuilder { types, body, state: Some(state), span };
        let exit = builder.push_block(TerminatorKind::Goto { target });
        let entry = builder.drop_path(place, path, exit);
        body.basic_blocks[block.index()].terminator.kind = TerminatorKind::Goto { target: entry };
        exit_blocks.insert(block, exit);
    }

    if !flags.is_empty() {
        for block in (0..original_block_count).map(BasicBlock::new) {
            update_flags(body, &move_data, &flags, block, exit_blocks.get(&block).copied());
        }
        let initial_values = flags.iter().map(|(&path, &flag)| {
            let is_argument = (1..=body.arg_count).contains(&move_data[path].place.local.index());
            assign_flag(flag, is_argument, body.span)
        });
        let initial_values: Vec<_> = initial_values.collect();
        body.basic_blocks[START_BLOCK.index()].statements.splice(..0, initial_values);
    }
    body.basic_blocks = simplify_cfg(std::mem::take(&mut body.basic_blocks));
}

/// Adds an assignment to a flag for each change to its path in `block`. Those of the terminator go
/// before it, except that those of a drop go into its `exit_block`.
fn update_flags(
    body: &mut Body,
    move_data: &MoveData,
    flags: &DropFlags,
    block: BasicBlock,
    exit_block: Option<BasicBlock>,
) {
    let data = &mut body.basic_blocks[block.index()];
    let list_updates = |statement_index, span| {
        let events = move_data.events_at(Location { block, statement_index }).iter();
        events.filter(|event| event.kind != MoveEventKind::StorageDead).flat_map(move |event| {
            let end = move_data.subtree(event.path).end;
            let flags = flags.range(event.path..).take_while(move |(path, _)| path.index() < end);
            flags.map(move |(_, &flag)| assign_flag(flag, event.kind == MoveEventKind::Init, span))
        })
    };
    let statements = std::mem::take(&mut data.statements);
    let terminator_updates = list_updates(statements.len(), data.terminator.span);
    for (index, statement) in statements.into_iter().enumerate() {
        let updates = list_updates(index, statement.span);
        data.statements.push(statement);
        data.statements.extend(updates);
    }
    body.basic_blocks[exit_block.unwrap_or(block).index()].statements.extend(terminator_updates);
}

fn assign_flag(flag: Local, value: bool, span: Span) -> Statement {
    let value = ConstValue::Literal(Literal::Bool(value));
    let operand = Operand::Constant(ConstOperand { value, ty: Ty::BOOL, user_ty: None, span });
    Statement { kind: StatementKind::Assign(flag.into(), Rvalue::Use(operand)), span }
}

/// [`MaybeInitializedPlaces`], without the fields of the variants that a switch has excluded. So
/// after `if let Some(value) = option { consume(value) }`, nothing is left of `option` to drop.
struct MaybeActivePlaces<'a> {
    move_data: &'a MoveData,
    body: &'a Body,
    /// The enum whose discriminant each local holds.
    discriminants: FxHashMap<Local, &'a Place>,
}

impl<'a> MaybeActivePlaces<'a> {
    fn new(move_data: &'a MoveData, body: &'a Body) -> Self {
        let statements = body.basic_blocks.iter().flat_map(|data| &data.statements);
        let discriminants = statements.filter_map(|statement| match &statement.kind {
            StatementKind::Assign(target, Rvalue::Discriminant(place)) => {
                Some((target.as_local()?, place))
            }
            _ => None,
        });
        Self { move_data, body, discriminants: discriminants.collect() }
    }
}

impl Analysis for MaybeActivePlaces<'_> {
    type Domain = ChunkedBitSet;

    fn compute_start_state(&self, body: &Body) -> ChunkedBitSet {
        MaybeInitializedPlaces(self.move_data).compute_start_state(body)
    }

    fn apply_effect(&self, state: &mut ChunkedBitSet, location: Location) {
        // A write through a mutable borrow can select any variant.
        self.body.visit_places_at(location, &mut |place, context| {
            let may_write = match context {
                PlaceContext::Borrow(kind) => kind.mutability() == Mutability::Mut,
                context => matches!(context, PlaceContext::RawBorrow(_)),
            };
            if may_write && let Some(path) = self.move_data.find_exact(place) {
                state.set_range(self.move_data.subtree(path), true);
            }
        });
        MaybeInitializedPlaces(self.move_data).apply_effect(state, location);
    }

    fn apply_edge_effect(
        &self,
        state: &mut Cow<'_, ChunkedBitSet>,
        block: BasicBlock,
        successor: BasicBlock,
    ) {
        if let TerminatorKind::SwitchInt { discriminant, targets } =
            &self.body[block].terminator.kind
            && let Some(local) = discriminant.place().and_then(Place::as_local)
            && let Some(place) = self.discriminants.get(&local)
            && let Some(path) = self.move_data.find_exact(place.as_ref())
        {
            for child in self.move_data.children(path) {
                if let Some(&ProjectionElem::Downcast(variant)) =
                    self.move_data[child].place.projection.last()
                    && targets.target_for_value(variant.into()) != successor
                {
                    state.to_mut().set_range(self.move_data.subtree(child), false);
                }
            }
        }
    }
}
