//! The built-in impls of `Unsize`: array to slice, type to trait object, upcasts and struct tails.

use core_ir::{
    Db, DefId, GenericArg, GenericArgs, InferVarKind, ItemFlags, LangItem, List, Predicate,
    PredicateKind, Region, TraitRef, Ty, TyKind, TypeFlags,
};

use super::candidate::{CandidateGoal, CandidateResult, CandidateSource, Candidates};
use super::structural::declared_struct_tail;
use crate::{Certainty, GoalSource, InferCtxt, NoSolution, elaborate};

type Object = (List<Predicate>, Region);

impl InferCtxt<'_> {
    pub(super) fn assemble_unsize_candidates(
        &mut self,
        goal: CandidateGoal,
        candidates: &mut Candidates,
    ) {
        let db = self.db;
        let (source, target) = (goal.self_ty(db), db[goal.trait_ref.args][1].expect_ty());
        let mut consider = |rule: &dyn Fn(&mut Self) -> CandidateResult| {
            self.consider_candidate(goal, CandidateSource::BuiltinImpl, candidates, rule);
        };
        match (db[source], db[target]) {
            (_, TyKind::Infer(_, InferVarKind::General)) => consider(&|this| {
                this.lower_certainty(Certainty::Ambiguous);
                Ok(None)
            }),
            (TyKind::Dyn(from, from_region), TyKind::Dyn(to, to_region)) => {
                let implied = elaborate(db, db[from].iter().copied());
                let target_trait = db.principal(to).and_then(|principal| principal.def_id(db));
                let mut principals: Vec<_> = implied.iter().copied().map(Some).collect();
                principals.retain(|bound| bound.and_then(|bound| bound.def_id(db)) == target_trait);
                for principal in if target_trait.is_some() { principals } else { vec![None] } {
                    consider(&|this| {
                        this.table.register_outlives(from_region.into(), to_region);
                        this.consider_builtin_upcast_candidate(source, &implied, principal, to)
                    });
                }
            }
            (_, TyKind::Dyn(bounds, region)) => consider(&|this| {
                this.consider_builtin_unsize_to_dyn_candidate(source, (bounds, region))
            }),
            (TyKind::Array(from, _), TyKind::Slice(to)) => consider(&|this| {
                this.table.unify(db, from, to)?;
                Ok(None)
            }),
            (TyKind::Adt(def, from), TyKind::Adt(other, to)) if def == other => {
                consider(&|this| {
                    this.consider_builtin_struct_unsize_candidate(goal.trait_ref.def, def, from, to)
                });
            }
            _ => {}
        }
    }

    /// `T` to `dyn Trait + 'a`.
    fn consider_builtin_unsize_to_dyn_candidate(
        &mut self,
        source: Ty,
        (bounds, region): Object,
    ) -> CandidateResult {
        let db = self.db;
        if let Some(principal) = db.principal(bounds).and_then(|bound| bound.def_id(db)) {
            self.add_goal(
                db.predicate(PredicateKind::DynCompatible(principal)),
                GoalSource::Constituent,
            )?;
        }
        for bound in &db[bounds] {
            self.add_goal(bound.with_self_ty(db, source), GoalSource::Constituent)?;
        }
        self.add_goal(self.make_lang_item_goal(LangItem::Sized, source)?, GoalSource::Constituent)?;
        self.table.register_outlives(source.into(), region);
        Ok(None)
    }

    /// Upcasts `source` to the trait object with the bounds `target`. `principal` is the new
    /// principal among the `implied` bounds of `source`, which must also imply every other bound of
    /// `target`.
    fn consider_builtin_upcast_candidate(
        &mut self,
        source: Ty,
        implied: &[Predicate],
        principal: Option<Predicate>,
        target: List<Predicate>,
    ) -> CandidateResult {
        let db = self.db;
        // A supertrait's arguments can project from the object itself.
        let of_source = |this: &mut Self, bound: Predicate| {
            let with_source = db.replace(bound, TypeFlags::empty(), |arg, _| {
                match db[arg.as_ty()?] {
                    TyKind::DynSelf => Some(source.into()),
                    // A nested trait object has its own self type.
                    TyKind::Dyn(..) => Some(arg),
                    _ => None,
                }
            });
            this.normalize(with_source).with_self_ty(db, Ty::DYN_SELF)
        };
        for &bound in &db[target] {
            let mut same =
                implied.iter().copied().filter(|other| other.def_id(db) == bound.def_id(db));
            let matching = match (db[bound], principal) {
                (PredicateKind::Trait(bound), _)
                    if db[bound.def].flags.contains(ItemFlags::AUTO_TRAIT) =>
                {
                    same.next()
                }
                (PredicateKind::Trait(_), _) => principal,
                _ => same.find(|&other| {
                    let snapshot = self.table.snapshot();
                    let other = of_source(self, other);
                    let is_match = self.relate_object_bounds(other, bound).is_ok();
                    self.table.rollback_to(snapshot);
                    is_match
                }),
            };
            let matching = of_source(self, matching.ok_or(NoSolution)?);
            self.relate_object_bounds(matching, bound)?;
        }
        Ok(None)
    }

    /// `Struct<.., T>` to `Struct<.., U>`, where only the last field mentions `T`.
    fn consider_builtin_struct_unsize_candidate(
        &mut self,
        unsize: DefId,
        def: DefId,
        from: GenericArgs,
        to: GenericArgs,
    ) -> CandidateResult {
        let db = self.db;
        let tail = declared_struct_tail(db, def).ok_or(NoSolution)?;
        let params = &db[db.identity_args(def)];
        if !params.iter().any(|&param| is_only_in_tail(db, def, param)) {
            return Err(NoSolution);
        }
        for ((&param, &from), &to) in params.iter().zip(&db[from]).zip(&db[to]) {
            if !is_only_in_tail(db, def, param) {
                self.table.unify(db, from, to)?;
            }
        }
        let tails = [from, to].map(|args| db.instantiate(tail, &db[args]));
        self.add_goal(TraitRef::new(db, unsize, &tails).predicate(db), GoalSource::StructTail)?;
        Ok(None)
    }
}

fn is_only_in_tail(db: &Db, def: DefId, param: GenericArg) -> bool {
    let fields = db[def].as_adt().into_iter().flat_map(|adt| adt.fields());
    let mut mentions =
        fields.map(|field| db.any(field.ty, TypeFlags::TY_PARAM, |arg| arg == param));
    let count = db[def].as_adt().map_or(0, |adt| adt.fields().count());
    mentions.position(|mentions| mentions).is_some_and(|first| first + 1 == count)
}
