//! Statements, terminators, places and the values that they compute.

use serde::Serialize;

use super::{BasicBlockIdx, ClosureDef, FieldIdx, Local, Span, VariantIdx};
use crate::{Const, GenericArg, Item, Lifetime, Opaque, Ty};

/// What a [`Statement`](super::Statement) does.
#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
#[non_exhaustive]
#[expect(clippy::large_enum_variant, reason = "a box would not match rustc_public's patterns")]
pub enum StatementKind {
    /// Stores the value in the place, and does not drop the previous one.
    Assign(Place, Rvalue),
    /// Allocates the local. One without such a statement is allocated for the whole body.
    StorageLive(Local),
    /// Frees the local.
    StorageDead(Local),
    /// A statement that this version of the API has no variant for.
    Other(Opaque),
}

/// What a [`Terminator`](super::Terminator) does. Unwinding has no edges.
#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
#[non_exhaustive]
pub enum TerminatorKind {
    /// Jumps unconditionally.
    #[non_exhaustive]
    Goto {
        /// The next block.
        target: BasicBlockIdx,
    },
    /// Jumps to the target for a value.
    #[non_exhaustive]
    SwitchInt {
        /// An integer, a `bool` or a `char`.
        discr: Operand,
        /// The target for each value.
        targets: SwitchTargets,
    },
    /// Returns [`RETURN_LOCAL`](super::RETURN_LOCAL).
    Return,
    /// Is never executed.
    Unreachable,
    /// Runs the drop glue of a place: see [`Body::resolve_drop`](super::Body::resolve_drop).
    #[non_exhaustive]
    Drop {
        /// It is initialized.
        place: Place,
        /// The next block.
        target: BasicBlockIdx,
    },
    /// Calls a function: see [`Body::resolve_callee`](super::Body::resolve_callee).
    #[non_exhaustive]
    Call {
        /// A function item or a function pointer. A closure is called through an `Fn` trait.
        func: Operand,
        /// The arguments, in order.
        args: Vec<Operand>,
        /// Receives the result.
        destination: Place,
        /// The next block, or `None` if the function cannot return.
        target: Option<BasicBlockIdx>,
    },
    /// Panics unless `cond == expected`.
    #[non_exhaustive]
    Assert {
        /// A `bool`.
        cond: Operand,
        /// The value with which execution continues.
        expected: bool,
        /// The cause of the panic.
        msg: AssertMessage,
        /// The next block.
        target: BasicBlockIdx,
    },
    /// Suspends a coroutine at an `.await`.
    #[non_exhaustive]
    Yield {
        /// The block that runs when the future is polled again.
        resume: BasicBlockIdx,
        /// The locals that the future holds meanwhile, besides its captures in local 1. As in
        /// rustc, a local that has been borrowed is held to the end of its scope, even if it is moved.
        saved_locals: Vec<Local>,
    },
    /// Runs `asm!`.
    #[non_exhaustive]
    InlineAsm {
        /// The values that it reads.
        inputs: Vec<Operand>,
        /// The places that it then writes.
        outputs: Vec<Place>,
        /// The blocks that can run next.
        targets: Vec<BasicBlockIdx>,
    },
    /// A terminator that this version of the API has no variant for.
    #[non_exhaustive]
    Other {
        /// Its text.
        description: Opaque,
        /// The blocks that can run next.
        targets: Vec<BasicBlockIdx>,
    },
}

impl TerminatorKind {
    /// The blocks that can run next.
    pub fn successors(&self) -> Vec<BasicBlockIdx> {
        match self {
            Self::Goto { target }
            | Self::Drop { target, .. }
            | Self::Assert { target, .. }
            | Self::Yield { resume: target, .. } => vec![*target],
            Self::SwitchInt { targets, .. } => targets.all_targets(),
            Self::Call { target, .. } => Vec::from_iter(*target),
            Self::InlineAsm { targets, .. } | Self::Other { targets, .. } => targets.clone(),
            Self::Return | Self::Unreachable => Vec::new(),
        }
    }
}

/// The targets of a [`TerminatorKind::SwitchInt`].
#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
pub struct SwitchTargets {
    pub(crate) branches: Vec<(u128, BasicBlockIdx)>,
    pub(crate) otherwise: BasicBlockIdx,
}

