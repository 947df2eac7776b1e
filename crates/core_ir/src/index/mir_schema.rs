//! The `Codec` impls of MIR, which is cached for the constants and `const fn`s that were evaluated.

use std::sync::Arc;

use super::codec::{Codec, codec_enum, codec_struct, codec_via};
use super::read::Decoder;
use super::write::Encoder;
use crate::body::{BinaryOp, Literal, UnaryOp};
use crate::mir::*;

codec_struct!(ItemMir { root, closures, promoted });
// Only the borrow checker reads annotations, and they may name a late item.
codec_struct!(Body { owner, kind, basic_blocks, local_decls, arg_count, upvars, span } skip { user_type_annotations });
codec_enum!(BodyKind { Item, Closure { ty, is_async }, Coroutine { ty } });
codec_struct!(Upvar { name, by_ref, mutability, span });
codec_struct!(LocalDecl { ty, mutability, info, span });
codec_enum!(LocalInfo {
    Temp, User { name }, RefForGuard { name }, StaticRef { def }, Promoted, FakeBorrow,
});
codec_struct!(BasicBlockData { statements, terminator });
codec_via!(usize => u64, |number| number as u64, |number| number as usize);
codec_via!(BasicBlock => usize, BasicBlock::index, BasicBlock::new);
codec_via!(Local => usize, Local::index, Local::new);
codec_via!(UserTypeAnnotationIndex => usize, UserTypeAnnotationIndex::index, UserTypeAnnotationIndex::new);

codec_struct!(Statement { kind, span });
codec_enum!(StatementKind {
    Assign(place, value), FakeRead(cause, place), StorageLive(local), StorageDead(local),
    PlaceMention(place), AscribeUserType(place, annotation, ascription),
});
codec_enum!(Ascription { Invariant, Covariant, Contravariant });
codec_enum!(FakeReadCause { ForMatchGuard, ForGuardBinding, ForMatchedPlace, ForLet });
codec_struct!(Terminator { kind, span });
codec_enum!(TerminatorKind {
    Goto { target }, SwitchInt { discriminant, targets }, FalseEdge { real_target, imaginary_target },
    Return, Unreachable, Drop { place, target, is_replace }, Call(call),
    BoundsCheck { index, length, target }, Yield { resume }, InlineAsm { inputs, outputs, targets },
});
codec_struct!(SwitchTargets { branches, otherwise });
codec_struct!(Call { func, args, destination, target, source });
codec_enum!(CallSource { Normal, OverloadedOperator, Desugaring });

codec_struct!(Place { local, projection });
codec_enum!(ProjectionElem {
    Deref, Field(index, ty), Index(local), ConstantIndex { offset, min_length, from_end },
    Subslice { from, to, from_end }, Downcast(variant),
});
codec_enum!(Operand { Copy(place), Move(place), Constant(constant) });
codec_struct!(ConstOperand { value, ty, span } skip { user_ty });
codec_enum!(ConstValue {
    Literal(literal), ZeroSized, Unevaluated(def, args), Ty(constant), Static(def),
    OffsetOf(ty, fields), Promoted(index), Bytes(bytes), TaskContext,
});
codec_enum!(Literal {
    Bool(value), Char(value), Byte(value), Int(value, suffix), Float(digits, suffix), Str(text),
    ByteStr(bytes), CStr(bytes),
});
codec_enum!(Rvalue {
    Use(operand), Repeat(operand, length), Ref(kind, place), RawPtr(mutability, place), Len(place),
    Cast(kind, operand, ty), BinaryOp(op, operands), UnaryOp(op, operand), Discriminant(place),
    Aggregate(kind, operands), Intrinsic(intrinsic, operands),
});
codec_enum!(Intrinsic {
    Wrapping(op), WrappingNeg, Unchecked(op), WithOverflow(op), ThreeWayCompare, Offset, PtrMetadata,
    AggregateRawPtr, Transmute, Discriminant, Assume, CopyNonOverlapping, DropInPlace, Panic(kind),
});
codec_enum!(AssertKind { BoundsCheck, Overflow(op), OverflowNeg, ZeroDivisor(op) });
codec_enum!(BinaryOp {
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
    Ge
});
codec_enum!(UnaryOp { Neg, Not });
codec_enum!(BorrowKind { Shared, Fake, Mut(kind) });
codec_enum!(MutBorrowKind { Default, TwoPhaseBorrow, ClosureCapture });
codec_enum!(CastKind {
    Numeric,
    EnumToInt,
    PtrToPtr,
    FnPtrToPtr,
    PointerExposeProvenance,
    PointerWithExposedProvenance,
    Unsize,
    ReifyFnPointer,
    ClosureFnPointer,
    UnsafeFnPointer,
    MutToConstPointer,
    ArrayToPointer,
});
codec_enum!(AggregateKind {
    Array(element), Tuple, Adt { ty, variant, user_ty, union_field }, Closure(ty), FormatArguments(ty),
});
codec_via!(char => u32, u32::from, |number| char::from_u32(number).unwrap_or_default());

impl Codec for Arc<str> {
    fn encode(&self, out: &mut Encoder<'_>) {
        out.write_bytes(self.as_bytes());
    }

    fn decode(input: &mut Decoder<'_>) -> Self {
        Box::<str>::decode(input).into()
    }
}

impl Codec for Arc<ItemMir> {
    fn encode(&self, out: &mut Encoder<'_>) {
        ItemMir::encode(self, out);
    }

    fn decode(input: &mut Decoder<'_>) -> Self {
        Self::new(ItemMir::decode(input))
    }
}
