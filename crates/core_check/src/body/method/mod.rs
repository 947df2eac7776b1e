//! Method lookup: resolves `value.name(..)` and `Type::name` to an associated item.
//!
//! [`candidates`] assembles the items of that name, [`probe`] picks one without changing the
//! inference table, [`confirm`] commits to the pick, and [`errors`] reports a failure. The
//! algorithm is described in [`probe`].

mod candidates;
mod confirm;
mod errors;
mod probe;
mod suggest;

use std::sync::Arc;

use core_ir::body::{ExprId, PathSegment};
use core_ir::{
    DefId, Edition, FnSig, Mutability, Span, Symbol, TraitRef, Ty, TypeFlags, TypeFoldable,
};
use core_solve::{AssocItemList, InherentLookup, ParamEnv};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use self::probe::{DerefSteps, MethodError, ProbeContext};
use super::fn_ctxt::FnCtxt;
use super::typeck_results::Callee;

/// The caches of method lookup, shared by the bodies of one crate.
#[derive(Default)]
pub(crate) struct MethodCache {
    /// The associated functions and constants of `indexed_traits` by name. Those are the traits of
    /// all scopes seen so far.
    trait_items_by_name: FxHashMap<Symbol, AssocItemList>,
    indexed_traits: FxHashSet<DefId>,
    /// Holds a reference to each list of traits, so that its address is not reused.
    scopes: FxHashMap<ScopeKey, (Arc<[DefId]>, TraitSet)>,
    picks: FxHashMap<PickCacheKey, Pick>,
    /// The public traits of the crates that can be named, each with its path. Computed for the
    /// first missing method.
    extern_traits: Option<Arc<[(DefId, String)]>>,
}

type TraitSet = indexmap::IndexSet<DefId, FxBuildHasher>;

/// The address of a set of traits in scope.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct ScopeKey(usize);

/// All inputs that determine a `Pick`, for a type without inference variables.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct PickCacheKey {
    ty: Ty,
    name: Symbol,
    mode: ProbeMode,
    traits: ScopeKey,
    module: Option<DefId>,
    env: ParamEnv,
    edition: Edition,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum ProbeMode {
    /// `value.name(..)`
    MethodCall,
    /// `Type::name`
    Path,
}

#[derive(Clone, Copy)]
struct Candidate {
    item: DefId,
    /// The impl or the trait that contains the item.
    container: DefId,
    kind: CandidateKind,
}

#[derive(Clone, Copy)]
enum CandidateKind {
    InherentImpl,
    /// A where-clause on a parameter, or a bound of a trait object.
    Bound(TraitRef),
    /// A trait in scope.
    Trait,
}

/// The selected candidate, and the adjustments from the receiver to its `self` type.
#[derive(Clone, Copy)]
struct Pick {
    candidate: Candidate,
    autoderefs: usize,
    adjustment: ReceiverAdjustment,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum ReceiverAdjustment {
    ByValue,
    Autoref(Mutability),
    /// An array, borrowed as a slice.
    AutorefUnsize(Mutability),
    /// `*mut T` as `*const T`.
    ToConstPtr,
}

impl FnCtxt<'_> {
    /// Resolves a method call and adjusts its receiver. The signature has the receiver first.
    pub(super) fn lookup_method(
        &mut self,
        call: ExprId,
        receiver: ExprId,
        receiver_ty: Ty,
        method: &PathSegment,
    ) -> Option<FnSig> {
        let receiver_span = self.body[receiver].span;
        let receiver_ty = self.resolve_vars_with_obligations(receiver_ty);
        if self.is_ty_var(receiver_ty) {
            self.resolve_diverging_receiver(receiver_ty, receiver_span);
        }
        let receiver_ty = self.structurally_resolve_type(receiver_ty, receiver_span);
        let pick =
            self.probe_or_report(receiver_ty, method, ProbeMode::MethodCall, receiver_span)?;
        self.confirm_method(call, receiver, receiver_ty, method, pick)
    }

    /// Resolves `self_ty::name` to an associated function or constant. Does not register its
    /// where-clauses.
    pub(super) fn resolve_assoc_value(
        &mut self,
        self_ty: Ty,
        name: &PathSegment,
    ) -> Option<Callee> {
        let self_ty = self.resolve_vars_if_possible(self_ty);
        let pick = self.probe_or_report(self_ty, name, ProbeMode::Path, name.span)?;
        Some(self.confirm_path(self_ty, name, pick.candidate))
    }

    /// Whether a value of the resolved type `ty` has a method called `name`.
    pub(super) fn has_method(&mut self, ty: Ty, name: &PathSegment) -> bool {
        self.probe_for_name(ty, name, ProbeMode::MethodCall).is_ok()
    }

    fn probe_or_report(
        &mut self,
        ty: Ty,
        name: &PathSegment,
        mode: ProbeMode,
        span: Span,
    ) -> Option<Pick> {
        match self.probe_for_name(ty, name, mode) {
            Ok(pick) => {
                self.check_stability(pick.candidate.item, name.span);
                Some(pick)
            }
            Err(MethodError::UnresolvedReceiver)
                if self.resolve_diverging_receiver(ty, span)
                    || self.infer_from_higher_ranked_aliases() =>
            {
                self.probe_or_report(self.resolve_vars_if_possible(ty), name, mode, span)
            }
            Err(error) => {
                self.report_method_error(error, ty, name, mode, span);
                None
            }
        }
    }

    fn probe_for_name(
        &mut self,
        ty: Ty,
        name: &PathSegment,
        mode: ProbeMode,
    ) -> Result<Pick, MethodError> {
        let db = self.db;
        let uncacheable = TypeFlags::TY_INFER | TypeFlags::OPAQUE | TypeFlags::CLOSURE;
        let cache_key =
            (self.use_fast_paths && !ty.has_flags(db, uncacheable)).then(|| PickCacheKey {
                ty,
                name: name.name,
                mode,
                traits: self.scope_key(name),
                module: db.ancestors(self.body.owner).find(|&def| db[def].as_module().is_some()),
                env: self.infcx.env.with_rigid_opaque_types(),
                edition: name.edition,
            });
        if let Some(&pick) =
            cache_key.and_then(|cache_key| self.cache.methods.picks.get(&cache_key))
        {
            return Ok(pick);
        }
        let first_scope = if self.use_fast_paths {
            InherentLookup::MatchingType
        } else {
            InherentLookup::SameConstructor
        };
        let mut pick_in = |scope, derefs| {
            self.probe(|it| ProbeContext::new(it, ty, name, mode, scope, derefs)?.pick(it))
        };
        // On failure, retry with all impls for the type constructor: the error may be about an item
        // of an impl for other generic arguments.
        let mut pick = pick_in(first_scope, DerefSteps::Unconstraining)
            .or_else(|_| pick_in(InherentLookup::SameConstructor, DerefSteps::All))?;
        // The bound of a trait object may contain variables of the probe, which must not escape.
        // The object type implies the bound anyway.
        if matches!(pick.candidate.kind, CandidateKind::Bound(bound) if bound.has_flags(db, TypeFlags::INFER))
        {
            pick.candidate.kind = CandidateKind::Trait;
        }
        if let Some(cache_key) = cache_key {
            self.cache.methods.picks.insert(cache_key, pick);
        }
        Ok(pick)
    }

    fn scope_key(&self, name: &PathSegment) -> ScopeKey {
        ScopeKey(Arc::as_ptr(&self.body[name.traits]).addr())
    }
}
