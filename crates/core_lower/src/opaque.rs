//! Lowers `impl Trait` to a synthetic parameter or an opaque type, and `async fn` to an opaque
//! future.

use core_ir::{
    AliasKind, AliasTy, Clause, ConstKind, DefId, GenericArg, GenericArgKind, GenericParam,
    GenericParamKind, Generics, Item, ItemFlags, ItemKind, LangItem, Namespace, Opaque,
    OpaqueOrigin, PredicateKind, Region, RegionKind, Span, Symbol, TraitRef, Ty, TyKind, TypeFlags,
    TypeFoldable, UniverseIndex, Visibility, sym,
};

use crate::args::{ArgList, SegmentArgs};
use crate::bounds::Clauses;
use crate::lowerer::{Lowerer, LoweringContext, SelfType};
use crate::region::{Elision, Regions, collect_regions};
use core_ir::Diagnostic;
use core_syntax::unstable_syntax_error;
use core_syntax::{Edition, Node, SyntaxKind, T, ast};

/// What `impl Trait` lowers to in the current position.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ImplTraitContext {
    Disallowed,
    /// It needs this feature, which is not enabled.
    FeatureGated(&'static str),
    /// A synthetic type parameter of the function or the impl.
    Universal,
    Opaque(OpaqueOrigin),
}

/// An opaque type in a type alias, whose bounds have not been lowered yet.
#[derive(Clone, Copy)]
pub(crate) struct DeferredOpaque<'t> {
    pub(crate) alias: DefId,
    /// The index in `LocalCrate::opaques`.
    pub(crate) index: usize,
    def: DefId,
    syntax: ast::ImplType<'t>,
}

