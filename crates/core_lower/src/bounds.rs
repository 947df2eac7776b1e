//! Lowers bounds such as `T: Trait<Name = U> + 'a` to predicates.

use core_ir::{
    AliasKind, AliasTy, AssocKind, Clause, Db, DebruijnIndex, DefId, GenericArg, GenericParamKind,
    ItemFlags, LangItem, PredicateKind, Region, RegionKind, Span, Symbol, TraitRef, Ty, TyKind,
    TypeFlags, TypeFoldable, ensure_sufficient_stack,
};
use smallvec::SmallVec;

use crate::args::SegmentArgs;
use crate::generics::{PredicateSubject, WherePredicate};
use crate::lowerer::{Lowerer, LoweringContext};
use crate::opaque::ImplTraitContext;
use crate::region::Elision;
use core_ir::Diagnostic;
use core_syntax::{Node, SyntaxKind, Token, ast};

/// A short list of clauses.
pub type Clauses = SmallVec<Clause, 4>;

/// Whether a list of bounds replaces the implicit `Sized` bound.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sizedness {
    Implicit,
    /// The list has `Sized`, `?Sized` or a supertrait of `Sized`.
    Explicit,
}

impl Sizedness {
    pub(crate) fn is_explicit(self) -> bool {
        self == Self::Explicit
    }
}

/// A lowered trait reference, with the state that `Fn(..) -> ..` needs for its return type.
pub(crate) struct LoweredTraitRef {
    pub(crate) trait_ref: TraitRef,
    /// The meaning of elided lifetimes in the return type, if the arguments are in parentheses.
    output_elision: Option<Elision>,
}

