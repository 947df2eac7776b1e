//! Checks that every value is initialized where it is used, and can be moved where it is moved.
//!
//! A use is compared with the move paths that [`MaybeUninitializedPlaces`] contains there:
//!
//! ```text
//! drop(pair.0);      // maybe uninitialized: {pair.0}
//! pair.1.len();      // accepted: its closest path is `pair`, which is not in the set
//! pair.0.len();      // E0382: its own path is in the set
//! consume(pair);     // E0382: a descendant of its path is in the set
//! pair.0 = make();   // accepted: an assignment needs only the ancestors
//! ```
//!
//! The set does not record why a path is in it. For an error only, [`move_sites`] searches
//! backwards for the moves: E0382 if there are some, and E0381 if there are none.

mod illegal_moves;
mod move_sites;

use core_ir::mir::visit::PlaceContext;
use core_ir::mir::{Body, BorrowKind, Local, LocalInfo, Location, PlaceRef, ProjectionElem};
use core_ir::{Diagnostic, TyKind};
use core_mir::TypeQueries;
use core_mir::dataflow::{Analysis, ChunkedBitSet, MaybeUninitializedPlaces};
use core_mir::move_paths::{LookupResult, MoveData, MovePathIndex, is_union};
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use self::illegal_moves::{IllegalMove, check_illegal_moves};
pub(crate) use self::move_sites::MoveSite;
use self::move_sites::MoveSiteFinder;
use crate::diagnostics::move_errors;

/// What a statement does with a place that must be initialized.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum InitializationRequiringAction {
    Use,
    Borrow,
    /// To a field of a type with a destructor.
    Assignment,
    /// To a field of any other type.
    PartialAssignment,
}

/// A use of `used_place` that needs `path`, which may be uninitialized.
pub(crate) struct UninitializedUse<'a> {
    pub(crate) location: Location,
    pub(crate) action: InitializationRequiringAction,
    pub(crate) used_place: PlaceRef<'a>,
    pub(crate) path: MovePathIndex,
}

/// Reports E0381 and E0382.
pub(crate) fn check_initialization(
    types: &mut TypeQueries<'_>,
    body: &Body,
    move_data: &MoveData,
    diagnostics: &mut Vec<Diagnostic>,
) {
    let mut cursor = MaybeUninitializedPlaces(move_data).iterate_to_fixpoint(body).into_cursor();
    let mut errors = Vec::new();
    for location in body.locations() {
        body.visit_places_at(location, &mut |place: PlaceRef<'_>, context| {
            if move_data.find_local(place.local).is_some() {
                let maybe_uninitialized = cursor.seek_before(location);
                let mut checker =
                    UseChecker { types, body, move_data, maybe_uninitialized, location };
                errors.extend(checker.check_use(place, context).err());
            }
        });
    }
    if !errors.is_empty() {
        diagnostics.extend(report_errors(types, body, move_data, errors));
    }
}

