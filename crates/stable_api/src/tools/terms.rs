//! Constructs types and predicates without parsing.

use serde::{Deserialize, Serialize};
use solver_core::ir;

use crate::convert::Converter;
use crate::convert::tools::{self as convert, build_error};
use crate::{Analysis, Const, Error, GenericArg, Item, Lifetime, Mutability, Predicate, Ty};

/// Constructs types and predicates from their components. Invalid components give [`Error::Build`].
///
/// ```
/// use stable_api::{Analysis, BuildErrorKind, Error};
///
/// let analysis = Analysis::std()?;
/// let (terms, vec) = (analysis.terms(), analysis.item("Vec")?);
/// let bytes = terms.apply(vec, &[terms.primitive("u8")?.into()])?;
/// assert_eq!(bytes, analysis.parse_type("Vec<u8>")?.ty);
///
/// let sendable = terms.implements(bytes, analysis.item("Send")?, &[])?;
/// assert!(analysis.prove(analysis.goal(&[sendable], analysis.empty_environment())?)?.holds());
///
/// let Err(Error::Build(error)) = terms.apply(vec, &[]) else { panic!() };
/// assert_eq!(error.kind, BuildErrorKind::ArgumentCount);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Terms<'a> {
    analysis: &'a Analysis,
    scope: Option<ir::DefId>,
}

/// The reason why a type, a predicate or a goal cannot be constructed.
#[derive(Clone, PartialEq, Eq, Debug, thiserror::Error, Serialize, Deserialize)]
#[error("{message}")]
#[non_exhaustive]
pub struct BuildError {
    /// The kind of error.
    pub kind: BuildErrorKind,
    /// The one-line message.
    pub message: String,
}

/// The kind of a [`BuildError`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum BuildErrorKind {
    /// An item is of the wrong kind, such as a trait where a type is needed.
    WrongItem,
    /// There are too many arguments or too few.
    ArgumentCount,
    /// An argument does not match its parameter, such as a lifetime for a type or `300` for a `u8`.
    ArgumentSort,
    /// No generic parameter or primitive type has the name.
    UnknownName,
    /// A component contains `_`, or a bound lifetime that escapes its `for<..>` binder.
    Incomplete,
    /// A type is not well-formed, such as `Vec<str>`.
    IllFormed,
}

impl Analysis {
    /// Returns a constructor of types and predicates with no generic parameters in scope.
    pub fn terms(&self) -> Terms<'_> {
        Terms { analysis: self, scope: None }
    }

    /// Returns a constructor of types and predicates that can name the generic parameters in scope
    /// in `item`.
    ///
    /// ```
    /// let analysis = stable_api::Analysis::std()?;
    /// let terms = analysis.terms_in(analysis.item("Result")?)?;
    /// assert_eq!(terms.slice(terms.param("E")?)?.display(&analysis)?, "[E]");
    /// assert!(terms.param("X").is_err());
    /// # Ok::<(), stable_api::Error>(())
    /// ```
    pub fn terms_in(&self, item: Item) -> Result<Terms<'_>, Error> {
        Ok(Terms { analysis: self, scope: Some(item.def(self)?) })
    }
}

