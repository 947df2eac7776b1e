//! The MIR of constants and `const fn`s (`rustc_middle::mir`).

use super::{
    AttributeKind, Const, DefId, GenericArgs, Mutability, Region, Safety, ScalarInt, Span, Symbol,
    Ty,
};
use crate::reader::{Decode, DecodeResult, Reader, Zero, layout};

pub(crate) type Local = usize;
pub(crate) type BasicBlock = usize;
type SourceInfo = (Span, u32);

layout! {
    struct Body {
        basic_blocks: Vec<BasicBlockData>,
        phase: (u8, u8),
        pass_count: usize,
        source: (Zero, DefId, Option<u32>),
        source_scopes: Vec<SourceScopeData>,
        coroutine: Zero,
        local_decls: Vec<LocalDecl>,
        user_type_annotations: Zero,
        arg_count: usize,
    }

    /// A whole body, so that the next one in a list can be read.
    struct PromotedBody {
        body: Body,
        spread_arg: Zero,
        var_debug_info: Zero,
        span: Span,
        required_consts: Option<Vec<(Span, Option<u32>, MirConst)>>,
        mentioned_items: Option<Zero>,
        is_polymorphic: bool,
        injection_phase: Option<(u8, u8)>,
        errors_and_coverage: [Zero; 3],
    }

    struct SourceScopeData {
        span: Span,
        parent: Option<u32>,
        inlined: Option<((Zero, DefId, GenericArgs), Span)>,
        inlined_parent: Option<u32>,
    }

    struct LocalDecl { mutability: Mutability, ty: Ty, user_ty: Zero, source_info: SourceInfo }

    struct BasicBlockData {
        statements: Vec<Statement>,
        debug_info: Zero,
        terminator: Option<Terminator>,
        is_cleanup: bool,
    }

    struct Statement { source_info: SourceInfo, kind: StatementKind, debug_info: Zero }

    enum StatementKind {
        0 => Assign(Place, Rvalue),
        3 => StorageLive(Local),
        4 => StorageDead(Local),
        8 => Intrinsic(NonDivergingIntrinsic),
        9 | 10 => Nop,
    }

    enum NonDivergingIntrinsic { 0 => Assume(Operand), 1 => CopyNonOverlapping([Operand; 3]) }

    struct Terminator { source_info: SourceInfo, kind: TerminatorKind, attributes: Vec<AttributeKind> }

    enum TerminatorKind {
        0 => Goto(BasicBlock),
        /// The last target is for every other value.
        1 => SwitchInt { operand: Operand, values: Vec<u128>, targets: Vec<BasicBlock> },
        2 => UnwindResume,
        3 => UnwindTerminate(u8),
        4 => Return,
        5 => Unreachable,
        6 => Drop(Place, BasicBlock, UnwindAction, bool, Option<BasicBlock>),
        7 => Call {
            function: Operand,
            args: Vec<(Operand, Span)>,
            destination: Place,
            target: Option<BasicBlock>,
            unwind: UnwindAction,
            source: (u8, Span),
        },
        9 => Assert {
            condition: Operand,
            expected: bool,
            message: AssertKind,
            target: BasicBlock,
            unwind: UnwindAction,
        },
    }

    enum UnwindAction { 0 | 1 => Continue, 2 => Terminate(u8), 3 => Cleanup(BasicBlock) }

    enum AssertKind {
        0 => BoundsCheck(Operand, Operand),
        1 => Overflow(BinOp, Operand, Operand),
        2 => OverflowNeg(Operand),
        3 => DivisionByZero(Operand),
        4 => RemainderByZero(Operand),
    }

    struct Place { local: Local, projection: Vec<ProjectionElem> }

    enum ProjectionElem {
        0 => Deref,
        1 => Field(u32, Ty),
        2 => Index(Local),
        3 => ConstantIndex(u32, u32, bool),
        4 => Subslice(u32, u32, bool),
        5 => Downcast(Option<Symbol>, u32),
    }

    enum Operand {
        0 | 1 => Place(Place),
        2 => Constant { span: Span, user_ty: Option<u32>, value: MirConst },
        3 => RuntimeChecks(u8),
    }

    /// `mir::Const`
    enum MirConst {
        0 => Ty(Ty, Const),
        1 => Unevaluated { def: DefId, args: GenericArgs, promoted: Option<u32>, ty: Ty },
        2 => Val(ConstValue, Ty),
    }

    /// An allocation is an index into the crate root's array of them.
    enum ConstValue {
        0 => Scalar(Scalar),
        1 => ZeroSized,
        2 => Slice { allocation: usize, length: u64 },
        3 => Indirect { allocation: usize, offset: u64 },
    }

    enum Scalar {
        0 => Int(ScalarInt),
        1 => Pointer { offset: u64, provenance: (usize, bool, bool), size: u8 },
    }

    enum GlobalAlloc { 0 => Memory(Allocation), 3 => Static(DefId) }

    enum Rvalue {
        0 => Use(Operand, u8),
        1 => Repeat(Operand, Const),
        2 => Ref(Region, BorrowKind, Place),
        4 => RawPtr(RawPtrKind, Place),
        5 => Cast(CastKind, Operand, Ty),
        6 => BinaryOp(BinOp, Operand, Operand),
        7 => UnaryOp(UnOp, Operand),
        8 => Discriminant(Place),
        9 => Aggregate(AggregateKind, Vec<Operand>),
    }

    enum BorrowKind { 0 => Shared, 1 => Fake(u8), 2 => Mut(u8) }

    enum CastKind {
        0 => PointerExposeProvenance,
        1 => PointerWithExposedProvenance,
        2 => PointerCoercion(PointerCoercion, u8),
        3 => IntToInt,
        4..=6 => WithFloat,
        7 => PtrToPtr,
        8 => FnPtrToPtr,
        9..=11 => Transmute,
    }

    enum PointerCoercion {
        0 => ReifyFnPointer(Safety),
        1 => UnsafeFnPointer,
        2 => ClosureFnPointer(Safety),
        3 => MutToConstPointer,
        4 => ArrayToPointer,
        5 => Unsize,
    }

    enum RawPtrKind { 0 => Mut, 1 | 2 => Const }

    #[derive(Copy, PartialEq, Eq)]
    enum BinOp {
        0 => Add, 1 => AddUnchecked, 2 => AddWithOverflow, 3 => Sub, 4 => SubUnchecked,
        5 => SubWithOverflow, 6 => Mul, 7 => MulUnchecked, 8 => MulWithOverflow, 9 => Div, 10 => Rem,
        11 => BitXor, 12 => BitAnd, 13 => BitOr, 14 => Shl, 15 => ShlUnchecked, 16 => Shr,
        17 => ShrUnchecked, 18 => Eq, 19 => Lt, 20 => Le, 21 => Ne, 22 => Ge, 23 => Gt, 24 => Cmp,
        25 => Offset,
    }

    enum UnOp { 0 => Not, 1 => Neg, 2 => PtrMetadata }

    enum AggregateKind {
        0 => Array(Ty),
        1 => Tuple,
        2 => Adt {
            def: DefId,
            variant: u32,
            args: GenericArgs,
            user_ty: Option<u32>,
            union_field: Option<u32>,
        },
        3 => Closure(DefId, GenericArgs),
        6 => RawPtr(Ty, Mutability),
    }
}

/// The start of an allocation. Its pointers and its initialization mask are not read.
#[derive(Clone, Debug)]
pub(crate) struct Allocation {
    pub(crate) bytes: Vec<u8>,
    pub(crate) pointer_count: usize,
}

impl Decode for Allocation {
    fn decode(reader: &mut Reader<'_>) -> DecodeResult<Self> {
        const IS_ALL_ZERO: u8 = 0x80;
        /// Far more than any value of the library.
        const MAX_LENGTH: usize = 1 << 24;
        let bytes = match reader.read::<(u8, usize)>()? {
            (_, MAX_LENGTH..) => return Err(reader.error("a smaller allocation")),
            (flags, length) if flags & IS_ALL_ZERO != 0 => vec![0; length],
            (_, length) => reader.read_bytes(length)?.to_vec(),
        };
        Ok(Self { bytes, pointer_count: reader.read()? })
    }
}
