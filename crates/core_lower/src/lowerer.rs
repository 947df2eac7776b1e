//! The state for lowering one signature or one query.

use std::cell::Cell;

use core_ir::{
    Db, DefId, GenericArg, GenericParam, InferVarId, ItemKind, Namespace, Param, Region, Span,
    Symbol, TraitRef, Ty, TyKind, UniverseIndex, sym,
};
use smallvec::SmallVec;

use crate::body::{ConstContainer, LocalScopes};
use crate::bounds::Clauses;
use crate::defs::Definitions;
use crate::generics::GenericsSource;
use crate::opaque::ImplTraitContext;
use crate::query::InferVar;
use crate::region::Elision;
use core_ir::Diagnostic;
use core_resolve::Scope;
use core_syntax::{self, Entry, Node, Token, ast};

/// The maximum nesting depth of macro calls in types and constants.
const MAX_MACRO_DEPTH: u32 = 2048;

/// The maximum number of macro calls in the types and constants of one signature.
const MAX_MACRO_CALLS: u32 = 1 << 16;

/// Lowers the types, bounds and constants of one item, body or query.
pub(crate) struct Lowerer<'a> {
    pub(crate) db: &'a Db,
    pub(crate) defs: Definitions<'a>,
    pub(crate) scope: Scope<'a>,
    /// The definition that contains the syntax.
    pub(crate) owner: Option<DefId>,
    pub(crate) context: LoweringContext,
    pub(crate) diagnostics: Vec<Diagnostic>,

    /// Every early-bound parameter in scope, by its index.
    pub(crate) params: SmallVec<(Symbol, GenericArg), 8>,
    /// The parameters that this lowerer declared, which are the last of `params`.
    pub(crate) own_params: Vec<GenericParam>,
    /// The items or goals that declare the bounds of `params`.
    pub(crate) sources: SmallVec<GenericsSource<'a>, 2>,
    pub(crate) self_type: SelfType,
    /// The names of the enclosing function's late-bound lifetimes, by index.
    pub(crate) late_bound_lifetimes: SmallVec<Symbol, 4>,
    /// The lifetimes of the enclosing `for<..>`s.
    pub(crate) higher_ranked_lifetimes: SmallVec<(Symbol, Region), 2>,
    /// Whether bounds are being lowered again to resolve `T::Name`, in a scope that may have more
    /// lifetimes than their own.
    pub(crate) is_relowering_bounds: bool,
    pub(crate) placeholder_count: u32,
    /// The lifetimes in the function parameter being lowered, for elision in the return type.
    pub(crate) elision_candidates: SmallVec<Region, 4>,

    /// The bounds of the argument-position `impl Trait`s so far. In a query, all its assumptions.
    pub(crate) impl_trait_bounds: Clauses,
    /// The trait that each `T::Name` resolves to. `None` while the search is in progress.
    pub(crate) type_relative_cache: Vec<((Ty, Symbol), Option<TraitRef>)>,
    pub(crate) infer_vars: Vec<InferVar>,
    /// The types lowered so far, with their spans. `None` if the caller does not collect them.
    pub(crate) user_types: Option<Vec<(Ty, Span)>>,
    /// The local variables and labels in scope, inside a body.
    pub(crate) local_scopes: LocalScopes,
    pub(crate) const_container: ConstContainer<'a>,
    /// The name of a generic parameter that has been looked up, or `Self` if it is generic.
    pub(crate) used_param: Cell<Option<Symbol>>,
    macro_call_count: u32,
}

/// The rules for lowering a type that depend on its syntactic position.
#[derive(Clone, Copy)]
pub(crate) struct LoweringContext {
    pub(crate) elision: Elision,
    /// The object lifetime default. `None` if it is ambiguous.
    pub(crate) object_lifetime: Option<Region>,
    pub(crate) impl_trait: ImplTraitContext,
    pub(crate) allows_infer: bool,
    /// The universe of the innermost binder: see `with_binder`.
    pub(crate) binder: UniverseIndex,
    pub(crate) macro_depth: u32,
}

