//! Lowers closures and `async` blocks.

use core_ir::body::{AsyncOrigin, CaptureBy, Closure, ExprId, ExprKind};
use core_ir::{Binder, List, Region, Span, Ty};
use smallvec::SmallVec;

use super::BodyLowerer;
use super::control_flow::Frame;
use super::pattern::Bindings;
use crate::lowerer::LoweringContext;
use crate::region::Elision;
use core_syntax::ast;

impl BodyLowerer<'_> {
    pub(super) fn lower_closure(&mut self, closure: ast::ClosureExpr<'_>) -> ExprId {
        let span = closure.span();
        if closure.is_static() || closure.attrs().any(|it| self.is_coroutine_attribute(it)) {
            self.report_unimplemented("coroutines", "coroutines", span);
            return self.alloc_expr(ExprKind::Error, span);
        }
        let enabled_params: SmallVec<_, 4> =
            closure.params().filter(|param| self.is_enabled(param.node())).collect();
        let signature = self.lower_closure_signature(closure, &enabled_params);

        let outer = self.ty_lowerer.higher_ranked_lifetimes.len();
        let lifetimes = closure.binder().into_iter().flat_map(ast::GenericParamList::params);
        let erased = lifetimes.filter_map(|it| Some((it.name()?.symbol, Region::ERASED)));
        self.ty_lowerer.higher_ranked_lifetimes.extend(erased);
        let id = self.alloc_expr_with(span, |this, id| {
            this.with_frame(Frame::Closure, |this| {
                let index = this.register_closure(id);
                let mut bindings = Bindings::for_parameters();
                let params = enabled_params
                    .iter()
                    .map(|it| this.lower_pat_opt(it.pat(), span, &mut bindings));
                let params = params.collect();
                this.declare_bindings(bindings);
                let (capture, is_async) = (capture_by(closure.is_move()), closure.is_async());
                let lower = |this: &mut Self| this.lower_expr_opt(closure.body(), span);
                let body = match closure.body().filter(|_| is_async) {
                    Some(it) => {
                        this.lower_coroutine(AsyncOrigin::Closure, capture, it.span(), lower)
                    }
                    None => lower(this),
                };
                let closure = Closure { index, capture, params, signature, is_async, body };
                ExprKind::Closure(Box::new(closure))
            })
        });
        self.ty_lowerer.higher_ranked_lifetimes.truncate(outer);
        self.record_edition(id, closure.node())
    }

    pub(super) fn lower_coroutine(
        &mut self,
        origin: AsyncOrigin,
        capture: CaptureBy,
        span: Span,
        lower: impl FnOnce(&mut Self) -> ExprId,
    ) -> ExprId {
        self.alloc_expr_with(span, |this, id| {
            let index = this.register_closure(id);
            ExprKind::Async { index, capture, origin, body: this.with_frame(Frame::Async, lower) }
        })
    }

    fn register_closure(&mut self, id: ExprId) -> u32 {
        self.body.closures.push(id);
        self.body.closures.len() as u32 - 1
    }

    fn is_coroutine_attribute(&self, attribute: core_syntax::Meta<'_>) -> bool {
        attribute.name().is_some_and(|name| &self.db[name] == "coroutine")
    }

    /// Lowers the annotations of a closure. Unlike in a function, an elided lifetime in the return
    /// type does not refer to a parameter's lifetime.
    fn lower_closure_signature(
        &mut self,
        closure: ast::ClosureExpr<'_>,
        params: &[ast::Param<'_>],
    ) -> Binder<List<Ty>> {
        let signature = self.ty_lowerer.with_binder(closure.binder(), |types| {
            let context = LoweringContext {
                elision: Elision::FreshInBinder(types.context.binder),
                ..types.context
            };
            let mut inputs_and_output: SmallVec<Ty, 4> = types.with_context(context, |types| {
                params
                    .iter()
                    .map(|param| types.lower_ty_or_infer(param.ty(), param.span()))
                    .collect()
            });
            inputs_and_output.push(types.lower_ty_or_infer(closure.return_type(), closure.span()));
            types.bind_placeholders(types.db.list(&inputs_and_output))
        });
        Binder::bind(signature)
    }
}

pub(super) fn capture_by(is_move: bool) -> CaptureBy {
    if is_move { CaptureBy::Value } else { CaptureBy::Ref }
}
