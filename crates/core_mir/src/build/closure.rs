//! Closures and coroutines: the value that captures, and the body of each.

use std::fmt::Write as _;

use core_check::{Capture, CaptureProjection, Node};
use core_ir::body::{ExprId, ExprKind, PatId};
use core_ir::mir::*;
use core_ir::{ClosureArgsParts, ClosureKind, CoroutineArgsParts, Mutability, Ty, TyKind, sym};

use super::place::PlaceBuilder;
use super::{Builder, Cfg};

impl Builder<'_, '_> {
    /// Builds the body of the closure or coroutine `id`, and returns its value. The coroutine of an
    /// `async` function or closure also captures that function's `args`, and binds `params` to them.
    pub(super) fn lower_closure(&mut self, id: ExprId, params: &[PatId], args: &[Local]) -> Rvalue {
        let (ty, span) = (self.results.expr_types[id.index()], self.hir[id].span);
        let (TyKind::Closure(closure, _) | TyKind::Coroutine(closure, _)) = self.db[ty] else {
            self.fail("a closure has no closure type", span);
            return Rvalue::Aggregate(AggregateKind::Tuple, Box::default());
        };
        let argument = Upvar { name: sym::empty, by_ref: None, mutability: Mutability::Mut, span };
        let mut upvars = vec![argument; args.len()];
        let mut operands: Vec<_> = args.iter().map(|&arg| Operand::Move(arg.into())).collect();
        let captures_start = self.cfg.blocks[self.cfg.current.index()].statements.len();
        for capture in &self.results.captures[closure.index as usize] {
            let (operand, upvar) = self.lower_capture(capture, span);
            operands.push(operand);
            upvars.push(upvar);
        }
        // The guard of an or-pattern is lowered once for each alternative.
        if self.closures[closure.index as usize].is_none() {
            let outer =
                std::mem::replace(&mut self.cfg, Cfg::new(Some(closure.index), Ty::UNIT, span));
            self.closures[closure.index as usize] =
                self.build_closure_body(id, ty, params, upvars.into());
            let inner = std::mem::replace(&mut self.cfg, outer);
            self.insert_fake_reads(inner.uncaptured_scrutinees, captures_start);
        }
        Rvalue::Aggregate(AggregateKind::Closure(ty), operands.into())
    }

    /// Requires the `scrutinees` of a closure to be initialized where it is created, although it
    /// captures at most parts of them. The reads go before the captures, at `statement_index`.
    fn insert_fake_reads(
        &mut self,
        scrutinees: Vec<(PlaceBuilder, core_ir::Span)>,
        statement_index: usize,
    ) {
        let mut reads = Vec::new();
        for (builder, span) in scrutinees {
            let builder = self.rebase_upvar_place(builder);
            match self.try_resolve_place(&builder) {
                Some(place) => reads.push(Statement {
                    kind: StatementKind::FakeRead(FakeReadCause::ForMatchedPlace, place),
                    span,
                }),
                None => self.cfg.uncaptured_scrutinees.push((builder, span)),
            }
        }
        let statements = &mut self.cfg.blocks[self.cfg.current.index()].statements;
        statements.splice(statement_index..statement_index, reads);
    }

