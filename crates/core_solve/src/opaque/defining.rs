//! Registers the hidden types of the opaque types that a body defines.

use core_ir::{
    AliasKind, AliasTy, Db, DefId, GenericArg, List, PredicateKind, Ty, TyKind, TypeFlags,
    TypeFoldable,
};

use crate::canonical::{GoalKind, QueryResult, Response};
use crate::param_env::{OpaqueReach, TypingMode};
use crate::rules::CandidateGoal;
use crate::{CandidateSource, Certainty, InferCtxt, InferenceTable, NoSolution, ParamEnv, Solver};

/// The opaque types that a body may define.
#[derive(Clone, Copy, Debug, Default)]
pub struct DefiningScope<'a> {
    pub defines: &'a [DefId],
    /// Whether its crate has an opaque type in a type alias or an associated type.
    pub crate_has_aliases: bool,
    /// Whether only return expressions define them, so that a recursive call has an opaque result.
    pub is_return_only: bool,
}

impl Solver {
    /// The environment for inferring the body of `owner`. `scope` must be the same in every call
    /// for one `owner`.
    pub fn body_param_env(&mut self, db: &Db, owner: DefId, scope: DefiningScope<'_>) -> ParamEnv {
        let defines = scope.defines;
        let mut assumptions: Vec<_> = db.clauses_of(owner).map(|clause| clause.predicate).collect();
        // A provided method may assume that no impl overrides it.
        for &opaque in defines {
            let alias = db.alias(opaque, db.identity_args(opaque));
            if alias.kind == AliasKind::Projection {
                assumptions.push(default_method_projection(db, alias));
            }
        }
        let shares_results = !scope.crate_has_aliases && self.limits.use_fast_paths;
        let reach =
            if shares_results { OpaqueReach::MentioningGoals } else { OpaqueReach::AnyGoal };
        if !defines.is_empty() {
            self.cache.defined_opaque_types.insert(owner, defines.into());
        }
        self.param_env(db, &assumptions).for_body(db, owner, reach)
    }

    /// Makes the opaque types of `owner` rigid in the rest of its body. This solver must not be
    /// used to infer that body again.
    pub fn end_defining_scope(&mut self, owner: DefId) {
        self.cache.defined_opaque_types.remove(&owner);
        self.clear_goal_cache();
    }
}

/// `for<'own> Projection<.., 'own> == Opaque<.., 'own>`, for an `impl Trait` in a trait.
fn default_method_projection(db: &Db, alias: AliasTy) -> core_ir::Predicate {
    let inherited = db[alias.def].generics.parent_count;
    let args = db.list_from((0..).zip(&db[alias.args]).map(|(index, &arg): (u32, _)| {
        index.checked_sub(inherited).map_or(arg, |number| {
            db.region(core_ir::RegionKind::Bound(core_ir::DebruijnIndex::INNERMOST, number)).into()
        })
    }));
    let opaque = db.ty(TyKind::Alias(AliasTy { kind: AliasKind::Opaque, args, ..alias }));
    db.predicate(PredicateKind::Projection(AliasTy { args, ..alias }, opaque))
}

/// The goals that `hidden` must satisfy to be the hidden type of `opaque`.
pub fn hidden_type_bounds(
    db: &Db,
    opaque: AliasTy,
    hidden: Ty,
) -> impl Iterator<Item = core_ir::Predicate> {
    let opaque_ty = db.ty(TyKind::Alias(db.alias(opaque.def, opaque.args)));
    db[opaque.def].bounds().iter().map(move |bound| {
        let bound = db.instantiate(bound.predicate, &db[opaque.args]);
        db.replace(bound, TypeFlags::ALIAS, |arg, _| {
            (arg == opaque_ty.into()).then_some(hidden.into())
        })
    })
}

impl InferenceTable {
    /// The opaque type whose hidden type is the unbound variable `ty`.
    pub fn opaque_of_hidden_var(&self, db: &Db, ty: Ty) -> Option<AliasTy> {
        let mut hidden = self.opaque_types.iter();
        hidden
            .find(|&&(_, hidden)| self.shallow_resolve(db, hidden) == ty)
            .map(|&(opaque, _)| opaque)
    }

    /// Whether a goal with `flags` and the variables `vars` can depend on the body's hidden types.
    pub(crate) fn can_depend_on_hidden_types(
        &self,
        db: &Db,
        flags: TypeFlags,
        vars: &[GenericArg],
    ) -> bool {
        let is_hidden = |var: &GenericArg| {
            var.as_ty().and_then(|ty| self.opaque_of_hidden_var(db, ty)).is_some()
        };
        flags.intersects(TypeFlags::OPAQUE | TypeFlags::CLOSURE | TypeFlags::FN_ITEM)
            || !self.opaque_types.is_empty() && vars.iter().any(is_hidden)
    }

    /// The entries from index `start` on, as flattened pairs of an opaque type and its hidden type.
    pub(crate) fn encode_opaque_types(&self, db: &Db, start: usize) -> List<Ty> {
        let pair = |&(opaque, hidden): &(AliasTy, Ty)| [db.ty(TyKind::Rigid(opaque)), hidden];
        if self.opaque_types.len() == start {
            return List::EMPTY;
        }
        db.list_from(self.opaque_types[start..].iter().flat_map(pair))
    }
}

/// The inverse of `InferenceTable::encode_opaque_types`.
pub(crate) fn decode_opaque_types(db: &Db, list: List<Ty>) -> impl Iterator<Item = (AliasTy, Ty)> {
    db[list].as_chunks().0.iter().filter_map(|&[opaque, hidden]| match db[opaque] {
        TyKind::Rigid(opaque) | TyKind::Alias(opaque) => Some((opaque, hidden)),
        _ => None,
    })
}

