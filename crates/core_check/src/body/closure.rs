//! Type checking of closures and `async` blocks, and deduction of their signatures from the
//! expected type.

use core_ir::body::{Closure, ExprId, ExprKind};
use core_ir::{
    Binder, ClosureId, ClosureKind, FnSig, GenericArgs, InferVarKind, LangItem, List, Predicate,
    PredicateKind, Span, Ty, TyKind, TypeFlags, TypeFoldable,
};
use core_solve::elaborate;

use super::{Expectation, FnCtxt};

/// The signature and the closure kind deduced from the expected type.
#[derive(Default)]
struct DeducedSignature {
    /// The parameter types, then the return type. For an async closure, the last is the output of
    /// its future.
    signature: Option<Binder<List<Ty>>>,
    kind: Option<ClosureKind>,
}

impl FnCtxt<'_> {
    pub(super) fn check_expr_closure(
        &mut self,
        closure: &Closure,
        expectation: Expectation,
        span: Span,
    ) -> Ty {
        let db = self.db;
        let deduced = self
            .expected_ty_hint(expectation)
            .map(|ty| self.deduce_closure_signature(ty, closure.is_async))
            .unwrap_or_default();
        let annotated = closure.signature.instantiate_with_erased(db);
        let (&result, params) =
            db[annotated].split_last().expect("a signature ends with its result");
        params.iter().for_each(|&ty| self.register_wf_obligation(ty, span));
        self.require_wf_return_ty(result, span);
        let signature = self.sig_of_closure(closure, deduced.signature, span);
        let liberated = self.normalize(signature.instantiate_with_erased(db), span);
        let (&output, inputs) =
            db[liberated].split_last().expect("a signature ends with its result");
        // The bound that gave the signature was not checked for well-formedness under its binder.
        if deduced.signature.is_some_and(|it| it.skip_binder().has_escaping_regions(db)) {
            let declared = db[signature.skip_binder()][..inputs.len()].iter();
            for &ty in declared.filter(|ty| !ty.has_escaping_regions(db)) {
                self.register_wf_obligation(ty, span);
            }
        }
        for (&param, &ty) in closure.params.iter().zip(inputs) {
            self.check_param(param, ty);
        }
        let output = self.check_return_ty(output, span);
        let mut types = db[signature.skip_binder()].to_vec();
        match self.body[closure.body].kind {
            ExprKind::Async { index, body, .. } if closure.is_async => {
                let future = self.check_async_block(index, body, output);
                self.results.expr_types[closure.body.index()] = future;
                types[inputs.len()] = future;
            }
            _ => self.check_closure_body(closure.body, output),
        }
        let pointer = db.ty(TyKind::FnPtr(Binder::bind(FnSig::rust(db.list(&types)))));
        let kind = deduced.kind.map_or_else(|| self.next_ty_var(), ClosureKind::to_ty);
        let captures = self.next_ty_var();
        db.ty(TyKind::Closure(
            self.closure_id(closure.index),
            self.mk_closure_args([kind, pointer, captures]),
        ))
    }

    /// Requires the return type `result` to be well-formed. rustc accepts an ill-formed one if no
    /// expression has that type, so that case is deferred.
    fn require_wf_return_ty(&mut self, result: Ty, span: Span) {
        let db = self.db;
        let has_no_alias_or_dyn = || {
            !db.any(result, TypeFlags::empty(), |arg| {
                matches!(arg.as_ty().map(|ty| db[ty]), Some(TyKind::Alias(_) | TyKind::Dyn(..)))
            })
        };
        if result.type_info(db).size > 1
            && !self.predicate_may_hold(db.predicate(PredicateKind::WellFormed(result)))
            && has_no_alias_or_dyn()
        {
            self.deferred.ill_formed_return_tys.push((result, span));
        } else {
            self.register_wf_obligation(result, span);
        }
    }

    pub(super) fn check_ill_formed_return_tys(&mut self) {
        for (result, span) in std::mem::take(&mut self.deferred.ill_formed_return_tys) {
            let is_used =
                self.body.exprs.iter().zip(&self.results.expr_types).any(|(expr, &ty)| {
                    !matches!(expr.kind, ExprKind::Block(_))
                        && self.resolve_vars_if_possible(ty)
                            == self.resolve_vars_if_possible(result)
                });
            if is_used {
                self.register_wf_obligation(result, span);
            }
        }
    }

    pub(super) fn check_async_block(&mut self, index: u32, block: ExprId, output: Ty) -> Ty {
        self.require_lang_trait(LangItem::Sized, &[output], self.body[block].span);
        self.check_closure_body(block, output);
        self.mk_coroutine(index, output)
    }

    fn check_closure_body(&mut self, value: ExprId, output: Ty) {
        self.flow.closure_depth += 1;
        self.check_body_expr(value, output);
        self.flow.closure_depth -= 1;
    }

    pub(super) fn mk_coroutine(&mut self, index: u32, output: Ty) -> Ty {
        let captures = self.next_ty_var();
        self.db
            .ty(TyKind::Coroutine(self.closure_id(index), self.mk_closure_args([output, captures])))
    }

    pub(super) fn is_async_closure(&self, id: ClosureId) -> bool {
        let is_async =
            |&expr: &ExprId| matches!(&self.body[expr].kind, ExprKind::Closure(it) if it.is_async);
        id.owner == self.body.owner
            && self.body.closures.get(id.index as usize).is_some_and(is_async)
    }

    fn closure_id(&self, index: u32) -> ClosureId {
        ClosureId { owner: self.body.owner, index }
    }

    fn mk_closure_args<const N: usize>(&self, parts: [Ty; N]) -> GenericArgs {
        let db = self.db;
        let inherited = db.erase_regions(db.identity_args(self.body.owner));
        db.list_from(db[inherited].iter().copied().chain(parts.map(Into::into)))
    }

    /// Returns the `expected` signature if the annotated one unifies with it, since only `expected`
    /// says which lifetimes are higher-ranked. Otherwise returns the annotated one, and the bound
    /// fails later.
    fn sig_of_closure(
        &mut self,
        closure: &Closure,
        expected: Option<Binder<List<Ty>>>,
        span: Span,
    ) -> Binder<List<Ty>> {
        let db = self.db;
        let Some(expected) = expected else { return self.normalize(closure.signature, span) };
        let expected_count = db[expected.skip_binder()].len() - 1;
        if expected_count != closure.params.len() {
            let plural = if expected_count == 1 { "" } else { "s" };
            let message = format!(
                "expected a closure that takes {expected_count} argument{plural}, but it takes {}",
                closure.params.len()
            );
            let error_ty = self.emit_error("E0593", message, span);
            return Binder::bind(db.list(&vec![error_ty; closure.params.len() + 1]));
        }
        let (annotated, liberated) = self.normalize(
            (closure.signature.instantiate_with_erased(db), expected.instantiate_with_erased(db)),
            span,
        );
        let unified = self.commit_if_some(span, |this| {
            this.infcx
                .table
                .unify_all(db, &db[GenericArgs::from(liberated)], &db[GenericArgs::from(annotated)])
                .ok()
        });
        if unified.is_some() { expected } else { self.normalize(closure.signature, span) }
    }

    fn deduce_closure_signature(&mut self, expected: Ty, is_async: bool) -> DeducedSignature {
        let db = self.db;
        let expected = self.resolve_vars_with_obligations(expected);
        let bounds = match db[expected] {
            TyKind::FnPtr(signature) if !is_async => {
                let signature = Some(signature.map(|signature| signature.inputs_and_output));
                return DeducedSignature { signature, kind: Some(ClosureKind::Fn) };
            }
            TyKind::Unknown(_) | TyKind::Error(_) => return DeducedSignature::default(),
            TyKind::Dyn(bounds, _) => {
                db[bounds].iter().map(|bound| bound.with_self_ty(db, expected)).collect()
            }
            TyKind::Infer(..) => self.obligations_for_self_ty(expected),
            _ => Vec::new(),
        };
        let mut deduced = DeducedSignature::default();
        for bound in
            elaborate(db, bounds).into_iter().filter(|bound| bound.self_ty(db) == Some(expected))
        {
            let lang = bound.def_id(db).and_then(|def| db[def].lang_item);
            let kind = match lang {
                Some(LangItem::Fn | LangItem::AsyncFn) => Some(ClosureKind::Fn),
                Some(LangItem::FnMut | LangItem::AsyncFnMut) => Some(ClosureKind::FnMut),
                Some(LangItem::FnOnce | LangItem::AsyncFnOnce) => Some(ClosureKind::FnOnce),
                _ => None,
            };
            deduced.kind = deduced.kind.into_iter().chain(kind).min();
            if deduced.signature.is_none() {
                let mentions_expected_ty = |it: &Binder<List<Ty>>| {
                    db.any(*it, TypeFlags::TY_INFER, |arg| arg == expected.into())
                };
                deduced.signature = self
                    .deduce_sig_from_projection(bound, lang, is_async)
                    .filter(|it| !mentions_expected_ty(it));
            }
        }
        deduced
    }

    /// The pending obligations whose self type is the variable `ty`.
    fn obligations_for_self_ty(&self, ty: Ty) -> Vec<Predicate> {
        let TyKind::Infer(var, InferVarKind::General) = self.db[ty] else { return Vec::new() };
        let goals = self
            .fulfillment_cx
            .obligations_stalled_on(var)
            .map(|obligation| self.resolve_vars_if_possible(obligation.goal));
        goals.filter(|goal| goal.self_ty(self.db) == Some(ty)).collect()
    }

    /// The signature in a bound of the form `F: FnOnce(A) -> R` or `F: AsyncFnOnce(A) -> R`.
    fn deduce_sig_from_projection(
        &mut self,
        bound: Predicate,
        lang: Option<LangItem>,
        is_async: bool,
    ) -> Option<Binder<List<Ty>>> {
        let db = self.db;
        let PredicateKind::Projection(alias, result) = db[bound] else { return None };
        let TyKind::Tuple(inputs) = db[db[alias.args].get(1)?.as_ty()?] else { return None };
        let result = match (lang?, is_async) {
            (LangItem::FnOnceOutput, false) | (LangItem::AsyncFnOnceOutput, true) => result,
            // `F: FnOnce(A) -> Fut`, optionally with a bound on `Fut::Output`.
            (LangItem::FnOnceOutput, true) => {
                let awaited = self.obligations_for_self_ty(result).into_iter().find_map(|bound| {
                    match db[bound] {
                        PredicateKind::Projection(alias, ty)
                            if db[alias.def].lang_item == Some(LangItem::FutureOutput) =>
                        {
                            Some(ty)
                        }
                        _ => None,
                    }
                });
                awaited
                    .filter(|ty| !ty.has_escaping_regions(db))
                    .unwrap_or_else(|| self.next_ty_var())
            }
            _ => return None,
        };
        let types = db.list_from(db[inputs].iter().copied().chain([result]));
        // `F: for<'a> Fn(<String as Lend<'a, F>>::Loan)` mentions `F` only until it is normalized.
        Some(Binder::bind(self.infcx.normalize_hint(types)))
    }
}
