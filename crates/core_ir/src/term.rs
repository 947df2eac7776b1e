//! The 32-bit ids of types, regions, constants, predicates and lists of them.
//!
//! Ids are equal if and only if their contents are. Index a [`Db`](crate::Db) with an id to get the
//! contents.

use std::marker::PhantomData;

use bytemuck::{Pod, Zeroable};

/// The top two bits of an id are a tag for the kind of term.
const TAG_SHIFT: u32 = 30;

/// An element type of [`List`].
pub trait Term: Pod + Eq + std::hash::Hash + crate::TypeFoldable {}

macro_rules! term_id {
    ($(#[$doc:meta])* $name:ident = $tag:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Pod, Zeroable)]
        #[repr(transparent)]
        pub struct $name(pub(crate) u32);

        impl $name {
            pub(crate) const TAG: u32 = $tag;

            pub(crate) const fn from_index(index: u32) -> Self {
                Self(Self::TAG << TAG_SHIFT | index)
            }

            pub(crate) const fn index(self) -> u32 {
                self.0 % (1 << TAG_SHIFT)
            }
        }

        impl Term for $name {}
    };
}

term_id! {
    /// A type: see [`TyKind`](crate::TyKind).
    Ty = 0
}
term_id! {
    /// A lifetime: see [`RegionKind`](crate::RegionKind).
    Region = 1
}
term_id! {
    /// A type-level constant: see [`ConstKind`](crate::ConstKind).
    Const = 2
}
term_id! {
    /// A [`PredicateKind`](crate::PredicateKind) under one binder, which may bind nothing.
    Predicate = 3
}

/// A type, a region or a constant.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Pod, Zeroable)]
#[repr(transparent)]
pub struct GenericArg(pub(crate) u32);

impl Term for GenericArg {}

/// An unpacked [`GenericArg`].
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum GenericArgKind {
    Ty(Ty),
    Region(Region),
    Const(Const),
}

pub(crate) const fn tag_of(raw: u32) -> u32 {
    raw >> TAG_SHIFT
}

impl GenericArg {
    #[inline]
    pub const fn kind(self) -> GenericArgKind {
        match tag_of(self.0) {
            Ty::TAG => GenericArgKind::Ty(Ty(self.0)),
            Region::TAG => GenericArgKind::Region(Region(self.0)),
            _ => GenericArgKind::Const(Const(self.0)),
        }
    }

    /// Whether both are types, both regions or both constants.
    pub const fn has_same_kind(self, other: Self) -> bool {
        tag_of(self.0) == tag_of(other.0)
    }
}

macro_rules! arg_conversions {
    ($name:ident, $as:ident, $expect:ident) => {
        impl From<$name> for GenericArg {
            fn from(term: $name) -> Self {
                Self(term.0)
            }
        }

        impl GenericArg {
            #[inline]
            pub const fn $as(self) -> Option<$name> {
                if tag_of(self.0) == $name::TAG { Some($name(self.0)) } else { None }
            }

            /// Panics on another kind. Lowering guarantees that an argument has the kind of its
            /// parameter.
            #[inline]
            #[track_caller]
            pub const fn $expect(self) -> $name {
                self.$as().expect("an argument has the kind of its parameter")
            }
        }
    };
}

arg_conversions!(Ty, as_ty, expect_ty);
arg_conversions!(Region, as_region, expect_region);
arg_conversions!(Const, as_const, expect_const);

/// An interned slice.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct List<T>(pub(crate) u32, PhantomData<T>);

/// The generic arguments of an item: those of its parents, then its own, in the order of
/// [`Generics`].
///
/// [`Generics`]: crate::Generics
pub type GenericArgs = List<GenericArg>;

impl<T> List<T> {
    pub const EMPTY: Self = Self::from_index(0);

    pub(crate) const fn from_index(index: u32) -> Self {
        Self(index, PhantomData)
    }

    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }
}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self::EMPTY
    }
}

impl From<List<Ty>> for GenericArgs {
    fn from(types: List<Ty>) -> Self {
        Self::from_index(types.0)
    }
}
