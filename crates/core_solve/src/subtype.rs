//! Subtyping, which in Rust concerns only lifetimes and their binders.

use core_ir::{
    GenericArg, GenericArgKind, Predicate, Ty, TyKind, TypeFlags, TypeFoldable, Zipped,
    ensure_sufficient_stack,
};

use crate::infer::{has_same_fn_header, has_same_traits};
use crate::{InferCtxt, UnifyError, Variance};

/// After this many pairs of types the rest are unified, which takes linear time on shared subterms.
const MAX_STEPS: u32 = 1 << 12;

impl InferCtxt<'_> {
    /// Requires `sub` to be a subtype of `sup`. An inference variable is unified with the other
    /// side.
    pub fn subtype(&mut self, sub: Ty, sup: Ty) -> Result<(), UnifyError> {
        let mut relation = SubtypeRelation { infer: self, steps: 0, deferred: Vec::new() };
        relation.relate_types(sub, sup)?;
        while !relation.deferred.is_empty() {
            for (sub, sup) in std::mem::take(&mut relation.deferred) {
                let (sub, sup) = relation.infer.table.resolve(relation.infer.db, (sub, sup));
                relation.relate_types(sub, sup)?;
            }
        }
        Ok(())
    }

    /// Requires the trait object bound `given` to equal `expected`, or to be more higher-ranked.
    pub(crate) fn relate_object_bounds(
        &mut self,
        given: Predicate,
        expected: Predicate,
    ) -> Result<(), UnifyError> {
        let (db, table) = (self.db, &mut self.table);
        let expected =
            db.predicate(table.instantiate_binder_with_placeholders(db, expected.binder(db)));
        let given = db.predicate(table.instantiate_binder_with_fresh_vars(db, given.binder(db)));
        table.unify_bounds(db, given, expected)
    }
}

struct SubtypeRelation<'a, 'infer> {
    infer: &'a mut InferCtxt<'infer>,
    steps: u32,
    /// The pairs that have variables on both sides. They are related last, since unifying the
    /// variables would exclude the supertypes that the other pairs require.
    deferred: Vec<(Ty, Ty)>,
}

impl SubtypeRelation<'_, '_> {
    fn relate(
        &mut self,
        a: impl Into<GenericArg>,
        b: impl Into<GenericArg>,
        variance: Variance,
    ) -> Result<(), UnifyError> {
        let (a, b) = (a.into(), b.into());
        let (sub, sup) = match variance {
            Variance::Covariant => (a, b),
            Variance::Contravariant => (b, a),
            // A bivariant parameter is determined by a projection bound, so the two must be equal
            // anyway.
            Variance::Invariant | Variance::Bivariant => {
                return self.infer.table.unify(self.infer.db, a, b);
            }
        };
        match (sub.kind(), sup.kind()) {
            (GenericArgKind::Ty(sub), GenericArgKind::Ty(sup))
                if [sub, sup].iter().all(|ty| ty.has_flags(self.infer.db, TypeFlags::TY_INFER)) =>
            {
                self.deferred.push((sub, sup));
                Ok(())
            }
            (GenericArgKind::Ty(sub), GenericArgKind::Ty(sup)) => {
                ensure_sufficient_stack(|| self.relate_types(sub, sup))
            }
            (GenericArgKind::Region(_), GenericArgKind::Region(short)) => {
                self.infer.table.register_outlives(sub, short);
                Ok(())
            }
            _ => self.infer.table.unify(self.infer.db, sub, sup),
        }
    }

    fn relate_types(&mut self, sub: Ty, sup: Ty) -> Result<(), UnifyError> {
        use TyKind::*;
        use Variance::{Contravariant, Covariant};
        let db = self.infer.db;
        let (sub, sup) =
            (self.infer.table.shallow_resolve(db, sub), self.infer.table.shallow_resolve(db, sup));
        let region_flags =
            (TypeFlags::FREE_REGION | TypeFlags::BOUND_REGION).difference(TypeFlags::ERASED_REGION);
        self.steps += 1;
        if sub == sup || !(sub, sup).has_flags(db, region_flags) || self.steps > MAX_STEPS {
            return self.infer.table.unify(db, sub, sup);
        }
        match (db[sub], db[sup]) {
            (FnPtr(a), FnPtr(b)) if has_same_fn_header(db, a.skip_binder(), b.skip_binder()) => {
                let b = self.infer.table.instantiate_binder_with_placeholders(db, b);
                let a = self.infer.table.instantiate_binder_with_fresh_vars(db, a);
                let mut inputs = a.inputs(db).iter().zip(b.inputs(db));
                inputs.try_for_each(|(&a, &b)| self.relate(a, b, Contravariant))?;
                self.relate(a.output(db), b.output(db), Covariant)
            }
            (Dyn(a, a_region), Dyn(b, b_region)) if has_same_traits(db, a, b) => {
                self.relate(a_region, b_region, Covariant)?;
                db[a]
                    .iter()
                    .zip(&db[b])
                    .try_for_each(|(&a, &b)| self.infer.relate_object_bounds(a, b))
            }
            (a, b) => match db.zip_types(a, b, |index, x, y| self.relate_arg(a, index, x, y)) {
                Zipped::Related(result) => result,
                Zipped::Binders | Zipped::Different => self.infer.table.unify(db, sub, sup),
            },
        }
    }

    /// Relates `a` and `b`, the arguments at `index` of two types with the constructor of `parent`.
    fn relate_arg(
        &mut self,
        parent: TyKind,
        index: usize,
        a: GenericArg,
        b: GenericArg,
    ) -> Result<(), UnifyError> {
        use TyKind::*;
        let variance = match (parent, index) {
            (Adt(..), _) if a == b => return Ok(()),
            (Adt(def, _), _) => self.infer.solver.variances(self.infer.db, def)[index],
            (Ref(_, _, mutability), 1) | (RawPtr(_, mutability), _) => {
                Variance::of_pointee(mutability)
            }
            (Ref(..) | Slice(_) | Tuple(_), _) | (Array(..), 0) => Variance::Covariant,
            _ => Variance::Invariant,
        };
        self.relate(a, b, variance)
    }
}
