//! Method probing: picks the candidate that a method call refers to.
//!
//! # Example
//!
//! ```text
//! trait Describe { fn len(&self) -> String; }
//! impl Describe for Vec<u8> { .. }
//!
//! let bytes: Box<[u8; 4]> = ..;
//! bytes.len()
//! ```
//!
//! **1. Compute the autoderef steps** of the receiver type: `Box<[u8; 4]>`, then `[u8; 4]`. The
//! last step is an array, so it can also be unsized to `[u8]`.
//!
//! **2. Assemble the candidates** named `len`, once for all steps:
//!
//! - Inherent candidates come from the inherent impls of each step, and from its bounds if it is a
//!   type parameter or a trait object. Here `[u8]` contributes `<[T]>::len(&self)`.
//! - Extension candidates come from the traits in scope, whether or not they are implemented:
//!   `Describe::len(&self)` and, from the prelude, `ExactSizeIterator::len(&self)`.
//!
//! **3. Search the receiver types in order.** Each step is tried by value, by `&` and by `&mut`.
//! Then a `*mut T` is tried as `*const T`, and an array as a borrowed slice. A candidate applies if
//! the receiver type is a subtype of its `self` parameter's type, and the predicates of its impl or
//! trait may hold.
//!
//! | Receiver type | `<[T]>::len` | The two extension candidates |
//! |---|---|---|
//! | `Box<[u8; 4]>` | not a `&[T]` | not a `&Self` |
//! | `&Box<[u8; 4]>` | not a `&[T]` | not implemented for `Box<[u8; 4]>` |
//! | `&mut Box<[u8; 4]>` | not a `&[T]` | not a `&Self` |
//! | `[u8; 4]` | not a `&[T]` | not a `&Self` |
//! | `&[u8; 4]` | not a `&[T]` | not implemented for `[u8; 4]` |
//! | `&mut [u8; 4]` | not a `&[T]` | not a `&Self` |
//! | `&[u8]` | **applies**, with `T = u8` | not tried |
//!
//! The `Pick` is `<[T]>::len` with one autoderef and an unsizing autoref, which confirmation
//! applies as `<[u8]>::len(&*bytes as &[u8])`.
//!
//! # Precedence
//!
//! Inherent candidates shadow extension candidates only for the same receiver type. With `impl
//! Describe for [u8; 4]`, the search above would stop at `&[u8; 4]` and pick `Describe::len`. Two
//! applicable candidates of the same group are an ambiguity error, unless they are bounds that name
//! the same trait method. The arguments of the call and the method's own where-clauses never affect
//! the pick.
//!
//! If no stable candidate applies, the search runs again with the unstable ones. A path
//! `Type::name` is the same search with one step and no autoref, in which `Type` is compared with
//! the candidate's `Self` type.

use core_ir::body::PathSegment;
use core_ir::{
    Binder, Db, DefId, Edition, GenericArg, GenericArgs, ItemFlags, LangItem, Mutability,
    Predicate, PredicateKind, TraitRef, Ty, TyKind, TypeFlags,
};
use core_solve::{Certainty, InherentLookup};
use smallvec::SmallVec;

use super::candidates::Candidates;
use super::{Candidate, CandidateKind, Pick, ProbeMode, ReceiverAdjustment};
use crate::body::autoderef::{Autoderef, builtin_deref};
use crate::body::fn_ctxt::FnCtxt;

/// Why probing failed.
pub(super) enum MethodError {
    /// The autoderef chain of the receiver ends in an unresolved type variable.
    UnresolvedReceiver,
    /// The autoderef chain ends in a type that has an error or is unsupported.
    ErrorReported,
    Ambiguity(SmallVec<Candidate, 2>),
    PrivateMatch(DefId),
    NoMatch {
        static_candidate: Option<DefId>,
        unsatisfied: Vec<String>,
    },
}

/// The state of one lookup. It must not outlive the enclosing `FnCtxt::probe`, since its types can
/// contain inference variables created there.
pub(super) struct ProbeContext {
    mode: ProbeMode,
    edition: Edition,
    /// The autoderef chain, up to and including the first raw pointer.
    steps: SmallVec<Ty, 4>,
    candidates: Candidates,
    stability: Stability,
    /// The predicates that rejected a candidate. Collected only in the second search, for
    /// diagnostics.
    unsatisfied: Option<Vec<String>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stability {
    StableOnly,
    Any,
}

/// Which steps of the autoderef chain are searched.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum DerefSteps {
    /// Those before the first that infers a variable of the receiver type. `impl Deref for Foo<()>`
    /// must not make `Foo<_>` a `Foo<()>` if the method is found without it.
    Unconstraining,
    All,
}

