//! The generic parameters of an item.

use smallvec::SmallVec;

use crate::{
    Const, ConstKind, Db, DefId, GenericArg, GenericArgKind, GenericArgs, Param, Region,
    RegionKind, Span, Symbol, Ty, TyKind,
};

/// The generic parameters of an item, numbered after those of `parent`. The first parameter of a
/// trait is `Self`. Late-bound lifetimes are excluded: the function's signature binds them.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub struct Generics {
    /// The item whose parameters and where-clauses are also in scope.
    pub parent: Option<DefId>,
    pub parent_count: u32,
    pub own: Box<[GenericParam]>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct GenericParam {
    /// A lifetime's name starts with its apostrophe.
    pub name: Symbol,
    pub span: Span,
    pub kind: GenericParamKind,
    /// `#[may_dangle]`: the `Drop` impl that declares the parameter does not access its values.
    pub may_dangle: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum GenericParamKind {
    Lifetime,
    Type {
        default: Option<Ty>,
        object_lifetime: ObjectLifetimeDefault,
    },
    /// The anonymous parameter of an `impl Trait` argument.
    ImplTrait,
    Const {
        ty: Ty,
        default: Option<Const>,
    },
}

/// The default lifetime bound of a trait object that is the argument of a type parameter.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum ObjectLifetimeDefault {
    /// The parameter has no outlives bound.
    Unbounded,
    /// The parameter's only outlives bound: `'static`, or another parameter of the same item.
    Bound(Region),
    Ambiguous,
}

impl Generics {
    /// The number of generic parameters, including those of the parents.
    pub fn count(&self) -> usize {
        self.parent_count as usize + self.own.len()
    }

    /// The item's own parameters, with their indices in its generic arguments.
    pub fn own_params(&self) -> impl Iterator<Item = (u32, &GenericParam)> {
        (self.parent_count..).zip(&self.own)
    }
}

impl GenericParam {
    /// The identity argument of this parameter, whose index is `index`.
    pub fn to_arg(&self, db: &Db, index: u32) -> GenericArg {
        let param = Param { index, name: self.name };
        match self.kind {
            GenericParamKind::Lifetime => db.region(RegionKind::Param(param)).into(),
            GenericParamKind::Type { .. } | GenericParamKind::ImplTrait => {
                db.ty(TyKind::Param(param)).into()
            }
            GenericParamKind::Const { .. } => db.constant(ConstKind::Param(param)).into(),
        }
    }

    /// The default argument, which may mention earlier parameters.
    pub fn default(&self) -> Option<GenericArg> {
        match self.kind {
            GenericParamKind::Type { default, .. } => default.map(Into::into),
            GenericParamKind::Const { default, .. } => default.map(Into::into),
            GenericParamKind::Lifetime | GenericParamKind::ImplTrait => None,
        }
    }
}

impl Db {
    /// Returns the parameter if `arg` is a generic parameter.
    pub fn as_param(&self, arg: GenericArg) -> Option<Param> {
        match arg.kind() {
            GenericArgKind::Ty(ty) if let TyKind::Param(param) = self[ty] => Some(param),
            GenericArgKind::Const(value) if let ConstKind::Param(param) = self[value] => {
                Some(param)
            }
            GenericArgKind::Region(region) => match self[region] {
                RegionKind::Param(param) | RegionKind::Late(param) => Some(param),
                _ => None,
            },
            _ => None,
        }
    }

    /// `def` and the items whose generics it inherits, outermost first.
    pub fn generic_scopes(&self, def: DefId) -> impl Iterator<Item = DefId> + use<> {
        let scopes = std::iter::successors(Some(def), |&def| self[def].generics.parent);
        scopes.collect::<SmallVec<DefId, 4>>().into_iter().rev()
    }

    /// All generic parameters of `def` with their indices, starting with those of its parents.
    pub fn all_params_of(&self, def: DefId) -> impl Iterator<Item = (u32, &GenericParam)> {
        self.generic_scopes(def).flat_map(|scope| self[scope].generics.own_params())
    }

    /// The generic arguments that map each parameter of `def` to itself.
    pub fn identity_args(&self, def: DefId) -> GenericArgs {
        self.list_from(self.all_params_of(def).map(|(index, param)| param.to_arg(self, index)))
    }
}
