//! `for`, `?`, `.await` and `format_args!`, as the calls that they stand for.

use core_check::Adjust;
use core_ir::body::{ExprId, ExprKind, FormatArg, Literal, PatId};
use core_ir::mir::*;
use core_ir::{LangItem, Mutability, Span, Ty, TyKind};

use super::call::LangMethod;
use super::rvalue::struct_kind;
use super::scope::SharedLocal;
use super::{Builder, constant};

/// The variant indices of `Option::Some`, `ControlFlow::{Continue, Break}` and `Poll::Ready`.
const SOME: u32 = 1;
const CONTINUE: u32 = 0;
const BREAK: u32 = 1;
const READY: u32 = 0;

impl Builder<'_, '_> {
    /// `match IntoIterator::into_iter(iterable) { mut iter => while let Some(pattern) =
    /// Iterator::next(&mut iter) { body } }`, whose temporaries are dropped at its end.
    pub(super) fn lower_for(
        &mut self,
        destination: Place,
        id: ExprId,
        pattern: PatId,
        iterable: ExprId,
        body: ExprId,
    ) {
        let (span, head_span) = (self.hir[id].span, self.hir[iterable].span);
        self.in_temporary_scope(span, |this| {
            let (iterator, iterator_ty) =
                this.lower_conversion(iterable, (LangItem::IntoIterator, "into_iter"));
            this.lower_loop(destination.clone(), id, |this, exit| {
                let reference = this.borrow_mutably(iterator, head_span);
                let next = (LangItem::Iterator, "next");
                let types = [iterator_ty, this.wrap_output(next, this.scrutinee_ty(pattern))];
                let item = this.call_to_scrutinee(id, next, types, reference, head_span);
                let done = this.build_exit_block(exit, head_span);
                let payload =
                    this.match_variant(item, SOME, this.scrutinee_ty(pattern), done, head_span);
                this.bind_irrefutable(pattern, payload);
                this.lower_discarded(body);
            });
        });
        self.push_assign_unit(destination, span);
    }

    /// `match Try::branch(operand) { Continue(value) => value, Break(residual) => return
    /// FromResidual::from_residual(residual) }`
    pub(super) fn lower_try(
        &mut self,
        destination: Place,
        id: ExprId,
        operand: ExprId,
        span: Span,
    ) {
        let (db, operand) = (self.db, self.expr(operand));
        let value = self.lower_operand(operand);
        let (method, operand_ty) = ((LangItem::Try, "branch"), self.expr_ty(operand));
        let branch_ty = self.declared_output(method);
        let branch_ty = self.instantiate(branch_ty, db.list(&[operand_ty]).into(), span);
        let branch = self.call_to_scrutinee(id, method, [operand_ty, branch_ty], value, span);
        let TyKind::Adt(_, args) = db[branch_ty] else {
            return self.fail("`?` has no `ControlFlow`", span);
        };
        let (residual_ty, is_break) = (db[args][0].expect_ty(), self.new_block());
        let payload = self.match_variant(
            branch,
            CONTINUE,
            self.results.expr_types[id.index()],
            is_break,
            span,
        );
        let resume = std::mem::replace(&mut self.cfg.current, is_break);

        let residual = Place::from(branch).project(ProjectionElem::Downcast(BREAK));
        let residual = Operand::Move(residual.project(ProjectionElem::Field(0, residual_ty)));
        let return_ty = self.cfg.local_decls[RETURN_PLACE.index()].ty;
        let func = self.lang_method(
            (LangItem::FromResidual, "from_residual"),
            &[return_ty, residual_ty],
            span,
        );
        self.emit_call(
            RETURN_PLACE.into(),
            func,
            [residual].into(),
            return_ty,
            CallSource::Desugaring,
            span,
        );
        self.take_return_exit(span);

        self.cfg.current = resume;
        self.push_assign(destination, Rvalue::Use(Operand::Move(payload)), span);
    }

