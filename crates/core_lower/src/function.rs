//! Lowers the signatures of functions, function pointers and `Fn(..) -> ..` bounds.

use core_ir::{
    Binder, BindingTarget, FnSig, Function, Namespace, OpaqueOrigin, Region, RegionKind, Safety,
    Symbol, Ty, TyKind, TypeFlags, TypeFoldable, UniverseIndex, Walk, sym,
};
use smallvec::SmallVec;

use crate::abi::check_custom_signature;
use crate::bounds::Clauses;
use crate::generics::{GenericsSource, PredicateSubject};
use crate::lowerer::{Lowerer, LoweringContext};
use crate::opaque::ImplTraitContext;
use crate::region::{Elision, Regions, collect_constrained_regions, collect_regions};
use crate::ty::lower_mutability;
use core_syntax::{Node, SyntaxKind, ast};

type Types = SmallVec<Ty, 8>;

pub(crate) type LifetimeNames = SmallVec<Symbol, 4>;

impl<'a> Lowerer<'a> {
    /// Declares the generic parameters of a function and lowers its signature, treating the
    /// lifetimes in `early_bound` as early-bound. `Err` lists further lifetimes that must be
    /// early-bound.
    pub(crate) fn lower_fn_sig(
        &mut self,
        item: ast::Fn<'a>,
        block: Option<ast::ExternBlock<'_>>,
        early_bound: &[Symbol],
    ) -> Result<Function, LifetimeNames> {
        let db = self.db;
        self.declare_generic_params(GenericsSource::Item(item.node()), |name| {
            !early_bound.contains(&name)
        });
        let elision = match item.is_async() {
            _ if early_bound.contains(&sym::elided_lifetime) => Elision::FreshEarlyBound,
            true => Elision::FreshLateBoundInAsync,
            false => Elision::FreshLateBound,
        };
        let [in_inputs, in_output] = match block {
            Some(_) => [ImplTraitContext::Disallowed; 2],
            None => [ImplTraitContext::Universal, ImplTraitContext::Opaque(OpaqueOrigin::Return)],
        };
        self.lower_bounds_with_impl_trait(item.node(), in_inputs);
        let context = LoweringContext { elision, impl_trait: in_inputs, ..self.context };
        let (mut types, elision) = self.with_context(context, |this| this.lower_fn_inputs(item));
        let must_be_early = self.find_early_bound_lifetimes(item, &types);
        if !must_be_early.is_empty() {
            return Err(must_be_early);
        }

        let context = LoweringContext { elision, impl_trait: in_output, ..self.context };
        let mut output = item
            .return_type()
            .map_or(Ty::UNIT, |ty| self.with_context(context, |it| it.lower_ty(ty)));
        if item.is_async() {
            let span = item.return_type().map(ast::Type::span).or(item.name().map(|it| it.span));
            let future = self.lower_async_fn_return_ty(output, span.unwrap_or_else(|| item.span()));
            output = future.unwrap_or_else(|reason| self.unknown(reason));
        }
        types.push(output);
        let inputs_and_output = db.list_from(types.into_iter().map(|ty| {
            db.replace(ty, TypeFlags::LATE_REGION, |arg, depth| match db[arg.as_region()?] {
                RegionKind::Late(it) => Some(db.region(RegionKind::Bound(depth, it.index)).into()),
                _ => None,
            })
        }));
        let signature = FnSig {
            inputs_and_output,
            abi: self.lower_abi(block.map_or(item.abi(), ast::ExternBlock::abi)),
            safety: lower_safety(item.is_unsafe() || block.is_some() && !item.is_safe()),
            is_variadic: item.params().any(ast::Param::is_variadic),
        };
        Ok(Function {
            signature: Binder::bind(signature),
            late_lifetimes: self.late_bound_lifetimes[..].into(),
            has_self: item.self_param().is_some(),
        })
    }

