//! The kinds of types, regions and constants, and their components.

use crate::{
    Binder, Const, Db, DebruijnIndex, DefId, FloatTy, GenericArgs, IntTy, List, Predicate, Region,
    Symbol, Ty, sym,
};

/// The outermost constructor of a type. Type aliases are already expanded.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum TyKind {
    Bool,
    Char,
    Int(IntTy),
    Float(FloatTy),
    Str,
    Never,
    /// A struct, an enum or a union.
    Adt(DefId, GenericArgs),
    /// A type declared in an `extern` block.
    Foreign(DefId),
    Ref(Region, Ty, Mutability),
    RawPtr(Ty, Mutability),
    Slice(Ty),
    Array(Ty, Const),
    Tuple(List<Ty>),
    /// A pattern type (`pattern_type!`) with this base type. The pattern is not stored.
    Pattern(Ty),
    /// The type of a function item, or of the constructor of a tuple struct or variant.
    FnDef(DefId, GenericArgs),
    FnPtr(Binder<FnSig>),
    /// A trait object, whose bounds have [`TyKind::DynSelf`] as their self type. Create it with
    /// [`Db::dyn_ty`], which sorts the bounds into canonical order.
    Dyn(List<Predicate>, Region),
    /// The erased self type in the bounds of a trait object.
    DynSelf,
    /// See `ClosureArgsParts` for the arguments.
    Closure(ClosureId, GenericArgs),
    /// An `async` block or body. See `CoroutineArgsParts` for the arguments.
    Coroutine(ClosureId, GenericArgs),
    /// An alias that has not been normalized.
    Alias(AliasTy),
    /// An alias that normalizes to itself in the current `ParamEnv`. Instantiation turns it back
    /// into a [`TyKind::Alias`].
    Rigid(AliasTy),
    Param(Param),
    /// An inference variable. Lowering creates one for each `_` in a goal or a body.
    Infer(InferVarId, InferVarKind),
    /// A type that could not be analyzed, with the reason. It may be equal to any type.
    Unknown(Symbol),
    /// The type of something for which a diagnostic has been reported, so that follow-on
    /// diagnostics are suppressed. It unifies with every type. The symbol is only for display.
    Error(Symbol),
}

/// A lifetime.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum RegionKind {
    Static,
    /// An erased region, which satisfies any constraint. Bodies use it, as they are not
    /// borrow-checked.
    Erased,
    /// An early-bound parameter, which has an index in the item's generic arguments.
    Param(Param),
    /// A late-bound parameter of a function, liberated inside that function.
    Late(Param),
    /// A bound region: its binder, and its index within that binder.
    Bound(DebruijnIndex, u32),
    /// A universally quantified region, created by entering a binder.
    Placeholder(UniverseIndex, u32),
    /// A placeholder that has escaped its universe. It outlives no region.
    Leaked,
    Infer(InferVarId),
}

/// An array length or a const argument.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum ConstKind {
    /// An integer, `bool` or `char` of the given type. Signed values are sign-extended.
    Value(Ty, u128),
    Param(Param),
    Infer(InferVarId),
    /// An anonymous constant, which normalizes to its value. It needs no arguments: on stable Rust
    /// its value cannot depend on a generic parameter.
    Unevaluated(DefId),
    /// A constant that could not be evaluated. The text gives the reason, and identifies the
    /// constant.
    Unknown(Symbol),
    /// The counterpart of [`TyKind::Error`].
    Error(Symbol),
}

/// A generic parameter. `index` refers to the generic arguments of the item in scope.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Param {
    pub index: u32,
    pub name: Symbol,
}

/// The id of an inference variable. Type, region and const variables share one index space.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct InferVarId(pub u32);

impl InferVarId {
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// The types that an inference variable can be unified with.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum InferVarKind {
    General,
    Int,
    Float,
}

/// The number of binders that have been entered. An inference variable can name only the
/// placeholders of its own and lower universes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Default)]
pub struct UniverseIndex(pub u32);

impl UniverseIndex {
    pub const ROOT: Self = Self(0);
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum Mutability {
    Not,
    Mut,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum Safety {
    Safe,
    Unsafe,
}

/// An associated type or an opaque type, with its arguments.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct AliasTy {
    pub kind: AliasKind,
    pub def: DefId,
    /// For a projection, these start with the trait's arguments.
    pub args: GenericArgs,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum AliasKind {
    /// An associated type, or a return-position `impl Trait` in a trait definition.
    Projection,
    Opaque,
}

/// The signature of a function or a function pointer.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct FnSig {
    pub inputs_and_output: List<Ty>,
    pub abi: Symbol,
    pub safety: Safety,
    pub is_variadic: bool,
}

impl FnSig {
    /// A safe signature with Rust's calling convention.
    pub fn rust(inputs_and_output: List<Ty>) -> Self {
        Self { inputs_and_output, abi: sym::Rust, safety: Safety::Safe, is_variadic: false }
    }

    pub fn inputs(self, db: &Db) -> &[Ty] {
        let types = &db[self.inputs_and_output];
        &types[..types.len() - 1]
    }

    pub fn output(self, db: &Db) -> Ty {
        let types = &db[self.inputs_and_output];
        types[types.len() - 1]
    }
}

/// A closure or an `async` block, identified by its `index` in the body of `owner`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct ClosureId {
    pub owner: DefId,
    pub index: u32,
}

/// The most permissive `Fn` trait that a closure implements.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum ClosureKind {
    Fn,
    FnMut,
    FnOnce,
}

impl ClosureKind {
    /// Encodes the kind as a type, so that it can be an inference variable.
    pub const fn to_ty(self) -> Ty {
        match self {
            Self::Fn => Ty::int(IntTy::I8),
            Self::FnMut => Ty::int(IntTy::I16),
            Self::FnOnce => Ty::int(IntTy::I32),
        }
    }

    pub fn from_ty(ty: Ty) -> Option<Self> {
        [Self::Fn, Self::FnMut, Self::FnOnce].into_iter().find(|kind| kind.to_ty() == ty)
    }
}

/// The synthetic arguments of a closure type, which follow those of its parent item.
#[derive(Clone, Copy, Debug)]
pub struct ClosureArgsParts {
    /// See [`ClosureKind::to_ty`].
    pub kind: Ty,
    /// The signature, as a function pointer type.
    pub signature: Ty,
    /// A tuple of the upvar types.
    pub tupled_upvars: Ty,
}

impl ClosureArgsParts {
    pub fn from_args(db: &Db, args: GenericArgs) -> Self {
        let [kind, signature, captures] = trailing_types(db, args);
        Self { kind, signature, tupled_upvars: captures }
    }
}

/// The synthetic arguments of a coroutine type, which follow those of its parent item.
#[derive(Clone, Copy, Debug)]
pub struct CoroutineArgsParts {
    pub output: Ty,
    /// A tuple of the upvar types.
    pub tupled_upvars: Ty,
}

impl CoroutineArgsParts {
    pub fn from_args(db: &Db, args: GenericArgs) -> Self {
        let [output, captures] = trailing_types(db, args);
        Self { output, tupled_upvars: captures }
    }
}

fn trailing_types<const N: usize>(db: &Db, args: GenericArgs) -> [Ty; N] {
    let args = &db[args];
    std::array::from_fn(|position| args[args.len() - N + position].expect_ty())
}
