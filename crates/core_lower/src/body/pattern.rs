//! Lowers patterns, and checks and declares their bindings.

use core_ir::body::{ExprId, ExprKind, Local, LocalId, NamedField, PatId, PatKind, Path, UnaryOp};
use core_ir::{
    BindingTarget, GenericArg, ItemKind, Mutability, Namespace, Span, VariantShape,
    ensure_sufficient_stack,
};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::BodyLowerer;
use super::scopes::LocalRes;
use super::value_path::PathSource;
use crate::ty::lower_mutability;
use core_ir::Diagnostic;
use core_syntax::{Edition, Entry, SyntaxContext, T, Token, ast};

/// The variables of one pattern, or of one list of parameters.
#[derive(Default)]
pub(super) struct Bindings {
    are_parameters: bool,
    /// Shared by all alternatives of an or-pattern.
    variables: FxHashMap<(core_ir::Symbol, SyntaxContext), LocalId>,
    /// The bindings of the current alternative and of the patterns that enclose it.
    bound: BindingMap,
}

type BindingMap = IndexMap<LocalId, (Token, BindingMode), FxBuildHasher>;

#[derive(Clone, Copy, PartialEq, Eq)]
struct BindingMode {
    by_ref: Option<Mutability>,
    is_mut: bool,
}

/// The subpatterns of a tuple, tuple struct or slice pattern.
#[derive(Default)]
pub(super) struct Subpatterns {
    fields: Vec<PatId>,
    /// The rest pattern `..`: the number of fields before it, its binding and its span.
    rest: Option<(u32, Option<PatId>, Span)>,
}

pub(super) enum Subpattern {
    Single(PatId),
    /// `..` or `name @ ..`
    Rest(Option<PatId>),
}

impl Bindings {
    pub(super) fn for_parameters() -> Self {
        Self { are_parameters: true, ..Self::default() }
    }
}

