//! Unification of types, regions and constants.

use core_ir::{
    AliasTy, Binder, CachedTypeInfo, Const, ConstKind, Db, DebruijnIndex, FnSig, FoldCtxt,
    GenericArg, GenericArgKind, InferVarId, InferVarKind, LARGE_TYPE_SIZE, List, Predicate,
    PredicateKind, Region, RegionKind, Ty, TyKind, TypeFlags, TypeFoldable, TypeFolder,
    UniverseIndex, Zipped, ensure_sufficient_stack,
};
use rustc_hash::FxHashSet;

use super::{InferenceTable, as_var};
use crate::{Certainty, NoSolution};

/// Why two terms do not unify.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum UnifyError {
    /// These subterms differ.
    Mismatch(GenericArg, GenericArg),
    /// The occurs check failed: `value` contains `var`.
    CyclicTy { var: Ty, value: Ty },
}

impl From<UnifyError> for NoSolution {
    fn from(_: UnifyError) -> Self {
        Self
    }
}

type UnifyResult = Result<(), UnifyError>;

impl InferenceTable {
    /// Unifies `a` and `b`. An unnormalized alias adds a projection goal to
    /// `InferenceTable::goals`. On failure some variables may be bound, so roll back if that
    /// matters.
    pub fn unify(
        &mut self,
        db: &Db,
        a: impl Into<GenericArg>,
        b: impl Into<GenericArg>,
    ) -> UnifyResult {
        Unifier::new(db, self).unify_args(a.into(), b.into())
    }

    /// Unifies the arguments of two uses of one item.
    pub fn unify_all(&mut self, db: &Db, a: &[GenericArg], b: &[GenericArg]) -> UnifyResult {
        Unifier::new(db, self).unify_lists(a, b)
    }

    /// Unifies two bounds of trait objects, which are about the same trait or associated type.
    pub(crate) fn unify_bounds(&mut self, db: &Db, a: Predicate, b: Predicate) -> UnifyResult {
        Unifier::new(db, self).unify_object_bounds(a, b)
    }
}

struct Unifier<'a> {
    db: &'a Db,
    table: &'a mut InferenceTable,
    steps: u32,
    /// The pairs visited after `LARGE_TYPE_SIZE` steps, so that shared subterms are unified once.
    visited: FxHashSet<(Ty, Ty)>,
}

impl<'a> Unifier<'a> {
    fn new(db: &'a Db, table: &'a mut InferenceTable) -> Self {
        Self { db, table, steps: 0, visited: FxHashSet::default() }
    }

    fn unify_lists<T: Copy + Into<GenericArg>>(&mut self, a: &[T], b: &[T]) -> UnifyResult {
        a.iter().zip(b).try_for_each(|(&a, &b)| self.unify_args(a.into(), b.into()))
    }

    fn unify_args(&mut self, a: GenericArg, b: GenericArg) -> UnifyResult {
        if a == b {
            return Ok(());
        }
        let (a, b) = (
            self.table.shallow_resolve_arg(self.db, a),
            self.table.shallow_resolve_arg(self.db, b),
        );
        match (a.kind(), b.kind()) {
            _ if a == b => Ok(()),
            (GenericArgKind::Ty(a), GenericArgKind::Ty(b)) => {
                self.steps = self.steps.saturating_add(1);
                if self.steps < LARGE_TYPE_SIZE {
                    self.unify_types(a, b)
                } else if self.visited.insert((a, b)) {
                    ensure_sufficient_stack(|| self.unify_types(a, b))
                } else {
                    Ok(())
                }
            }
            (GenericArgKind::Region(a), GenericArgKind::Region(b)) => {
                self.unify_regions(a, b);
                Ok(())
            }
            (GenericArgKind::Const(a), GenericArgKind::Const(b)) => self.unify_consts(a, b),
            _ => Err(UnifyError::Mismatch(a, b)),
        }
    }

