//! Reports the unsafe operations that are outside an `unsafe` block or function (E0133).
//!
//! The check walks a body from its root and does not enter `unsafe` blocks. Closures and `const`
//! blocks inherit the context around them. Whether a place is unsafe also depends on its use:
//!
//! ```text
//! u.a.b            reads the union field `a`     unsafe
//! u.a.b = 1        only writes to the union      safe
//! *u.p = 1         reads `p` to dereference it   unsafe
//! &raw const u.a   only computes an address      safe
//! ```

mod diagnostics;
mod walk;

use core_check::{Node, TypeckResults};
use core_ir::body::{AsmOperand, Body, ExprId, ExprKind, PatId, PatKind, Path};
use core_ir::{
    BindingTarget, Db, DefId, Diagnostic, Edition, ItemFlags, ItemKind, LangItem, Mutability,
    Namespace, Safety, Span, TyKind,
};

use crate::type_queries::{TypeQueries, is_union};

/// Checks `body`, which must be free of type errors.
pub fn check_unsafety(
    types: &mut TypeQueries<'_>,
    body: &Body,
    results: &TypeckResults,
) -> Vec<Diagnostic> {
    let db = types.db;
    let mut checker =
        UnsafetyChecker { db, body, results, pending: Vec::new(), operations: Vec::new() };
    // In an `unsafe fn`, a missing `unsafe` block is only a lint.
    if !is_unsafe_function(db, body.owner) {
        checker.pending.extend(body.params.iter().copied().map(Node::Pat));
        checker.pending.push(Node::Expr(body.value));
    }
    // The label blocks of `asm!` are safe contexts, although the macro is in an unsafe one.
    for expr in &body.exprs {
        if let ExprKind::Asm { operands, .. } = &expr.kind {
            let labels = operands.iter().filter(|it| matches!(it, AsmOperand::Label(_)));
            checker.pending.extend(labels.map(|label| Node::Expr(label.expr())));
        }
    }
    while let Some(node) = checker.pending.pop() {
        match node {
            Node::Expr(id) => checker.check_expr(id),
            Node::Pat(id) => checker.check_pat(id),
        }
    }
    checker.operations.sort_by_key(|&(_, span)| span);
    checker.operations.into_iter().map(|(operation, span)| operation.to_error(db, span)).collect()
}

#[derive(Clone, Copy)]
enum UnsafeOperation {
    /// `None` for a function pointer.
    Call(Option<DefId>),
    TargetFeatureCall(DefId),
    RawPointerDeref,
    MutableStatic,
    ForeignStatic,
    UnionField,
    InlineAssembly,
}

struct UnsafetyChecker<'a> {
    db: &'a Db,
    body: &'a Body,
    results: &'a TypeckResults,
    /// The nodes in a safe context that have not been checked yet.
    pending: Vec<Node>,
    operations: Vec<(UnsafeOperation, Span)>,
}

