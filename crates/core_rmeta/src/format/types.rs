//! Types, constants and clauses (`rustc_type_ir`, `rustc_middle::ty::codec`).

use std::sync::Arc;

use super::{AdtDef, Binder, DefId, Mutability, Polarity, Symbol};
use crate::reader::{Decode, DecodeResult, Reader, Zero, layout};

pub(crate) type GenericArgs = Vec<GenericArg>;
pub(crate) type Clause = Binder<Predicate>;

layout! {
    enum TyKind {
        0 => Bool,
        1 => Char,
        2 => Int(IntWidth),
        3 => Uint(IntWidth),
        4 => Float(FloatTy),
        5 => Adt(Box<AdtDef>, GenericArgs),
        6 => Foreign(DefId),
        7 => Str,
        8 => Array(Ty, Const),
        9 => Pat(Ty, Pattern),
        10 => Slice(Ty),
        11 => RawPtr(Ty, Mutability),
        12 => Ref(Region, Ty, Mutability),
        13 => FnDef(DefId, Binder<GenericArgs>),
        14 => FnPtr(Binder<FnSig>),
        15 => UnsafeBinder(Binder<Ty>),
        16 => Dynamic(Vec<Binder<ExistentialPredicate>>, Region),
        17 => Closure(DefId, GenericArgs),
        18..=20 => Coroutine(DefId, GenericArgs),
        21 => Never,
        22 => Tuple(Vec<Ty>),
        23 => Alias { is_rigid: u8, kind: AliasTyKind, def: DefId, args: GenericArgs },
        24 => Param(u32, Symbol),
    }

    #[derive(Copy, PartialEq, Eq)]
    enum IntWidth { 0 => Pointer, 1 => B8, 2 => B16, 3 => B32, 4 => B64, 5 => B128 }

    #[derive(Copy)]
    enum FloatTy { 0 => F16, 1 => F32, 2 => F64, 3 => F128 }

    #[derive(Copy)]
    enum AliasTyKind { 0 => Projection, 1 => Inherent, 2 => Opaque, 3 => Free }

    enum GenericArg { 0 => Lifetime(Region), 1 => Type(Ty), 2 => Const(Const) }

    enum Term { 0 => Ty(Ty), 1 => Const(Const) }

    enum Region {
        0 => EarlyParam(u32, Symbol),
        1 => Bound { index_kind: Zero, debruijn: u32, variable: u32, kind: BoundRegionKind },
        3 => Static,
        6 => Erased,
    }

    enum BoundRegionKind { 0 | 3 => Anonymous, 1 => NamedForPrinting(Symbol), 2 => Named(DefId) }

    enum BoundVariableKind { 0 => Ty(Option<DefId>), 1 => Region(BoundRegionKind), 2 => Const }

    enum Const {
        0 => Param(u32, Symbol),
        4 => Alias { is_rigid: u8, kind: u8, def: DefId, args: GenericArgs },
        5 => Value(Ty, ValTree),
    }

    enum ValTree { 0 => Leaf(ScalarInt), 1 => Branch(Vec<Const>) }

    enum Pattern {
        /// Both ends are included.
        0 => Range(Const, Const),
        1 => Or(Vec<Pattern>),
        2 => NotNull,
    }

    struct FnSig { inputs_and_output: Vec<Ty>, flags: u8, splatted_input: u8 }

    /// The arguments do not include `Self`.
    enum ExistentialPredicate {
        0 => Trait(TraitRef),
        1 => Projection(DefId, GenericArgs, Term),
        2 => AutoTrait(DefId),
    }

    struct TraitRef { def: DefId, args: GenericArgs }

    enum ClauseKind {
        0 => Trait(TraitRef, Polarity),
        1 => RegionOutlives(Region, Region),
        2 => TypeOutlives(Ty, Region),
        3 => Projection { kind: u8, def: DefId, args: GenericArgs, term: Term },
        4 => ConstArgHasType(Const, Ty),
        5 => WellFormed(Term),
        6 => ConstEvaluatable(Const),
        7 => HostEffect(TraitRef, u8),
        8 => UnstableFeature(Symbol),
    }

    enum SimplifiedType {
        0 | 1 | 7..=9 | 12 | 14 | 20 => Plain,
        2..=4 | 10 | 11 => WithByte(u8),
        5 | 6 | 15..=18 => WithDef(DefId),
        13 | 19 => WithArity(usize),
    }
}

