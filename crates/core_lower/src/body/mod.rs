//! Lowers syntax to a [`Body`]: expressions and patterns, with macros expanded and names resolved.
//!
//! The crate's signatures are already in the [`Db`], so each body is lowered independently, on any
//! thread, and is not cached here.

mod anon_const;
mod assign;
mod block;
mod closure;
mod control_flow;
mod define_opaque;
mod expansion;
mod expr;
mod pattern;
mod scopes;
mod unresolved;
mod value_path;

use std::sync::Arc;

use core_ir::body::{
    AsyncOrigin, Body, BodySource, CaptureBy, Expr, ExprId, ExprKind, Pat, PatId, PatKind,
    TraitScope, UserType,
};
use core_ir::{
    Db, DefId, DiagnosticKind, Edition, ItemKind, Region, Span, TyKind, TypeFlags,
    ensure_sufficient_stack,
};
use indexmap::IndexSet;
use parking_lot::RwLock;
use rustc_hash::{FxBuildHasher, FxHashMap};
pub(crate) use scopes::LocalScopes;

pub(crate) use self::anon_const::ConstContainer;
use self::anon_const::NestedConsts;
pub use self::anon_const::QueryConstEvaluator;
use self::control_flow::Frame;
use self::expansion::ExpansionState;
use self::pattern::Bindings;
use crate::defs::Definitions;
use crate::lowerer::{Lowerer, LoweringContext};
use crate::region::Elision;
use crate::validation;
use core_ir::Diagnostic;
use core_resolve::{DefKind, ResolvedCrate, Scope};
use core_syntax::unstable_syntax_error;
use core_syntax::{Node, SyntaxKind, ast, to_ir_edition};

/// Lowers on demand the bodies of a crate loaded by [`load_crate`](crate::load_crate).
pub struct CrateBodies {
    krate: ResolvedCrate,
    traits_in_scope: RwLock<FxHashMap<TraitScopeKey, Arc<[DefId]>>>,
    nested_consts: NestedConsts,
    uses_fast_paths: bool,
}

/// A module or a block, and the trait that the body's owner belongs to or implements.
type TraitScopeKey = (Option<DefId>, Option<DefId>);

impl CrateBodies {
    /// Whether `def` has a syntax node in this crate. Opaque types and anonymous constants are
    /// numbered after the definitions that do.
    fn has_syntax(&self, def: DefId) -> bool {
        def.krate() == self.krate.id && def.index() < self.krate.defs().len()
    }

    /// In a standard library crate, name resolution collects the items of only some blocks, so a
    /// body with any other block may be unsupported.
    pub fn new(krate: ResolvedCrate) -> Self {
        Self {
            krate,
            traits_in_scope: RwLock::default(),
            nested_consts: NestedConsts::default(),
            uses_fast_paths: true,
        }
    }

    /// Turns off the fast path for single-segment paths and the memoization of the traits in scope.
    /// The lowered bodies are the same, which a test checks.
    pub fn without_fast_paths(self) -> Self {
        Self { uses_fast_paths: false, ..self }
    }

    /// The traits in `scope`, followed by `enclosing_trait`. Memoized per module; a block that adds
    /// no trait shares the list of its parent scope.
    fn traits_in_scope(&self, scope: Scope<'_>, enclosing_trait: Option<DefId>) -> Arc<[DefId]> {
        if !self.uses_fast_paths && enclosing_trait.is_none() {
            return scope.traits_in_scope().into();
        }
        let module = scope.innermost_nonempty_module();
        if let Some(cached) = self.traits_in_scope.read().get(&(module, enclosing_trait)) {
            return cached.clone();
        }
        let traits = if let Some(enclosing_trait) = enclosing_trait {
            let named = self.traits_in_scope(scope, None);
            if named.contains(&enclosing_trait) {
                named
            } else {
                named.iter().copied().chain([enclosing_trait]).collect()
            }
        } else if let Some(block) = module
            && let Some(around) = scope.exit_block(block)
        {
            let outer = ensure_sufficient_stack(|| self.traits_in_scope(around, None));
            let mut all: IndexSet<_, FxBuildHasher> = scope.traits_in_module(block).collect();
            if all.is_empty() {
                outer
            } else {
                all.extend(outer.iter());
                all.into_iter().collect()
            }
        } else {
            scope.traits_in_scope().into()
        };
        self.traits_in_scope.write().entry((module, enclosing_trait)).or_insert(traits).clone()
    }

    /// The crate's syntax and scopes.
    pub fn source(&self) -> &ResolvedCrate {
        &self.krate
    }
}

