//! Definitions and their signatures.
//!
//! Types in an item are as written, apart from type aliases: they mention the item's parameters,
//! and their projections are not normalized.

use crate::{
    Binder, CrateId, DefId, FnSig, Generics, IntTy, LangItem, Module, Mutability, Predicate, Span,
    Symbol, TraitRef, Ty,
};

/// One definition.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Item {
    /// Empty for an impl, a block and an opaque type. A crate's root has the crate's name.
    pub name: Symbol,
    /// What it is written in. Only a crate's root has none.
    pub parent: Option<DefId>,
    pub visibility: Visibility,
    /// Its header, without attributes or body: from `pub fn` to the end of the signature.
    pub span: Span,
    pub flags: ItemFlags,
    pub lang: Option<LangItem>,
    pub generics: Generics,
    /// Its own bounds and where-clauses, with the implicit `Sized` ones. A trait's include its
    /// supertraits, but not `Self: Trait`.
    pub clauses: Box<[Clause]>,
    pub kind: ItemKind,
    /// That of a `const fn`, or of a constant whose value is not stored.
    pub code: Option<Box<Code>>,
}

/// What another crate needs to evaluate an item, in the encoding of the front end that read it.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Code {
    pub tokens: Box<[u8]>,
    /// The crates that `tokens` refers to by position.
    pub crates: Box<[CrateId]>,
    /// Its outermost block, if that declares items.
    pub block: Option<DefId>,
}

/// A predicate and where it is written.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Clause {
    pub predicate: Predicate,
    pub span: Span,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Visibility {
    Public,
    /// Visible in this module and below.
    Restricted(DefId),
}