    pub(crate) fn lower_fn_ptr(
        &mut self,
        binder: Option<ast::GenericParamList<'_>>,
        pointer: ast::FnPtrType<'_>,
    ) -> Result<Ty, Symbol> {
        self.with_binder(binder, |this| {
            let params = this.enabled_param_types(pointer.params());
            let (mut types, elision) = this.lower_higher_ranked_inputs(params.into_iter());
            let context = LoweringContext {
                elision,
                impl_trait: ImplTraitContext::Disallowed,
                ..this.context
            };
            let output = this.lower_higher_ranked_output(pointer.return_type(), context);
            if let Some(ty_syntax) = pointer.return_type()
                && this.has_unconstrained_region(this.db.list(&types), output)
            {
                let message =
                    "the return type has a lifetime that is not constrained by the inputs";
                return Err(this.report_error("E0581", message, ty_syntax.span()));
            }
            let (abi, safety) = (this.lower_abi(pointer.abi()), lower_safety(pointer.is_unsafe()));
            if &this.db[abi] == "custom" {
                let (has_params, span) = (pointer.params().next().is_some(), pointer.span());
                let errors =
                    check_custom_signature(safety, has_params, pointer.return_type(), span);
                this.diagnostics.extend(errors);
            }
            types.push(output);
            let signature = this.bind_placeholders(FnSig {
                inputs_and_output: this.db.list(&types),
                abi,
                safety,
                is_variadic: pointer.params().any(ast::Param::is_variadic),
            });
            Ok(this.db.ty(TyKind::FnPtr(Binder::bind(signature))))
        })
    }

