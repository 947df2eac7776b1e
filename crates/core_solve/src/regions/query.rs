//! Goals that the borrow checker solves for their region constraints.
//!
//! The caller numbers its own region variables. They become placeholders, so that a goal can only
//! constrain them, and goals that differ only in those numbers share a cache entry:
//!
//! ```text
//! goal       Call(<[&'?8 u8]>::first)        the caller's next variable is '?20
//! canonical  Call(<[&'!0 u8]>::first)        the late-bound region becomes '!1
//! response   (&'!1 [&'!0 u8], Option<&'!1 &'!0 u8>)    where '!0: '!1
//! solution   (&'?20 [&'?8 u8], Option<&'?20 &'?8 u8>)  where '?8: '?20
//! ```

use core_ir::{
    CachedTypeInfo, Db, DefId, FoldCtxt, GenericArg, GenericArgs, InferVarId, LangItem, Predicate,
    Region, RegionKind, Ty, TyKind, TypeFlags, TypeFoldable, TypeFolder, UniverseIndex,
};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::eliminate_local_regions;
use crate::{InferCtxt, ParamEnv, Solver};

type RegionSet = IndexSet<GenericArg, FxBuildHasher>;

/// A goal without type variables, whose region variables belong to the caller.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum RegionGoal {
    /// Yields the normalized type.
    Normalize(Ty),
    /// The same, and requires the outlives bounds that make the type well-formed.
    WellFormed(Ty),
    /// `WellFormed` for the tuple of the inputs and the output of a function item or pointer, with
    /// fresh variables for its late-bound regions.
    Call(Ty),
    Prove(Predicate),
    /// Proves the where-clauses of an item for these arguments, and the implied bounds of an ADT.
    Clauses(DefId, GenericArgs),
}

/// The result of a [`RegionGoal`] that did not fail. An undecided part adds no constraint.
#[derive(Clone, Copy, Debug)]
pub struct RegionSolution {
    /// The type that the goal yields, or `()`.
    pub ty: Ty,
    /// Flattened pairs of an outlives component and a region that it must outlive.
    outlives: GenericArgs,
}

impl RegionSolution {
    pub fn constraints(self, db: &Db) -> impl Iterator<Item = (GenericArg, Region)> {
        db[self.outlives].as_chunks().0.iter().map(|&[long, short]| (long, short.expect_region()))
    }
}

impl Solver {
    /// Solves `goal`. `region_count` is the number of the caller's region variables, and is
    /// increased for each new one in the solution. `None` if the goal fails or yields no type.
    pub fn solve_region_goal(
        &mut self,
        db: &Db,
        env: ParamEnv,
        goal: RegionGoal,
        region_count: &mut usize,
    ) -> Option<RegionSolution> {
        let mut regions = RegionSet::default();
        let goal = db.replace(goal, TypeFlags::REGION_INFER, |arg, _| {
            arg.as_region().map(|_| root_placeholder(db, regions.insert_full(arg).0).into())
        });
        let env =
            if goal.has_flags(db, TypeFlags::TY_PARAM) { env } else { env.for_concrete_goals() };
        let response =
            self.cache.region_responses.get(&(goal, env)).copied().unwrap_or_else(|| {
                let response = self.with_infer_ctxt(db, env, 0, |infcx| {
                    infcx.compute_region_goal(goal, regions.len())
                });
                self.cache.region_responses.insert((goal, env), response);
                response
            })?;
        let first_fresh = *region_count;
        let (ty, outlives) =
            db.replace((response.ty, response.outlives), TypeFlags::PLACEHOLDER, |arg, _| {
                let RegionKind::Placeholder(_, index) = db[arg.as_region()?] else { return None };
                Some(regions.get_index(index as usize).copied().unwrap_or_else(|| {
                    let fresh = first_fresh + index as usize - regions.len();
                    *region_count = (*region_count).max(fresh + 1);
                    db.region(RegionKind::Infer(InferVarId(fresh as u32))).into()
                }))
            });
        Some(RegionSolution { ty, outlives })
    }

    /// The outlives bounds that hold if `ty` is well-formed. They are not normalized.
    pub fn compute_implied_bounds(&mut self, db: &Db, ty: Ty) -> Vec<Predicate> {
        let mut bounds = Vec::new();
        self.cache.inferred_outlives.collect_implied_bounds(db, ty, &mut bounds);
        bounds
    }
}

