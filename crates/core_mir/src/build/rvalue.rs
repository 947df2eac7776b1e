//! Lowers an expression to an rvalue or an operand.

use core_check::{Adjust, Callee, Node};
use core_ir::body::{ExprId, ExprKind, Literal, Path, StructExpr};
use core_ir::mir::*;
use core_ir::{AdtKind, Db, ItemKind, Mutability, Span, Ty, TyKind, ensure_sufficient_stack};

use super::{Builder, Expr, constant};
use crate::is_scalar;

impl<'a> Builder<'a, '_> {
    /// The operand is a constant or a new temporary, so later side effects cannot change it.
    pub(super) fn lower_operand(&mut self, expr: Expr<'a>) -> Operand {
        self.try_lower_constant(expr).unwrap_or_else(|| {
            let temp = self.new_temp(self.expr_ty(expr), self.expr_span(expr));
            self.lower_into(temp.into(), expr);
            // An early exit from a later operand must drop this one.
            self.schedule_value_drop(self.innermost_scope(), temp);
            Operand::Move(temp.into())
        })
    }

    pub(super) fn lower_operands(&mut self, ids: &[ExprId]) -> Box<[Operand]> {
        ids.iter().map(|&id| self.lower_operand(self.expr(id))).collect()
    }

    pub(super) fn try_lower_constant(&mut self, expr: Expr<'a>) -> Option<Operand> {
        let (ty, span) = (self.expr_ty(expr), self.expr_span(expr));
        match self.hir[expr.id].kind {
            _ if !expr.adjustments.is_empty() => None,
            ExprKind::Literal(ref literal) => {
                Some(constant(ConstValue::Literal(literal.clone()), ty, span))
            }
            ExprKind::OffsetOf(..) => {
                let (container, fields) = self.results.offset_of_data.get(&expr.id)?;
                Some(constant(ConstValue::OffsetOf(*container, fields[..].into()), ty, span))
            }
            ExprKind::Path(Path::ConstParam(param, _)) => {
                Some(constant(ConstValue::Ty(param), ty, span))
            }
            ExprKind::Path(_) => self.try_lower_item_constant(Node::Expr(expr.id), ty, span),
            _ => None,
        }
    }

    /// The function or the constant item that `node` resolves to.
    pub(super) fn try_lower_item_constant(
        &mut self,
        node: Node,
        ty: Ty,
        span: Span,
    ) -> Option<Operand> {
        let &Callee { def, args } = self.results.callees.get(&node)?;
        let value = match (&self.db[def].kind, self.db[ty]) {
            (ItemKind::Const(_), _) => ConstValue::Unevaluated(def, args),
            (ItemKind::Static(..), _) => return None,
            (_, TyKind::FnDef(..)) => ConstValue::ZeroSized,
            _ => return None,
        };
        Some(Operand::Constant(ConstOperand { value, ty, user_ty: self.user_type_of(node), span }))
    }

    pub(super) fn consume(&mut self, place: Place, ty: Ty) -> Operand {
        if self.types.is_copy(ty) { Operand::Copy(place) } else { Operand::Move(place) }
    }

    /// Borrows `expr` into a temporary, as an operator or a method call does implicitly.
    pub(super) fn lower_autoref(&mut self, expr: Expr<'a>, kind: BorrowKind) -> Operand {
        let (ty, span) = (self.ref_ty(self.expr_ty(expr), kind.mutability()), self.expr_span(expr));
        let borrow = self.lower_borrow(expr, kind);
        Operand::Move(self.assign_temp(ty, borrow, span).into())
    }

    pub(super) fn lower_borrow(&mut self, expr: Expr<'a>, kind: BorrowKind) -> Rvalue {
        let was_promoting = self.cfg.is_promoting;
        self.cfg.is_promoting = was_promoting || self.is_promotable_borrow(expr, kind.mutability());
        let place = self.lower_place(expr, kind.mutability());
        self.cfg.is_promoting = was_promoting;
        Rvalue::Ref(kind, place)
    }

    /// `None` if `expr` has control flow or is a call, which need a destination.
    pub(super) fn try_lower_rvalue(&mut self, expr: Expr<'a>) -> Option<Rvalue> {
        let (db, ty, span) = (self.db, self.expr_ty(expr), self.expr_span(expr));
        if self.is_place_expr(expr) {
            let place = self.lower_place(expr, Mutability::Not);
            return Some(Rvalue::Use(self.consume(place, ty)));
        }
        if let Some((adjustment, operand)) = expr.split_adjustment() {
            return Some(match adjustment.kind {
                Adjust::Borrow(mutability) => self.lower_borrow(operand, mutability.into()),
                Adjust::RawBorrow(mutability) => {
                    Rvalue::RawPtr(mutability, self.lower_place(operand, mutability))
                }
                Adjust::Pointer => self.lower_pointer_coercion(operand, ty),
                Adjust::NeverToAny | Adjust::Deref | Adjust::OverloadedDeref => return None,
            });
        }
        if let Some(constant) = self.try_lower_constant(expr) {
            return Some(Rvalue::Use(constant));
        }
        Some(match self.hir[expr.id].kind {
            ExprKind::Path(_) => self.lower_variant(Node::Expr(expr.id), ty, Box::default(), None),
            ExprKind::Borrow(mutability, operand) => {
                self.lower_borrow(self.expr(operand), mutability.into())
            }
            ExprKind::RawBorrow(mutability, operand) => {
                Rvalue::RawPtr(mutability, self.lower_place(self.expr(operand), mutability))
            }
            ExprKind::Unary(op, operand) if self.has_scalar_operands(&[operand]) => {
                Rvalue::UnaryOp(op, self.lower_operand(self.expr(operand)))
            }
            ExprKind::Binary(op, left, right) if self.has_scalar_operands(&[left, right]) => {
                let left = self.lower_operand(self.expr(left));
                Rvalue::BinaryOp(op.op, Box::new((left, self.lower_operand(self.expr(right)))))
            }
            ExprKind::Cast(operand, _) => self.lower_cast(expr.id, self.expr(operand), ty, span),
            ExprKind::Tuple(ref fields) => {
                let operands = self.lower_operands(fields);
                self.aggregate(AggregateKind::Tuple, operands)
            }
            ExprKind::Array(ref elements) => {
                let operands = self.lower_operands(elements);
                let element = ProjectionElem::Index(RETURN_PLACE).project_ty(db, ty);
                self.aggregate(AggregateKind::Array(element), operands)
            }
            ExprKind::Repeat(element, written) => {
                let length = if let TyKind::Array(_, length) = db[ty] { length } else { written };
                Rvalue::Repeat(self.lower_operand(self.expr(element)), length)
            }
            ExprKind::Struct(ref literal) => self.lower_struct_expr(expr.id, literal, ty, span),
            ExprKind::Range { start, end, is_inclusive } => {
                let mut operands: Vec<_> = start
                    .into_iter()
                    .chain(end)
                    .map(|id| self.lower_operand(self.expr(id)))
                    .collect();
                if is_inclusive && start.is_some() {
                    // The field `exhausted`.
                    operands.push(constant(
                        ConstValue::Literal(Literal::Bool(false)),
                        Ty::BOOL,
                        span,
                    ));
                }
                self.aggregate(struct_kind(ty), operands.into())
            }
            ExprKind::Closure(_) | ExprKind::Async { .. } => self.lower_closure(expr.id, &[], &[]),
            ExprKind::FormatArgs(ref args) => self.lower_format_args(expr.id, args, ty, span),
            _ => return None,
        })
    }

    pub(super) fn has_scalar_operands(&self, ids: &[ExprId]) -> bool {
        ids.iter().all(|&id| is_scalar(self.db, self.expr_ty(self.expr(id))))
    }

    pub(super) fn aggregate(&mut self, kind: AggregateKind, operands: Box<[Operand]>) -> Rvalue {
        self.forget_moved_operands(&operands);
        Rvalue::Aggregate(kind, operands)
    }

    /// Constructs the struct or the variant that `node` resolves to.
    pub(super) fn lower_variant(
        &mut self,
        node: Node,
        ty: Ty,
        operands: Box<[Operand]>,
        union_field: Option<u32>,
    ) -> Rvalue {
        let (variant, user_ty) = (self.variant_index_of(node), self.user_type_of(node));
        self.aggregate(AggregateKind::Adt { ty, variant, user_ty, union_field }, operands)
    }

    pub(super) fn variant_index_of(&self, node: Node) -> u32 {
        match self.results.callees.get(&node).map(|callee| &self.db[callee.def].kind) {
            Some(&ItemKind::Variant(index)) => index,
            _ => 0,
        }
    }

    fn lower_struct_expr(
        &mut self,
        id: ExprId,
        literal: &StructExpr,
        ty: Ty,
        span: Span,
    ) -> Rvalue {
        let (db, node) = (self.db, Node::Expr(id));
        let resolved =
            self.results.callees.get(&node).and_then(|it| Some((db.variant(it.def)?, it.args)));
        let Some(((adt, variant), args)) = resolved else {
            self.fail("a struct expression is not resolved", span);
            return Rvalue::Aggregate(AggregateKind::Tuple, Box::default());
        };
        // Fields are evaluated as written, and stored as declared.
        let mut fields: Vec<Option<Operand>> = variant.fields.iter().map(|_| None).collect();
        let mut last_index = 0;
        for field in &literal.fields {
            let operand = self.lower_operand(self.expr(field.value));
            let count = fields.len();
            let mut candidates = (0..count).map(|offset| (last_index + offset) % count);
            last_index = candidates
                .find(|&index| variant.fields[index].name == field.name)
                .unwrap_or(last_index);
            fields[last_index] = Some(operand);
        }
        if db[adt].as_adt().is_some_and(|adt| adt.kind == AdtKind::Union) {
            return self.lower_variant(
                node,
                ty,
                fields.into_iter().flatten().collect(),
                Some(last_index as u32),
            );
        }
        if let Some(base) = literal.base {
            let base_span = self.hir[base].span;
            let base = self.lower_place_builder(self.expr(base), Mutability::Not);
            for ((index, operand), field) in (0..).zip(&mut fields).zip(&variant.fields) {
                if operand.is_none() {
                    let field_ty = self.instantiate(field.ty, args, base_span);
                    let place = base.clone().project(ProjectionElem::Field(index, field_ty));
                    let place = self.resolve_place(&place, base_span);
                    *operand = Some(self.consume(place, field_ty));
                }
            }
        }
        self.lower_variant(node, ty, fields.into_iter().flatten().collect(), None)
    }

    pub(super) fn instantiate(&mut self, ty: Ty, args: core_ir::GenericArgs, span: Span) -> Ty {
        self.types.instantiate(ty, args).unwrap_or_else(|| {
            self.fail("a type cannot be normalized", span);
            Ty::UNIT
        })
    }

    pub(super) fn lower_pointer_coercion(&mut self, operand: Expr<'a>, target: Ty) -> Rvalue {
        let kind = classify_coercion(self.db, self.expr_ty(operand), target);
        let operand = ensure_sufficient_stack(|| self.lower_operand(operand));
        self.forget_moved_operands(std::slice::from_ref(&operand));
        Rvalue::Cast(kind, operand, target)
    }

    fn lower_cast(&mut self, id: ExprId, operand: Expr<'a>, target: Ty, span: Span) -> Rvalue {
        use TyKind::*;
        let (db, source) = (self.db, self.expr_ty(operand));
        let kind = match (db[source], db[target]) {
            // Never a coercion, so that it can change the lifetimes of the pointee.
            (RawPtr(..), RawPtr(..)) => Some(CastKind::PtrToPtr),
            _ if db.erase_all_regions(source) == db.erase_all_regions(target) => None,
            (Ref(..), RawPtr(..)) => Some(CastKind::ArrayToPointer),
            (FnDef(..) | FnPtr(_), RawPtr(..)) => Some(CastKind::FnPtrToPtr),
            (RawPtr(..) | FnDef(..) | FnPtr(_), _) => Some(CastKind::PointerExposeProvenance),
            (_, RawPtr(..)) => Some(CastKind::PointerWithExposedProvenance),
            (Adt(..), Int(_)) if let Some(value) = self.lower_variant_discriminant(operand) => {
                return Rvalue::Cast(CastKind::Numeric, value, target);
            }
            (Adt(..), Int(_)) => Some(CastKind::EnumToInt),
            (Int(_) | Float(_) | Bool | Char, _) => Some(CastKind::Numeric),
            _ => None,
        };
        let operand = match (kind, db[source]) {
            (Some(CastKind::ArrayToPointer), Ref(_, array, mutability)) => {
                let place =
                    self.lower_place(operand, Mutability::Not).project(ProjectionElem::Deref);
                let pointer_ty = db.ty(RawPtr(array, mutability));
                Operand::Move(
                    self.assign_temp(pointer_ty, Rvalue::RawPtr(mutability, place), span).into(),
                )
            }
            _ => self.lower_operand(operand),
        };
        self.forget_moved_operands(std::slice::from_ref(&operand));
        let cast = match kind {
            Some(kind) => Rvalue::Cast(kind, operand, target),
            None => Rvalue::Use(operand),
        };
        if !self.results.user_types.contains_key(&Node::Expr(id)) {
            return cast;
        }
        let result = self.assign_temp(target, cast, span);
        self.ascribe(result.into(), Node::Expr(id), Ascription::Invariant);
        Rvalue::Use(Operand::Move(result.into()))
    }
}

pub(super) fn struct_kind(ty: Ty) -> AggregateKind {
    AggregateKind::Adt { ty, variant: 0, user_ty: None, union_field: None }
}

fn classify_coercion(db: &Db, source: Ty, target: Ty) -> CastKind {
    match (db[source], db[target]) {
        (TyKind::FnDef(..), _) => CastKind::ReifyFnPointer,
        (TyKind::Closure(..), _) => CastKind::ClosureFnPointer,
        (TyKind::FnPtr(_), _) => CastKind::UnsafeFnPointer,
        (TyKind::RawPtr(from, Mutability::Mut), TyKind::RawPtr(to, Mutability::Not))
            if from == to =>
        {
            CastKind::MutToConstPointer
        }
        _ => CastKind::Unsize,
    }
}
