//! Canonicalization: makes goals and responses independent of an inference table, so that they can
//! be cached.
//!
//! # Example
//!
//! A caller has the unresolved variables `?7` and `?9`, and evaluates `Vec<?7>: Wrap<?9>` against
//! `impl<T, U> Wrap<(T, U)> for Vec<T>`.
//!
//! ```text
//! 1. canonicalize_goal     Vec<?0>: Wrap<?1>        original values [?7, ?9]
//! 2. compute_goal          ?1 := (?0, ?2)           in a fresh table; ?2 is the impl's U
//! 3. make_response         Yes, [?1 = (?0, ?2)]     cached under the goal of step 1
//! 4. instantiate_response  ?9 := (?7, ?10)          in the caller's table; ?10 is fresh
//! ```
//!
//! 1. Resolved variables are substituted, and the others are numbered in order of first occurrence.
//!    `Vec<?3>: Wrap<?5>` has the same `CanonicalInput`, and so hits the same cache entry.
//! 2. The first variables of the fresh table are the canonical ones, so the input needs no
//!    instantiation.
//! 3. The response lists the canonical variables that were bound. Other variables in their values
//!    are renumbered consecutively from `var_count`.
//! 4. Each canonical variable maps back to its original value, each other variable to a fresh one,
//!    and the bindings are unified in the caller's table.
//!
//! # Regions
//!
//! Region variables and placeholders become placeholders of the root universe: the goal cannot bind
//! them, only return constraints on them. `&'?4 u8: Tr` with `impl Tr for &'static u8` becomes
//! `&'!0 u8: Tr`. Its response has the constraint `'!0: 'static`, which the caller records as `'?4:
//! 'static`. All other regions are unchanged.
//!
//! # The environment
//!
//! The input omits what cannot affect the goal, so that more callers share an entry: the generic
//! where-clauses for a concrete goal, and the defining body for a goal that cannot encounter one of
//! its opaque types.

use core_ir::{
    AliasTy, Db, GenericArg, GenericArgs, InferVarId, InferVarKind, List, Predicate, PredicateKind,
    Region, RegionKind, Ty, TyKind, TypeFlags, TypeFoldable, UniverseIndex,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::infer::{as_var, renumber_var};
use crate::opaque::decode_opaque_types;
use crate::param_env::{OpaqueReach, TypingMode};
use crate::search_graph::GoalResult;
use crate::{
    Certainty, InferCtxt, InferenceTable, NoSolution, OutlivesConstraint, ParamEnv, regions,
};

/// An overflowing response keeps its constraints up to this size. Real code needs those from an
/// impl header; larger ones only cause the next overflow.
const MAX_OVERFLOW_CONSTRAINT_SIZE: u32 = 24;

/// How many variables are searched linearly, which is fastest for the few that most goals have.
const MAX_SCANNED_VARS: usize = 32;

/// The kinds of goal that the search graph evaluates.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum GoalKind {
    Predicate(Predicate),
    /// Normalize this projection, whose arguments are already normalized.
    NormalizesTo(AliasTy),
}

/// A goal with its variables numbered from zero. It is the cache key.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct CanonicalInput {
    pub(crate) kind: GoalKind,
    pub(crate) env: ParamEnv,
    pub(crate) var_count: u32,
    /// Flattened pairs of an opaque type and its hidden type as inferred so far.
    pub(crate) opaque_types: List<Ty>,
}

/// The caller's value for each canonical variable.
pub(crate) type OriginalValues = SmallVec<GenericArg, 4>;

/// The result of a goal that did not fail. Variables numbered from `var_count` are fresh.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct Response {
    pub(crate) certainty: Certainty,
    /// Flattened pairs of a canonical variable and its value.
    pub(crate) bindings: GenericArgs,
    /// Flattened pairs of a type or region and a region that it must outlive.
    pub(crate) region_constraints: GenericArgs,
    /// The result of `GoalKind::NormalizesTo`, if it was determined.
    pub(crate) normalized: Option<Ty>,
    /// Flattened pairs of a newly registered opaque type and its hidden type.
    pub(crate) opaque_types: List<Ty>,
}

pub(crate) type QueryResult = Result<Response, NoSolution>;

impl Response {
    pub(crate) const fn unconstrained(certainty: Certainty) -> Self {
        let (bindings, outlives) = (List::EMPTY, List::EMPTY);
        Self {
            certainty,
            bindings,
            region_constraints: outlives,
            normalized: None,
            opaque_types: List::EMPTY,
        }
    }
}

impl GoalResult for QueryResult {
    const HOLDS: Self = Ok(Response::unconstrained(Certainty::Yes));
    const OVERFLOW: Self = Ok(Response::unconstrained(Certainty::Overflow));

