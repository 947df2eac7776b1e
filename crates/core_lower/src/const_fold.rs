//! The fast path for constants: integer arithmetic on literals and on free constants.
//!
//! Most array lengths, discriminants and integer constants have this form, so indexes hold their
//! values and no body is needed. An expression is folded only if it is certainly well-typed and
//! does not overflow. This module reports nothing: everything else is left to the evaluation of MIR.

use core_ir::{
    BindingTarget, DefId, GenericArg, IntTy, Namespace, Ty, TyKind, ensure_sufficient_stack, sym,
};
use core_resolve::{CrateKind, DefKind, ResolvedCrate};
use core_syntax::{LiteralValue, Node, SyntaxKind, T, ast};

use crate::generics::{path_as_ident, ty_as_path};
use crate::lowerer::{Lowerer, SelfType};

/// A value and its type, which is an integer, `bool` or `char`. The bits are sign-extended.
pub(crate) type Scalar = (Ty, u128);

/// The values of an integer type.
#[derive(Clone, Copy)]
pub(crate) struct IntRange {
    bits: u32,
    is_signed: bool,
}

impl IntRange {
    pub(crate) fn min(self) -> u128 {
        if self.is_signed { !self.max() } else { 0 }
    }

    pub(crate) fn max(self) -> u128 {
        u128::MAX >> (128 - self.bits + u32::from(self.is_signed))
    }

    /// Truncates `value` to this type, and extends it again.
    fn wrap(self, value: u128) -> u128 {
        let unused = 128 - self.bits;
        match self.is_signed {
            true => ((value << unused).cast_signed() >> unused).cast_unsigned(),
            false => value << unused >> unused,
        }
    }

    /// `None` if the operation overflows, or is not one on integers.
    fn apply(self, operator: SyntaxKind, left: u128, right: u128) -> Option<u128> {
        let checked = |signed: fn(i128, i128) -> Option<i128>,
                       unsigned: fn(u128, u128) -> Option<u128>| {
            let result = match self.is_signed {
                true => signed(left.cast_signed(), right.cast_signed())?.cast_unsigned(),
                false => unsigned(left, right)?,
            };
            (self.wrap(result) == result).then_some(result)
        };
        match operator {
            T![+] => checked(i128::checked_add, u128::checked_add),
            T![-] => checked(i128::checked_sub, u128::checked_sub),
            T![*] => checked(i128::checked_mul, u128::checked_mul),
            T![/] => checked(i128::checked_div, u128::checked_div),
            // `MIN % -1` overflows, as the division does.
            T![%] => {
                self.apply(T![/], left, right).and(checked(i128::checked_rem, u128::checked_rem))
            }
            T![&] => Some(left & right),
            T![|] => Some(left | right),
            T![^] => Some(left ^ right),
            _ if right >= self.bits.into() => None,
            T![<<] => Some(self.wrap(left << right)),
            T![>>] if self.is_signed => Some((left.cast_signed() >> right).cast_unsigned()),
            T![>>] => Some(left >> right),
            _ => None,
        }
    }
}

