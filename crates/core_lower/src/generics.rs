//! Declares generic parameters, and lowers their bounds and where-clauses.

use core_ir::{
    BindingTarget, Clause, ConstKind, DefId, GenericArg, GenericParam, GenericParamKind, Namespace,
    ObjectLifetimeDefault, PredicateKind, Region, Span, Symbol, TyKind, TypeFlags, sym,
};
use smallvec::SmallVec;

use crate::bounds::Clauses;
use crate::local::Cycle;
use crate::lowerer::{Lowerer, LoweringContext};
use crate::region::Elision;
use core_resolve::{DefKind, Scope};
use core_syntax::{Goal, Node, SyntaxKind, T, Token, ast};

/// An item or a goal that declares generic parameters and bounds.
#[derive(Clone, Copy)]
pub(crate) enum GenericsSource<'t> {
    Item(Node<'t>),
    Goal(&'t Goal),
    /// An item of a loaded crate, whose clauses are already lowered.
    Loaded(DefId),
}

/// One `SUBJECT: BOUNDS`: on a parameter, in a where-clause, or after the name of a trait.
#[derive(Clone, Copy)]
pub(crate) struct WherePredicate<'t> {
    pub(crate) binder: Option<ast::GenericParamList<'t>>,
    pub(crate) subject: PredicateSubject<'t>,
    /// The parent node of the bound list.
    pub(crate) node: Node<'t>,
}

#[derive(Clone, Copy)]
pub(crate) enum PredicateSubject<'t> {
    Lifetime(Token),
    /// A type parameter where it is declared, or the `Self` of a trait.
    Param(Symbol),
    Type(Option<ast::Type<'t>>),
}

impl<'t> GenericsSource<'t> {
    pub(crate) fn params(self) -> impl Iterator<Item = ast::GenericParam<'t>> {
        let list = match self {
            Self::Item(node) => node.child(),
            Self::Goal(goal) => goal.parameters(),
            Self::Loaded(_) => None,
        };
        list.into_iter().flat_map(ast::GenericParamList::params)
    }

    /// All its predicates, in source order.
    pub(crate) fn predicates(self) -> SmallVec<WherePredicate<'t>, 4> {
        let mut predicates = SmallVec::new();
        let unbound = |subject, node| WherePredicate { binder: None, subject, node };
        if let Self::Item(node) = self
            && node.kind() == SyntaxKind::TRAIT
        {
            predicates.push(unbound(PredicateSubject::Param(sym::self_type), node));
        }
        predicates.extend(self.params().filter_map(|param| match param {
            ast::GenericParam::Lifetime(it) => {
                Some(unbound(PredicateSubject::Lifetime(it.name()?), it.node()))
            }
            ast::GenericParam::Type(it) => {
                Some(unbound(PredicateSubject::Param(it.name()?.symbol), it.node()))
            }
            ast::GenericParam::Const(_) => None,
        }));
        match self {
            Self::Item(node) => {
                let clauses = node.children().filter_map(Node::cast);
                predicates.extend(
                    clauses.flat_map(ast::WhereClause::predicates).map(WherePredicate::from),
                );
            }
            Self::Goal(goal) => predicates.extend(goal.assumptions().map(WherePredicate::from)),
            Self::Loaded(_) => {}
        }
        predicates
    }

    /// The traits in its `Self: Trait` bounds.
    pub(crate) fn traits_on_self(self, scope: Scope<'_>) -> Box<[DefId]> {
        let on_self = self.predicates().into_iter().filter(|it| it.has_subject(sym::self_type));
        let bounds = on_self.flat_map(WherePredicate::bounds).filter(|bound| !bound.is_maybe());
        bounds.filter_map(|bound| try_resolve_trait(scope, bound.path()?)).collect()
    }
}

