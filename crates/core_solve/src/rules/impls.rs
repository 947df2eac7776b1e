//! Assembles candidates from user-written impls.

use core_ir::{
    AliasTy, AssocKind, ConstKind, Db, DefId, GenericArg, GenericArgKind, ItemFlags,
    LARGE_TYPE_SIZE, Polarity, RegionKind, TyKind, TypeFlags, TypeFoldable,
};
use smallvec::SmallVec;

use super::assumptions::may_unify;
use super::candidate::{Candidate, CandidateGoal, CandidateResult, CandidateSource, Candidates};
use crate::param_env::TypingMode;
use crate::solver::can_specialize;
use crate::{Certainty, GoalSource, InferCtxt, NoSolution};

/// The generic arguments of an impl.
type ImplArgs = SmallVec<GenericArg, 8>;

impl InferCtxt<'_> {
    pub(super) fn assemble_impl_candidates(
        &mut self,
        goal: CandidateGoal,
        candidates: &mut Candidates,
    ) {
        let db = self.db;
        let use_fast_paths = self.solver.limits.use_fast_paths;
        let goal_args = &db[goal.trait_ref.args];
        let mut impls = SmallVec::<DefId, 16>::new();
        // A proof tree also lists the impls that nearly match.
        let needs_all_impls = self.recorder.is_some() || !use_fast_paths;
        let set = self.solver.impls(db, Some(goal.trait_ref.def));
        if needs_all_impls {
            set.for_each_candidate(db, goal_args, |def| impls.push(def));
        } else {
            set.for_each_candidate_cached(db, goal_args, |def| impls.push(def));
        }
        let mut can_overlap = impls.len() > 1 && self.impls_can_overlap(goal.trait_ref.def);
        let mut certain_count = 0;
        let mut is_ambiguous = false;
        for def in impls {
            let Some(details) = db[def].as_impl() else { continue };
            let Some(header) = details.trait_ref else { continue };
            let certainty = match (details.polarity, self.env.typing_mode) {
                (Polarity::Positive, _) => Certainty::Yes,
                (Polarity::Reservation, TypingMode::Coherence(_)) => Certainty::Ambiguous,
                (Polarity::Reservation | Polarity::Negative, _) => continue,
            };
            let previous_count = candidates.len();
            if let Some(matched) =
                HeaderMatch::new(db, def, &db[header.args], goal_args, use_fast_paths)
            {
                self.consider_candidate(goal, CandidateSource::Impl(def), candidates, |this| {
                    this.lower_certainty(certainty);
                    let args = this.consider_impl_candidate(def, matched)?;
                    goal.alias.map_or(Ok(None), |alias| this.project_from_impl(def, &args, alias))
                });
            }
            let Some(added) = candidates.get(previous_count) else { continue };
            // `{integer}: Add<_>` is ambiguous after two of its hundreds of impls. Both must hold
            // with certainty, or the verdict would depend on the order of the impls.
            certain_count += usize::from(added.response.certainty == Certainty::Yes);
            can_overlap = can_overlap
                || previous_count > 0
                    && [0, previous_count]
                        .iter()
                        .any(|&index| has_default_item(db, &candidates[index]));
            is_ambiguous |= certain_count > 1 && !can_overlap && self.recorder.is_none();
            if is_ambiguous && use_fast_paths {
                break;
            }
        }
        if is_ambiguous {
            return candidates.retain(|it| it.response.certainty == Certainty::Yes);
        }
        let is_marker = || db[goal.trait_ref.def].flags.contains(ItemFlags::MARKER);
        if candidates.len() > 1 && can_overlap && !is_marker() {
            self.filter_specialized_impls(goal, candidates);
        }
    }

    /// Whether two impls of the trait can apply to the same types.
    fn impls_can_overlap(&self, trait_def: DefId) -> bool {
        let db = self.db;
        let item = &db[trait_def];
        // The standard library specializes traits that stable code cannot name. Older ones also did
        // so with `ToString`, which shows in the `default` items of its impls.
        let is_hidden =
            || item.flags.contains(ItemFlags::UNSTABLE) || db.export_of(trait_def).is_none();
        item.flags.contains(ItemFlags::MARKER)
            || self.solver.has_user_specialization
            || is_hidden() && can_specialize(db, trait_def.krate())
    }

    /// Unifies the deferred parts of an impl header, and adds the impl's where-clauses as goals.
    fn consider_impl_candidate(
        &mut self,
        def: DefId,
        matched: HeaderMatch<'_>,
    ) -> Result<ImplArgs, NoSolution> {
        let db = self.db;
        let item = &db[def];
        let slots = matched.args.iter().zip(&item.generics.own);
        let args: ImplArgs = slots
            .map(|(slot, param)| slot.unwrap_or_else(|| self.table.var_for_param(db, param.kind)))
            .collect();
        for (pattern, actual) in matched.deferred {
            let pattern = self.normalize(db.instantiate(pattern, &args));
            self.table.unify(db, pattern, actual)?;
        }
        self.add_where_clause_goals(def, &args)?;
        Ok(args)
    }

    /// Adds the own where-clauses of `def`, instantiated with `args`, as nested goals.
    pub(super) fn add_where_clause_goals(
        &mut self,
        def: DefId,
        args: &[GenericArg],
    ) -> Result<(), NoSolution> {
        let db = self.db;
        for clause in &db[def].clauses {
            if !self.try_clause_fast_path(clause.predicate, args) {
                self.add_goal(
                    db.instantiate(clause.predicate, args),
                    GoalSource::WhereClause(def, clause.span),
                )?;
            }
        }
        Ok(())
    }

    fn project_from_impl(
        &mut self,
        impl_def: DefId,
        impl_args: &[GenericArg],
        alias: AliasTy,
    ) -> CandidateResult {
        let db = self.db;
        let declared = &db[alias.def];
        let alias_args = &db[alias.args];
        if declared.as_opaque().is_some() {
            return Ok(self.normalize_rpitit(impl_def, impl_args, alias));
        }
        self.add_where_clause_goals(alias.def, alias_args)?;
        let own_args = &alias_args[declared.generics.parent_count as usize..];
        let (def, args) = match db[impl_def].assoc_type(declared.name) {
            Some(def) => (def, impl_args.iter().chain(own_args).copied().collect()),
            None => (alias.def, ImplArgs::from(alias_args)),
        };
        let can_be_specialized = (db[def].flags | db[impl_def].flags).contains(ItemFlags::DEFAULT);
        match db.type_of(def) {
            Some(value) if !can_be_specialized => Ok(Some(db.instantiate(value, &args))),
            Some(_) => Ok(Some(db.ty(TyKind::Rigid(alias)))),
            // The impl omits the type, because of `where Self: Sized` or by mistake.
            None if super::requires_sized_self(db, alias.def) => {
                Ok(Some(db.ty(TyKind::Rigid(alias))))
            }
            None => {
                let reason = format!(
                    "`{}` does not define `{}`",
                    db.print_short(impl_def),
                    &db[declared.name]
                );
                Ok(Some(db.ty(TyKind::Unknown(db.symbol(&reason)))))
            }
        }
    }

    /// Removes each impl that is specialized by another impl which certainly applies.
    fn filter_specialized_impls(&mut self, goal: CandidateGoal, candidates: &mut Candidates) {
        let db = self.db;
        let all = candidates.clone();
        let defines = |def: DefId, alias: AliasTy| {
            let name = db[alias.def].name;
            db[def]
                .assoc_items()
                .iter()
                .any(|item| item.kind == AssocKind::Type && item.name == name)
        };
        let mut is_preferred = |winner: &Candidate, loser: &Candidate| {
            let (CandidateSource::Impl(a), CandidateSource::Impl(b)) =
                (winner.source, loser.source)
            else {
                return false;
            };
            a != b
                && winner.response.certainty == Certainty::Yes
                && match goal.alias {
                    // The more specific impl inherits an associated type that it omits.
                    Some(alias) if !defines(b, alias) => defines(a, alias),
                    Some(alias) if !defines(a, alias) => false,
                    _ => self.specializes(a, b) && !self.specializes(b, a),
                }
        };
        candidates.retain(|loser| !all.iter().any(|winner| is_preferred(winner, loser)));
    }

    /// Whether the impl `general` applies wherever the impl `specific` does.
    pub fn specializes(&mut self, specific: DefId, general: DefId) -> bool {
        let db = self.db;
        let header = |def: DefId| db[def].as_impl().and_then(|details| details.trait_ref);
        let (Some(specific_header), Some(general_header)) = (header(specific), header(general))
        else {
            return false;
        };
        let env = self.solver.param_env_of(db, specific);
        self.solver.with_infer_ctxt(db, env, 0, |infer| {
            let args = &db[infer.table.fresh_args_for_item(db, general)];
            let (specific_args, general_args) =
                infer.normalize((specific_header.args, db.instantiate(general_header.args, args)));
            let clauses = db[general].clauses.iter().map(|c| db.instantiate(c.predicate, args));
            infer.table.unify_all(db, &db[specific_args], &db[general_args]).is_ok()
                && infer.evaluate_all(clauses) == Ok(Certainty::Yes)
        })
    }
}