impl InferCtxt<'_> {
    /// The placeholders of the response that are numbered from `input_count` are fresh variables.
    fn compute_region_goal(
        &mut self,
        goal: RegionGoal,
        input_count: usize,
    ) -> Option<RegionSolution> {
        let db = self.db;
        let mut placeholder_count = input_count;
        let (ty, goals) = match goal {
            RegionGoal::Normalize(ty) => (self.normalize(ty), Vec::new()),
            RegionGoal::WellFormed(ty) => self.normalize_with_implied_bounds(ty)?,
            RegionGoal::Call(callee) => {
                let signature = match db[callee] {
                    TyKind::FnDef(def, args) => db.instantiate(db.signature_of(def)?, &db[args]),
                    TyKind::FnPtr(signature) => signature,
                    _ => return None,
                };
                placeholder_count += signature.bound_region_count(db) as usize;
                let signature = signature.instantiate_bound_regions(db, |index| {
                    root_placeholder(db, input_count + index as usize)
                });
                self.normalize_with_implied_bounds(
                    db.ty(TyKind::Tuple(signature.inputs_and_output)),
                )?
            }
            RegionGoal::Prove(predicate) => (Ty::UNIT, vec![predicate]),
            RegionGoal::Clauses(def, args) => {
                let clauses = db.clauses_of(def).filter(|it| !is_sizedness_bound(db, it.predicate));
                let mut goals =
                    Vec::from_iter(clauses.map(|it| db.instantiate(it.predicate, &db[args])));
                // An item of an inherent impl assumes the implied bounds of the self type.
                let parent =
                    db[def].generics.parent.filter(|&parent| db[parent].as_impl().is_some());
                if let Some(ty) =
                    parent.or(db[def].as_adt().map(|_| def)).and_then(|it| db.type_of(it))
                {
                    goals.extend(
                        self.solver.compute_implied_bounds(db, db.instantiate(ty, &db[args])),
                    );
                }
                (Ty::UNIT, goals)
            }
        };
        self.evaluate_all(goals).ok()?;

        let ty = self.table.resolve_equal_regions(db, ty);
        if ty.has_flags(db, TypeFlags::TY_INFER) {
            return None;
        }
        let mut fresh = RegionSet::default();
        let export = |fresh: &mut RegionSet, arg: GenericArg| match db[arg.as_region()?] {
            RegionKind::Infer(_) => {
                Some(root_placeholder(db, placeholder_count + fresh.insert_full(arg).0).into())
            }
            RegionKind::Placeholder(universe, _) if universe > UniverseIndex::ROOT => {
                Some(Region::ERASED.into())
            }
            _ => None,
        };
        let flags = TypeFlags::REGION_INFER | TypeFlags::PLACEHOLDER;
        let ty = db.replace(ty, flags, |arg, _| export(&mut fresh, arg));
        let exported = Vec::from_iter(fresh.iter().copied());
        let constraints = eliminate_local_regions(db, &self.table, self.env, &exported).ok()?;
        let decided = constraints.into_iter().filter(|it| !it.0.has_flags(db, TypeFlags::TY_INFER));
        let outlives = db.list_from(decided.flat_map(|(long, short)| [long, short.into()]));
        Some(RegionSolution {
            ty,
            outlives: db.replace(outlives, flags, |arg, _| export(&mut fresh, arg)),
        })
    }

    /// Normalizes `ty`, and returns the outlives bounds that both of its forms require.
    fn normalize_with_implied_bounds(&mut self, ty: Ty) -> Option<(Ty, Vec<Predicate>)> {
        let db = self.db;
        let normalized = self.normalize(ty);
        self.evaluate_all([]).ok()?;
        let normalized = self.table.resolve(db, normalized);
        let mut bounds = self.solver.compute_implied_bounds(db, normalized);
        if normalized != ty {
            bounds.extend(self.solver.compute_implied_bounds(db, ty));
        }
        Some((normalized, bounds))
    }
}

fn root_placeholder(db: &Db, index: usize) -> Region {
    db.region(RegionKind::Placeholder(UniverseIndex::ROOT, index as u32))
}

fn is_sizedness_bound(db: &Db, predicate: Predicate) -> bool {
    let lang_item = predicate.as_trait(db).and_then(|bound| db[bound.def].lang_item);
    matches!(lang_item, Some(LangItem::Sized | LangItem::MetaSized | LangItem::PointeeSized))
}

impl TypeFoldable for RegionGoal {
    fn fold_with<F: TypeFolder>(self, fold: &mut FoldCtxt<'_, F>) -> Self {
        match self {
            Self::Normalize(ty) => Self::Normalize(ty.fold_with(fold)),
            Self::WellFormed(ty) => Self::WellFormed(ty.fold_with(fold)),
            Self::Call(ty) => Self::Call(ty.fold_with(fold)),
            Self::Prove(predicate) => Self::Prove(predicate.fold_with(fold)),
            Self::Clauses(def, args) => Self::Clauses(def, args.fold_with(fold)),
        }
    }

    fn type_info(self, db: &Db) -> CachedTypeInfo {
        match self {
            Self::Normalize(ty) | Self::WellFormed(ty) | Self::Call(ty) => ty.type_info(db),
            Self::Prove(predicate) => predicate.type_info(db),
            Self::Clauses(_, args) => args.type_info(db),
        }
    }
}
