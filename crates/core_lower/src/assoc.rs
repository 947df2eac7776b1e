//! Resolves type-relative paths (`T::Name`) by searching bounds and supertraits for the trait that
//! declares the associated type.

use core_ir::{
    AliasKind, AliasTy, AssocKind, DefId, GenericArg, GenericParamKind, Predicate, PredicateKind,
    Region, Span, Symbol, TraitRef, Ty, TyKind, TypeFlags, TypeFoldable, sym,
};
use smallvec::SmallVec;

use crate::args::{OmittedArgs, SegmentArgs};
use crate::bounds::unknown_clause_reason;
use crate::generics::{GenericsSource, try_resolve_trait, ty_as_path};
use crate::lowerer::{Lowerer, LoweringContext, SelfType};
use crate::region::Elision;
use core_ir::Diagnostic;
use core_syntax::{Node, Token, ast};

/// The maximum number of supertraits that one search visits. Only a supertrait cycle, which is
/// reported elsewhere, approaches it.
pub(crate) const MAX_SUPERTRAITS: usize = 4096;

type Predicates = SmallVec<Predicate, 2>;

/// The self type of a type-relative path: the `T` of `T::Name`.
#[derive(Clone, Copy)]
pub(crate) struct QSelf {
    pub(crate) ty: Ty,
    /// Whether the type is spelled `Self`. In a trait impl, `Self::Name` resolves in that trait.
    pub(crate) is_self: bool,
}