impl SwitchTargets {
    /// Each value with its target. A negative value is truncated to the size of its type.
    pub fn branches(&self) -> impl Iterator<Item = (u128, BasicBlockIdx)> {
        self.branches.iter().copied()
    }

    /// The target of every other value.
    pub fn otherwise(&self) -> BasicBlockIdx {
        self.otherwise
    }

    /// The targets of the branches, and then [`otherwise`](Self::otherwise).
    pub fn all_targets(&self) -> Vec<BasicBlockIdx> {
        self.branches().map(|(_, target)| target).chain([self.otherwise]).collect()
    }
}

/// The cause of the panic of a [`TerminatorKind::Assert`].
#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
#[non_exhaustive]
pub enum AssertMessage {
    /// An index is out of bounds.
    #[non_exhaustive]
    BoundsCheck {
        /// The length of the array or the slice.
        len: Operand,
        /// The index.
        index: Operand,
    },
}

/// A location in memory: a local, followed by projections.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Serialize)]
#[non_exhaustive]
pub struct Place {
    /// The base.
    pub local: Local,
    /// The projections, innermost first.
    pub projection: Vec<ProjectionElem>,
}

impl From<Local> for Place {
    fn from(local: Local) -> Self {
        Self { local, projection: Vec::new() }
    }
}

/// One step of a [`Place`].
#[derive(Clone, PartialEq, Eq, Hash, Debug, Serialize)]
#[non_exhaustive]
pub enum ProjectionElem {
    /// The target of a reference, a raw pointer or a `Box`.
    Deref,
    /// A field of a struct, a union, a tuple or a variant, or a capture, with its type.
    Field(FieldIdx, Ty),
    /// The element whose index is in this local.
    Index(Local),
    /// An element at a constant position.
    #[non_exhaustive]
    ConstantIndex {
        /// The index, or the length minus the index if `from_end`.
        offset: u64,
        /// The array or the slice has at least this many elements.
        min_length: u64,
        /// Whether `offset` counts from the end.
        from_end: bool,
    },
    /// A range of elements.
    #[non_exhaustive]
    Subslice {
        /// The first index.
        from: u64,
        /// The end, or the length minus the end if `from_end`.
        to: u64,
        /// Whether `to` counts from the end.
        from_end: bool,
    },
    /// A variant of an enum. It precedes each of that variant's fields.
    Downcast(VariantIdx),
    /// A projection that this version of the API has no variant for, with its type.
    Other(Opaque, Ty),
}

/// A value that needs no computation.
#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
#[non_exhaustive]
pub enum Operand {
    /// Reads the place.
    Copy(Place),
    /// Reads the place, and leaves it uninitialized.
    Move(Place),
    /// A constant.
    Constant(ConstOperand),
    /// An operand that this version of the API has no variant for, with its type.
    Other(Opaque, Ty),
}

/// A use of a constant.
#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
#[non_exhaustive]
pub struct ConstOperand {
    /// The expression.
    pub span: Span,
    /// The constant.
    pub const_: MirConst,
}

impl ConstOperand {
    /// The type of the constant.
    pub fn ty(&self) -> Ty {
        self.const_.ty
    }
}

/// A constant with its type.
#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
pub struct MirConst {
    pub(crate) kind: ConstantKind,
    pub(crate) ty: Ty,
}

impl MirConst {
    /// Its value, or the item that defines that.
    pub fn kind(&self) -> &ConstantKind {
        &self.kind
    }

    /// Its type.
    pub fn ty(&self) -> Ty {
        self.ty
    }
}

/// The value of a [`MirConst`].
#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
#[non_exhaustive]
pub enum ConstantKind {
    /// An integer, a `bool`, a `char` or a const parameter.
    Ty(Const),
    /// A floating-point literal, as its digits are written.
    Float(String),
    /// A string literal.
    Str(String),
    /// A byte string literal, or a C string literal with its terminating nul.
    Bytes(Vec<u8>),
    /// `()`, or a function item, which its type identifies.
    ZeroSized,
    /// A free or an associated constant.
    Unevaluated(UnevaluatedConst),
    /// A pointer to this static.
    Static(Item),
    /// `offset_of!` of this type, with the index of each field in the previous one.
    OffsetOf(Ty, Vec<FieldIdx>),
    /// The `&mut Context` with which a coroutine was last polled.
    TaskContext,
    /// A constant that this version of the API has no variant for.
    Other(Opaque),
}