impl Lowerer<'_> {
    /// The value of `node`, an expression or a path, if it has the type `ty`.
    pub(crate) fn fold_const(&mut self, node: Node<'_>, ty: Ty) -> Option<u128> {
        let has_ty = |(actual, value): Scalar| (actual == ty).then_some(value);
        if let Some(path) = node.cast() {
            return has_ty(self.fold_path(path)?);
        }
        ensure_sufficient_stack(|| match node.cast()? {
            ast::Expr::Literal(literal) => self.fold_literal(literal, ty, 0),
            ast::Expr::Path(it) => has_ty(self.fold_path(it.path()?)?),
            ast::Expr::Paren(it) => self.fold_const(it.inner()?.node(), ty),
            block @ ast::Expr::Block(_) => self.fold_const(unwrap_block(block)?.node(), ty),
            ast::Expr::Prefix(it) => self.fold_unary(it.operator(), it.operand()?, ty),
            ast::Expr::Binary(it) => {
                let (range, right) = (self.int_range(ty)?, it.right()?.node());
                let right_ty = match it.operator() {
                    T![<<] | T![>>] => self.fold_ty(right).unwrap_or(Ty::int(IntTy::I32)),
                    _ => ty,
                };
                let right = self.int_range(right_ty).and(self.fold_const(right, right_ty))?;
                range.apply(it.operator(), self.fold_const(it.left()?.node(), ty)?, right)
            }
            ast::Expr::Cast(it) if self.fold_ty(node) == Some(ty) => {
                let operand = it.operand()?.node();
                let operand_ty = self.fold_ty(operand)?;
                Some(self.int_range(ty)?.wrap(self.fold_const(operand, operand_ty)?))
            }
            _ => None,
        })
    }

    /// The type that the leftmost operand of `node` has regardless of its context. `fold_const`
    /// verifies that it is the type of `node`.
    pub(crate) fn fold_ty(&mut self, mut node: Node<'_>) -> Option<Ty> {
        loop {
            if let Some(path) = node.cast() {
                return Some(self.fold_path(path)?.0);
            }
            node = match node.cast()? {
                ast::Expr::Literal(literal) => {
                    return match literal.token().value(&self.db.symbols)? {
                        LiteralValue::Int { suffix, .. } => IntTy::from_name(suffix).map(Ty::int),
                        LiteralValue::Bool(_) => Some(Ty::BOOL),
                        LiteralValue::Char(_) => Some(Ty::CHAR),
                        LiteralValue::Byte(_) => Some(Ty::U8),
                        _ => None,
                    };
                }
                ast::Expr::Cast(it) => return self.fold_cast_ty(it.ty()?),
                ast::Expr::Path(it) => it.path()?.node(),
                ast::Expr::Paren(it) => it.inner()?.node(),
                ast::Expr::Prefix(it) => it.operand()?.node(),
                ast::Expr::Binary(it) => it.left()?.node(),
                block => unwrap_block(block)?.node(),
            };
        }
    }

    /// The value of the constant `def` of type `ty`, whose generics are in scope.
    pub(crate) fn fold_const_item(
        &mut self,
        krate: &ResolvedCrate,
        def: DefId,
        ty: Ty,
    ) -> Option<u128> {
        // The library computes these with its own functions.
        if let (CrateKind::Standard, SelfType::Type(self_ty)) = (krate.input.kind, self.self_type)
            && let Some((_, value)) = self.fold_int_const(self_ty, &self.db[krate.def(def).name])
        {
            return Some(value);
        }
        self.fold_const(krate.node(def).cast::<ast::Const<'_>>()?.value()?.node(), ty)
    }

    /// The discriminants of the variants of the enum `def`, whose discriminant type is `ty`.
    pub(crate) fn fold_discriminants(
        &mut self,
        krate: &ResolvedCrate,
        def: DefId,
        ty: Ty,
    ) -> Vec<Option<u128>> {
        let mut next = Some(0);
        let fold = |&variant: &DefId| {
            let explicit = krate.node(variant).cast().and_then(ast::Variant::discriminant);
            let value = explicit.map_or(next, |expr| self.fold_const(expr.node(), ty));
            next = value.and_then(|value| self.int_range(ty)?.apply(T![+], value, 1));
            value
        };
        krate.def(def).children.iter().map(fold).collect()
    }

    pub(crate) fn int_range(&self, ty: Ty) -> Option<IntRange> {
        let TyKind::Int(int) = self.db[ty] else { return None };
        Some(IntRange { bits: int.bits(self.defs.pointer_bits), is_signed: int.is_signed() })
    }

    /// `excess` is the amount by which an integer may exceed the maximum of `ty`.
    fn fold_literal(&self, literal: ast::Literal<'_>, ty: Ty, excess: u128) -> Option<u128> {
        match literal.token().value(&self.db.symbols)? {
            LiteralValue::Int { value, suffix } => {
                let has_ty = suffix.is_empty() || IntTy::from_name(suffix).map(Ty::int) == Some(ty);
                (has_ty && value <= self.int_range(ty)?.max() + excess).then_some(value)
            }
            LiteralValue::Bool(value) if ty == Ty::BOOL => Some(value.into()),
            LiteralValue::Char(value) if ty == Ty::CHAR => Some(value.into()),
            LiteralValue::Byte(value) if ty == Ty::U8 => Some(value.into()),
            _ => None,
        }
    }

    fn fold_unary(&mut self, operator: SyntaxKind, operand: ast::Expr<'_>, ty: Ty) -> Option<u128> {
        let range = self.int_range(ty)?;
        match (operator, operand) {
            (T![!], _) => Some(range.wrap(!self.fold_const(operand.node(), ty)?)),
            (T![-], _) if !range.is_signed => None,
            (T![-], ast::Expr::Literal(it)) => Some(self.fold_literal(it, ty, 1)?.wrapping_neg()),
            (T![-], _) => range.apply(T![-], 0, self.fold_const(operand.node(), ty)?),
            _ => None,
        }
    }

    fn fold_cast_ty(&mut self, ty: ast::Type<'_>) -> Option<Ty> {
        let resolution = self.resolve_plain_path(ty_as_path(ty)?, Namespace::Type)?;
        match resolution {
            (BindingTarget::Primitive(ty), 0) => Some(ty),
            (BindingTarget::Def(def), 0) if self.scope.kind(def) == Some(DefKind::TypeAlias) => {
                let has_no_params = self.defs.own_params(def).ok()?.is_empty();
                self.defs.alias_value(def).ok().filter(|_| has_no_params)
            }
            _ => None,
        }
    }

    fn fold_path(&mut self, path: ast::Path<'_>) -> Option<Scalar> {
        if path_as_ident(path).is_some_and(|name| self.resolve_local(name).is_some()) {
            return None;
        }
        match self.resolve_plain_path(path, Namespace::Value)? {
            (BindingTarget::Def(def), 0) if self.scope.kind(def) == Some(DefKind::Const) => {
                let parent = self.scope.kind(self.defs.parent(def)?)?;
                let is_free = matches!(parent, DefKind::Module | DefKind::Block);
                is_free.then(|| self.defs.const_value(def))?
            }
            (BindingTarget::Primitive(ty), 1) => {
                self.fold_int_const(ty, &self.db[path.segments().last()?.name()?.symbol])
            }
            _ => None,
        }
    }

    /// The inherent constant `name` of the integer type `ty`.
    fn fold_int_const(&self, ty: Ty, name: &str) -> Option<Scalar> {
        let range = self.int_range(ty)?;
        match name {
            "MIN" => Some((ty, range.min())),
            "MAX" => Some((ty, range.max())),
            "BITS" => Some((Ty::int(IntTy::U32), range.bits.into())),
            _ => None,
        }
    }

    /// The target of a `path` that has no generic arguments and no error, and the number of its
    /// segments that depend on a type.
    fn resolve_plain_path(
        &self,
        path: ast::Path<'_>,
        namespace: Namespace,
    ) -> Option<(BindingTarget, usize)> {
        let first = path.segments().next()?.name()?.symbol;
        let is_plain = path.anchor().is_none()
            && path.segments().all(|segment| segment.args().is_none())
            && first != sym::self_type
            && self.find_param(first, Some::<GenericArg>).is_none();
        let mut resolution = is_plain.then(|| self.scope.resolve_path(path, namespace))?.ok()?;
        let remaining = path.segments().count() - resolution.resolved_segment_count;
        resolution.take_error().is_none().then_some((resolution.target, remaining))
    }
}

/// `value` for the plain block `{ value }`.
pub(crate) fn unwrap_block(expr: ast::Expr<'_>) -> Option<ast::Expr<'_>> {
    let ast::Expr::Block(block) = expr else { return None };
    let is_plain =
        matches!(block.kind(), ast::BlockKind::Plain) && block.node().children().count() == 1;
    block.tail().filter(|_| is_plain)
}
