//! Parameter environments: elaborated and normalized where-clauses, with a typing mode.

use core_ir::{
    Binder, CrateId, Db, DefId, List, Predicate, PredicateKind, TyKind, TypeFlags, TypeFoldable,
};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

use crate::regions::outlives_components;
use crate::{Certainty, Solver};

/// The iteration limit for normalizing an environment. A chain of clauses that mention each other's
/// projections needs one iteration per clause.
const MAX_NORMALIZATION_ITERATIONS: usize = 8;

/// The limit on elaborated clauses. Supertraits with growing arguments, which rustc rejects as a
/// cycle, would elaborate forever.
const MAX_ELABORATED_CLAUSES: usize = 1 << 14;

/// An environment with more clauses than this is indexed. One numeric trait can imply hundreds.
const MAX_UNINDEXED_CLAUSES: usize = 24;

/// The assumptions of a goal, elaborated and normalized. Valid with any solver of the same `Db`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct ParamEnv {
    clauses: List<Predicate>,
    /// The clauses that can affect a goal with no type parameters or inference variables.
    concrete_clauses: List<Predicate>,
    pub(crate) typing_mode: TypingMode,
}

/// The compiler phase that evaluates a goal, where that affects the result.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub(crate) enum TypingMode {
    /// Outside bodies and coherence. Opaque types are rigid.
    #[default]
    NonBodyAnalysis,
    /// The overlap check of this crate, which must allow for impls that other crates could add.
    Coherence(CrateId),
    /// Type inference of this item's body.
    Analysis(DefId, OpaqueReach),
}

/// Which goals of a body can encounter an opaque type that it defines. The others omit the body
/// from their cache key, and so share results with all other bodies.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum OpaqueReach {
    /// A return-position opaque type cannot be named, so a goal must mention it, its function or a
    /// closure.
    MentioningGoals,
    /// A type alias `impl Trait` can occur in any field or impl.
    AnyGoal,
}

impl ParamEnv {
    fn new(db: &Db, clauses: &[Predicate]) -> Self {
        let is_concrete = |clause: &Predicate| match db[*clause] {
            PredicateKind::Trait(trait_ref) => !trait_ref.has_flags(db, TypeFlags::TY_PARAM),
            PredicateKind::Projection(alias, _) => !alias.has_flags(db, TypeFlags::TY_PARAM),
            PredicateKind::WellFormed(_) => true,
            _ => false,
        };
        let concrete = clauses.iter().copied().filter(is_concrete);
        let all = db.list(clauses);
        // A concrete projection can normalize to a parameter, which then needs all the clauses.
        let concrete =
            Some(db.list_from(concrete)).filter(|list| !list.has_flags(db, TypeFlags::TY_PARAM));
        Self {
            clauses: all,
            concrete_clauses: concrete.unwrap_or(all),
            typing_mode: TypingMode::NonBodyAnalysis,
        }
    }

    pub(crate) fn coherence(krate: CrateId) -> Self {
        Self { typing_mode: TypingMode::Coherence(krate), ..Self::default() }
    }

    pub(crate) fn for_body(self, db: &Db, owner: DefId, reach: OpaqueReach) -> Self {
        // The assumptions were normalized outside the body, where every opaque type is rigid.
        let unnormalize_opaques = |clauses| {
            db.replace(clauses, TypeFlags::OPAQUE, |arg, _| match db[arg.as_ty()?] {
                TyKind::Rigid(alias) if alias.def.krate() == owner.krate() => {
                    Some(db.unnormalize(arg))
                }
                _ => None,
            })
        };
        let (clauses, concrete) =
            (unnormalize_opaques(self.clauses), unnormalize_opaques(self.concrete_clauses));
        Self {
            clauses,
            concrete_clauses: concrete,
            typing_mode: TypingMode::Analysis(owner, reach),
        }
    }

    /// The same clauses, with all opaque types rigid.
    pub fn with_rigid_opaque_types(self) -> Self {
        Self { typing_mode: TypingMode::NonBodyAnalysis, ..self }
    }

    pub(crate) fn has_clauses(self) -> bool {
        !self.clauses.is_empty()
    }

    pub fn clauses(self, db: &Db) -> &[Predicate] {
        &db[self.clauses]
    }

    /// The environment for a goal without type parameters or inference variables. It is nearly
    /// always empty, so all items share the goal's cache entry.
    pub(crate) fn for_concrete_goals(self) -> Self {
        Self { clauses: self.concrete_clauses, ..self }
    }

    /// The certainty that replaces every failure, if the environment has an unsupported clause.
    pub(crate) fn unsupported_clause_certainty(self, db: &Db) -> Option<Certainty> {
        if !self.clauses.has_flags(db, TypeFlags::UNKNOWN) {
            return None;
        }
        self.clauses(db).iter().find_map(|&clause| match db[clause] {
            PredicateKind::WellFormed(ty) => match db[ty] {
                TyKind::Unknown(reason) => Some(Certainty::Unknown(reason)),
                TyKind::Error(reason) => Some(Certainty::Error(reason)),
                _ => None,
            },
            _ => None,
        })
    }
}

