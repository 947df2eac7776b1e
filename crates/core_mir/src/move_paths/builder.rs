//! Gathers the move paths and the move events of a body.

use core_ir::mir::visit::PlaceContext;
use core_ir::mir::{
    Body, Local, LocalInfo, Location, Place, PlaceRef, ProjectionElem, RETURN_PLACE,
};
use core_ir::{AdtKind, Db, Ty, TyKind};

use super::{MoveData, MoveEvent, MoveEventKind, MovePath, MovePathIndex, MoveSubPath};
use crate::TypeQueries;

/// Why a place cannot be moved out of.
#[derive(Clone, Copy, Debug)]
pub enum IllegalMoveOrigin<'a> {
    /// It is behind `pointer`, a reference or a raw pointer.
    BorrowedContent { pointer: PlaceRef<'a> },
    /// It is inside a value of this type, which implements `Drop`.
    InteriorOfTypeWithDestructor(Ty),
    /// It is inside this slice type, or at a variable index of this array type.
    InteriorOfSliceOrArray(Ty),
}

/// The innermost projection that prevents a move out of `place`.
pub fn find_illegal_move_origin<'a>(
    types: &mut TypeQueries<'_>,
    body: &Body,
    place: PlaceRef<'a>,
) -> Option<IllegalMoveOrigin<'a>> {
    let mut ty = body[place.local].ty;
    place.iter_projections().find_map(|(base, element)| {
        let base_ty = ty;
        ty = element.project_ty(types.db, base_ty);
        check_projection(types, base, base_ty, element).err()
    })
}

fn check_projection<'a>(
    types: &mut TypeQueries<'_>,
    base: PlaceRef<'a>,
    base_ty: Ty,
    element: ProjectionElem,
) -> Result<(), IllegalMoveOrigin<'a>> {
    match (element, types.db[base_ty]) {
        (ProjectionElem::Deref, TyKind::Ref(..) | TyKind::RawPtr(..)) => {
            Err(IllegalMoveOrigin::BorrowedContent { pointer: base })
        }
        (ProjectionElem::Field(..), _) if types.has_destructor(base_ty) => {
            Err(IllegalMoveOrigin::InteriorOfTypeWithDestructor(base_ty))
        }
        (ProjectionElem::Index(_), _) | (_, TyKind::Slice(_)) => {
            Err(IllegalMoveOrigin::InteriorOfSliceOrArray(base_ty))
        }
        _ => Ok(()),
    }
}

pub fn is_union(db: &Db, ty: Ty) -> bool {
    matches!(db[ty], TyKind::Adt(def, _) if db[def].as_adt().is_some_and(|adt| adt.kind == AdtKind::Union))
}

impl MoveData {
    pub fn gather_moves(types: &mut TypeQueries<'_>, body: &Body) -> Self {
        let mut data = Self::default();
        for (local, is_tracked) in body.locals().zip(find_tracked_locals(body)) {
            let root = is_tracked.then(|| data.push_path(local.into(), None));
            data.roots.push(root);
        }
        let mut point_count = 0;
        for (block, block_data) in body.blocks() {
            data.block_starts.push(point_count);
            point_count += block_data.statements.len() as u32 + 1;
            for statement_index in 0..=block_data.statements.len() {
                let location = Location { block, statement_index };
                data.event_starts.push(data.events.len() as u32);
                body.visit_places_at(location, &mut |place, context| {
                    data.gather_use(types, body, place, context, location);
                });
            }
        }
        data.block_starts.push(point_count);
        data.event_starts.push(data.events.len() as u32);
        data.renumber_in_preorder();
        data
    }

