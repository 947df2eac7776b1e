//! Queries that return more than a verdict: conditions, matching impls and candidate sources.

use core_explain::{Conditions, SolverExt};
use core_ir::{
    ConstKind, DefId, GenericArg, GenericArgKind, InferVarId, InferVarKind, List, Param, Predicate,
    PredicateKind, Region, RegionKind, TraitRef, Ty, TyKind, TypeFlags, TypeFoldable, Walk,
};
use core_lower::{TypeOrTrait, lower_goal, lower_type_or_trait};
use core_solve::{CandidateSource, Verdict, as_var, for_each_wf_obligation};

use crate::{Context, Goal, QueryError};

/// The first index of the synthetic parameters that replace inference variables. It exceeds the
/// index of any declared parameter.
const FIRST_SYNTHETIC_PARAM_INDEX: u32 = 1 << 20;

impl Context {
    /// Parses a goal whose types may be ill-formed under its assumptions. Their well-formedness
    /// requirements are added to the goal.
    pub fn parse_open_goal(&self, text: &str) -> Result<Goal, QueryError> {
        let db = &self.db;
        let error = match self.parse_goal(text) {
            Err(error) if error.kind == crate::QueryErrorKind::IllFormed => error,
            result => return result,
        };
        let query = self.lower_query(text, lower_goal)?;
        let goal = self.build_goal(&query, &query.subject);
        let required = self.trait_requirements(goal.predicates);
        let validity = self.conditions(Goal { predicates: db.list(&required), ..goal })?;
        let assumed = Goal { predicates: goal.assumptions, ..goal };
        if validity.alternatives.is_empty() || self.find_ill_formed_in_goal(assumed, None).is_some()
        {
            return Err(error);
        }
        Ok(Goal { predicates: db.list(&[&required, &db[goal.predicates]].concat()), ..goal })
    }

    /// Parses a type or a trait, and returns it with its assumptions. Omitted arguments become
    /// inference variables.
    pub fn parse_type_or_trait(
        &self,
        text: &str,
    ) -> Result<(TypeOrTrait, List<Predicate>), QueryError> {
        let query = self.lower_query(text, lower_type_or_trait)?;
        let goal = self.build_goal(&query, &[]);
        let ty = match query.subject {
            TypeOrTrait::Type(ty) => Some(ty),
            TypeOrTrait::Trait(_) => None,
        };
        self.check_well_formed(text, goal, ty, &query.user_types)?;
        Ok((query.subject, goal.assumptions))
    }

    /// The conditions under which `goal` holds. Loads more project crates only if their impls can
    /// affect the result.
    pub fn conditions(&self, goal: Goal) -> Result<Conditions, QueryError> {
        let compute =
            || self.with_solver(goal, |it| it.conditions(&self.db, &goal.as_query(&self.db)));
        let visible = self.visible_crates.read().len();
        let conditions = compute();
        if conditions.depends_on_other_crates {
            self.load_all()?;
        }
        let has_grown =
            conditions.depends_on_other_crates && self.visible_crates.read().len() > visible;
        Ok(if has_grown { compute() } else { conditions })
    }

    /// A one-line reason why conditions with the undecided `verdict` may be incomplete.
    pub fn describe_undecided(&self, verdict: Verdict) -> Option<String> {
        self.describe_maybe_cause(verdict, Goal::new(List::EMPTY, List::EMPTY))
    }

    /// Each of [`Context::traits`] that `ty` implements or may implement, with the conditions.
    /// Inference variables in `ty` are treated as generic parameters.
    pub fn traits_of(
        &self,
        ty: Ty,
        assumptions: List<Predicate>,
    ) -> Result<Vec<(DefId, Conditions)>, QueryError> {
        let db = &self.db;
        let mut assumptions = db[assumptions].to_vec();
        let generalized = self.replace_infer_vars_with_params(ty);
        if ty.has_flags(db, TypeFlags::TY_INFER) {
            let required = self.trait_requirements(generalized).into_iter();
            assumptions.extend(required.filter(|clause| clause.has_flags(db, TypeFlags::TY_PARAM)));
        }
        let traits = self.traits()?;
        Ok(self.with_solver((ty, db.list(&assumptions)), |solver| {
            let conditions =
                |def| (def, solver.implementations(db, &assumptions, generalized, def));
            let has_any = |(_, conditions): &(_, Conditions)| {
                !conditions.alternatives.is_empty() || conditions.maybe_cause.is_some()
            };
            traits.iter().copied().map(conditions).filter(has_any).collect()
        }))
    }

    /// The impls whose headers unify with `pattern`. The type parameters of `pattern` are treated
    /// as inference variables.
    pub fn impls_matching(&self, pattern: TraitRef) -> Result<Vec<DefId>, QueryError> {
        self.load_all()?;
        let db = &self.db;
        let mut var_count = db[Goal::with_infer_vars_of(db, pattern, List::EMPTY).infer_vars].len();
        let mut infer_vars = Vec::new();
        let pattern = db.replace(pattern, TypeFlags::TY_PARAM, |arg, _| {
            db.as_param(arg)?;
            let known = infer_vars
                .iter()
                .find(|&&(param, _)| param == arg)
                .map(|&(_, infer_var)| infer_var);
            Some(known.unwrap_or_else(|| {
                infer_vars.push((arg, self.infer_var_of_kind(arg, var_count as u32)));
                var_count += 1;
                infer_vars[infer_vars.len() - 1].1
            }))
        });
        Ok(self.with_solver(pattern, |solver| solver.find_matching_impls(db, pattern, var_count)))
    }