/// Reports one error for each uninitialized variable, and one for each set of moves.
fn report_errors(
    types: &TypeQueries<'_>,
    body: &Body,
    move_data: &MoveData,
    errors: Vec<UninitializedUse<'_>>,
) -> Vec<Diagnostic> {
    let (db, finder) = (types.db, MoveSiteFinder::new(body, move_data));
    let mut diagnostics = Vec::new();
    let mut reported_locals = FxHashSet::<Local>::default();
    let mut reported_moves = FxHashMap::<Vec<_>, (PlaceRef<'_>, usize)>::default();
    for error in errors {
        let (place, sites) = (error.used_place, finder.find_move_sites(error.location, error.path));
        if sites.is_empty() {
            if matches!(body[place.local].info, LocalInfo::User { .. })
                && reported_locals.insert(place.local)
            {
                diagnostics
                    .push(move_errors::report_use_of_uninitialized(db, body, move_data, &error));
            }
            continue;
        }
        let report = || move_errors::report_use_of_moved(db, body, move_data, &error, &sites);
        let key = sites.iter().map(|site| site.event).collect();
        let (reported, index) = reported_moves.entry(key).or_insert_with(|| {
            diagnostics.push(report());
            (place, diagnostics.len() - 1)
        });
        // As in rustc, a later use replaces the error unless it contains the reported place.
        if !place.is_prefix_of(*reported) {
            (*reported, diagnostics[*index]) = (place, report());
        }
    }
    diagnostics
}

/// Checks the uses of one statement or terminator.
struct UseChecker<'a, 'q> {
    types: &'a mut TypeQueries<'q>,
    body: &'a Body,
    move_data: &'a MoveData,
    maybe_uninitialized: &'a ChunkedBitSet,
    location: Location,
}

type UseResult<'p> = Result<(), UninitializedUse<'p>>;

impl UseChecker<'_, '_> {
    fn check_use<'p>(&mut self, place: PlaceRef<'p>, context: PlaceContext) -> UseResult<'p> {
        use PlaceContext::*;
        match context {
            Copy | Move | Inspect | Borrow(BorrowKind::Fake) => {
                self.check_path_and_subpaths(place, InitializationRequiringAction::Use)
            }
            Borrow(_) | RawBorrow(_) => {
                self.check_path_and_subpaths(place, InitializationRequiringAction::Borrow)
            }
            Store => self.check_assigned_path(place),
            PlaceMention | Drop | StorageLive | StorageDead | AscribeUserType => Ok(()),
        }
    }

    /// Requires `place` itself to be initialized. Its parts may be moved.
    fn check_full_path<'p>(
        &self,
        place: PlaceRef<'p>,
        action: InitializationRequiringAction,
    ) -> UseResult<'p> {
        let closest = self
            .move_data
            .find(place)
            .map(|(LookupResult::Exact(it) | LookupResult::Parent(it))| it);
        self.reject(closest.filter(|&path| self.is_maybe_uninitialized(path)), place, action)
    }

    fn check_path_and_subpaths<'p>(
        &self,
        place: PlaceRef<'p>,
        action: InitializationRequiringAction,
    ) -> UseResult<'p> {
        self.check_full_path(place, action)?;
        let move_data = self.move_data;
        let find_uninitialized = |path| move_data.find_in_subtree(path, self.maybe_uninitialized);
        let Some((array, ProjectionElem::Subslice { from, to, from_end: false })) =
            place.last_projection()
        else {
            return self.reject(
                move_data.find_exact(place).and_then(find_uninitialized),
                place,
                action,
            );
        };
        let elements =
            move_data.find_exact(array).into_iter().flat_map(|path| move_data.children(path));
        let mut elements = elements.filter(|&element| {
            let last = move_data[element].place.projection.last();
            matches!(last, Some(ProjectionElem::ConstantIndex { offset, .. }) if (from..to).contains(offset))
        });
        self.reject(elements.find_map(find_uninitialized), array, action)
    }

    /// Requires the values that contain `place`, and the pointer that it is behind, to exist.
    fn check_assigned_path<'p>(&mut self, place: PlaceRef<'p>) -> UseResult<'p> {
        let db = self.types.db;
        for (base, element) in place.iter_projections().rev() {
            match element {
                ProjectionElem::Deref => {
                    return self.check_full_path(base, InitializationRequiringAction::Use);
                }
                ProjectionElem::Field(..) => {
                    let base_ty = base.ty(db, self.body);
                    if self.types.has_destructor(base_ty) {
                        return self.check_path_and_subpaths(
                            base,
                            InitializationRequiringAction::Assignment,
                        );
                    }
                    if matches!(db[base_ty], TyKind::Adt(..) | TyKind::Tuple(_)) {
                        self.check_parent_of_field(base, is_union(db, base_ty))?;
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// A value cannot be initialized field by field, except for a union that was moved.
    fn check_parent_of_field<'p>(&self, parent: PlaceRef<'p>, is_union: bool) -> UseResult<'p> {
        let last_deref = parent.projection.iter().rposition(|&it| it == ProjectionElem::Deref);
        let lengths = last_deref.map_or(0, |index| index + 1)..=parent.projection.len();
        let prefixes =
            lengths.map(|length| PlaceRef { projection: &parent.projection[..length], ..parent });
        let mut paths = prefixes.filter_map(|prefix| self.move_data.find_exact(prefix));
        let shortest = paths.find(|&path| self.is_maybe_uninitialized(path)).filter(|&path| {
            !is_union
                || !MoveSiteFinder::new(self.body, self.move_data)
                    .is_moved_before(self.location, path)
        });
        self.reject(shortest, parent, InitializationRequiringAction::PartialAssignment)
    }

    fn is_maybe_uninitialized(&self, path: MovePathIndex) -> bool {
        self.maybe_uninitialized.contains(path.index())
    }

    /// Fails if there is an `uninitialized` path.
    fn reject<'p>(
        &self,
        uninitialized: Option<MovePathIndex>,
        used_place: PlaceRef<'p>,
        action: InitializationRequiringAction,
    ) -> UseResult<'p> {
        let location = self.location;
        uninitialized
            .map_or(Ok(()), |path| Err(UninitializedUse { location, action, used_place, path }))
    }
}