/// A named constant with its generic arguments.
#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
#[non_exhaustive]
pub struct UnevaluatedConst {
    /// The constant. For one of a trait, its declaration in the trait.
    pub def: Item,
    /// The arguments of its trait or impl.
    pub args: Vec<GenericArg>,
}

/// The value of an assignment. It has the type of the assigned place.
#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
#[non_exhaustive]
pub enum Rvalue {
    /// The operand itself.
    Use(Operand),
    /// `[operand; length]`
    Repeat(Operand, Const),
    /// `&place` or `&mut place`. The lifetime is erased.
    Ref(Lifetime, BorrowKind, Place),
    /// `&raw const place` or `&raw mut place`
    AddressOf(RawPtrKind, Place),
    /// The length of an array or a slice.
    Len(Place),
    /// `operand as Type`, or a coercion.
    Cast(CastKind, Operand, Ty),
    /// An operator on primitive types. Its checks for overflow and division by zero are implicit.
    BinaryOp(BinOp, Operand, Operand),
    /// An operator on a primitive type.
    UnaryOp(UnOp, Operand),
    /// The discriminant of an enum: see [`Item::discriminant`].
    Discriminant(Place),
    /// A value that is built from its parts.
    Aggregate(AggregateKind, Vec<Operand>),
    /// A value that this version of the API has no variant for.
    Other(Opaque),
}

/// What a [`Rvalue::Aggregate`] builds.
#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
#[non_exhaustive]
pub enum AggregateKind {
    /// An array with this element type.
    Array(Ty),
    /// A tuple.
    Tuple,
    /// A struct, a variant of an enum or a union. The last field is the one that a union sets.
    Adt(Item, VariantIdx, Vec<GenericArg>, Option<FieldIdx>),
    /// A closure of this type. The operands are its captures.
    Closure(ClosureDef, Ty),
    /// The future of an `async` block or function, of this type. The operands are its captures.
    Coroutine(ClosureDef, Ty),
    /// The result of `format_args!`. The operands borrow its arguments.
    FormatArguments,
}

/// The kind of a reference.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize)]
#[non_exhaustive]
pub enum BorrowKind {
    /// `&`
    Shared,
    /// `&mut`
    #[non_exhaustive]
    Mut {},
}

/// The kind of a raw pointer.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize)]
#[non_exhaustive]
pub enum RawPtrKind {
    /// `*const`
    Const,
    /// `*mut`
    Mut,
}

/// The conversion of a [`Rvalue::Cast`]. A `bool` and a `char` count as integers.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant names its source and its target")]
pub enum CastKind {
    IntToInt,
    IntToFloat,
    FloatToInt,
    FloatToFloat,
    EnumToInt,
    PtrToPtr,
    FnPtrToPtr,
    /// From a pointer to an integer.
    PointerExposeAddress,
    /// From an integer to a pointer.
    PointerWithExposedProvenance,
    /// An implicit conversion.
    PointerCoercion(PointerCoercion),
}

/// An implicit conversion to a pointer.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize)]
#[non_exhaustive]
pub enum PointerCoercion {
    /// From a function item to a function pointer.
    ReifyFnPointer,
    /// From a closure without captures to a function pointer.
    ClosureFnPointer,
    /// From a safe function pointer to an unsafe one.
    UnsafeFnPointer,
    /// From `*mut T` to `*const T`.
    MutToConstPointer,
    /// From `*const [T; N]` to `*const T`.
    ArrayToPointer,
    /// To a pointer to a slice or a trait object.
    Unsize,
}

/// A binary operator.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant has the name of the operator's method")]
pub enum BinOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    BitAnd,
    BitOr,
    BitXor,
    Shl,
    Shr,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

/// A unary operator.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize)]
#[non_exhaustive]
pub enum UnOp {
    /// `!`
    Not,
    /// `-`
    Neg,
}
