//! The conditions under which a goal holds, and the traits that a type implements.

use serde::Serialize;
use solver_core::ir;

use crate::convert::{self, Converter};
use crate::handle::Handle;
use crate::{
    Analysis, Environment, Error, GenericArg, Goal, Item, ParsedTy, Predicate, Ty, Verdict,
};

/// The result of [`Analysis::conditions`].
#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
#[non_exhaustive]
pub struct Conditions {
    /// The goal holds if any one of these is met.
    pub alternatives: Vec<Alternative>,
    /// If `None`, `alternatives` is exhaustive.
    pub doubt: Option<Doubt>,
}

/// One sufficient condition for a goal, in addition to its assumptions.
#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
#[non_exhaustive]
pub struct Alternative {
    /// Existentially quantified parameters that the other fields mention, such as the `U` of `T =
    /// Vec<U>`.
    pub fresh: Vec<GenericArg>,
    /// The parameters that must equal particular types or values.
    pub equalities: Vec<Equality>,
    /// The bounds that must hold. None is implied by the others, as `Clone` is by `Copy`.
    pub bounds: Vec<Predicate>,
}

/// `T = u8`, in an [`Alternative`].
#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
#[non_exhaustive]
pub struct Equality {
    /// `T`
    pub parameter: GenericArg,
    /// `u8`
    pub value: GenericArg,
}

/// Why a list of alternatives may be incomplete.
#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
#[non_exhaustive]
pub struct Doubt {
    /// Neither `Yes` nor `No`.
    pub verdict: Verdict,
    /// A one-line description of the cause.
    pub reason: String,
}

/// The result of [`Analysis::traits_of`].
#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
#[non_exhaustive]
pub struct Traits {
    /// One entry for each way in which a trait is implemented.
    pub implemented: Vec<Implementation>,
    /// The traits that may be implemented, or in more ways than are listed.
    pub undecided: Vec<(Item, Doubt)>,
}

/// One way in which a type implements a trait.
#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
#[non_exhaustive]
pub struct Implementation {
    /// The trait.
    pub item: Item,
    /// `Type: Trait<..>`, with the trait's arguments.
    pub predicate: Predicate,
    /// The condition under which `predicate` holds.
    pub condition: Alternative,
    /// The candidate that proves it.
    pub source: Source,
}

/// The candidate that proves a trait bound.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Source {
    /// This impl.
    Impl(Item),
    /// This assumption, which may be elaborated from another.
    WhereClause(Predicate),
    /// A bound declared on this associated type or `impl Trait`.
    AliasBound(Item),
    /// A bound of the trait object.
    Object,
    /// The trait is an auto trait, and all constituent types implement it.
    AutoImpl,
    /// A built-in impl, such as `Copy` for function pointers.
    BuiltIn,
}

/// The result of [`Analysis::parse_subject`].
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Subject {
    /// A type, for [`Analysis::traits_of`].
    Type(ParsedTy),
    /// A trait, for [`Analysis::impls_matching`].
    Trait(TraitPattern),
}

/// A trait with partially specified arguments, such as `From<u8>` or `From<Vec<_>>`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct TraitPattern(pub(crate) Handle<ir::TraitRef>);

impl Analysis {
    /// The conditions on the generic parameters of `goal` under which it holds.
    ///
    /// ```
    /// let analysis = stable_api::Analysis::std()?;
    /// let conditions = analysis.conditions(analysis.parse_goal("for<T> Arc<T>: Send")?)?;
    /// let [only] = &conditions.alternatives[..] else { panic!() };
    /// assert_eq!(only.display(&analysis)?, "T: std::marker::Send + std::marker::Sync");
    ///
    /// assert!(analysis.conditions(analysis.parse_goal("for<T> Rc<T>: Send")?)?.is_never());
    /// assert!(analysis.conditions(analysis.parse_goal("for<T> Rc<T>: Clone")?)?.is_always());
    /// # Ok::<(), stable_api::Error>(())
    /// ```
    ///
    /// The result is exact for the impls of the loaded crates. A bound that other crates commonly
    /// satisfy with their own impls, such as `u8: From<T>`, is returned unexpanded.
    pub fn conditions(&self, goal: Goal) -> Result<Conditions, Error> {
        let conditions = self.context.conditions(self.owner.resolve(goal.0)?);
        Ok(Converter::new(self).conditions(conditions.map_err(convert::query_error)?))
    }

    /// Like [`parse_goal`](Self::parse_goal), for use with [`conditions`](Self::conditions): the
    /// well-formedness requirements of the goal's types are added to the goal, unless they are
    /// assumed.
    ///
    /// ```
    /// let analysis = stable_api::Analysis::std()?;
    /// let text = "for<I> std::iter::Peekable<I>: Sized";
    /// assert!(analysis.parse_goal(text).is_err());
    /// let conditions = analysis.conditions(analysis.parse_open_goal(text)?)?;
    /// assert_eq!(conditions.alternatives[0].display(&analysis)?, "I: std::iter::Iterator");
    /// # Ok::<(), stable_api::Error>(())
    /// ```
    pub fn parse_open_goal(&self, text: &str) -> Result<Goal, Error> {
        let goal = self.context.parse_open_goal(text).map_err(convert::query_error)?;
        Ok(Goal(self.owner.wrap(goal)))
    }