/// Types.
///
/// ```
/// use stable_api::{Analysis, Const, Lifetime, Mutability};
///
/// let analysis = Analysis::std()?;
/// let terms = analysis.terms();
/// let text = terms.reference(&Lifetime::Static, terms.primitive("str")?, Mutability::Not)?;
/// let pair = terms.tuple(&[terms.array(text, &Const::Unsigned(2))?, terms.function(&[], text)?])?;
/// assert_eq!(pair.display(&analysis)?, "([&'static str; 2], fn() -> &'static str)");
/// # Ok::<(), stable_api::Error>(())
/// ```
impl Terms<'_> {
    /// `bool`, `char`, `str`, or a number type such as `u8`.
    pub fn primitive(self, name: &str) -> Result<Ty, Error> {
        let message = || format!("`{name}` is not a primitive type");
        let ty = ir::Ty::primitive(name)
            .ok_or_else(|| new_build_error(BuildErrorKind::UnknownName, message()));
        Ok(self.converter().ty(ty?))
    }

    /// The type parameter of this name.
    pub fn param(self, name: &str) -> Result<Ty, Error> {
        let param = self.analysis.context.find_parameter(self.scope, name).map_err(build_error)?;
        let message = || format!("`{name}` is not a type parameter");
        let ty = param
            .as_ty()
            .ok_or_else(|| new_build_error(BuildErrorKind::ArgumentSort, message()))?;
        Ok(self.converter().ty(ty))
    }

    /// Applies the struct, enum, union or type alias `item` to `args`, lifetimes first. Trailing
    /// arguments with defaults can be omitted. An associated type of a trait takes the self type,
    /// the trait's other arguments, and then its own.
    pub fn apply(self, item: Item, args: &[GenericArg]) -> Result<Ty, Error> {
        let (def, args) = (item.def(self.analysis)?, self.convert_arguments(args)?);
        let ty = self.analysis.context.apply_type(def, &args).map_err(build_error)?;
        Ok(self.converter().ty(ty))
    }

    /// `&'a T` or `&'a mut T`. [`Lifetime::Infer`] is an erased lifetime, which satisfies any
    /// constraint.
    pub fn reference(
        self,
        lifetime: &Lifetime,
        pointee: Ty,
        mutability: Mutability,
    ) -> Result<Ty, Error> {
        let (region, pointee) = (self.convert_lifetime(lifetime)?, self.validate_ty(pointee)?);
        Ok(self.intern_ty(ir::TyKind::Ref(region, pointee, convert::mutability(mutability))))
    }

    /// `*const T` or `*mut T`
    pub fn pointer(self, pointee: Ty, mutability: Mutability) -> Result<Ty, Error> {
        Ok(self.intern_ty(ir::TyKind::RawPtr(
            self.validate_ty(pointee)?,
            convert::mutability(mutability),
        )))
    }

    /// `[T]`
    pub fn slice(self, element: Ty) -> Result<Ty, Error> {
        Ok(self.intern_ty(ir::TyKind::Slice(self.validate_ty(element)?)))
    }

    /// `[T; N]`
    pub fn array(self, element: Ty, length: &Const) -> Result<Ty, Error> {
        let length = convert::const_argument(self.analysis, self.scope, length)?;
        let ty = self
            .analysis
            .context
            .array_type(self.validate_ty(element)?, length)
            .map_err(build_error)?;
        Ok(self.converter().ty(ty))
    }

    /// `(A, B)`, or `()`.
    pub fn tuple(self, fields: &[Ty]) -> Result<Ty, Error> {
        Ok(self.intern_ty(ir::TyKind::Tuple(self.validate_types(fields)?)))
    }

    /// `fn(A) -> B`
    pub fn function(self, inputs: &[Ty], output: Ty) -> Result<Ty, Error> {
        let signature = ir::FnSig::rust(self.validate_types(&[inputs, &[output]].concat())?);
        Ok(self.intern_ty(ir::TyKind::FnPtr(ir::Binder::bind(signature))))
    }
}

