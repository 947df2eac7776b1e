//! Upvar analysis: infers the captures of closures and `async` blocks, and each closure's kind.
//!
//! [`walk`] lists the uses of places in a body. Each use that is rooted in a variable of an enclosing
//! body is truncated to a capturable place, and merged with the captures that are its ancestors or
//! descendants. `|| { p.x += 1; show(&p.y.name); drop(p.y) }` borrows `p.x` mutably, and moves `p.y`.

mod pat;
mod place;
mod walk;

use core_ir::body::{AsyncOrigin, CaptureBy, Closure, ExprId, ExprKind, PatId};
use core_ir::{
    AdtKind, ClosureArgsParts, ClosureKind, CoroutineArgsParts, Edition, ItemFlags, Mutability,
    Span, Ty, TyKind,
};
use rustc_hash::FxHashMap;

use self::place::{Place, PlaceBase, ProjectionKind};
use self::walk::{ExprUseVisitor, PlaceUse, UseKind};
use super::fn_ctxt::FnCtxt;
use super::typeck_results::{Capture, CaptureProjection};

/// The closures and `async` blocks analyzed so far.
type CaptureMap = FxHashMap<ExprId, Upvars>;

#[derive(Clone, Default)]
struct Upvars {
    captures: Vec<CapturedPlace>,
    /// Each mention of a variable of an enclosing body. `let _ = x` captures nothing.
    mentions: Vec<(Place, Span)>,
}

#[derive(Clone)]
struct CapturedPlace {
    place: Place,
    mode: UpvarCapture,
    span: Span,
}

/// How a place is captured, ordered from the weakest to the strongest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum UpvarCapture {
    ByRef(Mutability),
    ByValue,
}

impl UpvarCapture {
    /// The closure kind that this use of an upvar requires.
    fn required_closure_kind(self) -> ClosureKind {
        match self {
            Self::ByRef(Mutability::Not) => ClosureKind::Fn,
            Self::ByRef(Mutability::Mut) => ClosureKind::FnMut,
            Self::ByValue => ClosureKind::FnOnce,
        }
    }
}

impl<'a> FnCtxt<'a> {
    /// Infers the captures of every closure and `async` block, and each closure's kind.
    pub(super) fn analyze_captures(&mut self) {
        let mut capture_map = CaptureMap::default();
        for &id in &self.body.closures {
            self.compute_min_captures(id, &mut capture_map);
        }
        for (closure, span) in std::mem::take(&mut self.deferred.closure_fn_ptr_coercions) {
            if let TyKind::Closure(id, _) = self.shallow_kind(closure)
                && id.owner == self.body.owner
                && !capture_map[&self.body.closures[id.index as usize]].mentions.is_empty()
            {
                let message = "a closure that captures variables cannot be a function pointer";
                self.emit_error("E0308", message, span);
            }
        }
    }

    fn compute_min_captures(&mut self, id: ExprId, capture_map: &mut CaptureMap) -> Upvars {
        if let Some(cached) = capture_map.get(&id) {
            return cached.clone();
        }
        let value = match self.body[id].kind {
            ExprKind::Closure(ref closure) => closure.body,
            ExprKind::Async { body, .. } => body,
            _ => return Upvars::default(),
        };
        let params = self.params_owned_by(id);
        let uses = ExprUseVisitor::collect_upvar_uses(self, capture_map, params, value);
        let mentions = uses.iter().filter(|it| it.kind == UseKind::Mention);
        let mentions = mentions.map(|it| (it.place.clone(), it.span)).collect();
        let uses = self.truncate_uses(id, uses);
        let required_kind = uses.iter().map(|used| used.mode.required_closure_kind()).max();
        let capture_by = self.capture_clause(id, required_kind);
        let mut captures = Vec::new();
        for mut used in uses {
            self.apply_capture_clause(&mut used, capture_by);
            merge_capture(&mut captures, used);
        }
        self.unify_upvar_types(id, &captures, required_kind);
        capture_map.entry(id).or_insert(Upvars { captures, mentions }).clone()
    }