impl BodySource for CrateBodies {
    fn body(&self, db: &Db, owner: DefId) -> Option<Arc<Body>> {
        let krate = &self.krate;
        if !self.has_syntax(owner) {
            return self.anon_const_body(db, owner);
        }
        let node = krate.node(owner);
        let body = match krate.def(owner).kind {
            DefKind::Function => {
                let item = node.cast::<ast::Fn<'_>>()?;
                let unparsed;
                let block = match krate.parsed_body(owner) {
                    Some(block) => block.node(),
                    None => {
                        let body = item.body()?;
                        unparsed = krate.parse_body(db, owner, body);
                        unparsed.root()
                    }
                };
                BodyLowerer::new(db, self, owner).lower_fn_body(item, block)
            }
            DefKind::Const | DefKind::Static => {
                let mut lowerer = BodyLowerer::new(db, self, owner);
                let value = lowerer.lower_const_value(node.child::<ast::Expr<'_>>()?.node());
                lowerer.finish(value)
            }
            DefKind::Variant => {
                let value = node.cast::<ast::Variant<'_>>()?.discriminant()?.node();
                BodyLowerer::new(db, self, owner).lower_anon_const_body(owner, value, false).0
            }
            _ => return None,
        };
        Some(Arc::new(body))
    }

    fn validate_item_syntax(&self, db: &Db, def: DefId) -> Vec<Diagnostic> {
        if self.has_syntax(def) {
            validation::validate_item(db, &self.krate, def)
        } else {
            Vec::new()
        }
    }

    fn type_spans(&self, db: &Db, def: DefId) -> Vec<Span> {
        if self.has_syntax(def) { validation::type_spans(db, &self.krate, def) } else { Vec::new() }
    }

    fn define_opaque_targets(&self, db: &Db, owner: DefId) -> Box<[DefId]> {
        let is_local = self.has_syntax(owner);
        is_local
            .then(|| self.resolve_define_opaque_paths(db, owner))
            .into_iter()
            .flatten()
            .flatten()
            .collect()
    }
}

/// The state of lowering one body.
struct BodyLowerer<'a> {
    db: &'a Db,
    bodies: &'a CrateBodies,
    /// Lowers types, and owns the scope, the local variables, the inference variables and the
    /// diagnostics.
    ty_lowerer: Lowerer<'a>,
    body: Body,
    /// The constructs that `break`, `return` and `.await` resolve against, outermost first.
    frames: Vec<Frame>,
    expansions: ExpansionState,
    /// An empty value whose allocations are reused.
    scratch_bindings: Bindings,
    /// The keys of [`Body::trait_scopes`].
    trait_scopes: Vec<Option<DefId>>,
}

impl<'a> BodyLowerer<'a> {
    fn new(db: &'a Db, bodies: &'a CrateBodies, owner: DefId) -> Self {
        let krate = &bodies.krate;
        let pointer_bits = krate.input.pointer_bits;
        let defs = Definitions { db, local: None, source: Some(krate), pointer_bits };
        let mut types = Lowerer::new(defs, krate.scope(db, owner), Some(owner));
        types.enter_loaded_generics(owner);
        types.const_container = ConstContainer::for_body(bodies, owner, true);
        types.context = LoweringContext {
            elision: Elision::Resolved(Region::ERASED),
            allows_infer: true,
            ..LoweringContext::ITEM
        };
        let body = Body {
            owner,
            params: Box::default(),
            value: ExprId(0),
            return_type_span: None,
            exprs: Vec::new(),
            pats: Vec::new(),
            locals: Vec::new(),
            infer_var_spans: Vec::new(),
            closures: Vec::new(),
            anon_consts: Vec::new(),
            trait_scopes: Vec::new(),
            editions: Vec::new(),
            format_strings: Vec::new(),
            diagnostics: Vec::new(),
        };
        let expansions = ExpansionState::default();
        Self {
            db,
            bodies,
            ty_lowerer: types,
            body,
            frames: Vec::new(),
            expansions,
            scratch_bindings: Bindings::default(),
            trait_scopes: Vec::new(),
        }
    }

    fn lower_fn_body(mut self, item: ast::Fn<'_>, block: Node<'_>) -> Body {
        self.body.exprs.reserve(block.tree().node_count() / 3);
        let mut bindings = Bindings::for_parameters();
        let mut params = Vec::new();
        params.extend(
            item.self_param().map(|receiver| self.lower_self_param(receiver, &mut bindings)),
        );
        for param in item.params() {
            let has_pattern = !param.is_variadic() || param.pat().is_some();
            if has_pattern && self.is_enabled(param.node()) {
                params.push(self.lower_pat_opt(param.pat(), param.span(), &mut bindings));
            }
        }
        self.body.params = params.into();
        self.body.return_type_span = item.return_type().map(ast::Type::span);
        self.declare_bindings(bindings);

        // A body with syntax errors is not lowered, since that would only cause follow-on errors.
        if self.bodies.krate.parsed_body(self.body.owner).is_none() {
            self.ty_lowerer.diagnostics.extend(self.ty_lowerer.scope.validate_code(block.tree()));
        }
        let (expr, span) = (block.cast().filter(|_| block.tree().is_well_formed()), block.span());
        let lower = |this: &mut Self| this.lower_expr_opt(expr, span);
        let value = if item.is_async() {
            self.lower_coroutine(AsyncOrigin::Function, CaptureBy::Value, span, lower)
        } else {
            self.with_frame(Frame::Function, lower)
        };
        self.finish(value)
    }

