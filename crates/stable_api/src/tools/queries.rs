//! Queries that take handles instead of text.

use crate::convert::{self, Converter, tools::build_error};
use crate::{
    Analysis, Answer, Environment, Error, GenericArg, Goal, Item, Predicate, Source, Ty, Verdict,
};

impl Analysis {
    /// The goal that all of `predicates` hold in `environment`. See [`Terms`](crate::Terms).
    ///
    /// # Errors
    ///
    /// [`Error::Build`] if a type in it has a `_`, or is ill-formed in `environment`.
    pub fn goal(&self, predicates: &[Predicate], environment: Environment) -> Result<Goal, Error> {
        let goal = self.unchecked_goal(predicates, environment)?;
        self.context.check_goal(goal).map_err(build_error)?;
        Ok(Goal(self.owner.wrap(goal)))
    }

    /// Extends `environment` with the assumptions `predicates`.
    ///
    /// ```
    /// let analysis = stable_api::Analysis::std()?;
    /// let (option, copy) = (analysis.item("Option")?, analysis.item("Copy")?);
    /// let (ty, terms) = (option.ty(&analysis)?.unwrap(), analysis.terms_in(option)?);
    /// let plain = option.environment(&analysis)?;
    /// let richer = analysis.assume(&[terms.implements(terms.param("T")?, copy, &[])?], plain)?;
    /// assert!(!analysis.implements(ty, copy, &[], plain)?.holds());
    /// assert!(analysis.implements(ty, copy, &[], richer)?.holds());
    /// # Ok::<(), stable_api::Error>(())
    /// ```
    pub fn assume(
        &self,
        predicates: &[Predicate],
        environment: Environment,
    ) -> Result<Environment, Error> {
        let (db, goal) = (self.context.db(), self.unchecked_goal(predicates, environment)?);
        let all = [&db[goal.assumptions], &db[goal.predicates]].concat();
        Ok(Environment(self.owner.wrap(db.list(&all))))
    }

    /// Whether `ty: Trait<args>` holds in `environment`.
    ///
    /// ```
    /// let analysis = stable_api::Analysis::std()?;
    /// let (terms, from) = (analysis.terms(), analysis.item("From")?);
    /// let (small, large) = (terms.primitive("u8")?, terms.primitive("u32")?);
    /// let nothing = analysis.empty_environment();
    /// assert!(analysis.implements(large, from, &[small.into()], nothing)?.holds());
    /// assert!(!analysis.implements(small, from, &[large.into()], nothing)?.holds());
    /// # Ok::<(), stable_api::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`Terms::implements`](crate::Terms::implements) and [`goal`](Self::goal).
    pub fn implements(
        &self,
        ty: Ty,
        trait_item: Item,
        args: &[GenericArg],
        environment: Environment,
    ) -> Result<Answer, Error> {
        self.prove(self.goal(&[self.terms().implements(ty, trait_item, args)?], environment)?)
    }

    /// Whether `a` and `b` are equal after normalization in `environment`, including lifetimes.
    ///
    /// ```
    /// use stable_api::{Analysis, Verdict};
    ///
    /// let analysis = Analysis::std()?;
    /// let a = analysis.parse_type("<u8 as std::ops::Not>::Output")?.ty;
    /// let b = analysis.parse_type("u8")?.ty;
    /// assert_eq!(analysis.types_equal(a, b, analysis.empty_environment())?, Verdict::Yes);
    /// # Ok::<(), stable_api::Error>(())
    /// ```
    pub fn types_equal(&self, a: Ty, b: Ty, environment: Environment) -> Result<Verdict, Error> {
        let (a, b) = (self.terms().validate_ty(a)?, self.terms().validate_ty(b)?);
        Ok(convert::verdict(self.context.are_equal(a, b, self.owner.resolve(environment.0)?)))
    }

    /// Whether `premises` imply all of `conclusions`. A conclusion about a type that the premises
    /// leave ill-formed does not follow.
    ///
    /// ```
    /// use stable_api::{Analysis, Verdict};
    ///
    /// let analysis = Analysis::std()?;
    /// let bounds = |text| analysis.parse_goal(text)?.predicates(&analysis);
    /// let (ord, eq) = (bounds("for<T> T: Ord")?, bounds("for<T> T: Eq")?);
    /// assert_eq!(analysis.implies(&ord, &eq)?, Verdict::Yes);
    /// assert_eq!(analysis.implies(&eq, &ord)?, Verdict::No);
    /// # Ok::<(), stable_api::Error>(())
    /// ```
    ///
    /// A generic parameter is identified by its name and its index, so bounds from two items or
    /// goals can be compared if both match.
    pub fn implies(
        &self,
        premises: &[Predicate],
        conclusions: &[Predicate],
    ) -> Result<Verdict, Error> {
        let environment = self.assume(premises, self.empty_environment())?;
        let goal = self.unchecked_goal(conclusions, environment)?;
        Ok(match convert::verdict(self.context.prove(goal).verdict) {
            Verdict::Yes if self.context.check_goal(goal).is_err() => Verdict::No,
            verdict => verdict,
        })
    }

    /// The candidate that proves each trait bound of `goal`, in source order. Empty unless `goal`
    /// holds.
    ///
    /// ```
    /// use stable_api::{Analysis, Source};
    ///
    /// let analysis = Analysis::std()?;
    /// let sources = analysis.sources(analysis.parse_goal("u8: Into<u16> + Send")?)?;
    /// let [Source::Impl(into), Source::AutoImpl] = sources[..] else { panic!() };
    /// assert!(into.display(&analysis)?.starts_with("impl<T, U> std::convert::Into<U> for T"));
    /// # Ok::<(), stable_api::Error>(())
    /// ```
    pub fn sources(&self, goal: Goal) -> Result<Vec<Source>, Error> {
        let sources = self.context.candidate_sources(self.owner.resolve(goal.0)?);
        Ok(sources.into_iter().map(|source| Converter::new(self).source(source)).collect())
    }

    fn unchecked_goal(
        &self,
        predicates: &[Predicate],
        environment: Environment,
    ) -> Result<solver_core::Goal, Error> {
        let db = self.context.db();
        let predicates = db.list(&Predicate::resolve_all(predicates, self)?);
        let predicates = self.context.validate_term(predicates).map_err(build_error)?;
        Ok(solver_core::Goal::new(self.owner.resolve(environment.0)?, predicates))
    }
}