    /// `match IntoFuture::into_future(operand) { mut future => loop { match Future::poll(Pin(&mut
    /// future), context) { Ready(value) => break value, Pending => yield } } }`
    pub(super) fn lower_await(
        &mut self,
        destination: Place,
        id: ExprId,
        operand: ExprId,
        span: Span,
    ) {
        let db = self.db;
        let poll =
            self.types.lang_method(LangItem::Future, "poll").and_then(|def| db.signature_of(def));
        let Some(&[pin_ty, context_ty]) =
            poll.map(|signature| signature.instantiate_with_erased(db).inputs(db))
        else {
            return self.fail("the standard library lacks a lang item", span);
        };
        self.in_scope(span, |this| {
            let (future, future_ty) =
                this.lower_conversion(operand, (LangItem::IntoFuture, "into_future"));
            let (head, pending) = (this.new_block(), this.new_block());
            this.goto(head, span);
            let pin_ty = db.instantiate(pin_ty, &[future_ty.into()]);
            let pin =
                Rvalue::Aggregate(struct_kind(pin_ty), [this.borrow_mutably(future, span)].into());
            let pin = Operand::Move(this.assign_temp(pin_ty, pin, span).into());
            let args = [pin, constant(ConstValue::TaskContext, context_ty, span)];
            let poll = (LangItem::Future, "poll");
            let poll_ty = this.wrap_output(poll, this.results.expr_types[id.index()]);
            let result =
                this.call_to_temp(poll, &[future_ty], args, poll_ty, CallSource::Desugaring, span);
            let value = this.match_variant(
                result,
                READY,
                this.results.expr_types[id.index()],
                pending,
                span,
            );
            let ready = std::mem::replace(&mut this.cfg.current, pending);
            this.terminate_with(span, |resume| TerminatorKind::Yield { resume });
            this.goto_and_continue_in(head, ready, span);
            this.push_assign(destination, Rvalue::Use(Operand::Move(value)), span);
        });
    }

    /// Calls `into_iter` or `into_future` on the expression `id`, and stores the result in a
    /// variable of the innermost scope.
    fn lower_conversion(&mut self, id: ExprId, method: LangMethod) -> (Local, Ty) {
        let (converted, span) = (self.expr(id), self.hir[id].span);
        // Type checking records the conversion as the last adjustment.
        let conversion =
            converted.split_adjustment().filter(|(last, _)| last.kind == Adjust::Pointer);
        let operand = conversion.map_or(converted, |(_, operand)| operand);
        let (ty, scope) = (self.expr_ty(converted), self.innermost_scope());
        let value = self.lower_operand(operand);
        let (func, local) =
            (self.lang_method(method, &[self.expr_ty(operand)], span), self.new_temp(ty, span));
        self.push(StatementKind::StorageLive(local), span);
        self.emit_call(local.into(), func, [value].into(), ty, CallSource::Desugaring, span);
        self.schedule_storage_dead(scope, local);
        self.schedule_value_drop(scope, local);
        (local, ty)
    }

    /// Calls `method` of `self_ty` on `arg`. The result has the type `output`, and is a temporary of
    /// the expression `id` that is dropped with the current temporary scope.
    fn call_to_scrutinee(
        &mut self,
        id: ExprId,
        method: LangMethod,
        [self_ty, output]: [Ty; 2],
        arg: Operand,
        span: Span,
    ) -> Local {
        let scope = self.cfg.scopes.temporary_scope;
        self.forget_moved_operands(std::slice::from_ref(&arg));
        let decl =
            LocalDecl { ty: output, mutability: Mutability::Mut, info: LocalInfo::Temp, span };
        let temp = self.declare_scoped_local(SharedLocal::Temporary(id, output), decl, Some(scope));
        self.push(StatementKind::StorageLive(temp), span);
        let func = self.lang_method(method, &[self_ty], span);
        self.emit_call(temp.into(), func, [arg].into(), output, CallSource::Desugaring, span);
        self.schedule_value_drop(scope, temp);
        temp
    }

    fn declared_output(&mut self, (lang_item, name): LangMethod) -> Ty {
        let db = self.db;
        let signature =
            self.types.lang_method(lang_item, name).and_then(|def| db.signature_of(def));
        signature.map_or(Ty::UNIT, |it| it.instantiate_with_erased(db).output(db))
    }