    fn lower_capture(
        &mut self,
        capture: &Capture,
        closure_span: core_ir::Span,
    ) -> (Operand, Upvar) {
        let db = self.db;
        let mut builder = self.variable_place(capture.local);
        let mut ty = self.results.local_types[capture.local.index()];
        let mut name = db[self.hir[capture.local].name].to_owned();
        let (mut is_mutable, mut is_shared) =
            (self.variables[capture.local.index()].is_mutable, false);
        for (position, &projection) in capture.projections.iter().enumerate() {
            let element = match (projection, db[ty]) {
                (CaptureProjection::Deref, pointer) => {
                    is_mutable |= matches!(pointer, TyKind::Ref(_, _, Mutability::Mut));
                    is_shared |= matches!(pointer, TyKind::Ref(_, _, Mutability::Not));
                    if position + 1 == capture.projections.len() {
                        name.insert(0, '*');
                    }
                    ProjectionElem::Deref
                }
                (CaptureProjection::Field(index, field_ty), TyKind::Adt(def, _))
                    if let Some(variant) =
                        db[def].as_adt().and_then(|adt| adt.variants.first())
                        && let Some(field) = variant.fields.get(index as usize) =>
                {
                    // Only an enum with one variant is captured by field.
                    if variant.def != def {
                        builder = builder.project(ProjectionElem::Downcast(0));
                    }
                    _ = write!(name, ".{}", &db[field.name]);
                    ProjectionElem::Field(index, field_ty)
                }
                (CaptureProjection::Field(index, field_ty), _) => {
                    _ = write!(name, ".{index}");
                    ProjectionElem::Field(index, field_ty)
                }
            };
            (builder, ty) = (builder.project(element), element.project_ty(db, ty));
        }
        let mutability = if is_mutable && !is_shared { Mutability::Mut } else { Mutability::Not };
        let place = self.resolve_place(&builder, capture.span);
        let is_declared_mutable = self.variables[capture.local.index()].is_mutable;
        let rvalue = match (capture.by_ref, is_declared_mutable) {
            (None, _) => Rvalue::Use(self.consume(place, capture.ty)),
            (Some(Mutability::Mut), false) => {
                Rvalue::Ref(BorrowKind::Mut(MutBorrowKind::ClosureCapture), place)
            }
            (Some(by_ref), _) => Rvalue::Ref(by_ref.into(), place),
        };
        let operand = Operand::Move(self.assign_temp(capture.ty, rvalue, closure_span).into());
        (
            operand,
            Upvar {
                name: db.symbol(&name),
                by_ref: capture.by_ref,
                mutability,
                span: capture.span,
            },
        )
    }

    fn build_closure_body(
        &mut self,
        id: ExprId,
        ty: Ty,
        owned_params: &[PatId],
        upvars: Box<[Upvar]>,
    ) -> Option<Body> {
        let (db, hir, span) = (self.db, self.hir, self.hir[id].span);
        let (kind, env_ty, return_ty, params, value) = match (&hir[id].kind, db[ty]) {
            (ExprKind::Closure(closure), TyKind::Closure(_, args)) => {
                let parts = ClosureArgsParts::from_args(db, args);
                let TyKind::FnPtr(signature) = db[parts.signature] else { return None };
                let env_ty = match ClosureKind::from_ty(parts.kind)? {
                    ClosureKind::Fn => self.ref_ty(ty, Mutability::Not),
                    ClosureKind::FnMut => self.ref_ty(ty, Mutability::Mut),
                    ClosureKind::FnOnce => ty,
                };
                let kind = BodyKind::Closure { ty, is_async: closure.is_async };
                (
                    kind,
                    env_ty,
                    signature.instantiate_with_erased(db).output(db),
                    &closure.params[..],
                    closure.body,
                )
            }
            (&ExprKind::Async { body, .. }, TyKind::Coroutine(_, args)) => (
                BodyKind::Coroutine { ty },
                ty,
                CoroutineArgsParts::from_args(db, args).output,
                owned_params,
                body,
            ),
            _ => return None,
        };
        self.cfg.local_decls[RETURN_PLACE.index()].ty = return_ty;
        self.cfg.is_coroutine = matches!(kind, BodyKind::Coroutine { .. });
        let mut env = Place::from(self.new_temp(env_ty, span));
        if env_ty != ty {
            env = env.project(ProjectionElem::Deref);
        }
        let args = self.declare_args(params);
        let field = |index: usize, ty| env.clone().project(ProjectionElem::Field(index as u32, ty));
        for (index, &arg) in args.iter().enumerate().take(owned_params.len()) {
            let upvar = field(index, self.cfg.local_decls[arg.index()].ty);
            self.push_assign(arg.into(), Rvalue::Use(Operand::Move(upvar)), span);
        }
        let captures = self.results.captures[self.cfg.closure_index? as usize].iter().enumerate();
        let upvar_place = |(index, capture): (usize, &Capture)| {
            let place = field(owned_params.len() + index, capture.ty);
            if capture.by_ref.is_some() { place.project(ProjectionElem::Deref) } else { place }
        };
        self.cfg.upvar_places = captures.map(upvar_place).collect();
        if let BodyKind::Closure { is_async: false, .. } = kind {
            self.ascribe(RETURN_PLACE.into(), Node::Expr(id), Ascription::Invariant);
        }
        self.lower_function_body(params, &args, value);
        Some(self.finish_body(kind, 1 + params.len() - owned_params.len(), upvars, span))
    }
}