type PickResult<T> = Option<Result<T, MethodError>>;

impl ProbeContext {
    pub(super) fn new(
        fcx: &mut FnCtxt<'_>,
        ty: Ty,
        name: &PathSegment,
        mode: ProbeMode,
        scope: InherentLookup,
        derefs: DerefSteps,
    ) -> Result<Self, MethodError> {
        let db = fcx.db;
        let mut steps = SmallVec::<Ty, 4>::new();
        let mut autoderef = Autoderef::new(ty, name.span).include_raw_pointers();
        while (mode == ProbeMode::MethodCall || steps.is_empty())
            && let snapshot = fcx.infcx.table.snapshot()
            && let Some(step) = autoderef.next(fcx)
        {
            let is_constrained = |&first: &Ty| fcx.resolve_vars_if_possible(first) != first;
            if derefs == DerefSteps::Unconstraining && steps.first().is_some_and(is_constrained) {
                fcx.infcx.table.rollback_to(snapshot);
                break;
            }
            steps.push(step);
        }
        for index in 0..steps.len() {
            let hidden = steps[index];
            if let Some(opaque) = fcx.opaque_for_hidden_var(hidden) {
                for step in &mut steps {
                    let replace_hidden = |arg, _| (arg == hidden.into()).then_some(opaque.into());
                    *step = db.replace(*step, TypeFlags::TY_INFER, replace_hidden);
                }
            }
        }
        let is_raw = |ty: &Ty| matches!(db[*ty], TyKind::RawPtr(..));
        let reachable = steps.iter().position(is_raw).map_or(steps.len(), |raw| raw + 1);
        let last = steps[steps.len() - 1];
        let mut slice = None;
        match db[last] {
            TyKind::Unknown(_) | TyKind::Error(_) => return Err(MethodError::ErrorReported),
            TyKind::Array(element, _) if mode == ProbeMode::MethodCall => {
                slice = Some(db.ty(TyKind::Slice(element)));
            }
            // The 2015 edition allows raw pointer methods on a pointer to an unresolved type.
            _ if reachable < steps.len() && name.edition == Edition::E2015 => {}
            _ if mode == ProbeMode::MethodCall && fcx.is_ty_var(last) => {
                return Err(MethodError::UnresolvedReceiver);
            }
            _ => {}
        }
        let candidates =
            fcx.assemble_candidates(steps.iter().copied().chain(slice), name, mode, scope);
        steps.truncate(reachable);
        let stability = Stability::StableOnly;
        Ok(Self { mode, edition: name.edition, steps, candidates, stability, unsatisfied: None })
    }

    /// Makes the trait item `candidate` the only one.
    pub(super) fn with_only_candidate(self, candidate: Candidate) -> Self {
        let candidates =
            Candidates { extension: SmallVec::from([candidate]), ..Candidates::default() };
        Self { candidates, ..self }
    }

    /// Searches the stable candidates, and then all of them, so that adding an unstable item to a
    /// library is not a breaking change.
    pub(super) fn pick(mut self, fcx: &mut FnCtxt<'_>) -> Result<Pick, MethodError> {
        if let Some(picked) = self.pick_all_method(fcx) {
            return picked;
        }
        (self.stability, self.unsatisfied) = (Stability::Any, Some(Vec::new()));
        self.pick_all_method(fcx).unwrap_or_else(|| {
            let Candidates { private, static_candidate, .. } = self.candidates;
            let unsatisfied = self.unsatisfied.unwrap_or_default();
            Err(private.map_or(
                MethodError::NoMatch { static_candidate, unsatisfied },
                MethodError::PrivateMatch,
            ))
        })
    }

    fn pick_all_method(&mut self, fcx: &mut FnCtxt<'_>) -> PickResult<Pick> {
        use Mutability::{Mut, Not};
        const ADJUSTMENTS: [ReceiverAdjustment; 6] = [
            ReceiverAdjustment::ByValue,
            ReceiverAdjustment::Autoref(Not),
            ReceiverAdjustment::Autoref(Mut),
            ReceiverAdjustment::ToConstPtr,
            ReceiverAdjustment::AutorefUnsize(Not),
            ReceiverAdjustment::AutorefUnsize(Mut),
        ];
        let adjustments =
            if self.mode == ProbeMode::Path { &ADJUSTMENTS[..1] } else { &ADJUSTMENTS };
        for autoderefs in 0..self.steps.len() {
            for &adjustment in adjustments {
                if let Some(receiver) = adjustment.apply(fcx, self.steps[autoderefs])
                    && let Some(picked) = self.pick_method(fcx, receiver)
                {
                    return Some(picked.map(|candidate| Pick {
                        candidate,
                        autoderefs,
                        adjustment,
                    }));
                }
            }
        }
        None
    }