    /// Lowers `inputs`, whose elided lifetimes belong to the innermost binder. Also returns the
    /// elision rule for the output.
    pub(crate) fn lower_higher_ranked_inputs<'t>(
        &mut self,
        inputs: impl Iterator<Item = Option<ast::Type<'t>>>,
    ) -> (Types, Elision) {
        let elision = Elision::FreshInBinder(self.context.binder);
        let context =
            LoweringContext { elision, impl_trait: ImplTraitContext::Disallowed, ..self.context };
        self.with_context(context, |this| this.lower_inputs(inputs))
    }

    pub(crate) fn lower_higher_ranked_output(
        &mut self,
        ty: Option<ast::Type<'_>>,
        context: LoweringContext,
    ) -> Ty {
        let outer_candidates = std::mem::take(&mut self.elision_candidates);
        let output = ty.map_or(Ty::UNIT, |ty| self.with_context(context, |this| this.lower_ty(ty)));
        self.elision_candidates = outer_candidates;
        output
    }

    /// Lowers the parameter bounds of a function or an impl that contain an `impl Trait`.
    pub(crate) fn lower_bounds_with_impl_trait(
        &mut self,
        item: Node<'_>,
        impl_trait: ImplTraitContext,
    ) {
        let context = LoweringContext { elision: Elision::Disallowed, impl_trait, ..self.context };
        let mut clauses = Clauses::new();
        for predicate_syntax in GenericsSource::Item(item).predicates() {
            if predicate_syntax.declares_synthetic_params()
                && self.is_enabled(predicate_syntax.node)
            {
                self.with_context(context, |this| {
                    this.lower_where_predicate(predicate_syntax, &mut clauses)
                });
            }
        }
        self.impl_trait_bounds.extend(clauses);
    }

    fn lower_fn_inputs(&mut self, item: ast::Fn<'_>) -> (Types, Elision) {
        let receiver = item.self_param().map(|receiver| self.lower_self_param(receiver));
        let (mut types, elision) =
            self.lower_inputs(self.enabled_param_types(item.params()).into_iter());
        let Some((receiver, self_regions)) = receiver else { return (types, elision) };
        types.insert(0, receiver);
        match self_regions[..] {
            [] => (types, elision),
            [region] => (types, Elision::Resolved(region)),
            _ => (types, Elision::NoCandidate),
        }
    }

    /// Whether `ty_syntax` may name `self_ty` directly. Elision does not look through a type alias.
    fn names_self_ty(&self, ty_syntax: ast::Type<'_>, self_ty: Ty) -> bool {
        let is_self_ty = |target| match (target, self.db[self_ty]) {
            (BindingTarget::Def(def), TyKind::Adt(adt, _)) => def == adt,
            (BindingTarget::Def(_), _) => false,
            (BindingTarget::Primitive(_) | BindingTarget::Unknown(_), _) => true,
        };
        ty_syntax.node().descendants().filter_map(Node::cast::<ast::Path<'_>>).any(|path| {
            // `Self` and the name of a macro do not resolve in the type namespace.
            let resolution = self.scope.resolve_path(path, Namespace::Type).ok();
            resolution.is_none_or(|it| is_self_ty(it.target))
        })
    }

    /// Lowers the type of `self`, and returns the lifetimes of its references to `Self`.
    fn lower_self_param(&mut self, self_param: ast::SelfParam<'_>) -> (Ty, Regions) {
        let db = self.db;
        let self_ty =
            self.lower_self_ty(self_param.span()).unwrap_or_else(|reason| self.unknown(reason));
        let mut self_regions = Regions::new();
        let ty = if let Some(ty_syntax) = self_param.ty() {
            let ty = self.lower_ty(ty_syntax);
            // If `Self` is `&'a Foo`, its own reference does not count, unless the `&` is explicit.
            let is_explicit_ref = matches!(ty_syntax, ast::Type::Ref(_));
            db.walk(ty, TypeFlags::FREE_REGION, |arg, _| {
                match arg.as_ty().map(|it| (it, db[it])) {
                    Some((part, _)) if part == self_ty && !(is_explicit_ref && part == ty) => {
                        Walk::Skip
                    }
                    Some((_, TyKind::Ref(region, ..))) if !self_regions.contains(&region) => {
                        self_regions.push(region);
                        Walk::Descend
                    }
                    _ => Walk::Descend,
                }
            });
            if !self_regions.is_empty() && !self.names_self_ty(ty_syntax, self_ty) {
                self_regions.clear();
            }
            ty
        } else if self_param.is_ref() {
            self_regions
                .push(self.lower_reference_lifetime(self_param.lifetime(), self_param.span()));
            db.ty(TyKind::Ref(self_regions[0], self_ty, lower_mutability(self_param.is_mut())))
        } else {
            self_ty
        };
        (ty, self_regions)
    }

    /// Lowers `inputs`. If exactly one has a lifetime, and it has only one, that is the elided
    /// lifetime of the output.
    fn lower_inputs<'t>(
        &mut self,
        inputs: impl Iterator<Item = Option<ast::Type<'t>>>,
    ) -> (Types, Elision) {
        let outer = std::mem::take(&mut self.elision_candidates);
        let UniverseIndex(binder) = self.context.binder;
        let (mut types, mut candidates) = (Types::new(), Regions::new());
        for input in inputs {
            types.push(self.lower_ty_opt(input));
            let is_free = |region: &Region| !matches!(self.db[*region], RegionKind::Placeholder(UniverseIndex(it), _) if it > binder);
            candidates.extend(self.elision_candidates.iter().copied().filter(is_free));
            self.elision_candidates.clear();
        }
        self.elision_candidates = outer;
        let is_unread = || types.iter().any(|&ty| ty.has_flags(self.db, TypeFlags::UNKNOWN));
        let elision = match candidates[..] {
            [region] => Elision::Resolved(region),
            // The lifetime may be in a type that failed to lower, which has been reported.
            [] if is_unread() => Elision::Resolved(Region::ERASED),
            _ => Elision::NoCandidate,
        };
        (types, elision)
    }

    fn enabled_param_types<'t>(
        &self,
        params: impl Iterator<Item = ast::Param<'t>>,
    ) -> SmallVec<Option<ast::Type<'t>>, 8> {
        let enabled = params.filter(|param| !param.is_variadic() && self.is_enabled(param.node()));
        enabled.map(ast::Param::ty).collect()
    }

    /// The lifetimes assumed to be late-bound that must be early-bound: those in an
    /// argument-position `impl Trait`, and those in the output that `inputs` do not constrain.
    fn find_early_bound_lifetimes(&self, item: ast::Fn<'_>, inputs: &[Ty]) -> LifetimeNames {
        let db = self.db;
        if self.late_bound_lifetimes.iter().all(|&name| name == sym::elided_lifetime) {
            // The output can only elide a lifetime if the inputs have exactly one.
            let is_early = self.late_bound_lifetimes.len() == 1
                && db.list(inputs).has_flags(db, TypeFlags::ALIAS)
                && item.return_type().is_some_and(has_elided_lifetime)
                && collect_constrained_regions(db, db.list(inputs), TypeFlags::LATE_REGION)
                    .is_empty()
                && db.list(inputs).has_flags(db, TypeFlags::LATE_REGION);
            return is_early.then_some(sym::elided_lifetime).into_iter().collect();
        }
        let constrained = collect_constrained_regions(db, db.list(inputs), TypeFlags::LATE_REGION);
        let bounds = db.list_from(self.impl_trait_bounds.iter().map(|bound| bound.predicate));
        let in_bounds = collect_regions(db, bounds, TypeFlags::LATE_REGION);
        let output = item.return_type().map(ast::Type::node);
        let is_in_output = |name| {
            let mut opaques = output.into_iter().flat_map(Node::descendants).filter_map(Node::cast);
            item.is_async()
                || output.is_some_and(|output| lifetimes_in(output).any(|it| it == name))
                || opaques.any(|opaque| self.captures_all_lifetimes(opaque))
        };
        let named = self
            .late_bound_lifetimes
            .iter()
            .enumerate()
            .filter(|&(_, &name)| name != sym::elided_lifetime);
        let must_be_early = named.filter(|&(index, &name)| {
            let region = self.late_region(index);
            in_bounds.contains(&region) || !constrained.contains(&region) && is_in_output(name)
        });
        must_be_early.map(|(_, &name)| name).collect()
    }

    fn lower_abi(&self, lower_abi: Option<ast::Abi<'_>>) -> Symbol {
        let Some(abi) = lower_abi else { return sym::Rust };
        let name = abi.name().and_then(|name| name.string(&self.db.symbols));
        name.map_or(sym::C, |name| self.db.symbol(&name))
    }
}