/// What `Self` means.
#[derive(Clone, Copy)]
pub(crate) enum SelfType {
    Absent,
    /// In the header of an impl, before its self type is known.
    Pending,
    /// The first parameter of this trait.
    Trait(DefId),
    /// A struct, an enum or a union, or the self type of an inherent impl.
    Type(Ty),
    TraitImpl(TraitRef),
    /// The self type of an impl whose trait failed to lower, and the reason.
    UnresolvedTraitImpl(Ty, Symbol),
}

impl LoweringContext {
    /// The context of a field or a type alias, where nothing can be elided or inferred.
    pub(crate) const ITEM: Self = Self {
        elision: Elision::NoCandidate,
        object_lifetime: Some(Region::STATIC),
        impl_trait: ImplTraitContext::Disallowed,
        allows_infer: false,
        binder: UniverseIndex::ROOT,
        macro_depth: 0,
    };
}

impl<'a> Lowerer<'a> {
    /// A lowerer with no generic parameter in scope.
    pub(crate) fn new(defs: Definitions<'a>, scope: Scope<'a>, owner: Option<DefId>) -> Self {
        Self {
            db: defs.db,
            defs,
            scope,
            owner,
            context: LoweringContext::ITEM,
            diagnostics: Vec::new(),
            params: SmallVec::new(),
            own_params: Vec::new(),
            sources: SmallVec::new(),
            self_type: SelfType::Absent,
            late_bound_lifetimes: SmallVec::new(),
            higher_ranked_lifetimes: SmallVec::new(),
            is_relowering_bounds: false,
            placeholder_count: 0,
            elision_candidates: SmallVec::new(),
            impl_trait_bounds: Clauses::new(),
            type_relative_cache: Vec::new(),
            infer_vars: Vec::new(),
            user_types: None,
            local_scopes: LocalScopes::default(),
            const_container: ConstContainer::None,
            used_param: Cell::new(None),
            macro_call_count: 0,
        }
    }

    /// Brings the generics of `def`, an item of a loaded crate, and of its parents into scope.
    pub(crate) fn enter_loaded_generics(&mut self, def: DefId) {
        let db = self.db;
        for scope in db.generic_scopes(def) {
            let item = &db[scope];
            self.enter_generics(&item.generics.own, GenericsSource::Loaded(scope));
            match &item.kind {
                ItemKind::Trait(_) | ItemKind::TraitAlias => {
                    self.self_type = SelfType::Trait(scope);
                }
                ItemKind::Adt(_) => self.self_type = self.adt_self_type(scope),
                ItemKind::Impl(details) => {
                    let inherent = SelfType::Type(details.self_ty);
                    self.self_type = details.trait_ref.map_or(inherent, SelfType::TraitImpl);
                }
                ItemKind::Function(function) => {
                    self.late_bound_lifetimes.extend(&function.late_lifetimes);
                }
                _ => {}
            }
        }
    }

    /// Brings the already lowered `params` into scope.
    pub(crate) fn enter_generics(&mut self, params: &[GenericParam], source: GenericsSource<'a>) {
        for param in params {
            self.params.push((param.name, param.to_arg(self.db, self.params.len() as u32)));
        }
        self.sources.push(source);
    }

    /// Runs `f` with `context` as the current context.
    pub(crate) fn with_context<T>(
        &mut self,
        context: LoweringContext,
        f: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = std::mem::replace(&mut self.context, context);
        let result = f(self);
        self.context = outer;
        result
    }