impl FnSig {
    pub(crate) const IS_C_VARIADIC: u8 = 0x80;
    pub(crate) const IS_SAFE: u8 = 0x40;
    pub(crate) const ABI_MASK: u8 = 0x3F;

    /// Indexed by the bits of [`Self::ABI_MASK`].
    #[rustfmt::skip]
    pub(crate) const ABIS: &[&str] = &[
        "C", "C-unwind", "Rust", "Swift", "aapcs", "aapcs-unwind", "avr-interrupt",
        "avr-non-blocking-interrupt", "cdecl", "cdecl-unwind", "cmse-nonsecure-call",
        "cmse-nonsecure-entry", "custom", "efiapi", "fastcall", "fastcall-unwind", "gpu-kernel",
        "llvm-intrinsic", "msp430-interrupt", "ptx-kernel", "riscv-interrupt-m",
        "riscv-interrupt-s", "rust-call", "rust-cold", "rust-invalid", "rust-preserve-none",
        "stdcall", "stdcall-unwind", "system", "system-unwind", "sysv64", "sysv64-unwind", "tail",
        "thiscall", "thiscall-unwind", "vectorcall", "vectorcall-unwind", "win64", "win64-unwind",
        "x86-interrupt",
    ];
}

/// The bits of an integer, without a sign. They are stored after their size in bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ScalarInt(pub(crate) u128);

impl Decode for ScalarInt {
    fn decode(reader: &mut Reader<'_>) -> DecodeResult<Self> {
        let size: u8 = reader.read()?;
        reader.read_little_endian(size.into()).map(Self)
    }
}

/// A type. Equal shorthands give one allocation, which lives as long as the file.
pub(crate) type Ty = Arc<TyKind>;

impl Decode for Ty {
    fn decode(reader: &mut Reader<'_>) -> DecodeResult<Self> {
        let file = reader.file;
        let read_inline = |reader: &mut Reader<'_>| {
            let offset = reader.offset;
            let kind = reader.read()?;
            Ok(file.types.borrow_mut().entry(offset).or_insert_with(|| Arc::new(kind)).clone())
        };
        let Some(offset) = read_shorthand(reader)? else { return reader.read_nested(read_inline) };
        let cached = file.types.borrow().get(&offset).cloned();
        cached.map_or_else(|| reader.read_at(offset, read_inline), Ok)
    }
}

/// A `PredicateKind::Clause`, which has a zero tag.
#[derive(Clone, Debug)]
pub(crate) struct Predicate(pub(crate) ClauseKind);

impl Decode for Predicate {
    fn decode(reader: &mut Reader<'_>) -> DecodeResult<Self> {
        let (Zero, kind) = match read_shorthand(reader)? {
            Some(offset) => reader.read_at(offset, Reader::read)?,
            None => reader.read()?,
        };
        Ok(Self(kind))
    }
}

/// A repeated type or predicate is stored as the offset of its first occurrence, plus a constant
/// that tells it from a tag.
fn read_shorthand(reader: &mut Reader<'_>) -> DecodeResult<Option<usize>> {
    const SHORTHAND_OFFSET: usize = 0x80;
    let start = reader.offset;
    let offset = reader.read::<usize>()?.checked_sub(SHORTHAND_OFFSET);
    if offset.is_none() {
        reader.offset = start;
    }
    Ok(offset)
}
