//! Lowers the bodies of anonymous constants.
//!
//! One in a signature is an item of the crate, and its body is lowered on demand. One in a body or
//! in a query is found only when that is lowered, and its syntax is freed afterwards. It becomes a
//! late item of the [`Db`], and its body is lowered at once and stored.

use std::sync::Arc;

use core_expand::Hygiene;
use core_ir::body::{Body, ExprKind};
use core_ir::{Const, Db, DefId, Diagnostic, Generics, Item, Span, Symbol};
use core_syntax::{Node, ast};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::value_path::PathSource;
use super::{BodyLowerer, CrateBodies};
use crate::const_arg::ConstPosition;
use crate::lowerer::Lowerer;

/// The late items of one crate.
#[derive(Default)]
pub(super) struct NestedConsts {
    /// By the owner of the enclosing body and the position among its constants, so that lowering a
    /// body again gives the same items.
    ids: Mutex<FxHashMap<(DefId, usize), DefId>>,
    bodies: Mutex<FxHashMap<DefId, Arc<Body>>>,
}

/// Evaluates the anonymous constants of a query.
pub trait QueryConstEvaluator {
    /// Calls `lower` with a crate that can contain a constant in `module`, and with the parent for
    /// it in that crate. Evaluates the constant that `lower` returns, which is at `span`.
    fn evaluate_query_const(
        &self,
        module: Option<DefId>,
        span: Span,
        lower: &mut dyn FnMut(&CrateBodies, DefId) -> Option<DefId>,
    ) -> Result<Const, Diagnostic>;
}

/// What contains the anonymous constants that a `Lowerer` finds outside the signatures of a crate.
pub(crate) enum ConstContainer<'a> {
    None,
    Body(EnclosingBody<'a>),
    Query(&'a dyn QueryConstEvaluator),
}

pub(crate) struct EnclosingBody<'a> {
    bodies: &'a CrateBodies,
    /// The item or the anonymous constant whose body is being lowered.
    owner: DefId,
    /// Whether that body may mention generic parameters.
    allows_params: bool,
    nested: Vec<DefId>,
}

impl<'a> ConstContainer<'a> {
    pub(super) fn for_body(bodies: &'a CrateBodies, owner: DefId, allows_params: bool) -> Self {
        Self::Body(EnclosingBody { bodies, owner, allows_params, nested: Vec::new() })
    }

    pub(super) fn take_nested_consts(&mut self) -> Vec<DefId> {
        match self {
            Self::Body(enclosing) => std::mem::take(&mut enclosing.nested),
            Self::None | Self::Query(_) => Vec::new(),
        }
    }
}

impl CrateBodies {
    /// The body of the anonymous constant `def`.
    pub(super) fn anon_const_body(&self, db: &Db, def: DefId) -> Option<Arc<Body>> {
        let Some(node) = self.krate.anon_const_node(def) else {
            return self.nested_consts.bodies.lock().get(&def).cloned();
        };
        let lowerer = BodyLowerer::new(db, self, db[def].parent?);
        Some(Arc::new(lowerer.lower_anon_const_body(def, node, false).0))
    }

    /// Frees the body of a query's constant.
    pub fn remove_anon_const_body(&self, def: DefId) {
        self.nested_consts.bodies.lock().remove(&def);
    }
}

