//! Definitions, their generics and their flags (`rustc_hir`, `rustc_middle::ty`, `rustc_abi`).

use super::{Clause, DefId, DefIndex, FloatTy, Ident, IntWidth, Span, Symbol, TraitRef};
use crate::reader::{Decode, DecodeResult, RawBytes, Reader, Zero, layout};

layout! {
    struct DefKey { parent: Option<DefIndex>, data: DefPathData }

    enum DefPathData {
        0..=4 | 9..=13 | 16 | 17 => Anonymous,
        5 => Type(Symbol),
        6 => Value(Symbol),
        7 => Macro(Symbol),
        8 | 14 => Lifetime(Symbol),
        15 => AnonAssocTy(Symbol),
    }

    struct ModChild { ident: Ident, res: Res, visibility: Visibility<DefId>, chain: Vec<Reexport> }

    enum Reexport { 0..=2 => Import(DefId), 3 | 4 => Macro }

    enum Res { 0 => Def(ResDefKind, DefId), 1 => PrimTy(PrimTy) }

    /// `DefKind` outside a table. Only the payloads matter: the kind is looked up in the table.
    enum ResDefKind {
        0..=13 | 16 | 17 | 19 => Plain,
        14 => Static(Safety, Mutability, bool),
        15 => Ctor(u8, CtorKind),
        18 => Macro(u8),
    }

    #[derive(Copy)]
    enum PrimTy {
        0 => Int(IntWidth), 1 => Uint(IntWidth), 2 => Float(FloatTy), 3 => Str, 4 => Bool, 5 => Char,
    }

    #[derive(Copy, PartialEq, Eq)]
    enum Safety { 0 => Unsafe, 1 => Safe }

    #[derive(Copy)]
    enum Mutability { 0 => Not, 1 => Mut }

    #[derive(Copy, PartialEq, Eq)]
    enum Polarity { 0 => Positive, 1 => Negative }

    #[derive(Copy)]
    enum CtorKind { 0 => Fn, 1 => Const }

    enum Constness { 0 => Const { always: bool }, 1 => NotConst }

    enum RestrictionKind { 0 => Unrestricted, 1 => Restricted(DefId, Span) }

    struct Generics {
        parent: Option<DefId>,
        parent_count: u32,
        own_params: Vec<GenericParamDef>,
    }

    struct GenericParamDef {
        name: Symbol,
        def: DefId,
        index: u32,
        may_dangle: bool,
        kind: GenericParamDefKind,
    }

    #[derive(Copy)]
    enum GenericParamDefKind {
        0 => Lifetime,
        1 => Type { has_default: bool, is_synthetic: bool },
        2 => Const { has_default: bool },
    }

    enum ObjectLifetimeDefault { 0 => Empty, 1 => Static, 2 => Ambiguous, 3 => Param(DefId) }

    struct GenericClauses { parent: Option<DefId>, clauses: Vec<(Clause, Span)> }

    /// Stored again in every type that names it, even in other crates.
    struct AdtDef { def: DefId, variants: Vec<VariantDef>, flags: u16, repr: ReprOptions }

    struct VariantDef {
        def: DefId,
        ctor: Option<(CtorKind, DefId)>,
        name: Symbol,
        discriminant: VariantDiscr,
        fields: Vec<FieldDef>,
        tainted: Zero,
        flags: u8,
    }

    enum VariantDiscr { 0 => Explicit(DefId), 1 => Relative(u32) }

    struct FieldDef {
        def: DefId,
        name: Symbol,
        visibility: Visibility<DefId>,
        mut_restriction: RestrictionKind,
        safety: Safety,
        default_value: Option<DefId>,
    }

    struct ReprOptions {
        int: Option<IntegerType>,
        align_log2: Option<u8>,
        pack_log2: Option<u8>,
        flags: u8,
        scalable: Option<ScalableElt>,
        field_shuffle_seed: RawBytes<8>,
    }

    enum IntegerType { 0 => Pointer { is_signed: bool }, 1 => Fixed { width: Integer, is_signed: bool } }

    #[derive(Copy)]
    enum Integer { 0 => I8, 1 => I16, 2 => I32, 3 => I64, 4 => I128 }

    enum ScalableElt { 0 => ElementCount(u16), 1 => Container }

    struct TraitDef {
        def: DefId,
        impl_restriction: RestrictionKind,
        safety: Safety,
        constness: Constness,
        has_paren_sugar: bool,
        is_auto: bool,
        is_marker: bool,
        is_coinductive: bool,
        is_fundamental: bool,
        skips_array_dispatch: bool,
        skips_boxed_slice_dispatch: bool,
        specialization_kind: u8,
        must_implement_one_of: Option<Vec<Ident>>,
        force_dyn_incompatible: Option<Span>,
        denies_explicit_impl: bool,
    }

    struct ImplTraitHeader {
        trait_ref: TraitRef,
        polarity: Polarity,
        safety: Safety,
        constness: Constness,
    }

    /// The origin of the associated type that stands for an `impl Trait` in a trait's method.
    enum ImplTraitInTraitData { 0 => Trait { function: DefId, opaque: DefId }, 1 => Impl(DefId) }

    /// The first field is the item that the opaque type is written in.
    enum OpaqueTyOrigin { 0 => FnReturn(DefId), 1 => AsyncFn(DefId), 2 => TyAlias(DefId) }

    struct CodegenFnAttrs {
        flags: u32,
        inline: InlineAttr,
        optimize: u8,
        symbol_name: Option<Symbol>,
        symbol_aliases: Vec<(DefId, u8, u8)>,
        link_ordinal: Option<u16>,
        target_features: Vec<(Symbol, u8)>,
        /// The function is declared safe, although its `FnSig` says that it is unsafe.
        has_safe_target_features: bool,
    }

    enum InlineAttr { 0..=3 => Hint, 4 => Force(Span, Option<Symbol>) }
}

impl From<Integer> for IntWidth {
    fn from(integer: Integer) -> Self {
        [Self::B8, Self::B16, Self::B32, Self::B64, Self::B128][integer as usize]
    }
}

impl AdtDef {
    pub(crate) const IS_FUNDAMENTAL: u16 = 0x20;
    pub(crate) const IS_NON_EXHAUSTIVE: u16 = 0x100;
}

impl VariantDef {
    pub(crate) const IS_NON_EXHAUSTIVE: u8 = 1;
}

impl ReprOptions {
    pub(crate) const IS_C: u8 = 1;
    pub(crate) const IS_SIMD: u8 = 2;
    pub(crate) const IS_TRANSPARENT: u8 = 4;
}

/// The module to which an item is restricted, or `None` if it is public. `Id` is [`DefId`] or
/// [`DefIndex`].
pub(crate) type Visibility<Id> = Option<Id>;

/// The names of late-bound lifetimes, and a value that refers to them.
#[derive(Clone, Debug)]
pub(crate) struct Binder<T> {
    pub(crate) variables: Vec<super::BoundVariableKind>,
    pub(crate) value: T,
}

impl<T: Decode> Decode for Binder<T> {
    fn decode(reader: &mut Reader<'_>) -> DecodeResult<Self> {
        Ok(Self { variables: reader.read()?, value: reader.read()? })
    }
}
