//! Lowers definitions to [`Item`]s.

use core_ir::{
    Adt, AdtKind, AliasKind, AliasTy, AssocType, Clause, Constant, Db, DebruijnIndex, DefId, Field,
    GenericParam, GenericParamKind, Generics, Impl, IntTy, Item, ItemKind, ObjectLifetimeDefault,
    OpaqueOrigin, Predicate, Region, RegionKind, Span, Symbol, Trait, Ty, TyKind, UnanalyzedScope,
    UnanalyzedSource, Variant, VariantShape, sym,
};

use crate::attrs::parse_on_unimplemented;
use crate::bounds::Clauses;
use crate::function::{LifetimeNames, lifetimes_in_clauses};
use crate::generics::{GenericsSource, has_impl_trait, try_resolve_trait, ty_as_path};
use crate::local::{Header, LocalCrate};
use crate::lowerer::{Lowerer, LoweringContext, SelfType};
use crate::opaque::ImplTraitContext;
use crate::region::Elision;
use crate::ty::lower_mutability;
use core_ir::Diagnostic;
use core_resolve::{DefKind, ResolvedCrate};
use core_syntax::{L_FRAGMENT, Node, R_FRAGMENT, SyntaxKind, T, ast};

/// The parts of an item that come from lowering its signature.
pub(crate) struct Signature {
    pub(crate) generics: Generics,
    pub(crate) clauses: Clauses,
    pub(crate) kind: ItemKind,
}

impl<'a> LocalCrate<'a> {
    pub(crate) fn lower_item(&'a self, id: DefId) -> Item {
        let def = self.krate.def(id);
        let Signature { generics, clauses, kind } = match self.krate.item_kind(self.db, id) {
            Some(kind) => {
                Signature { generics: Generics::default(), clauses: Clauses::new(), kind }
            }
            None => match self.krate.node(id).cast() {
                Some(function) => self.lower_fn(id, function),
                None => self.with_generics(id, |lowerer| self.lower_signature(lowerer, id)),
            },
        };
        let has_header = def.parent.is_some() && def.kind != DefKind::Block;
        let span = has_header.then(|| header_span(self.krate.node(id))).flatten();
        let attrs = self.attrs(id);
        Item {
            name: def.name,
            parent: def.parent,
            visibility: def.visibility,
            span: span.unwrap_or(def.span),
            flags: attrs.flags,
            lang_item: attrs.lang,
            generics,
            clauses: clauses.into_boxed_slice(),
            kind,
        }
    }

    pub(crate) fn lower_fn(&'a self, def: DefId, item: ast::Fn<'a>) -> Signature {
        let mut early_bound = lifetimes_in_clauses(item);
        loop {
            let attempt = self.with_parent_generics(def, |lowerer| {
                let parent_count = lowerer.params.len() as u32;
                let function =
                    lowerer.lower_fn_sig(item, self.krate.extern_block(def), &early_bound);
                let function = function.inspect_err(|_| lowerer.diagnostics.clear())?;
                let mut clauses = Clauses::new();
                lowerer.lower_clauses(self.generics_source(def), &mut clauses);
                clauses.append(&mut lowerer.impl_trait_bounds);
                let own = std::mem::take(&mut lowerer.own_params).into();
                let generics = Generics { parent: self.generic_parent(def), parent_count, own };
                Ok(Signature { generics, clauses, kind: ItemKind::Function(function) })
            });
            match attempt {
                Ok(signature) => return signature,
                Err(more) => early_bound.extend::<LifetimeNames>(more),
            }
        }
    }

