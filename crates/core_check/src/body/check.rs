//! Checks a body against the signature or the declared type of its owner.

use core_ir::body::{ExprId, ExprKind};
use core_ir::{Db, Diagnostic, IntTy, ItemKind, LangItem, Region, Span, Ty, TyKind};

use super::{DefiningScope, FnCtxt};

impl FnCtxt<'_> {
    pub(super) fn check_body(&mut self, scope: DefiningScope<'_>) {
        let (db, body) = (self.db, self.body);
        let item = &db[body.owner];
        let declared = match &item.kind {
            ItemKind::Function(function) => {
                let span = body.return_type_span.unwrap_or(item.span);
                let (value, output) =
                    self.check_fn_signature(function.signature.instantiate_with_erased(db), span);
                if scope.is_return_only {
                    self.infcx.solver.end_defining_scope(body.owner);
                }
                return self.check_body_expr(value, output);
            }
            ItemKind::Variant(_) => {
                let repr = item.parent.and_then(|parent| db[parent].as_adt()?.repr_int);
                Ty::int(repr.unwrap_or(IntTy::Isize))
            }
            _ => db.type_of(body.owner).unwrap_or_else(|| self.error_ty()),
        };
        let declared = self.normalize(declared, item.span);
        self.results.return_ty = declared;
        self.check_expr_coercible_to_type(body.value, declared);
    }

    /// Checks the parameters. Returns the body's block and its expected return type.
    fn check_fn_signature(&mut self, signature: core_ir::FnSig, span: Span) -> (ExprId, Ty) {
        let (db, body) = (self.db, self.body);
        let normalized = self.normalize(signature, span);
        let mut inputs = normalized.inputs(db).iter().copied();
        for &param in &body.params {
            let ty = inputs.next().unwrap_or_else(|| match signature.is_variadic {
                true => {
                    self.mk_lang_adt(LangItem::VaList, &[Region::ERASED.into()], body[param].span)
                }
                false => self.error_ty(),
            });
            self.check_param(param, ty);
        }
        let output = self.check_return_ty(normalized.output(db), span);
        self.results.return_ty = output;
        // Callers do not know that the hidden type of `impl Trait + ?Sized` is sized.
        if let Some(opaque) = self.opaque_for_hidden_var(self.shallow_resolve(output)) {
            self.require_lang_trait(LangItem::Sized, &[opaque], span);
        }
        if let ExprKind::Async { index, body: block, .. } = body[body.value].kind
            && let Some(awaited) = async_fn_output(db, signature.output(db))
        {
            let awaited = self.normalize(awaited, span);
            let awaited = self.check_return_ty(awaited, span);
            // Define the hidden type before checking the block, which may contain a recursive call.
            let future = self.mk_coroutine(index, awaited);
            self.demand_eqtype(output, future, span);
            self.results.expr_types[body.value.index()] = future;
            self.results.return_ty = future;
            (block, awaited)
        } else {
            (body.value, output)
        }
    }

    pub(super) fn check_return_ty(&mut self, ty: Ty, span: Span) -> Ty {
        if let TyKind::Dyn(..) = self.shallow_kind(ty)
            && !self.is_known_to_be_sized(ty)
        {
            let message = "a function cannot return a trait object without a pointer";
            let fix = self.suggest_impl_trait(span);
            return self
                .emit_diagnostic(Diagnostic::new("E0746", message, span).with_suggestions(fix));
        }
        self.require_lang_trait(LangItem::Sized, &[ty], span);
        ty
    }
}

/// The declared return type of an `async fn`, given its opaque `future` type.
fn async_fn_output(db: &Db, future: Ty) -> Option<Ty> {
    let TyKind::Alias(future) = db[future] else { return None };
    db[future.def].bounds().iter().find_map(|bound| match db[bound.predicate] {
        core_ir::PredicateKind::Projection(_, output) => Some(db.instantiate(
            core_ir::Binder::bind(output).instantiate_with_erased(db),
            &db[future.args],
        )),
        _ => None,
    })
}