fn has_default_item(db: &Db, candidate: &Candidate) -> bool {
    let CandidateSource::Impl(def) = candidate.source else { return false };
    db[def].assoc_items().iter().any(|item| db[item.def].flags.contains(ItemFlags::DEFAULT))
}

/// One-way matching of an impl header against a goal. It reads most impl arguments directly from
/// the goal, creating no variables and interning no types, and defers the rest to unification.
struct HeaderMatch<'db> {
    db: &'db Db,
    args: SmallVec<Option<GenericArg>, 8>,
    /// Pairs of a subterm of the header and the subterm of the goal to unify it with.
    deferred: SmallVec<(GenericArg, GenericArg), 2>,
}

impl<'db> HeaderMatch<'db> {
    /// `None` if the `header` of the impl `def` cannot unify with `goal`. Without `use_fast_paths`,
    /// all of it is deferred.
    fn new(
        db: &'db Db,
        def: DefId,
        header: &[GenericArg],
        goal: &[GenericArg],
        use_fast_paths: bool,
    ) -> Option<Self> {
        let slots = std::iter::repeat_n(None, db[def].generics.own.len()).collect();
        let mut matched = Self { db, args: slots, deferred: SmallVec::new() };
        let is_match = header.len() == goal.len()
            && header.iter().zip(goal).all(|(&pattern, &actual)| {
                if use_fast_paths {
                    matched.match_arg(pattern, actual)
                } else {
                    matched.defer_unification(pattern, actual)
                }
            });
        is_match.then_some(matched)
    }