    fn pick_method(&mut self, fcx: &mut FnCtxt<'_>, receiver: Ty) -> PickResult<Candidate> {
        let Self { mode, edition, stability, candidates, unsatisfied, .. } = self;
        let db = fcx.db;
        for group in [&candidates.inherent, &candidates.extension] {
            let mut applicable = SmallVec::<Candidate, 2>::new();
            for &candidate in group {
                let is_excluded = *stability == Stability::StableOnly
                    && fcx.is_unstable(candidate.item)
                    || *mode == ProbeMode::MethodCall
                        && fcx.is_skipped_in_edition(candidate, receiver, *edition);
                let declared = candidate.declared_self_ty(db, *mode);
                let is_fast_rejected = || {
                    fcx.use_fast_paths
                        && declared.is_some_and(|declared| !may_unify(db, declared, receiver))
                };
                if !is_excluded
                    && !is_fast_rejected()
                    && fcx.probe(|this| {
                        this.consider_probe(candidate, *mode, declared, receiver, unsatisfied)
                    })
                {
                    applicable.push(candidate);
                }
            }
            match *applicable {
                [] => {}
                [only] => return Some(Ok(only)),
                // Several bounds with the same trait collapse to one pick, and inference selects
                // the arguments.
                [first, ..]
                    if !matches!(first.kind, CandidateKind::InherentImpl)
                        && applicable.iter().all(|other| other.item == first.item) =>
                {
                    return Some(Ok(Candidate { kind: CandidateKind::Trait, ..first }));
                }
                _ => return Some(Err(MethodError::Ambiguity(applicable))),
            }
        }
        None
    }
}

impl ReceiverAdjustment {
    /// The type of the resolved `ty` after this adjustment, or `None` if it does not apply.
    pub(super) fn apply(self, fcx: &FnCtxt<'_>, ty: Ty) -> Option<Ty> {
        let db = fcx.db;
        match (self, db[ty]) {
            (Self::ByValue, _) => Some(ty),
            (Self::Autoref(mutability), _) => Some(fcx.mk_ref(ty, mutability)),
            (Self::AutorefUnsize(mutability), TyKind::Array(element, _)) => {
                Some(fcx.mk_ref(db.ty(TyKind::Slice(element)), mutability))
            }
            (Self::ToConstPtr, TyKind::RawPtr(pointee, Mutability::Mut)) => {
                Some(db.ty(TyKind::RawPtr(pointee, Mutability::Not)))
            }
            _ => None,
        }
    }
}

impl Candidate {
    /// The declared type that the receiver must match, in terms of the item's generic parameters.
    /// `None` for the `Self` type of a trait.
    fn declared_self_ty(self, db: &Db, mode: ProbeMode) -> Option<Ty> {
        match mode {
            ProbeMode::MethodCall => {
                db[self.item].as_function()?.signature.skip_binder().inputs(db).first().copied()
            }
            ProbeMode::Path => db[self.container].as_impl().map(|impl_data| impl_data.self_ty),
        }
    }
}

/// Fast reject: compares only type constructors, to avoid instantiating most candidates.
fn may_unify(db: &Db, declared: Ty, receiver: Ty) -> bool {
    match (db[declared], db[receiver]) {
        (TyKind::Param(_) | TyKind::Alias(_) | TyKind::Unknown(_) | TyKind::Error(_), _)
        | (_, TyKind::Infer(..) | TyKind::Unknown(_) | TyKind::Error(_)) => true,
        (declared, receiver) => {
            let is_ref = matches!(declared, TyKind::Ref(..));
            let may_match = |a: GenericArg, b: GenericArg| {
                !is_ref || a.as_ty().zip(b.as_ty()).is_none_or(|(a, b)| may_unify(db, a, b))
            };
            db.match_types(declared, receiver, may_match).unwrap_or(true)
        }
    }
}

