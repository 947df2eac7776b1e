//! Types and their components.

use serde::Serialize;
use solver_core::ir;

use crate::handle::Handle;
use crate::{Analysis, Error, Item, convert};

/// A type. Two types of one analysis are equal if they are structurally equal after expanding type
/// aliases. [Normalize](Analysis::normalize) them first to compare modulo projections.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize)]
pub struct Ty(pub(crate) Handle<ir::Ty>);

impl Ty {
    /// Its outermost constructor.
    ///
    /// ```
    /// use stable_api::{Analysis, Const, TyKind};
    ///
    /// let analysis = Analysis::std()?;
    /// let ty = analysis.parse_type("[bool; 2 + 2]")?.ty;
    /// let TyKind::Array { element, length, .. } = ty.kind(&analysis)? else { panic!() };
    /// assert_eq!(element.kind(&analysis)?, TyKind::Bool);
    /// assert_eq!(length, Const::Unsigned(4));
    /// # Ok::<(), stable_api::Error>(())
    /// ```
    pub fn kind(self, analysis: &Analysis) -> Result<TyKind, Error> {
        Ok(convert::ty_kind(analysis, analysis.owner.resolve(self.0)?))
    }

    /// Like [`kind`](Self::kind), but returns [`TyKind::Other`] as the inner error. Use it in a
    /// tool that must fail on a type from a newer core, which a `_` arm would ignore.
    ///
    /// ```
    /// let analysis = stable_api::Analysis::std()?;
    /// let ty = analysis.parse_type("str")?.ty;
    /// assert_eq!(ty.try_kind(&analysis)?, Ok(stable_api::TyKind::Str));
    /// # Ok::<(), stable_api::Error>(())
    /// ```
    pub fn try_kind(self, analysis: &Analysis) -> Result<Result<TyKind, Opaque>, Error> {
        Ok(match self.kind(analysis)? {
            TyKind::Other(opaque) => Err(opaque),
            kind => Ok(kind),
        })
    }

    /// Formats it in Rust syntax, with full paths and without default arguments.
    ///
    /// ```
    /// let analysis = stable_api::Analysis::std()?;
    /// let ty = analysis.parse_type("HashSet<u8>")?.ty;
    /// assert_eq!(ty.display(&analysis)?, "std::collections::HashSet<u8>");
    /// # Ok::<(), stable_api::Error>(())
    /// ```
    pub fn display(self, analysis: &Analysis) -> Result<String, Error> {
        Ok(analysis.context.print(analysis.owner.resolve(self.0)?))
    }
}

/// The outermost constructor of a [`Ty`].
#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TyKind {
    /// `bool`
    Bool,
    /// `char`
    Char,
    /// An integer type, such as `u8` or `isize`.
    Int(IntTy),
    /// A floating-point type, such as `f32`.
    Float(FloatTy),
    /// `str`
    Str,
    /// `!`
    Never,
    /// A struct, an enum or a union.
    #[non_exhaustive]
    Adt {
        /// Its definition.
        item: Item,
        /// One for each of its parameters, with defaults filled in.
        args: Vec<GenericArg>,
    },
    /// A type declared in an `extern` block.
    Foreign(Item),
    /// `&'a T` or `&'a mut T`
    #[non_exhaustive]
    Ref {
        /// `'a`
        lifetime: Lifetime,
        /// `T`
        pointee: Ty,
        /// Whether it has `mut`.
        mutability: Mutability,
    },
    /// `*const T` or `*mut T`
    #[non_exhaustive]
    RawPtr {
        /// `T`
        pointee: Ty,
        /// Whether it has `mut`.
        mutability: Mutability,
    },
    /// `[T]`
    Slice(Ty),
    /// `[T; N]`
    #[non_exhaustive]
    Array {
        /// `T`
        element: Ty,
        /// `N`
        length: Const,
    },
    /// `(A, B)`, or `()`.
    Tuple(Vec<Ty>),
    /// The type of one function or constructor.
    #[non_exhaustive]
    FnDef {
        /// Its definition.
        item: Item,
        /// The arguments of its parents, then its own.
        args: Vec<GenericArg>,
    },
    /// `fn(A) -> B`. It is a binder: see [`Lifetime::Bound`].
    FnPtr(Signature),
    /// `dyn Trait + 'a`
    #[non_exhaustive]
    Dyn {
        /// The principal trait if there is one, then associated type bindings, then auto traits.
        bounds: Vec<ObjectBound>,
        /// `'a`
        lifetime: Lifetime,
    },
    /// `<T as Trait>::Name`
    #[non_exhaustive]
    Projection {
        /// The associated type, in the trait.
        item: Item,
        /// `T`, the trait's other arguments, then those of the associated type.
        args: Vec<GenericArg>,
    },
    /// An `impl Trait` type, or the future of an `async fn`.
    #[non_exhaustive]
    ImplTrait {
        /// Its definition.
        item: Item,
        /// The arguments of its parents, then the lifetimes that it captures.
        args: Vec<GenericArg>,
    },
    /// The type of one closure.
    #[doc = since!("mir")]
    #[cfg(core_feature = "mir")]
    #[non_exhaustive]
    Closure {
        /// Its definition.
        def: crate::mir::ClosureDef,
        /// Its parameters and its result. It is a binder: see [`Lifetime::Bound`].
        signature: Signature,
        /// A tuple of the values and the references that it captures.
        captures: Ty,
    },
    /// The future of one `async` block or function.
    #[doc = since!("mir")]
    #[cfg(core_feature = "mir")]
    #[non_exhaustive]
    Coroutine {
        /// Its definition.
        def: crate::mir::ClosureDef,
        /// The output of the future.
        output: Ty,
    },
    /// The generic parameter of this name.
    Param(String),
    /// A `_` that was not inferred.
    Infer,
    /// A type that could not be analyzed, with the reason.
    Unknown(String),
    /// A type that this version of the API has no variant for.
    Other(Opaque),
}

