//! Method confirmation: instantiates the picked item, adjusts the receiver and registers the item's
//! obligations.

use core_ir::body::{ExprId, PathSegment, UserGenericArg};
use core_ir::{
    ConstKind, Db, DefId, Diagnostic, FnSig, GenericArg, GenericArgs, GenericParam,
    GenericParamKind, IntTy, LangItem, Mutability, Span, Ty, TyKind,
};
use core_solve::requires_sized_self;
use smallvec::SmallVec;

use super::{Candidate, Pick, ProbeMode, ReceiverAdjustment};
use crate::body::autoderef::Autoderef;
use crate::body::fn_ctxt::FnCtxt;
use crate::body::typeck_results::{Adjust, Adjustment, Callee, Node};

impl FnCtxt<'_> {
    pub(super) fn confirm_method(
        &mut self,
        call: ExprId,
        receiver: ExprId,
        receiver_ty: Ty,
        method: &PathSegment,
        pick: Pick,
    ) -> Option<FnSig> {
        let (db, span, def) = (self.db, method.span, pick.candidate.item);
        let candidate = pick.candidate;
        let adjusted = self.adjust_receiver(receiver, receiver_ty, pick)?;
        let parent_args = self.container_args(candidate);
        let args = self.instantiate_method_args(def, parent_args, method, ProbeMode::MethodCall);
        let signature = db[def].as_function()?.signature.instantiate_with_erased(db);

        // Unify the receiver first, so that projections in the rest of the signature normalize
        // eagerly.
        let expected = self.instantiate_and_normalize(*signature.inputs(db).first()?, args, span);
        self.demand_suptype(expected, adjusted, span);
        let args = self.resolve_vars_if_possible(args);
        self.results.callees.insert(Node::Expr(call), Callee { def, args });
        self.forbid_explicit_drop(def, span);
        if db[candidate.container].as_trait().is_some()
            && let TyKind::Dyn(..) = db[db[args][0].expect_ty()]
            && requires_sized_self(db, def)
        {
            let name = &db[method.name];
            let message = format!("the `{name}` method cannot be invoked on a trait object");
            let note = "it requires `Self: Sized`";
            self.emit_diagnostic(
                Diagnostic::without_code(message, span).with_note(note, Some(db[def].span)),
            );
            return None;
        }
        // The order of obligations determines the code of an ambiguity error. This order matches
        // rustc.
        let is_inherent = db[candidate.container].as_impl().is_some();
        let early = is_inherent.then(|| self.instantiate_and_normalize(signature, args, span));
        self.add_required_obligations(def, args, span);
        early.or_else(|| Some(self.instantiate_and_normalize(signature, args, span)))
    }

    pub(super) fn confirm_path(
        &mut self,
        self_ty: Ty,
        name: &PathSegment,
        picked: Candidate,
    ) -> Callee {
        let db = self.db;
        let parent_args = self.fresh_args_for_item(picked.container);
        let declared = match db[picked.container].as_impl() {
            Some(impl_data) => {
                self.instantiate_and_normalize(impl_data.self_ty, parent_args, name.span)
            }
            None => db[parent_args][0].expect_ty(),
        };
        self.demand_suptype(declared, self_ty, name.span);
        let args = self.instantiate_method_args(picked.item, parent_args, name, ProbeMode::Path);
        Callee { def: picked.item, args: self.resolve_vars_if_possible(args) }
    }

    pub(in crate::body) fn forbid_explicit_drop(&mut self, def: DefId, span: Span) {
        let db = self.db;
        if db[def].parent.is_some_and(|parent| db[parent].lang_item == Some(LangItem::Drop)) {
            let error = Diagnostic::new("E0040", "explicit use of a destructor method", span);
            self.emit_diagnostic(error.with_note("call `drop(value)` instead", None));
        }
    }

    fn adjust_receiver(&mut self, receiver: ExprId, ty: Ty, pick: Pick) -> Option<Ty> {
        let span = self.body[receiver].span;
        let mut autoderef = Autoderef::new(ty, span);
        let mut step_ty = autoderef.next(self)?;
        for _ in 0..pick.autoderefs {
            step_ty = autoderef.next(self)?;
        }
        self.fulfillment_cx.register_deferred_goals(&mut self.infcx, span);
        let target = pick.adjustment.apply(self, step_ty)?;
        let mut adjustments = autoderef.adjustments();
        let mut push = |kind, target| adjustments.push(Adjustment { kind, target });
        match (pick.adjustment, self.db[step_ty]) {
            // A reference is reborrowed rather than moved.
            (ReceiverAdjustment::ByValue, TyKind::Ref(_, pointee, mutability)) => {
                push(Adjust::Deref, pointee);
                push(Adjust::Borrow(mutability), target);
            }
            (ReceiverAdjustment::ByValue, _) => {}
            (ReceiverAdjustment::Autoref(mutability), _) => {
                push(Adjust::Borrow(mutability), target)
            }
            (ReceiverAdjustment::AutorefUnsize(mutability), _) => {
                push(Adjust::Borrow(mutability), self.mk_ref(step_ty, mutability));
                push(Adjust::Pointer, target);
            }
            (ReceiverAdjustment::ToConstPtr, _) => push(Adjust::Pointer, target),
        }
        self.apply_adjustments(receiver, adjustments);
        if let TyKind::Ref(_, _, Mutability::Mut) = self.db[target] {
            self.check_union_deref_mut(receiver);
        }
        Some(target)
    }

    /// `parent_args` followed by the own arguments of `def`: those in the turbofish of `name`, and
    /// inference variables for the rest.
    fn instantiate_method_args(
        &mut self,
        def: DefId,
        parent_args: GenericArgs,
        name: &PathSegment,
        mode: ProbeMode,
    ) -> GenericArgs {
        let db = self.db;
        let own = &db[def].generics.own;
        let provided = name.args.as_deref().unwrap_or_default();
        if own.is_empty() && provided.is_empty() {
            return parent_args;
        }
        let has_valid_arg_count =
            provided.is_empty() || self.check_generic_arg_count(def, provided, name, mode);
        let mut provided =
            provided.iter().filter(|arg| !matches!(arg, UserGenericArg::Lifetime(_)));
        let mut args = SmallVec::<GenericArg, 8>::from(&db[parent_args]);
        for param in own {
            let arg = match is_type_or_const_param(param).then(|| provided.next()).flatten() {
                Some(&arg) => self.lower_generic_arg(arg, param, name.span),
                None if has_valid_arg_count || !is_type_or_const_param(param) => {
                    self.var_for_param(param.kind)
                }
                None => self.error_arg(param),
            };
            args.push(arg);
        }
        db.list(&args)
    }

    fn lower_generic_arg(
        &mut self,
        arg: UserGenericArg,
        param: &GenericParam,
        span: Span,
    ) -> GenericArg {
        let db = self.db;
        match (arg, param.kind) {
            (UserGenericArg::Inferred | UserGenericArg::Lifetime(_), kind) => {
                self.var_for_param(kind)
            }
            (UserGenericArg::Type(ty), GenericParamKind::Type { .. }) => {
                self.lower_user_type(ty).into()
            }
            (UserGenericArg::Const(value), GenericParamKind::Const { ty, .. }) => match db[value] {
                ConstKind::Value(own, _) if !is_const_ty_compatible(db, own, ty) => {
                    self.report_mismatched_types(ty, own, span);
                    self.error_arg(param)
                }
                ConstKind::Value(_, bits) => db.constant(ConstKind::Value(ty, bits)).into(),
                ConstKind::Unevaluated(def) => {
                    db.feed_const_type(def, ty);
                    self.normalize(value, span).into()
                }
                _ => value.into(),
            },
            (UserGenericArg::Type(ty), _) if self.references_error(ty.ty) => self.error_arg(param),
            (UserGenericArg::Type(ty), _) => {
                self.emit_error("E0747", "a type is given where a constant is expected", ty.span);
                self.error_arg(param)
            }
            (UserGenericArg::Const(_), _) => self
                .emit_error("E0747", "a constant is given where a type is expected", span)
                .into(),
        }
    }

    fn error_arg(&self, param: &GenericParam) -> GenericArg {
        match param.kind {
            GenericParamKind::Const { .. } => self
                .db
                .constant(ConstKind::Error(core_solve::BodyError::Reported.reason(self.db)))
                .into(),
            _ => self.error_ty().into(),
        }
    }

    fn check_generic_arg_count(
        &mut self,
        def: DefId,
        provided: &[UserGenericArg],
        name: &PathSegment,
        mode: ProbeMode,
    ) -> bool {
        let db = self.db;
        let own = &db[def].generics.own;
        let lifetimes =
            provided.iter().filter(|arg| matches!(arg, UserGenericArg::Lifetime(_))).count();
        let early = own.iter().filter(|param| param.kind == GenericParamKind::Lifetime).count();
        let has_late = db[def].as_function().is_some_and(|f| !f.late_lifetimes.is_empty());
        let mut check = |kind_name: &str, provided_count: usize, expected: usize| {
            let is_valid = provided_count == 0 || provided_count == expected;
            if !is_valid {
                let plural = if expected == 1 { "" } else { "s" };
                let item = &db[name.name];
                let message = format!(
                    "`{item}` takes {expected} {kind_name} argument{plural}, not {provided_count}"
                );
                self.emit_error("E0107", message, name.span);
            }
            is_valid
        };
        let param_count = own.iter().filter(|param| is_type_or_const_param(param)).count();
        let is_valid = check("generic", provided.len() - lifetimes, param_count);
        if !has_late {
            check("lifetime", lifetimes, early);
        } else if mode == ProbeMode::Path && lifetimes != 0 && lifetimes != early {
            let message = "lifetime arguments cannot be given where some lifetimes are late-bound";
            self.emit_error("E0794", message, name.span);
        }
        is_valid
    }
}

/// Whether a constant that was evaluated with the type `found`, before its parameter was known, is
/// valid for the type `expected`. An unsuffixed integer was evaluated as `usize` or `i128`.
fn is_const_ty_compatible(db: &Db, found: Ty, expected: Ty) -> bool {
    match db[expected] {
        TyKind::Int(_) => [expected, Ty::int(IntTy::I128)].contains(&found),
        TyKind::Bool | TyKind::Char => found == expected,
        _ => true,
    }
}

/// Whether a turbofish can specify a type or a constant for `param`.
fn is_type_or_const_param(param: &GenericParam) -> bool {
    matches!(param.kind, GenericParamKind::Type { .. } | GenericParamKind::Const { .. })
}
