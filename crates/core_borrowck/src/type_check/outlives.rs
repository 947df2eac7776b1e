//! Turns goals and outlives predicates into constraints between regions and type tests.

use core_ir::{
    AliasTy, DefId, GenericArg, GenericArgKind, GenericArgs, LangItem, Region, Span, TraitRef, Ty,
    TyKind, TypeFlags, TypeFoldable,
};
use core_solve::{ParamEnv, RegionGoal, declared_bounds, outlives_components};

use super::TypeChecker;
use crate::constraints::{ConstraintCategory, OutlivesConstraint, RegionVid};
use crate::region_infer::RegionError;

/// `subject: lower_bound` for a type parameter or an alias. There can be several ways to prove it,
/// so it does not constrain regions, and is tested after they are inferred.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TypeTest {
    pub(crate) subject: Ty,
    pub(crate) lower_bound: RegionVid,
    pub(crate) span: Span,
}

impl TypeChecker<'_, '_> {
    /// Solves `goal` and adds its constraints. Returns the type that it yields, unless it fails.
    pub(super) fn solve_goal(
        &mut self,
        goal: RegionGoal,
        category: ConstraintCategory,
    ) -> Option<Ty> {
        let region_count = &mut self.results.constraints.region_count;
        let solution = self.types.solver.solve_region_goal(
            self.db,
            self.universal.param_env,
            goal,
            region_count,
        )?;
        for (long, short) in solution.constraints(self.db) {
            match long == Region::LEAKED.into() {
                true => self
                    .results
                    .errors
                    .push(RegionError::NotGeneralEnough { goal, span: self.span }),
                false => self.add_outlives(long, short, category),
            }
        }
        Some(solution.ty)
    }

    pub(super) fn normalize(&mut self, ty: Ty, category: ConstraintCategory) -> Option<Ty> {
        match ty.has_flags(self.db, TypeFlags::ALIAS) {
            true => self.solve_goal(RegionGoal::Normalize(ty), category),
            false => Some(ty),
        }
    }

    /// Proves `types[0]: lang_item<types[1..]>`. Returns false if that fails.
    pub(super) fn prove_lang_trait(
        &mut self,
        lang_item: LangItem,
        types: &[Ty],
        category: ConstraintCategory,
    ) -> bool {
        let db = self.db;
        let goal = db.lang_item(lang_item).map(|def| TraitRef::new(db, def, types).predicate(db));
        goal.and_then(|goal| self.solve_goal(RegionGoal::Prove(goal), category)).is_some()
    }

    pub(super) fn prove_clauses(&mut self, def: DefId, args: GenericArgs) {
        // A type parameter can fail `T: 'static` although no region is in sight.
        if self.has_regions(args) || args.has_flags(self.db, TypeFlags::TY_PARAM) {
            self.solve_goal(RegionGoal::Clauses(def, args), ConstraintCategory::Predicate);
        }
    }

    /// Requires the type or region `long` to outlive `short`.
    pub(super) fn add_outlives(
        &mut self,
        long: GenericArg,
        short: Region,
        category: ConstraintCategory,
    ) {
        let db = self.db;
        let Some(sub) = self.universal.to_region_vid(db, short) else { return };
        match long.kind() {
            GenericArgKind::Region(long) => {
                if let Some(sup) = self.universal.to_region_vid(db, long) {
                    self.push_constraint(sup, sub, category);
                }
            }
            GenericArgKind::Ty(subject) => match db[subject] {
                TyKind::Alias(alias) | TyKind::Rigid(alias)
                    if self.try_reduce_alias_outlives(subject, alias, short, category) => {}
                TyKind::Param(_) | TyKind::Alias(_) | TyKind::Rigid(_) => {
                    self.results.type_tests.push(TypeTest {
                        subject,
                        lower_bound: sub,
                        span: self.span,
                    });
                }
                _ => outlives_components(db, subject)
                    .into_iter()
                    .for_each(|it| self.add_outlives(it, short, category)),
            },
            GenericArgKind::Const(_) => {}
        }
    }

    /// If only one rule can prove that the alias `ty` outlives `short`, adds its premises.
    fn try_reduce_alias_outlives(
        &mut self,
        ty: Ty,
        alias: AliasTy,
        short: Region,
        category: ConstraintCategory,
    ) -> bool {
        let db = self.db;
        if self.universal.assumed_bounds(db, ty).next().is_some() {
            return false;
        }
        match declared_bounds(db, ParamEnv::default(), alias)[..] {
            [] if self.has_regions(alias) || db[alias.def].as_opaque().is_some() => {
                db[alias.args].iter().for_each(|&arg| self.add_outlives(arg, short, category));
            }
            [bound, ref rest @ ..] if rest.iter().all(|&other| other == bound) => {
                self.add_outlives(bound.into(), short, category);
            }
            _ => return false,
        }
        true
    }

    pub(super) fn push_constraint(
        &mut self,
        sup: RegionVid,
        sub: RegionVid,
        category: ConstraintCategory,
    ) {
        if sup != sub && sup != RegionVid::STATIC {
            let constraint =
                OutlivesConstraint { sup, sub, location: self.location, span: self.span, category };
            self.results.constraints.outlives.push(constraint);
        }
    }
}