impl BodyLowerer<'_> {
    /// Lowers a top-level pattern, and declares its bindings in the current scope.
    pub(super) fn lower_top_level_pat(
        &mut self,
        pat: Option<ast::Pat<'_>>,
        parent_span: Span,
    ) -> PatId {
        let mut bindings = std::mem::take(&mut self.scratch_bindings);
        let id = self.lower_pat_opt(pat, parent_span, &mut bindings);
        self.declare_bindings(bindings);
        id
    }

    pub(super) fn declare_bindings(&mut self, mut bindings: Bindings) {
        for (local, (name, _)) in bindings.bound.drain(..) {
            self.ty_lowerer.local_scopes.declare(name, LocalRes::Variable(local));
        }
        bindings.variables.clear();
        self.scratch_bindings = Bindings { are_parameters: false, ..bindings };
    }

    pub(super) fn lower_self_param(
        &mut self,
        param: ast::SelfParam<'_>,
        bindings: &mut Bindings,
    ) -> PatId {
        let mode = BindingMode { by_ref: None, is_mut: param.is_mut() && !param.is_ref() };
        let kind = param
            .name()
            .map_or(PatKind::Error, |name| self.add_binding(name, mode, None, bindings));
        self.alloc_pat(kind, param.span())
    }

    pub(super) fn lower_pat_opt(
        &mut self,
        pat: Option<ast::Pat<'_>>,
        parent_span: Span,
        bindings: &mut Bindings,
    ) -> PatId {
        match pat {
            Some(pat) => ensure_sufficient_stack(|| self.lower_pat(pat, bindings)),
            None => self.alloc_pat(PatKind::Error, parent_span),
        }
    }

    fn lower_pat(&mut self, pat: ast::Pat<'_>, bindings: &mut Bindings) -> PatId {
        let span = pat.span();
        let kind = match pat {
            ast::Pat::Paren(it) => return self.lower_pat_opt(it.pat(), span, bindings),
            ast::Pat::Macro(it) => {
                match self.with_expansion(it.call(), Entry::Pattern, |this, root| {
                    this.lower_pat_opt(root.cast(), span, bindings)
                }) {
                    Some(expanded) => return expanded,
                    None => {
                        self.ty_lowerer.local_scopes.is_incomplete = true;
                        PatKind::Error
                    }
                }
            }
            ast::Pat::Wildcard(_) => PatKind::Wildcard,
            ast::Pat::Ident(it) => {
                let subpattern =
                    it.subpattern().map(|it| self.lower_pat_opt(Some(it), span, bindings));
                self.lower_ident_pat(it, subpattern, bindings)
            }
            ast::Pat::Path(it) => {
                PatKind::Path(self.lower_path(it.path(), PathSource::UnitPattern))
            }
            ast::Pat::TupleStruct(it) => {
                let path = self.lower_path(it.path(), PathSource::TupleStructPattern);
                self.lower_tuple_fields(it.fields(), bindings).into_tuple_struct(path)
            }
            ast::Pat::Tuple(it) => self.lower_tuple_fields(it.fields(), bindings).into_tuple(),
            ast::Pat::Slice(it) => self.lower_subpatterns(it.elements(), bindings).into_slice(self),
            ast::Pat::Record(it) => self.lower_struct_pat(it, bindings),
            ast::Pat::Ref(it) => PatKind::Ref(
                lower_mutability(it.is_mut()),
                self.lower_pat_opt(it.pat(), span, bindings),
            ),
            ast::Pat::Box(it) if it.node().token(T![box]).is_some() => {
                if !self.db.release().rejects_box_patterns() {
                    self.require_feature("box_patterns", "`box` patterns", span);
                }
                PatKind::Box(self.lower_pat_opt(it.pat(), span, bindings))
            }
            ast::Pat::Box(it) => {
                self.report_unimplemented("deref_patterns", "`deref!` patterns", span);
                self.lower_pat_opt(it.pat(), span, bindings);
                PatKind::Error
            }
            ast::Pat::Or(it) => self.lower_or_pat(it, bindings),
            ast::Pat::Literal(_) => PatKind::Literal(self.lower_pat_expr(pat)),
            ast::Pat::Range(it) => self.lower_range_pat(it),
            ast::Pat::Rest(_) => self.report_invalid_pat("`..` is not allowed here", span),
            ast::Pat::NotNull(_) => {
                self.report_unimplemented("never_patterns", "`!` patterns", span);
                PatKind::Error
            }
            ast::Pat::ConstBlock(_) => PatKind::Error,
        };
        let id = self.alloc_pat(kind, span);
        if let ast::Pat::Ident(_) | ast::Pat::Ref(_) = pat
            && let Some(edition) = super::edition_of(pat.node())
        {
            self.body.pats[id.index()].edition = edition;
        }
        id
    }

    fn report_invalid_pat(&mut self, message: &str, span: Span) -> PatKind {
        self.report(Diagnostic::without_code(message, span));
        PatKind::Error
    }

    /// An identifier without modifiers resolves to a constant or a unit constructor if one is in
    /// scope. Otherwise it is a new binding.
    fn lower_ident_pat(
        &mut self,
        pat: ast::IdentPat<'_>,
        subpattern: Option<PatId>,
        bindings: &mut Bindings,
    ) -> PatKind {
        let Some(name) = pat.name() else { return PatKind::Error };
        let (is_ref, is_mut) = (pat.is_ref(), pat.is_mut());
        let is_plain_ident = !is_ref && !is_mut && pat.subpattern().is_none();
        let found = self.ty_lowerer.scope.resolve_segments(false, &[name], Namespace::Value);
        let shadowed = match found.map(|found| found.target) {
            _ if self.ty_lowerer.find_param(name.symbol, GenericArg::as_const).is_some() => {
                self.report_error(
                    if is_plain_ident { "E0158" } else { "E0530" },
                    CONST_PARAM_IN_PATTERN,
                    name.span,
                );
                return PatKind::Error;
            }
            Ok(BindingTarget::Def(def)) => match (&self.db[def].kind, self.db.variant(def)) {
                (ItemKind::Const(_), _) => Some(("a constant", true)),
                (ItemKind::Static(..), _) => Some(("a static", false)),
                (_, Some((_, it))) => Some(("a constructor", it.shape == VariantShape::Unit)),
                _ => None,
            },
            _ => None,
        };
        match shadowed {
            Some((_, true)) if is_plain_ident => {
                return PatKind::Path(self.lower_ident_path(name, PathSource::UnitPattern));
            }
            Some((description, _)) => {
                let message =
                    format!("the binding `{}` cannot shadow {description}", &self.db[name.symbol]);
                self.report_error("E0530", message, name.span);
            }
            None => {}
        }
        let mode = BindingMode {
            by_ref: is_ref.then_some(lower_mutability(is_mut)),
            is_mut: is_mut && !is_ref,
        };
        self.add_binding(name, mode, subpattern, bindings)
    }

    fn add_binding(
        &mut self,
        name: Token,
        mode: BindingMode,
        subpattern: Option<PatId>,
        bindings: &mut Bindings,
    ) -> PatKind {
        let locals = &mut self.body.locals;
        let local = *bindings.variables.entry((name.symbol, name.context())).or_insert_with(|| {
            locals.push(Local { name: name.symbol, span: name.span });
            LocalId(locals.len() as u32 - 1)
        });
        if bindings.bound.insert(local, (name, mode)).is_some() {
            let (code, container) = match bindings.are_parameters {
                true => ("E0415", "parameter list"),
                false => ("E0416", "pattern"),
            };
            let text = &self.db[name.symbol];
            self.report_error(
                code,
                format!("`{text}` is bound more than once in this {container}"),
                name.span,
            );
            return PatKind::Error;
        }
        PatKind::Binding { local, by_ref: mode.by_ref, is_mut: mode.is_mut, subpattern }
    }

    fn lower_or_pat(&mut self, pat: ast::OrPat<'_>, bindings: &mut Bindings) -> PatKind {
        let outer = bindings.bound.len();
        let mut lowered = Vec::new();
        // For each variable: its first binding, and how many alternatives have it.
        let mut all = IndexMap::<LocalId, ((Token, BindingMode), usize), FxBuildHasher>::default();
        for alternative in pat.alternatives() {
            lowered.push(self.lower_pat_opt(Some(alternative), pat.span(), bindings));
            for (local, (name, mode)) in bindings.bound.drain(outer..) {
                let ((_, first), count) = all.entry(local).or_insert(((name, mode), 0));
                *count += 1;
                if *first != mode {
                    let text = &self.db[name.symbol];
                    self.report_error(
                        "E0409",
                        format!("`{text}` is bound inconsistently"),
                        name.span,
                    );
                }
            }
        }
        for (local, ((name, mode), count)) in all {
            if count < lowered.len() {
                let text = &self.db[name.symbol];
                self.report_error(
                    "E0408",
                    format!("`{text}` is not bound in all patterns"),
                    name.span,
                );
            }
            bindings.bound.insert(local, (name, mode));
        }
        PatKind::Or(lowered.into())
    }

    fn lower_tuple_fields<'t>(
        &mut self,
        fields: impl Iterator<Item = ast::Pat<'t>>,
        bindings: &mut Bindings,
    ) -> Subpatterns {
        let elements = self.lower_subpatterns(fields, bindings);
        if let Some((_, Some(_), span)) = elements.rest {
            self.report_invalid_pat("only a slice pattern can bind `..`", span);
        }
        elements
    }

    fn lower_subpatterns<'t>(
        &mut self,
        all: impl Iterator<Item = ast::Pat<'t>>,
        bindings: &mut Bindings,
    ) -> Subpatterns {
        let mut elements = Subpatterns::default();
        for pat in all {
            let element = self.lower_subpattern(pat, bindings);
            elements.push(element, pat.span(), self);
        }
        elements
    }

    fn lower_subpattern(&mut self, pat: ast::Pat<'_>, bindings: &mut Bindings) -> Subpattern {
        match pat {
            ast::Pat::Rest(_) => Subpattern::Rest(None),
            ast::Pat::Ident(it) if matches!(it.subpattern(), Some(ast::Pat::Rest(_))) => {
                let kind = self.lower_ident_pat(it, None, bindings);
                Subpattern::Rest(Some(self.alloc_pat(kind, it.span())))
            }
            ast::Pat::Macro(it) => {
                let expanded = self.with_expansion(it.call(), Entry::Pattern, |this, root| {
                    root.cast().map(|pat| this.lower_subpattern(pat, bindings))
                });
                expanded.flatten().unwrap_or_else(|| {
                    Subpattern::Single(self.alloc_pat(PatKind::Error, it.span()))
                })
            }
            _ => Subpattern::Single(self.lower_pat_opt(Some(pat), pat.span(), bindings)),
        }
    }

    fn lower_struct_pat(&mut self, record: ast::RecordPat<'_>, bindings: &mut Bindings) -> PatKind {
        let path = self.lower_path(record.path(), PathSource::Struct);
        let mut fields = Vec::new();
        for field in record.fields() {
            let name = match field.name() {
                Some(name) => Some((name.symbol(&self.db.symbols), name.span())),
                None => {
                    let binding =
                        field.node().descendants().find_map(|it| it.cast::<ast::IdentPat<'_>>());
                    binding.and_then(ast::IdentPat::name).map(|name| (name.symbol, name.span))
                }
            };
            if let Some((name, span)) = name
                && self.is_enabled(field.node())
            {
                let value = self.lower_pat_opt(field.pat(), span, bindings);
                fields.push(NamedField { name, span, value });
            }
        }
        PatKind::Struct { path, fields: fields.into(), has_rest: record.rest().is_some() }
    }

    fn lower_range_pat(&mut self, range: ast::RangePat<'_>) -> PatKind {
        if range.obsolete_operator().is_some_and(|it| it.edition() >= Edition::Edition2021) {
            self.report_error(
                "E0783",
                "`...` range patterns are deprecated: use `..=`",
                range.span(),
            );
        }
        let start = range.start().map(|start| self.lower_pat_expr(start));
        let end = range.end().map(|end| self.lower_pat_expr(end));
        PatKind::Range { start, end, is_inclusive: range.is_inclusive() }
    }

    /// Lowers a literal pattern or a range endpoint to an expression.
    fn lower_pat_expr(&mut self, pat: ast::Pat<'_>) -> ExprId {
        let span = pat.span();
        let kind = match pat {
            ast::Pat::Literal(it) => {
                let kind =
                    it.literal().map_or(ExprKind::Error, |it| self.lower_literal(it.token()));
                match it.is_negative() {
                    true => ExprKind::Unary(UnaryOp::Neg, self.alloc_expr(kind, span)),
                    false => kind,
                }
            }
            ast::Pat::Path(it) => ExprKind::Path(self.lower_path(it.path(), PathSource::Value)),
            ast::Pat::Ident(it) if let Some(name) = it.name() => {
                match self.lower_ident_path(name, PathSource::Value) {
                    Path::Local(_) => {
                        self.report_error("E0080", "a pattern cannot use a variable's value", span);
                        ExprKind::Error
                    }
                    Path::ConstParam(..) => {
                        self.report_error("E0158", CONST_PARAM_IN_PATTERN, span);
                        ExprKind::Error
                    }
                    path => ExprKind::Path(path),
                }
            }
            ast::Pat::Macro(it) => {
                let lower = |this: &mut Self, root: core_syntax::Node<'_>| {
                    Some(this.lower_pat_expr(root.cast()?))
                };
                match self.with_expansion(it.call(), Entry::Pattern, lower).flatten() {
                    Some(expanded) => return expanded,
                    None => ExprKind::Error,
                }
            }
            _ => {
                let message = "the end of a range must be a literal or a constant";
                self.report_invalid_pat(message, span);
                ExprKind::Error
            }
        };
        self.alloc_expr(kind, span)
    }
}

