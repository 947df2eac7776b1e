//! Type flags and other properties that are cached at interning, so that folders can skip subterms.

use crate::{ConstKind, Db, DebruijnIndex, PredicateKind, RegionKind, TyKind, TypeFoldable};

bitflags::bitflags! {
    /// The kinds of leaves and aliases that occur in a term.
    #[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
    pub struct TypeFlags: u16 {
        /// A type or const parameter.
        const TY_PARAM = 1 << 0;
        const REGION_PARAM = 1 << 1;
        /// A type or const inference variable.
        const TY_INFER = 1 << 2;
        const REGION_INFER = 1 << 3;
        const PLACEHOLDER = 1 << 4;
        const LATE_REGION = 1 << 5;
        const STATIC_REGION = 1 << 6;
        const ERASED_REGION = 1 << 7;
        /// A bound region, whether or not its binder is inside the term.
        const BOUND_REGION = 1 << 8;
        /// An alias that has not been normalized, or an unevaluated constant.
        const ALIAS = 1 << 9;
        /// An alias that normalizes to itself.
        const RIGID = 1 << 10;
        /// An opaque type, normalized or not.
        const OPAQUE = 1 << 11;
        /// A closure or a coroutine.
        const CLOSURE = 1 << 12;
        /// An unknown or error type or constant.
        const UNKNOWN = 1 << 13;
        /// A function item type.
        const FN_ITEM = 1 << 14;

        const PARAM = Self::TY_PARAM.bits() | Self::REGION_PARAM.bits();
        const INFER = Self::TY_INFER.bits() | Self::REGION_INFER.bits();
        /// Any region that is not bound.
        const FREE_REGION = Self::REGION_PARAM.bits() | Self::REGION_INFER.bits()
            | Self::PLACEHOLDER.bits() | Self::LATE_REGION.bits()
            | Self::STATIC_REGION.bits() | Self::ERASED_REGION.bits();
    }
}

/// The cached properties of an interned term.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub struct CachedTypeInfo {
    pub flags: TypeFlags,
    /// The De Bruijn index of the innermost binder such that the term refers to neither it nor any
    /// binder outside it. Zero if no region escapes.
    pub outer_exclusive_binder: u16,
    /// The number of nodes, counting each occurrence of a shared node. Saturates.
    pub size: u32,
}

impl CachedTypeInfo {
    #[inline]
    pub fn has_flags(self, flags: TypeFlags) -> bool {
        self.flags.intersects(flags)
    }

    /// Whether the term, under `depth` binders, refers to a binder outside them.
    #[inline]
    pub fn has_regions_bound_at_or_above(self, depth: DebruijnIndex) -> bool {
        self.outer_exclusive_binder > depth.0
    }

    /// Combines the properties of two sibling terms.
    #[inline]
    pub fn union(self, other: Self) -> Self {
        Self {
            flags: self.flags | other.flags,
            outer_exclusive_binder: self.outer_exclusive_binder.max(other.outer_exclusive_binder),
            size: self.size.saturating_add(other.size),
        }
    }

    pub(crate) fn under_binder(self) -> Self {
        Self { outer_exclusive_binder: self.outer_exclusive_binder.saturating_sub(1), ..self }
    }

    fn for_node(flags: TypeFlags) -> Self {
        Self { flags, outer_exclusive_binder: 0, size: 1 }
    }

    pub(crate) fn of_ty(db: &Db, kind: &TyKind) -> Self {
        let node = Self::for_node(TypeFlags::empty());
        match *kind {
            TyKind::Bool
            | TyKind::Char
            | TyKind::Int(_)
            | TyKind::Float(_)
            | TyKind::Str
            | TyKind::Never
            | TyKind::Foreign(_)
            | TyKind::DynSelf => node,
            TyKind::Adt(_, args) => node.union(args.type_info(db)),
            TyKind::FnDef(_, args) => Self::for_node(TypeFlags::FN_ITEM).union(args.type_info(db)),
            TyKind::Ref(region, ty, _) => node.union(region.type_info(db)).union(ty.type_info(db)),
            TyKind::RawPtr(ty, _) | TyKind::Slice(ty) | TyKind::Pattern(ty) => {
                node.union(ty.type_info(db))
            }
            TyKind::Array(ty, length) => node.union(ty.type_info(db)).union(length.type_info(db)),
            TyKind::Tuple(types) => node.union(types.type_info(db)),
            TyKind::FnPtr(signature) => node.union(signature.type_info(db)),
            TyKind::Dyn(bounds, region) => {
                node.union(bounds.type_info(db)).union(region.type_info(db))
            }
            TyKind::Closure(_, args) | TyKind::Coroutine(_, args) => {
                Self::for_node(TypeFlags::CLOSURE).union(args.type_info(db))
            }
            TyKind::Alias(alias) => Self::for_node(TypeFlags::ALIAS).union(alias.type_info(db)),
            TyKind::Rigid(alias) => Self::for_node(TypeFlags::RIGID).union(alias.type_info(db)),
            TyKind::Param(_) => Self::for_node(TypeFlags::TY_PARAM),
            TyKind::Infer(..) => Self::for_node(TypeFlags::TY_INFER),
            TyKind::Unknown(_) | TyKind::Error(_) => Self::for_node(TypeFlags::UNKNOWN),
        }
    }

    pub(crate) fn of_region(kind: &RegionKind) -> Self {
        match *kind {
            RegionKind::Static => Self::for_node(TypeFlags::STATIC_REGION),
            RegionKind::Erased => Self::for_node(TypeFlags::ERASED_REGION),
            RegionKind::Param(_) => Self::for_node(TypeFlags::REGION_PARAM),
            RegionKind::Late(_) | RegionKind::Leaked => Self::for_node(TypeFlags::LATE_REGION),
            RegionKind::Bound(binder, _) => Self {
                outer_exclusive_binder: binder.shifted_in().0,
                ..Self::for_node(TypeFlags::BOUND_REGION)
            },
            RegionKind::Placeholder(..) => Self::for_node(TypeFlags::PLACEHOLDER),
            RegionKind::Infer(_) => Self::for_node(TypeFlags::REGION_INFER),
        }
    }

    pub(crate) fn of_const(kind: &ConstKind) -> Self {
        Self::for_node(match kind {
            ConstKind::Value(..) => TypeFlags::empty(),
            ConstKind::Unevaluated(_) => TypeFlags::ALIAS,
            ConstKind::Param(_) => TypeFlags::TY_PARAM,
            ConstKind::Infer(_) => TypeFlags::TY_INFER,
            ConstKind::Unknown(_) | ConstKind::Error(_) => TypeFlags::UNKNOWN,
        })
    }

    pub(crate) fn of_predicate(db: &Db, kind: &PredicateKind) -> Self {
        kind.type_info(db).under_binder()
    }
}
