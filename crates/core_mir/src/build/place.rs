//! Lowers an expression to a place, creating a temporary if it is a value.

use core_check::{Adjust, CaptureProjection, Node};
use core_ir::body::{ExprId, ExprKind, LocalId, Path};
use core_ir::mir::*;
use core_ir::{
    DefId, ItemFlags, ItemKind, LangItem, Mutability, Span, Ty, TyKind, ensure_sufficient_stack,
};
use smallvec::SmallVec;

use super::scope::SharedLocal;
use super::{Builder, Expr, constant};

/// A place whose base may be a variable of an enclosing body. Only some of that variable's parts
/// may be captured, so it cannot be resolved until the projections are known.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct PlaceBuilder {
    base: PlaceBase,
    pub(super) projection: SmallVec<ProjectionElem, 2>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum PlaceBase {
    Local(Local),
    Upvar(LocalId),
}

impl From<Local> for PlaceBuilder {
    fn from(local: Local) -> Self {
        Self { base: PlaceBase::Local(local), projection: SmallVec::new() }
    }
}

impl PlaceBuilder {
    pub(super) fn project(mut self, element: ProjectionElem) -> Self {
        self.projection.push(element);
        self
    }
}

impl<'a> Builder<'a, '_> {
    pub(super) fn is_place_expr(&self, expr: Expr<'_>) -> bool {
        match (expr.adjustments.last(), &self.hir[expr.id].kind) {
            (Some(last), _) => matches!(last.kind, Adjust::Deref | Adjust::OverloadedDeref),
            (_, ExprKind::Path(Path::Local(_))) => true,
            (_, ExprKind::Path(_)) => self.resolved_static(expr.id).is_some(),
            (_, kind) => {
                matches!(kind, ExprKind::Field { .. } | ExprKind::Index { .. } | ExprKind::Deref(_))
            }
        }
    }

    pub(super) fn resolved_static(&self, id: ExprId) -> Option<DefId> {
        match self.hir[id].kind {
            ExprKind::Path(Path::Item(def, _))
                if matches!(self.db[def].kind, ItemKind::Static(..)) =>
            {
                Some(def)
            }
            _ => None,
        }
    }

    /// `usage` selects `DerefMut` and `IndexMut` over `Deref` and `Index`.
    pub(super) fn lower_place(&mut self, expr: Expr<'a>, usage: Mutability) -> Place {
        let builder = self.lower_place_builder(expr, usage);
        self.resolve_place(&builder, self.expr_span(expr))
    }

    pub(super) fn lower_place_builder(
        &mut self,
        expr: Expr<'a>,
        usage: Mutability,
    ) -> PlaceBuilder {
        if !self.is_place_expr(expr) {
            return self.lower_to_temporary(expr).into();
        }
        ensure_sufficient_stack(|| self.lower_place_expr(expr, usage))
    }

    fn lower_place_expr(&mut self, expr: Expr<'a>, usage: Mutability) -> PlaceBuilder {
        let (ty, span) = (self.expr_ty(expr), self.expr_span(expr));
        if let Some((_, pointer)) = expr.split_adjustment() {
            return self.lower_deref(pointer, ty, usage, span);
        }
        match self.hir[expr.id].kind {
            ExprKind::Path(Path::Local(id)) => self.variable_place(id),
            ExprKind::Deref(pointer) => self.lower_deref(self.expr(pointer), ty, usage, span),
            ExprKind::Field { base, .. } => {
                let index = self.results.field_indices.get(&expr.id).copied().unwrap_or_default();
                self.lower_place_builder(self.expr(base), usage)
                    .project(ProjectionElem::Field(index, ty))
            }
            ExprKind::Index { base, index }
                if self.results.overloaded.contains_key(&expr.id)
                    && !self.is_builtin_index(base, index) =>
            {
                self.lower_overloaded_index(self.expr(base), self.expr(index), ty, usage, span)
            }
            ExprKind::Index { base, index } => {
                let mut base = self.expr(base);
                base.adjustments = strip_unsizing(base.adjustments);
                let base = self.lower_place_builder(base, usage);
                let index_local = self.new_temp(Ty::USIZE, self.hir[index].span);
                self.lower_into(index_local.into(), self.expr(index));
                let length = Rvalue::Len(self.resolve_place(&base, span));
                let length = self.assign_temp(Ty::USIZE, length, span);
                self.terminate_with(span, |target| TerminatorKind::BoundsCheck {
                    index: index_local,
                    length,
                    target,
                });
                base.project(ProjectionElem::Index(index_local))
            }
            _ => self.lower_static(expr.id, ty, span),
        }
    }

    /// Inference may have resolved the index to `usize` only after it chose `Index`.
    pub(super) fn is_builtin_index(&self, base: ExprId, index: ExprId) -> bool {
        matches!(self.db[self.expr_ty(self.expr(base))], TyKind::Array(..) | TyKind::Slice(_))
            && self.expr_ty(self.expr(index)) == Ty::USIZE
    }

    fn lower_static(&mut self, id: ExprId, ty: Ty, span: Span) -> PlaceBuilder {
        let db = self.db;
        let def = self.results.callees.get(&Node::Expr(id)).map_or(self.hir.owner, |it| it.def);
        let pointer_ty = match db[def].kind {
            ItemKind::Static(_, Mutability::Mut) => db.ty(TyKind::RawPtr(ty, Mutability::Mut)),
            _ if db[def].flags.contains(ItemFlags::FOREIGN) => {
                db.ty(TyKind::RawPtr(ty, Mutability::Not))
            }
            _ => self.ref_ty(ty, Mutability::Not),
        };
        let pointer = self.new_local(pointer_ty, LocalInfo::StaticRef { def }, span);
        self.push_assign(
            pointer.into(),
            Rvalue::Use(constant(ConstValue::Static(def), pointer_ty, span)),
            span,
        );
        PlaceBuilder::from(pointer).project(ProjectionElem::Deref)
    }

    fn lower_deref(
        &mut self,
        pointer: Expr<'a>,
        target: Ty,
        usage: Mutability,
        span: Span,
    ) -> PlaceBuilder {
        let (db, pointer_ty) = (self.db, self.expr_ty(pointer));
        let base = match db[pointer_ty] {
            // The pointee does not depend on the storage of a temporary pointer.
            TyKind::Ref(..) | TyKind::RawPtr(..) if !self.is_place_expr(pointer) => {
                let temp = self.new_temp(pointer_ty, span);
                self.lower_into(temp.into(), pointer);
                temp.into()
            }
            TyKind::RawPtr(..) => self.lower_place_builder(pointer, Mutability::Not),
            TyKind::Ref(..) => self.lower_place_builder(pointer, usage),
            TyKind::Adt(def, _) if db[def].lang_item == Some(LangItem::Box) => {
                self.lower_place_builder(pointer, usage)
            }
            _ => {
                let methods = [(LangItem::Deref, "deref"), (LangItem::DerefMut, "deref_mut")];
                let (usage, method) = self.select_place_operator(methods, &[pointer_ty], usage);
                let reference = self.lower_autoref(pointer, usage.into());
                let output = self.ref_ty(target, usage);
                self.call_to_temp(
                    method,
                    &[pointer_ty],
                    [reference],
                    output,
                    CallSource::OverloadedOperator,
                    span,
                )
                .into()
            }
        };
        base.project(ProjectionElem::Deref)
    }

    fn lower_overloaded_index(
        &mut self,
        base: Expr<'a>,
        index: Expr<'a>,
        element: Ty,
        usage: Mutability,
        span: Span,
    ) -> PlaceBuilder {
        let types = [self.expr_ty(base), self.expr_ty(index)];
        let methods = [(LangItem::Index, "index"), (LangItem::IndexMut, "index_mut")];
        let (usage, method) = self.select_place_operator(methods, &types, usage);
        let sized = Expr { adjustments: strip_unsizing(base.adjustments), ..base };
        let mut reference = self.lower_autoref(sized, usage.into());
        if sized.adjustments.len() < base.adjustments.len() {
            let slice_ref = self.ref_ty(types[0], usage);
            let cast = Rvalue::Cast(CastKind::Unsize, reference, slice_ref);
            reference = Operand::Move(self.assign_temp(slice_ref, cast, span).into());
        }
        let args = [reference, self.lower_operand(index)];
        let output = self.ref_ty(element, usage);
        let result =
            self.call_to_temp(method, &types, args, output, CallSource::OverloadedOperator, span);
        PlaceBuilder::from(result).project(ProjectionElem::Deref)
    }

    /// Without an impl of the mutable trait, the shared one is used, and the borrow checker reports
    /// the mutation.
    fn select_place_operator(
        &mut self,
        [shared, mutable]: [(LangItem, &'static str); 2],
        types: &[Ty],
        usage: Mutability,
    ) -> (Mutability, (LangItem, &'static str)) {
        match usage == Mutability::Mut && self.types.may_implement(mutable.0, types) {
            true => (Mutability::Mut, mutable),
            false => (Mutability::Not, shared),
        }
    }

    /// Evaluates `expr` into a temporary that lives until the end of its temporary scope.
    fn lower_to_temporary(&mut self, expr: Expr<'a>) -> Local {
        let temp = self.declare_temporary(expr.id, self.expr_ty(expr));
        self.lower_into(temp.into(), expr);
        self.schedule_temporary_drop(expr.id, temp);
        temp
    }

    fn temporary_scope_of(&self, id: ExprId) -> Option<super::ScopeId> {
        let extended = self.extended_temporaries.get(&id).copied();
        extended.unwrap_or(Some(self.cfg.scopes.temporary_scope)).filter(|_| !self.cfg.is_promoting)
    }

    pub(super) fn declare_temporary(&mut self, id: ExprId, ty: Ty) -> Local {
        let span = self.hir[id].span;
        let decl = LocalDecl { ty, mutability: Mutability::Mut, info: LocalInfo::Temp, span };
        let scope = self.temporary_scope_of(id);
        let temp = self.declare_scoped_local(SharedLocal::Temporary(id, ty), decl, scope);
        if scope.is_some() {
            self.push(StatementKind::StorageLive(temp), span);
        }
        temp
    }

    fn schedule_temporary_drop(&mut self, id: ExprId, temp: Local) {
        if let Some(scope) = self.temporary_scope_of(id) {
            self.schedule_value_drop(scope, temp);
        }
    }

    pub(super) fn variable_place(&self, id: LocalId) -> PlaceBuilder {
        let variable = self.variables[id.index()];
        match variable.declaration {
            Some((local, owner)) if owner == self.cfg.closure_index => match variable.ref_for_guard
            {
                Some(reference) => PlaceBuilder::from(reference).project(ProjectionElem::Deref),
                None => local.into(),
            },
            _ => PlaceBuilder { base: PlaceBase::Upvar(id), projection: SmallVec::new() },
        }
    }

    /// Translates `builder` from the body of a closure to the current body, which encloses it.
    pub(super) fn rebase_upvar_place(&self, builder: PlaceBuilder) -> PlaceBuilder {
        let PlaceBase::Upvar(variable) = builder.base else { return builder };
        // An index is a local of the closure.
        let projection =
            builder.projection.into_iter().take_while(|it| !matches!(it, ProjectionElem::Index(_)));
        projection.fold(self.variable_place(variable), PlaceBuilder::project)
    }

    /// `None` if the place is rooted in an upvar that is captured only in part, or not at all.
    pub(super) fn try_resolve_place(&self, builder: &PlaceBuilder) -> Option<Place> {
        let variable = match builder.base {
            PlaceBase::Local(local) => {
                return Some(Place { local, projection: builder.projection.clone() });
            }
            PlaceBase::Upvar(variable) => variable,
        };
        let captures = &self.results.captures[self.cfg.closure_index? as usize];
        let mut candidates =
            captures.iter().zip(&self.cfg.upvar_places).filter(|it| it.0.local == variable);
        candidates.find_map(|(capture, upvar)| {
            let mut rest = &builder.projection[..];
            for &captured in &capture.projections {
                rest = match (captured, rest) {
                    (CaptureProjection::Deref, [ProjectionElem::Deref, rest @ ..]) => rest,
                    (
                        CaptureProjection::Field(expected, _),
                        [ProjectionElem::Field(index, _), rest @ ..]
                        | [ProjectionElem::Downcast(_), ProjectionElem::Field(index, _), rest @ ..],
                    ) if *index == expected => rest,
                    _ => return None,
                };
            }
            Some(rest.iter().copied().fold(upvar.clone(), Place::project))
        })
    }

    pub(super) fn resolve_place(&mut self, builder: &PlaceBuilder, span: Span) -> Place {
        self.try_resolve_place(builder).unwrap_or_else(|| {
            self.fail("a closure uses a place that it does not capture", span);
            RETURN_PLACE.into()
        })
    }
}

/// Indexing records the unsizing of an array as the last adjustment of its base.
fn strip_unsizing(adjustments: &[core_check::Adjustment]) -> &[core_check::Adjustment] {
    match adjustments {
        [rest @ .., last] if last.kind == Adjust::Pointer => rest,
        _ => adjustments,
    }
}