    /// Returns `false` if `pattern` and `actual` cannot unify.
    fn match_arg(&mut self, pattern: GenericArg, actual: GenericArg) -> bool {
        use TyKind::*;
        let db = self.db;
        let summary = pattern.type_info(db);
        if !summary.has_flags(TypeFlags::PARAM)
            && (pattern == actual || !may_unify(db, pattern, actual))
        {
            return pattern == actual
                && (!summary.has_flags(TypeFlags::ALIAS)
                    || self.defer_unification(pattern, actual));
        }
        let param = match (pattern.kind(), actual.kind()) {
            (GenericArgKind::Region(region), _) => match db[region] {
                RegionKind::Param(param) => param,
                _ => return self.defer_unification(pattern, actual),
            },
            (GenericArgKind::Const(constant), _) => match db[constant] {
                ConstKind::Param(param) => param,
                _ => return self.defer_unification(pattern, actual),
            },
            (GenericArgKind::Ty(written), GenericArgKind::Ty(given)) => {
                match (db[written], db[given]) {
                    (Param(param), _) => param,
                    (Alias(_) | Unknown(_) | Error(_), _)
                    | (_, Infer(..) | Alias(_) | Unknown(_) | Error(_)) => {
                        return self.defer_unification(pattern, actual);
                    }
                    _ if summary.size > 16 * LARGE_TYPE_SIZE => {
                        return self.defer_unification(pattern, actual);
                    }
                    (a, b) => {
                        let is_match = db.match_types(a, b, |a, b| self.match_arg(a, b));
                        return is_match.unwrap_or_else(|| self.defer_unification(pattern, actual));
                    }
                }
            }
            (GenericArgKind::Ty(_), _) => return false,
        };
        match self.args.get_mut(param.index as usize) {
            Some(slot @ None) => {
                *slot = Some(actual);
                true
            }
            Some(&mut Some(earlier)) => {
                earlier == actual
                    || may_unify(db, earlier, actual) && self.defer_unification(pattern, actual)
            }
            None => false,
        }
    }

    fn defer_unification(&mut self, pattern: GenericArg, actual: GenericArg) -> bool {
        self.deferred.push((pattern, actual));
        true
    }
}