    fn lower_const_value(&mut self, node: Node<'_>) -> ExprId {
        let span = node.span();
        let has_syntax_error = node.tree().errors().iter().any(|it| span.contains(it.span));
        self.lower_expr_opt(node.cast().filter(|_| !has_syntax_error), span)
    }

    fn finish(mut self, value: ExprId) -> Body {
        self.check_define_opaque();
        self.body.editions.sort_unstable();
        let infer_spans = self.ty_lowerer.infer_vars.iter().map(|var| var.span).collect();
        Body {
            value,
            infer_var_spans: infer_spans,
            anon_consts: self.ty_lowerer.const_container.take_nested_consts(),
            diagnostics: self.ty_lowerer.diagnostics,
            ..self.body
        }
    }

    fn alloc_expr(&mut self, kind: ExprKind, span: Span) -> ExprId {
        self.body.exprs.push(Expr { kind, span });
        ExprId(self.body.exprs.len() as u32 - 1)
    }

    /// Allocates an expression whose subexpressions refer to its id.
    fn alloc_expr_with(
        &mut self,
        span: Span,
        kind: impl FnOnce(&mut Self, ExprId) -> ExprKind,
    ) -> ExprId {
        let id = self.alloc_expr(ExprKind::Error, span);
        self.body.exprs[id.index()].kind = kind(self, id);
        id
    }

    /// Records the edition of `node`, which `id` is lowered from, if it is not the crate's.
    fn record_edition(&mut self, id: ExprId, node: Node<'_>) -> ExprId {
        let other = edition_of(node).filter(|&edition| edition != self.bodies.krate.input.edition);
        self.body.editions.extend(other.map(|edition| (id, edition)));
        id
    }

    fn alloc_pat(&mut self, kind: PatKind, span: Span) -> PatId {
        self.body.pats.push(Pat { kind, span, edition: self.bodies.krate.input.edition });
        PatId(self.body.pats.len() as u32 - 1)
    }

    fn lower_user_type(&mut self, ty: Option<ast::Type<'_>>, around: Span) -> UserType {
        let span = ty.map_or(around, ast::Type::span);
        let (db, diagnostic_count) = (self.db, self.ty_lowerer.diagnostics.len());
        let mut ty = self.ty_lowerer.lower_ty_opt(ty);
        let reported = &self.ty_lowerer.diagnostics[diagnostic_count..];
        // A signature keeps `Unknown` instead: crates that depend on it do not see its errors.
        if reported.iter().any(|it| it.kind == DiagnosticKind::Error) {
            ty = db.replace(ty, TypeFlags::UNKNOWN, |arg, _| match db[arg.as_ty()?] {
                TyKind::Unknown(reason) => Some(db.ty(TyKind::Error(reason)).into()),
                _ => None,
            });
        }
        UserType { ty, span }
    }

    fn report(&mut self, error: Diagnostic) {
        self.ty_lowerer.diagnostics.push(error);
    }

    fn report_error(&mut self, code: &'static str, message: impl Into<String>, span: Span) {
        self.report(Diagnostic::new(code, message, span));
    }

    /// Reports unstable syntax that is not implemented as unsupported, if `feature` is enabled.
    /// Otherwise validation has reported it.
    fn report_unimplemented(&mut self, feature: &str, description: &str, span: Span) {
        if self.ty_lowerer.has_feature(feature) {
            self.report(Diagnostic::unsupported(format!("{description} are not supported"), span));
        }
    }

    fn require_feature(&mut self, feature: &str, description: &str, span: Span) {
        if !self.ty_lowerer.has_feature(feature) {
            self.report(unstable_syntax_error(feature, description, span));
        }
    }

    /// Whether `cfg` keeps a statement, an element, a field, an arm or a parameter.
    fn is_enabled(&self, node: Node<'_>) -> bool {
        match node.children().next() {
            Some(first) if first.kind() == SyntaxKind::ATTR => self.ty_lowerer.is_enabled(node),
            Some(first) if first.kind() == SyntaxKind::MACRO_CALL => self.is_enabled(first),
            _ => true,
        }
    }

    fn intern_trait_scope(&mut self) -> TraitScope {
        let module = self.ty_lowerer.scope.innermost_nonempty_module();
        let cached = self.trait_scopes.iter().rposition(|&it| it == module);
        TraitScope(cached.unwrap_or_else(|| {
            self.trait_scopes.push(module);
            self.body
                .trait_scopes
                .push(self.bodies.traits_in_scope(self.ty_lowerer.scope, self.enclosing_trait()));
            self.trait_scopes.len() - 1
        }) as u32)
    }

    /// The trait of the innermost enclosing impl or trait. It is in scope in nested functions too.
    fn enclosing_trait(&self) -> Option<DefId> {
        self.db.ancestors(self.body.owner).find_map(|def| match &self.db[def].kind {
            ItemKind::Trait(_) => Some(Some(def)),
            ItemKind::Impl(details) => Some(details.trait_ref.map(|it| it.def)),
            _ => None,
        })?
    }
}

fn edition_of(node: Node<'_>) -> Option<Edition> {
    Some(to_ir_edition(node.first_visible_token()?.edition()))
}
