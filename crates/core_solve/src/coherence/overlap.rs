//! The overlap check: whether two impls can apply to the same types.

use core_ir::{
    AssocItem, ConstKind, CrateId, Db, DefId, GenericArg, GenericArgKind, GenericArgs, ItemFlags,
    LangItem, List, Param, Polarity, Predicate, RegionKind, Symbol, TraitRef, TyKind, TypeFlags,
    TypeFoldable, sym,
};

use crate::solver::can_specialize;
use crate::{Certainty, InferCtxt, InherentLookup, ParamEnv, Solver, as_var, elaborate};

/// The depth to which fast rejection compares two impl headers. The impls of type-level numbers
/// differ only several levels down.
const FAST_REJECT_DEPTH: u32 = 6;

/// Two impls that overlap where that is not allowed.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Overlap {
    /// The one in a dependency, or earlier in the source.
    pub first: DefId,
    pub second: DefId,
    pub kind: OverlapKind,
    /// The most general self type and trait arguments that both apply to. Its variables stand for
    /// any type.
    pub witness: GenericArgs,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum OverlapKind {
    /// Both implement the trait.
    Conflicting,
    /// One is a positive impl and the other a negative impl.
    PositiveAndNegative,
    /// Two inherent impls that both have an item of this name.
    DuplicateItem(Symbol),
    /// Whether they overlap depends on unanalyzed source.
    Unknown(Symbol),
}

impl Solver {
    /// The overlaps of all the impls of `krate`, at most one for each.
    pub fn find_overlaps(&mut self, db: &Db, krate: CrateId) -> Vec<Overlap> {
        db.defs_of(krate).filter_map(|def| self.find_overlap_with_earlier(db, def)).collect()
    }

    /// The first impl that `second` overlaps, among those of its dependencies and those before it.
    pub fn find_overlap_with_earlier(&mut self, db: &Db, second: DefId) -> Option<Overlap> {
        let mut candidates = self.find_overlap_candidates(db, second)?;
        candidates.retain(|&first| first.krate() != second.krate() || first < second);
        candidates.sort_by_key(|&first| (db.stable_id(first.krate()), first.index()));
        candidates.dedup();
        candidates.into_iter().find_map(|first| self.check_overlap(db, first, second))
    }

    /// A superset of the impls that `def` overlaps.
    fn find_overlap_candidates(&mut self, db: &Db, def: DefId) -> Option<Vec<DefId>> {
        let details = db[def].as_impl()?;
        let fresh_header = self.with_infer_ctxt(db, ParamEnv::default(), 0, |infer| {
            &db[db.instantiate(db.impl_header(def), &db[infer.table.fresh_args_for_item(db, def)])]
        });
        let mut candidates = Vec::new();
        // Inherent impls conflict only if they have an item of the same name.
        let mut add_impls_with_item = |item: &AssocItem| {
            let ty = fresh_header[0].expect_ty();
            let items = self.find_inherent_items(db, ty, item.name, InherentLookup::MatchingType);
            items.map(|all| candidates.extend(all.iter().map(|&(other, _)| other))).is_some()
        };
        if details.trait_ref.is_some() || !details.assoc_items.iter().all(&mut add_impls_with_item)
        {
            let use_fast_paths = self.limits.use_fast_paths;
            let impls = self.impls(db, details.trait_ref.map(|header| header.def));
            if use_fast_paths {
                impls.for_each_candidate_cached(db, fresh_header, |other| candidates.push(other));
            } else {
                impls.for_each_candidate(db, fresh_header, |other| candidates.push(other));
            }
        }
        Some(candidates)
    }

    /// Whether two impls of one trait, or two inherent impls, overlap where they may not.
    pub fn check_overlap(&mut self, db: &Db, first: DefId, second: DefId) -> Option<Overlap> {
        let (a, b) = (db[first].as_impl()?, db[second].as_impl()?);
        let may_unify = |a, b| header_args_may_unify(db, a, b, FAST_REJECT_DEPTH);
        let may_overlap = match a.trait_ref.zip(b.trait_ref) {
            Some((a, b)) => db[a.args].iter().zip(&db[b.args]).all(|(&a, &b)| may_unify(a, b)),
            None => may_unify(a.self_ty.into(), b.self_ty.into()),
        };
        if !may_overlap && self.limits.use_fast_paths {
            return None;
        }
        let kind = match (a.trait_ref.zip(b.trait_ref), a.polarity, b.polarity) {
            (None, ..) => OverlapKind::DuplicateItem(find_duplicate_item_name(db, first, second)?),
            (_, Polarity::Reservation, _) | (_, _, Polarity::Reservation) => return None,
            (_, first, second) if first != second => OverlapKind::PositiveAndNegative,
            (Some((header, _)), ..) if db[header.def].flags.contains(ItemFlags::MARKER) => {
                return None;
            }
            (Some(_), ..) => OverlapKind::Conflicting,
        };
        let krate = second.krate();
        let budgets_exhausted = self.budgets_exhausted();
        let (certainty, witness) =
            self.with_infer_ctxt(db, ParamEnv::coherence(krate), 0, |infer| {
                infer.intersect_impls(first, second)
            })?;
        if can_specialize(db, krate) && kind == OverlapKind::Conflicting {
            let is_ordered = self.with_infer_ctxt(db, ParamEnv::default(), 0, |infer| {
                infer.specializes(first, second) != infer.specializes(second, first)
            });
            if is_ordered {
                return None;
            }
        }
        let kind = match certainty {
            Certainty::Unknown(reason) | Certainty::Error(reason) => OverlapKind::Unknown(reason),
            _ if self.budgets_exhausted() > budgets_exhausted => {
                OverlapKind::Unknown(db.symbol("the work budget ran out"))
            }
            _ => kind,
        };
        Some(Overlap { first, second, kind, witness })
    }
}