impl<'t> WherePredicate<'t> {
    pub(crate) fn bounds(self) -> impl Iterator<Item = ast::TypeBound<'t>> {
        let list = self.node.children().find(|child| child.kind() == SyntaxKind::TYPE_BOUND_LIST);
        list.into_iter().flat_map(Node::children).filter_map(Node::cast)
    }

    /// Whether these are the inline bounds of a parameter and contain an `impl Trait`. In a
    /// function or an impl that declares another parameter, so such bounds are lowered with the
    /// header.
    pub(crate) fn declares_synthetic_params(self) -> bool {
        matches!(self.subject, PredicateSubject::Param(_)) && has_impl_trait(self.node)
    }

    /// Whether the subject is the type parameter `name`, or `Self`.
    pub(crate) fn has_subject(self, name: Symbol) -> bool {
        match self.subject {
            PredicateSubject::Param(param) => param == name,
            PredicateSubject::Type(ty) => {
                ty.and_then(ty_as_ident).is_some_and(|it| it.symbol == name)
            }
            PredicateSubject::Lifetime(_) => false,
        }
    }

    /// The subject, if it is a macro call. That may expand to a type parameter.
    pub(crate) fn macro_subject(self) -> Option<ast::Type<'t>> {
        let PredicateSubject::Type(ty) = self.subject else { return None };
        ty.filter(|ty| matches!(ty, ast::Type::Macro(_)))
    }
}

impl<'t> From<ast::WherePred<'t>> for WherePredicate<'t> {
    fn from(predicate: ast::WherePred<'t>) -> Self {
        let subject = predicate
            .lifetime()
            .map_or(PredicateSubject::Type(predicate.ty()), PredicateSubject::Lifetime);
        Self { binder: predicate.binder(), subject, node: predicate.node() }
    }
}

impl<'a> Lowerer<'a> {
    /// Declares the parameters of `source`, without their defaults.
    pub(crate) fn declare_generic_params(
        &mut self,
        source: GenericsSource<'a>,
        is_late: impl Fn(Symbol) -> bool,
    ) {
        self.sources.push(source);
        let mut declared = SmallVec::<Symbol, 8>::new();
        let mut with_lifetime_bounds = source.predicates();
        with_lifetime_bounds.retain(|it| it.bounds().any(|bound| bound.lifetime().is_some()));
        for param in source.params() {
            let Some(name) = param.name().filter(|_| self.is_enabled(param.node())) else {
                continue;
            };
            self.check_param_name(param, name, declared.contains(&name.symbol));
            declared.push(name.symbol);
            let kind = match param {
                ast::GenericParam::Lifetime(_) if is_late(name.symbol) => {
                    self.late_bound_lifetimes.push(name.symbol);
                    continue;
                }
                ast::GenericParam::Lifetime(_) => GenericParamKind::Lifetime,
                ast::GenericParam::Type(_) => {
                    let object_lifetime =
                        self.object_lifetime_default(&with_lifetime_bounds, name.symbol);
                    GenericParamKind::Type { default: None, object_lifetime }
                }
                ast::GenericParam::Const(param) => {
                    let context =
                        LoweringContext { elision: Elision::Disallowed, ..LoweringContext::ITEM };
                    let ty = self.with_context(context, |this| this.lower_ty_opt(param.ty()));
                    GenericParamKind::Const { ty, default: None }
                }
            };
            let may_dangle = self.has_may_dangle_attr(param.node());
            self.push_param(GenericParam { name: name.symbol, span: name.span, kind, may_dangle });
        }
    }

    fn has_may_dangle_attr(&self, param: Node<'_>) -> bool {
        self.defs.source.is_some_and(|krate| {
            let attrs = krate.input.cfg.attrs(param, &self.db.symbols);
            attrs.iter().any(|attr| attr.name().is_some_and(|name| &self.db[name] == "may_dangle"))
        })
    }

    /// Declares an early-bound parameter with the next index.
    pub(crate) fn add_param(
        &mut self,
        name: Symbol,
        span: Span,
        kind: GenericParamKind,
    ) -> GenericArg {
        self.push_param(GenericParam { name, span, kind, may_dangle: false })
    }

    fn push_param(&mut self, param: GenericParam) -> GenericArg {
        let arg = param.to_arg(self.db, self.params.len() as u32);
        self.params.push((param.name, arg));
        self.own_params.push(param);
        arg
    }