/// The lifetimes in the bounds and where-clauses of a function, which are early-bound.
pub(crate) fn lifetimes_in_clauses(item: ast::Fn<'_>) -> LifetimeNames {
    let all = GenericsSource::Item(item.node()).predicates().into_iter();
    let clauses = all.filter(|it| {
        !matches!(it.subject, PredicateSubject::Lifetime(_)) || it.bounds().next().is_some()
    });
    // A `'_` there belongs to the `Fn(..)` around it, not to the function.
    let ty_syntax = clauses.flat_map(|predicate_syntax| lifetimes_in(predicate_syntax.node));
    ty_syntax.filter(|&name| name != sym::elided_lifetime).collect()
}

fn lifetimes_in(node: Node<'_>) -> impl Iterator<Item = Symbol> {
    let lifetimes = node.tokens().iter().filter(|token| token.kind == SyntaxKind::LIFETIME_IDENT);
    lifetimes.map(|token| token.symbol)
}

fn has_elided_lifetime(ty: ast::Type<'_>) -> bool {
    let mut references = ty.node().descendants().filter_map(Node::cast::<ast::RefType<'_>>);
    references.any(|it| it.lifetime().is_none())
        || lifetimes_in(ty.node()).any(|it| it == sym::elided_lifetime)
}

fn lower_safety(is_unsafe: bool) -> Safety {
    if is_unsafe { Safety::Unsafe } else { Safety::Safe }
}