    fn unify_types(&mut self, a: Ty, b: Ty) -> UnifyResult {
        use TyKind::*;
        let db = self.db;
        match (db[a], db[b]) {
            (Alias(alias), _) => self.defer_projection(alias, b),
            (_, Alias(alias)) => self.defer_projection(alias, a),
            (Infer(x, x_kind), Infer(y, y_kind)) if x_kind == y_kind => {
                self.unify_vars((x, a.into()), (y, b.into()));
                Ok(())
            }
            (Infer(var, InferVarKind::General), _) => self.bind_var(var, a, b),
            (_, Infer(var, InferVarKind::General)) => self.bind_var(var, b, a),
            (Error(reason), _) => self.assume_equal(Certainty::Error(reason)),
            (Unknown(reason), _) | (_, Unknown(reason)) => {
                self.assume_equal(Certainty::Unknown(reason))
            }
            (_, Error(reason)) => self.assume_equal(Certainty::Error(reason)),
            (Infer(var, InferVarKind::Int), Int(_))
            | (Infer(var, InferVarKind::Float), Float(_)) => self.bind_var(var, a, b),
            (Int(_), Infer(var, InferVarKind::Int))
            | (Float(_), Infer(var, InferVarKind::Float)) => self.bind_var(var, b, a),
            (FnPtr(x), FnPtr(y)) if has_same_fn_header(db, x.skip_binder(), y.skip_binder()) => {
                let types = |signature: FnSig| signature.inputs_and_output;
                self.unify_binders(x.map(types), y.map(types), |this, x, y| {
                    this.unify_lists(&db[x], &db[y])
                })
            }
            (Dyn(x, x_region), Dyn(y, y_region)) if has_same_traits(db, x, y) => {
                self.unify_args(x_region.into(), y_region.into())?;
                db[x].iter().zip(&db[y]).try_for_each(|(&x, &y)| self.unify_object_bounds(x, y))
            }
            (x, y) => match db.zip_types(x, y, |_, x, y| self.unify_args(x, y)) {
                Zipped::Related(result) => result,
                Zipped::Binders | Zipped::Different => {
                    Err(UnifyError::Mismatch(a.into(), b.into()))
                }
            },
        }
    }

    fn unify_object_bounds(&mut self, a: Predicate, b: Predicate) -> UnifyResult {
        let db = self.db;
        self.unify_binders(a.binder(db), b.binder(db), |this, a, b| match (a, b) {
            (PredicateKind::Trait(a), PredicateKind::Trait(b)) => {
                this.unify_lists(&db[a.args], &db[b.args])
            }
            (PredicateKind::Projection(a, a_value), PredicateKind::Projection(b, b_value)) => {
                this.unify_lists(&db[a.args], &db[b.args])?;
                this.unify_args(a_value.into(), b_value.into())
            }
            _ => Ok(()),
        })
    }

    /// Two binders are equal if each can be instantiated to any instance of the other.
    fn unify_binders<T: TypeFoldable + PartialEq>(
        &mut self,
        a: Binder<T>,
        b: Binder<T>,
        unify_contents: impl Fn(&mut Self, T, T) -> UnifyResult,
    ) -> UnifyResult {
        let db = self.db;
        if a == b {
            return Ok(());
        }
        if !(a.skip_binder(), b.skip_binder()).has_escaping_regions(db) {
            return unify_contents(self, a.skip_binder(), b.skip_binder());
        }
        let universal_b = self.table.instantiate_binder_with_placeholders(db, b);
        let existential_a = self.table.instantiate_binder_with_fresh_vars(db, a);
        unify_contents(self, existential_a, universal_b)?;
        let universal_a = self.table.instantiate_binder_with_placeholders(db, a);
        let existential_b = self.table.instantiate_binder_with_fresh_vars(db, b);
        unify_contents(self, universal_a, existential_b)
    }

    fn unify_regions(&mut self, a: Region, b: Region) {
        let table = &mut *self.table;
        match (self.db[a], self.db[b]) {
            (RegionKind::Infer(x), RegionKind::Infer(y)) => {
                self.unify_vars((x, a.into()), (y, b.into()))
            }
            (RegionKind::Infer(var), other) if can_name(table.universe_of(var), other) => {
                table.set_value(var, b.into());
            }
            (other, RegionKind::Infer(var)) if can_name(table.universe_of(var), other) => {
                table.set_value(var, a.into());
            }
            _ => {
                table.register_outlives(a.into(), b);
                table.register_outlives(b.into(), a);
            }
        }
    }