impl Lowerer<'_> {
    /// Lowers the anonymous constant at `node`, in a body or in a query.
    pub(crate) fn lower_nested_const(&mut self, node: Node<'_>, position: ConstPosition) -> Const {
        let (db, span) = (self.db, node.span());
        let mut item = self.build_anon_const_item(node, position);
        match &mut self.const_container {
            ConstContainer::Body(enclosing) => {
                let (bodies, key) = (enclosing.bodies, (enclosing.owner, enclosing.nested.len()));
                let allows_params =
                    enclosing.allows_params && position == ConstPosition::RepeatCount;
                let parent = item.parent.expect("a body has an owner");
                if allows_params {
                    let parent_count = db[parent].generics.count() as u32;
                    item.generics =
                        Generics { parent: Some(parent), parent_count, own: Box::default() };
                }
                let def = bodies.nested_consts.intern_item(db, key, item);
                enclosing.nested.extend(def);
                if let Some(def) =
                    def.filter(|def| !bodies.nested_consts.bodies.lock().contains_key(def))
                {
                    self.store_const_body(bodies, (parent, def), node, allows_params);
                }
                self.unevaluated_const(def, span)
            }
            &mut ConstContainer::Query(evaluator) => {
                let module = self.scope.module();
                let mut lower = |bodies: &CrateBodies, parent: DefId| {
                    let item = Item { parent: Some(parent), ..item.clone() };
                    let def = db.add_late_item(parent.krate(), item)?;
                    self.store_const_body(bodies, (parent, def), node, false);
                    Some(def)
                };
                evaluator.evaluate_query_const(module, span, &mut lower).unwrap_or_else(|error| {
                    let reason = self.report(error);
                    self.unknown_const(reason)
                })
            }
            ConstContainer::None => {
                self.unknown_const(db.symbol(&format!("`{}` is not evaluated", &db[item.name])))
            }
        }
    }

    /// Lowers the body of `def`, with the names that are in scope here.
    fn store_const_body(
        &mut self,
        bodies: &CrateBodies,
        (parent, def): (DefId, DefId),
        node: Node<'_>,
        allows_params: bool,
    ) {
        let mut inner = BodyLowerer::new(self.db, bodies, parent);
        let types = &mut inner.ty_lowerer;
        (types.scope, types.self_type) = (self.scope, self.self_type);
        types.params.clone_from(&self.params);
        types.local_scopes = std::mem::take(&mut self.local_scopes);
        let outer_count = types.local_scopes.enter_const();
        let (body, mut local_scopes) = inner.lower_anon_const_body(def, node, allows_params);
        local_scopes.exit_const(outer_count);
        self.local_scopes = local_scopes;
        bodies.nested_consts.bodies.lock().entry(def).or_insert_with(|| Arc::new(body));
    }
}

impl NestedConsts {
    fn intern_item(&self, db: &Db, key: (DefId, usize), item: Item) -> Option<DefId> {
        let mut ids = self.ids.lock();
        let def = ids.get(&key).copied().or_else(|| db.add_late_item(key.0.krate(), item))?;
        Some(*ids.entry(key).or_insert(def))
    }
}

impl BodyLowerer<'_> {
    /// Lowers `node`, an expression or a path, as the body of `def`: an anonymous constant or an
    /// enum variant. Returns the local scopes too.
    pub(super) fn lower_anon_const_body(
        mut self,
        def: DefId,
        node: Node<'_>,
        allows_params: bool,
    ) -> (Body, super::LocalScopes) {
        let span = node.span();
        self.ty_lowerer.const_container = ConstContainer::for_body(self.bodies, def, allows_params);
        self.expansions.hygiene = Hygiene::for_constant();
        let mut value = match node.cast::<ast::Path<'_>>() {
            Some(path) => {
                let path = self.lower_path(Some(path), PathSource::Value);
                self.alloc_expr(ExprKind::Path(path), span)
            }
            None => self.lower_const_value(node),
        };
        if let Some(name) = self.ty_lowerer.used_param.get().filter(|_| !allows_params) {
            self.ty_lowerer.diagnostics = vec![self.build_param_use_error(name, span)];
            self.body.closures.clear();
            self.body.exprs.clear();
            self.body.pats.clear();
            self.body.locals.clear();
            self.ty_lowerer.infer_vars.clear();
            value = self.alloc_expr(ExprKind::Error, span);
        }
        let local_scopes = std::mem::take(&mut self.ty_lowerer.local_scopes);
        (Body { owner: def, ..self.finish(value) }, local_scopes)
    }

    fn build_param_use_error(&self, name: Symbol, span: Span) -> Diagnostic {
        let name = &self.db[name];
        match self.ty_lowerer.has_feature("generic_const_exprs") {
            true => Diagnostic::unsupported(
                format!("a constant that depends on `{name}` is not supported"),
                span,
            ),
            false => Diagnostic::without_code(
                "generic parameters may not be used in const operations",
                span,
            )
            .with_note(format!("this constant depends on `{name}`"), None),
        }
    }
}