    fn lower_signature(&'a self, lowerer: &mut Lowerer<'a>, def: DefId) -> Signature {
        let (node, kind) = (self.krate.node(def), self.krate.def(def).kind);
        let own = self.params_with_defaults(def);
        let parent_count = (lowerer.params.len() - own.len()) as u32;
        let generics = Generics { parent: self.generic_parent(def), parent_count, own };
        let mut clauses = Clauses::new();
        match kind {
            DefKind::Trait | DefKind::TraitAlias => {
                clauses.extend(self.trait_clauses(def).expect(NO_ACTIVE_QUERY));
            }
            _ => lowerer.lower_clauses(self.generics_source(def), &mut clauses),
        }
        clauses.extend(&self.header(def).expect(NO_ACTIVE_QUERY).impl_trait_bounds);

        let declared_type = || self.declared_type(def).expect(NO_ACTIVE_QUERY);
        let kind = match kind {
            DefKind::Struct => self.lower_adt(lowerer, def, AdtKind::Struct),
            DefKind::Union => self.lower_adt(lowerer, def, AdtKind::Union),
            DefKind::Enum => self.lower_adt(lowerer, def, AdtKind::Enum),
            DefKind::Variant => {
                let siblings = generics.parent.map_or(&[][..], |it| &self.krate.def(it).children);
                ItemKind::Variant(siblings.partition_point(|&sibling| sibling < def) as u32)
            }
            DefKind::Trait => ItemKind::Trait(Trait {
                supertraits: self.supertraits(def).expect(NO_ACTIVE_QUERY).into(),
                assoc_items: self.assoc_items(def).into(),
                on_unimplemented: parse_on_unimplemented(self.db, &self.krate.attrs(self.db, def)),
            }),
            DefKind::TraitAlias => ItemKind::TraitAlias,
            DefKind::Impl => self.lower_impl(lowerer, def),
            DefKind::Const => {
                let value = self.const_value(def).map(|(_, value)| value);
                ItemKind::Const(Constant { ty: declared_type(), value })
            }
            DefKind::Static => {
                let is_mut = node.cast().is_some_and(ast::Static::is_mut);
                ItemKind::Static(declared_type(), lower_mutability(is_mut))
            }
            DefKind::TypeAlias => ItemKind::TypeAlias(declared_type()),
            DefKind::AssocType => {
                let owner = generics.parent.filter(|&it| self.krate.def(it).kind == DefKind::Trait);
                let bounds = owner.zip(node.cast()).map(|(owner, item)| {
                    lowerer.lower_item_bounds(
                        def,
                        item,
                        self.trait_clauses(owner).expect(NO_ACTIVE_QUERY),
                    )
                });
                let value = node.child::<ast::Type<'_>>().map(|_| declared_type());
                ItemKind::AssocType(AssocType { bounds: bounds.unwrap_or_default(), value })
            }
            DefKind::ForeignType => ItemKind::ForeignType,
            DefKind::Module | DefKind::Block | DefKind::Macro | DefKind::Function => {
                unreachable!("`lower_item` handles modules, blocks, macros and functions")
            }
        };
        Signature { generics, clauses, kind }
    }

    fn params_with_defaults(&'a self, def: DefId) -> Box<[GenericParam]> {
        let mut params: Box<[_]> = self.header(def).expect(NO_ACTIVE_QUERY).params[..].into();
        let has_default = |param: ast::GenericParam<'_>| param.node().token(T![=]).is_some();
        if self.generics_source(def).params().any(has_default) {
            for (position, param) in params.iter_mut().enumerate() {
                let value = self.param_default(def, position).expect(NO_ACTIVE_QUERY);
                match &mut param.kind {
                    GenericParamKind::Type { default, .. } => {
                        *default = value.and_then(|it| it.as_ty())
                    }
                    GenericParamKind::Const { default, .. } => {
                        *default = value.and_then(|it| it.as_const())
                    }
                    GenericParamKind::Lifetime | GenericParamKind::ImplTrait => {}
                }
            }
        }
        params
    }

    fn lower_adt(&'a self, lowerer: &mut Lowerer<'a>, def: DefId, kind: AdtKind) -> ItemKind {
        let variants = match kind {
            AdtKind::Enum => {
                let ty = Ty::int(self.attrs(def).repr_int.unwrap_or(IntTy::Isize));
                let discriminants = lowerer.fold_discriminants(self.krate, def, ty);
                let variants = self.krate.def(def).children.iter().zip(discriminants);
                variants
                    .map(|(&variant, value)| self.lower_variant(lowerer, variant, value))
                    .collect()
            }
            AdtKind::Struct | AdtKind::Union => [self.lower_variant(lowerer, def, None)].into(),
        };
        let representation = lowerer.representation(self.krate, def);
        ItemKind::Adt(Adt { kind, variants, repr_int: self.attrs(def).repr_int, representation })
    }

