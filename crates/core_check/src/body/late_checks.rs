//! Checks that run after writeback, and so do not affect inference.

use core_ir::body::ExprKind;
use core_ir::{
    ClosureId, DefId, Diagnostic, ItemKind, LangItem, Predicate, Span, TyKind, TypeFlags,
    TypeFoldable,
};
use core_solve::elaborate;
use core_wfcheck::const_params::ConstParams;

use super::{FnCtxt, Node};

impl FnCtxt<'_> {
    pub(super) fn run_late_checks(&mut self) {
        if self.has_errors() {
            return;
        }
        let (db, body) = (self.db, self.body);
        let const_params = ConstParams::in_scope(db, body.owner);
        let lending_closures = self.find_lending_closures();
        let mut errors = Vec::new();
        for (&node, &callee) in &self.results.callees {
            let span = node.span(body);
            if let Node::Pat(_) = node {
                errors.extend(self.check_const_pat_is_not_opaque(callee.def, span));
            }
            errors.extend(const_params.check_args(db, callee.def, callee.args, span));
            if !lending_closures.is_empty() {
                let clauses = db.clauses_of(callee.def);
                let goals = clauses.map(|it| db.instantiate(it.predicate, &db[callee.args]));
                errors.extend(self.check_lending_closure_bounds(goals, &lending_closures, span));
            }
        }
        if errors.is_empty() && !const_params.is_empty() {
            let exprs =
                self.results.expr_types.iter().zip(&body.exprs).map(|(&ty, it)| (ty, it.span));
            let pats = self.results.pat_types.iter().zip(&body.pats).map(|(&ty, it)| (ty, it.span));
            errors.extend(
                exprs.chain(pats).find_map(|(ty, span)| const_params.check_uses_in(db, ty, span)),
            );
        }
        for &(opaque, hidden) in
            self.results.hidden_types.iter().filter(|_| !lending_closures.is_empty())
        {
            let bounds =
                db[opaque.def].bounds().iter().filter(|it| it.predicate.as_trait(db).is_some());
            let goals = bounds.map(|bound| bound.predicate.with_self_ty(db, hidden));
            errors.extend(self.check_lending_closure_bounds(
                goals,
                &lending_closures,
                db[opaque.def].span,
            ));
        }
        self.results.diagnostics.append(&mut errors);
    }

    /// Reports a constant pattern of an opaque type, whose structure must not be observed.
    fn check_const_pat_is_not_opaque(&self, def: DefId, span: Span) -> Option<Diagnostic> {
        let db = self.db;
        let ItemKind::Const(constant) = db[def].kind else { return None };
        (constant.ty.has_flags(db, TypeFlags::OPAQUE)
            && matches!(db[constant.ty], TyKind::Alias(_)))
        .then(|| Diagnostic::without_code("an opaque type cannot be used in a pattern", span))
    }

    /// The async closures whose futures borrow from the closure itself.
    fn find_lending_closures(&self) -> Vec<ClosureId> {
        let body = self.body;
        let lending_closures = body.closures.iter().filter_map(|&id| {
            let ExprKind::Closure(closure) = &body[id].kind else { return None };
            let ExprKind::Async { index, .. } = body[closure.body].kind else { return None };
            let [own, inner] = [closure.index, index].map(|it| &self.results.captures[it as usize]);
            (closure.is_async && inner.iter().any(|it| it.is_lent_by(own)))
                .then_some(ClosureId { owner: body.owner, index: closure.index })
        });
        lending_closures.collect()
    }

    /// Reports an `Fn` or `FnMut` goal on one of `lending_closures`. The output of those traits
    /// cannot borrow from the callee.
    fn check_lending_closure_bounds(
        &self,
        goals: impl Iterator<Item = Predicate>,
        lending_closures: &[ClosureId],
        span: Span,
    ) -> Option<Diagnostic> {
        let db = self.db;
        let mut bounds = elaborate(db, goals).into_iter().filter_map(|goal| goal.as_trait(db));
        let bound = bounds.find(|bound| {
            matches!(db[bound.def].lang_item, Some(LangItem::Fn | LangItem::FnMut))
                && matches!(db[bound.self_ty(db)], TyKind::Closure(id, _) if lending_closures.contains(&id))
        })?;
        let message = format!(
            "this async closure does not implement `{}`, as its future borrows from it",
            db.print_short(bound.def)
        );
        Some(Diagnostic::without_code(message, span))
    }
}
