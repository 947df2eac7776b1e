//! Inference problems: subtyping constraints and predicates over shared variables.

use solver_core::{self as core, InferenceProblem, ir};

use super::Arguments;
use crate::convert::tools::build_error;
use crate::convert::{self, Converter};
use crate::handle::Handle;
use crate::{Analysis, Environment, Error, Item, Predicate, Ty, Verdict};

/// A set of assumptions and inference variables, under which constraints are solved. A term that has
/// its variables is meaningful only to it and its clones.
#[derive(Clone, Debug)]
pub struct Inference<'a> {
    analysis: &'a Analysis,
    problem: InferenceProblem,
}

/// A requirement for [`Inference::solve`]. Types are normalized first.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub enum Constraint {
    /// The first type is a subtype of the second. An inference variable becomes equal to the other
    /// side.
    Subtype(Ty, Ty),
    /// The types are equal, including their lifetimes.
    Equal(Ty, Ty),
    /// The predicate holds.
    Holds(Predicate),
}

/// The result of [`Inference::solve`]. [`Term::resolve`](super::Term::resolve) applies the values of
/// the variables, which after a `No` are those that the constraints before the failure gave them.
#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Solution {
    /// Whether some values of the variables satisfy all the constraints.
    pub verdict: Verdict,
    /// Why the verdict is neither `Yes` nor `No`.
    pub reason: Option<String>,
    pub(super) values: Handle<ir::GenericArgs>,
}

#[doc = since!("compare")]
impl Analysis {
    /// Starts an inference problem that assumes `environment`.
    pub fn inference(&self, environment: Environment) -> Result<Inference<'_>, Error> {
        let mut problem = InferenceProblem::default();
        problem.assumptions.extend(&self.context.db()[self.owner.resolve(environment.0)?]);
        Ok(Inference { analysis: self, problem })
    }
}

impl Inference<'_> {
    /// A new variable for each generic parameter in scope in `item`.
    pub fn fresh_arguments(&mut self, item: Item) -> Result<Arguments, Error> {
        let analysis = self.analysis;
        let values = self.problem.add_infer_vars_for(&analysis.context, item.def(analysis)?);
        Ok(Arguments { item, values: analysis.owner.wrap(values) })
    }

    /// A new type variable.
    pub fn fresh_ty(&mut self) -> Ty {
        let variable = self.problem.add_infer_var(&self.analysis.context, ir::Ty::UNIT.into());
        Converter::new(self.analysis).ty(variable.expect_ty())
    }

    /// A new type parameter that displays as `name`. Nothing is assumed of it, not even `Sized`.
    pub fn placeholder_ty(&mut self, name: &str) -> Ty {
        let ty = self.problem.add_placeholder_ty(&self.analysis.context, name);
        Converter::new(self.analysis).ty(ty)
    }

    /// Adds an assumption.
    ///
    /// # Errors
    ///
    /// [`Error::Build`] if it has a type variable.
    pub fn assume(&mut self, predicate: Predicate) -> Result<(), Error> {
        let predicate = self.analysis.owner.resolve(predicate.0)?;
        let predicate = self.analysis.context.validate_term(predicate).map_err(build_error)?;
        self.problem.assumptions.push(predicate);
        Ok(())
    }

    /// Assumes the outlives bounds that `ty` implies, as it would in a signature.
    pub fn assume_well_formed(&mut self, ty: Ty) -> Result<(), Error> {
        let ty = self.analysis.terms().validate_ty(ty)?;
        self.problem.assume_well_formed(&self.analysis.context, ty);
        Ok(())
    }

    /// The constraint that `ty` captures no more than the `impl Trait` type `allowed`: it outlives
    /// each lifetime that all arguments of `allowed` outlive.
    pub fn limit_captures(&mut self, ty: Ty, allowed: Ty) -> Result<Constraint, Error> {
        let (ty, allowed) = (self.resolve_ty(ty)?, self.analysis.terms().validate_ty(allowed)?);
        let bound = self.problem.add_capture_bound(&self.analysis.context, ty, allowed);
        Ok(Constraint::Holds(Converter::new(self.analysis).predicate(bound)))
    }

    /// Solves `constraints` in order. No call affects another.
    ///
    /// # Errors
    ///
    /// [`Error::Build`] if a type has a bound lifetime that escapes its binder, or a variable of
    /// another problem.
    pub fn solve(&self, constraints: &[Constraint]) -> Result<Solution, Error> {
        let Self { analysis, problem } = self;
        let convert = |constraint: &Constraint| {
            Ok(match *constraint {
                Constraint::Subtype(a, b) => {
                    core::Constraint::Subtype(self.resolve_ty(a)?, self.resolve_ty(b)?)
                }
                Constraint::Equal(a, b) => {
                    core::Constraint::Equal(self.resolve_ty(a)?, self.resolve_ty(b)?)
                }
                Constraint::Holds(predicate) => {
                    let predicate = analysis.owner.resolve(predicate.0)?;
                    let predicate = problem.validate_term(&analysis.context, predicate);
                    core::Constraint::Holds(predicate.map_err(build_error)?)
                }
            })
        };
        let constraints = constraints.iter().map(convert).collect::<Result<Vec<_>, Error>>()?;
        let (answer, reason) = problem.solve(&analysis.context, &constraints);
        let values = analysis.owner.wrap(analysis.context.db().list(&answer.values));
        Ok(Solution { verdict: convert::verdict(answer.verdict), reason, values })
    }

    fn resolve_ty(&self, ty: Ty) -> Result<ir::Ty, Error> {
        let ty = self.analysis.owner.resolve(ty.0)?;
        self.problem.validate_term(&self.analysis.context, ty).map_err(build_error)
    }
}
