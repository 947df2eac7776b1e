//! Proves the goals of an item, including their region constraints, and reports those that fail.

use core_ir::{
    Db, DefId, Diagnostic, GenericArg, GenericArgs, LangItem, Predicate, PredicateKind, Region,
    Span, TraitRef, Ty, TypeFlags, TypeFoldable,
};
use core_solve::{
    Certainty, FulfillmentCtxt, FulfillmentErrorKind, InferCtxt, ParamEnv, Solver, UnifyError,
};

use super::{
    CheckResult, ErrorReported, WfCheckingCtxt, liberated_fn_sig, references_unknown_type,
};
use crate::error_reporting::{overflow_error, param_outlives_error_code, unsatisfied_goal_error};
use crate::suggestions::{add_goal_suggestion, suggest_outlives_bound};
use core_solve::InferredOutlives;

/// The assumptions under which goals are proved.
#[derive(Clone, Copy)]
pub(super) struct Assumptions {
    pub(super) env: ParamEnv,
    pub(super) implied_bounds: ImpliedBounds,
}

/// The source of the implied outlives bounds. Few goals need them, so they are computed lazily.
#[derive(Clone, Copy)]
pub(super) enum ImpliedBounds {
    /// Region constraints are left to the borrow checker, or are checked elsewhere.
    Unchecked,
    /// The implied bounds of this item's header or signature.
    FromItem(DefId),
    /// The bounds that hold if these types are well-formed.
    FromTypes(GenericArgs),
    Computed(ParamEnv),
}

/// Why a goal does not hold.
#[derive(Clone, Copy)]
pub(super) enum FulfillmentError {
    NoSolution,
    Maybe(Certainty),
    /// It would hold if the type or region outlived the region.
    Outlives(GenericArg, Region),
}

impl Assumptions {
    pub(super) fn for_item(db: &Db, solver: &mut Solver, def: DefId) -> Self {
        Self { env: solver.param_env_of(db, def), implied_bounds: ImpliedBounds::FromItem(def) }
    }

    /// The `ParamEnv` with the implied bounds added, or `None` if region constraints are not
    /// checked.
    pub(super) fn with_implied_bounds(
        &mut self,
        db: &Db,
        solver: &mut Solver,
        inferred: &mut InferredOutlives,
    ) -> Option<ParamEnv> {
        let wf_types = match self.implied_bounds {
            ImpliedBounds::Unchecked => return None,
            ImpliedBounds::Computed(env) => return Some(env),
            ImpliedBounds::FromItem(def) => assumed_wf_types(db, def),
            ImpliedBounds::FromTypes(types) => types,
        };
        let mut clauses = self.env.clauses(db).to_vec();
        for &declared in &db[wf_types] {
            let normalized = solver.normalize_fully(db, self.env, declared);
            inferred.collect_implied_bounds(db, (declared, normalized), &mut clauses);
        }
        let env = solver.param_env(db, &clauses);
        self.implied_bounds = ImpliedBounds::Computed(env);
        Some(env)
    }
}

/// The types that every user of `def` has proved to be well-formed.
pub fn assumed_wf_types(db: &Db, def: DefId) -> GenericArgs {
    let mut types = Vec::new();
    for scope in db.generic_scopes(def) {
        let item = &db[scope];
        if let Some(trait_ref) = item.as_impl().and_then(|impl_data| impl_data.trait_ref) {
            types.extend(&db[trait_ref.args]);
        } else if let Some(signature) = liberated_fn_sig(db, scope) {
            types.extend(&db[GenericArgs::from(signature.inputs_and_output)]);
        } else if item.as_impl().is_some() || item.as_adt().is_some() {
            types.extend(db.type_of(scope).map(GenericArg::from));
        }
    }
    db.list(&types)
}

