//! Lowers trait object types.

use core_ir::{
    AliasKind, AliasTy, AssocKind, DefId, GenericParamKind, ItemFlags, ObjectLifetimeDefault,
    Predicate, PredicateKind, Region, RegionKind, Span, Symbol, TraitRef, Ty, sym,
};
use smallvec::SmallVec;

use crate::args::SegmentArgs;
use crate::assoc::MAX_SUPERTRAITS;
use crate::bounds::{Clauses, unknown_clause_reason};
use crate::generics::try_resolve_trait;
use crate::lowerer::Lowerer;
use crate::region::{Elision, Regions};
use core_ir::Diagnostic;
use core_resolve::DefKind;
use core_syntax::{Edition, Node, ast};

/// The bounds of a trait object under construction. They have the dummy self type, and their
/// binders are merged into the innermost one.
#[derive(Default)]
struct ObjectBounds {
    traits: SmallVec<TraitRef, 4>,
    projections: SmallVec<(AliasTy, Ty), 2>,
    outlives: Regions,
}

impl Lowerer<'_> {
    /// Lowers `dyn Bounds`, or `Trait + Bounds` without the keyword.
    pub(crate) fn lower_trait_object(&mut self, ty: ast::DynType<'_>) -> Result<Ty, Symbol> {
        if !ty.has_keyword() {
            self.check_bare_trait_object(ty.node())?;
        }
        let mut clauses = Clauses::new();
        let traits = ty.bounds().filter(|bound| bound.lifetime().is_none());
        if let Some(bound) = traits.clone().find(|it| it.is_maybe() || it.captures().is_some()) {
            let message = "this bound is not permitted in a trait object";
            return Err(self.report(Diagnostic::without_code(message, bound.span())));
        }
        self.with_binder(None, |this| {
            this.lower_bounds(this.dummy_self_ty(), traits, &mut clauses)
        });
        let mut lifetimes = ty.bounds().filter_map(ast::TypeBound::lifetime);
        let region = lifetimes.next().map(|lifetime| self.lower_lifetime(lifetime));
        if let Some(second) = lifetimes.next() {
            self.report_error(
                "E0226",
                "only a single explicit lifetime bound is permitted",
                second.span,
            );
        }
        self.with_binder(None, |this| this.build_trait_object(&clauses, region, ty.span()))
    }

    /// Lowers a bare trait object: a trait path in type position.
    pub(crate) fn lower_bare_trait_object(
        &mut self,
        binder: Option<ast::GenericParamList<'_>>,
        def: DefId,
        path: ast::Path<'_>,
    ) -> Result<Ty, Symbol> {
        self.check_bare_trait_object(path.node())?;
        let mut clauses = Clauses::new();
        self.with_binder(binder, |this| {
            this.lower_trait_bound(this.dummy_self_ty(), def, path, &mut clauses)
        });
        self.with_binder(None, |this| this.build_trait_object(&clauses, None, path.span()))
    }

    /// The default lifetime bound of a trait object in the self type of `<Type as Trait<..>>`. It
    /// comes from the lifetime bounds of `Self` in that trait. `None` if they are ambiguous.
    pub(crate) fn self_object_lifetime(&self, anchor: ast::TypeAnchor<'_>) -> Option<Region> {
        let Some(path) = anchor.trait_() else { return self.context.object_lifetime };
        if !self.db.release().has_object_lifetime_defaults_in_projections() {
            return self.context.object_lifetime;
        }
        let mut lifetimes =
            SegmentArgs::from_last_segment(path).angle_args().filter_map(|arg| match arg {
                ast::GenericArg::Lifetime(arg) => arg.lifetime(),
                _ => None,
            });
        // Without lifetime arguments, the only possible bound is `'static`.
        let self_param = lifetimes
            .clone()
            .next()
            .and_then(|_| self.defs.own_params(try_resolve_trait(self.scope, path)?).ok()?.first());
        match self_param.map(|param| param.kind) {
            Some(GenericParamKind::Type { object_lifetime, .. }) => match object_lifetime {
                ObjectLifetimeDefault::Bound(bound)
                    if let RegionKind::Param(param) = self.db[bound] =>
                {
                    // `Self` has index 0, and the lifetime parameters follow it.
                    match lifetimes.nth(param.index as usize - 1)?.symbol {
                        sym::static_lifetime => Some(Region::STATIC),
                        name => Some(self.resolve_lifetime(name).unwrap_or(Region::ERASED)),
                    }
                }
                ObjectLifetimeDefault::Ambiguous => None,
                _ => Some(Region::STATIC),
            },
            _ => Some(Region::STATIC),
        }
    }

    /// Reports E0782 for a trait in type position.
    pub(crate) fn report_bare_trait(&mut self, path: ast::Path<'_>) -> Symbol {
        self.report_error("E0782", "expected a type, found a trait", path.span())
    }

    fn check_bare_trait_object(&mut self, node: Node<'_>) -> Result<(), Symbol> {
        let mut words = node.tokens().iter().filter(|token| token.is_ident());
        if words.next().is_some_and(|first| first.edition() >= Edition::Edition2021) {
            let message = "expected a type, found a trait: a trait object starts with `dyn`";
            return Err(self.report_error("E0782", message, node.span()));
        }
        Ok(())
    }

    fn build_trait_object(
        &mut self,
        clauses: &Clauses,
        region: Option<Region>,
        span: Span,
    ) -> Result<Ty, Symbol> {
        let (db, defs) = (self.db, self.defs);
        let explicit = self.collect_explicit_bounds(clauses, span)?;
        let is_auto = |def| defs.has_flag(def, ItemFlags::AUTO_TRAIT);
        let mut principals = explicit.traits.iter().filter(|bound| !is_auto(bound.def));
        if explicit.traits.is_empty() {
            return Err(self.report_error(
                "E0224",
                "at least one trait is required for an object type",
                span,
            ));
        }
        if let Some(second) = principals.nth(1) {
            let name = defs.name(second.def);
            let message =
                format!("only auto traits can be added to a trait object, and `{name}` is not one");
            return Err(self.report_error("E0225", message, span));
        }
        let dummy_self = self.dummy_self_ty();
        for bound in &explicit.traits {
            if db[bound.args][1..].iter().any(|&arg| self.contains_param(arg, dummy_self)) {
                let name = defs.name(bound.def);
                let has_types =
                    defs.assoc_items(bound.def).iter().any(|it| it.kind == AssocKind::Type);
                if has_types && explicit.projections.is_empty() {
                    let message = format!("the associated types of `{name}` must be specified");
                    return Err(self.report_error("E0191", message, span));
                }
                let message =
                    format!("the parameter of `{name}` that defaults to `Self` must be specified");
                return Err(self.report_error("E0393", message, span));
            }
        }

        let implied = self.elaborate_object_bounds(&explicit, span)?;
        let mut bounds: SmallVec<PredicateKind, 4> =
            explicit.traits.iter().map(|&bound| PredicateKind::Trait(bound)).collect();
        for &owner in &implied.traits {
            for assoc_item in
                defs.assoc_items(owner.def).iter().filter(|it| it.kind == AssocKind::Type)
            {
                if !defs.requires_sized_self(assoc_item.def) {
                    bounds.push(self.find_projection_bound(
                        owner,
                        assoc_item.def,
                        [&explicit, &implied],
                        span,
                    )?);
                }
            }
        }
        let erase =
            |kind| db.predicate(self.bind_placeholders(kind)).with_self_ty(db, Ty::DYN_SELF);
        let bounds: SmallVec<Predicate, 4> = bounds.into_iter().map(erase).collect();
        let region = match region {
            Some(region) => region,
            None => self.compute_object_lifetime(&implied.outlives, span)?,
        };
        Ok(db.dyn_ty_with(&bounds, region, is_auto))
    }

    /// Partitions `clauses` by kind, and expands trait aliases.
    fn collect_explicit_bounds(
        &mut self,
        clauses: &Clauses,
        span: Span,
    ) -> Result<ObjectBounds, Symbol> {
        let (db, dummy_self) = (self.db, self.dummy_self_ty());
        let mut object_bounds = ObjectBounds::default();
        let mut pending: SmallVec<_, 4> = clauses
            .iter()
            .rev()
            .map(|clause| self.instantiate_with_placeholders(clause.predicate))
            .collect();
        while let Some(kind) = pending.pop() {
            match kind {
                PredicateKind::Trait(bound)
                    if self.scope.kind(bound.def) == Some(DefKind::TraitAlias) =>
                {
                    self.push_supertraits(bound, &mut pending, span)?;
                }
                PredicateKind::Trait(bound) if bound.self_ty(db) == dummy_self => {
                    object_bounds.traits.push(bound)
                }
                PredicateKind::Projection(alias, value) if alias.self_ty(db) == dummy_self => {
                    if object_bounds.projections.iter().any(|other| other.0 == alias) {
                        let name = self.defs.name(alias.def);
                        let message = format!(
                            "the value of the associated type `{name}` is already specified"
                        );
                        return Err(self.report_error("E0719", message, span));
                    }
                    object_bounds.projections.push((alias, value));
                }
                PredicateKind::TypeOutlives(ty, region) if ty == dummy_self => {
                    object_bounds.outlives.push(region)
                }
                _ => {
                    let message = "associated type bounds are not allowed in `dyn` types";
                    let reason = unknown_clause_reason(db, kind);
                    return Err(reason
                        .unwrap_or_else(|| self.report(Diagnostic::without_code(message, span))));
                }
            }
        }
        Ok(object_bounds)
    }

    /// Elaborates the `explicit` traits: returns them and all the bounds on the self type that they
    /// imply.
    fn elaborate_object_bounds(
        &mut self,
        explicit: &ObjectBounds,
        span: Span,
    ) -> Result<ObjectBounds, Symbol> {
        let (db, dummy_self) = (self.db, self.dummy_self_ty());
        let mut object_bounds =
            ObjectBounds { outlives: explicit.outlives.clone(), ..ObjectBounds::default() };
        let mut seen = SmallVec::<TraitRef, 8>::new();
        let mut pending = explicit
            .traits
            .iter()
            .map(|&bound| PredicateKind::Trait(bound))
            .collect::<SmallVec<_, _>>();
        while let Some(kind) = pending.pop().filter(|_| seen.len() < MAX_SUPERTRAITS) {
            match kind {
                PredicateKind::Trait(bound) if bound.self_ty(db) == dummy_self => {
                    let closed = self.bind_placeholders(bound);
                    if !seen.contains(&closed) {
                        seen.push(closed);
                        object_bounds.traits.push(bound);
                        self.push_supertraits(bound, &mut pending, span)?;
                    }
                }
                // A value that mentions `Self` would contain the object type itself, so the user
                // has to specify it.
                PredicateKind::Projection(alias, value)
                    if !self.contains_param(value, dummy_self) =>
                {
                    object_bounds.projections.push((alias, value));
                }
                PredicateKind::TypeOutlives(ty, region)
                    if ty == dummy_self && !self.is_in_innermost_binder(region) =>
                {
                    object_bounds.outlives.push(region);
                }
                _ => unknown_clause_reason(db, kind).map_or(Ok(()), Err)?,
            }
        }
        Ok(object_bounds)
    }

    fn push_supertraits(
        &mut self,
        bound: TraitRef,
        pending: &mut SmallVec<PredicateKind, 4>,
        span: Span,
    ) -> Result<(), Symbol> {
        let db = self.db;
        for clause in
            self.defs.supertraits(bound.def).map_err(|_| self.report_cycle(bound.def, span))?
        {
            pending.push(db.instantiate(
                self.instantiate_with_placeholders(clause.predicate),
                &db[bound.args],
            ));
        }
        Ok(())
    }

    /// The first projection bound in `object_bounds` for the associated type `def` of `owner`.
    fn find_projection_bound(
        &mut self,
        owner: TraitRef,
        def: DefId,
        object_bounds: [&ObjectBounds; 2],
        span: Span,
    ) -> Result<PredicateKind, Symbol> {
        let (name, trait_name) = (self.defs.name(def), self.defs.name(owner.def));
        let is_generic = self.defs.own_params(def).is_ok_and(|params| !params.is_empty());
        let dummy_self = self.dummy_self_ty();
        if is_generic
            || self.db[owner.args][1..].iter().any(|&arg| self.contains_param(arg, dummy_self))
        {
            let why = if is_generic { "is generic" } else { "depends on `Self`" };
            let message = format!(
                "the trait `{trait_name}` is not dyn compatible: its associated type `{name}` {why}"
            );
            // Once the type is bound, only a well-formedness check objects, and an alias has none.
            let mut bindings = object_bounds.iter().flat_map(|it| &it.projections);
            let is_in_alias = self
                .owner
                .is_some_and(|it| self.scope.kind(it) == Some(core_resolve::DefKind::TypeAlias));
            if is_generic && is_in_alias && bindings.any(|(alias, _)| alias.def == def) {
                return Err(self.db.symbol(&message));
            }
            return Err(self.report_error("E0038", message, span));
        }
        let expected =
            self.bind_placeholders(AliasTy { kind: AliasKind::Projection, def, args: owner.args });
        let mut bindings =
            object_bounds.iter().flat_map(|object_bounds| &object_bounds.projections);
        match bindings.find(|(alias, _)| self.bind_placeholders(*alias) == expected) {
            Some(&(alias, value)) => Ok(PredicateKind::Projection(alias, value)),
            None => {
                let message = format!(
                    "the value of the associated type `{name}` in `{trait_name}` must be specified"
                );
                Err(self.report_error("E0191", message, span))
            }
        }
    }

    /// The lifetime of a trait object without an explicit one. The bounds `required` by its traits
    /// take precedence over the object lifetime default, so `&'a dyn Any` is `&'a (dyn Any +
    /// 'static)`.
    fn compute_object_lifetime(
        &mut self,
        required: &[Region],
        span: Span,
    ) -> Result<Region, Symbol> {
        match required {
            _ if required.contains(&Region::STATIC) => Ok(Region::STATIC),
            [first, rest @ ..] if rest.iter().all(|other| other == first) => Ok(*first),
            [_, ..] => {
                Err(self.report_error("E0227", "ambiguous lifetime bound: write it out", span))
            }
            // In a body, `Box<dyn Trait>` has an inferred bound in place of `'static`.
            [] if self.context.allows_infer && self.defs.source.is_some()
                || self.context.elision == Elision::Resolved(Region::ERASED) =>
            {
                let default = self.context.object_lifetime.filter(|&it| it != Region::STATIC);
                Ok(default.unwrap_or(Region::ERASED))
            }
            [] => self.context.object_lifetime.ok_or_else(|| {
                let message =
                    "the lifetime bound for this object type cannot be deduced from context";
                self.report_error("E0228", message, span)
            }),
        }
    }
}