    fn gather_use(
        &mut self,
        types: &mut TypeQueries<'_>,
        body: &Body,
        place: PlaceRef<'_>,
        context: PlaceContext,
        location: Location,
    ) {
        let kind = match context {
            PlaceContext::Store => MoveEventKind::Init,
            PlaceContext::Move => MoveEventKind::Move,
            PlaceContext::Drop => MoveEventKind::Drop,
            PlaceContext::StorageDead => MoveEventKind::StorageDead,
            _ => return,
        };
        let Some(mut path) = self.find_local(place.local) else { return };
        if !place.projection.is_empty() && find_illegal_move_origin(types, body, place).is_some() {
            return;
        }
        let (db, mut ty) = (types.db, body[place.local].ty);
        for (base, element) in place.iter_projections() {
            if is_union(db, ty) {
                // Any move moves the whole union, but only a whole field initializes it.
                let is_whole_field = base.projection.len() + 1 == place.projection.len();
                if kind == MoveEventKind::Move || kind == MoveEventKind::Init && is_whole_field {
                    break;
                }
                return;
            }
            if let ProjectionElem::Subslice { from, to, from_end: false } = element {
                for offset in from..to {
                    let element =
                        ProjectionElem::ConstantIndex { offset, min_length: to, from_end: false };
                    let child = self.intern_child(path, element);
                    self.events.extend(child.map(|path| MoveEvent { location, path, kind }));
                }
                return;
            }
            let Some(child) = self.intern_child(path, element) else { return };
            (path, ty) = (child, element.project_ty(db, ty));
        }
        self.events.push(MoveEvent { location, path, kind });
    }

    fn intern_child(
        &mut self,
        parent: MovePathIndex,
        element: ProjectionElem,
    ) -> Option<MovePathIndex> {
        let key = (parent, MoveSubPath::from_element(element)?);
        self.children.get(&key).copied().or_else(|| {
            let child = self.push_path(self[parent].place.clone().project(element), Some(parent));
            self.children.insert(key, child);
            Some(child)
        })
    }

    fn push_path(&mut self, place: Place, parent: Option<MovePathIndex>) -> MovePathIndex {
        self.paths.push(MovePath { place, parent, subtree_size: 1 });
        MovePathIndex::new(self.paths.len() - 1)
    }

    /// Relies on each path having been created after its parent.
    fn renumber_in_preorder(&mut self) {
        if self.children.is_empty() {
            return;
        }
        for index in (0..self.paths.len()).rev() {
            if let MovePath { parent: Some(parent), subtree_size, .. } = self.paths[index] {
                self.paths[parent.index()].subtree_size += subtree_size;
            }
        }
        let (mut new_indices, mut next_child, mut next_root) = (Vec::new(), Vec::new(), 0);
        for path in &self.paths {
            let next = path.parent.map_or(&mut next_root, |parent| &mut next_child[parent.index()]);
            let index = *next;
            *next += path.subtree_size;
            new_indices.push(MovePathIndex(index));
            next_child.push(index + 1);
        }
        let renumber = |path: MovePathIndex| new_indices[path.index()];
        let parents = self.paths.iter_mut().filter_map(|path| path.parent.as_mut());
        let event_paths = self.events.iter_mut().map(|event| &mut event.path);
        for path in self.roots.iter_mut().flatten().chain(parents).chain(event_paths) {
            *path = renumber(*path);
        }
        let children = self.children.drain();
        self.children = children
            .map(|((parent, key), child)| ((renumber(parent), key), renumber(child)))
            .collect();
        let mut paths: Vec<_> = new_indices.iter().zip(self.paths.drain(..)).collect();
        paths.sort_unstable_by_key(|&(index, _)| index);
        self.paths.extend(paths.into_iter().map(|(_, path)| path));
    }
}

/// For each local, whether it needs a move path. Most temporaries are assigned and then moved once,
/// and omitting them keeps the dataflow states small.
fn find_tracked_locals(body: &Body) -> Vec<bool> {
    #[derive(Clone, Copy, Default)]
    struct Uses {
        read_count: u32,
        is_moved: bool,
        is_dropped: bool,
    }
    let mut uses = vec![Uses::default(); body.local_decls.len()];
    for location in body.locations() {
        body.visit_places_at(location, &mut |place: PlaceRef<'_>, context| {
            use PlaceContext::{Drop, Move, StorageDead, StorageLive, Store};
            let uses = &mut uses[place.local.index()];
            uses.read_count += u32::from(!matches!(context, Store | StorageLive | StorageDead));
            uses.is_moved |= context == Move;
            uses.is_dropped |= context == Drop;
        });
    }
    let is_tracked = |(local, uses): (Local, Uses)| {
        matches!(body[local].info, LocalInfo::User { .. })
            || local != RETURN_PLACE && local.index() <= body.arg_count
            || uses.is_dropped
            || uses.is_moved && uses.read_count > 1
    };
    body.locals().zip(uses).map(is_tracked).collect()
}
