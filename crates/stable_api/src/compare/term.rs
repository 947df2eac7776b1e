//! Transformations of types and predicates.

use solver_core::{AnyTerm, ir};

use self::sealed::{Raw, Sealed};
use super::Solution;
use crate::convert::Converter;
use crate::handle::Handle;
use crate::tools::new_build_error;
use crate::{Analysis, BuildErrorKind, Environment, Error, GenericArg, Item, Predicate, Ty};

/// An argument for each generic parameter in scope in an item: those of the enclosing enum, trait or
/// impl, then its own, then its late-bound lifetimes.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Arguments {
    pub(super) item: Item,
    pub(super) values: Handle<ir::GenericArgs>,
}

impl Arguments {
    /// The arguments, in order.
    pub fn values(self, analysis: &Analysis) -> Result<Vec<GenericArg>, Error> {
        let values = analysis.owner.resolve(self.values)?;
        Ok(Converter::new(analysis).args(&analysis.context.db()[values]))
    }

    /// These arguments, with the one at `index` replaced by the one at `source_index` in `source`.
    ///
    /// # Errors
    ///
    /// [`Error::Build`] if an index is out of bounds, or the two arguments differ in kind.
    pub fn replace(
        self,
        analysis: &Analysis,
        index: usize,
        source: Self,
        source_index: usize,
    ) -> Result<Self, Error> {
        let (db, owner) = (analysis.context.db(), analysis.owner);
        let mut values = db[owner.resolve(self.values)?].to_vec();
        match (values.get_mut(index), db[owner.resolve(source.values)?].get(source_index)) {
            (Some(slot), Some(&value)) if slot.has_same_kind(value) => *slot = value,
            _ => {
                let message = format!("argument {source_index} cannot replace argument {index}");
                return Err(new_build_error(BuildErrorKind::ArgumentSort, message));
            }
        }
        Ok(Self { values: owner.wrap(db.list(&values)), ..self })
    }

    /// These arguments, with the one at `index` replaced by its parameter's default, if it has one.
    pub fn with_default(self, analysis: &Analysis, index: usize) -> Result<Self, Error> {
        let (db, owner) = (analysis.context.db(), analysis.owner);
        let mut values = db[owner.resolve(self.values)?].to_vec();
        let param = db.all_params_of(self.item.def(analysis)?).nth(index);
        if let Some(default) = param.and_then(|(_, param)| param.default()) {
            values[index] = db.instantiate(default, &values);
        }
        Ok(Self { values: owner.wrap(db.list(&values)), ..self })
    }
}

#[doc = since!("compare")]
impl Item {
    /// Arguments that stand for any types, lifetimes and constants. Each is a parameter with a
    /// distinct name that source can declare: an elided lifetime, an `impl Trait` argument and
    /// `Self` are renamed.
    pub fn placeholder_arguments(self, analysis: &Analysis) -> Result<Arguments, Error> {
        let values = analysis.context.placeholder_args(self.def(analysis)?);
        Ok(Arguments { item: self, values: analysis.owner.wrap(values) })
    }
}

#[doc = since!("compare")]
impl Ty {
    /// The arguments of a struct, an enum or a union, with which its fields can be instantiated.
    pub fn arguments(self, analysis: &Analysis) -> Result<Option<Arguments>, Error> {
        let ir::TyKind::Adt(def, args) = analysis.context.db()[analysis.owner.resolve(self.0)?]
        else {
            return Ok(None);
        };
        Ok(Some(Arguments {
            item: Converter::new(analysis).item(def),
            values: analysis.owner.wrap(args),
        }))
    }
}

#[doc = since!("compare")]
impl Predicate {
    /// The projection of this trait predicate onto the trait's associated type `assoc_type`. Its own
    /// arguments are the last of `arguments`. `None` if the predicate is not about that trait.
    pub fn project(
        self,
        analysis: &Analysis,
        assoc_type: Item,
        arguments: Arguments,
    ) -> Result<Option<Ty>, Error> {
        let (def, values) = (assoc_type.def(analysis)?, analysis.owner.resolve(arguments.values)?);
        let projection = analysis.context.project(analysis.owner.resolve(self.0)?, def, values);
        Ok(projection.map(|ty| Converter::new(analysis).ty(ty)))
    }
}

/// A [`Ty`], a [`Predicate`], an [`Environment`] or [`Arguments`].
pub trait Term: Sealed {
    /// Replaces the generic parameters of an item, from which this term must come, with `arguments`.
    fn instantiate(self, analysis: &Analysis, arguments: Arguments) -> Result<Self, Error> {
        let (def, values) =
            (arguments.item.def(analysis)?, analysis.owner.resolve(arguments.values)?);
        transform(self, analysis, |term| Ok(analysis.context.instantiate_term(term, def, values)))
    }