    /// All the impls of a trait.
    pub fn impls_of(&self, def: DefId) -> Result<Vec<DefId>, QueryError> {
        let args = self.db.identity_args(def);
        self.impls_matching(self.instantiate_with_infer_vars(def, TraitRef { def, args }))
    }

    /// `Unknown` if unanalyzed source may contain more impls of the trait `def`.
    pub fn missing_impls(&self, def: DefId) -> Option<Verdict> {
        self.with_solver(def, |solver| solver.missing_impls_reason(&self.db, def))
            .map(Verdict::Unknown)
    }

    /// The candidate that proves each trait bound of `goal`. Empty unless `goal` holds.
    pub fn candidate_sources(&self, goal: Goal) -> Vec<CandidateSource> {
        self.with_solver(goal, |solver| {
            solver.find_candidate_sources(&self.db, &goal.as_query(&self.db))
        })
    }

    /// Whether `a` and `b`, which have no inference variables, are equal after normalization.
    pub fn are_equal(&self, a: Ty, b: Ty, assumptions: List<Predicate>) -> Verdict {
        let db = &self.db;
        let goal = Goal::new(assumptions, List::EMPTY);
        self.with_solver((goal, (a, b)), |solver| {
            solver.check_types_equal(db, &goal.as_query(db), a, b)
        })
    }

    /// Instantiates each generic parameter of `def` in `value` with an inference variable.
    pub(crate) fn instantiate_with_infer_vars<T: TypeFoldable>(&self, def: DefId, value: T) -> T {
        let db = &self.db;
        let params = (0..).zip(&db[db.identity_args(def)]);
        let infer_vars: Vec<_> =
            params.map(|(number, &param)| self.infer_var_of_kind(param, number)).collect();
        db.instantiate(value, &infer_vars)
    }

    pub(crate) fn infer_var_of_kind(&self, template: GenericArg, number: u32) -> GenericArg {
        let (db, var) = (&self.db, InferVarId(number));
        match template.kind() {
            GenericArgKind::Ty(_) => db.ty(TyKind::Infer(var, InferVarKind::General)).into(),
            GenericArgKind::Region(_) => db.region(RegionKind::Infer(var)).into(),
            GenericArgKind::Const(_) => db.constant(ConstKind::Infer(var)).into(),
        }
    }

    /// Replaces each inference variable in `ty` with a synthetic parameter, named after the ADT
    /// parameter that it is an argument for.
    fn replace_infer_vars_with_params(&self, ty: Ty) -> Ty {
        let db = &self.db;
        let mut used_names = Vec::new();
        let mut base_names = rustc_hash::FxHashMap::default();
        db.walk(ty, TypeFlags::INFER | TypeFlags::PARAM, |arg, _| {
            used_names.extend(db.as_param(arg).map(|param| param.name));
            if let Some(TyKind::Adt(def, args)) = arg.as_ty().map(|ty| db[ty]) {
                base_names.extend(
                    db[args].iter().zip(db.all_params_of(def)).map(|(&a, (_, p))| (a, p.name)),
                );
            }
            Walk::Descend
        });
        let mut named = rustc_hash::FxHashMap::default();
        db.replace(ty, TypeFlags::INFER, |arg, _| {
            let var = as_var(db, arg)?;
            let base_name = match (base_names.get(&arg), arg.kind()) {
                (Some(&base_name), _) => &db[base_name],
                (None, GenericArgKind::Ty(_)) => "T",
                (None, GenericArgKind::Const(_)) => "N",
                (None, GenericArgKind::Region(_)) => return Some(Region::ERASED.into()),
            };
            let name = *named.entry(var).or_insert_with(|| {
                let numbered = (2..).map(|number| db.symbol(&format!("{base_name}{number}")));
                let mut names = [db.symbol(base_name)].into_iter().chain(numbered);
                used_names.extend(names.find(|name| !used_names.contains(name)));
                used_names[used_names.len() - 1]
            });
            let param = Param { index: FIRST_SYNTHETIC_PARAM_INDEX + var.0, name };
            Some(match arg.kind() {
                GenericArgKind::Ty(_) => db.ty(TyKind::Param(param)).into(),
                GenericArgKind::Region(_) => db.region(RegionKind::Param(param)).into(),
                GenericArgKind::Const(_) => db.constant(ConstKind::Param(param)).into(),
            })
        })
    }

    /// The well-formedness requirements of the types in `value`, excluding outlives predicates.
    fn trait_requirements(&self, value: impl TypeFoldable) -> Vec<Predicate> {
        let mut required = Vec::new();
        for_each_wf_obligation(&self.db, value, |goal, _| match self.db[goal] {
            PredicateKind::TypeOutlives(..) | PredicateKind::RegionOutlives(..) => {}
            _ => required.push(goal),
        });
        required
    }
}
