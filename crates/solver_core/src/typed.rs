//! Looks up the types of expressions and patterns by body or by source position.

use std::cmp::Reverse;
use std::path::Path;
use std::sync::Arc;

use core_check::{Callee, Node, TypeckResults};
use core_ir::body::{Body, ExprId, ExprKind, PatId, PatKind};
use core_ir::{DefId, LineColumn, Span, Symbol, Ty, TyKind, TypeFlags, Walk};
use core_resolve::DefKind;

use crate::{Context, LoadError};

/// An expression, a pattern or an `impl Trait`, with its type.
#[derive(Clone, Copy, Debug)]
pub struct TypedNode {
    pub kind: TypedNodeKind,
    pub span: Span,
    pub ty: Ty,
    /// The type after adjustments: coercions, autoref and autoderef.
    pub adjusted: Ty,
    /// The item that a method call, a path or a struct expression resolves to.
    pub callee: Option<Callee>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum TypedNodeKind {
    Expression,
    MethodCall(Symbol),
    Pattern,
    Binding(Symbol),
    Opaque,
}

impl Context {
    /// The items of the checked crates that may have a body, in source order.
    pub fn body_owners(&self) -> Result<Vec<DefId>, Arc<LoadError>> {
        let crates = self.checked_crates()?;
        let defs = crates.iter().flat_map(|krate| krate.bodies.source().defs());
        let can_have_body = |kind| {
            matches!(kind, DefKind::Function | DefKind::Const | DefKind::Static | DefKind::Variant)
        };
        let mut owners: Vec<_> =
            defs.filter(|(_, def)| can_have_body(def.kind)).map(|(id, _)| id).collect();
        owners.sort_by_key(|&def| self.db[def].span);
        Ok(owners)
    }

    /// All expressions and patterns in the body of `owner`, in source order with outer nodes first.
    pub fn typed_body(&self, owner: DefId) -> Result<Option<Vec<TypedNode>>, Arc<LoadError>> {
        let Some(krate) = self.source_crate(owner.krate())? else { return Ok(None) };
        Ok(krate
            .checker
            .typed_body(&self.db, owner)
            .map(|typed| collect_nodes(&typed.body, &typed.results)))
    }

    /// Whether `path` is a file of a checked crate.
    pub fn is_checked_file(&self, path: &Path) -> Result<bool, Arc<LoadError>> {
        let mut crates =
            self.source_crates.load_by_file(&self.db, path).map_err(LoadError::from)?;
        Ok(crates.next().transpose().map_err(LoadError::from)?.is_some())
    }

    /// The innermost typed node at `line` and `column`. `None` if there is none, or if `path` is
    /// not a checked file.
    pub fn type_at(
        &self,
        path: &Path,
        line: u32,
        column: u32,
    ) -> Result<Option<TypedNode>, Arc<LoadError>> {
        let (db, position) = (&self.db, LineColumn { line, column });
        let mut candidates = Vec::new();
        let mut crates = self.source_crates.load_by_file(db, path).map_err(LoadError::from)?;
        // The position can be in code that `cfg` removes from some of the crates.
        while candidates.is_empty()
            && let Some((krate, file)) = crates.next().transpose().map_err(LoadError::from)?
        {
            let source = krate.bodies.source();
            let covers = |span: Span| {
                span.file == file
                    && (db[file].line_column(span.start)..db[file].line_column(span.end))
                        .contains(&position)
            };
            let opaques = db.defs_of(krate.id).filter(|&def| db[def].as_opaque().is_some());
            for def in opaques.filter(|&def| covers(db[def].span)) {
                let ty = db.ty(TyKind::Alias(db.alias(def, db.identity_args(def))));
                candidates.push(TypedNode::new(TypedNodeKind::Opaque, db[def].span, ty));
            }
            for (owner, _) in source.defs().filter(|(_, def)| covers(def.span)) {
                let nodes = self.typed_body(owner)?.into_iter().flatten();
                candidates.extend(nodes.filter(|node| covers(node.span)));
            }
        }
        Ok(candidates.into_iter().min_by_key(|node| node.span.end - node.span.start))
    }

    /// The opaque types that `ty` mentions, each with its arguments, outer ones first.
    pub fn opaques_in(&self, ty: Ty) -> Vec<core_ir::AliasTy> {
        let (db, mut found) = (&self.db, Vec::new());
        db.walk(ty, TypeFlags::OPAQUE, |arg, _| {
            if let Some(TyKind::Alias(alias) | TyKind::Rigid(alias)) = arg.as_ty().map(|ty| db[ty])
                && alias.kind == core_ir::AliasKind::Opaque
                && !found.contains(&alias)
            {
                found.push(alias);
            }
            Walk::Descend
        });
        found
    }
}

impl TypedNode {
    fn new(kind: TypedNodeKind, span: Span, ty: Ty) -> Self {
        Self { kind, span, ty, adjusted: ty, callee: None }
    }
}

fn collect_nodes(body: &Body, types: &TypeckResults) -> Vec<TypedNode> {
    let exprs = (0..).map(ExprId).zip(&body.exprs).map(|(id, expr)| {
        let kind = match &expr.kind {
            ExprKind::MethodCall { method, .. } => TypedNodeKind::MethodCall(method.name),
            _ => TypedNodeKind::Expression,
        };
        let (adjusted, callee) =
            (types.expr_ty_adjusted(id), types.callees.get(&Node::Expr(id)).copied());
        (
            id,
            TypedNode {
                adjusted,
                callee,
                ..TypedNode::new(kind, expr.span, types.expr_types[id.index()])
            },
        )
    });
    let pats = (0..).map(PatId).zip(&body.pats).map(|(id, pat)| {
        let (kind, ty) = match pat.kind {
            PatKind::Binding { local, .. } => {
                (TypedNodeKind::Binding(body[local].name), types.local_types[local.index()])
            }
            _ => (TypedNodeKind::Pattern, types.pat_types[id.index()]),
        };
        TypedNode {
            callee: types.callees.get(&Node::Pat(id)).copied(),
            ..TypedNode::new(kind, pat.span, ty)
        }
    });
    let sort_key = |node: &TypedNode| (node.span.file, node.span.start, Reverse(node.span.end));
    let mut exprs: Vec<_> = exprs.collect();
    // All nodes expanded from another crate's macro have the span of the call. A block has a lower
    // id than its children, and most other expressions have a higher one.
    exprs.sort_by_key(|(_, node)| sort_key(node));
    for same_span in exprs.chunk_by_mut(|a, b| a.1.span == b.1.span) {
        if !matches!(body[same_span[0].0].kind, ExprKind::Block(_) | ExprKind::Async { .. }) {
            same_span.reverse();
        }
    }
    let mut all: Vec<_> = exprs.into_iter().map(|(_, node)| node).chain(pats).collect();
    all.sort_by_key(sort_key);
    all
}