/// Predicates.
///
/// ```
/// use stable_api::{Analysis, Lifetime};
///
/// let analysis = Analysis::std()?;
/// let terms = analysis.terms();
/// let string = terms.apply(analysis.item("String")?, &[])?;
/// let target = terms.apply(analysis.item("Deref::Target")?, &[string.into()])?;
/// let predicates = [
///     terms.assoc_type_is(target, terms.primitive("str")?)?,
///     terms.outlives(&string.into(), &Lifetime::Static)?,
/// ];
/// assert!(analysis.prove(analysis.goal(&predicates, analysis.empty_environment())?)?.holds());
/// # Ok::<(), stable_api::Error>(())
/// ```
impl Terms<'_> {
    /// `ty: Trait<args>`. Trailing arguments with defaults can be omitted.
    pub fn implements(
        self,
        ty: Ty,
        trait_item: Item,
        args: &[GenericArg],
    ) -> Result<Predicate, Error> {
        let def = trait_item.def(self.analysis)?;
        let args = self.convert_arguments(&[&[ty.into()], args].concat())?;
        let predicate = self.analysis.context.apply_trait(def, &args).map_err(build_error)?;
        Ok(self.converter().predicate(predicate))
    }

    /// `projection == value`, where `projection` is an associated type with its arguments.
    pub fn assoc_type_is(self, projection: Ty, value: Ty) -> Result<Predicate, Error> {
        let predicate = self
            .analysis
            .context
            .projection_predicate(self.validate_ty(projection)?, self.validate_ty(value)?);
        Ok(self.converter().predicate(predicate.map_err(build_error)?))
    }

    /// `long: short`, where `long` is a type or a lifetime.
    pub fn outlives(self, long: &GenericArg, short: &Lifetime) -> Result<Predicate, Error> {
        let short = self.convert_lifetime(short)?;
        let kind = match long {
            GenericArg::Ty(ty) => ir::PredicateKind::TypeOutlives(self.validate_ty(*ty)?, short),
            GenericArg::Lifetime(it) => {
                ir::PredicateKind::RegionOutlives(self.convert_lifetime(it)?, short)
            }
            GenericArg::Const(_) => {
                let message = "only a type or a lifetime can outlive a lifetime".to_owned();
                return Err(new_build_error(BuildErrorKind::ArgumentSort, message));
            }
        };
        Ok(self.converter().predicate(self.analysis.context.db().predicate(kind)))
    }

    /// Replaces each type parameter called `name` in `predicate` with `ty`.
    ///
    /// ```
    /// let analysis = stable_api::Analysis::std()?;
    /// let (terms, goal) = (analysis.terms(), analysis.parse_goal("for<T> T: From<Box<T>>")?);
    /// let general = goal.predicates(&analysis)?[0];
    /// let special = terms.substitute(general, "T", terms.primitive("u8")?)?;
    /// assert_eq!(special.display(&analysis)?, "u8: std::convert::From<std::boxed::Box<u8>>");
    /// # Ok::<(), stable_api::Error>(())
    /// ```
    pub fn substitute(self, predicate: Predicate, name: &str, ty: Ty) -> Result<Predicate, Error> {
        let (predicate, ty) = (self.analysis.owner.resolve(predicate.0)?, self.validate_ty(ty)?);
        Ok(self.converter().predicate(self.analysis.context.substitute(predicate, name, ty)))
    }

    /// Resolves `ty`, and validates it for use in a new term.
    pub(crate) fn validate_ty(self, ty: Ty) -> Result<ir::Ty, Error> {
        self.analysis.context.validate_term(self.analysis.owner.resolve(ty.0)?).map_err(build_error)
    }

    fn validate_types(self, types: &[Ty]) -> Result<ir::List<ir::Ty>, Error> {
        let types = types.iter().map(|&ty| self.validate_ty(ty)).collect::<Result<Vec<_>, _>>()?;
        Ok(self.analysis.context.db().list(&types))
    }

    fn convert_lifetime(self, lifetime: &Lifetime) -> Result<ir::Region, Error> {
        convert::region(self.analysis, self.scope, lifetime)
    }

    pub(crate) fn convert_arguments(
        self,
        args: &[GenericArg],
    ) -> Result<Vec<solver_core::Argument>, Error> {
        let term = solver_core::Argument::Term;
        let argument = |arg: &GenericArg| match arg {
            GenericArg::Ty(ty) => Ok(term(self.validate_ty(*ty)?.into())),
            GenericArg::Lifetime(lifetime) => Ok(term(self.convert_lifetime(lifetime)?.into())),
            GenericArg::Const(value) => convert::const_argument(self.analysis, self.scope, value),
        };
        args.iter().map(argument).collect()
    }

    fn intern_ty(self, kind: ir::TyKind) -> Ty {
        self.converter().ty(self.analysis.context.db().ty(kind))
    }

    fn converter(&self) -> Converter<'_> {
        Converter::new(self.analysis)
    }
}

impl From<Ty> for GenericArg {
    fn from(ty: Ty) -> Self {
        Self::Ty(ty)
    }
}

pub(crate) fn new_build_error(kind: BuildErrorKind, message: String) -> Error {
    Error::Build(BuildError { kind, message })
}