    fn is_failure(self) -> bool {
        self.is_err()
    }

    fn is_undecided(self) -> bool {
        self.is_ok_and(|response| response.certainty != Certainty::Yes)
    }

    fn without_constraints(self) -> Self {
        self.map(|response| Response::unconstrained(response.certainty))
    }

    fn to_provisional_result(self) -> Self {
        self.map(|response| match (response.certainty, response.normalized) {
            (Certainty::Ambiguous, Some(_)) => Response { certainty: Certainty::Yes, ..response },
            _ => response,
        })
    }
}

impl InferenceTable {
    pub(crate) fn canonicalize_goal(
        &self,
        db: &Db,
        kind: GoalKind,
        env: ParamEnv,
    ) -> (CanonicalInput, OriginalValues) {
        let mut original_values = VarNumbering::default();
        let number = |original_values: &mut VarNumbering, arg: GenericArg| {
            let var = InferVarId(original_values.get_or_insert_index(arg));
            match arg.as_region() {
                Some(_) => db.region(RegionKind::Placeholder(UniverseIndex::ROOT, var.0)).into(),
                None => renumber_var(db, arg, var),
            }
        };
        let (kind, summary) = match kind {
            GoalKind::Predicate(goal) => {
                let goal = self.resolve_with(db, goal, TypeFlags::PLACEHOLDER, |arg, _| {
                    number(&mut original_values, arg)
                });
                (GoalKind::Predicate(goal), goal.type_info(db))
            }
            GoalKind::NormalizesTo(alias) => {
                let alias = self.resolve_with(db, alias, TypeFlags::PLACEHOLDER, |arg, _| {
                    number(&mut original_values, arg)
                });
                (GoalKind::NormalizesTo(alias), alias.type_info(db))
            }
        };
        let is_generic = summary.has_flags(TypeFlags::TY_PARAM | TypeFlags::TY_INFER);
        let mut env = if is_generic { env } else { env.for_concrete_goals() };
        let mut hidden = List::EMPTY;
        if let TypingMode::Analysis(_, reach) = env.typing_mode {
            let is_return_type = || matches!(kind, GoalKind::NormalizesTo(alias) if db[alias.def].as_opaque().is_some());
            if reach == OpaqueReach::AnyGoal
                || self.can_depend_on_hidden_types(db, summary.flags, &original_values.vars)
                || is_return_type()
            {
                hidden = self.resolve_with(
                    db,
                    self.encode_opaque_types(db, 0),
                    TypeFlags::PLACEHOLDER,
                    |arg, _| number(&mut original_values, arg),
                );
            } else {
                env = env.with_rigid_opaque_types();
            }
        }
        (
            CanonicalInput {
                kind,
                env,
                var_count: original_values.vars.len() as u32,
                opaque_types: hidden,
            },
            original_values.vars,
        )
    }

    /// The canonical response of this table, in which `goal` was computed. It fails the leak check
    /// if a placeholder created in this table must outlive another region.
    pub(crate) fn make_response(
        &self,
        db: &Db,
        goal: CanonicalInput,
        certainty: Certainty,
        normalized: Option<Ty>,
    ) -> QueryResult {
        let certainty = certainty.and(self.certainty);
        if goal.var_count == 0
            && self.constraints.is_empty()
            && self.opaque_types.is_empty()
            && !normalized.has_flags(db, TypeFlags::INFER)
        {
            return Ok(Response { normalized, ..Response::unconstrained(certainty) });
        }
        let mut new_vars = VarNumbering::default();
        let export =
            |new_vars: &mut VarNumbering, arg: GenericArg, var: Option<InferVarId>| match var {
                Some(var) if var.0 >= goal.var_count => renumber_var(
                    db,
                    arg,
                    InferVarId(goal.var_count + new_vars.get_or_insert_index(arg)),
                ),
                // Only a type that escapes its binder can mention a local placeholder.
                None if regions::is_local_placeholder(db, arg, UniverseIndex::ROOT) => {
                    Region::LEAKED.into()
                }
                _ => arg,
            };
        let mut bindings = SmallVec::<GenericArg, 8>::new();
        for var in (0..goal.var_count).map(InferVarId) {
            if let Some(value) = self.value_of(var) {
                let value = self.resolve_with(db, value, TypeFlags::PLACEHOLDER, |arg, var| {
                    export(&mut new_vars, arg, var)
                });
                bindings.extend([db.ty(TyKind::Infer(var, InferVarKind::General)).into(), value]);
            }
        }
        let bindings = db.list(&bindings);
        let normalized = self.resolve_with(db, normalized, TypeFlags::PLACEHOLDER, |arg, var| {
            export(&mut new_vars, arg, var)
        });
        let new_hidden = self.encode_opaque_types(db, db[goal.opaque_types].len() / 2);
        let hidden = self.resolve_with(db, new_hidden, TypeFlags::PLACEHOLDER, |arg, var| {
            export(&mut new_vars, arg, var)
        });
        let mut outlives = List::EMPTY;
        if !self.constraints.is_empty() {
            let kept = regions::eliminate_local_regions(db, self, goal.env, &new_vars.vars)?;
            if certainty == Certainty::Yes {
                let pairs =
                    db.list_from(kept.iter().flat_map(|&(long, short)| [long, short.into()]));
                outlives = self.resolve_with(db, pairs, TypeFlags::empty(), |arg, var| {
                    export(&mut new_vars, arg, var)
                });
            }
        }
        if certainty == Certainty::Overflow
            && (bindings, normalized).type_info(db).size > MAX_OVERFLOW_CONSTRAINT_SIZE
        {
            return QueryResult::OVERFLOW;
        }
        Ok(Response {
            certainty,
            bindings,
            region_constraints: outlives,
            normalized,
            opaque_types: hidden,
        })
    }
}

