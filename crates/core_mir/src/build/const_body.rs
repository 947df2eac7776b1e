//! The bodies of const code as const checking needs them: without promotion, and with each `const`
//! block as a body of its own.

use core_check::TypeckResults;
use core_ir::body::{self as hir, ExprId, ExprKind};
use core_ir::mir::{Body, BodyKind};
use core_ir::{Db, DefId, ItemFlags, ItemKind, Mutability};

use super::{Builder, Cfg};
use crate::TypeQueries;

/// The kind of code that runs, or can run, at compile time.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum ConstContext {
    ConstFn,
    /// A constant item, an anonymous constant or a discriminant.
    Const,
    InlineConst,
    Static(Mutability),
}

impl ConstContext {
    /// That of the body of `owner`. `None` for a function that is not const.
    pub fn of_item(db: &Db, owner: DefId) -> Option<Self> {
        let item = &db[owner];
        match item.kind {
            ItemKind::Function(_) => item.flags.contains(ItemFlags::CONST).then_some(Self::ConstFn),
            ItemKind::Static(_, mutability) => Some(Self::Static(mutability)),
            _ => Some(Self::Const),
        }
    }
}

/// Builds the body of `hir` if it is const code, and each `const` block in it. Only a temporary
/// whose lifetime is extended to the whole program is `LocalInfo::Promoted` in these. The result is
/// empty if one cannot be built, which [`build_mir`](super::build_mir) reports.
pub fn build_const_bodies(
    types: &mut TypeQueries<'_>,
    hir: &hir::Body,
    results: &TypeckResults,
) -> Vec<(ConstContext, Body)> {
    // Most constants of generated bindings are one literal.
    let context = ConstContext::of_item(types.db, hir.owner)
        .filter(|_| !matches!(hir[hir.value].kind, ExprKind::Literal(_) | ExprKind::Async { .. }));
    let blocks = hir.exprs.iter().filter_map(|expr| match expr.kind {
        ExprKind::Const(value) => Some(value),
        _ => None,
    });
    if context.is_none() && blocks.clone().next().is_none() {
        return Vec::new();
    }
    let mut builder = Builder { allows_promotion: false, ..Builder::new(types, hir, results) };
    let mut bodies = Vec::from_iter(context.map(|context| (context, builder.build_item())));
    bodies
        .extend(blocks.map(|value| (ConstContext::InlineConst, builder.build_inline_const(value))));
    if builder.error.is_some() { Vec::new() } else { bodies }
}

impl Builder<'_, '_> {
    /// The body of the `const` block whose value is `value`. It can use no variable of its parent.
    pub(super) fn build_inline_const(&mut self, value: ExprId) -> Body {
        let (ty, span) = (self.expr_ty(self.expr(value)), self.hir[value].span);
        let outer = std::mem::replace(&mut self.cfg, Cfg::new(None, ty, span));
        self.cfg.const_context = Some(ConstContext::InlineConst);
        self.extend_temporaries(value, None);
        self.lower_function_body(&[], &[], value);
        let body = self.finish_body(BodyKind::Item, 0, Box::default(), span);
        self.cfg = outer;
        body
    }
}