impl Solver {
    /// The clauses of `env` about the trait or associated type `subject`, in order.
    #[inline]
    pub fn clauses_about<'db>(
        &mut self,
        db: &'db Db,
        env: ParamEnv,
        subject: DefId,
    ) -> impl Iterator<Item = Predicate> + use<'db> {
        let mut clauses = env.clauses(db);
        if clauses.len() > MAX_UNINDEXED_CLAUSES && self.limits.use_fast_paths {
            let entry =
                self.cache.clauses_by_subject.entry(env.clauses).or_default().entry(subject);
            let about = clauses.iter().copied().filter(|it| it.def_id(db) == Some(subject));
            clauses = &db[*entry.or_insert_with(|| db.list_from(about))];
        }
        clauses.iter().copied().filter(move |clause| clause.def_id(db) == Some(subject))
    }

    /// The environment inside `def`.
    pub fn param_env_of(&mut self, db: &Db, def: DefId) -> ParamEnv {
        let clauses: Vec<_> = db.clauses_of(def).map(|clause| clause.predicate).collect();
        self.param_env(db, &clauses)
    }

    /// The environment in which `assumptions` hold.
    pub fn param_env(&mut self, db: &Db, assumptions: &[Predicate]) -> ParamEnv {
        if assumptions.is_empty() {
            return ParamEnv::default();
        }
        let key = db.list(assumptions);
        if let Some(&env) = self.cache.param_envs.get(&key) {
            return env;
        }
        let mut env = self.normalize_param_env(db, &elaborate(db, assumptions.iter().copied()));
        if !self.limits.use_fast_paths {
            env.concrete_clauses = env.clauses;
        }
        self.cache.param_envs.insert(key, env);
        env
    }

    /// Normalizing a clause needs the other clauses. So all aliases start as rigid, and each
    /// iteration normalizes the original clauses in the environment from the previous iteration.
    fn normalize_param_env(&mut self, db: &Db, original: &[Predicate]) -> ParamEnv {
        let mut clauses: Vec<_> =
            original.iter().map(|&clause| make_aliases_rigid(db, clause)).collect();
        let mut env = ParamEnv::new(db, &clauses);
        if !original.iter().any(|clause| clause.has_flags(db, TypeFlags::ALIAS)) {
            return env;
        }
        for _ in 0..MAX_NORMALIZATION_ITERATIONS {
            for (clause, &original) in clauses.iter_mut().zip(original) {
                if original.has_flags(db, TypeFlags::ALIAS) {
                    *clause = self.normalize_fully(db, env, original).unwrap_or(*clause);
                }
            }
            // `T::Item: 'a` may now be `&'b U: 'a`, which implies more.
            let next = ParamEnv::new(db, &split_outlives(db, &clauses));
            if std::mem::replace(&mut env, next) == next {
                break;
            }
        }
        env
    }
}

pub(crate) fn make_aliases_rigid<T: TypeFoldable>(db: &Db, value: T) -> T {
    db.replace(value, TypeFlags::ALIAS, |arg, _| match db[arg.as_ty()?] {
        TyKind::Alias(alias) => Some(db.ty(TyKind::Rigid(make_aliases_rigid(db, alias))).into()),
        _ => None,
    })
}

/// `clauses` and all that their supertraits imply, without duplicates.
pub fn elaborate(db: &Db, clauses: impl IntoIterator<Item = Predicate>) -> Vec<Predicate> {
    // Each clause maps to the index of the clause that implies it.
    let mut all: IndexMap<Predicate, Option<usize>, FxBuildHasher> =
        clauses.into_iter().map(|clause| (clause, None)).collect();
    for index in 0..MAX_ELABORATED_CLAUSES {
        let Some((&clause, &parent)) = all.get_index(index) else { break };
        let Some(sub) = clause.as_trait(db) else { continue };
        // `trait B: A<T: B>` is an error, and would imply `T::T: B`, `T::T::T: B` and so on.
        let is_cyclic = sub.has_flags(db, TypeFlags::ALIAS)
            && std::iter::successors(parent, |&ancestor| all[ancestor])
                .filter_map(|ancestor| all.get_index(ancestor))
                .any(|(ancestor, _)| ancestor.def_id(db) == Some(sub.def));
        for supertrait in db[sub.def].supertraits().iter().filter(|_| !is_cyclic) {
            let implied = db.instantiate_supertrait(supertrait.predicate, Binder::bind(sub));
            all.entry(implied).or_insert(Some(index));
        }
    }
    split_outlives(db, &Vec::from_iter(all.into_keys()))
}

/// Splits outlives clauses into components, without duplicates: `&'a T: 'b` becomes `'a: 'b` and
/// `T: 'b`. As in rustc, a higher-ranked clause is not split.
fn split_outlives(db: &Db, clauses: &[Predicate]) -> Vec<Predicate> {
    let mut all = IndexSet::with_capacity_and_hasher(clauses.len(), FxBuildHasher);
    for &clause in clauses {
        match db[clause] {
            PredicateKind::TypeOutlives(ty, short) if !(ty, short).has_escaping_regions(db) => {
                all.extend(outlives_components(db, ty).into_iter().map(|long| {
                    db.predicate(match long.as_region() {
                        Some(long) => PredicateKind::RegionOutlives(long, short),
                        None => PredicateKind::TypeOutlives(long.expect_ty(), short),
                    })
                }));
            }
            _ => all.extend([clause]),
        }
    }
    all.into_iter().collect()
}