    /// The traits that `ty` implements in `environment`, including auto traits and blanket impls,
    /// each with its arguments and conditions. A `_` in `ty` is treated as a generic parameter.
    ///
    /// This considers the traits of the local crates, and the stable traits that a goal can name
    /// without `#[doc(hidden)]` paths.
    ///
    /// ```
    /// let analysis = stable_api::Analysis::std()?;
    /// let parsed = analysis.parse_type("for<T> Option<T>")?;
    /// let traits = analysis.traits_of(parsed.ty, parsed.environment)?;
    /// let copy = analysis.item("Copy")?;
    /// let found = traits.implemented.iter().find(|it| it.item == copy).unwrap();
    /// assert_eq!(found.condition.display(&analysis)?, "T: std::marker::Copy");
    /// # Ok::<(), stable_api::Error>(())
    /// ```
    pub fn traits_of(&self, ty: Ty, environment: Environment) -> Result<Traits, Error> {
        let (ty, assumptions) = (self.owner.resolve(ty.0)?, self.owner.resolve(environment.0)?);
        self.context.expect_no_escaping_regions(ty).map_err(convert::tools::build_error)?;
        let traits = self.context.traits_of(ty, assumptions).map_err(convert::query_error)?;
        Ok(Converter::new(self).traits(traits))
    }

    /// Parses a type or a trait. For a path without generic arguments, each argument is `_`.
    ///
    /// ```
    /// use stable_api::{Analysis, Subject};
    ///
    /// let analysis = Analysis::std()?;
    /// assert!(matches!(analysis.parse_subject("Vec")?, Subject::Type(_)));
    /// let Subject::Trait(pattern) = analysis.parse_subject("AsRef<str>")? else { panic!() };
    /// let headers = analysis.impls_matching(pattern)?.into_iter().map(|it| it.display(&analysis));
    /// let headers = headers.collect::<Result<Vec<_>, _>>()?;
    /// assert!(headers.contains(&"impl std::convert::AsRef<str> for str".to_owned()));
    /// # Ok::<(), stable_api::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`parse_goal`](Self::parse_goal).
    pub fn parse_subject(&self, text: &str) -> Result<Subject, Error> {
        let parsed = self.context.parse_type_or_trait(text).map_err(convert::query_error)?;
        Ok(Converter::new(self).subject(parsed.0, parsed.1))
    }

    /// The positive and negative impls whose headers unify with `pattern`, ignoring their
    /// where-clauses. [`Item::impls`] returns all impls of a trait.
    pub fn impls_matching(&self, pattern: TraitPattern) -> Result<Vec<Item>, Error> {
        let impls = self.context.impls_matching(self.owner.resolve(pattern.0)?);
        Ok(Converter::new(self).items(impls.map_err(convert::query_error)?))
    }

    /// The reason why `trait_item` may have more impls than are listed: source that could not be
    /// analyzed.
    ///
    /// ```
    /// let analysis = stable_api::Analysis::builder().source("lib.rs", "trait A {} nope!();").load()?;
    /// assert!(analysis.missing_impls(analysis.item("A")?)?.is_some());
    /// # Ok::<(), stable_api::Error>(())
    /// ```
    pub fn missing_impls(&self, trait_item: Item) -> Result<Option<Doubt>, Error> {
        let doubt = self.context.missing_impls(trait_item.def(self)?);
        Ok(doubt.map(|doubt| Converter::new(self).doubt(doubt)))
    }
}

impl Conditions {
    /// Whether the goal holds under its assumptions alone.
    pub fn is_always(&self) -> bool {
        self.alternatives.iter().any(Alternative::is_unconditional)
    }

    /// Whether the goal definitely fails for all generic arguments.
    pub fn is_never(&self) -> bool {
        self.alternatives.is_empty() && self.doubt.is_none()
    }
}

impl Alternative {
    /// Whether it has no equalities and no bounds.
    pub fn is_unconditional(&self) -> bool {
        self.equalities.is_empty() && self.bounds.is_empty()
    }

    /// Its equalities and then its bounds, separated by commas. Empty if it is unconditional.
    pub fn display(&self, analysis: &Analysis) -> Result<String, Error> {
        let mut parts = Vec::new();
        for Equality { parameter, value } in &self.equalities {
            parts.push(format!("{} = {}", parameter.display(analysis)?, value.display(analysis)?));
        }
        parts.extend(analysis.display_clauses(&self.bounds)?);
        Ok(parts.join(", "))
    }
}

impl Implementation {
    /// The trait with its arguments, in the syntax of a bound.
    pub fn display_trait(&self, analysis: &Analysis) -> Result<String, Error> {
        let predicate = analysis.owner.resolve(self.predicate.0)?;
        Ok(match predicate.as_trait(analysis.context.db()) {
            Some(trait_ref) => analysis.context.print(trait_ref),
            None => analysis.context.print(predicate),
        })
    }
}

impl TraitPattern {
    /// The trait.
    pub fn item(self, analysis: &Analysis) -> Result<Item, Error> {
        Ok(Converter::new(analysis).item(analysis.owner.resolve(self.0)?.def))
    }
}
