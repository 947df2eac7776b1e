//! The output of the MIR type check: region variables and the outlives constraints between them.

use core_ir::mir::Location;
use core_ir::{Db, InferVarId, Region, RegionKind, Span, Ty, TypeFlags, TypeFoldable, Walk};
use rustc_hash::FxHashMap;

/// A region variable of one body. In a type it is a [`RegionKind::Infer`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct RegionVid(u32);

impl RegionVid {
    pub const STATIC: Self = Self(0);

    pub const fn new(index: usize) -> Self {
        Self(index as u32)
    }

    pub const fn index(self) -> usize {
        self.0 as usize
    }

    /// The variable that `region` is. `None` for a bound region, and for an erased one, which marks
    /// a region that is not modelled and takes part in no constraint.
    pub fn from_region(db: &Db, region: Region) -> Option<Self> {
        match db[region] {
            RegionKind::Infer(var) => Some(Self(var.0)),
            RegionKind::Static => Some(Self::STATIC),
            _ => None,
        }
    }

    pub fn to_region(self, db: &Db) -> Region {
        db.region(RegionKind::Infer(InferVarId(self.0)))
    }
}

/// Calls `visit` on each region variable in `value`, in preorder.
pub fn for_each_region_var(db: &Db, value: impl TypeFoldable, mut visit: impl FnMut(RegionVid)) {
    db.walk(value, TypeFlags::REGION_INFER, |arg, _| {
        if let Some(vid) = arg.as_region().and_then(|region| RegionVid::from_region(db, region)) {
            visit(vid);
        }
        Walk::Descend
    });
}

/// `sup: sub`. It holds at every point of the body.
#[derive(Clone, Copy, Debug)]
pub struct OutlivesConstraint {
    pub sup: RegionVid,
    pub sub: RegionVid,
    /// `None` if it comes from the signature.
    pub location: Option<Location>,
    pub span: Span,
    pub category: ConstraintCategory,
}

/// The construct that a constraint comes from.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum ConstraintCategory {
    /// A write to the return place of a function, a closure or a coroutine.
    Return,
    /// A write to the return place of a constant or a static.
    UseAsConst,
    TypeAnnotation,
    /// A generic argument that is written in a path.
    GenericArgument,
    Cast,
    CallArgument,
    CopyBound,
    /// A write to a user variable, or through a projection.
    Assignment,
    /// An operand of the closure or the coroutine that is constructed at the location.
    ClosureCapture,
    /// A where-clause of a function, a constant or an ADT.
    Predicate,
    /// A bound of an opaque return type.
    OpaqueType,
    /// The choice of a region of a hidden type.
    MemberChoice,
    /// A reborrow, a write to a temporary, or a well-formedness condition.
    Boring,
    /// Equates the type of an argument or of the return place with the signature.
    Internal,
}

impl ConstraintCategory {
    /// Of the constraints on a path, one with the lowest rank explains an error best.
    fn blame_rank(self) -> u8 {
        match self {
            Self::Return => 0,
            Self::UseAsConst
            | Self::TypeAnnotation
            | Self::Cast
            | Self::CallArgument
            | Self::CopyBound
            | Self::Assignment => 1,
            Self::GenericArgument => 2,
            Self::Predicate | Self::OpaqueType | Self::MemberChoice => 3,
            Self::ClosureCapture | Self::Boring => 4,
            Self::Internal => 5,
        }
    }
}

/// The constraint to report for `path`, which leads from a region to one that it must outlive.
pub fn find_best_blame(path: &[OutlivesConstraint]) -> Option<OutlivesConstraint> {
    path.iter().rev().min_by_key(|constraint| constraint.category.blame_rank()).copied()
}

/// The region variables of one body, and what its statements require of them.
#[derive(Debug, Default)]
pub struct RegionConstraints {
    pub region_count: usize,
    /// The variables below this index are universal, and so live at every point.
    pub universal_count: usize,
    /// The type of each local, with region variables.
    pub local_types: Vec<Ty>,
    pub outlives: Vec<OutlivesConstraint>,
    /// The region of the `Rvalue::Ref` at each location. A fake borrow has one too.
    pub borrow_regions: FxHashMap<Location, RegionVid>,
    /// The regions of callees' signatures, which are live at the call although no local has them.
    pub live_regions: Vec<(RegionVid, Location)>,
}

impl RegionConstraints {
    pub fn is_universal(&self, region: RegionVid) -> bool {
        region.index() < self.universal_count
    }
}