    /// Replaces each struct, enum, union, trait and associated type with its `counterpart`. That of
    /// a type may be a type alias. An item stays if `counterpart` returns `None`, or an item that
    /// does not take the same arguments followed by parameters with defaults.
    fn map_items(
        self,
        analysis: &Analysis,
        mut counterpart: impl FnMut(Item) -> Result<Option<Item>, Error>,
    ) -> Result<Self, Error> {
        let mut failure = Ok(());
        let mut map = |def| {
            let found = counterpart(Converter::new(analysis).item(def));
            let found = found.and_then(|item| item.map(|it| it.def(analysis)).transpose());
            found.map_err(|error| failure = Err(error)).ok()?
        };
        let mapped =
            transform(self, analysis, |term| Ok(analysis.context.map_items(term, &mut map)));
        failure.and(mapped)
    }

    /// Replaces each type for which `replacement` returns `Some`, outermost first.
    fn replace_types(
        self,
        analysis: &Analysis,
        mut replacement: impl FnMut(Ty) -> Result<Option<Ty>, Error>,
    ) -> Result<Self, Error> {
        let mut failure = Ok(());
        let replace = |ty| {
            let found = replacement(Converter::new(analysis).ty(ty));
            let found = found.and_then(|ty| ty.map(|it| analysis.owner.resolve(it.0)).transpose());
            found.map_err(|error| failure = Err(error)).ok()?
        };
        let replaced =
            transform(self, analysis, |it| Ok(analysis.context.replace_types(it, replace)));
        failure.and(replaced)
    }

    /// Replaces each inference variable with its value in `solution`, if it has one.
    fn resolve(self, analysis: &Analysis, solution: &Solution) -> Result<Self, Error> {
        let values = analysis.owner.resolve(solution.values)?;
        transform(self, analysis, |term| Ok(analysis.context.resolve_term(term, values)))
    }
}

fn transform<T: Sealed>(
    term: T,
    analysis: &Analysis,
    apply: impl FnOnce(AnyTerm) -> Result<AnyTerm, Error>,
) -> Result<T, Error> {
    Ok(term.with_raw(analysis, Raw(apply(term.to_raw(analysis)?.0)?)))
}

mod sealed {
    use crate::{Analysis, Error};

    pub struct Raw(pub(super) solver_core::AnyTerm);

    pub trait Sealed: Copy {
        fn to_raw(self, analysis: &Analysis) -> Result<Raw, Error>;
        /// `raw` has the variant that `to_raw` returns.
        fn with_raw(self, analysis: &Analysis, raw: Raw) -> Self;
    }
}

impl Term for Ty {}
impl Term for Predicate {}
impl Term for Environment {}
impl Term for Arguments {}

impl Sealed for Ty {
    fn to_raw(self, analysis: &Analysis) -> Result<Raw, Error> {
        Ok(Raw(AnyTerm::Ty(analysis.owner.resolve(self.0)?)))
    }

    fn with_raw(self, analysis: &Analysis, raw: Raw) -> Self {
        let AnyTerm::Ty(ty) = raw.0 else { return self };
        Self(analysis.owner.wrap(ty))
    }
}

impl Sealed for Predicate {
    fn to_raw(self, analysis: &Analysis) -> Result<Raw, Error> {
        Ok(Raw(AnyTerm::Predicates(analysis.context.db().list(&[analysis.owner.resolve(self.0)?]))))
    }

    fn with_raw(self, analysis: &Analysis, raw: Raw) -> Self {
        let AnyTerm::Predicates(list) = raw.0 else { return self };
        Self(analysis.owner.wrap(analysis.context.db()[list][0]))
    }
}

impl Sealed for Environment {
    fn to_raw(self, analysis: &Analysis) -> Result<Raw, Error> {
        Ok(Raw(AnyTerm::Predicates(analysis.owner.resolve(self.0)?)))
    }

    fn with_raw(self, analysis: &Analysis, raw: Raw) -> Self {
        let AnyTerm::Predicates(list) = raw.0 else { return self };
        Self(analysis.owner.wrap(list))
    }
}

impl Sealed for Arguments {
    fn to_raw(self, analysis: &Analysis) -> Result<Raw, Error> {
        Ok(Raw(AnyTerm::Args(analysis.owner.resolve(self.values)?)))
    }

    fn with_raw(self, analysis: &Analysis, raw: Raw) -> Self {
        let AnyTerm::Args(values) = raw.0 else { return self };
        Self { values: analysis.owner.wrap(values), ..self }
    }
}