    /// Lowers the default of `own[index]`, where `own` are the parameters of `item`.
    pub(crate) fn lower_param_default(
        &mut self,
        item: Node<'_>,
        own: &[GenericParam],
        index: usize,
    ) -> Option<GenericArg> {
        let is_target_param = |param: &ast::GenericParam<'_>| {
            param.name().is_some_and(|name| name.symbol == own[index].name)
                && self.is_enabled(param.node())
        };
        let param = GenericsSource::Item(item).params().find(is_target_param)?;
        let default: GenericArg = match (param, own[index].kind) {
            (ast::GenericParam::Type(param), GenericParamKind::Type { .. }) => {
                let (ty, elision) = (param.default()?, Elision::Disallowed);
                self.with_context(LoweringContext { elision, ..self.context }, |this| {
                    this.lower_ty(ty)
                })
                .into()
            }
            (ast::GenericParam::Const(param), GenericParamKind::Const { ty, .. }) => {
                self.lower_const_arg(Some(param.default()?), ty).into()
            }
            _ => return None,
        };
        let later = &self.params[self.params.len().saturating_sub(own.len() - index)..];
        let is_later = |arg| later.iter().any(|param| param.1 == arg);
        if !self.db.any(default, TypeFlags::TY_PARAM, is_later) {
            return Some(default);
        }
        let message = "a parameter's default can only use the parameters before it";
        let has_self = param.node().tokens().iter().any(|token| token.symbol == sym::self_type);
        let reason =
            self.report_error(if has_self { "E0735" } else { "E0128" }, message, param.span());
        Some(self.unknown_arg(own[index].kind, reason))
    }

    /// An unknown argument for a parameter of this kind.
    pub(crate) fn unknown_arg(&self, kind: GenericParamKind, reason: Symbol) -> GenericArg {
        match kind {
            GenericParamKind::Lifetime => Region::ERASED.into(),
            GenericParamKind::Const { .. } => self.db.constant(ConstKind::Unknown(reason)).into(),
            _ => self.unknown(reason).into(),
        }
    }

    /// Lowers the clauses of `source`, except a trait's bounds on `Self`: see `lower_supertraits`.
    pub(crate) fn lower_clauses(&mut self, source: GenericsSource<'_>, out: &mut Clauses) {
        let predicates = source.predicates();
        let mut explicit_clauses = Clauses::new();
        let mut with_explicit_sizedness = SmallVec::<WherePredicate<'_>, 2>::new();
        let is_trait = matches!(source, GenericsSource::Item(it) if it.kind() == SyntaxKind::TRAIT);
        let takes_impl_trait = matches!(source, GenericsSource::Item(it) if matches!(it.kind(), SyntaxKind::FN | SyntaxKind::IMPL));
        self.with_context(
            LoweringContext { elision: Elision::Disallowed, ..self.context },
            |this| {
                for &predicate_syntax in
                    predicates.iter().filter(|it| !(is_trait && it.has_subject(sym::self_type)))
                {
                    let has_explicit_sizedness = match takes_impl_trait
                        && predicate_syntax.declares_synthetic_params()
                    {
                        true => predicate_syntax.bounds().any(ast::TypeBound::is_maybe),
                        false => {
                            this.is_enabled(predicate_syntax.node)
                                && this
                                    .lower_where_predicate(predicate_syntax, &mut explicit_clauses)
                                    .is_explicit()
                        }
                    };
                    if has_explicit_sizedness {
                        with_explicit_sizedness.push(predicate_syntax);
                    }
                }
            },
        );
        let macro_subjects = with_explicit_sizedness.iter().filter_map(|it| it.macro_subject());
        let macro_subjects = Vec::from_iter(macro_subjects.map(|ty| self.lower_ty(ty)));
        for param in source.params() {
            if let ast::GenericParam::Type(param) = param
                && let Some(name) = param.name()
                && !with_explicit_sizedness
                    .iter()
                    .any(|predicate_syntax| predicate_syntax.has_subject(name.symbol))
                && let Some(ty) = self.find_param(name.symbol, GenericArg::as_ty)
                && !macro_subjects.contains(&ty)
            {
                out.extend(self.sized_clause(ty, name.span));
            }
        }
        out.extend(explicit_clauses);
    }

    /// Lowers a trait's bounds on `Self`. A bound that would form a cycle becomes a placeholder
    /// clause, so that supertrait elaboration terminates.
    pub(crate) fn lower_supertraits(&mut self, source: GenericsSource<'_>) -> Box<[Clause]> {
        let mut clauses = Clauses::new();
        for predicate_syntax in
            source.predicates().into_iter().filter(|it| it.has_subject(sym::self_type))
        {
            let is_clause = matches!(predicate_syntax.subject, PredicateSubject::Type(_));
            let elision = if is_clause { Elision::Disallowed } else { self.context.elision };
            self.with_context(LoweringContext { elision, ..self.context }, |this| {
                this.lower_where_predicate(predicate_syntax, &mut clauses)
            });
        }
        for clause in &mut clauses {
            if let PredicateKind::Trait(bound) = self.db[clause.predicate]
                && matches!(self.db[bound.self_ty(self.db)], TyKind::Param(_))
                && let Err(Cycle) = self.defs.supertraits(bound.def)
            {
                let reason = self.report_cycle(bound.def, clause.span);
                *clause = self.unknown_clause(reason, clause.span);
            }
        }
        clauses.into_boxed_slice()
    }

    /// Reports that `def` depends on itself.
    pub(crate) fn report_cycle(&mut self, def: DefId, span: Span) -> Symbol {
        let name = match self.defs.name(def) {
            "" => "an impl".to_owned(),
            name => format!("`{name}`"),
        };
        self.report_error("E0391", format!("cycle detected: {name} depends on itself"), span)
    }

    fn check_param_name(&mut self, param: ast::GenericParam<'_>, name: Token, is_duplicate: bool) {
        if let ast::GenericParam::Lifetime(_) = param {
            self.check_lifetime_name(name, is_duplicate);
        } else if self.find_param(name.symbol, Some).is_some() {
            let text = &self.db[name.symbol];
            let message = format!("`{text}` is already used for a generic parameter");
            self.report_error("E0403", message, name.span);
        }
    }

    pub(crate) fn object_lifetime_default(
        &self,
        predicates: &[WherePredicate<'_>],
        param: Symbol,
    ) -> ObjectLifetimeDefault {
        let predicates =
            predicates.iter().copied().filter(|it| it.binder.is_none() && it.has_subject(param));
        let lifetimes =
            predicates.flat_map(WherePredicate::bounds).filter_map(ast::TypeBound::lifetime);
        let mut regions = lifetimes.filter_map(|lifetime| match lifetime.symbol {
            sym::static_lifetime => Some(Region::STATIC),
            name => self.find_param(name, GenericArg::as_region),
        });
        match regions.next() {
            None => ObjectLifetimeDefault::Unbounded,
            Some(first) if regions.all(|other| other == first) => {
                ObjectLifetimeDefault::Bound(first)
            }
            Some(_) => ObjectLifetimeDefault::Ambiguous,
        }
    }
}

