//! Well-formedness of functions, constants, statics, associated types and opaque types.

use core_ir::{
    AliasTy, AssocType, Diagnostic, Function, GenericParamKind, Item, ItemFlags, LangItem,
    Mutability, Opaque, OpaqueOrigin, PredicateKind, Ty, TyKind, TypeFlags, TypeFoldable, sym,
};

use super::prove::FulfillmentError;
use super::rpitit::collect_rpitit_bounds;
use super::wfcheck::OutlivesMode;
use super::{CheckResult, WfCheckingCtxt, liberated_fn_sig, references_unknown_type};

/// Limits the autoderef steps from a receiver to `Self`, because `Deref` impls can form a cycle.
const MAX_RECEIVER_DEPTH: usize = 64;

impl<'a> WfCheckingCtxt<'a> {
    pub(super) fn check_fn(&mut self, function: &Function) -> CheckResult {
        let db = self.db;
        self.check_item_context()?;
        self.check_where_clauses();
        let signature = liberated_fn_sig(db, self.def).expect("it is a function");
        let is_foreign = self.item.flags.contains(ItemFlags::FOREIGN);
        if is_foreign && signature.is_variadic && signature.abi == sym::Rust {
            self.emit_error("E0045", "a variadic function cannot have Rust's ABI", self.item.span);
        }
        let mut result = Ok(());
        for (index, &ty) in db[signature.inputs_and_output].iter().enumerate() {
            result =
                result.and(self.check_header_type_wf(index, ty, OutlivesMode::Implied).map(drop));
        }
        result?;
        if db.trait_of(self.def).is_some() {
            self.check_rpitit_bounds_wf(signature.output(db));
        }
        if function.has_self {
            self.with_type_span(0, |this| this.check_method_receiver(signature.inputs(db)[0]))?;
        }
        self.compare_impl_item()
    }

    pub(super) fn check_const(&mut self, ty: Ty) -> CheckResult {
        self.check_item_context()?;
        let ty = self.check_header_type_wf(0, ty, OutlivesMode::Required)?;
        if self.item.flags.contains(ItemFlags::HAS_BODY) {
            self.require_lang_trait(LangItem::Sized, ty, self.item.span);
        }
        self.compare_impl_item()
    }

    pub(super) fn check_static(&mut self, ty: Ty, mutability: Mutability) -> CheckResult {
        let span = self.item.span;
        let ty = self.check_header_type_wf(0, ty, OutlivesMode::Required)?;
        let is_foreign = self.item.flags.contains(ItemFlags::FOREIGN);
        if !(is_foreign && matches!(self.db[ty], TyKind::Foreign(_))) {
            self.require_lang_trait(LangItem::Sized, ty, span);
        }
        if mutability == Mutability::Not && !is_foreign && !self.has_feature("thread_local") {
            self.require_lang_trait(LangItem::Sync, ty, span);
        }
        Ok(())
    }

    /// The value of a type alias need not be well-formed until the alias is used.
    pub(super) fn check_type_alias(&mut self, value: Ty) -> CheckResult {
        if self.db.release().checks_const_arguments_in_aliases_and_objects()
            && let Some(error) = self.const_params.check_uses_in(self.db, value, self.item.span)
        {
            self.report(error);
        }
        let types = [(value, self.item.span)].into_iter();
        if let Some(error) = self.privacy.check_types(self.db, self.def, types) {
            self.with_type_span(0, |this| this.report(error));
        }
        self.check_alias_params_are_used(value)
    }

    pub(super) fn check_assoc_type(&mut self, assoc_type: &AssocType) -> CheckResult {
        self.check_item_context()?;
        // rustc normalizes the where-clauses of an associated type, but does not check that they
        // are well-formed.
        for clause in
            self.item.clauses.iter().filter(|it| it.predicate.has_flags(self.db, TypeFlags::ALIAS))
        {
            if let Some(ty) =
                clause.predicate.self_ty(self.db).filter(|ty| !ty.has_escaping_regions(self.db))
            {
                self.with_regions_ignored(|this| this.normalize_ty(ty, clause.span))?;
            }
        }
        self.check_false_global_bounds();
        self.check_clauses_wf(&assoc_type.bounds);
        if let Some(param) = self.item.generics.own.iter().find(|param| param.default().is_some()) {
            let message = "the parameters of an associated type cannot have defaults";
            self.report(Diagnostic::without_code(message, param.span));
        }
        self.check_assoc_type_privacy(assoc_type.value);
        let Some(value) = assoc_type.value else { return Ok(()) };
        self.check_header_type_wf(0, value, OutlivesMode::Required)?;
        if self.db.trait_of(self.def).is_some() {
            self.require_feature("defaults of associated types", &["associated_type_defaults"]);
            self.check_type_bounds(self.def, self.db.identity_args(self.def), value);
        }
        self.compare_impl_item()
    }

    /// Checks the bounds of each `impl Trait` in `value`, the return type of a trait method. They
    /// use the method's lifetimes, so its inputs must imply their outlives requirements.
    fn check_rpitit_bounds_wf(&mut self, value: impl TypeFoldable) {
        let db = self.db;
        let bounds =
            collect_rpitit_bounds(db, self.def, value, |alias| !alias.has_escaping_regions(db));
        self.check_clauses_wf(&bounds);
    }