impl Lowerer<'_> {
    pub(crate) fn lower_impl_trait(&mut self, ty: ast::ImplType<'_>) -> Result<Ty, Symbol> {
        if ty.bounds().all(|bound| bound.path().is_none()) {
            self.report(Diagnostic::without_code(
                "at least one trait must be specified",
                ty.span(),
            ));
        }
        let paths = ty.bounds().filter_map(ast::TypeBound::path);
        for arg in paths.flat_map(|path| SegmentArgs::from_last_segment(path).angle_args()) {
            if let ast::GenericArg::Type(arg) = arg
                && let Some(ast::Type::Impl(nested)) = arg.ty()
            {
                self.report_error("E0666", "nested `impl Trait` is not allowed", nested.span());
            }
        }
        // Its lifetimes are not candidates for elision in the function's return type.
        let outer_candidates = std::mem::take(&mut self.elision_candidates);
        let lowered = match self.context.impl_trait {
            ImplTraitContext::Disallowed => {
                let message =
                    "`impl Trait` is only allowed in the arguments and return types of functions";
                Err(self.report_error("E0562", message, ty.span()))
            }
            ImplTraitContext::FeatureGated(feature) => Err(self.report(unstable_syntax_error(
                feature,
                "`impl Trait` types in this position",
                ty.span(),
            ))),
            ImplTraitContext::Universal => Ok(self.lower_universal_impl_trait(ty)),
            ImplTraitContext::Opaque(origin) => self.lower_opaque_impl_trait(ty, origin),
        };
        self.elision_candidates = outer_candidates;
        lowered
    }

    /// Creates the opaque return type of an `async fn` that returns `output`.
    pub(crate) fn lower_async_fn_return_ty(
        &mut self,
        output: Ty,
        span: Span,
    ) -> Result<Ty, Symbol> {
        let lang =
            self.defs.lang_item(LangItem::Future).zip(self.defs.lang_item(LangItem::FutureOutput));
        let Some((future, def)) = lang else {
            return Err(
                self.report(Diagnostic::without_code("`async fn` needs the `Future` trait", span))
            );
        };
        let future = TraitRef::new(self.db, future, &[self.dummy_self_ty()]);
        let alias = AliasTy { kind: AliasKind::Projection, def, args: future.args };
        let mut bounds: Clauses =
            self.sized_clause(self.dummy_self_ty(), span).into_iter().collect();
        let kinds = [PredicateKind::Trait(future), PredicateKind::Projection(alias, output)];
        bounds.extend(kinds.map(|kind| self.make_clause(kind, span)));
        self.define_opaque(OpaqueOrigin::AsyncFn, bounds, self.lifetimes_in_scope(), span)
    }

    /// Whether an `impl Trait` in a return type captures every lifetime in scope.
    pub(crate) fn captures_all_lifetimes(&self, ty: ast::ImplType<'_>) -> bool {
        let is_2024 =
            ty.node().token(T![impl]).is_some_and(|it| it.edition() >= Edition::Edition2024);
        let in_trait = matches!(self.self_type, SelfType::Trait(_) | SelfType::TraitImpl(_));
        (is_2024 || in_trait) && ty.bounds().all(|bound| bound.captures().is_none())
    }

    fn lower_universal_impl_trait(&mut self, ty: ast::ImplType<'_>) -> Ty {
        let name = self.db.symbol(&self.source_text(ty.node()));
        let param = self.add_param(name, ty.span(), GenericParamKind::ImplTrait).expect_ty();
        let is_allowed = self.context.elision == Elision::FreshLateBoundInAsync
            || self.context.elision == Elision::FreshEarlyBound
            || self.has_feature("anonymous_lifetime_in_impl_trait");
        let elision = if is_allowed { Elision::FreshEarlyBound } else { Elision::FeatureGated };
        let context = LoweringContext { elision, ..self.context };
        let bounds = self.with_context(context, |this| {
            this.lower_bounds_with_implicit_sized(param, ty.bounds(), ty.span())
        });
        self.impl_trait_bounds.extend(bounds);
        param
    }

    fn lower_opaque_impl_trait(
        &mut self,
        ty: ast::ImplType<'_>,
        origin: OpaqueOrigin,
    ) -> Result<Ty, Symbol> {
        let bounds = match origin == OpaqueOrigin::Alias && self.defer_bounds(ty) {
            true => Clauses::new(),
            false => {
                self.lower_bounds_with_implicit_sized(self.dummy_self_ty(), ty.bounds(), ty.span())
            }
        };
        let mut captured = Regions::new();
        if origin == OpaqueOrigin::Alias || self.captures_all_lifetimes(ty) {
            captured = self.lifetimes_in_scope();
        }
        for param in
            ty.bounds().filter_map(ast::TypeBound::captures).flat_map(ast::Captures::params)
        {
            if param.kind == SyntaxKind::LIFETIME_IDENT {
                captured.push(self.lower_lifetime(param));
            }
        }
        let mut lists = ty.bounds().filter_map(ast::TypeBound::captures);
        if let Some(list) = lists.next() {
            self.check_captures_are_params(list);
            self.check_all_params_are_captured(list);
            self.check_lifetimes_are_captured(list, &bounds, &captured);
        }
        if let Some(second) = lists.next() {
            self.report(Diagnostic::without_code("only one `use<..>` is allowed", second.span()));
        }
        if bounds.iter().any(|bound| bound.predicate.has_flags(self.db, TypeFlags::PLACEHOLDER))
            || captured.iter().any(|region| region.has_flags(self.db, TypeFlags::PLACEHOLDER))
            || self.captures_all_lifetimes(ty) && !self.higher_ranked_lifetimes.is_empty()
        {
            let message = "`impl Trait` cannot capture a higher-ranked lifetime from around it";
            return Err(self.report_error("E0657", message, ty.span()));
        }
        self.define_opaque(origin, bounds, captured, ty.span())
    }

    /// The bounds in `type A = impl PartialEq<A>` depend on the value of the alias, so they are
    /// deferred to `lower_deferred_bounds`. Returns whether they were: those of a nested opaque
    /// type are not.
    fn defer_bounds(&self, ty: ast::ImplType<'_>) -> bool {
        let defer = || {
            let (local, alias) = self.defs.local.zip(self.owner)?;
            let is_outermost = self.context.binder == UniverseIndex::ROOT
                && ty.bounds().all(|bound| bound.captures().is_none());
            let mut syntax =
                local.krate.node(alias).descendants().filter_map(Node::cast::<ast::ImplType<'_>>);
            let syntax = syntax
                .find(|it| is_outermost && std::ptr::eq(it.node().tokens(), ty.node().tokens()))?;
            let index = local.opaques.borrow().len();
            local.next_opaque_id().map(|def| {
                local.deferred_opaques.borrow_mut().push(DeferredOpaque {
                    alias,
                    def,
                    index,
                    syntax,
                })
            })
        };
        defer().is_some()
    }

    /// Lowers the bounds of `opaque`. The generics of its alias must be in scope.
    pub(crate) fn lower_deferred_bounds(&mut self, opaque: DeferredOpaque<'_>) -> Box<[Clause]> {
        let (db, ty) = (self.db, opaque.syntax);
        let identity_alias = AliasTy {
            kind: AliasKind::Opaque,
            def: opaque.def,
            args: db.list_from(self.identity_args()),
        };
        let context = LoweringContext {
            impl_trait: ImplTraitContext::Opaque(OpaqueOrigin::Alias),
            ..self.context
        };
        let subject = db.ty(TyKind::Alias(identity_alias));
        self.with_context(context, |this| {
            this.lower_bounds_with_implicit_sized(subject, ty.bounds(), ty.span())
        })
        .into_boxed_slice()
    }

    fn check_captures_are_params(&mut self, list: ast::Captures<'_>) {
        let scope = self.scope;
        let is_item = |name| {
            [Namespace::Type, Namespace::Value]
                .into_iter()
                .any(|namespace| scope.resolve_segments(false, &[name], namespace).is_ok())
        };
        for name in list.params().filter(|it| it.kind != SyntaxKind::LIFETIME_IDENT) {
            if self.find_param(name.symbol, Some).is_none() {
                let code = match (name.symbol, self.self_type) {
                    (sym::self_type, SelfType::Absent) => "E0411",
                    (sym::self_type, _) => "E0799",
                    _ if is_item(name) => "E0799",
                    _ => "E0800",
                };
                let message =
                    format!("`{}` is not a type or const parameter", &self.db[name.symbol]);
                self.report_error(code, message, name.span);
            }
        }
    }

    /// Checks that `use<..>` lists the lifetimes that are always captured: those in `bounds`, and
    /// those of the enclosing trait.
    fn check_lifetimes_are_captured(
        &mut self,
        list: ast::Captures<'_>,
        bounds: &Clauses,
        listed: &[Region],
    ) {
        let db = self.db;
        let predicates = db.list_from(bounds.iter().map(|bound| bound.predicate));
        let mut needed =
            collect_regions(db, predicates, TypeFlags::REGION_PARAM | TypeFlags::LATE_REGION);
        if let SelfType::Trait(def) = self.self_type {
            let count = self.defs.own_params(def).map_or(0, <[_]>::len);
            needed.extend(self.identity_args().take(count).filter_map(GenericArg::as_region));
        }
        if needed.iter().any(|region| !listed.contains(region)) {
            let message = "this `impl Trait` captures a lifetime that `use<..>` does not list";
            self.report(Diagnostic::without_code(message, list.span()));
        }
    }

    /// Checks that `use<..>` lists every type and const parameter in scope.
    fn check_all_params_are_captured(&mut self, list: ast::Captures<'_>) {
        let db = self.db;
        let name_of = |arg: GenericArg| match arg.kind() {
            GenericArgKind::Ty(ty) if let TyKind::Param(param) = db[ty] => Some(param.name),
            GenericArgKind::Const(constant) if let ConstKind::Param(param) = db[constant] => {
                Some(param.name)
            }
            _ => None,
        };
        let is_listed = |name: &Symbol| list.params().any(|param| param.symbol == *name);
        let missing = self.identity_args().filter_map(name_of).find(|name| !is_listed(name));
        if let Some(name) = missing {
            let message = format!(
                "`use<..>` must list every type and const parameter, but lacks `{}`",
                &db[name]
            );
            self.report(Diagnostic::without_code(message, list.span()));
        }
    }

    fn lifetimes_in_scope(&self) -> Regions {
        let late = (0..self.late_bound_lifetimes.len()).map(|index| self.late_region(index));
        self.identity_args().filter_map(GenericArg::as_region).chain(late).collect()
    }

    /// Adds an opaque type to the crate, and returns the alias type that refers to it. `bounds`
    /// have the dummy self type. The lifetimes in them are captured in addition to `captured`.
    fn define_opaque(
        &mut self,
        origin: OpaqueOrigin,
        bounds: Clauses,
        mut captured: Regions,
        span: Span,
    ) -> Result<Ty, Symbol> {
        let db = self.db;
        let Some((local, def)) = self.defs.local.and_then(|it| Some((it, it.next_opaque_id()?)))
        else {
            return Err(self.report(Diagnostic::unsupported("too many definitions", span)));
        };
        let free = TypeFlags::REGION_PARAM | TypeFlags::LATE_REGION;
        captured.extend(bounds.iter().flat_map(|bound| collect_regions(db, bound.predicate, free)));
        let duplicated = self.captured_late_bound_regions(&captured);

        let parent_count = self.params.len() as u32;
        let own: Box<[_]> =
            duplicated.iter().map(|&region| self.duplicate_lifetime_param(region, span)).collect();
        let own_args: ArgList =
            (parent_count..).zip(&own).map(|(index, param)| param.to_arg(db, index)).collect();
        let in_trait = matches!(self.self_type, SelfType::Trait(_));
        let kind = if in_trait { AliasKind::Projection } else { AliasKind::Opaque };
        let alias =
            |args: ArgList| db.ty(TyKind::Alias(AliasTy { kind, def, args: db.list(&args) }));

        let identity = alias(self.identity_args().chain(own_args.iter().copied()).collect());
        let dummy_self = self.dummy_self_ty();
        let rebase = |arg: GenericArg, _| match arg.as_region() {
            Some(region) => {
                duplicated.iter().position(|&it| it == region).map(|index| own_args[index])
            }
            None => (arg == dummy_self.into()).then_some(identity.into()),
        };
        let bounds = bounds.iter().map(|&Clause { predicate, span }| Clause {
            predicate: db.replace(predicate, free | TypeFlags::TY_PARAM, rebase),
            span,
        });
        local.opaques.borrow_mut().push(Item {
            name: sym::empty,
            parent: self.owner,
            visibility: Visibility::Public,
            span,
            flags: ItemFlags::empty(),
            lang_item: None,
            generics: Generics { parent: self.owner, parent_count, own },
            clauses: Box::default(),
            kind: ItemKind::Opaque(Opaque { origin, bounds: bounds.collect(), hidden_ty: None }),
        });

        // A projection needs all the arguments of its trait.
        let trait_param_count = match self.self_type {
            SelfType::Trait(def) => self.defs.own_params(def).map_or(0, <[_]>::len),
            _ => 0,
        };
        let inherited =
            self.identity_args().enumerate().map(|(index, arg)| match arg.as_region() {
                Some(region) if index >= trait_param_count && !captured.contains(&region) => {
                    Region::STATIC.into()
                }
                _ => arg,
            });
        Ok(alias(inherited.chain(duplicated.iter().map(|&region| region.into())).collect()))
    }

    /// The late-bound lifetimes in `captured`, which are not among the owner's generic arguments.
    fn captured_late_bound_regions(&self, captured: &[Region]) -> Regions {
        (0..self.late_bound_lifetimes.len())
            .map(|index| self.late_region(index))
            .filter(|it| captured.contains(it))
            .collect()
    }

    fn duplicate_lifetime_param(&self, region: Region, span: Span) -> GenericParam {
        let name = match self.db[region] {
            RegionKind::Late(param) => param.name,
            _ => sym::elided_lifetime,
        };
        GenericParam { name, span, kind: GenericParamKind::Lifetime, may_dangle: false }
    }
}