    fn lower_variant(
        &self,
        lowerer: &mut Lowerer<'_>,
        id: DefId,
        discriminant: Option<u128>,
    ) -> Variant {
        let def = self.krate.def(id);
        let list = self.krate.node(id).child::<ast::FieldList<'_>>();
        let mut fields = Vec::new();
        for field in list.into_iter().flat_map(ast::FieldList::fields) {
            if !lowerer.is_enabled(field.node()) {
                continue;
            }
            let position = || self.db.symbol(&fields.len().to_string());
            fields.push(Field {
                name: field.name().map_or_else(position, |name| name.symbol),
                visibility: match def.kind {
                    DefKind::Variant => def.visibility,
                    _ => lowerer.scope.resolve_visibility(field.visibility()),
                },
                span: header_span(field.node()).unwrap_or_else(|| field.span()),
                ty: lowerer.lower_ty_opt(field.ty()),
            });
        }
        let shape = match list {
            Some(list) if list.is_tuple() => VariantShape::Tuple,
            Some(_) => VariantShape::Record,
            None => VariantShape::Unit,
        };
        Variant { def: id, name: def.name, shape, fields: fields.into(), discriminant }
    }

    fn lower_impl(&self, lowerer: &mut Lowerer<'_>, def: DefId) -> ItemKind {
        let item = self
            .krate
            .node(def)
            .cast::<ast::Impl<'_>>()
            .expect("a `DefKind::Impl` has an impl node");
        let span = header_span(item.node()).unwrap_or_else(|| item.span());
        let self_ty = lowerer.lower_self_ty(span).expect("an impl has a self type");
        let (trait_ref, assoc_items) = match lowerer.self_type {
            SelfType::TraitImpl(trait_ref) => (Some(trait_ref), self.assoc_items(def)),
            // It becomes an empty inherent impl, and is recorded as unanalyzed source so that the
            // goals it could have affected are `unknown`.
            SelfType::UnresolvedTraitImpl(_, reason) => {
                let path = item.trait_().and_then(ty_as_path);
                let trait_def = path.and_then(|it| try_resolve_trait(lowerer.scope, it));
                let scope = match self.db[self_ty] {
                    _ if trait_def.is_none() && self.is_unparsed_trait(reason) => {
                        UnanalyzedScope::NoImpl
                    }
                    TyKind::Adt(adt, _) => {
                        UnanalyzedScope::TraitImpl { trait_def, self_adt: Some(adt) }
                    }
                    _ => UnanalyzedScope::TraitImpl { trait_def, self_adt: None },
                };
                self.unanalyzed_sources.borrow_mut().push(UnanalyzedSource { reason, span, scope });
                (None, &[][..])
            }
            _ => (None, self.assoc_items(def)),
        };
        let polarity = self.attrs(def).polarity(item);
        ItemKind::Impl(Impl { self_ty, trait_ref, polarity, assoc_items: assoc_items.into() })
    }

    /// Whether `reason` belongs to a trait that failed to parse, which is distinct from every known
    /// trait.
    fn is_unparsed_trait(&self, reason: Symbol) -> bool {
        let header = &self.krate.header;
        let dependencies = self.db.with_dependencies(&header.dependencies);
        let headers = dependencies.iter().map(|&krate| &self.db[krate]).chain([header]);
        headers.flat_map(|it| &it.unanalyzed_sources).any(|unanalyzed| {
            (unanalyzed.reason, unanalyzed.scope) == (reason, UnanalyzedScope::Trait)
        })
    }
}

const NO_ACTIVE_QUERY: &str = "no query is active between items, so there is no cycle";