    /// Outside a trait the hidden type satisfies the bounds, which proves them well-formed except
    /// for the terms of projection bounds. Those are checked here.
    pub(super) fn check_opaque_bounds(&mut self, opaque: &Opaque) -> CheckResult {
        if let Some(trait_def) = self.db.trait_of(self.def) {
            self.check_rpitit_bounds_privacy(trait_def);
            return Ok(());
        }
        for bound in &opaque.bounds {
            let PredicateKind::Projection(_, value) = self.db[bound.predicate] else { continue };
            if opaque.origin == OpaqueOrigin::AsyncFn
                || !value.has_flags(self.db, TypeFlags::ALIAS | TypeFlags::BOUND_REGION)
            {
                self.with_regions_ignored(|this| {
                    this.check_type_wf(value, OutlivesMode::Implied, bound.span)
                })?;
            } else {
                self.check_projected_objects(value, bound.span)?;
            }
        }
        Ok(())
    }

    /// The trait or impl that contains this associated item.
    pub(super) fn container(&self) -> Option<&'a Item> {
        self.item.generics.parent.map(|parent| &self.db[parent])
    }

    /// Checks that the qualifiers, generics and body of a function, constant or associated type are
    /// allowed in its container.
    fn check_item_context(&mut self) -> CheckResult {
        let item = self.item;
        let in_trait = self.container().is_some_and(|owner| owner.as_trait().is_some());
        let header =
            self.container().and_then(Item::as_impl).map(|assoc_type| assoc_type.trait_ref);
        if item.flags.contains(ItemFlags::DEFAULT) {
            self.require_feature("`default` items", &["specialization", "min_specialization"]);
        }
        if item.flags.contains(ItemFlags::CONST) && (in_trait || header.flatten().is_some()) {
            self.emit_error("E0379", "the functions of a trait cannot be `const`", item.span);
        }
        if item.flags.contains(ItemFlags::FOREIGN) {
            let is_generic = item.generics.own.iter().any(|p| p.kind != GenericParamKind::Lifetime);
            let message = "foreign items cannot have type or const parameters";
            return if is_generic { self.reject_item("E0044", message) } else { Ok(()) };
        }
        let value = item.as_assoc_type().map(|assoc_type| assoc_type.value);
        if value.is_some() && header == Some(None) {
            self.require_feature("inherent associated types", &["inherent_associated_types"]);
        }
        let has_body = item.flags.contains(ItemFlags::HAS_BODY) || value.flatten().is_some();
        if !has_body && !in_trait && !self.has_feature("intrinsics") {
            let message = format!("`{}` needs a body", self.name());
            return Err(self.report(Diagnostic::without_code(message, item.span)));
        }
        Ok(())
    }

    /// Checks that the type of `self` is `Self`, behind any number of the standard library's
    /// pointers.
    fn check_method_receiver(&mut self, receiver_ty: Ty) -> CheckResult {
        let (db, span) = (self.db, self.item.span);
        let Some(parent) = self.item.generics.parent else {
            let message = "only a function in a trait or an impl can have `self`";
            return Err(self.report(Diagnostic::without_code(message, span)));
        };
        let self_ty = match db[parent].as_impl() {
            Some(assoc_type) => assoc_type.self_ty,
            None => db[db.identity_args(parent)][0].expect_ty(),
        };
        let is_self_reference =
            matches!(db[receiver_ty], TyKind::Ref(_, pointee, _) if pointee == self_ty);
        if self.uses_fast_paths() && (is_self_reference || receiver_ty == self_ty)
            || references_unknown_type(db, (receiver_ty, self_ty))
        {
            return Ok(());
        }
        let (mut step, self_ty) =
            (self.normalize_ty(receiver_ty, span)?, self.normalize_ty(self_ty, span)?);
        let mut is_stable = true;
        for _ in 0..MAX_RECEIVER_DEPTH {
            match self.solve_goals(|infer| infer.table.unify(db, step, self_ty).map(|()| step)) {
                Err(FulfillmentError::NoSolution) => {}
                Err(FulfillmentError::Outlives(..)) => {
                    return self
                        .reject_item("E0308", "the lifetimes of `self` are not those of `Self`");
                }
                Ok(_) | Err(FulfillmentError::Maybe(_)) => {
                    if !is_stable {
                        self.require_feature("receivers of this type", &["arbitrary_self_types"]);
                    }
                    return Ok(());
                }
            }
            if db.as_param(step.into()).is_some_and(|p| p.index >= self.item.generics.parent_count)
            {
                return self
                    .reject_item("E0801", "the type of `self` cannot be a method's parameter");
            }
            is_stable &= !self.is_unimplemented(LangItem::LegacyReceiver, step);
            let Some(next) = self.deref_receiver(step) else { break };
            step = next;
        }
        self.reject_item(
            "E0307",
            format!("`{}` cannot be the type of `self`", db.print_short(receiver_ty)),
        )
    }

    fn deref_receiver(&mut self, pointer: Ty) -> Option<Ty> {
        let db = self.db;
        if let TyKind::RawPtr(pointee, _) = db[pointer] {
            return Some(pointee);
        }
        let def = match self.has_feature("arbitrary_self_types") {
            true => db[db.lang_item(LangItem::Receiver)?].assoc_items().first()?.def,
            false => db.lang_item(LangItem::DerefTarget)?,
        };
        let target: AliasTy = db.alias(def, db.list(&[pointer.into()]));
        let target =
            self.solver.normalize_fully(db, self.assumptions.env, db.ty(TyKind::Alias(target)));
        target.filter(|target| !target.has_flags(db, TypeFlags::UNKNOWN))
    }
}
