//! An inference problem that a tool builds step by step, and the properties of types that a
//! comparison of two APIs needs.

use core_ir::{
    DefId, GenericArg, GenericArgs, List, Param, Predicate, PredicateKind, Region, RegionKind, Ty,
    TyKind, TypeFlags, TypeFoldable,
};
use core_solve::{Answer, Constraint, Query, Variance, as_var, outlives_components};

use crate::{AnyTerm, Context, TermError, TermErrorKind};

/// The index of the first parameter that a problem declares. It exceeds those of items, and those
/// that stand for the `_`s of a goal.
const FIRST_PLACEHOLDER_INDEX: u32 = 1 << 24;

/// The assumptions, placeholders and inference variables of a problem.
#[derive(Clone, Debug, Default)]
pub struct InferenceProblem {
    pub assumptions: Vec<Predicate>,
    infer_vars: Vec<GenericArg>,
    placeholder_count: u32,
}

impl InferenceProblem {
    /// A new inference variable of the kind of `template`.
    pub fn add_infer_var(&mut self, context: &Context, template: GenericArg) -> GenericArg {
        let infer_var = context.infer_var_of_kind(template, self.infer_vars.len() as u32);
        self.infer_vars.push(infer_var);
        infer_var
    }

    pub fn add_infer_vars_for(&mut self, context: &Context, def: DefId) -> GenericArgs {
        let (db, params) = (&context.db, context.all_parameters(def));
        db.list_from(params.iter().map(|param| self.add_infer_var(context, param.to_arg(db, 0))))
    }

    pub fn add_placeholder_ty(&mut self, context: &Context, name: &str) -> Ty {
        context.db.ty(TyKind::Param(self.add_param(context, name)))
    }

    /// Assumes the outlives bounds that hold if `ty` is well-formed.
    pub fn assume_well_formed(&mut self, context: &Context, ty: Ty) {
        let implied = context.with_solver(ty, |it| it.compute_implied_bounds(&context.db, ty));
        self.assumptions.extend(implied);
    }

    /// The predicate that `ty` outlives a new region, which everything that `allowed` captures is
    /// assumed to outlive.
    pub fn add_capture_bound(&mut self, context: &Context, ty: Ty, allowed: Ty) -> Predicate {
        let db = &context.db;
        let region = db.region(RegionKind::Param(self.add_param(context, "'captured")));
        let outlives = |long: GenericArg, short: Region| match (long.as_ty(), long.as_region()) {
            (Some(ty), _) => Some(db.predicate(PredicateKind::TypeOutlives(ty, short))),
            (_, long) => Some(db.predicate(PredicateKind::RegionOutlives(long?, short))),
        };
        let captured = match db[allowed] {
            TyKind::Alias(alias) | TyKind::Rigid(alias) => outlives_components(db, alias.args),
            _ => outlives_components(db, allowed),
        };
        self.assumptions.extend(captured.into_iter().filter_map(|long| outlives(long, region)));
        db.predicate(PredicateKind::TypeOutlives(ty, region))
    }

    /// Returns `value` with no rigid alias, or an error if it has an escaping region or a variable
    /// that this problem has not declared.
    pub fn validate_term<T: TypeFoldable>(
        &self,
        context: &Context,
        value: T,
    ) -> Result<T, TermError> {
        let db = &context.db;
        context.expect_no_escaping_regions(value)?;
        let is_foreign = |arg| as_var(db, arg).is_some() && !self.infer_vars.contains(&arg);
        if db.any(value, TypeFlags::INFER, is_foreign) {
            let message = "a type contains a variable of another inference problem".to_owned();
            return Err(TermError { kind: TermErrorKind::Incomplete, message });
        }
        Ok(db.unnormalize(value))
    }

    /// The answer, and the reason if it is undecided.
    pub fn solve(&self, context: &Context, constraints: &[Constraint]) -> (Answer, Option<String>) {
        let (db, Self { assumptions, infer_vars, .. }) = (&context.db, self);
        let query = Query { assumptions, goals: &[], infer_vars };
        let answer = context
            .with_solver(db.list(assumptions), |it| it.solve_constraints(db, &query, constraints));
        let goal = crate::Goal::new(List::EMPTY, List::EMPTY);
        let reason = context.describe_maybe_cause(answer.verdict, goal);
        (answer, reason)
    }

    fn add_param(&mut self, context: &Context, name: &str) -> Param {
        self.placeholder_count += 1;
        let index = FIRST_PLACEHOLDER_INDEX + self.placeholder_count;
        Param { index, name: context.db.symbol(name) }
    }
}

impl Context {
    /// Replaces each inference variable in `term` with its entry in `values`.
    pub fn resolve_term(&self, term: AnyTerm, values: GenericArgs) -> AnyTerm {
        let db = &self.db;
        db.replace(term, TypeFlags::INFER, |arg, _| {
            db[values].get(as_var(db, arg)?.index()).copied().filter(|it| it.has_same_kind(arg))
        })
    }

    /// The variance of each parameter of the ADT `def`. Empty for any other item.
    pub fn variances(&self, def: DefId) -> Vec<Variance> {
        let compute = |_| self.with_solver(def, |it| it.known_variances(&self.db, def).to_vec());
        self.db[def].as_adt().map(compute).unwrap_or_default()
    }

    pub fn params_accessed_by_drop(&self, def: DefId) -> Option<Vec<bool>> {
        self.db[def].as_adt()?;
        self.with_solver(def, |solver| solver.find_params_accessed_by_drop(&self.db, def))
    }
}