/// Something that this version of the API can only display.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Serialize)]
pub struct Opaque(pub(crate) String);

impl std::fmt::Display for Opaque {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&self.0)
    }
}

/// An integer type.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant is the type of its name")]
pub enum IntTy {
    I8,
    I16,
    I32,
    I64,
    I128,
    Isize,
    U8,
    U16,
    U32,
    U64,
    U128,
    Usize,
}

/// A floating-point type.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant is the type of its name")]
pub enum FloatTy {
    F16,
    F32,
    F64,
    F128,
}

/// Whether a reference or a pointer allows writing.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Mutability {
    /// `&T` or `*const T`
    Not,
    /// `&mut T` or `*mut T`
    Mut,
}

/// The signature of a function pointer.
#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
#[non_exhaustive]
pub struct Signature {
    /// The types of its parameters.
    pub inputs: Vec<Ty>,
    /// Its return type.
    pub output: Ty,
    /// Its calling convention, such as `Rust` or `C`.
    pub abi: String,
    /// Whether it has `unsafe`.
    pub is_unsafe: bool,
    /// Whether its parameters end with `...`.
    pub is_variadic: bool,
}

/// One bound of a trait object. Each is a binder: see [`Lifetime::Bound`].
#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ObjectBound {
    /// `Trait<A>`
    #[non_exhaustive]
    Trait {
        /// The trait.
        item: Item,
        /// Its arguments after `Self`.
        args: Vec<GenericArg>,
    },
    /// `Name = T`
    #[non_exhaustive]
    AssocType {
        /// The associated type.
        item: Item,
        /// The arguments of its trait after `Self`.
        args: Vec<GenericArg>,
        /// `T`
        value: Ty,
    },
    /// A bound that this version of the API has no variant for.
    Other(Opaque),
}

/// The argument of a generic parameter.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum GenericArg {
    /// A lifetime.
    Lifetime(Lifetime),
    /// A type.
    Ty(Ty),
    /// A constant.
    Const(Const),
}

impl GenericArg {
    /// The type, if it is one.
    pub fn as_ty(&self) -> Option<Ty> {
        match *self {
            Self::Ty(ty) => Some(ty),
            Self::Lifetime(_) | Self::Const(_) => None,
        }
    }

    /// Formats it in Rust syntax: see [`Ty::display`].
    pub fn display(&self, analysis: &Analysis) -> Result<String, Error> {
        match self {
            Self::Lifetime(lifetime) => Ok(lifetime.to_string()),
            Self::Ty(ty) => ty.display(analysis),
            Self::Const(constant) => Ok(constant.to_string()),
        }
    }
}

/// A lifetime. One without a name displays as `'_`.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Lifetime {
    /// `'static`
    Static,
    /// The generic parameter of this name, including the apostrophe.
    Param(String),
    /// A lifetime bound by an enclosing explicit or implicit `for<..>`.
    #[non_exhaustive]
    Bound {
        /// The De Bruijn index: the number of binders between the lifetime and its own binder.
        binder: u32,
        /// Its index within that binder.
        index: u32,
    },
    /// A lifetime that is left to inference.
    Infer,
}

impl std::fmt::Display for Lifetime {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::Static => "'static",
            Self::Param(name) => name,
            Self::Bound { .. } | Self::Infer => "'_",
        })
    }
}

/// An array length or a const argument. It displays in Rust syntax.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Const {
    /// A value of an unsigned integer type.
    Unsigned(u128),
    /// A value of a signed integer type.
    Signed(i128),
    /// `true` or `false`
    Bool(bool),
    /// A character.
    Char(char),
    /// The generic parameter of this name.
    Param(String),
    /// A `_` that was not inferred.
    Infer,
    /// A constant that could not be evaluated, and why.
    Unknown(String),
    /// A constant that this version of the API has no variant for.
    Other(Opaque),
}

impl std::fmt::Display for Const {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Unsigned(value) => value.fmt(f),
            Self::Signed(value) => value.fmt(f),
            Self::Bool(value) => value.fmt(f),
            Self::Char(value) => write!(f, "{value:?}"),
            Self::Param(name) => f.pad(name),
            Self::Infer => f.pad("_"),
            Self::Unknown(_) => f.pad("{unknown}"),
            Self::Other(opaque) => opaque.fmt(f),
        }
    }
}