impl WfCheckingCtxt<'_> {
    /// Runs `rule` under the assumptions of `scope`.
    pub(super) fn with_assumptions<T>(
        &mut self,
        scope: Assumptions,
        check: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let previous = std::mem::replace(&mut self.assumptions, scope);
        let result = check(self);
        self.assumptions = previous;
        result
    }

    pub(super) fn with_regions_ignored<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
        self.with_assumptions(
            Assumptions { implied_bounds: ImpliedBounds::Unchecked, ..self.assumptions },
            check,
        )
    }

    /// Proves the goals that `register` adds to a new inference table, and their region
    /// constraints.
    pub(super) fn solve_goals<T: TypeFoldable>(
        &mut self,
        register: impl FnOnce(&mut InferCtxt<'_>) -> Result<T, UnifyError>,
    ) -> Result<T, FulfillmentError> {
        let Self { db, solver, inferred_outlives, assumptions: scope, .. } = self;
        solver.with_infer_ctxt(db, scope.env, 0, |infer| {
            let value = register(infer).map_err(|_| FulfillmentError::NoSolution)?;
            match infer
                .evaluate_all([])
                .map_err(|_| FulfillmentError::NoSolution)?
                .and(infer.table.certainty)
            {
                Certainty::Yes => {}
                maybe_cause => return Err(FulfillmentError::Maybe(maybe_cause)),
            }
            if infer.table.find_unmet_outlives(db, scope.env).is_some()
                && let Some(env) = scope.with_implied_bounds(db, infer.solver, inferred_outlives)
                && let Some((long, short)) = infer.table.find_unmet_outlives(db, env)
                && !references_unknown_type(db, db.list(env.clauses(db)))
            {
                return Err(FulfillmentError::Outlives(long, short));
            }
            let value = infer.table.resolve_equal_regions(db, value);
            let erase = |arg: GenericArg, _| arg.as_region().map(|_| Region::ERASED.into());
            Ok(db.replace(value, TypeFlags::REGION_INFER, erase))
        })
    }

    pub(super) fn prove_goal(&mut self, goal: Predicate) -> Result<(), FulfillmentError> {
        // Not a fast path: the solver finds an assumption ambiguous if another one also matches.
        if self.assumptions.env.clauses(self.db).contains(&goal) {
            return Ok(());
        }
        self.solve_goals(|infer| Ok(register_goal(infer, goal))).map(drop)
    }

    pub(super) fn require_goal(&mut self, goal: Predicate, span: Span) {
        if let Err(error) = self.prove_goal(goal) {
            self.report_fulfillment_error(goal, error, span);
        }
    }

    /// Requires `goal`. If it definitely fails, reports `build_error()` with the root cause as a
    /// note.
    pub(super) fn require_goal_or_else(
        &mut self,
        goal: Predicate,
        span: Span,
        build_error: impl FnOnce() -> Diagnostic,
    ) -> CheckResult {
        self.prove_goal(goal).map_err(|error| match error {
            FulfillmentError::Maybe(_) => self.report_fulfillment_error(goal, error, span),
            FulfillmentError::NoSolution | FulfillmentError::Outlives(..) => {
                match self.build_fulfillment_diagnostic(goal, error, span) {
                    Some(reason) => self.report(build_error().with_note(reason.message, None)),
                    None => self.report(build_error()),
                }
            }
        })
    }

    /// The goal `ty: Trait`, for the lang item trait `lang`.
    pub(super) fn lang_trait_goal(&self, lang: LangItem, ty: Ty) -> Option<Predicate> {
        Some(TraitRef::new(self.db, self.db.lang_item(lang)?, &[ty]).predicate(self.db))
    }

    pub(super) fn require_lang_trait(&mut self, lang: LangItem, ty: Ty, span: Span) {
        if let Some(goal) = self.lang_trait_goal(lang, ty) {
            self.require_goal(goal, span);
        }
    }

    /// Whether `ty` definitely does not implement the lang item trait `lang`.
    pub(super) fn is_unimplemented(&mut self, lang: LangItem, ty: Ty) -> bool {
        self.lang_trait_goal(lang, ty)
            .is_some_and(|goal| matches!(self.prove_goal(goal), Err(FulfillmentError::NoSolution)))
    }

    /// Normalizes `ty`, and reports an error if the trait goal of one of its aliases fails.
    pub(super) fn normalize_ty(&mut self, ty: Ty, span: Span) -> CheckResult<Ty> {
        if !ty.has_flags(self.db, TypeFlags::ALIAS) {
            return Ok(ty);
        }
        let normalized = self.solve_goals(|infer| Ok(infer.normalize(ty)));
        normalized.map_err(|error| self.report_normalization_error(ty, error, span))
    }

    pub(super) fn report_normalization_error(
        &mut self,
        ty: Ty,
        error: FulfillmentError,
        span: Span,
    ) -> ErrorReported {
        // This goal can only fail through the aliases in it.
        let goal = self.db.predicate(PredicateKind::TypeOutlives(ty, Region::ERASED));
        self.report_fulfillment_error(goal, error, span)
    }

    pub(super) fn report_fulfillment_error(
        &mut self,
        goal: Predicate,
        error: FulfillmentError,
        span: Span,
    ) -> ErrorReported {
        self.build_fulfillment_diagnostic(goal, error, span).map_or(ErrorReported, |error| {
            self.report(add_goal_suggestion(self.db, self.def, error))
        })
    }

    /// The diagnostic for an unsatisfied `goal`, or `None` if it would be a follow-on error.
    fn build_fulfillment_diagnostic(
        &mut self,
        goal: Predicate,
        error: FulfillmentError,
        span: Span,
    ) -> Option<Diagnostic> {
        let (db, env) = (self.db, self.assumptions.env);
        if let FulfillmentError::Outlives(long, short) = error {
            let is_assumed = goal
                .def_id(db)
                .is_some_and(|def| self.solver.clauses_about(db, env, def).next().is_some());
            let error = outlives_error(db, goal, is_assumed, (long, short), span);
            return Some(error.with_suggestions(suggest_outlives_bound(db, self.def, long, short)));
        }
        if references_unknown_type(db, (goal, db.list(env.clauses(db)))) {
            return None;
        }
        let krate = self.def.krate();
        // Solves again to find out which of the nested normalization goals fails.
        self.solver.with_infer_ctxt(db, env, 0, |infer| {
            let mut goals = FulfillmentCtxt::new(infer);
            goals.register_obligation(infer, goal, ());
            let undecided = goals.finish(infer);
            if let Some(failure) = goals.errors.first() {
                return Some(unsatisfied_goal_error(
                    infer,
                    failure.obligation.goal,
                    failure.kind,
                    span,
                ));
            }
            let FulfillmentError::Maybe(maybe_cause) = error else {
                return Some(unsatisfied_goal_error(
                    infer,
                    goal,
                    FulfillmentErrorKind::NoSolution,
                    span,
                ));
            };
            let cause_obligation =
                undecided.iter().find(|(_, certainty)| *certainty == maybe_cause);
            let goal = cause_obligation.map_or(goal, |(obligation, _)| obligation.goal);
            match maybe_cause {
                Certainty::Overflow => Some(overflow_error(infer, goal, span)),
                Certainty::Error(_) => None,
                Certainty::Unknown(reason) => Some(Diagnostic::unchecked(&db[reason], span)),
                // Overlapping impls make goals ambiguous, and are reported separately.
                _ if !infer.solver.find_overlaps(db, krate).is_empty() => None,
                _ => {
                    let code = if goal.as_trait(db).is_some() { "E0283" } else { "E0284" };
                    let message = format!(
                        "type annotations needed: cannot satisfy `{}`",
                        db.print_short(goal)
                    );
                    Some(Diagnostic::new(code, message, span))
                }
            }
        })
    }
}