pub(crate) fn has_impl_trait(node: Node<'_>) -> bool {
    node.tokens().iter().any(|token| token.kind == T![impl])
}

/// Resolves `path` to a trait or a trait alias, without reporting errors.
pub(crate) fn try_resolve_trait(scope: Scope<'_>, path: ast::Path<'_>) -> Option<DefId> {
    let BindingTarget::Def(def) = scope.resolve_path(path, Namespace::Type).ok()?.target else {
        return None;
    };
    matches!(scope.kind(def), Some(DefKind::Trait | DefKind::TraitAlias)).then_some(def)
}

/// The identifier that `ty` consists of, such as `T` or `Self`.
pub(crate) fn ty_as_ident(ty: ast::Type<'_>) -> Option<Token> {
    path_as_ident(ty_as_path(ty)?)
}

/// The path that `ty` consists of, ignoring parentheses.
pub(crate) fn ty_as_path(mut ty: ast::Type<'_>) -> Option<ast::Path<'_>> {
    loop {
        match ty {
            ast::Type::Paren(inner) => ty = inner.ty()?,
            ast::Type::Path(ty) => return ty.path(),
            _ => return None,
        }
    }
}

/// The identifier that `path` consists of.
pub(crate) fn path_as_ident(path: ast::Path<'_>) -> Option<Token> {
    let mut segments = path.segments();
    let first = segments.next().filter(|first| first.args().is_none())?;
    let is_alone = segments.next().is_none() && path.anchor().is_none() && !path.is_global();
    first.name().filter(|_| is_alone)
}
