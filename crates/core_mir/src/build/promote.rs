//! Constant promotion: decides which borrowed temporaries live for the whole program.
//!
//! In `let x: &'static u8 = &(1 + 2);` the sum is promoted. A promoted expression cannot fail to
//! evaluate, no part of it needs a drop, and nothing that it borrows has interior mutability.

use core_check::{Adjust, Node};
use core_ir::body::{BinaryOp, ExprId, ExprKind, Literal, Path, UnaryOp};
use core_ir::mir::TerminatorKind;
use core_ir::{ConstKind, ItemFlags, ItemKind, Mutability, Ty, TyKind, ensure_sufficient_stack};

use super::{Builder, ConstContext, Expr};
use crate::Qualif;
use crate::type_queries::is_union;

/// An operand of which promotion needs the value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum IntOperand {
    /// Sign-extended.
    Known(u128),
    /// A constant item that lowering could not fold. It is assumed to be in range.
    Unevaluated,
    NotConstant,
}

impl<'a> Builder<'a, '_> {
    pub(super) fn is_promotable_borrow(
        &mut self,
        operand: Expr<'a>,
        mutability: Mutability,
    ) -> bool {
        let base = self.find_place_base(operand);
        self.allows_promotion
            && self.may_borrow_promoted(operand, base, mutability)
            && self.resolved_static(base.id).is_none()
            && self.is_promotable(base)
    }

    /// The temporary that `place` is part of. `&TABLE[index].field` promotes only `TABLE`, so `index`
    /// need not be a constant.
    fn find_place_base(&self, mut place: Expr<'a>) -> Expr<'a> {
        while place.adjustments.is_empty() {
            place = match self.hir[place.id].kind {
                ExprKind::Index { base, index } if self.is_builtin_index(base, index) => {
                    self.indexed_array(base)
                }
                ExprKind::Field { base, .. } => self.expr(base),
                _ => break,
            };
        }
        place
    }

    /// The base of a built-in index expression, before it is unsized.
    fn indexed_array(&self, base: ExprId) -> Expr<'a> {
        let unsizing = self.expr(base).split_adjustment().filter(|it| it.0.kind == Adjust::Pointer);
        unsizing.map_or(self.expr(base), |(_, array)| array)
    }

    fn may_borrow_promoted(
        &mut self,
        place: Expr<'a>,
        base: Expr<'a>,
        mutability: Mutability,
    ) -> bool {
        match mutability {
            Mutability::Not => self.is_place_expr(base) || !self.has_mut_interior(base),
            Mutability::Mut => self.array_length_of(self.expr_ty(place)) == Some(0),
        }
    }

    fn array_length_of(&self, ty: Ty) -> Option<u128> {
        let TyKind::Array(_, length) = self.db[ty] else { return None };
        if let ConstKind::Value(_, length) = self.db[length] { Some(length) } else { None }
    }

    fn are_promotable(&mut self, ids: impl IntoIterator<Item = ExprId>) -> bool {
        ids.into_iter().all(|id| self.is_promotable(self.expr(id)))
    }

    fn is_promotable(&mut self, expr: Expr<'a>) -> bool {
        ensure_sufficient_stack(|| match expr.split_adjustment() {
            None => self.is_promotable_unadjusted(expr.id),
            Some((last, operand)) => match last.kind {
                Adjust::Borrow(mutability) | Adjust::RawBorrow(mutability) => {
                    self.is_promotable_reference(operand, mutability)
                }
                Adjust::Pointer => self.is_promotable(operand),
                Adjust::Deref | Adjust::OverloadedDeref | Adjust::NeverToAny => false,
            },
        })
    }

    /// A reborrow is promotable although reading the place is not.
    fn is_promotable_reference(&mut self, operand: Expr<'a>, mutability: Mutability) -> bool {
        let pointer = match (operand.split_adjustment(), &self.hir[operand.id].kind) {
            (Some((last, pointer)), _) if last.kind == Adjust::Deref => Some(pointer),
            (None, &ExprKind::Deref(pointer)) => Some(self.expr(pointer)),
            _ => None,
        };
        match pointer {
            Some(pointer) => {
                matches!(self.db[self.expr_ty(pointer)], TyKind::Ref(..))
                    && self.is_promotable(pointer)
            }
            // Even that of a foreign static, which cannot be read.
            None if operand.adjustments.is_empty()
                && self.resolved_static(operand.id).is_some() =>
            {
                self.is_in_static()
            }
            None => {
                self.may_borrow_promoted(operand, self.find_place_base(operand), mutability)
                    && self.is_promotable(operand)
            }
        }
    }

    fn is_in_static(&self) -> bool {
        matches!(self.cfg.const_context, Some(ConstContext::Static(_)))
    }

    fn is_promotable_unadjusted(&mut self, id: ExprId) -> bool {
        let (db, hir, ty) = (self.db, self.hir, self.results.expr_types[id.index()]);
        let is_pointer = |operand| {
            matches!(
                db[self.expr_ty(self.expr(operand))],
                TyKind::RawPtr(..) | TyKind::FnPtr(_) | TyKind::FnDef(..)
            )
        };
        match hir[id].kind {
            ExprKind::Literal(_)
            | ExprKind::OffsetOf(..)
            | ExprKind::Path(Path::ConstParam(..)) => true,
            ExprKind::Path(Path::Local(_)) => false,
            ExprKind::Path(_) if let Some(def) = self.resolved_static(id) => {
                self.is_in_static()
                    && !db[def].flags.intersects(ItemFlags::FOREIGN | ItemFlags::THREAD_LOCAL)
            }
            ExprKind::Path(_) | ExprKind::Const(_) => !self.has_own_qualif(id, Qualif::NeedsDrop),
            ExprKind::Borrow(mutability, operand) => {
                self.is_promotable_reference(self.expr(operand), mutability)
            }
            ExprKind::Cast(operand, _)
                if is_pointer(operand) && matches!(db[ty], TyKind::Int(_)) =>
            {
                false
            }
            ExprKind::Binary(_, left, _) if is_pointer(left) => false,
            // The operand of `[operand; 0]` is dropped, and is no part of the array.
            ExprKind::Repeat(..) if self.array_length_of(ty) == Some(0) => true,
            ExprKind::Field { base, .. } => {
                !is_union(db, self.expr_ty(self.expr(base))) && self.are_promotable([base])
            }
            ExprKind::Index { base, index } if self.is_builtin_index(base, index) => {
                let array = self.indexed_array(base);
                let is_in_bounds =
                    match (self.eval_int_operand(index), self.array_length_of(self.expr_ty(array)))
                    {
                        (IntOperand::Known(index), Some(length)) => index < length,
                        (index, length) => index == IntOperand::Unevaluated && length.is_some(),
                    };
                is_in_bounds && self.is_promotable(array)
            }
            ExprKind::Unary(_, operand) => {
                self.has_scalar_operands(&[operand]) && self.are_promotable([operand])
            }
            ExprKind::Binary(op, left, right) => {
                self.has_scalar_operands(&[left, right])
                    && (!matches!(op.op, BinaryOp::Div | BinaryOp::Rem)
                        || self.is_infallible_division(ty, left, right))
                    && self.are_promotable([left, right])
            }
            ExprKind::Block(ref block) => {
                !block.is_labelled
                    && block
                        .tail
                        .map_or(block.statements.is_empty(), |tail| self.are_promotable([tail]))
            }
            ExprKind::Closure(ref closure) => {
                self.results.captures[closure.index as usize].is_empty()
            }
            ExprKind::FormatArgs(ref args) => args.is_empty() && self.may_promote_const_fn_call(),
            ExprKind::Call { callee, .. } if !self.is_promotable_callee(callee) => false,
            ExprKind::MethodCall { .. } if !self.is_promotable_callee(id) => false,
            ExprKind::Tuple(_)
            | ExprKind::Array(_)
            | ExprKind::Range { .. }
            | ExprKind::Repeat(..)
            | ExprKind::Cast(..)
            | ExprKind::Struct(_)
            | ExprKind::Call { .. }
            | ExprKind::MethodCall { .. } => {
                self.are_promotable(self.operands_of(id))
                    && !self.has_own_qualif(id, Qualif::NeedsDrop)
            }
            _ => false,
        }
    }

    /// The expressions whose values the value of `id` is computed from.
    fn operands_of(&self, id: ExprId) -> Vec<ExprId> {
        match self.hir[id].kind {
            ExprKind::Tuple(ref parts)
            | ExprKind::Array(ref parts)
            | ExprKind::Call { args: ref parts, .. } => parts.to_vec(),
            ExprKind::MethodCall { receiver, ref args, .. } => [&[receiver], &args[..]].concat(),
            ExprKind::Range { start, end, .. } => start.into_iter().chain(end).collect(),
            ExprKind::Struct(ref literal) => {
                literal.fields.iter().map(|it| it.value).chain(literal.base).collect()
            }
            ExprKind::Block(ref block) => Vec::from_iter(block.tail),
            ExprKind::Repeat(operand, _)
            | ExprKind::Cast(operand, _)
            | ExprKind::Field { base: operand, .. }
            | ExprKind::Index { base: operand, .. } => vec![operand],
            _ => Vec::new(),
        }
    }

    /// Whether the value of `expr` may contain an `UnsafeCell`, if it is promotable otherwise.
    fn has_mut_interior(&mut self, expr: Expr<'a>) -> bool {
        let may_be_promotable = !matches!(self.hir[expr.id].kind, ExprKind::Path(Path::Local(_)));
        may_be_promotable
            && Qualif::HasMutInterior.in_any_value_of(self.types, self.expr_ty(expr))
            && (self.has_own_qualif(expr.id, Qualif::HasMutInterior)
                || self.operands_of(expr.id).into_iter().any(|operand| {
                    ensure_sufficient_stack(|| self.has_mut_interior(self.expr(operand)))
                }))
    }

    /// Whether the value of `id` has `qualif` whatever its operands are.
    fn has_own_qualif(&mut self, id: ExprId, qualif: Qualif) -> bool {
        let (db, ty) = (self.db, self.results.expr_types[id.index()]);
        let resolve = |id| self.results.callees.get(&Node::Expr(id)).map(|callee| callee.def);
        match self.hir[id].kind {
            ExprKind::Path(_) if self.resolved_static(id).is_some() => {
                qualif.in_any_value_of(self.types, ty)
            }
            ExprKind::Path(_)
                if let Some(def) = resolve(id)
                    && let ItemKind::Const(_) = db[def].kind =>
            {
                qualif.in_const_item(self.types, def, ty)
            }
            ExprKind::Path(_) | ExprKind::Struct(_) => qualif.in_constructor_of(self.types, ty),
            ExprKind::Call { callee, .. }
                if resolve(callee).is_some_and(|def| db.variant(def).is_some()) =>
            {
                qualif.in_constructor_of(self.types, ty)
            }
            ExprKind::Call { .. } | ExprKind::MethodCall { .. } => {
                qualif.in_any_value_of(self.types, ty)
            }
            ExprKind::Const(value) if qualif.in_any_value_of(self.types, ty) => {
                // Without promotion, nested blocks are not built once more for each level.
                let allowed_promotion = std::mem::take(&mut self.allows_promotion);
                let closures = std::mem::replace(
                    &mut self.closures,
                    self.hir.closures.iter().map(|_| None).collect(),
                );
                let body = self.build_inline_const(value);
                (self.allows_promotion, self.closures) = (allowed_promotion, closures);
                qualif.in_return_place(self.types, &body)
            }
            _ => false,
        }
    }

    fn is_infallible_division(&self, ty: Ty, dividend: ExprId, divisor: ExprId) -> bool {
        let TyKind::Int(int) = self.db[ty] else { return true };
        match self.eval_int_operand(divisor) {
            IntOperand::NotConstant | IntOperand::Known(0) => false,
            IntOperand::Known(u128::MAX) if int.is_signed() => {
                let min = u128::MAX << (int.bits(self.db.target().pointer_bits()) - 1);
                ![IntOperand::NotConstant, IntOperand::Known(min)]
                    .contains(&self.eval_int_operand(dividend))
            }
            _ => true,
        }
    }

    /// The value of `id`, if it is a literal, a negated literal or a constant item.
    fn eval_int_operand(&self, id: ExprId) -> IntOperand {
        let item =
            self.results.callees.get(&Node::Expr(id)).map(|callee| &self.db[callee.def].kind);
        match (&self.hir[id].kind, item) {
            (&ExprKind::Literal(Literal::Int(value, _)), _) => IntOperand::Known(value),
            (&ExprKind::Literal(Literal::Byte(value)), _) => IntOperand::Known(value.into()),
            (&ExprKind::Unary(UnaryOp::Neg, operand), _)
                if let ExprKind::Literal(Literal::Int(value, _)) = self.hir[operand].kind =>
            {
                IntOperand::Known(value.wrapping_neg())
            }
            (ExprKind::Path(_), Some(ItemKind::Const(constant))) => {
                constant.value.map_or(IntOperand::Unevaluated, IntOperand::Known)
            }
            _ => IntOperand::NotConstant,
        }
    }

    /// `callee` is the path of a call, or a whole method call.
    fn is_promotable_callee(&mut self, callee: ExprId) -> bool {
        let Some(callee) = self.results.callees.get(&Node::Expr(callee)) else { return false };
        let flags = self.db[callee.def].flags;
        self.db.variant(callee.def).is_some()
            || flags.contains(ItemFlags::PROMOTABLE)
            || flags.contains(ItemFlags::CONST) && self.may_promote_const_fn_call()
    }

    /// A call can fail, so it is promoted only where it runs anyway: in the value of a constant or a
    /// static, before the first branch.
    fn may_promote_const_fn_call(&mut self) -> bool {
        let cfg = &mut self.cfg;
        if !matches!(cfg.const_context, Some(ConstContext::Const | ConstContext::Static(_))) {
            return false;
        }
        // A loop without a branch has no end.
        for _ in 0..cfg.blocks.len() {
            cfg.last_unconditional_block =
                match cfg.blocks[cfg.last_unconditional_block.index()].terminator.kind {
                    _ if cfg.last_unconditional_block == cfg.current => return true,
                    TerminatorKind::Goto { target }
                    | TerminatorKind::Drop { target, .. }
                    | TerminatorKind::BoundsCheck { target, .. } => target,
                    TerminatorKind::Call(ref call) if let Some(target) = call.target => target,
                    _ => break,
                };
        }
        false
    }
}