impl UnsafetyChecker<'_> {
    fn check_expr(&mut self, id: ExprId) {
        let (body, results) = (self.body, self.results);
        let operation = match body[id].kind {
            ExprKind::Block(ref block) if block.is_unsafe => return,
            ExprKind::RawBorrow(_, place) => return self.check_raw_borrow(place),
            ExprKind::Assign { place, value } => {
                self.pending.push(Node::Expr(value));
                return self.check_assignee(place);
            }
            ExprKind::Asm { ref operands, .. } => {
                for &operand in operands {
                    if !matches!(operand, AsmOperand::Label(_) | AsmOperand::Const(_)) {
                        self.pending.push(Node::Expr(operand.expr()));
                    }
                }
                return self.operations.push((UnsafeOperation::InlineAssembly, body[id].span));
            }
            ExprKind::Call { callee, .. } => match self.db[results.expr_ty_adjusted(callee)] {
                TyKind::FnDef(def, _) => self.classify_call(id, def),
                TyKind::FnPtr(signature) if signature.skip_binder().safety == Safety::Unsafe => {
                    Some(UnsafeOperation::Call(None))
                }
                _ => None,
            },
            ExprKind::MethodCall { .. } => {
                results.callees.get(&Node::Expr(id)).and_then(|it| self.classify_call(id, it.def))
            }
            ExprKind::Deref(pointer) => {
                matches!(self.db[results.expr_ty_adjusted(pointer)], TyKind::RawPtr(..))
                    .then_some(UnsafeOperation::RawPointerDeref)
            }
            ExprKind::Field { base, .. } if is_union(self.db, results.expr_ty_adjusted(base)) => {
                Some(UnsafeOperation::UnionField)
            }
            ExprKind::Path(Path::Item(def, _)) => self.classify_static(def),
            _ => None,
        };
        self.operations.extend(operation.map(|operation| (operation, body[id].span)));
        walk::push_children(&body[id].kind, &mut self.pending);
    }

    /// An assignment does not read the fields on the path to `place`.
    fn check_assignee(&mut self, mut place: ExprId) {
        while let ExprKind::Field { base, .. } = self.body[place].kind
            && self.results.expr_adjustments(place).is_empty()
        {
            place = base;
        }
        self.pending.push(Node::Expr(place));
    }

    /// `&raw` of a static, of a dereference or of a union field does not access `place`.
    fn check_raw_borrow(&mut self, mut place: ExprId) {
        match self.body[place].kind {
            ExprKind::Path(_) => return,
            ExprKind::Deref(pointer) => place = pointer,
            _ => {
                while let ExprKind::Field { base, .. } = self.body[place].kind
                    && self.results.expr_adjustments(place).is_empty()
                    && is_union(self.db, self.results.expr_ty_adjusted(base))
                {
                    place = base;
                }
            }
        }
        self.pending.push(Node::Expr(place));
    }

    fn check_pat(&mut self, id: PatId) {
        match self.body[id].kind {
            PatKind::Place(place) => self.check_assignee(place),
            PatKind::Struct { ref fields, .. }
                if is_union(self.db, self.results.pat_types[id.index()]) =>
            {
                fields.iter().for_each(|field| self.check_union_field_pat(field.value));
            }
            ref kind => self.pending.extend(kind.subpatterns().into_iter().map(Node::Pat)),
        }
    }

    /// Every pattern but a wildcard reads the field.
    fn check_union_field_pat(&mut self, id: PatId) {
        let mut pending = vec![id];
        while let Some(id) = pending.pop() {
            match &self.body[id].kind {
                PatKind::Wildcard => {}
                PatKind::Or(alternatives) => pending.extend(alternatives),
                _ => self.operations.push((UnsafeOperation::UnionField, self.body[id].span)),
            }
        }
    }

    fn classify_call(&self, call: ExprId, callee: DefId) -> Option<UnsafeOperation> {
        let (db, flags) = (self.db, self.db[callee].flags);
        if is_unsafe_function(db, callee) {
            let is_exempt = flags.contains(ItemFlags::DEPRECATED_SAFE_2024)
                && self.body.edition_of(db, call) < Edition::E2024;
            return (!is_exempt).then_some(UnsafeOperation::Call(Some(callee)));
        }
        // The names of the features are not stored, so a caller with any feature is accepted.
        let lacks_features = flags.contains(ItemFlags::TARGET_FEATURE)
            && !db[self.body.owner].flags.contains(ItemFlags::TARGET_FEATURE);
        (lacks_features && !is_wasm_target(db))
            .then_some(UnsafeOperation::TargetFeatureCall(callee))
    }

    fn classify_static(&self, def: DefId) -> Option<UnsafeOperation> {
        let item = &self.db[def];
        match item.kind {
            ItemKind::Static(_, Mutability::Mut) => Some(UnsafeOperation::MutableStatic),
            ItemKind::Static(..) if item.flags.contains(ItemFlags::FOREIGN | ItemFlags::UNSAFE) => {
                Some(UnsafeOperation::ForeignStatic)
            }
            _ => None,
        }
    }
}

fn is_unsafe_function(db: &Db, def: DefId) -> bool {
    db[def].as_function().is_some_and(|it| it.signature.skip_binder().safety == Safety::Unsafe)
}

/// WebAssembly validates instructions before it runs them, so a missing feature is not unsafe. Only
/// its standard library has the module `core::arch::wasm32`.
fn is_wasm_target(db: &Db) -> bool {
    let find_child = |module: DefId, name: &str| match db[module]
        .as_module()?
        .get(db.symbol(name), Namespace::Type)?
        .target
    {
        BindingTarget::Def(child) => Some(child),
        _ => None,
    };
    let core_root = db.lang_item(LangItem::Sized).and_then(|sized| db.ancestors(sized).last());
    core_root.and_then(|root| find_child(find_child(root, "arch")?, "wasm32")).is_some()
}
