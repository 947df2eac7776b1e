//! Type checking of call expressions and their arguments.

use core_ir::body::{ExprId, ExprKind, PathSegment};
use core_ir::{
    AliasTy, AssocKind, Diagnostic, FnSig, IntTy, LangItem, Mutability, Region, Span, Ty, TyKind,
    TypeFlags, TypeFoldable, sym,
};
use core_wfcheck::error_reporting;
use smallvec::SmallVec;

use super::autoderef::Autoderef;
use super::{Adjust, Adjustment, Callee, Expectation, FnCtxt, Node};

/// The `Fn` family of traits in lookup order, each with the autoref that it applies to the callee.
const CALL_TRAITS: [(LangItem, Option<Mutability>); 6] = [
    (LangItem::Fn, Some(Mutability::Not)),
    (LangItem::FnMut, Some(Mutability::Mut)),
    (LangItem::FnOnce, None),
    (LangItem::AsyncFn, Some(Mutability::Not)),
    (LangItem::AsyncFnMut, Some(Mutability::Mut)),
    (LangItem::AsyncFnOnce, None),
];

/// The parts of a callee's signature that argument checking needs.
#[derive(Clone, Copy)]
struct CallSignature<'a> {
    inputs: &'a [Ty],
    output: Ty,
    is_variadic: bool,
    /// The error code for an argument count mismatch.
    arity_error_code: &'static str,
    /// Whether the callee is a function item, whose inputs and output must be `Sized`. In other
    /// calls, an unsized value is an invalid move.
    is_fn_item: bool,
}

#[derive(Clone, Copy)]
struct ArgumentMismatch {
    expected: Ty,
    found: Ty,
    span: Span,
}

impl<'a> FnCtxt<'a> {
    pub(super) fn check_call(
        &mut self,
        id: ExprId,
        callee: ExprId,
        args: &[ExprId],
        expectation: Expectation,
        span: Span,
    ) -> Ty {
        let callee_span = self.body[callee].span;
        let callee_ty = self.check_expr(callee, Expectation::None);
        let target = match self.shallow_kind(callee_ty) {
            TyKind::FnDef(..) => {
                self.deferred.fn_item_values.pop_if(|value| *value == callee);
                let target = self.resolve_builtin_call(callee_ty, span);
                target.map(|target| CallSignature { is_fn_item: true, ..target })
            }
            _ => {
                let ty = self.structurally_resolve_type(callee_ty, callee_span);
                self.resolve_call_by_autoderef(id, callee, ty, args.len(), span)
            }
        };
        if target.is_none() && !self.references_error(callee_ty) {
            let message = format!("expected a function, found `{}`", self.ty_to_string(callee_ty));
            let fix = self.suggest_removing_call(id, callee);
            self.emit_diagnostic(
                Diagnostic::new("E0618", message, callee_span).with_suggestions(fix),
            );
        }
        self.check_argument_types(target, args, expectation, callee_span)
    }

    pub(super) fn check_method_call(
        &mut self,
        id: ExprId,
        receiver: ExprId,
        method: &PathSegment,
        args: &[ExprId],
        expectation: Expectation,
    ) -> Ty {
        let receiver_ty = self.check_expr(receiver, Expectation::None);
        let target = self.lookup_method(id, receiver, receiver_ty, method).map(|signature| {
            let target = self.to_call_signature(signature, "E0061");
            CallSignature { inputs: target.inputs.get(1..).unwrap_or_default(), ..target }
        });
        self.check_argument_types(target, args, expectation, method.span)
    }

    fn to_call_signature(&self, signature: FnSig, arity_code: &'static str) -> CallSignature<'a> {
        let (inputs, output) = (signature.inputs(self.db), signature.output(self.db));
        CallSignature {
            inputs,
            output,
            is_variadic: signature.is_variadic,
            arity_error_code: arity_code,
            is_fn_item: false,
        }
    }

    fn resolve_builtin_call(&mut self, ty: Ty, span: Span) -> Option<CallSignature<'a>> {
        let db = self.db;
        let (signature, code) = match self.shallow_kind(ty) {
            // Erase the late-bound regions first, so that aliases under the binder are normalized.
            TyKind::FnDef(def, args) => (
                db.instantiate(db.signature_of(def)?.instantiate_with_erased(db), &db[args]),
                "E0061",
            ),
            TyKind::FnPtr(signature) => (signature.instantiate_with_erased(db), "E0061"),
            _ => (self.callable_signature(ty, span)?.instantiate_with_erased(db), "E0057"),
        };
        self.check_callable_abi(signature, span);
        // Select the callee's obligations first: they may resolve the arguments of its projections.
        if signature.has_flags(db, TypeFlags::ALIAS) && signature.has_flags(db, TypeFlags::TY_INFER)
        {
            self.select_where_possible();
        }
        let signature = self.normalize(signature, span);
        Some(self.to_call_signature(signature, code))
    }

