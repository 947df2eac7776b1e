//! The built-in impls that recurse into constituent types: auto traits, `Sized`, `Copy` and
//! `Clone`.

use core_ir::{
    AdtKind, AliasKind, AliasTy, ClosureArgsParts, CoroutineArgsParts, Db, DefId, GenericArg,
    InferVarKind, LangItem, Predicate, RegionKind, TraitRef, Ty, TyKind,
};

use super::candidate::{CandidateGoal, CandidateResult};
use crate::{BodyError, BodyProvider, Certainty, GoalSource, InferCtxt, NoSolution};

/// How many struct tails `is_trivially_sized` follows before it gives up.
const MAX_TAIL_DEPTH: usize = 6;

impl InferCtxt<'_> {
    /// Whether `ty` trivially implements `trait_def`, so that the goal needs neither a canonical
    /// query nor a proof tree node.
    #[inline]
    pub fn try_fast_path(&self, trait_def: DefId, ty: Ty) -> bool {
        let db = self.db;
        match db[trait_def].lang_item {
            Some(LangItem::Sized) => {
                self.solver.limits.use_fast_paths && is_trivially_sized(db, ty)
            }
            // A rule, and so never disabled: all integer or float impls apply, so selection would
            // be ambiguous.
            Some(LangItem::Copy | LangItem::Clone) => {
                matches!(db[ty], TyKind::Infer(_, InferVarKind::Int | InferVarKind::Float))
            }
            _ => false,
        }
    }

    /// `try_fast_path` for `clause` with the generic arguments `args`. Most clauses are `T: Sized`,
    /// and are accepted without being instantiated.
    #[inline]
    pub fn try_clause_fast_path(&self, clause: Predicate, args: &[GenericArg]) -> bool {
        let db = self.db;
        bound_on_argument(db, clause, args)
            .is_some_and(|(def, ty)| self.try_fast_path(def, self.table.shallow_resolve(db, ty)))
    }

    pub(super) fn consider_builtin_sized_candidate(
        &mut self,
        goal: CandidateGoal,
    ) -> CandidateResult {
        // The length of an array in the tail may depend on this goal, so it must not be evaluated.
        let tail = struct_tail(self.db, goal.self_ty(self.db));
        if let Some(tail) = tail.filter(|&tail| !matches!(self.db[tail], TyKind::Array(..))) {
            self.add_constituent_goal(goal, tail, GoalSource::StructTail)?;
        }
        Ok(None)
    }

    pub(super) fn consider_builtin_copy_clone_candidate(
        &mut self,
        goal: CandidateGoal,
    ) -> CandidateResult {
        let db = self.db;
        match db[goal.self_ty(db)] {
            TyKind::Tuple(fields) => self.add_constituent_goals(goal, &db[fields])?,
            TyKind::Pattern(base) => {
                self.add_constituent_goal(goal, base, GoalSource::Constituent)?
            }
            TyKind::Closure(_, args) => {
                self.add_constituent_goal(
                    goal,
                    ClosureArgsParts::from_args(db, args).tupled_upvars,
                    GoalSource::Upvars,
                )?;
            }
            _ => {}
        }
        Ok(None)
    }

    /// An explicit impl for a type constructor disables the automatic one, even where it does not
    /// apply: `unsafe impl Send for W<u8>` leaves `W<i8>` without `Send`.
    pub(super) fn has_auto_impl(&mut self, goal: CandidateGoal) -> bool {
        let db = self.db;
        let self_ty = match db[goal.self_ty(db)] {
            TyKind::Pattern(base) => base,
            _ => goal.self_ty(db),
        };
        match db[self_ty] {
            TyKind::Dyn(..) | TyKind::Param(_) | TyKind::Foreign(_) | TyKind::DynSelf => false,
            _ if self.has_blanket_impl(goal.trait_ref.def) => false,
            TyKind::Rigid(alias) => alias.kind == AliasKind::Opaque,
            TyKind::Coroutine(..) => db[goal.trait_ref.def].lang_item != Some(LangItem::Unpin),
            TyKind::Infer(..) | TyKind::Closure(..) | TyKind::FnDef(..) => true,
            _ => !self
                .solver
                .impls(db, Some(goal.trait_ref.def))
                .has_impl_for_constructor(db, self_ty),
        }
    }

    /// A blanket impl disables the automatic one for all types.
    fn has_blanket_impl(&mut self, trait_def: DefId) -> bool {
        let db = self.db;
        let mut found = false;
        let impls = self.solver.impls(db, Some(trait_def));
        if impls.has_blanket_impl() {
            impls.for_each_candidate(db, &[Ty::NEVER.into()], |def| {
                found |= db.type_of(def).is_some_and(|ty| matches!(db[ty], TyKind::Param(_)));
            });
        }
        found
    }

    pub(super) fn consider_auto_trait_candidate(&mut self, goal: CandidateGoal) -> CandidateResult {
        let db = self.db;
        if let Some(certainty) = self.missing_override_certainty(goal) {
            self.lower_certainty(certainty);
        }
        let self_ty = goal.self_ty(db);
        match db[self_ty] {
            TyKind::Adt(def, args) if db[def].lang_item == Some(LangItem::PhantomData) => {
                self.add_constituent_goal(goal, db[args][0].expect_ty(), GoalSource::Constituent)?;
            }
            TyKind::Adt(def, args) => {
                for variant in db[def].as_adt().into_iter().flat_map(|adt| &adt.variants) {
                    for (index, field) in (0..).zip(&variant.fields) {
                        let ty = db.instantiate(field.ty, &db[args]);
                        self.add_constituent_goal(goal, ty, GoalSource::Field(variant.def, index))?;
                    }
                }
            }
            TyKind::Str => self.add_constituent_goal(
                goal,
                db.ty(TyKind::Slice(Ty::U8)),
                GoalSource::Constituent,
            )?,
            TyKind::Ref(_, constituent, _)
            | TyKind::RawPtr(constituent, _)
            | TyKind::Slice(constituent)
            | TyKind::Pattern(constituent)
            | TyKind::Array(constituent, _) => {
                self.add_constituent_goal(goal, constituent, GoalSource::Constituent)?;
            }
            TyKind::Tuple(fields) => self.add_constituent_goals(goal, &db[fields])?,
            TyKind::Closure(_, args) => {
                self.add_constituent_goal(
                    goal,
                    ClosureArgsParts::from_args(db, args).tupled_upvars,
                    GoalSource::Upvars,
                )?;
            }
            TyKind::Coroutine(id, args) => {
                self.add_constituent_goal(
                    goal,
                    CoroutineArgsParts::from_args(db, args).tupled_upvars,
                    GoalSource::Upvars,
                )?;
                let witness = self.query_body(self_ty, |bodies| bodies.coroutine_witness(db, id));
                for (index, &(ty, _)) in (0..).zip(witness.as_deref().unwrap_or_default()) {
                    self.add_constituent_goal(
                        goal,
                        db.instantiate(bind_erased_regions(db, ty), &db[args]),
                        GoalSource::CoroutineSavedLocal(id, index),
                    )?;
                }
            }
            TyKind::Rigid(AliasTy { def, args, .. }) => {
                let stored = db[def].as_opaque().and_then(|opaque| opaque.hidden_ty);
                if let Some(ty) = stored
                    .or_else(|| self.query_body(self_ty, |bodies| bodies.hidden_type(db, def)))
                {
                    self.add_constituent_goal(
                        goal,
                        db.instantiate(ty, &db[args]),
                        GoalSource::HiddenType(def),
                    )?;
                }
            }
            TyKind::Infer(..) => self.lower_certainty(Certainty::Ambiguous),
            _ => {}
        }
        Ok(None)
    }

    /// Runs `query` to find the constituents of `ty`. If there is no result, lowers
    /// the certainty of the current candidate.
    fn query_body<T>(
        &mut self,
        ty: Ty,
        query: impl FnOnce(&dyn BodyProvider) -> Result<T, BodyError>,
    ) -> Option<T> {
        let db = self.db;
        let found = match self.solver.bodies.as_ref().filter(|_| self.solver.reveals_hidden_types) {
            Some(bodies) => query(bodies.as_ref()).map_err(|error| error.certainty(db)),
            None => {
                let reason = format!(
                    "cannot determine the constituent types of `{}`: its defining body is not loaded",
                    db.print_short(ty)
                );
                Err(Certainty::Unknown(db.symbol(&reason)))
            }
        };
        found.map_err(|certainty| self.lower_certainty(certainty)).ok()
    }

    fn add_constituent_goals(
        &mut self,
        goal: CandidateGoal,
        constituents: &[Ty],
    ) -> Result<(), NoSolution> {
        constituents.iter().try_for_each(|&constituent| {
            self.add_constituent_goal(goal, constituent, GoalSource::Constituent)
        })
    }

    fn add_constituent_goal(
        &mut self,
        goal: CandidateGoal,
        constituent: Ty,
        source: GoalSource,
    ) -> Result<(), NoSolution> {
        let goal = TraitRef::new(self.db, goal.trait_ref.def, &[constituent]);
        self.add_goal(goal.predicate(self.db), source)
    }
}