impl<'a> Lowerer<'a> {
    /// Declares the generic parameters of `def`, and determines its `Self` type.
    pub(crate) fn lower_header(&mut self, krate: &'a ResolvedCrate, def: DefId) -> Header {
        let (node, kind) = (krate.node(def), krate.def(def).kind);
        if let DefKind::Trait | DefKind::TraitAlias = kind {
            let object_lifetime = ObjectLifetimeDefault::Unbounded;
            let name = node.cast().and_then(ast::Trait::name);
            let span = name.map_or_else(|| node.span(), |name| name.span);
            self.add_param(
                sym::self_type,
                span,
                GenericParamKind::Type { default: None, object_lifetime },
            );
            self.self_type = SelfType::Trait(def);
        }
        self.declare_generic_params(GenericsSource::Item(node), |_| false);
        if kind == DefKind::Trait {
            // The bounds of `Self` can name the lifetime parameters, which are now declared.
            let object_lifetime = self
                .object_lifetime_default(&GenericsSource::Item(node).predicates(), sym::self_type);
            self.own_params[0].kind = GenericParamKind::Type { default: None, object_lifetime };
        }
        if let DefKind::Struct | DefKind::Enum | DefKind::Union = kind {
            self.self_type = self.adt_self_type(def);
        } else if let Some(item) = node.cast() {
            let context = LoweringContext { elision: Elision::FreshEarlyBound, ..self.context };
            self.with_context(context, |this| this.lower_impl_header(item));
            let params = node.child::<ast::GenericParamList<'_>>();
            if params.is_some_and(|list| has_impl_trait(list.node())) {
                self.lower_bounds_with_impl_trait(node, ImplTraitContext::Universal);
            }
        }
        Header {
            params: std::mem::take(&mut self.own_params),
            self_type: self.self_type,
            impl_trait_bounds: self.impl_trait_bounds.drain(..).collect(),
        }
    }

    /// Lowers the value of a type alias or an associated type, or the type of a constant or a
    /// static.
    pub(crate) fn lower_declared_type(&mut self, krate: &ResolvedCrate, def: DefId) -> Ty {
        let opaque_under = |feature| match self.has_feature(feature) {
            true => ImplTraitContext::Opaque(OpaqueOrigin::Alias),
            false => ImplTraitContext::FeatureGated(feature),
        };
        let (elision, impl_trait) = match (krate.def(def).kind, self.self_type) {
            (DefKind::TypeAlias, _) => {
                (Elision::NoCandidate, opaque_under("type_alias_impl_trait"))
            }
            (DefKind::AssocType, SelfType::Trait(_)) => {
                (Elision::NoCandidate, ImplTraitContext::Disallowed)
            }
            (DefKind::AssocType, _) => {
                (Elision::Disallowed, opaque_under("impl_trait_in_assoc_type"))
            }
            _ => (Elision::Resolved(Region::STATIC), ImplTraitContext::Disallowed),
        };
        let Some(ty) = krate.node(def).child() else {
            let span = krate.def(def).span;
            return self
                .report_as_unknown_ty(Diagnostic::without_code("this item needs a type", span));
        };
        self.with_context(LoweringContext { elision, impl_trait, ..self.context }, |this| {
            this.lower_ty(ty)
        })
    }

    fn lower_impl_header(&mut self, item: ast::Impl<'_>) {
        self.self_type = SelfType::Pending;
        let self_ty = self.lower_ty_opt(item.self_type());
        self.self_type = SelfType::Type(self_ty);
        let Some(trait_syntax) = item.trait_() else { return };
        let trait_ref = match ty_as_path(trait_syntax) {
            Some(path) => self.lower_mono_trait_ref(self_ty, path),
            None => Err(self.report(Diagnostic::without_code(
                "expected a trait, found a type",
                trait_syntax.span(),
            ))),
        };
        let trait_ref = trait_ref.and_then(|it| match self.scope.kind(it.def) {
            Some(DefKind::Trait) => Ok(it),
            _ => Err(self.report_error(
                "E0404",
                "expected trait, found trait alias",
                trait_syntax.span(),
            )),
        });
        self.self_type = trait_ref.map_or_else(
            |reason| SelfType::UnresolvedTraitImpl(self_ty, reason),
            SelfType::TraitImpl,
        );
    }

