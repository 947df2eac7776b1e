//! Normalizes the aliases in a term, innermost first, and evaluates its constants.

use core_ir::{
    AliasKind, AliasTy, CachedTypeInfo, Const, ConstKind, Db, DebruijnIndex, DefId, FoldCtxt,
    GenericArg, PredicateKind, RegionKind, Ty, TyKind, TypeFlags, TypeFoldable, TypeFolder,
    replace_escaping_regions,
};
use smallvec::SmallVec;

use crate::canonical::GoalKind;
use crate::inspect::GoalSource;
use crate::{BodyError, Certainty, InferCtxt, NoSolution, ParamEnv, Solver};

impl InferCtxt<'_> {
    /// Normalizes the aliases in `value`. One that is ambiguous, or whose trait goal fails, becomes
    /// a fresh variable with a projection goal in `InferenceTable::goals`. If it has escaping bound
    /// regions it stays unnormalized instead.
    #[inline]
    pub fn normalize<T: TypeFoldable>(&mut self, value: T) -> T {
        self.normalize_with_source(value, GoalSource::Normalization)
    }

    #[inline]
    pub(crate) fn normalize_with_source<T: TypeFoldable>(
        &mut self,
        value: T,
        source: GoalSource,
    ) -> T {
        if value.has_flags(self.db, TypeFlags::ALIAS) {
            value.fold_with(&mut FoldCtxt::new(
                self.db,
                NormalizationFolder { infer: self, source, required: Certainty::Yes },
            ))
        } else {
            value
        }
    }

    /// Like `normalize`, but also replaces an alias with escaping bound regions whose value is
    /// determined while its where-clauses are ambiguous. The caller must prove those separately.
    pub fn normalize_hint<T: TypeFoldable>(&mut self, value: T) -> T {
        let (db, source) = (self.db, GoalSource::Normalization);
        let folder = NormalizationFolder { infer: self, source, required: Certainty::Ambiguous };
        value.fold_with(&mut FoldCtxt::new(db, folder))
    }

    /// Normalizes `alias`, whose arguments are normalized. The type is `None` if it is
    /// undetermined.
    pub(crate) fn normalize_alias(
        &mut self,
        alias: AliasTy,
    ) -> Result<(Certainty, Option<Ty>), NoSolution> {
        match alias.kind {
            AliasKind::Opaque => Ok(self.normalize_opaque(alias)),
            AliasKind::Projection => self.evaluate_canonical_goal(GoalKind::NormalizesTo(alias)),
        }
    }

    fn replace_alias(&mut self, alias: AliasTy, source: GoalSource) -> Ty {
        let db = self.db;
        let result = self.normalize_alias(alias);
        if let Ok((Certainty::Yes, Some(ty))) = result {
            if let (Some(recorder), AliasKind::Projection) = (&mut self.recorder, alias.kind) {
                recorder.record_nested_goal(
                    GoalKind::NormalizesTo(alias),
                    source,
                    Ok(Certainty::Yes),
                );
            }
            return ty;
        }
        let ty = result.ok().and_then(|(_, ty)| ty).unwrap_or_else(|| self.table.next_ty_var(db));
        self.table.goals.push(db.predicate(PredicateKind::Projection(alias, ty)));
        ty
    }

    /// Normalizes an `alias` with escaping bound regions, by replacing them with placeholders and
    /// back. An inference variable could not represent the result, so ambiguity gives `None`, unless
    /// `required` allows it and the result has no new variable.
    fn replace_alias_under_binder(&mut self, alias: AliasTy, required: Certainty) -> Option<Ty> {
        let db = self.db;
        let var_count = self.table.var_count();
        let is_new_var = |arg| crate::is_new_var(db, arg, var_count);
        let snapshot = self.table.snapshot();
        let universe = self.table.create_next_universe();
        let mut bound = SmallVec::<(DebruijnIndex, u32), 4>::new();
        let instantiated = replace_escaping_regions(db, alias, |binder, number, _| {
            let known = bound.iter().position(|&other| other == (binder, number));
            let index = known.unwrap_or_else(|| {
                bound.push((binder, number));
                bound.len() - 1
            });
            db.region(RegionKind::Placeholder(universe, index as u32))
        });
        let ty = match self.normalize_alias(instantiated) {
            // A rigid alias puts no constraints on the bound regions. A trait relies on that when
            // it declares `for<'b> <Self as Trait<'b>>::Assoc: Clone` about itself.
            Ok((Certainty::Yes, Some(ty)))
                if db[ty] == TyKind::Rigid(instantiated)
                    && !instantiated.has_flags(db, TypeFlags::INFER) =>
            {
                self.table.rollback_to(snapshot);
                ty
            }
            Ok((Certainty::Yes, Some(ty))) => self.table.resolve(db, ty),
            Ok((certainty, Some(ty)))
                if certainty == required
                    && !db.any(self.table.resolve(db, ty), TypeFlags::TY_INFER, is_new_var) =>
            {
                self.table.resolve(db, ty)
            }
            _ => {
                self.table.rollback_to(snapshot);
                return None;
            }
        };
        Some(db.replace(ty, TypeFlags::PLACEHOLDER, |arg, depth| match db[arg.as_region()?] {
            RegionKind::Placeholder(own, index) if own == universe => {
                let (binder, number) = bound[index as usize];
                Some(db.region(RegionKind::Bound(DebruijnIndex(binder.0 + depth.0), number)).into())
            }
            _ => None,
        }))
    }
}