impl InferCtxt<'_> {
    /// Applies the constraints of `response` to this table, and returns its normalized type.
    #[inline]
    pub(crate) fn instantiate_response(
        &mut self,
        response: Response,
        original_values: &[GenericArg],
    ) -> Result<Option<Ty>, NoSolution> {
        let Response {
            bindings,
            region_constraints: outlives,
            normalized,
            opaque_types: hidden,
            ..
        } = response;
        if bindings.is_empty()
            && hidden.is_empty()
            && outlives.is_empty()
            && !normalized.has_flags(self.db, TypeFlags::INFER | TypeFlags::PLACEHOLDER)
        {
            return Ok(normalized);
        }
        self.apply_response_constraints(response, original_values)
    }

    fn apply_response_constraints(
        &mut self,
        response: Response,
        original_values: &[GenericArg],
    ) -> Result<Option<Ty>, NoSolution> {
        let db = self.db;
        let mut values = OriginalValues::from(original_values);
        let Response {
            bindings,
            region_constraints: outlives,
            normalized,
            opaque_types: hidden,
            ..
        } = response;
        // Fresh variables are numbered in the order of this traversal.
        let parts = ((bindings, normalized), (hidden, outlives));
        let ((bindings, normalized), (hidden, outlives)) =
            db.replace(parts, TypeFlags::INFER | TypeFlags::PLACEHOLDER, |arg, _| {
                let number = match arg.as_region().map(|region| db[region]) {
                    Some(RegionKind::Placeholder(_, number)) => number as usize,
                    _ => as_var(db, arg)?.index(),
                };
                while number >= values.len() {
                    values.push(renumber_var(db, arg, self.table.new_var(self.table.universe)));
                }
                Some(values[number])
            });
        for &[long, short] in db[outlives].as_chunks().0 {
            self.table.constraints.push(OutlivesConstraint {
                long,
                short: short.expect_region(),
                is_nested: true,
            });
        }
        for &[var, value] in db[bindings].as_chunks().0 {
            self.table.unify(db, var, value)?;
        }
        for (opaque, ty) in decode_opaque_types(db, hidden) {
            let hidden = self.register_hidden_type(opaque);
            self.table.unify(db, hidden, ty)?;
        }
        Ok(normalized)
    }
}

/// Numbers variables in the order of their first occurrence.
#[derive(Default)]
struct VarNumbering {
    vars: OriginalValues,
    /// The indices of `vars` from `MAX_SCANNED_VARS` on.
    indices: FxHashMap<GenericArg, usize>,
}

impl VarNumbering {
    fn get_or_insert_index(&mut self, var: GenericArg) -> u32 {
        let mut scanned = self.vars.iter().take(MAX_SCANNED_VARS);
        let next_index = self.vars.len();
        let index = match scanned.position(|&other| other == var) {
            Some(index) => index,
            None if next_index < MAX_SCANNED_VARS => next_index,
            None => *self.indices.entry(var).or_insert(next_index),
        };
        if index == next_index {
            self.vars.push(var);
        }
        index as u32
    }
}

impl GoalKind {
    /// The goal as a predicate, where `normalized` is the result of a `GoalKind::NormalizesTo`.
    pub(crate) fn to_predicate(self, db: &Db, normalized: Ty) -> Predicate {
        match self {
            Self::Predicate(predicate) => predicate,
            Self::NormalizesTo(alias) => db.predicate(PredicateKind::Projection(alias, normalized)),
        }
    }
}