impl Lowerer<'_> {
    /// Lowers `qself::segment`, where `segment` names an associated type.
    pub(crate) fn lower_type_relative_path(
        &mut self,
        qself: QSelf,
        segment: ast::PathSegment<'_>,
        omitted: OmittedArgs,
        span: Span,
    ) -> Result<Ty, Symbol> {
        let name = segment.name().ok_or_else(|| self.syntax_error_reason())?;
        let key = (if qself.is_self { self.dummy_self_ty() } else { qself.ty }, name.symbol);
        let owner = match self.type_relative_cache.iter().find(|entry| entry.0 == key) {
            Some(&(_, Some(owner))) => owner,
            Some((_, None)) => {
                let message =
                    format!("cycle detected when looking for `{}`", &self.db[name.symbol]);
                return Err(self.report_error("E0391", message, span));
            }
            None => {
                let index = self.type_relative_cache.len();
                self.type_relative_cache.push((key, None));
                let found =
                    self.with_item_context(|this| this.probe_assoc_type_trait(qself, name, span));
                let found = found.and_then(|owner| self.erase_higher_ranked_regions(owner, span));
                self.type_relative_cache[index].1 = found.ok();
                if found.is_err() {
                    self.type_relative_cache.remove(index);
                }
                found?
            }
        };
        let def = self.defs.find_assoc_item(owner.def, name.symbol, AssocKind::Type);
        let def = def.expect("the search ends at a trait that declares the name");
        // rustc resolves lifetimes before it knows the trait of `T::Name`, so no object lifetime
        // defaults apply in source code. They do apply in a query.
        let has_object_defaults = self.defs.source.is_none()
            || !self.db.release().has_object_lifetime_defaults_in_projections();
        let segment_args =
            SegmentArgs { omitted, has_object_defaults, ..SegmentArgs::from_segment(segment) };
        Ok(self.db.ty(TyKind::Alias(self.lower_projection(owner, def, segment_args)?)))
    }

    /// Lowers the projection of the associated type `def` of `owner`, with `segment_args` as its
    /// own arguments.
    pub(crate) fn lower_projection(
        &mut self,
        owner: TraitRef,
        def: DefId,
        segment_args: SegmentArgs<'_>,
    ) -> Result<AliasTy, Symbol> {
        self.prohibit_constraints(segment_args);
        let own =
            self.defs.own_params(def).map_err(|_| self.report_cycle(def, segment_args.span))?;
        // Lifetime arguments can be omitted only in a query, or in an expression with no argument
        // list.
        let is_inferred =
            segment_args.omitted == OmittedArgs::Inferred && segment_args.args.is_none();
        let lacks_lifetimes = self.defs.source.is_some()
            && !is_inferred
            && own.iter().any(|param| param.kind == GenericParamKind::Lifetime)
            && !segment_args.angle_args().any(|arg| matches!(arg, ast::GenericArg::Lifetime(_)));
        if lacks_lifetimes
            || segment_args.args.is_none() && !own.is_empty() && !self.context.allows_infer
        {
            let message =
                format!("missing generics for the associated type `{}`", self.defs.name(def));
            return Err(self.report_error("E0107", message, segment_args.span));
        }
        let args = self.lower_generic_args(def, segment_args, &self.db[owner.args], 0)?;
        Ok(AliasTy { kind: AliasKind::Projection, def, args: self.db.list(&args) })
    }

    /// Finds the unique trait among `bounds` and their supertraits that declares the associated
    /// type `name`. The supertraits' binders are merged into the innermost binder.
    pub(crate) fn find_declaring_trait(
        &mut self,
        bounds: &[PredicateKind],
        name: Symbol,
        subject: &str,
        (ambiguity_code, span): (&'static str, Span),
    ) -> Result<(TraitRef, DefId), Symbol> {
        let db = self.db;
        let mut pending = SmallVec::<PredicateKind, 4>::from(bounds);
        let mut seen = SmallVec::<TraitRef, 8>::new();
        let (mut found, mut lowering_failure) = (None, None);
        while let Some(bound) = pending.pop().filter(|_| seen.len() < MAX_SUPERTRAITS) {
            let PredicateKind::Trait(bound) = bound else {
                lowering_failure = lowering_failure.or(unknown_clause_reason(db, bound));
                continue;
            };
            let closed = self.bind_placeholders(bound);
            if seen.contains(&closed) {
                continue;
            }
            seen.push(closed);
            if let Some(def) = self.defs.find_assoc_item(bound.def, name, AssocKind::Type)
                && found.replace((bound, def)).is_some()
            {
                let message =
                    format!("ambiguous associated type `{}` in bounds of `{subject}`", &db[name]);
                return Err(self.report_error(ambiguity_code, message, span));
            }
            let supertraits = self.defs.supertraits_declaring(bound.def, name);
            for predicate in supertraits.map_err(|_| self.report_cycle(bound.def, span))? {
                pending.push(
                    db.instantiate(self.instantiate_with_placeholders(predicate), &db[bound.args]),
                );
            }
        }
        found.ok_or_else(|| {
            let message = || format!("associated type `{}` not found for `{subject}`", &db[name]);
            lowering_failure.unwrap_or_else(|| self.report_error("E0220", message(), span))
        })
    }

    /// Lowers the bounds on a trait's `Self` whose trait, or a supertrait of it, declares `name`.
    pub(crate) fn lower_self_bounds_declaring(
        &mut self,
        source: GenericsSource<'_>,
        name: Symbol,
    ) -> Predicates {
        let mut bounds = Predicates::new();
        if let Some(ty) = self.find_param(sym::self_type, GenericArg::as_ty) {
            self.lower_bounds_declaring(source, (sym::self_type, ty), name, &mut bounds);
        }
        bounds
    }

    /// Runs `f` outside the binders and the elision scope of the type being lowered, in order to
    /// lower bounds that are declared elsewhere.
    fn with_item_context<T>(&mut self, f: impl FnOnce(&mut Self) -> T) -> T {
        let higher_ranked = std::mem::take(&mut self.higher_ranked_lifetimes);
        let mentioned = std::mem::take(&mut self.elision_candidates);
        let context = LoweringContext { elision: Elision::Disallowed, ..LoweringContext::ITEM };
        let was_relowering = std::mem::replace(&mut self.is_relowering_bounds, true);
        let result = self.with_context(context, |this| this.with_binder(None, f));
        self.is_relowering_bounds = was_relowering;
        (self.higher_ranked_lifetimes, self.elision_candidates) = (higher_ranked, mentioned);
        result
    }

    fn probe_assoc_type_trait(
        &mut self,
        qself: QSelf,
        name: Token,
        span: Span,
    ) -> Result<TraitRef, Symbol> {
        let db = self.db;
        let mut bounds = Predicates::new();
        let subject = match (self.self_type, db[qself.ty]) {
            (SelfType::TraitImpl(trait_ref), _) if qself.is_self => {
                bounds.push(trait_ref.predicate(db));
                sym::self_type
            }
            (SelfType::UnresolvedTraitImpl(_, reason), _) if qself.is_self => return Err(reason),
            (SelfType::Type(_), _) if qself.is_self && self.is_in_trait_impl() => {
                return Err(self.report_error(
                    "E0391",
                    "the trait of this impl depends on itself",
                    span,
                ));
            }
            (_, TyKind::Unknown(reason) | TyKind::Error(reason)) => return Err(reason),
            (_, TyKind::Param(param)) => {
                if let (SelfType::Trait(def), 0) = (self.self_type, param.index) {
                    let count =
                        self.defs.own_params(def).map_err(|_| self.report_cycle(def, span))?.len();
                    let args = db.list_from(self.identity_args().take(count));
                    bounds.push(TraitRef { def, args }.predicate(db));
                }
                for source in self.sources.clone() {
                    self.lower_bounds_declaring(
                        source,
                        (param.name, qself.ty),
                        name.symbol,
                        &mut bounds,
                    );
                }
                param.name
            }
            _ => return Err(self.report(ambiguous_assoc_type_error(&db[name.symbol], span))),
        };
        let bounds: SmallVec<_, 2> =
            bounds.into_iter().map(|bound| self.instantiate_with_placeholders(bound)).collect();
        let (owner, _) =
            self.find_declaring_trait(&bounds, name.symbol, &db[subject], ("E0221", name.span))?;
        Ok(owner)
    }

    fn is_in_trait_impl(&self) -> bool {
        matches!(self.sources.last(), Some(GenericsSource::Item(node)) if node.cast().and_then(ast::Impl::trait_).is_some())
    }

    /// Erases the bound lifetimes of a higher-ranked `owner`. Only a body can infer them, so
    /// elsewhere this reports E0212.
    fn erase_higher_ranked_regions(
        &mut self,
        owner: TraitRef,
        span: Span,
    ) -> Result<TraitRef, Symbol> {
        let is_in_body = self.context.allows_infer && self.defs.source.is_some();
        if owner.has_flags(self.db, TypeFlags::PLACEHOLDER) && !is_in_body {
            let message = "cannot use the associated type of a trait with uninferred lifetimes";
            return Err(self.report_error("E0212", message, span));
        }
        let erase = |arg: GenericArg, _| arg.as_region().map(|_| Region::ERASED.into());
        Ok(self.db.replace(owner, TypeFlags::PLACEHOLDER, erase))
    }

    /// Adds to `out` the bounds of `source` on `param` whose trait, or a supertrait of it, declares
    /// `name`. Other bounds are not lowered: they may mention `param::name`, which would be a
    /// cycle.
    fn lower_bounds_declaring(
        &mut self,
        source: GenericsSource<'_>,
        (param, ty): (Symbol, Ty),
        name: Symbol,
        out: &mut Predicates,
    ) {
        let (db, defs) = (self.db, self.defs);
        if let GenericsSource::Loaded(def) = source {
            let clauses = db[def].clauses.iter().map(|clause| clause.predicate);
            out.extend(clauses.filter(|it| it.self_ty(db).is_none_or(|subject| subject == ty)));
            return;
        }
        let declares = |def| defs.find_assoc_item(def, name, AssocKind::Type).is_some();
        for predicate_syntax in source
            .predicates()
            .into_iter()
            .filter(|predicate_syntax| predicate_syntax.has_subject(param))
        {
            for bound in predicate_syntax.bounds() {
                let Some(path) = bound.path() else { continue };
                if try_resolve_trait(self.scope, path)
                    .is_some_and(|it| !defs.any_supertrait_or_self(it, declares))
                {
                    continue;
                }
                let lower = |this: &mut Self| {
                    let def = this.resolve_trait(path);
                    match def.and_then(|def| {
                        this.lower_trait_ref(ty, def, SegmentArgs::from_last_segment(path))
                    }) {
                        Ok(it) => this.make_clause(PredicateKind::Trait(it.trait_ref), path.span()),
                        Err(reason) => this.unknown_clause(reason, path.span()),
                    }
                };
                let clause = self.with_binder(predicate_syntax.binder, |it| {
                    it.with_extended_binder(bound.binder(), lower)
                });
                out.push(clause.predicate);
                // With several sources, a path in a constraint could resolve through bounds that
                // are not in scope there.
                if param != sym::self_type && matches!(self.sources[..], [GenericsSource::Item(_)])
                {
                    self.resolve_type_relative_paths_in_constraints(path);
                }
            }
        }
    }

    /// rustc lowers a bound's `Name = Type` constraints before it searches the bound, which makes
    /// `I: IntoIterator<IntoIter = IntoIter<I::Item>>` a cycle. This reports the same cycle.
    fn resolve_type_relative_paths_in_constraints(&mut self, bound: ast::Path<'_>) {
        let Some(last) = bound.segments().last() else { return };
        let values = SegmentArgs::from_segment(last).constraints().filter_map(ast::AssocArg::ty);
        let parts = values.chain(last.return_type()).flat_map(|ty| ty.node().descendants());
        for ty in parts.filter_map(Node::cast::<ast::Type<'_>>) {
            if let (ast::Type::Path(_), [first, ..]) = (ty, ty.node().tokens())
                && ty_as_path(ty)
                    .is_some_and(|it| it.segments().map(|it| it.args().is_none()).eq([true; 2]))
                && first.symbol != sym::self_type
                && self.find_param(first.symbol, GenericArg::as_ty).is_some()
            {
                self.lower_ty(ty);
            }
        }
    }
}

/// The E0223 error for `Type::Name` where `Type` is not a parameter.
pub(crate) fn ambiguous_assoc_type_error(name: &str, span: Span) -> Diagnostic {
    let message = format!("ambiguous associated type: write it as `<Type as Trait>::{name}`");
    Diagnostic::new("E0223", message, span)
}