    fn unify_consts(&mut self, a: Const, b: Const) -> UnifyResult {
        match (self.db[a], self.db[b]) {
            (ConstKind::Infer(x), ConstKind::Infer(y)) => {
                self.unify_vars((x, a.into()), (y, b.into()))
            }
            (ConstKind::Infer(var), _) => self.table.set_value(var, b.into()),
            (_, ConstKind::Infer(var)) => self.table.set_value(var, a.into()),
            (ConstKind::Error(reason), _) => return self.assume_equal(Certainty::Error(reason)),
            (ConstKind::Unknown(reason), _) | (_, ConstKind::Unknown(reason)) => {
                return self.assume_equal(Certainty::Unknown(reason));
            }
            (_, ConstKind::Error(reason)) => return self.assume_equal(Certainty::Error(reason)),
            // It is inside an alias that cannot be normalized under its binder.
            (ConstKind::Unevaluated(def), _) | (_, ConstKind::Unevaluated(def)) => {
                let reason =
                    format!("the constant `{}` is not evaluated", self.db.print_short(def));
                return self.assume_equal(Certainty::Unknown(self.db.symbol(&reason)));
            }
            _ => return Err(UnifyError::Mismatch(a.into(), b.into())),
        }
        Ok(())
    }

    /// Binds the newer of two variables to the older. So a canonical variable is never bound to one
    /// created while solving its goal, which would look like inference progress.
    fn unify_vars(&mut self, a: (InferVarId, GenericArg), b: (InferVarId, GenericArg)) {
        let (older, newer) = if a.0 < b.0 { (a, b) } else { (b, a) };
        self.table.lower_universe(older.0, self.table.universe_of(newer.0));
        self.table.set_value(newer.0, older.1);
    }

    fn bind_var(&mut self, var: InferVarId, var_ty: Ty, value: Ty) -> UnifyResult {
        let universe = self.table.universe_of(var);
        let rule = Generalizer { table: self.table, var, universe, occurs: false };
        let mut fold = FoldCtxt::new(self.db, rule);
        let generalized = value.fold_with(&mut fold);
        if fold.folder.occurs {
            return Err(UnifyError::CyclicTy { var: var_ty, value });
        }
        self.table.set_value(var, generalized.into());
        Ok(())
    }

    fn defer_projection(&mut self, alias: AliasTy, other: Ty) -> UnifyResult {
        self.table.goals.push(self.db.predicate(PredicateKind::Projection(alias, other)));
        Ok(())
    }

    fn assume_equal(&mut self, certainty: Certainty) -> UnifyResult {
        self.table.certainty = self.table.certainty.and(certainty);
        Ok(())
    }
}

fn can_name(universe: UniverseIndex, region: RegionKind) -> bool {
    !matches!(region, RegionKind::Placeholder(own, _) if own > universe)
}

pub(crate) fn has_same_fn_header(db: &Db, a: FnSig, b: FnSig) -> bool {
    FnSig { inputs_and_output: b.inputs_and_output, ..a } == b
        && a.inputs(db).len() == b.inputs(db).len()
}

pub(crate) fn has_same_traits(db: &Db, a: List<Predicate>, b: List<Predicate>) -> bool {
    let subjects = |bounds: List<Predicate>| db[bounds].iter().map(|bound| bound.def_id(db));
    subjects(a).eq(subjects(b))
}

/// Generalizes a type before it is bound to `var`: runs the occurs check, lowers its variables to
/// the universe of `var`, and replaces each placeholder that `var` cannot name with a region
/// variable equated to it, which the leak check then rejects.
struct Generalizer<'a> {
    table: &'a mut InferenceTable,
    var: InferVarId,
    universe: UniverseIndex,
    occurs: bool,
}

impl TypeFolder for Generalizer<'_> {
    fn needs_fold(&self, summary: CachedTypeInfo, _: DebruijnIndex) -> bool {
        summary.has_flags(TypeFlags::INFER | TypeFlags::PLACEHOLDER)
    }

    fn fold_arg(fold: &mut FoldCtxt<'_, Self>, arg: GenericArg) -> GenericArg {
        let (db, rule) = (fold.db, &mut fold.folder);
        rule.table.work += 1;
        if let Some(var) = as_var(db, arg) {
            if let Some(value) = rule.table.value_of(var) {
                return fold.fold_resolved_var(fold.folder.table.shallow_resolve_arg(db, value));
            }
            rule.occurs |= var == rule.var;
            rule.table.lower_universe(var, rule.universe);
            return arg;
        }
        match arg.as_region() {
            Some(placeholder) if !can_name(rule.universe, db[placeholder]) => {
                let region_var = db.region(RegionKind::Infer(rule.table.new_var(rule.universe)));
                rule.table.register_outlives(placeholder.into(), region_var);
                rule.table.register_outlives(region_var.into(), placeholder);
                region_var.into()
            }
            _ => fold.super_fold(arg),
        }
    }
}
