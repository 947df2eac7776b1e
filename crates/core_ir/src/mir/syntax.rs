//! Statements, terminators and the values that they compute.

use std::sync::Arc;

use smallvec::SmallVec;

use super::{BasicBlock, Local, Place, UserTypeAnnotationIndex};
use crate::body::{BinaryOp, Literal, UnaryOp};
use crate::{Const, DefId, GenericArgs, Mutability, Span, Ty};

#[derive(Debug)]
pub struct Statement {
    pub kind: StatementKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum StatementKind {
    /// Does not drop the previous value of the place.
    Assign(Place, Rvalue),
    /// Requires the place to be initialized and keeps it live, with no effect at run time.
    FakeRead(FakeReadCause, Place),
    StorageLive(Local),
    StorageDead(Local),
    /// Evaluates the place without reading it, as `let _ = place` does.
    PlaceMention(Place),
    /// Relates the type of the place to an annotation.
    AscribeUserType(Place, UserTypeAnnotationIndex, Ascription),
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Ascription {
    /// The place has exactly the annotated type.
    Invariant,
    /// The type of the place is a subtype of the annotated type.
    Covariant,
    /// The type of the place is a supertype of the annotated type.
    Contravariant,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum FakeReadCause {
    /// Keeps a [`BorrowKind::Fake`] borrow live until the end of a match guard.
    ForMatchGuard,
    /// Keeps a [`LocalInfo::RefForGuard`](super::LocalInfo::RefForGuard) live likewise.
    ForGuardBinding,
    /// The scrutinee of a `match` without arms, or one that a closure does not capture whole.
    ForMatchedPlace,
    /// A variable that `let` has just initialized, so that its borrows are live at least once.
    ForLet,
}

#[derive(Debug)]
pub struct Terminator {
    pub kind: TerminatorKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum TerminatorKind {
    Goto {
        target: BasicBlock,
    },
    /// Jumps to the target for the value of `discriminant`. The value of an enum's
    /// [`Rvalue::Discriminant`] is its variant index.
    SwitchInt {
        discriminant: Operand,
        targets: SwitchTargets,
    },
    /// Jumps to `real_target`. The borrow checker must assume that it can also jump to
    /// `imaginary_target`, so that it cannot depend on the order of the tests of a `match`.
    FalseEdge {
        real_target: BasicBlock,
        imaginary_target: BasicBlock,
    },
    Return,
    Unreachable,
    /// `is_replace` marks the drop of the old value in an assignment, which follows in `target`.
    Drop {
        place: Place,
        target: BasicBlock,
        is_replace: bool,
    },
    Call(Box<Call>),
    /// Panics unless `index < length`.
    BoundsCheck {
        index: Local,
        length: Local,
        target: BasicBlock,
    },
    /// Suspends the coroutine at an `.await`.
    Yield {
        resume: BasicBlock,
    },
    /// Reads `inputs`, then writes `outputs`. Without targets, it diverges.
    InlineAsm {
        inputs: Box<[Operand]>,
        outputs: Box<[Place]>,
        targets: Box<[BasicBlock]>,
    },
}

#[derive(Clone, Debug)]
pub struct SwitchTargets {
    /// Distinct values, each with its target. A negative value is truncated to the size of its type.
    pub branches: SmallVec<(u128, BasicBlock), 1>,
    pub otherwise: BasicBlock,
}

impl SwitchTargets {
    /// Jumps to `target` for `value`, and to `otherwise` for any other.
    pub fn static_if(value: u128, target: BasicBlock, otherwise: BasicBlock) -> Self {
        Self { branches: [(value, target)].into(), otherwise }
    }

    pub fn target_for_value(&self, value: u128) -> BasicBlock {
        self.branches.iter().find(|branch| branch.0 == value).map_or(self.otherwise, |it| it.1)
    }
}

#[derive(Debug)]
pub struct Call {
    /// A function item or a function pointer. Closures are called through the `Fn` traits.
    pub func: Operand,
    pub args: Box<[Operand]>,
    /// Written when the call returns.
    pub destination: Place,
    /// `None` if the return type is uninhabited.
    pub target: Option<BasicBlock>,
    pub source: CallSource,
}

/// The syntax that a call was lowered from.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum CallSource {
    Normal,
    /// An operator, a dereference, an index, or the call of a closure.
    OverloadedOperator,
    /// `for`, `?`, `.await`, or the comparison with a constant pattern.
    Desugaring,
}

impl TerminatorKind {
    pub fn successors(&self) -> impl DoubleEndedIterator<Item = BasicBlock> + use<> {
        let successors: SmallVec<BasicBlock, 2> = match *self {
            Self::Goto { target }
            | Self::Drop { target, .. }
            | Self::BoundsCheck { target, .. }
            | Self::Yield { resume: target } => [target].into(),
            Self::SwitchInt { ref targets, .. } => {
                targets.branches.iter().map(|it| it.1).chain([targets.otherwise]).collect()
            }
            Self::FalseEdge { real_target, imaginary_target } => {
                [real_target, imaginary_target].into()
            }
            Self::Call(ref call) => call.target.into_iter().collect(),
            Self::InlineAsm { ref targets, .. } => targets[..].into(),
            Self::Return | Self::Unreachable => SmallVec::new(),
        };
        successors.into_iter()
    }

    pub fn for_each_successor_mut(&mut self, update: impl FnMut(&mut BasicBlock)) {
        match self {
            Self::Goto { target }
            | Self::Drop { target, .. }
            | Self::BoundsCheck { target, .. }
            | Self::Yield { resume: target } => [target].into_iter().for_each(update),
            Self::SwitchInt { targets: SwitchTargets { branches, otherwise }, .. } => {
                branches.iter_mut().map(|it| &mut it.1).chain([otherwise]).for_each(update)
            }
            Self::FalseEdge { real_target, imaginary_target } => {
                [real_target, imaginary_target].into_iter().for_each(update)
            }
            Self::Call(call) => call.target.iter_mut().for_each(update),
            Self::InlineAsm { targets, .. } => targets.iter_mut().for_each(update),
            Self::Return | Self::Unreachable => {}
        }
    }
}

#[derive(Debug)]
pub enum Operand {
    Copy(Place),
    Move(Place),
    Constant(ConstOperand),
}

impl Operand {
    pub fn place(&self) -> Option<&Place> {
        match self {
            Self::Copy(place) | Self::Move(place) => Some(place),
            Self::Constant(_) => None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct ConstOperand {
    pub value: ConstValue,
    pub ty: Ty,
    pub user_ty: Option<UserTypeAnnotationIndex>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ConstValue {
    /// In the library's MIR, an `Int` holds the bits of any scalar, and a `ByteStr` any string.
    Literal(Literal),
    /// `()`, or a function item, which its type identifies.
    ZeroSized,
    /// A free or associated constant.
    Unevaluated(DefId, GenericArgs),
    /// A const parameter, or a length that a pattern tests.
    Ty(Const),
    /// A pointer to a static: see [`LocalInfo::StaticRef`](super::LocalInfo::StaticRef).
    Static(DefId),
    /// The result of `offset_of!`: the container, and the index of each field in the previous one.
    OffsetOf(Ty, Arc<[u32]>),
    /// The value of this entry of [`ItemMir::promoted`](super::ItemMir::promoted).
    Promoted(u32),
    /// The memory of a static of the library, which has no pointers.
    Bytes(Arc<[u8]>),
    /// The `&mut Context` with which the coroutine was last resumed.
    TaskContext,
}

#[derive(Debug)]
pub enum Rvalue {
    Use(Operand),
    Repeat(Operand, Const),
    Ref(BorrowKind, Place),
    RawPtr(Mutability, Place),
    /// The length of an array or a slice. It reads no element.
    Len(Place),
    Cast(CastKind, Operand, Ty),
    /// On scalars only. Overflow and division checks are implicit.
    BinaryOp(BinaryOp, Box<(Operand, Operand)>),
    UnaryOp(UnaryOp, Operand),
    /// The variant index of an enum. It reads no field.
    Discriminant(Place),
    Aggregate(AggregateKind, Box<[Operand]>),
    /// Only in the library's MIR.
    Intrinsic(Intrinsic, Box<[Operand]>),
}

/// An operation of rustc's runtime MIR that source code can only write as a call.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Intrinsic {
    /// An operator without its overflow check.
    Wrapping(BinaryOp),
    WrappingNeg,
    /// An operator whose overflow is undefined behavior.
    Unchecked(BinaryOp),
    /// Gives the wrapped result, and whether it overflowed.
    WithOverflow(BinaryOp),
    ThreeWayCompare,
    Offset,
    PtrMetadata,
    AggregateRawPtr,
    Transmute,
    /// The discriminant of its operand, which is not copied. Unlike [`Rvalue::Discriminant`], it is
    /// not the variant index.
    Discriminant,
    Assume,
    CopyNonOverlapping,
    /// Drops its operand, which is initialized and is not copied.
    DropInPlace,
    /// A check has failed for the operands.
    Panic(AssertKind),
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum AssertKind {
    /// The operands are the length and the index.
    BoundsCheck,
    Overflow(BinaryOp),
    OverflowNeg,
    ZeroDivisor(BinaryOp),
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum BorrowKind {
    Shared,
    /// Prevents a match guard from changing which arm matches. It covers only the place itself and
    /// its discriminant, and conflicts only with writes and with new mutable borrows.
    Fake,
    Mut(MutBorrowKind),
}

impl BorrowKind {
    pub fn mutability(self) -> Mutability {
        if let Self::Mut(_) = self { Mutability::Mut } else { Mutability::Not }
    }
}

impl From<Mutability> for BorrowKind {
    fn from(mutability: Mutability) -> Self {
        match mutability {
            Mutability::Not => Self::Shared,
            Mutability::Mut => Self::Mut(MutBorrowKind::Default),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum MutBorrowKind {
    Default,
    /// An implicit borrow that acts as a shared one until its first use, as in `v.push(v.len())`.
    /// It is assigned to a temporary that is used at most once.
    TwoPhaseBorrow,
    /// A closure's unique borrow of a place that need not be declared mutable itself.
    ClosureCapture,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum CastKind {
    /// Between integers, floats, `bool` and `char`.
    Numeric,
    /// Reads the discriminant of a field-less enum.
    EnumToInt,
    PtrToPtr,
    FnPtrToPtr,
    PointerExposeProvenance,
    PointerWithExposedProvenance,
    /// Through `CoerceUnsized`.
    Unsize,
    ReifyFnPointer,
    ClosureFnPointer,
    UnsafeFnPointer,
    MutToConstPointer,
    /// From a raw pointer to an array to one to its first element.
    ArrayToPointer,
}

#[derive(Clone, Copy, Debug)]
pub enum AggregateKind {
    /// With the element type.
    Array(Ty),
    Tuple,
    Adt {
        /// The struct, enum or union type.
        ty: Ty,
        variant: u32,
        user_ty: Option<UserTypeAnnotationIndex>,
        /// For a union, the field that the one operand initializes.
        union_field: Option<u32>,
    },
    /// A closure or a coroutine of this type. The operands are its upvars.
    Closure(Ty),
    /// `fmt::Arguments<'a>`, of this type. Each operand is a reference that must outlive `'a`.
    /// Without arguments, the one operand is the text, as a literal.
    FormatArguments(Ty),
}