    /// Lowers the item bounds of the associated type `def`: its inline bounds, and the
    /// `trait_clauses` that apply to it.
    fn lower_item_bounds(
        &mut self,
        def: DefId,
        item: ast::TypeAlias<'_>,
        trait_clauses: &[Clause],
    ) -> Box<[Clause]> {
        let db = self.db;
        let alias =
            AliasTy { kind: AliasKind::Projection, def, args: db.list_from(self.identity_args()) };
        let subject = db.ty(TyKind::Alias(alias));
        let span = item.name().map_or_else(|| item.span(), |name| name.span);
        let context = LoweringContext { elision: Elision::Disallowed, ..self.context };
        let mut bounds = self.with_context(context, |it| {
            it.lower_bounds_with_implicit_sized(subject, item.bounds(), span)
        });
        let own_count = self.defs.own_params(def).map_or(0, <[_]>::len);
        let inherited = &db[alias.args][..db[alias.args].len() - own_count];
        let is_of_own_trait = |used: AliasTy| db[used.args].starts_with(inherited);
        for &Clause { predicate, span } in trait_clauses {
            let inner = |ty: &Ty| match db[*ty] {
                TyKind::Alias(alias) if alias.kind == AliasKind::Projection => {
                    Some(alias.self_ty(db))
                }
                _ => None,
            };
            let subject_alias =
                std::iter::successors(predicate.self_ty(db), inner).find_map(|ty| match db[ty] {
                    TyKind::Alias(used) if used.def == def && is_of_own_trait(used) => Some(used),
                    _ => None,
                });
            let predicate =
                subject_alias.and_then(|used| generalize_to_identity(db, predicate, used, alias));
            bounds.extend(predicate.map(|predicate| Clause { predicate, span }));
        }
        bounds.into_boxed_slice()
    }
}

/// Rewrites a `predicate` about `used` as one about `identity`, if it holds for all arguments:
/// `for<'x> Self::Item<'x>: Debug` becomes `Self::Item<'a>: Debug`.
fn generalize_to_identity(
    db: &Db,
    predicate: Predicate,
    used: AliasTy,
    identity: AliasTy,
) -> Option<Predicate> {
    let mut replacements: Vec<(u32, Region)> = Vec::new();
    for (&arg, &param) in db[used.args].iter().zip(&db[identity.args]).filter(|(a, b)| a != b) {
        let RegionKind::Bound(_, index) = db[arg.as_region()?] else { return None };
        if replacements.iter().any(|entry| entry.0 == index) {
            return None;
        }
        replacements.push((index, param.as_region()?));
    }
    Some(db.predicate(predicate.binder(db).instantiate_bound_regions(db, |index| {
        let replacement = replacements.iter().find(|entry| entry.0 == index);
        replacement.map_or_else(
            || db.region(RegionKind::Bound(DebruijnIndex::INNERMOST, index)),
            |it| it.1,
        )
    })))
}

/// The span from the first token after the attributes to the end of the signature.
fn header_span(node: Node<'_>) -> Option<Span> {
    let mut tokens = node.raw_tokens();
    loop {
        tokens = match tokens {
            [pound, open, ..] if pound.kind == T![#] => tokens.get(1 + open.group_len()..)?,
            [first, rest @ ..] if matches!(first.kind, L_FRAGMENT | R_FRAGMENT) => rest,
            _ => break,
        };
    }
    let is_in_header = |child: &Node<'_>| match child.kind() {
        SyntaxKind::NAME
        | SyntaxKind::GENERIC_PARAM_LIST
        | SyntaxKind::PARAM_LIST
        | SyntaxKind::RET_TYPE
        | SyntaxKind::TYPE_BOUND_LIST => true,
        _ => node.kind() != SyntaxKind::TYPE_ALIAS && child.cast::<ast::Type<'_>>().is_some(),
    };
    Some(tokens.first()?.span.to(node.children().filter(is_in_header).last()?.span()))
}