/// Normalizes `goal` and adds it to the pending goals of the inference table.
pub(super) fn register_goal(infer: &mut InferCtxt<'_>, goal: Predicate) -> Predicate {
    let goal = infer.normalize(goal);
    infer.table.goals.push(goal);
    goal
}

/// The error for a `goal` that requires `long: short`. `is_assumed` is whether a where-clause has
/// the trait of `goal`.
fn outlives_error(
    db: &Db,
    goal: Predicate,
    is_assumed: bool,
    (long, short): (GenericArg, Region),
    span: Span,
) -> Diagnostic {
    if long == Region::LEAKED.into() {
        let message =
            format!("`{}` holds for some lifetimes, but not for all", db.print_short(goal));
        return Diagnostic::new("E0308", message, span);
    }
    let is_generic = |ty: Ty| ty.has_flags(db, TypeFlags::TY_PARAM);
    let code = match (long.as_ty().filter(|&ty| is_generic(ty)), db[goal]) {
        (Some(_), _) => param_outlives_error_code(db, short),
        (None, PredicateKind::TypeOutlives(..)) => "E0477",
        (None, PredicateKind::RegionOutlives(..)) => "E0478",
        // rustc rejects a where-clause candidate that holds for only one lifetime.
        (None, kind)
            if kind.has_escaping_regions(db) && goal.self_ty(db).is_some_and(is_generic) =>
        {
            "E0277"
        }
        // No value of a lifetime parameter of the selected impl satisfies both regions.
        (None, kind)
            if !is_assumed && short != Region::STATIC && !kind.has_escaping_regions(db) =>
        {
            "E0803"
        }
        (None, _) => "E0308",
    };
    let (long, short) = (db.print_short(long), db.print_short(short));
    Diagnostic::new(code, format!("`{long}` may not outlive `{short}`"), span)
        .with_note(format!("add the bound `{long}: {short}`"), None)
}