impl InferCtxt<'_> {
    /// Normalizes `opaque`, whose arguments are normalized, according to the typing mode.
    pub(crate) fn normalize_opaque(&mut self, opaque: AliasTy) -> (Certainty, Option<Ty>) {
        let defines = |owner| {
            self.solver
                .cache
                .defined_opaque_types
                .get(&owner)
                .is_some_and(|d| d.contains(&opaque.def))
        };
        match self.env.typing_mode {
            // Its hidden type may change in a minor release.
            TypingMode::Coherence(_) => (Certainty::Ambiguous, None),
            TypingMode::Analysis(owner, _) if defines(owner) => {
                (Certainty::Yes, Some(self.register_hidden_type(opaque)))
            }
            TypingMode::NonBodyAnalysis | TypingMode::Analysis(..) => {
                (Certainty::Yes, Some(self.db.ty(TyKind::Rigid(opaque))))
            }
        }
    }

    /// Fails if `alias` is an opaque type, which coherence does not reveal, whose bounds rule out
    /// `ty` as its hidden type.
    pub(crate) fn check_opaque_bounds(&mut self, alias: AliasTy, ty: Ty) -> Result<(), NoSolution> {
        let db = self.db;
        if alias.kind != AliasKind::Opaque {
            return Ok(());
        }
        let opaque_ty = GenericArg::from(db.ty(TyKind::Alias(alias)));
        for bound in db[alias.def].bounds().iter().filter(|it| it.predicate.as_trait(db).is_some())
        {
            let bound = db.instantiate(bound.predicate, &db[alias.args]);
            let goal = db
                .replace(bound, TypeFlags::ALIAS, |arg, _| (arg == opaque_ty).then_some(ty.into()));
            if !goal.has_flags(db, TypeFlags::ALIAS) {
                let snapshot = self.table.snapshot();
                let result = self.evaluate_goal(goal);
                self.table.rollback_to(snapshot);
                result?;
            }
        }
        Ok(())
    }

    /// The hidden type of `opaque`, registered on first use. Uses that differ only in regions share
    /// it.
    pub(crate) fn register_hidden_type(&mut self, opaque: AliasTy) -> Ty {
        let db = self.db;
        let key =
            |table: &InferenceTable, opaque: AliasTy| db.erase_regions(table.resolve(db, opaque));
        let opaque = key(&self.table, opaque);
        let mut known = self.table.opaque_types.iter();
        if let Some(&(_, hidden)) = known.find(|&&(other, _)| key(&self.table, other) == opaque) {
            return hidden;
        }
        let hidden = self.table.next_ty_var(db);
        self.table.opaque_types.push((opaque, hidden));
        // A nested goal returns the new hidden type in its response, so only the root adds the
        // bounds.
        if self.solver.is_idle() {
            for bound in hidden_type_bounds(db, opaque, hidden) {
                let bound = self.normalize(bound);
                self.table.goals.push(bound);
            }
        }
        hidden
    }

    /// Evaluates a goal whose self type is a hidden type that is not inferred yet, as after a
    /// recursive call. It stays ambiguous, but takes inference guidance from the bounds of
    /// `opaque`.
    pub(crate) fn infer_from_opaque_bounds(
        &mut self,
        candidate_goal: CandidateGoal,
        opaque: AliasTy,
    ) -> QueryResult {
        let db = self.db;
        let (hidden, rigid) = (candidate_goal.trait_ref.self_ty(db), db.ty(TyKind::Rigid(opaque)));
        let with_rigid_self = |args| {
            db.replace(args, TypeFlags::TY_INFER, |arg, _| {
                (arg == hidden.into()).then_some(rigid.into())
            })
        };
        let kind = match candidate_goal.alias {
            Some(alias) => {
                GoalKind::NormalizesTo(AliasTy { args: with_rigid_self(alias.args), ..alias })
            }
            None => {
                let trait_ref = core_ir::TraitRef {
                    args: with_rigid_self(candidate_goal.trait_ref.args),
                    ..candidate_goal.trait_ref
                };
                GoalKind::Predicate(trait_ref.predicate(db))
            }
        };
        let ambiguous = Response::unconstrained(Certainty::Ambiguous);
        // An auto trait would query the body that is being inferred.
        if db[candidate_goal.trait_ref.args].len() == 1 && candidate_goal.alias.is_none() {
            return Ok(ambiguous);
        }
        let guided = self.probe_candidate(
            candidate_goal.input,
            CandidateSource::AliasBound(opaque.def),
            |this| {
                let (goal, original_values) =
                    this.table.canonicalize_goal(db, kind, this.env.with_rigid_opaque_types());
                let response = this.solver.solve_canonical_goal(db, goal)?;
                let is_rigid_itself = |ty: &Ty| match (db[*ty], candidate_goal.alias) {
                    (TyKind::Rigid(result), Some(alias)) => result.def == alias.def,
                    _ => false,
                };
                let normalized = response.normalized.filter(|ty| !is_rigid_itself(ty));
                let (bindings, normalized) = db.unnormalize((response.bindings, normalized));
                this.lower_certainty(Certainty::Ambiguous);
                this.instantiate_response(
                    Response { bindings, normalized, ..ambiguous },
                    &original_values,
                )
            },
        );
        Ok(guided.unwrap_or(ambiguous))
    }
}