impl InferCtxt<'_> {
    /// The arguments that both impls apply to, or `None` if there are certainly none. Overflow
    /// counts as ambiguity, so an overflowing clause is harmless if another clause fails.
    fn intersect_impls(&mut self, first: DefId, second: DefId) -> Option<(Certainty, GenericArgs)> {
        let db = self.db;
        let start = self.table.snapshot();
        let args = [first, second].map(|def| (def, &db[self.table.fresh_args_for_item(db, def)]));
        let [a, b] = args.map(|(def, args)| db.instantiate(db.impl_header(def), args));
        let (a, b) = self.normalize((a, b));
        self.table.unify_all(db, &db[a], &db[b]).ok()?;
        // Inherent impls may not differ only in which of their lifetimes are higher-ranked.
        let is_of_trait = db[first].as_impl().is_some_and(|details| details.trait_ref.is_some());
        if is_of_trait && self.table.fails_leak_check_since(db, start) {
            return None;
        }
        let clauses = args.iter().flat_map(|&(def, args)| {
            db[def].clauses.iter().map(move |clause| db.instantiate(clause.predicate, args))
        });
        let certainty = self.evaluate_all(clauses.clone()).ok()?.and(self.table.certainty);
        // The standard library enables negative coherence, but its metadata does not record that.
        let features = ["with_negative_coherence", "staged_api"];
        if features.iter().any(|name| db[second.krate()].has_feature(db, name)) {
            let clauses = db.list_from(clauses.map(|clause| self.table.resolve(db, clause)));
            let clauses = &db[replace_vars_with_params(db, clauses)];
            let env = self.solver.param_env(db, clauses);
            let has_negative_impl =
                |clause| self.solver.with_infer_ctxt(db, env, 0, |it| it.has_negative_impl(clause));
            if elaborate(db, clauses.iter().copied()).into_iter().any(has_negative_impl) {
                return None;
            }
        }
        Some((certainty, self.table.resolve(db, a)))
    }

    /// Whether a negative impl, explicit or built in, applies to `clause`.
    fn has_negative_impl(&mut self, clause: Predicate) -> bool {
        let db = self.db;
        let Some(TraitRef { def, args }) =
            clause.as_trait(db).filter(|c| !c.has_flags(db, TypeFlags::BOUND_REGION))
        else {
            return false;
        };
        if db[def].lang_item == Some(LangItem::FnPtr) {
            use TyKind::*;
            let self_ty = db[db[args][0].expect_ty()];
            return !matches!(
                self_ty,
                FnPtr(_) | Param(_) | Alias(_) | Rigid(_) | Unknown(_) | Error(_)
            );
        }
        let mut negative = Vec::new();
        self.solver
            .impls(db, Some(def))
            .for_each_candidate(db, &db[args], |def| negative.push(def));
        negative.retain(|&def| db[def].as_impl().is_some_and(|i| i.polarity == Polarity::Negative));
        negative.into_iter().any(|def| {
            let snapshot = self.table.snapshot();
            let own = &db[self.table.fresh_args_for_item(db, def)];
            let clauses =
                db[def].clauses.iter().map(|clause| db.instantiate(clause.predicate, own));
            let header = db.instantiate(db.impl_header(def), own);
            let covers = self.table.unify_all(db, &db[header], &db[args]).is_ok()
                && self.evaluate_all(clauses) == Ok(Certainty::Yes);
            self.table.rollback_to(snapshot);
            covers
        })
    }
}

/// Replaces each inference variable in `clauses` with a parameter, so that a proof holds for all of
/// its values.
fn replace_vars_with_params(db: &Db, clauses: List<Predicate>) -> List<Predicate> {
    db.replace(clauses, TypeFlags::INFER, |arg, _| {
        let param = Param { index: as_var(db, arg)?.0, name: sym::underscore };
        Some(match arg.kind() {
            GenericArgKind::Ty(_) => db.ty(TyKind::Param(param)).into(),
            GenericArgKind::Region(_) => db.region(RegionKind::Param(param)).into(),
            GenericArgKind::Const(_) => db.constant(ConstKind::Param(param)).into(),
        })
    })
}

/// Fast rejection: `false` if `a` and `b` differ within `depth` levels, for all values of their
/// parameters.
fn header_args_may_unify(db: &Db, a: GenericArg, b: GenericArg, depth: u32) -> bool {
    use TyKind::*;
    let Some(depth) = depth.checked_sub(1).filter(|_| a != b) else { return true };
    match (a.kind(), b.kind()) {
        (GenericArgKind::Ty(a), GenericArgKind::Ty(b)) => match (db[a], db[b]) {
            (Param(_) | Alias(_) | Unknown(_) | Error(_), _)
            | (_, Param(_) | Alias(_) | Unknown(_) | Error(_)) => true,
            (a, b) => {
                db.match_types(a, b, |a, b| header_args_may_unify(db, a, b, depth)).unwrap_or(true)
            }
        },
        (GenericArgKind::Const(a), GenericArgKind::Const(b)) => {
            !matches!((db[a], db[b]), (ConstKind::Value(_, a), ConstKind::Value(_, b)) if a != b)
        }
        _ => true,
    }
}

fn find_duplicate_item_name(db: &Db, first: DefId, second: DefId) -> Option<Symbol> {
    let is_type = |item: &AssocItem| item.kind == core_ir::AssocKind::Type;
    let mut items = db[second].assoc_items().iter();
    let shared = items.find(|a| {
        db[first].assoc_items().iter().any(|b| a.name == b.name && is_type(a) == is_type(b))
    });
    shared.map(|item| item.name)
}