    /// The calling convention of an `extern "custom"` function is known only to its assembly.
    fn check_callable_abi(&mut self, signature: FnSig, span: Span) {
        if signature.abi != sym::Rust && &self.db[signature.abi] == "custom" {
            let message = "a function with the \"custom\" ABI cannot be called";
            self.emit_diagnostic(Diagnostic::without_code(message, span));
        }
    }

    fn resolve_call_by_autoderef(
        &mut self,
        call: ExprId,
        callee: ExprId,
        ty: Ty,
        arity: usize,
        span: Span,
    ) -> Option<CallSignature<'a>> {
        let mut autoderef = Autoderef::new(ty, span);
        let mut is_first = true;
        while let Some(step) = autoderef.next(self) {
            self.fulfillment_cx.register_deferred_goals(&mut self.infcx, span);
            let step = self.structurally_resolve_type(step, span);
            let found = match self.db[step] {
                TyKind::Unknown(_) | TyKind::Error(_) => return None,
                TyKind::FnDef(..) | TyKind::FnPtr(_) | TyKind::Closure(..) => {
                    self.resolve_builtin_call(step, span).map(|target| (target, None))
                }
                // `f()` on a `&mut impl FnMut()` must not need `f` itself to be mutable.
                TyKind::Ref(..) if is_first => None,
                _ => self.try_overloaded_call_traits(call, step, arity, span),
            };
            if let Some((target, borrow)) = found {
                let borrow = borrow.map(|it| Adjustment {
                    kind: Adjust::Borrow(it),
                    target: self.mk_ref(step, it),
                });
                self.apply_adjustments(
                    callee,
                    autoderef.adjustments().into_iter().chain(borrow).collect(),
                );
                return Some(target);
            }
            is_first = false;
        }
        None
    }

    /// Resolves a call through the first trait in `CALL_TRAITS` that `ty` may implement.
    fn try_overloaded_call_traits(
        &mut self,
        call: ExprId,
        ty: Ty,
        arity: usize,
        span: Span,
    ) -> Option<(CallSignature<'a>, Option<Mutability>)> {
        let db = self.db;
        // Every goal on an unresolved hidden type may hold, so query the opaque type's bounds
        // instead.
        let self_ty = self
            .infcx
            .table
            .opaque_of_hidden_var(db, ty)
            .map_or(ty, |opaque| db.ty(TyKind::Rigid(opaque)));
        let arg_tuple = db.ty(TyKind::Tuple(db.list_from((0..arity).map(|_| self.next_ty_var()))));
        let (inputs, (lang, borrow)) =
            [arg_tuple, self.next_ty_var()].into_iter().find_map(|inputs| {
                let mut applies = |lang| {
                    self.lang_trait_goal(lang, &[self_ty, inputs])
                        .is_some_and(|goal| self.predicate_may_hold(goal))
                };
                Some((inputs, CALL_TRAITS.into_iter().find(|&(lang, _)| applies(lang))?))
            })?;
        self.require_lang_trait(lang, &[ty, inputs], span);
        let mut assoc_items = db[db.lang_item(lang)?].assoc_items().iter();
        if let Some(method) = assoc_items.find(|item| item.kind == AssocKind::Method) {
            let callee = Callee { def: method.def, args: db.list(&[ty, inputs]).into() };
            self.results.callees.insert(Node::Expr(call), callee);
        }
        let (output, own_args): (_, &[_]) = match lang {
            LangItem::AsyncFn | LangItem::AsyncFnMut => {
                (LangItem::CallRefFuture, &[Region::ERASED.into()])
            }
            LangItem::AsyncFnOnce => (LangItem::CallOnceFuture, &[]),
            _ => (LangItem::FnOnceOutput, &[]),
        };
        let args =
            db.list_from([ty.into(), inputs.into()].into_iter().chain(own_args.iter().copied()));
        let output: AliasTy = db.alias(db.lang_item(output)?, args);
        let output = self.normalize(db.ty(TyKind::Alias(output)), span);
        let TyKind::Tuple(inputs) = db[self.resolve_vars_with_obligations(inputs)] else {
            return None;
        };
        Some((
            CallSignature {
                inputs: &db[inputs],
                output,
                is_variadic: false,
                arity_error_code: "E0057",
                is_fn_item: false,
            },
            borrow,
        ))
    }

    /// Checks `args` against `target`, and returns the type of the call.
    fn check_argument_types(
        &mut self,
        target: Option<CallSignature<'_>>,
        args: &[ExprId],
        expectation: Expectation,
        span: Span,
    ) -> Ty {
        let has_arity = |t: &CallSignature<'_>| {
            args.len() == t.inputs.len() || t.is_variadic && args.len() > t.inputs.len()
        };
        let Some(CallSignature { inputs, output, is_fn_item, .. }) = target.filter(has_arity)
        else {
            if let Some(CallSignature {
                inputs,
                output,
                is_variadic,
                arity_error_code: arity_code,
                ..
            }) = target
            {
                let (code, at_least) =
                    if is_variadic { ("E0060", "at least ") } else { (arity_code, "") };
                let plural = if inputs.len() == 1 { "" } else { "s" };
                let message = format!(
                    "expected {at_least}{} argument{plural}, found {}",
                    inputs.len(),
                    args.len()
                );
                let hints = self.expected_inputs_for_expected_output(expectation, output, inputs);
                let fix =
                    self.suggest_tuple_argument(hints.as_deref().unwrap_or(inputs), args, span);
                self.emit_diagnostic(Diagnostic::new(code, message, span).with_suggestions(fix));
            }
            let error_ty = self.error_ty();
            for &arg in args {
                self.check_expr(arg, Expectation::HasType(error_ty));
            }
            return target.map_or(error_ty, |target| target.output);
        };
        let hints = self.expected_inputs_for_expected_output(expectation, output, inputs);
        let mut mismatches = Vec::new();
        // Check closures last, so that the other arguments constrain their parameter types first.
        for check_closures in [false, true] {
            for (index, &arg) in args.iter().enumerate() {
                if matches!(self.body[arg].kind, ExprKind::Closure(_)) != check_closures {
                    continue;
                }
                match inputs.get(index) {
                    Some(&input) => {
                        let hint = hints.as_ref().map_or(input, |hints| hints[index]);
                        mismatches.extend(self.check_argument(arg, input, hint).err());
                    }
                    None => self.check_variadic_argument(arg),
                }
            }
        }
        self.report_arg_errors(mismatches, span);
        if is_fn_item {
            for &arg in args {
                let ty = self.results.expr_types[arg.index()];
                let is_deref = matches!(self.body[arg].kind, ExprKind::Deref(_));
                let tail = if is_deref { self.struct_tail(ty) } else { ty };
                if matches!(
                    self.shallow_kind(tail),
                    TyKind::Str | TyKind::Slice(_) | TyKind::Dyn(..)
                ) {
                    self.require_lang_trait(LangItem::Sized, &[ty], self.body[arg].span);
                }
            }
        }
        if matches!(
            self.shallow_kind(output),
            TyKind::Str | TyKind::Slice(_) | TyKind::Dyn(..) | TyKind::Param(_)
        ) {
            if is_fn_item {
                self.require_lang_trait(LangItem::Sized, &[output], span);
            } else if self
                .lang_trait_goal(LangItem::Sized, &[output])
                .is_some_and(|it| !self.predicate_may_hold(it))
            {
                let message = format!(
                    "cannot move a value of the unsized type `{}`",
                    self.ty_to_string(output)
                );
                self.emit_error("E0161", message, span);
            }
        }
        output
    }

    fn check_argument(&mut self, arg: ExprId, input: Ty, hint: Ty) -> Result<(), ArgumentMismatch> {
        let expectation =
            if hint == input { Expectation::HasType(hint) } else { self.rvalue_hint(hint) };
        let found = self.check_expr(arg, expectation);
        let target = self.only_has_type(expectation).unwrap_or(input);
        let span = self.body[arg].span;
        let mismatched = ArgumentMismatch { expected: target, found, span };
        let coerced = self.try_coerce(arg, found, target).ok_or(mismatched)?;
        if target != input {
            self.demand_suptype(input, coerced, span);
        }
        Ok(())
    }

    /// Reports several mismatched arguments as one error, since they usually have one cause, such
    /// as a wrong order.
    fn report_arg_errors(&mut self, mut mismatched: Vec<ArgumentMismatch>, call: Span) {
        mismatched.retain(|it| !self.references_error((it.expected, it.found)));
        match mismatched[..] {
            [] => {}
            [only] => self.report_mismatched_types(only.expected, only.found, only.span),
            _ => {
                let error =
                    Diagnostic::new("E0308", "arguments to this function are incorrect", call);
                self.emit_diagnostic(mismatched.iter().fold(error, |error, it| {
                    let (expected, found) = self.resolve_vars_if_possible((it.expected, it.found));
                    error.with_note(
                        error_reporting::type_mismatch_message(self.db, expected, found),
                        Some(it.span),
                    )
                }));
            }
        }
    }

    /// Rejects the types that C's default argument promotions change, since the callee would read
    /// them as another type.
    fn check_variadic_argument(&mut self, arg: ExprId) {
        let ty = self.check_expr(arg, Expectation::None);
        let is_rejected = match self.db[self.resolve_vars_with_obligations(ty)] {
            TyKind::Int(int) => matches!(int, IntTy::I8 | IntTy::U8 | IntTy::I16 | IntTy::U16),
            TyKind::Float(float) => float == core_ir::FloatTy::F32,
            other => matches!(other, TyKind::Bool | TyKind::FnDef(..)),
        };
        if is_rejected {
            let message =
                format!("`{}` cannot be passed to a variadic function", self.ty_to_string(ty));
            self.emit_error("E0617", message, self.body[arg].span);
        }
    }

    /// The types that `inputs` would have if `output` were the expected type. They are only
    /// expectations and constrain no variable, since the result may still be coerced.
    pub(super) fn expected_inputs_for_expected_output(
        &mut self,
        expectation: Expectation,
        output: Ty,
        inputs: &[Ty],
    ) -> Option<SmallVec<Ty, 4>> {
        let db = self.db;
        let expected = self.only_has_type(expectation)?;
        if !output.has_flags(db, TypeFlags::TY_INFER)
            || !inputs.iter().any(|input| input.has_flags(db, TypeFlags::TY_INFER))
        {
            return None;
        }
        self.select_where_possible();
        if self.is_ty_var(expected) {
            return None;
        }
        let var_count = self.infcx.table.var_count();
        let resolved: SmallVec<Ty, 4> =
            inputs.iter().map(|&input| self.resolve_vars_if_possible(input)).collect();
        self.probe(|this| {
            this.infcx.subtype(output, expected).ok()?;
            let mut hints = SmallVec::new();
            for (&input, resolved) in inputs.iter().zip(resolved) {
                // Keep a variable that only unifies with another: its obligations can determine a
                // closure's signature.
                let hint = db.replace(resolved, TypeFlags::TY_INFER, |arg, _| {
                    core_solve::as_var(db, arg)?;
                    let value = this.resolve_vars_if_possible(arg);
                    Some(if value.as_ty().is_some_and(|ty| this.is_ty_var(ty)) {
                        arg
                    } else {
                        value
                    })
                });
                let hint = db.erase_regions(hint);
                // Variables created in the probe must not escape it.
                let is_new = |arg| core_solve::is_new_var(db, arg, var_count);
                let is_ill_formed = this.is_ill_formed_expectation(hint, input);
                if is_ill_formed && db.release().requires_well_formed_argument_expectations() {
                    return None;
                }
                let is_usable = !db.any(hint, TypeFlags::TY_INFER, is_new) && !is_ill_formed;
                hints.push(if is_usable { hint } else { input });
            }
            Some(hints)
        })
    }

    /// Whether `hint`, the expectation for `input`, is an ill-formed type such as `Option<dyn
    /// Trait>`. This occurs when the result of the call is unsized afterwards.
    fn is_ill_formed_expectation(&mut self, hint: Ty, input: Ty) -> bool {
        let db = self.db;
        let is_unsized = |arg: core_ir::GenericArg| {
            arg.as_ty().is_some_and(|ty| {
                matches!(db[ty], TyKind::Str | TyKind::Slice(_) | TyKind::Dyn(..))
            })
        };
        let is_checked = db.release().requires_well_formed_argument_expectations()
            || matches!(db[input], TyKind::Adt(..) | TyKind::Tuple(_) | TyKind::Array(..));
        is_checked
            && hint != input
            && db.any(hint, TypeFlags::empty(), is_unsized)
            && self
                .infcx
                .probe_all([db.predicate(core_ir::PredicateKind::WellFormed(hint))])
                .is_err()
    }
}
