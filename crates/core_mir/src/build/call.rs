//! Calls, and the operators that are calls of trait methods.

use core_check::{Adjust, Callee, Node};
use core_ir::body::{BinaryOp, ExprId, ExprKind, UnaryOp};
use core_ir::mir::*;
use core_ir::{ClosureArgsParts, ClosureKind, LangItem, Mutability, Span, Ty, TyKind};

use super::{Builder, Expr, constant};

/// A method of a trait that is a lang item.
pub(super) type LangMethod = (LangItem, &'static str);

const TWO_PHASE: BorrowKind = BorrowKind::Mut(MutBorrowKind::TwoPhaseBorrow);

impl<'a> Builder<'a, '_> {
    pub(super) fn lower_call(
        &mut self,
        destination: Place,
        id: ExprId,
        callee: ExprId,
        args: &[ExprId],
        span: Span,
    ) {
        let (db, callee) = (self.db, self.expr(callee));
        let (callee_ty, output) = (self.expr_ty(callee), self.results.expr_types[id.index()]);
        let (func, receiver) = match (self.results.callees.get(&Node::Expr(id)), db[callee_ty]) {
            (Some(&Callee { def, args }), _) => {
                let func = constant(ConstValue::ZeroSized, db.ty(TyKind::FnDef(def, args)), span);
                (func, self.lower_operand(callee))
            }
            (None, TyKind::Closure(_, closure_args)) => {
                let kind = ClosureKind::from_ty(ClosureArgsParts::from_args(db, closure_args).kind);
                let (method, receiver) = match kind {
                    Some(ClosureKind::Fn) => {
                        ((LangItem::Fn, "call"), self.lower_autoref(callee, BorrowKind::Shared))
                    }
                    Some(ClosureKind::FnMut) => (
                        (LangItem::FnMut, "call_mut"),
                        self.lower_autoref(callee, Mutability::Mut.into()),
                    ),
                    _ => ((LangItem::FnOnce, "call_once"), self.lower_operand(callee)),
                };
                (self.lang_method(method, &[callee_ty, self.tuple_of(args)], span), receiver)
            }
            (None, TyKind::FnDef(def, _))
                if db.variant(def).is_some()
                    && self.results.callees.contains_key(&Node::Expr(callee.id))
                    && matches!(self.hir[callee.id].kind, ExprKind::Path(_)) =>
            {
                let operands = self.lower_operands(args);
                let value = self.lower_variant(Node::Expr(callee.id), output, operands, None);
                return self.push_assign(destination, value, span);
            }
            (None, _) => {
                let func = self.lower_operand(callee);
                let args = args.iter().map(|&arg| self.lower_argument(self.expr(arg))).collect();
                return self.emit_call(destination, func, args, output, CallSource::Normal, span);
            }
        };
        // The `Fn` traits take their arguments as one tuple.
        let operands = args.iter().map(|&arg| self.lower_argument(self.expr(arg))).collect();
        let tuple = self.aggregate(AggregateKind::Tuple, operands);
        let tuple = Operand::Move(self.assign_temp(self.tuple_of(args), tuple, span).into());
        self.emit_call(
            destination,
            func,
            [receiver, tuple].into(),
            output,
            CallSource::OverloadedOperator,
            span,
        );
    }

    fn tuple_of(&self, ids: &[ExprId]) -> Ty {
        self.db
            .ty(TyKind::Tuple(self.db.list_from(ids.iter().map(|&id| self.expr_ty(self.expr(id))))))
    }

    pub(super) fn lower_method_call(
        &mut self,
        destination: Place,
        id: ExprId,
        receiver: ExprId,
        args: &[ExprId],
        span: Span,
    ) {
        let Some(&Callee { def, args: generic_args }) = self.results.callees.get(&Node::Expr(id))
        else {
            return self.fail("a method call is not resolved", span);
        };
        let (ty, user_ty) =
            (self.db.ty(TyKind::FnDef(def, generic_args)), self.user_type_of(Node::Expr(id)));
        let func =
            Operand::Constant(ConstOperand { value: ConstValue::ZeroSized, ty, user_ty, span });
        let args = [&receiver]
            .into_iter()
            .chain(args)
            .map(|&arg| self.lower_argument(self.expr(arg)))
            .collect();
        self.emit_call(
            destination,
            func,
            args,
            self.results.expr_types[id.index()],
            CallSource::Normal,
            span,
        );
    }

    /// An implicit mutable borrow of an argument has two phases.
    fn lower_argument(&mut self, expr: Expr<'a>) -> Operand {
        match expr.split_adjustment() {
            Some((last, operand)) if last.kind == Adjust::Borrow(Mutability::Mut) => {
                self.lower_autoref(operand, TWO_PHASE)
            }
            // Unsizing activates the borrow at once, so it gains nothing from two phases.
            _ => self.lower_operand(expr),
        }
    }

    pub(super) fn lower_overloaded_unary(
        &mut self,
        destination: Place,
        id: ExprId,
        op: UnaryOp,
        operand: ExprId,
    ) {
        let method =
            if op == UnaryOp::Neg { (LangItem::Neg, "neg") } else { (LangItem::Not, "not") };
        let (operand, span) = (self.expr(operand), self.hir[id].span);
        let func = self.lang_method(method, &[self.expr_ty(operand)], span);
        let args = [self.lower_operand(operand)].into();
        self.emit_call(
            destination,
            func,
            args,
            self.results.expr_types[id.index()],
            CallSource::OverloadedOperator,
            span,
        );
    }

    pub(super) fn lower_overloaded_binary(
        &mut self,
        destination: Place,
        id: ExprId,
        op: BinaryOp,
        operands: [ExprId; 2],
    ) {
        let (operands, span) = (operands.map(|id| self.expr(id)), self.hir[id].span);
        let (method, assign_method) = operator_methods(op);
        let func = self.lang_method(method, &operands.map(|it| self.expr_ty(it)), span);
        let args = operands.map(|operand| match assign_method {
            Some(_) => self.lower_operand(operand),
            None => self.lower_autoref(operand, BorrowKind::Shared),
        });
        let output = self.results.expr_types[id.index()];
        self.emit_call(
            destination,
            func,
            args.into(),
            output,
            CallSource::OverloadedOperator,
            span,
        );
    }

    pub(super) fn lower_overloaded_assign(
        &mut self,
        op: BinaryOp,
        place: ExprId,
        value: ExprId,
        span: Span,
    ) {
        let Some(method) = operator_methods(op).1 else {
            return self.fail("a comparison cannot be a compound assignment", span);
        };
        let (place, value) = (self.expr(place), self.expr(value));
        let types = [self.expr_ty(place), self.expr_ty(value)];
        let args = [self.lower_autoref(place, TWO_PHASE), self.lower_operand(value)];
        self.call_to_temp(method, &types, args, Ty::UNIT, CallSource::OverloadedOperator, span);
    }

    /// The function item of `method`, for the trait arguments `types`.
    pub(super) fn lang_method(
        &mut self,
        (lang_item, name): LangMethod,
        types: &[Ty],
        span: Span,
    ) -> Operand {
        let def = self.types.lang_method(lang_item, name).unwrap_or_else(|| {
            self.fail("the standard library lacks a lang item", span);
            self.hir.owner
        });
        constant(
            ConstValue::ZeroSized,
            self.db.ty(TyKind::FnDef(def, self.db.list(types).into())),
            span,
        )
    }

    pub(super) fn call_to_temp<const N: usize>(
        &mut self,
        method: LangMethod,
        types: &[Ty],
        args: [Operand; N],
        output: Ty,
        source: CallSource,
        span: Span,
    ) -> Local {
        let (func, temp) = (self.lang_method(method, types, span), self.new_temp(output, span));
        self.emit_call(temp.into(), func, args.into(), output, source, span);
        temp
    }

    pub(super) fn emit_call(
        &mut self,
        destination: Place,
        func: Operand,
        args: Box<[Operand]>,
        output: Ty,
        source: CallSource,
        span: Span,
    ) {
        self.forget_moved_operands(&args);
        let can_return = self.types.is_inhabited(output);
        self.terminate_with(span, |next| {
            TerminatorKind::Call(Box::new(Call {
                func,
                args,
                destination,
                target: can_return.then_some(next),
                source,
            }))
        });
    }
}

