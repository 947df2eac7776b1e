//! Queries for tools: the impls of a trait, the candidate that proves a goal, and type equality.

use core_ir::{Db, DefId, TraitRef, Ty};

use crate::{CandidateSource, ParamEnv, Query, Solver, Verdict};

impl Solver {
    /// The positive and negative impls whose headers unify with `pattern`, which has `var_count`
    /// inference variables.
    pub fn find_matching_impls(
        &mut self,
        db: &Db,
        pattern: TraitRef,
        var_count: usize,
    ) -> Vec<DefId> {
        let mut impls = Vec::new();
        let set = self.impls(db, Some(pattern.def));
        set.for_each_candidate(db, &db[pattern.args], |def| impls.push(def));
        impls.sort_unstable();
        let has_arguments = db[pattern.args].iter().any(|&arg| crate::as_var(db, arg).is_none());
        impls.retain(|&def| {
            let Some(details) = db[def].as_impl() else { return false };
            let Some(header) = details.trait_ref else { return false };
            let mut unifies = || {
                self.with_infer_ctxt(db, ParamEnv::default(), var_count, |infer| {
                    let args = infer.table.fresh_args_for_item(db, def);
                    let (header, expected) =
                        infer.normalize((db.instantiate(header.args, &db[args]), pattern.args));
                    infer.table.unify_all(db, &db[header], &db[expected]).is_ok()
                })
            };
            details.polarity != core_ir::Polarity::Reservation && (!has_arguments || unifies())
        });
        impls
    }

    /// The reason why `trait_def` may have impls in unanalyzed source, if it may.
    pub fn missing_impls_reason(&self, db: &Db, trait_def: DefId) -> Option<core_ir::Symbol> {
        let (_, gap) = self.unanalyzed_sources.iter().find(|&&(krate, gap)| {
            gap.scope.may_implement(trait_def)
                && db.with_dependencies(&[krate]).contains(&trait_def.krate())
        })?;
        Some(gap.reason)
    }

    /// The source of the candidate that proves each trait goal of `query`. Empty unless all hold.
    pub fn find_candidate_sources(&mut self, db: &Db, query: &Query<'_>) -> Vec<CandidateSource> {
        let answer = self.solve_query(db, query);
        if answer.verdict != Verdict::Yes {
            return Vec::new();
        }
        let source = |&goal: &core_ir::Predicate| {
            let goal = db.replace(goal, core_ir::TypeFlags::INFER, |arg, _| {
                answer.values.get(crate::as_var(db, arg)?.index()).copied()
            });
            goal.as_trait(db)?;
            let mut proof = self.build_proof_tree(db, &Query { goals: &[goal], ..*query });
            // The preceding roots normalize the goal's aliases.
            let root = *proof.roots.last()?;
            let mut candidates = proof.expand_node(db, self, root).iter();
            candidates.find(|candidate| candidate.is_selected).map(|candidate| candidate.source)
        };
        query.goals.iter().filter_map(source).collect()
    }

    /// Whether `a` and `b` are equal after normalization, under the assumptions and inference
    /// variables of `query`.
    pub fn check_types_equal(&mut self, db: &Db, query: &Query<'_>, a: Ty, b: Ty) -> Verdict {
        let env = self.param_env(db, query.assumptions);
        self.with_infer_ctxt(db, env, query.infer_vars.len(), |infer| {
            let (a, b) = infer.normalize((a, b));
            let unified = infer.table.unify(db, a, b).map_err(Into::into);
            let result = unified.and_then(|()| infer.evaluate_all([]));
            match Verdict::from(result.map(|certainty| certainty.and(infer.table.certainty))) {
                Verdict::Yes if infer.table.find_unmet_outlives(db, env).is_some() => Verdict::No,
                verdict => verdict,
            }
        })
    }
}