/// The regions of a saved local are not known outside its coroutine, so an auto trait must hold for
/// each of them independently. A `Pipe<'a, Log<'a>>` becomes `for<'x, 'y> Pipe<'x, Log<'y>>`.
fn bind_erased_regions(db: &Db, ty: Ty) -> Ty {
    let mut count = 0;
    db.replace_erased_regions(ty, |depth| {
        count += 1;
        db.region(RegionKind::Bound(depth, count - 1))
    })
}

/// The last field of a struct or a tuple, which alone may be unsized.
pub(super) fn struct_tail(db: &Db, ty: Ty) -> Option<Ty> {
    match db[ty] {
        TyKind::Tuple(fields) => db[fields].last().copied(),
        TyKind::Adt(def, args) => {
            declared_struct_tail(db, def).map(|tail| db.instantiate(tail, &db[args]))
        }
        _ => None,
    }
}

pub(super) fn declared_struct_tail(db: &Db, def: DefId) -> Option<Ty> {
    let adt = db[def].as_adt().filter(|adt| adt.kind == AdtKind::Struct)?;
    Some(adt.variants.first()?.fields.last()?.ty)
}

/// For a clause `T: Trait`, the trait and the argument for `T`.
#[inline]
pub(super) fn bound_on_argument(
    db: &Db,
    clause: Predicate,
    args: &[GenericArg],
) -> Option<(DefId, Ty)> {
    let bound = clause.as_trait(db)?;
    let TyKind::Param(param) = db[bound.self_ty(db)] else { return None };
    Some((bound.def, args.get(param.index as usize)?.as_ty()?))
}

/// Whether `ty` is `Sized` by its structure alone, whatever the arguments of its ADTs are.
pub(super) fn is_trivially_sized(db: &Db, mut ty: Ty) -> bool {
    use TyKind::*;
    for _ in 0..MAX_TAIL_DEPTH {
        let tail = match db[ty] {
            Adt(def, _) => declared_struct_tail(db, def),
            Tuple(fields) => db[fields].last().copied(),
            Str | Slice(_) | Dyn(..) | Foreign(_) | DynSelf => return false,
            Param(_)
            | Alias(_)
            | Rigid(_)
            | Unknown(_)
            | Error(_)
            | Infer(_, InferVarKind::General) => {
                return false;
            }
            _ => None,
        };
        match tail {
            Some(tail) => ty = tail,
            None => return true,
        }
    }
    false
}