/// The method of `op`, and that of `op=`. A comparison has no `op=`, and borrows its operands.
fn operator_methods(op: BinaryOp) -> (LangMethod, Option<LangMethod>) {
    use LangItem::*;
    match op {
        BinaryOp::Add => ((Add, "add"), Some((AddAssign, "add_assign"))),
        BinaryOp::Sub => ((Sub, "sub"), Some((SubAssign, "sub_assign"))),
        BinaryOp::Mul => ((Mul, "mul"), Some((MulAssign, "mul_assign"))),
        BinaryOp::Div => ((Div, "div"), Some((DivAssign, "div_assign"))),
        BinaryOp::Rem => ((Rem, "rem"), Some((RemAssign, "rem_assign"))),
        BinaryOp::BitAnd => ((BitAnd, "bitand"), Some((BitAndAssign, "bitand_assign"))),
        BinaryOp::BitOr => ((BitOr, "bitor"), Some((BitOrAssign, "bitor_assign"))),
        BinaryOp::BitXor => ((BitXor, "bitxor"), Some((BitXorAssign, "bitxor_assign"))),
        BinaryOp::Shl => ((Shl, "shl"), Some((ShlAssign, "shl_assign"))),
        BinaryOp::Shr => ((Shr, "shr"), Some((ShrAssign, "shr_assign"))),
        BinaryOp::Eq => ((PartialEq, "eq"), None),
        BinaryOp::Ne => ((PartialEq, "ne"), None),
        BinaryOp::Lt => ((PartialOrd, "lt"), None),
        BinaryOp::Le => ((PartialOrd, "le"), None),
        BinaryOp::Gt => ((PartialOrd, "gt"), None),
        BinaryOp::Ge => ((PartialOrd, "ge"), None),
    }
}
