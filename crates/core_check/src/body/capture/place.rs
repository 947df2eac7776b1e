//! Places: a base, such as a local or a temporary, followed by projections.

use core_ir::Ty;
use core_ir::body::LocalId;
use smallvec::SmallVec;

#[derive(Clone, Debug)]
pub(super) struct Place {
    pub(super) base: PlaceBase,
    pub(super) base_ty: Ty,
    pub(super) projections: SmallVec<Projection, 2>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum PlaceBase {
    Local(LocalId),
    /// The result of `deref` or `index` on a place that is rooted in a variable, with the index of
    /// the use that borrows that place. The borrow is mutable if any use of the result is.
    Overloaded(usize),
    /// A temporary, a static or a constant.
    Rvalue,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Projection {
    pub(super) kind: ProjectionKind,
    /// The type of the place after this projection.
    pub(super) ty: Ty,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum ProjectionKind {
    Deref,
    Field(usize),
    /// An element or a subslice of an array or a slice.
    Element,
}

impl Place {
    pub(super) fn new(base: PlaceBase, base_ty: Ty) -> Self {
        Self { base, base_ty, projections: SmallVec::new() }
    }

    pub(super) fn project(mut self, kind: ProjectionKind, ty: Ty) -> Self {
        self.projections.push(Projection { kind, ty });
        self
    }

    pub(super) fn ty(&self) -> Ty {
        self.ty_before_projection(self.projections.len())
    }

    /// The type that the projection at `index` applies to.
    pub(super) fn ty_before_projection(&self, index: usize) -> Ty {
        index.checked_sub(1).map_or(self.base_ty, |previous| self.projections[previous].ty)
    }

    pub(super) fn has_no_projections(&self) -> bool {
        self.projections.is_empty()
    }

    /// Whether the projections of `self` are a prefix of those of `other`, on the same base.
    pub(super) fn is_prefix_of(&self, other: &Self) -> bool {
        self.base == other.base
            && self.projections.len() <= other.projections.len()
            && self
                .projections
                .iter()
                .zip(&other.projections)
                .all(|(own, other)| own.kind == other.kind)
    }

    /// Truncates the place before the first projection for which `should_stop(kind, base_ty)` is
    /// true, where `base_ty` is the type that the projection applies to.
    pub(super) fn truncate_before(
        &mut self,
        mut should_stop: impl FnMut(ProjectionKind, Ty) -> bool,
    ) {
        let first = (0..self.projections.len()).find(|&index| {
            should_stop(self.projections[index].kind, self.ty_before_projection(index))
        });
        self.projections.truncate(first.unwrap_or(self.projections.len()));
    }
}
