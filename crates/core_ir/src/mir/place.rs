//! Places: a local followed by projections.

use smallvec::SmallVec;

use super::{Body, BodyKind, CAPTURE_STRUCT_LOCAL, Local, Operand, Upvar};
use crate::{ClosureArgsParts, CoroutineArgsParts, Db, LangItem, Ty, TyKind};

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Place {
    pub local: Local,
    pub projection: SmallVec<ProjectionElem, 2>,
}

/// A borrowed [`Place`], or a prefix of one.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct PlaceRef<'a> {
    pub local: Local,
    pub projection: &'a [ProjectionElem],
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum ProjectionElem {
    /// Of a reference, a raw pointer or a `Box`.
    Deref,
    /// A field of a struct, a union, a tuple, a variant or an environment, with its type.
    Field(u32, Ty),
    Index(Local),
    /// The element at `offset`, or at `length - offset` if `from_end`, of at least `min_length`.
    ConstantIndex {
        offset: u32,
        min_length: u32,
        from_end: bool,
    },
    /// The elements `from..length - to` of a slice if `from_end`, else `from..to` of an array.
    Subslice {
        from: u32,
        to: u32,
        from_end: bool,
    },
    /// Selects the variant of an enum with this index. It precedes every field of an enum.
    Downcast(u32),
}

impl From<Local> for Place {
    fn from(local: Local) -> Self {
        Self { local, projection: SmallVec::new() }
    }
}

impl Place {
    pub fn as_ref(&self) -> PlaceRef<'_> {
        PlaceRef { local: self.local, projection: &self.projection }
    }

    pub fn as_local(&self) -> Option<Local> {
        self.as_ref().as_local()
    }

    pub fn project(mut self, element: ProjectionElem) -> Self {
        self.projection.push(element);
        self
    }
}

impl<'a> PlaceRef<'a> {
    pub fn as_local(self) -> Option<Local> {
        self.projection.is_empty().then_some(self.local)
    }

    pub fn to_place(self) -> Place {
        Place { local: self.local, projection: self.projection.into() }
    }

    /// Splits off the outermost projection.
    pub fn last_projection(self) -> Option<(Self, ProjectionElem)> {
        let (&last, projection) = self.projection.split_last()?;
        Some((Self { projection, ..self }, last))
    }

    /// Each projection with the place that it applies to, from the local outwards.
    pub fn iter_projections(self) -> impl DoubleEndedIterator<Item = (Self, ProjectionElem)> {
        let prefix = move |length| Self { projection: &self.projection[..length], ..self };
        self.projection.iter().enumerate().map(move |(index, &element)| (prefix(index), element))
    }

    /// Whether `other` is this place followed by zero or more projections.
    pub fn is_prefix_of(self, other: PlaceRef<'_>) -> bool {
        self.local == other.local && other.projection.starts_with(self.projection)
    }

    pub fn is_indirect(self) -> bool {
        self.projection.contains(&ProjectionElem::Deref)
    }

    /// The type of the place, with its regions erased.
    pub fn ty(self, db: &Db, body: &Body) -> Ty {
        self.projection.iter().fold(body[self.local].ty, |ty, element| element.project_ty(db, ty))
    }

    /// The index into [`Body::upvars`], if this is exactly a captured place: a field of the
    /// environment, dereferenced if the capture is by reference.
    pub fn as_upvar(self, body: &Body) -> Option<usize> {
        use ProjectionElem::{Deref, Field};
        if body.kind == BodyKind::Item || self.local != CAPTURE_STRUCT_LOCAL {
            return None;
        }
        let (index, is_dereferenced) =
            match *self.projection.strip_prefix(&[Deref]).unwrap_or(self.projection) {
                [Field(index, _)] => (index as usize, false),
                [Field(index, _), Deref] => (index as usize, true),
                _ => return None,
            };
        (body.upvars.get(index)?.by_ref.is_some() == is_dereferenced).then_some(index)
    }
}

impl Body {
    /// Each upvar with the place that it captures, as this body reaches it.
    pub fn upvar_places<'a>(&'a self, db: &'a Db) -> impl Iterator<Item = (&'a Upvar, Place)> {
        let mut environment = Place::from(CAPTURE_STRUCT_LOCAL);
        let tuple = match self.kind {
            BodyKind::Closure { ty, .. } | BodyKind::Coroutine { ty } => {
                if self[CAPTURE_STRUCT_LOCAL].ty != ty {
                    environment = environment.project(ProjectionElem::Deref);
                }
                match db[ty] {
                    TyKind::Closure(_, args) => ClosureArgsParts::from_args(db, args).tupled_upvars,
                    TyKind::Coroutine(_, args) => {
                        CoroutineArgsParts::from_args(db, args).tupled_upvars
                    }
                    _ => Ty::UNIT,
                }
            }
            BodyKind::Item => Ty::UNIT,
        };
        let types = if let TyKind::Tuple(types) = db[tuple] { &db[types] } else { &[][..] };
        // The arguments of an `async fn` come first, and need not be in the coroutine's type.
        let first = self.upvars.len().saturating_sub(types.len());
        self.upvars.iter().enumerate().skip(first).zip(types).map(move |((index, upvar), &ty)| {
            let field = environment.clone().project(ProjectionElem::Field(index as u32, ty));
            (
                upvar,
                if upvar.by_ref.is_some() { field.project(ProjectionElem::Deref) } else { field },
            )
        })
    }
}

impl Operand {
    pub fn ty(&self, db: &Db, body: &Body) -> Ty {
        match self {
            Self::Copy(place) | Self::Move(place) => place.as_ref().ty(db, body),
            Self::Constant(constant) => constant.ty,
        }
    }
}

impl ProjectionElem {
    /// The type of this projection of a place of type `base`.
    pub fn project_ty(self, db: &Db, base: Ty) -> Ty {
        match (self, db[base]) {
            (Self::Field(_, ty), _) => ty,
            (Self::Deref, TyKind::Ref(_, pointee, _) | TyKind::RawPtr(pointee, _)) => pointee,
            (Self::Deref, TyKind::Adt(def, args)) if db[def].lang_item == Some(LangItem::Box) => {
                db[args][0].expect_ty()
            }
            (
                Self::Index(_) | Self::ConstantIndex { .. },
                TyKind::Array(element, _) | TyKind::Slice(element),
            ) => element,
            (Self::Subslice { from, to, from_end: false }, TyKind::Array(element, _)) => {
                db.ty(TyKind::Array(element, db.usize_const((to - from).into())))
            }
            _ => base,
        }
    }
}