bitflags::bitflags! {
    /// The keywords and attributes of an item that affect types.
    #[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
    pub struct ItemFlags: u32 {
        /// An `unsafe` trait, impl or static. A function says so in its signature.
        const UNSAFE = 1 << 0;
        const CONST = 1 << 1;
        const ASYNC = 1 << 2;
        /// `default`, for specialization.
        const DEFAULT = 1 << 3;
        /// A function or an associated constant with a body.
        const HAS_BODY = 1 << 4;
        /// Declared in an `extern` block.
        const FOREIGN = 1 << 5;
        const AUTO_TRAIT = 1 << 6;
        /// `#[marker]`
        const MARKER = 1 << 7;
        /// `#[rustc_coinductive]`
        const COINDUCTIVE = 1 << 8;
        /// `#[fundamental]`
        const FUNDAMENTAL = 1 << 9;
        /// `#[rustc_paren_sugar]`
        const PAREN_SUGAR = 1 << 10;
        /// `#[rustc_deny_explicit_impl]`
        const DENY_EXPLICIT_IMPL = 1 << 11;
        /// A trait that objects never implement by themselves, and so is not dyn compatible.
        const NOT_VIA_OBJECT = 1 << 12;
        /// `#[rustc_skip_during_method_dispatch(array)]`
        const SKIP_ARRAY_DISPATCH = 1 << 13;
        /// `#[rustc_skip_during_method_dispatch(boxed_slice)]`
        const SKIP_BOXED_SLICE_DISPATCH = 1 << 14;
        const NON_EXHAUSTIVE = 1 << 15;
        /// `#[doc(hidden)]`
        const HIDDEN = 1 << 16;
        /// `#[unstable]`, on it or inherited.
        const UNSTABLE = 1 << 17;
        /// `#[diagnostic::do_not_recommend]`
        const DO_NOT_RECOMMEND = 1 << 18;
        /// An impl that a built-in derive wrote.
        const DERIVED = 1 << 19;
        /// `#[target_feature]`: the function does not implement the `Fn` traits.
        const TARGET_FEATURE = 1 << 20;
        /// `#[repr(packed)]`
        const PACKED = 1 << 21;
        /// `#[repr(transparent)]`
        const TRANSPARENT = 1 << 22;
        /// `#[repr(C)]`
        const REPR_C = 1 << 23;
    }
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub enum ItemKind {
    /// A module, or a block that declares items.
    Module(Module),
    Adt(Adt),
    /// The variant at this position in its parent enum, whose generics it has.
    Variant(u32),
    ForeignType,
    Trait(Trait),
    /// Its clauses are what it stands for.
    TraitAlias,
    Impl(Impl),
    /// A free function, or one in a trait or an impl.
    Function(Function),
    /// A free or an associated constant.
    Const(Constant),
    Static(Ty, Mutability),
    TypeAlias(Ty),
    AssocType(AssocType),
    Opaque(Opaque),
    Macro(Macro),
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Adt {
    pub kind: AdtKind,
    /// A struct or a union has one.
    pub variants: Box<[Variant]>,
    /// `#[repr(u8)]` and its like.
    pub repr_int: Option<IntTy>,
    pub representation: Representation,
}

/// What decides a type's layout, beside its fields, its flags and the integer of its `repr`.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub struct Representation {
    pub align: Option<u32>,
    pub pack: Option<u32>,
    pub is_simd: bool,
    /// How many values of its one integer or address it never has, as in `NonNull`.
    pub spare_values: Option<u128>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum AdtKind {
    Struct,
    Enum,
    Union,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Variant {
    /// The variant of an enum; otherwise the struct or union itself.
    pub def: DefId,
    pub name: Symbol,
    pub shape: VariantShape,
    pub fields: Box<[Field]>,
    /// That of an enum's variant, sign-extended, if lowering could evaluate it.
    pub discriminant: Option<u128>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum VariantShape {
    Record,
    Tuple,
    Unit,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Field {
    /// A tuple's fields are named `0`, `1` and so on.
    pub name: Symbol,
    pub visibility: Visibility,
    pub span: Span,
    pub ty: Ty,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Trait {
    /// Those of its clauses that `Self: Trait` implies: all that bound `Self`, with the bounds
    /// that they put on associated types, as in `Iterator<Item: Copy>`.
    pub supertraits: Box<[Clause]>,
    pub members: Box<[Member]>,
    pub on_unimplemented: OnUnimplemented,
}

/// The texts of `#[diagnostic::on_unimplemented]`, with `{Self}` and its like still in them.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub struct OnUnimplemented {
    pub message: Option<Box<str>>,
    pub label: Option<Box<str>>,
    pub notes: Box<[Box<str>]>,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Impl {
    pub self_ty: Ty,
    /// `None` for an inherent impl.
    pub trait_ref: Option<TraitRef>,
    pub polarity: Polarity,
    pub members: Box<[Member]>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Polarity {
    Positive,
    /// `impl !Trait for T`
    Negative,
    /// `#[rustc_reservation_impl]`: only coherence sees it.
    Reservation,
}

/// An item of a trait or an impl, listed so that it can be found without being decoded.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Member {
    pub name: Symbol,
    pub kind: MemberKind,
    pub def: DefId,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum MemberKind {
    Type,
    Const,
    /// A function without `self`.
    Function,
    Method,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Function {
    /// An `async fn` returns its opaque future.
    pub signature: Binder<FnSig>,
    /// The names of the regions that the signature binds, by number. An elided one is `'_`.
    pub late_lifetimes: Box<[Symbol]>,
    pub has_self: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Constant {
    pub ty: Ty,
    /// Its value, if it is an integer, `bool` or `char` that lowering could evaluate.
    pub value: Option<u128>,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct AssocType {
    /// In a trait, what is known of it. The self type is its own projection.
    pub bounds: Box<[Clause]>,
    /// Its value in an impl, or its default in a trait.
    pub value: Option<Ty>,
}

/// An `impl Trait` that is not an argument, or the future of an `async fn`.
///
/// Its generics are its parent's, and one lifetime of its own for each late-bound or higher-ranked
/// region that it captures. Where it is used, a lifetime of the parent that it does not capture has
/// `'static` as its argument, so that all its arguments are invariant.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Opaque {
    pub origin: OpaqueOrigin,
    /// The self type is the opaque type with its own parameters.
    pub bounds: Box<[Clause]>,
    /// Its hidden type, in the index of a crate whose bodies cannot be read later.
    pub hidden: Option<Ty>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum OpaqueOrigin {
    /// In the return type of its parent.
    Return,
    /// The future of its parent.
    AsyncFn,
    /// In the value of its parent, a type alias or an associated type.
    Alias,
}

/// A macro, in the encoding of the front end that read it.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Macro {
    pub definition: Box<[u8]>,
    /// The crates that `definition` refers to by position.
    pub crates: Box<[CrateId]>,
}

macro_rules! accessors {
    ($($method:ident: $variant:ident),*) => {
        impl Item {$(
            pub fn $method(&self) -> Option<&$variant> {
                match &self.kind {
                    ItemKind::$variant(details) => Some(details),
                    _ => None,
                }
            }
        )*}
    };
}

accessors!(
    as_module: Module, as_adt: Adt, as_trait: Trait, as_impl: Impl, as_function: Function,
    as_assoc_type: AssocType, as_opaque: Opaque, as_macro: Macro
);

impl Item {
    /// The items of a trait or an impl.
    pub fn members(&self) -> &[Member] {
        match &self.kind {
            ItemKind::Trait(Trait { members, .. }) | ItemKind::Impl(Impl { members, .. }) => {
                members
            }
            _ => &[],
        }
    }

    /// The associated type called `name` in a trait or an impl.
    pub fn assoc_type(&self, name: Symbol) -> Option<DefId> {
        let mut types = self.members().iter().filter(|member| member.kind == MemberKind::Type);
        types.find(|member| member.name == name).map(|member| member.def)
    }

    /// The declared bounds of an associated type or an opaque type.
    pub fn bounds(&self) -> &[Clause] {
        match &self.kind {
            ItemKind::AssocType(AssocType { bounds, .. })
            | ItemKind::Opaque(Opaque { bounds, .. }) => bounds,
            _ => &[],
        }
    }

    /// The clauses that a trait or a trait alias implies of its self type.
    pub fn supertraits(&self) -> &[Clause] {
        match &self.kind {
            ItemKind::Trait(details) => &details.supertraits,
            ItemKind::TraitAlias => &self.clauses,
            _ => &[],
        }
    }
}

impl Adt {
    /// The fields of all its variants.
    pub fn fields(&self) -> impl Iterator<Item = &Field> {
        self.variants.iter().flat_map(|variant| &variant.fields)
    }
}
