//! Predicates: the contents of where-clauses and goals.

use serde::Serialize;
use solver_core::ir;

use crate::convert::Converter;
use crate::handle::Handle;
use crate::{Analysis, Environment, Error, GenericArg, Goal, Item, Lifetime, Opaque, Ty};

/// One bound on one type or lifetime. It is a binder: see [`Lifetime::Bound`].
///
/// ```
/// use stable_api::{Analysis, PredicateKind};
///
/// let analysis = Analysis::std()?;
/// let predicates = analysis.parse_goal("u8: Into<u16>")?.predicates(&analysis)?;
/// let PredicateKind::Trait { item, args, .. } = predicates[0].kind(&analysis)? else { panic!() };
/// assert_eq!((item, args.len()), (analysis.item("Into")?, 2));
/// assert_eq!(predicates[0].display(&analysis)?, "u8: std::convert::Into<u16>");
/// # Ok::<(), stable_api::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize)]
pub struct Predicate(pub(crate) Handle<ir::Predicate>);

/// The contents of a [`Predicate`].
#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PredicateKind {
    /// `T: Trait<A>`
    #[non_exhaustive]
    Trait {
        /// The trait.
        item: Item,
        /// `T`, then the trait's other arguments.
        args: Vec<GenericArg>,
    },
    /// The `Name = V` of `T: Trait<Name = V>`.
    #[non_exhaustive]
    AssocType {
        /// The associated type, in the trait.
        item: Item,
        /// `T`, the trait's other arguments, then those of the associated type.
        args: Vec<GenericArg>,
        /// `V`
        value: Ty,
    },
    /// `T: 'a` or `'b: 'a`
    #[non_exhaustive]
    Outlives {
        /// `T` or `'b`
        long: GenericArg,
        /// `'a`
        short: Lifetime,
    },
    /// A predicate that this version of the API has no variant for.
    Other(Opaque),
}

impl Predicate {
    /// The contents of the predicate.
    pub fn kind(self, analysis: &Analysis) -> Result<PredicateKind, Error> {
        Ok(Converter::new(analysis).predicate_kind(analysis.owner.resolve(self.0)?))
    }

    /// Formats it as a where-clause. See [`Analysis::display_clauses`] for several predicates.
    pub fn display(self, analysis: &Analysis) -> Result<String, Error> {
        Ok(analysis.display_clauses(&[self])?.concat())
    }

    pub(crate) fn resolve_all(
        predicates: &[Self],
        analysis: &Analysis,
    ) -> Result<Vec<ir::Predicate>, Error> {
        predicates.iter().map(|predicate| analysis.owner.resolve(predicate.0)).collect()
    }
}

impl Goal {
    /// The predicates to prove.
    pub fn predicates(self, analysis: &Analysis) -> Result<Vec<Predicate>, Error> {
        Environment(analysis.owner.wrap(analysis.owner.resolve(self.0)?.predicates))
            .predicates(analysis)
    }

    /// The assumptions.
    pub fn environment(self, analysis: &Analysis) -> Result<Environment, Error> {
        Ok(Environment(analysis.owner.wrap(analysis.owner.resolve(self.0)?.assumptions)))
    }
}

impl Environment {
    /// Its where-clauses, without elaboration.
    pub fn predicates(self, analysis: &Analysis) -> Result<Vec<Predicate>, Error> {
        let predicates = &analysis.context.db()[analysis.owner.resolve(self.0)?];
        Ok(Converter::new(analysis).predicates(predicates.iter().copied()))
    }
}

impl Analysis {
    /// `predicates` as where-clauses, one for each type or lifetime that they bound.
    ///
    /// ```
    /// let analysis = stable_api::Analysis::std()?;
    /// let goal = analysis.parse_goal("for<I> I: Iterator<Item = u8> + 'static")?;
    /// let clauses = analysis.display_clauses(&goal.predicates(&analysis)?)?;
    /// assert_eq!(clauses, ["I: std::iter::Iterator<Item = u8> + 'static"]);
    /// # Ok::<(), stable_api::Error>(())
    /// ```
    pub fn display_clauses(&self, predicates: &[Predicate]) -> Result<Vec<String>, Error> {
        Ok(self.context.print_clauses(&Predicate::resolve_all(predicates, self)?))
    }
}
