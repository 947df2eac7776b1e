//! The value of a constant as a tree of constructors, which is how a pattern sees it.

use std::sync::Arc;

use crate::Ty;

/// A value that can be matched structurally.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct ValTree {
    /// Normalized, with erased regions.
    pub ty: Ty,
    pub kind: ValTreeKind,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub enum ValTreeKind {
    /// The bits of a `bool`, a `char`, a float or a raw pointer, or those of a sign-extended integer.
    Leaf(u128),
    Str(Arc<str>),
    /// A reference, with its referent.
    Ref(Arc<ValTree>),
    /// The fields of the variant with this index, or the elements of a tuple, an array or a slice.
    Branch(u32, Arc<[ValTree]>),
}

impl ValTree {
    pub fn as_leaf(&self) -> Option<u128> {
        if let ValTreeKind::Leaf(bits) = self.kind { Some(bits) } else { None }
    }
}