impl Lowerer<'_> {
    /// Lowers one `SUBJECT: BOUNDS`.
    pub(crate) fn lower_where_predicate(
        &mut self,
        predicate_syntax: WherePredicate<'_>,
        out: &mut Clauses,
    ) -> Sizedness {
        self.with_binder(predicate_syntax.binder, |this| {
            let subject = match predicate_syntax.subject {
                PredicateSubject::Lifetime(lifetime) => {
                    this.lower_lifetime_bounds(lifetime, predicate_syntax, out);
                    return Sizedness::Implicit;
                }
                PredicateSubject::Param(name) => {
                    let ty = this.find_param(name, GenericArg::as_ty);
                    ty.unwrap_or_else(|| this.unknown(this.syntax_error_reason()))
                }
                PredicateSubject::Type(ty) => this.lower_ty_opt(ty),
            };
            if let (PredicateSubject::Type(Some(ty)), None) =
                (predicate_syntax.subject, predicate_syntax.bounds().next())
            {
                out.push(this.make_clause(PredicateKind::WellFormed(subject), ty.span()));
            }
            if predicate_syntax.binder.is_some()
                && let Some(inner) = predicate_syntax.bounds().find(|it| it.binder().is_some())
            {
                this.report_error("E0316", "nested quantification of lifetimes", inner.span());
            }
            let first = out.len();
            let sizedness = this.lower_bounds(subject, predicate_syntax.bounds(), out);
            if this.defs.source.is_some() {
                this.record_unused_binder(predicate_syntax, first, out);
            }
            sizedness
        })
    }

    /// A global clause must hold, unless it is under a `for<'a>`, even an unused one. Macros rely
    /// on that, so the binder is recorded as a `for<'a> 'a: 'a` clause with the same span.
    fn record_unused_binder(
        &self,
        predicate_syntax: WherePredicate<'_>,
        first: usize,
        out: &mut Clauses,
    ) {
        let db = self.db;
        let is_binder = |node: Node<'_>| node.kind() == SyntaxKind::FOR_BINDER;
        for index in first..out.len() {
            let Clause { predicate, span } = out[index];
            if !predicate.has_flags(db, TypeFlags::PARAM | TypeFlags::BOUND_REGION)
                && predicate_syntax.node.descendants().any(is_binder)
            {
                let any = db.region(RegionKind::Bound(DebruijnIndex::INNERMOST, 0));
                let predicate = db.predicate(PredicateKind::RegionOutlives(any, any));
                out.push(Clause { predicate, span });
            }
        }
    }

    /// Lowers the bounds of an associated type, an opaque type or an `impl Trait` argument, with
    /// the implicit `Sized`.
    pub(crate) fn lower_bounds_with_implicit_sized<'t>(
        &mut self,
        subject: Ty,
        bounds: impl Iterator<Item = ast::TypeBound<'t>>,
        span: Span,
    ) -> Clauses {
        let mut clauses = Clauses::new();
        if !self
            .with_binder(None, |this| this.lower_bounds(subject, bounds, &mut clauses))
            .is_explicit()
        {
            clauses.splice(..0, self.sized_clause(subject, span));
        }
        clauses
    }

    /// Reports unstable syntax that is not implemented. In a crate, validation reports its gate.
    fn report_gated_syntax(&mut self, message: &str, span: Span) -> Symbol {
        match self.defs.source {
            Some(_) => self.report(Diagnostic::unchecked(message, span)),
            None => self.report_error("E0658", message, span),
        }
    }

    /// Lowers `bounds` on `subject`. Each predicate binds the lifetimes of the innermost binder.
    pub(crate) fn lower_bounds<'t>(
        &mut self,
        subject: Ty,
        bounds: impl Iterator<Item = ast::TypeBound<'t>>,
        out: &mut Clauses,
    ) -> Sizedness {
        let (mut sizedness, mut is_relaxed) = (Sizedness::Implicit, false);
        for bound in bounds {
            if bound.is_maybe() && std::mem::replace(&mut is_relaxed, true) {
                self.report_error("E0203", "only one bound can be relaxed with `?`", bound.span());
            }
            if let Some(lifetime) = bound.lifetime() {
                let region = self.lower_lifetime(lifetime);
                out.push(
                    self.make_clause(PredicateKind::TypeOutlives(subject, region), lifetime.span),
                );
            } else if let Some(list) = bound.captures() {
                if subject != self.dummy_self_ty() {
                    let message = "`use<..>` is only allowed in a returned `impl Trait`";
                    self.report(Diagnostic::without_code(message, list.span()));
                }
            } else if self.lower_poly_trait_bound(subject, bound, out).is_explicit() {
                sizedness = Sizedness::Explicit;
            }
        }
        sizedness
    }

    /// Lowers `subject: path`, with the associated item constraints in `path`.
    pub(crate) fn lower_trait_bound(
        &mut self,
        subject: Ty,
        def: DefId,
        path: ast::Path<'_>,
        out: &mut Clauses,
    ) {
        let segment_args = SegmentArgs::from_last_segment(path);
        let lowered = match self.lower_trait_ref(subject, def, segment_args) {
            Ok(lowered) => lowered,
            Err(reason) => return out.push(self.unknown_clause(reason, path.span())),
        };
        out.push(self.make_clause(PredicateKind::Trait(lowered.trait_ref), path.span()));
        if let Some(elision) = lowered.output_elision {
            let output = path.segments().last().and_then(ast::PathSegment::return_type);
            let clause =
                self.lower_output_constraint(lowered.trait_ref, output, elision, path.span());
            out.push(clause.unwrap_or_else(|reason| self.unknown_clause(reason, path.span())));
        }
        for constraint in segment_args.constraints() {
            // With a lifetime among the trait's arguments, rustc picks no default.
            let has_lifetime =
                self.db[lowered.trait_ref.args].iter().any(|it| it.as_region().is_some());
            let object_lifetime = (!has_lifetime).then_some(Region::STATIC);
            let context = LoweringContext { object_lifetime, ..self.context };
            let lower = |this: &mut Self| {
                this.lower_assoc_item_constraint(lowered.trait_ref, constraint, out)
            };
            if let Err(reason) = ensure_sufficient_stack(|| self.with_context(context, lower)) {
                out.push(self.unknown_clause(reason, constraint.span()));
            }
        }
    }

    /// Lowers the trait reference `subject: def<segment_args>`, without its constraints.
    pub(crate) fn lower_trait_ref(
        &mut self,
        subject: Ty,
        def: DefId,
        segment_args: SegmentArgs<'_>,
    ) -> Result<LoweredTraitRef, Symbol> {
        let has_sugar = self.defs.has_flag(def, ItemFlags::PAREN_SUGAR);
        let Some(ast::PathArgs::Paren(list)) = segment_args.args else {
            if has_sugar
                && !self.context.allows_infer
                && self.defs.source.is_some()
                && !self.has_feature("unboxed_closures")
            {
                let message = "the arguments of the `Fn` family of traits go in parentheses";
                self.report_error("E0658", message, segment_args.span);
            }
            let args = self.lower_generic_args(def, segment_args, &[subject.into()], 1)?;
            let trait_ref = TraitRef { def, args: self.db.list(&args) };
            return Ok(LoweredTraitRef { trait_ref, output_elision: None });
        };
        let takes_one_type = |this: &Self| {
            let own = this.defs.own_params(def).unwrap_or_default();
            matches!(own, [_, only] if matches!(only.kind, GenericParamKind::Type { .. }))
        };
        if !(has_sugar || self.has_feature("unboxed_closures") && takes_one_type(self)) {
            let message = "parenthetical notation is only for the `Fn` family of traits";
            return Err(self.report_error("E0658", message, segment_args.span));
        }
        let (inputs, elision) = self.lower_higher_ranked_inputs(list.types().map(Some));
        let trait_ref = TraitRef::new(self.db, def, &[subject, self.db.tuple(&inputs)]);
        Ok(LoweredTraitRef { trait_ref, output_elision: Some(elision) })
    }

    /// Creates a clause that binds the lifetimes of the innermost binder.
    pub(crate) fn make_clause(&self, kind: PredicateKind, span: Span) -> Clause {
        Clause { predicate: self.db.predicate(self.bind_placeholders(kind)), span }
    }

    /// A placeholder for a bound that failed to lower. It can be neither proved nor disproved.
    pub(crate) fn unknown_clause(&self, reason: Symbol, span: Span) -> Clause {
        self.make_clause(PredicateKind::WellFormed(self.unknown(reason)), span)
    }

    pub(crate) fn sized_clause(&self, ty: Ty, span: Span) -> Option<Clause> {
        let sized = TraitRef::new(self.db, self.defs.lang_item(LangItem::Sized)?, &[ty]);
        Some(Clause { predicate: sized.predicate(self.db), span })
    }

    fn lower_lifetime_bounds(
        &mut self,
        lifetime: Token,
        predicate_syntax: WherePredicate<'_>,
        out: &mut Clauses,
    ) {
        for bound in predicate_syntax.bounds() {
            let Some(shorter) = bound.lifetime() else {
                self.report(Diagnostic::without_code("expected a lifetime", bound.span()));
                continue;
            };
            let kind = PredicateKind::RegionOutlives(
                self.lower_lifetime(lifetime),
                self.lower_lifetime(shorter),
            );
            out.push(self.make_clause(kind, shorter.span));
        }
    }

    fn lower_poly_trait_bound(
        &mut self,
        subject: Ty,
        bound: ast::TypeBound<'_>,
        out: &mut Clauses,
    ) -> Sizedness {
        let found = bound.path().ok_or_else(|| self.syntax_error_reason());
        let (path, def) = match found.and_then(|path| Ok((path, self.resolve_trait(path)?))) {
            Ok(found) => found,
            Err(reason) => {
                out.push(self.unknown_clause(reason, bound.span()));
                return if bound.is_maybe() { Sizedness::Explicit } else { Sizedness::Implicit };
            }
        };
        let lang = self.defs.as_lang_item(def);
        match lang {
            Some(LangItem::Sized) if bound.is_maybe() => {
                let args = SegmentArgs::from_last_segment(path);
                self.prohibit_constraints(args);
                if args.args.is_some() {
                    _ = self.lower_trait_ref(subject, def, args);
                }
                if self.context.allows_infer {
                    self.report(Diagnostic::without_code(
                        "`?Sized` is not a requirement, so it cannot be a goal",
                        bound.span(),
                    ));
                }
            }
            // `?Move` removes an implicit bound that is not modelled, as all stable types meet it.
            _ if bound.is_maybe()
                && self.defs.has_flag(def, ItemFlags::AUTO_TRAIT)
                && self.has_feature("move_trait") => {}
            _ if bound.is_maybe() => {
                let message = "bound modifier `?` can only be applied to `Sized`";
                self.report(Diagnostic::without_code(message, bound.span()));
            }
            Some(LangItem::MetaSized | LangItem::PointeeSized | LangItem::Destruct) => {}
            _ if bound.is_async() => {
                let reason =
                    self.report_gated_syntax("`async` trait bounds are unstable", bound.span());
                out.push(self.unknown_clause(reason, bound.span()));
            }
            _ => self.with_extended_binder(bound.binder(), |it| {
                it.lower_trait_bound(subject, def, path, out)
            }),
        }
        match lang {
            Some(LangItem::Sized | LangItem::MetaSized | LangItem::PointeeSized) => {
                Sizedness::Explicit
            }
            _ => Sizedness::Implicit,
        }
    }

    /// Lowers the `-> Output` of `Fn(..) -> Output`.
    fn lower_output_constraint(
        &mut self,
        trait_ref: TraitRef,
        output: Option<ast::Type<'_>>,
        elision: Elision,
        span: Span,
    ) -> Result<Clause, Symbol> {
        let (owner, def) =
            self.resolve_constrained_assoc_type(trait_ref, self.db.symbol("Output"), span)?;
        let impl_trait = match self.context.impl_trait {
            opaque @ ImplTraitContext::Opaque(_)
                if self.has_feature("impl_trait_in_fn_trait_return") =>
            {
                opaque
            }
            _ => ImplTraitContext::Disallowed,
        };
        let object_lifetime = Some(Region::STATIC);
        let context = LoweringContext { elision, impl_trait, object_lifetime, ..self.context };
        let value = self.lower_higher_ranked_output(output, context);
        let alias = AliasTy { kind: AliasKind::Projection, def, args: owner.args };
        self.make_projection_clause(alias, value, output.map_or(span, ast::Type::span))
    }

    /// Lowers an associated item constraint: `Name = Type` or `Name: Bounds`.
    fn lower_assoc_item_constraint(
        &mut self,
        trait_ref: TraitRef,
        constraint: ast::AssocArg<'_>,
        out: &mut Clauses,
    ) -> Result<(), Symbol> {
        let name = constraint.name().ok_or_else(|| self.syntax_error_reason())?;
        let args = constraint.args();
        if constraint.constant().is_some() || matches!(args, Some(ast::PathArgs::ReturnType(_))) {
            let message = "bounds on associated constants and on return types are unstable";
            return Err(self.report_gated_syntax(message, constraint.span()));
        }
        let (owner, def) =
            self.resolve_constrained_assoc_type(trait_ref, name.symbol, name.span)?;
        let alias = self.lower_projection(
            owner,
            def,
            SegmentArgs { args, ..SegmentArgs::empty(name.span) },
        )?;
        if let Some(value) = constraint.ty() {
            // With a lifetime among the associated type's arguments, rustc picks no default.
            let has_no_default = self.db.release().has_object_lifetime_defaults_in_projections()
                && self.db[alias.args]
                    .iter()
                    .skip(self.db[owner.args].len())
                    .any(|it| it.as_region().is_some());
            let object_lifetime = self.context.object_lifetime.filter(|_| !has_no_default);
            let value = self
                .with_context(LoweringContext { object_lifetime, ..self.context }, |it| {
                    it.lower_ty(value)
                });
            out.push(self.make_projection_clause(alias, value, constraint.span())?);
        } else if let Some(relaxed) = constraint.bounds().find(|bound| bound.is_maybe()) {
            let message = "an associated type can only be `?Sized` where it is declared";
            self.report(Diagnostic::without_code(message, relaxed.span()));
        } else {
            self.lower_bounds(self.db.ty(TyKind::Alias(alias)), constraint.bounds(), out);
        }
        Ok(())
    }

    /// Finds the associated type `name`, and the trait or supertrait that declares it.
    fn resolve_constrained_assoc_type(
        &mut self,
        trait_ref: TraitRef,
        name: Symbol,
        span: Span,
    ) -> Result<(TraitRef, DefId), Symbol> {
        match self.defs.find_assoc_item(trait_ref.def, name, AssocKind::Type) {
            Some(def) => Ok((trait_ref, def)),
            None => {
                let subject = self.defs.name(trait_ref.def);
                self.find_declaring_trait(
                    &[PredicateKind::Trait(trait_ref)],
                    name,
                    subject,
                    ("E0222", span),
                )
            }
        }
    }

    fn make_projection_clause(
        &mut self,
        alias: AliasTy,
        value: Ty,
        span: Span,
    ) -> Result<Clause, Symbol> {
        if self.has_unconstrained_region(alias.args, value) {
            let name = self.defs.name(alias.def);
            let message = format!(
                "the binding for `{name}` has a lifetime that does not appear in the trait's inputs"
            );
            return Err(self.report_error("E0582", message, span));
        }
        Ok(self.make_clause(PredicateKind::Projection(alias, value), span))
    }
}

/// The reason that a bound failed to lower, if `predicate` is the placeholder for one.
pub(crate) fn unknown_clause_reason(db: &Db, predicate: PredicateKind) -> Option<Symbol> {
    let PredicateKind::WellFormed(ty) = predicate else { return None };
    if let TyKind::Unknown(reason) | TyKind::Error(reason) = db[ty] { Some(reason) } else { None }
}