    /// The `Option` or the `Poll` that `method` returns, with the argument `payload`.
    fn wrap_output(&mut self, method: LangMethod, payload: Ty) -> Ty {
        let (db, declared) = (self.db, self.declared_output(method));
        let TyKind::Adt(def, _) = db[declared] else { return declared };
        db.ty(TyKind::Adt(def, db.list(&[payload]).into()))
    }

    fn borrow_mutably(&mut self, local: Local, span: Span) -> Operand {
        let ty = self.ref_ty(self.cfg.local_decls[local.index()].ty, Mutability::Mut);
        Operand::Move(
            self.assign_temp(ty, Rvalue::Ref(Mutability::Mut.into(), local.into()), span).into(),
        )
    }

    /// Jumps to `otherwise` unless `local` is `variant`. Returns the place of its one field.
    fn match_variant(
        &mut self,
        local: Local,
        variant: u32,
        field_ty: Ty,
        otherwise: BasicBlock,
        span: Span,
    ) -> Place {
        self.test_variant(local.into(), variant, otherwise, span);
        Place::from(local)
            .project(ProjectionElem::Downcast(variant))
            .project(ProjectionElem::Field(0, field_ty))
    }

    /// rustc moves a string or an integer literal that is formatted with `{}` into the format string.
    fn is_inlined_into_format_string(&self, arg: &FormatArg) -> bool {
        matches!(self.hir[arg.value].kind, ExprKind::Literal(Literal::Str(..) | Literal::Int(..)))
            && arg.traits.iter().all(|&def| &self.db[self.db[def].name] == "Display")
    }

    /// The result borrows each argument, through a temporary that holds those references.
    pub(super) fn lower_format_args(
        &mut self,
        id: ExprId,
        args: &[FormatArg],
        ty: Ty,
        span: Span,
    ) -> Rvalue {
        if args.is_empty() {
            let index = self.hir.format_strings.binary_search_by_key(&id, |entry| entry.0);
            let template = index.map_or("", |index| &self.hir.format_strings[index].1);
            let text = Literal::Str(template.replace("{{", "{").replace("}}", "}").into());
            let text =
                constant(ConstValue::Literal(text), self.ref_ty(Ty::STR, Mutability::Not), span);
            return Rvalue::Aggregate(AggregateKind::FormatArguments(ty), [text].into());
        }
        let mut references: Box<[_]> = args
            .iter()
            .map(|arg| self.lower_autoref(self.expr(arg.value), BorrowKind::Shared))
            .collect();
        if !args.iter().all(|arg| self.is_inlined_into_format_string(arg)) {
            let types = args
                .iter()
                .map(|arg| self.ref_ty(self.expr_ty(self.expr(arg.value)), Mutability::Not));
            let tuple_ty = self.db.ty(TyKind::Tuple(self.db.list_from(types)));
            let tuple = self.declare_temporary(id, tuple_ty);
            self.push_assign(
                tuple.into(),
                Rvalue::Aggregate(AggregateKind::Tuple, references),
                span,
            );
            let borrow = Rvalue::Ref(BorrowKind::Shared, tuple.into());
            let borrow = self.assign_temp(self.ref_ty(tuple_ty, Mutability::Not), borrow, span);
            references = [Operand::Move(borrow.into())].into();
            // The type-erased arguments are not `Send`, which only a coroutine can observe.
            if self.cfg.is_coroutine {
                let erased = self.declare_temporary(id, ty);
                let value = Rvalue::Aggregate(AggregateKind::FormatArguments(ty), references);
                self.push_assign(erased.into(), value, span);
                let borrow = Rvalue::Ref(BorrowKind::Shared, erased.into());
                let borrow = self.assign_temp(self.ref_ty(ty, Mutability::Not), borrow, span);
                references = [Operand::Move(borrow.into())].into();
            }
        }
        Rvalue::Aggregate(AggregateKind::FormatArguments(ty), references)
    }
}
