//! Lowers the cast of an enum variant to a constant.
//!
//! In `enum E { A = f(), B = E::A as isize + 1 }`, constructing `E::A` needs the layout of `E`, and
//! so the discriminant of `B` itself. The cast reads the discriminant of `A` instead.

use core_check::Node;
use core_ir::body::ExprKind;
use core_ir::mir::{ConstValue, Operand};
use core_ir::{ConstKind, IntTy, ItemFlags, ItemKind, Ty};

use super::{Builder, Expr, constant};

impl Builder<'_, '_> {
    /// The discriminant of `operand`, if it is the path of a variant in const code.
    pub(super) fn lower_variant_discriminant(&self, operand: Expr<'_>) -> Option<Operand> {
        let (db, expr, owner) = (self.db, &self.hir[operand.id], &self.db[self.hir.owner]);
        let is_const = owner.as_function().is_none() || owner.flags.contains(ItemFlags::CONST);
        let is_path = is_const && matches!(expr.kind, ExprKind::Path(_));
        let item = &db[self.results.callees.get(&Node::Expr(operand.id)).filter(|_| is_path)?.def];
        let ItemKind::Variant(index) = item.kind else { return None };
        let adt = db[item.parent?].as_adt()?;
        let mut preceding = (0..).zip(adt.variants[..=index as usize].iter().rev());
        let bits = preceding.find_map(|(offset, variant)| {
            let is_explicit = || db[variant.def].flags.contains(ItemFlags::HAS_BODY);
            let base = match variant.discriminant {
                Some(value) => Some(value),
                None if is_explicit() => self.types.solver.const_value(db, variant.def).ok(),
                None => return None,
            };
            Some(base.map(|base| base.wrapping_add(offset)))
        })??;
        let ty = Ty::int(adt.repr_int.unwrap_or(IntTy::Isize));
        Some(constant(ConstValue::Ty(db.constant(ConstKind::Value(ty, bits))), ty, expr.span))
    }
}