    /// Runs `f` on the expansion of `call`.
    pub(crate) fn with_expansion<T>(
        &mut self,
        call: ast::MacroCall<'_>,
        entry: Entry,
        f: impl FnOnce(&mut Self, Node<'_>) -> T,
    ) -> Result<T, Diagnostic> {
        self.macro_call_count += 1;
        let macro_depth = self.context.macro_depth + 1;
        if macro_depth > MAX_MACRO_DEPTH || self.macro_call_count > MAX_MACRO_CALLS {
            return Err(Diagnostic::without_code(
                "recursion limit reached in a macro",
                call.span(),
            ));
        }
        let node = self.scope.expand(call, entry)?;
        Ok(self.with_context(LoweringContext { macro_depth, ..self.context }, |this| f(this, node)))
    }

    /// The identity arguments of the parameters in scope.
    pub(crate) fn identity_args(&self) -> impl Iterator<Item = GenericArg> {
        self.params.iter().map(|&(_, arg)| arg)
    }

    /// The innermost parameter called `name` for which `cast` returns `Some`.
    pub(crate) fn find_param<T>(
        &self,
        name: Symbol,
        cast: fn(GenericArg) -> Option<T>,
    ) -> Option<T> {
        let is_shadowed = |arg: GenericArg| {
            let namespace =
                if arg.as_const().is_some() { Namespace::Value } else { Namespace::Type };
            self.is_block_item(name, namespace)
        };
        let named =
            self.params.iter().rev().filter(|param| param.0 == name && !is_shadowed(param.1));
        named.map(|param| param.1).find_map(cast).inspect(|_| self.used_param.set(Some(name)))
    }

    /// `Self` inside `adt`, whose parameters are those in scope.
    pub(crate) fn adt_self_type(&self, adt: DefId) -> SelfType {
        SelfType::Type(self.db.ty(TyKind::Adt(adt, self.db.list_from(self.identity_args()))))
    }

    /// The dummy self type for the bounds of a trait object or an opaque type, which are lowered
    /// before the type itself can be built.
    pub(crate) fn dummy_self_ty(&self) -> Ty {
        self.db.ty(TyKind::Param(Param { index: u32::MAX, name: sym::self_type }))
    }

    /// Creates an inference variable.
    pub(crate) fn next_infer_var<T: Copy + Into<GenericArg>>(
        &mut self,
        span: Span,
        make: impl FnOnce(&Db, InferVarId) -> T,
    ) -> T {
        let var = make(self.db, InferVarId(self.infer_vars.len() as u32));
        self.infer_vars.push(InferVar { var: var.into(), span });
        var
    }

    /// Reports `diagnostic`, and returns the reason to store in the resulting placeholder term.
    pub(crate) fn report(&mut self, error: Diagnostic) -> Symbol {
        let reason = self.db.symbol(&error.message);
        self.diagnostics.push(error);
        reason
    }

    /// Reports an error with one of rustc's codes.
    pub(crate) fn report_error(
        &mut self,
        code: &'static str,
        message: impl Into<String>,
        span: Span,
    ) -> Symbol {
        self.report(Diagnostic::new(code, message, span))
    }

    /// Reports the use of a variable in a constant.
    pub(crate) fn report_non_constant(&mut self, name: Token) -> Symbol {
        let message =
            format!("`{}` is a variable, which a constant cannot use", &self.db[name.symbol]);
        self.report_error("E0435", message, name.span)
    }

    /// Reports `diagnostic`, and returns a placeholder for the type that failed to lower.
    pub(crate) fn report_as_unknown_ty(&mut self, error: Diagnostic) -> Ty {
        let reason = self.report(error);
        self.unknown(reason)
    }

    pub(crate) fn unknown(&self, reason: Symbol) -> Ty {
        self.db.ty(TyKind::Unknown(reason))
    }

    /// The reason for a term that is missing because of a syntax error, which the parser has
    /// reported.
    pub(crate) fn syntax_error_reason(&self) -> Symbol {
        self.db.symbol("a syntax error")
    }

    /// Whether `cfg` keeps a field, a parameter or a statement.
    pub(crate) fn is_enabled(&self, node: Node<'_>) -> bool {
        self.defs.source.is_none_or(|krate| krate.input.cfg.is_enabled(node, &self.db.symbols))
    }

    /// Whether the crate being lowered has `#![feature(name)]`, or the release has stabilized it.
    pub(crate) fn has_feature(&self, name: &str) -> bool {
        let features = self.defs.source.map_or(&[][..], |krate| &krate.header.features);
        features.iter().any(|&feature| &self.db[feature] == name)
            || self.db.release().has_stabilized(name)
    }

    /// The source text of `node`, for a message. The [`Db`] cannot print terms that mention the
    /// crate being lowered.
    pub(crate) fn source_text(&self, node: Node<'_>) -> String {
        core_syntax::print_tokens(node.tokens(), &self.db.symbols)
    }
}