    /// Truncates each use by the closure `id` to a place that is safe to borrow.
    fn truncate_uses(&self, id: ExprId, place_uses: Vec<PlaceUse>) -> Vec<CapturedPlace> {
        let db = self.db;
        let is_precise = self.body.edition_of(db, id) >= Edition::E2021;
        let mut uses = Vec::new();
        for PlaceUse { mut place, kind, span } in place_uses {
            let mode = match kind {
                UseKind::Mention if is_precise => continue,
                UseKind::Move => UpvarCapture::ByValue,
                UseKind::Borrow(mutability) if !self.is_behind_raw_pointer(&place) => {
                    UpvarCapture::ByRef(mutability)
                }
                UseKind::Mention | UseKind::Borrow(_) => UpvarCapture::ByRef(Mutability::Not),
            };
            place.truncate_before(|projection, ty| match self.shallow_kind(ty) {
                _ if !is_precise || projection == ProjectionKind::Element => true,
                TyKind::RawPtr(..) => true,
                TyKind::Adt(def, _) => {
                    let may_be_unaligned = db[def].flags.contains(ItemFlags::PACKED);
                    self.adt_kind(ty) == AdtKind::Union
                        || may_be_unaligned && mode != UpvarCapture::ByValue
                }
                _ => false,
            });
            // Capturing a field behind a shared reference is equivalent to capturing the whole
            // pointee.
            if let Some(last) = place
                .projections
                .iter()
                .rposition(|projection| projection.kind == ProjectionKind::Deref)
                && let TyKind::Ref(_, _, Mutability::Not) =
                    self.shallow_kind(place.ty_before_projection(last))
            {
                place.projections.truncate(last + 1);
            }
            uses.push(CapturedPlace { place, mode, span });
        }
        uses
    }

    fn capture_clause(&self, id: ExprId, required: Option<ClosureKind>) -> CaptureBy {
        match self.body[id].kind {
            // The future borrows from its closure, unless the call consumes the closure.
            _ if let Some((parent, closure)) = self.parent_async_closure(id) => {
                let expected = self.closure_kind(self.results.expr_types[parent.index()]);
                let is_once = expected.or(required) == Some(ClosureKind::FnOnce);
                if is_once { closure.capture } else { CaptureBy::Ref }
            }
            ExprKind::Closure(ref closure) => closure.capture,
            ExprKind::Async { capture, .. } => capture,
            _ => CaptureBy::Ref,
        }
    }

    /// Applies `capture_by` to `used`. A by-value capture is truncated so that it does not move out
    /// of a dereference, or out of a type that implements `Drop`.
    fn apply_capture_clause(&mut self, used: &mut CapturedPlace, capture_by: CaptureBy) {
        if capture_by == CaptureBy::Value {
            used.mode = UpvarCapture::ByValue;
        }
        if used.mode == UpvarCapture::ByValue {
            used.place.truncate_before(|projection, _| projection == ProjectionKind::Deref);
            if !used.place.has_no_projections() && !self.type_is_copy(used.place.ty()) {
                used.place.truncate_before(|_, ty| self.has_destructor(ty));
            }
        }
    }