impl FnCtxt<'_> {
    pub(super) fn is_unstable(&self, item: DefId) -> bool {
        self.db[item].flags.contains(ItemFlags::UNSTABLE) && item.krate() != self.body.owner.krate()
    }

    /// Whether `candidate` is hidden in `edition`. Before arrays and boxed slices implemented
    /// `IntoIterator`, `into_iter` on them autoref'd the receiver, and older editions keep that.
    fn is_skipped_in_edition(&self, candidate: Candidate, receiver: Ty, edition: Edition) -> bool {
        let db = self.db;
        let flags = db[candidate.container].flags;
        match db[receiver] {
            TyKind::Array(..) => {
                edition < Edition::E2021 && flags.contains(ItemFlags::SKIP_ARRAY_DISPATCH)
            }
            TyKind::Adt(def, _) if flags.contains(ItemFlags::SKIP_BOXED_SLICE_DISPATCH) => {
                let is_slice = |pointee| matches!(db[pointee], TyKind::Slice(_));
                edition < Edition::E2024
                    && db[def].lang_item == Some(LangItem::Box)
                    && builtin_deref(db, receiver).is_some_and(is_slice)
            }
            _ => false,
        }
    }

    /// The generic arguments of the impl or the trait that contains `candidate`. They are inference
    /// variables, unless the candidate comes from a bound.
    pub(super) fn container_args(&mut self, candidate: Candidate) -> GenericArgs {
        match candidate.kind {
            CandidateKind::Bound(bound) => bound.args,
            CandidateKind::InherentImpl | CandidateKind::Trait => {
                self.fresh_args_for_item(candidate.container)
            }
        }
    }

    /// Whether `candidate` accepts `receiver`, and the predicates of its impl or trait may hold.
    /// The item's own where-clauses are ignored.
    fn consider_probe(
        &mut self,
        candidate: Candidate,
        mode: ProbeMode,
        declared: Option<Ty>,
        receiver: Ty,
        unsatisfied: &mut Option<Vec<String>>,
    ) -> bool {
        let db = self.db;
        let parent_args = self.container_args(candidate);
        let saved_goals = std::mem::take(&mut self.infcx.table.goals);
        let expected = match declared {
            Some(declared) => {
                let mut args = SmallVec::<_, 8>::from(&db[parent_args]);
                args.extend(
                    db[candidate.item].generics.own.iter().map(|p| self.var_for_param(p.kind)),
                );
                let declared = Binder::bind(declared).instantiate_with_erased(db);
                self.infcx.normalize(db.erase_regions(db.instantiate(declared, &args)))
            }
            None => db[parent_args][0].expect_ty(),
        };
        let mut unresolved_opaques = self.infcx.table.opaque_types.clone();
        unresolved_opaques.retain(|&(_, hidden)| self.is_ty_var(hidden));
        let mut applies = match mode {
            ProbeMode::MethodCall => self.try_subtype(receiver, expected).is_some(),
            ProbeMode::Path => self.try_unify(receiver, expected).is_some(),
        };
        if applies {
            let mut goals = candidate_predicates(db, candidate, parent_args);
            // An impl that determines a hidden type applies only if that type has the bounds.
            for (opaque, hidden) in unresolved_opaques {
                if !self.is_ty_var(hidden) {
                    goals.extend(core_solve::hidden_type_bounds(db, opaque, hidden));
                }
            }
            let snapshot = self.infcx.table.snapshot();
            let result = self.infcx.evaluate_all(goals.iter().copied());
            if let Ok(Certainty::Unknown(reason)) = result {
                self.fulfillment_cx.lost_inference_reason.get_or_insert(reason);
            }
            applies = result.is_ok();
            if let Some(unsatisfied) = unsatisfied.as_mut().filter(|_| !applies) {
                self.infcx.table.rollback_to(snapshot);
                let failed = goals.into_iter().find(|&goal| !self.predicate_may_hold(goal));
                unsatisfied
                    .extend(failed.map(|goal| db.print_short(self.resolve_vars_if_possible(goal))));
            }
        }
        self.infcx.table.goals = saved_goals;
        applies
    }
}

fn candidate_predicates(
    db: &Db,
    candidate: Candidate,
    args: GenericArgs,
) -> SmallVec<Predicate, 4> {
    match candidate.kind {
        CandidateKind::Bound(_) => SmallVec::new(),
        CandidateKind::Trait => {
            SmallVec::from([TraitRef { def: candidate.container, args }.predicate(db)])
        }
        CandidateKind::InherentImpl => {
            let clauses = db[candidate.container].clauses.iter().map(|clause| clause.predicate);
            let is_trait_or_projection = |clause: &Predicate| {
                matches!(db[*clause], PredicateKind::Trait(_) | PredicateKind::Projection(..))
            };
            let instantiate = |clause| db.erase_regions(db.instantiate(clause, &db[args]));
            clauses.filter(is_trait_or_projection).map(instantiate).collect()
        }
    }
}