impl Solver {
    /// The value of the anonymous constant `def`, or else an error or an unknown constant.
    pub fn evaluate_const(&mut self, db: &Db, def: DefId) -> Const {
        let declared = db.type_of(def).expect("a constant has a type");
        let ty = self.normalize_fully(db, ParamEnv::default(), declared).unwrap_or(declared);
        db.constant(match self.const_value(db, def) {
            Ok(bits) => ConstKind::Value(ty, bits),
            Err(error @ BodyError::Reported) => ConstKind::Error(error.reason(db)),
            Err(error) => ConstKind::Unknown(error.reason(db)),
        })
    }

    /// See [`BodyProvider::const_value`](crate::BodyProvider::const_value).
    pub fn const_value(&self, db: &Db, def: DefId) -> Result<u128, BodyError> {
        self.bodies.as_ref().ok_or_else(|| BodyError::not_loaded(db, def))?.const_value(db, def)
    }

    /// Normalizes `value`, which has no inference variables. `None` if an alias is ambiguous or its
    /// trait goal fails. Region constraints are not checked.
    pub fn normalize_fully<T: TypeFoldable>(
        &mut self,
        db: &Db,
        env: ParamEnv,
        value: T,
    ) -> Option<T> {
        if !value.has_flags(db, TypeFlags::ALIAS) {
            return Some(value);
        }
        self.with_infer_ctxt(db, env, 0, |infer| {
            let value = infer.normalize(value);
            let outcome = infer.evaluate_all([]);
            let value = infer.table.resolve_equal_regions(db, value);
            (outcome == Ok(Certainty::Yes) && !value.has_flags(db, TypeFlags::INFER))
                .then_some(value)
        })
    }
}

struct NormalizationFolder<'a, 'infer> {
    infer: &'a mut InferCtxt<'infer>,
    source: GoalSource,
    /// The certainty that suffices to replace an alias with escaping bound regions.
    required: Certainty,
}

impl TypeFolder for NormalizationFolder<'_, '_> {
    fn needs_fold(&self, summary: CachedTypeInfo, _: DebruijnIndex) -> bool {
        summary.has_flags(TypeFlags::ALIAS)
    }

    fn fold_arg(fold: &mut FoldCtxt<'_, Self>, arg: GenericArg) -> GenericArg {
        let db = fold.db;
        if let Some(ConstKind::Unevaluated(def)) = arg.as_const().map(|it| db[it]) {
            return fold.folder.infer.solver.evaluate_const(db, def).into();
        }
        let Some(TyKind::Alias(alias)) = arg.as_ty().map(|ty| db[ty]) else {
            return fold.super_fold(arg);
        };
        let alias = alias.fold_with(fold);
        let NormalizationFolder { infer, source, required } = &mut fold.folder;
        if alias.has_escaping_regions(db) {
            let unchanged = || db.ty(TyKind::Alias(alias));
            infer.replace_alias_under_binder(alias, *required).unwrap_or_else(unchanged).into()
        } else {
            infer.replace_alias(alias, *source).into()
        }
    }
}