    /// Unifies the upvar tuple and the closure kind in the type of `id` with their inferred values,
    /// unless they are already resolved.
    fn unify_upvar_types(
        &mut self,
        id: ExprId,
        captures: &[CapturedPlace],
        required_kind: Option<ClosureKind>,
    ) {
        let (db, span) = (self.db, self.body[id].span);
        let (index, tupled_upvars, kind) =
            match self.shallow_kind(self.results.expr_types[id.index()]) {
                TyKind::Closure(closure, args) => {
                    let parts = ClosureArgsParts::from_args(db, args);
                    (closure.index, parts.tupled_upvars, Some(parts.kind))
                }
                TyKind::Coroutine(block, args) => {
                    (block.index, CoroutineArgsParts::from_args(db, args).tupled_upvars, None)
                }
                _ => return,
            };
        if !self.is_ty_var(tupled_upvars) {
            return;
        }
        let upvars = captures.iter().filter_map(|CapturedPlace { place, mode, span }| {
            let PlaceBase::Local(local) = place.base else { return None };
            let by_ref =
                if let UpvarCapture::ByRef(mutability) = *mode { Some(mutability) } else { None };
            let ty = by_ref.map_or(place.ty(), |mutability| self.mk_ref(place.ty(), mutability));
            let projections =
                place.projections.iter().map_while(|projection| match projection.kind {
                    ProjectionKind::Deref => Some(CaptureProjection::Deref),
                    ProjectionKind::Field(index) => {
                        Some(CaptureProjection::Field(index as u32, projection.ty))
                    }
                    ProjectionKind::Element => None,
                });
            Some(Capture { local, projections: projections.collect(), ty, by_ref, span: *span })
        });
        let upvars: Box<[Capture]> = upvars.collect();
        // A future captures all parameters of its function on creation, whatever their patterns.
        let params = if kind.is_none() { self.params_owned_by(id) } else { &[] };
        let params = params.iter().map(|&param| self.pat_ty_unadjusted(param));
        let types = db.list_from(params.chain(upvars.iter().map(|capture| capture.ty)));
        self.demand_eqtype(tupled_upvars, db.ty(TyKind::Tuple(types)), span);
        self.results.captures[index as usize] = upvars;
        // If the closure needs more than its expected kind, the borrow checker rejects its body.
        if let Some(kind) = kind
            && ClosureKind::from_ty(self.shallow_resolve(kind)).is_none()
        {
            self.demand_eqtype(kind, required_kind.unwrap_or(ClosureKind::Fn).to_ty(), span);
        }
        // Whether an enclosing closure copies or moves this one can depend on obligations that were
        // stalled on the upvar types.
        self.select_where_possible();
    }

    fn params_owned_by(&self, id: ExprId) -> &'a [PatId] {
        let body = self.body;
        match &body[id].kind {
            ExprKind::Closure(closure) => &closure.params,
            ExprKind::Async { origin: AsyncOrigin::Function, .. } => &body.params,
            _ => self.parent_async_closure(id).map_or(&[], |(_, closure)| &closure.params),
        }
    }

    fn parent_async_closure(&self, id: ExprId) -> Option<(ExprId, &'a Closure)> {
        let body = self.body;
        let ExprKind::Async { origin: AsyncOrigin::Closure, .. } = body[id].kind else {
            return None;
        };
        body.closures.iter().find_map(|&parent| match &body[parent].kind {
            ExprKind::Closure(closure) if closure.body == id => Some((parent, &**closure)),
            _ => None,
        })
    }

    /// The type that the pattern `id` is matched against, before its implicit dereferences.
    fn pat_ty_unadjusted(&self, id: PatId) -> Ty {
        self.results
            .pat_adjustments
            .get(&id)
            .map_or(self.results.pat_types[id.index()], |references| references[0])
    }

    /// Whether `ty` itself implements `Drop`.
    fn has_destructor(&mut self, ty: Ty) -> bool {
        let ty = self.shallow_resolve(ty);
        self.infcx.solver.has_destructor(self.db, ty)
    }

    fn is_behind_raw_pointer(&self, place: &Place) -> bool {
        (0..place.projections.len()).any(|index| {
            matches!(self.shallow_kind(place.ty_before_projection(index)), TyKind::RawPtr(..))
        })
    }

    fn closure_kind(&self, ty: Ty) -> Option<ClosureKind> {
        let TyKind::Closure(_, args) = self.shallow_kind(ty) else { return None };
        ClosureKind::from_ty(self.shallow_resolve(ClosureArgsParts::from_args(self.db, args).kind))
    }
}

/// Adds `new` to `captures`, so that no capture is an ancestor of another and each has the
/// strongest capture kind of its uses.
fn merge_capture(captures: &mut Vec<CapturedPlace>, mut new: CapturedPlace) {
    if let Some(outer) = captures.iter_mut().find(|outer| outer.place.is_prefix_of(&new.place)) {
        if new.mode > outer.mode {
            (outer.mode, outer.span) = (new.mode, new.span);
        }
        return;
    }
    captures.retain(|inner| {
        let is_contained = new.place.is_prefix_of(&inner.place);
        if is_contained && inner.mode > new.mode {
            (new.mode, new.span) = (inner.mode, inner.span);
        }
        !is_contained
    });
    captures.push(new);
}