const CONST_PARAM_IN_PATTERN: &str = "a pattern cannot name a const parameter";

impl Subpatterns {
    pub(super) fn push(&mut self, element: Subpattern, span: Span, lowerer: &mut BodyLowerer<'_>) {
        match element {
            Subpattern::Single(pat) => self.fields.push(pat),
            Subpattern::Rest(_) if self.rest.is_some() => {
                lowerer.report_invalid_pat("`..` can only be used once in a pattern", span);
            }
            Subpattern::Rest(pat) => self.rest = Some((self.fields.len() as u32, pat, span)),
        }
    }

    pub(super) fn into_tuple(self) -> PatKind {
        PatKind::Tuple { fields: self.fields.into(), rest: self.rest.map(|rest| rest.0) }
    }

    pub(super) fn into_tuple_struct(self, path: Path) -> PatKind {
        PatKind::TupleStruct { path, fields: self.fields.into(), rest: self.rest.map(|it| it.0) }
    }

    pub(super) fn into_slice(self, lowerer: &mut BodyLowerer<'_>) -> PatKind {
        let (before, after) =
            self.fields.split_at(self.rest.map_or(self.fields.len(), |rest| rest.0 as usize));
        let rest = self.rest.map(|(_, pat, span)| {
            pat.unwrap_or_else(|| lowerer.alloc_pat(PatKind::Wildcard, span))
        });
        PatKind::Slice { before: before.into(), rest, after: after.into() }
    }
}
